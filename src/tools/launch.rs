//! Starts a tool, on the ranks of an MPI launcher or alone.

use std::ffi::OsString;

use clap::Parser;

use crate::comm::{Ranks, Serial, Team};

/// Parses the command line and runs `tool`, which returns the exit status.
pub(super) fn run<A: Parser>(words: Vec<OsString>, tool: impl FnOnce(&Team, A) -> u8) -> u8 {
    #[cfg(feature = "hdf5")]
    crate::file::skip_cleanup_at_exit();
    #[cfg(feature = "mpi-direct")]
    if launched()
        && let Some((universe, _)) = mpi::initialize_with_threading(crate::comm::mpi::threading())
    {
        use mpi::topology::Communicator;
        let world = universe.world();
        // Unwinding into MPI_Finalize would leave the other ranks waiting.
        return std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            run_on(&world, words, tool)
        }))
        .unwrap_or_else(|_| world.abort(super::status::TROUBLE.into()));
    }
    run_on(&Serial, words, tool)
}

/// Whether an MPI launcher has started this process.
///
/// Starting MPI without a launcher is slow, and fails on many login nodes.
#[cfg(feature = "mpi-direct")]
fn launched() -> bool {
    let set_by_launchers = [
        "OMPI_COMM_WORLD_SIZE",
        "PMIX_RANK",
        "PMI_RANK",
        "PMI_SIZE",
        "PALS_RANKID",
        "MPI_LOCALRANKID",
    ];
    set_by_launchers.iter().any(|name| std::env::var_os(name).is_some())
        || std::env::var("SLURM_STEP_NUM_TASKS").is_ok_and(|tasks| tasks != "1")
}

fn run_on<A: Parser>(
    ranks: &impl Ranks,
    words: Vec<OsString>,
    tool: impl FnOnce(&Team, A) -> u8,
) -> u8 {
    let team = Team::of(ranks).expect("the world is an intra-communicator");
    let status = match A::try_parse_from(words) {
        Ok(arguments) => tool(&team, arguments),
        Err(usage) => {
            if team.is_root() {
                let _ = usage.print();
            }
            usage.exit_code() as u8
        }
    };
    // A launcher kills all ranks when one fails, so none leaves before rank 0 has printed.
    team.broadcast_from(0, || status)
}
