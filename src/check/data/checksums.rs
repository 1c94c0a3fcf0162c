//! Holds every block of every array against its checksum.

use super::crew::Crew;
use crate::check::Rule;
use crate::read::Reader;
use crate::tree::NodeId;

pub(super) fn check(crew: &Crew<'_>, file: &Reader) {
    let tree = file.open_file.tree();
    let blocks = |(node, sums): (NodeId, &crate::values::checksum::Checksums)| {
        (0..sums.crcs.len()).map(move |block| (node, block))
    };
    let jobs: Vec<(NodeId, usize)> = tree.checked_arrays().flat_map(blocks).collect();
    crew.share_out(jobs.len(), |own, numbers, found| {
        let own = &own.open_file;
        for (node, block) in numbers.map(|job| jobs[job]) {
            let Some(sums) = own.tree().checksums(node) else { continue };
            let crc =
                found.read(Rule::DATA_UNREADABLE, block as u64, own.crc(node, sums.blocks, block));
            if crc.is_some_and(|crc| crc != sums.crcs[block]) {
                let (tree, bytes) = (own.tree(), sums.blocks.bytes(block));
                let size = tree.data_type(node).map_or(1, |stored| stored.size() as u64);
                let file = if tree.file_number(node) == 0 {
                    String::new()
                } else {
                    format!(" in {}", tree.file(node).shown)
                };
                let place = || {
                    format!(
                        "fails its checksum in the values {:?}{file}",
                        bytes.start / size..bytes.end / size
                    )
                };
                found.item(Rule::CHECKSUM_MISMATCH, &tree.path(node), block as u64, place);
            }
        }
    });
}
