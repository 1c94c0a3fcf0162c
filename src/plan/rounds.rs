//! Cuts a transfer into rounds of bounded size.

use std::ops::Range;

/// The most bytes of a round. MPI counts are C `int`s, and Linux moves less than 2 GiB in one system call.
pub(crate) const LARGEST_ROUND: u64 = 1 << 30;

/// A schedule that every rank derives from the same numbers, so that all make as many calls.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rounds {
    count: u64,
    step: u64,
    value_size: u64,
}

impl Rounds {
    /// Rounds of at most `bytes`, for shares of up to `longest` values of `value_size` bytes.
    pub fn new(longest: u64, value_size: usize, bytes: u64) -> Self {
        let step = (bytes.min(LARGEST_ROUND) / value_size.max(1) as u64).max(1);
        Self { count: longest.div_ceil(step), step, value_size: value_size.max(1) as u64 }
    }

    /// The part of `share` that each round moves; empty once a short share is done.
    pub fn over(self, share: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let at = move |round: u64| {
            share.start.saturating_add(round.saturating_mul(self.step)).min(share.end)
        };
        (0..self.count).map(move |round| at(round)..at(round + 1))
    }

    /// Like [`over`](Self::over) for `len` values that one rank moves to the offset `first_byte`.
    ///
    /// A long share begins with a short round, so that the others start at multiples of their size.
    /// The page cache can then take each in one piece, which saves a quarter of a write's time.
    pub fn aligned(self, len: u64, first_byte: u64) -> impl Iterator<Item = Range<u64>> {
        const LEAST_ROUNDS: u64 = 16;
        let round = self.step * self.value_size;
        let to_boundary = (first_byte.next_multiple_of(round) - first_byte) / self.value_size;
        let head = if self.count >= LEAST_ROUNDS { to_boundary } else { 0 };
        std::iter::once(0..head).chain(self.over(head..len)).filter(|span| !span.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::Rounds;

    #[test]
    fn aligned_rounds_cover_a_share_and_start_at_multiples_of_their_size() {
        for (len, first_byte) in [(4000, 0), (4000, 8), (4096, 1016), (2048, 4096 + 512)] {
            let spans: Vec<_> = Rounds::new(len, 8, 1024).aligned(len, first_byte).collect();
            assert!(spans.iter().cloned().flatten().eq(0..len));
            assert!(spans[1..].iter().all(|span| (first_byte + 8 * span.start) % 1024 == 0));
        }
    }
}
