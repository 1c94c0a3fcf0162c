//! Brings together records that have the same key, such as the two sides of a face.
//!
//! A key is a 64-bit hash. Two different things share one by chance about once in 2^64 pairs.

use bytemuck::{Pod, Zeroable};

use super::crew::{Crew, Means};
use super::exchange::Exchange;
use crate::check::findings::Tallies;

/// Records of one key and one role beyond this many are not looked at, so that no group is huge.
const MOST_ALIKE: usize = 8;
/// The role of a record is the top of its tag.
pub(super) const ROLE_SHIFT: u32 = 61;
pub(super) const PAIRED: u64 = 0;
pub(super) const SINGLE: u64 = 3;
const PARTS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Keyed {
    pub key: u64,
    pub tag: u64,
}

/// The records of a bucket that a thread holds at once.
pub(super) fn bucket_len(means: &Means<'_>) -> u64 {
    (means.memory / means.threads as u64 / 8 / size_of::<Keyed>() as u64).min(1 << 20)
}

/// An exchange for about this many records. Collective.
pub(super) fn exchange<'p>(crew: &Crew<'p>, records: u64) -> Exchange<'p, Keyed> {
    // Small buckets are sorted in cache, but each costs every thread an open block.
    let least = (records >> 17)
        .min(256)
        .max(u64::from(records > 1 << 17) * 2 * (crew.team.size() * crew.threads()) as u64);
    let mut buckets = [records.div_ceil(bucket_len(crew.means) / 4 * 3).max(least) as i64];
    crew.team.max(&mut buckets);
    Exchange::new(crew, buckets[0] as u64)
}

/// Calls `each` with the sets of records that share a key, ordered by tag. Collective.
///
/// Ordinary sets may be left out: two `PAIRED` records, or one of a role from `SINGLE` up.
pub(super) fn groups(
    crew: &Crew<'_>,
    exchange: &Exchange<'_, Keyed>,
    each: impl Fn(&[Keyed], &mut Tallies) + Sync,
) {
    exchange.deliver(crew);
    let means = crew.means;
    crew.deal_out(exchange.len(), |_, buckets, found| {
        let mut sorter = Sorter::new(means);
        buckets.for_each(|bucket| sorter.group(exchange, bucket, |group| each(group, found)));
    });
}

/// Scratch space for one thread.
pub(super) struct Sorter {
    parts: [Vec<Keyed>; PARTS],
    most_a_part: usize,
    slots: Vec<u64>,
}

impl Sorter {
    pub fn new(means: &Means<'_>) -> Self {
        let most_a_part = 2 * bucket_len(means) as usize / PARTS;
        Self { parts: Default::default(), most_a_part, slots: Vec::new() }
    }

    /// Does what [`groups`] does, for one bucket that has all its records.
    pub fn group(
        &mut self,
        exchange: &Exchange<'_, Keyed>,
        bucket: usize,
        each: impl FnMut(&[Keyed]),
    ) {
        exchange.drain(bucket, |block| self.add(block));
        self.visit(each);
    }

    /// Splits by the keys' low bits, since the high ones may have chosen the bucket, so that a part fits in cache.
    fn add(&mut self, block: &[Keyed]) {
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

    fn visit(&mut self, mut each: impl FnMut(&[Keyed])) {
        for part in &mut self.parts {
            [6, 26].into_iter().for_each(|shift| drop_ordinary(part, shift, &mut self.slots));
            sort_and_thin(part);
            part.chunk_by(|a, b| a.key == b.key).for_each(&mut each);
            part.clear();
        }
    }
}

fn sort_and_thin(records: &mut Vec<Keyed>) {
    let class = |record: Keyed| (record.key, record.tag >> ROLE_SHIFT);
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
/// Each record adds a weight to a slot, and a paired one flips its key there. A slot ends at
/// exactly 2 only if it holds one pair, or one single record, and nothing else.
fn drop_ordinary(records: &mut Vec<Keyed>, shift: u32, slots: &mut Vec<u64>) {
    const WEIGHTS: u64 = (1 << 20) - 1;
    if !(64..WEIGHTS as usize / 3).contains(&records.len()) {
        return;
    }
    slots.clear();
    slots.resize((2 * records.len()).next_power_of_two(), 0);
    let mask = slots.len() - 1;
    for Keyed { key, tag } in &*records {
        let (slot, role) = (&mut slots[(key >> shift) as usize & mask], tag >> ROLE_SHIFT);
        let flipped = if role == PAIRED { key.rotate_right(shift) } else { 0 };
        *slot = (*slot ^ (flipped & !WEIGHTS)) + [1, 3, 3, 2, 2, 2, 2, 2][role as usize];
    }
    let mut kept = 0;
    for position in 0..records.len() {
        records[kept] = records[position];
        kept += usize::from(slots[(records[position].key >> shift) as usize & mask] != 2);
    }
    records.truncate(kept);
}
