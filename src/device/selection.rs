//! Some of the values in a device's memory, as a source or a sink, through two host buffers.

use std::ops::Range;
use std::sync::Arc;

use super::DeviceCopy;
use crate::background::Background;
use crate::error::{Error, Result};
use crate::plan::Selection;
use crate::values::{DataType, Sink};

const BLOCK: usize = 4 << 20;

/// The memory from the window's first value to its last is cut into blocks.
pub(crate) struct DeviceSelection {
    address: usize,
    copy: Arc<dyn DeviceCopy>,
    data_type: DataType,
    values: Selection,
    /// In bytes from `address`.
    bounds: Range<usize>,
    /// The block that is being used, with its number, and the one that is being copied.
    current: Option<(usize, Vec<u8>)>,
    other: Option<(usize, Background<Vec<u8>>)>,
}

impl Clone for DeviceSelection {
    fn clone(&self) -> Self {
        self.part(0..self.values.len())
    }
}

impl DeviceSelection {
    pub fn new(
        address: usize,
        copy: Arc<dyn DeviceCopy>,
        data_type: DataType,
        values: Selection,
    ) -> Self {
        let Range { start, end } = values.bounds();
        let bounds = start as usize * data_type.size()..end as usize * data_type.size();
        Self { address, copy, data_type, values, bounds, current: None, other: None }
    }

    pub fn part(&self, span: Range<u64>) -> Self {
        Self::new(self.address, self.copy.clone(), self.data_type, self.values.part(span))
    }

    /// The runs of `span`, cut where blocks end: each as its block and its place there.
    fn runs(
        &self,
        span: Range<u64>,
    ) -> Result<impl Iterator<Item = (usize, Range<usize>)> + use<>> {
        let first = self.bounds.start;
        Ok(self.values.part(span).byte_extents(self.data_type.size())?.flat_map(move |run| {
            let (from, to) = (run.start as usize - first, run.end as usize - first);
            (from / BLOCK..to.div_ceil(BLOCK)).map(move |block| {
                (block, from.saturating_sub(block * BLOCK)..BLOCK.min(to - block * BLOCK))
            })
        }))
    }

    fn len_of(&self, block: usize) -> usize {
        BLOCK.min(self.bounds.len().saturating_sub(block * BLOCK))
    }

    fn start_copy(
        &self,
        block: usize,
        mut bytes: Vec<u8>,
        to_host: bool,
    ) -> Result<Background<Vec<u8>>> {
        let (address, copy) = (self.address + self.bounds.start + block * BLOCK, self.copy.clone());
        bytes.resize(self.len_of(block), 0);
        Background::start(move || {
            let copied = if to_host {
                copy.to_host(address, &mut bytes)
            } else {
                copy.to_device(&bytes, address)
            };
            copied.map(|()| bytes).map_err(|cause| {
                Error::io(
                    format_args!(
                        "cannot be copied {} the device",
                        if to_host { "from" } else { "to" }
                    ),
                    &cause,
                )
            })
        })
    }

    /// Sends the current block on its way, and returns the other buffer once that is free.
    fn flush(&mut self) -> Result<Vec<u8>> {
        let free = self.other.take().map_or(Ok(Vec::new()), |(_, copying)| copying.wait())?;
        if let Some((block, bytes)) = self.current.take() {
            self.other = Some((block, self.start_copy(block, bytes, false)?));
        }
        Ok(free)
    }
}

impl Sink for DeviceSelection {
    fn data_type(&self) -> DataType {
        self.data_type
    }

    fn contiguous(&mut self) -> Option<&mut [u8]> {
        None
    }

    fn put(&mut self, span: Range<u64>, mut values: &[u8]) -> Result<()> {
        let has_gaps = self.bounds.len() > self.values.len() as usize * self.data_type.size();
        for (block, place) in self.runs(span.clone())? {
            if self.current.as_ref().is_none_or(|(current, _)| *current != block) {
                let mut bytes = self.flush()?;
                bytes.resize(self.len_of(block), 0);
                // What lies between the values goes back as it came.
                self.current = Some((
                    block,
                    if has_gaps { self.start_copy(block, bytes, true)?.wait()? } else { bytes },
                ));
            }
            let part = values.split_off(..place.len()).unwrap_or_default();
            self.current
                .iter_mut()
                .for_each(|(_, bytes)| bytes[place.clone()].copy_from_slice(part));
        }
        if span.end == self.values.len() {
            self.flush().and_then(|_| self.flush())?;
        }
        Ok(())
    }
}

impl crate::values::Source for DeviceSelection {
    fn data_type(&self) -> DataType {
        self.data_type
    }

    fn contiguous(&self) -> Option<&[u8]> {
        None
    }

    fn take(&mut self, span: Range<u64>, mut values: &mut [u8]) -> Result<()> {
        for (block, place) in self.runs(span.clone())? {
            if self.current.as_ref().is_none_or(|(current, _)| *current != block) {
                let free = self.current.take().map(|(_, bytes)| bytes).unwrap_or_default();
                let copying = self
                    .other
                    .take()
                    .filter(|(ahead, _)| *ahead == block)
                    .map(|(_, copying)| copying);
                self.current = Some((
                    block,
                    copying.map_or_else(|| self.start_copy(block, Vec::new(), true), Ok)?.wait()?,
                ));
                if self.len_of(block + 1) > 0 {
                    self.other = Some((block + 1, self.start_copy(block + 1, free, true)?));
                }
            }
            let part = values.split_off_mut(..place.len()).unwrap_or_default();
            self.current.iter().for_each(|(_, bytes)| part.copy_from_slice(&bytes[place.clone()]));
        }
        self.current.take_if(|_| span.end == self.values.len());
        Ok(())
    }
}
