//! An open file, read and written by position.

use std::fs::{File, Metadata};
use std::io::ErrorKind::UnexpectedEof;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use crate::error::{Error, Result, ensure, error};

/// `read_exact_at` and `write_all_at` carry on after short transfers and `EINTR`.
pub(crate) struct Disk {
    file: File,
    metadata: Metadata,
}

impl Disk {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, false)
    }

    pub fn open_as(path: &Path, writable: bool) -> Result<Self> {
        let failed = |cause: std::io::Error| Error::io("cannot be opened", &cause);
        // Looked at before opening, since opening a pipe would block.
        let kind = path.metadata().map_err(failed)?.file_type();
        ensure!(!kind.is_dir(), NotCgns, "is a directory, not a CGNS file");
        ensure!(kind.is_file(), NotCgns, "is a pipe or a device, not a regular file");
        let file = File::options().read(true).write(writable).open(path).map_err(failed)?;
        Ok(Self { metadata: file.metadata().map_err(failed)?, file })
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

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let len = bytes.len();
        self.file.read_exact_at(bytes, offset).map_err(|cause| match cause.kind() {
            UnexpectedEof => {
                error!(Damaged, "needs {len} bytes at byte {offset}, past the end of the file")
            }
            _ => Error::io(format_args!("cannot be read at byte {offset}"), &cause),
        })
    }

    #[cfg(feature = "write")]
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let failed = |cause| Error::io(format_args!("cannot be written at byte {offset}"), &cause);
        self.file.write_all_at(bytes, offset).map_err(failed)
    }

    #[cfg(feature = "write")]
    pub fn copy_to(&self, copy: &mut File) -> std::io::Result<u64> {
        std::io::copy(&mut &self.file, copy)
    }

    #[cfg(feature = "write")]
    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().map_err(|cause| Error::io("cannot be synced", &cause))
    }
}
