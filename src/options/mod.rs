//! The settings.

mod file_system;
mod parse;
mod tuning;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[cfg(feature = "cli")]
pub(crate) use file_system::Component;
pub(crate) use file_system::{FileSystem, FileSystemKind, lustre_layout};
#[cfg(any(feature = "cli", feature = "mpi-direct"))]
pub(crate) use parse::size;
#[cfg(feature = "mpi-direct")]
pub(crate) use parse::switch;
#[cfg(feature = "cli")]
pub(crate) use parse::{duration, stripe_count};
pub(crate) use tuning::{BUFFER, MOST_WRITERS_PER_TARGET};

/// MPI implementations keep hint values in a C `int`.
const LARGEST_HINT: u64 = i32::MAX as u64;

/// The largest stripe count. Lustre gives a file no more stripes than it has targets.
const ALL_TARGETS: u64 = 2000;

/// Values wait to be written in buffers of this size.
pub(crate) const LEAST_BACKGROUND_MEMORY: u64 = 4 << 20;

/// What moves the bytes of an array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// `Direct`, unless the file needs MPI-IO: for a driver prefix, for subfiling, or for MPI-IO
    /// transfer hints on a parallel file system.
    #[default]
    Auto,
    /// Positioned reads and writes between the caller's buffer and the file. It needs no libhdf5.
    Direct,
    /// libhdf5, with collective MPI-IO when there is a communicator.
    Hdf5,
}

impl std::fmt::Display for Backend {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Whether a few ranks do the direct I/O of a collective call for all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Aggregation {
    /// Aggregate where the ranks' pieces are too short for the file system to write or read them well.
    #[default]
    Auto,
    /// Aggregate every array that is stored as one run of bytes.
    On,
    /// Each rank moves its own bytes.
    Off,
}

/// What becomes of a file's [`Report`](crate::Report) when it is closed or committed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reporting {
    /// The report is neither printed nor saved.
    #[default]
    Off,
    /// Rank 0 prints it on standard error.
    Text,
    /// Rank 0 writes it to this path, in which `%f` stands for the file's name.
    Json(std::path::PathBuf),
}

/// How new arrays are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Compression {
    /// Arrays are stored as they are.
    #[default]
    None,
    /// HDF5's shuffle and deflate filters, which every stock HDF5 reads.
    Deflate,
}

/// What the watchdog does once it has reported a stall.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum OnStall {
    /// The call goes on waiting.
    #[default]
    Report,
    /// It removes the temporary file, and ends the process with the status 74.
    Abort,
}

/// How a writer keeps other writers out of a file that it modifies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Locks {
    /// It locks the file, and changes it in place if such locks are known to reach all hosts.
    #[default]
    Auto,
    /// It locks the file, and trusts the lock to reach all hosts.
    On,
    /// It takes no lock, and so works on a copy.
    Off,
}

