//! Loads one unstructured zone, or all zones of a base.

use std::sync::Arc;

use super::agreement::{ItemKind, check_local_count, check_total, on_any_rank};
use super::assemble::{MeshBuilder, VertexNumbering};
use super::connections::{FileInterface, interfaces_of};
use super::file_elements::FileElements;
use super::interfaces::{self, FileCoordinates};
use super::join::VertexMap;
use super::periodic::Periodicity;
use super::structured::GridShape;
use super::zones::{Layout, MeshZone, read_across, total_of};
use super::{Mesh, Partition, load_boundaries};
use crate::comm::Route;
use crate::error::{Result, ensure};
use crate::read::{Array, Base, Node, Zone};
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
    /// before it. The zone's interfaces are left out; [`load_base`](Self::load_base) joins them.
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
        let only_zone = || {
            ensure!(
                zone.kind() == ZoneKind::Unstructured,
                InvalidArgument,
                "is structured, but a Mesh needs an unstructured zone; load it as a Block"
            );
            Ok(Request { zones: vec![zone.clone()], interfaces: Vec::new() })
        };
        let mut mesh = load(zone, only_zone(), partition, ghost_layers)?;
        mesh.for_saving.interfaces_left_out = zone.connections().count();
        Ok(mesh)
    }

    /// Loads all zones of a base as one mesh, joined across their one-to-one interfaces. Collective.
    ///
    /// Ghost layers cross those interfaces, periodic ones included. An interface that cannot be joined
    /// becomes a [`Boundary`](super::Boundary) that has a `donor`. The cells of a structured zone become
    /// hexahedra, quadrangles or lines.
    ///
    /// ```no_run
    /// # fn example(file: &parcgns::Reader) -> parcgns::Result<()> {
    /// # use parcgns::mesh::{Mesh, Partition};
    /// let mesh = Mesh::load_base(&file.base("Base")?, Partition::Hilbert, 1)?;
    /// println!("{} cells in {} zones", mesh.cell_distribution().total(), mesh.zones().len());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of [`load_with`](Self::load_with), and:
    /// - `InvalidArgument` if the base has no zones.
    /// - `Limit` if the ghosts would reach over 21 periods far.
    pub fn load_base(
        base: &Base<'_>,
        partition: Partition<'_>,
        ghost_layers: usize,
    ) -> Result<Self> {
        let all_zones = || {
            let zones = zones_of(base)?;
            Ok(Request { interfaces: interfaces_of(&zones)?, zones })
        };
        load(base, all_zones(), partition, ghost_layers)
    }
}

/// What is to be loaded.
struct Request<'a> {
    zones: Vec<Zone<'a>>,
    interfaces: Vec<FileInterface<'a>>,
}

pub(super) fn zones_of<'a>(base: &Base<'a>) -> Result<Vec<Zone<'a>>> {
    let zones: Vec<Zone<'a>> = base.zones().collect::<Result<_>>()?;
    ensure!(!zones.is_empty(), InvalidArgument, "has no zones, so there is no mesh to load");
    Ok(zones)
}

/// Checks what can be checked without reading an array. Returns each zone's coordinates too.
///
/// The zones have no cells yet.
pub(super) fn lay_out<'a>(zones: &[Zone<'a>]) -> Result<(Vec<MeshZone>, Vec<Array<'a>>)> {
    let mut spans = Vec::new();
    let mut arrays: Vec<Array<'a>> = Vec::new();
    for zone in zones {
        let first_vertex = total_of(&spans, ItemKind::Vertex);
        let check = || {
            let (grid, coordinates) = match zone.kind() {
                ZoneKind::Structured => {
                    GridShape::of(zone).map(|(grid, coordinates)| (Some(grid), coordinates))?
                }
                _ => (None, zone.coordinates()?),
            };
            let axes = coordinates.components();
            let dimension = grid.map_or(zone.sizes.dimensions.cell, |grid| grid.axes);
            ensure!(
                (1..=axes).contains(&dimension) && axes <= 3,
                InvalidNode,
                "has {axes} coordinates and cells of dimension {dimension}, but needs 1 <= dimension <= coordinates <= 3"
            );
            let first_axes = arrays.first().map_or(axes, Array::components);
            ensure!(
                axes == first_axes,
                InvalidNode,
                "has {axes} coordinates, but the first zone has {first_axes}"
            );
            let first_dimension =
                spans.first().map_or(dimension, |first: &MeshZone| first.dimension(&zones[0]));
            ensure!(
                dimension == first_dimension,
                InvalidNode,
                "has cells of dimension {dimension}, but those of the first zone have {first_dimension}"
            );
            let vertices = grid.map_or(coordinates.len(), |grid| grid.count(ItemKind::Vertex));
            check_total(first_vertex.saturating_add(vertices), "vertices")?;
            let span = MeshZone {
                name: zone.name(),
                cells: 0..0,
                vertices: first_vertex..first_vertex + vertices,
                cell_shape: grid.map(|grid| grid.array_shape(ItemKind::Cell)),
            };
            span.check_array(ItemKind::Vertex, &coordinates)?;
            Ok((span, coordinates))
        };
        let (span, coordinates) = check().map_err(|error| zone.locate(error))?;
        spans.push(span);
        arrays.push(coordinates);
    }
    Ok((spans, arrays))
}

