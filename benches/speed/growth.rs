//! Every kind of call, made N and 10 N times in one process. A cost that grows with the square shows as 100.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use parcgns::*;

use crate::calls::source;
use crate::measure::{Bench, LIBRARIES, Sample, launched, output};
use crate::table::row;

const FEW: usize = 2_000;
const RUNS: usize = 3;
const STEEPEST: f64 = 15.0;
const OPTIONS: &str = "backend=direct,sync=off";
/// These get a row however they grow.
const ALWAYS_SHOWN: [&str; 8] = [
    "Write fields",
    "Read fields",
    "Write sections",
    "Look steps up",
    "Add steps to a series",
    "C: write step files",
    "C: write fields",
    ELEMENTS_ONE_BY_ONE,
];
const ELEMENTS_ONE_BY_ONE: &str = "C: read MIXED without offsets, one element a call";

/// Each kind of call with its seconds, in the order in which they ran.
type Times = Vec<(String, f64)>;

struct Run<'a> {
    path: &'a Path,
    count: usize,
    times: Times,
}

impl Run<'_> {
    fn once<T>(&mut self, kind: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        let outcome = work()?;
        self.times.push((kind.to_owned(), start.elapsed().as_secs_f64()));
        Ok(outcome)
    }

    /// Each call gets its number, and a name made of that.
    fn each<T>(
        &mut self,
        kind: &str,
        mut call: impl FnMut(usize, &str) -> Result<T>,
    ) -> Result<()> {
        let mut numbers = 0..self.count;
        self.once(kind, || {
            numbers.try_for_each(|number| {
                call(number, &name(number)).map(|made| drop(black_box(made)))
            })
        })
    }

    fn create(&self) -> Result<Writer> {
        Writer::create_with(&Serial, self.path, &OPTIONS.parse()?)
    }

    /// Commits the file, and opens it for reading.
    fn reopen(&mut self, contents: &str, out: Writer) -> Result<Reader> {
        let path = self.path;
        self.once(&format!("Commit {contents}"), || out.commit())?;
        self.once(&format!("Open {contents}"), || Reader::open_serial(path))
    }
}

fn name(number: usize) -> String {
    format!("N{number}")
}

const VALUES: [f64; 64] = [1.5; 64];

fn zone<'a>(out: &'a Writer, name: &str) -> Result<Writable<Zone<'a>>> {
    out.base("Base", 3, 3)?.unstructured_zone(name, VALUES.len() as u64, 1)
}

fn of_a_base(run: &mut Run<'_>) -> Result<()> {
    let out = run.create()?;
    let base = out.base("Base", 3, 3)?;
    run.each("Write zones", |_, name| zone(&out, name))?;
    run.each("Write families", |_, name| base.add_family(&format!("F{name}"), None))?;
    run.each("Write descriptors", |_, name| base.add_descriptor(&format!("D{name}"), "text"))?;
    run.each("Write user data", |_, name| base.add_user_data(&format!("U{name}")))?;
    run.each("Write particle zones", |_, name| base.add_particle_zone(&format!("P{name}"), 5))?;
    run.each("Write links", |_, name| {
        base.add_link(&format!("L{name}"), None, &format!("/Base/U{name}"))
    })?;
    run.each("Write convergence rows", |_, _| out.add_convergence("Base", &[("RSDMassRMS", 1.0)]))?;
    let file = run.reopen("a wide base", out)?;
    run.each("Read zones", |_, name| file.base("Base")?.zone(name))?;
    run.each("Read families", |_, name| file.base("Base")?.family(&format!("F{name}")))?;
    run.each("Read inherited units", |_, name| file.base("Base")?.zone(name)?.units())?;
    run.once("List zones", || Ok(file.base("Base")?.zones().count()))?;
    let out = Writer::modify_with(&Serial, run.path, &OPTIONS.parse()?)?;
    let base = out.node("Base")?;
    let last = run.count - 1;
    run.each("Remove nodes", |number, _| base.remove(&format!("D{}", name(last - number))))?;
    run.once("Commit a change", || out.commit()).map(drop)
}

fn of_a_zone(run: &mut Run<'_>) -> Result<()> {
    let out = run.create()?;
    let own = zone(&out, "Zone")?;
    let points = || PointRange::new([1], [4]);
    run.each("Write sections", |_, name| {
        own.write_section(name, Connectivity::fixed(ElementType::Tri3, &[1i64, 2, 3]))
    })?;
    run.each("Write boundaries", |_, name| {
        own.add_boundary(name, Condition::Plain(BoundaryKind::Wall), Location::Vertex, points())
    })?;
    run.each("Write interfaces", |_, name| {
        own.add_connection(name, "Zone", ConnectionKind::Abutting, Location::Vertex, points(), None)
    })?;
    run.each("Write subregions", |_, name| own.add_subregion_of(&format!("R{name}"), name))?;
    let flow = own.solution("Flow", Location::Vertex)?;
    run.each("Write fields", |_, name| flow.write(name, &VALUES))?;
    let names: Vec<String> = (0..run.count).map(name).collect();
    let more = own.solution("More", Location::Vertex)?;
    let columns = ndarray::Array2::<f64>::ones((VALUES.len(), run.count));
    run.once("Write fields in one call", || more.write_many(&names, &columns))?;
    let file = run.reopen("a wide zone", out)?;
    let own = file.zone("Base/Zone")?;
    run.each("Read sections", |_, name| own.section(name)?.read::<i64>(Share::All))?;
    run.each("Read boundaries", |_, name| own.boundary(name)?.points()?.read::<i64>(Share::All))?;
    run.each("Read interfaces", |_, name| own.connection(name)?.donor())?;
    run.each("Read subregions", |_, name| own.subregion(&format!("R{name}"))?.location())?;
    run.each("Read fields", |_, name| own.solution("Flow")?.field(name)?.read::<f64>(Share::All))?;
    run.once("Read fields in one call", || {
        own.solution("More")?.select(&names)?.read::<f64>(Share::All)
    })?;
    let out = Writer::modify_with(&Serial, run.path, &OPTIONS.parse()?)?;
    let flow = out.zone("Base/Zone")?.solution("Flow", Location::Vertex)?;
    run.each("Overwrite fields", |_, name| flow.write_at(name, Share::All, &VALUES))?;
    run.once("Commit overwritten fields", || out.commit()).map(drop)
}

