//! The table of a chunked dataset. It travels in the tree, so only one rank reads the index.

use std::sync::Arc;

use hdf5_reader::btree_v1::{BTreeV1Key, collect_btree_v1_leaves_storage};
use hdf5_reader::chunk_index::{self, ChunkEntry};
use hdf5_reader::extensible_array::collect_extensible_array_chunk_entries_storage;
use hdf5_reader::fixed_array::collect_fixed_array_chunk_entries_storage;
use hdf5_reader::messages::dataspace::UNLIMITED;
use hdf5_reader::messages::layout::{ChunkIndexing, DataLayout};
use hdf5_reader::storage::Storage;

use super::dataset::Dataset;
use super::decoder::Decoder;
use crate::error::{Result, ensure};
use crate::plan::{strides, volume};
use crate::tree::{Chunk, Chunked, Filter, Place};

/// HDF5 reads what was never written as a fill value. Past this many bytes of it, the size is
/// more likely damage than data, and reading it would let a tiny file exhaust memory.
const MOST_UNWRITTEN: u64 = 256 << 20;
const MOST_CHUNKS: u64 = 10_000_000;
const MOST_FILTERS: usize = 32;

impl Decoder<'_> {
    /// Describes a chunked dataset, or a contiguous one that was never written.
    pub fn chunked(&self, dataset: &Dataset, value_size: usize, size: u64) -> Result<Place> {
        let mut shape: Vec<u64> = dataset.space.dims.iter().rev().copied().collect();
        if shape.is_empty() {
            shape.push(1);
        }
        let chunk_shape: Vec<u64> = match &dataset.layout {
            DataLayout::Chunked { dims, .. } => {
                dims.iter().take(shape.len()).rev().map(|&size| size.into()).collect()
            }
            _ => shape.clone(),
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
        let filters = dataset
            .filters
            .iter()
            .map(|filter| Filter { id: filter.id, parameters: filter.client_data.clone() });
        let fill = dataset
            .fill
            .clone()
            .filter(|fill| fill.len() == value_size)
            .unwrap_or_else(|| vec![0; value_size]);
        let mut layout = Chunked {
            shape,
            chunk_shape,
            value_size,
            filters: filters.collect(),
            fill,
            chunks: Vec::new(),
        };

        if volume(&layout.grid())? > MOST_CHUNKS {
            return Ok(Place::Unreadable(format!(
                "has an absurd size: {size} bytes in over {MOST_CHUNKS} chunks, the limit"
            )));
        }
        layout.chunks = self.stored_chunks(dataset, &layout)?;
        let written = (layout.chunks.len() as u64).saturating_mul(chunk_bytes);
        if size.saturating_sub(written) > MOST_UNWRITTEN {
            return Ok(Place::Unreadable(format!(
                "has an absurd size: it declares {size} bytes, but only {written} were written"
            )));
        }
        ensure!(
            chunk_bytes <= u32::MAX.into(),
            Damaged,
            "has an absurd size: its chunks are of {chunk_bytes} bytes, but HDF5 allows under 4 GiB"
        );
        Ok(Place::Chunked(Arc::new(layout)))
    }

    /// The chunks that were written, in the order of their numbers.
    fn stored_chunks(&self, dataset: &Dataset, layout: &Chunked) -> Result<Vec<Chunk>> {
        let grid = layout.grid();
        let steps = strides(&grid);
        let unpacked_size = layout.chunk_bytes();
        let mut chunks = Vec::new();
        for entry in self.chunk_entries(dataset, layout.value_size)? {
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
            let size = if layout.filters.is_empty() { unpacked_size } else { entry.size };
            self.file.cache.check_range(offset, size)?;
            let number = position.iter().zip(&steps).map(|(at, step)| at * step).sum();
            chunks.push(Chunk { number, offset, size, skipped_filters: entry.filter_mask });
        }
        chunks.sort_unstable_by_key(|chunk| chunk.number);
        ensure!(chunks.is_sorted_by(|a, b| a.number < b.number), Damaged, "lists a chunk twice");
        Ok(chunks)
    }

    /// Reads the chunk index, in whichever of its six forms the dataset has it.
    fn chunk_entries(&self, dataset: &Dataset, value_size: usize) -> Result<Vec<ChunkEntry>> {
        let DataLayout::Chunked { address, dims, chunk_indexing, .. } = &dataset.layout else {
            return Ok(Vec::new());
        };
        if !self.is_defined(*address) {
            return Ok(Vec::new());
        }
        let (offsets, lengths) = self.sizes();
        let address = *address;
        let shape = &dataset.space.dims;
        let axes = shape.len() as u32;
        let dims = &dims[..shape.len()];
        let limits = dataset.space.max_dims.as_deref();
        // Indexes without keys number the chunks within the largest shape that the dataset may take.
        let largest = limits.filter(|limits| !limits.contains(&UNLIMITED)).unwrap_or(shape);
        if matches!(
            chunk_indexing,
            Some(ChunkIndexing::Implicit | ChunkIndexing::FixedArray { .. })
        ) {
            let grid: Vec<u64> = largest
                .iter()
                .zip(dims)
                .map(|(size, &chunk)| size.div_ceil(chunk.into()))
                .collect();
            ensure!(
                volume(&grid)? <= MOST_CHUNKS,
                Limit,
                "has room for over {MOST_CHUNKS} chunks, the limit"
            );
        }
        let entries = match chunk_indexing {
            None => collect_btree_v1_leaves_storage(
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
            Some(ChunkIndexing::SingleChunk { filtered_size, filters }) => {
                Ok(vec![chunk_index::single_chunk_entry(
                    address,
                    *filtered_size,
                    *filters,
                    shape.len(),
                )])
            }
            Some(ChunkIndexing::Implicit) => chunk_index::collect_implicit_chunk_entries(
                address,
                largest,
                dims,
                value_size,
                None,
                self.len(),
            ),
            Some(ChunkIndexing::FixedArray { .. }) => collect_fixed_array_chunk_entries_storage(
                self, address, offsets, lengths, largest, dims, None,
            ),
            Some(ChunkIndexing::ExtensibleArray { .. }) => {
                collect_extensible_array_chunk_entries_storage(
                    self, address, offsets, lengths, shape, limits, dims, None,
                )
            }
            Some(ChunkIndexing::BTreeV2) => chunk_index::collect_v2_chunk_entries_storage(
                self, address, offsets, lengths, axes, dims, None,
            ),
        };
        self.check("chunk index", entries)
    }
}
