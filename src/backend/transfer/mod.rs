//! Transfers by `pread` and `pwrite`.
//!
//! The `direct` backend makes all of its transfers this way, and the `hdf5` backend those that are
//! independent or that MPI-IO cannot be trusted with.

mod aggregation;
mod choice;
mod delivery;
mod from_device;
mod independent;
mod reader;
mod two_phase;
mod writer;

#[cfg(feature = "cli")]
pub(crate) use choice::{choose, exclusive_unit, round_in_place, stripes};
pub(super) use delivery::{AddressedRun, send_runs};
pub(super) use reader::PositionedReader;
pub(super) use writer::PositionedWriter;
