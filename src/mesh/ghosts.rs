//! Adds layers of ghost cells. A layer is every cell that shares a vertex with the cells before it.
//!
//! Beyond a periodic boundary that is an image of a cell, which may be one of the rank's own.

use hashbrown::HashSet;

use super::Cells;
use super::agreement::{ItemKind, check_local_count};
use super::assemble::MeshBuilder;
use super::periodic::{Directions, Image, ImageId};
use super::zones::zone_with;
use crate::comm::{Ragged, Route};
use crate::error::Result;

/// An image of one of this rank's own cells, and a rank that needs it as a ghost.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct GhostCopy {
    rank: usize,
    cell: u32,
    image: Image,
}

/// This rank's own cells around its vertices.
struct Surroundings {
    cells_around: Ragged<u32>,
    /// The id and the local number of each of those vertices that is an image, in ascending order.
    images: Vec<(u64, u32)>,
}

impl MeshBuilder {
    /// Collective.
    pub fn add_ghosts(&mut self, layers: usize) -> Result<()> {
        let is_periodic = !self.layout.periodicity.is_empty();
        if layers == 0 || (self.team.size() == 1 && !is_periodic) {
            return Ok(());
        }
        let surroundings = self.surroundings();
        // The front is the vertices around which the next layer lies.
        let mut front: Vec<ImageId> =
            self.shared.iter().map(|&vertex| self.vertex(vertex)).collect();
        if is_periodic {
            let own = (0..self.own_vertices as u32).map(|vertex| self.vertex(vertex));
            front.extend(own.filter(|vertex| self.on_interfaces.all.contains(&vertex.id())));
            front.sort_unstable();
            front.dedup();
        }
        let mut already_sent = HashSet::new();
        for _ in 0..layers {
            let copies = self.request_layer(&front, &surroundings, &mut already_sent);
            let known_vertices = self.vertices.ids.len();
            self.exchange_layer(&copies);
            front = bytemuck::cast_slice(&self.vertices.ids[known_vertices..]).to_vec();

            let local_count = self.cells.len().max(self.vertices.ids.len()) as u64;
            let checked = check_local_count(local_count, "cells or vertices")
                .and_then(|()| front.iter().try_for_each(|vertex| vertex.image().check_distance()))
                .map(|()| ((), [front.len() as u64, 0, 0, 0, 0]));
            let ((), [longest_front, ..]) = self.team.agree_on_result_and_maxima(checked)?;
            if longest_front == 0 {
                break;
            }
        }
        Ok(())
    }

    fn surroundings(&self) -> Surroundings {
        let vertices_with_cells = (0..self.cells.len()).flat_map(|cell| {
            self.cells.vertices.row(cell).iter().map(move |&vertex| (vertex, cell as u32))
        });
        let mut images: Vec<(u64, u32)> = (0..self.own_vertices as u32)
            .filter(|&vertex| !self.vertex(vertex).image().is_original())
            .map(|vertex| (self.vertex(vertex).id(), vertex))
            .collect();
        images.sort_unstable();
        Surroundings {
            cells_around: Ragged::grouped(self.own_vertices, vertices_with_cells),
            images,
        }
    }

    fn directions_at(&self, cell: u32) -> &Directions {
        let zone = zone_with(&self.layout.zones, ItemKind::Cell, self.cell_ids[cell as usize]);
        self.layout.periodicity.of_zone(zone)
    }

    /// Asks the ranks for their cells around `front`. Returns what this rank must send. Collective.
    fn request_layer(
        &self,
        front: &[ImageId],
        Surroundings { cells_around, images }: &Surroundings,
        already_sent: &mut HashSet<GhostCopy>,
    ) -> Vec<GhostCopy> {
        let team = &self.team;
        let mut destinations = Vec::new();
        let mut wanted = Vec::new();
        for (&vertex, ranks) in front.iter().zip(self.vertex_ranks.of(team, front).rows()) {
            destinations.extend(ranks.iter().map(|&rank| rank as usize));
            wanted.extend(ranks.iter().map(|_| vertex));
        }
        let route = Route::to(team, destinations);
        let mut copies = Vec::new();
        for (rank, wanted) in route.senders().zip(route.forward(team, 1, &wanted)) {
            let id = wanted.id();
            let first_image = images.partition_point(|&(other, _)| other < id);
            let of_id = images[first_image..].iter().take_while(|&&(other, _)| other == id);
            let original = self
                .vertices
                .numbers
                .get(&id)
                .filter(|&&vertex| (vertex as usize) < self.own_vertices);
            for &vertex in of_id.map(|(_, vertex)| vertex).chain(original) {
                for &cell in cells_around.row(vertex as usize) {
                    let image = self
                        .directions_at(cell)
                        .subtract(wanted.image(), self.vertex(vertex).image());
                    let copy = GhostCopy { rank, cell, image };
                    let is_own_cell = rank == team.rank() && image.is_original();
                    if !is_own_cell && already_sent.insert(copy) {
                        copies.push(copy);
                    }
                }
            }
        }
        copies.sort_unstable();
        copies
    }

    /// Sends these cells, and appends those that arrive. Collective.
    fn exchange_layer(&mut self, copies: &[GhostCopy]) {
        let team = &self.team;
        let mut outgoing = Cells::new(self.cells.dimension());
        outgoing.extend(copies.iter().map(|copy| self.cells.at(copy.cell as usize)));
        outgoing.replace_vertices_by_ids(&self.vertices.ids);
        for (position, copy) in
            copies.iter().enumerate().filter(|(_, copy)| !copy.image.is_original())
        {
            let directions = self.directions_at(copy.cell);
            for bits in outgoing.vertices.row_mut(position) {
                let vertex = ImageId { bits: *bits as u64 };
                let image = directions.add(vertex.image(), copy.image);
                *bits = self.on_interfaces.image_of(vertex.id(), image, directions).bits as usize;
            }
        }
        let route = Route::to(team, copies.iter().map(|copy| copy.rank));
        let mut layer = outgoing.send(team, &route);
        self.vertices.renumber(&mut layer.vertices.values);
        self.cells.extend(layer.iter());
        let id =
            |copy: &GhostCopy| ImageId::new(self.cell_ids[copy.cell as usize], copy.image).bits;
        let ids: Vec<u64> = copies.iter().map(id).collect();
        self.cell_ids.extend(route.forward(team, 1, &ids));
        self.ghost_owners.extend(route.senders().map(|rank| rank as u32));
    }
}
