//! Every call into MPI.
//!
//! The library talks on a private duplicate of the host's communicator. The duplicate is cached
//! as an attribute of the original, so opening a file creates no communicator, dropping one
//! leaks none, and calls on different files meet in the same reduction.

#![allow(unsafe_code)]

mod channel;
mod files;
mod finalize;
mod leaving;
mod neighbours;
mod program;
mod sparse;
mod threads;
mod variables;
mod window;

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Info, MPI_Op};
use mpi::topology::Communicator;

#[cfg(feature = "mpi")]
pub(crate) use files::MpiIoName;
pub(crate) use files::create_file;
pub(crate) use finalize::at_finalize;
#[cfg(feature = "hdf5")]
pub(crate) use finalize::note_libhdf5_started;
#[cfg(feature = "mpi")]
pub(crate) use finalize::rearm_finalize_hooks;
#[cfg(any(feature = "c-library", feature = "bindings"))]
pub(crate) use leaving::agreements;
#[cfg(feature = "c-library")]
pub(crate) use leaving::last_panic;
pub(crate) use leaving::{Membership, end_job, leave_at_finalize};
pub(super) use neighbours::Sending;
pub use program::run;
#[cfg(feature = "cli")]
pub(crate) use program::threading;
pub(crate) use threads::InMpi;
#[cfg(feature = "mpi")]
pub(crate) use threads::thread_level_name;
pub(crate) use variables::set_variable;

use super::hosts::on_hosts;
use super::{Comm, CommState, sealed};
use crate::error::{Result, ensure, error};
use crate::options::Options;
use crate::plan::LARGEST_ROUND;
use crate::storage::{Phase, Watchdog, without_temporary_names};
use crate::tree::SharedBytes;

const SUCCESS: c_int = 0;
const TAG: c_int = 0;

/// The private duplicate. MPI failures on it are fatal: ranks that cannot talk cannot agree.
pub struct Mpi {
    raw: MPI_Comm,
    rank: usize,
    size: usize,
    /// Which of two tags the next announcement takes.
    odd_turn: AtomicBool,
    /// How many exchanges between neighbours have been started.
    exchanges: AtomicU32,
    common: CommState,
    /// Only for the whole of a host program's communicator, and if it has several ranks.
    membership: OnceLock<Membership>,
}

// SAFETY: MPI's handles belong to the process, and the host chooses which threads call MPI.
unsafe impl Send for Mpi {}
// SAFETY: likewise. The handle never changes, and all else is `Sync`.
unsafe impl Sync for Mpi {}

/// A communicator that C, Fortran or Python code owns, on which files can be opened.
///
/// It never frees the communicator. Files use a duplicate, so they may outlive it.
///
/// ```no_run
/// use parcgns::mpi::ffi::MPI_Comm;
///
/// /// # Safety
/// /// `solver` is a live communicator.
/// unsafe fn open_mesh(solver: MPI_Comm) -> parcgns::Result<parcgns::Reader> {
///     let ranks = unsafe { parcgns::RawCommunicator::new(solver) };
///     parcgns::Reader::open(&ranks, "wing.cgns")
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct RawCommunicator {
    raw: MPI_Comm,
}

// SAFETY: MPI's handles belong to the process, and the host chooses which threads call MPI.
unsafe impl Send for RawCommunicator {}
// SAFETY: likewise.
unsafe impl Sync for RawCommunicator {}

impl RawCommunicator {
    /// Borrows a C handle. Opening a file fails if MPI is not running then, or if the handle is
    /// `MPI_COMM_NULL` or an inter-communicator.
    ///
    /// # Safety
    ///
    /// The handle comes from the MPI library that parcgns is linked to, and its communicator is
    /// not freed while this value or a copy of it is in use.
    pub unsafe fn new(communicator: MPI_Comm) -> Self {
        Self { raw: communicator }
    }

