//! Appending to a file, and writing in the background.

use std::path::Path;
use std::process::Command;

use parcgns::mpi::collective::SystemOperation;
use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::{Location, Result, Writer};

use crate::jobs::Job;
use crate::measure::{Bench, Sample, launched, output, reclaim_memory};
use crate::table::{Found, row};

/// Five fields of so many doubles make a step of 80 MB, and one of 400 MB.
const APPENDED_VALUES: &str = "2000000";
const BACKGROUND_VALUES: &str = "10000000";
const RUNS: usize = 3;
const SMALL_STEPS: u64 = 4000;
const MIB: f64 = (1 << 20) as f64;

/// What `series.c` prints: the seconds for which a step blocks, and those of a `memcpy` of it.
#[derive(Clone, Copy, Default)]
struct Blocking {
    median: Found,
    last: Found,
    copy: Found,
}

impl Blocking {
    fn printed_by(command: &mut Command) -> Self {
        let (out, _) = output(command);
        let column = |number: usize| {
            Some(Sample { seconds: out.split_whitespace().nth(number)?.parse().ok()?, count: None })
        };
        Self { median: column(1), last: column(3), copy: column(4) }
    }

    fn best(self, other: Self) -> Self {
        let faster = |one: Found, other: Found| {
            one.into_iter().chain(other).min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        };
        Self {
            median: faster(self.median, other.median),
            last: faster(self.last, other.last),
            copy: faster(self.copy, other.copy),
        }
    }
}

fn series(
    bench: &Bench,
    library: &str,
    options: &str,
    mode: &str,
    arguments: [&str; 3],
) -> Blocking {
    let Some(program) = bench.program(&format!("series-{library}")) else {
        return Blocking::default();
    };
    bench.clear();
    Blocking::printed_by(
        launched(2, program)
            .arg(mode)
            .arg(bench.file("series.cgns"))
            .args(arguments)
            .env("PARCGNS_OPTIONS", options),
    )
}

/// ADIOS2 may be built against another MPI than ours, so it brings its own launcher.
fn adios(bench: &Bench, arguments: [&str; 3]) -> Blocking {
    let Ok(prefix) = std::env::var("ADIOS2_PREFIX") else { return Blocking::default() };
    bench.clear();
    let program = bench.file("adios");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/speed/c/adios.c");
    let flags = format!(
        "-O2 -DADIOS2_USE_MPI -I{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib -ladios2_c_mpi -ladios2_c"
    );
    output(
        Command::new(format!("{prefix}/bin/mpicc"))
            .env("OMPI_CC", "cc")
            .arg(source)
            .arg("-o")
            .arg(&program)
            .args(flags.split(' ')),
    );
    let mut command = launched(0, format!("{prefix}/bin/mpirun"));
    command.args("-n 2 --mca pml ob1 --mca btl self,sm --mca osc sm".split(' '));
    let blocking =
        Blocking::printed_by(command.arg(program).arg(bench.file("series.bp")).args(arguments));
    let _ = std::fs::remove_dir_all(bench.file("series.bp"));
    blocking
}

fn best_of_turns<const N: usize>(candidates: [&dyn Fn() -> Blocking; N]) -> [Blocking; N] {
    let mut best = [Blocking::default(); N];
    for _ in 0..RUNS {
        for (best, run) in best.iter_mut().zip(candidates) {
            *best = best.best(run());
        }
    }
    best
}

