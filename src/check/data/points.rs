//! Reads a zone's point sets: checks each point, and notes which part of the boundary they cover.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::batches::Batches;
use super::coverage::NamedPoints;
use super::grouping::{self, HashedRecord, ROLE_SHIFT, SINGLE};
use super::vertices::Grid;
use super::workers::Workers;
use crate::check::findings::Findings;
use crate::check::numbering::{Bounds, Numbering, SetPurpose};
use crate::check::tree::{PointUse, point_uses};
use crate::check::{Level, Rule};
use crate::error::Result;
use crate::plan::{Share, mix};
use crate::read::{Array, Reader, Zone};
use crate::sids::points::PointSet;
use crate::sids::{Location, ZoneKind};

const POINTS_A_BATCH: u64 = 1 << 16;
/// A record's tag holds a set's number, and in this many low bits a position in the set.
const POSITION_BITS: u32 = 37;

/// A point set that is read point by point. It names its nodes by path, so threads can share it.
struct SetToRead {
    path: String,
    zone: String,
    len: u64,
    location: Location,
    purpose: SetPurpose,
    is_list: bool,
}

impl SetToRead {
    fn of(each: &PointUse<'_>) -> Self {
        Self {
            path: each.set.node.path(),
            zone: each.zone.path(),
            len: each.set.len,
            location: each.location,
            purpose: each.purpose,
            is_list: each.set.range.is_none(),
        }
    }

    fn is_searched_for_repeats(&self) -> bool {
        self.purpose.is_condition() && self.is_list
    }
}

/// Returns what covers the boundary, if the zone has boundary conditions and all of its sets are valid. Collective.
pub(super) fn check<'a>(
    workers: &Workers<'a>,
    zone: &Zone<'_>,
    numbering: &Numbering,
    grid: Option<&Grid>,
) -> Option<NamedPoints<'a>> {
    let uses = point_uses(zone);
    let mut all_valid = uses.iter().all(Result::is_ok);
    let uses: Vec<PointUse<'_>> = uses.into_iter().flatten().collect();
    let wants_coverage = workers.resources.level >= Level::Topology
        && uses.iter().any(|each| each.purpose.is_condition())
        && numbering.is_usable()
        && zone.sizes.dimensions.cell > 1;
    let mut coverage = match grid {
        Some(grid) if wants_coverage => NamedPoints::new(workers, zone, numbering, grid, &uses),
        _ => None,
    };
    let mut sets = Vec::new();
    for each in uses {
        if !is_usable(&each, zone, numbering) {
            all_valid = false;
            continue;
        }
        // The rules of the tree have checked the ranges, so here they count only for the coverage.
        let is_read = match (&each.set.range, &mut coverage) {
            (None, _) => true,
            (Some(range), Some(coverage)) if each.purpose.covers_boundary() => {
                !coverage.insert_range(range, each.location)
            }
            (Some(_), _) => false,
        };
        if is_read {
            sets.push(SetToRead::of(&each));
        }
    }
    all_valid &= read_sets(workers, &zone.path(), numbering, &sets, coverage.as_ref());
    let ranks_with_faults = workers.total(u64::from(!all_valid));
    if ranks_with_faults == 0 { coverage } else { None }
}

/// Whether the points of a set in `zone` can be gone through. Other rules report why not.
fn is_usable(each: &PointUse<'_>, zone: &Zone<'_>, numbering: &Numbering) -> bool {
    let set = &each.set;
    if set.node.unreadable().is_some() || set.width != each.zone.vertex_shape().len() as u64 {
        return false;
    }
    let Some(range) = &set.range else { return true };
    let bounds = Bounds::of(zone, numbering, each.location, SetPurpose::Other);
    let is_inside = || {
        !matches!(bounds, Bounds::Unknown)
            && bounds.fault(&range.begin).or(bounds.fault(&range.end)).is_none()
    };
    let has_possible_len =
        zone.kind() == ZoneKind::Structured || set.len <= numbering.len().max(zone.vertex_count());
    has_possible_len && (!each.purpose.covers_boundary() || is_inside())
}

