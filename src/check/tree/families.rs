//! Whether the families that nodes name exist, and agree with their boundary conditions.

use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::read::Node;
use crate::sids::boundary::{self, BoundaryKind};
use crate::sids::{Label, View, family};

pub(super) fn check(node: &Node<'_>, found: &mut Findings) {
    let Some(owner) = node.parent() else { return };
    let label = node.sids_label();
    // A family's own names for itself, such as those of a CAD model, need not be families of the file.
    if !matches!(label, Label::FamilyName | Label::AdditionalFamilyName)
        || owner.is(Label::Family)
        || node.enclosing(Label::UserDefinedData).is_some()
    {
        return;
    }
    // Up to release 1.2 the family was the node's own name.
    let name = if node.data_type().is_none() { Ok(node.name()) } else { node.short_text() };
    let Some(name) = found.ok_or_report(Rule::ANNOTATION_MALFORMED, name) else { return };
    let Ok(family) = family::find(node, &name) else { return };
    let is_main_family_of_condition = owner.is(Label::BC) && label == Label::FamilyName;
    let stated =
        if is_main_family_of_condition { boundary::stated_kind(&owner).ok() } else { None };
    let Some(family) = family else {
        let is_needed = stated == Some(BoundaryKind::FamilySpecified);
        let rule = if is_needed { Rule::FAMILY_MISSING } else { Rule::FAMILY_UNKNOWN };
        return found.report(
            rule,
            node,
            format_args!("names \"{name:.200}\", which is no family of this file"),
        );
    };
    if let Some(own) = stated.filter(is_definite)
        && let Some(shared) = family::boundary_kind(&family).ok().flatten().filter(is_definite)
        && own != shared
    {
        found.report(
            Rule::FAMILY_UNKNOWN,
            node,
            advised(
                format_args!("names a family of type {shared} for a condition of type {own}"),
                "Give both one type, or make the condition FamilySpecified.",
            ),
        );
    }
}

fn is_definite(kind: &BoundaryKind) -> bool {
    !matches!(kind, BoundaryKind::FamilySpecified | BoundaryKind::UserDefined | BoundaryKind::Null)
}
