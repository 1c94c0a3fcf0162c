//! Overset holes.

use super::connections::{active, add, member};
use super::prelude::*;
use crate::sids::overset_holes;

export! {
    Local fn cg_nholes(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(active(&file.zone(base, zone)?)?.count(Label::OversetHoles)?)
    }

    Local fn cg_hole_info(
        file: FileNumber, base: c_int, zone: c_int, hole: c_int, name: Out<c_char>,
        location: Out<Code<Location>>, kind: Out<Code<PointSetKind>>, sets: Out<c_int>,
        count: Out<Size>,
    ) {
        let hole = member(&file, base, zone, Label::OversetHoles, hole)?;
        let all = overset_holes::point_sets(&hole.node)?;
        let axes = hole.index_dimension()? as u64;
        name.name(&hole.name())?;
        location.set(Location::or_vertex(&hole.node)?)?;
        kind.set(all.first().map(|set| {
            if set.is(Label::IndexRange) {
                PointSetKind::PointRange
            } else {
                PointSetKind::PointList
            }
        }))?;
        sets.set(all.len())?;
        count.set(all.iter().map(|set| View::len(set) / axes).sum::<u64>())
    }

    Local fn cg_hole_read(
        file: FileNumber, base: c_int, zone: c_int, hole: c_int, points: Out<Size>,
    ) {
        let hole = member(&file, base, zone, Label::OversetHoles, hole)?;
        let axes = hole.index_dimension()? as u64;
        let mut rest = points;
        for set in overset_holes::point_sets(&hole.node)? {
            let len = View::len(&set);
            ensure!(
                len.is_multiple_of(axes),
                InvalidNode,
                "{} has {len} values, which are not points of {axes} indices",
                set.path()
            );
            hole.to(set).read_all(Some(INDEX), rest)?;
            rest = rest.after(INDEX, len);
        }
        Ok(())
    }

    Change fn cg_hole_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        kind: Code<PointSetKind>, sets: c_int, count: Size, points: In<Size>, hole: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let is_range = kind == PointSetKind::PointRange;
        ensure!(
            if is_range { sets > 0 && count == 2 * i64::from(sets) } else { sets == 1 },
            InvalidArgument,
            "{sets} sets of the kind {kind} cannot have {count} points"
        );
        let axes = zone.index_dimension()?;
        if !is_range {
            let list = zone.new_points(kind, axes, count, points)?;
            let draft = overset_holes::draft(&name, location, vec![list.draft()]);
            return add(&zone, list.within(draft), hole);
        }
        let mut ranges = Vec::new();
        for position in 0..sets as u64 {
            let corners = points.after(INDEX, position * 2 * axes as u64);
            ranges.push(zone.new_points(kind, axes, 2, corners)?.draft());
        }
        add(&zone, overset_holes::draft(&name, location, ranges).into_new(), hole)
    }
}
