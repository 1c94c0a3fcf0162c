//! Matches faces with cells, and with each other, by their corners and across ranks.

use bytemuck::{Pod, Zeroable};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::assemble::VertexRanks;
use super::faces::wide_key;
use super::periodic::ImageId;
use super::{BoundaryFace, Mesh};
use crate::comm::{Ragged, Route, Team, pick};

/// A search for the cells that some faces or edges lie on.
///
/// Each element is sent to every rank whose own cells use its corner with the lowest id.
pub(super) struct CellSearch {
    route: Route,
    /// For each item of the route, the element that it is a copy of.
    origins: Vec<u32>,
    /// The local numbers of the corners of each element that has arrived. The row is empty if this
    /// rank lacks one of them.
    pub arrived: Ragged<usize>,
}

impl CellSearch {
    /// Sends elements, given the `corners` of each. Collective.
    pub fn new(
        team: &Team,
        mesh: &Mesh,
        vertex_ranks: &VertexRanks,
        corners: &Ragged<ImageId>,
    ) -> Self {
        let lowest_corners: Vec<ImageId> = corners
            .rows()
            .map(|corners| corners.iter().copied().min().unwrap_or_default())
            .collect();
        let mut origins = Vec::new();
        let mut destinations = Vec::new();
        for (ranks, element) in vertex_ranks.of(team, &lowest_corners).rows().zip(0u32..) {
            for &rank in ranks {
                origins.push(element);
                destinations.push(rank as usize);
            }
        }
        let route = Route::to(team, destinations);
        let local_numbers = |ids: &[ImageId]| {
            let found: Option<SmallVec<[usize; 8]>> =
                ids.iter().map(|&id| mesh.vertex_distribution.find(id)).collect();
            found.unwrap_or_default()
        };
        let arrived_ids = route.forward_lists(team, |item| corners.row(origins[item] as usize));
        let arrived = arrived_ids.rows().map(local_numbers).collect();
        Self { route, origins, arrived }
    }

    /// Sends a value for each element to the ranks that the element went to. Collective.
    pub fn send_along<T: Pod>(&self, team: &Team, values: &[T]) -> Vec<T> {
        self.route.forward(team, 1, &pick(values, 1, &self.origins))
    }

    /// Like [`send_along`](Self::send_along), for a list. Collective.
    pub fn send_lists_along<'l>(
        &self,
        team: &Team,
        list: impl Fn(usize) -> &'l [usize],
    ) -> Ragged<usize> {
        self.route.forward_lists(team, |item| list(self.origins[item] as usize))
    }

    /// Finds the arrivals among the faces of this rank's own cells in their zones. Collective.
    ///
    /// Returns each such face with the number of its arrival. It also returns, for each of the
    /// `count` elements that this rank has sent, whether any rank has found it.
    pub fn find_cells(
        &self,
        team: &Team,
        mesh: &Mesh,
        count: usize,
        zone_of: impl Fn(usize) -> usize,
    ) -> (Vec<(usize, BoundaryFace)>, Vec<bool>) {
        const NO_CELL: u64 = u64::MAX;
        let cell_ids = mesh.cell_distribution.ids();
        let mut is_corner = vec![false; mesh.vertex_distribution.len()];
        let mut arrivals_by_key = HashMap::<_, SmallVec<[u32; 2]>>::new();
        for (corners, arrival) in self.arrived.rows().zip(0..) {
            corners.iter().for_each(|&corner| is_corner[corner] = true);
            arrivals_by_key.entry(wide_key(corners.iter().copied(), 1)).or_default().push(arrival);
        }

        let mut found = Vec::new();
        let mut lowest_here = vec![NO_CELL; self.arrived.len()];
        for (cell, face) in mesh.faces_within(|vertex| is_corner[vertex], mesh.cells.dimension()) {
            let key = wide_key(mesh.cells.at(cell).face(face), 1);
            for &arrival in arrivals_by_key.get(&key).into_iter().flatten() {
                let arrival = arrival as usize;
                if zone_of(arrival) != mesh.zone_of(cell) {
                    continue;
                }
                found.push((arrival, BoundaryFace::of(cell, face)));
                lowest_here[arrival] = lowest_here[arrival].min(cell_ids[cell]);
            }
        }

        // The cell with the lowest id on any rank has the first side of a face.
        let mut lowest_of_all = vec![NO_CELL; count];
        for (&origin, id) in self.origins.iter().zip(self.route.backward(team, 1, &lowest_here)) {
            lowest_of_all[origin as usize] = lowest_of_all[origin as usize].min(id);
        }
        let first_cells = self.send_along(team, &lowest_of_all);
        for (arrival, side) in &mut found {
            side.is_second_side = cell_ids[side.cell] != first_cells[*arrival];
        }
        (found, lowest_of_all.into_iter().map(|id| id != NO_CELL).collect())
    }
}

