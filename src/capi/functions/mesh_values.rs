//! The values on a distributed mesh: reading, writing and updating them.

use bytemuck::{cast_slice, try_cast_slice, try_cast_slice_mut};

use super::meshes::base_for_saving;
use super::prelude::*;
use crate::capi::change::ArrayPart;
use crate::capi::mesh::{LoadedMesh, Parts, Update, cells_or_vertices, natural, nth};
use crate::capi::registry::MeshNumber;
use crate::capi::settings;
use crate::capi::user_buffer::InputBuffer;
use crate::error::Error;
use crate::file::TransferMode;
use crate::mesh::{Distribution, SurfaceField, surface};
use crate::plan::Share;
use crate::read::{Array, Base, Zone};
use crate::values::{Value, with_type};
use crate::write::Writable;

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
    match mesh.parts() {
        Parts::Cells(mesh) => {
            let items = mesh.distribution(location);
            Ok((Share::Even, items.collect(items.begin_write(array, values.len())?, values)))
        }
        Parts::Boxes(boxes) => {
            let (share, owned) =
                boxes.owned_parts(location, std::slice::from_ref(array), values)?.remove(0);
            Ok((share, owned.t().iter().copied().collect()))
        }
    }
}

fn names_in(fields: &str) -> Vec<&str> {
    fields.split(',').map(str::trim).filter(|name| !name.is_empty()).collect()
}

fn fields_in<'a>(solution: &str, fields: &[&str]) -> impl Fn(&Zone<'a>) -> Result<Array<'a>> {
    |zone| zone.solution(solution)?.select(fields)
}

fn positions(name: &str, numbers: Input<c_int>, count: c_int) -> Result<Vec<usize>> {
    numbers.slice(natural("count", count)?)?.iter().map(|&number| natural(name, number)).collect()
}

fn misaligned(_: bytemuck::PodCastError) -> Error {
    error!(InvalidArgument, "the argument `values` is not aligned for its type")
}

fn values_in<T: Value>(bytes: &[u8]) -> Result<&[T]> {
    if bytes.is_empty() { Ok(&[]) } else { try_cast_slice(bytes).map_err(misaligned) }
}

fn values_in_mut<T: Value>(bytes: &mut [u8]) -> Result<&mut [T]> {
    if bytes.is_empty() { Ok(&mut []) } else { try_cast_slice_mut(bytes).map_err(misaligned) }
}

/// The entries of a boundary's main list. Collective.
fn entries_of(mesh: &LoadedMesh, boundary: c_int) -> Result<Distribution> {
    let location = nth(mesh.boundaries(), "boundary", boundary)?.location;
    mesh.local().boundary_distribution(boundary as usize, location)
}

/// The values that an update is given.
struct ValuesToUpdate {
    location: Location,
    data_type: DataType,
    len: u64,
}

impl ValuesToUpdate {
    fn new(
        mesh: &LoadedMesh,
        location: Result<Location>,
        data_type: Result<DataType>,
        components: c_int,
    ) -> Result<Self> {
        let location = cells_or_vertices(location?)?;
        let len = mesh.len(location) * natural::<u64>("components", components)?;
        Ok(Self { location, data_type: data_type?, len })
    }
}

/// Collective.
fn update(
    mesh: &LoadedMesh,
    request: Result<(ValuesToUpdate, Vec<usize>)>,
    values: Output<Void>,
) -> Result<()> {
    let own = || {
        let (request, vectors) = request?;
        Ok((values.as_input().buffer(request.data_type, request.len)?, request, vectors))
    };
    let (given, ValuesToUpdate { location, data_type, .. }, vectors) =
        mesh.team().agree("call parcgns_mesh_update", own())?;
    with_type!(data_type, T => {
        let mut all = mesh.team().agree_on_result(given.to_vec::<T>())?;
        mesh.local().halo(location).update_vectors(&format!("at {location} in a mesh"), &mut all, &vectors)?;
        mesh.team().agree_on_result(values.convert(data_type, &all))
    })
}

