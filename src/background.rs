//! Work that goes on while its caller does something else.

use std::thread::{Builder, JoinHandle};

use crate::error::{Error, Result, error};

/// A worker thread. Dropping this waits for it.
pub(crate) struct Background<T> {
    thread: Option<JoinHandle<Result<T>>>,
}

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        Ok(Self { thread: Some(worker().spawn(work).map_err(not_started)?) })
    }

    pub fn wait(mut self) -> Result<T> {
        match self.thread.take().map(JoinHandle::join) {
            Some(Ok(outcome)) => outcome,
            _ => Err(panicked()),
        }
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Runs `work` on a worker thread, and waits for it. So it cannot change the caller's GPU context.
pub(crate) fn on_worker<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        worker().spawn_scoped(scope, work).map_err(not_started)?.join().map_err(|_| panicked())?
    })
}

fn worker() -> Builder {
    Builder::new().name("parcgns-worker".into())
}

fn not_started(cause: std::io::Error) -> Error {
    Error::io("cannot start a worker thread", &cause)
}

fn panicked() -> Error {
    error!(Io, "was being moved by a worker thread that panicked")
}
