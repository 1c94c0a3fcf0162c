//! Loads an unstructured zone.

use super::agreement::{check_local_count, on_any_rank};
use super::assemble::MeshBuilder;
use super::distribution::read_even_share;
use super::file_elements::FileElements;
use super::{Mesh, Partition, load_boundaries};
use crate::comm::Route;
use crate::error::{Result, ensure};
use crate::read::{Array, Zone};
use crate::sids::{View, ZoneKind};

impl Mesh {
    /// Loads a zone, partitioned along a Hilbert curve and without ghost cells. Collective.
    ///
    /// ```no_run
    /// # fn example(file: &parcgns::Reader) -> parcgns::Result<()> {
    /// # use parcgns::mesh::Mesh;
    /// let mesh = Mesh::load(&file.zone("Base/Wing")?)?;
    /// println!("this rank has {} cells", mesh.cells().len());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The same as for [`load_with`](Self::load_with).
    pub fn load(zone: &Zone<'_>) -> Result<Self> {
        Self::load_with(zone, Partition::default(), 0)
    }

    /// Loads a zone with the given partition and number of ghost layers. Collective.
    ///
    /// The mesh is spread over the ranks that opened the file. If `zone` is an independent handle,
    /// this rank gets all of it. A layer of ghosts is every cell that shares a vertex with the cells
    /// before it.
    ///
    /// ```no_run
    /// # fn example(zone: &parcgns::Zone<'_>) -> parcgns::Result<()> {
    /// # use parcgns::mesh::{Mesh, Partition};
    /// let mesh = Mesh::load_with(zone, Partition::Hilbert, 2)?;
    /// let ghosts = mesh.cells().len() - mesh.cell_distribution().owned();
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the zone is structured, or the partition's weights or ranks do not fit it.
    /// - `InvalidNode` if an element names a vertex or a face that does not exist, or a boundary
    ///   face lies on no cell.
    /// - `Limit` if a rank would get 2^32 or more cells or vertices, or has too little memory.
    /// - `Mismatch` if the ranks ask for different zones, kinds of partition or numbers of layers.
    /// - Any error of [`Array::read`].
    pub fn load_with(
        zone: &Zone<'_>,
        partition: Partition<'_>,
        ghost_layers: usize,
    ) -> Result<Self> {
        load(zone, partition, ghost_layers).map_err(|error| zone.locate(error))
    }
}

/// Checks what can be checked without reading an array, and returns the zone's coordinates.
fn check_request<'z>(zone: &Zone<'z>, partition: Partition<'_>) -> Result<Array<'z>> {
    ensure!(
        zone.kind() == ZoneKind::Unstructured,
        InvalidArgument,
        "is structured, but a Mesh needs an unstructured zone; load it as a Block"
    );
    let coordinates = zone.coordinates()?;
    let axes = coordinates.components();
    let dimension = zone.sizes.dimensions.cell;
    ensure!(
        (1..=axes).contains(&dimension) && axes <= 3,
        InvalidNode,
        "has {axes} coordinates and cells of dimension {dimension}, but needs 1 <= dimension <= coordinates <= 3"
    );
    let ranks = zone.team().size();
    check_local_count(coordinates.len().div_ceil(ranks as u64), "vertices")?;
    partition.check(ranks)?;
    Ok(coordinates)
}

fn load(zone: &Zone<'_>, partition: Partition<'_>, ghost_layers: usize) -> Result<Mesh> {
    let team = zone.team();
    let call = zone.call(&format!(
        "load, {} and with {ghost_layers} ghost layers, the mesh",
        partition.describe()
    ));
    let checked = check_request(zone, partition).map_err(|error| zone.locate(error));
    let coordinates = team.agree(&call, checked)?;
    let axes = coordinates.components();
    let vertex_count = coordinates.len();

    let (mut elements, read) = FileElements::read(zone, vertex_count)?;
    team.agree_on_result(check_local_count(read.cells.len() as u64, "cells"))?;
    let coordinates_at_home: Vec<f64> = read_even_share(&coordinates)?;

    let ranks = partition.ranks(team, &read, &coordinates_at_home, axes, vertex_count)?;
    let mut cells = read.cells;
    let mut ids: Vec<u64> = read.ids.collect();
    if on_any_rank(team, ranks.iter().any(|&rank| rank as usize != team.rank())) {
        let route = Route::to(team, ranks.into_iter().map(|rank| rank as usize));
        cells = cells.send(team, &route);
        ids = route.forward(team, 1, &ids);
    }

    let mut builder = MeshBuilder::new(team, cells, ids, read.total, vertex_count, &[])?;
    builder.add_ghosts(ghost_layers)?;
    let (mut mesh, vertex_ranks) = builder.finish(axes);
    mesh.set_coordinates(&coordinates_at_home);
    drop(coordinates_at_home);
    mesh.orient_polyhedra();
    mesh.boundaries = load_boundaries::load(zone, &mesh, &mut elements, &vertex_ranks)?;
    Ok(mesh)
}
