//! Names places in a zone, and reads their coordinates. It is for few places, in any order.

use smallvec::SmallVec;

use super::element_batches::ElementBatch;
use super::shapes::faces_of;
use super::vertices::{Grid, Point, UNKNOWN_POINT, padded};
use super::zone_mesh::ZoneMesh;
use crate::check::findings::Findings;
use crate::check::marks::Place;
use crate::check::numbering::Numbering;
use crate::mesh::faces::mean;
use crate::plan::strides;
use crate::read::{Elements, Reader, Zone};
use crate::sids::{ElementType, Location, ZoneKind};

/// One call gives no further figures once they have this many nodes in all.
const MOST_NODES: usize = 1 << 20;
/// Elements are read in runs within windows of this many.
const WINDOW: u64 = 1 << 12;
/// Stands for a vertex that the zone does not have.
const NO_VERTEX: u64 = u64::MAX;

/// An element, with its nodes as vertices or as coordinates.
#[derive(Clone)]
pub(in crate::check) struct Figure<N = Point> {
    pub element_type: ElementType,
    /// A polyhedron has the corners of one face after another.
    pub nodes: SmallVec<[N; 4]>,
    /// The number of corners in each face of a polyhedron.
    pub face_sizes: Vec<usize>,
}

impl<N> Figure<N> {
    pub fn new(element_type: ElementType, nodes: impl IntoIterator<Item = N>) -> Self {
        Self { element_type, nodes: nodes.into_iter().collect(), face_sizes: Vec::new() }
    }

    /// The simplest element with these corners, up to a polygon.
    fn flat(corners: impl IntoIterator<Item = N>) -> Self {
        use ElementType::{Bar2, Ngon, Node, Quad4, Tri3};
        let polygon = Self::new(Ngon, corners);
        let element_type =
            *[Ngon, Node, Bar2, Tri3, Quad4].get(polygon.nodes.len()).unwrap_or(&Ngon);
        Self { element_type, ..polygon }
    }

    pub fn corners(&self) -> &[N] {
        &self.nodes[..self.element_type.corner_count().unwrap_or(self.nodes.len())]
    }
}

impl Figure {
    /// The mean of the corners.
    pub fn centre(&self) -> Point {
        mean(self.corners())
    }
}

pub(in crate::check) struct Locator<'a> {
    pub(super) mesh: ZoneMesh<'a>,
    grid: &'a Grid,
    /// The vertices along each index, without rind, if the zone is structured.
    block: Option<Vec<u64>>,
}

impl<'a> Locator<'a> {
    pub(super) fn new(zone: &Zone<'_>, numbering: &'a Numbering, grid: &'a Grid) -> Self {
        let block = (zone.kind() == ZoneKind::Structured).then(|| zone.vertex_shape().to_vec());
        Self { mesh: ZoneMesh::new(zone, numbering, Some(grid)), grid, block }
    }

