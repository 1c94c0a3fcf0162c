//! The definitions of quality, for one cell or one face. `docs/check.md` states them in words.

use std::f64::consts::{PI, TAU};

use bytemuck::{Pod, Zeroable};

use crate::check::data::shapes::{FaceGeometry, faces_of};
use crate::check::data::vectors::{greater, lesser};
use crate::mesh::faces::{Point, Polygon, area_vector, cross, dot, length, minus, plus, times};

/// The extremes of a cell's edges and angles.
#[derive(Clone, Copy)]
pub(in crate::check::data) struct Outline {
    /// Edges of no length do not count.
    pub shortest: f64,
    pub longest: f64,
    pub skewness: f64,
}

/// An outline in single precision, for the scratch file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(in crate::check::data) struct PackedOutline([f32; 4]);

impl From<PackedOutline> for Outline {
    fn from(PackedOutline(parts): PackedOutline) -> Self {
        let [shortest, longest, skewness, _] = parts.map(f64::from);
        Self { shortest, longest, skewness }
    }
}

/// How far angles depart from the ideal one, as a part of the way to 0° or to 180°.
pub(super) fn skewness(narrowest: f64, widest: f64, ideal: f64) -> f64 {
    greater((widest - ideal) / (PI - ideal), (ideal - narrowest) / ideal)
}

impl Outline {
    pub const EMPTY: Self = Self { shortest: f64::INFINITY, longest: 0.0, skewness: 0.0 };

    pub fn packed(self) -> PackedOutline {
        PackedOutline([self.shortest, self.longest, self.skewness, 0.0].map(|part| part as f32))
    }

    /// It is 1 for a cell that has collapsed to a point.
    #[inline]
    pub fn aspect_ratio(&self) -> f64 {
        greater(1.0, self.longest / self.shortest)
    }

    /// The outline of a solid without volume. Its faces alone may still look regular.
    pub fn flattened(self) -> Self {
        Self { skewness: greater(self.skewness, 1.0), ..self }
    }

    pub fn joined(self, other: Self) -> Self {
        Self {
            shortest: lesser(self.shortest, other.shortest),
            longest: greater(self.longest, other.longest),
            skewness: greater(self.skewness, other.skewness),
        }
    }

    /// A line has two corners. Neighbouring corners in one place count as one.
    pub fn of_polygon(corners: &[Point]) -> Self {
        let mut outline = Self::EMPTY;
        let mut directions = Polygon::new();
        for [from, to] in crate::mesh::faces::edges(corners) {
            let edge = minus(to, from);
            let size = length(edge);
            if size > 0.0 {
                outline = outline.joined(Self { shortest: size, longest: size, skewness: 0.0 });
                directions.push(times(edge, size.recip()));
            }
        }
        if directions.len() < 3 {
            let has_collapsed = corners.len() > 2;
            return Self { skewness: f64::from(u8::from(has_collapsed)), ..outline };
        }
        // A key grows from 0 to 4 as its angle grows to 360°, which saves an arc cosine at each corner.
        let normal = area_vector(corners);
        let mut keys = [4.0, 0.0];
        for [before, after] in crate::mesh::faces::edges(&directions) {
            let cosine = -dot(before, after).clamp(-1.0, 1.0);
            let is_concave = dot(cross(before, after), normal) < 0.0;
            let key = if is_concave { 3.0 + cosine } else { 1.0 - cosine };
            keys = [lesser(keys[0], key), greater(keys[1], key)];
        }
        let [narrowest, widest] =
            keys.map(|key| if key > 2.0 { TAU - (key - 3.0).acos() } else { (1.0 - key).acos() });
        let ideal = PI - TAU / directions.len() as f64;
        Self { skewness: skewness(narrowest, widest, ideal), ..outline }
    }

    /// That of a solid, face by face.
    pub fn of_faces(corners: &[Point]) -> Self {
        let mut outline = Self::EMPTY;
        for face in faces_of(corners.len()) {
            let mut polygon: Polygon = face.iter().map(|&corner| corners[corner]).collect();
            polygon.dedup();
            if polygon.len() > 1 && polygon.first() == polygon.last() {
                polygon.pop();
            }
            outline = outline.joined(Self::of_polygon(&polygon));
        }
        outline
    }
}

/// A cell's size and centroid. Only a volume can be negative.
pub(super) struct Body {
    pub volume: f64,
    pub centroid: Point,
}

impl Body {
    /// Adds up the cones from the mean of the faces' centres to each face.
    pub fn within(faces: &[FaceGeometry]) -> Self {
        let sum = faces.iter().fold([0.0; 3], |sum, face| plus(sum, face.centre));
        let apex = times(sum, (faces.len() as f64).recip());
        let cones = faces.iter().map(|face| Self::cone(apex, face));
        let add = |(a, b): (f64, Point), (c, d): (f64, Point)| (a + c, plus(b, d));
        Self::of_cones(apex, cones.fold((0.0, [0.0; 3]), add))
    }

