//! `parcgns info`, `tree`, `show` and `diff`.

use std::path::Path;

use parcgns::{Location, Serial, Writer};
use serde_json::json;

use crate::meshes::{KINDS, write_serially};
use crate::support::*;

fn write_field(path: &Path, change: impl Fn(&mut Vec<f64>)) {
    let mut values: Vec<f64> = (0..1000).map(f64::from).collect();
    values[3] = f64::NAN;
    change(&mut values);
    let out = Writer::create(&Serial, path).unwrap();
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 1000, 0).unwrap();
    zone.solution("Flow", Location::Vertex).unwrap().write("Density", &values).unwrap();
    zone.add_descriptor("Note", "plain\n\x1b[2J\u{9b}").unwrap();
    out.commit().unwrap();
}

#[test]
fn info_counts_elements_by_type() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write_serially(&path, &KINDS);
    let screen = parcgns(3, "info").arg(&path).succeeds();
    assert_says(
        &screen,
        &[
            "4 zones",
            "756 HEXA_8",
            "504 PENTA_6",
            "4 BCWall",
            "Fields: Density, Pressure",
            "structured 10x9x8",
        ],
    );
    assert_eq!(screen, parcgns(0, "info").arg(&path).succeeds());
    let summary: serde_json::Value =
        serde_json::from_str(&parcgns(2, "info --format JSON").arg(&path).succeeds()).unwrap();
    let zone = &summary["bases"][0]["zones"][1];
    assert_eq!(
        zone["sections"][0],
        json!({"name": "Cells", "type": "MIXED", "first": 1, "last": 756, "elements": {"HEXA_8": 252, "PENTA_6": 504}})
    );
    assert_eq!(
        zone["boundaries"][0],
        json!({"name": "Floor", "type": "BCWall", "location": "FaceCenter", "points": 36, "families": ["Floor"]})
    );
}

#[test]
fn show_prints_values_or_sums_them_up() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write_field(&path, |values| values[700] = -303.0);
    let show = |ranks: usize, words: &str| parcgns(ranks, "show").arg(&path).words(words);
    for ranks in [0, 3] {
        let summary = show(ranks, "/Base/Zone/Flow/Density").succeeds();
        assert_says(
            summary,
            &[
                "minimum  -303.0 at 700\n",
                "maximum  999.0 at 999\n",
                "mean     498.992993\n",
                "NaN      1\n",
            ],
        );
        assert!(
            show(ranks, "Base/Zone/Flow/Density --range 2..=4")
                .succeeds()
                .ends_with("R8 1000\n2\t2.0\n3\tNaN\n4\t4.0\n")
        );
    }
    assert!(show(0, "Base/Zone/Note").succeeds().ends_with("plain\n\\u{1b}[2J\\u{9b}\n"));
    assert_says(show(0, "Base/Zone/Flow").succeeds(), &["no values", "Density"]);
    assert_says(show(0, "Base/Zone/Flow/Density --range 990..1001").fails(1), &["has 1000 values"]);
    assert_says(show(0, "Base/Zone/Flow/Density --range 5").fails(2), &["A..B"]);
    assert_says(show(0, "Base/Zone/flow").fails(1), &["did you mean \"Flow\""]);
}

#[test]
fn diff_gives_the_first_and_the_worst_difference() {
    let folder = tempfile::tempdir().unwrap();
    let (a, b) = (folder.path().join("a.cgns"), folder.path().join("b.cgns"));
    write_field(&a, |_| {});
    write_field(&b, |values| (values[10], values[900]) = (10.25, 899.0));
    let diff =
        |ranks: usize, words: &str| parcgns(ranks, "diff").arg(&a).arg(&b).words(words).finish();
    for ranks in [0, 3] {
        let ran = diff(ranks, "");
        let expected = "/Base/Zone/Flow/Density: 2 of 1,000 values differ; first at 10: 10.0 against 10.25; worst at 900: 900.0 against 899.0, 1.000e0 apart\n";
        assert_eq!((ran.status, ran.out.as_str()), (1, expected));
    }
    assert_eq!(
        ["--abs 1", "--abs 0.5", "--rel 0.03", "--rel 1d-2", "--abs 0.25 --rel 1e-3", "--abs nan"]
            .map(|words| diff(0, words).status),
        [0, 1, 0, 1, 0, 2]
    );
    write_field(&b, |values| values[3] = 3.0);
    assert_says(diff(0, "--rel 1e9 --abs 1e9").out, &["at 3: NaN against 3.0"]);
    write_serially(&b, &["Block"]);
    assert_says(diff(0, "").out, &["/Base/Zone: only in ", "/Base/Block: only in "]);
    std::fs::remove_file(&b).unwrap();
    assert_eq!(diff(0, "").status, 2);
}

