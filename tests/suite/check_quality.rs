//! `cgns-check --quality` and `--faults`, against VTK and against values worked out by hand.

use std::path::Path;

use parcgns::ndarray::Array2;
use parcgns::*;
use serde_json::{Value, json};

use crate::check_meshes::Mesh;
use crate::check_rules::{findings, fixture, rules};
use crate::support::*;
use crate::viewers::vtk;

fn quality(path: &Path) -> Value {
    let ran = Run::on(0, CGNS_CHECK).words("--quality --format json").arg(path).finish();
    serde_json::from_str::<Value>(&ran.out).unwrap()["quality"][0].take()
}

#[track_caller]
fn assert_near(got: &Value, expected: f64) {
    let error = (got.as_f64().unwrap() - expected).abs();
    assert!(error <= 1e-5 * expected.abs().max(1.0), "{got} is not {expected}");
}

#[test]
fn each_shape_has_the_volume_edge_ratio_and_skew_of_vtk() {
    let Some(python) = python("vtkmodules.vtkFiltersVerdict") else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let mut seen = Value::Null;
    // Polyhedra and polygons follow the cells that they are made of.
    for (kind, is_known_to_vtk) in
        [0, 1, 2, 3, 4, 6, 5, 7].map(|kind| (kind, ![1, 7].contains(&kind)))
    {
        let mut mesh = Mesh::new(kind, 3, 1);
        // A perspective makes every cell different, and keeps its faces plane.
        for point in &mut mesh.points {
            let [x, y, z] = *point;
            *point = [2.0 * x + 0.3 * y, y + 0.2 * z, 0.7 * z]
                .map(|part| part / (1.0 + 0.1 * x + 0.05 * y + 0.2 * z));
        }
        mesh.write(&path, false).unwrap();
        if is_known_to_vtk {
            seen = serde_json::from_str(&python().arg(script("quality.py")).arg(&path).succeeds())
                .unwrap();
        }
        let ours = quality(&path);
        assert!(seen.as_object().unwrap().len() >= 2);
        for (measure, extremes) in seen.as_object().unwrap() {
            println!("{measure} of kind {kind}");
            assert_near(&ours[measure]["min"], extremes[0].as_f64().unwrap());
            assert_near(&ours[measure]["max"], extremes[1].as_f64().unwrap());
        }
    }
}

/// Cells of the widths 1, 3 and 5, whose columns lean by 30°.
fn leaning([x, y, z]: [f64; 3]) -> [f64; 3] {
    [x * x + y * 30f64.to_radians().tan(), y, z]
}

#[test]
fn a_leaning_mesh_has_the_same_quality_as_a_block_as_cells_and_as_polyhedra() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    for (kind, axes) in
        [(Some(0), 3), (Some(1), 3), (None, 3), (Some(5), 2), (Some(7), 2), (None, 2)]
    {
        let mut mesh = Mesh::new(kind.unwrap_or(if axes == 3 { 0 } else { 5 }), 3, 1);
        mesh.points.iter_mut().for_each(|point| *point = leaning(*point));
        if kind.is_some() {
            mesh.write(&path, false).unwrap();
        } else {
            let out = Writer::create(&Serial, &path).unwrap();
            let zone = out
                .base("Base", axes, axes)
                .unwrap()
                .structured_zone("Zone", &[4; 3][..axes])
                .unwrap();
            let points = Array2::from_shape_fn((mesh.points.len(), axes), |(at, axis)| {
                mesh.points[at][axis]
            });
            zone.write_coordinates(&points).unwrap();
            out.commit().unwrap();
        }
        let zone = quality(&path);
        let layers = if axes == 3 { 3 } else { 1 };
        assert_eq!((&zone["cells"], &zone["skipped"]), (&json!(9 * layers), &json!(0)));
        assert_near(&zone["total_volume"], f64::from(27 * layers));
        let slant = 30f64.to_radians().cos();
        let aspect_ratios = if axes == 3 { [1.0 / slant, 5.0] } else { [1.0 / slant, 5.0 * slant] };
        for (measure, [min, max]) in [
            ("volume", [1.0, 5.0]),
            ("aspect_ratio", aspect_ratios),
            ("skewness", [1.0 / 3.0; 2]),
            ("non_orthogonality", [if axes == 3 { 0.0 } else { 30.0 }, 30.0]),
            ("volume_ratio", [1.0, 3.0]),
        ] {
            assert_near(&zone[measure]["min"], min);
            assert_near(&zone[measure]["max"], max);
        }
        let ratios = &zone["volume_ratio"];
        let counts: Vec<_> = ratios["histogram"]
            .as_array()
            .unwrap()
            .iter()
            .map(|bin| bin["count"].clone())
            .collect();
        let alike = if axes == 3 { 36 } else { 6 };
        assert_eq!(counts, [alike, 0, 3 * layers, 0, 3 * layers]);
        let worst = &zone["volume"]["worst"][0];
        let [x, y] = [0, 1].map(|axis| worst["position"][axis].as_f64().unwrap());
        assert_near(&json!(x - y * 30f64.to_radians().tan()), 0.5);
        assert_eq!(worst["cell"].as_array().unwrap().len(), if kind.is_some() { 1 } else { axes });
    }
}

