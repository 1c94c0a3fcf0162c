//! Jobs under `tests/c/incoherent.c`, the stand-in for hosts that do not see each other's caches.
//!
//! The random test must pass under it. Each other test takes away what one of the five rules for
//! several hosts relies on, and shows that this does not go unnoticed.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::SystemTime;

use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::{ErrorKind, Handle, Serial};
use tempfile::TempDir;

use crate::c_support::*;
use crate::one_field::{self, assert_all_succeeded, error_of_all, file_of_job, tell};
use crate::random::{self, CALL_FAILED, Plan, WRONG_VALUE};
use crate::support::*;

const RANKS: usize = 3;
const NFS: &str = "0x6969";
const FUSE: &str = "0x65735546";
const XFS: &str = "0x58465342";

/// An empty file system, and the libraries that stand between it and the ranks.
struct StandIn {
    libraries: Vec<Program>,
    job_folder: TempDir,
    files: PathBuf,
}

impl StandIn {
    fn new() -> Self {
        let job_folder = tempfile::tempdir().unwrap();
        // The cache knows its files by how their paths start.
        let files = job_folder.path().canonicalize().unwrap().join("files");
        std::fs::create_dir(&files).unwrap();
        Self {
            libraries: vec![preloadable("pretend"), preloadable("incoherent")],
            job_folder,
            files,
        }
    }

    fn file(&self) -> PathBuf {
        self.files.join("a.cgns")
    }

    /// Each rank is on a host of its own, and they share an NFS.
    fn start(&self, job: &Job, ranks: usize) -> Run {
        let launcher = Run::on(ranks, "env").arg(preload(&self.libraries));
        job.through(launcher, self.job_folder.path())
            .env("PRETEND_HOSTS", "0123")
            .env("PRETEND_MAGIC", NFS)
            .env("CACHE_FOLDER", &self.files)
            .env("FILE", self.file())
    }

    fn plan(&self, seeds: std::ops::Range<u64>) -> Plan<'_> {
        Plan { seeds, folder: &self.files, reads_before_closing: true, checkpoints: false }
    }

    fn assert_finished(&self, plan: &Plan<'_>) {
        plan.assert_finished(self.job_folder.path(), || parcgns(0, ""));
    }
}

pub fn preloadable(name: &str) -> Program {
    compile(&c_source(name), |run| run.words("-shared -fPIC"))
}

/// An argument of `env`, so that the libraries get into the ranks but not into the launcher.
pub fn preload(libraries: &[Program]) -> String {
    let paths: Vec<_> = libraries.iter().map(|path| path.as_ref().to_string_lossy()).collect();
    format!("LD_PRELOAD={}", paths.join(":"))
}

/// Seeds that pass without a flaw, so that a failure with one is the flaw's doing.
const SEEDS: std::ops::Range<u64> = 0..12;

/// Runs the random test with a variable changed, and returns the lines that say what went wrong.
#[track_caller]
fn failures(job: &Job, variable: &str, value: &str, reads_before_closing: bool) -> String {
    let run = || {
        let stand_in = StandIn::new();
        let plan = Plan { reads_before_closing, ..stand_in.plan(SEEDS) };
        plan.give_to(stand_in.start(job, RANKS)).env(variable, value).finish()
    };
    // Some flaws do harm only if two ranks run at once, which on a busy machine they may not.
    let ran = std::iter::repeat_with(run).take(4).find(|ran| ran.status != 0).unwrap_or_else(run);
    let is_failure = |line: &&str| line.contains(WRONG_VALUE) || line.contains(CALL_FAILED);
    let lines: Vec<&str> = ran.err.lines().filter(is_failure).collect();
    assert!(ran.status != 0 && !lines.is_empty(), "{value} went unnoticed:\n{}", ran.err);
    lines.join("\n")
}

#[track_caller]
fn assert_values_are_damaged(failures: &str) {
    let signs = [WRONG_VALUE, "with Checksum", "with Damaged", "was given different values"];
    assert!(signs.iter().any(|sign| failures.contains(sign)), "{failures}");
}

