//! Passes over arrays and sections of any size, in bounded memory.

use std::ops::Range;

use super::output::Progress;
use crate::error::Result;
use crate::plan::{Rounds, Share, even};
use crate::read::{Array, Elements, Node, Section};
use crate::sids::View;
use crate::sids::section::CONNECTIVITY;
use crate::tree::Place;
use crate::values::{Value, resize};

/// Values that a rank holds at a time.
const BATCH: u64 = 1 << 20;
/// The limit for a batch that is enlarged to hold whole chunks.
const MOST_BATCH_BYTES: u64 = 128 << 20;

/// This rank's even share of `range`, in batches. All ranks get as many, some of them empty.
pub(super) fn batches<'p>(
    node: &Node<'_>,
    range: Range<u64>,
    longest: u64,
    progress: &'p Progress,
) -> impl Iterator<Item = Range<u64>> + use<'p> {
    let len = range.end - range.start;
    let ranks = node.team().size();
    let share = even(len, node.team().rank(), ranks);
    let batches = Rounds::new(len.div_ceil(ranks as u64), 1, longest)
        .over(range.start + share.start..range.start + share.end);
    batches.inspect(move |batch| progress.advance((batch.end - batch.start) * ranks as u64))
}

pub(super) fn read_batch<T: Value>(
    array: &Array<'_>,
    batch: &Range<u64>,
    values: &mut Vec<T>,
) -> Result<()> {
    resize(values, batch.end - batch.start)?;
    array.read_into(Share::Range(batch.clone()), values).map(drop)
}

/// Calls `each` with the batches of this rank's share of `range`. Collective.
pub(super) fn values<T: Value>(
    array: &Array<'_>,
    range: Range<u64>,
    progress: &Progress,
    mut each: impl FnMut(Range<u64>, &[T]) -> Result<()>,
) -> Result<()> {
    let mut values = Vec::new();
    batches(array, range, at_least_a_layer(array, BATCH, size_of::<T>()), progress).try_for_each(
        |batch| read_batch(array, &batch, &mut values).and_then(|()| each(batch, &values)),
    )
}

/// A batch that cuts through a layer of chunks unpacks them all, so a batch holds a whole layer.
pub(super) fn at_least_a_layer(array: &Array<'_>, batch: u64, value_size: usize) -> u64 {
    let Place::Chunked(layout) = array.open_file.tree().data(array.id).place else { return batch };
    let thickness = layout.chunk_shape.iter().rposition(|&size| size > 1).unwrap_or(0);
    let layer = layout.shape[..thickness]
        .iter()
        .product::<u64>()
        .saturating_mul(layout.chunk_shape[thickness]);
    layer.clamp(batch, MOST_BATCH_BYTES / value_size as u64)
}

/// How many of a section's elements make a batch.
pub(super) fn elements_a_batch(section: &Section<'_>) -> u64 {
    let stored = section.find(CONNECTIVITY).ok().flatten().map_or(0, |array| View::len(&array));
    let numbers_an_element = stored.div_ceil(section.len().max(1)).max(8);
    (2 * BATCH / numbers_an_element).max(1)
}

/// Calls `each` with the batches of this rank's share of a section. Collective.
pub(super) fn elements(
    section: &Section<'_>,
    progress: &Progress,
    mut each: impl FnMut(&Elements<i64>),
) -> Result<()> {
    let mut elements = Elements::default();
    batches(section, 0..section.len(), elements_a_batch(section), progress).try_for_each(|batch| {
        section.read_into(Share::Range(batch), &mut elements).map(|()| each(&elements))
    })
}
