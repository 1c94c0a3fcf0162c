//! Generated meshes pass clean, and each corruption of them is found, on any ranks and in any memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use parcgns::ElementType::*;
use parcgns::check::Severity;
use parcgns::ndarray::Array2;
use parcgns::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::check_rules::{findings, rules};
use crate::meshes::{Element, Owner, write_section};
use crate::support::*;

/// Each kind's cells, by the corners of a unit cell: bit 0 is x, bit 1 is y, bit 2 is z, and 8 is its centre.
const KINDS: [(ElementType, &[&[usize]]); 8] = [
    (Hexa8, &[&[0, 1, 3, 2, 4, 5, 7, 6]]),
    (Nface, &[&[0, 1, 3, 2, 4, 5, 7, 6]]),
    (Penta6, &[&[0, 1, 3, 4, 5, 7], &[0, 3, 2, 4, 7, 6]]),
    (
        Tetra4,
        &[&[0, 1, 3, 7], &[0, 3, 2, 7], &[0, 2, 6, 7], &[0, 6, 4, 7], &[0, 4, 5, 7], &[0, 5, 1, 7]],
    ),
    (
        Pyra5,
        &[
            &[0, 1, 3, 2, 8],
            &[0, 4, 5, 1, 8],
            &[1, 5, 7, 3, 8],
            &[3, 7, 6, 2, 8],
            &[0, 2, 6, 4, 8],
            &[4, 6, 7, 5, 8],
        ],
    ),
    (Quad4, &[&[0, 1, 3, 2]]),
    (Tri3, &[&[0, 1, 3], &[0, 3, 2]]),
    (Ngon, &[&[0, 1, 3, 2]]),
];

fn sides(corners: &[i64], dimension: usize) -> Vec<Vec<i64>> {
    let table = match (dimension, corners.len()) {
        (2, 3) => "12 23 31",
        (2, _) => "12 23 34 41",
        (_, 4) => "132 124 234 314",
        (_, 5) => "1432 125 235 345 415",
        (_, 6) => "1254 2365 3146 132 456",
        _ => "1432 1265 2376 3487 1584 5678",
    };
    table
        .split(' ')
        .map(|side| side.bytes().map(|digit| corners[usize::from(digit - b'1')]).collect())
        .collect()
}

#[derive(Clone, Debug)]
pub struct Mesh {
    kind: ElementType,
    dimension: usize,
    pub points: Vec<[f64; 3]>,
    cells: Vec<Vec<i64>>,
    skin: Vec<Vec<i64>>,
}

impl Mesh {
    /// `scatter` renumbers the vertices; it is a prime that divides no count here.
    pub fn new(kind: usize, side: usize, scatter: usize) -> Self {
        let ((kind, pattern), row) = (KINDS[kind], side + 1);
        let dimension = if kind == Nface { 3 } else { kind.dimension().unwrap() };
        let (corners, boxes) = (row.pow(dimension as u32), side.pow(dimension as u32));
        let count = corners + if kind == Pyra5 { boxes } else { 0 };
        let mut points = vec![[0.0; 3]; count];
        let mut cell = |(unit, corners_of): (usize, &&[usize])| {
            let at = [unit % side, unit / side % side, unit / side / side];
            let vertex = |&corner: &usize| {
                let [x, y, z] = std::array::from_fn(|axis| at[axis] + (corner >> axis & 1));
                let number = (if corner == 8 { corners + unit } else { x + row * (y + row * z) })
                    * scatter
                    % count;
                points[number] =
                    [x, y, z].map(|index| index as f64 + if corner == 8 { 0.5 } else { 0.0 });
                number as i64 + 1
            };
            corners_of.iter().map(vertex).collect::<Vec<i64>>()
        };
        let cells: Vec<Vec<i64>> = (0..boxes)
            .flat_map(|unit| pattern.iter().map(move |corners| (unit, corners)))
            .map(&mut cell)
            .collect();
        let on_a_wall = |face: &Vec<i64>| {
            (0..dimension).any(|axis| {
                [0.0, side as f64].iter().any(|wall| {
                    face.iter().all(|&vertex| points[vertex as usize - 1][axis] == *wall)
                })
            })
        };
        let skin = cells.iter().flat_map(|cell| sides(cell, dimension)).filter(on_a_wall).collect();
        Self { kind, dimension, points, cells, skin }
    }

