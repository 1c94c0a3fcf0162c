//! Time series.

use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::read::{Base, Node};
use crate::sids::{Label, View, time};

pub(super) fn check(base: &Base<'_>, found: &mut Tallies) {
    let data = base.labelled(Label::BaseIterativeData).into_iter().flatten().next();
    let Some(steps) = found.ok(Rule::STEPS_MALFORMED, base.steps()) else { return };
    if let Some(data) = &data {
        if steps.is_empty() {
            found.at(Rule::CONTENT_EMPTY, data, "has no steps");
        }
        for pair in steps
            .windows(2)
            .filter(|pair| pair[1].time < pair[0].time || pair[1].iteration < pair[0].iteration)
        {
            let [before, after] = [pair[0], pair[1]].map(|step| {
                step.time.map_or_else(
                    || format!("iteration {}", step.iteration.unwrap_or(0)),
                    |time| format!("time {time:?}"),
                )
            });
            found.item(Rule::TIME_ORDER, &data.path(), pair[1].index as u64, || {
                format!("step {} goes back from {before} to {after}", pair[1].index + 1)
            });
        }
        for (counts, pointers) in
            [("NumberOfZones", "ZonePointers"), ("NumberOfFamilies", "FamilyPointers")]
        {
            match (data.find(counts), data.find(pointers)) {
                (Ok(Some(counts)), Ok(Some(table))) => {
                    let each = if let [_, each, _] = table.shape()[..] { each } else { 1 };
                    if found
                        .ok(Rule::STEPS_MALFORMED, counts.expect_sizes(&[steps.len() as u64]))
                        .is_some_and(|all| all.iter().any(|count| *count > each))
                    {
                        found.at(
                            Rule::STEPS_MALFORMED,
                            &counts,
                            format_args!("counts more than the {each} names a step of {pointers}"),
                        );
                    }
                    check_table(&table, base, steps.len(), each as usize, found);
                }
                (Ok(Some(_)), Ok(None)) | (Ok(None), Ok(Some(_))) => found.at(
                    Rule::STEPS_MALFORMED,
                    data,
                    format_args!("has only one of {counts} and {pointers}"),
                ),
                _ => {}
            }
        }
    }
    for zone in
        base.labelled(Label::Zone).into_iter().chain(base.labelled(Label::ParticleZone)).flatten()
    {
        match (&data, zone.labelled(time::iterative_label(&zone)).into_iter().flatten().next()) {
            (None, Some(own)) if own.children().is_ok_and(|tables| tables.is_empty()) => found.at(
                Rule::NODE_MISPLACED,
                &own,
                "is empty, and its base has no BaseIterativeData_t",
            ),
            (None, Some(own)) => found.at(
                Rule::STEPS_MALFORMED,
                &own,
                "belongs to no series: its base has no BaseIterativeData_t",
            ),
            _ => time::pointer_tables(&zone)
                .iter()
                .flatten()
                .for_each(|table| check_table(table, &zone, steps.len(), 1, found)),
        }
    }
}

/// A table with `each` names a step, of children of `owner`.
fn check_table(table: &Node<'_>, owner: &Node<'_>, steps: usize, each: usize, found: &mut Tallies) {
    let Some(names) = found.ok(Rule::STEPS_MALFORMED, table.names()) else { return };
    if Some(names.len()) != steps.checked_mul(each) {
        return found.at(
            Rule::STEPS_MALFORMED,
            table,
            format_args!("has the shape {:?}, but there are {steps} steps", table.shape()),
        );
    }
    let (path, kinds) = (
        table.path(),
        "FlowSolution GridCoordinates RigidGridMotion ArbitraryGridMotion ZoneGridConnectivity ZoneSubRegion Zone Family",
    );
    let label = kinds
        .split(' ')
        .find(|kind| table.name() == format!("{kind}Pointers"))
        .map(|kind| format!("{kind}_t"));
    for (position, name) in
        names.iter().enumerate().filter(|(_, name)| !matches!(name.as_str(), "Null" | ""))
    {
        let start =
            if name.contains('/') && owner.is(Label::CGNSBase) { owner.parent() } else { None };
        let missing = match start.as_ref().unwrap_or(owner).child(name) {
            Ok(node) => label
                .as_ref()
                .is_some_and(|label| node.label() != *label && !node.is(Label::ParticleZone)),
            Err(error) => error.kind() == crate::error::ErrorKind::NotFound,
        };
        if missing {
            found.item(Rule::STEP_POINTS_NOWHERE, &path, position as u64, || {
                format!(
                    "step {} names {name:?}, which is no {} of {}",
                    position / each + 1,
                    label.as_deref().unwrap_or("child"),
                    owner.path()
                )
            });
        }
    }
}
