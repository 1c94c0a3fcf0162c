//! Measures a pack of tetrahedra, pyramids, prisms or hexahedra.

#![allow(clippy::needless_range_loop, reason = "one index goes through several arrays")]

use std::f64::consts::{FRAC_PI_2, FRAC_PI_3};

use super::cell::{Body, Outline, Stances, skewness};
use crate::check::data::packs::{Each, PACK_LEN, Points, SHAPES, shape_of};
use crate::check::data::shapes::{FaceGeometry, faces_of};
use crate::check::data::vectors::{greater, lesser, vectorised};
use crate::mesh::edges_of;
use crate::mesh::faces::{Point, Polygon, dot, minus, plus, times};

/// A quadrangle with a corner of over 180° has another of under 30°, so it is more skewed than this.
const SURELY_CONVEX: f64 = 0.6;

/// The same face of each cell.
#[derive(Clone, Copy)]
struct Faces {
    centres: Points,
    areas: Points,
    to_centroids: Points,
}

impl Faces {
    const ZERO: Self =
        Self { centres: Points::ZERO, areas: Points::ZERO, to_centroids: Points::ZERO };

    #[inline(always)]
    fn get(&self, cell: usize) -> FaceGeometry {
        FaceGeometry {
            centre: self.centres.get(cell),
            area: self.areas.get(cell),
            to_centroid: self.to_centroids.get(cell),
        }
    }

    #[inline(always)]
    fn set(&mut self, cell: usize, face: FaceGeometry) {
        self.centres.set(cell, face.centre);
        self.areas.set(cell, face.area);
        self.to_centroids.set(cell, face.to_centroid);
    }
}

/// The measures of the last pack.
pub(super) struct Solids {
    pub volumes: Each,
    /// For each side.
    pub stances: [Stances<PACK_LEN>; 6],
    shortest: Each,
    longest: Each,
    /// The largest size of a cosine, over the corners of quadrangles.
    of_quadrangles: Each,
    /// The least and the largest square of a cosine over those of triangles, each with its sign.
    of_triangles: [Each; 2],
}

impl Solids {
    pub const NONE: Self = Self {
        volumes: [0.0; PACK_LEN],
        stances: [Stances::ZERO; 6],
        shortest: [0.0; PACK_LEN],
        longest: [0.0; PACK_LEN],
        of_quadrangles: [0.0; PACK_LEN],
        of_triangles: [[0.0; PACK_LEN]; 2],
    };

    pub fn measure(&mut self, corners: &[Points]) {
        vectorised(
            #[inline(always)]
            || self.measure_bodies(corners),
        );
        vectorised(
            #[inline(always)]
            || self.measure_edges(corners),
        );
    }

    #[inline(always)]
    fn measure_bodies(&mut self, corners: &[Points]) {
        let sides = faces_of(corners.len());
        let mut all_faces = [Faces::ZERO; 6];
        let all_faces = &mut all_faces[..sides.len()];
        let share = (sides.len() as f64).recip();
        let [mut apexes, mut moments, mut centroids] = [Points::ZERO; 3];
        let [mut sizes, mut volumes] = [[0.0; PACK_LEN]; 2];
        for (faces, side) in all_faces.iter_mut().zip(sides) {
            let [a, b, c] = [&corners[side[0]], &corners[side[1]], &corners[side[2]]];
            if let [.., last] = side[3..] {
                let d = &corners[last];
                for cell in 0..PACK_LEN {
                    let corners = [a.get(cell), b.get(cell), c.get(cell), d.get(cell)];
                    faces.set(cell, FaceGeometry::of_quadrangle(corners));
                }
            } else {
                for cell in 0..PACK_LEN {
                    let corners = [a.get(cell), b.get(cell), c.get(cell)];
                    faces.set(cell, FaceGeometry::of_triangle(corners));
                }
            }
            for cell in 0..PACK_LEN {
                apexes.set(cell, plus(apexes.get(cell), times(faces.centres.get(cell), share)));
            }
        }
        for faces in &*all_faces {
            for cell in 0..PACK_LEN {
                let (size, moment) = Body::cone(apexes.get(cell), &faces.get(cell));
                sizes[cell] += size;
                moments.set(cell, plus(moments.get(cell), moment));
            }
        }
        for cell in 0..PACK_LEN {
            let body = Body::of_cones(apexes.get(cell), (sizes[cell], moments.get(cell)));
            volumes[cell] = body.volume;
            centroids.set(cell, body.centroid);
        }
        for (faces, stances) in all_faces.iter().zip(&mut self.stances) {
            for cell in 0..PACK_LEN {
                let body = Body { volume: volumes[cell], centroid: centroids.get(cell) };
                stances.set(cell, &body.seen_from_face(&faces.get(cell)));
            }
        }
        self.volumes = volumes;
    }

