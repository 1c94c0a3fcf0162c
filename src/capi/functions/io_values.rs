//! The values of plain nodes.

use super::prelude::*;
use crate::capi::change::{ArrayPart, Change};
use crate::capi::io::id::{Id, IoNumber};
use crate::capi::io::lattice::Lattice;
use crate::capi::io::status::{self, WithStatus, require};
use crate::capi::user_buffer::{InputBuffer, MemoryBox, check_axes};
use crate::file::TransferMode;
use crate::plan::{Selection, volume};
use crate::tree::{Content, LARGEST_INLINE};
use crate::values::{AlignedBytes, ByteSink, check_castable};

const NO_TYPE: &str = "MT";

/// The type with a code such as `R8`, or nothing for `MT`.
fn type_named(code: Input<c_char>) -> Result<Option<DataType>> {
    let code = code.name().unwrap_or_default().to_uppercase();
    let found = DataType::ALL.into_iter().find(|known| code.starts_with(known.code()));
    require!(
        found.is_some() || code.starts_with(NO_TYPE),
        status::BAD_DATA_TYPE,
        "there is no data type {code:?}"
    );
    Ok(found)
}

/// The type of the program's values: the one that it names, or else the node's.
fn memory_type(node: &FileNode<'_>, code: Option<Input<c_char>>) -> Result<DataType> {
    let stored =
        node.data_type().ok_or_else(|| node.lacks("values")).with_status(status::NO_DATA)?;
    let named = code.map_or(Ok(Some(stored)), type_named)?;
    let cause = || error!(InvalidArgument, "values in memory cannot have the type {NO_TYPE}");
    named.ok_or_else(cause).with_status(status::BAD_DATA_TYPE)
}

/// An array without values yet. A small one is zeros, and lies in its node's header.
pub(super) fn declared(code: Input<c_char>, axes: c_int, shape: Input<Size>) -> Result<Content> {
    let Some(stored) = type_named(code)? else { return Ok(Content::Empty) };
    let shape = shape.counts(check_axes(axes).with_status(status::BAD_AXES)?)?;
    require!(!shape.contains(&0), status::BAD_AXES, "an array cannot have the shape {shape:?}");
    Ok(match volume(&[volume(&shape)?, stored.size() as u64])? {
        size @ ..=LARGEST_INLINE => Content::Given(stored, shape, vec![0; size as usize]),
        _ => Content::Declared(stored, shape),
    })
}

pub(super) fn write_all(
    node: &FileNode<'_>,
    code: Option<Input<c_char>>,
    values: Input<Void>,
) -> Result<()> {
    let buffer = values.buffer(memory_type(node, code)?, View::len(&node.node))?;
    let stored = memory_type(node, None)?;
    if node.open_file.tree().size(node.id) > LARGEST_INLINE {
        return node.write_whole(&buffer);
    }
    node.change(Change::ReplaceValues(&Content::Given(
        stored,
        node.shape(),
        buffer.stored_as(stored)?,
    )))
}

fn write_part(node: &FileNode<'_>, selection: Selection, buffer: InputBuffer<'_>) -> Result<()> {
    node.write(
        vec![ArrayPart { array: node.node.clone(), selection, buffer }],
        TransferMode::Collective,
    )
}

/// The values from `first` to `last`, which count from 1.
fn block(node: &FileNode<'_>, first: i64, last: i64) -> Result<Selection> {
    let len = View::len(&node.node);
    require!(
        1 <= first && first <= last && last as u64 <= len,
        status::OUT_OF_RANGE,
        "{} has {len} values, so none from {first} to {last}",
        node.path()
    );
    Selection::range(&node.shape(), first as u64 - 1..last as u64)
}

/// A transfer between evenly spaced values of a node and those of an array in memory.
struct Strided<'f> {
    node: FileNode<'f>,
    data_type: DataType,
    in_file: Lattice,
    in_memory: Lattice,
    memory_box: MemoryBox,
}

impl<'f> Strided<'f> {
    fn new(
        node: FileNode<'f>,
        in_file: [Input<Size>; 3],
        code: Option<Input<c_char>>,
        axes: c_int,
        shape: Input<Size>,
        in_memory: [Input<Size>; 3],
    ) -> Result<Self> {
        let data_type = memory_type(&node, code)?;
        let memory_box = MemoryBox { axes, shape, low: in_memory[0], high: in_memory[1] };
        let shape = shape.counts(check_axes(axes).with_status(status::BAD_AXES)?)?;
        volume(&shape)?;
        let in_file = Lattice::new(node.shape(), in_file)?;
        let in_memory = Lattice::new(shape, in_memory)?;
        require!(
            in_file.len() == in_memory.len(),
            status::UNEQUAL_COUNTS,
            "{} values were chosen in the file, but {} in memory",
            in_file.len(),
            in_memory.len()
        );
        Ok(Self { node, data_type, in_file, in_memory, memory_box })
    }

