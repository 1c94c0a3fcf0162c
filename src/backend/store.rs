//! The tree and its files, for positioned I/O from any thread.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::HostContext;
use crate::error::{Error, Result, error};
use crate::format::{LastChunkCache, StoredArray};
use crate::plan::{LARGEST_ROUND, Rounds, Selection};
use crate::storage::{Disk, Watchdog, WrittenFile};
use crate::tree::{NodeId, Place, Tree};
use crate::values::checksum::{BlockCoverage, Blocks, HASHED_PIECE, PartialChecksums};
use crate::values::{DataType, Sink, Staging, StoredForm};

/// Bytes staged at a time: large for a file system, and small enough to stay in the shared cache.
pub(super) const STAGED_ROUND: u64 = 1 << 20;
/// A round that cuts through chunks unpacks them twice, so chunked arrays take longer ones.
const CHUNKED_ROUND: u64 = 32 << 20;
/// A series may link to more files than a process can hold open.
const MOST_OPEN: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// For elements stored without offsets: some element numbers, and where each starts.
pub(crate) type OffsetIndex = Arc<[(u64, u64)]>;

/// One of the tree's files, open on this rank.
pub(super) struct StoredFile {
    contents: Contents,
    unpacked: LastChunkCache,
}

enum Contents {
    Scanned(Arc<Disk>),
    Written(Arc<WrittenFile>),
}

/// What a read needs from the file. A rank that needs nothing does not open it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Nothing,
    Values,
}

impl StoredFile {
    fn new(contents: Contents) -> Arc<Self> {
        Arc::new(Self { contents, unpacked: LastChunkCache::default() })
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        match &self.contents {
            Contents::Scanned(disk) => disk.read_values(offset, bytes),
            Contents::Written(file) => file.read(offset, bytes),
        }
    }
}

pub(crate) struct Store {
    tree: RwLock<Tree>,
    pub watch: Watchdog,
    site: HostContext,
    /// The first file, once it is open here. It stays open, so a later rename cannot take it away.
    first: Mutex<Option<Arc<StoredFile>>>,
    linked: Mutex<LruCache<usize, Arc<StoredFile>>>,
    /// Where the chunks are, so far, of the arrays that are being compressed.
    chunks_so_far: Mutex<HashMap<NodeId, Place>>,
    /// By section.
    pub offset_indexes: Mutex<HashMap<NodeId, OffsetIndex>>,
}

impl Store {
    pub fn new(tree: Tree, site: HostContext, watch: &Watchdog) -> Self {
        Self {
            tree: RwLock::new(tree),
            watch: watch.clone(),
            site,
            first: Mutex::default(),
            linked: Mutex::new(LruCache::new(MOST_OPEN)),
            chunks_so_far: Mutex::default(),
            offset_indexes: Mutex::default(),
        }
    }

    /// On the rank that has scanned the first file, and has it open still.
    pub fn with_scanned(self, disk: Option<Arc<Disk>>) -> Self {
        Self {
            first: Mutex::new(disk.map(|disk| StoredFile::new(Contents::Scanned(disk)))),
            ..self
        }
    }

    pub fn set_written(&self, file: Arc<WrittenFile>) {
        *self.first.lock() = Some(StoredFile::new(Contents::Written(file)));
        self.chunks_so_far.lock().clear();
    }

