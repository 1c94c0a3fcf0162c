//! Families, by number under a base or at the position, and the names that refer to them.

use super::prelude::*;
use crate::sids::boundary::{self, BoundaryKind};

const FAMILY: &str = "Family_t";
const GEOMETRY: &str = "GeometryReference_t";
const PART: &str = "GeometryEntity_t";
/// A path of nested families.
const PATH_ROOM: usize = crate::capi::position::DEEPEST * NAME_ROOM + 1;

fn family_of(file: &NumberedFile, base: c_int, family: c_int) -> Result<At<'_>> {
    file.base(base)?.nth(FAMILY, family)
}

fn family_here(node: At<'_>) -> Result<At<'_>> {
    node.check_place("FamilyBC_t").map(|()| node)
}

fn describe(
    family: &At<'_>,
    name: Output<c_char>,
    conditions: Output<c_int>,
    geometries: Output<c_int>,
) -> Result<()> {
    name.name(&family.name())?;
    conditions.set(family.count("FamilyBC_t")?)?;
    geometries.set(family.count(GEOMETRY)?)
}

fn describe_name(child: &At<'_>, name: Output<c_char>, family: Output<c_char>) -> Result<()> {
    name.name(&child.name())?;
    family.text(&child.short_text()?, PATH_ROOM)
}

fn name_draft(name: &str, label: &str, family: &str) -> Result<Draft> {
    ensure!(
        (1..PATH_ROOM).contains(&family.len()),
        InvalidArgument,
        "the name or path of a family has 1 to {} bytes",
        PATH_ROOM - 1
    );
    Ok(word(name, label, family))
}

fn describe_condition(
    family: &At<'_>,
    number: c_int,
    name: Output<c_char>,
    kind: Output<Code<BoundaryKind>>,
) -> Result<()> {
    let condition = family.nth("FamilyBC_t", number)?;
    name.name(&condition.name())?;
    kind.set(boundary::stated_kind(&condition.node)?)
}

fn describe_geometry(
    geometry: &At<'_>,
    name: Output<c_char>,
    path: Output<Room<c_char>>,
    format: Output<c_char>,
    parts: Output<c_int>,
) -> Result<()> {
    name.name(&geometry.name())?;
    format.name(&geometry.needed("GeometryFormat", "GeometryFormat_t")?.short_text()?)?;
    parts.set(geometry.count(PART)?)?;
    path.allocate(&geometry.needed("GeometryFile", "GeometryFile_t")?.characters()?)
}

fn geometry_draft(name: &str, path: &[u8], format: &str) -> Result<Draft> {
    ensure!(
        format.len() < NAME_ROOM,
        InvalidArgument,
        "the format's name, {format:?}, has over 32 bytes"
    );
    let file = Draft::new("GeometryFile", "GeometryFile_t", Content::list(path));
    Ok(Draft::group(name, GEOMETRY)
        .with([file, word("GeometryFormat", "GeometryFormat_t", format)]))
}

export! {
    Local fn cg_nfamilies(file: File, base: c_int, count: Out<c_int>) {
        count.set(file.base(base)?.count(FAMILY)?)
    }

    Local fn cg_family_read(
        file: File, base: c_int, family: c_int, name: Out<c_char>, conditions: Out<c_int>,
        geometries: Out<c_int>,
    ) {
        describe(&family_of(&file, base, family)?, name, conditions, geometries)
    }

    Change fn cg_family_write(file: File, base: c_int, path: Name, family: Out<c_int>) {
        let base = file.base(base)?;
        let within = if path.starts_with('/') {
            path.strip_prefix(&format!("{}/", base.path()))
        } else {
            Some(&path[..])
        };
        let within = within.ok_or_else(|| {
            base.locate(error!(InvalidArgument, "cannot hold the family {path:?}"))
        })?;
        let (outer, name) = within.rsplit_once('/').unwrap_or(("", within));
        let parent = outer.split_terminator('/').try_fold(base, |parent, name| {
            parent
                .listed(name)
                .filter(|found| found.label() == FAMILY)
                .map_or_else(|| parent.add(Draft::group(name, FAMILY)), Ok)
        })?;
        parent.add_numbered(Draft::group(name, FAMILY), family)
    }

    Local fn cg_nfamily_names(file: File, base: c_int, family: c_int, count: Out<c_int>) {
        count.set(family_of(&file, base, family)?.count("FamilyName_t")?)
    }

    Local fn cg_family_name_read(
        file: File, base: c_int, family: c_int, number: c_int, name: Out<c_char>,
        other: Out<c_char>,
    ) {
        describe_name(&family_of(&file, base, family)?.nth("FamilyName_t", number)?, name, other)
    }

    Change fn cg_family_name_write(
        file: File, base: c_int, family: c_int, name: Name, other: Name,
    ) {
        family_of(&file, base, family)?.add(name_draft(&name, "FamilyName_t", &other)?).map(drop)
    }

    Local fn cg_fambc_read(
        file: File, base: c_int, family: c_int, condition: c_int, name: Out<c_char>,
        kind: Out<Code<BoundaryKind>>,
    ) {
        describe_condition(&family_of(&file, base, family)?, condition, name, kind)
    }

    Change fn cg_fambc_write(
        file: File, base: c_int, family: c_int, name: Name, kind: Code<BoundaryKind>,
        condition: Out<c_int>,
    ) {
        family_of(&file, base, family)?.add_numbered(word(&name, "FamilyBC_t", kind), condition)
    }

    Local fn cg_geo_read(
        file: File, base: c_int, family: c_int, geometry: c_int, name: Out<c_char>,
        path: Out<Room<c_char>>, format: Out<c_char>, parts: Out<c_int>,
    ) {
        describe_geometry(
            &family_of(&file, base, family)?.nth(GEOMETRY, geometry)?,
            name,
            path,
            format,
            parts,
        )
    }

    Change fn cg_geo_write(
        file: File, base: c_int, family: c_int, name: Name, path: Text, format: Name,
        geometry: Out<c_int>,
    ) {
        family_of(&file, base, family)?
            .add_numbered(geometry_draft(&name, path, &format)?, geometry)
    }

    Local fn cg_part_read(
        file: File, base: c_int, family: c_int, geometry: c_int, part: c_int, name: Out<c_char>,
    ) {
        name.name(&family_of(&file, base, family)?.nth(GEOMETRY, geometry)?.nth(PART, part)?.name())
    }

    Change fn cg_part_write(
        file: File, base: c_int, family: c_int, geometry: c_int, name: Name, part: Out<c_int>,
    ) {
        family_of(&file, base, family)?
            .nth(GEOMETRY, geometry)?
            .add_numbered(Draft::group(&name, PART), part)
    }

    Local fn cg_node_nfamilies(count: Out<c_int>) at node {
        node.check_place(FAMILY)?;
        count.set(node.count(FAMILY)?)
    }

    Local fn cg_node_family_read(
        family: c_int, name: Out<c_char>, conditions: Out<c_int>, geometries: Out<c_int>,
    ) at node {
        describe(&node.nth(FAMILY, family)?, name, conditions, geometries)
    }

    Change fn cg_node_family_write(name: Name, family: Out<c_int>) at node {
        family.set(node.annotate(Draft::group(&name, FAMILY))?.number()?)
    }

    Local fn cg_node_nfamily_names(count: Out<c_int>) at node {
        count.set(family_here(node)?.count("FamilyName_t")?)
    }

    Local fn cg_node_family_name_read(
        number: c_int, name: Out<c_char>, other: Out<c_char>,
    ) at node {
        describe_name(&family_here(node)?.nth("FamilyName_t", number)?, name, other)
    }

    Change fn cg_node_family_name_write(name: Name, other: Name) at node {
        family_here(node)?.add(name_draft(&name, "FamilyName_t", &other)?).map(drop)
    }

    Local fn cg_node_fambc_read(
        condition: c_int, name: Out<c_char>, kind: Out<Code<BoundaryKind>>,
    ) at node {
        describe_condition(&family_here(node)?, condition, name, kind)
    }

    Change fn cg_node_fambc_write(
        name: Name, kind: Code<BoundaryKind>, condition: Out<c_int>,
    ) at node {
        family_here(node)?.add_numbered(word(&name, "FamilyBC_t", kind), condition)
    }

    Local fn cg_node_geo_read(
        geometry: c_int, name: Out<c_char>, path: Out<Room<c_char>>, format: Out<c_char>,
        parts: Out<c_int>,
    ) at node {
        describe_geometry(&family_here(node)?.nth(GEOMETRY, geometry)?, name, path, format, parts)
    }

    Change fn cg_node_geo_write(
        name: Name, path: Text, format: Name, geometry: Out<c_int>,
    ) at node {
        family_here(node)?.add_numbered(geometry_draft(&name, path, &format)?, geometry)
    }

    Local fn cg_node_part_read(geometry: c_int, part: c_int, name: Out<c_char>) at node {
        name.name(&family_here(node)?.nth(GEOMETRY, geometry)?.nth(PART, part)?.name())
    }

    Change fn cg_node_part_write(geometry: c_int, name: Name, part: Out<c_int>) at node {
        family_here(node)?.nth(GEOMETRY, geometry)?.add_numbered(Draft::group(&name, PART), part)
    }

    Local fn cg_famname_read(family: Out<c_char>) at node {
        family.text("", PATH_ROOM)?;
        family.text(
            &boundary::family_name(&node.node)?.ok_or_else(|| node.lacks("FamilyName"))?,
            PATH_ROOM,
        )
    }

    Change fn cg_famname_write(family: Name) at node {
        node.check_place("FamilyName_t")?;
        node.set(name_draft("FamilyName", "FamilyName_t", &family)?).map(drop)
    }

    Local fn cg_nmultifam(count: Out<c_int>) at node {
        count.set(node.count("AdditionalFamilyName_t")?)
    }

    Local fn cg_multifam_read(number: c_int, name: Out<c_char>, family: Out<c_char>) at node {
        describe_name(&node.nth("AdditionalFamilyName_t", number)?, name, family)
    }

    Change fn cg_multifam_write(name: Name, family: Name) at node {
        node.annotate(name_draft(&name, "AdditionalFamilyName_t", &family)?).map(drop)
    }
}
