//! Values on the boundaries of a small box, and other things that a solver asks of it.

use std::path::Path;

use super::lattice::assert_close;
use super::{contents_of, options, shuffled};
use crate::Location::{CellCenter, FaceCenter, Vertex};
use crate::comm::Team;
use crate::comm::simulated::on_ranks;
use crate::mesh::faces::{Point, dot};
use crate::mesh::structured::{GridShape, Side, index_in, position_in};
use crate::mesh::{Mesh, MultiBlock, Partition, SurfaceField};
use crate::{
    BoundaryKind, Connectivity, ElementType, ErrorKind, Location, PointRange, Points, Reader,
    Serial, Writer,
};

const CELLS: [u64; 3] = [5, 4, 2];

/// Tells any two places in the box apart.
fn value_at(point: Point) -> f64 {
    dot(point, [1.0, 100.0, 10000.0])
}

/// A box whose floor is a section of faces in any order. Its condition names those faces, or their vertices.
fn write_box(path: &Path, location: Location) {
    let grid = GridShape::new(&CELLS);
    let count = |sizes: [i64; 3]| sizes.iter().product::<i64>() as u64;
    let number = |corner| position_in(grid.vertices(), corner) as i64 + 1;
    let out = Writer::create_with(&Serial, path, &options()).unwrap();
    let zone = out
        .base("Base", 3, 3)
        .unwrap()
        .unstructured_zone("Box", count(grid.vertices()), count(grid.cells))
        .unwrap();
    let point = |(at, axis): (usize, usize)| index_in(grid.vertices(), at as u64)[axis] as f64;
    let points = ndarray::Array2::from_shape_fn((count(grid.vertices()) as usize, 3), point);
    zone.write_coordinates(&points).unwrap();
    let cells =
        (0..count(grid.cells)).flat_map(|cell| grid.cell_corners(index_in(grid.cells, cell)));
    zone.write_section(
        "Cells",
        Connectivity::fixed(ElementType::Hexa8, &cells.map(number).collect::<Vec<_>>()),
    )
    .unwrap();
    let sides = shuffled(20, 1)
        .into_iter()
        .map(|cell| Side { cell: index_in(grid.cells, cell as u64), face: 4 });
    let corners: Vec<i64> = sides.flat_map(|side| grid.face_corners(side)).map(number).collect();
    zone.write_section("Skin", Connectivity::fixed(ElementType::Quad4, &corners)).unwrap();
    let (len, first) = if location == Vertex { (30, 1) } else { (20, 41) };
    let listed: Vec<i64> = shuffled(len, 2).into_iter().map(|at| first + at as i64).collect();
    zone.add_boundary("Floor", BoundaryKind::Wall, location, Points::list(&listed)).unwrap();
    out.commit().unwrap();
}

fn load(team: &Team, path: &Path) -> Mesh {
    Mesh::load_with(
        &Reader::open(team, path).unwrap().zone("Base/Box").unwrap(),
        Partition::Hilbert,
        1,
    )
    .unwrap()
}

fn values_on_floor(mesh: &Mesh, location: Location) -> Vec<f64> {
    let floor = &mesh.boundaries()[0];
    match location {
        Vertex => floor.vertices.iter().map(|&vertex| value_at(mesh.point(vertex))).collect(),
        _ => floor
            .faces
            .iter()
            .map(|side| value_at(mesh.face_centroid(side.cell, side.face)))
            .collect(),
    }
}

/// The value that belongs to each point of the floor's condition, by plain reads.
fn values_by_point(file: &Reader, location: Location) -> Vec<f64> {
    let zone = file.zone("Base/Box").unwrap();
    let points = zone.coordinates().unwrap().read::<f64>(crate::Share::All).unwrap().values;
    let of_vertex =
        |number: i64| value_at([0, 1, 2].map(|axis| points[[number as usize - 1, axis]]));
    let faces = zone.sections().nth(1).unwrap().unwrap();
    let corners: Vec<i64> = faces.child("ElementConnectivity").unwrap().values().unwrap();
    let of_face = |number: i64| {
        corners[4 * (number - faces.numbers().start()) as usize..][..4]
            .iter()
            .map(|&at| of_vertex(at) / 4.0)
            .sum()
    };
    let listed: Vec<i64> = zone.child("ZoneBC/Floor/PointList").unwrap().values().unwrap();
    listed
        .into_iter()
        .map(|number| if location == Vertex { of_vertex(number) } else { of_face(number) })
        .collect()
}

