//! A solver's calls on simulated ranks, with Lustre's rules on a local file.

use std::ops::Range;
use std::path::Path;

use crate::comm::Team;
use crate::comm::simulated::on_placed_ranks;
use crate::options::{Component, FileSystem, FileSystemKind};
use crate::plan::even;
use crate::storage::PRETENDED;
use crate::*;

pub const PER_HOST: usize = 12;
const TARGETS: u64 = 160;
const FIELDS: [&str; 5] = ["Density", "MomentumX", "MomentumY", "MomentumZ", "Energy"];

#[derive(Clone, Copy)]
pub enum Placement {
    /// Ranks with adjacent shares are on the same host.
    Blocks,
    /// Shares and hosts have nothing to do with each other.
    Scattered,
}

/// One zone of HEXA_27 cells, with fields at its vertices.
#[derive(Clone, Copy)]
pub struct Job<'p> {
    pub path: &'p Path,
    pub cells: u64,
    pub fields: usize,
    pub stripe_size: u64,
    pub ranks: usize,
    pub placement: Placement,
}

/// For each count, the most that any rank has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Busiest {
    pub requests: u64,
    pub messages: u64,
    pub sent_bytes: u64,
    pub memory: u64,
}

pub struct Measured {
    pub busiest: Busiest,
    /// Of all ranks together.
    pub requests: u64,
    pub opens: u64,
    /// That of a commit.
    pub report: Option<Report>,
}

/// The team of the file, whose watchdog has counted its requests, and the report of a commit.
type Outcome = Result<(Team, Option<Report>)>;

fn value(array: usize, vertex: u64) -> f64 {
    (8 * vertex + array as u64) as f64
}

