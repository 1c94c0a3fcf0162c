//! Collective reads through libhdf5. Every rank makes the same rounds, with an empty selection once it fails.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::ffi::{Dataset, Mode, has_filter};
use super::watched_file::WatchedFile;
use super::{READING, count_transfer, mpi_io_spans_hosts, round_size};
use crate::backend::transfer::PositionedReader;
use crate::backend::{Context, Method, Read, Reason};
use crate::error::{ErrorKind, Result, error, warn};
use crate::format::LastCommit;
use crate::plan::Selection;
use crate::tree::{Chunked, Format, NodeId, Place};
use crate::values::checksum::{BlockCoverage, PartialChecksums};
use crate::values::{Sink, Staging, StoredForm};

const MOST_OPEN: usize = 4;

/// An open file, with its number in the tree.
struct Input {
    number: usize,
    handle: WatchedFile,
}

pub(super) struct Hdf5Reader {
    context: Arc<Context>,
    /// The files that were used last, with the latest at the end.
    handles: Mutex<Vec<Input>>,
}

impl Hdf5Reader {
    pub fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), handles: Mutex::default() }
    }

    /// Collective.
    pub fn close(&self) -> Result<()> {
        let close = |input: Input| self.context.team.agree_on_result(input.handle.close());
        let handles = std::mem::take(&mut *self.handles.lock());
        handles.into_iter().try_for_each(close)
    }

    /// What libhdf5 cannot read, or cannot be trusted with, goes to `positioned`. Collective.
    pub fn read_together(
        &self,
        positioned: &PositionedReader,
        reads: Result<Vec<Read<'_>>>,
    ) -> Result<()> {
        let (reads, [longest, staged]) = self.context.agree_on_largest(reads, |reads| {
            let longest = reads.iter().map(|read| read.selection.len()).max().unwrap_or(0);
            let staged = reads
                .iter_mut()
                .any(|read| !read.sink.takes_directly(self.context.stored_type(read.node)));
            [longest, staged.into()]
        })?;
        // Open MPI's `MPI_File_open` hangs there, on a lock file that the hosts do not share.
        if self.context.team.host_count() > 1 && !mpi_io_spans_hosts(&self.context.options) {
            for read in &reads {
                self.context
                    .statistics
                    .note_method(read.node, Method::Independent(Reason::UnsuitedToMpiIo));
            }
            return positioned.read_together(reads);
        }
        for Read { node, selection, sink } in reads {
            let data = self.context.tree().data(node);
            let format = self.context.tree().file(node).format;
            let needs_plugin =
                matches!(&data.place, Place::Chunked(layout) if layout.needs_plugin());
            let plain_dataset = match &data.place {
                Place::Chunked(layout) => {
                    layout.shape == data.shape && data.shape != [1] && self.can_unpack(layout)
                }
                place => matches!(place, Place::Contiguous(_)) && data.shape != [1],
            };
            // ADF arrays and values in headers have no hyperslabs that MPI-IO could read.
            // Parallel HDF5 1.10 cannot close a file with a cache image, and then crashes at exit.
            let suits = format == Format::Hdf5
                && !self.context.tree().file(node).has_cache_image
                && plain_dataset
                && longest > 0
                && self.would_be_verified(node, &selection, sink);
            let opened =
                suits.then(|| self.unless_refused(self.input_dataset(node))).transpose()?.flatten();
            let buffered = staged > 0 || matches!(data.place, Place::Chunked(_));
            let failure = match opened.map(|dataset| {
                let dataset = if needs_plugin { dataset.independent() } else { dataset };
                let read = Read { node, selection: selection.clone(), sink };
                self.read_dataset(positioned, dataset, read, longest, buffered)
            }) {
                Some(Err(error)) if self.context.checksums(node).is_some() => Some(error),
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
            self.context.statistics.note_method(node, Method::Independent(reason));
            // This either heals the failure, or shows the rank and the system's error.
            positioned.read_together(vec![Read { node, selection, sink }])?;
            if let Some(failure) = failure
                && self.context.team.is_root()
            {
                let cause = if failure.kind() == ErrorKind::Checksum {
                    "failed its checksum"
                } else {
                    failure.cause()
                };
                warn(self.context.store.locate(
                    node,
                    error!(Io, "was read again, directly, and its checksums hold; through MPI-IO it {cause}"),
                ));
            }
        }
        Ok(())
    }

    /// Whether libhdf5 is needed for these chunks and has the filters, or can be trusted with them. Collective.
    ///
    /// A collective read in HDF5 1.10 undoes all filters, even on a chunk that has skipped some. And
    /// libhdf5 may leave the buffer as it is where a chunk was never written.
    fn can_unpack(&self, layout: &Chunked) -> bool {
        if !layout.needs_plugin() {
            return layout.is_uniform();
        }
        let mut lacking =
            [layout.filters.iter().filter(|each| !has_filter(each.id)).count() as u64];
        self.context.team.sum(&mut lacking);
        lacking == [0]
    }

    /// MPI-IO can hide a failure. So in a file with checksums, it reads only what they would verify.
    fn would_be_verified(&self, node: NodeId, selection: &Selection, sink: &dyn Sink) -> bool {
        let sums = if sink.can_repeat() { self.context.checksums(node) } else { None };
        let Some(sums) = sums else {
            return !self.context.options.checksums
                || self.context.tree().checked_arrays().next().is_none();
        };
        let mut own = PartialChecksums::new(sums.blocks);
        selection
            .byte_extents(self.context.stored_type(node).size())
            .into_iter()
            .flatten()
            .for_each(|bytes| own.add_place(bytes));
        own.take_finished();
        let mut all = self.context.team.reduce_by_host(own, PartialChecksums::joined);
        all.take_finished().iter().all(|(_, cover)| matches!(cover, BlockCoverage::Exact(_)))
            && all.is_empty()
    }

    fn read_dataset(
        &self,
        positioned: &PositionedReader,
        dataset: Dataset,
        Read { node, selection, sink }: Read<'_>,
        longest: u64,
        buffered: bool,
    ) -> Result<()> {
        let stored = self.context.stored_type(node);
        let swapped = self.context.tree().data(node).swapped;
        let mut staging = Staging::default();
        let inputs = self.handles.lock();
        let mut partial_checksums =
            self.context.checksums(node).map(|sums| PartialChecksums::new(sums.blocks));
        let Input { handle, .. } = inputs.last().expect("the dataset's file was used last");
        let outcome = self.context.in_rounds(
            node,
            &selection,
            longest,
            round_size(buffered),
            |span, transferred| {
                let part = selection.part(span.clone());
                staging.fill(sink, span, StoredForm { data_type: stored, swapped }, |bytes| {
                    *transferred = true;
                    count_transfer(
                        &self.context,
                        node,
                        handle.blocking(READING, || dataset.read(&part, bytes))?,
                    );
                    partial_checksums.as_mut().map_or(Ok(()), |partial_checksums| {
                        part.byte_extents(stored.size())
                            .map(|extents| partial_checksums.add_all(extents, bytes))
                    })
                })
            },
        );
        drop(dataset);
        let verify = |mut partial_checksums: PartialChecksums| {
            positioned
                .verify_finished(node, partial_checksums.take_finished(), |_| true)
                .map(|()| (node, partial_checksums))
        };
        positioned.verify_afresh(
            outcome.and_then(|()| partial_checksums.into_iter().map(verify).collect()),
        )
    }

    /// libhdf5 refuses some sound files, such as those of a newer release. They are read without it.
    fn unless_refused(&self, opened: Result<Dataset>) -> Result<Option<Dataset>> {
        match opened {
            Err(refusal) if refusal.kind() == ErrorKind::Io => {
                let earlier = self.context.statistics.independent_fallbacks.fetch_add(1, Relaxed);
                if self.context.team.is_root() && earlier == 0 {
                    warn(format_args!("{refusal}; such arrays are read directly instead"));
                }

                Ok(None)
            }
            opened => opened.map(Some),
        }
    }

    /// Opens a node's dataset, and its file if that is not among the last few used. Collective.
    fn input_dataset(&self, node: NodeId) -> Result<Dataset> {
        let number = self.context.tree().file_number(node);
        let file = self.context.tree().file(node).clone();
        let mut inputs = self.handles.lock();
        let known = inputs
            .iter()
            .position(|input| input.number == number)
            .map(|position| inputs.remove(position).handle);
        let handle = match known {
            Some(handle) => handle,
            None => {
                if inputs.len() == MOST_OPEN {
                    self.context.team.agree_on_result(inputs.remove(0).handle.close())?;
                }
                let located = |error| self.context.store.locate(node, error);
                let open_checked =
                    || self.context.store.open_checked(number).map(drop).map_err(located);
                let has_later_commit = || {
                    let disk = self.context.store.open_checked(number).map_err(located)?;
                    let end = LastCommit::of(&disk).map_err(located)?.end;
                    Ok(file.identity.as_ref().is_some_and(|scanned| scanned.end != end))
                };
                // MPI-IO hangs if a stale name lets only some hosts open the file.
                if self.context.team.host_count() > 1 {
                    self.context.team.agree_on_result(
                        self.context.team.between_hosts().map_or(Ok(()), |_| open_checked()),
                    )?;
                }
                let opened = WatchedFile::open(
                    &self.context.team,
                    Path::new(&file.path),
                    Mode::Read,
                    &self.context.options,
                );
                let opened = self.context.team.agree_on_result(opened.map_err(located));
                // Checked again after opening, so that no rename can come between the two.
                let has_later_commit = self.context.team.on_root(has_later_commit)?;
                let handle = opened?;
                // libhdf5 would give that commit's values.
                if has_later_commit {
                    self.context.team.agree_on_result(handle.close())?;
                    let cause =
                        error!(Changed, "cannot be read: the file was changed after it was opened");
                    return Err(located(cause));
                }
                *self.context.statistics.hints.lock() = handle.hints();
                handle
            }
        };
        let dataset = handle.dataset(&self.context, node);
        inputs.push(Input { number, handle });
        self.context.team.agree_on_result(dataset)
    }
}
