//! Boundary conditions, with their data sets and properties.

use super::prelude::*;
use crate::capi::codes::{Area, DataKind, Unchecked, WallFunction, offered};
use crate::capi::points::location_draft;
use crate::read::Boundary;
use crate::sids::boundary::{self, BoundaryKind};
use crate::sids::{Dimensions, ZoneKind, ZoneShape};
use crate::write::INDEX_TUPLE;

fn condition(file: &NumberedFile, base: c_int, zone: c_int, number: c_int) -> Result<At<'_>> {
    let zone = file.zone(base, zone)?;
    zone.optional("ZoneBC", "ZoneBC_t")?.unwrap_or(zone).nth("BC_t", number)
}

/// The normals, if there are as many as the caller will expect.
fn normals<'f>(condition: &At<'f>) -> Result<Option<At<'f>>> {
    Ok(Boundary::new(condition.node.clone())?
        .normals()?
        .map(|list| condition.beside((*list).clone())))
}

fn data_draft(kind: DataKind) -> Result<Draft> {
    ensure!(
        matches!(kind, DataKind::Dirichlet | DataKind::Neumann),
        InvalidArgument,
        "boundary data is Dirichlet or Neumann, not {kind}"
    );
    Ok(Draft::group(&format!("{kind}Data"), "BCData_t"))
}

fn describe_data_set(
    set: &At<'_>,
    name: Output<c_char>,
    kind: Output<Code<BoundaryKind>>,
    flags: [Output<c_int>; 2],
) -> Result<()> {
    name.name(&set.name())?;
    kind.set(boundary::stated_kind(&set.node)?)?;
    flags
        .iter()
        .zip(["DirichletData", "NeumannData"])
        .try_for_each(|(flag, child)| flag.set(set.find(child)?.is_some()))
}

fn family_condition(node: At<'_>) -> Result<At<'_>> {
    node.check_place("FamilyBCDataSet_t").map(|()| node)
}

fn property<'f>(condition: &At<'f>, name: &str) -> Result<At<'f>> {
    condition.needed("BCProperty", "BCProperty_t")?.needed(name, &format!("{name}_t"))
}

