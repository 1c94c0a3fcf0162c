//! Sorts records into buckets, across threads and ranks, in bounded memory.
//!
//! Records travel in blocks. Blocks stay in memory while the pool lasts, and then go to a scratch
//! file, where each points to the one before it in its bucket. Bucket `b` ends up on rank `b`
//! modulo the number of ranks.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use parking_lot::Mutex;

use super::crew::Crew;
use crate::error::{Error, Result, ensure};

/// The position and record count of a spilled block, stored before the next one.
type Link = [u64; 2];

/// The memory and the scratch folder that all exchanges of a process share.
pub(super) struct Pool {
    free: AtomicU64,
    folder: PathBuf,
    failure: Mutex<Option<Error>>,
}

impl Pool {
    pub fn new(scratch: Option<PathBuf>, bytes: u64) -> Result<Self> {
        if let Some(folder) = &scratch {
            ensure!(
                folder.is_dir(),
                InvalidOption,
                "the scratch folder {} does not exist",
                folder.display()
            );
        }
        Ok(Self {
            free: bytes.into(),
            folder: scratch.unwrap_or_else(std::env::temp_dir),
            failure: Mutex::default(),
        })
    }

    /// Whether there was that much left.
    pub fn take(&self, bytes: u64) -> bool {
        self.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes)).is_ok()
    }

    pub fn give_back(&self, bytes: u64) {
        self.free.fetch_add(bytes, Relaxed);
    }

    /// The work goes on after a failure, so that no rank waits in vain; its findings are dropped.
    pub fn fail(&self, failure: Error) {
        self.failure.lock().get_or_insert(failure);
    }

    fn attempt<T>(&self, outcome: std::io::Result<T>) -> Option<T> {
        let action = || {
            format!(
                "the scratch file in {} cannot be used; name another folder, or allow more memory",
                self.folder.display()
            )
        };
        outcome.map_err(|cause| self.fail(Error::io(action(), &cause))).ok()
    }

    pub fn finish(&self) -> Result<()> {
        self.failure.lock().take().map_or(Ok(()), Err)
    }
}

struct Bucket<R> {
    held: Vec<Vec<R>>,
    last_spilled: Link,
}

#[derive(Default)]
struct Scratch {
    /// It has no name, so it vanishes however the process ends.
    file: OnceLock<Option<File>>,
    len: AtomicU64,
}

pub(super) struct Exchange<'p, R: Pod> {
    pool: &'p Pool,
    buckets: Vec<Mutex<Bucket<R>>>,
    /// What the open blocks of one thread may take.
    open_bytes: u64,
    /// Writes to one file take turns, so buckets are spread over several.
    scratch: Vec<Scratch>,
}

impl<'p, R: Pod + Send> Exchange<'p, R> {
    pub fn new(crew: &Crew<'p>, buckets: u64) -> Self {
        let (means, buckets) = (crew.means, buckets.max(1));
        Self {
            pool: &means.pool,
            buckets: (0..buckets)
                .map(|_| Mutex::new(Bucket { held: Vec::new(), last_spilled: [0, 0] }))
                .collect(),
            open_bytes: means.memory / 16 / means.threads as u64,
            scratch: (0..(4 * crew.threads() - 3).min(31)).map(|_| Scratch::default()).collect(),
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

    /// For a thread that has this many blocks open.
    fn block_len(&self, open: usize) -> usize {
        (self.open_bytes / open.max(1) as u64).clamp(512, 64 << 10) as usize / size_of::<R>()
    }

    fn store(&self, bucket: usize, block: &mut Vec<R>) {
        let scratch = &self.scratch[bucket % self.scratch.len()];
        let (mut bucket, bytes) = (self.buckets[bucket].lock(), size_of_val(&block[..]) as u64);
        if self.pool.take(bytes) {
            block.shrink_to_fit();
            return bucket.held.push(std::mem::take(block));
        }
        if let Some(file) =
            scratch.file.get_or_init(|| self.pool.attempt(tempfile::tempfile_in(&self.pool.folder)))
        {
            let position = scratch.len.fetch_add(size_of::<Link>() as u64 + bytes, Relaxed);
            if self
                .pool
                .attempt(file.write_all_at(
                    &[cast_slice(&bucket.last_spilled), cast_slice::<R, u8>(block)].concat(),
                    position,
                ))
                .is_some()
            {
                bucket.last_spilled = [position, block.len() as u64];
            }
        }
        block.clear();
    }

    /// Empties a bucket, a block at a time, in no particular order.
    pub fn drain(&self, bucket: usize, mut each: impl FnMut(&[R])) {
        let Bucket { held, last_spilled: [mut position, mut len] } = std::mem::replace(
            &mut *self.buckets[bucket].lock(),
            Bucket { held: Vec::new(), last_spilled: [0, 0] },
        );
        for block in held {
            each(&block);
            self.pool.give_back(size_of_val(&block[..]) as u64);
        }
        let mut words: Vec<u64> = Vec::new();
        while let Some(Some(file)) =
            self.scratch[bucket % self.scratch.len()].file.get().filter(|_| len > 0)
        {
            words.resize(2 + len as usize * size_of::<R>() / 8, 0);
            if self.pool.attempt(file.read_exact_at(cast_slice_mut(&mut words), position)).is_none()
            {
                return;
            }
            each(cast_slice(&words[2..]));
            (position, len) = (words[0], words[1]);
        }
    }

    /// Sends each bucket's records to the rank that owns it. Collective.
    pub fn deliver(&self, crew: &Crew<'_>) {
        let (team, rank) = (crew.team, crew.team.rank());
        let owned_by = |owner: usize| (owner..self.len()).step_by(team.size());
        for partner in (1..team.size().next_power_of_two())
            .map(|step| rank ^ step)
            .filter(|partner| *partner < team.size())
        {
            for sending in [rank < partner, rank > partner] {
                for bucket in owned_by(if sending { partner } else { rank }) {
                    if sending {
                        self.drain(bucket, |block| team.send(partner, cast_slice(block)));
                        team.send(partner, &[]);
                    } else {
                        let blocks = std::iter::repeat_with(|| team.receive(partner))
                            .take_while(|bytes| !bytes.is_empty());
                        blocks.for_each(|bytes| {
                            self.store(bucket, &mut bytemuck::pod_collect_to_vec(&bytes))
                        });
                    }
                }
            }
        }
    }
}

impl<R: Pod> Drop for Exchange<'_, R> {
    fn drop(&mut self) {
        let held = self.buckets.iter_mut().flat_map(|bucket| &bucket.get_mut().held);
        self.pool.give_back(held.map(|block| size_of_val(&block[..]) as u64).sum());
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
        self.push(((u128::from(key) * self.blocks.len() as u128) >> 64) as usize, record);
    }

    #[cold]
    fn make_room(&mut self, bucket: usize) {
        let block = &mut self.blocks[bucket];
        if !block.is_empty() {
            self.exchange.store(bucket, block);
        }
        block.reserve_exact(self.block_len);
    }

    /// Allows larger blocks, if only this many buckets get records until the next `close`.
    pub fn expect(&mut self, buckets: usize) {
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
