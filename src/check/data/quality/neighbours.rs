//! Brings together the two cells beside each face.
//!
//! A side first waits in a short queue, where it meets its neighbour if that follows soon. The
//! others meet in the bucket of their face. The queue is emptied after each batch, so the pairs do
//! not depend on how batches are shared out.

use bytemuck::{Pod, Zeroable};

use super::cell::Stance;
use super::pairs::PairFinder;
use crate::check::data::exchange::{Exchange, Outbox};
use crate::check::data::grouping;
use crate::check::data::regions::{RegionMap, Regions};
use crate::check::data::workers::Workers;

const MOST_WAITING: usize = 1 << 11;
/// The queue is searched through a table of this many slots. A side that loses its slot is not found.
const SLOTS: usize = 4 * MOST_WAITING;

/// A bucket is paired whole up to this many sides, and otherwise in parts that fit in cache.
const MOST_PAIRED_WHOLE: usize = 1 << 13;
const PARTS: usize = 32;
/// Where in the key the part is taken from. The bucket uses higher bits, and the pairing lower ones.
const PART_SHIFT: u32 = 36;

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
            waiting: bytemuck::zeroed_box(),
            slots: Box::new([0; SLOTS]),
            next: 0,
            outbox: self.exchange.outbox(),
            map: self.regions.as_ref().map(|regions| regions.map),
            parts: Default::default(),
            finder: PairFinder::default(),
        }
    }
}

/// One thread's part in pairing sides. Its methods call `each` with the pairs that they complete.
pub(super) struct Matcher<'n, 'a> {
    neighbours: &'n Neighbours<'a>,
    /// A ring, in which `next` is the oldest. A side that has left has the key 0.
    waiting: Box<[Side; MOST_WAITING]>,
    next: usize,
    /// By the low bits of a key, its high bits and its position in the ring.
    slots: Box<[u32; SLOTS]>,
    outbox: Outbox<'n, 'a, Side>,
    map: Option<RegionMap>,
    /// The sides of the bucket that is being paired.
    parts: [Vec<Side>; PARTS],
    finder: PairFinder,
}

impl Matcher<'_, '_> {
    pub fn begin_batch(&mut self, batch: usize) {
        if let Some(regions) = &self.neighbours.regions {
            self.outbox.expect_buckets(regions.used_by(batch).len());
        }
    }

    /// `least_corner` is the lowest vertex number of the face. A key of 0 is no face.
    #[inline(always)]
    pub fn add(
        &mut self,
        key: u64,
        least_corner: i64,
        cell: u64,
        stance: Stance,
        each: impl FnOnce([u64; 2], [&Stance; 2]),
    ) {
        if key == 0 {
            return;
        }
        let slot = &mut self.slots[key as usize % SLOTS];
        let high_bits = (key >> u32::BITS) as u32 & !(MOST_WAITING as u32 - 1);
        if let Some(other) = self.waiting.get_mut((*slot ^ high_bits) as usize)
            && other.key == key
        {
            other.key = 0;
            return each([other.cell, cell], [&other.stance, &stance]);
        }
        let bucket = match self.map {
            Some(map) => map.region(least_corner),
            None => self.outbox.bucket_of(key),
        };
        let position = self.next % MOST_WAITING;
        let oldest = &mut self.waiting[position];
        if oldest.key != 0 {
            self.outbox.push(oldest.bucket as usize, *oldest);
        }
        *oldest = Side { key, cell, stance, bucket: bucket as u32 };
        *slot = high_bits | position as u32;
        self.next = position + 1;
    }

    /// Sends on the sides that still wait.
    pub fn flush(&mut self) {
        for side in self.waiting.iter_mut().filter(|side| side.key != 0) {
            self.outbox.push(side.bucket as usize, *side);
            side.key = 0;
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
        let exchange = &self.neighbours.exchange;
        let len = exchange.len_of(bucket);
        let parts = &mut self.parts[..if len > MOST_PAIRED_WHOLE { PARTS } else { 1 }];
        let usual_len = len / parts.len();
        parts.iter_mut().for_each(|part| part.reserve_exact(usual_len + usual_len / 8));
        exchange.drain(bucket, |sides| match parts {
            [whole] => whole.extend_from_slice(sides),
            _ => sides
                .iter()
                .for_each(|side| parts[(side.key >> PART_SHIFT) as usize % PARTS].push(*side)),
        });
        for sides in parts {
            for &[one, other] in self.finder.find(sides.iter().map(|side| side.key)) {
                let [one, other] = [&sides[one], &sides[other]];
                if one.key == other.key {
                    each([one.cell, other.cell], [&one.stance, &other.stance]);
                }
            }
            sides.clear();
        }
    }
}
