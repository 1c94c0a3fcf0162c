//! A file that is being written, and the one place that all its arrays' bytes pass.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::Core;
use super::hdf5::Handle;
use super::ledger::Written;
use super::names::Temporary;
use super::store::STAGED_ROUND;
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::options::{Backend, Compression};
use crate::plan::{LARGEST_ROUND, Rounds, Selection};
use crate::tree::{Draft, NodeId, Place};
use crate::values::checksum::Tally;
use crate::values::{ByteSource, Source, Staging, zeroed};

const LEAST_RESERVED: u64 = 1 << 20;

/// One array's part in a write.
pub(crate) struct Write<'a> {
    pub node: NodeId,
    pub selection: Selection,
    pub source: &'a mut dyn Source,
}

/// Stored bytes, in words so that they are aligned for any type.
type Queued = (Selection, Vec<u64>);

#[derive(Default)]
pub(crate) struct Output {
    /// On rank 0 for `direct`, and on all ranks for `hdf5`.
    pub(super) handle: RefCell<Option<Handle>>,
    pub(super) temporary: Option<Temporary>,
    /// In a batch, the nodes that were asked for, each with its parent's path. No file is touched.
    pub recorded: Option<RefCell<Vec<(String, Draft)>>>,
    /// The arrays that can be written, and what this rank has written to each.
    pub(super) written: RefCell<BTreeMap<NodeId, Written>>,
    /// Whether another rank may have changed an old array without this one's knowing.
    pub unaware: std::cell::Cell<bool>,
    /// Independent writes to compressed arrays, kept for the next collective chance.
    queued: RefCell<BTreeMap<NodeId, Vec<Queued>>>,
    /// The first I/O failure. The file's contents are unknown after it.
    pub(super) failure: RefCell<Option<Error>>,
}

impl Output {
    pub fn recorder() -> Self {
        Self { recorded: Some(RefCell::default()), ..Self::default() }
    }

    /// How many values of an array this rank has written, or nothing if it cannot be written.
    fn written(&self, node: NodeId) -> Option<u64> {
        self.written.borrow().get(&node).map(|written| written.count)
    }

    pub(super) fn may_have_changed(&self, node: NodeId) -> bool {
        self.unaware.get() || self.written(node).is_some()
    }

    pub fn fail(&self, error: &Error) {
        self.failure.borrow_mut().get_or_insert_with(|| error.clone());
    }

    pub fn check_sound(&self) -> Result<()> {
        self.failure.borrow().clone().map_or(Ok(()), Err)
    }

    pub(super) fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            if error.kind() == ErrorKind::Io {
                self.fail(error);
            }
        })
    }
}

impl Core {
    pub fn output(&self) -> Result<&Output> {
        self.output
            .as_ref()
            .ok_or_else(|| error!(InvalidArgument, "is in a file that is open for reading"))
    }

    /// Fails unless values can be written to this array now.
    pub fn check_writable(&self, node: NodeId) -> Result<()> {
        let output = self.output()?;
        ensure!(
            output.recorded.is_none(),
            InvalidArgument,
            "cannot be filled inside a batch; declare it there, and write it afterwards"
        );
        ensure!(self.store.tree().is_attached(node), NotFound, "was removed");
        ensure!(
            output.written(node).is_some(),
            AlreadyExists,
            "has its values already; remove it to write it anew"
        );
        output.check_sound()
    }

    /// Whether an array is declared, or is an old one whose bytes can simply be overwritten.
    #[cfg(feature = "capi")]
    pub fn can_write_in_place(&self, node: NodeId) -> bool {
        let data = self.store.tree().data(node);
        let plain =
            matches!(data.place, Place::Contiguous(_)) && !data.swapped && data.shape != [1];
        self.output().is_ok_and(|output| output.written(node).is_some())
            || (plain && self.store.tree().file_number(node) == 0)
    }

