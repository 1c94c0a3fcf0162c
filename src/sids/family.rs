//! `Family_t`: families, their conditions and geometry, and the names that refer to them.

use super::boundary_kind::{BoundaryKind, stated_kind};
use super::words::{NAME_WIDTH, check_width};
use super::{Label, View, Word};
use crate::error::{Result, ensure};
use crate::tree::{Content, Draft};

/// The longest path of nested families that other readers have room for: 20 levels.
pub(crate) const LONGEST_PATH: usize = 20 * (NAME_WIDTH + 1);

/// The type of a family's boundary condition, if it has one.
pub(crate) fn boundary_kind(family: &impl View) -> Result<Option<BoundaryKind>> {
    family.first(Label::FamilyBC).map(|condition| stated_kind(&condition)).transpose()
}

/// The name or path of the main family that a node belongs to.
pub(crate) fn main_name(node: &impl View) -> Result<Option<String>> {
    match node.single(Label::FamilyName)? {
        // Up to release 1.2 the family was the child's name.
        Some(child) if child.data_type().is_none() => Ok(Some(child.name())),
        Some(child) => child.short_text().map(Some),
        None => Ok(None),
    }
}

/// The family that `name` means at `node`: a child of its base, or a path.
pub(crate) fn find<V: View>(node: &V, name: &str) -> Result<Option<V>> {
    let base = node.enclosing(Label::CGNSBase);
    let mut at = if name.starts_with('/') { base.and_then(|base| base.parent()) } else { base };
    for part in name.split('/').filter(|part| !part.is_empty()) {
        at = at.map_or(Ok(None), |at| at.find(part))?;
    }
    Ok(at.filter(|family| family.is(Label::Family)))
}

/// The first of `name`, `name_2`, `name_3` and so on that `is_usable` accepts.
pub(crate) fn choose_name(name: &str, is_usable: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| super::words::numbered_name(name, number));
    let mut candidates = std::iter::once(name.to_owned()).chain(numbered);
    candidates.find(|candidate| is_usable(candidate)).expect("the candidates never end")
}

/// A family, with a boundary condition if `kind` is given.
pub(crate) fn draft(name: &str, kind: Option<BoundaryKind>) -> Draft {
    let condition = kind.map(|kind| condition_draft(Label::FamilyBC.usual_name(), kind));
    Draft::group(name, Label::Family).with(condition)
}

pub(crate) fn condition_draft(name: &str, kind: BoundaryKind) -> Draft {
    Draft::new(name, Label::FamilyBC, kind.content())
}

/// The child that names a node's main family.
pub(crate) fn main_name_draft(family: &str) -> Result<Draft> {
    name_draft(Label::FamilyName.usual_name(), Label::FamilyName, family)
}

/// A child that names one more family of `owner`.
pub(crate) fn further_name_draft(owner: &impl View, name: &str, family: &str) -> Result<Draft> {
    // A family refers to any number of others, all under one label.
    let label =
        if owner.is(Label::Family) { Label::FamilyName } else { Label::AdditionalFamilyName };
    name_draft(name, label, family)
}

pub(crate) fn name_draft(name: &str, label: Label, family: &str) -> Result<Draft> {
    check_path(family).map(|()| Draft::text(name, label, family))
}

/// Checks the name or path by which a family is known.
pub(crate) fn check_path(family: &str) -> Result<()> {
    ensure!(!family.trim().is_empty(), InvalidArgument, "cannot have a family without a name");
    ensure!(
        family.len() <= LONGEST_PATH,
        InvalidArgument,
        "cannot have a family whose path has {} bytes; the limit is {LONGEST_PATH}",
        family.len()
    );
    Ok(())
}

/// A reference to the CAD file from which a family's surfaces come.
pub(crate) fn geometry_draft(name: &str, path: &[u8], format: &str) -> Result<Draft> {
    check_width("the name of a geometry format", format)?;
    Ok(Draft::group(name, Label::GeometryReference).with([
        Label::GeometryFile.draft(Content::list(path)),
        Label::GeometryFormat.draft(Content::list(format.as_bytes())),
    ]))
}

/// One entity of a geometry reference.
pub(crate) fn geometry_part_draft(name: &str) -> Draft {
    Draft::group(name, Label::GeometryEntity)
}
