//! The sides of each shape of cell, and its signed size.

use super::vertices::Point;
use crate::check::Rule;
use crate::check::findings::Tallies;
pub(super) use crate::mesh::faces::faces_of;
use crate::mesh::faces::{area_vector, cross, dot, length, mean, minus, plus};

/// A size this far below that of the cell's bounding box is rounding.
const FLAT: f64 = 1e-13;

/// Sums that cancel to this part of their terms are zero, in single precision and on slightly bent faces too.
const CLOSED: f64 = 1e-3;

pub(super) fn distance(a: Point, b: Point) -> f64 {
    length(minus(a, b))
}

/// A polygon, as far as volumes and closure depend on it.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Facet {
    /// The mean of the corners, about which a bent polygon is fanned.
    centre: Point,
    /// Twice the area, along the normal.
    area: Point,
    to_centroid: Point,
}

impl Facet {
    pub fn of(corners: &[Point]) -> Self {
        let (centre, area) = (mean(corners), area_vector(corners));
        let moment =
            corners.iter().zip(corners.iter().cycle().skip(1)).fold([0.0; 3], |sum, (from, to)| {
                let (from, to) = (minus(*from, centre), minus(*to, centre));
                let weight = dot(cross(from, to), area);
                plus(sum, plus(from, to).map(|part| part * weight))
            });
        Self {
            centre,
            area,
            to_centroid: moment.map(|part| part / (3.0 * dot(area, area)).max(f64::MIN_POSITIVE)),
        }
    }

    pub fn reversed(self) -> Self {
        Self { area: self.area.map(|part| -part), ..self }
    }

    /// The signed volume within outward facets.
    pub fn enclose(facets: impl Iterator<Item = Self> + Clone) -> Verdict {
        let apex = facets.clone().next().map_or([0.0; 3], |first| first.centre);
        let cones = facets.map(|facet| dot(minus(facet.centre, apex), facet.area) / 6.0);
        Verdict::of_volume(cones.clone().sum(), FLAT * cones.map(f64::abs).sum::<f64>())
    }

    /// Whether facets leave no hole: their areas cancel, and they give one volume along every axis.
    pub fn close_up(facets: impl Iterator<Item = Self> + Clone) -> bool {
        let apex = facets.clone().next().map_or([0.0; 3], |first| first.centre);
        let (mut net, mut moments, mut total, mut scale) = ([0.0; 3], [[0.0; 3]; 3], 0.0, 0.0);
        let smallest = facets
            .clone()
            .map(|facet| dot(facet.area, facet.area).sqrt())
            .filter(|size| *size > 0.0)
            .fold(f64::INFINITY, f64::min);
        for Self { centre, area, to_centroid } in facets {
            let (arm, size) = (plus(minus(centre, apex), to_centroid), dot(area, area).sqrt());
            (net, total, scale) =
                (plus(net, area), total + size, scale + size * dot(arm, arm).sqrt());
            moments =
                std::array::from_fn(|axis| plus(moments[axis], area.map(|part| part * arm[axis])));
        }
        let expected = |row: usize, column: usize| if row == column { moments[0][0] } else { 0.0 };
        // The face that a thin cell lacks is a tiny part of its area, but is like its other small faces.
        let tolerance = (0.02 * smallest / total).clamp(1e-9, CLOSED);
        dot(net, net).sqrt() <= tolerance * total
            && (0..9).all(|at| {
                (moments[at / 3][at % 3] - expected(at / 3, at % 3)).abs() <= tolerance * scale
            })
    }
}

/// Exact for a trilinear cell, in three determinants.
#[inline]
fn hexahedron_volume([a, b, c, d, e, f, g, h]: [Point; 8]) -> f64 {
    let determinant = |x: Point, y: Point, z: Point| dot(x, cross(y, z));
    let (gb, ha, gd, ca, fa, ge) =
        (minus(g, b), minus(h, a), minus(g, d), minus(c, a), minus(f, a), minus(g, e));
    (determinant(plus(gb, ha), gd, ca)
        + determinant(ha, plus(gd, fa), ge)
        + determinant(gb, fa, plus(ge, ca)))
        / 12.0
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Sound,
    Flat,
    Inverted(f64),
    /// In a plane, either way round is sound as long as the cells agree.
    Turning(f64),
}

