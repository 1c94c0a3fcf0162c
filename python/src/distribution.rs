//! Moves the values of a mesh's cells, vertices or boundary faces.

use std::collections::HashMap;
use std::sync::Arc;

use numpy::{PyArray1, PyArrayMethods};
use parcgns::bindings::{Group, Typed, writable};
use parcgns::mesh::{self, Block, MultiBlock};
use parcgns::{Array, Base, DataType, Location, Zone};
use pyo3::prelude::*;

use crate::arrays::ArrayKey;
use crate::call::{Failure, Outcome, refused, run, run_to_end};
use crate::file::File;
use crate::mesh::AnyGrid;
use crate::values::{AnyArray, indices, reals, slice, type_of, typed, with_number};

pub enum Items {
    OfGrid(Arc<AnyGrid>, Location),
    OfBoundary(Box<mesh::Distribution>),
}

enum Kind<'a> {
    Listed(&'a mesh::Distribution),
    MultiBlock(&'a MultiBlock, Location),
    Block(&'a Block, Location),
}

#[pyclass(frozen, module = "parcgns._native")]
pub struct Distribution {
    pub items: Items,
    pub group: Group,
}

impl Distribution {
    fn kind(&self) -> Kind<'_> {
        match &self.items {
            Items::OfBoundary(items) => Kind::Listed(items),
            Items::OfGrid(grid, location) => match &**grid {
                AnyGrid::Mesh(mesh) if *location == Location::Vertex => {
                    Kind::Listed(mesh.vertex_distribution())
                }
                AnyGrid::Mesh(mesh) => Kind::Listed(mesh.cell_distribution()),
                AnyGrid::MultiBlock(grid) => Kind::MultiBlock(grid, *location),
                AnyGrid::Block(block) => Kind::Block(block, *location),
            },
        }
    }

    fn listed(&self) -> Outcome<&mesh::Distribution> {
        match self.kind() {
            Kind::Listed(items) => Ok(items),
            _ => Err(refused("a structured grid has boxes instead of lists")),
        }
    }

    fn together<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce() -> Outcome<T> + Send,
    ) -> PyResult<T> {
        run_to_end(py, || self.group.check_running().map_err(Failure::from).and_then(|()| call()))
    }
}

fn only_by_zones() -> Failure {
    refused("a MultiBlock reads and writes with read_zones and write_zones")
}

fn only_one_zone() -> Failure {
    refused("a Block has one zone, so it reads and writes with read and write")
}

#[pymethods]
impl Distribution {
    /// The counts of the local items and of all items.
    fn counts(&self) -> (usize, u64) {
        match self.kind() {
            Kind::Listed(items) => (items.len(), items.total()),
            Kind::MultiBlock(grid, at) => (grid.len(at), grid.total(at)),
            Kind::Block(block, at) => (block.len(at), block.total(at)),
        }
    }

    fn owned(&self) -> PyResult<usize> {
        Ok(self.listed()?.owned())
    }

