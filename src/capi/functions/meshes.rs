//! Distributed meshes.

use bytemuck::cast_slice;

use super::prelude::*;
use crate::capi::codes::{Unchecked, unusable};
use crate::capi::library::with_library;
use crate::capi::mesh::{Answer, Held, MeshNumber, distribution, no_mesh, nth};
use crate::capi::window::Given;
use crate::comm::mpi::Borrowed;
use crate::comm::{Serial, Team};
use crate::mesh::{Block, Boundary, BoundaryData, Cells, Mesh, Partition};
use crate::plan::Share;
use crate::read::{Array, Base, Zone};
use crate::sids::boundary::BoundaryKind;
use crate::sids::{ElementType, ZoneKind};
use crate::values::{Value, with_type};
use crate::write::Writable;

const PATH_ROOM: usize = 661;

fn natural<T: TryFrom<i64>>(name: &str, number: impl Into<i64>) -> Result<T> {
    let number = number.into();
    T::try_from(number)
        .map_err(|_| error!(InvalidArgument, "the argument `{name}` cannot hold {number}"))
}

fn naturals<T: TryFrom<i64>>(name: &str, numbers: Input<Size>, count: u64) -> Result<Vec<T>> {
    numbers.numbers(count as usize)?.into_iter().map(|number| natural(name, number)).collect()
}

fn load(zone: At<'_>, partition: Partition<'_>, ghost_layers: c_int) -> Result<c_int> {
    let (zone, layers) = (Zone::new(zone.node)?, natural("ghost_layers", ghost_layers)?);
    // A rank with a bad argument meets the others here.
    zone.team().agree("load a mesh", Ok(()))?;
    if zone.kind() == ZoneKind::Structured
        && matches!(partition, Partition::Hilbert | Partition::FileOrder)
    {
        return Block::load(&zone, layers).map(|block| Held::Structured(block.into()).keep());
    }
    Held::of(Mesh::load_with(&zone, partition, layers)?).map(Held::keep)
}

