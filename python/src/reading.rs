//! Finds nodes, and tells what they say. All of it is local.

use parcgns::bindings::Typed;
use parcgns::{
    Base, Boundary, Connection, DataSet, ElementType, Family, Handle, History, Node, Particles,
    Section, Zone,
};
use pyo3::prelude::*;

use crate::call::refused;
use crate::file::File;
use crate::values::dtype_of;

#[derive(IntoPyObject)]
pub struct NodeFacts {
    path: String,
    label: String,
    dtype: Option<&'static str>,
    shape: Vec<u64>,
    link: Option<(Option<String>, String)>,
}

fn facts(node: &Node<'_>) -> NodeFacts {
    NodeFacts {
        path: node.path(),
        label: node.label(),
        dtype: node.data_type().map(dtype_of),
        shape: node.shape(),
        link: node.link().map(|link| (link.file().map(str::to_owned), link.path().to_owned())),
    }
}

fn all<'a, H: Handle<'a>>(
    handles: impl IntoIterator<Item = parcgns::Result<H>>,
) -> parcgns::Result<Vec<NodeFacts>> {
    handles.into_iter().map(|handle| Ok(facts(handle?.node()))).collect()
}

#[pyfunction]
pub fn describe_node(py: Python<'_>, file: &File, path: &str) -> PyResult<NodeFacts> {
    file.at(py, path, |node| Ok(facts(&node)))
}

/// Broken links are listed too.
#[pyfunction]
pub fn children(py: Python<'_>, file: &File, path: &str) -> PyResult<Vec<NodeFacts>> {
    file.at(py, path, |node| Ok(node.children()?.iter().map(facts).collect()))
}

/// The nodes that the Rust method `query` of the node's handle gives.
#[pyfunction]
#[pyo3(signature = (file, path, query, name = "", step = None))]
pub fn find(
    py: Python<'_>,
    file: &File,
    path: &str,
    query: &str,
    name: &str,
    step: Option<usize>,
) -> PyResult<Vec<NodeFacts>> {
    let call = |file: &parcgns::Reader| {
        let node = file.node(path)?;
        let zone = || Zone::of(&node);
        let particles = || Particles::of(&node);
        Ok(match (node.label().as_str(), query, step) {
            (_, "bases", _) => all(file.bases()),
            (_, "base", _) => all([file.base(name)]),
            ("CGNSBase_t", "zone", _) => all([Base::of(&node)?.zone(name)]),
            (_, "zone", _) => all([file.zone(name)]),
            (_, "zones", _) => all(Base::of(&node)?.zones()),
            (_, "particle_zones", _) => all(Base::of(&node)?.particle_zones()),
            ("Family_t", "families", _) => all(Family::of(&node)?.families()),
            (_, "families", _) => all(Base::of(&node)?.families()),
            (_, "family", _) => all([Base::of(&node)?.family(name)]),
            ("ParticleZone_t", "coordinates", _) => all([particles()?.coordinates()]),
            ("ParticleZone_t", "solutions", None) => all(particles()?.solutions()),
            ("ParticleZone_t", "solutions", Some(step)) => {
                all(particles()?.solutions_at(step)?.into_iter().map(Ok))
            }
            ("ParticleZone_t", "solution", _) => all([particles()?.solution(name)]),
            (_, "coordinates", None) => all([zone()?.coordinates()]),
            (_, "coordinates", Some(step)) => all([zone()?.coordinates_at(step)]),
            (_, "solutions", None) => all(zone()?.solutions()),
            (_, "solutions", Some(step)) => all(zone()?.solutions_at(step)?.into_iter().map(Ok)),
            (_, "solution", _) => all([zone()?.solution(name)]),
            (_, "field", Some(step)) => all([zone()?.field_at(step, name)]),
            (_, "grids", _) => all(zone()?.grids()),
            (_, "sections", _) => all(zone()?.sections()),
            (_, "section", _) => all([zone()?.section(name)]),
            (_, "discrete_data", _) => all(zone()?.discrete_data()),
            (_, "subregions", _) => all(zone()?.subregions()),
            (_, "subregion", _) => all([zone()?.subregion(name)]),
            (_, "boundaries", _) => all(zone()?.boundaries()),
            (_, "boundary", _) => all([zone()?.boundary(name)]),
            (_, "connections", _) => all(zone()?.connections()),
            (_, "connection", _) => all([zone()?.connection(name)]),
            ("Family_t", "data_sets", _) => all(Family::of(&node)?.data_sets()),
            (_, "data_sets", _) => all(Boundary::of(&node)?.data_sets()),
            (_, "dirichlet", _) => all(DataSet::of(&node)?.dirichlet().transpose()),
            (_, "neumann", _) => all(DataSet::of(&node)?.neumann().transpose()),
            (_, "user_data", _) => all(node.user_data()),
            _ => return Err(refused(format!("there is no query {query:?}"))),
        }?)
    };
    crate::call::run(py, || file.with_reader(call))
}

