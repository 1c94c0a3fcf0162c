//! Nodes as stored: a few flat buffers that one rank fills, and every rank holds or shares.

mod draft;
mod flat;
mod grafting;
#[cfg(feature = "c-library")]
mod heading;
mod image;
mod index;
mod place;
mod table;
mod wire;

use std::ffi::OsString;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

pub(crate) use draft::{Content, Draft};
pub(crate) use flat::SharedBytes;
use flat::{Flat, Text};
pub(crate) use grafting::RemovedNames;
#[cfg(feature = "c-library")]
pub(crate) use heading::Heading;
use index::NameIndex;
pub use place::Link;
pub(crate) use place::{Chunk, Chunked, Converted, Filter, Origin, Place, Source, Virtual};
use table::Table;

use crate::error::{Error, Result, ensure};
use crate::values::DataType;
use crate::values::checksum::Checksums;

/// A node's position in the tree. It is the same on all ranks, and never reused.
pub(crate) type NodeId = u32;

pub(crate) const ROOT: NodeId = 0;
const NONE: NodeId = NodeId::MAX;

/// The most nodes that a file and the files it links to may hold together.
pub(crate) const MOST_NODES: usize = 10_000_000;
/// The deepest nesting, counting the root's children as level 1.
pub(crate) const DEEPEST: usize = 256;
/// The most axes that CGNS allows an array.
pub(crate) const MOST_AXES: usize = 12;
/// The size of a CGNS name or label, without its NUL.
pub(crate) const LONGEST_NAME: usize = 32;
/// Enough for most paths, so that building one allocates once.
pub(crate) const PATH_ROOM: usize = 96;
/// Values of up to this many bytes travel in the tree.
pub(crate) const LARGEST_INLINE: u64 = 256;

/// The container format of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Format {
    Hdf5,
    /// The earliest HDF5 mapping, whose shapes are stored unreversed.
    Hdf5Unreversed,
    Adf,
}

/// One file of the tree, as it was when it was scanned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FileInfo {
    /// Absolute, so that it means the same on every rank and after a change of directory.
    pub path: OsString,
    /// The name for messages.
    pub shown: String,
    pub format: Format,
    /// Whether HDF5 has saved some of its structures in a metadata cache image.
    pub has_cache_image: bool,
    pub root: NodeId,
    /// What the file gives as the label of its root, if anything. In the tree a root has none.
    pub root_label: String,
    /// Nothing for a file that is being written.
    pub identity: Option<Identity>,
}

/// What tells a file, as it was scanned, from another of the same name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub inode: u64,
    pub size: u64,
    /// Where its published commits end.
    pub end: u64,
    pub modified: i128,
    /// For a file that parcgns wrote.
    pub record: Option<StoredRecord>,
}

/// The bytes of the last commit's record, and where they lie in the file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredRecord {
    pub offset: u64,
    pub bytes: Vec<u8>,
}

/// A node's type and shape, and where its values are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Data {
    pub data_type: Option<DataType>,
    /// First index fastest.
    pub shape: Vec<u64>,
    /// Whether the file's byte order differs from this machine's.
    pub swapped: bool,
    pub place: Place,
    pub checksums: Option<Arc<Checksums>>,
}

