//! `parcgns mesh`.

use std::path::PathBuf;

use serde::Serialize;

use super::joined_mesh::{self, print_balance};
use super::output::{OutputFormat, Printer, counted};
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
  mpirun -n 64 parcgns mesh rotor.cgns --joined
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
    /// Loads each base as one mesh, joined across its one-to-one interfaces, and counts its faces
    #[arg(long)]
    joined: bool,
    /// Text for a person, or one JSON object
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: OutputFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Hilbert,
    #[value(alias = "file")]
    FileOrder,
}

impl From<Method> for Partition<'_> {
    fn from(method: Method) -> Self {
        match method {
            Method::Hilbert => Self::Hilbert,
            Method::FileOrder => Self::FileOrder,
        }
    }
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
struct LocalZone<'m> {
    cells: Vec<usize>,
    ghosts: usize,
    owned_vertices: u64,
    /// The owned vertices that other ranks use too.
    owned_shared: u64,
    boundaries: &'m [Boundary],
    /// Of a cell.
    volume: &'m dyn Fn(usize) -> f64,
    /// Of a cell's face. Its length is the area.
    normal: &'m dyn Fn(usize, usize) -> [f64; 3],
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let file = Reader::open(team, &arguments.file)?;
    if arguments.joined {
        joined_mesh::report(
            team,
            &file,
            arguments.partition.into(),
            arguments.ghosts,
            arguments.format,
            out,
        )?;
        return file.close();
    }
    let mut zones = Vec::new();
    for base in file.bases() {
        let base = base?;
        for zone in base.zones() {
            let zone = zone?;
            let summary = match zone.kind() {
                ZoneKind::Structured => load_structured(team, &zone, arguments)?,
                _ => load_unstructured(team, &zone, arguments)?,
            };
            zones.push(ZoneSummary { base: base.name(), ..summary });
        }
    }
    let summary = Summary { ranks: team.size(), zones };
    match arguments.format {
        OutputFormat::Json => out.json(&summary),
        OutputFormat::Text => summary.zones.iter().for_each(|zone| print(zone, summary.ranks, out)),
    }
    file.close()
}

fn load_structured(team: &Team, zone: &Zone<'_>, arguments: &Arguments) -> Result<ZoneSummary> {
    let block = Block::load(zone, arguments.ghosts)?;
    let cells: Vec<usize> = block.owned_cells().collect();
    let owned = block.owned(Location::Vertex);
    let owned_vertices: u64 = owned.iter().map(|range| range.end - range.start).product();
    // A box shares its first layer of vertices with the box before it, if there is one.
    let unshared: u64 = owned
        .iter()
        .map(|range| (range.end - range.start).saturating_sub((range.start > 0).into()))
        .product();
    let part = LocalZone {
        ghosts: block.len(Location::CellCenter) - cells.len(),
        cells,
        owned_vertices,
        owned_shared: owned_vertices - unshared,
        boundaries: block.boundaries(),
        volume: &|cell| block.volume(cell),
        normal: &|cell, face| block.face_normal(cell, face),
    };
    Ok(add_up(team, zone, &part))
}

fn load_unstructured(team: &Team, zone: &Zone<'_>, arguments: &Arguments) -> Result<ZoneSummary> {
    let mesh = Mesh::load_with(zone, arguments.partition.into(), arguments.ghosts)?;
    let cells = mesh.cell_distribution();
    let owned_vertices = mesh.vertex_distribution().owned();
    let shared = mesh
        .neighbours()
        .iter()
        .flat_map(|neighbour| &neighbour.vertices)
        .filter(|&&vertex| vertex < owned_vertices);
    let part = LocalZone {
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

/// Sums the parts of all ranks. Collective.
fn add_up(team: &Team, zone: &Zone<'_>, part: &LocalZone<'_>) -> ZoneSummary {
    let own_cells = part.cells.len() as u64;
    let own_volume = part.cells.iter().fold(0.0, |sum, &cell| sum + (part.volume)(cell));
    // Each list has the values of the zone, and then one for each boundary.
    let mut counts = vec![own_cells, part.owned_vertices, part.ghosts as u64, part.owned_shared];
    let mut sizes = vec![own_volume];
    for boundary in part.boundaries {
        // A face between two cells is listed for each of them, but counts once.
        let sides = boundary.faces.iter().filter(|side| !side.is_second_side);
        counts.push(sides.clone().count() as u64);
        sizes.push(sides.fold(0.0, |sum, side| sum + length((part.normal)(side.cell, side.face))));
    }
    team.sum(&mut counts);
    let sizes = team.reduce_in_order(sizes, |lower, higher| {
        lower.iter().zip(higher).map(|(lower, higher)| lower + higher).collect()
    });
    let mut extremes = [own_cells as i64, -(own_cells as i64)];
    team.max(&mut extremes);

    let [most_cells, negated_fewest] = extremes;
    let (&[cells, vertices, ghost_cells, shared_vertices], faces) =
        counts.split_first_chunk().expect("the zone has four counts");
    let (&volume, areas) = sizes.split_first().expect("the zone has a volume");
    let boundaries = part.boundaries.iter().enumerate().map(|(number, boundary)| BoundarySummary {
        name: boundary.name.clone(),
        r#type: boundary.kind.map(|kind| kind.to_string()),
        family: boundary.family.clone(),
        faces: faces[number],
        area: areas[number],
    });
    ZoneSummary {
        name: zone.name(),
        base: String::new(),
        cells,
        vertices,
        volume,
        fewest_cells: -negated_fewest as u64,
        most_cells: most_cells as u64,
        ghost_cells,
        shared_vertices,
        boundaries: boundaries.collect(),
    }
}

fn print(zone: &ZoneSummary, ranks: usize, out: &mut Printer) {
    let ZoneSummary { base, name, volume, ghost_cells, .. } = zone;
    out.line(format_args!(
        "/{base}/{name}: {}, {}, volume {volume:.6e}",
        counted(zone.cells, "cell", "cells"),
        counted(zone.vertices, "vertex", "vertices")
    ));
    print_balance(zone.cells, [zone.fewest_cells, zone.most_cells], ranks, out);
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
