//! From a [`Tree`] to the structure of an HDF5 1.8 file. The arrays' bytes are in the file already.
//!
//! Every object is written before those that point to it, so the structure is one run of bytes
//! that ends with the root and the commit's trailer. The layouts are those of the HDF5 File Format Specification 2.0.

mod chunk_grid;
mod chunk_index;
mod dataset;
mod fractal_heap;
mod group;
mod link_index;
mod messages;
mod nodes;
mod original;
mod region;
mod repack;
mod superblock;

use std::collections::{HashMap, HashSet};

pub(crate) use chunk_grid::ChunkGrid;
pub(crate) use dataset::LARGEST_COMPACT;
pub(super) use messages::is_datatype_of;
pub(in crate::format) use region::Put;
pub(crate) use repack::{Move, repack};
pub(crate) use superblock::SUPERBLOCK_SIZE;

use self::nodes::NodeWriter;
use self::region::Region;
use super::Hdf5File;
use super::decoder::Decoder;
use super::record::CommitRecord;
use super::trailer::{Superblock, Trailer};
use crate::error::{Result, error};
use crate::format::BlockCache;
use crate::storage::Disk;
use crate::tree::{NodeId, ROOT, Tree};

/// How a tree differs from the file that it was scanned from.
#[derive(Default)]
pub(crate) struct Edits {
    /// Nodes with lower ids were in the file.
    old_nodes: usize,
    /// The old groups that get a new copy: those that changed, and those on the way to the root.
    groups: HashSet<NodeId>,
    new_values: HashSet<NodeId>,
    new_checksums: HashSet<NodeId>,
    new_headings: HashSet<NodeId>,
    /// The old nodes that have left their place, each with the names that led to it.
    moved: HashMap<NodeId, Vec<String>>,
}

impl Edits {
    pub fn none(tree: &Tree) -> Self {
        Self { old_nodes: tree.len(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    fn is_old(&self, node: NodeId) -> bool {
        (node as usize) < self.old_nodes
    }

    /// Notes that a node has gained or lost a child.
    pub fn change_children(&mut self, tree: &Tree, node: NodeId) {
        let mut next = Some(node);
        while let Some(node) = next
            && self.is_old(node)
            && self.groups.insert(node)
        {
            next = tree.parent(node);
        }
    }

    pub fn change_values(&mut self, tree: &Tree, node: NodeId) {
        self.change_children(tree, node);
        self.new_values.insert(node);
    }

    /// Notes a new heading, before the tree shows it.
    #[cfg(feature = "c-library")]
    pub fn rehead(&mut self, tree: &Tree, node: NodeId, heading: &crate::tree::Heading) {
        self.change_children(tree, node);
        self.change_children(tree, heading.parent);
        self.new_headings.insert(node);
        if self.is_old(node) && tree.is_moved_by(node, heading) {
            self.moved.insert(node, self.old_path(tree, node));
        }
    }

    #[cfg(feature = "c-library")]
    fn old_path(&self, tree: &Tree, node: NodeId) -> Vec<String> {
        match (self.moved.get(&node), tree.parent(node)) {
            (Some(path), _) => path.clone(),
            (None, Some(parent)) => {
                [self.old_path(tree, parent), vec![tree.name(node).into()]].concat()
            }
            (None, None) => Vec::new(),
        }
    }

    /// Whether the node is one that its parent's old group lists.
    fn is_in_its_place(&self, node: NodeId) -> bool {
        self.is_old(node) && !self.moved.contains_key(&node)
    }

    pub fn change_checksums(&mut self, tree: &Tree, node: NodeId) {
        self.change_children(tree, node);
        self.new_checksums.insert(node);
    }
}

type WriteAt<'w> = &'w dyn Fn(u64, &[u8]) -> Result<()>;

/// What a commit stores besides the tree.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Commit {
    pub record: CommitRecord,
    /// Writing the structure fills in the superblock, the structure's place and the end.
    pub trailer: Trailer,
}

/// Writes the structure from the byte `start` on. The trailer has the superblock that leads to it.
///
/// With an `original`, the file holds that one's bytes, and only what has changed is written.
pub(crate) fn write_structure(
    tree: &Tree,
    commit: &Commit,
    original: Option<(&Disk, &Edits)>,
    start: u64,
    write_at: WriteAt<'_>,
) -> Result<Trailer> {
    let record = &commit.record;
    let Some((disk, edits)) = original else {
        let mut writer = NodeWriter::new(tree, record, Region::new(0, start, write_at));
        let root = writer.new_node(ROOT)?;
        return finish(writer.region, root, None, commit);
    };
    let cache = BlockCache::new(disk);
    let file = open_original(&cache)?;
    let decoder = Decoder::new(&file);
    let mut writer = NodeWriter::new(tree, record, Region::new(file.base, start, write_at));
    writer.moved_nodes(&decoder, edits, file.root)?;
    let root = writer.changed_node(&decoder, edits, ROOT, file.root)?;
    finish(writer.region, root, Some(&decoder), commit)
}

fn open_original<'c>(cache: &'c BlockCache<'c>) -> Result<Hdf5File<'c>> {
    Hdf5File::open(cache)?.ok_or_else(|| error!(Changed, "is no longer an HDF5 file"))
}

fn finish(
    region: Region<'_>,
    root: u64,
    original: Option<&Decoder<'_>>,
    commit: &Commit,
) -> Result<Trailer> {
    let superblock_for = |end: u64| match original {
        Some(file) => {
            Ok(Superblock { offset: file.file.base, bytes: superblock::updated(file, root, end)? })
        }
        None => Result::Ok(Superblock { offset: 0, bytes: superblock::new(root, end) }),
    };
    // The superblock says where the trailer ends, and its own size does not depend on that.
    let mut trailer = Trailer { superblock: superblock_for(0)?, ..commit.trailer.clone() };
    trailer.end = region.next_position() + trailer.size();
    trailer.superblock = superblock_for(trailer.end)?;
    region.finish(&mut trailer).map(|()| trailer)
}
