//! Whole bases as one mesh or as blocks: the corpus, and the two example solvers.

use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

use parcgns::mesh::{Mesh, Partition, SurfaceField};
use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::*;
use serde_json::{Value as Json, json};

use crate::batch::parcgns_on_each;
use crate::support::*;
use crate::viewers::vtk;

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/advect.rs"]
mod advect;
#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/advect_blocks.rs"]
mod advect_blocks;

/// Two blocks along x, in single precision. j runs around the x-axis if the grid is a sector.
fn write_periodic(path: &Path, is_sector: bool, periodic_axes: &[usize]) {
    const SHAPE: [i64; 3] = [4, 5, 4];
    let angle = TAU / 11.0;
    let point = |[i, j, k]: [f64; 3]| {
        let x = i + 0.2 * (TAU * j / 4.0).sin() * (TAU * k / 3.0).cos();
        let (sine, cosine) = (angle * j / 4.0).sin_cos();
        if is_sector { [x, (k + 5.0) * sine, (k + 5.0) * cosine] } else { [x, 0.7 * j, 1.1 * k] }
    };
    let side = |axis: usize, at: i64| {
        let mut range = PointRange { begin: vec![1; 3], end: SHAPE.to_vec() };
        range.begin[axis] = at;
        range.end[axis] = at;
        range
    };
    let out = Writer::create(&Serial, path).unwrap();
    let names = ["Front", "Back"];
    for (block, name) in names.into_iter().enumerate() {
        let zone = out
            .base("Base", 3, 3)
            .unwrap()
            .structured_zone(name, &SHAPE.map(|size| size as u64))
            .unwrap();
        let of_vertex = |(at, axis): (usize, usize)| {
            point([3 * block + at % 4, at / 4 % 5, at / 20].map(|at| at as f64))[axis] as f32
        };
        zone.write_coordinates(&ndarray::Array2::from_shape_fn((80, 3), of_vertex)).unwrap();
        for (axis, at) in (0..3).flat_map(|axis| [(axis, 1), (axis, SHAPE[axis])]) {
            let name = format!("Side{axis}-{at}");
            let is_between_blocks = axis == 0 && (at == 1) == (block == 1);
            if !is_between_blocks && !periodic_axes.contains(&axis) {
                zone.add_boundary(&name, BoundaryKind::Wall, Location::Vertex, side(axis, at))
                    .unwrap();
                continue;
            }
            let donor = names[if axis == 0 { 1 - block } else { block }];
            let connection = zone
                .add_one_to_one(
                    &name,
                    donor,
                    side(axis, at),
                    side(axis, SHAPE[axis] + 1 - at),
                    &[1, 2, 3],
                )
                .unwrap();
            let sense = if at == 1 { 1.0 } else { -1.0 };
            let mut motion = Periodic {
                rotation_center: vec![0.0; 3],
                rotation_angle: vec![0.0; 3],
                translation: vec![0.0; 3],
            };
            if is_sector && axis == 1 {
                motion.rotation_angle[0] = -sense * angle;
            } else {
                motion.translation[axis] = sense * [6.0, 2.8, 3.3][axis];
            }
            if !is_between_blocks {
                connection.add_periodic(&motion).unwrap();
            }
        }
    }
    out.commit().unwrap();
}

/// The grids in `folder`, each with whether it is structured.
fn grids_in(folder: &Path) -> Vec<(PathBuf, bool)> {
    let with_kind = |name: &String| (folder.join(name), name.starts_with("blocks"));
    names_in(folder).iter().map(with_kind).collect()
}

/// Each run of a solver on a grid, with the name of its output.
fn runs(folder: &Path) -> Vec<(PathBuf, bool, String)> {
    let mut runs = Vec::new();
    for (grid, is_structured) in grids_in(&folder.join("grids")) {
        for as_blocks in [false, true].into_iter().take(1 + usize::from(is_structured)) {
            runs.push((
                grid.clone(),
                as_blocks,
                format!("{}-{as_blocks}.cgns", grid.file_stem().unwrap().display()),
            ));
        }
    }
    runs
}

fn solve_all(world: &SimpleCommunicator, folder: &Path) {
    for plan in std::env::var("PLAN").unwrap().split_whitespace() {
        let (series, steps) = plan.split_once(':').unwrap();
        for (grid, as_blocks, name) in runs(folder) {
            let solve = if as_blocks { advect_blocks::solve } else { advect::solve };
            let output = folder.join(series).join(&name);
            let [before, after] = solve(
                world,
                grid.to_str().unwrap(),
                output.to_str().unwrap(),
                steps.parse().unwrap(),
                0,
            )
            .unwrap();
            assert!(
                (after - before).abs() < 1e-13 * before,
                "{name}: the dust was {before}, and is {after}"
            );
        }
    }
}

