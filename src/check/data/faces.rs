//! How cells and boundary elements fit together, found by grouping faces with the same corners.
//!
//! A face's key is the sum of its distinct corners' hashes, so it needs no sorting.

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::cells::{BatchState, has_repeats};
use super::coverage::Coverage;
use super::element_batches::{ElementBatch, ParentData};
use super::exchange::{Exchange, Outbox};
use super::grouping::{self, HashedRecord, ROLE_SHIFT, Sorter};
use super::packs::{Each, FaceKeys, PACK_LEN, Pack, Portion, for_each_portion};
use super::regions::{RegionMap, Regions};
use super::shapes::faces_of;
use super::vectors::vectorised;
use super::workers::{Resources, Workers};
use super::zone_mesh::ZoneMesh;
use crate::check::Rule;
use crate::check::findings::Findings;
use crate::check::marks::Place;
use crate::read::Elements;
use crate::sids::ElementType;

/// What a record stands for. In a group they come in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A side of the cell with this index.
    Side = grouping::PAIRED as isize,
    /// An element of one dimension less than the cells.
    Boundary,
    /// What parent data say that a boundary element is a side of.
    Parent,
    /// A whole cell, to find duplicates.
    Cell = grouping::SINGLE as isize,
}

// From its top bits down, a tag holds a role, an element's index, one bit for `COVERED`, and a side.
const INDEX_SHIFT: u32 = 4;
/// Set if a boundary condition or an interface names the face.
const COVERED: u64 = 1 << 3;
const SIDE_MASK: u64 = COVERED - 1;
const INDEX_MASK: u64 = (1 << (ROLE_SHIFT - INDEX_SHIFT)) - 1;
/// The index of a parent that is no element.
const NO_CELL: u64 = INDEX_MASK;
/// The side of a record that is not a numbered side of a cell.
pub(super) const NO_SIDE: usize = 0;
/// The sides of a hexahedron.
const MOST_SIDES: usize = 6;
/// Keeps the keys of cells apart from those of faces.
const CELL_SALT: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline(always)]
fn tag(role: Role, index: u64, side: usize) -> u64 {
    (role as u64) << ROLE_SHIFT | index << INDEX_SHIFT | side as u64
}

#[inline(always)]
fn tags(role: Role, indices: &Each<u64>, side: usize) -> Each<u64> {
    let mut tags = *indices;
    for index in &mut tags {
        *index = tag(role, *index, side);
    }
    tags
}

impl HashedRecord {
    fn index(&self) -> u64 {
        self.tag >> INDEX_SHIFT & INDEX_MASK
    }

    /// The side of the cell, counted from 1, or 0 where sides are not numbered.
    fn side(&self) -> u64 {
        self.tag & SIDE_MASK
    }
}

/// The key of the corners with these numbers, and how many of them differ.
pub(super) fn key_of(corners: &[i64]) -> (u64, usize) {
    let sum = |corners: &[i64]| {
        (crate::mesh::faces::key(corners.iter().map(|&number| number as u64)), corners.len())
    };
    if !has_repeats(corners) {
        return sum(corners);
    }
    let mut distinct = corners.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    sum(&distinct)
}

/// Identifies a face or a cell by its corners, in whatever order they are listed.
#[derive(Clone, Copy)]
pub(super) struct FaceKey {
    key: u64,
    /// Chooses the region in which the records meet.
    least_corner: i64,
}

impl FaceKey {
    /// Also returns how many of the corners differ.
    fn of(corners: &[i64]) -> (Self, usize) {
        let (key, distinct) = key_of(corners);
        (Self { key, least_corner: corners.iter().copied().fold(i64::MAX, i64::min) }, distinct)
    }

    /// For a mesh without regions.
    pub fn anywhere(key: u64) -> Self {
        Self { key, least_corner: 0 }
    }
}

/// How many sides the elements of a zone can have, in all.
pub(super) fn most_sides(mesh: &ZoneMesh<'_>) -> u64 {
    let sides = mesh.numbering.sections.iter().map(|section| {
        match (section.stored, section.header.element_type.corner_count()) {
            (None, _) => 0,
            (_, Some(corners)) => section.header.len.saturating_mul(corners.min(MOST_SIDES) as u64),
            (Some(stored), None) => stored,
        }
    });
    sides.fold(0, u64::saturating_add)
}

