//! The reduction of an agreement, made of single messages so that a rank can leave it.
//!
//! A rank that leaves cannot join a blocking `MPI_Allreduce`: it does not know on which of its
//! communicators the others wait. Here it sends a farewell in place of each of its next messages,
//! on all communicators at once. Ranks that hear one pass it on in place of their numbers. Every
//! result depends on every rank, so all learn of it in the same agreement.

use std::ffi::c_int;

use mpi::ffi::{self, MPI_Comm, MPI_Request};

use super::Mpi;
use crate::error::{Error, Result};

/// The longest cause that a farewell can carry, in bytes.
pub(super) const LONGEST_CAUSE: usize = 1600;

/// One of the three kinds below, and then numbers or an error.
type Message = [i64; 256];
const NUMBERS: i64 = 0;
/// The sender has heard that a rank has left.
const NEWS: i64 = 1;
/// The sender has left, and sends nothing more.
const FAREWELL: i64 = 2;

/// The three stages of a reduction.
const WITHIN_HOST_TAG: c_int = 0;
const BETWEEN_HOSTS_TAG: c_int = 1;
const BACK_WITHIN_HOST_TAG: c_int = 2;

/// One exchange of a reduction.
struct Step {
    to: c_int,
    from: c_int,
    tag: c_int,
    sender_has_left: bool,
}

/// A farewell on its way.
struct Farewell {
    /// MPI reads it until the requests are complete.
    _message: Box<Message>,
    requests: Vec<MPI_Request>,
}

/// A communicator that carries only agreements and farewells.
pub(super) struct AgreementChannel {
    raw: MPI_Comm,
    pub rank: usize,
    steps: Vec<Step>,
    /// The error of every agreement from now on, once a rank has left.
    pub departure: Option<Error>,
    farewell: Option<Farewell>,
}

// SAFETY: MPI's handles belong to the process, and the host chooses which threads call MPI.
unsafe impl Send for AgreementChannel {}

impl AgreementChannel {
    /// Collective over `all`. Only a host's leader has `between`.
    pub fn new(all: &Mpi, within: &Mpi, between: Option<&Mpi>) -> Self {
        let mut steps = steps_among(within, all, WITHIN_HOST_TAG);
        if within.size < all.size {
            steps.extend(
                between
                    .into_iter()
                    .flat_map(|leaders| steps_among(leaders, all, BETWEEN_HOSTS_TAG)),
            );
            steps.extend(steps_among(within, all, BACK_WITHIN_HOST_TAG));
        }
        // SAFETY: all ranks make this call on a live communicator, whose errors are fatal.
        let raw = unsafe {
            let mut raw = ffi::RSMPI_COMM_NULL;
            ffi::MPI_Comm_dup(all.raw, &mut raw);
            raw
        };
        Self { raw, rank: all.rank, steps, departure: None, farewell: None }
    }

    /// Replaces each value by the largest that any rank has, unless a rank has left.
    pub fn max(&mut self, values: &mut [i64]) -> Result<()> {
        if let Some(departure) = &self.departure {
            return Err(departure.clone());
        }
        let mut outgoing: Message = [NUMBERS; _];
        let mut incoming: Message = [NUMBERS; _];
        for step in &mut self.steps {
            let len = match &self.departure {
                Some(departure) => pack(NEWS, departure, &mut outgoing),
                None => {
                    outgoing[1..=values.len()].copy_from_slice(values);
                    1 + values.len()
                }
            };
            // SAFETY: each buffer holds at least the number of values that is named.
            unsafe {
                ffi::MPI_Sendrecv(
                    outgoing.as_ptr().cast(),
                    len as c_int,
                    ffi::RSMPI_INT64_T,
                    step.to,
                    step.tag,
                    incoming.as_mut_ptr().cast(),
                    incoming.len() as c_int,
                    ffi::RSMPI_INT64_T,
                    step.from,
                    step.tag,
                    self.raw,
                    ffi::RSMPI_STATUS_IGNORE,
                )
            };
            if incoming[0] == NUMBERS {
                for (value, theirs) in values.iter_mut().zip(&incoming[1..]) {
                    *value = (*value).max(*theirs);
                }
                continue;
            }
            step.sender_has_left = incoming[0] == FAREWELL;
            let heard = unpack(&incoming);
            if self.departure.as_ref().is_none_or(|known| heard.rank() < known.rank()) {
                self.departure = Some(heard);
            }
        }
        self.departure.clone().map_or(Ok(()), Err)
    }

