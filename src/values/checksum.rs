//! CRC-32C of an array's stored bytes, in fixed blocks, from pieces in any order.
//!
//! The CRC of a block is the XOR of its pieces' CRCs, each multiplied by x to the power of the
//! number of bits after it. So ranks add up what they hold without knowing of each other.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Smaller arrays have checksums only where a commit must be provable, and no block is smaller.
pub(crate) const LEAST_CHECKED: u64 = 64 << 10;
const MOST_BLOCKS: u64 = 1024;
/// Bytes moved and hashed at a time, so that they are hashed while they are in the cache.
pub(crate) const HASHED_PIECE: usize = 256 << 10;
/// The HDF5 attribute of a node's dataset. `docs/files.md` gives its format.
pub(crate) const ATTRIBUTE: &std::ffi::CStr = c"parcgns_crc32c";
const FORMAT_VERSION: u32 = 1;

/// How an array of `size` bytes is cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blocks {
    size: u64,
    log2: u32,
}

impl Blocks {
    /// `None` for an array that is too small for checksums.
    pub fn of(size: u64) -> Option<Self> {
        (size >= LEAST_CHECKED).then(|| Self::covering(size))
    }

    pub fn covering(size: u64) -> Self {
        Self {
            size,
            log2: size.div_ceil(MOST_BLOCKS).max(LEAST_CHECKED).next_power_of_two().ilog2(),
        }
    }

    pub fn count(self) -> usize {
        self.size.div_ceil(1 << self.log2) as usize
    }

    pub fn bytes(self, block: usize) -> Range<u64> {
        let start = (block as u64) << self.log2;
        start..self.size.min(start + (1 << self.log2))
    }

    /// The bytes of all the blocks that hold these.
    pub fn around(self, bytes: Range<u64>) -> Range<u64> {
        let blocks = self.holding(bytes);
        self.bytes(blocks.start).start..self.size.min((blocks.end as u64) << self.log2)
    }

    pub fn holding(self, bytes: Range<u64>) -> Range<usize> {
        (bytes.start >> self.log2) as usize..bytes.end.div_ceil(1 << self.log2) as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checksums {
    pub blocks: Blocks,
    pub crcs: Vec<u32>,
}

impl Checksums {
    /// `None` if the words are of a later version, or were made for an array of another size.
    pub fn decode(words: &[u32], size: u64) -> Option<Self> {
        let ([FORMAT_VERSION, log2], crcs) = words.split_first_chunk()? else { return None };
        let blocks = Some(Blocks::covering(size))
            .filter(|blocks| blocks.log2 == *log2 && blocks.count() == crcs.len())?;
        Some(Self { blocks, crcs: crcs.to_vec() })
    }

    pub fn encode(&self) -> Vec<u32> {
        [&[FORMAT_VERSION, self.blocks.log2], &self.crcs[..]].concat()
    }
}

/// The sum of some pieces of one block.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sum {
    crc: u32,
    bytes: u64,
    /// The hash of each piece's end less that of its start: where pieces adjoin, it cancels.
    edges: u64,
}

/// What the pieces of a block amount to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BlockCoverage {
    /// Each byte once, with this CRC.
    Exact(u32),
    /// Some bytes are missing.
    Short,
    /// Some bytes twice, so the pieces say nothing of the CRC.
    Overlapping,
}

/// The pieces of one array that have passed, by block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PartialChecksums {
    pub blocks: Blocks,
    sums: BTreeMap<usize, Sum>,
}

