//! What has been written to each array, and the checksums that follow from it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeSet;
use serde::{Deserialize, Serialize};

use super::OpenFile;
use super::merging::merge_writes;
use crate::backend::{ArrayBlock, NewChecksums};
use crate::error::{Error, Result, error};
use crate::plan::{Selection, volume};
use crate::tree::NodeId;
use crate::values::checksum::{BlockCoverage, Blocks, Checksums, PartialChecksums};

/// One rank's writes to an array, or those of all.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ArrayWrites {
    /// Positions of values.
    pub ranges: RangeSet<u64>,
    pub count: u64,
    /// The pieces since the array's last collective write began. They lie on top of the earlier ones.
    pub latest: Option<PartialChecksums>,
    pub earlier: Option<PartialChecksums>,
    /// Whether the array had its values before the file was opened.
    pub inherited: bool,
    /// Whether its checksums are to be made anew from all that it holds.
    pub renewed: bool,
    /// Whether the user has vouched for its old values, whatever their checksums say.
    pub is_vouched_for: bool,
    /// Whether its old values were copied to it, so that later writes overlap those.
    pub is_copied: bool,
}

fn add_tally(sum: &mut Option<PartialChecksums>, more: Option<PartialChecksums>) {
    match (sum.as_mut(), more) {
        (Some(sum), Some(more)) => sum.absorb(more),
        (None, more) => *sum = more,
        (_, None) => {}
    }
}

impl ArrayWrites {
    pub fn inherited() -> Self {
        Self { inherited: true, ..Self::default() }
    }

    pub fn begin_collective_write(&mut self) {
        add_tally(&mut self.earlier, self.latest.take());
    }

    pub fn note_write(
        &mut self,
        selection: &Selection,
        partial_checksums: Option<PartialChecksums>,
    ) {
        self.ranges.extend(selection.extents());
        self.count = self.count.saturating_add(selection.len());
        add_tally(&mut self.latest, partial_checksums);
    }

    /// Some of a failed write's bytes may be in the file, so only reading back gives the checksums.
    pub fn note_failed_write(&mut self, partial_checksums: Option<PartialChecksums>) {
        self.renewed |=
            partial_checksums.is_some_and(|partial_checksums| !partial_checksums.is_empty());
    }

    pub fn absorb(&mut self, other: Self) {
        self.ranges.extend(other.ranges);
        self.count = self.count.saturating_add(other.count);
        self.inherited |= other.inherited;
        self.renewed |= other.renewed;
        self.is_vouched_for |= other.is_vouched_for;
        self.is_copied |= other.is_copied;
        add_tally(&mut self.latest, other.latest);
        add_tally(&mut self.earlier, other.earlier);
    }

    /// The CRC of each block, where the callers' values or the `old` checksums give it.
    fn known_crcs(&self, blocks: Blocks, old: Option<&Checksums>) -> Vec<Option<u32>> {
        let mut all = self.earlier.clone();
        add_tally(&mut all, self.latest.clone());
        let cover = |partial_checksums: &Option<PartialChecksums>, block: usize| {
            partial_checksums.as_ref()?.cover(block)
        };
        let crc = |block: usize| match (cover(&self.latest, block), cover(&all, block)) {
            _ if self.renewed => None,
            (Some(BlockCoverage::Exact(crc)), _) | (_, Some(BlockCoverage::Exact(crc))) => {
                Some(crc)
            }
            (_, None) => old.map(|old| old.crcs[block]),
            _ => None,
        };
        (0..blocks.count()).map(crc).collect()
    }
}

/// The writes of all ranks to the arrays that are still in the tree.
///
/// Only rank 0 has their partial checksums.
pub(crate) struct WriteCoverage {
    arrays: BTreeMap<NodeId, ArrayWrites>,
}

impl WriteCoverage {
    pub(super) fn is_empty(&self) -> bool {
        self.arrays.is_empty()
    }
}

impl OpenFile {
    /// Collective.
    pub fn coverage(&self) -> Result<WriteCoverage> {
        let _lock = self.lock.lock();
        let team = &self.context.team;
        self.store_held_values()?;
        // Every rank knows the declared arrays, so those without writes travel from one.
        let travels = |(node, written): &(&NodeId, &ArrayWrites)| {
            (written.count > 0 || written.renewed || team.is_root())
                && self.tree().is_attached(**node)
        };
        let all = self.output()?.written.lock();
        let own: BTreeMap<NodeId, ArrayWrites> =
            all.iter().filter(travels).map(|(node, written)| (*node, written.clone())).collect();
        drop(all);
        let len = |node: NodeId| volume(self.tree().shape(node)).unwrap_or(0);
        Ok(WriteCoverage { arrays: merge_writes(team, own, len) })
    }

    /// Whether every declared array has all its values. Collective.
    #[cfg(feature = "c-library")]
    pub fn is_complete(&self) -> bool {
        self.coverage().is_ok_and(|coverage| self.unwritten(&coverage).is_none())
    }

