//! Walks any container, and checks that each group has as many children as it declares.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::StorageQuirk;
use crate::error::{Error, ErrorKind, Result, error};
use crate::tree::{DEEPEST, Data, Format, Link, NodeId, StoredRecord, Tree, join};

/// Children opened at a time: enough to keep threads busy, few enough to stay in the cache.
const BATCH: usize = 256;
/// Fewer children than this are not worth starting threads for.
const WIDE: usize = 64;
/// The walk goes down into so many of a group's children before it opens more, and so passes the file once.
const SIBLINGS_AT_ONCE: usize = 64;

/// A name or a label. Nearly all are short enough to need no allocation.
pub(super) type Text = compact_str::CompactString;

/// A file format, as the walk sees it.
pub(super) trait Container: Sync {
    fn root(&self) -> u64;
    fn open(&self, address: u64) -> Result<OpenedNode>;
    /// A fault of the file as a whole that does not stop the walk.
    fn fault(&self) -> Option<Error>;

    /// Says that all the nodes are about to be opened.
    fn prepare_for_walk(&self) {}

    fn commit_record(&self) -> Option<StoredRecord> {
        None
    }

    fn has_cache_image(&self) -> bool {
        false
    }

    /// Where the file says that it ends.
    fn end(&self) -> Option<u64> {
        None
    }

    /// What in the file's form keeps parcgns from changing its structure, as far as it has been read.
    fn obstacle(&self) -> Option<&'static str> {
        None
    }
}

/// A node as a container has read it, before it joins the tree.
#[derive(Debug, Default)]
pub(super) struct OpenedNode {
    pub label: Text,
    pub data: Data,
    pub children: Vec<ChildEntry>,
    /// Whether the file says that several links lead here.
    pub shared: bool,
    /// What is wrong with a node that opened all the same.
    pub faults: Vec<Error>,
    /// The name that the node gives itself, where that is stored apart.
    pub own_name: Option<Text>,
    pub quirks: Vec<StorageQuirk>,
}

#[derive(Debug)]
pub(super) struct ChildEntry {
    pub name: Text,
    pub target: Target,
}

#[derive(Debug)]
pub(super) enum Target {
    Address(u64),
    /// An HDF5 soft or external link with no CGNS link node around it.
    BareLink(Box<Link>),
}

struct Group {
    id: NodeId,
    depth: usize,
    children: Vec<ChildEntry>,
    /// How many of them have been opened, or have failed to open.
    done: usize,
    /// Each with the child's position.
    failures: Vec<(usize, Error)>,
}

impl Group {
    fn next_children(&self) -> &[ChildEntry] {
        &self.children[self.done..self.children.len().min(self.done + SIBLINGS_AT_ONCE)]
    }
}

pub(super) struct WalkResult {
    pub root: NodeId,
    pub faults: Vec<Error>,
    pub quirks: Vec<(NodeId, StorageQuirk)>,
    pub obstacle: Option<&'static str>,
    bare_links: Vec<NodeId>,
}

struct Walk<'a> {
    tree: &'a mut Tree,
    walked: WalkResult,
    /// The node at each address, to notice when a second link leads there.
    visited: HashMap<u64, NodeId>,
    waiting: Vec<Group>,
    /// Only ADF can store a name with a slash.
    allows_slashes: bool,
}

