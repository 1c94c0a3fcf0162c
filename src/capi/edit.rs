//! Changes to the tree, with C's rule for a name that is taken: only modifying overwrites.

use std::ffi::c_int;

use super::file::{At, Mode};
use super::pointers::Output;
use super::window::Given;
use crate::error::{Result, ensure, error};
use crate::plan::{Selection, even, volume};
use crate::read::Node;
use crate::sids::View;
use crate::tree::{Content, Draft, LARGEST_INLINE};
use crate::values::{DataType, check_convertible};

/// A node to create, with the values of its larger arrays by their paths under it.
pub(super) struct New<'m> {
    pub draft: Draft,
    values: Vec<(String, Given<'m>)>,
}

impl From<Draft> for New<'_> {
    fn from(draft: Draft) -> Self {
        Self { draft, values: Vec::new() }
    }
}

impl<'m> New<'m> {
    /// An array whose whole value every rank brings.
    pub fn array(
        name: &str,
        label: &str,
        stored: DataType,
        shape: &[u64],
        values: Given<'m>,
    ) -> Result<Self> {
        check_convertible(values.data_type, stored)?;
        if volume(&[values.len(), stored.size() as u64])? <= LARGEST_INLINE {
            return Ok(Draft::new(
                name,
                label,
                Content::Given(stored, shape.to_vec(), values.stored_as(stored)?),
            )
            .into());
        }
        let draft = Draft::new(name, label, Content::Declared(stored, shape.to_vec()));
        Ok(Self { draft, values: vec![(String::new(), values)] })
    }

    pub fn with(mut self, children: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        for Self { draft, values } in children.into_iter().map(Into::into) {
            self.values.extend(
                values.into_iter().map(|(path, given)| (format!("{}/{path}", draft.name), given)),
            );
            self.draft.children.push(draft);
        }
        self
    }
}

pub(super) fn word(name: &str, label: &str, word: impl ToString) -> Draft {
    Draft::text(name, label, &word.to_string())
}

