//! The passes over an unstructured zone. One read of its elements feeds all the checks.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::cells::BatchState;
use super::coverage::NamedPoints;
use super::element_batches::ElementBatches;
use super::faces::{Faces, most_sides};
use super::figures::Locator;
use super::geometry::Geometry;
use super::polyhedra::Polyhedra;
use super::quality::Quality;
use super::regions::Regions;
use super::spread_set::SpreadSet;
use super::vertices::Grid;
use super::workers::Workers;
use super::zone_mesh::ZoneMesh;
use super::{cells, coincident};
use crate::check::marks::Place;
use crate::check::numbering::Numbering;
use crate::check::tree::compare_cell_count;
use crate::check::{Level, Rule};
use crate::plan::Share;
use crate::read::{Elements, Node, Section, Zone};
use crate::sids::{ElementType, Packing};

/// The vertex numbers of an average batch. This few stay in the cache from one check to the next.
const FEWEST_NUMBERS_A_BATCH: u64 = 1 << 16;
/// A huge zone has larger batches, up to this size, since each costs an open block of replies.
const MOST_NUMBERS_A_BATCH: u64 = 1 << 18;
const MOST_SMALL_BATCHES: u64 = 1 << 14;

/// Collective.
pub(super) fn check<'a>(
    workers: &Workers<'a>,
    zone: &Zone<'_>,
    numbering: &Numbering,
    grid: Option<&Grid>,
    locator: Option<&Locator<'_>>,
    named: Option<NamedPoints<'a>>,
) {
    let (batches, all_readable) = cut_into_batches(workers, zone, numbering);
    let usable = numbering.is_usable() && all_readable;
    let mut mesh = ZoneMesh { batches, ..ZoneMesh::new(zone, numbering, grid) };
    mesh.coverage = named.and_then(|named| named.look_up(workers, &mesh.batches));
    let has_polyhedra =
        mesh.implied_cells.is_some() || numbering.has_section_of(ElementType::Nface);
    let matches_faces = usable && mesh.dimension > 0 && workers.resources.level >= Level::Topology;
    // Faces can be matched during the pass only if all arrive during it. Those of other ranks and
    // of polyhedra arrive afterwards.
    let has_pairs = matches_faces || (usable && workers.resources.extras.quality.is_some());
    let matches_early = has_pairs && workers.team.size() == 1 && !has_polyhedra;
    let regions = if matches_early { Regions::survey(workers, &mesh) } else { None };
    // Batches that use the same regions are read one after another, so that regions close early.
    let order = regions.as_ref().map(|regions| {
        let mut order: Vec<usize> = (0..mesh.batches.len()).collect();
        order.sort_by_key(|&batch| regions.used_by(batch).first());
        order
    });
    let quality = locator.and_then(|locator| {
        Quality::new(workers, locator, most_sides(&mesh), || regions.as_ref().map(Regions::anew))
    });
    let faces = matches_faces.then(|| Faces::new(workers, &mesh, regions));
    let polyhedra = (usable && has_polyhedra && mesh.dimension == 3)
        .then(|| Polyhedra::new(workers, &mesh, quality.as_ref()));
    let geometry = Geometry::new(
        workers,
        &mesh,
        grid.filter(|grid| grid.is_cartesian),
        polyhedra.as_ref(),
        quality.as_ref(),
    );
    let used = SpreadSet::new(workers, grid.map_or(0, Grid::len));
    let cell_count = AtomicU64::new(0);
    let invalid_batches = AtomicU64::new(0);
    let resources = workers.resources;

    workers.run_jobs(mesh.batches.len(), |reader, jobs, found| {
        let mut elements = Elements::default();
        let mut geometry_worker = geometry.worker(reader);
        let mut face_outbox = faces.as_ref().map(|faces| faces.outbox(resources));
        let mut references = polyhedra.as_ref().map(Polyhedra::reference_outbox);
        let mut used = used.inserter();
        for job in jobs.map(|job| order.as_ref().map_or(job, |order| order[job])) {
            let batch = &mesh.batches.get(job);
            let read = batch.read(reader, &mut elements);
            let was_read =
                found.read_or_report(Rule::CONNECTIVITY_INVALID, batch.range.start, read).is_some();
            (resources.advance)(elements.vertices().len() as u64);
            let state = if was_read {
                cells::check(&mesh, batch, &elements, found)
            } else {
                BatchState::Invalid
            };
            invalid_batches.fetch_add((state == BatchState::Invalid).into(), Relaxed);
            cell_count.fetch_add(cells::count(&elements, mesh.dimension), Relaxed);
            if elements.section_type != ElementType::Nface {
                used.extend(
                    elements.vertices().iter().map(|&number| (number as u64).wrapping_sub(1)),
                );
            }
            geometry_worker.measure(job, &elements, found);
            // The parent data are read in any case, since they may have a fault of their own.
            let parents = batch.read_parents(reader, found);
            let parents = if was_read { parents.as_ref() } else { None };
            if let Some(outbox) = &mut face_outbox {
                outbox.add(job, &elements, state, parents);
            }
            if let Some(outbox) = &mut references {
                outbox.add(batch, &elements, parents, found);
            }
        }
    });
    let all_valid = workers.total(invalid_batches.into_inner()) == 0 && usable;
    let cell_count = workers.total(cell_count.into_inner());
    // One bad element would make every face around it a finding.
    let mut faces = faces.filter(|_| all_valid && (cell_count > 0 || mesh.implied_cells.is_some()));
    let checks_topology = faces.is_some();
    // Faces that are all in free their space now, before the coordinates of scattered cells need it.
    if let Some(faces) = faces.take_if(|_| polyhedra.is_none()) {
        faces.finish(workers);
    }
    geometry.finish(workers);
    let polyhedra = polyhedra.filter(|_| all_valid);
    let polyhedron_count = polyhedra.map(|polyhedra| polyhedra.finish(workers, faces.as_ref()));
    if let Some(quality) = quality {
        quality.finish(workers);
    }
    if !all_valid {
        return;
    }
    if numbering.has_section_of(ElementType::Mixed) {
        workers.report_once(|found| compare_cell_count(zone, cell_count, found));
    }
    if mesh.batches.len() > 0 {
        report_unused(workers, &mesh, used);
    }
    if let Some(count) = polyhedron_count
        && mesh.implied_cells.is_some()
    {
        workers.report_once(|found| compare_cell_count(zone, count, found));
    }
    if let Some(faces) = faces {
        faces.finish(workers);
    }
    if let Some(grid) = grid.filter(|_| checks_topology) {
        coincident::check(workers, &mesh, grid);
    }
}

