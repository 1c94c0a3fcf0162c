//! Sends items to the ranks that they are meant for, and replies back the same way.
//!
//! A route is built once and used any number of times. A rank knows only the ranks that it has
//! items for or from.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Team;

/// Lists of different lengths, stored end to end like the rows of a CSR matrix.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ragged<T> {
    pub offsets: Vec<usize>,
    pub values: Vec<T>,
}

impl<T> Default for Ragged<T> {
    fn default() -> Self {
        Self { offsets: vec![0], values: Vec::new() }
    }
}

impl<T: Copy> Ragged<T> {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        &self.values[self.offsets[row]..self.offsets[row + 1]]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.values[self.offsets[row]..self.offsets[row + 1]]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[T]> {
        (0..self.len()).map(|row| self.row(row))
    }

    #[inline]
    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.values.extend(row);
        self.offsets.push(self.values.len());
    }

    /// Groups values by their row, keeping their order.
    pub fn grouped(rows: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self
    where
        T: Default,
    {
        // A counting sort. `offsets[row + 1]` is first the row's start, and moves to its end as it fills.
        let mut offsets = vec![0; rows + 2];
        pairs.clone().for_each(|(row, _)| offsets[row + 2] += 1);
        for row in 2..rows + 2 {
            offsets[row] += offsets[row - 1];
        }
        let mut values = vec![T::default(); offsets[rows + 1]];
        for (row, value) in pairs {
            values[offsets[row + 1]] = value;
            offsets[row + 1] += 1;
        }
        offsets.pop();
        Self { offsets, values }
    }
}

impl<T: Copy, R: IntoIterator<Item = T>> FromIterator<R> for Ragged<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut all = Self::default();
        rows.into_iter().for_each(|row| all.push(row));
        all
    }
}

/// Ranks in ascending order, each with its run of items.
type Runs = Vec<(usize, Range<usize>)>;

/// A plan for sending each of a rank's items to some rank.
///
/// Items arrive sorted by the rank that sent them. Those of one sender keep their order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Route {
    sent: Runs,
    received: Runs,
    /// The items, sorted by destination. `None` if they are in that order already.
    order: Option<Vec<u32>>,
}

fn runs(counts: impl IntoIterator<Item = (usize, u64)>) -> Runs {
    let mut end = 0;
    let run = |(rank, count): (usize, u64)| {
        end += count as usize;
        (rank, end - count as usize..end)
    };
    counts.into_iter().map(run).collect()
}

fn total(runs: &Runs) -> usize {
    runs.last().map_or(0, |(_, run)| run.end)
}

impl Route {
    /// Builds a route from the rank that each item goes to. There must be fewer than 2^32 items. Collective.
    pub fn to(team: &Team, destinations: impl IntoIterator<Item = usize>) -> Self {
        let destinations: Vec<u32> = destinations.into_iter().map(|rank| rank as u32).collect();
        let mut counts = hashbrown::HashMap::<u32, u64>::new();
        for run in destinations.chunk_by(|a, b| a == b) {
            *counts.entry(run[0]).or_default() += run.len() as u64;
        }
        let mut outgoing: Vec<(usize, u64)> =
            counts.iter().map(|(&rank, &count)| (rank as usize, count)).collect();
        outgoing.sort_unstable();
        let sent = runs(outgoing.iter().copied());
        let order = (!destinations.is_sorted()).then(|| {
            let mut order = vec![0; destinations.len()];
            let mut next_place = counts;
            next_place.extend(sent.iter().map(|(rank, run)| (*rank as u32, run.start as u64)));
            for (item, rank) in destinations.iter().enumerate() {
                let place = next_place.entry(*rank).or_default();
                order[*place as usize] = item as u32;
                *place += 1;
            }
            order
        });
        let mut incoming = team.announce(&outgoing);
        incoming.sort_unstable();
        Self { sent, received: runs(incoming), order }
    }

    /// The number of items that arrive here.
    pub fn arrivals(&self) -> usize {
        total(&self.received)
    }

    /// The rank that each arrival comes from.
    pub fn senders(&self) -> impl Iterator<Item = usize> + Clone {
        self.received.iter().flat_map(|(rank, run)| std::iter::repeat_n(*rank, run.len()))
    }

    /// The ranks that this one has items for, and those that have items for it, each with its run.
    pub fn into_runs(self) -> [Runs; 2] {
        [self.sent, self.received]
    }

    /// The items in the order in which they travel.
    fn travelling(&self) -> impl Iterator<Item = usize> + Clone {
        (0..total(&self.sent))
            .map(|place| self.order.as_ref().map_or(place, |order| order[place] as usize))
    }

    /// Sends `width` values for each item. Collective.
    pub fn forward<T: Pod>(&self, team: &Team, width: usize, values: &[T]) -> Vec<T> {
        let packed = self.order.as_ref().map(|order| pick(values, width, order));
        let values = packed.as_deref().unwrap_or(values);
        swap(team, values, scaled(&self.sent, width), scaled(&self.received, width))
    }