    pub fn tree_mut(&self) -> RwLockWriteGuard<'_, Tree> {
        self.tree.write()
    }

    pub(super) fn set_chunks_so_far(&self, id: NodeId, place: Place) {
        self.chunks_so_far.lock().insert(id, place);
    }

    pub fn tree(&self) -> RwLockReadGuard<'_, Tree> {
        self.tree.read_recursive()
    }

    pub fn locate(&self, id: NodeId, error: Error) -> Error {
        self.tree().locate(id, error)
    }

    /// A rank opens a file when it first needs it, so idle ranks never trouble the file system.
    pub(super) fn file(&self, number: usize) -> Result<Arc<StoredFile>> {
        let open = || {
            self.open_checked(number).map(|disk| StoredFile::new(Contents::Scanned(disk.into())))
        };
        if number > 0 {
            return self.linked.lock().try_get_or_insert(number, open).cloned();
        }
        let mut first = self.first.lock();
        Ok(match &*first {
            Some(file) => file.clone(),
            None => first.insert(open()?).clone(),
        })
    }

    /// Opens a file, and fails unless it is still the one that was scanned.
    pub(super) fn open_checked(&self, number: usize) -> Result<Disk> {
        let tree = self.tree();
        let file = &tree.files[number];
        let path = Path::new(&file.path);
        match &file.identity {
            Some(scanned) => self.site.open(path, scanned, &self.watch),
            None => Disk::open(path, &self.watch),
        }
    }

    /// Runs `act` with the means to read an array's stored bytes, and with their type and order.
    fn with_array<T>(
        &self,
        id: NodeId,
        need: Need,
        act: impl FnOnce(&StoredArray<'_>, DataType, bool) -> Result<T>,
    ) -> Result<T> {
        let mut data = self.tree().data(id);
        let number = self.tree().file_number(id);
        if matches!(data.place, Place::Compressing)
            && let Some(place) = self.chunks_so_far.lock().get(&id)
        {
            data.place = place.clone();
        }
        let run = || {
            let stored = data.data_type.ok_or_else(|| error!(InvalidNode, "has no values"))?;
            let in_file = need == Need::Values && data.place.is_in_file();
            if in_file {
                self.watch.at_node(&self.tree().path(id));
            }
            let file = in_file.then(|| self.file(number)).transpose()?;
            let read_at = |offset: u64, bytes: &mut [u8]| {
                file.as_ref().map_or(Ok(()), |file| file.read(offset, bytes))
            };
            let unused = LastChunkCache::default();
            let unpacked = file.as_ref().map_or(&unused, |file| &file.unpacked);
            act(
                &StoredArray {
                    place: &data.place,
                    value_size: stored.size(),
                    read_at: &read_at,
                    unpacked,
                },
                stored,
                data.swapped,
            )
        };
        run().map_err(|error| self.locate(id, error))
    }

    /// Reads a selection of an array on this rank alone, and adds the bytes to the partial_checksums.
    pub(super) fn read(
        &self,
        id: NodeId,
        selection: &Selection,
        sink: &mut dyn Sink,
        mut partial_checksums: Option<&mut PartialChecksums>,
    ) -> Result<()> {
        let need = if selection.len() > 0 { Need::Values } else { Need::Nothing };
        self.with_array(id, need, |array, stored, swapped| {
            let as_it_is = sink.takes_directly(stored) && !swapped;
            let round = match array.place {
                Place::Chunked(_) if !as_it_is => CHUNKED_ROUND,
                Place::Chunked(_) => LARGEST_ROUND,
                Place::Virtual(_) | Place::Converted(_) => CHUNKED_ROUND,
                _ if partial_checksums.is_some() => HASHED_PIECE as u64,
                _ if as_it_is => LARGEST_ROUND,
                // Where a request costs little, a round may as well fit the core's own cache.
                _ if self.site.is_local() => HASHED_PIECE as u64,
                _ => STAGED_ROUND,
            };
            let mut staging = Staging::default();
            let value_size = stored.size().max(sink.data_type().size());
            Rounds::new(selection.len(), value_size, round).over(0..selection.len()).try_for_each(
                |span: Range<u64>| {
                    let part = selection.part(span.clone());
                    staging.fill(sink, span, StoredForm { data_type: stored, swapped }, |bytes| {
                        array.read(&part, bytes)?;
                        partial_checksums.as_mut().map_or(Ok(()), |partial_checksums| {
                            part.byte_extents(stored.size())
                                .map(|extents| partial_checksums.add_all(extents, bytes))
                        })
                    })
                },
            )
        })
    }

    /// The CRC of one block, as the file holds it now.
    pub fn crc(&self, id: NodeId, blocks: Blocks, block: usize) -> Result<u32> {
        let shape = self.tree().shape(id).to_vec();
        let bytes = blocks.bytes(block);
        let mut partial_checksums = PartialChecksums::new(blocks);
        self.with_array(id, Need::Values, |array, stored, _| {
            let size = stored.size() as u64;
            let mut piece = Vec::new();
            let round = if matches!(array.place, Place::Chunked(_)) {
                CHUNKED_ROUND
            } else {
                HASHED_PIECE as u64
            };
            for span in Rounds::new((bytes.end - bytes.start) / size, stored.size(), round)
                .over(bytes.start / size..bytes.end / size)
            {
                piece.resize(((span.end - span.start) * size) as usize, 0);
                array.read(&Selection::range(&shape, span.clone())?, &mut piece)?;
                partial_checksums.add(span.start * size, &piece);
            }
            match partial_checksums.cover(block) {
                Some(BlockCoverage::Exact(crc)) => Ok(crc),
                _ => Err(error!(Damaged, "has checksums that do not fit its type")),
            }
        })
    }

    /// Words the failure of these blocks, which are in order, if there are any.
    pub fn damage(&self, id: NodeId, blocks: Blocks, damaged: &[usize]) -> Option<Error> {
        let run = damaged.chunk_by(|a, b| a + 1 == *b).next()?;
        let bytes = blocks.bytes(run[0]).start..blocks.bytes(run[run.len() - 1]).end;
        let size = self.tree().data_type(id)?.size() as u64;
        let values = bytes.start / size..bytes.end / size;
        let others = damaged.len() - run.len();
        let more =
            if others == 0 { String::new() } else { format!(", and in {others} more blocks") };
        let cause = error!(
            Checksum,
            "fails its checksum in the values {}..{} (its bytes {}..{}){more}. The file is damaged, unless another \
             program changed the array; in that case `parcgns checksum --update` on this file renews the checksums",
            values.start,
            values.end,
            bytes.start,
            bytes.end
        );
        Some(self.locate(id, cause))
    }
}
