//! libhdf5: the node structure of every written file, and the transfers of the `hdf5` backend.

mod ffi;
mod nodes;
mod transfer;

use std::collections::BTreeMap;
use std::path::Path;

pub(super) use ffi::Mode;
#[cfg(feature = "mpi")]
pub(super) use ffi::has_subfiling;
#[cfg(feature = "cli")]
pub(crate) use ffi::skip_cleanup_at_exit;
pub(super) use nodes::is_compact;

use crate::comm::Team;
use crate::error::Result;
use crate::options::Options;
use crate::storage::{Phase, Watchdog};

const PAGE: u64 = 4096;
/// Aligning smaller arrays would waste more space than it saves time.
const LEAST_ALIGNED: u64 = 64 << 10;

/// An open libhdf5 file. If closing it is collective, a drop only parks it.
pub(super) struct Handle {
    file: Option<ffi::File>,
    parking: Option<(Team, u64)>,
    watch: Watchdog,
}

impl Handle {
    /// Opens a file on the ranks of `team`, through MPI-IO if they have a communicator.
    pub fn open(team: &Team, path: &Path, mode: Mode, options: &Options) -> Result<Self> {
        let alignment = options.alignment.or(options.stripe_size).unwrap_or(PAGE);
        let threshold = options.alignment_threshold.unwrap_or(alignment.max(LEAST_ALIGNED));
        let access = ffi::Access::new(mode, threshold, alignment)?;
        let subfiled = options.subfiling && mode == Mode::Create;
        let mut name = std::ffi::OsString::new();

        let mut handle = Self { file: None, parking: None, watch: team.watch().clone() };
        #[cfg(feature = "mpi")]
        if let Some(mpi) = team.mpi() {
            handle.parking = Some((team.clone(), team.parked().ticket()));
            access.use_mpi(mpi, &options.hints(team.host_count()), subfiled)?;
            name = options.driver.clone().into();
        }
        if handle.parking.is_none() && mode == Mode::Create {
            access.start_with_small_cache()?;
        }
        name.push(path);
        let parallel = handle.parking.is_some() && !subfiled;
        handle.file = Some(handle.blocking("inside HDF5, opening the file", || {
            ffi::File::open(name.as_ref(), mode, &access, parallel)
        })?);
        Ok(handle)
    }

    /// Runs a call into libhdf5 under the watchdog.
    ///
    /// If the call is collective and fails here, the other ranks may never come out of it. So the
    /// failure is printed now, before this rank waits for them.
    fn blocking<T>(&self, phase: &'static str, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let collective = self.parking.as_ref().is_some_and(|(team, _)| team.size() > 1);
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

    fn file(&self) -> &ffi::File {
        self.file.as_ref().expect("only closing takes the file")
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

    pub fn close(mut self) -> Result<()> {
        let file = self.file.take();
        self.blocking("inside HDF5, closing the file", || file.map_or(Ok(()), ffi::File::close))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let Some(file) = self.file.take() else { return };
        let (watch, on_one_rank) = (self.watch.clone(), self.parking.is_none());
        let close = move || {
            watch
                .during(Phase::Io("inside HDF5, discarding the file"), || file.discard(on_one_rank))
        };
        match &self.parking {
            Some((team, ticket)) => team.parked().park(*ticket, Box::new(close)),
            None => close(),
        }
    }
}
