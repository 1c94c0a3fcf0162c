//! Shares the failures that happen outside the library, in the code of another language.

use crate::comm::{Ranks, Team};
use crate::error::{Error, ErrorKind, Result};

/// The ranks of a communicator, which may be freed before this is.
#[derive(Clone)]
pub struct Group {
    team: Team,
}

impl Group {
    /// Collective, if no file has been opened on these ranks before.
    pub fn of(ranks: &impl Ranks) -> Result<Self> {
        Ok(Self { team: Team::of(ranks)?.without_file() })
    }

    /// For the calls that open a file.
    pub fn ranks(&self) -> &impl Ranks {
        &self.team
    }

    /// This process among the ranks.
    pub fn rank(&self) -> usize {
        self.team.rank()
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.team.size()
    }

    /// This rank's part of `total` items, as with [`Share::Even`](crate::Share::Even).
    pub fn even_share(&self, total: u64) -> std::ops::Range<u64> {
        crate::plan::even(total, self.rank(), self.size())
    }

    /// Fails if the ranks can no longer talk.
    pub fn check_running(&self) -> Result<()> {
        #[cfg(feature = "mpi-direct")]
        if self.team.has_communicator() && !crate::comm::mpi::is_running() {
            return Err(Error::new(ErrorKind::InvalidArgument, "MPI has been finalised"));
        }
        Ok(())
    }

    /// Ends a call that has succeeded here, unless it has failed on another rank. Collective.
    pub fn succeed(&self, call: &str) -> Result<()> {
        self.team.agree(&format!("finish {call}"), Ok(()))
    }

    /// Stands in for the rest of a call, and makes it fail on the other ranks. Collective.
    pub fn fail(&self, kind: ErrorKind, cause: &str) {
        let _ = self.team.agree::<()>("report a failure", Err(Error::new(kind, cause)));
    }

    /// Makes every call of the other ranks fail, until they have all called this too. Collective.
    pub fn leave(&self, cause: &str) {
        self.team.fail_until_all_leave(Error::new(ErrorKind::Mismatch, cause));
    }
}

/// How many agreements with other ranks this thread has begun.
///
/// If a call fails and this has grown, then the other ranks know of the failure.
pub fn agreements() -> u64 {
    #[cfg(feature = "mpi-direct")]
    return crate::comm::mpi::agreements();
    #[cfg(not(feature = "mpi-direct"))]
    0
}
