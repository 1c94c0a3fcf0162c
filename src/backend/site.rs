//! Where a file lies: the driver prefix of its name, and the file system under it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::options::{FileSystem, FileSystemKind, lustre_layout};

/// The names of ROMIO's drivers.
const DRIVERS: [&str; 11] =
    ["beegfs", "daos", "gpfs", "ime", "lustre", "nfs", "panfs", "pvfs2", "quobyte", "ufs", "xfs"];

/// A name's prefix, such as `daos:`, which only MPI-IO is given, and the path after it.
pub(crate) fn split_driver(name: &Path) -> (&str, &Path) {
    let bytes = name.as_os_str().as_bytes();
    let split = |driver: &&str| {
        let (prefix, path) = bytes.split_at_checked(driver.len() + 1)?;
        let prefix = str::from_utf8(prefix).ok().filter(|prefix| {
            prefix.strip_suffix(':').is_some_and(|word| word.eq_ignore_ascii_case(driver))
        })?;
        Some((prefix, Path::new(OsStr::from_bytes(path))))
    };
    DRIVERS.iter().find_map(split).unwrap_or(("", name))
}

/// Looks at a file, or at the folder in which a new one will be. What cannot be learnt counts as a local disk.
pub(crate) fn probe(path: &Path, new: bool) -> FileSystem {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
    let place = if new { path.parent().unwrap_or(&path) } else { &path };
    let mut found = FileSystem {
        file_size: path.metadata().ok().map(|file| file.len()).filter(|&size| size > 0),
        ..FileSystem::default()
    };
    let place = std::ffi::CString::new(place.as_os_str().as_bytes()).unwrap_or_default();
    #[expect(
        unsafe_code,
        reason = "the C library's calls can be seen by profilers and replaced in tests"
    )]
    // SAFETY: the names end in NUL, and the outputs are locals of the sizes that the calls need.
    unsafe {
        let mut system: libc::statfs = std::mem::zeroed();
        if libc::statfs(place.as_ptr(), &mut system) == 0 {
            (found.kind, found.block_size) =
                (FileSystemKind::of(system.f_type as u32), system.f_bsize as u64);
            found.favours_reserving = system.f_type == libc::EXT4_SUPER_MAGIC;
        }
        if found.kind == FileSystemKind::Lustre {
            let mut attribute = vec![0u8; 64 << 10];
            let len = libc::getxattr(
                place.as_ptr(),
                c"lustre.lov".as_ptr(),
                attribute.as_mut_ptr().cast(),
                attribute.len(),
            );
            found.layout = lustre_layout(&attribute[..len.max(0) as usize]);
        }
    }
    found
}
