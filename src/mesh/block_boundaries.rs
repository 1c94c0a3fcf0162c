//! Cuts a structured zone's boundary conditions and interfaces to one rank's box.

use std::ops::Range;

use hashbrown::HashSet;

use super::distribution::read_at_home;
use super::{Block, Boundary, BoundaryFace, Interface};
use crate::comm::Route;
use crate::error::Result;
use crate::plan::even;
use crate::read::{self, Zone};
use crate::sids::connection::donor_shift;
use crate::sids::points::PointRange;
use crate::sids::{Label, Location, View};

/// An index from 0, padded to three axes, and then the point's position in its condition.
type Placed = [u64; 4];

/// The part of a range, which counts from 1 and may run backwards, within a box that counts from 0.
fn cut(range: &PointRange, within: &[Range<u64>]) -> Option<PointRange> {
    let along = |((&begin, &end), within): ((&i64, &i64), &Range<u64>)| {
        let (low, high) =
            (begin.min(end).max(within.start as i64 + 1), begin.max(end).min(within.end as i64));
        (low <= high).then_some(if begin <= end { (low, high) } else { (high, low) })
    };
    let (begin, end) = range
        .begin
        .iter()
        .zip(&range.end)
        .zip(within)
        .map(along)
        .collect::<Option<(Vec<i64>, Vec<i64>)>>()?;
    Some(PointRange { begin, end })
}

impl Block {
    /// The vertices of this rank's own cells.
    fn corners_of_owned(&self) -> Vec<Range<u64>> {
        self.owned(Location::CellCenter)
            .iter()
            .map(|range| range.start..range.end + u64::from(!range.is_empty()))
            .collect()
    }

    /// Cuts a range of vertices. A cut that only touches it along an edge is none.
    fn cut_vertices(&self, range: &PointRange) -> Option<PointRange> {
        let flat = |range: &PointRange| range.shape().iter().filter(|&&size| size == 1).count();
        cut(range, &self.corners_of_owned()).filter(|part| flat(part) == flat(range))
    }

    pub(super) fn cut_interfaces(&self, zone: &Zone<'_>) -> Result<Vec<Interface>> {
        let mut interfaces = Vec::new();
        for connection in zone
            .connections()
            .collect::<Result<Vec<_>>>()?
            .iter()
            .filter(|connection| connection.is(Label::GridConnectivity1to1))
        {
            let [whole, theirs] = ["PointRange", "PointRangeDonor"]
                .map(|name| PointRange::of(&connection.require(name)?));
            let (whole, theirs, transform) =
                (whole?, theirs?, connection.transform()?.unwrap_or_default());
            let in_donor = |corner: &[i64]| {
                let steps: Vec<i64> = corner
                    .iter()
                    .zip(&whole.begin)
                    .map(|(at, begin)| at.wrapping_sub(*begin))
                    .collect();
                let shift = donor_shift(&transform, &steps)
                    .filter(|_| [steps.len(), theirs.begin.len()] == [transform.len(); 2]);
                let shift = shift.ok_or_else(|| {
                    connection.invalid(format_args!("has the impossible transform {transform:?}"))
                })?;
                Ok(theirs
                    .begin
                    .iter()
                    .zip(shift)
                    .map(|(begin, shift)| begin.wrapping_add(shift))
                    .collect::<Vec<i64>>())
            };
            in_donor(&whole.end)?;
            if let Some(range) = self.cut_vertices(&whole) {
                let donor_range =
                    PointRange { begin: in_donor(&range.begin)?, end: in_donor(&range.end)? };
                interfaces.push(Interface {
                    name: connection.name(),
                    donor: connection.donor()?,
                    range,
                    donor_range,
                    transform,
                });
            }
        }
        Ok(interfaces)
    }

    /// Collective.
    pub(super) fn load_boundaries(&self, zone: &Zone<'_>) -> Result<Vec<Boundary>> {
        zone.boundaries().map(|condition| self.load_boundary(&condition?)).collect()
    }

    fn load_boundary(&self, condition: &read::Boundary<'_>) -> Result<Boundary> {
        let (team, cells) = (condition.team(), &self.grid.cells);
        let header = || {
            let (points, vertices) =
                (condition.points()?, cells.iter().map(|cells| cells + 1).product::<u64>());
            if points.components() != cells.len()
                || (points.point_range().is_some() && points.len() > vertices)
            {
                return Err(points.invalid(format_args!(
                    "names {} points of {} indices, in a zone of {cells:?} cells",
                    points.len(),
                    points.components()
                )));
            }
            Ok((Boundary::of(condition)?, condition.location()?, points))
        };
        let (mut boundary, location, points) = team.agree_on_result(header())?;
        let indices = read_at_home::<i64>(&points)?;
        let place = |(index, point): (&[i64], u64)| {
            if index.iter().zip(cells).any(|(&at, &size)| (at as u64).wrapping_sub(1) > size) {
                return Err(condition.invalid(format_args!(
                    "names the point {index:?}, which is outside its zone of {cells:?} cells"
                )));
            }
            Ok(std::array::from_fn(|axis| {
                if axis == 3 { point } else { index.get(axis).map_or(0, |&at| at as u64 - 1) }
            }))
        };
        let placed: Vec<Placed> = team.agree_on_result(
            indices
                .chunks(cells.len())
                .zip(even(points.len(), team.rank(), team.size()))
                .map(place)
                .collect(),
        )?;
        let own_points = if location == Location::Vertex {
            boundary.range = points.point_range().and_then(|range| self.cut_vertices(range));
            self.place_vertices(&placed, &mut boundary)
        } else {
            let with_last_faces = self.owned(Location::Vertex);
            boundary.range = points.point_range().and_then(|range| cut(range, with_last_faces));
            self.place_faces(&placed, location, points.point_range(), &mut boundary)
        };
        boundary.load_data(condition, &own_points).map(|()| boundary)
    }

