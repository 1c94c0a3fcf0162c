//! Arrays and point sets at the position.

use super::prelude::*;
use crate::capi::library::is_independent;
use crate::capi::window::{boxed, check_axes};
use crate::plan::Selection;
use crate::sids::points::PointSet;

fn arrays(node: At<'_>) -> Arrays<'_> {
    Arrays(node, Shaped::AsStored)
}

fn new_arrays(node: At<'_>) -> Result<Arrays<'_>> {
    node.check_place(ARRAY).map(|()| arrays(node))
}

/// The points `first` to `last` of the list at the position; none for a rank without a buffer.
fn some_points(list: &At<'_>, first: i64, last: i64, absent: bool) -> Result<Selection> {
    ensure!(
        list.label() == "IndexArray_t",
        InvalidArgument,
        "the position, {}, is not a list of points",
        list.path()
    );
    let PointSet { len, width, .. } = PointSet::of(list.node.clone())?;
    let points = if absent {
        0..0
    } else {
        boxed(&[len], &[first], &[last], &[]).map_err(|error| list.locate(error))?.bounds()
    };
    Selection::range(&list.shape(), points.start * width..points.end * width)
}

export! {
    Local fn cg_narrays(count: Out<c_int>) at node {
        count.set(node.count(ARRAY)?)
    }

    Local fn cg_array_info(
        array: c_int, name: Out<c_char>, data_type: Out<Code<DataType>>, axes: Out<c_int>,
        shape: Out<Size>,
    ) at node {
        let stored = node.nth(ARRAY, array)?.shape();
        axes.set(stored.len())?;
        shape.fill(stored)?;
        arrays(node).describe(array, data_type, name)
    }

    Local fn cg_array_read(array: c_int, values: Buffer) at node {
        node.nth(ARRAY, array)?.read_all(None, values)
    }

    Local fn cg_array_read_as(array: c_int, data_type: Code<DataType>, values: Buffer) at node {
        node.nth(ARRAY, array)?.read_all(Some(data_type), values)
    }

    Local fn cg_array_general_read(
        array: c_int, low: In<Size>, high: In<Size>, memory_type: Code<DataType>,
        memory_axes: c_int, memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>,
        values: Buffer,
    ) at node {
        let (array, memory) = (
            node.nth(ARRAY, array)?.node,
            Memory(
                values,
                Some(memory_type),
                Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
            ),
        );
        arrays(node).read(array, Corners(low, high), memory)
    }

    Change fn cg_array_write(
        name: Name, data_type: Code<DataType>, axes: c_int, shape: In<Size>, values: Data,
    ) at node {
        new_arrays(node)?.add(&name, data_type, &shape.counts(check_axes(axes)?)?, values).map(drop)
    }

    Change fn cg_array_general_write(
        name: Name, data_type: Code<DataType>, axes: c_int, shape: In<Size>, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Data,
    ) at node {
        let (shape, memory) = (
            shape.counts(check_axes(axes)?)?,
            Memory(
                values,
                Some(memory_type),
                Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
            ),
        );
        new_arrays(node)?.write_box(&name, data_type, shape, Corners(low, high), memory).map(drop)
    }

    Change fn cgp_array_write(
        name: Name, data_type: Code<DataType>, axes: c_int, shape: In<Size>, array: Out<c_int>,
    ) at node {
        new_arrays(node)?.declare(&name, data_type, shape.counts(check_axes(axes)?)?, array)
    }

    Read fn cgp_array_read_data(
        array: c_int, low: In<Size>, high: In<Size>, values: Buffer,
    ) at node {
        arrays(node).read_shares(Corners(low, high), vec![(array, Memory(values, None, None))])
    }

    Write fn cgp_array_write_data(
        array: c_int, low: In<Size>, high: In<Size>, values: Data,
    ) at node {
        arrays(node).write_shares(Corners(low, high), vec![(array, Memory(values, None, None))])
    }

    Read fn cgp_array_general_read_data(
        array: c_int, low: In<Size>, high: In<Size>, memory_type: Code<DataType>,
        memory_axes: c_int, memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>,
        values: Buffer,
    ) at node {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        arrays(node).read_shares(Corners(low, high), vec![(array, memory)])
    }

    Write fn cgp_array_general_write_data(
        array: c_int, low: In<Size>, high: In<Size>, memory_type: Code<DataType>,
        memory_axes: c_int, memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>,
        values: Data,
    ) at node {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        arrays(node).write_shares(Corners(low, high), vec![(array, memory)])
    }

    Read fn cgp_array_multi_read_data(
        file: File, numbers: Room<c_int>, low: In<Size>, high: In<Size>, count: c_int,
        buffers: Room<Buffer>,
    ) {
        arrays(file.here()?)
            .read_shares(Corners(low, high), several_wanted(numbers, count, buffers)?)
    }

    Write fn cgp_array_multi_write_data(
        file: File, numbers: Room<c_int>, low: In<Size>, high: In<Size>, count: c_int,
        buffers: Room<Data>,
    ) {
        arrays(file.here()?)
            .write_shares(Corners(low, high), several_given(numbers, count, buffers)?)
    }

    Local fn cg_ptset_info(kind: Out<Code<SetKind>>, count: Out<Size>) at node {
        node.points()?.ok_or_else(|| node.lacks("point set"))?;
        node.describe_points(kind, count)
    }

    Local fn cg_ptset_read(points: Out<Size>) at node {
        node.points()?.ok_or_else(|| node.lacks("point set"))?;
        node.read_points(points)
    }

    Change fn cg_ptset_write(kind: Code<SetKind>, count: Size, points: In<Size>) at node {
        let (new, old) =
            (node.new_points(kind, count, points)?, node.points()?.map(|set| set.node.name()));
        let other = old.filter(|old| *old != new.draft.name);
        ensure!(
            other.is_none() || node.file.mode == crate::capi::file::Mode::Modify,
            AlreadyExists,
            "{} has a point set already",
            node.path()
        );
        node.annotate(new)?;
        other.map_or(Ok(()), |other| node.remove(&other))
    }

    Read fn cgp_ptlist_read_data(file: File, first: Size, last: Size, points: Room<Size>) {
        let list = file.here()?;
        let selection = some_points(&list, first, last, points.is_null())?;
        let window = points.window(INDEX, selection.len(), None)?;
        list.read(vec![(list.node.clone(), selection, window)], is_independent())
    }

    Write fn cgp_ptlist_write_data(file: File, first: Size, last: Size, points: In<Size>) {
        let list = file.here()?;
        let selection = some_points(&list, first, last, points.is_null())?;
        let window = points.window(INDEX, selection.len(), None)?;
        list.write(vec![(list.node.clone(), selection, window)], is_independent())
    }
}
