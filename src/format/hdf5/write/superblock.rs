//! The superblock, which gives the root's address and the size of the file.

use super::region::{Put, UNDEFINED};
use crate::error::Result;
use crate::format::hdf5::decoder::Decoder;

const VERSION_OF_NEW_FILES: u8 = 2;
/// The size of a new file's superblock.
pub(crate) const SUPERBLOCK_SIZE: u64 = 48;
const SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";

pub(super) fn new(root: u64, end: u64) -> Vec<u8> {
    let base = 0;
    modern(VERSION_OF_NEW_FILES, base, root, end)
}

/// The file's superblock, in its own version, with a new root and a new end.
pub(super) fn updated(file: &Decoder<'_>, root: u64, end: u64) -> Result<Vec<u8>> {
    let base = file.file.base;
    if file.file.superblock_version >= 2 {
        return Ok(modern(file.file.superblock_version, base, root, end));
    }
    // Version 0 starts with the widths of its symbol tables, which its old groups still need.
    const SETTINGS_SIZE: usize = 24;
    const ROOT_CACHE_SIZE: usize = 24;
    let mut bytes = file.bytes("superblock", 0, SETTINGS_SIZE)?.to_vec();
    let free_space = UNDEFINED;
    let driver_information = UNDEFINED;
    let root_name = 0;
    for field in [base, free_space, end, driver_information, root_name, root] {
        bytes.put_u64(field);
    }
    bytes.extend([0; ROOT_CACHE_SIZE]);
    Ok(bytes)
}

/// A superblock of version 2 or 3.
fn modern(version: u8, base: u64, root: u64, end: u64) -> Vec<u8> {
    let address_size = 8;
    let length_size = 8;
    let flags = 0;
    let extension = UNDEFINED;
    let mut bytes = [SIGNATURE, &[version, address_size, length_size, flags]].concat();
    for field in [base, extension, end, root] {
        bytes.put_u64(field);
    }
    bytes.put_checksum();
    bytes
}
