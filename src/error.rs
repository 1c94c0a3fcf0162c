//! The one error type: a stable kind, a cause, and where it happened.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong. Kinds are stable; the wording of messages is not.
// `parcgns.h` numbers them in this order, so a new one goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or node does not exist.
    NotFound,
    /// A node of that name exists already.
    AlreadyExists,
    /// The file is not a CGNS file at all.
    NotCgns,
    /// The container is truncated or corrupt.
    Damaged,
    /// A link's target is missing, unreadable or part of a cycle.
    BrokenLink,
    /// A node does not hold what the standard says it must.
    InvalidNode,
    /// An argument cannot be used.
    InvalidArgument,
    /// A setting is unknown, or its value cannot be used.
    InvalidOption,
    /// A value does not fit the type it is converted to.
    Conversion,
    /// The ranks made different collective calls, or passed different names or sizes, or one has left.
    Mismatch,
    /// The file was replaced or resized after it was opened.
    Changed,
    /// The input is past a documented limit, or past the memory available.
    Limit,
    /// The file or the request needs something that this build cannot do.
    Unsupported,
    /// The operating system, MPI or HDF5 reported a failure.
    Io,
    /// Values differ from those that their checksums were made of.
    Checksum,
    /// A part of an array was never written.
    Incomplete,
    /// The standard allows no such node in that place.
    Misplaced,
    /// Another writer has the file open.
    Busy,
}

/// A failure, with its cause and its place. A collective call returns the same one on all ranks.
///
/// ```
/// let error = parcgns::Reader::open_serial("missing.cgns").unwrap_err();
/// assert_eq!(error.kind(), parcgns::ErrorKind::NotFound);
/// assert_eq!(error.file(), Some("missing.cgns"));
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<Context>);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Context {
    kind: ErrorKind,
    /// Worded to follow the node's path, as in "has no child ...".
    cause: String,
    file: Option<String>,
    node: Option<String>,
    /// The child of `node` that the cause keeps from being read.
    lost_child: Option<String>,
    origin: Option<(usize, String)>,
}

