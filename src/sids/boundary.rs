//! Boundary conditions, their data sets, and the families that they name.

use super::points::PointSet;
use super::{Dimensions, Location, View, words};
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

/// The type that a condition, data set or `FamilyBC_t` states itself.
pub(crate) fn stated_kind(node: &impl View) -> Result<BoundaryKind> {
    match node.data_type() {
        // Some producers put the type in a child.
        None => node
            .labelled("BCType_t")
            .into_iter()
            .flatten()
            .next()
            .ok_or_else(|| node.invalid("states no boundary condition type"))?
            .word(),
        Some(_) => node.word(),
    }
}

/// The type of a condition, taken from its family if it leaves the choice to that.
pub(crate) fn kind(boundary: &impl View) -> Result<BoundaryKind> {
    let stated = stated_kind(boundary)?;
    let family = if stated == BoundaryKind::FamilySpecified { family_of(boundary)? } else { None };
    Ok(family.map(|family| family_kind(&family)).transpose()?.flatten().unwrap_or(stated))
}

pub(crate) fn family_kind(family: &impl View) -> Result<Option<BoundaryKind>> {
    family_condition(family).map(|condition| stated_kind(&condition)).transpose()
}

pub(crate) fn family_condition<V: View>(family: &V) -> Option<V> {
    family.labelled("FamilyBC_t").into_iter().flatten().next()
}

pub(crate) fn family_name(node: &impl View) -> Result<Option<String>> {
    let child = node.single("FamilyName", "FamilyName_t")?;
    // Up to release 1.2 the family was the node's name.
    child
        .map(
            |child| if child.data_type().is_none() { Ok(child.name()) } else { child.short_text() },
        )
        .transpose()
}

fn family_of<V: View>(node: &V) -> Result<Option<V>> {
    family_name(node)?.map_or(Ok(None), |name| find_family(node, &name))
}

/// The family that `name` means at `node`: a child of its base, or a path.
pub(crate) fn find_family<V: View>(node: &V, name: &str) -> Result<Option<V>> {
    let base = node.enclosing("CGNSBase_t");
    let mut at = if name.starts_with('/') { base.and_then(|base| base.parent()) } else { base };
    for part in name.split('/').filter(|part| !part.is_empty()) {
        at = at.map_or(Ok(None), |at| at.find(part))?;
    }
    Ok(at.filter(|family| family.label() == "Family_t"))
}

/// The points of a condition, or of a data set, which takes its condition's unless it has some.
pub(crate) fn points<V: View>(node: &V) -> Result<PointSet<V>> {
    match (PointSet::under(node)?, node.enclosing("BC_t")) {
        (Some(set), _) => Ok(set),
        (None, Some(boundary)) => points(&boundary),
        (None, None) => Err(node.invalid("has neither a PointRange nor a PointList")),
    }
}

pub(crate) fn location(node: &impl View) -> Result<Location> {
    let (stated, set) = (Location::of(node)?, PointSet::under(node)?);
    match (stated, node.enclosing("BC_t")) {
        (None | Some(Location::Vertex), _)
            if set.as_ref().is_some_and(PointSet::names_elements) =>
        {
            Ok(Dimensions::around(node)?.boundary_location())
        }
        // Up to release 1.2 a condition's location was that of its data, not of its points.
        (Some(_), None) if node.stamp() <= 1200 && node.label() == "BC_t" => Ok(Location::Vertex),
        (Some(stated), _) => Ok(stated),
        (None, Some(boundary)) => location(&boundary),
        (None, None) => Ok(Location::Vertex),
    }
}
