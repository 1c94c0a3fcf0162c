//! `parcgns mesh --joined`.

use serde::Serialize;

use super::mesh::{Failure, with_paths};
use super::output::{OutputFormat, Printer, counted};
use crate::comm::Team;
use crate::error::Result;
use crate::mesh::local::LocalMesh;
use crate::mesh::{Mesh, MultiBlock, Partition};
use crate::read::{Base, Reader};
use crate::sids::connection::ConnectionKind;
use crate::sids::{Label, Location, View, ZoneKind};

#[derive(Serialize)]
struct Summary {
    ranks: usize,
    bases: Vec<BaseSummary>,
    failures: Vec<Failure>,
}

/// Each face is counted once, and as one kind.
#[derive(Serialize)]
struct BaseSummary {
    name: String,
    zones: usize,
    cells: u64,
    fewest_cells: u64,
    most_cells: u64,
    /// Between two cells.
    inner_faces: u64,
    /// With one cell, on a condition or on an interface that is not joined.
    boundary_faces: u64,
    /// With one cell and nothing else.
    open_faces: u64,
}

/// Returns the exit status.
pub(super) fn report(
    team: &Team,
    file: &Reader,
    partition: Partition<'_>,
    ghost_layers: usize,
    format: OutputFormat,
    out: &mut Printer,
) -> u8 {
    // Without a layer of ghosts, a face on another rank's cell would seem open.
    let ghost_layers = ghost_layers.max(1);
    let load = |base: Base<'_>| {
        Ok(if base.zones().next().is_none() {
            None
        } else if is_multi_block(&base)? {
            Some(add_up(team, &base, &MultiBlock::load(&base, ghost_layers)?.boxes))
        } else {
            Some(add_up(team, &base, &Mesh::load_base(&base, partition, ghost_layers)?))
        })
    };
    let mut summary = Summary { ranks: team.size(), bases: Vec::new(), failures: Vec::new() };
    for (path, base) in with_paths(&file.root(), Label::CGNSBase, file.bases()) {
        match base.and_then(load) {
            Ok(base) => summary.bases.extend(base),
            Err(error) => summary.failures.push(Failure::report(team, path, &error)),
        }
    }
    match format {
        OutputFormat::Json => out.json(&summary),
        OutputFormat::Text => summary.bases.iter().for_each(|base| print(base, summary.ranks, out)),
    }
    Failure::status(&summary.failures)
}

/// Whether all zones are structured, and no one-to-one interface lists its points.
fn is_multi_block(base: &Base<'_>) -> Result<bool> {
    for zone in base.zones() {
        let zone = zone?;
        if zone.kind() != ZoneKind::Structured {
            return Ok(false);
        }
        for connection in zone.connections() {
            let connection = connection?;
            if !connection.is(Label::GridConnectivity1to1)
                && connection.kind()? == ConnectionKind::Abutting1to1
            {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Collective.
fn add_up(team: &Team, base: &Base<'_>, mesh: &dyn LocalMesh) -> BaseSummary {
    let [mut inner_sides, mut boundary_faces, mut open_faces] = [0; 3];
    for face in mesh.faces() {
        let boundary = face.boundary.map(|on| &mesh.boundaries()[on.boundary]);
        if face.neighbour.is_some() {
            inner_sides += 1;
        } else if boundary
            .is_some_and(|boundary| boundary.kind.is_some() || boundary.donor.is_some())
        {
            boundary_faces += 1;
        } else {
            open_faces += 1;
        }
    }
    let mut counts = [inner_sides, boundary_faces, open_faces];
    team.sum(&mut counts);
    let [inner_sides, boundary_faces, open_faces] = counts;
    let own_cells = mesh.owned_count(Location::CellCenter) as i64;
    let mut extremes = [own_cells, -own_cells];
    team.max(&mut extremes);
    let [most_cells, negated_fewest] = extremes;
    BaseSummary {
        name: base.name(),
        zones: mesh.zones().len(),
        cells: mesh.total(Location::CellCenter),
        fewest_cells: -negated_fewest as u64,
        most_cells: most_cells as u64,
        inner_faces: inner_sides / 2,
        boundary_faces,
        open_faces,
    }
}

fn print(base: &BaseSummary, ranks: usize, out: &mut Printer) {
    let BaseSummary { name, inner_faces, boundary_faces, open_faces, .. } = base;
    out.line(format_args!(
        "/{name}: {} in {}",
        counted(base.cells, "cell", "cells"),
        counted(base.zones as u64, "zone", "zones")
    ));
    print_balance(base.cells, [base.fewest_cells, base.most_cells], ranks, out);
    out.line(format_args!(
        "  faces: {inner_faces} inner, {boundary_faces} on boundaries, {open_faces} with neither a neighbour nor a condition"
    ));
}

pub(super) fn print_balance(
    cells: u64,
    [fewest_cells, most_cells]: [u64; 2],
    ranks: usize,
    out: &mut Printer,
) {
    let balance = most_cells as f64 * ranks as f64 / cells.max(1) as f64;
    out.line(format_args!(
        "  on {}: {fewest_cells} to {most_cells} cells each, at most {balance:.3} of the mean",
        counted(ranks as u64, "rank", "ranks")
    ));
}
