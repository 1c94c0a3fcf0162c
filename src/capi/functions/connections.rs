//! Interfaces between zones.

use super::prelude::*;
use crate::capi::edit::NewNode;
use crate::capi::points::{describe, range_from};
use crate::read::Connection;
use crate::sids::connection::{self, ConnectionKind, General, LONGEST_DONOR, OneToOne};
use crate::sids::connection_property::{Average, Periodic};
use crate::sids::points::PointRange;
use crate::sids::{Dimensions, ZoneKind};

const DONOR_ROOM: usize = LONGEST_DONOR + 1;

/// The number of the `ZoneGridConnectivity_t` that the zone's functions use, or 0 if it has none.
fn active_number(zone: &FileNode<'_>) -> Result<c_int> {
    let chosen = zone.file.active_connections.borrow().get(&zone.id).copied();
    let count = zone.count(Label::ZoneGridConnectivity)? as c_int;
    Ok(chosen.filter(|&chosen| chosen <= count).unwrap_or(count.min(1)))
}

/// The node that holds the zone's interfaces. A zone without one stands in, as it holds none.
pub(super) fn active<'f>(zone: &FileNode<'f>) -> Result<FileNode<'f>> {
    match active_number(zone)? {
        0 => Ok(zone.clone()),
        number => zone.nth(Label::ZoneGridConnectivity, number),
    }
}

pub(super) fn member<'f>(
    file: &'f NumberedFile,
    base: c_int,
    zone: c_int,
    label: Label,
    number: c_int,
) -> Result<FileNode<'f>> {
    active(&file.zone(base, zone)?)?.nth(label, number)
}

pub(super) fn add(
    zone: &FileNode<'_>,
    new: Result<NewNode<'_>>,
    number: Output<c_int>,
) -> Result<()> {
    let new = new.map_err(|error| zone.locate(error))?;
    let added = match active_number(zone)? {
        0 => zone.add_within(Label::ZoneGridConnectivity, new)?,
        _ => active(zone)?.add(new)?,
    };
    number.set(added.number()?)
}

fn describe_one_to_one(
    interface: OneToOne,
    name: Output<c_char>,
    donor: Output<c_char>,
    range: Output<Size>,
    donor_range: Output<Size>,
    transform: Output<c_int>,
) -> Result<()> {
    name.name(&interface.name)?;
    donor.text(&interface.donor, DONOR_ROOM)?;
    range.fill(interface.range.corners())?;
    donor_range.fill(interface.donor_range.corners())?;
    transform.fill(interface.transform)
}

/// Each interface of a base once, with its zone's name, though both of its zones describe it.
fn distinct_interfaces(base: &FileNode<'_>) -> Result<Vec<(String, OneToOne)>> {
    let side = |zone: &str, PointRange { begin, end }: &PointRange| {
        let extents: Vec<_> = begin.iter().zip(end).map(|(a, b)| (*a.min(b), *a.max(b))).collect();
        (zone.to_owned(), extents)
    };
    let own_base = format!("{}/", base.name());
    let mut found = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for zone in base.all(Label::Zone)? {
        for node in active(&zone)?.all(Label::GridConnectivity1to1)? {
            let interface = OneToOne::of(&node.node)?;
            let donor = interface.donor.strip_prefix(&own_base).unwrap_or(&interface.donor);
            let mut sides =
                [side(&zone.name(), &interface.range), side(donor, &interface.donor_range)];
            sides.sort();
            if seen.insert(sides) {
                found.push((zone.name(), interface));
            }
        }
    }
    Ok(found)
}

fn read_periodic(
    interface: &FileNode<'_>,
    center: Output<f32>,
    angle: Output<f32>,
    translation: Output<f32>,
) -> Result<()> {
    let axes = Dimensions::around(&interface.node)?.physical as u64;
    let periodic = Periodic::with_lengths(&interface.node, &[axes])?;
    let periodic = periodic.ok_or_else(|| interface.lacks(Label::Periodic))?;
    let give = |output: Output<f32>, values: Vec<f64>| {
        output.fill(values.iter().map(|&value| value as f32))
    };
    give(center, periodic.rotation_center)?;
    give(angle, periodic.rotation_angle)?;
    give(translation, periodic.translation)
}

fn write_periodic(
    interface: &FileNode<'_>,
    center: Input<f32>,
    angle: Input<f32>,
    translation: Input<f32>,
) -> Result<()> {
    let axes = Dimensions::around(&interface.node)?.physical as u64;
    let take = |input: Input<f32>| {
        input.slice(axes).map(|values| values.iter().map(|&value| value.into()).collect())
    };
    let periodic = Periodic {
        rotation_center: take(center)?,
        rotation_angle: take(angle)?,
        translation: take(translation)?,
    };
    interface.add_within(Label::GridConnectivityProperty, periodic.draft(&interface.node)).map(drop)
}

