//! Finds elements in a connectivity that has no offsets.
//!
//! Where an element starts depends on all before it. So the ranks read consecutive blocks at the
//! same time, and pass one position from rank to rank, each stepping over the elements in its own
//! block. One landmark a block is kept; no rank holds more than a block of the array.

use std::ops::Range;

use super::section::read_values;
use super::{Node, Section};
use crate::error::{Result, ensure, error};
use crate::file::OffsetIndex;
use crate::sids::View;

/// Values that a rank holds at a time.
const LARGEST_BLOCK: u64 = 1 << 17;

impl<'a> Section<'a> {
    /// Values that hold the elements `wanted`, and the element that they start with. Collective.
    pub(crate) fn find_elements(
        &self,
        connectivity: &Node<'a>,
        wanted: &Range<u64>,
    ) -> Result<(u64, Range<u64>)> {
        let landmarks =
            self.open_file.offset_index(self.id, self.team(), || self.survey(connectivity))?;
        if wanted.is_empty() {
            return Ok((0, 0..0));
        }
        let (element, start) =
            landmarks[landmarks.partition_point(|(element, _)| *element <= wanted.start) - 1];
        let (_, end) = landmarks[landmarks.partition_point(|(element, _)| *element < wanted.end)];
        Ok((element, start..end))
    }

    fn survey(&self, connectivity: &Node<'a>) -> Result<OffsetIndex> {
        let (team, len) = (self.team(), View::len(connectivity));
        let block = len.div_ceil(team.size() as u64).clamp(1, LARGEST_BLOCK);
        let (mut reached, mut landmarks, mut values) = ((0, 0), Vec::new(), Vec::new());
        for wave in (0..len).step_by(block as usize * team.size()) {
            let start = (wave + block * team.rank() as u64).min(len);
            read_values(connectivity, Ok(start..(start + block).min(len)), &mut values)?;
            reached = team.relay(Ok(reached), |entry: Result<(u64, u64)>| {
                landmarks.extend(entry.clone().ok());
                self.step_over(entry?, start, &values, len)
                    .map_err(|error| connectivity.locate(error))
            })?;
        }
        if reached != (self.len(), len) {
            let (found, used) = reached;
            return Err(connectivity.invalid(format_args!(
                "holds {found} elements in {used} of its {len} values, but its section has {}",
                self.len()
            )));
        }
        let mut landmarks = team.fold(landmarks, |lower, higher| [lower, higher].concat());
        landmarks.push(reached);
        landmarks.sort_unstable();
        Ok(landmarks.into())
    }

    /// Moves an element and its position past the end of `values`, which start at `start`.
    fn step_over(
        &self,
        (mut element, mut position): (u64, u64),
        start: u64,
        values: &[i64],
        len: u64,
    ) -> Result<(u64, u64)> {
        while let Some(&head) = position
            .checked_sub(start)
            .and_then(|at| values.get(at as usize))
            .filter(|_| element < self.len())
        {
            let number = self.header.first + element as i64;
            let (_, size) = self.header.packing.element(head).map_err(|cause| {
                error!(InvalidNode, "is not sound: element {number} {}", cause.cause())
            })?;
            ensure!(size < len - position, InvalidNode, "ends within element {number}");
            (element, position) = (element + 1, position + 1 + size);
        }
        Ok((element, position))
    }
}
