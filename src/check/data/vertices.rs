//! Reads the coordinates of vertices, in bounded memory.

use std::ops::Range;

use ndarray::{ArrayViewMut2, s};

use super::vectors::vectorised;
use crate::error::Result;
use crate::plan::Share;
use crate::read::{Array, Reader, Zone};
use crate::sids::{Label, View, fields, grid};
use crate::tree::Place;
use crate::values::resize;

/// Three coordinates. Those that the zone does not have are 0.
pub(super) type Point = [f64; 3];

/// The most vertices that a thread holds at a time.
pub(super) const MOST_HELD: u64 = 1 << 19;
/// Vertices are read in blocks of this many.
const BLOCK: u64 = 256;
/// A batch may read this many vertices for each that it names, and `SPARE_VERTICES` more.
const MOST_READ_FOR_EACH: u64 = 4;
const SPARE_VERTICES: u64 = 1 << 14;
/// A span of this many blocks is read whole, without finding out which of them are needed.
const SHORT_SPAN: u64 = 16;
/// The table of loaded blocks has at most this many entries, however large the grid is.
const MOST_ENTRIES: u64 = 1 << 19;
const NOT_LOADED: u32 = u32::MAX;
/// Each run of a compressed array unpacks a chunk, so only a few are worth reading.
const MOST_CHUNKED_RUNS: usize = 8;
/// Single vertices within a window of this many are read in one call.
const FETCH_WINDOW: u64 = 1 << 12;

/// Stands for coordinates that could not be read. No cell with such a corner is reported.
pub(super) const UNKNOWN_POINT: Point = [f64::NAN; 3];

/// Whether the vertices of a batch lie close enough together in the file to be read directly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Locality {
    Close,
    Scattered,
}

/// A zone's main coordinates, if they are of the right size.
pub(super) struct Grid {
    zone: String,
    /// The number of vertices along each index, rind included.
    pub shape: Vec<u64>,
    pub low_rind: Vec<u64>,
    /// The number of coordinates of a vertex.
    pub axes: usize,
    /// Whether distances and volumes mean anything.
    pub is_cartesian: bool,
    /// Whether a scattered read is slow, since each part of it unpacks a chunk.
    chunked: bool,
}

impl Grid {
    pub fn of(zone: &Zone<'_>) -> Option<Self> {
        let coordinates =
            zone.coordinates().ok().filter(|coordinates| coordinates.components() <= 3)?;
        let group = coordinates.fields().ok()?;
        let tree = zone.open_file.tree();
        let shape = fields::shape(&*group).ok()??;
        let places: Vec<Place> =
            coordinates.columns.iter().map(|column| tree.data(column.node).place).collect();
        let numeric = coordinates.columns.iter().all(|column| {
            tree.data_type(column.node)
                .is_some_and(|stored| stored.is_real() || stored.is_integer())
        });
        let usable = numeric
            && zone.vertex_count() > 0
            && shape.len() == zone.vertex_shape().len()
            && !places.iter().any(|place| matches!(place, Place::Unreadable(_)));
        let is_cartesian = coordinates
            .columns
            .iter()
            .all(|column| grid::CARTESIAN.contains(&tree.name(column.node)));
        let low_rind = group.rind().ok()?.into_iter().step_by(2).collect();
        let whole_zone = fields::points(&*group).is_ok_and(|subset| subset.is_none())
            && group.is(Label::GridCoordinates);
        (usable && whole_zone).then(|| Self {
            zone: zone.path(),
            shape,
            low_rind,
            axes: coordinates.components(),
            is_cartesian: is_cartesian
                && coordinates.components() == zone.sizes.dimensions.physical,
            chunked: places.iter().any(|place| matches!(place, Place::Chunked(_))),
        })
    }

    pub fn len(&self) -> u64 {
        self.shape.iter().product()
    }

    /// The vertex that a point set means by these indices. It may lie in the high rind.
    pub fn vertex_at(&self, point: &[i64]) -> Option<u64> {
        if point.len() != self.shape.len() {
            return None;
        }
        (0..point.len()).rev().try_fold(0, |vertex: u64, axis| {
            let along = u64::try_from(point[axis]).ok()?.checked_sub(1)?;
            let along =
                along.checked_add(self.low_rind[axis]).filter(|at| *at < self.shape[axis])?;
            Some(vertex * self.shape[axis] + along)
        })
    }

    pub fn open<'a>(&'a self, file: &'a Reader) -> CoordinateReader<'a> {
        let array = file.zone(&self.zone).and_then(|zone| zone.coordinates());
        CoordinateReader { grid: self, array, points: Vec::new(), starts: Vec::new() }
    }
}

/// One thread's access to a grid. Vertices count from 0, rind included.
pub(super) struct CoordinateReader<'a> {
    grid: &'a Grid,
    array: Result<Array<'a>>,
    pub points: Vec<Point>,
    /// Where each loaded block starts in `points`, by the low bits of its number.
    starts: Vec<u32>,
}