    /// Makes `departure` the result of the others' next agreement. It does not wait.
    ///
    /// The channel must then be kept until [`all_have_left`](Self::all_have_left) is true.
    pub fn say_farewell(&mut self, departure: &Error) {
        let mut message: Box<Message> = Box::new([0; _]);
        let len = pack(FAREWELL, departure, &mut message);
        // SAFETY: the message is kept, unchanged, until the requests are complete.
        let requests = unsafe {
            let mut requests = vec![ffi::RSMPI_REQUEST_NULL; self.steps.len() + 1];
            for (step, request) in self.steps.iter().zip(&mut requests) {
                ffi::MPI_Isend(
                    message.as_ptr().cast(),
                    len as c_int,
                    ffi::RSMPI_INT64_T,
                    step.to,
                    step.tag,
                    self.raw,
                    request,
                );
            }
            ffi::MPI_Ibarrier(self.raw, &mut requests[self.steps.len()]);
            requests
        };
        self.farewell = Some(Farewell { _message: message, requests });
    }

    /// After a farewell, whether all ranks have said theirs. It does not wait.
    ///
    /// Once they have, no message is left on the channel, and it can be used again or freed.
    pub fn all_have_left(&mut self) -> bool {
        let Some(Farewell { requests, .. }) = &mut self.farewell else { return true };
        for step in &mut self.steps {
            step.discard_until_farewell(self.raw);
        }
        let mut complete = 0;
        // SAFETY: the requests are live or null, and the output is a local.
        unsafe {
            ffi::MPI_Testall(
                requests.len() as c_int,
                requests.as_mut_ptr(),
                &mut complete,
                ffi::RSMPI_STATUSES_IGNORE,
            )
        };
        if complete == 0 || !self.steps.iter().all(|step| step.sender_has_left) {
            return false;
        }
        self.steps.iter_mut().for_each(|step| step.sender_has_left = false);
        self.departure = None;
        self.farewell = None;
        true
    }
}

impl Drop for AgreementChannel {
    fn drop(&mut self) {
        if !mpi::environment::is_finalized() {
            // SAFETY: the communicator is ours, and nothing uses it any more.
            unsafe { ffi::MPI_Comm_free(&mut self.raw) };
        }
    }
}

impl Step {
    /// Receives what has arrived. What follows a farewell belongs to the channel's next use.
    fn discard_until_farewell(&mut self, channel: MPI_Comm) {
        while !self.sender_has_left {
            let mut message: Message = [NUMBERS; _];
            let mut arrived = 0;
            // SAFETY: the communicator is live, and the buffer holds the longest message.
            unsafe {
                ffi::MPI_Iprobe(
                    self.from,
                    self.tag,
                    channel,
                    &mut arrived,
                    ffi::RSMPI_STATUS_IGNORE,
                );
                if arrived == 0 {
                    return;
                }
                ffi::MPI_Recv(
                    message.as_mut_ptr().cast(),
                    message.len() as c_int,
                    ffi::RSMPI_INT64_T,
                    self.from,
                    self.tag,
                    channel,
                    ffi::RSMPI_STATUS_IGNORE,
                );
            }
            self.sender_has_left = message[0] == FAREWELL;
        }
    }
}

/// Exchanges at the distances 1, 2, 4 and so on, after which each rank of `group` has heard from all.
///
/// Some values arrive twice, which does no harm to a maximum.
fn steps_among(group: &Mpi, all: &Mpi, tag: c_int) -> Vec<Step> {
    let partner = |offset: usize| rank_in(all, group, (group.rank + offset) % group.size);
    std::iter::successors(Some(1), |distance| Some(distance * 2))
        .take_while(|&distance| distance < group.size)
        .map(|distance| Step {
            to: partner(distance),
            from: partner(group.size - distance),
            tag,
            sender_has_left: false,
        })
        .collect()
}

/// The number that a rank of `group` has in `all`.
fn rank_in(all: &Mpi, group: &Mpi, rank: usize) -> c_int {
    let mut translated = 0;
    // SAFETY: the communicators are live, the outputs are locals, and each group is freed once.
    unsafe {
        let [mut from, mut to] = [ffi::RSMPI_GROUP_NULL; 2];
        ffi::MPI_Comm_group(group.raw, &mut from);
        ffi::MPI_Comm_group(all.raw, &mut to);
        ffi::MPI_Group_translate_ranks(from, 1, &(rank as c_int), to, &mut translated);
        ffi::MPI_Group_free(&mut from);
        ffi::MPI_Group_free(&mut to);
    }
    translated
}

/// Returns how many of the message's words are used.
fn pack(kind: i64, departure: &Error, message: &mut Message) -> usize {
    message[0] = kind;
    let bytes = postcard::to_slice(departure, bytemuck::cast_slice_mut(&mut message[1..]))
        .expect("the cause has been shortened");
    1 + bytes.len().div_ceil(size_of::<i64>())
}

fn unpack(message: &Message) -> Error {
    postcard::from_bytes(bytemuck::cast_slice(&message[1..])).expect("all ranks run the same build")
}
