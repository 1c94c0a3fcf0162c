//! Cuts one zone into a regular array of boxes.

use super::Owners;
use super::index_box::IndexBox;
use crate::mesh::structured::Index;
use crate::plan::{even, holder};

/// How a zone's cells are cut into one box for each rank. There are `parts` boxes along each axis.
pub(super) struct Decomposition {
    cells: Index,
    parts: [usize; 3],
}

impl Decomposition {
    /// Chooses the cut whose largest box costs least, counting its cells and its surface. It may leave ranks idle.
    pub fn choose(cells: Index, ranks: usize) -> Self {
        let size = |axis: usize| cells[axis] as usize;
        let pairs = (1..=size(0).min(ranks))
            .flat_map(|i| (1..=size(1).min(ranks / i)).map(move |j| (i, j)));
        let cuts = pairs.map(|(i, j)| [i, j, size(2).min(ranks / i / j)]);
        let cost = |parts: &[usize; 3]| {
            let [ni, nj, nk] = [0, 1, 2].map(|axis| size(axis).div_ceil(parts[axis]) as f64);
            let on_cuts = |axis: usize, area: f64| area * (parts[axis] - 1).min(2) as f64;
            // A cell on a cut costs about twice as much as one inside.
            let work =
                ni * nj * nk + on_cuts(0, nj * nk) + on_cuts(1, ni * nk) + on_cuts(2, ni * nj);
            let idle_ranks = ranks - parts.iter().product::<usize>();
            (work, idle_ranks)
        };
        let parts = cuts
            .min_by(|a, b| cost(a).partial_cmp(&cost(b)).unwrap_or(std::cmp::Ordering::Equal))
            .unwrap_or([1; 3]);
        Self { cells, parts }
    }

    pub fn box_of(&self, mut rank: usize) -> IndexBox {
        let mut own = IndexBox::default();
        if rank >= self.parts.iter().product() {
            return own;
        }
        for (axis, parts) in self.parts.into_iter().enumerate() {
            let range = even(self.cells[axis] as u64, rank % parts, parts);
            own.low[axis] = range.start as i64;
            own.high[axis] = range.end as i64;
            rank /= parts;
        }
        own
    }
}

impl Owners for Decomposition {
    fn of_cell(&self, _: usize, cell: Index) -> usize {
        (0..3).rev().fold(0, |rank, axis| {
            let parts = self.parts[axis];
            rank * parts + holder(self.cells[axis] as u64, parts, cell[axis] as u64)
        })
    }
}
