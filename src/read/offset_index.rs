//! Finds elements in a connectivity that has no offsets.
//!
//! Where an element starts depends on all before it. So the ranks read consecutive blocks at the
//! same time, and pass one position from rank to rank, each stepping over the elements in its own
//! block. No rank holds more than a block, and the index keeps only some of the offsets.

use std::ops::Range;

use super::section::read_values;
use super::{Node, Section};
use crate::error::{Result, ensure, error};
use crate::file::OffsetIndex;
use crate::sids::View;

/// Values that a rank holds at a time.
const LARGEST_BLOCK: u64 = 1 << 17;
/// A read starts at the last entry before it, so entries lie this many values apart if they can.
const CLOSEST_ENTRIES: u64 = 64;
/// They lie further apart rather than be more than this, but every block has one.
const MOST_ENTRIES: u64 = 1 << 16;
/// So more ranks than this do not make the blocks smaller.
const MOST_SHARERS: usize = 1024;

/// An element's position in its section, and where it starts in the connectivity.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
struct Cursor {
    element: u64,
    offset: u64,
}

impl<'a> Section<'a> {
    /// Values that hold the elements `wanted`, and the element that they start with. Collective.
    pub(crate) fn find_elements(
        &self,
        connectivity: &Node<'a>,
        wanted: &Range<u64>,
    ) -> Result<(u64, Range<u64>)> {
        let index =
            self.open_file.offset_index(self.id, self.team(), || self.build_index(connectivity))?;
        if wanted.is_empty() {
            return Ok((0, 0..0));
        }
        let (element, start) =
            index[index.partition_point(|(element, _)| *element <= wanted.start) - 1];
        let (_, end) = index[index.partition_point(|(element, _)| *element < wanted.end)];
        Ok((element, start..end))
    }

    fn build_index(&self, connectivity: &Node<'a>) -> Result<OffsetIndex> {
        let team = self.team();
        let len = View::len(connectivity);
        let block = len.div_ceil(team.size().min(MOST_SHARERS) as u64).clamp(1, LARGEST_BLOCK);
        let spacing = (len / MOST_ENTRIES).max(CLOSEST_ENTRIES);
        let mut reached = Cursor::default();
        let mut own_entries = Vec::new();
        let mut values = Vec::new();
        for wave in (0..len).step_by(block as usize * team.size()) {
            let start = (wave + block * team.rank() as u64).min(len);
            read_values(connectivity, Ok(start..(start + block).min(len)), &mut values)?;
            reached = team.pass_along(Ok(reached), |cursor: Result<Cursor>| {
                let mut cursor = cursor?;
                let parts = values.chunks(spacing as usize);
                for (part, part_start) in parts.zip((start..).step_by(spacing as usize)) {
                    own_entries.push((cursor.element, cursor.offset));
                    cursor = self
                        .step_over(cursor, part_start, part, len)
                        .map_err(|error| connectivity.locate(error))?;
                }
                Ok(cursor)
            })?;
        }
        let Cursor { element: found, offset: used } = reached;
        // Without offsets, only zeros can be told from elements that the section's range leaves out.
        if found != self.len() || (used < len && self.value_at(connectivity, used)? != 0) {
            return Err(connectivity.invalid(format_args!(
                "holds {found} elements in {used} of its {len} values, but its section has {}",
                self.len()
            )));
        }
        let mut index = team.reduce_in_order(own_entries, |lower, higher| [lower, higher].concat());
        index.push((found, used));
        index.sort_unstable();
        index.dedup();
        Ok(index.into())
    }

    /// Collective.
    fn value_at(&self, array: &Node<'a>, position: u64) -> Result<i64> {
        let mut value = Vec::new();
        read_values(array, Ok(position..position + 1), &mut value).map(|()| value[0])
    }

    /// Moves the cursor past the end of `values`, which start at the offset `start` of `len`.
    fn step_over(
        &self,
        mut cursor: Cursor,
        start: u64,
        values: &[i64],
        len: u64,
    ) -> Result<Cursor> {
        while cursor.element < self.len()
            && let Some(&head) =
                cursor.offset.checked_sub(start).and_then(|at| values.get(at as usize))
        {
            let number = self.header.first + cursor.element as i64;
            let (_, size) = self.header.packing.element(head).map_err(|cause| {
                error!(InvalidNode, "is invalid: element {number} {}", cause.cause())
            })?;
            ensure!(size < len - cursor.offset, InvalidNode, "ends within element {number}");
            cursor.element += 1;
            cursor.offset += 1 + size;
        }
        Ok(cursor)
    }
}
