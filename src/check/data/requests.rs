//! Brings coordinates to the batches whose vertices are scattered over the grid.
//!
//! A batch sorts its vertex numbers by their buckets, and sends each bucket one run of them. The
//! bucket replies with the coordinates in the same order. Sorting the numbers again then tells the
//! batch where each reply belongs, so no vertex carries an address.

use std::ops::RangeInclusive;

use bytemuck::{cast, cast_slice, cast_slice_mut};

use super::exchange::{Exchange, Outbox};
use super::vertices::{Grid, Point, UNKNOWN_POINT};
use super::workers::Workers;

/// A bucket's coordinates should fit the processor's cache. A large grid has larger buckets all the
/// same, so that its runs stay long. These are the powers of two of the sizes.
const BUCKET_SHIFTS: RangeInclusive<u32> = 15..=17;
const MOST_SMALL_BUCKETS: u64 = 512;
const MOST_IN_A_RUN: usize = 1 << 12;
/// In a grid with more buckets than this, several share a class in the sort.
const MOST_CLASSES: u64 = 1 << 16;

/// Divides the vertices, which count from 0, into buckets of `1 << shift`.
#[derive(Clone, Copy)]
struct BucketMap {
    shift: u32,
    last_vertex: u64,
}

impl BucketMap {
    fn new(vertices: u64) -> Self {
        let fits = |shift: &u32| vertices >> shift <= MOST_SMALL_BUCKETS;
        let shift = BUCKET_SHIFTS.into_iter().find(fits).unwrap_or(*BUCKET_SHIFTS.end());
        Self { shift, last_vertex: vertices.saturating_sub(1) }
    }

    fn len(self) -> u64 {
        (self.last_vertex >> self.shift) + 1
    }

    /// The vertex with this number. A number that is no vertex gets the last.
    #[inline(always)]
    fn vertex(self, number: i64) -> u64 {
        (number as u64).wrapping_sub(1).min(self.last_vertex)
    }
}

/// Scratch space for one thread.
#[derive(Default)]
pub(super) struct ReplyBuffers {
    next_places: Vec<u32>,
    /// The coordinates of a batch, in sorted order.
    points: Vec<Point>,
    /// The place in that order of each of its vertex numbers.
    places: Vec<u32>,
}

/// Gives the vertex of each number in turn, and its place in the sorted order.
fn sorted_places(
    next_places: &mut Vec<u32>,
    numbers: &[i64],
    map: BucketMap,
) -> impl Iterator<Item = (u64, usize)> {
    let classes = map.len().next_power_of_two().min(MOST_CLASSES) as usize;
    next_places.clear();
    next_places.resize(classes, 0);
    let next_places = &mut next_places[..];
    let class = move |vertex: u64| (vertex >> map.shift) as usize & (classes - 1);
    numbers.iter().for_each(|&number| next_places[class(map.vertex(number))] += 1);
    let mut before = 0;
    for count in &mut *next_places {
        before += std::mem::replace(count, before);
    }
    numbers.iter().map(move |&number| {
        let vertex = map.vertex(number);
        let next = &mut next_places[class(vertex)];
        *next += 1;
        (vertex, *next as usize - 1)
    })
}

/// A run of requests is its batch, its start in the sorted order, its length, and then the
/// position of each vertex in the bucket.
pub(super) struct Requests<'a> {
    exchange: Exchange<'a, u32>,
    map: BucketMap,
}

impl<'a> Requests<'a> {
    pub fn new(workers: &Workers<'a>, vertices: u64) -> Self {
        let map = BucketMap::new(vertices);
        Self { exchange: Exchange::new(workers, map.len()), map }
    }