    /// Borrows a Fortran handle, which `mpi4py` gives too, as `comm.py2f()`.
    ///
    /// ```no_run
    /// # let handle = 0;
    /// let ranks = unsafe { parcgns::RawCommunicator::from_fortran(handle)? };
    /// let file = parcgns::Reader::open(&ranks, "wing.cgns")?;
    /// # Ok::<(), parcgns::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if MPI is not running.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new).
    pub unsafe fn from_fortran(handle: i32) -> Result<Self> {
        check_running()?;
        // SAFETY: MPI is running, and the caller vouches for the handle.
        Ok(Self { raw: unsafe { ffi::RSMPI_Comm_f2c(handle) } })
    }
}

impl sealed::Connect for RawCommunicator {
    fn connect(&self, options: &Options) -> Result<Arc<dyn Comm>> {
        HostCommunicator { raw: Some(self.raw) }.connect(options)
    }
}

impl<C: Communicator> sealed::Connect for C {
    fn connect(&self, options: &Options) -> Result<Arc<dyn Comm>> {
        HostCommunicator { raw: Some(self.as_raw()) }.connect(options)
    }
}

pub(crate) fn is_running() -> bool {
    mpi::environment::is_initialized() && !mpi::environment::is_finalized()
}

/// Whether this process is one of several in a running MPI job.
#[cfg(feature = "c-library")]
pub(crate) fn has_other_ranks() -> bool {
    is_running() && mpi::topology::SimpleCommunicator::world().size() > 1
}

fn check_running() -> Result<()> {
    ensure!(
        is_running(),
        InvalidArgument,
        "MPI is not running; initialise it first, or open the file serially"
    );
    Ok(())
}

/// A live communicator of the host, or else the world.
pub(crate) struct HostCommunicator {
    pub raw: Option<MPI_Comm>,
}

impl HostCommunicator {
    /// The communicator, if a file can be opened on it. Local.
    pub fn check(&self) -> Result<MPI_Comm> {
        check_running()?;
        // SAFETY: these are constants of the MPI library.
        let (world, null) = unsafe { (ffi::RSMPI_COMM_WORLD, ffi::RSMPI_COMM_NULL) };
        let host = self.raw.unwrap_or(world);
        let mut inter = 0;
        ensure!(host != null, InvalidArgument, "a file cannot be opened on MPI_COMM_NULL");
        // SAFETY: MPI is running, `host` is a live communicator, and the output is a local.
        unsafe { ffi::MPI_Comm_test_inter(host, &mut inter) };
        ensure!(inter == 0, InvalidArgument, "a file cannot be opened on an inter-communicator");
        Ok(host)
    }
}

impl sealed::Connect for HostCommunicator {
    fn connect(&self, options: &Options) -> Result<Arc<dyn Comm>> {
        let host = self.check()?;
        let _in_mpi = InMpi::enter();
        // Of two threads that come at once, the second finds what the first has cached.
        let _lock = threads::CommunicatorLock::take(host);
        let mut found = 0;
        let mut cached = null_mut::<c_void>();
        // SAFETY: MPI is running, `host` is a live communicator, and the outputs are locals.
        unsafe { ffi::MPI_Comm_get_attr(host, cache_key(), (&raw mut cached).cast(), &mut found) };
        if found == 0 {
            cached = Box::into_raw(Box::new(Mpi::duplicate_watched(host, options)?)).cast();
            // SAFETY: as above. The attribute owns this reference until `release` drops it.
            unsafe { ffi::MPI_Comm_set_attr(host, cache_key(), cached) };
        }
        // SAFETY: only the lines above set this attribute, from `Box::into_raw`, and it is still set.
        Ok(unsafe { &*cached.cast::<Arc<dyn Comm>>() }.clone())
    }
}

unsafe extern "C" fn never_copy(
    _: MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    copy: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes a valid place for the answer.
    unsafe { copy.write(0) };
    SUCCESS
}

fn cache_key() -> c_int {
    unsafe extern "C" fn release(
        _: MPI_Comm,
        _: c_int,
        cached: *mut c_void,
        _: *mut c_void,
    ) -> c_int {
        // SAFETY: MPI passes back, once, the pointer that `connect` made with `Box::into_raw`.
        drop(unsafe { Box::from_raw(cached.cast::<Arc<dyn Comm>>()) });
        SUCCESS
    }
    static KEY: OnceLock<c_int> = OnceLock::new();
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the callbacks have the signatures that MPI defines, and `key` is a local.
        unsafe {
            ffi::MPI_Comm_create_keyval(Some(never_copy), Some(release), &mut key, null_mut())
        };
        key
    })
}

