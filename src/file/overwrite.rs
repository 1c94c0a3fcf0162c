//! Writing over an array that has its values already.
//!
//! No byte of a published file is ever overwritten. So the array first gets a new place, and what
//! the write does not cover is copied there. That needs all ranks, so `held.rs` keeps the
//! values of a rank that writes by itself until the next collective call.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use rangemap::RangeSet;

use super::coverage::ArrayWrites;
use super::{OpenFile, Read, TransferMode, Write};
use crate::backend::OverwrittenArrays;
use crate::error::{Result, warn};
use crate::options::Backend;
use crate::plan::{Rounds, Selection, even, volume};
use crate::storage::Disk;
use crate::tree::{Content, NodeId, Place};
use crate::values::checksum::{Checksums, HASHED_PIECE};
use crate::values::{AlignedBytes, ByteSink, ByteSource};

const COPIED_AT_ONCE: u64 = 32 << 20;

impl OpenFile {
    /// Whether a write to the array must begin with [`prepare_overwrite`](Self::prepare_overwrite).
    ///
    /// It is the same on all ranks.
    pub fn has_values_already(&self, node: NodeId) -> bool {
        let Ok(output) = self.output() else { return false };
        output.has_file()
            && output.written.lock().get(&node).is_none_or(|written| written.inherited)
    }

    /// Whether the file is a private copy, whose old bytes may simply be written over.
    fn overwrites_directly(&self) -> bool {
        self.target()
            .is_ok_and(|target| !target.placement.is_in_place() && !target.file.has_thread())
    }

    /// Makes an array writable that has values. This rank is about to write `selection`.
    ///
    /// The ranks of `mode` have agreed on the node.
    pub fn prepare_overwrite(
        &self,
        mode: TransferMode,
        node: NodeId,
        selection: &Selection,
    ) -> Result<()> {
        let _lock = self.lock.lock();
        let output = self.output()?;
        let team = self.team_for(mode);
        let located = |error| self.locate(node, error);
        team.agree_on_result(
            self.check_own(node).and_then(|()| self.check_usable()).map_err(located),
        )?;
        if mode == TransferMode::Collective {
            self.store_held_values()?;
        }
        let data = self.tree().data(node);
        self.replicated.write().remove(&node);
        self.lookups.lock().forget_values();
        if output.written.lock().contains_key(&node) || data.data_type.is_none() {
            return Ok(());
        }
        let is_plain =
            matches!(data.place, Place::Contiguous(_)) && !data.swapped && data.shape != [1];
        if is_plain && self.overwrites_directly() {
            output.written.lock().insert(node, ArrayWrites::inherited());
            if let OverwrittenArrays::These(nodes) = &mut *self.context.overwritten.lock() {
                nodes.insert(node);
            }
            return Ok(());
        }
        if team.size() < self.team().size() {
            return team.agree_on_result(self.begin_holding(node));
        }
        let mut count = [selection.len()];
        team.sum(&mut count);
        let mut covered = RangeSet::new();
        if count[0] >= volume(&data.shape)? {
            covered = team.reduce_by_host(
                selection.extents().collect(),
                |mut lower: RangeSet<u64>, higher| {
                    lower.extend(higher);
                    lower
                },
            );
        }
        self.with_old_values(node, |old| self.relocate(node, old, &covered))
    }

    /// Once ranks write alone, none can tell whether an old array's checksums still hold, or
    /// the values that came with the tree.
    pub fn expect_independent_writes(&self) {
        let _lock = self.lock.lock();
        let Ok(output) = self.output() else { return };
        output.expects_independent_writes.store(true, Relaxed);
        if self.context.team.size() > 1 && self.overwrites_directly() {
            *self.context.overwritten.lock() = OverwrittenArrays::Any;
        }
        self.replicated.write().clear();
    }

