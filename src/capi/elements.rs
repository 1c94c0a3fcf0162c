//! Sections as C sees them: always with offsets and today's codes, and by element number.

use std::ops::Range;

use super::change::ArrayPart;
use super::edit::{IntoNewNode, NewNode};
use super::node::FileNode;
use super::pointers::{CALLER, INDEX, Input, Output, Void};
use super::user_buffer::InputBuffer;
use crate::error::{Error, Result, ensure, error};
use crate::file::TransferMode;
use crate::plan::{Selection, Share, volume};
use crate::read::{Node, Section, read_values};
use crate::sids::section::{CONNECTIVITY, NewSection, OFFSETS, Parents};
use crate::sids::{ElementType, Packing, SectionHeader, View};
use crate::tree::Draft;
use crate::values::{DataType, zeroed};

/// A section of an open file.
pub(super) struct FileSection<'f> {
    pub node: FileNode<'f>,
    pub header: SectionHeader,
}

/// Where some consecutive elements lie, in a section whose elements differ in size.
pub(super) struct ElementOffsets {
    /// Counted from the start of the section. There is one more than there are elements.
    pub offsets: Vec<i64>,
    /// The elements in today's form, if the file stores them in an older one.
    converted: Option<Vec<i64>>,
}

impl ElementOffsets {
    pub fn span(&self) -> Range<u64> {
        self.offsets[0] as u64..self.offsets[self.offsets.len() - 1] as u64
    }
}

/// A new section with its arrays declared. `size` is that of the connectivity, unless the type gives it.
pub(super) fn declared(
    zone: &Node<'_>,
    section: &NewSection<'_>,
    stored: DataType,
    size: i64,
) -> Result<Draft> {
    let count = section.len()?;
    let values = match section.element_type.vertex_count() {
        Some(vertices) => volume(&[count, vertices as u64])?,
        None => {
            ensure!(
                size >= count as i64,
                InvalidArgument,
                "cannot have {count} elements in {size} values"
            );
            size as u64
        }
    };
    section.draft(zone, stored, values, CALLER)
}

/// A new section for which every rank brings all the elements.
pub(super) fn filled(
    zone: &Node<'_>,
    section: &NewSection<'_>,
    values: Input<Void>,
    offsets: Option<Input<Void>>,
) -> Result<NewNode<'static>> {
    let count = section.len()?;
    if let Some(vertices) = section.element_type.vertex_count() {
        let draft = declared(zone, section, INDEX, 0)?;
        return draft.with_filled(CONNECTIVITY, values.buffer(INDEX, count * vertices as u64)?);
    }
    let offsets =
        offsets.ok_or_else(|| not_fixed(section.element_type))?.buffer(INDEX, count + 1)?;
    let span = span_of(&offsets.as_indices()?)?;
    ensure!(
        span.start == 0,
        InvalidArgument,
        "needs a section's offsets to start at 0, not {}",
        span.start
    );
    section
        .draft(zone, INDEX, span.end, CALLER)
        .with_filled(OFFSETS, offsets)
        .with_filled(CONNECTIVITY, values.buffer(INDEX, span.end)?)
}

pub(super) fn not_fixed(element_type: ElementType) -> Error {
    error!(
        InvalidArgument,
        "was given {element_type} elements, which differ in size, so they need the function with `poly` in its name"
    )
}

/// The values that a program's offsets cover.
pub(super) fn span_of(offsets: &[i64]) -> Result<Range<u64>> {
    ensure!(
        offsets[0] >= 0 && offsets.is_sorted(),
        InvalidArgument,
        "was given offsets that are negative or run backwards"
    );
    Ok(offsets[0] as u64..offsets[offsets.len() - 1] as u64)
}

impl<'f> FileSection<'f> {
    /// The section as the file has it, without the partial writes that wait to be spliced in.
    pub fn as_stored(node: FileNode<'f>) -> Result<Self> {
        Ok(Self { header: SectionHeader::of(&node.node)?, node })
    }

