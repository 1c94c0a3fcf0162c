//! The open files and meshes, by their numbers.
//!
//! Each has a lock of its own, which a call holds from start to end. The tables are locked only to
//! look a number up, so threads that work on different files never wait for each other.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Arc;

use parking_lot::{
    ArcMutexGuard, ArcReentrantMutexGuard, Mutex, RawMutex, RawThreadId, ReentrantMutex,
};

use super::file::NumberedFile;
use super::mesh::LoadedMesh;
use super::pointers::Argument;
use crate::error::{Error, Result, ensure, error};
use crate::series::Series;

pub(super) type LockedFile = ArcReentrantMutexGuard<RawMutex, RawThreadId, NumberedFile>;
type SharedFile = Arc<ReentrantMutex<NumberedFile>>;

struct Table<T> {
    entries: BTreeMap<c_int, T>,
    /// Numbers are never reused, so that a stale one cannot reach another entry.
    last_number: c_int,
}

impl<T> Table<T> {
    const fn starting_after(last_number: c_int) -> Mutex<Self> {
        Mutex::new(Self { entries: BTreeMap::new(), last_number })
    }

    fn add(&mut self, entry: impl FnOnce(c_int) -> T) -> c_int {
        self.last_number += 1;
        self.entries.insert(self.last_number, entry(self.last_number));
        self.last_number
    }
}

static FILES: Mutex<Table<SharedFile>> = Table::starting_after(0);
/// Their numbers are far from those of files, so that the two cannot be swapped unnoticed.
static MESHES: Mutex<Table<Arc<Mutex<LoadedMesh>>>> = Table::starting_after(1 << 30);
static SERIES: Mutex<Table<Arc<Mutex<Series>>>> = Table::starting_after(3 << 29);

pub(super) fn add_file(file: NumberedFile) -> c_int {
    FILES.lock().add(|number| Arc::new(ReentrantMutex::new(file.numbered(number))))
}

/// Waits until no other thread is in a call on the file.
pub(super) fn lock_file_if_open(number: c_int) -> Option<LockedFile> {
    let file = FILES.lock().entries.get(&number).cloned()?;
    let file = file.lock_arc();
    file.notice_transfer_mode();
    Some(file)
}

/// Runs `glance` if no other thread is in a call on the file. It keeps the table locked meanwhile,
/// which is cheaper than taking the file out, so `glance` must be short and call nothing here.
pub(super) fn glance_at<T>(
    number: c_int,
    glance: impl FnOnce(&NumberedFile) -> Option<T>,
) -> Option<T> {
    let table = FILES.lock();
    let file = table.entries.get(&number)?.try_lock()?;
    glance(&file)
}

pub(super) fn lock_file(number: c_int) -> Result<LockedFile> {
    lock_file_if_open(number).ok_or_else(|| no_file(number))
}

fn no_file(number: c_int) -> Error {
    let was_open = (1..=FILES.lock().last_number).contains(&number);
    let state = if was_open { "has been closed" } else { "is not open" };
    error!(InvalidArgument, "file number {number} {state}")
}

pub(super) fn is_open(number: c_int) -> bool {
    FILES.lock().entries.contains_key(&number)
}

pub(super) fn file_numbers() -> Vec<c_int> {
    FILES.lock().entries.keys().copied().collect()
}

/// Takes a file out of the table, and waits for the calls that other threads have begun on it.
pub(super) fn remove_file(number: c_int) -> Result<NumberedFile> {
    let mut table = FILES.lock();
    // A signal handler may have interrupted a call on the file.
    let is_in_use =
        table.entries.get(&number).is_some_and(|file| file.is_owned_by_current_thread());
    ensure!(!is_in_use, InvalidArgument, "file number {number} is in use");
    let removed = table.entries.remove(&number);
    drop(table);
    let mut shared = removed.ok_or_else(|| no_file(number))?;
    loop {
        match Arc::try_unwrap(shared) {
            Ok(file) => return Ok(file.into_inner()),
            Err(in_use) => shared = in_use,
        }
        drop(shared.lock());
        std::thread::yield_now();
    }
}

/// For a process that is ending: visits the files that no other thread is using, and never drops any.
pub(super) fn forget_files(visit: impl Fn(&NumberedFile)) {
    let Some(mut table) = FILES.try_lock() else { return };
    let files = std::mem::take(&mut table.entries);
    drop(table);
    for file in files.into_values() {
        if let Some(locked) = file.try_lock() {
            visit(&locked);
        }
        std::mem::forget(file);
    }
}

pub(super) fn add_mesh(mesh: LoadedMesh) -> c_int {
    MESHES.lock().add(|_| Arc::new(Mutex::new(mesh)))
}

pub(super) fn remove_mesh(number: c_int) -> Result<()> {
    let removed = MESHES.lock().entries.remove(&number);
    removed.map(drop).ok_or_else(|| no_mesh(number))
}

fn no_mesh(number: c_int) -> Error {
    error!(InvalidArgument, "there is no mesh number {number}")
}

/// An argument that is the number of an open file.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct FileNumber {
    number: c_int,
}

impl Argument for FileNumber {
    type Accepted = LockedFile;

    fn accept(self, _: &'static str) -> Result<LockedFile> {
        lock_file(self.number)
    }

    fn file_number(&self) -> Option<c_int> {
        Some(self.number)
    }
}

/// An argument that is the number of a mesh.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct MeshNumber {
    number: c_int,
}

impl Argument for MeshNumber {
    type Accepted = ArcMutexGuard<RawMutex, LoadedMesh>;

    fn accept(self, _: &'static str) -> Result<Self::Accepted> {
        let mesh = MESHES.lock().entries.get(&self.number).cloned();
        Ok(mesh.ok_or_else(|| no_mesh(self.number))?.lock_arc())
    }
}

pub(super) fn add_series(series: Series) -> c_int {
    SERIES.lock().add(|_| Arc::new(Mutex::new(series)))
}

pub(super) fn series(number: c_int) -> Result<Arc<Mutex<Series>>> {
    SERIES.lock().entries.get(&number).cloned().ok_or_else(|| no_series(number))
}

pub(super) fn remove_series(number: c_int) -> Result<Arc<Mutex<Series>>> {
    SERIES.lock().entries.remove(&number).ok_or_else(|| no_series(number))
}

fn no_series(number: c_int) -> Error {
    error!(InvalidArgument, "there is no series number {number}")
}

/// An argument that names a series.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct SeriesNumber {
    number: c_int,
}

impl Argument for SeriesNumber {
    type Accepted = Arc<Mutex<Series>>;

    fn accept(self, _: &'static str) -> Result<Self::Accepted> {
        series(self.number)
    }
}
