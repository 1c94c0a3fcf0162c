//! What a superblock says about the whole file, beyond the root's address.

use hdf5_reader::error::Error::InvalidData;
use hdf5_reader::storage::Storage;

use super::cursor::Cursor;
use super::decoder::{Decoded, Decoder};
use super::header::{Message, without_checksum};
use super::lookup3::lookup3;
use super::spec::{CHECKSUM_SIZE, SIGNATURE_SIZE, kind, message_flag};
use crate::error::{Result, ensure, error};
use crate::values::Patches;

const DRIVER_NAME_SIZE: usize = 8;

/// A heap of header messages that many objects share.
pub(super) struct SharedHeap {
    /// A bit for each type of message that it holds.
    kinds: u16,
    pub address: u64,
}

impl SharedHeap {
    pub fn holds(&self, kind: u8) -> bool {
        self.kinds.checked_shr(kind.into()).is_some_and(|bits| bits & 1 != 0)
    }
}

impl Decoder<'_> {
    /// Reads the extension of a superblock of version 2 or 3, and puts its cache image to use.
    pub fn extension(&self, address: u64) -> Result<Vec<SharedHeap>> {
        let mut table = None;
        self.each_stored_message(address, |message| {
            match message.kind {
                kind::SHARED_TABLE => table = Some(message.body.to_vec()),
                kind::DRIVER => self.check_driver(message.body.get(1..).unwrap_or_default())?,
                kind::CACHE_IMAGE => {
                    let image = self.check("metadata cache image", self.cache_image(message));
                    self.file.cache.lay_over(image?);
                }
                kind => ensure!(
                    !message.is_unknown_with(message_flag::READER_MUST_UNDERSTAND),
                    Unsupported,
                    "has an HDF5 message of the unknown type {kind} in its superblock"
                ),
            }
            Ok(())
        })?;
        // The table may lie in the cache image.
        let heaps = table.map_or(Ok(Vec::new()), |table| self.shared_heaps(&table));
        self.check("table of shared messages", heaps)
    }

    /// Reads the driver's block of a superblock of version 0 or 1.
    pub fn driver_block(&self, address: u64) -> Result<()> {
        const NAME_AT: usize = 8;
        self.check_driver(
            &self.bytes("superblock", address, NAME_AT + DRIVER_NAME_SIZE)?[NAME_AT..],
        )
    }

    fn check_driver(&self, name: &[u8]) -> Result<()> {
        let driver = match name.first_chunk::<DRIVER_NAME_SIZE>() {
            Some(b"NCSAmult") => "multi or split",
            // A family whose members have been joined is whole.
            Some(b"NCSAfami") if self.file.end > self.file.cache.disk.len() => "family",
            _ => return Ok(()),
        };
        Err(error!(
            Unsupported,
            "is one of several files that HDF5's {driver} driver has written, and only a single file can be read"
        ))
    }

    fn shared_heaps(&self, message: &[u8]) -> Decoded<Vec<SharedHeap>> {
        /// An entry has its version and its form, the kinds, these settings, and two addresses.
        const SETTINGS_SIZE: usize = 10;
        let (offsets, _) = self.sizes();
        let mut cursor = Cursor::new(message);
        let _version = cursor.read_u8()?;
        let address = cursor.read_offset(offsets)?;
        let count = usize::from(cursor.read_u8()?);
        let entry_size = 4 + SETTINGS_SIZE + 2 * usize::from(offsets);
        let table =
            self.read_range(address, SIGNATURE_SIZE + count * entry_size + CHECKSUM_SIZE)?;
        let heap = |entry: &[u8]| {
            let mut cursor = Cursor::new(&entry[2..]);
            let kinds = cursor.read_u16_le()?;
            cursor.skip(SETTINGS_SIZE + usize::from(offsets))?;
            Ok(SharedHeap { kinds, address: cursor.read_offset(offsets)? })
        };
        without_checksum(&table)?[SIGNATURE_SIZE..].chunks_exact(entry_size).map(heap).collect()
    }

    /// The structures that libhdf5 has saved in one block, and not in their own places.
    ///
    /// The patches put them back, and make the message say that there is no image.
    fn cache_image(&self, message: Message<'_>) -> Decoded<Patches> {
        /// An entry starts with its type, its flags, its ring, its age, and two counts of children.
        const PARENT_COUNT_AT: usize = 8;
        const RANK_SIZE: usize = 4;
        let (offsets, lengths) = self.sizes();
        let mut cursor = Cursor::new(message.body);
        let _version = cursor.read_u8()?;
        let address = cursor.read_offset(offsets)?;
        let room = cursor.read_length(lengths)?;
        let mut image = Patches::default();
        if !self.is_defined(address) {
            return Ok(image);
        }
        let block = self.read_range(address, room as usize)?;
        let mut cursor = Cursor::new(&block);
        if cursor.read_bytes(SIGNATURE_SIZE + 2)? != b"MDCI\0\0" {
            return Err(InvalidData("its signature, version or flags are unknown".into()));
        }
        let len = cursor.read_length(lengths)?;
        without_checksum(Cursor::new(&block).read_bytes(len as usize)?)?;
        for _ in 0..cursor.read_u32_le()? {
            cursor.skip(PARENT_COUNT_AT)?;
            let parents = usize::from(cursor.read_u16_le()?);
            cursor.skip(RANK_SIZE)?;
            let offset = self.offset(cursor.read_offset(offsets)?);
            let size = cursor.read_length(lengths)?;
            cursor.skip(parents * usize::from(offsets))?;
            if self.file.cache.check_range(offset, size).is_err() {
                return Err(InvalidData("an entry lies outside the file".into()));
            }
            image.insert(offset, cursor.read_bytes(size as usize)?);
        }
        let body_at = message.offset.ok_or_else(|| InvalidData("there are two".into()))?;
        image.insert(body_at + 1, &vec![u8::MAX; offsets.into()]);
        if let Some((start, old)) = message.checksummed {
            let mut new = old.to_vec();
            image.apply(start, &mut new);
            image.insert(start + new.len() as u64, &lookup3(&new).to_le_bytes());
        }
        Ok(image)
    }
}
