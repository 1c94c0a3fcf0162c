//! One rank's box of a structured zone.

use std::ops::Range;
use std::path::Path;

use super::boundaries::BoundaryCutter;
use super::decomposition::Decomposition;
use super::subblock::LocalBox;
use super::{Boxes, Copies, Interface, Place, Subblock};
use crate::error::{Result, ensure};
use crate::mesh::agreement::{ItemKind, check_local_count};
use crate::mesh::boundary::PointSetOwner;
use crate::mesh::geometry::face_centroid;
use crate::mesh::local::LocalMesh;
use crate::mesh::periodic::Periodicity;
use crate::mesh::structured::{GridShape, Index};
use crate::mesh::zones::Layout;
use crate::mesh::{
    Boundary, Distribution, Face, MeshZone, PendingUpdate, SurfaceField, faces, surface,
};
use crate::options::Options;
use crate::read::{Array, Zone};
use crate::sids::{Location, View, ZoneKind};
use crate::values::Value;

/// One rank's box of a structured zone, with layers of ghost cells around it inside the zone.
///
/// Indices count from 0. Local numbers and slices of values cover the box with its ghosts. In them
/// i runs fastest, and the components of a cell or vertex lie side by side. Along each axis, a
/// cell's low face has the number `2 * axis`, and its high face `2 * axis + 1`. A local number that
/// is out of range may panic, as an index does. A [`MultiBlock`](super::MultiBlock) joins all zones of a base.
///
/// ```no_run
/// # fn example(zone: &parcgns::Zone<'_>) -> parcgns::Result<()> {
/// # use parcgns::{Location, mesh::Block};
/// let block = Block::load(zone, 2)?;
/// let own = block.owned(Location::CellCenter);
/// println!("this rank owns the cells with i in {:?}", own[0]);
/// # Ok(()) }
/// ```
pub struct Block {
    pub(crate) boxes: Boxes,
    cells: Ranges,
    vertices: Ranges,
    interfaces: Vec<Interface>,
}

/// The boxes of cells or of vertices, as a range along each of the zone's axes.
struct Ranges {
    owned: Vec<Range<u64>>,
    local: Vec<Range<u64>>,
}

impl Ranges {
    fn of(items: &LocalBox, axes: usize) -> Self {
        Self { owned: items.owned.ranges_in_zone(axes), local: items.local.ranges_in_zone(axes) }
    }
}

