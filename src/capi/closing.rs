//! The end of a file: at `cg_close`, or with the process.

use std::ffi::c_int;
use std::sync::OnceLock;

use super::file::{Access, Contents, Mode, NumberedFile, SeriesEntry};
use super::job::has_other_ranks;
use super::pointers::CALLER;
use super::registry;
use crate::error::{Result, warn};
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
        team.agree_on_result(self.half_written.get().cloned().map_or(Ok(()), Err))?;
        if is_complete { Ok(()) } else { Err(failed) }
    }

    fn abandon(self) -> Result<()> {
        let team = self.team().clone();
        drop(self);
        team.close_deferred();
        Ok(())
    }

    /// Closes the file. One that was written is committed, unless `permission` is an error. Collective.
    pub fn end(self, mut permission: Result<()>) -> Result<()> {
        if self.is_diskless {
            return self.abandon();
        }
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
    file.abandon()
}

/// Sees to it that a file that has just been opened is not simply forgotten.
#[cfg_attr(not(feature = "mpi-direct"), expect(unused_variables))]
pub(super) fn watch_for_the_end(mode: Mode, access: Access) {
    static WRITING_PROCESS: OnceLock<u32> = OnceLock::new();
    extern "C" fn at_exit() {
        // The child of a fork has the files too, but they are not its own.
        if WRITING_PROCESS.get() == Some(&std::process::id()) {
            discard_all();
        }
    }
    #[cfg(feature = "mpi-direct")]
    super::finalize::watch_for_finalize(access);
    if mode != Mode::Read && WRITING_PROCESS.set(std::process::id()).is_ok() {
        // SAFETY: the handler is a plain function that does not unwind.
        unsafe { libc::atexit(at_exit) };
    }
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
