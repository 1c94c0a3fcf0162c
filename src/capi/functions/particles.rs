//! Particle zones, with their coordinates and solutions.

use super::prelude::*;

const ZONE: &str = "ParticleZone_t";
const GRID: &str = "ParticleCoordinates_t";
const SOLUTION: &str = "ParticleSolution_t";

pub(super) fn particle_zone(file: &NumberedFile, base: c_int, particles: c_int) -> Result<At<'_>> {
    file.base(base)?.nth(ZONE, particles)
}

fn main_grid(file: &NumberedFile, base: c_int, particles: c_int) -> Result<Arrays<'_>> {
    Ok(Arrays(
        particle_zone(file, base, particles)?.needed("ParticleCoordinates", GRID)?,
        Shaped::ByZone,
    ))
}

fn new_grid(file: &NumberedFile, base: c_int, particles: c_int) -> Result<Arrays<'_>> {
    Ok(Arrays(particle_zone(file, base, particles)?.holder("ParticleCoordinates")?, Shaped::ByZone))
}

fn solution_of(
    file: &NumberedFile,
    base: c_int,
    particles: c_int,
    solution: c_int,
) -> Result<Arrays<'_>> {
    Ok(Arrays(particle_zone(file, base, particles)?.nth(SOLUTION, solution)?, Shaped::ByZone))
}

