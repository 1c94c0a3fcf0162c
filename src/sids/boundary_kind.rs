//! `BCType_t`: the type that a boundary condition, a data set or a family states.

use super::{Label, View, words};
use crate::error::Result;

words! {
    /// The type of a boundary condition.
    BoundaryKind "BC" {
        AxisymmetricWedge, DegenerateLine, DegeneratePoint, Dirichlet, Extrapolate, Farfield, General,
        Inflow, InflowSubsonic, InflowSupersonic, Neumann, Outflow, OutflowSubsonic, OutflowSupersonic,
        SymmetryPlane, SymmetryPolar, TunnelInflow, TunnelOutflow,
        Wall, WallInviscid, WallViscous, WallViscousHeatFlux, WallViscousIsothermal,
        FamilySpecified = "FamilySpecified", Null = "Null", UserDefined = "UserDefined",
    }
}

/// The type that a condition, a data set or a `FamilyBC_t` states itself.
pub(crate) fn stated_kind(node: &impl View) -> Result<BoundaryKind> {
    if node.data_type().is_some() {
        return node.word();
    }
    // Some producers put the type in a child.
    let child = node.first(Label::BCType);
    child.ok_or_else(|| node.invalid("states no boundary condition type"))?.word()
}
