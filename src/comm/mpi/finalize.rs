//! What the library does when `MPI_Finalize` begins.
//!
//! MPI then deletes the attributes of `MPI_COMM_SELF`, last set first. libhdf5 and ROMIO shut down
//! that way, each with an attribute that it sets when it starts. We must come before both, so all
//! our hooks share one attribute, which is set anew whenever either may have started.

use std::ffi::{c_int, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use mpi::ffi::{self, MPI_Comm};
use parking_lot::Mutex;

use super::{SUCCESS, never_copy};

static HOOKS: Mutex<Vec<fn()>> = Mutex::new(Vec::new());
/// The attribute's key, once it is set.
static KEY: Mutex<Option<c_int>> = Mutex::new(None);
/// The attribute's value. If an older one is deleted, that is not `MPI_Finalize`.
static GENERATION: AtomicUsize = AtomicUsize::new(0);
static IS_FINALIZING: AtomicBool = AtomicBool::new(false);

/// Runs `hook` once when `MPI_Finalize` begins, before the earlier ones. MPI is running.
///
/// MPI, libhdf5 and all open files can still be used then.
pub(crate) fn at_finalize(hook: fn()) {
    HOOKS.lock().push(hook);
    rearm_finalize_hooks();
}

/// Puts our hooks before those of all libraries that have started so far. MPI is running.
pub(crate) fn rearm_finalize_hooks() {
    if IS_FINALIZING.load(SeqCst) {
        return;
    }
    let mut key = KEY.lock();
    let generation = GENERATION.fetch_add(1, SeqCst) + 1;
    // SAFETY: the callbacks have the signatures that MPI defines, and the value is only a number.
    unsafe {
        if let Some(key) = *key {
            ffi::MPI_Comm_delete_attr(ffi::RSMPI_COMM_SELF, key);
        }
        let key = *key.get_or_insert_with(|| {
            let mut key = 0;
            ffi::MPI_Comm_create_keyval(Some(never_copy), Some(on_delete), &mut key, null_mut());
            key
        });
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, without_provenance_mut(generation));
    }
}

/// For libhdf5's files that do not use MPI, which any thread may open. It calls MPI at most once.
#[cfg(feature = "hdf5")]
pub(crate) fn note_libhdf5_started() {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    // A hook that is registered later comes before libhdf5's anyway.
    if !HAS_STARTED.swap(true, SeqCst) && !HOOKS.lock().is_empty() && super::is_running() {
        rearm_finalize_hooks();
    }
}

extern "C" fn on_delete(_: MPI_Comm, _: c_int, generation: *mut c_void, _: *mut c_void) -> c_int {
    if generation.addr() == GENERATION.load(SeqCst) {
        IS_FINALIZING.store(true, SeqCst);
        // No hook runs under the lock, since it may register another.
        std::iter::from_fn(|| HOOKS.lock().pop()).for_each(|hook| hook());
        // One of the hooks has waited for all ranks.
        #[cfg(feature = "mpi")]
        crate::comm::deferred::close_all();
    }
    SUCCESS
}
