//! Brings the tables of a base and its zones in line with its steps.

use std::collections::{BTreeMap, BTreeSet};

use super::steps::{BaseSteps, Pointer, zones};
use crate::error::Result;
use crate::read::Node;
use crate::sids::time::{self, NO_NODE, Simulation};
use crate::sids::{Label, View};
use crate::tree::{Content, Draft, RemovedNames};

/// For each pointer table of a zone, the node of every step.
type Tables = BTreeMap<String, Vec<String>>;

/// What has become of one step's solutions, in all zones.
#[derive(Clone, Copy, Default)]
struct Solutions {
    some_were_removed: bool,
    some_are_left: bool,
}

fn points_to_solutions(table: &str) -> bool {
    [Label::FlowSolution, Label::ParticleSolution]
        .iter()
        .any(|label| table.starts_with(label.usual_name()))
}

/// Collective.
pub(super) fn record(base: &Node<'_>, steps: &BaseSteps, removed: &RemovedNames) -> Result<()> {
    let mut solutions = vec![Solutions::default(); steps.len()];
    let mut has_changed = !steps.new.is_empty();
    let mut of_zones = Vec::new();
    for zone in zones(base) {
        let was_removed =
            |name: &str| removed.get(&zone.id).is_some_and(|names| names.contains(name));
        let tables = zone_tables(&zone, steps, &was_removed).map_err(|error| zone.locate(error));
        let mut tables = base.team().agree_on_result(tables)?;
        for (name, entries) in &mut tables {
            for (entry, step) in entries.iter_mut().zip(&mut solutions) {
                if was_removed(entry) {
                    *entry = NO_NODE.into();
                    step.some_were_removed |= points_to_solutions(name);
                    has_changed = true;
                }
                step.some_are_left |=
                    points_to_solutions(name) && !matches!(entry.as_str(), NO_NODE | "");
            }
        }
        of_zones.push((zone, tables));
    }
    if !has_changed {
        return Ok(());
    }
    let kept: Vec<bool> =
        solutions.iter().map(|step| step.some_are_left || !step.some_were_removed).collect();
    record_times(base, steps, &kept)?;
    for (zone, tables) in of_zones {
        if tables.is_empty() && !kept.contains(&false) {
            continue;
        }
        let draft = |(name, entries): (String, Vec<String>)| {
            time::pointer_table_draft(&name, &only(&kept, entries))
        };
        let tables = tables
            .into_iter()
            .map(draft)
            .collect::<Result<Vec<_>>>()
            .map_err(|error| zone.locate(error))?;
        let label = time::iterative_label(&zone);
        if !tables.is_empty() || zone.first(label).is_some() {
            store(&zone, time::zone_draft(&zone, label.usual_name()).with(tables), steps, &kept)?;
        }
    }
    Ok(())
}

fn only<T>(kept: &[bool], of_steps: impl IntoIterator<Item = T>) -> Vec<T> {
    of_steps.into_iter().zip(kept).filter_map(|(value, is_kept)| is_kept.then_some(value)).collect()
}

fn record_times(base: &Node<'_>, steps: &BaseSteps, kept: &[bool]) -> Result<()> {
    let BaseSteps { old, new } = steps;
    let times = old.iter().filter_map(|step| step.time).chain(new.iter().map(|step| step.time));
    let iterations =
        old.iter().map(|step| step.iteration).chain(new.iter().map(|step| step.iteration));
    let tables = time::base_table_drafts(&only(kept, times), &only(kept, iterations.flatten()));
    let count = kept.iter().filter(|is_kept| **is_kept).count();
    let data = time::base_draft(Label::BaseIterativeData.usual_name(), count as i64)?;
    store(base, data.with(tables), steps, kept)?;
    let is_stated = base.first(Label::SimulationType).is_some()
        || has_child(base, Label::SimulationType.usual_name());
    if !is_stated && !new.is_empty() {
        base.add(Ok(Simulation::TimeAccurate.draft()))?;
    }
    Ok(())
}

fn has_child(node: &Node<'_>, name: &str) -> bool {
    node.open_file.tree().child(node.id, name).is_some()
}

fn zone_tables(
    zone: &Node<'_>,
    steps: &BaseSteps,
    was_removed: &dyn Fn(&str) -> bool,
) -> Result<Tables> {
    let old_data = zone.first(time::iterative_label(zone));
    let old_arrays = old_data.map(|data| data.labelled(Label::DataArray)).unwrap_or_default();
    let old_tables: BTreeMap<String, Node<'_>> = old_arrays
        .into_iter()
        .flatten()
        .map(|table| (table.name(), table))
        .filter(|(name, _)| time::is_pointer_table(name))
        .collect();
    let is_here = |pointer: &&Pointer| has_child(zone, &pointer.node) || was_removed(&pointer.node);
    let new_pointers = steps.new.iter().flat_map(|step| &step.pointers).filter(is_here);
    let names: BTreeSet<&String> =
        old_tables.keys().chain(new_pointers.map(|pointer| &pointer.table)).collect();
    let mut tables = Tables::new();
    for name in names {
        let mut entries = old_tables.get(name).map_or(Ok(Vec::new()), View::names)?;
        entries.resize(steps.old.len(), NO_NODE.into());
        for step in &steps.new {
            let pointer =
                step.pointers.iter().filter(is_here).find(|pointer| pointer.table == *name);
            entries.push(pointer.map_or(NO_NODE, |pointer| &pointer.node).into());
        }
        tables.insert(name.clone(), entries);
    }
    Ok(tables)
}

/// Puts fresh tables in place of a node's old ones, and keeps its other children.
fn store(parent: &Node<'_>, fresh: Draft, steps: &BaseSteps, kept: &[bool]) -> Result<()> {
    let adapt = |child: &mut Draft| {
        if child.label == Label::DataArray {
            fit_to_steps(&mut child.content, steps.old.len(), kept);
        }
    };
    match (parent.first(Label::of(&fresh.label)), kept.contains(&true)) {
        (Some(old), true) => old.update(fresh, adapt),
        (None, true) => parent.add(Ok(fresh)).map(drop),
        (Some(old), false) => parent.remove_child(&old.name()),
        (None, false) => Ok(()),
    }
}

/// For another program's array with an entry for each old step. A new step repeats the last entry.
pub(crate) fn fit_to_steps(array: &mut Content, old_count: usize, kept: &[bool]) {
    if let Content::Given(_, shape, values) = array
        && let Some(count) = shape.last_mut()
        && !values.is_empty()
        && *count == old_count as u64
    {
        let entries: Vec<&[u8]> = values.chunks(values.len() / old_count).collect();
        let entries = only(kept, (0..).map(|step: usize| entries[step.min(old_count - 1)]));
        *count = entries.len() as u64;
        *values = entries.concat();
    }
}
