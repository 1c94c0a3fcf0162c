//! Reads the point sets of old zones.

use super::joining::Joints;
use crate::error::Result;
use crate::mesh::structured::{GridShape, Index, IndexMap, add, index_in};
use crate::read::{Array, Connection, Node};
use crate::sids::connection::donor_points;
use crate::sids::points::PointSet;
use crate::sids::{Label, Location, View, fields};
use crate::tools::outer_faces::location_of;
use crate::tools::scratch::{Scratch, Table};
use crate::tools::streamed_zone::{Item, Meaning, StreamedZone};

/// A point as the file gives it, and what it names.
pub(super) type NamedPoint<'p> = (&'p [i64], Option<Item>);

/// The groups under a zone whose children may have point sets.
pub(super) fn holds_point_sets(node: &Node<'_>) -> bool {
    matches!(node.sids_label(), Label::ZoneBC | Label::ZoneGridConnectivity | Label::BC)
}

/// Where the points of a node's own point set are.
pub(super) fn location_of_points(node: &Node<'_>) -> Result<Location> {
    match node.sids_label() {
        Label::BC | Label::BCDataSet => location_of(node),
        _ => fields::location(node),
    }
}

/// Calls `each` with the position of each point of a node's own set.
pub(super) fn for_each_point(
    zone: &StreamedZone<'_>,
    node: &Node<'_>,
    mut each: impl FnMut(u64, NamedPoint<'_>),
) -> Result<()> {
    let Some(points) = PointSet::under(node)?.map(Array::of_points) else { return Ok(()) };
    let is_condition = matches!(node.sids_label(), Label::BC | Label::BCDataSet);
    let meaning =
        Meaning { location: location_of_points(node)?, range: points.point_range(), is_condition };
    let mut reader = zone.points(&points)?;
    for position in 0..points.len() {
        let point = reader.at(position)?;
        each(position, (point, zone.item(point, meaning).map_err(|error| points.locate(error))?));
    }
    Ok(())
}

/// Calls `each` with the position of each point of an interface, that point, and its donor.
pub(super) fn for_each_pair(
    connection: &Connection<'_>,
    own: &StreamedZone<'_>,
    donor: &StreamedZone<'_>,
    mut each: impl FnMut(u64, [NamedPoint<'_>; 2]),
) -> Result<()> {
    let unpaired = || connection.invalid("has points that do not pair up with its donor's");
    if connection.is(Label::GridConnectivity1to1) {
        let sizes = |zone: &StreamedZone<'_>| {
            zone.grid.map_or(GridShape::new(&[zone.vertex_count]).cells, |grid| grid.vertices())
        };
        let map = IndexMap::of(connection, sizes(own), sizes(donor))?.ok_or_else(unpaired)?;
        let meaning = Meaning { location: Location::Vertex, range: None, is_condition: false };
        let in_file = |index: Index| index.map(|at| at + 1);
        for position in 0..map.sizes().iter().product::<i64>() as u64 {
            let index = add(map.low, index_in(map.sizes(), position));
            let [point, other] = [index, map.in_donor(index)].map(in_file);
            each(
                position,
                [(&point, own.item(&point, meaning)?), (&other, donor.item(&other, meaning)?)],
            );
        }
        return Ok(());
    }
    let Some(donors) = donor_points(&**connection)?.map(Array::of_points) else { return Ok(()) };
    if donors.len() != connection.points()?.len() {
        return Err(unpaired());
    }
    let location = match connection.location()? {
        _ if donors.name() == "CellListDonor" => Location::CellCenter,
        // The donor's faces may be normal to another axis.
        Location::IFaceCenter | Location::JFaceCenter | Location::KFaceCenter => {
            Location::FaceCenter
        }
        location => location,
    };
    let meaning = Meaning { location, range: donors.point_range(), is_condition: false };
    let mut reader = donor.points(&donors)?;
    let mut outcome = Ok(());
    for_each_point(own, connection, |position, point| {
        let mut with_donor = || {
            let other = reader.at(position)?;
            each(
                position,
                [point, (other, donor.item(other, meaning).map_err(|error| donors.locate(error))?)],
            );
            Ok(())
        };
        if outcome.is_ok() {
            outcome = with_donor();
        }
    })?;
    outcome
}

/// Marks with 1 the elements that any point set names, but for those of joined interfaces.
pub(super) fn named_elements(
    zone: &StreamedZone<'_>,
    joints: &Joints,
    scratch: &Scratch,
) -> Result<Table<u8>> {
    let mut is_named = scratch.table();
    let mut waiting = zone.zone.children()?;
    while let Some(node) = waiting.pop() {
        if holds_point_sets(&node) {
            waiting.extend(node.children()?);
        }
        if node.is(Label::Elements)
            || joints.has(&node.path())
            || location_of_points(&node).is_ok_and(|at| at == Location::Vertex)
        {
            continue;
        }
        // A faulty set is reported when it is copied.
        let _ = for_each_point(zone, &node, |_, (_, item)| {
            if let Some(Item::Element(serial)) = item {
                is_named.set(serial, 1);
            }
        });
    }
    Ok(is_named)
}
