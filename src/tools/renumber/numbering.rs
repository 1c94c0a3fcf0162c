//! Gives the vertices and elements of old zones their numbers in new ones.
//!
//! Tables here cover all zones of the file, laid end to end. In them, 0 stands for none.

use std::ops::Range;

use hashbrown::HashMap;

use super::Request;
use super::choice::Overlap;
use super::elements::{ElementStore, NewSection, StoredElement, write_sections};
use super::joining::Joints;
use super::places::Places;
use crate::error::{Result, error};
use crate::read::{Boundary, Reader};
use crate::sids::{ElementType, Location, View, ZoneKind};
use crate::tools::convert::Settings;
use crate::tools::outer_faces::{Conditions, Search, for_each_face, location_of};
use crate::tools::scratch::{Scratch, Table};
use crate::tools::selection::Selection;
use crate::tools::streamed_zone::{Element, Item, StreamedZone, Wanted, signed_face};
use crate::write::Writer;

pub(super) struct OldZone<'a> {
    pub zone: StreamedZone<'a>,
    pub base: String,
    pub first_vertex: u64,
    pub first_serial: u64,
    pub fate: Fate,
    /// Its pairs in [`Numbering::cell_pairs`].
    pub cells: Range<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Unchanged,
    Dropped,
    /// It goes into the new zone at this position.
    Into(usize),
}

pub(super) struct NewZone {
    pub name: String,
    /// Where it is in the new file, once it has been planned.
    pub path: String,
    pub sources: Range<usize>,
    pub vertex_count: u64,
    pub cell_count: u64,
    /// The number of the element before its first cell.
    pub before_cells: u64,
    sections: Vec<NewSection>,
}

pub(super) struct Numbering<'a, 'r> {
    pub request: &'r Request,
    pub scratch: Scratch,
    pub old: Vec<OldZone<'a>>,
    pub by_path: HashMap<String, usize>,
    pub new: Vec<NewZone>,
    pub joints: Joints,
    /// New numbers. That of an element is negative if it has given way to the same face, turned over.
    pub vertices: Table<u64>,
    pub elements: Table<i64>,
    /// The position among its zone's cells, and the serial, of each cell that is kept.
    pub cell_pairs: Table<[u64; 2]>,
    /// By its path, the serials of the faces of each condition on vertices that is to be on faces.
    pub faces_of: HashMap<String, Range<u64>>,
    pub face_serials: Table<u64>,
    /// Faces that were no elements take serials from here on.
    next_serial: u64,
    store: ElementStore,
    /// Positions in the store, in the order of writing.
    order: Table<u64>,
}

/// What decides the section of an element.
#[derive(Clone, PartialEq, Eq, Hash)]
struct SectionKey {
    /// Sections are written in the order of this.
    class: usize,
    name: Option<String>,
    kind: Option<ElementType>,
}

/// The elements that one new zone has got so far.
struct Gathered {
    keys: HashMap<SectionKey, usize>,
    /// For each key, its class, and the name of its section if all its elements agree on one.
    sections: Vec<(usize, Option<String>)>,
    /// For each element, its key's position and its position in the store.
    members: Table<[u64; 2]>,
}

/// The class of the cells. Only the faces of polyhedra come before them.
const CELLS: usize = 1;

impl Gathered {
    fn section(
        &mut self,
        zone: &StreamedZone<'_>,
        name: String,
        kind: ElementType,
        by_type: bool,
    ) -> u64 {
        let dimension = zone.dimension_of(kind).unwrap_or(0);
        let is_of_polyhedra = zone.has_polyhedra && kind == ElementType::Ngon;
        let class =
            if is_of_polyhedra { 0 } else { CELLS + zone.dimension.saturating_sub(dimension) };
        let key = SectionKey {
            class,
            name: if by_type && class == CELLS { None } else { Some(name.clone()) },
            kind: (by_type || kind.vertex_count().is_none()).then_some(kind),
        };
        let position = *self.keys.entry(key).or_insert_with(|| {
            self.sections.push((class, Some(name.clone())));
            self.sections.len() - 1
        });
        self.sections[position].1.take_if(|known| *known != name);
        position as u64
    }
}

