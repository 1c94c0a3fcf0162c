//! Collective handles whose owner was dropped without being closed.
//!
//! Closing them is collective and a `Drop` must not block, so they wait here. The next open on
//! the same communicator closes those that every rank has dropped, and `MPI_Finalize` the rest.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::Team;

thread_local! {
    /// How to close each parked handle, in the order in which they were opened.
    static CLOSERS: RefCell<BTreeMap<u64, Box<dyn FnOnce()>>> = RefCell::default();
    #[cfg(feature = "mpi")]
    static OPENED: Cell<u64> = const { Cell::new(0) };
}

/// The parked handles of one communicator.
#[derive(Default)]
pub struct Parked {
    tickets: Cell<u64>,
    /// By the ticket's number.
    serials: RefCell<BTreeMap<u64, u64>>,
}

/// What a handle is known by.
#[cfg(feature = "hdf5")]
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    /// The same on all ranks of the communicator.
    number: u64,
    /// Among the handles of all this thread's communicators.
    serial: u64,
}

impl Parked {
    /// For a handle that is opened now. All ranks draw in step.
    #[cfg(feature = "mpi")]
    pub(crate) fn ticket(&self) -> Ticket {
        let number = self.tickets.replace(self.tickets.get() + 1);
        Ticket { number, serial: OPENED.replace(OPENED.get() + 1) }
    }

    #[cfg(feature = "hdf5")]
    pub(crate) fn park(&self, ticket: Ticket, close: Box<dyn FnOnce()>) {
        #[cfg(feature = "mpi")]
        super::mpi::close_parked_at_finalize();
        self.serials.borrow_mut().insert(ticket.number, ticket.serial);
        CLOSERS.with_borrow_mut(|closers| closers.insert(ticket.serial, close));
    }
}

/// Closes the handles of all communicators, once every rank has reached `MPI_Finalize`.
///
/// libhdf5 would do it a little later, but by then ROMIO has shut down, and crashes.
#[cfg(feature = "mpi")]
pub(super) fn close_all_parked() {
    let closers = CLOSERS.try_with(RefCell::take).unwrap_or_default();
    closers.into_values().for_each(|close| close());
}

impl Team {
    /// Closes the handles that all ranks have parked. Collective.
    pub fn close_deferred(&self) {
        let Parked { tickets, serials } = self.parked();
        if tickets.get() == 0 || self.departure().is_some() {
            return;
        }
        let numbers: Vec<u64> =
            self.broadcast_from(0, || serials.borrow().keys().copied().collect());
        let is_in_use = |number: &u64| i64::from(!serials.borrow().contains_key(number));
        let mut in_use: Vec<i64> = numbers.iter().map(is_in_use).collect();
        self.max(&mut in_use);
        for (number, _) in numbers.iter().zip(in_use).filter(|(_, in_use)| *in_use == 0) {
            let serial = serials.borrow_mut().remove(number);
            let close =
                serial.and_then(|serial| CLOSERS.with_borrow_mut(|all| all.remove(&serial)));
            close.into_iter().for_each(|close| close());
        }
    }
}
