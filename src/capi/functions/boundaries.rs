//! Boundary conditions, with their data sets and properties.

use super::prelude::*;
use crate::capi::codes::offered;
use crate::read::Boundary;
use crate::sids::boundary::{self, BoundaryKind, DataKind};
use crate::sids::boundary_property::{Area, AreaKind, WallFunction};
use crate::sids::{Dimensions, ZoneKind};

pub(super) fn condition(
    file: &NumberedFile,
    base: c_int,
    zone: c_int,
    number: c_int,
) -> Result<FileNode<'_>> {
    let zone = file.zone(base, zone)?;
    zone.optional(Label::ZoneBC)?.unwrap_or(zone).nth(Label::BC, number)
}

/// The normals, if there are as many as the caller will expect.
fn normals<'f>(condition: &FileNode<'f>) -> Result<Option<FileNode<'f>>> {
    Ok(Boundary::new(condition.node.clone())?.normals()?.map(|list| condition.to((*list).clone())))
}

fn describe_data_set(
    set: &FileNode<'_>,
    name: Output<c_char>,
    kind: Output<Code<BoundaryKind>>,
    has_dirichlet: Output<c_int>,
    has_neumann: Output<c_int>,
) -> Result<()> {
    name.name(&set.name())?;
    kind.set(boundary::stated_kind(&set.node)?)?;
    has_dirichlet.set(set.find(&DataKind::Dirichlet.node_name())?.is_some())?;
    has_neumann.set(set.find(&DataKind::Neumann.node_name())?.is_some())
}

/// The label of the data sets at the position, which must be a family's condition.
fn family_data_set_label(node: &FileNode<'_>) -> Result<Label> {
    node.check_place(Label::FamilyBCDataSet)?;
    Ok(boundary::data_set_label(&node.node))
}

