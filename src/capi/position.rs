//! The node that `cg_goto` and its relatives choose. Each file has its own.

use std::ffi::c_int;
use std::rc::Rc;

use super::codes::{Coded, DataKind};
use super::file::{At, NumberedFile};
use super::library::with_library;
use crate::error::{ErrorKind, Result, ensure, error};
use crate::sids::{View, schema};

/// `CG_MAX_GOTO_DEPTH`. The caller of `cg_where` has room for this many levels.
pub(super) const DEEPEST: usize = 20;

/// A label with a number from 1, or a name with 0.
pub(super) type Move = (String, c_int);

pub(super) fn current_file() -> Result<Rc<NumberedFile>> {
    with_library(|library| library.file(library.current)).map_err(|_| no_position())
}

fn no_position() -> crate::error::Error {
    error!(
        InvalidArgument,
        "there is no position; a call of cg_goto on an open file must succeed first"
    )
}

impl NumberedFile {
    pub fn here(&self) -> Result<At<'_>> {
        let position = self.position.borrow().clone().ok_or_else(no_position)?;
        position.into_iter().try_fold(self.root()?, |at, entry| {
            let child = at.beside(at.created(entry));
            let present = at.listed(&child.name()).is_some_and(|listed| listed.entry == entry);
            ensure!(present, InvalidArgument, "the position, {}, has been removed", child.path());
            Ok(child)
        })
    }

    /// Moves the position from `start`. After a failure there is none.
    pub fn go(self: &Rc<Self>, start: Result<At<'_>>, moves: &[Move]) -> Result<()> {
        with_library(|library| {
            let number = library.files.iter().find(|(_, file)| Rc::ptr_eq(file, self));
            library.current = number.map_or(0, |(number, _)| *number);
        });
        self.position.take();
        let end = moves.iter().try_fold(start?, |at, (word, number)| at.step(word, *number))?;
        let mut position: Vec<_> = std::iter::successors(Some(end.node.clone()), View::parent)
            .map(|node| node.entry)
            .collect();
        position.pop();
        position.reverse();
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

impl At<'_> {
    pub fn step(&self, word: &str, number: c_int) -> Result<Self> {
        match (word, number) {
            (".", ..=0) => Ok(self.clone()),
            ("..", ..=0) => {
                self.parent().map(|parent| self.beside(parent)).ok_or_else(|| self.lacks("parent"))
            }
            (name, 0)
                if self.parent().is_none()
                    || !name.ends_with("_t")
                    || self.listed(name).is_some() =>
            {
                self.check_followed()?;
                self.listed(name).ok_or_else(|| self.lacks(&format!("child {name:?}")))
            }
            ("BCData_t", _) => {
                let kind = DataKind::decode(number).unwrap_or(DataKind::Null);
                self.step(&format!("{kind}Data"), 0)
            }
            (label, _) => {
                let label =
                    if label.ends_with("BCDataSet_t") { self.data_set_label()? } else { label };
                self.nth(label, number).map_err(|error| match error.kind() {
                    ErrorKind::InvalidArgument => self
                        .check_place(label)
                        .err()
                        .unwrap_or_else(|| self.locate(error!(NotFound, "{}", error.cause()))),
                    _ => error,
                })
            }
        }
    }

    /// Older files label a family's data sets like those of a condition.
    pub fn data_set_label(&self) -> Result<&'static str> {
        let newer = self.label() == "FamilyBC_t" && self.count("BCDataSet_t")? == 0;
        Ok(if newer { "FamilyBCDataSet_t" } else { "BCDataSet_t" })
    }

    /// Fails with `CG_INCORRECT_PATH` unless the standard allows such a child here.
    pub fn check_place(&self, label: &str) -> Result<()> {
        let own = self.label();
        if self.parent().is_none() || schema::may_hold(schema::kind(&own), schema::kind(label)) {
            return Ok(());
        }
        Err(self.locate(error!(Misplaced, "is a {own}, which cannot hold a {label}")))
    }
}
