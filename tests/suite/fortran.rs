//! The Fortran interface, as it is installed. `make test-fortran` runs these for both widths of `cgsize_t`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::c_support::*;
use crate::support::*;

const STRICT: &str = "-std=f2008 -Wall -Werror -fcheck=all -g";

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn symbols(flags: &str, file: &Path) -> BTreeSet<String> {
    let listed = Run::on(0, "nm").words("--dynamic --format=just-symbols").words(flags).arg(file);
    listed.succeeds().lines().map(str::to_owned).collect()
}

/// The two programs do not write their files in the same second.
fn without_dates(line: &str) -> String {
    match line.starts_with("cgio_file_version") {
        true => line.replace(|letter: char| letter.is_ascii_digit(), "0") + "\n",
        false => format!("{line}\n"),
    }
}

/// A folder in which programs are built against the installed library, and run.
struct Workshop {
    prefix: PathBuf,
    folder: TempDir,
}

impl Workshop {
    fn new() -> Option<Self> {
        Some(Self { prefix: installed_library()?.0, folder: tempfile::tempdir().unwrap() })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn run(&self, ranks: usize, program: impl AsRef<std::ffi::OsStr>) -> Run {
        Run::on(ranks, program).within(self.folder.path())
    }

    /// The sources are in `tests/fortran`, unless their paths are absolute.
    fn build(&self, command: &str, sources: &[&Path], name: &str) -> PathBuf {
        let flags = Run::on(0, "pkg-config")
            .words("--cflags --libs cgns")
            .env("PKG_CONFIG_PATH", self.prefix.join("lib/pkgconfig"))
            .succeeds();
        let (compiler, own_flags) = command.split_once(' ').unwrap();
        self.run(0, compiler)
            .words(own_flags)
            .arg("-I")
            .arg(in_project("tests/fortran"))
            .args(sources.iter().map(|source| in_project("tests/fortran").join(source)))
            .args(["-o", name])
            .words(&flags)
            .succeeds();
        self.path(name)
    }

    fn build_with_checks(&self, name: &str) -> PathBuf {
        let sources = ["checks", name].map(|name| PathBuf::from(format!("{name}.f90")));
        self.build(&format!("mpif90 {STRICT}"), &[&sources[0], &sources[1]], name)
    }

    /// Makes a list of calls from C and from Fortran, and returns the Fortran program.
    fn assert_same_as_c(&self, list: &str, ranks: usize, files: &[&str]) -> PathBuf {
        self.run(0, "python3")
            .arg("-B")
            .arg(in_project("tests/fortran/translate.py"))
            .arg(self.prefix.join("include"))
            .arg(in_project(&format!("tests/fortran/{list}.txt")))
            .arg(".")
            .succeeds();
        let sources = [Path::new("results.f90"), &self.path("calls.f90")];
        let programs = [
            self.build("mpicc -Wall -Werror", &[&self.path("calls.c")], "in-c"),
            self.build(&format!("mpif90 {STRICT}"), &sources, list),
        ];
        let [from_c, from_fortran] = programs.each_ref().map(|program| {
            let folder = tempfile::tempdir().unwrap();
            let results = Run::on(ranks, program).within(folder.path()).succeeds();
            assert!(results.lines().count() > 100, "{results}");
            let results: String = results.lines().map(without_dates).collect();
            files.iter().fold(results, |all, file| all + &digest(&folder.path().join(file)))
        });
        from_c.lines().zip(from_fortran.lines()).for_each(|(c, fortran)| assert_eq!(c, fortran));
        assert_eq!(from_c.len(), from_fortran.len());
        programs[1].clone()
    }

    fn assert_converts_arguments(&self) -> PathBuf {
        let program = self.build_with_checks("arguments");
        assert_says(self.run(0, &program).succeeds(), &["passed"]);
        for (ending, status, words) in [
            ("exit", 1, "cg_close: file number 99"),
            ("on-error", 1, "cg_close: file number 99"),
            ("cgio-exit", 255, "by hand: cgio_close_file"),
            ("cgio-abort", 1, "cgio_close_file"),
        ] {
            assert_says(self.run(0, &program).arg(ending).fails(status), &[words]);
        }
        assert_says(self.run(0, &program).arg("print").finish().err, &["cg_close: file number 99"]);
        program
    }
}

#[test]
#[ignore = "`make test-fortran` runs it"]
fn programs_that_call_every_routine_pass_and_write_what_c_writes() {
    let Some(shop) = Workshop::new() else { return };
    let serial_files = ["serial.cgns", "saved.cgns", "plain.cgns", "twin.cgns", "packed.cgns"];
    let meshes = shop.build_with_checks("meshes");
    assert_says(shop.run(2, &meshes).succeeds(), &["passed"]);
    // Without an interface, gfortran must be told that `cg_goto_f` may differ from call to call.
    let old = shop.build("gfortran -O2 -fallow-argument-mismatch", &[Path::new("old.F")], "old");
    assert_says(shop.run(0, &old).succeeds(), &["passed"]);
    let programs = [
        shop.assert_same_as_c("serial", 1, &serial_files),
        shop.assert_same_as_c("parallel", 2, &["parallel.cgns", "run.cgns"]),
        shop.assert_converts_arguments(),
        meshes,
        old,
    ];

    let mut untried = symbols("--defined-only", &shop.prefix.join("lib/libcgns.so"));
    untried.retain(|symbol| symbol.ends_with("_f_"));
    assert!(untried.len() > 400, "{untried:?}");
    programs.iter().for_each(|program| untried = &untried - &symbols("", program));
    assert_eq!(untried, BTreeSet::new());
}

#[test]
#[ignore = "`make test-fortran` runs it"]
fn the_example_builds_with_cmake_and_restarts_on_other_ranks() {
    let Some(shop) = Workshop::new() else { return };
    let cmake =
        || shop.run(0, "cmake").env("CMAKE_PREFIX_PATH", &shop.prefix).env("FFLAGS", STRICT);
    cmake().arg(in_project("examples/fortran")).succeeds();
    cmake().words("--build .").succeeds();
    let run = |ranks, steps| shop.run(ranks, shop.path("checkpoint")).arg(steps).succeeds();
    assert_eq!(run(3, "25"), "at step 25 the hottest point has 400.0 K\n");
    assert_eq!(run(2, "50"), "restarted at step 20\nat step 50 the hottest point has 500.0 K\n");
    Run::on(0, CGNS_CHECK).arg(shop.path("box.cgns")).succeeds();
}

#[test]
#[ignore = "`make test-fortran` runs it"]
fn a_c_program_needs_no_fortran_runtime() {
    let Some(library) = installed_library() else { return };
    let needed = Run::on(0, "ldd").arg(library.0.join("lib/libcgns.so")).succeeds();
    assert!(needed.contains("libc.so") && !needed.contains("fortran"), "{needed}");
    let folder = tempfile::tempdir().unwrap();
    library.compile(&c_source("structured"), "").on(0, folder.path()).succeeds();
}

#[test]
#[ignore = "`make test-fortran` runs it"]
fn the_installed_modules_are_standard_fortran() {
    let Some(shop) = Workshop::new() else { return };
    let sources = ["cgns", "parcgns"].map(|name| shop.prefix.join(format!("include/{name}.f90")));
    shop.run(0, "gfortran").words("-std=f2018 -pedantic -Wall -Werror -c").args(sources).succeeds();
}
