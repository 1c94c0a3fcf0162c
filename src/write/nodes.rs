//! Creates and removes nodes: validate, agree, act.

use std::collections::HashSet;

use super::Writable;
use crate::comm::Maxima;
use crate::error::{Result, ensure, error};
use crate::plan::volume;
use crate::read::{Array, Handle, Node};
use crate::sids::{Label, View};
use crate::tree::{Content, Draft, NodeId, Place};
use crate::values::Value;

/// Drafts, each with the node that it goes under.
pub(super) type Additions = Vec<(NodeId, Draft)>;

impl<'a> Node<'a> {
    /// Creates a child. A rank that could not make its draft passes the error. Collective.
    pub(crate) fn add(&self, draft: Result<Draft>) -> Result<Node<'a>> {
        Ok(self.child_with_id(self.add_all(draft.map(|draft| vec![(self.id, draft)]))?[0]))
    }

    /// Creates nodes that follow the standard, anywhere in this node's file. Collective.
    pub(super) fn add_all(&self, additions: Result<Additions>) -> Result<Vec<NodeId>> {
        let checked = additions.and_then(|additions| {
            for (parent, draft) in &additions {
                draft.check_all(&|| self.open_file.tree().path(*parent), Draft::check_standard)?;
            }
            Ok(additions)
        });
        self.store_all(checked)
    }

    /// Creates whatever the container can store, as a copy must. Collective.
    pub(crate) fn store_all(&self, additions: Result<Additions>) -> Result<Vec<NodeId>> {
        let checked = additions.and_then(|additions| {
            self.check_followed()?;
            ensure!(
                !self.is_independent() || additions.is_empty(),
                InvalidArgument,
                "is independent here, but nodes are created collectively; declare them first"
            );
            for (parent, draft) in &additions {
                self.open_file.check_new(*parent, draft)?;
            }
            Ok(additions)
        });
        let listed = checked.as_deref().unwrap_or_default();
        let describe = || {
            let mut lines = String::new();
            for (parent, draft) in listed {
                draft.describe(&self.open_file.tree().path(*parent), &mut lines);
            }
            lines
        };
        let mut maxima = Maxima::default();
        maxima[0] = self.open_file.holds_much().into();
        let local =
            checked.as_ref().map(|_| ((), maxima)).map_err(|error| self.locate(error.clone()));
        let call = self.call("create nodes under");
        let ((), [any_holds_much, ..]) =
            self.team().agree_in_detail(&call, &listed, describe, local)?;
        let additions = checked?;
        if any_holds_much > 0 && !self.is_independent() {
            self.open_file.synchronise()?;
        }
        if additions.is_empty() {
            return Ok(Vec::new());
        }
        self.open_file
            .create(&additions.iter().map(|(parent, draft)| (*parent, draft)).collect::<Vec<_>>())
    }

    /// Creates a child, unless one is there that is like the draft. Collective.
    pub(super) fn open_or_add(&self, draft: Result<Draft>) -> Result<Node<'a>> {
        self.open_or_add_all(draft.map(|draft| vec![draft])).map(|mut nodes| nodes.remove(0))
    }

    pub(super) fn open_or_add_all(&self, drafts: Result<Vec<Draft>>) -> Result<Vec<Node<'a>>> {
        let names: Vec<String> = drafts.iter().flatten().map(|draft| draft.name.clone()).collect();
        let missing = drafts.and_then(|drafts| {
            let mut missing = Additions::new();
            let mut seen = HashSet::new();
            for draft in drafts {
                ensure!(
                    seen.insert(draft.name.clone()),
                    InvalidArgument,
                    "was given the name {:?} twice",
                    draft.name
                );
                match self.find(&draft.name)? {
                    Some(existing) => existing.check_like(&draft)?,
                    None => missing.push((self.id, draft)),
                }
            }
            Ok(missing)
        });
        self.add_all(missing)?;
        names.iter().map(|name| self.child(name)).collect()
    }

    /// Types may differ, since values are converted as they are written.
    fn check_like(&self, draft: &Draft) -> Result<()> {
        let data = self.open_file.tree().data(self.id);
        let same_values = match (&draft.content, &data.place) {
            (Content::Given(data_type, _, values), Place::Inline(stored))
                if data.data_type == Some(*data_type) && !data.swapped =>
            {
                values == stored
            }
            (Content::Declared(_, shape), _) => volume(shape)? == View::len(self),
            _ => true,
        };
        if self.label() == draft.label && same_values {
            return Ok(());
        }
        Err(self.locate(error!(
            AlreadyExists,
            "exists already, and is not the {} with {} that was asked for",
            draft.label,
            draft.content.describe()
        )))
    }

    /// Puts `child` into a group such as `ZoneBC`, which is created with it if it is missing.
    pub(super) fn within_group(&self, group: Label, child: Draft) -> Result<(NodeId, Draft)> {
        Ok(match self.find(group.usual_name())? {
            Some(found) => (found.id, child),
            None => (self.id, group.group().with([child])),
        })
    }

    /// Collective.
    pub(crate) fn replace_values(&self, content: &Content) -> Result<()> {
        let own = self.check_followed().and_then(|()| self.open_file.check_own(self.id));
        self.team().agree(
            &self.call(&format!("store {} in", content.describe())),
            own.map_err(|error| self.locate(error)),
        )?;
        self.open_file.replace_values(self.id, content)
    }

    /// Gives this node the values and the children of `fresh`, and changes only what differs.
    ///
    /// `adapt` sees each child that `fresh` lacks, and that is kept. Collective.
    pub(super) fn update(&self, mut fresh: Draft, adapt: impl Fn(&mut Draft)) -> Result<()> {
        let children = || self.children()?.iter().map(Self::to_draft).collect::<Result<Vec<_>>>();
        let old_children = self.team().agree_on_result(children())?;
        fresh.name = self.name();
        for mut kept in old_children.clone() {
            match fresh.child_mut(&kept.name) {
                Some(renewed) => renewed.children = kept.children,
                None => {
                    adapt(&mut kept);
                    fresh.children.push(kept);
                }
            }
        }
        if self.link().is_some()
            && let Some(parent) = self.parent()
        {
            parent.remove_child(&fresh.name)?;
            return parent.store_all(Ok(vec![(parent.id, fresh)])).map(drop);
        }
        if fresh.content != Content::Empty {
            self.replace_values(&fresh.content)?;
        }
        for child in fresh.children {
            match old_children.iter().find(|old| old.name == child.name) {
                Some(old) if old.content == child.content => continue,
                Some(old) if matches!(old.content, Content::Link(_)) => {
                    self.remove_child(&child.name)?
                }
                Some(_) => {
                    self.child(&child.name)?.replace_values(&child.content)?;
                    continue;
                }
                None => {}
            }
            self.store_all(Ok(vec![(self.id, child)]))?;
        }
        Ok(())
    }

    pub(crate) fn remove_child(&self, name: &str) -> Result<()> {
        let found = self.check_followed().and_then(|()| {
            ensure!(
                !self.is_independent(),
                InvalidArgument,
                "is independent here, but nodes are removed collectively"
            );
            self.open_file.check_own(self.id)?;
            self.open_file
                .tree()
                .child(self.id, name)
                .ok_or_else(|| error!(NotFound, "has no child {name:?}"))
        });
        let child = self.team().agree(
            &self.call(&format!("remove {name:?} from")),
            found.map_err(|error| self.locate(error)),
        )?;
        self.open_file.remove(self.id, child).map_err(|error| self.locate(error))
    }

    /// The ranks agree on a call, and learn where their items start and how many there are in all.
    pub(super) fn add_up<const N: usize>(
        &self,
        verb: &str,
        counts: Result<[u64; N]>,
    ) -> Result<([u64; N], [u64; N])> {
        let counts =
            self.team().agree(&self.call(verb), counts.map_err(|error| self.locate(error)))?;
        Ok(self.team().offsets(counts))
    }
}

