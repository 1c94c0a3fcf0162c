//! Splits connectivity with a code or a count before each element, as it streams past.

use std::ops::Range;

use super::{ElementType, Packing};
use crate::error::{Error, Result, ensure, error};
use crate::values::{DataType, Integer, Sink};

/// Elements in the one form that readers get.
#[derive(Clone, Debug)]
pub(crate) struct Unpacked<I> {
    pub types: Vec<ElementType>,
    pub offsets: Vec<usize>,
    pub vertices: Vec<I>,
}

pub(crate) struct Unpacker<'a, I> {
    packing: Packing,
    /// The number of the section's first element.
    first: i64,
    wanted: Range<u64>,
    /// The element whose head comes next, and the values left of the one before it.
    next: u64,
    left: u64,
    /// Whether `out.offsets` came from the file and is checked, rather than filled.
    checks_offsets: bool,
    out: &'a mut Unpacked<I>,
}

impl<'a, I: Integer> Unpacker<'a, I> {
    /// For a stream that starts with element `next`, at or before the wanted ones.
    pub fn new(
        packing: Packing,
        first: i64,
        next: u64,
        wanted: Range<u64>,
        out: &'a mut Unpacked<I>,
    ) -> Self {
        out.types.clear();
        out.vertices.clear();
        Self { packing, first, checks_offsets: out.offsets.len() > 1, wanted, next, left: 0, out }
    }

    pub fn finish(&self) -> Result<()> {
        let complete = self.wanted.is_empty() || (self.next == self.wanted.end && self.left == 0);
        ensure!(
            complete,
            InvalidNode,
            "ends within element {}",
            self.first + self.next as i64 - i64::from(self.left > 0)
        );
        Ok(())
    }

    #[cold]
    fn fault(&self, cause: &Error) -> Error {
        error!(
            InvalidNode,
            "is not sound: element {} {}",
            self.first + self.next as i64,
            cause.cause()
        )
    }
}

impl<I: Integer> Sink for Unpacker<'_, I> {
    fn data_type(&self) -> DataType {
        I::TYPE
    }

    fn contiguous(&mut self) -> Option<&mut [u8]> {
        None
    }

    fn put(&mut self, _: Range<u64>, values: &[u8]) -> Result<()> {
        let mut rest: &[I] = bytemuck::cast_slice(values);
        loop {
            let (part, after) = rest.split_at(rest.len().min(self.left as usize));
            if self.next > self.wanted.start {
                self.out.vertices.extend_from_slice(part);
            }
            self.left -= part.len() as u64;
            let Some((&head, after)) = after.split_first().filter(|_| self.next < self.wanted.end)
            else {
                return Ok(());
            };
            let (element_type, size) =
                self.packing.element(head.into()).map_err(|cause| self.fault(&cause))?;
            if self.next >= self.wanted.start {
                let end = self.out.vertices.len() + size as usize;
                self.out.types.push(element_type);
                if !self.checks_offsets {
                    self.out.offsets.push(end);
                } else if self.out.offsets[self.out.types.len()] != end {
                    return Err(self.fault(&error!(
                        InvalidNode,
                        "is a {element_type}, but ElementStartOffset gives it another size"
                    )));
                }
            }
            (rest, self.next, self.left) = (after, self.next + 1, size);
        }
    }
}
