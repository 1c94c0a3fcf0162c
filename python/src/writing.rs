//! Creates nodes. Each call is collective, and returns the path of what it has made.

use std::path::PathBuf;

use numpy::ndarray::ArrayViewD;
use parcgns::bindings::{self, Typed, writable};
use parcgns::{
    Base, Boundary, Condition, Connection, Connectivity, DataSet, ElementType, Family, Particles,
    Periodic, PointRange, Points, Zone,
};
use pyo3::prelude::*;

use crate::call::{Outcome, refused, run};
use crate::file::File;
use crate::values::{AnyArray, slice, type_of, view, with_integer, with_type};

type Corners = (Vec<i64>, Vec<i64>);

#[derive(FromPyObject)]
pub enum PointsArgument<'py> {
    List(AnyArray<'py>),
    Range(Corners),
}

/// Points that can go to another thread.
enum PointSet<'a> {
    List(ArrayViewD<'a, i64>),
    Range(PointRange),
}

impl PointsArgument<'_> {
    fn view(&self) -> PyResult<PointSet<'_>> {
        Ok(match self {
            Self::List(array) => PointSet::List(view(array)?),
            Self::Range(corners) => PointSet::Range(range(corners.clone())),
        })
    }
}

impl<'a> From<PointSet<'a>> for Points<'a> {
    fn from(set: PointSet<'a>) -> Self {
        match set {
            PointSet::List(points) => Points::list(points),
            PointSet::Range(range) => range.into(),
        }
    }
}

fn range((begin, end): Corners) -> PointRange {
    PointRange { begin, end }
}

pub fn element_types(codes: &[u8]) -> Outcome<Vec<ElementType>> {
    let of_code = |&code: &u8| {
        ElementType::from_code(code.into())
            .ok_or_else(|| refused(format!("no element type has the code {code}")))
    };
    codes.iter().map(of_code).collect()
}

#[pyfunction]
pub fn add_base(
    py: Python<'_>,
    file: &File,
    name: &str,
    cell: usize,
    physical: usize,
) -> PyResult<String> {
    run(py, || file.with_writer(|file| Ok(file.base(name, cell, physical)?.path())))
}

/// A zone is unstructured if it has a count of cells.
#[pyfunction]
pub fn add_zone(
    py: Python<'_>,
    file: &File,
    path: &str,
    name: &str,
    vertices: Vec<u64>,
    cells: Option<u64>,
) -> PyResult<String> {
    file.change(py, path, |node| {
        let base = writable(Base::of(&node)?);
        let zone = match cells {
            Some(cells) => base.unstructured_zone(name, vertices.iter().sum(), cells),
            None => base.structured_zone(name, &vertices),
        };
        Ok(zone?.path())
    })
}

/// Makes the Rust call `call` of the node's handle. `words` and `numbers` are its further arguments.
#[pyfunction]
#[pyo3(signature = (file, path, call, name, words = Vec::new(), numbers = Vec::new(), points = None))]
#[expect(clippy::too_many_arguments)]
pub fn add_child(
    py: Python<'_>,
    file: &File,
    path: &str,
    call: &str,
    name: &str,
    words: Vec<String>,
    numbers: Vec<u64>,
    points: Option<PointsArgument<'_>>,
) -> PyResult<String> {
    let points = points.as_ref().map(PointsArgument::view).transpose()?;
    file.change(py, path, |node| {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let word = words.first().copied().unwrap_or_default();
        let zone = || Zone::of(&node).map(writable);
        let location = || bindings::location(word);
        let kind = || words.first().map(|word| bindings::boundary_kind(word)).transpose();
        let any = writable(node.clone());
        let done = |outcome: parcgns::Result<()>| outcome.map(|()| String::new());
        Ok(match (node.label().as_str(), call, points) {
            ("ParticleZone_t", "solution", _) => {
                writable(Particles::of(&node)?).solution(name)?.path()
            }
            ("ParticleZone_t", "grid", _) => writable(Particles::of(&node)?).grid()?.path(),
            (_, "particle_zone", _) => {
                writable(Base::of(&node)?).add_particle_zone(name, numbers.iter().sum())?.path()
            }
            (_, "solution", None) => zone()?.solution(name, location()?)?.path(),
            (_, "solution", Some(points)) => {
                zone()?.add_solution_on(name, location()?, points)?.path()
            }
            (_, "grid", _) => zone()?.grid(name)?.path(),
            (_, "discrete_data", _) => zone()?.add_discrete_data(name, location()?)?.path(),
            (_, "subregion", Some(points)) => {
                zone()?.add_subregion(name, location()?, points)?.path()
            }
            (_, "subregion", None) => zone()?.add_subregion_of(name, word)?.path(),
            ("Family_t", "family", _) => {
                writable(Family::of(&node)?).add_family(name, kind()?)?.path()
            }
            (_, "family", _) => writable(Base::of(&node)?).add_family(name, kind()?)?.path(),
            ("Family_t", "data_set", _) => writable(Family::of(&node)?)
                .add_data_set(name, bindings::boundary_kind(word)?)?
                .path(),
            (_, "data_set", _) => writable(Boundary::of(&node)?)
                .add_data_set(name, bindings::boundary_kind(word)?)?
                .path(),
            (_, "dirichlet", _) => writable(DataSet::of(&node)?).add_dirichlet()?.path(),
            (_, "neumann", _) => writable(DataSet::of(&node)?).add_neumann()?.path(),
            (_, "user_data", _) => any.add_user_data(name)?.path(),
            (_, "rind", _) => done(writable(node.fields()?).add_rind(&numbers))?,
            (_, "descriptor", _) => done(any.add_descriptor(name, word))?,
            (_, "family_name", _) => done(any.add_family_name(name))?,
            (_, "link", _) => done(any.add_link(name, words.get(1).copied(), word))?,
            (_, "remove", _) => done(any.remove(name))?,
            _ => return Err(refused(format!("there is no call {call:?}"))),
        })
    })
}

