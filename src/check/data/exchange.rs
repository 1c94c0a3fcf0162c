//! Sorts records into buckets, across threads and ranks.
//!
//! Bucket `b` ends up on rank `b` modulo the number of ranks. A record gets there in hops. Each hop
//! cuts a group of ranks into a few parts, and takes the record to the part that has its owner. So a
//! rank's partners, and its buffers for them, grow only with the logarithm of the number of ranks.

use std::ops::Range;

use bytemuck::{Pod, bytes_of, cast_slice, pod_collect_to_vec, pod_read_unaligned};

use super::buckets::{Buckets, OpenBlocks};
use super::workers::Workers;
use crate::comm::Team;

/// Up to this many ranks need one hop, and a million need four.
const MOST_PARTS: usize = 32;
/// On its way, a record follows the number of its bucket. With this bit, a count and a run of records do.
const IS_RUN: u32 = 1 << 31;

/// A group of consecutive ranks, cut into parts whose sizes differ by one at most.
#[derive(Clone, Copy)]
struct Hop {
    first: usize,
    ranks: usize,
}

impl Hop {
    fn parts(self) -> usize {
        self.ranks.min(MOST_PARTS)
    }

    #[inline]
    fn part_of(self, rank: usize) -> usize {
        (rank - self.first) * self.parts() / self.ranks
    }

    fn ranks_of(self, part: usize) -> Range<usize> {
        let start = |part: usize| self.first + (part * self.ranks).div_ceil(self.parts());
        start(part)..start(part + 1)
    }

    /// The hop that follows, within this rank's part.
    fn next(self, rank: usize) -> Self {
        let part = self.ranks_of(self.part_of(rank));
        Self { first: part.start, ranks: part.len() }
    }

    /// The rank of a part to which this rank sends. It has the same place in its own part.
    fn receiver(self, rank: usize, part: usize) -> usize {
        let receivers = self.ranks_of(part);
        receivers.start + (rank - self.next(rank).first) % receivers.len()
    }

    /// The ranks of a part that send to this rank. They are two at most.
    fn senders(self, rank: usize, part: usize) -> impl Iterator<Item = usize> {
        let own = self.next(rank);
        self.ranks_of(part).skip(rank - own.first).step_by(own.ranks)
    }
}

pub(super) struct Exchange<'p, R: Pod> {
    len: usize,
    rank: usize,
    ranks: usize,
    own: Buckets<'p, R>,
    /// The records for other ranks, by the part that their first hop leads to.
    onward: Buckets<'p, u8>,
}

impl<'p, R: Pod + Send> Exchange<'p, R> {
    pub fn new(workers: &Workers<'p>, buckets: u64) -> Self {
        let len = buckets.max(1) as usize;
        let ranks = workers.team.size();
        Self {
            len,
            rank: workers.team.rank(),
            ranks,
            own: Buckets::new(workers, len.div_ceil(ranks)),
            onward: Buckets::new(workers, ranks.min(MOST_PARTS)),
        }
    }

    /// The number of buckets on all ranks.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn own_buckets(&self) -> impl Iterator<Item = usize> + use<R> {
        (self.rank..self.len).step_by(self.ranks)
    }

    fn first_hop(&self) -> Hop {
        Hop { first: 0, ranks: self.ranks }
    }

    pub fn outbox(&self) -> Outbox<'_, 'p, R> {
        self.outbox_for(self.first_hop(), &self.onward)
    }

    fn outbox_for<'e>(&'e self, hop: Hop, onward: &'e Buckets<'p, u8>) -> Outbox<'e, 'p, R> {
        Outbox {
            buckets: self.len,
            rank: self.rank,
            ranks: self.ranks,
            hop,
            own: self.own.open_blocks(),
            onward: onward.open_blocks(),
        }
    }

    /// The number of records in one of this rank's buckets.
    pub fn len_of(&self, bucket: usize) -> usize {
        self.own.len_of(bucket / self.ranks)
    }

    /// Empties one of this rank's buckets, a block at a time, in no particular order.
    pub fn drain(&self, bucket: usize, each: impl FnMut(&[R])) {
        self.own.drain(bucket / self.ranks, each);
    }

    /// Empties one of this rank's buckets that is small enough to be held at once.
    pub fn take_blocks(&self, bucket: usize) -> Vec<Vec<R>> {
        self.own.take_blocks(bucket / self.ranks)
    }

    /// Sends each bucket's records to the rank that owns it. Collective.
    pub fn deliver(&self, workers: &Workers<'p>) {
        let mut hop = self.first_hop();
        let mut passing = None;
        while hop.ranks > 1 {
            let next = hop.next(self.rank);
            let arrivals = Buckets::new(workers, next.parts());
            let leaving = passing.as_ref().unwrap_or(&self.onward);
            make_hop(workers.team, hop, leaving, self.outbox_for(next, &arrivals));
            passing = Some(arrivals);
            hop = next;
        }
    }
}

