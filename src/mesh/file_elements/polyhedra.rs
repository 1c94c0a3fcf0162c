//! Builds polyhedra from the numbers of their faces.

use smallvec::SmallVec;

use super::{Element, ElementNumber, FileElements, FileZone, Places};
use crate::comm::{Ragged, Route};
use crate::error::{Result, error};
use crate::mesh::agreement::{ItemKind, max_over_ranks};
use crate::mesh::zones::{MeshZone, zone_with};
use crate::mesh::{Cell, Cells};
use crate::plan::{Share, holder};
use crate::sids::{ElementType, View};

impl FileElements<'_> {
    /// Replaces the face numbers of each polyhedron by the corners of those faces. Collective.
    pub(super) fn fetch_faces(
        &mut self,
        zones: &[MeshZone],
        numbered: &Cells,
        first_id: u64,
    ) -> Result<Cells> {
        const CELLS_PER_ROUND: usize = 1 << 16;
        let zone_of =
            |position: usize| zone_with(zones, ItemKind::Cell, first_id + position as u64);
        let mut cells = Cells::new(numbered.dimension());
        let rounds = max_over_ranks(&self.team, numbered.len().div_ceil(CELLS_PER_ROUND) as i64);
        for round in 0..rounds as usize {
            let start = numbered.len().min(round * CELLS_PER_ROUND);
            let mut positions = start..numbered.len().min(start + CELLS_PER_ROUND);
            let mut numbers = Vec::new();
            for position in positions.clone() {
                let cell = numbered.at(position);
                if cell.element_type() == ElementType::Nface {
                    let zone = zone_of(position);
                    let face = |&signed: &usize| ElementNumber {
                        zone,
                        number: (signed as i64).wrapping_abs(),
                    };
                    numbers.extend(cell.vertices().iter().map(face));
                }
            }
            let found =
                self.look_up(&numbers, |face| face.polyhedra = face.polyhedra.saturating_add(1));
            let mut faces = found.iter();
            let built = positions.try_for_each(|position| {
                push_with_faces(&mut cells, numbered.at(position), &mut faces).map_err(|error| {
                    let zone = zone_of(position);
                    let number = first_id + position as u64 - zones[zone].cells.start + 1;
                    self.zones[zone].zone.invalid(format_args!(
                        "is invalid: in its cell {number}, {}",
                        error.cause()
                    ))
                })
            });
            self.team.agree_on_result(built)?;
        }
        Ok(cells)
    }

    /// Adds the cells of a zone that has only polygons with their parents. Collective.
    ///
    /// Like polyhedra that were read, they have signed face numbers in place of vertices.
    pub(super) fn add_cells_of_parents(
        &self,
        zone: usize,
        places: Places,
        cells: &mut Cells,
    ) -> Result<()> {
        let team = &self.team;
        let sides = self.read_sides(&self.zones[zone])?;
        let reader = |side: &CellSide| {
            holder(self.cell_places, team.size(), places.start.saturating_add(side.cell))
        };
        let route = Route::to(team, sides.iter().map(reader));
        let mut arrived = route.forward(team, 1, &sides);
        arrived.sort_unstable_by_key(|side| (side.cell, side.signed_face.abs()));
        let own = self.share_of(places);
        let by_cell = arrived
            .iter()
            .map(|side| ((side.cell - own.start) as usize, side.signed_face as usize));
        for faces in Ragged::grouped((own.end - own.start) as usize, by_cell).rows() {
            cells.push_row(ElementType::Nface, faces.iter().copied(), &[]);
        }
        Ok(())
    }

    /// Reads the parents of this rank's share of the polygons. Collective.
    fn read_sides(&self, FileZone { zone, sections, .. }: &FileZone<'_>) -> Result<Vec<CellSide>> {
        let sections = &self.sections[sections.clone()];
        let count = zone.cell_count();
        let last_face = sections.last().map_or(0, |entry| *entry.section.numbers().end());
        let mut sides = Vec::new();
        let mut outcome = Ok(());
        for entry in sections {
            let section = &entry.section;
            if section.element_type() != ElementType::Ngon {
                continue;
            }
            let parents = section.parents()?.ok_or_else(|| {
                section.invalid(
                    "needs ParentElements, since its zone has no section of cells, but has none",
                )
            })?;
            let part = parents.read::<i64>(Share::Range(self.share_of(entry.places)))?;
            for (index, &parent) in part.values.indexed_iter().filter(|(_, parent)| **parent != 0) {
                let face = section.numbers().start() + (part.range.start + index[0] as u64) as i64;
                // Some producers number such cells from 1, and others after the faces.
                let first_cell = if parent > last_face { last_face + 1 } else { 1 };
                let cell = parent.wrapping_sub(first_cell) as u64;
                if cell < count {
                    let is_first_parent = index[1] == 0;
                    sides.push(CellSide {
                        cell,
                        signed_face: if is_first_parent { face } else { -face },
                    });
                } else {
                    outcome = outcome.and(Err(parents.invalid(format_args!(
                        "gives face {face} the parent {parent}, which is not one of the zone's {count} cells"
                    ))));
                }
            }
        }
        let faces: u64 = sections.iter().map(|entry| entry.places.len).sum();
        if count > 2 * faces {
            outcome = Err(zone.invalid(format_args!(
                "has {count} cells, but its {faces} faces can bound at most {}",
                2 * faces
            )));
        }
        self.team.agree_on_result(outcome)?;
        Ok(sides)
    }
}

/// One side of a polygon.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct CellSide {
    /// The id of the cell on that side.
    cell: u64,
    /// The polygon's element number, negated if its normal points into the cell.
    signed_face: i64,
}

/// Adds a cell. If it is a polyhedron, its faces are the next ones of `found`.
fn push_with_faces<'f>(
    cells: &mut Cells,
    cell: Cell<'_>,
    found: &mut impl Iterator<Item = Element<'f>>,
) -> Result<()> {
    if cell.element_type() != ElementType::Nface {
        cells.extend(std::iter::once(cell));
        return Ok(());
    }
    let mut faces = Vec::new();
    for (&signed, element) in cell.vertices().iter().zip(found) {
        let signed = signed as i64;
        let mut corners = match element {
            Element::ByNodes(face) if face.dimension + 1 == cells.dimension() => {
                SmallVec::<[usize; 8]>::from_slice(face.corners)
            }
            _ => return Err(error!(InvalidNode, "{signed} is not the element number of a face")),
        };
        if signed < 0 {
            corners.reverse();
        }
        faces.push(corners);
    }
    cells.push_polyhedron(faces)
}
