//! The arrays of a grid, a solution or any other group, and boxes of them as C gives those.

use std::ffi::{c_char, c_int};

use super::change::ArrayPart;
use super::codes::{Code, offered, unusable};
use super::edit::IntoNewNode;
use super::node::FileNode;
use super::pointers::{Argument, CALLER, In, Input, Output, Ptr, Size, Void};
use super::settings::{settings, transfer_mode};
use super::user_buffer::{MemoryBox, select_box};
use crate::error::{Result, error};
use crate::file::TransferMode;
use crate::plan::{Selection, volume};
use crate::read::Node;
use crate::sids::{Label, View, fields};
use crate::tree::join;
use crate::values::{DataType, check_castable};

/// The lowest and the highest corner of a box of an array in the file.
#[derive(Clone, Copy)]
pub(super) struct Corners {
    pub low: Input<Size>,
    pub high: Input<Size>,
}

/// The program's memory for the values of one array.
#[derive(Clone, Copy)]
pub(super) struct Memory<P> {
    values: P,
    /// Nothing if they have the stored type.
    data_type: Option<DataType>,
    /// Nothing if they fill their buffer from its start.
    within: Option<MemoryBox>,
}

impl<P> Memory<P> {
    pub fn as_stored(values: P) -> Self {
        Self { values, data_type: None, within: None }
    }

    pub fn of_type(values: P, data_type: DataType) -> Self {
        Self { values, data_type: Some(data_type), within: None }
    }

    /// From the arguments of a function with `general` in its name.
    pub fn general(
        values: P,
        data_type: DataType,
        axes: c_int,
        shape: Input<Size>,
        low: Input<Size>,
        high: Input<Size>,
    ) -> Self {
        Self {
            values,
            data_type: Some(data_type),
            within: Some(MemoryBox { axes, shape, low, high }),
        }
    }

    fn type_for(&self, array: &Node<'_>) -> DataType {
        self.data_type.unwrap_or_else(|| offered(array.data_type()))
    }

    /// How a `cgp_*` function with this memory counts indices.
    fn indexing(&self, general: Indexing) -> Indexing {
        if self.within.is_some() { general } else { Indexing::FromFirstLayer }
    }
}

/// How a function counts the indices of its corners.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Indexing {
    /// Index 1 is the first rind layer. The plain `cgp_*` functions count so.
    FromFirstLayer,
    /// `CG_CONFIG_RIND_INDEX` says where index 1 is.
    AsConfigured,
    /// Likewise, but the standard lets a reader of the whole array number it in any way.
    AsConfiguredOrWhole,
}

/// A node whose arrays the program names.
pub(super) struct ArrayGroup<'f> {
    pub node: FileNode<'f>,
    /// Whether corners refer to the shape that the zone calls for, whatever the stored one is.
    is_shaped_by_zone: bool,
}

impl<'f> ArrayGroup<'f> {
    /// For coordinates and fields, of which a program knows only the zone.
    pub fn shaped_by_zone(node: FileNode<'f>) -> Self {
        Self { node, is_shaped_by_zone: true }
    }

    pub fn shaped_as_stored(node: FileNode<'f>) -> Self {
        Self { node, is_shaped_by_zone: false }
    }

    fn shape_of(&self, array: &Node<'f>) -> Result<Vec<u64>> {
        let expected = if self.is_shaped_by_zone { self.node.array_shape()? } else { None };
        array.data_type().ok_or_else(|| array.invalid("has no values"))?;
        let Some(shape) = expected else { return Ok(array.shape()) };
        fields::check_size(array, &shape)?;
        Ok(shape)
    }

    fn select(&self, shape: &[u64], corners: Corners, indexing: Indexing) -> Result<Selection> {
        let low = corners.low.numbers(shape.len())?;
        let high = corners.high.numbers(shape.len())?;
        let is_whole_along = |axis: usize| {
            i128::from(high[axis]) - i128::from(low[axis]) + 1 == i128::from(shape[axis])
        };
        if indexing == Indexing::AsConfiguredOrWhole && (0..shape.len()).all(is_whole_along) {
            return Selection::range(shape, 0..volume(shape)?);
        }
        let from_first_layer = indexing == Indexing::FromFirstLayer || settings().count_from_rind;
        let rind = if from_first_layer { Vec::new() } else { fields::rind(&self.node.node)? };
        select_box(shape, &low, &high, &rind)
    }

