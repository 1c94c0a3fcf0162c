//! The watchdog: a thread that speaks when a blocking call on a file makes no progress.
//!
//! It calls neither MPI nor HDF5, since the rank that it watches may be stuck inside them.

mod abort;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::{Error, warn};
use crate::options::{OnStall, Options};

/// How many ranks of a host may warn about one file, if they have stalled or failed.
const STALLED_SPEAKERS: usize = 4;
/// Likewise, if they only wait for others.
const WAITING_SPEAKERS: usize = 1;
/// Enough for the program's warning hook, which may be Python code. Unused pages cost nothing.
const STACK_SIZE: usize = 2 << 20;
/// `EX_IOERR`.
const ABORT_STATUS: i32 = 74;

/// What a rank is blocked in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Io(&'static str),
    /// A collective call of another library, in which a rank may be working or waiting.
    #[cfg_attr(not(feature = "hdf5"), allow(dead_code))]
    Collective(&'static str),
    Waiting,
    Exchanging,
}

/// What a rank has spent on a file: seconds, and counts that a share of may be taken.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Usage {
    pub waiting: f64,
    pub exchanging: f64,
    pub io: f64,
    pub requests: f64,
    pub opens: f64,
}

impl Usage {
    pub fn seconds(&self) -> f64 {
        self.waiting + self.exchanging + self.io
    }

    pub fn plus(&self, other: &Self, times: f64) -> Self {
        let sum = |part: fn(&Self) -> f64| part(self) + times * part(other);
        Self {
            waiting: sum(|usage| usage.waiting),
            exchanging: sum(|usage| usage.exchanging),
            io: sum(|usage| usage.io),
            requests: sum(|usage| usage.requests),
            opens: sum(|usage| usage.opens),
        }
    }
}

/// One rank's view of one file. Clones share it, and the last one stops the thread.
#[derive(Clone)]
pub(crate) struct Watchdog {
    owner: Arc<Owner>,
}

struct Owner {
    shared: Arc<Shared>,
    /// Started once there is a timeout.
    thread: OnceLock<Option<JoinHandle<()>>>,
}

struct Shared {
    /// Empty for calls that have no file.
    file: String,
    /// Ranks of one host find each other by it.
    key: u64,
    rank: usize,
    host: String,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    timeout: Option<Duration>,
    on_stall: OnStall,
    retries: u32,
    call: String,
    node: String,
    temporary: Option<Arc<Path>>,
    /// The blocking calls under way, oldest first.
    blocked: Vec<BlockingCall>,
    serial: u64,
    /// Once a rank has spoken of a failure, it keeps its slot.
    slot: Option<WarningSlot>,
    ended: bool,
    /// Whether the thread is giving a warning, and so may be in the program's hook.
    is_warning: bool,
    usage: Usage,
}

#[derive(Clone, Copy)]
struct BlockingCall {
    serial: u64,
    phase: Phase,
    since: Instant,
}

impl Watchdog {
    pub fn start(path: &Path, rank: usize, host: &str, options: &Options) -> Self {
        Self::new(path.display().to_string(), std::path::absolute(path).ok(), rank, host, options)
    }

    /// For calls that have no file, such as those of a mesh.
    pub fn without_file(rank: usize, host: &str, options: &Options) -> Self {
        // A job's ranks on one host have the same parent.
        Self::new(String::new(), std::os::unix::process::parent_id(), rank, host, options)
    }

