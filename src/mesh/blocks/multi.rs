//! One rank's boxes of all structured zones of a base.

use std::path::Path;

use ndarray::NdFloat;

use super::boundaries::FilePoints;
use super::{Boxes, Subblock, load};
use crate::error::Result;
use crate::mesh::agreement::ItemKind;
use crate::mesh::faces::Point;
use crate::mesh::geometry::face_centroid;
use crate::mesh::local::LocalMesh;
use crate::mesh::periodic::Image;
use crate::mesh::structured::IndexMap;
use crate::mesh::{
    Boundary, Distribution, Face, MeshZone, Motion, PendingUpdate, SurfaceField, surface,
};
use crate::options::Options;
use crate::read::{Array, Base, Zone};
use crate::sids::{Location, View};
use crate::values::Value;
use crate::write::Writable;

/// One rank's part of a multi-block structured grid: some [`Subblock`]s, each with ghost layers all around.
///
/// Local numbers and slices of values cover one subblock after the other, ghosts included. Along each
/// axis, a cell's low face has the number `2 * axis`, and its high face `2 * axis + 1`. In all methods,
/// `Location::Vertex` means vertices, and any other location cells.
///
/// A ghost beyond a one-to-one interface is a copy of the donor's cell. A ghost beyond a wall or another
/// boundary is a copy of nothing, and is the solver's to fill: no update changes it, it reads as 0, and
/// its corners outside the zone have the coordinates NaN.
///
/// ```no_run
/// # fn example(base: &parcgns::Base<'_>) -> parcgns::Result<()> {
/// let grid = parcgns::mesh::MultiBlock::load(base, 2)?;
/// let volume: f64 = grid.owned_cells().map(|cell| grid.volume(cell)).sum();
/// # Ok(()) }
/// ```
pub struct MultiBlock {
    pub(crate) boxes: Boxes,
    pub(super) joined: Vec<JoinedInterface>,
    /// The file's coordinates of the owned vertices that have been made to coincide with another zone's.
    pub(super) original_points: Vec<(usize, Point)>,
    /// One for each boundary that has any points.
    pub(super) point_sets: Vec<Option<FilePoints>>,
}

pub(super) struct JoinedInterface {
    pub name: String,
    pub zone: usize,
    pub donor: usize,
    pub map: IndexMap,
    /// The image of the zone that touches the donor, and its motion unless it is the original.
    pub image: Image,
    pub motion: Option<Motion>,
}

impl MultiBlock {
    /// Cuts all zones of a base together into balanced boxes, and joins them. Collective.
    ///
    /// Ghost layers cross one-to-one interfaces, periodic ones included, and go round edges and corners.
    /// An interface that cannot be joined becomes a [`Boundary`] that has a `donor`.
    ///
    /// ```no_run
    /// # fn example(file: &parcgns::Reader) -> parcgns::Result<()> {
    /// let grid = parcgns::mesh::MultiBlock::load(&file.base("Base")?, 2)?;
    /// println!("this rank has {} boxes", grid.subblocks().len());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the base has no zones, or an unstructured one.
    /// - `InvalidNode` if a zone's sizes, coordinates or boundary conditions do not fit together.
    /// - `Limit` if a rank would get 2^32 or more vertices or has too little memory, or if the ghosts
    ///   would reach over 21 periods far.
    /// - `Mismatch` if the ranks ask for different bases or numbers of layers.
    /// - Any error of [`Array::read`].
    pub fn load(base: &Base<'_>, ghost_layers: usize) -> Result<Self> {
        load::load(base, ghost_layers).map_err(|error| base.locate(error))
    }

    /// The zones, in the order of the file.
    pub fn zones(&self) -> &[MeshZone] {
        self.boxes.zones()
    }

    /// This rank's boxes: at most one of each zone, in the order of the zones.
    pub fn subblocks(&self) -> &[Subblock] {
        self.boxes.subblocks()
    }

    /// The box that has a local cell.
    pub fn subblock_of(&self, cell: usize) -> &Subblock {
        self.boxes.with(ItemKind::Cell, cell)
    }

    /// The number of indices of a cell.
    pub fn cell_dimension(&self) -> usize {
        self.boxes.cell_dimension()
    }

    /// The number of coordinates of a vertex.
    pub fn physical_dimension(&self) -> usize {
        self.boxes.physical_dimension()
    }

    /// The number of cells or vertices that this rank has, ghosts included.
    pub fn len(&self, location: Location) -> usize {
        self.boxes.halo(location).len()
    }

    /// The number of cells or vertices in all zones. A vertex on an interface counts in each zone.
    pub fn total(&self, location: Location) -> u64 {
        self.boxes.total(location)
    }

    /// The local numbers of this rank's own cells.
    pub fn owned_cells(&self) -> impl Iterator<Item = usize> + use<> {
        self.boxes.owned_cells()
    }

    /// A cell's position among those of all zones, or that of the cell that it is a copy of.
    pub fn cell_id(&self, cell: usize) -> Option<u64> {
        self.boxes.cell_id(cell)
    }

    /// For a ghost beyond a periodic boundary, the motion that takes its original there.
    pub fn motion(&self, location: Location, item: usize) -> Option<&Motion> {
        self.boxes.halo(location).motions.of(item)
    }

    /// The coordinates of all local vertices, vertex by vertex. Both sides of an interface have the same.
    pub fn coordinates(&self) -> &[f64] {
        &self.boxes.coordinates
    }

    /// A vertex's position. Axes that the grid lacks are 0.
    pub fn point(&self, vertex: usize) -> [f64; 3] {
        self.boxes.point(vertex)
    }

