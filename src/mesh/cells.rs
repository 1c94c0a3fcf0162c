//! Cells with their vertices and faces.

use super::faces::faces_of;
use crate::comm::{Ragged, Route, Team};
use crate::error::{Result, ensure};
use crate::sids::ElementType;

/// Cells of one dimension and any types.
#[derive(Clone, Debug, PartialEq)]
pub struct Cells {
    dimension: usize,
    pub(super) types: Vec<ElementType>,
    /// Local numbers in a mesh, and ids while cells travel.
    pub(super) vertices: Ragged<usize>,
    /// For a polyhedron, each face's size and then its corners, as positions among the cell's
    /// vertices. There are no rows until there is a polyhedron.
    shapes: Ragged<u32>,
}

/// One cell.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'c> {
    dimension: usize,
    element_type: ElementType,
    vertices: &'c [usize],
    shape: &'c [u32],
}

impl Cells {
    /// No cells yet, of the dimension 1, 2 or 3. [`Mesh::new`](super::Mesh::new) refuses any other.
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
    /// Fails if the type has another dimension or number of vertices.
    pub fn push(&mut self, element_type: ElementType, vertices: &[usize]) -> Result<()> {
        let fits = element_type
            .vertex_count()
            .map_or(element_type == ElementType::Ngon && vertices.len() >= 3, |count| {
                count == vertices.len()
            });
        ensure!(
            fits && element_type.dimension() == Some(self.dimension),
            InvalidArgument,
            "a {element_type} with {} vertices cannot be a cell of dimension {}",
            vertices.len(),
            self.dimension
        );
        self.push_row(element_type, vertices.iter().copied(), &[]);
        Ok(())
    }

    /// Adds a polyhedron, from the corners of its faces in the order that makes their normals point out.
    ///
    /// Fails if there are too few faces or corners.
    pub fn push_polyhedron<F: IntoIterator<Item = usize>>(
        &mut self,
        faces: impl IntoIterator<Item = F>,
    ) -> Result<()> {
        let (mut vertices, mut shape, mut count) = (Vec::new(), Vec::new(), 0);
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
            (shape[start], count) = ((shape.len() - start - 1) as u32, count + 1);
            ensure!(
                shape[start] as usize >= self.dimension.max(2),
                InvalidArgument,
                "a face of {} corners cannot bound a cell of dimension {}",
                shape[start],
                self.dimension
            );
        }
        ensure!(count >= 2, InvalidArgument, "a polyhedron cannot have {count} faces");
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

    /// The cells from this one on are not given by their faces.
    pub(super) fn listed_len(&self) -> usize {
        self.shapes.len()
    }

    pub(super) fn listed_faces_mut(&mut self, cell: usize) -> Vec<&mut [u32]> {
        let mut rest =
            &mut self.shapes.values[self.shapes.offsets[cell]..self.shapes.offsets[cell + 1]];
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

    /// The vertices of all, end to end.
    pub fn vertices(&self) -> &[usize] {
        &self.vertices.values
    }

    /// Sends the cell `which(item)` for each item of the route. Collective.
    pub(super) fn send(
        &self,
        team: &Team,
        route: &Route,
        count: usize,
        which: impl Fn(usize) -> usize,
    ) -> Self {
        let codes: Vec<u8> = (0..count).map(|item| self.types[which(item)].code()).collect();
        let types = route
            .forward(team, 1, &codes)
            .into_iter()
            .filter_map(|code| ElementType::from_code(code.into()))
            .collect();
        let vertices = route.forward_lists(team, |item| self.vertices.row(which(item)));
        let mut any_shapes = [self.shapes.len() as i64];
        team.max(&mut any_shapes);
        let shapes = if any_shapes[0] > 0 {
            route.forward_lists(team, |item| self.at(which(item)).shape)
        } else {
            Ragged::default()
        };
        Self { dimension: self.dimension, types, vertices, shapes }
    }

    pub(super) fn extend<'c>(&mut self, cells: impl Iterator<Item = Cell<'c>>) {
        cells.for_each(|cell| {
            self.push_row(cell.element_type, cell.vertices.iter().copied(), cell.shape)
        });
    }
}

impl<'c> Cell<'c> {
    /// `Ngon` for a polygon, and `Nface` for a cell that is given by its faces.
    pub fn element_type(self) -> ElementType {
        self.element_type
    }

    /// In the standard's order. A polyhedron's are distinct, and in no order that means anything.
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
            _ if !self.shape.is_empty() => self.listed_faces().count(),
            3 => faces_of(self.corners().len()).len(),
            _ => self.corners().len(),
        }
    }

    /// The corners of a face, which make its normal point out. Faces count from 0, in the standard's order.
    ///
    /// # Panics
    /// If there is no such face.
    pub fn face(self, face: usize) -> impl Iterator<Item = usize> + Clone + use<'c> {
        let count = self.corners().len();
        let (listed, tabled, around): (&[u32], &[usize], _) = match self.dimension {
            _ if !self.shape.is_empty() => {
                (self.listed_faces().nth(face).expect("the cell has that face"), &[], 0..0)
            }
            3 => (&[], faces_of(count)[face], 0..0),
            dimension => {
                assert!(face < count, "the cell has no face {face}");
                (&[], &[], face..face + dimension)
            }
        };
        let positions = listed
            .iter()
            .map(|&position| position as usize)
            .chain(tabled.iter().copied())
            .chain(around.map(move |position| position % count));
        positions.map(move |position| self.vertices[position])
    }

    /// A face with fewer distinct corners has collapsed.
    pub(super) fn least_corners(self) -> usize {
        self.dimension
    }

    fn listed_faces(self) -> impl Iterator<Item = &'c [u32]> {
        let mut rest = self.shape;
        std::iter::from_fn(move || {
            let size = *rest.split_off_first()?;
            rest.split_off(..size as usize)
        })
    }
}
