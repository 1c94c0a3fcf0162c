//! Finds the motion that takes an interface onto its donor.
//!
//! Producers disagree on the sense and the units of `Periodic_t`, store it in single precision, or
//! leave it out. So the coordinates decide. Only maxima travel between the ranks, and so no bit of
//! the result depends on their number.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::motion::{Motion, Turn};
use crate::comm::Team;
use crate::mesh::faces::{Point, cross, dot, length, minus, times, unit};
use crate::sids::connection_property::Periodic;

/// What single precision and a few operations lose, as a part of a number.
const ROUNDING: f64 = 1e-6;
/// The widest gap between the two sides of an interface, as a part of its size.
const WIDEST_GAP: f64 = 1e-3;

/// A point of an interface, and the same point in the donor.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct PointPair {
    /// Of pairs that are otherwise equally good, the one with the lowest of these is chosen.
    pub id: u64,
    pub own: Point,
    pub donor: Point,
}

impl PointPair {
    fn gap_after(&self, motion: &Motion) -> f64 {
        length(minus(motion.point(self.own), self.donor))
    }
}

/// One rank's points of an interface.
pub(crate) struct Sample {
    pub pairs: Vec<PointPair>,
    pub stated: Option<Periodic>,
}

/// The motion of an interface. It is the identity if both sides are in the same place.
#[derive(Clone)]
pub(crate) struct Fit {
    pub motion: Motion,
    /// Whether the file states a motion that does not fit in any sense or unit.
    pub contradicts_file: bool,
    /// The widest gap between the two sides, if that is more than rounding.
    pub gap: Option<f64>,
    anchors: Anchors,
    /// Points that are closer than this are in the same place.
    tolerance: f64,
}

impl Fit {
    pub fn is_periodic(&self) -> bool {
        self.motion != Motion::IDENTITY
    }

    /// Whether two motions do the same to this interface.
    pub(super) fn are_alike(&self, one: &Motion, other: &Motion) -> bool {
        let is_close = |pair: &PointPair| {
            length(minus(one.point(pair.own), other.point(pair.own))) <= self.tolerance
        };
        let turn_alike =
            |row: usize| length(minus(one.rotation[row], other.rotation[row])) <= WIDEST_GAP;
        self.anchors.pairs.iter().all(is_close) && (0..3).all(turn_alike)
    }

    /// Whether a point lies on the axis of the rotation, so that the motion leaves it in its place.
    pub fn is_on_axis(&self, pair: &PointPair) -> bool {
        let rounding = 1e-3 * ROUNDING * self.anchors.magnitude();
        self.motion.rotates() && length(minus(pair.own, pair.donor)) <= rounding
    }
}

/// Three pairs that lie far apart, and so fix a motion as well as any can.
#[derive(Clone)]
struct Anchors {
    pairs: Vec<PointPair>,
}

impl Anchors {
    /// How well a pair would serve as the next anchor.
    fn merit(&self, pair: &PointPair) -> f64 {
        match &self.pairs[..] {
            [] => 0.0,
            [first] => length(minus(pair.own, first.own)),
            [first, second, ..] => {
                length(cross(minus(second.own, first.own), minus(pair.own, first.own)))
            }
        }
    }

    /// The vectors from the first anchor to another, in the zone and in the donor.
    fn arm(&self, anchor: usize) -> [Point; 2] {
        let [first, other] = [self.pairs[0], self.pairs[anchor]];
        [minus(other.own, first.own), minus(other.donor, first.donor)]
    }

    fn size(&self) -> f64 {
        length(self.arm(1)[0])
    }

    /// How far from the origin the coordinates lie, which sets their rounding errors.
    fn magnitude(&self) -> f64 {
        self.pairs.iter().map(|pair| length(pair.own).max(length(pair.donor))).fold(0.0, f64::max)
    }

    /// The rotation about `axis` that the anchors show, unless they lie along that axis.
    fn turn_about(&self, axis: Point) -> Option<Turn> {
        let across = |arm: Point| minus(arm, times(axis, dot(axis, arm)));
        let arms = [1, 2].map(|anchor| self.arm(anchor).map(across));
        let [own, donor] = arms.into_iter().max_by(|a, b| length(a[0]).total_cmp(&length(b[0])))?;
        let angle = dot(axis, cross(own, donor)).atan2(dot(own, donor));
        (length(own) > WIDEST_GAP * self.size()).then_some(Turn { axis, angle })
    }

