//! Particle zones, with their coordinates and solutions.

use super::coordinates::{read_bounding_box, write_bounding_box};
use super::prelude::*;
use crate::sids::particles;

pub(super) fn particle_zone(
    file: &NumberedFile,
    base: c_int,
    particles: c_int,
) -> Result<FileNode<'_>> {
    file.base(base)?.nth(Label::ParticleZone, particles)
}

fn main_grid(file: &NumberedFile, base: c_int, particles: c_int) -> Result<ArrayGroup<'_>> {
    Ok(ArrayGroup::shaped_by_zone(
        particle_zone(file, base, particles)?.presumed(Label::ParticleCoordinates)?,
    ))
}

fn new_grid(file: &NumberedFile, base: c_int, particles: c_int) -> Result<ArrayGroup<'_>> {
    Ok(ArrayGroup::shaped_by_zone(
        particle_zone(file, base, particles)?.main_group(Label::ParticleCoordinates)?,
    ))
}

fn solution_of(
    file: &NumberedFile,
    base: c_int,
    particles: c_int,
    solution: c_int,
) -> Result<ArrayGroup<'_>> {
    Ok(ArrayGroup::shaped_by_zone(
        particle_zone(file, base, particles)?.nth(Label::ParticleSolution, solution)?,
    ))
}

