//! Compares every block of every array with its checksum.

use super::batches::Batches;
use super::workers::Workers;
use crate::check::Rule;
use crate::read::Reader;

pub(super) fn check(workers: &Workers<'_>, file: &Reader) {
    let tree = file.open_file.tree();
    let arrays: Vec<_> =
        tree.checked_arrays().map(|(node, sums)| (node, sums.crcs.len())).collect();
    let blocks = Batches::new(arrays.iter().map(|(_, blocks)| *blocks as u64));
    workers.run_jobs(blocks.len(), |reader, jobs, found| {
        let open_file = &reader.open_file;
        for (array, block) in jobs.map(|job| blocks.locate(job)) {
            let (node, _) = arrays[array];
            let block = block as usize;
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
