//! A distributed mesh behind a number, and the arrays that `parcgns.h` names.

use std::cell::RefCell;
use std::ffi::c_int;
use std::ops::Range;
use std::rc::Rc;

use super::library::with_library;
use super::pointers::{Argument, Holds, Output, Size};
use crate::comm::Team;
use crate::error::{Error, Result, error};
use crate::mesh::{Block, Boundary, Distribution, Interface, Mesh};
use crate::sids::Location;
use crate::sids::points::PointRange;

pub(super) enum Held {
    /// With its vertices' numbers by rank, so that asking for them is local.
    Unstructured(Box<Mesh>, Vec<u64>),
    Structured(Box<Block>),
}

/// The number of a mesh.
#[repr(transparent)]
pub(super) struct MeshNumber(c_int);

impl Argument for MeshNumber {
    type Accepted = Rc<RefCell<Held>>;

    fn accept(self, _: &'static str) -> Result<Self::Accepted> {
        with_library(|library| library.meshes.get(&self.0).cloned()).ok_or_else(|| no_mesh(self.0))
    }
}

pub(super) fn no_mesh(number: c_int) -> Error {
    error!(InvalidArgument, "there is no mesh number {number}")
}

pub(super) fn nth<'l, T>(list: &'l [T], what: &str, number: c_int) -> Result<&'l T> {
    let found = usize::try_from(number).ok().and_then(|position| list.get(position));
    found.ok_or_else(|| {
        error!(InvalidArgument, "there is no {what} {number}: there are {}, from 0", list.len())
    })
}

/// The room that a getter has for values, where it puts their number, and where it puts them if they are wanted.
pub(super) struct Answer<T>(pub i64, pub Output<Size>, pub Output<T>);

impl<T> Answer<T> {
    pub fn give<V>(&self, values: impl IntoIterator<Item = V>) -> Result<()>
    where
        T: Holds<V>,
    {
        let (&Self(room, count, buffer), mut values) = (self, values.into_iter());
        let stored = if buffer.is_null() || room <= 0 {
            0
        } else {
            buffer.fill_counting(values.by_ref().take(room as usize))?
        };
        let all = stored + values.count();
        count.set(all)?;
        crate::error::ensure!(
            buffer.is_null() || stored == all,
            InvalidArgument,
            "there are {all} values, but room for {room}"
        );
        Ok(())
    }
}

fn box_ends(ranges: &[Range<u64>]) -> impl Iterator<Item = u64> {
    ranges.iter().map(|range| range.start).chain(ranges.iter().map(|range| range.end))
}

fn range_ends(range: &PointRange) -> impl Iterator<Item = i64> {
    range.begin.iter().chain(&range.end).copied()
}

pub(super) fn distribution(mesh: &Mesh, location: Location) -> &Distribution {
    if location == Location::Vertex { mesh.vertex_distribution() } else { mesh.cell_distribution() }
}

impl Held {
    /// Collective.
    pub fn of(mesh: Mesh) -> Result<Self> {
        mesh.vertex_distribution()
            .numbers_by_rank()
            .map(|numbers| Self::Unstructured(mesh.into(), numbers))
    }

    pub fn keep(self) -> c_int {
        with_library(|library| {
            // Far from the numbers of files, so that the two cannot be swapped unnoticed.
            library.last_mesh = library.last_mesh.max(1 << 30) + 1;
            library.meshes.insert(library.last_mesh, Rc::new(self.into()));
            library.last_mesh
        })
    }

    pub fn team(&self) -> &Team {
        match self {
            Self::Unstructured(mesh, _) => mesh.team(),
            Self::Structured(block) => &block.team,
        }
    }

    pub fn unstructured(&mut self) -> Result<&mut Mesh> {
        match self {
            Self::Unstructured(mesh, _) => Ok(mesh),
            Self::Structured(_) => Err(error!(InvalidArgument, "the mesh is structured")),
        }
    }

    pub fn boundaries(&self) -> &[Boundary] {
        match self {
            Self::Unstructured(mesh, _) => mesh.boundaries(),
            Self::Structured(block) => block.boundaries(),
        }
    }

    pub fn interfaces(&self) -> &[Interface] {
        if let Self::Structured(block) = self { block.interfaces() } else { &[] }
    }

    /// How many are here, how many of those are owned, and how many the zone has.
    pub fn counts(&self, location: Location) -> [u64; 3] {
        match self {
            Self::Unstructured(mesh, _) => {
                let items = distribution(mesh, location);
                [items.len() as u64, items.owned() as u64, items.total()]
            }
            Self::Structured(block) => {
                let owned =
                    block.owned(location).iter().map(|range| range.end - range.start).product();
                [block.len(location) as u64, owned, block.total(location)]
            }
        }
    }

