//! A program's memory as a transfer sees it: some of the values of an array of any type.

use std::borrow::Cow;
use std::ops::Range;

use super::pointers::{Input, Output, Size};
use super::settings::settings;
use crate::device::DeviceSelection;
use crate::error::{Result, ensure, error};
use crate::plan::{Rounds, Selection, volume};
use crate::tree::MOST_AXES;
use crate::values::{
    DataType, DeviceBytes, Sink, Source, Staging, StoredForm, Value, check_castable, zeroed,
};

#[derive(Clone)]
pub(super) struct UserBuffer<B> {
    pub data_type: DataType,
    /// Empty if the values are on a device.
    bytes: B,
    device: Option<DeviceSelection>,
    values: Selection,
}

pub(super) type InputBuffer<'m> = UserBuffer<&'m [u8]>;
pub(super) type OutputBuffer = UserBuffer<&'static mut [u8]>;

/// The array around the values of a `general` function, and their box within it.
#[derive(Clone, Copy)]
pub(super) struct MemoryBox {
    pub axes: i32,
    pub shape: Input<Size>,
    pub low: Input<Size>,
    pub high: Input<Size>,
}

impl MemoryBox {
    fn selection(self) -> Result<Selection> {
        let axes = check_axes(self.axes)?;
        let selection = select_box(
            &self.shape.counts(axes)?,
            &self.low.numbers(axes)?,
            &self.high.numbers(axes)?,
            &[],
        );
        selection.map_err(|error| {
            error!(InvalidArgument, "has an array in memory that {}", error.cause())
        })
    }
}

pub(super) fn check_axes(axes: i32) -> Result<usize> {
    ensure!(
        (1..=MOST_AXES as i32).contains(&axes),
        InvalidArgument,
        "cannot be given an array of {axes} axes"
    );
    Ok(axes as usize)
}

/// The box between two corners, both included, whose index 1 comes after `rind` layers.
pub(super) fn select_box(
    shape: &[u64],
    low: &[i64],
    high: &[i64],
    rind: &[u64],
) -> Result<Selection> {
    if low.iter().zip(high).any(|(low, high)| low.checked_sub(*high) == Some(1)) {
        return Selection::range(shape, 0..0);
    }
    let first: Vec<i128> =
        (0..shape.len()).map(|axis| 1 - i128::from(*rind.get(2 * axis).unwrap_or(&0))).collect();
    let last: Vec<i128> =
        first.iter().zip(shape).map(|(first, &size)| first + i128::from(size) - 1).collect();
    let along = |axis: usize| {
        let from = i128::from(low[axis]);
        let to = i128::from(high[axis]);
        ensure!(
            first[axis] <= from && from <= to && to <= last[axis],
            InvalidArgument,
            "has the indices {first:?} to {last:?}, but was given {low:?} to {high:?}"
        );
        Ok((from - first[axis]) as u64..(to - first[axis]) as u64 + 1)
    };
    Selection::boxed(shape, &(0..shape.len()).map(along).collect::<Result<Vec<_>>>()?)
}

/// Where `len` values lie in the program's array, and how many that array has.
fn place(len: u64, within: Option<MemoryBox>) -> Result<(Selection, u64)> {
    let values = match within {
        Some(within) if len > 0 => within.selection()?,
        _ => Selection::range(&[len], 0..len)?,
    };
    ensure!(
        values.len() == len,
        InvalidArgument,
        "was given {len} values in the file, but {} in memory",
        values.len()
    );
    volume(values.shape()).map(|all| (values, all))
}

impl<T> Input<T> {
    pub fn buffer(&self, data_type: DataType, len: u64) -> Result<InputBuffer<'static>> {
        self.buffer_within(data_type, len, None)
    }

    pub fn buffer_within(
        &self,
        data_type: DataType,
        len: u64,
        within: Option<MemoryBox>,
    ) -> Result<InputBuffer<'static>> {
        let (values, all) = place(len, within)?;
        let device = self.on_device(data_type, all, &values)?;
        Ok(UserBuffer {
            data_type,
            bytes: self.bytes(data_type, if device.is_some() { 0 } else { all })?,
            device,
            values,
        })
    }

    /// A few reals, which never lie on a device.
    pub fn reals(&self, data_type: DataType, len: u64) -> Result<Vec<f64>> {
        InputBuffer::of_bytes(data_type, self.bytes(data_type, len)?)?.to_vec()
    }

    fn on_device(
        &self,
        data_type: DataType,
        all: u64,
        values: &Selection,
    ) -> Result<Option<DeviceSelection>> {
        if all == 0 || self.is_null() {
            return Ok(None);
        }
        let space = settings().memory;
        let own = settings().own_copy.clone();
        let copy =
            own.map_or_else(|| crate::device::copier(self.address(), space), |own| Ok(Some(own)))?;
        Ok(copy.map(|copy| DeviceSelection::new(self.address(), copy, data_type, values.clone())))
    }
}

impl<T> Output<T> {
    pub fn buffer(&self, data_type: DataType, len: u64) -> Result<OutputBuffer> {
        self.buffer_within(data_type, len, None)
    }

