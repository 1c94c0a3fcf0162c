//! A zone's elements as the ranks first read them, before the cells are partitioned.
//!
//! The sections that may hold cells are laid end to end, and each rank reads an even share of
//! them. The sections of faces and edges are shared out in the same way.

use std::ops::Range;

use smallvec::SmallVec;

use super::agreement::{max_over_ranks, on_any_rank};
use super::{Cell, Cells};
use crate::comm::{Ragged, Route, Team};
use crate::error::{Error, Result, ensure, error};
use crate::plan::{Share, even, holder};
use crate::read::{Elements, Section, Zone};
use crate::sids::{ElementType, View};

/// How many vertex numbers are read at a time, so that a rank never holds all of them twice.
const NUMBERS_PER_READ: u64 = 1 << 20;

/// A section, and its position among the sections that are shared out together with it.
pub(super) struct FileSection<'a> {
    pub section: Section<'a>,
    may_hold_cells: bool,
    /// The number of elements in those of them that come before it.
    start: u64,
}

/// An element of a lower dimension than the cells.
#[derive(Clone, Copy)]
pub(super) struct FaceOrEdge {
    pub number: i64,
    /// Its dimension, or [`Element::BY_PARENT`].
    code: usize,
    /// Whether a boundary condition names it.
    pub is_named: bool,
    /// How many polyhedra have it as a face.
    pub polyhedra: u32,
}

/// A face, given as a side of a cell.
#[derive(Clone, Copy)]
pub(super) struct ParentFace {
    /// The element number of the cell.
    pub parent: i64,
    /// Which of the cell's faces it is, from 0.
    pub face: usize,
}

/// What an element number stands for.
pub(super) enum Element<'r> {
    /// No section has the number.
    Missing,
    Cell {
        id: u64,
    },
    /// A face whose vertices are all 0, as Ioss writes them. Only its parent data says where it is.
    ByParent(ParentFace),
    /// A face, an edge or a point, with the ids of its corners.
    ByCorners {
        dimension: usize,
        corners: &'r [usize],
    },
}

impl<'r> Element<'r> {
    // An element travels between ranks as a code and then its details. A dimension is a code too.
    const BY_PARENT: usize = 7;
    const CELL: usize = 8;
    const MISSING: usize = 9;

    fn decode(code: usize, details: &'r [usize]) -> Self {
        match code {
            Self::MISSING => Self::Missing,
            Self::CELL => Self::Cell { id: details[0] as u64 },
            Self::BY_PARENT => {
                Self::ByParent(ParentFace { parent: details[0] as i64, face: details[1] })
            }
            dimension => Self::ByCorners { dimension, corners: details },
        }
    }
}

/// The result of [`FileElements::look_up`].
pub(super) struct FoundElements {
    encoded: Ragged<usize>,
}

impl FoundElements {
    /// The elements, in the order in which they were asked for.
    pub fn iter(&self) -> impl Iterator<Item = Element<'_>> {
        self.encoded.rows().map(|row| Element::decode(row[0], &row[1..]))
    }
}

/// Cells whose element numbers follow each other without a gap.
struct CellRun {
    first_number: i64,
    ids: Range<u64>,
}

/// The faces and edges that this rank has read, and what it needs to find any element by its number.
pub(super) struct FileElements<'a> {
    team: Team,
    /// Sorted by element number.
    pub sections: Vec<FileSection<'a>>,
    /// The number of elements in the sections that may hold cells, and in the others.
    in_cell_sections: u64,
    in_face_sections: u64,
    /// Sorted by element number.
    faces_and_edges: Vec<FaceOrEdge>,
    /// For each of them, the ids of its corners, or else its parent and its face there.
    details: Ragged<usize>,
    cell_runs: Vec<CellRun>,
}

/// The cells that this rank has read. Their vertices are given by id.
pub(super) struct FileCells {
    pub cells: Cells,
    pub ids: Range<u64>,
    /// The number of cells in the zone.
    pub total: u64,
}

/// What decides whether an element of a zone is a cell, and whether it is valid.
#[derive(Clone, Copy)]
struct ZoneShape {
    cell_dimension: usize,
    vertex_count: u64,
    has_polyhedra: bool,
}

