//! The ranks of a call: a small trait of our own, and agreement on top of it.

mod deferred;
mod exchange;
mod host_tree;
#[cfg_attr(
    not(any(test, feature = "mpi-direct")),
    expect(dead_code, reason = "one process has one host")
)]
mod hosts;
#[cfg(feature = "mpi-direct")]
pub(crate) mod mpi;

mod route;
#[cfg(test)]
pub(crate) mod simulated;
mod team;
mod watched;

use std::sync::Arc;

use parking_lot::Mutex;

use deferred::DeferredClose;
#[cfg(feature = "hdf5")]
pub(crate) use deferred::Ticket;
pub(crate) use exchange::{Exchange, OddPartner};
pub(crate) use route::{Ragged, Route, pick, pick_into, put};
pub(crate) use team::{Maxima, Team};

use crate::error::{Error, Result};
use crate::options::Options;
use crate::storage::Watchdog;
use crate::tree::SharedBytes;

/// What all teams of one communicator have in common.
#[derive(Default)]
pub struct CommState {
    deferred: DeferredClose,
    /// The lines that describe the call under way, until an agreement has compared them.
    described: Mutex<String>,
    /// Whether all ranks are in the same C function, once its first agreement has shown it.
    is_in_one_function: Mutex<Option<bool>>,
    /// For calls without a file: one for each way of treating a stall.
    watchdogs: Mutex<Vec<Watchdog>>,
    /// The same ranks once more, for a thread that finishes commits.
    #[cfg(feature = "mpi-direct")]
    for_other_thread: std::sync::OnceLock<Option<Arc<dyn Comm>>>,
}

/// What the library needs of a group of ranks. A failure of the network itself ends the job.
pub trait Comm: Send + Sync {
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
    /// Memory that rank 0 fills, and that all can then read. Each rank may drop it at any time.
    ///
    /// If the ranks cannot share memory, all get nothing, and `fill` is not called.
    fn shared_bytes(&self, _len: usize, _fill: &mut dyn FnMut(&mut [u8])) -> Option<SharedBytes> {
        None
    }
    fn common(&self) -> &CommState;
    fn deferred(&self) -> &DeferredClose {
        &self.common().deferred
    }
    #[cfg(feature = "mpi-direct")]
    fn mpi(&self) -> Option<&mpi::Mpi> {
        None
    }
}

mod sealed {
    pub trait Connect {
        /// The options say how to treat a stall of the first connection, which is collective.
        fn connect(&self, options: &super::Options) -> super::Result<super::Arc<dyn super::Comm>>;
    }
}

/// The ranks that open a file together: any `mpi` intra-communicator, a `RawCommunicator`, or
/// [`Serial`].
///
/// # Threads
///
/// parcgns has threads of its own, a watchdog and I/O workers, but they make no MPI call except
/// the `MPI_Abort` that ends a stalled job. So the thread level to ask for depends on which of the
/// program's threads open files and make collective calls:
///
/// | Those calls come from | Ask for |
/// |---|---|
/// | The thread that started MPI | `MPI_THREAD_FUNNELED` |
/// | Several threads, one at a time | `MPI_THREAD_SERIALIZED` |
/// | Several threads at once, each with its own communicator | `MPI_THREAD_MULTIPLE` |
///
/// `subfiling=on` always needs `MPI_THREAD_MULTIPLE`. A call that the level does not allow gets
/// one warning. Finding nodes and reading independently use no MPI, so any thread may do those at
/// any level.
///
/// All ranks must make a communicator's collective calls in the same order, also across its files.
/// With `backend=hdf5` that holds across all communicators: libhdf5 lets one thread in at a time,
/// so two threads that make collective calls at once can deadlock.
pub trait Ranks: sealed::Connect {}

impl<T: sealed::Connect> Ranks for T {}

/// This process alone. It needs no MPI.
///
/// ```no_run
/// let out = parcgns::Writer::create(&parcgns::Serial, "empty.cgns")?;
/// out.base("Base", 3, 3)?;
/// out.commit()?;
/// # Ok::<(), parcgns::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Serial;

impl sealed::Connect for Serial {
    fn connect(&self, _: &Options) -> Result<Arc<dyn Comm>> {
        Ok(Arc::new(SingleRank::default()))
    }
}

impl sealed::Connect for Team {
    fn connect(&self, _: &Options) -> Result<Arc<dyn Comm>> {
        Ok(self.comm())
    }
}

#[derive(Default)]
struct SingleRank {
    common: CommState,
}

impl Comm for SingleRank {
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

    fn common(&self) -> &CommState {
        &self.common
    }
}
