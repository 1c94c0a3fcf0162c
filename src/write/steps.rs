//! Time steps. They are gathered as they are added, and their tables are written once, at commit.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;

use super::{Writer, step_tables};
use crate::error::{Result, ensure, error, warn};
use crate::read::Node;
use crate::sids::time::{self, Step};
use crate::sids::{Caller, Label, View};

/// By base.
pub(super) type NewSteps = BTreeMap<String, BaseSteps>;

#[derive(Debug)]
pub(super) struct BaseSteps {
    pub old: Vec<Step>,
    pub new: Vec<NewStep>,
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

impl BaseSteps {
    pub fn len(&self) -> usize {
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
    pub(crate) fn step_count(&self, base: &str) -> Result<usize> {
        ensure!(
            !self.open_file.is_batch(),
            InvalidArgument,
            "a step cannot be added inside a batch"
        );
        let base = self.reader.base(base)?;
        Ok(match self.new_steps.borrow_mut().entry(base.name()) {
            Entry::Occupied(entry) => entry.get().len(),
            Entry::Vacant(entry) => {
                // A link that cannot be followed is passed over.
                let has_steps = base.first(Label::BaseIterativeData).is_some();
                let old = if has_steps { time::steps(&*base)? } else { Vec::new() };
                entry.insert(BaseSteps { old, new: Vec::new() }).len()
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

    /// Writes the tables of the new steps, and mends those that point to removed nodes. Collective.
    pub(super) fn record_steps(&self, caller: Caller) -> Result<()> {
        // A program in C keeps its tables itself.
        let removed = if caller.is_libcgns() {
            Default::default()
        } else {
            self.open_file.tree().removed_names()
        };
        for base in self.bases().flatten() {
            let has_lost_a_child = |zone: Node<'_>| {
                removed.contains_key(&zone.id)
                    && !time::pointer_tables(&zone).unwrap_or_default().is_empty()
            };
            if !removed.is_empty() && zones(&base).any(has_lost_a_child) {
                // Steps that cannot be read are left as they are.
                let _ = self.step_count(&base.name());
            }
        }
        for (base, series) in self.new_steps.take() {
            if let Ok(base) = self.reader.node(&base) {
                step_tables::record(&base, &series, &removed)?;
            }
        }
        Ok(())
    }
}

pub(super) fn zones<'a>(base: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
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
