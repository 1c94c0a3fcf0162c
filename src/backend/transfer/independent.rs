//! Independent writes from hosts that do not see each other's caches, or in the background.
//!
//! A rank writes the blocks that it fills at once, and holds back the rest for the next collective
//! call. Nothing orders two ranks' writes to the same bytes, so their values must be equal.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crc_fast::crc32_iscsi as crc;
use parking_lot::Mutex;
use rangemap::RangeSet;
use serde::{Deserialize, Serialize};

use crate::backend::Context;
use crate::error::{Error, Result, ensure, error};
use crate::storage::{BLOCK, WrittenFile};
use crate::tree::NodeId;
use crate::values::Patches;

/// The least memory that a rank may fill with held bytes. `buffer_size` can raise it.
const HELD_LIMIT: u64 = 256 << 20;

pub(super) struct IndependentWrites {
    context: Arc<Context>,
    file: Arc<WrittenFile>,
    log: Mutex<WriteLog>,
}

/// What one rank has written since the ranks last synchronised.
#[derive(Default)]
pub(super) struct WriteLog {
    ranges: RangeSet<u64>,
    /// The CRC of each block that was written whole, by its offset.
    whole_blocks: BTreeMap<u64, u32>,
    /// Empty until the log is taken, since reads must find these bytes in the file's view.
    pub held: Patches,
}

/// What several ranks have written, and where more than one has.
#[derive(Default, Serialize, Deserialize)]
struct Coverage {
    once: RangeSet<u64>,
    twice: RangeSet<u64>,
}

