//! Distributed meshes.

use super::prelude::*;
use crate::capi::codes::unusable;
use crate::capi::job::current_ranks;
use crate::capi::mesh::{Grid, ListOutput, LoadedMesh, natural, nth};
use crate::capi::registry::{MeshNumber, add_mesh, remove_mesh};
use crate::capi::settings;
use crate::mesh::{Block, Boundary, BoundaryData, Cells, Mesh, MultiBlock, Partition};
use crate::read::{Base, Zone};
use crate::sids::boundary::BoundaryKind;
use crate::sids::connection::ConnectionKind;
use crate::sids::{ElementType, ZoneKind};
use crate::write::Writable;

/// `PARCGNS_PATH_ROOM`.
const PATH_ROOM: usize = crate::sids::family::LONGEST_PATH + 1;

fn partition_of(code: c_int) -> Result<Partition<'static>> {
    nth(&[Partition::Hilbert, Partition::FileOrder], "partition", code).copied()
}

/// A base that a mesh or its fields are to be saved in.
pub(super) fn base_for_saving(file: &NumberedFile, base: c_int) -> Result<Writable<Base<'_>>> {
    ensure!(file.step_files().is_none(), Unsupported, "a mesh cannot be saved with step_files=on");
    Base::new(file.base(base)?.node).map(Writable::of)
}

fn naturals<T: TryFrom<i64>>(name: &str, numbers: Input<Size>, count: u64) -> Result<Vec<T>> {
    numbers.numbers(count as usize)?.into_iter().map(|number| natural(name, number)).collect()
}

fn load(zone: FileNode<'_>, partition: Partition<'_>, ghost_layers: c_int) -> Result<c_int> {
    let zone = Zone::new(zone.node)?;
    let layers = natural("ghost_layers", ghost_layers)?;
    // A rank with a bad argument meets the others here.
    zone.team().agree("load a mesh", Ok(()))?;
    if zone.kind() == ZoneKind::Structured
        && matches!(partition, Partition::Hilbert | Partition::FileOrder)
    {
        return Block::load(&zone, layers).map(|block| add_mesh(Grid::Block(block.into()).into()));
    }
    LoadedMesh::of(Mesh::load_with(&zone, partition, layers)?).map(add_mesh)
}

fn cells_from(
    dimension: c_int,
    types: &[c_int],
    offsets: &[usize],
    vertices: &[usize],
) -> Result<Cells> {
    let mut cells = Cells::new(natural("cell_dimension", dimension)?);
    for (&code, ends) in types.iter().zip(offsets.windows(2)) {
        let misfit = || {
            error!(
                InvalidArgument,
                "the cell from {} to {} does not fit its place in `vertices`", ends[0], ends[1]
            )
        };
        let mut row = vertices.get(ends[0]..ends[1]).ok_or_else(misfit)?;
        match ElementType::from_code(code.into()).ok_or_else(|| unusable("types", code))? {
            ElementType::Nface => {
                let mut faces = Vec::new();
                while let Some(&size) = row.split_off_first() {
                    faces.push(row.split_off(..size).ok_or_else(misfit)?.iter().copied());
                }
                cells.push_polyhedron(faces)?;
            }
            element_type => cells.push(element_type, row)?,
        }
    }
    Ok(cells)
}

