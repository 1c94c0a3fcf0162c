//! Fetches the coordinates of vertices, in bounded memory.

use std::ops::Range;

use ndarray::{ArrayViewMut2, s};

use crate::error::Result;
use crate::plan::Share;
use crate::read::{Array, Reader, Zone};
use crate::sids::{Label, View, fields, grid};
use crate::tree::Place;
use crate::values::resize;

/// Unused axes are 0.
pub(super) type Point = [f64; 3];

/// The most vertices that a thread holds at a time.
pub(super) const MOST_HELD: u64 = 1 << 19;
const BLOCK: u64 = 256;

/// A zone's main coordinates, if they are of the right size.
pub(super) struct Grid {
    zone: String,
    /// With rind.
    pub shape: Vec<u64>,
    pub low_rind: Vec<u64>,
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
        let (group, tree) = (coordinates.fields().ok()?, zone.open_file.tree());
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
            .all(|column| grid::COORDINATE_SYSTEMS[0].contains(&tree.name(column.node)));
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

    pub fn open<'a>(&'a self, file: &'a Reader) -> Fetcher<'a> {
        let array = file.zone(&self.zone).and_then(|zone| zone.coordinates());
        Fetcher { grid: self, array, points: Vec::new(), first_block: 0, starts: Vec::new() }
    }
}

/// One thread's access to a grid. Vertices count from 0, rind included.
pub(super) struct Fetcher<'a> {
    grid: &'a Grid,
    array: Result<Array<'a>>,
    pub points: Vec<Point>,
    first_block: u64,
    /// For each block from the first, where in `points` it starts.
    starts: Vec<u32>,
}

impl Fetcher<'_> {
    /// Fills `points` with runs of vertices, end to end.
    pub fn load(&mut self, runs: &[Range<u64>]) -> Result<()> {
        resize(&mut self.points, runs.iter().map(|run| run.end - run.start).sum())?;
        let (array, mut rest) = (self.array.as_ref().map_err(Clone::clone)?, &mut self.points[..]);
        runs.iter().try_for_each(|run| {
            let part = rest.split_off_mut(..(run.end - run.start) as usize).unwrap_or_default();
            array
                .read_into(
                    Share::Range(run.clone()),
                    ArrayViewMut2::from(part).slice_mut(s![.., ..self.grid.axes]),
                )
                .map(drop)
        })
    }

    /// Loads the blocks that hold the vertices with these numbers, unless they are too scattered.
    ///
    /// Numbers that are not in the grid are passed over.
    pub fn load_around(&mut self, numbers: &[i64]) -> Result<bool> {
        let len = self.grid.len();
        let (least, greatest) = numbers.iter().fold((i64::MAX, 1), |(least, greatest), &number| {
            (least.min(number), greatest.max(number))
        });
        let [first, last] = [least.min(greatest), greatest]
            .map(|number| ((number.max(1) - 1) as u64).min(len.saturating_sub(1)) / BLOCK);
        let (span, most) = (
            last - first + 1,
            (MOST_HELD.min(4 * numbers.len() as u64 + (1 << 14)) / BLOCK) as usize,
        );
        let mut blocks: Vec<u64> = Vec::new();
        if span <= (numbers.len() as u64 / 2 / BLOCK).max(16) {
            blocks.extend(first..=last);
        } else {
            let mut seen = vec![0u64; span.div_ceil(64) as usize];
            for block in numbers
                .iter()
                .map(|&number| (number as u64).wrapping_sub(1))
                .filter(|vertex| *vertex < len)
                .map(|vertex| vertex / BLOCK)
            {
                let (word, mask) =
                    (&mut seen[((block - first) / 64) as usize], 1 << ((block - first) % 64));
                if *word & mask == 0 {
                    *word |= mask;
                    blocks.push(block);
                    if blocks.len() > most {
                        return Ok(false);
                    }
                }
            }
            blocks.sort_unstable();
        }
        let runs: Vec<Range<u64>> = blocks
            .chunk_by(|a, b| a + 1 == *b)
            .map(|run| run[0] * BLOCK..len.min((run[run.len() - 1] + 1) * BLOCK))
            .collect();
        if blocks.len() > most || (self.grid.chunked && runs.len() > 8) {
            return Ok(false);
        }
        (self.first_block, self.starts) = (first, vec![0; span as usize]);
        blocks.iter().enumerate().for_each(|(position, block)| {
            self.starts[(block - first) as usize] = position as u32 * BLOCK as u32
        });
        self.load(&runs).map(|()| true)
    }

    /// A vertex of the grid that `load_around` was given.
    #[inline]
    pub fn point(&self, number: i64) -> Point {
        let vertex = number as u64 - 1;
        self.points[self.starts[(vertex / BLOCK - self.first_block) as usize] as usize
            + (vertex % BLOCK) as usize]
    }

    /// The coordinates of any vertices, at the cost of at most one pass over the grid.
    pub fn fetch(&mut self, vertices: &[u64]) -> Result<Vec<Point>> {
        let mut order: Vec<usize> = (0..vertices.len()).collect();
        order.sort_unstable_by_key(|&position| vertices[position]);
        let (mut fetched, window) =
            (vec![[0.0; 3]; vertices.len()], if self.grid.chunked { MOST_HELD } else { 1 << 12 });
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
