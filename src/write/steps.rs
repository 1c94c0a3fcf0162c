//! Time steps. They are gathered as they are added, and their tables are written once, at commit.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::Writer;
use super::annotations::{NAME_WIDTH, name_table};
use crate::error::{Result, ensure, error};
use crate::read::Node;
use crate::sids::View;
use crate::sids::time::{Step, iterative_label, steps};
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
    /// Pointer tables, each with the node that it names.
    pub pointers: Vec<(String, String)>,
}

impl Writer {
    /// Adds a step to a base's series, and returns its index. Collective.
    ///
    /// `nodes` names the step's solutions, and its grid if the mesh moves. Every zone that has a
    /// child of such a name points to it. Either all steps have an iteration, or none. The tables
    /// are written at the commit, so [`Base::steps`](crate::Base::steps) does not show the step before.
    pub fn add_step(
        &self,
        base: &str,
        time: f64,
        iteration: Option<i64>,
        nodes: &[&str],
    ) -> Result<usize> {
        let pointers = self.reader.base(base).and_then(|base| {
            let mut pointers: Vec<(String, String)> = Vec::new();
            for name in nodes {
                let found = zones(&base).find_map(|zone| zone.find(name).transpose());
                let label = found
                    .ok_or_else(|| {
                        base.locate(error!(NotFound, "has no zone with a child {name:?}"))
                    })??
                    .label();
                let stem = label.strip_suffix("_t").filter(|stem| stem.len() <= 22);
                let stem = stem.ok_or_else(|| {
                    base.locate(error!(
                        InvalidArgument,
                        "cannot point to {name:?}, which is labelled {label:?}"
                    ))
                })?;
                let earlier = pointers.iter().filter(|(table, _)| table.starts_with(stem)).count();
                let number = if earlier == 0 { String::new() } else { (earlier + 1).to_string() };
                pointers.push((format!("{stem}{number}Pointers"), (*name).to_owned()));
            }
            Ok(pointers)
        });
        self.push_step(base, pointers.map(|pointers| NewStep { time, iteration, pointers }))
    }

    /// The number of steps that a base has so far. Local.
    pub(super) fn step_count(&self, base: &str) -> Result<usize> {
        ensure!(
            !self.open_file.is_batch(),
            InvalidArgument,
            "a step cannot be added inside a batch"
        );
        let (mut all, base) = (self.new_steps.borrow_mut(), self.reader.base(base)?);
        if let Entry::Vacant(entry) = all.entry(base.name()) {
            let old = if own_child(&base, "BaseIterativeData_t").is_some() {
                steps(&*base)?
            } else {
                Vec::new()
            };
            entry.insert(Series { old, new: Vec::new() });
        }
        Ok(all[&base.name()].old.len() + all[&base.name()].new.len())
    }

    pub(super) fn push_step(&self, base: &str, step: Result<NewStep>) -> Result<usize> {
        let checked = step.and_then(|step| {
            let (index, base) = (self.step_count(base)?, self.reader.base(base)?);
            let all = self.new_steps.borrow();
            let Series { old, new } = &all[&base.name()];
            let earlier = old
                .first()
                .map(|step| (step.time.is_some(), step.iteration.is_some()))
                .or(new.first().map(|step| (true, step.iteration.is_some())));
            let fault = match earlier {
                _ if !step.time.is_finite() => "cannot have a step whose time is not finite",
                Some((false, _)) => "has steps without times, so one with a time cannot follow",
                Some((_, counted)) if counted != step.iteration.is_some() => {
                    "needs an iteration for all of its steps, or for none"
                }
                _ => {
                    let last =
                        new.last().map(|step| step.time).or(old.last().and_then(|step| step.time));
                    if let Some(last) =
                        last.filter(|&last| last >= step.time && base.team().is_root())
                    {
                        crate::error::warn(base.locate(error!(
                            InvalidArgument,
                            "gets a step at the time {}, after one at {last}", step.time
                        )));
                    }
                    return Ok((base.name(), index, step));
                }
            };
            Err(base.locate(error!(InvalidArgument, "{fault}")))
        });
        let call = checked.as_ref().map_or_else(
            |_| String::new(),
            |(base, _, step)| format!("add to {base:?} the step {step:?}"),
        );
        let (base, index, step) = self.open_file.team(false).agree(&call, checked)?;
        self.new_steps.borrow_mut().entry(base).and_modify(|series| series.new.push(step));
        Ok(index)
    }

