//! How cells and boundary elements fit together, found by grouping faces with the same corners.
//!
//! A face's key is the sum of its distinct corners' hashes, so it needs no sorting.

use ndarray::ArrayD;
use parking_lot::Mutex;

use super::cells::{State, has_repeats};
use super::crew::{Crew, Means};
use super::exchange::{Exchange, Outbox};
use super::grouping::{self, Keyed, ROLE_SHIFT, Sorter};
use super::mesh::{Mesh, Piece};
use super::points::Cover;
use super::regions::{Division, Regions};
use super::shapes::faces_of;
use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::plan::Share;
use crate::plan::mix;
use crate::read::{Elements, Reader};
use crate::sids::ElementType;

/// What a record stands for. In a group they come in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A side of the cell with this index.
    Side = grouping::PAIRED as isize,
    /// An element of one dimension less than the cells.
    Boundary,
    /// What parent data say that a boundary element is a side of.
    Parent,
    Cell = grouping::SINGLE as isize,
}

const COVERED: u64 = 1 << 3;
const INDEX_SHIFT: u32 = 4;
/// The index of a parent that is no element.
const NOTHING: u64 = (1 << (ROLE_SHIFT - INDEX_SHIFT)) - 1;
/// Keeps the keys of cells apart from those of faces.
const CELL_SALT: u64 = 0x9e37_79b9_7f4a_7c15;

impl Keyed {
    fn index(&self) -> u64 {
        self.tag >> INDEX_SHIFT & NOTHING
    }

    /// From 1; 0 where sides are not numbered.
    fn side(&self) -> u64 {
        self.tag & (COVERED - 1)
    }
}

/// The key of the corners with these numbers, and how many of them differ.
pub(super) fn key_of(corners: &[i64]) -> (u64, usize) {
    let sum = |corners: &[i64]| {
        (crate::mesh::faces::key(corners.iter().map(|&number| number as u64)), corners.len())
    };
    if !has_repeats(corners) {
        return sum(corners);
    }
    let mut distinct = corners.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    sum(&distinct)
}

/// What all records of one face, or of one cell, have alike.
#[derive(Clone, Copy)]
pub(super) struct Face {
    key: u64,
    least_corner: i64,
}

impl Face {
    /// Also returns how many of the corners differ.
    fn of(corners: &[i64]) -> (Self, usize) {
        let (key, distinct) = key_of(corners);
        (Self { key, least_corner: corners.iter().copied().fold(i64::MAX, i64::min) }, distinct)
    }

    /// For a mesh without regions.
    pub fn anywhere(key: u64) -> Self {
        Self { key, least_corner: 0 }
    }
}

/// A piece's parent cells, and their sides if the file gives them.
pub(super) type Parents = (ArrayD<i64>, Option<ArrayD<i64>>);

pub(super) fn parents(file: &Reader, piece: &Piece<'_>, found: &mut Tallies) -> Option<Parents> {
    let section = piece.open(file).ok()?;
    let mut read = |array: crate::error::Result<Option<crate::read::Array<'_>>>| {
        found
            .read(
                Rule::NODE_MALFORMED,
                piece.range.start,
                array.ok()??.read::<i64>(Share::Range(piece.range.clone())),
            )
            .map(|part| part.values)
    };
    Some((read(section.parents())?, read(section.parent_faces())))
}

pub(super) struct Faces<'a> {
    mesh: &'a Mesh<'a>,
    exchange: Exchange<'a, Keyed>,
    /// If known, they are the buckets, and each is judged as soon as it is complete.
    regions: Option<Regions>,
    /// What they showed. It counts only if all elements prove sound.
    early: Mutex<Tallies>,
}

pub(super) struct FaceOutbox<'f, 'a> {
    faces: &'f Faces<'a>,
    division: Option<Division>,
    outbox: Outbox<'f, 'a, Keyed>,
    sorter: Sorter,
}