    /// Returns the rule that the change breaks.
    fn corrupt(&mut self, corruption: usize, seed: usize) -> &'static str {
        let (cell, face, vertex) =
            (seed % self.cells.len(), seed % self.skin.len(), seed % self.points.len());
        match corruption {
            0 => (self.points[vertex][seed % self.dimension] = f64::NAN, "coordinate-not-finite").1,
            1 => {
                (
                    self.cells[cell][1] = [0, -3, self.points.len() as i64 + 1][seed % 3],
                    "vertex-out-of-range",
                )
                    .1
            }
            2 => (self.cells[cell][1] = self.cells[cell][0], "vertex-repeated").1,
            3 => (self.points.push([-1.0; 3]), "vertex-unused").1,
            4 => (self.cells.push(self.cells[cell].clone()), "cell-duplicate").1,
            5 => (self.skin.remove(face), "boundary-uncovered").1,
            6 => {
                self.points.push([-1.0; 3]);
                (self.skin[face][0] = self.points.len() as i64, "face-on-no-cell").1
            }
            _ => {
                let corners = &mut self.cells[cell];
                match (self.dimension, corners.len()) {
                    (3, len @ (6 | 8)) => corners.rotate_left(len / 2),
                    _ => corners.swap(0, 2),
                }
                "cell-inverted"
            }
        }
    }

    pub fn write(&self, path: &Path, together: bool) -> Result<()> {
        let out = Writer::create_with(&Serial, path, &options(Backend::Auto))?;
        let zone = out.base("Base", self.dimension, self.dimension)?.unstructured_zone(
            "Zone",
            self.points.len() as u64,
            self.cells.len() as u64,
        )?;
        zone.write_coordinates(&Array2::from_shape_fn(
            (self.points.len(), self.dimension),
            |(vertex, axis)| self.points[vertex][axis],
        ))?;
        let mut skin: Vec<Element> = self
            .skin
            .iter()
            .map(|face| {
                (
                    if self.kind == Nface { Ngon } else { [Bar2, Tri3, Quad4][face.len() - 2] },
                    face.clone(),
                )
            })
            .collect();
        let mut cells: Vec<Element> =
            self.cells.iter().map(|corners| (self.kind, corners.clone())).collect();
        if self.kind == Nface {
            let key = |face: &[i64]| BTreeSet::from_iter(face.iter().copied());
            let mut numbers: BTreeMap<_, i64> =
                self.skin.iter().map(|face| key(face)).zip(1..).collect();
            let mut number = |face: Vec<i64>| {
                let number = *numbers
                    .entry(key(&face))
                    .or_insert_with(|| (skin.push((Ngon, face.clone())), skin.len() as i64).1);
                let stored = skin[number as usize - 1].1.repeat(2);
                if stored.windows(face.len()).any(|turned| turned == face) {
                    number
                } else {
                    -number
                }
            };
            cells.iter_mut().for_each(|(_, corners)| {
                *corners = sides(corners, 3).into_iter().map(&mut number).collect()
            });
        }
        let sections = if together && self.kind.vertex_count().is_some() {
            vec![[skin, cells].concat()]
        } else {
            vec![skin, cells]
        };
        sections.iter().enumerate().try_for_each(|(number, elements)| {
            write_section(&zone, &format!("Part{number}"), elements, Owner(0, 1))
        })?;
        zone.add_boundary(
            "Wall",
            BoundaryKind::Wall,
            if self.dimension == 3 { Location::FaceCenter } else { Location::EdgeCenter },
            1..=self.skin.len() as i64,
        )?;
        out.commit().map(drop)
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(753), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_valid_mesh_is_clean_and_its_corruption_is_found(kind in 0..8usize, side in 2..5usize, scattered: bool, together: bool, corruption in 0..8usize, seed in 0..10_000usize) {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut mesh) = (folder.path().join("a.cgns"), Mesh::new(kind, side, if scattered { 7919 } else { 1 }));
        mesh.write(&path, together).unwrap();
        prop_assert_eq!(rules(&findings(&path), Severity::Warning), BTreeSet::new());
        let rule = mesh.corrupt(corruption, seed);
        mesh.write(&path, together).unwrap();
        prop_assert!(rules(&findings(&path), Severity::Warning).contains(rule), "{rule}: {:#?}", findings(&path));
    }
}

#[test]
fn faces_wait_for_a_cell_at_the_far_end_of_a_mesh_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    // Each has several pieces.
    for (kind, side, together) in
        [(2, 36, true), (3, 29, false), (4, 27, false), (6, 300, true), (7, 370, false)]
    {
        let mut mesh = Mesh::new(kind, side, 1);
        let found = |mesh: &Mesh| {
            mesh.write(&path, together).unwrap();
            let found =
                findings(&path).into_iter().filter(|finding| finding.severity != Severity::Note);
            found
                .map(|finding| (finding.rule.to_string(), finding.count))
                .collect::<BTreeMap<_, _>>()
        };
        let inner = KINDS[kind].1.len() * (1 + side + (mesh.dimension - 2) * side * side);
        let faces = sides(&mesh.cells[inner], mesh.dimension).len() as u64;
        mesh.corrupt(4, inner);
        mesh.corrupt(5, 0);
        let expected =
            [("cell-duplicate", 1), ("face-overshared", faces), ("boundary-uncovered", 1)];
        assert_eq!(found(&mesh), expected.map(|(rule, count)| (rule.to_owned(), count)).into());
        if kind == 3 {
            // By the time that this is read, the uncovered face has been seen.
            mesh.corrupt(1, mesh.cells.len() / 6 * 3);
            assert_eq!(found(&mesh), [("vertex-out-of-range".to_owned(), 1)].into());
        }
    }
}