#[test]
fn the_stand_in_loses_and_hides_writes() {
    let job = Job::new(|world, _| {
        let open = || {
            let mut options = File::options();
            options.read(true).write(true).create(true).open(file_of_job()).unwrap()
        };
        let contents = |file: &File| {
            let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
            file.read_exact_at(&mut bytes, 0).unwrap();
            bytes
        };
        let file = open();
        for (rank, byte) in [(0, b"a"), (1, b"b")] {
            world.barrier();
            if world.rank() == rank {
                file.write_all_at(byte, rank as u64).unwrap();
                file.sync_data().unwrap();
            }
        }
        world.barrier();
        if world.rank() == 0 {
            let again = open();
            assert_eq!(contents(&again), b"a", "reopening alone shows nothing new");
            again.set_modified(SystemTime::now()).unwrap();
            assert_eq!(contents(&again), b"\0b", "rank 1 has sent its whole page");
        }
    });
    let stand_in = StandIn::new();
    stand_in.start(&job, 2).succeeds();
    assert_eq!(std::fs::read(stand_in.file()).unwrap(), b"\0b");
}

#[test]
fn random_writes_and_reads_are_right() {
    let job = Job::new(random::run);
    let runs = [("012", NFS, "sync=on", SEEDS), ("0102", FUSE, "sync=off", 12..24)];
    for (hosts, file_system, options, seeds) in runs {
        let stand_in = StandIn::new();
        let plan = stand_in.plan(seeds);
        plan.give_to(stand_in.start(&job, hosts.len()))
            .env("PRETEND_HOSTS", hosts)
            .env("PRETEND_MAGIC", file_system)
            .options(options)
            .succeeds();
        stand_in.assert_finished(&plan);
    }
}

#[test]
fn independent_writes_of_different_values_fail_on_all_ranks() {
    let job = Job::new(|world, _| {
        let write = || {
            let len: u64 = std::env::var("OVERLAP").unwrap().parse().unwrap();
            let out = parcgns::Writer::create(world, file_of_job())?;
            let array = out.node("")?.declare_values::<f64>("A", "DataArray_t", &[50_000])?;
            array.write(&vec![0.0; if world.rank() == 0 { 50_000 } else { 0 }])?;
            let own = vec![f64::from(world.rank()); len as usize];
            // Rank 2 only looks on.
            if world.rank() < 2 {
                array.independent().write_at(parcgns::Share::Range(1_000..1_000 + len), &own)?;
            }
            if std::env::var("READ").unwrap() == "yes" {
                // A program that goes on after the error must not get a mix committed.
                out.node("A")?.node().array()?.read::<f64>(parcgns::Share::Even).unwrap_err();
            }
            out.commit().map(drop)
        };
        tell(world, write());
    });
    // A few values that are held back, whole blocks that are written at once, and compressed chunks.
    for (overlap, options) in [("3", ""), ("40000", ""), ("3", "compression=deflate")] {
        let stand_in = StandIn::new();
        for read in ["no", "yes"] {
            let run = stand_in.start(&job, RANKS).env("OVERLAP", overlap).env("READ", read);
            let error = error_of_all(&run.options(options).finish(), RANKS);
            assert_says(error, &["a.cgns: /A was given different values", "1000"]);
            assert_eq!(names_in(&stand_in.files), [""; 0]);
        }
    }
}

#[test]
fn a_disk_that_the_host_of_rank_0_serves_to_the_others_is_not_coherent() {
    let job = Job::new(random::run);
    let stand_in = StandIn::new();
    let plan = stand_in.plan(SEEDS);
    plan.give_to(stand_in.start(&job, RANKS)).env("PRETEND_SERVER", "1").succeeds();
    stand_in.assert_finished(&plan);
}

#[test]
fn rule_1_hosts_must_not_share_a_page() {
    let job = Job::new(random::run);
    assert_values_are_damaged(&failures(&job, "CACHE_FLAW", "large-pages", true));
    // On a local disk the library lets ranks share pages.
    failures(&job, "PRETEND_MAGIC", XFS, true);
}

