//! Carries pieces of a file between the ranks that have them and the aggregators of their stripes.
//!
//! Pieces go to their host's leader first. Wherever they stop, those that touch are joined.

use std::ops::Range;

use crate::comm::{Ragged, Route, Team};
use crate::plan::Schedule;

/// A start and an end in the file, within one stripe.
pub(super) type Piece = [u64; 2];

/// Pieces in order, with where each starts when they lie end to end.
#[derive(Default)]
pub(super) struct Pieces {
    pub list: Vec<Piece>,
    starts: Vec<usize>,
}

impl Pieces {
    pub fn new(list: Vec<Piece>) -> Self {
        let ends = list.iter().scan(0, |end, [from, to]| {
            *end += (to - from) as usize;
            Some(*end)
        });
        Self { starts: std::iter::once(0).chain(ends).collect(), list }
    }

    pub fn bytes(&self) -> usize {
        self.starts.last().copied().unwrap_or(0)
    }

    fn place(&self, piece: usize) -> Range<usize> {
        self.starts[piece]..self.starts[piece + 1]
    }

    /// Where a part of one of the pieces lies.
    fn place_of(&self, [from, to]: Piece) -> Range<usize> {
        let piece = self.list.partition_point(|&[_, end]| end <= from);
        let start = self.starts[piece] + (from - self.list[piece][0]) as usize;
        start..start + (to - from) as usize
    }
}

struct Step {
    team: Team,
    route: Route,
    sent: Pieces,
    arrived: Vec<Piece>,
}

/// The way that one round's pieces take.
pub(super) struct TwoPhaseExchange {
    steps: Vec<Step>,
    /// What this rank is to write or read.
    pub gathered: Pieces,
}

impl TwoPhaseExchange {
    /// Collective.
    pub fn new(team: &Team, schedule: &Schedule, own: Vec<Piece>) -> Self {
        let mut exchange = Self { steps: Vec::new(), gathered: Pieces::new(own) };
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
        self.gathered = Pieces::new(joined);
        self.steps.push(Step { team: team.clone(), route, sent, arrived });
    }

    /// What the pieces are once the step at this position has been taken.
    fn after(&self, step: usize) -> &Pieces {
        self.steps.get(step + 1).map_or(&self.gathered, |next| &next.sent)
    }

    /// From the bytes of this rank's own pieces to those of the gathered ones. Collective.
    pub fn forward(&self, own: Vec<u8>) -> Vec<u8> {
        self.steps.iter().enumerate().fold(own, |bytes, (position, step)| {
            let arrived =
                step.route.forward_lists(&step.team, |piece| &bytes[step.sent.place(piece)]);
            let (joined, mut bytes) = (self.after(position), bytes);
            bytes.resize(joined.bytes(), 0);
            step.arrived
                .iter()
                .zip(arrived.rows())
                .for_each(|(&piece, values)| bytes[joined.place_of(piece)].copy_from_slice(values));
            bytes
        })
    }

    /// The reverse. Collective.
    pub fn backward(&self, gathered: Vec<u8>) -> Vec<u8> {
        self.steps.iter().enumerate().rfold(gathered, |bytes, (position, step)| {
            let answers: Ragged<u8> = step
                .arrived
                .iter()
                .map(|&piece| bytes[self.after(position).place_of(piece)].iter().copied())
                .collect();
            drop(bytes);
            step.route.backward_lists(&step.team, &answers).values
        })
    }
}