    pub fn buffer_within(
        &self,
        data_type: DataType,
        len: u64,
        within: Option<MemoryBox>,
    ) -> Result<OutputBuffer> {
        let (values, all) = place(len, within)?;
        let device = self.as_input().on_device(data_type, all, &values)?;
        Ok(UserBuffer {
            data_type,
            bytes: self.bytes(data_type, if device.is_some() { 0 } else { all })?,
            device,
            values,
        })
    }

    /// Stores numbers, converted to the type that the caller asked for.
    pub fn convert(&self, data_type: DataType, numbers: &[impl Value]) -> Result<()> {
        InputBuffer::of(numbers)?.copy_to(&mut self.buffer(data_type, numbers.len() as u64)?)
    }
}

impl<B> UserBuffer<B> {
    pub fn len(&self) -> u64 {
        self.values.len()
    }

    fn run(&self) -> Option<Range<usize>> {
        let Range { start, end } = self.values.bounds();
        let size = self.data_type.size();
        (end - start == self.len() && self.device.is_none())
            .then(|| start as usize * size..end as usize * size)
    }

    fn extents(&self, span: Range<u64>) -> Result<impl Iterator<Item = Range<usize>> + use<B>> {
        let extents = self.values.part(span).byte_extents(self.data_type.size())?;
        Ok(extents.map(|extent| extent.start as usize..extent.end as usize))
    }
}

impl<'m> InputBuffer<'m> {
    pub fn of<T: Value>(values: &'m [T]) -> Result<Self> {
        Self::of_bytes(T::TYPE, bytemuck::cast_slice(values))
    }

    pub fn of_bytes(data_type: DataType, bytes: &'m [u8]) -> Result<Self> {
        let (values, _) = place((bytes.len() / data_type.size()) as u64, None)?;
        Ok(Self { data_type, bytes, device: None, values })
    }

    pub fn part(&self, span: Range<u64>) -> Self {
        Self {
            device: self.device.as_ref().map(|device| device.part(span.clone())),
            values: self.values.part(span),
            ..*self
        }
    }

    /// Spans of the values that are small enough to convert at once.
    fn rounds(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        const ROUND_BYTES: u64 = 1 << 20;
        Rounds::new(self.len(), size_of::<u64>(), ROUND_BYTES).over(0..self.len())
    }

    pub fn crc(&self) -> Result<u32> {
        let mut hasher = crc32fast::Hasher::new();
        let mut source = self.clone();
        let mut staging = Staging::default();
        for span in self.rounds() {
            hasher.update(staging.drain(&mut source, span, self.data_type)?);
        }
        Ok(hasher.finalize())
    }

    /// The values as bytes of another type. For few values only.
    pub fn stored_as(&self, stored: DataType) -> Result<Vec<u8>> {
        check_castable(self.data_type, stored)?;
        Ok(Staging::default().drain(&mut self.clone(), 0..self.len(), stored)?.to_vec())
    }

    /// Like [`to_vec`](Self::to_vec), but without a copy where none is needed.
    pub fn as_indices(&self) -> Result<Cow<'_, [i64]>> {
        match self.contiguous().filter(|bytes| self.data_type == DataType::I8 && !bytes.is_empty())
        {
            Some(bytes) => Ok(bytemuck::cast_slice(bytes).into()),
            None => self.to_vec().map(Cow::Owned),
        }
    }

    pub fn to_vec<T: Value>(&self) -> Result<Vec<T>> {
        let mut values: Vec<T> = zeroed(self.len())?;
        self.copy_to(&mut crate::values::ByteSink(T::TYPE, bytemuck::cast_slice_mut(&mut values)))?;
        Ok(values)
    }

    fn copy_to(&self, sink: &mut dyn Sink) -> Result<()> {
        check_castable(self.data_type, sink.data_type())?;
        let mut source = self.clone();
        let mut staging = Staging::default();
        self.rounds().try_for_each(|span| {
            staging.fill(sink, span.clone(), StoredForm::native(self.data_type), |bytes| {
                source.take(span, bytes)
            })
        })
    }
}

impl Source for InputBuffer<'_> {
    fn data_type(&self) -> DataType {
        self.data_type
    }

    fn contiguous(&self) -> Option<&[u8]> {
        self.run().map(|run| &self.bytes[run])
    }

    fn contiguous_on_device(&self) -> Option<&dyn DeviceBytes> {
        self.device.as_ref()?.contiguous_on_device()
    }

    fn take(&mut self, span: Range<u64>, mut values: &mut [u8]) -> Result<()> {
        if let Some(device) = &mut self.device {
            return device.take(span, values);
        }
        for extent in self.extents(span)? {
            let part;
            (part, values) = values.split_at_mut(extent.len());
            part.copy_from_slice(&self.bytes[extent]);
        }
        Ok(())
    }
}

impl Sink for OutputBuffer {
    fn data_type(&self) -> DataType {
        self.data_type
    }

    fn contiguous(&mut self) -> Option<&mut [u8]> {
        self.run().map(|run| &mut self.bytes[run])
    }

    fn put(&mut self, span: Range<u64>, mut values: &[u8]) -> Result<()> {
        if let Some(device) = &mut self.device {
            return device.put(span, values);
        }
        for extent in self.extents(span)? {
            let part;
            (part, values) = values.split_at(extent.len());
            self.bytes[extent].copy_from_slice(part);
        }
        Ok(())
    }
}
