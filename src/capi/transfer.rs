//! Moves boxes of arrays between the caller's memory and the file.

use std::ffi::c_int;

use super::codes::offered;
use super::edit::{Change, New};
use super::file::At;
use super::library::{is_independent, with_library};
use super::pointers::{Argument, In, Input, Output, Room, Size, Void};
use super::window::{Frame, Given, Wanted, boxed};
use crate::error::{Result, ensure, error};
use crate::file::Read;
use crate::plan::{Selection, even, volume};
use crate::read::Node;
use crate::sids::{View, fields};
use crate::tree::{Content, Draft, Place};
use crate::values::{ByteSink, DataType, check_convertible, zeroed};

pub(super) const ARRAY: &str = "DataArray_t";

/// The lowest and the highest corner of a box of an array in the file.
#[derive(Clone, Copy)]
pub(super) struct Corners(pub Input<Size>, pub Input<Size>);

/// The caller's values, with their type if it is not the stored one, and the array around them.
#[derive(Clone, Copy)]
pub(super) struct Memory<P>(pub P, pub Option<DataType>, pub Option<Frame>);

/// What gives an array the shape that its corners refer to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shaped {
    /// For coordinates and fields, whose callers know only the zone.
    ByZone,
    AsStored,
}

/// A node whose arrays the caller names.
pub(super) struct Arrays<'f>(pub At<'f>, pub Shaped);

impl<'f> Arrays<'f> {
    fn shape_of(&self, array: &Node<'f>) -> Result<Vec<u64>> {
        let expected = if self.1 == Shaped::ByZone { self.0.array_shape()? } else { None };
        array.data_type().ok_or_else(|| array.invalid("has no values"))?;
        expected
            .map_or(Ok(array.shape()), |shape| fields::check_size(array, &shape).map(|()| shape))
    }

    /// Only the plain `cgp_*` functions always count from the first rind layer.
    fn select(
        &self,
        shape: &[u64],
        Corners(low, high): Corners,
        plain: bool,
        reading: bool,
    ) -> Result<Selection> {
        let (low, high) = (low.numbers(shape.len())?, high.numbers(shape.len())?);
        let spans = |axis: usize| {
            i128::from(high[axis]) - i128::from(low[axis]) + 1 == i128::from(shape[axis])
        };
        // The standard lets a reader of everything number it in any way.
        if reading && !plain && (0..shape.len()).all(spans) {
            return Selection::range(shape, 0..volume(shape)?);
        }
        let from_rind = plain || with_library(|library| library.settings.count_from_rind);
        boxed(shape, &low, &high, &if from_rind { Vec::new() } else { fields::rind(&self.0.node)? })
    }

    /// The stored values between the corners; none if the caller has no memory for a parallel call.
    fn locate(
        &self,
        array: &Node<'f>,
        corners: Option<Corners>,
        plain: bool,
        reading: bool,
    ) -> Result<Selection> {
        let (shape, stored) = (self.shape_of(array)?, array.shape());
        let selection = corners.map_or(Selection::range(&shape, 0..0), |corners| {
            self.select(&shape, corners, plain, reading)
        });
        let selection = selection.map_err(|error| array.locate(error))?;
        let run = selection.bounds();
        if shape == stored {
            Ok(selection)
        } else if run.end - run.start == selection.len() {
            Selection::range(&stored, run)
        } else {
            Err(array
                .invalid(format_args!("is not stored in the shape {shape:?}, so it has no boxes")))
        }
    }

    pub fn read_named(
        &self,
        name: &str,
        corners: Corners,
        memory: Memory<Output<Void>>,
    ) -> Result<()> {
        self.read(self.0.child_labelled(name, &[ARRAY])?, corners, memory)
    }

    pub fn describe(
        &self,
        number: c_int,
        data_type: Output<super::codes::Code<DataType>>,
        name: Output<std::ffi::c_char>,
    ) -> Result<()> {
        let array = self.0.nth(ARRAY, number)?;
        data_type.set(array.data_type())?;
        name.name(&array.name())
    }

    /// Reads on this rank alone.
    pub fn read(
        &self,
        array: Node<'f>,
        corners: Corners,
        memory: Memory<Output<Void>>,
    ) -> Result<()> {
        let selection = self.locate(&array, Some(corners), false, true)?;
        let window = memory.window(&array, selection.len())?;
        self.0.read(vec![(array, selection, window)], true)
    }

    /// The `cgp_*` way of reading: a rank without a buffer takes part and gets nothing.
    pub fn read_shares(
        &self,
        corners: Corners,
        shares: Vec<(c_int, Memory<Output<Void>>)>,
    ) -> Result<()> {
        let part = |(number, memory): (c_int, Memory<Output<Void>>)| {
            let array = self.0.nth(ARRAY, number)?.node;
            let selection = self.locate(
                &array,
                (!memory.0.is_null()).then_some(corners),
                memory.2.is_none(),
                true,
            )?;
            memory.window(&array, selection.len()).map(|window| (array, selection, window))
        };
        self.0.read(shares.into_iter().map(part).collect::<Result<_>>()?, is_independent())
    }

