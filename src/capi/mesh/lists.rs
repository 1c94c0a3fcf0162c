//! The sizes and lists of a mesh that `parcgns.h` names.

use std::ffi::c_int;

use super::{Grid, LoadedMesh, Parts, nth};
use crate::capi::constants::*;
use crate::capi::pointers::{Holds, Output, Size};
use crate::error::{Error, Result, ensure, error};
use crate::mesh::{Boundary, Boxes, Face, Mesh, Motion, Topology, face_centroid};
use crate::sids::Location::{self, CellCenter, Vertex};

/// Where a function puts a list: its length always, and its values unless that pointer is null.
pub(in crate::capi) struct ListOutput<T> {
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

/// A number, or -1 for none.
fn or_none(number: Option<usize>) -> i64 {
    number.map_or(-1, |number| number as i64)
}

impl LoadedMesh {
    pub fn size(&self, what: c_int) -> Result<u64> {
        let local = self.local();
        let size = match (what, self.parts()) {
            (PARCGNS_TOTAL_CELLS, _) => return Ok(local.total(CellCenter)),
            (PARCGNS_TOTAL_VERTICES, _) => return Ok(local.total(Vertex)),
            (PARCGNS_CELL_DIMENSION, _) => local.cell_dimension(),
            (PARCGNS_PHYSICAL_DIMENSION, _) => local.physical_dimension(),
            (PARCGNS_IS_STRUCTURED, parts) => matches!(parts, Parts::Boxes(_)).into(),
            (PARCGNS_CELLS, _) => local.halo(CellCenter).len(),
            (PARCGNS_OWNED_CELLS, _) => local.owned_count(CellCenter),
            (PARCGNS_VERTICES, _) => local.halo(Vertex).len(),
            (PARCGNS_OWNED_VERTICES, _) => local.owned_count(Vertex),
            (PARCGNS_BOUNDARIES, _) => local.boundaries().len(),
            (PARCGNS_INTERFACES, _) => self.interfaces().len(),
            (PARCGNS_ZONES, _) => local.zones().len(),
            (PARCGNS_NEIGHBOURS, Parts::Cells(mesh)) => mesh.neighbours().len(),
            (PARCGNS_SUBBLOCKS, Parts::Boxes(boxes)) => boxes.subblocks().len(),
            (PARCGNS_NEIGHBOURS | PARCGNS_SUBBLOCKS, _) => 0,
            _ => return Err(self.lacks(what)),
        };
        Ok(size as u64)
    }

    fn lacks(&self, what: c_int) -> Error {
        let kind = if matches!(self.parts(), Parts::Boxes(_)) {
            "a structured"
        } else {
            "an unstructured"
        };
        error!(
            InvalidArgument,
            "the argument `what`, {what}, names nothing that this function gives of {kind} mesh; parcgns.h lists the names by function"
        )
    }

    /// The ghosts beyond periodic boundaries.
    fn images(&self, location: Location) -> impl Iterator<Item = (usize, &Motion)> {
        self.local().halo(location).motions.iter()
    }

    pub fn integers(&self, what: c_int, part: c_int, list: &ListOutput<Size>) -> Result<()> {
        let interface = || nth(self.interfaces(), "interface", part);
        if let (
            PARCGNS_CELL_TYPES..=PARCGNS_CELL_ZONES,
            Grid::Unstructured { mesh, vertex_numbers_by_rank },
        ) = (what, &self.grid)
        {
            return of_cells(mesh, vertex_numbers_by_rank, what, part, list);
        }
        match (what, self.parts()) {
            (PARCGNS_CELL_IDS, Parts::Boxes(boxes)) => list.give(
                (0..self.len(CellCenter) as usize)
                    .map(|cell| boxes.cell_id(cell).map_or(-1, |id| id as i64)),
            ),
            (PARCGNS_BOUNDARY_FACES..=PARCGNS_BOUNDARY_ZONE, _) => {
                of_boundary(nth(self.boundaries(), "boundary", part)?, what, list)
            }
            (PARCGNS_OWNED_CELL_BOX..=PARCGNS_SUBBLOCK_PLACE, Parts::Boxes(boxes)) => {
                let subblock = if matches!(self.grid, Grid::Block(_)) { 0 } else { part };
                of_subblock(boxes, self.local().cell_dimension(), what, subblock, list)
            }
            (PARCGNS_INTERFACE_RANGE, _) => list.give(interface()?.range.corners()),
            (PARCGNS_INTERFACE_DONOR_RANGE, _) => list.give(interface()?.donor_range.corners()),
            (PARCGNS_INTERFACE_TRANSFORM, _) => list.give(interface()?.transform.iter().copied()),
            (PARCGNS_FACES, _) => list.give(self.faces().iter().flat_map(
                |&Face { cell, face, neighbour, boundary, .. }| {
                    [
                        Some(cell),
                        Some(face),
                        neighbour,
                        boundary.map(|on| on.boundary),
                        boundary.map(|on| on.position),
                    ]
                    .map(or_none)
                },
            )),
            (PARCGNS_ZONE_FIRST_CELLS, _) => {
                list.give(self.local().zones().iter().map(|zone| zone.cells.start))
            }
            (PARCGNS_PERIODIC_CELLS, _) => list.give(self.images(CellCenter).map(|(cell, _)| cell)),
            (PARCGNS_PERIODIC_VERTICES, _) => {
                list.give(self.images(Vertex).map(|(vertex, _)| vertex))
            }
            (PARCGNS_ENTITY_CORNER_OFFSETS..=PARCGNS_ENTITY_MESH_VERTICES, _) => {
                let missing = || {
                    error!(
                        InvalidArgument,
                        "the mesh has no topology yet; parcgns_mesh_find_topology finds that of an unstructured one"
                    )
                };
                let dimensions: Vec<usize> = (0..=self.local().cell_dimension()).collect();
                of_entities(
                    self.topology.as_ref().ok_or_else(missing)?,
                    *nth(&dimensions, "dimension", part)?,
                    what,
                    list,
                )
            }
            _ => Err(self.lacks(what)),
        }
    }

