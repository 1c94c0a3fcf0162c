//! Bases and zones, and the sizes that they give to arrays.

use super::{View, words};
use crate::error::Result;
use crate::plan::volume;

words! {
    /// Whether a zone's cells follow from its indices, or are listed in sections.
    ZoneKind "" { Structured, Unstructured }
}

words! {
    /// Where on a mesh values sit, or what the numbers of a point set name.
    Location "" { Vertex, CellCenter, FaceCenter, IFaceCenter, JFaceCenter, KFaceCenter, EdgeCenter, Null, UserDefined }
}

impl Location {
    /// A node's `GridLocation`, if it has one.
    pub(crate) fn of(node: &impl View) -> Result<Option<Self>> {
        node.single("GridLocation", "GridLocation_t")?.map(|child| child.word()).transpose()
    }
}

/// A base's dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dimensions {
    pub cell: usize,
    pub physical: usize,
}

impl Dimensions {
    pub fn of(base: &impl View) -> Result<Self> {
        match base.counts(&[2, 1])?[..] {
            [cell @ 0..=3, physical @ 1..=3] => {
                Ok(Self { cell: cell as usize, physical: physical as usize })
            }
            // Release 1.05 stored one number for both.
            [both @ 1..=3] => Ok(Self { cell: both as usize, physical: both as usize }),
            ref other => Err(base
                .invalid(format_args!("has the dimensions {other:?}; each must be from 1 to 3"))),
        }
    }

    /// Of the base that holds a node.
    pub fn around(node: &impl View) -> Result<Self> {
        Self::of(&node.enclosing("CGNSBase_t").ok_or_else(|| node.invalid("is in no base"))?)
    }

    /// What the numbers of an old `ElementRange` or `ElementList` name.
    pub fn boundary_location(self) -> Location {
        [Location::Vertex, Location::Vertex, Location::EdgeCenter, Location::FaceCenter][self.cell]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ZoneShape {
    pub kind: ZoneKind,
    pub dimensions: Dimensions,
    /// One count for each index dimension.
    pub vertices: Vec<u64>,
    pub cells: Vec<u64>,
}

impl ZoneShape {
    pub fn of(zone: &impl View) -> Result<Self> {
        let dimensions = Dimensions::around(zone)?;
        let stated =
            zone.single("ZoneType", "ZoneType_t")?.map(|child| child.word()).transpose()?;
        let kind = stated.unwrap_or(ZoneKind::Structured);
        // Release 1.05 stored no boundary counts.
        let columns = if zone.shape().last() == Some(&2) && zone.stamp() < 1100 { 2 } else { 3 };
        let sizes = match kind {
            ZoneKind::Structured => zone.counts(&[columns, 2 * columns, 3 * columns])?,
            ZoneKind::Unstructured => zone.counts(&[columns])?,
        };
        let axes = sizes.len() / columns as usize;
        let (vertices, cells) = (sizes[..axes].to_vec(), sizes[axes..2 * axes].to_vec());
        volume(&vertices).and(volume(&cells)).map_err(|error| zone.locate(error))?;
        Ok(Self { kind, dimensions, vertices, cells })
    }

    /// Of the zone that holds a node, if one does.
    pub fn around(node: &impl View) -> Result<Option<Self>> {
        node.enclosing("Zone_t").map(|zone| Self::of(&zone)).transpose()
    }

    /// The shape of an array over the whole zone, without rind, if the location gives it one.
    pub fn at(&self, location: Location) -> Option<Vec<u64>> {
        let faces = |axis: usize| {
            let mut shape = self.cells.clone();
            *shape.get_mut(axis).filter(|_| self.kind == ZoneKind::Structured)? =
                self.vertices[axis];
            Some(shape)
        };
        match (location, self.dimensions.cell) {
            (Location::Vertex, _) => Some(self.vertices.clone()),
            (Location::CellCenter, _) | (Location::FaceCenter, 2) | (Location::EdgeCenter, 1) => {
                Some(self.cells.clone())
            }
            (Location::IFaceCenter, _) => faces(0),
            (Location::JFaceCenter, _) => faces(1),
            (Location::KFaceCenter, _) => faces(2),
            _ => None,
        }
    }
}