    pub fn outbox(&self) -> RequestOutbox<'_, 'a> {
        RequestOutbox {
            outbox: self.exchange.outbox(),
            map: self.map,
            next_places: Vec::new(),
            sorted: Vec::new(),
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
                let start = (bucket as u64) << self.map.shift;
                let part = start..grid.len().min(start + (1 << self.map.shift));
                // The part is read at its first request, so never if it has none.
                let mut is_loaded = false;
                self.exchange.drain(bucket, |mut block| {
                    if !is_loaded && coordinates.load(std::slice::from_ref(&part)).is_err() {
                        coordinates.points.clear();
                    }
                    is_loaded = true;
                    let points = &coordinates.points[..];
                    while let [batch, first, len, rest @ ..] = block {
                        let vertices;
                        (vertices, block) = rest.split_at(*len as usize);
                        reply.resize(1 + 3 * vertices.len(), 0);
                        reply[0] = cast([*first, *len]);
                        for (point, &vertex) in
                            cast_slice_mut::<u64, Point>(&mut reply[1..]).iter_mut().zip(vertices)
                        {
                            let known = points.get(vertex as usize);
                            *point = *known.unwrap_or(&UNKNOWN_POINT);
                        }
                        outbox.push_run(*batch as usize, &reply);
                    }
                });
            }
        });
        replies.deliver(workers);
        Replies { exchange: replies, map: self.map }
    }
}

/// One thread's requests.
pub(super) struct RequestOutbox<'r, 'a> {
    outbox: Outbox<'r, 'a, u32>,
    map: BucketMap,
    next_places: Vec<u32>,
    sorted: Vec<u64>,
}

impl RequestOutbox<'_, '_> {
    /// Asks for the coordinates of all the vertices that a batch names.
    pub fn ask(&mut self, batch: usize, numbers: &[i64]) {
        self.sorted.resize(numbers.len(), 0);
        let sorted = &mut self.sorted[..];
        for (vertex, place) in sorted_places(&mut self.next_places, numbers, self.map) {
            sorted[place] = vertex;
        }
        let shift = self.map.shift;
        let of_buckets = sorted.chunk_by(|one, next| one >> shift == next >> shift);
        let mut run = Vec::new();
        let mut first = 0;
        for vertices in of_buckets.flat_map(|vertices| vertices.chunks(MOST_IN_A_RUN)) {
            run.clear();
            run.extend([batch as u32, first as u32, vertices.len() as u32]);
            run.extend(vertices.iter().map(|&vertex| vertex as u32 & ((1 << shift) - 1)));
            self.outbox.push_run((vertices[0] >> shift) as usize, &run);
            first += vertices.len();
        }
    }
}

/// Each batch has a bucket. A run of replies is the start and length of its request, and the points.
pub(super) struct Replies<'a> {
    exchange: Exchange<'a, u64>,
    map: BucketMap,
}

impl Replies<'_> {
    /// Whether one of this rank's batches has asked.
    pub fn are_for(&self, batch: usize) -> bool {
        self.exchange.len_of(batch) > 0
    }

    /// Gives the coordinates for each position among a batch's vertex numbers.
    pub fn take<'s>(
        &self,
        batch: usize,
        numbers: &[i64],
        buffers: &'s mut ReplyBuffers,
    ) -> impl Fn(usize) -> Point + Copy + use<'s> {
        buffers.points.resize(numbers.len(), UNKNOWN_POINT);
        let sorted = &mut buffers.points[..];
        self.exchange.drain(batch, |mut block| {
            while let [header, rest @ ..] = block {
                let [first, len] = cast::<u64, [u32; 2]>(*header).map(|part| part as usize);
                let run;
                (run, block) = rest.split_at(3 * len);
                // The batch is shorter only if the file has changed since it asked.
                if let Some(places) = sorted.get_mut(first..first + len) {
                    places.copy_from_slice(cast_slice(run));
                }
            }
        });
        let places = sorted_places(&mut buffers.next_places, numbers, self.map);
        buffers.places.clear();
        buffers.places.extend(places.map(|(_, place)| place as u32));
        let (sorted, places) = (&buffers.points[..], &buffers.places[..]);
        move |slot| sorted[places[slot] as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::mix;

    #[test]
    fn each_number_gets_a_place_of_its_own_in_a_grid_of_any_size() {
        for vertices in [9, 1 << 20, 1 << 41] {
            let map = BucketMap::new(vertices);
            let numbers = Vec::from_iter((0..999).map(|k| (mix(k) % (vertices + 4)) as i64 - 1));
            let mut placed = Vec::from_iter(sorted_places(&mut Vec::new(), &numbers, map));
            placed.sort_unstable_by_key(|(_, place)| *place);
            assert!(placed.iter().map(|(_, place)| *place).eq(0..999));
            assert!(placed.is_sorted_by_key(|(vertex, _)| (vertex >> map.shift) % MOST_CLASSES));
        }
    }
}
