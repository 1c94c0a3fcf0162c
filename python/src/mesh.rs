//! Distributed meshes, and the boxes of structured zones.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::PyArray1;
use parcgns::bindings::{self, Group, Typed, writable};
use parcgns::mesh::{Block, Boundary, Cells, Face, Mesh, MultiBlock, Partition, SurfaceField};
use parcgns::{Base, ElementType, Location, Zone};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::{Failure, Outcome, refused, run, run_to_end};
use crate::distribution::{Distribution, Items};
use crate::file::File;
use crate::ranks::Ranks;
use crate::values::{AnyArray, indices, reals, slice};
use crate::writing::element_types;

#[expect(clippy::large_enum_variant, reason = "there is one of these for a whole mesh")]
pub enum AnyGrid {
    Mesh(Mesh),
    MultiBlock(MultiBlock),
    Block(Block),
}

/// Runs `$body` with `$grid` as whichever kind of grid it is.
macro_rules! any_grid {
    ($any:expr, $grid:ident => $body:expr) => {
        match $any {
            AnyGrid::Mesh($grid) => $body,
            AnyGrid::MultiBlock($grid) => $body,
            AnyGrid::Block($grid) => $body,
        }
    };
}

#[pyclass(frozen, module = "parcgns._native")]
pub struct Grid {
    grid: Arc<AnyGrid>,
    group: Group,
}

/// The name, the kind, and the cell and the face of each face, of a boundary to add.
type NewBoundary = (String, String, Vec<(usize, usize)>);
type IndexRanges = Vec<(i64, i64)>;
/// The zone, and for its cells and then its vertices: the owned box, the local box and the first number.
type BoxFacts = (usize, [(IndexRanges, IndexRanges, usize); 2]);
type InterfaceFacts = (String, String, [Vec<i64>; 4], Vec<i32>);

impl Grid {
    fn mesh(&self) -> Outcome<&Mesh> {
        match &*self.grid {
            AnyGrid::Mesh(mesh) => Ok(mesh),
            _ => Err(refused("only an unstructured mesh has that")),
        }
    }

    fn cell_count(&self) -> usize {
        match &*self.grid {
            AnyGrid::Mesh(mesh) => mesh.cells().len(),
            AnyGrid::MultiBlock(grid) => grid.len(Location::CellCenter),
            AnyGrid::Block(grid) => grid.len(Location::CellCenter),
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

fn optional(number: Option<usize>) -> usize {
    // It becomes -1 in NumPy.
    number.unwrap_or(usize::MAX)
}

fn describe_boundary<'py>(py: Python<'py>, boundary: &Boundary) -> PyResult<Bound<'py, PyDict>> {
    let facts = PyDict::new(py);
    let faces = &boundary.faces;
    let data = boundary
        .data
        .iter()
        .map(|data| (&data.path, data.components, reals(py, data.values.iter().copied())));
    facts.set_item("name", &boundary.name)?;
    facts.set_item("kind", boundary.kind.map(|kind| kind.to_string()))?;
    facts.set_item("family", &boundary.family)?;
    facts.set_item("location", boundary.location.to_string())?;
    facts.set_item("zone", boundary.zone)?;
    facts.set_item("donor", boundary.donor.as_ref().map(|donor| &donor.zone))?;
    facts.set_item("faces", indices(py, faces.iter().flat_map(|side| [side.cell, side.face])))?;
    facts.set_item(
        "elements",
        PyArray1::from_iter(py, faces.iter().map(|side| side.element.unwrap_or(0))),
    )?;
    facts.set_item("vertices", indices(py, boundary.vertices.iter().copied()))?;
    facts.set_item("edges", indices(py, boundary.edges.iter().flatten().copied()))?;
    facts.set_item("cells", indices(py, boundary.cells.iter().copied()))?;
    facts.set_item("data", data.collect::<Vec<_>>())?;
    Ok(facts)
}

fn ragged<'a, 'py>(
    py: Python<'py>,
    lists: impl Iterator<Item = &'a [u32]> + Clone,
) -> [Bound<'py, PyAny>; 2] {
    let ends = lists.clone().scan(0, |end, list| {
        *end += list.len();
        Some(*end)
    });
    [
        indices(py, std::iter::once(0).chain(ends)),
        indices(py, lists.flatten().map(|&number| number as usize)),
    ]
}

#[pymethods]
impl Grid {
    /// `kind` is `Mesh`, `MultiBlock` or `Block`. `shares` holds the cells' weights or ranks, if they are needed.
    #[staticmethod]
    #[expect(clippy::too_many_arguments)]
    fn load(
        py: Python<'_>,
        ranks: &Ranks,
        file: &File,
        path: &str,
        kind: &str,
        ghost_layers: usize,
        partition: &str,
        shares: &AnyArray<'_>,
    ) -> PyResult<Self> {
        let partition = match partition {
            "weights" => Partition::Weighted(slice(shares)?),
            "ranks" => Partition::Given(slice(shares)?),
            "file" => Partition::FileOrder,
            _ => Partition::Hilbert,
        };
        let grid = file.at(py, path, |node| {
            Ok(match kind {
                "MultiBlock" => {
                    AnyGrid::MultiBlock(MultiBlock::load(&Base::of(&node)?, ghost_layers)?)
                }
                "Block" => AnyGrid::Block(Block::load(&Zone::of(&node)?, ghost_layers)?),
                _ if node.label() == "CGNSBase_t" => {
                    AnyGrid::Mesh(Mesh::load_base(&Base::of(&node)?, partition, ghost_layers)?)
                }
                _ => AnyGrid::Mesh(Mesh::load_with(&Zone::of(&node)?, partition, ghost_layers)?),
            })
        })?;
        Ok(Self { grid: grid.into(), group: ranks.group.clone() })
    }

