//! The operating system's side of a file: system calls, retries, names and the watchdog.

mod buffers;
mod disk;
mod host_view;
pub(crate) mod interruption;
mod lock;
mod lustre;
mod names;
mod probe;
mod stale;
mod subfiles;
mod system;
mod watchdog;
mod write_queue;
mod written_file;

pub(crate) use buffers::{BUFFER_SIZE, Buffer};
pub(crate) use disk::{Access, Disk};
pub(crate) use host_view::Durability;
pub(crate) use lock::WriterLock;
pub(crate) use lustre::create_striped;
#[cfg(any(feature = "hdf5", feature = "mpi-direct"))]
pub(crate) use names::without_temporary_names;
#[cfg(feature = "cli")]
pub(crate) use names::writer_of;
pub(crate) use names::{Names, Temporary, final_name, temporaries_in};
#[cfg(all(test, feature = "cli"))]
pub(crate) use probe::PRETENDED;
use probe::locks_stay_on_host;
pub(crate) use probe::{Place as ProbedPlace, probe, probe_cheaply, split_driver};
pub(crate) use stale::{forget_cached_name, retry_while_stale};
#[cfg(feature = "cli")]
pub(crate) use subfiles::Subfiles;
pub(crate) use subfiles::subfiling_configuration;
#[cfg(feature = "hdf5")]
pub(crate) use system::redirect_to_memory;
pub(crate) use system::{at_exit, exit_with_failure};
pub(crate) use watchdog::{Phase, Usage, Watchdog};
pub(crate) use write_queue::{HandedOver, WriteQueue};
pub(crate) use written_file::{BLOCK, WrittenFile};
