//! Whether the vertices or faces of one-to-one interfaces meet those of their donors.
//!
//! A first pass finds out which readings of each interface's motion fit. Only if none does, a second
//! pass reports the points that the stated motion leaves apart.

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use smallvec::SmallVec;

use super::batches::Batches;
use super::figures::{Figure, Locator};
use super::shapes::distance;
use super::vertices::Point;
use super::workers::Workers;
use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::check::marks::Place;
use crate::check::tree::donor_point;
use crate::mesh::faces::length;
use crate::mesh::{Motion, PointPair, Sample, fit_motions};
use crate::plan::{Share, even};
use crate::read::{Connection, Reader, Zone};
use crate::sids::connection::{ConnectionKind, find_zone};
use crate::sids::units::Angle;
use crate::sids::{Label, Location, View};

const POINTS_A_BATCH: u64 = 1 << 14;
/// A gap may be this fraction of the interface's size.
const SIZE_TOLERANCE: f64 = 1e-4;
/// It may also be this fraction of the distance from the origin, which single precision rounds away.
const POSITION_TOLERANCE: f64 = 1e-6;
/// Faces with more corners are compared by their centres, since each corner is held against all.
const MOST_CORNERS: usize = 64;

struct Interface {
    path: String,
    len: u64,
    is_periodic: bool,
    /// The first is what the file states.
    readings: Vec<Reading>,
}

/// What a producer may have meant by an interface's motion.
struct Reading {
    motion: Motion,
    /// How it differs from what the file states.
    departure: String,
    misfits: AtomicBool,
}

impl Interface {
    fn of(connection: &Connection<'_>, len: u64) -> Option<Self> {
        let reading = |motion, departure| Reading { motion, departure, misfits: false.into() };
        let path = connection.path();
        let Some(stated) = connection.periodic().ok()? else {
            let readings = vec![reading(Motion::IDENTITY, String::new())];
            return Some(Self { path, len, is_periodic: false, readings });
        };
        let periodic = connection.first(Label::GridConnectivityProperty)?.first(Label::Periodic)?;
        let units = periodic.require("RotationAngle").and_then(|angles| angles.units());
        let angle_units = if matches!(units, Ok(Some(units)) if units.angle == Angle::Degree) {
            [(PI / 180.0, None), (1.0, Some("in radians, though the file's unit is the degree"))]
        } else {
            [(1.0, None), (PI / 180.0, Some("in degrees, not in radians"))]
        };
        let mut readings = Vec::new();
        for (scale, unit) in angle_units {
            let signed = |angle: f64, shift: f64| Motion::of_stated(&stated, angle * scale, shift);
            for (motion, sense) in [
                (signed(1.0, 1.0), None),
                (
                    signed(1.0, 1.0).inverse(),
                    Some("in the opposite sense, from the donor to this zone"),
                ),
                (signed(-1.0, 1.0), Some("with the opposite sense of rotation")),
                (signed(1.0, -1.0), Some("with the opposite sense of translation")),
                (
                    signed(-1.0, -1.0),
                    Some("with the opposite sense of rotation and of translation"),
                ),
            ] {
                let unit = unit.map(|unit| format!("with its angles {unit}"));
                let departures: Vec<&str> = sense.into_iter().chain(unit.as_deref()).collect();
                if readings.iter().all(|known: &Reading| known.motion != motion) {
                    readings.push(reading(motion, departures.join(", and ")));
                }
            }
        }
        Some(Self { path, len, is_periodic: true, readings })
    }

    fn batches(&self) -> u64 {
        self.len.div_ceil(POINTS_A_BATCH)
    }

    /// Whether a reading fits, but not the one that the file states.
    fn fits_only_otherwise(&self) -> bool {
        self.fitting_reading().is_some_and(|reading| !reading.departure.is_empty())
    }

    fn fitting_reading(&self) -> Option<&Reading> {
        self.readings.iter().find(|reading| !reading.misfits.load(Relaxed))
    }
}

