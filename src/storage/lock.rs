//! The lock that lets one writer at a time change a file, and lets any number of programs read it.
//!
//! libhdf5 locks with `flock`: exclusively to write, and shared to read. So a shared `flock` keeps
//! out its writers. Our own writers each put a *read* lock on one byte far past the end of the file,
//! and then ask whether anyone else has. A write lock would shut out libhdf5's readers on NFS,
//! Lustre and GlusterFS, where `flock` and byte locks are one mechanism.

use std::ops::Range;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use rustix::fs::FlockOperation;

use super::{Disk, Phase, Watchdog, forget_cached_name, locks_stay_on_host, system};
use crate::background::Background;
use crate::error::{Result, ensure, error};
use crate::options::{FileSystemKind, Locks, Options};

const WRITERS_BYTE: u64 = 1 << 62;
const LOCKING: Phase = Phase::Io("locking the file");
/// The ranks of a job that was killed need a moment to die.
const PATIENCE: Duration = Duration::from_secs(2);
/// MooseFS keeps the locks of a dead host for a day. So a live writer lengthens its lock at each beat.
const BEAT: Duration = Duration::from_millis(500);
const LONGEST_SILENCE: Duration = Duration::from_secs(6);

pub(crate) struct WriterLock {
    disk: Arc<Disk>,
    /// Why another writer may be at work all the same, if that is so.
    pub doubt: Option<&'static str>,
    heartbeat: Option<(Sender<()>, Background<()>)>,
}

enum Attempt {
    Locked,
    Doubtful(&'static str),
    /// By one of our writers, whose lock has this length.
    Held(u64),
    HeldByLibhdf5,
}

impl WriterLock {
    /// Locks the file that has this name now. Fails with `Busy` if another writer has it.
    pub fn take(path: &Path, options: &Options, watch: &Watchdog) -> Result<Self> {
        let kind = options.file_system.kind;
        let start = Instant::now();
        let mut first_length = None;
        loop {
            let disk = Arc::new(Disk::open(path, watch)?);
            let mut lock = Self { disk, doubt: None, heartbeat: None };
            let attempt = match options.locks {
                Locks::Off => Attempt::Doubtful("locks=off is set"),
                _ => watch.during(LOCKING, || lock.attempt(kind)),
            };
            let is_taken = match attempt {
                Attempt::Locked => {
                    lock.doubt = doubt_about_hosts(path, options);
                    true
                }
                Attempt::Doubtful(doubt) => {
                    lock.doubt = Some(doubt);
                    true
                }
                Attempt::Held(length) => {
                    let is_alive =
                        kind.is_coherent() || *first_length.get_or_insert(length) != length;
                    ensure!(
                        !is_alive || start.elapsed() < PATIENCE,
                        Busy,
                        "cannot be changed: another writer has it open. Try again when that one has closed it"
                    );
                    lock.doubt = Some("a writer that no longer answers has it locked");
                    !is_alive && start.elapsed() > LONGEST_SILENCE
                }
                Attempt::HeldByLibhdf5 => {
                    ensure!(
                        start.elapsed() < PATIENCE,
                        Busy,
                        "cannot be changed: another program has it open for writing. Try again when that one has closed it"
                    );
                    false
                }
            };
            // The writer before may have replaced the file just as it let go.
            if is_taken && lock.has_name(path, kind) {
                return lock.beating(options);
            }
            ensure!(
                start.elapsed() < 2 * LONGEST_SILENCE,
                Busy,
                "cannot be changed: other writers keep replacing it"
            );
            drop(lock);
            // Two writers that come at once see each other, and must not come back at once.
            let milliseconds = 10 + getrandom::u32().unwrap_or(0) % 40;
            std::thread::sleep(Duration::from_millis(milliseconds.into()));
        }
    }

