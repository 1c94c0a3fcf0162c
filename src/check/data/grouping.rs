//! Brings together records that have the same key, such as the two sides of a face.
//!
//! A key is a 64-bit hash. Two different things share one by chance about once in 2^64 pairs.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};

use super::exchange::Exchange;
use super::workers::{Resources, Workers};
use crate::check::findings::Findings;

/// Records of one key and one role beyond this many are not looked at, so that no group is huge.
const MOST_ALIKE: usize = 8;
/// The role of a record is the top of its tag.
pub(super) const ROLE_SHIFT: u32 = 61;
/// The role of records that normally come in twos, such as the sides of a face.
pub(super) const PAIRED: u64 = 0;
/// Records of this role, or a higher one, normally have a key to themselves.
pub(super) const SINGLE: u64 = 3;
/// A bucket is sorted whole up to this many records, and otherwise in parts.
const MOST_SORTED_WHOLE: usize = 1 << 16;
const PARTS: usize = 32;
const MOST_RECORDS_A_BUCKET: u64 = 1 << 20;
/// A bucket of this many records is sorted in cache.
const RECORDS_IN_CACHE: u64 = 1 << 17;
const MOST_SMALL_BUCKETS: u64 = 256;
/// Where in the key each pass of [`keep_unusual`] takes its slot from. The lowest bits choose the part.
const SLOT_SHIFTS: [u32; 2] = [6, 26];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct HashedRecord {
    pub key: u64,
    /// A role in the top bits. The other bits say what the record stands for.
    pub tag: u64,
}

impl HashedRecord {
    #[inline]
    pub fn role(&self) -> u64 {
        self.tag >> ROLE_SHIFT
    }

    /// The tag without its role.
    #[inline]
    pub fn payload(&self) -> u64 {
        self.tag & ((1 << ROLE_SHIFT) - 1)
    }
}

/// The records of a bucket that a thread holds at once.
pub(super) fn bucket_len(resources: &Resources<'_>) -> u64 {
    (resources.memory / resources.threads as u64 / 8 / size_of::<HashedRecord>() as u64)
        .min(MOST_RECORDS_A_BUCKET)
}

/// An exchange for about this many records. Collective.
pub(super) fn exchange<'p, R: Pod + Send>(workers: &Workers<'p>, records: u64) -> Exchange<'p, R> {
    // A larger record counts as several.
    let records = records.saturating_mul(size_of::<R>().div_ceil(size_of::<HashedRecord>()) as u64);
    // Small buckets are sorted in cache, but each costs every thread an open block.
    let mut least = (records / RECORDS_IN_CACHE).min(MOST_SMALL_BUCKETS);
    if records > RECORDS_IN_CACHE {
        let two_for_each_thread = 2 * (workers.team.size() * workers.threads()) as u64;
        least = least.max(two_for_each_thread);
    }
    let mut buckets = [records.div_ceil(bucket_len(workers.resources) / 4 * 3).max(least) as i64];
    workers.team.max(&mut buckets);
    Exchange::new(workers, buckets[0] as u64)
}

/// Calls `each` with the sets of records that share a key, ordered by tag. Collective.
///
/// Ordinary sets may be left out: two `PAIRED` records, or one of a role from `SINGLE` up.
pub(super) fn groups<'p>(
    workers: &Workers<'p>,
    exchange: &Exchange<'p, HashedRecord>,
    each: impl Fn(&[HashedRecord], &mut Findings) + Sync,
) {
    exchange.deliver(workers);
    let resources = workers.resources;
    workers.run_on_owners(exchange.len(), |_, buckets, found| {
        let mut sorter = Sorter::new(resources);
        buckets.for_each(|bucket| sorter.group(exchange, bucket, |group| each(group, found)));
    });
}

/// Scratch space for one thread.
pub(super) struct Sorter {
    parts: [Vec<HashedRecord>; PARTS],
    most_a_part: usize,
    sieve: Sieve,
}

impl Sorter {
    pub fn new(resources: &Resources<'_>) -> Self {
        let most_a_part = 2 * bucket_len(resources) as usize / PARTS;
        Self { parts: Default::default(), most_a_part, sieve: Sieve::default() }
    }

    /// Does what [`groups`] does, for one bucket that has all its records.
    pub fn group(
        &mut self,
        exchange: &Exchange<'_, HashedRecord>,
        bucket: usize,
        mut each: impl FnMut(&[HashedRecord]),
    ) {
        if exchange.len_of(bucket) <= MOST_SORTED_WHOLE {
            self.sieve.visit(&exchange.take_blocks(bucket), each);
        } else {
            exchange.drain(bucket, |block| self.add(block));
            for part in &mut self.parts {
                self.sieve.visit(std::slice::from_ref(part), &mut each);
                part.clear();
            }
        }
    }

    /// Splits records into parts that fit in cache. It uses the keys' low bits, since the high ones
    /// may have chosen the bucket.
    fn add(&mut self, block: &[HashedRecord]) {
        for record in block {
            let part = &mut self.parts[record.key as usize % PARTS];
            if part.len() == part.capacity() {
                if part.len() >= self.most_a_part {
                    sort_and_thin(part);
                }
                part.reserve_exact(part.len() / 4 + 16);
            }
            part.push(*record);
        }
    }
}

