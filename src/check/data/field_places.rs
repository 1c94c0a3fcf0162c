//! Which vertex or cell each value of a field belongs to.

use super::vertices::Grid;
use crate::check::marks::Place;
use crate::check::numbering::{NumberedSection, Numbering};
use crate::read::{Node, Zone};
use crate::sids::{Label, Location, View, ZoneKind, fields};

pub(super) struct FieldPlaces<'a> {
    pub zone: Zone<'a>,
    grid: Grid,
    numbering: Numbering,
    is_on_cells: bool,
    /// With rind.
    shape: Vec<u64>,
    rind: Vec<u64>,
}

impl<'a> FieldPlaces<'a> {
    /// For a field on all vertices or all cells of a zone.
    pub fn of(array: &Node<'a>) -> Option<Self> {
        let is_solution =
            |group: &Node<'_>| group.is(Label::FlowSolution) || group.is(Label::DiscreteData);
        let group = array.parent().filter(is_solution)?;
        let zone = Zone::new(group.parent().filter(|zone| zone.is(Label::Zone))?).ok()?;
        let is_on_cells = match (Location::or_vertex(&group).ok()?, fields::points(&group).ok()?) {
            (Location::Vertex, None) => false,
            (Location::CellCenter, None) => true,
            _ => return None,
        };
        let shape = fields::shape(&group).ok()??;
        fields::check_size(array, &shape).ok()?;
        let rind = fields::rind(&group).ok()?;
        Some(Self {
            grid: Grid::of(&zone)?,
            numbering: Numbering::of(&zone),
            zone,
            is_on_cells,
            shape,
            rind,
        })
    }

    /// A value in the rind has no place.
    pub fn of_value(&self, mut position: u64) -> Option<Place> {
        let zone = &self.zone;
        let sizes = if self.is_on_cells { zone.cell_shape() } else { zone.vertex_shape() };
        let mut point = Vec::new();
        for ((stored, layers), size) in self.shape.iter().zip(self.rind.chunks(2)).zip(sizes) {
            let index = position
                .checked_rem(*stored)?
                .checked_sub(layers[0])
                .filter(|index| index < size)?;
            point.push(index as i64 + 1);
            position /= stored;
        }
        match (self.is_on_cells, zone.kind()) {
            (false, _) => self.grid.vertex_at(&point).map(Place::Vertex),
            (true, ZoneKind::Structured) => self.grid.vertex_at(&point).map(Place::BlockCell),
            (true, _) => self.cell_index(*point.first()? as u64 - 1).map(Place::Element),
        }
    }

    /// The index of the cell at this position among the cells, unless a section mixes them with faces.
    fn cell_index(&self, mut position: u64) -> Option<u64> {
        let dimension = self.zone.sizes.dimensions.cell;
        let may_hold_cells = |section: &&NumberedSection| {
            section.header.element_type.dimension().is_none_or(|own| own == dimension)
        };
        // Whole sections must add up to the cells. Any MIXED ones after those hold faces.
        let mut cells_left = self.zone.cell_count();
        let mut index = None;
        for section in self.numbering.sections.iter().filter(may_hold_cells) {
            if cells_left == 0 {
                break;
            }
            cells_left = cells_left.checked_sub(section.header.len)?;
            if index.is_none() && position < section.header.len {
                index = section.start.checked_add(position);
            }
            position = position.saturating_sub(section.header.len);
        }
        index
    }
}
