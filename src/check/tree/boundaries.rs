//! Point sets, boundary conditions and families.

use super::zones::check_arrays;
use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::check::numbering::{Bounds, Numbering};
use crate::error::Result;
use crate::read::{Boundary, Node, Zone};
use crate::sids::boundary::{self, BoundaryKind};
use crate::sids::points::{PointRange, PointSet};
use crate::sids::{FormatVersion, Label, Location, View, ZoneKind, connection, family};

/// A point set, with what its numbers mean.
pub(in crate::check) struct PointUse<'a> {
    pub set: PointSet<Node<'a>>,
    /// The zone that the numbers are of, which for a donor set is not the one that holds it.
    pub zone: Zone<'a>,
    pub location: Location,
    pub of_boundary: bool,
    /// Whether the points account for a part of the zone's boundary.
    pub covers: bool,
}

/// All point sets in a zone.
pub(in crate::check) fn point_uses<'a>(zone: &Zone<'a>) -> Vec<Result<PointUse<'a>>> {
    let own = |set: PointSet<Node<'a>>, location: Location, of_boundary: bool, covers: bool| {
        PointUse { set, zone: zone.clone(), location, of_boundary, covers }
    };
    let mut uses = Vec::new();
    for condition in zone.boundaries() {
        uses.push(condition.clone().and_then(|condition| {
            Ok(own(boundary::points(&*condition)?, condition.location()?, true, true))
        }));
        for data in condition.iter().flat_map(Boundary::data_sets).flatten() {
            uses.extend(
                PointSet::under(&*data)
                    .transpose()
                    .map(|set| Ok(own(set?, boundary::location(&*data)?, false, false))),
            );
        }
    }
    for interface in zone.connections() {
        uses.push(interface.clone().and_then(|interface| {
            Ok(own(boundary::points(&*interface)?, interface.location()?, false, true))
        }));
        let Ok(interface) = interface else { continue };
        let donor = interface
            .donor()
            .and_then(|name| connection::find_zone(&*interface, &name))
            .ok()
            .flatten()
            .and_then(|donor| Zone::new(donor).ok());
        uses.extend(connection::donor_points(&*interface).transpose().zip(donor).map(
            |(set, donor)| {
                let (set, location) = (set?, interface.location()?);
                let location = match location {
                    _ if set.node.name() == "CellListDonor" => Location::CellCenter,
                    Location::IFaceCenter | Location::JFaceCenter | Location::KFaceCenter => {
                        Location::FaceCenter
                    }
                    same => same,
                };
                Ok(PointUse { set, zone: donor, location, of_boundary: false, covers: false })
            },
        ));
    }
    let holes: Vec<_> = zone
        .labelled(Label::ZoneGridConnectivity)
        .into_iter()
        .flatten()
        .flat_map(|group| group.labelled(Label::OversetHoles))
        .flatten()
        .collect();
    for hole in &holes {
        let has_points = [Label::IndexRange, Label::IndexArray]
            .iter()
            .any(|&label| !hole.labelled(label).is_empty());
        if !has_points
            || !matches!(
                Location::of(hole),
                Ok(None | Some(Location::Vertex | Location::CellCenter))
            )
        {
            uses.push(Err(hole.invalid("needs points at Vertex or CellCenter")));
        }
    }
    for owner in zone
        .solutions()
        .chain(zone.discrete_data())
        .chain(zone.subregions())
        .flatten()
        .map(|group| (*group).clone())
        .chain(holes)
    {
        let sets = owner
            .labelled(Label::IndexRange)
            .into_iter()
            .chain(owner.labelled(Label::IndexArray))
            .flatten();
        uses.extend(sets.map(|set| {
            Ok(own(
                PointSet::of(set)?,
                Location::of(&owner)?.unwrap_or(Location::Vertex),
                false,
                false,
            ))
        }));
    }
    uses
}