/// A field's values in all zones at the last step.
fn last_values(path: &Path, field: &str) -> Vec<f64> {
    let file = Reader::open_serial(path).unwrap();
    let base = file.base("Base").unwrap();
    let last = base.steps().unwrap().len() - 1;
    let of_zone = |zone: Result<Zone<'_>>| {
        zone.unwrap().solutions_at(last).unwrap()[0].field(field).unwrap().values().unwrap()
    };
    base.zones().flat_map(of_zone).collect()
}

#[test]
fn the_solvers_keep_a_uniform_flow_and_their_dust_and_give_the_same_bits_on_any_ranks() {
    let job = Job::new(solve_all);
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let grids = folder.join("grids");
    ["grids", "one", "seven", "restarted"]
        .iter()
        .for_each(|name| std::fs::create_dir(folder.join(name)).unwrap());
    for (is_sector, axes) in
        [(false, &[0][..]), (false, &[0, 2]), (false, &[0, 1, 2]), (true, &[1]), (true, &[0, 1])]
    {
        write_periodic(
            &grids.join(format!("blocks-{is_sector}-{}.cgns", axes.len())),
            is_sector,
            axes,
        );
    }
    if std::env::var_os("PARCGNS_RENEW_FIXTURES").is_some() {
        write_periodic(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/periodic-sector.cgns"),
            true,
            &[0, 1],
        );
    }
    if let Some(corpus) = shared("corpus") {
        let unstructured = [
            "maia-u-atb45-ngon",
            "gmsh-minicfd-2parts",
            "ioss-8block-transient",
            "converge-particles",
        ];
        let structured = ["pycgns-5blocks", "maia-s-twoblocks", "pycgns-001disk"];
        for (kind, name) in unstructured
            .map(|name| ("mesh", name))
            .into_iter()
            .chain(structured.map(|name| ("blocks", name)))
        {
            std::os::unix::fs::symlink(
                corpus.join(name).with_extension("cgns"),
                grids.join(format!("{kind}-{name}.cgns")),
            )
            .unwrap();
        }
    }
    for (ranks, plan) in [(1, "one:6"), (3, "restarted:3"), (7, "seven:6 restarted:6")] {
        job.through(Run::on(ranks, "env"), folder).env("PLAN", plan).options("sync=off").succeeds();
    }
    for (_, _, name) in runs(folder) {
        for (field, uniform) in [
            ("Dust", None),
            ("VelocityX", Some(1.0)),
            ("VelocityY", Some(0.0)),
            ("VelocityZ", Some(0.0)),
        ] {
            let [one, seven, restarted] = ["one", "seven", "restarted"]
                .map(|series| last_values(&folder.join(series).join(&name), field));
            assert!(!one.is_empty() && one == seven && one == restarted, "{field} of {name}");
            // The faces of 47 cut cells of this file do not close, so no solver keeps its flow uniform.
            if name.contains("converge-particles") {
                continue;
            }
            assert!(
                uniform
                    .is_none_or(|uniform| one.iter().all(|value| (value - uniform).abs() < 1e-12)),
                "{field} of {name}"
            );
        }
    }
    for as_blocks in [false, true] {
        let saved = folder.join(format!("seven/blocks-true-2-{as_blocks}.cgns"));
        Run::on(0, CGNS_CHECK).words("--deny warnings").arg(&saved).succeeds();
        assert_passes_cgnscheck(&saved);
    }
}

#[test]
fn joined_corpus_files_have_their_faces_and_are_balanced() {
    let Some(corpus) = shared("corpus") else { return };
    // The cells, and then the inner, the boundary and the open faces.
    let expected = [
        ("pycgns-5blocks", [1809, 5037, 0, 780]),
        ("cgnsorg-sqnz-chunked", [11264, 32128, 3328, 0]),
        ("maia-s-twoblocks", [960, 2528, 704, 0]),
        ("maia-u-atb45-ngon", [460, 1314, 132, 0]),
        ("gmsh-minicfd-2parts", [1344, 2156, 120, 0]),
        ("ioss-8block-transient", [64, 144, 0, 96]),
        ("cfx-cgnslib-3110-hdf5-110", [13761, 26707, 1630, 0]),
        ("oneflow-heat1d-4blocks", [80, 79, 2, 0]),
    ];
    let files = expected.map(|(name, _)| corpus.join(name).with_extension("cgns"));
    for ((name, counts), printed) in
        expected.iter().zip(parcgns_on_each(5, "mesh --joined --format json", &files, ""))
    {
        let base = &serde_json::from_str::<Json>(&printed).unwrap()["bases"][0];
        assert_eq!(
            json!(["cells", "inner_faces", "boundary_faces", "open_faces"].map(|key| &base[key])),
            json!(counts),
            "{name}"
        );
        assert!(
            base["most_cells"].as_f64().unwrap() <= 1.15 * f64::from(counts[0]) / 5.0,
            "{name}: {base}"
        );
    }
}