/// Adds the container's nodes under `root`. Ids and faults do not depend on the thread count.
pub(super) fn walk(container: &dyn Container, tree: &mut Tree, root: NodeId) -> WalkResult {
    let walked = WalkResult {
        root,
        faults: Vec::new(),
        quirks: Vec::new(),
        obstacle: None,
        bare_links: Vec::new(),
    };
    let allows_slashes = tree.file(root).format == Format::Adf;
    let mut walk =
        Walk { tree, walked, visited: HashMap::new(), waiting: Vec::new(), allows_slashes };
    container.prepare_for_walk();
    container.fault().into_iter().for_each(|fault| walk.fault(root, fault));
    match open(container, container.root()) {
        Ok(opened) => {
            let file = walk.tree.file_number(root);
            walk.tree.files[file].root_label = opened.label.into();
            walk.walked.quirks.extend(opened.quirks.into_iter().map(|quirk| (root, quirk)));
            walk.enter(root, container.root(), 0, opened.children, opened.faults);
        }
        Err(fault) => walk.fault(root, fault),
    }
    while !walk.waiting.is_empty() {
        let groups = walk.take_batch();
        let entries: Vec<&ChildEntry> = groups.iter().flat_map(Group::next_children).collect();
        if let Err(fault) = walk.tree.check_room(entries.len()) {
            walk.fault(groups[0].id, fault);
            break;
        }
        let open_entry = |entry: &&ChildEntry| open_child(container, entry);
        let older = walk.waiting.len();
        let failures = if entries.len() < WIDE || rayon::current_num_threads() == 1 {
            walk.adopt_all(&groups, entries.iter().map(open_entry))
        } else {
            let opened: Vec<_> = entries.par_iter().with_min_len(16).map(open_entry).collect();
            walk.adopt_all(&groups, opened.into_iter())
        };
        groups.into_iter().zip(failures).for_each(|(group, failures)| walk.go_on(group, failures));
        // The first of the new groups goes on top, so that the walk moves forward in the file.
        walk.waiting[older..].reverse();
    }
    walk.walked.obstacle = container.obstacle().or(walk.walked.obstacle);
    walk.walked
}

fn open_child(container: &dyn Container, entry: &ChildEntry) -> Result<OpenedNode> {
    match &entry.target {
        Target::Address(address) => open(container, *address),
        Target::BareLink(link) => {
            Ok(OpenedNode { data: Data::link(Link::clone(link)), ..OpenedNode::default() })
        }
    }
}

/// A panic on the scanning rank would hang the others, so a panic in a decoder becomes a fault.
pub(super) fn open(container: &dyn Container, address: u64) -> Result<OpenedNode> {
    catch_unwind(AssertUnwindSafe(|| container.open(address))).unwrap_or_else(|_| {
        Err(error!(Damaged, "has a structure at byte {address} that cannot be decoded"))
    })
}

