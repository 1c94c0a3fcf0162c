//! The node that `cg_goto` and its relatives choose. Each file has its own.

use std::borrow::Cow;
use std::ffi::c_int;

use super::codes::Coded;
use super::file::NumberedFile;
use super::node::FileNode;
use super::per_thread::per_thread;
use super::registry::{self, LockedFile};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::sids::boundary::{DataKind, data_set_label};
use crate::sids::{Label, View};
use crate::tree::ROOT;

/// `CG_MAX_GOTO_DEPTH`. The caller of `cg_where` has room for this many levels.
pub(super) const DEEPEST: usize = 20;

/// One level of a way through the tree: a label with a number from 1, or a name with 0.
#[derive(Clone)]
pub(super) struct Move {
    pub word: Cow<'static, str>,
    pub number: c_int,
}

per_thread! {
    /// The file that `cg_goto` entered last.
    static CURRENT: c_int;
}

pub(super) fn current_number() -> Option<c_int> {
    CURRENT
        .of_this_thread()
        .filter(|&own| registry::is_open(own))
        .or_else(|| *CURRENT.latest.lock())
}

pub(super) fn lock_file_of_position(number: Option<c_int>) -> Result<LockedFile> {
    number.and_then(registry::lock_file_if_open).ok_or_else(no_position)
}

fn no_position() -> Error {
    error!(
        InvalidArgument,
        "there is no position; a call of cg_goto on an open file must succeed first"
    )
}

impl NumberedFile {
    pub fn here(&self) -> Result<FileNode<'_>> {
        let position = self.position.borrow().clone().ok_or_else(no_position)?;
        position.into_iter().try_fold(self.root()?, |parent, entry| {
            let child = parent.to(parent.child_with_id(entry));
            let is_present =
                parent.listed(&child.name()).is_some_and(|listed| listed.entry == entry);
            ensure!(
                is_present,
                InvalidArgument,
                "the position, {}, has been removed",
                child.path()
            );
            Ok(child)
        })
    }

    /// Moves the position from a base, if all nodes on the way have their numbers already.
    ///
    /// Programs go somewhere before nearly every call, so this builds no node and allocates nothing.
    pub fn go_by_known_numbers(&self, base: c_int, moves: &[Move]) -> Option<()> {
        let tree = self.reader().ok()?.open_file.tree();
        let numbering = self.numbering.borrow();
        let mut route = self.position.take().unwrap_or_default();
        route.clear();
        let mut at = ROOT;
        let labelled = moves.iter().map(|next| (Label::of(&next.word), next.number));
        for (label, number) in std::iter::once((Label::CGNSBase, base)).chain(labelled) {
            let has_own_rule =
                matches!(label, Label::BCData | Label::BCDataSet | Label::FamilyBCDataSet);
            let known = numbering.get(&at)?.get(&label).filter(|_| !has_own_rule)?;
            let entry = *known.ids.get(usize::try_from(number).ok()?.checked_sub(1)?)?;
            route.push(entry);
            at = tree.follow(entry).ok()?;
        }
        CURRENT.set(self.number);
        self.position.replace(Some(route));
        Some(())
    }

    /// Moves the position from `start`. After a failure there is none.
    pub fn go(&self, start: Result<FileNode<'_>>, moves: &[Move]) -> Result<()> {
        CURRENT.set(self.number);
        self.position.take();
        let end = moves.iter().try_fold(start?, |node, next| node.step(&next.word, next.number))?;
        let position = end.route();
        ensure!(
            (1..=DEEPEST + 1).contains(&position.len()),
            InvalidArgument,
            "a position lies from 0 to {DEEPEST} levels under a base, unlike {}",
            end.path()
        );
        self.position.replace(Some(position));
        Ok(())
    }
}

impl FileNode<'_> {
    pub fn step(&self, word: &str, number: c_int) -> Result<Self> {
        let is_name = self.is(Label::Root) || !word.ends_with("_t") || self.listed(word).is_some();
        match (word, number) {
            (".", ..=0) => Ok(self.clone()),
            ("..", ..=0) => {
                self.parent().map(|parent| self.to(parent)).ok_or_else(|| self.lacks("parent"))
            }
            (_, 0) if is_name => {
                self.check_followed()?;
                self.listed(word).ok_or_else(|| self.lacks(format_args!("child {word:?}")))
            }
            _ => match Label::of(word) {
                Label::BCData => {
                    self.step(&DataKind::decode(number).unwrap_or(DataKind::Null).node_name(), 0)
                }
                Label::BCDataSet | Label::FamilyBCDataSet => {
                    self.nth_here(data_set_label(&self.node), number)
                }
                Label::Other | Label::Tuple => self.step_to_unknown(word, number),
                label => self.nth_here(label, number),
            },
        }
    }

    /// Like [`nth`](Self::nth), with the statuses that a function at the position has.
    pub fn nth_here(&self, label: Label, number: c_int) -> Result<Self> {
        match self.nth(label, number) {
            Err(error) if error.kind() == ErrorKind::InvalidArgument => {
                self.check_place(label)?;
                Err(self.locate(error!(NotFound, "{}", error.cause())))
            }
            found => found,
        }
    }

    /// Like [`needed`](Self::needed), but `CG_INCORRECT_PATH` where the standard allows no such child.
    pub fn needed_here(&self, label: Label) -> Result<Self> {
        self.needed(label).or_else(|missing| self.check_place(label).and(Err(missing)))
    }

    /// For a label that the standard does not have, though a file may.
    fn step_to_unknown(&self, label: &str, number: c_int) -> Result<Self> {
        let mut alike = self.children()?.into_iter().filter(|child| child.label() == label);
        let found =
            usize::try_from(number).ok().and_then(|number| alike.nth(number.checked_sub(1)?));
        let misplaced = || error!(Misplaced, "is a {}, which cannot hold a {label}", self.label());
        found.map(|child| self.to(child)).ok_or_else(|| self.locate(misplaced()))
    }
}
