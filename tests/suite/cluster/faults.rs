//! The cluster breaks while a job replaces a file. The old file stays whole, and a message says why.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::CommunicatorCollectives;
use tempfile::TempDir;

use super::hosts::*;
use crate::incoherent::{preload, preloadable};
use crate::one_field::{self, assert_all_succeeded, error_of_all, file_of_job, tell};
use crate::support::*;

const ABORT_ON_STALL: &str = "stall_timeout=2s,on_stall=abort";
/// Time for every rank to reach its own stall timeout and end, once one has spoken.
const TIME_TO_END: Duration = Duration::from_secs(8);
const PATIENCE: Duration = Duration::from_secs(60);

/// Returns whether the condition came true in time.
fn wait_until(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}

/// The job. Midway it waits for the test, through files that are not on the cluster.
fn write_with_a_pause(world: &SimpleCommunicator, signals: &Path) {
    let version = std::env::var("VERSION").unwrap().parse().unwrap();
    let pause = || {
        world.barrier();
        std::fs::write(signals.join("paused"), "").unwrap();
        assert!(wait_until(PATIENCE, || signals.join("go").exists()));
    };
    tell(world, one_field::write(world, &file_of_job(), version, pause));
}

/// An old file, and a job that is about to replace it.
struct Scene<'a> {
    cluster: &'a Cluster,
    job: &'a Job,
    file: PathBuf,
    old_digest: String,
    signals: TempDir,
}

/// Mends the cluster, also when a test fails.
struct Broken<'a>(&'a Cluster);

impl Drop for Broken<'_> {
    fn drop(&mut self) {
        self.0.order("mend");
    }
}

fn digest_on(cluster: &Cluster, host: &str, file: &Path) -> String {
    cluster.on(host, "sha256sum").arg(file).succeeds()
}

impl<'a> Scene<'a> {
    fn new(cluster: &'a Cluster, job: &'a Job, file_system: &str) -> Self {
        let file = cluster.new_folder(file_system).join("a.cgns");
        let signals = tempfile::tempdir().unwrap();
        std::fs::write(signals.path().join("go"), "").unwrap();
        let first = job.through(cluster.mpirun(THREE_HOSTS), signals.path());
        assert_all_succeeded(&first.env("FILE", &file).env("VERSION", "1").finish(), 3);
        let old_digest = digest_on(cluster, "h1", &file);
        Self { cluster, job, file, old_digest, signals: tempfile::tempdir().unwrap() }
    }

    /// The ranks' messages go to a file, since a host without a link cannot pass them to mpirun.
    fn launcher(&self) -> Run {
        let redirect = r#"exec "$@" 2>>"$0""#;
        self.cluster.mpirun(THREE_HOSTS).words("sh -c").arg(redirect).arg(self.signal("said"))
    }

    fn signal(&self, name: &str) -> PathBuf {
        self.signals.path().join(name)
    }

    fn said(&self) -> String {
        std::fs::read_to_string(self.signal("said")).unwrap_or_default()
    }

    /// Runs the job, and gives `cluster.sh` an order at its pause, if there is one.
    fn replace(&self, launcher: Run, options: &str, order: Option<&str>) -> Ran {
        let run = self.job.through(launcher, self.signals.path());
        let run = run.env("FILE", &self.file).env("VERSION", "2").options(options);
        let mut ran = std::thread::scope(|scope| {
            let job = scope.spawn(|| run.finish());
            assert!(wait_until(PATIENCE, || self.signal("paused").exists()), "{}", self.said());
            let broken = Broken(self.cluster);
            if let Some(order) = order {
                self.cluster.order(order);
            }
            std::fs::write(self.signal("go"), "").unwrap();
            let is_over =
                wait_until(PATIENCE, || job.is_finished() || self.said().contains("stalled"));
            assert!(is_over, "the job hangs, and has not said so:\n{}", self.said());
            // mpirun itself waits for a host that it cannot reach, or whose ranks are stuck in the kernel.
            wait_until(TIME_TO_END, || job.is_finished());
            drop(broken);
            job.join().unwrap()
        });
        ran.err.insert_str(0, &self.said());
        for host in ["h1", "h4"] {
            assert_eq!(digest_on(self.cluster, host, &self.file), self.old_digest, "{}", ran.err);
        }
        ran
    }

    #[track_caller]
    fn assert_job_ends_saying(&self, order: &str, words: &[&str]) {
        let ran = self.replace(self.launcher(), ABORT_ON_STALL, Some(order));
        assert_ne!(ran.status, 0, "{}", ran.err);
        assert_says(ran.out + &ran.err, words);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn a_killed_host_is_named() {
    let job = Job::new(write_with_a_pause);
    let Some(cluster) = Cluster::take() else { return };
    // Rank 0, which renames the file, is on h1.
    for (file_system, host) in [(MOOSE, "h3"), (GLUSTER, "h1")] {
        Scene::new(&cluster, &job, file_system)
            .assert_job_ends_saying(&format!("kill {host}"), &[host]);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn a_cut_link_is_reported_as_a_stall() {
    let job = Job::new(write_with_a_pause);
    let Some(cluster) = Cluster::take() else { return };
    for file_system in FILE_SYSTEMS {
        Scene::new(&cluster, &job, file_system)
            .assert_job_ends_saying("link h3 down", &["a.cgns", "stalled", "the network is cut"]);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn a_stopped_server_is_reported_as_a_stall_in_io() {
    let job = Job::new(write_with_a_pause);
    let Some(cluster) = Cluster::take() else { return };
    for file_system in FILE_SYSTEMS {
        let scene = Scene::new(&cluster, &job, file_system);
        scene.assert_job_ends_saying("servers stop", &["a.cgns", "has stalled"]);
        let blames_io = |line: &str| line.contains("has stalled") && !line.contains("other ranks");
        assert!(scene.said().lines().any(blames_io), "{}", scene.said());
    }
}

/// A full MooseFS blocks its writers, as a stopped server does, so only GlusterFS is filled.
fn fill_the_disk(job: &Job, options: &str) {
    let Some(cluster) = Cluster::take() else { return };
    let scene = Scene::new(&cluster, job, GLUSTER);
    let ran = scene.replace(scene.launcher(), options, Some("fill"));
    assert_says(error_of_all(&ran, 3), &["a.cgns", "No space left on device"]);
    assert_eq!(ran.status, 0, "every rank gets through MPI_Finalize:\n{}", ran.err);
}

#[test]
#[ignore = "needs the cluster"]
fn short_a_full_disk_fails_on_all_ranks() {
    let job = Job::new(write_with_a_pause);
    fill_the_disk(&job, "sync=on");
}

#[test]
#[ignore = "needs the cluster"]
fn a_full_disk_fails_without_sync_too() {
    let job = Job::new(write_with_a_pause);
    fill_the_disk(&job, "sync=off");
}

#[test]
#[ignore = "needs the cluster"]
fn a_full_disk_does_not_hang_the_hdf5_backend() {
    let job = Job::new(write_with_a_pause);
    fill_the_disk(&job, "backend=hdf5");
}

#[test]
#[ignore = "needs the cluster"]
fn a_failing_close_fails_on_all_ranks() {
    let job = Job::new(write_with_a_pause);
    let Some(cluster) = Cluster::take() else { return };
    let library = [preloadable("failing_close")];
    for file_system in FILE_SYSTEMS {
        let scene = Scene::new(&cluster, &job, file_system);
        let ran = scene.replace(scene.launcher().arg("env").arg(preload(&library)), "", None);
        assert_says(error_of_all(&ran, 3), &["a.cgns", "quota exceeded", "rank 1", "h2"]);
    }
}
