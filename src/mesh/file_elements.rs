//! The elements of a mesh's zones as the ranks first read them, before the cells are partitioned.
//!
//! The sections that may hold cells are laid end to end, zone after zone, and each rank reads an
//! even share of them. The sections of faces and edges are shared out in the same way.

mod look_up;
mod polyhedra;
mod sections;

use std::ops::Range;

pub(super) use look_up::{Element, ElementNumber, FaceOrEdge, Nodes, ParentFace};

use super::Cells;
use super::agreement::ItemKind;
use super::structured::{GridShape, index_in, position_in};
use super::zones::MeshZone;
use crate::comm::{Ragged, Team};
use crate::error::{Error, Result};
use crate::plan::even;
use crate::read::{Elements, Section, Zone};
use crate::sids::{ElementType, Location, View};
use sections::{ElementRules, sorted_sections};

/// Consecutive places in one of the two rows of elements that are shared out.
#[derive(Clone, Copy)]
struct Places {
    may_hold_cells: bool,
    start: u64,
    len: u64,
}

/// A section, and its place among those of all zones.
pub(super) struct FileSection<'a> {
    pub section: Section<'a>,
    pub zone: usize,
    places: Places,
    /// The serial number of its first element. Those count the elements of all sections in turn.
    first_serial: u64,
}

/// Where a zone's cells come from.
#[derive(Clone, Copy)]
enum CellSource {
    Sections,
    /// The zone has only polygons, which name their parents.
    Parents(Places),
    Grid(GridShape, Places),
}

struct FileZone<'a> {
    zone: Zone<'a>,
    rules: ElementRules,
    sections: Range<usize>,
    source: CellSource,
}

/// Cells whose serial numbers follow each other without a gap.
struct CellRun {
    first_serial: u64,
    ids: Range<u64>,
}

/// The faces and edges that this rank has read, and what it needs to find any element by its number.
pub(super) struct FileElements<'a> {
    team: Team,
    zones: Vec<FileZone<'a>>,
    /// Sorted by zone and by element number.
    pub sections: Vec<FileSection<'a>>,
    /// The number of places for what may be cells, and for the other elements.
    cell_places: u64,
    face_places: u64,
    /// Sorted by serial number.
    faces_and_edges: Vec<FaceOrEdge>,
    /// For each of them, the ids of its nodes, or else its parent and its face there.
    details: Ragged<usize>,
    cell_runs: Vec<CellRun>,
}

/// The cells that this rank has read. Their vertices are given by their positions among those of all zones.
pub(super) struct FileCells {
    pub cells: Cells,
    pub ids: Range<u64>,
    /// The number of cells in all zones.
    pub total: u64,
}

