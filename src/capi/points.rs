//! Point sets as C passes them: a kind, a count, and the corners of a range or a list.

use super::codes::{Code, SetKind};
use super::edit::New;
use super::file::At;
use super::pointers::{INDEX, Input, Output, Size};
use crate::error::{Result, ensure};
use crate::read::Node;
use crate::sids::points::PointSet;
use crate::sids::{Location, View, Word, ZoneShape};
use crate::tree::{Content, Draft};

impl SetKind {
    fn is_range(self) -> bool {
        matches!(self, Self::PointRange | Self::PointRangeDonor | Self::ElementRange)
    }
}

pub(super) fn location_draft(location: Location) -> Option<Draft> {
    (location != Location::Vertex)
        .then(|| super::edit::word("GridLocation", "GridLocation_t", location))
}

impl<'f> At<'f> {
    /// The number of indices of a point in the zone at or around this node.
    pub fn index_dimension(&self) -> Result<usize> {
        let zone = if self.label() == "Zone_t" {
            Some(ZoneShape::of(&self.node)?)
        } else {
            ZoneShape::around(&self.node)?
        };
        Ok(zone.map_or(1, |zone| zone.vertices.len()))
    }

    /// A `PointRange` or `PointList` for a node that is to be created at or under this one.
    pub fn new_points(
        &self,
        kind: SetKind,
        count: i64,
        points: Input<Size>,
    ) -> Result<New<'static>> {
        ensure!(
            matches!(kind, SetKind::PointRange | SetKind::PointList),
            InvalidArgument,
            "a PointRange or a PointList is needed, not {kind}"
        );
        self.new_set(kind, self.index_dimension()?, count, points)
    }

    /// In a parallel file, a list without points is left for `cgp_ptlist_write_data`.
    pub fn new_set(
        &self,
        kind: SetKind,
        width: usize,
        count: i64,
        points: Input<Size>,
    ) -> Result<New<'static>> {
        let sound = if kind.is_range() { count == 2 } else { count > 0 };
        ensure!(sound, InvalidArgument, "a {kind} cannot have {count} points");
        let (name, shape) = (kind.to_string(), [width as u64, count as u64]);
        let label = if kind.is_range() { "IndexRange_t" } else { "IndexArray_t" };
        if points.is_null() && self.file.parallel && !kind.is_range() {
            return Ok(Draft::new(&name, label, Content::Declared(INDEX, shape.into())).into());
        }
        New::array(
            &name,
            label,
            INDEX,
            &shape,
            points.window(INDEX, crate::plan::volume(&shape)?, None)?,
        )
    }

    /// Fails unless the zone at or around this node has such a location.
    pub fn check_location(&self, location: Location) -> Result<()> {
        let zone = if self.label() == "Zone_t" {
            Some(self.node.clone())
        } else {
            self.enclosing("Zone_t")
        };
        let Some(zone) =
            zone.filter(|_| !matches!(location, Location::Null | Location::UserDefined))
        else {
            return Ok(());
        };
        crate::read::Zone::new(zone.clone())?
            .check_location(location)
            .map_err(|error| zone.locate(error))
    }

    pub fn set_location(&self, location: Location) -> Result<()> {
        self.check_location(location)?;
        self.set(super::edit::word("GridLocation", "GridLocation_t", location)).map(drop)
    }

    pub fn points(&self) -> Result<Option<PointSet<Node<'f>>>> {
        PointSet::under(&self.node)
    }

    pub fn describe_points(&self, kind: Output<Code<SetKind>>, count: Output<Size>) -> Result<()> {
        describe(self.points()?, kind, count)
    }

    pub fn read_points(&self, points: Output<Size>) -> Result<()> {
        let set = self
            .points()?
            .ok_or_else(|| self.invalid("has neither a PointRange nor a PointList"))?;
        self.beside(set.node).read_all(Some(INDEX), points)
    }
}

/// A range counts as its two corners.
pub(super) fn describe(
    set: Option<PointSet<Node<'_>>>,
    kind: Output<Code<SetKind>>,
    count: Output<Size>,
) -> Result<()> {
    kind.set(set.as_ref().map(|set| SetKind::parse(&set.node.name())).transpose()?)?;
    count.set(set.map_or(0, |set| if set.range.is_some() { 2 } else { set.len }))
}
