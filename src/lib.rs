//! Reads and writes CGNS meshes and solutions in parallel, on any number of MPI ranks.

mod comm;
mod error;
mod options;
mod plan;
mod scan;
mod tree;
mod values;

pub use comm::{Ranks, Serial};
pub use error::{Error, ErrorKind, Result};
pub use options::{Backend, Compression, Options};
pub use plan::{Share, ZonePart, assign_zones};
pub use tree::Link;
pub use values::{DataType, Integer, Value};

/// The same cases on every run, and no files left behind.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(753);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
