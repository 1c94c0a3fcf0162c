//! Carries dust through a multi-block structured grid, by finite volumes, periodic sides included.
//!
//!     mpirun -n 4 advect_blocks MESH OUT STEPS AXIS
//!
//! The air starts to flow uniformly along the axis 0, 1 or 2, and carries its own velocity. Boundaries
//! let the air through, but not the dust. `OUT` is a series. A second run with more steps goes on from
//! it on any number of ranks, and ends with the same bits as one long run.

use std::process::ExitCode;

use parcgns::Location::CellCenter;
use parcgns::mesh::{Face, MultiBlock};
use parcgns::mpi::collective::SystemOperation;
use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::{Reader, Series};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const FIELDS: [&str; 4] = ["Dust", "VelocityX", "VelocityY", "VelocityZ"];
/// The dust, and then the velocity.
type State = [f64; 4];

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

/// What leaves a cell through one of its faces in unit time.
fn flux(face: &Face, state: &[State]) -> State {
    let inside = state[face.cell];
    let outside = state[face.neighbour.unwrap_or(face.cell)];
    let air = (dot(&inside[1..], &face.normal) + dot(&outside[1..], &face.normal)) / 2.0;
    let mut upwind = if air > 0.0 { inside } else { outside };
    if face.neighbour.is_none() {
        upwind[0] = 0.0;
    }
    upwind.map(|value| air * value)
}

fn reduce(world: &SimpleCommunicator, own: f64, operation: SystemOperation) -> f64 {
    let mut of_all = 0.0;
    world.all_reduce_into(&own, &mut of_all, operation);
    of_all
}

/// Runs from the start, or from the last checkpoint, to step `steps`. Returns the dust before and after.
pub fn solve(
    world: &SimpleCommunicator,
    input: &str,
    output: &str,
    steps: u64,
    axis: usize,
) -> Outcome<[f64; 2]> {
    let mut series = Series::open(world, output)?;
    let checkpoint = series.restart()?;
    let file = match &checkpoint {
        Some(checkpoint) => checkpoint,
        None => &Reader::open(world, input)?,
    };
    let base = file.bases().next().ok_or("the file has no base")??;
    let grid = MultiBlock::load(&base, 1)?;
    let dimensions = [grid.cell_dimension(), grid.physical_dimension()];

    let mut state = vec![[0.0; 4]; grid.len(CellCenter)];
    let mut done = 0;
    if checkpoint.is_some() {
        let last = base.steps()?.pop().ok_or("the series has no step")?;
        let stored = grid.read_zones(CellCenter, &base, |zone| {
            zone.solutions_at(last.index)?[0].select(&FIELDS)
        })?;
        state.as_flattened_mut().copy_from_slice(&stored);
        done = last.iteration.unwrap_or(0) as u64;
    } else {
        series.write_mesh(|out| {
            grid.save_base(&out.base("Base", dimensions[0], dimensions[1])?).map(drop)
        })?;
        for cell in grid.owned_cells() {
            state[cell][0] = 2.0 + dot(&grid.centroid(cell), &[3.0, 5.0, 7.0]).sin();
            state[cell][1 + axis] = 1.0;
        }
    }

    // Each cell sums its faces in their own order, so that no bit depends on the partition.
    let faces = grid.faces();
    let volumes: Vec<f64> = (0..state.len()).map(|cell| grid.volume(cell)).collect();
    let crossing = |face: &Face| volumes[face.cell] / dot(&face.normal, &face.normal).sqrt();
    let time_step = 0.1
        * reduce(
            world,
            faces.iter().map(crossing).fold(f64::MAX, f64::min),
            SystemOperation::min(),
        );
    let dust = |state: &[State]| {
        let own = grid.owned_cells().map(|cell| volumes[cell] * state[cell][0]).sum();
        reduce(world, own, SystemOperation::sum())
    };
    let dust_before = dust(&state);
    for _ in done..steps {
        grid.update_vectors(CellCenter, state.as_flattened_mut(), &[1])?;
        let fluxes: Vec<State> = faces.iter().map(|face| flux(face, &state)).collect();
        for (face, flux) in faces.iter().zip(&fluxes) {
            for (value, flux) in state[face.cell].iter_mut().zip(flux) {
                *value -= time_step * flux / volumes[face.cell];
            }
        }
    }

    if steps > done {
        series.add_step(time_step * steps as f64, steps, |out| {
            grid.write_zones(
                CellCenter,
                &out.base("Base", dimensions[0], dimensions[1])?,
                "Flow",
                &FIELDS,
                state.as_flattened(),
            )
        })?;
    }
    series.close()?;
    Ok([dust_before, dust(&state)])
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    parcgns::run(|world| -> Outcome<()> {
        let [mesh, out, steps, axis] = &arguments[..] else {
            return Err("usage: advect_blocks MESH OUT STEPS AXIS".into());
        };
        let axis =
            ["0", "1", "2"].iter().position(|known| known == axis).ok_or("AXIS is 0, 1 or 2")?;
        let [before, after] = solve(world, mesh, out, steps.parse()?, axis)?;
        if world.rank() == 0 {
            println!("the dust was {before:e}, and is {after:e}");
        }
        Ok(())
    })
}
