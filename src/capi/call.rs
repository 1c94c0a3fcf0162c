//! What surrounds every exported function: the lock, agreement among ranks, and the last error.

use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::file::NumberedFile;
use super::library::{self, with_library};
use crate::comm::mpi;
use crate::error::{Error, ErrorKind, Result, error, shortened};

const OK: c_int = 0;
const ERROR: c_int = 1;
const NODE_NOT_FOUND: c_int = 2;
const INCORRECT_PATH: c_int = 3;
/// Hosts copy the message into buffers of this size.
const MESSAGE_ROOM: usize = 2048;

/// How a function involves the other ranks of its file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Not at all, or in its own way.
    Local,
    /// It changes the file on all ranks.
    Change,
    /// It reads on all ranks, whatever the mode.
    Gather,
    /// It reads values: together, unless the mode is `CGP_INDEPENDENT`.
    Read,
    /// It writes values, likewise.
    Write,
}

/// Exports functions. Each argument is checked, and turned into its Rust form, before the body.
///
/// `at node` binds the node that `cg_goto` chose. `scripts/c-interface.py` reads these blocks.
macro_rules! export {
    ($($role:ident fn $name:ident($($argument:ident: $form:ty),* $(,)?) $(at $here:ident)? $body:block)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $form),*) -> std::ffi::c_int {
            #[allow(unused_imports)]
            use $crate::capi::{call, pointers::Argument};
            let number = None$(.or($argument.file_number()))*;
            call::run(stringify!($name), call::Role::$role, number, || {
                $(let $argument = $argument.accept(stringify!($argument))?;)*
                $(let file = $crate::capi::position::current_file()?;
                  let $here = file.here()?;)?
                $body
            })
        }
    )+};
}
pub(super) use export;

/// Runs a function on the file of this number, or else on that of the position.
pub(super) fn run(
    function: &str,
    role: Role,
    number: Option<c_int>,
    body: impl FnOnce() -> Result<()>,
) -> c_int {
    let _turn = library::take_turn();
    let outcome = guarded(|| {
        let file = with_library(|library| library.file(number.unwrap_or(library.current)).ok());
        match file.filter(|_| role != Role::Local) {
            Some(file) => together(function, role, &file, body),
            None => body(),
        }
    });
    outcome.map_or_else(|error| report(function, error), |()| OK)
}

/// Turns a panic into an error, or ends the job if other ranks may be inside the call.
pub(super) fn guarded<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let agreements_before = mpi::agreements();
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        if mpi::agreements() != agreements_before {
            mpi::end_job(&format!("{}, in a collective call", mpi::last_panic()));
        }
        Err(error!(Io, "parcgns has met a fault of its own; please report it"))
    })
}

/// Makes a body that may return early on one rank end alike on all.
///
/// The first thing that a body does with other ranks is an agreement, and it changes nothing
/// before. That agreement compares the functions too, and a rank that fails earlier meets the others
/// there. An error that came out of an agreement is known to all already.
fn together(
    function: &str,
    role: Role,
    file: &NumberedFile,
    body: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let team = file.team(matches!(role, Role::Read | Role::Write) && library::is_independent());
    let reads = matches!(role, Role::Read | Role::Gather);
    let usable = if reads { Ok(()) } else { file.check_changeable() };
    team.describe(&["call ", function, " on ", &file.shown].concat());
    let known_to_all = |error: &Error| {
        !team.has_yet_to_agree() && (error.rank().is_some() || error.kind() == ErrorKind::Mismatch)
    };
    let outcome = match usable.and_then(|()| guarded(body)) {
        Err(error) if known_to_all(&error) => Err(error),
        outcome => team.settle(outcome.map_err(|error| error.in_file(&file.shown))),
    };
    if let Some(error) = outcome.as_ref().err().filter(|_| !reads) {
        file.note_failure(error, role == Role::Write);
    }
    outcome
}

/// The last failure, in the forms that C asks for.
#[derive(Default)]
pub(super) struct LastError {
    pub error: Option<Error>,
    pub message: CString,
    pub file: CString,
    pub node: CString,
    pub host: CString,
}

pub(super) type Handler = extern "C" fn(c_int, *mut c_char);

fn report(function: &str, error: Error) -> c_int {
    let status = match error.kind() {
        ErrorKind::NotFound if error.node().is_some() => NODE_NOT_FOUND,
        ErrorKind::Misplaced => INCORRECT_PATH,
        _ => ERROR,
    };
    let text = |text: Option<&str>| CString::new(text.unwrap_or("")).unwrap_or_default();
    let message = text(Some(&shortened(format!("{function}: {error}"), MESSAGE_ROOM)));
    let mut for_handler = message.clone().into_bytes_with_nul();
    let handler = with_library(|library| {
        let [file, node, host] = [error.file(), error.node(), error.host()].map(text);
        library.last_error =
            LastError { error: Some(error.remembered()), message, file, node, host };
        library.settings.handler
    });
    if let Some(handler) = handler {
        handler(1, for_handler.as_mut_ptr().cast());
    }
    status
}
