//! Adds and removes nodes, with C's rule for a name that is taken: only modifying overwrites.

use std::ffi::c_int;

use super::change::Change;
use super::file::Mode;
use super::node::FileNode;
use super::pointers::Output;
use super::user_buffer::InputBuffer;
use crate::error::{Result, error};
use crate::sids::{Label, View};
use crate::tree::{Content, Draft, LARGEST_INLINE, join};
use crate::values::check_castable;

/// A node to create, with the values that every rank brings for its larger arrays.
pub(super) struct NewNode<'m> {
    pub draft: Draft,
    /// Each with the name of its child, which is empty for the node itself.
    values: Vec<(String, InputBuffer<'m>)>,
}

/// A draft, a [`NewNode`], or what a builder has returned for either.
pub(super) trait IntoNewNode<'m>: Sized {
    fn into_new(self) -> Result<NewNode<'m>>;

    /// Gives the node, which is a declared array, all its values.
    fn filled(self, values: InputBuffer<'m>) -> Result<NewNode<'m>> {
        self.with_filled("", values)
    }

    /// Gives the child of this name, which is a declared array, all its values.
    fn with_filled(self, child: &str, values: InputBuffer<'m>) -> Result<NewNode<'m>> {
        let mut new = self.into_new()?;
        let array = match child {
            "" => &mut new.draft,
            _ => new.draft.child_mut(child).expect("the builder has declared this child"),
        };
        let (stored, shape) = array.content.array().expect("the builder has declared an array");
        check_castable(values.data_type, stored)?;
        if array.content.bytes()? <= LARGEST_INLINE {
            array.content = Content::Given(stored, shape.to_vec(), values.stored_as(stored)?);
        } else {
            new.values.push((child.to_owned(), values));
        }
        Ok(new)
    }
}

impl<'m> IntoNewNode<'m> for NewNode<'m> {
    fn into_new(self) -> Result<Self> {
        Ok(self)
    }
}

impl<'m> IntoNewNode<'m> for Draft {
    fn into_new(self) -> Result<NewNode<'m>> {
        Ok(NewNode { draft: self, values: Vec::new() })
    }
}

impl<'m, T: IntoNewNode<'m>> IntoNewNode<'m> for Result<T> {
    fn into_new(self) -> Result<NewNode<'m>> {
        self?.into_new()
    }
}

