//! A distributed mesh, and the arrays of it that `parcgns.h` names.

use std::ffi::c_int;
use std::ops::Range;

use super::constants::*;
use super::pointers::{Holds, Output, Size};
use crate::comm::Team;
use crate::error::{Error, Result, ensure, error};
use crate::mesh::{Block, Boundary, Distribution, Interface, Mesh};
use crate::sids::Location;

pub(super) enum LoadedMesh {
    Unstructured {
        mesh: Box<Mesh>,
        /// Kept, so that asking for them is local.
        vertex_numbers_by_rank: Vec<u64>,
    },
    Structured(Box<Block>),
}

/// The cells or the vertices of a mesh.
pub(super) struct Counts {
    /// On this rank, with the ghosts.
    pub local: u64,
    owned: u64,
    total: u64,
}

pub(super) fn nth<'l, T>(list: &'l [T], what: &str, number: c_int) -> Result<&'l T> {
    let found = usize::try_from(number).ok().and_then(|position| list.get(position));
    found.ok_or_else(|| {
        error!(InvalidArgument, "there is no {what} {number}: there are {}, from 0", list.len())
    })
}

/// Where a function puts a list: its length always, and its values unless that pointer is null.
pub(super) struct ListOutput<T> {
    pub room: i64,
    pub count: Output<Size>,
    pub values: Output<T>,
}

impl<T> ListOutput<T> {
    pub fn give<V>(&self, list: impl IntoIterator<Item = V>) -> Result<()>
    where
        T: Holds<V>,
    {
        let Self { room, count, values } = *self;
        let mut list = list.into_iter();
        let mut stored = 0;
        if !values.is_null() && room > 0 {
            stored = values.fill_counting(list.by_ref().take(room as usize))?;
        }
        let all = stored + list.count();
        count.set(all)?;
        ensure!(
            values.is_null() || stored == all,
            InvalidArgument,
            "there are {all} values, but room for {room}"
        );
        Ok(())
    }
}

fn box_ends(ranges: &[Range<u64>]) -> impl Iterator<Item = u64> {
    ranges.iter().map(|range| range.start).chain(ranges.iter().map(|range| range.end))
}

pub(super) fn distribution(mesh: &Mesh, location: Location) -> &Distribution {
    if location == Location::Vertex { mesh.vertex_distribution() } else { mesh.cell_distribution() }
}

impl LoadedMesh {
    /// Collective.
    pub fn of(mesh: Mesh) -> Result<Self> {
        let vertex_numbers_by_rank = mesh.vertex_distribution().numbers_by_rank()?;
        Ok(Self::Unstructured { mesh: mesh.into(), vertex_numbers_by_rank })
    }

    pub fn team(&self) -> &Team {
        match self {
            Self::Unstructured { mesh, .. } => mesh.team(),
            Self::Structured(block) => &block.team,
        }
    }

    pub fn unstructured(&mut self) -> Result<&mut Mesh> {
        match self {
            Self::Unstructured { mesh, .. } => Ok(mesh),
            Self::Structured(_) => Err(error!(InvalidArgument, "the mesh is structured")),
        }
    }

    pub fn boundaries(&self) -> &[Boundary] {
        match self {
            Self::Unstructured { mesh, .. } => mesh.boundaries(),
            Self::Structured(block) => block.boundaries(),
        }
    }

    pub fn interfaces(&self) -> &[Interface] {
        if let Self::Structured(block) = self { block.interfaces() } else { &[] }
    }

    pub fn counts(&self, location: Location) -> Counts {
        match self {
            Self::Unstructured { mesh, .. } => {
                let items = distribution(mesh, location);
                Counts {
                    local: items.len() as u64,
                    owned: items.owned() as u64,
                    total: items.total(),
                }
            }
            Self::Structured(block) => Counts {
                local: block.len(location) as u64,
                owned: block.owned(location).iter().map(|range| range.end - range.start).product(),
                total: block.total(location),
            },
        }
    }

