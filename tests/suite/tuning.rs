//! The report, and the commands that choose settings.

use std::path::Path;

use parcgns::*;
use serde_json::Value as Json;

use crate::support::*;

/// One field of 8 MB.
fn write_field(path: &Path) {
    let out = Writer::create_with(&Serial, path, &options(Backend::Direct)).unwrap();
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 1_000_000, 1).unwrap();
    zone.solution("Flow", Location::Vertex)
        .unwrap()
        .write("Density", &vec![1.0; 1_000_000])
        .unwrap();
    out.commit().unwrap();
}

#[test]
fn the_report_is_printed_once_or_stored_under_each_files_name() {
    let folder = tempfile::tempdir().unwrap();
    write_field(&folder.path().join("a.cgns"));
    let convert = |options: &str| {
        parcgns(3, "convert a.cgns b.cgns").within(folder.path()).options(options).fails(0)
    };
    let printed = convert("report=on,backend=hdf5,aggregators=2");
    assert_eq!(printed.matches("report on b.cgns: 3 ranks").count(), 1, "{printed}");
    assert_says(
        printed,
        &[
            "wrote /Base/Zone/Flow/Density: 8.0 MB",
            ", collective",
            "cb_nodes=2",
            "slowest rank",
            "advice: on one host",
        ],
    );
    assert_eq!(convert("report=%f.json"), "");
    let report: Json =
        serde_json::from_slice(&std::fs::read(folder.path().join("b.cgns.json")).unwrap()).unwrap();
    let array = &report["arrays"][0];
    assert_eq!(
        (&report["backend"], &array["bytes"], &array["collective"]),
        (&"direct".into(), &8_000_000.into(), &false.into())
    );
    assert!(array["io_seconds"].as_f64() > Some(0.0) && array["why_independent"].is_string());
    assert_says(convert("report=no/such.json"), &["no/such.json", "there is no report"]);
}

#[test]
fn the_report_names_the_rank_that_the_others_wait_for() {
    struct Slow;
    impl device::DeviceCopy for Slow {
        fn to_host(&self, address: usize, _: &mut [u8]) -> std::io::Result<()> {
            std::thread::sleep(std::time::Duration::from_secs(address as u64));
            Ok(())
        }

        fn to_device(&self, _: &[u8], _: usize) -> std::io::Result<()> {
            unreachable!()
        }
    }
    on_ranks_with(3, &[&[]], |world, folder| {
        let out =
            Writer::create_with(world, folder.join("a.cgns"), &options(Backend::Direct)).unwrap();
        let flow = out
            .base("Base", 3, 3)
            .unwrap()
            .unstructured_zone("Zone", 300, 1)
            .unwrap()
            .solution("Flow", Location::Vertex)
            .unwrap();
        let values = device::DeviceBuffer::<f64>::with_copy(
            2 * usize::from(mpi::traits::Communicator::rank(world) == 1),
            100,
            Slow,
        );
        flow.declare::<f64>("Density").unwrap().write_from_device(Share::Even, &values).unwrap();
        let report = out.commit().unwrap();
        assert_eq!(
            (report.times.slowest_rank, report.arrays[0].times.slowest_rank),
            (1, 1),
            "{report}"
        );
        assert_says(report.advice.concat(), &["waiting", "rank 1 on"]);
    });
}

#[test]
fn a_plan_for_120_000_ranks_has_few_writers_and_whole_stripes() {
    let folder = tempfile::tempdir().unwrap();
    write_field(&folder.path().join("a.cgns"));
    let plan = |words: &str| {
        parcgns(0, "plan a.cgns --ranks 120000 --per-host 12").words(words).within(folder.path())
    };
    let json: Json =
        serde_json::from_str(&plan("--stripe-size 1M --stripe-count 8 --format json").succeeds())
            .unwrap();
    let figures = [
        &json["hosts"],
        &json["aggregators"],
        &json["arrays"][0]["share_bytes"],
        &json["arrays"][0]["requests"],
        &json["arrays"][0]["request_bytes"],
    ];
    assert_eq!(figures.map(Json::as_u64), [10_000, 32, 72, 8, 1 << 20].map(Some));
    assert_says(
        plan("--file-system Lustre").options("expected_size=197GB").succeeds(),
        &["stripe_count=160", "aggregated", "striping_factor=160"],
    );
    assert_says(plan("--file-system lustre").succeeds(), &["over 1 target", "aggregators=4,"]);
    assert_says(plan("--stripe-count ALL").succeeds(), &["stripe_count=2000"]);
    assert_says(plan("").options("compression=deflate").finish().err, &["not compressed"]);
    assert_says(plan("--stripe-count 0").fails(1), &["stripe_count is 0"]);
}

#[test]
fn tuning_prints_settings_that_parse_and_leaves_nothing() {
    let (folder, pretence) = (tempfile::tempdir().unwrap(), crate::hosts::pretence());
    let tune = parcgns(2, "tune --size 1M --repeat 1").arg(folder.path()).options("sync=off");
    let printed = tune.env("LD_PRELOAD", &pretence).env("PRETEND_MAGIC", "0x0BD00BD0").succeeds();
    assert_says(
        &printed,
        &["file system Lustre", "aggregation=on", "backend=hdf5", "stripe_size=16MiB"],
    );
    let best =
        printed.lines().last().unwrap().strip_prefix("PARCGNS_OPTIONS=").unwrap().trim_matches('"');
    assert_ne!(best.parse::<Options>().unwrap().backend, Backend::Auto);
    assert_eq!(names_in(folder.path()), [""; 0]);
    assert_says(parcgns(0, "tune no/such").fails(1), &["no/such is not a folder"]);
}