    /// The stored values between the corners. A rank that only takes part in a call has no corners.
    fn select_stored(
        &self,
        array: &Node<'f>,
        corners: Option<Corners>,
        indexing: Indexing,
    ) -> Result<Selection> {
        let shape = self.shape_of(array)?;
        let selection = match corners {
            Some(corners) => self.select(&shape, corners, indexing),
            None => Selection::range(&shape, 0..0),
        };
        let selection = selection.map_err(|error| array.locate(error))?;
        let stored_shape = array.shape();
        let run = selection.bounds();
        if shape == stored_shape {
            Ok(selection)
        } else if run.end - run.start == selection.len() {
            Selection::range(&stored_shape, run)
        } else {
            Err(array
                .invalid(format_args!("is not stored in the shape {shape:?}, so it has no boxes")))
        }
    }

    pub fn count(&self) -> Result<usize> {
        self.node.count(Label::DataArray)
    }

    pub fn nth(&self, number: c_int) -> Result<Node<'f>> {
        let array = match self.is_shaped_by_zone {
            true => self.node.nth(Label::DataArray, number),
            false => self.node.nth_here(Label::DataArray, number),
        };
        Ok(array?.node)
    }

    pub fn describe(
        &self,
        number: c_int,
        data_type: Output<Code<DataType>>,
        name: Output<c_char>,
    ) -> Result<()> {
        let array = self.nth(number)?;
        data_type.set(array.data_type())?;
        name.name(&array.name())
    }

    /// Reads on this rank alone.
    pub fn read_named(
        &self,
        name: &str,
        corners: Corners,
        memory: Memory<Output<Void>>,
    ) -> Result<()> {
        self.read(self.node.child_labelled(name, &[Label::DataArray])?, corners, memory)
    }

    /// Reads on this rank alone.
    pub fn read(
        &self,
        array: Node<'f>,
        corners: Corners,
        memory: Memory<Output<Void>>,
    ) -> Result<()> {
        let selection = self.select_stored(&array, Some(corners), Indexing::AsConfiguredOrWhole)?;
        let buffer =
            memory.values.buffer_within(memory.type_for(&array), selection.len(), memory.within);
        let buffer = buffer.map_err(|error| array.locate(error))?;
        self.node.read(vec![ArrayPart { array, selection, buffer }], TransferMode::Independent)
    }

    /// Reads numbered arrays as the `cgp_*` functions do: a rank without a buffer gets nothing.
    pub fn read_shares(
        &self,
        corners: Corners,
        shares: Vec<(c_int, Memory<Output<Void>>)>,
    ) -> Result<()> {
        let mut parts = Vec::new();
        for (number, memory) in shares {
            let array = self.nth(number)?;
            let corners = (!memory.values.is_null()).then_some(corners);
            let selection = self.select_stored(
                &array,
                corners,
                memory.indexing(Indexing::AsConfiguredOrWhole),
            )?;
            let buffer = memory.values.buffer_within(
                memory.type_for(&array),
                selection.len(),
                memory.within,
            );
            let buffer = buffer.map_err(|error| array.locate(error))?;
            parts.push(ArrayPart { array, selection, buffer });
        }
        self.node.read(parts, transfer_mode())
    }

    /// Writes numbered arrays as the `cgp_*` functions do: a rank without a buffer gives nothing.
    pub fn write_shares(
        &self,
        corners: Corners,
        shares: Vec<(c_int, Memory<Input<Void>>)>,
    ) -> Result<()> {
        let mut parts = Vec::new();
        for (number, memory) in shares {
            let array = self.nth(number)?;
            let corners = (!memory.values.is_null()).then_some(corners);
            let selection =
                self.select_stored(&array, corners, memory.indexing(Indexing::AsConfigured))?;
            let buffer = memory.values.buffer_within(
                memory.type_for(&array),
                selection.len(),
                memory.within,
            );
            let buffer = buffer.map_err(|error| array.locate(error))?;
            parts.push(ArrayPart { array, selection, buffer });
        }
        self.node.write(parts, transfer_mode())
    }

    /// The shape of the group's coordinates or fields.
    pub fn shape(&self) -> Result<Vec<u64>> {
        self.node
            .array_shape()?
            .ok_or_else(|| self.node.invalid("has a location that gives its arrays no size"))
    }

    /// The shape of a new coordinate or field, if it may have this type.
    fn shape_for(&self, stored: DataType) -> Result<Vec<u64>> {
        fields::check_array_type(self.node.sids_label(), stored, CALLER)
            .map_err(|error| self.node.locate(error))?;
        self.shape()
    }

    /// Declares a coordinate or a field. One that is there with this type and shape keeps its values.
    pub fn declare_sized(&self, name: &str, stored: DataType, number: Output<c_int>) -> Result<()> {
        let shape = self.shape_for(stored)?;
        match self.node.listed(name).filter(|old| is_array_of(old, stored, &shape)) {
            Some(old) => {
                self.node.team().agree(&old.call("declare once more"), Ok(()))?;
                number.set(old.number()?)
            }
            None => self.node.add_numbered(fields::array_draft(name, stored, &shape), number),
        }
    }

    /// Writes a whole coordinate or field. One that is there keeps its units and the like.
    ///
    /// Without values it is only declared, as in libcgns.
    pub fn add_sized(
        &self,
        name: &str,
        stored: DataType,
        values: Input<Void>,
        number: Output<c_int>,
    ) -> Result<()> {
        if values.is_null() {
            return self.declare_sized(name, stored, number);
        }
        let shape = self.shape_for(stored)?;
        let values = values.buffer(stored, volume(&shape)?)?;
        let new = fields::array_draft(name, stored, &shape).filled(values);
        let is_rewritten =
            self.node.listed(name).is_some_and(|old| is_array_of(&old, stored, &shape));
        let array = if is_rewritten { self.node.set(new) } else { self.node.add(new) };
        number.set(array?.number()?)
    }

    /// Like [`write_box`](Self::write_box), for a coordinate or a field.
    pub fn write_sized(
        &self,
        name: &str,
        stored: DataType,
        corners: Corners,
        memory: Memory<Input<Void>>,
        number: Output<c_int>,
    ) -> Result<()> {
        number.set(
            self.write_box(name, stored, &self.shape_for(stored)?, corners, memory)?.number()?,
        )
    }

    /// Creates an array for which every rank brings all the values. Nothing of an old one stays.
    pub fn add(
        &self,
        name: &str,
        stored: DataType,
        shape: &[u64],
        values: Input<Void>,
    ) -> Result<()> {
        let draft = fields::array_draft(name, stored, shape);
        let array = match values.is_null() {
            true => self.node.add(draft),
            false => self.node.add(draft.filled(values.buffer(stored, volume(shape)?)?)),
        };
        array?.remove_children()
    }

    /// Writes each rank's own box of an array, which is created if it is new.
    pub fn write_box(
        &self,
        name: &str,
        stored: DataType,
        shape: &[u64],
        corners: Corners,
        memory: Memory<Input<Void>>,
    ) -> Result<FileNode<'f>> {
        let group = &self.node;
        let selection = self.select(shape, corners, Indexing::AsConfigured);
        let selection =
            selection.map_err(|error| group.locate(error.at_node(join(&group.path(), name))))?;
        let given_type = memory.data_type.unwrap_or(stored);
        let buffer = memory.values.buffer_within(given_type, selection.len(), memory.within)?;
        check_castable(given_type, stored)?;
        group.team().agree(
            &group.call(&format!("write a part of {name:?}, {stored} {shape:?}, into")),
            Ok(()),
        )?;
        let array = match group.find(name)? {
            None => group.add(fields::array_draft(name, stored, shape))?,
            Some(old) if is_array_of(&old, stored, shape) => group.to(old),
            Some(old) => {
                let cause = error!(
                    AlreadyExists,
                    "exists already, and is not an array of {stored} {shape:?}"
                );
                return Err(old.locate(cause));
            }
        };
        group.write(
            vec![ArrayPart { array: array.node.clone(), selection, buffer }],
            TransferMode::Collective,
        )?;
        Ok(array)
    }
}

