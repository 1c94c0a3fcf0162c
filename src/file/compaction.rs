//! Rewrites a file without its dead space, under a temporary name.

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::original::Original;
use crate::comm::Team;
use crate::error::{ErrorKind, Result, ensure};
use crate::format::{
    Commit, CommitRecord, Follow, LastCommit, Move, Superblock, Trailer, repack, scan_disk,
};
use crate::options::Options;
use crate::plan::even;
use crate::storage::{
    BLOCK, Disk, Durability, Names, Temporary, WriterLock, WrittenFile, retry_while_stale,
};
use crate::tree::{Format, Place, Tree};

/// Small files are not worth rewriting.
const TOLERATED: u64 = 512 << 10;
/// Ranks copy multiples of this, which is a multiple of any block and of the usual stripes.
const SHARE: u64 = 16 << 20;
const PIECE: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// Only if there is much dead space.
    AfterCommit,
    OnRequest,
}

pub(super) struct Compacted {
    pub record: CommitRecord,
    pub size: u64,
    /// On rank 0, the lock on the new file.
    pub lock: Option<WriterLock>,
}

#[derive(Serialize, Deserialize)]
struct Plan {
    names: Names,
    old_superblock: Superblock,
    record: CommitRecord,
    moves: Vec<Move>,
    structure_start: u64,
    size: u64,
}

/// A file must stay under twice its live size, also that of a copy which has fewer checksums.
pub(super) fn is_due(size: u64, live_size: u64) -> bool {
    size > (live_size / 4).saturating_mul(7).saturating_add(TOLERATED)
}

/// A bound from below on the size of the tree's first file, which costs no reading.
pub(super) fn least_live_size(tree: &Tree) -> u64 {
    const LEAST_GROUP: u64 = 320;
    const LEAST_DATASET: u64 = 80;
    let stored_size = |node| match tree.inline(node) {
        Some(values) => LEAST_DATASET + values.len() as u64,
        None => match tree.place(node) {
            Place::Contiguous(_) => LEAST_DATASET + tree.size(node),
            Place::Chunked(layout) => layout.chunks.iter().map(|chunk| chunk.size).sum(),
            _ => 0,
        },
    };
    tree.own_nodes().into_iter().map(|node| LEAST_GROUP + stored_size(node)).sum()
}

/// Compacts a file, and returns its sizes before and after. Collective.
pub(crate) fn compact_on_request(team: &Team, path: &Path, options: &Options) -> Result<[u64; 2]> {
    let mut original = None;
    let size = team.on_root(|| {
        let locked = original.insert(Original::lock(path, options, team.watch())?);
        let shown = path.display().to_string();
        let scanned =
            scan_disk(locked.disk.clone(), None, &shown, Follow::LinksWithinTheFile, options)?;
        scanned.faults.first().cloned().map_or(Ok(()), Err)?;
        ensure!(
            scanned.tree.files[0].format != Format::Adf && scanned.obstacle.is_none(),
            Unsupported,
            "is in ADF, or in a form of HDF5 that cannot be compacted; `parcgns convert` makes a copy without dead space"
        );
        ensure!(
            !locked.has_unpublished_commit()?,
            Unsupported,
            "has a commit that a killed job did not publish, and compacting would drop it; run `parcgns recover` first"
        );
        Ok(locked.disk.len())
    })?;
    let compacted = compact(team, path, options, Occasion::OnRequest)?;
    Ok([size, compacted.map_or(size, |compacted| compacted.size)])
}

