//! Files whose closing is collective, and which their owners do not close.
//!
//! A `Drop` must not block, so dropped files wait here. The next open or close on the same
//! communicator closes those that every rank has dropped. `MPI_Finalize` closes all the rest, also
//! those that were leaked or are still in use.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Team;

type Closer = Box<dyn FnOnce() + Send>;

/// How to close each open file, in the order in which they were opened. None runs under this lock.
static CLOSERS: Mutex<BTreeMap<u64, Closer>> = Mutex::new(BTreeMap::new());

/// The files of one communicator that wait to be closed.
#[derive(Default)]
pub struct DeferredClose {
    opened: AtomicU64,
    /// The serial of each dropped file, by its number.
    dropped: Mutex<BTreeMap<u64, u64>>,
}

/// What a file is known by.
#[cfg(feature = "hdf5")]
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    /// The same on all ranks of the communicator.
    number: u64,
    /// Among the files of all this process's communicators.
    serial: u64,
}

impl DeferredClose {
    /// For a file that is opened now. All ranks draw in step.
    #[cfg(feature = "mpi")]
    pub(crate) fn ticket(&self) -> Ticket {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        Ticket { number: self.opened.fetch_add(1, Relaxed), serial: OPENED.fetch_add(1, Relaxed) }
    }

    /// For a file whose owner is dropped.
    #[cfg(feature = "hdf5")]
    pub(crate) fn defer(&self, ticket: Ticket) {
        self.dropped.lock().insert(ticket.number, ticket.serial);
    }
}

#[cfg(feature = "hdf5")]
impl Ticket {
    /// Says how to close the file, now that it is open.
    #[cfg(feature = "mpi")]
    pub fn register(self, close: impl FnOnce() + Send + 'static) {
        CLOSERS.lock().insert(self.serial, Box::new(close));
    }

    /// For a file that its owner closes.
    pub fn cancel(self) {
        let _unused = CLOSERS.lock().remove(&self.serial);
    }
}

/// Closes the files of all communicators, once every rank has reached `MPI_Finalize`.
///
/// libhdf5 would do it a little later, but by then ROMIO has shut down, and crashes.
#[cfg(feature = "mpi")]
pub(super) fn close_all() {
    let closers = std::mem::take(&mut *CLOSERS.lock());
    closers.into_values().for_each(|close| close());
}

impl Team {
    /// Closes the files that all ranks have dropped. Collective.
    pub fn close_deferred(&self) {
        let DeferredClose { opened, dropped } = self.deferred();
        if opened.load(Relaxed) == 0 || self.departure().is_some() {
            return;
        }
        let numbers: Vec<u64> = self.broadcast_from(0, || dropped.lock().keys().copied().collect());
        let is_in_use = |number: &u64| i64::from(!dropped.lock().contains_key(number));
        let mut in_use: Vec<i64> = numbers.iter().map(is_in_use).collect();
        self.max(&mut in_use);
        for (number, _) in numbers.iter().zip(in_use).filter(|(_, in_use)| *in_use == 0) {
            let serial = dropped.lock().remove(number);
            let close = serial.and_then(|serial| CLOSERS.lock().remove(&serial));
            close.into_iter().for_each(|close| close());
        }
    }
}
