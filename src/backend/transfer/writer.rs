//! Writes contiguous arrays, so that no page or stripe is ever dirty on two hosts.
//!
//! A collective write has two steps. First each rank writes the *units*, which are blocks or
//! stripes, that it fills by itself. Then the ragged ends travel to the owners of their units, who
//! write those. Without coherence each step ends in a flush, and the next begins with a refresh.
//!
//! In the background no rank knows how far another's thread has come. An array is then *in flight*
//! from a collective write until the ranks *settle*, which they do before they touch it again.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::from_device::DeviceShare;
use super::independent::IndependentWrites;
use super::{AddressedRun, aggregation, choice, send_runs};
use crate::backend::store::STAGED_ROUND;
use crate::backend::{Context, Direction, Method, Outgoing, Staged};
use crate::error::{Result, error};
use crate::options::Aggregation;
use crate::plan::{LARGEST_ROUND, Rounds, mix};
use crate::storage::{BLOCK, Durability, WrittenFile};
use crate::tree::NodeId;
use crate::values::{Patches, Staging};

/// Rank 0 writes the small arrays once they fill this much memory.
const MOST_GATHERED: u64 = 4 << 20;
const LEAST_RESERVED: u64 = 1 << 20;

pub(in crate::backend) struct PositionedWriter {
    context: Arc<Context>,
    file: Arc<WrittenFile>,
    /// Nothing if any ranks may write side by side.
    unit: Option<u64>,
    independent: IndependentWrites,
    /// The unused bytes before some arrays, by where the array starts.
    padding: Mutex<HashMap<u64, u64>>,
    /// The same on all ranks.
    in_flight: Mutex<HashSet<NodeId>>,
    /// Whether this rank holds an independent write to an array that is in flight.
    holds_later_values: AtomicBool,
}

impl PositionedWriter {
    pub fn new(context: &Arc<Context>, file: &Arc<WrittenFile>) -> Self {
        Self {
            context: context.clone(),
            file: file.clone(),
            unit: choice::exclusive_unit(&context.options, choice::stripes_of(context)),
            independent: IndependentWrites::new(context, file),
            padding: Mutex::default(),
            in_flight: Mutex::default(),
            holds_later_values: AtomicBool::default(),
        }
    }

    pub fn file(&self) -> &WrittenFile {
        &self.file
    }

    /// Whether a rank goes on before the other ranks' bytes are in the file.
    pub fn defers_writes(&self) -> bool {
        self.file.queues_writes() && self.context.team.size() > 1
    }

    fn all_see_writes_at_once(&self) -> bool {
        self.context.is_coherent() && !self.defers_writes()
    }

    pub fn is_in_flight(&self, node: NodeId) -> bool {
        self.in_flight.lock().contains(&node)
    }

    fn is_gathered(&self, node: NodeId) -> bool {
        let Some(start) = self.context.start_of(node) else { return false };
        self.file.unwritten().gathered.covers(start..start + self.context.tree().size(node))
    }

    pub fn check_readable_alone(&self, node: NodeId) -> Result<()> {
        if !self.is_in_flight(node) || self.is_gathered(node) {
            return Ok(());
        }
        let cause = error!(
            Unsupported,
            "is being written in the background by several ranks, so only a collective read can wait for its values"
        );
        Err(self.context.store.locate(node, cause))
    }

    /// Lets whoever writes the start of an array fill the gap before it, which makes blocks whole.
    pub fn note_padding(&self, gap: Range<u64>) {
        if self.unit.is_some() && !gap.is_empty() {
            self.padding.lock().insert(gap.end, (gap.end - gap.start).min(gap.end % BLOCK));
        }
    }

    fn padding_before(&self, offset: u64) -> (u64, Vec<u8>) {
        let len = self.padding.lock().get(&offset).copied().unwrap_or(0);
        (offset - len, vec![0; len as usize])
    }

    /// Whether this rank has written independently, and other hosts have yet to see it.
    pub fn has_unsynchronised(&self) -> bool {
        !self.independent.is_empty()
    }

    pub fn holds_much(&self) -> bool {
        self.independent.holds_much()
    }

