//! `Gravity_t`, `Axisymmetry_t` and `RotatingCoordinates_t`: the frame in which a flow was solved.

use super::{Dimensions, Label, View};
use crate::error::{Result, ensure};
use crate::tree::{Content, Draft};

/// A kind of node that consists of `N` vectors, each with one value for each axis.
pub(crate) struct Vectors<const N: usize> {
    pub label: Label,
    names: [&'static str; N],
}

pub(crate) const GRAVITY: Vectors<1> = Vectors { label: Label::Gravity, names: ["GravityVector"] };
pub(crate) const AXISYMMETRY: Vectors<2> = Vectors {
    label: Label::Axisymmetry,
    names: ["AxisymmetryReferencePoint", "AxisymmetryAxisVector"],
};
pub(crate) const ROTATION: Vectors<2> =
    Vectors { label: Label::RotatingCoordinates, names: ["RotationCenter", "RotationRateVector"] };

/// A line through space: the axis of an axisymmetric flow, or that of a rotating frame.
///
/// Each part has one value for each coordinate. It is written in single precision, as libcgns needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// A point on the axis.
    pub point: Vec<f64>,
    /// The direction of the axis. For a rotating frame, its length is the angular velocity.
    pub vector: Vec<f64>,
}

impl Axis {
    pub(crate) fn of([point, vector]: [Vec<f64>; 2]) -> Self {
        Self { point, vector }
    }
}

/// The number of values in a vector at or under `owner`.
pub(crate) fn vector_len(owner: &impl View) -> Result<usize> {
    let dimensions =
        if owner.is(Label::CGNSBase) { Dimensions::of(owner) } else { Dimensions::around(owner) };
    Ok(dimensions?.physical)
}

impl<const N: usize> Vectors<N> {
    pub fn of(&self, owner: &impl View) -> Result<Option<[Vec<f64>; N]>> {
        let Some(node) = owner.single(self.label)? else { return Ok(None) };
        let len = vector_len(owner)? as u64;
        let mut vectors = [const { Vec::new() }; N];
        for (vector, name) in vectors.iter_mut().zip(self.names) {
            *vector = node.require(name)?.expect_values(&[len])?;
        }
        Ok(Some(vectors))
    }

    pub fn draft(&self, owner: &impl View, vectors: [&[f64]; N]) -> Result<Draft> {
        let len = vector_len(owner)?;
        ensure!(
            self.label != Label::Axisymmetry || len == 2,
            InvalidArgument,
            "has {len} coordinates, but an axisymmetric base needs 2"
        );
        let arrays = self.names.iter().zip(vectors).map(|(name, values)| vector(name, len, values));
        Ok(self.label.group().with(arrays.collect::<Result<Vec<_>>>()?))
    }
}

/// An array of one value for each of `len` axes, in single precision.
pub(super) fn vector(name: &str, len: usize, values: &[f64]) -> Result<Draft> {
    ensure!(
        values.len() == len,
        InvalidArgument,
        "needs {len} values for {name}, but was given {}",
        values.len()
    );
    let singles: Vec<f32> = values.iter().map(|&value| value as f32).collect();
    Ok(Label::array(name, Content::list(&singles)))
}
