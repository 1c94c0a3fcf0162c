//! Point sets: ranges and lists of vertex, cell or face indices.

use std::ops::RangeInclusive;

use super::{View, ZoneShape};
use crate::error::Result;
use crate::plan::volume;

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
        let mut begin = node.few(&[2, 4, 6])?;
        let range = Self { end: begin.split_off(begin.len() / 2), begin };
        range.len().map_err(|error| node.locate(error))?;
        Ok(range)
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
        volume(&[volume(&self.shape())?, 24]).map(|bytes| bytes / 24)
    }

    /// Fills `indices` with the range as a list, first index fastest, from its value `start` on.
    pub(crate) fn expand(&self, start: u64, indices: &mut [i64]) {
        let shape = self.shape();
        let (strides, axes) = (crate::plan::strides(&shape), shape.len() as u64);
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
        let found = names.iter().find_map(|name| node.find(name).transpose()).transpose()?;
        found.map(Self::of).transpose()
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
