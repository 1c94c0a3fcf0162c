//! The part of a zone's boundary that boundary conditions and interfaces account for.

use super::bit_set::BitSet;
use super::vertices::{Grid, padded};
use super::workers::Workers;
use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::check::marks::Place;
use crate::check::numbering::Numbering;
use crate::check::tree::PointUse;
use crate::comm::Team;
use crate::error::error;
use crate::read::Zone;
use crate::sids::points::PointRange;
use crate::sids::{Location, View, ZoneKind};

pub(super) enum Coverage {
    Structured(BlockSides),
    Unstructured {
        /// Counted from 0. It is `None` if no set names vertices.
        vertices: Option<BitSet>,
        /// By index.
        elements: BitSet,
    },
}

impl Coverage {
    /// Returns `None`, and fails the check, if the sets of bits would not fit in memory.
    pub fn new(
        workers: &Workers<'_>,
        zone: &Zone<'_>,
        numbering: &Numbering,
        grid: &Grid,
        uses: &[PointUse<'_>],
    ) -> Option<Self> {
        if zone.kind() == ZoneKind::Structured {
            return Some(Self::Structured(BlockSides::new(zone.vertex_shape())));
        }
        let by_vertex = uses
            .iter()
            .any(|each| each.purpose.covers_boundary() && each.location == Location::Vertex);
        let bits = numbering.len().saturating_add(if by_vertex { grid.len() } else { 0 });
        // The bits may take a quarter of the memory.
        if bits / 8 > workers.resources.memory / 4 {
            const BITS_FOR_EACH_MIB: u64 = 8 * (1 << 20) / 4;
            let needed = bits.div_ceil(BITS_FOR_EACH_MIB);
            let too_little = error!(
                Limit,
                "needs {needed} MiB of memory for its boundary conditions; allow that, or stop at the data level"
            );
            workers.resources.budget.fail(zone.locate(too_little));
            return None;
        }
        Some(Self::Unstructured {
            vertices: by_vertex.then(|| BitSet::new(grid.len())),
            elements: BitSet::new(numbering.len()),
        })
    }

    /// The caller has checked that the zone has this point.
    pub fn insert(&self, point: &[i64], location: Location, numbering: &Numbering) {
        match self {
            Self::Structured(sides) => sides.insert_point(point, location),
            Self::Unstructured { vertices: Some(vertices), .. } if location == Location::Vertex => {
                vertices.insert(point[0] as u64 - 1)
            }
            Self::Unstructured { elements, .. } => {
                if let Some((_, index)) = numbering.find(point[0]) {
                    elements.insert(index);
                }
            }
        }
    }

    /// Gives every rank what all ranks have inserted. Collective.
    pub fn unite(&self, workers: &Workers<'_>) {
        match self {
            Self::Structured(sides) => sides.unite(workers.team),
            Self::Unstructured { vertices, elements } => {
                vertices.iter().chain([elements]).for_each(|bits| bits.unite(workers.team))
            }
        }
    }
}

/// What is covered on each side of a structured block.
///
/// Sides are numbered from 0 in the order imin, imax, jmin, jmax, kmin, kmax.
pub(super) struct BlockSides {
    /// Three counts, of which those past the zone's dimension are 1.
    vertices: [u64; 3],
    axes: usize,
    /// For each side, the covered faces. A face has the position of its lowest vertex.
    faces: Vec<BitSet>,
    /// For each side, the vertices that point lists name.
    listed_vertices: Vec<BitSet>,
}

/// The two axes that run within a side.
fn across(side: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][side / 2]
}

impl BlockSides {
    pub fn new(shape: &[u64]) -> Self {
        let vertices = padded(shape, 1);
        let bits = || {
            (0..2 * shape.len())
                .map(|side| BitSet::new(across(side).map(|axis| vertices[axis]).iter().product()))
                .collect()
        };
        Self { vertices, axes: shape.len(), faces: bits(), listed_vertices: bits() }
    }

