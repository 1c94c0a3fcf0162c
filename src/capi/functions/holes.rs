//! Overset holes.

use super::connections::{active, add, member};
use super::prelude::*;
use crate::capi::points::location_draft;

const HOLES: &str = "OversetHoles_t";

/// A hole is one list, or any number of ranges.
fn hole_sets<'f>(hole: &At<'f>) -> Result<Vec<At<'f>>> {
    let label = if hole.count("IndexRange_t")? > 0 { "IndexRange_t" } else { "IndexArray_t" };
    (1..=hole.count(label)? as c_int).map(|number| hole.nth(label, number)).collect()
}

export! {
    Local fn cg_nholes(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(active(&file.zone(base, zone)?)?.count(HOLES)?)
    }

    Local fn cg_hole_info(
        file: File, base: c_int, zone: c_int, hole: c_int, name: Out<c_char>,
        location: Out<Code<Location>>, kind: Out<Code<SetKind>>, sets: Out<c_int>,
        count: Out<Size>,
    ) {
        let hole = member(&file, base, zone, HOLES, hole)?;
        let (all, axes) = (hole_sets(&hole)?, hole.index_dimension()? as u64);
        name.name(&hole.name())?;
        location.set(Location::of(&hole.node)?.unwrap_or(Location::Vertex))?;
        kind.set(all.first().map(|set| {
            if set.label() == "IndexRange_t" { SetKind::PointRange } else { SetKind::PointList }
        }))?;
        sets.set(all.len())?;
        count.set(all.iter().map(|set| View::len(&set.node) / axes).sum::<u64>())
    }

    Local fn cg_hole_read(file: File, base: c_int, zone: c_int, hole: c_int, points: Out<Size>) {
        let hole = member(&file, base, zone, HOLES, hole)?;
        let axes = hole.index_dimension()? as u64;
        let read = |rest: Output<Size>, set: At<'_>| {
            let len = View::len(&set.node);
            ensure!(
                len.is_multiple_of(axes),
                InvalidNode,
                "{} has {len} values, which are not points of {axes} indices",
                set.path()
            );
            set.read_all(Some(INDEX), rest).map(|()| rest.after(INDEX, len))
        };
        hole_sets(&hole)?.into_iter().try_fold(points, read).map(drop)
    }

    Change fn cg_hole_write(
        file: File, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        kind: Code<SetKind>, sets: c_int, count: Size, points: In<Size>, hole: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let is_range = kind == SetKind::PointRange;
        ensure!(
            if is_range { sets > 0 && count == 2 * i64::from(sets) } else { sets == 1 },
            InvalidArgument,
            "{sets} sets of the kind {kind} cannot have {count} points"
        );
        let step = 2 * zone.index_dimension()? as u64;
        let set = |position: u64| {
            let mut set = zone.new_points(
                kind,
                count / i64::from(sets),
                points.after(INDEX, position * step),
            )?;
            if is_range {
                set.draft.name += &(position + 1).to_string();
            }
            Ok(set)
        };
        let all = (0..sets as u64).map(set).collect::<Result<Vec<_>>>()?;
        add(
            &zone,
            New::from(Draft::group(&name, HOLES).with(location_draft(location))).with(all),
            hole,
        )
    }
}
