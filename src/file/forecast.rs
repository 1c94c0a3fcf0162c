//! How a job that is not running would write its arrays, for `parcgns plan`.

use crate::backend::{Direction, choose, exclusive_unit, round_in_place, stripes};
use crate::options::Options;
use crate::plan::{Load, Schedule, Stripes};

pub(crate) struct Forecast<'o> {
    options: &'o Options,
    pub stripes: Stripes,
}

impl<'o> Forecast<'o> {
    pub fn new(options: &'o Options, hosts: u64, ranks_a_host: u64) -> Self {
        Self { options, stripes: stripes(options, hosts, ranks_a_host) }
    }

    /// Nothing if each rank would write its own bytes.
    pub fn schedule(&self, load: &Load) -> Option<Schedule> {
        choose(self.options, self.stripes, load, Direction::Write).ok()
    }

    /// The bytes that a rank would then write at a time to an array of this size.
    pub fn round_in_place(&self, array_size: u64) -> u64 {
        round_in_place(self.options, array_size)
    }

    /// The size of the stripes or blocks in which such shares meet, if one rank writes each for all.
    pub fn shared_unit(&self) -> Option<u64> {
        exclusive_unit(self.options, self.stripes)
    }
}
