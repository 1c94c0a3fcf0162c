//! Values over a run: `ConvergenceHistory_t`, and probes, which are user-defined data of a base.

use serde::{Deserialize, Serialize};

use super::annotations::{convergence_draft, convergence_name};
use super::{Label, View};
use crate::error::{Result, ensure, error};
use crate::tree::{Content, Draft, name_fault};

/// The `UserDefinedData_t` of a base that has one more for each probe.
pub(crate) const PROBES: &str = "Probes";
const POSITION: &str = "Position";

/// A table that grows by a row at a time: residuals by iteration, or what a probe has measured.
///
/// ```no_run
/// let file = parcgns::Reader::open_serial("run.cgns")?;
/// if let Some(history) = file.base("Base")?.convergence()? {
///     println!("{} iterations: {:?}", history.len(), history.column("RSDMassRMS"));
/// }
/// # Ok::<(), parcgns::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct History {
    /// The name of the probe, or of the node that holds the convergence history.
    pub name: String,
    /// Where a probe is. It is empty for a convergence history.
    pub position: Vec<f64>,
    /// Each quantity's name and values. A row that lacks a quantity has NaN for it.
    pub columns: Vec<(String, Vec<f64>)>,
}

impl History {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.columns.iter().map(|(_, values)| values.len()).max().unwrap_or(0)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values of one quantity, if the table has it.
    pub fn column(&self, name: &str) -> Option<&[f64]> {
        self.columns.iter().find(|(own, _)| own == name).map(|(_, values)| &values[..])
    }

    pub(crate) fn of_one_row(position: &[f64], row: &[(&str, f64)]) -> Result<Self> {
        ensure!(!row.is_empty(), InvalidArgument, "a row of a history needs at least one value");
        for (column, (name, _)) in row.iter().enumerate() {
            check_name(name)?;
            let is_taken =
                *name == POSITION || row[..column].iter().any(|(earlier, _)| earlier == name);
            ensure!(!is_taken, InvalidArgument, "a history cannot have another column {name:?}");
        }
        let columns = row.iter().map(|(name, value)| (name.to_string(), vec![*value])).collect();
        Ok(Self { name: String::new(), position: position.to_vec(), columns })
    }

    /// Adds the rows of another table, but for its first `skipped`.
    pub(crate) fn append(&mut self, more: &Self, skipped: usize) {
        let before = self.len();
        for (name, values) in &more.columns {
            let known = self.columns.iter().position(|(own, _)| own == name);
            let column = known.unwrap_or_else(|| {
                self.columns.push((name.clone(), Vec::new()));
                self.columns.len() - 1
            });
            let (_, own) = &mut self.columns[column];
            own.resize(before, f64::NAN);
            own.extend(values.iter().skip(skipped));
        }
        let len = self.len();
        self.columns.iter_mut().for_each(|(_, values)| values.resize(len, f64::NAN));
        if !more.position.is_empty() {
            self.position.clone_from(&more.position);
        }
    }

    pub(crate) fn starts_with(&self, earlier: &Self) -> bool {
        let bits = bytemuck::cast_slice::<f64, u64>;
        earlier.columns.iter().all(|(name, values)| {
            self.column(name).is_some_and(|own| bits(own).starts_with(bits(values)))
        })
    }

    fn column_drafts(&self) -> impl Iterator<Item = Draft> {
        self.columns.iter().map(|(name, values)| Label::array(name, Content::list(values)))
    }
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    name_fault(name)
        .map_or(Ok(()), |fault| Err(error!(InvalidArgument, "the name {name:?} {fault}")))
}

/// Which history of a file is meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct HistoryKey {
    /// The path of the base or the zone, from the root.
    pub owner: String,
    /// Nothing for a convergence history.
    pub probe: Option<String>,
}

fn read(node: &impl View) -> Result<History> {
    let mut history = History { name: node.name(), ..History::default() };
    for array in node.labelled(Label::DataArray) {
        let array = array?;
        if array.name() == POSITION {
            history.position = array.values()?;
        } else if array.data_type().is_some_and(|stored| stored.is_real() || stored.is_integer()) {
            history.columns.push((array.name(), array.values()?));
        }
    }
    Ok(history)
}

pub(crate) fn convergence_node<V: View>(owner: &V) -> Result<Option<V>> {
    owner.single_named(convergence_name(owner), Label::ConvergenceHistory)
}

pub(crate) fn convergence(owner: &impl View) -> Result<Option<History>> {
    convergence_node(owner)?.as_ref().map(read).transpose()
}

pub(crate) fn is_probe_group(node: &impl View) -> bool {
    node.is(Label::UserDefinedData) && node.name() == PROBES
}

pub(crate) fn probes(base: &impl View) -> Result<Vec<History>> {
    let Some(group) = base.find(PROBES)?.filter(is_probe_group) else { return Ok(Vec::new()) };
    group.labelled(Label::UserDefinedData).into_iter().map(|probe| read(&probe?)).collect()
}

/// The node of one history under its base or zone, and what it holds.
pub(crate) fn find<V: View>(owner: &V, probe: Option<&str>) -> Result<Option<(V, History)>> {
    let node = match probe {
        Some(probe) => owner.find(PROBES)?.map(|group| group.find(probe)).transpose()?.flatten(),
        None => convergence_node(owner)?,
    };
    node.map(|node| read(&node).map(|history| (node, history))).transpose()
}

pub(crate) fn draft(owner: &impl View, probe: Option<&str>, history: &History) -> Result<Draft> {
    let Some(probe) = probe else {
        ensure!(
            owner.is(Label::CGNSBase) || owner.is(Label::Zone),
            InvalidArgument,
            "cannot have a convergence history, since it is neither a base nor a zone"
        );
        let iterations = i32::try_from(history.len()).unwrap_or(i32::MAX);
        return Ok(convergence_draft(owner, iterations, &[]).with(history.column_drafts()));
    };
    ensure!(
        owner.is(Label::CGNSBase),
        InvalidArgument,
        "cannot have probes, since it is not a base"
    );
    let position = (!history.position.is_empty())
        .then(|| Label::array(POSITION, Content::list(&history.position)));
    Ok(Draft::group(probe, Label::UserDefinedData).with(position).with(history.column_drafts()))
}
