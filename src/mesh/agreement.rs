//! Small reductions and checks that the collective calls of a mesh have in common.

use super::periodic::ImageId;
use crate::comm::Team;
use crate::error::{Result, ensure};
use crate::sids::Location;

/// The most cells or vertices that one rank can have.
const MOST_LOCAL: u64 = u32::MAX as u64;

/// Which items of a mesh some values belong to.
#[derive(Clone, Copy)]
pub(crate) enum ItemKind {
    Cell,
    Vertex,
    /// A face, an edge, a vertex or a cell of a boundary.
    BoundaryEntry,
}

impl ItemKind {
    /// Every location but `Vertex` stands for the cells.
    pub fn at(location: Location) -> Self {
        if location == Location::Vertex { Self::Vertex } else { Self::Cell }
    }

    pub fn location(self) -> Location {
        if matches!(self, Self::Vertex) { Location::Vertex } else { Location::CellCenter }
    }

    pub fn singular(self) -> &'static str {
        match self {
            Self::Cell => "cell",
            Self::Vertex => "vertex",
            Self::BoundaryEntry => "entry of the boundary",
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Cell => "cells",
            Self::Vertex => "vertices",
            Self::BoundaryEntry => "entries of the boundary",
        }
    }
}

/// The largest `value` of any rank. Collective.
pub(super) fn max_over_ranks(team: &Team, value: i64) -> i64 {
    let mut values = [value];
    team.max(&mut values);
    values[0]
}

/// Whether the condition holds on at least one rank. Collective.
pub(super) fn on_any_rank(team: &Team, condition: bool) -> bool {
    max_over_ranks(team, condition.into()) > 0
}

pub(super) fn check_local_count(count: u64, what: &str) -> Result<()> {
    ensure!(
        count <= MOST_LOCAL,
        Limit,
        "would put {count} {what} on one rank, and the limit is {MOST_LOCAL}; use more ranks"
    );
    Ok(())
}

pub(super) fn check_total(count: u64, what: &str) -> Result<()> {
    let most = ImageId::MOST_IDS;
    ensure!(count <= most, Limit, "has {count} {what}, and the limit is {most}");
    Ok(())
}

/// Fails unless a file is open on the ranks that have the mesh.
pub(super) fn check_same_ranks(file: &Team, mesh: &Team) -> Result<()> {
    ensure!(
        file.rank() == mesh.rank() && file.size() == mesh.size(),
        InvalidArgument,
        "must be open on the mesh's ranks, but this is rank {} of {} in the file and rank {} of {} in the mesh",
        file.rank(),
        file.size(),
        mesh.rank(),
        mesh.size()
    );
    Ok(())
}

/// A caller's slice of values, and the local cells or vertices that it should cover.
pub(crate) struct ValueCount {
    pub kind: ItemKind,
    pub items: usize,
    /// The number of owned items, if values for those alone are enough.
    pub owned: Option<usize>,
    pub values: usize,
    /// How many values each item must have. With `None`, it is any number that all items share.
    pub width: Option<usize>,
}

impl ValueCount {
    /// Returns the number of values of each item on this rank. Local.
    pub fn own_width(&self, call: &str) -> Result<usize> {
        let width = self.width.unwrap_or(self.values / self.items.max(1));
        ensure!(
            self.items * width == self.values
                || self.owned.is_some_and(|owned| owned * width == self.values),
            InvalidArgument,
            "cannot {call}: expected {}, but got {}",
            self.expected(),
            with_commas(self.values)
        );
        Ok(width)
    }

    /// Returns the number of values of each item, which must be the same on all ranks. Collective.
    ///
    /// `call` says what the caller tries to do, as in "update the ghosts".
    pub fn agree_on_width(&self, team: &Team, call: &str) -> Result<usize> {
        let check = || {
            let width = self.own_width(call)?;
            if self.items == 0 {
                return Ok(((), [0; 5]));
            }
            // The reduction finds only maxima, so the smallest width travels as its complement.
            let complement = u32::MAX.saturating_sub(width as u32);
            let has_items = 1;
            Ok(((), [width as u64, complement.into(), has_items, 0, 0]))
        };
        let ((), [most, complement, any_items, ..]) = team.agree_on_maxima(call, check())?;
        let least = u64::from(u32::MAX) - complement;
        ensure!(
            any_items == 0 || least == most,
            Mismatch,
            "the ranks disagree: to {call}, all must give as many values for each {}, but they gave from {least} to {most}",
            self.kind.singular()
        );
        Ok(self.width.unwrap_or(most as usize))
    }

    fn expected(&self) -> String {
        if self.items == 0 {
            return format!("no values (this rank has no {})", self.kind.plural());
        }
        let item = self.kind.singular();
        let each_item = match self.kind {
            ItemKind::BoundaryEntry => format!("for each {item} on this rank"),
            _ => format!("for each local {item}, ghosts included"),
        };
        let Some(width) = self.width else {
            let items = with_commas(self.items);
            return format!("a multiple of {items} values (the same number {each_item})");
        };
        let per_item = if width == 1 { "one".to_owned() } else { width.to_string() };
        let all = format!("{} values ({per_item} {each_item})", with_commas(self.items * width));
        match self.owned {
            Some(owned) if owned < self.items => {
                format!("{all}, or {} without the ghosts", with_commas(owned * width))
            }
            _ => all,
        }
    }
}

/// Spells a count like 1,412.
fn with_commas(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", with_commas(count / 1000), count % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::comm::simulated::on_ranks;

    #[test]
    fn a_slice_of_the_wrong_length_is_told_the_right_one() {
        on_ranks(1, |team| {
            let count = ValueCount {
                kind: ItemKind::Cell,
                items: 1012,
                owned: None,
                values: 7,
                width: Some(1),
            };
            let error = count.agree_on_width(team, "write it").unwrap_err();
            assert_eq!(
                error.cause(),
                "cannot write it: expected 1,012 values (one for each local cell, ghosts included), but got 7"
            );
        });
    }
}
