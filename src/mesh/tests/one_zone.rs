//! Random meshes under random numberings, made on M simulated ranks and loaded on N.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proptest::prelude::*;

use super::{contents_of, options, shuffled};
use crate::comm::Team;
use crate::comm::simulated::on_ranks;
use crate::mesh::faces::faces_of;
use crate::mesh::*;
use crate::plan::mix;
use crate::{BoundaryKind, ElementType, Location, PointRange, Reader, Share, Writer};

/// A box of unit cubes or squares, some of them cut in two, under a random numbering.
#[derive(Clone, Debug)]
struct TestMesh {
    dimension: usize,
    size: [usize; 3],
    by_faces: bool,
    points: Vec<[f64; 3]>,
    /// In the order of their ids.
    cells: Vec<TestCell>,
}

#[derive(Clone, Debug)]
struct TestCell {
    element_type: ElementType,
    vertex_ids: Vec<usize>,
}

/// What one rank reports of the mesh that it has loaded.
struct Loaded {
    own_cells: Vec<u64>,
    /// Each local vertex's id, owner and number by rank.
    vertices: Vec<(u64, usize, u64)>,
    /// The ids of the vertices that it shares with each neighbour.
    shared: BTreeMap<usize, Vec<usize>>,
    volume: f64,
}

fn test_mesh() -> impl Strategy<Value = TestMesh> {
    (2..=3usize, [1..5usize, 1..4, 1..4], any::<[bool; 2]>(), any::<u64>()).prop_map(
        |(dimension, [i, j, k], [by_faces, cut], seed)| {
            let layers = if dimension == 3 { k + 1 } else { 1 };
            let ids = shuffled((i + 1) * (j + 1) * layers, seed);
            let mut points = vec![[0.0; 3]; ids.len()];
            for (at, &id) in ids.iter().enumerate() {
                points[id] = [at % (i + 1), at / (i + 1) % (j + 1), at / (i + 1) / (j + 1)]
                    .map(|part| part as f64);
            }
            let mut cells = Vec::new();
            for at in 0..i * j * (layers - 1).max(1) {
                let low = at % i + (i + 1) * (at / i % j + (j + 1) * (at / i / j));
                let square = [low, low + 1, low + i + 2, low + i + 1];
                let is_cut = cut && mix(seed ^ (at % (i * j)) as u64).is_multiple_of(2);
                for base in
                    if is_cut { vec![&[0, 1, 2][..], &[0, 2, 3]] } else { vec![&[0, 1, 2, 3][..]] }
                {
                    let corners = (0..dimension - 1).flat_map(|layer| {
                        base.iter().map(move |&corner| square[corner] + layer * (i + 1) * (j + 1))
                    });
                    let types = [
                        ElementType::Tri3,
                        ElementType::Quad4,
                        ElementType::Penta6,
                        ElementType::Hexa8,
                    ];
                    cells.push(TestCell {
                        element_type: types[2 * (dimension - 2) + base.len() - 3],
                        vertex_ids: corners.map(|at| ids[at]).collect(),
                    });
                }
            }
            let cells =
                shuffled(cells.len(), !seed).into_iter().map(|at| cells[at].clone()).collect();
            TestMesh { dimension, size: [i, j, (layers - 1).max(1)], by_faces, points, cells }
        },
    )
}

