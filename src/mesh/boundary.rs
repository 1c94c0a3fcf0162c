//! One rank's part of a boundary condition, and the values that go with it.

use super::Mesh;
use super::distribution::{Homes, read_at_home};
use crate::error::{Result, ensure};
use crate::read::{self, Array};
use crate::sids::boundary::BoundaryKind;
use crate::sids::points::PointRange;
use crate::sids::{Location, View};

/// A boundary condition, or a section of faces that no condition names.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Boundary {
    /// The name of the condition or the section.
    pub name: String,
    /// The type, which may be that of the family. `None` if there is no condition.
    pub kind: Option<BoundaryKind>,
    /// The main family.
    pub family: Option<String>,
    /// Which list [`data`](Self::data) goes with: `FaceCenter` for `faces` in any dimension,
    /// `Vertex` for `vertices`, `EdgeCenter` for `edges`, and `CellCenter` for `cells`.
    pub location: Location,
    /// Faces of this rank's own cells. For a condition on vertices, the outer faces with all their corners in it.
    pub faces: Vec<BoundaryFace>,
    /// For a condition on vertices, those that this rank has, copies included.
    pub vertices: Vec<usize>,
    /// For a condition on the edges of volumes, those whose ends this rank's own cells use.
    pub edges: Vec<[usize; 2]>,
    /// For a condition on cells, those of this rank's own.
    pub cells: Vec<usize>,
    /// In a structured zone, the part of the condition's range that is on this rank, in the file's indices.
    pub range: Option<PointRange>,
    /// The arrays of the condition's data sets, and its normals.
    pub data: Vec<BoundaryData>,
}

/// A face, as a side of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct BoundaryFace {
    /// The cell's local number.
    pub cell: usize,
    /// Which of the cell's faces it is, from 0.
    pub face: usize,
    /// A face between two cells comes once for each. This marks the cell with the higher id.
    pub is_second_side: bool,
}

/// Values for each face, vertex, edge or cell of a boundary.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BoundaryData {
    /// The array's path under its condition: `InwardNormalList`, or the like of `Set/DirichletData/Temperature`.
    pub path: String,
    /// The number of values of each.
    pub components: usize,
    /// A value that the file gives once for all is repeated.
    pub values: Vec<f64>,
}

impl BoundaryData {
    /// One value for each face. `path` is the like of `Set/DirichletData/Temperature`.
    pub fn new(path: &str, values: Vec<f64>) -> Self {
        Self { path: path.to_owned(), components: 1, values }
    }
}

pub(super) const NORMALS: &str = "InwardNormalList";

impl Boundary {
    /// A condition on faces, each given as a cell and one of its faces, for [`Mesh::add_boundary`].
    pub fn new(
        name: &str,
        kind: BoundaryKind,
        faces: impl IntoIterator<Item = (usize, usize)>,
    ) -> Self {
        let faces = faces
            .into_iter()
            .map(|(cell, face)| BoundaryFace { cell, face, is_second_side: false })
            .collect();
        Self { kind: Some(kind), faces, ..Self::empty(name.to_owned()) }
    }

    /// A condition on these local vertices.
    pub fn on_vertices(
        name: &str,
        kind: BoundaryKind,
        vertices: impl IntoIterator<Item = usize>,
    ) -> Self {
        Self {
            location: Location::Vertex,
            vertices: vertices.into_iter().collect(),
            ..Self::new(name, kind, [])
        }
    }

    pub(super) fn empty(name: String) -> Self {
        let (faces, vertices, edges, cells, data) = Default::default();
        Self {
            name,
            kind: None,
            family: None,
            location: Location::FaceCenter,
            faces,
            vertices,
            edges,
            cells,
            range: None,
            data,
        }
    }

    pub(super) fn of(condition: &read::Boundary<'_>) -> Result<Self> {
        let family = condition.family_names()?.into_iter().next();
        Ok(Self { kind: Some(condition.kind()?), family, ..Self::empty(condition.name()) })
    }

    /// The length of the list that the data goes with.
    pub(crate) fn len(&self) -> usize {
        match self.location {
            Location::Vertex => self.vertices.len(),
            Location::EdgeCenter => self.edges.len(),
            Location::CellCenter => self.cells.len(),
            _ => self.faces.len(),
        }
    }

