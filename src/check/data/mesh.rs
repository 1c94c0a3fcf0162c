//! An unstructured zone: its pieces, and the passes over them.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::bits::Bits;
use super::cells::State;
use super::crew::Crew;
use super::faces::Faces;
use super::geometry::Geometry;
use super::points::Cover;
use super::polyhedra::Polyhedra;
use super::regions::Regions;
use super::vertices::Grid;
use super::{cells, coincident, faces};
use crate::check::numbering::{Numbering, SectionPlan};
use crate::check::tree::{compare_cell_count, has_implied_cells};
use crate::check::{Level, Rule};
use crate::error::Result;
use crate::plan::Share;
use crate::read::{Elements, Reader, Section, Zone};
use crate::sids::{ElementType, Packing};

/// Vertex numbers in a piece, on average.
const PIECE: u64 = 1 << 18;

pub(super) struct Piece<'a> {
    pub section: &'a SectionPlan,
    pub range: Range<u64>,
}

impl Piece<'_> {
    pub fn open<'f>(&self, file: &'f Reader) -> Result<Section<'f>> {
        file.node(&self.section.path).and_then(Section::new)
    }

    pub fn read(&self, file: &Reader, elements: &mut Elements<i64>) -> Result<()> {
        self.open(file)?.read_into(Share::Range(self.range.clone()), elements)
    }

    /// The index and number of the piece's element `k`.
    #[inline]
    pub fn element(&self, k: usize) -> (u64, i64) {
        let position = self.range.start + k as u64;
        (self.section.start + position, self.section.header.first + position as i64)
    }
}

/// What all passes know of the zone.
pub(super) struct Mesh<'a> {
    pub path: String,
    pub numbering: &'a Numbering,
    pub pieces: Vec<Piece<'a>>,
    pub vertex_count: u64,
    pub dimension: usize,
    pub physical_dimension: usize,
    /// The number of cells, if they exist only as the parents of polygons.
    pub implied_cells: Option<u64>,
    pub cover: Option<&'a Cover>,
}

impl Mesh<'_> {
    /// Whether all these are vertex numbers of the zone.
    #[inline]
    pub fn has_all(&self, numbers: &[i64]) -> bool {
        numbers
            .iter()
            .fold(true, |all, &number| all & ((number as u64).wrapping_sub(1) < self.vertex_count))
    }
}

/// Collective.
pub(super) fn check(
    crew: &Crew<'_>,
    zone: &Zone<'_>,
    numbering: &Numbering,
    grid: Option<&Grid>,
    cover: Option<&Cover>,
) {
    let (pieces, all_readable) = cut_into_pieces(crew, zone, numbering);
    let usable = numbering.is_usable() && all_readable;
    let mesh = Mesh {
        path: zone.path(),
        numbering,
        pieces,
        vertex_count: grid.map_or(zone.vertex_count(), Grid::len),
        dimension: zone.sizes.dimensions.cell,
        physical_dimension: zone.sizes.dimensions.physical,
        implied_cells: has_implied_cells(zone, numbering)
            .then(|| zone.cell_count().min(numbering.len())),
        cover,
    };
    let has_polyhedra = mesh.implied_cells.is_some()
        || numbering
            .sections
            .iter()
            .any(|section| section.header.element_type == ElementType::Nface);
    let matches_faces = usable && mesh.dimension > 0 && crew.means.level >= Level::Topology;
    // Other ranks, and polyhedra, bring their faces only after the pass.
    let regions = (matches_faces && crew.team.size() == 1 && !has_polyhedra)
        .then(|| Regions::survey(crew, &mesh))
        .flatten();
    let mut order: Vec<usize> = (0..mesh.pieces.len()).collect();
    if let Some(regions) = &regions {
        order.sort_by_key(|&piece| regions.used_by(piece).first());
    }
    let faces = matches_faces.then(|| Faces::new(crew, &mesh, regions));
    let polyhedra =
        (usable && has_polyhedra && mesh.dimension == 3).then(|| Polyhedra::new(crew, &mesh));
    let geometry =
        Geometry::new(crew, &mesh, grid.filter(|grid| grid.is_cartesian), polyhedra.as_ref());
    // Past this many vertices, the search for unused ones takes further passes.
    let window = crew.means.memory;
    let used = Bits::new(grid.map_or(0, |grid| grid.len().min(window)));
    let (cell_count, unsound, means) = (AtomicU64::new(0), AtomicU64::new(0), crew.means);

    crew.share_out(mesh.pieces.len(), |own, jobs, found| {
        let (mut elements, mut measurer) = (Elements::default(), geometry.worker(own));
        let (mut face_outbox, mut references) = (
            faces.as_ref().map(|faces| faces.outbox(means)),
            polyhedra.as_ref().map(Polyhedra::reference_outbox),
        );
        for job in jobs.map(|job| order[job]) {
            let piece = &mesh.pieces[job];
            let read = found.read(
                Rule::CONNECTIVITY_INVALID,
                piece.range.start,
                piece.read(own, &mut elements),
            );
            (means.advance)(elements.vertices().len() as u64);
            let state =
                read.map_or(State::Unsound, |()| cells::check(&mesh, piece, &elements, found));
            unsound.fetch_add((state == State::Unsound).into(), Relaxed);
            cell_count.fetch_add(cells::count(&elements, mesh.dimension), Relaxed);
            mark_used(&elements, 0, &used);
            measurer.measure(job, &elements, found);
            let parents = faces::parents(own, piece, found).filter(|_| read.is_some());
            face_outbox
                .iter_mut()
                .for_each(|outbox| outbox.add(job, &elements, state, parents.as_ref()));
            references
                .iter_mut()
                .for_each(|outbox| outbox.add(piece, &elements, parents.as_ref(), found));
        }
    });
    // One bad element would make every face around it a finding.
    let sound = crew.total(unsound.into_inner()) == 0 && usable;
    let cell_count = crew.total(cell_count.into_inner());
    geometry.finish(crew);
    if !sound {
        return;
    }
    if numbering.sections.iter().any(|section| section.header.element_type == ElementType::Mixed) {
        crew.conclude(|found| compare_cell_count(zone, cell_count, found));
    }
    if let Some(grid) = grid.filter(|_| !mesh.pieces.is_empty()) {
        report_unused(crew, &mesh, grid, used, window);
    }
    let polyhedron_count = polyhedra.map(|polyhedra| polyhedra.finish(crew, faces.as_ref()));
    if let Some(count) = polyhedron_count.filter(|_| mesh.implied_cells.is_some()) {
        crew.conclude(|found| compare_cell_count(zone, count, found));
    }
    if let Some(faces) = faces.filter(|_| cell_count > 0 || mesh.implied_cells.is_some()) {
        faces.finish(crew);
        grid.iter().for_each(|grid| coincident::check(crew, &mesh.path, grid));
    }
}

