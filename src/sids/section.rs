//! `Elements_t`: a section's header, and how its connectivity is laid out.

use std::ops::RangeInclusive;

use super::{Caller, ElementType, FormatVersion, Label, View, ZoneKind, ZoneShape};
use crate::error::{Result, ensure, error};
use crate::plan::volume;
use crate::tree::{Content, Draft};
use crate::values::DataType;

pub(crate) const CONNECTIVITY: &str = "ElementConnectivity";
pub(crate) const OFFSETS: &str = "ElementStartOffset";
pub(crate) const RANGE: &str = "ElementRange";
/// Older files keep the parents and their faces in this one array.
pub(crate) const OLD_PARENTS: &str = "ParentData";

/// One of the two arrays that say between which cells each face of a section lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parents {
    Cells,
    /// Which face of each of those cells it is.
    Faces,
}

impl Parents {
    pub const BOTH: [Self; 2] = [Self::Cells, Self::Faces];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cells => "ParentElements",
            Self::Faces => "ParentElementsPosition",
        }
    }

    /// The declared array for a section of `count` faces.
    pub fn draft(self, stored: DataType, count: u64) -> Draft {
        Label::array(self.name(), Content::Declared(stored, vec![count, 2]))
    }
}

/// What precedes each element's vertices in the connectivity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    /// Nothing: the size is fixed, or the offsets give it.
    Bare,
    /// Its type's code.
    Codes(FormatVersion),
    /// Its size; all elements are of this type.
    Counts(ElementType),
}

impl Packing {
    /// How files of this version store a new section.
    pub fn of_new(element_type: ElementType, version: FormatVersion) -> Self {
        match element_type {
            ElementType::Mixed => Self::Codes(version),
            ElementType::Ngon | ElementType::Nface if !version.promises_offsets() => {
                Self::Counts(element_type)
            }
            _ => Self::Bare,
        }
    }

    /// The number of values before each element's vertices.
    pub fn head_len(self) -> u64 {
        u64::from(self != Self::Bare)
    }

