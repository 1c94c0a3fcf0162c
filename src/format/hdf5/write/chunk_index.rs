//! The index of a chunked dataset: a B-tree of version 1, built from its leaves up.

use super::region::{Put, Region, UNDEFINED};
use crate::error::Result;
use crate::plan::{even, strides};
use crate::tree::{Chunk, Chunked};

/// Twice HDF5's default K. Every node has room for this many children.
const MOST_CHILDREN: usize = 64;
const NODE_PREFIX_SIZE: usize = 24;
const CHUNK_TREE: u8 = 1;

/// A chunk, or a node with the first chunk under it.
struct Child {
    first: Chunk,
    address: u64,
}

/// Returns the root's address.
pub(super) fn write(region: &mut Region<'_>, layout: &Chunked) -> Result<u64> {
    if layout.chunks.is_empty() {
        return Ok(UNDEFINED);
    }
    let in_leaf = |chunk: &Chunk| Child { first: *chunk, address: region.address_of(chunk.offset) };
    let mut children: Vec<Child> = layout.chunks.iter().map(in_leaf).collect();
    let mut level = 0;
    loop {
        children = write_level(region, layout, level, &children)?;
        if let [root] = &children[..] {
            return Ok(root.address);
        }
        level += 1;
    }
}

/// Writes the nodes of one level end to end, and returns them.
fn write_level(
    region: &mut Region<'_>,
    layout: &Chunked,
    level: u8,
    children: &[Child],
) -> Result<Vec<Child>> {
    let keys = Keys::new(layout);
    let node_size = NODE_PREFIX_SIZE + MOST_CHILDREN * 8 + (MOST_CHILDREN + 1) * keys.size();
    let count = children.len().div_ceil(MOST_CHILDREN);
    let mut nodes = Vec::with_capacity(count);
    for number in 0..count {
        let share = even(children.len() as u64, number, count);
        let own = &children[share.start as usize..share.end as usize];
        let following = children.get(share.end as usize);
        let address = region.next_address();
        let left = if number > 0 { address - node_size as u64 } else { UNDEFINED };
        let right = if following.is_some() { address + node_size as u64 } else { UNDEFINED };

        let mut node = b"TREE".to_vec();
        node.extend([CHUNK_TREE, level]);
        node.put_u16(own.len() as u16);
        node.put_u64(left);
        node.put_u64(right);
        for child in own {
            keys.put(&mut node, &child.first);
            node.put_u64(child.address);
        }
        match following {
            Some(child) => keys.put(&mut node, &child.first),
            None => keys.put_last(&mut node),
        }
        node.resize(node_size, 0);
        nodes.push(Child { first: own[0].first, address: region.append(&node)? });
    }
    Ok(nodes)
}

/// A key is a chunk's size, its skipped filters, and its corner with the slowest axis first.
struct Keys<'l> {
    layout: &'l Chunked,
    grid: Vec<u64>,
    strides: Vec<u64>,
}

impl<'l> Keys<'l> {
    fn new(layout: &'l Chunked) -> Self {
        let grid = layout.grid();
        Self { layout, strides: strides(&grid), grid }
    }

    fn size(&self) -> usize {
        8 + 8 * (self.grid.len() + 1)
    }

    fn put(&self, node: &mut Vec<u8>, chunk: &Chunk) {
        node.put_u32(chunk.size as u32);
        node.put_u32(chunk.skipped_filters);
        self.put_corner(node, chunk.number, 0);
    }

    /// The key that ends the tree lies one chunk beyond the last, along every axis.
    fn put_last(&self, node: &mut Vec<u8>) {
        node.put_u64(0);
        self.put_corner(node, self.layout.chunks.last().map_or(0, |last| last.number), 1);
    }

    fn put_corner(&self, node: &mut Vec<u8>, number: u64, beyond: u64) {
        for axis in (0..self.grid.len()).rev() {
            let position = number / self.strides[axis] % self.grid[axis];
            node.put_u64((position + beyond) * self.layout.chunk_shape[axis]);
        }
        node.put_u64(beyond * self.layout.value_size as u64);
    }
}
