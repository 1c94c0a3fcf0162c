//! What surrounds every exported function: its file's lock, agreement among ranks, and its status.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

use super::constants::CG_OK;
use super::file::{Contents, Mode, NumberedFile};
use super::io::status::{self, WithStatus};
use super::{last_error, registry, settings};
use crate::comm::Team;
use crate::error::{Error, ErrorKind, Result, error};
use crate::file::TransferMode;

/// Not generic, or all that surrounds a body would be compiled anew for each function.
type Body<'b> = &'b dyn Fn() -> Result<()>;

/// How a function involves the other ranks of its file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Not at all, or in its own way.
    Local,
    /// It changes the file on all ranks.
    Change,
    /// It reads on all ranks, whatever the mode.
    Load,
    /// It reads values: on all ranks, unless the mode is `CGP_INDEPENDENT`.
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
            use $crate::capi::{call, pointers::Argument, position};
            let number = None$(.or($argument.file_number()))*;
            // A function without a file number works on the file of the position.
            $(let $here = position::current_number();
              let number = number.or($here);)?
            call::run(stringify!($name), call::Role::$role, number, &|| {
                $(let $argument = $argument.accept(stringify!($argument))?;)*
                $(let file = position::lock_file_of_position($here)?;
                  let $here = file.here()?;)?
                $body
            })
        }
    )+};
}
pub(super) use export;

/// Runs a function, which works on the file of this number if it has one, and returns its status.
pub(super) fn run(function: &str, role: Role, number: Option<c_int>, body: Body<'_>) -> c_int {
    let is_cgio = function.starts_with("cgio_");
    let outcome = match number.and_then(registry::lock_file_if_open) {
        Some(file) if role == Role::Local => without_panics(Some(&file), body),
        Some(file) if is_cgio && file.mode == Mode::Read => {
            file.check_changeable().with_status(status::READ_ONLY)
        }
        Some(file) => settings::with_transfer_mode(settings::transfer_mode(), || {
            without_panics(Some(&file), || together(function, role, &file, body))
        }),
        None => without_panics(None, body),
    };
    let cgio_status = is_cgio.then(|| status::of(outcome.as_ref().err(), role == Role::Change));
    let Err(error) = outcome else {
        last_error::forget_unreported();
        return CG_OK;
    };
    let Some(cgio_status) = cgio_status else { return last_error::report(function, error) };
    last_error::record(function, error);
    if status::EXIT_ON_FAILURE.load(Relaxed) != 0 {
        super::functions::exit_with("");
    }
    cgio_status
}

/// Turns a panic into an error, or ends the job if other ranks may be inside the call.
///
/// A panic may have left a change half done, so `file` can no longer be committed.
pub(super) fn without_panics<T>(
    file: Option<&NumberedFile>,
    body: impl FnOnce() -> Result<T>,
) -> Result<T> {
    #[cfg(feature = "mpi-direct")]
    let agreements_before = super::job::agreements();
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        #[cfg(feature = "mpi-direct")]
        super::job::end_if_others_wait(agreements_before);
        let error = error!(Io, "parcgns has met a fault of its own; please report it");
        if let Some(file) = file {
            file.forbid_commit(&error);
        }
        Err(error)
    })
}

/// Makes a body that may return early on one rank end alike on all.
///
/// The first thing that a body does with other ranks is an agreement, and it changes nothing
/// before. That agreement compares the functions too, and a rank that fails earlier meets the others
/// there. An error that came out of an agreement is known to all already.
fn together(function: &str, role: Role, file: &NumberedFile, body: Body<'_>) -> Result<()> {
    let team = file.team_for(match role {
        Role::Read | Role::Write => settings::transfer_mode(),
        _ => TransferMode::Collective,
    });
    let changes_file = matches!(role, Role::Change | Role::Write);
    let usable = if changes_file { file.check_changeable() } else { Ok(()) };
    team.begin_function(&["call ", function, " on ", &file.shown].concat());
    let is_known_to_all = |error: &Error| {
        !team.has_yet_to_agree() && (error.rank().is_some() || error.kind() == ErrorKind::Mismatch)
    };
    let mut outcome = match usable.and_then(|()| without_panics(Some(file), body)) {
        Err(error) if is_known_to_all(&error) => Err(error),
        outcome => team.agree_on_result(outcome.map_err(|error| error.in_file(&file.shown))),
    };
    if matches!(role, Role::Read | Role::Write)
        && outcome.as_ref().is_err_and(|error| names_other_arrays(team, error))
    {
        outcome = each_by_itself(role, file, body);
    }
    match (&outcome, role) {
        (Err(error), Role::Change) => file.note_failed_change(error),
        (Err(error), Role::Write) => file.note_failed_write(error),
        _ => {}
    }
    outcome
}

/// Whether the ranks are in one function, and the error only says that their arguments differ.
pub(super) fn names_other_arrays(team: &Team, error: &Error) -> bool {
    error.kind() == ErrorKind::Mismatch && team.is_in_one_function()
}

/// Repeats a transfer in which each rank has an array of its own, as libcgns allows. Collective.
fn each_by_itself(role: Role, file: &NumberedFile, body: Body<'_>) -> Result<()> {
    if role == Role::Write {
        file.expect_independent_writes();
    }
    // As in any collective transfer, what came before must be in the file first.
    let synchronise = || match &file.contents {
        Contents::Written(writer) => writer.open_file.synchronise(),
        _ => Ok(()),
    };
    synchronise()?;
    let own = settings::with_transfer_mode(TransferMode::Independent, || {
        without_panics(Some(file), body)
    });
    file.team().agree_on_result(own.map_err(|error| error.in_file(&file.shown)))?;
    // After a collective write, any rank may read what another has written.
    if role == Role::Write { synchronise() } else { Ok(()) }
}
