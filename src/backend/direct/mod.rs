//! The `direct` backend: positioned I/O for the arrays, and our own encoder for the structure.
//!
//! Until the commit, creating and removing nodes changes only the tree, on every rank alike.

mod allocator;
mod compression;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use self::allocator::{Allocator, SharedBlocks};
use self::compression::Compressor;
use super::transfer::{PositionedReader, PositionedWriter};
use super::{
    ArrayBlock, Backend, Context, NewChecksums, Outgoing, Read, Storage, open_for_reading,
};
use crate::error::Result;
use crate::format::{Commit, Edits, SUPERBLOCK_SIZE, Trailer, write_structure};
use crate::options;
use crate::storage::{Disk, WrittenFile};
use crate::tree::{Content, Draft, NodeId, join};

pub(crate) struct Direct {
    context: Arc<Context>,
    reader: PositionedReader,
    output: Option<Output>,
}

/// Where the bytes of a commit go.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Placement {
    NewFile,
    /// Into a copy of the old file, from this byte on.
    Copy(u64),
    /// Into the old file, from this byte on. Its superblock is left to whoever publishes the commit.
    InPlace(u64),
}

impl Placement {
    /// Nothing for a new file.
    pub fn start(self) -> Option<u64> {
        match self {
            Self::NewFile => None,
            Self::Copy(start) | Self::InPlace(start) => Some(start),
        }
    }

    pub fn is_in_place(self) -> bool {
        matches!(self, Self::InPlace(_))
    }
}

struct Output {
    placement: Placement,
    writer: Arc<PositionedWriter>,
    allocator: Arc<Allocator>,
    compressor: Compressor,
    /// For a file that is modified.
    edits: Option<Mutex<Edits>>,
}

impl Direct {
    pub fn reading(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), reader: PositionedReader::new(context), output: None }
    }

    /// Collective.
    pub fn writing(
        context: &Arc<Context>,
        file: &Arc<WrittenFile>,
        placement: Placement,
    ) -> Result<Self> {
        let writer = Arc::new(PositionedWriter::new(context, file));
        if placement != Placement::NewFile && !context.is_coherent() {
            writer.settle()?;
        }
        let shared_blocks = match file.queues_writes() && !context.is_coherent() {
            true => SharedBlocks::Avoided,
            false => SharedBlocks::Allowed,
        };
        let end = placement.start().unwrap_or(SUPERBLOCK_SIZE);
        let allocator = Arc::new(Allocator::new(end, &context.options, shared_blocks));
        let output = Output {
            placement,
            compressor: Compressor::new(context, &writer, &allocator),
            edits: placement.start().map(|_| Edits::none(&context.tree()).into()),
            writer,
            allocator,
        };
        Ok(Self { output: Some(output), ..Self::reading(context) })
    }

    fn output(&self) -> Result<&Output> {
        self.output.as_ref().ok_or_else(open_for_reading)
    }

    /// Collective.
    fn finish_independent_writes(&self, output: &Output) -> Result<()> {
        let finished = output.writer.synchronise().and_then(|()| output.compressor.store_queued());
        self.context.discard_on_failure(finished)
    }

    fn place(&self, content: &Content) -> Result<Option<u64>> {
        if Storage::of(content, &self.context.options)? != Storage::Contiguous {
            return Ok(None);
        }
        let output = self.output()?;
        let end = output.allocator.end();
        let start = output.allocator.take_aligned(content.bytes()?)?;
        output.writer.note_padding(end..start);
        Ok(Some(start))
    }

    fn place_all(&self, draft: &Draft, starts: &mut Vec<Option<u64>>) -> Result<()> {
        starts.push(self.place(&draft.content)?);
        draft.children.iter().try_for_each(|child| self.place_all(child, starts))
    }

    /// Writes the structure after the arrays. It runs on rank 0.
    fn write_structure(&self, output: &Output, commit: &Commit) -> Result<Trailer> {
        let tree = self.context.tree();
        let file = output.writer.file();
        let edits = output.edits.as_ref().map(Mutex::lock);
        let open_old = || Disk::open(Path::new(&tree.files[0].path), &self.context.store.watch);
        let old = edits.is_some().then(open_old).transpose()?;
        let original = old.as_ref().zip(edits.as_deref());
        let start = output.allocator.structure_start();
        let write_at = |offset: u64, bytes: &[u8]| file.write(offset, bytes);
        let trailer = write_structure(&tree, commit, original, start, &write_at)?;
        if !output.placement.is_in_place() {
            write_at(trailer.superblock.offset, &trailer.superblock.bytes)?;
        }
        Ok(trailer)
    }
}

impl Output {
    fn edit(&self, change: impl FnOnce(&mut Edits)) {
        if let Some(edits) = &self.edits {
            change(&mut edits.lock());
        }
    }

    fn has_independent_writes(&self) -> bool {
        self.writer.has_unsynchronised() || self.compressor.has_queued()
    }
}

impl Backend for Direct {
    fn kind(&self) -> options::Backend {
        options::Backend::Direct
    }