impl PartialChecksums {
    pub fn new(blocks: Blocks) -> Self {
        Self { blocks, sums: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.sums.is_empty()
    }

    /// Adds bytes that lie at `start` in the array.
    pub fn add(&mut self, start: u64, bytes: &[u8]) {
        let piece = |part: &Range<u64>| {
            crc_fast::crc32_iscsi(
                &bytes[(part.start - start) as usize..(part.end - start) as usize],
            )
        };
        self.add_with(start..start + bytes.len() as u64, piece);
    }

    /// Adds the extents, which lie end to end in `bytes`.
    pub fn add_all(&mut self, extents: impl Iterator<Item = Range<u64>>, mut bytes: &[u8]) {
        for extent in extents {
            let (piece, rest) = bytes.split_at((extent.end - extent.start) as usize);
            self.add(extent.start, piece);
            bytes = rest;
        }
    }

    /// Adds a range without its bytes, to learn beforehand how a transfer covers the blocks.
    #[cfg(feature = "hdf5")]
    pub fn add_place(&mut self, bytes: Range<u64>) {
        self.add_with(bytes, |_| 0);
    }

    fn add_with(&mut self, bytes: Range<u64>, crc: impl Fn(&Range<u64>) -> u32) {
        if bytes.is_empty() {
            return;
        }
        for block in self.blocks.holding(bytes.clone()) {
            let whole = self.blocks.bytes(block);
            let part = bytes.start.max(whole.start)..bytes.end.min(whole.end);
            let piece = Sum {
                crc: shifted(crc(&part), whole.end - part.end),
                bytes: part.end - part.start,
                edges: edges(&part),
            };
            self.sums.entry(block).or_default().absorb(piece);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (block, sum) in other.sums {
            self.sums.entry(block).or_default().absorb(sum);
        }
    }

    #[cfg(feature = "hdf5")]
    pub fn joined(mut self, other: Self) -> Self {
        self.absorb(other);
        self
    }

    /// `None` if no piece has touched the block.
    pub fn cover(&self, block: usize) -> Option<BlockCoverage> {
        let sum = self.sums.get(&block)?;
        let whole = self.blocks.bytes(block);
        Some(match sum.bytes.cmp(&(whole.end - whole.start)) {
            std::cmp::Ordering::Less => BlockCoverage::Short,
            std::cmp::Ordering::Equal if sum.edges == edges(&whole) => {
                BlockCoverage::Exact(sum.crc)
            }
            _ => BlockCoverage::Overlapping,
        })
    }

    /// All the blocks that pieces have touched.
    pub fn covers(&self) -> impl Iterator<Item = (usize, BlockCoverage)> {
        self.sums.keys().filter_map(|&block| Some((block, self.cover(block)?)))
    }

    /// Removes and returns the blocks that are no longer short.
    pub fn take_finished(&mut self) -> Vec<(usize, BlockCoverage)> {
        let finished: Vec<_> =
            self.covers().filter(|(_, cover)| *cover != BlockCoverage::Short).collect();
        self.sums
            .retain(|block, _| finished.binary_search_by_key(block, |(block, _)| *block).is_err());
        finished
    }
}

impl Sum {
    fn absorb(&mut self, other: Self) {
        self.crc ^= other.crc;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.edges = self.edges.wrapping_add(other.edges);
    }
}

fn edges(bytes: &Range<u64>) -> u64 {
    use std::hash::BuildHasher;
    let hash = |position: u64| {
        std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new().hash_one(position)
    };
    hash(bytes.end).wrapping_sub(hash(bytes.start))
}

/// The product of two polynomials modulo CRC-32C's, with x^0 in the highest bit.
const fn product(left: u32, mut right: u32) -> u32 {
    const POLYNOMIAL: u32 = 0x82f6_3b78;
    let mut sum = 0;
    let mut bit = u32::BITS;
    while bit > 0 {
        bit -= 1;
        sum ^= right * (left >> bit & 1);
        right = (right >> 1) ^ (POLYNOMIAL * (right & 1));
    }
    sum
}

/// What a CRC adds to that of a longer text in which `bytes` more follow.
///
/// The combining functions of the CRC crates rebuild a matrix each time, and take 50 times as long.
fn shifted(crc: u32, bytes: u64) -> u32 {
    /// x^8, which shifts by one byte.
    const ONE_BYTE: u32 = 1 << (31 - 8);
    /// The factors that shift by 1, 2, 4 and so on bytes.
    const POWERS: [u32; 64] = {
        let mut powers = [ONE_BYTE; 64];
        let mut bit = 1;
        while bit < 64 {
            powers[bit] = product(powers[bit - 1], powers[bit - 1]);
            bit += 1;
        }
        powers
    };
    let set_bits = std::iter::successors(Some(bytes), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|&rest| rest > 0);
    set_bits.fold(crc, |crc, rest| product(crc, POWERS[rest.trailing_zeros() as usize]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(32))]

        #[test]
        fn any_partition_gives_the_crc_of_each_block(size in 65_536usize..300_000, cuts in prop::collection::vec(0.0..1.0f64, 0..12)) {
            let bytes: Vec<u8> = (0..size).map(|at| (at * at / 7) as u8).collect();
            let mut cuts: Vec<usize> = cuts.iter().map(|cut| (cut * size as f64) as usize).chain([0, size]).collect();
            cuts.sort();
            let blocks = Blocks::of(size as u64).unwrap();
            let mut tallies = [PartialChecksums::new(blocks), PartialChecksums::new(blocks)];
            for (turn, piece) in cuts.windows(2).enumerate().rev() {
                tallies[turn % 2].add(piece[0] as u64, &bytes[piece[0]..piece[1]]);
            }
            let [mut all, other] = tallies;
            all.absorb(other);
            let expected = bytes.chunks(1 << 16).map(|block| BlockCoverage::Exact(crc_fast::crc32_iscsi(block))).enumerate();
            prop_assert_eq!(all.take_finished(), expected.collect::<Vec<_>>());
        }

        #[test]
        fn no_array_has_more_than_1024_blocks(size in 65_536u64..1 << 63) {
            let blocks = Blocks::of(size).unwrap();
            prop_assert!(blocks.count() <= 1024 && blocks.bytes(blocks.count() - 1).end == size);
        }
    }

    #[test]
    fn a_gap_is_not_made_up_for_by_an_overlap() {
        let mut partial_checksums = PartialChecksums::new(Blocks::of(1 << 16).unwrap());
        partial_checksums.add(0, &[0; 1 << 15]);
        assert_eq!(partial_checksums.cover(0), Some(BlockCoverage::Short));
        partial_checksums.add(8, &[0; 1 << 15]);
        assert_eq!(partial_checksums.cover(0), Some(BlockCoverage::Overlapping));
    }
}
