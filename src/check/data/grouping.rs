//! Brings together records that have the same key, such as the two sides of a face.
//!
//! A key is a 64-bit hash. Two different things share one by chance about once in 2^64 pairs.

use bytemuck::{Pod, Zeroable};

use super::crew::Crew;
use super::exchange::Exchange;
use crate::check::findings::Tallies;

/// Records of one key and one role beyond this many are not looked at, so that no group is huge.
const MOST_ALIKE: usize = 8;
/// The role of a record is the top of its tag.
pub(super) const ROLE_SHIFT: u32 = 61;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Keyed {
    pub key: u64,
    pub tag: u64,
}

/// A bijection that makes any numbering look random (the finaliser of SplitMix64).
#[inline]
pub(super) fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// The records of a bucket that a thread holds at once, twice over.
fn bucket_len(crew: &Crew<'_>) -> u64 {
    (crew.means.memory / crew.means.threads as u64 / 8 / size_of::<Keyed>() as u64).min(1 << 21)
}

/// An exchange for about this many records. Collective.
pub(super) fn exchange<'p>(crew: &Crew<'p>, records: u64) -> Exchange<'p, Keyed> {
    // Small buckets sort in cache, but each costs every thread an open block.
    let least = (records >> 17)
        .min(256)
        .max(u64::from(records > 1 << 17) * 2 * (crew.team.size() * crew.threads()) as u64);
    let mut buckets = [records.div_ceil(bucket_len(crew) / 4 * 3).max(least) as i64];
    crew.team.max(&mut buckets);
    Exchange::new(crew, buckets[0] as u64)
}

/// Calls `each` with every set of records that share a key, ordered by tag. Collective.
pub(super) fn groups(
    crew: &Crew<'_>,
    exchange: &Exchange<'_, Keyed>,
    each: impl Fn(&[Keyed], &mut Tallies) + Sync,
) {
    exchange.deliver(crew);
    let most = bucket_len(crew) as usize;
    crew.deal_out(exchange.len(), |_, buckets, found| {
        let (mut records, mut spare) = (Vec::new(), Vec::new());
        for bucket in buckets {
            records.clear();
            let mut limit = most;
            exchange.drain(bucket, |block| {
                if records.len() + block.len() > limit {
                    records.sort_unstable();
                    let kept = keep_first_of_each_role(&mut records).len();
                    records.truncate(kept);
                    limit = limit.max(kept + kept / 2);
                }
                records.extend_from_slice(block);
            });
            spare.resize(records.len(), Keyed::zeroed());
            visit(&mut records, &mut spare, 0, &mut |group| each(group, found));
        }
    });
}

/// Thins sorted records, and returns those that are left.
fn keep_first_of_each_role(records: &mut [Keyed]) -> &mut [Keyed] {
    let class = |record: Keyed| (record.key, record.tag >> ROLE_SHIFT);
    let mut kept = 0;
    for position in 0..records.len() {
        if kept < MOST_ALIKE || class(records[kept - MOST_ALIKE]) != class(records[position]) {
            records[kept] = records[position];
            kept += 1;
        }
    }
    &mut records[..kept]
}

/// Splits by the keys' low bits, since the high ones chose the bucket, until the parts are tiny.
fn visit(
    records: &mut [Keyed],
    spare: &mut [Keyed],
    used_bits: u32,
    each: &mut impl FnMut(&[Keyed]),
) {
    if records.len() <= 16 || used_bits >= 40 {
        records.sort_unstable();
        let records =
            if records.len() > MOST_ALIKE { keep_first_of_each_role(records) } else { records };
        return records.chunk_by(|a, b| a.key == b.key).for_each(each);
    }
    let bits = if records.len() > 1 << 12 { 8 } else { records.len().ilog2() };
    let part = |record: &Keyed| (record.key >> used_bits) as usize & ((1 << bits) - 1);
    let mut ends = vec![0u32; 1 << bits];
    records.iter().for_each(|record| ends[part(record)] += 1);
    ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for record in &*records {
        let end = &mut ends[part(record)];
        spare[*end as usize] = *record;
        *end += 1;
    }
    let mut start = 0;
    for end in ends.into_iter().map(|end| end as usize) {
        if end > start {
            visit(&mut spare[start..end], &mut records[start..end], used_bits + bits, each);
        }
        start = end;
    }
}