    fn attempt(&self, kind: FileSystemKind) -> Attempt {
        let file = self.disk.file();
        let would_block = |cause: &std::io::Error| {
            matches!(cause.raw_os_error(), Some(libc::EAGAIN | libc::EACCES))
        };
        let other = match mark_as_writer(&self.disk).and_then(|()| self.other_lock()) {
            Ok(other) => other,
            Err(cause) if would_block(&cause) => return Attempt::HeldByLibhdf5,
            Err(_) => return Attempt::Doubtful("the file system has no locks"),
        };
        match other {
            Some(bytes) if bytes.start == WRITERS_BYTE => {
                return Attempt::Held(bytes.end - bytes.start);
            }
            Some(_) => {
                return Attempt::Doubtful("a reader's lock hides whether another writer has it");
            }
            None => {}
        }
        // Where the two kinds of lock are one mechanism, the byte's lock keeps libhdf5 out already.
        // An `flock` would only hide it from our next writer.
        if matches!(kind, FileSystemKind::Nfs | FileSystemKind::Glusterfs) {
            return Attempt::Locked;
        }
        let shared = rustix::fs::flock(file, FlockOperation::NonBlockingLockShared);
        if shared.is_err_and(|cause| would_block(&cause.into())) {
            return Attempt::HeldByLibhdf5;
        }
        if self.other_lock().is_ok_and(|other| other.is_some_and(|bytes| bytes.start == 0)) {
            let _ = rustix::fs::flock(file, FlockOperation::NonBlockingUnlock);
        }
        Attempt::Locked
    }

    fn other_lock(&self) -> std::io::Result<Option<Range<u64>>> {
        system::other_lock(self.disk.file(), WRITERS_BYTE..WRITERS_BYTE + 1)
    }

    fn beating(mut self, options: &Options) -> Result<Self> {
        if options.file_system.kind.is_coherent() || options.locks == Locks::Off {
            return Ok(self);
        }
        let (stop, stopped) = channel();
        let disk = self.disk.clone();
        let beat = move || {
            let mut end = WRITERS_BYTE + 1;
            while stopped.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                end += 1;
                let _ = system::lock_for_reading(disk.file(), WRITERS_BYTE..end);
            }
            Ok(())
        };
        self.heartbeat = Some((stop, Background::start(beat)?));
        Ok(self)
    }

    pub fn inode(&self) -> u64 {
        self.disk.inode()
    }

    fn has_name(&self, path: &Path, kind: FileSystemKind) -> bool {
        if !kind.is_coherent() {
            forget_cached_name(path, &self.disk.watch);
        }
        let named = self.disk.watch.during(LOCKING, || path.metadata());
        named.is_ok_and(|named| named.ino() == self.inode() && named.nlink() > 0)
            && self
                .disk
                .watch
                .during(LOCKING, || listed_inode(path, kind))
                .is_none_or(|inode| inode == self.inode())
    }

    /// Fails unless the name still leads to the locked file.
    pub fn check_name(&self, path: &Path, kind: FileSystemKind) -> Result<()> {
        let cause =
            "was replaced or removed while it was being changed, so this change is not committed";
        if self.has_name(path, kind) { Ok(()) } else { Err(error!(Changed, "{cause}")) }
    }
}

impl Drop for WriterLock {
    fn drop(&mut self) {
        self.disk.watch.during(LOCKING, || {
            self.heartbeat = None;
            unlock(&self.disk);
        });
    }
}

/// Keeps the next writer out for as long as this descriptor is open.
pub(super) fn mark_as_writer(disk: &Disk) -> std::io::Result<()> {
    system::lock_for_reading(disk.file(), WRITERS_BYTE..WRITERS_BYTE + 1)
}

/// Closing is not enough, since a process that the program has forked shares the descriptor.
pub(super) fn unlock(disk: &Disk) {
    let _ = rustix::fs::flock(disk.file(), FlockOperation::NonBlockingUnlock);
    let _ = system::unlock(disk.file());
}

/// A client may keep a name for a file that was replaced but has another link. Its listing is fresh.
fn listed_inode(path: &Path, kind: FileSystemKind) -> Option<u64> {
    if !matches!(kind, FileSystemKind::Glusterfs | FileSystemKind::Moosefs | FileSystemKind::Nfs) {
        return None;
    }
    let path = path.canonicalize().ok()?;
    let mut entries = path.parent()?.read_dir().ok()?.flatten();
    entries.find(|entry| Some(&*entry.file_name()) == path.file_name()).map(|entry| entry.ino())
}

fn doubt_about_hosts(path: &Path, options: &Options) -> Option<&'static str> {
    use FileSystemKind::{Glusterfs, Gpfs, Local, Lustre, Moosefs, Nfs};
    match options.file_system.kind {
        _ if options.locks == Locks::On => None,
        Local | Gpfs | Moosefs | Glusterfs => None,
        Lustre | Nfs => locks_stay_on_host(path)
            .then_some("the file system is mounted with locks that do not reach other hosts"),
        _ => Some("this file system's locks may not reach other hosts; if they do, set locks=on"),
    }
}