    #[cfg(feature = "capi")]
    pub fn allow_overwriting(&self, node: NodeId) {
        if let Some(output) = self.output.as_ref().filter(|_| self.can_write_in_place(node)) {
            output
                .written
                .borrow_mut()
                .entry(node)
                .or_insert_with(|| Written { inherited: true, ..Written::default() });
        }
    }

    /// Has the commit make an old array's checksums anew, and says whether it gets any. Collective.
    #[cfg(feature = "cli")]
    pub fn renew_checksums(&self, node: NodeId) -> Result<bool> {
        let readable = matches!(
            self.store.tree().data(node).place,
            Place::Contiguous(_) | Place::Pieces(_) | Place::Chunked(_)
        );
        let renewed = readable && self.blocks_of(node).is_some();
        if renewed {
            self.output()?
                .written
                .borrow_mut()
                .insert(node, Written { inherited: true, renewed, ..Written::default() });
        }
        Ok(renewed)
    }

    /// Adds bytes that are on their way to the file to the array's checksums.
    pub(super) fn tally(&self, node: NodeId, part: &Selection, bytes: &[u8]) -> Result<()> {
        let (Some(blocks), output) =
            (self.blocks_of(node).filter(|_| !bytes.is_empty()), self.output()?)
        else {
            return Ok(());
        };
        let mut written = output.written.borrow_mut();
        let tally =
            written.entry(node).or_default().tally.get_or_insert_with(|| Tally::new(blocks));
        part.byte_extents(self.stored_type(node).size())
            .map(|extents| tally.add_all(extents, bytes))
    }

    pub(super) fn enter_in_ledger(output: &Output, node: NodeId, selection: &Selection) {
        let mut written = output.written.borrow_mut();
        let written = written.entry(node).or_default();
        written.ranges.extend(selection.extents());
        written.count = written.count.saturating_add(selection.len());
    }

    /// Fails if this rank has written to the array before.
    pub fn check_fresh(&self, node: NodeId) -> Result<()> {
        let fresh = self.output()?.written(node).is_none_or(|written| written == 0);
        ensure!(fresh, AlreadyExists, "was written already; `write_at` writes over it");
        Ok(())
    }

    /// Runs the writes of a call that the ranks have agreed on: all list the same nodes.
    pub fn write(&self, independent: bool, writes: Result<Vec<Write<'_>>>) -> Result<()> {
        let output = self.output()?;
        let places: Vec<(NodeId, Selection)> =
            writes.iter().flatten().map(|write| (write.node, write.selection.clone())).collect();
        let parts = places.iter().map(|(node, selection)| (*node, selection.len())).collect();
        output.note(self.accounted(independent, true, parts, || {
            self.write_somehow(output, independent, writes)
        }))?;
        places.iter().for_each(|(node, selection)| Self::enter_in_ledger(output, *node, selection));
        Ok(())
    }

