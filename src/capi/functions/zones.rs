//! Bases and zones.

use super::prelude::*;
use crate::capi::window::Given;
use crate::sids::{Dimensions, ZoneKind, ZoneShape};

fn new_zone(base: &At<'_>, name: &str, kind: ZoneKind, sizes: Input<Size>) -> Result<New<'static>> {
    let axes = if kind == ZoneKind::Structured { Dimensions::of(&base.node)?.cell } else { 1 };
    let all = sizes.counts(3 * axes)?;
    let (vertices, cells, on_boundary) = (&all[..axes], &all[axes..2 * axes], &all[2 * axes..]);
    let sound = match kind {
        ZoneKind::Structured => {
            vertices.iter().zip(cells).all(|(vertices, cells)| *vertices == cells + 1)
        }
        _ => vertices[0] > 0 && on_boundary[0] <= vertices[0],
    };
    ensure!(sound, InvalidArgument, "the {kind} zone {name:?} cannot have the sizes {all:?}");
    crate::plan::volume(vertices)?;
    let values = Given::of(&all)?.stored_as(INDEX)?;
    Ok(Draft::new(name, "Zone_t", Content::Given(INDEX, vec![axes as u64, 3], values))
        .with([word("ZoneType", "ZoneType_t", kind)])
        .into())
}

export! {
    Local fn cg_nbases(file: File, count: Out<c_int>) {
        count.set(file.root()?.count("CGNSBase_t")?)
    }

    Local fn cg_base_read(
        file: File, base: c_int, name: Out<c_char>, cell_dimension: Out<c_int>,
        physical_dimension: Out<c_int>,
    ) {
        let base = file.base(base)?;
        let Dimensions { cell, physical } = Dimensions::of(&base.node)?;
        name.name(&base.name())?;
        cell_dimension.set(cell)?;
        physical_dimension.set(physical)
    }

    Local fn cg_cell_dim(file: File, base: c_int, cell_dimension: Out<c_int>) {
        cell_dimension.set(Dimensions::of(&file.base(base)?.node)?.cell)
    }

    Change fn cg_base_write(
        file: File, name: Name, cell_dimension: c_int, physical_dimension: c_int, base: Out<c_int>,
    ) {
        let sound = (0..=physical_dimension).contains(&cell_dimension)
            && (1..=3).contains(&physical_dimension);
        ensure!(
            sound,
            InvalidArgument,
            "a base cannot have the cell dimension {cell_dimension} and the physical dimension {physical_dimension}"
        );
        file.root()?.add_numbered(
            Draft::new(&name, "CGNSBase_t", Content::list(&[cell_dimension, physical_dimension])),
            base,
        )
    }

    Local fn cg_nzones(file: File, base: c_int, count: Out<c_int>) {
        count.set(file.base(base)?.count("Zone_t")?)
    }

    Local fn cg_zone_read(
        file: File, base: c_int, zone: c_int, name: Out<c_char>, sizes: Out<Size>,
    ) {
        let zone = file.zone(base, zone)?;
        let axes = ZoneShape::of(&zone.node)?.vertices.len();
        let mut stored: Vec<i64> = zone.values()?;
        stored.resize(3 * axes, 0);
        name.name(&zone.name())?;
        sizes.fill(stored)
    }

    Local fn cg_zone_type(file: File, base: c_int, zone: c_int, kind: Out<Code<ZoneKind>>) {
        kind.set(ZoneShape::of(&file.zone(base, zone)?.node)?.kind)
    }

    Local fn cg_index_dim(file: File, base: c_int, zone: c_int, index_dimension: Out<c_int>) {
        index_dimension.set(file.zone(base, zone)?.index_dimension()?)
    }

    Change fn cg_zone_write(
        file: File, base: c_int, name: Name, sizes: In<Size>, kind: Code<ZoneKind>,
        zone: Out<c_int>,
    ) {
        let base = file.base(base)?;
        base.add_numbered(new_zone(&base, &name, kind, sizes)?, zone)
    }
}