export! {
    Local fn cg_nparticle_zones(file: File, base: c_int, count: Out<c_int>) {
        count.set(file.base(base)?.count(ZONE)?)
    }

    Local fn cg_particle_read(
        file: File, base: c_int, particles: c_int, name: Out<c_char>, size: Out<Size>,
    ) {
        let zone = particle_zone(&file, base, particles)?;
        name.name(&zone.name())?;
        size.fill(zone.counts(&[1])?)
    }

    Change fn cg_particle_write(
        file: File, base: c_int, name: Name, size: Size, particles: Out<c_int>,
    ) {
        ensure!(size >= 0, InvalidArgument, "a zone cannot have {size} particles");
        file.base(base)?
            .add_numbered(Draft::new(&name, ZONE, Content::list(&[size as Index])), particles)
    }

    Local fn cg_particle_ncoord_nodes(
        file: File, base: c_int, particles: c_int, count: Out<c_int>,
    ) {
        count.set(particle_zone(&file, base, particles)?.count(GRID)?)
    }

    Local fn cg_particle_coord_node_read(
        file: File, base: c_int, particles: c_int, grid: c_int, name: Out<c_char>,
    ) {
        name.name(&particle_zone(&file, base, particles)?.nth(GRID, grid)?.name())
    }

    Change fn cg_particle_coord_node_write(
        file: File, base: c_int, particles: c_int, name: Name, grid: Out<c_int>,
    ) {
        particle_zone(&file, base, particles)?.add_numbered(Draft::group(&name, GRID), grid)
    }

    Local fn cg_particle_ncoords(file: File, base: c_int, particles: c_int, count: Out<c_int>) {
        let grid = particle_zone(&file, base, particles)?.optional("ParticleCoordinates", GRID)?;
        count.set(grid.map_or(Ok(0), |grid| grid.count(ARRAY))?)
    }

    Local fn cg_particle_coord_info(
        file: File, base: c_int, particles: c_int, coordinate: c_int,
        data_type: Out<Code<DataType>>, name: Out<c_char>,
    ) {
        main_grid(&file, base, particles)?.describe(coordinate, data_type, name)
    }

    Local fn cg_particle_coord_read(
        file: File, base: c_int, particles: c_int, name: Name, data_type: Code<DataType>,
        low: In<Size>, high: In<Size>, values: Buffer,
    ) {
        main_grid(&file, base, particles)?.read_named(
            &name,
            Corners(low, high),
            Memory(values, Some(data_type), None),
        )
    }

    Local fn cg_particle_coord_general_read(
        file: File, base: c_int, particles: c_int, name: Name, low: In<Size>, high: In<Size>,
        memory_type: Code<DataType>, memory_shape: In<Size>, memory_low: In<Size>,
        memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(1, memory_shape, memory_low, memory_high)),
        );
        main_grid(&file, base, particles)?.read_named(&name, Corners(low, high), memory)
    }

    Change fn cg_particle_coord_write(
        file: File, base: c_int, particles: c_int, data_type: Code<DataType>, name: Name,
        values: Data, coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, particles)?.add_sized(&name, data_type, values, coordinate)
    }

    Change fn cg_particle_coord_partial_write(
        file: File, base: c_int, particles: c_int, data_type: Code<DataType>, name: Name,
        low: In<Size>, high: In<Size>, values: Data, coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, particles)?.write_sized(
            &name,
            data_type,
            Corners(low, high),
            Memory(values, None, None),
            coordinate,
        )
    }

    Change fn cg_particle_coord_general_write(
        file: File, base: c_int, particles: c_int, name: Name, data_type: Code<DataType>,
        low: In<Size>, high: In<Size>, memory_type: Code<DataType>, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Data, coordinate: Out<c_int>,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(1, memory_shape, memory_low, memory_high)),
        );
        new_grid(&file, base, particles)?.write_sized(
            &name,
            data_type,
            Corners(low, high),
            memory,
            coordinate,
        )
    }

    Change fn cgp_particle_coord_write(
        file: File, base: c_int, particles: c_int, data_type: Code<DataType>, name: Name,
        coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, particles)?.declare_sized(&name, data_type, coordinate)
    }

    Read fn cgp_particle_coord_read_data(
        file: File, base: c_int, particles: c_int, coordinate: c_int, low: In<Size>,
        high: In<Size>, values: Buffer,
    ) {
        main_grid(&file, base, particles)?
            .read_shares(Corners(low, high), vec![(coordinate, Memory(values, None, None))])
    }

    Write fn cgp_particle_coord_write_data(
        file: File, base: c_int, particles: c_int, coordinate: c_int, low: In<Size>,
        high: In<Size>, values: Data,
    ) {
        main_grid(&file, base, particles)?
            .write_shares(Corners(low, high), vec![(coordinate, Memory(values, None, None))])
    }

    Read fn cgp_particle_coord_general_read_data(
        file: File, base: c_int, particles: c_int, coordinate: c_int, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        main_grid(&file, base, particles)?
            .read_shares(Corners(low, high), vec![(coordinate, memory)])
    }

    Write fn cgp_particle_coord_general_write_data(
        file: File, base: c_int, particles: c_int, coordinate: c_int, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Data,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        main_grid(&file, base, particles)?
            .write_shares(Corners(low, high), vec![(coordinate, memory)])
    }

    Read fn cgp_particle_coord_multi_read_data(
        file: File, base: c_int, particles: c_int, coordinates: Room<c_int>, low: In<Size>,
        high: In<Size>, count: c_int, buffers: Room<Buffer>,
    ) {
        main_grid(&file, base, particles)?
            .read_shares(Corners(low, high), several_wanted(coordinates, count, buffers)?)
    }

    Write fn cgp_particle_coord_multi_write_data(
        file: File, base: c_int, particles: c_int, coordinates: Room<c_int>, low: In<Size>,
        high: In<Size>, count: c_int, buffers: Room<Data>,
    ) {
        main_grid(&file, base, particles)?
            .write_shares(Corners(low, high), several_given(coordinates, count, buffers)?)
    }

    Local fn cg_particle_nsols(file: File, base: c_int, particles: c_int, count: Out<c_int>) {
        count.set(particle_zone(&file, base, particles)?.count(SOLUTION)?)
    }

    Local fn cg_particle_sol_info(
        file: File, base: c_int, particles: c_int, solution: c_int, name: Out<c_char>,
    ) {
        name.name(&solution_of(&file, base, particles, solution)?.0.name())
    }

    Change fn cg_particle_sol_write(
        file: File, base: c_int, particles: c_int, name: Name, solution: Out<c_int>,
    ) {
        particle_zone(&file, base, particles)?.add_numbered(Draft::group(&name, SOLUTION), solution)
    }

    Local fn cg_particle_sol_size(
        file: File, base: c_int, particles: c_int, solution: c_int, size: Out<Size>,
    ) {
        size.fill(solution_of(&file, base, particles, solution)?.new_shape(DataType::R8)?)
    }

    Local fn cg_particle_nfields(
        file: File, base: c_int, particles: c_int, solution: c_int, count: Out<c_int>,
    ) {
        count.set(solution_of(&file, base, particles, solution)?.0.count(ARRAY)?)
    }

    Local fn cg_particle_field_info(
        file: File, base: c_int, particles: c_int, solution: c_int, field: c_int,
        data_type: Out<Code<DataType>>, name: Out<c_char>,
    ) {
        solution_of(&file, base, particles, solution)?.describe(field, data_type, name)
    }

    Local fn cg_particle_field_read(
        file: File, base: c_int, particles: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, low: In<Size>, high: In<Size>, values: Buffer,
    ) {
        solution_of(&file, base, particles, solution)?.read_named(
            &name,
            Corners(low, high),
            Memory(values, Some(data_type), None),
        )
    }

    Local fn cg_particle_field_general_read(
        file: File, base: c_int, particles: c_int, solution: c_int, name: Name, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_shape: In<Size>, memory_low: In<Size>,
        memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(1, memory_shape, memory_low, memory_high)),
        );
        solution_of(&file, base, particles, solution)?.read_named(&name, Corners(low, high), memory)
    }

    Change fn cg_particle_field_write(
        file: File, base: c_int, particles: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, values: Data, field: Out<c_int>,
    ) {
        solution_of(&file, base, particles, solution)?.add_sized(&name, data_type, values, field)
    }

    Change fn cg_particle_field_partial_write(
        file: File, base: c_int, particles: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, low: In<Size>, high: In<Size>, values: Data, field: Out<c_int>,
    ) {
        solution_of(&file, base, particles, solution)?.write_sized(
            &name,
            data_type,
            Corners(low, high),
            Memory(values, None, None),
            field,
        )
    }

    Change fn cg_particle_field_general_write(
        file: File, base: c_int, particles: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, low: In<Size>, high: In<Size>, memory_type: Code<DataType>,
        memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>, values: Data,
        field: Out<c_int>,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(1, memory_shape, memory_low, memory_high)),
        );
        solution_of(&file, base, particles, solution)?.write_sized(
            &name,
            data_type,
            Corners(low, high),
            memory,
            field,
        )
    }

    Change fn cgp_particle_field_write(
        file: File, base: c_int, particles: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, field: Out<c_int>,
    ) {
        solution_of(&file, base, particles, solution)?.declare_sized(&name, data_type, field)
    }

    Read fn cgp_particle_field_read_data(
        file: File, base: c_int, particles: c_int, solution: c_int, field: c_int, low: In<Size>,
        high: In<Size>, values: Buffer,
    ) {
        solution_of(&file, base, particles, solution)?
            .read_shares(Corners(low, high), vec![(field, Memory(values, None, None))])
    }

    Write fn cgp_particle_field_write_data(
        file: File, base: c_int, particles: c_int, solution: c_int, field: c_int, low: In<Size>,
        high: In<Size>, values: Data,
    ) {
        solution_of(&file, base, particles, solution)?
            .write_shares(Corners(low, high), vec![(field, Memory(values, None, None))])
    }

    Read fn cgp_particle_field_general_read_data(
        file: File, base: c_int, particles: c_int, solution: c_int, field: c_int, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        solution_of(&file, base, particles, solution)?
            .read_shares(Corners(low, high), vec![(field, memory)])
    }

    Write fn cgp_particle_field_general_write_data(
        file: File, base: c_int, particles: c_int, solution: c_int, field: c_int, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Data,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        solution_of(&file, base, particles, solution)?
            .write_shares(Corners(low, high), vec![(field, memory)])
    }

    Read fn cgp_particle_field_multi_read_data(
        file: File, base: c_int, particles: c_int, solution: c_int, fields: Room<c_int>,
        low: In<Size>, high: In<Size>, count: c_int, buffers: Room<Buffer>,
    ) {
        solution_of(&file, base, particles, solution)?
            .read_shares(Corners(low, high), several_wanted(fields, count, buffers)?)
    }

    Write fn cgp_particle_field_multi_write_data(
        file: File, base: c_int, particles: c_int, solution: c_int, fields: Room<c_int>,
        low: In<Size>, high: In<Size>, count: c_int, buffers: Room<Data>,
    ) {
        solution_of(&file, base, particles, solution)?
            .write_shares(Corners(low, high), several_given(fields, count, buffers)?)
    }
}
