//! Parts of arrays as `cgio_*` gives them: a first index, a last one and a stride along each axis.

use std::ops::Range;

use super::status::{BAD_STRIDE, OUT_OF_RANGE, require};
use crate::capi::pointers::{Input, Size};
use crate::error::Result;
use crate::plan::{Selection, strides};

/// Evenly spaced values within a box of an array.
pub(in crate::capi) struct Lattice {
    shape: Vec<u64>,
    ranges: Vec<Range<u64>>,
    steps: Vec<u64>,
}

impl Lattice {
    /// `first` and `last` count from 1.
    pub fn new(shape: Vec<u64>, [first, last, stride]: [Input<Size>; 3]) -> Result<Self> {
        let axes = shape.len();
        let (first, last, stride) =
            (first.numbers(axes)?, last.numbers(axes)?, stride.numbers(axes)?);
        let is_inside = |axis: usize| {
            1 <= first[axis] && first[axis] <= last[axis] && last[axis] as u64 <= shape[axis]
        };
        require!(
            (0..axes).all(is_inside),
            OUT_OF_RANGE,
            "an array of the shape {shape:?} has no indices {first:?} to {last:?}"
        );
        require!(stride.iter().all(|&step| step > 0), BAD_STRIDE, "{stride:?} are no strides");
        let ranges = first.iter().zip(last).map(|(&first, last)| first as u64 - 1..last as u64);
        let steps = stride.into_iter().map(|step| step as u64).collect();
        Ok(Self { shape, ranges: ranges.collect(), steps })
    }

    /// All the values of a list.
    pub fn whole(len: u64) -> Self {
        Self { shape: vec![len], ranges: std::iter::once(0..len).collect(), steps: vec![1] }
    }

    fn counts(&self) -> impl Iterator<Item = u64> {
        let along = |(range, &step): (&Range<u64>, _)| (range.end - range.start).div_ceil(step);
        self.ranges.iter().zip(&self.steps).map(along)
    }

    pub fn len(&self) -> u64 {
        self.counts().product()
    }

    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// Whether it leaves out nothing of its box.
    pub fn is_dense(&self) -> bool {
        self.steps.iter().all(|&step| step == 1)
    }

    pub fn bounding_box(&self) -> Result<Selection> {
        Selection::boxed(&self.shape, &self.ranges)
    }

    /// The same values, in an array that is just the box.
    pub fn within_its_box(&self) -> Self {
        let shape: Vec<u64> = self.ranges.iter().map(|range| range.end - range.start).collect();
        let ranges = shape.iter().map(|&len| 0..len).collect();
        Self { shape, ranges, steps: self.steps.clone() }
    }

    /// Where the values lie in the array, first index fastest.
    fn positions(&self) -> impl Iterator<Item = usize> {
        let counts: Vec<u64> = self.counts().collect();
        let distances = strides(&self.shape);
        (0..self.len()).map(move |mut rest| {
            let mut position = 0;
            for (axis, count) in counts.iter().enumerate() {
                let index = self.ranges[axis].start + rest % count * self.steps[axis];
                position += index * distances[axis];
                rest /= count;
            }
            position as usize
        })
    }

    /// Copies these values of `from`, of `size` bytes each, to the places of `target` in `to`.
    pub fn copy(&self, from: &[u8], target: &Self, to: &mut [u8], size: usize) {
        for (source, slot) in self.positions().zip(target.positions()) {
            to[slot * size..][..size].copy_from_slice(&from[source * size..][..size]);
        }
    }
}
