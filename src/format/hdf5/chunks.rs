//! The table of a chunked dataset. It travels in the tree, so only one rank reads the index.

use hdf5_reader::btree_v1::{BTreeV1Key, collect_btree_v1_leaves_storage};
use hdf5_reader::chunk_index::{self, ChunkEntry};
use hdf5_reader::extensible_array::collect_extensible_array_chunk_entries_storage;
use hdf5_reader::fixed_array::collect_fixed_array_chunk_entries_storage;
use hdf5_reader::messages::dataspace::UNLIMITED;
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use hdf5_reader::storage::Storage;

use super::dataset::Dataset;
use super::decoder::Decoder;
use super::layout::{ChunkIndex, ChunkLayout, Layout};
use crate::error::{Result, ensure};
use crate::plan::{strides, volume};
use crate::tree::{Chunk, Chunked, Filter};

/// HDF5 reads what was never written as a fill value. Past this many bytes of it, the size is
/// more likely damage than data, and reading it would let a tiny file exhaust memory.
const MOST_UNWRITTEN: u64 = 256 << 20;
const MOST_CHUNKS: u64 = 10_000_000;
const MOST_FILTERS: usize = 32;
/// Filters with lower numbers are HDF5's own.
const FIRST_PLUGIN: u16 = 256;

/// Fails with `Unsupported` if too much of an array of `size` bytes would be the fill value.
pub(super) fn check_mostly_written(size: u64, written: u64) -> Result<()> {
    ensure!(
        size.saturating_sub(written) <= MOST_UNWRITTEN,
        Unsupported,
        "has an absurd size: it declares {size} bytes, but only {written} were written"
    );
    Ok(())
}

