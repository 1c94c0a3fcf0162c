//! Feeds `hdf5-reader`'s decoders from the block cache, and turns their failures into our errors.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hdf5_reader::error::Error as DecodeError;
use hdf5_reader::storage::{Storage, StorageBuffer};

use super::Hdf5File;
use super::cursor::{Cursor, is_undefined};
use crate::error::{Error, Result, error};

pub(super) type Decoded<T> = Result<T, DecodeError>;

/// One thread's view of the file. It remembers the last position read, to name it in a fault.
pub(super) struct Decoder<'a> {
    pub file: &'a Hdf5File<'a>,
    last_read: AtomicU64,
}

impl Storage for Decoder<'_> {
    fn len(&self) -> u64 {
        self.file.cache.disk.len() - self.file.base
    }

    fn read_range(&self, address: u64, len: usize) -> Result<StorageBuffer, DecodeError> {
        let offset = self.offset(address);
        self.last_read.store(offset, Relaxed);
        self.file
            .cache
            .read(offset, len)
            .map_err(|error| DecodeError::Io(std::io::Error::other(error)))
    }
}

impl<'a> Decoder<'a> {
    pub fn new(file: &'a Hdf5File<'a>) -> Self {
        Self { file, last_read: AtomicU64::new(0) }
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
        // `hdf5-reader` gives the chunks of an unwritten page this address, however wide the file's are.
        address != u64::MAX && !is_undefined(address, self.file.offset_size)
    }

    /// Turns a decoder's failure into an error that names the structure `what` and its position.
    #[inline(always)]
    pub fn check<T>(&self, what: &str, outcome: Decoded<T>) -> Result<T> {
        outcome.map_err(|cause| self.fault(what, cause))
    }

    #[cold]
    fn fault(&self, what: &str, cause: DecodeError) -> Error {
        let at = self.last_read.load(Relaxed);
        match cause {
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
            DecodeError::UnsupportedOffsetSize(size @ (16 | 32))
            | DecodeError::UnsupportedLengthSize(size @ (16 | 32)) => {
                error!(Unsupported, "has HDF5 addresses or lengths of {size} bytes; the limit is 8")
            }
            cause => error!(Damaged, "has a damaged {what} at byte {at}: {cause}"),
        }
    }

    pub fn bytes(&self, what: &str, address: u64, len: usize) -> Result<StorageBuffer> {
        self.check(what, self.read_range(address, len))
    }

    /// At least `len` bytes, and as many of those after them as are at hand.
    pub fn bytes_from(&self, address: u64, len: usize) -> Result<StorageBuffer> {
        self.note_position(address);
        self.file.cache.read_from(self.offset(address), len)
    }

    /// Makes the next fault name this address.
    pub fn note_position(&self, address: u64) {
        self.last_read.store(self.offset(address), Relaxed);
    }
}

/// The bytes up to the next NUL, which is passed over.
pub(super) fn next_string<'b>(cursor: &mut Cursor<'b>) -> Decoded<&'b [u8]> {
    let len = super::attributes::before_nul(cursor.rest()).len();
    cursor.read_bytes(len + 1).map(|bytes| &bytes[..len])
}
