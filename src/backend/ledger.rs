//! What has been written to each array, and the checksums that follow from it.

use std::collections::BTreeMap;
use std::ops::Range;

use rangemap::RangeSet;
use serde::{Deserialize, Serialize};

use super::Core;
use crate::error::{Error, Result, error};
use crate::plan::volume;
use crate::tree::{NodeId, Place};
use crate::values::checksum::{Blocks, Checksums, Cover, Tally};

/// One rank's writes to an array, or those of all.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Written {
    /// Positions of values.
    pub ranges: RangeSet<u64>,
    pub count: u64,
    pub tally: Option<Tally>,
    /// Whether the array had its values before the file was opened.
    pub inherited: bool,
    /// Whether its checksums are to be made anew from all that it holds.
    pub renewed: bool,
}

/// The writes of all ranks to the arrays that are still in the tree.
pub(crate) struct Ledger(BTreeMap<NodeId, Written>);

impl Core {
    /// Collective.
    pub fn ledger(&self) -> Result<Ledger> {
        self.write_queued()?;
        let mut own = self.output()?.written.borrow().clone();
        // Every rank knows the declared arrays, so those without writes travel from one.
        own.retain(|node, written| {
            (written.count > 0 || written.tally.is_some() || self.team.is_root())
                && self.store.tree().is_attached(*node)
        });
        Ok(Ledger(self.team.fold(own, |mut lower, higher| {
            for (node, other) in higher {
                let written = lower.entry(node).or_default();
                written.ranges.extend(other.ranges);
                written.count = written.count.saturating_add(other.count);
                written.inherited |= other.inherited;
                match (&mut written.tally, other.tally) {
                    (Some(tally), Some(other)) => tally.absorb(other),
                    (own, other) => *own = own.take().or(other),
                }
            }
            lower
        })))
    }

    /// Whether every declared array has all its values. Collective.
    #[cfg(feature = "capi")]
    pub fn is_complete(&self) -> bool {
        self.ledger().is_ok_and(|ledger| self.unwritten(&ledger).is_none())
    }

    fn gaps(&self, node: NodeId, written: &Written) -> Vec<Range<u64>> {
        let all = 0..volume(self.store.tree().shape(node)).unwrap_or(0);
        if written.inherited || all.is_empty() {
            Vec::new()
        } else {
            written.ranges.gaps(&all).collect()
        }
    }

    /// Names the first part of an array that no rank wrote, if there is one.
    pub fn unwritten(&self, ledger: &Ledger) -> Option<Error> {
        let mut incomplete = ledger
            .0
            .iter()
            .map(|(&node, written)| (node, self.gaps(node, written)))
            .filter(|(_, gaps)| !gaps.is_empty());
        let (node, gaps) = incomplete.next()?;
        let (Range { start, end }, len) =
            (gaps[0].clone(), volume(self.store.tree().shape(node)).unwrap_or(0));
        let more = |count: usize, what: &str| {
            if count == 0 { String::new() } else { format!(", nor {count} more {what}") }
        };
        let (ranges, arrays) =
            (more(gaps.len() - 1, "of its ranges"), more(incomplete.count(), "arrays in full"));
        let cause = error!(
            Incomplete,
            "is incomplete: no rank wrote the values {start}..{end} of its {len}, counted from 0{ranges}{arrays}"
        );
        Some(self.store.locate(node, cause))
    }

    /// The new arrays of which some value was written more than once.
    pub fn overwritten(&self, ledger: &Ledger) -> Vec<NodeId> {
        let distinct = |written: &Written| {
            written.ranges.iter().map(|range| range.end - range.start).sum::<u64>()
        };
        ledger
            .0
            .iter()
            .filter(|(_, written)| !written.inherited && written.count > distinct(written))
            .map(|(node, _)| *node)
            .collect()
    }

    /// How a written array is cut, if it is to have checksums.
    pub(super) fn blocks_of(&self, node: NodeId) -> Option<Blocks> {
        let size = volume(self.store.tree().shape(node))
            .ok()?
            .checked_mul(self.stored_type(node).size() as u64)?;
        Blocks::of(size).filter(|_| self.options.checksums)
    }

    /// Stores the checksums of all that was written, and removes those that no longer hold. Collective.
    pub(super) fn seal(&self, ledger: &Ledger) -> Result<()> {
        let (mut sealed, mut unknown) = (Vec::new(), Vec::new());
        for (&node, written) in
            ledger.0.iter().filter(|(_, written)| written.count > 0 || written.renewed)
        {
            let old = self.store.tree().checksums(node);
            let Some(blocks) = self.blocks_of(node).filter(|_| self.gaps(node, written).is_empty())
            else {
                sealed.extend(old.map(|_| (node, None)));
                continue;
            };
            let mut tally = written.tally.clone().unwrap_or(Tally::new(blocks));
            let inexact = |block: usize| !matches!(tally.cover(block), Some(Cover::Exact(_)));
            if matches!(self.store.tree().data(node).place, Place::Compressing)
                && (0..blocks.count()).any(inexact)
            {
                tally = self.tally_through_hdf5(node, blocks)?;
            }
            let crc = |block: usize| match (tally.cover(block), &old) {
                (Some(Cover::Exact(crc)), _) => crc,
                (None, Some(old)) if !written.renewed => old.crcs[block],
                _ => {
                    unknown.push((sealed.len(), block));
                    0
                }
            };
            let crcs = (0..blocks.count()).map(crc).collect();
            sealed.push((node, Some(Checksums { blocks, crcs })));
        }
        self.read_back(&mut sealed, &unknown)?;
        if sealed.is_empty() {
            return Ok(());
        }
        self.change_structure(|handle| {
            sealed
                .iter()
                .try_for_each(|(node, sums)| {
                    handle.set_checksums(&self.store.tree().path(*node), sums.as_ref())
                })
                .map(|()| Vec::new())
        })
        .map(drop)
    }

    /// Fills in the CRCs of the blocks that were written twice or in part. Collective.
    fn read_back(
        &self,
        sealed: &mut [(NodeId, Option<Checksums>)],
        unknown: &[(usize, usize)],
    ) -> Result<()> {
        if unknown.is_empty() {
            return Ok(());
        }
        let crc = |(job, &(array, block)): (usize, &(usize, usize))| match &sealed[array] {
            (node, Some(sums)) if self.takes_job(job) => {
                self.store.crc(*node, sums.blocks, block).map(u64::from)
            }
            _ => Ok(0),
        };
        let mut crcs: Vec<u64> = self.team.settle(unknown.iter().enumerate().map(crc).collect())?;
        self.team.sum(&mut crcs);
        for (&(array, block), crc) in unknown.iter().zip(crcs.into_iter().map(|crc| crc as u32)) {
            sealed[array].1.iter_mut().for_each(|sums| sums.crcs[block] = crc);
        }
        Ok(())
    }
}
