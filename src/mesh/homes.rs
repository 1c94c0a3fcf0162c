//! The homes of cells and vertices, which serve as a directory and do the reading and writing.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::comm::{Ragged, Route, Team, pick, put};
use crate::error::Result;
use crate::plan::{Share, even, holder};
use crate::read::Array;
use crate::sids::View;
use crate::values::{Value, zeroed};

/// The route from some cells or vertices to their homes.
///
/// An item's *home* is the rank whose even share of the file holds it. That rank reads and writes
/// the item, and any rank can work out from an id which one it is.
pub(super) struct Homes {
    pub route: Route,
    /// The ids of the items whose home is this rank.
    pub range: Range<u64>,
    /// For each item that arrives here, its position in `range`.
    pub positions: Vec<u32>,
    /// If several items have one id, the arrivals whose values are stored.
    stored: Option<Vec<u32>>,
}

impl Homes {
    /// Finds the homes of the items with these ids, of which the zone has `total`. Collective.
    pub fn of(team: &Team, ids: &[u64], total: u64) -> Self {
        let route = Route::to(team, ids.iter().map(|&id| holder(total, team.size(), id)));
        let range = even(total, team.rank(), team.size());
        let positions =
            route.forward(team, 1, ids).into_iter().map(|id| (id - range.start) as u32).collect();
        Self { route, range, positions, stored: None }
    }

    /// Of items with the same id, lets the first one that `is_preferred` deliver its values. Collective.
    pub fn prefer(&mut self, team: &Team, is_preferred: impl Iterator<Item = bool>) {
        let marks: Vec<u8> = is_preferred.map(u8::from).collect();
        let marks = self.route.forward(team, 1, &marks);
        let mut chosen = vec![None::<u32>; self.len()];
        for (&position, arrival) in self.positions.iter().zip(0u32..) {
            let best = &mut chosen[position as usize];
            if best.is_none_or(|best| marks[best as usize] < marks[arrival as usize]) {
                *best = Some(arrival);
            }
        }
        self.stored = Some(chosen.into_iter().flatten().collect());
    }

    /// The arrivals that [`prefer`](Self::prefer) has chosen, in the order of their ids.
    pub fn stored(&self) -> &[u32] {
        self.stored.as_deref().unwrap_or_default()
    }

    pub fn len(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }

    /// Fetches `width` values for each item from its home. Collective.
    pub fn fetch<T: Pod>(&self, team: &Team, width: usize, at_home: &[T]) -> Vec<T> {
        self.route.backward(team, width, &pick(at_home, width, &self.positions))
    }

    /// Fetches a list for each item from its home. Collective.
    pub fn fetch_lists<T: Pod>(&self, team: &Team, at_home: &Ragged<T>) -> Ragged<T> {
        let list_at = |&position: &u32| at_home.row(position as usize).iter().copied();
        self.route.backward_lists(team, &self.positions.iter().map(list_at).collect())
    }

    /// Sends `width` values for each item to its home. Returns those that arrive, in file order. Collective.
    pub fn deliver<T: Pod>(&self, team: &Team, width: usize, values: &[T]) -> Vec<T> {
        let arrived = self.route.forward(team, width, values);
        let mut at_home = bytemuck::zeroed_vec(self.len() * width);
        match &self.stored {
            Some(stored) => {
                let positions = pick(&self.positions, 1, stored);
                put(&mut at_home, width, &positions, &pick(&arrived, width, stored));
            }
            None => put(&mut at_home, width, &self.positions, &arrived),
        }
        at_home
    }
}

/// Reads this rank's even share of an array, with each item's components side by side. Collective.
pub(super) fn read_even_share<T: Value>(array: &Array<'_>) -> Result<Vec<T>> {
    let team = array.team();
    let width = array.components();
    let share = even(array.len(), team.rank(), team.size());
    let items = share.end - share.start;
    let allocated = zeroed(items * width as u64).map_err(|error| array.locate(error));
    let mut values = team.agree_on_result(allocated)?;
    let rows = ndarray::ArrayViewMut2::from_shape((items as usize, width), &mut values[..]);
    array.read_into(Share::Even, rows.expect("the rows have that many values"))?;
    Ok(values)
}

/// A cell or a vertex, with a detail that tells apart the things that belong to it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub id: u64,
    /// Which of a cell's faces it is, for example.
    pub detail: u64,
}

/// Numbers the distinct entries of all ranks in ascending order, from 0. Collective.
///
/// Their ids are below `id_count`. Returns the number of each entry, and how many there are in all.
pub(super) fn number_in_order(team: &Team, entries: &[Entry], id_count: u64) -> (Vec<u64>, u64) {
    let route =
        Route::to(team, entries.iter().map(|entry| holder(id_count, team.size(), entry.id)));
    let arrived = route.forward(team, 1, entries);
    let mut distinct = arrived.clone();
    distinct.sort_unstable();
    distinct.dedup();
    let ([first], [total]) = team.offsets([distinct.len() as u64]);
    let number = |entry: &Entry| first + distinct.partition_point(|other| other < entry) as u64;
    (route.backward(team, 1, &arrived.iter().map(number).collect::<Vec<_>>()), total)
}