    #[inline(always)]
    fn measure_edges(&mut self, corners: &[Points]) {
        static ANGLES: [([Angle; 24], usize); SHAPES] =
            [angles_of(4), angles_of(5), angles_of(6), angles_of(8)];
        let mut all_edges = [Edges { vectors: Points::ZERO, inverse_squares: [0.0; PACK_LEN] }; 12];
        let [mut shortest, mut longest] = [[f64::INFINITY; PACK_LEN], [0.0; PACK_LEN]];
        for (edges, &[from, to]) in all_edges.iter_mut().zip(edges_of(corners.len())) {
            let [from, to] = [&corners[from], &corners[to]];
            for cell in 0..PACK_LEN {
                let vector = minus(to.get(cell), from.get(cell));
                let square = dot(vector, vector);
                edges.vectors.set(cell, vector);
                edges.inverse_squares[cell] = square.recip();
                shortest[cell] = lesser(shortest[cell], square);
                longest[cell] = greater(longest[cell], square);
            }
        }
        let mut of_quadrangles = [0.0; PACK_LEN];
        let [mut least, mut largest] = [[1.0; PACK_LEN], [-1.0; PACK_LEN]];
        let (angles, count) = &ANGLES[shape_of(corners.len())];
        for &Angle { edges, sign, in_triangle } in &angles[..*count] {
            let [one, other] = [&all_edges[edges[0]], &all_edges[edges[1]]];
            if in_triangle {
                for cell in 0..PACK_LEN {
                    let (product, square) = one.angle_with(other, cell);
                    let signed = square.copysign(sign * product);
                    least[cell] = lesser(least[cell], signed);
                    largest[cell] = greater(largest[cell], signed);
                }
            } else {
                for cell in 0..PACK_LEN {
                    let (_, square) = one.angle_with(other, cell);
                    of_quadrangles[cell] = greater(of_quadrangles[cell], square);
                }
            }
        }
        for cell in 0..PACK_LEN {
            self.shortest[cell] = shortest[cell].sqrt();
            self.longest[cell] = longest[cell].sqrt();
            self.of_quadrangles[cell] = lesser(1.0, of_quadrangles[cell]).sqrt();
        }
        self.of_triangles = [least, largest];
    }

    /// `corners` are those that were measured.
    #[inline(always)]
    pub fn outline(&self, corners: &[Points], cell: usize) -> Outline {
        let worst = self.of_quadrangles[cell].asin() / FRAC_PI_2;
        let shortest = self.shortest[cell];
        let mut outline = Outline { shortest, longest: self.longest[cell], skewness: worst };
        if shortest == 0.0 || worst > SURELY_CONVEX {
            let corners: Polygon = corners.iter().map(|corner| corner.get(cell)).collect();
            outline = Outline::of_faces(&corners);
        } else if corners.len() < 8 {
            let angle = |squares: &Each| {
                lesser(1.0, squares[cell].abs()).sqrt().copysign(squares[cell]).acos()
            };
            let [widest, narrowest] = self.of_triangles.each_ref().map(angle);
            outline.skewness = greater(worst, skewness(narrowest, widest, FRAC_PI_3));
        }
        if corners.len() == 4 {
            let area = |side: &[usize]| {
                let corner = |turn: usize| corners[side[turn]].get(cell);
                FaceGeometry::of_triangle([corner(0), corner(1), corner(2)]).area
            };
            let areas = [0, 1, 2, 3].map(|side| area(faces_of(4)[side]));
            outline.skewness = greater(outline.skewness, skewness_between(areas));
        }
        outline
    }
}

/// The same edge of each cell.
#[derive(Clone, Copy)]
struct Edges {
    vectors: Points,
    /// Of the lengths.
    inverse_squares: Each,
}

impl Edges {
    /// The dot product of two edges of a cell, and the square of the cosine between them.
    #[inline(always)]
    fn angle_with(&self, other: &Self, cell: usize) -> (f64, f64) {
        let product = dot(self.vectors.get(cell), other.vectors.get(cell));
        (product, product * self.inverse_squares[cell] * (product * other.inverse_squares[cell]))
    }
}