/// The one translator of MPI's return codes.
fn check(code: c_int, action: &str) -> Result<()> {
    if code == SUCCESS {
        return Ok(());
    }
    let mut text = [0u8; ffi::MPI_MAX_ERROR_STRING as usize + 1];
    let mut len = 0;
    // SAFETY: the buffer has the length that MPI requires.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
    Err(error!(Io, "{action}: {}", without_temporary_names(&text_of(&text))))
}

fn text_of(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}

impl Mpi {
    /// No farewell can reach ranks that are still connecting, so only a watchdog ends that wait.
    fn duplicate_watched(host: MPI_Comm, options: &Options) -> Result<Arc<dyn Comm>> {
        let [mut rank, mut size] = [0; 2];
        // SAFETY: `host` is a live communicator, and the outputs are locals.
        unsafe {
            ffi::MPI_Comm_rank(host, &mut rank);
            ffi::MPI_Comm_size(host, &mut size);
        }
        if size == 1 {
            return Self::duplicate(host);
        }
        Watchdog::end_jobs_with(leaving::abort);
        let options = options.overridden_by_environment().unwrap_or_default();
        let watch = Watchdog::without_file(rank as usize, &leaving::host_name(), &options);
        watch.begin_call("use a communicator for the first time");
        watch.during(Phase::Waiting, || Self::duplicate(host))
    }

    fn duplicate(host: MPI_Comm) -> Result<Arc<dyn Comm>> {
        // SAFETY: `host` is a live communicator on which all ranks make these calls, and every
        // output is a local. Each new communicator is adopted once, and inherits the error handler.
        unsafe {
            let [mut all, mut within, mut between] = [ffi::RSMPI_COMM_NULL; 3];
            check(ffi::MPI_Comm_dup(host, &mut all), "the communicator cannot be duplicated")?;
            ffi::MPI_Comm_set_errhandler(all, ffi::RSMPI_ERRORS_ARE_FATAL);
            ffi::MPI_Comm_split_type(
                all,
                ffi::RSMPI_COMM_TYPE_SHARED,
                0,
                ffi::RSMPI_INFO_NULL,
                &mut within,
            );
            let all = Self::adopt(all);
            let within = Self::adopt(within);
            if within.size < all.size {
                ffi::MPI_Comm_split(
                    all.raw,
                    if within.rank == 0 { 0 } else { ffi::RSMPI_UNDEFINED },
                    0,
                    &mut between,
                );
            }
            let between = (between != ffi::RSMPI_COMM_NULL).then(|| Self::adopt(between));
            if all.size > 1 {
                let channel = channel::AgreementChannel::new(&all, &within, between.as_deref());
                all.membership.get_or_init(|| Membership::new(channel));
            }
            Ok(on_hosts(all, within, between.map(|leaders| leaders as Arc<dyn Comm>)))
        }
    }

    /// # Safety
    /// `raw` is live, and nothing else frees it.
    unsafe fn adopt(raw: MPI_Comm) -> Arc<Self> {
        let mut rank = 0;
        let mut size = 0;
        // SAFETY: the outputs are locals.
        unsafe {
            ffi::MPI_Comm_rank(raw, &mut rank);
            ffi::MPI_Comm_size(raw, &mut size);
        }
        Arc::new(Self {
            raw,
            rank: rank as usize,
            size: size as usize,
            odd_turn: false.into(),
            exchanges: 0.into(),
            common: CommState::default(),
            membership: OnceLock::new(),
        })
    }

    pub(super) fn is_congruent_with(&self, other: &Self) -> bool {
        let mut relation = 0;
        // SAFETY: both communicators are live, and the output is a local.
        unsafe { ffi::MPI_Comm_compare(self.raw, other.raw, &mut relation) };
        // SAFETY: this is a constant of the MPI library.
        relation == unsafe { ffi::RSMPI_CONGRUENT }
    }

