//! The ranks and the hints of the next parallel file.

use mpi::ffi::{MPI_Comm, MPI_Info};

use super::prelude::*;
use super::settings::change_options;
use crate::capi::job::set_communicator;
use crate::comm::mpi::{HostCommunicator, Info};
use crate::options::Options;

export! {
    Local fn cgp_mpi_comm(communicator: MPI_Comm) {
        set_communicator(communicator)
    }

    Local fn cgp_mpi_info(info: MPI_Info) {
        HostCommunicator { raw: None }.check()?;
        // SAFETY: MPI is running, and the caller passes a live object or MPI_INFO_NULL.
        let mpi_hints = unsafe { Info::entries(info) };
        change_options(|options| Ok(Options { mpi_hints, ..options }))
    }
}
