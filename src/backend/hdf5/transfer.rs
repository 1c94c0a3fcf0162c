//! Collective transfers. Every rank makes the same rounds, with an empty selection once it fails.

use std::path::Path;

use super::ffi::Dataset;
use super::{Handle, Mode};
use crate::backend::report::{Method, Reason};
use crate::backend::{Core, Read, Write};
use crate::error::{ErrorKind, Result, error, warn};
use crate::plan::{LARGEST_ROUND, Selection, even, volume};
use crate::tree::{Format, NodeId, Place, join};
use crate::values::checksum::{Blocks, Tally};
use crate::values::{Sink, Staging};

/// Bytes a round when any rank converts or reorders, or when libhdf5 buffers for a filter.
const BUFFERED_ROUND: u64 = 32 << 20;
const MOST_OPEN: usize = 4;
const READING: &str = "inside a collective HDF5 read";
const WRITING: &str = "inside a collective HDF5 write";

fn round(buffered: bool) -> u64 {
    if buffered { BUFFERED_ROUND } else { LARGEST_ROUND }
}

impl Core {
    pub(in crate::backend) fn read_through_hdf5(&self, reads: Result<Vec<Read<'_>>>) -> Result<()> {
        let measured = reads.map(|mut reads| {
            let longest = reads.iter().map(|read| read.selection.len()).max().unwrap_or(0);
            let staged =
                reads.iter_mut().any(|read| !read.sink.takes_directly(self.stored_type(read.node)));
            (reads, [longest, staged.into(), 0, 0, 0])
        });
        let (reads, [longest, staged, ..]) = self.team.settle_with_maxima(measured)?;
        for Read { node, selection, sink } in reads {
            let (data, format) =
                (self.store.tree().data(node), self.store.tree().file(node).format);
            let plain_dataset = match &data.place {
                Place::Chunked(layout) => layout.shape == data.shape && data.shape != [1],
                place => matches!(place, Place::Contiguous(_)) && data.shape != [1],
            };
            // ADF arrays and values in headers have no hyperslabs that MPI-IO could read.
            let suits = format == Format::Hdf5
                && plain_dataset
                && longest > 0
                && self.would_be_verified(node, &selection, sink);
            let opened =
                suits.then(|| self.unless_refused(self.input_dataset(node))).transpose()?.flatten();
            let buffered = staged > 0 || matches!(data.place, Place::Chunked(_));
            let failure = match opened.map(|dataset| {
                self.read_dataset(dataset, node, &selection, sink, longest, buffered)
            }) {
                Some(Err(error)) if self.checksums(node).is_some() => Some(error),
                Some(outcome) => {
                    outcome?;
                    continue;
                }
                None => None,
            };
            let reason = if suits {
                Reason::Refused
            } else if plain_dataset {
                Reason::Unverifiable
            } else {
                Reason::NotPlain
            };
            self.note_method(node, Method::Independent(reason));
            // This either heals the failure, or shows the rank and the system's error.
            self.read_directly(Ok(vec![Read { node, selection, sink }]))?;
            if let Some(failure) = failure.filter(|_| self.team.is_root()) {
                let cause = if failure.kind() == ErrorKind::Checksum {
                    "failed its checksum"
                } else {
                    failure.cause()
                };
                warn(self.store.locate(
                    node,
                    error!(Io, "was read again, directly, and is sound; through MPI-IO it {cause}"),
                ));
            }
        }
        Ok(())
    }

    /// MPI-IO can hide a failure. So in a file with checksums, it reads only what they would verify.
    fn would_be_verified(&self, node: NodeId, selection: &Selection, sink: &dyn Sink) -> bool {
        let Some(sums) = self.checksums(node).filter(|_| sink.can_repeat()) else {
            return !self.options.checksums || self.store.tree().checked_arrays().next().is_none();
        };
        let mut own = Tally::new(sums.blocks);
        selection
            .byte_extents(self.stored_type(node).size())
            .into_iter()
            .flatten()
            .for_each(|bytes| own.add_place(bytes));
        own.take_finished();
        let mut all = self.team.merge(own, Tally::joined);
        all.take_finished()
            .iter()
            .all(|(_, cover)| matches!(cover, crate::values::checksum::Cover::Exact(_)))
            && all.is_empty()
    }

    fn read_dataset(
        &self,
        dataset: Dataset,
        node: NodeId,
        selection: &Selection,
        sink: &mut dyn Sink,
        longest: u64,
        buffered: bool,
    ) -> Result<()> {
        let (stored, mut staging) =
            ((self.stored_type(node), self.store.tree().data(node).swapped), Staging::default());
        let (inputs, mut tally) =
            (self.inputs.borrow(), self.checksums(node).map(|sums| Tally::new(sums.blocks)));
        let (_, handle) = inputs.last().expect("the dataset's file was used last");
        let outcome =
            self.in_rounds(node, selection, longest, round(buffered), |span, transferred| {
                let part = selection.part(span.clone());
                staging.fill(sink, span, stored, |bytes| {
                    *transferred = true;
                    self.count(node, handle.blocking(READING, || dataset.read(&part, bytes))?);
                    tally.as_mut().map_or(Ok(()), |tally| {
                        part.byte_extents(stored.0.size())
                            .map(|extents| tally.add_all(extents, bytes))
                    })
                })
            });
        drop(dataset);
        let verify = |mut tally: Tally| {
            self.verify_finished(node, tally.take_finished(), |_| true).map(|()| (node, tally))
        };
        self.verify_afresh(outcome.and_then(|()| tally.into_iter().map(verify).collect()))
    }

