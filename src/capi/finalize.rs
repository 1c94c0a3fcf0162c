//! The files that are still open at `MPI_Finalize`.

use std::sync::Once;

use super::call::without_panics;
use super::file::{Access, Mode, NumberedFile};
use super::job::{at_finalize, is_running, leave_at_finalize};
use super::registry;
use crate::error::{Result, error, warn};
use crate::file::finish_commits_at_finalize;

pub(super) fn watch_for_finalize(access: Access) {
    static SERIAL_HOOK: Once = Once::new();
    static PARALLEL_HOOK: Once = Once::new();
    if is_running() {
        // The last hook runs first. Ours must precede the one that the first parallel file sets,
        // which waits for the other ranks.
        let hook = if access == Access::Parallel { &PARALLEL_HOOK } else { &SERIAL_HOOK };
        hook.call_once(|| at_finalize(finalize));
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
