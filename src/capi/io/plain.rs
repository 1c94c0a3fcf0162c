//! Nodes as the container has them, whatever the standard says of them.

use crate::capi::change::Change;
use crate::capi::file::NumberedFile;
use crate::capi::node::FileNode;
use crate::error::Result;
use crate::sids::View;
use crate::tree::{Draft, Format, Heading, NodeId};

impl FileNode<'_> {
    /// Creates whatever the container can store. Collective.
    pub fn add_plain(&self, draft: &Draft) -> Result<Self> {
        self.change(Change::Add(draft))?;
        Ok(self.listed(&draft.name).expect("the child has just been created"))
    }

    /// Collective.
    pub fn relabel(&self, label: &str) -> Result<()> {
        let heading = self.open_file.tree().heading(self.id);
        let heading = heading.ok_or_else(|| self.invalid("is the root, whose label is fixed"))?;
        self.file.rehead(self.id, &Heading { label: label.into(), ..heading })
    }
}

/// The lengths that libcgns gives for a link. In HDF5 they count the NULs, and programs allocate by them.
pub(in crate::capi) struct LinkLengths {
    pub file: usize,
    pub path: usize,
    pub both: usize,
}

impl NumberedFile {
    /// All are 0 for a node that is no link.
    pub fn link_lengths(&self, entry: NodeId) -> Result<LinkLengths> {
        let tree = self.reader()?.open_file.tree();
        let Some(link) = tree.link(entry) else {
            return Ok(LinkLengths { file: 0, path: 0, both: 0 });
        };
        let nul = usize::from(tree.file(entry).format != Format::Adf);
        let file = link.file().map_or(0, |name| name.len() + nul);
        let path = link.path().len() + nul;
        // ADF has a separator between the two instead.
        Ok(LinkLengths { file, path, both: file + path + 1 - nul })
    }

    /// Collective.
    pub fn rehead(&self, node: NodeId, heading: &Heading) -> Result<()> {
        let open_file = &self.reader()?.open_file;
        let old = open_file.tree().heading(node);
        let keeps_numbers = old
            .as_ref()
            .is_some_and(|old| old.parent == heading.parent && old.label == heading.label);
        if keeps_numbers {
            let parent = self.node(heading.parent)?;
            let numbered = self
                .numbering
                .borrow()
                .get(&heading.parent)
                .map(|lists| lists.iter().map(|(label, _)| *label).collect::<Vec<_>>());
            numbered.into_iter().flatten().try_for_each(|label| parent.count(label).map(drop))?;
        }
        let parents_of_changed_links = open_file.rehead(node, heading)?;
        self.last_array_shape.take();
        let mut numbering = self.numbering.borrow_mut();
        let parents = old.iter().chain([heading]).map(|heading| heading.parent);
        if keeps_numbers {
            // A renamed node may have become the last child.
            let last = open_file.tree().children(heading.parent).last();
            let lists = numbering.get_mut(&heading.parent).into_iter().flatten();
            lists.for_each(|(_, list)| list.last_seen = last);
        } else {
            parents.clone().for_each(|parent| _ = numbering.remove(&parent));
        }
        parents_of_changed_links.iter().for_each(|parent| _ = numbering.remove(parent));
        if old.as_ref().is_some_and(|old| old.parent != heading.parent || old.name != heading.name)
        {
            parents.for_each(|parent| _ = self.listings.borrow_mut().remove(&parent));
        }
        Ok(())
    }

    /// All children of a node. The list is kept, since programs ask for one child at a time.
    pub fn with_children<T>(&self, node: NodeId, ask: impl FnOnce(&[NodeId]) -> T) -> Result<T> {
        let tree = self.reader()?.open_file.tree();
        if tree.children(node).next().is_none() {
            return Ok(ask(&[]));
        }
        let mut listings = self.listings.borrow_mut();
        let known = listings.entry(node).or_default();
        known.extend(tree.children_after(node, known.last().copied()));
        Ok(ask(known))
    }
}
