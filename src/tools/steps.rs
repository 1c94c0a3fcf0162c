//! `parcgns steps`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::output::{OutputFormat, Printer, counted};
use super::selection::{Selection, Steps, zones_of};
use super::step_tables;
use crate::comm::Team;
use crate::error::{Result, error};
use crate::read::{Base, Node, Reader};
use crate::series::Series;
use crate::sids::{Label, View, time};
use crate::tree::Draft;
use crate::write::Writer;

/// Lists the time steps of a file, or drops some of them in place.
///
/// A step takes with it the solutions, grids and zones that no other step has. The change is all or nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns steps run.cgns
  parcgns steps run.cgns --drop 1-90
  parcgns steps run.cgns --keep first,last")]
pub(super) struct Arguments {
    /// A CGNS file
    file: PathBuf,
    /// Drop these steps, counted from 1, as in 1,5-9,last
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    drop: Option<Steps>,
    /// Drop all steps but these
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, conflicts_with = "drop")]
    keep: Option<Steps>,
    /// Text for a person, or one JSON object
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: OutputFormat,
}

#[derive(Serialize)]
struct Summary {
    bases: Vec<BaseSummary>,
}

#[derive(Serialize)]
struct BaseSummary {
    name: String,
    steps: Vec<StepSummary>,
}

#[derive(Serialize)]
struct StepSummary {
    number: usize,
    time: Option<f64>,
    iteration: Option<i64>,
    /// The names that any zone has for it.
    nodes: BTreeSet<String>,
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let Arguments { file, drop, keep, format } = arguments;
    if let Some(steps) = drop.as_ref().or(keep.as_ref()) {
        if team.on_root(|| Ok(Series::is_at(file)))? {
            let cause = "is a series, whose steps are files of their own; copy some with `parcgns extract --steps`";
            return Err(error!(Unsupported, "{cause}").in_file(file.display()));
        }
        drop_steps(Writer::modify(team, file)?, steps, keep.is_some())?;
    }
    let source = Reader::open(team, file)?;
    let bases = source.bases().map(|base| summarise(&base?)).collect();
    let summary = Summary { bases: team.agree_on_result(bases)? };
    match format {
        OutputFormat::Json => out.json(&summary),
        OutputFormat::Text => summary.bases.iter().for_each(|base| print(base, out)),
    }
    source.close()
}

fn summarise(base: &Base<'_>) -> Result<BaseSummary> {
    let summary = |step: time::Step| StepSummary {
        number: step.index + 1,
        time: step.time,
        iteration: step.iteration,
        nodes: BTreeSet::new(),
    };
    let mut steps: Vec<StepSummary> = base.steps()?.into_iter().map(summary).collect();
    for zone in zones_of(base) {
        for table in time::pointer_tables(&zone)? {
            let names = step_tables::names_by_step(&table, steps.len())?;
            steps.iter_mut().zip(names).for_each(|(step, names)| step.nodes.extend(names));
        }
    }
    Ok(BaseSummary { name: base.name(), steps })
}

fn print(BaseSummary { name, steps }: &BaseSummary, out: &mut Printer) {
    out.line(format_args!("/{name}: {}", counted(steps.len() as u64, "step", "steps")));
    if !steps.is_empty() {
        out.line(format_args!("  {:>6}  {:>14}  {:>10}  nodes", "step", "time", "iteration"));
    }
    for StepSummary { number, time, iteration, nodes } in steps {
        let time = time.map_or("-".to_owned(), |time| format!("{time:.6e}"));
        let iteration = iteration.map_or("-".to_owned(), |iteration| iteration.to_string());
        out.line(format_args!(
            "  {number:>6}  {time:>14}  {iteration:>10}  {}",
            Vec::from_iter(nodes.iter().cloned()).join(", ")
        ));
    }
}

/// Collective.
fn drop_steps(out: Writer, steps: &Steps, are_kept: bool) -> Result<()> {
    let dropped = drop_in_all_bases(&out, steps, are_kept);
    if dropped.is_err() {
        out.abandon();
        return dropped;
    }
    out.commit().map(drop)
}

fn drop_in_all_bases(out: &Writer, steps: &Steps, are_kept: bool) -> Result<()> {
    let mut has_steps = false;
    for base in out.bases() {
        let base = base?;
        let count = base.steps()?.len();
        if count == 0 {
            continue;
        }
        has_steps = true;
        let is_chosen = steps.among(count).map_err(|error| base.locate(error))?;
        let is_kept: Vec<bool> =
            is_chosen.into_iter().map(|is_chosen| is_chosen == are_kept).collect();
        let mut selection = Selection::default();
        selection.keep_steps(&base, is_kept.clone())?;
        // A base would be of no use without any zone.
        let keeps_zones = !is_kept.contains(&true);
        for zone in zones_of(&base) {
            if !keeps_zones && !selection.has(&zone) {
                base.remove_child(&zone.name())?;
                continue;
            }
            for child in zone.children()?.iter().filter(|child| !selection.has(child)) {
                zone.remove_child(&child.name())?;
            }
            shorten(&zone, time::iterative_label(&zone), &is_kept)?;
        }
        shorten(&base, Label::BaseIterativeData, &is_kept)?;
    }
    if has_steps { Ok(()) } else { Err(out.root().locate(error!(NotFound, "has no steps"))) }
}

/// Replaces the tables of a base or a zone by those of the steps that are kept. Collective.
fn shorten(parent: &Node<'_>, label: Label, is_kept: &[bool]) -> Result<()> {
    let Some(data) = time::iterative_data(parent, label)? else { return Ok(()) };
    let mut draft: Draft = parent.team().agree_on_result(super::convert::whole_draft(&data))?;
    step_tables::keep_steps(&mut draft, is_kept);
    parent.remove_child(&data.name())?;
    if is_kept.contains(&true) {
        parent.store_all(Ok(vec![(parent.id, draft)]))?;
    }
    Ok(())
}