#[test]
fn help_has_examples_and_prints_once() {
    for command in ["", "info", "tree", "show", "diff", "convert"] {
        assert_says(parcgns(0, command).arg("--help").succeeds(), &["Examples:\n  parcgns "]);
    }
    assert_eq!(parcgns(3, "--help").succeeds().matches("Usage:").count(), 1);
    assert_eq!(parcgns(3, "tree --nonsense").fails(2).matches("Usage:").count(), 1);
}

#[test]
fn the_plain_tree_reads_no_array_data() {
    let Some(folder) = crate::c_support::sparse_terabyte() else { return };
    assert_says(
        parcgns(0, "tree").arg(folder.path().join("a.cgns")).succeeds(),
        &["  Density  DataArray_t  R8 17179869184\n"],
    );
}

#[test]
fn clean_removes_the_lock_files_of_open_mpi_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    let host = gethostname::gethostname().into_string().unwrap();
    let gone = i32::MAX;
    let temporary = format!(".a.cgns.parcgns-{host}-{gone}-1f.tmp");
    let of_dead_run = [format!("{temporary}-77-{gone}.lock"), format!("{temporary}.locktest.3")];
    let of_any_host = [format!("a.cgns-77-{gone}.lock"), "a.cgns.locktest.0".into()];
    let kept = [format!("a.cgns-77-{}.lock", std::process::id()), format!("notes-1-{gone}.lock")];
    for name in of_dead_run.iter().chain(&of_any_host).chain(&kept) {
        let position: &[u8] = if name.ends_with(".lock") { &[0; 8] } else { &[] };
        std::fs::write(folder.path().join(name), position).unwrap();
    }
    assert_says(parcgns(0, "clean").arg(folder.path()).succeeds(), &["the 2 of dead runs"]);
    parcgns(0, "clean --remove").arg(folder.path()).succeeds();
    assert_eq!(names_in(folder.path()).len(), 4);
    parcgns(0, "clean --remove --older-than 0").arg(folder.path()).succeeds();
    assert_eq!(names_in(folder.path()), kept);
}

#[test]
fn mesh_goes_on_after_a_zone_or_a_base_that_fails() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    crate::meshes::write_serially(&folder.path().join("sound.cgns"), &["Hexes"]);
    crate::meshes::write_serially(&path, &["Mixed", "Block"]);
    let out = parcgns::Writer::modify(&parcgns::Serial, &path).unwrap();
    out.node("Base/Mixed").unwrap().remove("GridCoordinates").unwrap();
    out.node("/").unwrap().add_link("Sound", Some("sound.cgns"), "/Base").unwrap();
    out.commit().unwrap();
    for (words, failed, key, loaded) in [
        ("", "/Base/Mixed", "zones", &["Block", "Hexes"][..]),
        ("--joined", "/Base", "bases", &["Sound"]),
    ] {
        let ran = parcgns(2, "mesh --format json").words(words).arg(&path).finish();
        assert_eq!(ran.status, 1);
        assert_says(ran.err, &["/Base/Mixed has no GridCoordinates"]);
        let printed: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
        let names: Vec<_> =
            printed[key].as_array().unwrap().iter().map(|each| &each["name"]).collect();
        assert_eq!(names, loaded);
        assert_eq!(printed["failures"][0]["path"], failed);
    }
}
