//! Reads planned selections, and verifies every block that the ranks together cover.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::{aggregation, choice};
use crate::backend::{ArrayBlock, Context, Direction, Read};
use crate::error::{ErrorKind, Result};
use crate::plan::Schedule;
use crate::tree::NodeId;
use crate::values::checksum::{BlockCoverage, PartialChecksums};

/// Blocks of which only a part has been read so far. A later call may bring the rest.
type Unfinished = Mutex<HashMap<NodeId, PartialChecksums>>;

pub(in crate::backend) struct PositionedReader {
    context: Arc<Context>,
    unfinished_together: Unfinished,
    unfinished_alone: Unfinished,
    /// The blocks that this rank has found sound for `verify_partial`, each with its array.
    sound_blocks: Mutex<HashSet<(NodeId, usize)>>,
}

impl PositionedReader {
    pub fn new(context: &Arc<Context>) -> Self {
        Self {
            context: context.clone(),
            unfinished_together: Unfinished::default(),
            unfinished_alone: Unfinished::default(),
            sound_blocks: Mutex::default(),
        }
    }

    /// Runs reads that every rank has prepared. Collective.
    pub fn read_together(&self, reads: Vec<Read<'_>>) -> Result<()> {
        let mut plans = Vec::new();
        if choice::may_aggregate_reads(&self.context) {
            let parts: Vec<_> = reads.iter().map(|read| (read.node, &read.selection)).collect();
            plans = choice::plans(&self.context, &parts, Direction::Read);
        }
        // A rank that has failed still takes part in the later arrays.
        let mut outcomes = Vec::new();
        for (position, read) in reads.into_iter().enumerate() {
            let node = read.node;
            let schedule = plans.get(position).and_then(|plan| plan.schedule.as_ref());
            let partial_checksums = self.read_tallied(read, schedule).transpose();
            outcomes
                .extend(partial_checksums.map(|partial_checksums| Ok((node, partial_checksums?))));
        }
        self.verify_together(outcomes.into_iter().collect(), &self.unfinished_together)
    }

    /// Ends a read whose pieces make whole blocks by themselves. Collective.
    #[cfg(feature = "hdf5")]
    pub fn verify_afresh(&self, pieces: Result<Vec<(NodeId, PartialChecksums)>>) -> Result<()> {
        self.verify_together(pieces, &Unfinished::default())
    }

    pub fn read_alone(&self, read: Read<'_>) -> Result<()> {
        let node = read.node;
        let Some(partial_checksums) = self.read_tallied(read, None)? else { return Ok(()) };
        self.verify_finished(
            node,
            self.carry_over(&self.unfinished_alone, node, partial_checksums),
            |_| true,
        )
    }

    /// The CRCs of some blocks, which the ranks read in turn. Collective.
    pub fn crcs(&self, blocks: &[ArrayBlock]) -> Result<Vec<u32>> {
        let Context { store, team, .. } = &*self.context;
        let crc = |(job, block): (usize, &ArrayBlock)| match choice::is_assigned_job(
            &self.context,
            job,
        ) {
            true => store.crc(block.node, block.blocks, block.number).map(u64::from),
            false => Ok(0),
        };
        let mut crcs: Vec<u64> =
            team.agree_on_result(blocks.iter().enumerate().map(crc).collect())?;
        team.sum(&mut crcs);
        Ok(crcs.into_iter().map(|crc| crc as u32).collect())
    }

    /// Verifies the blocks that this rank has whole, and returns its pieces of the others.
    fn read_tallied(
        &self,
        read: Read<'_>,
        schedule: Option<&Schedule>,
    ) -> Result<Option<PartialChecksums>> {
        let node = read.node;
        let mut partial_checksums =
            self.context.checksums(node).map(|sums| PartialChecksums::new(sums.blocks));
        let outcome = match schedule {
            Some(schedule) => {
                aggregation::read(&self.context, schedule, read, partial_checksums.as_mut())
            }
            None => self.context.store.read(
                node,
                &read.selection,
                read.sink,
                partial_checksums.as_mut(),
            ),
        };
        let Some(mut partial_checksums) = partial_checksums else { return outcome.map(|()| None) };
        if outcome.as_ref().is_err_and(|error| {
            matches!(error.kind(), ErrorKind::Conversion | ErrorKind::InvalidNode)
        }) {
            // A value that makes no sense may be a damaged one.
            let touched = (0..partial_checksums.blocks.count())
                .filter(|&block| partial_checksums.cover(block).is_some());
            self.verify_finished(
                node,
                touched.map(|block| (block, BlockCoverage::Overlapping)).collect(),
                |_| true,
            )?;
        }
        outcome?;
        self.verify_finished(node, partial_checksums.take_finished(), |_| true)
            .map(|()| Some(partial_checksums))
    }

    /// Ends a read, given each rank's pieces of the arrays that have checksums. Collective.
    fn verify_together(
        &self,
        pieces: Result<Vec<(NodeId, PartialChecksums)>>,
        earlier: &Unfinished,
    ) -> Result<()> {
        let (pieces, [shared]) = self.context.agree_on_largest(pieces, |pieces| {
            [pieces.iter().any(|(_, partial_checksums)| !partial_checksums.is_empty()).into()]
        })?;
        if shared == 0 {
            return Ok(());
        }
        let all = self.context.team.reduce_by_host(pieces, |mut lower, higher| {
            lower.iter_mut().zip(higher).for_each(|((_, lower), (_, higher))| lower.absorb(higher));
            lower
        });
        let finished: Vec<_> = all
            .into_iter()
            .map(|(node, partial_checksums)| {
                (node, self.carry_over(earlier, node, partial_checksums))
            })
            .collect();
        let own = |block: usize| choice::is_assigned_job(&self.context, block);
        self.context.team.agree_on_result(
            finished
                .into_iter()
                .try_for_each(|(node, blocks)| self.verify_finished(node, blocks, own)),
        )
    }

    /// A block whose pieces do not add up to it is read whole, by the rank that `owns` it.
    pub fn verify_finished(
        &self,
        node: NodeId,
        blocks: Vec<(usize, BlockCoverage)>,
        owns: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let Some(sums) = self.context.checksums(node) else { return Ok(()) };
        let mut damaged = Vec::new();
        for (block, cover) in blocks {
            let is_partial = cover == BlockCoverage::Short;
            let crc = match cover {
                BlockCoverage::Exact(crc) => crc,
                _ if is_partial && self.sound_blocks.lock().contains(&(node, block)) => continue,
                _ if owns(block) => self.context.store.crc(node, sums.blocks, block)?,
                _ => continue,
            };
            if crc != sums.crcs[block] {
                damaged.push(block);
            } else if is_partial {
                self.sound_blocks.lock().insert((node, block));
            }
        }
        self.context.store.damage(node, sums.blocks, &damaged).map_or(Ok(()), Err)
    }

    /// Adds pieces to those of earlier calls, and returns the blocks to verify now.
    fn carry_over(
        &self,
        earlier: &Unfinished,
        node: NodeId,
        mut partial_checksums: PartialChecksums,
    ) -> Vec<(usize, BlockCoverage)> {
        if self.context.options.verify_partial {
            return partial_checksums.covers().collect();
        }
        let mut earlier = earlier.lock();
        if let Some(before) = earlier.remove(&node) {
            partial_checksums.absorb(before);
        }
        let finished = partial_checksums.take_finished();
        if !partial_checksums.is_empty() {
            earlier.insert(node, partial_checksums);
        }
        finished
    }
}
