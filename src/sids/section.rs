//! Element sections: their header, and how their connectivity is laid out.

use super::{Dialect, ElementType, View};
use crate::error::{Result, error};

/// What precedes each element's vertices in the connectivity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    /// Nothing: the size is fixed, or the offsets give it.
    Bare,
    /// Its type's code.
    Codes(Dialect),
    /// Its size; all elements are of this type.
    Counts(ElementType),
}

impl Packing {
    /// The type and size of the element that starts with `head`.
    #[inline]
    pub fn element(self, head: i64) -> Result<(ElementType, u64)> {
        match self {
            Self::Codes(dialect) => dialect.mixed_element(head).ok_or_else(|| {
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
        let (dialect, code) = (Dialect(section.stamp()), section.few::<i64>(&[2, 1])?[0]);
        let element_type = dialect.element_type(code).ok_or_else(|| {
            section.invalid(format_args!("has the element code {code}, which names no type"))
        })?;
        let range = section
            .single("ElementRange", "IndexRange_t")?
            .ok_or_else(|| section.invalid("lacks its child ElementRange"))?;
        let [first, last] = range.few::<i64>(&[2])?[..] else {
            unreachable!("two values were asked for")
        };
        let len = last
            .checked_sub(first)
            .and_then(|span| span.checked_add(1))
            .and_then(|len| u64::try_from(len).ok());
        let len = len
            .filter(|_| last < i64::MAX)
            .ok_or_else(|| range.invalid(format_args!("runs from {first} to {last}")))?;
        let has_offsets =
            element_type.vertex_count().is_none() && section.find("ElementStartOffset")?.is_some();
        let packing = match element_type {
            ElementType::Mixed => Packing::Codes(dialect),
            ElementType::Ngon | ElementType::Nface if !has_offsets => Packing::Counts(element_type),
            _ => Packing::Bare,
        };
        Ok(Self { element_type, first, len, packing, has_offsets })
    }

    /// The connectivity, if its length can be that of this section.
    pub fn connectivity<V: View>(&self, section: &V) -> Result<V> {
        let (array, count) = (section.require("ElementConnectivity")?, self.len);
        let sound = match self.element_type.vertex_count() {
            Some(size) => count.checked_mul(size as u64) == Some(array.len()),
            None => self.packing == Packing::Bare || array.len() >= count,
        };
        if !sound {
            return Err(array.invalid(format_args!(
                "has {} values, which cannot be {count} {} elements",
                array.len(),
                self.element_type
            )));
        }
        Ok(array)
    }

    pub fn offsets<V: View>(&self, section: &V) -> Result<V> {
        let array = section.require("ElementStartOffset")?;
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
    pub fn parents<V: View>(&self, section: &V, faces: bool) -> Result<Option<(V, u64)>> {
        let (array, columns, skipped) = match (
            section.find(if faces { "ParentElementsPosition" } else { "ParentElements" })?,
            section.find("ParentData")?,
        ) {
            (Some(array), _) => (array, 2, 0),
            (None, Some(array)) => (array, 4, 2 * u64::from(faces)),
            (None, None) => return Ok(None),
        };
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
