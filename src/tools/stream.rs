//! Passes over arrays and sections of any size, in bounded memory.

use std::ops::Range;

use super::output::Progress;
use crate::error::Result;
use crate::plan::{Rounds, Share, even};
use crate::read::{Array, Elements, Node, Section};
use crate::sids::View;
use crate::tree::Place;
use crate::values::{Value, resize};

/// Values that a rank holds at a time.
const PIECE: u64 = 1 << 20;
/// Bytes.
const LARGEST_PIECE: u64 = 128 << 20;

/// This rank's even share of `range`, in pieces. All ranks get as many, some of them empty.
pub(super) fn pieces<'p>(
    node: &Node<'_>,
    range: Range<u64>,
    longest: u64,
    progress: &'p Progress,
) -> impl Iterator<Item = Range<u64>> + use<'p> {
    let (len, ranks) = (range.end - range.start, node.team().size());
    let share = even(len, node.team().rank(), ranks);
    let pieces = Rounds::new(len.div_ceil(ranks as u64), 1, longest)
        .over(range.start + share.start..range.start + share.end);
    pieces.inspect(move |piece| progress.advance((piece.end - piece.start) * ranks as u64))
}

pub(super) fn read_piece<T: Value>(
    array: &Array<'_>,
    piece: &Range<u64>,
    values: &mut Vec<T>,
) -> Result<()> {
    resize(values, piece.end - piece.start)?;
    array.read_into(Share::Range(piece.clone()), values).map(drop)
}

/// Calls `each` with the pieces of this rank's share of `range`. Collective.
pub(super) fn values<T: Value>(
    array: &Array<'_>,
    range: Range<u64>,
    progress: &Progress,
    mut each: impl FnMut(Range<u64>, &[T]) -> Result<()>,
) -> Result<()> {
    let mut values = Vec::new();
    pieces(array, range, values_a_piece(array, size_of::<T>()), progress).try_for_each(|piece| {
        read_piece(array, &piece, &mut values).and_then(|()| each(piece, &values))
    })
}

/// A piece that cuts through a layer of chunks unpacks them all, so it is made as thick as one.
fn values_a_piece(array: &Array<'_>, value_size: usize) -> u64 {
    let Place::Chunked(layout) = array.open_file.tree().data(array.id).place else { return PIECE };
    let thickness = layout.chunk_shape.iter().rposition(|&size| size > 1).unwrap_or(0);
    let layer = layout.shape[..thickness]
        .iter()
        .product::<u64>()
        .saturating_mul(layout.chunk_shape[thickness]);
    layer.clamp(PIECE, LARGEST_PIECE / value_size as u64)
}

/// How many of a section's elements make a piece.
pub(super) fn elements_a_piece(section: &Section<'_>) -> u64 {
    let stored =
        section.find("ElementConnectivity").ok().flatten().map_or(0, |array| View::len(&array));
    (2 * PIECE / stored.div_ceil(section.len().max(1)).max(8)).max(1)
}

/// Calls `each` with the pieces of this rank's share of a section. Collective.
pub(super) fn elements(
    section: &Section<'_>,
    progress: &Progress,
    mut each: impl FnMut(&Elements<i64>),
) -> Result<()> {
    let mut elements = Elements::default();
    pieces(section, 0..section.len(), elements_a_piece(section), progress).try_for_each(|piece| {
        section.read_into(Share::Range(piece), &mut elements).map(|()| each(&elements))
    })
}
