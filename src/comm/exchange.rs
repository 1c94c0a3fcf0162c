//! An exchange between neighbouring ranks that is started and finished, with no reduction.

use std::ops::Range;

use bytemuck::cast_slice;

use super::Team;
use crate::storage::Phase;

/// Other ranks, each with its run of items.
pub(crate) type Partners = [(usize, Range<usize>)];

/// An exchange that is under way. Its buffers are words, so that they suit any type of value.
pub(crate) struct Exchange {
    /// The bytes of one item.
    item_size: usize,
    state: State,
}

enum State {
    #[cfg(feature = "mpi-direct")]
    Sending(super::mpi::Sending),
    /// Without MPI nothing can travel in the background.
    Waiting(Vec<u64>),
}

/// A rank whose items have another size than this rank's.
pub(crate) struct OddPartner {
    pub rank: usize,
    pub item_size: usize,
}

fn in_bytes(partners: &Partners, size: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    partners.iter().map(move |(rank, items)| (*rank, items.start * size..items.end * size))
}

impl Exchange {
    /// All ranks start their exchanges in the same order, even those without partners.
    #[cfg_attr(not(feature = "mpi-direct"), expect(unused_variables))]
    pub fn start(team: &Team, to: &Partners, item_size: usize, outgoing: Vec<u64>) -> Self {
        #[cfg(feature = "mpi-direct")]
        if let Some(mpi) = team.mpi() {
            let sending = mpi.start_sending(outgoing, in_bytes(to, item_size));
            return Self { item_size, state: State::Sending(sending) };
        }
        Self { item_size, state: State::Waiting(outgoing) }
    }

    /// Fills `incoming`, and gives back the outgoing buffer.
    pub fn finish(
        self,
        team: &Team,
        to: &Partners,
        from: &Partners,
        incoming: &mut [u8],
    ) -> (Vec<u64>, Option<OddPartner>) {
        let mut odd = None;
        let mut receive_all = |receive: &dyn Fn(usize, &mut [u8]) -> usize| {
            for ((rank, span), (_, items)) in in_bytes(from, self.item_size).zip(from) {
                let len = receive(rank, &mut incoming[span.clone()]);
                if len != span.len() {
                    odd = Some(OddPartner { rank, item_size: len / items.len() });
                }
            }
        };
        let outgoing = team.under_watch(Phase::Exchanging, || match self.state {
            #[cfg(feature = "mpi-direct")]
            State::Sending(sending) => {
                let mpi = team.mpi().expect("the exchange was started on these ranks");
                receive_all(&|rank, buffer| sending.receive(mpi, rank, buffer));
                sending.finish()
            }
            State::Waiting(outgoing) => {
                for (rank, span) in in_bytes(to, self.item_size) {
                    team.send(rank, &cast_slice(&outgoing)[span]);
                }
                receive_all(&|rank, buffer| {
                    let message = team.receive(rank);
                    if message.len() == buffer.len() {
                        buffer.copy_from_slice(&message);
                    }
                    message.len()
                });
                outgoing
            }
        });
        (outgoing, odd)
    }
}
