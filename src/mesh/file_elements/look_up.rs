//! Finds elements by their numbers, on the ranks that have read them.

use bytemuck::{Pod, Zeroable};

use super::FileElements;
use crate::comm::{Ragged, Route};
use crate::plan::holder;
use crate::sids::ElementType;

/// An element's number in one of the mesh's zones.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(in crate::mesh) struct ElementNumber {
    pub zone: usize,
    pub number: i64,
}

/// An element of a lower dimension than the cells.
#[derive(Clone, Copy)]
pub(in crate::mesh) struct FaceOrEdge {
    pub(super) serial: u64,
    /// See [`Element::code`].
    pub(super) code: u32,
    /// Whether a boundary condition names it.
    pub is_named: bool,
    /// How many polyhedra have it as a face.
    pub polyhedra: u8,
}

/// A face, given as a side of a cell.
#[derive(Clone, Copy)]
pub(in crate::mesh) struct ParentFace {
    /// The element number of the cell.
    pub parent: i64,
    /// Which of the cell's faces it is, from 0.
    pub face: usize,
}

/// A face, an edge or a point. Its nodes are given by their positions among the vertices of all zones.
#[derive(Clone, Copy)]
pub(in crate::mesh) struct Nodes<'r> {
    pub dimension: usize,
    pub nodes: &'r [usize],
    /// The first of the nodes.
    pub corners: &'r [usize],
}

/// What an element number stands for.
pub(in crate::mesh) enum Element<'r> {
    /// No section has the number.
    Missing,
    Cell {
        id: u64,
    },
    /// A face whose vertices are all 0, as Ioss writes them. Only its parent data says where it is.
    ByParent(ParentFace),
    ByNodes(Nodes<'r>),
}

impl<'r> Element<'r> {
    // An element travels between ranks as a code and then its details.
    pub(super) const BY_PARENT: u32 = 1 << 16;
    const CELL: u32 = 2 << 16;
    const MISSING: u32 = 3 << 16;

    /// The code of an element that is given by its nodes.
    pub(super) fn code(element_type: ElementType, dimension: usize) -> u32 {
        (element_type.corner_count().unwrap_or(0) << 8 | dimension) as u32
    }

    fn decode(code: u32, details: &'r [usize]) -> Self {
        match code {
            Self::MISSING => Self::Missing,
            Self::CELL => Self::Cell { id: details[0] as u64 },
            Self::BY_PARENT => {
                Self::ByParent(ParentFace { parent: details[0] as i64, face: details[1] })
            }
            _ => {
                let [dimension, corner_count, ..] = code.to_le_bytes().map(usize::from);
                let corners = if corner_count == 0 { details } else { &details[..corner_count] };
                Self::ByNodes(Nodes { dimension, nodes: details, corners })
            }
        }
    }
}

/// The result of [`FileElements::look_up`].
pub(in crate::mesh) struct FoundElements {
    encoded: Ragged<usize>,
}

impl FoundElements {
    /// The elements, in the order in which they were asked for.
    pub fn iter(&self) -> impl Iterator<Item = Element<'_>> {
        self.encoded.rows().map(|row| Element::decode(row[0] as u32, &row[1..]))
    }
}

impl FileElements<'_> {
    /// The faces and edges that this rank has read.
    pub fn faces_and_edges(&self) -> impl Iterator<Item = (&FaceOrEdge, Element<'_>)> {
        let with_details = self.faces_and_edges.iter().zip(self.details.rows());
        with_details.map(|(entry, details)| (entry, Element::decode(entry.code, details)))
    }

    /// The position of the section that has this face or edge, and its number there.
    pub fn place_of(&self, entry: &FaceOrEdge) -> (usize, ElementNumber) {
        let position =
            self.sections.partition_point(|other| other.first_serial <= entry.serial) - 1;
        let section = &self.sections[position];
        let number =
            section.section.numbers().start() + (entry.serial - section.first_serial) as i64;
        (position, ElementNumber { zone: section.zone, number })
    }

    /// The position among the sections of the one that has this element.
    pub(super) fn section_of(
        &self,
        ElementNumber { zone, number }: ElementNumber,
    ) -> Option<usize> {
        let of_zone = self.zones[zone].sections.clone();
        let sections = &self.sections[of_zone.clone()];
        let position = sections.partition_point(|entry| *entry.section.numbers().end() < number);
        sections
            .get(position)?
            .section
            .numbers()
            .contains(&number)
            .then_some(of_zone.start + position)
    }

    /// The rank that has read an element, and its serial number. Any rank can say that there is none.
    fn address_of(&self, element: ElementNumber) -> (usize, u64) {
        let Some(position) = self.section_of(element) else { return (self.team.rank(), u64::MAX) };
        let entry = &self.sections[position];
        let in_section = element.number.abs_diff(*entry.section.numbers().start());
        let place = entry.places.start + in_section;
        (
            holder(self.total_with(entry.places), self.team.size(), place),
            entry.first_serial + in_section,
        )
    }

    fn find_face_or_edge(&self, serial: u64) -> Option<usize> {
        // Most zones number these elements without a gap, which saves the search.
        let guess = serial.wrapping_sub(self.faces_and_edges.first()?.serial) as usize;
        if self.faces_and_edges.get(guess).is_some_and(|entry| entry.serial == serial) {
            return Some(guess);
        }
        self.faces_and_edges.binary_search_by_key(&serial, |entry| entry.serial).ok()
    }

    fn find_cell_id(&self, serial: u64) -> Option<u64> {
        let runs_up_to = self.cell_runs.partition_point(|run| run.first_serial <= serial);
        let run = self.cell_runs[..runs_up_to].last()?;
        let id = run.ids.start.saturating_add(serial - run.first_serial);
        run.ids.contains(&id).then_some(id)
    }

    /// Fetches elements by their numbers, from the ranks that have read them. Collective.
    ///
    /// Those ranks call `mark` for each face or edge that is asked for.
    pub fn look_up(
        &mut self,
        numbers: &[ElementNumber],
        mut mark: impl FnMut(&mut FaceOrEdge),
    ) -> FoundElements {
        let (readers, serials): (Vec<usize>, Vec<u64>) =
            numbers.iter().map(|&number| self.address_of(number)).unzip();
        let route = Route::to(&self.team, readers);
        let mut answers = Ragged::default();
        for serial in route.forward(&self.team, 1, &serials) {
            if let Some(position) = self.find_face_or_edge(serial) {
                let entry = &mut self.faces_and_edges[position];
                mark(entry);
                let details = self.details.row(position).iter().copied();
                answers.push(std::iter::once(entry.code as usize).chain(details));
            } else if let Some(id) = self.find_cell_id(serial) {
                answers.push([Element::CELL as usize, id as usize]);
            } else {
                answers.push([Element::MISSING as usize]);
            }
        }
        FoundElements { encoded: route.backward_lists(&self.team, &answers) }
    }
}
