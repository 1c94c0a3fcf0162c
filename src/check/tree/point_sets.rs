//! Finds a zone's point sets, and checks what needs no list to be read: sizes, locations and ranges.

use crate::check::Rule;
use crate::check::findings::{Fault, Findings, advised};
use crate::check::numbering::{Bounds, Numbering, SetPurpose};
use crate::error::Result;
use crate::read::{Boundary, Connection, Node, Zone};
use crate::sids::points::{PointRange, PointSet};
use crate::sids::{Label, Location, View, ZoneKind, boundary, connection};

/// A point set, with what its numbers mean.
pub(in crate::check) struct PointUse<'a> {
    pub set: PointSet<Node<'a>>,
    /// The zone whose points it names. For the donor's side of an interface, that is the donor.
    pub zone: Zone<'a>,
    pub location: Location,
    pub purpose: SetPurpose,
}

impl<'a> PointUse<'a> {
    fn new(
        zone: &Zone<'a>,
        set: PointSet<Node<'a>>,
        location: Location,
        purpose: SetPurpose,
    ) -> Self {
        Self { set, zone: zone.clone(), location, purpose }
    }

    fn of_condition(zone: &Zone<'a>, condition: &Boundary<'a>) -> Result<Self> {
        let set = boundary::points(&**condition)?;
        Ok(Self::new(zone, set, condition.location()?, SetPurpose::BoundaryCondition))
    }

    fn of_interface(zone: &Zone<'a>, interface: &Connection<'a>) -> Result<Self> {
        let set = boundary::points(&**interface)?;
        Ok(Self::new(zone, set, interface.location()?, SetPurpose::Interface))
    }

    /// The donor's side of an interface, if it has one and the donor exists.
    fn of_donor(interface: &Connection<'a>) -> Result<Option<Self>> {
        let donor = interface.donor().and_then(|name| connection::find_zone(&**interface, &name));
        let Ok(Some(donor)) = donor else { return Ok(None) };
        let Ok(donor) = Zone::new(donor) else { return Ok(None) };
        let Some(set) = connection::donor_points(&**interface)? else { return Ok(None) };
        let location = match interface.location()? {
            _ if set.node.name() == "CellListDonor" => Location::CellCenter,
            // The same faces may lie across another index in the donor.
            Location::IFaceCenter | Location::JFaceCenter | Location::KFaceCenter => {
                Location::FaceCenter
            }
            same => same,
        };
        Ok(Some(Self { set, zone: donor, location, purpose: SetPurpose::Other }))
    }
}

/// All point sets in a zone.
pub(in crate::check) fn point_uses<'a>(zone: &Zone<'a>) -> Vec<Result<PointUse<'a>>> {
    let other = |set, location| PointUse::new(zone, set, location, SetPurpose::Other);
    let mut uses = Vec::new();
    for condition in zone.boundaries() {
        uses.push(condition.clone().and_then(|condition| PointUse::of_condition(zone, &condition)));
        for data in condition.iter().flat_map(Boundary::data_sets).flatten() {
            let set = PointSet::under(&*data).transpose();
            uses.extend(set.map(|set| Ok(other(set?, boundary::location(&*data)?))));
        }
    }
    for interface in zone.connections() {
        uses.push(interface.clone().and_then(|interface| PointUse::of_interface(zone, &interface)));
        if let Ok(interface) = interface {
            uses.extend(PointUse::of_donor(&interface).transpose());
        }
    }
    let groups = zone.labelled(Label::ZoneGridConnectivity).into_iter().flatten();
    let holes: Vec<_> =
        groups.flat_map(|group| group.labelled(Label::OversetHoles)).flatten().collect();
    for hole in &holes {
        let location_fits =
            matches!(Location::of(hole), Ok(None | Some(Location::Vertex | Location::CellCenter)));
        if sets_under(hole).is_empty() || !location_fits {
            uses.push(Err(hole.invalid("needs points at Vertex or CellCenter")));
        }
    }
    let groups = zone.solutions().chain(zone.discrete_data()).chain(zone.subregions()).flatten();
    for owner in groups.map(|group| (*group).clone()).chain(holes) {
        let sets = sets_under(&owner).into_iter().flatten();
        uses.extend(sets.map(|set| Ok(other(PointSet::of(set)?, Location::or_vertex(&owner)?))));
    }
    uses
}

fn sets_under<'a>(owner: &Node<'a>) -> Vec<Result<Node<'a>>> {
    let mut sets = owner.labelled(Label::IndexRange);
    sets.extend(owner.labelled(Label::IndexArray));
    sets
}

