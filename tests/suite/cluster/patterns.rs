//! Ordinary ways to write that need care on several hosts: those of `tests/c/patterns.c`, and compression.

use std::path::{Path, PathBuf};

use super::hosts::*;
use crate::c_support::*;
use crate::one_field::error_of_all;
use crate::support::*;

const DEFAULTS: &str = "";
const HDF5: &str = "backend=hdf5";
/// Field lengths whose shares end within a page, and span one block or several.
const LENGTHS: [u64; 2] = [10_007, 100_003];

struct Patterns {
    cluster: Cluster,
    program: Program,
}

impl Patterns {
    fn new() -> Option<Self> {
        let cluster = Cluster::take()?;
        Some(Self { cluster, program: installed_library()?.compile(&c_source("patterns"), "") })
    }

    fn start(&self, placement: &str, pattern: &str, file: &Path, length: u64) -> Run {
        self.cluster
            .mpirun(placement)
            .arg(&self.program)
            .arg(pattern)
            .arg(file)
            .arg(length.to_string())
    }

    fn assert_right(&self, file: &Path, length: u64, zones: usize) {
        let said = self.start("h4:1", "verify", file, length).succeeds();
        assert_says(said, &[&format!("read {zones} zones, with 0 wrong values")]);
        self.cluster.on("h4", PARCGNS).arg("checksum").arg(file).succeeds();
    }

    /// Only the `hdf5` backend may refuse a pattern.
    fn check(&self, pattern: &str, options: &str, file_system: &str, length: u64) {
        println!("{pattern}, {length} values, {file_system}, {options:?}");
        let file = self.cluster.new_folder(file_system).join("a.cgns");
        let ran = self.start(THREE_HOSTS, pattern, &file, length).options(options).finish();
        if options == HDF5 && ran.status == 1 {
            return assert_names_the_cause(&error_of_all(&ran, 3));
        }
        assert_eq!(ran.status, 0, "{}\n{}", ran.out, ran.err);
        self.assert_right(&file, length, if pattern == "zones" { 10 } else { 1 });
    }
}

/// A refusal must blame the hosts' caches, not the file or the caller.
#[track_caller]
fn assert_names_the_cause(error: &str) {
    let causes = ["coheren", "cache", "backend=direct", "Stale file handle"];
    assert_says(error, &["a.cgns"]);
    assert!(causes.iter().any(|cause| error.contains(cause)), "{error}");
}

fn check_everywhere(pattern: &str, options: &str) {
    let Some(patterns) = Patterns::new() else { return };
    for file_system in FILE_SYSTEMS {
        for length in LENGTHS {
            patterns.check(pattern, options, file_system, length);
        }
    }
}

#[test]
#[ignore = "needs the cluster"]
fn short_a_second_write_wins() {
    check_everywhere("twice", DEFAULTS);
}

#[test]
#[ignore = "needs the cluster"]
fn short_independent_writes_may_overlap() {
    check_everywhere("overlap", DEFAULTS);
}

#[test]
#[ignore = "needs the cluster"]
fn short_a_replaced_file_opens_at_once() {
    check_everywhere("replace", DEFAULTS);
}

#[test]
#[ignore = "needs the cluster"]
fn an_old_array_can_be_changed() {
    check_everywhere("change", DEFAULTS);
}

#[test]
#[ignore = "needs the cluster"]
fn short_ten_small_zones_cost_little_more_traffic_than_one() {
    let Some(patterns) = Patterns::new() else { return };
    for file_system in FILE_SYSTEMS {
        let packets_of = |pattern: &str, zones: usize| {
            let file = patterns.cluster.new_folder(file_system).join("a.cgns");
            let before = patterns.cluster.packets();
            patterns.start(FOUR_HOSTS, pattern, &file, 125).succeeds();
            let packets = patterns.cluster.packets() - before;
            patterns.assert_right(&file, 125, zones);
            packets
        };
        let one = packets_of("once", 1);
        let ten = packets_of("zones", 10);
        assert!(2 * ten <= 3 * one, "{file_system}: {one} packets for one zone, {ten} for ten");
    }
}

#[test]
#[ignore = "needs the cluster"]
fn hdf5_writes_once_rightly_or_says_why_not() {
    check_everywhere("once", HDF5);
}

#[test]
#[ignore = "needs the cluster"]
fn hdf5_writes_twice_rightly_or_says_why_not() {
    check_everywhere("twice", HDF5);
}

#[test]
#[ignore = "needs the cluster"]
fn hdf5_overlaps_rightly_or_says_why_not() {
    check_everywhere("overlap", HDF5);
}

#[test]
#[ignore = "needs the cluster"]
fn hdf5_replaces_rightly_or_says_why_not() {
    check_everywhere("replace", HDF5);
}

#[test]
#[ignore = "needs the cluster"]
fn hdf5_changes_an_old_array_rightly_or_says_why_not() {
    check_everywhere("change", HDF5);
}

#[test]
#[ignore = "needs the cluster"]
fn hdf5_writes_small_zones_rightly_or_says_why_not() {
    let Some(patterns) = Patterns::new() else { return };
    for file_system in FILE_SYSTEMS {
        patterns.check("zones", HDF5, file_system, 125);
    }
}

fn checkpoint_example() -> Option<PathBuf> {
    let example = Path::new(PARCGNS).with_file_name("examples/checkpoint");
    if !example.exists() {
        return skipped("cluster", "the example `checkpoint` is not built; `make test` builds it");
    }
    Some(example)
}

fn check_compression(options: &str) {
    let Some(cluster) = Cluster::take() else { return };
    let Some(example) = checkpoint_example() else { return };
    for file_system in FILE_SYSTEMS {
        let file = cluster.new_folder(file_system).join("a.cgns");
        let write = cluster.mpirun(FOUR_HOSTS).arg(&example).arg("write").arg(&file).arg("20");
        let ran = write.options(&format!("compression=deflate,{options}")).finish();
        if options == HDF5 && ran.status != 0 {
            assert_names_the_cause(&ran.err);
            continue;
        }
        assert_eq!(ran.status, 0, "{}", ran.err);
        let restart = cluster.mpirun("h4:1,h3:1,h2:1").arg(&example).arg("restart").arg(&file);
        assert_says(restart.succeeds(), &["every value is as it was written"]);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn short_a_compressed_checkpoint_restarts() {
    check_compression("backend=auto");
}

#[test]
#[ignore = "needs the cluster"]
fn hdf5_compresses_rightly_or_says_why_not() {
    check_compression(HDF5);
}
