//! A node of an open file, and the numbers by which C names its children.

use std::ffi::c_int;
use std::ops::Deref;

use super::change::Change;
use super::file::{ArrayShape, NumberedFile};
use crate::error::{Result, error};
use crate::file::{LeavingChild, SomeChildren};
use crate::read::{Node, could_be_labelled};
use crate::sids::{Label, View, ZoneShape, annotations, fields};
use crate::tree::NodeId;

impl NumberedFile {
    pub fn root(&self) -> Result<FileNode<'_>> {
        Ok(FileNode { file: self, node: self.reader()?.root() })
    }

    pub fn base(&self, base: c_int) -> Result<FileNode<'_>> {
        self.root()?.nth(Label::CGNSBase, base)
    }

    pub fn zone(&self, base: c_int, zone: c_int) -> Result<FileNode<'_>> {
        self.base(base)?.nth(Label::Zone, zone)
    }
}

/// A node, together with what the C library keeps for its file.
#[derive(Clone)]
pub(super) struct FileNode<'f> {
    pub file: &'f NumberedFile,
    pub node: Node<'f>,
}

impl<'f> Deref for FileNode<'f> {
    type Target = Node<'f>;

    fn deref(&self) -> &Node<'f> {
        &self.node
    }
}

impl<'f> FileNode<'f> {
    /// Another node of the same file.
    pub fn to(&self, node: Node<'f>) -> Self {
        Self { file: self.file, node }
    }

    /// The child of this name, even if it is a link that cannot be followed.
    pub fn listed(&self, name: &str) -> Option<Self> {
        let entry = self.open_file.tree().child(self.id, name);
        entry.map(|entry| self.to(self.child_with_id(entry)))
    }

    /// The only child of a kind, by its usual name or else by its label.
    pub fn optional(&self, label: Label) -> Result<Option<Self>> {
        Ok(self.single(label)?.map(|child| self.to(child)))
    }

    /// Like [`optional`](Self::optional). Its absence is `CG_NODE_NOT_FOUND`.
    pub fn needed(&self, label: Label) -> Result<Self> {
        Ok(self.to(self.node.needed(label)?))
    }

    /// Like [`needed`](Self::needed), where libcgns takes its absence for a bad argument.
    pub fn presumed(&self, label: Label) -> Result<Self> {
        self.optional(label)?.ok_or_else(|| self.locate(error!(InvalidArgument, "has no {label}")))
    }

    pub fn count(&self, label: Label) -> Result<usize> {
        self.with_numbered(label, <[NodeId]>::len)
    }

    /// The child with this label and this number, from 1.
    pub fn nth(&self, label: Label, number: c_int) -> Result<Self> {
        let position = usize::try_from(number).unwrap_or(0).checked_sub(1);
        let entry = self.with_numbered(label, |ids| {
            position.and_then(|position| ids.get(position).copied()).ok_or(ids.len())
        })?;
        entry.map(|entry| self.to(self.child_with_id(entry))).map_err(|count| {
            self.locate(error!(InvalidArgument, "has no {label} number {number}; it has {count}"))
        })
    }

    /// The children with this label, in the order of their numbers.
    pub fn all(&self, label: Label) -> Result<Vec<Self>> {
        let entries = self.with_numbered(label, <[NodeId]>::to_vec)?;
        Ok(entries.into_iter().map(|entry| self.to(self.child_with_id(entry))).collect())
    }

    /// This node's number among its parent's children with the same label.
    pub fn number(&self) -> Result<usize> {
        let Some(parent) = self.parent() else { return Ok(0) };
        let find = |ids: &[NodeId]| SomeChildren::position_in(ids, self.entry);
        if matches!(self.sids_label(), Label::Other | Label::Tuple) {
            let alike =
                parent.children()?.into_iter().filter(|child| child.label() == self.label());
            return Ok(alike.take_while(|child| child.entry != self.entry).count() + 1);
        }
        let position = self.to(parent).with_numbered(self.sids_label(), find)?;
        Ok(position.map_or(0, |position| position + 1))
    }

