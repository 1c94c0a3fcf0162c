//! Distributed meshes: the corpus, and meshes that cannot be loaded.

use std::collections::BTreeMap;
use std::path::PathBuf;

use parcgns::mesh::Mesh;
use parcgns::*;
use serde_json::Value as Json;

use crate::batch::parcgns_on_each;
use crate::convert::convert_each;
use crate::corpus::corpus;
use crate::support::*;

/// The zones that `parcgns mesh` finds in each file.
fn zones(ranks: usize, words: &str, files: &[PathBuf]) -> Vec<Vec<Json>> {
    let zones_in = |printed: &String| {
        serde_json::from_str::<Json>(printed).unwrap()["zones"].as_array().unwrap().clone()
    };
    let words = format!("mesh --format json {words}");
    parcgns_on_each(ranks, &words, files, "").iter().map(zones_in).collect()
}

fn path_of(zone: &Json) -> String {
    format!("{}/{}", zone["base"].as_str().unwrap(), zone["name"].as_str().unwrap())
}

/// In the form that `measure_mesh.py` prints.
fn sizes(zone: &Json) -> Json {
    let mut boundaries = zone["boundaries"].as_array().unwrap().clone();
    boundaries.sort_by_key(|boundary| {
        (boundary["name"].as_str().map(str::to_owned), boundary["faces"].as_u64())
    });
    let boundaries: Vec<_> = boundaries
        .iter()
        .map(|boundary| ["name", "faces", "area"].map(|key| &boundary[key]))
        .collect();
    serde_json::json!({"boundaries": boundaries, "cells": zone["cells"], "volume": zone["volume"]})
}

fn alike(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b))
        }
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| alike(a, &b[key]))
        }
        _ => a.as_f64().zip(b.as_f64()).map_or(a == b, |(a, b)| (a - b).abs() <= 1e-9 * a.abs()),
    }
}

#[test]
fn sound_corpus_files_measure_alike_on_1_3_and_7_ranks_and_in_python() {
    let Some(corpus) = corpus() else { return };
    let mut meshes = Vec::new();
    let mut sound_meshes = Vec::new();
    for (file, _) in corpus {
        let sound = Run::on(0, CGNS_CHECK).arg(&file).finish().status == 0;
        let serial = parcgns(0, "mesh").arg(&file).finish();
        if serial.status != 0 {
            assert!(!sound || serial.err.contains("has no GridCoordinates"), "{}", serial.err);
            continue;
        }
        if sound {
            sound_meshes.push(file.clone());
        }
        meshes.push(file);
    }

    let serial: BTreeMap<_, _> = meshes.iter().zip(zones(0, "", &meshes)).collect();
    for (ranks, words) in [(3, "--partition file-order"), (7, "--ghosts 1")] {
        for (file, zones) in meshes.iter().zip(zones(ranks, words, &meshes)) {
            let one: Json = serial[file].iter().map(sizes).collect();
            let many: Json = zones.iter().map(sizes).collect();
            assert!(alike(&one, &many), "{} on {ranks} ranks:\n{one}\n{many}", file.display());
        }
    }

    let Some(python) = python("h5py") else { return };
    let folder = tempfile::tempdir().unwrap();
    let plain = convert_each(0, "convert --links resolve --upgrade", &sound_meshes, folder.path());
    let printed = python().arg(script("measure_mesh.py")).args(&plain).succeeds();
    assert_eq!(printed.lines().count(), sound_meshes.len());
    let mut compared = 0;
    for (file, line) in sound_meshes.iter().zip(printed.lines()) {
        let measured: Json = serde_json::from_str(line).unwrap();
        for (path, expected) in measured.as_object().unwrap() {
            let found = sizes(serial[file].iter().find(|zone| path_of(zone) == *path).unwrap());
            assert!(alike(expected, &found), "{} {path}:\n{expected}\n{found}", file.display());
            compared += 1;
        }
    }
    assert!(compared > 50, "{compared}");
}

#[test]
fn faces_that_only_their_parents_describe_lie_on_the_outside() {
    let Some(file) = shared("corpus/ioss-q2-parents.cgns") else { return };
    let file = Reader::open_serial(file).unwrap();
    let mesh = Mesh::load(&file.zone("Base/blk-1").unwrap()).unwrap();
    let inner: std::collections::BTreeSet<_> =
        mesh.interior_faces().into_iter().flatten().collect();
    let sides: Vec<_> = mesh.boundaries().iter().flat_map(|boundary| &boundary.faces).collect();
    assert!(
        sides.len() > 1000 && sides.iter().all(|side| !inner.contains(&(side.cell, side.face)))
    );
}

#[test]
fn polyhedra_with_any_signs_get_outward_faces() {
    let Some(file) = shared("corpus/maia-u-atb45-ngon.cgns") else { return };
    let file = Reader::open_serial(file).unwrap();
    let mesh = Mesh::load(&file.zone("Base/bump_45").unwrap()).unwrap();
    for [(cell, face), (other, back)] in mesh.interior_faces() {
        let (normal, opposite) = (mesh.face_normal(cell, face), mesh.face_normal(other, back));
        let along =
            |axis: usize| normal[axis] * (mesh.center(other)[axis] - mesh.center(cell)[axis]);
        assert!(
            (0..3).map(along).sum::<f64>() > 0.0
                && (0..3).all(|axis| (normal[axis] + opposite[axis]).abs() < 1e-12)
        );
    }
}

#[test]
fn a_face_on_no_cell_is_named_on_every_rank() {
    on_ranks(3, |world, folder| {
        let path = folder.join("stray.cgns");
        let own = |values: &[i64]| {
            if mpi::traits::Communicator::rank(world) == 0 { values.to_vec() } else { Vec::new() }
        };
        let out = Writer::create(world, &path).unwrap();
        let zone = out.base("Base", 2, 2).unwrap().unstructured_zone("Zone", 4, 2).unwrap();
        let xy = ndarray::Array::from(own(&[0, 0, 1, 0, 1, 1, 0, 1])).mapv(|at| at as f64);
        zone.write_coordinates(&xy.to_shape((xy.len() / 2, 2)).unwrap()).unwrap();
        zone.write_section(
            "Cells",
            Connectivity::fixed(ElementType::Tri3, &own(&[1, 2, 3, 1, 3, 4])),
        )
        .unwrap();
        let edges = zone
            .write_section("Edges", Connectivity::fixed(ElementType::Bar2, &own(&[1, 2, 2, 4])))
            .unwrap();
        zone.add_boundary("Wall", BoundaryKind::Wall, Location::EdgeCenter, edges.numbers())
            .unwrap();
        out.commit().unwrap();
        let file = Reader::open(world, &path).unwrap();
        let error = Mesh::load(&file.zone("Base/Zone").unwrap()).unwrap_err();
        assert_says(
            error,
            &["/Base/Zone/Edges", "element 4, which Wall names", "[2, 4]", "a face of no cell"],
        );
        file.close().unwrap();
    });
}
