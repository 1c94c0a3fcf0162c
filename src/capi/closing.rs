//! The end of a file: at `cg_close`, at `MPI_Finalize`, or with the process.

use std::ffi::c_int;
use std::sync::{Once, OnceLock};

use super::call::without_panics;
use super::file::{Access, Contents, Mode, NumberedFile, SeriesEntry};
use super::pointers::CALLER;
use super::registry;
use crate::comm::mpi::{at_finalize, has_other_ranks, is_running, leave_at_finalize};
use crate::error::{ErrorKind, Result, error, warn};
use crate::file::finish_commits_at_finalize;
use crate::read::Reader;

/// What closing does with a file that has been written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Commit,
    Abandon,
}

impl NumberedFile {
    /// Fails if a write of values has failed, and the program has not made up for it. Collective.
    pub fn check_committable(&self) -> Result<()> {
        let team = self.team();
        team.agree_on_result(self.check_changeable().and_then(|()| self.splice_all()))?;
        let Err(failed) =
            team.agree_on_result(self.failed_write.get().cloned().map_or(Ok(()), Err))
        else {
            return Ok(());
        };
        let is_complete = match &self.contents {
            Contents::Written(writer) => writer.open_file.is_complete(),
            Contents::InSteps { files, .. } => files.is_complete(),
            _ => true,
        };
        // A conversion fails midway, so it may have left a mix of old and new values.
        if is_complete && failed.kind() != ErrorKind::Conversion { Ok(()) } else { Err(failed) }
    }

    /// Closes the file. One that was written is committed, unless `permission` is an error. Collective.
    fn end(self, mut permission: Result<()>) -> Result<()> {
        if self.mode != Mode::Read {
            permission = permission.and_then(|()| self.check_committable());
        }
        let team = self.team().clone();
        let kept = match self.step_files() {
            Some(_) => "the steps that were finished are kept",
            None => "the old one, if any, is kept",
        };
        let outcome = match self.contents {
            Contents::Unread { mut reader, .. } => {
                return reader.take().and_then(Result::ok).map_or(Ok(()), Reader::close);
            }
            Contents::Read(reader) => return reader.close(),
            Contents::Written(writer) => permission.and_then(|()| match self.series_entry {
                Some(SeriesEntry { series, entry }) => series.lock().commit_entry(writer, entry),
                None => {
                    let pending = writer.commit_then(CALLER, None)?;
                    // Ranks often take turns with a serial file, and the next knows nothing of this commit.
                    let may_be_passed_on = team.size() == 1 && has_other_ranks();
                    pending.map_or(
                        Ok(()),
                        |pending| if may_be_passed_on { pending.wait() } else { Ok(()) },
                    )
                }
            }),
            Contents::InSteps { tree, files } => {
                permission.and_then(|()| files.publish(&tree.root()))
            }
        };
        team.close_deferred();
        outcome.map_err(|error| {
            error
                .in_file(self.shown)
                .followed_by(format_args!("the new file is discarded, and {kept}"))
        })
    }
}

/// Ranks that disagree about closing leave the file open, so that all still have it. Collective.
pub(super) fn close(number: c_int, ending: Ending) -> Result<()> {
    let file = registry::lock_file(number)?;
    let verb = if ending == Ending::Commit { "close" } else { "abandon" };
    let agreed = file.team().agree(&format!("{verb} {}", file.shown), Ok(()));
    agreed.inspect_err(|error| file.note_failed_change(error))?;
    drop(file);
    let file = registry::remove_file(number)?;
    if ending == Ending::Commit || file.mode == Mode::Read {
        return file.end(Ok(()));
    }
    let team = file.team().clone();
    drop(file);
    team.close_deferred();
    Ok(())
}

/// Sees to it that a file that has just been opened is not simply forgotten.
pub(super) fn watch_for_the_end(mode: Mode, access: Access) {
    static SERIAL_HOOK: Once = Once::new();
    static PARALLEL_HOOK: Once = Once::new();
    static WRITING_PROCESS: OnceLock<u32> = OnceLock::new();
    extern "C" fn at_exit() {
        // The child of a fork has the files too, but they are not its own.
        if WRITING_PROCESS.get() == Some(&std::process::id()) {
            discard_all();
        }
    }
    if is_running() {
        // The last hook runs first. Ours must precede the one that the first parallel file sets,
        // which waits for the other ranks.
        let hook = if access == Access::Parallel { &PARALLEL_HOOK } else { &SERIAL_HOOK };
        hook.call_once(|| at_finalize(finalize));
    }
    if mode != Mode::Read && WRITING_PROCESS.set(std::process::id()).is_ok() {
        // SAFETY: the handler is a plain function that does not unwind.
        unsafe { libc::atexit(at_exit) };
    }
}

fn finalize() {
    finalize_files(|file| !file.is_parallel() && file.mode != Mode::Read);
    // A rank that is still at work gets an error for each call, and so comes here in the end.
    leave_at_finalize();
    finalize_files(NumberedFile::is_parallel);
    // Those files may have been left to the background.
    finish_commits_at_finalize();
}

fn finalize_files(is_chosen: fn(&NumberedFile) -> bool) {
    let mut numbers = registry::file_numbers();
    numbers
        .retain(|&number| registry::lock_file_if_open(number).is_some_and(|file| is_chosen(&file)));
    for file in numbers.into_iter().filter_map(|number| registry::remove_file(number).ok()) {
        let team = file.team().clone();
        if let Err(error) = without_panics(None, || finalize_file(file))
            && team.is_root()
        {
            warn(format_args!("at MPI_Finalize: {error}"));
        }
    }
}

fn finalize_file(file: NumberedFile) -> Result<()> {
    let team = file.team();
    team.agree(&format!("finalise MPI with {} open", file.shown), Ok(()))?;
    if file.mode == Mode::Read {
        return Ok(());
    }
    if file.series_entry.is_some() {
        let cause = error!(
            Incomplete,
            "was never closed, so it may be unfinished; the series stays as it was"
        );
        return Err(cause.in_file(&file.shown));
    }
    let permission = team.agree_on_result(file.failed_change.get().cloned().map_or(Ok(()), Err));
    file.end(permission)
}

/// Removes the temporary files of a process that is ending. It calls neither MPI nor HDF5.
pub(super) fn discard_all() {
    registry::forget_files(|file| {
        match &file.contents {
            Contents::Written(writer) => writer.open_file.discard_at_exit(),
            Contents::InSteps { files, .. } => files.remove_temporaries(),
            _ => return,
        }
        if file.team().is_root() {
            warn(format_args!(
                "{} was never closed, so what was not committed is discarded",
                file.shown
            ));
        }
    });
}
