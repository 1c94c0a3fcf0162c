//! The fractal heap that holds links or attributes, the B-trees that index it, and the global heaps.

use std::collections::HashSet;

use hdf5_reader::btree_v2::{BTreeV2Header, BTreeV2Record, collect_btree_v2_records_storage};
use hdf5_reader::error::Error::InvalidData;
use hdf5_reader::fractal_heap::{FractalHeap, FractalHeapDirectBlockCache};

use super::cursor::Cursor;
use super::decoder::{Decoded, Decoder};
use super::lookup3::lookup3;
use super::spec::{CHECKSUM_SIZE, SIGNATURE_SIZE, message_flag};
use crate::error::{Result, ensure, error};
use crate::tree::MOST_NODES;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub id: Vec<u8>,
    /// Whether the id is one in the file's heap of shared messages.
    pub is_shared: bool,
}

/// What a header says of how its object keeps its links, or its attributes.
pub(super) struct StorageInfo {
    pub is_order_tracked: bool,
    pub is_order_indexed: bool,
    /// Nothing if they are all in the header.
    pub dense: Option<DenseStorage>,
}

/// The addresses of a heap and of its indexes.
pub(super) struct DenseStorage {
    pub heap: u64,
    pub by_name: u64,
    pub by_order: Option<u64>,
}

impl Decoder<'_> {
    /// Decodes a link info or an attribute info message. They differ in the width of a creation order.
    #[inline(always)]
    pub fn storage_info(&self, message: &[u8], order_width: usize) -> Decoded<StorageInfo> {
        const ORDER_TRACKED: u8 = 0x01;
        const ORDER_INDEXED: u8 = 0x02;
        let (offsets, _) = self.sizes();
        let mut cursor = Cursor::new(message);
        let version = cursor.read_u8()?;
        if version != 0 {
            return Err(InvalidData(format!(
                "a list of links or attributes has the version {version}"
            )));
        }
        let flags = cursor.read_u8()?;
        let is_order_tracked = flags & ORDER_TRACKED != 0;
        let is_order_indexed = flags & ORDER_INDEXED != 0;
        cursor.skip(if is_order_tracked { order_width } else { 0 })?;
        let heap = cursor.read_offset(offsets)?;
        let by_name = cursor.read_offset(offsets)?;
        let by_order = if is_order_indexed { cursor.read_offset(offsets)? } else { u64::MAX };
        let by_order = self.is_defined(by_order).then_some(by_order);
        let dense = self.is_defined(heap).then_some(DenseStorage { heap, by_name, by_order });
        Ok(StorageInfo { is_order_tracked, is_order_indexed, dense })
    }

    /// An object in a global heap, which is where strings of variable length lie.
    pub fn heap_object(&self, what: &str, address: u64, index: u32) -> Result<Vec<u8>> {
        // The heap and each object start with 8 bytes and a size, and all parts are padded to 8 bytes.
        const SIZE_AT: usize = 8;
        const PREFIX_SIZE: usize = 16;
        let (_, lengths) = self.sizes();
        let size_in = |prefix: &[u8]| Cursor::new(&prefix[SIZE_AT..]).read_length(lengths);
        let prefix = self.bytes(what, address, PREFIX_SIZE)?;
        let heap = self.bytes(what, address, self.check(what, size_in(&prefix))? as usize)?;
        let mut rest =
            heap.strip_prefix(b"GCOL\x01").and(heap.get(PREFIX_SIZE..)).unwrap_or_default();
        while let Some(prefix) = rest.split_off(..PREFIX_SIZE)
            && let Some(object) = rest.get(..self.check(what, size_in(prefix))? as usize)
        {
            match u16::from_le_bytes([prefix[0], prefix[1]]) {
                0 => break,
                own if u32::from(own) == index => return Ok(object.to_vec()),
                _ => rest = rest.get(object.len().next_multiple_of(8)..).unwrap_or_default(),
            }
        }
        Err(error!(
            Damaged,
            "has a {what} that is not in its heap at byte {}",
            self.offset(address)
        ))
    }

    /// The entries of an index, in its order. They must be as many as the index declares.
    pub fn index(&self, what: &str, address: u64) -> Result<Vec<Entry>> {
        let (offsets, lengths) = self.sizes();
        let header =
            self.check(what, BTreeV2Header::parse_at_storage(self, address, offsets, lengths))?;
        let declared = header.total_records;
        ensure!(
            declared <= MOST_NODES as u64,
            Limit,
            "declares {declared} links, and the limit is {MOST_NODES} nodes"
        );
        let records = self.check(
            what,
            collect_btree_v2_records_storage(self, &header, offsets, lengths, None, &[], None),
        )?;
        let heap_id = |record: BTreeV2Record| match record {
            BTreeV2Record::LinkNameHash { heap_id, .. }
            | BTreeV2Record::CreationOrder { heap_id, .. } => {
                Some(Entry { id: heap_id, is_shared: false })
            }
            BTreeV2Record::AttributeNameHash { heap_id, flags, .. } => {
                Some(Entry { id: heap_id, is_shared: flags & message_flag::SHARED != 0 })
            }
            _ => None,
        };
        let ids: Vec<Entry> = records.into_iter().filter_map(heap_id).collect();
        let listed = ids.len() as u64;
        let at = self.offset(address);
        ensure!(
            listed == declared,
            Damaged,
            "declares {declared} entries in its {what} at byte {at}, but {listed} are listed"
        );
        Ok(ids)
    }
}

