//! Whether polyhedra close, and enclose a volume.
//!
//! Each polygon is reduced to a few sums over its edges. Each polyhedron sends a reference to the
//! bucket of each of its polygons. From there the polygon's sums go on to the bucket of the
//! polyhedron, where the sums of all its faces must cancel.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use super::element_batches::{ElementBatch, ParentData};
use super::exchange::{Exchange, Outbox};
use super::faces::{FaceKey, Faces, NO_SIDE, Role, key_of};
use super::orientation::{CellAt, Orientations};
use super::quality::{Outline, PackedOutline, Quality};
use super::shapes::{CellShape, FaceGeometry};
use super::vertices::Point;
use super::workers::Workers;
use super::zone_mesh::ZoneMesh;
use crate::check::Rule;
use crate::check::findings::Findings;
use crate::check::marks::Place;
use crate::plan::mix;
use crate::read::Elements;
use crate::sids::ElementType;

const ELEMENTS_A_BUCKET: u64 = 1 << 14;
const SIDES_A_BUCKET: u64 = 1 << 17;
const FEWEST_CELLS_A_BUCKET: u64 = 64;
/// Buckets are sized for at least the faces of a hexahedron.
const USUAL_FACES_A_CELL: u64 = 6;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Polygon {
    /// The polygon's index at first, and the polyhedron's once it is sent on as a side.
    index: u64,
    /// The key of its corners, or 0 if it has collapsed to a line or a point.
    key: u64,
    /// A signed sum of the edges' hashes. An edge cancels the same edge in the other direction.
    directed_edges: u64,
    /// The XOR of the edges' hashes. An edge cancels the same edge in either direction.
    edges: u64,
    geometry: FaceGeometry,
    /// It is 0 unless quality is measured.
    outline: PackedOutline,
}

/// Says that a polygon is a side of a cell.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Reference {
    cell: u64,
    /// The polygon's position in its bucket.
    polygon: u32,
    /// 1 if the polygon's normal points into the cell, and otherwise 0.
    reversed: u32,
}

pub(super) struct Polyhedra<'a> {
    mesh: &'a ZoneMesh<'a>,
    polygons: Exchange<'a, Polygon>,
    references: Exchange<'a, Reference>,
    quality: Option<&'a Quality<'a>>,
}

pub(super) struct PolygonOutbox<'p, 'a> {
    outbox: Outbox<'p, 'a, Polygon>,
    measures_quality: bool,
}

pub(super) struct ReferenceOutbox<'p, 'a> {
    mesh: &'a ZoneMesh<'a>,
    outbox: Outbox<'p, 'a, Reference>,
}

impl PolygonOutbox<'_, '_> {
    pub fn add(&mut self, index: u64, corners: &[i64], points: &[Point]) {
        let (key, distinct) = key_of(corners);
        let mut polygon = Polygon {
            index,
            key: if distinct < 3 { 0 } else { key },
            directed_edges: 0,
            edges: 0,
            geometry: FaceGeometry::of(points),
            outline: Zeroable::zeroed(),
        };
        if self.measures_quality && polygon.key != 0 {
            polygon.outline = Outline::of_polygon(points).packed();
        }
        for (&from, &to) in
            corners.iter().zip(corners.iter().cycle().skip(1)).filter(|(from, to)| from != to)
        {
            let edge = mix(mix(from.min(to) as u64) ^ from.max(to) as u64);
            let directed = if from < to { edge } else { edge.wrapping_neg() };
            polygon.directed_edges = polygon.directed_edges.wrapping_add(directed);
            polygon.edges ^= edge;
        }
        self.outbox.push((index / ELEMENTS_A_BUCKET) as usize, polygon);
    }
}

impl ReferenceOutbox<'_, '_> {
    fn push(&mut self, polygon: u64, cell: u64, reversed: bool) {
        self.outbox.push(
            (polygon / ELEMENTS_A_BUCKET) as usize,
            Reference {
                cell,
                polygon: (polygon % ELEMENTS_A_BUCKET) as u32,
                reversed: reversed.into(),
            },
        );
    }

