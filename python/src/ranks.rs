//! The ranks of an mpi4py communicator, or this process alone.

use parcgns::bindings::Group;
use parcgns::{ErrorKind, Serial};
use pyo3::prelude::*;

use crate::call::{Failure, Outcome, run_to_end};

#[pyclass(frozen, module = "parcgns._native")]
pub struct Ranks {
    pub group: Group,
}

#[cfg(feature = "mpi")]
fn connect(handle: i32) -> Outcome<Group> {
    // SAFETY: `_ranks.py` passes the handle of a live communicator, and keeps that until we return.
    // If mpi4py uses another MPI library, ours is not running, and the call fails.
    let communicator = unsafe { parcgns::RawCommunicator::from_fortran(handle) }.map_err(|_| {
        crate::call::refused(
            "MPI is not running, or mpi4py uses another MPI library than parcgns was built with",
        )
    })?;
    Ok(Group::of(&communicator)?)
}

#[cfg(not(feature = "mpi"))]
fn connect(_: i32) -> Outcome<Group> {
    let message = "this build of parcgns has no MPI; install it from source with \
                   `--config-settings=build-args=--features=mpi`";
    Err(Failure::Refused(ErrorKind::Unsupported, message.into()))
}

impl Ranks {
    /// Runs a call that needs MPI, if the ranks have it.
    fn talk<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&Group) -> parcgns::Result<T> + Send,
    ) -> PyResult<T> {
        run_to_end(py, || {
            self.group.check_running().and_then(|()| call(&self.group)).map_err(Failure::from)
        })
    }
}

#[pymethods]
impl Ranks {
    /// `handle` is the communicator's Fortran handle.
    #[new]
    fn new(py: Python<'_>, handle: Option<i32>) -> PyResult<Self> {
        let group = run_to_end(py, || handle.map_or_else(|| Ok(Group::of(&Serial)?), connect))?;
        Ok(Self { group })
    }

    #[getter]
    fn rank(&self) -> usize {
        self.group.rank()
    }

    #[getter]
    fn size(&self) -> usize {
        self.group.size()
    }

    fn even_share(&self, total: u64) -> (u64, u64) {
        let share = self.group.even_share(total);
        (share.start, share.end)
    }

    fn succeed(&self, py: Python<'_>, call: &str) -> PyResult<()> {
        self.talk(py, |group| group.succeed(call))
    }

    fn fail(&self, py: Python<'_>, kind: &str, cause: &str) {
        let kinds = [
            ErrorKind::InvalidArgument,
            ErrorKind::InvalidNode,
            ErrorKind::NotFound,
            ErrorKind::Limit,
        ];
        let kind = kinds.into_iter().find(|known| format!("{known:?}") == kind);
        let _ = self.talk(py, |group| {
            group.fail(kind.unwrap_or(ErrorKind::Mismatch), cause);
            Ok(())
        });
    }

    fn leave(&self, py: Python<'_>, cause: &str) {
        let _ = self.talk(py, |group| {
            group.leave(cause);
            Ok(())
        });
    }
}