export! {
    Load fn parcgns_mesh_field_read(
        mesh: MeshNumber, file: FileNumber, base: c_int, zone: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, values: Buffer,
    ) {
        let (solution, location) = solution_of(&file, base, zone, solution)?;
        let array = solution.fields()?.field(&name)?;
        values.buffer(data_type, mesh.len(location))?;
        with_type!(data_type, T => values.convert(data_type, &match mesh.parts() {
            Parts::Cells(mesh) => mesh.distribution(location).read::<T>(&array),
            Parts::Boxes(boxes) => boxes.read(location, &[array]),
        }?))
    }

    Change fn parcgns_mesh_field_write(
        mesh: MeshNumber, file: FileNumber, base: c_int, zone: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, values: Data, field: Out<c_int>,
    ) {
        let (solution, location) = solution_of(&file, base, zone, solution)?;
        let given = values.buffer(data_type, mesh.values_to_write(location))?;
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

    Load fn parcgns_mesh_zones_read(
        mesh: MeshNumber, file: FileNumber, base: c_int, solution: Name, location: Code<Location>,
        fields: Name, data_type: Code<DataType>, values: Buffer,
    ) {
        let base = Base::new(file.base(base)?.node)?;
        let location = cells_or_vertices(location)?;
        let fields = names_in(&fields);
        values.buffer(data_type, mesh.len(location) * fields.len() as u64)?;
        let array_of = fields_in(&solution, &fields);
        with_type!(data_type, T => values.convert(data_type, &match mesh.parts() {
            Parts::Cells(mesh) => mesh.distribution(location).read_zones::<T>(&base, array_of),
            Parts::Boxes(boxes) => boxes.read_zones(location, &base, array_of),
        }?))
    }

    Change fn parcgns_mesh_zones_write(
        mesh: MeshNumber, file: FileNumber, base: c_int, solution: Name, location: Code<Location>,
        fields: Name, data_type: Code<DataType>, values: Data,
    ) {
        let base = base_for_saving(&file, base)?;
        let location = cells_or_vertices(location)?;
        let fields = names_in(&fields);
        let given = values.buffer(data_type, mesh.values_to_write(location) * fields.len() as u64)?;
        with_type!(data_type, T => {
            let given = given.to_vec::<T>()?;
            match mesh.parts() {
                Parts::Cells(mesh) => mesh.distribution(location).write_zones(&base, &solution, &fields, &given),
                Parts::Boxes(boxes) => boxes.write_zones(location, &base, &solution, &fields, &given),
            }
        })
    }

    Load fn parcgns_mesh_boundary_read(
        mesh: MeshNumber, boundary: c_int, file: FileNumber, base: c_int, zone: c_int, region: Name,
        name: Name, data_type: Code<DataType>, values: Buffer,
    ) {
        let array = Zone::new(file.zone(base, zone)?.node)?.subregion(&region)?.field(&name)?;
        values.buffer(data_type, nth(mesh.boundaries(), "boundary", boundary)?.len() as u64)?;
        file.team().agree("read values on a boundary", Ok(()))?;
        let entries = entries_of(&mesh, boundary)?;
        with_type!(data_type, T => values.convert(data_type, &entries.read::<T>(&array)?))
    }

    Change fn parcgns_mesh_boundary_write(
        mesh: MeshNumber, boundary: c_int, file: FileNumber, base: c_int, zone: c_int, region: Name,
        name: Name, data_type: Code<DataType>, values: Data,
    ) {
        base_for_saving(&file, base)?;
        let zone = Writable::of(Zone::new(file.zone(base, zone)?.node)?);
        let condition = nth(mesh.boundaries(), "boundary", boundary)?;
        let given = values.buffer(data_type, condition.len() as u64)?;
        file.team().agree("write values on a boundary", Ok(()))?;
        let entries = entries_of(&mesh, boundary)?;
        let region = match zone.find(&region)? {
            Some(_) => Writable::of(zone.subregion(&region)?),
            None => zone.add_subregion_of(&region, &condition.name)?,
        };
        with_type!(data_type, T => entries.write_field(&region, &name, &given.to_vec::<T>()?))
    }

    Local fn parcgns_mesh_update(
        mesh: MeshNumber, location: Unchecked<Location>, data_type: Unchecked<DataType>,
        components: c_int, values: Buffer,
    ) {
        let request = ValuesToUpdate::new(&mesh, location, data_type, components);
        update(&mesh, request.map(|request| (request, Vec::new())), values)
    }

    Local fn parcgns_mesh_update_vectors(
        mesh: MeshNumber, location: Unchecked<Location>, data_type: Unchecked<DataType>,
        components: c_int, vector_count: c_int, vectors: In<c_int>, values: Buffer,
    ) {
        let request = ValuesToUpdate::new(&mesh, location, data_type, components);
        update(&mesh, request.and_then(|request| Ok((request, positions("vectors", vectors, vector_count)?))), values)
    }

    Local fn parcgns_mesh_update_start(
        mesh: MeshNumber, location: Code<Location>, data_type: Unchecked<DataType>,
        components: c_int, values: Data,
    ) {
        let mut mesh = mesh;
        let halo = mesh.local().halo(location);
        let ValuesToUpdate { data_type, len, .. } = match ValuesToUpdate::new(&mesh, Ok(location), data_type, components) {
            Ok(request) => request,
            Err(error) => return halo.begin::<u8>(Err(error)).map(drop),
        };
        let bytes = values.bytes(data_type, len);
        let started = with_type!(data_type, T => {
            halo.begin::<T>(bytes.and_then(|bytes| values_in(bytes)))
        })?;
        mesh.updates.push_back(Update { location, data_type, len, started });
        Ok(())
    }

    Local fn parcgns_mesh_update_finish(
        mesh: MeshNumber, vector_count: c_int, vectors: In<c_int>, values: Buffer,
    ) {
        let mut mesh = mesh;
        let Some(Update { location, data_type, len, started }) = mesh.updates.pop_front() else {
            return Err(error!(InvalidArgument, "no update has been started"));
        };
        let halo = mesh.local().halo(location);
        with_type!(data_type, T => {
            let own = || Ok((values_in_mut::<T>(values.bytes(data_type, len)?)?, positions("vectors", vectors, vector_count)?));
            match own() {
                Ok((values, vectors)) => halo.end(started, values, &vectors),
                Err(error) => {
                    halo.abandon(started);
                    Err(error)
                }
            }
        })
    }

    Local fn parcgns_mesh_save_surface(
        mesh: MeshNumber, path: In<c_char>, boundary_count: c_int, boundaries: In<c_int>,
        location: Unchecked<Location>, fields: In<c_char>, values: In<f64>,
    ) {
        let own = || {
            let boundaries = positions("boundaries", boundaries, boundary_count)?;
            let location = location?;
            let faces = |&boundary: &usize| mesh.boundaries().get(boundary).map_or(0, |boundary| boundary.faces.len() as u64);
            let len = match location {
                Location::FaceCenter => boundaries.iter().map(faces).sum(),
                _ => mesh.len(cells_or_vertices(location)?),
            };
            let fields = fields.name()?;
            let width = names_in(&fields).len();
            let values = values.slice(len * width as u64)?;
            let column = |field: usize| values.iter().skip(field).step_by(width).copied().collect();
            let columns: Vec<Vec<f64>> = (0..width).map(column).collect();
            Ok((path.path()?, boundaries, location, fields, columns))
        };
        let (path, boundaries, location, names, columns) = mesh.team().agree("call parcgns_mesh_save_surface", own())?;
        let with_names = names_in(&names).into_iter().zip(&columns);
        let fields: Vec<_> = with_names.map(|(name, values)| SurfaceField { name, location, values }).collect();
        surface::save(mesh.local(), &path, &settings::options(), &boundaries, &fields)
    }
}