impl Job<'_> {
    pub fn vertices(&self) -> u64 {
        8 * self.cells
    }

    /// A watchdog is a thread, and there cannot be one for each of so many ranks.
    pub fn options(&self) -> Options {
        let text = format!("sync=off,stall_timeout=off,retries=0,buffer_size={}", self.stripe_size);
        text.parse().unwrap()
    }

    /// Runs `act` as if the file's folder were striped on Lustre.
    pub fn on_lustre<T>(&self, act: impl FnOnce() -> T) -> T {
        let stripe_size = self.stripe_size;
        let layout =
            vec![Component { start: 0, end: u64::MAX, stripe_size, stripe_count: Some(TARGETS) }];
        PRETENDED.set(Some(FileSystem {
            kind: FileSystemKind::Lustre,
            layout,
            ..Default::default()
        }));
        let outcome = act();
        PRETENDED.set(None);
        outcome
    }

    fn hosts(&self) -> Vec<usize> {
        let mut hosts: Vec<usize> = (0..self.ranks).map(|rank| rank / PER_HOST).collect();
        if let Placement::Scattered = self.placement {
            let mut order: Vec<usize> = (0..self.ranks).collect();
            order.sort_by_key(|&rank| plan::mix(rank as u64));
            let mut groups: Vec<&[usize]> = order.chunks(PER_HOST).collect();
            groups.sort_by_key(|ranks| ranks.iter().min());
            for (host, ranks) in groups.into_iter().enumerate() {
                ranks.iter().for_each(|&rank| hosts[rank] = host);
            }
        }
        hosts
    }

    fn measure(&self, body: impl Fn(&Team) -> Outcome) -> Measured {
        let counted = |team: &Team| {
            let (of_file, report) = body(team).unwrap();
            (of_file.watch().usage(), report.filter(|_| team.is_root()).map(Box::new))
        };
        let ranks = self.on_lustre(|| on_placed_ranks(&self.hosts(), counted));
        let mut all = Measured { busiest: Busiest::default(), requests: 0, opens: 0, report: None };
        for ((usage, report), cost) in ranks {
            all.requests += usage.requests as u64;
            all.opens += usage.opens as u64;
            all.report = all.report.or(report.map(|report| *report));
            all.busiest = Busiest {
                requests: all.busiest.requests.max(usage.requests as u64),
                messages: all.busiest.messages.max(cost.messages),
                sent_bytes: all.busiest.sent_bytes.max(cost.sent_bytes),
                memory: all.busiest.memory.max(cost.peak_memory as u64),
            };
        }
        all
    }

    fn own_vertices(&self, team: &Team) -> Range<u64> {
        even(self.vertices(), team.rank(), team.size())
    }

    fn field(&self, team: &Team, number: usize) -> Vec<f64> {
        self.own_vertices(team).map(|vertex| value(3 + number, vertex)).collect()
    }

    fn coordinates(&self, team: &Team) -> ndarray::Array2<f64> {
        let own = self.own_vertices(team);
        let shape = (own.clone().count(), 3);
        ndarray::Array2::from_shape_fn(shape, |(row, axis)| value(axis, own.start + row as u64))
    }

    fn connectivity(&self, team: &Team) -> Vec<i64> {
        let own = even(self.cells, team.rank(), team.size());
        (27 * own.start..27 * own.end).map(|at| 1 + (at % self.vertices()) as i64).collect()
    }

    /// Creates the file, with the mesh and the fields.
    pub fn write(&self) -> Measured {
        self.measure(|team| {
            let out = Writer::create_with(team, self.path, &self.options())?;
            let zone =
                out.base("Base", 3, 3)?.unstructured_zone("Zone", self.vertices(), self.cells)?;
            zone.write_coordinates(&self.coordinates(team))?;
            zone.write_section(
                "Cells",
                Connectivity::fixed(ElementType::Hexa27, &self.connectivity(team)),
            )?;
            let flow = zone.solution("Flow", Location::Vertex)?;
            for (number, name) in FIELDS[..self.fields].iter().enumerate() {
                flow.write(name, &self.field(team, number))?;
            }
            Ok((out.open_file.team().clone(), Some(out.commit()?)))
        })
    }

    /// Adds a solution with one field, in place.
    pub fn append(&self) -> Measured {
        self.measure(|team| {
            let out = Writer::modify_with(team, self.path, &self.options())?;
            let later = out.zone("Base/Zone")?.solution("Later", Location::Vertex)?;
            later.write(FIELDS[0], &self.field(team, self.fields))?;
            Ok((out.open_file.team().clone(), Some(out.commit()?)))
        })
    }

    pub fn open(&self) -> Measured {
        self.measure(|team| {
            let file = Reader::open_with(team, self.path, &self.options())?;
            assert_eq!(file.zone("Base/Zone")?.cell_count(), self.cells);
            let of_file = file.open_file.team().clone();
            file.close().map(|()| (of_file, None))
        })
    }

    /// Reads every array, verifies its checksums, and compares every value.
    pub fn read(&self) -> Measured {
        self.measure(|team| {
            let file = Reader::open_with(team, self.path, &self.options())?;
            let zone = file.zone("Base/Zone")?;
            assert!(
                zone.coordinates()?
                    .read::<f64>(Share::Even)?
                    .values
                    .iter()
                    .eq(&self.coordinates(team))
            );
            assert!(
                zone.section("Cells")?.read::<i64>(Share::Even)?.vertices()
                    == self.connectivity(team)
            );
            let first = FIELDS[..self.fields].iter().map(|name| ("Flow", *name));
            for (number, (solution, name)) in first.chain([("Later", FIELDS[0])]).enumerate() {
                let field = zone.solution(solution)?.field(name)?.read::<f64>(Share::Even)?;
                assert!(field.values.iter().eq(&self.field(team, number)));
            }
            let of_file = file.open_file.team().clone();
            file.close().map(|()| (of_file, None))
        })
    }

    /// A sparse file that has the arrays, but none of their values.
    pub fn declare(&self) -> Result<()> {
        let out = Writer::create_with(&Serial, self.path, &self.options())?;
        let zone =
            out.base("Base", 3, 3)?.unstructured_zone("Zone", self.vertices(), self.cells)?;
        zone.declare_coordinates::<f64>()?;
        zone.declare_section::<i64>("Cells", ElementType::Hexa27, self.cells, 27 * self.cells)?;
        zone.solution("Flow", Location::Vertex)?.declare_many::<f64>(&FIELDS[..self.fields])?;
        // `Writer::commit` would refuse the gaps.
        out.open_file.commit(&out.open_file.coverage()?)
    }
}
