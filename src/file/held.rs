//! Independent writes over an old array, from then until the next collective call gives it a new place.
//!
//! They are kept as the XOR of the new bytes with the old. A byte that no rank has written is then
//! 0, as in a hole. So the ranks can share a sparse scratch file, and see each other's values
//! without knowing where those are. Hosts that do not see each other's caches keep theirs in memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;

use rangemap::RangeSet;

use super::{OpenFile, Read, TransferMode, Write};
use crate::error::{ErrorKind, Result};
use crate::plan::{Rounds, Selection};
use crate::storage::{Access, Disk};
use crate::tree::NodeId;
use crate::values::{AlignedBytes, ByteSink, ByteSource, Patches, Staging, StoredForm};

const ROUND: u64 = 8 << 20;
/// More memory than this brings the ranks together at their next chance.
const MUCH_MEMORY: u64 = 16 << 20;

pub(super) type HeldArrays = BTreeMap<NodeId, HeldArray>;

pub(super) struct HeldArray {
    /// The positions of the values that this rank has written.
    ranges: RangeSet<u64>,
    differences: Differences,
}

/// By their offsets in the array.
enum Differences {
    Shared(Disk),
    Own(Patches),
}

impl Differences {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Shared(disk) => disk.write(offset, bytes)?,
            Self::Own(patches) => patches.insert(offset, bytes),
        }
        Ok(())
    }

    /// Turns old bytes into new ones.
    fn apply(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let mut differences = vec![0; bytes.len()];
        match self {
            Self::Shared(disk) => {
                let stored = disk.current_len()?.saturating_sub(offset).min(bytes.len() as u64);
                disk.read(offset, &mut differences[..stored as usize])?
            }
            Self::Own(patches) => patches.apply(offset, &mut differences),
        }
        xor(bytes, &differences);
        Ok(())
    }
}

impl Drop for HeldArray {
    fn drop(&mut self) {
        if let Differences::Shared(disk) = &self.differences {
            let _ = std::fs::remove_file(disk.path());
        }
    }
}

fn xor(bytes: &mut [u8], other: &[u8]) {
    bytes.iter_mut().zip(other).for_each(|(byte, other)| *byte ^= other);
}

/// Each run of a selection's bytes, with its offset in the array.
fn runs<'b>(
    selection: &Selection,
    value_size: usize,
    mut bytes: &'b mut [u8],
) -> Result<Vec<(u64, &'b mut [u8])>> {
    let run = |extent: Range<u64>| {
        let run;
        (run, bytes) =
            std::mem::take(&mut bytes).split_at_mut((extent.end - extent.start) as usize);
        (extent.start, run)
    };
    Ok(selection.byte_extents(value_size)?.map(run).collect())
}

impl OpenFile {
    fn open_scratch(&self, node: NodeId, access: Access) -> Result<Disk> {
        Disk::open_for(access, &self.target()?.names.scratch(node), self.team().watch())
    }

    /// Makes this rank's writes to an old array wait for the next collective call. Local.
    pub(super) fn begin_holding(&self, node: NodeId) -> Result<()> {
        let mut held = self.output()?.held.lock();
        if held.contains_key(&node) {
            return Ok(());
        }
        let mut differences = Differences::Own(Patches::default());
        if self.context.is_coherent() {
            let disk = self
                .open_scratch(node, Access::Create)
                .map_err(|error| self.locate(node, error))?;
            let _ = std::fs::set_permissions(disk.path(), PermissionsExt::from_mode(0o600));
            differences = Differences::Shared(disk);
        }
        held.insert(node, HeldArray { ranges: RangeSet::new(), differences });
        Ok(())
    }

    /// Keeps a write to an array that is held, and returns whether it was one.
    pub(super) fn hold(&self, write: &mut Write<'_>) -> Result<bool> {
        let Write { node, selection, source } = write;
        let mut held = self.output()?.held.lock();
        let Some(array) = held.get_mut(node) else { return Ok(false) };
        let stored = self.context.stored_type(*node);
        let mut staging = Staging::default();
        let hold_round = |span: Range<u64>| {
            let part = selection.part(span.clone());
            let mut bytes = AlignedBytes::for_values(part.len(), stored)?;
            let sink = &mut ByteSink(stored, bytes.as_mut());
            self.backend().read_alone(Read { node: *node, selection: part.clone(), sink })?;
            xor(bytes.as_mut(), staging.drain(*source, span, stored)?);
            array.ranges.extend(part.extents());
            let mut runs = runs(&part, stored.size(), bytes.as_mut())?.into_iter();
            runs.try_for_each(|(offset, run)| array.differences.write(offset, run))
        };
        let outcome = Rounds::new(selection.len(), stored.size(), ROUND)
            .over(0..selection.len())
            .try_for_each(hold_round);
        outcome.map(|()| true).map_err(|error| self.locate(*node, error))
    }

    pub(super) fn holds_many_values(&self) -> bool {
        let memory = |array: &HeldArray| match &array.differences {
            Differences::Shared(_) => 0,
            Differences::Own(patches) => patches.memory(),
        };
        self.output()
            .is_ok_and(|output| output.held.lock().values().map(memory).sum::<u64>() > MUCH_MEMORY)
    }

