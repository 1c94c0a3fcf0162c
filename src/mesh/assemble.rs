//! Builds a mesh from each rank's own cells: finds who shares which vertex, and gives local numbers.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;

use super::agreement::{ItemKind, ValueCount, check_local_count, check_total};
use super::distribution::Distribution;
use super::homes::Homes;
use super::join::{InterfaceVertices, VertexMap};
use super::periodic::ImageId;
use super::zones::Layout;
use super::{Cells, Mesh, Neighbour};
use crate::comm::{Ragged, Team, pick};
use crate::error::{Result, ensure, error};

/// Gives vertices local numbers in the order in which they first appear.
///
/// In a periodic mesh, the ids here and in [`MeshBuilder`] are the bits of an [`ImageId`].
#[derive(Default)]
pub(super) struct VertexNumbering {
    /// The id of each local number.
    pub ids: Vec<u64>,
    /// The local number of each id.
    pub numbers: HashMap<u64, u32>,
}

impl VertexNumbering {
    pub fn number_of(&mut self, id: u64) -> u32 {
        *self.numbers.entry(id).or_insert_with(|| {
            self.ids.push(id);
            self.ids.len() as u32 - 1
        })
    }

    /// Turns ids into local numbers.
    pub fn renumber(&mut self, vertices: &mut [usize]) {
        for vertex in vertices {
            *vertex = self.number_of(*vertex as u64) as usize;
        }
    }
}

/// A distributed directory of the ranks whose own cells use each vertex.
pub(super) struct VertexRanks {
    /// The number of vertices in the zone.
    pub total: u64,
    /// For each vertex whose home is this rank, its ranks in ascending order.
    ranks: Ragged<u32>,
    /// The id of the first of those vertices.
    first_id: u64,
}

impl VertexRanks {
    /// Looks up the ranks that use any image of these vertices. Collective.
    pub fn of(&self, team: &Team, vertices: &[ImageId]) -> Ragged<u32> {
        let ids: Vec<u64> = vertices.iter().map(|vertex| vertex.id()).collect();
        Homes::of(team, &ids, self.total).fetch_lists(team, &self.ranks)
    }

    /// The ids of the vertices that no cell uses, of those whose home is this rank.
    fn unused_ids(&self) -> impl Iterator<Item = u64> {
        let with_ids = self.ranks.rows().zip(self.first_id..);
        with_ids.filter(|(ranks, _)| ranks.is_empty()).map(|(_, id)| id)
    }
}

/// Chooses a vertex's owner by a hash, so that no rank gets most of the vertices that it shares.
fn choose_owner(id: u64, ranks: &[u32]) -> u32 {
    ranks[(crate::plan::mix(id) % ranks.len() as u64) as usize]
}

/// A rank's cells, while their vertices still have provisional local numbers.
pub(super) struct MeshBuilder {
    pub team: Team,
    pub cells: Cells,
    pub cell_ids: Vec<u64>,
    /// The owners of the ghost cells, which follow this rank's own.
    pub ghost_owners: Vec<u32>,
    pub layout: Arc<Layout>,
    pub vertices: VertexNumbering,
    pub on_interfaces: InterfaceVertices,
    pub vertex_ranks: VertexRanks,
    /// The vertices of this rank's own cells that other ranks use too, and all the ranks of each.
    pub shared: Vec<u32>,
    shared_ranks: Ragged<u32>,
    /// The number of vertices of this rank's own cells. Those of ghost cells follow them.
    pub own_vertices: usize,
}

