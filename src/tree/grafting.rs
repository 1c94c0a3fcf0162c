//! Takes nodes and places from one tree into another, and keeps a long-lived tree small.

use std::collections::{HashMap, HashSet};

use super::{Data, INLINE, NONE, NodeId, Place, ROOT, Tree};

/// By their parent.
pub(crate) type RemovedNames = HashMap<NodeId, HashSet<String>>;

impl Tree {
    /// The names that children have had, and that no child has now.
    pub fn removed_names(&self) -> RemovedNames {
        let mut removed = RemovedNames::new();
        let candidates = if self.has_lost_nodes { self.len() as NodeId } else { 0 };
        for id in 0..candidates {
            if let Some(parent) = self.parent(id)
                && self.child(parent, self.name(id)).is_none()
            {
                removed.entry(parent).or_default().insert(self.name(id).to_owned());
            }
        }
        removed
    }

    /// Adds all files of another tree, as if links had led to them. Returns what its ids have grown by.
    pub fn graft(&mut self, other: &Self) -> NodeId {
        let shift = self.len() as NodeId;
        for id in 0..other.len() as NodeId {
            let mut data = other.data(id);
            if let Place::Link(link) = &mut data.place {
                link.target = link.target.take().map(|target| target.map(|target| target + shift));
            }
            match other.parent(id) {
                Some(parent) => self.add(parent + shift, other.name(id), other.label(id), data),
                None => self.add_file(other.file(id).clone()),
            };
        }
        shift
    }

    pub fn set_link_target(&mut self, id: NodeId, target: NodeId) {
        if let Some(mut link) = self.link(id).cloned() {
            link.target = Some(Ok(target));
            self.set_data(id, Data::link(link));
        }
    }

    /// A node that has the path and the values of another, but is no child of its parent.
    pub fn detached_copy(&mut self, id: NodeId) -> NodeId {
        self.has_lost_nodes = true;
        let name = self.name(id).to_owned();
        let copy = self.push(self.parent(id).unwrap_or(NONE), self.record(id).file, &name, "");
        self.set_data(copy, self.data(id));
        copy
    }

    /// The nodes of the first file that have not been removed, parents first.
    pub fn own_nodes(&self) -> Vec<NodeId> {
        let mut nodes = vec![ROOT];
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            nodes.extend(self.children(node));
            next += 1;
        }
        nodes
    }

    /// Learns where the arrays lie from a new scan of the first file.
    pub fn adopt_places(&mut self, scanned: &Self) {
        let mut pairs = vec![(ROOT, ROOT)];
        while let Some((own, theirs)) = pairs.pop() {
            if self.data_type(own).is_some() && self.record(own).place_kind != INLINE {
                self.set_data(own, scanned.data(theirs));
            }
            let pair = |child| Some((child, scanned.child(theirs, self.name(child))?));
            pairs.extend(self.children(own).filter_map(pair));
        }
    }

    /// Frees the values that nodes have had before, once those are the greater part.
    pub fn drop_replaced_values(&mut self) {
        let is_inline = |record: &&mut super::Record| record.place_kind == INLINE;
        let needed: usize = self
            .records
            .iter_mut()
            .filter(is_inline)
            .map(|record| record.inline_len as usize)
            .sum();
        if self.values.len() <= 2 * needed {
            return;
        }
        let old = std::mem::replace(self.values.own(), Vec::with_capacity(needed));
        for record in self.records.iter_mut().filter(is_inline) {
            let values = &old[record.place as usize..][..record.inline_len as usize];
            record.place = self.values.len() as u64;
            self.values.own().extend(values);
        }
    }
}
