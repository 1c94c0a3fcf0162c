//! An open file, read and written by position, under the watchdog.

use std::fs::{File, Metadata};
use std::io::ErrorKind::UnexpectedEof;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use super::{Phase, Watchdog};
use crate::error::{Error, Result, ensure};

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
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// `read_exact_at` and `write_all_at` carry on after short transfers and `EINTR`.
pub(crate) struct Disk {
    file: File,
    /// For reading, once `file` has gone stale.
    reopened: OnceLock<File>,
    path: PathBuf,
    metadata: Metadata,
    pub watch: Watchdog,
}

impl Disk {
    pub fn open(path: &Path, watch: &Watchdog) -> Result<Self> {
        Self::open_as(path, false, watch)
    }

    pub fn open_as(path: &Path, writable: bool, watch: &Watchdog) -> Result<Self> {
        let failed = |cause: std::io::Error| Error::io("cannot be opened", &cause);
        watch.count(|usage| &mut usage.opens);
        watch.during(Phase::Io("opening the file"), || {
            // Looked at before opening, since opening a pipe would block.
            let kind = path.metadata().map_err(failed)?.file_type();
            ensure!(!kind.is_dir(), NotCgns, "is a directory, not a CGNS file");
            ensure!(kind.is_file(), NotCgns, "is a pipe or a device, not a regular file");
            let file = File::options().read(true).write(writable).open(path).map_err(failed)?;
            let (metadata, path) =
                (file.metadata().map_err(failed)?, std::path::absolute(path).map_err(failed)?);
            Ok(Self { file, reopened: OnceLock::new(), path, metadata, watch: watch.clone() })
        })
    }

    /// Absolute, so that it means the same on every rank and after a change of directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The size when the file was opened.
    pub fn len(&self) -> u64 {
        self.metadata.len()
    }

    /// What every host sees alike: the inode and the size. Device numbers differ between hosts.
    pub fn identity(&self) -> (u64, u64) {
        (self.metadata.ino(), self.len())
    }

    /// What tells files apart on one host.
    pub fn local_identity(&self) -> (u64, u64) {
        (self.metadata.dev(), self.metadata.ino())
    }

    /// Like [`read`](Self::read), for a buffer that may lie badly against the file's pages.
    ///
    /// On AMD's processors the kernel's copy is then up to three times slower, and a large `malloc`
    /// block is the worst case. So pieces land a little further on, and are moved back in the cache.
    pub fn read_values(&self, mut offset: u64, mut bytes: &mut [u8]) -> Result<()> {
        const PIECE: usize = 256 << 10;
        let lag = (offset as usize).wrapping_sub(bytes.as_ptr().addr()) % 64;
        #[cfg(target_arch = "x86_64")]
        let slow = !lag.is_multiple_of(32) && is_x86_feature_detected!("sse4a");
        #[cfg(not(target_arch = "x86_64"))]
        let slow = false;
        while slow && bytes.len() >= PIECE / 2 {
            let ahead = 2048 + lag;
            let len = PIECE.min(bytes.len() - ahead);
            self.read(offset, &mut bytes[ahead..][..len])?;
            bytes.copy_within(ahead..ahead + len, 0);
            (offset, bytes) = (offset + len as u64, &mut bytes[len..]);
        }
        self.read(offset, bytes)
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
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
            let (error, retries) = (
                Error::io(format_args!("cannot be read at byte {offset}"), &cause),
                self.watch.retries(),
            );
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
                && again.identity() == self.identity()
            {
                let _ = self.reopened.set(again.file);
            }
        }
    }

    /// A write is never retried: after a failure, nothing is known of the earlier ones.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.watch.count(|usage| &mut usage.requests);
        let failed = |cause| Error::io(format_args!("cannot be written at byte {offset}"), &cause);
        self.watch
            .during(Phase::Io("writing"), || self.file.write_all_at(bytes, offset))
            .map_err(failed)
    }

    /// Allocates blocks at once, instead of page by page. The write that follows reports any failure.
    pub fn reserve(&self, offset: u64, len: u64) {
        let flags = rustix::fs::FallocateFlags::empty();
        let _ = self
            .watch
            .during(Phase::Io("writing"), || rustix::fs::fallocate(&self.file, flags, offset, len));
    }

    /// In pieces, so that the watchdog sees progress.
    pub fn copy_to(&self, copy: &mut File) -> std::io::Result<()> {
        use std::io::Read;
        let mut piece = || std::io::copy(&mut (&self.file).take(crate::plan::LARGEST_ROUND), copy);
        while self.watch.during(Phase::Io("copying the file"), &mut piece)? > 0 {}
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        let synced = self.watch.during(Phase::Io("syncing"), || self.file.sync_all());
        synced.map_err(|cause| Error::io("cannot be synced", &cause))
    }
}