    fn read_together(&self, reads: Result<Vec<Read<'_>>>) -> Result<()> {
        let has_independent = self.output.as_ref().is_some_and(Output::has_independent_writes);
        let (reads, [any_independent]) =
            self.context.agree_on_largest(reads, |_| [has_independent.into()])?;
        if let Some(output) = &self.output {
            if any_independent > 0 || reads.iter().any(|read| output.writer.is_in_flight(read.node))
            {
                self.finish_independent_writes(output)?;
            }
            for read in reads.iter().filter(|read| self.context.is_compressing(read.node)) {
                self.context.discard_on_failure(output.compressor.store_open_chunks())?;
                output.compressor.prepare_read(read.node)?;
            }
        }
        self.reader.read_together(reads)
    }

    fn read_alone(&self, read: Read<'_>) -> Result<()> {
        if let Some(output) = &self.output {
            output.writer.check_readable_alone(read.node)?;
            if self.context.is_compressing(read.node) {
                // The only rank need not wait for a collective call.
                if self.context.team.size() == 1 && output.compressor.has_open_chunks(read.node) {
                    self.context.discard_on_failure(output.compressor.store_open_chunks())?;
                }
                output.compressor.prepare_read(read.node)?;
            }
        }
        self.reader.read_alone(read)
    }

    fn create(&self, drafts: &[(NodeId, &Draft)]) -> Result<Vec<Option<u64>>> {
        let tree = self.context.tree();
        let mut starts = Vec::new();
        for &(parent, draft) in drafts {
            self.place_all(draft, &mut starts).map_err(|error| {
                self.context.in_file(error.at_node(join(&tree.path(parent), &draft.name)))
            })?;
            self.output()?.edit(|edits| edits.change_children(&tree, parent));
        }
        Ok(starts)
    }

    fn replace_values(&self, node: NodeId, content: &Content) -> Result<Option<u64>> {
        let output = self.output()?;
        let start = self.place(content).map_err(|error| self.context.store.locate(node, error))?;
        output.compressor.forget(node);
        output.edit(|edits| edits.change_values(&self.context.tree(), node));
        Ok(start)
    }

    fn remove(&self, parent: NodeId, _: NodeId) -> Result<()> {
        self.output()?.edit(|edits| edits.change_children(&self.context.tree(), parent));
        Ok(())
    }

    #[cfg(feature = "c-library")]
    fn rehead(&self, node: NodeId, heading: &crate::tree::Heading) -> Result<()> {
        self.output()?.edit(|edits| edits.rehead(&self.context.tree(), node, heading));
        Ok(())
    }

    fn write_together(&self, writes: Result<&mut [Outgoing<'_>]>) -> Result<()> {
        let output = self.output()?;
        let (writes, [any_independent, fragmented, longest]) =
            self.context.agree_on_largest(writes, |writes| {
                let longest = writes.iter().map(|write| write.selection.len()).max();
                let fragmented = output.writer.is_fragmented(writes);
                [output.has_independent_writes().into(), fragmented.into(), longest.unwrap_or(0)]
            })?;
        if any_independent > 0 || writes.iter().any(|write| output.writer.is_in_flight(write.node))
        {
            self.finish_independent_writes(output)?;
        }
        let (compressed, contiguous): (Vec<_>, Vec<_>) =
            writes.iter_mut().partition(|write| self.context.is_compressing(write.node));
        for write in compressed {
            output.compressor.write_together(write, longest)?;
        }
        output.writer.write_together(contiguous, fragmented > 0)
    }

    fn write_alone(&self, write: &mut Outgoing<'_>) -> Result<()> {
        let output = self.output()?;
        if !self.context.is_compressing(write.node) {
            output.writer.write_alone(write)
        } else if self.context.team.size() == 1 {
            output.compressor.write_together(write, write.selection.len())
        } else {
            output.compressor.queue(write)
        }
    }

    fn holds_much(&self) -> bool {
        let holds_much =
            |output: &Output| output.writer.holds_much() || output.compressor.holds_much();
        self.output.as_ref().is_some_and(holds_much)
    }

    fn synchronise(&self) -> Result<()> {
        let output = self.output()?;
        self.finish_independent_writes(output)?;
        self.context.discard_on_failure(output.compressor.store_open_chunks())
    }

    fn finish_writes(&self) -> Result<()> {
        let writer = &self.output()?.writer;
        if !writer.defers_writes() {
            return self.synchronise();
        }
        self.context.discard_on_failure(writer.write_all_held())
    }

    fn read_back(&self, blocks: &[ArrayBlock]) -> Result<Vec<u32>> {
        if self.output()?.writer.defers_writes() {
            self.synchronise()?;
        }
        for block in blocks.iter().filter(|block| self.context.is_compressing(block.node)) {
            self.output()?.compressor.prepare_read(block.node)?;
        }
        self.reader.crcs(blocks)
    }

    fn store_tree(&self, checksums: Vec<NewChecksums>, commit: &Commit) -> Result<Option<Trailer>> {
        let output = self.output()?;
        output.compressor.enter_chunks_in_tree();
        for NewChecksums { node, checksums } in checksums {
            self.context.store.tree_mut().set_checksums(node, checksums.map(Arc::new));
            output.edit(|edits| edits.change_checksums(&self.context.tree(), node));
        }
        let is_root = self.context.team.is_root();
        output.writer.close(is_root.then(|| self.write_structure(output, commit)).transpose())
    }

    fn has_same_nodes(&self) -> bool {
        let edits = self.output.as_ref().and_then(|output| output.edits.as_ref());
        edits.is_some_and(|edits| edits.lock().is_empty())
    }

    fn close(&self) -> Result<()> {
        Ok(())
    }
}