impl Block {
    /// Loads a structured zone, with this many layers of ghost cells around each box. Collective.
    ///
    /// The zone is cut among the ranks that opened the file. If `zone` is an independent handle,
    /// this rank gets all of it.
    ///
    /// ```no_run
    /// # fn example(file: &parcgns::Reader) -> parcgns::Result<()> {
    /// let block = parcgns::mesh::Block::load(&file.zone("Base/Duct")?, 1)?;
    /// let xyz = block.coordinates();
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the zone is unstructured.
    /// - `InvalidNode` if its sizes, coordinates, boundary conditions or interfaces do not fit together.
    /// - `Limit` if a rank would get 2^32 or more vertices, or has too little memory.
    /// - `Mismatch` if the ranks ask for different zones or numbers of layers.
    /// - Any error of [`Array::read`].
    pub fn load(zone: &Zone<'_>, ghost_layers: usize) -> Result<Self> {
        let team = zone.team();
        let check = || {
            ensure!(
                zone.kind() == ZoneKind::Structured,
                InvalidArgument,
                "is unstructured, but a Block needs a structured zone; load it as a Mesh"
            );
            let (grid, coordinates) = GridShape::of(zone)?;
            let decomposition = Decomposition::choose(grid.cells, team.size());
            let owned = decomposition.box_of(team.rank());
            let layers = i64::try_from(ghost_layers).unwrap_or(i64::MAX);
            let local = owned.widened(grid.axes, layers, layers).within(grid.cells);
            let subblock = Subblock::new(0, grid, owned, local, None);
            check_local_count(subblock.vertices.local.len(), "vertices")?;
            Ok((coordinates, decomposition, subblock))
        };
        let call = zone.call(&format!("load, with {ghost_layers} ghost layers, the block"));
        let (coordinates, decomposition, subblock) =
            team.agree(&call, check().map_err(|error| zone.locate(error)))?;

        let ghosts = |items: &LocalBox| {
            let ghosts = items.items().filter(|&(_, index)| !items.owned.contains(index));
            ghosts.map(|(number, index)| (number, Place::original(0, index))).collect()
        };
        let copies =
            Copies { cells: ghosts(&subblock.cells), vertices: ghosts(&subblock.vertices) };
        let span = MeshZone {
            name: zone.name(),
            cells: 0..subblock.grid.count(ItemKind::Cell),
            vertices: 0..zone.vertex_count(),
            cell_shape: Some(subblock.grid.array_shape(ItemKind::Cell)),
        };
        let layout = Layout {
            zones: vec![span],
            periodicity: Periodicity::default(),
            axes: coordinates.components(),
        };
        let mut block = Self {
            boxes: Boxes::new(team, layout, vec![subblock.clone()], &copies, &decomposition),
            cells: Ranges::of(&subblock.cells, subblock.grid.axes),
            vertices: Ranges::of(&subblock.vertices, subblock.grid.axes),
            interfaces: Vec::new(),
        };
        block.boxes.coordinates = block.read(Location::Vertex, &coordinates)?;
        let (conditions, mut boundaries) =
            team.agree_on_result(PointSetOwner::all(std::slice::from_ref(zone), &[]))?;
        let cutter = BoundaryCutter { team, subblock: &subblock, owners: &decomposition };
        for (condition, boundary) in conditions.iter().zip(&mut boundaries) {
            cutter.load(condition, boundary)?;
        }
        block.boxes.boundaries = boundaries;
        block.interfaces = team.agree_on_result(subblock.cut_interfaces(zone))?;
        Ok(block)
    }

    fn ranges(&self, location: Location) -> &Ranges {
        if location == Location::Vertex { &self.vertices } else { &self.cells }
    }

    /// The local number of the cell with this index, if this rank has it.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block, density: &[f64]) {
    /// if let Some(cell) = block.cell(&[4, 0, 2]) {
    ///     println!("{}", density[cell]);
    /// }
    /// # }
    /// ```
    pub fn cell(&self, index: &[u64]) -> Option<usize> {
        self.number(ItemKind::Cell, index)
    }

    /// The local number of the vertex with this index, if this rank has it.
    pub fn vertex(&self, index: &[u64]) -> Option<usize> {
        self.number(ItemKind::Vertex, index)
    }

    fn number(&self, kind: ItemKind, index: &[u64]) -> Option<usize> {
        if index.len() > 3 {
            return None;
        }
        let index: Index = [0, 1, 2].map(|axis| index.get(axis).map_or(0, |&at| at as i64));
        self.boxes.subblocks[0].items(kind).number(index)
    }

    /// The box that this rank owns, as a range along each axis. It is empty on an idle rank.
    ///
    /// Here and in the other methods, `Location::Vertex` means vertices, and any other location cells.
    pub fn owned(&self, location: Location) -> &[Range<u64>] {
        &self.ranges(location).owned
    }

    /// The box of cells or vertices that this rank has, ghosts included.
    pub fn local(&self, location: Location) -> &[Range<u64>] {
        &self.ranges(location).local
    }

    /// The number of cells or vertices that this rank has, ghosts included.
    pub fn len(&self, location: Location) -> usize {
        self.boxes.halo(location).len()
    }

    /// The number of cells or vertices in the whole zone.
    pub fn total(&self, location: Location) -> u64 {
        self.boxes.total(location)
    }

    /// The number of coordinates of a vertex.
    pub fn physical_dimension(&self) -> usize {
        self.boxes.physical_dimension()
    }

    /// The coordinates of all local vertices, vertex by vertex.
    pub fn coordinates(&self) -> &[f64] {
        &self.boxes.coordinates
    }

    /// The boundaries. Every rank has the same list, but only its own part of each boundary.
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