pub(super) fn check(zone: &Zone<'_>, numbering: &Numbering, found: &mut Findings) {
    for each in point_uses(zone) {
        let Some(each) = found.ok_or_report(Rule::NODE_MALFORMED, each) else { continue };
        let is_donor_range = each.zone.id != zone.id && each.set.range.is_some();
        let donor_numbering = is_donor_range.then(|| Numbering::of(&each.zone));
        if let Some((rule, text)) = set_fault(&each, donor_numbering.as_ref().unwrap_or(numbering))
        {
            found.report(rule, &each.set.node, text);
        }
    }
}

/// The first rule that a set breaks, and how.
fn set_fault(each: &PointUse<'_>, numbering: &Numbering) -> Option<(Rule, Fault)> {
    let PointUse { set, zone, location, purpose } = each;
    let axes = zone.vertex_shape().len() as u64;
    let is_directed =
        matches!(location, Location::IFaceCenter | Location::JFaceCenter | Location::KFaceCenter);
    let is_undefined = matches!(location, Location::Null | Location::UserDefined);
    if (is_directed && zone.sizes.at(*location).is_none())
        || (purpose.covers_boundary() && is_undefined)
    {
        return Some((
            Rule::LOCATION_UNFIT,
            advised(
                format!("is at {location}, which its zone does not have"),
                "Use a location that it has.",
            ),
        ));
    }
    if set.len == 0 {
        return Some((
            Rule::POINTS_OUT_OF_RANGE,
            advised("is empty", "Give it points, or remove the node that holds it."),
        ));
    }
    if set.width != axes {
        let text = format!("has points of {} indices, but {} has {axes}", set.width, zone.path());
        return Some((
            Rule::POINTS_OUT_OF_RANGE,
            advised(text, "Give each point as many indices as its zone has."),
        ));
    }
    range_fault(each, set.range.as_ref()?, numbering)
}

fn range_fault(
    each: &PointUse<'_>,
    range: &PointRange,
    numbering: &Numbering,
) -> Option<(Rule, Fault)> {
    let PointUse { set, zone, location, purpose } = each;
    let PointRange { begin, end } = range;
    let bounds = Bounds::of(zone, numbering, *location, *purpose);
    let mut points = vec![begin.clone(), end.clone()];
    if matches!(bounds, Bounds::Elements { .. }) {
        // Between the ends, a gap or elements of another dimension may follow each section.
        let between = begin[0].min(end[0])..begin[0].max(end[0]);
        let after_sections =
            numbering.sections.iter().map(|section| section.last().saturating_add(1));
        points.extend(
            after_sections.filter(|number| between.contains(number)).map(|number| vec![number]),
        );
    }
    let worst = points.iter().filter_map(|point| bounds.fault(point)).min_by_key(|(rule, _)| *rule);
    if let Some((rule, fault)) = worst {
        return Some((
            rule,
            format!("runs from {begin:?} to {end:?}, and so names {fault}").into(),
        ));
    }
    let is_on_a_block = purpose.is_condition() && zone.kind() == ZoneKind::Structured;
    // The range of an interface may run backwards, to match that of its donor.
    let must_ascend =
        || purpose.is_condition() || set.node.enclosing(Label::ZoneGridConnectivity).is_none();
    let text = if is_on_a_block
        && let Bounds::Indices(sizes) = &bounds
        && !lies_on_a_side(range, sizes)
    {
        format!("runs from {begin:?} to {end:?}, which is on no side of {sizes:?}").into()
    } else if is_on_a_block
        && *location == Location::FaceCenter
        && zone.vertex_shape().len() == 3
        && counts_vertices(range, zone.vertex_shape())
    {
        let text =
            format!("runs from {begin:?} to {end:?}, which are indices of vertices, not of faces");
        advised(text, "Set the location to Vertex, or end the range at the last face.")
    } else if must_ascend() && begin.iter().zip(end).any(|(begin, end)| begin > end) {
        advised(
            format!("runs backwards, from {begin:?} to {end:?}"),
            "Put the lower end of each index first.",
        )
    } else {
        return None;
    };
    Some((Rule::POINTS_MISPLACED, text))
}

fn lies_on_a_side(range: &PointRange, sizes: &[u64]) -> bool {
    range
        .begin
        .iter()
        .zip(&range.end)
        .zip(sizes)
        .any(|((begin, end), size)| begin == end && (*begin == 1 || *begin as u64 == *size))
}

/// Whether a range reaches the last vertex, which a range of faces cannot do: a face has the
/// indices of its lowest vertex.
fn counts_vertices(range: &PointRange, vertices: &[u64]) -> bool {
    range
        .begin
        .iter()
        .zip(&range.end)
        .zip(vertices)
        .any(|((begin, end), count)| begin != end && *begin.max(end) as u64 == *count)
}