/// Returns nothing if the file is left as it is. Rank 0 must hold the file's lock. Collective.
pub(super) fn compact(
    team: &Team,
    path: &Path,
    options: &Options,
    occasion: Occasion,
) -> Result<Option<Compacted>> {
    let watch = team.watch();
    let file_system = options.file_system.kind;
    let Some(plan) = team.on_root(|| plan(team, path, options, occasion))? else { return Ok(None) };
    let temporary = Temporary::new(plan.names.clone(), team.rank(), watch);
    let new = WrittenFile::new(temporary.path(), file_system, None, watch);
    team.on_root(|| {
        super::beginning::create_with_layout(team, temporary.path(), options, false)?;
        new.create().and_then(|()| temporary.make_private())
    })?;
    let open_old = || {
        let old = Disk::open_afresh(path, file_system, watch)?;
        let is_same = LastCommit::of(&old)?.superblock == plan.old_superblock;
        ensure!(is_same, Changed, "was changed by another writer while it was being compacted");
        Ok(old)
    };
    let write_own_part = || {
        let shares = even(plan.structure_start.div_ceil(SHARE), team.rank(), team.size());
        if shares.is_empty() && !team.is_root() {
            return Ok(());
        }
        let may_be_stale = |_: &_| !file_system.is_coherent();
        let old = retry_while_stale(path, watch, may_be_stale, open_old)?;
        copy(&old, &new, &plan.moves, shares.start * SHARE..shares.end * SHARE)?;
        if team.is_root() {
            let write_at = |offset: u64, bytes: &[u8]| new.write(offset, bytes);
            let commit = commit_of(&plan.record);
            let packed =
                repack(&old, &commit, &alignment(options), plan.structure_start, &write_at)?;
            write_at(packed.trailer.superblock.offset, &packed.trailer.superblock.bytes)?;
        }
        // Even with sync=off: a power cut must not cost the commits that the old file had safe.
        new.close(Durability::Synced)
    };
    team.agree_on_result(write_own_part())?;
    if !file_system.is_coherent() {
        team.agree_on_result(new.drop_cache())?;
    }
    let mut lock = None;
    team.on_root(|| {
        lock = Some(WriterLock::take(temporary.path(), options, watch)?);
        open_old()?;
        temporary.publish(&Options { subfiling: false, sync: true, ..options.clone() }, team.host())
    })?;
    Ok(Some(Compacted { record: plan.record, size: plan.size, lock }))
}

fn commit_of(record: &CommitRecord) -> Commit {
    Commit { record: record.clone(), trailer: Trailer { is_synced: true, ..Trailer::default() } }
}

fn alignment(options: &Options) -> impl Fn(u64) -> u64 {
    let (alignment, least_aligned) = options.alignment_and_threshold();
    move |size| if size >= least_aligned { alignment } else { size_of::<u64>() as u64 }
}

/// Lays the new file out without writing it.
fn plan(team: &Team, path: &Path, options: &Options, occasion: Occasion) -> Result<Option<Plan>> {
    let old = Disk::open_afresh(path, options.file_system.kind, team.watch())?;
    let last = LastCommit::of(&old)?;
    let record = CommitRecord::following(last.record.as_ref())?;
    // The structure's size does not depend on where it lies.
    let trial =
        match repack(&old, &commit_of(&record), &alignment(options), old.len(), &|_, _| Ok(())) {
            Err(error)
                if error.kind() == ErrorKind::Unsupported && occasion == Occasion::AfterCommit =>
            {
                return Ok(None);
            }
            trial => trial?,
        };
    let is_shared = team.size() > 1 && !options.file_system.kind.is_coherent();
    let structure_start = trial.arrays_end.next_multiple_of(if is_shared { BLOCK } else { 8 });
    let size = structure_start + (trial.trailer.end - old.len());
    let pays = match occasion {
        Occasion::AfterCommit => is_due(old.len(), size),
        Occasion::OnRequest => size < old.len(),
    };
    let plan = |names| Plan {
        names,
        old_superblock: last.superblock,
        record,
        moves: trial.moves,
        structure_start,
        size,
    };
    pays.then(|| Names::choose(path, team.host()).map(plan)).transpose()
}

/// Copies what belongs in this part of the new file.
fn copy(old: &Disk, new: &WrittenFile, moves: &[Move], part: Range<u64>) -> Result<()> {
    let mut piece = Vec::new();
    let arrays_end = moves.last().map_or(0, |last| last.to + last.len);
    for start in (part.start..part.end.min(arrays_end)).step_by(PIECE as usize) {
        let end = (start + PIECE).min(arrays_end);
        piece.clear();
        piece.resize((end - start) as usize, 0);
        let first = moves.partition_point(|moved| moved.to + moved.len <= start);
        for moved in moves[first..].iter().take_while(|moved| moved.to < end) {
            let from = moved.to.max(start);
            let to = (moved.to + moved.len).min(end);
            let bytes = &mut piece[(from - start) as usize..(to - start) as usize];
            old.read(moved.from + (from - moved.to), bytes)?;
        }
        new.write(start, &piece)?;
    }
    Ok(())
}