/// Returns the batches, and whether all sections could be read. Collective.
///
/// An empty read of a section without offsets builds its offset index, so that threads can then
/// read any part of it.
fn cut_into_batches<'a>(
    workers: &Workers<'_>,
    zone: &Zone<'_>,
    numbering: &'a Numbering,
) -> (ElementBatches<'a>, bool) {
    let stored = numbering.sections.iter().filter_map(|section| section.stored);
    let numbers_a_batch = (stored.fold(0, u64::saturating_add) / MOST_SMALL_BATCHES)
        .clamp(FEWEST_NUMBERS_A_BATCH, MOST_NUMBERS_A_BATCH);
    let mut sections = Vec::new();
    let mut all_readable = true;
    for section in &numbering.sections {
        let Some(stored) = section.stored else { continue };
        let header = &section.header;
        if header.packing != Packing::Bare && !header.has_offsets {
            let surveyed = Node::root(zone.open_file)
                .child(&section.path)
                .and_then(Section::new)
                .and_then(|section| section.read::<i64>(Share::NONE));
            if surveyed.is_err() {
                workers.report_once(|found| {
                    drop(found.read_or_report(Rule::CONNECTIVITY_INVALID, 0, surveyed))
                });
                all_readable = false;
                continue;
            }
        }
        let numbers_an_element = stored.div_ceil(header.len).max(4);
        sections.push((section, (numbers_a_batch / numbers_an_element).max(1)));
    }
    (ElementBatches::new(sections), all_readable)
}

/// Collective.
fn report_unused<'a>(workers: &Workers<'a>, mesh: &ZoneMesh<'_>, used: SpreadSet<'a>) {
    let mut found = workers.resources.findings();
    used.for_each_absent(workers, |vertex| {
        let number = vertex + 1;
        found.marks.add(Rule::VERTEX_UNUSED, mesh.id, Place::Vertex(vertex));
        found.report_item(Rule::VERTEX_UNUSED, &mesh.path, number, || {
            format!("vertex {number} is in no element")
        });
    });
    workers.resources.record(found);
}
