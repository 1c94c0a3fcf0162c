//! `parcgns info`.

mod gather;
mod text;

use std::path::PathBuf;

use super::output::{OutputFormat, Printer};
use crate::comm::Team;
use crate::error::Result;
use crate::read::Reader;
use text::Lists;

/// Sums a file up: zones, elements, boundary conditions, fields and steps.
///
/// It reads no array data but the types of MIXED sections. A node that cannot be interpreted is
/// listed as a problem, and does not stop it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns info wing.cgns
  parcgns info wing.cgns --format json | jq '.bases[].zones[].name'")]
pub(super) struct Arguments {
    /// A CGNS file, HDF5 or ADF
    file: PathBuf,
    /// Text for a person, or one JSON object with everything
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: OutputFormat,
    /// Do not cut long lists short
    #[arg(long)]
    all: bool,
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let file = Reader::open(team, &arguments.file)?;
    let summary = gather::file(&file)?;
    match arguments.format {
        OutputFormat::Json => out.json(&summary),
        OutputFormat::Text => {
            let lists = if arguments.all { Lists::Whole } else { Lists::Shortened };
            text::print(&summary, lists, out)
        }
    }
    file.close()
}
