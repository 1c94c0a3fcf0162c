//! What jobs cost on simulated ranks, and whether `parcgns plan` foresees it.

mod job;

use std::path::Path;

use job::{Busiest, Job, Measured, PER_HOST, Placement};

use super::{Arguments, OutputFormat, Plan, plan};
use crate::Reader;

/// The job that parcgns was designed for. With the appended field, its file has 198 GB.
fn full_size(path: &Path, ranks: usize) -> Job<'_> {
    let placement = Placement::Blocks;
    Job { path, cells: 250_000_000, fields: 5, stripe_size: 16 << 20, ranks, placement }
}

fn plan_of(job: &Job<'_>) -> Plan {
    let arguments = Arguments {
        file: job.path.into(),
        ranks: job.ranks as u64,
        per_host: PER_HOST as u64,
        stripe_size: None,
        stripe_count: None,
        file_system: None,
        format: OutputFormat::Json,
    };
    let file = Reader::open_serial(job.path).unwrap();
    job.on_lustre(|| plan(&file.open_file.tree(), &arguments, job.options()).unwrap())
}

fn assert_foreseen(plan: &Plan, written: &Measured) {
    let report = written.report.as_ref().unwrap();
    assert_eq!((report.hosts as u64, report.aggregators), (plan.hosts, Some(plan.aggregators)));
    let mut requests = 0;
    for array in &plan.arrays {
        let found = report.arrays.iter().find(|found| found.path == array.path).unwrap();
        assert_eq!(
            (found.bytes, found.aggregated),
            (array.bytes, array.aggregated),
            "{}",
            array.path
        );
        // Shares that are written in place meet the stripes in ways that the plan only estimates.
        let leeway = if array.aggregated { 0 } else { array.requests / 4 };
        let expected = array.requests - leeway..=array.requests + leeway;
        assert!(
            expected.contains(&found.requests),
            "{}: {} requests, not {expected:?}",
            array.path,
            found.requests
        );
        requests += found.requests;
    }
    assert!(written.requests - requests < 8, "the structure takes a few requests");
}

#[test]
fn a_plan_foresees_the_requests_and_the_memory_of_a_write() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    // On the fewest ranks, the connectivity is written in place.
    for ranks in [24, 240] {
        let job =
            Job { cells: 65_000, fields: 1, stripe_size: 256 << 10, ..full_size(&path, ranks) };
        let written = job.write();
        let plan = plan_of(&job);
        assert_foreseen(&plan, &written);
        assert_eq!(plan.arrays[0].aggregated, ranks > 24);
        let memory = plan.memory_per_rank + plan.memory_per_aggregator;
        assert!(
            (memory / 3..=memory).contains(&written.busiest.memory),
            "{memory}, {:?}",
            written.busiest
        );
    }
}

#[test]
fn a_plan_for_a_million_ranks_has_the_requests_of_a_smaller_job() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sparse.cgns");
    full_size(&path, 1).declare().unwrap();
    let [smaller, million] = [12_000, 1_000_000].map(|ranks| plan_of(&full_size(&path, ranks)));
    let requests = |plan: &Plan| plan.arrays.iter().map(|array| array.requests).collect::<Vec<_>>();
    assert_eq!(requests(&million), requests(&smaller));
    assert_eq!((million.hosts, million.aggregators), (83_334, 640));
    assert!(million.arrays.iter().all(|array| array.aggregated && array.steps <= 3));
}

fn all_calls(job: &Job<'_>, mut note: impl FnMut(&'static str, &Measured)) {
    let written = job.write();
    note("Write", &written);
    assert_foreseen(&plan_of(job), &written);
    let appended = job.append();
    note("Append", &appended);
    assert!(appended.report.unwrap().in_place);
    note("Open", &job.open());
    note("Read", &job.read());
}

#[test]
fn what_a_rank_holds_and_sends_grows_no_faster_than_the_logarithm_of_the_ranks() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let [few, many] = [192, 3_072].map(|ranks| {
        let placement = Placement::Scattered;
        let job = Job {
            cells: 6 * ranks as u64,
            fields: 1,
            stripe_size: 8 << 10,
            placement,
            ..full_size(&path, ranks)
        };
        let mut costs = Vec::new();
        all_calls(&job, |call, measured| costs.push((call, measured.busiest)));
        costs
    });
    // The hosts have gone from 2^4 to 2^8.
    let grows_slowly = |few: u64, many: u64| many <= 2 * few;
    for ((call, few), (_, many)) in few.into_iter().zip(many) {
        let counts = |cost: Busiest| [cost.messages, cost.sent_bytes, cost.memory];
        let mut pairs = counts(few).into_iter().zip(counts(many));
        assert!(pairs.all(|(few, many)| grows_slowly(few, many)), "{call}: {few:?}, {many:?}");
    }
}

/// Prints the table of `docs/scale.md`.
///
/// Arrays, stripes and buffers are all 256 times smaller than at full size, so there are as many of each.
#[test]
#[ignore = "takes minutes and many GiB; `make test-scale` runs it"]
fn the_designs_job_runs_on_120_000_ranks() {
    const SHRINKAGE: u64 = 256;
    let folder = tempfile::tempdir().unwrap();
    let [sparse, path] = ["sparse.cgns", "a.cgns"].map(|name| folder.path().join(name));
    full_size(&sparse, 1).declare().unwrap();
    let counts = std::env::var("PARCGNS_RANKS").ok().filter(|counts| !counts.is_empty());
    for ranks in counts.as_deref().unwrap_or("1200 12000 120000").split_whitespace() {
        let full = full_size(&sparse, ranks.parse().expect("RANKS lists numbers"));
        let job = Job {
            path: &path,
            cells: full.cells / SHRINKAGE,
            stripe_size: full.stripe_size / SHRINKAGE,
            ..full
        };
        all_calls(&job, |call, Measured { busiest, requests: all, opens, .. }| {
            let Busiest { requests, messages, sent_bytes, memory } = busiest;
            let [sent, memory] = [sent_bytes, memory].map(|bytes| bytes.div_ceil(1024));
            println!(
                "| {call} | {ranks} | {opens} | {all} | {requests} | {messages} | {sent} | {memory} |"
            );
        });
        let [at_full_size, shrunk] = [full, job].map(|job| plan_of(&job));
        for array in &at_full_size.arrays {
            let small = shrunk.arrays.iter().find(|small| small.path == array.path).unwrap();
            assert_eq!((small.aggregated, small.writers), (array.aggregated, array.writers));
            assert!(!array.aggregated || small.requests == array.requests, "{}", array.path);
        }
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        println!("{}", status.lines().find(|line| line.starts_with("VmHWM")).unwrap());
        std::fs::remove_file(&path).unwrap();
    }
}
