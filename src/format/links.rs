//! Resolves links to nodes. A link that cannot be followed keeps the reason, as the error for its readers.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use petgraph::graphmap::DiGraphMap;

use super::{Follow, scan_file};
use crate::error::{Result, ensure, error};
use crate::storage::Disk;
use crate::storage::Watchdog;
use crate::tree::{Data, Link, NodeId, ROOT, Tree};

/// The most links that may be passed on the way to one target.
const LONGEST_CHAIN: usize = 100;

struct Resolver<'a> {
    tree: &'a mut Tree,
    follow: Follow,
    watch: &'a Watchdog,
    search_path: Vec<PathBuf>,
    /// The root of each file met so far, by device and inode, so that none is scanned twice.
    roots: HashMap<(u64, u64), Result<NodeId>>,
    /// The same, by the linking file and the name in the link.
    named: HashMap<(usize, String), Result<NodeId>>,
    chain: Vec<NodeId>,
    /// How many files the tree had at the start. `roots` knows the later ones.
    earlier_files: usize,
}

/// Resolves every link that can be reached from the root, scanning other files as needed.
pub(super) fn resolve(
    tree: &mut Tree,
    disk: &Disk,
    follow: Follow,
    link_path: &[std::ffi::OsString],
) {
    if (0..tree.len() as NodeId).all(|id| tree.link(id).is_none()) {
        return;
    }
    let mut resolver = Resolver::new(tree, follow, &disk.watch, link_path);
    resolver.roots.insert(disk.local_identity(), Ok(ROOT));
    let mut graph = DiGraphMap::<NodeId, ()>::new();
    let mut reached = HashSet::from([ROOT]);
    let mut waiting = vec![ROOT];
    while let Some(id) = waiting.pop() {
        let next: Vec<NodeId> = match resolver.tree.link(id) {
            Some(_) => resolver.target(id).into_iter().collect(),
            None => resolver.tree.children(id).collect(),
        };
        for next in next {
            graph.add_edge(id, next, ());
            if reached.insert(next) {
                waiting.push(next);
            }
        }
    }
    // With the links of every cycle broken, any walk that follows links comes to an end.
    let components = petgraph::algo::kosaraju_scc(&graph);
    for id in components.into_iter().filter(|component| component.len() > 1).flatten() {
        if let Some(link) = resolver.tree.link(id).cloned() {
            let cycle =
                error!(BrokenLink, "links to {link}, which leads back to the link: a link cycle");
            resolver.record(id, link, Err(cycle));
        }
    }
}

/// Resolves one link of a file that is being written, whatever came of an earlier try.
#[cfg(feature = "c-library")]
pub(crate) fn resolve_one(
    tree: &mut Tree,
    id: NodeId,
    watch: &Watchdog,
    link_path: &[std::ffi::OsString],
) -> Result<NodeId> {
    if let Some(link) = tree.link(id) {
        let unresolved = Link::new(link.file().unwrap_or(""), link.path());
        tree.set_data(id, Data::link(unresolved));
    }
    let target = Resolver::new(tree, Follow::AllLinks, watch, link_path).target(id);
    target.map_err(|error| tree.locate(id, error))
}

impl<'a> Resolver<'a> {
    fn new(
        tree: &'a mut Tree,
        follow: Follow,
        watch: &'a Watchdog,
        link_path: &[std::ffi::OsString],
    ) -> Self {
        Self {
            earlier_files: tree.files.len(),
            tree,
            follow,
            watch,
            search_path: search_path(link_path),
            roots: HashMap::new(),
            named: HashMap::new(),
            chain: Vec::new(),
        }
    }

    fn record(&mut self, id: NodeId, mut link: Link, target: Result<NodeId>) {
        link.target = Some(target);
        self.tree.set_data(id, Data::link(link));
    }

    /// The node that `id` stands for, which is never a link.
    fn target(&mut self, id: NodeId) -> Result<NodeId> {
        let Some(link) = self.tree.link(id).cloned() else { return Ok(id) };
        let is_resolved = match link.target {
            Some(Ok(target)) => self.tree.is_attached(target),
            ref other => other.is_some(),
        };
        if is_resolved || (link.file().is_some() && self.follow != Follow::AllLinks) {
            return link.follow();
        }
        ensure!(!self.chain.contains(&id), BrokenLink, "is part of a link cycle");
        ensure!(
            self.chain.len() < LONGEST_CHAIN,
            BrokenLink,
            "is in a chain of over {LONGEST_CHAIN} links"
        );
        self.chain.push(id);
        let target = self.seek(id, &link);
        self.chain.pop();
        self.record(id, link, target.clone());
        target
    }