    fn write_somehow(
        &self,
        output: &Output,
        independent: bool,
        writes: Result<Vec<Write<'_>>>,
    ) -> Result<()> {
        let writes = self.team(independent).settle(writes)?;
        let through_hdf5 = !independent && self.backend == Backend::Hdf5;
        if through_hdf5 && (self.options.compression != Compression::None || self.options.subfiling)
        {
            // What was queued earlier must not land on top of this.
            self.write_queued()?;
        }
        if let Some(handle) = output.handle.borrow().as_ref().filter(|_| through_hdf5) {
            return self.write_through_hdf5(handle, Ok(writes));
        }
        let alone = |write: Write<'_>| {
            let node = write.node;
            self.write_alone(output, write).map_err(|error| self.store.locate(node, error))
        };
        if independent || !self.may_aggregate(true) {
            return self.team(independent).settle(writes.into_iter().try_for_each(alone));
        }
        if self.are_trifles(writes.iter().map(|write| write.node)) {
            return self.team.settle(writes.into_iter().try_for_each(alone));
        }
        let schedules = self.schedules(
            &writes.iter().map(|write| (write.node, &write.selection)).collect::<Vec<_>>(),
            true,
        );
        // A rank that has failed still takes part in the later arrays.
        let mut outcome = Ok(());
        for (write, schedule) in writes.into_iter().zip(schedules) {
            outcome = match schedule {
                Ok(schedule) => outcome.and(self.write_aggregated(&schedule, write)),
                Err(_) => outcome.and_then(|()| alone(write)),
            };
        }
        self.team.settle(outcome)
    }

    pub(super) fn write_alone(
        &self,
        output: &Output,
        Write { node, selection, source }: Write<'_>,
    ) -> Result<()> {
        let (stored, place) = (self.stored_type(node), self.store.tree().data(node).place);
        let round = match place {
            Place::Contiguous(_) if self.blocks_of(node).is_some() => {
                super::direct_round(&self.options, u64::MAX)
            }
            _ if source.gives_directly(stored) => LARGEST_ROUND,
            _ => STAGED_ROUND,
        };
        self.store.watch.at_node(&self.store.tree().path(node));
        if let Place::Contiguous(start) = place {
            self.reserve(start, &selection, stored.size())?;
        }
        let mut staging = Staging::default();
        for span in Rounds::new(selection.len(), stored.size(), round).over(0..selection.len()) {
            let part = selection.part(span.clone());
            let bytes = staging.drain(source, span, stored)?;
            let Place::Contiguous(start) = place else {
                let mut words: Vec<u64> = zeroed(bytes.len().div_ceil(8) as u64)?;
                bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
                output.queued.borrow_mut().entry(node).or_default().push((part, words));
                continue;
            };
            let file = self.store.file(0).map_err(|lost| error!(Io, "{}", lost.cause()))?;
            self.tally(node, &part, bytes)?;
            let mut rest = bytes;
            for extent in part.byte_extents(stored.size())? {
                file.disk.write(
                    start + extent.start,
                    rest.split_off(..(extent.end - extent.start) as usize).unwrap_or_default(),
                )?;
            }
        }
        Ok(())
    }

    /// Only what is about to be written is reserved, so that a sparse file stays so.
    fn reserve(&self, start: u64, selection: &Selection, value_size: usize) -> Result<()> {
        if !self.options.file_system.favours_reserving {
            return Ok(());
        }
        for extent in selection
            .byte_extents(value_size)?
            .take_while(|extent| extent.end - extent.start >= LEAST_RESERVED)
        {
            self.store.file(0).iter().for_each(|file| {
                file.disk.reserve(start + extent.start, extent.end - extent.start)
            });
        }
        Ok(())
    }

    /// Writes what ranks have queued for compressed arrays. Collective.
    pub fn write_queued(&self) -> Result<()> {
        let output = self.output()?;
        let handle = output.handle.borrow();
        let Some(handle) = handle.as_ref().filter(|_| self.backend == Backend::Hdf5) else {
            return Ok(());
        };
        let mut queued = output.queued.take();
        let counts: BTreeMap<NodeId, usize> =
            queued.iter().map(|(node, parts)| (*node, parts.len())).collect();
        let longest_queues = self.team.fold(counts, |mut most, others| {
            for (node, count) in others {
                most.entry(node).and_modify(|most| *most = count.max(*most)).or_insert(count);
            }
            most
        });
        for (node, count) in
            longest_queues.into_iter().filter(|(node, _)| self.store.tree().is_attached(*node))
        {
            let (stored, nothing) =
                (self.stored_type(node), Selection::range(self.store.tree().shape(node), 0..0)?);
            let mut parts = queued.remove(&node).unwrap_or_default();
            parts.resize(count, (nothing, Vec::new()));
            for (selection, words) in parts {
                let source = &mut ByteSource(
                    stored,
                    &bytemuck::cast_slice(&words)[..selection.len() as usize * stored.size()],
                );
                output.note(
                    self.write_through_hdf5(handle, Ok(vec![Write { node, selection, source }])),
                )?;
            }
        }
        Ok(())
    }
}
