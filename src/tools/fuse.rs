//! `parcgns fuse`.

use std::path::PathBuf;

use crate::comm::Team;
use crate::error::Result;
use crate::file::{Purpose, agree_to_open, fuse};
use crate::options::Options;

/// Makes one ordinary file of the parts that subfiling=on has written.
///
/// Under mpirun, each rank copies some of the parts. It needs no subfiling driver.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpirun -n 16 parcgns fuse step-100.cgns      replaces the stub, and removes the parts
  parcgns fuse step-100.cgns whole.cgns        leaves both as they are")]
pub(super) struct Arguments {
    /// The stub, which has the name that the writer gave
    file: PathBuf,
    /// Where the whole file goes, if not in the place of the stub
    #[arg(value_name = "OUT")]
    output: Option<PathBuf>,
}

pub(super) fn run(team: &Team, arguments: &Arguments) -> Result<()> {
    let (team, options, stub) =
        agree_to_open(team, Purpose::Read("fuse"), &arguments.file, &Options::default())?;
    fuse(&team.unhurried(), stub, arguments.output.as_deref().unwrap_or(stub), &options)
}