    /// The rotation that the anchors show, if there is one and they do not lie on a line.
    fn turn(&self, axes: usize) -> Option<Turn> {
        if axes < 3 {
            return self.turn_about([0.0, 0.0, 1.0]);
        }
        let normal = |side: usize| cross(self.arm(1)[side], self.arm(2)[side]);
        if length(normal(0)) <= ROUNDING * self.size() * self.magnitude() {
            return None;
        }
        let frame = |side: usize| {
            let along = unit(self.arm(1)[side]);
            let normal = unit(normal(side));
            Motion::with_rows([along, cross(normal, along), normal])
        };
        let turn = frame(0).then(&frame(1).inverse()).turn()?;
        self.turn_about(coordinate_axis_near(turn.axis).unwrap_or(turn.axis))
    }

    /// The motion with this rotation that takes the first anchor onto its donor.
    ///
    /// What differs only by rounding from a whole part of a circle, or from 0, is made exact.
    fn motion(&self, mut turn: Option<Turn>) -> Motion {
        turn = turn.filter(|turn| turn.angle.abs() > ROUNDING);
        if let Some(turn) = &mut turn
            && let Some(count) = turn.per_circle(ROUNDING)
        {
            turn.angle = (2.0 * PI / count).copysign(turn.angle);
        }
        let rotation = turn.map_or(Motion::IDENTITY, Turn::motion);
        let shift = minus(self.pairs[0].donor, rotation.vector(self.pairs[0].own));
        let mut noise = ROUNDING * self.magnitude();
        if turn.is_none() {
            // A slab may be far thinner than it is wide.
            noise = noise.min(WIDEST_GAP * length(shift));
        }
        let translation = shift.map(|part| if part.abs() <= noise { 0.0 } else { part });
        Motion { translation, ..rotation }
    }

    /// A stated motion that fits, with the full precision of the coordinates.
    fn refine(&self, stated: &Motion, axes: usize) -> Motion {
        let refined = |turn: Turn| {
            let shown = match coordinate_axis_near(turn.axis) {
                Some(axis) => self.turn_about(axis),
                None => self.turn(axes),
            };
            shown.unwrap_or(turn)
        };
        self.motion(stated.turn().map(refined))
    }
}

fn coordinate_axis_near(axis: Point) -> Option<Point> {
    let rounded = axis.map(f64::round);
    (length(minus(axis, rounded)) <= 10.0 * ROUNDING).then(|| rounded.map(f64::abs))
}

/// The motions that an interface may have: three from its coordinates, and then those of the file.
fn candidates(anchors: &Anchors, stated: Option<&Periodic>, axes: usize) -> Vec<Motion> {
    let mut all = vec![Motion::IDENTITY, anchors.motion(None), anchors.motion(anchors.turn(axes))];
    for angle_scale in [1.0, -1.0, PI / 180.0, -PI / 180.0] {
        for translation_scale in [1.0, -1.0] {
            all.extend(
                stated.map(|stated| Motion::of_stated(stated, angle_scale, translation_scale)),
            );
        }
    }
    all
}

