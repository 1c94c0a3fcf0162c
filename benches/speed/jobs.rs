//! The measured work. Buffers are allocated and touched before the clock starts, as in the floor.

use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

use parcgns::mpi::collective::SystemOperation;
use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::*;

pub const FIELDS: [&str; 7] = [
    "Density",
    "MomentumX",
    "MomentumY",
    "MomentumZ",
    "EnergyStagnationDensity",
    "Pressure",
    "Temperature",
];

pub struct Job<'a> {
    pub world: &'a SimpleCommunicator,
    pub path: &'a str,
}

pub fn run(words: &[String]) {
    let universe = mpi::initialize().expect("MPI starts once");
    let (job, number) =
        (Job { world: &universe.world(), path: &words[1] }, words[2].parse().unwrap_or(0));
    let outcome = match words[0].as_str() {
        "write" => job.write(number),
        "read" => job.read(number),

        "write-zones" => job.write_zones(number),
        "read-zones" => job.read_zones(),
        "open" => job.timed(None, || Reader::open(job.world, job.path)?.close()),

        "walk" => job.walk(),
        "write-section" => job.write_section(words[2] == "MIXED"),
        "write-cube" => crate::cube::write(&job, number, false),
        "write-shuffled" => crate::cube::write(&job, number, true),
        "write-shares" => job.write_pieces(number, 1, 200),
        "write-strided" => job.write_pieces(number, (32 << 20) / number, 2),
        "add-descriptor" => crate::checkpoints::add_descriptor(&job),
        "small-steps" => crate::checkpoints::small_steps(&job, number),
        "hold-tree" => crate::trees::hold(&job),
        "load-mesh" => job.load_mesh(),
        "write-1-zone" => crate::joining::write(&job, number, 1),
        "write-64-zones" => crate::joining::write(&job, number, 4),
        "load-base" => crate::joining::load_base(&job),
        "update" => crate::joining::update(&job, &words[2]),
        "read-section" => job.read_section(),
        other => panic!("there is no job {other}"),
    };
    outcome.expect("the job succeeds");
}

fn peak_memory() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .split("VmHWM:")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next()?.parse::<f64>().ok())
        .unwrap_or(f64::NAN)
        * 1024.0
}