fn of_an_array(run: &mut Run<'_>) -> Result<()> {
    let out = run.create()?;
    let len = VALUES.len() as u64;
    let part = |number: usize| Share::Range(number as u64 * len..(number as u64 + 1) * len);
    let own = out.base("Base", 3, 3)?.unstructured_zone("Zone", run.count as u64 * len, 1)?;
    let field = own.solution("Flow", Location::Vertex)?.declare::<f64>("Density")?;
    run.each("Write parts of an array", |number, _| field.write_at(part(number), &VALUES))?;
    out.commit()?;
    let file = Reader::open_serial(run.path)?;
    let field = file.node("Base/Zone/Flow/Density")?.array()?;
    run.each("Read parts of an array", |number, _| field.read::<f64>(part(number)))
}

fn of_steps(run: &mut Run<'_>) -> Result<()> {
    let out = run.create()?;
    let own = zone(&out, "Zone")?;
    run.each("Write steps", |step, name| {
        own.solution(name, Location::Vertex)?.write("Density", &VALUES)?;
        out.add_step("Base", step as f64, Some(step as i64), &[name])
    })?;
    let file = run.reopen("steps", out)?;
    run.each("Look steps up", |step, _| {
        let step = file.base("Base")?.nearest_step(step as f64)?;
        file.zone("Base/Zone")?.field_at(step.index, "Density")
    })
}

fn of_a_series(run: &mut Run<'_>) -> Result<()> {
    let mut series = Series::open_with(&Serial, run.path, &OPTIONS.parse()?)?;
    series.write_mesh(|out| {
        zone(out, "Zone")?.write_coordinates(&ndarray::Array2::<f64>::ones((64, 3)))
    })?;
    let steps = run.count as u64 / 2;
    run.once("Add steps to a series", || {
        for step in 0..steps {
            series.add_step(step as f64, step, |out| {
                out.zone("Base/Zone")?.solution("Flow", Location::Vertex)?.write("Density", &VALUES)
            })?;
        }
        series.close()
    })?;
    let path = run.path;
    run.once("Open a series", || Reader::open_serial(path)).map(drop)
}

fn in_rust(count: usize) -> Times {
    let mut times = Times::new();
    for calls in [of_a_base, of_a_zone, of_an_array, of_steps, of_a_series] {
        let folder = tempfile::tempdir().expect("TMPDIR is writable");
        let mut run = Run { path: &folder.path().join("growth.cgns"), count, times };
        calls(&mut run).expect("the calls succeed");
        times = run.times;
    }
    times
}

/// The program prints the seconds and the kind of call, a line for each.
fn in_c(program: &Path, words: &[&str], count: usize) -> Times {
    let folder = tempfile::tempdir().expect("TMPDIR is writable");
    let mut command = launched(0, program);
    command.arg(count.to_string()).args(words).current_dir(folder.path());
    let (printed, _) = output(command.env("PARCGNS_OPTIONS", OPTIONS));
    let time = |line: &str| {
        let (seconds, kind) = line.split_once(' ')?;
        Some((format!("C: {kind}"), seconds.parse().ok()?))
    };
    printed.lines().filter_map(time).collect()
}

fn keep_faster(best: &mut Times, new: Times) {
    best.iter_mut().zip(&new).for_each(|((_, best), (_, new))| *best = best.min(*new));
    if best.is_empty() {
        *best = new;
    }
}

pub fn growth(bench: &Bench) {
    let [reference, parcgns] = LIBRARIES.map(|(variable, name)| {
        bench.compile_against(variable, &source("growth"), &format!("growth-{name}"))
    });
    let [few, many] = [FEW, 10 * FEW].map(|count| {
        let mut best = Times::new();
        for _ in 0..RUNS {
            let mut times = in_rust(count);
            times.extend(parcgns.iter().flat_map(|program| in_c(program, &[], count)));
            keep_faster(&mut best, times);
        }
        best
    });
    let sample = |seconds: f64| Some(Sample { seconds, count: None });
    let mut steep_kinds = 0.0;
    for ((kind, few), (_, many)) in few.iter().zip(&many) {
        let is_steep = many / few > STEEPEST;
        steep_kinds += f64::from(u8::from(is_steep));
        if is_steep || ALWAYS_SHOWN.contains(&kind.as_str()) {
            row(kind, sample(*many)).against("a tenth as many", sample(*few), Some(STEEPEST));
        }
    }
    let unit = format!("of {} kinds of call", many.len());
    row("Costs over 15 times as much for 10 times as many", None).figure(
        Some(steep_kinds),
        &unit,
        Some(0.0),
    );

    let of_elements = |times: &Times| {
        times
            .iter()
            .find(|(kind, _)| kind == ELEMENTS_ONE_BY_ONE)
            .and_then(|(_, seconds)| sample(*seconds))
    };
    let peer = reference.and_then(|program| of_elements(&in_c(&program, &["elements"], 10 * FEW)));
    let work = "Read 20,000 MIXED elements without offsets, one a call, C";
    row(work, of_elements(&many)).beside(peer, None).against("peer", peer, Some(1.0));
}
