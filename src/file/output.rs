//! A file that is being written, and the one place that all its arrays' bytes pass.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::coverage::ArrayWrites;
use super::held::HeldArrays;
use super::summary::CommitFacts;
use super::target::Target;
use super::{OpenFile, TransferMode};
use crate::backend::{Direction, Outgoing, open_for_reading};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::plan::Selection;
use crate::storage::HandedOver;
use crate::tree::{Draft, NodeId};
use crate::values::Source;
use crate::values::checksum::PartialChecksums;

/// One array's part in a write.
pub(crate) struct Write<'a> {
    pub node: NodeId,
    pub selection: Selection,
    pub source: &'a mut dyn Source,
}

/// Where new nodes go, besides the tree.
pub(super) enum Destination {
    /// Nothing once the commit has gone into the background.
    File(Mutex<Option<Arc<Target>>>),
    /// Into a list, each with its parent's path.
    Batch(Mutex<Vec<(String, Draft)>>),
    #[cfg(feature = "c-library")]
    Nowhere,
}

pub(super) struct Output {
    pub destination: Destination,
    /// The arrays that can be written, and what this rank has written to each.
    pub written: Mutex<BTreeMap<NodeId, ArrayWrites>>,
    pub held: Mutex<HeldArrays>,
    pub expects_independent_writes: AtomicBool,
    pub facts: Mutex<CommitFacts>,
}

impl Output {
    pub fn new(destination: Destination) -> Self {
        Self {
            destination,
            written: Mutex::default(),
            held: Mutex::default(),
            expects_independent_writes: AtomicBool::default(),
            facts: Mutex::default(),
        }
    }

    pub fn has_file(&self) -> bool {
        matches!(self.destination, Destination::File(_))
    }
}

impl OpenFile {
    pub(super) fn output(&self) -> Result<&Output> {
        self.output.as_ref().ok_or_else(open_for_reading)
    }

    /// Where the next commit goes.
    pub(super) fn target(&self) -> Result<Arc<Target>> {
        let Destination::File(target) = &self.output()?.destination else {
            return Err(error!(InvalidArgument, "has no file that could be committed"));
        };
        let target = target.lock().clone();
        target.ok_or_else(|| self.context.in_file(error!(InvalidArgument, "has been closed")))
    }

    /// Fails unless the file is being written, and nothing has spoilt it.
    pub fn check_usable(&self) -> Result<()> {
        self.output()?;
        self.check_open()?;
        self.context.check_usable()
    }

    /// Records a failure after which the file cannot be committed.
    pub fn forbid_commit(&self, error: &Error) {
        self.context.forbid_commit(error);
    }

