//! The last error.

use std::ffi::CString;
use std::io::Write;

use super::prelude::*;
use crate::capi::closing::discard_all;
use crate::capi::last_error::{LAST_ERROR, LastError, text_of};
use crate::error::Error;

/// A part of the last error, or an empty text.
fn text(part: fn(&LastError) -> &CString) -> *const c_char {
    text_of(part).unwrap_or(c"".as_ptr())
}

fn number(part: impl FnOnce(&Error) -> Option<c_int>) -> Option<c_int> {
    part(&LAST_ERROR.get()?.error)
}

fn print(prefix: &str) {
    let message = LAST_ERROR.get().map(|last| last.message.clone()).unwrap_or_default();
    let line = format!("{prefix}{}\n", message.to_string_lossy());
    let _ = std::io::stderr().write_all(line.as_bytes());
}

#[unsafe(no_mangle)]
extern "C" fn cg_get_error() -> *const c_char {
    text_of(|last| &last.message).unwrap_or(c"no call has failed".as_ptr())
}

/// What `cgi_error` in `shim/variadic.c` calls: a program reports a failure of its own.
#[unsafe(no_mangle)]
extern "C" fn internal_parcgns_report(message: In<c_char>) {
    let message = message.accept("message").and_then(|message| message.name()).unwrap_or_default();
    crate::capi::last_error::report("", error!(InvalidArgument, "{message}"));
}

#[unsafe(no_mangle)]
extern "C" fn cg_error_print() {
    print("");
}

#[unsafe(no_mangle)]
extern "C" fn cg_error_exit() {
    print("");
    discard_all();
    // SAFETY: this is C's own way to end the process, which also flushes the host's streams.
    unsafe { libc::exit(1) }
}

#[unsafe(no_mangle)]
extern "C" fn cgp_error_exit() {
    #[cfg(feature = "mpi-direct")]
    if crate::capi::job::is_running() {
        crate::capi::job::abort(|rank| {
            print(&format!("[process {rank}] "));
            discard_all();
        });
    }
    cg_error_exit()
}

#[unsafe(no_mangle)]
extern "C" fn parcgns_error_kind() -> c_int {
    // `PARCGNS_ERROR_NONE` comes before the kinds.
    number(|error| Some(error.kind() as c_int + 1)).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn parcgns_error_rank() -> c_int {
    number(|error| Some(error.rank()? as c_int)).unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn parcgns_error_os_code() -> c_int {
    number(Error::os_code).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn parcgns_error_cause() -> *const c_char {
    text(|last| &last.cause)
}

#[unsafe(no_mangle)]
extern "C" fn parcgns_error_file() -> *const c_char {
    text(|last| &last.file)
}

#[unsafe(no_mangle)]
extern "C" fn parcgns_error_node() -> *const c_char {
    text(|last| &last.node)
}

#[unsafe(no_mangle)]
extern "C" fn parcgns_error_host() -> *const c_char {
    text(|last| &last.host)
}
