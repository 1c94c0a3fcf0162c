//! From a [`Tree`] to the structure of an HDF5 1.8 file. The arrays' bytes are in the file already.
//!
//! Every object is written before those that point to it, so the structure is one run of bytes
//! that ends with the root. The layouts are those of the HDF5 File Format Specification 2.0.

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
mod superblock;

use std::collections::HashSet;

pub(crate) use chunk_grid::ChunkGrid;
pub(crate) use dataset::LARGEST_COMPACT;
pub(crate) use superblock::SUPERBLOCK_SIZE;

use self::nodes::NodeWriter;
use self::region::Region;
use super::Hdf5File;
use super::decoder::Decoder;
use super::record::CommitRecord;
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
}

impl Edits {
    pub fn none(tree: &Tree) -> Self {
        Self { old_nodes: tree.len(), ..Self::default() }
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

    #[cfg(any(test, feature = "capi"))]
    pub fn change_values(&mut self, tree: &Tree, node: NodeId) {
        self.change_children(tree, node);
        self.new_values.insert(node);
    }

    pub fn change_checksums(&mut self, tree: &Tree, node: NodeId) {
        self.change_children(tree, node);
        self.new_checksums.insert(node);
    }
}

/// Writes the structure from the byte `start` on, and then the superblock that leads to it.
///
/// With an `original`, the file holds that one's bytes, and only what has changed is written.
pub(crate) fn write_structure(
    tree: &Tree,
    record: &CommitRecord,
    original: Option<(&Disk, &Edits)>,
    start: u64,
    write_at: &dyn Fn(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let Some((disk, edits)) = original else {
        let mut writer = NodeWriter { tree, record, region: Region::new(0, start, write_at) };
        let root = writer.new_node(ROOT)?;
        let end = writer.region.finish()?;
        return write_at(0, &superblock::new(root, end));
    };
    let cache = BlockCache::new(disk);
    let file =
        Hdf5File::open(&cache)?.ok_or_else(|| error!(Changed, "is no longer an HDF5 file"))?;
    let decoder = Decoder::new(&file);
    let mut writer = NodeWriter { tree, record, region: Region::new(file.base, start, write_at) };
    let root = writer.changed_node(&decoder, edits, ROOT, file.root)?;
    let end = writer.region.finish()?;
    write_at(file.base, &superblock::updated(&decoder, root, end)?)
}
