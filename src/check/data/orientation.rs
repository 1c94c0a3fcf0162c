//! Reports flat and inverted cells.
//!
//! In a plane, cells may run either way round, as long as they agree. So both ways are recorded,
//! and at the end the cells that are in the minority count as inverted.

use super::shapes::CellShape;
use super::workers::Workers;
use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::check::marks::Place;
use crate::tree::NodeId;

/// A cell, and the node at which its findings are reported.
#[derive(Clone, Copy)]
pub(super) struct CellAt<'p> {
    pub zone: NodeId,
    pub path: &'p str,
    pub place: Place,
    /// What to do if it is inverted.
    pub advice: &'static str,
}

/// The cells of a plane mesh, by the way round that their corners run.
#[derive(Default)]
pub(super) struct Orientations {
    anticlockwise: Findings,
    clockwise: Findings,
}

impl Orientations {
    pub fn with_marks(most: usize) -> Self {
        Self { anticlockwise: Findings::with_marks(most), clockwise: Findings::with_marks(most) }
    }

    /// Reports a cell if it is flat, folded or inverted, and remembers it if it lies in a plane.
    #[inline]
    pub fn record(
        &mut self,
        shape: CellShape,
        cell: CellAt<'_>,
        name: impl FnOnce() -> String,
        found: &mut Findings,
    ) {
        let (rule, found) = match shape {
            CellShape::Valid => return,
            CellShape::Flat => (Rule::CELL_FLAT, found),
            CellShape::Folded(_) => (Rule::CELL_FOLDED, found),
            CellShape::Inverted(_) => (Rule::CELL_INVERTED, found),
            CellShape::Planar(..0.0) => (Rule::CELL_INVERTED, &mut self.clockwise),
            CellShape::Planar(_) => (Rule::CELL_INVERTED, &mut self.anticlockwise),
        };
        found.marks.add(rule, cell.zone, cell.place);
        found.report_item(rule, cell.path, cell.place.position(), || match shape {
            CellShape::Folded(least) => {
                format!("{} has a Jacobian of {least:.2e} times its largest", name()).into()
            }
            CellShape::Inverted(volume) => {
                advised(format!("{} has the volume {volume:.3e}", name()), cell.advice)
            }
            CellShape::Planar(area) => {
                advised(format!("{} has the area {area:.3e}", name()), cell.advice)
            }
            _ => format!("{} is flat", name()).into(),
        });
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
