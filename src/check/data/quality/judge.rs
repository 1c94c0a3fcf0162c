//! Tallies one thread's values, and holds them against the limits.

use super::cell::{Outline, Stance, Stances};
use super::tally::{self, Cells, ROUNDING};
use super::{Quality, Tallies, name_of};
use crate::check::data::packs::{Each, Pack};
use crate::check::data::vectors::vectorised;
use crate::check::findings::Findings;
use crate::check::quality::Measure;

/// Faces that come one by one are judged this many at a time.
const MOST_WAITING: usize = 64;

/// Faces between two cells. Each array has the one cell first, and then the other.
struct WaitingFaces {
    len: usize,
    cells: [[u64; MOST_WAITING]; 2],
    stances: [Stances<MOST_WAITING>; 2],
}

/// Dropping it hands over what it has found.
pub(super) struct Judge<'q, 'a> {
    record: Record<'q, 'a>,
    waiting: WaitingFaces,
}

impl<'q, 'a> Judge<'q, 'a> {
    pub fn new(quality: &'q Quality<'a>) -> Self {
        let least_merit = |measure: Measure| match quality.limits[measure as usize] {
            None => f64::NEG_INFINITY,
            Some(least) if measure == Measure::Volume => least - ROUNDING * least.abs(),
            Some(most) => -tally::key_of(measure, most + ROUNDING * most.max(1.0)),
        };
        let record = Record {
            quality,
            least_merits: Measure::ALL.map(least_merit),
            tallies: Tallies::new(),
            found: quality.resources.findings(),
        };
        let waiting =
            WaitingFaces { len: 0, cells: [[0; MOST_WAITING]; 2], stances: [Stances::ZERO; 2] };
        Self { record, waiting }
    }

    /// Returns whether the cell could be measured.
    pub fn cell(&mut self, cell: u64, volume: f64, outline: Outline) -> bool {
        self.record.add_cell(cell, [volume, outline.aspect_ratio(), outline.skewness]);
        volume.is_finite()
    }

    /// Takes the volumes, the aspect ratios and the skewnesses of a pack.
    pub fn cells(&mut self, pack: &Pack, values: [&Each; 3]) {
        let record = &mut self.record;
        let [volumes, aspect_ratios, skewnesses] = values;
        // Those are the volumes that `add_cell` treats apart.
        if volumes[..pack.len].iter().any(|volume| !volume.is_finite() || *volume == 0.0) {
            for (cell, &name) in pack.names[..pack.len].iter().enumerate() {
                record.add_cell(name, values.map(|values| values[cell]));
            }
            return;
        }
        volumes[..pack.len].iter().for_each(|volume| record.tallies.volume.add(*volume));
        vectorised(
            #[inline(always)]
            || {
                record.add_all(Measure::Volume, volumes, [&pack.names; 2], pack.len);
                record.add_all(Measure::AspectRatio, aspect_ratios, [&pack.names; 2], pack.len);
                record.add_all(Measure::Skewness, skewnesses, [&pack.names; 2], pack.len);
            },
        );
    }

    #[inline(always)]
    pub fn face(&mut self, [one, other]: Cells, [own, theirs]: [&Stance; 2]) {
        if one == other {
            return;
        }
        let WaitingFaces { len, cells, stances } = &mut self.waiting;
        let face = *len % MOST_WAITING;
        cells[0][face] = one.min(other);
        cells[1][face] = one.max(other);
        stances[0].set(face, own);
        stances[1].set(face, theirs);
        *len = face + 1;
        if *len == MOST_WAITING {
            self.judge_waiting();
        }
    }

    /// Takes `len` faces. The first cell of each comes before the second.
    pub fn faces<const N: usize>(
        &mut self,
        cells: [&[u64; N]; 2],
        stances: [&Stances<N>; 2],
        len: usize,
    ) {
        self.record.add_faces(cells, stances, len);
    }

    #[inline(never)]
    fn judge_waiting(&mut self) {
        let WaitingFaces { len, cells, stances } = &mut self.waiting;
        self.record.add_faces(cells.each_ref(), stances.each_ref(), std::mem::take(len));
    }
}

impl Drop for Judge<'_, '_> {
    fn drop(&mut self) {
        self.judge_waiting();
        let Record { quality, tallies, found, .. } = &mut self.record;
        quality.tallies.lock().merge(tallies);
        quality.resources.record(std::mem::take(found));
    }
}

/// What a thread has tallied and found so far.
struct Record<'q, 'a> {
    quality: &'q Quality<'a>,
    least_merits: [f64; 5],
    tallies: Tallies,
    found: Findings,
}

impl Record<'_, '_> {
    fn add(&mut self, measure: Measure, key: f64, cells: Cells) {
        let merit = tally::merit_of(measure, key);
        // The ratio to a cell without volume has no place in a histogram, but it is past any limit.
        if key.is_finite() {
            self.tallies.measures[measure as usize].add(key, merit, cells);
        }
        if merit < self.least_merits[measure as usize] {
            self.report(measure, key, cells);
        }
    }

    /// Adds the first `len` keys.
    #[inline(always)]
    fn add_all<const N: usize>(
        &mut self,
        measure: Measure,
        keys: &[f64; N],
        cells: [&[u64; N]; 2],
        len: usize,
    ) {
        let least_merit = self.least_merits[measure as usize];
        if !self.tallies.measures[measure as usize].add_if_ordinary(
            keys,
            cells[0],
            len,
            least_merit,
        ) {
            for (position, &key) in keys[..len].iter().enumerate() {
                self.add(measure, key, [cells[0][position], cells[1][position]]);
            }
        }
    }

    /// A cell whose volume is not finite is left out.
    fn add_cell(&mut self, cell: u64, [volume, aspect_ratio, skewness]: [f64; 3]) {
        if volume.is_finite() {
            // Adding zero turns -0.0 into 0.0.
            self.add(Measure::Volume, volume + 0.0, [cell; 2]);
            self.tallies.volume.add(volume);
            self.add(Measure::AspectRatio, aspect_ratio, [cell; 2]);
            self.add(Measure::Skewness, skewness, [cell; 2]);
        }
    }

    fn add_faces<const N: usize>(
        &mut self,
        cells: [&[u64; N]; 2],
        [own, theirs]: [&Stances<N>; 2],
        len: usize,
    ) {
        vectorised(
            #[inline(always)]
            || {
                let [mut angles, mut ratios] = [[0.0; N]; 2];
                for face in 0..N {
                    angles[face] = own.get(face).non_orthogonality(&theirs.get(face));
                    ratios[face] = own.get(face).volume_ratio(&theirs.get(face));
                }
                self.add_all(Measure::NonOrthogonality, &angles, cells, len);
                self.add_all(Measure::VolumeRatio, &ratios, cells, len);
            },
        );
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
}
