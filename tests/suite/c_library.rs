//! The C library, as it is installed.

use std::collections::BTreeSet;
use std::path::Path;

use parcgns::Reader;

use crate::c_support::*;
use crate::corpus::corpus;
use crate::support::*;

const STANDARD: [&str; 4] = ["structured", "unstructured", "annotations", "physics"];

fn symbols(flags: &str, file: impl AsRef<std::ffi::OsStr>) -> BTreeSet<String> {
    let listed =
        Run::on(0, "nm").words("--dynamic --format=just-symbols").words(flags).arg(file).succeeds();
    // A library has these too if it was installed with Fortran. `fortran.rs` covers them.
    let is_fortran = |symbol: &&str| symbol.ends_with("_f_") || symbol.contains("cgns_MOD_");
    listed.lines().filter(|symbol| !is_fortran(symbol)).map(str::to_owned).collect()
}

#[test]
fn programs_that_call_every_function_pass_under_address_sanitizer() {
    let Some(library) = installed_library() else { return };
    let mut untried = symbols("--defined-only", library.0.join("lib/libcgns.so"));
    for name in STANDARD.into_iter().chain(["refusals", "parallel", "own_zones", "mesh", "joined"])
    {
        let program = library.sanitized(name);
        for (ranks, options) in [(0, ""), (1, BACKENDS[1]), (3, BACKENDS[0]), (3, BACKENDS[1])]
            .into_iter()
            .skip(usize::from(matches!(name, "parallel" | "own_zones")))
        {
            let folder = tempfile::tempdir().unwrap();
            assert_says(program.on(ranks, folder.path()).options(options).succeeds(), &["passed"]);
            assert!(names_in(folder.path()).iter().all(|name| !name.ends_with(".tmp")));
        }
        untried = &untried - &symbols("", &program);
    }
    let plain = library.sanitized("plain");
    for options in BACKENDS {
        let folder = tempfile::tempdir().unwrap();
        assert_says(plain.on(0, folder.path()).options(options).succeeds(), &["passed"]);
        assert!(names_in(folder.path()).iter().all(|name| !name.ends_with(".tmp")));
        assert_says(
            plain.on(0, folder.path()).arg("exit").fails(255),
            &["by hand: cgio_close_file"],
        );
        let before = std::fs::read(folder.path().join("hdf5.cgns")).unwrap();
        plain.on(0, folder.path()).arg("leave").env("ASAN_OPTIONS", "detect_leaks=0").succeeds();
        assert!(std::fs::read(folder.path().join("hdf5.cgns")).unwrap() == before);
        assert!(!plain.on(0, folder.path()).arg("abort").fails(1).contains("by hand"));
    }
    untried = &untried - &symbols("", &plain);
    let device = library.compile(&c_source("device"), c_source("runtime").to_str().unwrap());
    let checkpoints = library.compile(&c_source("checkpoints"), "");
    untried = &untried - &symbols("", &checkpoints);
    assert_eq!(&untried - &symbols("", &device), BTreeSet::new());
}

#[test]
fn the_reference_passes_the_same_programs() {
    let Some(reference) = reference_library() else { return };
    for name in STANDARD {
        reference
            .compile(&c_source(name), "")
            .on(0, tempfile::tempdir().unwrap().path())
            .succeeds();
    }
}

#[test]
fn the_headers_declare_exactly_the_exported_symbols() {
    let Some(library) = installed_library() else { return };
    let include = library.0.join("include");
    let text: String = names_in(&include)
        .iter()
        .filter(|name| name.ends_with(".h"))
        .map(|name| std::fs::read_to_string(include.join(name)).unwrap())
        .collect();
    let declarations = text.lines().filter(|line| {
        ["int ", "void ", "const char *", "extern const"]
            .iter()
            .any(|start| line.starts_with(start))
    });
    let mut declared: BTreeSet<String> = declarations
        .map(|line| {
            line.split(['(', '[']).next().unwrap().rsplit([' ', '*']).next().unwrap().into()
        })
        .collect();
    // Programs use these although libcgns declares them in no header that it installs.
    declared.extend(["cgi_error", "cgi_get_nodes", "cgi_posit_id", "ctx_cgio"].map(String::from));
    assert_eq!(declared, symbols("--defined-only", library.0.join("lib/libcgns.so")));
    let soname = match text.contains("#define CG_SIZEOF_SIZE 32") {
        true => "soname: [libparcgns32.so.0]",
        false => "soname: [libparcgns.so.0]",
    };
    assert_says(
        Run::on(0, "readelf").arg("-d").arg(library.0.join("lib/libcgns.so")).succeeds(),
        &[soname],
    );
    if let Some(calls) = shared("petsc-calls.txt") {
        std::fs::read_to_string(calls)
            .unwrap()
            .lines()
            .for_each(|call| assert!(declared.contains(call), "{call}"));
    }
    // A compiler refuses a second declaration that differs from the first.
    let Some(reference) = reference_library() else { return };
    let (folder, ours) = (
        tempfile::tempdir().unwrap(),
        ["cgnslib.h", "pcgnslib.h", "cgns_io.h"]
            .map(|name| std::fs::read_to_string(include.join(name)).unwrap()),
    );
    let prototypes = ours.map(|text| {
        text[text.find("/* From here on").unwrap()..text.find("/* End of").unwrap()].to_owned()
    });
    let source = folder.path().join("both.c");
    std::fs::write(
        &source,
        format!(
            "#include <pcgnslib.h>\n#include <cgns_io.h>\n{}int main(void) {{}}",
            prototypes.concat()
        ),
    )
    .unwrap();
    reference.compile(&source, "");
}

