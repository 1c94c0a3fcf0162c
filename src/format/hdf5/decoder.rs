//! Feeds `hdf5-reader`'s decoders from the block cache, and turns their failures into our errors.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hdf5_reader::error::Error as DecodeError;
use hdf5_reader::io::Cursor;

use hdf5_reader::storage::{Storage, StorageBuffer};
use parking_lot::Mutex;

use super::Hdf5File;
use crate::error::{Error, Result, error};

/// One thread's view of the file. It remembers the last position read, to name it in a fault.
pub(super) struct Decoder<'a> {
    pub file: &'a Hdf5File<'a>,
    last_read: AtomicU64,
    /// Every range read, where a caller needs them.
    trace: Option<Mutex<Vec<Range<u64>>>>,
}

impl Storage for Decoder<'_> {
    fn len(&self) -> u64 {
        self.file.cache.disk.len() - self.file.base
    }

    fn read_range(&self, address: u64, len: usize) -> Result<StorageBuffer, DecodeError> {
        let offset = self.offset(address);
        self.last_read.store(offset, Relaxed);
        let bytes = self
            .file
            .cache
            .read(offset, len)
            .map_err(|error| DecodeError::Io(std::io::Error::other(error)))?;
        if let Some(trace) = &self.trace {
            trace.lock().push(offset..offset + len as u64);
        }
        Ok(bytes)
    }
}

impl<'a> Decoder<'a> {
    pub fn new(file: &'a Hdf5File<'a>) -> Self {
        Self { file, last_read: AtomicU64::new(0), trace: None }
    }

    /// The position in the file of an HDF5 address.
    pub fn offset(&self, address: u64) -> u64 {
        address.saturating_add(self.file.base)
    }

    /// How many bytes the file uses for an address, and for a length.
    pub fn sizes(&self) -> (u8, u8) {
        (self.file.offset_size, self.file.length_size)
    }

    pub fn is_defined(&self, address: u64) -> bool {
        !Cursor::is_undefined_offset(address, self.file.offset_size)
    }

    /// Turns a decoder's failure into an error that names the structure `what` and its position.
    pub fn check<T>(&self, what: &str, outcome: Result<T, DecodeError>) -> Result<T> {
        let at = self.last_read.load(Relaxed);
        outcome.map_err(|cause| match cause {
            DecodeError::ChecksumMismatch { .. } => {
                error!(Damaged, "has a bad {what} checksum at byte {at}")
            }
            DecodeError::Io(cause) => cause
                .downcast::<Error>()
                .unwrap_or_else(|cause| Error::io("cannot be read", &cause)),
            DecodeError::UnsupportedEncoding(cause) => error!(
                Unsupported,
                "uses an HDF5 feature at byte {at} that cannot be read: {cause}"
            ),
            DecodeError::InvalidData(cause) if cause.contains("UTF-8") => {
                error!(
                    Unsupported,
                    "has a name in its {what}, near byte {at}, that is neither ASCII nor UTF-8"
                )
            }
            cause => error!(Damaged, "has a damaged {what} at byte {at}: {cause}"),
        })
    }

    pub fn bytes(&self, what: &str, address: u64, len: usize) -> Result<StorageBuffer> {
        self.check(what, self.read_range(address, len))
    }

    /// Where `values`, which the header at `address` embeds, lie in the file.
    ///
    /// The decoder returns compact data without its position, so it is sought in what was read.
    pub fn find_in_header(&self, address: u64, values: &[u8]) -> Result<u64> {
        let tracing = Self { trace: Some(Mutex::default()), ..Self::new(self.file) };
        tracing.any_header(address)?;
        for range in tracing.trace.unwrap_or_default().into_inner() {
            let bytes = self.file.cache.read(range.start, (range.end - range.start) as usize)?;
            if let Some(position) = memchr::memmem::find(&bytes, values) {
                return Ok(range.start + position as u64);
            }
        }
        Err(error!(Changed, "changed while it was being read"))
    }
}
