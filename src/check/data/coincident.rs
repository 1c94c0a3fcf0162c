//! Vertices that lie at the same point, found by grouping the hashes of their coordinates.

use super::crew::Crew;
use super::grouping::{self, Keyed, ROLE_SHIFT, SINGLE};
use super::vertices::Grid;
use crate::check::Rule;
use crate::plan::mix;

const VERTICES_A_PIECE: u64 = 1 << 16;
const ROLE: u64 = SINGLE << ROLE_SHIFT;

/// Collective.
pub(super) fn check(crew: &Crew<'_>, zone: &str, grid: &Grid) {
    let exchange = grouping::exchange(crew, grid.len());
    crew.share_out(grid.len().div_ceil(VERTICES_A_PIECE) as usize, |own, jobs, _| {
        let (mut fetcher, mut outbox) = (grid.open(own), exchange.outbox());
        for start in jobs.map(|job| job as u64 * VERTICES_A_PIECE) {
            let run = start..grid.len().min(start + VERTICES_A_PIECE);
            if fetcher.load(std::slice::from_ref(&run)).is_err() {
                continue;
            }
            for (point, vertex) in fetcher.points.iter().zip(run) {
                if point.iter().all(|value| value.is_finite()) {
                    // Adding zero makes the two zeros one.
                    let key =
                        point.iter().fold(ROLE, |key, value| mix(key ^ (value + 0.0).to_bits()));
                    outbox.scatter(key, Keyed { key, tag: ROLE | vertex });
                }
            }
        }
    });
    grouping::groups(crew, &exchange, |group, found| {
        if let [first, second, ..] = group {
            let [first, second] = [first, second].map(|record| record.tag ^ ROLE);
            found.item(Rule::VERTEX_COINCIDENT, zone, second, || {
                format!("vertex {} is at vertex {}", second + 1, first + 1)
            });
        }
    });
}
