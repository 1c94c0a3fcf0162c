//! What `info` reports. These types are its JSON: fields may be added, but none changed.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::error::Result;
use crate::read::{Base, Boundary, Connection, Family, Fields, Particles, Reader, Section, Zone};
use crate::sids::ElementType;
use crate::sids::history::History;
use crate::tools::output::Progress;
use crate::tools::stream;
use crate::tree::Format;

#[derive(Serialize)]
pub(super) struct FileSummary {
    pub file: String,
    pub container: &'static str,
    pub version: f64,
    pub bytes: u64,
    pub nodes: u64,
    pub linked_files: Vec<String>,
    pub bases: Vec<BaseSummary>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize, PartialEq, Eq, Hash, Clone)]
pub(super) struct Problem {
    pub path: String,
    pub message: String,
}

#[derive(Serialize)]
pub(super) struct BaseSummary {
    pub name: String,
    pub cell_dimension: usize,
    pub physical_dimension: usize,
    pub zones: Vec<ZoneSummary>,
    pub particle_zones: Vec<ParticleSummary>,
    pub families: Vec<FamilySummary>,
    pub steps: Vec<StepSummary>,
    pub convergence: Option<HistorySummary>,
    pub probes: Vec<HistorySummary>,
}

#[derive(Serialize)]
pub(super) struct HistorySummary {
    pub name: String,
    pub rows: usize,
    pub columns: Vec<String>,
    pub position: Vec<f64>,
}

impl From<History> for HistorySummary {
    fn from(history: History) -> Self {
        let rows = history.len();
        let columns = history.columns.into_iter().map(|(name, _)| name).collect();
        Self { name: history.name, rows, columns, position: history.position }
    }
}

#[derive(Serialize)]
pub(super) struct ZoneSummary {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub vertices: u64,
    pub cells: u64,
    pub vertex_shape: Vec<u64>,
    pub grids: Vec<FieldsSummary>,
    pub sections: Vec<SectionSummary>,
    pub boundaries: Vec<BoundarySummary>,
    pub connections: Vec<ConnectionSummary>,
    pub solutions: Vec<FieldsSummary>,
    pub discrete_data: Vec<FieldsSummary>,
    pub subregions: Vec<FieldsSummary>,
    pub convergence: Option<HistorySummary>,
}

#[derive(Serialize)]
pub(super) struct SectionSummary {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub first: i64,
    pub last: i64,
    /// Counts by type.
    pub elements: BTreeMap<String, u64>,
}

#[derive(Serialize)]
pub(super) struct BoundarySummary {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub location: Option<String>,
    pub points: Option<u64>,
    pub families: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct ConnectionSummary {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub donor: Option<String>,
    pub points: Option<u64>,
    pub periodic: bool,
}

#[derive(Serialize)]
pub(super) struct FieldsSummary {
    pub name: String,
    pub location: Option<String>,
    pub fields: Vec<FieldSummary>,
}

#[derive(Serialize)]
pub(super) struct FieldSummary {
    pub name: String,
    #[serde(rename = "type")]
    pub data_type: Option<String>,
    pub shape: Vec<u64>,
}

#[derive(Serialize)]
pub(super) struct ParticleSummary {
    pub name: String,
    pub particles: u64,
    pub solutions: Vec<FieldsSummary>,
}

#[derive(Serialize)]
pub(super) struct FamilySummary {
    pub name: String,
    pub boundary_type: Option<String>,
    pub families: Vec<FamilySummary>,
}

#[derive(Serialize)]
pub(super) struct StepSummary {
    pub time: Option<f64>,
    pub iteration: Option<i64>,
}

/// Builds the summaries, and collects what cannot be interpreted on the way.
struct Summariser {
    problems: Vec<Problem>,
    progress: Progress,
}

pub(super) fn file(file: &Reader) -> Result<FileSummary> {
    file.check_unfolded_size()?;
    let zones = file.bases().flatten().flat_map(|base| base.zones().flatten());
    let mixed = zones
        .flat_map(|zone| zone.sections().flatten())
        .filter(|section| section.element_type() == ElementType::Mixed);
    let progress = Progress::new(
        file.open_file.team(),
        mixed.map(|section| section.len()).fold(0, u64::saturating_add),
    );
    let mut summariser = Summariser { problems: Vec::new(), progress };
    let bases = summariser.each(file.bases(), Summariser::base);
    let mut seen = std::collections::HashSet::new();
    summariser.problems.retain(|problem| seen.insert(problem.clone()));
    let tree = file.open_file.tree();
    let first = &tree.files[0];
    Ok(FileSummary {
        file: first.shown.clone(),
        container: if first.format == Format::Adf { "ADF" } else { "HDF5" },
        version: file.version(),
        bytes: first.identity.as_ref().map_or(0, |identity| identity.size),
        nodes: tree.files.get(1).map_or(tree.len() as u64, |second| second.root.into()) - 1,
        linked_files: tree.files[1..].iter().map(|linked| linked.shown.clone()).collect(),
        bases,
        problems: summariser.problems,
    })
}

impl Summariser {
    /// Returns the value, or lists the error as a problem of the file.
    fn ok_or_list<T>(&mut self, outcome: Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            let path = error.node().unwrap_or("/").into();
            self.problems.push(Problem { path, message: error.cause().into() });
        }
        outcome.ok()
    }