impl MeshBuilder {
    /// `cells` give their vertices by their numbers in `vertices`, of which the mesh has `vertex_total`. Collective.
    pub fn new(
        team: &Team,
        layout: Arc<Layout>,
        cells: Cells,
        cell_ids: Vec<u64>,
        vertices: VertexNumbering,
        vertex_total: u64,
    ) -> Result<Self> {
        let local_count = cells.len().max(vertices.ids.len()) as u64;
        team.agree_on_result(check_local_count(local_count, "cells or vertices"))?;

        // Each vertex's home learns which ranks use it, and tells them if they are several.
        let own: &[ImageId] = bytemuck::cast_slice(&vertices.ids);
        let homes = Homes::of(
            team,
            &own.iter().map(|vertex| vertex.id()).collect::<Vec<_>>(),
            vertex_total,
        );
        let positions = homes.positions.iter().map(|&position| position as usize);
        let senders = homes.route.senders().map(|rank| rank as u32);
        let mut ranks = Ragged::grouped(homes.len(), positions.clone().zip(senders));
        if !layout.periodicity.is_empty() {
            // A rank may use several images of one vertex.
            ranks = ranks.rows().map(|row| row.chunk_by(u32::eq).map(|same| same[0])).collect();
        }
        let answers: Vec<u8> =
            positions.map(|position| (ranks.row(position).len() > 1).into()).collect();
        let is_shared = homes.route.backward(team, 1, &answers);
        let shared: Vec<u32> =
            (0..is_shared.len() as u32).filter(|&vertex| is_shared[vertex as usize] > 0).collect();
        let vertex_ranks = VertexRanks { total: vertex_total, ranks, first_id: homes.range.start };
        Ok(Self {
            team: team.clone(),
            layout,
            cells,
            cell_ids,
            ghost_owners: Vec::new(),
            shared_ranks: vertex_ranks.of(team, &pick(own, 1, &shared)),
            own_vertices: vertices.ids.len(),
            vertices,
            on_interfaces: InterfaceVertices::default(),
            vertex_ranks,
            shared,
        })
    }

    pub fn vertex(&self, number: u32) -> ImageId {
        ImageId { bits: self.vertices.ids[number as usize] }
    }

    /// Gives the vertices their final numbers. The mesh has no coordinates yet. Collective.
    pub fn finish(mut self, vertex_map: Option<VertexMap>) -> (Mesh, VertexRanks) {
        let rank = self.team.rank() as u32;
        let mut owners = self.vertex_owners();
        // The owner of a vertex keeps the original, even if its cells use only an image.
        for (&owner, vertex) in owners[..self.own_vertices].iter().zip(0..) {
            let own = self.vertex(vertex);
            if !own.image().is_original() && owner == rank {
                self.vertices.number_of(own.id());
            }
        }
        let VertexNumbering { mut ids, numbers } = std::mem::take(&mut self.vertices);
        drop(numbers);
        // A vertex that no cell uses belongs to its home.
        ids.extend(self.vertex_ranks.unused_ids());
        owners.resize(ids.len(), rank);

        let order = VertexOrder::owned_first(ids, &owners, rank);
        for vertex in &mut self.cells.vertices.values {
            *vertex = order.new_numbers[*vertex] as usize;
        }
        let neighbours = self.neighbours(&order);
        let team = &self.team;
        let layout = self.layout;
        let vertex_distribution = Distribution::new(
            team,
            &layout,
            ItemKind::Vertex,
            order.ids,
            order.ghost_owners,
            vertex_map,
        );
        let cell_distribution = Distribution::new(
            team,
            &layout,
            ItemKind::Cell,
            self.cell_ids,
            self.ghost_owners,
            None,
        );
        let mesh = Mesh {
            cells: self.cells,
            coordinates: Vec::new(),
            layout,
            cell_distribution,
            vertex_distribution,
            neighbours,
            boundaries: Vec::new(),
            on_interfaces: self.on_interfaces,
            for_saving: Default::default(),
        };
        (mesh, self.vertex_ranks)
    }