impl Mesh<'_> {
    /// Whether conditions or interfaces name all of these vertices.
    #[inline]
    pub fn covers_all(&self, mut numbers: impl Iterator<Item = i64>) -> bool {
        matches!(self.cover, Some(Cover::Unstructured { vertices: Some(covered), .. }) if numbers.all(|number| covered.contains((number as u64).wrapping_sub(1))))
    }

    /// The node that holds a cell or element, and its name in messages.
    pub fn describe(&self, index: u64) -> (&str, String) {
        match index.checked_sub(self.numbering.len()) {
            _ if index == NOTHING => (&self.path, "something that is no cell".into()),
            Some(implied) => (&self.path, format!("cell {}", implied + 1)),
            None => {
                let (section, number) = self.numbering.element(index);
                (&section.path, format!("element {number}"))
            }
        }
    }

    /// The index of the cell that parent data mean by this number. Implied cells follow the elements.
    pub fn parent_index(&self, number: i64) -> Option<u64> {
        let Some(count) = self.implied_cells else {
            return self.numbering.find(number).map(|(_, index)| index);
        };
        // Some producers number implied cells from 1, and others after the faces.
        let last_face = self.numbering.sections.last().map_or(0, |section| section.last());
        let position = if number > last_face {
            number.abs_diff(last_face)
        } else {
            u64::try_from(number).ok()?
        };
        (1..=count).contains(&position).then(|| self.numbering.len() + position - 1)
    }
}

impl<'a> Faces<'a> {
    /// Collective.
    pub fn new(crew: &Crew<'a>, mesh: &'a Mesh<'a>, regions: Option<Regions>) -> Self {
        let records = mesh.numbering.sections.iter().map(|section| {
            match section.header.element_type.corner_count() {
                Some(corners) => section.header.len * (corners.min(6) as u64 + 1),
                None => section.header.len + section.stored.unwrap_or(0),
            }
        });
        let exchange = match &regions {
            Some(regions) => Exchange::new(crew, regions.division.len() as u64),
            None => grouping::exchange(crew, records.fold(0, u64::saturating_add)),
        };
        Self { mesh, exchange, regions, early: Mutex::default() }
    }

    pub fn outbox(&self, means: &Means<'_>) -> FaceOutbox<'_, 'a> {
        FaceOutbox {
            faces: self,
            division: self.regions.as_ref().map(|regions| regions.division),
            outbox: self.exchange.outbox(),
            sorter: Sorter::new(means),
        }
    }

    /// Collective.
    pub fn finish(self, crew: &Crew<'_>) {
        grouping::groups(crew, &self.exchange, |group, found| self.judge(group, found));
        crew.means.record(self.early.into_inner());
    }

