//! Whether conditions and interfaces cover the sides of a structured block.
//!
//! Sides are numbered from 0 in the order imin, imax, jmin, jmax, kmin, kmax. On a side, vertices
//! count row by row, and a face has the position of its lowest vertex. Each rank looks at its own
//! share of each side.

use std::ops::Range;

use super::spread_set::{KnownSet, SpreadSet};
use super::vertices::{Grid, padded};
use super::workers::Workers;
use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::check::marks::Place;
use crate::plan::even;
use crate::read::Zone;
use crate::sids::Location;
use crate::sids::points::PointRange;

/// A rank looks at this many faces at a time.
const FACES_A_BATCH: u64 = 1 << 20;

/// The faces that a range covers on one side.
struct Patch {
    rows: Range<u64>,
    columns: Range<u64>,
}

pub(super) struct BlockSides {
    /// Three counts, of which those past the zone's dimension are 1.
    vertices: [u64; 3],
    axes: usize,
    patches: [Vec<Patch>; 6],
}

/// The two axes that run within a side.
fn across(side: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][side / 2]
}

impl BlockSides {
    pub fn new(shape: &[u64]) -> Self {
        Self { vertices: padded(shape, 1), axes: shape.len(), patches: Default::default() }
    }

    fn vertices_on(&self, side: usize) -> u64 {
        across(side).map(|axis| self.vertices[axis]).iter().product()
    }

    /// Where a side's faces start in the set of listed points. Its vertices follow them.
    fn first_face(&self, side: usize) -> u64 {
        (0..side).map(|before| 2 * self.vertices_on(before)).sum()
    }

    /// The size of the set of listed points.
    pub fn positions(&self) -> u64 {
        self.first_face(2 * self.axes)
    }

    /// The sides in which a box lies. Its indices count from 0.
    fn touched(
        &self,
        low: [u64; 3],
        high: [u64; 3],
        location: Location,
    ) -> impl Iterator<Item = usize> + use<> {
        let normal = [Location::IFaceCenter, Location::JFaceCenter, Location::KFaceCenter]
            .iter()
            .position(|faces| *faces == location);
        let vertices = self.vertices;
        (0..2 * self.axes).filter(move |side| {
            let axis = side / 2;
            let last =
                vertices[axis].saturating_sub(1 + u64::from(location == Location::CellCenter));
            low[axis] == high[axis]
                && low[axis] == [0, last][side % 2]
                && normal.is_none_or(|normal| normal == axis)
        })
    }

    /// The caller has checked that the range lies within the zone.
    pub fn insert_range(&mut self, range: &PointRange, location: Location) {
        let corner = |pick: fn(i64, i64) -> i64| {
            let ends = range.begin.iter().zip(&range.end);
            let indices: Vec<u64> = ends.map(|(a, b)| pick(*a, *b) as u64 - 1).collect();
            padded(&indices, 0)
        };
        let low = corner(i64::min);
        let high = corner(i64::max);
        for side in self.touched(low, high, location) {
            let [columns, rows] = across(side).map(|axis| {
                // A range of n vertices spans n - 1 faces.
                let trim = u64::from(location == Location::Vertex && axis < self.axes);
                low[axis]..high[axis] + 1 - trim
            });
            self.patches[side].push(Patch { rows, columns });
        }
    }

    /// A point's positions in the set of listed points, one for each side that it lies in.
    pub fn positions_of(&self, point: &[i64], location: Location) -> impl Iterator<Item = u64> {
        let at = padded(point, 1).map(|index| index as u64 - 1);
        self.touched(at, at, location).filter_map(move |side| {
            let [u, v] = across(side);
            let on_side = at[v] * self.vertices[u] + at[u];
            let faces = self.vertices_on(side);
            let skipped = if location == Location::Vertex { faces } else { 0 };
            (on_side < faces).then(|| self.first_face(side) + skipped + on_side)
        })
    }