pub(super) fn check(zone: &Zone<'_>, numbering: &Numbering, found: &mut Tallies) {
    for each in point_uses(zone) {
        let Some(each) = found.ok(Rule::NODE_MALFORMED, each) else { continue };
        let donor_numbering = (each.zone.id != zone.id && each.set.range.is_some())
            .then(|| Numbering::of(&each.zone));
        check_set(&each, donor_numbering.as_ref().unwrap_or(numbering), found);
    }
    if zone.boundaries().next().is_none() {
        found.at(Rule::CONTENT_EMPTY, zone, "has no boundary conditions");
    }
    zone.boundaries().flatten().for_each(|boundary| check_boundary(zone, &boundary, found));
}

fn check_set(each: &PointUse<'_>, numbering: &Numbering, found: &mut Tallies) {
    let PointUse { set, zone, location, .. } = each;
    let axes = zone.vertex_shape().len() as u64;
    let directed =
        matches!(location, Location::IFaceCenter | Location::JFaceCenter | Location::KFaceCenter);
    if (directed && zone.sizes.at(*location).is_none())
        || (each.covers && matches!(location, Location::Null | Location::UserDefined))
    {
        return found.at(
            Rule::LOCATION_UNFIT,
            &set.node,
            format_args!("is at {location}, which its zone does not have"),
        );
    }
    if set.len == 0 || set.width != axes {
        let fault = if set.len == 0 {
            "is empty".into()
        } else {
            format!("has points of {} indices, but {} has {axes}", set.width, zone.path())
        };
        return found.at(Rule::POINTS_OUT_OF_RANGE, &set.node, fault);
    }
    let Some(range) = &set.range else { return };
    let bounds = Bounds::of(zone, numbering, *location, each.of_boundary);
    // Element numbers may have gaps, and change their dimension, between the ends.
    let (low, high) = (range.begin[0].min(range.end[0]), range.begin[0].max(range.end[0]));
    let seams = numbering
        .sections
        .iter()
        .filter(|_| matches!(bounds, Bounds::Elements(..)))
        .map(|section| section.last().saturating_add(1));
    let points = [range.begin.clone(), range.end.clone()]
        .into_iter()
        .chain(seams.filter(|seam| (low..high).contains(seam)).map(|seam| vec![seam]));
    if let Some((rule, fault)) =
        points.filter_map(|point| bounds.fault(&point)).min_by_key(|(rule, _)| *rule)
    {
        found.at(
            rule,
            &set.node,
            format_args!("runs from {:?} to {:?}, and so names {fault}", range.begin, range.end),
        );
    } else if let (Bounds::Indices(sizes), ZoneKind::Structured, true) =
        (&bounds, zone.kind(), each.of_boundary)
        && !lies_on_a_side(range, sizes)
    {
        found.at(
            Rule::POINTS_MISPLACED,
            &set.node,
            format_args!(
                "runs from {:?} to {:?}, which is on no side of {sizes:?}",
                range.begin, range.end
            ),
        );
    } else if each.of_boundary
        && *location == Location::FaceCenter
        && zone.kind() == ZoneKind::Structured
        && axes == 3
        && counts_vertices(range, zone.vertex_shape())
    {
        found.at(
            Rule::POINTS_MISPLACED,
            &set.node,
            format_args!(
                "runs from {:?} to {:?}, which are indices of vertices, not of faces",
                range.begin, range.end
            ),
        );
    } else if (each.of_boundary || set.node.enclosing(Label::ZoneGridConnectivity).is_none())
        && range.begin.iter().zip(&range.end).any(|(begin, end)| begin > end)
    {
        found.at(
            Rule::POINTS_MISPLACED,
            &set.node,
            format_args!("runs backwards, from {:?} to {:?}", range.begin, range.end),
        );
    }
}

