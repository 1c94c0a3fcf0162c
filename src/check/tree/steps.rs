//! Time series.

use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::read::{Base, Node};
use crate::sids::{View, time};

pub(super) fn check(base: &Base<'_>, found: &mut Tallies) {
    let data = base.labelled("BaseIterativeData_t").into_iter().flatten().next();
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
                    found.ok(Rule::STEPS_MALFORMED, counts.few::<i64>(&[steps.len() as u64]));
                    check_table(
                        &table,
                        base,
                        steps.len(),
                        table
                            .shape()
                            .get(1)
                            .filter(|_| table.shape().len() == 3)
                            .map_or(1, |each| *each as usize),
                        found,
                    );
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
    for zone in base.labelled("Zone_t").into_iter().chain(base.labelled("ParticleZone_t")).flatten()
    {
        for table in time::pointer_tables(&zone).unwrap_or_default() {
            match data {
                Some(_) => check_table(&table, &zone, steps.len(), 1, found),
                None => found.at(
                    Rule::STEPS_MALFORMED,
                    &table,
                    "belongs to no series: its base has no BaseIterativeData_t",
                ),
            }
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
    let path = table.path();
    for (position, name) in
        names.iter().enumerate().filter(|(_, name)| !matches!(name.as_str(), "Null" | ""))
    {
        let start =
            if name.contains('/') && owner.label() == "CGNSBase_t" { owner.parent() } else { None };
        if start
            .as_ref()
            .unwrap_or(owner)
            .child(name)
            .is_err_and(|error| error.kind() == crate::ErrorKind::NotFound)
        {
            found.item(Rule::STEP_POINTS_NOWHERE, &path, position as u64, || {
                format!(
                    "step {} names {name:?}, which is not in {}",
                    position / each + 1,
                    owner.path()
                )
            });
        }
    }
}
