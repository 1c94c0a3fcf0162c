//! Boundary conditions.

use super::arrays::check_arrays;
use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::read::{Boundary, Zone};
use crate::sids::boundary::{self, BoundaryKind};
use crate::sids::points::PointSet;
use crate::sids::{FormatVersion, Label, Location, View, ZoneKind, family};

pub(super) fn check(zone: &Zone<'_>, found: &mut Findings) {
    if zone.boundaries().next().is_none() {
        found.report(Rule::CONTENT_EMPTY, zone, "has no boundary conditions");
    }
    zone.boundaries().flatten().for_each(|boundary| check_boundary(zone, &boundary, found));
}

fn check_boundary(zone: &Zone<'_>, condition: &Boundary<'_>, found: &mut Findings) {
    let stated = found.ok_or_report(Rule::WORD_UNKNOWN, boundary::stated_kind(&**condition));
    if stated == Some(BoundaryKind::FamilySpecified)
        && matches!(family::main_name(&**condition), Ok(None))
    {
        found.report(
            Rule::FAMILY_MISSING,
            condition,
            advised(
                "is FamilySpecified, but names no family",
                "Add a FamilyName, or give the condition its own type.",
            ),
        );
    }
    found.ok_or_report(Rule::ARRAY_SIZE, condition.normals());
    if let Some(Some(index)) =
        found.ok_or_report(Rule::ANNOTATION_MALFORMED, condition.normal_index())
        && (zone.kind() != ZoneKind::Structured || index.len() != zone.vertex_shape().len())
    {
        found.report(
            Rule::ANNOTATION_MALFORMED,
            condition,
            format_args!("has the InwardNormalIndex {index:?}, which does not fit its zone"),
        );
    }
    for set in condition.data_sets().flatten() {
        if matches!(PointSet::under(&*set), Ok(None))
            && set.format_version() > FormatVersion::V1_2
            && let Ok(Some(own)) = Location::of(&*set)
            && condition.location().is_ok_and(|outer| outer != own)
        {
            found.report(
                Rule::POINTS_MISPLACED,
                &set,
                advised(
                    "has a location of its own, but no points",
                    "Add a point set, or remove the location.",
                ),
            );
        }
    }
    for data in
        condition.data_sets().flatten().flat_map(|set| set.labelled(Label::BCData)).flatten()
    {
        data.fields().iter().for_each(|data| check_arrays(data, found));
    }
}
