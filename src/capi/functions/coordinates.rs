//! Grids and their coordinates.

use super::prelude::*;
use crate::capi::edit::Change;
use crate::sids::Dimensions;

const GRID: &str = "GridCoordinates_t";

fn main_grid(file: &NumberedFile, base: c_int, zone: c_int) -> Result<Arrays<'_>> {
    Ok(Arrays(file.zone(base, zone)?.needed("GridCoordinates", GRID)?, Shaped::ByZone))
}

fn new_grid(file: &NumberedFile, base: c_int, zone: c_int) -> Result<Arrays<'_>> {
    Ok(Arrays(file.zone(base, zone)?.holder("GridCoordinates")?, Shaped::ByZone))
}

fn corner_values(grid: &At<'_>) -> Result<u64> {
    Ok(2 * Dimensions::around(&grid.node)?.physical as u64)
}

export! {
    Local fn cg_ngrids(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(GRID)?)
    }

    Local fn cg_grid_read(file: File, base: c_int, zone: c_int, grid: c_int, name: Out<c_char>) {
        name.name(&file.zone(base, zone)?.nth(GRID, grid)?.name())
    }

    Change fn cg_grid_write(file: File, base: c_int, zone: c_int, name: Name, grid: Out<c_int>) {
        file.zone(base, zone)?.add_numbered(Draft::group(&name, GRID), grid)
    }

    Local fn cg_grid_bounding_box_read(
        file: File, base: c_int, zone: c_int, grid: c_int, data_type: Code<DataType>,
        corners: Buffer,
    ) {
        let grid = file.zone(base, zone)?.nth(GRID, grid)?;
        grid.data_type().ok_or_else(|| grid.lacks("bounding box"))?;
        grid.few::<f64>(&[corner_values(&grid)?])?;
        grid.read_all(Some(data_type), corners)
    }

    Change fn cg_grid_bounding_box_write(
        file: File, base: c_int, zone: c_int, grid: c_int, data_type: Code<DataType>,
        corners: Buffer,
    ) {
        let grid = file.zone(base, zone)?.nth(GRID, grid)?;
        ensure!(
            data_type.is_real(),
            InvalidArgument,
            "a bounding box cannot hold {data_type} values"
        );
        let len = corner_values(&grid)?;
        let values = corners.as_input().bytes(data_type, len)?.to_vec();
        grid.change(Change::ReplaceValues(&Content::Given(data_type, vec![len / 2, 2], values)))
    }

    Local fn cg_ncoords(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(
            file.zone(base, zone)?
                .optional("GridCoordinates", GRID)?
                .map_or(Ok(0), |grid| grid.count(ARRAY))?,
        )
    }

    Local fn cg_coord_info(
        file: File, base: c_int, zone: c_int, coordinate: c_int, data_type: Out<Code<DataType>>,
        name: Out<c_char>,
    ) {
        main_grid(&file, base, zone)?.describe(coordinate, data_type, name)
    }

    Local fn cg_coord_read(
        file: File, base: c_int, zone: c_int, name: Name, data_type: Code<DataType>, low: In<Size>,
        high: In<Size>, values: Buffer,
    ) {
        main_grid(&file, base, zone)?.read_named(
            &name,
            Corners(low, high),
            Memory(values, Some(data_type), None),
        )
    }

    Local fn cg_coord_general_read(
        file: File, base: c_int, zone: c_int, name: Name, low: In<Size>, high: In<Size>,
        memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        main_grid(&file, base, zone)?.read_named(&name, Corners(low, high), memory)
    }

    Change fn cg_coord_write(
        file: File, base: c_int, zone: c_int, data_type: Code<DataType>, name: Name, values: Data,
        coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, zone)?.add_sized(&name, data_type, values, coordinate)
    }

    Change fn cg_coord_partial_write(
        file: File, base: c_int, zone: c_int, data_type: Code<DataType>, name: Name, low: In<Size>,
        high: In<Size>, values: Data, coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, zone)?.write_sized(
            &name,
            data_type,
            Corners(low, high),
            Memory(values, None, None),
            coordinate,
        )
    }

    Change fn cg_coord_general_write(
        file: File, base: c_int, zone: c_int, name: Name, data_type: Code<DataType>, low: In<Size>,
        high: In<Size>, memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Data, coordinate: Out<c_int>,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        new_grid(&file, base, zone)?.write_sized(
            &name,
            data_type,
            Corners(low, high),
            memory,
            coordinate,
        )
    }

    Change fn cgp_coord_write(
        file: File, base: c_int, zone: c_int, data_type: Code<DataType>, name: Name,
        coordinate: Out<c_int>,
    ) {
        new_grid(&file, base, zone)?.declare_sized(&name, data_type, coordinate)
    }

    Read fn cgp_coord_read_data(
        file: File, base: c_int, zone: c_int, coordinate: c_int, low: In<Size>, high: In<Size>,
        values: Buffer,
    ) {
        main_grid(&file, base, zone)?
            .read_shares(Corners(low, high), vec![(coordinate, Memory(values, None, None))])
    }

    Write fn cgp_coord_write_data(
        file: File, base: c_int, zone: c_int, coordinate: c_int, low: In<Size>, high: In<Size>,
        values: Data,
    ) {
        main_grid(&file, base, zone)?
            .write_shares(Corners(low, high), vec![(coordinate, Memory(values, None, None))])
    }

    Read fn cgp_coord_general_read_data(
        file: File, base: c_int, zone: c_int, coordinate: c_int, low: In<Size>, high: In<Size>,
        memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Buffer,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        main_grid(&file, base, zone)?.read_shares(Corners(low, high), vec![(coordinate, memory)])
    }

    Write fn cgp_coord_general_write_data(
        file: File, base: c_int, zone: c_int, coordinate: c_int, low: In<Size>, high: In<Size>,
        memory_type: Code<DataType>, memory_axes: c_int, memory_shape: In<Size>,
        memory_low: In<Size>, memory_high: In<Size>, values: Data,
    ) {
        let memory = Memory(
            values,
            Some(memory_type),
            Some(Frame(memory_axes, memory_shape, memory_low, memory_high)),
        );
        main_grid(&file, base, zone)?.write_shares(Corners(low, high), vec![(coordinate, memory)])
    }

    Read fn cgp_coord_multi_read_data(
        file: File, base: c_int, zone: c_int, coordinates: Room<c_int>, low: In<Size>,
        high: In<Size>, count: c_int, buffers: Room<Buffer>,
    ) {
        main_grid(&file, base, zone)?
            .read_shares(Corners(low, high), several_wanted(coordinates, count, buffers)?)
    }

    Write fn cgp_coord_multi_write_data(
        file: File, base: c_int, zone: c_int, coordinates: Room<c_int>, low: In<Size>,
        high: In<Size>, count: c_int, buffers: Room<Data>,
    ) {
        main_grid(&file, base, zone)?
            .write_shares(Corners(low, high), several_given(coordinates, count, buffers)?)
    }
}
