//! One rank's part of a boundary condition, and the values that go with it.

use super::Mesh;
use super::connections::FileInterface;
use super::homes::{Homes, read_even_share};
use crate::comm::Ragged;
use crate::error::{ErrorKind, Result, ensure, error};
use crate::read::{self, Array, Node, Zone};
use crate::sids::boundary::BoundaryKind;
use crate::sids::connection::ConnectionKind;
use crate::sids::points::{PointRange, PointSet};
use crate::sids::{Location, View};

/// One rank's part of a boundary condition, of a section of faces that no condition names, or of an
/// interface that is not joined.
///
/// ```no_run
/// # fn example(mesh: &parcgns::mesh::Mesh) -> parcgns::Result<()> {
/// let wing = mesh.boundaries().iter().find(|boundary| boundary.name == "Wing").unwrap();
/// for side in &wing.faces {
///     println!("{:?}", mesh.face_normal(side.cell, side.face));
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Boundary {
    /// The name of the condition, the section or the interface.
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
    /// For a condition on vertices, the local ones that it names, ghosts included.
    pub vertices: Vec<usize>,
    /// For a condition on the edges of volumes, those whose ends this rank's own cells use.
    pub edges: Vec<[usize; 2]>,
    /// For a condition on cells, the ones that this rank owns.
    pub cells: Vec<usize>,
    /// In a structured zone, the part of the condition's range that is on this rank, in the file's indices.
    pub range: Option<PointRange>,
    /// The arrays of the condition's data sets, and its normals.
    pub data: Vec<BoundaryData>,
    /// The position of its zone among the mesh's.
    pub zone: usize,
    /// What lies on the other side, if it is an interface.
    pub donor: Option<Donor>,
    /// `None` unless it was loaded from a point set.
    pub(super) point_set: Option<PointSetPlaces>,
}

/// The other side of an interface that is not joined.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Donor {
    /// `Zone`, or `Base/Zone`.
    pub zone: String,
    /// How the zones meet.
    pub kind: ConnectionKind,
}

/// Where a boundary's entries are in the point set that they were loaded from.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct PointSetPlaces {
    /// The number of points in the set.
    pub len: u64,
    /// One for each entry of the list that the data goes with.
    pub positions: Vec<u64>,
    /// For vertices and edges, their nodes by their positions among the vertices of all zones.
    pub nodes: Ragged<u64>,
}

/// A condition or an interface, with its points.
pub(super) struct PointSetOwner<'a> {
    pub node: Node<'a>,
    pub points: Array<'a>,
    pub location: Location,
    condition: Option<read::Boundary<'a>>,
}

impl<'a> PointSetOwner<'a> {
    /// The conditions of some zones and then some interfaces, and an empty boundary for each. Local.
    pub fn all(
        zones: &[Zone<'a>],
        interfaces: &[FileInterface<'a>],
    ) -> Result<(Vec<Self>, Vec<Boundary>)> {
        let mut owners = Vec::new();
        let mut boundaries = Vec::new();
        for (zone, node) in zones.iter().enumerate() {
            for condition in node.boundaries() {
                let condition = condition?;
                let family = condition.family_names()?.into_iter().next();
                let kind = Some(condition.kind()?);
                boundaries.push(Boundary {
                    zone,
                    kind,
                    family,
                    ..Boundary::empty(condition.name())
                });
                owners.push(Self {
                    node: (*condition).clone(),
                    points: condition.points()?,
                    location: condition.location()?,
                    condition: Some(condition),
                });
            }
        }
        for &FileInterface { ref connection, zone, .. } in interfaces {
            let donor = Some(Donor { zone: connection.donor()?, kind: connection.kind()? });
            boundaries.push(Boundary { zone, donor, ..Boundary::empty(connection.name()) });
            owners.push(Self {
                node: (**connection).clone(),
                points: connection.points()?,
                location: connection.location()?,
                condition: None,
            });
        }
        Ok((owners, boundaries))
    }

    /// An interface whose points make no sense stays empty, so that the rest of the mesh can be used.
    pub fn unless_excused<T>(&self, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(error) if self.condition.is_none() && error.kind() == ErrorKind::InvalidNode => {
                Ok(None)
            }
            read => read.map(Some),
        }
    }
}

/// A face, as a side of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct BoundaryFace {
    /// The cell's local number.
    pub cell: usize,
    /// Which of the cell's faces it is, from 0.
    pub face: usize,
    /// A face between two cells is listed once for each. This is true for the cell with the higher id.
    pub is_second_side: bool,
    /// Its element number in the zone that was loaded, if a section has the face.
    pub element: Option<i64>,
}

