//! The compiled part of the Python package. It converts arguments, calls the crate and converts results.
//!
//! The classes that programs use are in `parcgns/*.py`, and `parcgns/_native.pyi` declares this module.

mod arrays;
mod call;
mod distribution;
mod file;
mod mesh;
mod ranks;
mod reading;
mod series;
mod tools;
mod tree;
mod values;
mod writing;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
mod _native {
    use super::*;
    #[pymodule_export]
    use crate::arrays::{describe_array, read_array, read_elements, write_array};
    #[pymodule_export]
    use crate::distribution::Distribution;
    #[pymodule_export]
    use crate::file::File;
    #[pymodule_export]
    use crate::mesh::Grid;
    #[pymodule_export]
    use crate::ranks::Ranks;
    #[pymodule_export]
    use crate::reading::{
        base_dimensions, children, describe_connection, describe_node, describe_section,
        describe_zone, element_facts, find, histories, integers, steps, words,
    };
    #[pymodule_export]
    use crate::series::Series;
    #[pymodule_export]
    use crate::tools::{check, run_command};
    #[pymodule_export]
    use crate::tree::{add_trees, load_tree};
    #[pymodule_export]
    use crate::writing::{
        add_base, add_boundary, add_child, add_connection, add_history_row, add_one_to_one,
        add_step, add_zone, declare_fields, link_file, write_fields, write_section,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        call::prepare();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("HAS_MPI", cfg!(feature = "mpi"))
    }
}
