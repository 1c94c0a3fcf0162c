//! Reports flat and inverted cells.
//!
//! In a plane, cells may run either way round, as long as they agree. So both ways are recorded,
//! and at the end the cells that are in the minority count as inverted.

use super::shapes::CellShape;
use super::workers::Workers;
use crate::check::Rule;
use crate::check::findings::Findings;

/// The cells of a plane mesh, by the way round that their corners run.
#[derive(Default)]
pub(super) struct Orientations {
    anticlockwise: Findings,
    clockwise: Findings,
}

impl Orientations {
    /// Reports a cell if it is flat or inverted, and remembers it if it lies in a plane.
    #[inline]
    pub fn record(
        &mut self,
        shape: CellShape,
        path: &str,
        position: u64,
        name: impl FnOnce() -> String,
        found: &mut Findings,
    ) {
        match shape {
            CellShape::Valid => {}
            CellShape::Flat => {
                found.report_item(Rule::CELL_FLAT, path, position, || format!("{} is flat", name()))
            }
            CellShape::Inverted(volume) => {
                found.report_item(Rule::CELL_INVERTED, path, position, || {
                    format!("{} has the volume {volume:.3e}", name())
                })
            }
            CellShape::Planar(area) => {
                let alike = if area < 0.0 { &mut self.clockwise } else { &mut self.anticlockwise };
                alike.report_item(Rule::CELL_INVERTED, path, position, || {
                    format!("{} has the area {area:.3e}", name())
                })
            }
        }
    }

    pub fn merge(&mut self, others: Self) {
        self.anticlockwise.merge(others.anticlockwise);
        self.clockwise.merge(others.clockwise);
    }

    /// Collective.
    pub fn report_minority(self, workers: &Workers<'_>) {
        let anticlockwise = workers.total(self.anticlockwise.total());
        let clockwise = workers.total(self.clockwise.total());
        let minority = if anticlockwise < clockwise { self.anticlockwise } else { self.clockwise };
        workers.resources.record(minority);
    }
}
