//! `RigidGridMotion_t` and `ArbitraryGridMotion_t`: how a zone's grid moves.

use super::{Label, Word, words};
use crate::tree::Draft;

words! {
    /// `RigidGridMotionType_t`.
    RigidMotion "" { ConstantRate, VariableRate, Null, UserDefined }
}
words! {
    /// `ArbitraryGridMotionType_t`.
    ArbitraryMotion "" { NonDeformingGrid, DeformingGrid, Null, UserDefined }
}

impl RigidMotion {
    pub(crate) fn draft(self, name: &str) -> Draft {
        Draft::new(name, Label::RigidGridMotion, self.content())
    }
}

impl ArbitraryMotion {
    pub(crate) fn draft(self, name: &str) -> Draft {
        Draft::new(name, Label::ArbitraryGridMotion, self.content())
    }
}
