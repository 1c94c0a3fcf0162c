//! A set of positions that threads add to at the same time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::comm::Team;

pub(super) struct Bits(Vec<AtomicU64>);

impl Bits {
    pub fn new(len: u64) -> Self {
        Self((0..len.div_ceil(64)).map(|_| AtomicU64::new(0)).collect())
    }

    /// A position past the end is ignored.
    #[inline]
    pub fn insert(&self, position: u64) {
        let mask = 1 << (position % 64);
        // Most positions are there already, and looking is far cheaper than a locked write.
        if let Some(word) =
            self.0.get((position / 64) as usize).filter(|word| word.load(Relaxed) & mask == 0)
        {
            word.fetch_or(mask, Relaxed);
        }
    }

    #[inline]
    pub fn contains(&self, position: u64) -> bool {
        self.0
            .get((position / 64) as usize)
            .is_some_and(|word| word.load(Relaxed) >> (position % 64) & 1 == 1)
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(|word| *word.get_mut() = 0);
    }

    /// Gives every rank the union of all. Collective.
    pub fn unite(&self, team: &Team) {
        for words in self.0.chunks(1 << 17).filter(|_| team.size() > 1) {
            let own: Vec<u64> = words.iter().map(|word| word.load(Relaxed)).collect();
            let all = team.reduce_in_order(own, |lower, higher| {
                lower.into_iter().zip(higher).map(|(a, b)| a | b).collect()
            });
            words.iter().zip(all).for_each(|(word, union)| word.store(union, Relaxed));
        }
    }
}
