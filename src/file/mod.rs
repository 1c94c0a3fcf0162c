//! One open file: its tree, what has been written to it, its commit and its report.

mod adf;
mod advice;
mod beginning;
mod commit;
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the tool compacts on request"))]
mod compaction;
mod coverage;
mod create;
mod ending;
#[cfg(feature = "cli")]
mod forecast;
#[cfg(feature = "cli")]
mod fuse;
mod held;
mod lookups;
mod merging;
mod opening;
mod original;
mod output;
mod overwrite;
mod pending;
mod proof;
mod recovery;
#[cfg(feature = "c-library")]
mod rename;
mod report;
mod request;
mod summary;
mod target;
#[cfg(test)]
mod tests;
mod verification;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard, RwLock, RwLockReadGuard};

pub(crate) use beginning::Opening;
pub(crate) use coverage::WriteCoverage;
#[cfg(all(feature = "c-library", feature = "mpi-direct"))]
pub(crate) use ending::finish_commits_at_finalize;
pub(crate) use lookups::LastElement;
#[cfg(feature = "c-library")]
pub(crate) use lookups::{LeavingChild, SomeChildren};
#[cfg(feature = "cli")]
pub(crate) use opening::agree_on_options;
pub(crate) use opening::{Purpose, agree_to_open};
pub(crate) use output::Write;
pub(crate) use pending::{Pending, Sequel};
#[cfg(feature = "c-library")]
pub(crate) use pending::{Reach, catch_up, poll_commits, wait_for_commits, wait_for_other_ranks};
pub(crate) use proof::proves_damage;
pub use recovery::{Recovery, recover};
pub(crate) use recovery::{Unpublished, recover_file};
pub use summary::{ArrayReport, Report, Times};
#[cfg(feature = "cli")]
pub(crate) use {compaction::compact_on_request, forecast::Forecast, fuse::fuse};

#[cfg(all(feature = "hdf5", feature = "cli"))]
pub(crate) use crate::backend::skip_cleanup_at_exit;
use crate::backend::{Backend, Context, Direct, Direction, Store};
pub(crate) use crate::backend::{OffsetIndex, Read};
use crate::comm::Team;
use crate::error::{Error, Result, error};
use crate::options::Options;
use crate::plan::Selection;
use crate::tree::{NodeId, Tree};
use crate::values::Sink;
use crate::values::checksum::Blocks;

/// Whether all ranks of a file take part in a read or a write, or one rank does it alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum TransferMode {
    #[default]
    Collective,
    Independent,
}

/// One open file on one rank: what a `Reader` and a `Writer` share.
///
/// Threads may share it. Independent reads of a file that is open for reading run side by side.
/// Collective transfers, and all that moves or changes anything in a written file, take turns.
pub(crate) struct OpenFile {
    context: Arc<Context>,
    /// Each commit has its own. It is dropped before `output`, so that the file is closed before it is removed.
    backend: RwLock<Arc<dyn Backend>>,
    output: Option<output::Output>,
    /// The sections whose offset indexes all ranks have made together.
    indexed_together: Mutex<HashSet<NodeId>>,
    /// Values that came with the tree, in this machine's byte order; see `read/replicated.rs`.
    pub replicated: RwLock<HashMap<NodeId, Result<Vec<u8>>>>,
    lookups: Mutex<lookups::Lookups>,
    /// Held for a whole call. The state under it has short locks of its own, for the queries.
    lock: ReentrantMutex<()>,
    closed: AtomicBool,
}

const _: () = {
    const fn can_be_shared<T: Send + Sync>() {}
    can_be_shared::<OpenFile>();
};

/// A file that is open for reading, in a form from which other threads can open it too.
#[derive(Clone)]
pub(crate) struct SharedFile {
    store: Arc<Store>,
}

impl SharedFile {
    /// The same tree and descriptors, for this thread. Its reads verify no checksums.
    pub fn open(&self, team: &Team) -> OpenFile {
        let options = Options { checksums: false, ..Options::default() };
        let context = Arc::new(Context::new(team, self.store.clone(), options));
        OpenFile::new(Arc::new(Direct::reading(&context)), context)
    }
}

impl OpenFile {
    fn new(backend: Arc<dyn Backend>, context: Arc<Context>) -> Self {
        Self {
            context,
            backend: backend.into(),
            output: None,
            indexed_together: Mutex::default(),
            replicated: RwLock::default(),
            lookups: Mutex::default(),
            lock: ReentrantMutex::default(),
            closed: AtomicBool::default(),
        }
    }

    fn backend(&self) -> Arc<dyn Backend> {
        self.backend.read().clone()
    }

    pub fn share(&self) -> SharedFile {
        SharedFile { store: self.context.store.clone() }
    }

