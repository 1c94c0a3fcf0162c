//! The shapes of an unstructured zone's cells.
//!
//! A batch whose vertices lie close together in the file reads them itself. Any other uses a
//! copy of the whole grid, if that fits in memory. If not, it asks for its vertices, and is measured
//! when the replies are in. So the cost is linear whatever the numbering.

use parking_lot::Mutex;

use super::budget::MemoryBudget;
use super::jacobian;
use super::orientation::{CellAt, Orientations};
use super::polyhedra::{PolygonOutbox, Polyhedra};
use super::quality::{Quality, QualityWorker};
use super::requests::{Replies, RequestOutbox, Requests, SortedSlots, VERTICES_A_BUCKET};
use super::shapes::CellShape;
use super::vertices::{CoordinateReader, Grid, Locality, Point, UNKNOWN_POINT};
use super::workers::Workers;
use super::zone_mesh::ZoneMesh;
use crate::check::Rule;
use crate::check::findings::Findings;
use crate::check::marks::Place;
use crate::read::{Elements, Reader};
use crate::sids::ElementType;
use crate::tree::NodeId;

/// A rank with fewer batches than this would read far more of the whole grid than it needs.
const FEWEST_BATCHES_FOR_WHOLE_GRID: usize = 8;

pub(super) struct Geometry<'a> {
    mesh: &'a ZoneMesh<'a>,
    grid: Option<&'a Grid>,
    polyhedra: Option<&'a Polyhedra<'a>>,
    quality: Option<&'a Quality<'a>>,
    most_marks: usize,
    budget: &'a MemoryBudget,
    whole_grid: Option<Vec<Point>>,
    requests: Requests<'a>,
    orientations: Mutex<Orientations>,
}

/// One thread's part in measuring the cells.
pub(super) struct GeometryWorker<'g, 'a> {
    geometry: &'g Geometry<'a>,
    coordinates: Option<CoordinateReader<'g>>,
    requests: RequestOutbox<'g, 'a>,
    polygons: Option<PolygonOutbox<'g, 'a>>,
    quality: Option<QualityWorker<'g, 'a>>,
    orientations: Orientations,
}

impl<'a> Geometry<'a> {
    pub fn new(
        workers: &Workers<'a>,
        mesh: &'a ZoneMesh<'a>,
        grid: Option<&'a Grid>,
        polyhedra: Option<&'a Polyhedra<'a>>,
        quality: Option<&'a Quality<'a>>,
    ) -> Self {
        let requests =
            Requests::new(workers, grid.map_or(0, Grid::len));
        let unloaded = Self {
            mesh,
            grid,
            polyhedra,
            quality,
            most_marks: workers.resources.extras.most_marks,
            budget: &workers.resources.budget,
            whole_grid: None,
            requests,
            orientations: Mutex::default(),
        };
        Self { whole_grid: unloaded.load_whole_grid(workers), ..unloaded }
    }

    pub fn worker<'g>(&'g self, file: &'g Reader) -> GeometryWorker<'g, 'a> {
        let polygons = self.polyhedra.map(Polyhedra::polygon_outbox);
        GeometryWorker {
            geometry: self,
            coordinates: self.grid.map(|grid| grid.open(file)),
            requests: self.requests.outbox(),
            polygons,
            quality: self.quality.map(Quality::worker),
            orientations: Orientations::with_marks(self.most_marks),
        }
    }

    /// Loads the grid, if a batch from the middle of the zone is scattered and there is room.
    fn load_whole_grid(&self, workers: &Workers<'_>) -> Option<Vec<Point>> {
        let grid = self.grid?;
        let file = workers.resources.reader();
        let measured = self.mesh.batches.of_sections(|section| self.wants(section.header.element_type));
        if measured.len() < FEWEST_BATCHES_FOR_WHOLE_GRID * workers.team.size() {
            return None;
        }
        let mut sample = Elements::default();
        measured.get(measured.len() / 2).read(&file, &mut sample).ok()?;
        let locality = grid.open(&file).load_around(sample.vertices()).ok()?;
        let bytes = grid.len().saturating_mul(size_of::<Point>() as u64);
        if locality == Locality::Close || !self.budget.take(bytes) {
            return None;
        }
        let mut coordinates = grid.open(&file);
        let mut points = Vec::with_capacity(grid.len() as usize);
        for start in (0..grid.len()).step_by(VERTICES_A_BUCKET as usize) {
            let run = start..grid.len().min(start + VERTICES_A_BUCKET);
            let loaded = coordinates.load(std::slice::from_ref(&run)).is_ok();
            points.extend(
                coordinates.points.iter().map(|point| if loaded { *point } else { UNKNOWN_POINT }),
            );
        }
        Some(points)
    }

    /// Whether elements of this type are measured: cells, and the polygons of polyhedra.
    fn wants(&self, element_type: ElementType) -> bool {
        let measured = |dimension: usize| {
            dimension == self.mesh.dimension || (dimension == 2 && self.polyhedra.is_some())
        };
        element_type != ElementType::Nface && element_type.dimension().is_none_or(measured)
    }

    /// Calls `each` with the position, type, first slot and nodes of the elements to measure.
    #[inline]
    fn for_each_wanted(
        &self,
        elements: &Elements<i64>,
        mut each: impl FnMut(usize, ElementType, usize, &[i64]),
    ) {
        let mut slot = 0;
        let all_inside = self.mesh.has_all(elements.vertices());
        let mixed = elements.section_type == ElementType::Mixed;
        for (k, (element_type, numbers)) in elements.iter().enumerate() {
            if (!mixed || self.wants(element_type)) && (all_inside || self.mesh.has_all(numbers)) {
                each(k, element_type, slot, numbers);
            }
            slot += numbers.len();
        }
    }

    /// Measures the batches that had to wait. Collective.
    pub fn finish(mut self, workers: &Workers<'a>) {
        if let Some(points) = self.whole_grid.take() {
            self.budget.give_back(size_of_val(&points[..]) as u64);
        }
        if let Some(grid) = self.grid {
            let replies = self.requests.answer(workers, grid, self.mesh.batches.len());
            self.measure_with_replies(workers, &replies);
        }
        self.orientations.into_inner().report_minority(workers);
    }

    /// Reads each batch that has replies once more, and measures it.
    fn measure_with_replies(&self, workers: &Workers<'_>, replies: &Replies<'_>) {
        workers.run_on_owners(self.mesh.batches.len(), |reader, jobs, found| {
            let mut elements = Elements::default();
            let mut points = Vec::<Point>::new();
            let mut worker = self.worker(reader);
            let mut sorted = SortedSlots::default();
            for job in jobs.filter(|job| replies.are_for(*job)) {
                if self.mesh.batches.get(job).read(reader, &mut elements).is_ok() {
                    replies.take(job, elements.vertices(), &mut sorted, &mut points);
                    worker.measure_cells(job, &elements, |slot, _| points[slot], found);
                }
            }
        });
    }
}

