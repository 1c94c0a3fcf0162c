//! A rank that leaves, panics or stalls never makes the others hang in silence.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use parcgns::mesh::Mesh;
use parcgns::mpi::topology::{Color, SimpleCommunicator};
use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::{ErrorKind, Location, Reader, Share, Writer};

use crate::c_support::*;
use crate::meshes::write_serially;
use crate::support::*;

const SCENARIO: &str = "PARCGNS_TEST_SCENARIO";
const LIMIT: u32 = 60;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// In a job, runs `main` as a whole program and exits. In a test, does nothing.
fn be_the_program(main: impl FnOnce(&str) -> ExitCode) {
    if let Ok(scenario) = std::env::var(SCENARIO) {
        std::process::exit(i32::from(main(&scenario) != ExitCode::SUCCESS));
    }
}

/// A job that runs this test's program, in a folder with `mesh.cgns`.
fn program(ranks: usize, folder: &Path, scenario: &str) -> Run {
    if !folder.join("mesh.cgns").exists() {
        write_serially(&folder.join("mesh.cgns"), &["Hexes"]);
    }
    Run::limited(LIMIT, ranks, std::env::current_exe().unwrap())
        .words("--exact --nocapture")
        .arg(std::thread::current().name().unwrap())
        .env(SCENARIO, scenario)
        .within(folder)
}

/// A `main` that starts MPI itself. Each rank prints its error before any exits.
fn plain_main(body: impl FnOnce(&SimpleCommunicator) -> Outcome) -> ExitCode {
    let universe = parcgns::mpi::initialize().unwrap();
    match body(&universe.world()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let line = format!("got: {error}\n");
            eprint!("{line}");
            ExitCode::FAILURE
        }
    }
}

/// Rank 1 fails alone, with one file open for reading and one for writing.
fn fail_on_rank_1(ranks: &SimpleCommunicator, scenario: &str) -> Outcome {
    let file = Reader::open(ranks, "mesh.cgns")?;
    let coordinates = file.zone("Base/Hexes")?.coordinates()?;
    coordinates.read::<f64>(Share::Even)?;
    let out = Writer::create(ranks, "out.cgns")?;
    if ranks.rank() == 1 {
        assert!(scenario != "panic", "the solver diverged");
        file.zone("Base/Missing")?;
    }
    let error = out.base("Base", 3, 3).map(drop).unwrap_err();
    assert_eq!((error.kind(), error.rank()), (ErrorKind::Mismatch, Some(1)));
    // Later calls fail at once.
    assert_eq!(coordinates.read::<f64>(Share::Even).map(drop), Err(error.clone()));
    assert_eq!(out.commit().map(drop), Err(error.clone()));
    Err(error.into())
}

#[test]
fn the_others_get_the_last_error_or_the_panic_of_a_rank_that_leaves() {
    be_the_program(|scenario| {
        plain_main(|world| match scenario {
            "freed" => fail_on_rank_1(&world.duplicate(), scenario),
            _ => fail_on_rank_1(world, scenario),
        })
    });
    let folder = tempfile::tempdir().unwrap();
    let check = |job: Run, others: usize, parts: &[&str]| {
        let ran = job.finish();
        let told: Vec<&str> =
            ran.err.lines().filter(|line| line.contains("got: rank 1 has left: it ")).collect();
        assert!(ran.status != 0 && told.len() == others, "{}", ran.err);
        told.iter().for_each(|line| assert_says(line, parts));
        assert_eq!(names_in(folder.path()), ["mesh.cgns"]);
    };
    let missing = "its last error was: mesh.cgns: /Base has no child \"Missing\"";
    for backend in BACKENDS {
        check(program(3, folder.path(), "error").options(backend), 2, &["finalise MPI", missing]);
    }
    check(program(3, folder.path(), "freed"), 2, &["free the communicator", missing]);
    check(program(3, folder.path(), "panic"), 2, &["panicked at", "the solver diverged"]);
    // The rank that leaves is a host's leader, and then it is not.
    let pretence = crate::hosts::pretence();
    for hosts in ["01012", "00121"] {
        let job = program(5, folder.path(), "error").env("LD_PRELOAD", &pretence);
        check(job.env("PRETEND_HOSTS", hosts), 4, &[missing]);
    }
}

#[test]
fn ranks_may_free_communicators_and_finalise_at_different_times() {
    be_the_program(|_| {
        plain_main(|world| {
            Reader::open(world, "mesh.cgns")?.close()?;
            for _ in 0..20 {
                Reader::open(&world.duplicate(), "mesh.cgns")?.close()?;
            }
            // Rank 0 finalises while the others go on, and use a file that outlives its communicator.
            let group = world.split_by_color(Color::with_value(world.rank().min(1))).unwrap();
            let file = Reader::open(&group, "mesh.cgns")?;
            drop(group);
            if world.rank() > 0 {
                std::thread::sleep(Duration::from_millis(300));
                file.zone("Base/Hexes")?.coordinates()?.read::<f64>(Share::Even)?;
                file.close()?;
            }
            Ok(())
        })
    });
    let folder = tempfile::tempdir().unwrap();
    let ran = program(3, folder.path(), "").finish();
    assert_eq!((ran.status, ran.err.as_str()), (0, ""));
}

