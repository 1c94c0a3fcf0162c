//! The heap that holds the links of a large group.
//!
//! Its blocks form a table: two rows of the first size, and then rows of doubling sizes. The largest
//! direct block is declared so large that one table, with no further levels, holds everything.

use super::region::{Put, Region, UNDEFINED};
use crate::error::Result;
use crate::format::hdf5::lookup3::lookup3;

/// A flag byte, the object's offset in the heap in 4 bytes, and its length in 2.
pub(super) type HeapId = [u8; 7];

pub(super) const LARGEST_OBJECT: usize = 60_000;
// These are libhdf5's own settings for groups.
const TABLE_WIDTH: u64 = 4;
const FIRST_BLOCK_SIZE: u64 = 512;
const USUAL_LARGEST_BLOCK: u64 = 64 << 10;
const USUAL_LARGEST_OBJECT: usize = 4 << 10;
const OFFSET_BITS: u16 = 32;
/// The rows that span all offsets.
const MOST_ROWS: u64 = 22;

const HEADER_SIZE: u64 = 146;
/// Signature, version, the header's address and the block's offset.
const BLOCK_PREFIX_SIZE: usize = 17;
/// A direct block's checksum follows its prefix.
const DIRECT_PREFIX_SIZE: usize = BLOCK_PREFIX_SIZE + 4;

fn block_size(row: u64) -> u64 {
    FIRST_BLOCK_SIZE << row.saturating_sub(1)
}

/// The direct blocks, with their objects in place.
#[derive(Default)]
struct Blocks {
    filled: Vec<Vec<u8>>,
    /// The offsets in the heap at which the last block starts and ends.
    start: u64,
    end: u64,
}

impl Blocks {
    fn begin_block(&mut self, header: u64) {
        self.start = self.end;
        self.end += block_size(self.filled.len() as u64 / TABLE_WIDTH);
        let mut block = block_prefix(b"FHDB", header, self.start);
        block.put_u32(0);
        self.filled.push(block);
    }

    fn add(&mut self, header: u64, object: &[u8]) -> HeapId {
        loop {
            if let Some(block) = self.filled.last_mut()
                && self.start + (block.len() + object.len()) as u64 <= self.end
            {
                let offset = self.start + block.len() as u64;
                block.extend_from_slice(object);
                let mut id = HeapId::default();
                id[1..5].copy_from_slice(&(offset as u32).to_le_bytes());
                id[5..7].copy_from_slice(&(object.len() as u16).to_le_bytes());
                return id;
            }
            self.begin_block(header);
        }
    }

    /// The rows of the table, or 0 if one block is the whole heap. libhdf5 doubles and halves them.
    fn rows(&self) -> u64 {
        match self.filled.len() as u64 {
            1 => 0,
            count => count.div_ceil(TABLE_WIDTH).next_power_of_two().min(MOST_ROWS),
        }
    }
}

fn block_prefix(signature: &[u8; 4], header: u64, offset: u64) -> Vec<u8> {
    let mut prefix = signature.to_vec();
    prefix.push(0);
    prefix.put_u64(header);
    prefix.put_u32(offset as u32);
    prefix
}

/// Returns the heap's address, and the id of each object.
pub(super) fn write(region: &mut Region<'_>, objects: &[Vec<u8>]) -> Result<(u64, Vec<HeapId>)> {
    let address = region.next_address();
    let mut blocks = Blocks::default();
    let ids = objects.iter().map(|object| blocks.add(address, object)).collect();
    let rows = blocks.rows();
    let first_block = address + HEADER_SIZE;
    let root = if rows == 0 { first_block } else { first_block + blocks.end };
    region.append(&header(&blocks, objects, root))?;

    let mut table = block_prefix(b"FHIB", address, 0);
    let mut filled = blocks.filled.into_iter();
    for number in 0..(rows * TABLE_WIDTH).max(1) {
        let Some(mut block) = filled.next() else {
            table.put_u64(UNDEFINED);
            continue;
        };
        block.resize(block_size(number / TABLE_WIDTH) as usize, 0);
        let checksum = lookup3(&block);
        block[BLOCK_PREFIX_SIZE..DIRECT_PREFIX_SIZE].copy_from_slice(&checksum.to_le_bytes());
        table.put_u64(region.append(&block)?);
    }
    if rows > 0 {
        table.put_checksum();
        region.append(&table)?;
    }
    Ok((address, ids))
}

fn header(blocks: &Blocks, objects: &[Vec<u8>], root: u64) -> Vec<u8> {
    const BLOCKS_HAVE_CHECKSUMS: u8 = 2;
    let rows = blocks.rows();
    let table_blocks = (rows * TABLE_WIDTH).max(1);
    let table_span: u64 = (0..table_blocks).map(|number| block_size(number / TABLE_WIDTH)).sum();
    let used: u64 = objects.iter().map(|object| object.len() as u64).sum();
    let largest_object = objects.iter().map(Vec::len).fold(USUAL_LARGEST_OBJECT, usize::max);

    let mut bytes = b"FRHP\0".to_vec();
    bytes.put_u16(size_of::<HeapId>() as u16);
    let filters_size = 0;
    bytes.put_u16(filters_size);
    bytes.push(BLOCKS_HAVE_CHECKSUMS);
    bytes.put_u32(largest_object as u32);
    let next_huge_id = 0;
    let huge_index = UNDEFINED;
    let free_space = table_span - table_blocks * DIRECT_PREFIX_SIZE as u64 - used;
    // With no list of the free space, libhdf5 puts the links that it adds into a new block.
    let free_space_list = UNDEFINED;
    let allocated = blocks.end;
    let next_block = if rows == 0 { 0 } else { blocks.end };
    let count = objects.len() as u64;
    for field in [
        next_huge_id,
        huge_index,
        free_space,
        free_space_list,
        table_span,
        allocated,
        next_block,
        count,
    ] {
        bytes.put_u64(field);
    }
    let huge_and_tiny_objects = [0; 32];
    bytes.extend(huge_and_tiny_objects);
    bytes.put_u16(TABLE_WIDTH as u16);
    bytes.put_u64(FIRST_BLOCK_SIZE);
    bytes.put_u64(block_size(rows.saturating_sub(1)).max(USUAL_LARGEST_BLOCK));
    bytes.put_u16(OFFSET_BITS);
    let first_rows = 1;
    bytes.put_u16(first_rows);
    bytes.put_u64(root);
    bytes.put_u16(rows as u16);
    bytes.put_checksum();
    bytes
}
