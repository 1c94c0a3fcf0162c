//! Interfaces: their donors, and whether their two sides can be paired.

use std::collections::HashMap;

use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::read::{Base, Connection, Zone};
use crate::sids::connection::{ConnectionKind, donor_shift, find_zone};
use crate::sids::points::PointRange;
use crate::sids::{Location, ZoneKind};

pub(super) fn check(bases: &[Base<'_>], found: &mut Tallies) {
    let (mut joined, mut one_to_one) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for zone in bases.iter().flat_map(Base::zones).flatten() {
        for interface in zone.connections().flatten() {
            let Some(name) = found.ok(Rule::NODE_MALFORMED, interface.donor()) else { continue };
            let donor = find_zone(&*interface, &name);
            if matches!(donor, Ok(None)) {
                found.at(
                    Rule::DONOR_UNKNOWN,
                    &interface,
                    format_args!("names \"{name:.200}\", which is no zone of this file"),
                );
            }
            let (Ok(Some(donor)), Ok(kind)) = (donor, interface.kind()) else { continue };
            let [own, theirs] = [interface.points().ok(), interface.donor_points().ok().flatten()]
                .map(|points| points?.point_range().cloned());
            joined.entry((zone.id, donor.id)).or_default().push(own);
            one_to_one.extend(
                (kind == ConnectionKind::Abutting1to1 && donor.id != zone.id)
                    .then(|| (interface.path(), donor.path(), (donor.id, zone.id), theirs)),
            );
            if let Some(fault) = Zone::new(donor)
                .ok()
                .and_then(|donor| mismatch(&zone, &interface, kind, &donor, found))
            {
                found.at(Rule::INTERFACE_MISMATCH, &interface, fault);
            }
        }
    }
    for (path, donor, reverse, theirs) in one_to_one {
        let answers = |back: &Option<PointRange>| {
            back.as_ref()
                .zip(theirs.as_ref())
                .is_none_or(|(back, theirs)| holds_centre(back, theirs))
        };
        if !joined.get(&reverse).is_some_and(|back| back.iter().any(answers)) {
            found.state(
                Rule::INTERFACE_ONE_SIDED,
                &path,
                format_args!("leads to {donor}, which has no interface back from there"),
            );
        }
    }
}

/// The two sides may be cut into ranges differently.
fn holds_centre(range: &PointRange, other: &PointRange) -> bool {
    let ends = range.begin.iter().zip(&range.end).zip(other.begin.iter().zip(&other.end));
    ends.into_iter().all(|((&a, &b), (&c, &d))| (a.min(b)..=a.max(b)).contains(&c.midpoint(d)))
}

fn mismatch(
    zone: &Zone<'_>,
    interface: &Connection<'_>,
    kind: ConnectionKind,
    donor: &Zone<'_>,
    found: &mut Tallies,
) -> Option<String> {
    found.ok(Rule::NODE_MALFORMED, interface.periodic());
    found.ok(Rule::ARRAY_SIZE, interface.interpolants());
    let (own, theirs) = (interface.points().ok()?, interface.donor_points().ok()?);
    if let Some(transform) = found.ok(Rule::NODE_MALFORMED, interface.transform())? {
        let (Some(range), Some(donor_range)) =
            (own.point_range(), theirs.as_ref().and_then(|theirs| theirs.point_range()))
        else {
            return Some("needs a PointRange and a PointRangeDonor".into());
        };
        if zone.kind() != ZoneKind::Structured || donor.kind() != ZoneKind::Structured {
            return Some(format!("joins ranges, but it or {} is unstructured", donor.path()));
        }
        let at_faces = interface.location().is_ok_and(|location| location != Location::Vertex);
        let steps: Vec<i64> =
            range.end.iter().zip(&range.begin).map(|(end, begin)| end - begin).collect();
        let end = donor_shift(&transform, &steps).map(|shift| {
            donor_range
                .begin
                .iter()
                .zip(shift)
                .map(|(begin, shift)| begin.saturating_add(shift))
                .collect::<Vec<_>>()
        });
        return match end {
            _ if own.len() != donor_range.len().ok()? => Some(format!(
                "has {} points, but its donor range has {}",
                own.len(),
                donor_range.len().ok()?
            )),
            None => Some(format!(
                "has the transform {transform:?}, which does not give each axis one of the donor's"
            )),
            Some(end) if end != donor_range.end && !at_faces => Some(format!(
                "ends at {end:?} by its transform {transform:?}, but its donor range ends at {:?}",
                donor_range.end
            )),
            Some(_) => None,
        };
    }
    let unusual = match (
        kind,
        theirs.as_ref().map(|theirs| theirs.name()).as_deref(),
        matches!(interface.interpolants(), Ok(None)),
    ) {
        (ConnectionKind::Abutting1to1, Some("PointListDonor"), true)
        | (ConnectionKind::Overset, None, true) => None,
        (_, None, _) => Some("has no donor points".into()),
        (_, Some("CellListDonor"), lacks_weights) => {
            lacks_weights.then(|| "has donor cells, but no InterpolantsDonor".into())
        }
        (_, Some(name), true) => Some(format!("is {kind}, but has a {name}")),
        (_, Some(_), false) => Some("has InterpolantsDonor, but no donor cells".into()),
    };
    unusual.into_iter().for_each(|text: String| found.at(Rule::INTERFACE_UNUSUAL, interface, text));
    let theirs = theirs?;
    let paired = kind == ConnectionKind::Abutting1to1 || theirs.name() == "CellListDonor";
    (paired && own.len() != theirs.len())
        .then(|| format!("has {} points, but {} in its donor", own.len(), theirs.len()))
}
