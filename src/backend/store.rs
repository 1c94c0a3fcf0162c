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
use crate::plan::{LARGEST_ROUND, Rounds, Selection};
use crate::scan::{Disk, StoredArray, Unpacked};
use crate::tree::{NodeId, Place, Tree};
use crate::values::{Sink, Staging};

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
    /// The first file, once it is open here. It stays open, so a later rename cannot take it away.
    first: Mutex<Option<Arc<OpenFile>>>,
    linked: Mutex<LruCache<usize, Arc<OpenFile>>>,
    /// By section.
    pub landmarks: Mutex<HashMap<NodeId, Landmarks>>,
}

impl Store {
    pub fn new(tree: Tree, scanned: Option<Arc<Disk>>) -> Self {
        let first = scanned.map(|disk| Arc::new(OpenFile { disk, unpacked: Unpacked::default() }));
        Self {
            tree: RwLock::new(tree),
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
        let disk = Disk::open_as(Path::new(&file.path), file.identity.is_none())?;
        let same = file.identity.is_none_or(|scanned| scanned == disk.identity());
        ensure!(
            same,
            Changed,
            "cannot be read: the file was replaced or resized after it was opened"
        );
        Ok(disk)
    }

    /// Reads a selection of an array on this rank alone.
    pub fn read(&self, id: NodeId, selection: &Selection, sink: &mut dyn Sink) -> Result<()> {
        let (data, number) = (self.tree().data(id), self.tree().file_number(id));
        let mut read = || {
            let stored = data.data_type.ok_or_else(|| error!(InvalidNode, "has no values"))?;
            let in_file =
                matches!(data.place, Place::Contiguous(_) | Place::Pieces(_) | Place::Chunked(_));
            let file = (in_file && selection.len() > 0).then(|| self.file(number)).transpose()?;
            let read_at = |offset: u64, bytes: &mut [u8]| {
                file.as_ref().map_or(Ok(()), |file| file.disk.read(offset, bytes))
            };
            let unused = Unpacked::default();
            let unpacked = file.as_ref().map_or(&unused, |file| &file.unpacked);
            let array = StoredArray {
                place: &data.place,
                value_size: stored.size(),
                read_at: &read_at,
                unpacked,
            };
            let round = match &data.place {
                _ if sink.takes_directly(stored) && !data.swapped => LARGEST_ROUND,
                Place::Chunked(_) => CHUNKED_ROUND,
                _ => STAGED_ROUND,
            };
            let mut staging = Staging::default();
            let value_size = stored.size().max(sink.data_type().size());
            Rounds::new(selection.len(), value_size, round).over(0..selection.len()).try_for_each(
                |span: Range<u64>| {
                    let part = selection.part(span.clone());
                    staging
                        .fill(sink, span, (stored, data.swapped), |bytes| array.read(&part, bytes))
                },
            )
        };
        read().map_err(|error| self.locate(id, error))
    }
}
