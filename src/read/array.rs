//! Arrays that are shared out by item, and the shapes that their buffers take.

use std::ops::Range;

use ndarray::{
    ArrayBase, ArrayD, ArrayViewMut, ArrayViewMutD, Axis, Dimension, IxDyn, RawData, ShapeBuilder,
};

use super::Node;
use super::node::handle;
use crate::device::{DeviceBuffer, DeviceSelection};
use crate::error::{Result, ensure, error};
use crate::file::Read;
use crate::plan::{Rounds, Selection, Share, volume};
use crate::sids::View;
use crate::sids::points::{PointRange, PointSet};
use crate::tree::NodeId;
use crate::values::{
    DataType, Sink, Staging, StoredForm, Value, ViewSink, check_convertible, zeroed,
};

/// One stored array, or several that move together, as items with one or more components.
///
/// An item is a vertex, a cell, an element or a point. A buffer for `n` items has the shape `[n]`,
/// or `[ni, nj, nk]` for a box or the whole of a structured array, with any strides. Components,
/// such as the x, y and z of a vertex, make one more axis at the end.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(zone: &Zone<'_>) -> Result<()> {
/// let xyz = zone.coordinates()?.read::<f64>(Share::Even)?.values;
/// for vertex in xyz.rows() {
///     println!("x = {}, y = {}", vertex[0], vertex[1]);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Array<'a> {
    node: Node<'a>,
    pub(crate) columns: Vec<Column>,
    items: Vec<u64>,
    /// The values that each item has side by side in its column. With several columns, it is 1.
    width: u64,
    pub(crate) has_component_axis: bool,
    /// Points that the file stores as a range, and that are listed on reading.
    range: Option<PointRange>,
}

handle!(Array, columns, items, width, has_component_axis, range);

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub node: NodeId,
    /// Where the column starts among the node's values.
    start: u64,
}

/// The values that one rank has read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Part<T> {
    /// Shaped as [`Array`] says. Separately stored components each lie contiguously in memory.
    pub values: ArrayD<T>,
    /// The items that were read, from 0. For a box, the smallest range that holds it.
    pub range: Range<u64>,
}

impl<'a> Node<'a> {
    /// The node's values, to share out among the ranks. Each value is an item. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(file: &Reader) -> Result<()> {
    /// let part = file.node("Base/Wing/Flow/Density")?.array()?.read::<f32>(Share::Even)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if the node has no values.
    pub fn array(&self) -> Result<Array<'a>> {
        self.check_followed()?;
        self.data_type().ok_or_else(|| self.invalid("has no values"))?;
        Ok(Array {
            has_component_axis: false,
            ..Array::of_columns(self, [(self, 0)], self.shape())
        })
    }
}

impl<'a> Array<'a> {
    /// The number of items.
    pub fn len(&self) -> u64 {
        self.items.iter().product()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of items along each axis.
    pub fn item_shape(&self) -> &[u64] {
        &self.items
    }

    /// The number of values of each item.
    pub fn components(&self) -> usize {
        self.columns.len() * self.width as usize
    }

    /// For points that the file stores as a range, that range. Reading them gives a list.
    pub fn point_range(&self) -> Option<&PointRange> {
        self.range.as_ref()
    }

    /// Reads this rank's share, converted to `T`. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(array: &Array<'_>) -> Result<()> {
    /// let even = array.read::<f64>(Share::Even)?;
    /// let first_hundred = array.read::<f64>(Share::Range(0..100))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the share lies outside the array,
    /// [`Conversion`](crate::ErrorKind::Conversion) if a value does not fit `T`,
    /// [`Checksum`](crate::ErrorKind::Checksum) or [`Damaged`](crate::ErrorKind::Damaged) if the
    /// file is corrupt, and [`Io`](crate::ErrorKind::Io) if the system fails to read it.
    pub fn read<T: Value>(&self, share: Share) -> Result<Part<T>> {
        let selection = self.begin("read", Ok(&share))?;
        let boxed =
            if matches!(share, Share::Box(_) | Share::All) { selection.box_shape() } else { None };
        let mut shape: Vec<usize> =
            boxed.unwrap_or(&[selection.len()]).iter().map(|&size| size as usize).collect();
        shape.extend(self.has_component_axis.then_some(self.components()));
        let values = zeroed(selection.len() * self.components() as u64);
        let mut values = values.map(|values| {
            ArrayD::from_shape_vec(IxDyn(&shape).set_f(self.width == 1), values)
                .expect("the shape has that many values")
        });
        let buffer = values.as_mut().map(|values| values.view_mut()).map_err(|error| error.clone());
        self.fill(
            &selection,
            buffer.and_then(|buffer| self.split(buffer, &selection, ArrayViewMutD::split_at)),
        )?;
        Ok(Part { values: values?, range: selection.bounds() })
    }

    /// Reads this rank's share into a slice or a view of its shape, and returns its range. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(array: &Array<'_>, first: u64) -> Result<()> {
    /// let mut density = vec![0.0; 1000];
    /// array.read_into(Share::Range(first..first + 1000), &mut density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`read`](Self::read), and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if
    /// the buffer does not have the shape of the share.
    pub fn read_into<'b, T: Value, D: Dimension>(
        &self,
        share: Share,
        buffer: impl Into<ArrayViewMut<'b, T, D>>,
    ) -> Result<Range<u64>> {
        let selection = self.begin("read", Ok(&share))?;
        self.fill(
            &selection,
            self.split(buffer.into().into_dyn(), &selection, ArrayViewMutD::split_at),
        )?;
        Ok(selection.bounds())
    }

