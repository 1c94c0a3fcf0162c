//! Random choices that every rank makes alike, and that a seed repeats on any machine.

use std::ops::Range;

/// The generator SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    pub fn within(&mut self, range: Range<u64>) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.0;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        range.start + (bits ^ (bits >> 31)) % (range.end - range.start)
    }

    pub fn index(&mut self, count: usize) -> usize {
        self.within(0..count as u64) as usize
    }

    pub fn one_in(&mut self, count: u64) -> bool {
        self.within(0..count) == 0
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in 1..items.len() {
            items.swap(last, self.index(last + 1));
        }
    }
}