    pub fn size(&self, what: c_int) -> Result<u64> {
        let cells = || self.counts(Location::CellCenter);
        let vertices = || self.counts(Location::Vertex);
        Ok(match (what, self) {
            (PARCGNS_CELL_DIMENSION, Self::Unstructured { mesh, .. }) => {
                mesh.cells().dimension() as u64
            }
            (PARCGNS_CELL_DIMENSION, Self::Structured(block)) => {
                block.owned(Location::Vertex).len() as u64
            }
            (PARCGNS_PHYSICAL_DIMENSION, Self::Unstructured { mesh, .. }) => {
                mesh.physical_dimension() as u64
            }
            (PARCGNS_PHYSICAL_DIMENSION, Self::Structured(block)) => {
                block.physical_dimension() as u64
            }
            (PARCGNS_IS_STRUCTURED, _) => matches!(self, Self::Structured(_)).into(),
            (PARCGNS_CELLS, _) => cells().local,
            (PARCGNS_OWNED_CELLS, _) => cells().owned,
            (PARCGNS_TOTAL_CELLS, _) => cells().total,
            (PARCGNS_VERTICES, _) => vertices().local,
            (PARCGNS_OWNED_VERTICES, _) => vertices().owned,
            (PARCGNS_TOTAL_VERTICES, _) => vertices().total,
            (PARCGNS_BOUNDARIES, _) => self.boundaries().len() as u64,
            (PARCGNS_NEIGHBOURS, Self::Unstructured { mesh, .. }) => mesh.neighbours().len() as u64,
            (PARCGNS_NEIGHBOURS, _) => 0,
            (PARCGNS_INTERFACES, _) => self.interfaces().len() as u64,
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

    pub fn integers(&self, what: c_int, part: c_int, list: &ListOutput<Size>) -> Result<()> {
        let boundary = || nth(self.boundaries(), "boundary", part);
        let interface = || nth(self.interfaces(), "interface", part);
        match (what, self) {
            (
                PARCGNS_CELL_TYPES..=PARCGNS_NEIGHBOUR_VERTICES,
                Self::Unstructured { mesh, vertex_numbers_by_rank },
            ) => of_cells(mesh, vertex_numbers_by_rank, what, part, list),
            (PARCGNS_BOUNDARY_FACES, _) => {
                list.give(boundary()?.faces.iter().flat_map(|side| [side.cell, side.face]))
            }
            (PARCGNS_BOUNDARY_SECOND_SIDES, _) => {
                list.give(boundary()?.faces.iter().map(|side| side.is_second_side))
            }
            (PARCGNS_BOUNDARY_VERTICES, _) => list.give(boundary()?.vertices.iter().copied()),
            (PARCGNS_BOUNDARY_EDGES, _) => {
                list.give(boundary()?.edges.as_flattened().iter().copied())
            }
            (PARCGNS_BOUNDARY_CELLS, _) => list.give(boundary()?.cells.iter().copied()),
            (PARCGNS_BOUNDARY_RANGE, _) => {
                list.give(boundary()?.range.iter().flat_map(|range| range.corners()))
            }
            (PARCGNS_OWNED_CELL_BOX, Self::Structured(block)) => {
                list.give(box_ends(block.owned(Location::CellCenter)))
            }
            (PARCGNS_CELL_BOX, Self::Structured(block)) => {
                list.give(box_ends(block.local(Location::CellCenter)))
            }
            (PARCGNS_OWNED_VERTEX_BOX, Self::Structured(block)) => {
                list.give(box_ends(block.owned(Location::Vertex)))
            }
            (PARCGNS_VERTEX_BOX, Self::Structured(block)) => {
                list.give(box_ends(block.local(Location::Vertex)))
            }
            (PARCGNS_INTERFACE_RANGE, _) => list.give(interface()?.range.corners()),
            (PARCGNS_INTERFACE_DONOR_RANGE, _) => list.give(interface()?.donor_range.corners()),
            (PARCGNS_INTERFACE_TRANSFORM, _) => list.give(interface()?.transform.iter().copied()),
            _ => Err(self.lacks(what)),
        }
    }

    pub fn reals(&self, what: c_int, part: c_int, list: &ListOutput<f64>) -> Result<()> {
        let cells = 0..self.counts(Location::CellCenter).local as usize;
        let sides =
            || nth(self.boundaries(), "boundary", part).map(|boundary| boundary.faces.iter());
        match (what, self) {
            (PARCGNS_COORDINATES, Self::Unstructured { mesh, .. }) => {
                list.give(mesh.coordinates().iter().copied())
            }
            (PARCGNS_COORDINATES, Self::Structured(block)) => {
                list.give(block.coordinates().iter().copied())
            }
            (PARCGNS_CELL_VOLUMES, Self::Unstructured { mesh, .. }) => {
                list.give(cells.map(|cell| mesh.volume(cell)))
            }
            (PARCGNS_CELL_VOLUMES, Self::Structured(block)) => {
                list.give(cells.map(|cell| block.volume(cell)))
            }
            (PARCGNS_BOUNDARY_OUTWARD_NORMALS, Self::Unstructured { mesh, .. }) => {
                list.give(sides()?.flat_map(|side| mesh.face_normal(side.cell, side.face)))
            }
            (PARCGNS_BOUNDARY_OUTWARD_NORMALS, Self::Structured(block)) => {
                list.give(sides()?.flat_map(|side| block.face_normal(side.cell, side.face)))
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
    list: &ListOutput<Size>,
) -> Result<()> {
    let cells = mesh.cells();
    let cell_items = mesh.cell_distribution();
    let vertex_items = mesh.vertex_distribution();
    let faces = || cells.iter().map(|cell| (0..cell.face_count()).map(move |face| cell.face(face)));
    match what {
        PARCGNS_CELL_TYPES => {
            list.give(cells.iter().map(|cell| i32::from(cell.element_type().code())))
        }
        PARCGNS_CELL_OFFSETS => list.give(cells.offsets().iter().copied()),
        PARCGNS_CELL_VERTICES => list.give(cells.vertices().iter().copied()),
        PARCGNS_CELL_VERTICES_BY_RANK => {
            list.give(cells.vertices().iter().map(|&vertex| by_rank[vertex]))
        }
        PARCGNS_CELL_FACE_OFFSETS => {
            list.give(std::iter::once(0).chain(faces().scan(0, |end: &mut usize, faces| {
                *end += faces.map(|corners| 1 + corners.count()).sum::<usize>();
                Some(*end)
            })))
        }
        PARCGNS_CELL_FACES => list.give(
            faces()
                .flatten()
                .flat_map(|corners| std::iter::once(corners.clone().count()).chain(corners)),
        ),
        PARCGNS_CELL_IDS => list.give(cell_items.ids().iter().copied()),
        PARCGNS_CELL_OWNERS => list.give((0..cell_items.len()).map(|cell| cell_items.owner(cell))),
        PARCGNS_VERTEX_IDS => list.give(vertex_items.ids().iter().copied()),
        PARCGNS_VERTEX_OWNERS => {
            list.give((0..vertex_items.len()).map(|vertex| vertex_items.owner(vertex)))
        }
        PARCGNS_VERTEX_NUMBERS_BY_RANK => list.give(by_rank.iter().copied()),
        PARCGNS_NEIGHBOUR_RANKS => {
            list.give(mesh.neighbours().iter().map(|neighbour| neighbour.rank))
        }
        _ => list.give(nth(mesh.neighbours(), "neighbour", part)?.vertices.iter().copied()),
    }
}