impl<'a> FileElements<'a> {
    /// Reads this rank's share of all sections, and notes the ids of each zone's cells in `spans`. Collective.
    pub fn read(zones: &[Zone<'a>], spans: &mut [MeshZone]) -> Result<(Self, FileCells)> {
        let team = zones[0].team();
        let mut elements = Self {
            team: team.clone(),
            zones: Vec::new(),
            sections: Vec::new(),
            cell_places: 0,
            face_places: 0,
            faces_and_edges: Vec::new(),
            details: Ragged::default(),
            cell_runs: Vec::new(),
        };
        for (zone, span) in zones.iter().zip(&*spans) {
            elements.add_zone(zone, span)?;
        }

        let mut cells = Cells::new(spans[0].dimension(&zones[0]));
        let mut buffer = Elements::default();
        let mut counts = Vec::new();
        for (zone, span) in spans.iter().enumerate() {
            let before = cells.len();
            for section in elements.zones[zone].sections.clone() {
                elements.read_section(section, &mut buffer, &mut cells)?;
            }
            match elements.zones[zone].source {
                CellSource::Sections => {}
                CellSource::Parents(places) => {
                    elements.add_cells_of_parents(zone, places, &mut cells)?
                }
                CellSource::Grid(grid, places) => {
                    add_cells_of_grid(grid, elements.share_of(places), span, &mut cells)
                }
            }
            counts.push((cells.len() - before) as u64);
        }

        team.sum(&mut counts);
        let mut total = 0;
        for (span, count) in spans.iter_mut().zip(counts) {
            span.cells = total..total + count;
            total += count;
        }
        let ([first_id], _) = team.offsets([cells.len() as u64]);
        for run in &mut elements.cell_runs {
            run.ids = first_id + run.ids.start..first_id + run.ids.end;
        }
        if elements.zones.iter().any(|zone| zone.rules.has_polyhedra) {
            cells = elements.fetch_faces(spans, &cells, first_id)?;
        }
        let ids = first_id..first_id + cells.len() as u64;
        Ok((elements, FileCells { cells, ids, total }))
    }

    /// Finds places for a zone's elements. Local.
    fn add_zone(&mut self, zone: &Zone<'a>, span: &MeshZone) -> Result<()> {
        let cell_dimension = span.dimension(zone);
        let grid = span.cell_shape.as_deref().map(GridShape::new);
        let sections = if grid.is_some() { Vec::new() } else { sorted_sections(zone)? };
        let types = || sections.iter().map(|section| section.element_type());
        let has_only_faces = cell_dimension == 3
            && types().any(|each| each == ElementType::Ngon)
            && types().all(|each| each.dimension().is_some_and(|dimension| dimension < 3));
        let rules = ElementRules {
            cell_dimension,
            first_vertex: span.vertices.start,
            vertex_count: span.count(ItemKind::Vertex),
            has_polyhedra: has_only_faces || types().any(|each| each == ElementType::Nface),
        };

        let first_section = self.sections.len();
        for section in sections {
            let dimension = rules.dimension_of(section.element_type());
            let may_hold_cells = dimension.is_none_or(|dimension| dimension >= cell_dimension);
            let last = self.sections.last();
            let first_serial =
                last.map_or(0, |last| last.first_serial.saturating_add(last.places.len));
            let places = self.take_places(may_hold_cells, section.len());
            self.sections.push(FileSection {
                section,
                zone: self.zones.len(),
                places,
                first_serial,
            });
        }
        let source = match grid {
            Some(grid) => {
                CellSource::Grid(grid, self.take_places(true, grid.count(ItemKind::Cell)))
            }
            None if has_only_faces => {
                CellSource::Parents(self.take_places(true, zone.cell_count()))
            }
            None => CellSource::Sections,
        };
        let sections = first_section..self.sections.len();
        self.zones.push(FileZone { zone: zone.clone(), rules, sections, source });
        Ok(())
    }

    fn take_places(&mut self, may_hold_cells: bool, len: u64) -> Places {
        let total = if may_hold_cells { &mut self.cell_places } else { &mut self.face_places };
        let start = std::mem::replace(total, total.saturating_add(len));
        Places { may_hold_cells, start, len }
    }

    /// The length of the row that these places are in.
    fn total_with(&self, places: Places) -> u64 {
        if places.may_hold_cells { self.cell_places } else { self.face_places }
    }

    /// The positions among these places of the elements that this rank reads.
    fn share_of(&self, places: Places) -> Range<u64> {
        let share = even(self.total_with(places), self.team.rank(), self.team.size());
        let within = |position: u64| position.saturating_sub(places.start).min(places.len);
        within(share.start)..within(share.end)
    }

    /// The most points that a set at this location can name in a zone without repeating one.
    pub fn most_points(&self, zone: usize, location: Location) -> u64 {
        let FileZone { rules, sections, source, .. } = &self.zones[zone];
        if location == Location::Vertex || matches!(source, CellSource::Grid(..)) {
            return rules.vertex_count;
        }
        self.sections[sections.clone()].iter().map(|entry| entry.places.len).sum()
    }

    /// An error in the section of this element. `cause` follows the words "element N".
    pub fn invalid_element(&self, element: ElementNumber, cause: &str) -> Error {
        let section = &self.sections[self.section_of(element).unwrap_or(0)].section;
        section.invalid(format_args!("is invalid: element {}{cause}", element.number))
    }
}

/// Adds the cells at these positions of a structured zone.
fn add_cells_of_grid(grid: GridShape, positions: Range<u64>, zone: &MeshZone, cells: &mut Cells) {
    let id = |corner| (zone.vertices.start + position_in(grid.vertices(), corner)) as usize;
    for position in positions {
        let corners = grid.cell_corners(index_in(grid.cells, position));
        cells.push_row(grid.element_type(), corners.map(id), &[]);
    }
}
