//! `parcgns mesh`.

use std::path::PathBuf;

use serde::Serialize;

use super::output::{Format, Printer, counted};
use crate::comm::Team;
use crate::error::Result;
use crate::mesh::faces::length;
use crate::mesh::{Block, Boundary, Mesh, Partition};
use crate::read::{Reader, Zone};
use crate::sids::{Location, ZoneKind};

/// Loads each zone on the ranks that it runs on, and prints how it is spread and what its boundaries measure.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpirun -n 64 parcgns mesh wing.cgns
  parcgns mesh wing.cgns --format json | jq '.zones[].boundaries'")]
pub(super) struct Arguments {
    /// A CGNS file, HDF5 or ADF
    file: PathBuf,
    /// How the cells of an unstructured zone are spread
    #[arg(long, value_enum, ignore_case = true, default_value = "hilbert")]
    partition: Method,
    /// The number of layers of ghost cells
    #[arg(long, value_name = "LAYERS", default_value = "0")]
    ghosts: usize,
    /// Text for a person, or one JSON object
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Hilbert,
    #[value(alias = "file")]
    FileOrder,
}

#[derive(Serialize)]
struct Summary {
    ranks: usize,
    zones: Vec<ZoneSummary>,
}

#[derive(Serialize)]
struct ZoneSummary {
    name: String,
    base: String,
    cells: u64,
    vertices: u64,
    volume: f64,
    fewest_cells: u64,
    most_cells: u64,
    ghost_cells: u64,
    /// The vertices that cells of several ranks use.
    shared_vertices: u64,
    boundaries: Vec<BoundarySummary>,
}

#[derive(Serialize)]
struct BoundarySummary {
    name: String,
    r#type: Option<String>,
    family: Option<String>,
    faces: u64,
    area: f64,
}

/// One rank's part of a zone.
struct Part<'m> {
    cells: Vec<usize>,
    ghosts: usize,
    owned_vertices: u64,
    owned_shared: u64,
    boundaries: &'m [Boundary],
    volume: &'m dyn Fn(usize) -> f64,
    normal: &'m dyn Fn(usize, usize) -> [f64; 3],
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let (file, mut zones) = (Reader::open(team, &arguments.file)?, Vec::new());
    for base in file.bases() {
        let base = base?;
        for zone in base.zones() {
            zones.push(ZoneSummary { base: base.name(), ..load(team, &zone?, arguments)? });
        }
    }
    let summary = Summary { ranks: team.size(), zones };
    match arguments.format {
        Format::Json => out.json(&summary),
        Format::Text => summary.zones.iter().for_each(|zone| print(zone, summary.ranks, out)),
    }
    file.close()
}

fn load(team: &Team, zone: &Zone<'_>, arguments: &Arguments) -> Result<ZoneSummary> {
    if zone.kind() == ZoneKind::Structured {
        let block = Block::load(zone, arguments.ghosts)?;
        let (cells, owned): (Vec<usize>, _) =
            (block.owned_cells().collect(), block.owned(Location::Vertex));
        let unshared: u64 = owned
            .iter()
            .map(|range| (range.end - range.start).saturating_sub((range.start > 0).into()))
            .product();
        let owned_vertices = owned.iter().map(|range| range.end - range.start).product();
        let (ghosts, owned_shared) =
            (block.len(Location::CellCenter) - cells.len(), owned_vertices - unshared);
        let (volume, normal) =
            (&|cell| block.volume(cell), &|cell, face| block.face_normal(cell, face));
        return Ok(add_up(
            team,
            zone,
            &Part {
                cells,
                ghosts,
                owned_vertices,
                owned_shared,
                boundaries: block.boundaries(),
                volume,
                normal,
            },
        ));
    }
    let partition = if matches!(arguments.partition, Method::Hilbert) {
        Partition::Hilbert
    } else {
        Partition::FileOrder
    };
    let mesh = Mesh::load_with(zone, partition, arguments.ghosts)?;
    let (cells, owned_vertices) = (mesh.cell_distribution(), mesh.vertex_distribution().owned());
    let shared = mesh
        .neighbours()
        .iter()
        .flat_map(|neighbour| &neighbour.vertices)
        .filter(|&&vertex| vertex < owned_vertices);
    let part = Part {
        cells: (0..cells.owned()).collect(),
        ghosts: cells.len() - cells.owned(),
        owned_vertices: owned_vertices as u64,
        owned_shared: shared.collect::<std::collections::HashSet<_>>().len() as u64,
        boundaries: mesh.boundaries(),
        volume: &|cell| mesh.volume(cell),
        normal: &|cell, face| mesh.face_normal(cell, face),
    };
    Ok(add_up(team, zone, &part))
}

