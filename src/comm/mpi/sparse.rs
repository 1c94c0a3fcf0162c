//! Exchanges in which each rank has only a few partners.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use mpi::ffi::{self, MPI_Request};

use super::Mpi;

const SWAP_TAG: c_int = 1;
/// Announcements take two tags in turn, since a rank may begin the next before another has left this one.
const ANNOUNCE_TAG: c_int = 2;
/// The most bytes that a round moves between two ranks.
const ROUND: usize = 64 << 20;

impl Mpi {
    /// Synchronous sends, then a barrier that no rank enters before its own have been received
    /// (Hoefler, Siebert and Lumsdaine's non-blocking consensus).
    pub(super) fn announce_sparsely(&self, outgoing: &[(usize, u64)]) -> Vec<(usize, u64)> {
        let tag = ANNOUNCE_TAG + c_int::from(self.odd_turn.fetch_not(Relaxed));
        let messages: Vec<[u64; 2]> =
            outgoing.iter().map(|&(_, count)| [self.rank as u64, count]).collect();
        let mut incoming = Vec::new();
        let mut barrier = None::<MPI_Request>;
        let mut done = 0;
        // SAFETY: every buffer holds two values. `messages` outlives its requests, which are all
        // complete before the barrier is entered.
        unsafe {
            let datatype = ffi::RSMPI_UINT64_T;
            let ignored = ffi::RSMPI_STATUS_IGNORE;
            let mut sends = vec![ffi::RSMPI_REQUEST_NULL; messages.len()];
            for ((message, (to, _)), request) in messages.iter().zip(outgoing).zip(&mut sends) {
                ffi::MPI_Issend(
                    message.as_ptr().cast(),
                    2,
                    datatype,
                    *to as c_int,
                    tag,
                    self.raw,
                    request,
                );
            }
            while barrier.is_none() || done == 0 {
                let mut waiting = 0;
                let mut message = [0u64; 2];
                ffi::MPI_Iprobe(ffi::RSMPI_ANY_SOURCE, tag, self.raw, &mut waiting, ignored);
                if waiting != 0 {
                    ffi::MPI_Recv(
                        message.as_mut_ptr().cast(),
                        2,
                        datatype,
                        ffi::RSMPI_ANY_SOURCE,
                        tag,
                        self.raw,
                        ignored,
                    );
                    incoming.push((message[0] as usize, message[1]));
                }
                match (&mut barrier, sends.last_mut()) {
                    (Some(barrier), _) => _ = ffi::MPI_Test(barrier, &mut done, ignored),
                    (None, Some(send)) => {
                        let mut received = 0;
                        ffi::MPI_Test(send, &mut received, ignored);
                        sends.truncate(sends.len() - usize::from(received != 0));
                    }
                    (None, None) => {
                        _ = ffi::MPI_Ibarrier(self.raw, barrier.insert(ffi::RSMPI_REQUEST_NULL))
                    }
                }
            }
        }
        incoming
    }

    /// A message's round follows from its place in its own buffer, so the two sides need no schedule.
    pub(super) fn swap_in_rounds(
        &self,
        outgoing: &[(usize, &[u8])],
        incoming: &mut [(usize, &mut [u8])],
    ) {
        let lens = outgoing
            .iter()
            .map(|(_, bytes)| bytes.len())
            .chain(incoming.iter().map(|(_, bytes)| bytes.len()));
        for start in (0..lens.max().unwrap_or(0)).step_by(ROUND) {
            let mut requests = Vec::new();
            // SAFETY: each buffer holds the bytes that are named, and is borrowed until the wait ends.
            unsafe {
                let datatype = ffi::RSMPI_UINT8_T;
                let mut request = ffi::RSMPI_REQUEST_NULL;
                for (from, bytes) in incoming.iter_mut().filter(|(_, bytes)| bytes.len() > start) {
                    let len = ROUND.min(bytes.len() - start) as c_int;
                    ffi::MPI_Irecv(
                        bytes[start..].as_mut_ptr().cast(),
                        len,
                        datatype,
                        *from as c_int,
                        SWAP_TAG,
                        self.raw,
                        &mut request,
                    );
                    requests.push(request);
                }
                for (to, bytes) in outgoing.iter().filter(|(_, bytes)| bytes.len() > start) {
                    let len = ROUND.min(bytes.len() - start) as c_int;
                    ffi::MPI_Isend(
                        bytes[start..].as_ptr().cast(),
                        len,
                        datatype,
                        *to as c_int,
                        SWAP_TAG,
                        self.raw,
                        &mut request,
                    );
                    requests.push(request);
                }
                ffi::MPI_Waitall(
                    requests.len() as c_int,
                    requests.as_mut_ptr(),
                    ffi::RSMPI_STATUSES_IGNORE,
                );
            }
        }
    }
}
