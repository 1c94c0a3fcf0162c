//! Sums up the values of a measure. Tallies merge in any order to the same result.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::cell::{angle_key, angle_of_key};
use crate::check::data::vectors::{greater, lesser};
use crate::check::quality::{Bin, Distribution, Measure, WorstCell};

const MOST_WORST: usize = 5;
/// A value that only rounding keeps from the end of a bin, or takes past a limit, counts as equal to it.
pub(super) const ROUNDING: f64 = 1e-6;

/// Where one bin ends and the next one starts.
fn ends(measure: Measure) -> &'static [f64] {
    static POWERS_OF_TEN: LazyLock<Vec<f64>> = LazyLock::new(|| {
        let powers = (-30..=30).filter_map(|exponent| format!("1e{exponent}").parse().ok());
        [0.0].into_iter().chain(powers).collect()
    });
    match measure {
        Measure::Volume => &POWERS_OF_TEN,
        Measure::AspectRatio => &[1.0, 2.0, 5.0, 10.0, 100.0, 1e3, 1e4, 1e5, 1e6],
        Measure::Skewness => &[0.0, 0.1, 0.25, 0.5, 0.75, 0.85, 0.9, 0.95, 0.98, 1.0],
        Measure::NonOrthogonality => &[0.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0, 90.0],
        Measure::VolumeRatio => &[1.0, 1.2, 1.5, 2.0, 3.0, 5.0, 10.0, 100.0],
    }
}

/// What is tallied in place of a value. It grows with the value.
pub(super) fn key_of(measure: Measure, value: f64) -> f64 {
    if measure == Measure::NonOrthogonality { angle_key(value) } else { value }
}

pub(super) fn value_of(measure: Measure, key: f64) -> f64 {
    if measure == Measure::NonOrthogonality { angle_of_key(key) } else { key }
}

/// The lower a key's merit is, the worse is the cell. The merit of a merit is the key again.
#[inline(always)]
pub(super) fn merit_of(measure: Measure, key: f64) -> f64 {
    if measure == Measure::Volume { key } else { -key }
}

#[inline]
fn key_ends(measure: Measure) -> &'static [f64] {
    static ALL: LazyLock<[Vec<f64>; 5]> = LazyLock::new(|| {
        Measure::ALL.map(|measure| {
            ends(measure).iter().map(|end| key_of(measure, end * (1.0 - ROUNDING))).collect()
        })
    });
    &ALL[measure as usize]
}

/// The cells that a value belongs to: one cell twice, or the two beside a face.
pub(super) type Cells = [u64; 2];

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
struct Candidate {
    /// The lower it is, the worse is the cell.
    merit: f64,
    cells: Cells,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tally {
    measure: Measure,
    least: f64,
    greatest: f64,
    counts: Vec<u64>,
    worst: Vec<Candidate>,
    /// What a cell must be worse than, to be among the worst.
    bar: Candidate,
    /// The bin of the last value, and its ends. The next value is likely to be in it too.
    recent: usize,
    recent_ends: [f64; 2],
    /// The lowest bin that this thread has added to.
    first_bin: usize,
}

impl Tally {
    pub fn new(measure: Measure) -> Self {
        Self {
            measure,
            least: f64::INFINITY,
            greatest: f64::NEG_INFINITY,
            counts: vec![0; ends(measure).len() + 1],
            worst: Vec::new(),
            bar: Candidate { merit: f64::INFINITY, cells: [0; 2] },
            recent: 0,
            recent_ends: [0.0; 2],
            first_bin: ends(measure).len(),
        }
    }

    /// `key` is finite.
    #[inline(always)]
    pub fn add(&mut self, key: f64, merit: f64, cells: Cells) {
        self.least = lesser(self.least, key);
        self.greatest = greater(self.greatest, key);
        if key < self.recent_ends[0] || key >= self.recent_ends[1] {
            self.turn_to_bin_of(key);
        }
        self.counts[self.recent] += 1;
        let candidate = Candidate { merit, cells };
        if merit <= self.bar.merit && candidate < self.bar {
            self.keep_worst(&[candidate]);
        }
    }