#[test]
fn rule_2_writers_must_flush_and_readers_refresh() {
    let job = Job::new(random::run);
    failures(&job, "CACHE_FLAW", "no-flush", true);
    failures(&job, "CACHE_FLAW", "no-refresh", true);
}

#[test]
fn rule_3_checksums_of_rewritten_blocks_need_a_true_read_back() {
    let job = Job::new(random::run);
    assert_values_are_damaged(&failures(&job, "CACHE_FLAW", "no-read-back", false));
}

#[test]
fn rule_3_other_checksums_come_from_the_callers_values() {
    let job = Job::new(|world, _| tell(world, one_field::write(world, &file_of_job(), 1, || ())));
    let write_and_read = |flaw: &str| {
        let stand_in = StandIn::new();
        assert_all_succeeded(&stand_in.start(&job, RANKS).env("CACHE_FLAW", flaw).finish(), RANKS);
        one_field::read(&Serial, &stand_in.file(), 1).map_err(|error| error.kind())
    };
    assert_eq!(write_and_read("no-read-back"), Ok(()));
    assert_eq!(write_and_read("hidden-failure"), Err(ErrorKind::Checksum));
}

#[test]
fn rule_4_a_failed_flush_must_be_reported() {
    let job = Job::new(random::run);
    failures(&job, "CACHE_FLAW", "hidden-failure", true);
    assert_says(failures(&job, "CACHE_FLAW", "failed-flush", true), &["quota exceeded", "rank 1"]);
}

#[test]
fn rule_4_holds_for_close_and_without_sync() {
    let job = Job::new(|world, _| tell(world, one_field::write(world, &file_of_job(), 1, || ())));
    let assert_fails = |stand_in: &StandIn, run: Run| {
        std::fs::write(stand_in.file(), "old").unwrap();
        assert_says(error_of_all(&run.finish(), RANKS), &["a.cgns", "quota exceeded", "rank 1"]);
        assert_eq!(std::fs::read(stand_in.file()).unwrap(), b"old");
        assert_eq!(names_in(&stand_in.files), ["a.cgns"]);
    };
    let mut stand_in = StandIn::new();
    let start = |stand_in: &StandIn, options: &str| stand_in.start(&job, RANKS).options(options);
    assert_fails(&stand_in, start(&stand_in, "sync=off").env("CACHE_FLAW", "failed-flush"));
    stand_in.libraries.insert(0, preloadable("failing_close"));
    assert_fails(&stand_in, start(&stand_in, "sync=on"));
    assert_fails(&stand_in, start(&stand_in, "sync=off"));
}

#[test]
fn rule_5_a_name_that_stays_old_is_an_error_and_never_a_mix() {
    let job = Job::new(|world, _| {
        let replace_and_read = |version: u64| {
            one_field::write(world, &file_of_job(), version, || ())?;
            one_field::read(world, &file_of_job(), version)
        };
        replace_and_read(1).unwrap();
        tell(world, replace_and_read(2));
    });
    let stand_in = StandIn::new();
    // Checksums would notice a mix too, and so hide a missing comparison of versions.
    let run = stand_in.start(&job, RANKS).options("checksums=off");
    let error = error_of_all(&run.env("CACHE_FLAW", "old-names").finish(), RANKS);
    assert_says(error, &["a.cgns", "replaced"]);
}

#[test]
fn random_checkpoints_are_right_on_one_host_and_on_several() {
    let job = Job::new(random::run);
    for (hosts, seeds) in [("0", 100..140), ("0123", 200..225)] {
        let stand_in = StandIn::new();
        let plan = Plan { checkpoints: true, ..stand_in.plan(seeds) };
        let start = match hosts {
            "0" => job.through(Run::on(RANKS, "env"), stand_in.job_folder.path()),
            _ => stand_in.start(&job, RANKS).options("locks=on"),
        };
        plan.give_to(start).succeeds();
        stand_in.assert_finished(&plan);
    }
}