impl ZoneShape {
    /// `None` for a mixed section.
    fn dimension_of(self, element_type: ElementType) -> Option<usize> {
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
fn sorted_sections<'a>(zone: &Zone<'a>) -> Result<Vec<Section<'a>>> {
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

impl<'a> FileElements<'a> {
    /// Reads this rank's share of all sections. Collective.
    pub fn read(zone: &Zone<'a>, vertex_count: u64) -> Result<(Self, FileCells)> {
        let cell_dimension = zone.sizes.dimensions.cell;
        let sections = sorted_sections(zone)?;
        let types = || sections.iter().map(|section| section.element_type());
        let has_only_faces = cell_dimension == 3
            && types().any(|each| each == ElementType::Ngon)
            && types().all(|each| each.dimension().is_some_and(|dimension| dimension < 3));
        let has_polyhedra = has_only_faces || types().any(|each| each == ElementType::Nface);
        let shape = ZoneShape { cell_dimension, vertex_count, has_polyhedra };

        let mut elements = Self::before_reading(zone.team(), sections, shape);
        let mut cells = Cells::new(cell_dimension);
        let mut buffer = Elements::default();
        for position in 0..elements.sections.len() {
            elements.read_section(position, shape, &mut buffer, &mut cells)?;
        }
        if has_only_faces {
            cells = elements.cells_from_parents(zone)?;
        }
        let ([first_id], [total]) = elements.team.offsets([cells.len() as u64]);
        for run in &mut elements.cell_runs {
            run.ids = first_id + run.ids.start..first_id + run.ids.end;
        }
        if has_polyhedra {
            cells = elements.fetch_faces(zone, &cells, first_id)?;
        }
        let ids = first_id..first_id + cells.len() as u64;
        Ok((elements, FileCells { cells, ids, total }))
    }

    fn before_reading(team: &Team, sections: Vec<Section<'a>>, shape: ZoneShape) -> Self {
        let mut elements = Self {
            team: team.clone(),
            sections: Vec::with_capacity(sections.len()),
            in_cell_sections: 0,
            in_face_sections: 0,
            faces_and_edges: Vec::new(),
            details: Ragged::default(),
            cell_runs: Vec::new(),
        };
        for section in sections {
            let dimension = shape.dimension_of(section.element_type());
            let may_hold_cells =
                dimension.is_none_or(|dimension| dimension >= shape.cell_dimension);
            let total = if may_hold_cells {
                &mut elements.in_cell_sections
            } else {
                &mut elements.in_face_sections
            };
            let start = *total;
            *total += section.len();
            elements.sections.push(FileSection { section, may_hold_cells, start });
        }
        elements
    }

    /// The number of elements in all sections that are shared out together with this one.
    fn total_with(&self, entry: &FileSection<'_>) -> u64 {
        if entry.may_hold_cells { self.in_cell_sections } else { self.in_face_sections }
    }

    /// The positions in a section of the elements that this rank reads.
    fn share_of(&self, entry: &FileSection<'_>) -> Range<u64> {
        let share = even(self.total_with(entry), self.team.rank(), self.team.size());
        let in_section =
            |position: u64| position.saturating_sub(entry.start).min(entry.section.len());
        in_section(share.start)..in_section(share.end)
    }

    /// Reads this rank's share of one section, a bounded part at a time. Collective.
    fn read_section(
        &mut self,
        position: usize,
        shape: ZoneShape,
        buffer: &mut Elements<i64>,
        cells: &mut Cells,
    ) -> Result<()> {
        let entry = &self.sections[position];
        let section = entry.section.clone();
        let share = self.share_of(entry);
        let connectivity_len = View::len(&section.header.connectivity(&*section)?);
        let numbers_per_element = connectivity_len.div_ceil(section.len()).max(1);
        let elements_per_read = (NUMBERS_PER_READ / numbers_per_element).max(1);
        let longest_share =
            section.len().min(self.total_with(entry).div_ceil(self.team.size() as u64));
        if entry.may_hold_cells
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
            let added = self.add(buffer, &parents, shape, cells);
            self.team.agree_on_result(added.map_err(|error| section.locate(error)))?;
        }
        Ok(())
    }

