//! `parcgns checksum`.

use std::path::PathBuf;

use super::output::Printer;
use crate::comm::Team;
use crate::error::Result;
use crate::read::Reader;
use crate::tree::NodeId;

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
    /// Give every array of 64 KiB or more the checksums of what it holds now. Works on a copy
    #[arg(long)]
    update: bool,
}

/// Returns whether any array is damaged.
pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<bool> {
    if arguments.update {
        let count = update(team, &arguments.file)?;
        out.line(format_args!("{}: {count} arrays have new checksums", arguments.file.display()));
        return Ok(false);
    }
    let file = Reader::open(team, &arguments.file)?;
    let tree = file.open_file.tree();
    let blocks: Vec<_> = tree
        .checked_arrays()
        .flat_map(|(node, sums)| (0..sums.crcs.len()).map(move |block| (node, sums, block)))
        .collect();
    let own = crate::plan::even(blocks.len() as u64, team.rank(), team.size());
    let failed =
        blocks[own.start as usize..own.end as usize].iter().filter_map(|&(node, sums, block)| {
            file.open_file
                .crc(node, sums.blocks, block)
                .map(|crc| (crc != sums.crcs[block]).then_some((node, block)))
                .transpose()
        });
    let failed: Vec<(NodeId, usize)> = team
        .reduce_in_order(team.agree_on_result(failed.collect())?, |lower: Vec<_>, higher| {
            [lower, higher].concat()
        });
    let arrays = failed.chunk_by(|a, b| a.0 == b.0).filter_map(|array| {
        let numbers: Vec<usize> = array.iter().map(|(_, block)| *block).collect();
        file.open_file.damage(array[0].0, tree.checksums(array[0].0)?.blocks, &numbers)
    });
    let damaged = arrays.inspect(|damage| out.line(format_args!("{damage}"))).count();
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
    file.close().map(|()| damaged > 0)
}

fn update(team: &Team, path: &std::path::Path) -> Result<usize> {
    let file = crate::write::Writer::modify(team, path)?;
    crate::error::ensure!(
        file.open_file.options().checksums,
        InvalidOption,
        "checksums=off in PARCGNS_OPTIONS contradicts --update"
    );
    let mut count = 0;
    for node in 0..file.old_nodes as NodeId {
        count += usize::from(file.open_file.renew_checksums(node)?);
    }
    file.commit().map(|_| count)
}
