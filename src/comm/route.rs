//! Sends items to the ranks that they are meant for, and replies back the same way.
//!
//! A route is built once and used any number of times. A rank knows only the ranks that it has
//! items for or from.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Team;

/// Lists of different lengths, end to end.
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
        let mut offsets = vec![0; rows + 2];
        pairs.clone().for_each(|(row, _)| offsets[row + 2] += 1);
        (2..rows + 2).for_each(|row| offsets[row] += offsets[row - 1]);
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

/// Items arrive ordered by the rank that sent them, and then as that rank had them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Route {
    sent: Runs,
    received: Runs,
    /// The items in the order in which they travel, unless that is their own.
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
    /// For fewer than 2^32 items, given the rank that each goes to. Collective.
    pub fn to(team: &Team, destinations: impl IntoIterator<Item = usize>) -> Self {
        let destinations: Vec<u32> = destinations.into_iter().map(|rank| rank as u32).collect();
        let mut counts = hashbrown::HashMap::<u32, u64>::new();
        destinations
            .chunk_by(|a, b| a == b)
            .for_each(|run| *counts.entry(run[0]).or_default() += run.len() as u64);
        let mut outgoing: Vec<(usize, u64)> =
            counts.iter().map(|(&rank, &count)| (rank as usize, count)).collect();
        outgoing.sort_unstable();
        let sent = runs(outgoing.iter().copied());
        let order = (!destinations.is_sorted()).then(|| {
            let mut order = vec![0; destinations.len()];
            counts.extend(sent.iter().map(|(rank, run)| (*rank as u32, run.start as u64)));
            for (item, rank) in destinations.iter().enumerate() {
                let next = counts.entry(*rank).or_default();
                order[*next as usize] = item as u32;
                *next += 1;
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

    /// The items in the order in which they travel.
    fn travelling(&self) -> impl Iterator<Item = usize> + Clone {
        (0..total(&self.sent))
            .map(|place| self.order.as_ref().map_or(place, |order| order[place] as usize))
    }

    /// Sends `width` values for each item. Collective.
    pub fn forward<T: Pod>(&self, team: &Team, width: usize, values: &[T]) -> Vec<T> {
        let packed = self.order.as_ref().map(|order| pick(values, width, order));
        swap(
            team,
            packed.as_deref().unwrap_or(values),
            scaled(&self.sent, width),
            scaled(&self.received, width),
        )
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
        order.iter().enumerate().for_each(|(place, &item)| places[item as usize] = place);
        places.into_iter().map(|place| packed.row(place).iter().copied()).collect()
    }
}

/// The items at these positions, each of `width` values.
pub(crate) fn pick<T: Copy>(values: &[T], width: usize, positions: &[u32]) -> Vec<T> {
    if width == 1 {
        return positions.iter().map(|&position| values[position as usize]).collect();
    }
    let mut picked = Vec::with_capacity(positions.len() * width);
    positions.iter().for_each(|&position| {
        picked.extend_from_slice(&values[position as usize * width..][..width])
    });
    picked
}

/// The reverse of [`pick`].
pub(crate) fn put<T: Copy>(values: &mut [T], width: usize, positions: &[u32], items: &[T]) {
    if width == 1 {
        return positions
            .iter()
            .zip(items)
            .for_each(|(&position, item)| values[position as usize] = *item);
    }
    for (&position, item) in positions.iter().zip(items.chunks_exact(width.max(1))) {
        values[position as usize * width..][..width].copy_from_slice(item);
    }
}

fn scaled(runs: &Runs, width: usize) -> Runs {
    runs.iter().map(|(rank, run)| (*rank, run.start * width..run.end * width)).collect()
}

fn swap<T: Pod>(team: &Team, values: &[T], outgoing: Runs, incoming: Runs) -> Vec<T> {
    let mut arrived: Vec<T> = bytemuck::zeroed_vec(total(&incoming));
    let mut rest = &mut arrived[..];
    let rooms = incoming.iter().map(|(rank, run)| {
        (*rank, cast_slice_mut(rest.split_off_mut(..run.len()).unwrap_or_default()))
    });
    let (own_room, mut rooms): (Vec<_>, Vec<(usize, &mut [u8])>) =
        rooms.partition(|(rank, _)| *rank == team.rank());
    let parts = outgoing.into_iter().map(|(rank, run)| (rank, cast_slice(&values[run])));
    let (own_part, parts): (Vec<_>, Vec<(usize, &[u8])>) =
        parts.partition(|(rank, _)| *rank == team.rank());
    own_room
        .into_iter()
        .zip(own_part)
        .for_each(|((_, room), (_, part))| room.copy_from_slice(part));
    team.swap(&parts, &mut rooms);
    arrived
}

fn swap_lists<T: Pod>(
    team: &Team,
    lists: &Ragged<T>,
    outgoing: &Runs,
    incoming: &Runs,
) -> Ragged<T> {
    let lens: Vec<u32> = lists.rows().map(|list| list.len() as u32).collect();
    let ends =
        swap(team, &lens, outgoing.clone(), incoming.clone()).into_iter().scan(0, |end, len| {
            *end += len as usize;
            Some(*end)
        });
    let mut offsets = Vec::with_capacity(total(incoming) + 1);
    offsets.extend(std::iter::once(0).chain(ends));
    let in_values = |runs: &Runs, offsets: &[usize]| {
        runs.iter().map(|(rank, run)| (*rank, offsets[run.start]..offsets[run.end])).collect()
    };
    Ragged {
        values: swap(
            team,
            &lists.values,
            in_values(outgoing, &lists.offsets),
            in_values(incoming, &offsets),
        ),
        offsets,
    }
}