    fn ids<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(indices(py, self.listed()?.ids().iter().map(|&id| id as usize)))
    }

    fn owners<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let items = self.listed()?;
        Ok(indices(py, (0..items.len()).map(|item| items.owner(item))))
    }

    fn numbers_by_rank<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let numbers = self.together(py, || Ok(self.listed()?.numbers_by_rank()?))?;
        Ok(indices(py, numbers.into_iter().map(|number| number as usize)))
    }

    /// The items that are periodic images, with their rotations and translations.
    fn motions<'py>(&self, py: Python<'py>) -> [Bound<'py, PyAny>; 3] {
        let motion = |item| match self.kind() {
            Kind::Listed(items) => items.motion(item),
            Kind::MultiBlock(grid, at) => grid.motion(at, item),
            Kind::Block(..) => None,
        };
        let (len, _) = self.counts();
        let images: Vec<_> = (0..len).filter_map(|item| Some((item, motion(item)?))).collect();
        [
            indices(py, images.iter().map(|(item, _)| *item)),
            reals(py, images.iter().flat_map(|(_, motion)| motion.rotation.into_iter().flatten())),
            reals(py, images.iter().flat_map(|(_, motion)| motion.translation)),
        ]
    }

    /// `values` is in C order.
    fn update(&self, py: Python<'_>, values: &AnyArray<'_>, vectors: Vec<usize>) -> PyResult<()> {
        macro_rules! update_vectors {
            ($T:ty) => {{
                let mut values = typed::<$T>(values)?.try_into_readwrite()?;
                let values = values.as_slice_mut()?;
                self.together(py, || match self.kind() {
                    Kind::Listed(items) => Ok(items.update_vectors(values, &vectors)?),
                    Kind::MultiBlock(grid, at) => Ok(grid.update_vectors(at, values, &vectors)?),
                    Kind::Block(block, at) => Ok(block.update(at, values)?),
                })
            }};
        }
        match type_of(values)? {
            stored if vectors.is_empty() => with_number!(stored, T => {
                let mut values = typed::<T>(values)?.try_into_readwrite()?;
                let values = values.as_slice_mut()?;
                self.together(py, || match self.kind() {
                    Kind::Listed(items) => Ok(items.update(values)?),
                    Kind::MultiBlock(grid, at) => Ok(grid.update(at, values)?),
                    Kind::Block(block, at) => Ok(block.update(at, values)?),
                })
            }),
            DataType::R4 => update_vectors!(f32),
            DataType::R8 => update_vectors!(f64),
            _ => Err(refused("only real values can be rotated as vectors").into()),
        }
    }

    /// The values get the type of `example`.
    fn read<'py>(
        &self,
        py: Python<'py>,
        file: &File,
        key: ArrayKey,
        example: &AnyArray<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        with_number!(type_of(example)?, T => {
            let values: Vec<T> = run(py, || file.with_reader(|file| match self.kind() {
                Kind::Listed(items) => Ok(items.read(&key.get(file)?)?),
                Kind::Block(block, at) => Ok(block.read(at, &key.get(file)?)?),
                Kind::MultiBlock(..) => Err(only_by_zones()),
            }))?;
            Ok(PyArray1::from_vec(py, values).into_any())
        })
    }

    /// `keys` has an array for each zone of the mesh, by the zone's name.
    fn read_zones<'py>(
        &self,
        py: Python<'py>,
        file: &File,
        path: &str,
        keys: HashMap<String, ArrayKey>,
        example: &AnyArray<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        with_number!(type_of(example)?, T => {
            let values: Vec<T> = run(py, || file.with_reader(|file| {
                let base = Base::of(&file.node(path)?)?;
                let arrays = keys.iter().map(|(zone, key)| Ok((zone.as_str(), key.get(file)?)));
                let arrays = arrays.collect::<Outcome<HashMap<&str, Array<'_>>>>()?;
                // A zone is no array, so the crate reports one that has no key.
                let array_of = |zone: &Zone<'_>| match arrays.get(zone.name().as_str()) {
                    Some(array) => Ok(array.clone()),
                    None => base.child(&zone.name())?.array(),
                };
                match self.kind() {
                    Kind::Listed(items) => Ok(items.read_zones(&base, array_of)?),
                    Kind::MultiBlock(grid, at) => Ok(grid.read_zones(at, &base, array_of)?),
                    Kind::Block(..) => Err(only_one_zone()),
                }
            }))?;
            Ok(PyArray1::from_vec(py, values).into_any())
        })
    }

    fn write(
        &self,
        py: Python<'_>,
        file: &File,
        key: ArrayKey,
        values: &AnyArray<'_>,
    ) -> PyResult<()> {
        with_number!(type_of(values)?, T => {
            let values = slice::<T>(values)?;
            run(py, || file.with_writer(|file| match self.kind() {
                Kind::Listed(items) => Ok(items.write(&writable(key.get(file)?), values)?),
                Kind::Block(block, at) => Ok(block.write(at, &writable(key.get(file)?), values)?),
                Kind::MultiBlock(..) => Err(only_by_zones()),
            }))
        })
    }

    fn write_zones(
        &self,
        py: Python<'_>,
        file: &File,
        path: &str,
        solution: &str,
        names: Vec<String>,
        values: &AnyArray<'_>,
    ) -> PyResult<()> {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        with_number!(type_of(values)?, T => {
            let values = slice::<T>(values)?;
            file.change(py, path, |node| {
                let base = writable(Base::of(&node)?);
                match self.kind() {
                    Kind::Listed(items) => Ok(items.write_zones(&base, solution, &names, values)?),
                    Kind::MultiBlock(grid, at) => Ok(grid.write_zones(at, &base, solution, &names, values)?),
                    Kind::Block(..) => Err(only_one_zone()),
                }
            })
        })
    }
}
