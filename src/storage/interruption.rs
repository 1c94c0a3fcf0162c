//! Lets a program cut a long call short, as Python does at Ctrl-C.
//!
//! An interrupted call fails at its next read or write, as it would on a failing disk.

use std::cell::RefCell;
use std::sync::Arc;

use crate::error::{Result, ensure};

/// Tells whether the call must stop. Any thread that works for the call may ask.
pub type Interruption = Arc<dyn Fn() -> bool + Send + Sync>;

thread_local! {
    static CURRENT: RefCell<Option<Interruption>> = const { RefCell::new(None) };
}

/// What can interrupt this thread's call.
pub(crate) fn current() -> Option<Interruption> {
    // The thread may be ending.
    CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
}

/// Runs `call` on this thread, so that `interruption` can stop it.
pub fn interruptible<T>(interruption: Option<Interruption>, call: impl FnOnce() -> T) -> T {
    struct Restore(Option<Interruption>);
    impl Drop for Restore {
        fn drop(&mut self) {
            let Self(outer) = self;
            CURRENT.set(outer.take());
        }
    }
    let _restore = Restore(CURRENT.replace(interruption));
    call()
}

/// Fails if this thread's call must stop.
pub(crate) fn check() -> Result<()> {
    ensure!(!current().is_some_and(|must_stop| must_stop()), Io, "was interrupted");
    Ok(())
}
