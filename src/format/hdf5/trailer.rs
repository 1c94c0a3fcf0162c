//! The bytes that end each commit of the `direct` backend. `docs/files.md` gives their format.
//!
//! Nothing in the HDF5 structure points to a trailer, so recovery can find it when that is lost.

use serde::{Deserialize, Serialize};

use super::write::Put;
use crate::error::Result;
use crate::storage::Disk;

const SIGNATURE: &[u8; 8] = b"parcgnsT";
const FORMAT_VERSION: u64 = 1;
const WORDS: usize = 11;
/// The words, the trailer's own CRC and the signature.
const FIXED_SIZE: usize = (WORDS + 2) * 8;
/// Neither a superblock nor a file's name is longer.
const LONGEST_TEXT: u64 = 4096;
const SYNCED: u64 = 1;
const IN_BACKGROUND: u64 = 2;
const PIECE: u64 = 4 << 20;

/// The CRC-64 that trailers and fingerprints use.
pub(crate) fn crc64() -> crc_fast::Digest {
    crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc64Nvme)
}

pub(crate) fn crc64_of(parts: &[&[u8]]) -> u64 {
    let mut digest = crc64();
    parts.iter().for_each(|part| digest.update(part));
    digest.finalize()
}

/// The few bytes that say where the root is. Writing them publishes a commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Superblock {
    pub offset: u64,
    pub bytes: Vec<u8>,
}

impl Superblock {
    pub fn crc(&self) -> u64 {
        crc64_of(&[&self.bytes])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Trailer {
    /// What the superblock is once the commit is published.
    pub superblock: Superblock,
    /// The name that the commit gives its temporary file, if it was made in the background.
    pub name: Vec<u8>,
    /// What the commit follows: the CRC of a superblock, or the version of the file that it replaces.
    pub predecessor: u64,
    /// The first byte that the commit has added.
    pub start: u64,
    /// The first byte that a power cut may have cost. It lies before `start` after unsynced commits.
    pub unsynced_start: u64,
    pub structure_start: u64,
    pub structure_crc: u64,
    /// The byte after the trailer.
    pub end: u64,
    /// Whether the commit reached stable storage before it was published.
    pub is_synced: bool,
    /// Whether the program went on before the commit was published. All its arrays have checksums.
    pub is_in_background: bool,
}

impl Trailer {
    pub fn size(&self) -> u64 {
        (self.superblock.bytes.len() + self.name.len() + FIXED_SIZE) as u64
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = [&self.superblock.bytes[..], &self.name].concat();
        let flags =
            SYNCED * u64::from(self.is_synced) + IN_BACKGROUND * u64::from(self.is_in_background);
        let words: [u64; WORDS] = [
            self.superblock.offset,
            self.superblock.bytes.len() as u64,
            self.name.len() as u64,
            self.predecessor,
            self.start,
            self.unsynced_start,
            self.structure_start,
            self.structure_crc,
            self.end,
            flags,
            FORMAT_VERSION,
        ];
        words.into_iter().for_each(|word| bytes.put_u64(word));
        bytes.put_u64(crc64_of(&[&bytes]));
        bytes.extend(SIGNATURE);
        bytes
    }

    /// The trailer that ends just before this byte, if there is a whole one.
    pub fn ending_at(disk: &Disk, end: u64) -> Result<Option<Self>> {
        if end > disk.len() {
            return Ok(None);
        }
        Self::read_with(|offset, bytes| disk.read(offset, bytes), end)
    }

    pub(super) fn read_with(
        read: impl Fn(u64, &mut [u8]) -> Result<()>,
        end: u64,
    ) -> Result<Option<Self>> {
        if end < FIXED_SIZE as u64 {
            return Ok(None);
        }
        let mut fixed = [[0; 8]; WORDS + 2];
        read(end - FIXED_SIZE as u64, fixed.as_flattened_mut())?;
        let [offset, superblock_len, name_len, predecessor, start, unsynced_start, rest @ ..] =
            fixed.map(u64::from_le_bytes);
        let [structure_start, structure_crc, _, flags, ..] = rest;
        let is_plausible = fixed[WORDS + 1] == *SIGNATURE
            && superblock_len.max(name_len) <= LONGEST_TEXT
            && superblock_len + name_len <= end - FIXED_SIZE as u64;
        if !is_plausible {
            return Ok(None);
        }
        let mut stored = vec![0; (superblock_len + name_len) as usize + FIXED_SIZE];
        read(end - stored.len() as u64, &mut stored)?;
        let (superblock, after) = stored.split_at(superblock_len as usize);
        let trailer = Self {
            superblock: Superblock { offset, bytes: superblock.to_vec() },
            name: after[..name_len as usize].to_vec(),
            predecessor,
            start,
            unsynced_start,
            structure_start,
            structure_crc,
            end,
            is_synced: flags & SYNCED != 0,
            is_in_background: flags & IN_BACKGROUND != 0,
        };
        // This compares the version, the position and the CRC.
        Ok((trailer.encode() == stored).then_some(trailer))
    }

    /// The last trailer that ends after the byte `from`, and no later than `to`.
    pub fn last_between(disk: &Disk, from: u64, mut to: u64) -> Result<Option<Self>> {
        let mut piece = Vec::new();
        while to >= from + SIGNATURE.len() as u64 {
            let start = to.saturating_sub(PIECE).max(from);
            piece.resize((to - start) as usize, 0);
            disk.read(start, &mut piece)?;
            for position in memchr::memmem::rfind_iter(&piece, SIGNATURE) {
                let end = start + (position + SIGNATURE.len()) as u64;
                if let Some(trailer) = Self::ending_at(disk, end)? {
                    return Ok(Some(trailer));
                }
            }
            // A signature may lie across two pieces.
            to = start + SIGNATURE.len() as u64 - 1;
        }
        Ok(None)
    }

    /// Whether the file holds the commit's structure as it was written.
    pub fn has_whole_structure(&self, disk: &Disk) -> Result<bool> {
        let end = self.end - self.size();
        let mut digest = crc64();
        let mut piece = Vec::new();
        for offset in (self.structure_start..end).step_by(PIECE as usize) {
            piece.resize(PIECE.min(end - offset) as usize, 0);
            disk.read(offset, &mut piece)?;
            digest.update(&piece);
        }
        Ok(digest.finalize() == self.structure_crc)
    }
}