/// Collective.
fn add_up(team: &Team, zone: &Zone<'_>, part: &Part<'_>) -> ZoneSummary {
    let first_sides = |boundary: &'_ Boundary| {
        boundary.faces.iter().filter(|side| !side.is_second_side).copied().collect::<Vec<_>>()
    };
    let sides: Vec<_> = part.boundaries.iter().map(first_sides).collect();
    let mut counts =
        vec![part.cells.len() as u64, part.owned_vertices, part.ghosts as u64, part.owned_shared];
    counts.extend(sides.iter().map(|sides| sides.len() as u64));
    team.sum(&mut counts);
    let areas = sides.iter().map(|sides| {
        sides.iter().fold(0.0, |sum, side| sum + length((part.normal)(side.cell, side.face)))
    });
    let sizes: Vec<f64> =
        std::iter::once(part.cells.iter().fold(0.0, |sum, &cell| sum + (part.volume)(cell)))
            .chain(areas)
            .collect();
    let sizes = team.reduce_in_order(sizes, |lower, higher| {
        lower.iter().zip(higher).map(|(lower, higher)| lower + higher).collect()
    });
    let mut extremes = [part.cells.len() as i64, -(part.cells.len() as i64)];
    team.max(&mut extremes);
    let boundary = |((boundary, &faces), &area): ((&Boundary, &u64), &f64)| BoundarySummary {
        name: boundary.name.clone(),
        r#type: boundary.kind.map(|kind| kind.to_string()),
        family: boundary.family.clone(),
        faces,
        area,
    };
    ZoneSummary {
        name: zone.name(),
        base: String::new(),
        cells: counts[0],
        vertices: counts[1],
        volume: sizes[0],
        fewest_cells: -extremes[1] as u64,
        most_cells: extremes[0] as u64,
        ghost_cells: counts[2],
        shared_vertices: counts[3],
        boundaries: part
            .boundaries
            .iter()
            .zip(&counts[4..])
            .zip(&sizes[1..])
            .map(boundary)
            .collect(),
    }
}

fn print(zone: &ZoneSummary, ranks: usize, out: &mut Printer) {
    let ZoneSummary { base, name, volume, fewest_cells, most_cells, ghost_cells, .. } = zone;
    out.line(format_args!(
        "/{base}/{name}: {}, {}, volume {volume:.6e}",
        counted(zone.cells, "cell", "cells"),
        counted(zone.vertices, "vertex", "vertices")
    ));
    let balance = *most_cells as f64 * ranks as f64 / zone.cells.max(1) as f64;
    out.line(format_args!(
        "  on {}: {fewest_cells} to {most_cells} cells each, at most {balance:.3} of the mean",
        counted(ranks as u64, "rank", "ranks")
    ));
    out.line(format_args!(
        "  {}; {ghost_cells} ghost cells",
        counted(zone.shared_vertices, "shared vertex", "shared vertices")
    ));
    for BoundarySummary { name, r#type: kind, faces, area, .. } in &zone.boundaries {
        out.line(format_args!(
            "  {name:<32} {:<24} {faces:>10} faces, area {area:.6e}",
            kind.as_deref().unwrap_or("(no condition)")
        ));
    }
}
