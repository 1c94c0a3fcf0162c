//! Which host writes or reads which stripe of a file, in which round, and by which way its bytes go.

/// Past this many senders to one aggregator in a round, pieces go by way of other hosts.
const MOST_SENDERS: u64 = 256;
/// The hosts that one host then sends to at each step.
const RADIX: u64 = 128;
/// What a piece costs in memory beyond its bytes.
const PIECE_OVERHEAD: u64 = 48;

/// A file's stripes, dealt to its aggregators in turn for as long as it is open.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stripes {
    pub size: u64,
    pub hosts: u64,
    pub most_ranks_per_host: u64,
    /// How many hosts have an aggregator. No host has two.
    pub aggregators: u64,
    /// The bytes that an aggregator, or a host's leader, should hold in a round.
    pub buffer: u64,
}

/// What all ranks together move of one array, as reductions give it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Load {
    pub bytes: u64,
    /// Runs of adjacent bytes.
    pub pieces: u64,
    /// From the first byte to the last.
    pub span: u64,
    /// The most bytes, and the most pieces, that any one rank has.
    pub most_bytes: u64,
    pub most_pieces: u64,
}

/// How a load moves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    pub stripes: Stripes,
    /// A rank offers at most this many bytes at a time, and each such batch takes `rounds`.
    pub batch: u64,
    pub most_bytes: u64,
    pub rounds: u64,
    /// Whether pieces reach their aggregator by way of other hosts.
    relayed: bool,
}

impl Stripes {
    /// The host whose aggregator has this stripe.
    pub fn owner(&self, stripe: u64) -> u64 {
        stripe % self.aggregators * self.hosts / self.aggregators
    }

    /// How many aggregators get a part of this load.
    pub fn busy(&self, load: &Load) -> u64 {
        self.aggregators.min(load.span.div_ceil(self.size)).max(1)
    }

    pub fn schedule(self, load: &Load) -> Schedule {
        let memory =
            |bytes: u64, pieces: u64| bytes.saturating_add(pieces.saturating_mul(PIECE_OVERHEAD));
        let buffer = self.buffer.max(self.size);
        let batch = buffer.saturating_mul(2);
        let batches = load.most_bytes.div_ceil(batch).max(1);

        // Bounds on what a host's leader and an aggregator would hold if a batch took one round.
        let per_rank = memory(load.most_bytes, load.most_pieces) / batches;
        let per_host = per_rank.saturating_mul(self.most_ranks_per_host);
        let per_aggregator = memory(load.span, load.pieces)
            .div_ceil(self.busy(load))
            .min(memory(load.bytes, load.pieces))
            .min(per_host.saturating_mul(self.hosts));

        // A round moves whole stripes, so there is no use in more rounds than stripes.
        let stripes = load.span.div_ceil(self.size);
        let rounds = per_host.max(per_aggregator).div_ceil(buffer).min(stripes).max(1);
        let busy_rounds = rounds.min(stripes.div_ceil(self.aggregators)).max(1);
        let pieces_per_round = load.pieces / batches / self.busy(load) / busy_rounds;
        Schedule {
            stripes: self,
            batch,
            most_bytes: load.most_bytes,
            rounds,
            relayed: pieces_per_round.min(self.hosts) > MOST_SENDERS,
        }
    }
}

impl Schedule {
    /// The round in which a stripe moves.
    ///
    /// An aggregator's stripes take the rounds in turn, which bounds what it holds. A hash chooses where
    /// each turn starts, so that no regular pattern of shares crowds a host's stripes into a few rounds.
    pub fn round_of(&self, stripe: u64) -> u64 {
        let row = stripe / self.stripes.aggregators;
        let column = stripe % self.stripes.aggregators;
        let start = super::mix(
            (row / self.rounds).wrapping_mul(self.stripes.aggregators).wrapping_add(column),
        );
        (start % self.rounds + row % self.rounds) % self.rounds
    }

    /// For each step between hosts, the size of the groups within which pieces move.
    pub fn steps(&self) -> impl Iterator<Item = u64> + use<> {
        let hosts = self.stripes.hosts;
        let first = (hosts > 1).then_some(if self.relayed { RADIX } else { hosts });
        std::iter::successors(first, move |&group| (group < hosts).then_some(group * RADIX))
    }

    /// Where a piece of this stripe goes from `host`, in the step with groups of this size.
    pub fn next_stop(&self, stripe: u64, host: u64, group: u64) -> u64 {
        let first = host / group * group;
        first + self.stripes.owner(stripe) % group % group.min(self.stripes.hosts - first)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_stripe_ends_at_its_one_owner_from_any_host(hosts in 1..20_000u64, share in 0.0..1.0f64, from: u64, stripe: u64, piece in 1..1u64 << 22) {
            let stripes = Stripes { size: 1 << 20, hosts, most_ranks_per_host: 12, aggregators: 1 + (share * hosts as f64) as u64, buffer: 1 << 24 };
            let ranks = 12 * hosts;
            let schedule = stripes.schedule(&Load { bytes: ranks * piece, pieces: ranks, span: ranks * piece, most_bytes: piece, most_pieces: 1 });
            let end = schedule.steps().try_fold(from % hosts, |host, group| Some(schedule.next_stop(stripe, host, group)).filter(|&next| next < hosts));
            prop_assert_eq!(end, Some(stripes.owner(stripe)));
            prop_assert!(schedule.round_of(stripe) < schedule.rounds && schedule.steps().count() <= 3);
        }
    }
}
