//! `parcgns checksum`.

use std::path::PathBuf;

use super::output::Printer;
use super::status;
use crate::comm::Team;
use crate::error::Result;
use crate::read::Reader;

/// Verifies a file's checksums, or adds and renews them.
///
/// Exit status 1 means that an array fails its checksum, or that the file cannot be read.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns checksum wing.cgns
  mpirun -n 64 parcgns checksum --update wing.cgns")]
pub(super) struct Arguments {
    /// A CGNS file
    file: PathBuf,
    /// Give every array of 64 KiB or more the checksums of what it holds now
    #[arg(long)]
    update: bool,
}

/// Returns the exit status.
pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<u8> {
    if arguments.update {
        let count = update(team, &arguments.file)?;
        out.line(format_args!("{}: {count} arrays have new checksums", arguments.file.display()));
        return Ok(status::SUCCESS);
    }
    let file = Reader::open(team, &arguments.file)?;
    let damaged = file.open_file.damaged_arrays(|_| true)?;
    damaged.iter().for_each(|damage| out.line(&damage.error));
    let damaged = damaged.len();
    let tree = file.open_file.tree();
    match tree.checked_arrays().count() {
        0 => out.line(format_args!(
            "{}: no array has checksums; --update adds them",
            arguments.file.display()
        )),
        all => out.line(format_args!(
            "{}: {} of {all} arrays with checksums are sound",
            arguments.file.display(),
            all - damaged
        )),
    }
    drop(tree);
    file.close()?;
    Ok(if damaged > 0 { status::FAILURE } else { status::SUCCESS })
}

/// Returns the number of arrays that have new checksums.
fn update(team: &Team, path: &std::path::Path) -> Result<usize> {
    let file = crate::write::Writer::modify(team, path)?;
    crate::error::ensure!(
        file.open_file.options().checksums,
        InvalidOption,
        "checksums=off in PARCGNS_OPTIONS contradicts --update"
    );
    let mut count = 0;
    let nodes = file.open_file.tree().own_nodes();
    for node in nodes {
        count += usize::from(file.open_file.renew_checksums(node)?);
    }
    file.commit().map(|_| count)
}