    /// Writes the tables of all series that have new steps. Collective.
    pub(super) fn record_steps(&self) -> Result<()> {
        for (base, Series { old, new }) in
            self.new_steps.take().into_iter().filter(|(_, series)| !series.new.is_empty())
        {
            let base = self.reader.node(&base)?;
            let (before, count) = (old.len() as u64, old.len() + new.len());
            let times: Vec<f64> = old
                .iter()
                .filter_map(|step| step.time)
                .chain(new.iter().map(|step| step.time))
                .collect();
            let old_iterations = old.iter().filter_map(|step| step.iteration);
            let iterations: Vec<i64> =
                old_iterations.chain(new.iter().filter_map(|step| step.iteration)).collect();
            let mut arrays = vec![Draft::array("TimeValues", Content::list(&times))];
            arrays.extend((!iterations.is_empty()).then(|| {
                Draft::array("IterationValues", Content::indices(&[count as u64], &iterations))
            }));
            let fresh = Draft::new(
                "BaseIterativeData",
                "BaseIterativeData_t",
                Content::list(&[count as i32]),
            );
            replace_tables(&base, fresh.with(arrays), before, count as u64)?;
            if own_child(&base, "SimulationType_t").is_none()
                && self.open_file.tree().child(base.id, "SimulationType").is_none()
            {
                base.add(Ok(Draft::text("SimulationType", "SimulationType_t", "TimeAccurate")))?;
            }
            for zone in zones(&base) {
                let tables =
                    self.open_file.team(false).settle(zone_tables(&zone, old.len(), &new))?;
                let label = iterative_label(&zone);
                if !tables.is_empty() {
                    replace_tables(
                        &zone,
                        Draft::group(label.trim_end_matches("_t"), label).with(tables),
                        before,
                        count as u64,
                    )?;
                }
            }
        }
        Ok(())
    }
}

fn zones<'a>(base: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    base.labelled("Zone_t").into_iter().chain(base.labelled("ParticleZone_t")).flatten()
}

/// Links to other files are passed over: a writer cannot change what they point to.
fn own_child<'a>(parent: &Node<'a>, label: &str) -> Option<Node<'a>> {
    parent.labelled(label).into_iter().flatten().next()
}

/// A zone's pointer tables over the old and the new steps.
fn zone_tables(zone: &Node<'_>, old_count: usize, new: &[NewStep]) -> Result<Vec<Draft>> {
    let has = |name: &str| zone.open_file.tree().child(zone.id, name).is_some();
    let old = own_child(zone, iterative_label(zone))
        .map(|data| data.labelled("DataArray_t"))
        .unwrap_or_default();
    let old: BTreeMap<String, Node<'_>> = old
        .into_iter()
        .flatten()
        .map(|table| (table.name(), table))
        .filter(|(name, _)| name.ends_with("Pointers"))
        .collect();
    let used = new
        .iter()
        .flat_map(|step| &step.pointers)
        .filter(|(_, node)| has(node))
        .map(|(table, _)| table);
    let table = |name: &String| {
        let mut entries = old.get(name).map_or(Ok(Vec::new()), View::names)?;
        entries.resize(old_count, "Null".into());
        let entry = |step: &NewStep| {
            step.pointers
                .iter()
                .find(|(table, node)| table == name && has(node))
                .map_or("Null".into(), |(_, node)| node.clone())
        };
        entries.extend(new.iter().map(entry));
        ensure!(
            entries.iter().all(|entry| entry.len() <= NAME_WIDTH),
            Unsupported,
            "has pointers of over {NAME_WIDTH} bytes"
        );
        Ok(Draft::array(name, name_table(&entries)))
    };
    old.keys()
        .chain(used)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(table)
        .collect::<Result<_>>()
        .map_err(|error| zone.locate(error))
}

/// Puts `fresh` in the place of the parent's node of that label, keeping that one's other children.
fn replace_tables(parent: &Node<'_>, mut fresh: Draft, before: u64, count: u64) -> Result<()> {
    let Some(old) = own_child(parent, &fresh.label) else { return parent.add(Ok(fresh)).map(drop) };
    fresh.name = old.name();
    for mut kept in parent.team().settle(old.to_draft())?.children {
        // Nothing is known of other arrays over the steps, so their last step goes on.
        if let Content::Given(_, shape, values) = &mut kept.content
            && kept.label == "DataArray_t"
            && let Some(last) = shape.last_mut().filter(|last| **last == before && before > 0)
        {
            let last_step = values[values.len() - values.len() / before as usize..].to_vec();
            values.extend(last_step.repeat((count - before) as usize));
            *last = count;
        }
        match fresh.child_mut(&kept.name) {
            Some(renewed) => renewed.children = kept.children,
            None => fresh.children.push(kept),
        }
    }
    parent.remove_child(&fresh.name)?;
    parent.store_all(Ok(vec![(parent.id, fresh)])).map(drop)
}
