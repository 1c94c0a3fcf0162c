//! The rules that read arrays.
//!
//! Arrays are cut into batches whose size depends on the file alone, and the batches are divided
//! over ranks and threads. So the findings are the same for any number of either.

mod batches;
mod block_sides;
mod buckets;
mod budget;
mod cells;
mod checksums;
mod coincident;
mod copies;
mod coverage;
mod element_batches;
mod exchange;
mod faces;
mod field_places;
mod figures;
mod gaps;
mod geometry;
mod grouping;
mod jacobian;
mod orientation;
mod packs;
mod points;
mod polyhedra;
mod quality;
mod regions;
mod requests;
mod scratch;
mod shapes;
mod spread_set;
mod structured;
#[cfg(test)]
mod tests;
mod unstructured;
mod values;
mod vectors;
mod vertices;
mod workers;
mod zone_mesh;

use super::findings::Findings;
use super::numbering::Numbering;
use super::quality::ZoneQuality;
use super::{Extras, Level, Settings};
use crate::error::Result;
use crate::options::Options;
use crate::read::{Reader, Zone};
use crate::sids::{View, ZoneKind, section};
pub(super) use figures::{Figure, Locator};
pub(super) use workers::reader_alone;
use workers::{Resources, Workers};

/// A zone with fewer values than this is one thread's job; a larger one is shared by all.
const LARGE_ZONE: u64 = 2 << 20;

/// Collective.
pub(super) fn check(
    file: &Reader,
    settings: &Settings,
    extras: Extras,
    options: &Options,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<(Findings, Vec<ZoneQuality>)> {
    let team = file.open_file.team();
    let arrays = values::arrays(file)?;
    let mut total = arrays.iter().map(|array| array.len).fold(0, u64::saturating_add);
    let mut small = Vec::new();
    let mut large = Vec::new();
    let zones = || file.bases().flatten().flat_map(|base| base.zones().flatten());
    for zone in zones() {
        let size = values_to_read(&zone);
        total = total.saturating_add(size);
        if size < LARGE_ZONE { small.push(zone.path()) } else { large.push(zone) }
    }
    let ranks = team.size() as u64;
    let advance = |done: u64| progress(done.saturating_mul(ranks), total);
    let resources = team.agree_on_result(Resources::new(
        team,
        file.open_file.share(),
        settings,
        extras,
        &advance,
    ))?;
    // All hosts of a parallel file system see the same file.
    if team.host_count() > 1
        && !options.file_system.kind.is_parallel()
        && let Some(found) = copies::check(file)
    {
        return Ok((found, Vec::new()));
    }
    let workers = Workers::all(&resources, team);
    if options.checksums {
        checksums::check(&workers, file);
    }
    values::check(&workers, file, &arrays);
    workers.run_jobs(small.len(), |reader, jobs, _| {
        let alone = Workers::one_thread(&resources, reader.open_file.this_rank());
        jobs.filter_map(|job| reader.zone(&small[job]).ok())
            .for_each(|zone| check_zone(&alone, &zone));
    });
    large.iter().for_each(|zone| check_zone(&workers, zone));
    let found = team.agree_on_result(resources.finish())?;
    let (found, mut measured) =
        team.reduce_in_order(found, |(mut found, mut measured), (more_found, more_measured)| {
            found.merge(more_found);
            measured.extend(more_measured);
            (found, measured)
        });
    let of_zone = |zone: Zone<'_>| {
        let unmeasured = || ZoneQuality::unmeasured(zone.path(), zone.sizes.dimensions.cell);
        let quality = measured.remove(&zone.path()).unwrap_or_else(unmeasured);
        ZoneQuality { skipped: zone.cell_count().saturating_sub(quality.cells), ..quality }
    };
    Ok((found, zones().filter(|_| extras.quality.is_some()).map(of_zone).collect()))
}

/// About how many values a zone's checks read.
fn values_to_read(zone: &Zone<'_>) -> u64 {
    let sections = zone
        .sections()
        .flatten()
        .filter_map(|each| each.find(section::CONNECTIVITY).ok().flatten());
    let vertices =
        if zone.kind() == ZoneKind::Structured { zone.vertex_count().saturating_mul(3) } else { 0 };
    sections.map(|array| View::len(&array)).fold(vertices, u64::saturating_add)
}

fn check_zone(workers: &Workers<'_>, zone: &Zone<'_>) {
    let numbering = Numbering::of(zone);
    let grid = vertices::Grid::of(zone);
    let named = points::check(workers, zone, &numbering, grid.as_ref());
    let cartesian = grid.as_ref().filter(|grid| grid.is_cartesian);
    let locator = cartesian.map(|grid| Locator::new(zone, &numbering, grid));
    let locator = locator.as_ref();
    if zone.kind() != ZoneKind::Structured {
        unstructured::check(workers, zone, &numbering, grid.as_ref(), locator, named);
    } else if let Some(grid) = &grid {
        structured::check(workers, zone, grid, locator, named);
    }
    if workers.resources.level >= Level::Topology
        && let Some(locator) = locator
    {
        gaps::check(workers, zone, locator);
    }
}
