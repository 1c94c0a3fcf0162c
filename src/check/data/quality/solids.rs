//! Measures several tetrahedra, pyramids, prisms or hexahedra at once.
//!
//! Each step goes through all the cells, whose values lie side by side, so that the compiler can use
//! vector instructions.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_3};

use bytemuck::Zeroable;

use super::cell::{Body, Outline, Stance, greater, lesser, skewness};
use crate::check::data::shapes::{FaceGeometry, faces_of};
use crate::mesh::edges_of;
use crate::mesh::faces::{Point, Polygon, dot, minus, plus, times};

const MOST_CELLS: usize = 16;
/// A quadrangle with a corner of over 180° has another of under 30°, so it is more skewed than this.
const SURELY_CONVEX: f64 = 0.6;

/// One value for each cell.
type Each<T = f64> = [T; MOST_CELLS];

#[derive(Clone, Copy, Zeroable)]
struct Points([Each; 3]);

impl Points {
    #[inline(always)]
    fn get(&self, cell: usize) -> Point {
        [self.0[0][cell], self.0[1][cell], self.0[2][cell]]
    }

    #[inline(always)]
    fn set(&mut self, cell: usize, point: Point) {
        [self.0[0][cell], self.0[1][cell], self.0[2][cell]] = point;
    }
}

/// The same face of each cell.
#[derive(Clone, Copy, Zeroable)]
struct Faces {
    centres: Points,
    areas: Points,
    to_centroids: Points,
    heights: Each,
    alongs: Points,
}

impl Faces {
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

/// A few cells of one shape. Their values can be asked for after `measure`.
#[derive(Zeroable)]
pub(super) struct Solids {
    len: usize,
    corner_count: usize,
    /// What the caller names each cell by.
    pub names: Each<u64>,
    pub numbers: Each<[i64; 8]>,
    are_flat: Each<bool>,
    corners: [Points; 8],
    faces: [Faces; 6],
    volumes: Each,
    edges: [Points; 12],
    inverse_squares: [Each; 12],
    /// The squares of the shortest and of the longest edge.
    squares: [Each; 2],
    /// The largest square of a cosine, over the corners of quadrangles.
    of_quadrangles: Each,
    /// The least and the largest over those of triangles, each with the sign of its cosine.
    of_triangles: [Each; 2],
}

impl Solids {
    pub fn len(&self) -> usize {
        self.len.min(MOST_CELLS)
    }

    pub fn corner_count(&self) -> usize {
        self.corner_count
    }

    pub fn has_room_for(&self, corner_count: usize) -> bool {
        self.len == 0 || (self.len < MOST_CELLS && corner_count == self.corner_count)
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline]
    pub fn push(&mut self, name: u64, numbers: &[i64], corners: &[Point], is_flat: bool) {
        let cell = self.len;
 self.are_flat[cell] = is_flat;
        self.corner_count = corners.len();
        self.names[cell] = name;
        self.numbers[cell].iter_mut().zip(numbers).for_each(|(kept, number)| *kept = *number);
        self.corners.iter_mut().zip(corners).for_each(|(kept, corner)| kept.set(cell, *corner));
        self.len += 1;
    }

    pub fn measure(&mut self) {
        self.measure_faces();
        self.measure_bodies();
        self.measure_edges();
    }

    fn measure_faces(&mut self) {
        let cells = 0..self.len();
        for (faces, side) in self.faces.iter_mut().zip(faces_of(self.corner_count)) {
            let [a, b, c, d] = [0, 1, 2, side.len() - 1].map(|turn| &self.corners[side[turn]]);
            if side.len() == 3 {
                for cell in cells.clone() {
                    faces.set(
                        cell,
                        FaceGeometry::of_triangle([a.get(cell), b.get(cell), c.get(cell)]),
                    );
                }
            } else {
                for cell in cells.clone() {
                    let corners = [a.get(cell), b.get(cell), c.get(cell), d.get(cell)];
                    faces.set(cell, FaceGeometry::of_quadrangle(corners));
                }
            }
        }
    }

    fn measure_bodies(&mut self) {
        let cells = 0..self.len();
        let all_faces = &mut self.faces[..faces_of(self.corner_count).len()];
        let share = (all_faces.len() as f64).recip();
        let [mut apexes, mut moments, mut centroids] = [Points::zeroed(); 3];
        let mut sizes: Each = Zeroable::zeroed();
        for faces in &*all_faces {
            for cell in cells.clone() {
                apexes.set(cell, plus(apexes.get(cell), times(faces.centres.get(cell), share)));
            }
        }
        for faces in &*all_faces {
            for cell in cells.clone() {
                let (size, moment) = Body::cone(apexes.get(cell), &faces.get(cell));
                sizes[cell] += size;
                moments.set(cell, plus(moments.get(cell), moment));
            }
        }
        for cell in cells.clone() {
            let body = Body::of_cones(apexes.get(cell), (sizes[cell], moments.get(cell)));
            self.volumes[cell] = body.volume;
            centroids.set(cell, body.centroid);
        }
        for faces in all_faces {
            for cell in cells.clone() {
                let body = Body { volume: self.volumes[cell], centroid: centroids.get(cell) };
                let (height, along) = body.way_from(&faces.get(cell));
                faces.heights[cell] = height;
                faces.alongs.set(cell, along);
            }
        }
    }