#[test]
fn a_limit_fails_the_check_only_if_it_is_passed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let mut mesh = Mesh::new(0, 3, 1);
    mesh.points.iter_mut().for_each(|point| *point = leaning(*point));
    mesh.write(&path, false).unwrap();
    let check = |words: &str| Run::on(0, CGNS_CHECK).words(words).arg(&path);
    assert_says(
        check("--min-volume 1 --max-aspect-ratio 5 --max-skewness 0.34 --max-non-orthogonality 30 --max-volume-ratio 3").succeeds(),
        &["quality of /Base/Zone: 27 cells", "volume ratio: 1.000 to 3.000, over 54 faces", "worst: 3.000 in element"],
    );
    for (words, expected) in [
        ("--min-volume 2", ["error[volume-small]", "9 cells in all"]),
        ("--max-aspect-ratio 2", ["error[aspect-ratio-high]", "18 cells in all"]),
        ("--max-skewness 0.3", ["error[skewness-high]", "27 cells in all"]),
        ("--max-non-orthogonality 29", ["30.00°, past the limit 29.0", "36 faces in all"]),
        ("--max-volume-ratio 2", ["error[volume-ratio-high]", "9 faces in all"]),
    ] {
        let ran = check(words).finish();
        assert_eq!(ran.status, 1);
        assert_says(ran.out, &expected);
    }
    for words in ["--max-skewness 85", "--min-volume nan", "--quality --level structure"] {
        check(words).fails(2);
    }
}

#[test]
fn a_cell_without_volume_is_past_any_limit_of_the_volume_ratio() {
    let run = Run::on(0, CGNS_CHECK).words("--quiet --max-volume-ratio 1000");
    let ran = run.arg(fixture("broken/cell-flat")).finish();
    assert_eq!(ran.status, 1);
    assert_says(ran.out, &["error[volume-ratio-high]"]);
}

#[test]
fn a_hexahedron_that_is_pressed_flat_is_fully_skewed() {
    let path = fixture("broken/cell-flat");
    assert_near(&quality(&path)["skewness"]["max"], 1.0);
    let text = Run::on(0, CGNS_CHECK).words("--quality").arg(&path).succeeds();
    assert_says(&text, &["0 to 1e-30", "1e-30 to 1e0"]);
}

#[test]
fn a_value_just_past_its_limit_has_enough_digits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let mut mesh = Mesh::new(0, 3, 1);
    mesh.points.iter_mut().for_each(|point| *point = leaning(*point));
    mesh.write(&path, false).unwrap();
    let check = |words: &str| Run::on(0, CGNS_CHECK).words(words).arg(&path);
    assert_says(check("--max-skewness 0.3333").finish().out, &["0.33333, past the limit 0.3333"]);
    assert_says(check("--min-volume 1.0001").finish().out, &["1.000e0, past the limit 1.0001"]);
    assert_says(check("--min-volume -1e-9").fails(2), &["must be a number from 0 up"]);
}