/// Chooses among the [`candidates`], given the widest gap that each of them leaves.
fn choose(anchors: Anchors, candidates: &[Motion], gaps: &[f64], axes: usize) -> Option<Fit> {
    const SHIFTED: usize = 1;
    const TURNED: usize = 2;
    const STATED: usize = 3;
    let rounding = ROUNDING * anchors.magnitude();
    let widest = WIDEST_GAP * anchors.size() + rounding;
    let distance = gaps[0];
    // A motion must do much better than none, or else a sloppy interface would count as periodic.
    let tolerance = widest.min(distance / 10.0);
    let fits = |candidate: usize| distance > rounding && gaps[candidate] <= tolerance;

    let stated = (STATED..gaps.len()).min_by(|&a, &b| gaps[a].total_cmp(&gaps[b]));
    // A donor list in reverse order looks like half a circle, so the file must state such a turn.
    let is_half_circle = candidates[TURNED].turn().is_some_and(|turn| turn.angle > PI - WIDEST_GAP);
    let (motion, gap) = match stated {
        // The coordinates show the motion better than a rounded number in the file does.
        Some(stated) if fits(stated) => (
            anchors.refine(&candidates[stated], axes),
            gaps[stated].min(gaps[SHIFTED]).min(gaps[TURNED]),
        ),
        _ if fits(SHIFTED) => (candidates[SHIFTED], gaps[SHIFTED]),
        _ if fits(TURNED) && !is_half_circle => (candidates[TURNED], gaps[TURNED]),
        _ if distance <= widest => (Motion::IDENTITY, distance),
        _ => return None,
    };
    let gap = (gap > 3.0 * rounding).then_some(gap);
    let contradicts_file = stated.is_some_and(|stated| gaps[stated] > widest);
    Some(Fit { motion, contradicts_file, gap, anchors, tolerance })
}

/// Chooses three anchors for each interface that has points. Collective.
fn find_anchors(team: &Team, samples: &[Sample]) -> Vec<Anchors> {
    type Bid = Option<(f64, PointPair)>;
    let better = |one: Bid, other: Bid| {
        let bids = one.into_iter().chain(other);
        bids.max_by(|(a, first), (b, second)| a.total_cmp(b).then(second.id.cmp(&first.id)))
    };
    let mut all = vec![Anchors { pairs: Vec::new() }; samples.len()];
    for _ in 0..3 {
        let best_here = |(sample, anchors): (&Sample, &Anchors)| {
            sample.pairs.iter().map(|pair| Some((anchors.merit(pair), *pair))).fold(None, better)
        };
        let bids: Vec<Bid> = samples.iter().zip(&all).map(best_here).collect();
        let winners = team.reduce_in_order(bids, |lower, higher| {
            lower.into_iter().zip(higher).map(|(one, other)| better(one, other)).collect()
        });
        for (anchors, winner) in all.iter_mut().zip(winners) {
            anchors.pairs.extend(winner.map(|(_, pair)| pair));
        }
    }
    all
}

/// The motion of each interface, unless no rigid motion fits it. Collective.
pub(crate) fn fit_motions(team: &Team, samples: &[Sample], axes: usize) -> Vec<Option<Fit>> {
    let all_anchors = find_anchors(team, samples);
    let mut all_candidates = Vec::new();
    let mut gaps = Vec::new();
    for (sample, anchors) in samples.iter().zip(&all_anchors) {
        let has_points = !anchors.pairs.is_empty();
        let motions =
            if has_points { candidates(anchors, sample.stated.as_ref(), axes) } else { Vec::new() };
        for motion in &motions {
            // Reals that are not negative have the same order as their bits, with NaN last.
            let bits =
                sample.pairs.iter().map(|pair| pair.gap_after(motion).abs().to_bits() as i64);
            gaps.push(bits.max().unwrap_or(0));
        }
        all_candidates.push(motions);
    }
    team.max(&mut gaps);

    let mut gaps = gaps.into_iter().map(|bits| f64::from_bits(bits as u64));
    let fit = |(anchors, motions): (Anchors, Vec<Motion>)| {
        let gaps: Vec<f64> = gaps.by_ref().take(motions.len()).collect();
        if motions.is_empty() { None } else { choose(anchors, &motions, &gaps, axes) }
    };
    all_anchors.into_iter().zip(all_candidates).map(fit).collect()
}

/// Whether the two sides of an interface are in the same place, as some of its points show. Collective.
#[cfg(feature = "cli")]
pub(crate) fn lie_together(
    team: &Team,
    pairs: impl Iterator<Item = [Point; 2]>,
    stated: Option<Periodic>,
) -> bool {
    let pairs = pairs.zip(0..).map(|([own, donor], id)| PointPair { id, own, donor }).collect();
    fit_motions(team, &[Sample { pairs, stated }], 3)[0]
        .as_ref()
        .is_some_and(|fit| !fit.is_periodic())
}
