//! Compares every block of every array with its checksum.

use super::workers::Workers;
use crate::check::Rule;
use crate::read::Reader;
use crate::tree::NodeId;

pub(super) fn check(workers: &Workers<'_>, file: &Reader) {
    let tree = file.open_file.tree();
    let mut jobs: Vec<(NodeId, usize)> = Vec::new();
    for (node, sums) in tree.checked_arrays() {
        jobs.extend((0..sums.crcs.len()).map(|block| (node, block)));
    }
    workers.run_jobs(jobs.len(), |reader, numbers, found| {
        let open_file = &reader.open_file;
        for (node, block) in numbers.map(|job| jobs[job]) {
            let Some(sums) = open_file.tree().checksums(node) else { continue };
            let crc = found.read_or_report(
                Rule::DATA_UNREADABLE,
                block as u64,
                open_file.crc(node, sums.blocks, block),
            );
            if crc.is_some_and(|crc| crc != sums.crcs[block]) {
                let tree = open_file.tree();
                let bytes = sums.blocks.bytes(block);
                let size = tree.data_type(node).map_or(1, |stored| stored.size() as u64);
                let file = if tree.file_number(node) == 0 {
                    String::new()
                } else {
                    format!(" in {}", tree.file(node).shown)
                };
                let place = || {
                    format!(
                        "fails its checksum in the values {}..{}{file}",
                        bytes.start / size,
                        bytes.end / size
                    )
                };
                found.report_item(Rule::CHECKSUM_MISMATCH, &tree.path(node), block as u64, place);
            }
        }
    });
}
