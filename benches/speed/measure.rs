//! Builds the yardsticks, and runs each measurement as an MPI job of its own.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

const MOST_RUNS: usize = 9;
/// A candidate that has taken this many seconds is not run again.
const PATIENCE: f64 = 8.0;
/// The two C libraries: the variable that holds each one's prefix, and its name.
pub const LIBRARIES: [(&str, &str); 2] =
    [("CGNS_REFERENCE", "reference"), ("PARCGNS_PREFIX", "parcgns")];

#[derive(Clone, Copy)]
pub struct Sample {
    /// The slowest rank's time, from opening to closing.
    pub seconds: f64,
    /// What else the job counts, such as its peak memory.
    pub count: Option<u64>,
}

impl Sample {
    /// Runs a C program, which prints its mode and then its seconds.
    pub fn printed_by(command: &mut Command) -> Option<Self> {
        let (out, _) = output(command);
        Some(Self { seconds: out.split_whitespace().nth(1)?.parse().ok()?, count: None })
    }
}

/// The best run of each candidate. They take turns, so that a busy moment hurts all alike.
pub fn best_of<const N: usize>(
    candidates: [&dyn Fn() -> Option<Sample>; N],
) -> [Option<Sample>; N] {
    let mut all = candidates.map(|run| (run, Vec::<Sample>::new()));
    for _ in 0..MOST_RUNS {
        for (run, samples) in all.iter_mut().filter(|(_, samples)| {
            samples.iter().map(|sample| sample.seconds).sum::<f64>() < PATIENCE
        }) {
            samples.extend(run());
        }
    }
    all.map(|(_, samples)| samples.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)))
}

/// A virtual machine may hand free memory back to its host, and a run that has to fetch it again
/// takes several times as long. So one that fills the page cache starts with memory just in use.
pub fn reclaim_memory(gibibytes: usize) {
    let mut memory = memmap2::MmapMut::map_anon(gibibytes << 30).expect("there is memory to spare");
    let _ = memory.advise(memmap2::Advice::HugePage);
    memory.chunks_mut(4096).for_each(|page| page[0] = 1);
    std::hint::black_box(&memory);
}

/// Takes a file out of the page cache.
pub fn evict(path: &Path) {
    let file = std::fs::File::open(path).expect("the file was written");
    file.sync_all().expect("the disk works");
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)
        .expect("Linux takes the advice");
}

/// The positioned reads of all ranks, from what `c/reads.c` has printed for each.
pub fn read_calls(printed: &str) -> Option<f64> {
    let counts =
        printed.lines().filter_map(|line| line.strip_prefix("reads ")?.parse::<f64>().ok());
    counts.reduce(|sum, count| sum + count)
}

pub struct Bench {
    programs: tempfile::TempDir,
    files: tempfile::TempDir,
}

/// Returns standard output and standard error.
pub fn output(command: &mut Command) -> (String, String) {
    let output =
        command.output().unwrap_or_else(|cause| panic!("{command:?} cannot start: {cause}"));
    let [out, err] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(output.status.success(), "{command:?} failed:\n{out}{err}");
    (out, err)
}

/// The bytes of the largest rank, from what `time -f "peak %M"` has printed for each.
pub fn peak_memory(printed: &str) -> Option<u64> {
    let peaks = printed
        .split("peak ")
        .filter_map(|rest| rest.split_whitespace().next()?.parse::<u64>().ok());
    peaks.max().map(|peak| peak << 10)
}

pub fn launched(ranks: usize, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.arg("1800");
    if ranks > 0 {
        command.args(["mpirun", "-n", &ranks.to_string()]);
    }
    command.arg(program);
    command
}

impl Bench {
    pub fn prepare() -> Self {
        let bench = Self {
            programs: tempfile::tempdir().expect("TMPDIR is writable"),
            files: tempfile::tempdir().expect("TMPDIR is writable"),
        };
        let Some(shared) = std::env::var_os("PARCGNS_SHARED") else { return bench };
        let yardsticks = Path::new(&shared).join("yardstick");
        bench.compile(&yardsticks.join("floor.c"), "floor", "");
        for (variable, name) in LIBRARIES {
            bench.compile_against(variable, &yardsticks.join("workload.c"), name);
            bench.compile_against(
                variable,
                &yardsticks.join("series.c"),
                &format!("series-{name}"),
            );
        }
        bench
    }