export! {
    Local fn cg_nparticle_zones(file: FileNumber, base: c_int, count: Out<c_int>) {
        count.set(file.base(base)?.count(Label::ParticleZone)?)
    }

    Local fn cg_particle_read(
        file: FileNumber, base: c_int, particles: c_int, name: Out<c_char>, size: Out<Size>,
    ) {
        let zone = particle_zone(&file, base, particles)?;
        name.name(&zone.name())?;
        size.fill(zone.expect_sizes(&[1])?)
    }

    Change fn cg_particle_write(
        file: FileNumber, base: c_int, name: Name, size: Size, particles: Out<c_int>,
    ) {
        ensure!(size >= 0, InvalidArgument, "a zone cannot have {size} particles");
        file.base(base)?.add_numbered(particles::draft(&name, size as u64, CALLER), particles)
    }

    Local fn cg_particle_ncoord_nodes(
        file: FileNumber, base: c_int, particles: c_int, count: Out<c_int>,
    ) {
        count.set(particle_zone(&file, base, particles)?.count(Label::ParticleCoordinates)?)
    }

    Local fn cg_particle_coord_node_read(
        file: FileNumber, base: c_int, particles: c_int, grid: c_int, name: Out<c_char>,
    ) {
        name.name(
            &particle_zone(&file, base, particles)?.nth(Label::ParticleCoordinates, grid)?.name(),
        )
    }

    Change fn cg_particle_coord_node_write(
        file: FileNumber, base: c_int, particles: c_int, name: Name, grid: Out<c_int>,
    ) {
        particle_zone(&file, base, particles)?.add_numbered(particles::grid_draft(&name), grid)
    }

    Local fn cg_particle_bounding_box_read(
        file: FileNumber, base: c_int, particles: c_int, grid: c_int, data_type: Code<DataType>,
        corners: Buffer,
    ) {
        let grid = particle_zone(&file, base, particles)?.nth(Label::ParticleCoordinates, grid)?;
        read_bounding_box(&grid, data_type, corners)
    }

    Change fn cg_particle_bounding_box_write(
        file: FileNumber, base: c_int, particles: c_int, grid: c_int, data_type: Code<DataType>,
        corners: Buffer,
    ) {
        let grid = particle_zone(&file, base, particles)?.nth(Label::ParticleCoordinates, grid)?;
        write_bounding_box(&grid, data_type, corners.as_input())
    }

    Local fn cg_particle_ncoords(
        file: FileNumber, base: c_int, particles: c_int, count: Out<c_int>,
    ) {
        let grid = particle_zone(&file, base, particles)?.optional(Label::ParticleCoordinates)?;
        count.set(grid.map_or(Ok(0), |grid| grid.count(Label::DataArray))?)
    }

    Local fn cg_particle_coord_info(
        file: FileNumber, base: c_int, particles: c_int, coordinate: c_int,
        data_type: Out<Code<DataType>>, name: Out<c_char>,
    ) {
        main_grid(&file, base, particles)?.describe(coordinate, data_type, name)
    }

    Local fn cg_particle_coord_read(
        file: FileNumber, base: c_int, particles: c_int, name: Name, data_type: Code<DataType>,
        low: In<Size>, high: In<Size>, values: Buffer,
    ) {
        main_grid(&file, base, particles)?.read_named(
            &name,
            Corners { low, high },
            Memory::of_type(values, data_type),
        )
    }

    Local fn cg_particle_coord_general_read(
        file: FileNumber, base: c_int, particles: c_int, name: Name, low: In<Size>, high: In<Size>,
        memory_type: Code<DataType>, memory_shape: In<Size>, memory_low: In<Size>,
        memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory::general(values, memory_type, 1, memory_shape, memory_low, memory_high);
        main_grid(&file, base, particles)?.read_named(&name, Corners { low, high }, memory)
    }

    Change fn cg_particle_coord_write(
        file: FileNumber, base: c_int, particles: c_int, data_type: Code<DataType>, name: Name,
        values: Data, coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, particles)?.add_sized(&name, data_type, values, coordinate)
    }

    Change fn cg_particle_coord_partial_write(
        file: FileNumber, base: c_int, particles: c_int, data_type: Code<DataType>, name: Name,
        low: In<Size>, high: In<Size>, values: Data, coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, particles)?.write_sized(
            &name,
            data_type,
            Corners { low, high },
            Memory::as_stored(values),
            coordinate,
        )
    }

    Change fn cg_particle_coord_general_write(
        file: FileNumber, base: c_int, particles: c_int, name: Name, data_type: Code<DataType>,
        low: In<Size>, high: In<Size>, memory_type: Code<DataType>, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Data, coordinate: Out<c_int>,
    ) {
        let memory = Memory::general(values, memory_type, 1, memory_shape, memory_low, memory_high);
        new_grid(&file, base, particles)?.write_sized(
            &name,
            data_type,
            Corners { low, high },
            memory,
            coordinate,
        )
    }

    Change fn cgp_particle_coord_write(
        file: FileNumber, base: c_int, particles: c_int, data_type: Code<DataType>, name: Name,
        coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, particles)?.declare_sized(&name, data_type, coordinate)
    }

    Read fn cgp_particle_coord_read_data(
        file: FileNumber, base: c_int, particles: c_int, coordinate: c_int, low: In<Size>,
        high: In<Size>, values: Buffer,
    ) {
        main_grid(&file, base, particles)?
            .read_shares(Corners { low, high }, vec![(coordinate, Memory::as_stored(values))])
    }

    Write fn cgp_particle_coord_write_data(
        file: FileNumber, base: c_int, particles: c_int, coordinate: c_int, low: In<Size>,
        high: In<Size>, values: Data,
    ) {
        main_grid(&file, base, particles)?
            .write_shares(Corners { low, high }, vec![(coordinate, Memory::as_stored(values))])
    }

    Read fn cgp_particle_coord_general_read_data(
        file: FileNumber, base: c_int, particles: c_int, coordinate: c_int, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory::general(
            values,
            memory_type,
            memory_axes,
            memory_shape,
            memory_low,
            memory_high,
        );
        main_grid(&file, base, particles)?
            .read_shares(Corners { low, high }, vec![(coordinate, memory)])
    }

    Write fn cgp_particle_coord_general_write_data(
        file: FileNumber, base: c_int, particles: c_int, coordinate: c_int, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Data,
    ) {
        let memory = Memory::general(
            values,
            memory_type,
            memory_axes,
            memory_shape,
            memory_low,
            memory_high,
        );
        main_grid(&file, base, particles)?
            .write_shares(Corners { low, high }, vec![(coordinate, memory)])
    }

    Read fn cgp_particle_coord_multi_read_data(
        file: FileNumber, base: c_int, particles: c_int, coordinates: Ptr<c_int>, low: In<Size>,
        high: In<Size>, count: c_int, buffers: Ptr<Buffer>,
    ) {
        main_grid(&file, base, particles)?
            .read_shares(Corners { low, high }, several_to_read(coordinates, count, buffers)?)
    }

    Write fn cgp_particle_coord_multi_write_data(
        file: FileNumber, base: c_int, particles: c_int, coordinates: Ptr<c_int>, low: In<Size>,
        high: In<Size>, count: c_int, buffers: Ptr<Data>,
    ) {
        main_grid(&file, base, particles)?
            .write_shares(Corners { low, high }, several_to_write(coordinates, count, buffers)?)
    }

    Local fn cg_particle_nsols(file: FileNumber, base: c_int, particles: c_int, count: Out<c_int>) {
        count.set(particle_zone(&file, base, particles)?.count(Label::ParticleSolution)?)
    }

    Local fn cg_particle_sol_info(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, name: Out<c_char>,
    ) {
        name.name(&solution_of(&file, base, particles, solution)?.node.name())
    }

    Change fn cg_particle_sol_write(
        file: FileNumber, base: c_int, particles: c_int, name: Name, solution: Out<c_int>,
    ) {
        particle_zone(&file, base, particles)?
            .add_numbered(particles::solution_draft(&name), solution)
    }

    Local fn cg_particle_sol_size(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, size: Out<Size>,
    ) {
        size.fill(solution_of(&file, base, particles, solution)?.shape()?)
    }

    Local fn cg_particle_sol_ptset_info(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int,
        kind: Out<Code<PointSetKind>>, count: Out<Size>,
    ) {
        solution_of(&file, base, particles, solution)?.node.describe_points(kind, count)
    }

    Local fn cg_particle_sol_ptset_read(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, points: Out<Size>,
    ) {
        solution_of(&file, base, particles, solution)?.node.read_points(points)
    }

    Change fn cg_particle_sol_ptset_write(
        file: FileNumber, base: c_int, particles: c_int, name: Name, kind: Code<PointSetKind>,
        count: Size, points: In<Size>, solution: Out<c_int>,
    ) {
        let zone = particle_zone(&file, base, particles)?;
        let points = zone.new_points(kind, 1, count, points)?;
        let draft = particles::solution_draft(&name).with([points.draft()]);
        zone.add_numbered(points.within(draft), solution)
    }

    Local fn cg_particle_nfields(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, count: Out<c_int>,
    ) {
        count.set(solution_of(&file, base, particles, solution)?.count()?)
    }

    Local fn cg_particle_field_info(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, field: c_int,
        data_type: Out<Code<DataType>>, name: Out<c_char>,
    ) {
        solution_of(&file, base, particles, solution)?.describe(field, data_type, name)
    }

    Local fn cg_particle_field_read(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, low: In<Size>, high: In<Size>, values: Buffer,
    ) {
        solution_of(&file, base, particles, solution)?.read_named(
            &name,
            Corners { low, high },
            Memory::of_type(values, data_type),
        )
    }

    Local fn cg_particle_field_general_read(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, name: Name, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_shape: In<Size>, memory_low: In<Size>,
        memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory::general(values, memory_type, 1, memory_shape, memory_low, memory_high);
        solution_of(&file, base, particles, solution)?.read_named(
            &name,
            Corners { low, high },
            memory,
        )
    }

    Change fn cg_particle_field_write(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, values: Data, field: Out<c_int>,
    ) {
        solution_of(&file, base, particles, solution)?.add_sized(&name, data_type, values, field)
    }

    Change fn cg_particle_field_partial_write(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, low: In<Size>, high: In<Size>, values: Data, field: Out<c_int>,
    ) {
        solution_of(&file, base, particles, solution)?.write_sized(
            &name,
            data_type,
            Corners { low, high },
            Memory::as_stored(values),
            field,
        )
    }

    Change fn cg_particle_field_general_write(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, low: In<Size>, high: In<Size>, memory_type: Code<DataType>,
        memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>, values: Data,
        field: Out<c_int>,
    ) {
        let memory = Memory::general(values, memory_type, 1, memory_shape, memory_low, memory_high);
        solution_of(&file, base, particles, solution)?.write_sized(
            &name,
            data_type,
            Corners { low, high },
            memory,
            field,
        )
    }

    Change fn cgp_particle_field_write(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, field: Out<c_int>,
    ) {
        solution_of(&file, base, particles, solution)?.declare_sized(&name, data_type, field)
    }

    Read fn cgp_particle_field_read_data(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, field: c_int,
        low: In<Size>, high: In<Size>, values: Buffer,
    ) {
        solution_of(&file, base, particles, solution)?
            .read_shares(Corners { low, high }, vec![(field, Memory::as_stored(values))])
    }

    Write fn cgp_particle_field_write_data(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, field: c_int,
        low: In<Size>, high: In<Size>, values: Data,
    ) {
        solution_of(&file, base, particles, solution)?
            .write_shares(Corners { low, high }, vec![(field, Memory::as_stored(values))])
    }

    Read fn cgp_particle_field_general_read_data(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, field: c_int,
        low: In<Size>, high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int,
        memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory::general(
            values,
            memory_type,
            memory_axes,
            memory_shape,
            memory_low,
            memory_high,
        );
        solution_of(&file, base, particles, solution)?
            .read_shares(Corners { low, high }, vec![(field, memory)])
    }

    Write fn cgp_particle_field_general_write_data(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, field: c_int,
        low: In<Size>, high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int,
        memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>, values: Data,
    ) {
        let memory = Memory::general(
            values,
            memory_type,
            memory_axes,
            memory_shape,
            memory_low,
            memory_high,
        );
        solution_of(&file, base, particles, solution)?
            .write_shares(Corners { low, high }, vec![(field, memory)])
    }

    Read fn cgp_particle_field_multi_read_data(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, fields: Ptr<c_int>,
        low: In<Size>, high: In<Size>, count: c_int, buffers: Ptr<Buffer>,
    ) {
        solution_of(&file, base, particles, solution)?
            .read_shares(Corners { low, high }, several_to_read(fields, count, buffers)?)
    }

    Write fn cgp_particle_field_multi_write_data(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, fields: Ptr<c_int>,
        low: In<Size>, high: In<Size>, count: c_int, buffers: Ptr<Data>,
    ) {
        solution_of(&file, base, particles, solution)?
            .write_shares(Corners { low, high }, several_to_write(fields, count, buffers)?)
    }
}