fn cells_from(
    dimension: c_int,
    types: &[c_int],
    offsets: &[usize],
    vertices: &[usize],
) -> Result<Cells> {
    let mut cells = Cells::new(natural("cell_dimension", dimension)?);
    for (&code, ends) in types.iter().zip(offsets.windows(2)) {
        let unsound = || {
            error!(
                InvalidArgument,
                "the cell from {} to {} does not fit its place in `vertices`", ends[0], ends[1]
            )
        };
        let mut row = vertices.get(ends[0]..ends[1]).ok_or_else(unsound)?;
        match ElementType::from_code(code.into()).ok_or_else(|| unusable("types", code))? {
            ElementType::Nface => {
                let mut faces = Vec::new();
                while let Some(&size) = row.split_off_first() {
                    faces.push(row.split_off(..size).ok_or_else(unsound)?.iter().copied());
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
) -> Result<(At<'_>, Location)> {
    let solution = file.zone(base, zone)?.nth("FlowSolution_t", solution)?;
    let location = cells_or_vertices(solution.fields()?.location()?)
        .map_err(|error| solution.locate(error))?;
    Ok((solution, location))
}

/// This rank's part of a field, in the file's order. Collective.
fn in_file_order<T: Value>(
    mesh: &Held,
    location: Location,
    array: &Array<'_>,
    values: &[T],
) -> Result<(Share, Vec<T>)> {
    match mesh {
        Held::Unstructured(mesh, _) => {
            let items = distribution(mesh, location);
            items
                .begin("be written to", array, values.len())
                .map(|width| (Share::Even, items.collect(width, values)))
        }
        Held::Structured(block) => block
            .owned_part(location, array, values)
            .map(|(share, owned)| (share, owned.t().iter().copied().collect())),
    }
}

export! {
    Gather fn parcgns_mesh_load(
        file: File, base: c_int, zone: c_int, partition: c_int, ghost_layers: c_int,
        mesh: Out<c_int>,
    ) {
        let partition = *nth(&[Partition::Hilbert, Partition::FileOrder], "partition", partition)?;
        mesh.set(load(file.zone(base, zone)?, partition, ghost_layers)?)
    }

    Gather fn parcgns_mesh_load_weighted(
        file: File, base: c_int, zone: c_int, count: Size, weights: In<f64>, ghost_layers: c_int,
        mesh: Out<c_int>,
    ) {
        let partition = Partition::Weighted(weights.slice(natural("count", count)?)?);
        mesh.set(load(file.zone(base, zone)?, partition, ghost_layers)?)
    }

    Gather fn parcgns_mesh_load_given(
        file: File, base: c_int, zone: c_int, count: Size, ranks: In<c_int>, ghost_layers: c_int,
        mesh: Out<c_int>,
    ) {
        let ranks =
            ranks.slice(natural("count", count)?)?.iter().map(|&rank| natural("ranks", rank));
        let ranks: Vec<usize> = ranks.collect::<Result<_>>()?;
        mesh.set(load(file.zone(base, zone)?, Partition::Given(&ranks), ghost_layers)?)
    }

    Local fn parcgns_mesh_free(mesh: c_int) {
        with_library(|library| library.meshes.remove(&mesh)).map(drop).ok_or_else(|| no_mesh(mesh))
    }

    Local fn parcgns_mesh_size(mesh: MeshNumber, what: c_int, size: Out<Size>) {
        size.set(mesh.borrow().size(what)?)
    }

    Local fn parcgns_mesh_integers(
        mesh: MeshNumber, what: c_int, part: c_int, room: Size, count: Out<Size>,
        values: Room<Size>,
    ) {
        mesh.borrow().integers(what, part, &Answer(room, count, values))
    }

    Local fn parcgns_mesh_reals(
        mesh: MeshNumber, what: c_int, part: c_int, room: Size, count: Out<Size>, values: Room<f64>,
    ) {
        mesh.borrow().reals(what, part, &Answer(room, count, values))
    }

    Local fn parcgns_mesh_boundary(
        mesh: MeshNumber, boundary: c_int, name: Out<c_char>, kind: Out<Code<BoundaryKind>>,
        family_path: Out<c_char>, location: Out<Code<Location>>, arrays: Out<c_int>,
    ) {
        let mesh = mesh.borrow();
        let boundary = nth(mesh.boundaries(), "boundary", boundary)?;
        name.name(&boundary.name)?;
        kind.set(boundary.kind.unwrap_or(BoundaryKind::Null))?;
        family_path.text(boundary.family.as_deref().unwrap_or(""), PATH_ROOM)?;
        location.set(boundary.location)?;
        arrays.set(boundary.data.len())
    }

    Local fn parcgns_mesh_boundary_array(
        mesh: MeshNumber, boundary: c_int, array: c_int, path: Out<c_char>, components: Out<c_int>,
        room: Size, count: Out<Size>, values: Room<f64>,
    ) {
        let mesh = mesh.borrow();
        let data = nth(&nth(mesh.boundaries(), "boundary", boundary)?.data, "array", array)?;
        path.text(&data.path, PATH_ROOM)?;
        components.set(data.components)?;
        Answer(room, count, values).give(data.values.iter().copied())
    }

    Local fn parcgns_mesh_interface(
        mesh: MeshNumber, interface_number: c_int, name: Out<c_char>, donor_path: Out<c_char>,
    ) {
        let mesh = mesh.borrow();
        let interface = nth(mesh.interfaces(), "interface", interface_number)?;
        name.name(&interface.name)?;
        donor_path.text(&interface.donor, PATH_ROOM)
    }

    Gather fn parcgns_mesh_field_read(
        mesh: MeshNumber, file: File, base: c_int, zone: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, values: Buffer,
    ) {
        let (mesh, (solution, location)) =
            (mesh.borrow(), solution_of(&file, base, zone, solution)?);
        let array = solution.fields()?.field(&name)?;
        values.window(data_type, mesh.counts(location)[0], None)?;
        with_type!(data_type, T => values.convert(data_type, &match &*mesh {
            Held::Unstructured(mesh, _) => distribution(mesh, location).read::<T>(&array),
            Held::Structured(block) => block.read(location, &array),
        }?))
    }

    Change fn parcgns_mesh_field_write(
        mesh: MeshNumber, file: File, base: c_int, zone: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, values: Data, field: Out<c_int>,
    ) {
        let (mesh, (solution, location)) =
            (mesh.borrow(), solution_of(&file, base, zone, solution)?);
        let given = values.window(data_type, mesh.counts(location)[0], None)?;
        Arrays(solution.clone(), Shaped::ByZone).declare_sized(&name, data_type, field)?;
        let array = solution.fields()?.field(&name)?;
        with_type!(data_type, T => {
            let (share, own) = in_file_order(&mesh, location, &array, &file.team(false).settle(given.to_vec::<T>())?)?;
            let selection = array.begin("write", Ok(&share))?;
            let given = Given::of_bytes(data_type, cast_slice(&own))?;
            solution.write(vec![((*array).clone(), selection, given)], false)
        })
    }

    Local fn parcgns_mesh_update(
        mesh: MeshNumber, location: Unchecked<Location>, data_type: Unchecked<DataType>,
        components: c_int, values: Buffer,
    ) {
        let mesh = mesh.borrow();
        let own = || {
            let (location, data_type) = (cells_or_vertices(location?)?, data_type?);
            let len = mesh.counts(location)[0] * natural::<u64>("components", components)?;
            Ok((location, data_type, values.as_input().window(data_type, len, None)?))
        };
        let (location, data_type, given) = mesh.team().agree("call parcgns_mesh_update", own())?;
        with_type!(data_type, T => {
            let mut all = mesh.team().settle(given.to_vec::<T>())?;
            match &*mesh {
                Held::Unstructured(mesh, _) => distribution(mesh, location).update(&mut all),
                Held::Structured(block) => block.update(location, &mut all),
            }?;
            mesh.team().settle(values.convert(data_type, &all))
        })
    }

    Local fn parcgns_mesh_create(
        cell_dimension: c_int, physical_dimension: c_int, cell_count: Size, types: In<c_int>,
        offsets: In<Size>, vertices: In<Size>, cell_ids: In<Size>, vertex_count: Size,
        vertex_ids: In<Size>, coordinates: In<f64>, local_numbers: Room<Size>, mesh: Room<c_int>,
    ) {
        let ranks = Borrowed(with_library(|library| library.settings.communicator));
        let options = with_library(|library| library.settings.options.clone());
        let team = if crate::comm::mpi::is_running() {
            Team::with_options(&ranks, &options)?
        } else {
            Team::of(&Serial)?
        };
        let team = team.watched_without_file(&options.overridden_by_environment().unwrap_or_default());
        let own = || {
            mesh.set(0)?;
            let (cell_count, vertex_count): (u64, u64) =
                (natural("cell_count", cell_count)?, natural("vertex_count", vertex_count)?);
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
        mesh.set(Held::of(made)?.keep())?;
        local_numbers.fill(numbers)
    }

    Local fn parcgns_mesh_add_boundary(
        mesh: MeshNumber, name: In<c_char>, kind: Unchecked<BoundaryKind>, family: In<c_char>,
        location: Unchecked<Location>, count: Size, values: In<Size>, boundary: Room<c_int>,
    ) {
        let mut mesh = mesh.borrow_mut();
        let own = || {
            boundary.set(mesh.boundaries().len())?;
            let (values, location): (Vec<usize>, _) =
                (naturals("values", values, natural("count", count)?)?, location?);
            let (name, kind) = (name.name()?, kind?);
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
            (new.location, new.family) =
                (location, family.name().ok().filter(|name| !name.is_empty()));
            Ok(new)
        };
        let new = mesh.team().agree("call parcgns_mesh_add_boundary", own())?;
        mesh.unstructured()?.add_boundary(new)
    }

    Local fn parcgns_mesh_add_boundary_array(
        mesh: MeshNumber, boundary: c_int, path: In<c_char>, components: c_int, count: Size,
        values: In<f64>,
    ) {
        let mut mesh = mesh.borrow_mut();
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
        mesh: MeshNumber, file: File, base: c_int, name: Name, zone: Out<c_int>,
    ) {
        ensure!(
            file.step_files().is_none(),
            Unsupported,
            "a mesh cannot be saved with step_files=on"
        );
        let base = file.base(base)?;
        let saved = mesh
            .borrow_mut()
            .unstructured()?
            .save(&Writable::of(Base::new(base.node.clone())?), &name)?;
        zone.set(base.beside((**saved).clone()).number()?)
    }
}
