//! Writes a checkpoint on any number of ranks, and restarts from it on any other.
//!
//!     mpirun -n 3 checkpoint write FILE [CELLS_A_SIDE]
//!     mpirun -n 5 checkpoint restart FILE     checks every value that `write` wrote
//!     mpirun -n 5 checkpoint read FILE        reads any CGNS file

use std::ops::Range;
use std::process::ExitCode;
use std::time::Instant;

use parcgns::mpi::collective::SystemOperation;
use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::ndarray::Array2;
use parcgns::{BoundaryKind, Connectivity, ElementType, Location, Points, Reader, Share, Writer};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// The standard's order of a HEXA_27's vertices, as steps of half a cell along x, y and z.
const HEXA_27: [&str; 27] = [
    "000", "200", "220", "020", "002", "202", "222", "022", "100", "210", "120", "010", "001",
    "201", "221", "021", "102", "212", "122", "012", "110", "101", "211", "121", "011", "112",
    "111",
];
/// The faces at x = 0 and x = 1, with outward normals.
const END_FACES: [[&str; 9]; 2] = [
    ["000", "002", "022", "020", "001", "012", "021", "010", "011"],
    ["200", "220", "222", "202", "210", "221", "212", "201", "211"],
];
const FIELDS: [&str; 4] = ["Density", "MomentumX", "MomentumY", "MomentumZ"];

/// The unit cube, cut into `side` cells along each axis.
#[derive(Clone, Copy)]
struct Cube {
    side: u64,
}

impl Cube {
    fn points_a_side(self) -> u64 {
        2 * self.side + 1
    }

    fn position(self, vertex: u64, axis: usize) -> f64 {
        (vertex / self.points_a_side().pow(axis as u32) % self.points_a_side()) as f64
            / (2 * self.side) as f64
    }

    fn field(self, vertex: u64, field: usize) -> f64 {
        1.0 + field as f64 * self.position(vertex, 0)
            + self.position(vertex, 1) * self.position(vertex, 2)
    }

    fn vertex(self, cell: u64, steps: &str, turns: u32) -> i64 {
        let along = |(axis, step): (u32, u8)| {
            (cell / self.side.pow(axis) % self.side * 2 + u64::from(step - b'0'))
                * self.points_a_side().pow((axis + turns) % 3)
        };
        1 + (0..).zip(steps.bytes()).map(along).sum::<u64>() as i64
    }

    fn cells(self, cells: Range<u64>) -> Vec<i64> {
        cells.flat_map(|cell| HEXA_27.map(|steps| self.vertex(cell, steps, 0))).collect()
    }

    /// The inlet's faces come first, then the outlet's, then those of the four walls.
    fn faces(self, faces: Range<u64>) -> Vec<i64> {
        let face = |face: u64| {
            let (wall, row) = (face / self.side.pow(2), face % self.side.pow(2));
            // The ends along y and z are those along x, with the axes turned.
            let (cell, turns) = (row * self.side + wall % 2 * (self.side - 1), wall as u32 / 2);
            END_FACES[wall as usize % 2].map(|steps| self.vertex(cell, steps, turns))
        };
        faces.flat_map(face).collect()
    }

    /// The element numbers of these of the outlet's faces.
    fn outlet(self, faces: Range<u64>) -> Vec<i64> {
        faces.map(|face| (self.side.pow(3) + self.side.pow(2) + face + 1) as i64).collect()
    }

    fn table(
        self,
        vertices: Range<u64>,
        columns: usize,
        value: fn(Self, u64, usize) -> f64,
    ) -> Array2<f64> {
        Array2::from_shape_fn(
            ((vertices.end - vertices.start) as usize, columns),
            |(row, column)| value(self, vertices.start + row as u64, column),
        )
    }
}

/// What a rank owns is the solver's choice; the library needs only the values.
fn own(world: &SimpleCommunicator, total: u64) -> Range<u64> {
    let start = |rank: i32| total * rank as u64 / world.size() as u64;
    start(world.rank())..start(world.rank() + 1)
}

