//! What the C library needs to know of the job around it, in a build with MPI and in one without.

#[cfg(feature = "mpi-direct")]
mod with_mpi;
#[cfg(not(feature = "mpi-direct"))]
mod without_mpi;

#[cfg(feature = "mpi-direct")]
pub(super) use with_mpi::*;
#[cfg(not(feature = "mpi-direct"))]
pub(super) use without_mpi::*;

use crate::comm::{Serial, Team};
use crate::error::Result;

/// The ranks of `cgp_mpi_comm`, or this process alone if MPI is not running.
pub(super) fn current_ranks() -> Result<Team> {
    if is_running() { parallel_ranks(&super::settings::options()) } else { Team::of(&Serial) }
}