    /// The owner of each local vertex. Collective.
    fn vertex_owners(&self) -> Vec<u32> {
        let vertices: &[ImageId] = bytemuck::cast_slice(&self.vertices.ids);
        let mut owners = vec![self.team.rank() as u32; vertices.len()];
        for (&vertex, ranks) in self.shared.iter().zip(self.shared_ranks.rows()) {
            owners[vertex as usize] = choose_owner(vertices[vertex as usize].id(), ranks);
        }
        let of_ghost_cells = self.vertex_ranks.of(&self.team, &vertices[self.own_vertices..]);
        for (vertex, ranks) in (self.own_vertices..).zip(of_ghost_cells.rows()) {
            owners[vertex] = choose_owner(vertices[vertex].id(), ranks);
        }
        owners
    }

    fn neighbours(&self, order: &VertexOrder) -> Vec<Neighbour> {
        let mut by_rank = BTreeMap::<usize, Vec<usize>>::new();
        for (&vertex, ranks) in self.shared.iter().zip(self.shared_ranks.rows()) {
            let vertex = order.new_numbers[vertex as usize] as usize;
            for &rank in ranks {
                if rank as usize != self.team.rank() {
                    by_rank.entry(rank as usize).or_default().push(vertex);
                }
            }
        }
        let id_of = |vertex: usize| ImageId { bits: order.ids[vertex] }.id();
        let neighbour = |(rank, mut vertices): (usize, Vec<usize>)| {
            vertices.sort_unstable_by_key(|&vertex| (id_of(vertex), vertex));
            vertices.dedup_by_key(|vertex| id_of(*vertex));
            Neighbour { rank, vertices }
        };
        by_rank.into_iter().map(neighbour).collect()
    }
}

/// The final order of a rank's vertices.
struct VertexOrder {
    /// The final number of each provisional one.
    new_numbers: Vec<u32>,
    ids: Vec<u64>,
    /// The owners of the vertices that follow this rank's own.
    ghost_owners: Vec<u32>,
}

impl VertexOrder {
    /// Puts the vertices that `rank` owns before the others, and sorts both groups by id.
    fn owned_first(ids: Vec<u64>, owners: &[u32], rank: u32) -> Self {
        // No id has this bit, so setting it sorts a vertex after all owned ones.
        const GHOST: u64 = 1 << 63;
        let sort_key = |id: u64, old: u32| {
            let is_original = ImageId { bits: id }.image().is_original();
            if is_original && owners[old as usize] == rank { id } else { id | GHOST }
        };
        let mut sorted: Vec<(u64, u32)> =
            ids.into_iter().zip(0..).map(|(id, old)| (sort_key(id, old), old)).collect();
        sorted.sort_unstable();
        let mut new_numbers = vec![0u32; sorted.len()];
        for (&(_, old), new) in sorted.iter().zip(0..) {
            new_numbers[old as usize] = new;
        }
        let ghosts = &sorted[sorted.partition_point(|&(key, _)| key < GHOST)..];
        let ghost_owners = ghosts.iter().map(|&(_, old)| owners[old as usize]).collect();
        let mut ids: Vec<u64> = sorted.into_iter().map(|(key, _)| key & !GHOST).collect();
        ids.shrink_to_fit();
        Self { new_numbers, ids, ghost_owners }
    }
}