/// The texts that the Rust method `query` of the node's handle gives.
#[pyfunction]
pub fn words(py: Python<'_>, file: &File, path: &str, query: &str) -> PyResult<Vec<String>> {
    file.at(py, path, |node| {
        Ok(match (node.label().as_str(), query) {
            (_, "text") => vec![node.text()?],
            (_, "names") => node.fields()?.names(),
            (_, "family_names") => node.family_names()?,
            (_, "descriptors") => {
                node.descriptors()?.into_iter().flat_map(<[String; 2]>::from).collect()
            }
            ("BC_t", "kind") => vec![Boundary::of(&node)?.kind()?.to_string()],
            ("Family_t", "kind") => {
                Family::of(&node)?.boundary_kind()?.iter().map(ToString::to_string).collect()
            }
            (_, "kind") => vec![DataSet::of(&node)?.kind()?.to_string()],
            ("BC_t", "location") => vec![Boundary::of(&node)?.location()?.to_string()],
            (_, "location") => vec![node.fields()?.location()?.to_string()],
            _ => return Err(refused(format!("there is no query {query:?}"))),
        })
    })
}

/// A group's rind, or the count of a zone of particles.
#[pyfunction]
pub fn integers(py: Python<'_>, file: &File, path: &str, query: &str) -> PyResult<Vec<u64>> {
    file.at(py, path, |node| {
        Ok(if query == "rind" {
            node.fields()?.rind()?
        } else {
            vec![Particles::of(&node)?.count()]
        })
    })
}

#[pyfunction]
pub fn base_dimensions(py: Python<'_>, file: &File, path: &str) -> PyResult<(usize, usize)> {
    file.at(py, path, |node| {
        Ok(Base::of(&node).map(|base| (base.cell_dimension(), base.physical_dimension()))?)
    })
}

/// The kind, and the shapes of the vertices and of the cells.
#[pyfunction]
pub fn describe_zone(
    py: Python<'_>,
    file: &File,
    path: &str,
) -> PyResult<(String, Vec<u64>, Vec<u64>)> {
    file.at(py, path, |node| {
        let zone = Zone::of(&node)?;
        Ok((zone.kind().to_string(), zone.vertex_shape().to_vec(), zone.cell_shape().to_vec()))
    })
}

/// The type, the first number and the count of the elements.
#[pyfunction]
pub fn describe_section(py: Python<'_>, file: &File, path: &str) -> PyResult<(String, i64, u64)> {
    file.at(py, path, |node| {
        let section = Section::of(&node)?;
        Ok((section.element_type().to_string(), *section.numbers().start(), section.len()))
    })
}

#[derive(IntoPyObject)]
pub struct ConnectionFacts {
    donor: String,
    kind: String,
    location: String,
    transform: Option<Vec<i32>>,
    periodic: Option<[Vec<f64>; 3]>,
}

#[pyfunction]
pub fn describe_connection(py: Python<'_>, file: &File, path: &str) -> PyResult<ConnectionFacts> {
    file.at(py, path, |node| {
        let connection = Connection::of(&node)?;
        let periodic = connection.periodic()?;
        Ok(ConnectionFacts {
            donor: connection.donor()?,
            kind: connection.kind()?.to_string(),
            location: connection.location()?.to_string(),
            transform: connection.transform()?,
            periodic: periodic
                .map(|motion| [motion.rotation_center, motion.rotation_angle, motion.translation]),
        })
    })
}

type StepFacts = (usize, Option<f64>, Option<i64>);

/// All steps of a base, or the one that is nearest to a time.
#[pyfunction]
pub fn steps(
    py: Python<'_>,
    file: &File,
    path: &str,
    time: Option<f64>,
) -> PyResult<Vec<StepFacts>> {
    file.at(py, path, |node| {
        let base = Base::of(&node)?;
        let steps = time.map_or_else(|| base.steps(), |time| Ok(vec![base.nearest_step(time)?]))?;
        Ok(steps.iter().map(|step| (step.index, step.time, step.iteration)).collect())
    })
}

type HistoryFacts = (String, Vec<f64>, Vec<(String, Vec<f64>)>);

/// The probes of a base, or the convergence history of a base or a zone.
#[pyfunction]
pub fn histories(
    py: Python<'_>,
    file: &File,
    path: &str,
    of_probes: bool,
) -> PyResult<Vec<HistoryFacts>> {
    file.at(py, path, |node| {
        let histories: Vec<History> = match node.label().as_str() {
            _ if of_probes => Base::of(&node)?.probes()?,
            "Zone_t" => Zone::of(&node)?.convergence()?.into_iter().collect(),
            _ => Base::of(&node)?.convergence()?.into_iter().collect(),
        };
        Ok(histories
            .into_iter()
            .map(|history| (history.name, history.position, history.columns))
            .collect())
    })
}

/// The name, the code, the dimension and the count of corners of each element type.
#[pyfunction]
pub fn element_facts() -> Vec<(String, u8, Option<usize>, Option<usize>)> {
    let types = (0..=i64::from(u8::MAX)).filter_map(ElementType::from_code);
    types
        .map(|kind| (kind.to_string(), kind.code(), kind.dimension(), kind.corner_count()))
        .collect()
}
