//! The run of bytes that holds the structure, and how HDF5 spells numbers in it.

use super::WriteAt;
use crate::error::Result;
use crate::format::hdf5::lookup3::lookup3;
use crate::format::hdf5::trailer::{Trailer, crc64};

/// HDF5's null address.
pub(super) const UNDEFINED: u64 = u64::MAX;
const WRITTEN_AT_ONCE: usize = 1 << 20;

/// Appends little-endian numbers. Addresses and lengths have 8 bytes.
pub(in crate::format) trait Put {
    fn put_uint(&mut self, value: u64, width: usize);

    fn put_u16(&mut self, value: u16) {
        self.put_uint(value.into(), 2);
    }

    fn put_u32(&mut self, value: u32) {
        self.put_uint(value.into(), 4);
    }

    fn put_u64(&mut self, value: u64) {
        self.put_uint(value, 8);
    }

    /// Appends the checksum of all the bytes so far.
    fn put_checksum(&mut self);
}

impl Put for Vec<u8> {
    fn put_uint(&mut self, value: u64, width: usize) {
        self.extend_from_slice(&value.to_le_bytes()[..width]);
    }

    fn put_checksum(&mut self) {
        self.put_u32(lookup3(self));
    }
}

/// Gathers objects end to end, and writes them in large pieces.
pub(super) struct Region<'w> {
    /// The position in the file from which addresses count.
    base: u64,
    /// The position in the file of `buffer`.
    position: u64,
    buffer: Vec<u8>,
    start: u64,
    /// Of all that has been appended.
    crc: crc_fast::Digest,
    write_at: WriteAt<'w>,
}

impl<'w> Region<'w> {
    pub fn new(base: u64, start: u64, write_at: WriteAt<'w>) -> Self {
        Self { base, position: start, buffer: Vec::new(), start, crc: crc64(), write_at }
    }

    /// The HDF5 address of a position in the file.
    pub fn address_of(&self, position: u64) -> u64 {
        position - self.base
    }

    /// The address that the next object will get.
    pub fn next_address(&self) -> u64 {
        self.address_of(self.next_position())
    }

    /// Returns the object's address.
    pub fn append(&mut self, object: &[u8]) -> Result<u64> {
        if self.buffer.len() >= WRITTEN_AT_ONCE {
            self.crc.update(&self.buffer);
            self.write_out()?;
        }
        let address = self.next_address();
        self.buffer.extend_from_slice(object);
        Ok(address)
    }

    fn write_out(&mut self) -> Result<()> {
        (self.write_at)(self.position, &self.buffer)?;
        self.position += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }

    /// The position in the file that the next object will get.
    pub fn next_position(&self) -> u64 {
        self.position + self.buffer.len() as u64
    }

    /// Completes the trailer with the region's place and CRC, and ends the region with it.
    pub fn finish(mut self, trailer: &mut Trailer) -> Result<()> {
        self.crc.update(&self.buffer);
        trailer.structure_start = self.start;
        trailer.structure_crc = self.crc.finalize();
        self.buffer.extend(trailer.encode());
        self.write_out()
    }
}
