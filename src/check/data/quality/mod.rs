//! Measures the quality of a zone's cells, in the passes that check their shapes.

mod cell;
mod neighbours;
mod solids;
mod tally;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::cells::has_repeats;
use super::faces::key_of;
use super::figures::Locator;
use super::regions::Regions;
use super::shapes::{CellShape, FaceGeometry, faces_of};
use super::vertices::Point;
use super::workers::{Resources, Workers};
use crate::check::findings::Findings;
use crate::check::quality::{Limits, Measure, WorstCell, ZoneQuality};
use crate::mesh::faces::{length, mean, minus, plus};
use crate::plan::mix;
use cell::{Body, Stance};
pub(super) use cell::{Outline, PackedOutline};
use neighbours::{Matcher, Neighbours};
use solids::Solids;
use tally::{Cells, ExactSum, ROUNDING, Tally};

#[derive(Serialize, Deserialize)]
struct Tallies {
    measures: [Tally; 5],
    volume: ExactSum,
}

impl Tallies {
    fn new() -> Self {
        Self { measures: Measure::ALL.map(Tally::new), volume: ExactSum::default() }
    }

    fn merge(&mut self, others: &Self) {
        self.measures.iter_mut().zip(&others.measures).for_each(|(own, other)| own.merge(other));
        self.volume.merge(&others.volume);
    }
}

/// A cell is named here by the [position](crate::check::marks::Place::position) of its place.
pub(super) struct Quality<'a> {
    resources: &'a Resources<'a>,
    locator: &'a Locator<'a>,
    limits: Limits,
    neighbours: Neighbours<'a>,
    tallies: Mutex<Tallies>,
}

impl<'a> Quality<'a> {
    /// Returns `None` if quality is not asked for. `sides` is about how many the cells have. Collective.
    pub fn new(
        workers: &Workers<'a>,
        locator: &'a Locator<'a>,
        sides: u64,
        regions: impl FnOnce() -> Option<Regions>,
    ) -> Option<Self> {
        Some(Self {
            resources: workers.resources,
            locator,
            limits: workers.resources.extras.quality?,
            neighbours: Neighbours::new(workers, sides, regions()),
            tallies: Mutex::new(Tallies::new()),
        })
    }

    pub fn worker(&self) -> QualityWorker<'_, 'a> {
        let least_merit = |measure: Measure| match self.limits[measure as usize] {
            None => f64::NEG_INFINITY,
            Some(least) if measure == Measure::Volume => least - ROUNDING * least.abs(),
            Some(most) => -tally::key_of(measure, most + ROUNDING * most.max(1.0)),
        };
        let judge = Judge {
            quality: self,
            least_merits: Measure::ALL.map(least_merit),
            tallies: Tallies::new(),
            found: self.resources.findings(),
        };
        QualityWorker { judge, matcher: self.neighbours.matcher(), solids: bytemuck::zeroed_box() }
    }

    /// Pairs the sides that are left, and records the zone's quality. Collective.
    pub fn finish(self, workers: &Workers<'a>) {
        workers.run_on_owners(self.neighbours.deliver(workers), |_, buckets, _| {
            let QualityWorker { mut judge, mut matcher, .. } = self.worker();
            for bucket in buckets {
                matcher.pair_bucket(bucket, |cells, stances| judge.face(cells, stances));
            }
        });
        let locator = self.locator;
        let Tallies { measures, volume } =
            workers.team.reduce_in_order(self.tallies.into_inner(), |mut lower, higher| {
                lower.merge(&higher);
                lower
            });
        if !workers.team.is_root() {
            return;
        }
        let worst = measures.iter().flat_map(Tally::worst_cells);
        let places: Vec<_> = worst.map(|[cell, _]| locator.cell(cell)).collect();
        let figures = locator.figures(&self.resources.reader(), &places);
        let describe = |value: f64, cells: Cells| {
            let [cell, neighbour] = cells.map(|cell| locator.cell(cell));
            let figure = places.iter().zip(&figures).find(|(place, _)| **place == cell);
            WorstCell {
                value,
                cell: locator.numbers(cell),
                neighbour: (neighbour != cell).then(|| locator.numbers(neighbour)),
                position: figure.and_then(|(_, figure)| Some(figure.as_ref()?.centre())),
                name: name_of(locator, cells),
            }
        };
        let measures = measures.map(|tally| tally.distribution(describe));
        self.resources.record_quality(ZoneQuality {
            path: locator.mesh.path.clone(),
            dimension: locator.dimension(),
            cells: measures[Measure::Volume as usize].as_ref().map_or(0, |volumes| volumes.count),
            skipped: 0,
            total_volume: volume.total(),
            measures,
        });
    }
}