impl BoundaryFace {
    /// The first or only side of a face.
    pub(super) fn of(cell: usize, face: usize) -> Self {
        Self { cell, face, is_second_side: false, element: None }
    }
}

/// Values for each face, vertex, edge or cell of a boundary.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BoundaryData {
    /// The array's path under its condition: `InwardNormalList`, or the like of `Set/DirichletData/Temperature`.
    pub path: String,
    /// The number of values of each face, vertex, edge or cell.
    pub components: usize,
    /// The values, entry by entry. If the file has one value for the whole boundary, it is repeated.
    pub values: Vec<f64>,
}

impl BoundaryData {
    /// One value for each face. `path` is `SET/DirichletData/NAME` or `SET/NeumannData/NAME`.
    ///
    /// ```
    /// # use parcgns::{BoundaryKind, mesh::{Boundary, BoundaryData}};
    /// let mut wall = Boundary::new("Wall", BoundaryKind::Wall, [(0, 2), (1, 2)]);
    /// wall.data.push(BoundaryData::new("Heat/DirichletData/Temperature", vec![300.0, 310.0]));
    /// ```
    pub fn new(path: &str, values: Vec<f64>) -> Self {
        Self { path: path.to_owned(), components: 1, values }
    }
}

pub(super) const NORMALS: &str = "InwardNormalList";

impl Boundary {
    /// A condition on faces, each given as a cell and one of its faces, for [`Mesh::add_boundary`].
    ///
    /// ```
    /// # use parcgns::{BoundaryKind, mesh::Boundary};
    /// let inlet = Boundary::new("Inlet", BoundaryKind::Inflow, [(7, 4), (8, 4)]);
    /// assert_eq!(inlet.faces[1].cell, 8);
    /// ```
    pub fn new(
        name: &str,
        kind: BoundaryKind,
        faces: impl IntoIterator<Item = (usize, usize)>,
    ) -> Self {
        let faces = faces.into_iter().map(|(cell, face)| BoundaryFace::of(cell, face)).collect();
        Self { kind: Some(kind), faces, ..Self::empty(name.to_owned()) }
    }

    /// A condition on these local vertices.
    ///
    /// ```
    /// # use parcgns::{BoundaryKind, Location, mesh::Boundary};
    /// let wall = Boundary::on_vertices("Wall", BoundaryKind::Wall, [0, 1, 5]);
    /// assert_eq!(wall.location, Location::Vertex);
    /// ```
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
        Self {
            name,
            kind: None,
            family: None,
            location: Location::FaceCenter,
            faces: Vec::new(),
            vertices: Vec::new(),
            edges: Vec::new(),
            cells: Vec::new(),
            range: None,
            data: Vec::new(),
            zone: 0,
            donor: None,
            point_set: None,
        }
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

    /// Describes all that must be the same on every rank.
    pub(super) fn describe(&self) -> String {
        let mut text = format!("{:?} at {}", self.name, self.location);
        if self.zone > 0 {
            text += &format!(" in zone {}", self.zone);
        }
        if let Some(kind) = self.kind {
            text += &format!(", of the type {kind}");
        }
        if let Some(family) = &self.family {
            text += &format!(", in the family {family:?}");
        }
        for data in &self.data {
            text += &format!(", with {:?} of {} components", data.path, data.components);
        }
        text
    }

    /// Checks a boundary that a caller has built.
    pub(super) fn check(&self, mesh: &Mesh) -> Result<()> {
        self.check_lists(mesh)?;
        self.check_zone(mesh)?;
        self.data.iter().try_for_each(|data| self.check_data(data, mesh))
    }

    fn check_lists(&self, mesh: &Mesh) -> Result<()> {
        let name = &self.name;
        let own_cells = mesh.cell_distribution.owned();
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
        let vertices = mesh.vertex_distribution.len();
        for &vertex in self.vertices.iter().chain(self.edges.as_flattened()) {
            ensure!(
                vertex < vertices,
                InvalidArgument,
                "{name:?} names vertex {vertex}, but this rank has {vertices}, counted from 0"
            );
        }
        for &cell in &self.cells {
            ensure!(
                cell < own_cells,
                InvalidArgument,
                "{name:?} names cell {cell}, but this rank owns {own_cells}, counted from 0"
            );
        }
        Ok(())
    }

