//! Turns the scan's many tiny reads into few block reads, in bounded memory.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use hdf5_reader::storage::StorageBuffer;
use lru::LruCache;
use parking_lot::Mutex;

use super::Superblock;
use super::slabs::Slabs;
use crate::error::{Result, ensure, error};
use crate::storage::Disk;
use crate::values::Patches;

const BLOCK: u64 = 16 << 10;
/// Threads lock a shard, not the cache. Together the shards hold 4 MiB: touching
/// more memory for the first time costs more than reading some blocks twice.
const SHARDS: usize = 16;
const BLOCKS_PER_SHARD: NonZeroUsize = NonZeroUsize::new(16).unwrap();
/// No valid structure is larger; the names of the widest group allowed fit.
const LARGEST_STRUCTURE: usize = 256 << 20;

type SharedBytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

pub(super) struct BlockCache<'a> {
    pub disk: &'a Disk,
    /// Blocks end here, even if the file goes on.
    blocks_end: AtomicU64,
    /// What the cache gives in place of the file's superblock.
    superblock: Option<&'a Superblock>,
    /// The structures that an HDF5 file keeps in its cache image, by the places that they stand for.
    image: OnceLock<Patches>,
    slabs: OnceLock<Slabs>,
    shards: [Mutex<LruCache<u64, Arc<Vec<u8>>>>; SHARDS],
}

impl<'a> BlockCache<'a> {
    pub fn new(disk: &'a Disk) -> Self {
        Self::with_superblock(disk, None)
    }

    /// Shows the file as it would be with another superblock.
    pub fn with_superblock(disk: &'a Disk, superblock: Option<&'a Superblock>) -> Self {
        let shards = std::array::from_fn(|_| Mutex::new(LruCache::new(BLOCKS_PER_SHARD)));
        Self {
            disk,
            blocks_end: disk.len().into(),
            superblock,
            image: OnceLock::new(),
            slabs: OnceLock::new(),
            shards,
        }
    }

    pub fn read_ahead_no_further_than(&self, end: u64) {
        self.blocks_end.fetch_min(end, Relaxed);
    }

    /// Says that these bytes are all structure, and will all be needed.
    pub fn expect_structure(&self, bytes: Range<u64>) {
        // Fewer lie in the blocks at either end, which have been read already.
        if bytes.end - bytes.start > BLOCK {
            self.slabs.get_or_init(|| Slabs::new(bytes));
        }
    }

    /// From now on, reads give the image's bytes wherever it has some.
    pub fn lay_over(&self, image: Patches) {
        self.image.get_or_init(|| image);
        self.shards.iter().for_each(|shard| shard.lock().clear());
    }

    pub fn into_image(self) -> Option<Patches> {
        self.image.into_inner()
    }

    pub fn has_image(&self) -> bool {
        self.image.get().is_some()
    }

    fn is_in_blocks(&self, offset: u64, len: usize) -> bool {
        len <= BLOCK as usize && offset + len as u64 <= self.blocks_end.load(Relaxed)
    }

    fn read_disk(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.disk.read(offset, bytes)?;
        if let Some(image) = self.image.get() {
            image.apply(offset, bytes);
        }
        if let Some(superblock) = self.superblock {
            let mut patch = Patches::default();
            patch.insert(superblock.offset, &superblock.bytes);
            patch.apply(offset, bytes);
        }
        Ok(())
    }

    /// Fails unless the file holds `len` bytes at `offset`.
    pub fn check_range(&self, offset: u64, len: u64) -> Result<()> {
        let size = self.disk.len();
        let inside = offset.checked_add(len).is_some_and(|end| end <= size);
        ensure!(
            inside,
            Damaged,
            "needs {len} bytes at byte {offset}, but the file ends at byte {size}"
        );
        Ok(())
    }

    pub fn read(&self, offset: u64, len: usize) -> Result<StorageBuffer> {
        self.check_range(offset, len as u64)?;
        ensure!(
            len <= LARGEST_STRUCTURE,
            Damaged,
            "claims a structure of {len} bytes at byte {offset}, but no valid one has over {LARGEST_STRUCTURE}"
        );
        match self.block_holding(offset, len)? {
            Some((block, within)) => shared(block, within, len),
            None => self.read_copy(offset, len),
        }
    }

    /// Like [`read`](Self::read), but it also gives those bytes after them that cost nothing.
    pub fn read_from(&self, offset: u64, len: usize) -> Result<StorageBuffer> {
        self.check_range(offset, len as u64)?;
        match self.block_holding(offset, len)? {
            Some((block, within)) => {
                let rest = (*block).as_ref().len() - within;
                shared(block, within, rest)
            }
            None => self.read_copy(offset, len),
        }
    }

    fn read_copy(&self, offset: u64, len: usize) -> Result<StorageBuffer> {
        let mut bytes = vec![0; len];
        self.read_into(offset, &mut bytes)?;
        Ok(StorageBuffer::from_vec(bytes))
    }

    /// The slab or the block that holds all these bytes, if one does, and where they start in it.
    fn block_holding(&self, offset: u64, len: usize) -> Result<Option<(SharedBytes, usize)>> {
        if len == 0 {
            return Ok(None);
        }
        let read = |offset, bytes: &mut [u8]| self.read_disk(offset, bytes);
        if let Some(slabs) = self.slabs.get()
            && let Some((slab, within)) = slabs.holding(offset..offset + len as u64, read)?
        {
            return Ok(Some((slab, within)));
        }
        let within = (offset % BLOCK) as usize;
        if within + len <= BLOCK as usize && self.is_in_blocks(offset, len) {
            return Ok(Some((self.block(offset / BLOCK)?, within)));
        }
        Ok(None)
    }

    pub fn read_into(&self, mut offset: u64, mut bytes: &mut [u8]) -> Result<()> {
        self.check_range(offset, bytes.len() as u64)?;
        if !self.is_in_blocks(offset, bytes.len()) {
            return self.read_disk(offset, bytes);
        }
        while !bytes.is_empty() {
            let block = self.block(offset / BLOCK)?;
            let available = &block[(offset % BLOCK) as usize..];
            let (part, rest) = bytes.split_at_mut(bytes.len().min(available.len()));
            part.copy_from_slice(&available[..part.len()]);
            offset += part.len() as u64;
            bytes = rest;
        }
        Ok(())
    }

    fn block(&self, number: u64) -> Result<Arc<Vec<u8>>> {
        let mut shard = self.shards[number as usize % SHARDS].lock();
        if let Some(block) = shard.get(&number) {
            return Ok(block.clone());
        }
        // A full shard reuses the memory of its oldest block.
        let evicted = if shard.len() == shard.cap().get() { shard.pop_lru() } else { None };
        let mut block = evicted.map(|(_, block)| block).unwrap_or_default();
        let bytes = Arc::make_mut(&mut block);
        bytes.resize(BLOCK.min(self.blocks_end.load(Relaxed) - number * BLOCK) as usize, 0);
        self.read_disk(number * BLOCK, bytes)?;
        shard.put(number, block.clone());
        Ok(block)
    }
}

fn shared(block: SharedBytes, start: usize, len: usize) -> Result<StorageBuffer> {
    let slice = StorageBuffer::from_shared_owner(block, start, len);
    slice.map_err(|cause| error!(Damaged, "cannot be read: {cause}"))
}
