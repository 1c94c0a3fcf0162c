//! Runs the tools, MPI jobs and outside programs, each under a timeout.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::{Backend, Options};

pub const PARCGNS: &str = env!("CARGO_BIN_EXE_parcgns");
pub const CGNS_CHECK: &str = env!("CARGO_BIN_EXE_cgns-check");
pub const BACKENDS: [&str; 2] = ["backend=direct", "backend=hdf5"];
const JOB_FOLDER: &str = "PARCGNS_TEST_JOB";

/// The kinds of input that a test may lack. `PARCGNS_STRICT` lists those that must be there.
const INPUTS: [&str; 8] =
    ["programs", "python", "library", "shared", "reference", "mounts", "cluster", "release"];

/// Whether `strict`, which is `all` or some of [`INPUTS`] joined by commas, demands `input`.
fn demands(strict: &str, input: &str) -> bool {
    let demanded: Vec<&str> = match strict {
        "" => Vec::new(),
        "all" => INPUTS.to_vec(),
        _ => strict.split(',').collect(),
    };
    for name in demanded.iter().chain([&input]) {
        assert!(INPUTS.contains(name), "PARCGNS_STRICT knows `all` and {INPUTS:?}, not {name:?}");
    }
    demanded.contains(&input)
}

/// Fails the test if `PARCGNS_STRICT` demands the input that it lacks. If not, prints `SKIPPED`.
pub fn skipped<T>(input: &str, reason: &str) -> Option<T> {
    let strict = std::env::var("PARCGNS_STRICT").unwrap_or_default();
    assert!(!demands(&strict, input), "PARCGNS_STRICT demands `{input}`, but {reason}");
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    // The harness would capture `eprintln!`.
    std::io::stderr().write_all(format!("SKIPPED {test}: {reason}\n").as_bytes()).unwrap();
    None
}

pub fn shared(path: &str) -> Option<PathBuf> {
    let Some(folder) = std::env::var_os("PARCGNS_SHARED") else {
        return skipped("shared", "PARCGNS_SHARED is not set");
    };
    let file = Path::new(&folder).join(path);
    if !file.exists() {
        return skipped("shared", &format!("PARCGNS_SHARED has no {path}"));
    }
    Some(file)
}