/// Without names, the values are coordinates, or the normals of a boundary.
#[pyfunction]
pub fn write_fields(
    py: Python<'_>,
    file: &File,
    path: &str,
    names: Option<Vec<String>>,
    values: &AnyArray<'_>,
) -> PyResult<()> {
    with_type!(type_of(values)?, T => {
        let values = view::<T>(values)?;
        file.change(py, path, |node| {
            Ok(match (&names, node.label().as_str()) {
                (Some(names), _) => writable(node.fields()?).write_many(names, values),
                (None, "BC_t") => writable(Boundary::of(&node)?).write_normals(values),
                (None, "Zone_t") => writable(Zone::of(&node)?).write_coordinates(values),
                (None, "ParticleZone_t") => writable(Particles::of(&node)?).write_coordinates(values),
                (None, _) => writable(node.fields()?).write_coordinates(values),
            }?)
        })
    })
}

/// The arrays get the type of `example`. Without names, they are coordinates.
#[pyfunction]
pub fn declare_fields(
    py: Python<'_>,
    file: &File,
    path: &str,
    names: Option<Vec<String>>,
    example: &AnyArray<'_>,
) -> PyResult<()> {
    with_type!(type_of(example)?, T => file.change(py, path, |node| {
        let fields = writable(node.fields()?);
        match &names {
            Some(names) => fields.declare_many::<T>(names)?,
            None => fields.declare_coordinates::<T>()?,
        };
        Ok(())
    }))
}

/// `layout` holds the type codes of a MIXED section, or the offsets of polygons or polyhedra.
#[pyfunction]
pub fn write_section(
    py: Python<'_>,
    file: &File,
    path: &str,
    name: &str,
    element_type: &str,
    vertices: &AnyArray<'_>,
    layout: Option<&AnyArray<'_>>,
) -> PyResult<String> {
    let element_type = bindings::element_type(element_type).map_err(crate::call::Failure::from)?;
    let layout = || {
        layout
            .ok_or_else(|| refused(format!("a {element_type} section needs its types or offsets")))
    };
    let (mut types, mut offsets) = (Vec::new(), &[][..]);
    match element_type {
        ElementType::Mixed => types = element_types(slice(layout()?)?)?,
        ElementType::Ngon | ElementType::Nface => offsets = slice::<usize>(layout()?)?,
        _ => {}
    }
    with_integer!(type_of(vertices)?, I => {
        let elements = match element_type {
            ElementType::Mixed => Connectivity::mixed(&types, slice::<I>(vertices)?),
            ElementType::Ngon => Connectivity::polygons(offsets, slice(vertices)?),
            ElementType::Nface => Connectivity::polyhedra(offsets, slice(vertices)?),
            _ => Connectivity::fixed(element_type, view(vertices)?),
        };
        file.change(py, path, |node| Ok(writable(Zone::of(&node)?).write_section(name, elements)?.path()))
    })
}

