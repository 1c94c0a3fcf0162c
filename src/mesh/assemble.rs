//! From each rank's own cells to a mesh: who shares which vertex, and local numbers.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::distribution::{Distribution, Homes};
use super::{Cells, Mesh, Neighbour};
use crate::comm::{Ragged, Team};
use crate::error::{Result, ensure, error};

/// The most cells or vertices that one rank can have.
const MOST_LOCAL: u64 = u32::MAX as u64;

pub(super) fn check_local_count(count: u64, what: &str) -> Result<()> {
    ensure!(
        count <= MOST_LOCAL,
        Limit,
        "would put {count} {what} on one rank, and the limit is {MOST_LOCAL}; use more ranks"
    );
    Ok(())
}

/// Local numbers of vertices, in the order in which they were met.
#[derive(Default)]
pub(super) struct Seen {
    pub ids: Vec<u64>,
    pub numbers: HashMap<u64, u32>,
}

impl Seen {
    /// Turns ids into local numbers.
    pub fn renumber(&mut self, vertices: &mut [usize]) {
        for vertex in vertices {
            *vertex = *self.numbers.entry(*vertex as u64).or_insert_with(|| {
                self.ids.push(*vertex as u64);
                self.ids.len() as u32 - 1
            }) as usize;
        }
    }
}

/// For each vertex at home, the ranks whose own cells use it, in order.
pub(super) struct Users {
    pub total: u64,
    pub ranks: Ragged<u32>,
    pub first: u64,
}

impl Users {
    /// The users of any vertices. Collective.
    pub fn of(&self, team: &Team, ids: &[u64]) -> Ragged<u32> {
        let homes = Homes::of(team, ids, self.total);
        homes.route.backward_lists(
            team,
            &homes
                .positions
                .iter()
                .map(|&position| self.ranks.row(position as usize).iter().copied())
                .collect(),
        )
    }

    /// One of the users, chosen so that none gets most of those that it shares.
    fn owner(id: u64, users: &[u32]) -> u32 {
        users[(crate::plan::mix(id) % users.len() as u64) as usize]
    }
}

/// A rank's cells with local vertex numbers, before those get their final order.
pub(super) struct Draft {
    pub team: Team,
    pub cells: Cells,
    pub cell_ids: Vec<u64>,
    /// Of the cells after this rank's own.
    pub cell_owners: Vec<u32>,
    pub cell_total: u64,
    pub seen: Seen,
    pub users: Users,
    /// The vertices of own cells that other ranks use too, each with all its users.
    pub shared: Vec<u32>,
    shared_users: Ragged<u32>,
    /// The vertices before this one are those of own cells.
    pub own_vertices: usize,
}

impl Draft {
    /// `cells` have vertex ids. The rank counts as a user of the `also` ones too. Collective.
    pub fn new(
        team: &Team,
        mut cells: Cells,
        cell_ids: Vec<u64>,
        cell_total: u64,
        vertex_total: u64,
        also: &[u64],
    ) -> Result<Self> {
        let mut seen = Seen::default();
        seen.renumber(&mut cells.vertices.values);
        also.iter().for_each(|&id| seen.renumber(&mut [id as usize]));
        team.agree_on_result(check_local_count(
            cells.len().max(seen.ids.len()) as u64,
            "cells or vertices",
        ))?;
        let homes = Homes::of(team, &seen.ids, vertex_total);
        let arrivals = homes
            .positions
            .iter()
            .zip(homes.route.senders())
            .map(|(&position, rank)| (position as usize, rank as u32));
        let users = Users {
            total: vertex_total,
            ranks: Ragged::grouped(homes.len(), arrivals),
            first: homes.range.start,
        };
        let is_shared: Vec<u8> = homes
            .positions
            .iter()
            .map(|&position| (users.ranks.row(position as usize).len() > 1).into())
            .collect();
        let shared: Vec<u32> = homes
            .route
            .backward(team, 1, &is_shared)
            .into_iter()
            .zip(0..)
            .filter(|(flag, _)| *flag > 0)
            .map(|(_, vertex)| vertex)
            .collect();
        let shared_users = users.of(team, &crate::comm::pick(&seen.ids, 1, &shared));
        let (team, own_vertices) = (team.clone(), seen.ids.len());
        Ok(Self {
            team,
            cells,
            cell_ids,
            cell_owners: Vec::new(),
            cell_total,
            seen,
            users,
            shared,
            shared_users,
            own_vertices,
        })
    }

