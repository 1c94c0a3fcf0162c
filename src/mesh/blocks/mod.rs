//! Structured zones, cut into boxes: one zone as a [`Block`], or a whole base as a [`MultiBlock`].

mod bisection;
mod boundaries;
mod decomposition;
mod fields;
mod index_box;
mod interfaces;
mod load;
mod multi;
mod save;
mod seams;
mod single;
mod subblock;

use smallvec::SmallVec;

pub use interfaces::Interface;
pub use multi::MultiBlock;
pub use single::Block;
pub use subblock::Subblock;

use super::agreement::ItemKind;
use super::boundary_values::StoredOrder;
use super::faces::{self, Polygon};
use super::geometry::{CellShape, boundaries_by_face};
use super::halo::{Ghost, GhostMotions, Halo};
use super::homes::{Entry, number_in_order};
use super::local::LocalMesh;
use super::periodic::Image;
use super::structured::{GridShape, Index, Side, index_in, position_in};
use super::zones::{Layout, MeshZone, total_of, zone_with};
use super::{Boundary, BoundaryFace, Distribution, Face};
use crate::comm::Team;
use crate::sids::{ElementType, Location};

/// Stands for the id of a ghost that is a copy of no cell.
const NO_CELL: u64 = u64::MAX;

/// A cell or a vertex within its zone, or a periodic image of one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    zone: usize,
    index: Index,
    image: Image,
}

impl Place {
    fn original(zone: usize, index: Index) -> Self {
        Self { zone, index, image: Image::ORIGINAL }
    }

    fn id(&self, zones: &[MeshZone], kind: ItemKind) -> u64 {
        let zone = &zones[self.zone];
        zone.items(kind).start + position_in(grid_of(zone).at(kind), self.index)
    }
}

fn grid_of(zone: &MeshZone) -> GridShape {
    GridShape::new(zone.cell_shape.as_deref().unwrap_or_default())
}

/// Tells which rank owns a cell of a zone.
trait Owners {
    fn of_cell(&self, zone: usize, cell: Index) -> usize;

    /// A vertex goes with the cell whose low corner it is. The last vertices go with the last cells.
    fn of_vertex(&self, zone: usize, grid: GridShape, vertex: Index) -> usize {
        self.of_cell(zone, grid.nearest_cell(vertex))
    }
}

/// One rank's boxes, with all that a `Block` and a `MultiBlock` have in common.
pub(crate) struct Boxes {
    team: Team,
    layout: Layout,
    /// At most one for each zone, in the order of the zones.
    subblocks: Vec<Subblock>,
    /// For each local cell, its id or that of its original.
    cell_ids: Vec<u64>,
    cell_halo: Halo,
    vertex_halo: Halo,
    coordinates: Vec<f64>,
    boundaries: Vec<Boundary>,
}

/// The local numbers of the cells and of the vertices that are copies, each with its original, in ascending order.
#[derive(Default)]
struct Copies {
    cells: Vec<(usize, Place)>,
    vertices: Vec<(usize, Place)>,
}

impl Boxes {
    /// The boxes have no coordinates or boundaries yet. Collective.
    fn new(
        team: &Team,
        layout: Layout,
        subblocks: Vec<Subblock>,
        copies: &Copies,
        owners: &impl Owners,
    ) -> Self {
        let zones = &layout.zones;
        let len =
            |kind: ItemKind| subblocks.last().map_or(0, |last| last.items(kind).numbers().end);
        let halo = |kind: ItemKind, copies: &[(usize, Place)]| {
            let ghosts = copies.iter().map(|&(local_number, place)| Ghost {
                local_number,
                owner: owners.of_vertex(place.zone, grid_of(&zones[place.zone]), place.index),
                id: place.id(zones, kind),
            });
            let local_number_of = |id: u64| {
                let zone = zone_with(zones, kind, id);
                let subblock =
                    &subblocks[subblocks.partition_point(|subblock| subblock.zone < zone)];
                let index = index_in(subblock.grid.at(kind), id - zones[zone].items(kind).start);
                subblock.items(kind).number(index).expect("an owner has its item")
            };
            let images = copies.iter().map(|&(number, place)| (number, place.zone, place.image));
            let motions = GhostMotions::new(&layout.periodicity, layout.axes, images);
            Halo::new(team, kind, len(kind), ghosts, local_number_of, motions)
        };
        let mut cell_ids = vec![NO_CELL; len(ItemKind::Cell)];
        for subblock in &subblocks {
            for index in subblock.cells.owned.indices() {
                cell_ids[subblock.cell(index)] =
                    Place::original(subblock.zone, index).id(zones, ItemKind::Cell);
            }
        }
        for (number, place) in &copies.cells {
            cell_ids[*number] = place.id(zones, ItemKind::Cell);
        }
        Self {
            team: team.without_file(),
            cell_halo: halo(ItemKind::Cell, &copies.cells),
            vertex_halo: halo(ItemKind::Vertex, &copies.vertices),
            cell_ids,
            layout,
            subblocks,
            coordinates: Vec::new(),
            boundaries: Vec::new(),
        }
    }

    pub fn subblocks(&self) -> &[Subblock] {
        &self.subblocks
    }

