//! `BC_t`: boundary conditions, with their normals and data sets.

pub use super::boundary_kind::BoundaryKind;
pub(crate) use super::boundary_kind::stated_kind;
use super::points::PointSet;
use super::{
    Caller, Dimensions, FormatVersion, Label, Location, View, Word, ZoneKind, ZoneShape, family,
    words,
};
use crate::error::{Result, ensure};
use crate::tree::{Content, Draft};
use crate::values::DataType;

pub(crate) const NORMAL_LIST: &str = "InwardNormalList";
pub(crate) const NORMAL_INDEX: &str = "InwardNormalIndex";

words! {
    /// `BCDataType_t`: whether a data set's group imposes values, or their normal derivatives.
    DataKind "" { Dirichlet, Neumann, Null, UserDefined }
}

impl DataKind {
    /// The name of the `BCData_t` that holds such values.
    pub(crate) fn node_name(self) -> String {
        format!("{self}Data")
    }
}

/// The type of a condition. For `FamilySpecified` it is that of the family, if the family has one.
pub(crate) fn kind(boundary: &impl View) -> Result<BoundaryKind> {
    let stated = stated_kind(boundary)?;
    if stated == BoundaryKind::FamilySpecified
        && let Some(name) = family::main_name(boundary)?
        && let Some(family) = family::find(boundary, &name)?
    {
        return Ok(family::boundary_kind(&family)?.unwrap_or(stated));
    }
    Ok(stated)
}

/// The points of a condition or of a data set. A data set without points has its condition's.
pub(crate) fn points<V: View>(node: &V) -> Result<PointSet<V>> {
    if let Some(own) = PointSet::under(node)? {
        return Ok(own);
    }
    match node.enclosing(Label::BC) {
        Some(boundary) => points(&boundary),
        None => Err(node.invalid("has neither a PointRange nor a PointList")),
    }
}

/// What the points of a condition or of a data set are.
pub(crate) fn location(node: &impl View) -> Result<Location> {
    let names_elements = PointSet::under(node)?.is_some_and(|set| set.names_elements());
    if names_elements && matches!(Location::of(node)?, None | Some(Location::Vertex)) {
        return Ok(Dimensions::around(node)?.boundary_location());
    }
    stated_location(node)
}

/// Like [`location`], but an old `ElementRange` or `ElementList` implies nothing, as in libcgns.
pub(crate) fn stated_location(node: &impl View) -> Result<Location> {
    match Location::of(node)? {
        // Up to release 1.2 a condition's location was that of its data, not of its points.
        Some(_) if node.is(Label::BC) && node.format_version() <= FormatVersion::V1_2 => {
            Ok(Location::Vertex)
        }
        Some(stated) => Ok(stated),
        None => node.enclosing(Label::BC).map_or(Ok(Location::Vertex), |owner| location(&owner)),
    }
}

/// The label of the data sets of a `BC_t` or a `FamilyBC_t`.
///
/// Older files label a family's data sets like those of a condition.
pub(crate) fn data_set_label(condition: &impl View) -> Label {
    if condition.is(Label::FamilyBC) && condition.first(Label::BCDataSet).is_none() {
        Label::FamilyBCDataSet
    } else {
        Label::BCDataSet
    }
}

/// A boundary condition, to go into the zone's `ZoneBC_t`.
pub(crate) fn draft(
    zone: &ZoneShape,
    name: &str,
    kind: BoundaryKind,
    location: Location,
    points: Draft,
    caller: Caller,
) -> Result<Draft> {
    zone.check_location(location, caller)?;
    let condition = Draft::new(name, Label::BC, kind.content());
    Ok(condition.with([points]).with(location.draft_unless_default()))
}

/// The declared array of a condition's inward normals, with one for each of its points.
pub(crate) fn normals_draft(condition: &impl View, stored: DataType) -> Result<Draft> {
    ensure!(stored.is_real(), InvalidArgument, "needs real normals, not {stored}");
    let shape = vec![Dimensions::around(condition)?.physical as u64, points(condition)?.len];
    Ok(Draft::new(NORMAL_LIST, Label::IndexArray, Content::Declared(stored, shape)))
}

/// The index direction that points inward from a condition of a structured zone.
pub(crate) fn normal_index_draft(condition: &impl View, direction: &[i32]) -> Result<Draft> {
    let fits = |zone: ZoneShape| {
        zone.kind == ZoneKind::Structured && zone.index_dimension() == direction.len()
    };
    ensure!(
        ZoneShape::around(condition)?.is_some_and(fits),
        InvalidArgument,
        "is not in a structured zone of {} indices",
        direction.len()
    );
    Ok(Draft::new(NORMAL_INDEX, Label::Tuple, Content::list(direction)))
}

/// A data set for a `BC_t` or a `FamilyBC_t`.
pub(crate) fn data_set_draft(condition: &impl View, name: &str, kind: BoundaryKind) -> Draft {
    Draft::new(name, data_set_label(condition), kind.content())
}

/// A data set's group of imposed values.
pub(crate) fn data_draft(kind: DataKind) -> Result<Draft> {
    ensure!(
        matches!(kind, DataKind::Dirichlet | DataKind::Neumann),
        InvalidArgument,
        "can hold Dirichlet or Neumann data, but not {kind}"
    );
    Ok(Draft::group(&kind.node_name(), Label::BCData))
}
