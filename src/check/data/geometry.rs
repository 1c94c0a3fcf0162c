//! The shapes of an unstructured zone's cells.
//!
//! A batch whose vertices lie close together in the file reads them itself. Any other uses a
//! copy of the whole grid, if that fits in memory. If not, it asks for its vertices, and is measured
//! when the replies are in. So the cost is linear whatever the numbering.

use parking_lot::Mutex;

use super::budget::MemoryBudget;
use super::element_batches::ElementBatch;
use super::jacobian;
use super::orientation::{CellAt, Orientations};
use super::packs::{Each, PACK_LEN, Pack, Points, Portion, for_each_portion};
use super::polyhedra::{PolygonOutbox, Polyhedra};
use super::quality::{Quality, QualityWorker};
use super::requests::{Replies, ReplyBuffers, RequestOutbox, Requests};
use super::shapes::{CellShape, are_valid_solids};
use super::vectors::prefetch;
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
const FEWEST_BATCHES_FOR_WHOLE_GRID: usize = 32;
const VERTICES_A_READ: u64 = 1 << 15;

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
        let requests = Requests::new(workers, grid.map_or(0, Grid::len));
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
        let measured =
            self.mesh.batches.of_sections(|section| self.wants(section.header.element_type));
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
        for start in (0..grid.len()).step_by(VERTICES_A_READ as usize) {
            let run = start..grid.len().min(start + VERTICES_A_READ);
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
            let mut worker = self.worker(reader);
            let mut buffers = ReplyBuffers::default();
            for job in jobs.filter(|job| replies.are_for(*job)) {
                if self.mesh.batches.get(job).read(reader, &mut elements).is_ok() {
                    let point = replies.take(job, elements.vertices(), &mut buffers);
                    worker.measure_cells(job, &elements, move |slot, _| point(slot), found);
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
                let point = coordinates.loaded();
                self.measure_cells(batch, elements, move |_, number| point(number), found)
            }
            (Ok(Locality::Scattered), Some(all)) => {
                gather_from_grid(all, elements.vertices(), &mut coordinates.points);
                let points = &coordinates.points[..];
                self.measure_cells(batch, elements, move |slot, _| points[slot], found);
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
        point: impl Fn(usize, i64) -> Point + Copy,
        found: &mut Findings,
    ) {
        let geometry = self.geometry;
        let mesh = geometry.mesh;
        let batch = &mesh.batches.get(job);
        let all_inside = mesh.has_all(elements.vertices());
        let packs = |element_type: ElementType| {
            let is_straight = element_type.corner_count() == element_type.vertex_count();
            all_inside && mesh.dimension == 3 && is_straight
        };
        let mut corners = [Points::ZERO; 8];
        let mut nodes = Vec::new();
        self.quality.iter_mut().for_each(|quality| quality.begin_batch(job));
        for_each_portion(elements, batch.index(0), packs, |portion| match portion {
            Portion::Pack(pack) => {
                let corners = &mut corners[..pack.corner_count];
                gather(pack, corners, point);
                self.measure_pack(batch, pack, corners, found);
            }
            Portion::Single { k, element_type, slot, numbers } => {
                if geometry.wants(element_type) && (all_inside || mesh.has_all(numbers)) {
                    nodes.clear();
                    nodes.extend(
                        numbers.iter().zip(slot..).map(|(&number, slot)| point(slot, number)),
                    );
                    self.measure_single(
                        batch,
                        batch.index(k),
                        element_type,
                        numbers,
                        &nodes,
                        found,
                    );
                }
            }
        });
        self.quality.iter_mut().for_each(|quality| quality.end_batch(job));
    }

    fn measure_pack(
        &mut self,
        batch: &ElementBatch<'_>,
        pack: &Pack,
        corners: &[Points],
        found: &mut Findings,
    ) {
        let mesh = self.geometry.mesh;
        let mut are_flat: Each<bool> = [false; PACK_LEN];
        if !are_valid_solids(corners, pack.len) {
            for (cell, &index) in pack.names[..pack.len].iter().enumerate() {
                let nodes: Vec<Point> = corners.iter().map(|corner| corner.get(cell)).collect();
                mark_if_not_finite(&nodes, mesh.id, Place::Element(index), found);
                let shape = CellShape::of(&nodes, mesh.dimension, mesh.physical_dimension);
                are_flat[cell] = shape == CellShape::Flat;
                self.record(batch, index, shape, found);
            }
        }
        if let Some(quality) = &mut self.quality {
            quality.add_pack(pack, corners, &are_flat);
        }
    }

    fn measure_single(
        &mut self,
        batch: &ElementBatch<'_>,
        index: u64,
        element_type: ElementType,
        numbers: &[i64],
        nodes: &[Point],
        found: &mut Findings,
    ) {
        let mesh = self.geometry.mesh;
        let count = element_type.corner_count().unwrap_or(numbers.len());
        let (numbers, corners) = (&numbers[..count], &nodes[..count]);
        mark_if_not_finite(nodes, mesh.id, Place::Element(index), found);
        if let Some(polygons) = &mut self.polygons
            && element_type.dimension() == Some(2)
        {
            return polygons.add(index, numbers, corners);
        }
        let straight = CellShape::of(corners, mesh.dimension, mesh.physical_dimension);
        let mut shape = straight;
        if nodes.len() > count {
            shape = jacobian::judge(element_type, nodes, mesh.physical_dimension, straight);
        }
        self.record(batch, index, shape, found);
        if let Some(quality) = &mut self.quality {
            quality.add_cell(index, mesh.dimension, numbers, corners, straight);
        }
    }

    #[inline]
    fn record(
        &mut self,
        batch: &ElementBatch<'_>,
        index: u64,
        shape: CellShape,
        found: &mut Findings,
    ) {
        if shape != CellShape::Valid {
            let mesh = self.geometry.mesh;
            let place = Place::Element(index);
            let advice = Rule::CELL_INVERTED.advice();
            let cell = CellAt { zone: mesh.id, path: &batch.section.path, place, advice };
            self.orientations.record(shape, cell, || mesh.name_of(index), found);
        }
    }
}

/// Looks up the points in a loop of their own, so that many cache misses overlap.
fn gather_from_grid(grid: &[Point], numbers: &[i64], points: &mut Vec<Point>) {
    const AHEAD: usize = 32;
    let vertex = |number: i64| (number as usize).wrapping_sub(1);
    points.clear();
    points.extend(numbers.iter().enumerate().map(|(slot, &number)| {
        if let Some(&later) = numbers.get(slot + AHEAD) {
            prefetch(grid.as_ptr().wrapping_add(vertex(later)));
        }
        grid.get(vertex(number)).copied().unwrap_or_default()
    }));
}

/// Fills in the corners of a pack.
#[inline(never)]
fn gather(pack: &Pack, corners: &mut [Points], point: impl Fn(usize, i64) -> Point) {
    for (corner, (points, numbers)) in corners.iter_mut().zip(&pack.numbers).enumerate() {
        for (cell, &number) in numbers[..pack.len].iter().enumerate() {
            points.set(cell, point(pack.slots[cell] + corner, number));
        }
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