    fn new(file: String, key: impl Hash, rank: usize, host: &str, options: &Options) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let shared = Arc::new(Shared {
            file,
            key: hasher.finish(),
            rank,
            host: host.to_owned(),
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        let watch = Self { owner: Arc::new(Owner { shared, thread: OnceLock::new() }) };
        watch.configure(options);
        watch
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.owner.shared.state.lock()
    }

    pub fn configure(&self, options: &Options) {
        let mut state = self.state();
        state.timeout = options.stall_timeout;
        state.on_stall = options.on_stall;
        state.retries = options.retries;
        drop(state);
        self.owner.shared.changed.notify_one();
        if options.stall_timeout.is_some() {
            self.owner.thread.get_or_init(|| {
                let watched = self.owner.shared.clone();
                std::thread::Builder::new()
                    .name("parcgns-watch".into())
                    .stack_size(STACK_SIZE)
                    .spawn(move || watched.watch_for_stalls())
                    .inspect_err(|cause| warn(format_args!("there will be no watchdog: {cause}")))
                    .ok()
            });
        }
    }

    /// Options that would make a watchdog treat stalls as this one does.
    pub fn stall_options(&self) -> Options {
        let state = self.state();
        Options { stall_timeout: state.timeout, on_stall: state.on_stall, ..Options::default() }
    }

    /// Gives an abort the means to have the launcher end all ranks, with an exit status.
    #[cfg(feature = "mpi-direct")]
    pub fn end_jobs_with(tell_launcher: fn(i32)) {
        abort::set_launcher(tell_launcher);
    }

    /// Prints a message, removes this process's temporary files, and aborts all ranks.
    #[cfg(feature = "mpi-direct")]
    pub fn end_job(message: String) -> ! {
        abort::end_job(Some(message), libc::EXIT_FAILURE)
    }

    pub fn usage(&self) -> Usage {
        self.state().usage
    }

    pub fn count(&self, counter: fn(&mut Usage) -> &mut f64) {
        *counter(&mut self.state().usage) += 1.0;
    }

    pub fn retries(&self) -> u32 {
        self.state().retries
    }

    /// `call` is worded to follow "tried to".
    pub fn begin_call(&self, call: &str) {
        // Messages say "the call to write", and likewise "the call to cgp_close".
        let call = call.strip_prefix("call ").unwrap_or(call);
        let mut state = self.state();
        call.lines().next().unwrap_or("").clone_into(&mut state.call);
        state.node.clear();
    }

    pub fn at_node(&self, path: &str) {
        path.clone_into(&mut self.state().node);
    }

    /// The file to remove before the process is ended.
    pub fn guard_temporary(&self, path: &Path) {
        self.state().temporary = Some(abort::guard_temporary(path));
    }

    pub fn unguard_temporary(&self) {
        self.state().temporary = None;
    }

    /// Runs a call that may block. Such calls do not nest, and the end of one is progress.
    pub fn during<T>(&self, phase: Phase, call: impl FnOnce() -> T) -> T {
        struct Leave<'w> {
            watch: &'w Watchdog,
            serial: u64,
        }
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                let State { blocked, usage, .. } = &mut *self.watch.state();
                for BlockingCall { phase, since, .. } in
                    blocked.extract_if(.., |call| call.serial == self.serial)
                {
                    *match phase {
                        Phase::Io(_) | Phase::Collective(_) => &mut usage.io,
                        Phase::Waiting => &mut usage.waiting,
                        Phase::Exchanging => &mut usage.exchanging,
                    } += since.elapsed().as_secs_f64();
                }
            }
        }
        let mut state = self.state();
        state.serial += 1;
        let serial = state.serial;
        let _leave = Leave { watch: self, serial };
        state.blocked.push(BlockingCall { serial, phase, since: Instant::now() });
        drop(state);
        call()
    }

    /// Prints a failure at once, on a few ranks a host, with what follows from it.
    pub fn tell(&self, error: &Error, consequence: std::fmt::Arguments<'_>) {
        let shared = &self.owner.shared;
        let mut state = self.state();
        state.slot =
            state.slot.take().or_else(|| WarningSlot::take(shared.key, "failed", STALLED_SPEAKERS));
        if state.slot.is_some() {
            let error = if state.node.is_empty() {
                error.clone()
            } else {
                error.clone().at_node(&state.node)
            };
            // Printing may block, and the thread must still be able to end the job.
            drop(state);
            warn(format_args!(
                "{}; {consequence}",
                error.in_file(&shared.file).on_rank(shared.rank, &shared.host)
            ));
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.ended = true;
        // The hook may be waiting for this thread, or may be what drops the file.
        let can_wait = !state.is_warning;
        drop(state);
        self.shared.changed.notify_one();
        if can_wait {
            let _ = self.thread.take().flatten().map(JoinHandle::join);
        }
    }
}

/// A stall that has been noticed, and this rank's slot if it has spoken of it.
struct Stall {
    serial: u64,
    slot: Option<WarningSlot>,
}

impl Phase {
    fn is_waiting(self) -> bool {
        matches!(self, Self::Waiting | Self::Exchanging)
    }
}

