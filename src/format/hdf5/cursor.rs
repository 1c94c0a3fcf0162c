//! Takes the fields of a structure one after the other.
//!
//! A scan reads a hundred fields for each node. `hdf5-reader` has such a cursor too, but each of
//! its reads is a call that makes and drops an error.

use hdf5_reader::error::Error;

use super::decoder::Decoded;

pub(super) struct Cursor<'b> {
    all: &'b [u8],
    rest: &'b [u8],
}

impl<'b> Cursor<'b> {
    pub fn new(bytes: &'b [u8]) -> Self {
        Self { all: bytes, rest: bytes }
    }

    pub fn data(&self) -> &'b [u8] {
        self.all
    }

    pub fn rest(&self) -> &'b [u8] {
        self.rest
    }

    pub fn position(&self) -> u64 {
        (self.all.len() - self.rest.len()) as u64
    }

    #[inline(always)]
    pub fn read_bytes(&mut self, len: usize) -> Decoded<&'b [u8]> {
        self.rest.split_off(..len).ok_or_else(|| Error::UnexpectedEof {
            offset: self.position(),
            needed: len as u64,
            available: self.rest.len() as u64,
        })
    }

    #[inline(always)]
    pub fn skip(&mut self, len: usize) -> Decoded<()> {
        self.read_bytes(len).map(drop)
    }

    /// A little-endian number of up to 8 bytes.
    #[inline(always)]
    pub fn read_uvar(&mut self, width: usize) -> Decoded<u64> {
        if !(1..=size_of::<u64>()).contains(&width) {
            return Err(Error::InvalidData(format!("a number has {width} bytes")));
        }
        Ok(match *self.read_bytes(width)? {
            [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            ref bytes => bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)),
        })
    }

    #[inline(always)]
    pub fn read_u8(&mut self) -> Decoded<u8> {
        self.read_uvar(1).map(|number| number as u8)
    }

    #[inline(always)]
    pub fn read_u16_le(&mut self) -> Decoded<u16> {
        self.read_uvar(2).map(|number| number as u16)
    }

    #[inline(always)]
    pub fn read_u32_le(&mut self) -> Decoded<u32> {
        self.read_uvar(4).map(|number| number as u32)
    }

    #[inline(always)]
    pub fn read_u64_le(&mut self) -> Decoded<u64> {
        self.read_uvar(8)
    }

    /// An address, whose width the superblock gives.
    #[inline(always)]
    pub fn read_offset(&mut self, width: u8) -> Decoded<u64> {
        self.read_uvar(width.into())
    }

    /// A length, whose width the superblock gives.
    #[inline(always)]
    pub fn read_length(&mut self, width: u8) -> Decoded<u64> {
        self.read_uvar(width.into())
    }
}

/// Whether a number of this width has all its bits set, which stands for "none".
pub(super) fn is_undefined(number: u64, width: u8) -> bool {
    number == u64::MAX >> (u64::BITS - 8 * u32::from(width))
}
