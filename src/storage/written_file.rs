//! One rank's view of the file that is being written.
//!
//! Where hosts do not see each other's caches, a host sees another's bytes only after the writer
//! has flushed and the reader has refreshed. This type remembers whether either is due.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::{Access, Disk, Watchdog, retry_while_stale};
use crate::error::{Error, ErrorKind, Result, error};
use crate::options::FileSystemKind;
use crate::values::Patches;

/// Hosts without coherent caches never write to one block at once. No system has larger pages.
pub(crate) const BLOCK: u64 = 64 << 10;

pub(crate) struct WrittenFile {
    path: PathBuf,
    file_system: FileSystemKind,
    watch: Watchdog,
    view: Mutex<CacheState>,
    unwritten: Mutex<Unwritten>,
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
}

/// Bytes that are in memory only. Reads see them all the same.
#[derive(Default)]
pub(crate) struct Unwritten {
    /// Small arrays that were written collectively. Every rank has the same.
    pub gathered: Patches,
    /// The parts of blocks that this rank has written independently since.
    pub held: Patches,
}

impl WrittenFile {
    pub fn new(path: &Path, file_system: FileSystemKind, watch: &Watchdog) -> Self {
        Self {
            path: path.to_owned(),
            file_system,
            watch: watch.clone(),
            view: Mutex::default(),
            unwritten: Mutex::default(),
        }
    }

    /// Creates the file, unless it has been created with its layout already.
    pub fn create(&self) -> Result<()> {
        let disk = Disk::open_for(Access::Create, &self.path, &self.watch)?;
        self.view.lock().disk = Some(Arc::new(disk));
        Ok(())
    }

    /// Fills the empty file with a copy of another.
    pub fn copy_from(&self, original: &Disk) -> Result<()> {
        let copied = original.copy_to(&*self.for_writing()?);
        copied.map_err(|cause| Error::io("cannot be copied for modification", &cause))
    }

    pub fn unwritten(&self) -> MutexGuard<'_, Unwritten> {
        self.unwritten.lock()
    }

    fn open(&self) -> Result<Disk> {
        let is_missing = |error: &Error| error.kind() == ErrorKind::NotFound;
        let may_be_stale = |error: &Error| is_missing(error) && !self.file_system.is_coherent();
        let open = || Disk::open_for(Access::Write, &self.path, &self.watch);
        retry_while_stale(&self.path, &self.watch, may_be_stale, open).map_err(|error| {
            let advice = match self.file_system {
                FileSystemKind::Local if is_missing(&error) => {
                    ". Rank 0 has created it on a local disk, but the ranks of a file must share its folder"
                }
                _ => "",
            };
            error!(Io, "{}{advice}", error.cause())
        })
    }

    /// The open file, after a refresh if one is due.
    fn fresh(&self, view: &mut CacheState) -> Result<Arc<Disk>> {
        if let Some(disk) = &view.disk
            && !view.stale
        {
            return Ok(disk.clone());
        }
        view.flush()?;
        view.close()?;
        let disk = self.open()?;
        if view.stale {
            if self.file_system == FileSystemKind::Glusterfs {
                disk.drop_small_copy();
            }
            disk.touch()?;
        }
        view.stale = false;
        view.was_opened = true;
        Ok(view.disk.insert(Arc::new(disk)).clone())
    }

    fn for_writing(&self) -> Result<Arc<Disk>> {
        let mut view = self.view.lock();
        let disk = self.fresh(&mut view)?;
        view.dirty = true;
        view.changed = true;
        Ok(disk)
    }

    /// Notes that another host has written and flushed.
    pub fn mark_stale(&self) {
        self.view.lock().stale = true;
    }

    /// Refreshes now, for the sake of a library that has the file open too.
    pub fn refresh(&self) -> Result<()> {
        self.fresh(&mut self.view.lock()).map(drop)
    }

    /// Notes that a library has written to the file from this host, so that a flush or a sync is due.
    #[cfg(feature = "hdf5")]
    pub fn mark_dirty(&self) -> Result<()> {
        self.for_writing().map(drop)
    }

    /// A client completes a partly written page from its cache, so the view is refreshed first.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.for_writing()?.write(offset, bytes)
    }

    pub fn write_patches(&self, patches: &Patches) -> Result<()> {
        const LONGEST_JOINED: usize = 16 << 20;
        let mut runs = patches.runs().peekable();
        while let Some((start, first)) = runs.next() {
            let mut joined = std::borrow::Cow::Borrowed(first);
            while let Some((_, run)) = runs.next_if(|(next, _)| {
                *next == start + joined.len() as u64 && joined.len() < LONGEST_JOINED
            }) {
                joined.to_mut().extend_from_slice(run);
            }
            self.write(start, &joined)?;
        }
        Ok(())
    }

    pub fn reserve(&self, bytes: Range<u64>) -> Result<()> {
        self.for_writing()?.reserve(bytes.start, bytes.end - bytes.start)
    }

    /// Fails if so many more bytes would not fit. No rank may be writing meanwhile.
    #[cfg(feature = "hdf5")]
    pub fn check_room(&self, len: u64) -> Result<()> {
        self.for_writing()?.check_room(len)
    }

    /// Reads what the file will hold. What nobody has written yet is zeros.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let range = offset..offset + bytes.len() as u64;
        if !self.unwritten().gathered.covers(range) {
            self.read_stored(offset, bytes)?;
        }
        let unwritten = self.unwritten();
        unwritten.gathered.apply(offset, bytes);
        unwritten.held.apply(offset, bytes);
        Ok(())
    }

    /// Reads what the file holds now, and returns how many of the bytes lie before its end.
    pub fn read_stored(&self, offset: u64, bytes: &mut [u8]) -> Result<usize> {
        let disk = self.fresh(&mut self.view.lock())?;
        let available = disk.current_len()?.saturating_sub(offset).min(bytes.len() as u64);
        let (stored, beyond) = bytes.split_at_mut(available as usize);
        beyond.fill(0);
        if !stored.is_empty() {
            disk.read_values(offset, stored)?;
        }
        Ok(stored.len())
    }

    /// Sends what this rank has written to the servers.
    pub fn flush(&self) -> Result<()> {
        self.view.lock().flush()
    }

    /// Closes the file, after waiting for stable storage.
    pub fn sync_and_close(&self) -> Result<()> {
        let mut view = self.view.lock();
        if let Some(disk) = &view.disk
            && view.changed
        {
            disk.sync()?;
        }
        view.close()
    }

    /// Drops what this host has cached of the finished file, which its readers would otherwise get.
    pub fn drop_cache(&self) -> Result<()> {
        let mut view = self.view.lock();
        if view.was_opened {
            view.stale = true;
            self.fresh(&mut view)?;
        }
        view.close()
    }

    /// Closes the file. Some network clients return from `close` before the servers have answered.
    pub fn close(&self) -> Result<()> {
        let mut view = self.view.lock();
        if !self.file_system.is_coherent() {
            view.flush()?;
        }
        view.close()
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
        // Worker threads have ended by the time that the file is refreshed or closed.
        self.disk.take().and_then(Arc::into_inner).map_or(Ok(()), Disk::close)
    }
}

impl Drop for WrittenFile {
    /// Closing blocks while a server is down, and this way the watchdog sees that.
    fn drop(&mut self) {
        let _ = self.view.get_mut().close();
    }
}
