//! How often a file that links to every step is written.
//!
//! Writing it takes the longer the more steps there are. Doing so after each step would cost the
//! square of their number, so in a long series of quick steps it waits its turn.

use std::time::Instant;

/// With fewer steps than this, the file is written after each.
const MANY_STEPS: usize = 200;
/// After writing it, so many times as long goes to other work.
const REST: u32 = 4;

#[derive(Default)]
pub(crate) struct IndexPace {
    due: Option<Instant>,
}

impl IndexPace {
    pub fn is_due(&self, steps: usize) -> bool {
        steps < MANY_STEPS || self.due.is_none_or(|due| Instant::now() >= due)
    }

    pub fn note_written_since(&mut self, start: Instant) {
        self.due = Some(Instant::now() + start.elapsed() * REST);
    }
}