    /// All that must be the same on every rank.
    pub(super) fn describe(&self) -> String {
        let data: Vec<_> = self.data.iter().map(|data| (&data.path, data.components)).collect();
        format!(
            "{:?}, {:?} at {} in the family {:?}, with the data {data:?}",
            self.name, self.kind, self.location, self.family
        )
    }

    pub(super) fn check(&self, mesh: &Mesh) -> Result<()> {
        let (name, own_cells, vertices) =
            (&self.name, mesh.cell_distribution.owned(), mesh.vertex_distribution.len());
        for &BoundaryFace { cell, face, .. } in &self.faces {
            ensure!(
                cell < own_cells,
                InvalidArgument,
                "{name:?} names cell {cell}, but this rank owns {own_cells}, counted from 0"
            );
            let count = mesh.cells.at(cell).face_count();
            ensure!(
                face < count,
                InvalidArgument,
                "{name:?} names face {face} of cell {cell}, which has the faces 0 to {}",
                count - 1
            );
        }
        let listed = self.faces.len() + self.vertices.len() + self.edges.len() + self.cells.len();
        let derived = if self.location == Location::Vertex { self.faces.len() } else { 0 };
        ensure!(
            listed == self.len() + derived,
            InvalidArgument,
            "{name:?} is at {}, but has entries in another list, which would not be saved",
            self.location
        );
        let local =
            self.vertices.iter().chain(self.edges.as_flattened()).all(|&vertex| vertex < vertices)
                && self.cells.iter().all(|&cell| cell < own_cells);
        ensure!(
            local,
            InvalidArgument,
            "{name:?} names a vertex or a cell that this rank does not have"
        );
        for BoundaryData { path, components, values } in &self.data {
            let placed = match path.split('/').collect::<Vec<_>>()[..] {
                [NORMALS] => *components == mesh.physical_dimension,
                [_, "DirichletData" | "NeumannData", _] => *components == 1,
                _ => false,
            };
            ensure!(
                placed && self.kind.is_some(),
                InvalidArgument,
                "{name:?} cannot hold {path:?} with {components} components; it needs a type, and takes one value each of SET/DirichletData/NAME or SET/NeumannData/NAME, or vectors of {NORMALS}"
            );
            ensure!(
                values.len() == self.len() * components,
                InvalidArgument,
                "{name:?} needs {} values of {path:?}, not {}",
                self.len() * components,
                values.len()
            );
        }
        Ok(())
    }

    /// Reads the values for these positions among the condition's points. Collective.
    ///
    /// Arrays of text, and those of a data set with points of its own, are left out.
    pub(super) fn load_data(
        &mut self,
        condition: &read::Boundary<'_>,
        points: &[u64],
    ) -> Result<()> {
        let (team, total) = (condition.team(), condition.points()?.len());
        let mut arrays: Vec<Array<'_>> = condition.normals()?.into_iter().collect();
        for set in condition.data_sets() {
            let set = set?;
            let own_points = crate::sids::points::PointSet::under(&*set)?.is_some();
            for group in
                [set.dirichlet()?, set.neumann()?].into_iter().flatten().filter(|_| !own_points)
            {
                arrays.extend(
                    group
                        .names()
                        .iter()
                        .map(|name| group.field(name))
                        .collect::<Result<Vec<_>>>()?,
                );
            }
        }
        arrays.retain(|array| {
            array.data_type().is_some_and(|stored| stored.is_real() || stored.is_integer())
        });
        let homes = (!arrays.is_empty()).then(|| Homes::of(team, points, total));
        for (array, homes) in arrays.iter().zip(homes.iter().cycle()) {
            let (components, path) =
                (array.components(), array.path().split_off(condition.path().len() + 1));
            let values = match array.len() == total {
                true => homes.fetch(team, components, &read_at_home(array)?),
                false => team.agree_on_result(View::values::<f64>(&**array))?.repeat(points.len()),
            };
            self.data.push(BoundaryData { path, components, values });
        }
        Ok(())
    }
}
