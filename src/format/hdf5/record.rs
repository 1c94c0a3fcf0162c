//! The record that every commit leaves in an attribute of the root. `docs/files.md` gives its format.

use std::ffi::CStr;

use serde::{Deserialize, Serialize};

use super::attributes::Attribute;
use super::decoder::Decoder;
use super::header::Message;
use super::spec::kind;
use crate::error::{Result, error};
use crate::tree::StoredRecord;

pub(crate) const ATTRIBUTE: &CStr = c"parcgns_commit";
const FORMAT_VERSION: u64 = 1;
const WORDS: usize = 5;
/// More would not fit an HDF5 attribute.
const MOST_MESHES: usize = 2048;

/// What tells one version of a file from every other.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CommitRecord {
    file_id: [u64; 2],
    number: u64,
    /// A random number. It tells apart two copies of a file that were then changed separately.
    token: u64,
    pub meshes: Vec<MeshFingerprint>,
}

/// What a file remembers of another, in which its mesh lies.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct MeshFingerprint {
    /// The CRC of the name that the links give.
    pub name: u64,
    /// It changes whenever the file does, and costs no reading.
    pub version: u64,
    /// The CRC of the coordinates and the elements.
    pub contents: u64,
}

impl CommitRecord {
    /// The record of the commit that follows `last`, or else of a file's first.
    pub fn following(last: Option<&StoredRecord>) -> Result<Self> {
        let random =
            || getrandom::u64().map_err(|cause| error!(Io, "cannot be given an id: {cause}"));
        let token = random()?;
        Ok(match last.and_then(Self::decode) {
            Some(last) => Self { number: last.number.wrapping_add(1), token, ..last },
            None => Self { file_id: [random()?, random()?], number: 1, token, meshes: Vec::new() },
        })
    }

    pub fn decode(stored: &StoredRecord) -> Option<Self> {
        let words: Vec<u64> = bytemuck::pod_collect_to_vec(&stored.bytes);
        let [FORMAT_VERSION, first, second, number, token, ref meshes @ ..] = words[..] else {
            return None;
        };
        let meshes = bytemuck::try_cast_slice(meshes).unwrap_or_default().to_vec();
        Some(Self { file_id: [first, second], number, token, meshes })
    }

    pub fn token(&self) -> u64 {
        self.token
    }

    /// Whether a file holds this commit, or has gone on from it.
    pub fn is_reached_by(&self, stored: &StoredRecord) -> bool {
        Self::decode(stored).is_some_and(|found| {
            found.token == self.token
                || (found.file_id == self.file_id && found.number > self.number)
        })
    }

    pub fn words(&self) -> Vec<u64> {
        let own: [u64; WORDS] =
            [FORMAT_VERSION, self.file_id[0], self.file_id[1], self.number, self.token];
        let meshes = &self.meshes[..self.meshes.len().min(MOST_MESHES)];
        [&own, bytemuck::cast_slice(meshes)].concat()
    }
}

impl Decoder<'_> {
    /// `None` if the root has no record, or another program has moved it out of the header.
    pub fn commit_record(&self) -> Option<StoredRecord> {
        let mut record = None;
        let take = |message: Message<'_>| {
            if message.kind == kind::ATTRIBUTE
                && let Some(start) = message.offset
                && let Ok(attribute) = Attribute::split(message.body)
                && attribute.name == ATTRIBUTE.to_bytes()
            {
                let offset = start + (message.body.len() - attribute.rest.len()) as u64;
                record = Some(StoredRecord { offset, bytes: self.values(&attribute)?.1.to_vec() });
            }
            Ok(())
        };
        self.each_message(self.file.root, take).ok()?;
        record.filter(|record| record.bytes.len() >= WORDS * size_of::<u64>())
    }
}
