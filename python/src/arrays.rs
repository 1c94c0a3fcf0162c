//! Reads and writes the values of arrays and sections.

use numpy::{PyArray1, PyArrayMethods};
use parcgns::bindings::{self, Typed, writable};
use parcgns::{Array, Boundary, Connection, Reader, Section, Share};
use pyo3::prelude::*;

use crate::call::{Outcome, refused, run};
use crate::file::File;
use crate::values::{AnyArray, dtype_of, indices, type_of, typed, view, with_type};

/// How to find an array again: a node, what is asked of it, and the names of fields.
#[derive(FromPyObject)]
pub struct ArrayKey {
    pub path: String,
    role: String,
    names: Vec<String>,
}

impl ArrayKey {
    fn find<'a>(&self, file: &'a Reader) -> Outcome<Option<Array<'a>>> {
        let node = file.node(&self.path)?;
        let label = node.label();
        Ok(match self.role.as_str() {
            "field" => Some(node.fields()?.field(&self.names.concat())?),
            "fields" => Some(node.fields()?.select(&self.names)?),
            "coordinates" => Some(node.fields()?.coordinates()?),
            "connectivity" => Some(Section::of(&node)?.connectivity()?),
            "parents" => Section::of(&node)?.parents()?,
            "parent faces" => Section::of(&node)?.parent_faces()?,
            "normals" => Boundary::of(&node)?.normals()?,
            "donor points" => Connection::of(&node)?.donor_points()?,
            "interpolants" => Connection::of(&node)?.interpolants()?,
            "points" if label == "BC_t" => Some(Boundary::of(&node)?.points()?),
            "points" if label.starts_with("GridConnectivity") => {
                Some(Connection::of(&node)?.points()?)
            }
            "points" => node.fields()?.points()?,
            _ => Some(node.array()?),
        })
    }

    pub fn get<'a>(&self, file: &'a Reader) -> Outcome<Array<'a>> {
        self.find(file)?
            .ok_or_else(|| refused(format!("{} no longer has its {}", self.path, self.role)))
    }
}

#[derive(IntoPyObject)]
pub struct ArrayFacts {
    path: String,
    label: String,
    items: Vec<u64>,
    components: Option<usize>,
    dtypes: Vec<&'static str>,
    range: Option<(Vec<i64>, Vec<i64>)>,
}

/// `None` for an array that the node may lack, and does.
#[pyfunction]
pub fn describe_array(py: Python<'_>, file: &File, key: ArrayKey) -> PyResult<Option<ArrayFacts>> {
    let describe = |array: Array<'_>| ArrayFacts {
        path: array.path(),
        label: array.label(),
        items: array.item_shape().to_vec(),
        components: bindings::has_component_axis(&array).then(|| array.components()),
        dtypes: bindings::array_types(&array).into_iter().map(dtype_of).collect(),
        range: array.point_range().map(|range| (range.begin.clone(), range.end.clone())),
    };
    run(py, || file.with_reader(|file| Ok(key.find(file)?.map(describe))))
}

/// One range counts through all items. Several make a box.
fn share(ranges: &[(u64, u64)]) -> Share {
    match *ranges {
        [(start, end)] => Share::Range(start..end),
        _ => Share::Box(ranges.iter().map(|&(start, end)| start..end).collect()),
    }
}

fn some_columns<'a>(array: Array<'a>, columns: Option<(usize, usize)>) -> Array<'a> {
    columns.map(|(start, end)| bindings::columns_of(&array, start..end)).unwrap_or(array)
}

#[pyfunction]
pub fn read_array(
    py: Python<'_>,
    file: &File,
    key: ArrayKey,
    ranges: Vec<(u64, u64)>,
    columns: Option<(usize, usize)>,
    is_collective: bool,
    out: &AnyArray<'_>,
) -> PyResult<()> {
    with_type!(type_of(out)?, T => {
        let mut out = typed::<T>(out)?.try_into_readwrite()?;
        let out = out.as_array_mut();
        run(py, || file.with_reader(|file| {
            let array = some_columns(key.get(file)?, columns);
            match is_collective {
                true => Ok(array.read_into(share(&ranges), out).map(drop)?),
                false => Ok(bindings::read_alone(&array, share(&ranges), out)?),
            }
        }))
    })
}

/// Without `ranges`, each rank's values follow those of the lower ranks.
#[pyfunction]
pub fn write_array(
    py: Python<'_>,
    file: &File,
    key: ArrayKey,
    ranges: Option<Vec<(u64, u64)>>,
    columns: Option<(usize, usize)>,
    is_collective: bool,
    values: &AnyArray<'_>,
) -> PyResult<()> {
    with_type!(type_of(values)?, T => {
        let values = view::<T>(values)?;
        run(py, || file.with_writer(|file| {
            let array = some_columns(key.get(file)?, columns);
            let array = writable(if is_collective { array } else { array.independent() });
            match &ranges {
                Some(ranges) => Ok(array.write_at(share(ranges), values)?),
                None => Ok(array.write(values)?),
            }
        }))
    })
}

/// The types, offsets and vertices of a range of elements.
#[pyfunction]
pub fn read_elements<'py>(
    py: Python<'py>,
    file: &File,
    path: &str,
    range: (u64, u64),
    is_collective: bool,
) -> PyResult<[Bound<'py, PyAny>; 3]> {
    let elements = file.at(py, path, |node| {
        let section = Section::of(&node)?;
        let section = if is_collective { section } else { section.independent() };
        Ok(section.read::<i64>(share(&[range]))?)
    })?;
    let types = PyArray1::from_iter(py, elements.types().iter().map(|kind| kind.code()));
    let offsets = indices(py, elements.offsets().iter().copied());
    Ok([types.into_any(), offsets, PyArray1::from_vec(py, elements.into_vertices()).into_any()])
}
