//! The two backends behind one trait: they place arrays, move planned bytes, and store the tree.

mod context;
mod direct;
#[cfg(feature = "hdf5")]
mod hdf5;
mod identity;
mod statistics;
mod store;
mod transfer;

use std::ops::Range;

pub(crate) use context::{Context, OverwrittenArrays, open_for_reading};
pub(crate) use direct::{Direct, Placement};
#[cfg(all(feature = "hdf5", feature = "cli"))]
pub(crate) use hdf5::skip_cleanup_at_exit;
#[cfg(feature = "hdf5")]
pub(crate) use hdf5::{Hdf5, check_subfiling};
pub(crate) use identity::{HostContext, adopt_local_copies};
pub(crate) use statistics::{Direction, Method, Reason, SlowestRank, TransferCost};
pub(crate) use store::{OffsetIndex, Store};
#[cfg(feature = "cli")]
pub(crate) use transfer::{choose, exclusive_unit, round_in_place, stripes};

use crate::error::Result;
use crate::format::{Commit, LARGEST_COMPACT, Trailer};
use crate::options::{self, Compression, Options};
use crate::plan::Selection;
use crate::tree::{Content, Draft, NodeId};
use crate::values::checksum::{Blocks, Checksums, PartialChecksums};
use crate::values::{DataType, Sink, Source, Staging};

/// What an open file asks of its backend. A call is collective unless its name ends in `alone`.
///
/// The ranks have agreed on the nodes that a collective call names. A transfer also takes the
/// error of a rank that could not prepare its part, and then returns that on all ranks.
///
/// Several threads may read a file that is open for reading at once, each with `read_alone`, or
/// with `read_together` on one rank of `direct`. All other calls are made under the file's lock.
pub(crate) trait Backend: Send + Sync {
    /// Never `Auto`.
    fn kind(&self) -> options::Backend;

    fn read_together(&self, reads: Result<Vec<Read<'_>>>) -> Result<()>;
    fn read_alone(&self, read: Read<'_>) -> Result<()>;

    /// Creates nodes. For each, parents first, returns where its values start if they are contiguous.
    fn create(&self, drafts: &[(NodeId, &Draft)]) -> Result<Vec<Option<u64>>>;
    /// Gives a node other values, and returns where those start if they are contiguous.
    fn replace_values(&self, node: NodeId, content: &Content) -> Result<Option<u64>>;
    fn remove(&self, parent: NodeId, node: NodeId) -> Result<()>;
    /// Gives a node another name, label or parent. The tree does not show that yet.
    #[cfg(feature = "c-library")]
    fn rehead(&self, node: NodeId, heading: &crate::tree::Heading) -> Result<()>;

    fn write_together(&self, writes: Result<&mut [Outgoing<'_>]>) -> Result<()>;
    fn write_alone(&self, write: &mut Outgoing<'_>) -> Result<()>;
    /// Whether this rank's independent writes fill so much memory that synchronising is due. Local.
    fn holds_much(&self) -> bool;
    /// Brings all that has been written into the file, where every rank can read it.
    fn synchronise(&self) -> Result<()>;
    /// Like `synchronise`, but it need not wait for the threads that write in the background.
    fn finish_writes(&self) -> Result<()> {
        self.synchronise()
    }
    /// The CRCs of some blocks, as the file holds them once all writes are finished.
    fn read_back(&self, blocks: &[ArrayBlock]) -> Result<Vec<u32>>;
    /// Stores the tree with these changes to its checksums, and closes the file.
    ///
    /// Rank 0 gets the commit's trailer, if the backend writes one.
    fn store_tree(&self, checksums: Vec<NewChecksums>, commit: &Commit) -> Result<Option<Trailer>>;
    /// Whether a modified file still has the nodes that it had. Local.
    fn has_same_nodes(&self) -> bool {
        false
    }

    /// Closes a file that was opened for reading.
    fn close(&self) -> Result<()>;

    /// Whether every write is read back, since MPI-IO might hide its failure. Local.
    fn needs_read_back(&self) -> bool {
        false
    }
}

/// One array's part in a read.
pub(crate) struct Read<'a> {
    pub node: NodeId,
    pub selection: Selection,
    pub sink: &'a mut dyn Sink,
}

/// One array's part in a write, on its way from the caller's buffer to the file.
pub(crate) struct Outgoing<'a> {
    pub node: NodeId,
    pub selection: Selection,
    pub stored: DataType,
    pub source: &'a mut dyn Source,
    /// The checksums of the bytes that have left, if the array is to have any.
    pub partial_checksums: Option<PartialChecksums>,
    /// Whether the values came with their node, so that any rank may read them by itself at once.
    pub is_given: bool,
}

impl Outgoing<'_> {
    /// The bytes to store for some of the selected values, which are added to the checksums.
    fn stage<'s>(&'s mut self, span: Range<u64>, staging: &'s mut Staging) -> Result<Staged<'s>> {
        let part = self.selection.part(span.clone());
        let bytes = staging.drain(self.source, span, self.stored)?;
        if let Some(partial_checksums) = &mut self.partial_checksums {
            partial_checksums.add_all(part.byte_extents(self.stored.size())?, bytes);
        }
        Ok(Staged { part, bytes, value_size: self.stored.size() as u64 })
    }
}

/// Some values of an array, as the file stores them.
struct Staged<'s> {
    part: Selection,
    bytes: &'s [u8],
    value_size: u64,
}

impl<'s> Staged<'s> {
    /// Each run of adjacent bytes, with its offset in the array.
    fn runs(&self) -> impl Iterator<Item = (u64, &'s [u8])> + use<'s> {
        let value_size = self.value_size;
        let mut rest = self.bytes;
        self.part.extents().map(move |extent| {
            let run;
            (run, rest) = rest.split_at(((extent.end - extent.start) * value_size) as usize);
            (extent.start * value_size, run)
        })
    }
}

/// One of the blocks of an array that have a checksum each.
#[derive(Clone, Copy)]
pub(crate) struct ArrayBlock {
    pub node: NodeId,
    pub blocks: Blocks,
    pub number: usize,
}

/// An array's checksums from now on, or nothing if its old ones are to be removed.
pub(crate) struct NewChecksums {
    pub node: NodeId,
    pub checksums: Option<Checksums>,
}

/// How a new node's values are stored. Both backends decide alike.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    /// In the node's header, if there are any.
    Header,
    Contiguous,
    Compressed,
}

impl Storage {
    fn of(content: &Content, options: &Options) -> Result<Self> {
        const LEAST_COMPRESSED: u64 = 4 << 10;
        let size = content.bytes()?;
        let compresses = options.compression == Compression::Deflate && size >= LEAST_COMPRESSED;
        Ok(match content {
            _ if size == 0 => Self::Header,
            Content::Given(..) if size <= LARGEST_COMPACT as u64 => Self::Header,
            Content::Declared(..) if compresses => Self::Compressed,
            _ => Self::Contiguous,
        })
    }
}