#[test]
fn pkg_config_and_cmake_find_the_shared_and_the_static_library() {
    let Some((library, ())) = installed_library().zip(installed("cmake")) else { return };
    let (folder, source) = (tempfile::tempdir().unwrap(), c_source("structured"));
    let flags = Run::on(0, "pkg-config")
        .words("--cflags --libs parcgns")
        .env("PKG_CONFIG_PATH", library.0.join("lib/pkgconfig"))
        .succeeds();
    compile(&source, |run| run.words(&flags)).on(0, folder.path()).succeeds();
    let target = |kind: &str| {
        format!(
            "add_executable({kind} \"{}\")\ntarget_link_libraries({kind} CGNS::cgns_{kind})\n",
            source.display()
        )
    };
    let project = format!(
        "cmake_minimum_required(VERSION 3.16)\nproject(solver C)\nfind_package(cgns 4.5 CONFIG REQUIRED)\n{}{}",
        target("shared"),
        target("static")
    );
    std::fs::write(folder.path().join("CMakeLists.txt"), project).unwrap();
    Run::on(0, "cmake")
        .arg(".")
        .env("CMAKE_PREFIX_PATH", &library.0)
        .within(folder.path())
        .succeeds();
    Run::on(0, "cmake").words("--build .").within(folder.path()).succeeds();
    for kind in ["shared", "static"] {
        Run::on(0, folder.path().join(kind)).arg("serial").within(folder.path()).succeeds();
    }
}

#[test]
fn an_error_exit_prints_the_message_and_leaves_no_file() {
    let Some(library) = installed_library() else { return };
    let (program, folder) =
        (library.compile(&c_source("refusals"), ""), tempfile::tempdir().unwrap());
    for ranks in [0, 3] {
        assert_says(
            program.on(ranks, folder.path()).arg("exit").fails(1),
            &["cg_close: file number 99 is not open"],
        );
        assert_eq!(names_in(folder.path()), [""; 0]);
    }
}

#[test]
fn what_petsc_does_works_or_is_explained() {
    let Some(library) = installed_library() else { return };
    let program = library.sanitized("habits");
    for backend in BACKENDS {
        let folder = tempfile::tempdir().unwrap();
        let (file, run) = (folder.path().join("open.cgns"), |scenario| {
            program.on(3, folder.path()).arg(scenario).options(backend).finish()
        });
        for scenario in ["serial-opens", "many-files", "left-open"] {
            let ran = run(scenario);
            assert_eq!((ran.status, ran.err.as_str()), (0, ""), "{scenario}");
        }
        assert!(
            Reader::open_serial(folder.path().join("shared.cgns"))
                .unwrap()
                .node("Base/Zone/Ordinal")
                .is_ok()
        );
        assert_eq!(digest(&file), digest(&folder.path().join("odd.cgns")));
        for (scenario, cause) in [
            ("failed-write", "was given [1] to [9001]"),
            ("one-leaves", "tried to finalise MPI"),
            ("mesh-again", "the ranks disagree"),
        ] {
            std::fs::write(&file, "old").unwrap();
            let ran = run(scenario);
            assert_eq!(ran.status, 0, "{}", ran.err);
            assert_says(
                ran.err,
                &["at MPI_Finalize: open.cgns", cause, "the new file is discarded"],
            );
            assert_eq!(std::fs::read(&file).unwrap(), b"old");
        }
        assert_says(
            run("gaps").err,
            &[
                "CoordinateR is incomplete: no rank wrote the values 100..9000",
                "which overlap the 1..=1 of Elem",
            ],
        );
        assert!(names_in(folder.path()).iter().all(|name| !name.ends_with(".tmp")));
    }
}

#[test]
fn a_serial_open_scans_nothing_until_it_is_used() {
    let Some((library, file)) = installed_library().zip(shared("cases/child-header-damaged.cgns"))
    else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    library.sanitized("habits").on(0, folder.path()).arg("only-open").arg(&file).succeeds();
    assert_says(
        library.compile(&c_source("describe"), "").on(0, folder.path()).arg(&file).succeeds(),
        &["cg_nbases:", "bad header checksum"],
    );
}

