//! A set of positions that threads add to at the same time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::comm::Team;

/// Ranks exchange a set 1 MiB at a time.
const WORDS_A_MESSAGE: usize = 1 << 17;

pub(super) struct BitSet {
    words: Vec<AtomicU64>,
}

impl BitSet {
    pub fn new(len: u64) -> Self {
        Self { words: (0..len.div_ceil(64)).map(|_| AtomicU64::new(0)).collect() }
    }

    /// A position past the end is ignored.
    #[inline]
    pub fn insert(&self, position: u64) {
        let mask = 1 << (position % 64);
        // Most positions are there already, and looking is far cheaper than a locked write.
        if let Some(word) =
            self.words.get((position / 64) as usize).filter(|word| word.load(Relaxed) & mask == 0)
        {
            word.fetch_or(mask, Relaxed);
        }
    }

    #[inline]
    pub fn contains(&self, position: u64) -> bool {
        self.words
            .get((position / 64) as usize)
            .is_some_and(|word| word.load(Relaxed) >> (position % 64) & 1 == 1)
    }

    pub fn clear(&mut self) {
        self.words.iter_mut().for_each(|word| *word.get_mut() = 0);
    }

    /// Gives every rank the union of all. Collective.
    pub fn unite(&self, team: &Team) {
        if team.size() == 1 {
            return;
        }
        for words in self.words.chunks(WORDS_A_MESSAGE) {
            let own: Vec<u64> = words.iter().map(|word| word.load(Relaxed)).collect();
            let all = team.reduce_in_order(own, |lower, higher| {
                lower.into_iter().zip(higher).map(|(a, b)| a | b).collect()
            });
            words.iter().zip(all).for_each(|(word, union)| word.store(union, Relaxed));
        }
    }
}
