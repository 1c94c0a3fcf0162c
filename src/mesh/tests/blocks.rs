//! A lattice that is cut into random blocks, each with its axes in a random order and sense.

use std::path::Path;

use ndarray::Array2;
use proptest::prelude::*;

use super::lattice::{FIELDS, Lattice, assert_close, indices, lattice, sums};
use super::{contents_of, options, shuffled};
use crate::Location::{CellCenter, Vertex};
use crate::comm::Team;
use crate::comm::simulated::on_ranks;
use crate::mesh::MultiBlock;
use crate::mesh::structured::{GridShape, Index, add};
use crate::plan::mix;
use crate::{BoundaryKind, PointRange, Reader, Serial, Writer};

/// The lattice's vertices from `low` to `high`.
struct TestBlock {
    low: Index,
    high: Index,
    /// For each of the block's axes, that of the lattice, and whether it runs backwards.
    axes: [(usize, bool); 3],
    grid: GridShape,
}

impl TestBlock {
    fn vertex_in_lattice(&self, index: Index) -> Index {
        let mut vertex = [0; 3];
        for ((axis, is_reversed), at) in self.axes.into_iter().zip(index) {
            vertex[axis] = if is_reversed { self.high[axis] - at } else { self.low[axis] + at };
        }
        vertex
    }

    fn cell_in_lattice(&self, index: Index) -> Index {
        self.grid.cell_corners(index).map(|corner| self.vertex_in_lattice(corner)).min().unwrap()
    }

    fn range(&self, corners: [Index; 2]) -> PointRange {
        let along = |vertex: Index, (axis, is_reversed): (usize, bool)| {
            1 + if is_reversed {
                self.high[axis] - vertex[axis]
            } else {
                vertex[axis] - self.low[axis]
            }
        };
        let [begin, end] = corners.map(|vertex| {
            self.axes[..self.grid.axes].iter().map(|&axis| along(vertex, axis)).collect()
        });
        PointRange { begin, end }
    }
}

fn cut(dimension: usize, low: Index, high: Index, depth: usize, seed: u64) -> Vec<TestBlock> {
    let axis = mix(seed) as usize % dimension;
    let size = high[axis] - low[axis];
    if depth > 0 && size > 1 {
        let [mut middle_high, mut middle_low] = [high, low];
        middle_high[axis] = low[axis] + 1 + (mix(!seed) % (size - 1) as u64) as i64;
        middle_low[axis] = middle_high[axis];
        let halves = [(low, middle_high, 1), (middle_low, high, 2)];
        return halves
            .into_iter()
            .flat_map(|(low, high, half)| cut(dimension, low, high, depth - 1, mix(seed ^ half)))
            .collect();
    }
    let mut axes = [(2, false); 3];
    for (own, axis) in shuffled(dimension, seed).into_iter().enumerate() {
        axes[own] = (axis, seed >> (8 + own) & 1 == 1);
    }
    let cells: Vec<u64> =
        axes[..dimension].iter().map(|&(axis, _)| (high[axis] - low[axis]) as u64).collect();
    vec![TestBlock { low, high, axes, grid: GridShape::new(&cells) }]
}

fn write(lattice: &Lattice, blocks: &[TestBlock], states_both_sides: bool, seed: u64, path: &Path) {
    let axes = lattice.grid.axes;
    let out = Writer::create_with(&Serial, path, &options()).unwrap();
    let base = out.base("Base", axes, axes).unwrap();
    for (position, own) in blocks.iter().enumerate() {
        let shape: Vec<u64> = own.grid.vertices()[..axes].iter().map(|&size| size as u64).collect();
        let zone = base.structured_zone(&format!("Block{position}"), &shape).unwrap();
        let points: Vec<_> = indices(own.grid.vertices())
            .map(|at| lattice.point(own.vertex_in_lattice(at)))
            .collect();
        zone.write_coordinates(&Array2::from_shape_fn((points.len(), axes), |(at, axis)| {
            points[at][axis]
        }))
        .unwrap();
        let values: Vec<_> = indices(own.grid.cells)
            .map(|at| lattice.values(own.cell_in_lattice(at)).unwrap())
            .collect();
        zone.solution("Flow", CellCenter)
            .unwrap()
            .write_many(&FIELDS, &Array2::from(values))
            .unwrap();

        for axis in (0..axes).filter(|&axis| !lattice.is_periodic[axis]) {
            for plane in [0, lattice.grid.cells[axis]] {
                let mut corners = [own.low, own.high];
                if corners.iter().any(|corner| corner[axis] == plane) {
                    corners.iter_mut().for_each(|corner| corner[axis] = plane);
                    zone.add_boundary(
                        &format!("Wall{axis}-{plane}"),
                        BoundaryKind::Wall,
                        Vertex,
                        own.range(corners),
                    )
                    .unwrap();
                }
            }
        }
        for ((donor, theirs), shift) in blocks
            .iter()
            .enumerate()
            .flat_map(|donor| lattice.shifts().into_iter().map(move |shift| (donor, shift)))
        {
            let low = [0, 1, 2].map(|axis| own.low[axis].max(theirs.low[axis] - shift[axis]));
            let high = [0, 1, 2].map(|axis| own.high[axis].min(theirs.high[axis] - shift[axis]));
            let flat: Vec<usize> = (0..axes).filter(|&axis| low[axis] >= high[axis]).collect();
            let [normal] = flat[..] else { continue };
            if low[normal] > high[normal] || (!states_both_sides && low[normal] == own.high[normal])
            {
                continue;
            }
            let transform = own.axes[..axes].iter().map(|&(axis, is_reversed)| {
                let along = theirs.axes.iter().position(|&(other, _)| other == axis).unwrap();
                // Some producers give the normal the wrong sign.
                let is_wrong = axis == normal && seed.is_multiple_of(3);
                (along as i32 + 1)
                    * if is_reversed ^ theirs.axes[along].1 ^ is_wrong { -1 } else { 1 }
            });
            let connection = zone.add_one_to_one(
                &format!("To{donor}{shift:?}"),
                &format!("Block{donor}"),
                own.range([low, high]),
                theirs.range([low, high].map(|corner| add(corner, shift))),
                &transform.collect::<Vec<_>>(),
            );
            lattice.state_motion(&connection.unwrap(), shift, seed ^ donor as u64);
        }
    }
    out.commit().unwrap();
}

