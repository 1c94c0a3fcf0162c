//! Hands out the file's bytes. Every rank makes the same requests, so all get the same offsets.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::{Result, error};
use crate::options::Options;
use crate::storage::BLOCK;

/// Leaves room for the structure below the largest offset that the system takes.
const LARGEST_END: u64 = i64::MAX as u64 - (1 << 40);
const WORD: u64 = 8;

pub(super) struct Allocator {
    end: AtomicU64,
    alignment: u64,
    least_aligned: u64,
    /// A large array or the structure starts on a multiple of this, and nothing else shares its last one.
    separation: u64,
}

/// Whether a block of the file may hold parts of two arrays that different steps write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SharedBlocks {
    Allowed,
    /// For hosts that write in the background, and so cannot flush between two arrays.
    Avoided,
}

impl Allocator {
    pub fn new(end: u64, options: &Options, shared_blocks: SharedBlocks) -> Self {
        let (alignment, least_aligned) = options.alignment_and_threshold();
        let separation = if shared_blocks == SharedBlocks::Avoided { BLOCK } else { 1 };
        Self { end: end.next_multiple_of(separation).into(), alignment, least_aligned, separation }
    }

    pub fn structure_start(&self) -> u64 {
        self.end().next_multiple_of(self.separation.max(WORD))
    }

    /// The first byte that has not been handed out.
    pub fn end(&self) -> u64 {
        self.end.load(Relaxed)
    }

    /// Returns where an array of this size starts.
    pub fn take_aligned(&self, size: u64) -> Result<u64> {
        let alignment = if size >= self.least_aligned { self.alignment } else { WORD };
        let separation = if size >= BLOCK { self.separation } else { 1 };
        let start = self.end().next_multiple_of(alignment).next_multiple_of(separation);
        self.take_from(start, size.checked_next_multiple_of(separation).unwrap_or(size))
    }

    pub fn take(&self, size: u64) -> Result<u64> {
        self.take_from(self.end(), size)
    }

    fn take_from(&self, start: u64, size: u64) -> Result<u64> {
        let end = start.checked_add(size).filter(|&end| end <= LARGEST_END);
        let end = end.ok_or_else(|| error!(Limit, "would make the file larger than 8 EiB"))?;
        self.end.store(end, Relaxed);
        Ok(start)
    }
}