/// All are collective.
impl FileNode<'_> {
    fn accept<'m>(&self, new: impl IntoNewNode<'m>) -> Result<NewNode<'m>> {
        new.into_new().map_err(|error| self.locate(error))
    }

    /// Creates a child. One of that name is overwritten if the file is being modified.
    pub fn add<'m>(&self, new: impl IntoNewNode<'m>) -> Result<Self> {
        if self.file.mode == Mode::Modify {
            self.set(new)
        } else {
            self.create(self.accept(new)?, None)
        }
    }

    /// Creates a child, or overwrites it in any mode.
    pub fn set<'m>(&self, new: impl IntoNewNode<'m>) -> Result<Self> {
        let new = self.accept(new)?;
        let old = self.listed(&new.draft.name);
        self.create(new, old)
    }

    /// Like [`add`](Self::add), and tells the program the child's number.
    pub fn add_numbered<'m>(&self, new: impl IntoNewNode<'m>, number: Output<c_int>) -> Result<()> {
        number.set(self.add(new)?.number()?)
    }

    /// Adds a child at the position of `cg_goto`, if the standard allows it there.
    pub fn add_if_allowed<'m>(&self, new: impl IntoNewNode<'m>) -> Result<Self> {
        let new = self.accept(new)?;
        self.check_place(Label::of(&new.draft.label))?;
        self.add(new)
    }

    /// Adds a child of a kind that occurs once, whatever an earlier one is named.
    pub fn add_only<'m>(&self, new: impl IntoNewNode<'m>) -> Result<()> {
        let new = self.accept(new)?;
        self.agree_on(&new)?;
        if let Some(old) = self.single_named(&new.draft.name, Label::of(&new.draft.label))?
            && old.name() != new.draft.name
        {
            if self.file.mode != Mode::Modify {
                let cause = error!(
                    AlreadyExists,
                    "is a {} already, and there can be only one",
                    old.label()
                );
                return Err(old.locate(cause));
            }
            self.remove(&old.name())?;
        }
        self.add_if_allowed(new).map(drop)
    }

    /// The child of this kind that has its usual name. It is created if it is missing.
    pub fn main_group(&self, label: Label) -> Result<Self> {
        match self.find(label.usual_name())? {
            Some(group) if group.is(label) => Ok(self.to(group)),
            _ => self.add(label.group()),
        }
    }

    /// Adds a node to a group such as `ZoneBC`. A node that is refused leaves no empty group behind.
    pub fn add_within<'m>(&self, group: Label, new: impl IntoNewNode<'m>) -> Result<Self> {
        let new = self.accept(new)?;
        let usual = self.listed(group.usual_name());
        if usual.is_none() {
            self.agree_on(&new)?;
        }
        let has_other_name = !usual.is_some_and(|usual| usual.is(group)) && self.count(group)? > 0;
        let group = if has_other_name { self.nth(group, 1)? } else { self.main_group(group)? };
        group.add(new)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.change(Change::Remove(name))?;
        self.drop_pending_under(name);
        Ok(())
    }

    pub fn remove_children(&self) -> Result<()> {
        self.children()?.iter().try_for_each(|child| self.remove(&child.name()))
    }

    fn drop_pending_under(&self, name: &str) {
        let removed = join(&self.path(), name);
        self.file
            .pending
            .borrow_mut()
            .retain(|path, _| !std::path::Path::new(path).starts_with(&removed));
    }

    /// Has the ranks agree on a node and its values, before anything else is changed for its sake.
    fn agree_on(&self, NewNode { draft, values }: &NewNode<'_>) -> Result<()> {
        let mut crcs = Vec::new();
        if self.team().size() > 1 {
            crcs = values.iter().map(|(_, buffer)| buffer.crc()).collect::<Result<_>>()?;
        }
        let describe = || {
            let mut lines = String::new();
            draft.describe(&self.path(), &mut lines);
            for ((child, _), crc) in values.iter().zip(&crcs) {
                lines += &format!("give {}/{child} a whole value with CRC {crc:08x}\n", draft.name);
            }
            lines
        };
        let valid = draft.check_all(&|| self.path(), |draft| {
            draft.check_standard().and_then(|()| draft.check_storable())
        });
        let valid = valid.map(|()| ((), Default::default())).map_err(|error| self.locate(error));
        let call = self.call("prepare a node under");
        self.team().agree_in_detail(&call, &(draft, &crcs), describe, valid).map(drop)
    }

    /// Creates a child, in the place of `old` if that is given.
    fn create(&self, new: NewNode<'_>, old: Option<Self>) -> Result<Self> {
        if old.is_some() || !new.values.is_empty() {
            self.agree_on(&new)?;
        } else {
            // Adding the node begins with an agreement, which covers the rest.
            let standard = new.draft.check_all(&|| self.path(), Draft::check_standard);
            standard.map_err(|error| self.locate(error))?;
        }
        let NewNode { draft, values } = new;
        match old {
            Some(old) if old.link().is_some() || matches!(draft.content, Content::Link(_)) => {
                self.remove(&draft.name)?;
                self.change(Change::Add(&draft))?;
            }
            // Its values are about to be written over, so it needs no new place.
            Some(old) if !values.is_empty() && old.is_declared_by(&draft) => {}
            Some(old) if old.label() == draft.label => {
                old.overwrite(&draft)?;
                self.drop_pending_under(&draft.name);
            }
            _ => self.change(Change::Add(&draft))?,
        }
        let created = self.listed(&draft.name).expect("the child has just been created");
        for (child, buffer) in values {
            self.to(created.child(&child)?).write_whole(&buffer)?;
        }
        Ok(created)
    }

    fn is_declared_by(&self, draft: &Draft) -> bool {
        let same_array = self.data_type().map(|stored| Content::Declared(stored, self.shape()));
        self.is(Label::DataArray)
            && draft.label == Label::DataArray
            && same_array.as_ref() == Some(&draft.content)
    }

    /// The node keeps its place, and so its number. An array also keeps its units and the like.
    fn overwrite(&self, draft: &Draft) -> Result<()> {
        self.change(Change::ReplaceValues(&draft.content))?;
        if draft.label != Label::DataArray {
            self.remove_children()?;
        }
        draft.children.iter().try_for_each(|child| self.change(Change::Add(child)))
    }
}
