//! Cuts a structured zone's boundary conditions to one rank's box.

use std::collections::BTreeSet;

use hashbrown::HashSet;

use super::index_box::IndexBox;
use super::{Owners, Subblock};
use crate::comm::{Ragged, Route, Team};
use crate::error::Result;
use crate::mesh::boundary::{PointSetOwner, PointSetPlaces};
use crate::mesh::homes::read_even_share;
use crate::mesh::load_boundaries::check_point_set;
use crate::mesh::structured::{Index, Side, add, is_within};
use crate::mesh::{Boundary, BoundaryFace};
use crate::plan::even;
use crate::sids::points::PointRange;
use crate::sids::{Location, View};

/// One entry of a condition's point set.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct IndexedPoint {
    index: Index,
    /// The entry's position in the point set, which is also that of its values in a data set.
    position: u64,
}

/// A point set as the file has it, so that it can be saved again.
pub(super) enum FilePoints {
    Range(Location, PointRange),
    /// With this rank's even share of the points.
    List(Location, Vec<i64>),
}

/// The part of a range that lies in a box, if any.
///
/// The range counts from 1 and may run backwards. The box counts from 0.
fn cut(range: &PointRange, within: IndexBox) -> Option<PointRange> {
    let mut part = PointRange { begin: Vec::new(), end: Vec::new() };
    for ((&begin, &end), within) in range.begin.iter().zip(&range.end).zip(within.ranges()) {
        let low = begin.min(end).max(within.start + 1);
        let high = begin.max(end).min(within.end);
        if low > high {
            return None;
        }
        let is_forward = begin <= end;
        part.begin.push(if is_forward { low } else { high });
        part.end.push(if is_forward { high } else { low });
    }
    Some(part)
}

impl Subblock {
    /// The part of a range of vertices that lies on this rank's own cells.
    ///
    /// A patch that these cells touch only along an edge has no such part.
    pub(super) fn cut_vertices(&self, range: &PointRange) -> Option<PointRange> {
        let flat_axes =
            |range: &PointRange| range.shape().iter().filter(|&&size| size == 1).count();
        let part = cut(range, self.cells.owned.widened(self.grid.axes, 0, 1))?;
        (flat_axes(&part) == flat_axes(range)).then_some(part)
    }

    /// A face as a boundary lists it, if this rank owns its cell.
    fn own_face(&self, side: Side) -> Option<BoundaryFace> {
        self.cells
            .owned
            .contains(side.cell)
            .then(|| BoundaryFace::of(self.cell(side.cell), side.face))
    }
}

pub(super) struct BoundaryCutter<'c, O> {
    pub team: &'c Team,
    pub subblock: &'c Subblock,
    pub owners: &'c O,
}

impl<O: Owners> BoundaryCutter<'_, O> {
    /// Fills an empty boundary with this rank's part of its points. Collective.
    pub fn load(
        &self,
        condition: &PointSetOwner<'_>,
        boundary: &mut Boundary,
    ) -> Result<FilePoints> {
        let Self { team, subblock, .. } = *self;
        let PointSetOwner { ref node, ref points, location, .. } = *condition;
        let grid = subblock.grid;
        team.agree_on_result(check_point_set(
            points,
            grid.axes,
            IndexBox::from_zero(grid.vertices()).len(),
        ))?;
        let share = read_even_share::<i64>(points)?;
        let from_zero = |(point, position): (&[i64], u64)| match grid.index_of(point) {
            Some(index) => Ok(IndexedPoint { index, position }),
            None => Err(node.invalid(format_args!(
                "names the point {point:?}, which is outside its zone of {:?} cells",
                &grid.cells[..grid.axes]
            ))),
        };
        let checked = share
            .chunks(points.components())
            .zip(even(points.len(), team.rank(), team.size()))
            .map(from_zero)
            .collect();
        let read: Vec<IndexedPoint> = team.agree_on_result(checked)?;

        let range = points.point_range();
        let positions = if location == Location::Vertex {
            boundary.range = range.and_then(|range| subblock.cut_vertices(range));
            self.add_vertices(&read, boundary)
        } else {
            // Faces are indexed like their lowest corners, so this box includes the zone's last ones.
            boundary.range = range.and_then(|range| cut(range, subblock.vertices.owned));
            self.add_faces(&read, location, range, boundary)
        };
        boundary.set_places(
            condition,
            PointSetPlaces { len: points.len(), positions, nodes: Ragged::default() },
        )?;
        let in_zone = |point: &[i64]| point[..grid.axes].to_vec();
        Ok(match range {
            Some(PointRange { begin, end }) => {
                FilePoints::Range(location, PointRange { begin: in_zone(begin), end: in_zone(end) })
            }
            None => FilePoints::List(
                location,
                share.chunks(points.components()).flat_map(in_zone).collect(),
            ),
        })
    }

    /// The ranks that own a cell with this corner.
    fn ranks_around(&self, vertex: Index) -> BTreeSet<usize> {
        let Subblock { zone, grid, .. } = *self.subblock;
        let cells = grid.cell_corners([0; 3]).map(|corner| add(vertex, corner.map(|step| -step)));
        cells
            .filter(|&cell| is_within(cell, grid.cells))
            .map(|cell| self.owners.of_cell(zone, cell))
            .collect()
    }

    /// Sends each vertex to the owners of the cells around it, which add it to the boundary. Collective.
    ///
    /// Returns the position in the point set of each vertex that this rank has added.
    fn add_vertices(&self, read: &[IndexedPoint], boundary: &mut Boundary) -> Vec<u64> {
        let Self { team, subblock, .. } = *self;
        let grid = subblock.grid;
        let mut destinations = Vec::new();
        let mut copies = Vec::new();
        for &vertex in read {
            for rank in self.ranks_around(vertex.index) {
                destinations.push(rank);
                copies.push(vertex);
            }
        }
        let arrived = Route::to(team, destinations).forward(team, 1, &copies);
        boundary.location = Location::Vertex;
        boundary.vertices = arrived.iter().map(|vertex| subblock.vertex(vertex.index)).collect();

        // An outer face belongs to the boundary if all its corners do. It is found from its lowest one.
        let named: HashSet<usize> = boundary.vertices.iter().copied().collect();
        for &IndexedPoint { index, .. } in &arrived {
            for axis in 0..grid.axes {
                let is_outer = index[axis] == 0 || index[axis] == grid.cells[axis];
                if is_outer
                    && let Some(side) = grid.side_at(index, axis)
                    && let Some(face) = subblock.own_face(side)
                    && subblock.face_corners(side).all(|corner| named.contains(&corner))
                {
                    boundary.faces.push(face);
                }
            }
        }
        boundary.faces.sort_unstable();
        boundary.faces.dedup();
        arrived.iter().map(|vertex| vertex.position).collect()
    }

    /// Sends each face to the owner of its cell, which adds it to the boundary. Collective.
    ///
    /// Returns the position in the point set of each face that this rank has added.
    fn add_faces(
        &self,
        read: &[IndexedPoint],
        location: Location,
        range: Option<&PointRange>,
        boundary: &mut Boundary,
    ) -> Vec<u64> {
        let Self { team, subblock, owners } = *self;
        let grid = subblock.grid;
        let ranks = read.iter().map(|face| owners.of_vertex(subblock.zone, grid, face.index));
        let mut positions = Vec::new();
        for IndexedPoint { index, position } in Route::to(team, ranks).forward(team, 1, read) {
            if let Some(face) =
                grid.side_named(index, location, range).and_then(|side| subblock.own_face(side))
            {
                boundary.faces.push(face);
                positions.push(position);
            }
        }
        positions
    }
}
