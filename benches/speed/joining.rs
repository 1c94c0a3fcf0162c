//! A cube of hexahedra in many zones, and the update of its ghosts.

use std::time::Instant;

use parcgns::mesh::{Mesh, Partition};
use parcgns::mpi::traits::*;
use parcgns::ndarray::Array2;
use parcgns::*;

use crate::jobs::Job;

const CORNERS: [[u64; 3]; 8] =
    [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]];
/// The values of each cell in an update, as for compressible flow.
const COMPONENTS: usize = 5;
const UPDATES: usize = 2000;

fn index(position: u64, size: u64) -> [u64; 3] {
    [position % size, position / size % size, position / size / size]
}

/// Cuts `side` cubed cells into `parts` cubed zones. Each states all its interfaces, by their vertices.
pub fn write(job: &Job<'_>, side: u64, parts: u64) -> Result<()> {
    let side = side / parts;
    let row = side + 1;
    let number = |[i, j, k]: [u64; 3]| (1 + i + row * (j + row * k)) as i64;
    let on_side = |axis: usize, plane: u64| -> Vec<i64> {
        let vertex = |position: u64| {
            let mut index = [plane, position % row, position / row];
            index.rotate_right(axis);
            number(index)
        };
        job.own(row * row).map(vertex).collect()
    };
    let corners = |cell: u64| {
        CORNERS.map(|corner| number([0, 1, 2].map(|axis| index(cell, side)[axis] + corner[axis])))
    };
    let hexes: Vec<i64> = job.own(side.pow(3)).flat_map(corners).collect();
    job.timed(None, || {
        let out = Writer::create(job.world, job.path)?;
        for part in (0..parts.pow(3)).map(|part| index(part, parts)) {
            let zone = out.base("Base", 3, 3)?.unstructured_zone(
                &format!("{part:?}"),
                row.pow(3),
                side.pow(3),
            )?;
            let own = job.own(row.pow(3));
            let coordinate = |(vertex, axis): (usize, usize)| {
                (index(own.start + vertex as u64, row)[axis] + side * part[axis]) as f64
            };
            zone.write_coordinates(&Array2::from_shape_fn((own.clone().count(), 3), coordinate))?;
            zone.write_section("Hexes", Connectivity::fixed(ElementType::Hexa8, &hexes))?;
            for (axis, plane) in (0..3).flat_map(|axis| [(axis, 0), (axis, side)]) {
                let name = format!("Side {axis} at {plane}");
                let points = on_side(axis, plane);
                let mut donor = part;
                donor[axis] = if plane == 0 { part[axis].wrapping_sub(1) } else { part[axis] + 1 };
                if donor[axis] < parts {
                    let donor_points = on_side(axis, side - plane);
                    let kind = ConnectionKind::Abutting1to1;
                    zone.add_connection(
                        &name,
                        &format!("{donor:?}"),
                        kind,
                        Location::Vertex,
                        Points::list(&points),
                        Some(Points::list(&donor_points)),
                    )?;
                } else {
                    zone.add_boundary(
                        &name,
                        BoundaryKind::Wall,
                        Location::Vertex,
                        Points::list(&points),
                    )?;
                }
            }
        }
        out.commit().map(drop)
    })
}

fn load(job: &Job<'_>) -> Result<Mesh> {
    let file = Reader::open(job.world, job.path)?;
    let mesh = Mesh::load_base(&file.base("Base")?, Partition::Hilbert, 1)?;
    file.close().map(|_| mesh)
}

pub fn load_base(job: &Job<'_>) -> Result<()> {
    job.timed(None, || load(job).map(drop))
}

/// Updates the ghosts on two ranks: by `start_update`, by `update`, or as a solver would by hand.
pub fn update(job: &Job<'_>, way: &str) -> Result<()> {
    let mesh = load(job)?;
    let cells = mesh.cell_distribution();
    let mut values = vec![[1.5; COMPONENTS]; cells.len()];
    let other = job.world.process_at_rank(1 - job.world.rank());
    let (wanted, _): (Vec<u64>, _) = mpi::request::scope(|scope| {
        let sending = other.immediate_send(scope, &cells.ids()[cells.owned()..]);
        let received = other.receive_vec();
        sending.wait();
        received
    });
    let sources: Vec<usize> = wanted
        .iter()
        .map(|id| cells.ids()[..cells.owned()].partition_point(|own| own < id))
        .collect();
    let mut outgoing = vec![[0.0; COMPONENTS]; sources.len()];

    job.world.barrier();
    let start = Instant::now();
    for _ in 0..UPDATES {
        match way {
            "start" => {
                cells.start_update(values.as_flattened())?.finish(values.as_flattened_mut())?
            }
            "agreed" => cells.update(values.as_flattened_mut())?,
            _ => {
                // The ghosts follow each other, so they are received in place.
                let (owned, ghosts) = values.split_at_mut(cells.owned());
                outgoing.iter_mut().zip(&sources).for_each(|(packed, &cell)| *packed = owned[cell]);
                mpi::request::scope(|scope| {
                    let receiving = other.immediate_receive_into(scope, ghosts.as_flattened_mut());
                    other.immediate_send(scope, outgoing.as_flattened()).wait();
                    receiving.wait();
                });
            }
        }
    }
    if job.world.rank() == 0 {
        println!("{} -", start.elapsed().as_secs_f64());
    }
    Ok(())
}
