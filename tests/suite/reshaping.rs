//! `convert`, `extract`, `merge`, `steps` and `view`: what they write has the right values in the right places.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ndarray::Array2;
use parcgns::mesh::{Mesh, Partition};
use parcgns::*;
use serde_json::Value as Json;

use crate::batch::command;
use crate::random::dice::Dice;
use crate::support::*;
use crate::viewers::vtk;

type Index = [i64; 3];

/// The cells of each zone. The zones follow each other along x.
const CELLS: Index = [2, 3, 2];
const STEPS: usize = 3;
const CORNERS: [Index; 8] =
    [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]];

/// Tells any two places apart, and any two steps.
fn value_at([x, y, z]: [f64; 3], step: usize) -> f64 {
    x + 16.0 * y + 256.0 * z + 4096.0 * step as f64
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Storage {
    Structured,
    /// Hexahedra and prisms in one MIXED section, with the faces.
    Mixed,
    Polyhedra,
}

/// A box with walls at both ends along z and along x, and periodic along y.
#[derive(Clone, Copy, Debug)]
struct Channel {
    zones: i64,
    storage: Storage,
    walls_by_faces: bool,
    interfaces_by_faces: bool,
}

fn indices(sizes: Index) -> Vec<Index> {
    (0..sizes.iter().product())
        .map(|at: i64| [at % sizes[0], at / sizes[0] % sizes[1], at / sizes[0] / sizes[1]])
        .collect()
}

fn mean(points: impl ExactSizeIterator<Item = [f64; 3]>) -> [f64; 3] {
    let count = points.len() as f64;
    points.fold([0.0; 3], |sum, point| [0, 1, 2].map(|axis| sum[axis] + point[axis] / count))
}

/// The elements of an unstructured zone.
struct Layout {
    vertices: Vec<Index>,
    cells: mesh::Cells,
    faces: Vec<Vec<usize>>,
    /// The element number of the first face.
    first_face: i64,
}

impl Layout {
    fn new(storage: Storage, dice: &mut Dice) -> Self {
        let mut vertices = indices(CELLS.map(|cells| cells + 1));
        if storage != Storage::Structured {
            (1..vertices.len()).for_each(|last| vertices.swap(last, dice.index(last + 1)));
        }
        let mut cells = mesh::Cells::new(3);
        for cell in indices(CELLS) {
            let corners = CORNERS.map(|step| {
                vertices
                    .iter()
                    .position(|&vertex| vertex == [0, 1, 2].map(|axis| cell[axis] + step[axis]))
                    .unwrap()
            });
            if storage != Storage::Structured && cell[..2] == [1, 1] {
                [[0, 1, 2, 4, 5, 6], [0, 2, 3, 4, 6, 7]].iter().for_each(|half| {
                    cells.push(ElementType::Penta6, &half.map(|corner| corners[corner])).unwrap()
                });
            } else {
                cells.push(ElementType::Hexa8, &corners).unwrap();
            }
        }
        let sides: Vec<Vec<usize>> = cells
            .iter()
            .flat_map(|cell| (0..cell.face_count()).map(move |face| cell.face(face).collect()))
            .collect();
        let uses = |face: &Vec<usize>| sides.iter().filter(|other| same_face(face, other)).count();
        let mut faces: Vec<Vec<usize>> = Vec::new();
        for side in &sides {
            if (storage == Storage::Polyhedra || uses(side) == 1)
                && !faces.iter().any(|face| same_face(face, side))
            {
                faces.push(side.clone());
            }
        }
        Self {
            first_face: if storage == Storage::Polyhedra { 1 } else { cells.len() as i64 + 1 },
            vertices,
            cells,
            faces,
        }
    }

    fn write(&self, zone: &Writable<Zone<'_>>, storage: Storage) {
        let numbers =
            |nodes: &[usize]| nodes.iter().map(|&node| node as i64 + 1).collect::<Vec<_>>();
        let offsets = |sizes: Vec<usize>| {
            (0..=sizes.len()).map(|end| sizes[..end].iter().sum()).collect::<Vec<usize>>()
        };
        if storage == Storage::Mixed {
            let of_faces = self
                .faces
                .iter()
                .map(|face| if face.len() == 3 { ElementType::Tri3 } else { ElementType::Quad4 });
            let types: Vec<_> =
                self.cells.iter().map(|cell| cell.element_type()).chain(of_faces).collect();
            zone.write_section(
                "All",
                Connectivity::mixed(
                    &types,
                    &numbers(&[self.cells.vertices(), &self.faces.concat()].concat()),
                ),
            )
            .unwrap();
            return;
        }
        zone.write_section(
            "Faces",
            Connectivity::polygons(
                &offsets(self.faces.iter().map(Vec::len).collect()),
                &numbers(&self.faces.concat()),
            ),
        )
        .unwrap();
        let signed = |side: Vec<usize>| {
            let face = self.faces.iter().position(|face| same_face(face, &side)).unwrap();
            (face as i64 + 1) * if self.faces[face] == side { 1 } else { -1 }
        };
        let faces: Vec<i64> = self
            .cells
            .iter()
            .flat_map(|cell| (0..cell.face_count()).map(move |face| cell.face(face).collect()))
            .map(signed)
            .collect();
        zone.write_section(
            "Cells",
            Connectivity::polyhedra(
                &offsets(self.cells.iter().map(|cell| cell.face_count()).collect()),
                &faces,
            ),
        )
        .unwrap();
    }

    /// The numbers and the vertices of the points on a side, in an order that all zones share.
    fn side(&self, axis: usize, plane: i64, by_faces: bool) -> Vec<(i64, Vec<Index>)> {
        let lone_vertices: Vec<Vec<usize>> =
            (0..self.vertices.len()).map(|vertex| vec![vertex]).collect();
        let (items, first) =
            if by_faces { (&self.faces, self.first_face) } else { (&lone_vertices, 1) };
        let with_corners = items.iter().zip(first..).map(|(item, number)| {
            (number, item.iter().map(|&vertex| self.vertices[vertex]).collect::<Vec<_>>())
        });
        let mut points: Vec<_> = with_corners
            .filter(|(_, corners)| corners.iter().all(|corner| corner[axis] == plane))
            .collect();
        points.sort_by_key(|(_, corners)| BTreeSet::from_iter(corners.clone()));
        points
    }
}

fn same_face(one: &[usize], other: &[usize]) -> bool {
    BTreeSet::from_iter(one) == BTreeSet::from_iter(other)
}

impl Channel {
    fn write(&self, path: &Path, dice: &mut Dice) {
        let out = Writer::create_with(&Serial, path, &options(Backend::Direct)).unwrap();
        let base = out.base("Base", 3, 3).unwrap();
        let layouts: Vec<Layout> =
            (0..self.zones).map(|_| Layout::new(self.storage, dice)).collect();
        let is_structured = self.storage == Storage::Structured;
        for (layout, position) in layouts.iter().zip(0..) {
            let name = format!("Zone{position}");
            let place = |[i, j, k]: Index| [(i + CELLS[0] * position) as f64, j as f64, k as f64];
            let zone = match is_structured {
                true => base.structured_zone(&name, &CELLS.map(|cells| cells as u64 + 1)),
                false => base.unstructured_zone(
                    &name,
                    layout.vertices.len() as u64,
                    layout.cells.len() as u64,
                ),
            }
            .unwrap();
            let points: Vec<[f64; 3]> = layout.vertices.iter().copied().map(place).collect();
            zone.write_coordinates(&Array2::from(points.clone())).unwrap();
            if !is_structured {
                layout.write(&zone, self.storage);
            }
            let centers: Vec<_> = layout
                .cells
                .iter()
                .map(|cell| mean(cell.vertices().iter().map(|&vertex| points[vertex])))
                .collect();
            let heights: Vec<f64> = points.iter().map(|&point| value_at(point, 0)).collect();
            zone.add_node("Survey", "UserDefinedData_t")
                .unwrap()
                .add_values("Height", "DataArray_t", &[heights.len() as u64], &heights)
                .unwrap();
            for step in 0..STEPS {
                for (name, location, places) in [
                    ("Vertices", Location::Vertex, &points),
                    ("Cells", Location::CellCenter, &centers),
                ] {
                    let solution = zone.solution(&format!("{name}{step}"), location).unwrap();
                    let values: Vec<f64> =
                        places.iter().map(|&place| value_at(place, step)).collect();
                    for field in ["Density", "Pressure"] {
                        solution.write(field, &values).unwrap();
                    }
                }
            }

            let range = |axis: usize, plane: i64| {
                let mut range = PointRange::new([1; 3], CELLS.map(|cells| cells + 1));
                range.begin[axis] = plane + 1;
                range.end[axis] = plane + 1;
                range
            };
            let location = |by_faces: bool| {
                if by_faces && !is_structured { Location::FaceCenter } else { Location::Vertex }
            };
            let numbers = |side: &[(i64, Vec<Index>)]| {
                side.iter().map(|(number, _)| *number).collect::<Vec<_>>()
            };
            for (axis, plane) in (0..3).flat_map(|axis| [(axis, 0), (axis, CELLS[axis])]) {
                let name = format!("{}{}", ["End", "Side", "Wall"][axis], plane.min(1));
                let donor = if axis == 0 { position + 2 * plane.min(1) - 1 } else { position };
                if axis == 2 || !(0..self.zones).contains(&donor) {
                    let side =
                        layout.side(axis, plane, location(self.walls_by_faces) != Location::Vertex);
                    let listed = numbers(&side);
                    let points = if is_structured {
                        range(axis, plane).into()
                    } else {
                        Points::list(&listed)
                    };
                    let wall = zone
                        .add_boundary(
                            &name,
                            BoundaryKind::Wall,
                            location(self.walls_by_faces),
                            points,
                        )
                        .unwrap();
                    if name == "Wall0" {
                        let mut side = side;
                        side.sort_by_key(|(number, _)| if is_structured { *number } else { 0 });
                        let values: Vec<f64> = side
                            .iter()
                            .map(|(_, corners)| {
                                value_at(mean(corners.iter().copied().map(place)), 0)
                            })
                            .collect();
                        wall.add_data_set("Heat", BoundaryKind::Wall)
                            .unwrap()
                            .add_dirichlet()
                            .unwrap()
                            .write("Temperature", &values)
                            .unwrap();
                        zone.add_subregion_of("Loads", &name)
                            .unwrap()
                            .write("Pressure", &values)
                            .unwrap();
                    }
                    continue;
                }
                let donor_name = format!("Zone{donor}");
                let by_faces = location(self.interfaces_by_faces) != Location::Vertex;
                let own = numbers(&layout.side(axis, plane, by_faces));
                let theirs =
                    numbers(&layouts[donor as usize].side(axis, CELLS[axis] - plane, by_faces));
                let connection = match is_structured {
                    true => zone.add_one_to_one(
                        &name,
                        &donor_name,
                        range(axis, plane),
                        range(axis, CELLS[axis] - plane),
                        &[1, 2, 3],
                    ),
                    false => zone.add_connection(
                        &name,
                        &donor_name,
                        ConnectionKind::Abutting1to1,
                        location(by_faces),
                        Points::list(&own),
                        Some(Points::list(&theirs)),
                    ),
                };
                if axis == 1 {
                    let translation = vec![0.0, (CELLS[1] - 2 * plane) as f64, 0.0];
                    connection
                        .unwrap()
                        .add_periodic(&Periodic {
                            rotation_center: vec![0.0; 3],
                            rotation_angle: vec![0.0; 3],
                            translation,
                        })
                        .unwrap();
                }
            }
        }
        for step in 0..STEPS {
            out.add_step(
                "Base",
                step as f64,
                Some(10 * step as i64),
                &[&format!("Vertices{step}"), &format!("Cells{step}")],
            )
            .unwrap();
        }
        out.commit().unwrap();
    }
}

/// What a file holds, once its values have been found in their places.
#[derive(Debug, Default, PartialEq)]
struct Measures {
    size: f64,
    /// By the first five letters of the conditions' names.
    areas: BTreeMap<String, f64>,
    steps: Vec<usize>,
    fields: BTreeSet<String>,
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

/// The values of a condition's data set or subregion, by the names of their fields, must be those of its points.
fn check_values_on_points(zone: &Zone<'_>, mesh: &Mesh, found: &mut Measures) {
    for (position, boundary) in
        mesh.boundaries().iter().enumerate().filter(|(_, boundary)| boundary.kind.is_some())
    {
        let of_face = |side: &mesh::BoundaryFace| {
            mean(
                mesh.cells()
                    .at(side.cell)
                    .face(side.face)
                    .map(|corner| mesh.point(corner))
                    .collect::<Vec<_>>()
                    .into_iter(),
            )
        };
        let places: Vec<_> = match boundary.location {
            Location::Vertex => {
                boundary.vertices.iter().map(|&vertex| mesh.point(vertex)).collect()
            }
            _ => boundary.faces.iter().map(of_face).collect(),
        };
        let mut all: Vec<Vec<f64>> = boundary.data.iter().map(|data| data.values.clone()).collect();
        for region in zone.subregions().map(Result::unwrap) {
            if region.child("BCRegionName").is_ok_and(|name| name.text().unwrap() == boundary.name)
            {
                all.push(
                    mesh.boundary_distribution(position, boundary.location)
                        .unwrap()
                        .read(&region.field("Pressure").unwrap())
                        .unwrap(),
                );
            }
        }
        for values in all {
            assert!(
                values
                    .iter()
                    .map(|&value| rounded(value))
                    .eq(places.iter().map(|&place| rounded(value_at(place, 0))))
            );
        }
        let area = |side: &mesh::BoundaryFace| {
            mesh.face_normal(side.cell, side.face)
                .iter()
                .map(|part| part * part)
                .sum::<f64>()
                .sqrt()
        };
        *found
            .areas
            .entry(boundary.name.chars().take_while(|&letter| letter != '_').collect())
            .or_default() += rounded(boundary.faces.iter().map(area).sum());
    }
}

/// Checks a file with both checkers, and each value against its place.
fn measure(path: &Path, folder: &Path) -> Measures {
    let findings = check::check(&Serial, path, &Default::default()).unwrap();
    let errors: Vec<_> =
        findings.iter().filter(|finding| finding.severity == check::Severity::Error).collect();
    assert!(errors.is_empty(), "{errors:?}");
    let mut found = Measures::default();
    let file = Reader::open_serial(path).unwrap();
    let base = file.base("Base").unwrap();
    found.steps = base.steps().unwrap().iter().map(|step| step.time.unwrap() as usize).collect();
    for zone in base.zones().map(Result::unwrap) {
        // Each zone is measured alone, so that a periodic side keeps its own values.
        let alone = folder.join("alone.cgns");
        let mut mesh = Mesh::load(&zone);
        if zone.kind() == ZoneKind::Structured {
            run(
                &format!("extract --zone {} --box -9,-9,-9,99,99,99", zone.name()),
                &[path, &alone],
            );
            mesh = Mesh::load(
                &Reader::open_serial(&alone)
                    .unwrap()
                    .base("Base")
                    .unwrap()
                    .zone(&zone.name())
                    .unwrap(),
            );
        }
        let mesh = mesh.unwrap();
        found.size += rounded((0..mesh.cells().len()).map(|cell| mesh.volume(cell)).sum());
        check_values_on_points(&zone, &mesh, &mut found);
        let heights: Vec<f64> = zone.child("Survey/Height").unwrap().values().unwrap();
        assert!(heights.into_iter().eq((0..zone.vertex_count() as usize).map(|vertex| value_at(mesh.point(vertex), 0))));
        let solutions_at = |index: usize| {
            zone.solutions_at(index).unwrap().into_iter().map(move |solution| (index, solution))
        };
        let stepped: Vec<_> = (0..found.steps.len()).flat_map(solutions_at).collect();
        for solution in zone.solutions().map(Result::unwrap) {
            let step = stepped
                .iter()
                .find(|(_, other)| other.name() == solution.name())
                .map_or(0, |(index, _)| found.steps[*index]);
            let is_on_vertices = solution.location().unwrap() == Location::Vertex;
            let items =
                if is_on_vertices { mesh.vertex_distribution() } else { mesh.cell_distribution() };
            for name in solution.names().iter() {
                found.fields.insert(name.to_string());
                for (item, value) in items
                    .read::<f64>(&solution.field(name).unwrap())
                    .unwrap()
                    .into_iter()
                    .enumerate()
                {
                    let place = if is_on_vertices { mesh.point(item) } else { mesh.center(item) };
                    // A face has the value of the cell behind it.
                    let behind =
                        if base.cell_dimension() == 2 && solution.name().starts_with("Cells") {
                            128.0
                        } else {
                            0.0
                        };
                    assert_eq!(
                        rounded(value),
                        rounded(value_at(place, step) + behind),
                        "{} in {}",
                        name,
                        solution.path()
                    );
                }
            }
        }
    }
    found
}

/// Runs `parcgns` in this process.
fn run(words: &str, paths: &[&Path]) {
    assert_eq!(tools::parcgns_on(&Serial, &command(words, paths)), 0, "{words}");
}

fn open_faces(path: &Path) -> usize {
    let file = Reader::open_serial(path).unwrap();
    let mesh = Mesh::load_base(&file.base("Base").unwrap(), Partition::FileOrder, 1).unwrap();
    let has_condition = |face: &mesh::Face| {
        face.boundary.is_some_and(|on| mesh.boundaries()[on.boundary].kind.is_some())
    };
    mesh.faces().iter().filter(|face| face.neighbour.is_none() && !has_condition(face)).count()
}

#[test]
fn conversions_and_extractions_keep_volumes_areas_and_values_by_position() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let [original, new] = ["original.cgns", "new.cgns"].map(|name| folder.join(name));
    let mut dice = Dice(19);
    for round in 0..12 {
        let channel = Channel {
            zones: 1 + dice.index(3) as i64,
            storage: [Storage::Structured, Storage::Mixed, Storage::Polyhedra][round % 3],
            walls_by_faces: round / 3 % 2 == 0,
            interfaces_by_faces: round / 6 == 0,
        };
        channel.write(&original, &mut dice);
        let whole = measure(&original, folder);
        let length = (CELLS[0] * channel.zones) as f64;
        assert_eq!(
            (whole.size, whole.areas["Wall0"], whole.areas["End1"]),
            (6.0 * length, 3.0 * length, 6.0)
        );
        let result = |words: &str| {
            println!("{channel:?}: {words}");
            run(words, &[&original, &new]);
            assert_passes_cgnscheck(&new);
            measure(&new, folder)
        };

        let flags = ["--sections by-type", "--bc-faces", "--reorder hilbert", "--join"];
        for chosen in [1 << (round % 4), 1 + dice.index(15), 15] {
            let words: Vec<&str> =
                (0..4).filter(|bit| chosen >> bit & 1 == 1).map(|bit| flags[bit]).collect();
            assert_eq!(result(&format!("convert {}", words.join(" "))), whole);
            assert_eq!(open_faces(&new), 0);
        }
        let joined = Reader::open_serial(&new).unwrap();
        let zone = joined.base("Base").unwrap().zones().next().unwrap().unwrap();
        assert_eq!(zone.vertex_count(), (length as u64 + 1) * 12);
        assert!(
            zone.sections().all(|section| section.unwrap().element_type() != ElementType::Mixed)
        );
        assert!(
            zone.boundaries()
                .all(|condition| condition.unwrap().location().unwrap() == Location::FaceCenter)
        );

        let part = result("extract --box 0.5,0,0,3,2,1 --field pressure --steps 1,last");
        let kept = length.min(3.0);
        assert_eq!(
            (part.size, part.areas["Wall0"], part.areas["End0"], part.areas.get("Wall1")),
            (2.0 * kept, 2.0 * kept, 2.0, None)
        );
        assert_eq!((part.steps, part.fields), (vec![0, 2], ["Pressure".to_owned()].into()));
        let floor = result("extract --boundary Wall0 --steps 2");
        assert_eq!((floor.size, floor.steps, floor.fields.len()), (3.0 * length, vec![1], 3));
        assert_eq!(result("extract --zone Zone0").size, 12.0);
    }
}

fn a_channel(path: &Path) {
    Channel {
        zones: 2,
        storage: Storage::Mixed,
        walls_by_faces: false,
        interfaces_by_faces: false,
    }
    .write(path, &mut Dice(1));
}

#[test]
fn steps_that_are_taken_apart_merge_again_and_can_be_dropped_in_place() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let [whole, first, density, pressure, merged] =
        ["whole", "first", "density", "pressure", "merged"].map(|name| folder.join(name));
    a_channel(&whole);
    run("extract --steps first", &[&whole, &first]);
    run("extract --steps 2- --field Density", &[&whole, &density]);
    run("extract --steps 2..3 --field Pressure", &[&whole, &pressure]);
    parcgns(3, "merge").args([&density, &first, &pressure, &merged]).succeeds();
    assert_eq!(measure(&merged, folder), measure(&whole, folder));
    assert_passes_cgnscheck(&merged);
    assert_says(parcgns(0, "merge").args([&first, &density]).fails(1), &["exists", "--output"]);
    run("convert --reorder hilbert", &[&density, &density]);
    assert_says(
        parcgns(0, "merge -o").args([&merged, &first, &density]).fails(1),
        &["not of one mesh"],
    );
    run("extract --zone Zone0", &[&whole, &density]);
    run("extract --zone Zone1", &[&whole, &pressure]);
    run("merge -o", &[&first, &density, &pressure]);
    assert_eq!(measure(&first, folder).size, 24.0);

    let listed = parcgns(2, "steps --drop 1,2 --format json").arg(&merged).succeeds();
    let steps = &serde_json::from_str::<Json>(&listed).unwrap()["bases"][0]["steps"];
    assert_eq!(
        *steps,
        serde_json::json!([{"number": 1, "time": 2.0, "iteration": 20, "nodes": ["Cells2", "Vertices2"]}])
    );
    assert_eq!(measure(&merged, folder).steps, [2]);
    assert!(Reader::open_serial(&merged).unwrap().node("Base/Zone1/Cells0").is_err());
    assert_says(parcgns(0, "steps --keep 2").arg(&merged).fails(1), &["has no step 2: it has 1"]);
}

