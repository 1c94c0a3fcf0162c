//! Writes that a thread carries out, in order, while the program goes on.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rangemap::RangeSet;

use super::buffers::{self, BUFFER_SIZE, Buffer};
use super::host_view::{Durability, HostView};
use crate::background::Background;
use crate::error::{Error, Result};

/// The thread shares a core with its rank, so it lets the rank finish copying first.
const HEAD_START: Duration = Duration::from_millis(10);

/// Values that the program has handed over, so that they need no copy.
pub(crate) type HandedOver = Arc<dyn OwnedBytes>;

pub(crate) trait OwnedBytes: Send + Sync {
    fn bytes(&self) -> &[u8];
}

impl<T: bytemuck::Pod + Send + Sync> OwnedBytes for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}

impl OwnedBytes for Buffer {
    fn bytes(&self) -> &[u8] {
        self.bytes()
    }
}

enum Job {
    /// The buffer holds the bytes of these parts of the file, end to end.
    Write(Buffer, Vec<Range<u64>>),
    WriteHandedOver {
        values: HandedOver,
        part: Range<usize>,
        offset: u64,
    },
    Reserve(Range<u64>),
    Close(Durability),
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    is_working: bool,
    /// The parts of the file that have ever been queued.
    queued: RangeSet<u64>,
    /// After a failure, all later jobs are dropped.
    failure: Option<Error>,
    /// Nothing if the thread should start at once.
    starts_at: Option<Instant>,
    /// Whether the rank has had to wait for memory, so that a head start would only cost time.
    is_behind: bool,
    has_ended: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub(crate) struct WriteQueue {
    shared: Arc<Shared>,
    memory_limit: u64,
    handed_over: Mutex<Option<HandedOver>>,
    _thread: Background<()>,
}

impl WriteQueue {
    /// `tell` hears of a failure at once, since the program's next call may be far off.
    pub(super) fn start(
        view: Arc<HostView>,
        memory_limit: u64,
        tell: impl Fn(&Error) + Send + 'static,
    ) -> Result<Self> {
        let shared = Arc::new(Shared::default());
        let for_thread = shared.clone();
        let thread = Background::start(move || {
            for_thread.work(&view, tell);
            Ok(())
        })?;
        Ok(Self { shared, memory_limit, handed_over: Mutex::default(), _thread: thread })
    }

    /// Until it is called again, writes from within these values keep them instead of a copy.
    pub fn hand_over(&self, values: Option<HandedOver>) {
        *self.handed_over.lock() = values;
    }

    pub fn write(&self, mut offset: u64, mut bytes: &[u8]) -> Result<()> {
        let own = address_range(bytes);
        if let Some(values) = self.handed_over.lock().clone()
            && let all = address_range(values.bytes())
            && all.start <= own.start
            && own.end <= all.end
        {
            let part = own.start - all.start..own.end - all.start;
            let job = Job::WriteHandedOver { values, part, offset };
            return self.push(job, offset..offset + bytes.len() as u64);
        }
        while !bytes.is_empty() {
            let (mut buffer, mut parts) = self.buffer_with_room()?;
            let copied = buffer.append(bytes);
            let part = offset..offset + copied as u64;
            match parts.last_mut() {
                Some(last) if last.end == part.start => last.end = part.end,
                _ => parts.push(part.clone()),
            }
            offset = part.end;
            bytes = &bytes[copied..];
            self.push(Job::Write(buffer, parts), part)?;
        }
        Ok(())
    }

    fn buffer_with_room(&self) -> Result<(Buffer, Vec<Range<u64>>)> {
        let mut state = self.shared.state.lock();
        match state.jobs.pop_back() {
            Some(Job::Write(buffer, parts)) if !buffer.is_full() => return Ok((buffer, parts)),
            other => state.jobs.extend(other),
        }
        drop(state);
        Ok((buffers::take(self.memory_limit, || self.hurry())?, Vec::new()))
    }

    fn hurry(&self) {
        let mut state = self.shared.state.lock();
        state.is_behind = true;
        self.shared.start_now(&mut state);
    }

    /// Whether the memory limit leaves room to [lend](Self::lend_buffers) a buffer.
    pub fn can_lend_buffers(&self) -> bool {
        self.memory_limit >= 2 * BUFFER_SIZE as u64
    }

