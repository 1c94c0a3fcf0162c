//! Reads a structure that lies together, as that of a commit does, in a few large pieces.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use lru::LruCache;
use memmap2::{Advice, MmapMut};
use parking_lot::Mutex;

use crate::error::{Error, Result};

const SLAB: u64 = 16 << 20;
const MOST_HELD: NonZeroUsize = NonZeroUsize::new(3).unwrap();
/// A walk moves forward, but for a look at each group before its children. If it keeps jumping
/// between slabs, small blocks serve it better.
const MOST_READS_PER_SLAB: u64 = 4;

pub(super) struct Slabs {
    bytes: Range<u64>,
    held: Mutex<Held>,
}

struct Held {
    slabs: LruCache<u64, Arc<MmapMut>>,
    reads_left: u64,
}

impl Slabs {
    pub fn new(bytes: Range<u64>) -> Self {
        let reads_left = MOST_READS_PER_SLAB * (bytes.end - bytes.start).div_ceil(SLAB);
        Self { bytes, held: Mutex::new(Held { slabs: LruCache::new(MOST_HELD), reads_left }) }
    }

    /// The slab that holds all the `wanted` bytes, if one does, and where they start in it.
    pub fn holding(
        &self,
        wanted: Range<u64>,
        read: impl FnOnce(u64, &mut [u8]) -> Result<()>,
    ) -> Result<Option<(Arc<MmapMut>, usize)>> {
        let Some(within_all) = wanted.start.checked_sub(self.bytes.start) else { return Ok(None) };
        let within = within_all % SLAB;
        let start = wanted.start - within;
        let end = self.bytes.end.min(start + SLAB);
        if wanted.end > end {
            return Ok(None);
        }
        let mut held = self.held.lock();
        if let Some(slab) = held.slabs.get(&start) {
            return Ok(Some((slab.clone(), within as usize)));
        }
        if held.reads_left == 0 {
            return Ok(None);
        }
        held.reads_left -= 1;
        if held.slabs.len() == MOST_HELD.get() {
            held.slabs.pop_lru();
        }
        let mut slab = MmapMut::map_anon((end - start) as usize)
            .map_err(|cause| Error::io("cannot be given memory for its structure", &cause))?;
        // Touching small pages for the first time would cost more than the read.
        let _ = slab.advise(Advice::HugePage);
        read(start, &mut slab)?;
        let slab = Arc::new(slab);
        held.slabs.put(start, slab.clone());
        Ok(Some((slab, within as usize)))
    }
}