thread_local! {
    /// What a rank that leaves tells the others.
    static LAST: RefCell<Option<Error>> = const { RefCell::new(None) };
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.context().kind
    }

    /// What went wrong, without the file, the node and the rank. It is worded to follow the name
    /// of the node or the file, and the wording may change.
    ///
    /// ```no_run
    /// if let Err(error) = parcgns::Reader::open_serial("wing.cgns") {
    ///     eprintln!("the mesh {}", error.cause());
    /// }
    /// ```
    pub fn cause(&self) -> &str {
        &self.context().cause
    }

    /// The `errno` of the system call that failed, on the [`rank`](Self::rank) that made it.
    ///
    /// It is `None` if no system call failed, or if MPI-IO did not pass the number on.
    ///
    /// ```no_run
    /// # let out = parcgns::Writer::create(&parcgns::Serial, "flow.cgns")?;
    /// if let Err(error) = out.commit() {
    ///     let system = error.os_code().map(std::io::Error::from_raw_os_error);
    ///     let is_full = system.is_some_and(|cause| cause.kind() == std::io::ErrorKind::StorageFull);
    /// }
    /// # Ok::<(), parcgns::Error>(())
    /// ```
    pub fn os_code(&self) -> Option<i32> {
        // The number is kept as `io::Error` prints it, so any error that quotes a cause has it too.
        let (_, after) = self.context().cause.rsplit_once(" (os error ")?;
        after.split_once(')')?.0.parse().ok()
    }

    /// The file, as it was named when it was opened.
    pub fn file(&self) -> Option<&str> {
        self.context().file.as_deref()
    }

    /// The path of the node at or under which the cause lies.
    pub fn node(&self) -> Option<&str> {
        self.context().node.as_deref()
    }

    /// The lowest rank that met the failure, if it arose in a call that moves or creates data.
    pub fn rank(&self) -> Option<usize> {
        self.context().origin.as_ref().map(|(rank, _)| *rank)
    }

    /// The host of [`rank`](Self::rank).
    pub fn host(&self) -> Option<&str> {
        self.context().origin.as_ref().map(|(_, host)| host.as_str())
    }

    fn context(&self) -> &Context {
        let Self(context) = self;
        context
    }

    fn context_mut(&mut self) -> &mut Context {
        let Self(context) = self;
        context
    }

    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Context {
            kind,
            cause: cause.into(),
            file: None,
            node: None,
            lost_child: None,
            origin: None,
        }))
        .remembered()
    }

    /// An error for other ranks, which does not count as this one's last.
    #[cfg(feature = "mpi-direct")]
    pub(crate) fn of_rank(kind: ErrorKind, cause: String, rank: usize, host: String) -> Self {
        let origin = Some((rank, host));
        Self(Box::new(Context { kind, cause, file: None, node: None, lost_child: None, origin }))
    }

    /// Makes this the thread's last error. Making an error, or giving it a place, does so too.
    pub(crate) fn remembered(self) -> Self {
        // The thread may be ending.
        let _ = LAST.try_with(|last| last.replace(Some(self.clone())));
        self
    }

    #[cfg(feature = "mpi-direct")]
    pub(crate) fn last() -> Option<Self> {
        LAST.try_with(|last| last.borrow().clone()).ok().flatten()
    }

    /// Replaces the thread's last error.
    #[cfg(feature = "c-library")]
    pub(crate) fn set_last(error: Option<Self>) {
        let _ = LAST.try_with(|last| last.replace(error));
    }

    pub(crate) fn io(action: impl fmt::Display, error: &std::io::Error) -> Self {
        let missing = error.kind() == std::io::ErrorKind::NotFound;
        let kind = if missing { ErrorKind::NotFound } else { ErrorKind::Io };
        Self::new(kind, format!("{action}: {error}"))
    }

    pub(crate) fn lost_child(&self) -> Option<&str> {
        self.context().lost_child.as_deref()
    }

    pub(crate) fn losing(mut self, child: String) -> Self {
        self.context_mut().lost_child = Some(child);
        self
    }

    pub(crate) fn followed_by(mut self, consequence: fmt::Arguments<'_>) -> Self {
        self.context_mut().cause += &format!("; {consequence}");
        self
    }

    // The innermost context is the most exact, so none of these replaces an earlier one.
    pub(crate) fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.context_mut().file.get_or_insert_with(|| file.to_string());
        self.remembered()
    }

    pub(crate) fn at_node(mut self, path: impl Into<String>) -> Self {
        self.context_mut().node.get_or_insert_with(|| path.into());
        self.remembered()
    }

    pub(crate) fn on_rank(mut self, rank: usize, host: &str) -> Self {
        self.context_mut().origin.get_or_insert_with(|| (rank, host.to_owned()));
        self.remembered()
    }
}

impl fmt::Display for Context {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(out, "{}: ", printable(file))?;
        }
        if let Some(node) = &self.node {
            write!(out, "{} ", printable(node))?;
        }
        out.write_str(&printable(&self.cause))?;
        match &self.origin {
            Some((rank, host)) => write!(out, " (rank {rank} on {})", printable(host)),
            None => Ok(()),
        }
    }
}

// `main` and `unwrap` print this form, so it is the readable one too.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($cause:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($cause)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($cause:tt)+) => {
        if !$condition {
            return Err($crate::error::error!($kind, $($cause)+));
        }
    };
}

pub(crate) use {ensure, error};

/// Escapes control characters, so that text from a file cannot drive a terminal.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return Cow::Borrowed(text);
    }
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    Cow::Owned(text.chars().map(escape).collect())
}

/// Cuts the middle out of a message of `room` bytes or more, since its end holds the cause and the rank.
#[cfg(any(feature = "mpi-direct", feature = "c-library"))]
pub(crate) fn shortened(mut message: String, room: usize) -> String {
    let kept = room / 2 - 8;
    if message.len() >= room {
        let cut =
            message.floor_char_boundary(kept)..message.ceil_char_boundary(message.len() - kept);
        message.replace_range(cut, " ... ");
    }
    message
}

