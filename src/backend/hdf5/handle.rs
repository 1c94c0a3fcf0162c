//! A file that is open in libhdf5, under the watchdog.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::ffi::{self, Dataset, Mode};
use crate::backend::Context;
use crate::comm::{Team, Ticket};
use crate::error::Result;
use crate::format::mapping;
use crate::options::Options;
use crate::storage::{Phase, Watchdog, redirect_to_memory};
use crate::tree::{NodeId, join};

const OPENING: &str = "inside HDF5, opening the file";

/// If closing the file is collective, a drop only parks it.
pub(super) struct Handle {
    file: Mutex<Option<ffi::File>>,
    parking: Option<(Team, Ticket)>,
    pub watch: Watchdog,
    /// The file, if it is written through MPI-IO as one.
    written: Option<PathBuf>,
    #[cfg(feature = "mpi")]
    name: Option<crate::comm::mpi::MpiIoName>,
}

impl Handle {
    /// Opens a file on the ranks of `team`, through MPI-IO if they have a communicator.
    pub fn open(team: &Team, path: &Path, mode: Mode, options: &Options) -> Result<Self> {
        let access = ffi::Access::new(mode, options)?;
        #[cfg(feature = "mpi")]
        if let Some(mpi) = team.mpi() {
            let subfiled = options.subfiling && mode == Mode::Create;
            let name = crate::comm::mpi::MpiIoName::new(path, &options.driver);
            let mut handle = Self::unopened(team);
            handle.parking = Some((team.clone(), team.deferred().ticket()));
            access.use_mpi(mpi, &options.hints_for_opening(team.host_count()), subfiled)?;
            let open = || ffi::File::open(name.name.as_ref(), mode, &access, !subfiled);
            handle.file = Some(handle.blocking(OPENING, open)?).into();
            handle.name = Some(name);
            handle.written = (mode != Mode::Read && !subfiled).then(|| path.to_owned());
            return Ok(handle);
        }
        if mode == Mode::Create {
            access.start_with_small_cache()?;
        }
        Self::open_alone(team, path, mode, &access)
    }

    /// Opens a file on this rank alone, while other ranks write its arrays.
    ///
    /// libhdf5 keeps the structure in memory until it is flushed, since its pages hold arrays too.
    pub fn open_for_structure(
        team: &Team,
        path: &Path,
        mode: Mode,
        options: &Options,
    ) -> Result<Self> {
        let access = ffi::Access::new(mode, options)?;
        access.never_evict()?;
        Self::open_alone(team, path, mode, &access)
    }

    fn open_alone(team: &Team, path: &Path, mode: Mode, access: &ffi::Access) -> Result<Self> {
        let mut handle = Self::unopened(team);
        handle.file =
            Some(handle.blocking(OPENING, || ffi::File::open(path, mode, access, false))?).into();
        Ok(handle)
    }

    fn unopened(team: &Team) -> Self {
        Self {
            file: Mutex::default(),
            parking: None,
            written: None,
            watch: team.watch().clone(),
            #[cfg(feature = "mpi")]
            name: None,
        }
    }

    /// Opens the dataset with a node's values.
    pub fn dataset(&self, context: &Context, node: NodeId) -> Result<Dataset> {
        let path = context.tree().path(node);
        self.watch.at_node(&path);
        let open = || self.file().dataset(&join(&path, mapping::DATA));
        let opened = self.blocking("inside HDF5, opening an array", open);
        opened.map_err(|error| context.store.locate(node, error))
    }

    /// Runs a call into libhdf5 under the watchdog.
    ///
    /// If the call is collective and fails here, the other ranks may never come out of it. So the
    /// failure is printed now, before this rank waits for them.
    pub fn blocking<T>(&self, phase: &'static str, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let collective = self.parking.as_ref().is_some_and(|(team, _)| team.size() > 1);
        #[cfg(feature = "mpi")]
        let _in_mpi = self.parking.is_some().then(crate::comm::mpi::InMpi::enter);
        let phase = if collective { Phase::Collective(phase) } else { Phase::Io(phase) };
        self.watch.during(phase, call).inspect_err(|error| {
            if collective {
                self.watch.tell(
                    error,
                    format_args!("other ranks may be stuck inside that collective call"),
                );
            }
        })
    }

    pub fn file(&self) -> MappedMutexGuard<'_, ffi::File> {
        MutexGuard::map(self.file.lock(), |file| {
            file.as_mut().expect("only closing takes the file")
        })
    }

    pub fn hints(&self) -> BTreeMap<String, String> {
        self.file().hints().unwrap_or_default()
    }

    /// Meets any failure to write before closing does.
    ///
    /// Not over MPI-IO: there a flush is a collective sync, in which one rank's failure hangs the rest.
    pub fn flush(&self) -> Result<()> {
        if self.parking.is_some() {
            Ok(())
        } else {
            self.blocking("inside HDF5, flushing the file", || self.file().flush())
        }
    }

    pub fn close(self) -> Result<()> {
        let file = self.file.lock().take();
        self.blocking("inside HDF5, closing the file", || file.map_or(Ok(()), ffi::File::close))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let Some(file) = self.file.lock().take() else { return };
        // If closing met the full disk on some ranks only, the others would never come out of it.
        if let Some(path) = &self.written {
            let _ =
                self.watch.during(Phase::Io("discarding the file"), || redirect_to_memory(path));
        }
        let (watch, on_one_rank) = (self.watch.clone(), self.parking.is_none());
        let close = move || {
            watch
                .during(Phase::Io("inside HDF5, discarding the file"), || file.discard(on_one_rank))
        };
        match &self.parking {
            Some((team, ticket)) => team.deferred().defer(*ticket, Box::new(close)),
            None => close(),
        }
    }
}
