//! Measures the quality of a zone's cells, in the passes that check their shapes.

mod cell;
mod judge;
mod neighbours;
mod pairs;
mod solids;
mod tally;

use bytemuck::Zeroable;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::faces::key_of;
use super::figures::Locator;
use super::packs::{Each, FaceKeys, PACK_LEN, Pack, Points, SHAPES, shape_of};
use super::regions::Regions;
use super::shapes::{CellShape, FaceGeometry, faces_of};
use super::vectors::vectorised;
use super::vertices::Point;
use super::workers::{Resources, Workers};
use crate::check::quality::{Limits, Measure, WorstCell, ZoneQuality};
use crate::mesh::faces::{length, mean, minus, plus};
use cell::{Body, Stance};
pub(super) use cell::{Outline, PackedOutline};
use judge::Judge;
use neighbours::{Matcher, Neighbours};
use solids::Solids;
use tally::{Cells, ExactSum, Tally};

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
        QualityWorker {
            judge: Judge::new(self),
            matcher: self.neighbours.matcher(),
            solids: Solids::NONE,
            waiting: bytemuck::zeroed_box(),
        }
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

/// Solids of one shape that have come one by one, and do not fill a pack yet.
#[derive(Zeroable)]
struct WaitingSolids {
    pack: Pack,
    corners: [Points; 8],
    are_flat: Each<bool>,
}

/// One thread's part. A run of cells must end with `end_batch` or `flush`.
pub(super) struct QualityWorker<'q, 'a> {
    judge: Judge<'q, 'a>,
    matcher: Matcher<'q, 'a>,
    solids: Solids,
    waiting: Box<[WaitingSolids; SHAPES]>,
}

impl QualityWorker<'_, '_> {
    pub fn begin_batch(&mut self, batch: usize) {
        self.matcher.begin_batch(batch);
    }

    pub fn end_batch(&mut self, batch: usize) {
        (0..SHAPES).for_each(|shape| self.measure_waiting(shape));
        self.matcher.end_batch(batch, |cells, stances| self.judge.face(cells, stances));
    }

    pub fn flush(&mut self) {
        (0..SHAPES).for_each(|shape| self.measure_waiting(shape));
        self.matcher.flush();
    }

    /// Measures a cell of this dimension, by the numbers and the coordinates of its corners.
    #[inline]
    pub fn add_cell(
        &mut self,
        cell: u64,
        dimension: usize,
        numbers: &[i64],
        corners: &[Point],
        shape: CellShape,
    ) {
        match (dimension, corners.len()) {
            (3, count @ (4 | 5 | 6 | 8)) => {
                let waiting = &mut self.waiting[shape_of(count)];
                let position = waiting.pack.len;
                waiting.pack.push(cell, 0, numbers);
                waiting.are_flat[position] = shape == CellShape::Flat;
                for (points, corner) in waiting.corners.iter_mut().zip(corners) {
                    points.set(position, *corner);
                }
                if waiting.pack.len == PACK_LEN {
                    self.measure_waiting(shape_of(count));
                }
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
                self.add_side(key, 0, cell, body.seen_from_face(face));
            }
        }
    }

    pub fn add_pack(&mut self, pack: &Pack, corners: &[Points], are_flat: &Each<bool>) {
        self.solids.measure(corners);
        add_solids(&mut self.judge, &mut self.matcher, &self.solids, pack, corners, are_flat);
    }

    fn measure_waiting(&mut self, shape: usize) {
        let WaitingSolids { pack, corners, are_flat } = &mut self.waiting[shape];
        if pack.len > 0 {
            let corners = &corners[..pack.corner_count];
            self.solids.measure(corners);
            add_solids(&mut self.judge, &mut self.matcher, &self.solids, pack, corners, are_flat);
            pack.len = 0;
        }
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
        let least = numbers.iter().copied().fold(i64::MAX, i64::min);
        self.add_side(key_unless_collapsed(numbers, numbers.len()), least, cell, stance);
    }

    #[inline(always)]
    fn add_side(&mut self, key: u64, least: i64, cell: u64, stance: Stance) {
        self.matcher
            .add(key, least, cell, stance, |cells, stances| self.judge.face(cells, stances));
    }
}

/// Judges the cells of a pack that has been measured, and sends their sides to meet their neighbours.
fn add_solids(
    judge: &mut Judge<'_, '_>,
    matcher: &mut Matcher<'_, '_>,
    solids: &Solids,
    pack: &Pack,
    corners: &[Points],
    are_flat: &Each<bool>,
) {
    let sides = faces_of(pack.corner_count);
    let names = &pack.names[..pack.len];
    let mut all_faces = vectorised(
        #[inline(always)]
        || pack.keys(),
    );
    if pack.may_have_repeats() {
        for (faces, side) in all_faces.iter_mut().zip(sides) {
            for (cell, key) in faces.keys[..pack.len].iter_mut().enumerate() {
                let numbers = side.iter().map(|&corner| pack.numbers[corner][cell]);
                *key = key_unless_collapsed(&SmallVec::<[i64; 4]>::from_iter(numbers), 3);
            }
        }
    }
    let mut aspect_ratios = [0.0; PACK_LEN];
    let mut skewnesses = [0.0; PACK_LEN];
    for cell in 0..names.len() {
        let outline = solids.outline(corners, cell);
        let outline = if are_flat[cell] { outline.flattened() } else { outline };
        aspect_ratios[cell] = outline.aspect_ratio();
        skewnesses[cell] = outline.skewness;
        // A cell that cannot be measured is no neighbour either.
        if !solids.volumes[cell].is_finite() {
            all_faces.iter_mut().for_each(|faces| faces.keys[cell] = 0);
        }
    }
    judge.cells(pack, [&solids.volumes, &aspect_ratios, &skewnesses]);
    if pack.corner_count == 8 && pack.len == PACK_LEN {
        judge_row(judge, solids, &pack.names, &mut all_faces);
    }
    for (faces, stances) in all_faces.iter().zip(&solids.stances[..sides.len()]) {
        for (cell, &name) in names.iter().enumerate() {
            let least = faces.least_corners[cell];
            matcher.add(
                faces.keys[cell],
                least,
                name,
                stances.get(cell),
                #[inline(always)]
                |cells, stances| judge.face(cells, stances),
            );
        }
    }
}

/// Hexahedra mostly come in rows. If a pack is one, this judges the faces between its cells, and
/// clears their keys.
fn judge_row(
    judge: &mut Judge<'_, '_>,
    solids: &Solids,
    names: &Each<u64>,
    faces: &mut [FaceKeys],
) {
    const OPPOSITE_SIDES: [[usize; 2]; 6] = [[2, 4], [4, 2], [3, 1], [1, 3], [5, 0], [0, 5]];
    const INNER_FACES: usize = PACK_LEN - 1;
    let meet = |&[front, back]: &[usize; 2]| {
        let fronts = &faces[front].keys[..INNER_FACES];
        let backs = &faces[back].keys[1..];
        fronts.iter().zip(backs).all(|(front, back)| front == back && *front != 0)
    };
    let Some([front, back]) = OPPOSITE_SIDES.into_iter().find(meet) else { return };
    let mut next_names = *names;
    next_names[..INNER_FACES].copy_from_slice(&names[1..]);
    let stances = [&solids.stances[front], &solids.stances[back].shifted()];
    judge.faces([names, &next_names], stances, INNER_FACES);
    faces[front].keys[..INNER_FACES].fill(0);
    faces[back].keys[1..].fill(0);
}
