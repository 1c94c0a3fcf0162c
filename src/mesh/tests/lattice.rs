//! A box of cells that may be periodic, as the uncut mesh that zones and blocks are held against.

use std::collections::BTreeSet;
use std::f64::consts::TAU;
use std::path::Path;

use proptest::prelude::*;

use super::options;
use crate::comm::Team;
use crate::mesh::faces::{Point, length, minus};
use crate::mesh::structured::{GridShape, Index, add, index_in, position_in};
use crate::mesh::{Face, Mesh, Partition};
use crate::plan::mix;
use crate::{Connection, Periodic, Reader, Writable, Writer};

pub const FIELDS: [&str; 4] = ["Id", "VelocityX", "VelocityY", "VelocityZ"];

#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    pub grid: GridShape,
    pub is_periodic: [bool; 3],
    /// Whether j runs around the z-axis, and i away from it.
    pub is_sector: bool,
}

/// A sector is this part of a circle.
const SECTORS: f64 = 13.0;

pub fn lattice() -> impl Strategy<Value = Lattice> {
    (2..=3usize, [1..5u64, 1..5, 1..4], any::<[bool; 3]>(), any::<bool>()).prop_map(
        |(axes, cells, mut is_periodic, is_sector)| {
            is_periodic[0] &= !is_sector;
            is_periodic[2] &= axes == 3;
            Lattice { grid: GridShape::new(&cells[..axes]), is_periodic, is_sector }
        },
    )
}

#[track_caller]
pub fn assert_close(found: Point, expected: Point) {
    assert!(length(minus(found, expected)) < 1e-9, "{found:?} is not {expected:?}");
}

pub fn indices(sizes: Index) -> impl Iterator<Item = Index> {
    (0..sizes.iter().product::<i64>() as u64).map(move |position| index_in(sizes, position))
}

impl Lattice {
    fn angle_of_cell(&self) -> f64 {
        TAU / SECTORS / self.grid.cells[1] as f64
    }

    /// Any vertex, also beyond the periodic sides.
    pub fn point(&self, index: Index) -> Point {
        let [i, j, k] = index.map(|at| at as f64);
        let (sine, cosine) = (j * self.angle_of_cell()).sin_cos();
        if self.is_sector { [(i + 9.0) * cosine, (i + 9.0) * sine, k] } else { [i, j, k] }
    }

    /// The cell that a point is near the middle of.
    pub fn cell_at(&self, [x, y, z]: Point) -> Index {
        let along = if self.is_sector {
            [x.hypot(y) - 8.8, y.atan2(x) / self.angle_of_cell(), z]
        } else {
            [x, y, z]
        };
        along.map(|at| at.floor() as i64)
    }

    /// The id of the cell that an index is an image of, if there is one.
    pub fn id(&self, cell: Index) -> Option<u64> {
        let sizes = self.grid.cells;
        let wrapped = [0, 1, 2].map(|axis| cell[axis].rem_euclid(sizes[axis]));
        (0..3)
            .all(|axis| self.is_periodic[axis] || wrapped[axis] == cell[axis])
            .then(|| position_in(sizes, wrapped))
    }

    /// The [`FIELDS`] of any cell. The velocity runs along i.
    pub fn values(&self, cell: Index) -> Option<[f64; 4]> {
        let [x, y, z] = minus(self.point(add(cell, [1, 0, 0])), self.point(cell));
        Some([self.id(cell)? as f64, x, y, z])
    }

    #[track_caller]
    pub fn assert_values(&self, cell: Index, [id, velocity @ ..]: [f64; 4]) {
        let [expected_id, expected @ ..] = self.values(cell).unwrap();
        assert_eq!(id, expected_id);
        assert_close(velocity, expected);
    }

    /// The ways in which a side can meet another: in place, or one period further along an axis.
    pub fn shifts(&self) -> Vec<Index> {
        let along = |axis: usize| {
            [-1, 1].map(|sense| {
                [0, 1, 2].map(|other| if other == axis { sense * self.grid.cells[axis] } else { 0 })
            })
        };
        (0..3).filter(|&axis| self.is_periodic[axis]).flat_map(along).chain([[0; 3]]).collect()
    }

    /// States the motion of a shift as some producer would: in either sense, and in radians or degrees.
    pub fn state_motion(&self, connection: &Writable<Connection<'_>>, shift: Index, seed: u64) {
        let axes = self.grid.axes;
        let sense = if mix(seed).is_multiple_of(2) { 1.0 } else { -1.0 };
        let unit = if mix(!seed).is_multiple_of(2) { 1.0 } else { 360.0 / TAU };
        let mut translation = shift.map(|steps| sense * steps as f64);
        let mut angles = [0.0; 3];
        if self.is_sector {
            angles[if axes == 3 { 2 } else { 0 }] =
                unit * self.angle_of_cell() * std::mem::take(&mut translation[1]);
        }
        if shift != [0; 3] {
            let motion = Periodic {
                rotation_center: vec![0.0; axes],
                rotation_angle: angles[..axes].to_vec(),
                translation: translation[..axes].to_vec(),
            };
            connection.add_periodic(&motion).unwrap();
        }
    }

