//! Families, by number under a base or at the position, and the names that refer to them.

use super::prelude::*;
use crate::sids::boundary::{self, BoundaryKind};
use crate::sids::family;

/// A path of nested families.
const PATH_ROOM: usize = family::LONGEST_PATH + 1;

fn family_of(file: &NumberedFile, base: c_int, family: c_int) -> Result<FileNode<'_>> {
    file.base(base)?.nth(Label::Family, family)
}

fn family_here(node: FileNode<'_>) -> Result<FileNode<'_>> {
    node.check_place(Label::FamilyBC).map(|()| node)
}

fn describe(
    family: &FileNode<'_>,
    name: Output<c_char>,
    conditions: Output<c_int>,
    geometries: Output<c_int>,
) -> Result<()> {
    name.name(&family.name())?;
    conditions.set(family.count(Label::FamilyBC)?)?;
    geometries.set(family.count(Label::GeometryReference)?)
}

/// The families on the way from a base to a new one. All are checked before any is created.
fn names_in_path<'p>(base: &FileNode<'_>, path: &'p str) -> Result<Vec<&'p str>> {
    family::check_path(path)?;
    let mut names: Vec<&str> = path.split('/').filter(|name| !name.is_empty()).collect();
    let is_in_base =
        !path.starts_with('/') || (!names.is_empty() && names.remove(0) == base.name());
    ensure!(is_in_base && !names.is_empty(), InvalidArgument, "cannot hold the family {path:?}");
    names.iter().try_for_each(|name| family::draft(name, None).check_standard())?;
    Ok(names)
}

fn describe_name(child: &FileNode<'_>, name: Output<c_char>, family: Output<c_char>) -> Result<()> {
    name.name(&child.name())?;
    family.text(&child.short_text()?, PATH_ROOM)
}

fn describe_condition(
    family: &FileNode<'_>,
    number: c_int,
    name: Output<c_char>,
    kind: Output<Code<BoundaryKind>>,
) -> Result<()> {
    let condition = family.nth(Label::FamilyBC, number)?;
    name.name(&condition.name())?;
    kind.set(boundary::stated_kind(&condition.node)?)
}

fn describe_geometry(
    geometry: &FileNode<'_>,
    name: Output<c_char>,
    path: Output<Ptr<c_char>>,
    format: Output<c_char>,
    parts: Output<c_int>,
) -> Result<()> {
    name.name(&geometry.name())?;
    format.name(&geometry.needed(Label::GeometryFormat)?.short_text()?)?;
    parts.set(geometry.count(Label::GeometryEntity)?)?;
    path.allocate(&geometry.needed(Label::GeometryFile)?.characters()?)
}

export! {
    Local fn cg_nfamilies(file: FileNumber, base: c_int, count: Out<c_int>) {
        count.set(file.base(base)?.count(Label::Family)?)
    }

    Local fn cg_family_read(
        file: FileNumber, base: c_int, family: c_int, name: Out<c_char>, conditions: Out<c_int>,
        geometries: Out<c_int>,
    ) {
        describe(&family_of(&file, base, family)?, name, conditions, geometries)
    }

    Change fn cg_family_write(file: FileNumber, base: c_int, path: Name, family: Out<c_int>) {
        let base = file.base(base)?;
        let names = names_in_path(&base, &path).map_err(|error| base.locate(error))?;
        let (name, outer) = names.split_last().expect("an empty path has been refused");
        let parent = outer.iter().try_fold(base, |parent, name| {
            parent
                .listed(name)
                .filter(|found| found.label() == Label::Family)
                .map_or_else(|| parent.add(family::draft(name, None)), Ok)
        })?;
        parent.add_numbered(family::draft(name, None), family)
    }

    Local fn cg_nfamily_names(file: FileNumber, base: c_int, family: c_int, count: Out<c_int>) {
        count.set(family_of(&file, base, family)?.count(Label::FamilyName)?)
    }

    Local fn cg_family_name_read(
        file: FileNumber, base: c_int, family: c_int, number: c_int, name: Out<c_char>,
        other: Out<c_char>,
    ) {
        describe_name(&family_of(&file, base, family)?.nth(Label::FamilyName, number)?, name, other)
    }

    Change fn cg_family_name_write(
        file: FileNumber, base: c_int, family: c_int, name: Name, other: Name,
    ) {
        family_of(&file, base, family)?
            .add(family::name_draft(&name, Label::FamilyName, &other))
            .map(drop)
    }

    Local fn cg_fambc_read(
        file: FileNumber, base: c_int, family: c_int, condition: c_int, name: Out<c_char>,
        kind: Out<Code<BoundaryKind>>,
    ) {
        describe_condition(&family_of(&file, base, family)?, condition, name, kind)
    }

    Change fn cg_fambc_write(
        file: FileNumber, base: c_int, family: c_int, name: Name, kind: Code<BoundaryKind>,
        condition: Out<c_int>,
    ) {
        family_of(&file, base, family)?
            .add_numbered(family::condition_draft(&name, kind), condition)
    }

    Local fn cg_geo_read(
        file: FileNumber, base: c_int, family: c_int, geometry: c_int, name: Out<c_char>,
        path: Out<Ptr<c_char>>, format: Out<c_char>, parts: Out<c_int>,
    ) {
        describe_geometry(
            &family_of(&file, base, family)?.nth(Label::GeometryReference, geometry)?,
            name,
            path,
            format,
            parts,
        )
    }

    Change fn cg_geo_write(
        file: FileNumber, base: c_int, family: c_int, name: Name, path: Text, format: Name,
        geometry: Out<c_int>,
    ) {
        family_of(&file, base, family)?
            .add_numbered(family::geometry_draft(&name, path, &format), geometry)
    }

    Local fn cg_part_read(
        file: FileNumber, base: c_int, family: c_int, geometry: c_int, part: c_int,
        name: Out<c_char>,
    ) {
        name.name(
            &family_of(&file, base, family)?
                .nth(Label::GeometryReference, geometry)?
                .nth(Label::GeometryEntity, part)?
                .name(),
        )
    }

    Change fn cg_part_write(
        file: FileNumber, base: c_int, family: c_int, geometry: c_int, name: Name, part: Out<c_int>,
    ) {
        family_of(&file, base, family)?
            .nth(Label::GeometryReference, geometry)?
            .add_numbered(family::geometry_part_draft(&name), part)
    }

    Local fn cg_node_nfamilies(count: Out<c_int>) at node {
        node.check_place(Label::Family)?;
        count.set(node.count(Label::Family)?)
    }

    Local fn cg_node_family_read(
        family: c_int, name: Out<c_char>, conditions: Out<c_int>, geometries: Out<c_int>,
    ) at node {
        describe(&node.nth_here(Label::Family, family)?, name, conditions, geometries)
    }

    Change fn cg_node_family_write(name: Name, family: Out<c_int>) at node {
        family.set(node.add_if_allowed(family::draft(&name, None))?.number()?)
    }

    Local fn cg_node_nfamily_names(count: Out<c_int>) at node {
        count.set(family_here(node)?.count(Label::FamilyName)?)
    }

    Local fn cg_node_family_name_read(
        number: c_int, name: Out<c_char>, other: Out<c_char>,
    ) at node {
        // Outside a family, libcgns takes it for `cg_multifam_read`.
        let label =
            if node.is(Label::Family) { Label::FamilyName } else { Label::AdditionalFamilyName };
        describe_name(&node.nth_here(label, number)?, name, other)
    }

    Change fn cg_node_family_name_write(name: Name, other: Name) at node {
        family_here(node)?.add(family::name_draft(&name, Label::FamilyName, &other)).map(drop)
    }

    Local fn cg_node_fambc_read(
        condition: c_int, name: Out<c_char>, kind: Out<Code<BoundaryKind>>,
    ) at node {
        describe_condition(&family_here(node)?, condition, name, kind)
    }

    Change fn cg_node_fambc_write(
        name: Name, kind: Code<BoundaryKind>, condition: Out<c_int>,
    ) at node {
        family_here(node)?.add_numbered(family::condition_draft(&name, kind), condition)
    }

    Local fn cg_node_geo_read(
        geometry: c_int, name: Out<c_char>, path: Out<Ptr<c_char>>, format: Out<c_char>,
        parts: Out<c_int>,
    ) at node {
        describe_geometry(
            &family_here(node)?.nth(Label::GeometryReference, geometry)?,
            name,
            path,
            format,
            parts,
        )
    }

    Change fn cg_node_geo_write(
        name: Name, path: Text, format: Name, geometry: Out<c_int>,
    ) at node {
        family_here(node)?.add_numbered(family::geometry_draft(&name, path, &format), geometry)
    }

    Local fn cg_node_part_read(geometry: c_int, part: c_int, name: Out<c_char>) at node {
        name.name(
            &family_here(node)?
                .nth(Label::GeometryReference, geometry)?
                .nth(Label::GeometryEntity, part)?
                .name(),
        )
    }

    Change fn cg_node_part_write(geometry: c_int, name: Name, part: Out<c_int>) at node {
        family_here(node)?
            .nth(Label::GeometryReference, geometry)?
            .add_numbered(family::geometry_part_draft(&name), part)
    }

    Local fn cg_famname_read(family: Out<c_char>) at node {
        family.text("", PATH_ROOM)?;
        if node.optional(Label::FamilyName)?.is_none() {
            node.check_place(Label::FamilyName)?;
        }
        family.text(
            &family::main_name(&node.node)?.ok_or_else(|| node.lacks("FamilyName"))?,
            PATH_ROOM,
        )
    }

    Change fn cg_famname_write(family: Name) at node {
        node.check_place(Label::FamilyName)?;
        node.set(family::main_name_draft(&family)).map(drop)
    }

    Local fn cg_nmultifam(count: Out<c_int>) at node {
        count.set(node.count(Label::AdditionalFamilyName)?)
    }

    Local fn cg_multifam_read(number: c_int, name: Out<c_char>, family: Out<c_char>) at node {
        describe_name(&node.nth_here(Label::AdditionalFamilyName, number)?, name, family)
    }

    Change fn cg_multifam_write(name: Name, family: Name) at node {
        node.add_if_allowed(family::name_draft(&name, Label::AdditionalFamilyName, &family))
            .map(drop)
    }
}