pub(super) struct Heap<'a> {
    decoder: &'a Decoder<'a>,
    what: &'static str,
    header: FractalHeap,
    blocks: FractalHeapDirectBlockCache,
    verified: HashSet<u64>,
}

impl<'a> Heap<'a> {
    pub fn open(decoder: &'a Decoder<'a>, what: &'static str, address: u64) -> Result<Self> {
        let (offsets, lengths) = decoder.sizes();
        let header = decoder
            .check(what, FractalHeap::parse_at_storage(decoder, address, offsets, lengths))?;
        let width = u64::from(header.table_width);
        let first = header.starting_block_size;
        let largest = header.max_direct_block_size;
        let is_valid = [width, first, largest].iter().all(|size| size.is_power_of_two())
            && first <= largest
            && largest <= 1 << 31
            && (1..=64).contains(&header.max_heap_size)
            && header.current_rows_in_root_indirect <= 64;
        ensure!(
            is_valid,
            Damaged,
            "has a {what} of an unknown form at byte {}",
            decoder.offset(address)
        );
        Ok(Self {
            decoder,
            what,
            header,
            blocks: FractalHeapDirectBlockCache::default(),
            verified: HashSet::new(),
        })
    }

    /// The number of objects that the heap declares.
    pub fn len(&self) -> u64 {
        let FractalHeap {
            managed_objects_count: managed,
            huge_objects_count: huge,
            tiny_objects_count: tiny,
            ..
        } = self.header;
        managed.saturating_add(huge).saturating_add(tiny)
    }

    pub fn object(&mut self, id: &[u8]) -> Result<Vec<u8>> {
        /// The bits of an id's first byte that are 0 if the object lies in the heap's own blocks.
        const ID_TYPE: u8 = 0x30;
        let mut heap = self.header.clone();
        let mut id = id.to_vec();
        let offset_len = usize::from(heap.max_heap_size).div_ceil(8);
        let managed = id.len() > offset_len && id[0] & ID_TYPE == 0;
        if managed && heap.current_rows_in_root_indirect > 0 {
            let offset =
                self.decoder.check(self.what, Cursor::new(&id[1..]).read_uvar(offset_len))?;
            let offset = self.descend(&mut heap, offset)?;
            id[1..=offset_len].copy_from_slice(&offset.to_le_bytes()[..offset_len]);
        }
        let (offsets, lengths) = self.decoder.sizes();
        self.decoder.check(
            self.what,
            heap.get_object_storage_cached(&id, self.decoder, offsets, lengths, &mut self.blocks),
        )
    }

    /// Makes the indirect block that holds `offset` the heap's root, and returns the offset in it.
    ///
    /// `hdf5-reader` 0.13 misplaces objects under nested indirect blocks, which a group of about
    /// 20,000 children has, and verifies no indirect block's checksum.
    fn descend(&mut self, heap: &mut FractalHeap, mut offset: u64) -> Result<u64> {
        let width = u64::from(heap.table_width);
        let first = heap.starting_block_size;
        let address_len = usize::from(self.decoder.file.offset_size);
        let offset_len = usize::from(heap.max_heap_size).div_ceil(8);
        // The table follows the signature, a byte of version, the heap's address and the block's offset.
        let table_start = SIGNATURE_SIZE + 1 + address_len + offset_len;
        // Where blocks are filtered, the entry of a direct one also has its size and its skipped filters.
        let is_filtered = heap.io_filters_len > 0;
        let filtered_len = usize::from(self.decoder.file.length_size) + size_of::<u32>();
        let direct_rows = u64::from((heap.max_direct_block_size / first).ilog2()) + 2;
        let entry_at = |entry: u64| {
            let filtered = if is_filtered { entry.min(direct_rows * width) } else { 0 };
            table_start + entry as usize * address_len + filtered as usize * filtered_len
        };
        loop {
            let rows = heap.current_rows_in_root_indirect;
            let at = self.decoder.offset(heap.root_block_address);
            let table_end = entry_at(u64::from(rows) * width);
            let block = self.decoder.bytes(
                self.what,
                heap.root_block_address,
                table_end + CHECKSUM_SIZE,
            )?;
            if self.verified.insert(at) {
                let intact = lookup3(&block[..table_end]).to_le_bytes() == block[table_end..];
                ensure!(intact, Damaged, "has a bad {} checksum at byte {at}", self.what);
            }
            // Rows 0 and 1 have blocks of the first size, and each further row doubles it.
            let row =
                (offset / (width * first)).checked_ilog2().map_or(0, |doublings| doublings + 1);
            let size = first << row.saturating_sub(1);
            if size <= heap.max_direct_block_size {
                return Ok(offset);
            }
            let inner_rows = match (size / (width * first)).checked_ilog2() {
                Some(inner_rows) if row < rows.into() => inner_rows,
                _ => {
                    return Err(error!(
                        Damaged,
                        "has an entry outside its {} at byte {at}", self.what
                    ));
                }
            };
            let entry = u64::from(row) * width + (offset - width * size) / size;
            let address = Cursor::new(&block[entry_at(entry)..]).read_uvar(address_len);
            heap.root_block_address = self.decoder.check(self.what, address)?;
            heap.current_rows_in_root_indirect = inner_rows as u16 + 1;
            offset %= size;
        }
    }
}
