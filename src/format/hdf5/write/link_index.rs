//! An index of a large group's links: a B-tree of version 2, built at once from sorted records.

use super::fractal_heap::HeapId;
use super::region::{Put, Region};
use crate::error::Result;
use crate::plan::even;

// These are libhdf5's own settings for groups.
const NODE_SIZE: usize = 512;
const SPLIT_PERCENT: u8 = 100;
const MERGE_PERCENT: u8 = 40;
/// Signature, version, type and checksum.
const NODE_OVERHEAD: usize = 10;

#[derive(Clone, Copy)]
pub(super) enum IndexKind {
    ByName = 5,
    ByCreationOrder = 6,
}

impl IndexKind {
    /// A record is a key, which is a name's hash or a position, and the link's id in the heap.
    fn record_size(self) -> usize {
        size_of::<HeapId>()
            + match self {
                Self::ByName => size_of::<u32>(),
                Self::ByCreationOrder => size_of::<u64>(),
            }
    }
}

/// The bytes in which HDF5 stores a count of at most this many.
fn width_of(most: usize) -> usize {
    most.ilog2() as usize / 8 + 1
}

struct Index {
    kind: IndexKind,
    /// For each depth, counted from the leaves, the most records in and under one node.
    capacities: Vec<usize>,
}

/// A node that has been written.
struct WrittenNode {
    address: u64,
    records: usize,
}

/// Returns the index's address. `records` lie end to end.
pub(super) fn write(region: &mut Region<'_>, kind: IndexKind, records: &[u8]) -> Result<u64> {
    let count = records.len() / kind.record_size();
    let index = Index::holding(kind, count);
    let depth = index.capacities.len() - 1;
    let root = index.write_node(region, depth, records)?;

    let mut header = index.prefix(b"BTHD");
    header.put_u32(NODE_SIZE as u32);
    header.put_u16(kind.record_size() as u16);
    header.put_u16(depth as u16);
    header.extend([SPLIT_PERCENT, MERGE_PERCENT]);
    header.put_u64(root.address);
    header.put_u16(root.records as u16);
    header.put_u64(count as u64);
    header.put_checksum();
    region.append(&header)
}

impl Index {
    /// The shallowest tree for so many records.
    fn holding(kind: IndexKind, count: usize) -> Self {
        let room = NODE_SIZE - NODE_OVERHEAD;
        let mut under_a_node = room / kind.record_size();
        let mut index = Self { kind, capacities: vec![under_a_node] };
        while under_a_node < count {
            let depth = index.capacities.len();
            let pointer_size = 8 + index.count_width() + index.total_width(depth);
            let in_a_node = (room - pointer_size) / (kind.record_size() + pointer_size);
            under_a_node = (in_a_node + 1) * under_a_node + in_a_node;
            index.capacities.push(under_a_node);
        }
        index
    }

    /// A pointer gives the number of records in the child.
    fn count_width(&self) -> usize {
        width_of(self.capacities[0])
    }

    /// Unless the child is a leaf, it also gives the number in and under it.
    fn total_width(&self, depth: usize) -> usize {
        if depth > 1 { width_of(self.capacities[depth - 1]) } else { 0 }
    }

    fn prefix(&self, signature: &[u8; 4]) -> Vec<u8> {
        [&signature[..], &[0, self.kind as u8]].concat()
    }

    fn write_node(
        &self,
        region: &mut Region<'_>,
        depth: usize,
        records: &[u8],
    ) -> Result<WrittenNode> {
        let size = self.kind.record_size();
        let count = records.len() / size;
        if depth == 0 {
            let leaf = [&self.prefix(b"BTLF"), records].concat();
            return Ok(WrittenNode { address: append_node(region, leaf)?, records: count });
        }
        // Even shares leave every node half full at least, as libhdf5 expects when it removes links.
        let children = (count + 1).div_ceil(self.capacities[depth - 1] + 1).max(2);
        let under_children = (count - (children - 1)) as u64;
        let mut node = self.prefix(b"BTIN");
        let mut pointers = Vec::new();
        let mut rest = records;
        for number in 0..children {
            let share = even(under_children, number, children);
            let total = share.end - share.start;
            let (own, after) = rest.split_at(total as usize * size);
            let child = self.write_node(region, depth - 1, own)?;
            pointers.put_u64(child.address);
            pointers.put_uint(child.records as u64, self.count_width());
            pointers.put_uint(total, self.total_width(depth));
            let (separator, after) = after.split_at(size.min(after.len()));
            node.extend_from_slice(separator);
            rest = after;
        }
        node.extend(pointers);
        Ok(WrittenNode { address: append_node(region, node)?, records: children - 1 })
    }
}

fn append_node(region: &mut Region<'_>, mut node: Vec<u8>) -> Result<u64> {
    node.put_checksum();
    node.resize(NODE_SIZE, 0);
    region.append(&node)
}
