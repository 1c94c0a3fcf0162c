//! Point sets as C passes them: a kind, a count, and the corners of a range or a list.

use super::codes::Code;
use super::edit::{IntoNewNode, NewNode};
use super::node::FileNode;
use super::pointers::{CALLER, INDEX, Input, Output, Size};
use super::user_buffer::InputBuffer;
use crate::error::{Result, ensure};
use crate::plan::volume;
use crate::read::Node;
use crate::sids::points::{PointRange, PointSet, PointSetKind, list_draft};
use crate::sids::{Location, View, Word, ZoneShape};
use crate::tree::Draft;

/// The point set of a node that is yet to be created.
pub(super) struct NewPoints {
    draft: Draft,
    /// The points of a list, unless `cgp_ptlist_write_data` is to bring them.
    list: Option<InputBuffer<'static>>,
}

impl NewPoints {
    pub fn draft(&self) -> Draft {
        self.draft.clone()
    }

    /// Gives the list its values, in a new node that has this set as a child.
    pub fn within<'m>(self, parent: impl IntoNewNode<'m>) -> Result<NewNode<'m>> {
        match self.list {
            Some(list) => parent.with_filled(&self.draft.name, list),
            None => parent.into_new(),
        }
    }
}

impl<'m> IntoNewNode<'m> for NewPoints {
    fn into_new(self) -> Result<NewNode<'m>> {
        match self.list {
            Some(list) => self.draft.filled(list),
            None => self.draft.into_new(),
        }
    }
}

/// A range of points that have `axes` indices each.
pub(super) fn range_from(corners: Input<Size>, axes: usize) -> Result<PointRange> {
    Ok(PointRange::of_corners(&corners.buffer(INDEX, 2 * axes as u64)?.to_vec()?))
}

impl<'f> FileNode<'f> {
    /// A `PointRange` or a `PointList` for a node that is to be created at or under this one.
    pub fn new_points(
        &self,
        kind: PointSetKind,
        axes: usize,
        count: i64,
        points: Input<Size>,
    ) -> Result<NewPoints> {
        ensure!(
            matches!(kind, PointSetKind::PointRange | PointSetKind::PointList),
            InvalidArgument,
            "a PointRange or a PointList is needed, not {kind}"
        );
        self.new_points_of_any_kind(kind, axes, count, points)
    }

    pub fn new_points_of_any_kind(
        &self,
        kind: PointSetKind,
        axes: usize,
        count: i64,
        points: Input<Size>,
    ) -> Result<NewPoints> {
        if kind.is_range() {
            ensure!(
                count == 2,
                InvalidArgument,
                "a {kind} cannot have {count} points; it has 2 corners"
            );
            let draft = range_from(points, axes)?.draft(kind, axes, CALLER);
            return Ok(NewPoints { draft: draft.map_err(|error| self.locate(error))?, list: None });
        }
        ensure!(
            count > 0,
            InvalidArgument,
            "a {kind} cannot have {count} points; it needs at least 1"
        );
        let draft = list_draft(kind, INDEX, axes, count as u64);
        if points.is_null() && self.file.is_parallel() {
            return Ok(NewPoints { draft, list: None });
        }
        let list = points.buffer(INDEX, volume(&[axes as u64, count as u64])?)?;
        Ok(NewPoints { draft, list: Some(list) })
    }

    pub fn set_location(&self, location: Location) -> Result<()> {
        let zone = ZoneShape::at_or_around(&self.node)?;
        let checked = zone.map_or(Ok(()), |zone| zone.check_location(location, CALLER));
        self.set(checked.map(|()| location.draft())).map(drop)
    }

    pub fn points(&self) -> Result<Option<PointSet<Node<'f>>>> {
        PointSet::under(&self.node)
    }

    pub fn describe_points(
        &self,
        kind: Output<Code<PointSetKind>>,
        count: Output<Size>,
    ) -> Result<()> {
        describe(self.points()?, kind, count)
    }

    pub fn read_points(&self, points: Output<Size>) -> Result<()> {
        let set = self
            .points()?
            .ok_or_else(|| self.invalid("has neither a PointRange nor a PointList"))?;
        self.read_set(set, self.index_dimension()?, points)
    }

    /// Reads points, for each of which the program has room for `axes` indices.
    pub fn read_set(
        &self,
        set: PointSet<Node<'f>>,
        axes: usize,
        points: Output<Size>,
    ) -> Result<()> {
        let width = set.width as usize;
        if width <= axes {
            return self.to(set.node).read_all(Some(INDEX), points);
        }
        // Some producers give the points of a 2-D zone a third index, which is always 1.
        let stored: Vec<i64> = set.node.values()?;
        if stored.chunks(width).any(|point| point[axes..].iter().any(|&index| index != 1)) {
            let cause = format_args!("has {width} indices for each point, but needs {axes}");
            return Err(set.node.invalid(cause));
        }
        points.fill(stored.chunks(width).flat_map(|point| &point[..axes]).copied())
    }
}

/// A range counts as its two corners.
pub(super) fn describe(
    set: Option<PointSet<Node<'_>>>,
    kind: Output<Code<PointSetKind>>,
    count: Output<Size>,
) -> Result<()> {
    kind.set(set.as_ref().map(|set| PointSetKind::parse(&set.node.name())).transpose()?)?;
    count.set(set.map_or(0, |set| if set.range.is_some() { 2 } else { set.len }))
}
