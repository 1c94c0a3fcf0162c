//! The last error.

use std::ffi::CString;
use std::io::Write;

use mpi::topology::{Communicator, SimpleCommunicator};

use super::prelude::*;
use crate::capi::call::LastError;
use crate::capi::closing::discard_all;
use crate::capi::library::with_library;

/// The text stays valid until the next call fails.
fn text(part: fn(&LastError) -> &CString) -> *const c_char {
    with_library(|library| part(&library.last_error).as_ptr())
}

fn print(prefix: &str) {
    let message = with_library(|library| library.last_error.message.to_string_lossy().into_owned());
    let _ = std::io::stderr().write_all(format!("{prefix}{message}\n").as_bytes());
}

#[unsafe(no_mangle)]
extern "C" fn cg_get_error() -> *const c_char {
    with_library(|library| match library.last_error.error {
        Some(_) => library.last_error.message.as_ptr(),
        None => c"no call has failed".as_ptr(),
    })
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
    if !mpi::environment::is_initialized() || mpi::environment::is_finalized() {
        return cg_error_exit();
    }
    let world = SimpleCommunicator::world();
    print(&format!("[process {}] ", world.rank()));
    discard_all();
    world.abort(1)
}

#[unsafe(no_mangle)]
extern "C" fn parcgns_error_kind() -> c_int {
    with_library(|library| {
        library.last_error.error.as_ref().map_or(0, |error| error.kind() as c_int + 1)
    })
}

#[unsafe(no_mangle)]
extern "C" fn parcgns_error_rank() -> c_int {
    with_library(|library| {
        library
            .last_error
            .error
            .as_ref()
            .and_then(crate::error::Error::rank)
            .map_or(-1, |rank| rank as c_int)
    })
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