impl TestMesh {
    /// The cells that `seed` gives this rank, with the face at x = 0 as an inlet and that at x = 1 as a screen.
    fn part(&self, team: &Team, seed: u64) -> Mesh {
        let is_own = |id: &usize| mix(seed ^ *id as u64) as usize % team.size() == team.rank();
        let own: Vec<usize> = shuffled(self.cells.len(), seed).into_iter().filter(is_own).collect();
        let vertices: Vec<usize> = own
            .iter()
            .flat_map(|&id| self.cells[id].vertex_ids.clone())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .rev()
            .collect();
        let mut cells = Cells::new(self.dimension);
        for TestCell { element_type, vertex_ids: ids } in own.iter().map(|&id| &self.cells[id]) {
            let local: Vec<usize> = ids
                .iter()
                .map(|id| vertices.iter().position(|other| other == id).unwrap())
                .collect();
            match (self.by_faces, self.dimension) {
                (true, 3) => cells.push_polyhedron(
                    faces_of(local.len())
                        .iter()
                        .map(|face| face.iter().map(|&corner| local[corner])),
                ),
                (true, _) => cells.push(ElementType::Ngon, &local),
                _ => cells.push(*element_type, &local),
            }
            .unwrap();
        }
        let ids = |ids: &[usize]| ids.iter().map(|&id| id as u64).collect::<Vec<_>>();
        let coordinates: Vec<f64> =
            vertices.iter().flat_map(|&id| self.points[id][..self.dimension].to_vec()).collect();
        let (mut mesh, numbers) =
            Mesh::new(team, cells, &ids(&own), &ids(&vertices), &coordinates).unwrap();
        assert!(
            numbers.iter().map(|&local| mesh.vertex_distribution().ids()[local]).eq(ids(&vertices))
        );
        for (name, kind, x) in
            [("Inlet", BoundaryKind::Inflow, 0.0), ("Screen", BoundaryKind::Wall, 1.0)]
        {
            let sides = sides_at(&mesh, x);
            let mut boundary = Boundary::new(name, kind, sides.iter().copied());
            let values = sides.iter().map(|&(cell, face)| face_value(&mesh, cell, face)).collect();
            boundary.data.push(BoundaryData::new("Set/DirichletData/Temperature", values));
            mesh.add_boundary(boundary).unwrap();
        }
        mesh
    }
}

fn sides_at(mesh: &Mesh, x: f64) -> Vec<(usize, usize)> {
    let own = mesh.cells().iter().enumerate().take(mesh.cell_distribution().owned());
    let sides =
        own.flat_map(|(number, cell)| (0..cell.face_count()).map(move |face| (number, face)));
    sides
        .filter(|&(cell, face)| {
            mesh.cells().at(cell).face(face).all(|corner| mesh.point(corner)[0] == x)
        })
        .collect()
}

fn face_value(mesh: &Mesh, cell: usize, face: usize) -> f64 {
    mesh.cells()
        .at(cell)
        .face(face)
        .map(|corner| mesh.vertex_distribution().ids()[corner].pow(2) as f64)
        .sum()
}

fn save(team: &Team, mesh: &Mesh, path: &Path) {
    let out = Writer::create_with(team, path, &options()).unwrap();
    let zone = mesh
        .save(
            &out.base("Base", mesh.cells().dimension(), mesh.physical_dimension()).unwrap(),
            "Zone",
        )
        .unwrap();
    for (items, location) in [
        (mesh.cell_distribution(), Location::CellCenter),
        (mesh.vertex_distribution(), Location::Vertex),
    ] {
        let own = |(item, &id): (usize, &u64)| {
            if item < items.owned() { [id as i64, -(id as i64)] } else { [7, 7] }
        };
        let values: Vec<i64> = items.ids().iter().enumerate().flat_map(own).collect();
        let array = zone
            .solution(&location.to_string(), location)
            .unwrap()
            .declare_many::<i64>(&["Id", "Negated"])
            .unwrap();
        items.write(&array, &values).unwrap();
    }
    out.commit().unwrap();
}

