//! Brings coordinates to the batches whose vertices are scattered over the grid.
//!
//! A batch sorts its vertex numbers by their buckets, and sends each bucket one run of them. The
//! bucket replies with the coordinates in the same order. Sorting the numbers again then tells the
//! batch where each reply belongs, so no vertex carries an address.

use bytemuck::{cast, cast_slice};

use super::exchange::{Exchange, Outbox};
use super::vertices::{Grid, MOST_HELD, Point, UNKNOWN_POINT};
use super::workers::Workers;

/// Replies are looked up in a table of this many vertices, which fits a processor's cache.
pub(super) const VERTICES_A_BUCKET: u64 = MOST_HELD / 4;
const MOST_IN_A_RUN: usize = 1 << 12;
/// The sort goes through a bucket's number in digits of this many bits.
const DIGIT_BITS: u32 = 11;

/// The positions of a batch's vertex numbers, sorted by the buckets of the vertices.
#[derive(Default)]
pub(super) struct SortedSlots {
    slots: Vec<u32>,
    spare: Vec<u32>,
}

/// The vertex with this number, from 0. A number that is no vertex gets the last.
#[inline(always)]
fn vertex_of(number: i64, last: u64) -> u64 {
    (number as u64).wrapping_sub(1).min(last)
}

impl SortedSlots {
    /// A radix sort, from the lowest digit up.
    fn sort(&mut self, numbers: &[i64], last: u64) {
        let Self { slots, spare } = self;
        slots.clear();
        slots.extend(0..numbers.len() as u32);
        spare.resize(numbers.len(), 0);
        let bits = VERTICES_A_BUCKET.ilog2()..u64::BITS - last.leading_zeros();
        for shift in bits.step_by(DIGIT_BITS as usize) {
            let digit = |number| (vertex_of(number, last) >> shift) as usize % (1 << DIGIT_BITS);
            let mut next = [0u32; 1 << DIGIT_BITS];
            numbers.iter().for_each(|&number| next[digit(number)] += 1);
            let mut before = 0;
            for count in &mut next {
                before += std::mem::replace(count, before);
            }
            for &slot in &*slots {
                let place = &mut next[digit(numbers[slot as usize])];
                spare[*place as usize] = slot;
                *place += 1;
            }
            std::mem::swap(slots, spare);
        }
    }
}

/// A run of requests is its batch, its start among the sorted slots, its length, and then the
/// position of each vertex in the bucket.
pub(super) struct Requests<'a> {
    exchange: Exchange<'a, u32>,
    last_vertex: u64,
}

impl<'a> Requests<'a> {
    pub fn new(workers: &Workers<'a>, vertices: u64) -> Self {
        let exchange = Exchange::new(workers, vertices.div_ceil(VERTICES_A_BUCKET));
        Self { exchange, last_vertex: vertices.saturating_sub(1) }
    }

    pub fn outbox(&self) -> RequestOutbox<'_, 'a> {
        RequestOutbox {
            outbox: self.exchange.outbox(),
            last_vertex: self.last_vertex,
            sorted: SortedSlots::default(),
        }
    }

