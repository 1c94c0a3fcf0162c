//! The form in which the tree travels between ranks.

use super::{NodeId, Record, Tree};
use crate::error::{Result, error};

impl Tree {
    /// The memory of the flat buffers and the index.
    #[cfg(feature = "cli")]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.records[..])
            + size_of_val(&self.shapes[..])
            + self.values.len()
            + self.text.len()
            + self.index.allocation_size()
    }

    /// Makes this tree equal to the sender's. `broadcast` overwrites each receiver's bytes.
    ///
    /// The flat buffers travel as they are; only the few irregular places are encoded.
    pub fn replicate(&mut self, sending: bool, mut broadcast: impl FnMut(&mut [u8])) -> Result<()> {
        let garbled = |cause: &dyn std::fmt::Display| {
            error!(Io, "the tree was garbled between ranks: {cause}")
        };
        let mut text = std::mem::take(&mut self.text).into_bytes();
        let mut irregular = postcard::to_stdvec(&(&self.rare_places, &self.checksums, &self.files))
            .unwrap_or_default();
        let mut lens =
            [self.records.len(), self.shapes.len(), self.values.len(), text.len(), irregular.len()];
        broadcast(bytemuck::cast_slice_mut(&mut lens));

        self.records.resize(lens[0], <Record as bytemuck::Zeroable>::zeroed());
        self.shapes.resize(lens[1], 0);
        self.values.resize(lens[2], 0);
        text.resize(lens[3], 0);
        irregular.resize(lens[4], 0);
        broadcast(bytemuck::cast_slice_mut(&mut self.records));
        broadcast(bytemuck::cast_slice_mut(&mut self.shapes));
        broadcast(&mut self.values);
        broadcast(&mut text);
        broadcast(&mut irregular);

        self.text = String::from_utf8(text).map_err(|cause| garbled(&cause))?;
        if !sending {
            (self.rare_places, self.checksums, self.files) =
                postcard::from_bytes(&irregular).map_err(|cause| garbled(&cause))?;
            self.index = hashbrown::HashTable::with_capacity(self.len());
            (0..self.len() as NodeId).for_each(|id| self.enter_in_index(id));
        }
        Ok(())
    }
}
