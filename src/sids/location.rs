//! `GridLocation_t`: where on a mesh values sit.

use super::{Label, View, Word, words};
use crate::error::Result;
use crate::tree::Draft;

words! {
    /// Where on a mesh values sit, or what the numbers of a point set name.
    Location "" { Vertex, CellCenter, FaceCenter, IFaceCenter, JFaceCenter, KFaceCenter, EdgeCenter, Null, UserDefined }
}

impl Location {
    /// A node's `GridLocation`, if it has one.
    pub(crate) fn of(node: &impl View) -> Result<Option<Self>> {
        node.single(Label::GridLocation)?.map(|child| child.word()).transpose()
    }

    /// A node's `GridLocation`, or the standard's default.
    pub(crate) fn or_vertex(node: &impl View) -> Result<Self> {
        Ok(Self::of(node)?.unwrap_or(Self::Vertex))
    }

    pub(crate) fn draft(self) -> Draft {
        Label::GridLocation.draft(self.content())
    }

    pub(crate) fn draft_unless_default(self) -> Option<Draft> {
        (self != Self::Vertex).then(|| self.draft())
    }
}
