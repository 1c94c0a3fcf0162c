//! The state that the standard interface keeps between calls.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::rc::Rc;

use mpi::ffi::MPI_Comm;
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use super::call::{Handler, LastError};
use super::file::OpenFile;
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
}

#[derive(Default)]
pub(super) struct Library {
    pub files: BTreeMap<c_int, Rc<OpenFile>>,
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
    pub fn file(&self, number: c_int) -> Result<Rc<OpenFile>> {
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
