//! Carries extents of a file between the ranks that have them and the aggregators of their stripes.
//!
//! Extents go to their host's leader first. Wherever they stop, those that touch are joined.

use std::ops::Range;

use crate::comm::{Ragged, Route, Team};
use crate::plan::Schedule;

/// A start and an end in the file, within one stripe.
pub(super) type Extent = [u64; 2];

/// Extents in order, with where each starts when they lie end to end.
#[derive(Default)]
pub(super) struct ExtentList {
    pub list: Vec<Extent>,
    starts: Vec<usize>,
}

impl ExtentList {
    pub fn new(list: Vec<Extent>) -> Self {
        let ends = list.iter().scan(0, |end, [from, to]| {
            *end += (to - from) as usize;
            Some(*end)
        });
        Self { starts: std::iter::once(0).chain(ends).collect(), list }
    }

    pub fn bytes(&self) -> usize {
        self.starts.last().copied().unwrap_or(0)
    }

    fn place(&self, extent: usize) -> Range<usize> {
        self.starts[extent]..self.starts[extent + 1]
    }

    /// Where a part of one of the extents lies.
    fn place_of(&self, [from, to]: Extent) -> Range<usize> {
        let extent = self.list.partition_point(|&[_, end]| end <= from);
        let start = self.starts[extent] + (from - self.list[extent][0]) as usize;
        start..start + (to - from) as usize
    }
}

struct Step {
    team: Team,
    route: Route,
    sent: ExtentList,
    arrived: Vec<Extent>,
}

/// The way that one round's extents take.
pub(super) struct TwoPhaseExchange {
    steps: Vec<Step>,
    /// What this rank is to write or read.
    pub gathered: ExtentList,
}

impl TwoPhaseExchange {
    /// Collective.
    pub fn new(team: &Team, schedule: &Schedule, own: Vec<Extent>) -> Self {
        let mut exchange = Self { steps: Vec::new(), gathered: ExtentList::new(own) };
        let stripe_size = schedule.stripes.size;
        exchange.step(&team.within_host(), stripe_size, |_| 0);
        if let Some(leaders) = team.between_hosts() {
            for group in schedule.steps() {
                exchange.step(&leaders, stripe_size, |stripe| {
                    schedule.next_stop(stripe, leaders.rank() as u64, group) as usize
                });
            }
        }
        exchange
    }

    fn step(&mut self, team: &Team, stripe_size: u64, stop: impl Fn(u64) -> usize) {
        let sent = std::mem::take(&mut self.gathered);
        let route = Route::to(team, sent.list.iter().map(|[from, _]| stop(from / stripe_size)));
        let arrived = route.forward(team, 1, &sent.list);
        let mut joined = arrived.clone();
        joined.sort_unstable();
        joined.dedup_by(|[from, to], [start, end]| {
            let touches = *from <= *end && *from / stripe_size == *start / stripe_size;
            *end = if touches { *to.max(end) } else { *end };
            touches
        });
        self.gathered = ExtentList::new(joined);
        self.steps.push(Step { team: team.clone(), route, sent, arrived });
    }

    /// What the extents are once the step at this position has been taken.
    fn after(&self, step: usize) -> &ExtentList {
        self.steps.get(step + 1).map_or(&self.gathered, |next| &next.sent)
    }

    /// From the bytes of this rank's own extents to those of the gathered ones. Collective.
    pub fn forward(&self, own: Vec<u8>) -> Vec<u8> {
        self.steps.iter().enumerate().fold(own, |bytes, (position, step)| {
            let arrived =
                step.route.forward_lists(&step.team, |extent| &bytes[step.sent.place(extent)]);
            let joined = self.after(position);
            let mut bytes = bytes;
            bytes.resize(joined.bytes(), 0);
            step.arrived.iter().zip(arrived.rows()).for_each(|(&extent, values)| {
                bytes[joined.place_of(extent)].copy_from_slice(values)
            });
            bytes
        })
    }

    /// The reverse. Collective.
    pub fn backward(&self, gathered: Vec<u8>) -> Vec<u8> {
        self.steps.iter().enumerate().rfold(gathered, |bytes, (position, step)| {
            let answers: Ragged<u8> = step
                .arrived
                .iter()
                .map(|&extent| bytes[self.after(position).place_of(extent)].iter().copied())
                .collect();
            drop(bytes);
            step.route.backward_lists(&step.team, &answers).values
        })
    }
}
