//! Lets one rank have a background commit published, when no thread of the others may call MPI.
//!
//! A rank may open a file by itself that all ranks have just closed. It then leaves a request
//! beside the file. A thread of rank 0 sees that, and publishes the commit once it can prove it whole.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::pending::{Sequel, run_sequel};
use super::proof::{Proof, prove};
use super::target::Target;
use crate::background::Background;
use crate::error::{Error, Result, error};
use crate::storage::{Disk, forget_cached_name, retry_while_stale};

const PAUSE: Duration = Duration::from_millis(100);
/// How long rank 0 goes on after the last bytes have arrived. A rank whose write failed sends no more.
const PATIENCE: Duration = Duration::from_secs(30);
const TIME_TO_LET_GO: Duration = Duration::from_secs(2);

fn request_path(target: &Target) -> PathBuf {
    target.path.with_file_name(format!(".parcgns-{:x}.request", target.record().token()))
}

fn has_request(target: &Target, path: &Path) -> bool {
    if !target.options.file_system.kind.is_coherent() {
        forget_cached_name(path, target.team.watch());
    }
    path.exists()
}

/// Returns once the commit is published. Local.
pub(super) fn wait_for_publication(target: &Target) -> Result<()> {
    let wait = || {
        target.file.wait()?;
        let record = target.record();
        let path = request_path(target);
        let mut requested = Ok(());
        if !target.holds(&record) {
            // Ranks that ask at once may get in each other's way, and one request serves all.
            requested = std::fs::write(&path, "");
            let mut last_unpublished = Instant::now();
            // Rank 0 removes the request once it has let go of the file, unless it has exited by then.
            while has_request(target, &path) && last_unpublished.elapsed() < TIME_TO_LET_GO {
                if !target.holds(&record) {
                    last_unpublished = Instant::now();
                }
                std::thread::sleep(PAUSE / 4);
                forget_cached_name(&target.path, target.team.watch());
            }
            let _ = std::fs::remove_file(&path);
        }
        let look = || match &requested {
            _ if target.holds(&record) => Ok(()),
            Ok(()) => Err(error!(
                Io,
                "has not been written whole by all the ranks that closed it; their next call gives the cause"
            )),
            Err(cause) => Err(Error::io("cannot be waited for", cause)),
        };
        let may_be_stale = |_: &Error| !target.options.file_system.kind.is_coherent();
        retry_while_stale(&target.path, target.team.watch(), may_be_stale, look)
    };
    wait().map_err(|error| target.in_file(error))
}

/// The thread of rank 0. Dropping this stops it.
pub(super) struct RequestListener {
    _stop: Sender<()>,
    _thread: Background<()>,
}

impl RequestListener {
    pub fn start(target: &Arc<Target>, sequel: &Arc<Mutex<Option<Sequel>>>) -> Option<Self> {
        let (stop, stopped) = channel();
        let target = target.clone();
        let sequel = sequel.clone();
        let thread = Background::start(move || {
            let path = request_path(&target);
            let mut is_published = false;
            while stopped.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                if !has_request(&target, &path) {
                    continue;
                }
                if !is_published && publish_when_whole(&target, &stopped).unwrap_or(false) {
                    is_published = true;
                    drop(target.take_lock());
                    run_sequel(sequel.lock().take());
                }
                let _ = std::fs::remove_file(&path);
            }
            Ok(())
        });
        Some(Self { _stop: stop, _thread: thread.ok()? })
    }
}

fn publish_when_whole(target: &Target, stopped: &Receiver<()>) -> Result<bool> {
    target.file.wait()?;
    let Some(trailer) = target.trailer() else { return Ok(false) };
    let alone = target.team.alone();
    let mut fewest_missing = usize::MAX;
    let mut last_progress = Instant::now();
    loop {
        let start = Instant::now();
        let Proof::Damaged { blocks, .. } =
            prove(&alone, target.written_path(), &target.options, &trailer)?
        else {
            // The other ranks' threads may not have synced yet.
            if target.options.sync {
                Disk::open(target.written_path(), alone.watch())?.sync()?;
            }
            return target.publish().map(|()| true);
        };
        if blocks < fewest_missing {
            fewest_missing = blocks;
            last_progress = Instant::now();
        }
        let is_stopped =
            stopped.recv_timeout(start.elapsed().max(PAUSE)) != Err(RecvTimeoutError::Timeout);
        if is_stopped || last_progress.elapsed() > PATIENCE {
            return Ok(false);
        }
    }
}