    /// Adds each element to the cells, or to the faces and edges.
    ///
    /// A polyhedron keeps its signed face numbers in place of vertices, until `fetch_faces`.
    fn add(
        &mut self,
        elements: &Elements<i64>,
        parents: &[ParentFace],
        shape: ZoneShape,
        cells: &mut Cells,
    ) -> Result<()> {
        for (position, (element_type, vertices)) in elements.iter().enumerate() {
            let number = elements.first_number() + position as i64;
            let dimension = shape.dimension_of(element_type).unwrap_or(0);
            if let Some(side) = parents.get(position)
                && dimension + 1 == shape.cell_dimension
                && is_all_zeros(vertices)
            {
                self.add_face_or_edge(
                    number,
                    Element::BY_PARENT,
                    [side.parent as usize, side.face],
                );
                continue;
            }
            shape.check(number, element_type, vertices)?;
            let first_vertex = if element_type == ElementType::Nface { 0 } else { 1 };
            let ids = vertices.iter().map(|&vertex| (vertex as usize).wrapping_sub(first_vertex));
            if dimension < shape.cell_dimension {
                let corners = element_type.corner_count().unwrap_or(vertices.len());
                self.add_face_or_edge(number, dimension, ids.take(corners));
                continue;
            }
            let id = cells.len() as u64;
            match self.cell_runs.last_mut() {
                Some(run) if run.first_number + (run.ids.end - run.ids.start) as i64 == number => {
                    run.ids.end += 1
                }
                _ => self.cell_runs.push(CellRun { first_number: number, ids: id..id + 1 }),
            }
            cells.push_row(element_type, ids, &[]);
        }
        Ok(())
    }

    fn add_face_or_edge(
        &mut self,
        number: i64,
        code: usize,
        details: impl IntoIterator<Item = usize>,
    ) {
        self.faces_and_edges.push(FaceOrEdge { number, code, is_named: false, polyhedra: 0 });
        self.details.push(details);
    }

    /// The faces and edges that this rank has read.
    pub fn faces_and_edges(&self) -> impl Iterator<Item = (&FaceOrEdge, Element<'_>)> {
        let with_details = self.faces_and_edges.iter().zip(self.details.rows());
        with_details.map(|(entry, details)| (entry, Element::decode(entry.code, details)))
    }

    /// The position among the sections of the one that has this element.
    pub fn section_of(&self, number: i64) -> Option<usize> {
        let position =
            self.sections.partition_point(|entry| *entry.section.numbers().end() < number);
        self.sections.get(position)?.section.numbers().contains(&number).then_some(position)
    }

    /// An error in the section of this element. `cause` follows the words "element N".
    pub fn invalid_element(&self, number: i64, cause: &str) -> Error {
        let section = &self.sections[self.section_of(number).unwrap_or(0)].section;
        section.invalid(format_args!("is invalid: element {number}{cause}"))
    }

    /// The rank that has read an element. Any rank can answer for a number that no section has.
    fn reader_of(&self, number: i64) -> usize {
        let Some(position) = self.section_of(number) else { return self.team.rank() };
        let entry = &self.sections[position];
        let in_section = number.abs_diff(*entry.section.numbers().start());
        holder(self.total_with(entry), self.team.size(), entry.start + in_section)
    }

    fn find_face_or_edge(&self, number: i64) -> Option<usize> {
        // Most zones number these elements without a gap, which saves the search.
        let guess = number.wrapping_sub(self.faces_and_edges.first()?.number) as usize;
        if self.faces_and_edges.get(guess).is_some_and(|entry| entry.number == number) {
            return Some(guess);
        }
        self.faces_and_edges.binary_search_by_key(&number, |entry| entry.number).ok()
    }

    fn find_cell_id(&self, number: i64) -> Option<u64> {
        let runs_up_to = self.cell_runs.partition_point(|run| run.first_number <= number);
        let run = self.cell_runs[..runs_up_to].last()?;
        let id = run.ids.start.saturating_add(number.abs_diff(run.first_number));
        run.ids.contains(&id).then_some(id)
    }