/// The skewness of the angles between a tetrahedron's faces. Only those show a sliver.
fn skewness_between(areas: [Point; 4]) -> f64 {
    let normals = areas.map(crate::mesh::faces::unit);
    let mut cosines = [1.0, -1.0];
    for &[one, other] in edges_of(4) {
        let cosine = -dot(normals[one], normals[other]);
        cosines = [lesser(cosines[0], cosine), greater(cosines[1], cosine)];
    }
    let [widest, narrowest] = cosines.map(|cosine| cosine.clamp(-1.0, 1.0).acos());
    skewness(narrowest, widest, (1.0f64 / 3.0).acos())
}

/// A corner of a face of a solid.
#[derive(Clone, Copy)]
struct Angle {
    edges: [usize; 2],
    /// -1 if only one of the two edges starts at the corner.
    sign: f64,
    in_triangle: bool,
}

/// The angles of the solid with this many corners, and how many they are.
const fn angles_of(corners: usize) -> ([Angle; 24], usize) {
    const fn edge_between(corners: usize, from: usize, to: usize) -> (usize, f64) {
        let mut number = 0;
        loop {
            match edges_of(corners)[number] {
                [a, b] if a == from && b == to => return (number, 1.0),
                [a, b] if a == to && b == from => return (number, -1.0),
                _ => number += 1,
            }
        }
    }
    let mut angles = [Angle { edges: [0; 2], sign: 0.0, in_triangle: false }; 24];
    let mut count = 0;
    let mut side = 0;
    while side < faces_of(corners).len() {
        let face = faces_of(corners)[side];
        let mut turn = 0;
        while turn < face.len() {
            let corner = face[(turn + 1) % face.len()];
            let (one, forward) = edge_between(corners, corner, face[turn]);
            let (other, onward) = edge_between(corners, corner, face[(turn + 2) % face.len()]);
            angles[count] =
                Angle { edges: [one, other], sign: forward * onward, in_triangle: face.len() == 3 };
            count += 1;
            turn += 1;
        }
        side += 1;
    }
    (angles, count)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::mesh::CellShape;
    use crate::mesh::faces::length;

    fn faces(corners: &[Point]) -> Vec<Polygon> {
        let polygon = |face: &&[usize]| face.iter().map(|&corner| corners[corner]).collect();
        faces_of(corners.len()).iter().map(polygon).collect()
    }

    fn shortcut_agrees<const N: usize>(corners: [Point; N]) -> bool {
        let geometry: Vec<_> = faces(&corners).iter().map(|face| FaceGeometry::of(face)).collect();
        let mut packed = [Points::ZERO; N];
        packed.iter_mut().zip(corners).for_each(|(points, corner)| points.set(0, corner));
        let mut solids = Solids::NONE;
        solids.measure(&packed);
        let [quick, plain] = [solids.outline(&packed, 0), Outline::of_faces(&corners)];
        let stance = Body::within(&geometry).seen_from_face(&geometry[1]);
        (solids.stances[1].get(0).height - stance.height).abs() < 1e-6
            && (quick.skewness - plain.skewness).abs() < 1e-9
            && (quick.aspect_ratio() - plain.aspect_ratio()).abs() < 1e-9
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn the_shortcuts_give_what_the_faces_give(moves in proptest::collection::vec([-0.2..0.2, -0.2..0.2, -0.2..0.2f64], 8)) {
            let corner = |n: usize| [n.div_ceil(2) % 2, n / 2 % 2, n / 4].map(|part| part as f64);
            let [a, b, c, d, e, f, g, h] = std::array::from_fn(|n| plus(corner(n), moves[n]));
            prop_assert!(shortcut_agrees([a, b, c, d, e, f, g, h]));
            prop_assert!(shortcut_agrees([a, b, d, e, f, h]));
            prop_assert!(shortcut_agrees([a, b, c, d, e]));

            // A frustum has plane faces, so every way of cutting it up gives one centroid.
            let base = [a, b, c, d].map(|[x, y, _]| [x, y, 0.0]);
            let frustum = [base, base.map(|corner| plus(times(corner, 0.4), g))].concat();
            let body = Body::within(&faces(&frustum).iter().map(|face| FaceGeometry::of(face)).collect::<Vec<_>>());
            let shape = CellShape { dimension: 3, center: g, faces: faces(&frustum).into() };
            prop_assert!(length(minus(body.centroid, shape.centroid())) < 1e-12);
            prop_assert!((body.volume - shape.volume()).abs() < 1e-12);
        }
    }
}
