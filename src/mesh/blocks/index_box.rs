//! Boxes of cells or vertices.

use std::ops::Range;

use crate::mesh::structured::{Index, add, index_in, position_in};

/// The indices from `low` up to `high`, which is itself outside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::mesh) struct IndexBox {
    pub low: Index,
    pub high: Index,
}

impl IndexBox {
    pub fn from_zero(sizes: Index) -> Self {
        Self { low: [0; 3], high: sizes }
    }

    pub fn sizes(&self) -> Index {
        [0, 1, 2].map(|axis| self.high[axis].saturating_sub(self.low[axis]))
    }

    pub fn len(&self) -> u64 {
        self.sizes().into_iter().fold(1, |count, size| count.saturating_mul(size as u64))
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn contains(&self, index: Index) -> bool {
        (0..3).all(|axis| (self.low[axis]..self.high[axis]).contains(&index[axis]))
    }

    /// An index's position in the box, with i running fastest.
    pub fn position(&self, index: Index) -> Option<usize> {
        let from_low = || [0, 1, 2].map(|axis| index[axis] - self.low[axis]);
        self.contains(index).then(|| position_in(self.sizes(), from_low()) as usize)
    }

    /// The reverse of [`position`](Self::position).
    pub fn index(&self, position: usize) -> Index {
        add(self.low, index_in(self.sizes(), position as u64))
    }

    /// All indices, in the order of their positions.
    pub fn indices(self) -> impl Iterator<Item = Index> {
        let [i, j, k] = self.ranges();
        let rows = k.flat_map(move |k| j.clone().map(move |j| [j, k]));
        rows.flat_map(move |[j, k]| i.clone().map(move |i| [i, j, k]))
    }

    pub fn ranges(&self) -> [Range<i64>; 3] {
        [0, 1, 2].map(|axis| self.low[axis]..self.high[axis])
    }

    /// The ranges along the first `axes` axes, of a box that lies within its zone.
    pub fn ranges_in_zone(&self, axes: usize) -> Vec<Range<u64>> {
        (0..axes).map(|axis| self.low[axis] as u64..self.high[axis] as u64).collect()
    }

    /// The box with more layers below and above it, along the first `axes` axes. An empty box stays empty.
    pub fn widened(mut self, axes: usize, below: i64, above: i64) -> Self {
        if self.is_empty() {
            return self;
        }
        for axis in 0..axes {
            self.low[axis] = self.low[axis].saturating_sub(below);
            self.high[axis] = self.high[axis].saturating_add(above);
        }
        self
    }

    /// The part that lies in a zone of these sizes, which the box must touch.
    pub fn within(self, sizes: Index) -> Self {
        Self {
            low: self.low.map(|at| at.max(0)),
            high: [0, 1, 2].map(|axis| self.high[axis].min(sizes[axis])),
        }
    }

    /// The first `layers` along an axis, and the rest.
    pub fn split(self, axis: usize, layers: i64) -> [Self; 2] {
        let [mut first, mut rest] = [self; 2];
        first.high[axis] = self.low[axis] + layers;
        rest.low[axis] = first.high[axis];
        [first, rest]
    }
}
