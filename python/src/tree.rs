//! The standard CGNS/Python tree, `[name, value, children, label]`.

use std::collections::HashMap;

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use parcgns::bindings::{
    self, DEEPEST_TREE, LARGEST_TREE, ListedValue, LoadSettings, Loading, NewNode, NewValue, Values,
};
use parcgns::{DataType, ErrorKind};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};

use crate::call::{Failure, run};
use crate::file::File;
use crate::values::{AnyArray, DTYPES, address, type_of, view, viewable_type, with_type};

/// Python handles signals after this many nodes.
const NODES_BETWEEN_SIGNALS: usize = 1 << 12;

/// The node at `path`, with all under it.
#[pyfunction]
pub fn load_tree<'py>(
    py: Python<'py>,
    file: &File,
    path: &str,
    subtree: String,
    most_values: Option<u64>,
    keeps_links: bool,
    is_distributed: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let settings = LoadSettings { subtree, most_values, keeps_links, is_distributed };
    let loading = file.at(py, path, |node| Ok(Loading::list(&node, &settings)?))?;

    let numpy = py.import("numpy")?;
    let classes = py.import("parcgns._values")?;
    let empty = numpy.getattr("empty")?;
    let dtype =
        |&(stored, name): &(DataType, &str)| Ok((stored, numpy.call_method1("dtype", (name,))?));
    let dtypes = DTYPES.iter().map(dtype).collect::<PyResult<HashMap<_, _>>>()?;
    let top = PyList::empty(py);
    let mut children_at_depth = vec![top.clone()];
    let mut arrays = Vec::new();
    for (count, listed) in loading.nodes.iter().enumerate() {
        if count % NODES_BETWEEN_SIGNALS == 0 {
            py.check_signals()?;
        }
        let value = match &listed.value {
            ListedValue::Nothing => py.None().into_bound(py),
            ListedValue::Link(link) => classes.call_method1("Link", (link.file(), link.path()))?,
            ListedValue::LeftOut(stored, shape) => {
                classes.call_method1("Unloaded", (PyTuple::new(py, shape)?, &dtypes[stored]))?
            }
            ListedValue::Array(stored, shape) => {
                let array = empty.call1((
                    PyTuple::new(py, shape)?,
                    &dtypes[stored],
                    pyo3::intern!(py, "F"),
                ))?;
                arrays.push((array.clone().cast_into::<PyUntypedArray>()?, stored.size()));
                array
            }
        };
        let children = PyList::empty(py);
        let name = PyString::new(py, &listed.name).into_any();
        let label = PyString::intern(py, &listed.label).into_any();
        children_at_depth.truncate(listed.depth + 1);
        children_at_depth[listed.depth]
            .append(PyList::new(py, [name, value, children.clone().into_any(), label])?)?;
        children_at_depth.push(children);
    }
    let bytes_of = |(array, value_size): &(AnyArray<'_>, usize)| {
        // SAFETY: the array is new and contiguous, no other code has it yet, and it outlives the slice.
        unsafe { std::slice::from_raw_parts_mut(address(array), array.len() * value_size) }
    };
    let mut buffers: Vec<&mut [u8]> = arrays.iter().map(bytes_of).collect();
    run(py, || file.with_reader(|_| Ok(loading.fill(&mut buffers)?)))?;
    top.get_item(0)
}

/// A node whose parts are of the right types.
struct Checked<'py> {
    name: String,
    label: String,
    value: CheckedValue<'py>,
    children: Vec<Checked<'py>>,
}

enum CheckedValue<'py> {
    Nothing,
    Link { file: String, path: String },
    Array(AnyArray<'py>),
}

struct Checker<'py> {
    /// The module that converts any other value to an array.
    values: Bound<'py, PyModule>,
    link_class: Bound<'py, PyAny>,
    /// The nodes that are being checked, to find one that contains itself.
    ancestors: Vec<Bound<'py, PyAny>>,
    count: usize,
}

fn malformed(path: &str, fault: impl std::fmt::Display) -> PyErr {
    let path = if path.is_empty() { "/" } else { path };
    let message = format!("{} {fault}", path.escape_debug());
    let error = PyErr::from(Failure::Refused(ErrorKind::InvalidNode, message));
    let _ = Python::attach(|py| error.value(py).setattr("node", path));
    error
}

fn type_name(object: &Bound<'_, PyAny>) -> String {
    object.get_type().name().map_or("?".into(), |name| name.to_string())
}

fn items<'py>(object: &Bound<'py, PyAny>) -> Option<Vec<Bound<'py, PyAny>>> {
    match object.cast::<PyList>() {
        Ok(list) => Some(list.iter().collect()),
        Err(_) => Some(object.cast::<PyTuple>().ok()?.iter().collect()),
    }
}

fn text(object: &Bound<'_, PyAny>) -> Result<String, String> {
    match object.cast::<PyString>() {
        Ok(text) => text.extract().map_err(|_| "is not valid Unicode".into()),
        Err(_) => Err(format!("is of the type {}, but must be a str", type_name(object))),
    }
}

