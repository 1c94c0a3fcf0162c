//! Ends a job whose file system may be dead. Each step that could block has a thread and a deadline.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::{call_warning_hook, print_warning};

/// How long each step may take. Other ranks' reports get out in that time too.
const DEADLINE: Duration = Duration::from_secs(1);

static TEMPORARIES: Mutex<Vec<Weak<Path>>> = Mutex::new(Vec::new());
static TELL_LAUNCHER: OnceLock<fn(i32)> = OnceLock::new();

/// An abort removes the file for as long as the returned path is kept.
pub(super) fn guard_temporary(path: &Path) -> Arc<Path> {
    let mut temporaries = TEMPORARIES.lock();
    temporaries.retain(|kept| kept.strong_count() > 0);
    // Simulated ranks are all in one process.
    if let Some(known) = temporaries.iter().filter_map(Weak::upgrade).find(|kept| **kept == *path) {
        return known;
    }
    let path: Arc<Path> = path.into();
    temporaries.push(Arc::downgrade(&path));
    path
}

#[cfg(feature = "mpi-direct")]
pub(super) fn set_launcher(tell: fn(i32)) {
    TELL_LAUNCHER.get_or_init(|| tell);
}

pub(super) fn end_job(message: Option<String>, status: i32) -> ! {
    // Standard error may be a file on the dead file system.
    if let Some(message) = message {
        let for_hook = message.clone();
        in_background(move || print_warning(&message));
        in_background(move || _ = call_warning_hook(&for_hook));
    }
    let temporaries: Vec<PathBuf> = TEMPORARIES
        .lock()
        .iter()
        .filter_map(Weak::upgrade)
        .map(|path| path.to_path_buf())
        .collect();
    for path in temporaries {
        in_background(move || _ = std::fs::remove_file(path));
    }
    std::thread::sleep(DEADLINE);
    // Exiting closes the files, which blocks on a dead file system. The launcher would then never
    // see this process end, so it is told first.
    if let Some(&tell) = TELL_LAUNCHER.get() {
        in_background(move || tell(status));
        std::thread::sleep(2 * DEADLINE);
    }
    // Exit handlers would enter MPI and HDF5.
    signal_hook::low_level::exit(status)
}

fn in_background(step: impl FnOnce() + Send + 'static) {
    let _ = std::thread::Builder::new().name("parcgns-abort".into()).spawn(step);
}
