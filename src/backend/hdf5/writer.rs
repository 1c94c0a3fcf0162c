//! A file that libhdf5 writes. Every rank makes the same rounds, with an empty selection once it fails.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ffi::{Dataset, Mode};
use super::watched_file::WatchedFile;
use super::{BUFFERED_ROUND, READING, count_transfer, mpi_io_spans_hosts, read_back, round_size};
use crate::backend::transfer::PositionedWriter;
use crate::backend::{ArrayBlock, Context, Method, Outgoing, Reason, Staged};
use crate::error::{Result, ensure, error};
use crate::options::Compression;
use crate::plan::{LARGEST_ROUND, Rounds, Selection, even, volume};
use crate::storage::WrittenFile;
use crate::tree::NodeId;
use crate::values::checksum::{BlockCoverage, PartialChecksums};
use crate::values::{ByteSource, Staging};

const WRITING: &str = "inside a collective HDF5 write";

/// How the ranks take part.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Participation {
    /// All have the file open in libhdf5, and write through it.
    All,
    /// Likewise, but their hosts do not see each other's caches. MPI-IO expects that they do, so
    /// every transfer is flushed and checked.
    AllWithoutCoherence,
    /// Only rank 0 has it open, for the structure. The arrays move by positioned I/O.
    Root,
}

impl Participation {
    fn for_file(context: &Context) -> Self {
        let Context { team, options, .. } = context;
        let has_mpi_io = cfg!(feature = "mpi") && team.has_communicator();
        // These drivers reach the servers by their own ways, past the hosts' caches.
        let bypasses_caches = options.subfiling || options.driver == "daos:";
        if team.size() > 1 && !has_mpi_io {
            Self::Root
        } else if context.is_coherent() || bypasses_caches {
            Self::All
        } else if mpi_io_spans_hosts(options) {
            Self::AllWithoutCoherence
        } else {
            Self::Root
        }
    }
}

/// Some values of an array, as the file is to store them.
type Queued = (Selection, Vec<u8>);

pub(super) struct Hdf5Writer {
    context: Arc<Context>,
    ranks: Participation,
    handle: Mutex<Option<WatchedFile>>,
    positioned: PositionedWriter,
    /// Independent writes to compressed arrays, kept for the next collective call.
    queued: Mutex<BTreeMap<NodeId, Vec<Queued>>>,
}

impl Hdf5Writer {
    /// Collective.
    pub fn open(context: &Arc<Context>, file: &Arc<WrittenFile>, mode: Mode) -> Result<Self> {
        let Context { team, options, .. } = &**context;
        let ranks = Participation::for_file(context);
        ensure!(
            ranks == Participation::All || options.compression == Compression::None,
            Unsupported,
            "cannot be compressed by libhdf5 from these ranks, which needs MPI-IO and hosts that see each other's caches; the file system is {}. backend=direct can",
            options.file_system.kind.name()
        );
        let mut writer = Self {
            context: context.clone(),
            ranks,
            handle: Mutex::default(),
            positioned: PositionedWriter::new(context, file),
            queued: Mutex::default(),
        };
        if mode == Mode::Modify {
            writer.positioned.publish(Ok(()))?;
            if ranks == Participation::AllWithoutCoherence {
                team.agree_on_result(file.refresh())?;
            }
        }
        let path = context.tree().files[0].path.clone();
        let open = || {
            let handle = match ranks {
                Participation::Root if !team.is_root() => return Ok(None),
                Participation::Root => {
                    WatchedFile::open_for_structure(team, Path::new(&path), mode, options)?
                }
                _ => WatchedFile::open(team, Path::new(&path), mode, options)?,
            };
            Ok(Some(handle))
        };
        *writer.handle.get_mut() =
            team.agree_on_result(open().map_err(|error| context.in_file(error)))?;
        let hints = || writer.handle.lock().as_ref().map(WatchedFile::hints).unwrap_or_default();
        *context.statistics.hints.lock() = team.broadcast_from(0, hints);
        if mode == Mode::Create {
            writer.change_structure(WatchedFile::initialise_root)?;
        }
        if !context.is_coherent() && ranks != Participation::All {
            // Opening has written the superblock, in a page that it shares with arrays.
            writer.positioned.publish(if team.is_root() { file.mark_dirty() } else { Ok(()) })?;
        }
        Ok(writer)
    }