    pub fn all(&self) -> Range<u64> {
        0..self.header.len
    }

    /// The positions of the elements with these numbers. If `last` is `first - 1`, there are none.
    pub fn positions(&self, first: i64, last: i64) -> Result<Range<u64>> {
        let own_first = self.header.first;
        let own_last = self.header.last();
        if first.checked_sub(last) == Some(1) {
            let start = first.clamp(own_first, own_last + 1).abs_diff(own_first);
            return Ok(start..start);
        }
        if own_first <= first && first <= last && last <= own_last {
            return Ok(first.abs_diff(own_first)..last.abs_diff(own_first) + 1);
        }
        Err(self.node.locate(error!(
            InvalidArgument,
            "has the elements {own_first} to {own_last}, but was given {first} to {last}"
        )))
    }

    /// For a `cgp_*` function, in which a rank without a buffer has no elements.
    pub fn share<T>(&self, first: i64, last: i64, buffer: Input<T>) -> Result<Range<u64>> {
        if buffer.is_null() { Ok(0..0) } else { self.positions(first, last) }
    }

    /// The values of some elements of a fixed size.
    pub fn fixed_span(&self, wanted: &Range<u64>) -> Result<Range<u64>> {
        let element_type = self.header.element_type;
        let size = element_type
            .vertex_count()
            .ok_or_else(|| self.node.locate(not_fixed(element_type)))? as u64;
        self.connectivity()?;
        Ok(wanted.start * size..wanted.end * size)
    }

    pub fn is_fixed(&self) -> bool {
        self.header.element_type.vertex_count().is_some()
    }

    pub fn check_not_fixed(&self) -> Result<()> {
        ensure!(
            !self.is_fixed(),
            InvalidArgument,
            "{} has elements of one size, and so no offsets",
            self.node.path()
        );
        Ok(())
    }