    pub fn write_shares(
        &self,
        corners: Corners,
        shares: Vec<(c_int, Memory<Input<Void>>)>,
    ) -> Result<()> {
        let part = |(number, memory): (c_int, Memory<Input<Void>>)| {
            let array = self.0.nth(ARRAY, number)?.node;
            let selection = self.locate(
                &array,
                (!memory.0.is_null()).then_some(corners),
                memory.2.is_none(),
                false,
            )?;
            memory.window(&array, selection.len()).map(|window| (array, selection, window))
        };
        self.0.write(shares.into_iter().map(part).collect::<Result<_>>()?, is_independent())
    }

    /// The shape of a new coordinate or field, if it may have this type.
    pub fn new_shape(&self, stored: DataType) -> Result<Vec<u64>> {
        let allowed = if self.0.label().ends_with("Coordinates_t") {
            stored.is_real()
        } else {
            stored != DataType::C1
        };
        if !allowed {
            return Err(self.0.locate(error!(InvalidArgument, "cannot hold {stored} arrays")));
        }
        self.0
            .array_shape()?
            .ok_or_else(|| self.0.invalid("has a location that gives its arrays no size"))
    }

    pub fn declare(
        &self,
        name: &str,
        stored: DataType,
        shape: Vec<u64>,
        number: Output<c_int>,
    ) -> Result<()> {
        self.0.add_numbered(Draft::array(name, Content::Declared(stored, shape)), number)
    }

    pub fn declare_sized(&self, name: &str, stored: DataType, number: Output<c_int>) -> Result<()> {
        self.declare(name, stored, self.new_shape(stored)?, number)
    }

    pub fn add_sized(
        &self,
        name: &str,
        stored: DataType,
        values: Input<Void>,
        number: Output<c_int>,
    ) -> Result<()> {
        number.set(self.add(name, stored, &self.new_shape(stored)?, values)?.number()?)
    }

    pub fn write_sized(
        &self,
        name: &str,
        stored: DataType,
        corners: Corners,
        memory: Memory<Input<Void>>,
        number: Output<c_int>,
    ) -> Result<()> {
        number
            .set(self.write_box(name, stored, self.new_shape(stored)?, corners, memory)?.number()?)
    }

    /// Creates an array whose whole value every rank brings.
    pub fn add(
        &self,
        name: &str,
        stored: DataType,
        shape: &[u64],
        values: Input<Void>,
    ) -> Result<At<'f>> {
        self.0.add(New::array(
            name,
            ARRAY,
            stored,
            shape,
            values.window(stored, volume(shape)?, None)?,
        )?)
    }

    /// Writes each rank's own box of an array, which is created if it is new.
    pub fn write_box(
        &self,
        name: &str,
        stored: DataType,
        shape: Vec<u64>,
        corners: Corners,
        memory: Memory<Input<Void>>,
    ) -> Result<At<'f>> {
        let (selection, given) =
            (self.select(&shape, corners, false, false), memory.1.unwrap_or(stored));
        let selection = selection.map_err(|error| {
            self.0.locate(error.at_node(crate::tree::join(&self.0.path(), name)))
        })?;
        let window = memory.0.window(given, selection.len(), memory.2)?;
        check_convertible(given, stored)?;
        self.0.team().agree(
            &self.0.call(&format!("write a part of {name:?}, {stored} {shape:?}, into")),
            Ok(()),
        )?;
        let array = match self.0.find(name)? {
            None => self.0.add(Draft::array(name, Content::Declared(stored, shape)))?,
            Some(old)
                if old.label() == ARRAY
                    && old.data_type() == Some(stored)
                    && old.shape() == shape =>
            {
                self.0.beside(old)
            }
            Some(old) => {
                return Err(old.locate(error!(
                    AlreadyExists,
                    "exists already, and is not an array of {stored} {shape:?}"
                )));
            }
        };
        self.0.write(vec![(array.node.clone(), selection, window)], false).map(|()| array)
    }
}

impl Memory<Output<Void>> {
    fn window(&self, array: &Node<'_>, len: u64) -> Result<Wanted> {
        let data_type = self.1.or(array.data_type().map(offered)).unwrap_or(DataType::C1);
        self.0.window(data_type, len, self.2).map_err(|error| array.locate(error))
    }
}

impl Memory<Input<Void>> {
    fn window(&self, array: &Node<'_>, len: u64) -> Result<Given<'static>> {
        let data_type = self.1.or(array.data_type().map(offered)).unwrap_or(DataType::C1);
        self.0.window(data_type, len, self.2).map_err(|error| array.locate(error))
    }
}

/// The arrays of a `multi` function, each with its buffer. No list of buffers is a list of nulls.
pub(super) fn several<P: Argument + Copy + 'static>(
    numbers: Output<c_int>,
    count: c_int,
    buffers: Input<P>,
    null: P::Accepted,
) -> Result<Vec<(c_int, Memory<P::Accepted>)>>
where
    P::Accepted: Copy,
{
    let count = u64::try_from(count).map_err(|_| super::codes::unusable("count", count))?;
    let buffer = |position: usize| {
        if buffers.is_null() { Ok(null) } else { buffers.slice(count)?[position].accept("buffers") }
    };
    let numbers = numbers.as_input().slice(count)?.iter().enumerate();
    numbers.map(|(position, &number)| Ok((number, Memory(buffer(position)?, None, None)))).collect()
}