    pub fn size(&self, what: c_int) -> Result<u64> {
        Ok(match (what, self) {
            (0, Self::Unstructured(mesh, _)) => mesh.cells().dimension() as u64,
            (0, Self::Structured(block)) => block.owned(Location::Vertex).len() as u64,
            (1, Self::Unstructured(mesh, _)) => mesh.physical_dimension() as u64,
            (1, Self::Structured(block)) => block.physical_dimension() as u64,
            (2, _) => matches!(self, Self::Structured(_)).into(),
            (3..=5, _) => self.counts(Location::CellCenter)[what as usize - 3],
            (6..=8, _) => self.counts(Location::Vertex)[what as usize - 6],
            (9, _) => self.boundaries().len() as u64,
            (10, Self::Unstructured(mesh, _)) => mesh.neighbours().len() as u64,
            (10, _) => 0,
            (11, _) => self.interfaces().len() as u64,
            _ => return Err(self.lacks(what)),
        })
    }

    fn lacks(&self, what: c_int) -> Error {
        let kind =
            if matches!(self, Self::Structured(_)) { "a structured" } else { "an unstructured" };
        error!(
            InvalidArgument,
            "the argument `what`, {what}, names nothing that this function gives of {kind} mesh; parcgns.h lists the names by function"
        )
    }

    pub fn integers(&self, what: c_int, part: c_int, answer: &Answer<Size>) -> Result<()> {
        let boundary = || nth(self.boundaries(), "boundary", part);
        let interface = || nth(self.interfaces(), "interface", part);
        match (what, self) {
            (100..=112, Self::Unstructured(mesh, by_rank)) => {
                of_cells(mesh, by_rank, what, part, answer)
            }
            (200, _) => {
                answer.give(boundary()?.faces.iter().flat_map(|side| [side.cell, side.face]))
            }
            (201, _) => answer.give(boundary()?.faces.iter().map(|side| side.is_second_side)),
            (202, _) => answer.give(boundary()?.vertices.iter().copied()),
            (203, _) => answer.give(boundary()?.edges.as_flattened().iter().copied()),
            (204, _) => answer.give(boundary()?.cells.iter().copied()),
            (205, _) => answer.give(boundary()?.range.iter().flat_map(range_ends)),
            (300, Self::Structured(block)) => {
                answer.give(box_ends(block.owned(Location::CellCenter)))
            }
            (301, Self::Structured(block)) => {
                answer.give(box_ends(block.local(Location::CellCenter)))
            }
            (302, Self::Structured(block)) => answer.give(box_ends(block.owned(Location::Vertex))),
            (303, Self::Structured(block)) => answer.give(box_ends(block.local(Location::Vertex))),
            (400, _) => answer.give(range_ends(&interface()?.range)),
            (401, _) => answer.give(range_ends(&interface()?.donor_range)),
            (402, _) => answer.give(interface()?.transform.iter().copied()),
            _ => Err(self.lacks(what)),
        }
    }

    pub fn reals(&self, what: c_int, part: c_int, answer: &Answer<f64>) -> Result<()> {
        let cells = 0..self.counts(Location::CellCenter)[0] as usize;
        let sides =
            || nth(self.boundaries(), "boundary", part).map(|boundary| boundary.faces.iter());
        match (what, self) {
            (500, Self::Unstructured(mesh, _)) => answer.give(mesh.coordinates().iter().copied()),
            (500, Self::Structured(block)) => answer.give(block.coordinates().iter().copied()),
            (501, Self::Unstructured(mesh, _)) => answer.give(cells.map(|cell| mesh.volume(cell))),
            (501, Self::Structured(block)) => answer.give(cells.map(|cell| block.volume(cell))),
            (502, Self::Unstructured(mesh, _)) => {
                answer.give(sides()?.flat_map(|side| mesh.face_normal(side.cell, side.face)))
            }
            (502, Self::Structured(block)) => {
                answer.give(sides()?.flat_map(|side| block.face_normal(side.cell, side.face)))
            }
            _ => Err(self.lacks(what)),
        }
    }
}

fn of_cells(
    mesh: &Mesh,
    by_rank: &[u64],
    what: c_int,
    part: c_int,
    answer: &Answer<Size>,
) -> Result<()> {
    let cells = mesh.cells();
    let items = if what < 108 { mesh.cell_distribution() } else { mesh.vertex_distribution() };
    let faces = || cells.iter().map(|cell| (0..cell.face_count()).map(move |face| cell.face(face)));
    match what {
        100 => answer.give(cells.iter().map(|cell| i32::from(cell.element_type().code()))),
        101 => answer.give(cells.offsets().iter().copied()),
        102 => answer.give(cells.vertices().iter().copied()),
        103 => answer.give(cells.vertices().iter().map(|&vertex| by_rank[vertex])),
        104 => answer.give(std::iter::once(0).chain(faces().scan(0, |end: &mut usize, faces| {
            *end += faces.map(|corners| 1 + corners.count()).sum::<usize>();
            Some(*end)
        }))),
        105 => answer.give(
            faces()
                .flatten()
                .flat_map(|corners| std::iter::once(corners.clone().count()).chain(corners)),
        ),
        106 | 108 => answer.give(items.ids().iter().copied()),
        107 | 109 => answer.give((0..items.len()).map(|item| items.owner(item))),
        110 => answer.give(by_rank.iter().copied()),
        111 => answer.give(mesh.neighbours().iter().map(|neighbour| neighbour.rank)),
        _ => answer.give(nth(mesh.neighbours(), "neighbour", part)?.vertices.iter().copied()),
    }
}
