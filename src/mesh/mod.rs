//! Distributed meshes: the cells of a zone or a base spread over the ranks, with their vertices, neighbours and
//! boundary conditions.
//!
#![cfg_attr(feature = "mpi-direct", doc = include_str!("../../docs/mesh.md"))]

mod agreement;
mod assemble;
mod blocks;
mod boundary;
mod boundary_values;
mod cells;
mod connections;
mod distribution;
pub(crate) mod faces;
mod fields;
mod file_elements;
mod geometry;
mod ghosts;
mod halo;
mod high_order;
mod hilbert;
mod homes;
mod interfaces;
mod join;
mod load;
mod load_boundaries;
pub(crate) mod local;
mod matching;
mod orient;
mod partition;
mod periodic;
mod save;
mod save_boundaries;
pub(crate) mod structured;
pub(crate) mod surface;
#[cfg(test)]
mod tests;
mod topology;
mod zones;

use std::sync::Arc;

pub use blocks::{Block, Interface, MultiBlock, Subblock};
pub use boundary::{Boundary, BoundaryData, BoundaryFace, Donor};
pub use cells::{Cell, Cells};
pub use distribution::Distribution;
#[cfg(test)]
pub(crate) use geometry::CellShape;
pub use geometry::{Face, OnBoundary};
pub use halo::PendingUpdate;
pub(crate) use high_order::{LatticePoint, edges_of, lattice_of};
pub use partition::Partition;
pub use periodic::Motion;
pub(crate) use periodic::{PointPair, Sample, fit_motions};
pub use surface::SurfaceField;
pub use topology::{Entities, SharedEntity, Topology};
pub use zones::MeshZone;
#[cfg(feature = "c-library")]
pub(crate) use {blocks::Boxes, geometry::face_centroid, halo::StartedUpdate};
#[cfg(feature = "cli")]
pub(crate) use {hilbert::hilbert_key, load_boundaries::check_point_set, periodic::lie_together};

use crate::comm::{Ranks, Team};
use crate::error::{Result, ensure};
use agreement::ItemKind;
use periodic::ImageId;

/// One rank's part of an unstructured zone, or of all zones of a base.
///
/// A rank numbers its own cells first, from 0, and its ghost cells after them. It numbers its
/// vertices in the same way. An *id* is the position of a cell or a vertex in the file, also from 0.
/// A local number that is out of range panics, as an index does.
///
/// ```no_run
/// # fn example(zone: &parcgns::Zone<'_>) -> parcgns::Result<()> {
/// let mesh = parcgns::mesh::Mesh::load(zone)?;
/// let own_cells = 0..mesh.cell_distribution().owned();
/// let volume: f64 = own_cells.map(|cell| mesh.volume(cell)).sum();
/// # Ok(()) }
/// ```
pub struct Mesh {
    cells: Cells,
    coordinates: Vec<f64>,
    layout: Arc<zones::Layout>,
    cell_distribution: Distribution,
    vertex_distribution: Distribution,
    neighbours: Vec<Neighbour>,
    boundaries: Vec<Boundary>,
    on_interfaces: join::InterfaceVertices,
    for_saving: save::ForSaving,
}

/// A rank whose cells touch this rank's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its rank.
    pub rank: usize,
    /// The local numbers of the vertices that cells of both ranks use. Both list them by ascending id.
    pub vertices: Vec<usize>,
}

impl Mesh {
    /// Makes a mesh of the cells that a solver holds. Collective.
    ///
    /// Each cell gives its vertices as positions in `vertex_ids`. `coordinates` has 1, 2 or 3 values
    /// for each of those vertices, side by side. Ids count from 0 over all ranks and have no gaps.
    /// A cell is on exactly one rank, but a vertex may be on several.
    ///
    /// The cells keep their order, but the vertices do not. So this also returns the new local number
    /// of each given vertex, and values on vertices must be put in that order.
    ///
    /// ```
    /// # use parcgns::{ElementType, Serial, mesh::{Cells, Mesh}};
    /// let mut cells = Cells::new(2);
    /// cells.push(ElementType::Tri3, &[0, 1, 2])?;
    /// let xy = [0.0, 0.0, 1.0, 0.0, 0.0, 1.0];
    /// let (mesh, local_numbers) = Mesh::new(&Serial, cells, &[0], &[2, 0, 1], &xy)?;
    /// assert_eq!(mesh.point(local_numbers[1]), [1.0, 0.0, 0.0]);
    /// assert_eq!(mesh.volume(0), 0.5);
    /// # Ok::<(), parcgns::Error>(())
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if a slice has the wrong length, a cell names a vertex that was not given,
    ///   the ids have gaps, or the dimension is not 1, 2 or 3.
    /// - `Mismatch` if the ranks give different dimensions, or different numbers of coordinates for a vertex.
    /// - `Limit` if a rank has 2^32 or more cells or vertices.
    pub fn new(
        ranks: &impl Ranks,
        cells: Cells,
        cell_ids: &[u64],
        vertex_ids: &[u64],
        coordinates: &[f64],
    ) -> Result<(Self, Vec<usize>)> {
        Self::on_team(&Team::of(ranks)?.without_file(), cells, cell_ids, vertex_ids, coordinates)
    }

