//! An open file, read and written by position, under the watchdog.

use std::fs::{File, Metadata};
use std::io::ErrorKind::UnexpectedEof;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustix::fs::FallocateFlags;
use rustix::io::Errno;

use super::{Phase, Watchdog, retry_while_stale, system};
use crate::error::{Error, Result, ensure};
use crate::options::FileSystemKind;

/// What a network file system returns while a server or a link recovers.
const PASSING: [i32; 7] = [
    libc::EIO,
    libc::ESTALE,
    libc::ETIMEDOUT,
    libc::EAGAIN,
    libc::EBUSY,
    libc::ENOTCONN,
    libc::ESHUTDOWN,
];
const OPENING: Phase = Phase::Io("opening the file");
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// `read_exact_at` and `write_all_at` carry on after short transfers and `EINTR`.
pub(crate) struct Disk {
    file: File,
    /// For reading, once `file` has gone stale.
    reopened: OnceLock<File>,
    path: PathBuf,
    metadata: Metadata,
    len: AtomicU64,
    pub watch: Watchdog,
}

/// What a file is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Like `Write`, and the file is created if it is missing.
    Create,
}

impl Disk {
    pub fn open(path: &Path, watch: &Watchdog) -> Result<Self> {
        Self::open_for(Access::Read, path, watch)
    }

    pub fn open_for(access: Access, path: &Path, watch: &Watchdog) -> Result<Self> {
        let action =
            if access == Access::Create { "cannot be created" } else { "cannot be opened" };
        let failed = |cause: std::io::Error| Error::io(action, &cause);
        let open = || {
            let file = File::options()
                .read(true)
                .write(access != Access::Read)
                .create(access == Access::Create)
                .open(path)?;
            file.metadata().map(|metadata| (file, metadata))
        };
        watch.count(|usage| &mut usage.opens);
        // Opening a pipe would block.
        if access == Access::Read
            && let Ok(found) = watch.during(OPENING, || path.metadata())
        {
            ensure!(!found.is_dir(), NotCgns, "is a directory, not a CGNS file");
            ensure!(found.is_file(), NotCgns, "is a pipe or a device, not a regular file");
        }
        let is_stale = |cause: &std::io::Error| cause.raw_os_error() == Some(libc::ESTALE);
        let opened = retry_while_stale(path, watch, is_stale, || watch.during(OPENING, open));
        let (file, metadata) = opened.map_err(failed)?;
        let path = std::path::absolute(path).map_err(failed)?;
        let len = metadata.len().into();
        Ok(Self { file, reopened: OnceLock::new(), path, metadata, len, watch: watch.clone() })
    }

