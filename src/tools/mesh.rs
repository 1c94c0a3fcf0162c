//! `parcgns mesh`.

use std::path::PathBuf;

use serde::Serialize;

use super::joined_mesh::{self, print_balance};
use super::output::{OutputFormat, Printer, complain, counted};
use super::status;
use crate::comm::Team;
use crate::error::{Error, Result};
use crate::mesh::faces::length;
use crate::mesh::{Block, Boundary, Mesh, Partition};
use crate::read::{Node, Reader, Zone};
use crate::sids::{Label, Location, View, ZoneKind};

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
    failures: Vec<Failure>,
}

/// A zone or a base that could not be loaded.
#[derive(Serialize)]
pub(super) struct Failure {
    path: String,
    message: String,
}

impl Failure {
    /// Prints the error at once, since the other zones may take long.
    pub fn report(team: &Team, path: String, error: &Error) -> Self {
        complain(team, "parcgns", error);
        Self { path, message: error.to_string() }
    }

    pub fn status(failures: &[Self]) -> u8 {
        if failures.is_empty() { status::SUCCESS } else { status::FAILURE }
    }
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

/// Returns the exit status.
pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<u8> {
    let file = Reader::open(team, &arguments.file)?;
    let status = if arguments.joined {
        let Arguments { partition, ghosts, format, .. } = *arguments;
        joined_mesh::report(team, &file, partition.into(), ghosts, format, out)
    } else {
        report(team, &file, arguments, out)
    };
    file.close().map(|()| status)
}

/// Each of `nodes`, which have this label under `parent`, with its path. One that cannot be opened has a path too.
pub(super) fn with_paths<T>(
    parent: &Node<'_>,
    label: Label,
    nodes: impl Iterator<Item = Result<T>>,
) -> impl Iterator<Item = (String, Result<T>)> {
    let path = |node: Result<Node<'_>>| {
        node.map_or_else(|broken| broken.node().unwrap_or_default().to_owned(), |node| node.path())
    };
    Vec::from_iter(parent.labelled(label).into_iter().map(path)).into_iter().zip(nodes)
}

fn report(team: &Team, file: &Reader, arguments: &Arguments, out: &mut Printer) -> u8 {
    let load = |zone: Zone<'_>| match zone.kind() {
        ZoneKind::Structured => load_structured(team, &zone, arguments),
        _ => load_unstructured(team, &zone, arguments),
    };
    let mut summary = Summary { ranks: team.size(), zones: Vec::new(), failures: Vec::new() };
    for (path, base) in with_paths(&file.root(), Label::CGNSBase, file.bases()) {
        let base = match base {
            Ok(base) => base,
            Err(error) => {
                summary.failures.push(Failure::report(team, path, &error));
                continue;
            }
        };
        for (path, zone) in with_paths(&base, Label::Zone, base.zones()) {
            match zone.and_then(load) {
                Ok(zone) => summary.zones.push(ZoneSummary { base: base.name(), ..zone }),
                Err(error) => summary.failures.push(Failure::report(team, path, &error)),
            }
        }
    }
    match arguments.format {
        OutputFormat::Json => out.json(&summary),
        OutputFormat::Text => summary.zones.iter().for_each(|zone| print(zone, summary.ranks, out)),
    }
    Failure::status(&summary.failures)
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
