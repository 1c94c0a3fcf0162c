//! VTK's reader, which is also ParaView's, sees the cells, patches and values that were written.

use parcgns::{Serial, Writer};
use serde_json::{Value, json};

use crate::meshes::*;
use crate::series::{add_step, write_linked_series};
use crate::support::*;

pub fn vtk() -> Option<impl Fn(&std::path::Path, f64) -> Value> {
    let python = python("vtkmodules.vtkIOCGNSReader")?;
    Some(move |file: &std::path::Path, time: f64| {
        serde_json::from_str(
            &python().arg(script("view.py")).arg(file).arg(time.to_string()).succeeds(),
        )
        .unwrap()
    })
}

#[test]
fn every_kind_of_mesh_loads() {
    let (Some(vtk), folder) = (vtk(), tempfile::tempdir().unwrap()) else { return };
    for kind in KINDS {
        let path = folder.path().join(format!("{kind}.cgns"));
        write_serially(&path, &[kind]);
        let seen = vtk(&path, 0.0);
        let (cells, patch) = (
            if kind == "Mixed" { mixed().len() } else { CELLS },
            if kind == "Block" { FLOOR } else { FLOOR / 2 },
        );
        let expected = json!({"cells": cells, "bounds": [0.0, 4.5, 0.0, 4.0, 0.0, 3.5], "fields": {"Density": density(VERTICES), "Pressure": density(cells)}});
        assert!(seen[format!("/Base/{kind}/Internal")] == expected, "{kind}: {seen}");
        let floor = &seen[format!("/Base/{kind}/Patches/Floor")];
        assert_eq!((&floor["cells"], &floor["bounds"][5]), (&json!(patch), &json!(0.0)), "{kind}");
    }
}

#[test]
fn a_series_loads_from_one_file_and_through_links() {
    let (Some(vtk), folder) = (vtk(), tempfile::tempdir().unwrap()) else { return };
    write_linked_series(&Serial, folder.path(), Owner(0, 1)).unwrap();
    let out = Writer::modify(&Serial, folder.path().join("mesh.cgns")).unwrap();
    (0..3)
        .try_for_each(|step| add_step(&out, &format!("Step{step}"), step, Owner(0, 1)).map(drop))
        .unwrap();
    out.commit().unwrap();
    for (name, step) in
        [("mesh.cgns", 1.0), ("mesh.cgns", 2.0), ("series.cgns", 1.0), ("series.cgns", 2.0)]
    {
        let seen = vtk(&folder.path().join(name), step / 2.0);
        assert_eq!(
            (&seen["times"], &seen["/Base/Hexes/Internal"]["cells"]),
            (&json!([0.0, 0.5, 1.0]), &json!(CELLS)),
            "{name}"
        );
        assert!(
            seen["/Base/Hexes/Internal"]["fields"]["Density"] == json!(vec![step; VERTICES]),
            "{name} at step {step}"
        );
        assert_eq!(seen["/Base/Hexes/Patches/Floor"]["cells"], FLOOR / 2);
    }
}