impl<'a, 'r> Numbering<'a, 'r> {
    pub fn new(
        source: &'a Reader,
        selection: &Selection,
        request: &'r Request,
        scratch: &Scratch,
    ) -> Result<Self> {
        let mut this = Self {
            request,
            scratch: scratch.clone(),
            old: Vec::new(),
            by_path: HashMap::new(),
            new: Vec::new(),
            joints: Joints::new(scratch),
            vertices: scratch.table(),
            elements: scratch.table(),
            cell_pairs: scratch.table(),
            faces_of: HashMap::new(),
            face_serials: scratch.table(),
            next_serial: 0,
            store: ElementStore::new(scratch),
            order: scratch.table(),
        };
        let mut next_vertex = 0u64;
        for base in source.bases() {
            let base = base?;
            for zone in base.zones() {
                let zone = zone?;
                if !selection.has(&zone) {
                    continue;
                }
                let step = selection
                    .steps_at(&zone)
                    .and_then(|steps| steps.iter().rposition(|&is_kept| is_kept));
                let zone = StreamedZone { step, ..StreamedZone::new(zone)? };
                let first_vertex = next_vertex;
                let first_serial = this.next_serial;
                next_vertex =
                    crate::plan::volume(&[next_vertex.saturating_add(zone.vertex_count), 8])? / 8;
                this.next_serial =
                    crate::plan::volume(&[first_serial.saturating_add(zone.element_count), 8])? / 8;
                this.by_path.insert(zone.zone.path(), this.old.len());
                this.old.push(OldZone {
                    zone,
                    base: base.name(),
                    first_vertex,
                    first_serial,
                    fate: Fate::Unchanged,
                    cells: 0..0,
                });
            }
        }
        if !request.boundaries.is_empty() {
            return Ok(this);
        }
        let together =
            |one: &OldZone<'_>, other: &OldZone<'_>| request.joins_zones && one.base == other.base;
        let sizes: Vec<usize> = this.old.chunk_by(together).map(<[_]>::len).collect();
        let mut first = 0;
        for size in sizes {
            if request.makes_unstructured()
                || this.old[first].zone.zone.kind() == ZoneKind::Unstructured
            {
                this.make_zone(first..first + size)?;
            }
            first += size;
        }
        Ok(this)
    }

    fn make_zone(&mut self, sources: Range<usize>) -> Result<()> {
        self.check_cells(sources.clone())?;
        if self.request.joins_zones {
            self.joints.find(&self.old, &self.by_path, sources.clone(), &self.scratch)?;
        }
        let mut gathered =
            Gathered { keys: HashMap::new(), sections: Vec::new(), members: self.scratch.table() };
        let mut same_faces = self.scratch.table();
        for source in sources.clone() {
            self.gather(source, &mut gathered, &mut same_faces)?;
        }
        let dimension_is_kept = gathered.sections.iter().any(|&(class, _)| class == CELLS);
        let is_dropped = self.request.takes_a_part() && !dimension_is_kept;
        let fate = if is_dropped { Fate::Dropped } else { Fate::Into(self.new.len()) };
        self.old[sources.clone()].iter_mut().for_each(|old| old.fate = fate);
        if is_dropped {
            return Ok(());
        }

        let places = if self.request.hilbert_order {
            let old = &self.old[sources.clone()];
            Some(Places::read(old.iter().map(|old| &old.zone), old[0].first_vertex, &self.scratch)?)
        } else {
            None
        };
        let vertex_count = self.number_vertices(sources.clone(), places.as_ref());
        let name = if sources.len() == 1 {
            self.old[sources.start].zone.zone.name()
        } else {
            "Zone".to_owned()
        };
        let mut zone = NewZone {
            name,
            path: String::new(),
            sources,
            vertex_count,
            cell_count: 0,
            before_cells: 0,
            sections: Vec::new(),
        };
        let replaced = self.find_repeated_faces(same_faces);
        self.number_elements(&mut zone, gathered, &replaced, places);
        self.new.push(zone);
        self.scratch.check()
    }