#[test]
fn interfaces_that_cannot_be_joined_become_boundaries() {
    let Some(corpus) = shared("corpus") else { return };
    for (name, kind) in [
        ("cgnsorg-overset-nasa1", ConnectionKind::Overset),
        ("cgnsorg-bump-hybrid", ConnectionKind::Abutting),
        ("pycgns-naca12-hybrid", ConnectionKind::Abutting1to1),
        ("seacas-pre-split-rank0", ConnectionKind::Abutting1to1),
    ] {
        let file = Reader::open_serial(corpus.join(name).with_extension("cgns")).unwrap();
        let mesh = Mesh::load_base(&file.bases().next().unwrap().unwrap(), Partition::FileOrder, 0)
            .unwrap();
        assert!(
            mesh.boundaries()
                .iter()
                .any(|boundary| boundary.donor.as_ref().is_some_and(|donor| donor.kind == kind)),
            "{name}"
        );
    }
}

#[test]
fn saved_faces_of_curved_cells_have_all_their_nodes_in_the_standard_places() {
    // Where the standard puts the nodes of a HEXA_64, in thirds along x, y and z.
    let nodes = "000 300 330 030 003 303 333 033 100 200 310 320 230 130 020 010 001 002 301 302 331 332 031 032 \
        103 203 313 323 233 133 023 013 110 210 220 120 101 201 202 102 311 321 322 312 231 131 132 232 \
        021 011 012 022 113 213 223 123 111 211 221 121 112 212 222 122";
    let points: Vec<f64> =
        nodes.chars().filter_map(|digit| digit.to_digit(4)).map(f64::from).collect();
    let mut cells = mesh::Cells::new(3);
    cells.push(ElementType::Hexa64, &Vec::from_iter(0..64)).unwrap();
    let (mut mesh, _) = Mesh::new(&Serial, cells, &[0], &Vec::from_iter(0..64), &points).unwrap();
    let outer = mesh
        .faces()
        .into_iter()
        .filter(|face| face.neighbour.is_none())
        .map(|face| (face.cell, face.face));
    mesh.add_boundary(mesh::Boundary::new("Skin", BoundaryKind::Wall, outer)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [saved, surface] = ["saved.cgns", "surface.cgns"].map(|name| folder.path().join(name));
    let out = Writer::create(&Serial, &saved).unwrap();
    let zone = mesh.save(&out.base("Base", 3, 3).unwrap(), "Box").unwrap();
    assert_eq!(zone.section("Skin").unwrap().element_type(), ElementType::Quad16);
    out.commit().unwrap();

    mesh.save_surface(&surface, &[0], &[SurfaceField::on_cells("One", &[1.0])]).unwrap();
    let file = Reader::open_serial(&surface).unwrap();
    let skin = Mesh::load(&file.zone("Surface/Skin").unwrap()).unwrap();
    assert_eq!(skin.cells().len(), 6);
    // Where the standard puts the nodes of a QUAD_16, in thirds along its first and its last edge.
    let thirds = "00 30 33 03 10 20 31 32 23 13 02 01 11 21 22 12";
    for face in skin.cells().iter() {
        let points: Vec<[f64; 3]> =
            face.vertices().iter().map(|&vertex| skin.point(vertex)).collect();
        let along = |point: [f64; 3], corner: usize| {
            let dot = |to: [f64; 3]| {
                (0..3)
                    .map(|axis| {
                        (to[axis] - points[0][axis]) * (points[corner][axis] - points[0][axis])
                    })
                    .sum::<f64>()
            };
            (3.0 * dot(point) / dot(points[corner])).round() as i32
        };
        let found: Vec<String> =
            points.iter().map(|&point| format!("{}{}", along(point, 1), along(point, 3))).collect();
        assert_eq!(found.join(" "), thirds);
    }
}

#[test]
fn paraview_reads_a_surface_of_polygons_with_its_field() {
    let (Some(path), Some(vtk)) = (shared("corpus/converge-particles.cgns"), vtk()) else { return };
    let file = Reader::open_serial(path).unwrap();
    let mesh =
        Mesh::load_base(&file.bases().next().unwrap().unwrap(), Partition::FileOrder, 0).unwrap();
    let all: Vec<usize> = (0..mesh.boundaries().len()).collect();
    let heat = vec![1.5; mesh.boundaries().iter().map(|boundary| boundary.faces.len()).sum()];
    let folder = tempfile::tempdir().unwrap();
    let surface = folder.path().join("surface.cgns");
    mesh.save_surface(&surface, &all, &[SurfaceField::on_faces("HeatFlux", &heat)]).unwrap();
    Run::on(0, CGNS_CHECK).arg(&surface).succeeds();
    let seen = vtk(&surface, 0.0);
    for boundary in mesh.boundaries() {
        let patch = &seen[format!("/Surface/{}", boundary.name)];
        assert_eq!(patch["cells"], boundary.faces.len());
        assert_eq!(patch["fields"]["HeatFlux"], json!(vec![1.5; boundary.faces.len()]));
    }
}