    fn is_romio(&self) -> bool {
        const ROMIOS_OWN_HINT: &str = "ind_wr_buffer_size";
        self.context.statistics.hints.lock().contains_key(ROMIOS_OWN_HINT)
            && !self.context.options.mpi_hints.contains_key(ROMIOS_OWN_HINT)
    }

    /// Whether to meet a full disk beforehand. If ROMIO meets it on some ranks only, the others hang.
    fn reserves_space(&self) -> bool {
        self.uses_mpi_io()
            && self.ranks == Participation::All
            && self.context.options.driver != "daos:"
    }

    fn uses_mpi_io(&self) -> bool {
        let Context { team, options, .. } = &*self.context;
        cfg!(feature = "mpi") && team.has_communicator() && !options.subfiling
    }

    /// Has rank 0 allocate the part of an array that the ranks are about to fill. Collective.
    fn reserve(&self, write: &Outgoing<'_>, longest: u64) -> Result<()> {
        let context = &*self.context;
        let Some(start) = context.start_of(write.node) else { return Ok(()) };
        let own = write.selection.bounds();
        let mut bounds =
            if own.is_empty() { [i64::MIN, 0] } else { [-(own.start as i64), own.end as i64] };
        context.team.max(&mut bounds);
        let [first, end] = bounds.map(i64::unsigned_abs);
        // A few values far apart leave the file sparse.
        if end <= first || end - first > longest.saturating_mul(context.team.size() as u64) {
            return Ok(());
        }
        let offset = |position: u64| start + position * write.stored.size() as u64;
        context.team.on_root(|| {
            let reserved = self.positioned.file().reserve(offset(first)..offset(end));
            reserved.map_err(|error| context.store.locate(write.node, error))
        })
    }

    pub fn needs_read_back(&self) -> bool {
        let options = &self.context.options;
        let is_doubtful = match self.ranks {
            Participation::All => self.uses_mpi_io() && !self.is_romio() && options.checksums,
            Participation::AllWithoutCoherence => true,
            Participation::Root => false,
        };
        is_doubtful && options.read_back
    }

    /// Runs `change` wherever the file is open in libhdf5, and gives all ranks its result.
    pub fn change_structure<T: Serialize + DeserializeOwned>(
        &self,
        change: impl FnOnce(&WatchedFile) -> Result<T>,
    ) -> Result<T> {
        let change = || self.with_handle(change).map_err(|error| self.context.in_file(error));
        match self.ranks {
            Participation::Root => self.context.team.on_root(change),
            _ => self.context.team.agree_on_result(change()),
        }
    }

    fn with_handle<T>(&self, act: impl FnOnce(&WatchedFile) -> Result<T>) -> Result<T> {
        act(self.handle.lock().as_ref().ok_or_else(|| error!(Io, "is closed already"))?)
    }

    pub fn has_independent_writes(&self) -> bool {
        self.positioned.has_unsynchronised() || !self.queued.lock().is_empty()
    }

    pub fn holds_much(&self) -> bool {
        self.positioned.holds_much()
    }

    pub fn write_alone(&self, write: &mut Outgoing<'_>) -> Result<()> {
        let node = write.node;
        if !self.context.is_compressing(node) {
            return self.positioned.write_alone(write);
        }
        let len = write.selection.len();
        let mut staging = Staging::default();
        for span in Rounds::new(len, write.stored.size(), LARGEST_ROUND).over(0..len) {
            let staged = write.stage(span, &mut staging);
            let Staged { part, bytes, .. } =
                staged.map_err(|error| self.context.store.locate(node, error))?;
            self.queued.lock().entry(node).or_default().push((part, bytes.to_vec()));
        }
        Ok(())
    }

