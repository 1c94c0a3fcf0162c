//! From a file to a [`Tree`]: each group is listed once and verified, and no bulk data is read.

mod adf;
mod cache;
mod disk;
mod hdf5;
mod links;
mod stored;
mod walk;

use std::path::Path;
use std::sync::Arc;

use cache::BlockCache;
pub(crate) use disk::Disk;
pub(crate) use stored::{StoredArray, Unpacked};

use crate::error::{Error, Result, error};
use crate::tree::{FileInfo, Format, NodeId, Tree};

/// A scanned file. The scan goes on past a fault, so the tree holds whatever could be read.
pub(crate) struct Scan {
    pub tree: Tree,
    pub faults: Vec<Error>,
    /// Of the first file only.
    pub quirks: Vec<(NodeId, Quirk)>,
    /// The open file. Holding it keeps its inode from being reused.
    pub disk: Arc<Disk>,
}

/// Something odd about how a node is stored, which does not keep it from being read.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Quirk {
    OtherName(String),
    /// A type attribute that is not the type of the values.
    OtherType(String),
    /// A label of variable length.
    VariableText,
    /// Children without a creation order.
    Untracked,
    /// A root without the marker of the HDF5 version.
    NoVersion,
    NewSuperblock,
}

/// Which links a scan resolves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Follow {
    AllLinks,
    #[cfg_attr(not(feature = "write"), expect(dead_code))]
    LinksWithinTheFile,
}

/// Scans a file and those it links to. Fails only if there is no tree at all.
pub(crate) fn scan(path: &Path, follow: Follow) -> Result<Scan> {
    let mut tree = Tree::default();
    let disk = Arc::new(Disk::open(path).map_err(|error| error.in_file(path.display()))?);
    let mut walked = scan_file(&mut tree, &disk, path)?;
    links::resolve(&mut tree, &disk, follow);
    walked.report_dangling_links(&tree);
    Ok(Scan { tree, faults: walked.faults, quirks: walked.quirks, disk })
}

/// Adds one file's nodes to the tree, with its links unresolved.
fn scan_file(tree: &mut Tree, disk: &Disk, path: &Path) -> Result<walk::Walked> {
    let add_root = |tree: &mut Tree, format: Format| -> Result<NodeId> {
        let absolute =
            std::path::absolute(path).map_err(|cause| Error::io("cannot be found", &cause))?;
        let (shown, identity) = (path.display().to_string(), Some(disk.identity()));
        Ok(tree.add_file(FileInfo { path: absolute.into(), shown, format, root: 0, identity }))
    };
    let cache = BlockCache::new(disk);
    let walked = (|| {
        let start = cache.read(0, disk.len().min(256) as usize)?;
        if adf::has_signature(&start) {
            let file = adf::File::open(&cache)?;
            let root = add_root(tree, Format::Adf)?;
            Ok(walk::walk(&file, tree, root))
        } else if let Some(file) = hdf5::File::open(&cache)? {
            let root = add_root(tree, file.format())?;
            Ok(walk::walk(&file, tree, root))
        } else {
            Err(error!(NotCgns, "cannot be read: {}", what_it_is(&start)))
        }
    })();
    walked.map_err(|error: Error| error.at_node("/").in_file(path.display()))
}

/// Says what a file that is neither HDF5 nor ADF is, from its first bytes.
fn what_it_is(start: &[u8]) -> String {
    match start {
        [] => "the file is empty".into(),
        _ if memchr::memmem::find(start, b"version https://git-lfs").is_some() => {
            "the file is a Git LFS pointer, not the data; run `git lfs pull`".into()
        }
        [0x1f, 0x8b, ..] => "the file is compressed with gzip; unpack it first".into(),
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
