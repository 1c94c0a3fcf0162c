//! `BaseIterativeData_t` and `ZoneIterativeData_t`: time steps, and the nodes that belong to each.

use super::words::{NAME_WIDTH, name_table};
use super::{Label, View, Word, words};
use crate::error::{Result, ensure, error};
use crate::tree::{Content, Draft};

/// What a pointer table holds for a step at which the zone has no such node.
pub(crate) const NO_NODE: &str = "Null";
const POINTERS: &str = "Pointers";

words! {
    /// `SimulationType_t`.
    Simulation "" { TimeAccurate, NonTimeAccurate, Null, UserDefined }
}

impl Simulation {
    pub(crate) fn draft(self) -> Draft {
        Label::SimulationType.draft(self.content())
    }
}

/// One step of a base's series.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The position in the series, from 0.
    pub index: usize,
    /// The physical time, if the file gives it.
    pub time: Option<f64>,
    /// The solver's iteration, if the file gives it.
    pub iteration: Option<i64>,
}

/// The only child with this label. A broken link could be that child, so it is not passed over.
pub(crate) fn iterative_data<V: View>(parent: &V, label: Label) -> Result<Option<V>> {
    match parent.first(label) {
        Some(followed) => Ok(Some(followed)),
        None => parent.labelled(label).into_iter().next().transpose(),
    }
}

pub(crate) fn steps(base: &impl View) -> Result<Vec<Step>> {
    let Some(data) = iterative_data(base, Label::BaseIterativeData)? else { return Ok(Vec::new()) };
    let count = data.expect_sizes(&[1])?[0];
    let times: Option<Vec<f64>> =
        data.find("TimeValues")?.map(|array| array.expect_values(&[count])).transpose()?;
    let iterations: Option<Vec<i64>> =
        data.find("IterationValues")?.map(|array| array.expect_values(&[count])).transpose()?;
    if times.is_none() && iterations.is_none() && count > 0 {
        return Err(data.invalid("has neither TimeValues nor IterationValues"));
    }
    let step = |index: usize| Step {
        index,
        time: times.as_ref().map(|all| all[index]),
        iteration: iterations.as_ref().map(|all| all[index]),
    };
    Ok((0..count as usize).map(step).collect())
}

/// The iteration of one of the [`steps`], without reading the others.
pub(crate) fn iteration_at(base: &impl View, step: usize) -> Result<Option<i64>> {
    let Some(data) = iterative_data(base, Label::BaseIterativeData)? else { return Ok(None) };
    let Some(iterations) = data.find("IterationValues")? else { return Ok(None) };
    Ok(iterations.values_in(step as u64..step as u64 + 1)?.pop())
}

/// The pointer tables of a zone, such as `FlowSolutionPointers`.
pub(crate) fn pointer_tables<V: View>(zone: &V) -> Result<Vec<V>> {
    let Some(data) = iterative_data(zone, iterative_label(zone))? else { return Ok(Vec::new()) };
    let arrays = data.labelled(Label::DataArray).into_iter().collect::<Result<Vec<V>>>()?;
    Ok(arrays.into_iter().filter(|array| is_pointer_table(&array.name())).collect())
}

pub(crate) fn is_pointer_table(name: &str) -> bool {
    name.ends_with(POINTERS)
}

/// The label of the node that holds the pointer tables of a zone or a particle zone.
pub(crate) fn iterative_label(zone: &impl View) -> Label {
    if zone.is(Label::ParticleZone) {
        Label::ParticleIterativeData
    } else {
        Label::ZoneIterativeData
    }
}

/// Whether the children of such a node are tables with an entry for each step.
pub(crate) fn holds_step_tables(label: Label) -> bool {
    matches!(
        label,
        Label::BaseIterativeData | Label::ZoneIterativeData | Label::ParticleIterativeData
    )
}

/// The children of one kind that a zone's pointer tables give for a step.
pub(crate) fn nodes_at<V: View>(zone: &V, step: usize, kind: Label) -> Result<Vec<V>> {
    let kind = kind.usual_name();
    let tables = pointer_tables(zone)?.into_iter().filter(|table| table.name().starts_with(kind));
    tables.filter_map(|table| node_at(zone, &table, step).transpose()).collect()
}

pub(crate) fn node_at<V: View>(zone: &V, table: &V, step: usize) -> Result<Option<V>> {
    let count = table.name_count()?;
    if step as u64 >= count {
        return Err(table.invalid(format_args!("has {count} steps, so none of index {step}")));
    }
    let name = table.name_at(step as u64)?;
    if matches!(name.as_str(), NO_NODE | "") {
        return Ok(None);
    }
    zone.find(&name)?
        .map(Some)
        .ok_or_else(|| table.invalid(format_args!("names {name:?}, which is not in its zone")))
}

/// A base's node for a series of `count` steps, without its tables.
pub(crate) fn base_draft(name: &str, count: i64) -> Result<Draft> {
    let count = i32::try_from(count)
        .ok()
        .filter(|count| *count >= 0)
        .ok_or_else(|| error!(InvalidArgument, "cannot have a series of {count} steps"))?;
    Ok(Draft::new(name, Label::BaseIterativeData, Content::list(&[count])))
}

/// A base's tables. `iterations` is empty if the steps have none.
pub(crate) fn base_table_drafts(times: &[f64], iterations: &[i64]) -> Vec<Draft> {
    let mut tables = Vec::new();
    if !times.is_empty() {
        tables.push(Label::array("TimeValues", Content::list(times)));
    }
    if !iterations.is_empty() {
        let values = Content::indices(&[iterations.len() as u64], iterations);
        tables.push(Label::array("IterationValues", values));
    }
    tables
}

/// The node for the pointer tables of a zone or a particle zone, without those.
pub(crate) fn zone_draft(zone: &impl View, name: &str) -> Draft {
    Draft::group(name, iterative_label(zone))
}

/// The name of the table for a step's nodes with this label, after `earlier` other such tables.
pub(crate) fn pointer_table_name(label: &str, earlier: usize) -> Option<String> {
    const NUMBER_ROOM: usize = 2;
    let stem = label.strip_suffix("_t")?;
    let number = if earlier == 0 { String::new() } else { (earlier + 1).to_string() };
    let fits = stem.len() + NUMBER_ROOM + POINTERS.len() <= NAME_WIDTH;
    fits.then(|| format!("{stem}{number}{POINTERS}"))
}

/// A pointer table, which names a child of the zone for each step.
pub(crate) fn pointer_table_draft(name: &str, entries: &[String]) -> Result<Draft> {
    ensure!(
        entries.iter().all(|entry| entry.len() <= NAME_WIDTH),
        Unsupported,
        "has pointers of over {NAME_WIDTH} bytes"
    );
    Ok(Label::array(name, name_table(entries)))
}
