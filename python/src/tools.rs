//! The checker and the commands.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use parcgns::check::{Level, Settings};
use pyo3::prelude::*;

use crate::call::{refused, run};
use crate::ranks::Ranks;

/// The severity, the rule, the path, the message and the count.
type Finding = (String, String, String, String, u64);

#[pyfunction]
pub fn check(
    py: Python<'_>,
    ranks: &Ranks,
    path: PathBuf,
    level: &str,
    memory: Option<u64>,
    scratch: Option<PathBuf>,
) -> PyResult<Vec<Finding>> {
    let levels = [Level::Structure, Level::Data, Level::Topology];
    let mut settings = Settings::default();
    settings.level =
        levels.into_iter().find(|known| known.to_string() == level).ok_or_else(|| {
            refused(format!("the level must be 'structure', 'data' or 'topology', not {level:?}"))
        })?;
    settings.memory = memory;
    settings.scratch = scratch;
    let findings = run(py, || Ok(parcgns::check::check(ranks.group.ranks(), path, &settings)?))?;
    let plain = |found: parcgns::check::Finding| {
        (found.severity.to_string(), found.rule.to_string(), found.path, found.message, found.count)
    };
    Ok(findings.into_iter().map(plain).collect())
}

/// Runs the command that the first word names, and returns its exit status.
#[pyfunction]
pub fn run_command(py: Python<'_>, words: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = match words.first() {
            Some(name) if name == "cgns-check" => parcgns::tools::cgns_check_with(words),
            _ => parcgns::tools::parcgns_with(words),
        };
        let _ = std::io::stdout().flush();
        status
    })
}
