//! `MPI_Finalize` and a normal exit wait for the background commits, and no failure of one is lost.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::pending;
use crate::error::warn;
use crate::storage::{at_exit, exit_with_failure};

/// Whether a commit has failed when no call was left that could return its error.
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static WRITING_PROCESS: OnceLock<u32> = OnceLock::new();

/// The program's own exit handlers may run after ours, and nothing would wait for what they commit.
pub(super) fn is_exiting() -> bool {
    IS_EXITING.load(Relaxed)
}

pub(super) fn finish_commits_at_the_end() {
    if WRITING_PROCESS.set(std::process::id()).is_ok() {
        at_exit(finish_at_exit);
    }
    #[cfg(feature = "mpi-direct")]
    if crate::comm::mpi::is_running() {
        static HOOK: std::sync::Once = std::sync::Once::new();
        HOOK.call_once(|| crate::comm::mpi::at_finalize(finish_commits_at_finalize));
    }
}

#[cfg(feature = "mpi-direct")]
pub(crate) fn finish_commits_at_finalize() {
    let (parallel, serial): (Vec<_>, Vec<_>) =
        pending::all().into_iter().partition(|pending| pending.team.size() > 1);
    let wait = |pending: &std::sync::Arc<pending::Pending>| {
        if let Err(error) = pending.wait() {
            HAS_FAILED.store(true, Relaxed);
            if pending.team.is_root() {
                warn(format_args!("at MPI_Finalize: {error}"));
            }
        }
    };
    serial.iter().for_each(wait);
    if !parallel.is_empty() {
        // A rank that is still at work gets an error for each call, and so comes here in the end.
        crate::comm::mpi::leave_at_finalize();
        parallel.iter().for_each(wait);
    }
}

extern "C" fn finish_at_exit() {
    // The child of a fork has the list of commits too, but none of their threads.
    if WRITING_PROCESS.get() != Some(&std::process::id()) {
        return;
    }
    IS_EXITING.store(true, Relaxed);
    for pending in pending::all() {
        if let Err(error) = pending.wait_alone() {
            HAS_FAILED.store(true, Relaxed);
            warn(format_args!("at exit: {error}"));
        }
    }
    if HAS_FAILED.load(Relaxed) {
        exit_with_failure();
    }
}
