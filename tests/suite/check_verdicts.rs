//! What `cgns-check` says of interfaces, of files that CGNS 4.5 refuses, and of findings that repeat.

use std::f64::consts::FRAC_PI_6;
use std::path::Path;

use parcgns::check::Severity;
use parcgns::ndarray::{Array2, arr2};
use parcgns::units::{Angle, Units};
use parcgns::*;

use crate::check_rules::{findings, fixture};
use crate::faults::{change, write_sound};
use crate::support::*;

/// The errors and warnings, as one text.
fn verdict(path: &Path) -> String {
    let found = findings(path).into_iter().filter(|finding| finding.severity < Severity::Note);
    found
        .map(|finding| format!("{} {}: {}\n", finding.rule, finding.path, finding.message))
        .collect()
}

/// One cell of 30° around the z axis and two along it, whose second side lies `rise` above its first.
fn write_sector(
    path: &Path,
    form: &str,
    rise: f64,
    reversed: bool,
    stated: Option<[f64; 2]>,
    unit: Angle,
) -> Result<String> {
    let out = Writer::create(&Serial, path)?;
    let base = out.base("Base", 3, 3)?;
    base.add_units(Units { angle: unit, ..Units::SI })?;
    let zone = if form.starts_with("block") {
        base.structured_zone("Zone", &[2, 2, 3])?
    } else {
        base.unstructured_zone("Zone", 12, 2)?
    };
    zone.write_coordinates(&Array2::from_shape_fn((12, 3), |(vertex, axis)| {
        let [radius, side, height] =
            [1 + vertex % 2, vertex / 2 % 2, vertex / 4].map(|index| index as f64);
        let (sine, cosine) = (side * FRAC_PI_6).sin_cos();
        [radius * cosine, radius * sine, height + side * rise][axis]
    }))?;
    if !form.starts_with("block") {
        zone.write_section(
            "Cells",
            Connectivity::fixed(
                ElementType::Hexa8,
                &[1, 2, 4, 3, 5, 6, 8, 7, 5, 6, 8, 7, 9, 10, 12, 11],
            ),
        )?;
        zone.write_section(
            "Sides",
            Connectivity::fixed(
                ElementType::Quad4,
                &[1, 2, 6, 5, 5, 6, 10, 9, 4, 3, 7, 8, 8, 7, 11, 12],
            ),
        )?;
    }
    let (location, own, mut donor) = match form {
        "vertices" => {
            (Location::Vertex, arr2(&[[1], [2], [5], [6], [9]]), arr2(&[[3], [4], [7], [8], [11]]))
        }
        "faces" => (Location::FaceCenter, arr2(&[[3], [4]]), arr2(&[[5], [6]])),
        "block faces" => {
            (Location::JFaceCenter, arr2(&[[1, 1, 1], [1, 1, 2]]), arr2(&[[1, 2, 1], [1, 2, 2]]))
        }
        _ => (Location::CellCenter, arr2(&[[1, 1, 1], [1, 1, 2]]), arr2(&[[1, 1, 1], [1, 1, 2]])),
    };
    if reversed {
        donor = donor.select(parcgns::ndarray::Axis(0), &Vec::from_iter((0..donor.nrows()).rev()));
    }
    let seam = zone.add_connection(
        "Seam",
        "Zone",
        ConnectionKind::Abutting1to1,
        location,
        Points::list(&own),
        Some(Points::list(&donor)),
    )?;
    if let Some([angle, shift]) = stated {
        seam.add_periodic(&Periodic {
            rotation_center: vec![0.0; 3],
            rotation_angle: vec![0.0, 0.0, angle],
            translation: vec![0.0, 0.0, shift],
        })?;
    }
    out.commit().map(|_| verdict(path))
}

#[test]
fn a_periodic_motion_is_applied_to_vertices_and_to_faces() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    for form in ["vertices", "faces", "block faces", "block cells"] {
        for (reversed, stated, unit, expected) in [
            (false, [FRAC_PI_6, 0.25], Angle::Radian, &[][..]),
            (false, [30.0, 0.25], Angle::Degree, &[]),
            (
                false,
                [30.0, 0.25],
                Angle::Radian,
                &["periodic-convention", "read with its angles in degrees"],
            ),
            (
                false,
                [FRAC_PI_6, 0.25],
                Angle::Degree,
                &["periodic-convention", "read with its angles in radians"],
            ),
            (
                false,
                [-FRAC_PI_6, -0.25],
                Angle::Radian,
                &["periodic-convention", "from the donor to this zone."],
            ),
            (
                false,
                [-30.0, 0.25],
                Angle::Radian,
                &["sense of rotation, and with its angles in degrees"],
            ),
            (false, [FRAC_PI_6, 0.5], Angle::Radian, &["interface-gap", "once moved"]),
            (true, [FRAC_PI_6, 0.25], Angle::Radian, &["interface-gap", "their order"]),
        ] {
            // A cell of this block lies on both sides, so it fits either sense.
            if form == "block cells" && stated[1] < 0.0 {
                continue;
            }
            let found = write_sector(&path, form, 0.25, reversed, Some(stated), unit).unwrap();
            assert_eq!(found.lines().count(), expected.len().min(1), "{form} {stated:?}: {found}");
            assert_says(found, expected);
        }
    }
    let unstated = |form| write_sector(&path, form, 0.0, false, None, Angle::Radian).unwrap();
    assert_says(
        unstated("vertices"),
        &["interface-gap", "the rotation by [0.0, 0.0, 0.5235988] radians"],
    );
    assert_says(unstated("faces"), &["interface-gap", "element 3 is 1.035e0 from the donor's 5"]);
}

