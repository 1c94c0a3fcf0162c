//! Collective transfers. Every rank makes the same rounds, with an empty selection once it fails.

use std::ops::Range;
use std::path::Path;

use super::ffi::Dataset;
use super::{Handle, Mode};
use crate::backend::{Core, Read, Write};
use crate::error::{ErrorKind, Result, warn};
use crate::plan::{LARGEST_ROUND, Rounds, Selection};
use crate::tree::{Format, NodeId, Place, join};
use crate::values::{DataType, Staging};

/// Bytes a round when any rank converts or reorders, or when libhdf5 buffers for a filter.
const BUFFERED_ROUND: u64 = 32 << 20;
const MOST_OPEN: usize = 4;

impl Core {
    pub(in crate::backend) fn read_through_hdf5(&self, reads: Result<Vec<Read<'_>>>) -> Result<()> {
        let measured = reads.map(|mut reads| {
            let longest = reads.iter().map(|read| read.selection.len()).max().unwrap_or(0);
            let staged =
                reads.iter_mut().any(|read| !read.sink.takes_directly(self.stored_type(read.node)));
            (reads, [longest, staged.into(), 0])
        });
        let (reads, [longest, staged, _]) =
            self.team.agree_on_maxima("read through HDF5", measured)?;
        for Read { node, selection, sink } in reads {
            let (data, format) =
                (self.store.tree().data(node), self.store.tree().file(node).format);
            let plain_dataset = match &data.place {
                Place::Chunked(layout) => layout.shape == data.shape && data.shape != [1],
                place => matches!(place, Place::Contiguous(_)) && data.shape != [1],
            };
            // ADF arrays and values in headers have no hyperslabs that MPI-IO could read.
            let dataset = (format == Format::Hdf5 && plain_dataset && longest > 0)
                .then(|| self.input_dataset(node));
            let Some(dataset) =
                dataset.map(|opened| self.unless_refused(opened)).transpose()?.flatten()
            else {
                self.team.settle(self.store.read(node, &selection, sink))?;
                continue;
            };
            let buffered = staged > 0 || matches!(data.place, Place::Chunked(_));
            let (stored, mut staging) =
                ((self.stored_type(node), data.swapped), Staging::default());
            let outcome =
                self.in_rounds(node, &selection, longest, buffered, |span, transferred| {
                    let part = selection.part(span.clone());
                    staging.fill(sink, span, stored, |bytes| {
                        *transferred = true;
                        self.count(dataset.read(&part, bytes)?);
                        Ok(())
                    })
                });
            drop(dataset);
            self.team.settle(outcome)?;
        }
        Ok(())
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
            (writes, [longest, staged.into(), 0])
        });
        let (writes, [longest, staged, _]) =
            self.team.agree_on_maxima("write through HDF5", measured)?;
        for Write { node, selection, source } in writes {
            let dataset = self.team.settle(self.dataset(handle, node))?;
            let buffered =
                staged > 0 || matches!(self.store.tree().data(node).place, Place::Compressing);
            let (stored, mut staging) = (self.stored_type(node), Staging::default());
            let outcome =
                self.in_rounds(node, &selection, longest, buffered, |span, transferred| {
                    let part = selection.part(span.clone());
                    let bytes = staging.drain(source, span, stored)?;
                    *transferred = true;
                    self.count(dataset.write(&part, bytes)?);
                    Ok(())
                });
            drop(dataset);
            self.team.settle(outcome)?;
        }
        Ok(())
    }

    /// Calls `round` with each span, and again with an empty one if it failed before its transfer.
    fn in_rounds(
        &self,
        node: NodeId,
        selection: &Selection,
        longest: u64,
        buffered: bool,
        mut round: impl FnMut(Range<u64>, &mut bool) -> Result<()>,
    ) -> Result<()> {
        let bytes = if buffered { BUFFERED_ROUND } else { LARGEST_ROUND };
        let mut outcome = Ok(());
        for span in
            Rounds::new(longest, self.stored_type(node).size(), bytes).over(0..selection.len())
        {
            let mut transferred = false;
            outcome = outcome.and_then(|()| round(span, &mut transferred));
            if !transferred {
                let _ = round(0..0, &mut transferred);
            }
        }
        outcome.map_err(|error| self.store.locate(node, error))
    }

    /// libhdf5 refuses some sound files, such as those of a newer release. They are read without it.
    fn unless_refused(&self, opened: Result<Dataset>) -> Result<Option<Dataset>> {
        match opened {
            Err(refusal) if refusal.kind() == ErrorKind::Io => {
                if self.team.is_root() && self.report.borrow().independent_fallbacks == 0 {
                    warn(format_args!("{refusal}; such arrays are read directly instead"));
                }
                self.count(Some(false));
                Ok(None)
            }
            opened => opened.map(Some),
        }
    }

    fn count(&self, collective: Option<bool>) {
        let mut report = self.report.borrow_mut();
        report.collective_transfers += u64::from(collective == Some(true));
        report.independent_fallbacks += u64::from(collective == Some(false));
    }

    pub(in crate::backend) fn stored_type(&self, node: NodeId) -> DataType {
        self.store.tree().data_type(node).unwrap_or(DataType::B1)
    }

    fn dataset(&self, handle: &Handle, node: NodeId) -> Result<Dataset> {
        let path = join(&self.store.tree().path(node), " data");
        handle.file().dataset(&path).map_err(|error| self.store.locate(node, error))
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
                self.report.borrow_mut().hints = handle.hints();
                handle
            }
        };
        let dataset = self.dataset(&handle, node);
        inputs.push((number, handle));
        self.team.settle(dataset)
    }
}