    /// Calls `work` with the zone's locator, if the zone has Cartesian coordinates.
    pub fn with<T>(zone: &Zone<'_>, work: impl FnOnce(&Locator<'_>) -> T) -> Option<T> {
        let grid = Grid::of(zone).filter(|grid| grid.is_cartesian)?;
        Some(work(&Locator::new(zone, &Numbering::of(zone), &grid)))
    }

    /// That of the cells.
    pub fn dimension(&self) -> usize {
        self.block.as_ref().map_or(self.mesh.dimension, Vec::len)
    }

    /// The cell with this [position](Place::position).
    pub(super) fn cell(&self, position: u64) -> Place {
        if self.block.is_some() { Place::BlockCell(position) } else { Place::Element(position) }
    }

    /// The number or the indices that the file gives a place, or its lowest vertex.
    pub fn numbers(&self, place: Place) -> Vec<i64> {
        let position = place.position();
        if let Place::Element(_) | Place::Side(..) = place {
            return vec![self.mesh.number_of(position)];
        }
        let Grid { shape, low_rind, .. } = self.grid;
        let along = |(axis, step): (usize, &u64)| {
            ((position / step % shape[axis]) as i64 + 1).wrapping_sub(low_rind[axis] as i64)
        };
        strides(shape).iter().enumerate().map(along).collect()
    }

    /// What messages call a place.
    pub(super) fn name(&self, place: Place) -> String {
        let numbers = self.numbers(place);
        match place {
            Place::Vertex(_) if self.block.is_none() => format!("vertex {}", numbers[0]),
            Place::Vertex(_) => format!("vertex {numbers:?}"),
            Place::Element(index) | Place::Side(index, _) => self.mesh.name_of(index),
            Place::BlockCell(_) => format!("cell {numbers:?}"),
            Place::BlockFace(..) => format!("face {numbers:?}"),
        }
    }

    /// What a point of an interface may mean. At an edge of a block, one point fits several faces.
    pub(super) fn places(&self, point: &[i64], location: Location) -> SmallVec<[Place; 3]> {
        if location == Location::Vertex {
            return self.grid.vertex_at(point).map(Place::Vertex).into_iter().collect();
        }
        let Some(sizes) = &self.block else {
            let element =
                if let [number] = point { self.mesh.numbering.find(*number) } else { None };
            return element.map(|(_, index)| Place::Element(index)).into_iter().collect();
        };
        let mut faces = SmallVec::new();
        let stated = [Location::IFaceCenter, Location::JFaceCenter, Location::KFaceCenter]
            .iter()
            .position(|faces| *faces == location);
        for axis in (0..sizes.len()).filter(|_| point.len() == sizes.len()) {
            let last = sizes[axis] as i64;
            let planes: [Option<i64>; 2] = match (location, stated) {
                (_, Some(stated)) => [(axis == stated).then_some(point[axis]), None],
                (Location::CellCenter, _) => {
                    [(point[axis] == 1).then_some(1), (point[axis] == last - 1).then_some(last)]
                }
                _ => [1, last].map(|plane| (point[axis] == plane).then_some(plane)),
            };
            let fits = |other: usize| other == axis || (point[other] as u64) < sizes[other];
            for plane in planes.into_iter().flatten().filter(|_| (0..sizes.len()).all(fits)) {
                let mut corner = padded(point, 0);
                corner[axis] = plane;
                let vertex = self.grid.vertex_at(&corner[..sizes.len()]);
                faces.extend(vertex.map(|vertex| Place::BlockFace(vertex, axis as u8)));
            }
        }
        faces
    }

    /// About how wide the zone is, from a few of its vertices.
    pub fn width(&self, file: &Reader) -> f64 {
        const SAMPLES: u64 = 64;
        let vertices: Vec<u64> =
            (0..SAMPLES).map(|n| crate::plan::mix(n) % self.grid.len()).collect();
        let points = self.grid.open(file).fetch(&vertices).unwrap_or_default();
        let distances = points.windows(2).map(|pair| super::shapes::distance(pair[0], pair[1]));
        distances.filter(|distance| distance.is_finite()).fold(0.0, f64::max)
    }

    /// The figure of each place that can be read. A node without coordinates is NaN.
    pub fn figures(&self, file: &Reader, places: &[Place]) -> Vec<Option<Figure>> {
        let outlines = self.outlines(file, places);
        let exists = |vertex: &u64| *vertex < self.grid.len();
        let all = outlines.iter().flatten().flat_map(|outline| &outline.nodes);
        let vertices: Vec<u64> = all.copied().filter(exists).collect();
        let mut points = self.grid.open(file).fetch(&vertices).unwrap_or_default().into_iter();
        let mut point = |vertex: &u64| exists(vertex).then(|| points.next()).flatten();
        let figure = |outline: Option<Figure<u64>>| {
            let Figure { element_type, nodes, face_sizes } = outline?;
            let nodes: SmallVec<_> =
                nodes.iter().map(|at| point(at).unwrap_or(UNKNOWN_POINT)).collect();
            (!nodes.is_empty()).then_some(Figure { element_type, nodes, face_sizes })
        };
        outlines.into_iter().map(figure).collect()
    }

    fn outlines(&self, file: &Reader, places: &[Place]) -> Vec<Option<Figure<u64>>> {
        let index_of = |place: &Place| match place {
            Place::Element(index) | Place::Side(index, _) => Some(*index),
            _ => None,
        };
        let mut elements = self.elements(file, places.iter().filter_map(index_of).collect());
        self.add_implied_cells(file, places.iter().filter_map(index_of), &mut elements);
        let polyhedra = elements.values().filter(|cell| cell.element_type == ElementType::Nface);
        let face_index = |face: &i64| Some(self.mesh.numbering.find(face.wrapping_abs())?.1);
        let faces = polyhedra.flat_map(|cell| &cell.nodes).filter_map(face_index);
        let faces = self.elements(file, faces.collect());
        let vertex = |number: &i64| u64::try_from(number.wrapping_sub(1)).unwrap_or(NO_VERTEX);
        let whole = |element: &Figure<i64>| {
            if element.element_type != ElementType::Nface {
                return Figure::new(element.element_type, element.nodes.iter().map(vertex));
            }
            let mut cell = Figure::new(ElementType::Nface, Vec::new());
            for number in &element.nodes {
                let face = face_index(number).and_then(|index| faces.get(&index));
                let Some(face) = face.filter(|face| face.element_type.dimension() == Some(2))
                else {
                    continue;
                };
                let start = cell.nodes.len();
                if start > MOST_NODES {
                    break;
                }
                cell.nodes.extend(face.corners().iter().map(vertex));
                cell.face_sizes.push(face.corners().len());
                if *number < 0 {
                    cell.nodes[start..].reverse();
                }
            }
            cell
        };
        let mut room = MOST_NODES;
        let outline = |place: &Place| {
            room.checked_sub(1)?;
            let outline = match *place {
                Place::Vertex(vertex) => Figure::flat([vertex]),
                Place::Element(index) => whole(elements.get(&index)?),
                Place::Side(index, side) => side_of(whole(elements.get(&index)?), side.into())?,
                Place::BlockCell(vertex) => self.box_at(vertex, None),
                Place::BlockFace(vertex, axis) => self.box_at(vertex, Some(axis.into())),
            };
            room = room.saturating_sub(outline.nodes.len());
            Some(outline).filter(|_| room > 0)
        };
        places.iter().map(outline).collect()
    }

    /// The structured cell with this lowest vertex, or its face that is normal to an axis.
    fn box_at(&self, vertex: u64, normal: Option<usize>) -> Figure<u64> {
        let steps = strides(&self.grid.shape);
        let steps = steps.iter().enumerate().filter(|(axis, _)| Some(*axis) != normal);
        let steps: Vec<u64> = steps.map(|(_, step)| *step).collect();
        let [i, j, k] = padded(&steps, 0);
        let corners = [0, i, i + j, j, k, i + k, i + j + k, j + k].map(|step| vertex + step);
        match steps.len() {
            3.. => Figure::new(ElementType::Hexa8, corners),
            axes => Figure::flat(corners.into_iter().take(1 << axes)),
        }
    }

    /// The elements with these indices, with the numbers that the file has for them.
    fn elements(&self, file: &Reader, mut indices: Vec<u64>) -> ElementsByIndex {
        let numbering = self.mesh.numbering;
        indices.retain(|index| *index < numbering.len());
        indices.sort_unstable();
        indices.dedup();
        let section_of = |index: u64| numbering.element(index).0;
        let are_near = |a: &u64, b: &u64| {
            a / WINDOW == b / WINDOW && section_of(*a).start == section_of(*b).start
        };
        let mut found = ElementsByIndex::new();
        let mut elements = Elements::default();
        let mut unreadable = None;
        for near in indices.chunk_by(are_near) {
            let section = section_of(near[0]);
            let range = near[0] - section.start..near[near.len() - 1] + 1 - section.start;
            let batch = ElementBatch { section, range };
            // Each read of a broken section without offsets would go through all of it.
            if section.stored.is_none() || unreadable == Some(section.start) {
                continue;
            }
            if batch.read(file, &mut elements).is_err() {
                unreadable = (!section.header.has_offsets).then_some(section.start);
                continue;
            }
            let mut wanted = near.iter().peekable();
            for ((element_type, numbers), index) in elements.iter().zip(near[0]..) {
                if wanted.next_if_eq(&&index).is_some() {
                    found.insert(index, Figure::new(element_type, numbers.iter().copied()));
                }
            }
        }
        found
    }

    /// Finds the faces of cells that are only the parents of polygons, in one pass over the parents.
    fn add_implied_cells(
        &self,
        file: &Reader,
        indices: impl Iterator<Item = u64>,
        cells: &mut ElementsByIndex,
    ) {
        const FACES_A_BATCH: u64 = 1 << 16;
        let numbering = self.mesh.numbering;
        let empty = |index: u64| (index, Figure::new(ElementType::Nface, Vec::new()));
        let mut implied: ElementsByIndex =
            indices.filter(|index| *index >= numbering.len()).map(empty).collect();
        let wanted = !implied.is_empty();
        for section in
            numbering.sections.iter().filter(|section| wanted && section.stored.is_some())
        {
            for start in (0..section.header.len).step_by(FACES_A_BATCH as usize) {
                let range = start..section.header.len.min(start + FACES_A_BATCH);
                let batch = ElementBatch { section, range };
                let Some(parents) = batch.read_parents(file, &mut Findings::default()) else {
                    break;
                };
                for (k, both) in parents.cells.outer_iter().enumerate() {
                    for (&parent, sign) in both.iter().zip([1, -1]) {
                        let cell =
                            self.mesh.parent_index(parent).and_then(|at| implied.get_mut(&at));
                        if let Some(cell) = cell {
                            cell.nodes.push(batch.number(k).wrapping_mul(sign));
                        }
                    }
                }
            }
        }
        cells.extend(implied);
    }
}

type ElementsByIndex = hashbrown::HashMap<u64, Figure<i64>>;

/// A cell's side, which counts from 1. Where sides have no numbers it is 0, and stands for the cell.
fn side_of(cell: Figure<u64>, side: usize) -> Option<Figure<u64>> {
    let Some(side) = side.checked_sub(1) else { return Some(cell) };
    let corners = cell.corners();
    Some(Figure::flat(match cell.element_type.dimension()? {
        3 => faces_of(corners.len())
            .get(side)?
            .iter()
            .map(|&at| corners.get(at).copied())
            .collect::<Option<_>>()?,
        2 => vec![*corners.get(side)?, corners[(side + 1) % corners.len()]],
        _ => vec![*corners.get(side)?],
    }))
}
