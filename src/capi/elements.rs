//! Sections as C sees them: always with offsets and today's codes, and by element number.

use std::ops::Range;

use super::edit::New;
use super::file::At;
use super::pointers::{INDEX, Input, Output, Void};
use super::transfer::ARRAY;
use super::window::Given;
use crate::error::{Result, ensure, error};
use crate::plan::{Selection, Share, volume};
use crate::read::{Node, Section, read_values};
use crate::sids::{Dialect, ElementType, Packing, SectionHeader, View, ZoneKind, ZoneShape};
use crate::tree::{Content, Draft};
use crate::values::DataType;

pub(super) const CONNECTIVITY: &str = "ElementConnectivity";
pub(super) const OFFSETS: &str = "ElementStartOffset";

pub(super) struct Elements<'f> {
    pub at: At<'f>,
    pub header: SectionHeader,
}

/// Consecutive elements of a section whose elements differ in size.
pub(super) struct Stretch {
    /// Counted from the start of the section. There is one more than there are elements.
    pub offsets: Vec<i64>,
    /// The connectivity, if the file stores it in an older form.
    renewed: Option<Vec<i64>>,
}

impl Stretch {
    pub fn span(&self) -> Range<u64> {
        self.offsets[0] as u64..self.offsets[self.offsets.len() - 1] as u64
    }
}

/// A section that is yet to get its arrays.
pub(super) struct NewSection {
    pub draft: Draft,
    pub count: u64,
    element_type: ElementType,
}

pub(super) fn range_draft(first: i64, last: i64) -> Result<Draft> {
    Ok(New::array("ElementRange", "IndexRange_t", INDEX, &[2], Given::of(&[first, last])?)?.draft)
}

impl NewSection {
    pub fn under(
        zone: &At<'_>,
        name: &str,
        element_type: ElementType,
        [first, last]: [i64; 2],
        boundary_count: i32,
    ) -> Result<Self> {
        let draft = || {
            ensure!(
                ZoneShape::of(&zone.node)?.kind == ZoneKind::Unstructured,
                InvalidArgument,
                "is structured, so it has no sections"
            );
            ensure!(
                1 <= first && first <= last && last < i64::MAX,
                InvalidArgument,
                "cannot have a section of the elements {first} to {last}"
            );
            ensure!(
                (0..=last - first + 1).contains(&boundary_count.into()),
                InvalidArgument,
                "cannot have {boundary_count} boundary elements among {first} to {last}"
            );
            let dialect = Dialect(zone.stamp());
            let code = dialect
                .code(element_type)
                .filter(|_| element_type.vertex_count().is_some() || dialect.promises_offsets());
            let code = code.ok_or_else(|| error!(Unsupported, "is in a file whose stamp is too old for a new {element_type} section; `parcgns convert --upgrade` renews it"))?;
            Ok(Draft::new(name, "Elements_t", Content::list(&[code, boundary_count]))
                .with([range_draft(first, last)?]))
        };
        Ok(Self {
            draft: draft().map_err(|error| zone.locate(error))?,
            count: (last - first + 1) as u64,
            element_type,
        })
    }

    /// `len` is that of the connectivity, unless the type gives it.
    pub fn declared(self, stored: DataType, len: i64) -> Result<Draft> {
        ensure!(
            matches!(stored, DataType::I4 | DataType::I8),
            InvalidArgument,
            "elements cannot be stored as {stored}"
        );
        let array = |name: &str, len: u64| Draft::array(name, Content::Declared(stored, vec![len]));
        Ok(match self.element_type.vertex_count() {
            Some(size) => {
                self.draft.with([array(CONNECTIVITY, volume(&[self.count, size as u64])?)])
            }
            None => {
                ensure!(
                    len >= self.count as i64,
                    InvalidArgument,
                    "{} elements cannot lie in {len} values",
                    self.count
                );
                self.draft.with([array(OFFSETS, self.count + 1), array(CONNECTIVITY, len as u64)])
            }
        })
    }

