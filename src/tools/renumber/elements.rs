//! The elements of new zones, from the time that they are chosen until they are written.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::error::Result;
use crate::read::Zone;
use crate::sids::ElementType;
use crate::tools::convert::Settings;
use crate::tools::output::Progress;
use crate::tools::scratch::{Scratch, Table};
use crate::write::{Connectivity, Writable, Writer};

/// The nodes that are written at a time.
const BATCH: usize = 1 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct StoredElement {
    /// Among the elements of all old zones.
    pub serial: u64,
    first_node: u64,
    node_count: u32,
    kind: u32,
}

impl StoredElement {
    pub fn kind(&self) -> ElementType {
        ElementType::from_code(self.kind.into()).unwrap_or(ElementType::Ngon)
    }

    pub fn node_count(&self) -> u64 {
        self.node_count.into()
    }
}

/// Elements with their nodes.
pub(super) struct ElementStore {
    pub elements: Table<StoredElement>,
    nodes: Table<u64>,
}

impl ElementStore {
    pub fn new(scratch: &Scratch) -> Self {
        Self { elements: scratch.table(), nodes: scratch.table() }
    }

    /// Returns the element's position.
    pub fn add(&mut self, serial: u64, kind: ElementType, nodes: impl Iterator<Item = u64>) -> u64 {
        let nodes = self.nodes.extend(nodes);
        let node_count = (nodes.end - nodes.start) as u32;
        self.elements.push(StoredElement {
            serial,
            first_node: nodes.start,
            node_count,
            kind: kind.code().into(),
        });
        self.elements.len() - 1
    }

    pub fn nodes_of(&self, element: StoredElement) -> impl Iterator<Item = u64> + Clone {
        self.nodes.within(element.first_node..element.first_node + element.node_count())
    }

    pub fn corners_of(&self, element: StoredElement) -> impl Iterator<Item = u64> + Clone {
        self.nodes_of(element).take(element.kind().corner_count().unwrap_or(usize::MAX))
    }
}

pub(super) struct NewSection {
    pub name: String,
    /// It is `Mixed` if the elements have several types.
    pub kind: ElementType,
    /// Its elements, as positions in the order of writing.
    pub elements: Range<u64>,
    pub node_count: u64,
}

impl NewSection {
    pub fn new(name: String, kind: ElementType, first: u64) -> Self {
        Self { name, kind, elements: first..first, node_count: 0 }
    }

    pub fn add(&mut self, element: StoredElement) {
        self.elements.end += 1;
        self.node_count += element.node_count();
        if element.kind() != self.kind && self.kind != ElementType::Ngon {
            self.kind = ElementType::Mixed;
        }
    }
}

/// Adds sections to a zone of the new file. `element_at` gives an element's type, and appends its new nodes.
pub(super) fn write_sections(
    out: &Writer,
    zone: &str,
    sections: &[NewSection],
    settings: &Settings,
    element_at: impl Fn(u64, &mut Vec<i64>) -> ElementType,
) -> Result<()> {
    let zone: Writable<Zone<'_>> = out.zone(zone)?;
    let progress = Progress::shown(sections.iter().map(|section| section.node_count).sum());
    let largest = sections
        .iter()
        .map(|section| section.node_count + section.elements.end - section.elements.start)
        .sum::<u64>();
    let is_wide = settings.wants_wide_indices(largest.max(zone.vertex_count()));
    for NewSection { name, kind, elements, node_count } in sections {
        let name = crate::sids::family::choose_name(name, |name| zone.child(name).is_err());
        let count = elements.end - elements.start;
        let section = match is_wide {
            true => zone.declare_section::<i64>(&name, *kind, count, *node_count),
            false => zone.declare_section::<i32>(&name, *kind, count, *node_count),
        }?;
        let mut rest = elements.clone();
        let mut nodes_before = 0;
        while !rest.is_empty() {
            let elements_before = rest.start - elements.start;
            let mut types = Vec::new();
            let mut offsets = vec![0];
            let mut nodes = Vec::new();
            while nodes.len() < BATCH
                && let Some(position) = rest.next()
            {
                types.push(element_at(position, &mut nodes));
                offsets.push(nodes.len());
            }
            let connectivity = match kind {
                ElementType::Mixed => Connectivity::mixed(&types, &nodes),
                ElementType::Ngon => Connectivity::polygons(&offsets, &nodes),
                ElementType::Nface => Connectivity::polyhedra(&offsets, &nodes),
                _ => Connectivity::fixed(*kind, &nodes[..]),
            };
            section.write_at(elements_before, nodes_before, connectivity)?;
            nodes_before += nodes.len() as u64;
            progress.advance(nodes.len() as u64);
        }
    }
    Ok(())
}
