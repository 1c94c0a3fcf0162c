//! Conducts heat through any unstructured mesh, by finite volumes and explicit steps.
//!
//!     mpirun -n 4 heat MESH OUT STEPS [EVERY]
//!
//! Inflows are hot, outflows and far fields cold, and other boundaries insulated, unless a
//! condition gives a `Temperature` of its own. `OUT` is a series, which gets a checkpoint at the
//! end and after each `EVERY` steps. Kill the run and start it again, on any number of ranks: it
//! goes on from its last checkpoint, and ends with the same bits as a run that never stopped.
//! If `MESH` is such a series, a new run starts from its last step.

use std::process::ExitCode;

use parcgns::mesh::{Boundary, Mesh, Partition};
use parcgns::mpi::collective::SystemOperation;
use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::{Location, Reader, Series};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// What lies beyond a face.
#[derive(Clone, Copy)]
enum Beyond {
    Cell(usize),
    Temperature(f64),
}

/// A face through which one of this rank's cells gains heat.
struct Conductor {
    cell: usize,
    face: usize,
    beyond: Beyond,
    /// The cell's warming in unit time, for a unit difference.
    rate: f64,
}

fn distance(from: [f64; 3], to: [f64; 3]) -> f64 {
    from.iter().zip(to).map(|(from, to)| (to - from).powi(2)).sum::<f64>().sqrt()
}

/// The temperature of the boundary's face at this position, unless it is insulated.
fn temperature_of(boundary: &Boundary, position: usize) -> Option<f64> {
    let given = boundary.data.iter().find(|data| data.path.ends_with("DirichletData/Temperature"));
    let kind = boundary.kind?.to_string();
    match given.filter(|_| boundary.location == Location::FaceCenter) {
        Some(data) => Some(data.values[position]),
        None if kind.contains("Inflow") => Some(1.0),
        None => (kind.contains("Outflow") || kind.contains("Farfield")).then_some(0.0),
    }
}

fn conductors(mesh: &Mesh) -> Vec<Conductor> {
    let conductor = |cell: usize, face: usize, beyond: Beyond, at: [f64; 3]| {
        let area = distance([0.0; 3], mesh.face_normal(cell, face));
        let rate = area / distance(mesh.center(cell), at) / mesh.volume(cell);
        Conductor { cell, face, beyond, rate }
    };
    let mut all = Vec::new();
    for ((cell, face), (other, _)) in
        mesh.interior_faces().into_iter().flat_map(|[a, b]| [(a, b), (b, a)])
    {
        if cell < mesh.cell_distribution().owned() {
            all.push(conductor(cell, face, Beyond::Cell(other), mesh.center(other)));
        }
    }
    for boundary in mesh.boundaries() {
        for (position, side) in boundary.faces.iter().enumerate() {
            let corners: Vec<_> = mesh
                .cells()
                .at(side.cell)
                .face(side.face)
                .map(|corner| mesh.point(corner))
                .collect();
            let middle = [0, 1, 2].map(|axis| {
                corners.iter().map(|corner| corner[axis]).sum::<f64>() / corners.len() as f64
            });
            let fixed = temperature_of(boundary, position).map(Beyond::Temperature);
            all.extend(fixed.map(|fixed| conductor(side.cell, side.face, fixed, middle)));
        }
    }
    // Each cell sums its faces in their own order, so that no bit depends on the partition.
    all.sort_by_key(|conductor| (conductor.cell, conductor.face));
    all
}

fn largest(world: &SimpleCommunicator, own: impl Iterator<Item = f64>) -> f64 {
    let mut of_all = 0.0;
    world.all_reduce_into(&own.fold(0.0, f64::max), &mut of_all, SystemOperation::max());
    of_all
}

/// Runs from the start, or from a checkpoint's step, to step `steps`.
pub fn solve(
    world: &SimpleCommunicator,
    input: &str,
    output: &str,
    steps: u64,
    every: u64,
) -> Outcome<()> {
    let mut series = Series::open(world, output)?;
    let checkpoint = series.restart()?;
    let file = match &checkpoint {
        Some(checkpoint) => checkpoint,
        None => &Reader::open(world, input)?,
    };
    let base = file.bases().next().ok_or("the file has no base")??;
    let zone = base.zones().next().ok_or("the file has no zone")??;
    let mesh = Mesh::load_with(&zone, Partition::Hilbert, 1)?;
    let cells = mesh.cell_distribution();
    let mut temperature = vec![0.0; cells.len()];
    let mut done = 0;
    if let Some(last) = base.steps()?.last()
        && let Some(heat) = zone
            .solutions_at(last.index)?
            .iter()
            .find(|solution| solution.name().starts_with("Heat"))
    {
        temperature = cells.read(&heat.field("Temperature")?)?;
        done = last.iteration.unwrap_or(0) as u64;
    }
    let name = zone.name();
    if checkpoint.is_none() {
        series.write_mesh(|out| {
            mesh.save(
                &out.base("Base", mesh.cells().dimension(), mesh.physical_dimension())?,
                &name,
            )
            .map(drop)
        })?;
    }

    let conductors = conductors(&mesh);
    let by_cell = || conductors.chunk_by(|a, b| a.cell == b.cell);
    let time_step =
        0.9 / largest(world, by_cell().map(|faces| faces.iter().map(|face| face.rate).sum()));
    for step in done + 1..=steps {
        let old = temperature.clone();
        for &Conductor { cell, beyond, rate, .. } in &conductors {
            let beyond = match beyond {
                Beyond::Cell(other) => old[other],
                Beyond::Temperature(fixed) => fixed,
            };
            temperature[cell] += time_step * rate * (beyond - old[cell]);
        }
        cells.update(&mut temperature)?;
        let changes = old.iter().zip(&temperature).map(|(old, new)| (new - old).abs());
        series.add_convergence("Base", &[("CHGTemperatureMax", largest(world, changes))])?;
        if step.is_multiple_of(every) || step == steps {
            series.add_step(time_step * step as f64, step, |out| {
                let heat =
                    out.zone(&format!("Base/{name}"))?.solution("Heat", Location::CellCenter)?;
                cells.write_field(&heat, "Temperature", &temperature)?;
                cells.write_field(&heat, "Rank", &vec![world.rank(); cells.len()])
            })?;
        }
    }
    series.close()?;

    let steps = steps.max(done);
    let hottest = largest(world, temperature.into_iter());
    if world.rank() == 0 {
        println!("steps {done} to {steps} on {} cells: the hottest has {hottest}", cells.total());
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    parcgns::run(|world| match &arguments[..] {
        [mesh, out, steps] => solve(world, mesh, out, steps.parse()?, u64::MAX),
        [mesh, out, steps, every] => solve(world, mesh, out, steps.parse()?, every.parse()?),
        _ => Err("usage: heat MESH OUT STEPS [EVERY]".into()),
    })
}
