//! Merges the ranks' notes of what they have written, in a space that does not grow with the ranks.
//!
//! Shares that lie in another order than their ranks' hosts do not join on the way to rank 0, so
//! their list would grow. A long list is therefore dropped, and a hash shows whether the shares fit
//! together. Only if they do not are the whole lists merged, to say where the gaps are.

use std::collections::BTreeMap;
use std::ops::Range;

use rangemap::RangeSet;
use serde::{Deserialize, Serialize};

use super::coverage::ArrayWrites;
use crate::comm::Team;
use crate::plan::mix;
use crate::tree::NodeId;

/// The longest list of an array's ranges that travels at first.
const MOST_RANGES: usize = 32;

type Arrays = BTreeMap<NodeId, ArrayWrites>;

/// Some ranks' writes to one array.
#[derive(Default, Serialize, Deserialize)]
struct Merged {
    writes: ArrayWrites,
    has_dropped_ranges: bool,
    /// The hash of each range's end less that of its start. Where ranges adjoin, it cancels.
    edges: u64,
}

fn edges(range: &Range<u64>) -> u64 {
    mix(range.end).wrapping_sub(mix(range.start))
}

impl Merged {
    fn of(writes: ArrayWrites) -> Self {
        let edges = writes.ranges.iter().map(edges).fold(0, u64::wrapping_add);
        let mut own = Self { writes, has_dropped_ranges: false, edges };
        own.drop_long_list();
        own
    }

    fn absorb(&mut self, other: Self) {
        self.writes.absorb(other.writes);
        self.has_dropped_ranges |= other.has_dropped_ranges;
        self.edges = self.edges.wrapping_add(other.edges);
        self.drop_long_list();
    }

    fn drop_long_list(&mut self) {
        self.has_dropped_ranges |= self.writes.ranges.len() > MOST_RANGES;
        if self.has_dropped_ranges {
            self.writes.ranges.clear();
        }
    }
}

/// The writes of all ranks, given the length of each array. Only rank 0 gets the partial checksums. Collective.
pub(super) fn merge_writes(team: &Team, own: Arrays, len: impl Fn(NodeId) -> u64) -> Arrays {
    if team.size() == 1 {
        return own;
    }
    let merged: BTreeMap<NodeId, Merged> =
        own.iter().map(|(&node, writes)| (node, Merged::of(writes.clone()))).collect();
    let mut merged = team.fold_by_host(merged, |mut lower, higher| {
        higher.into_iter().for_each(|(node, other)| lower.entry(node).or_default().absorb(other));
        lower
    });
    // The other ranks have only a part, which they must not hold while they wait.
    if !team.is_root() {
        merged.clear();
    }

    let mut partial_checksums = Vec::new();
    let (mut arrays, unclear): (Arrays, Vec<NodeId>) = team.broadcast_from(0, || {
        let mut arrays = Arrays::new();
        let mut unclear = Vec::new();
        for (node, mut array) in merged {
            let whole = 0..len(node);
            if array.has_dropped_ranges && array.edges == edges(&whole) {
                array.writes.ranges.insert(whole);
            } else if array.has_dropped_ranges {
                unclear.push(node);
            }
            partial_checksums.push((array.writes.latest.take(), array.writes.earlier.take()));
            arrays.insert(node, array.writes);
        }
        (arrays, unclear)
    });
    for (writes, kept) in arrays.values_mut().zip(partial_checksums) {
        (writes.latest, writes.earlier) = kept;
    }
    for (node, ranges) in unclear.iter().zip(all_ranges(team, &own, &unclear)) {
        arrays.entry(*node).or_default().ranges = ranges;
    }
    arrays
}

/// What any rank has written of each of these arrays. Collective.
fn all_ranges(team: &Team, own: &Arrays, nodes: &[NodeId]) -> Vec<RangeSet<u64>> {
    if nodes.is_empty() {
        return Vec::new();
    }
    let own_ranges = |node| own.get(node).map(|writes| writes.ranges.clone()).unwrap_or_default();
    team.reduce_by_host(
        nodes.iter().map(own_ranges).collect(),
        |mut lower: Vec<RangeSet<u64>>, higher| {
            lower.iter_mut().zip(higher).for_each(|(lower, higher)| lower.extend(higher));
            lower
        },
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::comm::simulated::on_placed_ranks;

    const HOSTS: [usize; 5] = [0, 1, 0, 1, 2];

    proptest! {
        #![proptest_config(crate::seeded(64))]

        /// Each value has one writer, but for a few that lose theirs or get a second.
        #[test]
        fn every_rank_learns_what_was_written(
            writers in prop::collection::vec(0..HOSTS.len(), 1..400),
            toggled in prop::collection::vec((0..HOSTS.len(), 0..400usize), 0..4),
        ) {
            let writes = |rank: usize, at: usize| (writers[at] == rank) != toggled.contains(&(rank, at));
            let ranges = |is_written: &dyn Fn(usize) -> bool| -> RangeSet<u64> {
                (0..writers.len()).filter(|&at| is_written(at)).map(|at| at as u64..at as u64 + 1).collect()
            };
            let expected = ranges(&|at| (0..HOSTS.len()).any(|rank| writes(rank, at)));
            on_placed_ranks(&HOSTS, |team| {
                let own = ArrayWrites { ranges: ranges(&|at| writes(team.rank(), at)), ..Default::default() };
                let all = merge_writes(team, [(7, own)].into(), |_| writers.len() as u64);
                assert_eq!(all[&7].ranges, expected);
            });
        }
    }
}
