//! `async=on`: closing returns at once, and neither a failure nor a whole checkpoint is ever lost.

use std::path::{Path, PathBuf};

use parcgns::mpi::traits::Communicator;
use parcgns::*;

use crate::c_support::*;
use crate::in_place::{LEN, add_flow, append, create, flows, flows_at, one_flow};
use crate::incoherent::{preload, preloadable};
use crate::support::*;

struct Scene {
    program: Program,
    faults: [Program; 1],
}

impl Scene {
    fn new() -> Option<Self> {
        Some(Self {
            program: installed_library()?.compile(&c_source("checkpoints"), ""),
            faults: [preloadable("faults")],
        })
    }

    fn start(&self, ranks: usize, path: &Path, scenario: &str, fault: &str) -> Run {
        let mode = if ranks == 0 { "serial" } else { "parallel" };
        let run = Run::limited(60, ranks, "env")
            .arg(preload(&self.faults))
            .arg(&self.program)
            .args([mode, scenario]);
        run.within(path.parent().unwrap())
            .env("FAULT", fault)
            .env("TOOL", PARCGNS)
            .options("async=on")
    }

    /// `a.cgns` with the solution 1, and a whole commit of the solution 2 that was never published.
    fn killed(&self, scenario: &str) -> (tempfile::TempDir, PathBuf) {
        let (folder, path) = one_flow();
        assert_ne!(
            self.start(2, &path, scenario, "").options("async=on,sync=off").killed().status,
            0
        );
        assert_eq!(flows_at(&path), [1]);
        (folder, path)
    }
}

#[test]
fn closing_waits_for_no_write() {
    let Some(scene) = Scene::new() else { return };
    for (ranks, slow_rank) in [(0, 0), (2, 0), (2, 1)] {
        let (_folder, path) = one_flow();
        scene
            .start(ranks, &path, "close-returns-at-once", &format!("write {slow_rank} 1 999 gate"))
            .succeeds();
    }
}

#[test]
fn with_threads_a_commit_finishes_by_itself() {
    let Some(scene) = Scene::new() else { return };
    let (_folder, path) = one_flow();
    scene.start(2, &path, "finishes-by-itself", "").env("THREADS", "1").succeeds();
    assert_eq!(flows_at(&path), [1, 2]);
}

#[test]
fn one_rank_can_open_what_all_have_just_closed() {
    let Some(scene) = Scene::new() else { return };
    let (folder, path) = one_flow();
    scene.start(2, &path, "one-rank-reopens", "").succeeds();
    assert_eq!(names_in(folder.path()), ["a.cgns"]);
}

#[test]
fn a_late_failure_reaches_every_rank_once() {
    let Some(scene) = Scene::new() else { return };
    let (_folder, path) = one_flow();
    let run = || scene.start(2, &path, "failure-reaches-all-ranks", "sync 1 1 1 28");
    run().succeeds();
    run().env("THREADS", "1").succeeds();
    let said = scene.start(2, &path, "append", "sync 1 1 1 28").env("THREADS", "1").fails(1);
    assert_says(said, &["at MPI_Finalize", "No space left on device", "rank 1 on"]);
}

#[test]
fn a_checkpoint_that_has_reached_the_disk_survives_a_kill() {
    let Some(scene) = Scene::new() else { return };
    for (scenario, after) in [("killed-after-append", &[1, 2][..]), ("killed-after-replace", &[2])]
    {
        let (folder, path) = scene.killed(scenario);
        let cleaned = parcgns(0, "clean --remove").arg(folder.path()).succeeds();
        assert_eq!(cleaned.contains("`parcgns recover"), after == [2], "{cleaned}");
        if after == [1, 2] {
            let refusal = parcgns(0, "compact").arg(&path).fails(1);
            assert_says(refusal, &["run `parcgns recover` first"]);
        }
        assert_says(parcgns(3, "recover").arg(&path).succeeds(), &["is now published"]);
        assert_eq!(
            (flows_at(&path), names_in(folder.path())),
            (after.to_vec(), vec!["a.cgns".into()])
        );
        assert_eq!(recover(&Serial, &path).unwrap(), Recovery::Unchanged);
    }
}

