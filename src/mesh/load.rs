//! Loads an unstructured zone.

use super::assemble::{Draft, check_local_count};
use super::distribution::read_at_home;
use super::pile::Pile;
use super::{Mesh, Partition};
use crate::comm::Route;
use crate::error::{Result, ensure};
use crate::read::Zone;
use crate::sids::{View, ZoneKind};

impl Mesh {
    /// Loads a zone along a Hilbert curve, without ghost cells. Collective.
    pub fn load(zone: &Zone<'_>) -> Result<Self> {
        Self::load_with(zone, Partition::default(), 0)
    }

    /// Loads a zone on the ranks of its file, or on this one if the handle is independent. Collective.
    ///
    /// A layer of ghosts is all cells that have a vertex in common with the cells before it.
    pub fn load_with(
        zone: &Zone<'_>,
        partition: Partition<'_>,
        ghost_layers: usize,
    ) -> Result<Self> {
        load(zone, partition, ghost_layers).map_err(|error| zone.locate(error))
    }
}

fn load(zone: &Zone<'_>, partition: Partition<'_>, ghost_layers: usize) -> Result<Mesh> {
    let (team, dimensions) = (zone.team(), zone.sizes.dimensions);
    let usable = || {
        ensure!(
            zone.kind() == ZoneKind::Unstructured,
            InvalidArgument,
            "is structured, so it loads as a Block"
        );
        let coordinates = zone.coordinates()?;
        let axes = coordinates.components();
        ensure!(
            (1..=axes).contains(&dimensions.cell) && axes <= 3,
            InvalidNode,
            "has {axes} coordinates for cells of dimension {}",
            dimensions.cell
        );
        check_local_count(coordinates.len().div_ceil(team.size() as u64), "vertices")?;
        partition.check(team.size()).map(|()| coordinates)
    };
    let call = zone.call(&format!(
        "load {}, with {ghost_layers} layers of ghosts, the mesh",
        partition.describe()
    ));
    let coordinates = team.agree(&call, usable().map_err(|error| zone.locate(error)))?;
    let (axes, vertex_count) = (coordinates.components(), coordinates.len());

    let (mut pile, read) = Pile::read(zone, vertex_count)?;
    team.agree_on_result(check_local_count(read.cells.len() as u64, "cells"))?;
    let at_home: Vec<f64> = read_at_home(&coordinates)?;
    let ranks = partition.ranks(team, &read, &at_home, axes, vertex_count)?;
    let mut any_moves = [ranks.iter().any(|&rank| rank as usize != team.rank()).into()];
    team.max(&mut any_moves);
    let (mut cells, mut ids) = (read.cells, read.ids.collect::<Vec<u64>>());
    if any_moves[0] > 0 {
        let route = Route::to(team, ranks.into_iter().map(|rank| rank as usize));
        (cells, ids) =
            (cells.send(team, &route, ids.len(), |cell| cell), route.forward(team, 1, &ids));
    }

    let mut draft = Draft::new(team, cells, ids, read.total, vertex_count, &[])?;
    draft.add_ghosts(ghost_layers)?;
    let (mut mesh, users) = draft.finish(axes);
    mesh.set_coordinates(&at_home);
    drop(at_home);
    mesh.orient_polyhedra();
    mesh.boundaries = super::boundaries::load(zone, &mesh, &mut pile, &users)?;
    Ok(mesh)
}