    /// `cells` holds types, offsets and vertices, and `ids` those of the cells and of the vertices.
    #[staticmethod]
    fn of_cells<'py>(
        py: Python<'py>,
        ranks: &Ranks,
        dimension: usize,
        cells: [AnyArray<'py>; 3],
        ids: [AnyArray<'py>; 2],
        coordinates: &AnyArray<'py>,
        boundaries: Vec<NewBoundary>,
    ) -> PyResult<(Self, Bound<'py, PyAny>)> {
        let ([types, offsets, vertices], [cell_ids, vertex_ids]) = (&cells, &ids);
        let (offsets, vertices) = (slice::<usize>(offsets)?, slice::<usize>(vertices)?);
        let types = element_types(slice(types)?)?;
        if offsets.len() != types.len() + 1 {
            return Err(
                refused(format!("{} cells need {} offsets", types.len(), types.len() + 1)).into()
            );
        }
        let mut cells = Cells::new(dimension);
        for (element_type, ends) in types.into_iter().zip(offsets.windows(2)) {
            let own = vertices
                .get(ends[0]..ends[1])
                .ok_or_else(|| refused("the offsets must ascend, and end within the vertices"))?;
            cells.push(element_type, own).map_err(Failure::from)?;
        }
        let boundary = |(name, kind, faces): NewBoundary| {
            Ok(Boundary::new(&name, bindings::boundary_kind(&kind)?, faces))
        };
        let boundaries = boundaries.into_iter().map(boundary).collect::<Outcome<Vec<_>>>()?;
        let (cell_ids, vertex_ids, coordinates) =
            (slice(cell_ids)?, slice(vertex_ids)?, slice(coordinates)?);
        let (mesh, local_numbers) = run(py, || {
            let (mut mesh, local_numbers) =
                Mesh::new(ranks.group.ranks(), cells, cell_ids, vertex_ids, coordinates)?;
            boundaries.into_iter().try_for_each(|boundary| mesh.add_boundary(boundary))?;
            Ok((mesh, local_numbers))
        })?;
        Ok((
            Self { grid: AnyGrid::Mesh(mesh).into(), group: ranks.group.clone() },
            indices(py, local_numbers),
        ))
    }

    #[getter]
    fn physical_dimension(&self) -> usize {
        any_grid!(&*self.grid, grid => grid.physical_dimension())
    }

    fn coordinates<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, any_grid!(&*self.grid, grid => grid.coordinates()))
    }