fn lies_on_a_side(range: &PointRange, sizes: &[u64]) -> bool {
    range
        .begin
        .iter()
        .zip(&range.end)
        .zip(sizes)
        .any(|((begin, end), size)| begin == end && (*begin == 1 || *begin as u64 == *size))
}

/// A face goes by its lowest vertex, which is never the last along the side.
fn counts_vertices(range: &PointRange, vertices: &[u64]) -> bool {
    range
        .begin
        .iter()
        .zip(&range.end)
        .zip(vertices)
        .any(|((begin, end), count)| begin != end && *begin.max(end) as u64 == *count)
}

fn check_boundary(zone: &Zone<'_>, condition: &Boundary<'_>, found: &mut Tallies) {
    let stated = found.ok(Rule::WORD_UNKNOWN, boundary::stated_kind(&**condition));
    if stated == Some(BoundaryKind::FamilySpecified)
        && matches!(family::main_name(&**condition), Ok(None))
    {
        found.at(Rule::FAMILY_MISSING, condition, "is FamilySpecified, but names no family");
    }
    found.ok(Rule::ARRAY_SIZE, condition.normals());
    if let Some(Some(index)) = found.ok(Rule::ANNOTATION_MALFORMED, condition.normal_index())
        && (zone.kind() != ZoneKind::Structured || index.len() != zone.vertex_shape().len())
    {
        found.at(
            Rule::ANNOTATION_MALFORMED,
            condition,
            format_args!("has the InwardNormalIndex {index:?}, which does not fit its zone"),
        );
    }
    for set in
        condition.data_sets().flatten().filter(|set| matches!(PointSet::under(&**set), Ok(None)))
    {
        if set.format_version() > FormatVersion::V1_2
            && Location::of(&*set)
                .ok()
                .flatten()
                .is_some_and(|own| condition.location().is_ok_and(|outer| outer != own))
        {
            found.at(Rule::POINTS_MISPLACED, &set, "has a location of its own, but no points");
        }
    }
    for data in
        condition.data_sets().flatten().flat_map(|set| set.labelled(Label::BCData)).flatten()
    {
        data.fields().iter().for_each(|data| check_arrays(data, found));
    }
}

pub(super) fn check_families(node: &Node<'_>, found: &mut Tallies) {
    let (label, Some(owner)) = (node.sids_label(), node.parent()) else { return };
    // A family's own names for itself, such as those of a CAD model, need not be families of the file.
    if !matches!(label, Label::FamilyName | Label::AdditionalFamilyName)
        || owner.is(Label::Family)
        || node.enclosing(Label::UserDefinedData).is_some()
    {
        return;
    }
    let Some(name) = found.ok(
        Rule::ANNOTATION_MALFORMED,
        if node.data_type().is_none() { Ok(node.name()) } else { node.short_text() },
    ) else {
        return;
    };
    let stated = (owner.is(Label::BC) && label == Label::FamilyName)
        .then(|| boundary::stated_kind(&owner).ok())
        .flatten();
    match family::find(node, &name) {
        Ok(None) => {
            let rule = if stated == Some(BoundaryKind::FamilySpecified) {
                Rule::FAMILY_MISSING
            } else {
                Rule::FAMILY_UNKNOWN
            };
            found.at(
                rule,
                node,
                format_args!("names \"{name:.200}\", which is no family of this file"),
            );
        }
        Ok(Some(family)) => {
            let is_definite = |kind: &BoundaryKind| {
                !matches!(
                    kind,
                    BoundaryKind::FamilySpecified | BoundaryKind::UserDefined | BoundaryKind::Null
                )
            };
            if let (Some(own), Some(shared)) = (
                stated.filter(is_definite),
                family::boundary_kind(&family).ok().flatten().filter(is_definite),
            ) && own != shared
            {
                found.at(
                    Rule::FAMILY_UNKNOWN,
                    node,
                    format_args!("names a family of type {shared} for a condition of type {own}"),
                );
            }
        }
        Err(_) => {}
    }
}
