//! What this host sees of a file that is being written.
//!
//! Where hosts do not see each other's caches, a host sees another's bytes only after the writer
//! has flushed and the reader has refreshed. This type remembers whether either is due.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Access, Disk, Watchdog, lock, retry_while_stale};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::options::FileSystemKind;

pub(super) struct HostView {
    path: PathBuf,
    file_system: FileSystemKind,
    /// For a file that is changed in place. Another job may give its name to a new file at any time.
    inode: Option<u64>,
    watch: Watchdog,
    state: Mutex<CacheState>,
}

#[derive(Default)]
struct CacheState {
    /// Opened at first use, so that idle ranks never trouble the file system.
    disk: Option<Arc<Disk>>,
    /// Whether another host may have written since this one last opened the file.
    stale: bool,
    /// Whether this host may have bytes that the servers lack.
    dirty: bool,
    /// Whether this host may have cached any of the file.
    was_opened: bool,
    /// Whether the end of the commit has anything to wait for.
    changed: bool,
    is_locked: bool,
    is_abandoned: bool,
}

impl HostView {
    pub fn new(
        path: PathBuf,
        file_system: FileSystemKind,
        inode: Option<u64>,
        watch: &Watchdog,
    ) -> Self {
        Self { path, file_system, inode, watch: watch.clone(), state: Mutex::default() }
    }

    pub fn create(&self) -> Result<()> {
        let disk = Disk::open_for(Access::Create, &self.path, &self.watch)?;
        self.state.lock().disk = Some(Arc::new(disk));
        Ok(())
    }

    fn open(&self) -> Result<Disk> {
        let is_missing = |error: &Error| error.kind() == ErrorKind::NotFound;
        let may_be_stale = |error: &Error| {
            (is_missing(error) || error.kind() == ErrorKind::Changed)
                && !self.file_system.is_coherent()
        };
        let open = || {
            let disk = Disk::open_for(Access::Write, &self.path, &self.watch)?;
            ensure!(
                self.inode.is_none_or(|inode| inode == disk.inode()),
                Changed,
                "was replaced while it was being changed"
            );
            Ok(disk)
        };
        retry_while_stale(&self.path, &self.watch, may_be_stale, open).map_err(|error| {
            let advice = match self.file_system {
                FileSystemKind::Local if is_missing(&error) && self.inode.is_none() => {
                    ". Rank 0 has created it on a local disk, but the ranks of a file must share its folder"
                }
                _ => "",
            };
            error!(Io, "{}{advice}", error.cause())
        })
    }

    /// The open file, after a refresh if one is due.
    fn fresh(&self, state: &mut CacheState) -> Result<Arc<Disk>> {
        if let Some(disk) = &state.disk
            && !state.stale
        {
            return Ok(disk.clone());
        }
        ensure!(!state.is_abandoned, InvalidArgument, "has been closed");
        state.flush()?;
        state.close()?;
        let disk = self.open()?;
        if state.stale {
            disk.drop_cache(self.file_system)?;
        }
        // If rank 0 is killed, its lock goes at once, while this rank may still be writing.
        if self.inode.is_some() && self.file_system.is_coherent() {
            state.is_locked = lock::mark_as_writer(&disk).is_ok();
        }
        state.stale = false;
        state.was_opened = true;
        Ok(state.disk.insert(Arc::new(disk)).clone())
    }

    pub fn for_reading(&self) -> Result<Arc<Disk>> {
        self.fresh(&mut self.state.lock())
    }

    pub fn for_writing(&self) -> Result<Arc<Disk>> {
        let mut state = self.state.lock();
        let disk = self.fresh(&mut state)?;
        state.dirty = true;
        state.changed = true;
        Ok(disk)
    }

    pub fn mark_stale(&self) {
        self.state.lock().stale = true;
    }

    pub fn flush(&self) -> Result<()> {
        self.state.lock().flush()
    }

    /// Closes the file. Some network clients return from `close` before the servers have answered.
    pub fn close(&self, durability: Durability) -> Result<()> {
        let mut state = self.state.lock();
        match &state.disk {
            Some(disk) if durability == Durability::Synced && state.changed => disk.sync()?,
            _ if !self.file_system.is_coherent() => state.flush()?,
            _ => {}
        }
        state.dirty = false;
        state.close()
    }

    pub fn drop_cache(&self) -> Result<()> {
        let mut state = self.state.lock();
        if state.was_opened {
            state.stale = true;
            self.fresh(&mut state)?;
        }
        state.close()
    }

    pub fn abandon(&self) {
        let mut state = self.state.lock();
        state.is_abandoned = true;
        let _ = state.close();
    }
}

/// Whether closing waits for stable storage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    Synced,
    Unsynced,
}

impl Durability {
    pub fn of(options: &crate::options::Options) -> Self {
        if options.sync { Self::Synced } else { Self::Unsynced }
    }
}

impl CacheState {
    fn flush(&mut self) -> Result<()> {
        let was_dirty = std::mem::take(&mut self.dirty);
        match &self.disk {
            Some(disk) if was_dirty => disk.flush(),
            _ => Ok(()),
        }
    }

    fn close(&mut self) -> Result<()> {
        let Some(disk) = self.disk.take() else { return Ok(()) };
        if std::mem::take(&mut self.is_locked) {
            lock::unlock(&disk);
        }
        // Worker threads have ended by the time that the file is refreshed or closed.
        Arc::into_inner(disk).map_or(Ok(()), Disk::close)
    }
}

impl Drop for HostView {
    /// Closing blocks while a server is down, and this way the watchdog sees that.
    fn drop(&mut self) {
        let _ = self.state.get_mut().close();
    }
}
