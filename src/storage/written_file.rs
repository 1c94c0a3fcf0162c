//! The file that is being written, as one rank writes and reads it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::host_view::{Durability, HostView};
use super::write_queue::{HandedOver, WriteQueue};
use super::{Disk, Watchdog};
use crate::error::{Error, Result};
use crate::options::{Compression, FileSystemKind, Options};
use crate::values::Patches;

/// Hosts without coherent caches never write to one block at once. No system has larger pages.
pub(crate) const BLOCK: u64 = 64 << 10;

pub(crate) struct WrittenFile {
    queue: Option<WriteQueue>,
    /// With compression, only the closing goes through the queue.
    queues_writes: bool,
    view: Arc<HostView>,
    unwritten: Mutex<Unwritten>,
}

/// Bytes that are in memory only. Reads see them all the same.
#[derive(Default)]
pub(crate) struct Unwritten {
    /// Small arrays that were written collectively. Every rank has the same.
    pub gathered: Patches,
    /// The parts of blocks that this rank has written independently since.
    pub held: Patches,
}

impl WrittenFile {
    /// `inode` is that of a file that is changed in place, if all hosts see the same number.
    pub fn new(
        path: &Path,
        file_system: FileSystemKind,
        inode: Option<u64>,
        watch: &Watchdog,
    ) -> Self {
        let view = Arc::new(HostView::new(path.to_owned(), file_system, inode, watch));
        Self { queue: None, queues_writes: false, view, unwritten: Mutex::default() }
    }

    /// The same file, with a thread that writes it.
    pub fn in_background(self, options: &Options, watch: &Watchdog) -> Result<Self> {
        let watch = watch.clone();
        let tell = move |error: &Error| {
            watch.tell(error, format_args!("it was being written in the background"))
        };
        let queue = WriteQueue::start(self.view.clone(), options.background_memory, tell)?;
        let queues_writes = options.compression == Compression::None;
        Ok(Self { queue: Some(queue), queues_writes, ..self })
    }

    pub fn has_thread(&self) -> bool {
        self.queue.is_some()
    }

    /// Whether a write returns before its bytes are in the file.
    pub fn queues_writes(&self) -> bool {
        self.queues_writes
    }

    /// The queue that writes go through, if they do.
    pub fn write_queue(&self) -> Option<&WriteQueue> {
        if self.queues_writes { self.queue.as_ref() } else { None }
    }

    /// Until it is called again, writes from within these values keep them instead of a copy.
    pub fn hand_over(&self, values: Option<HandedOver>) {
        if let Some(queue) = self.write_queue() {
            queue.hand_over(values);
        }
    }

    /// Creates the file, unless it has been created with its layout already.
    pub fn create(&self) -> Result<()> {
        self.view.create()
    }

    /// Fills the empty file with another's bytes up to `end`.
    pub fn copy_from(&self, original: &Disk, end: u64, durability: Durability) -> Result<()> {
        let copy = self.view.for_writing()?;
        let copied = original.copy_to(&copy, end);
        copied.map_err(|cause| Error::io("cannot be copied for modification", &cause))?;
        if durability == Durability::Synced { copy.sync() } else { Ok(()) }
    }

    pub fn unwritten(&self) -> MutexGuard<'_, Unwritten> {
        self.unwritten.lock()
    }

    /// Notes that another host has written and flushed.
    pub fn mark_stale(&self) {
        self.view.mark_stale();
    }

    /// Refreshes now, for the sake of a library that has the file open too.
    #[cfg(feature = "hdf5")]
    pub fn refresh(&self) -> Result<()> {
        self.view.for_reading().map(drop)
    }

    /// Notes that a library has written to the file from this host, so that a flush or a sync is due.
    #[cfg(feature = "hdf5")]
    pub fn mark_dirty(&self) -> Result<()> {
        self.view.for_writing().map(drop)
    }

    /// A client completes a partly written page from its cache, so the view is refreshed first.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        match self.write_queue() {
            Some(queue) => queue.write(offset, bytes),
            None => self.view.for_writing()?.write(offset, bytes),
        }
    }

    pub fn write_patches(&self, patches: &Patches) -> Result<()> {
        const LONGEST_JOINED: usize = 16 << 20;
        let mut runs = patches.runs().peekable();
        while let Some((start, first)) = runs.next() {
            let mut joined = std::borrow::Cow::Borrowed(first);
            while let Some((_, run)) = runs.next_if(|(next, _)| {
                *next == start + joined.len() as u64 && joined.len() < LONGEST_JOINED
            }) {
                joined.to_mut().extend_from_slice(run);
            }
            self.write(start, &joined)?;
        }
        Ok(())
    }

    pub fn reserve(&self, bytes: Range<u64>) -> Result<()> {
        match self.write_queue() {
            Some(queue) => queue.reserve(bytes),
            None => self.view.for_writing()?.reserve(bytes.start, bytes.end - bytes.start),
        }
    }

    /// Fails if so many more bytes would not fit. No rank may be writing meanwhile.
    #[cfg(feature = "hdf5")]
    pub fn check_room(&self, len: u64) -> Result<()> {
        self.view.for_writing()?.check_room(len)
    }

    /// Reads what the file will hold. What nobody has written yet is zeros.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let range = offset..offset + bytes.len() as u64;
        if !self.unwritten().gathered.covers(range) {
            self.read_stored(offset, bytes)?;
        }
        let unwritten = self.unwritten();
        unwritten.gathered.apply(offset, bytes);
        unwritten.held.apply(offset, bytes);
        Ok(())
    }

    /// Reads what the file holds now, and returns how many of the bytes lie before its end.
    pub fn read_stored(&self, offset: u64, bytes: &mut [u8]) -> Result<usize> {
        if let Some(queue) = &self.queue {
            queue.wait_for(&(offset..offset + bytes.len() as u64))?;
        }
        let disk = self.view.for_reading()?;
        let available = disk.current_len()?.saturating_sub(offset).min(bytes.len() as u64);
        let (stored, beyond) = bytes.split_at_mut(available as usize);
        beyond.fill(0);
        if !stored.is_empty() {
            disk.read_values(offset, stored)?;
        }
        Ok(stored.len())
    }

    /// Waits for the thread, if there is one, and returns its first failure.
    pub fn wait(&self) -> Result<()> {
        self.queue.as_ref().map_or(Ok(()), WriteQueue::wait)
    }

    /// Like [`wait`](Self::wait), for a thread that nobody is waiting for.
    pub fn wait_patiently(&self) -> Result<()> {
        self.queue.as_ref().map_or(Ok(()), WriteQueue::wait_patiently)
    }

    pub fn is_idle(&self) -> bool {
        self.queue.as_ref().is_none_or(WriteQueue::is_idle)
    }

    /// Sends what this rank has written to the servers.
    pub fn flush(&self) -> Result<()> {
        self.wait().and_then(|()| self.view.flush())
    }

    /// Closes the file. If it has a thread, that does so in its turn.
    pub fn close(&self, durability: Durability) -> Result<()> {
        match &self.queue {
            Some(queue) => queue.close(durability),
            None => self.view.close(durability),
        }
    }

    /// Drops what this host has cached of the finished file, which its readers would otherwise get.
    pub fn drop_cache(&self) -> Result<()> {
        self.view.drop_cache()
    }

    /// Closes the file for good. No byte is written to it from here on.
    pub fn abandon(&self) {
        if let Some(queue) = &self.queue {
            queue.cancel();
        }
        self.view.abandon();
    }
}
