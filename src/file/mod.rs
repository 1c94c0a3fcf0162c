//! One open file: its tree, what has been written to it, its commit and its report.

mod advice;
mod beginning;
mod commit;
mod coverage;
mod create;
#[cfg(feature = "cli")]
mod forecast;
#[cfg(feature = "cli")]
mod fuse;
mod opening;
mod output;
mod report;
mod summary;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use parking_lot::RwLockReadGuard;

pub(crate) use beginning::Opening;
pub(crate) use coverage::WriteCoverage;
#[cfg(feature = "cli")]
pub(crate) use opening::agree_on_options;
pub(crate) use opening::{Purpose, agree_to_open};
pub(crate) use output::Write;
pub use summary::{ArrayReport, Report, Times};
#[cfg(feature = "cli")]
pub(crate) use {forecast::Forecast, fuse::fuse};

#[cfg(all(feature = "hdf5", feature = "cli"))]
pub(crate) use crate::backend::skip_cleanup_at_exit;
use crate::backend::{Backend, Context, Direct, Direction, Store};
pub(crate) use crate::backend::{OffsetIndex, Read};
use crate::comm::Team;
use crate::error::{Error, Result};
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
pub(crate) struct OpenFile {
    context: Rc<Context>,
    /// It is dropped before `output`, so that the file is closed before it is removed.
    backend: Box<dyn Backend>,
    output: Option<output::Output>,
    /// The sections whose offset indexes all ranks have made together.
    indexed_together: RefCell<HashSet<NodeId>>,
    /// Values that came with the tree, in this machine's byte order; see `read/replicated.rs`.
    pub replicated: RefCell<HashMap<NodeId, Result<Vec<u8>>>>,
}

/// A file that is open for reading, in a form from which other threads can open it too.
#[derive(Clone)]
pub(crate) struct SharedFile(Arc<Store>);

impl SharedFile {
    /// The same tree and descriptors, for this thread. Its reads verify no checksums.
    pub fn open(&self, team: &Team) -> OpenFile {
        let options = Options { checksums: false, ..Options::default() };
        let context = Rc::new(Context::new(team, self.0.clone(), options));
        OpenFile::new(Box::new(Direct::reading(&context)), context)
    }
}

impl OpenFile {
    fn new(backend: Box<dyn Backend>, context: Rc<Context>) -> Self {
        Self {
            context,
            backend,
            output: None,
            indexed_together: RefCell::default(),
            replicated: RefCell::default(),
        }
    }

    pub fn share(&self) -> SharedFile {
        SharedFile(self.context.store.clone())
    }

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
        let parts = reads.iter().flatten().map(|read| (read.node, read.selection.len())).collect();
        self.accounted(mode, Direction::Read, parts, || {
            if mode == TransferMode::Collective {
                return self.backend.read_together(reads);
            }
            let read_all = || reads?.into_iter().try_for_each(|read| self.backend.read_alone(read));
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
        self.backend.read_alone(Read { node, selection: selection.clone(), sink })
    }

    /// The CRC of one block of an array, as the file holds it now. Local.
    pub fn crc(&self, node: NodeId, blocks: Blocks, block: usize) -> Result<u32> {
        self.context.store.crc(node, blocks, block)
    }

    /// Words the failure of an array's blocks, which are in order, if there are any.
    #[cfg(feature = "cli")]
    pub fn damage(&self, node: NodeId, blocks: Blocks, damaged: &[usize]) -> Option<Error> {
        self.context.store.damage(node, blocks, damaged)
    }

    /// A section's offset index, which `make` builds on the ranks of `team` if it is not known.
    pub fn offset_index(
        &self,
        section: NodeId,
        team: &Team,
        make: impl FnOnce() -> Result<OffsetIndex>,
    ) -> Result<OffsetIndex> {
        let indexes = &self.context.store.offset_indexes;
        // What one rank has found alone, the others may lack.
        let all_have_it = team.size() == 1 || self.indexed_together.borrow().contains(&section);
        if all_have_it && let Some(known) = indexes.lock().get(&section) {
            return Ok(known.clone());
        }
        let index = make()?;
        indexes.lock().insert(section, index.clone());
        if team.size() > 1 {
            self.indexed_together.borrow_mut().insert(section);
        }
        Ok(index)
    }

    /// Closes a file that was opened for reading. Collective.
    pub fn close(&self) -> Result<()> {
        self.context.team.agree("close a file", Ok(()))?;
        self.context.team.close_deferred();
        self.backend.close()?;
        self.report_if_asked();
        Ok(())
    }
}
