//! Flow solutions and their fields.

use super::prelude::*;
use super::regions::{describe_size, fields_draft};

const SOLUTION: &str = "FlowSolution_t";

fn solution_of(
    file: &NumberedFile,
    base: c_int,
    zone: c_int,
    solution: c_int,
) -> Result<Arrays<'_>> {
    Ok(Arrays(file.zone(base, zone)?.nth(SOLUTION, solution)?, Shaped::ByZone))
}

export! {
    Local fn cg_nsols(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(SOLUTION)?)
    }

    Local fn cg_sol_info(
        file: File, base: c_int, zone: c_int, solution: c_int, name: Out<c_char>,
        location: Out<Code<Location>>,
    ) {
        let solution = solution_of(&file, base, zone, solution)?.0;
        name.name(&solution.name())?;
        location.set(solution.fields()?.location()?)
    }

    Change fn cg_sol_write(
        file: File, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        solution: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        zone.add_numbered(fields_draft(&zone, &name, SOLUTION, location)?, solution)
    }

    Local fn cg_sol_size(
        file: File, base: c_int, zone: c_int, solution: c_int, axes: Out<c_int>, shape: Out<Size>,
    ) {
        describe_size(&solution_of(&file, base, zone, solution)?.0, axes, shape)
    }

    Local fn cg_sol_ptset_info(
        file: File, base: c_int, zone: c_int, solution: c_int, kind: Out<Code<SetKind>>,
        count: Out<Size>,
    ) {
        solution_of(&file, base, zone, solution)?.0.describe_points(kind, count)
    }

    Local fn cg_sol_ptset_read(
        file: File, base: c_int, zone: c_int, solution: c_int, points: Out<Size>,
    ) {
        solution_of(&file, base, zone, solution)?.0.read_points(points)
    }

    Change fn cg_sol_ptset_write(
        file: File, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        kind: Code<SetKind>, count: Size, points: In<Size>, solution: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = New::from(fields_draft(&zone, &name, SOLUTION, location)?);
        zone.add_numbered(new.with([zone.new_points(kind, count, points)?]), solution)
    }

    Local fn cg_nfields(file: File, base: c_int, zone: c_int, solution: c_int, count: Out<c_int>) {
        count.set(solution_of(&file, base, zone, solution)?.0.count(ARRAY)?)
    }

    Local fn cg_field_info(
        file: File, base: c_int, zone: c_int, solution: c_int, field: c_int,
        data_type: Out<Code<DataType>>, name: Out<c_char>,
    ) {
        solution_of(&file, base, zone, solution)?.describe(field, data_type, name)
    }

    Local fn cg_field_read(
        file: File, base: c_int, zone: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, low: In<Size>, high: In<Size>, values: Buffer,
    ) {
        solution_of(&file, base, zone, solution)?.read_named(
            &name,
            Corners(low, high),
            Memory(values, Some(data_type), None),
        )
    }

    Local fn cg_field_general_read(
        file: File, base: c_int, zone: c_int, solution: c_int, name: Name, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        solution_of(&file, base, zone, solution)?.read_named(&name, Corners(low, high), memory)
    }

    Change fn cg_field_write(
        file: File, base: c_int, zone: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, values: Data, field: Out<c_int>,
    ) {
        solution_of(&file, base, zone, solution)?.add_sized(&name, data_type, values, field)
    }

    Change fn cg_field_partial_write(
        file: File, base: c_int, zone: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, low: In<Size>, high: In<Size>, values: Data, field: Out<c_int>,
    ) {
        solution_of(&file, base, zone, solution)?.write_sized(
            &name,
            data_type,
            Corners(low, high),
            Memory(values, None, None),
            field,
        )
    }

    Change fn cg_field_general_write(
        file: File, base: c_int, zone: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, low: In<Size>, high: In<Size>, memory_type: Code<DataType>,
        memory_axes: c_int, memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>,
        values: Data, field: Out<c_int>,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        solution_of(&file, base, zone, solution)?.write_sized(
            &name,
            data_type,
            Corners(low, high),
            memory,
            field,
        )
    }

    Change fn cgp_field_write(
        file: File, base: c_int, zone: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, field: Out<c_int>,
    ) {
        solution_of(&file, base, zone, solution)?.declare_sized(&name, data_type, field)
    }

    Read fn cgp_field_read_data(
        file: File, base: c_int, zone: c_int, solution: c_int, field: c_int, low: In<Size>,
        high: In<Size>, values: Buffer,
    ) {
        solution_of(&file, base, zone, solution)?
            .read_shares(Corners(low, high), vec![(field, Memory(values, None, None))])
    }

    Write fn cgp_field_write_data(
        file: File, base: c_int, zone: c_int, solution: c_int, field: c_int, low: In<Size>,
        high: In<Size>, values: Data,
    ) {
        solution_of(&file, base, zone, solution)?
            .write_shares(Corners(low, high), vec![(field, Memory(values, None, None))])
    }

    Read fn cgp_field_general_read_data(
        file: File, base: c_int, zone: c_int, solution: c_int, field: c_int, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        solution_of(&file, base, zone, solution)?
            .read_shares(Corners(low, high), vec![(field, memory)])
    }

    Write fn cgp_field_general_write_data(
        file: File, base: c_int, zone: c_int, solution: c_int, field: c_int, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Data,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        solution_of(&file, base, zone, solution)?
            .write_shares(Corners(low, high), vec![(field, memory)])
    }

    Read fn cgp_field_multi_read_data(
        file: File, base: c_int, zone: c_int, solution: c_int, fields: Room<c_int>, low: In<Size>,
        high: In<Size>, count: c_int, buffers: Room<Buffer>,
    ) {
        solution_of(&file, base, zone, solution)?
            .read_shares(Corners(low, high), several_wanted(fields, count, buffers)?)
    }

    Write fn cgp_field_multi_write_data(
        file: File, base: c_int, zone: c_int, solution: c_int, fields: Room<c_int>, low: In<Size>,
        high: In<Size>, count: c_int, buffers: Room<Data>,
    ) {
        solution_of(&file, base, zone, solution)?
            .write_shares(Corners(low, high), several_given(fields, count, buffers)?)
    }
}