impl Mesh {
    /// The faces of this rank's own cells that have only marked corners, each as a cell and a face.
    ///
    /// Cells with fewer than `fewest_corners` marked corners are skipped.
    pub(super) fn faces_within(
        &self,
        is_marked: impl Fn(usize) -> bool + Copy,
        fewest_corners: usize,
    ) -> impl Iterator<Item = (usize, usize)> {
        let candidates = self.owned_cells().enumerate().filter(move |(_, cell)| {
            cell.corners().iter().filter(|&&corner| is_marked(corner)).count() >= fewest_corners
        });
        candidates.flat_map(move |(number, cell)| {
            (0..cell.face_count())
                .filter(move |&face| cell.face(face).all(is_marked))
                .map(move |face| (number, face))
        })
    }

    /// The ids of a face's corners, each with its image.
    pub(super) fn corner_ids(&self, side: BoundaryFace) -> impl Iterator<Item = usize> {
        let corners = self.cells.at(side.cell).face(side.face);
        corners.map(|corner| self.vertex_distribution.image_id(corner).bits as usize)
    }

    /// What has become of these vertices of the zones. Collective.
    pub(super) fn joined_vertices(&self, team: &Team, ids: Vec<u64>) -> Vec<ImageId> {
        match &self.vertex_distribution.vertex_map {
            Some(map) => map.look_up(team, &ids).into_iter().map(|vertex| vertex.id).collect(),
            None => bytemuck::cast_vec(ids),
        }
    }

    /// Some vertices of one of this rank's own cells, named alike for all periodic images of them.
    ///
    /// They are moved together until the one with the lowest id is an original.
    pub(super) fn without_period(
        &self,
        cell: usize,
        vertices: impl Iterator<Item = usize>,
    ) -> SmallVec<[ImageId; 4]> {
        let own: SmallVec<[ImageId; 4]> =
            vertices.map(|vertex| self.vertex_distribution.image_id(vertex)).collect();
        if own.iter().all(|vertex| vertex.image().is_original()) {
            return own;
        }
        let directions = self.layout.periodicity.of_zone(self.zone_of(cell));
        let moved_by = |anchor: &ImageId| -> SmallVec<[ImageId; 4]> {
            let moved = |vertex: &ImageId| {
                let image = directions.subtract(vertex.image(), anchor.image());
                self.on_interfaces.image_of(vertex.id(), image, directions)
            };
            own.iter().map(moved).collect()
        };
        // A vertex on the axis does not show how far the others are turned.
        let rank =
            |vertex: &ImageId| (self.on_interfaces.on_axis.contains(&vertex.id()), vertex.id());
        let lowest = own.iter().map(rank).min();
        // A mesh that is one cell thick has faces with two images of that vertex.
        let anchors = own.iter().filter(|vertex| Some(rank(vertex)) == lowest);
        let key = |moved: &SmallVec<[ImageId; 4]>| {
            wide_key(moved.iter().map(|vertex| vertex.bits as usize), 0)
        };
        anchors.map(moved_by).min_by_key(key).unwrap_or_default()
    }