#[test]
fn a_checkpoint_that_is_superseded_or_not_whole_is_never_published() {
    let Some(scene) = Scene::new() else { return };
    for scenario in ["killed-after-append", "killed-after-replace"] {
        let (folder, path) = scene.killed(scenario);
        // The temporary file, if there is one, sorts first.
        let written = folder.path().join(&names_in(folder.path())[0]);
        let whole = std::fs::read(&written).unwrap();
        let mut torn = whole.clone();
        torn[whole.len() - 20_000..][..4096].fill(0);
        std::fs::write(&written, torn).unwrap();
        assert_eq!(recover(&Serial, &path).unwrap(), Recovery::Unchanged);

        std::fs::write(&written, whole).unwrap();
        append(&path, 3, "").unwrap();
        assert_eq!(recover(&Serial, &path).unwrap(), Recovery::Unchanged);
        parcgns(0, "clean --remove").arg(folder.path()).succeeds();
        assert_eq!((flows_at(&path), names_in(folder.path())), (vec![1, 3], vec!["a.cgns".into()]));
    }
}

#[test]
fn c_publishes_and_keeps_a_series() {
    let Some(library) = installed_library() else { return };
    let program = library.sanitized("checkpoints");
    for (ranks, options) in [(0, "sync=off"), (3, "async=on"), (2, "backend=hdf5,sync=off")] {
        let (folder, _) = one_flow();
        program.on(ranks, folder.path()).arg("publish").options(options).succeeds();
        program.on(ranks, folder.path()).arg("series").options(options).succeeds();
        assert_passes_cgnscheck(&folder.path().join("run.cgns"));
        if ranks > 0 {
            let said = program
                .on(ranks, folder.path())
                .arg("unfinished-steps")
                .options(options)
                .finish()
                .err;
            assert_says(said, &["was never closed", "the series stays as it was"]);
            let mut series = Series::open(&Serial, folder.path().join("run.cgns")).unwrap();
            assert_eq!(series.iterations().unwrap(), [20, 30]);
        }
    }
}

#[test]
fn rust_polls_waits_and_hands_its_buffers_over() {
    on_ranks_with(3, &[&[]], |world, folder| {
        let path = folder.join("a.cgns");
        let is_own = world.rank() == 1;
        // The values need several times the memory that they may wait in.
        let out = create(world, &path, "async=on,async_memory=4MiB,sync=off");
        (1..=60).for_each(|number| add_flow(&out, number, is_own).unwrap());
        let array = out
            .zone("Base/Zone")
            .unwrap()
            .solution("Flow61", Location::Vertex)
            .unwrap()
            .declare::<f64>("Density")
            .unwrap();
        array.write_owned(vec![61.0; if is_own { LEN as usize } else { 0 }]).unwrap();
        assert_says(
            Array::independent(&array).read::<f64>(Share::All).unwrap_err(),
            &["only a collective read"],
        );
        assert_eq!(flows(&out).len(), 61);
        let pending = out.commit_in_background().unwrap();
        while !pending.poll().unwrap() {}
        assert!(flows_at(&path).into_iter().eq(1..=61));
        assert!(pending.wait().unwrap().background);

        let out = create(world, &path, "async=on");
        add_flow(&out, 7, is_own).unwrap();
        drop(out.commit_in_background().unwrap());
        assert_eq!(flows(&Reader::open(world, &path).unwrap()), [7]);

        let out = create(world, &path, "async=on,backend=hdf5");
        add_flow(&out, 8, is_own).unwrap();
        assert!(!out.commit_in_background().unwrap().wait().unwrap().background);
    });
}

#[test]
fn no_file_is_seen_before_one_that_was_closed_earlier() {
    let Some(scene) = Scene::new() else { return };
    let (_folder, path) = one_flow();
    scene.start(2, &path, "in-order", "").succeeds();
    scene.start(2, &path, "serial-turns", "").succeeds();
    assert_eq!(flows_at(&path), [5, 6]);
}

#[test]
fn a_job_that_is_aborted_leaves_its_checkpoint_for_recovery() {
    let job = Job::new(|world, folder| {
        use parcgns::mpi::traits::CommunicatorCollectives;
        let out = create(
            world,
            &folder.join("a.cgns"),
            "async=on,sync=off,stall_timeout=500ms,on_stall=abort",
        );
        add_flow(&out, 1, world.rank() == 0).unwrap();
        let pending = out.commit_in_background().unwrap();
        if world.rank() == 0 { drop(pending.wait()) } else { world.barrier() }
    });
    let folder = tempfile::tempdir().unwrap();
    assert_says(job.through(Run::on(2, "env"), folder.path()).killed().err, &["stalled"]);
    let path = folder.path().join("a.cgns");
    assert_eq!((recover(&Serial, &path).unwrap(), flows_at(&path)), (Recovery::Published, vec![1]));
}
