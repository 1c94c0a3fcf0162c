//! Stale names: for a moment after a rename, another host may still find the old file, or none.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use super::{Phase, Watchdog, system};

/// GlusterFS and MooseFS keep a name for 1 s. NFS keeps that of a changing folder for 3 s.
const PATIENCE: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Makes this host's client ask the server about a name, as far as a program can.
pub(crate) fn forget_cached_name(path: &Path, watch: &Watchdog) {
    watch.during(Phase::Io("looking for the file"), || {
        // NFS checks its cached names when their folder is opened.
        let folder = path.parent().filter(|folder| *folder != Path::new(""));
        let _ = File::open(folder.unwrap_or(Path::new(".")));
        // No client has this attribute in its cache. If the server no longer has the file that
        // the client asks about, the kernel looks the name up again.
        let _ = system::extended_attribute(path, c"user.parcgns");
    });
}

/// Repeats an attempt to open `path` while it fails in a way that a stale name would explain.
pub(crate) fn retry_while_stale<T, E>(
    path: &Path,
    watch: &Watchdog,
    may_be_stale: impl Fn(&E) -> bool,
    attempt: impl Fn() -> Result<T, E>,
) -> Result<T, E> {
    let start = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        match attempt() {
            Err(error) if may_be_stale(&error) && start.elapsed() < PATIENCE => {}
            outcome => return outcome,
        }
        std::thread::sleep(pause);
        pause = (2 * pause).min(LONGEST_PAUSE);
        forget_cached_name(path, watch);
    }
}