    /// The faces of this rank's own cells that lie on an interface and have a neighbour. Collective.
    pub(super) fn joined_faces(&self, team: &Team) -> HashSet<(usize, usize)> {
        if self.vertex_distribution.vertex_map.is_none() {
            return HashSet::new();
        }
        let ids = self.vertex_distribution.ids();
        let is_on_interface: Vec<bool> =
            ids.iter().map(|id| self.on_interfaces.all.contains(id)).collect();
        let sides: Vec<_> =
            self.faces_within(|vertex| is_on_interface[vertex], self.cells.dimension()).collect();
        let key = |&(cell, face): &(usize, usize)| {
            let corners = self.without_period(cell, self.cells.at(cell).face(face));
            FaceKey::in_set(corners.iter().map(|corner| corner.bits as usize), 0)
        };
        let matches = FaceMatching::new(team, &sides.iter().map(key).collect::<Vec<_>>()).matches;
        sides
            .into_iter()
            .zip(matches)
            .filter(|(_, found)| found.sides > 1)
            .map(|(side, _)| side)
            .collect()
    }
}

/// One side of a face, for a [`FaceMatching`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct FaceKey {
    /// Sides with the same hash belong to the same face.
    hash: [u64; 2],
    /// The side with the lowest of these is the face's first.
    cell_id: u64,
}

impl FaceKey {
    /// The side that a cell has, given the ids of its corners.
    pub fn of_cell(corners: impl Iterator<Item = usize>, cell_id: u64) -> Self {
        Self { hash: wide_key(corners, 0).unwrap_or_default(), cell_id }
    }

    /// A side that matches only those of the same `set`. Which of them is first does not matter.
    pub fn in_set(corners: impl Iterator<Item = usize>, set: usize) -> Self {
        let mut key = Self::of_cell(corners, 0);
        key.hash[1] = key.hash[1].wrapping_add(set as u64);
        key
    }

    /// Lets the side with the lowest `priority` be the first.
    pub fn with_priority(self, priority: u64) -> Self {
        Self { cell_id: priority, ..self }
    }
}

/// What a [`FaceMatching`] has found for one side.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct FaceMatch {
    /// How many sides the face has on all ranks, this one included.
    pub sides: u32,
    /// This side's position among them.
    position: u32,
}

impl FaceMatch {
    pub fn is_first(&self) -> bool {
        self.position == 0
    }
}

/// Finds the sides that belong to the same face. They meet on a rank that their hash chooses.
pub(super) struct FaceMatching {
    route: Route,
    /// For each arrival, the arrival that is its face's first side.
    first_sides: Vec<u32>,
    /// One for each of this rank's keys.
    pub matches: Vec<FaceMatch>,
}

impl FaceMatching {
    /// Collective.
    pub fn new(team: &Team, keys: &[FaceKey]) -> Self {
        let rank_of =
            |key: &FaceKey| ((u128::from(key.hash[0]) * team.size() as u128) >> 64) as usize;
        let route = Route::to(team, keys.iter().map(rank_of));
        let mut arrived: Vec<(FaceKey, u32)> =
            route.forward(team, 1, keys).into_iter().zip(0..).collect();
        arrived.sort_unstable();
        let mut matches = vec![FaceMatch::default(); route.arrivals()];
        let mut first_sides = vec![0; route.arrivals()];
        for face in arrived.chunk_by(|(one, _), (other, _)| one.hash == other.hash) {
            let (_, first_side) = face[0];
            for (&(_, arrival), position) in face.iter().zip(0..) {
                matches[arrival as usize] = FaceMatch { sides: face.len() as u32, position };
                first_sides[arrival as usize] = first_side;
            }
        }
        Self { matches: route.backward(team, 1, &matches), route, first_sides }
    }

    /// Takes a value for each side, and returns for each the value of its face's first side. Collective.
    pub fn values_of_first_sides<T: Pod>(&self, team: &Team, values: &[T]) -> Vec<T> {
        let arrived = self.route.forward(team, 1, values);
        self.route.backward(team, 1, &pick(&arrived, 1, &self.first_sides))
    }
}