impl CoordinateReader<'_> {
    /// Fills `points` with runs of vertices, end to end.
    pub fn load(&mut self, runs: &[Range<u64>]) -> Result<()> {
        resize(&mut self.points, runs.iter().map(|run| run.end - run.start).sum())?;
        let array = self.array.as_ref().map_err(Clone::clone)?;
        let mut rest = &mut self.points[..];
        for run in runs {
            let part;
            (part, rest) = rest.split_at_mut((run.end - run.start) as usize);
            let mut rows = ArrayViewMut2::from(part);
            array.read_into(Share::Range(run.clone()), rows.slice_mut(s![.., ..self.grid.axes]))?;
        }
        Ok(())
    }

    /// Loads the blocks that hold the vertices with these numbers, unless they are too scattered.
    ///
    /// Numbers that are not in the grid are passed over.
    pub fn load_around(&mut self, numbers: &[i64]) -> Result<Locality> {
        let len = self.grid.len();
        let (least, greatest) = vectorised(
            #[inline(always)]
            || {
                let mut least = i64::MAX;
                let mut greatest = 1;
                for &number in numbers {
                    least = least.min(number);
                    greatest = greatest.max(number);
                }
                (least, greatest)
            },
        );
        let block_of =
            |number: i64| ((number.max(1) - 1) as u64).min(len.saturating_sub(1)) / BLOCK;
        let first = block_of(least.min(greatest));
        let span = block_of(greatest) - first + 1;
        let most_vertices =
            MOST_HELD.min(MOST_READ_FOR_EACH * numbers.len() as u64 + SPARE_VERTICES);
        let most_blocks = (most_vertices / BLOCK) as usize;
        let entries = span.next_power_of_two().min(MOST_ENTRIES) as usize;
        let blocks = if span <= (numbers.len() as u64 / 2 / BLOCK).max(SHORT_SPAN) {
            Some(Vec::from_iter(first..first + span))
        } else {
            self.blocks_named(numbers, entries, most_blocks)
        };
        let Some(blocks) = blocks.filter(|blocks| blocks.len() <= most_blocks) else {
            return Ok(Locality::Scattered);
        };
        let runs: Vec<Range<u64>> = blocks
            .chunk_by(|a, b| a + 1 == *b)
            .map(|run| run[0] * BLOCK..len.min((run[run.len() - 1] + 1) * BLOCK))
            .collect();
        if self.grid.chunked && runs.len() > MOST_CHUNKED_RUNS {
            return Ok(Locality::Scattered);
        }
        self.starts = vec![0; entries];
        for (position, block) in blocks.iter().enumerate() {
            self.starts[*block as usize % entries] = position as u32 * BLOCK as u32;
        }
        self.load(&runs)?;
        Ok(Locality::Close)
    }

    /// The blocks that hold these vertices, in order, unless they are over `most` or share an entry.
    fn blocks_named(&self, numbers: &[i64], entries: usize, most: usize) -> Option<Vec<u64>> {
        /// Cells often name the same blocks as those this many numbers before, which is quick to see.
        const ROW: usize = 8;
        let block_of = |number: i64| (number as u64).wrapping_sub(1) / BLOCK;
        let block_count = self.grid.len().div_ceil(BLOCK);
        let (rows, rest) = numbers.as_chunks::<ROW>();
        let differs = |pair: &&[[i64; ROW]]| {
            let changes =
                (0..ROW).map(|at| pair[0][at].wrapping_sub(1) ^ pair[1][at].wrapping_sub(1));
            changes.fold(0, |all, change| all | change) as u64 >= BLOCK
        };
        let new_rows = rows.windows(2).filter(differs).map(|pair| &pair[1][..]);
        let mut blocks = Vec::new();
        let mut table = vec![NOT_LOADED; entries];
        for row in [&numbers[..numbers.len().min(ROW)], rest].into_iter().chain(new_rows) {
            for block in row.iter().map(|&number| block_of(number)) {
                let entry = &mut table[block as usize & (entries - 1)];
                let lap = (block / MOST_ENTRIES) as u32;
                if *entry != lap && block < block_count {
                    if *entry != NOT_LOADED || blocks.len() == most {
                        return None;
                    }
                    *entry = lap;
                    blocks.push(block);
                }
            }
        }
        blocks.sort_unstable();
        Some(blocks)
    }

    /// Gives the coordinates of the vertices that `load_around` has loaded, by their numbers.
    #[inline]
    pub fn loaded(&self) -> impl Fn(i64) -> Point + Copy {
        let (starts, points) = (&self.starts[..], &self.points[..]);
        move |number| {
            let vertex = number as u64 - 1;
            let block_start = starts[(vertex / BLOCK) as usize & (starts.len() - 1)] as usize;
            points[block_start + (vertex % BLOCK) as usize]
        }
    }

    /// The coordinates of any vertices, at the cost of at most one pass over the grid.
    pub fn fetch(&mut self, vertices: &[u64]) -> Result<Vec<Point>> {
        let mut order: Vec<usize> = (0..vertices.len()).collect();
        order.sort_unstable_by_key(|&position| vertices[position]);
        let mut fetched = vec![[0.0; 3]; vertices.len()];
        let window = if self.grid.chunked { MOST_HELD } else { FETCH_WINDOW };
        for near in order.chunk_by(|&a, &b| vertices[a] / window == vertices[b] / window) {
            let run = vertices[near[0]]..vertices[near[near.len() - 1]] + 1;
            self.load(std::slice::from_ref(&run))?;
            near.iter().for_each(|&position| {
                fetched[position] = self.points[(vertices[position] - run.start) as usize]
            });
        }
        Ok(fetched)
    }
}

/// Three values, with `filler` for the axes that a zone does not have.
pub(super) fn padded<T: Copy>(values: &[T], filler: T) -> [T; 3] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(filler))
}