/// Lets the rank go on meanwhile, however long the program's hook takes.
fn warn_unlocked(state: &mut MutexGuard<'_, State>, message: String) {
    state.is_warning = true;
    MutexGuard::unlocked(state, || warn(message));
    state.is_warning = false;
}

impl Shared {
    fn watch_for_stalls(&self) {
        let mut state = self.state.lock();
        let mut stall: Option<Stall> = None;
        while !state.ended {
            let Some(timeout) = state.timeout else {
                self.changed.wait(&mut state);
                continue;
            };
            let oldest = state.blocked.first().copied();
            let past =
                stall.take_if(|stall| oldest.is_none_or(|oldest| oldest.serial != stall.serial));
            if past.is_some_and(|past| past.slot.is_some()) {
                let Self { rank, host, .. } = self;
                warn_unlocked(
                    &mut state,
                    self.about_file(format!("rank {rank} on {host} is going on again")),
                );
                continue;
            }
            // The rank that is stuck should be heard before those that wait for it.
            if let Some(BlockingCall { serial, phase, since }) = oldest
                && stall.is_none()
                && since.elapsed() >= timeout * if phase.is_waiting() { 2 } else { 1 }
            {
                let slot = if phase.is_waiting() {
                    WarningSlot::take(self.key, "waiting", WAITING_SPEAKERS)
                } else {
                    WarningSlot::take(self.key, "stalled", STALLED_SPEAKERS)
                };
                let report = slot.is_some().then(|| self.report(&state, phase, since.elapsed()));
                if state.on_stall == OnStall::Abort {
                    // The state stays locked, so a call that returns now cannot go on to commit.
                    abort::end_job(report, ABORT_STATUS);
                }
                stall = Some(Stall { serial, slot });
                if let Some(report) = report {
                    warn_unlocked(&mut state, report);
                }
                continue;
            }
            self.changed.wait_for(
                &mut state,
                (timeout / 8).clamp(Duration::from_millis(1), Duration::from_secs(10)),
            );
        }
    }

    fn report(&self, state: &State, phase: Phase, waited: Duration) -> String {
        let Self { rank, host, .. } = self;
        let seconds = waited.as_secs_f64();
        let call = &state.call;
        let node =
            if state.node.is_empty() { String::new() } else { format!(" at {}", state.node) };
        let stalled = |what: &str| {
            format!(
                "rank {rank} on {host} has stalled for {seconds:.1} s{node}, {what}, in the call to {call}"
            )
        };
        let finding = match phase {
            Phase::Io(what) => stalled(what),
            Phase::Collective(what) => stalled(what) + "; it may only be waiting for another rank",
            Phase::Waiting | Phase::Exchanging => format!(
                "another rank has stalled in the call to {call}, or has not made it, or the network is \
                 cut; rank {rank} on {host} has only been waiting for the others, for {seconds:.1} s"
            ),
        };
        let next = match state.on_stall {
            OnStall::Abort => "ending the process, as on_stall=abort asks",
            _ => "still waiting; on_stall=abort would end the job",
        };
        self.about_file(format!("{finding}; {next}"))
    }

    fn about_file(&self, message: String) -> String {
        if self.file.is_empty() { message } else { format!("{}: {message}", self.file) }
    }
}

/// The right to speak, which only a few processes of a host hold at a time.
///
/// It is a name in the kernel's abstract socket space, which needs no file and no cleanup.
struct WarningSlot(#[expect(dead_code, reason = "holding it is its use")] Option<UnixDatagram>);

impl WarningSlot {
    #[cfg(target_os = "linux")]
    fn take(key: u64, topic: &str, speakers: usize) -> Option<Self> {
        use std::os::linux::net::SocketAddrExt;
        (0..speakers).find_map(|slot| {
            let name = std::os::unix::net::SocketAddr::from_abstract_name(format!(
                "parcgns-{key:x}-{topic}-{slot}"
            ));
            match name.and_then(|name| UnixDatagram::bind_addr(&name)) {
                Err(cause) if cause.kind() == std::io::ErrorKind::AddrInUse => None,
                bound => Some(Self(bound.ok())),
            }
        })
    }

    #[cfg(not(target_os = "linux"))]
    fn take(_: u64, _: &str, _: usize) -> Option<Self> {
        Some(Self(None))
    }
}
