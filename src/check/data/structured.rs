//! Structured zones: the shapes of their cells, and whether conditions cover their sides.

use std::ops::Range;

use parking_lot::Mutex;

use super::coverage::Coverage;
use super::orientation::Orientations;
use super::shapes::CellShape;
use super::vertices::{Grid, padded};
use super::workers::Workers;
use crate::plan::strides;
use crate::read::Zone;

const CELLS_A_BATCH: u64 = 1 << 17;
/// The corners of a cell in the standard's order: each one's row of vertices, and its step along i.
const CORNERS: [(usize, usize); 8] =
    [(0, 0), (0, 1), (1, 1), (1, 0), (2, 0), (2, 1), (3, 1), (3, 0)];

/// Collective.
pub(super) fn check(
    workers: &Workers<'_>,
    zone: &Zone<'_>,
    grid: &Grid,
    coverage: Option<&Coverage>,
) {
    let axes = zone.vertex_shape().len();
    let has_faces = axes > 1 && zone.vertex_shape().iter().all(|&count| count > 1);
    if has_faces && let Some(Coverage::Structured(sides)) = coverage {
        workers.report_once(|found| sides.report_uncovered(&zone.path(), found));
    }
    if grid.is_cartesian && axes <= grid.axes {
        measure_cells(workers, zone, grid);
    }
}

/// A batch is a run of vertices, each of which is the lowest corner of a cell. The other corners
/// lie in up to three more runs, one step further along j, along k, and along both.
fn measure_cells(workers: &Workers<'_>, zone: &Zone<'_>, grid: &Grid) {
    let path = zone.path();
    let axes = zone.vertex_shape().len();
    let [_, j_step, k_step] = padded(&strides(&grid.shape), 0);
    let rind = padded(&grid.low_rind, 0);
    let stored = padded(&grid.shape, 1);
    let cells = padded(zone.vertex_shape(), 2).map(|vertices| vertices.saturating_sub(1));
    let rows = &[0, j_step, k_step, j_step + k_step][..1 << (axes - 1)];
    let end = grid.len().saturating_sub(1 + j_step + k_step);
    let resources = workers.resources;
    let orientations = Mutex::new(Orientations::default());
    workers.run_jobs(end.div_ceil(CELLS_A_BATCH) as usize, |reader, jobs, found| {
        let mut coordinates = grid.open(reader);
        let mut own_orientations = Orientations::default();
        for start in jobs.map(|job| job as u64 * CELLS_A_BATCH) {
            let batch = start..end.min(start + CELLS_A_BATCH);
            let (runs, starts) = merged(rows.iter().map(|row| start + row..batch.end + row + 1));
            (resources.advance)(3 * (batch.end - start));
            if coordinates.load(&runs).is_err() {
                continue;
            }
            let mut at =
                [start % stored[0], start / stored[0] % stored[1], start / stored[0] / stored[1]];
            for (offset, position) in batch.enumerate() {
                // A vertex in the low rind wraps around, and so is skipped like one in the high rind.
                let cell: [u64; 3] = std::array::from_fn(|axis| at[axis].wrapping_sub(rind[axis]));
                if (0..3).all(|axis| cell[axis] < cells[axis]) {
                    let corners =
                        CORNERS.map(|(row, step)| coordinates.points[starts[row] + offset + step]);
                    let shape = CellShape::of(&corners[..1 << axes], axes, grid.axes);
                    let name = || format!("cell {:?}", &cell.map(|index| index + 1)[..axes]);
                    own_orientations.record(shape, &path, position, name, found);
                }
                at = match at {
                    [i, j, k] if i + 1 < stored[0] => [i + 1, j, k],
                    [_, j, k] if j + 1 < stored[1] => [0, j + 1, k],
                    [_, _, k] => [0, 0, k + 1],
                };
            }
        }
        orientations.lock().merge(own_orientations);
    });
    orientations.into_inner().report_minority(workers);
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
