//! Time steps. They are gathered as they are added, and their tables are written once, at commit.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Writer;
use crate::error::{Result, ensure, error, warn};
use crate::read::Node;
use crate::sids::time::{self, NO_NODE, Simulation, Step};
use crate::sids::{Label, View};
use crate::tree::{Content, Draft};

/// By base.
pub(super) type NewSteps = BTreeMap<String, Series>;

#[derive(Debug)]
pub(super) struct Series {
    old: Vec<Step>,
    new: Vec<NewStep>,
}

#[derive(Debug)]
pub(super) struct NewStep {
    pub time: f64,
    pub iteration: Option<i64>,
    pub pointers: Vec<Pointer>,
}

/// A step's entry in one pointer table, such as `FlowSolutionPointers`.
#[derive(Debug, PartialEq)]
pub(super) struct Pointer {
    pub table: String,
    pub node: String,
}

impl fmt::Display for NewStep {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "a step at the time {}", self.time)?;
        if let Some(iteration) = self.iteration {
            write!(out, " and the iteration {iteration}")?;
        }
        let nodes: Vec<&str> = self.pointers.iter().map(|pointer| &pointer.node[..]).collect();
        write!(out, ", with the nodes {nodes:?}")
    }
}

impl Series {
    fn len(&self) -> usize {
        self.old.len() + self.new.len()
    }

    fn last_time(&self) -> Option<f64> {
        self.new.last().map(|step| step.time).or(self.old.last().and_then(|step| step.time))
    }

    /// Fails unless the series can go on with this step.
    fn check_next(&self, step: &NewStep) -> Result<()> {
        ensure!(
            step.time.is_finite(),
            InvalidArgument,
            "cannot have a step whose time is not finite"
        );
        ensure!(
            self.old.first().is_none_or(|first| first.time.is_some()),
            InvalidArgument,
            "has steps without times, so one with a time cannot follow"
        );
        let first = self
            .old
            .first()
            .map(|first| first.iteration)
            .or(self.new.first().map(|first| first.iteration));
        ensure!(
            first.is_none_or(|iteration| iteration.is_some() == step.iteration.is_some()),
            InvalidArgument,
            "needs an iteration for all of its steps, or for none"
        );
        Ok(())
    }
}

impl Writer {
    /// Adds a step to a base's series, and returns its index. Collective.
    ///
    /// `nodes` names the step's solutions, and its grid if the mesh moves. Every zone that has a
    /// child of such a name points to it. Either all steps have an iteration, or none. The tables
    /// are written at the commit, so [`Base::steps`](crate::Base::steps) does not show the step before.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(out: &Writer, density: &[f64]) -> Result<()> {
    /// out.zone("Base/Wing")?.solution("Flow100", Location::Vertex)?.write("Density", density)?;
    /// out.add_step("Base", 0.25, Some(100), &["Flow100"])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if no zone has a child of one of those names, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the time is not finite or only
    /// some steps would have an iteration.
    pub fn add_step(
        &self,
        base: &str,
        time: f64,
        iteration: Option<i64>,
        nodes: &[&str],
    ) -> Result<usize> {
        let pointers = self.reader.base(base).and_then(|base| pointers_to(&base, nodes));
        self.push_step(base, pointers.map(|pointers| NewStep { time, iteration, pointers }))
    }

    /// The number of steps that a base has so far. Local.
    pub(super) fn step_count(&self, base: &str) -> Result<usize> {
        ensure!(
            !self.open_file.is_batch(),
            InvalidArgument,
            "a step cannot be added inside a batch"
        );
        let base = self.reader.base(base)?;
        Ok(match self.new_steps.borrow_mut().entry(base.name()) {
            Entry::Occupied(entry) => entry.get().len(),
            Entry::Vacant(entry) => {
                // A link to another file is passed over: a writer cannot change what it points to.
                let has_own = base.first(Label::BaseIterativeData).is_some();
                let old = if has_own { time::steps(&*base)? } else { Vec::new() };
                entry.insert(Series { old, new: Vec::new() }).len()
            }
        })
    }

    /// Returns the step's index. A rank that could not make the step passes its error. Collective.
    pub(super) fn push_step(&self, base: &str, step: Result<NewStep>) -> Result<usize> {
        let call = step.as_ref().map(|step| format!("add to {base:?} {step}")).unwrap_or_default();
        let checked = step.and_then(|step| self.check_step(base, &step).map(|()| step));
        let step = self.open_file.team().agree(&call, checked)?;
        let index = self.step_count(base)?;
        let name = self.reader.base(base)?.name();
        self.new_steps.borrow_mut().entry(name).and_modify(|series| series.new.push(step));
        Ok(index)
    }

    fn check_step(&self, base: &str, step: &NewStep) -> Result<()> {
        self.step_count(base)?;
        let base = self.reader.base(base)?;
        let series = &self.new_steps.borrow()[&base.name()];
        series.check_next(step).map_err(|error| base.locate(error))?;
        if let Some(last) = series.last_time()
            && last >= step.time
            && base.team().is_root()
        {
            let time = step.time;
            warn(base.locate(error!(
                InvalidArgument,
                "gets a step at the time {time}, after one at {last}"
            )));
        }
        Ok(())
    }

