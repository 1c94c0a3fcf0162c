//! Commits that leave a file open or go on in the background, recovery, and checkpoint series.

use std::sync::Arc;

use parking_lot::Mutex;

use super::prelude::*;
use crate::capi::closing::watch_for_the_end;
use crate::capi::codes::unusable;
use crate::capi::file::{Access, Contents, Mode, NumberedFile, SeriesEntry};
use crate::capi::job::current_ranks;
use crate::capi::registry::{self, SeriesNumber};
use crate::capi::settings;
use crate::file::{Recovery, recover};
use crate::file::{poll_commits, wait_for_commits};
use crate::series::{Checkpoint, Entry, Series};
use crate::write::Writer;

fn add_file(mode: Mode, contents: Contents, series_entry: Option<SeriesEntry>) -> Result<c_int> {
    let file = NumberedFile::of_series(mode, contents, series_entry)?;
    watch_for_the_end(mode, if file.is_parallel() { Access::Parallel } else { Access::Serial });
    Ok(registry::add_file(file))
}

fn check_no_file_is_open(series: &Arc<Mutex<Series>>) -> Result<()> {
    // The table of series has one reference, and this call another.
    ensure!(
        Arc::strong_count(series) == 2,
        InvalidArgument,
        "the series has a file open for writing; close that first, or abandon it"
    );
    Ok(())
}

fn add_entry(
    series: Arc<Mutex<Series>>,
    begin: impl FnOnce(&mut Series) -> Result<(Writer, Entry)>,
) -> Result<c_int> {
    check_no_file_is_open(&series)?;
    let (out, entry) = begin(&mut series.lock())?;
    add_file(Mode::Write, Contents::Written(out), Some(SeriesEntry { series, entry }))
}

fn give_checkpoint(checkpoint: Checkpoint, file: Output<c_int>, time: Output<f64>) -> Result<()> {
    time.set(checkpoint.time())?;
    file.set(add_file(Mode::Read, Contents::Read(checkpoint.reader), None)?)
}

fn iteration_of(number: i64) -> Result<u64> {
    u64::try_from(number)
        .map_err(|_| error!(InvalidArgument, "the iteration must not be negative, but is {number}"))
}

/// `count` names, with a value for each.
fn row<'a>(names: &'a [String], values: &[f64]) -> Vec<(&'a str, f64)> {
    names.iter().map(String::as_str).zip(values.iter().copied()).collect()
}

fn names_of(count: c_int, names: Input<In<c_char>>) -> Result<Vec<String>> {
    names.slice(count.max(0) as u64)?.iter().map(|name| name.accept("names")?.name()).collect()
}

export! {
    Change fn parcgns_publish(file: FileNumber) {
        file.publish()
    }

    Local fn parcgns_wait() {
        wait_for_commits()
    }

    Local fn parcgns_poll(is_done: Ptr<c_int>) {
        let are_done = poll_commits()?;
        is_done.set(c_int::from(are_done))
    }

    Local fn parcgns_recover(path: In<c_char>, outcome: Out<c_int>) {
        let team = current_ranks()?;
        let path = team.agree("recover a file", path.path())?;
        outcome.set(match recover(&team, path)? {
            Recovery::Unchanged => 0,
            Recovery::Published => 1,
            Recovery::SteppedBack => 2,
        })
    }

    Local fn parcgns_series_open(path: In<c_char>, keep_last: c_int, series: Ptr<c_int>) {
        let team = current_ranks()?;
        let count = usize::try_from(keep_last).map_err(|_| unusable("keep_last", keep_last));
        let arguments = series.set(0).and_then(|()| Ok((path.path()?, count?)));
        let (path, keep_last) = team.agree("open a series", arguments)?;
        let opened = Series::open_with(&team, path, &settings::options())?;
        series.set(registry::add_series(opened.keep_last(keep_last)))
    }

    Local fn parcgns_series_restart(
        series: SeriesNumber, file: Ptr<c_int>, time: Out<f64>, iteration: Out<Size>,
    ) {
        let checkpoint = series.lock().restart()?;
        iteration.set(checkpoint.as_ref().map_or(0, Checkpoint::iteration))?;
        match checkpoint {
            Some(checkpoint) => give_checkpoint(checkpoint, file, time),
            None => time.set(0.0).and_then(|()| file.set(0)),
        }
    }

    Local fn parcgns_series_restart_from(
        series: SeriesNumber, iteration: Size, file: Ptr<c_int>, time: Out<f64>,
    ) {
        let checkpoint = series.lock().restart_from(iteration_of(iteration)?)?;
        give_checkpoint(checkpoint, file, time)
    }

    Local fn parcgns_series_write_mesh(series: SeriesNumber, file: Ptr<c_int>) {
        file.set(add_entry(series, Series::begin_mesh)?)
    }

    Local fn parcgns_series_link_mesh(series: SeriesNumber, path: In<c_char>) {
        let path = path.path()?;
        series.lock().link_mesh(path)
    }

    Local fn parcgns_series_add_step(
        series: SeriesNumber, time: f64, iteration: Size, file: Ptr<c_int>,
    ) {
        let iteration = iteration_of(iteration)?;
        file.set(add_entry(series, |series| series.begin_step(time, iteration))?)
    }

    Local fn parcgns_series_add_convergence(
        series: SeriesNumber, owner: Text, count: c_int, names: In<In<c_char>>, values: In<f64>,
    ) {
        let names = names_of(count, names)?;
        let row = row(&names, values.slice(names.len() as u64)?);
        series.lock().add_convergence(&String::from_utf8_lossy(owner), &row)
    }

    Local fn parcgns_series_add_probe_sample(
        series: SeriesNumber, base: Name, probe: Name, position: In<f64>, count: c_int,
        names: In<In<c_char>>, values: In<f64>,
    ) {
        let names = names_of(count, names)?;
        let row = row(&names, values.slice(names.len() as u64)?);
        series.lock().add_probe_sample(&base, &probe, position.slice(3)?, &row)
    }

    Local fn parcgns_series_close(series: c_int) {
        check_no_file_is_open(&registry::series(series)?)?;
        let series = registry::remove_series(series)?;
        series.lock().finish()
    }
}