pub(super) fn several_wanted(
    numbers: Output<c_int>,
    count: c_int,
    buffers: Output<Room<Void>>,
) -> Result<Vec<(c_int, Memory<Output<Void>>)>> {
    several(numbers, count, buffers.as_input(), buffers.cast())
}

pub(super) fn several_given(
    numbers: Output<c_int>,
    count: c_int,
    buffers: Output<In<Void>>,
) -> Result<Vec<(c_int, Memory<Input<Void>>)>> {
    several(numbers, count, buffers.as_input(), buffers.as_input().cast())
}

impl<'f> At<'f> {
    /// The ranks compare this in the agreement with which a transfer begins.
    fn describe_transfer<W>(
        &self,
        verb: &str,
        parts: &[(Node<'f>, Selection, W)],
        independent: bool,
    ) {
        let team = self.file.team(independent);
        for (array, ..) in parts {
            team.describe(&array.call(verb));
        }
    }

    /// Reads arrays at or under this node.
    pub fn read(
        &self,
        mut parts: Vec<(Node<'f>, Selection, Wanted)>,
        independent: bool,
    ) -> Result<()> {
        for (array, _, window) in &parts {
            let stored = array.data_type().ok_or_else(|| array.invalid("has no values"))?;
            check_convertible(stored, window.data_type).map_err(|error| array.locate(error))?;
            if self.file.step_files().is_some()
                && !matches!(array.open_file.tree().data(array.id).place, Place::Inline(_))
            {
                return Err(array.locate(error!(
                    Unsupported,
                    "cannot be read while it is written with step_files=on"
                )));
            }
        }
        if independent
            && let [(array, selection, sink)] = &mut parts[..]
            && selection.len() == View::len(array)
            && let Some(outcome) = array.read_carried(sink)
        {
            return outcome;
        }
        self.describe_transfer("read", &parts, independent);
        let reads = parts.iter_mut().map(|(array, selection, sink)| Read {
            node: array.id,
            selection: selection.clone(),
            sink,
        });
        self.open_file.read(independent, Ok(reads.collect()))
    }

    /// Reads all of this node's values on this rank alone.
    pub fn read_all<T>(&self, data_type: Option<DataType>, values: Output<T>) -> Result<()> {
        let len = View::len(&self.node);
        let window = Memory(values.cast::<Void>(), data_type, None).window(self, len)?;
        self.read(vec![(self.node.clone(), Selection::range(&self.shape(), 0..len)?, window)], true)
    }

    /// Writes arrays at or under this node.
    pub fn write(
        &self,
        parts: Vec<(Node<'f>, Selection, Given<'_>)>,
        independent: bool,
    ) -> Result<()> {
        self.describe_transfer("write", &parts, independent);
        // Opening a step's file, or making an old array writable, acts before the transfer begins.
        if self.file.step_files().is_some()
            || parts.iter().any(|(array, ..)| self.file.is_old(array.id))
        {
            self.file.team(independent).settle(Ok(()))?;
        }
        let written = parts
            .iter()
            .try_for_each(|(array, ..)| self.beside(array.clone()).make_writable(independent))
            .and_then(|()| match self.file.step_files() {
                Some(files) => files.write(self, parts, independent),
                None => write_parts(self, parts, independent),
            });
        written.inspect_err(|error| self.file.note_failure(error, true))
    }

    /// An array in a header, in chunks or in the other byte order is first stored anew.
    fn make_writable(&self, independent: bool) -> Result<()> {
        let Some(stored) = self.data_type().filter(|_| !self.open_file.can_write_in_place(self.id))
        else {
            return Ok(());
        };
        ensure!(
            !independent || self.team().size() == 1,
            Unsupported,
            "{} is stored in a form that only a collective write can change",
            self.path()
        );
        let (shape, team) = (self.shape(), self.team());
        let share =
            Selection::range(&shape, even(View::len(&self.node), team.rank(), team.size()))?;
        let size = share.len() as usize * stored.size();
        let mut words: Vec<u64> = zeroed(size.div_ceil(8) as u64)?;
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..size];
        team.settle(self.open_file.read_alone(self.id, &share, &mut ByteSink(stored, bytes)))?;
        self.change(Change::ReplaceValues(&Content::Declared(stored, shape)))?;
        self.write(vec![(self.node.clone(), share, Given::of_bytes(stored, bytes)?)], false)
    }
}

/// The arrays are in the file of `owner`.
pub(super) fn write_parts(
    owner: &Node<'_>,
    mut parts: Vec<(Node<'_>, Selection, Given<'_>)>,
    independent: bool,
) -> Result<()> {
    let writes = parts.iter_mut().map(|(array, selection, source)| {
        owner.open_file.allow_overwriting(array.id);
        array.forget_carried();
        owner.planned(array.id, Ok(selection.clone()), source)
    });
    owner.open_file.write(independent, writes.collect())
}