    fn volumes<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        let volume = |cell| any_grid!(&*self.grid, grid => grid.volume(cell));
        PyArray1::from_vec(py, py.detach(|| (0..self.cell_count()).map(volume).collect()))
    }

    fn centroids<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        let centroid = |cell| any_grid!(&*self.grid, grid => grid.centroid(cell));
        PyArray1::from_vec(py, py.detach(|| (0..self.cell_count()).flat_map(centroid).collect()))
    }

    /// The fields of `parcgns.mesh.Faces`, in order.
    fn faces<'py>(&self, py: Python<'py>) -> Vec<Bound<'py, PyAny>> {
        let faces = py.detach(|| any_grid!(&*self.grid, grid => grid.faces()));
        let numbers = |of: fn(&Face) -> usize| indices(py, faces.iter().map(of));
        vec![
            numbers(|face| face.cell),
            numbers(|face| face.face),
            numbers(|face| optional(face.neighbour)),
            numbers(|face| optional(face.boundary.map(|on| on.boundary))),
            numbers(|face| optional(face.boundary.map(|on| on.position))),
            reals(py, faces.iter().flat_map(|face| face.normal)),
            reals(py, faces.iter().flat_map(|face| face.centroid)),
        ]
    }

    fn boundaries<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        any_grid!(&*self.grid, grid => grid.boundaries())
            .iter()
            .map(|boundary| describe_boundary(py, boundary))
            .collect()
    }

    /// The name of each zone, and the ids of its cells.
    fn zones(&self) -> Vec<(String, u64, u64)> {
        let zones = match &*self.grid {
            AnyGrid::Mesh(mesh) => mesh.zones(),
            AnyGrid::MultiBlock(grid) => grid.zones(),
            AnyGrid::Block(_) => &[],
        };
        zones.iter().map(|zone| (zone.name.clone(), zone.cells.start, zone.cells.end)).collect()
    }

    /// The dimension, types, offsets and vertices of the cells.
    fn cells<'py>(&self, py: Python<'py>) -> PyResult<(usize, [Bound<'py, PyAny>; 3])> {
        let cells = self.mesh()?.cells();
        let types = PyArray1::from_iter(
            py,
            cells.iter().map(|cell| ElementType::code(cell.element_type())),
        );
        let lists =
            [cells.offsets(), cells.vertices()].map(|numbers| indices(py, numbers.iter().copied()));
        let [offsets, vertices] = lists;
        Ok((cells.dimension(), [types.into_any(), offsets, vertices]))
    }

    /// The vertices of each face of one cell.
    fn cell_faces(&self, cell: usize) -> PyResult<Vec<Vec<usize>>> {
        let cells = self.mesh()?.cells();
        let cell = (cell < cells.len())
            .then(|| cells.at(cell))
            .ok_or_else(|| refused(format!("there is no local cell {cell}")))?;
        Ok((0..cell.face_count()).map(|face| cell.face(face).collect()).collect())
    }

    fn neighbours<'py>(&self, py: Python<'py>) -> PyResult<Vec<(usize, Bound<'py, PyAny>)>> {
        let neighbours = self.mesh()?.neighbours().iter();
        Ok(neighbours
            .map(|other| (other.rank, indices(py, other.vertices.iter().copied())))
            .collect())
    }

    /// The mesh's number of each vertex, and for each dimension the fields of `parcgns.mesh.Entities`.
    #[expect(clippy::type_complexity)]
    fn topology<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Vec<Vec<Bound<'py, PyAny>>>)> {
        let mesh = self.mesh()?;
        let topology = self.together(py, || Ok(mesh.topology()?))?;
        let of_dimension = |dimension| {
            let entities = topology.entities(dimension);
            let corners = ragged(py, (0..entities.len()).map(|number| entities.corners(number)));
            let sides = ragged(py, (0..entities.len()).map(|number| entities.sides(number)));
            let shared = entities
                .shared()
                .iter()
                .flat_map(|one| [one.number, one.owner, one.number_on_owner]);
            corners.into_iter().chain(sides).chain([indices(py, shared)]).collect()
        };
        let entities = (0..=mesh.cells().dimension()).map(of_dimension).collect();
        Ok((indices(py, topology.mesh_vertices().iter().copied()), entities))
    }

    fn boxes(&self) -> Vec<BoxFacts> {
        let locations = [Location::CellCenter, Location::Vertex];
        let pairs =
            |ranges: &[Range<i64>]| ranges.iter().map(|range| (range.start, range.end)).collect();
        let signed = |ranges: &[Range<u64>]| {
            ranges.iter().map(|range| (range.start as i64, range.end as i64)).collect()
        };
        match &*self.grid {
            AnyGrid::Mesh(_) => Vec::new(),
            AnyGrid::Block(block) => {
                vec![(0, locations.map(|at| (signed(block.owned(at)), signed(block.local(at)), 0)))]
            }
            AnyGrid::MultiBlock(grid) => {
                let describe = |part: &parcgns::mesh::Subblock| {
                    let items = locations.map(|at| {
                        (pairs(&part.owned(at)), pairs(&part.local(at)), part.numbers(at).start)
                    });
                    (part.zone(), items)
                };
                grid.subblocks().iter().map(describe).collect()
            }
        }
    }

    /// The ids of a multi-block grid's cells. A ghost beyond a boundary has -1.
    fn cell_ids<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        let AnyGrid::MultiBlock(grid) = &*self.grid else { return indices(py, []) };
        indices(
            py,
            (0..self.cell_count()).map(|cell| optional(grid.cell_id(cell).map(|id| id as usize))),
        )
    }

    fn interfaces(&self) -> Vec<InterfaceFacts> {
        let AnyGrid::Block(block) = &*self.grid else { return Vec::new() };
        let describe = |one: parcgns::mesh::Interface| {
            let corners =
                [one.range.begin, one.range.end, one.donor_range.begin, one.donor_range.end];
            (one.name, one.donor, corners, one.transform)
        };
        block.interfaces().iter().cloned().map(describe).collect()
    }

    /// That of the cells or the vertices, or of a boundary.
    fn distribution(
        &self,
        py: Python<'_>,
        location: &str,
        boundary: Option<usize>,
    ) -> PyResult<Distribution> {
        let items = self.together(py, || {
            let location = bindings::location(location)?;
            Ok(match boundary {
                Some(boundary) => Items::OfBoundary(
                    any_grid!(&*self.grid, grid => grid.boundary_distribution(boundary, location))?
                        .into(),
                ),
                None => Items::OfGrid(self.grid.clone(), location),
            })
        })?;
        Ok(Distribution { items, group: self.group.clone() })
    }

    /// Saves the mesh as a zone of this name, or else as the zones that it was loaded from.
    fn save(
        &self,
        py: Python<'_>,
        file: &File,
        path: &str,
        name: Option<&str>,
    ) -> PyResult<Vec<String>> {
        file.change(py, path, |node| {
            let base = writable(Base::of(&node)?);
            let zones = match (&*self.grid, name) {
                (AnyGrid::Mesh(mesh), Some(name)) => vec![mesh.save(&base, name)?],
                (AnyGrid::Mesh(mesh), None) => mesh.save_base(&base)?,
                (AnyGrid::MultiBlock(grid), _) => grid.save_base(&base)?,
                (AnyGrid::Block(_), _) => {
                    return Err(refused("a Block cannot be saved, but a MultiBlock can"));
                }
            };
            Ok(zones.iter().map(|zone| zone.path()).collect())
        })
    }

    /// Each field has a name, a location and values.
    fn save_surface(
        &self,
        py: Python<'_>,
        path: PathBuf,
        boundaries: Vec<usize>,
        fields: Vec<(String, String, AnyArray<'_>)>,
    ) -> PyResult<()> {
        let mut surface_fields = Vec::new();
        for (name, location, values) in &fields {
            surface_fields.push(match location.as_str() {
                "Vertex" => SurfaceField::on_vertices(name, slice(values)?),
                "CellCenter" => SurfaceField::on_cells(name, slice(values)?),
                _ => SurfaceField::on_faces(name, slice(values)?),
            });
        }
        self.together(py, || Ok(any_grid!(&*self.grid, grid => grid.save_surface(path, &boundaries, &surface_fields))?))
    }
}