impl Data {
    pub fn link(link: Link) -> Self {
        Self { place: Place::Link(link), ..Self::default() }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    /// Where the name, followed by the label, starts in `Tree::text`.
    text: u64,
    /// A file offset, or a position in `Tree::values`.
    place: u64,
    shape: u32,
    parent: NodeId,
    first_child: NodeId,
    /// That of a first child is the last child.
    previous_sibling: NodeId,
    next_sibling: NodeId,
    file: u32,
    inline_len: u32,
    name_len: u32,
    label_len: u32,
    axes: u8,
    /// A position in `DataType::ALL`; past its end for no data.
    data_type: u8,
    place_kind: u8,
    swapped: u8,
}

const NOWHERE: u8 = 0;
const INLINE: u8 = 1;
const CONTIGUOUS: u8 = 2;
/// These two are in `Tree::rare_places`.
const LINK: u8 = 3;
const RARE: u8 = 4;

/// The nodes of a file and of the files it links to, children in stored order.
#[derive(Clone, Default)]
pub(crate) struct Tree {
    records: Flat<Record>,
    text: Text,
    shapes: Flat<u64>,
    values: Flat<u8>,
    rare_places: Table<Place>,
    checksums: Table<Arc<Checksums>>,
    pub files: Vec<FileInfo>,
    index: NameIndex,
    has_lost_nodes: bool,
}

impl Tree {
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Adds a file with an empty root, and returns the root.
    pub fn add_file(&mut self, mut file: FileInfo) -> NodeId {
        file.root = self.push(NONE, self.files.len() as u32, "", "");
        self.files.push(file);
        self.len() as NodeId - 1
    }

    /// Fails if `more` nodes would pass the limit.
    pub fn check_room(&self, more: usize) -> Result<()> {
        ensure!(
            self.len() + more <= MOST_NODES,
            Limit,
            "would bring the tree to more than {MOST_NODES} nodes, the limit"
        );
        Ok(())
    }

    /// Appends a child. The caller has checked the room, and that the name is new.
    pub fn add(&mut self, parent: NodeId, name: &str, label: &str, data: Data) -> NodeId {
        let id = self.push(parent, self.record(parent).file, name, label);
        self.append_child(parent, id);
        self.set_data(id, data);
        self.enter_in_index(id);
        id
    }

    fn append_child(&mut self, parent: NodeId, id: NodeId) {
        let first = present(self.record(parent).first_child).unwrap_or(id);
        let last = std::mem::replace(&mut self.records[first as usize].previous_sibling, id);
        if first == id {
            self.records[parent as usize].first_child = id;
        } else {
            self.records[last as usize].next_sibling = id;
            self.records[id as usize].previous_sibling = last;
        }
    }

    fn push(&mut self, parent: NodeId, file: u32, name: &str, label: &str) -> NodeId {
        let text = self.text.own();
        self.records.own().push(Record {
            text: text.len() as u64,
            name_len: name.len() as u32,
            label_len: label.len() as u32,
            parent,
            file,
            first_child: NONE,
            previous_sibling: NONE,
            next_sibling: NONE,
            data_type: u8::MAX,
            ..Record::zeroed()
        });
        text.extend([name, label]);
        self.len() as NodeId - 1
    }

    fn key_hash(&self, id: NodeId) -> u32 {
        self.index.hash(self.record(id).parent, self.name(id))
    }

    fn enter_in_index(&mut self, id: NodeId) {
        self.index.insert(self.key_hash(id), id);
    }

    pub fn set_data(&mut self, id: NodeId, data: Data) {
        self.set_checksums(id, data.checksums);
        let record = &mut self.records[id as usize];
        record.data_type = data.data_type.map_or(u8::MAX, |data_type| data_type as u8);
        record.swapped = data.swapped.into();
        (record.shape, record.axes) = (self.shapes.len() as u32, data.shape.len() as u8);
        self.shapes.own().extend(data.shape);
        if matches!(record.place_kind, LINK | RARE) {
            self.rare_places.own().remove(&id);
        }
        (record.place_kind, record.place) = match data.place {
            Place::Nowhere => (NOWHERE, 0),
            Place::Contiguous(offset) => (CONTIGUOUS, offset),
            Place::Inline(bytes) => {
                record.inline_len = bytes.len() as u32;
                self.values.own().extend(&bytes);
                (INLINE, (self.values.len() - bytes.len()) as u64)
            }
            rare => {
                let kind = if matches!(rare, Place::Link(_)) { LINK } else { RARE };
                self.rare_places.own().insert(id, rare);
                (kind, 0)
            }
        };
    }