/// `owner` is the zone or the base that the caller has named.
fn load<'a>(
    owner: &Node<'_>,
    request: Result<Request<'a>>,
    partition: Partition<'_>,
    layers: usize,
) -> Result<Mesh> {
    let team = owner.team();
    let check = |request: Request<'a>| {
        let (spans, coordinates) = lay_out(&request.zones)?;
        let vertices = total_of(&spans, ItemKind::Vertex);
        check_local_count(vertices.div_ceil(team.size() as u64), "vertices")?;
        partition.check(team.size())?;
        Ok((request, spans, coordinates))
    };
    let call = format!("load, {} and with {layers} ghost layers, the mesh", partition.describe());
    let checked = request.and_then(check).map_err(|error| owner.locate(error));
    let (request, spans, coordinates) = team.agree(&owner.call(&call), checked)?;
    read(request, spans, &coordinates, partition, layers).map_err(|error| owner.locate(error))
}

fn read(
    Request { zones, mut interfaces }: Request<'_>,
    mut spans: Vec<MeshZone>,
    coordinates: &[Array<'_>],
    partition: Partition<'_>,
    ghost_layers: usize,
) -> Result<Mesh> {
    let team = zones[0].team();
    let (mut elements, read) = FileElements::read(&zones, &mut spans)?;
    team.agree_on_result(check_local_count(read.cells.len() as u64, "cells"))?;
    check_total(read.total, "cells")?;
    let coordinates = FileCoordinates {
        values: read_across(team, &spans, ItemKind::Vertex, coordinates)?,
        axes: coordinates[0].components(),
        total: total_of(&spans, ItemKind::Vertex),
    };

    let ranks =
        partition.ranks(team, &read, &coordinates.values, coordinates.axes, coordinates.total)?;
    let mut cells = read.cells;
    let mut ids: Vec<u64> = read.ids.collect();
    if on_any_rank(team, ranks.iter().any(|&rank| rank as usize != team.rank())) {
        let route = Route::to(team, ranks.into_iter().map(|rank| rank as usize));
        cells = cells.send(team, &route);
        ids = route.forward(team, 1, &ids);
    }
    let mut vertices = VertexNumbering::default();
    vertices.renumber(&mut cells.vertices.values);

    let (joined, periodicity) = if interfaces.is_empty() {
        (Vec::new(), Periodicity::default())
    } else {
        interfaces::read(team, &spans, &mut interfaces, &mut elements, &coordinates)?
    };
    let mut vertex_map = None;
    let mut zone_vertices = None;
    let mut on_interfaces = Default::default();
    if !joined.is_empty() {
        let map = VertexMap::new(team, &spans, &joined, &periodicity, &coordinates)?;
        let (in_zones, marked) = map.apply(team, &mut cells, &mut vertices);
        zone_vertices = Some(in_zones);
        on_interfaces = marked;
        vertex_map = Some(map);
    }

    let vertex_total = vertex_map.as_ref().map_or(coordinates.total, |map| map.total);
    let layout = Arc::new(Layout { zones: spans, periodicity, axes: coordinates.axes });
    let mut builder = MeshBuilder::new(team, layout, cells, ids, vertices, vertex_total)?;
    builder.on_interfaces = on_interfaces;
    builder.add_ghosts(ghost_layers)?;
    let (mut mesh, vertex_ranks) = builder.finish(vertex_map);
    mesh.set_coordinates(&coordinates.values);
    drop(coordinates);
    mesh.orient_polyhedra();

    interfaces.retain(|interface| interface.joinable_donor().is_none());
    let loaded = load_boundaries::load(&zones, &interfaces, &mesh, &mut elements, &vertex_ranks)?;
    mesh.boundaries = loaded.boundaries;
    mesh.for_saving.covered_sections = loaded.covered_sections;
    mesh.for_saving.interfaces = joined;
    mesh.for_saving.zone_vertices = zone_vertices;
    Ok(mesh)
}
