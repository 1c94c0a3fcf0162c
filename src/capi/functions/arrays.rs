//! Arrays and point sets at the position.

use super::prelude::*;
use crate::capi::change::ArrayPart;
use crate::capi::file::Mode;
use crate::capi::settings::transfer_mode;
use crate::capi::user_buffer::{check_axes, select_box};
use crate::plan::Selection;
use crate::sids::fields;
use crate::sids::points::PointSet;

fn arrays(node: FileNode<'_>) -> ArrayGroup<'_> {
    ArrayGroup::shaped_as_stored(node)
}

fn new_arrays(node: FileNode<'_>) -> Result<ArrayGroup<'_>> {
    node.check_place(Label::DataArray).map(|()| arrays(node))
}

/// The points `first` to `last` of the list at the position. A rank without a buffer has none.
fn some_points(
    list: &FileNode<'_>,
    first: i64,
    last: i64,
    buffer: Input<Size>,
) -> Result<Selection> {
    ensure!(
        list.is(Label::IndexArray),
        InvalidArgument,
        "the position, {}, is not a list of points",
        list.path()
    );
    let PointSet { len, width, .. } = PointSet::of(list.node.clone())?;
    let mut points = 0..0;
    if !buffer.is_null() {
        points = select_box(&[len], &[first], &[last], &[])
            .map_err(|error| list.locate(error))?
            .bounds();
    }
    Selection::range(&list.shape(), points.start * width..points.end * width)
}

export! {
    Local fn cg_narrays(count: Out<c_int>) at node {
        count.set(node.count(Label::DataArray)?)
    }

    Local fn cg_array_info(
        array: c_int, name: Out<c_char>, data_type: Out<Code<DataType>>, axes: Out<c_int>,
        shape: Out<Size>,
    ) at node {
        let stored = node.nth_here(Label::DataArray, array)?.shape();
        axes.set(stored.len())?;
        shape.fill(stored)?;
        arrays(node).describe(array, data_type, name)
    }

    Local fn cg_array_read(array: c_int, values: Buffer) at node {
        node.nth_here(Label::DataArray, array)?.read_all(None, values)
    }

    Local fn cg_array_read_as(array: c_int, data_type: Code<DataType>, values: Buffer) at node {
        node.nth_here(Label::DataArray, array)?.read_all(Some(data_type), values)
    }

    Local fn cg_array_general_read(
        array: c_int, low: In<Size>, high: In<Size>, memory_type: Code<DataType>,
        memory_axes: c_int, memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>,
        values: Buffer,
    ) at node {
        let array = node.nth_here(Label::DataArray, array)?.node;
        let memory = Memory::general(
            values,
            memory_type,
            memory_axes,
            memory_shape,
            memory_low,
            memory_high,
        );
        arrays(node).read(array, Corners { low, high }, memory)
    }

    Change fn cg_array_write(
        name: Name, data_type: Code<DataType>, axes: c_int, shape: In<Size>, values: Data,
    ) at node {
        new_arrays(node)?.add(&name, data_type, &shape.counts(check_axes(axes)?)?, values)
    }

    Change fn cg_array_general_write(
        name: Name, data_type: Code<DataType>, axes: c_int, shape: In<Size>, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Data,
    ) at node {
        let shape = shape.counts(check_axes(axes)?)?;
        let memory = Memory::general(
            values,
            memory_type,
            memory_axes,
            memory_shape,
            memory_low,
            memory_high,
        );
        new_arrays(node)?
            .write_box(&name, data_type, &shape, Corners { low, high }, memory)
            .map(drop)
    }

    Change fn cgp_array_write(
        name: Name, data_type: Code<DataType>, axes: c_int, shape: In<Size>, array: Out<c_int>,
    ) at node {
        node.check_place(Label::DataArray)?;
        let shape = shape.counts(check_axes(axes)?)?;
        node.add_numbered(fields::array_draft(&name, data_type, &shape), array)
    }

    Read fn cgp_array_read_data(
        array: c_int, low: In<Size>, high: In<Size>, values: Buffer,
    ) at node {
        arrays(node).read_shares(Corners { low, high }, vec![(array, Memory::as_stored(values))])
    }

    Write fn cgp_array_write_data(
        array: c_int, low: In<Size>, high: In<Size>, values: Data,
    ) at node {
        arrays(node).write_shares(Corners { low, high }, vec![(array, Memory::as_stored(values))])
    }

    Read fn cgp_array_general_read_data(
        array: c_int, low: In<Size>, high: In<Size>, memory_type: Code<DataType>,
        memory_axes: c_int, memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>,
        values: Buffer,
    ) at node {
        let memory = Memory::general(
            values,
            memory_type,
            memory_axes,
            memory_shape,
            memory_low,
            memory_high,
        );
        arrays(node).read_shares(Corners { low, high }, vec![(array, memory)])
    }

    Write fn cgp_array_general_write_data(
        array: c_int, low: In<Size>, high: In<Size>, memory_type: Code<DataType>,
        memory_axes: c_int, memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>,
        values: Data,
    ) at node {
        let memory = Memory::general(
            values,
            memory_type,
            memory_axes,
            memory_shape,
            memory_low,
            memory_high,
        );
        arrays(node).write_shares(Corners { low, high }, vec![(array, memory)])
    }

    Read fn cgp_array_multi_read_data(
        file: FileNumber, numbers: Ptr<c_int>, low: In<Size>, high: In<Size>, count: c_int,
        buffers: Ptr<Buffer>,
    ) {
        arrays(file.here()?)
            .read_shares(Corners { low, high }, several_to_read(numbers, count, buffers)?)
    }

    Write fn cgp_array_multi_write_data(
        file: FileNumber, numbers: Ptr<c_int>, low: In<Size>, high: In<Size>, count: c_int,
        buffers: Ptr<Data>,
    ) {
        arrays(file.here()?)
            .write_shares(Corners { low, high }, several_to_write(numbers, count, buffers)?)
    }

    Local fn cg_ptset_info(kind: Out<Code<PointSetKind>>, count: Out<Size>) at node {
        node.points()?.ok_or_else(|| node.lacks("point set"))?;
        node.describe_points(kind, count)
    }

    Local fn cg_ptset_read(points: Out<Size>) at node {
        node.points()?.ok_or_else(|| node.lacks("point set"))?;
        node.read_points(points)
    }

    Change fn cg_ptset_write(kind: Code<PointSetKind>, count: Size, points: In<Size>) at node {
        let new = node.new_points(kind, node.index_dimension()?, count, points)?;
        let old = node.points()?.map(|set| set.node.name());
        let other = old.filter(|old| *old != kind.to_string());
        ensure!(
            other.is_none() || node.file.mode == Mode::Modify,
            AlreadyExists,
            "{} has a point set already",
            node.path()
        );
        node.add_if_allowed(new)?;
        other.map_or(Ok(()), |other| node.remove(&other))
    }

    Read fn cgp_ptlist_read_data(file: FileNumber, first: Size, last: Size, points: Ptr<Size>) {
        let list = file.here()?;
        let selection = some_points(&list, first, last, points.as_input())?;
        let buffer = points.buffer(INDEX, selection.len())?;
        list.read(vec![ArrayPart { array: list.node.clone(), selection, buffer }], transfer_mode())
    }

    Write fn cgp_ptlist_write_data(file: FileNumber, first: Size, last: Size, points: In<Size>) {
        let list = file.here()?;
        let selection = some_points(&list, first, last, points)?;
        let buffer = points.buffer(INDEX, selection.len())?;
        list.write(vec![ArrayPart { array: list.node.clone(), selection, buffer }], transfer_mode())
    }
}