/// Plain nodes, for whatever has no typed call.
impl<'a, H: Handle<'a>> Writable<H> {
    /// Creates a child without values. Collective.
    pub fn add_node(&self, name: &str, label: &str) -> Result<Writable<Node<'a>>> {
        self.node().add(Ok(Draft::group(name, label))).map(Writable::of)
    }

    /// Creates a child with values that all ranks know, first index fastest. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(base: &Writable<Base<'_>>) -> Result<()> {
    /// base.add_user_data("Solver")?.add_values("Limits", "DataArray_t", &[2], &[0.1, 0.9])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name, or
    /// unless there are as many values as the shape calls for.
    pub fn add_values<T: Value>(
        &self,
        name: &str,
        label: &str,
        shape: &[u64],
        values: &[T],
    ) -> Result<Writable<Node<'a>>> {
        let draft = volume(shape).and_then(|len| {
            ensure!(
                len == values.len() as u64,
                InvalidArgument,
                "was given {} values for the shape {shape:?} of {name:?}",
                values.len()
            );
            Ok(Draft::new(name, label, Content::given(shape, values)))
        });
        self.node().add(draft).map(Writable::of)
    }

    /// Creates a child whose values are written afterwards, in parts. Collective.
    pub fn declare_values<T: Value>(
        &self,
        name: &str,
        label: &str,
        shape: &[u64],
    ) -> Result<Writable<Array<'a>>> {
        self.handle
            .node()
            .add(Ok(Draft::new(name, label, Content::Declared(T::TYPE, shape.to_vec()))))?
            .array()
            .map(Writable::of)
    }

    /// Removes a child, with all under it. Collective.
    ///
    /// A step that loses its last solution is dropped from the time series. The space is reclaimed
    /// before half of a modified file is dead, or by `parcgns compact`.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>) -> Result<()> {
    /// zone.remove("OldFlow")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is no such child, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the node lies in a linked file.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.node().remove_child(name)
    }

    /// The same handle, for writes by this rank alone to arrays that are already declared. Local.
    pub fn independent(&self) -> Self {
        Self::of(self.handle.to_independent())
    }
}
