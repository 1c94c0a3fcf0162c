//! What the code that serves any kind of grid needs of one rank's part.

use super::agreement::check_same_ranks;
use super::boundary_values::boundary_with;
use super::geometry::CellShape;
use super::halo::Halo;
use super::homes::Entry;
use super::{Boundary, BoundaryFace, Distribution, Face, Mesh, MeshZone};
use crate::comm::Team;
use crate::error::{Result, ensure};
use crate::read::Base;
use crate::sids::{ElementType, Location};

/// One rank's part of a mesh or of some blocks. `Location::Vertex` means vertices, and any other location cells.
pub(crate) trait LocalMesh {
    fn team(&self) -> &Team;
    fn zones(&self) -> &[MeshZone];
    fn cell_dimension(&self) -> usize;
    fn physical_dimension(&self) -> usize;
    fn coordinates(&self) -> &[f64];
    fn boundaries(&self) -> &[Boundary];
    fn halo(&self, location: Location) -> &Halo;
    fn owned_count(&self, location: Location) -> usize;
    fn total(&self, location: Location) -> u64;
    /// An owned cell, or a vertex of one, in terms that do not depend on the partition.
    fn entry(&self, location: Location, item: usize) -> Entry;
    fn shape(&self, cell: usize) -> CellShape;
    fn faces(&self) -> Vec<Face>;
    /// A face as an element, with the local numbers of its nodes.
    fn face_element(&self, side: BoundaryFace) -> (ElementType, Vec<usize>);
    /// Collective.
    fn distribute(&self, boundary: &Boundary, location: Location) -> Distribution;

    /// Collective.
    fn boundary_distribution(&self, boundary: usize, location: Location) -> Result<Distribution> {
        let call = format!("distribute boundary {boundary} at {location}");
        let boundary =
            self.team().agree(&call, boundary_with(self.boundaries(), boundary, location))?;
        Ok(self.distribute(boundary, location))
    }

    /// Fails unless the mesh can be saved in this base.
    fn check_base(&self, base: &Base<'_>) -> Result<()> {
        ensure!(
            base.cell_dimension() == self.cell_dimension()
                && base.physical_dimension() == self.physical_dimension(),
            InvalidArgument,
            "has the cell dimension {} and the physical dimension {}, but the mesh needs {} and {}",
            base.cell_dimension(),
            base.physical_dimension(),
            self.cell_dimension(),
            self.physical_dimension()
        );
        check_same_ranks(base.team(), self.team())
    }
}

impl Mesh {
    pub(crate) fn distribution(&self, location: Location) -> &Distribution {
        if location == Location::Vertex {
            &self.vertex_distribution
        } else {
            &self.cell_distribution
        }
    }
}

impl LocalMesh for Mesh {
    fn team(&self) -> &Team {
        self.team()
    }

    fn zones(&self) -> &[MeshZone] {
        self.zones()
    }

    fn cell_dimension(&self) -> usize {
        self.cells.dimension()
    }

    fn physical_dimension(&self) -> usize {
        self.physical_dimension()
    }

    fn coordinates(&self) -> &[f64] {
        self.coordinates()
    }

    fn boundaries(&self) -> &[Boundary] {
        self.boundaries()
    }

    fn halo(&self, location: Location) -> &Halo {
        &self.distribution(location).halo
    }

    fn owned_count(&self, location: Location) -> usize {
        self.distribution(location).owned()
    }

    fn total(&self, location: Location) -> u64 {
        self.distribution(location).total()
    }

    fn entry(&self, location: Location, item: usize) -> Entry {
        let image = self.distribution(location).image_id(item);
        Entry { id: image.id(), detail: image.bits }
    }

    fn shape(&self, cell: usize) -> CellShape {
        self.shape(cell)
    }

    fn faces(&self) -> Vec<Face> {
        self.faces()
    }

    fn face_element(&self, side: BoundaryFace) -> (ElementType, Vec<usize>) {
        let cell = self.cells.at(side.cell);
        (cell.face_type(side.face), cell.face_nodes(side.face).collect())
    }

    fn distribute(&self, boundary: &Boundary, location: Location) -> Distribution {
        self.distribute(boundary, location)
    }
}
