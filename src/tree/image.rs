//! The whole tree as one run of bytes, which the ranks of a host can use where it lies.
//!
//! An image is a row of parts. Each is its length in 8 bytes, and then its bytes, padded to a multiple of 8.

use std::borrow::Cow;

use super::Tree;
use super::flat::{Flat, SharedBytes, Text};
use super::index::NameIndex;
use super::table::{Encoded, Table};

const WORD: usize = size_of::<u64>();

/// The parts of an image that is yet to be written.
pub(crate) struct Image<'t> {
    parts: Vec<Cow<'t, [u8]>>,
}

impl Image<'_> {
    pub fn len(&self) -> usize {
        self.parts.iter().map(|part| WORD + part.len().next_multiple_of(WORD)).sum()
    }

    /// `bytes` has the image's length.
    pub fn write_to(&self, mut bytes: &mut [u8]) {
        for part in &self.parts {
            bytes[..WORD].copy_from_slice(&(part.len() as u64).to_ne_bytes());
            bytes[WORD..][..part.len()].copy_from_slice(part);
            bytes = &mut bytes[WORD + part.len().next_multiple_of(WORD)..];
        }
    }
}

/// Takes the parts of an image in turn.
struct Parts {
    image: SharedBytes,
    next: usize,
}

impl Parts {
    fn take<T>(&mut self) -> Flat<T> {
        let start = self.next + WORD;
        let len: u64 = bytemuck::pod_read_unaligned(&(*self.image).as_ref()[self.next..start]);
        let end = start + len as usize;
        self.next = end.next_multiple_of(WORD);
        Flat::Shared(self.image.clone(), start..end)
    }

    fn take_table(&mut self) -> Encoded {
        Encoded { nodes: self.take(), starts: self.take(), bytes: self.take() }
    }
}

impl Tree {
    /// The parts are in the order in which [`in_image`](Self::in_image) takes them.
    pub fn image(&self) -> Image<'_> {
        let small = (&self.files, self.has_lost_nodes, self.index.taken, self.index.seed);
        let mut parts: Vec<Cow<'_, [u8]>> = vec![
            postcard::to_stdvec(&small).expect("the files are plain data").into(),
            self.records.as_bytes().into(),
            self.text.as_bytes().into(),
            self.shapes.as_bytes().into(),
            self.values.as_bytes().into(),
            self.index.slots.as_bytes().into(),
        ];
        for mut table in [self.rare_places.encode(), self.checksums.encode()] {
            parts.push(table.nodes.as_bytes().to_vec().into());
            parts.push(table.starts.as_bytes().to_vec().into());
            parts.push(std::mem::take(table.bytes.own()).into());
        }
        Image { parts }
    }

    /// The tree that lies in an image. Only the list of its files is copied.
    pub fn in_image(image: SharedBytes) -> Self {
        let mut parts = Parts { image, next: 0 };
        let (files, has_lost_nodes, taken, seed) =
            postcard::from_bytes(&parts.take::<u8>()).expect("all ranks run the same build");
        Self {
            records: parts.take(),
            text: Text::Shared(parts.take()),
            shapes: parts.take(),
            values: parts.take(),
            index: NameIndex { slots: parts.take(), taken, seed },
            rare_places: Table::shared(parts.take_table()),
            checksums: Table::shared(parts.take_table()),
            files,
            has_lost_nodes,
        }
    }
}
