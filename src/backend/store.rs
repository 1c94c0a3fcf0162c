//! The tree and its files, for positioned I/O from any thread.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::Landmarks;
use crate::error::{Error, Result, ensure, error};
use crate::format::{StoredArray, Unpacked};
use crate::plan::{LARGEST_ROUND, Rounds, Selection};
use crate::storage::Disk;
use crate::storage::Watchdog;
use crate::tree::{NodeId, Place, Tree};
use crate::values::checksum::{Blocks, Cover, HASHED_PIECE, Tally};
use crate::values::{DataType, Sink, Staging};

/// Bytes staged at a time: large for a file system, and small enough to stay in cache.
pub(super) const STAGED_ROUND: u64 = 1 << 20;
/// A round that cuts through chunks unpacks them twice, so chunked arrays take longer ones.
const CHUNKED_ROUND: u64 = 32 << 20;
/// A series may link to more files than a process can hold open.
const MOST_OPEN: NonZeroUsize = NonZeroUsize::new(64).unwrap();

pub(super) struct OpenFile {
    pub disk: Arc<Disk>,
    unpacked: Unpacked,
}

pub(crate) struct Store {
    pub(super) tree: RwLock<Tree>,
    pub watch: Watchdog,
    /// The first file, once it is open here. It stays open, so a later rename cannot take it away.
    first: Mutex<Option<Arc<OpenFile>>>,
    linked: Mutex<LruCache<usize, Arc<OpenFile>>>,
    /// By section.
    pub landmarks: Mutex<HashMap<NodeId, Landmarks>>,
}

impl Store {
    pub fn new(tree: Tree, scanned: Option<Arc<Disk>>, watch: &Watchdog) -> Self {
        let first = scanned.map(|disk| Arc::new(OpenFile { disk, unpacked: Unpacked::default() }));
        Self {
            tree: RwLock::new(tree),
            watch: watch.clone(),
            first: Mutex::new(first),
            linked: Mutex::new(LruCache::new(MOST_OPEN)),
            landmarks: Mutex::default(),
        }
    }

    pub fn tree(&self) -> RwLockReadGuard<'_, Tree> {
        self.tree.read_recursive()
    }

    pub fn locate(&self, id: NodeId, error: Error) -> Error {
        self.tree().locate(id, error)
    }

    /// A rank opens a file when it first needs it, so idle ranks never trouble the file system.
    pub(super) fn file(&self, number: usize) -> Result<Arc<OpenFile>> {
        let open = || {
            self.open_checked(number).map(|disk| {
                Arc::new(OpenFile { disk: Arc::new(disk), unpacked: Unpacked::default() })
            })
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

    #[cfg(feature = "write")]
    pub(super) fn take_first(&self) -> Option<Arc<OpenFile>> {
        self.first.lock().take()
    }

    /// Opens a file, and fails unless it is still the one that was scanned.
    pub(super) fn open_checked(&self, number: usize) -> Result<Disk> {
        let tree = self.tree();
        let file = &tree.files[number];
        let disk = Disk::open_as(Path::new(&file.path), file.identity.is_none(), &self.watch)?;
        let same = file.identity.is_none_or(|scanned| scanned == disk.identity());
        ensure!(
            same,
            Changed,
            "cannot be read: the file was replaced or resized after it was opened"
        );
        Ok(disk)
    }

    /// Runs `act` with the means to read an array's stored bytes, and with their type and order.
    fn with_array<T>(
        &self,
        id: NodeId,
        any: bool,
        act: impl FnOnce(&StoredArray<'_>, DataType, bool) -> Result<T>,
    ) -> Result<T> {
        let (data, number) = (self.tree().data(id), self.tree().file_number(id));
        let run = || {
            let stored = data.data_type.ok_or_else(|| error!(InvalidNode, "has no values"))?;
            let in_file = any
                && matches!(
                    data.place,
                    Place::Contiguous(_) | Place::Pieces(_) | Place::Chunked(_)
                );
            if in_file {
                self.watch.at_node(&self.tree().path(id));
            }
            let file = in_file.then(|| self.file(number)).transpose()?;
            let read_at = |offset: u64, bytes: &mut [u8]| {
                file.as_ref().map_or(Ok(()), |file| file.disk.read_values(offset, bytes))
            };
            let unused = Unpacked::default();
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

    /// Reads a selection of an array on this rank alone, and adds the bytes to the tally.
    pub(super) fn read(
        &self,
        id: NodeId,
        selection: &Selection,
        sink: &mut dyn Sink,
        mut tally: Option<&mut Tally>,
    ) -> Result<()> {
        self.with_array(id, selection.len() > 0, |array, stored, swapped| {
            let as_it_is = sink.takes_directly(stored) && !swapped;
            let round = match array.place {
                Place::Chunked(_) if !as_it_is => CHUNKED_ROUND,
                Place::Chunked(_) => LARGEST_ROUND,
                _ if tally.is_some() => HASHED_PIECE as u64,
                _ if as_it_is => LARGEST_ROUND,
                _ => STAGED_ROUND,
            };
            let (mut staging, value_size) =
                (Staging::default(), stored.size().max(sink.data_type().size()));
            Rounds::new(selection.len(), value_size, round).over(0..selection.len()).try_for_each(
                |span: Range<u64>| {
                    let part = selection.part(span.clone());
                    staging.fill(sink, span, (stored, swapped), |bytes| {
                        array.read(&part, bytes)?;
                        tally.as_mut().map_or(Ok(()), |tally| {
                            part.byte_extents(stored.size())
                                .map(|extents| tally.add_all(extents, bytes))
                        })
                    })
                },
            )
        })
    }

    /// The CRC of one block, as the file holds it now.
    pub fn crc(&self, id: NodeId, blocks: Blocks, block: usize) -> Result<u32> {
        let (shape, bytes, mut tally) =
            (self.tree().shape(id).to_vec(), blocks.bytes(block), Tally::new(blocks));
        self.with_array(id, true, |array, stored, _| {
            let (size, mut piece) = (stored.size() as u64, Vec::new());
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
                tally.add(span.start * size, &piece);
            }
            match tally.cover(block) {
                Some(Cover::Exact(crc)) => Ok(crc),
                _ => Err(error!(Damaged, "has checksums that do not fit its type")),
            }
        })
    }

    /// Words the failure of these blocks, which are in order, if there are any.
    pub fn damage(&self, id: NodeId, blocks: Blocks, damaged: &[usize]) -> Option<Error> {
        let run = damaged.chunk_by(|a, b| a + 1 == *b).next()?;
        let (bytes, size) = (
            blocks.bytes(run[0]).start..blocks.bytes(run[run.len() - 1]).end,
            self.tree().data_type(id)?.size() as u64,
        );
        let (values, others) = (bytes.start / size..bytes.end / size, damaged.len() - run.len());
        let more =
            if others == 0 { String::new() } else { format!(", and in {others} more blocks") };
        let cause = error!(
            Checksum,
            "fails its checksum in the values {values:?} (its bytes {bytes:?}){more}. The file is damaged, unless another \
             program changed the array; in that case `parcgns checksum --update` renews the checksums"
        );
        Some(self.locate(id, cause))
    }
}