export! {
    Local fn cg_nbocos(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(
            file.zone(base, zone)?
                .optional(Label::ZoneBC)?
                .map_or(Ok(0), |all| all.count(Label::BC))?,
        )
    }

    Local fn cg_boco_info(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, name: Out<c_char>,
        kind: Out<Code<BoundaryKind>>, set_kind: Out<Code<PointSetKind>>, count: Out<Size>,
        normal_index: Ptr<c_int>, normal_values: Out<Size>, normal_type: Out<Code<DataType>>,
        data_sets: Out<c_int>,
    ) {
        let condition = condition(&file, base, zone, boundary)?;
        name.name(&condition.name())?;
        kind.set(boundary::stated_kind(&condition.node)?)?;
        condition.describe_points(set_kind, count)?;
        if !normal_index.is_null() {
            let mut direction =
                Boundary::new(condition.node.clone())?.normal_index()?.unwrap_or_default();
            direction.resize(condition.index_dimension()?, 0);
            normal_index.fill(direction)?;
        }
        let list = normals(&condition)?;
        normal_values.set(list.as_ref().map_or(0, |list| View::len(&list.node)))?;
        normal_type.set(list.map(|list| offered(list.data_type())))?;
        data_sets.set(condition.count(Label::BCDataSet)?)
    }

    Local fn cg_boco_read(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, points: Out<Size>,
        normal_list: Buffer,
    ) {
        let condition = condition(&file, base, zone, boundary)?;
        condition.read_points(points)?;
        match normals(&condition)? {
            Some(list) if !normal_list.is_null() => list.read_all(None, normal_list),
            _ => Ok(()),
        }
    }

    Change fn cg_boco_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, kind: Code<BoundaryKind>,
        set_kind: Code<PointSetKind>, count: Size, points: In<Size>, boundary: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let shape = ZoneShape::of(&zone.node)?;
        // The old kinds that name elements are stored in today's spelling.
        let (set_kind, location) = match set_kind {
            PointSetKind::ElementRange => {
                (PointSetKind::PointRange, shape.dimensions.boundary_location())
            }
            PointSetKind::ElementList => {
                (PointSetKind::PointList, shape.dimensions.boundary_location())
            }
            other => (other, Location::Vertex),
        };
        let points = zone.new_points(set_kind, shape.index_dimension(), count, points)?;
        let draft = boundary::draft(&shape, &name, kind, location, points.draft(), CALLER);
        boundary.set(zone.add_within(Label::ZoneBC, points.within(draft))?.number()?)
    }

    Change fn cg_boco_normal_write(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, normal_index: In<c_int>,
        has_list: c_int, normal_type: Unchecked<DataType>, normal_list: Data,
    ) {
        let condition = condition(&file, base, zone, boundary)?;
        if has_list != 0 {
            let stored = normal_type?;
            let draft = boundary::normals_draft(&condition.node, stored)
                .map_err(|error| condition.locate(error))?;
            let axes = Dimensions::around(&condition.node)?.physical as u64;
            let values =
                normal_list.buffer(stored, axes * boundary::points(&condition.node)?.len)?;
            condition.add(draft.filled(values))?;
        }
        if let Some(zone) = ZoneShape::around(&condition.node)?
            && zone.kind == ZoneKind::Structured
            && !normal_index.is_null()
        {
            let direction = normal_index.slice(zone.index_dimension() as u64)?;
            condition.add(boundary::normal_index_draft(&condition.node, direction))?;
        }
        Ok(())
    }

    Local fn cg_boco_gridlocation_read(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, location: Out<Code<Location>>,
    ) {
        location.set(boundary::stated_location(&condition(&file, base, zone, boundary)?.node)?)
    }

    Change fn cg_boco_gridlocation_write(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, location: Code<Location>,
    ) {
        condition(&file, base, zone, boundary)?.set_location(location)
    }

    Local fn cg_dataset_read(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, data_set: c_int,
        name: Out<c_char>, kind: Out<Code<BoundaryKind>>, has_dirichlet: Out<c_int>,
        has_neumann: Out<c_int>,
    ) {
        let set = condition(&file, base, zone, boundary)?.nth(Label::BCDataSet, data_set)?;
        describe_data_set(&set, name, kind, has_dirichlet, has_neumann)
    }

    Change fn cg_dataset_write(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, name: Name,
        kind: Code<BoundaryKind>, data_set: Out<c_int>,
    ) {
        let condition = condition(&file, base, zone, boundary)?;
        condition.add_numbered(boundary::data_set_draft(&condition.node, &name, kind), data_set)
    }

    Change fn cg_bcdata_write(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, data_set: c_int,
        kind: Code<DataKind>,
    ) {
        condition(&file, base, zone, boundary)?
            .nth(Label::BCDataSet, data_set)?
            .add(boundary::data_draft(kind))
            .map(drop)
    }

    Local fn cg_bcdataset_info(count: Out<c_int>) at node {
        count.set(node.count(family_data_set_label(&node)?)?)
    }

    Local fn cg_bcdataset_read(
        data_set: c_int, name: Out<c_char>, kind: Out<Code<BoundaryKind>>,
        has_dirichlet: Out<c_int>, has_neumann: Out<c_int>,
    ) at node {
        let set = node.nth(family_data_set_label(&node)?, data_set)?;
        describe_data_set(&set, name, kind, has_dirichlet, has_neumann)
    }

    Change fn cg_bcdataset_write(
        name: Name, kind: Code<BoundaryKind>, data_kind: Code<DataKind>,
    ) at node {
        let label = family_data_set_label(&node)?;
        let data = boundary::data_draft(data_kind);
        match node.listed(&name).filter(|set| set.is(label)) {
            Some(set) => set.add(data).map(drop),
            None => {
                let set = boundary::data_set_draft(&node.node, &name, kind);
                node.add(data.map(|data| set.with([data]))).map(drop)
            }
        }
    }

    Local fn cg_bc_wallfunction_read(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, kind: Out<Code<WallFunction>>,
    ) {
        kind.set(WallFunction::of(&condition(&file, base, zone, boundary)?.node)?)
    }

    Change fn cg_bc_wallfunction_write(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, kind: Code<WallFunction>,
    ) {
        condition(&file, base, zone, boundary)?
            .add_within(Label::BCProperty, kind.draft())
            .map(drop)
    }

    Local fn cg_bc_area_read(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, kind: Out<Code<AreaKind>>,
        size: Out<f32>, region: Out<c_char>,
    ) {
        let area = Area::of(&condition(&file, base, zone, boundary)?.node)?;
        kind.set(area.kind)?;
        size.set(area.size)?;
        // libcgns gives the name with the blanks that fill it up in the file.
        region.name(&format!("{}{}", area.region, " ".repeat(32usize.saturating_sub(area.region.len()))))
    }

    Change fn cg_bc_area_write(
        file: FileNumber, base: c_int, zone: c_int, boundary: c_int, kind: Code<AreaKind>,
        size: f32, region: Name,
    ) {
        let area = Area { kind, size, region };
        condition(&file, base, zone, boundary)?
            .add_within(Label::BCProperty, area.draft())
            .map(drop)
    }
}
