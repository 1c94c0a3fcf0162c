//! Element sections, shared out by element count.

use std::ops::{Range, RangeInclusive};

use ndarray::aview_mut1;

use super::node::handle;
use super::{Array, Elements, Node};
use crate::error::{Result, ensure, error};
use crate::file::Read;
use crate::plan::{Selection, Share};
use crate::sids::section::Parents;
use crate::sids::{ElementType, Packing, SectionHeader, Unpacked, Unpacker, View};
use crate::values::{Integer, Sink, Value, ViewSink, check_convertible, resize};

/// An `Elements_t`: consecutively numbered elements of an unstructured zone.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(zone: &Zone<'_>) -> Result<()> {
/// for section in zone.sections() {
///     let section = section?;
///     println!("{} {}, numbered {:?}", section.len(), section.element_type(), section.numbers());
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Section<'a> {
    node: Node<'a>,
    pub(crate) header: SectionHeader,
}

handle!(Section, header);

impl<'a> Section<'a> {
    pub(crate) fn new(node: Node<'a>) -> Result<Self> {
        Ok(Self { header: SectionHeader::of(&node)?, node })
    }

    /// The type of all the elements, or `Mixed`. Old codes are given today's meaning.
    pub fn element_type(&self) -> ElementType {
        self.header.element_type
    }

    /// The number of elements.
    pub fn len(&self) -> u64 {
        self.header.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.header.len == 0
    }

    /// The elements' numbers in the zone.
    pub fn numbers(&self) -> RangeInclusive<i64> {
        self.header.first..=self.header.last()
    }

    /// Reads this rank's share of the elements. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(section: &Section<'_>) -> Result<()> {
    /// let cells = section.read::<i64>(Share::Even)?;
    /// println!("{} cells, from number {}", cells.len(), cells.first_number());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Array::read`], and [`InvalidNode`](crate::ErrorKind::InvalidNode) if the offsets
    /// or element codes do not fit the connectivity.
    pub fn read<I: Integer>(&self, share: Share) -> Result<Elements<I>> {
        let mut elements = Elements::default();
        self.read_into(share, &mut elements).map(|()| elements)
    }

    /// Like [`read`](Self::read), but reuses the memory of `elements`. A failure leaves it empty. Collective.
    pub fn read_into<I: Integer>(&self, share: Share, elements: &mut Elements<I>) -> Result<()> {
        let mut stored = std::mem::take(elements).stored;
        let range =
            Node::select(self, &self.call("read the elements of"), Ok(&share), &[self.len()])?
                .bounds();
        // These depend on the tree alone, so they fail on all ranks or on none.
        let connectivity = self.header.connectivity(&self.node)?;
        match self.element_type().vertex_count().map(|size| size as u64) {
            Some(size) => read_values(
                &connectivity,
                Ok(range.start * size..range.end * size),
                &mut stored.vertices,
            )?,
            None if self.header.has_offsets => {
                self.read_by_offsets(&connectivity, &range, &mut stored)?
            }
            None => {
                let (next, span) = self.find_elements(&connectivity, &range)?;

                self.unpack(&connectivity, Ok(span), next, &range, &mut stored)?;
            }
        }
        *elements = Elements {
            first_number: self.header.first + range.start as i64,
            range,
            section_type: self.element_type(),
            stored,
            ..Elements::default()
        };
        Ok(())
    }