#[test]
fn solution_files_with_one_name_for_their_steps_and_no_mesh_merge_with_their_grid() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["grid", "late", "early", "merged"].map(|name| folder.path().join(name));
    let [grid, late, early, merged] = &files;
    for (path, time) in [(grid, None), (late, Some(2.0)), (early, Some(1.0))] {
        let out = Writer::create(&Serial, path).unwrap();
        let zone = out
            .base("Base", 1, 1)
            .unwrap()
            .structured_zone(if path == grid { "Line" } else { "blk-1" }, &[2])
            .unwrap();
        match time {
            None => zone.write_coordinates(&Array2::from(vec![[0.0], [1.0]])).unwrap(),
            Some(time) => {
                zone.solution("Flow", Location::Vertex)
                    .unwrap()
                    .write("Density", &[time; 2])
                    .unwrap();
                out.add_step("Base", time, None, &["Flow"]).unwrap();
            }
        }
        out.commit().unwrap();
    }
    run("merge", &[grid, late, early, merged]);
    let file = Reader::open_serial(merged).unwrap();
    let zone = file.zone("Base/Line").unwrap();
    let density = |step: usize| {
        zone.solutions_at(step).unwrap()[0].field("Density").unwrap().values::<f64>().unwrap()
    };
    assert_eq!([density(0), density(1)], [[1.0; 2], [2.0; 2]]);
}

