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
mod settings;
mod tree;

use std::path::Path;

pub use findings::Finding;
pub use rules::{Level, Rule, Severity};
pub use settings::Settings;

use crate::comm::{Ranks, Team};
use crate::error::{ErrorKind, Result, ensure};
use crate::file::{OpenFile, Purpose, agree_to_open};
use crate::read::Reader;
use findings::Findings;
use settings::LEAST_MEMORY;

/// Checks a file, with the work divided over `ranks` and their cores. Collective.
///
/// Every rank gets the same findings, errors first, whatever the number of ranks.
///
/// ```no_run
/// use parcgns::check::{Settings, Severity, check};
///
/// let findings = check(&parcgns::Serial, "wing.cgns", &Settings::default())?;
/// let passed = findings.iter().all(|finding| finding.severity != Severity::Error);
/// # Ok::<(), parcgns::Error>(())
/// ```
///
/// # Errors
///
/// A file that cannot be read is a finding. An `Err` means that the checker itself could not run:
///
/// - [`InvalidOption`](ErrorKind::InvalidOption) if the memory is below 48 MiB, the scratch folder
///   does not exist, or `PARCGNS_OPTIONS` cannot be understood;
/// - [`Limit`](ErrorKind::Limit) if a zone's boundary conditions need more memory than is allowed;
/// - [`Io`](ErrorKind::Io) if the scratch file cannot be written or read;
/// - [`Mismatch`](ErrorKind::Mismatch) if the ranks make different calls.
pub fn check(
    ranks: &impl Ranks,
    path: impl AsRef<Path>,
    settings: &Settings,
) -> Result<Vec<Finding>> {
    check_with_progress(&Team::of(ranks)?, path.as_ref(), settings, &|_, _| {})
}

/// Any thread may call `progress`, with the work that it has just done and the total of all work.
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
    let mut found = Findings::default();
    match OpenFile::open_damaged(team, path, &options) {
        Ok((open_file, (faults, quirks))) => {
            let file = Reader::new(open_file);
            let can_go_on;
            (can_go_on, found) = team.broadcast_from(0, || {
                let can_go_on = tree::check(&file, &faults, &quirks, &mut found);
                (can_go_on, std::mem::take(&mut found))
            });
            if settings.level > Level::Structure && can_go_on {
                found.merge(data::check(&file, &settings, &options, progress)?);
            }
        }
        Err(error) => {
            let rule = if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Limit) {
                Rule::CONTAINER_DAMAGED
            } else {
                Rule::FILE_UNREADABLE
            };
            found.report_unopened(rule, &error, error.cause());
        }
    }
    Ok(found.into_findings(settings.level))
}