fn write(world: &SimpleCommunicator, path: &str, cube: Cube) -> Outcome<()> {
    let (vertex_count, cell_count, end_faces) =
        (cube.points_a_side().pow(3), cube.side.pow(3), cube.side.pow(2));
    let xyz = cube.table(own(world, vertex_count), 3, Cube::position);
    let flow = cube.table(own(world, vertex_count), FIELDS.len(), Cube::field);
    let (cells, faces, outlet) = (
        cube.cells(own(world, cell_count)),
        cube.faces(own(world, 6 * end_faces)),
        cube.outlet(own(world, end_faces)),
    );
    world.barrier();
    let start = Instant::now();

    let out = Writer::create(world, path)?;
    let zone = out.base("Base", 3, 3)?.unstructured_zone("Cube", vertex_count, cell_count)?;
    zone.write_coordinates(&xyz)?;
    zone.write_section("Hexes", Connectivity::fixed(ElementType::Hexa27, &cells))?;
    let first = *zone
        .write_section("Skin", Connectivity::fixed(ElementType::Quad9, &faces))?
        .numbers()
        .start();
    zone.add_boundary(
        "Inlet",
        BoundaryKind::Inflow,
        Location::FaceCenter,
        first..=first + end_faces as i64 - 1,
    )?;
    zone.add_boundary(
        "Outlet",
        BoundaryKind::Outflow,
        Location::FaceCenter,
        Points::list(&outlet),
    )?;
    let walls = first + 2 * end_faces as i64..=first + 6 * end_faces as i64 - 1;
    zone.add_boundary("Walls", BoundaryKind::Wall, Location::FaceCenter, walls)?;
    zone.solution("Flow", Location::Vertex)?.write_many(&FIELDS, &flow)?;
    out.commit()?;

    print_rate(
        world,
        "wrote and synced",
        xyz.len() + flow.len() + cells.len() + faces.len() + outlet.len(),
        start,
    );
    Ok(())
}

fn restart(world: &SimpleCommunicator, path: &str) -> Outcome<()> {
    let start = Instant::now();
    let file = Reader::open(world, path)?;
    let zone = file.zone("Base/Cube")?;
    let xyz = zone.coordinates()?.read::<f64>(Share::Even)?;
    let cells = zone.section("Hexes")?.read::<i64>(Share::Even)?;
    let faces = zone.section("Skin")?.read::<i64>(Share::Even)?;
    let inlet = zone.boundary("Inlet")?.points()?.read::<i64>(Share::Even)?;
    let outlet = zone.boundary("Outlet")?.points()?.read::<i64>(Share::Even)?;
    let flow = zone.solution("Flow")?.select(&FIELDS)?.read::<f64>(Share::Even)?;
    print_rate(
        world,
        "read",
        xyz.values.len()
            + flow.values.len()
            + cells.vertices().len()
            + faces.vertices().len()
            + outlet.values.len(),
        start,
    );

    let cube = Cube { side: (zone.cell_count() as f64).cbrt().round() as u64 };
    let right = xyz.values == cube.table(xyz.range, 3, Cube::position).into_dyn()
        && flow.values == cube.table(flow.range, FIELDS.len(), Cube::field).into_dyn()
        && cells.vertices() == cube.cells(cells.range())
        && faces.vertices() == cube.faces(faces.range())
        && inlet
            .values
            .into_iter()
            .eq(inlet.range.map(|face| (zone.cell_count() + face + 1) as i64))
        && outlet.values.into_iter().eq(cube.outlet(outlet.range));
    match sum(world, u64::from(!right)) {
        0 if world.rank() == 0 => println!("every value is as it was written"),
        0 => {}
        wrong => return Err(format!("{wrong} ranks read values that were not written").into()),
    }
    Ok(file.close()?)
}

fn read(world: &SimpleCommunicator, path: &str) -> Outcome<()> {
    let (start, mut values) = (Instant::now(), 0);
    let file = Reader::open(world, path)?;
    for base in file.bases() {
        for zone in base?.zones() {
            let zone = zone?;
            for group in zone.grids().chain(zone.solutions()) {
                let group = group?;
                for name in group.names() {
                    values += group.field(&name)?.read::<f64>(Share::Even)?.values.len();
                }
            }
            for section in zone.sections() {
                values += section?.read::<i64>(Share::Even)?.vertices().len();
            }
            for boundary in zone.boundaries() {
                values += boundary?.points()?.read::<i64>(Share::Even)?.values.len();
            }
            if world.rank() == 0 {
                println!(
                    "{:?}: {} vertices, {} cells",
                    zone.path(),
                    zone.vertex_count(),
                    zone.cell_count()
                );
            }
        }
    }
    print_rate(world, "read", values, start);
    Ok(file.close()?)
}

fn sum(world: &SimpleCommunicator, own: u64) -> u64 {
    let mut total = 0;
    world.all_reduce_into(&own, &mut total, SystemOperation::sum());
    total
}

fn print_rate(world: &SimpleCommunicator, verb: &str, values: usize, start: Instant) {
    let megabytes = sum(world, 8 * values as u64) as f64 / 1e6;
    let seconds = start.elapsed().as_secs_f64();
    if world.rank() == 0 {
        println!(
            "{} ranks {verb} {megabytes:.1} MB in {seconds:.3} s: {:.0} MB/s",
            world.size(),
            megabytes / seconds
        );
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    parcgns::run(|world| match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["write", path] => write(world, path, Cube { side: 60 }),
        ["write", path, side] => write(world, path, Cube { side: side.parse()? }),
        ["restart", path] => restart(world, path),
        ["read", path] => read(world, path),
        _ => Err("usage: checkpoint write FILE [CELLS_A_SIDE] | restart FILE | read FILE".into()),
    })
}
