//! Runs a call of the crate without the GIL, and turns its errors and warnings into Python's.
//!
//! Every call goes through here. So no thread waits for a lock of the crate while it has the GIL.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::sync::{Arc, OnceLock};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use parcgns::bindings::{self, Interruption};
use parking_lot::Mutex;
use pyo3::prelude::*;

/// How long a call goes on before it lets Python handle signals.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();

thread_local! {
    /// The warnings of this thread's call. It is `None` outside a call.
    static WARNINGS: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
    static IS_IN_SIGNAL_HANDLER: Cell<bool> = const { Cell::new(false) };
    static PROCESS_OF_WORKERS: Cell<u32> = const { Cell::new(0) };
}

pub enum Failure {
    Crate(parcgns::Error),
    /// A mistake that the crate has not seen, with the kind of error that it would be there.
    Refused(parcgns::ErrorKind, String),
}

pub type Outcome<T> = Result<T, Failure>;

impl From<parcgns::Error> for Failure {
    fn from(error: parcgns::Error) -> Self {
        Self::Crate(error)
    }
}

pub fn refused(message: impl Into<String>) -> Failure {
    Failure::Refused(parcgns::ErrorKind::InvalidArgument, message.into())
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| {
            let make = py.import("parcgns.errors")?.getattr("_of_kind")?;
            match &failure {
                Failure::Refused(kind, message) => make.call1((format!("{kind:?}"), message)),
                Failure::Crate(error) => {
                    let kind = format!("{:?}", error.kind());
                    let (file, node) = (error.file(), error.node());
                    make.call1((kind, error.to_string(), file, node, error.rank(), error.os_code()))
                }
            }
            .map(PyErr::from_value)
        })
        .unwrap_or_else(|unforeseen| unforeseen)
    }
}

/// Sets up what all calls share.
pub fn prepare() {
    FIRST_PROCESS.get_or_init(std::process::id);
    parcgns::set_warning_hook(|message| {
        let keep = |warnings: &RefCell<Option<Vec<String>>>| {
            warnings.borrow_mut().as_mut().map(|warnings| warnings.push(message.into()))
        };
        // A watchdog speaks while the call is stuck, so its words cannot wait for the end.
        if WARNINGS.try_with(keep).ok().flatten().is_none() {
            let _ =
                std::io::stderr().write_all(format!("parcgns: warning: {message}\n").as_bytes());
        }
    });
}

/// Takes a lock. A signal handler must not wait for one, since the call below it may hold it.
pub fn lock<G>(at_once: impl FnOnce() -> Option<G>, waiting: impl FnOnce() -> G) -> Outcome<G> {
    if !IS_IN_SIGNAL_HANDLER.get() {
        return Ok(waiting());
    }
    at_once().ok_or_else(|| {
        let message = "a signal handler cannot use a file while a call on it is under way";
        Failure::Refused(parcgns::ErrorKind::Busy, message.into())
    })
}

struct Signals {
    caller: ThreadId,
    last_poll: Mutex<Instant>,
    raised: Mutex<Option<PyErr>>,
}

impl Signals {
    fn must_stop(&self) -> bool {
        if self.raised.lock().is_some() {
            return true;
        }
        if std::thread::current().id() != self.caller
            || self.last_poll.lock().elapsed() < POLL_INTERVAL
        {
            return false;
        }
        let was_in_handler = IS_IN_SIGNAL_HANDLER.replace(true);
        let raised = Python::attach(|py| py.check_signals()).err();
        IS_IN_SIGNAL_HANDLER.set(was_in_handler);
        *self.last_poll.lock() = Instant::now();
        let must_stop = raised.is_some();
        *self.raised.lock() = raised;
        must_stop
    }
}

/// Runs a call that Ctrl-C can stop.
pub fn run<T: Send>(py: Python<'_>, call: impl FnOnce() -> Outcome<T> + Send) -> PyResult<T> {
    let signals = Signals {
        caller: std::thread::current().id(),
        last_poll: Mutex::new(Instant::now()),
        raised: Mutex::default(),
    };
    run_with(py, Some(Arc::new(signals)), call)
}

/// Runs a call that must not be cut short, such as a commit.
pub fn run_to_end<T: Send>(
    py: Python<'_>,
    call: impl FnOnce() -> Outcome<T> + Send,
) -> PyResult<T> {
    run_with(py, None, call)
}

fn run_with<T: Send>(
    py: Python<'_>,
    signals: Option<Arc<Signals>>,
    call: impl FnOnce() -> Outcome<T> + Send,
) -> PyResult<T> {
    let (mut call, mut result) = (Some(call), None);
    run_once(py, signals, &mut || {
        result = call.take().map(|call| call()).transpose()?;
        Ok(())
    })?;
    Ok(result.expect("the call has run"))
}

/// This is not generic, so it is compiled once.
fn run_once(
    py: Python<'_>,
    signals: Option<Arc<Signals>>,
    call: &mut (dyn FnMut() -> Outcome<()> + Send),
) -> PyResult<()> {
    let process = std::process::id();
    if FIRST_PROCESS.get() != Some(&process) && PROCESS_OF_WORKERS.replace(process) != process {
        bindings::renew_workers();
    }
    let interruption =
        signals.clone().map(|signals| Arc::new(move || signals.must_stop()) as Interruption);
    let agreements_before = bindings::agreements();
    let outer_warnings = WARNINGS.replace(Some(Vec::new()));
    let outcome = py.detach(|| bindings::interruptible(interruption, call));
    let warnings = WARNINGS.replace(outer_warnings).unwrap_or_default();

    let is_shared =
        matches!(outcome, Err(Failure::Crate(_))) && bindings::agreements() > agreements_before;
    let raised = signals.and_then(|signals| signals.raised.lock().take());
    let warned = warnings.iter().try_for_each(|message| {
        py.import("parcgns.errors")?.call_method1("_warn", (message,)).map(drop)
    });
    let Some(error) = raised.or_else(|| outcome.err().map(PyErr::from)) else { return warned };
    if is_shared {
        error.value(py).setattr("_is_known_to_all_ranks", true)?;
    }
    Err(error)
}

/// Something that only the process that made it may end.
///
/// A forked child would otherwise remove its parent's temporary file, or wait for threads that it lacks.
pub struct OfProcess<T> {
    value: Option<T>,
    process: u32,
}

impl<T> OfProcess<T> {
    pub fn new(value: Option<T>) -> Self {
        Self { value, process: std::process::id() }
    }

    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    pub fn get(&self) -> Option<&T> {
        self.value.as_ref()
    }

    /// Nothing in a forked child.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        if self.is_inherited() { None } else { self.value.as_mut() }
    }

    /// In a forked child, the value is forgotten instead.
    pub fn take(&mut self) -> Option<T> {
        let value = self.value.take();
        if self.is_inherited() {
            std::mem::forget(value);
            return None;
        }
        value
    }
}

impl<T> Drop for OfProcess<T> {
    fn drop(&mut self) {
        self.take();
    }
}