/// The work of [`Mesh::new`]. Collective.
pub(super) fn from_parts(
    team: &Team,
    mut cells: Cells,
    cell_ids: &[u64],
    vertex_ids: &[u64],
    coordinates: &[f64],
) -> Result<Mesh> {
    let dimension = cells.dimension();
    let end_of = |ids: &[u64]| {
        ids.iter().max().map_or(0, |last| last.saturating_add(1).min(i64::MAX as u64))
    };
    let checked = check_cells(&cells, cell_ids.len(), vertex_ids.len())
        .map(|()| ((), [end_of(cell_ids), end_of(vertex_ids), 0, 0, 0]));
    let ((), [cell_id_end, vertex_total, ..]) =
        team.agree_on_maxima(&format!("make a mesh of dimension {dimension}"), checked)?;
    let count = ValueCount {
        kind: ItemKind::Vertex,
        items: vertex_ids.len(),
        owned: None,
        values: coordinates.len(),
        width: None,
    };
    let axes = count.agree_on_width(team, "set the coordinates of a mesh")?;
    let (_, [cell_total, vertices_given]) =
        team.offsets([cell_ids.len() as u64, vertex_ids.len() as u64]);
    ensure!(
        (dimension..=3).contains(&axes),
        InvalidArgument,
        "expected {dimension} to 3 coordinates for each vertex, since the cells have dimension {dimension}, but got {axes}"
    );
    ensure!(
        cell_id_end == cell_total,
        InvalidArgument,
        "the ids of {cell_total} cells must be 0 to {}, but the largest is {}",
        cell_total.saturating_sub(1),
        cell_id_end.saturating_sub(1)
    );
    ensure!(
        vertex_total <= vertices_given,
        InvalidArgument,
        "the vertex ids must have no gaps, but the largest is {}, and the ranks gave only {vertices_given} vertices",
        vertex_total - 1
    );

    check_total(cell_total.max(vertex_total), "cells or vertices")?;

    let vertex_homes = Homes::of(team, vertex_ids, vertex_total);
    team.agree_on_result(check_no_gaps(&vertex_homes, ItemKind::Vertex))?;
    let coordinates_at_home = vertex_homes.deliver(team, axes, coordinates);
    cells.replace_vertices_by_ids(vertex_ids);
    let mut vertices = VertexNumbering::default();
    vertices.renumber(&mut cells.vertices.values);
    // The rank keeps a vertex that it has given even if no cell uses it.
    for &id in vertex_ids {
        vertices.number_of(id);
    }
    let layout = Layout::unnamed(cell_total, vertex_total, axes);
    let builder = MeshBuilder::new(team, layout, cells, cell_ids.to_vec(), vertices, vertex_total)?;
    let (mut mesh, _) = builder.finish(None);
    team.agree_on_result(check_no_gaps(&mesh.cell_distribution.homes, ItemKind::Cell))?;
    mesh.set_coordinates(&coordinates_at_home);
    Ok(mesh)
}

fn check_cells(cells: &Cells, cell_id_count: usize, vertex_count: usize) -> Result<()> {
    let dimension = cells.dimension();
    ensure!(
        (1..=3).contains(&dimension),
        InvalidArgument,
        "expected cells of dimension 1, 2 or 3, but got dimension {dimension}"
    );
    ensure!(
        cell_id_count == cells.len(),
        InvalidArgument,
        "expected {} cell ids (one for each cell), but got {cell_id_count}",
        cells.len()
    );
    match cells.vertices().iter().find(|&&vertex| vertex >= vertex_count) {
        Some(vertex) => Err(error!(
            InvalidArgument,
            "a cell names the local vertex {vertex}, but this rank gave {vertex_count} vertices, counted from 0"
        )),
        None => Ok(()),
    }
}

/// Fails unless some rank has sent each of the ids whose home is this rank.
fn check_no_gaps(homes: &Homes, kind: ItemKind) -> Result<()> {
    let mut has_arrived = vec![false; homes.len()];
    for &position in &homes.positions {
        has_arrived[position as usize] = true;
    }
    let Some(position) = has_arrived.iter().position(|arrived| !arrived) else { return Ok(()) };
    let id = homes.range.start + position as u64;
    let item = kind.singular();
    Err(error!(
        InvalidArgument,
        "the {item} ids must have no gaps, but no rank has the {item} with the id {id}"
    ))
}

impl Mesh {
    /// Takes this rank's even share of the coordinates, in file order. Collective.
    pub(super) fn set_coordinates(&mut self, at_home: &[f64]) {
        let vertices = &self.vertex_distribution;
        self.coordinates = vec![0.0; vertices.len() * self.layout.axes];
        vertices.spread(self.layout.axes, at_home, &mut self.coordinates);
        vertices.halo.motions.move_points(&mut self.coordinates);
    }
}
