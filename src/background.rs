//! Work that goes on while its caller does something else.

use std::thread::JoinHandle;

use crate::error::{Error, Result, error};

/// A worker thread. Dropping this waits for it.
pub(crate) struct Background<T> {
    thread: Option<JoinHandle<Result<T>>>,
}

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        match std::thread::Builder::new().name("parcgns-worker".into()).spawn(work) {
            Ok(thread) => Ok(Self { thread: Some(thread) }),
            Err(cause) => Err(Error::io("cannot start a worker thread", &cause)),
        }
    }

    pub fn wait(mut self) -> Result<T> {
        match self.thread.take().map(JoinHandle::join) {
            Some(Ok(outcome)) => outcome,
            _ => Err(error!(Io, "was being moved by a worker thread that panicked")),
        }
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
