//! The seeded random test, with default options.

use std::ops::Range;

use super::hosts::*;
use crate::random::{self, Plan};
use crate::support::*;

const EVEN: [&str; 2] = ["h1:2,h2:2,h3:2", FOUR_HOSTS];
const UNEQUAL: [&str; 2] = ["h1:1,h2:3,h3:1", "h1:2,h2:1,h3:1,h4:1"];
const ROUND_ROBIN: [&str; 2] =
    ["h1:2,h2:2,h3:1 --map-by node", "h1:2,h2:2,h3:1,h4:1 --map-by node"];
/// The seeds from here on also write in the background, and over old arrays.
const CHECKPOINT_SEEDS: u64 = 500;

fn run(cluster: &Cluster, job: &Job, file_system: &str, placement: &str, seeds: Range<u64>) {
    let job_folder = tempfile::tempdir().unwrap();
    let folder = cluster.new_folder(file_system);
    let checkpoints = seeds.start >= CHECKPOINT_SEEDS;
    let plan = Plan { seeds, folder: &folder, reads_before_closing: true, checkpoints };
    plan.give_to(job.through(cluster.mpirun(placement), job_folder.path())).succeeds();
    plan.assert_finished(job_folder.path(), || cluster.on("h4", PARCGNS));
    cluster.on("h1", "rm").arg("-r").arg(&folder).succeeds();
}

/// Each run has ten seeds of its own, from `first_seed` on.
fn run_on_both(job: &Job, placements: [&str; 2], mut first_seed: u64) {
    let Some(cluster) = Cluster::take() else { return };
    for file_system in FILE_SYSTEMS {
        for placement in placements {
            run(&cluster, job, file_system, placement, first_seed..first_seed + 10);
            first_seed += 10;
        }
    }
}

#[test]
#[ignore = "needs the cluster"]
fn short_run_is_right() {
    let job = Job::new(random::run);
    let Some(cluster) = Cluster::take() else { return };
    run(&cluster, &job, MOOSE, ROUND_ROBIN[0], 100..104);
    run(&cluster, &job, GLUSTER, FOUR_HOSTS, 104..108);
}

#[test]
#[ignore = "needs the cluster"]
fn even_placement_is_right() {
    run_on_both(&Job::new(random::run), EVEN, 200);
}

#[test]
#[ignore = "needs the cluster"]
fn unequal_placement_is_right() {
    run_on_both(&Job::new(random::run), UNEQUAL, 300);
}

#[test]
#[ignore = "needs the cluster"]
fn round_robin_placement_is_right() {
    run_on_both(&Job::new(random::run), ROUND_ROBIN, 400);
}

#[test]
#[ignore = "needs the cluster"]
fn checkpoints_are_right() {
    run_on_both(&Job::new(random::run), UNEQUAL, CHECKPOINT_SEEDS);
}
