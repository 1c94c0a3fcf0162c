//! Real MPI jobs in which system calls fail, and what became of each.

use std::path::{Path, PathBuf};

use crate::c_support::*;
use crate::support::*;

pub const RANKS: usize = 3;
pub const FOR_GOOD: usize = 1 << 30;
/// Backends, each with the MPI-IO layer under it.
pub const PATHS: [(&str, &str); 3] = [("direct", "ompio"), ("hdf5", "ompio"), ("hdf5", "romio321")];

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub call: &'static str,
    pub rank: usize,
    pub first: usize,
    pub times: usize,
    pub action: &'static str,
}

impl Fault {
    /// A read fails with EIO, and any other call with ENOSPC.
    pub fn new(call: &'static str, rank: usize, first: usize, times: usize) -> Self {
        Self { call, rank, first, times, action: if call == "read" { "5" } else { "28" } }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Right,
    /// A failure that names the file and the rank, with the old file whole.
    Explained,
    Unexplained,
    Hung,
    /// Success with wrong data.
    Wrong,
    /// Neither the old file nor the new one is whole.
    Lost,
}

pub struct Subject {
    program: Program,
    injector: Program,
    pub folder: tempfile::TempDir,
    old: Vec<u8>,
    pub options: String,
    pub path: (&'static str, &'static str),
    /// OMPIO's algorithm for collective transfers, or nothing for its own choice.
    pub algorithm: &'static str,
}

impl Subject {
    /// The checkpoint program, and a file of the one step 1.
    pub fn new(library: &Library, path: (&'static str, &'static str)) -> Self {
        let injector = compile(&c_source("faults"), |run| run.words("-shared -fPIC -ldl"));
        let (program, folder) =
            (library.compile(&c_source("checkpoint"), ""), tempfile::tempdir().unwrap());
        program.on(RANKS, folder.path()).words("write a.cgns 1").succeeds();
        let old = std::fs::read(folder.path().join("a.cgns")).unwrap();
        Self {
            program,
            injector,
            folder,
            old,
            options: "stall_timeout=2s,on_stall=abort,retries=1".into(),
            path,
            algorithm: "",
        }
    }

    pub fn file(&self) -> PathBuf {
        self.folder.path().join("a.cgns")
    }

    /// Runs any program with the fault, on the old file.
    pub fn run_with(
        &self,
        program: impl AsRef<std::ffi::OsStr>,
        words: &str,
        Fault { call, rank, first, times, action }: Fault,
    ) -> Ran {
        self.folder
            .path()
            .read_dir()
            .unwrap()
            .for_each(|entry| std::fs::remove_file(entry.unwrap().path()).unwrap());
        std::fs::write(self.file(), &self.old).unwrap();
        let preload = format!("LD_PRELOAD={}", Path::new(self.injector.as_ref()).display());
        let run = Run::limited(12, RANKS, "env")
            .arg(preload)
            .arg(program)
            .words(words)
            .within(self.folder.path());
        let run = run
            .env("FAULT", format!("{call} {rank} {first} {times} {action}"))
            .env("OMPI_MCA_io", self.path.1)
            .env("OMPI_MCA_fcoll", self.algorithm);
        run.options(&format!("backend={},{}", self.path.0, self.options)).killed()
    }

    /// `job` is `read`, `write` or `add`.
    pub fn run(&self, job: &str, fault: Fault) -> Ran {
        self.run_with(&self.program, &format!("parallel {job} a.cgns 2"), fault)
    }

    /// How many calls of a kind each rank makes in a sound run.
    pub fn calls(&self, job: &str, call: &'static str) -> [usize; RANKS] {
        let said = self.run(job, Fault::new(call, 0, 0, 0)).err;
        std::array::from_fn(|rank| {
            said.split(&format!("rank {rank} made "))
                .nth(1)
                .expect(&said)
                .split(' ')
                .next()
                .unwrap()
                .parse()
                .unwrap()
        })
    }

    /// The steps of the file, if every value in it is right.
    pub fn steps(&self) -> Option<String> {
        let file = parcgns::Reader::open_serial(self.file()).ok()?;
        let step = |data: parcgns::Result<parcgns::Fields>| {
            let data = data.ok()?;
            let seed: f64 = data.name().parse().ok()?;
            let right = |name: &str| {
                data.child(name).and_then(|array| array.values::<f64>()).is_ok_and(|values| {
                    !values.is_empty()
                        && values
                            .iter()
                            .zip(1..)
                            .all(|(value, at)| *value == seed + 1e-6 * f64::from(at))
                })
            };
            (right("Large") && right("Small")).then(|| data.name())
        };
        file.node("Base/Zone").ok()?.user_data().map(step).collect()
    }

    pub fn judge(&self, job: &str, fault: Fault) -> (Outcome, Ran) {
        let (ran, new) = (
            self.run(job, fault),
            [("read", "1"), ("write", "2"), ("add", "12")]
                .iter()
                .find(|(name, _)| *name == job)
                .unwrap()
                .1,
        );
        let steps = self.steps().unwrap_or_default();
        // Where MPI-IO hides a failure, no rank can know whose it was.
        let names_rank = |line: &str| {
            line.contains(&format!("rank {} on ", fault.rank)) && line.contains("a.cgns")
        };
        let names_rank = |line: &str| {
            names_rank(line)
                || (self.path.0 == "hdf5"
                    && line.contains("a.cgns")
                    && line.contains("MPI-IO reported no failure"))
        };
        let outcome = match ran.status {
            0 if steps == new => Outcome::Right,
            0 | 3 => Outcome::Wrong,
            _ if steps != "1" && steps != new => Outcome::Lost,
            124 => Outcome::Hung,
            _ if ran.err.lines().any(names_rank) => Outcome::Explained,
            _ => Outcome::Unexplained,
        };
        (outcome, ran)
    }
}
