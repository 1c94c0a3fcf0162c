//! `IndexRange_t` and `IndexArray_t`: ranges and lists of vertex, cell or face indices.

use std::ops::RangeInclusive;

use super::{Caller, Label, View, Word, ZoneShape, words};
use crate::error::{Result, ensure};
use crate::plan::volume;
use crate::tree::{Content, Draft};
use crate::values::DataType;

words! {
    /// `PointSetType_t`. Each is also the name of its node.
    PointSetKind "" { PointList, PointListDonor, PointRange, PointRangeDonor, ElementRange, ElementList, CellListDonor, Null, UserDefined }
}

impl PointSetKind {
    pub(crate) fn is_range(self) -> bool {
        matches!(self, Self::PointRange | Self::PointRangeDonor | Self::ElementRange)
    }
}

/// A box of indices, counted from 1, with both corners included. It may run backwards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PointRange {
    /// The first corner: one number, or i, j and k in a structured zone.
    pub begin: Vec<i64>,
    /// The last corner.
    pub end: Vec<i64>,
}

impl PointRange {
    /// A box of a structured zone.
    pub fn new<const D: usize>(begin: [i64; D], end: [i64; D]) -> Self {
        Self { begin: begin.into(), end: end.into() }
    }

    pub(crate) fn of(node: &impl View) -> Result<Self> {
        let range = Self::of_corners(&node.expect_values(&[2, 4, 6])?);
        range.len().map_err(|error| node.locate(error))?;
        Ok(range)
    }

    /// From the indices of the first corner, followed by those of the last.
    pub(crate) fn of_corners(corners: &[i64]) -> Self {
        let (begin, end) = corners.split_at(corners.len() / 2);
        Self { begin: begin.into(), end: end.into() }
    }

    pub(crate) fn corners(&self) -> Vec<i64> {
        [&self.begin[..], &self.end].concat()
    }

    /// The node for a range in a zone whose points have `axes` indices.
    pub(crate) fn draft(&self, kind: PointSetKind, axes: usize, caller: Caller) -> Result<Draft> {
        let Self { begin, end } = self;
        ensure!(
            begin.len() == axes && end.len() == axes && self.len().is_ok(),
            InvalidArgument,
            "needs a range with {axes} indices in each corner, but was given {begin:?} to {end:?}"
        );
        let corners = caller.indices(&[axes as u64, 2], &self.corners())?;
        Ok(Draft::new(kind.text(), Label::IndexRange, corners))
    }

    pub(crate) fn shape(&self) -> Vec<u64> {
        self.begin
            .iter()
            .zip(&self.end)
            .map(|(begin, end)| begin.abs_diff(*end).saturating_add(1))
            .collect()
    }

    /// The number of points, if a list of them would not be absurd.
    pub(crate) fn len(&self) -> Result<u64> {
        const POINT_SIZE: u64 = 3 * size_of::<i64>() as u64;
        let len = volume(&self.shape())?;
        volume(&[len, POINT_SIZE])?;
        Ok(len)
    }

    /// Fills `indices` with the range as a list, first index fastest, from its value `start` on.
    pub(crate) fn expand(&self, start: u64, indices: &mut [i64]) {
        let shape = self.shape();
        let strides = crate::plan::strides(&shape);
        let axes = shape.len() as u64;
        for (index, position) in indices.iter_mut().zip(start..) {
            let axis = (position % axes) as usize;
            let steps = (position / axes / strides[axis] % shape[axis]) as i64;
            *index = if self.end[axis] < self.begin[axis] {
                self.begin[axis] - steps
            } else {
                self.begin[axis] + steps
            };
        }
    }
}

/// Vertex or element numbers of an unstructured zone.
impl From<RangeInclusive<i64>> for PointRange {
    fn from(numbers: RangeInclusive<i64>) -> Self {
        Self::new([*numbers.start()], [*numbers.end()])
    }
}

/// The declared node for a list of `count` points that have `axes` indices each.
pub(crate) fn list_draft(kind: PointSetKind, stored: DataType, axes: usize, count: u64) -> Draft {
    Draft::new(kind.text(), Label::IndexArray, Content::Declared(stored, vec![axes as u64, count]))
}

/// The number of points in the draft of a range or a list.
pub(super) fn count_in(set: &Draft) -> Result<u64> {
    match (set.content.integers(), set.content.array()) {
        (Some(corners), _) if set.label == Label::IndexRange => {
            PointRange::of_corners(&corners).len()
        }
        (_, Some((_, &[_, count]))) => Ok(count),
        _ => Ok(0),
    }
}

/// A stored range or list.
pub(crate) struct PointSet<V> {
    pub node: V,
    pub range: Option<PointRange>,
    pub len: u64,
    /// The number of indices of each point.
    pub width: u64,
}

impl<V: View> PointSet<V> {
    /// A node's own set, in today's spelling or the old one.
    pub fn under(node: &V) -> Result<Option<Self>> {
        Self::named(node, &["PointRange", "PointList", "ElementRange", "ElementList"])
    }

    pub fn named(node: &V, names: &[&str]) -> Result<Option<Self>> {
        node.find_any(names)?.map(Self::of).transpose()
    }

    pub fn of(node: V) -> Result<Self> {
        let name = node.name();
        if name.contains("Range") {
            let range = PointRange::of(&node)?;
            return Ok(Self {
                len: range.len()?,
                width: range.begin.len() as u64,
                range: Some(range),
                node,
            });
        }
        let own_axes = ZoneShape::around(&node)?.map(|zone| zone.vertices.len() as u64);
        let width = match (&node.shape()[..], own_axes) {
            // Some producers store a list of numbers as a column.
            (_, Some(1)) if !name.ends_with("Donor") => 1,
            (&[width @ 1..=3, _], _) => width,
            (_, Some(axes)) if name == "PointList" => axes,
            _ => 1,
        };
        if !node.len().is_multiple_of(width) {
            return Err(node.invalid(format_args!(
                "has {} values, which are not points of {width} indices",
                node.len()
            )));
        }
        Ok(Self { len: node.len() / width, width, range: None, node })
    }

    pub fn names_elements(&self) -> bool {
        self.node.name().starts_with("Element")
    }
}
