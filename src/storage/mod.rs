//! The operating system's side of a file: system calls, retries and the watchdog.

mod disk;
mod watchdog;

pub(crate) use disk::Disk;
pub(crate) use watchdog::{Phase, Usage, Watchdog};