    fn check_zone(&self, mesh: &Mesh) -> Result<()> {
        let Self { name, zone, .. } = self;
        let zones = mesh.zones();
        ensure!(
            *zone < zones.len(),
            InvalidArgument,
            "{name:?} is in zone {zone}, but the mesh has {}, counted from 0",
            zones.len()
        );
        for cell in self.faces.iter().map(|side| side.cell).chain(self.cells.iter().copied()) {
            ensure!(
                mesh.zone_of(cell) == *zone,
                InvalidArgument,
                "{name:?} is in zone {zone}, but names cell {cell} of zone {}; add a boundary for each zone",
                mesh.zone_of(cell)
            );
        }
        let is_plain = zones.len() == 1 && mesh.vertex_distribution.vertex_map.is_none();
        ensure!(
            is_plain
                || self.point_set.is_some()
                || matches!(self.location, Location::FaceCenter | Location::CellCenter),
            Unsupported,
            "{name:?} is at {}, but a mesh of several zones or with interfaces takes only faces and cells",
            self.location
        );
        Ok(())
    }

    fn check_data(&self, data: &BoundaryData, mesh: &Mesh) -> Result<()> {
        let name = &self.name;
        let BoundaryData { path, components, values } = data;
        ensure!(
            self.kind.is_some(),
            InvalidArgument,
            "{name:?} needs a type to hold {path:?}, but has none"
        );
        let expected_components = match path.split('/').collect::<Vec<_>>()[..] {
            [NORMALS] => mesh.physical_dimension(),
            [_, "DirichletData" | "NeumannData", _] => 1,
            _ => {
                return Err(error!(
                    InvalidArgument,
                    "{name:?} cannot hold {path:?}: expected SET/DirichletData/NAME, SET/NeumannData/NAME or {NORMALS}"
                ));
            }
        };
        ensure!(
            *components == expected_components,
            InvalidArgument,
            "{name:?} cannot hold {path:?}: expected {expected_components} components, but got {components}"
        );
        ensure!(
            values.len() == self.len() * components,
            InvalidArgument,
            "{name:?} cannot hold {path:?}: expected {} values ({components} for each of its {} local entries), but got {}",
            self.len() * components,
            self.len(),
            values.len()
        );
        Ok(())
    }

    /// Notes where the entries are in the point set, and reads the data that goes with them. Collective.
    pub(super) fn set_places(
        &mut self,
        owner: &PointSetOwner<'_>,
        places: PointSetPlaces,
    ) -> Result<()> {
        if let Some(condition) = &owner.condition {
            self.load_data(condition, &places.positions)?;
        }
        self.point_set = Some(places);
        Ok(())
    }

    fn load_data(&mut self, condition: &read::Boundary<'_>, positions: &[u64]) -> Result<()> {
        let team = condition.team();
        let total = condition.points()?.len();
        let arrays = numeric_arrays(condition)?;
        if arrays.is_empty() {
            return Ok(());
        }
        let homes = Homes::of(team, positions, total);
        for array in &arrays {
            let components = array.components();
            let path = array.path().split_off(condition.path().len() + 1);
            let values = if array.len() == total {
                homes.fetch(team, components, &read_even_share(array)?)
            } else {
                team.agree_on_result(View::values::<f64>(&**array))?.repeat(positions.len())
            };
            self.data.push(BoundaryData { path, components, values });
        }
        Ok(())
    }
}

/// A condition's normals and its Dirichlet and Neumann arrays.
///
/// Arrays of text are left out, and so are those of a data set that has its own points.
fn numeric_arrays<'a>(condition: &read::Boundary<'a>) -> Result<Vec<Array<'a>>> {
    let mut arrays: Vec<Array<'a>> = condition.normals()?.into_iter().collect();
    for set in condition.data_sets() {
        let set = set?;
        let has_own_points = PointSet::under(&*set)?.is_some();
        let groups = [set.dirichlet()?, set.neumann()?];
        if has_own_points {
            continue;
        }
        for group in groups.into_iter().flatten() {
            for name in group.names().iter() {
                arrays.push(group.field(name)?);
            }
        }
    }
    arrays.retain(|array| {
        array.data_type().is_some_and(|stored| stored.is_real() || stored.is_integer())
    });
    Ok(arrays)
}