export! {
    Local fn cg_nbocos(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(
            file.zone(base, zone)?
                .optional("ZoneBC", "ZoneBC_t")?
                .map_or(Ok(0), |all| all.count("BC_t"))?,
        )
    }

    Local fn cg_boco_info(
        file: File, base: c_int, zone: c_int, boundary: c_int, name: Out<c_char>,
        kind: Out<Code<BoundaryKind>>, set_kind: Out<Code<SetKind>>, count: Out<Size>,
        normal_index: Room<c_int>, normal_values: Out<Size>, normal_type: Out<Code<DataType>>,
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
        normal_type.set(list.and_then(|list| list.data_type()).map(offered))?;
        data_sets.set(condition.count("BCDataSet_t")?)
    }

    Local fn cg_boco_read(
        file: File, base: c_int, zone: c_int, boundary: c_int, points: Out<Size>,
        normal_list: Buffer,
    ) {
        let condition = condition(&file, base, zone, boundary)?;
        condition.read_points(points)?;
        normals(&condition)?
            .filter(|_| !normal_list.is_null())
            .map_or(Ok(()), |list| list.read_all(None, normal_list))
    }

    Change fn cg_boco_write(
        file: File, base: c_int, zone: c_int, name: Name, kind: Code<BoundaryKind>,
        set_kind: Code<SetKind>, count: Size, points: In<Size>, boundary: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let of_elements = Dimensions::around(&zone.node)?.boundary_location();
        let (set_kind, location) = match set_kind {
            SetKind::ElementRange => (SetKind::PointRange, of_elements),
            SetKind::ElementList => (SetKind::PointList, of_elements),
            other => (other, Location::Vertex),
        };
        let new =
            New::from(word(&name, "BC_t", kind)).with([zone.new_points(set_kind, count, points)?]);
        boundary.set(zone.add_within("ZoneBC", new.with(location_draft(location)))?.number()?)
    }

    Change fn cg_boco_normal_write(
        file: File, base: c_int, zone: c_int, boundary: c_int, normal_index: In<c_int>,
        has_list: c_int, normal_type: Unchecked<DataType>, normal_list: Data,
    ) {
        let condition = condition(&file, base, zone, boundary)?;
        if has_list != 0 {
            let (stored, points) = (normal_type?, boundary::points(&condition.node)?.len);
            ensure!(stored.is_real(), InvalidArgument, "normals cannot be {stored} values");
            let shape = [Dimensions::around(&condition.node)?.physical as u64, points];
            let values = normal_list.window(stored, shape[0] * points, None)?;
            condition.add(New::array(
                "InwardNormalList",
                "IndexArray_t",
                stored,
                &shape,
                values,
            )?)?;
        }
        let structured = ZoneShape::around(&condition.node)?
            .filter(|zone| zone.kind == ZoneKind::Structured && !normal_index.is_null());
        structured.map_or(Ok(()), |zone| {
            let direction = Content::list(normal_index.slice(zone.vertices.len() as u64)?);
            condition.add(Draft::new("InwardNormalIndex", INDEX_TUPLE, direction)).map(drop)
        })
    }

    Local fn cg_boco_gridlocation_read(
        file: File, base: c_int, zone: c_int, boundary: c_int, location: Out<Code<Location>>,
    ) {
        location.set(boundary::location(&condition(&file, base, zone, boundary)?.node)?)
    }

    Change fn cg_boco_gridlocation_write(
        file: File, base: c_int, zone: c_int, boundary: c_int, location: Code<Location>,
    ) {
        condition(&file, base, zone, boundary)?.set_location(location)
    }

    Local fn cg_dataset_read(
        file: File, base: c_int, zone: c_int, boundary: c_int, data_set: c_int, name: Out<c_char>,
        kind: Out<Code<BoundaryKind>>, has_dirichlet: Out<c_int>, has_neumann: Out<c_int>,
    ) {
        let set = condition(&file, base, zone, boundary)?.nth("BCDataSet_t", data_set)?;
        describe_data_set(&set, name, kind, [has_dirichlet, has_neumann])
    }

    Change fn cg_dataset_write(
        file: File, base: c_int, zone: c_int, boundary: c_int, name: Name,
        kind: Code<BoundaryKind>, data_set: Out<c_int>,
    ) {
        condition(&file, base, zone, boundary)?
            .add_numbered(word(&name, "BCDataSet_t", kind), data_set)
    }

    Change fn cg_bcdata_write(
        file: File, base: c_int, zone: c_int, boundary: c_int, data_set: c_int,
        kind: Code<DataKind>,
    ) {
        condition(&file, base, zone, boundary)?
            .nth("BCDataSet_t", data_set)?
            .add(data_draft(kind)?)
            .map(drop)
    }

    Local fn cg_bcdataset_info(count: Out<c_int>) at node {
        let node = family_condition(node)?;
        count.set(node.count(node.data_set_label()?)?)
    }

    Local fn cg_bcdataset_read(
        data_set: c_int, name: Out<c_char>, kind: Out<Code<BoundaryKind>>,
        has_dirichlet: Out<c_int>, has_neumann: Out<c_int>,
    ) at node {
        let node = family_condition(node)?;
        describe_data_set(
            &node.nth(node.data_set_label()?, data_set)?,
            name,
            kind,
            [has_dirichlet, has_neumann],
        )
    }

    Change fn cg_bcdataset_write(
        name: Name, kind: Code<BoundaryKind>, data_kind: Code<DataKind>,
    ) at node {
        let (node, data) = (family_condition(node)?, data_draft(data_kind)?);
        let label = node.data_set_label()?;
        match node.listed(&name).filter(|set| set.label() == label) {
            Some(set) => set.add(data).map(drop),
            None => node.add(word(&name, label, kind).with([data])).map(drop),
        }
    }

    Local fn cg_bc_wallfunction_read(
        file: File, base: c_int, zone: c_int, boundary: c_int, kind: Out<Code<WallFunction>>,
    ) {
        let function = property(&condition(&file, base, zone, boundary)?, "WallFunction")?;
        kind.set(function.require("WallFunctionType")?.word::<WallFunction>()?)
    }

    Change fn cg_bc_wallfunction_write(
        file: File, base: c_int, zone: c_int, boundary: c_int, kind: Code<WallFunction>,
    ) {
        let function = Draft::group("WallFunction", "WallFunction_t").with([word(
            "WallFunctionType",
            "WallFunctionType_t",
            kind,
        )]);
        condition(&file, base, zone, boundary)?.add_within("BCProperty", function).map(drop)
    }

    Local fn cg_bc_area_read(
        file: File, base: c_int, zone: c_int, boundary: c_int, kind: Out<Code<Area>>,
        size: Out<f32>, region: Out<c_char>,
    ) {
        let area = property(&condition(&file, base, zone, boundary)?, "Area")?;
        kind.set(area.require("AreaType")?.word::<Area>()?)?;
        size.fill(area.require("SurfaceArea")?.few::<f32>(&[1])?)?;
        region.name(&area.require("RegionName")?.short_text()?)
    }

    Change fn cg_bc_area_write(
        file: File, base: c_int, zone: c_int, boundary: c_int, kind: Code<Area>, size: f32,
        region: Name,
    ) {
        ensure!(
            region.len() < NAME_ROOM,
            InvalidArgument,
            "the region's name, {region:?}, has over 32 bytes"
        );
        let parts = [
            word("AreaType", "AreaType_t", kind),
            Draft::array("SurfaceArea", Content::list(&[size])),
            word("RegionName", ARRAY, format!("{region:<32}")),
        ];
        condition(&file, base, zone, boundary)?
            .add_within("BCProperty", Draft::group("Area", "Area_t").with(parts))
            .map(drop)
    }
}
