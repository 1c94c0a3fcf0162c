//! Partial writes that change the size of a section's arrays.
//!
//! They are kept until the section is next used, and spliced in together, so that many small
//! writes cost no more than one large one.

use std::ffi::c_int;
use std::ops::RangeInclusive;

use super::edit::IntoNewNode;
use super::elements::{FileSection, not_fixed, span_of};
use super::file::{ElementRun, NumberedFile, PendingElements};
use super::node::FileNode;
use super::pointers::{CALLER, Input, Void};
use super::user_buffer::InputBuffer;
use crate::error::{Result, ensure, error, warn};
use crate::file::TransferMode;
use crate::plan::volume;
use crate::sids::section::{CONNECTIVITY, OLD_PARENTS, Parents, array_drafts, range_draft};
use crate::sids::{ElementType, FormatVersion, Label, View, fields};
use crate::values::{DataType, reserve, zeroed};

impl<'f> FileSection<'f> {
    /// A zone's section of this number, with all that has been written to it in place.
    pub fn of(zone: &FileNode<'f>, number: c_int) -> Result<Self> {
        let node = zone.nth(Label::Elements, number)?;
        node.splice()?;
        Self::as_stored(node)
    }

    /// Writes the elements `first` to `last`, which may lie outside the section so far. Collective.
    pub fn write_part(
        &self,
        first: i64,
        last: i64,
        data_type: DataType,
        values: Input<Void>,
        offsets: Option<Input<Void>>,
    ) -> Result<()> {
        let file = self.node.file;
        let path = self.node.path();
        if let Ok(wanted) = self.positions(first, last) {
            let is_nothing = wanted.is_empty() && !file.is_parallel();
            if self.is_fixed() && (is_nothing || !file.pending.borrow().contains_key(&path)) {
                return self.write_fixed(wanted, data_type, values, TransferMode::Collective);
            }
            if is_nothing {
                return Ok(());
            }
        }
        let run = self
            .copy_run(first, last, data_type, values, offsets)
            .map_err(|error| self.node.locate(error))?;
        file.pending.borrow_mut().entry(path).or_default().runs.push(run);
        Ok(())
    }

    fn copy_run(
        &self,
        first: i64,
        last: i64,
        data_type: DataType,
        values: Input<Void>,
        offsets: Option<Input<Void>>,
    ) -> Result<ElementRun> {
        ensure!(
            1 <= first && first <= last && last < i64::MAX,
            InvalidArgument,
            "cannot have the elements {first} to {last}"
        );
        ensure!(
            !self.node.file.is_parallel(),
            Unsupported,
            "cannot change its size in a parallel file; declare it whole, and fill it with the cgp_ functions"
        );
        ensure!(
            self.is_fixed() || self.header.has_offsets,
            Unsupported,
            "is stored in an old form; `parcgns convert --upgrade` renews it"
        );
        let count = (last - first + 1) as u64;
        if let Some(size) = self.header.element_type.vertex_count() {
            let values = values.buffer(data_type, volume(&[count, size as u64])?)?.to_vec()?;
            return Ok(ElementRun { first, offsets: Vec::new(), values });
        }
        let offsets = offsets.ok_or_else(|| not_fixed(self.header.element_type))?;
        let offsets = offsets.buffer(data_type, count + 1)?.to_vec()?;
        let span = span_of(&offsets)?;
        let values = values.buffer(data_type, span.end - span.start)?.to_vec()?;
        Ok(ElementRun { first, offsets, values })
    }

    /// Marks a new section of elements that differ in size as having none so far.
    pub fn mark_blank(&self) {
        if !self.is_fixed() && !self.node.file.is_parallel() {
            let blank = PendingElements { is_blank: true, runs: Vec::new() };
            self.node.file.pending.borrow_mut().insert(self.node.path(), blank);
        }
    }

    fn stored_run(&self) -> Result<ElementRun> {
        let mut offsets = Vec::new();
        if !self.is_fixed() {
            offsets = self.offsets(self.all(), TransferMode::Independent)?.offsets;
        }
        Ok(ElementRun { first: self.header.first, offsets, values: self.connectivity()?.values()? })
    }

