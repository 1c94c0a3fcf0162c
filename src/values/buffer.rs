//! The caller's memory as a transfer sees it, and the bounded staging between the two.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ndarray::{ArrayViewD, ArrayViewMutD, Slice};

use super::convert::{convert, swap_bytes};
use super::{DataType, Value};
use crate::error::{Error, Result, error};
use crate::plan::Selection;

/// `len` zeros, or an error where the allocator would end the process.
pub(crate) fn zeroed<T: Pod>(len: u64) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len as usize).map_err(|()| out_of_memory(len))
}

/// Makes `values` `len` long, in the memory that it has if that is enough.
pub(crate) fn resize<T: Pod>(values: &mut Vec<T>, len: u64) -> Result<()> {
    if len as usize > values.capacity() {
        *values = Vec::new();
        *values = zeroed(len)?;
    }
    values.resize(len as usize, T::zeroed());
    Ok(())
}

/// Makes room for `len` values in all.
pub(crate) fn reserve<T>(values: &mut Vec<T>, len: u64) -> Result<()> {
    values
        .try_reserve_exact((len as usize).saturating_sub(values.len()))
        .map_err(|_| out_of_memory(len))
}

fn out_of_memory(len: u64) -> Error {
    error!(Limit, "needs memory for {len} values on one rank, and there is not that much")
}

/// Where values that are read go.
pub(crate) trait Sink {
    fn data_type(&self) -> DataType;
    /// The whole buffer, if it lies in file order.
    fn contiguous(&mut self) -> Option<&mut [u8]>;
    /// Takes the values numbered `span`. Spans come in order and are not empty.
    fn put(&mut self, span: Range<u64>, values: &[u8]) -> Result<()>;

    /// Whether the values may be given a second time, from the start.
    #[cfg_attr(
        not(feature = "hdf5"),
        allow(dead_code, reason = "only a read through MPI-IO is repeated")
    )]
    fn can_repeat(&self) -> bool {
        true
    }

    /// Whether values stored as `stored` can land in the buffer with no copy between.
    fn takes_directly(&mut self, stored: DataType) -> bool {
        self.data_type().same_bytes(stored) && self.contiguous().is_some()
    }
}

/// Where values that are written come from.
pub(crate) trait Source {
    fn data_type(&self) -> DataType;
    /// The whole buffer, if it lies in file order.
    fn contiguous(&self) -> Option<&[u8]>;
    /// Gives the values numbered `span`. Spans come in order and are not empty.
    fn take(&mut self, span: Range<u64>, values: &mut [u8]) -> Result<()>;

    /// Whether the buffer already holds the bytes to store.
    fn gives_directly(&self, stored: DataType) -> bool {
        self.data_type().same_bytes(stored) && self.contiguous().is_some()
    }

    /// The whole buffer, if it lies in file order in a GPU's memory.
    fn contiguous_on_device(&self) -> Option<&dyn DeviceBytes> {
        None
    }
}

/// Bytes in a GPU's memory. The methods are for worker threads.
pub(crate) trait DeviceBytes: Sync {
    /// Fills `host` with the bytes from `offset` on.
    fn copy_to_host(&self, offset: usize, host: &mut [u8]) -> Result<()>;
    /// Lets the GPU copy straight into these pages for good, and returns whether that worked.
    fn pin(&self, pages: &mut [u8]) -> bool;
}

/// How values lie in a file.
#[derive(Clone, Copy)]
pub(crate) struct StoredForm {
    pub data_type: DataType,
    /// Whether their byte order is not this machine's.
    pub swapped: bool,
}

impl StoredForm {
    pub fn native(data_type: DataType) -> Self {
        Self { data_type, swapped: false }
    }
}

/// A view whose logical order, last axis fastest, is file order.
pub(crate) struct ViewSink<'a, T>(pub ArrayViewMutD<'a, T>);

impl<T: Value> Sink for ViewSink<'_, T> {
    fn data_type(&self) -> DataType {
        T::TYPE
    }

    fn contiguous(&mut self) -> Option<&mut [u8]> {
        let Self(view) = self;
        view.as_slice_mut().map(cast_slice_mut)
    }

    fn put(&mut self, span: Range<u64>, values: &[u8]) -> Result<()> {
        let Self(view) = self;
        for (slices, part) in windows(view.shape(), span)? {
            let mut window = view.slice_each_axis_mut(|axis| slices[axis.axis.index()]);
            let values = ArrayViewD::from_shape(window.raw_dim(), &cast_slice(values)[part]);
            window.assign(&values.expect("a window and its part are equally long"));
        }
        Ok(())
    }
}

/// A view whose logical order, last axis fastest, is file order.
pub(crate) struct ViewSource<'a, T>(pub ArrayViewD<'a, T>);

impl<T: Value> Source for ViewSource<'_, T> {
    fn data_type(&self) -> DataType {
        T::TYPE
    }

    fn contiguous(&self) -> Option<&[u8]> {
        let Self(view) = self;
        view.as_slice().map(cast_slice)
    }

    fn take(&mut self, span: Range<u64>, values: &mut [u8]) -> Result<()> {
        let Self(view) = self;
        for (slices, part) in windows(view.shape(), span)? {
            let window = view.slice_each_axis(|axis| slices[axis.axis.index()]);
            let values =
                ArrayViewMutD::from_shape(window.raw_dim(), &mut cast_slice_mut(values)[part]);
            values.expect("a window and its part are equally long").assign(&window);
        }
        Ok(())
    }
}