    fn judge(&self, group: &[Keyed], found: &mut Tallies) {
        let (mesh, of) = (self.mesh, |role: Role| {
            &group[group.partition_point(|record| record.tag >> ROLE_SHIFT < role as u64)
                ..group.partition_point(|record| record.tag >> ROLE_SHIFT <= role as u64)]
        });
        let mut report = |rule: Rule, record: &Keyed, text: &dyn Fn(String) -> String| {
            let (path, name) = mesh.describe(record.index());
            found.item(rule, path, record.tag & ((1 << ROLE_SHIFT) - 1), || text(name));
        };
        let side = |record: &Keyed, name: String| {
            if record.side() == 0 {
                format!("a side of {name}")
            } else {
                format!("side {} of {name}", record.side())
            }
        };
        let (sides, boundary) = (of(Role::Side), of(Role::Boundary));
        match sides {
            [] => boundary.iter().for_each(|face| {
                report(Rule::FACE_ON_NO_CELL, face, &|name| format!("{name} is a face of no cell"))
            }),
            [only]
                if mesh.cover.is_some() && group.iter().all(|record| record.tag & COVERED == 0) =>
            {
                report(Rule::BOUNDARY_UNCOVERED, only, &|name| {
                    boundary.first().map_or(side(only, name), |face| mesh.describe(face.index()).1)
                        + " is in no condition"
                });
            }
            // Surfaces in space, and lines, may branch.
            [first, second, third, ..]
                if mesh.dimension == mesh.physical_dimension && mesh.dimension > 1 =>
            {
                report(Rule::FACE_OVERSHARED, first, &|name| {
                    format!(
                        "{} is shared with {} and {}",
                        side(first, name),
                        mesh.describe(second.index()).1,
                        mesh.describe(third.index()).1
                    )
                });
            }
            _ => {}
        }
        let is_true = |claim: &Keyed| {
            sides.iter().any(|side| {
                side.index() == claim.index()
                    && (side.side() == claim.side() || side.side() == 0 || claim.side() == 0)
            })
        };
        if let (Some(claim), Some(face), 1..=2) =
            (of(Role::Parent).iter().find(|claim| !is_true(claim)), boundary.first(), sides.len())
        {
            let [claimed, actual] =
                [claim, &sides[0]].map(|record| side(record, mesh.describe(record.index()).1));
            report(Rule::PARENT_WRONG, face, &|name| {
                format!("{name} is said to be {claimed}, but is {actual}")
            });
        }
        if let [first, second, ..] = of(Role::Cell) {
            report(Rule::CELL_DUPLICATE, second, &|name| {
                format!("{name} repeats {}", mesh.describe(first.index()).1)
            });
        }
    }
}

impl FaceOutbox<'_, '_> {
    #[inline(always)]
    pub fn push(&mut self, face: Face, role: Role, index: u64, side: usize, covered: bool) {
        let key = if role == Role::Cell { face.key.wrapping_add(CELL_SALT) } else { face.key };
        let tag = (role as u64) << ROLE_SHIFT
            | index << INDEX_SHIFT
            | (u64::from(covered) * COVERED)
            | side as u64;
        match self.division {
            Some(division) => {
                self.outbox.push(division.region(face.least_corner), Keyed { key, tag })
            }
            None => self.outbox.scatter(key, Keyed { key, tag }),
        }
    }

    /// Takes the piece with this number, and judges the regions that it completes.
    pub fn add(
        &mut self,
        piece: usize,
        elements: &Elements<i64>,
        state: State,
        parents: Option<&Parents>,
    ) {
        let faces = self.faces;
        faces.regions.iter().for_each(|regions| self.outbox.expect(regions.used_by(piece).len()));
        self.add_elements(&faces.mesh.pieces[piece], elements, state, parents);
        let Some(regions) = &faces.regions else { return };
        self.outbox.close(regions.used_by(piece).iter().copied());
        let mut found = Tallies::default();
        for region in regions.completed_by(piece) {
            self.sorter.group(&faces.exchange, region, |group| faces.judge(group, &mut found));
        }
        faces.early.lock().absorb(found);
    }

