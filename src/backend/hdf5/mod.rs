//! libhdf5: the node structure of every written file, and the transfers of the `hdf5` backend.

mod ffi;
mod nodes;
mod transfer;

use std::collections::BTreeMap;
use std::path::Path;

pub(super) use ffi::Mode;
#[cfg(feature = "cli")]
pub(crate) use ffi::skip_cleanup_at_exit;
pub(super) use nodes::is_compact;

use crate::comm::{Phase, Team, Watch};
use crate::error::Result;
use crate::options::Options;

const PAGE: u64 = 4096;
/// Aligning smaller arrays would waste more space than it saves time.
const LEAST_ALIGNED: u64 = 64 << 10;

/// An open libhdf5 file. If closing it is collective, a drop only parks it.
pub(super) struct Handle {
    file: Option<ffi::File>,
    parking: Option<(Team, u64)>,
    watch: Watch,
}

impl Handle {
    /// Opens a file on the ranks of `team`, through MPI-IO if they have a communicator.
    pub fn open(team: &Team, path: &Path, mode: Mode, options: &Options) -> Result<Self> {
        let alignment = options.alignment.or(options.stripe_size).unwrap_or(PAGE);
        let threshold = options.alignment_threshold.unwrap_or(alignment.max(LEAST_ALIGNED));
        let access = ffi::Access::new(mode, threshold, alignment)?;
        let mut handle = Self { file: None, parking: None, watch: team.watch().clone() };
        #[cfg(feature = "mpi")]
        if let Some(mpi) = team.mpi() {
            handle.parking = Some((team.clone(), team.parked().ticket()));
            access.use_mpi(mpi, &hints(options))?;
        }
        let parallel = handle.parking.is_some();
        handle.file = Some(handle.blocking("inside HDF5, opening the file", || {
            ffi::File::open(path, mode, &access, parallel)
        })?);
        Ok(handle)
    }

    /// Runs a call into libhdf5 under the watchdog.
    ///
    /// If the call is collective and fails here, the other ranks may never come out of it. So the
    /// failure is printed now, before this rank waits for them.
    fn blocking<T>(&self, phase: &'static str, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.watch.during(Phase::Io(phase), call).inspect_err(|error| {
            if self.parking.as_ref().is_some_and(|(team, _)| team.size() > 1) {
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
        let watch = self.watch.clone();
        let close =
            move || watch.during(Phase::Io("inside HDF5, discarding the file"), || file.discard());
        match &self.parking {
            Some((team, ticket)) => team.parked().park(*ticket, Box::new(close)),
            None => close(),
        }
    }
}

/// The MPI-IO hints for the options, in the spellings of both ROMIO and OMPIO.
#[cfg(feature = "mpi")]
pub(super) fn hints(options: &Options) -> BTreeMap<String, String> {
    let derived = [
        ("striping_unit", options.stripe_size),
        ("stripe_size", options.stripe_size),
        ("striping_factor", options.stripe_count),
        ("stripe_width", options.stripe_count),
        ("cb_nodes", options.aggregators),
        ("cb_buffer_size", options.buffer_size),
    ];
    let set =
        derived.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_string())));
    // ROMIO allows one aggregator a host unless told otherwise.
    let any_number = options.aggregators.map(|_| ("cb_config_list".to_owned(), "*:*".to_owned()));
    set.chain(any_number).chain(options.mpi_hints.clone()).collect()
}
