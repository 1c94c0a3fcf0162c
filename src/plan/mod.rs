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