    /// The one-to-one interfaces that this rank's own cells have a face on.
    pub fn interfaces(&self) -> &[Interface] {
        &self.interfaces
    }

    /// Overwrites the values of the ghosts with those that their owners have. Collective.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block) -> parcgns::Result<()> {
    /// # use parcgns::Location;
    /// let mut velocity = vec![0.0f64; 3 * block.len(Location::CellCenter)];
    /// block.update(Location::CellCenter, &mut velocity)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the length of `values` is not a multiple of [`len`](Self::len).
    /// - `Mismatch` if the ranks give different locations, types or numbers of components.
    pub fn update<T: Value>(&self, location: Location, values: &mut [T]) -> Result<()> {
        self.boxes.halo(location).update(&format!("at {location} in a block"), values)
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

    /// Reads an array over the whole zone into the local box, ghosts included. Collective.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block, zone: &parcgns::Zone<'_>) -> parcgns::Result<()> {
    /// let array = zone.solution("Flow")?.field("Density")?;
    /// let density: Vec<f64> = block.read(parcgns::Location::CellCenter, &array)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the array does not have the zone's shape at this location.
    /// - Any error of [`Array::read`].
    pub fn read<T: Value>(&self, location: Location, array: &Array<'_>) -> Result<Vec<T>> {
        let len = self.len(location) * array.components();
        let mut values = array.team().agree_on_result(crate::values::zeroed(len as u64))?;
        self.read_into(location, array, &mut values).map(|()| values)
    }

    /// Like [`read`](Self::read), into the caller's buffer. Collective.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block, flow: &parcgns::Fields<'_>) -> parcgns::Result<()> {
    /// # use parcgns::Location;
    /// let mut density = vec![0.0f64; block.len(Location::CellCenter)];
    /// block.read_into(Location::CellCenter, &flow.field("Density")?, &mut density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of `read`, and `InvalidArgument` if `values` has the wrong length.
    pub fn read_into<T: Value>(
        &self,
        location: Location,
        array: &Array<'_>,
        values: &mut [T],
    ) -> Result<()> {
        self.boxes.read_within_zones(location, std::slice::from_ref(array), values)
    }

    /// Writes the owned part of the local box to a declared array without rind. Collective.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block, flow: &parcgns::Writable<parcgns::Fields<'_>>, density: &[f64]) -> parcgns::Result<()> {
    /// let array = flow.declare::<f64>("Density")?;
    /// block.write(parcgns::Location::CellCenter, &array, density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if `values` covers neither the local box nor the owned one, or the array
    ///   does not have the zone's shape at this location.
    /// - `Conversion` if the values cannot be converted to the array's type.
    /// - `Io` if writing fails.
    pub fn write<T: Value>(
        &self,
        location: Location,
        array: &crate::write::Writable<Array<'_>>,
        values: &[T],
    ) -> Result<()> {
        self.boxes.write(location, std::slice::from_ref(array), values)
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

    /// The normal of a cell's face. Its length is the face's area, and it points out if the zone is right-handed.
    pub fn face_normal(&self, cell: usize, face: usize) -> [f64; 3] {
        let shape = self.boxes.shape(cell);
        faces::normal(shape.dimension, shape.center, &shape.faces[face])
    }

    /// Each face of each of this rank's own cells, as [`Mesh::faces`](crate::mesh::Mesh::faces) gives them. Local.
    pub fn faces(&self) -> Vec<Face> {
        self.boxes.faces()
    }

    /// The local numbers of this rank's own cells.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block) -> parcgns::Result<()> {
    /// let own_volume: f64 = block.owned_cells().map(|cell| block.volume(cell)).sum();
    /// println!("{own_volume}");
    /// # Ok(()) }
    /// ```
    pub fn owned_cells(&self) -> impl Iterator<Item = usize> + use<> {
        self.boxes.owned_cells()
    }
}

impl std::fmt::Debug for Block {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Block")
            .field("owned", &self.cells.owned)
            .field("local", &self.cells.local)
            .finish_non_exhaustive()
    }
}
