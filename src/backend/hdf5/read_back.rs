//! Checks what MPI-IO claims to have written.
//!
//! Open MPI's own MPI-IO layer reports success when an aggregator's write fails. ROMIO does not.

use std::path::Path;

use crate::backend::{Context, HostContext, Staged, Store};
use crate::error::{Error, Result, ensure, error};
use crate::format::{Follow, scan};
use crate::storage::WrittenFile;
use crate::tree::{NodeId, Place, ROOT, Tree};
use crate::values::checksum::{Blocks, HASHED_PIECE};

/// Holds the file against what this rank has just written to the array at `start`.
///
/// With coherence, the rank writes what differs again, directly. That heals a hidden failure or
/// shows its cause, and does no harm if the difference is another rank's overlapping write.
/// Without coherence a second writer could land after newer values, so a difference is an error.
pub(super) fn check(
    context: &Context,
    file: &WrittenFile,
    start: u64,
    staged: &Staged<'_>,
) -> Result<()> {
    let mut found = Vec::new();
    for (offset, run) in staged.runs() {
        for (piece, at) in run.chunks(HASHED_PIECE).zip((start + offset..).step_by(HASHED_PIECE)) {
            found.resize(piece.len(), 0);
            // Zeros read the same whether or not they have reached the file.
            if file.read_stored(at, &mut found).is_ok_and(|len| len == piece.len())
                && found == piece
            {
                continue;
            }
            ensure!(
                context.is_coherent(),
                Io,
                "reads back differently at byte {at}, though MPI-IO reported no failure. The disk may be full, or ranks wrote different values there, or MPI-IO does not suit {}, whose hosts do not see each other's caches; backend=direct does",
                context.options.file_system.kind.name()
            );
            file.write(at, piece)?;
        }
    }
    Ok(())
}

/// Scans the closed file, holds it against the tree, and unpacks its compressed arrays. Collective.
///
/// Without coherence it verifies every array's checksums, since closing has written among them.
pub(super) fn check_closed_file(context: &Context, file: &WrittenFile) -> Result<()> {
    let Context { team, store, options, .. } = context;
    let shown = context.tree().files[0].shown.clone();
    let temporary = context.tree().files[0].path.clone();
    let refresh = || {
        if context.is_coherent() {
            return Ok(());
        }
        file.mark_stale();
        file.refresh()
    };
    let lost = |fault: Error| {
        let cause = error!(
            Io,
            "was not written, though MPI-IO reported no failure; the disk may be full. Read back, it {}",
            fault.cause()
        );
        cause.at_node(fault.node().unwrap_or("/")).in_file(&shown)
    };
    let mut found = Tree::default();
    let arrays: Vec<NodeId> = team.on_root(|| {
        refresh()?;
        let scanned =
            scan(Path::new(&temporary), &store.watch, Follow::LinksWithinTheFile, options);
        let scanned = scanned.map_err(lost)?;
        scanned.faults.into_iter().next().map_or(Ok(()), Err).map_err(lost)?;
        found = scanned.tree;
        let compressed = compare(&context.tree(), &found).map_err(lost)?;
        let checked = found.checked_arrays().map(|(node, _)| node);
        Ok(if context.is_coherent() { compressed } else { checked.collect() })
    })?;
    if arrays.is_empty() {
        return Ok(());
    }
    team.replicate(&mut found)?;
    let found = Store::new(found, HostContext::of(team, options.file_system.kind), &store.watch);
    let blocks_of = |node: NodeId| {
        let blocks = Blocks::covering(found.tree().size(node));
        (0..blocks.count()).map(move |block| (node, blocks, block))
    };
    let mut own = arrays.into_iter().flat_map(blocks_of).skip(team.rank()).step_by(team.size());
    team.agree_on_result(refresh().and_then(|()| {
        own.try_for_each(|(node, blocks, block)| {
            let crc = found.crc(node, blocks, block).map_err(lost)?;
            if found.tree().checksums(node).is_some_and(|sums| sums.crcs[block] != crc) {
                return Err(lost(found.locate(node, error!(Checksum, "fails its checksum"))));
            }
            Ok(())
        })
    }))
}

/// Fails unless all that `meant` holds is in `found`. Returns the newly compressed arrays there.
fn compare(meant: &Tree, found: &Tree) -> Result<Vec<NodeId>> {
    let mut pairs = vec![(ROOT, ROOT)];
    let mut compressed = Vec::new();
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
        let differs = |cause: Error| Err(found.locate(other, cause));
        let [expected, stored] = [meant.children(own).count(), found.children(other).count()];
        if expected != stored {
            return differs(error!(Damaged, "has {stored} children instead of {expected}"));
        }
        if !alike || meant.shape(own) != found.shape(other) {
            return differs(error!(
                Damaged,
                "has another shape, offset or value than it was given"
            ));
        }
        for child in meant.children(own) {
            let missing = || meant.locate(child, error!(Damaged, "is missing"));
            pairs.push((child, found.child(other, meant.name(child)).ok_or_else(missing)?));
        }
    }
    Ok(compressed)
}