impl GeometryWorker<'_, '_> {
    /// Measures a batch now, or asks for its vertices.
    pub fn measure(&mut self, batch: usize, elements: &Elements<i64>, found: &mut Findings) {
        let geometry = self.geometry;
        if elements.is_empty() || !geometry.wants(elements.section_type) {
            return self.quality.iter_mut().for_each(|quality| quality.end_batch(batch));
        }
        let Some(mut coordinates) = self.coordinates.take() else {
            return self.add_unmeasured_polygons(batch, elements, found);
        };
        match (coordinates.load_around(elements.vertices()), &geometry.whole_grid) {
            (Ok(Locality::Close), _) => {
                self.measure_cells(batch, elements, |_, number| coordinates.point(number), found)
            }
            (Ok(Locality::Scattered), Some(all)) => {
                let point = |&number: &i64| {
                    all.get((number as u64).wrapping_sub(1) as usize).copied().unwrap_or_default()
                };
                // The points are gathered in a loop of their own, so that many cache misses overlap.
                coordinates.points.clear();
                coordinates.points.extend(elements.vertices().iter().map(point));
                self.measure_cells(batch, elements, |slot, _| coordinates.points[slot], found);
            }
            (Ok(Locality::Scattered), None) => self.requests.ask(batch, elements.vertices()),
            (Err(_), _) => self.add_unmeasured_polygons(batch, elements, found),
        }
        self.coordinates = Some(coordinates);
    }

    /// Whether polyhedra close can be told without coordinates, so they still need their polygons.
    fn add_unmeasured_polygons(
        &mut self,
        batch: usize,
        elements: &Elements<i64>,
        found: &mut Findings,
    ) {
        if self.polygons.is_some() {
            self.measure_cells(batch, elements, |_, _| UNKNOWN_POINT, found);
        }
    }

    /// `point` gives the coordinates for a slot and its vertex number.
    fn measure_cells(
        &mut self,
        job: usize,
        elements: &Elements<i64>,
        point: impl Fn(usize, i64) -> Point,
        found: &mut Findings,
    ) {
        let geometry = self.geometry;
        let mesh = self.geometry.mesh;
        let mut gathered = Vec::new();
        self.quality.iter_mut().for_each(|quality| quality.begin_batch(job));
        let batch = &mesh.batches.get(job);
        let advice = Rule::CELL_INVERTED.advice();
        geometry.for_each_wanted(elements, |k, element_type, slot, numbers| {
            let index = batch.index(k);
            let hexahedron: [Point; 8];
            let node = |position: usize| point(slot + position, numbers[position]);
            // A fixed count lets the loop unroll.
            let nodes: &[Point] = if numbers.len() == 8 {
                hexahedron = std::array::from_fn(node);
                &hexahedron
            } else {
                gathered.clear();
                gathered.extend((0..numbers.len()).map(node));
                &gathered
            };
            let count = element_type.corner_count().unwrap_or(numbers.len());
            let (numbers, corners) = (&numbers[..count], &nodes[..count]);
            let place = Place::Element(index);
            mark_if_not_finite(nodes, mesh.id, place, found);
            if let Some(polygons) = &mut self.polygons
                && element_type.dimension() == Some(2)
            {
                return polygons.add(index, numbers, corners);
            }
            let straight = CellShape::of(corners, mesh.dimension, mesh.physical_dimension);
let mut shape = straight;
            if nodes.len() > count {
                shape = jacobian::judge(element_type, nodes, mesh.physical_dimension, shape);
            }
            let cell = CellAt { zone: mesh.id, path: &batch.section.path, place, advice };
            self.orientations.record(shape, cell, || format!("element {}", batch.number(k)), found);
            if let Some(quality) = &mut self.quality {
                quality.add_cell(index, mesh.dimension, numbers, corners, straight);
            }
        });
        self.quality.iter_mut().for_each(|quality| quality.end_batch(job));
    }
}

/// A vertex that is not finite has no position, so the cells around it stand for it.
#[inline]
pub(super) fn mark_if_not_finite(nodes: &[Point], zone: NodeId, cell: Place, found: &mut Findings) {
    if found.marks.are_wanted() && !super::values::are_finite(nodes.as_flattened()) {
        found.marks.add(Rule::COORDINATE_NOT_FINITE, zone, cell);
    }
}

impl Drop for GeometryWorker<'_, '_> {
    fn drop(&mut self) {
        self.geometry.orientations.lock().merge(std::mem::take(&mut self.orientations));
    }
}
