//! Cuts a structured zone's boundary conditions and interfaces to one rank's box.

use std::collections::BTreeSet;
use std::ops::Range;

use hashbrown::HashSet;

use super::block::corners_of;
use super::distribution::read_even_share;
use super::load_boundaries::check_point_set;
use super::{Block, Boundary, BoundaryFace, Interface};
use crate::comm::Route;
use crate::error::Result;
use crate::plan::even;
use crate::read::{self, Connection, Zone};
use crate::sids::connection::donor_shift;
use crate::sids::points::PointRange;
use crate::sids::{Label, Location, View};

/// One entry of a condition's point set.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct IndexedPoint {
    /// i, j and k, from 0. An axis that the zone lacks is 0.
    index: [u64; 3],
    /// The entry's position in the point set, which is also that of its values in a data set.
    position: u64,
}

/// The part of a range that lies in a box, if any.
///
/// The range counts from 1 and may run backwards. The box counts from 0.
fn cut(range: &PointRange, within: &[Range<u64>]) -> Option<PointRange> {
    let mut part = PointRange { begin: Vec::new(), end: Vec::new() };
    for ((&begin, &end), within) in range.begin.iter().zip(&range.end).zip(within) {
        let low = begin.min(end).max(within.start as i64 + 1);
        let high = begin.max(end).min(within.end as i64);
        if low > high {
            return None;
        }
        let is_forward = begin <= end;
        part.begin.push(if is_forward { low } else { high });
        part.end.push(if is_forward { high } else { low });
    }
    Some(part)
}

impl Block {
    /// The part of a range of vertices that lies on this rank's own cells.
    ///
    /// A patch that these cells touch only along an edge has no such part.
    fn cut_vertices(&self, range: &PointRange) -> Option<PointRange> {
        let flat_axes =
            |range: &PointRange| range.shape().iter().filter(|&&size| size == 1).count();
        let part = cut(range, &corners_of(self.owned(Location::CellCenter)))?;
        (flat_axes(&part) == flat_axes(range)).then_some(part)
    }

    pub(super) fn cut_interfaces(&self, zone: &Zone<'_>) -> Result<Vec<Interface>> {
        let mut interfaces = Vec::new();
        for connection in zone.connections().collect::<Result<Vec<_>>>()? {
            if connection.is(Label::GridConnectivity1to1) {
                interfaces.extend(self.cut_interface(&connection)?);
            }
        }
        Ok(interfaces)
    }

    fn cut_interface(&self, connection: &Connection<'_>) -> Result<Option<Interface>> {
        let whole = PointRange::of(&connection.require("PointRange")?)?;
        let whole_in_donor = PointRange::of(&connection.require("PointRangeDonor")?)?;
        let transform = connection.transform()?.unwrap_or_default();
        let in_donor = |corner: &[i64]| -> Result<Vec<i64>> {
            let steps: Vec<i64> = corner
                .iter()
                .zip(&whole.begin)
                .map(|(at, begin)| at.wrapping_sub(*begin))
                .collect();
            let origin = &whole_in_donor.begin;
            if steps.len() == transform.len()
                && origin.len() == transform.len()
                && let Some(shift) = donor_shift(&transform, &steps)
            {
                return Ok(origin
                    .iter()
                    .zip(shift)
                    .map(|(begin, shift)| begin.wrapping_add(shift))
                    .collect());
            }
            Err(connection.invalid(format_args!(
                "has the transform {transform:?}, which does not map its {} axes onto the donor's {}",
                steps.len(),
                origin.len()
            )))
        };
        // Every rank checks the transform, whether or not it has a part of the interface.
        in_donor(&whole.end)?;
        let Some(range) = self.cut_vertices(&whole) else { return Ok(None) };
        let donor_range = PointRange { begin: in_donor(&range.begin)?, end: in_donor(&range.end)? };
        Ok(Some(Interface {
            name: connection.name(),
            donor: connection.donor()?,
            range,
            donor_range,
            transform,
        }))
    }

    /// Collective.
    pub(super) fn load_boundaries(&self, zone: &Zone<'_>) -> Result<Vec<Boundary>> {
        zone.boundaries().map(|condition| self.load_boundary(&condition?)).collect()
    }

    fn load_boundary(&self, condition: &read::Boundary<'_>) -> Result<Boundary> {
        let team = condition.team();
        let cells = &self.decomposition.cells;
        let header = || {
            let points = condition.points()?;
            check_point_set(&points, cells.len(), self.total(Location::Vertex))?;
            Ok((Boundary::of(condition)?, condition.location()?, points))
        };
        let (mut boundary, location, points) = team.agree_on_result(header())?;

        let indices = read_even_share::<i64>(&points)?;
        let positions = even(points.len(), team.rank(), team.size());
        let from_zero = |(index, position): (&[i64], u64)| {
            if index.iter().zip(cells).any(|(&at, &size)| (at as u64).wrapping_sub(1) > size) {
                return Err(condition.invalid(format_args!(
                    "names the point {index:?}, which is outside its zone of {cells:?} cells"
                )));
            }
            let index = std::array::from_fn(|axis| index.get(axis).map_or(0, |&at| at as u64 - 1));
            Ok(IndexedPoint { index, position })
        };
        let checked = indices.chunks(cells.len()).zip(positions).map(from_zero).collect();
        let read: Vec<IndexedPoint> = team.agree_on_result(checked)?;

        let range = points.point_range();
        let own_positions = if location == Location::Vertex {
            boundary.range = range.and_then(|range| self.cut_vertices(range));
            self.add_vertices(&read, &mut boundary)
        } else {
            // Faces are indexed like their lowest corners, so this box includes the zone's last ones.
            boundary.range = range.and_then(|range| cut(range, self.owned(Location::Vertex)));
            self.add_faces(&read, location, range, &mut boundary)
        };
        boundary.load_data(condition, &own_positions)?;
        Ok(boundary)
    }

