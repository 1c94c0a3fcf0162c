//! Cells with their vertices and faces.

use super::agreement::on_any_rank;
use super::faces::faces_of;
use crate::comm::{Ragged, Route, Team};
use crate::error::{Result, ensure, error};
use crate::sids::ElementType;

/// A list of cells. They have one dimension, but may be of any types.
///
/// ```
/// # use parcgns::{ElementType, mesh::Cells};
/// let mut cells = Cells::new(2);
/// cells.push(ElementType::Tri3, &[0, 1, 2])?;
/// cells.push(ElementType::Quad4, &[1, 3, 4, 2])?;
/// assert_eq!(cells.offsets(), [0, 3, 7]);
/// # Ok::<(), parcgns::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Cells {
    dimension: usize,
    pub(super) types: Vec<ElementType>,
    /// In a mesh these are local numbers. While cells move between ranks, they are ids.
    pub(super) vertices: Ragged<usize>,
    /// For a polyhedron, each face's size and then its corners, as positions among the cell's
    /// vertices. There are no rows until there is a polyhedron.
    shapes: Ragged<u32>,
}

/// One cell.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'c> {
    pub(super) dimension: usize,
    element_type: ElementType,
    vertices: &'c [usize],
    shape: &'c [u32],
}

impl Cells {
    /// An empty list for cells of dimension 1, 2 or 3. [`Mesh::new`](super::Mesh::new) refuses any other.
    pub fn new(dimension: usize) -> Self {
        Self {
            dimension,
            types: Vec::new(),
            vertices: Ragged::default(),
            shapes: Ragged::default(),
        }
    }

    /// Adds a cell with its vertices in the standard's order. `Ngon` is a polygon.
    ///
    /// ```
    /// # use parcgns::{ElementType, mesh::Cells};
    /// let mut cells = Cells::new(3);
    /// cells.push(ElementType::Tetra4, &[0, 1, 2, 3])?;
    /// assert!(cells.push(ElementType::Tri3, &[0, 1, 2]).is_err());
    /// # Ok::<(), parcgns::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if the type has another dimension than the list, or another number of vertices.
    pub fn push(&mut self, element_type: ElementType, vertices: &[usize]) -> Result<()> {
        let given = vertices.len();
        match element_type.vertex_count() {
            Some(count) => ensure!(
                given == count,
                InvalidArgument,
                "expected {count} vertices for a {element_type}, but got {given}"
            ),
            None if element_type == ElementType::Ngon => ensure!(
                given >= 3,
                InvalidArgument,
                "expected at least 3 vertices for a polygon, but got {given}"
            ),
            None => {
                return Err(error!(
                    InvalidArgument,
                    "expected the type of a cell that is given by its vertices, but got {element_type}"
                ));
            }
        }
        ensure!(
            element_type.dimension() == Some(self.dimension),
            InvalidArgument,
            "expected a cell of dimension {}, but got a {element_type}",
            self.dimension
        );
        self.push_row(element_type, vertices.iter().copied(), &[]);
        Ok(())
    }

    /// Adds a polyhedron. Each face lists its corners in the order that makes its normal point out.
    ///
    /// ```
    /// let mut cells = parcgns::mesh::Cells::new(3);
    /// cells.push_polyhedron([[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]])?;
    /// assert_eq!(cells.at(0).face_count(), 4);
    /// # Ok::<(), parcgns::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if there are fewer than 2 faces, or a face has too few corners.
    pub fn push_polyhedron<F: IntoIterator<Item = usize>>(
        &mut self,
        faces: impl IntoIterator<Item = F>,
    ) -> Result<()> {
        let fewest_corners = self.dimension.max(2);
        let mut vertices = Vec::new();
        let mut shape = Vec::new();
        let mut count = 0;
        let mut positions = hashbrown::HashMap::new();
        for face in faces {
            let start = shape.len();
            shape.push(0);
            shape.extend(face.into_iter().map(|vertex| {
                *positions.entry(vertex).or_insert_with(|| {
                    vertices.push(vertex);
                    vertices.len() as u32 - 1
                })
            }));
            let corners = shape.len() - start - 1;
            shape[start] = corners as u32;
            count += 1;
            ensure!(
                corners >= fewest_corners,
                InvalidArgument,
                "expected at least {fewest_corners} corners for each face of a polyhedron, but got {corners}"
            );
        }
        ensure!(
            count >= 2,
            InvalidArgument,
            "expected at least 2 faces for a polyhedron, but got {count}"
        );
        self.push_row(ElementType::Nface, vertices, &shape);
        Ok(())
    }

    pub(super) fn push_row(
        &mut self,
        element_type: ElementType,
        vertices: impl IntoIterator<Item = usize>,
        shape: &[u32],
    ) {
        if !shape.is_empty() {
            self.shapes.offsets.resize(self.len() + 1, self.shapes.values.len());
            self.shapes.push(shape.iter().copied());
        }
        self.types.push(element_type);
        self.vertices.push(vertices);
    }

    /// Replaces each vertex `v` by `ids[v]`.
    pub(super) fn replace_vertices_by_ids(&mut self, ids: &[u64]) {
        for vertex in &mut self.vertices.values {
            *vertex = ids[*vertex] as usize;
        }
    }

    /// No cell from this number on is a polyhedron.
    pub(super) fn polyhedra_end(&self) -> usize {
        self.shapes.len()
    }

