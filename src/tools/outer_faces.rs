//! Finds which cells a zone's faces lie on, and which faces its boundaries have.

use bytemuck::{Pod, Zeroable};
use hashbrown::HashMap;

use super::scratch::{Lists, Scratch, Table};
use super::streamed_zone::{Element, Item, StreamedZone, Wanted, faces_of_grid, signed_face};
use crate::error::Result;
use crate::mesh::Cell;
use crate::mesh::faces::wide_key;
use crate::read::Boundary;
use crate::sids::{ElementType, Location};

/// The most sides of cells that wait in memory for their other side.
const MOST_WAITING: usize = 1 << 19;

pub(super) struct Face<'f> {
    pub kind: ElementType,
    pub nodes: &'f [usize],
    /// Its serial and its section, if it is an element.
    pub element: Option<(u64, usize)>,
    /// How many cells it lies on, and the first of them. Unless cells are sought, it counts as lying on one.
    pub sides: u64,
    pub cell: Option<u64>,
}

impl<'f> Face<'f> {
    fn of(element: &Element<'f>, sides: u64, cell: Option<u64>) -> Self {
        Self {
            kind: element.kind,
            nodes: element.nodes,
            element: Some((element.serial, element.section)),
            sides,
            cell,
        }
    }

    pub fn corners(&self) -> &[usize] {
        &self.nodes[..self.kind.corner_count().unwrap_or(self.nodes.len())]
    }
}

/// The faces that a search finds, beside those that are elements.
pub(super) enum Search<'s> {
    /// None, and no cell is read that need not be.
    Elements,
    /// Those of cells whose corners are all marked with 1, or are corners of elements.
    Between(Table<u8>),
    /// The same, but only on the cells that are marked with 1.
    OnCells(&'s Table<u8>),
    /// All that have one cell.
    Outer,
}

/// A face as an element, or as one side of a cell. The records of one face sort together, the elements last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Record {
    key: [u64; 2],
    is_element: u64,
    /// The cell's position, or the element's serial.
    number: u64,
    section: u64,
    first_node: u64,
    node_count: u32,
    kind: u32,
}

struct Matcher {
    records: Table<Record>,
    nodes: Table<usize>,
}

impl Matcher {
    fn add(&mut self, key: [u64; 2], face: &Face<'_>) {
        let (number, section) = face.element.unwrap_or((face.cell.unwrap_or(0), 0));
        self.records.push(Record {
            key,
            is_element: face.element.is_some().into(),
            number,
            section: section as u64,
            first_node: self.nodes.extend(face.nodes.iter().copied()).start,
            node_count: face.nodes.len() as u32,
            kind: face.kind.code().into(),
        });
    }