    pub fn compile(&self, source: &Path, name: &str, flags: &str) -> PathBuf {
        let program = self.programs.path().join(name);
        let is_fortran = source.extension().is_some_and(|extension| extension == "f90");
        let mut command = Command::new(if is_fortran { "mpif90" } else { "mpicc" });
        output(
            command.arg("-O2").arg(source).arg("-o").arg(&program).args(flags.split_whitespace()),
        );
        program
    }

    /// Compiles against the C library whose prefix is in `variable`, if that is set.
    pub fn compile_against(&self, variable: &str, source: &Path, name: &str) -> Option<PathBuf> {
        let prefix = std::env::var(variable).ok()?;
        let flags = format!("-I{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib -lcgns");
        Some(self.compile(source, name, &flags))
    }

    /// The setting that preloads `c/reads.c`.
    pub fn counting_reads(&self) -> String {
        let counter = self.compile(&crate::calls::source("reads"), "reads.so", "-shared -fPIC");
        format!("LD_PRELOAD={}", counter.display())
    }

    /// A program that was compiled under this name.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        Some(self.programs.path().join(name)).filter(|program| program.exists())
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    pub fn clear(&self) {
        self.files
            .path()
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|entry| drop(std::fs::remove_file(entry.path())));
    }

    pub fn floor(&self, mode: &str, file: &Path, argument: &str) -> Option<Sample> {
        self.yardstick("floor", "", mode, file, argument)
    }

    pub fn reference(&self, mode: &str, file: &Path, argument: &str) -> Option<Sample> {
        self.yardstick("reference", "", mode, file, argument)
    }

    /// The reference's workload, on the C library.
    pub fn in_c(&self, options: &str, mode: &str, file: &Path, argument: &str) -> Option<Sample> {
        self.yardstick("parcgns", options, mode, file, argument)
    }

    fn yardstick(
        &self,
        name: &str,
        options: &str,
        mode: &str,
        file: &Path,
        argument: &str,
    ) -> Option<Sample> {
        Sample::printed_by(
            launched(2, self.program(name)?)
                .arg(mode)
                .arg(file)
                .args(argument.split_whitespace())
                .env("PARCGNS_OPTIONS", options),
        )
    }

    pub fn job(&self, options: &str, mode: &str, file: &Path, argument: &str) -> Option<Sample> {
        self.job_on(2, options, mode, file, argument)
    }

    pub fn job_on(
        &self,
        ranks: usize,
        options: &str,
        mode: &str,
        file: &Path,
        argument: &str,
    ) -> Option<Sample> {
        let (out, _) = output(
            launched(ranks, std::env::current_exe().ok()?)
                .args(["job", mode])
                .arg(file)
                .arg(argument)
                .env("PARCGNS_OPTIONS", options),
        );
        let (seconds, memory) = out.trim().split_once(' ')?;
        Some(Sample { seconds: seconds.parse().ok()?, count: memory.parse().ok() })
    }

    /// The time that `examples/petsc/plex.c`, as `PARCGNS_PLEX` names it, prints for a stage.
    pub fn plex(&self, file: &Path, on_the_reference: bool, stage: &str) -> Option<Sample> {
        let program = PathBuf::from(std::env::var_os("PARCGNS_PLEX")?);
        let mut command = launched(2, "env");
        if on_the_reference {
            command.arg(format!(
                "LD_PRELOAD={}/lib/libcgns.so",
                std::env::var("CGNS_REFERENCE").ok()?
            ));
        }
        command
            .arg(program.exists().then_some(program)?)
            .arg("-mesh")
            .arg(file)
            .args(on_the_reference.then_some("-petsc"));
        let (out, _) = output(&mut command);
        let seconds = out.split_whitespace().skip_while(|word| *word != stage).nth(1)?;
        Some(Sample { seconds: seconds.parse().ok()?, count: None })
    }

    /// The wall time of a command, and the largest peak resident size of its ranks.
    pub fn tool(
        &self,
        ranks: usize,
        program: impl AsRef<OsStr>,
        words: &str,
        files: &[&Path],
    ) -> Option<Sample> {
        let start = Instant::now();
        let (_, err) = output(
            launched(ranks, "time")
                .args(["-f", "peak %M"])
                .arg(program)
                .args(words.split_whitespace())
                .args(files),
        );
        Some(Sample { seconds: start.elapsed().as_secs_f64(), count: peak_memory(&err) })
    }
}
