//! Some of the values in a device's memory, as a source or a sink, through two host buffers.

use std::ops::Range;
use std::sync::Arc;

use super::{DeviceCopy, runtimes};
use crate::background::Background;
use crate::error::{Error, Result};
use crate::plan::Selection;
use crate::values::{DataType, DeviceBytes, Sink};

const BLOCK: usize = 4 << 20;

#[derive(Clone, Copy)]
enum Direction {
    ToHost,
    ToDevice,
}

/// A block of the device's memory, in a host buffer.
struct HostBlock {
    number: usize,
    bytes: Vec<u8>,
}

/// A block that a worker thread is copying. The thread returns the host buffer.
struct BlockInFlight {
    number: usize,
    copy: Background<Vec<u8>>,
}

/// Some of the values in a device's memory.
///
/// The memory from the first of them to the last is cut into blocks. One block is read or written
/// on the host while the next or the last is being copied.
pub(crate) struct DeviceSelection {
    address: usize,
    copy: Arc<dyn DeviceCopy>,
    data_type: DataType,
    values: Selection,
    /// In bytes from `address`.
    bounds: Range<usize>,
    current: Option<HostBlock>,
    in_flight: Option<BlockInFlight>,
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
        Self { address, copy, data_type, values, bounds, current: None, in_flight: None }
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
            let from = run.start as usize - first;
            let to = run.end as usize - first;
            (from / BLOCK..to.div_ceil(BLOCK)).map(move |block| {
                (block, from.saturating_sub(block * BLOCK)..BLOCK.min(to - block * BLOCK))
            })
        }))
    }

    fn has_gaps(&self) -> bool {
        self.bounds.len() > self.values.len() as usize * self.data_type.size()
    }

    fn len_of(&self, block: usize) -> usize {
        BLOCK.min(self.bounds.len().saturating_sub(block * BLOCK))
    }

    fn start_copy(
        &self,
        number: usize,
        mut bytes: Vec<u8>,
        direction: Direction,
    ) -> Result<BlockInFlight> {
        let address = self.address + self.bounds.start + number * BLOCK;
        let copier = self.copy.clone();
        bytes.resize(self.len_of(number), 0);
        let copy = Background::start(move || {
            match direction {
                Direction::ToHost => copy_to_host(&*copier, address, &mut bytes)?,
                Direction::ToDevice => copier
                    .to_device(&bytes, address)
                    .map_err(|cause| Error::io("cannot be copied to the device", &cause))?,
            }
            Ok(bytes)
        })?;
        Ok(BlockInFlight { number, copy })
    }

    /// Starts copying the current block to the device. Returns the other host buffer once it is free.
    fn flush(&mut self) -> Result<Vec<u8>> {
        let free = match self.in_flight.take() {
            Some(earlier) => earlier.copy.wait()?,
            None => Vec::new(),
        };
        if let Some(HostBlock { number, bytes }) = self.current.take() {
            self.in_flight = Some(self.start_copy(number, bytes, Direction::ToDevice)?);
        }
        Ok(free)
    }

    /// The host buffer in which to fill a block. The block before it is sent to the device.
    fn block_to_fill(&mut self, number: usize) -> Result<&mut [u8]> {
        if let Some(block) = self.current.take_if(|block| block.number == number) {
            return Ok(&mut self.current.insert(block).bytes);
        }
        let mut bytes = self.flush()?;
        bytes.resize(self.len_of(number), 0);
        if self.has_gaps() {
            // The bytes between the values must go back to the device unchanged.
            bytes = self.start_copy(number, bytes, Direction::ToHost)?.copy.wait()?;
        }
        Ok(&mut self.current.insert(HostBlock { number, bytes }).bytes)
    }

    /// A block's bytes, from the device. The block after it is fetched ahead.
    fn fetched_block(&mut self, number: usize) -> Result<&[u8]> {
        let free = match self.current.take() {
            Some(block) if block.number == number => return Ok(&self.current.insert(block).bytes),
            Some(block) => block.bytes,
            None => Vec::new(),
        };
        let fetching = match self.in_flight.take().filter(|ahead| ahead.number == number) {
            Some(ahead) => ahead,
            None => self.start_copy(number, Vec::new(), Direction::ToHost)?,
        };
        let bytes = fetching.copy.wait()?;
        if self.len_of(number + 1) > 0 {
            self.in_flight = Some(self.start_copy(number + 1, free, Direction::ToHost)?);
        }
        Ok(&self.current.insert(HostBlock { number, bytes }).bytes)
    }
}

fn copy_to_host(copier: &dyn DeviceCopy, address: usize, host: &mut [u8]) -> Result<()> {
    copier
        .to_host(address, host)
        .map_err(|cause| Error::io("cannot be copied from the device", &cause))
}

impl DeviceBytes for DeviceSelection {
    fn copy_to_host(&self, offset: usize, host: &mut [u8]) -> Result<()> {
        copy_to_host(&*self.copy, self.address + self.bounds.start + offset, host)
    }

    fn pin(&self, pages: &mut [u8]) -> bool {
        runtimes::pin_for_cuda(pages, self.address)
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
        for (block, place) in self.runs(span.clone())? {
            let (part, rest) = values.split_at(place.len());
            self.block_to_fill(block)?[place].copy_from_slice(part);
            values = rest;
        }
        if span.end == self.values.len() {
            // The first call starts the last copy, and the second waits for it.
            self.flush()?;
            self.flush()?;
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

    fn contiguous_on_device(&self) -> Option<&dyn DeviceBytes> {
        if self.has_gaps() { None } else { Some(self) }
    }

    fn take(&mut self, span: Range<u64>, mut values: &mut [u8]) -> Result<()> {
        for (block, place) in self.runs(span.clone())? {
            let (part, rest) = values.split_at_mut(place.len());
            part.copy_from_slice(&self.fetched_block(block)?[place]);
            values = rest;
        }
        if span.end == self.values.len() {
            self.current = None;
        }
        Ok(())
    }
}
