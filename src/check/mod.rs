//! Validates a file of any size, and says exactly what is wrong. This is what `cgns-check` runs.
//!
//! ```no_run
//! use parcgns::check::{Settings, Severity, check};
//!
//! let findings = check(&parcgns::Serial, "wing.cgns", &Settings::default())?;
//! for finding in findings.iter().filter(|finding| finding.severity == Severity::Error) {
//!     println!("{}: {} [{}]", finding.path, finding.message, finding.rule);
//! }
//! # Ok::<(), parcgns::Error>(())
//! ```

mod data;
mod findings;
mod numbering;
mod rules;
mod tree;

use std::path::{Path, PathBuf};

pub use findings::Finding;
pub use rules::{Level, Rule, Severity};

use crate::comm::{Ranks, Team};
use crate::error::{ErrorKind, Result, ensure};
use crate::file::{OpenFile, Purpose, agree_to_open};
use crate::read::Reader;
use findings::Tallies;

/// Below this, a thread's buffers would not fit.
const LEAST_MEMORY: u64 = 48 << 20;

/// How far to check, and with what means. Under MPI, those of rank 0 hold for all.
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

/// Checks a file, with the work divided over `ranks` and their cores. Collective.
///
/// Every rank gets the same findings, errors first, whatever the number of ranks. A file that
/// cannot be read is a finding; an `Err` means that the checker itself could not run.
pub fn check(
    ranks: &impl Ranks,
    path: impl AsRef<Path>,
    settings: &Settings,
) -> Result<Vec<Finding>> {
    check_with_progress(&Team::of(ranks)?, path.as_ref(), settings, &|_, _| {})
}

/// `progress` is told, from any thread, of each further step and how many there are in all.
pub(crate) fn check_with_progress(
    team: &Team,
    path: &Path,
    settings: &Settings,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Vec<Finding>> {
    let (watched, options, path) =
        agree_to_open(team, Purpose::Read("check"), path, &crate::options::Options::default())?;
    // Ranks wait long for each other here, so only their reads are watched.
    let team = &watched.unhurried();
    let settings = team.broadcast_from(0, || settings.clone());
    let memory = settings.memory.unwrap_or(LEAST_MEMORY);
    ensure!(
        memory >= LEAST_MEMORY,
        InvalidOption,
        "the checker needs at least {} MiB of memory, but was given {memory} bytes",
        LEAST_MEMORY >> 20
    );
    let mut found = Tallies::default();
    match OpenFile::open_damaged(team, path, &options) {
        Ok((open_file, (faults, quirks))) => {
            let file = Reader::new(open_file);
            let unfolds;
            (unfolds, found) = team.broadcast_from(0, || {
                (tree::check(&file, &faults, &quirks, &mut found), std::mem::take(&mut found))
            });
            if settings.level > Level::Structure && unfolds {
                found.absorb(data::check(&file, &settings, options.checksums, progress)?);
            }
        }
        Err(error) => {
            let rule = if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Limit) {
                Rule::CONTAINER_DAMAGED
            } else {
                Rule::FILE_UNREADABLE
            };
            found.state(rule, "/", error.cause());
        }
    }
    Ok(found.into_findings(settings.level))
}