    /// Puts owned vertices first, and each group in the order of ids. Collective.
    ///
    /// Returns the mesh, which has no coordinates yet, and the users.
    pub fn finish(self, physical_dimension: usize) -> (Mesh, Users) {
        let Self {
            team,
            mut cells,
            seen: Seen { mut ids, numbers },
            users,
            shared,
            shared_users,
            ..
        } = self;
        drop(numbers);
        let rank = team.rank() as u32;
        let mut owners = vec![rank; ids.len()];
        shared.iter().zip(shared_users.rows()).for_each(|(&vertex, users)| {
            owners[vertex as usize] = Users::owner(ids[vertex as usize], users)
        });
        for (vertex, users) in
            (self.own_vertices..).zip(users.of(&team, &ids[self.own_vertices..]).rows())
        {
            owners[vertex] = Users::owner(ids[vertex], users);
        }
        ids.extend(
            users
                .ranks
                .rows()
                .zip(users.first..)
                .filter(|(users, _)| users.is_empty())
                .map(|(_, id)| id),
        );
        owners.resize(ids.len(), rank);

        let mut order: Vec<(u64, u32)> = ids
            .into_iter()
            .zip(0..)
            .map(|(id, old)| (id | u64::from(owners[old as usize] != rank) << 63, old))
            .collect();
        order.sort_unstable();
        let mut renumbered = vec![0u32; order.len()];
        order.iter().zip(0..).for_each(|(&(_, old), new)| renumbered[old as usize] = new);
        cells.vertices.values.iter_mut().for_each(|vertex| *vertex = renumbered[*vertex] as usize);
        let other_owners = order
            .iter()
            .map(|&(_, old)| owners[old as usize])
            .filter(|&owner| owner != rank)
            .collect();
        let mut ids: Vec<u64> = order.into_iter().map(|(id, _)| id & (u64::MAX >> 1)).collect();
        ids.shrink_to_fit();

        let mut neighbours = BTreeMap::<u32, Vec<usize>>::new();
        for (&vertex, users) in shared.iter().zip(shared_users.rows()) {
            users.iter().filter(|&&user| user != rank).for_each(|&user| {
                neighbours.entry(user).or_default().push(renumbered[vertex as usize] as usize)
            });
        }
        let neighbour = |(rank, mut vertices): (u32, Vec<usize>)| {
            vertices.sort_unstable_by_key(|&vertex| ids[vertex]);
            Neighbour { rank: rank as usize, vertices }
        };
        let mesh = Mesh {
            neighbours: neighbours.into_iter().map(neighbour).collect(),
            vertex_distribution: Distribution::new(&team, ids, other_owners, users.total),
            cell_distribution: Distribution::new(
                &team,
                self.cell_ids,
                self.cell_owners,
                self.cell_total,
            ),
            cells,
            coordinates: Vec::new(),
            physical_dimension,
            boundaries: Vec::new(),
        };
        (mesh, users)
    }
}

/// Collective.
pub(super) fn from_parts(
    team: &Team,
    mut cells: Cells,
    cell_ids: &[u64],
    vertex_ids: &[u64],
    coordinates: &[f64],
) -> Result<Mesh> {
    let dimension = cells.dimension();
    let own = || {
        ensure!(
            (1..=3).contains(&dimension),
            InvalidArgument,
            "cells cannot have the dimension {dimension}"
        );
        ensure!(
            cell_ids.len() == cells.len(),
            InvalidArgument,
            "{} cells were given {} ids",
            cells.len(),
            cell_ids.len()
        );
        let stray = cells.vertices().iter().find(|&&vertex| vertex >= vertex_ids.len());
        stray.map_or(Ok(()), |stray| {
            Err(error!(
                InvalidArgument,
                "a cell names the local vertex {stray} of {}",
                vertex_ids.len()
            ))
        })?;
        let end = |ids: &[u64]| {
            ids.iter().max().map_or(0, |most| most.saturating_add(1).min(i64::MAX as u64))
        };
        Ok(((), [end(cell_ids), end(vertex_ids), 0, 0, 0]))
    };
    let ((), [cell_end, vertex_total, ..]) =
        team.agree_on_maxima(&format!("make a mesh of dimension {dimension}"), own())?;
    let axes = super::distribution::agree_on_width(
        team,
        "be the coordinates of a mesh",
        vertex_ids.len(),
        coordinates.len(),
        None,
    )?;
    let (_, [cell_total, vertices_given]) =
        team.offsets([cell_ids.len() as u64, vertex_ids.len() as u64]);
    ensure!(
        (dimension..=3).contains(&axes),
        InvalidArgument,
        "the vertices of cells of dimension {dimension} cannot have {axes} coordinates"
    );
    ensure!(
        cell_end == cell_total,
        InvalidArgument,
        "the ids of {cell_total} cells must be 0 to {}, but reach {}",
        cell_total.saturating_sub(1),
        cell_end.saturating_sub(1)
    );
    ensure!(
        vertex_total <= vertices_given,
        InvalidArgument,
        "the vertex ids reach {}, but only {vertices_given} were given",
        vertex_total - 1
    );

    let given = Homes::of(team, vertex_ids, vertex_total);
    team.agree_on_result(check_all_there(&given, "vertex"))?;
    let at_home = given.deliver(team, axes, coordinates);
    cells.vertices.values.iter_mut().for_each(|vertex| *vertex = vertex_ids[*vertex] as usize);
    let (mut mesh, _) =
        Draft::new(team, cells, cell_ids.to_vec(), cell_total, vertex_total, vertex_ids)?
            .finish(axes);
    team.agree_on_result(check_all_there(&mesh.cell_distribution.homes, "cell"))?;
    mesh.set_coordinates(&at_home);
    Ok(mesh)
}

fn check_all_there(homes: &Homes, what: &str) -> Result<()> {
    let mut there = vec![false; homes.len()];
    homes.positions.iter().for_each(|&position| there[position as usize] = true);
    let missing =
        there.iter().position(|there| !there).map(|position| homes.range.start + position as u64);
    missing.map_or(Ok(()), |id| {
        Err(error!(InvalidArgument, "no rank has the {what} with the id {id}"))
    })
}

impl Mesh {
    /// Collective.
    pub(super) fn set_coordinates(&mut self, at_home: &[f64]) {
        self.coordinates = vec![0.0; self.vertex_distribution.len() * self.physical_dimension];
        self.vertex_distribution.spread(self.physical_dimension, at_home, &mut self.coordinates);
    }

    /// The local number of the vertex with this id, if this rank has it.
    pub(super) fn find_vertex(&self, id: u64) -> Option<usize> {
        let (owned, copies) =
            self.vertex_distribution.ids().split_at(self.vertex_distribution.owned());
        owned
            .binary_search(&id)
            .or_else(|_| copies.binary_search(&id).map(|copy| owned.len() + copy))
            .ok()
    }
}