impl Verdict {
    fn of_volume(volume: f64, rounding: f64) -> Self {
        match volume {
            _ if volume.abs() <= rounding && rounding.is_finite() => Self::Flat,
            ..0.0 if volume.is_finite() => Self::Inverted(volume),
            _ => Self::Sound,
        }
    }

    /// Judges a cell of this dimension by its corners, in a space of `axes` dimensions.
    #[inline]
    pub fn of(corners: &[Point], dimension: usize, axes: usize) -> Self {
        let extents = || {
            // A comparison is several times faster than `max`, which looks for NaN.
            let widen = |most: Point, corner: &Point| {
                std::array::from_fn(|axis| {
                    let reach = (corner[axis] - corners[0][axis]).abs();
                    if reach > most[axis] { reach } else { most[axis] }
                })
            };
            corners.iter().fold([0.0; 3], widen)
        };
        match (dimension, corners) {
            (3, _) => {
                let volume = match *corners {
                    [a, b, c, d] => dot(minus(d, a), cross(minus(b, a), minus(c, a))) / 6.0,
                    [a, b, c, d, e] => hexahedron_volume([a, b, c, d, e, e, e, e]),
                    [a, b, c, d, e, f] => hexahedron_volume([a, b, c, c, d, e, f, f]),
                    [a, b, c, d, e, f, g, h] => {
                        let volume = hexahedron_volume([a, b, c, d, e, f, g, h]);
                        // Most cells are far from flat, which their diagonal shows at little cost.
                        let diagonal = minus(g, a).map(f64::abs).iter().sum::<f64>();
                        if volume > 1e-7 * diagonal.powi(3) && diagonal > 0.0 {
                            return Self::Sound;
                        }
                        volume
                    }
                    _ => f64::NAN,
                };
                Self::of_volume(volume, FLAT * extents().iter().product::<f64>())
            }
            (2, [_, _, _, ..]) => {
                let (area, [x, y, z]) = (area_vector(corners), extents());
                match dot(area, area).sqrt() {
                    size if !size.is_finite() => Self::Sound,
                    size if size <= FLAT * (x * y + y * z + z * x) => Self::Flat,
                    _ if axes == 2 => Self::Turning(area[2] / 2.0),
                    _ => Self::Sound,
                }
            }
            (1, [a, b]) if a == b => Self::Flat,
            _ => Self::Sound,
        }
    }
}

/// Plane cells, apart by the way they turn, until it is known which are the few.
#[derive(Default)]
pub(super) struct Turns([Tallies; 2]);

impl Turns {
    #[inline]
    pub fn record(
        &mut self,
        verdict: Verdict,
        path: &str,
        position: u64,
        cell: impl FnOnce() -> String,
        found: &mut Tallies,
    ) {
        match verdict {
            Verdict::Sound => {}
            Verdict::Flat => {
                found.item(Rule::CELL_FLAT, path, position, || format!("{} is flat", cell()))
            }
            Verdict::Inverted(volume) => found.item(Rule::CELL_INVERTED, path, position, || {
                format!("{} has the volume {volume:.3e}", cell())
            }),
            Verdict::Turning(area) => {
                self.0[usize::from(area < 0.0)].item(Rule::CELL_INVERTED, path, position, || {
                    format!("{} has the area {area:.3e}", cell())
                })
            }
        }
    }

    pub fn absorb(&mut self, others: Self) {
        self.0.iter_mut().zip(others.0).for_each(|(own, other)| own.absorb(other));
    }

    /// Collective.
    pub fn report_the_few(self, crew: &super::Crew<'_>) {
        let [left, right] = self.0;
        crew.means.record(if crew.total(left.total()) < crew.total(right.total()) {
            left
        } else {
            right
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn a_cells_volume_is_that_of_the_cones_over_its_faces(corners in proptest::collection::vec([-1.0..1.0, -1.0..1.0, -1.0..1.0f64], 8), count in prop::sample::select(vec![4, 5, 6, 8])) {
            let facet = |face: &&[usize]| Facet::of(&face.iter().map(|&corner| corners[corner]).collect::<Vec<_>>());
            match (Verdict::of(&corners[..count], 3, 3), Facet::enclose(faces_of(count).iter().map(facet))) {
                (Verdict::Inverted(own), Verdict::Inverted(by_cones)) => prop_assert!( (own - by_cones).abs() < 1e-12),
                (own, by_cones) => prop_assert!( own == Verdict::Sound && by_cones == own),
            }
        }
    }
}
