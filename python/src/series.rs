//! A series of checkpoints.

use std::path::PathBuf;

use parcgns::bindings::{Group, SeriesEntry};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::call::{OfProcess, Outcome, lock, refused, run_to_end};
use crate::file::File;
use crate::ranks::Ranks;
use crate::writing::{Row, borrowed};

struct State {
    series: parcgns::Series,
    /// The mesh or the step that has been begun last.
    entry: Option<SeriesEntry>,
}

#[pyclass(frozen, module = "parcgns._native")]
pub struct Series {
    state: Mutex<OfProcess<State>>,
    group: Group,
    shown: String,
}

impl Series {
    /// No call can be interrupted, since a series that cannot read a step takes it to be damaged.
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&mut State) -> Outcome<T> + Send,
    ) -> PyResult<T> {
        run_to_end(py, || {
            let mut state = lock(|| self.state.try_lock(), || self.state.lock())?;
            let state = state
                .get_mut()
                .ok_or_else(|| refused(format!("{}: has been closed", self.shown)))?;
            self.group.check_running()?;
            call(state)
        })
    }

    fn take(&self) -> Outcome<Option<State>> {
        Ok(lock(|| self.state.try_lock(), || self.state.lock())?.take())
    }
}

#[pymethods]
impl Series {
    #[new]
    fn new(
        py: Python<'_>,
        ranks: &Ranks,
        path: PathBuf,
        options: &str,
        keep_last: usize,
    ) -> PyResult<Self> {
        let group = ranks.group.clone();
        let series = run_to_end(py, || {
            Ok(parcgns::Series::open_with(group.ranks(), &path, &options.parse()?)?)
        })?;
        let state = State { series: series.keep_last(keep_last), entry: None };
        Ok(Self {
            state: Mutex::new(OfProcess::new(Some(state))),
            group,
            shown: path.display().to_string(),
        })
    }

    #[getter]
    fn is_open(&self) -> bool {
        self.state.try_lock().is_none_or(|state| state.get().is_some())
    }

    fn iterations(&self, py: Python<'_>) -> PyResult<Vec<u64>> {
        self.with(py, |state| Ok(state.series.iterations()?))
    }

    /// Begins the step at a time and an iteration, or else a mesh.
    fn begin(&self, py: Python<'_>, step: Option<(f64, u64)>) -> PyResult<File> {
        self.with(py, |state| {
            let (writer, entry) = match step {
                Some((time, iteration)) => {
                    SeriesEntry::begin_step(&mut state.series, time, iteration)?
                }
                None => SeriesEntry::begin_mesh(&mut state.series)?,
            };
            state.entry = Some(entry);
            Ok(File::writing(writer, &self.group, self.shown.clone()))
        })
    }

    /// Commits what [`begin`](Self::begin) has returned last.
    fn commit(&self, py: Python<'_>, file: &File) -> PyResult<()> {
        self.with(py, |state| match (state.entry.take(), file.take()?) {
            (Some(entry), (_, Some(writer))) => Ok(entry.commit(&mut state.series, writer)?),
            _ => Ok(()),
        })
    }

    fn restart(
        &self,
        py: Python<'_>,
        iteration: Option<u64>,
    ) -> PyResult<Option<(File, f64, u64)>> {
        self.with(py, |state| {
            let checkpoint = match iteration {
                Some(iteration) => Some(state.series.restart_from(iteration)?),
                None => state.series.restart()?,
            };
            Ok(checkpoint.map(|step| {
                let (time, iteration) = (step.time(), step.iteration());
                (
                    File::reading(step.into_reader(), &self.group, self.shown.clone()),
                    time,
                    iteration,
                )
            }))
        })
    }

    fn add_history_row(
        &self,
        py: Python<'_>,
        owner: &str,
        probe: Option<(String, Vec<f64>)>,
        row: Row,
    ) -> PyResult<()> {
        self.with(py, |state| match &probe {
            Some((name, position)) => {
                Ok(state.series.add_probe_sample(owner, name, position, &borrowed(&row))?)
            }
            None => Ok(state.series.add_convergence(owner, &borrowed(&row))?),
        })
    }

    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |state| Ok(state.series.wait()?))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        run_to_end(py, || {
            let Some(state) = self.take()? else { return Ok(()) };
            self.group.check_running()?;
            Ok(state.series.close()?)
        })
    }

    fn discard(&self, py: Python<'_>) -> PyResult<()> {
        run_to_end(py, || self.take().map(drop))
    }
}
