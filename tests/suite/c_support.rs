//! Compiles the programs in `tests/c`, against the installed library or the reference.

use std::path::{Path, PathBuf};

use crate::support::*;

pub struct Library(pub PathBuf);

pub fn installed_library() -> Option<Library> {
    std::env::var_os("PARCGNS_PREFIX")
        .map(|prefix| Library(prefix.into()))
        .or_else(|| skipped("library", "PARCGNS_PREFIX is not set; `make test` sets it"))
}

pub fn reference_library() -> Option<Library> {
    std::env::var_os("CGNS_REFERENCE")
        .map(|prefix| Library(prefix.into()))
        .or_else(|| skipped("reference", "CGNS_REFERENCE is not set"))
}

pub fn c_source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/c/{name}.c"))
}

/// A program, which is removed when this is dropped.
pub struct Program(tempfile::TempPath);

impl AsRef<std::ffi::OsStr> for Program {
    fn as_ref(&self) -> &std::ffi::OsStr {
        self.0.as_os_str()
    }
}

pub fn compile(source: &Path, flags: impl FnOnce(Run) -> Run) -> Program {
    let program = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    flags(
        Run::on(0, "mpicc")
            .words("-Wall -Werror -Wno-unused-value -g")
            .arg(source)
            .arg("-o")
            .arg(&program),
    )
    .succeeds();
    Program(program)
}

impl Library {
    pub fn compile(&self, source: &Path, flags: &str) -> Program {
        let (include, lib) = (self.0.join("include"), self.0.join("lib"));
        compile(source, |run| {
            run.arg("-I")
                .arg(include)
                .arg("-L")
                .arg(&lib)
                .words("-Xlinker -rpath -Xlinker")
                .arg(&lib)
                .words("-lcgns")
                .words(flags)
        })
    }

    /// With AddressSanitizer. Open MPI leaks, so leaks count only in runs without it.
    pub fn sanitized(&self, name: &str) -> Program {
        self.compile(&c_source(name), "-fsanitize=address")
    }
}

impl Program {
    /// With 0 ranks, the program opens its files serially and never starts MPI.
    pub fn on(&self, ranks: usize, folder: &Path) -> Run {
        let (mode, leaks) = if ranks == 0 { ("serial", 1) } else { ("parallel", 0) };
        Run::on(ranks, self).arg(mode).within(folder).env(
            "ASAN_OPTIONS",
            format!("{}:detect_leaks={leaks}", std::env::var("ASAN_OPTIONS").unwrap_or_default()),
        )
    }
}

/// A folder with `a.cgns`, a sparse file of over a terabyte. Reading it would outlast any timeout.
pub fn sparse_terabyte() -> Option<tempfile::TempDir> {
    let (library, folder) = (installed_library()?, tempfile::tempdir().unwrap());
    let program = library.compile(&c_source("sparse"), "");
    program
        .on(1, folder.path())
        .words("17179869184 17179869184 mixed")
        .options("sync=off")
        .succeeds();
    Some(folder)
}
