//! Layers of other ranks' cells: each has a vertex in common with the cells before it.

use hashbrown::HashSet;

use super::Cells;
use super::assemble::{Draft, check_local_count};
use crate::comm::{Ragged, Route};
use crate::error::Result;

impl Draft {
    /// Collective.
    pub fn add_ghosts(&mut self, layers: usize) -> Result<()> {
        if layers == 0 || self.team.size() == 1 {
            return Ok(());
        }
        let (team, own_cells) = (self.team.clone(), self.cells.len());
        let uses = (0..own_cells).flat_map(|cell| {
            self.cells.vertices.row(cell).iter().map(move |&vertex| (vertex, cell as u32))
        });
        let cells_around = Ragged::grouped(self.own_vertices, uses);
        let mut front: Vec<u64> =
            self.shared.iter().map(|&vertex| self.seen.ids[vertex as usize]).collect();
        let mut sent = HashSet::<(usize, u32)>::new();
        for _ in 0..layers {
            let users = self.users.of(&team, &front);
            let requests = front
                .iter()
                .zip(users.rows())
                .flat_map(|(&id, users)| users.iter().map(move |&user| (user as usize, id)));
            let (ranks, ids): (Vec<usize>, Vec<u64>) =
                requests.filter(|&(user, _)| user != team.rank()).unzip();
            let asking = Route::to(&team, ranks);
            let asked = asking.senders().zip(asking.forward(&team, 1, &ids));
            let around = asked.flat_map(|(rank, id)| {
                cells_around
                    .row(self.seen.numbers[&id] as usize)
                    .iter()
                    .map(move |&cell| (rank, cell))
            });
            let mut wanted: Vec<(usize, u32)> = around.filter(|&pair| sent.insert(pair)).collect();
            wanted.sort_unstable();

            let mut leaving = Cells::new(self.cells.dimension());
            leaving.extend(wanted.iter().map(|&(_, cell)| self.cells.at(cell as usize)));
            leaving
                .vertices
                .values
                .iter_mut()
                .for_each(|vertex| *vertex = self.seen.ids[*vertex] as usize);
            let route = Route::to(&team, wanted.iter().map(|&(rank, _)| rank));
            let (mut layer, known) =
                (leaving.send(&team, &route, wanted.len(), |item| item), self.seen.ids.len());
            self.seen.renumber(&mut layer.vertices.values);
            self.cells.extend(layer.iter());
            let ids: Vec<u64> =
                wanted.iter().map(|&(_, cell)| self.cell_ids[cell as usize]).collect();
            self.cell_ids.extend(route.forward(&team, 1, &ids));
            self.cell_owners.extend(route.senders().map(|rank| rank as u32));
            front = self.seen.ids[known..].to_vec();

            let counted = check_local_count(
                self.cells.len().max(self.seen.ids.len()) as u64,
                "cells or vertices",
            );
            let ((), [longest_front, ..]) = team.agree_on_result_and_maxima(
                counted.map(|()| ((), [front.len() as u64, 0, 0, 0, 0])),
            )?;
            if longest_front == 0 {
                break;
            }
        }
        Ok(())
    }
}
