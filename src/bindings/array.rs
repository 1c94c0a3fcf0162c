//! Arrays as NumPy sees them.

use std::ops::Range;

use ndarray::ArrayViewMutD;
use rayon::prelude::*;

use crate::error::Result;
use crate::file::{OpenFile, TransferMode};
use crate::plan::{Selection, Share};
use crate::read::Array;
use crate::storage::interruption;
use crate::tree::{NodeId, Place};
use crate::values::checksum::Blocks;
use crate::values::{ByteSink, DataType, Value};

/// The bytes that a thread reads at a time, unless a block of checksums is longer.
const PIECE: u64 = 8 << 20;
/// Between two batches, the caller can be interrupted.
const PIECES_A_BATCH: usize = 32;

/// The stored type of each of the nodes that the array is made of.
pub fn array_types(array: &Array<'_>) -> Vec<DataType> {
    let tree = array.open_file.tree();
    array.columns.iter().filter_map(|column| tree.data_type(column.node)).collect()
}

/// Whether the array has a last axis that runs over its components.
pub fn has_component_axis(array: &Array<'_>) -> bool {
    array.has_component_axis
}

/// Some components of an array that has a node for each. It is empty where the range is past them.
pub fn columns_of<'a>(array: &Array<'a>, columns: Range<usize>) -> Array<'a> {
    let mut part = array.clone();
    part.columns = array.columns.get(columns).unwrap_or_default().to_vec();
    part
}

/// Reads on this rank alone, and on several threads if there is much to read.
pub fn read_alone<T: Value>(
    array: &Array<'_>,
    share: Share,
    mut buffer: ArrayViewMutD<'_, T>,
) -> Result<()> {
    let array = array.independent();
    let is_large = (buffer.len() * size_of::<T>()) as u64 > 2 * PIECE;
    let is_as_stored = array_types(&array).iter().all(|stored| stored.same_bytes(T::TYPE));
    if is_large && is_as_stored && array.point_range().is_none() {
        let items = array.begin("read", Ok(&share))?;
        let columns = array.split(buffer.view_mut(), &items, ArrayViewMutD::split_at);
        let columns = columns.into_iter().flatten().map(ArrayViewMutD::into_slice);
        if let Some(columns) = columns.collect::<Option<Vec<_>>>()
            && columns.len() == array.columns.len()
        {
            return array.columns.iter().zip(columns).try_for_each(|(column, values)| {
                let selection = array.stored_part(column, &items)?;
                let bytes = bytemuck::cast_slice_mut(values);
                read_stored(array.open_file, column.node, &selection, T::TYPE, bytes)
            });
        }
    }
    array.read_into(share, buffer).map(drop)
}

/// Reads values of the stored type, on this rank alone.
///
/// New memory is mapped as it is first written, which takes longer than the copy. Threads share both.
pub(super) fn read_stored(
    file: &OpenFile,
    node: NodeId,
    selection: &Selection,
    stored: DataType,
    mut bytes: &mut [u8],
) -> Result<()> {
    let bounds = selection.bounds();
    let is_long_run =
        bytes.len() as u64 > 2 * PIECE && bounds.end - bounds.start == selection.len();
    if !is_long_run || !matches!(file.tree().place(node), Place::Contiguous(_)) {
        return file.read_alone(node, selection, &mut ByteSink(stored, bytes));
    }
    // A block is verified only if one read has all of it.
    let block = Blocks::covering(file.tree().size(node)).bytes(0).end;
    let piece_len = PIECE.max(block) / stored.size() as u64;
    let mut pieces = Vec::new();
    let mut start = bounds.start;
    while start < bounds.end {
        let end = (start + 1).next_multiple_of(piece_len).min(bounds.end);
        let piece;
        (piece, bytes) = bytes.split_at_mut((end - start) as usize * stored.size());
        pieces.push((selection.part(start - bounds.start..end - bounds.start), piece));
        start = end;
    }
    pieces.chunks_mut(PIECES_A_BATCH).try_for_each(|batch| {
        interruption::check()?;
        batch.par_iter_mut().try_for_each(|(selection, bytes)| {
            let sink = &mut ByteSink(stored, bytes);
            let read = crate::file::Read { node, selection: selection.clone(), sink };
            file.read(TransferMode::Independent, Ok(vec![read]))
        })
    })
}