impl Job<'_> {
    pub fn own(&self, total: u64) -> Range<u64> {
        let start = |rank: i32| total * rank as u64 / self.world.size() as u64;
        start(self.world.rank())..start(self.world.rank() + 1)
    }

    /// Prints the slowest rank's seconds, and its peak memory beyond `share` bytes.
    pub fn timed(&self, share: Option<usize>, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.world.barrier();
        let start = Instant::now();
        work()?;
        let (own, mut most) =
            ([start.elapsed().as_secs_f64(), peak_memory() - share.unwrap_or(0) as f64], [0.0; 2]);
        self.world.all_reduce_into(&own[..], &mut most[..], SystemOperation::max());
        if self.world.rank() == 0 {
            println!("{} {}", most[0], share.map_or("-".into(), |_| format!("{:.0}", most[1])));
        }
        Ok(())
    }

    /// Each rank writes `rows` pieces of `bytes` to each field. Prints the seconds and the write calls.
    fn write_pieces(&self, bytes: u64, rows: u64, fields: usize) -> Result<()> {
        let (width, values) =
            (bytes / 8 * self.world.size() as u64, vec![1.5; (bytes / 8 * rows) as usize]);
        let share = Share::Box(vec![self.own(width), 0..rows]);
        self.world.barrier();
        let start = Instant::now();
        let out = Writer::create(self.world, self.path)?;
        let zone = out.base("Base", 2, 2)?.structured_zone("Zone", &[width + 1, rows + 1])?;
        let flow = zone.solution("Flow", Location::CellCenter)?;
        (0..fields).try_for_each(|field| {
            flow.declare::<f64>(&format!("Field{field}"))?.write_at(share.clone(), &values)
        })?;
        let calls: u64 = out.commit()?.arrays.iter().map(|array| array.requests).sum();
        if self.world.rank() == 0 {
            println!("{} {calls}", start.elapsed().as_secs_f64());
        }
        Ok(())
    }

    /// Prints the seconds, and the peak memory in thousandths of that of the finished mesh.
    fn load_mesh(&self) -> Result<()> {
        self.world.barrier();
        let (before, start) = (peak_memory(), Instant::now());
        let file = Reader::open(self.world, self.path)?;
        let mesh = mesh::Mesh::load(&file.zone("Base/Zone")?)?;
        file.close()?;
        let seconds = start.elapsed().as_secs_f64();
        let (cells, vertices) = (mesh.cells(), mesh.vertex_distribution().len());
        // Only what a solver sees counts: connectivity, offsets, ids and coordinates.
        let size = 8 * (cells.vertices().len() + 2 * cells.len() + 4 * vertices);
        let (own, mut most) = ([seconds, (peak_memory() - before) / size as f64], [0.0; 2]);
        self.world.all_reduce_into(&own[..], &mut most[..], SystemOperation::max());
        if self.world.rank() == 0 {
            println!("{} {:.0}", most[0], 1000.0 * most[1]);
        }
        Ok(())
    }

    /// `side` cubed hexahedra, three coordinates and five fields, as in the reference's workload.
    fn write(&self, side: u64) -> Result<()> {
        let (row, vertices, cells) = (side + 1, (side + 1).pow(3), side.pow(3));
        let arrays: Vec<Vec<f64>> = (0..8)
            .map(|array| {
                self.own(vertices)
                    .map(|vertex| (vertex / row.pow(array % 3) % row) as f64)
                    .collect()
            })
            .collect();
        let corners = |cell: u64| {
            [0, 1, row + 1, row].map(|step| {
                1 + cell % side + cell / side % side * row + cell / side / side * row * row + step
            })
        };
        let hexes: Vec<[i64; 8]> = self
            .own(cells)
            .map(|cell| {
                std::array::from_fn(|at| (corners(cell)[at % 4] + at as u64 / 4 * row * row) as i64)
            })
            .collect();
        self.timed(Some(64 * (arrays[0].len() + hexes.len())), || {
            let out = Writer::create(self.world, self.path)?;
            let zone = out.base("Base", 3, 3)?.unstructured_zone("Zone", vertices, cells)?;
            zone.declare_coordinates::<f64>()?
                .write_each_at(Share::Range(self.own(vertices)), &arrays[..3])?;
            zone.write_section(
                "Hexes",
                Connectivity::fixed(ElementType::Hexa8, hexes.as_flattened()),
            )?;
            let flow = zone.solution("Flow", Location::Vertex)?;
            FIELDS
                .iter()
                .zip(&arrays[3..])
                .try_for_each(|(name, values)| flow.write(name, values))?;
            out.commit().map(drop)
        })
    }

    fn read(&self, side: u64) -> Result<()> {
        let (vertices, cells) = (self.own((side + 1).pow(3)), self.own(side.pow(3)));
        let mut arrays = vec![vec![1.0f64; vertices.clone().count()]; 8];
        let mut hexes = vec![1i64; 8 * cells.clone().count()];
        self.timed(Some(8 * size_of_val(&arrays[0][..]) + size_of_val(&hexes[..])), || {
            let file = Reader::open(self.world, self.path)?;
            let zone = file.zone("Base/Zone")?;
            zone.coordinates()?.read_each_into(Share::Range(vertices.clone()), &mut arrays[..3])?;
            zone.section("Hexes")?.connectivity()?.read_into(Share::Range(cells), &mut hexes)?;
            zone.solution("Flow")?
                .select(&FIELDS[..5])?
                .read_each_into(Share::Range(vertices), &mut arrays[3..])?;
            file.close()
        })
    }

    fn write_zones(&self, count: u64) -> Result<()> {
        let (xyz, flow) = (
            ndarray::Array2::<f64>::ones((125, 3)),
            ndarray::Array2::<f64>::ones((64, FIELDS.len())),
        );
        self.timed(None, || {
            let out = Writer::create(self.world, self.path)?;
            out.batch(|batch| {
                let base = batch.base("Base", 3, 3)?;
                for number in self.own(count) {
                    let zone = base.structured_zone(&format!("Zone{number}"), &[5, 5, 5])?;
                    zone.declare_coordinates::<f64>()?;
                    zone.solution("Flow", Location::CellCenter)?.declare_many::<f64>(&FIELDS)?;
                    for side in 0..6 {
                        let corner = |others: i64| {
                            std::array::from_fn::<i64, 3, _>(|axis| {
                                if axis == side / 2 { [1, 5][side % 2] } else { others }
                            })
                        };
                        zone.add_boundary(
                            &format!("Side{side}"),
                            Condition::Plain(BoundaryKind::Wall),
                            Location::Vertex,
                            PointRange::new(corner(1), corner(5)),
                        )?;
                    }
                }
                Ok(())
            })?;
            for number in self.own(count) {
                let zone = out.zone(&format!("Base/Zone{number}"))?.independent();
                zone.write_coordinates(&xyz)?;
                zone.solution("Flow", Location::CellCenter)?.write_many(&FIELDS, &flow)?;
            }
            out.commit().map(drop)
        })
    }

    fn read_zones(&self) -> Result<()> {
        self.timed(None, || {
            let file = Reader::open(self.world, self.path)?;
            for zone in file
                .base("Base")?
                .zones()
                .skip(self.world.rank() as usize)
                .step_by(self.world.size() as usize)
            {
                let zone = zone?.independent();
                black_box((
                    zone.coordinates()?.read::<f64>(Share::All)?,
                    zone.solution("Flow")?.select(&FIELDS)?.read::<f64>(Share::All)?,
                ));
            }
            file.close()
        })
    }

    /// One rank visits each node once, for its label, its type and the shape of its data.
    fn walk(&self) -> Result<()> {
        fn visit(group: &hdf5_metno::Group) -> hdf5_metno::Result<()> {
            for name in ["label", "type"] {
                black_box(group.attr(name)?.read_scalar::<hdf5_metno::types::FixedAscii<33>>()?);
            }
            group.member_names()?.iter().try_for_each(|name| match name.starts_with(' ') {
                true => group.dataset(name).map(|data| drop(black_box(data.shape()))),
                false => visit(&group.group(name)?),
            })
        }
        self.timed(None, || {
            if self.world.rank() == 0 {
                hdf5_metno::File::open(self.path)
                    .and_then(|file| visit(&file))
                    .expect("libhdf5 reads the file");
            }
            Ok(())
        })
    }

    /// Sizes follow no pattern that a branch predictor could learn.
    fn write_section(&self, mixed: bool) -> Result<()> {
        let choices =
            [ElementType::Tetra4, ElementType::Pyra5, ElementType::Penta6, ElementType::Hexa8];
        let scramble = |element: u64| {
            (element.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
                >> 62
        };
        let types: Vec<ElementType> =
            self.own(17_000_000).map(|element| choices[scramble(element) as usize]).collect();
        let ends = types
            .iter()
            .scan(0, |end, each| Some(*end + each.vertex_count()?).inspect(|next| *end = *next));
        let offsets: Vec<usize> = std::iter::once(0).chain(ends).collect();
        let vertices: Vec<i64> = (1..=offsets[types.len()] as i64).collect();
        self.timed(None, || {
            let out = Writer::create(self.world, self.path)?;
            let zone = out.base("Base", 3, 3)?.unstructured_zone("Zone", 1 << 30, 17_000_000)?;
            zone.write_section(
                "Cells",
                if mixed {
                    Connectivity::mixed(&types, &vertices)
                } else {
                    Connectivity::polygons(&offsets, &vertices)
                },
            )?;
            out.commit().map(drop)
        })
    }

    fn read_section(&self) -> Result<()> {
        let read = |elements: &mut Elements<i64>| {
            let file = Reader::open(self.world, self.path)?;
            file.zone("Base/Zone")?.section("Cells")?.read_into(Share::Even, elements)?;
            file.close()
        };
        let mut elements = Elements::default();
        read(&mut elements)?;
        self.timed(Some(8 * elements.vertices().len() + 9 * elements.len()), || read(&mut elements))
    }
}