    /// A cell's volume, area or length.
    pub fn volume(&self, cell: usize) -> f64 {
        self.boxes.shape(cell).volume()
    }

    /// The centre of a cell's volume, area or length.
    pub fn centroid(&self, cell: usize) -> [f64; 3] {
        self.boxes.shape(cell).centroid()
    }

    /// The centre of the area of a cell's face.
    pub fn face_centroid(&self, cell: usize, face: usize) -> [f64; 3] {
        face_centroid(&self.boxes.face_points(cell, face))
    }

    /// The outward normal of a cell's face, in a left-handed zone too. Its length is the face's area.
    pub fn face_normal(&self, cell: usize, face: usize) -> [f64; 3] {
        self.boxes.shape(cell).outward_normal(face)
    }

    /// Each face of each of this rank's own cells, as [`Mesh::faces`](crate::mesh::Mesh::faces) gives them. Local.
    pub fn faces(&self) -> Vec<Face> {
        self.boxes.faces()
    }

    /// The boundaries of all zones. Every rank has the same list, but only its own part of each boundary.
    pub fn boundaries(&self) -> &[Boundary] {
        &self.boxes.boundaries
    }

    /// As [`Mesh::boundary_distribution`](crate::mesh::Mesh::boundary_distribution). Collective.
    ///
    /// # Errors
    /// The same as there.
    pub fn boundary_distribution(
        &self,
        boundary: usize,
        location: Location,
    ) -> Result<Distribution> {
        self.boxes.boundary_distribution(boundary, location)
    }

    /// As [`Mesh::save_surface`](crate::mesh::Mesh::save_surface). Collective.
    ///
    /// # Errors
    /// The same as there.
    pub fn save_surface(
        &self,
        path: impl AsRef<Path>,
        boundaries: &[usize],
        fields: &[SurfaceField<'_>],
    ) -> Result<()> {
        surface::save(&self.boxes, path.as_ref(), &Options::default(), boundaries, fields)
    }

    /// Overwrites the values of the ghosts with those that their owners have. Collective.
    ///
    /// A vertex on an interface gets the value that it has in the first of its zones.
    ///
    /// ```no_run
    /// # fn example(grid: &parcgns::mesh::MultiBlock) -> parcgns::Result<()> {
    /// # use parcgns::Location;
    /// let mut density = vec![1.0f64; grid.len(Location::CellCenter)];
    /// grid.update(Location::CellCenter, &mut density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the length of `values` is not a multiple of [`len`](Self::len).
    /// - `Mismatch` if the ranks give different locations, types or numbers of components.
    pub fn update<T: Value>(&self, location: Location, values: &mut [T]) -> Result<()> {
        self.boxes.halo(location).update(&format!("at {location} in blocks"), values)
    }

    /// Like [`update`](Self::update), and it rotates vectors as [`Distribution::update_vectors`] does. Collective.
    ///
    /// # Errors
    /// Those of `update`, and `InvalidArgument` if the vectors overlap or do not fit an item's values.
    pub fn update_vectors<T: Value + NdFloat>(
        &self,
        location: Location,
        values: &mut [T],
        vectors: &[usize],
    ) -> Result<()> {
        self.boxes.halo(location).update_vectors(
            &format!("at {location} in blocks"),
            values,
            vectors,
        )
    }

    /// As [`Distribution::start_update`]. Collective.
    ///
    /// # Errors
    /// The same as there.
    pub fn start_update<T: Value>(
        &self,
        location: Location,
        values: &[T],
    ) -> Result<PendingUpdate<'_, T>> {
        self.boxes.halo(location).start(values)
    }

    /// Reads the values of all local items from one array in each zone, as [`Distribution::read_zones`] does. Collective.
    ///
    /// ```no_run
    /// # fn example(grid: &parcgns::mesh::MultiBlock, base: &parcgns::Base<'_>) -> parcgns::Result<()> {
    /// # use parcgns::Location;
    /// let density: Vec<f64> =
    ///     grid.read_zones(Location::CellCenter, base, |zone| zone.solution("Flow")?.field("Density"))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if an array does not have its zone's shape at this location, or the file is
    ///   open on other ranks than the grid.
    /// - `NotFound` if the base lacks a zone.
    /// - Any error of `array_of` and of [`Array::read`].
    pub fn read_zones<'a, T: Value>(
        &self,
        location: Location,
        base: &Base<'a>,
        array_of: impl Fn(&Zone<'a>) -> Result<Array<'a>>,
    ) -> Result<Vec<T>> {
        self.boxes.read_zones(location, base, array_of)
    }

    /// Writes fields into a solution of each zone, which is added unless it exists. Collective.
    ///
    /// `values` has one value of each field for each local item, or for each owned one.
    ///
    /// ```no_run
    /// # fn example(grid: &parcgns::mesh::MultiBlock, base: &parcgns::Writable<parcgns::Base<'_>>, density: &[f64]) -> parcgns::Result<()> {
    /// grid.write_zones(parcgns::Location::CellCenter, base, "Flow", &["Density"], density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if `values` has the wrong length, or a zone has another shape.
    /// - `NotFound` if the base lacks a zone.
    /// - `AlreadyExists` if a solution has one of the fields.
    /// - `Io` if writing fails.
    pub fn write_zones<T: Value>(
        &self,
        location: Location,
        base: &Writable<Base<'_>>,
        solution: &str,
        fields: &[&str],
        values: &[T],
    ) -> Result<()> {
        self.boxes.write_zones(location, base, solution, fields, values)
    }
}

impl std::fmt::Debug for MultiBlock {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("MultiBlock").field("subblocks", &self.subblocks()).finish_non_exhaustive()
    }
}
