//! A zone's elements as the ranks first read them: an even run of the cells, and one of the rest.

use std::ops::Range;

use super::Cells;
use crate::comm::{Ragged, Route, Team};
use crate::error::{Result, error};
use crate::plan::{Share, even, holder};
use crate::read::{Elements, Section, Zone};
use crate::sids::{ElementType, View};

/// Vertex numbers read at a time, so that they are never all held twice.
const PIECE: u64 = 1 << 20;
/// In the place of a dimension, for a number that no section has.
pub(super) const NO_ELEMENT: usize = 9;
/// In the place of a dimension, for a cell.
pub(super) const CELL: usize = 8;
/// In the place of a dimension, for a face whose vertices are all 0, as Ioss writes them. Its
/// "corners" are its parent's element number, and which of the parent's faces it is.
pub(super) const BY_PARENT: usize = 7;

/// A section, and where it lies in one of the two runs.
pub(super) struct Placed<'a> {
    pub section: Section<'a>,
    may_hold_cells: bool,
    start: u64,
}

/// An element that is no cell.
#[derive(Clone, Copy)]
pub(super) struct Lower {
    pub number: i64,
    pub dimension: usize,
    /// How many conditions name it, and how many polyhedra.
    pub conditions: u32,
    pub cells: u32,
}

pub(super) struct Pile<'a> {
    team: Team,
    /// By element number.
    pub sections: Vec<Placed<'a>>,
    totals: [u64; 2],
    /// By element number, each with its corners' ids.
    pub lower: Vec<Lower>,
    pub corners: Ragged<usize>,
    /// Runs of cells: the first's element number, and its id.
    cell_runs: Vec<(i64, Range<u64>)>,
}

/// This rank's run of cells, with vertex ids.
pub(super) struct ReadCells {
    pub cells: Cells,
    pub ids: Range<u64>,
    pub total: u64,
}

fn is_blank(vertices: &[i64]) -> bool {
    vertices.iter().all(|&vertex| vertex == 0)
}

/// Each element's first parent and its face there, if any rank has a blank one. Collective.
fn parents_of_blank_faces(
    section: &Section<'_>,
    elements: &Elements<i64>,
    piece: Share,
) -> Result<Vec<[i64; 2]>> {
    let mut any = [i64::from(elements.iter().any(|(_, vertices)| is_blank(vertices)))];
    section.team().max(&mut any);
    let arrays = if any[0] > 0 { section.parents()?.zip(section.parent_faces()?) } else { None };
    let Some((parents, faces)) = arrays else { return Ok(Vec::new()) };
    let (parents, faces) =
        (parents.read::<i64>(piece.clone())?.values, faces.read::<i64>(piece)?.values);
    Ok((0..parents.shape()[0]).map(|row| [parents[[row, 0]], faces[[row, 0]]]).collect())
}