#[test]
fn a_choice_that_matches_nothing_is_told_what_there_is_and_writes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let [whole, piece] = ["whole.cgns", "piece.cgns"].map(|name| folder.path().join(name));
    a_channel(&whole);
    for (ranks, words, status, said) in [
        (0, "--zone Rotor", 1, "has no zone \"Rotor\"; it has \"Zone0\", \"Zone1\""),
        (2, "--boundary Wing", 1, "\"Wall0\""),
        (0, "--field Mach", 1, "\"Density\", \"Pressure\""),
        (0, "--steps 0", 2, "count from 1"),
        (0, "--box 1,0,0,0,1,1", 2, "before it starts"),
        (0, "--box 50,0,0,60,1,1", 1, "no cell or face"),
    ] {
        assert_says(
            parcgns(ranks, "extract").args([&whole, &piece]).words(words).fails(status),
            &[said],
        );
    }
    assert_says(parcgns(0, "extract --steps 1").args([&whole, &whole]).fails(1), &["same file"]);
    assert_eq!(names_in(folder.path()), ["whole.cgns"]);
}

#[test]
fn paraview_shows_the_patches_of_conditions_that_were_on_vertices() {
    let Some(vtk) = vtk() else { return };
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["old.cgns", "new.cgns"].map(|name| folder.path().join(name));
    a_channel(&old);
    parcgns(2, "convert --bc-faces --bc-families").args([&old, &new]).succeeds();
    let seen = vtk(&new, 0.0);
    let patches = seen.as_object().unwrap().iter().filter(|(path, _)| path.ends_with("Wall1"));
    assert_eq!(
        patches.map(|(_, patch)| patch["cells"].as_u64().unwrap()).collect::<Vec<_>>(),
        [7, 7],
        "{seen}"
    );
}