    /// The ranks that own a cell with this corner.
    fn ranks_around(&self, vertex: [u64; 3]) -> BTreeSet<usize> {
        let cells = &self.decomposition.cells;
        // Each bit of `corner` says whether the cell lies below the vertex along one axis.
        let cell_at = |corner: usize| -> Option<Vec<u64>> {
            let along = |axis: usize| {
                let at = vertex[axis].checked_sub((corner >> axis & 1) as u64)?;
                (at < cells[axis]).then_some(at)
            };
            (0..cells.len()).map(along).collect()
        };
        (0..1 << cells.len())
            .filter_map(cell_at)
            .map(|cell| self.decomposition.owner(&cell))
            .collect()
    }

    /// Sends each vertex to the owners of the cells around it, which add it to the boundary. Collective.
    ///
    /// Returns the position in the point set of each vertex that this rank has added.
    fn add_vertices(&self, read: &[IndexedPoint], boundary: &mut Boundary) -> Vec<u64> {
        let cells = &self.decomposition.cells;
        let axes = cells.len();
        let mut destinations = Vec::new();
        let mut copies = Vec::new();
        for &vertex in read {
            for rank in self.ranks_around(vertex.index) {
                destinations.push(rank);
                copies.push(vertex);
            }
        }
        let arrived = Route::to(&self.team, destinations).forward(&self.team, 1, &copies);
        let vertices = self.local_box(Location::Vertex);
        boundary.location = Location::Vertex;
        boundary.vertices =
            arrived.iter().filter_map(|vertex| vertices.position(&vertex.index[..axes])).collect();

        // An outer face belongs to the boundary if all its corners do. It is found from its lowest one.
        let named: HashSet<usize> = boundary.vertices.iter().copied().collect();
        for IndexedPoint { index, .. } in &arrived {
            for axis in 0..axes {
                let is_outer = index[axis] == 0 || index[axis] == cells[axis];
                if is_outer
                    && let Some(side) = self.side_at(index, axis)
                    && self
                        .face_corners(side.cell, side.face)
                        .iter()
                        .all(|corner| named.contains(corner))
                {
                    boundary.faces.push(side);
                }
            }
        }
        boundary.faces.sort_unstable();
        boundary.faces.dedup();
        arrived.iter().map(|vertex| vertex.position).collect()
    }

    /// The face that is normal to `axis` and has this lowest corner, if this rank owns its cell.
    fn side_at(&self, corner: &[u64; 3], axis: usize) -> Option<BoundaryFace> {
        let mut cell = corner[..self.decomposition.cells.len()].to_vec();
        let is_last = cell[axis] == self.decomposition.cells[axis];
        cell[axis] -= u64::from(is_last);
        let is_owned =
            self.owned(Location::CellCenter).iter().zip(&cell).all(|(own, at)| own.contains(at));
        if !is_owned {
            return None;
        }
        let cell = self.local_box(Location::CellCenter).position(&cell)?;
        Some(BoundaryFace::of(cell, 2 * axis + usize::from(is_last)))
    }

    /// Sends each face to the owner of its cell, which adds it to the boundary. Collective.
    ///
    /// A face is named by its lowest corner, or at `CellCenter` by its cell. Returns the position in
    /// the point set of each face that this rank has added.
    fn add_faces(
        &self,
        read: &[IndexedPoint],
        location: Location,
        range: Option<&PointRange>,
        boundary: &mut Boundary,
    ) -> Vec<u64> {
        let cells = &self.decomposition.cells;
        let axes = cells.len();
        let is_by_cell = location == Location::CellCenter;
        let by_axis = [Location::IFaceCenter, Location::JFaceCenter, Location::KFaceCenter];
        let stated_axis = by_axis.iter().take(axes).position(|&known| known == location);
        let guess_axis = |index: &[u64; 3]| {
            let is_flat =
                |&axis: &usize| range.is_none_or(|range| range.begin[axis] == range.end[axis]);
            let is_outer = |&axis: &usize| {
                index[axis] == 0 || index[axis] + u64::from(is_by_cell) >= cells[axis]
            };
            // Across a zone of one layer every range is flat, so the other axes are preferred.
            let candidates = (0..axes).filter(is_flat).filter(is_outer);
            candidates.min_by_key(|&axis| (index[axis] != cells[axis], cells[axis] == 1))
        };

        let owners = read.iter().map(|face| self.decomposition.owner(&face.index[..axes]));
        let mut positions = Vec::new();
        for IndexedPoint { mut index, position } in
            Route::to(&self.team, owners).forward(&self.team, 1, read)
        {
            let Some(axis) = stated_axis.or_else(|| guess_axis(&index)) else { continue };
            if is_by_cell && index[axis] > 0 {
                index[axis] = cells[axis];
            }
            if let Some(side) = self.side_at(&index, axis) {
                boundary.faces.push(side);
                positions.push(position);
            }
        }
        positions
    }
}