    /// Writes the tables of all series that have new steps. Collective.
    pub(super) fn record_steps(&self) -> Result<()> {
        for (base, series) in self.new_steps.take() {
            if !series.new.is_empty() {
                record_series(&self.reader.node(&base)?, &series)?;
            }
        }
        Ok(())
    }
}

fn zones<'a>(base: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    base.labelled(Label::Zone).into_iter().chain(base.labelled(Label::ParticleZone)).flatten()
}

/// Gives each of a step's nodes a table, by the label that it has in the first zone with one.
fn pointers_to(base: &Node<'_>, nodes: &[&str]) -> Result<Vec<Pointer>> {
    let mut labels: Vec<String> = Vec::new();
    let mut pointers = Vec::new();
    for &name in nodes {
        let found = zones(base).find_map(|zone| zone.find(name).transpose()).transpose()?;
        let label =
            found.ok_or_else(|| base.lacks(format_args!("zone with a child {name:?}")))?.label();
        let earlier = labels.iter().filter(|other| **other == label).count();
        let table = time::pointer_table_name(&label, earlier).ok_or_else(|| {
            base.locate(error!(
                InvalidArgument,
                "cannot point to {name:?}, which is labelled {label:?}"
            ))
        })?;
        pointers.push(Pointer { table, node: name.to_owned() });
        labels.push(label);
    }
    Ok(pointers)
}

fn record_series(base: &Node<'_>, series: &Series) -> Result<()> {
    let Series { old, new } = series;
    let old_times = old.iter().filter_map(|step| step.time);
    let times: Vec<f64> = old_times.chain(new.iter().map(|step| step.time)).collect();
    let old_iterations = old.iter().filter_map(|step| step.iteration);
    let iterations: Vec<i64> =
        old_iterations.chain(new.iter().filter_map(|step| step.iteration)).collect();
    let data = time::base_draft(Label::BaseIterativeData.usual_name(), series.len() as i64)?;
    replace_tables(base, data.with(time::base_table_drafts(&times, &iterations)), series)?;
    if base.first(Label::SimulationType).is_none()
        && !has_child(base, Label::SimulationType.usual_name())
    {
        base.add(Ok(Simulation::TimeAccurate.draft()))?;
    }
    for zone in zones(base) {
        let tables = zone_tables(&zone, series).map_err(|error| zone.locate(error));
        let tables = base.team().agree_on_result(tables)?;
        if !tables.is_empty() {
            let data = time::zone_draft(&zone, time::iterative_label(&zone).usual_name());
            replace_tables(&zone, data.with(tables), series)?;
        }
    }
    Ok(())
}

/// A link to another file counts, though a writer cannot follow it.
fn has_child(node: &Node<'_>, name: &str) -> bool {
    node.open_file.tree().child(node.id, name).is_some()
}

/// A zone's pointer tables over the old and the new steps.
fn zone_tables(zone: &Node<'_>, series: &Series) -> Result<Vec<Draft>> {
    let old_data = zone.first(time::iterative_label(zone));
    let old_arrays = old_data.map(|data| data.labelled(Label::DataArray)).unwrap_or_default();
    let old_tables: BTreeMap<String, Node<'_>> = old_arrays
        .into_iter()
        .flatten()
        .map(|table| (table.name(), table))
        .filter(|(name, _)| time::is_pointer_table(name))
        .collect();
    let is_here = |pointer: &&Pointer| has_child(zone, &pointer.node);
    let new_pointers = series.new.iter().flat_map(|step| &step.pointers).filter(is_here);
    let names: BTreeSet<&String> =
        old_tables.keys().chain(new_pointers.map(|pointer| &pointer.table)).collect();
    let mut tables = Vec::new();
    for name in names {
        let mut entries = old_tables.get(name).map_or(Ok(Vec::new()), View::names)?;
        entries.resize(series.old.len(), NO_NODE.into());
        for step in &series.new {
            let pointer =
                step.pointers.iter().filter(is_here).find(|pointer| pointer.table == *name);
            entries.push(pointer.map_or(NO_NODE, |pointer| &pointer.node).into());
        }
        tables.push(time::pointer_table_draft(name, &entries)?);
    }
    Ok(tables)
}

/// Puts `fresh` in the place of the parent's node of that label, keeping that one's other children.
fn replace_tables(parent: &Node<'_>, mut fresh: Draft, series: &Series) -> Result<()> {
    let Some(old) = parent.first(Label::of(&fresh.label)) else {
        return parent.add(Ok(fresh)).map(drop);
    };
    fresh.name = old.name();
    for mut kept in parent.team().agree_on_result(old.to_draft())?.children {
        if kept.label == Label::DataArray {
            repeat_last_step(&mut kept.content, series);
        }
        match fresh.child_mut(&kept.name) {
            Some(renewed) => renewed.children = kept.children,
            None => fresh.children.push(kept),
        }
    }
    parent.remove_child(&fresh.name)?;
    parent.store_all(Ok(vec![(parent.id, fresh)])).map(drop)
}

/// Nothing is known of other arrays over the old steps, so their last values go on.
fn repeat_last_step(array: &mut Content, series: &Series) {
    let before = series.old.len();
    if let Content::Given(_, shape, values) = array
        && let Some(steps) = shape.last_mut()
        && before > 0
        && *steps == before as u64
    {
        let last_step = values[values.len() - values.len() / before..].to_vec();
        values.extend(last_step.repeat(series.new.len()));
        *steps = series.len() as u64;
    }
}
