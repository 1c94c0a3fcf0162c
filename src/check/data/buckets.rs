//! Buckets of records that the threads of one process fill, in bounded memory.
//!
//! Records are stored in blocks. Blocks stay in memory while the budget lasts, and then go to a
//! scratch file, where each points to the one before it in its bucket.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, cast_slice_mut};
use parking_lot::Mutex;

use super::budget::MemoryBudget;
use super::scratch::ScratchFile;
use super::vectors::prefetch;
use super::workers::Workers;

const SMALLEST_BLOCK_BYTES: u64 = 512;
const LARGEST_BLOCK_BYTES: u64 = 64 << 10;
const MOST_SCRATCH_FILES: usize = 32;
/// Too many blocks are open for the processor to foresee where the next records go.
const BYTES_PREFETCHED: usize = 128;

/// Where a block lies in a scratch file. Each block starts with this for the one before it.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct SpilledBlock {
    position: u64,
    file: u32,
    /// The number of records, or 0 if there is no such block.
    len: u32,
}

struct Bucket<R> {
    in_memory: Vec<Vec<R>>,
    last_spilled: SpilledBlock,
    spilled_len: usize,
}

impl<R> Default for Bucket<R> {
    fn default() -> Self {
        Self { in_memory: Vec::new(), last_spilled: SpilledBlock::default(), spilled_len: 0 }
    }
}

pub(super) struct Buckets<'p, R: Pod> {
    budget: &'p MemoryBudget,
    buckets: Vec<Mutex<Bucket<R>>>,
    /// The bytes that one thread may use for the blocks that it is still filling.
    open_bytes: u64,
    /// Writes to one file take turns, so each thread has its own.
    scratch: Vec<ScratchFile>,
    next_file: AtomicUsize,
}

impl<'p, R: Pod> Buckets<'p, R> {
    pub fn new(workers: &Workers<'p>, buckets: usize) -> Self {
        let resources = workers.resources;
        let files = workers.threads().min(MOST_SCRATCH_FILES);
        Self {
            budget: &resources.budget,
            buckets: (0..buckets).map(|_| Mutex::default()).collect(),
            open_bytes: resources.memory / 16 / resources.threads as u64,
            scratch: (0..files).map(|_| ScratchFile::default()).collect(),
            next_file: AtomicUsize::new(0),
        }
    }

    pub fn open_blocks(&self) -> OpenBlocks<'_, 'p, R> {
        OpenBlocks {
            buckets: self,
            blocks: vec![Vec::new(); self.buckets.len()],
            block_len: self.block_len(self.buckets.len()),
            file: self.next_file.fetch_add(1, Relaxed) % self.scratch.len(),
        }
    }

    /// The number of records in a block, for a thread that has this many blocks open.
    fn block_len(&self, open: usize) -> usize {
        let bytes = self.open_bytes / open.max(1) as u64;
        bytes.clamp(SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES) as usize / size_of::<R>()
    }

    /// Moves a block into its bucket, in memory or in a scratch file, and leaves `block` empty.
    fn store(&self, bucket: usize, block: &mut Vec<R>, file: usize) {
        if block.is_empty() {
            return;
        }
        if self.budget.take(size_of_val(&block[..]) as u64) {
            block.shrink_to_fit();
            return self.buckets[bucket].lock().in_memory.push(std::mem::take(block));
        }
        self.spill(bucket, block, file);
        block.clear();
    }

    fn spill(&self, bucket: usize, block: &[R], file: usize) {
        let Bucket { last_spilled: last, spilled_len, .. } = &mut *self.buckets[bucket].lock();
        *spilled_len += block.len();
        let position = self.scratch[file].append(self.budget, [bytes_of(last), cast_slice(block)]);
        *last = SpilledBlock { position, file: file as u32, len: block.len() as u32 };
    }

    pub fn len_of(&self, bucket: usize) -> usize {
        let bucket = self.buckets[bucket].lock();
        bucket.in_memory.iter().map(Vec::len).sum::<usize>() + bucket.spilled_len
    }

