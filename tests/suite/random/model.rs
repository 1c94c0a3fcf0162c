//! What each array should hold. Every rank keeps the whole model.

use parcgns::Array;

use super::region::{Region, Shape};
use super::{OrFail, WRONG_VALUE};

/// An array, which is the one field of a zone of its own.
pub struct Field {
    pub zone: String,
    pub shape: Shape,
    pub single_precision: bool,
    values: Vec<f64>,
}

impl Field {
    pub fn new(zone: String, shape: Shape, single_precision: bool) -> Self {
        let values = vec![0.0; shape.iter().product::<u64>() as usize];
        Self { zone, shape, single_precision, values }
    }

    pub fn has_checksums(&self) -> bool {
        let value_size = if self.single_precision { 4 } else { 8 };
        self.values.len() * value_size >= 64 << 10
    }

    /// Gives a region the values of the write with this number.
    ///
    /// They are whole numbers that single precision holds exactly. None is 0, which a hole reads as.
    pub fn assign(&mut self, region: &Region, write: usize) {
        for position in region.runs(self.shape).into_iter().flatten() {
            self.values[position] = (1 + (write * 100_003 + position) % 16_000_057) as f64;
        }
    }

    pub fn values_in(&self, region: &Region) -> Vec<f64> {
        let runs = region.runs(self.shape);
        runs.into_iter().map(|run| &self.values[run]).collect::<Vec<_>>().concat()
    }

    /// Reads a region, and holds it against the model.
    pub fn check(&self, array: &Array<'_>, region: &Region) {
        let expected = self.values_in(region);
        let mut found = vec![-1.0; expected.len()];
        array.read_into(region.share(), &mut found[..]).or_fail();
        if let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) {
            panic!(
                "{WRONG_VALUE} in {}, at {at} of {region:?}: {}, not {}",
                self.zone, found[at], expected[at]
            );
        }
    }
}
