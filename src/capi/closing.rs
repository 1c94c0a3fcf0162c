//! The end of a file: at `cg_close`, at `MPI_Finalize`, or with the process.

use std::ffi::c_int;
use std::rc::Rc;
use std::sync::{Once, OnceLock};

use super::call::guarded;
use super::file::{Contents, Mode, NumberedFile};
use super::library::{self, with_library};
use crate::comm::mpi::{at_finalize, leave_at_finalize};
use crate::error::{Error, ErrorKind, Result, error, warn};

impl NumberedFile {
    /// Records a failure after which the file cannot be committed.
    pub fn lose(&self, error: &Error) {
        match &self.contents {
            Contents::Written(writer) => writer.open_file.spoil(error),
            Contents::InSteps(_, files) => files.fail(error),
            _ => {}
        }
    }

    /// Fails if a write of values has failed, and the caller has not made up for it. Collective.
    fn check_committable(&self) -> Result<()> {
        let team = self.team(false);
        team.settle(self.check_changeable().and_then(|()| self.splice_all()))?;
        let Err(failed) = team.settle(self.failed_write.get().cloned().map_or(Ok(()), Err)) else {
            return Ok(());
        };
        let complete = match &self.contents {
            Contents::Written(writer) => writer.open_file.is_complete(),
            Contents::InSteps(_, files) => files.is_complete(),
            _ => true,
        };
        // A conversion fails midway, so it may have left a mix of old and new values.
        if complete && failed.kind() != ErrorKind::Conversion { Ok(()) } else { Err(failed) }
    }

    /// Commits the file, unless there is an objection. Collective.
    fn end(self, objection: Option<Error>) -> Result<()> {
        let (team, shown, in_steps) =
            (self.team(false).clone(), self.shown.clone(), self.step_files().is_some());
        let sound = objection.map_or_else(
            || if self.mode == Mode::Read { Ok(()) } else { self.check_committable() },
            Err,
        );
        let outcome = match self.contents {
            Contents::Unread(_, _, mut reader) => {
                return reader
                    .take()
                    .and_then(Result::ok)
                    .map_or(Ok(()), crate::read::Reader::close);
            }
            Contents::Read(reader) => return reader.close(),
            Contents::Written(writer) => sound.and_then(|()| writer.commit_as_it_is()),
            Contents::InSteps(tree, files) => sound.and_then(|()| files.publish(&tree.root())),
        };
        team.close_parked();
        let kept = if in_steps {
            "the steps that were finished are kept"
        } else {
            "the old one, if any, is kept"
        };
        outcome.map_err(|error| {
            error.in_file(shown).followed_by(format_args!("the new file is discarded, and {kept}"))
        })
    }
}

fn take(number: c_int) -> Result<NumberedFile> {
    let file = with_library(|library| library.files.remove(&number)).and_then(Rc::into_inner);
    file.ok_or_else(|| error!(InvalidArgument, "file number {number} is in use"))
}

/// Ranks that disagree about closing leave the file open, so that all still have it. Collective.
pub(super) fn close(number: c_int, commit: bool) -> Result<()> {
    let file = with_library(|library| library.file(number))?;
    let call = format!("{} {}", if commit { "close" } else { "abandon" }, file.shown);
    file.team(false).agree(&call, Ok(())).inspect_err(|error| file.note_failure(error, false))?;
    drop(file);
    let file = take(number)?;
    if commit || file.mode == Mode::Read {
        return file.end(None);
    }
    let team = file.team(false).clone();
    drop(file);
    team.close_parked();
    Ok(())
}

/// Sees to it that a file that has just been opened is not simply forgotten.
pub(super) fn watch_for_the_end(mode: Mode) {
    static HOOKS: [Once; 2] = [Once::new(), Once::new()];
    static PROCESS: OnceLock<u32> = OnceLock::new();
    extern "C" fn at_exit() {
        // The child of a fork has the files too, but they are not its own.
        if PROCESS.get() == Some(&std::process::id()) {
            discard_all();
        }
    }
    let writing = mode != Mode::Read;
    if crate::comm::mpi::is_running() {
        // The last hook runs first. A writer has started libhdf5, so its hook precedes that one's.
        HOOKS[usize::from(writing)].call_once(|| at_finalize(finalize));
    }
    if writing && PROCESS.set(std::process::id()).is_ok() {
        // SAFETY: the handler is a plain function that does not unwind.
        unsafe { libc::atexit(at_exit) };
    }
}

fn finalize() {
    let _turn = library::take_turn();
    finalize_files(|file| !file.parallel && file.mode != Mode::Read);
    // A rank that is still at work gets an error for each call, and so comes here in the end.
    leave_at_finalize();
    finalize_files(|file| file.parallel);
}

fn finalize_files(chosen: fn(&NumberedFile) -> bool) {
    let numbers: Vec<c_int> = with_library(|library| {
        library.files.iter().filter(|(_, file)| chosen(file)).map(|(number, _)| *number).collect()
    });
    for file in numbers.into_iter().filter_map(|number| take(number).ok()) {
        let team = file.team(false).clone();
        if let Err(error) = guarded(|| finalize_file(file))
            && team.is_root()
        {
            warn(format_args!("at MPI_Finalize: {error}"));
        }
    }
}

fn finalize_file(file: NumberedFile) -> Result<()> {
    let team = file.team(false);
    team.agree(&format!("finalise MPI with {} open", file.shown), Ok(()))?;
    if file.mode == Mode::Read {
        return Ok(());
    }
    let objection = team.settle(file.failed_change.get().cloned().map_or(Ok(()), Err)).err();
    file.end(objection)
}

/// Removes the temporary files of a process that is ending. It calls neither MPI nor HDF5.
pub(super) fn discard_all() {
    let Some(_turn) = library::try_turn() else { return };
    for (_, file) in with_library(|library| std::mem::take(&mut library.files)) {
        match &file.contents {
            Contents::Written(writer) => writer.open_file.remove_temporary(),
            Contents::InSteps(_, files) => files.remove_temporaries(),
            _ => {}
        }
        if file.mode != Mode::Read && file.team(false).is_root() {
            warn(format_args!(
                "{} was never closed, so what was not committed is discarded",
                file.shown
            ));
        }
        std::mem::forget(file);
    }
}