    /// After a failure of I/O, or of writes that had been accepted, the contents are unknown.
    pub(super) fn discard_if_lost<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            let is_conflict = error.kind() == ErrorKind::Mismatch && error.node().is_some();
            if error.kind() == ErrorKind::Io || is_conflict {
                self.forbid_commit(error);
            }
        })
    }

    pub fn is_batch(&self) -> bool {
        self.output().is_ok_and(|output| matches!(output.destination, Destination::Batch(_)))
    }

    /// The nodes that were declared in a batch, each with its parent's path.
    pub fn take_batch(&self) -> Vec<(String, Draft)> {
        match self.output().map(|output| &output.destination) {
            Ok(Destination::Batch(declared)) => std::mem::take(&mut *declared.lock()),
            _ => Vec::new(),
        }
    }

    /// How many values of an array this rank has written, or nothing if it cannot be written.
    fn written_count(&self, node: NodeId) -> Option<u64> {
        self.output().ok()?.written.lock().get(&node).map(|written| written.count)
    }

    /// Fails unless values can be written to this array now.
    pub fn check_writable(&self, node: NodeId) -> Result<()> {
        self.output()?;
        self.check_open()?;
        ensure!(
            !self.is_batch(),
            InvalidArgument,
            "cannot be filled inside a batch; declare it there, and write it afterwards"
        );
        ensure!(self.tree().is_attached(node), NotFound, "was removed");
        ensure!(
            self.written_count(node).is_some() || self.output()?.held.lock().contains_key(&node),
            AlreadyExists,
            "has its values already; `write_at` writes over them"
        );
        self.check_usable()
    }

    /// Fails if this rank has written to the array before.
    pub fn check_fresh(&self, node: NodeId) -> Result<()> {
        ensure!(
            !self.has_values_already(node),
            AlreadyExists,
            "has its values already; `write_at` writes over them"
        );
        let fresh = self.written_count(node).is_none_or(|count| count == 0);
        ensure!(fresh, AlreadyExists, "was written already; `write_at` writes over it");
        Ok(())
    }

    /// Whether an array is declared, and not given or old.
    #[cfg(feature = "c-library")]
    pub fn is_declared(&self, node: NodeId) -> bool {
        self.written_count(node).is_some()
    }

    /// Runs `write`, whose writes from within these values keep them and make no copy. Local.
    pub fn handing_over<T>(&self, values: HandedOver, write: impl FnOnce() -> T) -> T {
        let _lock = self.lock.lock();
        let Ok(target) = self.target() else { return write() };
        target.file.hand_over(Some(values));
        let outcome = write();
        target.file.hand_over(None);
        outcome
    }

    /// Has the commit make an old array's checksums anew, and says whether it gets any. Collective.
    #[cfg(feature = "cli")]
    pub fn renew_checksums(&self, node: NodeId) -> Result<bool> {
        let _lock = self.lock.lock();
        let is_readable = self.tree().place(node).is_in_file();
        let has_checksums = self.tree().checksums(node).is_some();
        let is_large = crate::values::checksum::Blocks::of(self.tree().size(node)).is_some();
        let renewed = (is_readable && is_large) || has_checksums;
        if renewed {
            let written = ArrayWrites { renewed, is_vouched_for: true, ..ArrayWrites::inherited() };
            self.output()?.written.lock().insert(node, written);
        }
        Ok(renewed)
    }

    /// Runs the writes of one call, in which all ranks list the same nodes.
    ///
    /// A rank that failed to prepare passes its error, and all return it.
    pub fn write(&self, mode: TransferMode, writes: Result<Vec<Write<'_>>>) -> Result<()> {
        let _lock = self.lock.lock();
        let writes = self.check_open().and(writes).and_then(|writes| {
            let mut outgoing = Vec::new();
            for mut write in writes {
                if self.tree().size(write.node) > 0 && !self.hold(&mut write)? {
                    outgoing.push(self.outgoing(write));
                }
            }
            Ok(outgoing)
        });
        self.write_outgoing(mode, writes)
    }

    pub(super) fn write_outgoing(
        &self,
        mode: TransferMode,
        mut writes: Result<Vec<Outgoing<'_>>>,
    ) -> Result<()> {
        let output = self.output()?;
        let parts =
            writes.iter().flatten().map(|write| (write.node, write.selection.len())).collect();
        let outcome = self.accounted(mode, Direction::Write, parts, || {
            let writes = writes.as_deref_mut().map_err(|error| error.clone());
            if mode == TransferMode::Collective {
                return self.backend().write_together(writes);
            }
            let write_all =
                || writes?.iter_mut().try_for_each(|write| self.backend().write_alone(write));
            self.context.alone.agree_on_result(write_all())
        });
        for write in writes.into_iter().flatten() {
            let mut all = output.written.lock();
            let written = all.entry(write.node).or_default();
            if outcome.is_err() {
                written.note_failed_write(write.partial_checksums);
                continue;
            }
            if mode == TransferMode::Collective {
                written.begin_collective_write();
            }
            written.note_write(&write.selection, write.partial_checksums);
        }
        self.discard_if_lost(outcome)
    }

    pub(super) fn outgoing<'a>(
        &self,
        Write { node, selection, source }: Write<'a>,
    ) -> Outgoing<'a> {
        let stored = self.context.stored_type(node);
        Outgoing {
            node,
            selection,
            stored,
            source,
            partial_checksums: self.blocks_of(node).map(PartialChecksums::new),
            is_given: false,
        }
    }

    /// Whether this rank's independent writes fill so much memory that synchronising is due. Local.
    pub fn holds_much(&self) -> bool {
        self.backend().holds_much() || self.holds_many_values()
    }

    /// Brings all that has been written into the file, where every rank can read it. Collective.
    pub fn synchronise(&self) -> Result<()> {
        let _lock = self.lock.lock();
        if !self.output()?.has_file() {
            return Ok(());
        }
        self.store_held_values().and_then(|()| self.backend().synchronise())
    }
}
