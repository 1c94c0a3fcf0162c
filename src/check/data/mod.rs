//! The rules that read arrays. Work is cut into pieces whose size depends on the file alone.

mod bits;
mod cells;
mod checksums;
mod coincident;
mod crew;
mod exchange;
mod faces;
mod gaps;
mod geometry;
mod grouping;
mod mesh;
mod points;
mod polyhedra;
mod regions;
mod shapes;
mod structured;
mod values;
mod vertices;

use super::findings::Tallies;
use super::{Level, Settings};
use crate::error::Result;
use crate::read::{Reader, Zone};
use crate::sids::{View, ZoneKind};
use crew::{Crew, Means};

/// A zone with fewer values than this is one thread's job; a larger one is shared by all.
const LARGE_ZONE: u64 = 2 << 20;

pub(super) fn check(
    file: &Reader,
    settings: &Settings,
    verify: bool,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Tallies> {
    let (team, zones) =
        (file.open_file.team(), file.bases().flatten().flat_map(|base| base.zones().flatten()));
    let (mut small, mut large, arrays) = (Vec::new(), Vec::new(), values::arrays(file)?);
    let mut total = arrays.iter().map(|array| array.len).fold(0, u64::saturating_add);
    for zone in zones {
        total = total.saturating_add(weight(&zone));
        if weight(&zone) < LARGE_ZONE { small.push(zone.path()) } else { large.push(zone) }
    }
    let ranks = team.size() as u64;
    let advance = |done: u64| progress(done.saturating_mul(ranks), total);
    let means =
        team.agree_on_result(Means::new(team, file.open_file.share(), settings, &advance))?;
    let crew = Crew::all(&means, team);
    if verify {
        checksums::check(&crew, file);
    }
    values::check(&crew, file, &arrays);
    crew.share_out(small.len(), |own, jobs, _| {
        let alone = Crew::solo(&means, own.open_file.this_rank());
        jobs.filter_map(|job| own.zone(&small[job]).ok())
            .for_each(|zone| check_zone(&alone, &zone));
    });
    large.iter().for_each(|zone| check_zone(&crew, zone));
    let found = team.agree_on_result(means.finish())?;
    Ok(team.reduce_in_order(found, |mut lower, higher| {
        lower.absorb(higher);
        lower
    }))
}

/// About how many values a zone's checks read.
fn weight(zone: &Zone<'_>) -> u64 {
    let sections = zone
        .sections()
        .flatten()
        .filter_map(|section| section.find("ElementConnectivity").ok().flatten());
    let vertices =
        if zone.kind() == ZoneKind::Structured { zone.vertex_count().saturating_mul(3) } else { 0 };
    sections.map(|array| View::len(&array)).fold(vertices, u64::saturating_add)
}

fn check_zone(crew: &Crew<'_>, zone: &Zone<'_>) {
    let (numbering, grid) = (super::numbering::Numbering::of(zone), vertices::Grid::of(zone));
    let cover = points::check(crew, zone, &numbering, grid.as_ref());
    match zone.kind() {
        ZoneKind::Structured => {
            grid.iter().for_each(|grid| structured::check(crew, zone, grid, cover.as_ref()))
        }
        _ => mesh::check(crew, zone, &numbering, grid.as_ref(), cover.as_ref()),
    }
    if crew.means.level >= Level::Topology {
        grid.iter().for_each(|grid| gaps::check(crew, zone, grid));
    }
}