pub(super) struct Faces<'a> {
    mesh: &'a ZoneMesh<'a>,
    exchange: Exchange<'a, HashedRecord>,
    /// With regions, each is a bucket, and is checked as soon as it has all its faces.
    regions: Option<Regions>,
    /// The findings of those early checks. They count only if all elements prove valid.
    early: Mutex<Findings>,
    most_marks: usize,
}

pub(super) struct FaceOutbox<'f, 'a> {
    faces: &'f Faces<'a>,
    map: Option<RegionMap>,
    outbox: Outbox<'f, 'a, HashedRecord>,
    sorter: Sorter,
}

impl<'a> Faces<'a> {
    /// Collective.
    pub fn new(workers: &Workers<'a>, mesh: &'a ZoneMesh<'a>, regions: Option<Regions>) -> Self {
        let exchange = match &regions {
            Some(regions) => Exchange::new(workers, regions.map.len() as u64),
            None => {
                grouping::exchange(workers, most_sides(mesh).saturating_add(mesh.numbering.len()))
            }
        };
        Self {
            mesh,
            exchange,
            regions,
            early: Mutex::default(),
            most_marks: workers.resources.extras.most_marks,
        }
    }

    pub fn outbox(&self, resources: &Resources<'_>) -> FaceOutbox<'_, 'a> {
        FaceOutbox {
            faces: self,
            map: self.regions.as_ref().map(|regions| regions.map),
            outbox: self.exchange.outbox(),
            sorter: Sorter::new(resources),
        }
    }

    /// Collective.
    pub fn finish(self, workers: &Workers<'a>) {
        grouping::groups(workers, &self.exchange, |group, found| self.check_group(group, found));
        workers.resources.record(self.early.into_inner());
    }

    /// What messages call a record's element.
    fn name(&self, record: &HashedRecord) -> String {
        match record.index() {
            NO_CELL => "something that is no cell".into(),
            index => self.mesh.name_of(index),
        }
    }

    fn side_name(&self, record: &HashedRecord) -> String {
        match record.side() {
            0 => format!("a side of {}", self.name(record)),
            side => format!("side {side} of {}", self.name(record)),
        }
    }

    /// Checks the records of one face, or of one cell, which are ordered by role.
    fn check_group(&self, group: &[HashedRecord], found: &mut Findings) {
        let mesh = self.mesh;
        let with_role = |role: Role| {
            let start = group.partition_point(|record| record.role() < role as u64);
            let end = group.partition_point(|record| record.role() <= role as u64);
            &group[start..end]
        };
        let mut report = |rule: Rule, record: &HashedRecord, text: &dyn Fn() -> String| {
            found.report_item(rule, mesh.path_of(record.index()), record.payload(), text);
            let place = match (rule, with_role(Role::Boundary).first()) {
                (Rule::BOUNDARY_UNCOVERED | Rule::FACE_OVERSHARED, Some(face)) => {
                    Place::Element(face.index())
                }
                _ => Place::Side(record.index(), record.side() as u8),
            };
            found.marks.add(rule, mesh.id, place);
        };
        let sides = with_role(Role::Side);
        let boundary = with_role(Role::Boundary);
        match sides {
            [] => {
                for face in boundary {
                    report(Rule::FACE_ON_NO_CELL, face, &|| {
                        format!("{} is a face of no cell", self.name(face))
                    });
                }
            }
            [only]
                if mesh.coverage.is_some()
                    && group.iter().all(|record| record.tag & COVERED == 0) =>
            {
                report(Rule::BOUNDARY_UNCOVERED, only, &|| match boundary.first() {
                    Some(face) => format!("{} is in no condition", self.name(face)),
                    None => format!("{} is in no condition", self.side_name(only)),
                });
            }
            // Surfaces in space, and lines, may branch.
            [first, second, third, ..]
                if mesh.dimension == mesh.physical_dimension && mesh.dimension > 1 =>
            {
                report(Rule::FACE_OVERSHARED, first, &|| {
                    format!(
                        "{} is shared with {} and {}",
                        self.side_name(first),
                        self.name(second),
                        self.name(third)
                    )
                });
            }
            _ => {}
        }
        let is_true = |claim: &HashedRecord| {
            sides.iter().any(|side| {
                side.index() == claim.index()
                    && (side.side() == claim.side() || side.side() == 0 || claim.side() == 0)
            })
        };
        if let [actual] | [actual, _] = sides
            && let Some(face) = boundary.first()
            && let Some(claim) = with_role(Role::Parent).iter().find(|claim| !is_true(claim))
        {
            report(Rule::PARENT_WRONG, face, &|| {
                format!(
                    "{} is said to be {}, but is {}",
                    self.name(face),
                    self.side_name(claim),
                    self.side_name(actual)
                )
            });
        }
        if let [first, second, ..] = with_role(Role::Cell) {
            report(Rule::CELL_DUPLICATE, second, &|| {
                format!("{} repeats {}", self.name(second), self.name(first))
            });
        }
    }
}