    fn add_elements(
        &mut self,
        piece: &Piece<'_>,
        elements: &Elements<i64>,
        state: State,
        parents: Option<&Parents>,
    ) {
        let mesh = self.faces.mesh;
        for (k, (element_type, numbers)) in
            elements.iter().enumerate().filter(|_| elements.section_type != ElementType::Nface)
        {
            let (index, corners) = (
                piece.element(k).0,
                &numbers[..element_type.corner_count().unwrap_or(numbers.len())],
            );
            // In a plane, some producers store edges as polygons of two vertices.
            match if corners.len() == 2 { 1 } else { element_type.dimension().unwrap_or(0) } {
                3 if mesh.dimension == 3 => match corners.len() {
                    _ if state != State::Plain && has_repeats(corners) => {
                        self.add_collapsed_volume(index, corners)
                    }
                    4 => self.add_volume::<4>(index, corners),
                    5 => self.add_volume::<5>(index, corners),
                    6 => self.add_volume::<6>(index, corners),
                    _ => self.add_volume::<8>(index, corners),
                },
                dimension if dimension == mesh.dimension => {
                    self.add_lower_cell(index, corners, element_type != ElementType::Ngon)
                }
                dimension if dimension + 1 == mesh.dimension => {
                    self.add_boundary(index, corners, parents.map(|parents| (parents, k)))
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn add_volume<const N: usize>(&mut self, index: u64, corners: &[i64]) {
        let mesh = self.faces.mesh;
        let points: [Face; N] = std::array::from_fn(|corner| Face {
            key: mix(corners[corner] as u64),
            least_corner: corners[corner],
        });
        let join = |a: Face, b: Face| Face {
            key: a.key.wrapping_add(b.key),
            least_corner: a.least_corner.min(b.least_corner),
        };
        let nothing = Face { key: 0, least_corner: i64::MAX };
        let by_vertex = matches!(mesh.cover, Some(Cover::Unstructured { vertices: Some(_), .. }));
        let face = |side: usize| const { faces_of(N) }.get(side).copied().unwrap_or_default();
        let sides: [Face; 6] = std::array::from_fn(|side| {
            face(side).iter().map(|&corner| points[corner]).fold(nothing, join)
        });
        for (side, whole) in sides.into_iter().enumerate().take(faces_of(N).len()) {
            let covered =
                by_vertex && mesh.covers_all(face(side).iter().map(|&corner| corners[corner]));
            self.push(whole, Role::Side, index, side + 1, covered);
        }
        self.push(points.into_iter().fold(nothing, join), Role::Cell, index, 0, false);
    }

    fn add_collapsed_volume(&mut self, index: u64, corners: &[i64]) {
        for (face, side) in faces_of(corners.len()).iter().zip(1..) {
            self.add_side(
                index,
                side,
                &face.iter().map(|&corner| corners[corner]).collect::<Vec<_>>(),
            );
        }
        self.push(Face::of(corners).0, Role::Cell, index, 0, false);
    }

    /// A polygon, whose sides are its edges, or a line, whose sides are its ends.
    fn add_lower_cell(&mut self, index: u64, corners: &[i64], numbered: bool) {
        for (position, &corner) in corners.iter().enumerate() {
            let edge = [corner, corners[(position + 1) % corners.len()]];
            self.add_side(
                index,
                if numbered { position + 1 } else { 0 },
                &edge[..self.faces.mesh.dimension],
            );
        }
        self.push(Face::of(corners).0, Role::Cell, index, 0, false);
    }

    /// A side that has collapsed to a line or a point is none.
    fn add_side(&mut self, index: u64, side: usize, corners: &[i64]) {
        let (face, distinct) = Face::of(corners);
        if distinct >= self.faces.mesh.dimension {
            self.push(
                face,
                Role::Side,
                index,
                side,
                self.faces.mesh.covers_all(corners.iter().copied()),
            );
        }
    }

    fn add_boundary(&mut self, index: u64, corners: &[i64], parents: Option<(&Parents, usize)>) {
        let (mesh, (face, distinct)) = (self.faces.mesh, Face::of(corners));
        if distinct < mesh.dimension {
            return;
        }
        let listed = matches!(mesh.cover, Some(Cover::Unstructured { elements, .. }) if elements.contains(index));
        self.push(
            face,
            Role::Boundary,
            index,
            0,
            listed || mesh.covers_all(corners.iter().copied()),
        );
        let Some(((cells, sides), k)) = parents.filter(|_| mesh.implied_cells.is_none()) else {
            return;
        };
        for column in
            (0..2).filter(|&column| cells[[k, column]] != 0 || (column == 0 && cells[[k, 1]] == 0))
        {
            let side = sides.as_ref().map_or(0, |sides| sides[[k, column]].clamp(0, 7) as usize);
            self.push(
                face,
                Role::Parent,
                mesh.parent_index(cells[[k, column]]).unwrap_or(NOTHING),
                side,
                false,
            );
        }
    }
}
