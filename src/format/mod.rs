//! From a file to a [`Tree`], and back.
//!
//! A scan lists each group once and verifies it, and reads no bulk data.

mod adf;
mod adf_writer;
mod cache;
mod hdf5;
mod links;
mod slabs;
mod stored;
mod walk;

use std::path::Path;
use std::sync::Arc;

pub(crate) use adf::is_never_written;
pub(crate) use adf_writer::write_adf;
#[cfg(feature = "c-library")]
pub(crate) use adf_writer::{ADF_ROOT_LABEL, ADF_ROOT_NAME};
use cache::BlockCache;
#[cfg(any(feature = "hdf5", feature = "c-library"))]
pub(crate) use hdf5::mapping;
#[cfg(feature = "hdf5")]
pub(crate) use hdf5::record::ATTRIBUTE as RECORD_ATTRIBUTE;
pub(crate) use hdf5::record::{CommitRecord, MeshFingerprint};
pub(crate) use hdf5::trailer::{Superblock, Trailer, crc64_of};
pub(crate) use hdf5::write::{
    ChunkGrid, Commit, Edits, LARGEST_COMPACT, Move, SUPERBLOCK_SIZE, repack, write_structure,
};
#[cfg(feature = "c-library")]
pub(crate) use links::{find_file, resolve_one, search_path};
pub(crate) use stored::{LastChunkCache, StoredArray, sieve};

use walk::Container;

use crate::error::{Error, ErrorKind, Result, error};
use crate::options::Options;
use crate::storage::{Disk, Watchdog, probe_cheaply, subfiling_configuration};
use crate::tree::{FileInfo, Format, Identity, NodeId, StoredRecord, Tree};
use crate::values::Patches;

/// A scanned file. The scan goes on past a fault, so the tree holds whatever could be read.
pub(crate) struct Scan {
    pub tree: Tree,
    pub faults: Vec<Error>,
    /// The oddities of the first file. Those of linked files are not kept.
    pub quirks: Vec<(NodeId, StorageQuirk)>,
    /// Why only libhdf5 can change the first file, if that is so.
    pub obstacle: Option<&'static str>,
    /// The open file. Holding it keeps its inode from being reused.
    pub disk: Arc<Disk>,
}

/// Something odd about how a node is stored, which does not keep it from being read.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum StorageQuirk {
    /// A name attribute that differs from the name under which the parent lists the node.
    OtherName(String),
    /// A type attribute that is not the type of the values.
    OtherType(String),
    /// No label attribute, which is not the same as an empty one.
    NoLabel,
    /// No name attribute.
    NoName,
    /// Values, but no type attribute or an empty one.
    NoType,
    /// A label of variable length.
    VariableText,
    /// Children without a creation order.
    Untracked,
    /// A root without the marker of the HDF5 version.
    NoVersion,
    /// A superblock that needs HDF5 1.10 or later.
    NewSuperblock,
}

/// Which links a scan resolves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Follow {
    AllLinks,
    LinksWithinTheFile,
}

/// An open file that starts like a CGNS file, and is yet to be scanned.
#[cfg(feature = "c-library")]
pub(crate) struct UnscannedFile {
    disk: Arc<Disk>,
    shown: String,
    pub format: Format,
}

#[cfg(feature = "c-library")]
impl UnscannedFile {
    /// Reads only what tells the format, and whether the file is all there.
    pub fn open(path: &Path, watch: &Watchdog) -> Result<Self> {
        let shown = path.display().to_string();
        let disk = Disk::open(path, watch).map_err(|error| error.in_file(&shown))?;
        let format = with_container(&disk, None, &shown, |container, format| {
            container.fault().map_or(Ok(format), Err)
        })?;
        Ok(Self { disk: Arc::new(disk), shown, format })
    }

    /// Reads only the root's list of children.
    pub fn root_has(&self, name: &str) -> Result<bool> {
        with_container(&self.disk, None, &self.shown, |container, _| {
            let root = walk::open(container, container.root())?;
            Ok(root.children.iter().any(|child| child.name == name))
        })
    }

    pub fn scan(&self, options: &Options) -> Result<Scan> {
        scan_disk(self.disk.clone(), None, &self.shown, Follow::AllLinks, options)
    }
}

/// Whether the file can be read, and starts like one in ADF.
pub(crate) fn is_adf(path: &Path, watch: &Watchdog) -> bool {
    let mut start = [0; 32];
    let read = Disk::open(path, watch).and_then(|disk| disk.read(0, &mut start));
    read.is_ok() && adf::has_signature(&start)
}

/// What can be known of an HDF5 file's last commit without a scan.
pub(crate) struct LastCommit {
    pub superblock: Superblock,
    /// Any bytes from here on belong to no published commit.
    pub end: u64,
    pub record: Option<StoredRecord>,
}

impl LastCommit {
    pub fn of(disk: &Disk) -> Result<Self> {
        let cache = BlockCache::new(disk);
        let file = hdf5::Hdf5File::open(&cache)?;
        let file = file.ok_or_else(|| error!(NotCgns, "is not an HDF5 file"))?;
        Ok(Self { superblock: file.superblock()?, end: file.end, record: file.commit_record() })
    }

    /// Nothing if another program has written or changed the file last.
    pub fn trailer(&self, disk: &Disk) -> Result<Option<Trailer>> {
        let found = Trailer::ending_at(disk, self.end)?;
        Ok(found.filter(|trailer| trailer.superblock == self.superblock))
    }
}

/// What turns a copy of an HDF5 file with a cache image into a file without one.
pub(crate) fn unpacked_cache_image(disk: &Disk) -> Result<Option<Patches>> {
    let cache = BlockCache::new(disk);
    hdf5::Hdf5File::open(&cache)?;
    Ok(cache.into_image())
}