#[test]
fn structured_zones_with_rind_are_measured_and_covered() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let write = |shape: &[u64], moved: Option<usize>, sides: usize| {
        let (out, axes) =
            (Writer::create_with(&Serial, &path, &options(Backend::Auto))?, shape.len());
        let zone = out.base("Base", axes, axes)?.structured_zone("Zone", shape)?;
        let grid = zone.grid("GridCoordinates")?;
        grid.add_rind(&[1, 0, 0, 2, 1, 1][..2 * axes])?;
        let stored = [shape[0] + 1, shape[1] + 2, shape.get(2).map_or(1, |count| count + 2)]
            .map(|count| count as usize);
        let index = |vertex: usize| {
            [vertex % stored[0], vertex / stored[0] % stored[1], vertex / stored[0] / stored[1]]
        };
        grid.write_coordinates(&Array2::from_shape_fn(
            (stored.iter().product(), axes),
            |(vertex, axis)| {
                index(vertex)[axis] as f64 + if moved == Some(vertex) { 9.0 } else { 0.0 }
            },
        ))?;
        for side in 0..sides {
            let corner = |high: bool| {
                (0..axes)
                    .map(|axis| {
                        if (axis == side / 2 && side % 2 == 1) || (axis != side / 2 && high) {
                            shape[axis] as i64
                        } else {
                            1
                        }
                    })
                    .collect()
            };
            zone.add_boundary(
                &format!("Side{side}"),
                BoundaryKind::Wall,
                Location::Vertex,
                PointRange { begin: corner(false), end: corner(true) },
            )?;
        }
        out.commit().map(|_| {
            findings(&path)
                .into_iter()
                .filter(|finding| finding.severity != Severity::Note)
                .collect::<Vec<_>>()
        })
    };
    // The second zone spans several pieces.
    for (shape, first_vertex, cell, faces) in [
        (&[4, 5][..], 1, "cell [1, 1] ", 3),
        (&[70, 60, 50][..], 71 * 62 + 1, "cell [1, 1, 1] ", 69 * 59),
    ] {
        assert_eq!(write(shape, Some(0), 2 * shape.len()).unwrap(), []);
        let found = write(shape, Some(first_vertex), 2 * shape.len() - 1).unwrap();
        assert!(
            found
                .iter()
                .map(|finding| (finding.rule.to_string(), finding.count))
                .eq([("cell-inverted".to_owned(), 1), ("boundary-uncovered".to_owned(), faces)]),
            "{found:#?}"
        );
        assert_says(&found[0].message, &[cell]);
    }
}

#[test]
fn findings_do_not_depend_on_ranks_threads_or_memory() {
    let (folder, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path().join("a.cgns");
    let faults = folder.path().join("faults.cgns");
    // All are large enough to be shared out, and the first is too scattered to read vertices in place.
    for (kind, side, scatter) in [(0, 83, 7919), (0, 65, 1), (1, 50, 1)] {
        let mut mesh = Mesh::new(kind, side, scatter);
        let mut broken = BTreeSet::new();
        for count in 0..40 {
            // A cell that is inverted twice is sound again.
            for corruption in [7, 7, 4, 3, 5] {
                broken.insert(mesh.corrupt(corruption, 2 * count * 1009 + 1));
            }
        }
        for count in 0..40 {
            broken.insert(mesh.corrupt(7, 2 * count * 1201));
        }
        mesh.points.iter_mut().step_by(1013).for_each(|point| point[0] += 1e-6 * point[1]);
        mesh.write(&path, false).unwrap();
        let run = |ranks: usize, words: &str| {
            Run::on(ranks, CGNS_CHECK)
                .words(words)
                .words("--quality --faults")
                .arg(&faults)
                .arg("--scratch")
                .arg(scratch.path())
                .arg(&path)
                .finish()
        };
        let run_without_scratch = || {
            Run::on(0, CGNS_CHECK)
                .words("--memory 64MiB --scratch /proc --quality --faults")
                .arg(&faults)
                .arg(&path)
        };
        let alone = run(0, "");
        let faults_alone = digest(&faults);
        for rule in broken {
            assert_says(&alone.out, &[&format!("[{rule}] /Base/Zone")]);
        }
        assert_says(
            &alone.out,
            &["face-overshared", "40 vertices in all", "has the volume -1.000e0; 40 cells in all"],
        );
        let bounded = if (kind, scatter) == (0, 1) {
            // Its faces are more than fit, but few are held at a time.
            run_without_scratch().finish()
        } else {
            assert_says(run_without_scratch().fails(2), &["scratch file in /proc"]);
            run(0, "--memory 48MiB")
        };
        for ran in [bounded, run(3, "--memory 48MiB")] {
            assert_eq!((ran.status, ran.out), (1, alone.out.clone()));
        }
        assert_eq!(digest(&faults), faults_alone);
        assert_eq!(names_in(scratch.path()), [""; 0]);
    }
}
