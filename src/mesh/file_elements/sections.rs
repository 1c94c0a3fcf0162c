//! Reads and checks one rank's share of a section.

use super::{CellRun, Element, FaceOrEdge, FileElements, ParentFace};
use crate::error::{Result, ensure, error};
use crate::mesh::Cells;
use crate::mesh::agreement::on_any_rank;
use crate::plan::Share;
use crate::read::{Elements, Section, Zone};
use crate::sids::{ElementType, View};

/// How many vertex numbers are read at a time, so that a rank never holds all of them twice.
const NUMBERS_PER_READ: u64 = 1 << 20;

/// What decides whether an element of a zone is a cell, and whether it is valid.
#[derive(Clone, Copy)]
pub(super) struct ElementRules {
    pub cell_dimension: usize,
    /// Where the zone's vertices start among those of all zones.
    pub first_vertex: u64,
    pub vertex_count: u64,
    pub has_polyhedra: bool,
}

impl ElementRules {
    /// `None` for a mixed section.
    pub fn dimension_of(self, element_type: ElementType) -> Option<usize> {
        // Some producers store 2-D cells as polyhedra whose faces are polygons of two vertices.
        match element_type {
            ElementType::Nface => Some(self.cell_dimension),
            ElementType::Ngon if self.has_polyhedra => Some(self.cell_dimension.saturating_sub(1)),
            other => other.dimension(),
        }
    }

    fn check(self, number: i64, element_type: ElementType, vertices: &[i64]) -> Result<()> {
        let Self { cell_dimension, vertex_count, .. } = self;
        let is_outside = |vertex: &&i64| (**vertex as u64).wrapping_sub(1) >= vertex_count;
        if element_type != ElementType::Nface
            && let Some(vertex) = vertices.iter().find(is_outside)
        {
            return Err(error!(
                InvalidNode,
                "is invalid: element {number} names vertex {vertex}, but the zone has the vertices 1 to {vertex_count}"
            ));
        }
        let dimension = self.dimension_of(element_type).unwrap_or(0);
        ensure!(
            dimension <= cell_dimension,
            InvalidNode,
            "is invalid: element {number} is a {element_type} of dimension {dimension}, but the base has the cell dimension {cell_dimension}"
        );
        ensure!(
            element_type != ElementType::Ngon || vertices.len() > dimension,
            InvalidNode,
            "is invalid: element {number} is a {element_type} of {} vertices, but needs at least {}",
            vertices.len(),
            dimension + 1
        );
        Ok(())
    }
}

fn is_all_zeros(vertices: &[i64]) -> bool {
    vertices.iter().all(|&vertex| vertex == 0)
}

/// The first parent of each element. It is read only if some rank has a face without vertices. Collective.
fn read_parents_if_needed(
    section: &Section<'_>,
    elements: &Elements<i64>,
    share: Share,
) -> Result<Vec<ParentFace>> {
    let is_needed = elements.iter().any(|(_, vertices)| is_all_zeros(vertices));
    if !on_any_rank(section.team(), is_needed) {
        return Ok(Vec::new());
    }
    let Some((parents, faces)) = section.parents()?.zip(section.parent_faces()?) else {
        return Ok(Vec::new());
    };
    let parents = parents.read::<i64>(share.clone())?.values;
    let faces = faces.read::<i64>(share)?.values;
    let first_parent = |row: usize| ParentFace {
        parent: parents[[row, 0]],
        face: (faces[[row, 0]] as usize).wrapping_sub(1),
    };
    Ok((0..parents.shape()[0]).map(first_parent).collect())
}

/// The sections that have elements, sorted by their numbers.
pub(super) fn sorted_sections<'a>(zone: &Zone<'a>) -> Result<Vec<Section<'a>>> {
    let mut sections: Vec<Section<'a>> = zone.sections().collect::<Result<_>>()?;
    sections.retain(|section| !section.is_empty());
    sections.sort_by_key(|section| *section.numbers().start());
    for (earlier, later) in sections.iter().zip(sections.iter().skip(1)) {
        let start = *later.numbers().start();
        let earlier_end = *earlier.numbers().end();
        if start <= earlier_end {
            return Err(later.invalid(format_args!(
                "shares element numbers with {}: it starts at {start}, but that section ends at {earlier_end}",
                earlier.name()
            )));
        }
    }
    Ok(sections)
}

