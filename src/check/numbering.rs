//! Which element numbers and indices a zone has.

use super::Rule;
use super::tree::has_implied_cells;
use crate::error::Result;
use crate::read::{Node, Section, Zone};
use crate::sids::{Location, SectionHeader, View, ZoneKind};

pub(super) struct SectionPlan {
    pub path: String,
    pub header: SectionHeader,
    /// The index of its first element. Indices run over all sections, without gaps.
    pub start: u64,
    /// The length of its connectivity, or nothing if its arrays are unsound.
    pub stored: Option<u64>,
}

impl SectionPlan {
    pub fn last(&self) -> i64 {
        self.header.first + (self.header.len as i64 - 1)
    }
}

/// A zone's sections that hold elements, in the order of their numbers.
#[derive(Default)]
pub(super) struct Numbering {
    pub sections: Vec<SectionPlan>,
    /// Whether every section could be interpreted.
    pub complete: bool,
}

impl Numbering {
    pub fn of(zone: &Zone<'_>) -> Self {
        let (sound, odd): (Vec<_>, Vec<_>) = zone.sections().partition(Result::is_ok);
        let plan = |section: Section<'_>| {
            let header = section.header.clone();
            let readable = |array: Result<Node<'_>>| {
                array
                    .ok()
                    .filter(|array| array.unreadable().is_none())
                    .map(|array| View::len(&array))
            };
            let stored = readable(header.connectivity(&*section))
                .filter(|_| !header.has_offsets || readable(header.offsets(&*section)).is_some());
            SectionPlan { path: section.path(), header, start: 0, stored }
        };
        let mut sections: Vec<SectionPlan> =
            sound.into_iter().flatten().filter(|section| !section.is_empty()).map(plan).collect();
        sections.sort_by_key(|section| section.header.first);
        let mut start = 0u64;
        for section in &mut sections {
            (section.start, start) = (start, start.saturating_add(section.header.len));
        }
        Self { sections, complete: odd.is_empty() }
    }

    pub fn len(&self) -> u64 {
        self.sections.last().map_or(0, |last| last.start.saturating_add(last.header.len))
    }

    /// Whether the arrays are sound, and each number names one element.
    pub fn is_usable(&self) -> bool {
        self.complete
            && self.sections.iter().all(|section| section.stored.is_some())
            && self.sections.windows(2).all(|pair| pair[0].last() < pair[1].header.first)
    }

    /// The section and index of the element with this number.
    pub fn find(&self, number: i64) -> Option<(&SectionPlan, u64)> {
        let section = self.sections
            [..self.sections.partition_point(|section| section.header.first <= number)]
            .last()?;
        (number <= section.last())
            .then(|| (section, section.start.saturating_add(number.abs_diff(section.header.first))))
    }

    /// The section and number of the element with this index.
    pub fn element(&self, index: u64) -> (&SectionPlan, i64) {
        let section =
            &self.sections[self.sections.partition_point(|section| section.start <= index) - 1];
        (section, section.header.first + (index - section.start) as i64)
    }
}

/// What the points of a set may be.
pub(super) enum Bounds<'n> {
    /// From 1 up to these.
    Indices(Vec<u64>),
    /// With the dimensions that the elements may have, if that is restricted.
    Elements(&'n Numbering, Option<[usize; 2]>),
    Unknown,
}

impl<'n> Bounds<'n> {
    pub fn of(
        zone: &Zone<'_>,
        numbering: &'n Numbering,
        location: Location,
        of_boundary: bool,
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
            (_, Location::CellCenter) if !of_boundary && has_implied_cells(zone, numbering) => {
                Self::Indices(vec![zone.cell_count().saturating_add(numbering.len())])
            }
            _ => {
                // Many producers call the boundary's elements cells, or in 2-D faces.
                let named = if location == Location::EdgeCenter { 1 } else { 2 };
                // On a surface in space, a condition may well be on cells.
                let restricted = of_boundary
                    && location != Location::CellCenter
                    && cell == zone.sizes.dimensions.physical;
                Self::Elements(numbering, restricted.then_some([named, cell.saturating_sub(1)]))
            }
        }
    }

    /// The rule that a point breaks, and how.
    pub fn fault(&self, point: &[i64]) -> Option<(Rule, String)> {
        let shown = || if let [number] = point { number.to_string() } else { format!("{point:?}") };
        match self {
            Self::Indices(sizes) if point.len() != sizes.len() => Some((
                Rule::POINTS_OUT_OF_RANGE,
                format!("{}, but the zone has {} indices", shown(), sizes.len()),
            )),
            Self::Indices(sizes) => {
                let inside = point
                    .iter()
                    .zip(sizes)
                    .all(|(&index, &size)| index >= 1 && index as u64 <= size);
                (!inside).then(|| {
                    (
                        Rule::POINTS_OUT_OF_RANGE,
                        format!(
                            "{}, outside 1 to {}",
                            shown(),
                            if let [size] = sizes[..] {
                                size.to_string()
                            } else {
                                format!("{sizes:?}")
                            }
                        ),
                    )
                })
            }
            Self::Elements(numbering, dimensions) => {
                match numbering.find(point[0]).filter(|_| point.len() == 1) {
                    None => Some((
                        Rule::POINTS_OUT_OF_RANGE,
                        format!(
                            "element {}, which is not among the zone's {}",
                            shown(),
                            numbering.len()
                        ),
                    )),
                    Some((section, _)) => {
                        let element_type = section.header.element_type;
                        let unfit = dimensions
                            .zip(element_type.dimension())
                            .is_some_and(|(allowed, dimension)| !allowed.contains(&dimension));
                        unfit.then(|| {
                            (
                                Rule::POINTS_MISPLACED,
                                format!("element {}, which is a {element_type}", shown()),
                            )
                        })
                    }
                }
            }
            Self::Unknown => None,
        }
    }
}