    /// A duplicate, if every rank lets its threads call MPI at once. No rank leaves it. Collective.
    pub(super) fn for_other_thread(&self) -> Option<Arc<dyn Comm>> {
        let threads = mpi::environment::threading_support();
        let mut any_refuses = [i64::from(threads != mpi::Threading::Multiple)];
        self.max(&mut any_refuses);
        if any_refuses != [0] {
            return None;
        }
        // SAFETY: all ranks make this call on a live communicator, whose errors are fatal.
        unsafe {
            let mut raw = ffi::RSMPI_COMM_NULL;
            ffi::MPI_Comm_dup(self.raw, &mut raw);
            Some(Self::adopt(raw))
        }
    }

    pub(crate) fn membership(&self) -> Option<&Membership> {
        self.membership.get()
    }

    #[cfg(feature = "mpi")]
    pub(crate) fn raw(&self) -> MPI_Comm {
        self.raw
    }

    /// # Safety
    /// `reduce` is `MPI_Allreduce` or `MPI_Exscan`, and `datatype` describes `T`.
    unsafe fn reduce<T: Copy>(
        &self,
        reduce: unsafe extern "C" fn(
            *const c_void,
            *mut c_void,
            c_int,
            MPI_Datatype,
            MPI_Op,
            MPI_Comm,
        ) -> c_int,
        values: &mut [T],
        datatype: MPI_Datatype,
        op: MPI_Op,
    ) {
        for part in values.chunks_mut(LARGEST_ROUND as usize / size_of::<T>()) {
            let own = part.to_vec();
            // SAFETY: both buffers hold `part.len()` values of `datatype`, and do not overlap.
            unsafe {
                reduce(
                    own.as_ptr().cast(),
                    part.as_mut_ptr().cast(),
                    part.len() as c_int,
                    datatype,
                    op,
                    self.raw,
                )
            };
        }
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        if !mpi::environment::is_finalized() {
            // SAFETY: the duplicate is ours and nothing uses it any more.
            unsafe { ffi::MPI_Comm_free(&mut self.raw) };
        }
    }
}

impl Comm for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn max(&self, values: &mut [i64]) {
        // SAFETY: the datatype is that of the values.
        unsafe { self.reduce(ffi::MPI_Allreduce, values, ffi::RSMPI_INT64_T, ffi::RSMPI_MAX) };
    }

    fn sum(&self, values: &mut [u64]) {
        // SAFETY: the datatype is that of the values.
        unsafe { self.reduce(ffi::MPI_Allreduce, values, ffi::RSMPI_UINT64_T, ffi::RSMPI_SUM) };
    }

    fn sum_before(&self, values: &mut [u64]) {
        // SAFETY: the datatype is that of the values.
        unsafe { self.reduce(ffi::MPI_Exscan, values, ffi::RSMPI_UINT64_T, ffi::RSMPI_SUM) };
        if self.rank == 0 {
            values.fill(0);
        }
    }

    fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        for part in bytes.chunks_mut(LARGEST_ROUND as usize) {
            // SAFETY: the buffer holds `part.len()` bytes.
            unsafe {
                ffi::MPI_Bcast(
                    part.as_mut_ptr().cast(),
                    part.len() as c_int,
                    ffi::RSMPI_UINT8_T,
                    root as c_int,
                    self.raw,
                )
            };
        }
    }

    fn send(&self, to: usize, bytes: &[u8]) {
        let len = bytes.len().to_ne_bytes();
        for part in std::iter::once(&len[..]).chain(bytes.chunks(LARGEST_ROUND as usize)) {
            // SAFETY: the buffer holds `part.len()` bytes.
            unsafe {
                ffi::MPI_Send(
                    part.as_ptr().cast(),
                    part.len() as c_int,
                    ffi::RSMPI_UINT8_T,
                    to as c_int,
                    TAG,
                    self.raw,
                )
            };
        }
    }

    fn receive(&self, from: usize) -> Vec<u8> {
        let fill = |part: &mut [u8]| {
            let start = part.as_mut_ptr().cast();
            let len = part.len() as c_int;
            let mut status = MaybeUninit::uninit();
            // SAFETY: the buffer holds `len` bytes, and MPI only writes the status.
            unsafe {
                ffi::MPI_Recv(
                    start,
                    len,
                    ffi::RSMPI_UINT8_T,
                    from as c_int,
                    TAG,
                    self.raw,
                    status.as_mut_ptr(),
                )
            };
        };
        let mut len = 0usize.to_ne_bytes();
        fill(&mut len);
        let mut bytes = vec![0; usize::from_ne_bytes(len)];
        bytes.chunks_mut(LARGEST_ROUND as usize).for_each(fill);
        bytes
    }

    fn announce(&self, outgoing: &[(usize, u64)]) -> Vec<(usize, u64)> {
        self.announce_sparsely(outgoing)
    }

    fn swap(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]) {
        self.swap_in_rounds(outgoing, incoming);
    }

    fn shared_bytes(&self, len: usize, fill: &mut dyn FnMut(&mut [u8])) -> Option<SharedBytes> {
        self.share_through_window(len, fill)
    }

    fn common(&self) -> &CommState {
        &self.common
    }

    fn mpi(&self) -> Option<&Mpi> {
        Some(self)
    }
}

