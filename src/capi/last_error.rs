//! The last failure, in the forms that C asks for.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::sync::Arc;

use super::constants::{CG_ERROR, CG_INCORRECT_PATH, CG_NODE_NOT_FOUND};
use super::per_thread::per_thread;
use super::settings::settings;
use crate::error::{Error, ErrorKind, printable, shortened};

/// Programs copy the message into buffers of this size.
const MESSAGE_ROOM: usize = 2048;

pub(super) struct LastError {
    pub error: Error,
    pub message: CString,
    pub cause: CString,
    pub file: CString,
    pub node: CString,
    pub host: CString,
}

per_thread! { pub(super) static LAST_ERROR: Arc<LastError>; }

/// Records the failure of a function, tells the program's handler, and returns the status.
pub(super) fn report(function: &str, error: Error) -> c_int {
    let status = match error.kind() {
        ErrorKind::NotFound if error.node().is_some() => CG_NODE_NOT_FOUND,
        ErrorKind::Misplaced => CG_INCORRECT_PATH,
        _ => CG_ERROR,
    };
    let mut for_handler = record(function, error).into_bytes_with_nul();
    let handler = settings().handler;
    if let Some(handler) = handler {
        const IS_ERROR: c_int = 1;
        handler(IS_ERROR, for_handler.as_mut_ptr().cast());
    }
    status
}

/// Makes it the last error, and returns its message. With no `function`, the text stands alone.
pub(super) fn record(function: &str, error: Error) -> CString {
    let text = |text: &str| CString::new(text).unwrap_or_default();
    let whole =
        if function.is_empty() { error.to_string() } else { format!("{function}: {error}") };
    let message = text(&shortened(whole, MESSAGE_ROOM));
    LAST_ERROR.set(Arc::new(LastError {
        message: message.clone(),
        cause: text(&printable(error.cause())),
        file: text(error.file().unwrap_or_default()),
        node: text(error.node().unwrap_or_default()),
        host: text(error.host().unwrap_or_default()),
        error: error.remembered(),
    }));
    message
}

/// After a call that has succeeded, forgets the errors that it met and dealt with.
///
/// A rank that leaves tells the others its last error, which must be one that the program saw.
pub(super) fn forget_unreported() {
    Error::set_last(LAST_ERROR.of_this_thread().map(|last| last.error.clone()));
}

/// One of the texts of the last error. It stays valid until another call fails.
pub(super) fn text_of(part: fn(&LastError) -> &CString) -> Option<*const c_char> {
    thread_local! {
        /// Keeps the error alive, should it be another thread's and that thread fail again.
        static HANDED_OUT: RefCell<Option<Arc<LastError>>> = const { RefCell::new(None) };
    }
    let last = LAST_ERROR.get()?;
    let text = part(&last).as_ptr();
    let _ = HANDED_OUT.try_with(|kept| kept.replace(Some(last)));
    Some(text)
}
