//! The part of an array that one rank asks for.

use std::ops::Range;

use super::Selection;
use crate::error::{Result, ensure};

/// The items that this rank reads or writes. An empty share is ordinary input.
///
/// An item is a vertex, an element, a point of a list, or one value of any other array. Items
/// are counted from 0 in file order, in which the first index of a structured array runs fastest.
///
/// ```no_run
/// # fn example(array: &parcgns::Array<'_>) -> parcgns::Result<()> {
/// # use parcgns::Share;
/// let my_part = array.read::<f64>(Share::Even)?;
/// let first_hundred = array.read::<f64>(Share::Range(0..100))?;
/// let corner = array.read::<f64>(Share::Box(vec![0..8, 0..8, 0..4]))?;
/// # Ok(()) }
/// ```
///
/// # Errors
/// A read or write fails with `InvalidArgument` if its share reaches outside the array.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Share {
    /// Consecutive items in rank order; the lengths differ by at most one.
    Even,
    /// Every item.
    All,
    /// These items.
    Range(Range<u64>),
    /// This many items, after those of the lower ranks that pass a count.
    Count(u64),
    /// One range along each axis of a structured array: i, then j, then k.
    Box(Vec<Range<u64>>),
}

impl Share {
    /// No items, for a rank that only joins a collective call.
    pub const NONE: Self = Self::Range(0..0);

    /// The items of an array of `shape`. A count starts at 0 until the ranks have summed theirs.
    pub(crate) fn select(&self, shape: &[u64], rank: usize, ranks: usize) -> Result<Selection> {
        let total = super::volume(shape)?;
        match self {
            Self::Even => Selection::range(shape, even(total, rank, ranks)),
            Self::All => Selection::range(shape, 0..total),
            Self::Range(range) => Selection::range(shape, range.clone()),
            Self::Count(count) => {
                ensure!(
                    *count <= total,
                    InvalidArgument,
                    "has {total} items, but this rank's count is {count}"
                );
                ensure!(
                    count.checked_mul(ranks as u64).is_some(),
                    Limit,
                    "was given the count {count}, but on {ranks} ranks no count may exceed {}",
                    u64::MAX / ranks as u64
                );
                Selection::range(shape, 0..*count)
            }
            Self::Box(ranges) => Selection::boxed(shape, ranges),
        }
    }
}

/// Part `part` of `total` items cut into `parts`; the first parts take the remainder.
pub(crate) fn even(total: u64, part: usize, parts: usize) -> Range<u64> {
    let each = total / parts as u64;
    let extra = total % parts as u64;
    let start = |part: u64| part * each + part.min(extra);
    start(part as u64)..start(part as u64 + 1)
}

/// The part that holds an item, when `total` are cut as [`even`] cuts them.
#[inline]
pub(crate) fn holder(total: u64, parts: usize, item: u64) -> usize {
    let each = total / parts as u64;
    let extra = total % parts as u64;
    let in_longer_parts = extra * (each + 1);
    if item < in_longer_parts {
        (item / (each + 1)) as usize
    } else {
        (extra + (item - in_longer_parts) / each.max(1)) as usize
    }
}