impl FaceOutbox<'_, '_> {
    /// Adds a record that says nothing of boundary conditions.
    #[inline(always)]
    pub fn push(&mut self, face: FaceKey, role: Role, index: u64, side: usize) {
        self.push_tagged(face, tag(role, index, side));
    }

    /// Adds a record, and notes whether a boundary condition or an interface names the face.
    #[inline(always)]
    fn push_with_coverage(
        &mut self,
        face: FaceKey,
        role: Role,
        index: u64,
        side: usize,
        covered: bool,
    ) {
        self.push_tagged(face, tag(role, index, side) | (u64::from(covered) * COVERED));
    }

    /// Adds the record of a whole cell.
    #[inline(always)]
    pub fn push_cell(&mut self, cell: FaceKey, index: u64) {
        let salted = FaceKey { key: cell.key.wrapping_add(CELL_SALT), ..cell };
        self.push(salted, Role::Cell, index, NO_SIDE);
    }

    #[inline(always)]
    fn push_tagged(&mut self, face: FaceKey, tag: u64) {
        let record = HashedRecord { key: face.key, tag };
        match self.map {
            Some(map) => self.outbox.push(map.region(face.least_corner), record),
            None => self.outbox.scatter(face.key, record),
        }
    }

    /// Adds the faces of the batch with this number, and checks the regions that it completes.
    pub fn add(
        &mut self,
        batch: usize,
        elements: &Elements<i64>,
        state: BatchState,
        parents: Option<&ParentData>,
    ) {
        let faces = self.faces;
        if let Some(regions) = &faces.regions {
            self.outbox.expect_buckets(regions.used_by(batch).len());
        }
        self.add_elements(&faces.mesh.batches.get(batch), elements, state, parents);
        let Some(regions) = &faces.regions else { return };
        self.outbox.close(regions.used_by(batch).iter().copied());
        let mut found = Findings::with_marks(faces.most_marks);
        for region in regions.completed_by(batch) {
            self.sorter
                .group(&faces.exchange, region, |group| faces.check_group(group, &mut found));
        }
        faces.early.lock().merge(found);
    }

    fn add_elements(
        &mut self,
        batch: &ElementBatch<'_>,
        elements: &Elements<i64>,
        state: BatchState,
        parents: Option<&ParentData>,
    ) {
        let mesh = self.faces.mesh;
        // Polyhedra bring their own faces, once they have met their polygons.
        if elements.section_type == ElementType::Nface {
            return;
        }
        let packs = |_| mesh.dimension == 3;
        for_each_portion(elements, batch.index(0), packs, |portion| match portion {
            Portion::Pack(pack) if state != BatchState::Valid && pack.may_have_repeats() => {
                for (cell, &index) in pack.names[..pack.len].iter().enumerate() {
                    self.add_solid(index, &pack.numbers_of(cell)[..pack.corner_count]);
                }
            }
            Portion::Pack(pack) => self.add_pack(pack),
            Portion::Single { k, element_type, numbers, .. } => {
                let corners = &numbers[..element_type.corner_count().unwrap_or(numbers.len())];
                // In a plane, some producers store edges as polygons of two vertices.
                let dimension =
                    if corners.len() == 2 { 1 } else { element_type.dimension().unwrap_or(0) };
                if dimension == mesh.dimension && dimension < 3 {
                    self.add_lower_cell(batch.index(k), corners, element_type);
                } else if dimension + 1 == mesh.dimension {
                    self.add_boundary(batch.index(k), corners, parents.map(|parents| (parents, k)));
                }
            }
        });
    }

    /// Solids whose corners all differ. Each corner is hashed once, for all the sides that use it.
    fn add_pack(&mut self, pack: &Pack) {
        let mesh = self.faces.mesh;
        let by_vertex = mesh.coverage.as_ref().is_some_and(Coverage::has_vertices);
        vectorised(
            #[inline(always)]
            || {
                let [sides @ .., cells] = &mut pack.keys();
                for (side, corners) in faces_of(pack.corner_count).iter().enumerate() {
                    let mut tags = tags(Role::Side, &pack.names, side + 1);
                    if by_vertex {
                        for (cell, tag) in tags[..pack.len].iter_mut().enumerate() {
                            let numbers = corners.iter().map(|&corner| pack.numbers[corner][cell]);
                            *tag |= u64::from(mesh.covers_all(numbers)) * COVERED;
                        }
                    }
                    self.push_all(&sides[side], &tags, pack.len);
                }
                for key in &mut cells.keys {
                    *key = key.wrapping_add(CELL_SALT);
                }
                self.push_all(cells, &tags(Role::Cell, &pack.names, NO_SIDE), pack.len);
            },
        );
    }