    pub fn filled(self, values: Input<Void>, offsets: Option<Input<Void>>) -> Result<New<'static>> {
        let array = |name: &str, given: Given<'static>| {
            New::array(name, ARRAY, INDEX, &[given.len()], given)
        };
        let arrays = match (self.element_type.vertex_count(), offsets) {
            (Some(size), _) => vec![array(
                CONNECTIVITY,
                values.window(INDEX, volume(&[self.count, size as u64])?, None)?,
            )?],
            (None, Some(offsets)) => {
                let offsets = offsets.window(INDEX, self.count + 1, None)?;
                let span = given_span(&offsets.numbers()?)?;
                ensure!(
                    span.start == 0,
                    InvalidArgument,
                    "the offsets of a section start at 0, not {}",
                    span.start
                );
                vec![
                    array(OFFSETS, offsets)?,
                    array(CONNECTIVITY, values.window(INDEX, span.end, None)?)?,
                ]
            }
            (None, None) => return Err(not_fixed(self.element_type)),
        };
        Ok(New::from(self.draft).with(arrays))
    }
}

pub(super) fn not_fixed(element_type: ElementType) -> crate::error::Error {
    error!(
        InvalidArgument,
        "{element_type} elements differ in size, so they need the function with `poly` in its name"
    )
}

/// The values that a caller's offsets cover.
pub(super) fn given_span(offsets: &[i64]) -> Result<Range<u64>> {
    ensure!(
        offsets[0] >= 0 && offsets.is_sorted(),
        InvalidArgument,
        "was given offsets that are negative or run backwards"
    );
    Ok(offsets[0] as u64..offsets[offsets.len() - 1] as u64)
}

impl<'f> Elements<'f> {
    /// The section, with all that has been written to it in place.
    pub fn of(zone: &At<'f>, number: i32) -> Result<Self> {
        zone.nth("Elements_t", number)?.splice()?;
        Self::as_stored(zone.nth("Elements_t", number)?)
    }

    pub fn as_stored(at: At<'f>) -> Result<Self> {
        Ok(Self { header: SectionHeader::of(&at.node)?, at })
    }

    pub fn last(&self) -> i64 {
        self.header.first + (self.header.len as i64 - 1)
    }

    pub fn all(&self) -> Range<u64> {
        0..self.header.len
    }

    /// The positions of the elements with these numbers. One past the other is an empty range.
    pub fn positions(&self, first: i64, last: i64) -> Result<Range<u64>> {
        let (own_first, own_last) = (self.header.first, self.last());
        if first.checked_sub(last) == Some(1) {
            let start = first.clamp(own_first, own_last + 1).abs_diff(own_first);
            return Ok(start..start);
        }
        if own_first <= first && first <= last && last <= own_last {
            return Ok(first.abs_diff(own_first)..last.abs_diff(own_first) + 1);
        }
        Err(self.at.locate(error!(
            InvalidArgument,
            "has the elements {own_first} to {own_last}, but was given {first} to {last}"
        )))
    }

    /// For a `cgp_*` function, in which a rank without a buffer has no elements.
    pub fn share(&self, first: i64, last: i64, absent: bool) -> Result<Range<u64>> {
        if absent { Ok(0..0) } else { self.positions(first, last) }
    }

    pub fn fixed_span(&self, wanted: &Range<u64>) -> Result<Range<u64>> {
        let size = self
            .header
            .element_type
            .vertex_count()
            .ok_or_else(|| not_fixed(self.header.element_type))? as u64;
        self.connectivity().map(|_| wanted.start * size..wanted.end * size)
    }

    pub fn is_fixed(&self) -> bool {
        self.header.element_type.vertex_count().is_some()
    }