fn check_loaded(original: &TestMesh, mesh: &Mesh, zone: &crate::Zone<'_>, layers: usize) {
    let cells = mesh.cell_distribution();
    let vertices = mesh.vertex_distribution();
    for (vertex, &id) in vertices.ids().iter().enumerate() {
        assert_eq!(mesh.point(vertex), original.points[id as usize]);
    }
    for (cell, &id) in mesh.cells().iter().zip(cells.ids()) {
        let found: Vec<usize> =
            cell.vertices().iter().map(|&vertex| vertices.ids()[vertex] as usize).collect();
        let expected = &original.cells[id as usize].vertex_ids;
        assert_eq!(BTreeSet::from_iter(&found), BTreeSet::from_iter(expected));
        assert!(original.by_faces || found == *expected);
    }
    let mut reached: BTreeSet<u64> = cells.ids()[..cells.owned()].iter().copied().collect();
    for _ in 0..layers {
        let touched: BTreeSet<usize> =
            reached.iter().flat_map(|&id| original.cells[id as usize].vertex_ids.clone()).collect();
        reached = (0..)
            .zip(&original.cells)
            .filter(|(_, cell)| cell.vertex_ids.iter().any(|id| touched.contains(id)))
            .map(|(id, _)| id)
            .collect();
    }
    assert_eq!((reached.len(), reached), (cells.len(), cells.ids().iter().copied().collect()));
    for (boundary, x) in mesh.boundaries().iter().zip([0.0, 1.0]) {
        let sides: BTreeSet<_> = boundary.faces.iter().map(|side| (side.cell, side.face)).collect();
        assert_eq!(
            (sides.len(), sides),
            (boundary.faces.len(), sides_at(mesh, x).into_iter().collect())
        );
        let values: Vec<f64> =
            boundary.faces.iter().map(|side| face_value(mesh, side.cell, side.face)).collect();
        assert_eq!(boundary.data[0].values, values);
    }
    assert_eq!(
        mesh.boundaries().len(),
        2 + usize::from(original.by_faces && original.dimension == 3)
    );
    assert!(
        sides_at(mesh, 0.0)
            .into_iter()
            .all(|(cell, face)| mesh.face_normal(cell, face) == [-1.0, 0.0, 0.0])
    );
    for (items, name) in [(cells, "CellCenter"), (vertices, "Vertex")] {
        let expected: Vec<f64> =
            items.ids().iter().flat_map(|&id| [id as f64, 0.0 - id as f64]).collect();
        let mut values: Vec<f64> =
            items.read(&zone.solution(name).unwrap().select(&["Id", "Negated"]).unwrap()).unwrap();
        assert_eq!(values, expected);
        values[2 * items.owned()..].fill(0.5);
        items.update(&mut values).unwrap();
        assert_eq!(values, expected);
    }
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn loading_and_saving_give_the_same_mesh_under_any_partition(
        original in test_mesh(), writers in 1..6usize, readers in 1..10usize, method in 0..4usize, layers in 0..3usize, seed: u64,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = ["first.cgns", "second.cgns"].map(|name| folder.path().join(name));
        on_ranks(writers, |team| save(team, &original.part(team, seed), &first));
        let rank_of = |id: u64| mix(seed ^ id) as usize % readers;
        let weight_of = |id: u64| (1 + id % 3) as f64;
        let parts = on_ranks(readers, |team| {
            let file = Reader::open(team, &first).unwrap();
            let zone = file.zone("Base/Zone").unwrap();
            // The last rank gives all the values.
            let given = 0..if team.rank() + 1 == readers { original.cells.len() as u64 } else { 0 };
            let (ranks, weights): (Vec<usize>, Vec<f64>) = given.map(|id| (rank_of(id), weight_of(id))).unzip();
            let partition = [Partition::Hilbert, Partition::FileOrder, Partition::Weighted(&weights), Partition::Given(&ranks)][method];
            let mesh = Mesh::load_with(&zone, partition, layers).unwrap();
            check_loaded(&original, &mesh, &zone, layers);
            save(team, &mesh, &second);
            let cells = mesh.cell_distribution();
            let vertices = mesh.vertex_distribution();
            let by_rank = vertices.numbers_by_rank().unwrap();
            let known: Vec<_> = (0..vertices.len()).map(|vertex| (vertices.ids()[vertex], vertices.owner(vertex), by_rank[vertex])).collect();
            let shared = |neighbour: &Neighbour| (neighbour.rank, neighbour.vertices.iter().map(|&vertex| vertices.ids()[vertex] as usize).collect::<Vec<_>>());
            let volume: f64 = (0..cells.owned()).map(|cell| mesh.volume(cell)).sum();
            let shared = mesh.neighbours().iter().map(shared).collect();
            Loaded { own_cells: cells.ids()[..cells.owned()].to_vec(), vertices: known, shared, volume }
        });

        let [first, second] = [first, second].map(|path| contents_of(&path));
        prop_assert_eq!(first, second);
        let volume: f64 = parts.iter().map(|part| part.volume).sum();
        prop_assert!((volume - original.size.iter().product::<usize>() as f64).abs() < 1e-9);
        let known: BTreeSet<_> = parts.iter().flat_map(|part| part.vertices.clone()).collect();
        prop_assert_eq!(known.len(), original.points.len());
        let by_number: BTreeMap<u64, usize> = known.iter().map(|&(_, owner, number)| (number, owner)).collect();
        prop_assert!(by_number.keys().copied().eq(0..known.len() as u64) && by_number.values().is_sorted());
        let used = |rank: usize| parts[rank].own_cells.iter().flat_map(|&id| original.cells[id as usize].vertex_ids.clone()).collect::<BTreeSet<_>>();
        let total_weight: f64 = (0..original.cells.len() as u64).map(weight_of).sum();
        for (rank, Loaded { own_cells: own, shared: neighbours, .. }) in parts.iter().enumerate() {
            let common = (0..readers).filter(|&other| other != rank).map(|other| (other, Vec::from_iter(&used(rank) & &used(other))));
            prop_assert_eq!(neighbours, &common.filter(|(_, ids)| !ids.is_empty()).collect());
            let balanced = match method {
                0 | 1 => own.len().abs_diff(original.cells.len() / readers) <= 1,
                2 => (own.iter().map(|&id| weight_of(id)).sum::<f64>() - total_weight / readers as f64).abs() <= 3.01,
                _ => own.iter().all(|&id| rank_of(id) == rank),
            };
            prop_assert!(balanced);
        }
    }

    #[test]
    fn boxes_cover_a_structured_zone_and_its_boundaries(cells in prop::collection::vec(1..6u64, 1..=3), ranks in 1..10usize, layers in 0..3usize) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("box.cgns");
        let copy = folder.path().join("copy.cgns");
        let axes = cells.len();
        let shape: Vec<u64> = cells.iter().map(|cells| cells + 1).collect();
        let corner = |i: u64, rest: &[u64]| std::iter::once(&i).chain(rest).map(|&at| at as i64).collect();
        let side = |i: u64| PointRange { begin: corner(i, &[1, 1][..axes - 1]), end: corner(i, &shape[1..]) };
        let index = |at: u64, axis: usize| at / shape[..axis].iter().product::<u64>() % shape[axis];
        let out = Writer::create_with(&crate::Serial, &path, &options()).unwrap();
        let zone = out.base("Base", axes, axes).unwrap().structured_zone("Zone", &shape).unwrap();
        let points = ndarray::Array2::from_shape_fn((shape.iter().product::<u64>() as usize, axes), |(at, axis)| index(at as u64, axis) as f64);
        zone.write_coordinates(&points).unwrap();
        zone.add_boundary("Outlet", BoundaryKind::Outflow, Location::Vertex, side(shape[0])).unwrap();
        zone.add_one_to_one("Around", "Zone", side(1), side(shape[0]), &[1, 2, 3][..axes]).unwrap();
        out.commit().unwrap();

        let parts = on_ranks(ranks, |team| {
            let file = Reader::open(team, &path).unwrap();
            let block = Block::load(&file.zone("Base/Zone").unwrap(), layers).unwrap();
            let own = block.owned(Location::Vertex);
            let local = block.local(Location::Vertex);
            let mut points = block.coordinates().to_vec();
            assert!(points.chunks(axes).next().is_none_or(|first| first.iter().zip(local).all(|(&at, range)| at == range.start as f64)));
            let is_own = |point: &[f64]| point.iter().zip(own).all(|(&at, range)| range.contains(&(at as u64)));
            points.chunks_mut(axes).filter(|point| !is_own(point)).for_each(|point| point.fill(-1.0));
            let out = Writer::create_with(team, &copy, &options()).unwrap();
            let array = out.base("Base", axes, axes).unwrap().structured_zone("Zone", &shape).unwrap().declare_coordinates::<f64>().unwrap();
            block.write(Location::Vertex, &array, &points).unwrap();
            out.commit().unwrap();
            block.update(Location::Vertex, &mut points).unwrap();
            assert_eq!(points, block.coordinates());
            let joined = block.interfaces().iter().map(|interface| {
                let Interface { range, donor_range: donor, .. } = interface;
                assert_eq!((donor.begin[0], &donor.begin[1..], &donor.end[1..]), (shape[0] as i64, &range.begin[1..], &range.end[1..]));
                range.shape()[1..].iter().map(|size| size - 1).product::<u64>() as f64
            });
            let outflow = block.boundaries()[0].faces.iter().map(|side| block.face_normal(side.cell, side.face)[0]);
            [block.owned_cells().map(|cell| block.volume(cell)).sum::<f64>(), outflow.sum(), joined.sum()]
        });
        let across = cells[1..].iter().product::<u64>() as f64;
        prop_assert_eq!([0, 1, 2].map(|sum| parts.iter().map(|part| part[sum]).sum::<f64>()), [across * cells[0] as f64, across, across]);
        let [written, copied] = [path, copy].map(|path| Reader::open_serial(path).unwrap().zone("Base/Zone").unwrap().coordinates().unwrap().read::<f64>(Share::All).unwrap().values);
        prop_assert_eq!(written, copied);
    }
}