pub(super) enum Change<'d> {
    Add(&'d Draft),
    Remove(&'d str),
    ReplaceValues(&'d Content),
}

impl Change<'_> {
    /// Collective.
    pub fn apply(&self, node: &Node<'_>) -> Result<()> {
        match *self {
            Self::Add(draft) => node.store_all(Ok(vec![(node.id, draft.clone())])).map(drop),
            Self::Remove(name) => node.remove_child(name),
            Self::ReplaceValues(content) => {
                node.replace_values(content).inspect(|()| node.forget_carried())
            }
        }
    }
}

/// All are collective.
impl At<'_> {
    pub fn change(&self, change: Change<'_>) -> Result<()> {
        if !matches!(change, Change::Add(draft) if draft.label == super::transfer::ARRAY) {
            self.file.last_array_shape.take();
        }
        change.apply(self)?;
        if matches!(change, Change::Remove(_)) {
            self.renumber_children();
        }
        self.file.step_files().map_or(Ok(()), |files| files.follow(self, &change))
    }

    /// Creates a child. One of that name is overwritten if the file is being modified.
    pub fn add<'m>(&self, new: impl Into<New<'m>>) -> Result<Self> {
        self.create(new.into(), self.file.mode == Mode::Modify)
    }

    /// Creates a child, or overwrites it in any mode.
    pub fn set<'m>(&self, new: impl Into<New<'m>>) -> Result<Self> {
        self.create(new.into(), true)
    }

    pub fn add_numbered<'m>(&self, new: impl Into<New<'m>>, number: Output<c_int>) -> Result<()> {
        number.set(self.add(new)?.number()?)
    }

    /// Adds a child at the position of `cg_goto`, if the standard allows it there.
    pub fn annotate<'m>(&self, new: impl Into<New<'m>>) -> Result<Self> {
        let new = new.into();
        self.check_place(&new.draft.label).and_then(|()| self.add(new))
    }

    /// Adds a child of a kind that occurs once, whatever an earlier one is named.
    pub fn add_only<'m>(&self, new: impl Into<New<'m>>) -> Result<()> {
        let new = new.into();
        self.check_new(&new)?;
        let other = self
            .optional(&new.draft.name, &new.draft.label)?
            .filter(|old| old.name() != new.draft.name);
        if let Some(old) = other {
            if self.file.mode != Mode::Modify {
                return Err(old.locate(error!(
                    AlreadyExists,
                    "is a {} already, and there can be only one",
                    old.label()
                )));
            }
            self.remove(&old.name())?;
        }
        self.annotate(new).map(drop)
    }

    /// The child that holds others of one kind, which is created if it is missing.
    pub fn holder(&self, name: &str) -> Result<Self> {
        let label = [name, "_t"].concat();
        match self.find(name)?.filter(|child| child.label() == label) {
            Some(child) => Ok(self.beside(child)),
            None if !name.ends_with("Coordinates") && self.count(&label)? > 0 => {
                self.nth(&label, 1)
            }
            None => self.add(Draft::group(name, &label)),
        }
    }

    /// Adds a node to a holder. A node that is refused leaves no empty holder behind.
    pub fn add_within<'m>(&self, holder: &str, new: impl Into<New<'m>>) -> Result<Self> {
        let new = new.into();
        if self.listed(holder).is_none() {
            self.check_new(&new)?;
        }
        self.holder(holder)?.add(new)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.change(Change::Remove(name))?;
        self.drop_pieces_under(name);
        Ok(())
    }

    /// Has the ranks agree on a node and its values, before anything else is changed for its sake.
    fn check_new(&self, New { draft, values }: &New<'_>) -> Result<()> {
        let mut crcs = Vec::new();
        if self.team().size() > 1 {
            crcs = values.iter().map(|(_, given)| given.crc()).collect::<Result<_>>()?;
        }
        let describe = || {
            let mut lines = String::new();
            draft.describe(&self.path(), &mut lines);
            for ((path, _), crc) in values.iter().zip(&crcs) {
                lines += &format!("give {}/{path} a whole value with CRC {crc:08x}\n", draft.name);
            }
            lines
        };
        let sound = draft.check_all(&|| self.path(), |draft| {
            draft.check_standard().and_then(|()| draft.check_storable())
        });
        let sound = sound.map(|()| ((), Default::default())).map_err(|error| self.locate(error));
        let call = self.call("prepare a node under");
        self.team().agree_in_detail(&call, &(draft, &crcs), describe, sound).map(drop)
    }

    fn create(&self, new: New<'_>, overwrite: bool) -> Result<Self> {
        let old = if overwrite { self.listed(&new.draft.name) } else { None };
        if old.is_some() || !new.values.is_empty() {
            self.check_new(&new)?;
        } else {
            // Adding the node begins with an agreement, which covers the rest.
            let standard = new.draft.check_all(&|| self.path(), Draft::check_standard);
            standard.map_err(|error| self.locate(error))?;
        }
        let New { draft, values } = new;
        match old {
            Some(old) if old.link().is_some() || matches!(draft.content, Content::Link(_)) => {
                self.remove(&draft.name)?;
                self.change(Change::Add(&draft))?;
            }
            Some(old) if old.label() == draft.label => {
                old.overwrite(&draft)?;
                self.drop_pieces_under(&draft.name);
            }
            _ => self.change(Change::Add(&draft))?,
        }
        let created = self.step(&draft.name, 0)?;
        values
            .into_iter()
            .try_for_each(|(path, given)| self.beside(created.child(&path)?).write_whole(&given))?;
        Ok(created)
    }

    /// The node keeps its place, and so its number. An array also keeps its units and the like.
    fn overwrite(&self, draft: &Draft) -> Result<()> {
        self.change(Change::ReplaceValues(&draft.content))?;
        if draft.label != "DataArray_t" {
            self.children()?.iter().try_for_each(|child| self.remove(&child.name()))?;
        }
        draft.children.iter().try_for_each(|child| self.change(Change::Add(child)))
    }

    /// Every rank has the whole value, so each writes a share.
    pub fn write_whole(&self, values: &Given<'_>) -> Result<()> {
        ensure!(
            values.len() == View::len(&self.node),
            InvalidArgument,
            "{} needs {} values, not {}",
            self.path(),
            View::len(&self.node),
            values.len()
        );
        let share = even(values.len(), self.team().rank(), self.team().size());
        let part = (
            self.node.clone(),
            Selection::range(&self.shape(), share.clone())?,
            values.part(share),
        );
        self.write(vec![part], false)
    }
}