    /// Fetches elements by their numbers, from the ranks that have read them. Collective.
    ///
    /// Those ranks call `mark` for each face or edge that is asked for.
    pub fn look_up(
        &mut self,
        numbers: &[i64],
        mut mark: impl FnMut(&mut FaceOrEdge),
    ) -> FoundElements {
        let route = Route::to(&self.team, numbers.iter().map(|&number| self.reader_of(number)));
        let mut answers = Ragged::default();
        for number in route.forward(&self.team, 1, numbers) {
            if let Some(position) = self.find_face_or_edge(number) {
                let entry = &mut self.faces_and_edges[position];
                mark(entry);
                answers.push(
                    std::iter::once(entry.code).chain(self.details.row(position).iter().copied()),
                );
            } else if let Some(id) = self.find_cell_id(number) {
                answers.push([Element::CELL, id as usize]);
            } else {
                answers.push([Element::MISSING]);
            }
        }
        FoundElements { encoded: route.backward_lists(&self.team, &answers) }
    }

    /// Replaces the face numbers of each polyhedron by the corners of those faces. Collective.
    fn fetch_faces(&mut self, zone: &Zone<'_>, numbered: &Cells, first_id: u64) -> Result<Cells> {
        const CELLS_PER_ROUND: usize = 1 << 16;
        let mut cells = Cells::new(numbered.dimension());
        let rounds = max_over_ranks(&self.team, numbered.len().div_ceil(CELLS_PER_ROUND) as i64);
        for round in 0..rounds as usize {
            let start = numbered.len().min(round * CELLS_PER_ROUND);
            let mut positions = start..numbered.len().min(start + CELLS_PER_ROUND);
            let numbers: Vec<i64> = positions
                .clone()
                .map(|position| numbered.at(position))
                .filter(|cell| cell.element_type() == ElementType::Nface)
                .flat_map(|cell| cell.vertices())
                .map(|&signed| (signed as i64).wrapping_abs())
                .collect();
            let found =
                self.look_up(&numbers, |face| face.polyhedra = face.polyhedra.saturating_add(1));
            let mut faces = found.iter();
            let built = positions.try_for_each(|position| {
                push_with_faces(&mut cells, numbered.at(position), &mut faces).map_err(|error| {
                    let number = first_id + position as u64 + 1;
                    zone.invalid(format_args!(
                        "is invalid: in its cell {number}, {}",
                        error.cause()
                    ))
                })
            });
            self.team.agree_on_result(built)?;
        }
        Ok(cells)
    }

    /// Builds the cells of a zone that has only polygons with their parents. Collective.
    ///
    /// Like polyhedra that were read, they have signed face numbers in place of vertices.
    fn cells_from_parents(&self, zone: &Zone<'_>) -> Result<Cells> {
        let team = &self.team;
        let count = zone.cell_count();
        let sides = self.read_sides(zone)?;
        let route = Route::to(team, sides.iter().map(|side| holder(count, team.size(), side.cell)));
        let mut arrived = route.forward(team, 1, &sides);
        arrived.sort_unstable_by_key(|side| (side.cell, side.signed_face.abs()));
        let own = even(count, team.rank(), team.size());
        let by_cell = arrived
            .iter()
            .map(|side| ((side.cell - own.start) as usize, side.signed_face as usize));
        let mut cells = Cells::new(3);
        for faces in Ragged::grouped((own.end - own.start) as usize, by_cell).rows() {
            cells.push_row(ElementType::Nface, faces.iter().copied(), &[]);
        }
        Ok(cells)
    }

    /// Reads the parents of this rank's share of the polygons. Collective.
    fn read_sides(&self, zone: &Zone<'_>) -> Result<Vec<CellSide>> {
        let count = zone.cell_count();
        let last_face = self.sections.last().map_or(0, |entry| *entry.section.numbers().end());
        let mut sides = Vec::new();
        let mut outcome = Ok(());
        for entry in &self.sections {
            let section = &entry.section;
            if section.element_type() != ElementType::Ngon {
                continue;
            }
            let parents = section.parents()?.ok_or_else(|| {
                section.invalid(
                    "needs ParentElements, since its zone has no section of cells, but has none",
                )
            })?;
            let part = parents.read::<i64>(Share::Range(self.share_of(entry)))?;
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
        let faces = self.in_face_sections;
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
            Element::ByCorners { dimension, corners } if dimension + 1 == cells.dimension() => {
                SmallVec::<[usize; 8]>::from_slice(corners)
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