/// Takes values as bytes of their stored type, so it needs no alignment.
pub(crate) struct ByteSink<'a>(pub DataType, pub &'a mut [u8]);

impl Sink for ByteSink<'_> {
    fn data_type(&self) -> DataType {
        let Self(data_type, _) = self;
        *data_type
    }

    fn contiguous(&mut self) -> Option<&mut [u8]> {
        let Self(_, bytes) = self;
        Some(bytes)
    }

    fn put(&mut self, span: Range<u64>, values: &[u8]) -> Result<()> {
        let Self(data_type, bytes) = self;
        bytes[in_bytes(&span, *data_type)].copy_from_slice(values);
        Ok(())
    }
}

/// Values that are bytes of their stored type already.
pub(crate) struct ByteSource<'a>(pub DataType, pub &'a [u8]);

impl Source for ByteSource<'_> {
    fn data_type(&self) -> DataType {
        let Self(data_type, _) = self;
        *data_type
    }

    fn contiguous(&self) -> Option<&[u8]> {
        let Self(_, bytes) = self;
        Some(bytes)
    }

    fn take(&mut self, span: Range<u64>, values: &mut [u8]) -> Result<()> {
        let Self(data_type, bytes) = self;
        values.copy_from_slice(&bytes[in_bytes(&span, *data_type)]);
        Ok(())
    }
}

/// Cuts `span` of a row-major view into boxes, each with its place within the span.
fn windows(shape: &[usize], span: Range<u64>) -> Result<Vec<(Vec<Slice>, Range<usize>)>> {
    let shape: Vec<u64> = shape.iter().rev().map(|&size| size as u64).collect();
    let mut at = 0;
    let slabs = Selection::range(&shape, span)?.slabs().into_iter().map(|slab| {
        let axes = slab.start.iter().zip(&slab.count).rev();
        let slices =
            axes.map(|(&start, &count)| Slice::from(start as usize..(start + count) as usize));
        at += slab.len() as usize;
        (slices.collect(), at - slab.len() as usize..at)
    });
    Ok(slabs.collect())
}

/// Memory for one round of a transfer that converts or reorders. It is aligned for every type.
#[derive(Default)]
pub(crate) struct Staging {
    /// Values in the file's type.
    stored: Vec<u64>,
    /// Values in the caller's type.
    own: Vec<u64>,
}

/// Room in `words` for the values of `span`. It grows if need be.
fn room<'a>(
    words: &'a mut Vec<u64>,
    span: &Range<u64>,
    data_type: DataType,
) -> Result<&'a mut [u8]> {
    let bytes = in_bytes(span, data_type).len();
    if words.len() * 8 < bytes {
        *words = zeroed(bytes.div_ceil(8) as u64)?;
    }
    Ok(&mut cast_slice_mut(words)[..bytes])
}

fn in_bytes(span: &Range<u64>, data_type: DataType) -> Range<usize> {
    span.start as usize * data_type.size()..span.end as usize * data_type.size()
}

impl Staging {
    /// Fills `span` of the sink from the stored bytes that `fetch` delivers.
    pub fn fill(
        &mut self,
        sink: &mut dyn Sink,
        span: Range<u64>,
        StoredForm { data_type: stored, swapped }: StoredForm,
        fetch: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let own = sink.data_type();
        let fetch_native = |bytes: &mut [u8]| {
            fetch(bytes)?;
            if swapped {
                swap_bytes(bytes, stored);
            }
            Ok(())
        };
        match sink.contiguous() {
            _ if span.is_empty() => fetch_native(&mut []),
            Some(buffer) if own.same_bytes(stored) => {
                fetch_native(&mut buffer[in_bytes(&span, own)])
            }
            buffer => {
                let fetched = room(&mut self.stored, &span, stored)?;
                fetch_native(fetched)?;
                match buffer {
                    Some(buffer) => {
                        convert(stored, fetched, own, &mut buffer[in_bytes(&span, own)])
                    }
                    None if own.same_bytes(stored) => sink.put(span, fetched),
                    None => {
                        let converted = room(&mut self.own, &span, own)?;
                        convert(stored, fetched, own, converted)?;
                        sink.put(span, converted)
                    }
                }
            }
        }
    }

    /// The bytes to store for `span` of the source.
    pub fn drain<'a>(
        &'a mut self,
        source: &'a mut dyn Source,
        span: Range<u64>,
        stored: DataType,
    ) -> Result<&'a [u8]> {
        if span.is_empty() {
            return Ok(&[]);
        }
        let own = source.data_type();
        let ordered: &[u8] = if source.contiguous().is_some() {
            &source.contiguous().unwrap_or_default()[in_bytes(&span, own)]
        } else {
            let gathered = room(&mut self.own, &span, own)?;
            source.take(span.clone(), gathered)?;
            gathered
        };
        if own.same_bytes(stored) {
            return Ok(ordered);
        }
        let converted = room(&mut self.stored, &span, stored)?;
        convert(own, ordered, stored, converted)?;
        Ok(converted)
    }
}

/// Zeroed room for some values, which is aligned for any type.
pub(crate) struct AlignedBytes {
    words: Vec<u64>,
    len: usize,
}

impl AlignedBytes {
    pub fn for_values(count: u64, data_type: DataType) -> Result<Self> {
        let len = count as usize * data_type.size();
        Ok(Self { words: zeroed(len.div_ceil(size_of::<u64>()) as u64)?, len })
    }
}

impl AsMut<[u8]> for AlignedBytes {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}
