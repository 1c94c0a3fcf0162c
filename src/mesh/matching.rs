//! Finds the cells that faces belong to, by a rendezvous on their corners.

use hashbrown::HashMap;

use super::assemble::Users;
use super::faces::wide_key;
use super::{BoundaryFace, Mesh};
use crate::comm::{Ragged, Route, Team};

/// Takes lists of vertex ids to every rank whose own cells use the least of them.
pub(super) struct Rendezvous {
    route: Route,
    /// For each item of the route, the list that it is a copy of.
    origins: Vec<u32>,
    /// The lists that have arrived, with local numbers. One with a vertex that is not here is empty.
    pub arrived: Ragged<usize>,
}

impl Rendezvous {
    /// Collective.
    pub fn new<'l>(
        team: &Team,
        mesh: &Mesh,
        users: &Users,
        count: usize,
        list: impl Fn(usize) -> &'l [usize],
    ) -> Self {
        let least: Vec<u64> =
            (0..count).map(|item| list(item).iter().min().map_or(0, |&id| id as u64)).collect();
        let users = users.of(team, &least);
        let (origins, ranks): (Vec<u32>, Vec<usize>) = users
            .rows()
            .zip(0..)
            .flat_map(|(users, origin)| users.iter().map(move |&rank| (origin, rank as usize)))
            .unzip();
        let route = Route::to(team, ranks);
        let local = |ids: &[usize]| {
            ids.iter()
                .map(|&id| mesh.find_vertex(id as u64))
                .collect::<Option<smallvec::SmallVec<[usize; 8]>>>()
                .unwrap_or_default()
        };
        let arrived = route
            .forward_lists(team, |item| list(origins[item] as usize))
            .rows()
            .map(local)
            .collect();
        Self { route, origins, arrived }
    }

    /// Sends a value for each list along with it. Collective.
    pub fn carry<T: bytemuck::Pod>(&self, team: &Team, values: &[T]) -> Vec<T> {
        self.route.forward(team, 1, &crate::comm::pick(values, 1, &self.origins))
    }

    /// The sides of own cells that the arrivals are, each with its arrival; and for each of this
    /// rank's `count` lists, whether any rank has found one. Collective.
    pub fn find_cells(
        &self,
        team: &Team,
        mesh: &Mesh,
        count: usize,
    ) -> (Vec<(usize, BoundaryFace)>, Vec<bool>) {
        let (least, ids) = (mesh.cells.dimension(), mesh.cell_distribution.ids());
        let (mut marked, mut by_key) = (
            vec![false; mesh.vertex_distribution.len()],
            HashMap::<_, smallvec::SmallVec<[u32; 2]>>::new(),
        );
        for (corners, arrival) in self.arrived.rows().zip(0..) {
            corners.iter().for_each(|&corner| marked[corner] = true);
            by_key.entry(wide_key(corners.iter().copied(), 1)).or_default().push(arrival);
        }
        let (mut found, mut lowest_cell) = (Vec::new(), vec![u64::MAX; self.arrived.len()]);
        for (cell, face) in mesh.faces_within(|vertex| marked[vertex], least) {
            for &arrival in
                by_key.get(&wide_key(mesh.cells.at(cell).face(face), 1)).into_iter().flatten()
            {
                found.push((arrival as usize, BoundaryFace { cell, face, is_second_side: false }));
                lowest_cell[arrival as usize] = lowest_cell[arrival as usize].min(ids[cell]);
            }
        }
        let mut lowest_of_all = vec![u64::MAX; count];
        for (&origin, id) in self.origins.iter().zip(self.route.backward(team, 1, &lowest_cell)) {
            lowest_of_all[origin as usize] = lowest_of_all[origin as usize].min(id);
        }
        let first_cells = self.carry(team, &lowest_of_all);
        found.iter_mut().for_each(|(arrival, side)| {
            side.is_second_side = ids[side.cell] != first_cells[*arrival]
        });
        (found, lowest_of_all.into_iter().map(|id| id != u64::MAX).collect())
    }
}

impl Mesh {
    /// The faces of own cells whose corners, at least `least` of them, are all marked.
    pub(super) fn faces_within(
        &self,
        marked: impl Fn(usize) -> bool + Copy,
        least: usize,
    ) -> impl Iterator<Item = (usize, usize)> {
        let near = self.cells.iter().enumerate().take(self.cell_distribution.owned()).filter(
            move |(_, cell)| {
                cell.corners().iter().filter(|&&corner| marked(corner)).count() >= least
            },
        );
        near.flat_map(move |(number, cell)| {
            (0..cell.face_count())
                .filter(move |&face| cell.face(face).all(marked))
                .map(move |face| (number, face))
        })
    }
}

/// What all ranks know of a side and the others with its key.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Group {
    pub size: u32,
    /// 0 for the side with the lowest priority.
    pub place: u32,
}

/// Brings together the sides that have the same key, wherever they are.
pub(super) struct Meeting {
    route: Route,
    /// For each arrival, the first of its group.
    firsts: Vec<u32>,
    pub groups: Vec<Group>,
}

impl Meeting {
    /// Each side is two words of key, and a priority. Collective.
    pub fn new(team: &Team, sides: &[[u64; 3]]) -> Self {
        let route = Route::to(
            team,
            sides.iter().map(|side| ((u128::from(side[0]) * team.size() as u128) >> 64) as usize),
        );
        let mut arrived: Vec<([u64; 3], u32)> =
            route.forward(team, 1, sides).into_iter().zip(0..).collect();
        arrived.sort_unstable();
        let (mut groups, mut firsts) =
            (vec![Group::default(); route.arrivals()], vec![0; route.arrivals()]);
        for group in arrived.chunk_by(|a, b| a.0[..2] == b.0[..2]) {
            for (&(_, arrival), place) in group.iter().zip(0..) {
                (groups[arrival as usize], firsts[arrival as usize]) =
                    (Group { size: group.len() as u32, place }, group[0].1);
            }
        }
        Self { groups: route.backward(team, 1, &groups), route, firsts }
    }

    /// Gives each side the value of the first of its group. Collective.
    pub fn of_the_first(&self, team: &Team, values: &[u64]) -> Vec<u64> {
        self.route.backward(
            team,
            1,
            &crate::comm::pick(&self.route.forward(team, 1, values), 1, &self.firsts),
        )
    }
}

/// A side for a [`Meeting`], given its corners' ids. Sides of different `sets` never meet.
pub(super) fn side(corners: impl Iterator<Item = usize>, set: usize, priority: u64) -> [u64; 3] {
    let [first, second] = wide_key(corners, 0).unwrap_or_default();
    [first, second.wrapping_add(set as u64), priority]
}