    /// Opens a file for reading, and sees what other hosts have written to it.
    pub fn open_afresh(path: &Path, kind: FileSystemKind, watch: &Watchdog) -> Result<Self> {
        // Nobody changes a file in place that cannot be opened for writing.
        if !kind.is_coherent()
            && let Ok(disk) = Self::open_for(Access::Write, path, watch)
        {
            disk.drop_cache(kind)?;
            disk.close()?;
        }
        Self::open(path, watch)
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    /// As it was when the file was opened.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Absolute, so that it means the same on every rank and after a change of directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The size when the file was opened, or when [`renew_len`](Self::renew_len) was last called.
    pub fn len(&self) -> u64 {
        self.len.load(Relaxed)
    }

    /// Returns whether the size has changed.
    pub fn renew_len(&self) -> Result<bool> {
        let len = self.current_len()?;
        Ok(self.len.swap(len, Relaxed) != len)
    }

    pub fn set_len(&self, len: u64) -> Result<()> {
        let set = self.watch.during(Phase::Io("writing"), || self.file.set_len(len));
        set.map_err(|cause| Error::io("cannot be resized", &cause))
    }

    /// Hosts that share a file see the same inode number, though not the same device.
    pub fn inode(&self) -> u64 {
        self.metadata.ino()
    }

    /// The time of the last change before the file was opened, in nanoseconds.
    pub fn modified(&self) -> i128 {
        i128::from(self.metadata.mtime()) * 1_000_000_000 + i128::from(self.metadata.mtime_nsec())
    }

    /// What tells files apart on one host.
    pub fn local_identity(&self) -> (u64, u64) {
        (self.metadata.dev(), self.metadata.ino())
    }

    /// Like [`read`](Self::read), for a buffer that may lie badly against the file's pages.
    ///
    /// On AMD's processors before Zen 5 the kernel's copy is then up to three times slower, and a large
    /// `malloc` block is the worst case. So pieces land a little further on, and are moved back in the cache.
    pub fn read_values(&self, mut offset: u64, mut bytes: &mut [u8]) -> Result<()> {
        const PIECE: usize = 256 << 10;
        const CACHE_LINE: usize = 64;
        const HALF_PAGE: usize = 2048;
        let lag = (offset as usize).wrapping_sub(bytes.as_ptr().addr()) % CACHE_LINE;
        let slow = !lag.is_multiple_of(CACHE_LINE / 2) && is_amd_before_zen_5();
        while slow && bytes.len() >= PIECE / 2 {
            let ahead = HALF_PAGE + lag;
            let len = PIECE.min(bytes.len() - ahead);
            self.read(offset, &mut bytes[ahead..][..len])?;
            bytes.copy_within(ahead..ahead + len, 0);
            offset += len as u64;
            bytes = &mut bytes[len..];
        }
        self.read(offset, bytes)
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        super::interruption::check()?;
        let mut retry = 0;
        loop {
            self.watch.count(|usage| &mut usage.requests);
            let file = self.reopened.get().unwrap_or(&self.file);
            let Err(cause) =
                self.watch.during(Phase::Io("reading"), || file.read_exact_at(bytes, offset))
            else {
                return Ok(());
            };
            ensure!(
                cause.kind() != UnexpectedEof,
                Damaged,
                "needs {} bytes at byte {offset}, past the end of the file",
                bytes.len()
            );
            let error = Error::io(format_args!("cannot be read at byte {offset}"), &cause);
            let retries = self.watch.retries();
            if retry == retries || !cause.raw_os_error().is_some_and(|code| PASSING.contains(&code))
            {
                return Err(error);
            }
            retry += 1;
            self.watch.tell(&error, format_args!("retry {retry} of {retries} follows"));
            std::thread::sleep(
                FIRST_PAUSE.saturating_mul(4u32.saturating_pow(retry - 1)).min(LONGEST_PAUSE),
            );
            if cause.raw_os_error() == Some(libc::ESTALE)
                && let Ok(again) = Self::open(&self.path, &self.watch)
                && again.inode() == self.inode()
                && again.len() >= self.len()
            {
                let _ = self.reopened.set(again.file);
            }
        }
    }

    /// The size as this host sees it now.
    pub fn current_len(&self) -> Result<u64> {
        let found = self.watch.during(Phase::Io("reading"), || self.file.metadata());
        found.map(|found| found.len()).map_err(|cause| Error::io("cannot be read", &cause))
    }

    /// The CRC-32C of the whole file.
    pub fn crc(&self) -> Result<u64> {
        const PIECE: u64 = 4 << 20;
        let mut digest = crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc32Iscsi);
        let mut piece = Vec::new();
        for offset in (0..self.len()).step_by(PIECE as usize) {
            piece.resize(PIECE.min(self.len() - offset) as usize, 0);
            self.read(offset, &mut piece)?;
            digest.update(&piece);
        }
        Ok(digest.finalize())
    }

