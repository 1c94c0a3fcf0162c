//! Reads planned selections, and verifies every block that the ranks together cover.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::Core;
use crate::error::{ErrorKind, Result};
use crate::plan::{Schedule, Selection};
use crate::tree::NodeId;
use crate::values::Sink;
use crate::values::checksum::{Checksums, Cover, Tally};

/// One array's part in a read.
pub(crate) struct Read<'a> {
    pub node: NodeId,
    pub selection: Selection,
    pub sink: &'a mut dyn Sink,
}

/// Blocks of which only a part has been read so far. A later call may bring the rest.
#[derive(Default)]
pub(super) struct Unfinished {
    together: RefCell<HashMap<NodeId, Tally>>,
    alone: RefCell<HashMap<NodeId, Tally>>,
}

impl Core {
    /// Runs the reads of a call that the ranks have agreed on: all list the same nodes.
    ///
    /// A rank that failed to prepare passes its error, and all return it.
    pub fn read(&self, independent: bool, reads: Result<Vec<Read<'_>>>) -> Result<()> {
        let parts = reads.iter().flatten().map(|read| (read.node, read.selection.len())).collect();
        self.accounted(independent, false, parts, || self.read_somehow(independent, reads))
    }

    fn read_somehow(&self, independent: bool, reads: Result<Vec<Read<'_>>>) -> Result<()> {
        if independent {
            let read = |read: Read<'_>| self.read_alone(read.node, &read.selection, read.sink);
            return self.alone.settle(reads.and_then(|reads| reads.into_iter().try_for_each(read)));
        }
        let reads = Ok(self.team.settle(reads)?);
        #[cfg(feature = "write")]
        if self.output.is_none() && self.backend == crate::options::Backend::Hdf5 {
            return self.read_through_hdf5(reads);
        }
        self.read_directly(reads)
    }

    /// Collective.
    pub(super) fn read_directly(&self, reads: Result<Vec<Read<'_>>>) -> Result<()> {
        let (mut reads, mut schedules) = (reads, Vec::new());
        if self.may_aggregate(false) {
            let agreed = self.team.settle(reads)?;
            schedules = self.schedules(
                &agreed.iter().map(|read| (read.node, &read.selection)).collect::<Vec<_>>(),
                false,
            );
            reads = Ok(agreed);
        }
        let read = |(position, Read { node, selection, sink }): (usize, Read<'_>)| {
            let schedule = schedules.get(position).and_then(|schedule| schedule.as_ref().ok());
            self.read_tallied(node, &selection, sink, schedule)
                .transpose()
                .map(|tally| Ok((node, tally?)))
        };
        // A rank that has failed still takes part in the later arrays.
        let outcomes =
            reads.map(|reads| reads.into_iter().enumerate().filter_map(read).collect::<Vec<_>>());
        self.verify_together(
            outcomes.and_then(|outcomes| outcomes.into_iter().collect()),
            &self.unfinished.together,
        )
    }

    /// Ends a read whose pieces make whole blocks by themselves. Collective.
    #[cfg(feature = "write")]
    pub(super) fn verify_afresh(&self, pieces: Result<Vec<(NodeId, Tally)>>) -> Result<()> {
        self.verify_together(pieces, &RefCell::default())
    }

    /// Reads a selection of an array on this rank alone.
    pub fn read_alone(
        &self,
        node: NodeId,
        selection: &Selection,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let Some(tally) = self.read_tallied(node, selection, sink, None)? else { return Ok(()) };
        self.verify_finished(node, carry_over(&self.unfinished.alone, node, tally), |_| true)
    }

    /// The checksums that reads of this array are held against.
    pub(super) fn checksums(&self, node: NodeId) -> Option<Arc<Checksums>> {
        #[cfg(feature = "write")]
        if self.output.as_ref().is_some_and(|output| output.may_have_changed(node)) {
            return None;
        }
        self.store.tree().checksums(node).filter(|_| self.options.checksums)
    }

    /// Verifies the blocks that this rank has whole, and returns its pieces of the others.
    fn read_tallied(
        &self,
        node: NodeId,
        selection: &Selection,
        sink: &mut dyn Sink,
        schedule: Option<&Schedule>,
    ) -> Result<Option<Tally>> {
        let mut tally = self.checksums(node).map(|sums| Tally::new(sums.blocks));
        let outcome = match schedule {
            Some(schedule) => self.read_aggregated(schedule, node, selection, sink, tally.as_mut()),
            None => self.store.read(node, selection, sink, tally.as_mut()),
        };
        let Some(mut tally) = tally else { return outcome.map(|()| None) };
        if outcome.as_ref().is_err_and(|error| {
            matches!(error.kind(), ErrorKind::Conversion | ErrorKind::InvalidNode)
        }) {
            // A value that makes no sense may be a damaged one.
            let touched = (0..tally.blocks.count()).filter(|&block| tally.cover(block).is_some());
            self.verify_finished(
                node,
                touched.map(|block| (block, Cover::Overlapping)).collect(),
                |_| true,
            )?;
        }
        outcome?;
        self.verify_finished(node, tally.take_finished(), |_| true).map(|()| Some(tally))
    }

    /// Ends a read, given each rank's pieces of the arrays that have checksums. Collective.
    fn verify_together(
        &self,
        pieces: Result<Vec<(NodeId, Tally)>>,
        earlier: &RefCell<HashMap<NodeId, Tally>>,
    ) -> Result<()> {
        let any =
            |pieces: &[(NodeId, Tally)]| pieces.iter().any(|(_, tally)| !tally.is_empty()).into();
        let (pieces, [shared, ..]) = self.team.settle_with_maxima(
            pieces
                .map(|pieces| (any(&pieces), pieces))
                .map(|(any, pieces)| (pieces, [any, 0, 0, 0, 0])),
        )?;
        if shared == 0 {
            return Ok(());
        }
        let all = self.team.merge(pieces, |mut lower, higher| {
            lower.iter_mut().zip(higher).for_each(|((_, lower), (_, higher))| lower.absorb(higher));
            lower
        });
        let finished: Vec<_> =
            all.into_iter().map(|(node, tally)| (node, carry_over(earlier, node, tally))).collect();
        let own = |block: usize| self.takes_job(block);
        self.team.settle(
            finished
                .into_iter()
                .try_for_each(|(node, blocks)| self.verify_finished(node, blocks, own)),
        )
    }

    /// Pieces that overlap do not add up, so such a block is read again, by the rank that `owns` it.
    pub(super) fn verify_finished(
        &self,
        node: NodeId,
        blocks: Vec<(usize, Cover)>,
        owns: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let Some(sums) = self.checksums(node) else { return Ok(()) };
        let mut damaged = Vec::new();
        for (block, cover) in blocks {
            let crc = match cover {
                Cover::Exact(crc) => crc,
                _ if owns(block) => self.store.crc(node, sums.blocks, block)?,
                _ => continue,
            };
            damaged.extend((crc != sums.crcs[block]).then_some(block));
        }
        self.store.damage(node, sums.blocks, &damaged).map_or(Ok(()), Err)
    }
}

/// Adds pieces to those of earlier calls, and returns the blocks that are finished now.
fn carry_over(
    earlier: &RefCell<HashMap<NodeId, Tally>>,
    node: NodeId,
    mut tally: Tally,
) -> Vec<(usize, Cover)> {
    let mut earlier = earlier.borrow_mut();
    if let Some(before) = earlier.remove(&node) {
        tally.absorb(before);
    }
    let finished = tally.take_finished();
    if !tally.is_empty() {
        earlier.insert(node, tally);
    }
    finished
}