impl IndependentWrites {
    pub fn new(context: &Arc<Context>, file: &Arc<WrittenFile>) -> Self {
        Self { context: context.clone(), file: file.clone(), log: Mutex::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.log.lock().ranges.is_empty()
    }

    pub fn holds_much(&self) -> bool {
        self.file.unwritten().held.memory() > HELD_LIMIT / 16
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let end = offset + bytes.len() as u64;
        self.log.lock().ranges.insert(offset..end);
        let from = offset.next_multiple_of(BLOCK).min(end);
        let to = (end / BLOCK * BLOCK).max(from);
        let (head, rest) = bytes.split_at((from - offset) as usize);
        let (body, tail) = rest.split_at((to - from) as usize);
        self.hold(offset, head)?;
        self.write_blocks(from, body)?;
        self.hold(to, tail)
    }

    fn write_blocks(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        self.file.unwritten().held.remove(offset..offset + bytes.len() as u64);
        let offsets = (offset..).step_by(BLOCK as usize);
        let crcs = offsets.zip(bytes.chunks(BLOCK as usize).map(crc));
        self.log.lock().whole_blocks.extend(crcs);
        self.file.write(offset, bytes)
    }

    /// Keeps bytes that must not reach the file before the next collective call.
    pub fn hold_all(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.check_room()?;
        self.log.lock().ranges.insert(offset..offset + bytes.len() as u64);
        self.file.unwritten().held.insert(offset, bytes);
        Ok(())
    }

    /// Why nothing orders the ranks' writes.
    fn why_unordered(&self) -> String {
        match self.context.is_coherent() {
            true => "ranks that write with async=on do not see each other's writes".into(),
            false => {
                let file_system = self.context.options.file_system.kind.name();
                format!("hosts of {file_system} do not see each other's caches")
            }
        }
    }

    fn check_room(&self) -> Result<()> {
        let limit = self.context.options.buffer_size.unwrap_or(0).max(HELD_LIMIT);
        ensure!(
            self.file.unwritten().held.memory() < limit,
            Limit,
            "cannot be written independently: the {}, and this rank holds back {} MiB of short pieces already. Write them collectively, make a collective call in between, or raise buffer_size",
            self.why_unordered(),
            limit >> 20
        );
        Ok(())
    }

    /// Keeps a part of one block, and writes the block once this rank has all of it.
    fn hold(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        self.check_room()?;
        let start = offset / BLOCK * BLOCK;
        let block = start..start + BLOCK;
        let written_before = self.log.lock().whole_blocks.get(&start).copied();
        if let Some(own_crc) = written_before {
            let own = self.read_own_block(start, own_crc)?;
            self.file.unwritten().held.insert(start, &own);
        }
        let mut unwritten = self.file.unwritten();
        unwritten.held.insert(offset, bytes);
        // Gathered bytes are older, and would be written later.
        if !unwritten.held.covers(block.clone()) || unwritten.gathered.touches(block) {
            return Ok(());
        }
        let mut whole = vec![0; BLOCK as usize];
        unwritten.held.apply(start, &mut whole);
        drop(unwritten);
        self.write_blocks(start, &whole)
    }

    fn read_own_block(&self, start: u64, own_crc: u32) -> Result<Vec<u8>> {
        let mut bytes = vec![0; BLOCK as usize];
        self.file.read(start, &mut bytes)?;
        if crc(&bytes) == own_crc { Ok(bytes) } else { Err(self.conflict(start..start + BLOCK)) }
    }

    pub fn take(&self) -> WriteLog {
        WriteLog {
            held: std::mem::take(&mut self.file.unwritten().held),
            ..std::mem::take(&mut *self.log.lock())
        }
    }

    /// The bytes that several ranks have written. Collective.
    pub fn overlaps(&self, log: &WriteLog) -> RangeSet<u64> {
        let own = Coverage { once: log.ranges.clone(), twice: RangeSet::new() };
        let all = self.context.team.reduce_by_host(own, |mut lower, higher| {
            lower.twice.extend(lower.once.intersection(&higher.once));
            lower.twice.extend(higher.twice);
            lower.once.extend(higher.once);
            lower
        });
        all.twice
    }

    /// Fails unless the file holds every rank's values where several have written. Collective.
    pub fn check_overlaps(&self, log: &WriteLog, overlaps: &RangeSet<u64>) -> Result<()> {
        if overlaps.is_empty() {
            return Ok(());
        }
        let mut own = overlaps.intersection(&log.ranges);
        let checked = own.try_for_each(|overlap| self.check_overlap(log, overlap));
        self.context.team.agree_on_result(checked.map_err(|error| self.context.in_file(error)))
    }

    fn check_overlap(&self, log: &WriteLog, overlap: Range<u64>) -> Result<()> {
        for (offset, own) in log.held.within(overlap.clone()) {
            let mut found = vec![0; own.len()];
            self.file.read(offset, &mut found)?;
            if found != own {
                return Err(self.conflict(offset..offset + own.len() as u64));
            }
        }
        let first_block = overlap.start / BLOCK * BLOCK;
        for (&start, &own_crc) in log.whole_blocks.range(first_block..overlap.end) {
            let mut found = vec![0; BLOCK as usize];
            self.file.read(start, &mut found)?;
            if crc(&found) != own_crc {
                return Err(self.conflict(start.max(overlap.start)..overlap.end.min(start + BLOCK)));
            }
        }
        Ok(())
    }

    fn conflict(&self, bytes: Range<u64>) -> Error {
        let tree = self.context.tree();
        let array_at = |node: NodeId| {
            let start = self.context.start_of(node)?;
            let overlaps = start < bytes.end && bytes.start < start + tree.size(node);
            (overlaps && tree.file_number(node) == 0).then_some((node, start))
        };
        let why_unordered = self.why_unordered();
        let cause = |place: String| {
            error!(
                Mismatch,
                "was given different values by two ranks' independent writes{place}. The {why_unordered}, so only a collective call in between can order such writes"
            )
        };
        let Some((node, start)) = (0..tree.len() as NodeId).rev().find_map(array_at) else {
            return cause(String::new());
        };
        let value_size = self.context.stored_type(node).size() as u64;
        let first = bytes.start.saturating_sub(start) / value_size;
        let end = (bytes.end - start).min(tree.size(node)).div_ceil(value_size);
        tree.locate(node, cause(format!(", within the values {first}..{end}")))
    }
}