export! {
    Load fn parcgns_mesh_load(
        file: FileNumber, base: c_int, zone: c_int, partition: c_int, ghost_layers: c_int,
        mesh: Out<c_int>,
    ) {
        mesh.set(load(file.zone(base, zone)?, partition_of(partition)?, ghost_layers)?)
    }

    Load fn parcgns_mesh_load_base(
        file: FileNumber, base: c_int, partition: c_int, ghost_layers: c_int, mesh: Out<c_int>,
    ) {
        let base = Base::new(file.base(base)?.node)?;
        let partition = partition_of(partition)?;
        let layers = natural("ghost_layers", ghost_layers)?;
        base.team().agree("load a mesh", Ok(()))?;
        mesh.set(add_mesh(LoadedMesh::of(Mesh::load_base(&base, partition, layers)?)?))
    }

    Load fn parcgns_mesh_load_blocks(
        file: FileNumber, base: c_int, ghost_layers: c_int, mesh: Out<c_int>,
    ) {
        let base = Base::new(file.base(base)?.node)?;
        let blocks = MultiBlock::load(&base, natural("ghost_layers", ghost_layers)?)?;
        mesh.set(add_mesh(Grid::MultiBlock(blocks.into()).into()))
    }

    Load fn parcgns_mesh_load_weighted(
        file: FileNumber, base: c_int, zone: c_int, count: Size, weights: In<f64>,
        ghost_layers: c_int, mesh: Out<c_int>,
    ) {
        let partition = Partition::Weighted(weights.slice(natural("count", count)?)?);
        mesh.set(load(file.zone(base, zone)?, partition, ghost_layers)?)
    }

    Load fn parcgns_mesh_load_given(
        file: FileNumber, base: c_int, zone: c_int, count: Size, ranks: In<c_int>,
        ghost_layers: c_int, mesh: Out<c_int>,
    ) {
        let ranks =
            ranks.slice(natural("count", count)?)?.iter().map(|&rank| natural("ranks", rank));
        let ranks: Vec<usize> = ranks.collect::<Result<_>>()?;
        mesh.set(load(file.zone(base, zone)?, Partition::Given(&ranks), ghost_layers)?)
    }

    Local fn parcgns_mesh_free(mesh: c_int) {
        remove_mesh(mesh)
    }

    Local fn parcgns_mesh_size(mesh: MeshNumber, what: c_int, size: Out<Size>) {
        size.set(mesh.size(what)?)
    }

    Local fn parcgns_mesh_integers(
        mesh: MeshNumber, what: c_int, part: c_int, room: Size, count: Out<Size>, values: Ptr<Size>,
    ) {
        mesh.integers(what, part, &ListOutput { room, count, values })
    }

    Local fn parcgns_mesh_reals(
        mesh: MeshNumber, what: c_int, part: c_int, room: Size, count: Out<Size>, values: Ptr<f64>,
    ) {
        mesh.reals(what, part, &ListOutput { room, count, values })
    }

    Local fn parcgns_mesh_boundary(
        mesh: MeshNumber, boundary: c_int, name: Out<c_char>, kind: Out<Code<BoundaryKind>>,
        family_path: Out<c_char>, location: Out<Code<Location>>, arrays: Out<c_int>,
    ) {
        let boundary = nth(mesh.boundaries(), "boundary", boundary)?;
        name.name(&boundary.name)?;
        kind.set(boundary.kind.unwrap_or(BoundaryKind::Null))?;
        family_path.text(boundary.family.as_deref().unwrap_or(""), PATH_ROOM)?;
        location.set(boundary.location)?;
        arrays.set(boundary.data.len())
    }

    Local fn parcgns_mesh_boundary_array(
        mesh: MeshNumber, boundary: c_int, array: c_int, path: Out<c_char>, components: Out<c_int>,
        room: Size, count: Out<Size>, values: Ptr<f64>,
    ) {
        let data = nth(&nth(mesh.boundaries(), "boundary", boundary)?.data, "array", array)?;
        path.text(&data.path, PATH_ROOM)?;
        components.set(data.components)?;
        ListOutput { room, count, values }.give(data.values.iter().copied())
    }

    Local fn parcgns_mesh_interface(
        mesh: MeshNumber, interface_number: c_int, name: Out<c_char>, donor_path: Out<c_char>,
    ) {
        let interface = nth(mesh.interfaces(), "interface", interface_number)?;
        name.name(&interface.name)?;
        donor_path.text(&interface.donor, PATH_ROOM)
    }

    Local fn parcgns_mesh_zone(mesh: MeshNumber, zone_number: c_int, name: Out<c_char>) {
        name.name(&nth(mesh.local().zones(), "zone", zone_number)?.name)
    }

    Local fn parcgns_mesh_boundary_donor(
        mesh: MeshNumber, boundary: c_int, donor_path: Out<c_char>, kind: Out<Code<ConnectionKind>>,
    ) {
        let donor = nth(mesh.boundaries(), "boundary", boundary)?.donor.as_ref();
        donor_path.text(donor.map_or("", |donor| &donor.zone), PATH_ROOM)?;
        kind.set(donor.map_or(ConnectionKind::Null, |donor| donor.kind))
    }

    Local fn parcgns_mesh_find_topology(mesh: MeshNumber) {
        let mut mesh = mesh;
        mesh.topology = Some(mesh.unstructured()?.topology()?);
        Ok(())
    }

    Local fn parcgns_mesh_create(
        cell_dimension: c_int, physical_dimension: c_int, cell_count: Size, types: In<c_int>,
        offsets: In<Size>, vertices: In<Size>, cell_ids: In<Size>, vertex_count: Size,
        vertex_ids: In<Size>, coordinates: In<f64>, local_numbers: Ptr<Size>, mesh: Ptr<c_int>,
    ) {
        let options = settings::options();
        let team = current_ranks()?;
        let team =
            team.watched_without_file(&options.overridden_by_environment().unwrap_or_default());
        let own = || {
            mesh.set(0)?;
            let cell_count: u64 = natural("cell_count", cell_count)?;
            let vertex_count: u64 = natural("vertex_count", vertex_count)?;
            local_numbers.bytes(INDEX, vertex_count)?;
            let offsets: Vec<usize> =
                naturals("offsets", offsets, cell_count + u64::from(cell_count > 0))?;
            let vertices =
                naturals("vertices", vertices, offsets.last().map_or(0, |&end| end as u64))?;
            let cells = cells_from(cell_dimension, types.slice(cell_count)?, &offsets, &vertices)?;
            let coordinates = coordinates.slice(
                vertex_count.saturating_mul(natural("physical_dimension", physical_dimension)?),
            )?;
            Ok((
                cells,
                naturals("cell_ids", cell_ids, cell_count)?,
                naturals("vertex_ids", vertex_ids, vertex_count)?,
                coordinates,
            ))
        };
        let (cells, cell_ids, vertex_ids, coordinates) =
            team.agree("call parcgns_mesh_create", own())?;
        let (made, numbers) = Mesh::on_team(&team, cells, &cell_ids, &vertex_ids, coordinates)?;
        mesh.set(add_mesh(LoadedMesh::of(made)?))?;
        local_numbers.fill(numbers)
    }

    Local fn parcgns_mesh_add_boundary(
        mesh: MeshNumber, name: In<c_char>, kind: Unchecked<BoundaryKind>, family: In<c_char>,
        location: Unchecked<Location>, count: Size, values: In<Size>, boundary: Ptr<c_int>,
    ) {
        let mut mesh = mesh;
        let own = || {
            boundary.set(mesh.boundaries().len())?;
            let values: Vec<usize> = naturals("values", values, natural("count", count)?)?;
            let location = location?;
            let name = name.name()?;
            let kind = kind?;
            let mut new = Boundary::new(&name, kind, []);
            let (pairs, odd) = values.as_chunks::<2>();
            match location {
                Location::FaceCenter if odd.is_empty() => {
                    new = Boundary::new(&name, kind, pairs.iter().map(|&[cell, face]| (cell, face)))
                }
                Location::EdgeCenter if odd.is_empty() => new.edges = pairs.to_vec(),
                Location::Vertex => new.vertices = values,
                Location::CellCenter => new.cells = values,
                _ => {
                    return Err(error!(
                        InvalidArgument,
                        "a boundary cannot be {count} values at {location}"
                    ));
                }
            }
            new.location = location;
            new.family = family.name().ok().filter(|name| !name.is_empty());
            Ok(new)
        };
        let new = mesh.team().agree("call parcgns_mesh_add_boundary", own())?;
        mesh.unstructured()?.add_boundary(new)
    }

    Local fn parcgns_mesh_add_boundary_array(
        mesh: MeshNumber, boundary: c_int, path: In<c_char>, components: c_int, count: Size,
        values: In<f64>,
    ) {
        let mut mesh = mesh;
        let own = || {
            nth(mesh.boundaries(), "boundary", boundary)?;
            Ok(BoundaryData {
                path: path.name()?,
                components: natural("components", components)?,
                values: values.slice(natural("count", count)?)?.to_vec(),
            })
        };
        let data = mesh.team().agree("call parcgns_mesh_add_boundary_array", own())?;
        mesh.unstructured()?.add_boundary_data(boundary as usize, data)
    }

    Change fn parcgns_mesh_save(
        mesh: MeshNumber, file: FileNumber, base: c_int, name: Name, zone: Out<c_int>,
    ) {
        let mut mesh = mesh;
        let saved = mesh.unstructured()?.save(&base_for_saving(&file, base)?, &name)?;
        zone.set(file.base(base)?.to((**saved).clone()).number()?)
    }

    Change fn parcgns_mesh_save_base(mesh: MeshNumber, file: FileNumber, base: c_int) {
        let base = base_for_saving(&file, base)?;
        match &mesh.grid {
            Grid::Unstructured { mesh, .. } => mesh.save_base(&base).map(drop),
            Grid::MultiBlock(blocks) => blocks.save_base(&base).map(drop),
            Grid::Block(_) => Err(error!(
                InvalidArgument,
                "the mesh is one structured zone; load its base with parcgns_mesh_load_blocks to save it"
            )),
        }
    }
}