impl<'py> Checker<'py> {
    fn children(
        &mut self,
        parent: &str,
        children: &Bound<'py, PyAny>,
    ) -> PyResult<Vec<Checked<'py>>> {
        let children = items(children).ok_or_else(|| {
            malformed(
                parent,
                format_args!(
                    "has children of the type {}, but they must be a list",
                    type_name(children)
                ),
            )
        })?;
        children
            .iter()
            .enumerate()
            .map(|(position, child)| self.node(parent, position, child))
            .collect()
    }

    fn node(
        &mut self,
        parent: &str,
        position: usize,
        node: &Bound<'py, PyAny>,
    ) -> PyResult<Checked<'py>> {
        self.count += 1;
        if self.count.is_multiple_of(NODES_BETWEEN_SIGNALS) {
            node.py().check_signals()?;
        }
        let parts = items(node);
        let Some([name, value, children, label]) = parts.as_deref() else {
            let found = match parts.as_deref() {
                Some(parts @ [name, ..]) if text(name).is_ok() => {
                    format!("({name}) has {} items", parts.len())
                }
                Some(parts) => format!("has {} items", parts.len()),
                None => format!("is of the type {}", type_name(node)),
            };
            let fault = format_args!(
                "has a child {position} that {found}, but a node must be a list [name, value, children, label]"
            );
            return Err(malformed(parent, fault));
        };
        let name = text(name).map_err(|fault| {
            malformed(parent, format_args!("has a child {position} whose name {fault}"))
        })?;
        let path = format!("{parent}/{name}");
        let label = text(label)
            .map_err(|fault| malformed(&path, format_args!("has a label that {fault}")))?;
        if self.ancestors.iter().any(|ancestor| ancestor.is(node)) {
            return Err(malformed(&path, "contains itself, but a tree must have no cycle"));
        }
        if self.ancestors.len() > DEEPEST_TREE || self.count > LARGEST_TREE {
            let fault = format_args!(
                "lies past the limit of {DEEPEST_TREE} levels or {LARGEST_TREE} nodes"
            );
            return Err(malformed(&path, fault));
        }
        let value = self.value(value).map_err(|error| {
            let py = node.py();
            let is_about_value = error.is_instance_of::<PyTypeError>(py)
                || error.is_instance_of::<PyValueError>(py)
                || error.is_instance_of::<PyOverflowError>(py);
            if is_about_value {
                malformed(&path, format_args!("cannot be saved: {}", error.value(py)))
            } else {
                error
            }
        })?;
        self.ancestors.push(node.clone());
        let children = self.children(&path, children)?;
        self.ancestors.pop();
        if matches!(value, CheckedValue::Link { .. }) && !children.is_empty() {
            return Err(malformed(&path, "is a link, so it can have no children of its own"));
        }
        Ok(Checked { name, label, value, children })
    }

    fn value(&self, value: &Bound<'py, PyAny>) -> PyResult<CheckedValue<'py>> {
        if value.is_none() {
            return Ok(CheckedValue::Nothing);
        }
        if let Ok(array) = value.cast_exact::<PyUntypedArray>()
            && array.ndim() > 0
            && viewable_type(array).is_some()
        {
            return Ok(CheckedValue::Array(array.clone()));
        }
        if value.is_instance(&self.link_class)? {
            let file: Option<String> = value.getattr("file")?.extract()?;
            return Ok(CheckedValue::Link {
                file: file.unwrap_or_default(),
                path: value.getattr("path")?.extract()?,
            });
        }
        let array = self.values.call_method1("storable", (value,))?.cast_into()?;
        type_of(&array)?;
        Ok(CheckedValue::Array(array))
    }
}

fn new_nodes<'a>(nodes: &'a [Checked<'_>]) -> PyResult<Vec<NewNode<'a>>> {
    let new_node = |node: &'a Checked<'_>| {
        let value = match &node.value {
            CheckedValue::Nothing => NewValue::Nothing,
            CheckedValue::Link { file, path } => {
                NewValue::Link { file: file.clone(), path: path.clone() }
            }
            CheckedValue::Array(array) => {
                let stored = type_of(array)?;
                NewValue::Array(with_type!(stored, T => Values::new(stored, view::<T>(array)?)))
            }
        };
        Ok(NewNode {
            name: node.name.clone(),
            label: node.label.clone(),
            value,
            children: new_nodes(&node.children)?,
        })
    };
    nodes.iter().map(new_node).collect()
}

/// Adds a list of nodes under the node at `path`.
#[pyfunction]
pub fn add_trees(
    py: Python<'_>,
    file: &File,
    path: &str,
    nodes: &Bound<'_, PyAny>,
    is_distributed: bool,
) -> PyResult<()> {
    let values = py.import("parcgns._values")?;
    let mut checker =
        Checker { link_class: values.getattr("Link")?, values, ancestors: Vec::new(), count: 0 };
    let checked = checker.children(path.trim_end_matches('/'), nodes)?;
    let nodes = new_nodes(&checked)?;
    file.change(py, path, |parent| Ok(bindings::add_trees(&parent, nodes, is_distributed)?))
}