    fn measure_edges(&mut self) {
        const ANGLES: [([Angle; 24], usize); 4] =
            [angles_of(4), angles_of(5), angles_of(6), angles_of(8)];
        let cells = 0..self.len();
        let [mut shortest, mut longest] = [[f64::INFINITY; MOST_CELLS], [0.0; MOST_CELLS]];
        for (edge, &[from, to]) in edges_of(self.corner_count).iter().enumerate() {
            let [from, to] = [&self.corners[from], &self.corners[to]];
            let (vectors, inverse_squares) =
                (&mut self.edges[edge], &mut self.inverse_squares[edge]);
            for cell in cells.clone() {
                let vector = minus(to.get(cell), from.get(cell));
                let square = dot(vector, vector);
                vectors.set(cell, vector);
                inverse_squares[cell] = square.recip();
                shortest[cell] = lesser(shortest[cell], square);
                longest[cell] = greater(longest[cell], square);
            }
        }
        let mut of_quadrangles = [0.0; MOST_CELLS];
        let [mut least, mut largest] = [[1.0; MOST_CELLS], [-1.0; MOST_CELLS]];
        let (angles, count) = &ANGLES[self.corner_count.clamp(4, 7) - 4];
        for &Angle { edges, sign, in_triangle } in &angles[..*count] {
            let [one, other] = edges.map(|edge| (&self.edges[edge], &self.inverse_squares[edge]));
            let product = |cell: usize| dot(one.0.get(cell), other.0.get(cell));
            let square =
                |cell: usize| product(cell) * one.1[cell] * (product(cell) * other.1[cell]);
            if in_triangle {
                for cell in cells.clone() {
                    let signed = square(cell).copysign(sign * product(cell));
                    least[cell] = lesser(least[cell], signed);
                    largest[cell] = greater(largest[cell], signed);
                }
            } else {
                for cell in cells.clone() {
                    of_quadrangles[cell] = greater(of_quadrangles[cell], square(cell));
                }
            }
        }
        self.squares = [shortest, longest];
        self.of_quadrangles = of_quadrangles;
        self.of_triangles = [least, largest];
    }

    #[inline(always)]
    pub fn volume(&self, cell: usize) -> f64 {
        self.volumes[cell]
    }

    #[inline(always)]
    pub fn stance(&self, cell: usize, side: usize) -> Stance {
        let faces = &self.faces[side];
        Stance::new(faces.heights[cell], faces.alongs.get(cell), self.volumes[cell])
    }

    #[inline(always)]
    pub fn outline(&self, cell: usize) -> Outline {
        let worst = lesser(1.0, self.of_quadrangles[cell]).sqrt().asin() / FRAC_PI_2;
        let [shortest, longest] = [self.squares[0][cell].sqrt(), self.squares[1][cell].sqrt()];
        let mut outline = Outline { shortest, longest, skewness: worst };
        if shortest == 0.0 || worst > SURELY_CONVEX {
            let corners = self.corners[..self.corner_count].iter().map(|corner| corner.get(cell));
            outline = Outline::of_faces(&corners.collect::<Polygon>());
        } else if self.corner_count < 8 {
            let angle = |squares: &Each| {
                lesser(1.0, squares[cell].abs()).sqrt().copysign(squares[cell]).acos()
            };
            let [widest, narrowest] = self.of_triangles.each_ref().map(angle);
            outline.skewness = greater(worst, skewness(narrowest, widest, FRAC_PI_3));
        }
        if self.corner_count == 4 {
            let areas = [0, 1, 2, 3].map(|side| self.faces[side].areas.get(cell));
            outline.skewness = greater(outline.skewness, skewness_between(areas));
        }
        if self.are_flat[cell] { outline.flattened() } else { outline }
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
        let mut solids = Solids::zeroed();
        solids.push(0, &[], &corners, false);
        solids.measure();
        let [quick, plain] = [solids.outline(0), Outline::of_faces(&corners)];
        let stance = Body::within(&geometry).seen_from_face(&geometry[1]);
        (solids.stance(0, 1).height - stance.height).abs() < 1e-6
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
