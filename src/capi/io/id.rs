//! The numbers by which `cgio_*` names files and nodes.

use std::ffi::c_int;

use super::status::{BAD_FILE_NUMBER, BAD_ID, WithStatus};
use crate::capi::file::NumberedFile;
use crate::capi::node::FileNode;
use crate::capi::pointers::{Argument, Holds};
use crate::capi::registry::{LockedFile, lock_file};
use crate::error::{Result, error};
use crate::read::Node;
use crate::tree::{MOST_NODES, NodeId};

/// An id is a whole number: its file's number times this, plus one more than its node's.
const IDS_PER_FILE: u64 = 1 << 24;
const _: () = assert!(IDS_PER_FILE > MOST_NODES as u64);

/// A node's id. It stays valid until the node is removed or the file closed, and needs no release.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(in crate::capi) struct Id {
    value: f64,
}

impl Id {
    pub fn number_of_file(self) -> c_int {
        (self.value as u64 / IDS_PER_FILE) as c_int
    }
}

impl Argument for Id {
    type Accepted = Self;

    fn accept(self, _: &'static str) -> Result<Self> {
        Ok(self)
    }
}

impl Holds<Id> for Id {
    fn hold(id: Id) -> Result<Self> {
        Ok(id)
    }
}

/// An argument that is a cgio number.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(in crate::capi) struct IoNumber {
    number: c_int,
}

impl Argument for IoNumber {
    type Accepted = LockedFile;

    fn accept(self, _: &'static str) -> Result<LockedFile> {
        let file = lock_file(self.number).with_status(BAD_FILE_NUMBER)?;
        // Elements that wait for their neighbours are not yet in the nodes.
        if file.team().size() == 1 && !file.pending.borrow().is_empty() {
            file.splice_all()?;
        }
        Ok(file)
    }

    fn file_number(&self) -> Option<c_int> {
        Some(self.number)
    }
}

impl FileNode<'_> {
    pub fn io_id(&self) -> Id {
        self.file.id_of(self.entry)
    }
}

impl NumberedFile {
    pub fn id_of(&self, entry: NodeId) -> Id {
        Id { value: (self.number as u64 * IDS_PER_FILE + u64::from(entry) + 1) as f64 }
    }

    /// The node with this id, which may be a link.
    pub fn entry(&self, Id { value }: Id) -> Result<NodeId> {
        let tree = self.reader()?.open_file.tree();
        let entry = (value as u64).wrapping_sub(self.number as u64 * IDS_PER_FILE + 1);
        if entry < tree.len() as u64 && tree.is_attached(entry as NodeId) {
            return Ok(entry as NodeId);
        }
        let cause = error!(InvalidArgument, "has no node with the id {value}");
        Err(cause.in_file(&self.shown)).with_status(BAD_ID)
    }

    /// The node with this id, or the one that it links to.
    pub fn target(&self, id: Id) -> Result<NodeId> {
        self.follow(self.entry(id)?)
    }

    pub fn follow(&self, entry: NodeId) -> Result<NodeId> {
        let open_file = &self.reader()?.open_file;
        let followed = open_file.tree().follow(entry);
        match followed {
            Ok(target) if open_file.tree().is_attached(target) => Ok(target),
            _ if self.team().size() == 1 && self.check_changeable().is_ok() => {
                open_file.follow_afresh(entry)
            }
            followed => followed,
        }
    }

    pub fn node(&self, node: NodeId) -> Result<FileNode<'_>> {
        Ok(FileNode { file: self, node: Node::with_id(&self.reader()?.open_file, node) })
    }

    /// Like [`target`](Self::target), as a node.
    pub fn at(&self, id: Id) -> Result<FileNode<'_>> {
        self.node(self.target(id)?)
    }
}
