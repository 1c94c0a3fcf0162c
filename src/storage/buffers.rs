//! The memory in which values wait to be written. All files of a process share it.
//!
//! Buffers are kept for the next checkpoint, since touching fresh memory costs more than filling it.

use parking_lot::{Condvar, Mutex, MutexGuard};

const BUFFER_SIZE: usize = crate::options::LEAST_BACKGROUND_MEMORY as usize;

struct Pool {
    free: Vec<Vec<u8>>,
    in_use: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { free: Vec::new(), in_use: 0 });
static RETURNED: Condvar = Condvar::new();

/// It returns to the pool when it is dropped.
pub(super) struct Buffer {
    bytes: Vec<u8>,
}

/// An empty buffer. If `limit` bytes are in use, it calls `before_waiting` and waits for one.
pub(super) fn take(limit: u64, before_waiting: impl FnOnce()) -> Buffer {
    let is_spent = |pool: &mut Pool| ((pool.in_use + 1) * BUFFER_SIZE) as u64 > limit;
    let mut pool = POOL.lock();
    if is_spent(&mut pool) {
        MutexGuard::unlocked(&mut pool, before_waiting);
        RETURNED.wait_while(&mut pool, is_spent);
    }
    pool.in_use += 1;
    Buffer { bytes: pool.free.pop().unwrap_or_else(|| Vec::with_capacity(BUFFER_SIZE)) }
}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() == BUFFER_SIZE
    }

    /// Appends as many of the bytes as fit, and returns that number.
    pub fn append(&mut self, bytes: &[u8]) -> usize {
        let len = bytes.len().min(BUFFER_SIZE - self.bytes.len());
        self.bytes.extend_from_slice(&bytes[..len]);
        len
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.bytes.clear();
        let mut pool = POOL.lock();
        pool.free.push(std::mem::take(&mut self.bytes));
        pool.in_use -= 1;
        RETURNED.notify_all();
    }
}
