//! `parcgns checksum`.

use std::path::PathBuf;

use super::output::Printer;
use super::status;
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

/// Returns the exit status.
pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<u8> {
    if arguments.update {
        let count = update(team, &arguments.file)?;
        out.line(format_args!("{}: {count} arrays have new checksums", arguments.file.display()));
        return Ok(status::SUCCESS);
    }
    let file = Reader::open(team, &arguments.file)?;
    let failed = team.agree_on_result(verify_own_share(team, &file))?;
    let failed = team.reduce_in_order(failed, |lower, higher| [lower, higher].concat());
    let tree = file.open_file.tree();
    let mut damaged = 0;
    for of_one_array in failed.chunk_by(|a, b| a.node == b.node) {
        let node = of_one_array[0].node;
        let blocks: Vec<usize> = of_one_array.iter().map(|failed| failed.block).collect();
        if let Some(sums) = tree.checksums(node)
            && let Some(damage) = file.open_file.damage(node, sums.blocks, &blocks)
        {
            out.line(damage);
            damaged += 1;
        }
    }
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

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct FailedBlock {
    node: NodeId,
    block: usize,
}

/// Reads this rank's even share of all blocks that have checksums.
fn verify_own_share(team: &Team, file: &Reader) -> Result<Vec<FailedBlock>> {
    let tree = file.open_file.tree();
    let mut blocks = Vec::new();
    for (node, sums) in tree.checked_arrays() {
        blocks.extend((0..sums.crcs.len()).map(|block| (node, sums, block)));
    }
    let share = crate::plan::even(blocks.len() as u64, team.rank(), team.size());
    let mut failed = Vec::new();
    for &(node, sums, block) in &blocks[share.start as usize..share.end as usize] {
        if file.open_file.crc(node, sums.blocks, block)? != sums.crcs[block] {
            failed.push(FailedBlock { node, block });
        }
    }
    Ok(failed)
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
    for node in 0..file.old_nodes as NodeId {
        count += usize::from(file.open_file.renew_checksums(node)?);
    }
    file.commit().map(|_| count)
}