    /// Adds the first `len` keys, if none is a new extreme, among the worst, or of a merit below
    /// `least_merit`. Returns whether it did. `cells` has the first cell of each.
    #[inline(always)]
    pub fn add_if_ordinary<const N: usize>(
        &mut self,
        keys: &[f64; N],
        cells: &[u64; N],
        len: usize,
        least_merit: f64,
    ) -> bool {
        let Self { measure, least, greatest, bar, .. } = *self;
        let mut all = true;
        for (position, (&key, &cell)) in keys.iter().zip(cells).enumerate() {
            let merit = merit_of(measure, key);
            let is_better = (merit > bar.merit) | ((merit == bar.merit) & (cell > bar.cells[0]));
            let is_ordinary =
                (least <= key) & (key <= greatest) & is_better & (merit >= least_merit);
            all &= is_ordinary | (position >= len);
        }
        if !all {
            return false;
        }
        let mut counted = 0;
        let mut bin = self.first_bin;
        for &end in key_ends(measure)[bin..].iter().take_while(|end| **end <= greatest) {
            let mut below = 0;
            for (position, &key) in keys.iter().enumerate() {
                below += u64::from((key < end) & (position < len));
            }
            self.counts[bin] += below - counted;
            counted = below;
            bin += 1;
        }
        self.counts[bin] += len as u64 - counted;
        true
    }

    fn turn_to_bin_of(&mut self, key: f64) {
        let ends = key_ends(self.measure);
        self.recent = ends.partition_point(|end| *end <= key);
        self.first_bin = self.first_bin.min(self.recent);
        self.recent_ends = [
            self.recent.checked_sub(1).map_or(f64::NEG_INFINITY, |before| ends[before]),
            ends.get(self.recent).copied().unwrap_or(f64::INFINITY),
        ];
    }

    #[cold]
    fn keep_worst(&mut self, candidates: &[Candidate]) {
        for candidate in candidates {
            self.worst.insert(self.worst.partition_point(|known| known < candidate), *candidate);
        }
        self.worst.truncate(MOST_WORST);
        self.bar = *self.worst.get(MOST_WORST - 1).unwrap_or(&self.bar);
    }

    pub fn merge(&mut self, other: &Self) {
        self.least = lesser(self.least, other.least);
        self.greatest = greater(self.greatest, other.greatest);
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
        self.keep_worst(&other.worst);
    }

    pub fn worst_cells(&self) -> impl Iterator<Item = Cells> {
        self.worst.iter().map(|candidate| candidate.cells)
    }

    /// The histogram leaves out the empty bins at both ends.
    pub fn distribution(&self, describe: impl Fn(f64, Cells) -> WorstCell) -> Option<Distribution> {
        let first = self.counts.iter().position(|count| *count > 0)?;
        let last = self.counts.iter().rposition(|count| *count > 0)?;
        let ends = ends(self.measure);
        let bin = |bin: usize| Bin {
            from: bin.checked_sub(1).map(|before| ends[before]),
            to: ends.get(bin).copied(),
            count: self.counts[bin],
        };
        let worst = |&Candidate { merit, cells }: &Candidate| {
            let key = merit_of(self.measure, merit);
            describe(value_of(self.measure, key), cells)
        };
        // The volumes between an inverted cell and the smallest sound one would take dozens of bins.
        let skipped =
            |bin: &usize| *bin > 0 && self.counts[1..=*bin].iter().all(|count| *count == 0);
        Some(Distribution {
            count: self.counts.iter().sum(),
            min: value_of(self.measure, self.least),
            max: value_of(self.measure, self.greatest),
            histogram: (first..=last).filter(|bin| !skipped(bin)).map(bin).collect(),
            worst: self.worst.iter().map(worst).collect(),
        })
    }
}

/// A sum without rounding, so that the order of its terms does not matter.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ExactSum {
    /// The mantissas of the terms, by their sign and exponent.
    sums: BTreeMap<u64, u128>,
    /// The same for the latest terms, which are alike in both.
    recent: (u64, u128),
}

impl ExactSum {
    const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;

    #[inline(always)]
    pub fn add(&mut self, term: f64) {
        let scale = term.to_bits() >> Self::MANTISSA_BITS;
        if scale != self.recent.0 {
            self.put_away_recent();
            self.recent.0 = scale;
        }
        let one = 1 << Self::MANTISSA_BITS;
        self.recent.1 += u128::from(one | (term.to_bits() & (one - 1)));
    }

    fn put_away_recent(&mut self) {
        *self.sums.entry(self.recent.0).or_default() += std::mem::take(&mut self.recent.1);
    }

    pub fn merge(&mut self, other: &Self) {
        for (scale, sum) in other.sums.iter().chain([(&other.recent.0, &other.recent.1)]) {
            *self.sums.entry(*scale).or_default() += sum;
        }
    }

    pub fn total(mut self) -> f64 {
        self.put_away_recent();
        let part = |(scale, sum): (u64, u128)| {
            sum as f64 * f64::EPSILON * f64::from_bits(scale << Self::MANTISSA_BITS)
        };
        self.sums.into_iter().map(part).sum()
    }
}