/// Checks every point, and adds it to the coverage. Collective.
///
/// Returns whether this rank's part of the sets that cover the boundary was valid.
fn read_sets(
    workers: &Workers<'_>,
    zone_path: &str,
    numbering: &Numbering,
    sets: &[SetToRead],
    coverage: Option<&NamedPoints<'_>>,
) -> bool {
    let batches = Batches::new(sets.iter().map(|set| set.len.div_ceil(POINTS_A_BATCH)));
    let searched = sets.iter().filter(|set| set.is_searched_for_repeats());
    let repeats = grouping::exchange(workers, searched.map(|set| set.len).sum());
    let has_fault = AtomicBool::default();
    workers.run_jobs(batches.len(), |reader, jobs, found| {
        let mut outbox = repeats.outbox();
        let mut coverage = coverage.map(NamedPoints::inserter);
        for (number, batch) in jobs.map(|job| batches.locate(job)) {
            let start = batch * POINTS_A_BATCH;
            let set = &sets[number];
            let add_point = |position: u64, point: &[i64]| {
                if let Some(coverage) = &mut coverage
                    && set.purpose.covers_boundary()
                {
                    coverage.insert(point, set.location, numbering);
                }
                if set.is_searched_for_repeats() {
                    let record = point_record(number as u64, position, point);
                    outbox.scatter(record.key, record);
                }
            };
            let own_numbering = (set.zone == zone_path).then_some(numbering);
            let is_valid = check_batch(reader, set, start, own_numbering, found, add_point)
                .unwrap_or_default();
            has_fault.fetch_or(set.purpose.covers_boundary() && !is_valid, Relaxed);
        }
    });
    grouping::groups(workers, &repeats, |group, found| {
        let [first, second, ..] = group else { return };
        let set = &sets[(first.payload() >> POSITION_BITS) as usize];
        let entry = |record: &HashedRecord| (record.tag & ((1 << POSITION_BITS) - 1)) + 1;
        found.report_item(Rule::POINT_REPEATED, &set.path, entry(second), || {
            format!("entry {} repeats entry {}", entry(second), entry(first))
        });
    });
    !has_fault.into_inner()
}

/// A record whose key is the same for equal points of one set.
fn point_record(set: u64, position: u64, point: &[i64]) -> HashedRecord {
    let key = point.iter().fold(mix(set + 1), |key, &index| mix(key ^ index as u64));
    HashedRecord { key, tag: SINGLE << ROLE_SHIFT | set << POSITION_BITS | position }
}

/// Calls `each` with the points that their zone has, and returns whether that was all of them.
///
/// `numbering` is `None` for the points of a donor, whose numbering is made here.
fn check_batch(
    file: &Reader,
    set: &SetToRead,
    start: u64,
    numbering: Option<&Numbering>,
    found: &mut Findings,
    mut each: impl FnMut(u64, &[i64]),
) -> Option<bool> {
    let zone = file.zone(&set.zone).ok()?;
    let donor_numbering =
        if numbering.is_none() { Numbering::of(&zone) } else { Numbering::default() };
    let bounds =
        Bounds::of(&zone, numbering.unwrap_or(&donor_numbering), set.location, set.purpose);
    let array = Array::of_points(file.node(&set.path).and_then(PointSet::of).ok()?);
    let read = array.read::<i64>(Share::Range(start..set.len.min(start + POINTS_A_BATCH)));
    let points = found.read_or_report(Rule::NODE_MALFORMED, start, read)?.values;
    let must_be_on_a_side = set.purpose.is_condition() && zone.kind() == ZoneKind::Structured;
    let mut all_inside = !matches!(bounds, Bounds::Unknown);
    for (point, position) in points.as_slice_memory_order()?.chunks(array.components()).zip(start..)
    {
        let mut fault = bounds.fault(point);
        if fault.is_none() && must_be_on_a_side && is_interior(point, &bounds) {
            let text = format!("{point:?}, which is on no side of the block");
            fault = Some((Rule::POINTS_MISPLACED, text));
        }
        if set.is_list
            && let Some((rule, fault)) = &fault
        {
            found.report_item(*rule, &set.path, position, || {
                format!("entry {} names {fault}", position + 1)
            });
        }
        match fault {
            Some((Rule::POINTS_OUT_OF_RANGE, _)) => all_inside = false,
            _ if matches!(bounds, Bounds::Unknown) => {}
            _ => each(position, point),
        }
    }
    Some(all_inside)
}

fn is_interior(point: &[i64], bounds: &Bounds<'_>) -> bool {
    let Bounds::Indices(sizes) = bounds else { return false };
    point.iter().zip(sizes).all(|(&index, &size)| index > 1 && (index as u64) < size)
}