    fn report(self, mut each: impl FnMut(&Face<'_>)) {
        let mut nodes = Vec::new();
        let mut report = |record: Record, sides: u64, cell: Option<u64>| {
            nodes.clear();
            nodes.extend(
                self.nodes
                    .within(record.first_node..record.first_node + u64::from(record.node_count)),
            );
            let kind = ElementType::from_code(record.kind.into()).unwrap_or(ElementType::Ngon);
            let element =
                (record.is_element == 1).then_some((record.number, record.section as usize));
            each(&Face { kind, nodes: &nodes, element, sides, cell });
        };
        let mut records = self.records.into_sorted().peekable();
        while let Some(&first) = records.peek() {
            let mut sides = 0;
            let mut has_element = false;
            let cell = (first.is_element == 0).then_some(first.number);
            while let Some(record) = records.next_if(|record| record.key == first.key) {
                if record.is_element == 1 {
                    report(record, sides, cell);
                    has_element = true;
                } else {
                    sides += 1;
                }
            }
            if !has_element {
                report(first, sides, cell);
            }
        }
    }
}

/// Calls `each` with the faces that are elements, and with those that the search finds.
pub(super) fn for_each_face(
    zone: &StreamedZone<'_>,
    scratch: &Scratch,
    search: Search<'_>,
    mut each: impl FnMut(&Face<'_>),
) -> Result<()> {
    let counts = |cell: u64| !matches!(search, Search::OnCells(chosen) if chosen.get(cell) == 0);
    let is_face = |element: &Element<'_>| element.dimension + 1 == zone.dimension;
    if let Some(grid) = zone.grid {
        faces_of_grid(grid, |face, cell| each(&Face::of(face, counts(cell).into(), Some(cell))));
        return Ok(());
    }
    if zone.has_polyhedra {
        // For each face, its number of cells and the first of them.
        let mut parents = scratch.table::<[u64; 2]>();
        zone.for_each_element(Wanted::Cells, |element| {
            let Some(cell) =
                element.cell.filter(|&cell| element.kind == ElementType::Nface && counts(cell))
            else {
                return;
            };
            for (face, _) in element.nodes.iter().copied().map(signed_face) {
                let [sides, first] = parents.get(face);
                parents.set(face, [sides + 1, if sides == 0 { cell } else { first }]);
            }
        })?;
        return zone.for_each_element(Wanted::Faces, |element| {
            let [sides, first] = parents.get(element.serial);
            if is_face(element) {
                each(&Face::of(element, sides, (sides > 0).then_some(first)));
            }
        });
    }
    let (mut marks, chosen) = match search {
        Search::Elements => {
            return zone.for_each_element(Wanted::Faces, |element| {
                if is_face(element) {
                    each(&Face::of(element, 1, None));
                }
            });
        }
        Search::Between(marks) => (Some(marks), None),
        Search::OnCells(chosen) => (Some(scratch.table()), Some(chosen)),
        Search::Outer => (None, None),
    };

    let mut matcher = Matcher { records: scratch.table(), nodes: scratch.table() };
    zone.for_each_element(Wanted::Faces, |element| {
        if is_face(element) {
            matcher.add(
                wide_key(element.corners().iter().copied(), 0).unwrap_or_default(),
                &Face::of(element, 0, None),
            );
            marks.iter_mut().for_each(|marks| {
                element.corners().iter().for_each(|&corner| marks.set(corner as u64, 1))
            });
        }
    })?;
    let is_marked =
        |vertex: usize| marks.as_ref().is_none_or(|marks| marks.get(vertex as u64) == 1);
    let mut waiting =
        HashMap::<[u64; 2], (ElementType, smallvec::SmallVec<[usize; 4]>, u64)>::new();
    let mut pass_on = |waiting: &mut HashMap<_, (_, smallvec::SmallVec<_>, _)>| {
        for (key, (kind, nodes, cell)) in waiting.drain() {
            matcher
                .add(key, &Face { kind, nodes: &nodes, element: None, sides: 1, cell: Some(cell) });
        }
    };
    zone.for_each_element(Wanted::Cells, |element| {
        let Some(position) =
            element.cell.filter(|&cell| chosen.is_none_or(|chosen| chosen.get(cell) == 1))
        else {
            return;
        };
        if element.corners().iter().filter(|&&corner| is_marked(corner)).count() < zone.dimension {
            return;
        }
        let cell = Cell::of_nodes(zone.dimension, element.kind, element.nodes);
        for face in (0..cell.face_count()).filter(|&face| cell.face(face).all(is_marked)) {
            let Some(key) = wide_key(cell.face(face), zone.dimension) else { continue };
            // In a search for all outer faces, most others meet their second side soon, and are forgotten.
            if marks.is_none() && waiting.remove(&key).is_some() {
                continue;
            }
            waiting.insert(key, (cell.face_type(face), cell.face_nodes(face).collect(), position));
            if marks.is_some() || waiting.len() >= MOST_WAITING {
                pass_on(&mut waiting);
            }
        }
    })?;
    pass_on(&mut waiting);
    matcher.report(each);
    Ok(())
}

/// The boundary conditions of a zone, by the vertices and the elements that they name.
pub(super) struct Conditions {
    /// Each entry has a condition's position, and the position of the point in its set.
    by_vertex: Lists,
    by_element: Lists,
    marks: Option<Table<u8>>,
}

/// A condition that a face is in.
pub(super) struct Membership {
    pub condition: usize,
    /// The face's position in the point set, unless that names vertices.
    pub point: Option<u64>,
}

impl Conditions {
    pub fn read(
        zone: &StreamedZone<'_>,
        conditions: &[Boundary<'_>],
        scratch: &Scratch,
    ) -> Result<Self> {
        let mut this =
            Self { by_vertex: Lists::new(scratch), by_element: Lists::new(scratch), marks: None };
        for (condition, number) in conditions.iter().zip(0..) {
            zone.for_each_item(&condition.points()?, location_of(condition)?, |point, item| {
                match item {
                    Item::Element(serial) => this.by_element.add(serial, [number, point]),
                    Item::Vertex(vertex) => {
                        this.by_vertex.add(vertex, [number, point]);
                        this.marks.get_or_insert_with(|| scratch.table()).set(vertex, 1);
                    }
                }
            })?;
        }
        Ok(this)
    }

    /// The least search that finds the conditions' faces, and their cells if those are needed.
    pub fn search(&mut self, needs_cells: bool, scratch: &Scratch) -> Search<'static> {
        let marks = self.marks.take().or_else(|| needs_cells.then(|| scratch.table()));
        marks.map_or(Search::Elements, Search::Between)
    }

    /// The conditions that name a face, and those that name all the corners of an outer one.
    pub fn of(&self, face: &Face<'_>) -> Vec<Membership> {
        let named = face.element.into_iter().flat_map(|(serial, _)| self.by_element.at(serial));
        let mut all: Vec<_> = named
            .map(|[condition, point]| Membership {
                condition: condition as usize,
                point: Some(point),
            })
            .collect();
        if face.sides == 1 && !self.by_vertex.is_empty() {
            let at = |corner: usize| {
                self.by_vertex.at(corner as u64).map(|[condition, _]| condition as usize)
            };
            let mut common: Vec<usize> = at(face.nodes[0]).collect();
            common.dedup();
            common.retain(|&condition| {
                face.corners().iter().all(|&corner| at(corner).any(|other| other == condition))
            });
            all.extend(common.into_iter().map(|condition| Membership { condition, point: None }));
        }
        all
    }

    /// A vertex's position in the point set of a condition.
    pub fn point_at(&self, vertex: u64, condition: usize) -> Option<u64> {
        self.by_vertex
            .at(vertex)
            .find(|&[other, _]| other == condition as u64)
            .map(|[_, point]| point)
    }
}

/// What a condition's points are, whatever an old spelling says.
pub(super) fn location_of(condition: &crate::read::Node<'_>) -> Result<Location> {
    crate::sids::boundary::location(condition)
}
