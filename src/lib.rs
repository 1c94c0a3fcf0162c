#![cfg_attr(feature = "mpi-direct", doc = include_str!("../docs/guide.md"))]
#![cfg_attr(
    not(feature = "mpi-direct"),
    doc = "Reads CGNS meshes and solutions. Start with [`Reader`]."
)]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("parcgns needs a 64-bit target");

mod backend;
mod background;
#[cfg(feature = "bindings")]
#[doc(hidden)]
pub mod bindings;
#[cfg(feature = "c-library")]
mod capi;
pub mod check;
mod comm;
pub mod device;
mod error;
mod file;
mod format;
pub mod mesh;
mod options;
mod plan;
mod read;
mod series;
mod sids;
mod storage;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod tools;
mod tree;
mod values;
mod write;

#[cfg(feature = "mpi-direct")]
pub use mpi;
pub use {ndarray, num_complex};

#[cfg(feature = "mpi-direct")]
pub use comm::mpi::{RawCommunicator, run};
pub use comm::{Ranks, Serial};
pub use error::{Error, ErrorKind, Result, set_warning_hook};
pub use file::{ArrayReport, Recovery, Report, Times, recover};
pub use options::{Aggregation, Backend, Compression, Locks, OnStall, Options, Reporting};
pub use plan::{Share, ZonePart, assign_zones};
pub use read::{
    Array, Base, Boundary, Connection, DataSet, Elements, Family, Fields, Handle, Node, Owned,
    Part, Particles, Reader, Section, Zone,
};
pub use series::{Checkpoint, Series};
pub use sids::boundary::BoundaryKind;
pub use sids::connection::ConnectionKind;
pub use sids::connection_property::Periodic;
pub use sids::history::History;
pub use sids::points::PointRange;
pub use sids::time::Step;
pub use sids::{ElementType, Location, ZoneKind};
pub use tree::Link;
pub use values::{DataType, Integer, Value};
pub use write::{Condition, Connectivity, PendingCommit, Points, Writable, Writer};

/// The equations that were solved, and the frame in which they hold.
pub mod equations {
    pub use crate::read::EquationSet;
    pub use crate::sids::equations::{Governing, Model, Physics};
    pub use crate::sids::frame::Axis;
}

/// Units, data classes and dimensional exponents.
pub mod units {
    pub use crate::sids::units::{
        Amount, Angle, Current, DataClass, Exponents, Intensity, Length, Mass, Temperature, Time,
        Units,
    };
}

#[cfg(all(doctest, feature = "mpi-direct"))]
#[doc = include_str!("../README.md")]
struct ReadmeCompiles;

#[cfg(all(doctest, feature = "mpi-direct"))]
#[doc = include_str!("../docs/from-libcgns.md")]
struct FromLibcgnsCompiles;

#[cfg(all(doctest, feature = "mpi-direct"))]
#[doc = include_str!("../docs/checkpoints.md")]
struct CheckpointsCompiles;

/// The same cases on every run, and no files left behind.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(753);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