pub struct Run(Command);

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    /// With 0 ranks, there is no launcher.
    pub fn on(ranks: usize, program: impl AsRef<OsStr>) -> Self {
        Self::limited(240, ranks, program)
    }

    pub fn limited(seconds: u32, ranks: usize, program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new("timeout");
        command
            .args(["--kill-after=5", &seconds.to_string()])
            .env_remove("PARCGNS_OPTIONS")
            .env_remove("CGNS_LINK_PATH");
        if ranks > 0 {
            command.args(["mpirun", "-n", &ranks.to_string()]);
            for name in [
                "ALLOW_RUN_AS_ROOT",
                "ALLOW_RUN_AS_ROOT_CONFIRM",
                "MCA_rmaps_base_oversubscribe",
                "MCA_mpi_yield_when_idle",
            ] {
                command.env(format!("OMPI_{name}"), "1");
            }
            // Open MPI would otherwise spend most of a short job probing for networks and devices.
            command
                .env("HWLOC_COMPONENTS", "-pci,-linuxio,-opencl,-gl")
                .env("HWLOC_PLUGINS_PATH", "/nonexistent")
                .env("PMIX_MCA_gds", "hash")
                .env("OMPI_MCA_osc", "^ucx")
                .env("OMPI_MCA_pml", "ob1")
                .env("OMPI_MCA_btl", "self,vader")
                .env("OMPI_MCA_hwloc_base_binding_policy", "none");
            command.env("OMPI_MCA_odls_base_sigkill_timeout", "0");
        }
        command.arg(program).stdin(std::process::Stdio::null());
        Self(command)
    }

    /// The same command, as the last arguments of another.
    pub fn wrapped_in(self, words: &[&str]) -> Self {
        let mut outer = Command::new(words[0]);
        outer.args(&words[1..]).arg(self.0.get_program()).args(self.0.get_args());
        for (name, value) in self.0.get_envs() {
            match value {
                Some(value) => outer.env(name, value),
                None => outer.env_remove(name),
            };
        }
        outer.stdin(std::process::Stdio::null());
        Self(outer)
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(arguments);
        self
    }

    pub fn words(mut self, words: &str) -> Self {
        self.0.args(words.split_whitespace());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn options(self, options: &str) -> Self {
        self.env("PARCGNS_OPTIONS", options)
    }

    pub fn within(mut self, folder: &Path) -> Self {
        self.0.current_dir(folder);
        self
    }

    pub fn finish(self) -> Ran {
        let shown = format!("{:?}", self.0);
        let ran = self.killed();
        assert!(ran.status != 124 && ran.status != 137, "{shown} hangs:\n{}\n{}", ran.out, ran.err);
        ran
    }

    /// For a run that may be killed: by its timeout, which gives the status 124, or by itself.
    pub fn killed(mut self) -> Ran {
        // Jobs that start together would race to make Open MPI's session directory.
        let session = tempfile::tempdir().unwrap();
        let output = self.0.env("OMPI_MCA_orte_tmpdir_base", session.path()).output().unwrap();
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let status = output.status.code().unwrap_or(-1);
        assert!(!out.contains("running 0 tests"), "the job has not found its test: {:?}", self.0);
        Ran { status, out, err }
    }

    #[track_caller]
    pub fn succeeds(self) -> String {
        let shown = format!("{:?}", self.0.get_args().collect::<Vec<_>>());
        let ran = self.finish();
        assert_eq!(ran.status, 0, "{shown}\n{}\n{}", ran.out, ran.err);
        ran.out
    }

    /// Returns standard error.
    #[track_caller]
    pub fn fails(self, status: i32) -> String {
        let ran = self.finish();
        assert_eq!(ran.status, status, "{}\n{}", ran.out, ran.err);
        ran.err
    }
}

pub fn parcgns(ranks: usize, words: &str) -> Run {
    Run::on(ranks, PARCGNS).words(words)
}

pub fn digest(file: &Path) -> String {
    parcgns(0, "tree --digest").arg(file).succeeds()
}

/// In a test, prepares a job that runs the same test again on `ranks` ranks. In that job, runs `body`.
pub fn job<F: FnOnce(&SimpleCommunicator, &Path)>(ranks: usize, folder: &Path, body: F) -> Run {
    if let Some(shared_folder) = std::env::var_os(JOB_FOLDER) {
        let _ = std::fs::remove_dir(folder);
        let universe = parcgns::mpi::initialize().unwrap();
        // Unwinding into MPI_Finalize would hang the other ranks.
        std::panic::set_hook(Box::new(|panic| {
            eprintln!("{panic}");
            std::process::abort()
        }));
        body(&universe.world(), Path::new(&shared_folder));
        drop(universe);
        std::fs::write(Path::new(&shared_folder).join("job-ran"), "").unwrap();
        std::process::exit(0);
    }
    let test = std::any::type_name::<F>()
        .trim_start_matches('&')
        .trim_start_matches("suite::")
        .trim_end_matches("::{{closure}}");
    Run::on(ranks, std::env::current_exe().unwrap())
        .words("--exact --nocapture --include-ignored")
        .arg(test)
        .env(JOB_FOLDER, folder)
}

/// Like [`job`], for a test that has a launcher of its own. Make it first: the ranks get no further.
pub struct Job {
    test: String,
}

impl Job {
    pub fn new(body: impl FnOnce(&SimpleCommunicator, &Path)) -> Self {
        job(0, Path::new(""), body);
        Self { test: std::thread::current().name().expect("a test names its thread").to_owned() }
    }

    /// The job that another test makes with [`Job::new`].
    pub fn named(test: &str) -> Self {
        Self { test: test.to_owned() }
    }

    /// `launcher` is a command that lacks only the program to start.
    pub fn through(&self, launcher: Run, folder: &Path) -> Run {
        launcher
            .arg(std::env::current_exe().unwrap())
            .words("--exact --nocapture --include-ignored")
            .arg(&self.test)
            .env(JOB_FOLDER, folder)
    }
}

