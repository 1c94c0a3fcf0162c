//! The exit statuses of the tools.

pub(super) const SUCCESS: u8 = 0;
/// A command has failed, a file has errors, or two files differ.
pub(super) const FAILURE: u8 = 1;
/// The command could not give its answer. `cgns-check` and `diff` tell this apart from `FAILURE`.
pub(super) const TROUBLE: u8 = 2;
