//! A set of an array's values, as hyperslabs and as merged extents.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Result, ensure, error};

/// The number of values in an array of this shape.
pub(crate) fn volume(shape: &[u64]) -> Result<u64> {
    // Zeros are left out of the check, so that no stride can overflow either.
    let product = shape.iter().try_fold(1u64, |product, &size| product.checked_mul(size.max(1)));
    let product = product.filter(|&product| product <= i64::MAX as u64);
    let product = product
        .ok_or_else(|| error!(Limit, "has the absurd shape {shape:?}, of 2^63 or more values"))?;
    Ok(if shape.contains(&0) { 0 } else { product })
}

/// How many values lie between neighbours along each axis.
pub(crate) fn strides(shape: &[u64]) -> Vec<u64> {
    shape.iter().scan(1, |stride, &size| Some(std::mem::replace(stride, *stride * size))).collect()
}

/// A box of values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Slab {
    pub start: Vec<u64>,
    pub count: Vec<u64>,
}

impl Slab {
    pub fn len(&self) -> u64 {
        self.count.iter().product()
    }

    /// The slab's longest runs of adjacent values in an array of `shape`, in file order.
    pub fn runs(&self, shape: &[u64]) -> impl Iterator<Item = Range<u64>> + use<> {
        let whole_axes =
            self.count.iter().zip(shape).take_while(|(count, size)| count == size).count();
        let run_axes = (whole_axes + 1).min(shape.len());
        let run: u64 = self.count[..run_axes].iter().product();
        let strides = strides(shape);
        let first: u64 =
            self.start.iter().zip(&strides).map(|(start, stride)| start * stride).sum();
        let outer: Vec<(u64, u64)> =
            self.count.iter().copied().zip(strides).skip(run_axes).collect();
        (0..self.len().checked_div(run).unwrap_or(0)).map(move |mut index| {
            let mut start = first;
            for &(count, stride) in &outer {
                start += index % count * stride;
                index /= count;
            }
            start..start + run
        })
    }
}

/// A run of the values of a box within an array. A plain range is a run of the whole array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Selection {
    /// Shared, since a transfer takes a part for each of its rounds.
    geometry: Arc<Geometry>,
    span: Range<u64>,
}

#[derive(Debug, PartialEq, Eq)]
struct Geometry {
    shape: Vec<u64>,
    frame: Slab,
}

impl Selection {
    pub fn range(shape: &[u64], range: Range<u64>) -> Result<Self> {
        let total = volume(shape)?;
        ensure!(
            range.start <= range.end,
            InvalidArgument,
            "was given the backward range {range:?}; its start must not be past its end"
        );
        ensure!(
            range.is_empty() || range.end <= total,
            InvalidArgument,
            "has {total} items, but was given the range {range:?}"
        );
        let frame = Slab { start: vec![0; shape.len()], count: shape.to_vec() };
        let geometry = Arc::new(Geometry { shape: shape.to_vec(), frame });
        Ok(Self { geometry, span: range.start.min(total)..range.end.min(total) })
    }

    pub fn boxed(shape: &[u64], ranges: &[Range<u64>]) -> Result<Self> {
        volume(shape)?;
        let inside =
            |(range, &size): (&Range<u64>, &u64)| range.start <= range.end && range.end <= size;
        ensure!(
            ranges.len() == shape.len() && ranges.iter().zip(shape).all(inside),
            InvalidArgument,
            "has the shape {shape:?}, but was given the box {ranges:?}"
        );
        let start = ranges.iter().map(|range| range.start).collect();
        let count = ranges.iter().map(|range| range.end - range.start).collect();
        let frame = Slab { start, count };
        let span = 0..frame.len();
        Ok(Self { geometry: Arc::new(Geometry { shape: shape.to_vec(), frame }), span })
    }

    pub fn shape(&self) -> &[u64] {
        &self.geometry.shape
    }

    pub fn len(&self) -> u64 {
        self.span.end - self.span.start
    }

    /// The size along each axis, if the selection is a box or the whole array.
    pub fn box_shape(&self) -> Option<&[u64]> {
        (self.len() == self.geometry.frame.len()).then_some(&self.geometry.frame.count)
    }

    /// The selected values numbered `part`, counting from the selection's first.
    pub fn part(&self, part: Range<u64>) -> Self {
        Self { span: self.span.start + part.start..self.span.start + part.end, ..self.clone() }
    }

    /// The smallest range of the array that holds the selection.
    pub fn bounds(&self) -> Range<u64> {
        if let Some(run) = self.as_run() {
            return run;
        }
        let Some(last) = self.len().checked_sub(1) else { return 0..0 };
        let position =
            |index: u64| self.part(index..index + 1).extents().next().map_or(0, |run| run.start);
        position(0)..position(last) + 1
    }

    /// The selection as boxes, in file order. There are fewer than twice as many as the array has axes.
    pub fn slabs(&self) -> Vec<Slab> {
        let Slab { start: origin, count: size } = &self.geometry.frame;
        let strides = strides(size);
        let mut slabs = Vec::new();
        let mut at = self.span.start;
        while at < self.span.end {
            let left = self.span.end - at;
            let fits = |&stride: &u64| at.is_multiple_of(stride) && stride <= left;
            let axis = strides.iter().rposition(fits).unwrap_or(0);
            let index = |axis: usize| at / strides[axis] % size[axis];
            let steps = (left / strides[axis]).min(size[axis] - index(axis));
            let count = |other: usize| match other.cmp(&axis) {
                std::cmp::Ordering::Less => size[other],
                std::cmp::Ordering::Equal => steps,
                std::cmp::Ordering::Greater => 1,
            };
            slabs.push(Slab {
                start: (0..size.len()).map(|axis| origin[axis] + index(axis)).collect(),
                count: (0..size.len()).map(count).collect(),
            });
            at += steps * strides[axis];
        }
        slabs
    }

    /// The selection as runs of adjacent values, in file order; no two runs touch.
    pub fn extents(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        // Most selections are one run, which needs no hyperslabs.
        let only = self.as_run();
        let (shape, slabs) = match only {
            Some(_) => Default::default(),
            None => (self.geometry.shape.clone(), self.slabs()),
        };
        let runs = slabs.into_iter().flat_map(move |slab| slab.runs(&shape));
        let mut runs = only.into_iter().chain(runs).filter(|run| !run.is_empty()).peekable();
        std::iter::from_fn(move || {
            let mut extent = runs.next()?;
            while let Some(next) = runs.next_if(|next| next.start == extent.end) {
                extent.end = next.end;
            }
            Some(extent)
        })
    }

    /// The selection as one range of the array, if it is a range of a 1-D array or of a whole array.
    fn as_run(&self) -> Option<Range<u64>> {
        match self.geometry.frame.start[..] {
            [first] => Some(first + self.span.start..first + self.span.end),
            _ => (self.geometry.frame.count == self.geometry.shape).then(|| self.span.clone()),
        }
    }

    /// [`extents`](Self::extents), in bytes from the start of the array.
    pub fn byte_extents(
        &self,
        value_size: usize,
    ) -> Result<impl Iterator<Item = Range<u64>> + use<>> {
        let size = value_size as u64;
        volume(&[volume(&self.geometry.shape)?, size])?;
        Ok(self.extents().map(move |extent| extent.start * size..extent.end * size))
    }
}