    fn seek(&mut self, id: NodeId, link: &Link) -> Result<NodeId> {
        let mut at = match link.file() {
            Some(name) => self
                .root_of(id, name)
                .map_err(|cause| error!(BrokenLink, "links to {link}, but {cause}"))?,
            None if link.path().starts_with(['/', ':']) => self.tree.file(id).root,
            None => self.tree.parent(id).unwrap_or(ROOT),
        };
        // Early pyCGNS wrote colons for slashes.
        let separator =
            if link.path().starts_with(':') && !link.path().contains('/') { ':' } else { '/' };
        for name in link.path().split(separator).filter(|name| !matches!(*name, "" | ".")) {
            let child = self.tree.child(at, name);
            let child =
                child.ok_or_else(|| error!(BrokenLink, "links to {link}, which does not exist"))?;
            at = self.target(child).map_err(|cause| {
                error!(
                    BrokenLink,
                    "links to {link}, but {} {}",
                    self.tree.path(child),
                    cause.cause()
                )
            })?;
        }
        Ok(at)
    }

    fn root_of(&mut self, id: NodeId, name: &str) -> Result<NodeId> {
        let key = (self.tree.file_number(id), name.to_owned());
        if let Some(known) = self.named.get(&key) {
            return known.clone();
        }
        let root = find_file(Path::new(&self.tree.file(id).path), name, &self.search_path)
            .and_then(|path| self.scan(&path));
        self.named.insert(key, root.clone());
        root
    }

    fn scan(&mut self, path: &Path) -> Result<NodeId> {
        let disk = Disk::open(path, self.watch).map_err(|error| error.in_file(path.display()))?;
        let scan = || {
            // A link that is resolved after the opening may lead to a file that the tree has.
            let earlier = &self.tree.files[1..self.earlier_files];
            if let Some(known) = earlier.iter().find(|file| file.path == disk.path()) {
                return Ok(known.root);
            }
            let walked = scan_file(self.tree, &disk, None, &path.display().to_string())?;
            walked.faults.into_iter().next().map_or(Ok(walked.root), Err)
        };
        self.roots.entry(disk.local_identity()).or_insert_with(scan).clone()
    }
}

/// The folders that the program has named, and then those that the environment names.
pub(crate) fn search_path(link_path: &[std::ffi::OsString]) -> Vec<PathBuf> {
    let variables = ["HDF5_LINK_PATH", "ADF_LINK_PATH", "CGNS_LINK_PATH"].map(std::env::var_os);
    let from_environment = variables.iter().flatten().flat_map(std::env::split_paths);
    let folders = link_path.iter().map(PathBuf::from).chain(from_environment);
    folders.filter(|folder| folder != Path::new("")).collect()
}

/// Looks beside the linking file, then in the working directory, and then along the search path.
pub(crate) fn find_file(linking: &Path, name: &str, search_path: &[PathBuf]) -> Result<PathBuf> {
    let real = linking.canonicalize().ok();
    let beside = std::iter::once(linking)
        .chain(real.as_deref())
        .filter_map(Path::parent)
        .map(Path::to_owned);
    let folders: Vec<PathBuf> =
        beside.chain(std::env::current_dir()).chain(search_path.iter().cloned()).collect();
    // An absolute name outlives the machine it was written on, so its last part is tried too.
    let last_part = if name.starts_with('/') { Path::new(name).file_name() } else { None };
    let names = std::iter::once(name.as_ref()).chain(last_part);
    let mut candidates = names.flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    // A candidate that cannot be examined is taken, so that opening it gives the real cause.
    let found = candidates.find(|path| path.try_exists().unwrap_or(true));
    found.ok_or_else(|| {
        error!(
            NotFound,
            "that file is missing: it is not beside the linking file, in the working directory, or along CGNS_LINK_PATH"
        )
    })
}
