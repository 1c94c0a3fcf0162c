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

mod advice;
mod data;
mod faults;
mod findings;
mod marks;
mod numbering;
pub(crate) mod quality;
mod rules;
mod settings;
mod tree;

use std::path::Path;

pub(crate) use faults::MOST_FAULTS;
#[cfg(feature = "cli")]
pub(crate) use faults::{WrittenRule, may_replace_with_faults};
pub use findings::Finding;
pub use rules::{Level, Rule, Severity};
pub use settings::Settings;

use crate::comm::{Ranks, Serial, Team};
use crate::error::{ErrorKind, Result, ensure};
use crate::file::{OpenFile, Purpose, agree_to_open};
use crate::read::Reader;
use findings::Findings;
use marks::Marks;
use quality::ZoneQuality;
pub(crate) use settings::Extras;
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
    let extras = Extras::default();
    Ok(check_with_progress(&Team::of(ranks)?, path.as_ref(), settings, extras, &|_, _| {})?
        .findings)
}

/// Checks a file against tight limits of quality, and writes its faults to `out`. It is for tests.
#[doc(hidden)]
pub fn check_with_extras(path: &Path, out: &Path) -> Result<Vec<Finding>> {
    let limits = [0.5, 1.5, 0.1, 5.0, 1.5].map(Some);
    let extras = Extras { quality: Some(limits), most_marks: MOST_FAULTS };
    let team = Team::of(&Serial)?;
    let mut outcome = check_with_progress(&team, path, &Settings::default(), extras, &|_, _| {})?;
    outcome.write_faults(&Vec::from_iter(Rule::all()), out)?;
    Ok(outcome.findings)
}

/// Where a rule is broken.
#[cfg(feature = "cli")]
pub(crate) struct FaultPosition {
    /// The rule's name.
    pub rule: String,
    pub position: [f64; 3],
}

/// Checks a file, and says where its errors and warnings are. Collective.
///
/// Only rank 0 gets them, rule by rule, errors first. Past 1,000 for one rule it gets an even sample.
#[cfg(feature = "cli")]
pub(crate) fn fault_positions(
    team: &Team,
    path: &Path,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Vec<FaultPosition>> {
    let extras = Extras { quality: None, most_marks: 1000 };
    let mut outcome = check_with_progress(team, path, &Settings::default(), extras, progress)?;
    let mut faults = Vec::new();
    if team.is_root()
        && let Some(file) = outcome.reader_for_this_rank()
    {
        let offenders = faults::Offenders::in_file(&file);
        for finding in outcome.findings.iter().filter(|finding| finding.severity < Severity::Note) {
            let Some(sample) = outcome.marks.take(finding.rule) else { continue };
            let fault = |position| FaultPosition { rule: finding.rule.to_string(), position };
            faults.extend(offenders.positions(&sample).into_iter().map(fault));
        }
    }
    Ok(faults)
}

/// All that a check gives. It is the same on every rank.
pub(crate) struct Outcome {
    pub findings: Vec<Finding>,
    /// For each zone in the order of the file, if it was asked for.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub quality: Vec<ZoneQuality>,
    marks: Marks,
    file: Option<Reader>,
}

impl Outcome {
    /// The file that was checked, if it opened, for reads that involve no other rank.
    fn reader_for_this_rank(&self) -> Option<Reader> {
        Some(data::reader_alone(&self.file.as_ref()?.open_file.share()))
    }
}

/// Any thread may call `progress`, with the work that it has just done and the total of all work.
pub(crate) fn check_with_progress(
    team: &Team,
    path: &Path,
    settings: &Settings,
    extras: Extras,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome> {
    let (watched, options, path) =
        agree_to_open(team, Purpose::Read("check"), path, &crate::options::Options::default())?;
    // Ranks wait long for each other here, so only their reads are watched.
    let team = &watched.unhurried();
    let (settings, extras) = team.broadcast_from(0, || (settings.clone(), extras));
    let memory = settings.memory.unwrap_or(LEAST_MEMORY);
    ensure!(
        memory >= LEAST_MEMORY,
        InvalidOption,
        "the checker needs at least {} MiB of memory, but was given {memory} bytes",
        LEAST_MEMORY >> 20
    );
    let mut found = Findings::default();
    let mut quality = Vec::new();
    let file = match OpenFile::open_damaged(team, path, &options) {
        Ok((open_file, (faults, quirks))) => {
            let file = Reader::new(open_file);
            let can_go_on;
            (can_go_on, found) = team.broadcast_from(0, || {
                let can_go_on = tree::check(&file, &faults, &quirks, &mut found);
                (can_go_on, std::mem::take(&mut found))
            });
            if settings.level > Level::Structure && can_go_on {
                let in_data;
                (in_data, quality) = data::check(&file, &settings, extras, &options, progress)?;
                found.merge(in_data);
            }
            Some(file)
        }
        Err(error) => {
            let rule = if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Limit) {
                Rule::CONTAINER_DAMAGED
            } else {
                Rule::FILE_UNREADABLE
            };
            found.report_unopened(rule, &error, error.cause());
            None
        }
    };
    let marks = std::mem::take(&mut found.marks);
    Ok(Outcome { findings: found.into_findings(settings.level), quality, marks, file })
}
