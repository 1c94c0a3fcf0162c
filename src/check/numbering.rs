//! Which elements a zone has, and which points a point set may name.
//!
//! An element's *number* is the one in the file: numbers start at 1 and may have gaps. Its *index*
//! counts the elements of all sections from 0, without gaps.

use super::rules::Rule;
use crate::error::Result;
use crate::read::{Node, Section, Zone};
use crate::sids::{ElementType, Location, SectionHeader, View, ZoneKind};

/// A section, and its place among the zone's elements.
pub(super) struct NumberedSection {
    pub path: String,
    pub header: SectionHeader,
    /// The index of its first element.
    pub start: u64,
    /// The length of its connectivity, or nothing if its arrays are invalid.
    pub stored: Option<u64>,
}

impl NumberedSection {
    /// The number of its last element.
    pub fn last(&self) -> i64 {
        self.header.last()
    }
}

/// The length of a section's connectivity, if that array and its offsets can be read.
fn connectivity_len(section: &Section<'_>) -> Option<u64> {
    let readable = |array: Result<Node<'_>>| {
        array.ok().filter(|array| array.unreadable().is_none()).map(|array| View::len(&array))
    };
    let header = &section.header;
    let len = readable(header.connectivity(&**section))?;
    if header.has_offsets {
        readable(header.offsets(&**section))?;
    }
    Some(len)
}

/// A zone's sections that hold elements, in the order of their numbers.
#[derive(Default)]
pub(super) struct Numbering {
    pub sections: Vec<NumberedSection>,
    /// Whether every section could be interpreted.
    pub complete: bool,
}

impl Numbering {
    pub fn of(zone: &Zone<'_>) -> Self {
        let mut complete = true;
        let mut sections = Vec::new();
        for section in zone.sections() {
            match section {
                Ok(section) if section.is_empty() => {}
                Ok(section) => sections.push(NumberedSection {
                    path: section.path(),
                    header: section.header.clone(),
                    start: 0,
                    stored: connectivity_len(&section),
                }),
                Err(_) => complete = false,
            }
        }
        sections.sort_by_key(|section| section.header.first);
        let mut start = 0u64;
        for section in &mut sections {
            section.start = start;
            start = start.saturating_add(section.header.len);
        }
        Self { sections, complete }
    }

    pub fn has_section_of(&self, element_type: ElementType) -> bool {
        self.sections.iter().any(|section| section.header.element_type == element_type)
    }

    pub fn len(&self) -> u64 {
        self.sections.last().map_or(0, |last| last.start.saturating_add(last.header.len))
    }

    /// Whether the arrays are valid, and each number names one element.
    pub fn is_usable(&self) -> bool {
        self.complete
            && self.sections.iter().all(|section| section.stored.is_some())
            && self.sections.windows(2).all(|pair| pair[0].last() < pair[1].header.first)
    }

    /// The section and index of the element with this number.
    pub fn find(&self, number: i64) -> Option<(&NumberedSection, u64)> {
        let starting_before =
            self.sections.partition_point(|section| section.header.first <= number);
        let section = self.sections[..starting_before].last()?;
        (number <= section.last())
            .then(|| (section, section.start.saturating_add(number.abs_diff(section.header.first))))
    }

    /// The section and number of the element with this index.
    pub fn element(&self, index: u64) -> (&NumberedSection, i64) {
        let section =
            &self.sections[self.sections.partition_point(|section| section.start <= index) - 1];
        (section, section.header.first + (index - section.start) as i64)
    }
}

/// Whether the zone has no section of cells, so that its cells exist only as the parents of polygons.
pub(super) fn has_implied_cells(zone: &Zone<'_>, numbering: &Numbering) -> bool {
    let only_faces = numbering.sections.iter().all(|section| {
        section.header.element_type.dimension().is_some_and(|dimension| dimension < 3)
    });
    let with_parents = |section: Section<'_>| {
        section.element_type() == ElementType::Ngon
            && section.parents().is_ok_and(|parents| parents.is_some())
    };
    zone.sizes.dimensions.cell == 3 && only_faces && zone.sections().flatten().any(with_parents)
}

