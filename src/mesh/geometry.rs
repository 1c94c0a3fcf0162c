//! What a finite-volume loop needs: volumes, centroids, normals, and what lies beyond each face.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::faces::{self, Point, Polygon, cross, dot, length, mean, minus, plus, times};
use super::{Boundary, Mesh};
use crate::sids::{ElementType, Location};

/// A face of one of this rank's own cells, with what lies beyond it.
///
/// ```no_run
/// # fn example(mesh: &parcgns::mesh::Mesh) {
/// for face in mesh.faces() {
///     match (face.neighbour, face.boundary) {
///         (Some(cell), _) => println!("cell {} meets cell {cell}", face.cell),
///         (None, Some(on)) => println!("cell {} meets {}", face.cell, mesh.boundaries()[on.boundary].name),
///         (None, None) => println!("cell {} is open", face.cell),
///     }
/// }
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Face {
    /// The cell's local number.
    pub cell: usize,
    /// Which of the cell's faces it is, from 0.
    pub face: usize,
    /// The local number of the cell on the other side, if this rank has it.
    pub neighbour: Option<usize>,
    /// The boundary that the face is on. A face with a neighbour has one too if it is a baffle, for example.
    pub boundary: Option<OnBoundary>,
    /// It points out of the cell, even if that is inside out. Its length is the face's area.
    pub normal: [f64; 3],
    /// The centre of the face's area.
    pub centroid: [f64; 3],
}

/// Where a face is listed among the boundaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OnBoundary {
    /// The boundary's position among the mesh's.
    pub boundary: usize,
    /// The face's position among that boundary's faces.
    pub position: usize,
}

/// The boundary of each cell's face that has one.
///
/// Where boundaries overlap, a condition on faces comes before one on vertices. Of those, the one with
/// the fewest points wins, since a large one may name the corners of a face only by chance.
pub(super) fn boundaries_by_face(boundaries: &[Boundary]) -> HashMap<(usize, usize), OnBoundary> {
    let mut order: Vec<usize> = (0..boundaries.len()).collect();
    order.sort_by_key(|&boundary| {
        let Boundary { kind, location, point_set, .. } = &boundaries[boundary];
        let points = point_set.as_ref().map_or(0, |set| set.len);
        (kind.is_none(), *location == Location::Vertex, points)
    });
    let mut by_face = HashMap::new();
    for boundary in order {
        for (position, side) in boundaries[boundary].faces.iter().enumerate() {
            by_face.entry((side.cell, side.face)).or_insert(OnBoundary { boundary, position });
        }
    }
    by_face
}

/// A cell with straight edges. A warped face counts as a fan of triangles around the mean of its corners.
pub(crate) struct CellShape {
    pub dimension: usize,
    /// A point in the middle.
    pub center: Point,
    pub faces: SmallVec<[Polygon; 6]>,
}

impl CellShape {
    pub fn volume(&self) -> f64 {
        faces::volume(self.dimension, self.center, &self.faces)
    }

    pub fn centroid(&self) -> Point {
        let arm = |point: Point| minus(point, self.center);
        let mut weighted = WeightedMean::default();
        match self.dimension {
            3 => {
                for face in &self.faces {
                    let middle = arm(mean(face));
                    for [from, to] in faces::edges(face).map(|ends| ends.map(arm)) {
                        let tetrahedron = times(plus(middle, plus(from, to)), 0.25);
                        weighted.add(tetrahedron, dot(middle, cross(from, to)));
                    }
                }
            }
            2 => {
                let edges = self.faces.iter().map(|edge| [edge[0], edge[edge.len() - 1]]);
                return centroid_of_fan(self.center, edges);
            }
            _ => {}
        }
        plus(self.center, weighted.mean())
    }

    /// 1, or -1 if the order of the faces' corners makes their normals point in.
    pub fn handedness(&self) -> f64 {
        if self.dimension == 3 {
            faces::signed_volume(self.center, &self.faces).signum()
        } else {
            1.0
        }
    }

    pub fn outward_normal(&self, face: usize) -> Point {
        times(faces::normal(self.dimension, self.center, &self.faces[face]), self.handedness())
    }

    /// The faces, as yet with nothing beyond them.
    pub fn faces_of(&self, cell: usize) -> impl Iterator<Item = Face> {
        let handedness = self.handedness();
        self.faces.iter().enumerate().map(move |(face, corners)| Face {
            cell,
            face,
            neighbour: None,
            boundary: None,
            normal: times(faces::normal(self.dimension, self.center, corners), handedness),
            centroid: face_centroid(corners),
        })
    }
}

#[derive(Default)]
struct WeightedMean {
    sum: Point,
    weight: f64,
}

impl WeightedMean {
    fn add(&mut self, point: Point, weight: f64) {
        self.sum = plus(self.sum, times(point, weight));
        self.weight += weight;
    }

    /// The origin, if nothing has any weight.
    fn mean(&self) -> Point {
        if self.weight == 0.0 { [0.0; 3] } else { self.sum.map(|part| part / self.weight) }
    }
}

/// The centroid of the triangles between a point and some edges. Those that fold back count as negative.
fn centroid_of_fan(middle: Point, edges: impl Iterator<Item = [Point; 2]> + Clone) -> Point {
    let arms = edges.map(|ends| ends.map(|end| minus(end, middle)));
    let normal = arms.clone().map(|[from, to]| cross(from, to)).fold([0.0; 3], plus);
    let mut weighted = WeightedMean::default();
    for [from, to] in arms {
        weighted.add(
            plus(from, to).map(|sum| sum / 3.0),
            dot(cross(from, to), normal) / length(normal).max(f64::MIN_POSITIVE),
        );
    }
    plus(middle, weighted.mean())
}

