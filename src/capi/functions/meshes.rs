//! Distributed meshes.

use bytemuck::cast_slice;

use super::prelude::*;
use crate::capi::change::ArrayPart;
use crate::capi::codes::unusable;
use crate::capi::job::current_ranks;
use crate::capi::mesh::{ListOutput, LoadedMesh, distribution, nth};
use crate::capi::registry::{MeshNumber, add_mesh, remove_mesh};
use crate::capi::settings;
use crate::capi::user_buffer::InputBuffer;
use crate::file::TransferMode;
use crate::mesh::{Block, Boundary, BoundaryData, Cells, Mesh, Partition};
use crate::plan::Share;
use crate::read::{Array, Base, Zone};
use crate::sids::boundary::BoundaryKind;
use crate::sids::{ElementType, ZoneKind};
use crate::values::{Value, with_type};
use crate::write::Writable;

/// `PARCGNS_PATH_ROOM`.
const PATH_ROOM: usize = crate::sids::family::LONGEST_PATH + 1;

fn natural<T: TryFrom<i64>>(name: &str, number: impl Into<i64>) -> Result<T> {
    let number = number.into();
    T::try_from(number)
        .map_err(|_| error!(InvalidArgument, "the argument `{name}` cannot hold {number}"))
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
        return Block::load(&zone, layers)
            .map(|block| add_mesh(LoadedMesh::Structured(block.into())));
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

fn cells_or_vertices(location: Location) -> Result<Location> {
    ensure!(
        matches!(location, Location::Vertex | Location::CellCenter),
        InvalidArgument,
        "a mesh has no values at {location}"
    );
    Ok(location)
}

fn solution_of(
    file: &NumberedFile,
    base: c_int,
    zone: c_int,
    solution: c_int,
) -> Result<(FileNode<'_>, Location)> {
    let solution = file.zone(base, zone)?.nth(Label::FlowSolution, solution)?;
    let location = cells_or_vertices(solution.fields()?.location()?)
        .map_err(|error| solution.locate(error))?;
    Ok((solution, location))
}

/// This rank's part of a field, in the file's order. Collective.
fn in_file_order<T: Value>(
    mesh: &LoadedMesh,
    location: Location,
    array: &Array<'_>,
    values: &[T],
) -> Result<(Share, Vec<T>)> {
    match mesh {
        LoadedMesh::Unstructured { mesh, .. } => {
            let items = distribution(mesh, location);
            items
                .begin("write", array, values.len())
                .map(|width| (Share::Even, items.collect(width, values)))
        }
        LoadedMesh::Structured(block) => block
            .owned_part(location, array, values)
            .map(|(share, owned)| (share, owned.t().iter().copied().collect())),
    }
}

export! {
    Load fn parcgns_mesh_load(
        file: FileNumber, base: c_int, zone: c_int, partition: c_int, ghost_layers: c_int,
        mesh: Out<c_int>,
    ) {
        let partition = *nth(&[Partition::Hilbert, Partition::FileOrder], "partition", partition)?;
        mesh.set(load(file.zone(base, zone)?, partition, ghost_layers)?)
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

    Load fn parcgns_mesh_field_read(
        mesh: MeshNumber, file: FileNumber, base: c_int, zone: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, values: Buffer,
    ) {
        let (solution, location) = solution_of(&file, base, zone, solution)?;
        let array = solution.fields()?.field(&name)?;
        values.buffer(data_type, mesh.counts(location).local)?;
        with_type!(data_type, T => values.convert(data_type, &match &*mesh {
            LoadedMesh::Unstructured { mesh, .. } => distribution(mesh, location).read::<T>(&array),
            LoadedMesh::Structured(block) => block.read(location, &array),
        }?))
    }

    Change fn parcgns_mesh_field_write(
        mesh: MeshNumber, file: FileNumber, base: c_int, zone: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, values: Data, field: Out<c_int>,
    ) {
        let (solution, location) = solution_of(&file, base, zone, solution)?;
        let given = values.buffer(data_type, mesh.counts(location).local)?;
        ArrayGroup::shaped_by_zone(solution.clone()).declare_sized(&name, data_type, field)?;
        let array = solution.fields()?.field(&name)?;
        with_type!(data_type, T => {
            let given = file.team().agree_on_result(given.to_vec::<T>())?;
            let (share, own) = in_file_order(&mesh, location, &array, &given)?;
            let selection = array.begin("write", Ok(&share))?;
            let buffer = InputBuffer::of_bytes(data_type, cast_slice(&own))?;
            let part = ArrayPart { array: (*array).clone(), selection, buffer };
            solution.write(vec![part], TransferMode::Collective)
        })
    }

    Local fn parcgns_mesh_update(
        mesh: MeshNumber, location: Unchecked<Location>, data_type: Unchecked<DataType>,
        components: c_int, values: Buffer,
    ) {
        let own = || {
            let location = cells_or_vertices(location?)?;
            let data_type = data_type?;
            let len = mesh.counts(location).local * natural::<u64>("components", components)?;
            Ok((location, data_type, values.as_input().buffer(data_type, len)?))
        };
        let (location, data_type, given) = mesh.team().agree("call parcgns_mesh_update", own())?;
        with_type!(data_type, T => {
            let mut all = mesh.team().agree_on_result(given.to_vec::<T>())?;
            match &*mesh {
                LoadedMesh::Unstructured { mesh, .. } => distribution(mesh, location).update(&mut all),
                LoadedMesh::Structured(block) => block.update(location, &mut all),
            }?;
            mesh.team().agree_on_result(values.convert(data_type, &all))
        })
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
        ensure!(
            file.step_files().is_none(),
            Unsupported,
            "a mesh cannot be saved with step_files=on"
        );
        let base = file.base(base)?;
        let mut mesh = mesh;
        let saved =
            mesh.unstructured()?.save(&Writable::of(Base::new(base.node.clone())?), &name)?;
        zone.set(base.to((**saved).clone()).number()?)
    }
}
