//! Time steps, and the nodes that belong to each.

use super::View;
use crate::error::Result;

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
pub(crate) fn iterative_data<V: View>(parent: &V, label: &str) -> Result<Option<V>> {
    let (sound, broken): (Vec<_>, Vec<_>) =
        parent.labelled(label).into_iter().partition(Result::is_ok);
    sound.into_iter().chain(broken).next().transpose()
}

pub(crate) fn steps(base: &impl View) -> Result<Vec<Step>> {
    let Some(data) = iterative_data(base, "BaseIterativeData_t")? else { return Ok(Vec::new()) };
    let count = data.counts(&[1])?[0];
    let times: Option<Vec<f64>> =
        data.find("TimeValues")?.map(|array| array.few(&[count])).transpose()?;
    let iterations: Option<Vec<i64>> =
        data.find("IterationValues")?.map(|array| array.few(&[count])).transpose()?;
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

/// The pointer tables of a zone, such as `FlowSolutionPointers`.
pub(crate) fn pointer_tables<V: View>(zone: &V) -> Result<Vec<V>> {
    let Some(data) = iterative_data(zone, iterative_label(zone))? else { return Ok(Vec::new()) };
    let arrays = data.labelled("DataArray_t").into_iter().collect::<Result<Vec<V>>>()?;
    Ok(arrays.into_iter().filter(|array| array.name().ends_with("Pointers")).collect())
}

pub(crate) fn iterative_label(zone: &impl View) -> &'static str {
    if zone.label() == "ParticleZone_t" { "ParticleIterativeData_t" } else { "ZoneIterativeData_t" }
}

/// The children of a zone that its tables whose names start with `kind` give for a step.
pub(crate) fn nodes_at<V: View>(zone: &V, step: usize, kind: &str) -> Result<Vec<V>> {
    let tables = pointer_tables(zone)?.into_iter().filter(|table| table.name().starts_with(kind));
    tables.filter_map(|table| node_at(zone, &table, step).transpose()).collect()
}

pub(crate) fn node_at<V: View>(zone: &V, table: &V, step: usize) -> Result<Option<V>> {
    let names = table.names()?;
    let name = names.get(step).ok_or_else(|| {
        table.invalid(format_args!("has {} steps, so none of index {step}", names.len()))
    })?;
    if matches!(name.as_str(), "Null" | "") {
        return Ok(None);
    }
    zone.find(name)?
        .map(Some)
        .ok_or_else(|| table.invalid(format_args!("names {name:?}, which is not in its zone")))
}
