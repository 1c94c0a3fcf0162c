//! A file that is being written, and the one place that all its arrays' bytes pass.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::Core;
use super::commit::Temporary;
use super::hdf5::Handle;
use super::store::STAGED_ROUND;
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::options::{Backend, Compression};
use crate::plan::{LARGEST_ROUND, Rounds, Selection};
use crate::tree::{Draft, NodeId, Place};
use crate::values::{ByteSource, Source, Staging, zeroed};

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
    /// The declared arrays, and how many values this rank has written to each.
    pub(super) written: RefCell<BTreeMap<NodeId, u64>>,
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
        self.written.borrow().get(&node).copied()
    }

    pub(super) fn check_sound(&self) -> Result<()> {
        self.failure.borrow().clone().map_or(Ok(()), Err)
    }

    pub(super) fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            if error.kind() == ErrorKind::Io {
                self.failure.borrow_mut().get_or_insert_with(|| error.clone());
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

    /// Fails if this rank has written to the array before.
    pub fn check_fresh(&self, node: NodeId) -> Result<()> {
        let fresh = self.output()?.written(node).is_none_or(|written| written == 0);
        ensure!(fresh, AlreadyExists, "was written already; `write_at` writes over it");
        Ok(())
    }

    /// Runs the writes of a call that the ranks have agreed on: all list the same nodes.
    pub fn write(&self, independent: bool, writes: Result<Vec<Write<'_>>>) -> Result<()> {
        let output = self.output()?;
        let lens: Vec<(NodeId, u64)> =
            writes.iter().flatten().map(|write| (write.node, write.selection.len())).collect();
        let through_hdf5 = !independent && self.report.borrow().backend == Backend::Hdf5;
        if through_hdf5 && self.options.compression != Compression::None {
            // What was queued earlier must not land on top of this.
            self.write_queued()?;
        }
        output.note(match output.handle.borrow().as_ref().filter(|_| through_hdf5) {
            Some(handle) => self.write_through_hdf5(handle, writes),
            None => {
                let write = |write: Write<'_>| {
                    let node = write.node;
                    self.write_alone(output, write).map_err(|error| self.store.locate(node, error))
                };
                self.team(independent)
                    .settle(writes.and_then(|writes| writes.into_iter().try_for_each(write)))
            }
        })?;
        for (node, len) in lens {
            output
                .written
                .borrow_mut()
                .entry(node)
                .and_modify(|written| *written = written.saturating_add(len));
        }
        Ok(())
    }

    pub(super) fn write_alone(
        &self,
        output: &Output,
        Write { node, selection, source }: Write<'_>,
    ) -> Result<()> {
        let (stored, place) = (self.stored_type(node), self.store.tree().data(node).place);
        let round = if source.gives_directly(stored) { LARGEST_ROUND } else { STAGED_ROUND };
        let mut staging = Staging::default();
        for span in Rounds::new(selection.len(), stored.size(), round).over(0..selection.len()) {
            let part = selection.part(span.clone());
            let mut bytes = staging.drain(source, span, stored)?;
            let Place::Contiguous(start) = place else {
                let mut words: Vec<u64> = zeroed(bytes.len().div_ceil(8) as u64)?;
                bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
                output.queued.borrow_mut().entry(node).or_default().push((part, words));
                continue;
            };
            let file = self.store.file(0).map_err(|lost| error!(Io, "{}", lost.cause()))?;
            for extent in part.byte_extents(stored.size())? {
                let (piece, rest) = bytes.split_at((extent.end - extent.start) as usize);
                file.disk.write(start + extent.start, piece)?;
                bytes = rest;
            }
        }
        Ok(())
    }

    /// Writes what ranks have queued for compressed arrays. Collective.
    pub fn write_queued(&self) -> Result<()> {
        let output = self.output()?;
        let handle = output.handle.borrow();
        let Some(handle) =
            handle.as_ref().filter(|_| self.report.borrow().backend == Backend::Hdf5)
        else {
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
