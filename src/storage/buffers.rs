//! The memory in which values wait to be written. All files of a process share it.
//!
//! Buffers are kept for the next checkpoint, since touching fresh memory costs more than filling it.

use memmap2::{Advice, MmapMut};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::{Error, Result};
use crate::values::DeviceBytes;

pub(crate) const BUFFER_SIZE: usize = crate::options::LEAST_BACKGROUND_MEMORY as usize;

/// Whole pages, which are never unmapped. So a GPU's runtime may keep them pinned.
struct Pages {
    memory: MmapMut,
    is_pinned: bool,
}

struct Pool {
    free: Vec<Pages>,
    in_use: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { free: Vec::new(), in_use: 0 });
static RETURNED: Condvar = Condvar::new();

/// It returns to the pool when it is dropped.
pub(crate) struct Buffer {
    /// Nothing only while the buffer is dropped.
    pages: Option<Pages>,
    len: usize,
}

/// An empty buffer. If `limit` bytes are in use, it calls `before_waiting` and waits for one.
pub(super) fn take(limit: u64, before_waiting: impl FnOnce()) -> Result<Buffer> {
    let mut pool = POOL.lock();
    if pool.is_spent(limit) {
        MutexGuard::unlocked(&mut pool, before_waiting);
        RETURNED.wait_while(&mut pool, |pool| pool.is_spent(limit));
    }
    pool.take()
}

/// An empty buffer, unless `limit` bytes are in use.
pub(super) fn take_if_free(limit: u64) -> Result<Option<Buffer>> {
    let mut pool = POOL.lock();
    if pool.is_spent(limit) { Ok(None) } else { pool.take().map(Some) }
}

impl Pool {
    fn is_spent(&self, limit: u64) -> bool {
        ((self.in_use + 1) * BUFFER_SIZE) as u64 > limit
    }

    fn take(&mut self) -> Result<Buffer> {
        let pages = self.free.pop().map_or_else(Pages::new, Ok)?;
        self.in_use += 1;
        Ok(Buffer { pages: Some(pages), len: 0 })
    }
}

impl Pages {
    fn new() -> Result<Self> {
        let memory = MmapMut::map_anon(BUFFER_SIZE)
            .map_err(|cause| Error::io("cannot be copied for writing in the background", &cause))?;
        // Huge pages are quicker to touch and to pin, but small ones will do.
        let _ = memory.advise(Advice::HugePage);
        Ok(Self { memory, is_pinned: false })
    }
}

impl Buffer {
    fn pages(&mut self) -> &mut Pages {
        self.pages.as_mut().expect("a buffer has pages until it is dropped")
    }

    pub fn bytes(&self) -> &[u8] {
        self.pages.as_ref().map_or(&[], |pages| &pages.memory[..self.len])
    }

    pub(super) fn is_full(&self) -> bool {
        self.len == BUFFER_SIZE
    }

    /// Appends as many of the bytes as fit, and returns that number.
    pub(super) fn append(&mut self, bytes: &[u8]) -> usize {
        let start = self.len;
        let len = bytes.len().min(BUFFER_SIZE - start);
        self.pages().memory[start..start + len].copy_from_slice(&bytes[..len]);
        self.len += len;
        len
    }

    /// Fills the buffer with the `len` bytes that start at `offset` on a device.
    pub fn fill_from(&mut self, device: &dyn DeviceBytes, offset: usize, len: usize) -> Result<()> {
        let pages = self.pages();
        pages.is_pinned = pages.is_pinned || device.pin(&mut pages.memory);
        device.copy_to_host(offset, &mut pages.memory[..len])?;
        self.len = len;
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut pool = POOL.lock();
        pool.free.extend(self.pages.take());
        pool.in_use -= 1;
        RETURNED.notify_all();
    }
}