/// Also surveys sections without offsets, so that threads can read any part of them. Collective.
fn cut_into_pieces<'a>(
    crew: &Crew<'_>,
    zone: &Zone<'_>,
    numbering: &'a Numbering,
) -> (Vec<Piece<'a>>, bool) {
    let (mut pieces, mut all_readable) = (Vec::new(), true);
    for section in &numbering.sections {
        let (Some(stored), header) = (section.stored, &section.header) else { continue };
        if header.packing != Packing::Bare && !header.has_offsets {
            let surveyed = crate::read::Node::root(zone.open_file)
                .child(&section.path)
                .and_then(Section::new)
                .and_then(|section| section.read::<i64>(Share::NONE));
            if surveyed.is_err() {
                crew.conclude(|found| drop(found.read(Rule::CONNECTIVITY_INVALID, 0, surveyed)));
                all_readable = false;
                continue;
            }
        }
        let len = (PIECE / stored.div_ceil(header.len).max(4)).max(1);
        pieces.extend(
            (0..header.len)
                .step_by(len as usize)
                .map(|start| Piece { section, range: start..header.len.min(start + len) }),
        );
    }
    (pieces, all_readable)
}

fn mark_used(elements: &Elements<i64>, window_start: u64, used: &Bits) {
    if elements.section_type != ElementType::Nface {
        elements
            .vertices()
            .iter()
            .for_each(|&number| used.insert((number as u64).wrapping_sub(1 + window_start)));
    }
}

fn report_unused(crew: &Crew<'_>, mesh: &Mesh<'_>, grid: &Grid, mut used: Bits, window: u64) {
    for start in (0..grid.len()).step_by(window as usize) {
        let len = window.min(grid.len() - start);
        if start > 0 {
            used.clear();
            crew.share_out(mesh.pieces.len(), |own, jobs, _| {
                let mut elements = Elements::default();
                jobs.for_each(|job| {
                    mesh.pieces[job]
                        .read(own, &mut elements)
                        .iter()
                        .for_each(|()| mark_used(&elements, start, &used))
                });
            });
        }
        used.unite(crew.team);
        crew.conclude(|found| {
            for number in (0..len)
                .filter(|&position| !used.contains(position))
                .map(|position| start + position + 1)
            {
                found.item(Rule::VERTEX_UNUSED, &mesh.path, number, || {
                    format!("vertex {number} is in no element")
                });
            }
        });
    }
}
