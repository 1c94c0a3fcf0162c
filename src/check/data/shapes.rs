//! The sides of each shape of cell, and its signed size.

use super::packs::{PACK_LEN, Points};
use super::vectors::{greater, vectorised};
use super::vertices::Point;
pub(super) use crate::mesh::faces::faces_of;
use crate::mesh::faces::{area_vector, cross, dot, length, mean, minus, plus, times};

/// A cell is flat if its size is at most this fraction of its bounding box, which is rounding error.
const FLAT: f64 = 1e-13;

/// A hexahedron is surely not flat if its volume is over this fraction of its diagonal cubed.
const CLEARLY_SOLID: f64 = 1e-7;

/// A sum over the faces of a cell counts as zero below some fraction of its terms. The loosest
/// fraction allows for single precision and for slightly bent faces.
const LOOSEST_CLOSURE: f64 = 1e-3;
const TIGHTEST_CLOSURE: f64 = 1e-9;
/// Between the two, the hole that is allowed is this fraction of the smallest face.
const HOLE_IN_SMALLEST_FACE: f64 = 0.02;

pub(super) fn distance(a: Point, b: Point) -> f64 {
    length(minus(a, b))
}

/// What is needed of a polygon to compute the volume of a polyhedron, and to see that it closes.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct FaceGeometry {
    /// The mean of the corners. A bent polygon is taken as a fan of triangles around it.
    pub centre: Point,
    /// Twice the area, along the normal.
    pub area: Point,
    /// From the centre to the centroid of the area.
    pub to_centroid: Point,
}

impl FaceGeometry {
    pub fn of(corners: &[Point]) -> Self {
        match *corners {
            [a, b, c] => Self::of_triangle([a, b, c]),
            [a, b, c, d] => Self::of_quadrangle([a, b, c, d]),
            _ => Self::of_fan(corners),
        }
    }

    #[inline(always)]
    pub fn of_triangle([a, b, c]: [Point; 3]) -> Self {
        let centre = times(plus(a, plus(b, c)), 1.0 / 3.0);
        Self { centre, area: cross(minus(b, a), minus(c, a)), to_centroid: [0.0; 3] }
    }

    /// What the fan gives, from the diagonals alone.
    #[inline(always)]
    pub fn of_quadrangle([a, b, c, d]: [Point; 4]) -> Self {
        let [one, other] = [minus(c, a), minus(d, b)];
        let area = cross(one, other);
        // This is how far the middles of the diagonals are apart, twice over. It is 0 in a parallelogram.
        let twist = plus(minus(a, b), minus(c, d));
        let across = cross(twist, area);
        let scale = (12.0 * dot(area, area) + f64::MIN_POSITIVE).recip();
        let to_centroid =
            plus(times(one, dot(other, across) * -scale), times(other, dot(one, across) * -scale));
        Self { centre: times(plus(plus(a, b), plus(c, d)), 0.25), area, to_centroid }
    }

