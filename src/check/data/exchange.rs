//! Sorts records into buckets, across threads and ranks, in bounded memory.
//!
//! Records travel in blocks. Blocks stay in memory while the budget lasts, and then go to a scratch
//! file, where each points to the one before it in its bucket. Bucket `b` ends up on rank `b`
//! modulo the number of ranks.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, cast_slice_mut};
use parking_lot::Mutex;

use super::budget::MemoryBudget;
use super::workers::Workers;
use crate::comm::Team;

const SMALLEST_BLOCK_BYTES: u64 = 512;
const LARGEST_BLOCK_BYTES: u64 = 64 << 10;
const MOST_SCRATCH_FILES: usize = 31;

/// Where a block lies in a scratch file. Each block starts with this for the one before it.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct SpilledBlock {
    position: u64,
    /// The number of records, or 0 if there is no such block.
    len: u64,
}

struct Bucket<R> {
    in_memory: Vec<Vec<R>>,
    last_spilled: SpilledBlock,
}

impl<R> Default for Bucket<R> {
    fn default() -> Self {
        Self { in_memory: Vec::new(), last_spilled: SpilledBlock::default() }
    }
}

#[derive(Default)]
struct Scratch {
    /// It has no name, so it vanishes however the process ends.
    file: OnceLock<Option<File>>,
    len: AtomicU64,
}

pub(super) struct Exchange<'p, R: Pod> {
    budget: &'p MemoryBudget,
    buckets: Vec<Mutex<Bucket<R>>>,
    /// The bytes that one thread may use for the blocks that it is still filling.
    open_bytes: u64,
    /// Writes to one file take turns, so buckets are spread over several.
    scratch: Vec<Scratch>,
}

impl<'p, R: Pod + Send> Exchange<'p, R> {
    pub fn new(workers: &Workers<'p>, buckets: u64) -> Self {
        let resources = workers.resources;
        let buckets = buckets.max(1);
        let scratch_files = (4 * workers.threads() - 3).min(MOST_SCRATCH_FILES);
        Self {
            budget: &resources.budget,
            buckets: (0..buckets).map(|_| Mutex::default()).collect(),
            open_bytes: resources.memory / 16 / resources.threads as u64,
            scratch: (0..scratch_files).map(|_| Scratch::default()).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.buckets.len()
    }

    pub fn outbox(&self) -> Outbox<'_, 'p, R> {
        Outbox {
            exchange: self,
            blocks: vec![Vec::new(); self.len()],
            block_len: self.block_len(self.len()),
        }
    }

    /// The number of records in a block, for a thread that has this many blocks open.
    fn block_len(&self, open: usize) -> usize {
        let bytes = self.open_bytes / open.max(1) as u64;
        bytes.clamp(SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES) as usize / size_of::<R>()
    }

    /// Moves a block into its bucket, in memory or in a scratch file, and leaves `block` empty.
    fn store(&self, bucket: usize, block: &mut Vec<R>) {
        let scratch = &self.scratch[bucket % self.scratch.len()];
        let mut bucket = self.buckets[bucket].lock();
        let bytes = size_of_val(&block[..]) as u64;
        if self.budget.take(bytes) {
            block.shrink_to_fit();
            return bucket.in_memory.push(std::mem::take(block));
        }
        if let Some(file) = scratch.file.get_or_init(|| self.budget.new_scratch_file()) {
            let stored = [bytes_of(&bucket.last_spilled), cast_slice(block)].concat();
            let position = scratch.len.fetch_add(stored.len() as u64, Relaxed);
            if self.budget.attempt(file.write_all_at(&stored, position)).is_some() {
                bucket.last_spilled = SpilledBlock { position, len: block.len() as u64 };
            }
        }
        block.clear();
    }

    /// Empties a bucket, a block at a time, in no particular order.
    pub fn drain(&self, bucket: usize, mut each: impl FnMut(&[R])) {
        let Bucket { in_memory, last_spilled } = std::mem::take(&mut *self.buckets[bucket].lock());
        for block in in_memory {
            each(&block);
            self.budget.give_back(size_of_val(&block[..]) as u64);
        }
        let Some(Some(file)) = self.scratch[bucket % self.scratch.len()].file.get() else { return };
        // Reading into words, not bytes, keeps the records aligned.
        const HEADER_WORDS: usize = size_of::<SpilledBlock>() / size_of::<u64>();
        let mut words: Vec<u64> = Vec::new();
        let mut next = last_spilled;
        while next.len > 0 {
            words.resize(HEADER_WORDS + next.len as usize * size_of::<R>() / size_of::<u64>(), 0);
            let read = file.read_exact_at(cast_slice_mut(&mut words), next.position);
            if self.budget.attempt(read).is_none() {
                return;
            }
            let (header, records) = words.split_at(HEADER_WORDS);
            each(cast_slice(records));
            next = *bytemuck::from_bytes(cast_slice(header));
        }
    }

    /// Sends each bucket's records to the rank that owns it. Collective.
    pub fn deliver(&self, workers: &Workers<'_>) {
        let team = workers.team;
        // Ranks meet in pairs. The lower one sends first, so that the two never wait for each other.
        for step in 1..team.size().next_power_of_two() {
            let partner = team.rank() ^ step;
            if partner >= team.size() {
                continue;
            }
            if team.rank() < partner {
                self.send_to(team, partner);
                self.receive_from(team, partner);
            } else {
                self.receive_from(team, partner);
                self.send_to(team, partner);
            }
        }
    }

    /// Sends the partner's buckets. An empty message ends each.
    fn send_to(&self, team: &Team, partner: usize) {
        for bucket in (partner..self.len()).step_by(team.size()) {
            self.drain(bucket, |block| team.send(partner, cast_slice(block)));
            team.send(partner, &[]);
        }
    }

    fn receive_from(&self, team: &Team, partner: usize) {
        for bucket in (team.rank()..self.len()).step_by(team.size()) {
            let messages = std::iter::repeat_with(|| team.receive(partner));
            for bytes in messages.take_while(|bytes| !bytes.is_empty()) {
                self.store(bucket, &mut bytemuck::pod_collect_to_vec(&bytes));
            }
        }
    }
}

impl<R: Pod> Drop for Exchange<'_, R> {
    fn drop(&mut self) {
        let held = self.buckets.iter_mut().flat_map(|bucket| &bucket.get_mut().in_memory);
        self.budget.give_back(held.map(|block| size_of_val(&block[..]) as u64).sum());
    }
}

