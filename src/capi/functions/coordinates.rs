//! Grids and their coordinates.

use super::prelude::*;
use crate::capi::change::Change;
use crate::sids::grid;

fn main_grid(file: &NumberedFile, base: c_int, zone: c_int) -> Result<ArrayGroup<'_>> {
    Ok(ArrayGroup::shaped_by_zone(file.zone(base, zone)?.presumed(Label::GridCoordinates)?))
}

fn new_grid(file: &NumberedFile, base: c_int, zone: c_int) -> Result<ArrayGroup<'_>> {
    Ok(ArrayGroup::shaped_by_zone(file.zone(base, zone)?.main_group(Label::GridCoordinates)?))
}

pub(super) fn read_bounding_box(
    grid: &FileNode<'_>,
    data_type: DataType,
    corners: Output<Void>,
) -> Result<()> {
    grid.data_type().ok_or_else(|| grid.lacks("bounding box"))?;
    grid.expect_values::<f64>(&[grid::bounding_box_len(&grid.node)?])?;
    ensure!(
        data_type.is_real(),
        InvalidArgument,
        "a bounding box has real values, not {data_type}"
    );
    grid.read_all(Some(data_type), corners)
}

/// Without corners, nothing changes.
pub(super) fn write_bounding_box(
    grid: &FileNode<'_>,
    data_type: DataType,
    corners: Input<Void>,
) -> Result<()> {
    if corners.is_null() {
        return Ok(());
    }
    let corners = corners.reals(data_type, grid::bounding_box_len(&grid.node)?);
    let content = corners.and_then(|corners| grid::bounding_box(data_type, &corners));
    grid.change(Change::ReplaceValues(&content.map_err(|error| grid.locate(error))?))
}

export! {
    Local fn cg_ngrids(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(Label::GridCoordinates)?)
    }

    Local fn cg_grid_read(
        file: FileNumber, base: c_int, zone: c_int, grid: c_int, name: Out<c_char>,
    ) {
        name.name(&file.zone(base, zone)?.nth(Label::GridCoordinates, grid)?.name())
    }

    Change fn cg_grid_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, grid: Out<c_int>,
    ) {
        file.zone(base, zone)?.add_numbered(grid::draft(&name), grid)
    }

    Local fn cg_grid_bounding_box_read(
        file: FileNumber, base: c_int, zone: c_int, grid: c_int, data_type: Code<DataType>,
        corners: Buffer,
    ) {
        read_bounding_box(
            &file.zone(base, zone)?.nth(Label::GridCoordinates, grid)?,
            data_type,
            corners,
        )
    }

    Change fn cg_grid_bounding_box_write(
        file: FileNumber, base: c_int, zone: c_int, grid: c_int, data_type: Code<DataType>,
        corners: Buffer,
    ) {
        let grid = file.zone(base, zone)?.nth(Label::GridCoordinates, grid)?;
        write_bounding_box(&grid, data_type, corners.as_input())
    }

    Local fn cg_ncoords(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(
            file.zone(base, zone)?
                .optional(Label::GridCoordinates)?
                .map_or(Ok(0), |grid| grid.count(Label::DataArray))?,
        )
    }

    Local fn cg_coord_info(
        file: FileNumber, base: c_int, zone: c_int, coordinate: c_int,
        data_type: Out<Code<DataType>>, name: Out<c_char>,
    ) {
        main_grid(&file, base, zone)?.describe(coordinate, data_type, name)
    }

    Local fn cg_coord_read(
        file: FileNumber, base: c_int, zone: c_int, name: Name, data_type: Code<DataType>,
        low: In<Size>, high: In<Size>, values: Buffer,
    ) {
        main_grid(&file, base, zone)?.read_named(
            &name,
            Corners { low, high },
            Memory::of_type(values, data_type),
        )
    }

    Local fn cg_coord_general_read(
        file: FileNumber, base: c_int, zone: c_int, name: Name, low: In<Size>, high: In<Size>,
        memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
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
        main_grid(&file, base, zone)?.read_named(&name, Corners { low, high }, memory)
    }

    Change fn cg_coord_write(
        file: FileNumber, base: c_int, zone: c_int, data_type: Code<DataType>, name: Name,
        values: Data, coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, zone)?.add_sized(&name, data_type, values, coordinate)
    }

    Change fn cg_coord_partial_write(
        file: FileNumber, base: c_int, zone: c_int, data_type: Code<DataType>, name: Name,
        low: In<Size>, high: In<Size>, values: Data, coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, zone)?.write_sized(
            &name,
            data_type,
            Corners { low, high },
            Memory::as_stored(values),
            coordinate,
        )
    }

    Change fn cg_coord_general_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, data_type: Code<DataType>,
        low: In<Size>, high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int,
        memory_shape: In<Size>, memory_low: In<Size>, memory_high: In<Size>, values: Data,
        coordinate: Out<c_int>,
    ) {
        let memory = Memory::general(
            values,
            memory_type,
            memory_axes,
            memory_shape,
            memory_low,
            memory_high,
        );
        new_grid(&file, base, zone)?.write_sized(
            &name,
            data_type,
            Corners { low, high },
            memory,
            coordinate,
        )
    }

    Change fn cgp_coord_write(
        file: FileNumber, base: c_int, zone: c_int, data_type: Code<DataType>, name: Name,
        coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, zone)?.declare_sized(&name, data_type, coordinate)
    }

    Read fn cgp_coord_read_data(
        file: FileNumber, base: c_int, zone: c_int, coordinate: c_int, low: In<Size>,
        high: In<Size>, values: Buffer,
    ) {
        main_grid(&file, base, zone)?
            .read_shares(Corners { low, high }, vec![(coordinate, Memory::as_stored(values))])
    }

    Write fn cgp_coord_write_data(
        file: FileNumber, base: c_int, zone: c_int, coordinate: c_int, low: In<Size>,
        high: In<Size>, values: Data,
    ) {
        main_grid(&file, base, zone)?
            .write_shares(Corners { low, high }, vec![(coordinate, Memory::as_stored(values))])
    }

    Read fn cgp_coord_general_read_data(
        file: FileNumber, base: c_int, zone: c_int, coordinate: c_int, low: In<Size>,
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
        main_grid(&file, base, zone)?.read_shares(Corners { low, high }, vec![(coordinate, memory)])
    }

    Write fn cgp_coord_general_write_data(
        file: FileNumber, base: c_int, zone: c_int, coordinate: c_int, low: In<Size>,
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
        main_grid(&file, base, zone)?
            .write_shares(Corners { low, high }, vec![(coordinate, memory)])
    }

    Read fn cgp_coord_multi_read_data(
        file: FileNumber, base: c_int, zone: c_int, coordinates: Ptr<c_int>, low: In<Size>,
        high: In<Size>, count: c_int, buffers: Ptr<Buffer>,
    ) {
        main_grid(&file, base, zone)?
            .read_shares(Corners { low, high }, several_to_read(coordinates, count, buffers)?)
    }

    Write fn cgp_coord_multi_write_data(
        file: FileNumber, base: c_int, zone: c_int, coordinates: Ptr<c_int>, low: In<Size>,
        high: In<Size>, count: c_int, buffers: Ptr<Data>,
    ) {
        main_grid(&file, base, zone)?
            .write_shares(Corners { low, high }, several_to_write(coordinates, count, buffers)?)
    }
}