/// The key of a face, or 0 if it has collapsed to fewer than `fewest` corners.
fn key_unless_collapsed(numbers: &[i64], fewest: usize) -> u64 {
    let (key, distinct) = key_of(numbers);
    if distinct >= fewest { key } else { 0 }
}

fn name_of(locator: &Locator<'_>, cells: Cells) -> String {
    let [cell, neighbour] = cells.map(|cell| locator.name(locator.cell(cell)));
    if cell == neighbour { cell } else { format!("{cell} beside {neighbour}") }
}

/// Tallies one thread's values, and holds them against the limits.
struct Judge<'q, 'a> {
    quality: &'q Quality<'a>,
    least_merits: [f64; 5],
    tallies: Tallies,
    found: Findings,
}

impl Judge<'_, '_> {
    #[inline(always)]
    fn add(&mut self, measure: Measure, key: f64, cells: Cells) {
        let merit = if measure == Measure::Volume { key } else { -key };
        // The ratio to a cell without volume has no place in a histogram, but it is past any limit.
        if key.is_finite() {
            self.tallies.measures[measure as usize].add(key, merit, cells);
        }
        if merit < self.least_merits[measure as usize] {
            self.report(measure, key, cells);
        }
    }

    #[cold]
    fn report(&mut self, measure: Measure, key: f64, cells: Cells) {
        let Quality { locator, limits, .. } = self.quality;
        let limit = limits[measure as usize].unwrap_or_default();
        self.found.report_item(measure.rule(), &locator.mesh.path, cells[0], || {
            format!(
                "{} has the {} {}, past the limit {limit:?}",
                name_of(locator, cells),
                measure.name(locator.dimension()),
                measure.shown_past(tally::value_of(measure, key), limit),
            )
        });
        for cell in cells {
            self.found.marks.add(measure.rule(), locator.mesh.id, locator.cell(cell));
        }
    }

    /// Returns whether the cell could be measured.
    #[inline(always)]
    fn cell(&mut self, cell: u64, volume: f64, outline: Outline) -> bool {
        if !volume.is_finite() {
            return false;
        }
        // Adding zero turns -0.0 into 0.0.
        self.add(Measure::Volume, volume + 0.0, [cell; 2]);
        self.tallies.volume.add(volume);
        self.add(Measure::AspectRatio, outline.aspect_ratio(), [cell; 2]);
        self.add(Measure::Skewness, outline.skewness, [cell; 2]);
        true
    }

    #[inline(always)]
    fn face(&mut self, [one, other]: Cells, [own, theirs]: [&Stance; 2]) {
        if one != other {
            let cells = [one.min(other), one.max(other)];
            self.add(Measure::NonOrthogonality, own.non_orthogonality(theirs), cells);
            self.add(Measure::VolumeRatio, own.volume_ratio(theirs), cells);
        }
    }
}

impl Drop for Judge<'_, '_> {
    fn drop(&mut self) {
        self.quality.tallies.lock().merge(&self.tallies);
        self.quality.resources.record(std::mem::take(&mut self.found));
    }
}

/// One thread's part. A run of cells must end with `end_batch` or `flush`.
pub(super) struct QualityWorker<'q, 'a> {
    judge: Judge<'q, 'a>,
    matcher: Matcher<'q, 'a>,
    solids: Box<Solids>,
}

impl QualityWorker<'_, '_> {
    pub fn begin_batch(&mut self, batch: usize) {
        self.matcher.begin_batch(batch);
    }

    pub fn end_batch(&mut self, batch: usize) {
        self.measure_solids();
        self.matcher.end_batch(batch, |cells, stances| self.judge.face(cells, stances));
    }

    pub fn flush(&mut self) {
        self.measure_solids();
        self.matcher.flush();
    }