impl<'a> Pile<'a> {
    /// Collective.
    pub fn read(zone: &Zone<'a>, vertex_count: u64) -> Result<(Self, ReadCells)> {
        let (team, dimension) = (zone.team().clone(), zone.sizes.dimensions.cell);
        let mut sections: Vec<Section<'a>> = zone.sections().collect::<Result<_>>()?;
        sections.retain(|section| !section.is_empty());
        sections.sort_by_key(|section| *section.numbers().start());
        if let Some(pair) =
            sections.windows(2).find(|pair| pair[1].numbers().start() <= pair[0].numbers().end())
        {
            return Err(
                pair[1].invalid(format_args!("shares element numbers with {}", pair[0].name()))
            );
        }
        let has =
            |wanted: ElementType| sections.iter().any(|section| section.element_type() == wanted);
        let only_faces = dimension == 3
            && has(ElementType::Ngon)
            && sections
                .iter()
                .all(|section| section.element_type().dimension().is_some_and(|own| own < 3));
        let has_polyhedra = has(ElementType::Nface) || only_faces;
        // Some producers store 2-D cells as polyhedra whose faces are polygons of two vertices.
        let dimension_of = |element_type: ElementType| match element_type {
            ElementType::Nface => Some(dimension),
            ElementType::Ngon if has_polyhedra => Some(dimension.saturating_sub(1)),
            other => other.dimension(),
        };
        let mut totals = [0, 0];
        let place = |section: Section<'a>| {
            let may_hold_cells =
                dimension_of(section.element_type()).is_none_or(|own| own >= dimension);
            let start = totals[usize::from(may_hold_cells)];
            totals[usize::from(may_hold_cells)] += section.len();
            Placed { section, may_hold_cells, start }
        };
        let sections = sections.into_iter().map(place).collect();
        let mut pile = Self {
            team,
            sections,
            totals,
            lower: Vec::new(),
            corners: Ragged::default(),
            cell_runs: Vec::new(),
        };
        let (mut cells, mut elements) = (Cells::new(dimension), Elements::default());
        for position in 0..pile.sections.len() {
            let (section, share) =
                (pile.sections[position].section.clone(), pile.share_of(&pile.sections[position]));
            let stored = View::len(&section.header.connectivity(&*section)?);
            let step = (PIECE / stored.div_ceil(section.len()).max(1)).max(1);
            let longest = section.len().min(
                totals[usize::from(pile.sections[position].may_hold_cells)]
                    .div_ceil(pile.team.size() as u64),
            );
            if let Some(size) = section
                .element_type()
                .vertex_count()
                .filter(|_| pile.sections[position].may_hold_cells)
            {
                let reserved =
                    cells.vertices.values.try_reserve((share.end - share.start) as usize * size);
                pile.team.agree_on_result(reserved.map_err(|_| {
                    section.locate(error!(Limit, "needs more memory than there is"))
                }))?;
            }
            for offset in (0..longest).step_by(step as usize) {
                let start = share.end.min(share.start + offset);
                let piece = Share::Range(start..share.end.min(start + step));
                section.read_into(piece.clone(), &mut elements)?;
                let parents = parents_of_blank_faces(&section, &elements, piece)?;
                let sorted = pile.sort(&elements, &parents, &mut cells, vertex_count, dimension_of);
                pile.team.agree_on_result(sorted.map_err(|error| section.locate(error)))?;
            }
        }
        if only_faces {
            cells = pile.implied_cells(zone)?;
        }
        let ([first], [total]) = pile.team.offsets([cells.len() as u64]);
        pile.cell_runs.iter_mut().for_each(|(_, ids)| *ids = first + ids.start..first + ids.end);
        if has_polyhedra {
            cells = pile.fetch_faces(zone, &cells, first)?;
        }
        Ok((pile, ReadCells { ids: first..first + cells.len() as u64, cells, total }))
    }

    /// The positions in a section of the elements that this rank reads.
    fn share_of(&self, placed: &Placed<'_>) -> Range<u64> {
        let run = even(
            self.totals[usize::from(placed.may_hold_cells)],
            self.team.rank(),
            self.team.size(),
        );
        let within =
            |position: u64| position.saturating_sub(placed.start).min(placed.section.len());
        within(run.start)..within(run.end)
    }

    /// Puts each element among the cells or the rest. A polyhedron has face numbers for now.
    fn sort(
        &mut self,
        elements: &Elements<i64>,
        parents: &[[i64; 2]],
        cells: &mut Cells,
        vertex_count: u64,
        dimension_of: impl Fn(ElementType) -> Option<usize>,
    ) -> Result<()> {
        for ((element_type, numbers), number) in elements.iter().zip(elements.first_number()..) {
            let (dimension, is_polyhedron) =
                (dimension_of(element_type).unwrap_or(0), element_type == ElementType::Nface);
            let fault =
                |cause: String| Err(error!(InvalidNode, "is not sound: element {number} {cause}"));
            let parent = parents.get((number - elements.first_number()) as usize);
            if let Some(&[parent, face]) =
                parent.filter(|_| dimension + 1 == cells.dimension() && is_blank(numbers))
            {
                self.lower.push(Lower { number, dimension: BY_PARENT, conditions: 0, cells: 0 });
                self.corners.push([parent as usize, (face as usize).wrapping_sub(1)]);
                continue;
            }
            if let Some(stray) = numbers
                .iter()
                .find(|&&vertex| !is_polyhedron && (vertex as u64).wrapping_sub(1) >= vertex_count)
            {
                return fault(format!("names vertex {stray} of {vertex_count}"));
            }
            if dimension > cells.dimension()
                || (element_type == ElementType::Ngon && numbers.len() <= dimension)
            {
                return fault(format!(
                    "is a {element_type} of {} vertices in a base of cell dimension {}",
                    numbers.len(),
                    cells.dimension()
                ));
            }
            let ids = numbers
                .iter()
                .map(|&vertex| (vertex as usize).wrapping_sub(usize::from(!is_polyhedron)));
            if dimension < cells.dimension() {
                self.lower.push(Lower { number, dimension, conditions: 0, cells: 0 });
                self.corners.push(ids.take(element_type.corner_count().unwrap_or(numbers.len())));
                continue;
            }
            let id = cells.len() as u64;
            match self.cell_runs.last_mut() {
                Some((first, ids)) if *first + (ids.end - ids.start) as i64 == number => {
                    ids.end += 1
                }
                _ => self.cell_runs.push((number, id..id + 1)),
            }
            cells.push_row(element_type, ids, &[]);
        }
        Ok(())
    }

    /// The position among the sections of the one that has this element.
    pub fn section_of(&self, number: i64) -> Option<usize> {
        let position =
            self.sections.partition_point(|placed| *placed.section.numbers().end() < number);
        self.sections
            .get(position)
            .filter(|placed| placed.section.numbers().contains(&number))
            .map(|_| position)
    }

    /// For each element number: its dimension and then its corners, or [`CELL`] and its id, or
    /// [`NO_ELEMENT`]. `note` is called with each lower element that is asked for. Collective.
    pub fn look_up(&mut self, numbers: &[i64], mut note: impl FnMut(&mut Lower)) -> Ragged<usize> {
        let reader = |&number: &i64| {
            self.section_of(number).map_or(self.team.rank(), |position| {
                let Placed { section, may_hold_cells, start } = &self.sections[position];
                holder(
                    self.totals[usize::from(*may_hold_cells)],
                    self.team.size(),
                    start + number.abs_diff(*section.numbers().start()),
                )
            })
        };
        let (route, mut answers) =
            (Route::to(&self.team, numbers.iter().map(reader)), Ragged::default());
        for number in route.forward(&self.team, 1, numbers) {
            // Most zones number these elements without a gap.
            let guess =
                self.lower.first().map_or(0, |first| number.wrapping_sub(first.number) as usize);
            let found = self.lower.get(guess).filter(|lower| lower.number == number).map(|_| guess);
            if let Some(position) = found
                .or_else(|| self.lower.binary_search_by_key(&number, |lower| lower.number).ok())
            {
                note(&mut self.lower[position]);
                answers.push(
                    std::iter::once(self.lower[position].dimension)
                        .chain(self.corners.row(position).iter().copied()),
                );
                continue;
            }
            let run = self.cell_runs
                [..self.cell_runs.partition_point(|(first, _)| *first <= number)]
                .last();
            match run
                .map(|(first, ids)| (ids.start.saturating_add(number.abs_diff(*first)), ids))
                .filter(|(id, ids)| ids.contains(id))
            {
                Some((id, _)) => answers.push([CELL, id as usize]),
                None => answers.push([NO_ELEMENT]),
            }
        }
        route.backward_lists(&self.team, &answers)
    }

    /// Gives each polyhedron the corners of its faces. Collective.
    fn fetch_faces(&mut self, zone: &Zone<'_>, numbered: &Cells, first_id: u64) -> Result<Cells> {
        const CELLS_A_ROUND: usize = 1 << 16;
        let (mut cells, mut rounds) =
            (Cells::new(numbered.dimension()), [numbered.len().div_ceil(CELLS_A_ROUND) as i64]);
        self.team.max(&mut rounds);
        for start in (0..rounds[0] as usize).map(|round| numbered.len().min(round * CELLS_A_ROUND))
        {
            let round = || {
                (start..numbered.len().min(start + CELLS_A_ROUND))
                    .map(|cell| (cell, numbered.at(cell)))
            };
            let polyhedra = round().filter(|(_, cell)| cell.element_type() == ElementType::Nface);
            let numbers: Vec<i64> = polyhedra
                .flat_map(|(_, cell)| cell.vertices())
                .map(|&signed| (signed as i64).wrapping_abs())
                .collect();
            let answers = self.look_up(&numbers, |face| face.cells = face.cells.saturating_add(1));
            let mut answers = answers.rows();
            let built = round().try_for_each(|(position, cell)| {
                if cell.element_type() != ElementType::Nface {
                    cells.extend(std::iter::once(cell));
                    return Ok(());
                }
                let fault = |cause: &str| {
                    zone.invalid(format_args!(
                        "is not sound: in its cell {}, {cause}",
                        first_id + position as u64 + 1
                    ))
                };
                let face = |(&signed, answer): (&usize, &[usize])| match answer.split_first() {
                    Some((dimension, corners)) if dimension + 1 == numbered.dimension() => {
                        let mut corners = smallvec::SmallVec::<[usize; 8]>::from_slice(corners);
                        if (signed as i64) < 0 {
                            corners.reverse();
                        }
                        Ok(corners)
                    }
                    _ => Err(fault(&format!("{} is no face", signed as i64))),
                };
                let faces = cell
                    .vertices()
                    .iter()
                    .zip(&mut answers)
                    .map(face)
                    .collect::<Result<Vec<_>>>()?;
                cells.push_polyhedron(faces).map_err(|error| fault(error.cause()))
            });
            self.team.agree_on_result(built)?;
        }
        Ok(cells)
    }

    /// The cells of a zone that has only polygons with their parents, as signed face numbers. Collective.
    fn implied_cells(&self, zone: &Zone<'_>) -> Result<Cells> {
        let (count, last_face) = (
            zone.cell_count(),
            self.sections.last().map_or(0, |placed| *placed.section.numbers().end()),
        );
        let (mut sides, mut stray) = (Vec::<[i64; 2]>::new(), Ok(()));
        for placed in
            self.sections.iter().filter(|placed| placed.section.element_type() == ElementType::Ngon)
        {
            let parents = placed
                .section
                .parents()?
                .ok_or_else(|| placed.section.invalid("has no parents, and its zone no cells"))?;
            let part = parents.read::<i64>(Share::Range(self.share_of(placed)))?;
            for (index, &parent) in part.values.indexed_iter().filter(|(_, parent)| **parent != 0) {
                let face =
                    placed.section.numbers().start() + (part.range.start + index[0] as u64) as i64;
                // Some producers number such cells from 1, and others after the faces.
                let id = parent.wrapping_sub(1 + if parent > last_face { last_face } else { 0 });
                if (id as u64) < count {
                    sides.push([id, if index[1] == 0 { face } else { -face }]);
                } else {
                    stray = stray.and(Err(parents.invalid(format_args!(
                        "names {parent}, which is no cell, for face {face}"
                    ))));
                }
            }
        }
        let absurd = count > 2 * self.totals[0];
        self.team.agree_on_result(if absurd {
            Err(zone.invalid(format_args!("has {count} cells, but too few faces for them")))
        } else {
            stray
        })?;
        let route = Route::to(
            &self.team,
            sides.iter().map(|&[id, _]| holder(count, self.team.size(), id as u64)),
        );
        let (mut arrived, own) =
            (route.forward(&self.team, 1, &sides), even(count, self.team.rank(), self.team.size()));
        arrived.sort_unstable_by_key(|&[id, face]| (id, face.abs()));
        let faces = Ragged::grouped(
            (own.end - own.start) as usize,
            arrived.iter().map(|&[id, face]| ((id as u64 - own.start) as usize, face as usize)),
        );
        let mut cells = Cells::new(3);
        faces
            .rows()
            .for_each(|faces| cells.push_row(ElementType::Nface, faces.iter().copied(), &[]));
        Ok(cells)
    }
}