    /// Detaches a node, with everything under it.
    pub fn remove(&mut self, id: NodeId) {
        self.has_lost_nodes = true;
        self.drop_from_index(id);
        self.drop_from_siblings(id);
    }

    fn drop_from_index(&mut self, id: NodeId) {
        self.index.remove(self.key_hash(id), id);
    }

    fn drop_from_siblings(&mut self, id: NodeId) {
        let Record { parent, previous_sibling, next_sibling, .. } = *self.record(id);
        match self.sibling_before(id) {
            Some(before) => self.records[before as usize].next_sibling = next_sibling,
            None => self.records[parent as usize].first_child = next_sibling,
        }
        if let Some(after) = present(next_sibling).or(present(self.record(parent).first_child)) {
            self.records[after as usize].previous_sibling = previous_sibling;
        }
    }

    pub fn sibling_before(&self, id: NodeId) -> Option<NodeId> {
        let Record { parent, previous_sibling, .. } = *self.record(id);
        (self.record(parent).first_child != id).then_some(previous_sibling)
    }

    /// Whether neither the node nor an ancestor has been removed.
    pub fn is_attached(&self, id: NodeId) -> bool {
        !self.has_lost_nodes
            || self.parent(id).is_none_or(|parent| {
                self.child(parent, self.name(id)) == Some(id) && self.is_attached(parent)
            })
    }

    fn record(&self, id: NodeId) -> &Record {
        &self.records[id as usize]
    }

    pub fn name(&self, id: NodeId) -> &str {
        let record = self.record(id);
        self.text.part(record.text as usize, record.name_len as usize)
    }

    pub fn label(&self, id: NodeId) -> &str {
        let record = self.record(id);
        self.text.part(record.text as usize + record.name_len as usize, record.label_len as usize)
    }

    pub fn data_type(&self, id: NodeId) -> Option<DataType> {
        DataType::ALL.get(usize::from(self.record(id).data_type)).copied()
    }

    pub fn shape(&self, id: NodeId) -> &[u64] {
        let record = self.record(id);
        &self.shapes[record.shape as usize..][..record.axes.into()]
    }

    /// The values, if they are in the tree and in this machine's byte order.
    pub fn inline(&self, id: NodeId) -> Option<&[u8]> {
        let record = self.record(id);
        (record.place_kind == INLINE && record.swapped == 0)
            .then(|| &self.values[record.place as usize..][..record.inline_len as usize])
    }

    /// The size of the values in bytes. Shapes are checked before they enter the tree.
    pub fn size(&self, id: NodeId) -> u64 {
        let value_size = self.data_type(id).map_or(0, DataType::size) as u64;
        self.shape(id).iter().fold(value_size, |size, &len| size.saturating_mul(len))
    }

    pub fn place(&self, id: NodeId) -> Place {
        let record = self.record(id);
        let at = record.place as usize;
        match record.place_kind {
            NOWHERE => Place::Nowhere,
            INLINE => Place::Inline(self.values[at..][..record.inline_len as usize].to_vec()),
            CONTIGUOUS => Place::Contiguous(record.place),
            _ => self.rare_places.get(id).cloned().unwrap_or_default(),
        }
    }

    pub fn data(&self, id: NodeId) -> Data {
        Data {
            data_type: self.data_type(id),
            shape: self.shape(id).to_vec(),
            swapped: self.record(id).swapped != 0,
            place: self.place(id),
            checksums: self.checksums(id),
        }
    }

    pub fn checksums(&self, id: NodeId) -> Option<Arc<Checksums>> {
        self.checksums.get(id).cloned()
    }

    pub fn set_checksums(&mut self, id: NodeId, checksums: Option<Arc<Checksums>>) {
        match checksums {
            Some(checksums) => self.checksums.own().insert(id, checksums),
            None => self.checksums.own().remove(&id),
        };
    }

