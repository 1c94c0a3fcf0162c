//! `parcgns recover`.

use std::path::PathBuf;

use super::output::Printer;
use crate::comm::Team;
use crate::error::Result;
use crate::file::{Recovery, recover};
use crate::series::Series;

/// Brings a file or a series to its last whole commit, after a kill or a power cut.
///
/// A background commit that had reached the disk whole is published, unless a later one has
/// superseded it. If a commit with sync=off had not, the file goes back to an earlier one. A series
/// also gets its list of steps anew, which mends it after a step's file was removed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns recover run.cgns
  mpirun -n 64 parcgns recover run.cgns")]
pub(super) struct Arguments {
    /// The CGNS file, which need not exist yet
    file: PathBuf,
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let name = arguments.file.display();
    if team.broadcast_from(0, || Series::is_at(&arguments.file)) {
        let mut series = Series::open(team, &arguments.file)?;
        series.renew_index()?;
        match series.restart()? {
            Some(checkpoint) => out.line(format_args!(
                "{name}: the last whole step is at the iteration {}",
                checkpoint.iteration()
            )),
            None => out.line(format_args!("{name}: the series has no step yet")),
        }
        return series.close();
    }
    let outcome = match recover(team, &arguments.file)? {
        Recovery::Unchanged => "nothing needs recovering",
        Recovery::Published => "a commit that had reached the disk whole is now published",
        Recovery::SteppedBack => {
            "the last commit was not whole, so the file is back at an earlier one"
        }
    };
    out.line(format_args!("{name}: {outcome}"));
    Ok(())
}