#[test]
fn wall_values_land_on_their_faces_or_vertices_beside_a_saved_or_a_linked_mesh() {
    for (location, is_linked) in
        [(FaceCenter, false), (FaceCenter, true), (Vertex, false), (Vertex, true)]
    {
        let folder = tempfile::tempdir().unwrap();
        let [original, written] = ["box.cgns", "step.cgns"].map(|name| folder.path().join(name));
        write_box(&original, location);
        on_ranks(3, |team| {
            let mesh = load(team, &original);
            let out = Writer::create_with(team, &written, &options()).unwrap();
            if is_linked {
                out.link_mesh(&original).unwrap();
            } else {
                mesh.save(&out.base("Base", 3, 3).unwrap(), "Box").unwrap();
            }
            let region =
                out.zone("Base/Box").unwrap().add_subregion_of("OnFloor", "Floor").unwrap();
            let entries = mesh.boundary_distribution(0, location).unwrap();
            entries.write_field(&region, "Load", &values_on_floor(&mesh, location)).unwrap();
            out.commit().unwrap();
        });
        let file = Reader::open_serial(&written).unwrap();
        let stored: Vec<f64> =
            file.root().child("Base/Box/OnFloor/Load").unwrap().values().unwrap();
        assert_eq!(stored, values_by_point(&file, location));
        on_ranks(5, |team| {
            let mesh = load(team, &written);
            let file = Reader::open(team, &written).unwrap();
            let array =
                file.zone("Base/Box").unwrap().subregion("OnFloor").unwrap().field("Load").unwrap();
            let read: Vec<f64> =
                mesh.boundary_distribution(0, location).unwrap().read(&array).unwrap();
            assert_eq!(read, values_on_floor(&mesh, location));
        });
    }
}

#[test]
fn a_face_under_a_condition_on_vertices_is_listed_once_and_keeps_its_element_number() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("box.cgns");
    write_box(&path, Vertex);
    let of_ranks =
        on_ranks(3, |team| {
            let mesh = load(team, &path);
            let [floor] = mesh.boundaries() else { panic!("{:?}", mesh.boundaries()) };
            let cell = |element: i64| shuffled(20, 1)[element as usize - 41] as u64;
            assert!(floor.faces.iter().all(
                |side| cell(side.element.unwrap()) == mesh.cell_distribution().ids()[side.cell]
            ));
            floor.faces.len()
        });
    assert_eq!(of_ranks.iter().sum::<usize>(), 20);
}

/// Checks that a surface file has the floor, with the value of its own place on each face and vertex.
fn check_surface(path: &Path) {
    let file = Reader::open_serial(path).unwrap();
    let zone = file.zone("Surface/Floor").unwrap();
    let surface = Mesh::load(&zone).unwrap();
    assert_eq!((zone.cell_count(), zone.vertex_count()), (20, 30));
    let faces: Vec<f64> = surface
        .cell_distribution()
        .read(&zone.solution("FaceValues").unwrap().select(&["Load", "Above"]).unwrap())
        .unwrap();
    let expected =
        (0..20).flat_map(|cell| [0.0, 5000.0].map(|above| value_at(surface.center(cell)) + above));
    assert!(faces.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9));
    let vertices: Vec<f64> =
        zone.solution("VertexValues").unwrap().field("Place").unwrap().values().unwrap();
    assert_eq!(vertices, (0..30).map(|vertex| value_at(surface.point(vertex))).collect::<Vec<_>>());
}