#[test]
fn with_step_files_a_killed_run_keeps_its_finished_steps() {
    let Some(library) = installed_library() else { return };
    let program = library.compile(&c_source("habits"), "");
    let steps = |file: &Path| {
        let file = Reader::open_serial(file).unwrap();
        let last = |fields: parcgns::Fields| {
            fields.child("Pressure").unwrap().values::<f64>().unwrap()[8999]
        };
        file.zone("Base/Zone")
            .unwrap()
            .solutions()
            .map(|fields| last(fields.unwrap()))
            .collect::<Vec<_>>()
    };
    for backend in BACKENDS {
        let (folder, options) = (tempfile::tempdir().unwrap(), format!("{backend},step_files=on"));
        let (file, run) = (folder.path().join("flow.cgns"), |kill: &str| {
            program.on(3, folder.path()).arg("steps").arg(kill)
        });
        run("0").options(backend).succeeds();
        let in_one_file = digest(&file);
        run("0").options(&options).succeeds();
        assert_eq!(digest(&file), in_one_file);
        assert!(file.metadata().unwrap().len() < 64 << 10);
        assert_eq!(names_in(&folder.path().join("flow.steps-1")).len(), 4);
        assert_passes_cgnscheck(&file);
        for (kill, kept) in [("3", &[-1.0, -2.0][..]), ("-3", &[-1.0, -2.0, -3.0]), ("-1", &[-1.0])]
        {
            assert_ne!(run(kill).options(&options).killed().status, 0);
            assert_eq!(steps(&file), kept, "killed at {kill}");
        }
    }

    // The links of so many steps are not written after each, but none may be left out in the end.
    let folder = tempfile::tempdir().unwrap();
    program
        .on(2, folder.path())
        .words("quick-steps 230")
        .options("step_files=on,sync=off")
        .succeeds();
    let expected: Vec<f64> = (1..=230).map(|step| -f64::from(step)).collect();
    assert_eq!(steps(&folder.path().join("flow.cgns")), expected);
}

#[test]
fn the_corpus_reads_through_c_as_through_the_reference() {
    let Some((library, files)) = installed_library().zip(corpus()) else { return };
    let files: Vec<_> = files.into_iter().map(|(file, _)| file).collect();
    let (program, here) = (library.sanitized("describe"), Path::new("."));
    let all = |ranks: usize| files.iter().fold(program.on(ranks, here), Run::arg).succeeds();
    let described = all(0);
    assert_eq!(
        described.lines().filter(|line| !line.contains("refused")).collect::<Vec<_>>(),
        all(3).lines().filter(|line| !line.contains("refused")).collect::<Vec<_>>()
    );
    let Some(reference) =
        reference_library().map(|reference| reference.compile(&c_source("describe"), ""))
    else {
        return;
    };
    let mut compared = 0;
    let mut differing = Vec::new();
    for (file, ours) in files.iter().zip(described.split("== ").skip(1)) {
        let theirs = reference.on(0, here).arg(file).finish().out;
        if !theirs.ends_with("passed\n") || theirs.contains("refused") {
            continue;
        }
        compared += 1;
        if theirs.trim_start_matches("== ").trim_end_matches("passed\n")
            != ours.trim_end_matches("passed\n")
        {
            differing.push(file.file_stem().unwrap().to_str().unwrap());
        }
    }
    assert_eq!(differing, [""; 0]);
    assert!(compared > files.len() / 2, "{compared}");
}

#[test]
fn the_yardstick_builds_unchanged_and_each_library_reads_the_others_files() {
    let Some((library, source)) = installed_library().zip(shared("yardstick/workload.c")) else {
        return;
    };
    let programs: Vec<Program> = std::iter::once(library)
        .chain(reference_library())
        .map(|library| library.compile(&source, ""))
        .collect();
    let folder = tempfile::tempdir().unwrap();
    let digest = |program: &Program, ranks: usize, words: &str| {
        Run::on(ranks, program)
            .words(words)
            .within(folder.path())
            .succeeds()
            .split(' ')
            .next_back()
            .unwrap()
            .to_owned()
    };
    for writer in &programs {
        let written =
            [digest(writer, 3, "write a.cgns 20"), digest(writer, 2, "write-zones z.cgns 5")];
        for reader in &programs {
            assert_eq!(
                [digest(reader, 2, "read a.cgns"), digest(reader, 3, "open z.cgns")],
                written
            );
        }
    }
    digest(&programs[0], 2, "write a.cgns 20");
    assert_passes_cgnscheck(&folder.path().join("a.cgns"));
}
