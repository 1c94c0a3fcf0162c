//! Tables of any length in bounded memory. What does not fit goes to a nameless file in `TMPDIR`.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::error::{Error, Result};

const PAGE_BYTES: usize = 4096;
/// The most pages that one table keeps in memory. They take 64 MiB.
const MOST_PAGES: usize = 1 << 14;

/// Makes tables, and keeps the first failure of their files, so that each access need not report one.
#[derive(Clone)]
pub(super) struct Scratch {
    failure: Rc<RefCell<Option<Error>>>,
    most_pages: usize,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { failure: Rc::default(), most_pages: MOST_PAGES }
    }
}

impl Scratch {
    pub fn table<T: Pod>(&self) -> Table<T> {
        Table {
            scratch: self.clone(),
            len: 0,
            pages: RefCell::new(Pages { slots: Vec::new(), file: None }),
        }
    }

    /// Fails if a table may have lost a value.
    pub fn check(&self) -> Result<()> {
        self.failure.borrow().clone().map_or(Ok(()), Err)
    }

    fn attempt<T>(&self, outcome: std::io::Result<T>) -> Option<T> {
        let failed = |cause| {
            let folder = std::env::temp_dir();
            let action = format!(
                "a scratch file in {} cannot be used; set TMPDIR to another folder",
                folder.display()
            );
            self.failure.borrow_mut().get_or_insert(Error::io(action, &cause));
        };
        outcome.map_err(failed).ok()
    }
}

struct Page<T> {
    number: u64,
    values: Box<[T]>,
    has_changed: bool,
}

/// Each page has one slot, which its number chooses.
struct Pages<T> {
    slots: Vec<Option<Page<T>>>,
    file: Option<File>,
}

/// An array that grows as it is written. A value that has not been written is 0.
pub(super) struct Table<T> {
    scratch: Scratch,
    len: u64,
    pages: RefCell<Pages<T>>,
}

impl<T: Pod> Table<T> {
    const PAGE_LEN: u64 = (PAGE_BYTES / size_of::<T>()) as u64;

    pub fn len(&self) -> u64 {
        self.len
    }

    #[inline]
    fn with<R>(&self, position: u64, access: impl FnOnce(&mut T, &mut bool) -> R) -> R {
        let number = position / Self::PAGE_LEN;
        let slot = number as usize & (self.scratch.most_pages - 1);
        let pages = &mut *self.pages.borrow_mut();
        let page = match pages.slots.get_mut(slot) {
            Some(Some(page)) if page.number == number => page,
            _ => self.load(pages, slot, number),
        };
        access(&mut page.values[(position % Self::PAGE_LEN) as usize], &mut page.has_changed)
    }

    #[cold]
    fn load<'p>(
        &self,
        Pages { slots, file }: &'p mut Pages<T>,
        slot: usize,
        number: u64,
    ) -> &'p mut Page<T> {
        if slots.len() <= slot {
            slots.resize_with(slot + 1, || None);
        }
        let page = slots[slot].get_or_insert_with(|| Page {
            number,
            values: bytemuck::zeroed_slice_box(Self::PAGE_LEN as usize),
            has_changed: false,
        });
        let offset = |number: u64| number.saturating_mul(PAGE_BYTES as u64);
        if page.has_changed {
            if file.is_none() {
                *file = self.scratch.attempt(tempfile::tempfile());
            }
            self.scratch.attempt(file.as_ref().map_or(Ok(()), |file| {
                file.write_all_at(cast_slice(&page.values), offset(page.number))
            }));
        }
        page.values.fill(T::zeroed());
        // A page past the end of the file is empty.
        if let Some(Err(cause)) = file
            .as_ref()
            .map(|file| file.read_exact_at(cast_slice_mut(&mut page.values), offset(number)))
            && cause.kind() != std::io::ErrorKind::UnexpectedEof
        {
            self.scratch.attempt::<()>(Err(cause));
        }
        page.number = number;
        page.has_changed = false;
        page
    }

    #[inline]
    pub fn get(&self, position: u64) -> T {
        if position < self.len { self.with(position, |value, _| *value) } else { T::zeroed() }
    }

    #[inline]
    pub fn set(&mut self, position: u64, new: T) {
        self.len = self.len.max(position + 1);
        self.with(position, |value, has_changed| {
            *value = new;
            *has_changed = true;
        });
    }

    pub fn push(&mut self, value: T) {
        self.set(self.len, value);
    }

    /// Appends values, and returns their positions.
    pub fn extend(&mut self, values: impl IntoIterator<Item = T>) -> Range<u64> {
        let start = self.len;
        values.into_iter().for_each(|value| self.push(value));
        start..self.len
    }

    pub fn within(&self, positions: Range<u64>) -> impl Iterator<Item = T> + Clone {
        positions.map(|position| self.get(position))
    }

    pub fn iter(&self) -> impl Iterator<Item = T> + Clone {
        self.within(0..self.len)
    }

    /// The values in ascending order. Runs that fit in memory are sorted, and then merged.
    pub fn into_sorted(mut self) -> impl Iterator<Item = T>
    where
        T: Ord,
    {
        // With a length of a whole number of slots, all runs would need the same slot at once.
        let run_len = (self.scratch.most_pages as u64 * 5 / 8 + 1) * Self::PAGE_LEN;
        let mut heads = BinaryHeap::new();
        for start in (0..self.len).step_by(run_len as usize) {
            let end = self.len.min(start + run_len);
            let mut run: Vec<T> = self.within(start..end).collect();
            run.sort_unstable();
            heads.push(Reverse((run[0], start, end)));
            (start..).zip(run).for_each(|(position, value)| self.set(position, value));
        }
        std::iter::from_fn(move || {
            let Reverse((value, position, end)) = heads.pop()?;
            if position + 1 < end {
                heads.push(Reverse((self.get(position + 1), position + 1, end)));
            }
            Some(value)
        })
    }
}

/// A short list for each position.
pub(super) struct Lists {
    /// Here and in the entries, 0 ends a list, and any other number is that of an entry from 1.
    firsts: Table<u64>,
    /// Two values, and the next entry.
    entries: Table<[u64; 3]>,
}

impl Lists {
    pub fn new(scratch: &Scratch) -> Self {
        Self { firsts: scratch.table(), entries: scratch.table() }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.len() == 0
    }

    pub fn add(&mut self, position: u64, [first, second]: [u64; 2]) {
        self.entries.push([first, second, self.firsts.get(position)]);
        self.firsts.set(position, self.entries.len());
    }

    pub fn at(&self, position: u64) -> impl Iterator<Item = [u64; 2]> {
        let entry = |number: u64| Some(self.entries.get(number.checked_sub(1)?));
        let entries =
            std::iter::successors(entry(self.firsts.get(position)), move |&[.., next]| entry(next));
        entries.map(|[first, second, _]| [first, second])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::mix;

    #[test]
    fn a_table_that_is_far_larger_than_its_memory_keeps_and_sorts_its_values() {
        let scratch = Scratch { most_pages: 2, ..Scratch::default() };
        let mut table = scratch.table::<[u64; 3]>();
        let mut expected = vec![[0; 3]; 5000];
        for turn in 0..4000 {
            let position = if turn == 0 { 4999 } else { mix(turn) % 5000 };
            expected[position as usize] = [mix(!turn), turn, 1];
            table.set(position, expected[position as usize]);
        }
        assert!(table.pages.borrow().file.is_some() && table.iter().eq(expected.iter().copied()));
        expected.sort_unstable();
        assert!(table.into_sorted().eq(expected));
        scratch.check().unwrap();
    }
}
