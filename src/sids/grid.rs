//! `GridCoordinates_t`: the coordinates of a zone's vertices.

use super::{Dimensions, Label, View};
use crate::error::Result;
use crate::tree::{Content, Draft};
use crate::values::DataType;

pub(crate) const CARTESIAN: [&str; 3] = ["CoordinateX", "CoordinateY", "CoordinateZ"];

/// The coordinate systems, each with its arrays in order.
pub(crate) const COORDINATE_SYSTEMS: [[&str; 3]; 5] = [
    CARTESIAN,
    ["CoordinateR", "CoordinateTheta", "CoordinateZ"],
    ["CoordinateR", "CoordinateTheta", "CoordinatePhi"],
    ["CoordinateX", "CoordinateR", "CoordinateTheta"],
    ["CoordinateXi", "CoordinateEta", "CoordinateZeta"],
];

/// The first complete system of `physical` axes, or else whatever arrays there are.
pub(crate) fn coordinate_names(present: &[String], physical: usize) -> Vec<String> {
    let mut systems = COORDINATE_SYSTEMS.iter().map(|system| &system[..physical]);
    let is_present = |name: &&str| present.iter().any(|found| found == name);
    match systems.find(|system| system.iter().all(is_present)) {
        Some(system) => system.iter().map(|&name| name.into()).collect(),
        None => present.to_vec(),
    }
}

/// A grid without arrays. The main one is named `GridCoordinates`.
pub(crate) fn draft(name: &str) -> Draft {
    Draft::group(name, Label::GridCoordinates)
}

/// The number of values in a grid's bounding box: its lowest corner, and then its highest.
pub(crate) fn bounding_box_len(grid: &impl View) -> Result<u64> {
    Ok(2 * Dimensions::around(grid)?.physical as u64)
}

/// A bounding box, which the grid's node holds as its own values.
pub(crate) fn bounding_box(stored: DataType, corners: &[f64]) -> Result<Content> {
    Content::reals(stored, &[corners.len() as u64 / 2, 2], corners)
}
