//! Vertices that lie at the same point, found by grouping the hashes of their coordinates.

use bytemuck::Pod;

use super::exchange::Exchange;
use super::grouping::{self, HashedRecord, ROLE_SHIFT, SINGLE};
use super::vectors::vectorised;
use super::vertices::{Grid, Point};
use super::workers::Workers;
use super::zone_mesh::ZoneMesh;
use crate::check::Rule;
use crate::check::marks::Place;
use crate::plan::mix;

const VERTICES_A_BATCH: u64 = 1 << 16;
/// Most vertices are alone in their group. The rest of a tag is the vertex, counted from 0.
const ROLE: u64 = SINGLE << ROLE_SHIFT;
/// The key of a vertex that has no position.
const NOT_FINITE: u64 = 0;

/// Collective.
pub(super) fn check(workers: &Workers<'_>, mesh: &ZoneMesh<'_>, grid: &Grid) {
    // Most grids have none, which the keys alone show in half the memory.
    if !grouping::has_equal_keys(workers, &scatter(workers, grid, |key, _| key)) {
        return;
    }
    let exchange = scatter(workers, grid, |key, vertex| HashedRecord { key, tag: ROLE | vertex });
    grouping::groups(workers, &exchange, |group, found| {
        if let [first, second, ..] = group {
            let first = first.payload();
            let second = second.payload();
            found.marks.add(Rule::VERTEX_COINCIDENT, mesh.id, Place::Vertex(second));
            found.report_item(Rule::VERTEX_COINCIDENT, &mesh.path, second, || {
                format!("vertex {} is at vertex {}", second + 1, first + 1)
            });
        }
    });
}

/// Makes a record of each finite vertex, from its key and its position in the grid. Collective.
fn scatter<'p, R: Pod + Send>(
    workers: &Workers<'p>,
    grid: &Grid,
    record: impl Fn(u64, u64) -> R + Sync,
) -> Exchange<'p, R> {
    let exchange = grouping::exchange(workers, grid.len());
    workers.run_jobs(grid.len().div_ceil(VERTICES_A_BATCH) as usize, |reader, jobs, _| {
        let mut coordinates = grid.open(reader);
        let mut outbox = exchange.outbox();
        let mut keys = Vec::new();
        for start in jobs.map(|job| job as u64 * VERTICES_A_BATCH) {
            let run = start..grid.len().min(start + VERTICES_A_BATCH);
            if coordinates.load(std::slice::from_ref(&run)).is_err() {
                continue;
            }
            keys.resize(coordinates.points.len(), 0);
            vectorised(
                #[inline(always)]
                || {
                    for (key, point) in keys.iter_mut().zip(&coordinates.points) {
                        *key = key_of(*point);
                    }
                },
            );
            for (&key, vertex) in keys.iter().zip(run).filter(|(key, _)| **key != NOT_FINITE) {
                outbox.scatter(key, record(key, vertex));
            }
        }
    });
    exchange
}

#[inline(always)]
fn key_of([x, y, z]: Point) -> u64 {
    // Adding zero turns -0.0 into 0.0, so that both hash alike.
    let join = |key: u64, value: f64| mix(key ^ (value + 0.0).to_bits());
    let key = join(join(join(ROLE, x), y), z);
    if x.is_finite() & y.is_finite() & z.is_finite() { key } else { NOT_FINITE }
}
