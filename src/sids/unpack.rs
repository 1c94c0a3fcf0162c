//! Splits connectivity with a code or a count before each element, as it streams past.

use std::ops::Range;

use super::{ElementType, Packing};
use crate::error::{Error, Result, ensure, error};
use crate::values::{DataType, Integer, Sink, reserve, resize};

/// Elements of up to this many vertices are copied as one block, so that their size steers no branch.
const BLOCK: usize = 8;

/// Elements in the one form that readers get.
#[derive(Clone, Debug)]
pub(crate) struct Unpacked<I> {
    pub types: Vec<ElementType>,
    pub offsets: Vec<usize>,
    pub vertices: Vec<I>,
}

impl<I: Integer> Unpacked<I> {
    /// Makes room to unpack `count` elements from `stored` values. Offsets that are there stay.
    pub fn make_room(&mut self, count: u64, stored: u64) -> Result<()> {
        reserve(&mut self.types, count)?;
        self.types.resize(count as usize, ElementType::Node);
        resize(&mut self.offsets, count + 1)?;
        self.offsets[0] = 0;
        resize(&mut self.vertices, stored.saturating_sub(count) + BLOCK as u64)
    }
}

pub(crate) struct Unpacker<'a, I> {
    packing: Packing,
    /// The type and size for each small head; the size is 0 where the general path must decide.
    heads: [(ElementType, u8); 64],
    /// The number of the section's first element.
    first: i64,
    wanted: Range<u64>,
    /// The element whose head comes next, and the values left of the one before it.
    next: u64,
    left: u64,
    /// The vertices delivered so far.
    filled: usize,
    /// If `out.offsets` holds the file's offsets, the first. Each is checked, then replaced.
    stored_start: Option<usize>,
    out: &'a mut Unpacked<I>,
}

impl<'a, I: Integer> Unpacker<'a, I> {
    /// For a stream that starts with element `next`, at or before the wanted ones.
    pub fn new(
        packing: Packing,
        first: i64,
        next: u64,
        wanted: Range<u64>,
        stored_start: Option<usize>,
        out: &'a mut Unpacked<I>,
    ) -> Self {
        let heads = std::array::from_fn(|head| {
            packing
                .element(head as i64)
                .map_or((ElementType::Node, 0), |(each, size)| (each, size as u8))
        });
        Self { packing, heads, first, stored_start, wanted, next, left: 0, filled: 0, out }
    }

    pub fn finish(self) -> Result<()> {
        self.out.vertices.truncate(self.filled);
        let complete = self.wanted.is_empty() || (self.next == self.wanted.end && self.left == 0);
        ensure!(
            complete,
            InvalidNode,
            "ends within element {}",
            self.first + self.next as i64 - i64::from(self.left > 0)
        );
        Ok(())
    }

    /// Takes wanted elements that lie wholly in `values`, up to one with anything unusual about it.
    fn take_plain<'v>(&mut self, values: &'v [I]) -> &'v [I] {
        let done = (self.next - self.wanted.start) as usize;
        match self.stored_start.map(|start| start + self.filled + done) {
            // The processor need not wait for one element's size to go on to the next.
            Some(here) => self.take_each(values, |_, stored_end| stored_end.wrapping_sub(here)),
            None => self.take_each(values, |end, _| end),
        }
    }

    /// `find_end` gives where an element ends in `values`, from its head's claim and its stored offset.
    fn take_each<'v>(
        &mut self,
        values: &'v [I],
        find_end: impl Fn(usize, usize) -> usize,
    ) -> &'v [I] {
        let Unpacked { types, offsets, vertices } = &mut *self.out;
        let done = (self.next - self.wanted.start) as usize;
        let vertices = &mut vertices[self.filled..];
        let mut at = 0;
        let mut count = 0;
        for (each, offset) in types[done..].iter_mut().zip(&mut offsets[done + 1..]) {
            let Some((&head, source)) = values.get(at..).and_then(<[I]>::split_first) else {
                break;
            };
            let Some(&(found, size @ 1..)) = self.heads.get(head.into() as usize) else { break };
            let size = usize::from(size);
            let span = size.max(BLOCK);
            let end = find_end(at + 1 + size, *offset);
            let Some(source) = source.get(..span) else { break };
            let Some(target) = vertices.get_mut(at - count..at - count + span) else { break };
            if end.wrapping_sub(at + 1) != size {
                break;
            }
            target[..BLOCK].copy_from_slice(&source[..BLOCK]);
            if size > BLOCK {
                target.copy_from_slice(source);
            }
            at = end;
            count += 1;
            *each = found;
            *offset = self.filled + at - count;
        }
        self.next += count as u64;
        self.filled += at - count;
        &values[at..]
    }

    fn begin_element(&mut self, head: i64) -> Result<()> {
        let (element_type, size) =
            self.packing.element(head).map_err(|cause| self.fault(&cause))?;
        if let Some(position) = self.next.checked_sub(self.wanted.start) {
            let position = position as usize;
            let end = self.filled.saturating_add(size as usize);
            let from = self.stored_start.map(|start| (start + self.filled + position) as i64);
            let to = self.out.offsets[position + 1] as i64;
            if let Some(from) = from
                && to != from + 1 + size as i64
            {
                let how = if to < from { "runs backwards" } else { "gives it another size" };
                return Err(self.fault(&error!(
                    InvalidNode,
                    "is a {element_type}, but ElementStartOffset {how}, from {from} to {to}"
                )));
            }
            ensure!(
                end <= self.out.vertices.len(),
                InvalidNode,
                "ends within element {}",
                self.first + self.next as i64
            );
            self.out.types[position] = element_type;
            self.out.offsets[position + 1] = end;
        }
        self.next += 1;
        self.left = size;
        Ok(())
    }

    fn fault(&self, cause: &Error) -> Error {
        error!(
            InvalidNode,
            "is invalid: element {} {}",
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

    fn can_repeat(&self) -> bool {
        false
    }

    fn put(&mut self, _: Range<u64>, values: &[u8]) -> Result<()> {
        let mut rest: &[I] = bytemuck::cast_slice(values);
        loop {
            let part;
            (part, rest) = rest.split_at(rest.len().min(self.left as usize));
            if self.next > self.wanted.start {
                self.out.vertices[self.filled..][..part.len()].copy_from_slice(part);
                self.filled += part.len();
            }
            self.left -= part.len() as u64;
            if self.left == 0 && self.next >= self.wanted.start {
                rest = self.take_plain(rest);
            }
            match rest.split_off_first() {
                Some(&head) if self.next < self.wanted.end => self.begin_element(head.into())?,
                _ => return Ok(()),
            }
        }
    }
}
