//! Proves that a file holds a commit as it was written, whether that is published or not.

use std::path::Path;

use super::OpenFile;
use crate::comm::Team;
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::format::{Follow, Trailer, scan_disk};
use crate::options::{Backend, Options};
use crate::storage::Disk;
use crate::tree::{NodeId, Place, Tree};

pub(super) enum Proof {
    Whole,
    /// Nothing is wrong, but some new arrays have no checksums.
    Unchecked,
    Damaged {
        error: Error,
        /// How many blocks fail their checksums, or `usize::MAX` if the structure is not whole.
        blocks: usize,
    },
}

/// Whether an error shows what a file holds, and not only that it could not be read this time.
pub(crate) fn proves_damage(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Damaged | ErrorKind::NotCgns | ErrorKind::Checksum)
}

/// Reads the commit's structure, and every array that may not have reached the disk. Collective.
pub(super) fn prove(
    team: &Team,
    path: &Path,
    options: &Options,
    trailer: &Trailer,
) -> Result<Proof> {
    let options = Options { backend: Backend::Direct, local_copies: false, ..options.clone() };
    let scan = |options: &Options| {
        let disk = Disk::open_afresh(path, options.file_system.kind, team.watch())?;
        let is_whole = Trailer::ending_at(&disk, trailer.end)?.as_ref() == Some(trailer)
            && trailer.has_whole_structure(&disk)?;
        ensure!(is_whole, Damaged, "has a commit whose structure did not reach the disk whole");
        let shown = path.display().to_string();
        scan_disk(
            disk.into(),
            Some(&trailer.superblock),
            &shown,
            Follow::LinksWithinTheFile,
            options,
        )
    };
    let checked = OpenFile::open_scanned(team, options, scan).and_then(|file| {
        let tree = file.tree();
        let is_new = |node: NodeId| lies_after(&tree, node, trailer.unsynced_start);
        let damaged = file.damaged_arrays(is_new)?;
        let blocks = damaged.iter().map(|damage| damage.blocks).sum();
        let lacks_checksums = |node: NodeId| is_new(node) && tree.checksums(node).is_none();
        Ok(match damaged.into_iter().next() {
            Some(first) => Proof::Damaged { error: first.error, blocks },
            None if tree.own_nodes().into_iter().any(lacks_checksums) => Proof::Unchecked,
            None => Proof::Whole,
        })
    });
    match checked {
        Err(error) if proves_damage(&error) => Ok(Proof::Damaged { error, blocks: usize::MAX }),
        checked => checked,
    }
}

fn lies_after(tree: &Tree, node: NodeId, start: u64) -> bool {
    match tree.place(node) {
        Place::Contiguous(offset) => offset >= start,
        Place::Chunked(layout) => layout.chunks.iter().any(|chunk| chunk.offset >= start),
        // A scan takes the values of the smallest arrays into the tree.
        Place::Inline(_) => tree.checksums(node).is_some(),
        _ => false,
    }
}