    pub fn add(
        &mut self,
        batch: &ElementBatch<'_>,
        elements: &Elements<i64>,
        parents: Option<&ParentData>,
        found: &mut Findings,
    ) {
        let mesh = self.mesh;
        for (k, (element_type, faces)) in elements.iter().enumerate() {
            if element_type == ElementType::Nface {
                for &face in faces {
                    if let Some((_, polygon)) = mesh.numbering.find(face.wrapping_abs()) {
                        self.push(polygon, batch.index(k), face < 0);
                    }
                }
            } else if element_type == ElementType::Ngon
                && mesh.implied_cells.is_some()
                && let Some(parents) = parents
            {
                self.add_parents(batch, k, parents, found);
            }
        }
    }

    /// Makes the batch's polygon `k` a side of its parents. Its normal points into the second.
    fn add_parents(
        &mut self,
        batch: &ElementBatch<'_>,
        k: usize,
        parents: &ParentData,
        found: &mut Findings,
    ) {
        let index = batch.index(k);
        for column in 0..2 {
            let parent = parents.cells[[k, column]];
            if parent == 0 {
                continue;
            }
            match self.mesh.parent_index(parent) {
                Some(cell) => self.push(index, cell, column == 1),
                None => self.mesh.report(Rule::PARENT_WRONG, index, found, || {
                    format!("element {} has the parent {parent}, which is no cell", batch.number(k))
                }),
            }
        }
    }
}

impl<'a> Polyhedra<'a> {
    pub fn new(
        workers: &Workers<'a>,
        mesh: &'a ZoneMesh<'a>,
        quality: Option<&'a Quality<'a>>,
    ) -> Self {
        let buckets = mesh.numbering.len().div_ceil(ELEMENTS_A_BUCKET);
        Self {
            mesh,
            polygons: Exchange::new(workers, buckets),
            references: Exchange::new(workers, buckets),
            quality,
        }
    }

    pub fn polygon_outbox(&self) -> PolygonOutbox<'_, 'a> {
        PolygonOutbox { outbox: self.polygons.outbox(), measures_quality: self.quality.is_some() }
    }

    pub fn reference_outbox(&self) -> ReferenceOutbox<'_, 'a> {
        ReferenceOutbox { mesh: self.mesh, outbox: self.references.outbox() }
    }

    /// Checks every polyhedron, gives its sides to `faces`, and returns how many have any. Collective.
    pub fn finish(self, workers: &Workers<'a>, faces: Option<&Faces<'_>>) -> u64 {
        let cells_a_bucket = self.cells_a_bucket();
        let indices = self.mesh.numbering.len() + self.mesh.implied_cells.unwrap_or(0);
        let sides = Exchange::new(workers, indices.div_ceil(cells_a_bucket));
        self.polygons.deliver(workers);
        self.references.deliver(workers);
        self.send_sides_to_cells(workers, &sides, cells_a_bucket);
        sides.deliver(workers);
        self.check_cells(workers, &sides, faces)
    }

    fn cells_a_bucket(&self) -> u64 {
        let numbering = self.mesh.numbering;
        let listed = numbering
            .sections
            .iter()
            .filter(|section| section.header.element_type == ElementType::Nface)
            .map(|section| section.stored.unwrap_or(0) / section.header.len);
        let implied = self.mesh.implied_cells.map(|cells| 2 * numbering.len() / cells.max(1));
        let faces_a_cell = listed.chain(implied).fold(USUAL_FACES_A_CELL, u64::max);
        (SIDES_A_BUCKET / faces_a_cell).max(FEWEST_CELLS_A_BUCKET)
    }

    /// For each reference, sends a copy of its polygon, facing outward, to the bucket of its cell.
    fn send_sides_to_cells(
        &self,
        workers: &Workers<'_>,
        sides: &Exchange<'_, Polygon>,
        cells_a_bucket: u64,
    ) {
        let table_len = ELEMENTS_A_BUCKET.min(self.mesh.numbering.len()) as usize;
        workers.run_on_owners(self.polygons.len(), |_, buckets, _| {
            let mut outbox = sides.outbox();
            let mut table = vec![Polygon::zeroed(); table_len];
            for bucket in buckets {
                // A cell may name an element of a MIXED section that is no polygon. It is then open.
                table.fill(Polygon { edges: 1, ..Polygon::zeroed() });
                self.polygons.drain(bucket, |polygons| {
                    for polygon in polygons {
                        table[(polygon.index % ELEMENTS_A_BUCKET) as usize] = *polygon;
                    }
                });
                self.references.drain(bucket, |references| {
                    for reference in references {
                        let mut side =
                            Polygon { index: reference.cell, ..table[reference.polygon as usize] };
                        if reference.reversed == 1 {
                            side.directed_edges = side.directed_edges.wrapping_neg();
                            side.geometry = side.geometry.reversed();
                        }
                        outbox.push((reference.cell / cells_a_bucket) as usize, side);
                    }
                });
            }
        });
    }

