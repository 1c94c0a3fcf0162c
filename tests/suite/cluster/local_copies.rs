//! Each host has a copy of a file on its own disk, under one path.

use std::path::{Path, PathBuf};

use parcgns::mpi::topology::SimpleCommunicator;
use tempfile::TempDir;

use super::hosts::*;
use crate::one_field::{self, assert_all_succeeded, error_of_all, file_of_job, tell};
use crate::support::*;

const LOCAL_COPIES: &str = "local_copies=on";

/// The job. It writes the version that `WRITE` gives, or else reads version 1.
fn write_or_read(world: &SimpleCommunicator) {
    let outcome = match std::env::var("WRITE") {
        Ok(version) => one_field::write(world, &file_of_job(), version.parse().unwrap(), || ()),
        Err(_) => one_field::read(world, &file_of_job(), 1),
    };
    tell(world, outcome);
}

struct Copies {
    cluster: Cluster,
    job: Job,
    originals: TempDir,
}

impl Copies {
    fn new(job: Job) -> Option<Self> {
        Some(Self { cluster: Cluster::take()?, job, originals: tempfile::tempdir().unwrap() })
    }

    /// Without checksums, which would tell versions apart on their own.
    fn ours(&self, version: u64) -> PathBuf {
        let file = self.originals.path().join(format!("{version}.cgns"));
        let run = self.job.through(Run::on(1, "env"), self.originals.path());
        let run = run.env("FILE", &file).env("WRITE", version.to_string());
        assert_all_succeeded(&run.options("checksums=off").finish(), 1);
        file
    }

    /// The same nodes, written by the reference library.
    fn foreign(&self, version: u64) -> Option<PathBuf> {
        installed("cgnsconvert")?;
        let file = self.originals.path().join(format!("foreign-{version}.cgns"));
        Run::on(0, "cgnsconvert").words("-f -h").arg(self.ours(version)).arg(&file).succeeds();
        Some(file)
    }

    /// Gives each of three hosts its copy, and returns the path of them all.
    fn hand_out(&self, originals: [&Path; 3]) -> PathBuf {
        let folder = self.cluster.new_folder(LOCAL_DISK);
        let file = folder.join("a.cgns");
        let mut inodes = Vec::new();
        for (host, original) in HOSTS.into_iter().zip(originals) {
            let on_host = |program: &str| self.cluster.on(host, program);
            on_host("mkdir").arg("-p").arg(&folder).succeeds();
            // Disks that were filled alike give out the same numbers, and would pass for one disk.
            loop {
                on_host("cp").arg("--remove-destination").arg(original).arg(&file).succeeds();
                let inode = on_host("stat").arg("--format=%i").arg(&file).succeeds();
                if !inodes.contains(&inode) {
                    inodes.push(inode);
                    break;
                }
            }
        }
        file
    }

    /// Reads such copies in one job.
    fn read(&self, originals: [&Path; 3], options: &str) -> Ran {
        let file = self.hand_out(originals);
        let run = self.job.through(self.cluster.mpirun(THREE_HOSTS), self.originals.path());
        run.env("FILE", &file).options(options).finish()
    }

    fn assert_never_mixed(&self, first: &Path, second: &Path, options: &str) {
        assert_eq!(first.metadata().unwrap().len(), second.metadata().unwrap().len());
        let ran = self.read([first, first, second], options);
        assert_says(error_of_all(&ran, 3), &["a.cgns", "h3"]);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn short_copies_of_our_file_read_as_one() {
    let Some(copies) = Copies::new(Job::new(|world, _| write_or_read(world))) else { return };
    let file = copies.ours(1);
    assert_all_succeeded(&copies.read([&file; 3], ""), 3);
}

#[test]
#[ignore = "needs the cluster"]
fn copies_of_a_foreign_file_need_the_option_that_the_error_names() {
    let Some(copies) = Copies::new(Job::new(|world, _| write_or_read(world))) else { return };
    let Some(file) = copies.foreign(1) else { return };
    assert_says(error_of_all(&copies.read([&file; 3], ""), 3), &["a.cgns", LOCAL_COPIES]);
    assert_all_succeeded(&copies.read([&file; 3], LOCAL_COPIES), 3);
}

#[test]
#[ignore = "needs the cluster"]
fn two_of_our_checkpoints_are_never_mixed() {
    let Some(copies) = Copies::new(Job::new(|world, _| write_or_read(world))) else { return };
    let first = copies.ours(1);
    let second = copies.ours(2);
    copies.assert_never_mixed(&first, &second, "");
    copies.assert_never_mixed(&first, &second, LOCAL_COPIES);
}

#[test]
#[ignore = "needs the cluster"]
fn two_foreign_checkpoints_are_never_mixed() {
    let Some(copies) = Copies::new(Job::new(|world, _| write_or_read(world))) else { return };
    let Some(first) = copies.foreign(1) else { return };
    let Some(second) = copies.foreign(2) else { return };
    copies.assert_never_mixed(&first, &second, LOCAL_COPIES);
}

#[test]
#[ignore = "needs the cluster"]
fn short_check_names_the_host_whose_copy_differs() {
    let Some(copies) = Copies::new(Job::new(|world, _| write_or_read(world))) else { return };
    let [first, second] = [1, 2].map(|version| copies.ours(version));
    let file = copies.hand_out([&first, &second, &first]);
    let ran = copies.cluster.mpirun(THREE_HOSTS).arg(CGNS_CHECK).arg(file).finish();
    assert_ne!(ran.status, 0);
    assert_says(ran.out, &["file-unreadable", "another version", "rank 1 on h2"]);
}
