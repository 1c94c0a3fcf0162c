//! Cuts all zones together into balanced boxes, by recursive bisection.
//!
//! The zones stay in the file's order, and each bisection cuts at most one of them. So a rank gets at
//! most one box of a zone. No table of all boxes exists: a rank repeats the bisections that lead to a cell.

use std::cell::Cell;
use std::ops::Range;

use super::index_box::IndexBox;
use super::{Owners, grid_of};
use crate::mesh::MeshZone;
use crate::mesh::agreement::ItemKind;
use crate::mesh::structured::Index;
use crate::mesh::zones::zone_with;

/// What a cell on a cut adds to the work, as a part of a cell's.
const COST_OF_CUT: f64 = 0.1;

/// The cells of some ranks: a box of a first zone, whole zones, and a box of a last one.
#[derive(Clone)]
struct Portion {
    ranks: Range<usize>,
    first_zone: usize,
    last_zone: usize,
    /// If the two zones are the same, so are these.
    first_box: IndexBox,
    last_box: IndexBox,
}

pub(super) struct Bisection<'z> {
    zones: &'z [MeshZone],
    ranks: usize,
    /// The zone, the box and the rank of the last answer, which is likely to be the next one too.
    last_found: Cell<(usize, IndexBox, usize)>,
}

impl<'z> Bisection<'z> {
    pub fn new(zones: &'z [MeshZone], ranks: usize) -> Self {
        Self { zones, ranks, last_found: Cell::default() }
    }

    /// A rank's boxes, each with its zone.
    pub fn boxes_of(&self, rank: usize) -> Vec<(usize, IndexBox)> {
        let own = self.descend(|lower| lower.ranks.contains(&rank));
        let boxes = (own.first_zone..=own.last_zone).map(|zone| (zone, self.box_in(&own, zone)));
        boxes.filter(|(_, cells)| !cells.is_empty()).collect()
    }

    fn whole(&self, zone: usize) -> IndexBox {
        IndexBox::from_zero(grid_of(&self.zones[zone]).cells)
    }

    fn box_in(&self, portion: &Portion, zone: usize) -> IndexBox {
        if zone == portion.first_zone {
            portion.first_box
        } else if zone == portion.last_zone {
            portion.last_box
        } else {
            self.whole(zone)
        }
    }

    /// The portion of one rank. `is_wanted` is asked about the lower half of each bisection.
    fn descend(&self, is_wanted: impl Fn(&Portion) -> bool) -> Portion {
        let last_zone = self.zones.len() - 1;
        let mut portion = Portion {
            ranks: 0..self.ranks,
            first_zone: 0,
            last_zone,
            first_box: self.whole(0),
            last_box: self.whole(last_zone),
        };
        while portion.ranks.len() > 1 {
            let [lower, upper] = self.bisect(&portion);
            portion = if is_wanted(&lower) { lower } else { upper };
        }
        portion
    }

    /// The portion's cells in the zones before this one.
    fn cells_before(&self, portion: &Portion, zone: usize) -> u64 {
        if zone == portion.first_zone {
            return 0;
        }
        portion.first_box.len() + self.zones[zone].cells.start
            - self.zones[portion.first_zone].cells.end
    }

    fn bisect(&self, portion: &Portion) -> [Portion; 2] {
        let Portion { ref ranks, first_zone, last_zone, first_box, last_box } = *portion;
        let lower_ranks = ranks.len() / 2;
        let total = self.cells_before(portion, last_zone) + last_box.len();
        let wanted = (u128::from(total) * lower_ranks as u128 / ranks.len() as u128) as u64;
        let zone = match wanted.checked_sub(first_box.len()) {
            Some(rest) => {
                zone_with(self.zones, ItemKind::Cell, self.zones[first_zone].cells.end + rest)
                    .min(last_zone)
            }
            None => first_zone,
        };
        let before = self.cells_before(portion, zone);
        let cost = |[lower, upper]: &[IndexBox; 2], area: u64| {
            let on_cut =
                if lower.is_empty() || upper.is_empty() { 0.0 } else { COST_OF_CUT * area as f64 };
            let each = |cells: u64, ranks: usize| (cells as f64 + on_cut) / ranks as f64;
            let lower_cells = before + lower.len();
            each(lower_cells, lower_ranks).max(each(total - lower_cells, ranks.len() - lower_ranks))
        };

        let cells = self.box_in(portion, zone);
        let mut best = (f64::INFINITY, [cells; 2]);
        // Of equal cuts, the one across k leaves the longest runs in the file.
        for (axis, size) in cells.sizes().into_iter().enumerate().rev() {
            let area = (cells.len() / size.max(1) as u64).max(1);
            let fewer = ((wanted - before) / area) as i64;
            for layers in [0, fewer, fewer + 1, size] {
                let halves = cells.split(axis, layers.min(size));
                if cost(&halves, area) < best.0 {
                    best = (cost(&halves, area), halves);
                }
            }
        }
        let (_, [lower, upper]) = best;
        let middle = ranks.start + lower_ranks;
        [
            Portion {
                ranks: ranks.start..middle,
                first_zone,
                last_zone: zone,
                first_box: if zone == first_zone { lower } else { first_box },
                last_box: lower,
            },
            Portion {
                ranks: middle..ranks.end,
                first_zone: zone,
                last_zone,
                first_box: upper,
                last_box: if zone == last_zone { upper } else { last_box },
            },
        ]
    }
}

impl Owners for Bisection<'_> {
    fn of_cell(&self, zone: usize, cell: Index) -> usize {
        let (last_zone, last_box, last_rank) = self.last_found.get();
        if zone == last_zone && last_box.contains(cell) {
            return last_rank;
        }
        let found = self.descend(|lower| {
            zone < lower.last_zone || (zone == lower.last_zone && lower.last_box.contains(cell))
        });
        self.last_found.set((zone, self.box_in(&found, zone), found.ranks.start));
        found.ranks.start
    }
}