fn is_array_of(node: &Node<'_>, stored: DataType, shape: &[u64]) -> bool {
    node.is(Label::DataArray) && node.data_type() == Some(stored) && node.shape() == shape
}

/// The arrays of a `multi` function, each with its buffer. A null list stands for a list of nulls.
fn several<P: Argument<Accepted: Copy> + Copy + 'static>(
    numbers: Output<c_int>,
    count: c_int,
    buffers: Input<P>,
    null: P::Accepted,
) -> Result<Vec<(c_int, Memory<P::Accepted>)>> {
    let count = u64::try_from(count).map_err(|_| unusable("count", count))?;
    let mut shares = Vec::new();
    for (position, &number) in numbers.as_input().slice(count)?.iter().enumerate() {
        let values = if buffers.is_null() {
            null
        } else {
            buffers.slice(count)?[position].accept("buffers")?
        };
        shares.push((number, Memory::as_stored(values)));
    }
    Ok(shares)
}

pub(super) fn several_to_read(
    numbers: Output<c_int>,
    count: c_int,
    buffers: Output<Ptr<Void>>,
) -> Result<Vec<(c_int, Memory<Output<Void>>)>> {
    several(numbers, count, buffers.as_input(), buffers.cast())
}

pub(super) fn several_to_write(
    numbers: Output<c_int>,
    count: c_int,
    buffers: Output<In<Void>>,
) -> Result<Vec<(c_int, Memory<Input<Void>>)>> {
    several(numbers, count, buffers.as_input(), buffers.as_input().cast())
}