#[test]
fn a_panic_ends_the_job_even_if_the_others_are_in_another_collective() {
    be_the_program(|_| {
        plain_main(|world| {
            let _file = Reader::open(world, "mesh.cgns")?;
            assert!(world.rank() != 0, "the solver diverged");
            world.barrier();
            Ok(())
        })
    });
    let folder = tempfile::tempdir().unwrap();
    assert_says(
        program(2, folder.path(), "").fails(1),
        &[
            "warning: rank 0 on ",
            "the solver diverged; other ranks have not stopped; ending the job",
        ],
    );
}

#[test]
fn run_prints_an_error_once_and_fails_the_job() {
    be_the_program(|scenario| {
        parcgns::run(|world| match scenario {
            "sound" => Ok(Reader::open(world, "mesh.cgns")?.close()?),
            "all" => Ok(Reader::open(world, "missing.cgns")?.close()?),
            "first" if world.rank() == 2 => Err("no input deck".into()),
            "first" => Ok(Reader::open(world, "mesh.cgns")?.close()?),
            "barrier" if world.rank() < 2 => Err("no input deck".into()),
            "barrier" => {
                world.barrier();
                Ok(())
            }
            _ => fail_on_rank_1(world, scenario),
        })
    });
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(program(3, folder.path(), "sound").fails(0), "");
    for (scenario, start, cause) in [
        ("all", "error: missing.cgns", "No such file"),
        ("first", "error: rank 2 on ", "failed: no input deck"),
        ("error", "error: rank 1 on ", "has no child \"Missing\""),
        ("panic", "error: rank 1 on ", ": the solver diverged"),
        ("barrier", "parcgns: warning: rank 0 on ", "failed: no input deck"),
    ] {
        let printed = program(3, folder.path(), scenario).fails(1);
        let lines: Vec<&str> = printed.lines().filter(|line| line.contains(cause)).collect();
        assert!(lines.len() == 1 && lines[0].starts_with(start), "{scenario}: {printed}");
    }
}

#[test]
fn the_watchdog_covers_calls_without_a_file_and_blames_no_waiting_rank() {
    be_the_program(|scenario| {
        plain_main(|world| {
            let be_late = || {
                if world.rank() == 1 {
                    std::thread::sleep(Duration::from_secs(LIMIT.into()));
                }
            };
            if scenario == "connect" {
                be_late();
            }
            let file = Reader::open(world, "mesh.cgns")?;
            let mesh = Mesh::load(&file.zone("Base/Hexes")?)?;
            file.close()?;
            let _out = Writer::create(world, "out.cgns")?;
            be_late();
            let cells = mesh.cell_distribution();
            Ok(cells.update(&mut vec![0.0; cells.len()])?)
        })
    });
    let folder = tempfile::tempdir().unwrap();
    for (scenario, call) in
        [("update", "update the ghosts' R8 values"), ("connect", "use a communicator")]
    {
        let job = program(2, folder.path(), scenario).options("stall_timeout=1s,on_stall=abort");
        assert_says(
            job.fails(74),
            &[&format!("another rank has stalled in the call to {call}"), "has only been waiting"],
        );
        assert_eq!(names_in(folder.path()), ["mesh.cgns"]);
    }
}

#[test]
fn step_tables_and_texts_come_with_the_tree() {
    const STEPS: usize = 50;
    let folder = on_ranks(2, |world, folder| {
        let path = folder.join("series.cgns");
        let note = "a long note ".repeat(100);
        let add_steps = |out: Writer, steps: std::ops::Range<usize>| {
            for step in steps {
                out.add_step("Base", step as f64, Some(step as i64), &["Flow"]).unwrap();
            }
            out.commit().unwrap();
        };
        let out = Writer::create(world, &path).unwrap();
        let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 4, 1).unwrap();
        zone.solution("Flow", Location::Vertex).unwrap();
        zone.add_descriptor("Note", &note).unwrap();
        add_steps(out, 0..STEPS - 1);
        add_steps(Writer::modify(world, &path).unwrap(), STEPS - 1..STEPS);

        // Any read of the file would fail now.
        let file = Reader::open(world, &path).unwrap();
        world.barrier();
        std::fs::write(&path, "").unwrap();
        world.barrier();
        let steps = file.base("Base").unwrap().steps().unwrap();
        assert!(steps.iter().map(|step| step.iteration).eq((0..STEPS as i64).map(Some)));
        let zone = file.zone("Base/Zone").unwrap();
        assert_eq!(zone.solutions_at(STEPS - 1).unwrap()[0].name(), "Flow");
        assert_eq!(zone.child("Note").unwrap().text().unwrap(), note);
    });
    assert_eq!(names_in(folder.path()), ["series.cgns"]);
}

#[test]
fn c_programs_learn_why_a_rank_left() {
    let Some(library) = installed_library() else { return };
    let program = library.sanitized("leaving");
    for backend in BACKENDS {
        for (scenario, kept) in [("no-file", true), ("two-communicators", true), ("open", false)] {
            let folder = tempfile::tempdir().unwrap();
            program.on(3, folder.path()).arg(scenario).options(backend).succeeds();
            assert_eq!(names_in(folder.path()), Vec::from_iter(kept.then_some("world.cgns")));
        }
    }
}

#[test]
fn c_writes_in_three_reductions_and_can_overwrite_a_step_table() {
    let Some(library) = installed_library() else { return };
    let program = library.sanitized("leaving");
    let folder = tempfile::tempdir().unwrap();
    let run = |scenario, options| program.on(2, folder.path()).arg(scenario).options(options);
    assert_eq!(run("reductions", "").succeeds(), "passed\n");
    for backend in BACKENDS {
        assert_eq!(run("table", backend).succeeds(), "passed\n");
    }
}
