//! Makes one small broken file for each rule. `make fixtures` writes them to `fixtures/broken`.

use std::path::Path;

use parcgns::ndarray::Array2;
use parcgns::units::{DataClass, Exponents, Units};
use parcgns::*;

const HEX_FACES: [[usize; 4]; 6] =
    [[0, 3, 2, 1], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [0, 4, 7, 3], [4, 5, 6, 7]];
const HEXES: [[i64; 8]; 2] = [[1, 2, 5, 4, 7, 8, 11, 10], [2, 3, 6, 5, 8, 9, 12, 11]];

fn xyz(shift: f64) -> Array2<f64> {
    Array2::from_shape_fn((12, 3), |(vertex, axis)| {
        [shift + (vertex % 3) as f64, (vertex / 3 % 2) as f64, (vertex / 6) as f64][axis]
    })
}

/// The faces of two cells in a row: the ten outer ones, then the one between them.
fn faces() -> Vec<i64> {
    let face = |(cell, side): (usize, usize)| HEX_FACES[side].map(|corner| HEXES[cell][corner]);
    [(0, 0), (0, 1), (0, 3), (0, 4), (0, 5), (1, 0), (1, 1), (1, 2), (1, 3), (1, 5), (0, 2)]
        .map(face)
        .concat()
}

/// Two cells in a row, as `Hexes`, as `Poly`, or as the structured zones `Left` and `Right`.
pub fn write_sound(path: &Path, kind: &str) -> Result<Writer> {
    let out = Writer::create_with(&Serial, path, &crate::support::options(Backend::Auto))?;
    let base = out.base("Base", 3, 3)?;
    base.add_units(Units::SI)?;
    base.add_data_class(DataClass::Dimensional)?;
    if kind == "Left" {
        for (name, donor, shift, [own, theirs]) in
            [("Left", "Right", 0.0, [3, 1]), ("Right", "Left", 2.0, [1, 3])]
        {
            let zone = base.structured_zone(name, &[3, 2, 2])?;
            zone.write_coordinates(&xyz(shift))?;
            zone.add_one_to_one(
                "Seam",
                donor,
                PointRange::new([own, 1, 1], [own, 2, 2]),
                PointRange::new([theirs, 1, 1], [theirs, 2, 2]),
                &[1, 2, 3],
            )?;
        }
    } else {
        let zone = base.unstructured_zone(kind, 12, 2)?;
        zone.write_coordinates(&xyz(0.0))?;
        if kind == "Poly" {
            zone.write_section(
                "Faces",
                Connectivity::polygons(&Vec::from_iter((0..=44).step_by(4)), &faces()),
            )?;
            zone.write_section(
                "Cells",
                Connectivity::polyhedra(&[0, 6, 12], &[1, 2, 3, 4, 5, 11, 6, 7, 8, 9, 10, -11]),
            )?;
        } else {
            zone.write_section("Faces", Connectivity::fixed(ElementType::Quad4, &faces()[..40]))?;
            zone.write_section(
                "Cells",
                Connectivity::fixed(ElementType::Hexa8, HEXES.as_flattened()),
            )?;
        }
        zone.add_boundary(
            "Wall",
            BoundaryKind::Wall,
            Location::FaceCenter,
            Points::list(&Vec::from_iter(1..=10)),
        )?;
        zone.solution("Flow", Location::Vertex)?.write("Density", &[1.0; 12])?;
    }
    drop(base);
    Ok(out)
}

/// Gives a node other values, and keeps its place and its children.
pub fn change<T: Value + hdf5_metno::H5Type>(
    file: &hdf5_metno::File,
    node: &str,
    edit: impl FnOnce(&mut Vec<T>),
) {
    let old = file.dataset(&format!("{node}/ data")).unwrap();
    let (mut values, mut shape) = (old.read_raw::<T>().unwrap(), old.shape());
    edit(&mut values);
    shape[0] = values.len() / shape[1..].iter().product::<usize>();
    let (group, datatype) =
        (file.group(node).unwrap(), old.dtype().unwrap().to_descriptor().unwrap());
    group.unlink(" data").unwrap();
    group
        .new_dataset_builder()
        .empty_as(&datatype)
        .shape(shape)
        .create(" data")
        .unwrap()
        .write_raw(&values)
        .unwrap();
}

