//! What keeps the program's threads within MPI's rules.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use mpi::Threading;
use mpi::ffi::{self, MPI_Comm};
use parking_lot::{Condvar, Mutex};

use crate::error::warn;

/// The name that MPI's standard gives a thread level.
pub(crate) fn thread_level_name(level: Threading) -> &'static str {
    match level {
        Threading::Single => "MPI_THREAD_SINGLE",
        Threading::Funneled => "MPI_THREAD_FUNNELED",
        Threading::Serialized => "MPI_THREAD_SERIALIZED",
        Threading::Multiple => "MPI_THREAD_MULTIPLE",
    }
}

static THREADS_IN_MPI: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// How many [`InMpi`] this thread has.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// A thread's stay in a collective call.
pub(crate) struct InMpi(());

impl InMpi {
    /// Warns, once in a process, if the thread level does not allow the call. MPI is running.
    pub fn enter() -> Self {
        static LEVEL: OnceLock<Threading> = OnceLock::new();
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        let is_outermost = DEPTH.replace(DEPTH.get() + 1) == 0;
        let has_company = is_outermost && THREADS_IN_MPI.fetch_add(1, Relaxed) > 0;
        let level = *LEVEL.get_or_init(mpi::environment::threading_support);
        let breach = match level {
            Threading::Single | Threading::Funneled if !is_main_thread() => Some(
                "from a thread that did not start MPI, which needs MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE",
            ),
            Threading::Serialized if has_company => {
                Some("from two threads at once, which needs MPI_THREAD_MULTIPLE")
            }
            _ => None,
        };
        if let Some(breach) = breach
            && !HAS_WARNED.swap(true, Relaxed)
        {
            let level = thread_level_name(level);
            warn(format_args!("a collective call is made {breach}, but MPI has {level}"));
        }
        Self(())
    }
}

impl Drop for InMpi {
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get() - 1) == 1 {
            THREADS_IN_MPI.fetch_sub(1, Relaxed);
        }
    }
}

fn is_main_thread() -> bool {
    let mut is_main = 0;
    // SAFETY: any thread may ask this at any level, and the output is a local.
    unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
    is_main != 0
}

/// The communicators that have a [`CommunicatorLock`], by their Fortran handles.
static LOCKED: Mutex<Vec<ffi::RSMPI_Fint>> = Mutex::new(Vec::new());
static UNLOCKED: Condvar = Condvar::new();

/// Keeps our other threads off one of the program's communicators, and off no other.
///
/// MPI forbids two collective calls at once on a communicator, even on one of a single rank.
pub(super) struct CommunicatorLock {
    number: ffi::RSMPI_Fint,
}

impl CommunicatorLock {
    /// `communicator` is live.
    pub fn take(communicator: MPI_Comm) -> Self {
        // SAFETY: the communicator is live.
        let number = unsafe { ffi::RSMPI_Comm_c2f(communicator) };
        let mut locked = LOCKED.lock();
        UNLOCKED.wait_while(&mut locked, |locked| locked.contains(&number));
        locked.push(number);
        Self { number }
    }
}

impl Drop for CommunicatorLock {
    fn drop(&mut self) {
        LOCKED.lock().retain(|&number| number != self.number);
        UNLOCKED.notify_all();
    }
}