    pub(super) fn polyhedron_faces_mut(&mut self, cell: usize) -> Vec<&mut [u32]> {
        let mut rest = self.shapes.row_mut(cell);
        std::iter::from_fn(|| {
            rest.split_off_first_mut().and_then(|&mut size| rest.split_off_mut(..size as usize))
        })
        .collect()
    }

    /// 3 for volumes, 2 for surfaces, 1 for lines.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.types.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    /// The cell with this number.
    ///
    /// # Panics
    /// If there is none, as indexing does.
    pub fn at(&self, cell: usize) -> Cell<'_> {
        let shape = if cell < self.shapes.len() { self.shapes.row(cell) } else { &[] };
        Cell {
            dimension: self.dimension,
            element_type: self.types[cell],
            vertices: self.vertices.row(cell),
            shape,
        }
    }

    /// All cells, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Cell<'_>> + Clone {
        (0..self.len()).map(|cell| self.at(cell))
    }

    /// Cell `k` has `vertices()[offsets()[k]..offsets()[k + 1]]`.
    pub fn offsets(&self) -> &[usize] {
        &self.vertices.offsets
    }

    /// The vertices of all cells, end to end.
    pub fn vertices(&self) -> &[usize] {
        &self.vertices.values
    }

    /// Sends each cell along the route, and returns the cells that arrive. Collective.
    pub(super) fn send(&self, team: &Team, route: &Route) -> Self {
        let codes: Vec<u8> = self.types.iter().map(|element_type| element_type.code()).collect();
        let arrived_codes = route.forward(team, 1, &codes).into_iter();
        let types = arrived_codes.filter_map(|code| ElementType::from_code(code.into())).collect();
        let vertices = route.forward_lists(team, |cell| self.vertices.row(cell));
        let shapes = if on_any_rank(team, self.polyhedra_end() > 0) {
            route.forward_lists(team, |cell| self.at(cell).shape)
        } else {
            Ragged::default()
        };
        Self { dimension: self.dimension, types, vertices, shapes }
    }

    pub(super) fn extend<'c>(&mut self, cells: impl Iterator<Item = Cell<'c>>) {
        for cell in cells {
            self.push_row(cell.element_type, cell.vertices.iter().copied(), cell.shape);
        }
    }
}

impl<'c> Cell<'c> {
    /// A cell that is no polyhedron, and has as many nodes as its type needs.
    #[cfg(feature = "cli")]
    pub(crate) fn of_nodes(
        dimension: usize,
        element_type: ElementType,
        vertices: &'c [usize],
    ) -> Self {
        Self { dimension, element_type, vertices, shape: &[] }
    }

    /// `Ngon` for a polygon, and `Nface` for a cell that is given by its faces.
    pub fn element_type(self) -> ElementType {
        self.element_type
    }

    /// The vertices, in the standard's order. A polyhedron lists each vertex once, in no particular order.
    pub fn vertices(self) -> &'c [usize] {
        self.vertices
    }

    /// The vertices without those on edges, on faces and inside.
    pub fn corners(self) -> &'c [usize] {
        &self.vertices[..self.element_type.corner_count().unwrap_or(self.vertices.len())]
    }

    /// The number of faces, which are edges in 2-D and ends in 1-D.
    pub fn face_count(self) -> usize {
        match self.dimension {
            _ if !self.shape.is_empty() => self.polyhedron_faces().count(),
            3 => faces_of(self.corners().len()).len(),
            _ => self.corners().len(),
        }
    }

    /// The corners of a face, in the order that makes its normal point out.
    ///
    /// Faces count from 0, in the standard's order.
    ///
    /// ```
    /// # let mut cells = parcgns::mesh::Cells::new(3);
    /// cells.push(parcgns::ElementType::Tetra4, &[10, 11, 12, 13])?;
    /// assert!(cells.at(0).face(0).eq([10, 12, 11]));
    /// # Ok::<(), parcgns::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such face.
    pub fn face(self, face: usize) -> impl Iterator<Item = usize> + Clone + use<'c> {
        let count = self.corners().len();
        // One of these three gets the corners' positions among the vertices, and the others stay empty.
        let mut of_polyhedron: &[u32] = &[];
        let mut of_standard_volume: &[usize] = &[];
        let mut of_outline = 0..0;
        if !self.shape.is_empty() {
            of_polyhedron = self.polyhedron_faces().nth(face).expect("the cell has that face");
        } else if self.dimension == 3 {
            of_standard_volume = faces_of(count)[face];
        } else {
            assert!(face < count, "the cell has no face {face}");
            of_outline = face..face + self.dimension;
        }
        let positions = of_polyhedron
            .iter()
            .map(|&position| position as usize)
            .chain(of_standard_volume.iter().copied())
            .chain(of_outline.map(move |position| position % count));
        positions.map(move |position| self.vertices[position])
    }

    /// A face with fewer distinct corners has collapsed.
    pub(super) fn fewest_face_corners(self) -> usize {
        self.dimension
    }

    fn polyhedron_faces(self) -> impl Iterator<Item = &'c [u32]> {
        let mut rest = self.shape;
        std::iter::from_fn(move || {
            let size = *rest.split_off_first()?;
            rest.split_off(..size as usize)
        })
    }
}