/// `family` is a name, or whether the condition gets a family of its own.
#[derive(FromPyObject)]
pub enum FamilyArgument {
    Named(String),
    Own(bool),
}

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn add_boundary(
    py: Python<'_>,
    file: &File,
    path: &str,
    name: &str,
    kind: &str,
    location: &str,
    points: PointsArgument<'_>,
    family: FamilyArgument,
) -> PyResult<String> {
    let points = points.view()?;
    file.change(py, path, |node| {
        let kind = bindings::boundary_kind(kind)?;
        let condition = match &family {
            FamilyArgument::Named(family) => Condition::InFamily(family, kind),
            FamilyArgument::Own(true) => Condition::OwnFamily(kind),
            FamilyArgument::Own(false) => Condition::Plain(kind),
        };
        Ok(writable(Zone::of(&node)?)
            .add_boundary(name, condition, bindings::location(location)?, points)?
            .path())
    })
}

fn finish_connection(
    connection: &Connection<'_>,
    periodic: Option<[Vec<f64>; 3]>,
) -> Outcome<String> {
    if let Some([rotation_center, rotation_angle, translation]) = periodic {
        writable(connection.clone()).add_periodic(&Periodic {
            rotation_center,
            rotation_angle,
            translation,
        })?;
    }
    Ok(connection.path())
}

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn add_one_to_one(
    py: Python<'_>,
    file: &File,
    path: &str,
    name: &str,
    donor: &str,
    ranges: (Corners, Corners),
    transform: Vec<i32>,
    periodic: Option<[Vec<f64>; 3]>,
) -> PyResult<String> {
    let (own, of_donor) = ranges;
    file.change(py, path, |node| {
        let zone = writable(Zone::of(&node)?);
        finish_connection(
            &*zone.add_one_to_one(name, donor, range(own), range(of_donor), &transform)?,
            periodic,
        )
    })
}

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn add_connection(
    py: Python<'_>,
    file: &File,
    path: &str,
    name: &str,
    donor: &str,
    kind: &str,
    location: &str,
    points: PointsArgument<'_>,
    donor_points: Option<PointsArgument<'_>>,
    periodic: Option<[Vec<f64>; 3]>,
) -> PyResult<String> {
    let points = points.view()?;
    let donor_points = donor_points.as_ref().map(PointsArgument::view).transpose()?;
    file.change(py, path, |node| {
        let zone = writable(Zone::of(&node)?);
        let (kind, location) = (bindings::connection_kind(kind)?, bindings::location(location)?);
        let connection = zone.add_connection(
            name,
            donor,
            kind,
            location,
            points,
            donor_points.map(Points::from),
        )?;
        finish_connection(&connection, periodic)
    })
}

#[pyfunction]
pub fn add_step(
    py: Python<'_>,
    file: &File,
    base: &str,
    time: f64,
    iteration: Option<i64>,
    nodes: Vec<String>,
) -> PyResult<usize> {
    let nodes: Vec<&str> = nodes.iter().map(String::as_str).collect();
    run(py, || file.with_writer(|file| Ok(file.add_step(base, time, iteration, &nodes)?)))
}

pub type Row = Vec<(String, f64)>;

pub fn borrowed(row: &Row) -> Vec<(&str, f64)> {
    row.iter().map(|(name, value)| (name.as_str(), *value)).collect()
}

/// `probe` is the name and the position of a probe, or `None` for the convergence history.
#[pyfunction]
pub fn add_history_row(
    py: Python<'_>,
    file: &File,
    owner: &str,
    probe: Option<(String, Vec<f64>)>,
    row: Row,
) -> PyResult<()> {
    run(py, || {
        file.with_writer(|file| match &probe {
            Some((name, position)) => {
                Ok(file.add_probe_sample(owner, name, position, &borrowed(&row))?)
            }
            None => Ok(file.add_convergence(owner, &borrowed(&row))?),
        })
    })
}

/// Links to the mesh of another file, or to its steps.
#[pyfunction]
pub fn link_file(py: Python<'_>, file: &File, other: PathBuf, takes_steps: bool) -> PyResult<()> {
    run(py, || {
        file.with_writer(|file| {
            Ok(if takes_steps { file.link_steps(other) } else { file.link_mesh(other) }?)
        })
    })
}