/// Settings for one file.
///
/// Start from the defaults and change the fields that you need:
///
/// ```
/// let mut options = parcgns::Options::default();
/// options.compression = parcgns::Compression::Deflate;
/// options.keep_previous = true;
/// ```
///
/// The environment variable `PARCGNS_OPTIONS` of rank 0 overrides them. Its text can be parsed too:
///
/// ```
/// let options: parcgns::Options = "backend=hdf5, stripe_size=16MiB".parse()?;
/// assert_eq!(options.stripe_size, Some(16 << 20));
/// # Ok::<(), parcgns::Error>(())
/// ```
///
/// # Errors
/// Parsing fails with `InvalidOption` if a key is unknown or a value cannot be used. Opening or
/// creating a file fails in the same way if a field is out of its range.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    /// What moves the bytes.
    pub backend: Backend,
    /// Large arrays start on a multiple of this many bytes. Default: the stripe size, or 4 KiB.
    pub alignment: Option<u64>,
    /// Arrays of at least this many bytes are aligned. Default: the alignment, at least 64 KiB.
    pub alignment_threshold: Option<u64>,
    /// The stripe size of a new file, in bytes.
    pub stripe_size: Option<u64>,
    /// The number of storage targets that a new file is striped over.
    pub stripe_count: Option<u64>,
    /// The number of ranks that do the I/O of a collective transfer.
    pub aggregators: Option<u64>,
    /// The buffer of each aggregator, in bytes.
    pub buffer_size: Option<u64>,
    /// Whether the `direct` backend aggregates.
    pub aggregation: Aggregation,
    /// About how large a new file will be, for choosing its stripes. Default: the size of the file
    /// that it replaces, or else 1 GiB for each host.
    pub expected_size: Option<u64>,
    /// Whether a new file is written in parts, by HDF5's subfiling driver. Default: false.
    pub subfiling: bool,
    /// What becomes of the report.
    pub report: Reporting,
    /// Control variables of MPI, which opening sets through MPI_T for the rest of the process.
    pub mpi_cvars: BTreeMap<String, String>,
    /// Raw MPI-IO hints. They win over the ones derived from the settings above.
    pub mpi_hints: BTreeMap<String, String>,
    /// Whether `commit` waits until the file is on stable storage. Default: true.
    pub sync: bool,
    /// How new arrays are compressed.
    pub compression: Compression,
    /// From 1 (fastest, the default) to 9 (smallest).
    pub compression_level: u8,
    /// Whether arrays of 64 KiB or more get checksums, and reads verify them. Default: true.
    pub checksums: bool,
    /// Whether a read also verifies the blocks of the checksums that it covers only in part. It then
    /// reads each such block whole, once. Default: false.
    pub verify_partial: bool,
    /// Whether arrays are read back and checked after writing, if this MPI-IO is known to hide
    /// failures. It needs `checksums`. Default: true.
    pub read_back: bool,
    /// Whether a replaced file is kept, with `.previous` added to its name. Default: false.
    pub keep_previous: bool,
    /// Whether each host may have its own copy of the file, under the same path.
    /// Opening then reads each copy whole, to compare them. Default: false.
    pub local_copies: bool,
    /// How often a read is tried again after an error that may be temporary. Default: 3.
    pub retries: u32,
    /// How long a blocking call may last before the watchdog reports it. Default: 5 minutes.
    pub stall_timeout: Option<Duration>,
    /// What the watchdog does after it has reported a stall.
    pub on_stall: OnStall,
    /// Whether a thread writes the values while the program goes on. Its key is `async`. Default: false.
    pub background: bool,
    /// The most bytes that wait for that thread, on each rank. Its key is `async_memory`. Default: 1 GiB.
    pub background_memory: u64,
    /// How a writer keeps other writers out of a file that it modifies.
    pub locks: Locks,
    /// Whether opening fails if the mesh that a file links to has changed since. Default: true.
    pub check_mesh: bool,
    /// Whether arrays under 64 KiB get checksums too, so that the file can be proved whole.
    pub(crate) checks_small_arrays: bool,
    /// For the C library: whether each finished step is committed.
    pub(crate) commit_steps: bool,
    /// The file system that rank 0 has found under the file.
    pub(crate) file_system: FileSystem,
    /// The MPI-IO driver that the file's name had as a prefix, if any.
    pub(crate) driver: String,
    /// For the C library: whether a new file is stored as one file for each step.
    pub(crate) step_files: bool,
    /// Whether a new file is in ADF. Once a file is open, whether that one is.
    pub(crate) writes_adf: bool,
    /// What a new file states as its `CGNSLibraryVersion`, in tenths, unless that is the default.
    pub(crate) cgns_version: Option<u8>,
    /// For the C library: folders to seek linked files in, before those of `CGNS_LINK_PATH`.
    pub(crate) link_path: Vec<std::ffi::OsString>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            alignment: None,
            alignment_threshold: None,
            stripe_size: None,
            stripe_count: None,
            aggregators: None,
            buffer_size: None,
            mpi_hints: BTreeMap::new(),
            sync: true,
            compression: Compression::None,
            compression_level: 1,
            checksums: true,
            verify_partial: false,
            read_back: true,
            keep_previous: false,
            local_copies: false,
            retries: 3,
            stall_timeout: Some(Duration::from_secs(300)),
            on_stall: OnStall::Report,
            aggregation: Aggregation::Auto,
            expected_size: None,
            subfiling: false,
            report: Reporting::Off,
            mpi_cvars: BTreeMap::new(),
            background: false,
            background_memory: 1 << 30,
            locks: Locks::Auto,
            check_mesh: true,
            checks_small_arrays: false,
            commit_steps: false,
            file_system: FileSystem::default(),
            driver: String::new(),
            step_files: false,
            writes_adf: false,
            cgns_version: None,
            link_path: Vec::new(),
        }
    }
}