    fn text(&mut self, outcome: Result<impl ToString>) -> Option<String> {
        self.ok_or_list(outcome).map(|value| value.to_string())
    }

    fn each<H, S>(
        &mut self,
        handles: impl Iterator<Item = Result<H>>,
        summarise: fn(&mut Self, H) -> S,
    ) -> Vec<S> {
        handles
            .filter_map(|handle| self.ok_or_list(handle).map(|handle| summarise(self, handle)))
            .collect()
    }

    fn base(&mut self, base: Base<'_>) -> BaseSummary {
        BaseSummary {
            name: base.name(),
            cell_dimension: base.cell_dimension(),
            physical_dimension: base.physical_dimension(),
            zones: self.each(base.zones(), Self::zone),
            particle_zones: self.each(base.particle_zones(), Self::particles),
            families: self.each(base.families(), Self::family),
            steps: self
                .ok_or_list(base.steps())
                .into_iter()
                .flatten()
                .map(|step| StepSummary { time: step.time, iteration: step.iteration })
                .collect(),
            convergence: self.ok_or_list(base.convergence()).flatten().map(Into::into),
            probes: self.ok_or_list(base.probes()).into_iter().flatten().map(Into::into).collect(),
        }
    }

    fn zone(&mut self, zone: Zone<'_>) -> ZoneSummary {
        ZoneSummary {
            name: zone.name(),
            kind: zone.kind().to_string(),
            vertices: zone.vertex_count(),
            cells: zone.cell_count(),
            vertex_shape: zone.vertex_shape().to_vec(),
            grids: self.each(zone.grids(), Self::fields),
            sections: self.each(zone.sections(), Self::section),
            boundaries: self.each(zone.boundaries(), Self::boundary),
            connections: self.each(zone.connections(), Self::connection),
            solutions: self.each(zone.solutions(), Self::fields),
            discrete_data: self.each(zone.discrete_data(), Self::fields),
            subregions: self.each(zone.subregions(), Self::fields),
            convergence: self.ok_or_list(zone.convergence()).flatten().map(Into::into),
        }
    }

    fn section(&mut self, section: Section<'_>) -> SectionSummary {
        let kind = section.element_type().to_string();
        let by_type = (section.element_type() == ElementType::Mixed)
            .then(|| count_types(&section, &self.progress))
            .and_then(|counts| self.ok_or_list(counts));
        let elements = by_type.unwrap_or_else(|| BTreeMap::from([(kind.clone(), section.len())]));
        SectionSummary {
            name: section.name(),
            kind,
            first: *section.numbers().start(),
            last: *section.numbers().end(),
            elements,
        }
    }

    fn boundary(&mut self, boundary: Boundary<'_>) -> BoundarySummary {
        BoundarySummary {
            name: boundary.name(),
            kind: self.text(boundary.kind()),
            location: self.text(boundary.location()),
            points: self.ok_or_list(boundary.points()).map(|points| points.len()),
            families: self.ok_or_list(boundary.family_names()).unwrap_or_default(),
        }
    }

    fn connection(&mut self, connection: Connection<'_>) -> ConnectionSummary {
        ConnectionSummary {
            name: connection.name(),
            kind: self.text(connection.kind()),
            donor: self.text(connection.donor()),
            points: self.ok_or_list(connection.points()).map(|points| points.len()),
            periodic: self.ok_or_list(connection.periodic()).flatten().is_some(),
        }
    }

    fn fields(&mut self, group: Fields<'_>) -> FieldsSummary {
        let field = |name: String| {
            self.ok_or_list(group.field(&name));
            let node = group.child(&name).ok();
            let data_type = node
                .as_ref()
                .and_then(|node| node.data_type())
                .map(|data_type| data_type.to_string());
            FieldSummary {
                name,
                data_type,
                shape: node.map(|node| node.shape()).unwrap_or_default(),
            }
        };
        let fields = group.names().into_iter().map(field).collect();
        FieldsSummary { name: group.name(), location: self.text(group.location()), fields }
    }

    fn particles(&mut self, particles: Particles<'_>) -> ParticleSummary {
        ParticleSummary {
            name: particles.name(),
            particles: particles.count(),
            solutions: self.each(particles.solutions(), Self::fields),
        }
    }

    fn family(&mut self, family: Family<'_>) -> FamilySummary {
        let boundary_type =
            self.ok_or_list(family.boundary_kind()).flatten().map(|kind| kind.to_string());
        FamilySummary {
            name: family.name(),
            boundary_type,
            families: self.each(family.families(), Self::family),
        }
    }
}

fn count_types(section: &Section<'_>, progress: &Progress) -> Result<BTreeMap<String, u64>> {
    // Element codes lie below this.
    const CODES: usize = 64;
    let mut counts = [0; CODES];
    stream::elements(section, progress, |elements| {
        elements.types().iter().for_each(|each| counts[usize::from(each.code())] += 1)
    })?;
    section.team().sum(&mut counts);
    let present = (0..).zip(counts).filter(|(_, count)| *count > 0);
    Ok(present
        .filter_map(|(code, count)| Some((ElementType::from_code(code)?.to_string(), count)))
        .collect())
}