    /// The sides in which a box lies. Its indices count from 0.
    fn touched(
        &self,
        low: [u64; 3],
        high: [u64; 3],
        location: Location,
    ) -> impl Iterator<Item = usize> {
        let normal = [Location::IFaceCenter, Location::JFaceCenter, Location::KFaceCenter]
            .iter()
            .position(|faces| *faces == location);
        (0..2 * self.axes).filter(move |side| {
            let axis = side / 2;
            let last = self.vertices[side / 2]
                .saturating_sub(1 + u64::from(location == Location::CellCenter));
            low[axis] == high[axis]
                && low[axis] == [0, last][side % 2]
                && normal.is_none_or(|normal| normal == axis)
        })
    }

    /// Marks a box on each side in which it lies, without its last `trim` rows and columns.
    fn insert_box(
        &self,
        low: [u64; 3],
        high: [u64; 3],
        location: Location,
        marks: &[BitSet],
        trim: u64,
    ) {
        for side in self.touched(low, high, location) {
            let [u, v] = across(side);
            let span =
                |axis: usize| low[axis]..high[axis] + 1 - if axis < self.axes { trim } else { 0 };
            for row in span(v) {
                for column in span(u) {
                    marks[side].insert(row * self.vertices[u] + column);
                }
            }
        }
    }

    /// The caller has checked that the range lies within the zone.
    pub fn insert_range(&self, range: &PointRange, location: Location) {
        let corner = |pick: fn(i64, i64) -> i64| {
            let ends = range.begin.iter().zip(&range.end);
            let indices: Vec<u64> = ends.map(|(a, b)| pick(*a, *b) as u64 - 1).collect();
            padded(&indices, 0)
        };
        // A range of n vertices spans n - 1 faces.
        let trim = u64::from(location == Location::Vertex);
        self.insert_box(corner(i64::min), corner(i64::max), location, &self.faces, trim);
    }

    pub fn insert_point(&self, point: &[i64], location: Location) {
        let at = padded(point, 1).map(|index| index as u64 - 1);
        let marks = if location == Location::Vertex { &self.listed_vertices } else { &self.faces };
        self.insert_box(at, at, location, marks, 0);
    }

    pub fn unite(&self, team: &Team) {
        self.faces.iter().chain(&self.listed_vertices).for_each(|bits| bits.unite(team));
    }

    pub fn report_uncovered(&self, zone: &Zone<'_>, grid: &Grid, found: &mut Findings) {
        let path = zone.path();
        let mut position = 0;
        for side in 0..2 * self.axes {
            let [u, v] = across(side);
            let width = self.vertices[u];
            // The faces of a 2-D block are edges, which have one row of vertices.
            let extra_rows = u64::from(self.axes == 3);
            let to_corners = [0, 1, extra_rows * width, extra_rows * width + 1];
            for row in 0..self.vertices[v].saturating_sub(extra_rows) {
                for column in 0..width.saturating_sub(1) {
                    position += 1;
                    let face = row * width + column;
                    let is_listed = |step: &u64| self.listed_vertices[side].contains(face + step);
                    if !self.faces[side].contains(face) && !to_corners.iter().all(is_listed) {
                        let corner = &self.lowest_corner(side, row, column)[..self.axes];
                        found.report_item(Rule::BOUNDARY_UNCOVERED, &path, position, || {
                            let name = ["imin", "imax", "jmin", "jmax", "kmin", "kmax"][side];
                            let text =
                                format!("the {name} face at vertex {corner:?} is in no condition");
                            advised(text, "Add a condition or an interface for those faces.")
                        });
                        if let Some(vertex) = grid.vertex_at(corner) {
                            let face = Place::BlockFace(vertex, side as u8 / 2);
                            found.marks.add(Rule::BOUNDARY_UNCOVERED, zone.id, face);
                        }
                    }
                }
            }
        }
    }

    /// The indices of a face's lowest vertex, from 1.
    fn lowest_corner(&self, side: usize, row: u64, column: u64) -> [i64; 3] {
        let is_low_side = side.is_multiple_of(2);
        let mut vertex = [if is_low_side { 1 } else { self.vertices[side / 2] }; 3];
        let [u, v] = across(side);
        vertex[u] = column + 1;
        vertex[v] = row + 1;
        vertex.map(|index| index as i64)
    }
}
