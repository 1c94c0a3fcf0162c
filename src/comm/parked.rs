//! Collective handles whose owner was dropped without being closed.
//!
//! Closing them is collective and a `Drop` must not block, so they wait here. The next open on
//! the same communicator closes those that every rank has dropped.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::Team;

#[derive(Default)]
pub struct Parked {
    tickets: Cell<u64>,
    closers: RefCell<BTreeMap<u64, Box<dyn FnOnce()>>>,
}

impl Parked {
    /// A number for a handle that is opened now. All ranks draw in step, so all get the same.
    #[cfg(feature = "mpi")]
    pub(crate) fn ticket(&self) -> u64 {
        self.tickets.replace(self.tickets.get() + 1)
    }

    #[cfg(feature = "hdf5")]
    pub(crate) fn park(&self, ticket: u64, close: Box<dyn FnOnce()>) {
        #[cfg(feature = "mpi-direct")]
        super::mpi::leave_before_hdf5();
        self.closers.borrow_mut().insert(ticket, close);
    }
}

impl Team {
    /// Closes the handles that all ranks have parked. Collective.
    pub fn close_parked(&self) {
        let parked = self.parked();
        if parked.tickets.get() == 0 || self.departure().is_some() {
            return;
        }
        let tickets: Vec<u64> = self.share(0, || parked.closers.borrow().keys().copied().collect());
        let mut in_use: Vec<i64> =
            tickets.iter().map(|t| (!parked.closers.borrow().contains_key(t)).into()).collect();
        self.max(&mut in_use);
        for (ticket, _) in tickets.iter().zip(in_use).filter(|(_, in_use)| *in_use == 0) {
            let close = parked.closers.borrow_mut().remove(ticket);
            close.into_iter().for_each(|close| close());
        }
    }
}
