//! The batches in which a zone's elements are read.

use std::ops::Range;

use ndarray::ArrayD;

use super::batches::Batches;
use crate::check::Rule;
use crate::check::findings::Findings;
use crate::check::numbering::NumberedSection;
use crate::error::Result;
use crate::plan::Share;
use crate::read::{Array, Elements, Reader, Section};

/// The parent data of a batch. Each array has a row for each face, and two columns.
pub(super) struct ParentData {
    pub cells: ArrayD<i64>,
    /// Which side of each cell the face is, if the file says so.
    pub sides: Option<ArrayD<i64>>,
}

/// Consecutive elements of one section, which a thread reads at once.
pub(super) struct ElementBatch<'a> {
    pub section: &'a NumberedSection,
    pub range: Range<u64>,
}

impl ElementBatch<'_> {
    pub fn open<'f>(&self, file: &'f Reader) -> Result<Section<'f>> {
        file.node(&self.section.path).and_then(Section::new)
    }

    pub fn read(&self, file: &Reader, elements: &mut Elements<i64>) -> Result<()> {
        self.open(file)?.read_into(Share::Range(self.range.clone()), elements)
    }

    pub fn read_parents(&self, file: &Reader, found: &mut Findings) -> Option<ParentData> {
        let section = self.open(file).ok()?;
        let mut read = |array: Result<Option<Array<'_>>>| {
            let part = array.ok()??.read::<i64>(Share::Range(self.range.clone()));
            Some(found.read_or_report(Rule::NODE_MALFORMED, self.range.start, part)?.values)
        };
        Some(ParentData { cells: read(section.parents())?, sides: read(section.parent_faces()) })
    }

    /// The index, among all elements of the zone, of the batch's element `k`.
    #[inline]
    pub fn index(&self, k: usize) -> u64 {
        self.section.start + self.range.start + k as u64
    }

    /// The number that the file gives the batch's element `k`.
    #[inline]
    pub fn number(&self, k: usize) -> i64 {
        self.section.header.first + (self.range.start + k as u64) as i64
    }
}

/// All batches of a zone, in the order of their elements.
pub(super) struct ElementBatches<'a> {
    /// Each section, with the number of elements in a full batch of it.
    sections: Vec<(&'a NumberedSection, u64)>,
    batches: Batches,
}

impl<'a> ElementBatches<'a> {
    pub fn new(sections: Vec<(&'a NumberedSection, u64)>) -> Self {
        let counts = sections.iter().map(|(section, len)| section.header.len.div_ceil(*len));
        Self { batches: Batches::new(counts), sections }
    }

    pub fn len(&self) -> usize {
        self.batches.len()
    }

    pub fn get(&self, batch: usize) -> ElementBatch<'a> {
        let (section, position) = self.batches.locate(batch);
        let (section, len) = self.sections[section];
        let start = position * len;
        ElementBatch { section, range: start..section.header.len.min(start + len) }
    }

    /// The batches of some of the sections.
    pub fn of_sections(&self, wanted: impl Fn(&NumberedSection) -> bool) -> Self {
        Self::new(self.sections.iter().copied().filter(|(section, _)| wanted(section)).collect())
    }
}
