//! Ranks whose waits for each other the watchdog sees.

use std::rc::Rc;

use super::{Comm, Parked};
use crate::storage::{Phase, Watchdog};

pub(super) struct Watched(pub Rc<dyn Comm>, pub Watchdog);

impl Comm for Watched {
    fn rank(&self) -> usize {
        self.0.rank()
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn hosts(&self) -> Option<&super::hosts::Hosts> {
        self.0.hosts()
    }

    fn max(&self, values: &mut [i64]) {
        self.1.during(Phase::Waiting, || self.0.max(values));
    }

    fn sum(&self, values: &mut [u64]) {
        self.1.during(Phase::Waiting, || self.0.sum(values));
    }

    fn sum_before(&self, values: &mut [u64]) {
        self.1.during(Phase::Waiting, || self.0.sum_before(values));
    }

    fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        self.1.during(Phase::Waiting, || self.0.broadcast(root, bytes));
    }

    fn send(&self, to: usize, bytes: &[u8]) {
        self.1.during(Phase::Waiting, || self.0.send(to, bytes));
    }

    fn receive(&self, from: usize) -> Vec<u8> {
        self.1.during(Phase::Waiting, || self.0.receive(from))
    }

    fn announce(&self, outgoing: &[(usize, u64)]) -> Vec<(usize, u64)> {
        self.1.during(Phase::Exchanging, || self.0.announce(outgoing))
    }

    fn swap(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]) {
        self.1.during(Phase::Exchanging, || self.0.swap(outgoing, incoming));
    }

    fn parked(&self) -> &Parked {
        self.0.parked()
    }

    #[cfg(feature = "mpi-direct")]
    fn mpi(&self) -> Option<&super::mpi::Mpi> {
        self.0.mpi()
    }
}
