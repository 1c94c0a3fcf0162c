//! Checks what MPI-IO claims to have written.
//!
//! Open MPI's own MPI-IO layer reports success when an aggregator's write fails. ROMIO does not.

use std::path::Path;

use super::{Core, Store, replicate};
use crate::error::{Error, Result, error};
use crate::format::{Follow, scan};
use crate::options::Backend;
use crate::plan::{Selection, volume};
use crate::tree::{NodeId, Place, ROOT, Tree};
use crate::values::checksum::{Blocks, HASHED_PIECE};

impl Core {
    /// The same on all ranks, but not known before the file is open.
    pub(super) fn distrusts_writes(&self) -> bool {
        const ROMIOS_OWN_HINT: &str = "ind_wr_buffer_size";
        let through_mpi = self.backend == Backend::Hdf5
            && self.team.has_communicator()
            && !self.options.subfiling;
        let is_romio = self.journal.borrow().hints.contains_key(ROMIOS_OWN_HINT)
            && !self.options.mpi_hints.contains_key(ROMIOS_OWN_HINT);
        through_mpi
            && self.output.is_some()
            && self.options.checksums
            && self.options.read_back
            && !is_romio
    }

    /// Writes this rank's part again, directly, wherever the file holds something else.
    ///
    /// That heals a hidden failure or shows its cause, and does no harm if the difference is
    /// another rank's overlapping write.
    pub(super) fn mend(&self, node: NodeId, part: &Selection, mut bytes: &[u8]) -> Result<()> {
        let Place::Contiguous(start) = self.store.tree().data(node).place else { return Ok(()) };
        if bytes.is_empty() {
            return Ok(());
        }
        let (file, mut found) =
            (self.store.file(0).map_err(|lost| error!(Io, "{}", lost.cause()))?, Vec::new());
        for extent in part.byte_extents(self.stored_type(node).size())? {
            let own = bytes.split_off(..(extent.end - extent.start) as usize).unwrap_or_default();
            for (piece, at) in
                own.chunks(HASHED_PIECE).zip((start + extent.start..).step_by(HASHED_PIECE))
            {
                found.resize(piece.len(), 0);
                if file.disk.read(at, &mut found).is_err() || found != piece {
                    file.disk.write(at, piece)?;
                }
            }
        }
        Ok(())
    }

    /// Scans the closed file, holds it against the tree, and unpacks its compressed arrays. Collective.
    pub(super) fn check_structure(&self, temporary: &Path) -> Result<()> {
        let shown = self.store.tree().files[0].shown.clone();
        let lost = |fault: Error| {
            let cause = error!(
                Io,
                "was not written, though MPI-IO reported no failure; the disk may be full. Read back, it {}",
                fault.cause()
            );
            cause.at_node(fault.node().unwrap_or("/")).in_file(&shown)
        };
        let mut found = Tree::default();
        let compressed: Vec<NodeId> = self.team.on_root(|| {
            let scanned =
                scan(temporary, &self.store.watch, Follow::LinksWithinTheFile, &self.options)
                    .map_err(lost)?;
            scanned.faults.into_iter().next().map_or(Ok(()), Err).map_err(lost)?;
            found = scanned.tree;
            compare(&self.store.tree(), &found).map_err(lost)
        })?;
        if compressed.is_empty() {
            return Ok(());
        }
        replicate(&self.team, &mut found)?;
        let store = Store::new(found, None, &self.store.watch);
        let mut jobs = compressed
            .into_iter()
            .flat_map(|node| {
                let tree = store.tree();
                let blocks = Blocks::covering(
                    volume(tree.shape(node)).unwrap_or(0)
                        * tree.data_type(node).map_or(0, |stored| stored.size() as u64),
                );
                (0..blocks.count()).map(move |block| (node, blocks, block))
            })
            .skip(self.team.rank())
            .step_by(self.team.size());
        self.team.settle(jobs.try_for_each(|(node, blocks, block)| {
            let crc = store.crc(node, blocks, block).map_err(lost)?;
            let wrong = store.tree().checksums(node).is_some_and(|sums| sums.crcs[block] != crc);
            if wrong {
                Err(lost(store.locate(node, error!(Checksum, "fails its checksum"))))
            } else {
                Ok(())
            }
        }))
    }
}

/// Fails unless all that `meant` holds is in `found`. Returns the newly compressed arrays there.
fn compare(meant: &Tree, found: &Tree) -> Result<Vec<NodeId>> {
    let (mut pairs, mut compressed) = (vec![(ROOT, ROOT)], Vec::new());
    while let Some((own, other)) = pairs.pop() {
        let alike = match (meant.data(own).place, found.data(other).place) {
            (Place::Contiguous(own), Place::Contiguous(other)) => own == other,
            (Place::Inline(own), Place::Inline(other)) => own == other,
            (Place::Compressing, _) => {
                compressed.push(other);
                true
            }
            _ => true,
        };
        if !alike
            || meant.shape(own) != found.shape(other)
            || meant.children(own).count() != found.children(other).count()
        {
            return Err(found.locate(other, error!(Damaged, "is not as it should be")));
        }
        for child in meant.children(own) {
            let missing = || meant.locate(child, error!(Damaged, "is missing"));
            pairs.push((child, found.child(other, meant.name(child)).ok_or_else(missing)?));
        }
    }
    Ok(compressed)
}
