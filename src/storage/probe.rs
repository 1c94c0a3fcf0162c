//! Where a file lies: the driver prefix of its name, and the file system under it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use parking_lot::Mutex;

use super::names::final_name;
use super::system;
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

/// What a probe looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    File,
    /// The folder in which a new file of that name will be.
    Folder,
}

#[cfg(test)]
thread_local! {
    /// What simulated ranks find in place of the real file system.
    pub(crate) static PRETENDED: std::cell::RefCell<Option<FileSystem>> = const { std::cell::RefCell::new(None) };
}

/// Asks the file system what it is. A missing folder counts as a local disk.
pub(crate) fn probe(path: &Path, place: Place) -> FileSystem {
    #[cfg(test)]
    if let Some(pretended) = PRETENDED.with_borrow(Clone::clone) {
        return pretended;
    }
    let path = final_name(path).or_else(|_| std::path::absolute(path)).unwrap_or_default();
    let folder = path.parent().unwrap_or(&path);
    let place = if place == Place::File { &path } else { folder };
    let mut found = FileSystem {
        file_size: path.metadata().ok().map(|file| file.len()).filter(|&size| size > 0),
        ..FileSystem::default()
    };
    // The file's name may be stale on this host, and then only its folder answers.
    let system = match system::statfs(place).or_else(|_| system::statfs(folder)) {
        Ok(system) => system,
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return found,
        Err(_) => return FileSystem { kind: FileSystemKind::Unknown, ..found },
    };
    found.kind = match FileSystemKind::of_magic(system.f_type as u32) {
        FileSystemKind::Fuse => mounted_at(folder).unwrap_or(FileSystemKind::Fuse),
        kind => kind,
    };
    found.block_size = system.f_bsize as u64;
    found.favours_reserving = system.f_type == libc::EXT4_SUPER_MAGIC;
    if found.kind == FileSystemKind::Lustre {
        let attribute = system::extended_attribute(place, c"lustre.lov");
        found.layout = lustre_layout(&attribute.unwrap_or_default());
    }
    found
}

/// Finds only NFS and FUSE mounts, but troubles no server.
///
/// Every rank of a job may open a file by itself, and on Lustre `statfs` asks every server.
pub(crate) fn probe_cheaply(path: &Path) -> FileSystem {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    let kind = mounted_at(folder.unwrap_or(Path::new(".")));
    FileSystem { kind: kind.unwrap_or_default(), ..FileSystem::default() }
}

/// The kind of the NFS or FUSE mount that holds a folder, from the kernel's mount table.
fn mounted_at(folder: &Path) -> Option<FileSystemKind> {
    static KNOWN: Mutex<BTreeMap<u64, Option<FileSystemKind>>> = Mutex::new(BTreeMap::new());
    let device = folder.metadata().ok()?.dev();
    // Only disks have a major number.
    if libc::major(device) != 0 {
        return None;
    }
    *KNOWN.lock().entry(device).or_insert_with(|| {
        let table = std::fs::read("/proc/self/mountinfo").ok()?;
        find_mount(&String::from_utf8_lossy(&table), &format!("0:{}", libc::minor(device)))
    })
}

/// Whether the options of a Lustre or NFS mount keep its locks from reaching other hosts.
pub(super) fn locks_stay_on_host(path: &Path) -> bool {
    let Ok(device) = path.metadata().map(|file| file.dev()) else { return true };
    let Ok(table) = std::fs::read("/proc/self/mountinfo") else { return true };
    let device = format!("{}:{}", libc::major(device), libc::minor(device));
    has_local_locks(&String::from_utf8_lossy(&table), &device)
}

fn has_local_locks(table: &str, device: &str) -> bool {
    const LOCAL: [&str; 5] =
        ["localflock", "noflock", "nolock", "local_lock=all", "local_lock=posix"];
    let line = mount_line(table, device).unwrap_or_default();
    line.split([' ', ',']).any(|option| LOCAL.contains(&option))
}

fn mount_line<'t>(table: &'t str, device: &str) -> Option<&'t str> {
    table.lines().find(|line| line.split(' ').nth(2) == Some(device))
}

/// A line has the device as its third field. The type and the source follow a lone dash.
fn find_mount(table: &str, device: &str) -> Option<FileSystemKind> {
    let (_, tail) = mount_line(table, device)?.split_once(" - ")?;
    let mut fields = tail.split(' ');
    FileSystemKind::of_mount(fields.next()?, fields.next()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_to_a_file_that_is_yet_to_be_written_leads_to_its_file_system() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("a.cgns");
        std::os::unix::fs::symlink("/proc/a.cgns", &link).unwrap();
        assert_eq!(probe(&link, Place::Folder).kind, FileSystemKind::Unknown);
    }

    #[test]
    fn mount_options_tell_whether_locks_reach_other_hosts() {
        let table = "\
            20 1 0:75 / /a rw - nfs4 server:/a rw,vers=4.2,local_lock=none\n\
            21 1 0:76 / /b rw - nfs server:/b rw,vers=3,nolock,local_lock=all\n\
            22 1 743:12 / /c rw - lustre 10.0.0.1@o2ib:/c rw,flock,lazystatfs\n\
            23 1 743:13 / /d rw - lustre 10.0.0.1@o2ib:/d rw,localflock\n";
        let found =
            ["0:75", "0:76", "743:12", "743:13"].map(|device| has_local_locks(table, device));
        assert_eq!(found, [false, true, false, true]);
    }

    #[test]
    fn the_mount_table_tells_network_file_systems_apart() {
        let table = "\
            20 1 0:75 / /mnt/a rw,relatime - fuse mfs\\04310.0.0.1:9421 rw\n\
            21 1 0:76 / /mnt/b rw shared:4 - fuse.mfs mfs#master:9421 rw\n\
            22 1 0:77 / /mnt/c\\040-\\040d rw - fuse.glusterfs server:scratch rw\n\
            23 1 0:78 / /mnt/e rw - fuse.sshfs me@there: rw\n\
            24 1 0:79 / /home rw - nfs4 server:/home rw\n\
            25 1 0:80 / /tmp rw - tmpfs tmpfs rw\n\
            26 1 0:81 / / rw - fuse.fuse-overlayfs fuse-overlayfs rw\n";
        let found: Vec<_> = (75..83)
            .map(|minor| find_mount(table, &format!("0:{minor}")).map_or("", FileSystemKind::name))
            .collect();
        assert_eq!(found, ["MooseFS", "MooseFS", "GlusterFS", "FUSE", "NFS", "", "local", ""]);
    }
}
