//! Moves parts of arrays between the program's memory and the file.

use super::call::names_other_arrays;
use super::change::{ArrayPart, Change, write_parts};
use super::codes::offered;
use super::node::FileNode;
use super::pointers::Output;
use super::user_buffer::{InputBuffer, OutputBuffer};
use crate::error::{ErrorKind, Result, ensure, error};
use crate::file::{Read, TransferMode};
use crate::plan::{Selection, even};
use crate::sids::View;
use crate::tree::{Content, Place};
use crate::values::{AlignedBytes, ByteSink, DataType, check_castable};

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
            check_castable(stored, buffer.data_type).map_err(|error| array.locate(error))?;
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
            && let Some(outcome) = array.read_replicated(0..selection.len(), buffer)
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
        for ArrayPart { array, buffer, .. } in &parts {
            let stored = array.data_type().unwrap_or(buffer.data_type);
            check_castable(buffer.data_type, stored).map_err(|error| array.locate(error))?;
        }
        self.describe_transfer("write", &parts, mode);
        let write = || match self.file.step_files() {
            Some(files) => {
                // Opening a step's file acts before the transfer begins.
                self.file.team_for(mode).agree_on_result(Ok(()))?;
                for part in &parts {
                    self.to(part.array.clone()).declare_in_step_file(mode)?;
                }
                files.write(self, parts, mode)
            }
            None => write_parts(self, parts, mode),
        };
        write().inspect_err(|error| {
            // In that case nothing has been written, and the call is tried in another way.
            if !names_other_arrays(self.file.team(), error) {
                self.file.note_failed_write(error);
            }
            // A value that does not fit is met midway, and leaves a mix of old and new values.
            if error.kind() == ErrorKind::Conversion {
                self.file.half_written.get_or_init(|| error.clone());
            }
        })?;
        if self.file.team_for(mode).size() == self.file.team().size() {
            self.commit_step_if_finished()
        } else {
            Ok(())
        }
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

    /// With step files, a small array is only in the tree. Writing over it moves it into a part.
    fn declare_in_step_file(&self, mode: TransferMode) -> Result<()> {
        let Some(stored) = self.data_type() else { return Ok(()) };
        if self.open_file.is_declared(self.id) {
            return Ok(());
        }
        let team = self.team();
        if mode == TransferMode::Independent && team.size() > 1 {
            return Err(self.locate(error!(
                Unsupported,
                "was given with its node, so with step_files=on only a collective write can change it; call cgp_pio_mode(CGP_COLLECTIVE) first"
            )));
        }
        let shape = self.shape();
        let selection =
            Selection::range(&shape, even(View::len(&self.node), team.rank(), team.size()))?;
        let mut values = AlignedBytes::for_values(selection.len(), stored)?;
        let bytes = values.as_mut();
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
