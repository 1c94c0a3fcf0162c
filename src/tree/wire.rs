//! The form in which the tree travels to ranks that each keep a copy.

use bytemuck::{Pod, cast_slice_mut};

use super::{Chunk, Place, Tree};
use crate::error::{Result, error};

/// About what an entry of a table takes, without the list that it may have.
const ENTRY_BYTES: usize = 100;

impl Tree {
    /// About the memory of one copy.
    pub fn bytes(&self) -> usize {
        let chunks = |place: &Place| match place {
            Place::Chunked(chunked) => size_of::<Chunk>() * chunked.chunks.len(),
            _ => 0,
        };
        let places = self.rare_places.iter().map(|(_, place)| chunks(place));
        let checksums = self.checked_arrays().map(|(_, sums)| size_of_val(&sums.crcs[..]));
        let tables: usize = places.chain(checksums).map(|list| ENTRY_BYTES + list).sum();
        tables
            + self.records.as_bytes().len()
            + self.shapes.as_bytes().len()
            + self.values.len()
            + self.text.as_bytes().len()
            + self.index.slots.as_bytes().len()
    }

    /// Makes this tree equal to the sender's. `broadcast` overwrites each receiver's bytes.
    ///
    /// The flat buffers travel as they are; only the tables and the files are encoded.
    pub fn replicate(&mut self, sending: bool, mut broadcast: impl FnMut(&mut [u8])) -> Result<()> {
        let garbled = |cause: &dyn std::fmt::Display| {
            error!(Io, "the tree was garbled between ranks: {cause}")
        };
        let mut text = std::mem::take(self.text.own()).into_bytes();
        let tables = (&*self.rare_places.own(), &*self.checksums.own());
        let small = (&self.files, self.has_lost_nodes, self.index.taken, self.index.seed);
        let mut encoded = postcard::to_stdvec(&(tables, small)).unwrap_or_default();
        let mut lens = [
            self.records.len(),
            self.shapes.len(),
            self.values.len(),
            self.index.slots.len(),
            text.len(),
            encoded.len(),
        ];
        broadcast(cast_slice_mut(&mut lens));
        broadcast(resized(self.records.own(), lens[0]));
        broadcast(resized(self.shapes.own(), lens[1]));
        broadcast(resized(self.values.own(), lens[2]));
        broadcast(resized(self.index.slots.own(), lens[3]));
        broadcast(resized(&mut text, lens[4]));
        broadcast(resized(&mut encoded, lens[5]));

        *self.text.own() = String::from_utf8(text).map_err(|cause| garbled(&cause))?;
        if !sending {
            let (tables, small) =
                postcard::from_bytes(&encoded).map_err(|cause| garbled(&cause))?;
            (*self.rare_places.own(), *self.checksums.own()) = tables;
            (self.files, self.has_lost_nodes, self.index.taken, self.index.seed) = small;
        }
        Ok(())
    }
}

/// The bytes of a buffer, which is made anew unless it has `len` items.
fn resized<T: Pod>(items: &mut Vec<T>, len: usize) -> &mut [u8] {
    if items.len() != len {
        *items = bytemuck::zeroed_vec(len);
    }
    cast_slice_mut(items)
}
