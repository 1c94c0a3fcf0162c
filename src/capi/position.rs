//! The node that `cg_goto` and its relatives choose. Each file has its own.

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use super::codes::Coded;
use super::file::{Contents, NumberedFile};
use super::node::FileNode;
use super::registry::{self, LockedFile};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::sids::boundary::{DataKind, data_set_label};
use crate::sids::{Label, View};
use crate::tree::{NodeId, ROOT};

/// `CG_MAX_GOTO_DEPTH`. The caller of `cg_where` has room for this many levels.
pub(super) const DEEPEST: usize = 20;

/// One level of a way through the tree: a label with a number from 1, or a name with 0.
#[derive(Clone)]
pub(super) struct Move {
    pub word: Cow<'static, str>,
    pub number: c_int,
}

/// The file that `cg_goto` entered last, on any thread. No file has the number 0.
static LATEST_FILE: AtomicI32 = AtomicI32::new(0);

thread_local! {
    /// The one that this thread entered last.
    static OWN_FILE: Cell<c_int> = const { Cell::new(0) };
}

pub(super) fn current_number() -> Option<c_int> {
    let own = OWN_FILE.get();
    let number = if registry::is_open(own) { own } else { LATEST_FILE.load(Relaxed) };
    (number != 0).then_some(number)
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

    fn make_current(&self) {
        OWN_FILE.set(self.number);
        LATEST_FILE.store(self.number, Relaxed);
    }

    /// Moves the position from a base, if all nodes on the way are named or have their numbers already.
    ///
    /// Programs go somewhere before nearly every call, so this builds no node and allocates nothing.
    /// It leaves every other case, and every error, to [`go`](Self::go).
    pub fn go_by_shortcut<'w>(
        &self,
        base: c_int,
        moves: impl Iterator<Item = (&'w [u8], c_int)>,
    ) -> Option<()> {
        if matches!(&self.contents, Contents::Unread { reader, .. } if reader.get().is_none()) {
            return None;
        }
        let tree = self.reader().ok()?.open_file.tree();
        let numbering = self.numbering.borrow();
        let numbered = |parent: NodeId, label: &[u8], number: c_int| {
            let lists = numbering.get(&parent)?;
            let (label, known) =
                lists.iter().find(|(known, _)| known.text().as_bytes() == label)?;
            let has_own_rule = matches!(
                label,
                Label::BCData | Label::BCDataSet | Label::FamilyBCDataSet | Label::Tuple
            );
            let position = usize::try_from(number).ok()?.checked_sub(1)?;
            known.ids.get(position).copied().filter(|_| !has_own_rule)
        };
        let mut position = self.position.borrow_mut();
        let route = position.get_or_insert_default();
        route.clear();
        let mut entry = numbered(ROOT, Label::CGNSBase.text().as_bytes(), base)?;
        route.push(entry);
        for (word, number) in moves {
            let parent = tree.follow(entry).ok()?;
            entry = match (word, number) {
                (b"." | b"..", _) => return None,
                (name, 0) => tree.child(parent, str::from_utf8(name).ok()?)?,
                (label, _) => numbered(parent, label, number)?,
            };
            route.push(entry);
        }
        self.make_current();
        Some(())
    }

    /// Moves the position from `start`. After a failure there is none.
    pub fn go(&self, start: Result<FileNode<'_>>, moves: &[Move]) -> Result<()> {
        self.make_current();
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
