//! A lattice that is cut into random unstructured zones.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ndarray::Array2;
use proptest::prelude::*;

use super::lattice::{FIELDS, Lattice, indices, lattice, sums};
use super::{contents_of, options, shuffled};
use crate::comm::simulated::on_ranks;
use crate::mesh::structured::{Index, Side, add, index_in};
use crate::plan::mix;
use crate::{
    BoundaryKind, ConnectionKind, Connectivity, ElementType, Location, Points, Serial, Writer,
};

/// How a file gives its conditions and interfaces.
#[derive(Clone, Copy, Debug)]
struct Spelling {
    interfaces_by_faces: bool,
    walls_by_faces: bool,
    states_both_sides: bool,
}

struct TestZone {
    cells: Vec<Index>,
    vertices: Vec<Index>,
    /// Its outer faces, which follow the cells as elements.
    sides: Vec<Side>,
}

impl TestZone {
    fn number(&self, vertex: Index) -> i64 {
        self.vertices.iter().position(|&other| other == vertex).unwrap() as i64 + 1
    }

    fn element(&self, side: Side) -> i64 {
        let position =
            self.sides.iter().position(|other| (other.cell, other.face) == (side.cell, side.face));
        (self.cells.len() + position.unwrap()) as i64 + 1
    }
}

fn cut(lattice: &Lattice, most_zones: u64, seed: u64) -> Vec<TestZone> {
    let grid = lattice.grid;
    let mut by_zone = BTreeMap::<u64, Vec<Index>>::new();
    for (cell, position) in indices(grid.cells).zip(0..) {
        by_zone.entry(mix(seed ^ position) % most_zones).or_default().push(cell);
    }
    let in_any_order =
        |items: Vec<Index>| shuffled(items.len(), seed).into_iter().map(|at| items[at]).collect();
    let zone = |cells: Vec<Index>| {
        let vertices: BTreeSet<Index> =
            cells.iter().flat_map(|&cell| grid.cell_corners(cell)).collect();
        let sides =
            cells.iter().flat_map(|&cell| (0..2 * grid.axes).map(move |face| Side { cell, face }));
        let sides = sides.filter(|side| !cells.contains(&side.beyond())).collect();
        TestZone {
            vertices: in_any_order(vertices.into_iter().collect()),
            sides,
            cells: in_any_order(cells),
        }
    };
    by_zone.into_values().map(zone).collect()
}

fn write(lattice: &Lattice, zones: &[TestZone], spelling: Spelling, seed: u64, path: &Path) {
    let grid = lattice.grid;
    let axes = grid.axes;
    let on_faces = if axes == 3 { Location::FaceCenter } else { Location::EdgeCenter };
    let out = Writer::create_with(&Serial, path, &options()).unwrap();
    let base = out.base("Base", axes, axes).unwrap();
    for (position, own) in zones.iter().enumerate() {
        let TestZone { cells, vertices, sides } = own;
        let zone = base
            .unstructured_zone(
                &format!("Zone{position}"),
                vertices.len() as u64,
                cells.len() as u64,
            )
            .unwrap();
        zone.write_coordinates(&Array2::from_shape_fn((vertices.len(), axes), |(at, axis)| {
            lattice.point(vertices[at])[axis]
        }))
        .unwrap();
        let corners: Vec<i64> = cells
            .iter()
            .flat_map(|&cell| grid.cell_corners(cell))
            .map(|at| own.number(at))
            .collect();
        zone.write_section("Cells", Connectivity::fixed(grid.element_type(), &corners)).unwrap();
        let corners: Vec<i64> = sides
            .iter()
            .flat_map(|&side| grid.face_corners(side))
            .map(|at| own.number(at))
            .collect();
        zone.write_section(
            "Sides",
            Connectivity::fixed([ElementType::Bar2, ElementType::Quad4][axes - 2], &corners),
        )
        .unwrap();
        let values = Array2::from_shape_fn((cells.len(), 4), |(at, field)| {
            lattice.values(cells[at]).unwrap()[field]
        });
        zone.solution("Flow", Location::CellCenter).unwrap().write_many(&FIELDS, &values).unwrap();

        for face in 0..2 * axes {
            let wall = sides
                .iter()
                .filter(|side| side.face == face && lattice.id(side.beyond()).is_none());
            let (location, points): (_, BTreeSet<i64>) = if spelling.walls_by_faces {
                (on_faces, wall.map(|&side| own.element(side)).collect())
            } else {
                (
                    Location::Vertex,
                    wall.flat_map(|&side| grid.face_corners(side))
                        .map(|at| own.number(at))
                        .collect(),
                )
            };
            let points = Vec::from_iter(points);
            if !points.is_empty() {
                zone.add_boundary(
                    &format!("Wall{face}"),
                    BoundaryKind::Wall,
                    location,
                    Points::list(&points),
                )
                .unwrap();
            }
        }

        let mut interfaces = BTreeMap::<(usize, Index), BTreeSet<(i64, i64)>>::new();
        for &side in sides {
            let Some(id) = lattice.id(side.beyond()) else { continue };
            let cell = index_in(grid.cells, id);
            let shift = add(cell, side.beyond().map(|at| -at));
            let donor = zones.iter().position(|zone| zone.cells.contains(&cell)).unwrap();
            if !spelling.states_both_sides && side.face % 2 == 1 {
                continue;
            }
            let pairs = interfaces.entry((donor, shift)).or_default();
            if spelling.interfaces_by_faces {
                pairs.insert((
                    own.element(side),
                    zones[donor].element(Side { cell, face: side.face ^ 1 }),
                ));
            } else {
                pairs.extend(
                    grid.face_corners(side)
                        .into_iter()
                        .map(|at| (own.number(at), zones[donor].number(add(at, shift)))),
                );
            }
        }
        for (((donor, shift), pairs), number) in interfaces.into_iter().zip(0..) {
            let (points, donor_points): (Vec<i64>, Vec<i64>) = pairs.into_iter().unzip();
            let connection = zone.add_connection(
                &format!("Interface{number}"),
                &format!("Zone{donor}"),
                ConnectionKind::Abutting1to1,
                if spelling.interfaces_by_faces { on_faces } else { Location::Vertex },
                Points::list(&points),
                Some(Points::list(&donor_points)),
            );
            lattice.state_motion(&connection.unwrap(), shift, seed ^ number);
        }
    }
    out.commit().unwrap();
}

proptest! {
    #![proptest_config(crate::seeded(60))]

    #[test]
    fn random_zones_have_the_neighbours_of_the_uncut_mesh(
        lattice in lattice(), most_zones in 1..5u64, ways: [bool; 3], ranks in [1..6usize, 1..4], layers in 0..3usize, seed: u64,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let [original, saved, again] = ["original", "saved", "again"].map(|name| folder.path().join(name));
        let [interfaces_by_faces, walls_by_faces, states_both_sides] = ways;
        let spelling = Spelling { interfaces_by_faces, walls_by_faces, states_both_sides };
        write(&lattice, &cut(&lattice, most_zones, seed), spelling, seed, &original);
        let owned = on_ranks(ranks[0], |team| lattice.check_mesh(team, &original, layers, &saved));
        prop_assert_eq!(sums(owned), lattice.entity_counts());
        on_ranks(ranks[1], |team| lattice.check_mesh(team, &saved, 1, &again));
        prop_assert_eq!(contents_of(&saved), contents_of(&again));
    }
}