    fn check_cells(&self, sources: Range<usize>) -> Result<()> {
        let first = &self.old[sources.start].zone;
        for OldZone { zone, .. } in &self.old[sources] {
            let has_polygons = zone
                .sections
                .iter()
                .any(|(section, _)| section.element_type() == ElementType::Ngon);
            let cause = if zone.dimension == 3 && has_polygons && !zone.has_polyhedra {
                "has polygons, but no NFACE_n section with their cells"
            } else if zone.dimension != first.dimension {
                "has cells of another dimension than the first zone"
            } else if zone.has_polyhedra != first.has_polyhedra {
                "cannot be joined with the first zone, since only one of them has polyhedra"
            } else {
                continue;
            };
            return Err(zone.zone.locate(error!(Unsupported, "{cause}")));
        }
        Ok(())
    }

    /// Stores the elements of an old zone that are kept, and marks the vertices that they use.
    fn gather(
        &mut self,
        source: usize,
        gathered: &mut Gathered,
        on_joints: &mut Table<[u64; 3]>,
    ) -> Result<()> {
        let OldZone { ref zone, first_vertex, first_serial, .. } = self.old[source];
        let scratch = &self.scratch;
        let by_type = self.request.sections_by_type;
        let chosen = self
            .request
            .within
            .map(|bounds| Overlap::new(zone, &bounds, scratch)?.cells(zone, scratch))
            .transpose()?;
        if chosen.as_ref().is_some_and(|chosen| chosen.len() == 0) {
            return Ok(());
        }
        let mut has_cell = scratch.table::<u8>();
        if let Some(chosen) = &chosen {
            for_each_face(zone, scratch, Search::OnCells(chosen), |face| {
                face.element
                    .into_iter()
                    .for_each(|(serial, _)| has_cell.set(serial, face.sides.min(1) as u8));
            })?;
        }
        let mut is_named = super::point_sets::named_elements(zone, &self.joints, scratch)?;

        let mut new_faces = Vec::new();
        if self.request.conditions_on_faces && zone.dimension > 1 {
            let on_vertices = |condition: &Result<Boundary<'_>>| {
                condition.as_ref().map_or(true, |condition| {
                    location_of(condition).is_ok_and(|at| at == Location::Vertex)
                })
            };
            new_faces = zone.zone.boundaries().filter(on_vertices).collect::<Result<_>>()?;
        }
        if !new_faces.is_empty() {
            let mut conditions = Conditions::read(zone, &new_faces, scratch)?;
            let mut found = scratch.table::<[u64; 2]>();
            for_each_face(zone, scratch, conditions.search(false, scratch), |face| {
                let mut serial = face.element.map(|(serial, _)| first_serial + serial);
                for membership in conditions.of(face) {
                    let serial = *serial.get_or_insert_with(|| {
                        let section = gathered.section(
                            zone,
                            new_faces[membership.condition].name(),
                            face.kind,
                            by_type,
                        );
                        let nodes = face.nodes.iter().map(|&node| first_vertex + node as u64);
                        gathered
                            .members
                            .push([section, self.store.add(self.next_serial, face.kind, nodes)]);
                        self.next_serial += 1;
                        self.next_serial - 1
                    });
                    face.element.into_iter().for_each(|(serial, _)| is_named.set(serial, 1));
                    found.push([membership.condition as u64, serial]);
                }
            })?;
            for [condition, serial] in found.into_sorted() {
                let end = self.face_serials.len();
                self.faces_of
                    .entry(new_faces[condition as usize].path())
                    .or_insert(end..end)
                    .end += 1;
                self.face_serials.push(serial);
            }
        }