/// A "did you mean" clause for the candidate nearest to `word`, or nothing if none is near.
pub(crate) fn suggestion<S: AsRef<str>>(word: &str, known: impl IntoIterator<Item = S>) -> String {
    let word: String = word.to_lowercase().chars().take(64).collect();
    known
        .into_iter()
        .map(|known| (strsim::jaro_winkler(&word, &known.as_ref().to_lowercase()), known))
        .filter(|(likeness, _)| *likeness > 0.7)
        .min_by(|(one, _), (other, _)| other.total_cmp(one))
        .map(|(_, nearest)| format!("; did you mean {:?}?", nearest.as_ref()))
        .unwrap_or_default()
}

type WarningHook = Arc<dyn Fn(&str) + Send + Sync>;

static WARNING_HOOK: Mutex<Option<WarningHook>> = Mutex::new(None);

/// Sends this process's warnings to `hook`, in place of standard error or of an earlier hook.
///
/// The hook gets one line, without the prefix `parcgns: warning:`. Any thread may call it, also
/// the watchdog's while the program is stuck, and several may do so at once. It must not use the
/// file that a warning is about, or make collective calls.
///
/// A warning goes to standard error after all if the hook panics, or if the hook itself caused
/// it. The last words of a job that is being aborted go to both.
///
/// ```no_run
/// parcgns::set_warning_hook(|warning| println!("[mesh I/O] {warning}"));
/// ```
pub fn set_warning_hook(hook: impl Fn(&str) + Send + Sync + 'static) {
    // The earlier hook is dropped after the lock is released.
    let _earlier = WARNING_HOOK.lock().replace(Arc::new(hook));
}

/// Gives a warning to the program's hook, or else prints it.
pub(crate) fn warn(message: impl fmt::Display) {
    let message = message.to_string();
    if !call_warning_hook(&message) {
        print_warning(&message);
    }
}

/// Returns whether a hook has taken the warning.
pub(crate) fn call_warning_hook(message: &str) -> bool {
    thread_local! {
        static IS_IN_HOOK: Cell<bool> = const { Cell::new(false) };
    }
    let Some(hook) = WARNING_HOOK.lock().clone() else { return false };
    if IS_IN_HOOK.replace(true) {
        return false;
    }
    let outcome = catch_unwind(AssertUnwindSafe(|| hook(&printable(message))));
    IS_IN_HOOK.set(false);
    outcome.is_ok()
}

/// A closed standard error is no reason to stop a job.
pub(crate) fn print_warning(message: &str) {
    use std::io::Write;
    // One write, so that the lines of several ranks do not mix.
    let line = format!("parcgns: warning: {}\n", printable(message));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::Error;

    #[test]
    fn the_os_code_survives_rewording_and_agreement() {
        let full = Error::io("cannot be written", &std::io::Error::from_raw_os_error(libc::ENOSPC));
        let reworded = error!(Damaged, "has a child that {}, so it is lost", full.cause());
        let codes = crate::comm::simulated::on_ranks(3, |team| {
            let own = if team.rank() == 2 { Err(reworded.clone()) } else { Ok(()) };
            team.agree("write", own).unwrap_err().os_code()
        });
        assert_eq!(codes, [Some(libc::ENOSPC); 3]);
        assert_eq!(error!(Io, "has no place").os_code(), None);
    }

    #[test]
    fn message_gives_file_node_cause_and_rank_without_control_characters() {
        let error = error!(Damaged, "is odd").at_node("/Ba\x1b[2Jse").in_file("wing.cgns");
        let error = error.at_node("/outer").on_rank(3, "node017");
        assert_eq!(error.to_string(), "wing.cgns: /Ba\\u{1b}[2Jse is odd (rank 3 on node017)");
    }
}
