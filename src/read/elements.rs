//! Elements in memory, in one form whatever the file's layout.

use std::ops::Range;
use std::sync::OnceLock;

use crate::sids::{ElementType, Unpacked};
use crate::values::Integer;

/// Consecutive elements of a section: their types, offsets and vertices.
///
/// Vertices are numbered from 1, as in the file. A polyhedron's are its signed face numbers.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(section: &Section<'_>) -> Result<()> {
/// for (element_type, vertices) in section.read::<i64>(Share::Even)?.iter() {
///     println!("{element_type}: {vertices:?}");
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Elements<I> {
    pub(super) range: Range<u64>,
    pub(super) first_number: i64,
    /// The section's type. Types and offsets that follow from it are built only when asked for.
    pub(crate) section_type: ElementType,
    pub(super) stored: Unpacked<I>,
    pub(super) implied_types: OnceLock<Vec<ElementType>>,
    pub(super) implied_offsets: OnceLock<Vec<usize>>,
}

impl<I> Default for Elements<I> {
    fn default() -> Self {
        Self {
            range: 0..0,
            first_number: 1,
            section_type: ElementType::Mixed,
            stored: Unpacked { types: Vec::new(), offsets: vec![0], vertices: Vec::new() },
            implied_types: OnceLock::new(),
            implied_offsets: OnceLock::new(),
        }
    }
}

impl<I: Integer> Elements<I> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    /// Their positions in the section, from 0.
    pub fn range(&self) -> Range<u64> {
        self.range.clone()
    }

    /// The first element's number in the zone, as boundary conditions and polyhedra name it.
    pub fn first_number(&self) -> i64 {
        self.first_number
    }

    /// The type of each element. It is never [`ElementType::Mixed`].
    pub fn types(&self) -> &[ElementType] {
        match self.section_type {
            ElementType::Mixed => &self.stored.types,
            all => self.implied_types.get_or_init(|| vec![all; self.len()]),
        }
    }

    /// Element `k` has `vertices()[offsets()[k]..offsets()[k + 1]]`. The first offset is 0.
    pub fn offsets(&self) -> &[usize] {
        match self.section_type.vertex_count() {
            Some(size) => {
                self.implied_offsets.get_or_init(|| (0..=self.len()).map(|k| k * size).collect())
            }
            None => &self.stored.offsets,
        }
    }

    /// The vertices of all the elements, end to end.
    pub fn vertices(&self) -> &[I] {
        &self.stored.vertices
    }

    /// Takes the vertices without a copy.
    pub fn into_vertices(self) -> Vec<I> {
        self.stored.vertices
    }

    /// Each element's type and vertices.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (ElementType, &[I])> {
        let Unpacked { types, offsets, vertices } = &self.stored;
        let size = self.section_type.vertex_count();
        (0..self.len()).map(move |k| {
            let span =
                size.map_or_else(|| offsets[k]..offsets[k + 1], |size| k * size..(k + 1) * size);
            (
                if self.section_type == ElementType::Mixed { types[k] } else { self.section_type },
                &vertices[span],
            )
        })
    }
}
