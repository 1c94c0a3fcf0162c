//! Bases and zones.

use super::prelude::*;
use crate::sids::{Dimensions, ZoneKind, base};

export! {
    Local fn cg_nbases(file: FileNumber, count: Out<c_int>) {
        count.set(file.root()?.count(Label::CGNSBase)?)
    }

    Local fn cg_base_read(
        file: FileNumber, base: c_int, name: Out<c_char>, cell_dimension: Out<c_int>,
        physical_dimension: Out<c_int>,
    ) {
        let base = file.base(base)?;
        let Dimensions { cell, physical } = Dimensions::of(&base.node)?;
        name.name(&base.name())?;
        cell_dimension.set(cell)?;
        physical_dimension.set(physical)
    }

    Local fn cg_cell_dim(file: FileNumber, base: c_int, cell_dimension: Out<c_int>) {
        cell_dimension.set(Dimensions::of(&file.base(base)?.node)?.cell)
    }

    Change fn cg_base_write(
        file: FileNumber, name: Name, cell_dimension: c_int, physical_dimension: c_int,
        base: Out<c_int>,
    ) {
        let draft = base::draft(&name, cell_dimension.into(), physical_dimension.into());
        file.root()?.add_numbered(draft, base)
    }

    Local fn cg_nzones(file: FileNumber, base: c_int, count: Out<c_int>) {
        count.set(file.base(base)?.count(Label::Zone)?)
    }

    Local fn cg_zone_read(
        file: FileNumber, base: c_int, zone: c_int, name: Out<c_char>, sizes: Out<Size>,
    ) {
        let zone = file.zone(base, zone)?;
        let axes = ZoneShape::of(&zone.node)?.vertices.len();
        let mut stored: Vec<i64> = zone.values()?;
        stored.resize(3 * axes, 0);
        name.name(&zone.name())?;
        sizes.fill(stored)
    }

    Local fn cg_zone_type(file: FileNumber, base: c_int, zone: c_int, kind: Out<Code<ZoneKind>>) {
        kind.set(ZoneShape::of(&file.zone(base, zone)?.node)?.kind)
    }

    Local fn cg_index_dim(file: FileNumber, base: c_int, zone: c_int, index_dimension: Out<c_int>) {
        index_dimension.set(file.zone(base, zone)?.index_dimension()?)
    }

    Change fn cg_zone_write(
        file: FileNumber, base: c_int, name: Name, sizes: In<Size>, kind: Code<ZoneKind>,
        zone: Out<c_int>,
    ) {
        let base = file.base(base)?;
        let dimensions = Dimensions::of(&base.node)?;
        let axes = if kind == ZoneKind::Structured { dimensions.cell } else { 1 };
        let sizes = sizes.counts(3 * axes)?;
        let (vertices, rest) = sizes.split_at(axes);
        let (cells, boundary_vertices) = rest.split_at(axes);
        let shape = ZoneShape { kind, dimensions, vertices: vertices.into(), cells: cells.into() };
        base.add_numbered(shape.draft(&name, boundary_vertices, CALLER), zone)
    }
}
