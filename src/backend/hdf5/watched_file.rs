//! A file that is open in libhdf5, under the watchdog.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::ffi::{self, Dataset, Driver, Mode};
use crate::backend::Context;
#[cfg(feature = "mpi-direct")]
use crate::comm::mpi;
use crate::comm::{Team, Ticket};
use crate::error::Result;
use crate::format::mapping;
use crate::options::Options;
use crate::storage::{Phase, Watchdog, redirect_to_memory};
use crate::tree::{NodeId, join};

const OPENING: &str = "inside HDF5, opening the file";

/// If closing the file is collective, a drop leaves that for later.
pub(super) struct WatchedFile {
    /// Shared with whatever closes it later.
    file: Arc<Mutex<Option<ffi::Hdf5File>>>,
    /// If the file is open through MPI-IO.
    collective: Option<Collective>,
    pub watch: Watchdog,
}

struct Collective {
    team: Team,
    ticket: Ticket,
    /// The file, if it is written as one and not in subfiles.
    written: Option<PathBuf>,
    #[cfg(feature = "mpi")]
    _name: mpi::MpiIoName,
}

impl WatchedFile {
    /// Opens a file on the ranks of `team`, through MPI-IO if they have a communicator.
    pub fn open(team: &Team, path: &Path, mode: Mode, options: &Options) -> Result<Self> {
        let access = ffi::Access::new(mode, options)?;
        #[cfg(feature = "mpi")]
        if let Some(ranks) = team.mpi() {
            let is_subfiled = options.subfiling && mode == Mode::Create;
            let driver = if is_subfiled { Driver::Subfiling } else { Driver::MpiIo };
            let name = mpi::MpiIoName::new(path, &options.driver);
            let opened_as = PathBuf::from(&name.name);
            let ticket = team.deferred().ticket();
            let written = (mode != Mode::Read && !is_subfiled).then(|| path.to_owned());
            let collective = Collective { team: team.clone(), ticket, written, _name: name };
            let handle = Self::unopened(team, Some(collective));
            access.use_mpi(ranks, &options.hints_for_opening(team.host_count()), driver)?;
            let opened =
                handle.blocking(OPENING, || ffi::Hdf5File::open(&opened_as, mode, &access, driver));
            // Any file may be the first for which MPI chooses ROMIO, and so starts it.
            mpi::rearm_finalize_hooks();
            *handle.file.lock() = Some(opened?);
            let file = handle.file.clone();
            let watch = handle.watch.clone();
            ticket.register(move || discard(&file, &watch));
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
        #[cfg(feature = "mpi-direct")]
        mpi::note_libhdf5_started();
        let handle = Self::unopened(team, None);
        let file =
            handle.blocking(OPENING, || ffi::Hdf5File::open(path, mode, access, Driver::Posix))?;
        *handle.file.lock() = Some(file);
        Ok(handle)
    }

    fn unopened(team: &Team, collective: Option<Collective>) -> Self {
        Self { file: Arc::default(), collective, watch: team.watch().clone() }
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
        let collective = self.collective.as_ref().is_some_and(|open| open.team.size() > 1);
        #[cfg(feature = "mpi")]
        let _in_mpi = self.collective.is_some().then(mpi::InMpi::enter);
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

    pub fn file(&self) -> MappedMutexGuard<'_, ffi::Hdf5File> {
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
        if self.collective.is_some() {
            Ok(())
        } else {
            self.blocking("inside HDF5, flushing the file", || self.file().flush())
        }
    }

    pub fn close(self) -> Result<()> {
        let file = self.file.lock().take();
        if let Some(collective) = &self.collective {
            collective.ticket.cancel();
        }
        self.blocking("inside HDF5, closing the file", || file.map_or(Ok(()), ffi::Hdf5File::close))
    }
}

impl Drop for WatchedFile {
    fn drop(&mut self) {
        if self.file.lock().is_none() {
            return;
        }
        let Some(Collective { team, ticket, written, .. }) = &self.collective else {
            return discard(&self.file, &self.watch);
        };
        // If closing met the full disk on some ranks only, the others would never come out of it.
        if let Some(path) = written {
            let _ =
                self.watch.during(Phase::Io("discarding the file"), || redirect_to_memory(path));
        }
        team.deferred().defer(*ticket);
    }
}

fn discard(file: &Mutex<Option<ffi::Hdf5File>>, watch: &Watchdog) {
    let Some(file) = file.lock().take() else { return };
    watch.during(Phase::Io("inside HDF5, discarding the file"), || file.discard());
}