    /// A write is never retried: after a failure, nothing is known of the earlier ones.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        super::interruption::check()?;
        self.watch.count(|usage| &mut usage.requests);
        let failed = |cause| Error::io(format_args!("cannot be written at byte {offset}"), &cause);
        self.watch
            .during(Phase::Io("writing"), || self.file.write_all_at(bytes, offset))
            .map_err(failed)
    }

    /// Allocates blocks at once, instead of page by page. Only a lack of space is an error.
    pub fn reserve(&self, offset: u64, len: u64) -> Result<()> {
        self.fallocate(FallocateFlags::empty(), offset, len)
    }

    /// Fails if so many more bytes would not fit. No rank may be writing meanwhile.
    #[cfg(feature = "hdf5")]
    pub fn check_room(&self, len: u64) -> Result<()> {
        let end = self.current_len()?;
        let reserved = self.fallocate(FallocateFlags::KEEP_SIZE, end, len);
        let _ = self.fallocate(FallocateFlags::KEEP_SIZE | FallocateFlags::PUNCH_HOLE, end, len);
        reserved
    }

    fn fallocate(&self, flags: FallocateFlags, offset: u64, len: u64) -> Result<()> {
        let allocate = || rustix::fs::fallocate(&self.file, flags, offset, len);
        match self.watch.during(Phase::Io("writing"), allocate) {
            Err(cause @ (Errno::NOSPC | Errno::DQUOT)) => {
                Err(Error::io(format_args!("cannot be written at byte {offset}"), &cause.into()))
            }
            _ => Ok(()),
        }
    }

    /// Copies this file up to `end` into an empty one, in pieces so that the watchdog sees progress.
    pub fn copy_to(&self, copy: &Self, end: u64) -> std::io::Result<()> {
        use std::io::Read;
        let mut rest = (&self.file).take(end);
        let mut piece =
            || std::io::copy(&mut (&mut rest).take(crate::plan::LARGEST_ROUND), &mut &copy.file);
        while self.watch.during(Phase::Io("copying the file"), &mut piece)? > 0 {}
        Ok(())
    }

    /// Sends what this host has written to the servers, and reports what they refuse.
    pub fn flush(&self) -> Result<()> {
        let flushed = self.watch.during(Phase::Io("flushing"), || self.file.sync_data());
        flushed.map_err(|cause| Error::io("cannot be written", &cause))
    }

    /// Makes a client drop what it has cached of a file that it has just opened again.
    ///
    /// Opening is enough for NFS and MooseFS. GlusterFS keeps its cache unless the file changes.
    pub fn drop_cache(&self, kind: FileSystemKind) -> Result<()> {
        if kind == FileSystemKind::Glusterfs {
            self.drop_small_copy();
        }
        let touched = self.watch.during(OPENING, || system::touch(&self.file));
        touched.map_err(|cause| Error::io("cannot be refreshed", &cause))?;
        // GlusterFS tells the kernel to drop its pages from another thread, which a read can overtake.
        let _ = rustix::fs::fadvise(&self.file, 0, None, rustix::fs::Advice::DontNeed);
        Ok(())
    }

    /// Makes GlusterFS's `quick-read` drop its copy of a file that was under 64 KiB when it looked.
    ///
    /// It ignores a change of the times, but not an allocation, even one that changes nothing.
    fn drop_small_copy(&self) {
        let _ = self.fallocate(FallocateFlags::KEEP_SIZE, 0, 1);
    }

    /// Waits until the file is on stable storage.
    pub fn sync(&self) -> Result<()> {
        let synced = self.watch.during(Phase::Io("syncing"), || self.file.sync_all());
        synced.map_err(|cause| Error::io("cannot be synced", &cause))
    }

    pub fn close(self) -> Result<()> {
        let closed = self.watch.during(Phase::Io("closing the file"), || system::close(self.file));
        closed.map_err(|cause| Error::io("cannot be closed", &cause))
    }
}

/// Only AMD's processors have SSE4a, and they have AVX-VNNI from Zen 5 on.
fn is_amd_before_zen_5() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("sse4a") && !is_x86_feature_detected!("avxvnni");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