pub(crate) fn face_centroid(corners: &[Point]) -> Point {
    if corners.len() <= 3 {
        mean(corners)
    } else {
        centroid_of_fan(mean(corners), faces::edges(corners))
    }
}

impl Mesh {
    /// A vertex's position. Axes that the zone lacks are 0.
    pub fn point(&self, vertex: usize) -> [f64; 3] {
        faces::point(&self.coordinates, self.layout.axes, vertex)
    }

    pub(super) fn points(&self, vertices: impl Iterator<Item = usize>) -> Polygon {
        vertices.map(|vertex| self.point(vertex)).collect()
    }

    pub(super) fn shape(&self, cell: usize) -> CellShape {
        let shape = self.cells.at(cell);
        let faces: SmallVec<[Polygon; 6]> =
            (0..shape.face_count()).map(|face| self.points(shape.face(face))).collect();
        // The order of a polyhedron's corners depends on the file's signs, and so would the last bits of their mean.
        let center = match shape.element_type() {
            ElementType::Nface => mean(&faces.iter().map(|face| mean(face)).collect::<Vec<_>>()),
            _ => self.center(cell),
        };
        CellShape { dimension: self.cells.dimension(), center, faces }
    }

    /// The mean of a cell's corners.
    pub fn center(&self, cell: usize) -> [f64; 3] {
        mean(&self.points(self.cells.at(cell).corners().iter().copied()))
    }

    /// The centre of a cell's volume, area or length, with straight edges between its corners.
    pub fn centroid(&self, cell: usize) -> [f64; 3] {
        self.shape(cell).centroid()
    }

    /// A cell's volume, area or length, with straight edges between its corners.
    pub fn volume(&self, cell: usize) -> f64 {
        self.shape(cell).volume()
    }

    /// The centre of the area of a cell's face.
    pub fn face_centroid(&self, cell: usize, face: usize) -> [f64; 3] {
        face_centroid(&self.points(self.cells.at(cell).face(face)))
    }

    /// The outward normal of a cell's face. Its length is the face's area.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, side: parcgns::mesh::BoundaryFace, pressure: f64) -> parcgns::Result<()> {
    /// let normal = mesh.face_normal(side.cell, side.face);
    /// let force = normal.map(|component| pressure * component);
    /// # Ok(()) }
    /// ```
    pub fn face_normal(&self, cell: usize, face: usize) -> [f64; 3] {
        let corners = self.points(self.cells.at(cell).face(face));
        faces::normal(self.cells.dimension(), self.center(cell), &corners)
    }

    /// The faces between two local cells. Each side is a cell and that cell's number for the face. Local.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh) -> parcgns::Result<()> {
    /// for [(left, face), (right, _)] in mesh.interior_faces() {
    ///     println!("from {left} to {right}: {:?}", mesh.face_normal(left, face));
    /// }
    /// # Ok(()) }
    /// ```
    pub fn interior_faces(&self) -> Vec<[(usize, usize); 2]> {
        let mut sides = Vec::new();
        for (number, cell) in self.cells.iter().enumerate() {
            for face in 0..cell.face_count() {
                if let Some(key) = faces::wide_key(cell.face(face), cell.fewest_face_corners()) {
                    sides.push((key, (number, face)));
                }
            }
        }
        sides.sort_unstable();
        let mut pairs = Vec::new();
        for face in sides.chunk_by(|(one, _), (other, _)| one == other) {
            if let [(_, first), (_, second), ..] = *face {
                pairs.push([first, second]);
            }
        }
        pairs.sort_unstable();
        pairs
    }

    /// Each face of each of this rank's own cells, in order, with what lies beyond it. Local.
    ///
    /// A face between two such cells is listed for both, and one that has collapsed is left out. The mesh
    /// needs a layer of ghosts for a face to have a neighbour on another rank, or beyond a periodic boundary.
    /// A loop that adds up fluxes in this order gives the same bits on any number of ranks.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, flux: impl Fn(usize, usize, [f64; 3]) -> f64) {
    /// let mut outflow = vec![0.0; mesh.cells().len()];
    /// for face in mesh.faces() {
    ///     outflow[face.cell] += flux(face.cell, face.neighbour.unwrap_or(face.cell), face.normal);
    /// }
    /// # }
    /// ```
    pub fn faces(&self) -> Vec<Face> {
        let mut neighbours = Vec::new();
        for [one, other] in self.interior_faces() {
            neighbours.extend([(one, other.0), (other, one.0)]);
        }
        neighbours.sort_unstable();
        let mut neighbours = neighbours.into_iter().peekable();
        let boundaries = boundaries_by_face(&self.boundaries);
        let mut all = Vec::new();
        for (number, cell) in self.owned_cells().enumerate() {
            for mut face in self.shape(number).faces_of(number) {
                let side = (number, face.face);
                face.neighbour =
                    neighbours.next_if(|&(next, _)| next == side).map(|(_, cell)| cell);
                face.boundary = boundaries.get(&side).copied();
                if faces::wide_key(cell.face(face.face), cell.fewest_face_corners()).is_some() {
                    all.push(face);
                }
            }
        }
        all
    }
}