    /// Returns the number of cells on all ranks. Collective.
    fn check_cells(
        &self,
        workers: &Workers<'_>,
        sides: &Exchange<'_, Polygon>,
        faces: Option<&Faces<'_>>,
    ) -> u64 {
        let count = AtomicU64::new(0);
        let resources = workers.resources;
        workers.run_on_owners(sides.len(), |_, buckets, found| {
            let mut all = Vec::<Polygon>::new();
            let mut outbox = faces.map(|faces| faces.outbox(resources));
            let mut quality = self.quality.map(Quality::worker);
            for bucket in buckets {
                all.clear();
                sides.drain(bucket, |sides| all.extend_from_slice(sides));
                // The order is fixed, so that the sums round alike on any number of ranks.
                all.sort_unstable_by_key(|side| (side.index, side.key, side.directed_edges));
                for cell in all.chunk_by(|a, b| a.index == b.index) {
                    if self.check_cell(cell, found)
                        && let Some(quality) = &mut quality
                    {
                        let faces: SmallVec<[_; 16]> =
                            cell.iter().map(|side| side.geometry).collect();
                        let outlines = cell
                            .iter()
                            .filter(|side| side.key != 0)
                            .map(|side| side.outline.into());
                        let outline = outlines.fold(Outline::EMPTY, Outline::joined);
                        quality.add_polyhedron(
                            cell[0].index,
                            cell.iter().map(|side| side.key),
                            &faces,
                            outline,
                        );
                    }
                    count.fetch_add(1, Relaxed);
                    let Some(outbox) = &mut outbox else { continue };
                    for side in cell.iter().filter(|side| side.key != 0) {
                        outbox.push(FaceKey::anywhere(side.key), Role::Side, side.index, NO_SIDE);
                    }
                    let key = cell.iter().map(|side| mix(side.key)).fold(0, u64::wrapping_add);
                    outbox.push_cell(FaceKey::anywhere(key), cell[0].index);
                }
                quality.iter_mut().for_each(|quality| quality.flush());
            }
        });
        workers.total(count.into_inner())
    }

    /// Returns whether the faces enclose a volume.
    fn check_cell(&self, sides: &[Polygon], found: &mut Findings) -> bool {
        let edges = sides.iter().fold(0, |edges, side| edges ^ side.edges);
        let directed_edges =
            sides.iter().map(|side| side.directed_edges).fold(0, u64::wrapping_add);
        let faces = sides.iter().map(|side| side.geometry);
        let shape = FaceGeometry::enclose(faces.clone());
        if edges == 0 && directed_edges == 0 && shape == CellShape::Valid {
            return true;
        }
        let mesh = self.mesh;
        let index = sides[0].index;
        let name = mesh.name_of(index);
        match (edges, directed_edges) {
            (0, 0) => {}
            (0, _) => {
                mesh.report(Rule::FACE_SIGN, index, found, || {
                    format!("{name} has faces that point both ways")
                });
                return false;
            }
            _ if FaceGeometry::leave_no_hole(faces) => {
                mesh.report(Rule::POLYHEDRON_HANGING, index, found, || {
                    format!("{name} has a hanging vertex")
                });
            }
            _ => {
                mesh.report(Rule::POLYHEDRON_OPEN, index, found, || {
                    format!(
                        "{name}, of {} faces, has an edge that only one of them has",
                        sides.len()
                    )
                });
                return false;
            }
        }
        let advice = "Check that the normals of its faces, with their signs, point out of it.";
        let cell = CellAt {
            zone: mesh.id,
            path: mesh.path_of(index),
            place: Place::Element(index),
            advice,
        };
        Orientations::default().record(shape, cell, || name, found);
        true
    }
}