/// Scans a file and those it links to. Fails only if there is no tree at all.
pub(crate) fn scan(
    path: &Path,
    watch: &Watchdog,
    follow: Follow,
    options: &Options,
) -> Result<Scan> {
    let disk = Disk::open(path, watch).map_err(|error| error.in_file(path.display()))?;
    scan_disk(Arc::new(disk), None, &path.display().to_string(), follow, options)
}

/// With a `superblock`, it scans the commit that this leads to, and not the published one.
pub(crate) fn scan_disk(
    disk: Arc<Disk>,
    superblock: Option<&Superblock>,
    shown: &str,
    follow: Follow,
    options: &Options,
) -> Result<Scan> {
    let mut tree = Tree::default();
    let mut walked = scan_file(&mut tree, &disk, superblock, shown)?;
    links::resolve(&mut tree, &disk, follow, &options.link_path);
    walked.report_dangling_links(&tree);
    Ok(Scan { tree, faults: walked.faults, quirks: walked.quirks, obstacle: walked.obstacle, disk })
}

/// Adds one file's nodes to the tree, with its links unresolved.
fn scan_file(
    tree: &mut Tree,
    disk: &Disk,
    superblock: Option<&Superblock>,
    shown: &str,
) -> Result<walk::WalkResult> {
    with_container(disk, superblock, shown, |container, format| {
        let path = disk.path().into();
        let identity = Some(Identity {
            inode: disk.inode(),
            size: disk.len(),
            end: container.end().unwrap_or(u64::MAX).min(disk.len()),
            modified: disk.modified(),
            record: container.commit_record(),
        });
        let root = tree.add_file(FileInfo {
            has_cache_image: container.has_cache_image(),
            path,
            shown: shown.to_owned(),
            format,
            root: 0,
            root_label: String::new(),
            identity,
        });
        Ok(walk::walk(container, tree, root))
    })
}

fn with_container<T>(
    disk: &Disk,
    superblock: Option<&Superblock>,
    shown: &str,
    act: impl FnOnce(&dyn Container, Format) -> Result<T>,
) -> Result<T> {
    // A stub can have the whole file's size and headers, with zeros for its values.
    if let Some(list) = subfiling_configuration(disk.path()) {
        return Err(error!(
            Unsupported,
            "is only the stub of the subfiles that {} lists; `parcgns fuse` makes one file of them",
            list.display()
        )
        .in_file(shown));
    }
    let located = |error: Error| error.at_node("/").in_file(shown);
    let mut attempts = 0;
    loop {
        let cache = BlockCache::with_superblock(disk, superblock);
        let opened = open_container(&cache);
        let is_damaged = match &opened {
            Ok((container, _)) => container.fault().is_some(),
            Err(error) => error.kind() == ErrorKind::Damaged,
        };
        attempts += 1;
        if !is_damaged || superblock.is_some() || !may_have_met_a_commit(disk, attempts) {
            return opened
                .and_then(|(container, format)| act(&*container, format))
                .map_err(located);
        }
    }
}

/// A commit in place makes the file longer, and then rewrites its superblock. A reader may see the
/// new superblock with the old size, or half of it.
fn may_have_met_a_commit(disk: &Disk, attempts: u32) -> bool {
    const MOST_ATTEMPTS: u32 = 8;
    /// Together these pauses outlast the second for which a network client keeps a file's size.
    const PAUSE: std::time::Duration = std::time::Duration::from_millis(200);
    if attempts == MOST_ATTEMPTS {
        return false;
    }
    let may_be_stale = attempts > 1 && !probe_cheaply(disk.path()).kind.is_coherent();
    if may_be_stale {
        std::thread::sleep(PAUSE);
    }
    disk.renew_len().unwrap_or(false) || attempts == 1 || may_be_stale
}

fn open_container<'c>(cache: &'c BlockCache<'c>) -> Result<(Box<dyn Container + 'c>, Format)> {
    const SNIFFED_BYTES: u64 = 256;
    let start = cache.read(0, cache.disk.len().min(SNIFFED_BYTES) as usize)?;
    if adf::has_signature(&start) {
        Ok((Box::new(adf::AdfFile::open(cache)?), Format::Adf))
    } else if let Some(file) = hdf5::Hdf5File::open(cache)? {
        let format = file.format();
        Ok((Box::new(file), format))
    } else {
        Err(error!(NotCgns, "cannot be read: {}", what_it_is(&start)))
    }
}

/// Says what a file that is neither HDF5 nor ADF is, from its first bytes.
fn what_it_is(start: &[u8]) -> String {
    const GZIP_SIGNATURE: &[u8] = &[0x1f, 0x8b];
    match start {
        [] => "the file is empty".into(),
        _ if memchr::memmem::find(start, b"version https://git-lfs").is_some() => {
            "the file is a Git LFS pointer, not the data; run `git lfs pull`".into()
        }
        _ if start.starts_with(GZIP_SIGNATURE) => {
            "the file is compressed with gzip; unpack it first".into()
        }
        [_, b'H', b'D', b'F', ..] | [_, _, _, b'H', b'D', b'F', ..] => {
            "the file's HDF5 signature is cut or mangled, as by a transfer in text mode".into()
        }
        _ if start.iter().all(|&byte| byte == 0) => {
            "the file starts with zeros; its writer may not have finished".into()
        }
        _ => {
            let first = start[..start.len().min(16)].escape_ascii();
            format!("the file is not CGNS: it is neither HDF5 nor ADF, and starts with \"{first}\"")
        }
    }
}