/// One thread's open blocks. Dropping it stores them.
pub(super) struct Outbox<'e, 'p, R: Pod + Send> {
    exchange: &'e Exchange<'p, R>,
    blocks: Vec<Vec<R>>,
    block_len: usize,
}

impl<R: Pod + Send> Outbox<'_, '_, R> {
    #[inline]
    pub fn push(&mut self, bucket: usize, record: R) {
        if self.blocks[bucket].len() == self.blocks[bucket].capacity() {
            self.make_room(bucket);
        }
        self.blocks[bucket].push(record);
    }

    /// Spreads records evenly by a key that looks random.
    #[inline]
    pub fn scatter(&mut self, key: u64, record: R) {
        self.push(self.bucket_of(key), record);
    }

    #[inline]
    pub fn bucket_of(&self, key: u64) -> usize {
        ((u128::from(key) * self.blocks.len() as u128) >> 64) as usize
    }

    #[cold]
    fn make_room(&mut self, bucket: usize) {
        let block = &mut self.blocks[bucket];
        if !block.is_empty() {
            self.exchange.store(bucket, block);
        }
        block.reserve_exact(self.block_len);
    }

    /// Says that only this many buckets get records until the next `close`, which allows larger blocks.
    pub fn expect_buckets(&mut self, buckets: usize) {
        self.block_len = self.exchange.block_len(buckets);
    }

    /// Stores the open blocks of these buckets.
    pub fn close(&mut self, buckets: impl Iterator<Item = usize>) {
        for bucket in buckets {
            let mut block = std::mem::take(&mut self.blocks[bucket]);
            if !block.is_empty() {
                self.exchange.store(bucket, &mut block);
            }
        }
    }
}

impl<R: Pod + Send> Drop for Outbox<'_, '_, R> {
    fn drop(&mut self) {
        self.close(0..self.blocks.len());
    }
}
