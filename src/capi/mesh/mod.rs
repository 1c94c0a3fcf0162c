//! A distributed mesh of any kind, as C holds it.

mod lists;

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ffi::c_int;

pub(super) use lists::ListOutput;

use crate::comm::Team;
use crate::error::{Result, ensure, error};
use crate::mesh::local::LocalMesh;
use crate::mesh::{
    Block, Boundary, Boxes, Face, Interface, Mesh, MultiBlock, StartedUpdate, Topology,
};
use crate::sids::Location;
use crate::values::DataType;

pub(super) enum Grid {
    Unstructured {
        mesh: Box<Mesh>,
        /// Kept, so that asking for them is local.
        vertex_numbers_by_rank: Vec<u64>,
    },
    Block(Box<Block>),
    MultiBlock(Box<MultiBlock>),
}

/// What a rank's part of a grid consists of.
pub(super) enum Parts<'g> {
    Cells(&'g Mesh),
    Boxes(&'g Boxes),
}

pub(super) struct LoadedMesh {
    pub grid: Grid,
    /// Kept, since C asks for one list of them at a time.
    faces: OnceCell<Vec<Face>>,
    pub topology: Option<Topology>,
    /// The oldest first.
    pub updates: VecDeque<Update>,
}

/// An update of the ghosts that has been started.
pub(super) struct Update {
    pub location: Location,
    pub data_type: DataType,
    /// The number of values.
    pub len: u64,
    pub started: StartedUpdate,
}

pub(super) fn nth<'l, T>(list: &'l [T], what: &str, number: c_int) -> Result<&'l T> {
    let found = usize::try_from(number).ok().and_then(|position| list.get(position));
    found.ok_or_else(|| {
        error!(InvalidArgument, "there is no {what} {number}: there are {}, from 0", list.len())
    })
}

pub(super) fn natural<T: TryFrom<i64>>(name: &str, number: impl Into<i64>) -> Result<T> {
    let number = number.into();
    T::try_from(number)
        .map_err(|_| error!(InvalidArgument, "the argument `{name}` cannot hold {number}"))
}

pub(super) fn cells_or_vertices(location: Location) -> Result<Location> {
    ensure!(
        matches!(location, Location::Vertex | Location::CellCenter),
        InvalidArgument,
        "a mesh has no values at {location}"
    );
    Ok(location)
}

impl From<Grid> for LoadedMesh {
    fn from(grid: Grid) -> Self {
        Self { grid, faces: OnceCell::new(), topology: None, updates: VecDeque::new() }
    }
}

impl LoadedMesh {
    /// Collective.
    pub fn of(mesh: Mesh) -> Result<Self> {
        let vertex_numbers_by_rank = mesh.vertex_distribution().numbers_by_rank()?;
        Ok(Grid::Unstructured { mesh: mesh.into(), vertex_numbers_by_rank }.into())
    }

    pub fn local(&self) -> &dyn LocalMesh {
        match &self.grid {
            Grid::Unstructured { mesh, .. } => &**mesh,
            Grid::Block(block) => &block.boxes,
            Grid::MultiBlock(blocks) => &blocks.boxes,
        }
    }

    pub fn team(&self) -> &Team {
        self.local().team()
    }

    /// The mesh, for a call that may change it.
    pub fn unstructured(&mut self) -> Result<&mut Mesh> {
        self.faces.take();
        match &mut self.grid {
            Grid::Unstructured { mesh, .. } => Ok(mesh),
            _ => Err(error!(InvalidArgument, "the mesh is structured")),
        }
    }

    pub fn parts(&self) -> Parts<'_> {
        match &self.grid {
            Grid::Unstructured { mesh, .. } => Parts::Cells(mesh),
            Grid::Block(block) => Parts::Boxes(&block.boxes),
            Grid::MultiBlock(blocks) => Parts::Boxes(&blocks.boxes),
        }
    }

    pub fn boundaries(&self) -> &[Boundary] {
        self.local().boundaries()
    }

    pub fn interfaces(&self) -> &[Interface] {
        if let Grid::Block(block) = &self.grid { block.interfaces() } else { &[] }
    }

    /// The number of local cells or vertices, ghosts included.
    pub fn len(&self, location: Location) -> u64 {
        self.local().halo(location).len() as u64
    }

    /// How many items a caller must have values for to write them. In a box, ghosts lie between the others.
    pub fn values_to_write(&self, location: Location) -> u64 {
        match self.parts() {
            Parts::Cells(mesh) => mesh.distribution(location).owned() as u64,
            Parts::Boxes(_) => self.len(location),
        }
    }

    fn faces(&self) -> &[Face] {
        self.faces.get_or_init(|| self.local().faces())
    }
}

impl Drop for LoadedMesh {
    fn drop(&mut self) {
        while let Some(Update { location, started, .. }) = self.updates.pop_front() {
            self.local().halo(location).abandon(started);
        }
    }
}
