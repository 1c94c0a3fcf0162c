//! Every rank reads the version of a file that rank 0 scanned, or none.

use std::path::Path;

use crate::comm::Team;
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::format::LastCommit;
use crate::options::FileSystemKind;
use crate::storage::{Disk, Watchdog, forget_cached_name, retry_while_stale};
use crate::tree::{FileInfo, Identity, Tree};

/// Where this rank is, seen from the rank that scanned the file.
#[derive(Clone, Copy, Default)]
pub(crate) struct HostContext {
    on_another_host: bool,
    file_system: FileSystemKind,
    /// Whether hosts may disagree for a while on what a name leads to.
    names_may_be_stale: bool,
}

impl HostContext {
    /// Collective.
    pub fn of(team: &Team, file_system: FileSystemKind) -> Self {
        let on_another_host =
            team.host_count() > 1 && team.within_host().broadcast_from(0, || !team.is_root());
        let names_may_be_stale = team.host_count() > 1 && !file_system.is_coherent();
        Self { on_another_host, file_system, names_may_be_stale }
    }

    pub(super) fn is_local(self) -> bool {
        self.file_system == FileSystemKind::Local
    }

    /// Whether the same path may lead to another disk here.
    fn has_own_disk(self) -> bool {
        self.on_another_host && self.is_local()
    }

    /// Opens a file, and fails unless it is the one that was scanned.
    pub(super) fn open(self, path: &Path, scanned: &Identity, watch: &Watchdog) -> Result<Disk> {
        let open = || {
            let disk = Disk::open(path, watch)?;
            if self.is_same(&disk, scanned)? { Ok(disk) } else { Err(self.mismatch(scanned)) }
        };
        if !self.names_may_be_stale {
            return open();
        }
        forget_cached_name(path, watch);
        let may_be_stale = |error: &Error| {
            matches!(error.kind(), ErrorKind::Changed | ErrorKind::NotFound | ErrorKind::Damaged)
        };
        retry_while_stale(path, watch, may_be_stale, open)
    }

    fn is_same(self, disk: &Disk, scanned: &Identity) -> Result<bool> {
        let same_inode = disk.inode() == scanned.inode;
        if disk.len() != scanned.size && !has_only_grown(disk, scanned)? {
            return Ok(false);
        }
        let Some(record) = &scanned.record else {
            // Hosts that were set up alike number the files of their disks alike.
            return Ok(same_inode && (!self.has_own_disk() || disk.modified() == scanned.modified));
        };
        let mut found = vec![0; record.bytes.len()];
        disk.read(record.offset, &mut found)?;
        // Another program's changes leave the record as it was, so the inode counts where it can.
        Ok(found == record.bytes && (same_inode || self.may_number_files_itself()))
    }

    /// Whether one file, or a copy of it, may have another inode here than on the host of rank 0.
    fn may_number_files_itself(self) -> bool {
        use FileSystemKind::{Fuse, Local, Unknown};
        self.on_another_host && matches!(self.file_system, Local | Fuse | Unknown)
    }

    fn mismatch(self, scanned: &Identity) -> Error {
        const REPLACED: &str = "the file was replaced or resized after it was opened";
        match scanned.record {
            _ if !self.has_own_disk() => error!(Changed, "cannot be read: {REPLACED}"),
            Some(_) => error!(
                Changed,
                "cannot be read: this host has another version of the file than the host of rank 0, or {REPLACED}"
            ),
            None => error!(
                Changed,
                "cannot be read: {REPLACED}, or this host has a copy of its own. With local_copies=on, equal copies are read as one file"
            ),
        }
    }
}

/// Whether our own writers have changed the file's size. They leave all published bytes as they are.
fn has_only_grown(disk: &Disk, scanned: &Identity) -> Result<bool> {
    if scanned.record.is_none() || disk.len() < scanned.end {
        return Ok(false);
    }
    let last = LastCommit::of(disk)?;
    disk.renew_len()?;
    Ok(last.end == scanned.end || last.trailer(disk)?.is_some())
}

/// Lets each host read its own copy of a file, once all its contents have proved equal. Collective.
///
/// The commit record of our own files proves too little: other programs' changes leave it as it was.
pub(crate) fn adopt_local_copies(team: &Team, site: HostContext, tree: &mut Tree) -> Result<()> {
    for file in tree.files.iter_mut().filter(|file| file.identity.is_some()) {
        let own = compare_copies(team, site, file).map_err(|error| error.in_file(&file.shown));
        let own = team.agree_on_result(own)?;
        file.identity = team.within_host().broadcast_from(0, || own);
    }
    Ok(())
}

/// On each host's leader, returns the identity of the host's copy.
fn compare_copies(team: &Team, site: HostContext, file: &FileInfo) -> Result<Option<Identity>> {
    let (Some(leaders), Some(scanned)) = (team.between_hosts(), &file.identity) else {
        return Ok(None);
    };
    let path = Path::new(&file.path);
    let opened = if leaders.is_root() {
        HostContext::default().open(path, scanned, team.watch())
    } else if scanned.record.is_some() {
        // This waits for a name that still leads to an earlier commit.
        site.open(path, scanned, team.watch())
    } else {
        Disk::open(path, team.watch())
    };
    let own = opened.and_then(|disk| Ok((disk.crc()?, disk)));
    let first_crc = leaders.broadcast_from(0, || own.as_ref().ok().map(|(crc, _)| *crc));
    let (crc, disk) = own?;
    ensure!(
        disk.len() == scanned.size && Some(crc) == first_crc,
        Changed,
        "cannot be read: this host has another version of the file than the host of rank 0"
    );
    Ok(Some(Identity { inode: disk.inode(), modified: disk.modified(), ..scanned.clone() }))
}
