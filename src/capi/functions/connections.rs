//! Interfaces between zones.

use super::prelude::*;
use crate::capi::codes::{Average, Unchecked};
use crate::capi::points::{describe, location_draft};
use crate::read::Connection;
use crate::sids::connection::{self, ConnectionKind, GENERAL, ONE_TO_ONE};
use crate::sids::points::PointRange;
use crate::sids::{Dimensions, ZoneKind, ZoneShape};
use crate::write::INDEX_TUPLE;

const HOLDER: &str = "ZoneGridConnectivity_t";
const PROPERTY: &str = "GridConnectivityProperty";
const PERIODIC_PARTS: [&str; 3] = ["RotationCenter", "RotationAngle", "Translation"];
/// `Base/Zone`.
const DONOR_ROOM: usize = 2 * NAME_ROOM;

fn active_number(zone: &At<'_>) -> Result<c_int> {
    let (chosen, count) = (
        zone.file.active_connections.borrow().get(&zone.id).copied(),
        zone.count(HOLDER)? as c_int,
    );
    Ok(chosen.filter(|&chosen| chosen <= count).unwrap_or(count.min(1)))
}

/// The node that holds the zone's interfaces. A zone without one stands in, as it holds none.
pub(super) fn active<'f>(zone: &At<'f>) -> Result<At<'f>> {
    match active_number(zone)? {
        0 => Ok(zone.clone()),
        number => zone.nth(HOLDER, number),
    }
}

pub(super) fn member<'f>(
    file: &'f NumberedFile,
    base: c_int,
    zone: c_int,
    label: &str,
    number: c_int,
) -> Result<At<'f>> {
    active(&file.zone(base, zone)?)?.nth(label, number)
}

pub(super) fn add(zone: &At<'_>, new: New<'_>, number: Output<c_int>) -> Result<()> {
    let added = if active_number(zone)? == 0 {
        zone.add_within("ZoneGridConnectivity", new)
    } else {
        active(zone)?.add(new)
    };
    number.set(added?.number()?)
}

fn donor_draft(name: &str, label: &str, donor: &str) -> Result<Draft> {
    ensure!(
        (1..DONOR_ROOM).contains(&donor.len()),
        InvalidArgument,
        "the donor, {donor:?}, must be Zone or Base/Zone"
    );
    Ok(word(name, label, donor))
}

fn general(
    zone: &At<'_>,
    draft: Draft,
    location: Location,
    kind: ConnectionKind,
    points: New<'static>,
) -> Result<New<'static>> {
    zone.check_location(location)?;
    let kind = word("GridConnectivityType", "GridConnectivityType_t", kind);
    Ok(New::from(draft.with([kind]).with(location_draft(location))).with([points]))
}

struct OneToOne {
    name: String,
    donor: String,
    range: PointRange,
    donor_range: PointRange,
    transform: Vec<i32>,
}

impl OneToOne {
    fn of(node: &At<'_>) -> Result<Self> {
        let axes = node.index_dimension()? as u64;
        let range = |name: &str| {
            node.require(name).and_then(|range| {
                range.few::<i64>(&[2 * axes]).and_then(|_| PointRange::of(&range))
            })
        };
        let transform = connection::transform(&node.node)?.unwrap_or_default();
        Ok(Self {
            name: node.name(),
            donor: node.short_text()?,
            range: range("PointRange")?,
            donor_range: range("PointRangeDonor")?,
            transform,
        })
    }

    fn give(
        self,
        name: Output<c_char>,
        donor: Output<c_char>,
        ranges: [Output<Size>; 2],
        transform: Output<c_int>,
    ) -> Result<()> {
        name.name(&self.name)?;
        donor.text(&self.donor, DONOR_ROOM)?;
        ranges[0].fill([self.range.begin, self.range.end].concat())?;
        ranges[1].fill([self.donor_range.begin, self.donor_range.end].concat())?;
        transform.fill(self.transform)
    }
}