fn pixels_of(path: &Path) -> Vec<u8> {
    let mut reader = png::Decoder::new(std::io::BufReader::new(std::fs::File::open(path).unwrap()))
        .read_info()
        .unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let size = reader.next_frame(&mut pixels).unwrap();
    assert_eq!((size.width, size.height), (400, 300));
    pixels
}

/// The colour in the middle of the left half of a picture.
fn colour_in(path: &Path) -> [u8; 3] {
    pixels_of(path).as_chunks().0[140 * 400 + 90]
}

#[test]
fn a_view_shows_the_nearest_boundary_in_its_colour() {
    let folder = tempfile::tempdir().unwrap();
    let [mesh, picture] = ["mesh.cgns", "view.png"].map(|name| folder.path().join(name));
    a_channel(&mesh);
    let colour = |words: &str| {
        run(&format!("view --size 400x300 {words}"), &[&mesh, &picture]);
        colour_in(&picture)
    };
    let [top, bottom] = ["--from 0,0,1", "--from 0,0,-1"].map(colour);
    assert!(top != bottom && top != [255; 3] && bottom != [255; 3]);
    // The scale runs from dark violet to yellow, and the values rise along z.
    let [[_, top, _], [_, bottom, _]] =
        ["--field Density --from 0,0,1", "--field Density --from 0,0,-1"].map(colour);
    assert!(top > 150 && bottom < 60, "{top} {bottom}");
}

#[test]
fn a_view_marks_a_fault_only_if_it_is_asked_to() {
    let folder = tempfile::tempdir().unwrap();
    let picture = folder.path().join("view.png");
    let mesh = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/broken/cell-inverted.cgns");
    let is_marked = |words: &str| {
        run(&format!("view --size 400x300 {words}"), &[&mesh, &picture]);
        pixels_of(&picture)
            .as_chunks::<3>()
            .0
            .chunks(400)
            .any(|row| row[..200].contains(&[228, 26, 28]))
    };
    assert_eq!(["", "--faults"].map(is_marked), [false, true]);
}