    fn gaps(&self, node: NodeId, written: &ArrayWrites) -> Vec<Range<u64>> {
        let all = 0..volume(self.tree().shape(node)).unwrap_or(0);
        if written.inherited || all.is_empty() {
            Vec::new()
        } else {
            written.ranges.gaps(&all).collect()
        }
    }

    /// Names the first part of an array that no rank wrote, if there is one.
    pub fn unwritten(&self, coverage: &WriteCoverage) -> Option<Error> {
        let mut incomplete = coverage
            .arrays
            .iter()
            .map(|(&node, written)| (node, self.gaps(node, written)))
            .filter(|(_, gaps)| !gaps.is_empty());
        let (node, gaps) = incomplete.next()?;
        let Range { start, end } = gaps[0].clone();
        let len = volume(self.tree().shape(node)).unwrap_or(0);
        let more = |count: usize, what: &str| {
            if count == 0 { String::new() } else { format!(", nor {count} more {what}") }
        };
        let ranges = more(gaps.len() - 1, "of its ranges");
        let arrays = more(incomplete.count(), "arrays in full");
        let cause = error!(
            Incomplete,
            "is incomplete: no rank wrote the values {start}..{end} of its {len}, counted from 0{ranges}{arrays}"
        );
        Some(self.locate(node, cause))
    }

    /// The new arrays of which some value was written more than once.
    pub fn overwritten(&self, coverage: &WriteCoverage) -> Vec<NodeId> {
        let distinct = |written: &ArrayWrites| {
            written.ranges.iter().map(|range| range.end - range.start).sum::<u64>()
        };
        coverage
            .arrays
            .iter()
            .filter(|(_, written)| {
                !written.inherited && !written.is_copied && written.count > distinct(written)
            })
            .map(|(node, _)| *node)
            .collect()
    }

    /// How a written array is cut, if it is to have checksums.
    pub(super) fn blocks_of(&self, node: NodeId) -> Option<Blocks> {
        let size = self.tree().size(node);
        // Recovery needs checksums of all that an unsynced commit adds to a file.
        let checks_all = self.options().checks_small_arrays
            || (!self.options().sync
                && self.output().is_ok_and(|output| output.facts.lock().modifies()));
        match self.options().checksums {
            true if checks_all && size > 0 => Some(Blocks::covering(size)),
            true => Blocks::of(size),
            false => None,
        }
    }

    /// The checksums of all that was written, and the removal of those that no longer hold. Collective.
    pub(super) fn new_checksums(&self, coverage: &WriteCoverage) -> Result<Vec<NewChecksums>> {
        let mut changes = Vec::new();
        let mut checked = Vec::new();
        for (&node, written) in &coverage.arrays {
            if written.count == 0 && !written.renewed {
                continue;
            }
            let old = self.tree().checksums(node);
            let mut blocks = self.blocks_of(node);
            if written.renewed && self.options().checksums {
                blocks = blocks.or(old.as_ref().map(|old| old.blocks));
            }
            match blocks {
                Some(blocks) if self.gaps(node, written).is_empty() => {
                    checked.push((node, blocks, old));
                }
                _ if old.is_some() => changes.push(NewChecksums { node, checksums: None }),
                _ => {}
            }
        }
        if checked.is_empty() {
            return Ok(changes);
        }
        let of_array = |(node, blocks, old): &(NodeId, Blocks, Option<Arc<Checksums>>)| {
            let written = &coverage.arrays[node];
            let mut crcs = written.known_crcs(*blocks, old.as_deref());
            if let Some(old) =
                old.as_deref().filter(|_| written.inherited && !written.is_vouched_for)
            {
                self.keep_damage_known(*node, written, old, &mut crcs)?;
            }
            Ok(crcs)
        };
        let known: Vec<Vec<Option<u32>>> =
            self.team().on_root(|| checked.iter().map(of_array).collect())?;
        let mut unknown = Vec::new();
        for (&(node, blocks, _), crcs) in checked.iter().zip(&known) {
            let numbers = (0..crcs.len()).filter(|&number| crcs[number].is_none());
            unknown.extend(numbers.map(|number| ArrayBlock { node, blocks, number }));
        }
        let read_back =
            if unknown.is_empty() { Vec::new() } else { self.backend().read_back(&unknown)? };
        let mut read_back = read_back.into_iter();
        for ((node, blocks, _), known) in checked.into_iter().zip(known) {
            // The tree keeps this list, so it gets no room to spare.
            let mut crcs = Vec::with_capacity(known.len());
            crcs.extend(known.into_iter().filter_map(|crc| crc.or_else(|| read_back.next())));
            changes.push(NewChecksums { node, checksums: Some(Checksums { blocks, crcs }) });
        }
        Ok(changes)
    }
}
