//! A set of positions, such as vertices, of which each rank holds only a part.
//!
//! The set is a bit for each position. Any thread adds to it, and the words of bits travel to the
//! ranks that own them.

use bytemuck::{Pod, Zeroable};
use hashbrown::HashMap;

use super::exchange::{Exchange, Outbox};
use super::workers::Workers;

const BITS: u64 = u32::BITS as u64;
const FEWEST_WORDS_A_BUCKET: u64 = 1 << 6;
const MOST_WORDS_A_BUCKET: u64 = 1 << 19;
/// A thread collects the words of this many ranks' shares before it sends any.
const SHARES_COLLECTED: u64 = 16;
const FEWEST_COLLECTED: u64 = 1 << 10;

/// Some of the bits of one word.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Word {
    in_bucket: u32,
    bits: u32,
    /// The rank that has added them.
    rank: u32,
}

pub(super) struct SpreadSet<'a> {
    len: u64,
    words_a_bucket: u64,
    /// How many words a thread collects. It is a power of two.
    collected: usize,
    rank: u32,
    exchange: Exchange<'a, Word>,
}

impl<'a> SpreadSet<'a> {
    /// An empty set of the positions below `len`.
    pub fn new(workers: &Workers<'a>, len: u64) -> Self {
        let resources = workers.resources;
        let words = len.div_ceil(BITS);
        let share = words.div_ceil(workers.team.size() as u64);
        let words_a_bucket = share.clamp(FEWEST_WORDS_A_BUCKET, MOST_WORDS_A_BUCKET);
        let wanted = words.min((SHARES_COLLECTED * share).max(FEWEST_COLLECTED));
        let allowed = resources.memory / resources.threads as u64 / 16 / size_of::<u32>() as u64;
        Self {
            len,
            words_a_bucket,
            collected: wanted.next_power_of_two().min(1 << allowed.ilog2()) as usize,
            rank: workers.team.rank() as u32,
            exchange: Exchange::new(workers, words.div_ceil(words_a_bucket)),
        }
    }

    pub fn inserter(&self) -> Inserter<'_, 'a> {
        let has_room_for_all = self.len <= self.collected as u64 * BITS;
        Inserter {
            set: self,
            slots: vec![0; self.collected],
            laps: vec![0; if has_room_for_all { 0 } else { self.collected }],
            outbox: self.exchange.outbox(),
        }
    }

    /// Takes the words of one of this rank's buckets, and the number of the first.
    fn take_words(&self, bucket: usize) -> (u64, Vec<u32>) {
        let first = bucket as u64 * self.words_a_bucket;
        let len = self.words_a_bucket.min(self.len.div_ceil(BITS) - first);
        let mut words = vec![0; len as usize];
        self.exchange.drain(bucket, |block| {
            block.iter().for_each(|word| words[word.in_bucket as usize] |= word.bits)
        });
        (first, words)
    }

    /// Calls `each`, on one rank, with every position that no rank has added. Collective.
    pub fn for_each_absent(self, workers: &Workers<'a>, mut each: impl FnMut(u64)) {
        self.exchange.deliver(workers);
        for (first, words) in self.exchange.own_buckets().map(|bucket| self.take_words(bucket)) {
            for (word, bits) in (first..).zip(words).filter(|(_, bits)| *bits != u32::MAX) {
                let positions = word * BITS..self.len.min((word + 1) * BITS);
                positions.filter(|position| bits & bit_of(*position) == 0).for_each(&mut each);
            }
        }
    }

    /// Tells each rank about the positions that its `ask` adds to an empty set. Collective.
    ///
    /// A single process has the whole set, and so need not ask.
    pub fn look_up(self, workers: &Workers<'a>, ask: impl FnOnce(&Self)) -> KnownSet {
        if workers.team.size() == 1 {
            let mut words = Vec::with_capacity(self.len.div_ceil(BITS) as usize);
            self.exchange.own_buckets().for_each(|bucket| words.extend(self.take_words(bucket).1));
            return KnownSet::Whole(words);
        }
        let asked = Self::new(workers, self.len);
        ask(&asked);
        self.exchange.deliver(workers);
        asked.exchange.deliver(workers);
        let answers = Exchange::<[u64; 2]>::new(workers, workers.team.size() as u64);
        let mut outbox = answers.outbox();
        for bucket in self.exchange.own_buckets() {
            let (first, words) = self.take_words(bucket);
            asked.exchange.drain(bucket, |block| {
                for &Word { in_bucket, bits, rank } in block {
                    let found = bits & words[in_bucket as usize];
                    if found != 0 {
                        outbox.push(rank as usize, [first + u64::from(in_bucket), found.into()]);
                    }
                }
            });
        }
        drop(outbox);
        answers.deliver(workers);
        let mut words = HashMap::new();
        answers.drain(workers.team.rank(), |block| {
            block.iter().for_each(|&[word, bits]| *words.entry(word).or_default() |= bits as u32)
        });
        KnownSet::Part(words)
    }
}

#[inline(always)]
fn bit_of(position: u64) -> u32 {
    1 << (position % BITS)
}

/// One thread's additions. It sends a word when another needs its slot, and when it is dropped.
pub(super) struct Inserter<'s, 'a> {
    set: &'s SpreadSet<'a>,
    /// Words wrap around these.
    slots: Vec<u32>,
    /// How often the word in each slot has wrapped. It is empty if none does.
    laps: Vec<u32>,
    outbox: Outbox<'s, 'a, Word>,
}

impl Inserter<'_, '_> {
    /// A position past the end is ignored.
    #[inline]
    pub fn extend(&mut self, positions: impl IntoIterator<Item = u64>) {
        let len = self.set.len;
        let positions = positions.into_iter().filter(|position| *position < len);
        if self.laps.is_empty() {
            let slots = &mut self.slots[..];
            return positions
                .for_each(|position| slots[(position / BITS) as usize] |= bit_of(position));
        }
        let shift = self.slots.len().ilog2();
        for position in positions {
            let word = position / BITS;
            let slot = word as usize & (self.slots.len() - 1);
            let lap = (word >> shift) as u32;
            if self.laps[slot] != lap {
                self.send(slot);
                self.laps[slot] = lap;
            }
            self.slots[slot] |= bit_of(position);
        }
    }

    fn send(&mut self, slot: usize) {
        let SpreadSet { words_a_bucket, rank, .. } = *self.set;
        let bits = self.slots[slot];
        if bits != 0 {
            self.slots[slot] = 0;
            let lap = self.laps.get(slot).copied().unwrap_or(0);
            let word = u64::from(lap) * self.slots.len() as u64 + slot as u64;
            let in_bucket = (word % words_a_bucket) as u32;
            self.outbox.push((word / words_a_bucket) as usize, Word { in_bucket, bits, rank });
        }
    }
}

impl Drop for Inserter<'_, '_> {
    fn drop(&mut self) {
        (0..self.slots.len()).for_each(|slot| self.send(slot));
    }
}

/// What a rank has looked up of a set.
pub(super) enum KnownSet {
    Whole(Vec<u32>),
    /// The words that are not empty, by their numbers.
    Part(HashMap<u64, u32>),
}

impl KnownSet {
    #[inline]
    pub fn contains(&self, position: u64) -> bool {
        let bits = match self {
            Self::Whole(words) => words.get((position / BITS) as usize),
            Self::Part(words) => words.get(&(position / BITS)),
        };
        bits.is_some_and(|bits| bits & bit_of(position) != 0)
    }
}
