//! Whatever system call fails, a job ends with the right data, or with a message that names the cause.

use crate::c_support::*;
use crate::injection::*;
use crate::support::*;

fn matrix(path: (&'static str, &'static str)) {
    let Some(library) = installed_library() else { return };
    let subject = Subject::new(&library, path);
    for (job, call) in
        [("read", "read"), ("write", "write"), ("write", "sync"), ("write", "rename")]
    {
        let calls = subject.calls(job, call);
        assert!(calls[0] > 0, "{job} makes no {call}");
        for rank in [0, RANKS - 1].into_iter().filter(|&rank| calls[rank] > 0) {
            // The first call meets the structure or the first array, and a middle one the rest.
            for (first, times) in [(1, 1), (calls[rank].div_ceil(2), FOR_GOOD), (calls[rank], 1)]
                .into_iter()
                .take(calls[rank] + 1)
            {
                let fault = Fault::new(call, rank, first, times);
                let (outcome, ran) = subject.judge(job, fault);
                assert!(
                    ran.err.contains("injected") && outcome <= Outcome::Explained,
                    "{outcome:?} after {fault:?}:\n{}",
                    ran.err
                );
                assert_eq!(names_in(subject.folder.path()), ["a.cgns"], "{fault:?}:\n{}", ran.err);
                if (path.0, call, times) == ("direct", "read", 1) {
                    assert_eq!(outcome, Outcome::Right);
                    assert_says(ran.err, &["Input/output error", "retry 1 of 1 follows"]);
                }
            }
        }
    }
}

#[test]
fn on_the_direct_backend() {
    matrix(PATHS[0]);
}

#[test]
fn on_hdf5_over_ompio() {
    matrix(PATHS[1]);
}

#[test]
fn on_hdf5_over_romio() {
    matrix(PATHS[2]);
}

#[test]
fn a_kill_at_any_write_leaves_the_old_or_the_new_file() {
    let Some(library) = installed_library() else { return };
    for path in &PATHS[..2] {
        let subject = Subject::new(&library, *path);
        for (job, call) in
            [("write", "write"), ("add", "write"), ("add", "sync"), ("add", "rename")]
        {
            let calls = subject.calls(job, call);
            for (rank, first) in [0, RANKS - 1]
                .into_iter()
                .flat_map(|rank| (1..=calls[rank]).map(move |first| (rank, first)))
            {
                let fault = Fault { action: "kill", ..Fault::new(call, rank, first, 1) };
                let (outcome, ran) = subject.judge(job, fault);
                assert!(
                    ran.err.contains("injected") && outcome < Outcome::Hung,
                    "{outcome:?} in {job} after {fault:?}"
                );
            }
        }
    }
}

#[test]
fn a_read_that_mpi_io_gets_wrong_in_silence_is_healed() {
    let Some(library) = installed_library() else { return };
    let mut subject = Subject::new(&library, PATHS[1]);
    subject.algorithm = "individual";
    let healed = (0..RANKS)
        .flat_map(|rank| {
            (1..=subject.calls("read", "read")[rank])
                .rev()
                .take(2)
                .map(move |first| Fault::new("read", rank, first, 1))
        })
        .any(|fault| {
            let (outcome, ran) = subject.judge("read", fault);
            outcome == Outcome::Right
                && ran.err.contains("Large was read again, directly, and its checksums hold")
        });
    assert!(healed);
}

#[test]
fn a_write_that_mpi_io_loses_in_silence_is_mended_or_reported() {
    let Some(library) = installed_library() else { return };
    let mut subject = Subject::new(&library, PATHS[1]);
    for options in [",sync=off", ",compression=deflate"] {
        subject.options += options;
        let each_write = (1..=subject.calls("write", "write")[0])
            .map(|first| subject.judge("write", Fault::new("write", 0, first, 1)));
        let outcomes: Vec<Outcome> = each_write.map(|(outcome, _)| outcome).collect();
        assert!(
            outcomes.iter().all(|outcome| *outcome <= Outcome::Explained)
                && outcomes.contains(&Outcome::Explained),
            "{outcomes:?}"
        );
    }
    subject.options = "read_back=off".into();
    assert_eq!(
        subject.judge("write", Fault::new("write", 0, 1, 1)).0,
        Outcome::Wrong,
        "this MPI-IO hides nothing"
    );
}

#[test]
fn the_watchdog_names_the_stuck_rank_and_ends_the_job_if_asked_to() {
    let Some(library) = installed_library() else { return };
    let mut subject = Subject::new(&library, PATHS[0]);
    let hang = Fault { action: "hang", ..Fault::new("write", 1, 1, 1) };
    let ran = subject.run("write", hang);
    assert_says(
        &ran.err,
        &[
            "a.cgns: rank 1 on ",
            "has stalled for 2.",
            "at /Base/Zone/2/Large, writing, in the call to write",
            "ending the process",
        ],
    );
    assert_eq!(
        (ran.status, subject.steps().as_deref(), names_in(subject.folder.path()).len()),
        (74, Some("1"), 1)
    );

    // A Rust program, which is left waiting until the test's own limit ends it.
    subject.options = "stall_timeout=1s".into();
    let ran = subject.run_with(PARCGNS, "convert a.cgns b.cgns", hang);
    let reports: Vec<&str> = ran.err.lines().filter(|line| line.contains("has stalled")).collect();
    assert_eq!((ran.status, reports.len()), (124, 2), "{}", ran.err);
    assert_says(reports[0], &["b.cgns: rank 1 on", "writing", "still waiting"]);
    assert_says(reports[1], &["another rank has stalled in the call to", "has only been waiting"]);

    let listed = parcgns(0, "clean").arg(subject.folder.path()).succeeds();
    assert_says(listed, &["dead ", ".b.cgns.parcgns-", "--remove removes the 1 "]);
    let alive = parcgns::Writer::create(&parcgns::Serial, subject.file()).unwrap();
    std::fs::write(subject.folder.path().join(".c.cgns.parcgns-node-017-1-ff.tmp"), "").unwrap();
    assert_says(
        parcgns(0, "clean --remove").arg(subject.folder.path()).succeeds(),
        &["running ", "removed ", "recent ", "on node-017"],
    );
    parcgns(0, "clean --remove --older-than 0").arg(subject.folder.path()).succeeds();
    alive.commit().unwrap();
    assert_eq!(names_in(subject.folder.path()), ["a.cgns"]);
}