    /// Six times a cone's volume, and that times the way from its apex to the centroid of its base.
    #[inline(always)]
    pub fn cone(apex: Point, base: &FaceGeometry) -> (f64, Point) {
        let arm = minus(base.centre, apex);
        let size = dot(arm, base.area);
        (size, times(plus(arm, base.to_centroid), size))
    }

    #[inline(always)]
    pub fn of_cones(apex: Point, (size, moment): (f64, Point)) -> Self {
        Self { volume: size / 6.0, centroid: plus(apex, times(moment, 0.75 / size)) }
    }

    #[inline(always)]
    pub fn seen_from_face(&self, face: &FaceGeometry) -> Stance {
        let (height, along) = self.way_from(face);
        Stance::new(height, along, self.volume)
    }

    /// The way from the middle of a face to the centroid: into the cell, and along the face.
    #[inline(always)]
    fn way_from(&self, face: &FaceGeometry) -> (f64, Point) {
        let arm = minus(self.centroid, face.centre);
        let square = dot(face.area, face.area);
        let outward = dot(arm, face.area) / square;
        let height = -outward * square.sqrt() * 1f64.copysign(self.volume);
        (height, minus(arm, times(face.area, outward)))
    }

    /// A surface in space is unfolded at the edge, so that its curvature does not count.
    pub fn seen_from_edge(&self, [from, to]: [Point; 2], normal: Point) -> Stance {
        let arm = minus(self.centroid, times(plus(from, to), 0.5));
        let direction = crate::mesh::faces::unit(minus(to, from));
        let across = cross(direction, arm);
        let height = length(across).copysign(dot(across, normal));
        Stance::new(height, times(direction, dot(arm, direction)), self.volume)
    }

    pub fn seen_from_end(&self) -> Stance {
        Stance::new(self.volume / 2.0, [0.0; 3], self.volume)
    }
}

/// Where a cell's centroid lies, as seen from the middle of one of its faces, and the cell's size.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stance {
    /// Along the normal, into the cell.
    pub height: f32,
    /// The rest of the way.
    along: [f32; 3],
    volume: f32,
}

impl Stance {
    #[inline(always)]
    pub fn new(height: f64, along: Point, volume: f64) -> Self {
        let along = [along[0] as f32, along[1] as f32, along[2] as f32];
        Self { height: height as f32, along, volume: volume.abs() as f32 }
    }

    /// The [key](angle_key) of the angle between the face's normal and the line between the centroids.
    #[inline(always)]
    pub fn non_orthogonality(&self, other: &Self) -> f64 {
        let height = f64::from(self.height) + f64::from(other.height);
        let apart = |axis: usize| f64::from(self.along[axis]) - f64::from(other.along[axis]);
        let along = [apart(0), apart(1), apart(2)];
        let square = dot(along, along);
        let sine_squared = square / (square + height * height);
        if height < 0.0 { 2.0 - sine_squared } else { sine_squared }
    }

    #[inline(always)]
    pub fn volume_ratio(&self, other: &Self) -> f64 {
        let own = f64::from(self.volume);
        let theirs = f64::from(other.volume);
        greater(own, theirs) / lesser(own, theirs)
    }
}

/// Stances whose like parts lie side by side, for vector instructions.
#[derive(Clone, Copy)]
pub(super) struct Stances<const N: usize>([[f32; N]; 5]);

impl<const N: usize> Stances<N> {
    pub const ZERO: Self = Self([[0.0; N]; 5]);

    #[inline(always)]
    pub fn get(&self, at: usize) -> Stance {
        let [heights, x, y, z, volumes] = &self.0;
        Stance { height: heights[at], along: [x[at], y[at], z[at]], volume: volumes[at] }
    }

    /// Each stance moves one place to the front. The last place then means nothing.
    #[inline(always)]
    pub fn shifted(&self) -> Self {
        let mut shifted = *self;
        for (to, from) in shifted.0.iter_mut().zip(&self.0) {
            to[..N - 1].copy_from_slice(&from[1..]);
        }
        shifted
    }

    #[inline(always)]
    pub fn set(&mut self, at: usize, stance: &Stance) {
        let [heights, x, y, z, volumes] = &mut self.0;
        heights[at] = stance.height;
        [x[at], y[at], z[at]] = stance.along;
        volumes[at] = stance.volume;
    }
}

/// A number that grows from 0 to 2 with an angle in degrees, and needs no trigonometry to find.
pub(super) fn angle_key(degrees: f64) -> f64 {
    let sine_squared = degrees.clamp(0.0, 180.0).to_radians().sin().powi(2);
    if degrees > 90.0 { 2.0 - sine_squared } else { sine_squared }
}

pub(super) fn angle_of_key(key: f64) -> f64 {
    if key > 1.0 { 180.0 - angle_of_key(2.0 - key) } else { key.sqrt().asin().to_degrees() }
}