    /// Children are numbered as they were created, but zones that were there at opening by name.
    fn with_numbered<T>(&self, label: Label, ask: impl FnOnce(&[NodeId]) -> T) -> Result<T> {
        self.check_followed()?;
        let tree = self.open_file.tree();
        let mut numbering = self.file.numbering.borrow_mut();
        let lists = numbering.entry(self.id).or_default();
        let slot = lists.iter().position(|(known, _)| *known == label).unwrap_or_else(|| {
            lists.push((label, SomeChildren::default()));
            lists.len() - 1
        });
        let (_, known) = &mut lists[slot];
        let mut found = Vec::new();
        let mut last_seen = known.last_seen;
        for entry in tree.children_after(self.id, known.last_seen) {
            match tree.link(entry).map_or(Some(Ok(entry)), |link| link.target.clone()) {
                Some(Ok(target)) if Label::of(tree.label(target)) == label => found.push(entry),
                Some(Err(broken)) if could_be_labelled(tree.name(entry), label) => {
                    return Err(tree.locate(entry, broken));
                }
                // A link to another file that was written just now is followed only after reopening.
                _ => {}
            }
            last_seen = Some(entry);
        }
        if label == Label::Descriptor {
            // One that has a function of its own has no number.
            found.retain(|&id| {
                !annotations::is_reserved_descriptor(self.sids_label(), tree.name(id))
            });
        }
        if matches!(label, Label::Zone | Label::ParticleZone) {
            // The sort is stable, so new zones stay in their order, after the old ones.
            found.sort_by_key(|&id| if self.file.is_old(id) { Ok(tree.name(id)) } else { Err(()) });
        }
        known.ids.extend(found);
        known.last_seen = last_seen;
        Ok(ask(known.ids.make_contiguous()))
    }

    /// The number of indices of a point in the zone at or around this node.
    pub fn index_dimension(&self) -> Result<usize> {
        Ok(ZoneShape::at_or_around(&self.node)?.map_or(1, |zone| zone.index_dimension()))
    }

    /// The shape of this group's arrays, rind included, if the standard fixes one.
    pub fn array_shape(&self) -> Result<Option<Vec<u64>>> {
        let group = self.entry;
        let parent = self.parent().map(|parent| parent.entry);
        if let Some(last) = &*self.file.last_array_shape.borrow()
            && last.group == group
            && last.parent == parent
        {
            return Ok(last.shape.clone());
        }
        let shape = fields::shape(&self.node)?;
        self.file.last_array_shape.replace(Some(ArrayShape {
            group,
            parent,
            shape: shape.clone(),
        }));
        Ok(shape)
    }

    /// Fails with `CG_INCORRECT_PATH` unless the standard allows such a child here.
    pub fn check_place(&self, child: Label) -> Result<()> {
        if self.is(Label::Root) || self.sids_label().may_hold(child) {
            return Ok(());
        }
        Err(self.locate(error!(Misplaced, "is a {}, which cannot hold a {child}", self.label())))
    }

    /// Changes the tree at this node, and keeps up with it what depends on the tree. Collective.
    pub fn change(&self, change: Change<'_>) -> Result<()> {
        if !matches!(change, Change::Add(draft) if draft.label == Label::DataArray) {
            self.file.last_array_shape.take();
        }
        self.commit_step_before(&change)?;
        let leaving = if let Change::Remove(name) = change { self.listed(name) } else { None };
        let leaving = leaving.map(|child| LeavingChild::new(&self.open_file.tree(), child.entry));
        change.apply(self)?;
        if let Some(child) = leaving {
            if let Some(lists) = self.file.numbering.borrow_mut().get_mut(&self.id) {
                for (listed, known) in lists {
                    known.forget(&child, |label| Label::of(label) == *listed);
                }
            }
            self.file.listings.borrow_mut().remove(&self.id);
        }
        self.commit_step_after(&change)?;
        self.file.step_files().map_or(Ok(()), |files| files.follow(self, &change))
    }
}
