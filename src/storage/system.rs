//! The system calls that Rust's standard library lacks.
//!
//! They go through the C library, so that profilers see them and tests can replace them.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

fn check(status: c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// Dropping a `File` ignores the failure of `close`, where network file systems report lost writes.
pub(super) fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and nothing owns it any more.
    check(unsafe { libc::close(file.into_raw_fd()) })
}

/// Sets the file's times to the present, which anyone who may write to it can do.
pub(super) fn touch(file: &File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and a null pointer stands for the present.
    check(unsafe { libc::futimens(file.as_raw_fd(), std::ptr::null()) })
}

/// These locks belong to the descriptor, so closing another one of the same file does not lift them.
fn byte_lock(
    file: &File,
    command: c_int,
    kind: c_int,
    bytes: Range<u64>,
) -> io::Result<libc::flock> {
    // SAFETY: the descriptor is open, and the request is a local that may be all zeros.
    unsafe {
        let mut lock: libc::flock = std::mem::zeroed();
        lock.l_type = kind as _;
        lock.l_start = bytes.start as _;
        lock.l_len = (bytes.end - bytes.start) as _;
        check(libc::fcntl(file.as_raw_fd(), command, &raw mut lock)).map(|()| lock)
    }
}

pub(super) fn lock_for_reading(file: &File, bytes: Range<u64>) -> io::Result<()> {
    byte_lock(file, libc::F_OFD_SETLK, libc::F_RDLCK, bytes).map(drop)
}

pub(super) fn unlock(file: &File) -> io::Result<()> {
    let whole_file = 0..0;
    byte_lock(file, libc::F_OFD_SETLK, libc::F_UNLCK, whole_file).map(drop)
}

/// The bytes of one lock that another descriptor has on any of these.
pub(super) fn other_lock(file: &File, bytes: Range<u64>) -> io::Result<Option<Range<u64>>> {
    let found = byte_lock(file, libc::F_OFD_GETLK, libc::F_WRLCK, bytes)?;
    let start = found.l_start as u64;
    Ok((c_int::from(found.l_type) != libc::F_UNLCK).then_some(start..start + found.l_len as u64))
}

pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function, and one that would unwind aborts instead.
    unsafe { libc::atexit(handler) };
}

/// For an exit handler: makes the process end with a failure, whatever status the program gave.
pub(crate) fn exit_with_failure() -> ! {
    // SAFETY: glibc lets a handler call `exit`, and goes on with the other handlers.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::exit(libc::EXIT_FAILURE)
    }
    #[cfg(not(target_env = "gnu"))]
    signal_hook::low_level::exit(libc::EXIT_FAILURE)
}

pub(super) fn statfs(path: &Path) -> io::Result<libc::statfs> {
    let path = c_path(path)?;
    // SAFETY: the name ends in NUL, and the output is a local that may be all zeros.
    unsafe {
        let mut system: libc::statfs = std::mem::zeroed();
        check(libc::statfs(path.as_ptr(), &mut system)).map(|()| system)
    }
}

pub(super) fn extended_attribute(path: &Path, name: &CStr) -> io::Result<Vec<u8>> {
    const LARGEST: usize = 64 << 10;
    let path = c_path(path)?;
    let mut value = vec![0u8; LARGEST];
    // SAFETY: the names end in NUL, and the buffer has the length that is passed.
    let len =
        unsafe { libc::getxattr(path.as_ptr(), name.as_ptr(), value.as_mut_ptr().cast(), LARGEST) };
    check(len as c_int)?;
    value.truncate(len as usize);
    Ok(value)
}

/// Lustre's `LL_IOC_LOV_SETSTRIPE`, given a `lov_user_md_v1`.
pub(super) fn set_lustre_layout(file: &File, layout: &mut [u8; 32]) -> io::Result<()> {
    let request = libc::_IOW::<libc::c_long>(b'f'.into(), 154);
    // SAFETY: the descriptor is open, and for this version of the layout Lustre reads 32 bytes.
    check(unsafe { libc::ioctl(file.as_raw_fd(), request, layout.as_mut_ptr()) })
}

/// Makes this process's descriptors of a file lead to memory instead, where writing cannot fail.
///
/// It is for a file that is given up while a library still has it open.
#[cfg(feature = "hdf5")]
pub(crate) fn redirect_to_memory(path: &Path) -> io::Result<()> {
    let memory = rustix::fs::memfd_create("parcgns-discarded", rustix::fs::MemfdFlags::CLOEXEC)?;
    for entry in std::fs::read_dir("/proc/self/fd")? {
        let entry = entry?;
        let target = std::fs::read_link(entry.path()).unwrap_or_default();
        // The kernel adds " (deleted)" once rank 0 has removed the file.
        let is_the_file = target.as_os_str().as_bytes().starts_with(path.as_os_str().as_bytes());
        let descriptor = entry.file_name().to_str().and_then(|number| number.parse().ok());
        if is_the_file && let Some(descriptor) = descriptor {
            // SAFETY: the descriptor stays open for its owner, and only leads to another file.
            check(unsafe { libc::dup3(memory.as_raw_fd(), descriptor, libc::O_CLOEXEC) })?;
        }
    }
    Ok(())
}