impl Walk<'_> {
    fn fault(&mut self, id: NodeId, fault: Error) {
        self.walked.faults.push(self.tree.locate(id, fault));
    }

    fn enter(
        &mut self,
        id: NodeId,
        address: u64,
        depth: usize,
        children: Vec<ChildEntry>,
        faults: Vec<Error>,
    ) {
        self.visited.insert(address, id);
        faults.into_iter().for_each(|fault| self.fault(id, fault));
        if depth == DEEPEST
            && let Some(child) = children.first()
        {
            let fault = error!(Limit, "is nested deeper than {DEEPEST} levels, the limit");
            self.fault(id, fault.at_node(join(&self.tree.path(id), &child.name)));
        } else if !children.is_empty() {
            self.waiting.push(Group { id, depth, children, done: 0, failures: Vec::new() });
        }
    }

    fn take_batch(&mut self) -> Vec<Group> {
        let mut groups = Vec::new();
        let mut count = 0;
        while count < BATCH
            && let Some(group) = self.waiting.pop_if(|group| count == 0 || group.done == 0)
        {
            count += group.next_children().len();
            groups.push(group);
        }
        groups
    }

    /// `opened` gives the next children of all the groups, in order. Returns each group's failures.
    fn adopt_all(
        &mut self,
        groups: &[Group],
        mut opened: impl Iterator<Item = Result<OpenedNode>>,
    ) -> Vec<Vec<(usize, Error)>> {
        let mut all_failures = Vec::with_capacity(groups.len());
        for group in groups {
            let mut failures = Vec::new();
            for ((position, entry), opened) in
                (group.done..).zip(group.next_children()).zip(&mut opened)
            {
                if let Err(cause) = opened.and_then(|opened| self.adopt_child(group, entry, opened))
                {
                    failures.push((position, cause));
                }
            }
            all_failures.push(failures);
        }
        all_failures
    }

    /// Lets a group wait for its further children, or else reports those that have failed.
    fn go_on(&mut self, mut group: Group, failures: Vec<(usize, Error)>) {
        group.done += group.next_children().len();
        group.failures.extend(failures);
        if group.done < group.children.len() {
            self.waiting.push(group);
        } else if !group.failures.is_empty() {
            let Group { id, children, failures, .. } = group;
            let named = |(position, cause): (usize, Error)| {
                (position, children[position].name.as_str(), cause)
            };
            let failures: Vec<_> = failures.into_iter().map(named).collect();
            self.walked.faults.extend(child_faults(self.tree, id, children.len(), &failures));
        }
    }

    fn adopt_child(&mut self, group: &Group, entry: &ChildEntry, opened: OpenedNode) -> Result<()> {
        if entry.name.is_empty()
            || (entry.name.bytes().any(|byte| byte == b'/') && !self.allows_slashes)
        {
            return Err(error!(Damaged, "has a name that no path can spell"));
        }
        if self.tree.child(group.id, &entry.name).is_some() {
            return Err(error!(Damaged, "has the name of an earlier child"));
        }
        let Target::Address(address) = entry.target else {
            self.walked.bare_links.push(self.tree.add(group.id, &entry.name, "", opened.data));
            return Ok(());
        };
        match self.visited.get(&address).map(|&first| self.tree.path(first)) {
            Some(first) if opened.shared => {
                self.walked.obstacle = Some("a group that several hard links lead to");
                self.tree.add(group.id, &entry.name, "", Data::link(Link::new("", &first)));
            }
            Some(first) => {
                return Err(error!(Damaged, "is the same object as {first}, at byte {address}"));
            }
            None => {
                let id = self.tree.add(group.id, &entry.name, &opened.label, opened.data);
                let renamed = opened
                    .own_name
                    .filter(|name| *name != entry.name)
                    .filter(|name| name.trim_end() != entry.name.trim_end() && !opened.shared)
                    .map(|name| StorageQuirk::OtherName(name.into()));
                self.walked
                    .quirks
                    .extend(opened.quirks.into_iter().chain(renamed).map(|quirk| (id, quirk)));
                self.enter(id, address, group.depth + 1, opened.children, opened.faults);
            }
        }
        Ok(())
    }
}

fn child_faults(
    tree: &Tree,
    parent: NodeId,
    declared: usize,
    failures: &[(usize, &str, Error)],
) -> Vec<Error> {
    let children = if declared == 1 { "child" } else { "children" };
    let fault = |(position, name, cause): &(usize, &str, Error)| {
        let opened = declared - failures.len();
        let number = position + 1;
        let lost = join(&tree.path(parent), name);
        let counts = format!("declares {declared} {children}, but {opened} opened");
        let text = format!(
            "{counts}: child {number}, {name:?}, {}, so {lost} cannot be read",
            cause.cause()
        );
        tree.locate(parent, Error::new(cause.kind(), text).losing(lost))
    };
    failures.iter().map(fault).collect()
}

impl WalkResult {
    /// Reports each HDF5 soft link without a target as a child that cannot be opened.
    ///
    /// A CGNS link node is different: it opens, and fails only when it is followed.
    pub fn report_dangling_links(&mut self, tree: &Tree) {
        let broken = |id: NodeId| {
            let cause = tree.link(id).filter(|link| link.file().is_none())?.follow().err()?;
            Some(Error::new(ErrorKind::Damaged, cause.cause()))
        };
        let dangling: HashSet<NodeId> =
            self.bare_links.iter().copied().filter(|&id| broken(id).is_some()).collect();
        let parents: std::collections::BTreeSet<NodeId> =
            dangling.iter().filter_map(|&id| tree.parent(id)).collect();
        for parent in parents {
            let failed = tree.children(parent).enumerate().filter(|(_, id)| dangling.contains(id));
            let failures: Vec<_> = failed
                .filter_map(|(position, id)| Some((position, tree.name(id), broken(id)?)))
                .collect();
            self.faults.extend(child_faults(
                tree,
                parent,
                tree.children(parent).count(),
                &failures,
            ));
        }
    }
}
