//! Writes from a GPU in the background, at the rate of its link to the host.
//!
//! The GPU copies straight into the buffers of the write queue. One core hashes several times more
//! slowly than that, so all of the rank's cores hash each buffer while the next is being copied.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;

use crate::backend::{Outgoing, Staged};
use crate::background::on_worker;
use crate::error::Result;
use crate::plan::{Rounds, Selection};
use crate::storage::{BUFFER_SIZE, Buffer, WriteQueue};
use crate::values::DeviceBytes;
use crate::values::checksum::{HASHED_PIECE, PartialChecksums};

/// A rank's share of an array, which lies on a GPU just as it is to be stored.
pub(super) struct DeviceShare<'w> {
    device: &'w dyn DeviceBytes,
    selection: &'w Selection,
    value_size: usize,
    partial_checksums: Option<Mutex<&'w mut PartialChecksums>>,
}

impl<'w> DeviceShare<'w> {
    /// Nothing if the values must be gathered or converted, or would leave a buffer partly empty.
    pub fn of(write: &'w mut Outgoing<'_>) -> Option<Self> {
        let value_size = write.stored.size();
        let fills_a_buffer = write.selection.len() >= (BUFFER_SIZE / value_size) as u64;
        let needs_conversion = !write.source.data_type().same_bytes(write.stored);
        if !fills_a_buffer || needs_conversion {
            return None;
        }
        Some(Self {
            device: write.source.contiguous_on_device()?,
            selection: &write.selection,
            value_size,
            partial_checksums: write.partial_checksums.as_mut().map(Mutex::new),
        })
    }

    /// Calls `write` with the values of each buffer in turn. The queue keeps what that writes.
    pub fn send(
        &self,
        queue: &WriteQueue,
        mut write: impl FnMut(Staged<'_>) -> Result<()>,
    ) -> Result<()> {
        let len = self.selection.len();
        let spans: Vec<_> =
            Rounds::new(len, self.value_size, BUFFER_SIZE as u64).over(0..len).collect();
        let mut spans_left = spans.as_slice();
        while !spans_left.is_empty() {
            let mut buffers = queue.lend_buffers(spans_left.len())?;
            let spans;
            (spans, spans_left) = spans_left.split_at(buffers.len());
            on_worker(|| self.fill(&mut buffers, spans))?;
            for (buffer, span) in buffers.into_iter().map(Arc::new).zip(spans) {
                queue.hand_over(Some(buffer.clone()));
                let written = write(self.staged(span.clone(), buffer.bytes()));
                queue.hand_over(None);
                written?;
            }
        }
        Ok(())
    }

    fn fill(&self, buffers: &mut [Buffer], spans: &[Range<u64>]) -> Result<()> {
        rayon::in_place_scope(|other_cores| {
            for (buffer, span) in buffers.iter_mut().zip(spans) {
                let offset = span.start as usize * self.value_size;
                let len = (span.end - span.start) as usize * self.value_size;
                buffer.fill_from(self.device, offset, len)?;
                other_cores.spawn(|_| self.hash(span.start, buffer.bytes()));
            }
            Ok(())
        })
    }

    /// Adds the bytes of the values from `first` on to the checksums.
    fn hash(&self, first: u64, bytes: &[u8]) {
        let Some(all) = &self.partial_checksums else { return };
        let blocks = all.lock().blocks;
        bytes.par_chunks(HASHED_PIECE).enumerate().for_each(|(number, piece)| {
            let start = first + (number * HASHED_PIECE / self.value_size) as u64;
            let span = start..start + (piece.len() / self.value_size) as u64;
            let mut own = PartialChecksums::new(blocks);
            self.staged(span, piece).runs().for_each(|(offset, run)| own.add(offset, run));
            all.lock().absorb(own);
        });
    }

    fn staged<'b>(&self, span: Range<u64>, bytes: &'b [u8]) -> Staged<'b> {
        Staged { part: self.selection.part(span), bytes, value_size: self.value_size as u64 }
    }
}
