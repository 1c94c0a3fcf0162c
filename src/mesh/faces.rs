//! The faces of each shape of cell, the keys by which they are matched, and their sizes.

use crate::plan::mix;

pub(crate) type Point = [f64; 3];
/// The corners of a face.
pub(crate) type Polygon = smallvec::SmallVec<[Point; 4]>;

/// The faces of the volume with this many corners, in the standard's order, with outward normals.
pub(crate) const fn faces_of(corners: usize) -> &'static [&'static [usize]] {
    match corners {
        4 => &[&[0, 2, 1], &[0, 1, 3], &[1, 2, 3], &[2, 0, 3]],
        5 => &[&[0, 3, 2, 1], &[0, 1, 4], &[1, 2, 4], &[2, 3, 4], &[3, 0, 4]],
        6 => &[&[0, 1, 4, 3], &[1, 2, 5, 4], &[2, 0, 3, 5], &[0, 2, 1], &[3, 4, 5]],
        _ => &[
            &[0, 3, 2, 1],
            &[0, 1, 5, 4],
            &[1, 2, 6, 5],
            &[2, 3, 7, 6],
            &[0, 4, 7, 3],
            &[4, 5, 6, 7],
        ],
    }
}

/// The key of a face with these distinct corners: the sum of their hashes, so it needs no sorting.
#[inline]
pub(crate) fn key(corners: impl Iterator<Item = u64>) -> u64 {
    corners.fold(0, |sum, corner| sum.wrapping_add(mix(corner)))
}

/// A key of 128 bits, which is long enough that a match needs no comparison of the corners.
///
/// A repeated corner counts once. A face that has collapsed to fewer than `least` corners has no key.
pub(crate) fn wide_key(corners: impl Iterator<Item = usize>, least: usize) -> Option<[u64; 2]> {
    let mut distinct: smallvec::SmallVec<[u64; 8]> =
        corners.map(|corner| corner as u64 + 1).collect();
    distinct.sort_unstable();
    distinct.dedup();
    (distinct.len() >= least)
        .then(|| [key(distinct.iter().copied()), key(distinct.iter().copied().map(mix))])
}

#[inline]
pub(crate) fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

#[inline]
pub(crate) fn plus(a: Point, b: Point) -> Point {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

#[inline]
pub(crate) fn times(vector: Point, factor: f64) -> Point {
    [vector[0] * factor, vector[1] * factor, vector[2] * factor]
}

#[inline]
pub(crate) fn unit(vector: Point) -> Point {
    let length = length(vector);
    vector.map(|part| part / length)
}

#[inline]
pub(crate) fn cross(a: Point, b: Point) -> Point {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline]
pub(crate) fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// A polygon's normal, with twice the polygon's area as its length.
pub(crate) fn area_vector(corners: &[Point]) -> Point {
    corners.windows(2).skip(1).fold([0.0; 3], |sum, edge| {
        plus(sum, cross(minus(edge[0], corners[0]), minus(edge[1], corners[0])))
    })
}

pub(crate) fn length(vector: Point) -> f64 {
    dot(vector, vector).sqrt()
}

pub(super) fn point(coordinates: &[f64], axes: usize, vertex: usize) -> Point {
    std::array::from_fn(|axis| if axis < axes { coordinates[vertex * axes + axis] } else { 0.0 })
}

pub(crate) fn mean(points: &[Point]) -> Point {
    points.iter().copied().fold([0.0; 3], plus).map(|sum| sum / points.len() as f64)
}

/// The ends of each edge of a polygon.
pub(crate) fn edges(corners: &[Point]) -> impl Iterator<Item = [Point; 2]> + Clone {
    (0..corners.len()).map(|corner| [corners[corner], corners[(corner + 1) % corners.len()]])
}

/// A polyhedron's volume, which is negative if its faces' normals point in.
pub(super) fn signed_volume(center: Point, faces: &[Polygon]) -> f64 {
    let pyramids = faces.iter().map(|face| dot(minus(mean(face), center), area_vector(face)));
    pyramids.sum::<f64>() / 6.0
}

/// A cell's volume, area or length. A warped face counts as a fan of triangles around its centre.
pub(super) fn volume(dimension: usize, center: Point, faces: &[Polygon]) -> f64 {
    match dimension {
        3 => signed_volume(center, faces).abs(),
        2 => {
            let triangles = faces
                .iter()
                .map(|edge| cross(minus(edge[0], center), minus(edge[edge.len() - 1], center)));
            length(triangles.fold([0.0; 3], plus)) / 2.0
        }
        _ => faces.iter().map(|end| length(minus(end[0], center))).sum(),
    }
}

/// A face's normal, with the face's size as its length.
///
/// In 2-D it lies in the plane of the edge and the cell's centre.
pub(super) fn normal(dimension: usize, center: Point, face: &[Point]) -> Point {
    let scaled = |vector: Point, size: f64| {
        vector.map(|part| if part == 0.0 { 0.0 } else { part * size / length(vector) })
    };
    match dimension {
        3 => area_vector(face).map(|twice| twice / 2.0),
        2 => {
            let edge = minus(face[face.len() - 1], face[0]);
            scaled(cross(edge, cross(minus(face[0], center), edge)), length(edge))
        }
        _ => scaled(minus(face[0], center), 1.0),
    }
}