/// Scratch space for finding the groups among records that fit in cache.
#[derive(Default)]
struct Sieve {
    slots: Vec<u32>,
    kept: [Vec<HashedRecord>; 2],
}

impl Sieve {
    fn visit(&mut self, blocks: &[Vec<HashedRecord>], each: impl FnMut(&[HashedRecord])) {
        let [once, twice] = &mut self.kept;
        keep_unusual(blocks, SLOT_SHIFTS[0], &mut self.slots, once);
        keep_unusual(std::slice::from_ref(once), SLOT_SHIFTS[1], &mut self.slots, twice);
        sort_and_thin(twice);
        twice.chunk_by(|a, b| a.key == b.key).for_each(each);
    }
}

/// Sorts records, and keeps at most [`MOST_ALIKE`] of each key and role.
fn sort_and_thin(records: &mut Vec<HashedRecord>) {
    let class = |record: HashedRecord| (record.key, record.role());
    let mut kept = 0;
    records.sort_unstable();
    for position in 0..records.len() {
        if kept < MOST_ALIKE || class(records[kept - MOST_ALIKE]) != class(records[position]) {
            records[kept] = records[position];
            kept += 1;
        }
    }
    records.truncate(kept);
}

/// Fills `kept` with the records, but without most of the ordinary groups. It needs no sorting.
///
/// Each record adds a weight to the low bits of a slot, and a paired one XORs a hash of its key into
/// the high bits. A slot ends at exactly 2 if it holds one pair, or one single record, and nothing
/// else. Two records without partners that share a slot pass for a pair once in 2^28 times.
fn keep_unusual(
    blocks: &[Vec<HashedRecord>],
    shift: u32,
    slots: &mut Vec<u32>,
    kept: &mut Vec<HashedRecord>,
) {
    /// Any odd number whose bits look random.
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    const WEIGHT_BITS: u32 = 4;
    /// Once a slot's weight has reached this bit, the bit stays set.
    const HEAVY: u32 = 1 << (WEIGHT_BITS - 1);
    const WEIGHT_OF_ROLE: [u32; 8] = [1, 3, 3, 2, 2, 2, 2, 2];
    const KEY_BITS_OF_ROLE: [u32; 8] = [u32::MAX << WEIGHT_BITS, 0, 0, 0, 0, 0, 0, 0];
    const ORDINARY: u32 = 2;
    let len: usize = blocks.iter().map(Vec::len).sum();
    slots.clear();
    slots.resize((3 * len).next_power_of_two(), 0);
    let slots = &mut slots[..];
    let mask = slots.len() - 1;
    for block in blocks {
        for record in block {
            let slot = &mut slots[(record.key >> shift) as usize & mask];
            let role = record.role() as usize;
            let hash = (record.key.wrapping_mul(MULTIPLIER) >> u32::BITS) as u32;
            let flipped = hash & KEY_BITS_OF_ROLE[role];
            *slot = (*slot ^ flipped).wrapping_add(WEIGHT_OF_ROLE[role]) | (*slot & HEAVY);
        }
    }
    kept.clear();
    // A bit for each record spares a branch that the processor could not foresee.
    for records in blocks.iter().flat_map(|block| block.chunks(u64::BITS as usize)) {
        let mut unusual = 0u64;
        for record in records.iter().rev() {
            let slot = slots[(record.key >> shift) as usize & mask];
            unusual = 2 * unusual + u64::from(slot != ORDINARY);
        }
        while unusual != 0 {
            kept.push(records[unusual.trailing_zeros() as usize]);
            unusual &= unusual - 1;
        }
    }
}

/// Whether two of the keys that the ranks have scattered are equal. Collective.
pub(super) fn has_equal_keys<'p>(workers: &Workers<'p>, exchange: &Exchange<'p, u64>) -> bool {
    exchange.deliver(workers);
    let found = AtomicBool::new(false);
    workers.run_on_owners(exchange.len(), |_, buckets, _| {
        let mut keys = Vec::new();
        let mut slots = Vec::new();
        for bucket in buckets.take_while(|_| !found.load(Relaxed)) {
            // Only equal keys can fill a bucket that far.
            if exchange.len_of(bucket) as u64 > 2 * bucket_len(workers.resources) {
                return found.store(true, Relaxed);
            }
            keys.clear();
            exchange.drain(bucket, |block| keys.extend_from_slice(block));
            SLOT_SHIFTS.into_iter().for_each(|shift| drop_lone(&mut keys, shift, &mut slots));
            keys.sort_unstable();
            found.fetch_or(keys.windows(2).any(|pair| pair[0] == pair[1]), Relaxed);
        }
    });
    workers.total(found.into_inner().into()) > 0
}

/// Removes the keys that have a slot to themselves.
fn drop_lone(keys: &mut Vec<u64>, shift: u32, slots: &mut Vec<u8>) {
    slots.clear();
    slots.resize((4 * keys.len()).next_power_of_two(), 0);
    let (slots, all) = (&mut slots[..], &mut keys[..]);
    let mask = slots.len() - 1;
    for key in &*all {
        let slot = &mut slots[(key >> shift) as usize & mask];
        *slot = *slot << 1 | 1;
    }
    let mut kept = 0;
    for position in 0..all.len() {
        let key = all[position];
        all[kept] = key;
        kept += usize::from(slots[(key >> shift) as usize & mask] > 1);
    }
    keys.truncate(kept);
}