/// Collective.
pub(super) fn check(workers: &Workers<'_>, zone: &Zone<'_>, locator: &Locator<'_>) {
    let mut interfaces = Vec::new();
    for connection in zone.connections().flatten() {
        let len = connection.points().map_or(0, |points| points.len());
        // A damaged range may claim far more points than the zone has.
        if len <= locator.mesh.vertex_count.saturating_mul(4)
            && connection.kind().is_ok_and(|kind| kind == ConnectionKind::Abutting1to1)
            && let Some(interface) = Interface::of(&connection, len)
        {
            interfaces.push(interface);
        }
    }
    if interfaces.iter().all(|interface| interface.len == 0) {
        return;
    }
    for_each_batch(workers, locator, interfaces.iter(), |_, interface, pairs, _| {
        for Reading { motion, misfits, .. } in &interface.readings {
            misfits.fetch_or(pairs.gaps(motion).next().is_some(), Relaxed);
        }
    });
    let readings = || interfaces.iter().flat_map(|interface| &interface.readings);
    let mut misfits: Vec<i64> = readings().map(|each| each.misfits.load(Relaxed).into()).collect();
    workers.team.max(&mut misfits);
    readings().zip(misfits).for_each(|(each, misfits)| each.misfits.store(misfits > 0, Relaxed));

    workers.report_once(|found| {
        for interface in &interfaces {
            if let Some(Reading { departure, .. }) = interface.fitting_reading()
                && !departure.is_empty()
            {
                let text = format!("meets its donor only if its motion is read {departure}");
                found.report_at_path(Rule::PERIODIC_CONVENTION, &interface.path, text);
            }
        }
    });
    if workers.resources.extras.most_marks > 0 {
        let misstated = interfaces.iter().filter(|interface| interface.fits_only_otherwise());
        for_each_batch(workers, locator, misstated, |_, interface, pairs, found| {
            for (_, place, _) in pairs.gaps(&interface.readings[0].motion) {
                found.marks.add(Rule::PERIODIC_CONVENTION, locator.mesh.id, place);
            }
        });
    }
    let apart = interfaces.iter().filter(|interface| interface.fitting_reading().is_none());
    for_each_batch(workers, locator, apart, |reader, interface, pairs, found| {
        pairs.report(reader, locator, interface, found)
    });
}

/// Shares the points of these interfaces among the workers.
fn for_each_batch<'i>(
    workers: &Workers<'_>,
    locator: &Locator<'_>,
    interfaces: impl Iterator<Item = &'i Interface>,
    each: impl Fn(&Reader, &Interface, &Pairs, &mut Findings) + Sync,
) {
    let interfaces: Vec<&Interface> = interfaces.collect();
    let batches = Batches::new(interfaces.iter().map(|interface| interface.batches()));
    workers.run_jobs(batches.len(), |reader, jobs, found| {
        for (number, batch) in jobs.map(|job| batches.locate(job)) {
            let interface = interfaces[number];
            let range = even(interface.len, batch as usize, interface.batches() as usize);
            if let Some(pairs) = Pairs::read(reader, locator, &interface.path, &range) {
                each(reader, interface, &pairs, found);
            }
        }
    });
}

/// What one point of an interface may mean.
type Meanings = SmallVec<[(Place, Figure); 1]>;

/// Some points of an interface, each with its donor.
struct Pairs {
    start: u64,
    own: Vec<Meanings>,
    donor: Vec<Meanings>,
    /// The donor's points as the file has them, and the number of indices in each.
    donor_points: (Vec<i64>, usize),
    /// Wider gaps are faults, whatever the motion.
    tolerance: f64,
}

impl Pairs {
    /// Returns `None` at any other fault of the interface, since another rule reports it.
    fn read(file: &Reader, locator: &Locator<'_>, path: &str, range: &Range<u64>) -> Option<Self> {
        let interface = file.node(path).and_then(Connection::new).ok()?;
        let donor_zone = Zone::new(find_zone(&*interface, &interface.donor().ok()?).ok()??).ok()?;
        let points = interface.points().ok()?;
        let theirs = interface.donor_points().ok()??;
        let location = interface.location().ok()?;
        let donor_location = match location {
            Location::Null | Location::UserDefined => return None,
            Location::Vertex | Location::CellCenter => location,
            // The same faces may lie across another index in the donor.
            _ => Location::FaceCenter,
        };
        if points.len() != theirs.len() || theirs.name() == "CellListDonor" {
            return None;
        }
        let share = Share::Range(range.clone());
        let (indices, _) = points.read::<i64>(share.clone()).ok()?.values.into_raw_vec_and_offset();
        let donor_indices = if let Some(transform) = interface.transform().ok()?
            && let Some(range) = points.point_range()
            && let Some(donor_range) = theirs.point_range()
        {
            let in_donor = |point: &[i64]| donor_point(point, &transform, range, donor_range);
            indices.chunks(points.components()).map(in_donor).collect::<Option<Vec<_>>>()?.concat()
        } else {
            let (listed, _) = theirs.read::<i64>(share).ok()?.values.into_raw_vec_and_offset();
            listed
        };
        let own = meanings(file, locator, indices.chunks(points.components()), location);
        let donor = Locator::with(&donor_zone, |locator| {
            meanings(file, locator, donor_indices.chunks(theirs.components()), donor_location)
        })?;
        let farthest = |side: &[Meanings], from: Point| {
            let corners = side.iter().flatten().flat_map(|(_, figure)| figure.corners());
            corners.map(|corner| distance(*corner, from)).fold(0.0, f64::max)
        };
        let (_, first) = own.iter().flatten().next()?;
        let tolerance = SIZE_TOLERANCE * farthest(&own, first.nodes[0])
            + POSITION_TOLERANCE * farthest(&own, [0.0; 3]).max(farthest(&donor, [0.0; 3]));
        let donor_points = (donor_indices, theirs.components());
        Some(Self { start: range.start, own, donor, donor_points, tolerance })
    }