    /// Gives its old CRC to each damaged block that was overwritten only in part. It runs on rank 0.
    ///
    /// The `crcs` that are still unknown come from reading back, which would make such a block pass.
    pub(super) fn keep_damage_known(
        &self,
        node: NodeId,
        written: &ArrayWrites,
        old: &Checksums,
        crcs: &mut [Option<u32>],
    ) -> Result<()> {
        let Place::Contiguous(start) = self.tree().place(node) else { return Ok(()) };
        let Some(original) = self.target()?.original_disk() else { return Ok(()) };
        let value_size = self.context.stored_type(node).size() as u64;
        let mut damaged = Vec::new();
        for (block, crc) in crcs.iter_mut().enumerate().filter(|(_, crc)| crc.is_none()) {
            let bytes = old.blocks.bytes(block);
            let values = bytes.start / value_size..bytes.end / value_size;
            let keeps_old_values = written.ranges.gaps(&values).next().is_some();
            if keeps_old_values
                && crc_of(&original, start + bytes.start..start + bytes.end)? != old.crcs[block]
            {
                *crc = Some(old.crcs[block]);
                damaged.push(block);
            }
        }
        if let Some(damage) = self.context.store.damage(node, old.blocks, &damaged) {
            warn(damage.followed_by(format_args!(
                "the change is committed, but mends only a part of those values"
            )));
        }
        Ok(())
    }

    /// libhdf5 gives the space of replaced values to others, so all must be read before.
    pub(super) fn reuses_old_space(&self) -> bool {
        self.backend().kind() == Backend::Hdf5
    }

    /// `act` gets a node outside the tree, which has the array's values even after those are replaced.
    pub(super) fn with_old_values(
        &self,
        node: NodeId,
        act: impl FnOnce(NodeId) -> Result<()>,
    ) -> Result<()> {
        self.tree().check_room(1)?;
        let old = self.context.store.tree_mut().detached_copy(node);
        let outcome = act(old);
        self.context.store.tree_mut().set_checksums(old, None);
        outcome
    }

    /// Gives an array a new place, with the values of `old` unless all are `covered`. Collective.
    pub(super) fn relocate(
        &self,
        node: NodeId,
        old: NodeId,
        covered: &RangeSet<u64>,
    ) -> Result<()> {
        let team = self.team();
        let stored = self.context.stored_type(node);
        let shape = self.tree().shape(node).to_vec();
        let len = volume(&shape)?;
        let declare = || self.replace_values(node, &Content::Declared(stored, shape.clone()));
        let has_no_values = len == 0 || crate::format::is_never_written(&self.tree().place(old));
        if has_no_values || covered.gaps(&(0..len)).next().is_none() {
            return declare();
        }
        let at_once = if self.reuses_old_space() { u64::MAX } else { COPIED_AT_ONCE };
        let rounds = Rounds::new(len.div_ceil(team.size() as u64), stored.size(), at_once);
        let mut is_declared = false;
        let copied = rounds.over(even(len, team.rank(), team.size())).try_for_each(|span| {
            let selection = Selection::range(&shape, span)?;
            let mut values =
                team.agree_on_result(AlignedBytes::for_values(selection.len(), stored))?;
            let sink = &mut ByteSink(stored, values.as_mut());
            self.backend().read_together(Ok(vec![Read {
                node: old,
                selection: selection.clone(),
                sink,
            }]))?;
            if !std::mem::replace(&mut is_declared, true) {
                declare()?;
            }
            let source = &mut ByteSource(stored, values.as_mut());
            self.write(TransferMode::Collective, Ok(vec![Write { node, selection, source }]))
        });
        if let Some(written) = self.output()?.written.lock().get_mut(&node) {
            written.is_copied = true;
        }
        if is_declared { self.context.discard_on_failure(copied) } else { copied }
    }
}

fn crc_of(disk: &Disk, bytes: Range<u64>) -> Result<u32> {
    let mut digest = crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc32Iscsi);
    let mut piece = Vec::new();
    for start in bytes.clone().step_by(HASHED_PIECE) {
        piece.resize(HASHED_PIECE.min((bytes.end - start) as usize), 0);
        disk.read_values(start, &mut piece)?;
        digest.update(&piece);
    }
    Ok(digest.finalize() as u32)
}
