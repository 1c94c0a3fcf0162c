//! Structured zones: the shapes of their cells, and whether conditions cover their sides.

use std::ops::Range;

use parking_lot::Mutex;

use super::coverage::NamedPoints;
use super::figures::Locator;
use super::geometry::mark_if_not_finite;
use super::orientation::{CellAt, Orientations};
use super::quality::Quality;
use super::regions::Regions;
use super::shapes::CellShape;
use super::vertices::{Grid, padded};
use super::workers::Workers;
use crate::check::marks::Place;
use crate::plan::strides;
use crate::read::Zone;

const CELLS_A_BATCH: u64 = 1 << 17;
/// The corners of a cell in the standard's order: each one's row of vertices, and its step along i.
const CORNERS: [(usize, usize); 8] =
    [(0, 0), (0, 1), (1, 1), (1, 0), (2, 0), (2, 1), (3, 1), (3, 0)];

/// Collective.
pub(super) fn check<'a>(
    workers: &Workers<'a>,
    zone: &Zone<'_>,
    grid: &Grid,
    locator: Option<&Locator<'_>>,
    named: Option<NamedPoints<'a>>,
) {
    let axes = zone.vertex_shape().len();
    let has_faces = axes > 1 && zone.vertex_shape().iter().all(|&count| count > 1);
    if has_faces && let Some(named) = named {
        named.report_uncovered(workers, zone, grid);
    }
    if let Some(locator) = locator.filter(|_| axes <= grid.axes) {
        measure_cells(workers, zone, grid, locator);
    }
}

/// A batch is a run of vertices, each of which is the lowest corner of a cell. The other corners
/// lie in up to three more runs, one step further along j, along k, and along both.
fn measure_cells(workers: &Workers<'_>, zone: &Zone<'_>, grid: &Grid, locator: &Locator<'_>) {
    let (id, path) = (zone.id, zone.path());
    let axes = zone.vertex_shape().len();
    let [_, j_step, k_step] = padded(&strides(&grid.shape), 0);
    let rind = padded(&grid.low_rind, 0);
    let stored = padded(&grid.shape, 1);
    let cells = padded(zone.vertex_shape(), 2).map(|vertices| vertices.saturating_sub(1));
    let rows = &[0, j_step, k_step, j_step + k_step][..1 << (axes - 1)];
    let end = grid.len().saturating_sub(1 + j_step + k_step);
    let resources = workers.resources;
    let orientations = Mutex::new(Orientations::default());
    let batches = end.div_ceil(CELLS_A_BATCH) as usize;
    let batch_of =
        |job: usize| job as u64 * CELLS_A_BATCH..end.min((job as u64 + 1) * CELLS_A_BATCH);
    let runs_of =
        |batch: Range<u64>| merged(rows.iter().map(|row| batch.start + row..batch.end + row + 1));
    let quality = Quality::new(workers, locator, end.saturating_mul(2 * axes as u64), || {
        let runs = (0..batches).map(|job| runs_of(batch_of(job)).0);
        (workers.team.size() == 1).then(|| Regions::of_runs(grid.len(), runs))
    });
    let to_corners = CORNERS.map(|(row, step)| rows.get(row).unwrap_or(&0) + step as u64);
    let advice = if axes == 3 {
        "If all its cells are so, the block is left-handed: reverse one of its indices. If not, the grid folds over there."
    } else {
        "The grid folds over there; generate it again."
    };
    workers.run_jobs(batches, |reader, jobs, found| {
        let mut coordinates = grid.open(reader);
        let mut own_orientations = Orientations::with_marks(resources.extras.most_marks);
        let mut quality = quality.as_ref().map(Quality::worker);
        for job in jobs {
            let batch = batch_of(job);
            let start = batch.start;
            let (runs, starts) = runs_of(batch.clone());
            (resources.advance)(3 * (batch.end - start));
            if coordinates.load(&runs).is_err() {
                continue;
            }
            quality.iter_mut().for_each(|quality| quality.begin_batch(job));
            let mut at =
                [start % stored[0], start / stored[0] % stored[1], start / stored[0] / stored[1]];
            for (offset, position) in batch.enumerate() {
                // A vertex in the low rind wraps around, and so is skipped like one in the high rind.
                let cell: [u64; 3] = std::array::from_fn(|axis| at[axis].wrapping_sub(rind[axis]));
                if (0..3).all(|axis| cell[axis] < cells[axis]) {
                    let corners =
                        CORNERS.map(|(row, step)| coordinates.points[starts[row] + offset + step]);
                    let corners = &corners[..1 << axes];
                    let place = Place::BlockCell(position);
                    mark_if_not_finite(corners, id, place, found);
                    let shape = CellShape::of(corners, axes, grid.axes);
                    let cell = CellAt { zone: id, path: &path, place, advice };
                    own_orientations.record(shape, cell, || locator.name(place), found);
                    if let Some(quality) = &mut quality {
                        let numbers = to_corners.map(|step| (position + step + 1) as i64);
                        quality.add_cell(position, axes, &numbers[..corners.len()], corners, shape);
                    }
                }
                at = match at {
                    [i, j, k] if i + 1 < stored[0] => [i + 1, j, k],
                    [_, j, k] if j + 1 < stored[1] => [0, j + 1, k],
                    [_, _, k] => [0, 0, k + 1],
                };
            }
            quality.iter_mut().for_each(|quality| quality.end_batch(job));
        }
        orientations.lock().merge(own_orientations);
    });
    orientations.into_inner().report_minority(workers);
    if let Some(quality) = quality {
        quality.finish(workers);
    }
}

/// Joins ascending ranges that overlap, and says where each starts among the joined ones.
fn merged(ranges: impl Iterator<Item = Range<u64>>) -> (Vec<Range<u64>>, [usize; 4]) {
    let mut runs = Vec::<Range<u64>>::new();
    let mut starts = [0; 4];
    let mut before = 0;
    for (range, start) in ranges.zip(&mut starts) {
        match runs.last_mut() {
            Some(last) if range.start <= last.end => last.end = range.end,
            last => {
                before += last.map_or(0, |last| last.end - last.start);
                runs.push(range.clone());
            }
        }
        *start = (before + range.start - runs[runs.len() - 1].start) as usize;
    }
    (runs, starts)
}
