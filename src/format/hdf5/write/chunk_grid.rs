//! How a new array is cut into chunks, and how a chunk is compressed.

use std::io::Write;
use std::ops::Range;

use crate::tree::{Chunk, Chunked, Filter};

const CHUNK_BYTES: u64 = 1 << 20;
const DEFLATE: u16 = 1;
const SHUFFLE: u16 = 2;

/// Chunks that are runs of the array in file order, as the ranks' shares are.
///
/// A chunk spans the fastest axes whole, a part of one axis, and a single layer of the slower ones.
/// A *slab* is all the chunks along that one axis.
#[derive(Clone)]
pub(crate) struct ChunkGrid {
    shape: Vec<u64>,
    chunk_shape: Vec<u64>,
    value_size: usize,
    chunk_bytes: u64,
    slab_bytes: u64,
    chunks_per_slab: u64,
}

impl ChunkGrid {
    /// For an array that is not empty.
    pub fn new(shape: &[u64], value_size: usize) -> Self {
        let mut grid = Self {
            shape: shape.to_vec(),
            chunk_shape: vec![1; shape.len()],
            value_size,
            chunk_bytes: value_size as u64,
            slab_bytes: value_size as u64,
            chunks_per_slab: 1,
        };
        for (axis, &size) in shape.iter().enumerate() {
            let room = CHUNK_BYTES / grid.chunk_bytes;
            // Chunks of about equal length leave little of the last one unused.
            let len = size.div_ceil(size.div_ceil(room));
            grid.chunk_shape[axis] = len;
            grid.chunk_bytes *= len;
            grid.slab_bytes *= size;
            grid.chunks_per_slab = size.div_ceil(len);
            if len < size {
                break;
            }
        }
        grid
    }

    #[cfg(feature = "hdf5")]
    pub fn chunk_shape(&self) -> &[u64] {
        &self.chunk_shape
    }

    /// The number of the chunk that holds a byte of the array.
    pub fn chunk_at(&self, byte: u64) -> u64 {
        byte / self.slab_bytes * self.chunks_per_slab + byte % self.slab_bytes / self.chunk_bytes
    }

    /// The bytes of the array that a chunk holds.
    pub fn bytes_of(&self, chunk: u64) -> Range<u64> {
        let slab_start = chunk / self.chunks_per_slab * self.slab_bytes;
        let start = slab_start + chunk % self.chunks_per_slab * self.chunk_bytes;
        start..(start + self.chunk_bytes).min(slab_start + self.slab_bytes)
    }

    /// Shuffles and deflates a chunk's values. The last chunk of a slab is filled up with zeros.
    pub fn compress(&self, values: &[u8], level: u8) -> Vec<u8> {
        let count = self.chunk_bytes as usize / self.value_size;
        let mut shuffled = vec![0; self.chunk_bytes as usize];
        for (position, plane) in shuffled.chunks_exact_mut(count).enumerate() {
            for (byte, value) in plane.iter_mut().zip(values.chunks_exact(self.value_size)) {
                *byte = value[position];
            }
        }
        let level = flate2::Compression::new(level.into());
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), level);
        let compressed = encoder.write_all(&shuffled).and_then(|()| encoder.finish());
        compressed.expect("writing to memory cannot fail")
    }

    /// The layout of the array once these chunks, which are in order, have been stored.
    pub fn layout(&self, level: u8, chunks: Vec<Chunk>) -> Chunked {
        Chunked {
            shape: self.shape.clone(),
            chunk_shape: self.chunk_shape.clone(),
            value_size: self.value_size,
            filters: vec![
                Filter { id: SHUFFLE, name: None, parameters: vec![self.value_size as u32] },
                Filter { id: DEFLATE, name: None, parameters: vec![level.into()] },
            ],
            fill: vec![0; self.value_size],
            chunks,
        }
    }
}
