//! Adds layers of ghost cells. A layer is every cell that shares a vertex with the cells before it.

use hashbrown::HashSet;

use super::Cells;
use super::agreement::check_local_count;
use super::assemble::MeshBuilder;
use crate::comm::{Ragged, Route, pick};
use crate::error::Result;

/// One of this rank's own cells, and a rank that needs it as a ghost.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct GhostCopy {
    rank: usize,
    cell: u32,
}

impl MeshBuilder {
    /// Collective.
    pub fn add_ghosts(&mut self, layers: usize) -> Result<()> {
        if layers == 0 || self.team.size() == 1 {
            return Ok(());
        }
        let vertices_with_cells = (0..self.cells.len()).flat_map(|cell| {
            self.cells.vertices.row(cell).iter().map(move |&vertex| (vertex, cell as u32))
        });
        let cells_around = Ragged::grouped(self.own_vertices, vertices_with_cells);
        // The front is the ids of the vertices around which the next layer lies.
        let mut front = pick(&self.vertices.ids, 1, &self.shared);
        let mut already_sent = HashSet::new();
        for _ in 0..layers {
            let copies = self.request_layer(&front, &cells_around, &mut already_sent);
            let known_vertices = self.vertices.ids.len();
            self.exchange_layer(&copies);
            front = self.vertices.ids[known_vertices..].to_vec();

            let local_count = self.cells.len().max(self.vertices.ids.len()) as u64;
            let checked = check_local_count(local_count, "cells or vertices")
                .map(|()| ((), [front.len() as u64, 0, 0, 0, 0]));
            let ((), [longest_front, ..]) = self.team.agree_on_result_and_maxima(checked)?;
            if longest_front == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Asks other ranks for their cells around `front`. Returns what this rank must send. Collective.
    fn request_layer(
        &self,
        front: &[u64],
        cells_around: &Ragged<u32>,
        already_sent: &mut HashSet<GhostCopy>,
    ) -> Vec<GhostCopy> {
        let team = &self.team;
        let mut destinations = Vec::new();
        let mut ids = Vec::new();
        for (&id, ranks) in front.iter().zip(self.vertex_ranks.of(team, front).rows()) {
            for &rank in ranks.iter().filter(|&&rank| rank as usize != team.rank()) {
                destinations.push(rank as usize);
                ids.push(id);
            }
        }
        let route = Route::to(team, destinations);
        let mut copies = Vec::new();
        for (rank, id) in route.senders().zip(route.forward(team, 1, &ids)) {
            for &cell in cells_around.row(self.vertices.numbers[&id] as usize) {
                let copy = GhostCopy { rank, cell };
                if already_sent.insert(copy) {
                    copies.push(copy);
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
        let route = Route::to(team, copies.iter().map(|copy| copy.rank));
        let mut layer = outgoing.send(team, &route);
        self.vertices.renumber(&mut layer.vertices.values);
        self.cells.extend(layer.iter());
        let ids: Vec<u64> = copies.iter().map(|copy| self.cell_ids[copy.cell as usize]).collect();
        self.cell_ids.extend(route.forward(team, 1, &ids));
        self.ghost_owners.extend(route.senders().map(|rank| rank as u32));
    }
}