    pub fn connectivity(&self) -> Result<Node<'f>> {
        self.header.connectivity(&self.at.node)
    }

    /// The length of the connectivity of some elements. Local.
    pub fn size(&self, wanted: Range<u64>) -> Result<u64> {
        let span = match self.header.packing {
            _ if self.is_fixed() => self.fixed_span(&wanted)?,
            _ if wanted != self.all() => self.stretch(wanted, true)?.span(),
            Packing::Counts(_) => self.header.len..View::len(&self.connectivity()?),
            _ => 0..View::len(&self.connectivity()?),
        };
        Ok(span.end - span.start)
    }

    pub fn stretch(&self, wanted: Range<u64>, independent: bool) -> Result<Stretch> {
        let node = if independent { self.at.independent() } else { self.at.node.clone() };
        node.team().agree(&node.call("read the offsets of"), Ok(()))?;
        if !self.header.has_offsets {
            return self.renew(Section::new(node)?, wanted);
        }
        let (array, len, mut offsets) =
            (self.header.offsets(&node)?, View::len(&self.connectivity()?), Vec::<i64>::new());
        read_values(&array, Ok(wanted.start..wanted.end + 1), &mut offsets)?;
        let sound = given_span(&offsets).is_ok_and(|span| {
            (span.start == 0 || wanted.start > 0)
                && span.end <= len
                && (span.end == len || wanted.end < self.header.len)
        });
        if !sound {
            return Err(array.invalid(format_args!(
                "does not rise from 0 to {len}, the length of the connectivity"
            )));
        }
        Ok(Stretch { offsets, renewed: None })
    }

    /// Without stored offsets, an element's place follows from the last landmark before it.
    fn renew(&self, section: Section<'f>, wanted: Range<u64>) -> Result<Stretch> {
        let (landmark, span) =
            section.find_elements(&self.header.connectivity(&*section)?, &wanted)?;
        let from = if wanted.is_empty() { wanted.start } else { landmark };
        let elements = section.read::<i64>(Share::Range(from..wanted.end))?;
        let mixed = self.header.element_type == ElementType::Mixed;
        let (mut offsets, mut values) =
            (vec![(span.start - if mixed { 0 } else { landmark }) as i64], Vec::new());
        for ((element_type, vertices), position) in elements.iter().zip(from..) {
            if mixed && element_type == ElementType::Ngon {
                return Err(section.locate(error!(
                    Unsupported,
                    "has polygons among its MIXED elements, which CGNS 4 cannot express"
                )));
            }
            let size = vertices.len() as i64 + i64::from(mixed);
            if position < wanted.start {
                offsets[0] += size;
            } else {
                offsets.push(offsets[offsets.len() - 1] + size);
                values
                    .extend(mixed.then_some(i64::from(element_type.code())).iter().chain(vertices));
            }
        }
        Ok(Stretch { offsets, renewed: Some(values) })
    }

    pub fn read_span(
        &self,
        span: Range<u64>,
        data_type: DataType,
        values: Output<Void>,
        independent: bool,
    ) -> Result<()> {
        let (array, window) =
            (self.connectivity()?, values.window(data_type, span.end - span.start, None)?);
        let selection =
            Selection::range(&array.shape(), span).map_err(|error| array.locate(error))?;
        self.at.read(vec![(array, selection, window)], independent)
    }

    pub fn read_stretch(
        &self,
        stretch: &Stretch,
        data_type: DataType,
        values: Output<Void>,
        independent: bool,
    ) -> Result<()> {
        match &stretch.renewed {
            Some(renewed) => values.convert(data_type, renewed),
            None => self.read_span(stretch.span(), data_type, values, independent),
        }
    }

    /// Reads elements of any kind on this rank alone, with offsets from 0 if there is room for them.
    pub fn read(
        &self,
        wanted: Range<u64>,
        data_type: DataType,
        values: Output<Void>,
        offsets: Output<Void>,
    ) -> Result<()> {
        if self.is_fixed() {
            return self.read_span(self.fixed_span(&wanted)?, data_type, values, true);
        }
        let stretch = self.stretch(wanted, true)?;
        self.read_stretch(&stretch, data_type, values, true)?;
        let from_zero: Vec<i64> =
            stretch.offsets.iter().map(|offset| offset - stretch.offsets[0]).collect();
        if offsets.is_null() { Ok(()) } else { offsets.convert(data_type, &from_zero) }
    }

    pub fn write_fixed(
        &self,
        wanted: Range<u64>,
        data_type: DataType,
        values: Input<Void>,
        independent: bool,
    ) -> Result<()> {
        let (array, span) = (self.connectivity()?, self.fixed_span(&wanted)?);
        let window = values.window(data_type, span.end - span.start, None)?;
        self.at.write(
            vec![(array.clone(), Selection::range(&array.shape(), span)?, window)],
            independent,
        )
    }

    /// Writes elements whose offsets count from the start of the section.
    pub fn write_placed(
        &self,
        wanted: Range<u64>,
        values: Input<Void>,
        offsets: Input<Void>,
        independent: bool,
    ) -> Result<()> {
        ensure!(
            self.header.has_offsets,
            InvalidArgument,
            "{} has no offsets to write",
            self.at.path()
        );
        let (array, offset_array) = (self.connectivity()?, self.header.offsets(&self.at.node)?);
        let (count, len) = (wanted.end - wanted.start, View::len(&array));
        let offsets = offsets.window(INDEX, if count == 0 { 0 } else { count + 1 }, None)?;
        let span = if count == 0 { Ok(0..0) } else { given_span(&offsets.numbers()?) }
            .map_err(|error| self.at.locate(error))?;
        if count > 0
            && (span.end > len
                || (wanted.start == 0 && span.start > 0)
                || (wanted.end == self.header.len && span.end < len))
        {
            return Err(self.at.locate(error!(InvalidArgument, "has {} elements in {len} values, so those at {wanted:?} cannot have the offsets {span:?}", self.header.len)));
        }
        // A rank's first offset is the last of the rank before.
        let skipped = u64::from(count > 0 && wanted.start > 0);
        let ends = Selection::range(
            &offset_array.shape(),
            wanted.start + skipped..wanted.start + offsets.len(),
        )?;
        let window = values.window(INDEX, span.end - span.start, None)?;
        let parts = vec![
            (offset_array, ends, offsets.part(skipped..offsets.len())),
            (array.clone(), Selection::range(&array.shape(), span)?, window),
        ];
        self.at.write(parts, independent)
    }

    pub fn has_parents(&self) -> Result<bool> {
        Ok(self.header.parents(&self.at.node, false)?.is_some()
            && self.header.parents(&self.at.node, true)?.is_some())
    }

    /// The two columns of the parents, of their faces, or of both, each cut to some elements.
    fn parent_columns(
        &self,
        kinds: &[bool],
        wanted: &Range<u64>,
    ) -> Result<Vec<(Node<'f>, Selection)>> {
        let column = |faces: bool, column: u64| {
            let (array, start) = self
                .header
                .parents(&self.at.node, faces)?
                .ok_or_else(|| self.at.lacks("parent data"))?;
            let start = start + column * self.header.len;
            Selection::range(&array.shape(), start + wanted.start..start + wanted.end)
                .map(|selection| (array, selection))
        };
        kinds.iter().flat_map(|&faces| [column(faces, 0), column(faces, 1)]).collect()
    }

    pub fn read_parents(
        &self,
        kinds: &[bool],
        wanted: Range<u64>,
        data_type: DataType,
        values: Output<Void>,
        independent: bool,
    ) -> Result<()> {
        let part = |((array, selection), column): ((Node<'f>, Selection), u64)| {
            values
                .after(data_type, column * selection.len())
                .window(data_type, selection.len(), None)
                .map(|window| (array, selection, window))
        };
        self.at.read(
            self.parent_columns(kinds, &wanted)?
                .into_iter()
                .zip(0..)
                .map(part)
                .collect::<Result<_>>()?,
            independent,
        )
    }

    /// Creates the arrays if they are missing. Collective.
    pub fn write_parents(
        &self,
        kinds: &[bool],
        wanted: Range<u64>,
        values: Input<Void>,
    ) -> Result<()> {
        let count = wanted.end - wanted.start;
        let given = values.window(INDEX, count * 2 * kinds.len() as u64, None)?;
        for &faces in kinds {
            if self.header.parents(&self.at.node, faces)?.is_none() {
                let name = if faces { "ParentElementsPosition" } else { "ParentElements" };
                let array = self
                    .at
                    .add(Draft::array(name, Content::Declared(INDEX, vec![self.header.len, 2])))?;
                // A serial program may leave out the elements that have no parents.
                if !self.at.file.parallel && count < self.header.len {
                    array.write_whole(&Given::of(&crate::values::zeroed::<i32>(
                        2 * self.header.len,
                    )?)?)?;
                }
            }
        }
        let columns = self.parent_columns(kinds, &wanted)?.into_iter().zip(0..);
        let parts = columns.map(|((array, selection), column)| {
            (array, selection, given.part(column * count..(column + 1) * count))
        });
        self.at.write(parts.collect(), false)
    }
}
