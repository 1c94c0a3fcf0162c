//! Time series.

use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::error::ErrorKind;
use crate::read::{Base, Node};
use crate::sids::time::{self, Step};
use crate::sids::{Label, View};

/// The kinds of node for which the standard has a table, such as `FlowSolutionPointers`.
const POINTED_TO: [Label; 8] = [
    Label::FlowSolution,
    Label::GridCoordinates,
    Label::RigidGridMotion,
    Label::ArbitraryGridMotion,
    Label::ZoneGridConnectivity,
    Label::ZoneSubRegion,
    Label::Zone,
    Label::Family,
];

pub(super) fn check(base: &Base<'_>, found: &mut Findings) {
    let data = base.first(Label::BaseIterativeData);
    let Some(steps) = found.ok_or_report(Rule::STEPS_MALFORMED, base.steps()) else { return };
    if let Some(data) = &data {
        if steps.is_empty() {
            found.report(Rule::CONTENT_EMPTY, data, "has no steps");
        }
        check_order(data, &steps, found);
        check_base_tables(base, data, steps.len(), found);
    }
    for zone in
        base.labelled(Label::Zone).into_iter().chain(base.labelled(Label::ParticleZone)).flatten()
    {
        match (&data, zone.first(time::iterative_label(&zone))) {
            (None, Some(own_data)) if own_data.children().is_ok_and(|tables| tables.is_empty()) => {
                found.report(
                    Rule::NODE_MISPLACED,
                    &own_data,
                    advised("is empty, and its base has no BaseIterativeData_t", "Remove it."),
                )
            }
            (None, Some(own_data)) => found.report(
                Rule::STEPS_MALFORMED,
                &own_data,
                advised(
                    "belongs to no series: its base has no BaseIterativeData_t",
                    "Add that node to the base, or remove this one.",
                ),
            ),
            _ => time::pointer_tables(&zone)
                .iter()
                .flatten()
                .for_each(|table| check_table(table, &zone, steps.len(), 1, found)),
        }
    }
}

fn check_order(data: &Node<'_>, steps: &[Step], found: &mut Findings) {
    let when = |step: &Step| match step.time {
        Some(time) => format!("time {time:?}"),
        None => format!("iteration {}", step.iteration.unwrap_or(0)),
    };
    for (before, after) in steps.iter().zip(steps.iter().skip(1)) {
        if after.time < before.time || after.iteration < before.iteration {
            found.report_item(Rule::TIME_ORDER, &data.path(), after.index as u64, || {
                format!(
                    "step {} goes back from {} to {}",
                    after.index + 1,
                    when(before),
                    when(after)
                )
            });
        }
    }
}

/// Checks the tables that list the zones and the families of each step.
fn check_base_tables(base: &Base<'_>, data: &Node<'_>, steps: usize, found: &mut Findings) {
    for (counts, pointers) in
        [("NumberOfZones", "ZonePointers"), ("NumberOfFamilies", "FamilyPointers")]
    {
        match (data.find(counts), data.find(pointers)) {
            (Ok(Some(counts)), Ok(Some(table))) => {
                let each = if let [_, each, _] = table.shape()[..] { each } else { 1 };
                let stated =
                    found.ok_or_report(Rule::STEPS_MALFORMED, counts.expect_sizes(&[steps as u64]));
                if stated.is_some_and(|all| all.iter().any(|count| *count > each)) {
                    let text = format!("counts more than the {each} names a step of {pointers}");
                    found.report(
                        Rule::STEPS_MALFORMED,
                        &counts,
                        advised(text, "Correct the counts, or widen the table."),
                    );
                }
                check_table(&table, base, steps, each as usize, found);
            }
            (Ok(Some(_)), Ok(None)) | (Ok(None), Ok(Some(_))) => {
                let text = format!("has only one of {counts} and {pointers}");
                found.report(Rule::STEPS_MALFORMED, data, advised(text, "Write both, or neither."));
            }
            _ => {}
        }
    }
}

/// Checks a table that names `each` children of `owner` for every step.
fn check_table(
    table: &Node<'_>,
    owner: &Node<'_>,
    steps: usize,
    each: usize,
    found: &mut Findings,
) {
    let Some(names) = found.ok_or_report(Rule::STEPS_MALFORMED, table.names()) else { return };
    if Some(names.len()) != steps.checked_mul(each) {
        return found.report(
            Rule::STEPS_MALFORMED,
            table,
            format_args!("has the shape {:?}, but there are {steps} steps", table.shape()),
        );
    }
    let path = table.path();
    let table_name = table.name();
    let label = POINTED_TO
        .into_iter()
        .find(|kind| table_name.strip_suffix("Pointers") == Some(kind.usual_name()));
    for (position, name) in names.iter().enumerate() {
        if name.is_empty() || name == time::NO_NODE {
            continue;
        }
        // A base's table may name a node of another base, as `Base/Zone`.
        let root =
            if name.contains('/') && owner.is(Label::CGNSBase) { owner.parent() } else { None };
        let missing = match root.as_ref().unwrap_or(owner).child(name) {
            Ok(node) => label.is_some_and(|label| !node.is(label) && !node.is(Label::ParticleZone)),
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        if missing {
            found.report_item(Rule::STEP_POINTS_NOWHERE, &path, position as u64, || {
                format!(
                    "step {} names {name:?}, which is no {} of {}",
                    position / each + 1,
                    label.map_or("child", Label::text),
                    owner.path()
                )
            });
        }
    }
}
