//! Who moves which values: pure arithmetic in checked 64-bit.
//!
//! Shapes are in CGNS order, first index fastest, and positions start at 0.

mod assign;
mod rounds;
mod selection;
mod share;
mod stripes;
#[cfg(test)]
mod tests;

pub use assign::{ZonePart, assign_zones};
pub(crate) use rounds::{LARGEST_ROUND, Rounds};
pub(crate) use selection::{Selection, Slab, strides, volume};
pub use share::Share;

pub(crate) use share::{even, holder};
pub(crate) use stripes::{Load, Schedule, Stripes};

/// A bijection that makes any numbering look random (the finaliser of SplitMix64).
#[inline]
pub(crate) fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}