    /// Like [`read_into`](Self::read_into), with a buffer for each separately stored array. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Zone<'_>) -> Result<()> {
    /// let [mut x, mut y, mut z] = [(); 3].map(|()| vec![0.0; 1000]);
    /// zone.coordinates()?.read_each_into(Share::Count(1000), [&mut x, &mut y, &mut z])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`read_into`](Self::read_into), and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for the wrong number of buffers.
    pub fn read_each_into<'b, T: Value, D: Dimension>(
        &self,
        share: Share,
        buffers: impl IntoIterator<Item = impl Into<ArrayViewMut<'b, T, D>>>,
    ) -> Result<Range<u64>> {
        let selection = self.begin("read", Ok(&share))?;
        self.fill(
            &selection,
            self.each_in_file_order(
                buffers.into_iter().map(|buffer| buffer.into().into_dyn()),
                &selection,
            ),
        )?;
        Ok(selection.bounds())
    }

    /// Reads this rank's share into a GPU's memory, and returns its range. Collective.
    ///
    /// # Errors
    ///
    /// Those of [`read_into`](Self::read_into), and [`Io`](crate::ErrorKind::Io) if a copy to the
    /// device fails.
    pub fn read_to_device<T: Value>(
        &self,
        share: Share,
        buffer: &mut DeviceBuffer<T>,
    ) -> Result<Range<u64>> {
        let selection = self.begin("read", Ok(&share))?;
        self.fill_sinks(&selection, self.device_windows(buffer, &selection))
            .map(|()| selection.bounds())
    }

    pub(crate) fn device_windows<T: Value>(
        &self,
        buffer: &DeviceBuffer<T>,
        items: &Selection,
    ) -> Result<Vec<DeviceSelection>> {
        buffer.columns(self.columns.len() as u64, items.len() * self.width)
    }

    /// Columns of equal shape, each given as a node and where in it the column starts.
    pub(crate) fn of_columns<'n>(
        owner: &Node<'a>,
        columns: impl IntoIterator<Item = (&'n Node<'n>, u64)>,
        items: Vec<u64>,
    ) -> Self {
        let columns =
            columns.into_iter().map(|(node, start)| Column { node: node.id, start }).collect();
        Self {
            node: owner.clone(),
            columns,
            items,
            width: 1,
            has_component_axis: true,
            range: None,
        }
    }

    /// A node's values as `len` items of `width` each.
    pub(crate) fn of_rows(node: &Node<'a>, len: u64, width: u64) -> Result<Self> {
        if len.checked_mul(width) != Some(View::len(node)) {
            return Err(node.invalid(format_args!(
                "has the shape {:?}, but needs [{width}, {len}]",
                node.shape()
            )));
        }
        Ok(Self { width, ..Self::of_columns(node, [(node, 0)], vec![len]) })
    }

    pub(crate) fn of_points(set: PointSet<Node<'a>>) -> Self {
        Self {
            width: set.width,
            range: set.range,
            ..Self::of_columns(&set.node, [(&set.node, 0)], vec![set.len])
        }
    }

    pub(crate) fn begin(&self, verb: &str, share: Result<&Share>) -> Result<Selection> {
        let tree = self.open_file.tree();
        let others: Vec<&str> = self
            .columns
            .iter()
            .filter(|column| column.node != self.id)
            .map(|column| tree.name(column.node))
            .collect();
        let verb =
            if others.is_empty() { verb.to_owned() } else { format!("{verb} {others:?} of") };
        self.select(&self.call(&verb), share, &self.items)
    }

    /// The values of one column that belong to the selected items.
    pub(crate) fn stored_part(&self, column: &Column, items: &Selection) -> Result<Selection> {
        let shape = self.open_file.tree().shape(column.node).to_vec();
        if shape == self.items && self.width == 1 {
            return Ok(items.clone());
        }
        let Range { start, end } = items.bounds();
        ensure!(
            end - start == items.len(),
            InvalidNode,
            "is not stored in the shape {:?}, so it has no boxes",
            self.items
        );
        Selection::range(&shape, column.start + start * self.width..column.start + end * self.width)
    }

    fn fill<T: Value>(
        &self,
        items: &Selection,
        buffers: Result<Vec<ArrayViewMutD<'_, T>>>,
    ) -> Result<()> {
        self.fill_sinks(items, buffers.map(|buffers| buffers.into_iter().map(ViewSink).collect()))
    }

    fn fill_sinks(&self, items: &Selection, mut sinks: Result<Vec<impl Sink>>) -> Result<()> {
        let sinks = sinks.as_mut().map_err(|error| self.locate(error.clone()));
        if let Some(range) = &self.range {
            let listed = sinks.and_then(|sinks| {
                self.list(range, items, &mut sinks[0]).map_err(|error| self.locate(error))
            });
            return self.team().agree_on_result(listed);
        }
        let reads = sinks.and_then(|sinks| {
            let wanted = sinks.first().map_or(DataType::B1, Sink::data_type);
            let read = |(column, sink): (&Column, _)| {
                let stored = self.open_file.tree().data_type(column.node).unwrap_or(wanted);
                let selection = check_convertible(stored, wanted)
                    .and_then(|()| self.stored_part(column, items));
                Ok(Read {
                    node: column.node,
                    selection: selection
                        .map_err(|error| self.open_file.locate(column.node, error))?,
                    sink,
                })
            };
            self.columns
                .iter()
                .zip(sinks.iter_mut().map(|sink| sink as &mut dyn Sink))
                .map(read)
                .collect()
        });
        self.open_file.read(self.mode, reads)
    }

    fn list(&self, range: &PointRange, items: &Selection, sink: &mut dyn Sink) -> Result<()> {
        let first = items.bounds().start * self.width;
        let len = items.len() * self.width;
        let mut staging = Staging::default();
        Rounds::new(len, 8, 1 << 20).over(0..len).try_for_each(|span| {
            staging.fill(sink, span.clone(), StoredForm::native(DataType::I8), |bytes| {
                range.expand(first + span.start, bytemuck::cast_slice_mut(bytes));
                Ok(())
            })
        })
    }

    /// Fails unless a buffer of this shape holds the items of so many separate arrays.
    pub(crate) fn check_buffer(shape: &[usize], items: &Selection, arrays: usize) -> Result<()> {
        check_shape(shape, items, arrays as u64, Components::Separate)
    }

    /// Cuts a buffer into one view a column, each with its values in file order.
    pub(crate) fn split<S: RawData>(
        &self,
        buffer: ArrayBase<S, IxDyn>,
        items: &Selection,
        split_at: impl Fn(
            ArrayBase<S, IxDyn>,
            Axis,
            usize,
        ) -> (ArrayBase<S, IxDyn>, ArrayBase<S, IxDyn>),
    ) -> Result<Vec<ArrayBase<S, IxDyn>>> {
        if self.columns.len() == 1 {
            return self.each_in_file_order([buffer], items);
        }
        Self::check_buffer(buffer.shape(), items, self.columns.len())?;
        let last = Axis(buffer.ndim() - 1);
        let thickness = usize::from(!buffer.is_empty());
        let mut rest = Some(buffer);
        let next = || {
            let (column, others) = split_at(rest.take()?, last, thickness);
            rest = Some(others);
            Some(column.reversed_axes())
        };
        Ok(std::iter::from_fn(next).take(self.columns.len()).collect())
    }

    pub(crate) fn each_in_file_order<S: RawData>(
        &self,
        buffers: impl IntoIterator<Item = ArrayBase<S, IxDyn>>,
        items: &Selection,
    ) -> Result<Vec<ArrayBase<S, IxDyn>>> {
        let in_order = |buffer: ArrayBase<S, IxDyn>| {
            check_shape(buffer.shape(), items, self.width, Components::SideBySide)?;
            Ok(if self.width == 1 { buffer.reversed_axes() } else { buffer })
        };
        let buffers = buffers.into_iter().map(in_order).collect::<Result<Vec<_>>>()?;
        ensure!(
            buffers.len() == self.columns.len(),
            InvalidArgument,
            "is {} arrays, but was given {} buffers",
            self.columns.len(),
            buffers.len()
        );
        Ok(buffers)
    }
}

/// How the file stores the components of an item.
#[derive(PartialEq)]
enum Components {
    /// In one array. A flat buffer then does too, since the order of its values is not in doubt.
    SideBySide,
    Separate,
}

fn check_shape(
    shape: &[usize],
    items: &Selection,
    components: u64,
    stored: Components,
) -> Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
    let len = items.len();
    let holds_items = |shape: &[u64]| {
        shape == [len]
            || Some(shape) == items.box_shape()
            || matches!(&items.slabs()[..], [slab] if slab.count == shape)
    };
    let fits =
        shape.split_last().is_some_and(|(last, rest)| *last == components && holds_items(rest))
            || (components == 1 && holds_items(&shape))
            || (stored == Components::SideBySide && shape == [len * components])
            || (len == 0 && volume(&shape)? == 0);
    let mut needed = items.box_shape().map_or(vec![len], <[u64]>::to_vec);
    needed.extend((components > 1).then_some(components));
    fits.then_some(()).ok_or_else(|| {
        error!(
            InvalidArgument,
            "needs a buffer of shape {needed:?} for this rank's share, but was given {shape:?}"
        )
    })
}
