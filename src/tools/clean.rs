//! `parcgns clean`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{HumanBytes, HumanDuration};

use super::output::Printer;
use crate::comm::Team;
use crate::error::{Error, Result};
use crate::file::Unpublished;
use crate::options::Options;
use crate::storage::{probe_cheaply, writer_of};

/// Lists the temporary files that dead runs have left in a folder, and on request removes them.
///
/// A run on this host is dead if its process is gone. Nothing is known of a run on another host,
/// so it counts as dead once its file has not changed for the time of --older-than. The lock files
/// that Open MPI leaves beside a file are treated alike.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns clean run/
  parcgns clean --remove --older-than 2h run/")]
pub(super) struct Arguments {
    /// The folder. Those within it are searched too
    folder: PathBuf,
    /// Remove the files of dead runs
    #[arg(long)]
    remove: bool,
    /// The age at which a file from another host counts as dead
    #[arg(long, value_name = "TIME", default_value = "24h", value_parser = age)]
    older_than: Duration,
}

fn age(text: &str) -> Result<Duration> {
    crate::options::duration("the age", text).map(Option::unwrap_or_default)
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    team.on_root(|| {
        let folder = &arguments.folder;
        let unlisted = |cause| Error::io("cannot be listed", &cause).in_file(folder.display());
        folder.read_dir().map_err(unlisted)?;
        let mut dead = 0;
        for entry in walkdir::WalkDir::new(&arguments.folder).sort_by_file_name() {
            let entry = entry.map_err(|cause| crate::error::error!(Io, "{cause}"))?;
            if entry.file_type().is_file() {
                dead += usize::from(
                    examine(entry.path(), team, arguments, out)
                        .map_err(|error| error.in_file(entry.path().display()))?,
                );
            }
        }
        if dead == 0 {
            out.line("No dead run has left a temporary file.");
        } else if !arguments.remove {
            out.line(format_args!("--remove removes the {dead} of dead runs."));
        }
        Ok(())
    })
}

/// A temporary file or a lock file, with what its name says of its run.
struct Leftover<'n> {
    host: Option<&'n str>,
    process: Option<u32>,
    is_lock: bool,
}

impl<'n> Leftover<'n> {
    fn at(path: &'n Path, size: u64) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let lock = ompio_lock(name, size);
        let is_lock = lock.is_some();
        let (locked, process) = lock.unwrap_or((name, None));
        if let Some((host, process)) = writer_of(locked) {
            return Some(Self { host: Some(host), process: Some(process), is_lock });
        }
        // Other programs have files that end in `.lock` too.
        let is_for_a_file = || locked.ends_with(".cgns") || path.with_file_name(locked).is_file();
        (is_lock && is_for_a_file()).then_some(Self { host: None, process, is_lock })
    }
}

/// The file that OMPIO, which is Open MPI's MPI-IO, has made this one for, and rank 0's process.
///
/// `FILE-JOB-PID.lock` holds one file position, and `FILE.locktest.RANK` is empty.
fn ompio_lock(name: &str, size: u64) -> Option<(&str, Option<u32>)> {
    if let Some((locked, rank)) = name.rsplit_once(".locktest.") {
        return (size == 0 && rank.parse::<u32>().is_ok()).then_some((locked, None));
    }
    let (rest, process) = name.strip_suffix(".lock")?.rsplit_once('-')?;
    let (locked, job) = rest.rsplit_once('-')?;
    let process = job.parse::<u32>().and(process.parse()).ok()?;
    (size <= size_of::<i64>() as u64).then_some((locked, Some(process)))
}

/// Returns whether the file is that of a dead run.
fn examine(path: &Path, team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<bool> {
    let own_host = team.host();
    // A run that is alive may commit the file at any moment.
    let Ok(file) = path.metadata() else { return Ok(false) };
    let Some(Leftover { host, process, is_lock }) = Leftover::at(path, file.len()) else {
        return Ok(false);
    };
    let idle = file.modified().ok().and_then(|changed| changed.elapsed().ok()).unwrap_or_default();
    let is_running_here = host.is_none_or(|host| host == own_host)
        && process.is_some_and(|process| !is_gone(process));
    let dead = !is_running_here && (host == Some(own_host) || idle >= arguments.older_than);
    if dead
        && !is_lock
        && let Some(target) = recoverable_as(path, team)?
    {
        let target = Path::new(&target).display();
        out.line(format_args!(
            "whole    {}  (`parcgns recover {target}` publishes it)",
            path.display()
        ));
        return Ok(false);
    }
    let state = if dead && arguments.remove {
        std::fs::remove_file(path).map_err(|cause| Error::io("cannot be removed", &cause))?;
        "removed"
    } else if dead {
        "dead"
    } else if is_running_here {
        "running"
    } else {
        "recent"
    };
    let size = HumanBytes(file.len());
    let idle = HumanDuration(idle);
    let owner = match (host, process) {
        (Some(host), Some(process)) => format!("process {process} on {host}"),
        _ => "a lock of Open MPI".into(),
    };
    out.line(format_args!(
        "{state:<8} {}  ({size}; {owner}; unchanged for {idle})",
        path.display()
    ));
    Ok(dead)
}

fn is_gone(process: u32) -> bool {
    // In a container, a dead process may never be reaped.
    let status = std::fs::read_to_string(format!("/proc/{process}/status"));
    if status.is_ok_and(|status| status.contains("\nState:\tZ")) {
        return true;
    }
    let process = i32::try_from(process).ok().and_then(rustix::process::Pid::from_raw);
    process.is_none_or(|process| {
        rustix::process::test_kill_process(process) == Err(rustix::io::Errno::SRCH)
    })
}

/// The name that a background commit was to have, if the commit is whole and none has superseded it.
fn recoverable_as(path: &Path, team: &Team) -> Result<Option<std::ffi::OsString>> {
    let options = Options { file_system: probe_cheaply(path), ..Options::default() };
    let alone = team.alone().watched(path, &options);
    let Some(found) = Unpublished::at(&alone, path, &options)? else { return Ok(None) };
    Ok(found.is_whole(&alone, &options)?.then_some(found.names.target))
}
