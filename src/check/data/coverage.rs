//! The part of a zone's boundary that boundary conditions and interfaces account for.

use super::block_sides::BlockSides;
use super::element_batches::ElementBatches;
use super::spread_set::{Inserter, KnownSet, SpreadSet};
use super::vertices::Grid;
use super::workers::Workers;
use crate::check::numbering::Numbering;
use crate::check::tree::PointUse;
use crate::error::error;
use crate::read::{Elements, Zone};
use crate::sids::points::PointRange;
use crate::sids::{Location, View, ZoneKind};

/// What the positions of a set of points stand for.
enum Layout {
    Structured(BlockSides),
    /// Elements come first, by their index. Vertices follow, if any set names them.
    Unstructured {
        first_vertex: Option<u64>,
    },
}

/// The points that conditions and interfaces name, spread over the ranks.
pub(super) struct NamedPoints<'a> {
    layout: Layout,
    set: SpreadSet<'a>,
}

impl<'a> NamedPoints<'a> {
    /// Returns `None`, and fails the check, if a rank's share of the bits would not fit in memory.
    pub fn new(
        workers: &Workers<'a>,
        zone: &Zone<'_>,
        numbering: &Numbering,
        grid: &Grid,
        uses: &[PointUse<'_>],
    ) -> Option<Self> {
        if zone.kind() == ZoneKind::Structured {
            let sides = BlockSides::new(zone.vertex_shape());
            let set = SpreadSet::new(workers, sides.positions());
            return Some(Self { layout: Layout::Structured(sides), set });
        }
        let by_vertex = uses
            .iter()
            .any(|each| each.purpose.covers_boundary() && each.location == Location::Vertex);
        let bits = numbering.len().saturating_add(if by_vertex { grid.len() } else { 0 });
        let own_bits = bits / workers.team.size() as u64;
        // The bits may take a quarter of the memory.
        if own_bits / 8 > workers.resources.memory / 4 {
            const BITS_FOR_EACH_MIB: u64 = 8 * (1 << 20) / 4;
            let needed = own_bits.div_ceil(BITS_FOR_EACH_MIB);
            let too_little = error!(
                Limit,
                "needs {needed} MiB of memory for its boundary conditions; allow that, use more ranks, or stop at the data level"
            );
            workers.resources.budget.fail(zone.locate(too_little));
            return None;
        }
        let layout = Layout::Unstructured { first_vertex: by_vertex.then_some(numbering.len()) };
        Some(Self { layout, set: SpreadSet::new(workers, bits) })
    }

    /// Takes a structured zone's range as a whole, and returns whether it did. Every rank calls it.
    pub fn insert_range(&mut self, range: &PointRange, location: Location) -> bool {
        let Layout::Structured(sides) = &mut self.layout else { return false };
        sides.insert_range(range, location);
        true
    }

    pub fn inserter(&self) -> PointInserter<'_, 'a> {
        PointInserter { layout: &self.layout, set: self.set.inserter() }
    }

    /// Reports the faces on a structured zone's sides that nothing covers. Collective.
    pub fn report_uncovered(self, workers: &Workers<'a>, zone: &Zone<'_>, grid: &Grid) {
        if let Layout::Structured(sides) = &self.layout {
            sides.report_uncovered(workers, self.set, zone, grid);
        }
    }

    /// Tells each rank about the elements and vertices of its own batches. Collective.
    pub fn look_up(self, workers: &Workers<'a>, batches: &ElementBatches<'_>) -> Option<Coverage> {
        let Layout::Unstructured { first_vertex } = self.layout else { return None };
        let named = self.set.look_up(workers, |asked| {
            workers.run_jobs(batches.len(), |reader, jobs, _| {
                let mut asked = asked.inserter();
                let mut elements = Elements::default();
                for batch in jobs.map(|job| batches.get(job)) {
                    asked.extend(batch.range.clone().map(|k| batch.section.start + k));
                    // The pass that follows reports a failure.
                    if let Some(first) = first_vertex
                        && batch.read(reader, &mut elements).is_ok()
                    {
                        let numbers = elements.vertices().iter();
                        asked.extend(numbers.map(|&number| vertex_position(first, number)));
                    }
                }
            })
        });
        Some(Coverage { first_vertex, named })
    }
}

/// A number that is no vertex gets a position past the end.
#[inline]
fn vertex_position(first_vertex: u64, number: i64) -> u64 {
    first_vertex.saturating_add((number as u64).wrapping_sub(1))
}

/// One thread's part in collecting the points.
pub(super) struct PointInserter<'n, 'a> {
    layout: &'n Layout,
    set: Inserter<'n, 'a>,
}

impl PointInserter<'_, '_> {
    /// The caller has checked that the zone has this point.
    pub fn insert(&mut self, point: &[i64], location: Location, numbering: &Numbering) {
        match self.layout {
            Layout::Structured(sides) => self.set.extend(sides.positions_of(point, location)),
            Layout::Unstructured { first_vertex: Some(first) } if location == Location::Vertex => {
                self.set.extend([vertex_position(*first, point[0])])
            }
            Layout::Unstructured { .. } => {
                self.set.extend(numbering.find(point[0]).map(|(_, index)| index))
            }
        }
    }
}

/// Which elements and vertices of this rank's batches are named.
pub(super) struct Coverage {
    first_vertex: Option<u64>,
    named: KnownSet,
}

impl Coverage {
    pub fn has_vertices(&self) -> bool {
        self.first_vertex.is_some()
    }

    #[inline]
    pub fn has_vertex(&self, number: i64) -> bool {
        self.first_vertex.is_some_and(|first| self.named.contains(vertex_position(first, number)))
    }

    pub fn has_element(&self, index: u64) -> bool {
        self.named.contains(index)
    }
}
