//! What the caller of a check can choose.

use std::path::PathBuf;

use super::quality::Limits;
use super::rules::Level;

/// The bytes that one thread needs for its own buffers.
pub(super) const LEAST_MEMORY: u64 = 48 << 20;

/// How far to check, and with how much memory. Under MPI, the settings of rank 0 hold for all ranks.
///
/// ```
/// use parcgns::check::{Level, Settings};
///
/// let mut settings = Settings::default();
/// settings.level = Level::Data;
/// settings.memory = Some(1 << 30);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// The last level to check. Default: all.
    pub level: Level,
    /// The most bytes for each process to use. Default: 512 MiB, or 64 MiB a core if that is more.
    pub memory: Option<u64>,
    /// Where to put what does not fit in memory. Default: the system's temporary folder.
    pub scratch: Option<PathBuf>,
}

/// What the commands can ask for beside the findings.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Extras {
    /// Quality is measured only if this is given.
    pub quality: Option<Limits>,
    /// How many offending cells, faces and vertices to remember for each rule.
    pub most_marks: usize,
}