/// Sends each part its records, and puts those for this rank's part in `arrivals`.
fn make_hop<R: Pod>(
    team: &Team,
    hop: Hop,
    leaving: &Buckets<'_, u8>,
    mut arrivals: Outbox<'_, '_, R>,
) {
    let rank = team.rank();
    let own = hop.part_of(rank);
    leaving.drain(own, |block| arrivals.unpack(block));
    // An empty message ends the records.
    let send = |part: usize| {
        let receiver = hop.receiver(rank, part);
        leaving.drain(part, |block| team.send(receiver, block));
        team.send(receiver, &[]);
    };
    let mut receive = |part: usize| {
        for sender in hop.senders(rank, part) {
            let messages = std::iter::repeat_with(|| team.receive(sender));
            messages
                .take_while(|block| !block.is_empty())
                .for_each(|block| arrivals.unpack(&block));
        }
    };
    // Parts meet in pairs. The lower one sends first, so that the two never wait for each other.
    let partners = (1..hop.parts().next_power_of_two()).map(|step| own ^ step);
    for partner in partners.filter(|partner| *partner < hop.parts()) {
        if own < partner {
            send(partner);
            receive(partner);
        } else {
            receive(partner);
            send(partner);
        }
    }
}

/// Takes one thread's records. Dropping it stores them.
pub(super) struct Outbox<'e, 'p, R: Pod> {
    buckets: usize,
    rank: usize,
    ranks: usize,
    hop: Hop,
    own: OpenBlocks<'e, 'p, R>,
    onward: OpenBlocks<'e, 'p, u8>,
}

impl<R: Pod> Outbox<'_, '_, R> {
    #[inline(always)]
    pub fn push(&mut self, bucket: usize, record: R) {
        if self.ranks == 1 {
            self.own.push(bucket, record);
        } else {
            self.push_among_ranks(bucket, record);
        }
    }

    /// Adds a few records to one bucket.
    #[inline(always)]
    pub fn push_all(&mut self, bucket: usize, records: &[R]) {
        if self.ranks == 1 {
            self.own.with_room(bucket, records.len()).extend_from_slice(records);
        } else {
            records.iter().for_each(|record| self.push_among_ranks(bucket, *record));
        }
    }

    #[inline(never)]
    fn push_among_ranks(&mut self, bucket: usize, record: R) {
        let owner = bucket % self.ranks;
        if owner == self.rank {
            return self.own.push(bucket / self.ranks, record);
        }
        self.send_on(owner, &[bucket as u32], bytes_of(&record));
    }

    /// Adds records that stay together in one block, and in their order.
    pub fn push_run(&mut self, bucket: usize, run: &[R]) {
        let owner = bucket % self.ranks;
        if owner == self.rank {
            return self.own.push_run(bucket / self.ranks, run);
        }
        self.send_on(owner, &[bucket as u32 | IS_RUN, run.len() as u32], cast_slice(run));
    }

    #[inline(always)]
    fn send_on(&mut self, owner: usize, address: &[u32], records: &[u8]) {
        let len = size_of_val(address) + records.len();
        let block = self.onward.with_room(self.hop.part_of(owner), len);
        block.extend_from_slice(cast_slice(address));
        block.extend_from_slice(records);
    }

    /// Takes the records of a block that was on its way.
    fn unpack(&mut self, mut block: &[u8]) {
        fn take<'b>(block: &mut &'b [u8], len: usize) -> &'b [u8] {
            block.split_off(..len).expect("a block holds whole records")
        }
        while !block.is_empty() {
            let address: u32 = pod_read_unaligned(take(&mut block, size_of::<u32>()));
            let bucket = (address & !IS_RUN) as usize;
            if address & IS_RUN == 0 {
                self.push(bucket, pod_read_unaligned(take(&mut block, size_of::<R>())));
            } else {
                let len: u32 = pod_read_unaligned(take(&mut block, size_of::<u32>()));
                let run = take(&mut block, len as usize * size_of::<R>());
                self.push_run(bucket, &pod_collect_to_vec(run));
            }
        }
    }

    /// Spreads records evenly by a key that looks random.
    #[inline(always)]
    pub fn scatter(&mut self, key: u64, record: R) {
        self.push(self.bucket_of(key), record);
    }

    /// Like `scatter`, for several records.
    #[inline(never)]
    pub fn scatter_all(&mut self, records: &[R], key: impl Fn(&R) -> u64) {
        for record in records {
            self.scatter(key(record), *record);
        }
    }

    #[inline(always)]
    pub fn bucket_of(&self, key: u64) -> usize {
        ((u128::from(key) * self.buckets as u128) >> 64) as usize
    }

    /// Says that only this many buckets get records until the next `close`, which allows larger blocks.
    pub fn expect_buckets(&mut self, buckets: usize) {
        self.own.expect_buckets(buckets);
    }

    /// Stores the open blocks of these buckets. It is for a single process.
    pub fn close(&mut self, buckets: impl Iterator<Item = usize>) {
        self.own.close(buckets);
    }
}