        let first_cell = self.cell_pairs.len();
        let mut last_section = None;
        let mut keep = |element: &Element<'_>, vertices: &mut Table<u64>| {
            let section = match last_section {
                Some((known, section)) if known == (element.section, element.kind) => section,
                _ => gathered.section(
                    zone,
                    zone.section_name(element.section),
                    element.kind,
                    by_type,
                ),
            };
            last_section = Some(((element.section, element.kind), section));
            let serial = first_serial + element.serial;
            let first =
                if element.kind == ElementType::Nface { 2 * first_serial } else { first_vertex };
            let position = self.store.add(
                serial,
                element.kind,
                element.nodes.iter().map(|&node| first + node as u64),
            );
            gathered.members.push([section, position]);
            self.cell_pairs.extend(element.cell.map(|cell| [cell, serial]));
            if chosen.is_some() && element.kind != ElementType::Nface {
                element.nodes.iter().for_each(|&node| vertices.set(first_vertex + node as u64, 1));
            }
            if element.dimension + 1 == zone.dimension
                && let Some([first, second]) = self
                    .joints
                    .key_of(element.corners().iter().map(|&corner| first_vertex + corner as u64))
            {
                // Of the same faces, one that something names comes first, and is kept.
                let is_needed = zone.has_polyhedra || is_named.get(element.serial) == 1;
                on_joints.push([first, second, position | if is_needed { 0 } else { UNNAMED }]);
            }
        };
        let mut has_lower_elements = false;
        zone.for_each_element(Wanted::All, |element| {
            let is_face = element.dimension + 1 == zone.dimension;
            let is_kept = match (element.cell, &chosen) {
                (Some(cell), chosen) => chosen.as_ref().is_none_or(|chosen| chosen.get(cell) == 1),
                _ if zone.grid.is_some() && is_named.get(element.serial) == 0 => false,
                (None, Some(_)) if is_face => has_cell.get(element.serial) == 1,
                (None, Some(_)) => {
                    has_lower_elements = true;
                    false
                }
                (None, None) => true,
            };
            if is_kept {
                keep(element, &mut self.vertices);
            }
        })?;
        if has_lower_elements {
            // Edges and points stay if all their vertices do, which is known only now.
            zone.for_each_element(Wanted::All, |element| {
                if element.dimension + 1 < zone.dimension
                    && element
                        .nodes
                        .iter()
                        .all(|&node| self.vertices.get(first_vertex + node as u64) > 0)
                {
                    keep(element, &mut self.vertices);
                }
            })?;
        }
        self.old[source].cells = first_cell..self.cell_pairs.len();
        Ok(())
    }

    /// Returns the number of vertices.
    fn number_vertices(&mut self, sources: Range<usize>, places: Option<&Places>) -> u64 {
        let last = &self.old[sources.end - 1];
        let all = self.old[sources.start].first_vertex..last.first_vertex + last.zone.vertex_count;
        let mut keys = self.scratch.table::<[u64; 2]>();
        let mut count = 0;
        for vertex in all.clone() {
            let is_kept = self.request.within.is_none() || self.vertices.get(vertex) > 0;
            if is_kept && self.joints.root_of(vertex) == vertex {
                count += 1;
                match places {
                    Some(places) => keys.push([places.key_of_vertex(vertex), vertex]),
                    None => self.vertices.set(vertex, count),
                }
            }
        }
        keys.into_sorted()
            .zip(1..)
            .for_each(|([_, vertex], number)| self.vertices.set(vertex, number));
        if self.request.joins_zones {
            all.for_each(|vertex| {
                self.vertices.set(vertex, self.vertices.get(self.joints.root_of(vertex)))
            });
        }
        count
    }

    /// The faces that a joint has made the same as another. For each, by its position in the store, it
    /// returns that one's serial as a signed face from 1, or [`u64::MAX`] if neither is needed any more.
    fn find_repeated_faces(&self, on_joints: Table<[u64; 3]>) -> Table<u64> {
        let mut replaced = self.scratch.table();
        let mut faces = on_joints.into_sorted().peekable();
        while let Some([first_key, second_key, kept]) = faces.next() {
            while let Some([.., other]) = faces.next_if(|face| face[..2] == [first_key, second_key])
            {
                if kept & UNNAMED != 0 {
                    [kept, other]
                        .iter()
                        .for_each(|position| replaced.set(position & !UNNAMED, u64::MAX));
                    continue;
                }
                let [kept, repeated] =
                    [kept, other & !UNNAMED].map(|position| self.store.elements.get(position));
                replaced.set(
                    other & !UNNAMED,
                    1 + 2 * kept.serial + u64::from(self.turn_of(kept) != self.turn_of(repeated)),
                );
            }
        }
        replaced
    }

    /// Which way a face runs: whether its lowest corner is followed by the lower of its two neighbours.
    fn turn_of(&self, face: StoredElement) -> bool {
        let corners: Vec<u64> =
            self.store.corners_of(face).map(|corner| self.joints.root_of(corner)).collect();
        let lowest = (0..corners.len()).min_by_key(|&position| corners[position]).unwrap_or(0);
        let around = |step: usize| corners[(lowest + step) % corners.len()];
        if corners.len() == 2 { lowest == 0 } else { around(1) < around(corners.len() - 1) }
    }

    fn number_elements(
        &mut self,
        zone: &mut NewZone,
        gathered: Gathered,
        replaced: &Table<u64>,
        mut places: Option<Places>,
    ) {
        let Gathered { sections, members, .. } = gathered;
        if let Some(places) = &mut places {
            places.add_faces(
                &self.store,
                members.iter().map(|[_, position]| self.store.elements.get(position)),
            );
        }
        let mut sorted = self.scratch.table::<[u64; 4]>();
        let mut left_out = self.scratch.table::<u64>();
        for [section, position] in members.iter() {
            if replaced.get(position) != 0 {
                left_out.push(position);
                continue;
            }
            let (class, _) = sections[section as usize];
            let places = places.as_ref().filter(|_| class <= CELLS);
            let key = places.map_or(0, |places| {
                places.key_of_element(&self.store, self.store.elements.get(position))
            });
            sorted.push([class as u64, section, key, position]);
        }
        // The tables that are filled next need their memory.
        drop(members);
        drop(places);
        let mut current = None;
        for ([class, section, _, position], number) in sorted.into_sorted().zip(1..) {
            let element = self.store.elements.get(position);
            if current.replace(section) != Some(section) {
                let name = sections[section as usize]
                    .1
                    .clone()
                    .unwrap_or_else(|| element.kind().to_string());
                zone.sections.push(NewSection::new(name, element.kind(), self.order.len()));
            }
            zone.sections.iter_mut().rev().take(1).for_each(|section| section.add(element));
            zone.before_cells += u64::from(class < CELLS as u64);
            zone.cell_count += u64::from(class == CELLS as u64);
            self.order.push(position);
            self.elements.set(element.serial, number);
        }
        for position in left_out.iter() {
            let face = replaced.get(position);
            if face != u64::MAX {
                let (serial, is_turned) = signed_face(face as usize - 1);
                let number = self.elements.get(serial);
                self.elements.set(
                    self.store.elements.get(position).serial,
                    if is_turned { -number } else { number },
                );
            }
        }
        name_by_types(&mut zone.sections);
    }

    /// The new number of a vertex or an element of an old zone, if it is kept.
    pub fn number_of(&self, source: usize, item: Item) -> Option<i64> {
        let number = match item {
            Item::Vertex(vertex) => {
                self.vertices.get(self.old[source].first_vertex + vertex) as i64
            }
            Item::Element(serial) => {
                self.elements.get(self.old[source].first_serial + serial).abs()
            }
        };
        (number > 0).then_some(number)
    }

    pub fn write_sections(&self, out: &Writer, settings: &Settings) -> Result<()> {
        let element_at = |position: u64, nodes: &mut Vec<i64>| {
            let element = self.store.elements.get(self.order.get(position));
            let kind = element.kind();
            nodes.extend(self.store.nodes_of(element).map(|node| {
                match (kind, signed_face(node as usize)) {
                    (ElementType::Nface, (serial, is_inward)) => {
                        self.elements.get(serial) * if is_inward { -1 } else { 1 }
                    }
                    _ => self.vertices.get(node) as i64,
                }
            }));
            kind
        };
        self.new.iter().try_for_each(|zone| {
            write_sections(out, &zone.path, &zone.sections, settings, element_at)
        })
    }
}

/// Marks a position in the store as that of a face which nothing names.
const UNNAMED: u64 = 1 << 63;

/// Adds the type to the names of sections that have been split.
fn name_by_types(sections: &mut [NewSection]) {
    let mut uses = HashMap::<String, usize>::new();
    sections.iter().for_each(|section| *uses.entry(section.name.clone()).or_default() += 1);
    for section in sections.iter_mut().filter(|section| uses[&section.name] > 1) {
        let ending = format!("_{}", section.kind);
        section
            .name
            .truncate(section.name.floor_char_boundary(crate::tree::LONGEST_NAME - ending.len()));
        section.name += &ending;
    }
}
