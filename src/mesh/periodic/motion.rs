//! Rigid motions, and how `Periodic_t` spells them.

use std::f64::consts::TAU;

use crate::mesh::faces::{Point, cross, dot, length, minus, plus, times, unit};
use crate::sids::connection_property::Periodic;

const AXES: [Point; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// A rotation about the origin, and then a translation.
///
/// A ghost that lies beyond a periodic boundary is its owner's cell or vertex, moved like this.
///
/// ```no_run
/// # fn example(mesh: &parcgns::mesh::Mesh, ghost: usize, velocity: [f64; 3]) {
/// if let Some(motion) = mesh.cell_distribution().motion(ghost) {
///     println!("the ghost's velocity is {:?}", motion.vector(velocity));
/// }
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Motion {
    /// The matrix of the rotation, row by row.
    pub rotation: [[f64; 3]; 3],
    /// The translation.
    pub translation: [f64; 3],
}

/// A rotation, as a unit vector and the angle about it in radians.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub axis: Point,
    pub angle: f64,
}

impl Turn {
    /// How many such turns make a full circle, if that is a whole number within `tolerance` radians.
    pub fn per_circle(self, tolerance: f64) -> Option<f64> {
        let count = (TAU / self.angle.abs()).round();
        ((TAU / count - self.angle.abs()).abs() <= tolerance).then_some(count)
    }

    pub fn motion(self) -> Motion {
        let (sine, cosine) = self.angle.sin_cos();
        // Rodrigues' formula, arranged so that a vector along a coordinate axis keeps its bits.
        let turned = |vector: Point| {
            let along = times(self.axis, dot(self.axis, vector));
            let across = minus(vector, along);
            plus(along, plus(times(across, cosine), times(cross(self.axis, across), sine)))
        };
        Motion::with_rows(AXES.map(turned)).inverse()
    }
}

impl Motion {
    pub(crate) const IDENTITY: Self = Self::with_rows(AXES);

    pub(super) const fn with_rows(rotation: [Point; 3]) -> Self {
        Self { rotation, translation: [0.0; 3] }
    }

    /// Where the motion takes a point.
    pub fn point(&self, point: [f64; 3]) -> [f64; 3] {
        plus(self.vector(point), self.translation)
    }

    /// How the motion turns a vector, such as a velocity.
    pub fn vector(&self, vector: [f64; 3]) -> [f64; 3] {
        self.rotation.map(|row| dot(row, vector))
    }

    pub(crate) fn rotates(&self) -> bool {
        self.rotation != AXES
    }

    fn columns(&self) -> [Point; 3] {
        [0, 1, 2].map(|column| self.rotation.map(|row| row[column]))
    }

    pub(crate) fn inverse(&self) -> Self {
        let back = Self::with_rows(self.columns());
        Self { translation: times(back.vector(self.translation), -1.0), ..back }
    }

    /// This motion, and then `next`.
    pub(super) fn then(&self, next: &Self) -> Self {
        let columns = self.columns();
        Self {
            rotation: next.rotation.map(|row| columns.map(|column| dot(row, column))),
            translation: next.point(self.translation),
        }
    }

    /// The rotation, with an angle from 0 to π. There is none if that angle would be 0.
    pub(super) fn turn(&self) -> Option<Turn> {
        let [x, y, z] = self.rotation;
        let skew = [z[1] - y[2], x[2] - z[0], y[0] - x[1]];
        let cosine = (x[0] + y[1] + z[2] - 1.0) / 2.0;
        let angle = (length(skew) / 2.0).atan2(cosine);
        if cosine > 0.0 {
            return (angle > 0.0).then(|| Turn { axis: unit(skew), angle });
        }
        // The skew part vanishes at half a circle, but each row of the symmetric part lies along the axis.
        let columns = self.columns();
        let row =
            |n: usize| minus(plus(self.rotation[n], columns[n]), times(AXES[n], 2.0 * cosine));
        let longest = (0..3).map(row).max_by(|a, b| length(*a).total_cmp(&length(*b)))?;
        let sense = if dot(longest, skew) < 0.0 { -1.0 } else { 1.0 };
        Some(Turn { axis: times(unit(longest), sense), angle })
    }

    /// What a file's motion means if its angles and its translation are scaled by these factors.
    pub(crate) fn of_stated(stated: &Periodic, angle_scale: f64, translation_scale: f64) -> Self {
        let padded =
            |values: &[f64]| [0, 1, 2].map(|axis| values.get(axis).copied().unwrap_or(0.0));
        let angles = match stated.rotation_angle[..] {
            // A plane has one angle, and producers disagree on which of the two places holds it.
            [first, second] => [0.0, 0.0, if first == 0.0 { second } else { first }],
            _ => padded(&stated.rotation_angle),
        };
        let about = |n: usize| Turn { axis: AXES[n], angle: angles[n] * angle_scale }.motion();
        let rotation = about(0).then(&about(1)).then(&about(2));
        let center = padded(&stated.rotation_center);
        let shift = times(padded(&stated.translation), translation_scale);
        Self { translation: plus(minus(center, rotation.vector(center)), shift), ..rotation }
    }

    /// The motion as a file states it, with the angles in radians.
    pub(crate) fn to_stated(self, axes: usize) -> Periodic {
        let mut center = [0.0; 3];
        let mut translation = self.translation;
        if let Some(Turn { axis, angle }) = self.turn() {
            translation = times(axis, dot(axis, self.translation));
            let across = minus(self.translation, translation);
            center =
                times(plus(across, times(cross(axis, across), (angle / 2.0).tan().recip())), 0.5);
        }
        let [x, y, z] = self.rotation;
        let angles = if axes < 3 {
            [y[0].atan2(x[0]), 0.0, 0.0]
        } else if y == AXES[1] {
            [0.0, x[2].atan2(x[0]), 0.0]
        } else if z[1].hypot(z[2]) < 1e-8 {
            // After a quarter circle about y, turning about z is the same as having turned about x.
            [(-y[2]).atan2(y[1]), (TAU / 4.0).copysign(-z[0]), 0.0]
        } else {
            [z[1].atan2(z[2]), (-z[0]).atan2(z[1].hypot(z[2])), y[0].atan2(x[0])]
        };
        Periodic {
            rotation_center: center[..axes].to_vec(),
            rotation_angle: angles[..axes].to_vec(),
            translation: translation[..axes].to_vec(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn a_motion_is_stated_as_it_is_read(
            axis in [-1..=1i8, -1..=1, -1..=1], eighths in -4..=4i8, shift in [-2.0..2.0f64, -2.0..2.0, -2.0..2.0],
        ) {
            prop_assume!(axis != [0; 3]);
            let turn = Turn { axis: unit(axis.map(f64::from)), angle: f64::from(eighths) * TAU / 8.0 };
            let motion = Motion { translation: shift, ..turn.motion() };
            let again = Motion::of_stated(&motion.to_stated(3), 1.0, 1.0);
            let point = [0.3, -0.7, 1.1];
            prop_assert!(length(minus(again.point(point), motion.point(point))) < 1e-12);
            prop_assert!(length(minus(motion.inverse().point(motion.point(point)), point)) < 1e-12);
        }
    }

    #[test]
    fn a_positive_angle_about_z_takes_x_toward_y() {
        let quarter = Turn { axis: AXES[2], angle: TAU / 4.0 }.motion();
        assert!(length(minus(quarter.vector(AXES[0]), AXES[1])) < 1e-15);
    }
}