    /// Adds a record for each of the first `len` cells of a pack.
    #[inline(always)]
    fn push_all(&mut self, faces: &FaceKeys, tags: &Each<u64>, len: usize) {
        let mut records = [HashedRecord { key: 0, tag: 0 }; PACK_LEN];
        for (cell, record) in records.iter_mut().enumerate() {
            *record = HashedRecord { key: faces.keys[cell], tag: tags[cell] };
        }
        let Some(map) = self.map else {
            return self.outbox.scatter_all(&records[..len], |record| record.key);
        };
        let first = map.region(faces.least_corners[0]);
        let mut differences = 0;
        for &corner in &faces.least_corners {
            differences |= map.region(corner) ^ first;
        }
        if differences == 0 && len == PACK_LEN {
            return self.outbox.push_all(first, &records);
        }
        for (record, &corner) in records[..len].iter().zip(&faces.least_corners) {
            self.outbox.push(map.region(corner), *record);
        }
    }

    /// A solid that may have collapsed.
    fn add_solid(&mut self, index: u64, corners: &[i64]) {
        for (face, side) in faces_of(corners.len()).iter().zip(1..) {
            let face: SmallVec<[i64; 4]> = face.iter().map(|&corner| corners[corner]).collect();
            self.add_side(index, side, &face);
        }
        let (cell, _) = FaceKey::of(corners);
        self.push_cell(cell, index);
    }

    /// A polygon, whose sides are its edges, or a line, whose sides are its ends.
    fn add_lower_cell(&mut self, index: u64, corners: &[i64], element_type: ElementType) {
        for (position, &corner) in corners.iter().enumerate() {
            let edge = [corner, corners[(position + 1) % corners.len()]];
            let side = if element_type == ElementType::Ngon { NO_SIDE } else { position + 1 };
            self.add_side(index, side, &edge[..self.faces.mesh.dimension]);
        }
        let (cell, _) = FaceKey::of(corners);
        self.push_cell(cell, index);
    }

    /// Skips a side that has collapsed to a line or a point.
    fn add_side(&mut self, index: u64, side: usize, corners: &[i64]) {
        let mesh = self.faces.mesh;
        let (face, distinct) = FaceKey::of(corners);
        if distinct >= mesh.dimension {
            let covered = mesh.covers_all(corners.iter().copied());
            self.push_with_coverage(face, Role::Side, index, side, covered);
        }
    }

    /// `parents` has the parent data of the batch, and this element's row in them.
    fn add_boundary(&mut self, index: u64, corners: &[i64], parents: Option<(&ParentData, usize)>) {
        let mesh = self.faces.mesh;
        let (face, distinct) = FaceKey::of(corners);
        if distinct < mesh.dimension {
            return;
        }
        let listed = mesh.coverage.as_ref().is_some_and(|coverage| coverage.has_element(index));
        let covered = listed || mesh.covers_all(corners.iter().copied());
        self.push_with_coverage(face, Role::Boundary, index, NO_SIDE, covered);
        // Where the parents define the cells, there is nothing to compare them with.
        if mesh.implied_cells.is_none()
            && let Some((parents, row)) = parents
        {
            self.add_parents(face, parents, row);
        }
    }

    fn add_parents(&mut self, face: FaceKey, parents: &ParentData, row: usize) {
        for column in 0..2 {
            let cell = parents.cells[[row, column]];
            // A 0 means that there is no cell on that side, which is a fault if both sides have it.
            let has_no_parent = cell == 0 && column == 0 && parents.cells[[row, 1]] == 0;
            if cell == 0 && !has_no_parent {
                continue;
            }
            let side = match &parents.sides {
                Some(sides) => sides[[row, column]].clamp(0, SIDE_MASK as i64) as usize,
                None => NO_SIDE,
            };
            let index = self.faces.mesh.parent_index(cell).unwrap_or(NO_CELL);
            self.push(face, Role::Parent, index, side);
        }
    }
}