fn retitle(file: &hdf5_metno::File, node: &str, attribute: &str, text: &str) {
    let text = hdf5_metno::types::FixedAscii::<32>::from_ascii(text).unwrap();
    file.group(node).unwrap().attr(attribute).unwrap().write_scalar(&text).unwrap();
}

/// Faults that the writer can make. Returns whether the rule has one here.
fn write_fault(out: &Writer, rule: &str) -> Result<bool> {
    let (base, node) = (out.base("Base", 3, 3)?, |path: &str| out.node(&format!("Base/{path}")));
    let (hexes, left) = (|| out.zone("Base/Hexes"), || out.zone("Base/Left"));
    let series = |count: i32| base.add_values("Steps", "BaseIterativeData_t", &[1], &[count]);
    match rule {
        "link-broken" => hexes()?.add_link("Later", Some("absent.cgns"), "/Base/Hexes/Flow")?,
        "stamp-invalid" => out.node("/")?.remove("CGNSLibraryVersion")?,
        "node-missing" => hexes()?.remove("GridCoordinates")?,
        "node-malformed" => node("Hexes/Cells")?.remove("ElementConnectivity")?,
        "annotation-malformed" => drop(base.add_node("Gravity", "Gravity_t")?),
        "type-unexpected" => drop(hexes()?.add_values("Ordinal", "Ordinal_t", &[1], &[1i64])?),
        "node-misplaced" => drop(base.add_node("Flow", "FlowSolution_t")?),
        "label-unknown" => drop(base.add_node("Mine", "Solver_t")?),
        "word-unknown" => drop(node("Hexes/Flow")?.add_values(
            "GridLocation",
            "GridLocation_t",
            &[5],
            b"Nodal",
        )?),
        "word-misspelled" => drop(node("Hexes/Flow")?.add_values(
            "GridLocation",
            "GridLocation_t",
            &[6],
            b"vertex",
        )?),
        "array-size" => {
            drop(node("Hexes/Flow")?.add_values("Pressure", "DataArray_t", &[2], &[1.0; 2])?)
        }
        "location-unfit" => drop(node("Hexes/Flow")?.add_values(
            "GridLocation",
            "GridLocation_t",
            &[10],
            b"FaceCenter",
        )?),
        "points-misplaced" => drop(hexes()?.add_boundary(
            "Inside",
            BoundaryKind::Wall,
            Location::FaceCenter,
            11..=12,
        )?),
        "family-missing" => base.remove("Wall")?,
        "family-unknown" => hexes()?.add_family_name("Fluid")?,
        "donor-unknown" => base.remove("Right")?,
        "interface-one-sided" => node("Right")?.remove("ZoneGridConnectivity")?,
        "interface-unusual" => drop(left()?.add_connection(
            "Near",
            "Right",
            ConnectionKind::Abutting,
            Location::Vertex,
            PointRange::new([3, 1, 1], [3, 2, 2]),
            None,
        )?),
        "interface-unpaired" => drop(left()?.add_connection(
            "Near",
            "Right",
            ConnectionKind::Abutting1to1,
            Location::Vertex,
            PointRange::new([3, 1, 1], [3, 2, 2]),
            None,
        )?),
        "periodic-convention" => {
            let [low, high] = [1, 3].map(|i| PointRange::new([i, 1, 1], [i, 2, 2]));
            left()?.add_one_to_one("Period", "Left", low, high, &[1, 2, 3])?.add_periodic(
                &Periodic {
                    rotation_center: vec![0.0; 3],
                    rotation_angle: vec![0.0; 3],
                    translation: vec![-2.0, 0.0, 0.0],
                },
            )?
        }
        "reference-refuses" => {
            let steps = series(1)?;
            steps.add_values("TimeValues", "DataArray_t", &[1], &[0.0])?;
            steps.add_values("NumberOfZones", "DataArray_t", &[1], &[1])?;
            steps.add_values(
                "ZonePointers",
                "DataArray_t",
                &[65, 1, 1],
                format!("{:65}", "Hexes").as_bytes(),
            )?;
        }
        "cell-folded" => {
            // The digits are the coordinates of a cube's nodes, but the last has left the centre.
            let nodes = "000 200 220 020 002 202 222 022 100 210 120 010 001 201 221 021 102 212 122 012 110 101 211 121 011 112 311";
            let digits =
                nodes.bytes().filter(u8::is_ascii_digit).map(|digit| f64::from(digit - b'0'));
            let zone = base.unstructured_zone("Curved", 27, 1)?;
            zone.write_coordinates(&Array2::from_shape_vec((27, 3), digits.collect()).unwrap())?;
            zone.write_section(
                "Cells",
                Connectivity::fixed(ElementType::Hexa27, &Vec::from_iter(1..=27)),
            )?;
        }
        "steps-malformed" => {
            drop(series(2)?.add_values("TimeValues", "DataArray_t", &[1], &[0.0])?)
        }
        "step-points-nowhere" => {
            series(1)?.add_values("TimeValues", "DataArray_t", &[1], &[0.0])?;
            hexes()?.add_node("Steps", "ZoneIterativeData_t")?.add_values(
                "FlowSolutionPointers",
                "DataArray_t",
                &[32, 1],
                format!("{:32}", "Later").as_bytes(),
            )?;
        }
        "time-order" => {
            drop(series(2)?.add_values("TimeValues", "DataArray_t", &[2], &[1.0, 0.5])?)
        }
        "exponents-unexpected" => node("Hexes/Flow/Density")?
            .add_exponents(Exponents { mass: 1.0, ..Exponents::default() })?,
        "name-nonstandard" => {
            hexes()?.solution("Flow", Location::Vertex)?.write("rho_u", &[0.0; 12])?
        }
        "units-missing" => base.remove("DimensionalUnits")?,
        "content-empty" => node("Hexes/Flow")?.remove("Density")?,
        "portability-petsc" => {}
        "vertex-repeated" => {
            drop(hexes()?.write_section("Edges", Connectivity::fixed(ElementType::Bar2, &[1, 1]))?)
        }
        "portability-paraview" => drop(hexes()?.add_boundary(
            "Plain",
            Condition::Plain(BoundaryKind::Wall),
            Location::FaceCenter,
            1..=1,
        )?),
        "coordinate-constant" => hexes()?
            .grid("Flattened")?
            .write_coordinates(&(xyz(0.0) * parcgns::ndarray::arr1(&[1.0, 1.0, 0.0])))?,
        "bounding-box" => {
            let grid = hexes()?.add_values(
                "Moved",
                "GridCoordinates_t",
                &[3, 2],
                &[0.0, 0.0, 0.0, 2.0, 1.0, 1.0],
            )?;
            out.edit(grid.fields()?)?.write_coordinates(&xyz(0.5))?;
        }
        "parent-wrong" => out.edit(hexes()?.section("Faces")?)?.write_parents(
            &Array2::from_shape_fn((10, 2), |(_, side)| [11, 0][side]),
            &Array2::zeros((10, 2)),
        )?,
        "polyhedron-hanging" => {
            // The top of a cube is cut in two, and its sides do not have the new vertices.
            let zone = base.unstructured_zone("Cut", 10, 1)?;
            let corners = [
                [0, 0, 0],
                [2, 0, 0],
                [2, 2, 0],
                [0, 2, 0],
                [0, 0, 2],
                [2, 0, 2],
                [2, 2, 2],
                [0, 2, 2],
                [1, 0, 2],
                [1, 2, 2],
            ];
            zone.write_coordinates(&parcgns::ndarray::arr2(&corners).mapv(f64::from))?;
            let faces = [&HEX_FACES[..5], &[[4, 8, 9, 7], [8, 5, 6, 9]]]
                .concat()
                .concat()
                .iter()
                .map(|&corner| corner as i32 + 1)
                .collect::<Vec<_>>();
            zone.write_section(
                "Faces",
                Connectivity::polygons(&Vec::from_iter((0..=28).step_by(4)), &faces),
            )?;
            zone.write_section("Cells", Connectivity::polyhedra(&[0, 7], &[1, 2, 3, 4, 5, 6, 7]))?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Faults that the writer would refuse.
fn edit_fault(file: &hdf5_metno::File, rule: &str) {
    let numbers =
        |node: &str, edit: &dyn Fn(&mut Vec<i64>)| change(file, &format!("Base/{node}"), edit);
    let reals =
        |node: &str, edit: &dyn Fn(&mut Vec<f64>)| change(file, &format!("Base/{node}"), edit);
    let (cells, polyhedra, wall) = (
        "Hexes/Cells/ElementConnectivity",
        "Poly/Cells/ElementConnectivity",
        "Hexes/ZoneBC/Wall/PointList",
    );
    let add_cell = |corners: [i64; 8]| {
        numbers(cells, &|all| all.extend(corners));
        numbers("Hexes/Cells/ElementRange", &|range| range[1] += 1);
        numbers("Hexes", &|sizes| sizes[1] += 1);
    };
    let add_vertex = |point: [f64; 3]| {
        ["X", "Y", "Z"].iter().zip(point).for_each(|(axis, value)| {
            reals(&format!("Hexes/GridCoordinates/Coordinate{axis}"), &|all| all.push(value))
        });
        reals("Hexes/Flow/Density", &|all| all.push(1.0));
        numbers("Hexes", &|sizes| sizes[0] += 1);
    };
    match rule {
        "container-damaged" => {
            drop(file.new_dataset::<i32>().shape([1]).create("Base/Hexes/Stray").unwrap())
        }
        "data-unreadable" => {
            file.unlink("Base/Hexes/Flow/Density/ data").unwrap();
            file.new_dataset::<i16>().shape([12]).create("Base/Hexes/Flow/Density/ data").unwrap();
        }
        "name-illegal" => {
            file.relink("Base/Hexes/Flow", "Base/Hexes/.Flow").unwrap();
            retitle(file, "Base/Hexes/.Flow", "name", ".Flow");
        }
        "label-missing" => file.group("Base/Hexes/Flow").unwrap().delete_attr("label").unwrap(),
        "volume-small"
        | "aspect-ratio-high"
        | "skewness-high"
        | "non-orthogonality-high"
        | "volume-ratio-high" => reals("Hexes/GridCoordinates/CoordinateX", &|x| {
            [x[1], x[4], x[7], x[10]] = [0.1, 0.1, 0.5, 0.5]
        }),
        "name-mismatch" => retitle(file, "Base/Hexes/Flow", "name", "Other"),
        "type-mismatch" => retitle(file, "Base/Hexes/Flow/Density", "type", "R4"),
        "stamp-layout" => change(file, "CGNSLibraryVersion", |stamp| stamp[0] = 3.3),
        "portability-cgns-3" => change(file, "CGNSLibraryVersion", |stamp| stamp[0] = 4.2),
        "portability-cgns-4" => change(file, "CGNSLibraryVersion", |stamp| stamp[0] = 5.0),
        "zone-size" => numbers("Left", &|sizes| sizes[3] = 3),
        "cells-missing" => numbers("Hexes", &|sizes| sizes[1] = 3),
        "cells-surplus" => numbers("Hexes", &|sizes| sizes[1] = 1),
        "sections-overlap" => numbers("Hexes/Cells/ElementRange", &|range| *range = vec![10, 11]),
        "numbering-gap" => numbers("Hexes/Cells/ElementRange", &|range| *range = vec![21, 22]),
        "points-out-of-range" => numbers(wall, &|list| list[3] = 500),
        "point-repeated" => numbers(wall, &|list| list.push(4)),
        "boundary-uncovered" => numbers(wall, &|list| list.truncate(9)),
        "interface-mismatch" => {
            numbers("Left/ZoneGridConnectivity/Seam/Transform", &|axes| axes[1] = -2)
        }
        "interface-gap" => reals("Right/GridCoordinates/CoordinateX", &|x| x[3] += 0.1),
        "coordinate-not-finite" => reals("Hexes/GridCoordinates/CoordinateY", &|y| y[4] = f64::NAN),
        "field-not-finite" => reals("Hexes/Flow/Density", &|density| density[4] = f64::INFINITY),
        "connectivity-invalid" => {
            numbers("Poly/Faces/ElementStartOffset", &|offsets| offsets[3] = 2)
        }
        "vertex-out-of-range" => numbers(cells, &|all| all[9] = 13),
        "face-out-of-range" => numbers(polyhedra, &|all| all[2] = 12),

        "vertex-unused" => add_vertex([5.0; 3]),
        "vertex-coincident" => add_vertex([-0.0, 1.0, 1.0]),
        "cell-inverted" => numbers(cells, &|all| all[..8].rotate_left(4)),
        "cell-flat" => {
            reals("Left/GridCoordinates/CoordinateX", &|x| (0..4).for_each(|row| x[3 * row] = 1.0))
        }
        "face-on-no-cell" => numbers("Hexes/Faces/ElementConnectivity", &|all| all[0] = 12),
        "face-overshared" | "cell-duplicate" => add_cell(HEXES[0]),
        "polyhedron-open" => {
            numbers(polyhedra, &|all| all[1] = 7);
            // In a boundary layer, the hole is a tiny part of the cell's area.
            reals("Poly/GridCoordinates/CoordinateZ", &|z| z.iter_mut().for_each(|z| *z *= 1e-5));
        }
        "face-sign" => numbers(polyhedra, &|all| all[11] = 11),
        _ => panic!("there is no broken file for {rule}"),
    }
}

pub fn write_broken(path: &Path, rule: &str) {
    let kind = match rule {
        "file-unreadable" => return std::fs::write(path, "solid wing\n").unwrap(),
        "checksum-mismatch" => return write_changed_array(path),
        "stamp-layout"
        | "portability-petsc"
        | "connectivity-invalid"
        | "face-out-of-range"
        | "face-sign"
        | "polyhedron-open" => "Poly",
        "zone-size" | "donor-unknown" | "cell-flat" | "periodic-convention" => "Left",
        _ if rule.starts_with("interface") => "Left",
        _ => "Hexes",
    };
    let out = write_sound(path, kind).unwrap();
    let done = write_fault(&out, rule).unwrap();
    out.commit().unwrap();
    if !done {
        edit_fault(&hdf5_metno::File::open_rw(path).unwrap(), rule);
    }
}

pub fn write_unbroken(path: &Path, kind: &str) {
    write_sound(path, kind).unwrap().commit().unwrap();
}

/// Compressed, so that an array large enough for checksums makes a small file.
fn write_changed_array(path: &Path) {
    let out = Writer::create_with(&Serial, path, &"compression=deflate".parse().unwrap()).unwrap();
    out.base("Base", 3, 3)
        .unwrap()
        .add_user_data("Notes")
        .unwrap()
        .write("Zeros", &[0.0; 8192])
        .unwrap();
    out.commit().unwrap();
    let file = hdf5_metno::File::open_rw(path).unwrap();
    file.dataset("Base/Notes/Zeros/ data").unwrap().write_raw(&[1.0; 8192]).unwrap();
}
