//! One rank's elements, and their packing into either stored layout as they are written.

use std::ops::Range;

use ndarray::{ArrayView, ArrayViewD, Dimension, aview1};

use crate::error::{Result, ensure, error};
use crate::read::Elements;
use crate::sids::{ElementType, FormatVersion, Packing};
use crate::values::{DataType, Integer, Source, Value, ViewSource};

/// This rank's elements of a section, borrowed from the caller. Vertices are numbered from 1.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(zone: &Writable<Zone<'_>>) -> Result<()> {
/// let types = [ElementType::Tri3, ElementType::Quad4];
/// zone.write_section("Skin", Connectivity::mixed(&types, &[1, 2, 3, 2, 4, 5, 3]))?;
/// zone.write_section("Faces", Connectivity::polygons(&[0, 3, 7], &[1, 2, 3, 2, 4, 5, 3]))?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Connectivity<'v, I> {
    pub(super) section_type: ElementType,
    types: &'v [ElementType],
    offsets: &'v [usize],
    vertices: ArrayViewD<'v, I>,
}

impl<'v, I: Integer> Connectivity<'v, I> {
    /// Elements of one fixed size: a flat slice, or a view with a row for each element.
    pub fn fixed<D: Dimension>(
        element_type: ElementType,
        vertices: impl Into<ArrayView<'v, I, D>>,
    ) -> Self {
        Self {
            section_type: element_type,
            types: &[],
            offsets: &[],
            vertices: vertices.into().into_dyn(),
        }
    }

    /// Elements of several fixed sizes: each one's type, and their vertices end to end.
    pub fn mixed(types: &'v [ElementType], vertices: &'v [I]) -> Self {
        Self {
            section_type: ElementType::Mixed,
            types,
            offsets: &[],
            vertices: aview1(vertices).into_dyn(),
        }
    }

    /// Polygon `k` has `vertices[offsets[k]..offsets[k + 1]]`.
    pub fn polygons(offsets: &'v [usize], vertices: &'v [I]) -> Self {
        Self {
            section_type: ElementType::Ngon,
            types: &[],
            offsets,
            vertices: aview1(vertices).into_dyn(),
        }
    }

    /// Like polygons, with element numbers of faces: negative where a face's normal points inward.
    pub fn polyhedra(offsets: &'v [usize], faces: &'v [I]) -> Self {
        Self { section_type: ElementType::Nface, ..Self::polygons(offsets, faces) }
    }

    /// The numbers of elements and of vertices, if the parts fit together.
    pub(super) fn counts(&self, version: FormatVersion) -> Result<[u64; 2]> {
        let len = self.vertices.len();
        let section_type = self.section_type;
        let elements;
        let mut needed = 0;
        if let Some(size) = section_type.vertex_count() {
            let shape = self.vertices.shape();
            let has_rows = match *shape {
                [flat] => flat % size == 0,
                [_, each] => each == size,
                _ => false,
            };
            ensure!(
                has_rows || len == 0,
                InvalidArgument,
                "was given the shape {shape:?} for {section_type} elements of {size} vertices"
            );
            elements = len / size;
            needed = len;
        } else if section_type == ElementType::Mixed {
            let codes = mixed_codes(version);
            for &each in self.types {
                match each.vertex_count() {
                    Some(size) if codes[each as usize] > 0 => needed += size,
                    _ => {
                        return Err(error!(
                            InvalidArgument,
                            "cannot have {each} in a MIXED section of this file"
                        ));
                    }
                }
            }
            elements = self.types.len();
        } else {
            ensure!(
                self.offsets.first().is_none_or(|first| *first == 0) && self.offsets.is_sorted(),
                InvalidArgument,
                "needs offsets that start at 0 on each rank and never decrease"
            );
            elements = self.offsets.len().saturating_sub(1);
            needed = self.offsets.last().copied().unwrap_or(0);
        }
        ensure!(
            needed == len,
            InvalidArgument,
            "was given {len} vertex numbers for {elements} {section_type} elements that have {needed}"
        );
        Ok([elements as u64, len as u64])
    }

    fn sizes(&self) -> impl Iterator<Item = usize> + use<'v, I> {
        let listed = self.types.iter().map(|each| each.vertex_count().unwrap_or(0));
        listed.chain(self.offsets.windows(2).map(|pair| pair[1] - pair[0]))
    }

    /// The values of `ElementConnectivity`. The counts have been checked.
    pub(super) fn packed(&self, packing: Packing) -> Box<dyn Source + 'v> {
        let codes = match packing {
            Packing::Bare => return Box::new(ViewSource(self.vertices.clone())),
            Packing::Codes(version) => Some(mixed_codes(version)),
            Packing::Counts(_) => None,
        };
        let types = self.types;
        let mut rest = self.vertices.to_slice().expect("elements of several sizes come as a slice");
        let values = self.sizes().enumerate().flat_map(move |(position, size)| {
            let head = match &codes {
                Some(codes) => codes[types[position] as usize].into(),
                None => size as i32,
            };
            let vertices;
            (vertices, rest) = rest.split_at(size);
            std::iter::once(I::from(head)).chain(vertices.iter().copied())
        });
        Box::new(Generated { values })
    }

    /// The values of `ElementStartOffset` from the position `first` on.
    ///
    /// These elements begin at the value `start` of the connectivity.
    pub(super) fn offsets(
        &self,
        packing: Packing,
        start: u64,
        first: u64,
    ) -> impl Source + use<'v, I> {
        let ends = self.sizes().scan(start as i64, move |end, size| {
            *end += packing.head_len() as i64 + size as i64;
            Some(*end)
        });
        Generated { values: (first == 0).then_some(0).into_iter().chain(ends) }
    }
}

impl<'v, I: Integer> From<&'v Elements<I>> for Connectivity<'v, I> {
    fn from(elements: &'v Elements<I>) -> Self {
        match elements.section_type {
            ElementType::Mixed => Self::mixed(elements.types(), elements.vertices()),
            ElementType::Ngon => Self::polygons(elements.offsets(), elements.vertices()),
            ElementType::Nface => Self::polyhedra(elements.offsets(), elements.vertices()),
            fixed => Self::fixed(fixed, elements.vertices()),
        }
    }
}

/// The stored code for each of today's, or 0 if the version has none.
fn mixed_codes(version: FormatVersion) -> [u8; 64] {
    std::array::from_fn(|code| {
        ElementType::from_code(code as i64).and_then(|known| version.code(known)).unwrap_or(0) as u8
    })
}

/// Values that are computed as the transfer takes them.
struct Generated<It> {
    values: It,
}

impl<T: Value, It: Iterator<Item = T>> Source for Generated<It> {
    fn data_type(&self) -> DataType {
        T::TYPE
    }

    fn contiguous(&self) -> Option<&[u8]> {
        None
    }

    fn take(&mut self, _: Range<u64>, values: &mut [u8]) -> Result<()> {
        bytemuck::cast_slice_mut(values)
            .iter_mut()
            .zip(&mut self.values)
            .for_each(|(slot, value): (&mut T, T)| *slot = value);
        Ok(())
    }
}
