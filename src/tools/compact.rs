//! `parcgns compact`.

use std::path::PathBuf;

use indicatif::HumanBytes;

use super::output::Printer;
use crate::comm::Team;
use crate::error::Result;
use crate::file::{Purpose, agree_to_open, compact_on_request};
use crate::options::Options;

/// Rewrites a file without the dead space that changes in place have left.
///
/// The new file replaces the old one whole or not at all, so there must be room for both. Values,
/// compression and what other programs have added stay as they are.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns compact run.cgns
  mpirun -n 64 parcgns compact run.cgns")]
pub(super) struct Arguments {
    /// The CGNS file
    file: PathBuf,
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let (team, options, path) =
        agree_to_open(team, Purpose::Modify, &arguments.file, &Options::default())?;
    let name = path.display();
    let [before, after] = compact_on_request(&team.unhurried(), path, &options)
        .map_err(|error| error.in_file(&name))?;
    match after < before {
        true => {
            out.line(format_args!("{name}: {}, from {}", HumanBytes(after), HumanBytes(before)))
        }
        false => {
            out.line(format_args!("{name}: {}, with no dead space to reclaim", HumanBytes(before)))
        }
    }
    Ok(())
}
