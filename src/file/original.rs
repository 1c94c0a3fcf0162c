//! The file that a writer modifies, as rank 0 holds it: locked, and as it was at the start.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result, ensure};
use crate::format::{LastCommit, Superblock, Trailer, crc64_of};
use crate::options::{FileSystemKind, Options};
use crate::storage::{Access, BLOCK, Disk, Durability, Watchdog, WriterLock};

const CHANGED_MEANWHILE: &str =
    "was changed by another writer meanwhile, so this change is not committed";

pub(super) struct Original {
    pub disk: Arc<Disk>,
    pub lock: WriterLock,
    path: PathBuf,
    file_system: FileSystemKind,
    version: u64,
}

/// What tells the published contents of a file from all its others. It is 0 if there is no file.
pub(super) fn version_at(
    path: &Path,
    file_system: FileSystemKind,
    watch: &Watchdog,
) -> Result<u64> {
    match Disk::open_afresh(path, file_system, watch) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(0),
        disk => version_of(&disk?),
    }
}

fn version_of(disk: &Disk) -> Result<u64> {
    let inode = disk.inode().to_le_bytes();
    Ok(match LastCommit::of(disk) {
        Ok(LastCommit { superblock, record: Some(record), .. }) => {
            crc64_of(&[&superblock.bytes, &record.bytes])
        }
        Ok(last) => crc64_of(&[&last.superblock.bytes, &inode]),
        Err(error) if error.kind() == ErrorKind::Io => return Err(error),
        Err(_) => crc64_of(&[&disk.len().to_le_bytes(), &inode]),
    })
}

impl Original {
    pub fn lock(path: &Path, options: &Options, watch: &Watchdog) -> Result<Self> {
        Self::under(WriterLock::take(path, options, watch)?, path, options, watch)
    }

    /// Looks at the file afresh, since the writer before may have been on another host.
    pub fn under(
        lock: WriterLock,
        path: &Path,
        options: &Options,
        watch: &Watchdog,
    ) -> Result<Self> {
        let file_system = options.file_system.kind;
        let disk = Disk::open_afresh(path, file_system, watch)?;
        ensure!(disk.inode() == lock.inode(), Changed, "was replaced while it was being opened");
        let version = version_of(&disk)?;
        Ok(Self { path: disk.path().into(), disk: disk.into(), lock, file_system, version })
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// Whether a killed writer has left a background commit here that `recover` may yet publish.
    pub fn has_unpublished_commit(&self) -> Result<bool> {
        let Some(trailer) = Trailer::ending_at(&self.disk, self.disk.len())? else {
            return Ok(false);
        };
        let last = LastCommit::of(&self.disk)?;
        Ok(trailer.is_in_background
            && trailer.end > last.end
            && trailer.predecessor == last.superblock.crc())
    }

    /// Why the file must not be changed in place, if the cause lies in the file or its lock.
    pub fn why_copied(&self) -> Result<Option<&'static str>> {
        let metadata = self.disk.metadata();
        // A writer on another host may only be cut off, and its bytes may still arrive.
        let may_get_late_writes =
            !self.file_system.is_coherent() && self.disk.len() > LastCommit::of(&self.disk)?.end;
        Ok(if metadata.permissions().readonly() || self.open_for_writing().is_err() {
            Some("it is read-only")
        } else if metadata.nlink() > 1 {
            Some("it has another hard link")
        } else if may_get_late_writes {
            Some("an earlier writer has not finished, and its bytes may still arrive")
        } else {
            self.lock.doubt
        })
    }

    fn open_for_writing(&self) -> Result<Disk> {
        let disk = Disk::open_for(Access::Write, &self.path, &self.disk.watch)?;
        ensure!(
            disk.inode() == self.lock.inode(),
            Changed,
            "was replaced while it was being changed"
        );
        Ok(disk)
    }

    /// Makes the file ready for a commit in place, and returns what its trailer starts with.
    pub fn begin_commit(&self, durability: Durability) -> Result<Trailer> {
        let last = LastCommit::of(&self.disk)?;
        let trailer = last.trailer(&self.disk)?;
        let mut start = self.disk.len();
        let mut unsynced_start = None;
        match trailer {
            Some(trailer) if trailer.is_synced => {}
            Some(trailer) if trailer.start > 0 => unsynced_start = Some(trailer.unsynced_start),
            _ if durability == Durability::Synced => {}
            // Recovery could not prove what the file holds so far, so that is made safe first.
            Some(_) => self.open_for_writing()?.sync()?,
            None => start = self.write_anchor(&last.superblock)?,
        }
        if !self.file_system.is_coherent() {
            // No page of the old file may be written back from a host's stale cache.
            start = (start + 1).next_multiple_of(BLOCK);
            // The next writer can tell from the size that this one has begun.
            let disk = self.open_for_writing()?;
            disk.set_len(start)?;
            disk.close()?;
        }
        Ok(Trailer {
            predecessor: last.superblock.crc(),
            start,
            unsynced_start: unsynced_start.unwrap_or(start),
            ..Trailer::default()
        })
    }

    /// Gives another program's file a trailer, to which recovery can step back. Returns its end.
    fn write_anchor(&self, superblock: &Superblock) -> Result<u64> {
        let start = self.disk.len();
        let mut anchor = Trailer {
            superblock: superblock.clone(),
            start,
            unsynced_start: start,
            structure_start: start,
            structure_crc: crc64_of(&[]),
            is_synced: true,
            ..Trailer::default()
        };
        anchor.end = start + anchor.size();
        let disk = self.open_for_writing()?;
        disk.write(start, &anchor.encode())?;
        disk.sync().map(|()| anchor.end)
    }

    /// Fails if a writer that has not heeded the lock has replaced or changed the file.
    pub fn check_unchanged(&self) -> Result<()> {
        self.lock.check_name(&self.path, self.file_system)?;
        let version = version_at(&self.path, self.file_system, &self.disk.watch)?;
        ensure!(version == self.version, Changed, "{CHANGED_MEANWHILE}");
        Ok(())
    }

    /// Publishes a commit in place. After a failure the old superblock is back, if it can be.
    pub fn switch_to(&self, superblock: &Superblock, durability: Durability) -> Result<()> {
        let mut old = vec![0; superblock.bytes.len()];
        let disk = self.open_for_writing()?;
        disk.read(superblock.offset, &mut old)?;
        let store = |disk: Disk, bytes: &[u8]| {
            disk.write(superblock.offset, bytes)?;
            match durability {
                Durability::Synced => disk.sync()?,
                Durability::Unsynced if !self.file_system.is_coherent() => disk.flush()?,
                Durability::Unsynced => {}
            }
            disk.close()
        };
        store(disk, &superblock.bytes).map_err(|error: Error| {
            match self.open_for_writing().and_then(|disk| store(disk, &old)) {
                Ok(()) => error,
                Err(_) => {
                    error.followed_by(format_args!("the file may hold the change all the same"))
                }
            }
        })
    }

    /// Takes away what an unpublished commit has added.
    pub fn cut_back(&self) {
        let is_unchanged = || self.check_unchanged().is_ok();
        if self.disk.current_len().is_ok_and(|len| len > self.disk.len()) && is_unchanged() {
            let _ = self.open_for_writing().and_then(|disk| disk.set_len(self.disk.len()));
        }
    }
}
