//! Messages to neighbouring ranks that travel while the program computes.

use std::ffi::c_int;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use mpi::ffi::{self, MPI_Request};

use super::Mpi;
use crate::plan::LARGEST_ROUND;

/// Exchanges take this many tags in turn, so that several can be under way at once.
const TAGS: u32 = 1024;
const FIRST_TAG: u32 = 16;
/// A message goes in parts of this length. The first part that is shorter is its last.
const PART: usize = LARGEST_ROUND as usize;

/// A buffer that MPI is sending. It is leaked unless the exchange is finished.
pub(in crate::comm) struct Sending {
    tag: c_int,
    requests: Vec<MPI_Request>,
    words: ManuallyDrop<Vec<u64>>,
}

// SAFETY: MPI's handles belong to the process, and the host chooses which threads call MPI.
unsafe impl Send for Sending {}

impl Mpi {
    /// Begins to send each rank its part of `words`, given in bytes.
    ///
    /// The result owns the buffer, which MPI reads until [`Sending::finish`].
    pub(in crate::comm) fn start_sending(
        &self,
        words: Vec<u64>,
        messages: impl Iterator<Item = (usize, Range<usize>)>,
    ) -> Sending {
        let tag = (FIRST_TAG + self.exchanges.fetch_add(1, Relaxed) % TAGS) as c_int;
        let mut requests = Vec::new();
        for (to, span) in messages {
            let bytes = &bytemuck::cast_slice::<u64, u8>(&words)[span];
            for start in (0..=bytes.len()).step_by(PART) {
                // SAFETY: the bytes are within `words`, which `Sending` never frees before the wait.
                unsafe {
                    let mut request = ffi::RSMPI_REQUEST_NULL;
                    ffi::MPI_Isend(
                        bytes[start..].as_ptr().cast(),
                        PART.min(bytes.len() - start) as c_int,
                        ffi::RSMPI_UINT8_T,
                        to as c_int,
                        tag,
                        self.raw,
                        &mut request,
                    );
                    requests.push(request);
                }
            }
        }
        Sending { tag, requests, words: ManuallyDrop::new(words) }
    }
}

impl Sending {
    /// Receives the message of one rank, and returns its length. What does not fit is discarded.
    ///
    /// The length is asked for first, since MPI treats a message that is too long as fatal.
    pub fn receive(&self, mpi: &Mpi, from: usize, buffer: &mut [u8]) -> usize {
        let tag = self.tag;
        let mut received = 0;
        loop {
            let mut status = MaybeUninit::uninit();
            let mut count = 0;
            // SAFETY: the communicator is live, and the probe fills the status.
            unsafe {
                ffi::MPI_Probe(from as c_int, tag, mpi.raw, status.as_mut_ptr());
                ffi::MPI_Get_count(status.as_ptr(), ffi::RSMPI_UINT8_T, &mut count);
            }
            let len = count as usize;
            let mut discarded = Vec::new();
            let part = buffer.get_mut(received..received + len).unwrap_or_else(|| {
                discarded.resize(len, 0);
                &mut discarded
            });
            // SAFETY: `part` holds `count` bytes.
            unsafe {
                ffi::MPI_Recv(
                    part.as_mut_ptr().cast(),
                    count,
                    ffi::RSMPI_UINT8_T,
                    from as c_int,
                    tag,
                    mpi.raw,
                    ffi::RSMPI_STATUS_IGNORE,
                );
            }
            received += len;
            if len < PART {
                return received;
            }
        }
    }

    /// Waits for the sends, and returns their buffer.
    pub fn finish(mut self) -> Vec<u64> {
        let requests = &mut self.requests;
        // SAFETY: the requests are live, and their buffer is still ours.
        unsafe {
            ffi::MPI_Waitall(
                requests.len() as c_int,
                requests.as_mut_ptr(),
                ffi::RSMPI_STATUSES_IGNORE,
            );
        }
        ManuallyDrop::into_inner(self.words)
    }
}