    /// Each vertex goes to the owners of the cells around it. Returns the points of those that come here.
    fn place_vertices(&self, placed: &[Placed], boundary: &mut Boundary) -> Vec<u64> {
        let (cells, axes) = (&self.grid.cells, self.grid.cells.len());
        let cells_around = |vertex: Placed| {
            let cell = move |corner: usize| {
                (0..axes)
                    .map(|axis| {
                        vertex[axis]
                            .checked_sub((corner >> axis & 1) as u64)
                            .filter(|&at| at < cells[axis])
                    })
                    .collect::<Option<Vec<u64>>>()
            };
            (0..1 << axes).filter_map(cell)
        };
        let owners = |&vertex: &Placed| {
            cells_around(vertex)
                .map(|cell| self.grid.owner(&cell))
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .map(move |rank| (rank, vertex))
        };
        let (ranks, copies): (Vec<usize>, Vec<Placed>) = placed.iter().flat_map(owners).unzip();
        let arrived = Route::to(&self.team, ranks).forward(&self.team, 1, &copies);
        boundary.location = Location::Vertex;
        boundary.vertices = arrived
            .iter()
            .filter_map(|vertex| self.layout(Location::Vertex).position(&vertex[..axes]))
            .collect();
        let marked: HashSet<usize> = boundary.vertices.iter().copied().collect();
        // Each outer face is met from its lowest corner.
        for (vertex, axis) in arrived
            .iter()
            .flat_map(|vertex| (0..axes).map(move |axis| (vertex, axis)))
            .filter(|(vertex, axis)| [0, cells[*axis]].contains(&vertex[*axis]))
        {
            let side = self.side_at(vertex, axis).filter(|side| {
                self.face_corners(side.cell, side.face).iter().all(|corner| marked.contains(corner))
            });
            boundary.faces.extend(side);
        }
        boundary.faces.sort_unstable();
        boundary.faces.dedup();
        arrived.iter().map(|vertex| vertex[3]).collect()
    }

    /// The side of an own cell that is normal to `axis`, and has this lowest corner.
    fn side_at(&self, corner: &Placed, axis: usize) -> Option<BoundaryFace> {
        let mut cell = corner[..self.grid.cells.len()].to_vec();
        let is_last = cell[axis] == self.grid.cells[axis];
        cell[axis] -= u64::from(is_last);
        let owned =
            self.owned(Location::CellCenter).iter().zip(&cell).all(|(own, at)| own.contains(at));
        let cell = self.layout(Location::CellCenter).position(&cell).filter(|_| owned)?;
        Some(BoundaryFace { cell, face: 2 * axis + usize::from(is_last), is_second_side: false })
    }

    /// Faces are named by their lowest corner, or by their cell. Returns the points of those that come here.
    fn place_faces(
        &self,
        placed: &[Placed],
        location: Location,
        range: Option<&PointRange>,
        boundary: &mut Boundary,
    ) -> Vec<u64> {
        let (cells, axes) = (&self.grid.cells, self.grid.cells.len());
        let by_cell = u64::from(location == Location::CellCenter);
        let stated = [Location::IFaceCenter, Location::JFaceCenter, Location::KFaceCenter]
            .iter()
            .position(|&known| known == location)
            .filter(|&axis| axis < axes);
        let is_flat =
            |axis: &usize| range.is_none_or(|range| range.begin[*axis] == range.end[*axis]);
        let arrived =
            Route::to(&self.team, placed.iter().map(|face| self.grid.owner(&face[..axes])))
                .forward(&self.team, 1, placed);
        let side = |mut face: Placed| {
            let outer = |axis: &usize| face[*axis] == 0 || face[*axis] + by_cell >= cells[*axis];
            // Across a zone of one layer every range is flat, so other axes come first.
            let axis = stated.or((0..axes)
                .filter(is_flat)
                .filter(outer)
                .min_by_key(|&axis| (face[axis] != cells[axis], cells[axis] == 1)))?;
            if by_cell == 1 && face[axis] > 0 {
                face[axis] = cells[axis];
            }
            self.side_at(&face, axis).map(|side| (side, face[3]))
        };
        let (sides, points) = arrived.into_iter().filter_map(side).unzip();
        boundary.faces = sides;
        points
    }
}
