//! `GridConnectivityProperty_t`: what makes an interface periodic, or averages the flow across it.

use super::{Dimensions, Label, View, Word, frame, words};
use crate::error::Result;
use crate::tree::Draft;

/// The motion that takes a periodic interface onto its donor. Each part has one value for each axis.
///
/// It is written in single precision, as the reference library needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Periodic {
    /// The point that the rotation turns about.
    pub rotation_center: Vec<f64>,
    /// The angles about the axes.
    pub rotation_angle: Vec<f64>,
    /// The shift.
    pub translation: Vec<f64>,
}

impl Periodic {
    pub(crate) fn of(connection: &impl View) -> Result<Option<Self>> {
        Self::with_lengths(connection, &[1, 2, 3])
    }

    /// Like [`of`](Self::of), and each part must have one of these numbers of values.
    pub(crate) fn with_lengths(connection: &impl View, lengths: &[u64]) -> Result<Option<Self>> {
        let Some(property) = connection.single(Label::GridConnectivityProperty)? else {
            return Ok(None);
        };
        let Some(periodic) = property.single(Label::Periodic)? else { return Ok(None) };
        let part = |name: &str| periodic.require(name)?.expect_values(lengths);
        Ok(Some(Self {
            rotation_center: part("RotationCenter")?,
            rotation_angle: part("RotationAngle")?,
            translation: part("Translation")?,
        }))
    }

    /// The node that goes into the interface's `GridConnectivityProperty_t`.
    pub(crate) fn draft(&self, connection: &impl View) -> Result<Draft> {
        let axes = Dimensions::around(connection)?.physical;
        let part = |name: &str, values: &[f64]| frame::vector(name, axes, values);
        Ok(Label::Periodic.group().with([
            part("RotationCenter", &self.rotation_center)?,
            part("RotationAngle", &self.rotation_angle)?,
            part("Translation", &self.translation)?,
        ]))
    }
}

words! {
    /// `AverageInterfaceType_t`.
    Average "Average" { All, Circumferential, Radial, I, J, K, Null = "Null", UserDefined = "UserDefined" }
}

impl Average {
    pub(crate) fn of(connection: &impl View) -> Result<Self> {
        let property = connection.needed(Label::GridConnectivityProperty)?;
        let average = property.needed(Label::AverageInterface)?;
        average.require(Label::AverageInterfaceType.usual_name())?.word()
    }

    /// The node that goes into the interface's `GridConnectivityProperty_t`.
    pub(crate) fn draft(self) -> Draft {
        Label::AverageInterface.group().with([Label::AverageInterfaceType.draft(self.content())])
    }
}
