//! Work that goes on while its caller does something else.

use std::thread::JoinHandle;

use crate::error::{Error, Result, error};

/// A thread that is waited for at the latest when this is dropped.
pub(crate) struct Background<T>(Option<JoinHandle<Result<T>>>);

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        let thread = std::thread::Builder::new().name("parcgns-worker".into()).spawn(work);
        thread
            .map(|thread| Self(Some(thread)))
            .map_err(|cause| Error::io("cannot start a worker thread", &cause))
    }

    pub fn wait(mut self) -> Result<T> {
        let outcome = self.0.take().and_then(|thread| thread.join().ok());
        outcome
            .unwrap_or_else(|| Err(error!(Io, "was being moved by a worker thread that panicked")))
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}
