//! The frame of a whole program: it starts MPI, and ends the job if any rank fails.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use mpi::topology::SimpleCommunicator;

use super::leaving;
use crate::comm::Team;
use crate::error::printable;
use crate::options::Options;

/// Starts MPI, runs `body` on every rank, and finalises MPI. Call it once, from `main`.
///
/// If `body` fails or panics on any rank, the other ranks' collective calls return that error. It
/// is printed once, and every rank returns a failing status. Ranks that are busy elsewhere, such as
/// in an MPI call of the program's own, are aborted after 5 to 15 seconds.
///
/// MPI is started with `MPI_THREAD_FUNNELED`, or with `MPI_THREAD_MULTIPLE` if `PARCGNS_OPTIONS`
/// asks for subfiling. So `body` must open files and make collective calls on its own thread,
/// while any thread may read independently. A program that needs more starts MPI itself, at the
/// level that [`Ranks`](crate::Ranks#threads) gives.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     parcgns::run(|world| {
///         let file = parcgns::Reader::open(world, "wing.cgns")?;
///         println!("{} cells", file.zone("Base/Wing")?.cell_count());
///         Ok(file.close()?)
///     })
/// }
/// ```
///
/// # Panics
///
/// If MPI has been started before.
pub fn run(
    body: impl FnOnce(&SimpleCommunicator) -> Result<(), Box<dyn std::error::Error>>,
) -> ExitCode {
    let (universe, _) = mpi::initialize_with_threading(threading())
        .expect("parcgns::run starts MPI, so nothing else may");
    let world = universe.world();
    // Connecting now lets the others hear of a rank that fails before its first call.
    let team = Team::of(&world).expect("the world is an intra-communicator");
    let failure = match catch_unwind(AssertUnwindSafe(|| body(&world))) {
        Ok(Ok(())) => None,
        Ok(Err(error)) => {
            Some(Failure { message: error.to_string(), event: format!("failed: {error}") })
        }
        Err(_) => Some(Failure { message: leaving::last_panic(), event: leaving::last_panic() }),
    };
    match &failure {
        Some(Failure { event, .. }) => {
            if !leaving::leave(event, Some(leaving::patience())) {
                leaving::end_job(&format!("{event}; other ranks have not stopped"));
            }
        }
        None => leaving::leave_at_finalize(),
    }
    report(&team, failure)
}

struct Failure {
    /// For a failure that all ranks have.
    message: String,
    /// Worded to follow "rank 3".
    event: String,
}

/// Has one rank print its failure, if any rank has one. Collective.
fn report(team: &Team, failure: Option<Failure>) -> ExitCode {
    // A rank that failed by itself knows the cause best.
    let first_hand = team.lowest_rank_where(failure.is_some() && !leaving::heard_of_departure());
    let Some(speaker) = first_hand.or_else(|| team.lowest_rank_where(failure.is_some())) else {
        return ExitCode::SUCCESS;
    };
    let own_message = failure.as_ref().map(|failure| failure.message.clone());
    let spoken = team.broadcast_from(speaker, || own_message.clone());
    let all_alike = team.lowest_rank_where(own_message != spoken).is_none();
    if let Some(Failure { message, event }) = failure
        && team.rank() == speaker
    {
        let text = if all_alike || first_hand.is_none() {
            message
        } else {
            format!("rank {speaker} on {} {event}", team.host())
        };
        let lines: Vec<_> = text.lines().map(printable).collect();
        let _ = std::io::stderr().write_all(format!("error: {}\n", lines.join("\n")).as_bytes());
    }
    // A launcher kills all ranks when one fails, so none returns before the message is out.
    team.broadcast_from(speaker, || ());
    ExitCode::FAILURE
}

/// The thread level that the library needs, or with which background commits finish by themselves.
pub(crate) fn threading() -> mpi::Threading {
    let options = Options::default().overridden_by_environment();
    if options.is_ok_and(|options| options.subfiling || options.background) {
        mpi::Threading::Multiple
    } else {
        mpi::Threading::Funneled
    }
}