/// An owned set of MPI hints.
pub(crate) struct Info {
    raw: MPI_Info,
}

impl Info {
    /// `Options` has checked the lengths of the hints.
    pub fn new(hints: &BTreeMap<String, String>) -> Self {
        // SAFETY: MPI is running, and copies the NUL-terminated strings.
        unsafe {
            let mut info = Self { raw: ffi::RSMPI_INFO_NULL };
            ffi::MPI_Info_create(&mut info.raw);
            for (name, value) in hints {
                let [name, value] =
                    [name, value].map(|text| CString::new(text.as_str()).unwrap_or_default());
                ffi::MPI_Info_set(info.raw, name.as_ptr(), value.as_ptr());
            }
            info
        }
    }

    pub fn raw(&self) -> MPI_Info {
        self.raw
    }

    /// The hints that MPI-IO says are in force for a file.
    ///
    /// # Safety
    /// `file` is open.
    #[cfg(feature = "mpi")]
    pub unsafe fn in_force(file: ffi::MPI_File) -> Result<BTreeMap<String, String>> {
        // SAFETY: the file is open, and the output is a local.
        unsafe {
            let mut raw = ffi::RSMPI_INFO_NULL;
            check(ffi::MPI_File_get_info(file, &mut raw), "has hints that cannot be read")?;
            let owned = Self { raw };
            Ok(Self::entries(owned.raw))
        }
    }

    /// # Safety
    /// `info` is live, or `MPI_INFO_NULL`.
    #[cfg(any(feature = "mpi", feature = "c-library"))]
    pub unsafe fn entries(info: MPI_Info) -> BTreeMap<String, String> {
        const LONGEST: usize = 1024;
        let mut hints = BTreeMap::new();
        let mut count = 0;
        // SAFETY: the buffers are longer than MPI's keys and than the value length that is asked for.
        unsafe {
            if info != ffi::RSMPI_INFO_NULL {
                ffi::MPI_Info_get_nkeys(info, &mut count);
            }
            for index in 0..count {
                let mut name = [0u8; LONGEST];
                let mut value = [0u8; LONGEST];
                let mut found = 0;
                let name_start: *mut std::ffi::c_char = name.as_mut_ptr().cast();
                ffi::MPI_Info_get_nthkey(info, index, name_start);
                ffi::MPI_Info_get(
                    info,
                    name_start,
                    LONGEST as c_int - 1,
                    value.as_mut_ptr().cast(),
                    &mut found,
                );
                hints.insert(text_of(&name), text_of(&value));
            }
        }
        hints
    }
}

impl Drop for Info {
    fn drop(&mut self) {
        // SAFETY: the object is ours, and lives only within a call, while MPI is running.
        unsafe { ffi::MPI_Info_free(&mut self.raw) };
    }
}
