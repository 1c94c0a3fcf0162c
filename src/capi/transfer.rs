//! Moves parts of arrays between the program's memory and the file.

use super::change::{ArrayPart, Change, write_parts};
use super::codes::offered;
use super::node::FileNode;
use super::pointers::Output;
use super::user_buffer::{InputBuffer, OutputBuffer};
use crate::error::{Result, ensure, error};
use crate::file::{Read, TransferMode};
use crate::plan::{Selection, even};
use crate::sids::View;
use crate::tree::{Content, Place};
use crate::values::{ByteSink, DataType, check_convertible, zeroed};

impl<'f> FileNode<'f> {
    /// The ranks compare this in the agreement with which a transfer begins.
    fn describe_transfer<B>(&self, verb: &str, parts: &[ArrayPart<'f, B>], mode: TransferMode) {
        for part in parts {
            self.file.team_for(mode).describe(&part.array.call(verb));
        }
    }

    /// Reads arrays at or under this node.
    pub fn read(
        &self,
        mut parts: Vec<ArrayPart<'f, OutputBuffer>>,
        mode: TransferMode,
    ) -> Result<()> {
        for ArrayPart { array, buffer, .. } in &parts {
            let stored = array.data_type().ok_or_else(|| array.invalid("has no values"))?;
            check_convertible(stored, buffer.data_type).map_err(|error| array.locate(error))?;
            if self.file.step_files().is_some()
                && !matches!(array.open_file.tree().place(array.id), Place::Inline(_))
            {
                let cause =
                    error!(Unsupported, "cannot be read while it is written with step_files=on");
                return Err(array.locate(cause));
            }
        }
        if mode == TransferMode::Independent
            && let [ArrayPart { array, selection, buffer }] = &mut parts[..]
            && selection.len() == View::len(array)
            && let Some(outcome) = array.read_replicated(buffer)
        {
            return outcome;
        }
        self.describe_transfer("read", &parts, mode);
        let reads = parts.iter_mut().map(|part| Read {
            node: part.array.id,
            selection: part.selection.clone(),
            sink: &mut part.buffer,
        });
        self.open_file.read(mode, Ok(reads.collect()))
    }

    /// Reads all of this node's values on this rank alone, as `data_type` or else as they are stored.
    pub fn read_all<T>(&self, data_type: Option<DataType>, values: Output<T>) -> Result<()> {
        let len = View::len(&self.node);
        let data_type = data_type.unwrap_or_else(|| offered(self.data_type()));
        let buffer = values.buffer(data_type, len).map_err(|error| self.locate(error))?;
        let selection = Selection::range(&self.shape(), 0..len)?;
        self.read(
            vec![ArrayPart { array: self.node.clone(), selection, buffer }],
            TransferMode::Independent,
        )
    }

    /// Writes arrays at or under this node.
    pub fn write(
        &self,
        parts: Vec<ArrayPart<'f, InputBuffer<'_>>>,
        mode: TransferMode,
    ) -> Result<()> {
        self.describe_transfer("write", &parts, mode);
        // Opening a step's file, or making an old array writable, acts before the transfer begins.
        if self.file.step_files().is_some()
            || parts.iter().any(|part| self.file.is_old(part.array.id))
        {
            self.file.team_for(mode).agree_on_result(Ok(()))?;
        }
        let write = || {
            for part in &parts {
                self.to(part.array.clone()).make_writable(mode)?;
            }
            match self.file.step_files() {
                Some(files) => files.write(self, parts, mode),
                None => write_parts(self, parts, mode),
            }
        };
        write().inspect_err(|error| self.file.note_failed_write(error))
    }

    /// Writes this array. Every rank has all the values, so each writes a share. Collective.
    pub fn write_whole(&self, values: &InputBuffer<'_>) -> Result<()> {
        let len = View::len(&self.node);
        ensure!(
            values.len() == len,
            InvalidArgument,
            "{} needs {len} values, not {}",
            self.path(),
            values.len()
        );
        let share = even(len, self.team().rank(), self.team().size());
        let selection = Selection::range(&self.shape(), share.clone())?;
        let part = ArrayPart { array: self.node.clone(), selection, buffer: values.part(share) };
        self.write(vec![part], TransferMode::Collective)
    }

    /// Stores an array anew if its bytes cannot simply be overwritten.
    fn make_writable(&self, mode: TransferMode) -> Result<()> {
        let Some(stored) = self.data_type() else { return Ok(()) };
        if self.open_file.can_write_in_place(self.id) {
            return Ok(());
        }
        let team = self.team();
        if mode == TransferMode::Independent && team.size() > 1 {
            let form = match self.open_file.tree().place(self.id) {
                Place::Chunked(_) => "is compressed or chunked",
                _ => "is not stored as one plain run of bytes",
            };
            return Err(self.locate(error!(
                Unsupported,
                "{form}, so only a collective write can change it; call cgp_pio_mode(CGP_COLLECTIVE) first"
            )));
        }
        let shape = self.shape();
        let selection =
            Selection::range(&shape, even(View::len(&self.node), team.rank(), team.size()))?;
        let size = selection.len() as usize * stored.size();
        // Words are aligned for any type.
        let mut words: Vec<u64> = zeroed(size.div_ceil(size_of::<u64>()) as u64)?;
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..size];
        team.agree_on_result(self.open_file.read_alone(
            self.id,
            &selection,
            &mut ByteSink(stored, bytes),
        ))?;
        self.change(Change::ReplaceValues(&Content::Declared(stored, shape)))?;
        let buffer = InputBuffer::of_bytes(stored, bytes)?;
        self.write(
            vec![ArrayPart { array: self.node.clone(), selection, buffer }],
            TransferMode::Collective,
        )
    }
}