    fn is_dense(&self) -> bool {
        self.in_file.is_dense() && self.in_memory.is_dense()
    }

    fn read_box(&self, data_type: DataType) -> Result<AlignedBytes> {
        let around = self.in_file.bounding_box()?;
        let mut values = AlignedBytes::for_values(around.len(), data_type)?;
        let sink = &mut ByteSink(data_type, values.as_mut());
        self.node.open_file.read_alone(self.node.id, &around, sink).map(|()| values)
    }

    fn read(&self, values: Output<Void>) -> Result<()> {
        if self.is_dense() {
            let selection = self.in_file.bounding_box()?;
            let buffer =
                values.buffer_within(self.data_type, selection.len(), Some(self.memory_box))?;
            let part = ArrayPart { array: self.node.node.clone(), selection, buffer };
            return self.node.read(vec![part], TransferMode::Independent);
        }
        let memory = values.bytes(self.data_type, volume(self.in_memory.shape())?)?;
        let mut around = self.read_box(self.data_type)?;
        let size = self.data_type.size();
        self.in_file.within_its_box().copy(around.as_mut(), &self.in_memory, memory, size);
        Ok(())
    }

    fn write(&self, values: Input<Void>) -> Result<()> {
        let selection = self.in_file.bounding_box()?;
        if self.is_dense() {
            let buffer =
                values.buffer_within(self.data_type, selection.len(), Some(self.memory_box))?;
            return write_part(&self.node, selection, buffer);
        }
        ensure!(
            self.node.team().size() == 1 || self.in_file.is_dense(),
            Unsupported,
            "several ranks cannot write with strides, since each would write the others' values too"
        );
        // The values between the chosen ones must not pass through the program's type.
        let stored = memory_type(&self.node, None)?;
        check_castable(self.data_type, stored)?;
        let packed = Lattice::whole(self.in_memory.len());
        let mut chosen = AlignedBytes::for_values(packed.len(), self.data_type)?;
        let memory = values.bytes(self.data_type, volume(self.in_memory.shape())?)?;
        self.in_memory.copy(memory, &packed, chosen.as_mut(), self.data_type.size());
        let chosen = InputBuffer::of_bytes(self.data_type, chosen.as_mut())?;
        if self.in_file.is_dense() {
            return write_part(&self.node, selection, chosen);
        }
        let mut around = self.read_box(stored)?;
        let in_box = self.in_file.within_its_box();
        packed.copy(&chosen.stored_as(stored)?, &in_box, around.as_mut(), stored.size());
        write_part(&self.node, selection, InputBuffer::of_bytes(stored, around.as_mut())?)
    }
}

/// In ADF, an array that keeps its type and its number of axes also keeps as many values as it still has room for.
fn reshape(node: &FileNode<'_>, content: &Content) -> Result<()> {
    let alike = content
        .array()
        .filter(|(new, shape)| node.data_type() == Some(*new) && node.shape().len() == shape.len());
    let Some((stored, shape)) = alike.filter(|_| node.open_file.is_adf()) else {
        return node.change(Change::ReplaceValues(content));
    };
    let kept = 0..volume(shape)?.min(View::len(&node.node));
    let mut values = AlignedBytes::for_values(kept.end, stored)?;
    let old = Selection::range(&node.shape(), kept.clone())?;
    if node.unreadable().is_none() {
        node.open_file.read_alone(node.id, &old, &mut ByteSink(stored, values.as_mut()))?;
    }
    node.change(Change::ReplaceValues(content))?;
    write_part(
        node,
        Selection::range(shape, kept)?,
        InputBuffer::of_bytes(stored, values.as_mut())?,
    )
}

fn check_fit(sizes: &[i64]) -> Result<()> {
    require!(
        sizes.iter().all(|&size| Size::hold(size).is_ok()),
        status::TOO_LARGE,
        "the sizes {sizes:?} do not fit this build's cgsize_t"
    );
    Ok(())
}

