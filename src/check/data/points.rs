//! Point lists, and the part of a zone's boundary that conditions and interfaces account for.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::bits::Bits;
use super::crew::Crew;
use super::grouping::{self, Keyed, ROLE_SHIFT, SINGLE};
use super::structured::Sides;
use super::vertices::Grid;
use crate::check::findings::Tallies;
use crate::check::numbering::{Bounds, Numbering};
use crate::check::tree::{PointUse, point_uses};
use crate::check::{Level, Rule};
use crate::error::{Result, error};
use crate::plan::Share;
use crate::plan::mix;
use crate::read::{Array, Reader, Zone};
use crate::sids::points::PointSet;
use crate::sids::{Location, View, ZoneKind};

const PIECE: u64 = 1 << 16;
/// A tag holds a set's number above a position in it.
const POSITION_BITS: u32 = 37;

pub(super) enum Cover {
    Structured(Sides),
    /// Vertices by number from 0, if any set names some; elements by index.
    Unstructured {
        vertices: Option<Bits>,
        elements: Bits,
    },
}

/// A point use that threads can share.
struct Listed {
    path: String,
    zone: String,
    len: u64,
    location: Location,
    of_boundary: bool,
    covers: bool,
    is_list: bool,
}

impl Cover {
    fn new(
        crew: &Crew<'_>,
        zone: &Zone<'_>,
        numbering: &Numbering,
        grid: &Grid,
        uses: &[PointUse<'_>],
    ) -> Option<Self> {
        if zone.kind() == ZoneKind::Structured {
            return Some(Self::Structured(Sides::new(zone.vertex_shape())));
        }
        let by_vertex = uses.iter().any(|each| each.covers && each.location == Location::Vertex);
        let bits = numbering.len().saturating_add(if by_vertex { grid.len() } else { 0 });
        if bits / 8 > crew.means.memory / 4 {
            let needed = bits.div_ceil(2 << 20);
            crew.means.pool.fail(zone.locate(error!(Limit, "needs {needed} MiB of memory for its boundary conditions; allow that, or stop at the data level")));
            return None;
        }
        Some(Self::Unstructured {
            vertices: by_vertex.then(|| Bits::new(grid.len())),
            elements: Bits::new(numbering.len()),
        })
    }

    /// The point lies within its bounds.
    fn insert(&self, point: &[i64], location: Location, numbering: &Numbering) {
        match self {
            Self::Structured(sides) => sides.insert_point(point, location),
            Self::Unstructured { vertices: Some(vertices), .. } if location == Location::Vertex => {
                vertices.insert(point[0] as u64 - 1)
            }
            Self::Unstructured { elements, .. } => {
                numbering.find(point[0]).into_iter().for_each(|(_, index)| elements.insert(index))
            }
        }
    }

    fn unite(&self, crew: &Crew<'_>) {
        match self {
            Self::Structured(sides) => sides.unite(crew.team),
            Self::Unstructured { vertices, elements } => {
                vertices.iter().chain([elements]).for_each(|bits| bits.unite(crew.team))
            }
        }
    }
}

/// Returns the cover, if the zone has boundary conditions and all of its sets are sound. Collective.
pub(super) fn check(
    crew: &Crew<'_>,
    zone: &Zone<'_>,
    numbering: &Numbering,
    grid: Option<&Grid>,
) -> Option<Cover> {
    let (uses, odd): (Vec<_>, Vec<_>) = point_uses(zone).into_iter().partition(Result::is_ok);
    let (mut uses, unsound): (Vec<PointUse<'_>>, _) =
        (uses.into_iter().flatten().collect(), AtomicBool::new(!odd.is_empty()));
    let wanted = crew.means.level >= Level::Topology
        && uses.iter().any(|each| each.of_boundary)
        && numbering.is_usable()
        && zone.sizes.dimensions.cell > 1;
    let cover =
        grid.filter(|_| wanted).and_then(|grid| Cover::new(crew, zone, numbering, grid, &uses));
    uses.retain(|each| {
        let bounds = Bounds::of(zone, numbering, each.location, false);
        let inside = |range: &crate::sids::points::PointRange| {
            bounds.fault(&range.begin).or(bounds.fault(&range.end)).is_none()
                && !matches!(bounds, Bounds::Unknown)
        };
        let sound = each.set.node.unreadable().is_none()
            && each.set.width == each.zone.vertex_shape().len() as u64
            && (!each.covers || each.set.range.as_ref().is_none_or(inside));
        let sound = sound
            && (each.set.range.is_none()
                || zone.kind() == ZoneKind::Structured
                || each.set.len <= numbering.len().max(zone.vertex_count()));
        unsound.fetch_or(!sound, Relaxed);
        match (&each.set.range, &cover) {
            (Some(range), Some(Cover::Structured(sides))) if sound && each.covers => {
                sides.insert_range(range, each.location)
            }
            (Some(_), cover) => return sound && each.covers && cover.is_some(),
            (None, _) => return sound,
        }
        false
    });
    let listed = |each: PointUse<'_>| {
        let PointUse { set, zone, location, of_boundary, covers } = each;
        Listed {
            path: set.node.path(),
            zone: zone.path(),
            len: set.len,
            location,
            of_boundary,
            covers,
            is_list: set.range.is_none(),
        }
    };
    let sets: Vec<Listed> = uses.into_iter().map(listed).collect();
    let pieces: Vec<(usize, u64)> = sets
        .iter()
        .enumerate()
        .flat_map(|(set, each)| {
            (0..each.len).step_by(PIECE as usize).map(move |start| (set, start))
        })
        .collect();
    let repeats = grouping::exchange(
        crew,
        sets.iter().filter(|each| each.of_boundary && each.is_list).map(|each| each.len).sum(),
    );
    let own_zone = zone.path();
    crew.share_out(pieces.len(), |own, jobs, found| {
        let mut outbox = repeats.outbox();
        for (set, start) in jobs.map(|job| pieces[job]) {
            let each = &sets[set];
            let sound = check_piece(
                own,
                each,
                start,
                (each.zone == own_zone).then_some(numbering),
                found,
                |position, point| {
                    cover
                        .iter()
                        .filter(|_| each.covers)
                        .for_each(|cover| cover.insert(point, each.location, numbering));
                    if each.of_boundary && each.is_list {
                        let key = point
                            .iter()
                            .fold(mix(set as u64 + 1), |key, &index| mix(key ^ index as u64));
                        outbox.scatter(
                            key,
                            Keyed {
                                key,
                                tag: SINGLE << ROLE_SHIFT
                                    | (set as u64) << POSITION_BITS
                                    | position,
                            },
                        );
                    }
                },
            );
            unsound.fetch_or(each.covers && sound != Some(true), Relaxed);
        }
    });
    grouping::groups(crew, &repeats, |group, found| {
        let [first, second] = match group {
            [first, second, ..] => {
                [first, second].map(|record| (record.tag & ((1 << POSITION_BITS) - 1)) + 1)
            }
            _ => return,
        };
        found.item(
            Rule::POINT_REPEATED,
            &sets[((group[0].tag ^ SINGLE << ROLE_SHIFT) >> POSITION_BITS) as usize].path,
            second,
            || format!("entry {second} repeats entry {first}"),
        );
    });
    cover.iter().for_each(|cover| cover.unite(crew));
    let all_sound = crew.total(unsound.into_inner().into()) == 0;
    cover.filter(|_| all_sound)
}

/// Calls `each` with the points that their zone has, and returns whether that was all of them.
fn check_piece(
    file: &Reader,
    set: &Listed,
    start: u64,
    numbering: Option<&Numbering>,
    found: &mut Tallies,
    mut each: impl FnMut(u64, &[i64]),
) -> Option<bool> {
    let zone = file.zone(&set.zone).ok()?;
    let donor_numbering =
        if numbering.is_none() { Numbering::of(&zone) } else { Numbering::default() };
    let bounds =
        Bounds::of(&zone, numbering.unwrap_or(&donor_numbering), set.location, set.of_boundary);
    let array = Array::of_points(file.node(&set.path).and_then(PointSet::of).ok()?);
    let points = found
        .read(
            Rule::NODE_MALFORMED,
            start,
            array.read::<i64>(Share::Range(start..set.len.min(start + PIECE))),
        )?
        .values;
    let mut sound = !matches!(bounds, Bounds::Unknown);
    for (point, position) in points.as_slice_memory_order()?.chunks(array.components()).zip(start..)
    {
        let inside = || match &bounds {
            Bounds::Indices(sizes)
                if set.of_boundary
                    && zone.kind() == ZoneKind::Structured
                    && point
                        .iter()
                        .zip(sizes)
                        .all(|(&index, &size)| index > 1 && (index as u64) < size) =>
            {
                Some((
                    Rule::POINTS_MISPLACED,
                    format!("{point:?}, which is on no side of the block"),
                ))
            }
            _ => None,
        };
        let fault = bounds.fault(point).or_else(inside);
        if let Some((rule, fault)) = fault.as_ref().filter(|_| set.is_list) {
            found.item(*rule, &set.path, position, || {
                format!("entry {} names {fault}", position + 1)
            });
        }
        match fault {
            Some((Rule::POINTS_OUT_OF_RANGE, _)) => sound = false,
            _ if matches!(bounds, Bounds::Unknown) => {}
            _ => each(position, point),
        }
    }
    Some(sound)
}