    /// Reads on this rank alone, which sees the values that it holds.
    pub(super) fn read_with_own(&self, read: Read<'_>) -> Result<()> {
        let held = self.output.as_ref().map(|output| output.held.lock());
        match held.as_ref().and_then(|held| held.get(&read.node)) {
            Some(array) => self.read_changed(read, &array.differences),
            None => self.backend().read_alone(read),
        }
    }

    /// Like [`read_with_own`](Self::read_with_own), and it sees those that other ranks hold.
    pub(super) fn read_with_held(&self, read: Read<'_>) -> Result<()> {
        let may_be_held = self.team().size() > 1
            && self.context.is_coherent()
            && self.has_values_already(read.node)
            && self.tree().file_number(read.node) == 0
            && self.tree().inline(read.node).is_none();
        if !may_be_held {
            return self.read_with_own(read);
        }
        match self.open_scratch(read.node, Access::Write) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.backend().read_alone(read),
            scratch => self.read_changed(read, &Differences::Shared(scratch?)),
        }
    }

    fn read_changed(
        &self,
        Read { node, selection, sink }: Read<'_>,
        differences: &Differences,
    ) -> Result<()> {
        let stored = self.context.stored_type(node);
        let mut staging = Staging::default();
        let read_round = |span: Range<u64>| {
            let part = selection.part(span.clone());
            staging.fill(sink, span, StoredForm::native(stored), |bytes| {
                let old =
                    Read { node, selection: part.clone(), sink: &mut ByteSink(stored, bytes) };
                self.backend().read_alone(old)?;
                runs(&part, stored.size(), bytes)?
                    .into_iter()
                    .try_for_each(|(offset, run)| differences.apply(offset, run))
            })
        };
        let outcome = Rounds::new(selection.len(), stored.size(), ROUND)
            .over(0..selection.len())
            .try_for_each(read_round);
        outcome.map_err(|error| self.locate(node, error))
    }

    /// Gives the held arrays their new places, and brings their values there. Collective.
    pub(super) fn store_held_values(&self) -> Result<()> {
        let output = self.output()?;
        let team = self.team();
        if team.size() == 1 || !output.has_file() {
            return Ok(());
        }
        let holds_any = !output.held.lock().is_empty();
        let ((), [any_holds]) = self.context.agree_on_largest(Ok(()), |()| [holds_any.into()])?;
        if any_holds == 0 {
            return Ok(());
        }
        let held = std::mem::take(&mut *output.held.lock());
        let own: BTreeMap<NodeId, RangeSet<u64>> =
            held.iter().map(|(&node, array)| (node, array.ranges.clone())).collect();
        let mut all = team.reduce_by_host(own, |mut lower, higher| {
            higher
                .into_iter()
                .for_each(|(node, ranges)| lower.entry(node).or_default().extend(ranges));
            lower
        });
        all.retain(|&node, ranges| self.tree().is_attached(node) && !ranges.is_empty());
        let stored = all
            .iter()
            .try_for_each(|(&node, ranges)| self.store_held(node, ranges, held.get(&node)));
        drop(held);
        // No rank may begin a scratch file anew before all have removed the old one.
        self.context.discard_on_failure(team.agree_on_result(stored))
    }

    fn store_held(
        &self,
        node: NodeId,
        of_all_ranks: &RangeSet<u64>,
        own: Option<&HeldArray>,
    ) -> Result<()> {
        let stored = self.context.stored_type(node);
        let shape = self.tree().shape(node).to_vec();
        let mut new_values = Vec::new();
        let each_round = |act: &mut dyn FnMut(Selection) -> Result<()>| {
            let ranges = own.iter().flat_map(|array| array.ranges.iter());
            let mut spans = ranges.flat_map(|range| {
                Rounds::new(range.end - range.start, stored.size(), ROUND).over(range.clone())
            });
            self.team()
                .agree_on_result(spans.try_for_each(|span| act(Selection::range(&shape, span)?)))
        };
        let read = |old: NodeId, selection: &Selection| {
            let array = own.expect("only a rank that holds values has rounds");
            let mut bytes = AlignedBytes::for_values(selection.len(), stored)?;
            let sink = &mut ByteSink(stored, bytes.as_mut());
            self.backend().read_alone(Read { node: old, selection: selection.clone(), sink })?;
            array
                .differences
                .apply(selection.bounds().start * stored.size() as u64, bytes.as_mut())
                .map(|()| bytes)
        };
        if self.reuses_old_space() {
            each_round(&mut |selection| {
                read(node, &selection).map(|bytes| new_values.push(bytes))
            })?;
        }
        self.with_old_values(node, |old| {
            self.relocate(node, old, of_all_ranks)?;
            let mut new_values = new_values.into_iter();
            each_round(&mut |selection| {
                let mut bytes = new_values.next().map_or_else(|| read(old, &selection), Ok)?;
                let source = &mut ByteSource(stored, bytes.as_mut());
                self.write(TransferMode::Independent, Ok(vec![Write { node, selection, source }]))
            })
        })?;
        self.backend().synchronise()
    }
}
