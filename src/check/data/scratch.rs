//! The files that take the blocks of records for which there is no memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::budget::MemoryBudget;

/// The kernel takes large, aligned writes far faster than others.
const BYTES_A_WRITE: usize = 256 << 10;

/// A file that grows at its end. A failure is kept in the budget.
#[derive(Default)]
pub(super) struct ScratchFile {
    /// It has no name, so it vanishes however the process ends.
    file: OnceLock<Option<File>>,
    end: Mutex<End>,
}

#[derive(Default)]
struct End {
    written: u64,
    /// The bytes that follow, until they fill a write.
    waiting: Vec<u8>,
}

impl ScratchFile {
    /// Adds the parts end to end, and returns where the first starts.
    pub fn append(&self, budget: &MemoryBudget, parts: [&[u8]; 2]) -> u64 {
        let End { written, waiting } = &mut *self.end.lock();
        let position = *written + waiting.len() as u64;
        waiting.reserve_exact(BYTES_A_WRITE - waiting.len());
        for mut part in parts {
            while let Some((head, rest)) = part.split_at_checked(BYTES_A_WRITE - waiting.len()) {
                waiting.extend_from_slice(head);
                if let Some(file) = self.file.get_or_init(|| budget.new_scratch_file()) {
                    budget.attempt(file.write_all_at(waiting, *written));
                }
                *written += waiting.len() as u64;
                waiting.clear();
                part = rest;
            }
            waiting.extend_from_slice(part);
        }
        position
    }

    /// Fills `bytes` with what was appended. Returns `None` once any scratch file has failed.
    pub fn read(&self, budget: &MemoryBudget, position: u64, bytes: &mut [u8]) -> Option<()> {
        let end = self.end.lock();
        // A write that failed has left a hole, which would read as records of zeros.
        if budget.has_failed() {
            return None;
        }
        let written = end.written.saturating_sub(position).min(bytes.len() as u64);
        let (in_file, in_memory) = bytes.split_at_mut(written as usize);
        let start = position.saturating_sub(end.written) as usize;
        in_memory.copy_from_slice(&end.waiting[start..][..in_memory.len()]);
        drop(end);
        if in_file.is_empty() {
            return Some(());
        }
        budget.attempt(self.file.get()?.as_ref()?.read_exact_at(in_file, position))
    }
}
