//! What all passes over an unstructured zone know of it.

use super::coverage::Coverage;
use super::element_batches::ElementBatches;
use super::vectors::vectorised;
use super::vertices::Grid;
use crate::check::Rule;
use crate::check::findings::{Fault, Findings};
use crate::check::marks::Place;
use crate::check::numbering::{Numbering, has_implied_cells};
use crate::read::Zone;
use crate::tree::NodeId;

pub(super) struct ZoneMesh<'a> {
    pub id: NodeId,
    pub path: String,
    pub numbering: &'a Numbering,
    pub batches: ElementBatches<'a>,
    pub vertex_count: u64,
    pub dimension: usize,
    pub physical_dimension: usize,
    /// The number of cells, if they exist only as the parents of polygons.
    pub implied_cells: Option<u64>,
    /// What conditions and interfaces name, if the boundary is to be checked.
    pub coverage: Option<Coverage>,
}

impl<'a> ZoneMesh<'a> {
    /// It has no batches and no coverage yet.
    pub fn new(zone: &Zone<'_>, numbering: &'a Numbering, grid: Option<&Grid>) -> Self {
        Self {
            id: zone.id,
            path: zone.path(),
            numbering,
            batches: ElementBatches::new(Vec::new()),
            vertex_count: grid.map_or(zone.vertex_count(), Grid::len),
            dimension: zone.sizes.dimensions.cell,
            physical_dimension: zone.sizes.dimensions.physical,
            implied_cells: has_implied_cells(zone, numbering)
                .then(|| zone.cell_count().min(numbering.len())),
            coverage: None,
        }
    }

    /// Reports the cell or element with this index, and marks it.
    pub fn report<F: Into<Fault>>(
        &self,
        rule: Rule,
        index: u64,
        found: &mut Findings,
        text: impl FnOnce() -> F,
    ) {
        found.report_item(rule, self.path_of(index), index, text);
        found.marks.add(rule, self.id, Place::Element(index));
    }

    /// Whether all these are vertex numbers of the zone.
    #[inline]
    pub fn has_all(&self, numbers: &[i64]) -> bool {
        // A loop without an early exit can use vector instructions.
        let count = self.vertex_count;
        vectorised(
            #[inline(always)]
            || {
                let mut all = true;
                for &number in numbers {
                    all &= (number as u64).wrapping_sub(1) < count;
                }
                all
            },
        )
    }

    /// Whether conditions or interfaces name all of these vertices.
    #[inline]
    pub fn covers_all(&self, mut numbers: impl Iterator<Item = i64>) -> bool {
        self.coverage
            .as_ref()
            .is_some_and(|coverage| numbers.all(|number| coverage.has_vertex(number)))
    }

    /// The path of the node that holds the cell or element with this index.
    pub fn path_of(&self, index: u64) -> &str {
        if index >= self.numbering.len() {
            return &self.path;
        }
        let (section, _) = self.numbering.element(index);
        &section.path
    }

    /// The number of the cell or element with this index. Implied cells count from 1.
    pub fn number_of(&self, index: u64) -> i64 {
        match index.checked_sub(self.numbering.len()) {
            Some(implied) => implied as i64 + 1,
            None => self.numbering.element(index).1,
        }
    }

    /// What messages call the cell or element with this index.
    pub fn name_of(&self, index: u64) -> String {
        let kind = if index < self.numbering.len() { "element" } else { "cell" };
        format!("{kind} {}", self.number_of(index))
    }

    /// The index of the cell that parent data mean by this number. Implied cells follow the elements.
    pub fn parent_index(&self, number: i64) -> Option<u64> {
        let Some(count) = self.implied_cells else {
            return self.numbering.find(number).map(|(_, index)| index);
        };
        // Some producers number implied cells from 1, and others after the faces.
        let last_face = self.numbering.sections.last().map_or(0, |section| section.last());
        let position = if number > last_face {
            number.abs_diff(last_face)
        } else {
            u64::try_from(number).ok()?
        };
        (1..=count).contains(&position).then(|| self.numbering.len() + position - 1)
    }
}