    /// Whether a transfer must wait for those of other threads.
    fn needs_lock(&self, mode: TransferMode) -> bool {
        // On one rank, a collective read of `direct` does no more than an independent one.
        let shares_state =
            || self.team().size() > 1 || self.backend().kind() != crate::options::Backend::Direct;
        self.output.is_some() || (mode == TransferMode::Collective && shares_state())
    }

    fn lock_for(&self, mode: TransferMode) -> Option<ReentrantMutexGuard<'_, ()>> {
        self.needs_lock(mode).then(|| self.lock.lock())
    }

    /// Makes every later read, write or change fail, and removes a file that is not committed.
    ///
    /// Local, and it waits for no call under way. As in a drop, it is rank 0 that removes the file.
    pub fn mark_closed(&self) {
        self.closed.store(true, Ordering::Release);
        self.replicated.write().clear();
        self.discard();
    }

    /// Fails after [`mark_closed`](Self::mark_closed). Local.
    pub fn check_open(&self) -> Result<()> {
        if self.closed.load(Ordering::Acquire) {
            return Err(self.context.in_file(error!(InvalidArgument, "has been closed")));
        }
        Ok(())
    }

    /// Guards may nest. In a file that is being written, drop them before a call that transfers
    /// or changes anything, since a change of the tree waits for them under the file's lock.
    pub fn tree(&self) -> RwLockReadGuard<'_, Tree> {
        self.context.tree()
    }

    pub fn options(&self) -> &Options {
        &self.context.options
    }

    /// The file's name for messages.
    pub fn shown(&self) -> String {
        self.tree().files[0].shown.clone()
    }

    /// All the ranks that have this file open.
    pub fn team(&self) -> &Team {
        &self.context.team
    }

    /// A team of this rank alone.
    pub fn this_rank(&self) -> &Team {
        &self.context.alone
    }

    /// The ranks that take part in a transfer.
    pub fn team_for(&self, mode: TransferMode) -> &Team {
        match mode {
            TransferMode::Collective => self.team(),
            TransferMode::Independent => self.this_rank(),
        }
    }

    /// Names a node and its file in an error.
    pub fn locate(&self, node: NodeId, error: Error) -> Error {
        self.tree().locate(node, error)
    }

    /// Runs the reads of one call, in which all ranks list the same nodes.
    ///
    /// A rank that failed to prepare passes its error, and all return it.
    pub fn read(&self, mode: TransferMode, reads: Result<Vec<Read<'_>>>) -> Result<()> {
        let _lock = self.lock_for(mode);
        let mut reads = self.check_open().and(reads);
        if mode == TransferMode::Collective
            && self.output.as_ref().is_some_and(output::Output::has_file)
            && self.team().size() > 1
        {
            reads = Ok(self.team().agree_on_result(reads)?);
            self.store_held_values()?;
        }
        let parts = reads.iter().flatten().map(|read| (read.node, read.selection.len())).collect();
        self.accounted(mode, Direction::Read, parts, || {
            if mode == TransferMode::Collective {
                return self.backend().read_together(reads);
            }
            let read_all = || reads?.into_iter().try_for_each(|read| self.read_with_held(read));
            self.context.alone.agree_on_result(read_all())
        })
    }

    /// Reads a selection of an array on this rank alone, outside the report.
    pub fn read_alone(
        &self,
        node: NodeId,
        selection: &Selection,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let _lock = self.lock_for(TransferMode::Independent);
        self.check_open()?;
        self.read_with_own(Read { node, selection: selection.clone(), sink })
    }

    /// The CRC of one block of an array, as the file holds it now. Local.
    pub fn crc(&self, node: NodeId, blocks: Blocks, block: usize) -> Result<u32> {
        let _lock = self.lock_for(TransferMode::Independent);
        self.check_open()?;
        self.context.store.crc(node, blocks, block)
    }

    /// A section's offset index, which `make` builds on the ranks of `team` if it is not known.
    pub fn offset_index(
        &self,
        section: NodeId,
        team: &Team,
        make: impl FnOnce() -> Result<OffsetIndex>,
    ) -> Result<OffsetIndex> {
        let mode =
            if team.size() > 1 { TransferMode::Collective } else { TransferMode::Independent };
        let _lock = self.lock_for(mode);
        let indexes = &self.context.store.offset_indexes;
        // What one rank has found alone, the others may lack.
        let all_have_it = team.size() == 1 || self.indexed_together.lock().contains(&section);
        if all_have_it && let Some(known) = indexes.lock().get(&section) {
            return Ok(known.clone());
        }
        let index = make()?;
        indexes.lock().insert(section, index.clone());
        if team.size() > 1 {
            self.indexed_together.lock().insert(section);
        }
        Ok(index)
    }

    /// Closes a file that was opened for reading. Collective.
    pub fn close(&self) -> Result<()> {
        let _lock = self.lock.lock();
        self.context.team.agree("close a file", Ok(()))?;
        self.context.team.close_deferred();
        self.backend().close()?;
        self.report_if_asked();
        Ok(())
    }
}
