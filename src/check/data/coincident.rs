//! Vertices that lie at the same point, found by grouping the hashes of their coordinates.

use super::grouping::{self, HashedRecord, ROLE_SHIFT, SINGLE};
use super::vertices::Grid;
use super::workers::Workers;
use super::zone_mesh::ZoneMesh;
use crate::check::Rule;
use crate::check::marks::Place;
use crate::plan::mix;

const VERTICES_A_BATCH: u64 = 1 << 16;
/// Most vertices are alone in their group. The rest of a tag is the vertex, counted from 0.
const ROLE: u64 = SINGLE << ROLE_SHIFT;

/// Collective.
pub(super) fn check(workers: &Workers<'_>, mesh: &ZoneMesh<'_>, grid: &Grid) {
    let exchange = grouping::exchange(workers, grid.len());
    workers.run_jobs(grid.len().div_ceil(VERTICES_A_BATCH) as usize, |reader, jobs, _| {
        let mut coordinates = grid.open(reader);
        let mut outbox = exchange.outbox();
        for start in jobs.map(|job| job as u64 * VERTICES_A_BATCH) {
            let run = start..grid.len().min(start + VERTICES_A_BATCH);
            if coordinates.load(std::slice::from_ref(&run)).is_err() {
                continue;
            }
            for (point, vertex) in coordinates.points.iter().zip(run) {
                if point.iter().all(|value| value.is_finite()) {
                    // Adding zero turns -0.0 into 0.0, so that both hash alike.
                    let key =
                        point.iter().fold(ROLE, |key, value| mix(key ^ (value + 0.0).to_bits()));
                    outbox.scatter(key, HashedRecord { key, tag: ROLE | vertex });
                }
            }
        }
    });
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