    /// Reads each part of the grid that was asked for, and replies to the asking batches. Collective.
    pub fn answer(&self, workers: &Workers<'a>, grid: &Grid, batches: usize) -> Replies<'a> {
        let replies = Exchange::new(workers, batches as u64);
        self.exchange.deliver(workers);
        workers.run_on_owners(self.exchange.len(), |reader, buckets, _| {
            let mut coordinates = grid.open(reader);
            let mut outbox = replies.outbox();
            let mut reply = Vec::<u64>::new();
            for bucket in buckets {
                let start = bucket as u64 * VERTICES_A_BUCKET;
                let part = start..grid.len().min(start + VERTICES_A_BUCKET);
                // The part is read at its first request, so never if it has none.
                let mut is_loaded = false;
                self.exchange.drain(bucket, |mut block| {
                    if !is_loaded && coordinates.load(std::slice::from_ref(&part)).is_err() {
                        coordinates.points.clear();
                    }
                    is_loaded = true;
                    while let [batch, first, len, rest @ ..] = block {
                        let vertices;
                        (vertices, block) = rest.split_at(*len as usize);
                        reply.resize(1 + 3 * vertices.len(), 0);
                        reply[0] = cast([*first, *len]);
                        for (point, &vertex) in reply[1..].as_chunks_mut().0.iter_mut().zip(vertices)
                        {
                            let known = coordinates.points.get(vertex as usize);
                            *point = known.unwrap_or(&UNKNOWN_POINT).map(f64::to_bits);
                        }
                        outbox.push_run(*batch as usize, &reply);
                    }
                });
            }
        });
        replies.deliver(workers);
        Replies { exchange: replies, last_vertex: self.last_vertex }
    }
}

/// One thread's requests.
pub(super) struct RequestOutbox<'r, 'a> {
    outbox: Outbox<'r, 'a, u32>,
    last_vertex: u64,
    sorted: SortedSlots,
}

impl RequestOutbox<'_, '_> {
    /// Asks for the coordinates of all the vertices that a batch names.
    pub fn ask(&mut self, batch: usize, numbers: &[i64]) {
        self.sorted.sort(numbers, self.last_vertex);
        let vertex = |slot: &u32| vertex_of(numbers[*slot as usize], self.last_vertex);
        let mut run = Vec::new();
        let mut first = 0;
        while let rest @ [slot, ..] = &self.sorted.slots[first..] {
            let bucket = vertex(slot) / VERTICES_A_BUCKET;
            let rest = &rest[..rest.len().min(MOST_IN_A_RUN)];
            let len = rest.partition_point(|slot| vertex(slot) / VERTICES_A_BUCKET == bucket);
            run.clear();
            run.extend([batch as u32, first as u32, len as u32]);
            run.extend(rest[..len].iter().map(|slot| (vertex(slot) % VERTICES_A_BUCKET) as u32));
            self.outbox.push_run(bucket as usize, &run);
            first += len;
        }
    }
}

/// Each batch has a bucket. A run of replies is the start and length of its request, and the points.
pub(super) struct Replies<'a> {
    exchange: Exchange<'a, u64>,
    last_vertex: u64,
}

impl Replies<'_> {
    /// Whether one of this rank's batches has asked.
    pub fn are_for(&self, batch: usize) -> bool {
        self.exchange.has_records(batch)
    }

    /// Fills `points` with the coordinates for each of a batch's vertex numbers.
    pub fn take(
        &self,
        batch: usize,
        numbers: &[i64],
        sorted: &mut SortedSlots,
        points: &mut Vec<Point>,
    ) {
        sorted.sort(numbers, self.last_vertex);
        points.resize(numbers.len(), UNKNOWN_POINT);
        self.exchange.drain(batch, |mut block| {
            while let [header, rest @ ..] = block {
                let [first, len]: [u32; 2] = cast(*header);
                let run;
                (run, block) = rest.split_at(3 * len as usize);
                let slots = sorted.slots.get(first as usize..).unwrap_or_default();
                for (&slot, point) in slots.iter().zip(cast_slice::<u64, Point>(run)) {
                    points[slot as usize] = *point;
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::mix;

    #[test]
    fn slots_are_sorted_by_bucket_in_a_grid_of_any_size() {
        for last in [9, 1 << 20, 1 << 41] {
            let numbers: Vec<i64> = (0..999).map(|k| (mix(k) % (last + 4)) as i64 - 1).collect();
            let mut sorted = SortedSlots::default();
            sorted.sort(&numbers, last);
            let mut expected = Vec::from_iter(0..999);
            expected.sort_by_key(|&slot| vertex_of(numbers[slot as usize], last) / VERTICES_A_BUCKET);
            assert_eq!(sorted.slots, expected);
        }
    }
}
