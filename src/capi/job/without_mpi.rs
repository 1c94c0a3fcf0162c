//! A job of one process, in which MPI never runs.

use crate::comm::Team;
use crate::error::{Result, error};
use crate::options::Options;

pub(in crate::capi) fn is_running() -> bool {
    false
}

pub(in crate::capi) fn has_other_ranks() -> bool {
    false
}

pub(in crate::capi) fn parallel_ranks(_: &Options) -> Result<Team> {
    Err(error!(Unsupported, "this parcgns was installed with MPI=no, so it has only serial files"))
}
