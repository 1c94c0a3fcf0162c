//! Periodic boundaries: the motions between their sides, and the images of cells and vertices.

mod fit;
mod images;
mod motion;

#[cfg(feature = "cli")]
pub(crate) use fit::lie_together;
pub(crate) use fit::{Fit, PointPair, Sample, fit_motions};
pub(super) use images::{Directions, Image, ImageId, Link, Periodicity};
pub use motion::Motion;
