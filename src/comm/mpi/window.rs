//! Memory that the ranks of a host share, from an MPI window.
//!
//! Freeing a window is collective, and must come before `MPI_Finalize`. But a reader may be dropped
//! on one rank alone, and at any time. So each rank maps the window's pages a second time, and the
//! window is freed at once. The kernel keeps the pages until the last rank has unmapped them.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{Ordering::SeqCst, fence};

use mpi::ffi;
use rustix::fs::Access;
use rustix::process::{Resource, getrlimit};

use super::{Mpi, SUCCESS};
use crate::comm::Comm;
use crate::tree::SharedBytes;

/// This process's own mapping of shared pages.
struct Mapping {
    start: *mut c_void,
    len: usize,
}

// SAFETY: a mapping belongs to the process, and its bytes do not change once it is handed out.
unsafe impl Send for Mapping {}
// SAFETY: likewise.
unsafe impl Sync for Mapping {}

impl Mpi {
    /// See [`Comm::shared_bytes`].
    pub(super) fn share_through_window(
        &self,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Option<SharedBytes> {
        let is_leader = self.rank == 0;
        if self.size == 1 || !self.holds_on_all(!is_leader || has_room(len)) {
            return None;
        }
        let mapping = self.on_one_host()?.map_window(len);
        let mapping = mapping.filter(|mapping| !is_leader || mapping.claim_pages());
        let is_mapped_everywhere = self.holds_on_all(mapping.is_some());
        let mapping = mapping.filter(|_| is_mapped_everywhere)?;
        if is_leader {
            // SAFETY: the pages are mapped for writing, and no other rank looks at them yet.
            fill(unsafe { std::slice::from_raw_parts_mut(mapping.start.cast(), len) });
        }
        // No rank reads before the leader has finished writing.
        fence(SeqCst);
        self.max(&mut [0]);
        fence(SeqCst);
        // SAFETY: the mapping is ours. From here on, a stray write cannot harm the other ranks.
        unsafe { libc::mprotect(mapping.start, len, libc::PROT_READ) };
        Some(Arc::new(mapping))
    }

    fn holds_on_all(&self, holds: bool) -> bool {
        let mut fails = [i64::from(!holds)];
        self.max(&mut fails);
        fails == [0]
    }

    /// The same ranks, if they can share memory, on a communicator whose errors are not fatal.
    fn on_one_host(&self) -> Option<Arc<Self>> {
        // SAFETY: all ranks make these calls on a live communicator, and the new one is adopted once.
        let host = unsafe {
            let mut raw = ffi::RSMPI_COMM_NULL;
            let shared = ffi::RSMPI_COMM_TYPE_SHARED;
            ffi::MPI_Comm_split_type(self.raw, shared, 0, ffi::RSMPI_INFO_NULL, &mut raw);
            ffi::MPI_Comm_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN);
            Self::adopt(raw)
        };
        (host.size == self.size).then_some(host)
    }

    /// Makes a window, maps `len` of its bytes, and frees it. Collective, but the outcome is this rank's own.
    fn map_window(&self, len: usize) -> Option<Mapping> {
        // SAFETY: this only asks for a number.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        // A window need not start on a page, and MPI may keep its own data beside it.
        let padded = len.next_multiple_of(page) + page;
        let mut size = if self.rank == 0 { padded as ffi::MPI_Aint } else { 0 };
        let mut base = null_mut::<c_void>();
        let mut unit = 1;
        // SAFETY: all ranks make these calls on a live communicator, and the outputs are locals.
        // The pages that are mapped lie within the leader's part of the window.
        unsafe {
            let mut window = ffi::RSMPI_WIN_NULL;
            let base_out = (&raw mut base).cast();
            let no_hints = ffi::RSMPI_INFO_NULL;
            let made =
                ffi::MPI_Win_allocate_shared(size, unit, no_hints, self.raw, base_out, &mut window);
            // A window that only some ranks have cannot be freed.
            if !self.holds_on_all(made == SUCCESS) {
                return None;
            }
            ffi::MPI_Win_set_errhandler(window, ffi::RSMPI_ERRORS_RETURN);
            let found = ffi::MPI_Win_shared_query(window, 0, &mut size, &mut unit, base_out);
            let first_page = base.map_addr(|address| address.next_multiple_of(page));
            let is_whole = found == SUCCESS && size as usize >= padded;
            let mapping = if is_whole { Mapping::duplicate(first_page, len) } else { None };
            ffi::MPI_Win_free(&mut window);
            // An MPI that still has the pages mapped may use them for something else.
            let is_kept_by_mpi = libc::msync(first_page, page, libc::MS_ASYNC) == 0;
            mapping.filter(|_| !is_kept_by_mpi)
        }
    }
}

/// Whether the file behind a window can be made.
///
/// If it cannot, Open MPI returns an error on the leader alone, and the other ranks wait for ever.
fn has_room(len: usize) -> bool {
    let folder = std::env::var_os("OMPI_MCA_osc_sm_backing_directory").unwrap_or("/dev/shm".into());
    // MPI's own messages go through the same folder.
    let needed = 2 * len as u64;
    let free = rustix::fs::statvfs(&*folder).map_or(0, |found| found.f_bavail * found.f_frsize);
    let largest_file = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
    needed <= free.min(largest_file) && rustix::fs::access(&*folder, Access::WRITE_OK).is_ok()
}

impl Mapping {
    /// Nothing unless the pages are shared ones.
    ///
    /// # Safety
    /// `first_page` starts a page, and `len` bytes from there are mapped.
    unsafe fn duplicate(first_page: *mut c_void, len: usize) -> Option<Self> {
        // SAFETY: with an old size of 0, Linux maps the same pages anew and leaves the old mapping.
        let start = unsafe { libc::mremap(first_page, 0, len, libc::MREMAP_MAYMOVE) };
        (start != libc::MAP_FAILED).then(|| Self { start, len })
    }

    /// Has the kernel provide the pages now. If it lacked them later, a write would raise `SIGBUS`.
    fn claim_pages(&self) -> bool {
        // SAFETY: the mapping is ours, and this changes none of its bytes.
        let status = unsafe { libc::madvise(self.start, self.len, libc::MADV_POPULATE_WRITE) };
        // Linux before 5.14 does not know the request.
        status == 0 || std::io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
    }
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the bytes stay mapped for as long as `self` lives, and no rank writes them any more.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.len) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing borrows it any more.
        unsafe { libc::munmap(self.start, self.len) };
    }
}