    /// The type and size of the element that starts with `head`.
    #[inline]
    pub fn element(self, head: i64) -> Result<(ElementType, u64)> {
        match self {
            Self::Codes(version) => version.mixed_element(head).ok_or_else(|| {
                error!(InvalidNode, "has the code {head}, which is no type of a fixed size")
            }),
            Self::Counts(element_type) if head >= 0 => Ok((element_type, head as u64)),
            _ => Err(error!(InvalidNode, "has the size {head}")),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct SectionHeader {
    pub element_type: ElementType,
    pub first: i64,
    pub len: u64,
    pub packing: Packing,
    pub has_offsets: bool,
}

impl SectionHeader {
    pub fn of(section: &impl View) -> Result<Self> {
        let version = section.format_version();
        let code = section.expect_values::<i64>(&[2, 1])?[0];
        let element_type = version.element_type(code).ok_or_else(|| {
            section.invalid(format_args!("has the element code {code}, which names no type"))
        })?;
        let range = section
            .single_named(RANGE, Label::IndexRange)?
            .ok_or_else(|| section.invalid("lacks its child ElementRange"))?;
        let ends = range.expect_values::<i64>(&[2])?;
        let [first, last] = [ends[0], ends[1]];
        let len = last.checked_add(1).and_then(|end| end.checked_sub(first));
        let len = len
            .and_then(|len| u64::try_from(len).ok())
            .ok_or_else(|| range.invalid(format_args!("runs from {first} to {last}")))?;
        let has_offsets = element_type.vertex_count().is_none() && section.find(OFFSETS)?.is_some();
        let packing = match element_type {
            ElementType::Mixed => Packing::Codes(version),
            ElementType::Ngon | ElementType::Nface if !has_offsets => Packing::Counts(element_type),
            _ => Packing::Bare,
        };
        Ok(Self { element_type, first, len, packing, has_offsets })
    }

    /// The number of the last element.
    pub fn last(&self) -> i64 {
        self.first + (self.len as i64 - 1)
    }

    /// The connectivity, if its length can be that of this section.
    pub fn connectivity<V: View>(&self, section: &V) -> Result<V> {
        let array = section.require(CONNECTIVITY)?;
        let count = self.len;
        let fits = match self.element_type.vertex_count() {
            Some(size) => count.checked_mul(size as u64) == Some(array.len()),
            None => self.packing == Packing::Bare || array.len() >= count,
        };
        if !fits {
            return Err(array.invalid(format_args!(
                "has {} values, which cannot be {count} {} elements",
                array.len(),
                self.element_type
            )));
        }
        Ok(array)
    }

    pub fn offsets<V: View>(&self, section: &V) -> Result<V> {
        let array = section.require(OFFSETS)?;
        if array.len() != self.len + 1 {
            return Err(array.invalid(format_args!(
                "has {} values, but {} elements need one more than their count",
                array.len(),
                self.len
            )));
        }
        Ok(array)
    }

    /// The array that holds the parents or their faces, and where in it the first column starts.
    pub fn parents<V: View>(&self, section: &V, which: Parents) -> Result<Option<(V, u64)>> {
        let Some(array) = section.find_any(&[which.name(), OLD_PARENTS])? else { return Ok(None) };
        let is_old = array.name() == OLD_PARENTS;
        let columns = if is_old { 4 } else { 2 };
        let skipped = if is_old && which == Parents::Faces { 2 } else { 0 };
        if self.len.checked_mul(columns) != Some(array.len()) {
            return Err(array.invalid(format_args!(
                "has the shape {:?}, but needs [{}, {columns}]",
                array.shape(),
                self.len
            )));
        }
        Ok(Some((array, skipped * self.len)))
    }
}

/// A section that is yet to be created.
pub(crate) struct NewSection<'n> {
    pub name: &'n str,
    pub element_type: ElementType,
    pub numbers: RangeInclusive<i64>,
    /// In a sorted section, the number of elements that lie on the boundary and come first.
    pub boundary_count: i32,
}

impl NewSection<'_> {
    /// The number of elements.
    pub fn len(&self) -> Result<u64> {
        let [first, last] = [*self.numbers.start(), *self.numbers.end()];
        ensure!(
            1 <= first && first - 1 <= last && last < i64::MAX,
            InvalidArgument,
            "cannot have a section of the elements {first} to {last}"
        );
        Ok((last - first + 1) as u64)
    }

    /// The section with its arrays declared. `values` is the length of its connectivity.
    pub fn draft(
        &self,
        zone: &impl View,
        stored: DataType,
        values: u64,
        caller: Caller,
    ) -> Result<Draft> {
        let Self { name, element_type, boundary_count, .. } = *self;
        ensure!(
            ZoneShape::of(zone)?.kind == ZoneKind::Unstructured,
            InvalidArgument,
            "is structured, so it has no sections"
        );
        let count = self.len()?;
        ensure!(
            count > 0,
            InvalidArgument,
            "cannot have a section of the elements {} to {}: it would be empty on all ranks together, which CGNS cannot store",
            self.numbers.start(),
            self.numbers.end()
        );
        ensure!(
            u64::try_from(boundary_count).is_ok_and(|on_boundary| on_boundary <= count),
            InvalidArgument,
            "cannot have {boundary_count} boundary elements in a section of {count}"
        );
        let version = zone.format_version();
        // A program for libcgns 4 gives offsets, and can fill no other layout.
        let lacks_offsets = element_type.vertex_count().is_none() && !version.promises_offsets();
        let code = match version.code(element_type) {
            Some(code) if !(caller.is_libcgns() && lacks_offsets) => code,
            _ => {
                return Err(error!(
                    Unsupported,
                    "is in a file of version {version}, which is too old for a new {element_type} section; `parcgns convert --upgrade` renews it"
                ));
            }
        };
        Ok(Draft::new(name, Label::Elements, Content::list(&[code, boundary_count]))
            .with([range_draft(&self.numbers, caller)?])
            .with(array_drafts(version, element_type, stored, count, values)?))
    }
}

pub(crate) fn range_draft(numbers: &RangeInclusive<i64>, caller: Caller) -> Result<Draft> {
    let ends = caller.sizes(&[2], &[*numbers.start(), *numbers.end()])?;
    Ok(Draft::new(RANGE, Label::IndexRange, ends))
}

/// The length of the connectivity of `count` new elements with `vertices` vertex numbers in all.
pub(crate) fn connectivity_len(
    version: FormatVersion,
    element_type: ElementType,
    count: u64,
    vertices: u64,
) -> u64 {
    vertices.saturating_add(count * Packing::of_new(element_type, version).head_len())
}

/// The declared arrays of a section whose connectivity has `count` elements in `values` values.
pub(crate) fn array_drafts(
    version: FormatVersion,
    element_type: ElementType,
    stored: DataType,
    count: u64,
    values: u64,
) -> Result<Vec<Draft>> {
    ensure!(
        matches!(stored, DataType::I4 | DataType::I8),
        InvalidArgument,
        "needs I4 or I8 to store elements, not {stored}"
    );
    let fits = match element_type.vertex_count() {
        Some(size) => count.checked_mul(size as u64) == Some(values),
        None => values >= count || Packing::of_new(element_type, version) == Packing::Bare,
    };
    ensure!(
        fits,
        InvalidArgument,
        "cannot have {count} {element_type} elements in {values} values"
    );
    let connectivity =
        Label::array(CONNECTIVITY, Content::Declared(stored, vec![volume(&[values])?]));
    if element_type.vertex_count().is_some() || !version.promises_offsets() {
        return Ok(vec![connectivity]);
    }
    // Offsets count all values, so they outgrow 32 bits long before vertex numbers do.
    let offset_type = if values > i32::MAX as u64 { DataType::I8 } else { stored };
    let offsets = Content::Declared(offset_type, vec![count.saturating_add(1)]);
    Ok(vec![Label::array(OFFSETS, offsets), connectivity])
}