fn write_average(interface: &FileNode<'_>, kind: Average) -> Result<()> {
    interface.add_within(Label::GridConnectivityProperty, kind.draft()).map(drop)
}

export! {
    Local fn cg_nzconns(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(Label::ZoneGridConnectivity)?)
    }

    Local fn cg_zconn_read(
        file: FileNumber, base: c_int, zone: c_int, holder: c_int, name: Out<c_char>,
    ) {
        let zone = file.zone(base, zone)?;
        name.name(&zone.nth(Label::ZoneGridConnectivity, holder)?.name())?;
        file.active_connections.borrow_mut().insert(zone.id, holder);
        Ok(())
    }

    Change fn cg_zconn_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, holder: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let number = zone.add(connection::group_draft(&name))?.number()?;
        file.active_connections.borrow_mut().insert(zone.id, number as c_int);
        holder.set(number)
    }

    Local fn cg_zconn_get(file: FileNumber, base: c_int, zone: c_int, holder: Out<c_int>) {
        let zone = file.zone(base, zone)?;
        holder.set(active_number(&zone)?)?;
        zone.needed(Label::ZoneGridConnectivity).map(drop)
    }

    Local fn cg_zconn_set(file: FileNumber, base: c_int, zone: c_int, holder: c_int) {
        let zone = file.zone(base, zone)?;
        zone.nth(Label::ZoneGridConnectivity, holder)?;
        file.active_connections.borrow_mut().insert(zone.id, holder);
        Ok(())
    }

    Local fn cg_n1to1(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(active(&file.zone(base, zone)?)?.count(Label::GridConnectivity1to1)?)
    }

    Local fn cg_1to1_read(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, name: Out<c_char>,
        donor: Out<c_char>, range: Out<Size>, donor_range: Out<Size>, transform: Out<c_int>,
    ) {
        let node = member(&file, base, zone, Label::GridConnectivity1to1, connection)?;
        describe_one_to_one(OneToOne::of(&node.node)?, name, donor, range, donor_range, transform)
    }

    Change fn cg_1to1_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, donor: Name, range: In<Size>,
        donor_range: In<Size>, transform: In<c_int>, connection: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let shape = ZoneShape::of(&zone.node)?;
        let axes = shape.index_dimension();
        let interface = OneToOne {
            name,
            donor,
            range: range_from(range, axes)?,
            donor_range: range_from(donor_range, axes)?,
            transform: transform.slice(axes as u64)?.to_vec(),
        };
        add(&zone, interface.draft(&shape, CALLER).into_new(), connection)
    }

    Local fn cg_n1to1_global(file: FileNumber, base: c_int, count: Out<c_int>) {
        count.set(distinct_interfaces(&file.base(base)?)?.len())
    }

    Local fn cg_1to1_read_global(
        file: FileNumber, base: c_int, names: Ptr<Ptr<c_char>>, zones: Ptr<Ptr<c_char>>,
        donors: Ptr<Ptr<c_char>>, ranges: Ptr<Ptr<Size>>, donor_ranges: Ptr<Ptr<Size>>,
        transforms: Ptr<Ptr<c_int>>,
    ) {
        let interfaces = distinct_interfaces(&file.base(base)?)?;
        for (position, (zone, interface)) in interfaces.into_iter().enumerate() {
            zones.entry(position)?.name(&zone)?;
            describe_one_to_one(
                interface,
                names.entry(position)?,
                donors.entry(position)?,
                ranges.entry(position)?,
                donor_ranges.entry(position)?,
                transforms.entry(position)?,
            )?;
        }
        Ok(())
    }

    Local fn cg_nconns(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(active(&file.zone(base, zone)?)?.count(Label::GridConnectivity)?)
    }

    Local fn cg_conn_info(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, name: Out<c_char>,
        location: Out<Code<Location>>, kind: Out<Code<ConnectionKind>>,
        set_kind: Out<Code<PointSetKind>>, count: Out<Size>, donor: Out<c_char>,
        donor_kind: Out<Code<ZoneKind>>, donor_set_kind: Out<Code<PointSetKind>>,
        donor_type: Out<Code<DataType>>, donor_count: Out<Size>,
    ) {
        let node = member(&file, base, zone, Label::GridConnectivity, connection)?;
        let typed = Connection::new(node.node.clone())?;
        let theirs = connection::donor_points(&node.node)?;
        name.name(&node.name())?;
        location.set(typed.location()?)?;
        kind.set(typed.kind()?)?;
        node.describe_points(set_kind, count)?;
        donor.text(&typed.donor()?, DONOR_ROOM)?;
        let donor_zone = connection::find_zone(&node.node, &typed.donor()?)?;
        donor_kind
            .set(donor_zone.map(|zone| ZoneShape::of(&zone)).transpose()?.map(|zone| zone.kind))?;
        donor_type.set(theirs.as_ref().and_then(|set| set.node.data_type()))?;
        describe(theirs, donor_set_kind, donor_count)
    }

    Local fn cg_conn_read(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, points: Out<Size>,
        _donor_type: Unchecked<DataType>, donor_points: Ptr<Size>,
    ) {
        let node = member(&file, base, zone, Label::GridConnectivity, connection)?;
        node.read_points(points)?;
        if donor_points.is_null() {
            return Ok(());
        }
        let Some(set) = connection::donor_points(&node.node)? else { return Ok(()) };
        let donor_axes = match connection::find_zone(&node.node, &node.short_text()?)? {
            Some(donor) => ZoneShape::of(&donor)?.index_dimension(),
            None => Dimensions::around(&node.node)?.cell.max(1),
        };
        node.read_set(set, donor_axes, donor_points)
    }

    Local fn cg_conn_read_short(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, points: Out<Size>,
    ) {
        member(&file, base, zone, Label::GridConnectivity, connection)?.read_points(points)
    }

    Change fn cg_conn_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        kind: Code<ConnectionKind>, set_kind: Code<PointSetKind>, count: Size, points: In<Size>,
        donor: Name, donor_kind: Unchecked<ZoneKind>, donor_set_kind: Unchecked<PointSetKind>,
        _donor_type: Unchecked<DataType>, donor_count: Size, donor_points: In<Size>,
        connection: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let shape = ZoneShape::of(&zone.node)?;
        let own = zone.new_points(set_kind, shape.index_dimension(), count, points)?;
        let mut interface = General {
            name: &name,
            donor: &donor,
            kind,
            location,
            points: own.draft(),
            donor_points: None,
        };
        if donor_count == 0 {
            return add(&zone, own.within(interface.draft(&shape, CALLER)), connection);
        }
        // Programs pass anything here for a donor that is not structured.
        let is_structured = donor_kind.is_ok_and(|kind| kind == ZoneKind::Structured);
        let donor_axes = if is_structured { shape.dimensions.cell } else { 1 };
        let theirs =
            zone.new_points_of_any_kind(donor_set_kind?, donor_axes, donor_count, donor_points)?;
        interface.donor_points = Some(theirs.draft());
        add(&zone, theirs.within(own.within(interface.draft(&shape, CALLER))), connection)
    }

    Change fn cg_conn_write_short(
        file: FileNumber, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        kind: Code<ConnectionKind>, set_kind: Code<PointSetKind>, count: Size, points: In<Size>,
        donor: Name, connection: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let shape = ZoneShape::of(&zone.node)?;
        let own = zone.new_points(set_kind, shape.index_dimension(), count, points)?;
        let interface = General {
            name: &name,
            donor: &donor,
            kind,
            location,
            points: own.draft(),
            donor_points: None,
        };
        add(&zone, own.within(interface.draft(&shape, CALLER)), connection)
    }

    Local fn cg_conn_periodic_read(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, center: Out<f32>,
        angle: Out<f32>, translation: Out<f32>,
    ) {
        let interface = member(&file, base, zone, Label::GridConnectivity, connection)?;
        read_periodic(&interface, center, angle, translation)
    }

    Change fn cg_conn_periodic_write(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, center: In<f32>,
        angle: In<f32>, translation: In<f32>,
    ) {
        let interface = member(&file, base, zone, Label::GridConnectivity, connection)?;
        write_periodic(&interface, center, angle, translation)
    }

    Local fn cg_conn_average_read(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, kind: Out<Code<Average>>,
    ) {
        let interface = member(&file, base, zone, Label::GridConnectivity, connection)?;
        kind.set(Average::of(&interface.node)?)
    }

    Change fn cg_conn_average_write(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, kind: Code<Average>,
    ) {
        write_average(&member(&file, base, zone, Label::GridConnectivity, connection)?, kind)
    }

    Local fn cg_1to1_periodic_read(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, center: Out<f32>,
        angle: Out<f32>, translation: Out<f32>,
    ) {
        let interface = member(&file, base, zone, Label::GridConnectivity1to1, connection)?;
        read_periodic(&interface, center, angle, translation)
    }

    Change fn cg_1to1_periodic_write(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, center: In<f32>,
        angle: In<f32>, translation: In<f32>,
    ) {
        let interface = member(&file, base, zone, Label::GridConnectivity1to1, connection)?;
        write_periodic(&interface, center, angle, translation)
    }

    Local fn cg_1to1_average_read(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, kind: Out<Code<Average>>,
    ) {
        let interface = member(&file, base, zone, Label::GridConnectivity1to1, connection)?;
        kind.set(Average::of(&interface.node)?)
    }

    Change fn cg_1to1_average_write(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, kind: Code<Average>,
    ) {
        write_average(&member(&file, base, zone, Label::GridConnectivity1to1, connection)?, kind)
    }
}