    pub fn reals(&self, what: c_int, part: c_int, list: &ListOutput<f64>) -> Result<()> {
        let local = self.local();
        let shapes = (0..self.len(CellCenter) as usize).map(|cell| local.shape(cell));
        let sides =
            || nth(self.boundaries(), "boundary", part).map(|boundary| boundary.faces.iter());
        let motions = |location: Location| {
            self.images(location).flat_map(|(_, motion)| {
                motion.rotation.into_iter().flatten().chain(motion.translation)
            })
        };
        match what {
            PARCGNS_COORDINATES => list.give(local.coordinates().iter().copied()),
            PARCGNS_CELL_VOLUMES => list.give(shapes.map(|shape| shape.volume())),
            PARCGNS_CELL_CENTROIDS => list.give(shapes.flat_map(|shape| shape.centroid())),
            PARCGNS_BOUNDARY_OUTWARD_NORMALS => list
                .give(sides()?.flat_map(|side| local.shape(side.cell).outward_normal(side.face))),
            PARCGNS_BOUNDARY_FACE_CENTROIDS => list.give(
                sides()?.flat_map(|side| face_centroid(&local.shape(side.cell).faces[side.face])),
            ),
            PARCGNS_FACE_NORMALS => list.give(self.faces().iter().flat_map(|face| face.normal)),
            PARCGNS_FACE_CENTROIDS => list.give(self.faces().iter().flat_map(|face| face.centroid)),
            PARCGNS_CELL_MOTIONS => list.give(motions(CellCenter)),
            PARCGNS_VERTEX_MOTIONS => list.give(motions(Vertex)),
            _ => Err(self.lacks(what)),
        }
    }
}

fn of_boundary(boundary: &Boundary, what: c_int, list: &ListOutput<Size>) -> Result<()> {
    let sides = boundary.faces.iter();
    match what {
        PARCGNS_BOUNDARY_FACES => list.give(sides.flat_map(|side| [side.cell, side.face])),
        PARCGNS_BOUNDARY_SECOND_SIDES => list.give(sides.map(|side| side.is_second_side)),
        PARCGNS_BOUNDARY_ELEMENTS => list.give(sides.map(|side| side.element.unwrap_or(0))),
        PARCGNS_BOUNDARY_VERTICES => list.give(boundary.vertices.iter().copied()),
        PARCGNS_BOUNDARY_EDGES => list.give(boundary.edges.as_flattened().iter().copied()),
        PARCGNS_BOUNDARY_CELLS => list.give(boundary.cells.iter().copied()),
        PARCGNS_BOUNDARY_RANGE => {
            list.give(boundary.range.iter().flat_map(|range| range.corners()))
        }
        _ => list.give([boundary.zone]),
    }
}

fn of_subblock(
    boxes: &Boxes,
    axes: usize,
    what: c_int,
    part: c_int,
    list: &ListOutput<Size>,
) -> Result<()> {
    let subblock = nth(boxes.subblocks(), "subblock", part)?;
    let ranges = match what {
        PARCGNS_OWNED_CELL_BOX => subblock.owned(CellCenter),
        PARCGNS_CELL_BOX => subblock.local(CellCenter),
        PARCGNS_OWNED_VERTEX_BOX => subblock.owned(Vertex),
        PARCGNS_VERTEX_BOX => subblock.local(Vertex),
        _ => {
            return list.give([
                subblock.zone(),
                subblock.numbers(CellCenter).start,
                subblock.numbers(Vertex).start,
            ]);
        }
    };
    let ranges = &ranges[..axes];
    list.give(ranges.iter().map(|range| range.start).chain(ranges.iter().map(|range| range.end)))
}

fn of_entities(
    topology: &Topology,
    dimension: usize,
    what: c_int,
    list: &ListOutput<Size>,
) -> Result<()> {
    let entities = topology.entities(dimension);
    let numbers = |values: &[u32]| list.give(values.iter().map(|&number| i64::from(number)));
    match what {
        PARCGNS_ENTITY_CORNER_OFFSETS => list.give(entities.corners.offsets.iter().copied()),
        PARCGNS_ENTITY_CORNERS => numbers(&entities.corners.values),
        PARCGNS_ENTITY_SIDE_OFFSETS => list.give(entities.sides.offsets.iter().copied()),
        PARCGNS_ENTITY_SIDES => numbers(&entities.sides.values),
        PARCGNS_ENTITY_OWNERS => list.give(
            entities
                .shared()
                .iter()
                .flat_map(|entity| [entity.number, entity.owner, entity.number_on_owner]),
        ),
        _ => list.give(topology.mesh_vertices().iter().copied()),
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
        PARCGNS_NEIGHBOUR_VERTICES => {
            list.give(nth(mesh.neighbours(), "neighbour", part)?.vertices.iter().copied())
        }
        _ => list.give((0..cells.len()).map(|cell| mesh.zone_of(cell))),
    }
}
