//! Flow solutions and their fields.

use super::prelude::*;
use super::regions::{add_on_points, describe_size};
use crate::sids::fields;

fn solution_of(
    file: &NumberedFile,
    base: c_int,
    zone: c_int,
    solution: c_int,
) -> Result<ArrayGroup<'_>> {
    Ok(ArrayGroup::shaped_by_zone(file.zone(base, zone)?.nth(Label::FlowSolution, solution)?))
}

export! {
    Local fn cg_nsols(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(Label::FlowSolution)?)
    }

    Local fn cg_sol_info(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, name: Out<c_char>,
        location: Out<Code<Location>>,
    ) {
        let solution = solution_of(&file, base, zone, solution)?.node;
        name.name(&solution.name())?;
        location.set(solution.fields()?.location()?)
    }

    Change fn cg_sol_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        solution: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let shape = ZoneShape::of(&zone.node)?;
        zone.add_numbered(
            fields::draft(&shape, &name, Label::FlowSolution, location, None),
            solution,
        )
    }

    Local fn cg_sol_size(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, axes: Out<c_int>,
        shape: Out<Size>,
    ) {
        describe_size(solution_of(&file, base, zone, solution)?.node, axes, shape)
    }

    Local fn cg_sol_ptset_info(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, kind: Out<Code<PointSetKind>>,
        count: Out<Size>,
    ) {
        solution_of(&file, base, zone, solution)?.node.describe_points(kind, count)
    }

    Local fn cg_sol_ptset_read(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, points: Out<Size>,
    ) {
        solution_of(&file, base, zone, solution)?.node.read_points(points)
    }

    Change fn cg_sol_ptset_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, location: Code<Location>,
        kind: Code<PointSetKind>, count: Size, points: In<Size>, solution: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let added =
            add_on_points(&zone, &name, Label::FlowSolution, location, kind, count, points)?;
        solution.set(added.number()?)
    }

    Local fn cg_nfields(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, count: Out<c_int>,
    ) {
        count.set(solution_of(&file, base, zone, solution)?.count()?)
    }

    Local fn cg_field_info(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, field: c_int,
        data_type: Out<Code<DataType>>, name: Out<c_char>,
    ) {
        solution_of(&file, base, zone, solution)?.describe(field, data_type, name)
    }

    Local fn cg_field_read(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, low: In<Size>, high: In<Size>, values: Buffer,
    ) {
        solution_of(&file, base, zone, solution)?.read_named(
            &name,
            Corners { low, high },
            Memory::of_type(values, data_type),
        )
    }

    Local fn cg_field_general_read(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, name: Name, low: In<Size>,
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
        solution_of(&file, base, zone, solution)?.read_named(&name, Corners { low, high }, memory)
    }

    Change fn cg_field_write(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, values: Data, field: Out<c_int>,
    ) {
        solution_of(&file, base, zone, solution)?.add_sized(&name, data_type, values, field)
    }

    Change fn cg_field_partial_write(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, low: In<Size>, high: In<Size>, values: Data, field: Out<c_int>,
    ) {
        solution_of(&file, base, zone, solution)?.write_sized(
            &name,
            data_type,
            Corners { low, high },
            Memory::as_stored(values),
            field,
        )
    }

    Change fn cg_field_general_write(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, name: Name,
        data_type: Code<DataType>, low: In<Size>, high: In<Size>, memory_type: Code<DataType>,
        memory_axes: c_int, memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>,
        values: Data, field: Out<c_int>,
    ) {
        let memory = Memory::general(
            values,
            memory_type,
            memory_axes,
            memory_shape,
            memory_low,
            memory_high,
        );
        solution_of(&file, base, zone, solution)?.write_sized(
            &name,
            data_type,
            Corners { low, high },
            memory,
            field,
        )
    }

    Change fn cgp_field_write(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, data_type: Code<DataType>,
        name: Name, field: Out<c_int>,
    ) {
        solution_of(&file, base, zone, solution)?.declare_sized(&name, data_type, field)
    }

    Read fn cgp_field_read_data(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, field: c_int, low: In<Size>,
        high: In<Size>, values: Buffer,
    ) {
        solution_of(&file, base, zone, solution)?
            .read_shares(Corners { low, high }, vec![(field, Memory::as_stored(values))])
    }

    Write fn cgp_field_write_data(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, field: c_int, low: In<Size>,
        high: In<Size>, values: Data,
    ) {
        solution_of(&file, base, zone, solution)?
            .write_shares(Corners { low, high }, vec![(field, Memory::as_stored(values))])
    }

    Read fn cgp_field_general_read_data(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, field: c_int, low: In<Size>,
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
        solution_of(&file, base, zone, solution)?
            .read_shares(Corners { low, high }, vec![(field, memory)])
    }

    Write fn cgp_field_general_write_data(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, field: c_int, low: In<Size>,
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
        solution_of(&file, base, zone, solution)?
            .write_shares(Corners { low, high }, vec![(field, memory)])
    }

    Read fn cgp_field_multi_read_data(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, fields: Ptr<c_int>,
        low: In<Size>, high: In<Size>, count: c_int, buffers: Ptr<Buffer>,
    ) {
        solution_of(&file, base, zone, solution)?
            .read_shares(Corners { low, high }, several_to_read(fields, count, buffers)?)
    }

    Write fn cgp_field_multi_write_data(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, fields: Ptr<c_int>,
        low: In<Size>, high: In<Size>, count: c_int, buffers: Ptr<Data>,
    ) {
        solution_of(&file, base, zone, solution)?
            .write_shares(Corners { low, high }, several_to_write(fields, count, buffers)?)
    }
}
