//! Brings together records that have the same key, such as the two sides of a face.
//!
//! A key is a 64-bit hash. Two different things share one by chance about once in 2^64 pairs.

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
/// A bucket is sorted in this many parts.
const PARTS: usize = 32;
const MOST_RECORDS_A_BUCKET: u64 = 1 << 20;
/// A bucket of this many records is sorted in cache.
const RECORDS_IN_CACHE: u64 = 1 << 17;
const MOST_SMALL_BUCKETS: u64 = 256;
/// Where in the key each pass of [`drop_ordinary`] takes its slot from. The lowest bits choose the part.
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
    slots: Vec<u64>,
}

impl Sorter {
    pub fn new(resources: &Resources<'_>) -> Self {
        let most_a_part = 2 * bucket_len(resources) as usize / PARTS;
        Self { parts: Default::default(), most_a_part, slots: Vec::new() }
    }

    /// Does what [`groups`] does, for one bucket that has all its records.
    pub fn group(
        &mut self,
        exchange: &Exchange<'_, HashedRecord>,
        bucket: usize,
        each: impl FnMut(&[HashedRecord]),
    ) {
        exchange.drain(bucket, |block| self.add(block));
        self.visit(each);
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

    fn visit(&mut self, mut each: impl FnMut(&[HashedRecord])) {
        for part in &mut self.parts {
            for shift in SLOT_SHIFTS {
                drop_ordinary(part, shift, &mut self.slots);
            }
            sort_and_thin(part);
            part.chunk_by(|a, b| a.key == b.key).for_each(&mut each);
            part.clear();
        }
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

/// Removes most of the ordinary groups, with no sorting and no branch.
///
/// Each record adds a weight to the low bits of a slot, and a paired one XORs its key into the
/// high bits. A slot ends at exactly 2 only if it holds one pair, or one single record, and
/// nothing else.
fn drop_ordinary(records: &mut Vec<HashedRecord>, shift: u32, slots: &mut Vec<u64>) {
    const WEIGHT_MASK: u64 = (1 << 20) - 1;
    const WEIGHT_OF_ROLE: [u64; 8] = [1, 3, 3, 2, 2, 2, 2, 2];
    const ORDINARY: u64 = 2;
    const FEWEST_RECORDS: usize = 64;
    // A few records are sorted faster than this, and too many could overflow the weights.
    if !(FEWEST_RECORDS..WEIGHT_MASK as usize / 3).contains(&records.len()) {
        return;
    }
    slots.clear();
    slots.resize((2 * records.len()).next_power_of_two(), 0);
    let mask = slots.len() - 1;
    for HashedRecord { key, tag } in &*records {
        let slot = &mut slots[(key >> shift) as usize & mask];
        let role = tag >> ROLE_SHIFT;
        let flipped = if role == PAIRED { key.rotate_right(shift) } else { 0 };
        *slot = (*slot ^ (flipped & !WEIGHT_MASK)) + WEIGHT_OF_ROLE[role as usize];
    }
    let mut kept = 0;
    for position in 0..records.len() {
        records[kept] = records[position];
        kept += usize::from(slots[(records[position].key >> shift) as usize & mask] != ORDINARY);
    }
    records.truncate(kept);
}