    /// Empties a bucket that is small enough to be held at once.
    pub fn take_blocks(&self, bucket: usize) -> Vec<Vec<R>> {
        let mut blocks = std::mem::take(&mut self.buckets[bucket].lock().in_memory);
        self.budget.give_back(blocks.iter().map(|block| size_of_val(&block[..]) as u64).sum());
        self.drain(bucket, |block| blocks.push(block.to_vec()));
        blocks
    }

    /// Empties a bucket, a block at a time, in no particular order.
    pub fn drain(&self, bucket: usize, mut each: impl FnMut(&[R])) {
        let Bucket { in_memory, last_spilled, .. } =
            std::mem::take(&mut *self.buckets[bucket].lock());
        for block in in_memory {
            each(&block);
            self.budget.give_back(size_of_val(&block[..]) as u64);
        }
        // Reading into words, not bytes, keeps the records aligned.
        let mut words: Vec<u64> = Vec::new();
        let mut next = last_spilled;
        while next.len > 0 {
            let len = size_of::<SpilledBlock>() + next.len as usize * size_of::<R>();
            words.resize(words.len().max(len.div_ceil(size_of::<u64>())), 0);
            let bytes = &mut cast_slice_mut(&mut words)[..len];
            if self.scratch[next.file as usize].read(self.budget, next.position, bytes).is_none() {
                return;
            }
            let (header, records) = bytes.split_at(size_of::<SpilledBlock>());
            each(cast_slice(records));
            next = *bytemuck::from_bytes(header);
        }
    }
}

impl<R: Pod> Drop for Buckets<'_, R> {
    fn drop(&mut self) {
        let held = self.buckets.iter_mut().flat_map(|bucket| &bucket.get_mut().in_memory);
        self.budget.give_back(held.map(|block| size_of_val(&block[..]) as u64).sum());
    }
}

/// The blocks that one thread is filling. Dropping it stores them.
pub(super) struct OpenBlocks<'b, 'p, R: Pod> {
    buckets: &'b Buckets<'p, R>,
    blocks: Vec<Vec<R>>,
    block_len: usize,
    file: usize,
}

impl<R: Pod> OpenBlocks<'_, '_, R> {
    #[inline(always)]
    pub fn push(&mut self, bucket: usize, record: R) {
        let block = &mut self.blocks[bucket];
        if block.len() < block.capacity() {
            prefetch(block.as_ptr_range().end.wrapping_byte_add(BYTES_PREFETCHED));
            block.push(record);
        } else {
            self.start_block(bucket, 1).push(record);
        }
    }

    /// The bucket's open block, with room for this many more records.
    #[inline(always)]
    pub fn with_room(&mut self, bucket: usize, len: usize) -> &mut Vec<R> {
        let block = &self.blocks[bucket];
        if block.len() + len > block.capacity() {
            return self.start_block(bucket, len);
        }
        &mut self.blocks[bucket]
    }

    /// Adds records that must stay together, and in their order.
    pub fn push_run(&mut self, bucket: usize, run: &[R]) {
        if 2 * run.len() < self.block_len {
            self.with_room(bucket, run.len()).extend_from_slice(run);
        } else if self.buckets.budget.take(size_of_val(run) as u64) {
            self.buckets.buckets[bucket].lock().in_memory.push(run.to_vec());
        } else {
            self.buckets.spill(bucket, run, self.file);
        }
    }

    #[cold]
    fn start_block(&mut self, bucket: usize, least_len: usize) -> &mut Vec<R> {
        let block = &mut self.blocks[bucket];
        self.buckets.store(bucket, block, self.file);
        block.reserve_exact(self.block_len.max(least_len));
        block
    }

    /// Says that only this many buckets get records until the next `close`, which allows larger blocks.
    pub fn expect_buckets(&mut self, buckets: usize) {
        self.block_len = self.buckets.block_len(buckets);
    }

    /// Stores the open blocks of these buckets.
    pub fn close(&mut self, buckets: impl Iterator<Item = usize>) {
        for bucket in buckets {
            self.buckets.store(bucket, &mut std::mem::take(&mut self.blocks[bucket]), self.file);
        }
    }
}

impl<R: Pod> Drop for OpenBlocks<'_, '_, R> {
    fn drop(&mut self) {
        self.close(0..self.blocks.len());
    }
}
