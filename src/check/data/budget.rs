//! The memory that records may take, and the folder for those that do not fit.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::error::{Error, Result, ensure};

/// The memory and the scratch folder that all exchanges of a process share.
pub(super) struct MemoryBudget {
    free: AtomicU64,
    folder: PathBuf,
    failure: Mutex<Option<Error>>,
}

impl MemoryBudget {
    pub fn new(scratch: Option<PathBuf>, bytes: u64) -> Result<Self> {
        if let Some(folder) = &scratch {
            ensure!(
                folder.is_dir(),
                InvalidOption,
                "the scratch folder {} does not exist",
                folder.display()
            );
        }
        Ok(Self {
            free: bytes.into(),
            folder: scratch.unwrap_or_else(std::env::temp_dir),
            failure: Mutex::default(),
        })
    }

    /// Reserves memory, and returns whether that much was left.
    pub fn take(&self, bytes: u64) -> bool {
        self.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes)).is_ok()
    }

    pub fn give_back(&self, bytes: u64) {
        self.free.fetch_add(bytes, Relaxed);
    }

    /// Keeps the first failure for `finish`. The work goes on, so that no rank waits in vain.
    pub fn fail(&self, failure: Error) {
        self.failure.lock().get_or_insert(failure);
    }

    pub fn has_failed(&self) -> bool {
        self.failure.lock().is_some()
    }

    pub fn new_scratch_file(&self) -> Option<std::fs::File> {
        self.attempt(tempfile::tempfile_in(&self.folder))
    }

    /// Returns the result of a call on a scratch file, or keeps its failure.
    pub fn attempt<T>(&self, outcome: std::io::Result<T>) -> Option<T> {
        let action = || {
            format!(
                "the scratch file in {} cannot be used; name another folder, or allow more memory",
                self.folder.display()
            )
        };
        outcome.map_err(|cause| self.fail(Error::io(action(), &cause))).ok()
    }

    pub fn finish(&self) -> Result<()> {
        self.failure.lock().take().map_or(Ok(()), Err)
    }
}