    /// Answers each arrival with `width` values, and returns the answers to this rank's items. Collective.
    pub fn backward<T: Pod>(&self, team: &Team, width: usize, answers: &[T]) -> Vec<T> {
        let packed = swap(team, answers, scaled(&self.received, width), scaled(&self.sent, width));
        let Some(order) = &self.order else { return packed };
        let mut values = bytemuck::zeroed_vec(packed.len());
        put(&mut values, width, order, &packed);
        values
    }

    /// Sends a list for each item. Collective.
    pub fn forward_lists<'r, T: Pod>(
        &self,
        team: &Team,
        list: impl Fn(usize) -> &'r [T],
    ) -> Ragged<T> {
        let mut packed = Ragged {
            offsets: vec![0],
            values: Vec::with_capacity(self.travelling().map(|item| list(item).len()).sum()),
        };
        self.travelling().for_each(|item| packed.push(list(item).iter().copied()));
        swap_lists(team, &packed, &self.sent, &self.received)
    }

    /// Answers each arrival with a list. Collective.
    pub fn backward_lists<T: Pod>(&self, team: &Team, answers: &Ragged<T>) -> Ragged<T> {
        let packed = swap_lists(team, answers, &self.received, &self.sent);
        let Some(order) = &self.order else { return packed };
        let mut places = vec![0; order.len()];
        for (place, &item) in order.iter().enumerate() {
            places[item as usize] = place;
        }
        places.into_iter().map(|place| packed.row(place).iter().copied()).collect()
    }
}

/// The items at these positions, each of `width` values.
pub(crate) fn pick<T: Pod>(values: &[T], width: usize, positions: &[u32]) -> Vec<T> {
    let mut picked = bytemuck::zeroed_vec(positions.len() * width);
    pick_into(values, width, positions, &mut picked);
    picked
}

/// Like [`pick`], into the start of a buffer.
pub(crate) fn pick_into<T: Copy>(values: &[T], width: usize, positions: &[u32], picked: &mut [T]) {
    with_known_width(
        width,
        #[inline(always)]
        |width| {
            for (&position, item) in positions.iter().zip(picked.chunks_exact_mut(width)) {
                item.copy_from_slice(&values[position as usize * width..][..width]);
            }
        },
    );
}

/// The reverse of [`pick`].
pub(crate) fn put<T: Copy>(values: &mut [T], width: usize, positions: &[u32], items: &[T]) {
    with_known_width(
        width,
        #[inline(always)]
        |width| {
            for (&position, item) in positions.iter().zip(items.chunks_exact(width)) {
                values[position as usize * width..][..width].copy_from_slice(item);
            }
        },
    );
}

/// Has `copy` compiled for each of the usual widths, so that an item costs no call of `memcpy`.
#[inline(always)]
fn with_known_width(width: usize, mut copy: impl FnMut(usize)) {
    match width {
        0 => {}
        1 => copy(1),
        3 => copy(3),
        5 => copy(5),
        _ => copy(width),
    }
}

/// Turns runs of items into runs of values, with `width` values for each item.
fn scaled(runs: &Runs, width: usize) -> Runs {
    runs.iter().map(|(rank, run)| (*rank, run.start * width..run.end * width)).collect()
}

/// Sends the `outgoing` runs of `values`, and returns the `incoming` ones. Collective.
fn swap<T: Pod>(team: &Team, values: &[T], outgoing: Runs, incoming: Runs) -> Vec<T> {
    let mut sends: Vec<(usize, &[u8])> = Vec::with_capacity(outgoing.len());
    let mut to_self: &[T] = &[];
    for (rank, run) in outgoing {
        if rank == team.rank() {
            to_self = &values[run];
        } else {
            sends.push((rank, cast_slice(&values[run])));
        }
    }
    let mut arrived: Vec<T> = bytemuck::zeroed_vec(total(&incoming));
    let mut receives: Vec<(usize, &mut [u8])> = Vec::with_capacity(incoming.len());
    let mut rest = &mut arrived[..];
    for (rank, run) in incoming {
        let (buffer, after) = rest.split_at_mut(run.len());
        rest = after;
        if rank == team.rank() {
            buffer.copy_from_slice(to_self);
        } else {
            receives.push((rank, cast_slice_mut(buffer)));
        }
    }
    team.swap(&sends, &mut receives);
    arrived
}

/// Like [`swap`], for lists. Their lengths travel first.
fn swap_lists<T: Pod>(
    team: &Team,
    lists: &Ragged<T>,
    outgoing: &Runs,
    incoming: &Runs,
) -> Ragged<T> {
    let lens: Vec<u32> = lists.rows().map(|list| list.len() as u32).collect();
    let mut offsets = Vec::with_capacity(total(incoming) + 1);
    let mut end = 0;
    offsets.push(end);
    for len in swap(team, &lens, outgoing.clone(), incoming.clone()) {
        end += len as usize;
        offsets.push(end);
    }
    let in_values = |runs: &Runs, offsets: &[usize]| {
        runs.iter().map(|(rank, run)| (*rank, offsets[run.start]..offsets[run.end])).collect()
    };
    let values = swap(
        team,
        &lists.values,
        in_values(outgoing, &lists.offsets),
        in_values(incoming, &offsets),
    );
    Ragged { offsets, values }
}
