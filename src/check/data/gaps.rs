//! Whether the vertices of one-to-one interfaces meet those of their donors.

use super::shapes::distance;
use super::vertices::{Grid, Point};
use super::workers::Workers;
use crate::check::Rule;
use crate::check::findings::Findings;
use crate::check::tree::donor_point;
use crate::mesh::faces::minus;
use crate::plan::{Share, strides};
use crate::read::{Connection, Reader, Zone};
use crate::sids::Location;
use crate::sids::connection::{ConnectionKind, find_zone};

const POINTS_A_BATCH: u64 = 1 << 16;
/// A gap may be this fraction of the interface's size.
const SIZE_TOLERANCE: f64 = 1e-4;
/// It may also be this fraction of the distance from the origin, which single precision rounds away.
const POSITION_TOLERANCE: f64 = 1e-6;

pub(super) fn check(workers: &Workers<'_>, zone: &Zone<'_>, grid: &Grid) {
    if !grid.is_cartesian {
        return;
    }
    let pairs_vertices = |interface: &Connection<'_>| {
        interface.kind().is_ok_and(|kind| kind == ConnectionKind::Abutting1to1)
            && interface.location().is_ok_and(|location| location == Location::Vertex)
    };
    let mut batches: Vec<(String, u64)> = Vec::new();
    for interface in zone.connections().flatten().filter(pairs_vertices) {
        let len = interface.points().map_or(0, |points| points.len());
        // A damaged range may claim far more points than the zone has.
        if len <= 4 * grid.len() {
            let starts = (0..len).step_by(POINTS_A_BATCH as usize);
            batches.extend(starts.map(|start| (interface.path(), start)));
        }
    }
    workers.run_jobs(batches.len(), |reader, jobs, found| {
        for (path, start) in jobs.map(|job| &batches[job]) {
            check_batch(reader, grid, path, *start, found);
        }
    });
}

/// Returns `None` early at any other fault of the interface, since another rule reports it.
fn check_batch(
    file: &Reader,
    grid: &Grid,
    path: &str,
    start: u64,
    found: &mut Findings,
) -> Option<()> {
    let interface = file.node(path).and_then(Connection::new).ok()?;
    let donor = Zone::new(find_zone(&*interface, &interface.donor().ok()?).ok()??).ok()?;
    let donor_grid = Grid::of(&donor).filter(|grid| grid.is_cartesian)?;
    let own = interface.points().ok()?;
    let theirs = interface.donor_points().ok()??;
    let share = Share::Range(start..own.len().min(start + POINTS_A_BATCH));
    if own.len() != theirs.len() {
        return None;
    }
    let (indices, _) = own.read::<i64>(share.clone()).ok()?.values.into_raw_vec_and_offset();
    let transform = interface.transform().ok()?;
    let donor_indices = if let Some(transform) = transform
        && let Some(range) = own.point_range()
        && let Some(donor_range) = theirs.point_range()
    {
        let in_donor = |point: &[i64]| donor_point(point, &transform, range, donor_range);
        indices.chunks(own.components()).map(in_donor).collect::<Option<Vec<_>>>()?.concat()
    } else if theirs.name() == "CellListDonor" {
        return None;
    } else {
        let (listed, _) = theirs.read::<i64>(share).ok()?.values.into_raw_vec_and_offset();
        listed
    };
    let here = coordinates_at(file, grid, &indices, own.components())?;
    let there = coordinates_at(file, &donor_grid, &donor_indices, theirs.components())?;
    let farthest =
        |from: Point| here.iter().map(|point| distance(*point, from)).fold(0.0, f64::max);
    let tolerance = SIZE_TOLERANCE * farthest(*here.first()?)
        + POSITION_TOLERANCE * farthest([0.0; 3]).max(distance(*there.first()?, [0.0; 3]));
    // Producers disagree on the sense and unit of a periodic motion, so only its rigidity is checked.
    let periodic = interface.periodic().ok()?;
    let rotates = periodic
        .as_ref()
        .is_some_and(|motion| motion.rotation_angle.iter().any(|angle| *angle != 0.0));
    for (position, (a, b)) in here.iter().zip(&there).enumerate() {
        let gap = match periodic {
            None => distance(*a, *b),
            Some(_) if rotates => (distance(*a, here[0]) - distance(*b, there[0])).abs(),
            Some(_) => distance(minus(*a, here[0]), minus(*b, there[0])),
        };
        if gap > tolerance {
            let ours = &indices[position * own.components()..][..own.components()];
            let theirs = &donor_indices[position * theirs.components()..][..theirs.components()];
            found.report_item(Rule::INTERFACE_GAP, path, start + position as u64, || {
                format!("vertex {ours:?} is {gap:.3e} from the donor's {theirs:?}")
            });
        }
    }
    Some(())
}

/// The coordinates of vertices, each of which is given by `width` indices.
fn coordinates_at(file: &Reader, grid: &Grid, indices: &[i64], width: usize) -> Option<Vec<Point>> {
    let steps = strides(&grid.shape);
    if steps.len() != width {
        return None;
    }
    let along = |axis: usize, index: i64| {
        u64::try_from(index)
            .ok()?
            .checked_sub(1)?
            .checked_add(grid.low_rind[axis])
            .filter(|at| *at < grid.shape[axis])
    };
    let vertex = |point: &[i64]| {
        point
            .iter()
            .enumerate()
            .map(|(axis, &index)| Some(along(axis, index)? * steps[axis]))
            .sum::<Option<u64>>()
    };
    grid.open(file).fetch(&indices.chunks(width).map(vertex).collect::<Option<Vec<_>>>()?).ok()
}
