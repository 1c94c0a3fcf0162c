//! When and why this rank leaves its communicators, and how it waits for the others.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use mpi::ffi;
use parking_lot::Mutex;

use super::channel::{AgreementChannel, LONGEST_CAUSE};
use super::{InMpi, at_finalize};
use crate::error::{Error, ErrorKind, Result, shortened};
use crate::storage::Watchdog;

/// How long a rank that has failed waits for the others to leave, before it aborts the job.
const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

type SharedChannel = Arc<Mutex<AgreementChannel>>;

/// The channels of the communicators that are in use.
static OPEN: Mutex<Vec<SharedChannel>> = Mutex::new(Vec::new());
/// The channels that this rank has dropped, and some other rank may still have.
static CLOSING: Mutex<Vec<SharedChannel>> = Mutex::new(Vec::new());
static HAS_LEFT: AtomicBool = AtomicBool::new(false);
static HEARD_OF_DEPARTURE: AtomicBool = AtomicBool::new(false);

static LAST_PANIC: Mutex<Option<String>> = Mutex::new(None);

thread_local! {
    static AGREEMENTS: Cell<u64> = const { Cell::new(0) };
}

/// This rank's part in the agreements of one communicator. Dropping it says farewell.
pub(crate) struct Membership {
    channel: SharedChannel,
}

impl Membership {
    pub(super) fn new(channel: AgreementChannel) -> Self {
        static HOOKS: Once = Once::new();
        HOOKS.call_once(|| {
            at_finalize(leave_at_finalize);
            record_panics();
        });
        CLOSING.lock().retain(|channel| !channel.lock().all_have_left());
        let channel = Arc::new(Mutex::new(channel));
        OPEN.lock().push(channel.clone());
        Self { channel }
    }

    /// Replaces each value by the largest that any rank has, unless a rank has left.
    pub fn max(&self, values: &mut [i64]) -> Result<()> {
        let _in_mpi = InMpi::enter();
        AGREEMENTS.set(AGREEMENTS.get() + 1);
        self.channel.lock().max(values).inspect_err(|_| HEARD_OF_DEPARTURE.store(true, Relaxed))
    }

    /// The error that says which rank has left, if an agreement has shown that one has.
    pub fn departure(&self) -> Option<Error> {
        self.channel.lock().departure.clone()
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        OPEN.lock().retain(|channel| !Arc::ptr_eq(channel, &self.channel));
        if super::is_running() && !HAS_LEFT.load(Relaxed) {
            say_farewell(&self.channel, &reason("free the communicator"));
            CLOSING.lock().push(self.channel.clone());
        }
    }
}

/// How many agreements with other ranks this thread has begun.
#[cfg(any(feature = "c-library", feature = "bindings"))]
pub(crate) fn agreements() -> u64 {
    AGREEMENTS.get()
}

/// Whether a call has failed here because another rank had left.
pub(super) fn heard_of_departure() -> bool {
    HEARD_OF_DEPARTURE.load(Relaxed)
}

/// A panic's text is gone by the time that unwinding reaches `MPI_Finalize`.
fn record_panics() {
    if std::thread::panicking() {
        return;
    }
    let previous = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let text = panic.payload_as_str().unwrap_or("no message");
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        *LAST_PANIC.lock() = Some(format!("panicked{place}: {text}"));
        previous(panic);
    }));
}

/// Worded to follow "it" or "rank 3".
pub(crate) fn last_panic() -> String {
    LAST_PANIC.lock().clone().unwrap_or_else(|| "panicked".into())
}

/// Why this rank leaves, worded to follow "it". `action` is worded to follow "tried to".
pub(super) fn reason(action: &str) -> String {
    if std::thread::panicking() {
        return last_panic();
    }
    match Error::last() {
        Some(error) => format!("tried to {action}, and its last error was: {error}"),
        None => format!("tried to {action}"),
    }
}

pub(super) fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

fn say_farewell(channel: &SharedChannel, reason: &str) {
    let mut channel = channel.lock();
    let cause = shortened(format!("rank {} has left: it {reason}", channel.rank), LONGEST_CAUSE);
    let departure = Error::of_rank(ErrorKind::Mismatch, cause, channel.rank, host_name());
    channel.say_farewell(&departure);
}

/// Tells the ranks of all communicators that this one makes no more calls. Only the first call does.
///
/// It returns true once they have all left too, and they can then make calls together again.
/// It returns false if that takes longer than `patience`, and the job must then be aborted.
pub(super) fn leave(reason: &str, patience: Option<Duration>) -> bool {
    if HAS_LEFT.swap(true, Relaxed) {
        return true;
    }
    let mut waiting = OPEN.lock().clone();
    waiting.iter().for_each(|channel| say_farewell(channel, reason));
    waiting.append(&mut CLOSING.lock());
    let start = Instant::now();
    loop {
        waiting.retain(|channel| !channel.lock().all_have_left());
        if waiting.is_empty() {
            return true;
        }
        if patience.is_some_and(|patience| start.elapsed() > patience) {
            // MPI may still read the farewells.
            std::mem::forget(waiting);
            return false;
        }
        // Ranks that are still at work may need this core.
        std::thread::sleep(LONGEST_PAUSE.min(start.elapsed() / 8));
    }
}

/// Higher ranks wait longer, so that few of many failed ranks speak before the job ends.
pub(super) fn patience() -> Duration {
    // An abort takes a second, so the ranks after rank 0 wait at least that much longer.
    match world_rank().checked_ilog2() {
        None => PATIENCE,
        Some(doublings) => PATIENCE + Duration::from_millis(1500 + 500 * u64::from(doublings)),
    }
}

/// Returns once all ranks that share a communicator with this one have reached `MPI_Finalize`.
pub(crate) fn leave_at_finalize() {
    // A panic may have cut a call short. The others then wait where no farewell reaches them.
    let patience = std::thread::panicking().then(patience);
    let reason = reason("finalise MPI");
    if !leave(&reason, patience) {
        end_job(&format!("{reason}; other ranks have not stopped"));
    }
}

/// Prints what has happened, worded to follow "rank 3", and aborts all ranks.
pub(crate) fn end_job(event: &str) -> ! {
    let message = format!("rank {} on {} {event}; ending the job", world_rank(), host_name());
    Watchdog::end_job(message)
}

fn world_rank() -> u32 {
    let mut rank = 0;
    // SAFETY: MPI is running, and the output is a local.
    unsafe { ffi::MPI_Comm_rank(ffi::RSMPI_COMM_WORLD, &mut rank) };
    rank as u32
}

pub(super) fn abort(status: i32) {
    if super::is_running() {
        // SAFETY: another thread may be inside MPI, which not every thread level allows. But the
        // process ends right after this, whether the call works, blocks or crashes.
        unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, status) };
    }
}