    /// The pairs that a motion leaves apart: their position, their own place, and their gap.
    fn gaps(&self, motion: &Motion) -> impl Iterator<Item = (usize, Place, f64)> {
        let tolerance = self.tolerance + POSITION_TOLERANCE * length(motion.translation);
        self.own.iter().zip(&self.donor).enumerate().filter_map(move |(position, (own, donor))| {
            let gaps = own.iter().flat_map(|(place, own)| {
                donor.iter().map(move |(_, donor)| (*place, gap_between(own, motion, donor)))
            });
            let (place, gap) = gaps.min_by(|(_, a), (_, b)| a.total_cmp(b))?;
            (gap > tolerance).then_some((position, place, gap))
        })
    }

    fn report(
        &self,
        file: &Reader,
        locator: &Locator<'_>,
        interface: &Interface,
        found: &mut Findings,
    ) {
        let advice = self.advice(file, locator, interface);
        let (donor_points, width) = &self.donor_points;
        let moved = if interface.is_periodic { ", once moved," } else { "" };
        for (position, place, gap) in self.gaps(&interface.readings[0].motion) {
            found.marks.add(Rule::INTERFACE_GAP, locator.mesh.id, place);
            found.report_item(
                Rule::INTERFACE_GAP,
                &interface.path,
                self.start + position as u64,
                || {
                    let theirs =
                        crate::check::numbering::shown(&donor_points[position * width..][..*width]);
                    let name = locator.name(place);
                    advised(
                        format!("{name}{moved} is {gap:.3e} from the donor's {theirs}"),
                        &advice,
                    )
                },
            );
        }
    }

    /// Names the motion that the points show, if there is one.
    fn advice(&self, file: &Reader, locator: &Locator<'_>, interface: &Interface) -> String {
        let pair = |((own, donor), id): ((&Meanings, &Meanings), u64)| match (&own[..], &donor[..])
        {
            ([(_, own)], [(_, donor)]) => {
                Some(PointPair { id, own: own.centre(), donor: donor.centre() })
            }
            _ => None,
        };
        let pairs: Vec<_> = self.own.iter().zip(&self.donor).zip(0..).filter_map(pair).collect();
        let axes = locator.mesh.physical_dimension;
        let fit =
            fit_motions(file.open_file.team(), &[Sample { pairs, stated: None }], axes).remove(0);
        match fit.map(|fit| fit.motion).filter(|motion| self.gaps(motion).next().is_none()) {
            Some(Motion::IDENTITY) => {
                "The two sides meet without a motion, so remove the Periodic_t.".into()
            }
            Some(motion) => {
                let stated = motion.to_stated(axes);
                let single = |values: &[f64]| -> Vec<f32> {
                    values.iter().map(|value| *value as f32 + 0.0).collect()
                };
                let translation = format!("the translation {:?}", single(&stated.translation));
                let rotation = format!(
                    "the rotation by {:?} radians about {:?}, and ",
                    single(&stated.rotation_angle),
                    single(&stated.rotation_center)
                );
                let rotation = if motion.rotates() { &rotation } else { "" };
                format!(
                    "The two sides meet after {rotation}{translation}; if that is meant, state it in the Periodic_t."
                )
            }
            None if interface.is_periodic => {
                "Check the donor's points and their order, and then the motion.".into()
            }
            None => Rule::INTERFACE_GAP.advice().into(),
        }
    }
}

/// A point that names nothing, or something without coordinates, has no meanings.
fn meanings<'p>(
    file: &Reader,
    locator: &Locator<'_>,
    points: impl Iterator<Item = &'p [i64]>,
    location: Location,
) -> Vec<Meanings> {
    let places: Vec<_> = points.map(|point| locator.places(point, location)).collect();
    let mut figures =
        locator.figures(file, &places.iter().flatten().copied().collect::<Vec<_>>()).into_iter();
    // At `CellCenter`, a set may name the faces on the boundary, or the cells behind them, which never meet.
    let is_comparable = |figure: &Figure| {
        figure.nodes.as_flattened().iter().all(|part| part.is_finite())
            && (location != Location::CellCenter
                || figure.element_type.dimension() < Some(locator.dimension()))
    };
    let mut meaning = |place: Place| Some((place, figures.next()?.filter(is_comparable)?));
    places.into_iter().map(|places| places.into_iter().filter_map(&mut meaning).collect()).collect()
}

/// How far a corner of one figure can be from the nearest of the other, after the first has moved.
fn gap_between(own: &Figure, motion: &Motion, donor: &Figure) -> f64 {
    if let ([own], [donor]) = (own.corners(), donor.corners()) {
        return distance(motion.point(*own), *donor);
    }
    if own.corners().len().max(donor.corners().len()) > MOST_CORNERS {
        return distance(motion.point(own.centre()), donor.centre());
    }
    let moved: crate::mesh::faces::Polygon =
        own.corners().iter().map(|corner| motion.point(*corner)).collect();
    let widest = |from: &[Point], to: &[Point]| {
        let nearest = |corner: &Point| {
            to.iter().map(|other| distance(*corner, *other)).fold(f64::INFINITY, f64::min)
        };
        from.iter().map(nearest).fold(0.0, f64::max)
    };
    widest(&moved, donor.corners()).max(widest(donor.corners(), &moved))
}
