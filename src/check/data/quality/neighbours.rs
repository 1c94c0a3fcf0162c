//! Brings together the two cells beside each face.
//!
//! A side first waits in a short queue, where it meets its neighbour if that follows soon. The
//! others meet in the bucket of their face. The queue is emptied after each batch, so the pairs do
//! not depend on how batches are shared out.

use bytemuck::{Pod, Zeroable};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::cell::Stance;
use crate::check::data::exchange::{Exchange, Outbox};
use crate::check::data::grouping;
use crate::check::data::regions::Regions;
use crate::check::data::workers::Workers;

const MOST_WAITING: usize = 1 << 11;
/// The queue is searched through a table of this many slots. A side that loses its slot is not found.
const SLOTS: usize = 4 * MOST_WAITING;

/// A side of a cell.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Side {
    /// The key of the face.
    key: u64,
    pub cell: u64,
    pub stance: Stance,
    bucket: u32,
}

pub(super) struct Neighbours<'a> {
    exchange: Exchange<'a, Side>,
    /// With regions, each is a bucket, and is paired as soon as it has all its sides.
    regions: Option<Regions>,
}

impl<'a> Neighbours<'a> {
    /// For about this many sides. Collective.
    pub fn new(workers: &Workers<'a>, sides: u64, regions: Option<Regions>) -> Self {
        let exchange = match &regions {
            Some(regions) => Exchange::new(workers, regions.map.len() as u64),
            None => grouping::exchange(workers, sides),
        };
        Self { exchange, regions }
    }

    /// Sends the sides to the ranks that own their buckets, and returns the number of those. Collective.
    pub fn deliver(&self, workers: &Workers<'a>) -> usize {
        self.exchange.deliver(workers);
        self.exchange.len()
    }

    pub fn matcher(&self) -> Matcher<'_, 'a> {
        Matcher {
            neighbours: self,
            waiting: Vec::new(),
            keys: Box::new([0; MOST_WAITING]),
            slots: Box::new([0; SLOTS]),
            next: 0,
            outbox: self.exchange.outbox(),
            meetings: Vec::new(),
            table: HashTable::new(),
        }
    }
}

/// The sides that have come for one face.
struct Meeting {
    first: Side,
    second: (u64, Stance),
    count: u32,
}

/// One thread's part in pairing sides. Its methods call `each` with the pairs that they complete.
pub(super) struct Matcher<'n, 'a> {
    neighbours: &'n Neighbours<'a>,
    /// A ring, in which `next` is the oldest once it is full.
    waiting: Vec<Side>,
    next: usize,
    /// The key of each side in the ring, or 0 once it has left.
    keys: Box<[u64; MOST_WAITING]>,
    /// Positions in the ring, by the low bits of the key.
    slots: Box<[u16; SLOTS]>,
    outbox: Outbox<'n, 'a, Side>,
    meetings: Vec<Meeting>,
    /// Positions among the meetings, by the key of the face.
    table: HashTable<u32>,
}

impl Matcher<'_, '_> {
    pub fn begin_batch(&mut self, batch: usize) {
        if let Some(regions) = &self.neighbours.regions {
            self.outbox.expect_buckets(regions.used_by(batch).len());
        }
    }

    /// `least_corner` gives the lowest vertex number of the face. A key of 0 is no face.
    #[inline(always)]
    pub fn add(
        &mut self,
        key: u64,
        least_corner: impl FnOnce() -> i64,
        cell: u64,
        stance: Stance,
        each: impl FnOnce([u64; 2], [&Stance; 2]),
    ) {
        if key == 0 {
            return;
        }
        let slot = &mut self.slots[key as usize % SLOTS];
        let known = usize::from(*slot) % MOST_WAITING;
        if self.keys[known] == key {
            self.keys[known] = 0;
            let other = &self.waiting[known];
            return each([other.cell, cell], [&other.stance, &stance]);
        }
        let bucket = match &self.neighbours.regions {
            Some(regions) => regions.map.region(least_corner()),
            None => self.outbox.bucket_of(key),
        };
        let position = self.next % MOST_WAITING;
        if position == self.waiting.len() {
            self.waiting.push(Side::zeroed());
        }
        let oldest = &mut self.waiting[position];
        if self.keys[position] != 0 {
            self.outbox.push(oldest.bucket as usize, *oldest);
        }
        *oldest = Side { key, cell, stance, bucket: bucket as u32 };
        self.keys[position] = key;
        *slot = position as u16;
        self.next = position + 1;
    }

    /// Sends on the sides that still wait.
    pub fn flush(&mut self) {
        for (side, key) in self.waiting.iter().zip(self.keys.iter_mut()) {
            if std::mem::take(key) != 0 {
                self.outbox.push(side.bucket as usize, *side);
            }
        }
        self.next = 0;
    }

    pub fn end_batch(&mut self, batch: usize, mut each: impl FnMut([u64; 2], [&Stance; 2])) {
        self.flush();
        let Some(regions) = &self.neighbours.regions else { return };
        self.outbox.close(regions.used_by(batch).iter().copied());
        regions.completed_by(batch).for_each(|region| self.pair_bucket(region, &mut each));
    }

    /// Three or more sides of one face make no pair.
    pub fn pair_bucket(&mut self, bucket: usize, mut each: impl FnMut([u64; 2], [&Stance; 2])) {
        let Self { meetings, table, .. } = self;
        // The table reads the highest and the lowest bits, and the highest may have chosen the bucket.
        let hash = |key: u64| key.rotate_right(24);
        self.neighbours.exchange.drain(bucket, |sides| {
            for side in sides {
                let key_at = |position: &u32| meetings[*position as usize].first.key;
                let is_same = |position: &u32| key_at(position) == side.key;
                match table.entry(hash(side.key), is_same, |position| hash(key_at(position))) {
                    Entry::Occupied(known) => {
                        let meeting = &mut meetings[*known.get() as usize];
                        meeting.second = (side.cell, side.stance);
                        meeting.count = meeting.count.saturating_add(1);
                    }
                    Entry::Vacant(room) => {
                        room.insert(meetings.len() as u32);
                        meetings.push(Meeting { first: *side, second: (0, side.stance), count: 1 });
                    }
                }
            }
        });
        table.clear();
        for Meeting { first, second: (cell, stance), count } in meetings.drain(..) {
            if count == 2 {
                each([first.cell, cell], [&first.stance, &stance]);
            }
        }
    }
}
