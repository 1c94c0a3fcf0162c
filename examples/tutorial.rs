//! Carries dye down a channel, saves checkpoints, and restarts from them.

use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;

use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::Communicator;
use parcgns::ndarray::Array2;
use parcgns::{Location, Reader, Share, Writer};

const FILE: &str = "channel.cgns";
const NI: usize = 65; // vertices along the channel
const NJ: usize = 17; // vertices across it
const SPACING: f64 = 1.0 / 16.0;
const TIME_STEP: f64 = SPACING / 2.0;

/// The rows of vertices that this rank computes.
fn own_rows(world: &SimpleCommunicator) -> Range<usize> {
    let rank = world.rank() as usize;
    let ranks = world.size() as usize;
    NJ * rank / ranks..NJ * (rank + 1) / ranks
}

/// Takes one time step. `dye` holds this rank's rows, one after the other.
fn advance(rows: &Range<usize>, dye: &mut [f64]) {
    for (j, row) in rows.clone().zip(dye.chunks_mut(NI)) {
        let y = j as f64 * SPACING;
        let courant = 4.0 * y * (1.0 - y) * TIME_STEP / SPACING;
        row[0] = 1.0;
        for i in (1..NI).rev() {
            row[i] -= courant * (row[i] - row[i - 1]);
        }
    }
}

fn checkpoint(
    world: &SimpleCommunicator,
    rows: &Range<usize>,
    dye: &[f64],
    iteration: i64,
) -> parcgns::Result<()> {
    let xy = Array2::from_shape_fn((dye.len(), 2), |(vertex, axis)| {
        let index = [vertex % NI, rows.start + vertex / NI];
        index[axis] as f64 * SPACING
    });

    let out = Writer::create(world, FILE)?;
    let base = out.base("Base", 2, 2)?;
    let zone = base.structured_zone("Channel", &[NI as u64, NJ as u64])?;
    zone.write_coordinates(&xy)?;
    zone.solution("Flow", Location::Vertex)?.write("Dye", dye)?;
    out.add_step("Base", iteration as f64 * TIME_STEP, Some(iteration), &["Flow"])?;
    out.commit()?;
    Ok(())
}

/// Returns this rank's rows of the checkpoint, and its iteration.
fn restart(
    world: &SimpleCommunicator,
    rows: &Range<usize>,
) -> Result<(Vec<f64>, i64), Box<dyn Error>> {
    let file = Reader::open(world, FILE)?;
    let step = file.base("Base")?.steps()?.pop().ok_or("the file has no step")?;
    let iteration = step.iteration.ok_or("the step has no iteration")?;

    let mut dye = vec![0.0; rows.len() * NI];
    let share = Share::Range((rows.start * NI) as u64..(rows.end * NI) as u64);
    file.zone("Base/Channel")?.field_at(step.index, "Dye")?.read_into(share, &mut dye)?;
    file.close()?;
    Ok((dye, iteration))
}

fn main() -> ExitCode {
    parcgns::run(|world| {
        let last: i64 = std::env::args().nth(1).ok_or("usage: channel LAST_ITERATION")?.parse()?;
        let rows = own_rows(world);
        let (mut dye, done) = if Path::new(FILE).exists() {
            restart(world, &rows)?
        } else {
            (vec![0.0; rows.len() * NI], 0)
        };
        if world.rank() == 0 {
            println!("starting after iteration {done} on {} ranks", world.size());
        }

        for iteration in done + 1..=last {
            advance(&rows, &mut dye);
            if iteration % 20 == 0 || iteration == last {
                checkpoint(world, &rows, &dye, iteration)?;
                if world.rank() == 0 {
                    println!("saved iteration {iteration}");
                }
            }
        }
        Ok(())
    })
}