    /// One to `most` empty buffers, for the caller to fill and hand over.
    ///
    /// One is always left, or a write that the caller makes meanwhile could wait for ever.
    pub fn lend_buffers(&self, most: usize) -> Result<Vec<Buffer>> {
        let limit = self.memory_limit - BUFFER_SIZE as u64;
        let mut lent = vec![buffers::take(limit, || self.hurry())?];
        while lent.len() < most
            && let Some(buffer) = buffers::take_if_free(limit)?
        {
            lent.push(buffer);
        }
        Ok(lent)
    }

    pub fn reserve(&self, bytes: Range<u64>) -> Result<()> {
        self.push(Job::Reserve(bytes), 0..0)
    }

    pub fn close(&self, durability: Durability) -> Result<()> {
        self.push(Job::Close(durability), 0..0)
    }

    fn push(&self, job: Job, bytes: Range<u64>) -> Result<()> {
        let mut state = self.shared.state.lock();
        state.failure.clone().map_or(Ok(()), Err)?;
        if !bytes.is_empty() {
            state.queued.insert(bytes);
        }
        state.jobs.push_back(job);
        let is_asleep = state.starts_at.is_none();
        state.starts_at = (!state.is_behind).then(|| Instant::now() + HEAD_START);
        if is_asleep {
            self.shared.changed.notify_all();
        }
        Ok(())
    }

    pub fn is_idle(&self) -> bool {
        self.shared.state.lock().is_idle()
    }

    /// Waits until all jobs are done, and returns the first failure.
    pub fn wait(&self) -> Result<()> {
        self.shared.start_now(&mut self.shared.state.lock());
        self.wait_patiently()
    }

    /// Like [`wait`](Self::wait), for another thread than the rank's own, which keeps its head start.
    pub fn wait_patiently(&self) -> Result<()> {
        let mut state = self.shared.state.lock();
        self.shared.changed.wait_while(&mut state, |state| !state.is_idle());
        state.failure.clone().map_or(Ok(()), Err)
    }

    /// Waits only if some of these bytes are yet to be written.
    pub fn wait_for(&self, bytes: &Range<u64>) -> Result<()> {
        let is_queued = self.shared.state.lock().queued.overlaps(bytes);
        if is_queued { self.wait() } else { Ok(()) }
    }

    /// Drops the jobs that have not begun, and waits for the one that has.
    pub fn cancel(&self) {
        self.shared.state.lock().jobs.clear();
        let _ = self.wait();
    }
}

impl Drop for WriteQueue {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.jobs.clear();
        state.has_ended = true;
        self.shared.changed.notify_all();
    }
}

fn address_range(bytes: &[u8]) -> Range<usize> {
    bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len()
}

impl State {
    fn is_idle(&self) -> bool {
        self.jobs.is_empty() && !self.is_working
    }
}

impl Shared {
    fn start_now(&self, state: &mut State) {
        state.starts_at = None;
        self.changed.notify_all();
    }

    fn work(&self, view: &HostView, tell: impl Fn(&Error)) {
        let mut state = self.state.lock();
        while !state.has_ended {
            if let Some(moment) = state.starts_at.filter(|moment| *moment > Instant::now()) {
                self.changed.wait_until(&mut state, moment);
                continue;
            }
            state.starts_at = None;
            let Some(job) = state.jobs.pop_front() else {
                self.changed.wait(&mut state);
                continue;
            };
            state.is_working = true;
            let outcome = MutexGuard::unlocked(&mut state, || job.run(view).inspect_err(&tell));
            state.is_working = false;
            if let Err(failure) = outcome {
                state.failure = Some(failure);
                state.jobs.clear();
            }
            if state.is_idle() {
                self.changed.notify_all();
            }
        }
    }
}

impl Job {
    fn run(self, view: &HostView) -> Result<()> {
        match self {
            Self::Write(buffer, parts) => {
                let mut rest = buffer.bytes();
                parts.into_iter().try_for_each(|part| {
                    let bytes;
                    (bytes, rest) = rest.split_at((part.end - part.start) as usize);
                    view.for_writing()?.write(part.start, bytes)
                })
            }
            Self::WriteHandedOver { values, part, offset } => {
                view.for_writing()?.write(offset, &values.bytes()[part])
            }
            Self::Reserve(bytes) => {
                view.for_writing()?.reserve(bytes.start, bytes.end - bytes.start)
            }
            Self::Close(durability) => view.close(durability),
        }
    }
}
