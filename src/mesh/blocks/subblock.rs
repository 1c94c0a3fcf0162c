//! One rank's box of one structured zone.

use std::ops::Range;

use super::index_box::IndexBox;
use crate::mesh::agreement::ItemKind;
use crate::mesh::structured::{GridShape, Index, Side};
use crate::sids::Location;

/// One rank's box of one zone of a [`MultiBlock`](super::MultiBlock), with the ghosts around it.
///
/// Indices are the zone's own i, j and k, from 0. They are negative, or past the zone's end, for a
/// ghost that lies outside it. An axis that the zone lacks has the index 0. `Location::Vertex` means
/// vertices, and any other location cells.
///
/// ```no_run
/// # fn example(grid: &parcgns::mesh::MultiBlock, density: &[f64]) {
/// for subblock in grid.subblocks() {
///     let [is, js, ks] = subblock.owned(parcgns::Location::CellCenter);
///     let [i, j, k] = [is.start, js.start, ks.start];
///     println!("{}", density[subblock.cell([i, j, k])] - density[subblock.cell([i - 1, j, k])]);
/// }
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Subblock {
    pub(super) zone: usize,
    pub(super) grid: GridShape,
    pub(super) cells: LocalBox,
    pub(super) vertices: LocalBox,
}

/// The cells or the vertices of a subblock.
#[derive(Clone, Copy, Debug)]
pub(super) struct LocalBox {
    pub owned: IndexBox,
    /// The owned box with the ghosts around it.
    pub local: IndexBox,
    /// The local number of its first item.
    pub first: usize,
}

impl LocalBox {
    pub fn number(&self, index: Index) -> Option<usize> {
        Some(self.first + self.local.position(index)?)
    }

    pub fn index(&self, number: usize) -> Index {
        self.local.index(number - self.first)
    }

    pub fn numbers(&self) -> Range<usize> {
        self.first..self.first.saturating_add(self.local.len() as usize)
    }

    /// Each item's local number and index.
    pub fn items(&self) -> impl Iterator<Item = (usize, Index)> + use<> {
        self.numbers().zip(self.local.indices())
    }

    pub fn owned_numbers(self) -> impl Iterator<Item = usize> {
        self.owned.indices().filter_map(move |index| self.number(index))
    }
}

impl Subblock {
    /// Takes the boxes of cells. Its local numbers follow those of the `previous` subblock.
    pub(super) fn new(
        zone: usize,
        grid: GridShape,
        owned: IndexBox,
        local: IndexBox,
        previous: Option<&Self>,
    ) -> Self {
        let first =
            |kind: ItemKind| previous.map_or(0, |previous| previous.items(kind).numbers().end);
        // A rank owns the low corners of its cells, and the last vertices if it has the last cells.
        let mut owned_vertices = owned;
        for axis in 0..grid.axes {
            owned_vertices.high[axis] += i64::from(owned.high[axis] == grid.cells[axis]);
        }
        Self {
            zone,
            grid,
            cells: LocalBox { owned, local, first: first(ItemKind::Cell) },
            vertices: LocalBox {
                owned: owned_vertices,
                local: local.widened(grid.axes, 0, 1),
                first: first(ItemKind::Vertex),
            },
        }
    }

    /// What a rank has of a zone that it has no cells of.
    pub(super) fn empty(zone: usize, grid: GridShape) -> Self {
        Self::new(zone, grid, IndexBox::default(), IndexBox::default(), None)
    }

    pub(super) fn items(&self, kind: ItemKind) -> &LocalBox {
        if matches!(kind, ItemKind::Vertex) { &self.vertices } else { &self.cells }
    }

    /// The local numbers of a face's corners, in order around it.
    pub(super) fn face_corners(&self, side: Side) -> impl Iterator<Item = usize> {
        self.grid.face_corners(side).into_iter().map(|corner| self.vertex(corner))
    }

    /// The position of its zone among the grid's.
    pub fn zone(&self) -> usize {
        self.zone
    }

    /// The indices of the cells or vertices that this rank owns.
    pub fn owned(&self, location: Location) -> [Range<i64>; 3] {
        self.items(ItemKind::at(location)).owned.ranges()
    }

    /// The indices of all its cells or vertices, ghosts included.
    pub fn local(&self, location: Location) -> [Range<i64>; 3] {
        self.items(ItemKind::at(location)).local.ranges()
    }

    /// The local numbers of those, in which i runs fastest.
    pub fn numbers(&self, location: Location) -> Range<usize> {
        self.items(ItemKind::at(location)).numbers()
    }

    /// The local number of the cell with this index.
    ///
    /// # Panics
    /// If the index is outside the [`local`](Self::local) box.
    pub fn cell(&self, index: [i64; 3]) -> usize {
        self.cells.number(index).unwrap_or_else(|| {
            panic!("the cell {index:?} is outside {:?}", self.cells.local.ranges())
        })
    }

    /// The local number of the vertex with this index. A cell has the index of its lowest corner.
    ///
    /// # Panics
    /// If the index is outside the [`local`](Self::local) box.
    pub fn vertex(&self, index: [i64; 3]) -> usize {
        self.vertices.number(index).unwrap_or_else(|| {
            panic!("the vertex {index:?} is outside {:?}", self.vertices.local.ranges())
        })
    }

    /// The index of the cell or vertex with this local number, which must be one of [`numbers`](Self::numbers).
    pub fn index(&self, location: Location, number: usize) -> [i64; 3] {
        self.items(ItemKind::at(location)).index(number)
    }
}