    /// Like [`new`](Self::new), under the team's watchdog.
    pub(crate) fn on_team(
        team: &Team,
        cells: Cells,
        cell_ids: &[u64],
        vertex_ids: &[u64],
        coordinates: &[f64],
    ) -> Result<(Self, Vec<usize>)> {
        let mesh = assemble::from_parts(team, cells, cell_ids, vertex_ids, coordinates)?;
        let find = |&id: &u64| mesh.vertex_distribution.find(ImageId::original(id));
        let numbers = vertex_ids.iter().filter_map(find).collect();
        Ok((mesh, numbers))
    }

    /// The cells: this rank's own, and then the ghosts, layer by layer.
    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    /// The cells that this rank owns.
    fn owned_cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.cells.iter().take(self.cell_distribution.owned())
    }

    /// The ids and owners of the cells. It reads, writes and updates values on cells.
    pub fn cell_distribution(&self) -> &Distribution {
        &self.cell_distribution
    }

    /// The ids and owners of the vertices. Even a vertex that no cell uses has an owner.
    pub fn vertex_distribution(&self) -> &Distribution {
        &self.vertex_distribution
    }

    /// The zones, in the order of the file.
    pub fn zones(&self) -> &[MeshZone] {
        &self.layout.zones
    }

    /// The position among the [`zones`](Self::zones) of the one that a local cell is in.
    pub fn zone_of(&self, cell: usize) -> usize {
        zones::zone_with(self.zones(), ItemKind::Cell, self.cell_distribution.ids()[cell])
    }

    /// The number of coordinates of a vertex.
    pub fn physical_dimension(&self) -> usize {
        self.layout.axes
    }

    /// The coordinates of all local vertices, vertex by vertex.
    pub fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    /// The ranks whose cells touch this rank's own, in ascending order.
    pub fn neighbours(&self) -> &[Neighbour] {
        &self.neighbours
    }

    /// The boundaries. Every rank has the same list, but only its own part of each boundary.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh) -> parcgns::Result<()> {
    /// for boundary in mesh.boundaries() {
    ///     println!("{} has {} faces on this rank", boundary.name, boundary.faces.len());
    /// }
    /// # Ok(()) }
    /// ```
    pub fn boundaries(&self) -> &[Boundary] {
        &self.boundaries
    }

    /// Adds a boundary, which [`save`](Self::save) will write. Collective.
    ///
    /// All ranks add the same boundaries in the same order, even those with no part of one.
    ///
    /// ```no_run
    /// # fn example(mesh: &mut parcgns::mesh::Mesh, cell: usize, face: usize) -> parcgns::Result<()> {
    /// # use parcgns::{BoundaryKind, mesh::Boundary};
    /// let wall = Boundary::new("Wing", BoundaryKind::Wall, [(cell, face)]);
    /// mesh.add_boundary(wall)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the boundary names a cell, face or vertex that this rank does not have,
    ///   or its data has the wrong path or length.
    /// - `AlreadyExists` if its zone has a boundary of this name.
    /// - `Unsupported` if it is on vertices or edges, and the mesh has several zones or any interfaces.
    /// - `Mismatch` if the ranks give different names, types, families or data arrays.
    pub fn add_boundary(&mut self, boundary: Boundary) -> Result<()> {
        // It may be a changed copy of one that was loaded.
        let boundary = Boundary { point_set: None, ..boundary };
        let call = format!("add the boundary {}", boundary.describe());
        let check = || {
            boundary.check(self)?;
            ensure!(
                self.boundaries
                    .iter()
                    .all(|other| (other.zone, &other.name) != (boundary.zone, &boundary.name)),
                AlreadyExists,
                "there is a boundary {:?} already",
                boundary.name
            );
            Ok(())
        };
        self.team().agree(&call, check())?;
        self.boundaries.push(boundary);
        Ok(())
    }

    /// Adds values to the boundary at this position. Collective.
    #[cfg(feature = "c-library")]
    pub(crate) fn add_boundary_data(&mut self, position: usize, data: BoundaryData) -> Result<()> {
        let mut changed = self.boundaries[position].clone();
        changed.data.push(data);
        self.team()
            .agree(&format!("change the boundary {}", changed.describe()), changed.check(self))?;
        self.boundaries[position] = changed;
        Ok(())
    }

    pub(crate) fn team(&self) -> &Team {
        &self.cell_distribution.team
    }
}

impl std::fmt::Debug for Mesh {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Mesh")
            .field("cells", &self.cell_distribution)
            .field("vertices", &self.vertex_distribution)
            .finish_non_exhaustive()
    }
}