/// What a point set is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SetPurpose {
    BoundaryCondition,
    /// The zone's own side of an interface.
    Interface,
    /// A donor, an overset hole, a subregion, or the points of some data.
    Other,
}

impl SetPurpose {
    pub fn is_condition(self) -> bool {
        self == Self::BoundaryCondition
    }

    /// Whether such a set accounts for a part of the zone's boundary.
    pub fn covers_boundary(self) -> bool {
        self != Self::Other
    }
}

/// Which points a set may name.
pub(super) enum Bounds<'n> {
    /// Indices, from 1 up to these sizes.
    Indices(Vec<u64>),
    /// Element numbers. If `dimensions` is given, each element must have one of them.
    Elements { numbering: &'n Numbering, dimensions: Option<[usize; 2]> },
    /// Nothing can be said, so no point is a fault.
    Unknown,
}

impl<'n> Bounds<'n> {
    pub fn of(
        zone: &Zone<'_>,
        numbering: &'n Numbering,
        location: Location,
        purpose: SetPurpose,
    ) -> Self {
        let cell = zone.sizes.dimensions.cell;
        match (zone.kind(), location) {
            (_, Location::Null | Location::UserDefined) => Self::Unknown,
            (_, Location::Vertex)
            | (ZoneKind::Structured, Location::FaceCenter | Location::EdgeCenter) => {
                Self::Indices(zone.vertex_shape().to_vec())
            }
            (ZoneKind::Structured, _) => {
                zone.sizes.at(location).map_or(Self::Unknown, Self::Indices)
            }
            _ if !numbering.complete || numbering.sections.is_empty() => Self::Unknown,
            // Cells that are only the parents of polygons are numbered from 1, or after the faces.
            (_, Location::CellCenter)
                if !purpose.is_condition() && has_implied_cells(zone, numbering) =>
            {
                Self::Indices(vec![zone.cell_count().saturating_add(numbering.len())])
            }
            _ => {
                // Many producers call the boundary's elements cells, or in 2-D faces.
                let named = if location == Location::EdgeCenter { 1 } else { 2 };
                // On a surface in space, a condition may well be on cells.
                let restricted = purpose.is_condition()
                    && location != Location::CellCenter
                    && cell == zone.sizes.dimensions.physical;
                let dimensions = restricted.then_some([named, cell.saturating_sub(1)]);
                Self::Elements { numbering, dimensions }
            }
        }
    }

    /// The rule that a point breaks, and how.
    pub fn fault(&self, point: &[i64]) -> Option<(Rule, String)> {
        let out_of_range = |text: String| Some((Rule::POINTS_OUT_OF_RANGE, text));
        match self {
            Self::Indices(sizes) if point.len() != sizes.len() => {
                out_of_range(format!("{}, but the zone has {} indices", shown(point), sizes.len()))
            }
            Self::Indices(sizes) => {
                let is_inside = |(&index, &size): (&i64, &u64)| index >= 1 && index as u64 <= size;
                if point.iter().zip(sizes).all(is_inside) {
                    return None;
                }
                out_of_range(format!("{}, outside 1 to {}", shown(point), shown(sizes)))
            }
            Self::Elements { numbering, dimensions } => {
                let element = if let [number] = point { numbering.find(*number) } else { None };
                let Some((section, _)) = element else {
                    let count = numbering.len();
                    return out_of_range(format!(
                        "element {}, which is not among the zone's {count}",
                        shown(point)
                    ));
                };
                let element_type = section.header.element_type;
                let allowed = (*dimensions)?;
                if allowed.contains(&element_type.dimension()?) {
                    return None;
                }
                let text = format!("element {}, which is a {element_type}", shown(point));
                Some((Rule::POINTS_MISPLACED, text))
            }
            Self::Unknown => None,
        }
    }
}

/// One index as `7`, and several as `[1, 2, 3]`.
pub(super) fn shown(indices: &[impl std::fmt::Debug]) -> String {
    if let [index] = indices { format!("{index:?}") } else { format!("{indices:?}") }
}
