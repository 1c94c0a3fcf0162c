//! Spreads many zones over the ranks by size.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::error::{Result, ensure, error};

/// A zone, or a part of one, and the rank that takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ZonePart {
    /// The zone's position in the list of sizes.
    pub zone: usize,
    /// The rank that takes these items.
    pub rank: usize,
    /// The items, in the unit of the sizes, ready for [`Share::Range`](crate::Share::Range).
    pub items: Range<u64>,
}

/// Assigns zones of the given sizes to `ranks` ranks. Local; every rank gets the same answer.
///
/// A zone no larger than the mean load stays whole, and goes to the rank that has least so far,
/// largest first. Larger zones are cut to fill the ranks up to the mean, so no rank gets twice
/// the mean. The parts come ordered by zone.
///
/// ```
/// let parts = parcgns::assign_zones(&[100, 10, 10], 3)?;
/// let load = |rank| -> u64 {
///     parts.iter().filter(|p| p.rank == rank).map(|p| p.items.end - p.items.start).sum()
/// };
/// assert_eq!([load(0), load(1), load(2)], [40, 40, 40]);
/// # Ok::<(), parcgns::Error>(())
/// ```
///
/// # Errors
/// - `InvalidArgument` if `ranks` is 0, or more than MPI allows.
/// - `Limit` if the sizes add up to 2^64 or more.
pub fn assign_zones(sizes: &[u64], ranks: usize) -> Result<Vec<ZonePart>> {
    ensure!(
        (1..=i32::MAX as usize).contains(&ranks),
        InvalidArgument,
        "expected 1 to {} ranks to assign zones to, but got {ranks}",
        i32::MAX
    );
    let total = sizes.iter().try_fold(0u64, |total, &size| total.checked_add(size));
    let mean = total
        .ok_or_else(|| error!(Limit, "the zone sizes add up to over 2^64"))?
        .div_ceil(ranks as u64);
    let (mut whole, large): (Vec<usize>, Vec<usize>) =
        (0..sizes.len()).partition(|&zone| sizes[zone] <= mean);
    whole.sort_by_key(|&zone| Reverse(sizes[zone]));

    let mut loads: BinaryHeap<Reverse<(u64, usize)>> =
        (0..ranks).map(|rank| Reverse((0, rank))).collect();
    let mut parts = Vec::new();
    for zone in whole.into_iter().chain(large) {
        let mut start = 0;
        while let Some(mut lightest) = loads.peek_mut() {
            let Reverse((load, rank)) = &mut *lightest;
            let left = sizes[zone] - start;
            let taken = if sizes[zone] <= mean { left } else { left.min(mean - *load) };
            parts.push(ZonePart { zone, rank: *rank, items: start..start + taken });
            *load += taken;
            start += taken;
            if start == sizes[zone] {
                break;
            }
        }
    }
    parts.sort_by_key(|part| part.zone);
    Ok(parts)
}