    fn splice_in(&self, PendingElements { is_blank, mut runs }: PendingElements) -> Result<()> {
        let header = &self.header;
        if !is_blank {
            runs.insert(0, self.stored_run()?);
        }
        let size = header.element_type.vertex_count();
        let numbered = || runs.iter().flat_map(|run| run.elements(size));
        let first = numbered().map(|(number, _)| number).fold(header.first, i64::min);
        let last = numbered().map(|(number, _)| number).fold(header.last(), i64::max);
        let count = (last - first + 1) as u64;

        // An element that was never given has vertices numbered 0, as in libcgns.
        let placeholder = match size {
            None if header.element_type == ElementType::Mixed => {
                vec![ElementType::Node.code().into(), 0]
            }
            _ => vec![0; size.unwrap_or(2)],
        };
        let mut latest: Vec<&[i64]> = Vec::new();
        reserve(&mut latest, count)?;
        latest.resize(count as usize, &placeholder);
        numbered().for_each(|(number, element)| latest[(number - first) as usize] = element);
        let mut offsets = vec![0];
        let mut values = Vec::new();
        for element in latest {
            values.extend_from_slice(element);
            offsets.extend(size.is_none().then_some(values.len() as i64));
        }

        let stored = self
            .connectivity()?
            .data_type()
            .filter(|stored| *stored == DataType::I4)
            .unwrap_or(DataType::I8);
        for array in array_drafts(
            FormatVersion::CURRENT,
            header.element_type,
            stored,
            count,
            values.len() as u64,
        )? {
            let own = if array.name == CONNECTIVITY { &values } else { &offsets };
            self.node.set(array.filled(InputBuffer::of(own)?))?;
        }
        if count == header.len { Ok(()) } else { self.grow_to(first..=last, stored) }
    }

    /// Gives the section more element numbers. The new elements have no parents.
    fn grow_to(&self, numbers: RangeInclusive<i64>, stored: DataType) -> Result<()> {
        let count = (numbers.end() - numbers.start() + 1) as usize;
        let added_before = (self.header.first - numbers.start()) as usize;
        for name in [Parents::Cells.name(), Parents::Faces.name(), OLD_PARENTS] {
            let Some(parents) = self.node.find(name)? else { continue };
            let old = parents.values::<i64>()?;
            let columns = old.chunks_exact(self.header.len.max(1) as usize);
            let shape = [count as u64, columns.len() as u64];
            let mut grown: Vec<i64> = zeroed(volume(&shape)?)?;
            for (grown, column) in grown.chunks_mut(count).zip(columns) {
                grown[added_before..][..column.len()].copy_from_slice(column);
            }
            self.node
                .set(fields::array_draft(name, stored, &shape).filled(InputBuffer::of(&grown)?))?;
        }
        self.node.set(range_draft(&numbers, CALLER)).map(drop)
    }
}

impl ElementRun {
    /// Each element with its number. `size` is that of all, if it is fixed.
    fn elements(&self, size: Option<usize>) -> impl Iterator<Item = (i64, &[i64])> {
        let Self { first, offsets, values } = self;
        let fixed = size.into_iter().flat_map(|size| values.chunks(size));
        let by_offsets = offsets
            .windows(2)
            .map(|ends| &values[(ends[0] - offsets[0]) as usize..(ends[1] - offsets[0]) as usize]);
        (*first..).zip(fixed.chain(by_offsets))
    }
}

impl FileNode<'_> {
    fn splice(&self) -> Result<()> {
        let Some(pending) = self.file.pending.borrow_mut().remove(&self.path()) else {
            return Ok(());
        };
        let spliced =
            FileSection::as_stored(self.clone()).and_then(|section| section.splice_in(pending));
        spliced.inspect_err(|error| self.file.forbid_commit(error))
    }
}

impl NumberedFile {
    pub fn splice_all(&self) -> Result<()> {
        let paths: Vec<String> = self.pending.borrow().keys().cloned().collect();
        for path in paths {
            let root = self.root()?;
            let section = FileSection::as_stored(root.to(root.child(&path)?))?;
            section.warn_of_missing(&self.pending.borrow()[&path]);
            section.node.splice()?;
        }
        Ok(())
    }
}

impl FileSection<'_> {
    fn warn_of_missing(&self, pending: &PendingElements) {
        let given: usize = pending.runs.iter().map(|run| run.elements(None).count()).sum();
        let count = self.header.len;
        if pending.is_blank && (given as u64) < count {
            warn(
                self.node.locate(error!(
                    InvalidArgument,
                    "was given only {given} of its {count} elements"
                )),
            );
        }
    }
}