#[test]
fn what_cgns_4_refuses_gets_a_word() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    for (attribute, expected) in
        [("label", "label-missing"), ("name", "reference-refuses"), ("type", "reference-refuses")]
    {
        let _ = std::fs::remove_file(&path);
        std::fs::copy(fixture("sound/hexes"), &path).unwrap();
        hdf5_metno::File::open_rw(&path)
            .unwrap()
            .group("Base/Hexes")
            .unwrap()
            .delete_attr(attribute)
            .unwrap();
        assert_says(
            verdict(&path),
            &[&format!("{expected} /Base/Hexes: has no HDF5 attribute {attribute:?}")],
        );
    }
    assert_says(
        verdict(&fixture("broken/reference-refuses")),
        &["ZonePointers: has the shape [65, 1, 1]"],
    );
    for (parent, label, shape, expected) in [
        ("Base/Hexes/Flow", "DataArray_t", &[12, 1][..], "not [12]"),
        ("Base/Hexes/Cells", "IndexRange_t", &[2], "is not named ElementRange"),
        ("Base/Wall", "GeometryReference_t", &[1], "has no GeometryFile_t"),
    ] {
        let out = write_sound(&path, "Hexes").unwrap();
        let values = vec![1; shape.iter().product::<u64>() as usize];
        out.node(parent).unwrap().add_values("Odd", label, shape, &values).unwrap();
        out.commit().unwrap();
        assert_says(verdict(&path), &["reference-refuses", expected]);
    }
    let stamped = Run::on(0, CGNS_CHECK).arg(fixture("broken/portability-cgns-4")).succeeds();
    assert_says(stamped, &["note[portability-cgns-4]"]);
}

#[test]
fn advice_fits_its_finding() {
    let folder = tempfile::tempdir().unwrap();
    let [plain, twice, absent] =
        ["plain.h5", "twice.cgns", "absent.cgns"].map(|name| folder.path().join(name));
    hdf5_metno::File::create(&plain).unwrap().create_group("results").unwrap();
    std::fs::copy(fixture("sound/poly"), &twice).unwrap();
    change::<i64>(
        &hdf5_metno::File::open_rw(&twice).unwrap(),
        "Base/Poly/Cells/ElementConnectivity",
        |faces| faces[1] = 1,
    );
    for (path, advice) in [
        (
            plain,
            "but not CGNS. Check that this is the right file, or have its program export CGNS.\n",
        ),
        (twice, "twice. List each face of a polyhedron once.\n"),
        (absent, ". Check the path.\n"),
        (fixture("broken/connectivity-invalid"), ". Offsets start at 0"),
        (fixture("broken/container-damaged"), ". Remove that object"),
        (fixture("broken/link-broken"), ". Put the target beside this file"),
    ] {
        assert_says(verdict(&path), &[advice]);
    }
}

#[test]
fn findings_that_repeat_share_a_line_and_follow_those_of_the_mesh() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let out = Writer::create(&Serial, &path).unwrap();
    for number in 0..40 {
        let zone = out
            .base("Base", 3, 3)
            .unwrap()
            .structured_zone(&format!("Zone{number:02}"), &[2; 3])
            .unwrap();
        let size = if number < 30 { 1.0 } else { -f64::from(number) };
        zone.write_coordinates(&Array2::from_shape_fn((8, 3), |(vertex, axis)| {
            size * (vertex >> axis & 1) as f64
        }))
        .unwrap();
        zone.add_family_name(["Fluid", "Solid"][number as usize % 2]).unwrap();
    }
    out.commit().unwrap();
    let text = Run::on(0, CGNS_CHECK).arg(&path).succeeds();
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines.len(), 9, "{text}");
    assert_says(lines[0], &["[cell-inverted] /Base/Zone30:", "left-handed"]);
    assert_says(lines[5], &["[cell-inverted] /Base/Zone35 and 4 more nodes"]);
    assert_says(lines[7], &["/Base/Zone01/FamilyName and 19 more nodes: names \"Solid\""]);
    assert_says(lines[8], &["0 errors, 50 warnings"]);
    assert_eq!(
        Run::on(0, CGNS_CHECK).arg("--verbose").arg(&path).succeeds().matches("warning[").count(),
        50
    );
}

#[test]
fn findings_that_name_their_own_zone_share_a_line() {
    let Some(path) = shared("corpus/ioss-8block-transient.cgns") else { return };
    let text = Run::on(0, CGNS_CHECK).arg(&path).finish().out;
    assert_eq!(text.matches("[step-points-nowhere]").count(), 1, "{text}");
    assert_says(text, &["FlowSolutionPointers and 7 more nodes"]);
}
