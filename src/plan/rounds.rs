//! Cuts a transfer into rounds of bounded size.

use std::ops::Range;

/// The most bytes of a round. MPI counts are C `int`s, and Linux moves less than 2 GiB in one system call.
pub(crate) const LARGEST_ROUND: u64 = 1 << 30;

/// A schedule that every rank derives from the same numbers, so that all make as many calls.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rounds {
    count: u64,
    step: u64,
}

impl Rounds {
    /// Rounds of at most `bytes`, for shares of up to `longest` values of `value_size` bytes.
    pub fn new(longest: u64, value_size: usize, bytes: u64) -> Self {
        let step = (bytes.min(LARGEST_ROUND) / value_size.max(1) as u64).max(1);
        Self { count: longest.div_ceil(step), step }
    }

    /// The part of `share` that each round moves; empty once a short share is done.
    pub fn over(self, share: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let at = move |round: u64| {
            share.start.saturating_add(round.saturating_mul(self.step)).min(share.end)
        };
        (0..self.count).map(move |round| at(round)..at(round + 1))
    }
}
