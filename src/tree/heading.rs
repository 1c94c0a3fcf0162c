//! What a node is called, and under which parent.

use super::{NONE, NodeId, Tree};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Heading {
    pub parent: NodeId,
    pub name: String,
    pub label: String,
}

impl Tree {
    /// A root has none.
    pub fn heading(&self, id: NodeId) -> Option<Heading> {
        let parent = self.parent(id)?;
        Some(Heading { parent, name: self.name(id).into(), label: self.label(id).into() })
    }

    /// Whether the node becomes its parent's last child. HDF5 lists a renamed node last, but ADF does not.
    pub fn is_moved_by(&self, id: NodeId, heading: &Heading) -> bool {
        self.parent(id) != Some(heading.parent)
            || (self.name(id) != heading.name && self.file(id).format != super::Format::Adf)
    }

    /// A link names a path, so those to a node that has left its path, or under it, must be resolved anew.
    ///
    /// Returns their parents.
    pub fn forget_links_into(&mut self, moved: NodeId) -> Vec<NodeId> {
        let leads_there = |id: &NodeId| {
            let target = self.link(*id).and_then(|link| link.follow().ok());
            std::iter::successors(target, |&id| self.parent(id)).any(|id| id == moved)
        };
        let stale: Vec<NodeId> = (0..self.len() as NodeId).filter(leads_there).collect();
        for &id in &stale {
            if let Some(link) = self.link(id).map(|link| self.resolved_here(link)) {
                self.set_data(id, super::Data::link(link));
            }
        }
        stale.into_iter().filter_map(|id| self.parent(id)).collect()
    }

    /// The caller has checked that the name is free, and that the parent is not under the node.
    pub fn rehead(&mut self, id: NodeId, heading: &Heading) {
        self.drop_from_index(id);
        if self.is_moved_by(id, heading) {
            self.drop_from_siblings(id);
            self.records[id as usize].next_sibling = NONE;
            self.append_child(heading.parent, id);
        }
        let record = &mut self.records[id as usize];
        record.parent = heading.parent;
        record.text = self.text.own().len() as u64;
        record.name_len = heading.name.len() as u32;
        record.label_len = heading.label.len() as u32;
        self.text.own().extend([&*heading.name, &*heading.label]);
        self.enter_in_index(id);
    }
}
