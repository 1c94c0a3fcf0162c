//! Discrete data and subregions.

use super::prelude::*;
use crate::capi::points::location_draft;
use crate::sids::{Dimensions, ZoneShape, fields};

const DISCRETE: &str = "DiscreteData_t";
const SUBREGION: &str = "ZoneSubRegion_t";
const BOUNDARY_NAME: &str = "BCRegionName";
const CONNECTION_NAME: &str = "GridConnectivityRegionName";

pub(super) fn fields_draft(
    zone: &At<'_>,
    name: &str,
    label: &str,
    location: Location,
) -> Result<Draft> {
    if ZoneShape::of(&zone.node)?.at(location).is_none() {
        let cause = error!(
            InvalidArgument,
            "cannot hold {name:?} at {location}, since other readers would refuse the file; use a subregion"
        );
        return Err(zone.locate(cause));
    }
    Ok(Draft::group(name, label).with(location_draft(location)))
}

pub(super) fn describe_size(
    group: &At<'_>,
    axes: Output<c_int>,
    shape: Output<Size>,
) -> Result<()> {
    let sizes = fields::shape(&group.node)?
        .ok_or_else(|| group.invalid("has a location that gives its arrays no size"))?;
    axes.set(sizes.len())?;
    shape.fill(sizes)
}

fn subregion_draft(zone: &At<'_>, name: &str, dimension: c_int) -> Result<Draft> {
    let cell = Dimensions::around(&zone.node)?.cell as c_int;
    ensure!(
        (0..=cell).contains(&dimension),
        InvalidArgument,
        "a zone of dimension {cell} cannot have a subregion of dimension {dimension}"
    );
    Ok(Draft::new(name, SUBREGION, Content::list(&[dimension])))
}

fn region_name(subregion: &At<'_>, kind: &str) -> Result<Option<String>> {
    subregion.find(kind)?.map(|descriptor| descriptor.text()).transpose()
}

/// The caller has sized the buffer by `cg_subreg_info`.
fn read_region_name(subregion: &At<'_>, kind: &str, name: Output<c_char>) -> Result<()> {
    name.text(
        &region_name(subregion, kind)?
            .ok_or_else(|| subregion.invalid(format_args!("has no {kind}")))?,
        usize::MAX,
    )
}

export! {
    Local fn cg_ndiscrete(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(DISCRETE)?)
    }

    Local fn cg_discrete_read(
        file: File, base: c_int, zone: c_int, data: c_int, name: Out<c_char>,
    ) {
        name.name(&file.zone(base, zone)?.nth(DISCRETE, data)?.name())
    }

    Change fn cg_discrete_write(
        file: File, base: c_int, zone: c_int, name: Name, data: Out<c_int>,
    ) {
        file.zone(base, zone)?.add_numbered(Draft::group(&name, DISCRETE), data)
    }

    Local fn cg_discrete_size(
        file: File, base: c_int, zone: c_int, data: c_int, axes: Out<c_int>, shape: Out<Size>,
    ) {
        describe_size(&file.zone(base, zone)?.nth(DISCRETE, data)?, axes, shape)
    }

    Local fn cg_discrete_ptset_info(
        file: File, base: c_int, zone: c_int, data: c_int, kind: Out<Code<SetKind>>,
        count: Out<Size>,
    ) {
        file.zone(base, zone)?.nth(DISCRETE, data)?.describe_points(kind, count)
    }

    Local fn cg_discrete_ptset_read(
        file: File, base: c_int, zone: c_int, data: c_int, points: Out<Size>,
    ) {
        file.zone(base, zone)?.nth(DISCRETE, data)?.read_points(points)
    }

    Change fn cg_discrete_ptset_write(
        file: File, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        kind: Code<SetKind>, count: Size, points: In<Size>, data: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = New::from(fields_draft(&zone, &name, DISCRETE, location)?);
        zone.add_numbered(new.with([zone.new_points(kind, count, points)?]), data)
    }

    Local fn cg_nsubregs(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(SUBREGION)?)
    }

    Local fn cg_subreg_info(
        file: File, base: c_int, zone: c_int, subregion: c_int, name: Out<c_char>,
        dimension: Out<c_int>, location: Out<Code<Location>>, kind: Out<Code<SetKind>>,
        count: Out<Size>, boundary_name_length: Out<c_int>, connection_name_length: Out<c_int>,
    ) {
        let subregion = file.zone(base, zone)?.nth(SUBREGION, subregion)?;
        name.name(&subregion.name())?;
        dimension.set(if subregion.data_type().is_some() {
            subregion.few::<i32>(&[1])?[0]
        } else {
            0
        })?;
        location.set(Location::of(&subregion.node)?.unwrap_or(Location::Vertex))?;
        boundary_name_length
            .set(region_name(&subregion, BOUNDARY_NAME)?.map_or(0, |name| name.len()))?;
        connection_name_length
            .set(region_name(&subregion, CONNECTION_NAME)?.map_or(0, |name| name.len()))?;
        subregion.describe_points(kind, count)
    }

    Local fn cg_subreg_ptset_read(
        file: File, base: c_int, zone: c_int, subregion: c_int, points: Out<Size>,
    ) {
        file.zone(base, zone)?.nth(SUBREGION, subregion)?.read_points(points)
    }

    Local fn cg_subreg_bcname_read(
        file: File, base: c_int, zone: c_int, subregion: c_int, name: Out<c_char>,
    ) {
        read_region_name(&file.zone(base, zone)?.nth(SUBREGION, subregion)?, BOUNDARY_NAME, name)
    }

    Local fn cg_subreg_gcname_read(
        file: File, base: c_int, zone: c_int, subregion: c_int, name: Out<c_char>,
    ) {
        read_region_name(&file.zone(base, zone)?.nth(SUBREGION, subregion)?, CONNECTION_NAME, name)
    }

    Change fn cg_subreg_ptset_write(
        file: File, base: c_int, zone: c_int, name: Name, dimension: c_int,
        location: Code<Location>, kind: Code<SetKind>, count: Size, points: In<Size>,
        subregion: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = New::from(subregion_draft(&zone, &name, dimension)?)
            .with([zone.new_points(kind, count, points)?]);
        zone.add_numbered(new.with(location_draft(location)), subregion)
    }

    Change fn cg_subreg_bcname_write(
        file: File, base: c_int, zone: c_int, name: Name, dimension: c_int, boundary: Name,
        subregion: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        zone.add_numbered(
            subregion_draft(&zone, &name, dimension)?.with([word(
                BOUNDARY_NAME,
                "Descriptor_t",
                boundary,
            )]),
            subregion,
        )
    }

    Change fn cg_subreg_gcname_write(
        file: File, base: c_int, zone: c_int, name: Name, dimension: c_int, connection: Name,
        subregion: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        zone.add_numbered(
            subregion_draft(&zone, &name, dimension)?.with([word(
                CONNECTION_NAME,
                "Descriptor_t",
                connection,
            )]),
            subregion,
        )
    }
}
