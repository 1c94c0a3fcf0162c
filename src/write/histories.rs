//! Convergence histories and probes. Their rows are gathered, and written once, at the commit.

use std::collections::BTreeMap;

use super::Writer;
use crate::error::{Result, ensure, warn};
use crate::read::{Node, Reader};
use crate::sids::history::{self, History, HistoryKey, PROBES};
use crate::sids::{Label, View};
use crate::tree::Draft;

/// The rows that are to follow those which a file has.
#[derive(Clone, Debug, Default)]
pub(crate) struct NewRows {
    tables: BTreeMap<HistoryKey, History>,
}

/// A history as it travels between ranks: its position and its columns.
type Sent = (HistoryKey, Vec<f64>, Vec<(String, Vec<f64>)>);

impl NewRows {
    /// All the rows of a file.
    pub fn of_file(file: &Reader) -> Result<Self> {
        let mut tables = BTreeMap::new();
        for base in file.bases() {
            let base = base?;
            for probe in base.probes()? {
                tables.insert(
                    HistoryKey { owner: base.path(), probe: Some(probe.name.clone()) },
                    probe,
                );
            }
            for owner in std::iter::once(Ok((*base).clone())).chain(base.labelled(Label::Zone)) {
                let owner = owner?;
                let key = HistoryKey { owner: owner.path(), probe: None };
                tables.extend(history::convergence(&owner)?.map(|history| (key, history)));
            }
        }
        tables.retain(|_, history| !history.is_empty());
        Ok(Self { tables })
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    pub fn add_convergence(&mut self, owner: &str, row: &[(&str, f64)]) -> Result<()> {
        self.append(key(owner, None), &History::of_one_row(&[], row)?);
        Ok(())
    }

    pub fn add_probe_sample(
        &mut self,
        base: &str,
        probe: &str,
        position: &[f64],
        row: &[(&str, f64)],
    ) -> Result<()> {
        history::check_name(probe)?;
        self.append(key(base, Some(probe)), &History::of_one_row(position, row)?);
        Ok(())
    }

    fn append(&mut self, key: HistoryKey, rows: &History) {
        self.tables.entry(key).or_default().append(rows, 0);
    }
}

fn key(owner: &str, probe: Option<&str>) -> HistoryKey {
    HistoryKey { owner: format!("/{}", owner.trim_matches('/')), probe: probe.map(Into::into) }
}

impl Writer {
    /// Adds one iteration's row to the convergence history of a base or a zone, given by its path. Local.
    ///
    /// The rows of rank 0 are the ones that the commit stores, after any that the file has.
    ///
    /// ```no_run
    /// # fn example(out: &parcgns::Writer, mass: f64, lift: f64) -> parcgns::Result<()> {
    /// out.add_convergence("Base", &[("RSDMassRMS", mass), ("CoefLift", lift)])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is no such node, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for an empty row, or a name that CGNS forbids.
    pub fn add_convergence(&self, owner: &str, row: &[(&str, f64)]) -> Result<()> {
        self.owner_of(&key(owner, None))?;
        self.new_rows.borrow_mut().add_convergence(owner, row)
    }

    /// Adds one row to what a probe of a base has measured, and says where the probe is. Local.
    ///
    /// The rows of rank 0 are the ones that the commit stores, under `Probes` in the base.
    ///
    /// ```no_run
    /// # fn example(out: &parcgns::Writer, time: f64, pressure: f64) -> parcgns::Result<()> {
    /// out.add_probe_sample("Base", "Wake", &[2.0, 0.5, 0.0], &[("Time", time), ("Pressure", pressure)])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`add_convergence`](Self::add_convergence).
    pub fn add_probe_sample(
        &self,
        base: &str,
        probe: &str,
        position: &[f64],
        row: &[(&str, f64)],
    ) -> Result<()> {
        self.owner_of(&key(base, Some(probe)))?;
        self.new_rows.borrow_mut().add_probe_sample(base, probe, position, row)
    }

    fn owner_of(&self, key: &HistoryKey) -> Result<Node<'_>> {
        ensure!(
            !self.open_file.is_batch(),
            InvalidArgument,
            "a history cannot get rows inside a batch"
        );
        let labels: &[Label] =
            if key.probe.is_some() { &[Label::CGNSBase] } else { &[Label::CGNSBase, Label::Zone] };
        self.reader.root().child_labelled(&key.owner, labels)
    }

    /// Puts earlier rows before this file's, unless it has such a history of its own. Returns all of them.
    pub(crate) fn continue_histories(&self, earlier: &NewRows) -> Result<NewRows> {
        let mut all = NewRows::default();
        for (key, rows) in &earlier.tables {
            // The solver may have changed its mesh, and that is no cause to lose a checkpoint.
            let Ok(owner) = self.owner_of(key) else {
                if self.open_file.team().is_root() {
                    warn(format_args!(
                        "{} has no base or zone named {}, so the rows of that history are dropped",
                        self.open_file.shown(),
                        key.owner
                    ));
                }
                continue;
            };
            if history::find(&owner, key.probe.as_deref())?.is_none() {
                all.append(key.clone(), rows);
            }
        }
        for (key, rows) in self.new_rows.take().tables {
            all.append(key, &rows);
        }
        self.new_rows.replace(all.clone());
        Ok(all)
    }

    /// Takes over the rows of another file that this one lacks.
    pub(super) fn carry_histories(&self, other: &Reader) -> Result<()> {
        for (key, theirs) in NewRows::of_file(other)?.tables {
            let Ok(owner) = self.reader.node(&key.owner) else { continue };
            let mut own = history::find(&owner, key.probe.as_deref())?
                .map(|(_, own)| own)
                .unwrap_or_default();
            let mut new_rows = self.new_rows.borrow_mut();
            let new = new_rows.tables.entry(key).or_default();
            own.append(new, 0);
            // A step's file has either the whole history so far, or only its own part.
            new.append(&theirs, if theirs.starts_with(&own) { own.len() } else { 0 });
        }
        Ok(())
    }

    /// Collective.
    pub(super) fn record_histories(&self) -> Result<()> {
        let team = self.open_file.team();
        let own = self.new_rows.take().tables.into_iter();
        let all: Vec<Sent> = team.broadcast_from(0, || {
            own.map(|(key, rows)| (key, rows.position, rows.columns)).collect()
        });
        for (key, position, columns) in all {
            let rows = History { position, columns, ..History::default() };
            let probe = key.probe.as_deref();
            let Ok(owner) = self.reader.node(&key.owner) else { continue };
            if rows.is_empty() {
                continue;
            }
            let (old, mut all) = team.agree_on_result(history::find(&owner, probe))?.unzip();
            let all = all.get_or_insert_default();
            all.append(&rows, 0);
            let draft = history::draft(&owner, probe, all).map_err(|error| owner.locate(error))?;
            let parent = match probe {
                Some(_) => owner.open_or_add(Ok(Draft::group(PROBES, Label::UserDefinedData)))?,
                None => owner,
            };
            match old {
                Some(old) => old.update(draft, |_| {})?,
                None => parent.add(Ok(draft)).map(drop)?,
            }
        }
        Ok(())
    }
}
