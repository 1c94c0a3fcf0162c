//! One change to a tree, and one array's part in a transfer. Step files repeat both on their parts.

use super::user_buffer::InputBuffer;
use crate::error::Result;
use crate::file::TransferMode;
use crate::plan::Selection;
use crate::read::Node;
use crate::tree::{Content, Draft};

pub(super) enum Change<'d> {
    Add(&'d Draft),
    Remove(&'d str),
    ReplaceValues(&'d Content),
}

impl Change<'_> {
    /// Collective.
    pub fn apply(&self, node: &Node<'_>) -> Result<()> {
        match *self {
            Self::Add(draft) => node.store_all(Ok(vec![(node.id, draft.clone())])).map(drop),
            Self::Remove(name) => node.remove_child(name),
            Self::ReplaceValues(content) => node.replace_values(content),
        }
    }
}

/// Some values of an array, and the program's memory for them.
pub(super) struct ArrayPart<'f, B> {
    pub array: Node<'f>,
    pub selection: Selection,
    pub buffer: B,
}

/// Writes arrays that are in the file of `owner`.
pub(super) fn write_parts(
    owner: &Node<'_>,
    mut parts: Vec<ArrayPart<'_, InputBuffer<'_>>>,
    mode: TransferMode,
) -> Result<()> {
    if parts.iter().any(|part| owner.open_file.has_values_already(part.array.id)) {
        // A call that is refused on any rank must leave the old values where they are.
        owner.open_file.team_for(mode).agree_on_result(Ok(()))?;
        for ArrayPart { array, selection, .. } in &parts {
            owner.open_file.prepare_overwrite(mode, array.id, selection)?;
        }
    }
    let writes = parts.iter_mut().map(|ArrayPart { array, selection, buffer }| {
        owner.planned_with_casts(array.id, Ok(selection.clone()), buffer)
    });
    owner.open_file.write(mode, writes.collect())
}