impl FileElements<'_> {
    /// Reads this rank's share of one section, a bounded part at a time. Collective.
    pub(super) fn read_section(
        &mut self,
        position: usize,
        buffer: &mut Elements<i64>,
        cells: &mut Cells,
    ) -> Result<()> {
        let entry = &self.sections[position];
        let section = entry.section.clone();
        let share = self.share_of(entry.places);
        let connectivity_len = View::len(&section.header.connectivity(&*section)?);
        let numbers_per_element = connectivity_len.div_ceil(section.len()).max(1);
        let elements_per_read = (NUMBERS_PER_READ / numbers_per_element).max(1);
        let longest_share =
            section.len().min(self.total_with(entry.places).div_ceil(self.team.size() as u64));
        if entry.places.may_hold_cells
            && let Some(size) = section.element_type().vertex_count()
        {
            let needed = (share.end - share.start) as usize * size;
            let reserved = cells.vertices.values.try_reserve(needed).map_err(|_| {
                section.locate(error!(Limit, "needs memory for {needed} vertex numbers on one rank, and there is not that much"))
            });
            self.team.agree_on_result(reserved)?;
        }
        // Every rank makes as many reads as the one with the longest share.
        for offset in (0..longest_share).step_by(elements_per_read as usize) {
            let start = share.end.min(share.start + offset);
            let part = Share::Range(start..share.end.min(start + elements_per_read));
            section.read_into(part.clone(), buffer)?;
            let parents = read_parents_if_needed(&section, buffer, part)?;
            let added = self.add(position, buffer, &parents, cells);
            self.team.agree_on_result(added.map_err(|error| section.locate(error)))?;
        }
        Ok(())
    }

    /// Adds each element to the cells, or to the faces and edges.
    ///
    /// A polyhedron keeps its signed face numbers in place of vertices, until `fetch_faces`.
    fn add(
        &mut self,
        section: usize,
        elements: &Elements<i64>,
        parents: &[ParentFace],
        cells: &mut Cells,
    ) -> Result<()> {
        let rules = self.zones[self.sections[section].zone].rules;
        let first_serial = self.sections[section].first_serial + elements.range().start;
        for (position, (element_type, vertices)) in elements.iter().enumerate() {
            let number = elements.first_number() + position as i64;
            let serial = first_serial + position as u64;
            let dimension = rules.dimension_of(element_type).unwrap_or(0);
            if let Some(side) = parents.get(position)
                && dimension + 1 == rules.cell_dimension
                && is_all_zeros(vertices)
            {
                self.add_face_or_edge(
                    serial,
                    Element::BY_PARENT,
                    [side.parent as usize, side.face],
                );
                continue;
            }
            rules.check(number, element_type, vertices)?;
            let shift =
                if element_type == ElementType::Nface { 0 } else { rules.first_vertex as i64 - 1 };
            let ids = vertices.iter().map(|&vertex| (vertex + shift) as usize);
            if dimension < rules.cell_dimension {
                self.add_face_or_edge(serial, Element::code(element_type, dimension), ids);
                continue;
            }
            let id = cells.len() as u64;
            match self.cell_runs.last_mut() {
                Some(run)
                    if run.ids.end == id && run.first_serial + id - run.ids.start == serial =>
                {
                    run.ids.end += 1
                }
                _ => self.cell_runs.push(CellRun { first_serial: serial, ids: id..id + 1 }),
            }
            cells.push_row(element_type, ids, &[]);
        }
        Ok(())
    }

    fn add_face_or_edge(
        &mut self,
        serial: u64,
        code: u32,
        details: impl IntoIterator<Item = usize>,
    ) {
        self.faces_and_edges.push(FaceOrEdge { serial, code, is_named: false, polyhedra: 0 });
        self.details.push(details);
    }
}