    /// This rank's box of a zone. It may be empty.
    fn of_zone(&self, zone: usize) -> Subblock {
        match self.subblocks.binary_search_by_key(&zone, |subblock| subblock.zone) {
            Ok(position) => self.subblocks[position].clone(),
            Err(_) => Subblock::empty(zone, grid_of(&self.layout.zones[zone])),
        }
    }

    /// The box that has a local cell or vertex.
    fn with(&self, kind: ItemKind, number: usize) -> &Subblock {
        &self.subblocks[self
            .subblocks
            .partition_point(|subblock| subblock.items(kind).numbers().end <= number)]
    }

    pub fn cell_id(&self, cell: usize) -> Option<u64> {
        Some(self.cell_ids[cell]).filter(|&id| id != NO_CELL)
    }

    fn owned_cells(&self) -> impl Iterator<Item = usize> + use<> {
        let boxes: Vec<_> = self.subblocks.iter().map(|subblock| subblock.cells).collect();
        boxes.into_iter().flat_map(|cells| cells.owned_numbers())
    }

    fn point(&self, vertex: usize) -> [f64; 3] {
        faces::point(&self.coordinates, self.layout.axes, vertex)
    }

    fn face_corners(&self, cell: usize, face: usize) -> impl Iterator<Item = usize> {
        let subblock = self.with(ItemKind::Cell, cell);
        subblock.face_corners(Side { cell: subblock.cells.index(cell), face })
    }

    fn face_points(&self, cell: usize, face: usize) -> Polygon {
        self.face_corners(cell, face).map(|vertex| self.point(vertex)).collect()
    }

    /// The cell beyond a face, if this rank has it.
    fn neighbour(&self, cell: usize, face: usize) -> Option<usize> {
        let cells = &self.with(ItemKind::Cell, cell).cells;
        let beyond = cells.number(Side { cell: cells.index(cell), face }.beyond())?;
        self.cell_id(beyond).map(|_| beyond)
    }
}

impl LocalMesh for Boxes {
    fn team(&self) -> &Team {
        &self.team
    }

    fn zones(&self) -> &[MeshZone] {
        &self.layout.zones
    }

    fn cell_dimension(&self) -> usize {
        grid_of(&self.layout.zones[0]).axes
    }

    fn physical_dimension(&self) -> usize {
        self.layout.axes
    }

    fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    fn boundaries(&self) -> &[Boundary] {
        &self.boundaries
    }

    fn halo(&self, location: Location) -> &Halo {
        if location == Location::Vertex { &self.vertex_halo } else { &self.cell_halo }
    }

    fn owned_count(&self, location: Location) -> usize {
        self.subblocks
            .iter()
            .map(|subblock| subblock.items(ItemKind::at(location)).owned.len() as usize)
            .sum()
    }

    fn total(&self, location: Location) -> u64 {
        total_of(&self.layout.zones, ItemKind::at(location))
    }

    fn entry(&self, location: Location, item: usize) -> Entry {
        let kind = ItemKind::at(location);
        let subblock = self.with(kind, item);
        let place = Place::original(subblock.zone, subblock.items(kind).index(item));
        Entry { id: place.id(&self.layout.zones, kind), detail: 0 }
    }

    fn shape(&self, cell: usize) -> CellShape {
        let dimension = self.cell_dimension();
        let faces: SmallVec<[Polygon; 6]> =
            (0..2 * dimension).map(|face| self.face_points(cell, face)).collect();
        let corners: SmallVec<[_; 8]> = faces[..2].iter().flatten().copied().collect();
        CellShape { dimension, center: faces::mean(&corners), faces }
    }

    fn faces(&self) -> Vec<Face> {
        let boundaries = boundaries_by_face(&self.boundaries);
        let mut all = Vec::new();
        for cell in self.owned_cells() {
            for face in self.shape(cell).faces_of(cell) {
                let boundary = boundaries.get(&(cell, face.face)).copied();
                all.push(Face { neighbour: self.neighbour(cell, face.face), boundary, ..face });
            }
        }
        all
    }

    fn face_element(&self, side: BoundaryFace) -> (ElementType, Vec<usize>) {
        let element_type =
            [ElementType::Node, ElementType::Bar2, ElementType::Quad4][self.cell_dimension() - 1];
        (element_type, self.face_corners(side.cell, side.face).collect())
    }

    fn distribute(&self, boundary: &Boundary, location: Location) -> Distribution {
        let order = StoredOrder::of_point_set(boundary, location).unwrap_or_else(|| {
            let entry = |side: &BoundaryFace| Entry {
                id: self.cell_ids[side.cell],
                detail: side.face as u64,
            };
            let entries: Vec<Entry> = boundary.faces.iter().map(entry).collect();
            let (positions, len) =
                number_in_order(&self.team, &entries, self.total(Location::CellCenter));
            StoredOrder { positions, len }
        });
        let is_owned = |&vertex: &usize| {
            let vertices = &self.with(ItemKind::Vertex, vertex).vertices;
            vertices.owned.contains(vertices.index(vertex))
        };
        let is_preferred = match location {
            Location::Vertex => boundary.vertices.iter().map(is_owned).collect(),
            _ => vec![true; boundary.faces.len()],
        };
        order.into_distribution(&self.team, self.layout.axes, is_preferred.into_iter())
    }
}