/// Runs `body` on `ranks` ranks, once for each set of variables. Returns the last run's folder.
pub fn on_ranks_with(
    ranks: usize,
    runs: &[&[(&str, &str)]],
    body: impl Fn(&SimpleCommunicator, &Path),
) -> tempfile::TempDir {
    let run = |variables: &&[(&str, &str)]| {
        let folder = tempfile::tempdir().unwrap();
        variables
            .iter()
            .fold(job(ranks, folder.path(), &body), |job, (name, value)| job.env(name, value))
            .succeeds();
        std::fs::remove_file(folder.path().join("job-ran")).expect("the job ran the test");
        folder
    };
    runs.iter().map(run).reduce(|_, last| last).unwrap()
}

/// Runs `body` on `ranks` ranks, once on each backend.
pub fn on_ranks(ranks: usize, body: impl Fn(&SimpleCommunicator, &Path)) -> tempfile::TempDir {
    on_ranks_with(
        ranks,
        &[&[("PARCGNS_OPTIONS", BACKENDS[0])], &[("PARCGNS_OPTIONS", BACKENDS[1])]],
        body,
    )
}

pub fn options(backend: Backend) -> Options {
    let mut options = Options::default();
    (options.backend, options.sync) = (backend, false);
    options
}

/// A Python that can import `module`.
pub fn python(module: &str) -> Option<impl Fn() -> Run + use<>> {
    let python = std::env::var_os("PARCGNS_PYTHON").unwrap_or("python3".into());
    // NumPy's threads would spin for as long as a short script runs.
    let start = move || Run::on(0, &python).env("OPENBLAS_NUM_THREADS", "1");
    match start().arg("-c").arg(format!("import {module}")).finish().status {
        0 => Some(start),
        _ => skipped("python", &format!("PARCGNS_PYTHON cannot import {module}")),
    }
}

pub fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts").join(name)
}

/// What the independent reader prints for each file, in the mode `tree` or `sections`.
pub fn oracle(mode: &str, files: &[impl AsRef<OsStr>]) -> Option<Vec<String>> {
    let reader = shared("oracle/describe.py")?;
    let python = python("h5py")?;
    let printed = python().arg(script("for_each.py")).arg(reader).arg(mode).args(files).succeeds();
    let listings: Vec<String> = printed.split_terminator('\0').map(str::to_owned).collect();
    assert_eq!(listings.len(), files.len());
    Some(listings)
}

#[track_caller]
pub fn assert_oracle_agrees(file: &Path) {
    if let Some(listings) = oracle("tree", &[file]) {
        assert_eq!(listings, [digest(file)]);
    }
}

pub fn installed(program: &str) -> Option<()> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    if std::env::split_paths(&path).any(|folder| folder.join(program).is_file()) {
        return Some(());
    }
    skipped("programs", &format!("{program} is not installed"))
}

/// The errors of the `cgnscheck` on the path, and of the one under `CGNS_REFERENCE` if that is set.
pub fn cgnscheck_errors(file: &Path) -> Vec<Vec<String>> {
    let reference =
        std::env::var_os("CGNS_REFERENCE").map(|prefix| Path::new(&prefix).join("bin/cgnscheck"));
    let errors = |program: PathBuf| {
        let ran = Run::on(0, program).arg(file).finish();
        let mut errors: Vec<String> = ran
            .out
            .lines()
            .chain(ran.err.lines())
            .filter(|line| line.contains("ERROR"))
            .map(str::to_owned)
            .collect();
        errors.extend((ran.status != 0).then(|| "ERROR: it stopped early".to_owned()));
        errors
    };
    installed("cgnscheck")
        .map(|()| PathBuf::from("cgnscheck"))
        .into_iter()
        .chain(reference)
        .map(errors)
        .collect()
}

#[track_caller]
pub fn assert_passes_cgnscheck(file: &Path) {
    assert_eq!(cgnscheck_errors(file).concat(), [""; 0], "{}", file.display());
}

#[track_caller]
pub fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<String> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}