    /// Reads a compressed array of the written file back, for its checksums. Collective.
    pub(in crate::backend) fn tally_through_hdf5(
        &self,
        node: NodeId,
        blocks: Blocks,
    ) -> Result<Tally> {
        let (handle, shape) =
            (self.output()?.handle.borrow(), self.store.tree().shape(node).to_vec());
        let handle = handle.as_ref().expect("compressed arrays are written by all ranks");
        let (len, ranks, size) = (volume(&shape)?, self.team.size(), self.stored_type(node).size());
        let share = Selection::range(&shape, even(len, self.team.rank(), ranks))?;
        let (dataset, mut tally, mut bytes) =
            (self.team.settle(self.dataset(handle, node))?, Tally::new(blocks), Vec::new());
        let outcome = self.in_rounds(
            node,
            &share,
            len.div_ceil(ranks as u64),
            BUFFERED_ROUND,
            |span, transferred| {
                let part = share.part(span);
                bytes.resize(part.len() as usize * size, 0);
                *transferred = true;
                handle.blocking(READING, || dataset.read(&part, &mut bytes))?;
                part.byte_extents(size).map(|extents| tally.add_all(extents, &bytes))
            },
        );
        drop(dataset);
        self.team.settle(outcome)?;
        Ok(self.team.fold(tally, Tally::joined))
    }

    pub(in crate::backend) fn write_through_hdf5(
        &self,
        handle: &Handle,
        writes: Result<Vec<Write<'_>>>,
    ) -> Result<()> {
        let measured = writes.map(|writes| {
            let longest = writes.iter().map(|write| write.selection.len()).max().unwrap_or(0);
            let staged = writes
                .iter()
                .any(|write| !write.source.gives_directly(self.stored_type(write.node)));
            (writes, [longest, staged.into(), 0, 0, 0])
        });
        let (writes, [longest, staged, ..]) = self.team.settle_with_maxima(measured)?;
        for Write { node, selection, source } in writes {
            let dataset = self.team.settle(self.dataset(handle, node))?;
            let buffered =
                staged > 0 || matches!(self.store.tree().data(node).place, Place::Compressing);
            let (stored, mut staging) = (self.stored_type(node), Staging::default());
            let outcome =
                self.in_rounds(node, &selection, longest, round(buffered), |span, transferred| {
                    let part = selection.part(span.clone());
                    let bytes = staging.drain(source, span, stored)?;
                    *transferred = true;
                    let written = handle.blocking(WRITING, || dataset.write(&part, bytes));
                    // An aggregator may still be at work when this rank returns.
                    let distrusted = self.distrusts_writes();
                    if distrusted {
                        self.team.max(&mut [0]);
                    }
                    self.count(node, written?);
                    if distrusted { self.mend(node, &part, bytes) } else { Ok(()) }
                        .and_then(|()| self.tally(node, &part, bytes))
                });
            drop(dataset);
            self.team.settle(outcome)?;
        }
        Ok(())
    }

    /// libhdf5 refuses some sound files, such as those of a newer release. They are read without it.
    fn unless_refused(&self, opened: Result<Dataset>) -> Result<Option<Dataset>> {
        match opened {
            Err(refusal) if refusal.kind() == ErrorKind::Io => {
                if self.team.is_root() && self.journal.borrow().independent_fallbacks == 0 {
                    warn(format_args!("{refusal}; such arrays are read directly instead"));
                }
                self.journal.borrow_mut().independent_fallbacks += 1;
                Ok(None)
            }
            opened => opened.map(Some),
        }
    }

    /// `cause` is libhdf5's for not being collective, if MPI-IO was used.
    fn count(&self, node: NodeId, cause: Option<u32>) {
        let method = match cause {
            Some(0) => Method::Collective,
            Some(bits) => Method::Independent(Reason::Hdf5(bits)),
            None if self.options.subfiling && self.output.is_some() => {
                Method::Independent(Reason::Subfiled)
            }
            None => return,
        };
        self.note_method(node, method);
        let mut journal = self.journal.borrow_mut();
        journal.collective_transfers += u64::from(cause == Some(0));
        journal.independent_fallbacks += u64::from(cause > Some(0));
    }

    fn dataset(&self, handle: &Handle, node: NodeId) -> Result<Dataset> {
        let path = self.store.tree().path(node);
        handle.watch.at_node(&path);
        handle
            .blocking("inside HDF5, opening an array", || {
                handle.file().dataset(&join(&path, " data"))
            })
            .map_err(|error| self.store.locate(node, error))
    }

    /// Opens a node's dataset, and its file if that is not among the last few used. Collective.
    fn input_dataset(&self, node: NodeId) -> Result<Dataset> {
        let (number, file) =
            (self.store.tree().file_number(node), self.store.tree().file(node).clone());
        let mut inputs = self.inputs.borrow_mut();
        let known = inputs
            .iter()
            .position(|(open, _)| *open == number)
            .map(|position| inputs.remove(position).1);
        let handle = match known {
            Some(handle) => handle,
            None => {
                if inputs.len() == MOST_OPEN {
                    self.team.settle(inputs.remove(0).1.close())?;
                }
                let located = |error| self.store.locate(node, error);
                let opened = self.team.settle(
                    Handle::open(&self.team, Path::new(&file.path), Mode::Read, &self.options)
                        .map_err(located),
                );
                // Checked after opening, so that no rename can come between the two.
                self.team.on_root(|| self.store.open_checked(number).map(drop).map_err(located))?;
                let handle = opened?;
                self.journal.borrow_mut().hints = handle.hints();
                handle
            }
        };
        let dataset = self.dataset(&handle, node);
        inputs.push((number, handle));
        self.team.settle(dataset)
    }
}