    pub fn write_together(&self, writes: Result<&mut [Outgoing<'_>]>) -> Result<()> {
        let (writes, [any_independent, longest, staged, fragmented]) =
            self.context.agree_on_largest(writes, |writes| {
                let longest = writes.iter().map(|write| write.selection.len()).max();
                let staged = writes.iter().any(|write| !write.source.gives_directly(write.stored));
                let fragmented =
                    self.ranks == Participation::Root && self.positioned.is_fragmented(writes);
                let has_independent = self.has_independent_writes();
                [has_independent.into(), longest.unwrap_or(0), staged.into(), fragmented.into()]
            })?;
        // What was written independently must not land on top of this.
        if any_independent > 0 {
            self.synchronise()?;
        }
        if self.ranks == Participation::Root {
            return self.positioned.write_together(writes.iter_mut().collect(), fragmented > 0);
        }
        writes.iter_mut().try_for_each(|write| {
            let round = round_size(staged > 0 || self.context.is_compressing(write.node));
            self.write_array(write, longest, round)
        })
    }

    /// `round` is the most bytes that a rank moves at a time.
    fn write_array(&self, write: &mut Outgoing<'_>, longest: u64, round: u64) -> Result<()> {
        let context = &*self.context;
        let node = write.node;
        if self.reserves_space() {
            self.reserve(write, longest)?;
        }
        let dataset = context.team.agree_on_result(self.dataset(node))?;

        let selection = write.selection.clone();
        let mut staging = Staging::default();
        let outcome = context.in_rounds(node, &selection, longest, round, |span, transferred| {
            let staged = write.stage(span, &mut staging)?;
            *transferred = true;
            self.transfer(&dataset, node, &staged)
        });
        drop(dataset);
        context.team.agree_on_result(outcome)
    }

    /// One round of a write. Collective, but the outcome is this rank's own.
    fn transfer(&self, dataset: &Dataset, node: NodeId, staged: &Staged<'_>) -> Result<()> {
        let context = &*self.context;
        let file = self.positioned.file();
        let lacks_coherence = self.ranks == Participation::AllWithoutCoherence;
        // Any rank may be an aggregator of MPI-IO, and may be at work while another has returned.
        let wait_for_all = || context.team.max(&mut [0]);
        let mut prepared = Ok(());
        if lacks_coherence {
            prepared = file.mark_dirty();
            wait_for_all();
        }
        let write = |handle: &WatchedFile| {
            handle.blocking(WRITING, || dataset.write(&staged.part, staged.bytes))
        };
        let mut written = self.with_handle(write).and_then(|cause| prepared.map(|()| cause));
        if lacks_coherence || self.needs_read_back() {
            wait_for_all();
        }
        if lacks_coherence {
            written = file.flush().and(written);
            wait_for_all();
        }
        // Reads go through this host's cache, even if the driver has written past it.
        if !context.is_coherent() {
            file.mark_stale();
        }
        count_transfer(context, node, written?);
        if context.options.subfiling {
            context.statistics.note_method(node, Method::Independent(Reason::Subfiled));
        }
        match context.start_of(node) {
            Some(start) if self.needs_read_back() => read_back::check(context, file, start, staged),
            _ => Ok(()),
        }
    }

    fn dataset(&self, node: NodeId) -> Result<Dataset> {
        self.with_handle(|handle| handle.dataset(&self.context, node))
    }

    /// Collective.
    pub fn synchronise(&self) -> Result<()> {
        let finished = self.positioned.synchronise().and_then(|()| self.write_queued());
        self.context.discard_on_failure(finished)
    }

    fn write_queued(&self) -> Result<()> {
        let options = &self.context.options;
        if options.compression == Compression::None && !options.subfiling {
            return Ok(());
        }
        let mut queued = std::mem::take(&mut *self.queued.lock());
        let counts: BTreeMap<NodeId, usize> =
            queued.iter().map(|(node, parts)| (*node, parts.len())).collect();
        let longest_queues = self.context.team.reduce_by_host(counts, |mut most, others| {
            for (node, count) in others {
                most.entry(node).and_modify(|most| *most = count.max(*most)).or_insert(count);
            }
            most
        });
        for (node, count) in longest_queues {
            let stored = self.context.stored_type(node);
            let nothing = Selection::range(self.context.tree().shape(node), 0..0)?;
            let mut parts = queued.remove(&node).unwrap_or_default();
            parts.resize(count, (nothing, Vec::new()));
            for (selection, bytes) in parts {
                let ((), [longest]) =
                    self.context.agree_on_largest(Ok(()), |()| [selection.len()])?;
                let source = &mut ByteSource(stored, &bytes);
                // These bytes were added to the checksums when they were queued.
                let mut write = Outgoing {
                    node,
                    selection,
                    stored,
                    source,
                    partial_checksums: None,
                    is_given: false,
                };
                self.write_array(&mut write, longest, BUFFERED_ROUND)?;
            }
        }
        Ok(())
    }

    /// The CRCs of some blocks of one compressed array, which is read whole. Collective.
    pub fn read_back_compressed(&self, wanted: &[ArrayBlock]) -> Result<Vec<u32>> {
        let context = &*self.context;
        let team = &context.team;
        let ArrayBlock { node, blocks, .. } = wanted[0];
        let shape = context.tree().shape(node).to_vec();
        let len = volume(&shape)?;
        let value_size = context.stored_type(node).size();
        let share = Selection::range(&shape, even(len, team.rank(), team.size()))?;
        let longest = len.div_ceil(team.size() as u64);
        let dataset = team.agree_on_result(self.dataset(node))?;
        let mut partial_checksums = PartialChecksums::new(blocks);
        let mut bytes = Vec::new();
        let read = context.in_rounds(node, &share, longest, BUFFERED_ROUND, |span, transferred| {
            let part = share.part(span);
            bytes.resize(part.len() as usize * value_size, 0);
            *transferred = true;
            self.with_handle(|handle| {
                handle.blocking(READING, || dataset.read(&part, &mut bytes))
            })?;
            part.byte_extents(value_size).map(|extents| partial_checksums.add_all(extents, &bytes))
        });
        drop(dataset);
        team.agree_on_result(read)?;
        let partial_checksums = team.reduce_by_host(partial_checksums, PartialChecksums::joined);
        let crc = |block: &ArrayBlock| match partial_checksums.cover(block.number) {
            Some(BlockCoverage::Exact(crc)) => Ok(crc),
            _ => Err(context.store.locate(node, error!(Io, "could not be read back whole"))),
        };
        wanted.iter().map(crc).collect()
    }

    /// Has libhdf5 write what it has cached, and closes the file. Collective.
    pub fn close(&self) -> Result<()> {
        let Context { team, options, .. } = &*self.context;
        let file = self.positioned.file();
        team.close_deferred();
        if self.reserves_space() {
            let check_room = |handle: &WatchedFile| {
                // The structure lies in scattered pieces, each of which may take a page more.
                file.check_room(2 * handle.file().cached_structure()?)
            };
            team.on_root(|| {
                self.with_handle(check_room).map_err(|error| self.context.in_file(error))
            })?;
        }
        let handle = self.handle.lock().take();
        // Any rank with a handle may write as an aggregator, and its host then has dirty pages.
        let must_flush =
            handle.is_some() && (options.sync || !options.file_system.kind.is_coherent());
        let mark_dirty = || if must_flush { file.mark_dirty() } else { Ok(()) };
        let flushed =
            mark_dirty().and_then(|()| handle.as_ref().map_or(Ok(()), WatchedFile::flush));
        team.agree_on_result(flushed.map_err(|error| self.context.in_file(error)))?;
        self.positioned.close(handle.map_or(Ok(()), WatchedFile::close))?;
        if self.needs_read_back() {
            read_back::check_closed_file(&self.context, file)
        } else {
            Ok(())
        }
    }
}