pub fn checkpoints(bench: &Bench) {
    for steps in [20, 100] {
        let append = |library: &str| {
            bench.clear();
            reclaim_memory(1 + steps / 12);
            series(bench, library, "sync=off", "append", [APPENDED_VALUES, &steps.to_string(), "0"])
        };
        let [peer, ours] = best_of_turns([&|| append("reference"), &|| append("parcgns")]);
        row(format!("Append the {steps}th step of 80 MB, C"), ours.last)
            .beside(peer.last, None)
            .against("peer", peer.last, Some(1.3));
    }

    let arguments = [BACKGROUND_VALUES, "8", "2"];
    let [peer, ours] = best_of_turns([&|| adios(bench, arguments), &|| {
        series(bench, "parcgns", "async=on", "files", arguments)
    }]);
    let work = "A step of 400 MB blocks the solver, C, `async=on`";
    row(work, ours.median).beside(peer.median, ours.copy).against("`memcpy`", ours.copy, Some(2.0));
    row("… beside ADIOS2 BP5 with `AsyncWrite`", None).figure(
        ours.median.zip(peer.median).map(|(ours, peer)| ours.seconds / peer.seconds),
        "× peer",
        Some(1.0),
    );

    bench.clear();
    let file = bench.file("large.cgns");
    bench.job("sync=on", "write", &file, "320");
    let added = bench.job("", "add-descriptor", &file, "");
    row("Add a descriptor to a file of 4 GB", added).figure(
        added.and_then(|added| added.count).map(|bytes| bytes as f64 / 1e6),
        "MB written",
        Some(1.0),
    );

    bench.clear();
    let own = std::env::current_exe().expect("the benchmark knows its own path");
    let (out, _) = output(
        launched(2, own).args(["job", "small-steps"]).arg(&file).arg(SMALL_STEPS.to_string()),
    );
    let [seconds, size, bytes] = [0, 1, 2]
        .map(|column| out.split_whitespace().nth(column).and_then(|word| word.parse().ok()));
    let run = seconds.map(|seconds| Sample { seconds, count: None });
    row("4,000 small steps in one file, at its largest", run).figure(
        size,
        "× its live size, after 1 MiB",
        Some(2.0),
    );
    row("… all bytes written", None).figure(bytes, "× a rewrite at each step", Some(0.1));
}

/// The bytes that all ranks have passed to write calls so far.
fn bytes_written(job: &Job<'_>) -> u64 {
    let counters = std::fs::read_to_string("/proc/self/io").expect("the kernel counts I/O");
    let own = counters.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse().ok());
    let mut all = 0u64;
    job.world.all_reduce_into(&own.unwrap_or(0u64), &mut all, SystemOperation::sum());
    all
}

/// Prints the seconds and the bytes written.
pub fn add_descriptor(job: &Job<'_>) -> Result<()> {
    let before = bytes_written(job);
    let start = std::time::Instant::now();
    let out = Writer::modify(job.world, job.path)?;
    let base = out.bases().next().expect("the file has a base")?;
    out.edit(base)?.add_descriptor("Note", "Restarted with a smaller time step.")?;
    out.commit()?;
    let seconds = start.elapsed().as_secs_f64();
    let bytes = bytes_written(job) - before;
    if job.world.rank() == 0 {
        println!("{seconds} {bytes}");
    }
    Ok(())
}

/// Each step opens the file, and adds five fields of 100 values and an entry in the time series.
///
/// Prints the seconds, the file's largest size over its live size, and the bytes over those of rewrites.
pub fn small_steps(job: &Job<'_>, steps: u64) -> Result<()> {
    const POINTS: u64 = 100;
    let options = "sync=off".parse()?;
    let values = vec![1.5; job.own(POINTS).count()];
    let add_step = |out: &Writer, step: u64| {
        let name = format!("Step{step:06}");
        let solution = out.zone("Base/Zone")?.solution(&name, Location::Vertex)?;
        crate::jobs::FIELDS[..5].iter().try_for_each(|field| solution.write(field, &values))?;
        out.add_step("Base", step as f64, Some(step as i64), &[&name]).map(drop)
    };
    let size = || Path::new(job.path).metadata().map_or(0.0, |file| file.len() as f64);
    let created_with = |steps: u64| {
        let out = Writer::create_with(job.world, job.path, &options)?;
        out.base("Base", 1, 1)?.structured_zone("Zone", &[POINTS])?;
        (0..steps).try_for_each(|step| add_step(&out, step))?;
        out.commit().map(|_| size())
    };
    // A file that is written in one go has no dead space, and grows evenly with its steps.
    let full = created_with(steps)?;
    let empty = created_with(0)?;
    let live = |step: u64| empty + (full - empty) * (step + 1) as f64 / steps as f64;
    let before = bytes_written(job);
    let start = std::time::Instant::now();
    let mut worst = 0f64;
    for step in 0..steps {
        let out = Writer::modify_with(job.world, job.path, &options)?;
        add_step(&out, step)?;
        out.commit()?;
        worst = worst.max((size() - MIB) / live(step));
    }
    let seconds = start.elapsed().as_secs_f64();
    let bytes = (bytes_written(job) - before) as f64 / (0..steps).map(live).sum::<f64>();
    if job.world.rank() == 0 {
        println!("{seconds} {worst} {bytes}");
    }
    Ok(())
}
