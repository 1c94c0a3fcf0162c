//! The state that the standard interface keeps between calls.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::rc::Rc;
use std::sync::Arc;

use mpi::ffi::MPI_Comm;
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use super::call::{Handler, LastError};
use super::file::NumberedFile;
use crate::device::{DeviceCopy, MemorySpace};
use crate::error::{Result, error};
use crate::options::Options;

#[derive(Default)]
pub(super) struct Settings {
    /// For files that are opened from now on.
    pub options: Options,
    pub communicator: Option<MPI_Comm>,
    pub independent: bool,
    /// Whether index 1 is the first rind layer, not the first value of the zone.
    pub count_from_rind: bool,
    pub handler: Option<Handler>,
    /// Where buffers of values are, unless the caller copies them itself.
    pub memory: MemorySpace,
    pub own_copy: Option<Arc<dyn DeviceCopy>>,
}

/// To, from, the number of bytes, whether to the device, and the caller's context.
pub(super) type CopyFunction = extern "C" fn(usize, usize, usize, c_int, usize) -> c_int;

pub(super) struct OwnCopy(pub CopyFunction, pub usize);

impl OwnCopy {
    fn run(&self, to: usize, from: usize, len: usize, to_device: bool) -> std::io::Result<()> {
        match self.0(to, from, len, to_device.into(), self.1) {
            0 => Ok(()),
            status => {
                Err(std::io::Error::other(format!("the program's copy function returned {status}")))
            }
        }
    }
}

impl DeviceCopy for OwnCopy {
    fn to_host(&self, address: usize, host: &mut [u8]) -> std::io::Result<()> {
        self.run(host.as_mut_ptr().expose_provenance(), address, host.len(), false)
    }

    fn to_device(&self, host: &[u8], address: usize) -> std::io::Result<()> {
        self.run(address, host.as_ptr().expose_provenance(), host.len(), true)
    }
}

#[derive(Default)]
pub(super) struct Library {
    pub files: BTreeMap<c_int, Rc<NumberedFile>>,
    /// Numbers are never reused, so that a stale one cannot reach another file.
    pub last_number: c_int,
    pub meshes: BTreeMap<c_int, Rc<RefCell<super::mesh::Held>>>,
    pub last_mesh: c_int,
    /// The file that `cg_goto` last entered.
    pub current: c_int,
    pub settings: Settings,
    pub last_error: LastError,
}

impl Library {
    pub fn file(&self, number: c_int) -> Result<Rc<NumberedFile>> {
        let state = if (1..=self.last_number).contains(&number) {
            "has been closed"
        } else {
            "is not open"
        };
        self.files
            .get(&number)
            .cloned()
            .ok_or_else(|| error!(InvalidArgument, "file number {number} {state}"))
    }
}

pub(super) struct Shared(RefCell<Option<Library>>);

// SAFETY: the library's `Rc`s are cloned, used and dropped only while `LIBRARY` is locked.
unsafe impl Send for Shared {}

static LIBRARY: ReentrantMutex<Shared> = ReentrantMutex::new(Shared(RefCell::new(None)));

/// Keeps other threads out of the library until the guard is dropped.
pub(super) fn take_turn() -> ReentrantMutexGuard<'static, Shared> {
    LIBRARY.lock()
}

/// Like [`take_turn`], for a process that is ending and must not wait.
pub(super) fn try_turn() -> Option<ReentrantMutexGuard<'static, Shared>> {
    LIBRARY.try_lock()
}

/// A file that leaves `access` must be dropped within the caller's own turn.
pub(super) fn with_library<T>(access: impl FnOnce(&mut Library) -> T) -> T {
    access(take_turn().0.borrow_mut().get_or_insert_default())
}

pub(super) fn is_independent() -> bool {
    with_library(|library| library.settings.independent)
}