    /// Checks that a face has the neighbour that it has in the lattice. `cell_of` gives a local cell's index.
    pub fn check_face(&self, face: &Face, cell_of: impl Fn(usize) -> Index, has_ghosts: bool) {
        let own = cell_of(face.cell);
        let outside = [0, 1, 2]
            .map(|axis| face.centroid[axis] + 0.05 * face.normal[axis] / length(face.normal));
        let beyond = self.cell_beyond(own, outside);
        assert_eq!(face.boundary.is_some(), self.id(beyond).is_none(), "{face:?}");
        if has_ghosts {
            assert_eq!(face.neighbour.map(cell_of), self.id(beyond).map(|_| beyond));
        }
    }

    /// Of a cell's neighbours, the one whose middle is nearest to a point.
    fn cell_beyond(&self, cell: Index, point: Point) -> Index {
        let middle = |cell: Index| {
            crate::mesh::faces::mean(
                &self.grid.cell_corners(cell).map(|corner| self.point(corner)).collect::<Vec<_>>(),
            )
        };
        let sides = (0..2 * self.grid.axes)
            .map(|face| crate::mesh::structured::Side { cell, face }.beyond());
        let gap = |beyond: &Index| {
            length(minus(crate::mesh::faces::mean(&[middle(cell), middle(*beyond)]), point))
        };
        sides.min_by(|one, other| gap(one).total_cmp(&gap(other))).unwrap()
    }

    /// Loads a file of this lattice as one mesh, checks it, and saves it. Returns what this rank owns of each dimension.
    pub fn check_mesh(&self, team: &Team, path: &Path, layers: usize, copy: &Path) -> Vec<usize> {
        let axes = self.grid.axes;
        let file = Reader::open(team, path).unwrap();
        let base = file.base("Base").unwrap();
        let mesh = Mesh::load_base(&base, Partition::Hilbert, layers).unwrap();
        let cells = mesh.cell_distribution();
        let cell_of = |cell: usize| self.cell_at(mesh.center(cell));
        let mut reached: BTreeSet<Index> = (0..cells.owned()).map(cell_of).collect();
        for _ in 0..layers {
            let around =
                |cell: Index| indices([3; 3]).map(move |step| add(cell, step.map(|at| at - 1)));
            reached = reached
                .into_iter()
                .flat_map(around)
                .filter(|&cell| self.id(cell).is_some())
                .collect();
        }
        assert_eq!(
            (cells.len(), (0..cells.len()).map(cell_of).collect()),
            (reached.len(), reached)
        );
        for (number, cell) in mesh.cells().iter().enumerate() {
            for corner in self.grid.cell_corners(cell_of(number)) {
                assert!(cell.corners().iter().any(|&vertex| length(minus(mesh.point(vertex), self.point(corner))) < 1e-9));
            }
        }
        let faces = mesh.faces();
        assert_eq!(faces.len(), 2 * axes * cells.owned());
        faces.iter().for_each(|face| self.check_face(face, cell_of, layers > 0));

        let mut values: Vec<f64> =
            cells.read_zones(&base, |zone| zone.solution("Flow")?.select(&FIELDS)).unwrap();
        let check = |values: &[f64]| {
            (0..)
                .zip(values.as_chunks().0)
                .for_each(|(cell, &values)| self.assert_values(cell_of(cell), values))
        };
        check(&values);
        values[4 * cells.owned()..].fill(-1.0);
        cells.start_update(&values).unwrap().finish_vectors(&mut values, &[1]).unwrap();
        check(&values);

        let out = Writer::create_with(team, copy, &options()).unwrap();
        let base = out.base("Base", axes, axes).unwrap();
        mesh.save_base(&base).unwrap();
        cells.write_zones(&base, "Flow", &FIELDS, &values[..4 * cells.owned()]).unwrap();
        out.commit().unwrap();

        let Ok(topology) = mesh.topology() else { return Vec::new() };
        (0..=axes)
            .map(|dimension| topology.entities(dimension))
            .map(|each| each.len() - each.shared().len())
            .collect()
    }

    /// How many vertices, edges, faces and cells there are. There are none if a cell spans a whole period.
    pub fn entity_counts(&self) -> Vec<usize> {
        let GridShape { axes, cells } = self.grid;
        if (0..axes).any(|axis| self.is_periodic[axis] && cells[axis] == 1) {
            return Vec::new();
        }
        let mut counts = vec![0; axes + 1];
        // Each bit says whether an entity extends along one axis.
        for extent in 0..1usize << axes {
            let along = |axis: usize| {
                cells[axis] as usize
                    + usize::from(extent >> axis & 1 == 0 && !self.is_periodic[axis])
            };
            counts[extent.count_ones() as usize] += (0..axes).map(along).product::<usize>();
        }
        counts
    }
}

pub fn sums(of_ranks: Vec<Vec<usize>>) -> Vec<usize> {
    of_ranks
        .into_iter()
        .reduce(|sums, more| sums.iter().zip(more).map(|(sum, more)| sum + more).collect())
        .unwrap()
}