    /// Measures a cell of this dimension, by the numbers and the coordinates of its corners.
    #[inline]
    pub fn add_cell(&mut self, cell: u64, dimension: usize, numbers: &[i64], corners: &[Point], shape: CellShape) {
        match (dimension, corners.len()) {
            (3, count @ (4 | 5 | 6 | 8)) => {
                if !self.solids.has_room_for(count) {
                    self.measure_solids();
                }
                self.solids.push(cell, numbers, corners, shape == CellShape::Flat);
            }
            (2, 3..) => self.add_polygon(cell, numbers, corners),
            (1, 2) => self.add_line(cell, numbers, corners),
            _ => {}
        }
    }

    /// `keys` has the key of each face, or 0 for one that has collapsed.
    pub fn add_polyhedron(
        &mut self,
        cell: u64,
        keys: impl Iterator<Item = u64>,
        faces: &[FaceGeometry],
        outline: Outline,
    ) {
        let body = Body::within(faces);
        let is_flat = FaceGeometry::enclose(faces.iter().copied()) == CellShape::Flat;
 let outline = if is_flat { outline.flattened() } else { outline };
        if self.judge.cell(cell, body.volume, outline) {
            for (key, face) in keys.zip(faces) {
                self.add_side(key, || 0, cell, body.seen_from_face(face));
            }
        }
    }

    /// Measures the solids that have been collected.
    fn measure_solids(&mut self) {
        match self.solids.corner_count() {
            4 => self.measure_solids_of::<4>(),
            5 => self.measure_solids_of::<5>(),
            6 => self.measure_solids_of::<6>(),
            8 => self.measure_solids_of::<8>(),
            _ => {}
        }
    }

    /// A fixed count of corners lets the loops over them unroll.
    fn measure_solids_of<const N: usize>(&mut self) {
        let Self { judge, matcher, solids } = self;
        solids.measure();
        let sides = const { faces_of(N) };
        for position in 0..solids.len() {
            let cell = solids.names[position];
            if !judge.cell(cell, solids.volume(position), solids.outline(position)) {
                continue;
            }
            let numbers = &solids.numbers[position];
            let corners = |side: usize| sides.get(side).copied().unwrap_or_default().iter();
            let hashes: [u64; N] = std::array::from_fn(|corner| mix(numbers[corner] as u64));
            let mut keys: [u64; 6] = std::array::from_fn(|side| {
                corners(side).map(|&at| hashes[at]).fold(0, u64::wrapping_add)
            });
            if has_repeats(&numbers[..N]) {
                keys = std::array::from_fn(|side| {
                    key_unless_collapsed(&Vec::from_iter(corners(side).map(|&at| numbers[at])), 3)
                });
            }
            for (side, &key) in keys[..sides.len()].iter().enumerate() {
                let least = || corners(side).map(|&at| numbers[at]).fold(i64::MAX, i64::min);
                matcher.add(key, least, cell, solids.stance(position, side), |cells, stances| {
                    judge.face(cells, stances)
                });
            }
        }
        solids.clear();
    }

    fn add_polygon(&mut self, cell: u64, numbers: &[i64], corners: &[Point]) {
        let FaceGeometry { centre, area, to_centroid } = FaceGeometry::of(corners);
        let body = Body { volume: length(area) / 2.0, centroid: plus(centre, to_centroid) };
        if self.judge.cell(cell, body.volume, Outline::of_polygon(corners)) {
            for from in 0..corners.len() {
                let ends = [from, (from + 1) % corners.len()];
                let stance = body.seen_from_edge(ends.map(|end| corners[end]), area);
                self.add_side_between(&ends.map(|end| numbers[end]), cell, stance);
            }
        }
    }

    fn add_line(&mut self, cell: u64, numbers: &[i64], ends: &[Point]) {
        let body = Body { volume: length(minus(ends[1], ends[0])), centroid: mean(ends) };
        if self.judge.cell(cell, body.volume, Outline::of_polygon(ends)) {
            numbers
                .chunks(1)
                .for_each(|end| self.add_side_between(end, cell, body.seen_from_end()));
        }
    }

    /// A side of a polygon or of a line.
    fn add_side_between(&mut self, numbers: &[i64], cell: u64, stance: Stance) {
        let least = || numbers.iter().copied().fold(i64::MAX, i64::min);
        self.add_side(key_unless_collapsed(numbers, numbers.len()), least, cell, stance);
    }

    #[inline(always)]
    fn add_side(&mut self, key: u64, least: impl FnOnce() -> i64, cell: u64, stance: Stance) {
        self.matcher
            .add(key, least, cell, stance, |cells, stances| self.judge.face(cells, stances));
    }
}
