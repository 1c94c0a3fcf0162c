//! The ranks of a call: a small trait of our own, and agreement on top of it.

#[cfg_attr(
    not(any(test, feature = "mpi-direct")),
    expect(dead_code, reason = "one process has one host")
)]
mod hosts;
#[cfg(feature = "mpi-direct")]
pub(crate) mod mpi;
mod parked;
mod route;
#[cfg(test)]
pub(crate) mod simulated;
mod team;
mod watched;

use std::cell::RefCell;
use std::rc::Rc;

pub(crate) use parked::Parked;
#[cfg(feature = "hdf5")]
pub(crate) use parked::Ticket;
pub(crate) use route::{Ragged, Route, pick, put};
pub(crate) use team::{Maxima, Team};

use crate::error::{Error, Result};
use crate::options::Options;
use crate::storage::Watchdog;

/// What all teams of one communicator have in common.
#[derive(Default)]
pub struct Common {
    parked: Parked,
    /// The lines that describe the call under way, until an agreement has compared them.
    described: RefCell<String>,
    /// For calls without a file: one for each way of treating a stall.
    watchdogs: RefCell<Vec<Watchdog>>,
}

/// What the library needs of a group of ranks. A failure of the network itself ends the job.
pub trait Comm {
    fn rank(&self) -> usize;
    fn size(&self) -> usize;
    /// Nothing if all are on one host.
    fn hosts(&self) -> Option<&hosts::Hosts> {
        None
    }
    /// Replaces each value by the largest that any rank has in its position.
    fn max(&self, values: &mut [i64]);
    /// Like [`max`](Self::max), but it fails if a rank has left. It is the reduction of an agreement.
    fn max_unless_left(&self, values: &mut [i64]) -> Result<()> {
        #[cfg(feature = "mpi-direct")]
        if let Some(membership) = self.mpi().and_then(mpi::Mpi::membership) {
            return membership.max(values);
        }
        self.max(values);
        Ok(())
    }
    /// The error that says which rank has left, once an agreement has shown that one has.
    fn departure(&self) -> Option<Error> {
        #[cfg(feature = "mpi-direct")]
        return self.mpi()?.membership()?.departure();
        #[cfg(not(feature = "mpi-direct"))]
        None
    }
    /// Replaces each value by the sum over all ranks.
    fn sum(&self, values: &mut [u64]);
    /// Replaces each value by the sum over the lower ranks.
    fn sum_before(&self, values: &mut [u64]);
    fn broadcast(&self, root: usize, bytes: &mut [u8]);
    fn send(&self, to: usize, bytes: &[u8]);
    fn receive(&self, from: usize) -> Vec<u8>;
    /// Tells each of some ranks a count, and returns the ranks that have told this one, with theirs.
    fn announce(&self, outgoing: &[(usize, u64)]) -> Vec<(usize, u64)>;
    /// Exchanges bytes with other ranks that know the lengths.
    fn swap(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]);
    fn common(&self) -> &Common;
    fn parked(&self) -> &Parked {
        &self.common().parked
    }
    #[cfg(feature = "mpi-direct")]
    fn mpi(&self) -> Option<&mpi::Mpi> {
        None
    }
}

mod sealed {
    pub trait Connect {
        /// The options say how to treat a stall of the first connection, which is collective.
        fn connect(&self, options: &super::Options) -> super::Result<super::Rc<dyn super::Comm>>;
    }
}

/// The ranks that open a file together: any `mpi` intra-communicator, or [`Serial`].
pub trait Ranks: sealed::Connect {}

impl<T: sealed::Connect> Ranks for T {}

/// This process alone. It needs no MPI.
#[derive(Clone, Copy, Debug, Default)]
pub struct Serial;

impl sealed::Connect for Serial {
    fn connect(&self, _: &Options) -> Result<Rc<dyn Comm>> {
        Ok(Rc::new(Alone::default()))
    }
}

impl sealed::Connect for Team {
    fn connect(&self, _: &Options) -> Result<Rc<dyn Comm>> {
        Ok(self.comm())
    }
}

#[derive(Default)]
struct Alone {
    common: Common,
}

impl Comm for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn max(&self, _: &mut [i64]) {}

    fn sum(&self, _: &mut [u64]) {}

    fn sum_before(&self, values: &mut [u64]) {
        values.fill(0);
    }

    fn broadcast(&self, _: usize, _: &mut [u8]) {}

    fn send(&self, _: usize, _: &[u8]) {
        unreachable!("a lone rank has no one to send to");
    }

    fn receive(&self, _: usize) -> Vec<u8> {
        unreachable!("a lone rank has no one to receive from");
    }

    fn announce(&self, outgoing: &[(usize, u64)]) -> Vec<(usize, u64)> {
        outgoing.to_vec()
    }

    fn swap(&self, _: &[(usize, &[u8])], _: &mut [(usize, &mut [u8])]) {}

    fn common(&self) -> &Common {
        &self.common
    }
}
