//! Interfaces: their donors, and whether their two sides can be paired.

use std::collections::HashMap;

use crate::check::Rule;
use crate::check::findings::Findings;
use crate::read::{Array, Base, Connection, Zone};
use crate::sids::connection::{ConnectionKind, donor_shift, find_zone};
use crate::sids::points::PointRange;
use crate::sids::{Location, ZoneKind};
use crate::tree::NodeId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ZonePair {
    from: NodeId,
    to: NodeId,
}

/// A one-to-one interface between two zones. The donor should have one that leads back.
struct OneToOne {
    path: String,
    donor_path: String,
    way_back: ZonePair,
    donor_range: Option<PointRange>,
}

pub(super) fn check(bases: &[Base<'_>], found: &mut Findings) {
    // The range of each interface in its own zone, or `None` for a point list.
    let mut ranges: HashMap<ZonePair, Vec<Option<PointRange>>> = HashMap::new();
    let mut one_to_one = Vec::new();
    for zone in bases.iter().flat_map(Base::zones).flatten() {
        for interface in zone.connections().flatten() {
            let Some(name) = found.ok_or_report(Rule::NODE_MALFORMED, interface.donor()) else {
                continue;
            };
            let donor = find_zone(&*interface, &name);
            if matches!(donor, Ok(None)) {
                found.report(
                    Rule::DONOR_UNKNOWN,
                    &interface,
                    format_args!("names \"{name:.200}\", which is no zone of this file"),
                );
            }
            let Ok(Some(donor)) = donor else { continue };
            let Ok(kind) = interface.kind() else { continue };
            let range_of = |points: Option<Array<'_>>| points?.point_range().cloned();
            let pair = ZonePair { from: zone.id, to: donor.id };
            ranges.entry(pair).or_default().push(range_of(interface.points().ok()));
            if kind == ConnectionKind::Abutting1to1 && donor.id != zone.id {
                one_to_one.push(OneToOne {
                    path: interface.path(),
                    donor_path: donor.path(),
                    way_back: ZonePair { from: donor.id, to: zone.id },
                    donor_range: range_of(interface.donor_points().ok().flatten()),
                });
            }
            if let Ok(donor) = Zone::new(donor)
                && let Some(fault) = mismatch(&zone, &interface, kind, &donor, found)
            {
                found.report(Rule::INTERFACE_MISMATCH, &interface, fault);
            }
        }
    }
    for OneToOne { path, donor_path, way_back, donor_range } in one_to_one {
        let answers = |back: &Option<PointRange>| match (back, &donor_range) {
            (Some(back), Some(donor_range)) => holds_centre(back, donor_range),
            _ => true,
        };
        if !ranges.get(&way_back).is_some_and(|back| back.iter().any(answers)) {
            let text = format!("leads to {donor_path}, which has no interface back from there");
            found.report_at_path(Rule::INTERFACE_ONE_SIDED, &path, text);
        }
    }
}

/// Whether `range` holds the centre of `other`. The two zones may cut one side into different ranges.
fn holds_centre(range: &PointRange, other: &PointRange) -> bool {
    let ends = range.begin.iter().zip(&range.end).zip(other.begin.iter().zip(&other.end));
    ends.into_iter().all(|((&a, &b), (&c, &d))| (a.min(b)..=a.max(b)).contains(&c.midpoint(d)))
}

/// Where a point of `range` lies in the donor, or `None` if the transform is invalid.
pub(in crate::check) fn donor_point(
    point: &[i64],
    transform: &[i32],
    range: &PointRange,
    donor_range: &PointRange,
) -> Option<Vec<i64>> {
    let steps: Vec<i64> =
        point.iter().zip(&range.begin).map(|(index, begin)| index - begin).collect();
    let shift = donor_shift(transform, &steps)?;
    Some(
        donor_range
            .begin
            .iter()
            .zip(shift)
            .map(|(begin, shift)| begin.saturating_add(shift))
            .collect(),
    )
}

/// Says why the two sides of an interface cannot be paired, and reports its other faults.
fn mismatch(
    zone: &Zone<'_>,
    interface: &Connection<'_>,
    kind: ConnectionKind,
    donor: &Zone<'_>,
    found: &mut Findings,
) -> Option<String> {
    found.ok_or_report(Rule::NODE_MALFORMED, interface.periodic());
    found.ok_or_report(Rule::ARRAY_SIZE, interface.interpolants());
    let own = interface.points().ok()?;
    let theirs = interface.donor_points().ok()?;
    if let Some(transform) = found.ok_or_report(Rule::NODE_MALFORMED, interface.transform())? {
        let donor_range = theirs.as_ref().and_then(|theirs| theirs.point_range());
        let Some((range, donor_range)) = own.point_range().zip(donor_range) else {
            return Some("needs a PointRange and a PointRangeDonor".into());
        };
        if zone.kind() != ZoneKind::Structured || donor.kind() != ZoneKind::Structured {
            return Some(format!("joins ranges, but it or {} is unstructured", donor.path()));
        }
        let donor_len = donor_range.len().ok()?;
        if own.len() != donor_len {
            return Some(format!("has {} points, but its donor range has {donor_len}", own.len()));
        }
        let Some(end) = donor_point(&range.end, &transform, range, donor_range) else {
            return Some(format!(
                "has the transform {transform:?}, which does not give each axis one of the donor's"
            ));
        };
        let at_faces = interface.location().is_ok_and(|location| location != Location::Vertex);
        return (end != donor_range.end && !at_faces).then(|| {
            format!(
                "ends at {end:?} by its transform {transform:?}, but its donor range ends at {:?}",
                donor_range.end
            )
        });
    }
    let donor_set = theirs.as_ref().map(|theirs| theirs.name());
    if kind == ConnectionKind::Abutting1to1 && theirs.is_none() {
        found.report(
            Rule::INTERFACE_UNPAIRED,
            interface,
            "is Abutting1to1, but has no donor points",
        );
    } else if let Some(text) = unusual_donor_data(interface, kind, donor_set.as_deref()) {
        found.report(Rule::INTERFACE_UNUSUAL, interface, text);
    }
    let theirs = theirs?;
    let paired = kind == ConnectionKind::Abutting1to1 || theirs.name() == "CellListDonor";
    (paired && own.len() != theirs.len())
        .then(|| format!("has {} points, but {} in its donor", own.len(), theirs.len()))
}

/// `donor_set` is the name of the donor's point set, if the interface has one.
fn unusual_donor_data(
    interface: &Connection<'_>,
    kind: ConnectionKind,
    donor_set: Option<&str>,
) -> Option<String> {
    let has_weights = !matches!(interface.interpolants(), Ok(None));
    match donor_set {
        None if kind == ConnectionKind::Overset && !has_weights => None,
        None => Some("has no donor points".into()),
        Some("CellListDonor") if has_weights => None,
        Some("CellListDonor") => Some("has donor cells, but no InterpolantsDonor".into()),
        Some(_) if has_weights => Some("has InterpolantsDonor, but no donor cells".into()),
        Some("PointListDonor") if kind == ConnectionKind::Abutting1to1 => None,
        Some(name) => Some(format!("is {kind}, but has a {name}")),
    }
}
