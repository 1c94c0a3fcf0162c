//! Distributed meshes: a zone's cells spread over the ranks, with their vertices, neighbours and
//! boundary conditions.
//!
#![cfg_attr(feature = "mpi-direct", doc = include_str!("../../docs/mesh.md"))]

mod assemble;
mod block;
mod block_boundaries;
mod boundaries;
mod boundary;
mod cells;
mod distribution;
pub(crate) mod faces;
mod ghosts;
mod hilbert;
mod load;
mod matching;
mod orient;
mod partition;
mod pile;
mod save;
mod save_boundaries;
#[cfg(test)]
mod tests;

pub use block::{Block, Interface};
pub use boundary::{Boundary, BoundaryData, BoundaryFace};
pub use cells::{Cell, Cells};
pub use distribution::Distribution;
pub use partition::Partition;

use crate::comm::{Ranks, Team};
use crate::error::{Result, ensure};
use faces::Point;

/// One rank's part of an unstructured zone.
///
/// Local numbers count from 0, with what this rank owns first. An id is a position in the file's
/// order, from 0 too. A local number that is out of range panics, as an index does.
pub struct Mesh {
    cells: Cells,
    coordinates: Vec<f64>,
    physical_dimension: usize,
    cell_distribution: Distribution,
    vertex_distribution: Distribution,
    neighbours: Vec<Neighbour>,
    boundaries: Vec<Boundary>,
}

/// A rank whose cells touch this rank's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its rank.
    pub rank: usize,
    /// The vertices that cells of both ranks use, in the order of their ids on both.
    pub vertices: Vec<usize>,
}

impl Mesh {
    /// Makes a mesh of the cells that a solver holds. Collective.
    ///
    /// The cells' vertices are positions in `vertex_ids`, which has the physical dimension's number
    /// of `coordinates` each. Over all ranks, cell ids are 0 to their number, each once, and
    /// vertex ids likewise but at least once.
    ///
    /// The cells keep their order, but the vertices do not, so this also returns the local number
    /// of each given vertex. Values on vertices must be put in that order.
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
        let numbers = vertex_ids.iter().filter_map(|&id| mesh.find_vertex(id)).collect();
        Ok((mesh, numbers))
    }

    /// The cells: this rank's own, and then the ghosts, layer by layer.
    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    /// The ids and owners of the cells, and the way to move values on them.
    pub fn cell_distribution(&self) -> &Distribution {
        &self.cell_distribution
    }

    /// The same for the vertices. One that no cell uses is still some rank's.
    pub fn vertex_distribution(&self) -> &Distribution {
        &self.vertex_distribution
    }

    /// The number of coordinates of a vertex.
    pub fn physical_dimension(&self) -> usize {
        self.physical_dimension
    }

    /// The coordinates of all local vertices, vertex by vertex.
    pub fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    /// In the order of their ranks.
    pub fn neighbours(&self) -> &[Neighbour] {
        &self.neighbours
    }

    /// The same boundaries on every rank, each with this rank's part.
    pub fn boundaries(&self) -> &[Boundary] {
        &self.boundaries
    }

    /// Adds a boundary for [`save`](Self::save), as all ranks must, in the same order. Collective.
    pub fn add_boundary(&mut self, boundary: Boundary) -> Result<()> {
        let call = format!("add the boundary {}", boundary.describe());
        let sound = boundary.check(self).and_then(|()| {
            ensure!(
                self.boundaries.iter().all(|other| other.name != boundary.name),
                AlreadyExists,
                "there is a boundary {:?} already",
                boundary.name
            );
            Ok(())
        });
        self.team().agree(&call, sound)?;
        self.boundaries.push(boundary);
        Ok(())
    }

    /// Adds values to the boundary at this position. Collective.
    #[cfg(feature = "capi")]
    pub(crate) fn add_boundary_data(&mut self, position: usize, data: BoundaryData) -> Result<()> {
        let mut changed = self.boundaries[position].clone();
        changed.data.push(data);
        self.team()
            .agree(&format!("change the boundary {}", changed.describe()), changed.check(self))?;
        self.boundaries[position] = changed;
        Ok(())
    }

    /// The pairs of local cells that share a face, each cell with that face's number. Local.
    pub fn interior_faces(&self) -> Vec<[(usize, usize); 2]> {
        let sides = self.cells.iter().enumerate().flat_map(|(number, cell)| {
            (0..cell.face_count()).filter_map(move |face| {
                Some((faces::wide_key(cell.face(face), cell.least_corners())?, (number, face)))
            })
        });
        let mut sides: Vec<_> = sides.collect();
        sides.sort_unstable();
        let mut pairs: Vec<_> = sides
            .chunk_by(|a, b| a.0 == b.0)
            .filter_map(|group| Some([group[0].1, group.get(1)?.1]))
            .collect();
        pairs.sort_unstable();
        pairs
    }

    /// A vertex's position. Axes that the zone lacks are 0.
    pub fn point(&self, vertex: usize) -> [f64; 3] {
        faces::point(&self.coordinates, self.physical_dimension, vertex)
    }

    fn points(&self, vertices: impl Iterator<Item = usize>) -> Vec<Point> {
        vertices.map(|vertex| self.point(vertex)).collect()
    }

    /// The mean of a cell's corners.
    pub fn center(&self, cell: usize) -> [f64; 3] {
        faces::mean(&self.points(self.cells.at(cell).corners().iter().copied()))
    }

    /// A cell's volume, area or length, with straight edges between its corners.
    pub fn volume(&self, cell: usize) -> f64 {
        let shape = self.cells.at(cell);
        faces::volume(
            self.cells.dimension(),
            self.center(cell),
            (0..shape.face_count()).map(|face| self.points(shape.face(face))),
        )
    }

    /// The outward normal of a cell's face, as long as the face is large.
    pub fn face_normal(&self, cell: usize, face: usize) -> [f64; 3] {
        faces::normal(
            self.cells.dimension(),
            self.center(cell),
            &self.points(self.cells.at(cell).face(face)),
        )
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