#[test]
fn the_faults_show_an_interface_whose_motion_is_misstated() {
    let folder = tempfile::tempdir().unwrap();
    let run = Run::on(0, CGNS_CHECK).arg("--faults").arg(folder.path().join("faults.cgns"));
    let text = run.arg(fixture("broken/periodic-convention")).succeeds();
    assert_says(text, &["Rule 1 is periodic-convention"]);
}

#[test]
fn a_mistyped_input_leaves_the_earlier_faults() {
    let folder = tempfile::tempdir().unwrap();
    let faults = folder.path().join("faults.cgns");
    let check = |file: &Path| {
        Run::on(0, CGNS_CHECK).words("--deny warning --faults").arg(&faults).arg(file).fails(1);
        std::fs::read(&faults).unwrap()
    };
    let earlier = check(&fixture("broken/cell-flat"));
    assert!(check(&folder.path().join("missing.cgns")) == earlier);
}

#[test]
fn a_thin_cell_on_a_curved_wall_is_judged_by_all_its_nodes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let write = |points: &[[f64; 2]]| {
        let out = Writer::create(&Serial, &path)?;
        let zone = out.base("Base", 2, 2)?.unstructured_zone("Zone", 8, 1)?;
        zone.write_coordinates(&parcgns::ndarray::arr2(points))?;
        zone.write_section(
            "Cells",
            Connectivity::fixed(ElementType::Quad8, &[1, 2, 3, 4, 5, 6, 7, 8]),
        )?;
        out.commit().map(|_| rules(&findings(&path), check::Severity::Warning))
    };
    let mut points = [
        [0.0, 0.0],
        [1.0, 0.0],
        [1.0, 0.01],
        [0.0, 0.01],
        [0.5, 0.2],
        [1.0, 0.005],
        [0.5, 0.21],
        [0.0, 0.005],
    ];
    assert!(write(&points).unwrap().is_empty());
    // Only the wall is curved now, and it cuts through the cell's top.
    points[6][1] = 0.01;
    assert!(write(&points).unwrap().iter().eq(["cell-folded"]));
}

#[test]
fn the_faults_load_in_vtk_where_they_are() {
    let (Some(vtk), folder) = (vtk(), tempfile::tempdir().unwrap()) else { return };
    let out = folder.path().join("faults.cgns");
    let check = |file: &Path| Run::on(0, CGNS_CHECK).arg("--faults").arg(&out).arg(file);
    for (rule, cells, bounds) in [
        ("cell-inverted", 1, [0.0, 1.0, 0.0, 1.0, 0.0, 1.0]),
        ("cell-flat", 1, [1.0, 1.0, 0.0, 1.0, 0.0, 1.0]),
        ("face-sign", 1, [1.0, 2.0, 0.0, 1.0, 0.0, 1.0]),
        ("boundary-uncovered", 1, [1.0, 2.0, 0.0, 1.0, 1.0, 1.0]),
        ("field-not-finite", 1, [1.0, 1.0, 1.0, 1.0, 0.0, 0.0]),
        ("coordinate-not-finite", 2, [0.0, 2.0, 0.0, 1.0, 0.0, 1.0]),
    ] {
        assert_says(
            check(&fixture(&format!("broken/{rule}"))).finish().out,
            &[&format!("Rule 1 is {rule}")],
        );
        let seen = vtk(&out, 0.0);
        let is_zone = |(path, _): &(&String, &Value)| path.starts_with(&format!("/Faults/{rule}"));
        let (_, zone) = seen.as_object().unwrap().iter().find(is_zone).unwrap();
        assert_eq!(
            (&zone["cells"], &zone["fields"]["Rule"][0]),
            (&json!(cells), &json!(1.0)),
            "{seen}"
        );
        let is_near =
            |side: usize| (zone["bounds"][side].as_f64().unwrap() - bounds[side]).abs() < 0.03;
        assert!((0..6).all(is_near), "{seen}");
    }
    assert_says(check(&fixture("sound/hexes")).succeeds(), &["no cells"]);
    assert_says(check(&out).fails(2), &["the file that is to be checked"]);
    std::fs::copy(fixture("sound/hexes"), &out).unwrap();
    assert_says(check(&fixture("sound/poly")).fails(2), &["is not a file that --faults wrote"]);
}