impl Decoder<'_> {
    /// Describes a chunked dataset, or a contiguous one that was never written.
    pub fn chunked(&self, dataset: &Dataset) -> Result<Chunked> {
        let shape = dataset.shape();
        let size = dataset.size()?;
        let value_size = dataset.datatype.size;
        let chunking = match &dataset.layout {
            Layout::Chunked(chunking) => Some(chunking),
            _ => None,
        };
        let chunk_shape: Vec<u64> = match chunking {
            Some(chunking) => chunking.shape.iter().rev().skip(1).copied().collect(),
            None => shape.clone(),
        };
        let chunk_bytes = volume(&[volume(&chunk_shape)?, value_size as u64])?;
        ensure!(
            chunk_shape.len() == shape.len() && chunk_bytes > 0,
            Damaged,
            "has chunks of shape {chunk_shape:?} in an array of shape {shape:?}"
        );
        ensure!(
            dataset.filters.len() <= MOST_FILTERS,
            Damaged,
            "has {} filters, but HDF5 allows {MOST_FILTERS}",
            dataset.filters.len()
        );
        let filter = |filter: &FilterDescription| Filter {
            id: filter.id,
            name: filter.name.clone().filter(|_| filter.id >= FIRST_PLUGIN),
            parameters: filter.client_data.clone(),
        };
        let mut layout = Chunked {
            shape,
            chunk_shape,
            value_size,
            filters: dataset.filters.iter().map(filter).collect(),
            fill: dataset.fill_value(),
            chunks: Vec::new(),
        };
        ensure!(
            volume(&layout.grid())? <= MOST_CHUNKS,
            Unsupported,
            "has an absurd size: {size} bytes in over {MOST_CHUNKS} chunks, the limit"
        );
        if let Some(chunking) = chunking.filter(|chunking| self.is_defined(chunking.address)) {
            ensure!(
                chunk_bytes <= u32::MAX.into(),
                Unsupported,
                "has chunks of {chunk_bytes} bytes; the limit is under 4 GiB"
            );
            layout.chunks = self.stored_chunks(dataset, chunking, &layout)?;
        }
        check_mostly_written(size, (layout.chunks.len() as u64).saturating_mul(chunk_bytes))?;
        Ok(layout)
    }

    /// The chunks that were written, in the order of their numbers.
    fn stored_chunks(
        &self,
        dataset: &Dataset,
        chunking: &ChunkLayout,
        layout: &Chunked,
    ) -> Result<Vec<Chunk>> {
        let grid = layout.grid();
        let steps = strides(&grid);
        let unpacked_size = layout.chunk_bytes();
        let mut chunks = Vec::new();
        for entry in self.chunk_entries(dataset, chunking)? {
            let corner = entry.offsets.iter().take(grid.len()).rev().zip(&layout.chunk_shape);
            ensure!(
                corner.clone().all(|(start, size)| start % size == 0),
                Damaged,
                "has a chunk that starts at {:?}, which is not a multiple of the chunks' shape",
                entry.offsets
            );
            let position: Vec<u64> = corner.map(|(start, size)| start / size).collect();
            // A dataset that shrank may keep chunks outside its shape.
            let is_inside = position.iter().zip(&grid).all(|(at, count)| at < count);
            if !is_inside || !self.is_defined(entry.address) {
                continue;
            }
            let offset = self.offset(entry.address);
            let reaches_past_end = (0..grid.len())
                .any(|axis| (position[axis] + 1) * layout.chunk_shape[axis] > layout.shape[axis]);
            let (size, skipped_filters) = if layout.filters.is_empty() {
                (unpacked_size, 0)
            } else if chunking.has_unfiltered_edges && reaches_past_end {
                (unpacked_size, u32::MAX >> (MOST_FILTERS - layout.filters.len()))
            } else {
                (entry.size, entry.filter_mask)
            };
            self.file.cache.check_range(offset, size)?;
            let number = position.iter().zip(&steps).map(|(at, step)| at * step).sum();
            chunks.push(Chunk { number, offset, size, skipped_filters });
        }
        chunks.sort_unstable_by_key(|chunk| chunk.number);
        ensure!(chunks.is_sorted_by(|a, b| a.number < b.number), Damaged, "lists a chunk twice");
        Ok(chunks)
    }

    /// Reads the chunk index, in whichever of its six forms the dataset has it.
    fn chunk_entries(&self, dataset: &Dataset, chunking: &ChunkLayout) -> Result<Vec<ChunkEntry>> {
        let (offsets, lengths) = self.sizes();
        let address = chunking.address;
        let value_size = dataset.datatype.size;
        let shape = &dataset.space.dims;
        let axes = shape.len() as u32;
        let dims: &[u32] =
            &chunking.shape.iter().take(shape.len()).map(|&size| size as u32).collect::<Vec<_>>();
        let limits = dataset.space.max_dims.as_deref();
        // Indexes without keys number the chunks within the largest shape that the dataset may take.
        let largest = limits.filter(|limits| !limits.contains(&UNLIMITED)).unwrap_or(shape);
        if matches!(chunking.index, ChunkIndex::Implicit | ChunkIndex::FixedArray) {
            let grid: Vec<u64> = largest
                .iter()
                .zip(dims)
                .map(|(size, &chunk)| size.div_ceil(chunk.into()))
                .collect();
            ensure!(
                volume(&grid)? <= MOST_CHUNKS,
                Unsupported,
                "has room for over {MOST_CHUNKS} chunks, the limit"
            );
        }
        let entries = match chunking.index {
            ChunkIndex::BTree1 => collect_btree_v1_leaves_storage(
                self,
                address,
                offsets,
                lengths,
                Some(axes),
                dims,
                None,
            )
            .map(|leaves| {
                let entry = |(key, address)| match key {
                    BTreeV1Key::RawData { chunk_size, filter_mask, offsets } => {
                        Some(ChunkEntry { address, size: chunk_size.into(), filter_mask, offsets })
                    }
                    BTreeV1Key::Group { .. } => None,
                };
                leaves.into_iter().filter_map(entry).collect()
            }),
            ChunkIndex::Single { size, skipped_filters } => {
                Ok(vec![chunk_index::single_chunk_entry(
                    address,
                    size,
                    skipped_filters,
                    shape.len(),
                )])
            }
            ChunkIndex::Implicit => chunk_index::collect_implicit_chunk_entries(
                address,
                largest,
                dims,
                value_size,
                None,
                self.len(),
            ),
            ChunkIndex::FixedArray => collect_fixed_array_chunk_entries_storage(
                self, address, offsets, lengths, largest, dims, None,
            ),
            ChunkIndex::ExtensibleArray => collect_extensible_array_chunk_entries_storage(
                self, address, offsets, lengths, shape, limits, dims, None,
            ),
            ChunkIndex::BTree2 => chunk_index::collect_v2_chunk_entries_storage(
                self, address, offsets, lengths, axes, dims, None,
            ),
        };
        self.check("chunk index", entries)
    }
}