    pub fn connectivity(&self) -> Result<Node<'f>> {
        self.header.connectivity(&self.node.node)
    }

    /// The length of the connectivity of some elements. Local.
    pub fn size(&self, wanted: Range<u64>) -> Result<u64> {
        let span = match self.header.packing {
            _ if self.is_fixed() => self.fixed_span(&wanted)?,
            _ if wanted != self.all() => self.offsets(wanted, TransferMode::Independent)?.span(),
            Packing::Counts(_) => self.header.len..View::len(&self.connectivity()?),
            _ => 0..View::len(&self.connectivity()?),
        };
        Ok(span.end - span.start)
    }

    pub fn offsets(&self, wanted: Range<u64>, mode: TransferMode) -> Result<ElementOffsets> {
        let node = self.node.in_mode(mode);
        node.team().agree(&node.call("read the offsets of"), Ok(()))?;
        if !self.header.has_offsets {
            return self.convert_old_form(Section::new(node)?, wanted);
        }
        let array = self.header.offsets(&node)?;
        let len = View::len(&self.connectivity()?);
        let mut offsets = Vec::new();
        read_values(&array, Ok(wanted.start..wanted.end + 1), &mut offsets)?;
        if !span_of(&offsets).is_ok_and(|span| self.can_lie_in(&wanted, &span, len)) {
            return Err(array.invalid(format_args!(
                "does not rise from 0 to {len}, the length of the connectivity"
            )));
        }
        Ok(ElementOffsets { offsets, converted: None })
    }

    /// Whether these elements can be these values of a connectivity of `len`.
    fn can_lie_in(&self, elements: &Range<u64>, values: &Range<u64>, len: u64) -> bool {
        let starts_well = elements.start > 0 || values.start == 0;
        // A program may have declared more room than its last element reaches.
        starts_well && values.end <= len
    }

    /// Without stored offsets, an element's place follows from the last indexed element before it.
    fn convert_old_form(&self, section: Section<'f>, wanted: Range<u64>) -> Result<ElementOffsets> {
        let (indexed, span) =
            section.find_elements(&self.header.connectivity(&*section)?, &wanted)?;
        let from = if wanted.is_empty() { wanted.start } else { indexed };
        let elements = section.read::<i64>(Share::Range(from..wanted.end))?;
        let is_mixed = self.header.element_type == ElementType::Mixed;
        // Today's form keeps a MIXED element's code, but not the count before a polygon.
        let dropped_counts = if is_mixed { 0 } else { indexed };
        let mut offsets = vec![(span.start - dropped_counts) as i64];
        let mut values = Vec::new();
        for ((element_type, vertices), position) in elements.iter().zip(from..) {
            if is_mixed && element_type == ElementType::Ngon {
                let cause = error!(
                    Unsupported,
                    "has polygons among its MIXED elements, which CGNS 4 cannot express"
                );
                return Err(section.locate(cause));
            }
            let size = vertices.len() as i64 + i64::from(is_mixed);
            if position < wanted.start {
                offsets[0] += size;
                continue;
            }
            offsets.push(offsets[offsets.len() - 1] + size);
            if is_mixed {
                values.push(element_type.code().into());
            }
            values.extend(vertices);
        }
        Ok(ElementOffsets { offsets, converted: Some(values) })
    }

    /// Reads some values of the connectivity as they are stored.
    pub fn read_span(
        &self,
        span: Range<u64>,
        data_type: DataType,
        values: Output<Void>,
        mode: TransferMode,
    ) -> Result<()> {
        let array = self.connectivity()?;
        let buffer = values.buffer(data_type, span.end - span.start)?;
        let selection =
            Selection::range(&array.shape(), span).map_err(|error| array.locate(error))?;
        self.node.read(vec![ArrayPart { array, selection, buffer }], mode)
    }

    pub fn read_at(
        &self,
        offsets: &ElementOffsets,
        data_type: DataType,
        values: Output<Void>,
        mode: TransferMode,
    ) -> Result<()> {
        match &offsets.converted {
            Some(converted) => values.convert(data_type, converted),
            None => self.read_span(offsets.span(), data_type, values, mode),
        }
    }

    /// Reads elements of a fixed size on this rank alone.
    pub fn read_fixed(
        &self,
        wanted: &Range<u64>,
        data_type: DataType,
        values: Output<Void>,
    ) -> Result<()> {
        self.read_span(self.fixed_span(wanted)?, data_type, values, TransferMode::Independent)
    }

    /// Reads elements of any kind on this rank alone, with offsets from 0 unless `offsets` is null.
    pub fn read(
        &self,
        wanted: Range<u64>,
        data_type: DataType,
        values: Output<Void>,
        offsets: Output<Void>,
    ) -> Result<()> {
        if self.is_fixed() {
            return self.read_fixed(&wanted, data_type, values);
        }
        let found = self.offsets(wanted, TransferMode::Independent)?;
        self.read_at(&found, data_type, values, TransferMode::Independent)?;
        if offsets.is_null() {
            return Ok(());
        }
        let from_zero: Vec<i64> =
            found.offsets.iter().map(|offset| offset - found.offsets[0]).collect();
        offsets.convert(data_type, &from_zero)
    }

    pub fn write_fixed(
        &self,
        wanted: Range<u64>,
        data_type: DataType,
        values: Input<Void>,
        mode: TransferMode,
    ) -> Result<()> {
        let array = self.connectivity()?;
        let span = self.fixed_span(&wanted)?;
        let buffer = values.buffer(data_type, span.end - span.start)?;
        let selection = Selection::range(&array.shape(), span)?;
        self.node.write(vec![ArrayPart { array, selection, buffer }], mode)
    }

    /// Writes elements whose offsets count from the start of the section.
    pub fn write_with_offsets(
        &self,
        wanted: Range<u64>,
        values: Input<Void>,
        offsets: Input<Void>,
        mode: TransferMode,
    ) -> Result<()> {
        ensure!(
            self.header.has_offsets,
            InvalidArgument,
            "{} has no offsets to write",
            self.node.path()
        );
        let connectivity = self.connectivity()?;
        let offset_array = self.header.offsets(&self.node.node)?;
        let len = View::len(&connectivity);
        let offset_count = if wanted.is_empty() { 0 } else { wanted.end - wanted.start + 1 };
        let offsets = offsets.buffer(INDEX, offset_count)?;
        let mut span = 0..0;
        if !wanted.is_empty() {
            span = span_of(&offsets.as_indices()?).map_err(|error| self.node.locate(error))?;
            if !self.can_lie_in(&wanted, &span, len) {
                return Err(self.node.locate(error!(
                    InvalidArgument,
                    "has {} elements in {len} values, so those at {wanted:?} cannot have the offsets {span:?}",
                    self.header.len
                )));
            }
        }
        // A rank's first offset is the last of the rank before.
        let skipped = u64::from(!wanted.is_empty() && wanted.start > 0);
        let offset_part = ArrayPart {
            selection: Selection::range(
                &offset_array.shape(),
                wanted.start + skipped..wanted.start + offset_count,
            )?,
            buffer: offsets.part(skipped..offset_count),
            array: offset_array,
        };
        let value_part = ArrayPart {
            buffer: values.buffer(INDEX, span.end - span.start)?,
            selection: Selection::range(&connectivity.shape(), span)?,
            array: connectivity,
        };
        self.node.write(vec![offset_part, value_part], mode)
    }

    fn has(&self, which: Parents) -> Result<bool> {
        Ok(self.header.parents(&self.node.node, which)?.is_some())
    }

    pub fn has_parents(&self) -> Result<bool> {
        Ok(self.has(Parents::Cells)? && self.has(Parents::Faces)?)
    }

    /// The two columns of each of some parent arrays, cut to some elements.
    ///
    /// `buffer_of` gives the program's memory for the column at a position among them all.
    fn parent_columns<B>(
        &self,
        arrays: &[Parents],
        wanted: &Range<u64>,
        buffer_of: impl Fn(u64) -> Result<B>,
    ) -> Result<Vec<ArrayPart<'f, B>>> {
        let mut parts = Vec::new();
        for &which in arrays {
            let found = self.header.parents(&self.node.node, which)?;
            let (array, first_column) = found.ok_or_else(|| self.node.lacks("parent data"))?;
            for start in [first_column, first_column + self.header.len] {
                let selection =
                    Selection::range(&array.shape(), start + wanted.start..start + wanted.end)?;
                let buffer = buffer_of(parts.len() as u64)?;
                parts.push(ArrayPart { array: array.clone(), selection, buffer });
            }
        }
        Ok(parts)
    }

    pub fn read_parents(
        &self,
        arrays: &[Parents],
        wanted: Range<u64>,
        data_type: DataType,
        values: Output<Void>,
        mode: TransferMode,
    ) -> Result<()> {
        let count = wanted.end - wanted.start;
        let buffer_of =
            |column: u64| values.after(data_type, column * count).buffer(data_type, count);
        self.node.read(self.parent_columns(arrays, &wanted, buffer_of)?, mode)
    }

    /// Creates the arrays if they are missing. Collective.
    pub fn write_parents(
        &self,
        arrays: &[Parents],
        wanted: Range<u64>,
        values: Input<Void>,
    ) -> Result<()> {
        let count = wanted.end - wanted.start;
        let given = values.buffer(INDEX, count * 2 * arrays.len() as u64)?;
        for &which in arrays {
            if self.has(which)? {
                continue;
            }
            let array = self.node.add(which.draft(INDEX, self.header.len))?;
            // A serial program may leave out the elements that have no parents.
            if !self.node.file.is_parallel() && count < self.header.len {
                array.write_whole(&InputBuffer::of(&zeroed::<i32>(2 * self.header.len)?)?)?;
            }
        }
        let buffer_of = |column: u64| Ok(given.part(column * count..(column + 1) * count));
        self.node.write(self.parent_columns(arrays, &wanted, buffer_of)?, TransferMode::Collective)
    }
}