#[test]
fn a_surface_file_has_its_values_in_their_places_under_any_partition() {
    let folder = tempfile::tempdir().unwrap();
    let [original, blocks] = ["box.cgns", "blocks.cgns"].map(|name| folder.path().join(name));
    let surface = |ranks: usize| folder.path().join(format!("{ranks}.cgns"));
    write_box(&original, Vertex);
    for ranks in [1, 4] {
        on_ranks(ranks, |team| {
            let mesh = load(team, &original);
            let on_faces = values_on_floor(&mesh, FaceCenter);
            let on_cells: Vec<f64> =
                (0..mesh.cells().len()).map(|cell| value_at(mesh.centroid(cell))).collect();
            let on_vertices: Vec<f64> =
                mesh.coordinates().as_chunks().0.iter().copied().map(value_at).collect();
            let fields = [
                SurfaceField::on_faces("Load", &on_faces),
                SurfaceField::on_cells("Above", &on_cells),
                SurfaceField::on_vertices("Place", &on_vertices),
            ];
            mesh.save_surface(surface(ranks), &[0], &fields).unwrap();
            let too_long = [SurfaceField::on_faces("Load", &[0.0; 21])];
            assert_eq!(
                mesh.save_surface(surface(ranks), &[0], &too_long).unwrap_err().kind(),
                ErrorKind::InvalidArgument
            );
        });
    }
    check_surface(&surface(4));
    assert_eq!(contents_of(&surface(1)), contents_of(&surface(4)));

    let out = Writer::create_with(&Serial, &blocks, &options()).unwrap();
    let zone = out
        .base("Base", 3, 3)
        .unwrap()
        .structured_zone("Box", &CELLS.map(|cells| cells + 1))
        .unwrap();
    let file = Reader::open_serial(&original).unwrap();
    zone.write_coordinates(
        &file
            .zone("Base/Box")
            .unwrap()
            .coordinates()
            .unwrap()
            .read::<f64>(crate::Share::All)
            .unwrap()
            .values,
    )
    .unwrap();
    zone.add_boundary(
        "Floor",
        BoundaryKind::Wall,
        Vertex,
        PointRange { begin: vec![6, 1, 1], end: vec![1, 5, 1] },
    )
    .unwrap();
    out.commit().unwrap();
    on_ranks(3, |team| {
        let grid = MultiBlock::load(&Reader::open(team, &blocks).unwrap().base("Base").unwrap(), 1)
            .unwrap();
        let on_faces: Vec<f64> = grid.boundaries()[0]
            .faces
            .iter()
            .map(|side| value_at(grid.face_centroid(side.cell, side.face)))
            .collect();
        let on_cells: Vec<f64> =
            (0..grid.len(CellCenter)).map(|cell| value_at(grid.centroid(cell))).collect();
        let on_vertices: Vec<f64> =
            grid.coordinates().as_chunks().0.iter().copied().map(value_at).collect();
        let fields = [
            SurfaceField::on_faces("Load", &on_faces),
            SurfaceField::on_cells("Above", &on_cells),
            SurfaceField::on_vertices("Place", &on_vertices),
        ];
        grid.save_surface(surface(3), &[0], &fields).unwrap();
    });
    check_surface(&surface(3));
}

#[test]
fn a_centroid_is_the_centre_of_the_volume_and_not_of_the_corners() {
    let mut cells = crate::mesh::Cells::new(3);
    cells.push(ElementType::Pyra5, &[0, 1, 2, 3, 4]).unwrap();
    // The base is a trapezium of two triangles, with the areas 3 and 1.5.
    let points =
        [[0.0, 0.0, 0.0], [2.0, 0.0, 0.0], [1.0, 3.0, 0.0], [0.0, 3.0, 0.0], [0.0, 0.0, 4.0]];
    let (mesh, _) =
        Mesh::new(&Serial, cells, &[0], &[0, 1, 2, 3, 4], points.as_flattened()).unwrap();
    assert_close(mesh.face_centroid(0, 0), [7.0 / 9.0, 4.0 / 3.0, 0.0]);
    assert_close(mesh.centroid(0), [7.0 / 12.0, 1.0, 1.0]);
}

#[test]
fn an_update_in_two_steps_reports_a_neighbour_that_sends_other_values() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("box.cgns");
    write_box(&path, FaceCenter);
    on_ranks(2, |team| {
        let mesh = load(team, &path);
        let cells = mesh.cell_distribution();
        let mut values = vec![0.0; cells.len() * (1 + team.rank())];
        assert_eq!(
            cells.start_update(&values).unwrap().finish(&mut values).unwrap_err().kind(),
            ErrorKind::Mismatch
        );
        drop(cells.start_update(&values).unwrap());
        let mut ids = cells.ids().to_vec();
        ids[cells.owned()..].fill(0);
        cells.start_update(&ids).unwrap().finish(&mut ids).unwrap();
        assert_eq!(ids, cells.ids());
    });
}
