//! A job that may have several ranks.

use mpi::ffi::MPI_Comm;
use mpi::topology::{Communicator, SimpleCommunicator};

use crate::capi::per_thread::per_thread;
use crate::comm::Team;
use crate::comm::mpi::{HostCommunicator, end_job, last_panic};
pub(in crate::capi) use crate::comm::mpi::{
    agreements, at_finalize, has_other_ranks, is_running, leave_at_finalize,
};
use crate::error::Result;
use crate::options::Options;

#[derive(Clone, Copy)]
struct Chosen {
    raw: MPI_Comm,
}

// SAFETY: an MPI handle belongs to the process, and the program chooses which threads call MPI.
unsafe impl Send for Chosen {}

per_thread! { static COMMUNICATOR: Chosen; }

/// The ranks of the next parallel file: those of `cgp_mpi_comm`, or else the world.
pub(in crate::capi) fn parallel_ranks(options: &Options) -> Result<Team> {
    Team::with_options(
        &HostCommunicator { raw: COMMUNICATOR.get().map(|chosen| chosen.raw) },
        options,
    )
}

pub(in crate::capi) fn set_communicator(raw: MPI_Comm) -> Result<()> {
    HostCommunicator { raw: Some(raw) }.check()?;
    COMMUNICATOR.set(Chosen { raw });
    Ok(())
}

/// After a panic: ends the job if other ranks may be inside the call.
pub(in crate::capi) fn end_if_others_wait(agreements_before: u64) {
    if agreements() != agreements_before {
        end_job(&format!("{}, in a collective call", last_panic()));
    }
}

/// Ends all ranks, once `last_words` has been told which rank this is. MPI must be running.
pub(in crate::capi) fn abort(last_words: impl FnOnce(i32)) {
    let world = SimpleCommunicator::world();
    last_words(world.rank());
    world.abort(1)
}
