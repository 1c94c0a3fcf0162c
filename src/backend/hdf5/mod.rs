//! The `hdf5` backend: libhdf5 creates the nodes, and moves the arrays through MPI-IO.

mod ffi;
mod nodes;
mod read_back;
mod reader;
mod watched_file;
mod writer;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

#[cfg(feature = "cli")]
pub(crate) use ffi::skip_cleanup_at_exit;

use self::ffi::Mode;
use self::reader::Hdf5Reader;
use self::writer::Hdf5Writer;
use super::transfer::PositionedReader;
use super::{
    ArrayBlock, Backend, Context, Method, NewChecksums, Outgoing, Read, Reason, open_for_reading,
};
use crate::error::Result;
use crate::format::{Commit, Trailer};
use crate::options;
use crate::plan::LARGEST_ROUND;
use crate::storage::WrittenFile;
use crate::tree::{Draft, NodeId};

/// Bytes a round when any rank converts or reorders, or when libhdf5 buffers for a filter.
const BUFFERED_ROUND: u64 = 32 << 20;
const READING: &str = "inside a collective HDF5 read";

fn round_size(buffered: bool) -> u64 {
    if buffered { BUFFERED_ROUND } else { LARGEST_ROUND }
}

/// Whether MPI-IO is made for several hosts on this file system, or the user has named its driver.
fn mpi_io_spans_hosts(options: &options::Options) -> bool {
    options.file_system.kind.is_parallel() || !options.driver.is_empty()
}

/// Notes a transfer. `cause` is libhdf5's for not being collective, if MPI-IO was used.
fn count_transfer(context: &Context, node: NodeId, cause: Option<u32>) {
    let statistics = &context.statistics;
    match cause {
        Some(0) => {
            statistics.note_method(node, Method::Collective);
            statistics.collective_transfers.fetch_add(1, Relaxed);
        }
        Some(bits) => {
            statistics.note_method(node, Method::Independent(Reason::Hdf5(bits)));
            statistics.independent_fallbacks.fetch_add(1, Relaxed);
        }
        None => {}
    }
}

/// Fails unless this libhdf5 and this MPI can write subfiles.
pub(crate) fn check_subfiling() -> Result<()> {
    #[cfg(feature = "mpi")]
    {
        ffi::has_subfiling()?;
        let threads = mpi::environment::threading_support();
        crate::error::ensure!(
            threads == mpi::Threading::Multiple,
            Unsupported,
            "cannot be written with subfiling=on: the program must start MPI with MPI_THREAD_MULTIPLE, but has {}",
            crate::comm::mpi::thread_level_name(threads)
        );
        Ok(())
    }
    #[cfg(not(feature = "mpi"))]
    Err(crate::error::error!(
        Unsupported,
        "cannot be written with subfiling=on: that needs parallel HDF5, which the feature \"mpi\" adds"
    ))
}

pub(crate) struct Hdf5 {
    context: Arc<Context>,
    positioned: PositionedReader,
    reader: Hdf5Reader,
    writer: Option<Hdf5Writer>,
}

impl Hdf5 {
    pub fn reading(context: &Arc<Context>) -> Self {
        Self {
            context: context.clone(),
            positioned: PositionedReader::new(context),
            reader: Hdf5Reader::new(context),
            writer: None,
        }
    }

    /// Begins a new file, or goes on with a copy that has `copied_size` bytes. Collective.
    pub fn writing(
        context: &Arc<Context>,
        file: &Arc<WrittenFile>,
        copied_size: Option<u64>,
    ) -> Result<Self> {
        let mode = if copied_size.is_some() { Mode::Modify } else { Mode::Create };
        Ok(Self { writer: Some(Hdf5Writer::open(context, file, mode)?), ..Self::reading(context) })
    }

    fn writer(&self) -> Result<&Hdf5Writer> {
        self.writer.as_ref().ok_or_else(open_for_reading)
    }
}

impl Backend for Hdf5 {
    fn kind(&self) -> options::Backend {
        options::Backend::Hdf5
    }

    fn read_together(&self, reads: Result<Vec<Read<'_>>>) -> Result<()> {
        let Some(writer) = &self.writer else {
            return self.reader.read_together(&self.positioned, reads);
        };
        let (reads, [any_independent]) =
            self.context.agree_on_largest(reads, |_| [writer.has_independent_writes().into()])?;
        if any_independent > 0 {
            writer.synchronise()?;
        }
        self.positioned.read_together(reads)
    }

    fn read_alone(&self, read: Read<'_>) -> Result<()> {
        self.positioned.read_alone(read)
    }

    fn create(&self, drafts: &[(NodeId, &Draft)]) -> Result<Vec<Option<u64>>> {
        self.writer()?.change_structure(|handle| {
            let mut starts = Vec::new();
            for &(parent, draft) in drafts {
                let parent = self.context.tree().path(parent);
                handle.create(&parent, draft, &self.context.options, &mut starts)?;
            }
            Ok(starts)
        })
    }

    fn replace_values(&self, node: NodeId, content: &crate::tree::Content) -> Result<Option<u64>> {
        let path = self.context.tree().path(node);
        // libhdf5 gives the old values' space to others, so nothing may be on its way there.
        self.writer()?.synchronise()?;
        self.writer()?
            .change_structure(|handle| handle.replace_values(&path, content, &self.context.options))
    }

    fn remove(&self, parent: NodeId, node: NodeId) -> Result<()> {
        let parent = self.context.tree().path(parent);
        let name = self.context.tree().name(node).to_owned();
        self.writer()?.synchronise()?;
        self.writer()?.change_structure(|handle| handle.remove(&parent, &name))
    }

    #[cfg(feature = "c-library")]
    fn rehead(&self, node: NodeId, heading: &crate::tree::Heading) -> Result<()> {
        let old_path = self.context.tree().path(node);
        let path = crate::tree::join(&self.context.tree().path(heading.parent), &heading.name);
        self.writer()?.change_structure(|handle| handle.rehead(&old_path, &path, heading))
    }

    fn write_together(&self, writes: Result<&mut [Outgoing<'_>]>) -> Result<()> {
        self.writer()?.write_together(writes)
    }

    fn write_alone(&self, write: &mut Outgoing<'_>) -> Result<()> {
        self.writer()?.write_alone(write)
    }

    fn holds_much(&self) -> bool {
        self.writer.as_ref().is_some_and(Hdf5Writer::holds_much)
    }

    fn synchronise(&self) -> Result<()> {
        self.writer()?.synchronise()
    }

    fn read_back(&self, blocks: &[ArrayBlock]) -> Result<Vec<u32>> {
        let mut crcs = Vec::new();
        for array in blocks.chunk_by(|first, second| first.node == second.node) {
            crcs.extend(match self.context.is_compressing(array[0].node) {
                true => self.writer()?.read_back_compressed(array)?,
                false => self.positioned.crcs(array)?,
            });
        }
        Ok(crcs)
    }

    fn store_tree(&self, checksums: Vec<NewChecksums>, commit: &Commit) -> Result<Option<Trailer>> {
        let writer = self.writer()?;
        writer.change_structure(|handle| {
            for NewChecksums { node, checksums } in &checksums {
                handle.set_checksums(&self.context.tree().path(*node), checksums.as_ref())?;
            }
            handle.set_commit_record(&commit.record)
        })?;
        writer.close().map(|()| None)
    }

    fn close(&self) -> Result<()> {
        self.reader.close()
    }

    fn needs_read_back(&self) -> bool {
        self.writer.as_ref().is_some_and(Hdf5Writer::needs_read_back)
    }
}
