//! The record that every commit leaves in an attribute of the root. `docs/files.md` gives its format.

use std::ffi::CStr;

use serde::{Deserialize, Serialize};

use super::decoder::Decoder;
use crate::error::{Result, error};
use crate::tree::StoredRecord;

pub(crate) const ATTRIBUTE: &CStr = c"parcgns_commit";
const FORMAT_VERSION: u64 = 1;
const WORDS: usize = 5;

/// What tells one version of a file from every other.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct CommitRecord {
    file_id: [u64; 2],
    number: u64,
    /// A random number. It tells apart two copies of a file that were then changed separately.
    token: u64,
}

impl CommitRecord {
    /// The record of the commit that follows `last`, or else of a file's first.
    pub fn following(last: Option<&StoredRecord>) -> Result<Self> {
        let random =
            || getrandom::u64().map_err(|cause| error!(Io, "cannot be given an id: {cause}"));
        let last: Vec<u64> =
            last.map_or(Vec::new(), |last| bytemuck::pod_collect_to_vec(&last.bytes));
        let (file_id, number) = match last[..] {
            [FORMAT_VERSION, first, second, number, ..] => ([first, second], number),
            _ => ([random()?, random()?], 0),
        };
        Ok(Self { file_id, number: number.wrapping_add(1), token: random()? })
    }

    pub fn is_stored_as(&self, stored: &StoredRecord) -> bool {
        stored.bytes == bytemuck::cast_slice::<u64, u8>(&self.words())
    }

    pub fn words(&self) -> [u64; WORDS] {
        [FORMAT_VERSION, self.file_id[0], self.file_id[1], self.number, self.token]
    }
}

impl Decoder<'_> {
    /// `None` if the root has no record, or another program has moved it out of the header.
    pub fn commit_record(&self) -> Option<StoredRecord> {
        let mut bytes = Vec::new();
        let messages = self.header(self.file.root).ok()?.messages;
        self.each_attribute(&messages, &mut |attribute| {
            if attribute.name.as_bytes() == ATTRIBUTE.to_bytes() {
                bytes.clone_from(&attribute.raw_data);
            }
            Ok(())
        })
        .ok()?;
        // A later format may add words, and these first ones still tell versions apart.
        let bytes = bytes.get(..WORDS * size_of::<u64>())?.to_vec();
        let offset = self.find_in_header(self.file.root, &bytes).ok()?;
        Some(StoredRecord { offset, bytes })
    }
}