    /// From a face's position to those of its corners.
    fn to_corners(&self, side: usize) -> [u64; 4] {
        // The faces of a 2-D block are edges, which have one row of vertices.
        let row = if self.axes == 3 { self.vertices[across(side)[0]] } else { 0 };
        [0, 1, row, row + 1]
    }

    /// Collective.
    pub fn report_uncovered<'a>(
        &self,
        workers: &Workers<'a>,
        listed: SpreadSet<'a>,
        zone: &Zone<'_>,
        grid: &Grid,
    ) {
        let own = |side| even(self.vertices_on(side), workers.team.rank(), workers.team.size());
        let listed = listed.look_up(workers, |asked| {
            let mut asked = asked.inserter();
            for side in 0..2 * self.axes {
                let first = self.first_face(side);
                let corners = self.to_corners(side).map(|step| self.vertices_on(side) + step);
                for step in [0].into_iter().chain(corners) {
                    asked.extend(own(side).map(|face| first + step + face));
                }
            }
        });
        let mut found = workers.resources.findings();
        for side in 0..2 * self.axes {
            for start in own(side).step_by(FACES_A_BATCH as usize) {
                let faces = start..own(side).end.min(start + FACES_A_BATCH);
                let uncovered = self.uncovered(side, faces, &listed);
                self.report(side, uncovered, zone, grid, &mut found);
            }
        }
        workers.resources.record(found);
    }

    /// Those of these faces that are in no range and in no list.
    fn uncovered(
        &self,
        side: usize,
        faces: Range<u64>,
        listed: &KnownSet,
    ) -> impl Iterator<Item = u64> {
        let [width, height] = across(side).map(|axis| self.vertices[axis]);
        let in_batch = |face: u64| (face.clamp(faces.start, faces.end) - faces.start) as usize;
        let mut in_range = vec![false; in_batch(faces.end)];
        for Patch { rows, columns } in &self.patches[side] {
            for row in rows.start.max(faces.start / width)..rows.end.min(faces.end / width + 1) {
                let [from, to] = [columns.start, columns.end].map(|column| row * width + column);
                in_range[in_batch(from)..in_batch(to)].fill(true);
            }
        }
        let rows = height - u64::from(self.axes == 3);
        let is_face = move |face: u64| face % width + 1 < width && face / width < rows;
        let first_face = self.first_face(side);
        let first_vertex = first_face + self.vertices_on(side);
        let corners = self.to_corners(side);
        let is_listed = move |face: u64| {
            listed.contains(first_face + face)
                || corners.iter().all(|step| listed.contains(first_vertex + face + step))
        };
        faces.zip(in_range).filter_map(move |(face, in_range)| {
            (!in_range && is_face(face) && !is_listed(face)).then_some(face)
        })
    }

    fn report(
        &self,
        side: usize,
        faces: impl Iterator<Item = u64>,
        zone: &Zone<'_>,
        grid: &Grid,
        found: &mut Findings,
    ) {
        let path = zone.path();
        let first = self.first_face(side);
        for face in faces {
            let corner = &self.lowest_corner(side, face)[..self.axes];
            found.report_item(Rule::BOUNDARY_UNCOVERED, &path, first + face, || {
                let name = ["imin", "imax", "jmin", "jmax", "kmin", "kmax"][side];
                let text = format!("the {name} face at vertex {corner:?} is in no condition");
                advised(text, "Add a condition or an interface for those faces.")
            });
            if let Some(vertex) = grid.vertex_at(corner) {
                let place = Place::BlockFace(vertex, side as u8 / 2);
                found.marks.add(Rule::BOUNDARY_UNCOVERED, zone.id, place);
            }
        }
    }

    /// The indices of a face's lowest vertex, from 1.
    fn lowest_corner(&self, side: usize, face: u64) -> [i64; 3] {
        let is_low_side = side.is_multiple_of(2);
        let mut vertex = [if is_low_side { 1 } else { self.vertices[side / 2] }; 3];
        let [u, v] = across(side);
        vertex[u] = face % self.vertices[u] + 1;
        vertex[v] = face / self.vertices[u] + 1;
        vertex.map(|index| index as i64)
    }
}