/// Loads the blocks, checks them, and saves them. Returns the number of cells that this rank owns.
fn check(
    lattice: &Lattice,
    blocks: &[TestBlock],
    team: &Team,
    path: &Path,
    layers: usize,
    copy: &Path,
) -> usize {
    let axes = lattice.grid.axes;
    let file = Reader::open(team, path).unwrap();
    let base = file.base("Base").unwrap();
    let grid = MultiBlock::load(&base, layers).unwrap();
    let cell_of = |cell: usize| {
        let subblock = grid.subblock_of(cell);
        blocks[subblock.zone()].cell_in_lattice(subblock.index(CellCenter, cell))
    };
    let mut values: Vec<f64> =
        grid.read_zones(CellCenter, &base, |zone| zone.solution("Flow")?.select(&FIELDS)).unwrap();
    let read = values.clone();
    for (cell, &found) in values.as_chunks().0.iter().enumerate() {
        assert_eq!(grid.cell_id(cell).is_some(), lattice.id(cell_of(cell)).is_some());
        if grid.cell_id(cell).is_none() {
            assert_eq!(found, [0.0; 4]);
            continue;
        }
        lattice.assert_values(cell_of(cell), found);
        let subblock = grid.subblock_of(cell);
        let block = &blocks[subblock.zone()];
        for corner in block.grid.cell_corners(subblock.index(CellCenter, cell)) {
            assert_close(
                grid.point(subblock.vertex(corner)),
                lattice.point(block.vertex_in_lattice(corner)),
            );
        }
    }
    grid.faces().iter().for_each(|face| lattice.check_face(face, cell_of, layers > 0));

    let owned: Vec<f64> =
        grid.owned_cells().flat_map(|cell| read.as_chunks::<4>().0[cell]).collect();
    values.fill(0.0);
    grid.owned_cells()
        .for_each(|cell| values[4 * cell..][..4].copy_from_slice(&read[4 * cell..][..4]));
    grid.update_vectors(CellCenter, &mut values, &[1]).unwrap();
    assert_eq!(values, read);

    let out = Writer::create_with(team, copy, &options()).unwrap();
    let base = out.base("Base", axes, axes).unwrap();
    grid.save_base(&base).unwrap();
    grid.write_zones(
        CellCenter,
        &base,
        "Flow",
        &FIELDS,
        if layers == 1 { &values } else { &owned },
    )
    .unwrap();
    out.commit().unwrap();
    grid.owned_cells().count()
}

proptest! {
    #![proptest_config(crate::seeded(60))]

    #[test]
    fn blocks_in_random_orientations_have_the_neighbours_of_the_uncut_grid(
        lattice in lattice(), depth in 0..4usize, states_both_sides: bool, ranks in [1..8usize, 1..4], layers in 0..3usize, seed: u64,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let [original, saved, again] = ["original", "saved", "again"].map(|name| folder.path().join(name));
        let GridShape { axes, mut cells } = lattice.grid;
        cells[axes..].fill(0);
        let blocks = cut(axes, [0; 3], cells, depth, seed);
        write(&lattice, &blocks, states_both_sides, seed, &original);
        let owned = on_ranks(ranks[0], |team| check(&lattice, &blocks, team, &original, layers, &saved));
        prop_assert_eq!(owned.iter().sum::<usize>(), indices(lattice.grid.cells).count());
        on_ranks(ranks[1], |team| check(&lattice, &blocks, team, &saved, 1, &again));
        prop_assert_eq!(contents_of(&saved), contents_of(&again));

        let owned = on_ranks(ranks[0], |team| lattice.check_mesh(team, &original, layers, &again));
        prop_assert_eq!(sums(owned), lattice.entity_counts());
    }
}