    fn of_fan(corners: &[Point]) -> Self {
        let centre = mean(corners);
        let area = area_vector(corners);
        let moment =
            corners.iter().zip(corners.iter().cycle().skip(1)).fold([0.0; 3], |sum, (from, to)| {
                let from = minus(*from, centre);
                let to = minus(*to, centre);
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

    /// Judges the polyhedron that these faces enclose. Their normals should point outward.
    pub fn enclose(faces: impl Iterator<Item = Self> + Clone) -> CellShape {
        let apex = faces.clone().next().map_or([0.0; 3], |first| first.centre);
        let cones = faces.map(|geometry| dot(minus(geometry.centre, apex), geometry.area) / 6.0);
        CellShape::of_volume(cones.clone().sum(), FLAT * cones.map(f64::abs).sum::<f64>())
    }

    /// Whether faces leave no hole: their areas cancel, and they give one volume along every axis.
    pub fn leave_no_hole(faces: impl Iterator<Item = Self> + Clone) -> bool {
        let apex = faces.clone().next().map_or([0.0; 3], |first| first.centre);
        let mut net = [0.0; 3];
        let mut moments = [[0.0; 3]; 3];
        let mut total = 0.0;
        let mut scale = 0.0;
        let smallest = faces
            .clone()
            .map(|geometry| dot(geometry.area, geometry.area).sqrt())
            .filter(|size| *size > 0.0)
            .fold(f64::INFINITY, f64::min);
        for Self { centre, area, to_centroid } in faces {
            let arm = plus(minus(centre, apex), to_centroid);
            let size = dot(area, area).sqrt();
            net = plus(net, area);
            total += size;
            scale += size * dot(arm, arm).sqrt();
            moments =
                std::array::from_fn(|axis| plus(moments[axis], area.map(|part| part * arm[axis])));
        }
        let expected = |row: usize, column: usize| if row == column { moments[0][0] } else { 0.0 };
        // A thin cell may lack a face that is a tiny part of its area, so the tolerance follows
        // its smallest face.
        let tolerance =
            (HOLE_IN_SMALLEST_FACE * smallest / total).clamp(TIGHTEST_CLOSURE, LOOSEST_CLOSURE);
        dot(net, net).sqrt() <= tolerance * total
            && (0..9).all(|at| {
                (moments[at / 3][at % 3] - expected(at / 3, at % 3)).abs() <= tolerance * scale
            })
    }
}

#[inline(always)]
fn tetrahedron_volume([a, b, c, d]: [Point; 4]) -> f64 {
    dot(minus(d, a), cross(minus(b, a), minus(c, a))) / 6.0
}

/// Whether [`CellShape::of`] would find all of the first `len` solids of a pack valid and finite.
pub(super) fn are_valid_solids(corners: &[Points], len: usize) -> bool {
    vectorised(
        #[inline(always)]
        || {
            let mut volumes = [0.0; PACK_LEN];
            if let [a, b, c, d] = corners {
                for (cell, volume) in volumes.iter_mut().enumerate() {
                    *volume =
                        tetrahedron_volume([a.get(cell), b.get(cell), c.get(cell), d.get(cell)]);
                }
            } else {
                let [a, b, c, d, e, f, g, h] = match corners {
                    [a, b, c, d, e] => [a, b, c, d, e, e, e, e],
                    [a, b, c, d, e, f] => [a, b, c, c, d, e, f, f],
                    [a, b, c, d, e, f, g, h] => [a, b, c, d, e, f, g, h],
                    _ => return false,
                };
                for (cell, volume) in volumes.iter_mut().enumerate() {
                    let at = |corner: &Points| corner.get(cell);
                    *volume =
                        hexahedron_volume([at(a), at(b), at(c), at(d), at(e), at(f), at(g), at(h)]);
                }
            }
            let mut extents = Points::ZERO;
            for corner in &corners[1..] {
                for cell in 0..PACK_LEN {
                    extents.set(
                        cell,
                        widened(extents.get(cell), corners[0].get(cell), corner.get(cell)),
                    );
                }
            }
            let mut all = true;
            for (cell, &volume) in volumes.iter().enumerate() {
                let [x, y, z] = extents.get(cell);
                all &= (cell >= len) | ((volume > FLAT * (x * y * z)) & volume.is_finite());
            }
            all
        },
    )
}

/// How far a cell reaches from its first corner along each axis, once it has one more corner.
#[inline(always)]
fn widened(extents: Point, first: Point, corner: Point) -> Point {
    let [x, y, z] = minus(corner, first);
    [greater(extents[0], x.abs()), greater(extents[1], y.abs()), greater(extents[2], z.abs())]
}

/// Exact for a trilinear cell, in three determinants.
#[inline(always)]
fn hexahedron_volume([a, b, c, d, e, f, g, h]: [Point; 8]) -> f64 {
    let determinant = |x: Point, y: Point, z: Point| dot(x, cross(y, z));
    let gb = minus(g, b);
    let ha = minus(h, a);
    let gd = minus(g, d);
    let ca = minus(c, a);
    let fa = minus(f, a);
    let ge = minus(g, e);
    (determinant(plus(gb, ha), gd, ca)
        + determinant(ha, plus(gd, fa), ge)
        + determinant(gb, fa, plus(ge, ca)))
        / 12.0
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellShape {
    Valid,
    Flat,
    /// With its negative volume.
    Inverted(f64),
    /// A cell of a plane mesh, with its signed area. Either sign is valid if all cells agree.
    Planar(f64),
    /// A curved cell, with its lowest Jacobian as a fraction of its largest.
    Folded(f64),
}

impl CellShape {
    fn of_volume(volume: f64, rounding: f64) -> Self {
        match volume {
            _ if volume.abs() <= rounding && rounding.is_finite() => Self::Flat,
            ..0.0 if volume.is_finite() => Self::Inverted(volume),
            _ => Self::Valid,
        }
    }

    /// Judges a cell of this dimension by its corners, in a space of `axes` dimensions.
    #[inline]
    pub fn of(corners: &[Point], dimension: usize, axes: usize) -> Self {
        let extents =
            || corners.iter().fold([0.0; 3], |most, corner| widened(most, corners[0], *corner));
        match (dimension, corners) {
            (3, _) => {
                let volume = match *corners {
                    [a, b, c, d] => tetrahedron_volume([a, b, c, d]),
                    [a, b, c, d, e] => hexahedron_volume([a, b, c, d, e, e, e, e]),
                    [a, b, c, d, e, f] => hexahedron_volume([a, b, c, c, d, e, f, f]),
                    [a, b, c, d, e, f, g, h] => {
                        let volume = hexahedron_volume([a, b, c, d, e, f, g, h]);
                        // Most cells are far from flat, which their diagonal shows at little cost.
                        let diagonal = minus(g, a).map(f64::abs).iter().sum::<f64>();
                        if volume > CLEARLY_SOLID * diagonal.powi(3) && diagonal > 0.0 {
                            return Self::Valid;
                        }
                        volume
                    }
                    _ => f64::NAN,
                };
                Self::of_volume(volume, FLAT * extents().iter().product::<f64>())
            }
            (2, [_, _, _, ..]) => {
                let area = area_vector(corners);
                let [x, y, z] = extents();
                match dot(area, area).sqrt() {
                    size if !size.is_finite() => Self::Valid,
                    size if size <= FLAT * (x * y + y * z + z * x) => Self::Flat,
                    _ if axes == 2 => Self::Planar(area[2] / 2.0),
                    _ => Self::Valid,
                }
            }
            (1, [a, b]) if a == b => Self::Flat,
            _ => Self::Valid,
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
        fn a_quadrangle_is_the_fan_around_its_centre(corners in proptest::array::uniform4([-1.0..1.0, -1.0..1.0, -1.0..1.0f64])) {
            let [quick, fan] = [FaceGeometry::of_quadrangle(corners), FaceGeometry::of_fan(&corners)];
            prop_assert!(distance(quick.area, fan.area) + distance(quick.to_centroid, fan.to_centroid) < 1e-9);
        }

        #[test]
        fn a_cells_volume_is_that_of_the_cones_over_its_faces(corners in proptest::collection::vec([-1.0..1.0, -1.0..1.0, -1.0..1.0f64], 8), count in prop::sample::select(vec![4, 5, 6, 8])) {
            let geometry = |face: &&[usize]| FaceGeometry::of(&face.iter().map(|&corner| corners[corner]).collect::<Vec<_>>());
            match (CellShape::of(&corners[..count], 3, 3), FaceGeometry::enclose(faces_of(count).iter().map(geometry))) {
                (CellShape::Inverted(own), CellShape::Inverted(by_cones)) => prop_assert!( (own - by_cones).abs() < 1e-12),
                (own, by_cones) => prop_assert!( own == CellShape::Valid && by_cones == own),
            }
        }
    }
}