/// Each interface of a base once, with its zone's name, though both of its zones describe it.
fn distinct_interfaces(base: &At<'_>) -> Result<Vec<(String, OneToOne)>> {
    let side = |zone: &str, PointRange { begin, end }: &PointRange| {
        (
            zone.to_owned(),
            begin.iter().zip(end).map(|(a, b)| (*a.min(b), *a.max(b))).collect::<Vec<_>>(),
        )
    };
    let (mut found, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for zone in 1..=base.count("Zone_t")? as c_int {
        let zone = base.nth("Zone_t", zone)?;
        let holder = active(&zone)?;
        for number in 1..=holder.count(ONE_TO_ONE)? as c_int {
            let interface = OneToOne::of(&holder.nth(ONE_TO_ONE, number)?)?;
            let donor = interface
                .donor
                .strip_prefix(&format!("{}/", base.name()))
                .unwrap_or(&interface.donor);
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

fn read_periodic(interface: &At<'_>, parts: [Output<f32>; 3]) -> Result<()> {
    let periodic = interface
        .needed(PROPERTY, "GridConnectivityProperty_t")?
        .needed("Periodic", "Periodic_t")?;
    let axes = Dimensions::around(&interface.node)?.physical as u64;
    parts
        .iter()
        .zip(PERIODIC_PARTS)
        .try_for_each(|(part, name)| part.fill(periodic.require(name)?.few::<f32>(&[axes])?))
}

fn write_periodic(interface: &At<'_>, parts: [Input<f32>; 3]) -> Result<()> {
    let axes = Dimensions::around(&interface.node)?.physical as u64;
    let arrays = parts
        .iter()
        .zip(PERIODIC_PARTS)
        .map(|(part, name)| Ok(Draft::array(name, Content::list(part.slice(axes)?))));
    interface
        .add_within(
            PROPERTY,
            Draft::group("Periodic", "Periodic_t").with(arrays.collect::<Result<Vec<_>>>()?),
        )
        .map(drop)
}

fn read_average(interface: &At<'_>) -> Result<Average> {
    let average = interface
        .needed(PROPERTY, "GridConnectivityProperty_t")?
        .needed("AverageInterface", "AverageInterface_t")?;
    average.require("AverageInterfaceType")?.word()
}

fn write_average(interface: &At<'_>, kind: Average) -> Result<()> {
    let kind = word("AverageInterfaceType", "AverageInterfaceType_t", kind);
    interface
        .add_within(PROPERTY, Draft::group("AverageInterface", "AverageInterface_t").with([kind]))
        .map(drop)
}

export! {
    Local fn cg_nzconns(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(HOLDER)?)
    }

    Local fn cg_zconn_read(file: File, base: c_int, zone: c_int, holder: c_int, name: Out<c_char>) {
        let zone = file.zone(base, zone)?;
        name.name(&zone.nth(HOLDER, holder)?.name())?;
        file.active_connections.borrow_mut().insert(zone.id, holder);
        Ok(())
    }

    Change fn cg_zconn_write(file: File, base: c_int, zone: c_int, name: Name, holder: Out<c_int>) {
        let zone = file.zone(base, zone)?;
        let number = zone.add(Draft::group(&name, HOLDER))?.number()?;
        file.active_connections.borrow_mut().insert(zone.id, number as c_int);
        holder.set(number)
    }

    Local fn cg_zconn_get(file: File, base: c_int, zone: c_int, holder: Out<c_int>) {
        let zone = file.zone(base, zone)?;
        holder.set(active_number(&zone)?)?;
        zone.needed("ZoneGridConnectivity", HOLDER).map(drop)
    }

    Local fn cg_zconn_set(file: File, base: c_int, zone: c_int, holder: c_int) {
        let zone = file.zone(base, zone)?;
        zone.nth(HOLDER, holder)?;
        file.active_connections.borrow_mut().insert(zone.id, holder);
        Ok(())
    }

    Local fn cg_n1to1(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(active(&file.zone(base, zone)?)?.count(ONE_TO_ONE)?)
    }

    Local fn cg_1to1_read(
        file: File, base: c_int, zone: c_int, connection: c_int, name: Out<c_char>,
        donor: Out<c_char>, range: Out<Size>, donor_range: Out<Size>, transform: Out<c_int>,
    ) {
        OneToOne::of(&member(&file, base, zone, ONE_TO_ONE, connection)?)?.give(
            name,
            donor,
            [range, donor_range],
            transform,
        )
    }

    Change fn cg_1to1_write(
        file: File, base: c_int, zone: c_int, name: Name, donor: Name, range: In<Size>,
        donor_range: In<Size>, transform: In<c_int>, connection: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let axes = zone.index_dimension()?;
        let (own, theirs, transform) = (
            range.numbers(2 * axes)?,
            donor_range.numbers(2 * axes)?,
            transform.slice(axes as u64)?,
        );
        let length = |corners: &[i64], axis: usize| {
            corners.get(axis + axes).map(|end| end.abs_diff(corners[axis]))
        };
        let matches = |(axis, to): (usize, &i32)| {
            length(&own, axis)
                == (to.unsigned_abs() as usize)
                    .checked_sub(1)
                    .map_or(Some(0), |to| length(&theirs, to))
        };
        ensure!(
            transform.iter().enumerate().all(matches),
            InvalidArgument,
            "the ranges {own:?} and {theirs:?} do not meet under the transform {transform:?}"
        );
        let new = New::from(donor_draft(&name, ONE_TO_ONE, &donor)?.with([Draft::new(
            "Transform",
            INDEX_TUPLE,
            Content::list(transform),
        )]));
        let ranges = [
            zone.new_set(SetKind::PointRange, axes, 2, range)?,
            zone.new_set(SetKind::PointRangeDonor, axes, 2, donor_range)?,
        ];
        add(&zone, new.with(ranges), connection)
    }

    Local fn cg_n1to1_global(file: File, base: c_int, count: Out<c_int>) {
        count.set(distinct_interfaces(&file.base(base)?)?.len())
    }

    Local fn cg_1to1_read_global(
        file: File, base: c_int, names: Room<Room<c_char>>, zones: Room<Room<c_char>>,
        donors: Room<Room<c_char>>, ranges: Room<Room<Size>>, donor_ranges: Room<Room<Size>>,
        transforms: Room<Room<c_int>>,
    ) {
        distinct_interfaces(&file.base(base)?)?.into_iter().enumerate().try_for_each(
            |(at, (zone, interface))| {
                zones.entry(at)?.name(&zone)?;
                interface.give(
                    names.entry(at)?,
                    donors.entry(at)?,
                    [ranges.entry(at)?, donor_ranges.entry(at)?],
                    transforms.entry(at)?,
                )
            },
        )
    }

    Local fn cg_nconns(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(active(&file.zone(base, zone)?)?.count(GENERAL)?)
    }

    Local fn cg_conn_info(
        file: File, base: c_int, zone: c_int, connection: c_int, name: Out<c_char>,
        location: Out<Code<Location>>, kind: Out<Code<ConnectionKind>>,
        set_kind: Out<Code<SetKind>>, count: Out<Size>, donor: Out<c_char>,
        donor_kind: Out<Code<ZoneKind>>, donor_set_kind: Out<Code<SetKind>>,
        donor_type: Out<Code<DataType>>, donor_count: Out<Size>,
    ) {
        let node = member(&file, base, zone, GENERAL, connection)?;
        let (typed, theirs) =
            (Connection::new(node.node.clone())?, connection::donor_points(&node.node)?);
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
        file: File, base: c_int, zone: c_int, connection: c_int, points: Out<Size>,
        _donor_type: Unchecked<DataType>, donor_points: Room<Size>,
    ) {
        let node = member(&file, base, zone, GENERAL, connection)?;
        node.read_points(points)?;
        let theirs = connection::donor_points(&node.node)?.filter(|_| !donor_points.is_null());
        theirs.map_or(Ok(()), |set| node.beside(set.node).read_all(Some(INDEX), donor_points))
    }

    Local fn cg_conn_read_short(
        file: File, base: c_int, zone: c_int, connection: c_int, points: Out<Size>,
    ) {
        member(&file, base, zone, GENERAL, connection)?.read_points(points)
    }

    Change fn cg_conn_write(
        file: File, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        kind: Code<ConnectionKind>, set_kind: Code<SetKind>, count: Size, points: In<Size>,
        donor: Name, donor_kind: Unchecked<ZoneKind>, donor_set_kind: Unchecked<SetKind>,
        _donor_type: Unchecked<DataType>, donor_count: Size, donor_points: In<Size>,
        connection: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let mut new = general(
            &zone,
            donor_draft(&name, GENERAL, &donor)?,
            location,
            kind,
            zone.new_points(set_kind, count, points)?,
        )?;
        if donor_count != 0 {
            let donor_set_kind = donor_set_kind?;
            let listed = matches!(donor_set_kind, SetKind::PointListDonor | SetKind::CellListDonor);
            ensure!(
                listed,
                InvalidArgument,
                "a PointListDonor or a CellListDonor is needed, not {donor_set_kind}"
            );
            let width = if donor_kind? == ZoneKind::Structured {
                Dimensions::around(&zone.node)?.cell
            } else {
                1
            };
            new = new.with([zone.new_set(donor_set_kind, width, donor_count, donor_points)?]);
        }
        add(&zone, new, connection)
    }

    Change fn cg_conn_write_short(
        file: File, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        kind: Code<ConnectionKind>, set_kind: Code<SetKind>, count: Size, points: In<Size>,
        donor: Name, connection: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        add(
            &zone,
            general(
                &zone,
                donor_draft(&name, GENERAL, &donor)?,
                location,
                kind,
                zone.new_points(set_kind, count, points)?,
            )?,
            connection,
        )
    }

    Local fn cg_conn_periodic_read(
        file: File, base: c_int, zone: c_int, connection: c_int, center: Out<f32>, angle: Out<f32>,
        translation: Out<f32>,
    ) {
        read_periodic(
            &member(&file, base, zone, GENERAL, connection)?,
            [center, angle, translation],
        )
    }

    Change fn cg_conn_periodic_write(
        file: File, base: c_int, zone: c_int, connection: c_int, center: In<f32>, angle: In<f32>,
        translation: In<f32>,
    ) {
        write_periodic(
            &member(&file, base, zone, GENERAL, connection)?,
            [center, angle, translation],
        )
    }

    Local fn cg_conn_average_read(
        file: File, base: c_int, zone: c_int, connection: c_int, kind: Out<Code<Average>>,
    ) {
        kind.set(read_average(&member(&file, base, zone, GENERAL, connection)?)?)
    }

    Change fn cg_conn_average_write(
        file: File, base: c_int, zone: c_int, connection: c_int, kind: Code<Average>,
    ) {
        write_average(&member(&file, base, zone, GENERAL, connection)?, kind)
    }

    Local fn cg_1to1_periodic_read(
        file: File, base: c_int, zone: c_int, connection: c_int, center: Out<f32>, angle: Out<f32>,
        translation: Out<f32>,
    ) {
        read_periodic(
            &member(&file, base, zone, ONE_TO_ONE, connection)?,
            [center, angle, translation],
        )
    }

    Change fn cg_1to1_periodic_write(
        file: File, base: c_int, zone: c_int, connection: c_int, center: In<f32>, angle: In<f32>,
        translation: In<f32>,
    ) {
        write_periodic(
            &member(&file, base, zone, ONE_TO_ONE, connection)?,
            [center, angle, translation],
        )
    }

    Local fn cg_1to1_average_read(
        file: File, base: c_int, zone: c_int, connection: c_int, kind: Out<Code<Average>>,
    ) {
        kind.set(read_average(&member(&file, base, zone, ONE_TO_ONE, connection)?)?)
    }

    Change fn cg_1to1_average_write(
        file: File, base: c_int, zone: c_int, connection: c_int, kind: Code<Average>,
    ) {
        write_average(&member(&file, base, zone, ONE_TO_ONE, connection)?, kind)
    }
}
