//! `CGNSBase_t`: the dimensions that all zones of a base share.

use super::{Label, Location, View};
use crate::error::{Result, ensure};
use crate::tree::{Content, Draft};

/// A base's dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dimensions {
    /// 3 for volumes, 2 for surfaces, 1 for lines, and 0 for a base of particles alone.
    pub cell: usize,
    /// The number of coordinates of a vertex.
    pub physical: usize,
}

impl Dimensions {
    pub fn of(base: &impl View) -> Result<Self> {
        match base.expect_sizes(&[2, 1])?[..] {
            [cell @ 0..=3, physical @ 1..=3] => {
                Ok(Self { cell: cell as usize, physical: physical as usize })
            }
            // Release 1.05 stored one number for both.
            [both @ 1..=3] => Ok(Self { cell: both as usize, physical: both as usize }),
            ref other => Err(base
                .invalid(format_args!("has the dimensions {other:?}; each must be from 1 to 3"))),
        }
    }

    /// The dimensions of the base that holds a node.
    pub fn around(node: &impl View) -> Result<Self> {
        Self::of(&node.enclosing(Label::CGNSBase).ok_or_else(|| node.invalid("is in no base"))?)
    }

    /// What the numbers of an old `ElementRange` or `ElementList` name.
    pub fn boundary_location(self) -> Location {
        match self.cell {
            3 => Location::FaceCenter,
            2 => Location::EdgeCenter,
            _ => Location::Vertex,
        }
    }
}

pub(crate) fn draft(name: &str, cell: i64, physical: i64) -> Result<Draft> {
    ensure!(
        (1..=3).contains(&physical) && (0..=physical).contains(&cell),
        InvalidArgument,
        "cannot have a base of cell dimension {cell} and physical dimension {physical}: the physical dimension must be 1, 2 or 3, and the cell dimension no larger"
    );
    Ok(Draft::new(name, Label::CGNSBase, Content::list(&[cell as i32, physical as i32])))
}