    /// Whether any of this rank's shares asks for aggregation by its shape alone.
    pub fn is_fragmented(&self, writes: &[Outgoing<'_>]) -> bool {
        let fragmented =
            |write: &Outgoing<'_>| choice::is_fragmented(&write.selection, write.stored.size());
        self.context.team.size() > 1 && writes.iter().any(fragmented)
    }

    pub fn write_alone(&self, write: &mut Outgoing<'_>) -> Result<()> {
        if self.all_see_writes_at_once() {
            return self.for_each_run(write, |offset, bytes, _| self.file.write(offset, bytes));
        }
        if self.is_in_flight(write.node) {
            self.holds_later_values.store(true, Relaxed);
            return self
                .for_each_run(write, |offset, bytes, _| self.independent.hold_all(offset, bytes));
        }
        self.for_each_run(write, |offset, bytes, _| {
            let (gap_start, gap) = self.padding_before(offset);
            self.independent.write(gap_start, &gap)?;
            self.independent.write(offset, bytes)
        })
    }

    /// Runs writes that every rank has prepared, after any independent ones were synchronised.
    ///
    /// `fragmented` says whether [`is_fragmented`](Self::is_fragmented) holds on any rank.
    pub fn write_together(&self, writes: Vec<&mut Outgoing<'_>>, fragmented: bool) -> Result<()> {
        let is_small = |write: &Outgoing<'_>| self.context.tree().size(write.node) < BLOCK;
        let is_gathered = |write: &Outgoing<'_>| match self.defers_writes() {
            true => is_small(write) || write.is_given,
            false => is_small(write) && self.unit.is_some(),
        };
        let (small, mut writes): (Vec<_>, Vec<_>) =
            writes.into_iter().partition(|write| is_gathered(write));
        if !small.is_empty() {
            self.gather(small)?;
        }
        if writes.is_empty() {
            return Ok(());
        }
        if self.defers_writes() {
            self.in_flight.lock().extend(writes.iter().map(|write| write.node));
        }
        let options = &self.context.options;
        let may_aggregate = match options.aggregation {
            Aggregation::Auto if options.file_system.kind.is_parallel() => {
                !writes.iter().all(|write| is_small(write))
            }
            Aggregation::Auto => fragmented,
            chosen => chosen == Aggregation::On,
        };
        if self.context.team.size() > 1 && (may_aggregate || self.unit.is_some()) {
            return self.write_as_planned(writes);
        }
        let write_own = |write: &mut &mut Outgoing<'_>| {
            self.for_each_run(write, |offset, bytes, _| self.file.write(offset, bytes))
        };
        self.context.team.agree_on_result(writes.iter_mut().try_for_each(write_own))
    }

    fn write_as_planned(&self, writes: Vec<&mut Outgoing<'_>>) -> Result<()> {
        let parts: Vec<_> = writes.iter().map(|write| (write.node, &write.selection)).collect();
        let plans = choice::plans(&self.context, &parts, Direction::Write);
        let buffer = choice::stripes_of(&self.context).buffer;
        let mut ragged = Patches::default();
        let mut most_ragged_bytes = 0;
        // A rank that has failed still takes part in the later arrays.
        let mut outcome = Ok(());
        for (write, plan) in writes.into_iter().zip(plans) {
            if most_ragged_bytes > buffer {
                self.end_write(outcome.clone(), &std::mem::take(&mut ragged))?;
                most_ragged_bytes = 0;
            }
            most_ragged_bytes += plan.most_ragged_bytes;
            outcome = match plan.schedule {
                Some(schedule) => {
                    outcome.and(aggregation::write(&self.context, &self.file, &schedule, write))
                }
                None => outcome.and_then(|()| {
                    self.for_each_run(write, |offset, bytes, extent| {
                        self.write_whole_units(offset, bytes, extent, &mut ragged)
                    })
                }),
            };
        }
        self.end_write(outcome, &ragged)
    }

    /// Writes each rank's runs of the file, which do not overlap. Collective.
    pub fn write_runs_together(&self, runs: &Patches) -> Result<()> {
        let mut ragged = Patches::default();
        let outcome = runs.runs().try_for_each(|(offset, bytes)| {
            self.write_whole_units(offset, bytes, offset..offset + bytes.len() as u64, &mut ragged)
        });
        self.end_write(outcome, &ragged)
    }

    /// Calls `each` with the bytes to store and their offset in the file, a round at a time.
    ///
    /// It also gets the extent of the file that they are part of, before rounds cut it.
    fn for_each_run(
        &self,
        write: &mut Outgoing<'_>,
        mut each: impl FnMut(u64, &[u8], Range<u64>) -> Result<()>,
    ) -> Result<()> {
        let Context { options, store, .. } = &*self.context;
        let node = write.node;
        let len = write.selection.len();
        let round = match write.partial_checksums {
            Some(_) => choice::round_in_place(options, u64::MAX),
            None if write.source.gives_directly(write.stored) => LARGEST_ROUND,
            None => STAGED_ROUND,
        };
        let mut run = || {
            let start = self.context.start_of(node).ok_or_else(|| {
                error!(Io, "should be stored contiguously, but has no offset in the file")
            })?;
            let mut extents = write.selection.byte_extents(write.stored.size())?;
            let mut extent = 0..0;
            let mut write_round = |staged: Staged<'_>| {
                for (offset, bytes) in staged.runs() {
                    if start + offset >= extent.end {
                        let next = extents.next().expect("a run lies in an extent");
                        extent = start + next.start..start + next.end;
                        self.reserve(extent.clone())?;
                    }
                    each(start + offset, bytes, extent.clone())?;
                }
                Ok(())
            };
            if let Some(queue) = self.file.write_queue().filter(|queue| queue.can_lend_buffers())
                && let Some(share) = DeviceShare::of(write)
            {
                return share.send(queue, write_round);
            }
            let mut staging = Staging::default();
            let first_byte = start + write.selection.bounds().start * write.stored.size() as u64;
            Rounds::new(len, write.stored.size(), round)
                .aligned(len, first_byte)
                .try_for_each(|span| write_round(write.stage(span, &mut staging)?))
        };
        store.watch.at_node(&store.tree().path(node));
        run().map_err(|error| store.locate(node, error))
    }

    /// Only what is about to be written is reserved, so that a sparse file stays so.
    fn reserve(&self, extent: Range<u64>) -> Result<()> {
        let pays = self.context.options.file_system.favours_reserving
            && extent.end - extent.start >= LEAST_RESERVED;
        if pays { self.file.reserve(extent) } else { Ok(()) }
    }

    /// Writes the bytes that lie in units which `extent` fills, and adds the others to `ragged`.
    fn write_whole_units(
        &self,
        offset: u64,
        bytes: &[u8],
        extent: Range<u64>,
        ragged: &mut Patches,
    ) -> Result<()> {
        let Some(unit) = self.unit else { return self.file.write(offset, bytes) };
        let end = offset + bytes.len() as u64;
        let from = extent.start.next_multiple_of(unit).clamp(offset, end);
        let to = (extent.end / unit * unit).clamp(from, end);
        let (head, rest) = bytes.split_at((from - offset) as usize);
        let (body, tail) = rest.split_at((to - from) as usize);
        ragged.insert(offset, head);
        ragged.insert(to, tail);
        if body.is_empty() { Ok(()) } else { self.file.write(from, body) }
    }

    fn end_write(&self, outcome: Result<()>, ragged: &Patches) -> Result<()> {
        let any_ragged = self.end_step(outcome, !ragged.is_empty())?;
        match self.unit {
            Some(unit) if any_ragged => self.deliver(ragged, unit, Patches::default()),
            _ => Ok(()),
        }
    }

    /// Ends a step in which any rank may have written, so that all can see the bytes. Collective.
    ///
    /// Returns whether any rank has more to write.
    fn end_step(&self, outcome: Result<()>, has_more: bool) -> Result<bool> {
        let outcome = self.flush_step(outcome);
        let ((), [any_has_more]) =
            self.context.agree_on_largest(outcome, |()| [has_more.into()])?;
        Ok(any_has_more > 0)
    }

    /// This rank's part in ending a step, before the ranks agree on it.
    fn flush_step(&self, mut outcome: Result<()>) -> Result<()> {
        if !self.context.is_coherent() && !self.defers_writes() {
            outcome = outcome.and(self.file.flush());
            self.file.mark_stale();
        }
        outcome.map_err(|error| self.context.in_file(error))
    }

    /// Makes what rank 0 or a library has written visible to all ranks. Collective.
    pub fn publish(&self, outcome: Result<()>) -> Result<()> {
        self.context.team.agree_on_result(self.flush_step(outcome))
    }

    /// Waits until all that the ranks have passed to the file is where every rank can read it. Collective.
    pub fn settle(&self) -> Result<()> {
        let mut outcome = self.file.wait();
        if !self.context.is_coherent() {
            outcome = outcome.and(self.file.flush());
            self.file.mark_stale();
        }
        self.in_flight.lock().clear();
        self.context.team.agree_on_result(outcome.map_err(|error| self.context.in_file(error)))
    }

    /// Sends pieces of units to the units' owners, who write them on top of their `own`. Collective.
    fn deliver(&self, pieces: &Patches, unit: u64, mut own: Patches) -> Result<()> {
        let runs = self.addressed(pieces, unit);
        send_runs(&self.context.team, &runs, |offset, bytes| own.insert(offset, bytes));
        self.publish(self.file.write_patches(&own))
    }

    fn addressed<'p>(&self, pieces: &'p Patches, unit: u64) -> Vec<AddressedRun<'p, u64>> {
        let team = &self.context.team;
        let mut runs = Vec::new();
        for (mut offset, mut run) in pieces.runs() {
            while !run.is_empty() {
                let bytes;
                (bytes, run) = run.split_at(run.len().min((unit - offset % unit) as usize));
                // Hashing keeps shares of any regular size from crowding a few owners.
                let owner = (mix(offset / unit) % team.size() as u64) as usize;
                runs.push(AddressedRun { owner, key: offset, bytes });
                offset += bytes.len() as u64;
            }
        }
        runs
    }

    /// Gives every rank the bytes of some small arrays, for rank 0 to write. Collective.
    ///
    /// Without coherence a write costs a refresh and a flush, so many arrays share one. Until then
    /// any rank can read them from memory.
    fn gather(&self, writes: Vec<&mut Outgoing<'_>>) -> Result<()> {
        if self.defers_writes() {
            // No independent write may overtake these bytes.
            let long = writes.iter().filter(|write| self.context.tree().size(write.node) >= BLOCK);
            self.in_flight.lock().extend(long.map(|write| write.node));
        }
        let mut own = Patches::default();
        let staged = writes.into_iter().try_for_each(|write| {
            self.context.statistics.note_method(write.node, Method::Aggregated);
            self.for_each_run(write, |offset, bytes, _| {
                let (gap_start, gap) = self.padding_before(offset);
                own.insert(gap_start, &gap);
                own.insert(offset, bytes);
                Ok(())
            })
        });
        let own = self.context.alone.agree_on_result(staged).map(|()| own);
        let all = self.context.team.reduce_by_host(own, |lower, higher| {
            let mut both = lower?;
            both.absorb(&higher?);
            Ok(both)
        })?;
        self.file.unwritten().gathered.absorb(&all);
        let is_full = self.file.unwritten().gathered.memory() > MOST_GATHERED;
        if is_full && self.defers_writes() {
            self.synchronise()
        } else if is_full || self.all_see_writes_at_once() {
            self.write_gathered()
        } else {
            Ok(())
        }
    }

    fn write_gathered(&self) -> Result<()> {
        let gathered = std::mem::take(&mut self.file.unwritten().gathered);
        if gathered.is_empty() {
            return Ok(());
        }
        let is_root = self.context.team.is_root();
        self.publish(if is_root { self.file.write_patches(&gathered) } else { Ok(()) })
    }

    /// Writes all that is held in memory, and checks where independent writes overlap. Collective.
    pub fn synchronise(&self) -> Result<()> {
        if self.defers_writes() {
            return self.write_all_held().and_then(|()| self.settle());
        }
        if self.context.is_coherent() {
            return Ok(());
        }
        let any_independent = self.end_step(Ok(()), self.has_unsynchronised())?;
        // The small arrays go first, since any independent writes to them came later.
        self.write_gathered()?;
        if !any_independent {
            return Ok(());
        }
        let written = self.independent.take();
        self.deliver(&written.held, BLOCK, Patches::default())?;
        self.independent.check_overlaps(&written, &self.independent.overlaps(&written))
    }

    /// Passes all that is held in memory to the threads, and waits only where order matters. Collective.
    pub fn write_all_held(&self) -> Result<()> {
        let own = [self.has_unsynchronised(), self.holds_later_values.swap(false, Relaxed)];
        let ((), [any_independent, any_later_values]) =
            self.context.agree_on_largest(Ok(()), |()| own.map(u64::from))?;
        if any_later_values > 0 {
            self.settle()?;
        }
        if any_independent == 0 {
            return self.write_gathered();
        }
        // Each block must have one writer, so its owner writes the small arrays too.
        let gathered = std::mem::take(&mut self.file.unwritten().gathered);
        let mut own = Patches::default();
        for run in self.addressed(&gathered, BLOCK) {
            if run.owner == self.context.team.rank() {
                own.insert(run.key, run.bytes);
            }
        }
        let written = self.independent.take();
        let overlaps = self.independent.overlaps(&written);
        if overlaps.is_empty() {
            return self.deliver(&written.held, BLOCK, own);
        }
        // One rank may hold a part of a block that another's thread is still writing whole.
        // The owner's host would complete that part's pages with old bytes.
        self.settle()?;
        self.deliver(&written.held, BLOCK, own)?;
        self.settle()?;
        self.independent.check_overlaps(&written, &overlaps)
    }

    /// Closes the file on every rank that has opened it, and agrees on the outcome. Collective.
    ///
    /// In the background, each rank's thread closes it later.
    pub fn close<T>(&self, outcome: Result<T>) -> Result<T> {
        let Context { options, team, .. } = &*self.context;
        let in_file = |error| self.context.in_file(error);
        let closed =
            outcome.and_then(|value| self.file.close(Durability::of(options)).map(|()| value));
        let value = team.agree_on_result(closed.map_err(in_file))?;
        if !self.context.is_coherent() && !self.file.has_thread() {
            team.agree_on_result(self.file.drop_cache().map_err(in_file))?;
        }
        Ok(value)
    }
}