    /// For elements of a fixed size, their vertices as an array with a component for each. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(section: &Section<'_>) -> Result<()> {
    /// let rows = section.connectivity()?.read::<i32>(Share::Even)?.values;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the elements differ in size.
    pub fn connectivity(&self) -> Result<Array<'a>> {
        let size = self.element_type().vertex_count();
        let size = size.ok_or_else(|| {
            self.locate(error!(
                InvalidArgument,
                "holds {} elements, which differ in size",
                self.element_type()
            ))
        })?;
        Array::of_rows(&self.header.connectivity(&self.node)?, self.len(), size as u64)
    }

    /// The two cells on either side of each face, as two components; 0 stands for none. Local.
    pub fn parents(&self) -> Result<Option<Array<'a>>> {
        self.parent_array(Parents::Cells)
    }

    /// Which face of each of its [`parents`](Self::parents) an element is, from 1. Local.
    pub fn parent_faces(&self) -> Result<Option<Array<'a>>> {
        self.parent_array(Parents::Faces)
    }

    fn parent_array(&self, which: Parents) -> Result<Option<Array<'a>>> {
        let columns = |(array, start): (Node<'a>, u64)| {
            Array::of_columns(
                &array,
                [(&array, start), (&array, start + self.len())],
                vec![self.len()],
            )
        };
        Ok(self.header.parents(&self.node, which)?.map(columns))
    }

    /// How many values of the connectivity the elements take, without any spare room. Collective.
    #[cfg(feature = "cli")]
    pub(crate) fn used_len(&self) -> Result<u64> {
        let connectivity = self.header.connectivity(&self.node)?;
        let stored_len = View::len(&connectivity);
        if self.element_type().vertex_count().is_some() {
            return Ok(stored_len);
        }
        if !self.header.has_offsets {
            return Ok(self.find_elements(&connectivity, &(0..self.len()))?.1.end);
        }
        let offsets = self.header.offsets(&self.node)?;
        let mut last = Vec::<i64>::new();
        read_values(&offsets, Ok(self.len()..self.len() + 1), &mut last)?;
        let possible = self.len() * self.header.packing.head_len()..=stored_len;
        u64::try_from(last[0]).ok().filter(|end| possible.contains(end)).ok_or_else(|| {
            offsets.invalid(format_args!(
                "reaches the offset {}, but the connectivity has {stored_len} values",
                last[0]
            ))
        })
    }

    fn read_by_offsets<I: Integer>(
        &self,
        connectivity: &Node<'a>,
        range: &Range<u64>,
        stored: &mut Unpacked<I>,
    ) -> Result<()> {
        let offsets = self.header.offsets(&self.node)?;
        let mut starts: Vec<i64> = bytemuck::cast_vec(std::mem::take(&mut stored.offsets));
        read_values(
            &offsets,
            Ok(if range.is_empty() { 0..0 } else { range.start..range.end + 1 }),
            &mut starts,
        )?;
        let span = self
            .rebase(&mut starts, range, View::len(connectivity))
            .map_err(|error| offsets.locate(error));
        stored.offsets = bytemuck::cast_vec(starts);
        match self.header.packing {
            Packing::Bare => read_values(connectivity, span, &mut stored.vertices),
            _ => self.unpack(connectivity, span, range.start, range, stored),
        }
    }

    /// Checks stored offsets, makes bare ones count from 0, and returns the values they cover.
    fn rebase(
        &self,
        offsets: &mut Vec<i64>,
        range: &Range<u64>,
        stored_len: u64,
    ) -> Result<Range<u64>> {
        let Some(&start) = offsets.first() else {
            offsets.push(0);
            return Ok(0..0);
        };
        let end = offsets[offsets.len() - 1];
        ensure!(
            start == 0 || (range.start > 0 && start > 0),
            InvalidNode,
            "has the offset {start} for element {}",
            self.header.first + range.start as i64
        );
        let head = self.header.packing.head_len() as i64;
        let count = range.end - range.start;
        // With codes, each offset is checked as its element is unpacked, which saves a pass.
        let checked_later = head == 1 && end >= start && (end - start) as u64 >= count;
        if !checked_later && let Some(position) = shift_while_rising(offsets, head) {
            let number = self.header.first + (range.start + position as u64) as i64 - 1;
            let previous = offsets[position - 1].wrapping_add(start);
            let stored = offsets[position].wrapping_add(start);
            return Err(error!(
                InvalidNode,
                "runs backwards, from {previous} to {stored}, at element {number}"
            ));
        }
        // A program may have declared more room than its last element reaches.
        ensure!(
            end as u64 <= stored_len,
            InvalidNode,
            "reaches the offset {end}, but the connectivity has {stored_len} values"
        );
        Ok(start as u64..end as u64)
    }

    /// Reads `span` of a connectivity with heads, which starts with the element at position `next`.
    fn unpack<I: Integer>(
        &self,
        connectivity: &Node<'a>,
        span: Result<Range<u64>>,
        next: u64,
        wanted: &Range<u64>,
        stored: &mut Unpacked<I>,
    ) -> Result<()> {
        let span = span.and_then(|span| {
            stored.make_room(wanted.end - wanted.start, span.end - span.start).map(|()| span)
        });
        let SectionHeader { packing, first, has_offsets, .. } = self.header;
        let stored_start = match &span {
            Ok(span) if has_offsets => Some(span.start as usize),
            _ => None,
        };
        let mut unpacker =
            Unpacker::new(packing, first, next, wanted.clone(), stored_start, stored);
        read_span(connectivity, span, &mut unpacker)?;
        self.team().agree_on_result(unpacker.finish().map_err(|error| connectivity.locate(error)))
    }
}

/// Makes offsets count from the first, and stops after one that rises by less than `least_rise`.
///
/// Returns the position of that one. The first offset is not negative.
fn shift_while_rising(offsets: &mut [i64], least_rise: i64) -> Option<usize> {
    /// A piece is checked without a branch, and shifted while it is in the cache.
    const PIECE: usize = 2048;
    let start = offsets[0];
    // A sign bit marks a fault. The difference of two offsets that are not negative cannot overflow.
    let fault =
        |previous: i64, next: i64| next | next.wrapping_sub(previous).wrapping_sub(least_rise);
    let mut previous = start - least_rise;
    for (number, piece) in offsets.chunks_mut(PIECE).enumerate() {
        let pairs = || {
            std::iter::once((previous, piece[0]))
                .chain(piece.iter().copied().zip(piece[1..].iter().copied()))
        };
        let mut position = None;
        if pairs().fold(0, |faults, (previous, next)| faults | fault(previous, next)) < 0 {
            position = pairs().position(|(previous, next)| fault(previous, next) < 0);
        }
        previous = piece[piece.len() - 1];
        if start != 0 {
            piece.iter_mut().for_each(|offset| *offset = offset.wrapping_sub(start));
        }
        if let Some(position) = position {
            return Some(number * PIECE + position);
        }
    }
    None
}

/// Reads a run of a node's values into `values`, which is resized. Collective.
pub(crate) fn read_values<T: Value>(
    array: &Node<'_>,
    span: Result<Range<u64>>,
    values: &mut Vec<T>,
) -> Result<()> {
    let span = span.and_then(|span| resize(values, span.end - span.start).map(|()| span));
    read_span(array, span, &mut ViewSink(aview_mut1(values).into_dyn()))
}

fn read_span(array: &Node<'_>, span: Result<Range<u64>>, sink: &mut dyn Sink) -> Result<()> {
    let convertible =
        check_convertible(array.data_type().unwrap_or(sink.data_type()), sink.data_type());
    let selection = convertible
        .and(span)
        .and_then(|span| Selection::range(&array.shape(), span))
        .map_err(|error| array.locate(error));
    array
        .open_file
        .read(array.mode, selection.map(|selection| vec![Read { node: array.id, selection, sink }]))
}
