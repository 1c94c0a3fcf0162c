//! Discrete data and subregions.

use super::prelude::*;
use crate::sids::fields;
use crate::sids::subregion::{self, Reference};

/// Adds a solution or discrete data, on the points that a `ptset` function was given.
pub(super) fn add_on_points<'f>(
    zone: &FileNode<'f>,
    name: &str,
    label: Label,
    location: Location,
    kind: PointSetKind,
    count: i64,
    points: Input<Size>,
) -> Result<FileNode<'f>> {
    let shape = ZoneShape::of(&zone.node)?;
    let points = zone.new_points(kind, shape.index_dimension(), count, points)?;
    let draft = fields::draft(&shape, name, label, location, Some(points.draft()));
    let added = zone.add(points.within(draft))?;
    if added.team().is_root() {
        fields::warn_if_unreadable_elsewhere(&added.node);
    }
    Ok(added)
}

pub(super) fn describe_size(
    group: FileNode<'_>,
    axes: Output<c_int>,
    shape: Output<Size>,
) -> Result<()> {
    let sizes = ArrayGroup::shaped_by_zone(group).shape()?;
    axes.set(sizes.len())?;
    shape.fill(sizes)
}

fn add_subregion_of(
    zone: &FileNode<'_>,
    name: &str,
    dimension: c_int,
    reference: Reference,
    region: &str,
    number: Output<c_int>,
) -> Result<()> {
    let shape = ZoneShape::of(&zone.node)?;
    let extent = reference.draft(region);
    zone.add_numbered(
        subregion::draft(&shape, name, dimension.into(), Location::Vertex, extent, CALLER),
        number,
    )
}

fn region_name(subregion: &FileNode<'_>, reference: Reference) -> Result<Option<String>> {
    subregion.find(reference.descriptor_name())?.map(|descriptor| descriptor.text()).transpose()
}

/// The caller has sized the buffer by `cg_subreg_info`.
fn read_region_name(
    subregion: &FileNode<'_>,
    reference: Reference,
    name: Output<c_char>,
) -> Result<()> {
    let missing = || subregion.invalid(format_args!("has no {}", reference.descriptor_name()));
    name.text(&region_name(subregion, reference)?.ok_or_else(missing)?, usize::MAX)
}

export! {
    Local fn cg_ndiscrete(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(Label::DiscreteData)?)
    }

    Local fn cg_discrete_read(
        file: FileNumber, base: c_int, zone: c_int, data: c_int, name: Out<c_char>,
    ) {
        name.name(&file.zone(base, zone)?.nth(Label::DiscreteData, data)?.name())
    }

    Change fn cg_discrete_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, data: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let shape = ZoneShape::of(&zone.node)?;
        zone.add_numbered(
            fields::draft(&shape, &name, Label::DiscreteData, Location::Vertex, None),
            data,
        )
    }

    Local fn cg_discrete_size(
        file: FileNumber, base: c_int, zone: c_int, data: c_int, axes: Out<c_int>, shape: Out<Size>,
    ) {
        describe_size(file.zone(base, zone)?.nth(Label::DiscreteData, data)?, axes, shape)
    }

    Local fn cg_discrete_ptset_info(
        file: FileNumber, base: c_int, zone: c_int, data: c_int, kind: Out<Code<PointSetKind>>,
        count: Out<Size>,
    ) {
        file.zone(base, zone)?.nth(Label::DiscreteData, data)?.describe_points(kind, count)
    }

    Local fn cg_discrete_ptset_read(
        file: FileNumber, base: c_int, zone: c_int, data: c_int, points: Out<Size>,
    ) {
        file.zone(base, zone)?.nth(Label::DiscreteData, data)?.read_points(points)
    }

    Change fn cg_discrete_ptset_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        kind: Code<PointSetKind>, count: Size, points: In<Size>, data: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        data.set(
            add_on_points(&zone, &name, Label::DiscreteData, location, kind, count, points)?
                .number()?,
        )
    }

    Local fn cg_nsubregs(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(Label::ZoneSubRegion)?)
    }

    Local fn cg_subreg_info(
        file: FileNumber, base: c_int, zone: c_int, subregion: c_int, name: Out<c_char>,
        dimension: Out<c_int>, location: Out<Code<Location>>, kind: Out<Code<PointSetKind>>,
        count: Out<Size>, boundary_name_length: Out<c_int>, connection_name_length: Out<c_int>,
    ) {
        let subregion = file.zone(base, zone)?.nth(Label::ZoneSubRegion, subregion)?;
        name.name(&subregion.name())?;
        dimension.set(if subregion.data_type().is_some() {
            subregion.expect_values::<i32>(&[1])?[0]
        } else {
            0
        })?;
        location.set(Location::or_vertex(&subregion.node)?)?;
        boundary_name_length
            .set(region_name(&subregion, Reference::Boundary)?.map_or(0, |name| name.len()))?;
        connection_name_length
            .set(region_name(&subregion, Reference::Connection)?.map_or(0, |name| name.len()))?;
        subregion.describe_points(kind, count)
    }

    Local fn cg_subreg_ptset_read(
        file: FileNumber, base: c_int, zone: c_int, subregion: c_int, points: Out<Size>,
    ) {
        file.zone(base, zone)?.nth(Label::ZoneSubRegion, subregion)?.read_points(points)
    }

    Local fn cg_subreg_bcname_read(
        file: FileNumber, base: c_int, zone: c_int, subregion: c_int, name: Out<c_char>,
    ) {
        read_region_name(
            &file.zone(base, zone)?.nth(Label::ZoneSubRegion, subregion)?,
            Reference::Boundary,
            name,
        )
    }

    Local fn cg_subreg_gcname_read(
        file: FileNumber, base: c_int, zone: c_int, subregion: c_int, name: Out<c_char>,
    ) {
        read_region_name(
            &file.zone(base, zone)?.nth(Label::ZoneSubRegion, subregion)?,
            Reference::Connection,
            name,
        )
    }

    Change fn cg_subreg_ptset_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, dimension: c_int,
        location: Code<Location>, kind: Code<PointSetKind>, count: Size, points: In<Size>,
        subregion: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let shape = ZoneShape::of(&zone.node)?;
        let points = zone.new_points(kind, shape.index_dimension(), count, points)?;
        let draft =
            subregion::draft(&shape, &name, dimension.into(), location, points.draft(), CALLER);
        zone.add_numbered(points.within(draft), subregion)
    }

    Change fn cg_subreg_bcname_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, dimension: c_int, boundary: Name,
        subregion: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        add_subregion_of(&zone, &name, dimension, Reference::Boundary, &boundary, subregion)
    }

    Change fn cg_subreg_gcname_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, dimension: c_int, connection: Name,
        subregion: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        add_subregion_of(&zone, &name, dimension, Reference::Connection, &connection, subregion)
    }
}