    /// The arrays that have checksums.
    pub fn checked_arrays(&self) -> impl Iterator<Item = (NodeId, &Checksums)> {
        self.checksums.iter().map(|(id, sums)| (id, &**sums))
    }

    pub fn link(&self, id: NodeId) -> Option<&Link> {
        if self.record(id).place_kind != LINK {
            return None;
        }
        match self.rare_places.get(id) {
            Some(Place::Link(link)) => Some(link),
            _ => None,
        }
    }

    /// The node itself, or the node that it links to.
    pub fn follow(&self, id: NodeId) -> Result<NodeId> {
        self.link(id).map_or(Ok(id), |link| link.follow().map_err(|error| self.locate(id, error)))
    }

    /// The link, with its target filled in if that is a plain node of the first file.
    pub fn resolved_here(&self, link: &Link) -> Link {
        let target = link
            .path()
            .split('/')
            .filter(|name| !name.is_empty())
            .try_fold(ROOT, |at, name| self.child(at, name));
        let mut link = link.clone();
        link.target =
            target.filter(|&target| link.file().is_none() && self.link(target).is_none()).map(Ok);
        link
    }

    pub fn file_number(&self, id: NodeId) -> usize {
        self.record(id).file as usize
    }

    pub fn file(&self, id: NodeId) -> &FileInfo {
        &self.files[self.file_number(id)]
    }

    pub fn parent(&self, id: NodeId) -> Option<NodeId> {
        present(self.record(id).parent)
    }

    pub fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.children_after(id, None)
    }

    pub fn children_after(&self, id: NodeId, seen: Option<NodeId>) -> impl Iterator<Item = NodeId> {
        let first = seen.map_or(self.record(id).first_child, |seen| self.record(seen).next_sibling);
        std::iter::successors(present(first), |&child| present(self.record(child).next_sibling))
    }

    pub fn child(&self, parent: NodeId, name: &str) -> Option<NodeId> {
        let matches = |id: NodeId| self.record(id).parent == parent && self.name(id) == name;
        self.index.find(self.index.hash(parent, name), matches)
    }

    /// The node's path within its own file.
    pub fn path(&self, id: NodeId) -> String {
        let mut path = String::with_capacity(PATH_ROOM);
        self.append_path(id, &mut path);
        if path.is_empty() { "/".into() } else { path }
    }

    fn append_path(&self, id: NodeId, path: &mut String) {
        if let Some(parent) = self.parent(id) {
            self.append_path(parent, path);
            path.extend(["/", self.name(id)]);
        }
    }

    /// The level of a node, which is 0 for a root.
    pub fn depth(&self, id: NodeId) -> usize {
        std::iter::successors(self.parent(id), |&id| self.parent(id)).count()
    }

    /// Names the node and its file in an error.
    pub fn locate(&self, id: NodeId, error: Error) -> Error {
        error.at_node(self.path(id)).in_file(&self.file(id).shown)
    }
}

fn present(id: NodeId) -> Option<NodeId> {
    (id != NONE).then_some(id)
}

/// The path of the child `name` of the node at `parent`.
pub(crate) fn join(parent: &str, name: &str) -> String {
    [parent.trim_end_matches('/'), "/", name].concat()
}

/// Why the standard forbids a name, if it does.
pub(crate) fn name_fault(name: &str) -> Option<String> {
    if name.len() > LONGEST_NAME {
        Some(format!("has {} bytes, and CGNS allows {LONGEST_NAME}", name.len()))
    } else if name.is_empty() || name.trim() != name {
        Some("is empty, or starts or ends with a blank".into())
    } else if name.starts_with('.') || name.contains('/') {
        Some("starts with \".\" or contains \"/\"".into())
    } else {
        name.bytes()
            .any(|byte| !(b' '..=b'~').contains(&byte))
            .then(|| "is not printable ASCII".into())
    }
}