export! {
    Local fn cgio_get_data_type(file: IoNumber, id: Id, data_type: Out<c_char>) {
        let node = file.target(id)?;
        let stored = file.reader()?.open_file.tree().data_type(node);
        data_type.text(stored.map_or(NO_TYPE, DataType::code), NO_TYPE.len() + 1)
    }

    Local fn cgio_get_data_size(file: IoNumber, id: Id, bytes: Out<i64>) {
        let node = file.target(id)?;
        bytes.set(file.reader()?.open_file.tree().size(node) as i64)
    }

    Local fn cgio_get_dimensions(file: IoNumber, id: Id, axes: Out<c_int>, shape: Ptr<Size>) {
        let node = file.target(id)?;
        let tree = file.reader()?.open_file.tree();
        axes.set(tree.shape(node).len())?;
        if shape.is_null() {
            return Ok(());
        }
        shape.fill(tree.shape(node).iter().copied()).with_status(status::TOO_LARGE)
    }

    Change fn cgio_set_dimensions(
        file: IoNumber, id: Id, data_type: In<c_char>, axes: c_int, shape: In<Size>,
    ) {
        let node = file.at(id)?;
        ensure!(!node.is(Label::Root), InvalidArgument, "the root cannot have values");
        reshape(&node, &declared(data_type, axes, shape)?)
    }

    Local fn cgio_read_all_data_type(
        file: IoNumber, id: Id, data_type: In<c_char>, values: Buffer,
    ) {
        let node = file.at(id)?;
        node.read_all(Some(memory_type(&node, Some(data_type))?), values)
    }

    Local fn cgio_read_block_data_type(
        file: IoNumber, id: Id, first: Size, last: Size, data_type: In<c_char>, values: Buffer,
    ) {
        let node = file.at(id)?;
        let data_type = memory_type(&node, Some(data_type))?;
        let selection = block(&node, first, last)?;
        let buffer = values.buffer(data_type, selection.len())?;
        let part = ArrayPart { array: node.node.clone(), selection, buffer };
        node.read(vec![part], TransferMode::Independent)
    }

    Local fn cgio_read_data_type(
        file: IoNumber, id: Id, first: In<Size>, last: In<Size>, stride: In<Size>,
        data_type: In<c_char>, memory_axes: c_int, memory_shape: In<Size>, memory_first: In<Size>,
        memory_last: In<Size>, memory_stride: In<Size>, values: Buffer,
    ) {
        let in_file = [first, last, stride];
        let in_memory = [memory_first, memory_last, memory_stride];
        Strided::new(file.at(id)?, in_file, Some(data_type), memory_axes, memory_shape, in_memory)?
            .read(values)
    }

    Change fn cgio_write_all_data(file: IoNumber, id: Id, values: Data) {
        write_all(&file.at(id)?, None, values)
    }

    Change fn cgio_write_all_data_type(
        file: IoNumber, id: Id, data_type: In<c_char>, values: Data,
    ) {
        write_all(&file.at(id)?, Some(data_type), values)
    }

    Change fn cgio_write_block_data(
        file: IoNumber, id: Id, first: Size, last: Size, values: Buffer,
    ) {
        let node = file.at(id)?;
        let stored = memory_type(&node, None)?;
        let selection = block(&node, first, last)?;
        let buffer = values.as_input().buffer(stored, selection.len())?;
        write_part(&node, selection, buffer)
    }

    Change fn cgio_write_data(
        file: IoNumber, id: Id, first: In<Size>, last: In<Size>, stride: In<Size>,
        memory_axes: c_int, memory_shape: In<Size>, memory_first: In<Size>, memory_last: In<Size>,
        memory_stride: In<Size>, values: Data,
    ) {
        let in_file = [first, last, stride];
        let in_memory = [memory_first, memory_last, memory_stride];
        Strided::new(file.at(id)?, in_file, None, memory_axes, memory_shape, in_memory)?
            .write(values)
    }

    Change fn cgio_write_data_type(
        file: IoNumber, id: Id, first: In<Size>, last: In<Size>, stride: In<Size>,
        data_type: In<c_char>, memory_axes: c_int, memory_shape: In<Size>, memory_first: In<Size>,
        memory_last: In<Size>, memory_stride: In<Size>, values: Data,
    ) {
        let in_file = [first, last, stride];
        let in_memory = [memory_first, memory_last, memory_stride];
        Strided::new(file.at(id)?, in_file, Some(data_type), memory_axes, memory_shape, in_memory)?
            .write(values)
    }

    Local fn cgio_check_dimensions(axes: c_int, shape: In<i64>) {
        check_fit(shape.slice(axes.max(0) as u64)?)
    }

    Local fn cgio_copy_dimensions(axes: c_int, wide_shape: In<i64>, shape: Ptr<Size>) {
        let wide_shape = wide_shape.slice(axes.max(0) as u64)?;
        check_fit(wide_shape)?;
        shape.fill(wide_shape.iter().copied())
    }
}

/// Unlike the others, it returns the size of one value, which is 0 if there is no such type.
#[unsafe(no_mangle)]
extern "C" fn cgio_compute_data_size(
    data_type: In<c_char>,
    axes: c_int,
    shape: In<Size>,
    count: Out<i64>,
) -> c_int {
    let size = || -> Result<Option<DataType>> {
        let shape = shape.accept("shape")?.counts(axes.max(0) as usize)?;
        count.accept("count")?.set(if shape.is_empty() { 0 } else { volume(&shape)? as i64 })?;
        let code = data_type.accept("data_type")?.name()?.to_uppercase();
        Ok(DataType::ALL.into_iter().find(|known| code.starts_with(known.code())))
    };
    size().ok().flatten().map_or(0, |found| found.size() as c_int)
}
