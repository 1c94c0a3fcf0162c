//! Ranks whose waits for each other the watchdog sees.

use std::sync::Arc;

use super::{Comm, CommState};
use crate::error::Result;
use crate::storage::{Phase, Watchdog};
use crate::tree::SharedBytes;

pub(super) struct WatchedComm {
    pub ranks: Arc<dyn Comm>,
    pub watch: Watchdog,
}

impl WatchedComm {
    /// Runs a step that needs all ranks to be there, and in the same call.
    fn after_agreement<T>(&self, phase: Phase, step: impl FnOnce() -> T) -> T {
        debug_assert_eq!(*self.common().described.lock(), "", "the ranks have not agreed yet");
        // The step could never end, and has no way to fail.
        #[cfg(feature = "mpi-direct")]
        if let Some(departure) = self.departure() {
            super::mpi::end_job(&format!("cannot finish a call, since {departure}"));
        }
        self.watch.during(phase, step)
    }
}

impl Comm for WatchedComm {
    fn rank(&self) -> usize {
        self.ranks.rank()
    }

    fn size(&self) -> usize {
        self.ranks.size()
    }

    fn hosts(&self) -> Option<&super::hosts::Hosts> {
        self.ranks.hosts()
    }

    fn max(&self, values: &mut [i64]) {
        self.after_agreement(Phase::Waiting, || self.ranks.max(values));
    }

    fn max_unless_left(&self, values: &mut [i64]) -> Result<()> {
        self.watch.during(Phase::Waiting, || self.ranks.max_unless_left(values))
    }

    fn sum(&self, values: &mut [u64]) {
        self.after_agreement(Phase::Waiting, || self.ranks.sum(values));
    }

    fn sum_before(&self, values: &mut [u64]) {
        self.after_agreement(Phase::Waiting, || self.ranks.sum_before(values));
    }

    fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        self.after_agreement(Phase::Waiting, || self.ranks.broadcast(root, bytes));
    }

    fn send(&self, to: usize, bytes: &[u8]) {
        self.after_agreement(Phase::Waiting, || self.ranks.send(to, bytes));
    }

    fn receive(&self, from: usize) -> Vec<u8> {
        self.after_agreement(Phase::Waiting, || self.ranks.receive(from))
    }

    fn announce(&self, outgoing: &[(usize, u64)]) -> Vec<(usize, u64)> {
        self.after_agreement(Phase::Exchanging, || self.ranks.announce(outgoing))
    }

    fn swap(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]) {
        self.after_agreement(Phase::Exchanging, || self.ranks.swap(outgoing, incoming));
    }

    fn shared_bytes(&self, len: usize, fill: &mut dyn FnMut(&mut [u8])) -> Option<SharedBytes> {
        self.after_agreement(Phase::Waiting, || self.ranks.shared_bytes(len, fill))
    }

    fn common(&self) -> &CommState {
        self.ranks.common()
    }

    #[cfg(feature = "mpi-direct")]
    fn mpi(&self) -> Option<&super::mpi::Mpi> {
        self.ranks.mpi()
    }
}
