//! Structured zones: the shapes of their cells, and the cover of their sides.

use std::ops::Range;

use parking_lot::Mutex;

use super::bits::Bits;
use super::crew::Crew;
use super::points::Cover;
use super::shapes::{Turns, Verdict};
use super::vertices::Grid;
use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::comm::Team;
use crate::plan::strides;
use crate::read::Zone;
use crate::sids::Location;
use crate::sids::points::PointRange;

/// The vertices of one layer that a piece spans at most.
const PIECE: u64 = 1 << 17;

/// What is covered on the low and the high side along each axis.
pub(super) struct Sides {
    /// Three counts, of which those past the zone's dimension are 1.
    vertices: [u64; 3],
    axes: usize,
    /// By a face's lowest vertex.
    faces: Vec<Bits>,
    listed_vertices: Vec<Bits>,
}

fn padded<T: Copy>(values: &[T], filler: T) -> [T; 3] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(filler))
}

/// The two axes that run within a side.
fn across(side: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][side / 2]
}

impl Sides {
    pub fn new(shape: &[u64]) -> Self {
        let vertices = padded(shape, 1);
        let bits = || {
            (0..2 * shape.len())
                .map(|side| Bits::new(across(side).map(|axis| vertices[axis]).iter().product()))
                .collect()
        };
        Self { vertices, axes: shape.len(), faces: bits(), listed_vertices: bits() }
    }

    /// The sides on which a box of indices from 0 lies flat.
    fn touched(
        &self,
        low: [u64; 3],
        high: [u64; 3],
        location: Location,
    ) -> impl Iterator<Item = usize> {
        let normal = [Location::IFaceCenter, Location::JFaceCenter, Location::KFaceCenter]
            .iter()
            .position(|faces| *faces == location);
        (0..2 * self.axes).filter(move |side| {
            let (axis, last) = (
                side / 2,
                self.vertices[side / 2]
                    .saturating_sub(1 + u64::from(location == Location::CellCenter)),
            );
            low[axis] == high[axis]
                && low[axis] == [0, last][side % 2]
                && normal.is_none_or(|normal| normal == axis)
        })
    }

    fn insert_box(
        &self,
        low: [u64; 3],
        high: [u64; 3],
        location: Location,
        marks: &[Bits],
        trim: u64,
    ) {
        for side in self.touched(low, high, location) {
            let [u, v] = across(side);
            let span =
                |axis: usize| low[axis]..high[axis] + 1 - if axis < self.axes { trim } else { 0 };
            span(v).for_each(|row| {
                span(u).for_each(|column| marks[side].insert(row * self.vertices[u] + column))
            });
        }
    }

    /// The range lies within the zone.
    pub fn insert_range(&self, range: &PointRange, location: Location) {
        let corner = |pick: fn(i64, i64) -> i64| {
            padded(
                &range
                    .begin
                    .iter()
                    .zip(&range.end)
                    .map(|(a, b)| pick(*a, *b) as u64 - 1)
                    .collect::<Vec<_>>(),
                0,
            )
        };
        self.insert_box(
            corner(i64::min),
            corner(i64::max),
            location,
            &self.faces,
            (location == Location::Vertex).into(),
        );
    }

    pub fn insert_point(&self, point: &[i64], location: Location) {
        let at = padded(point, 1).map(|index| index as u64 - 1);
        self.insert_box(
            at,
            at,
            location,
            if location == Location::Vertex { &self.listed_vertices } else { &self.faces },
            0,
        );
    }

    pub fn unite(&self, team: &Team) {
        self.faces.iter().chain(&self.listed_vertices).for_each(|bits| bits.unite(team));
    }

    fn report_uncovered(&self, path: &str, found: &mut Tallies) {
        let mut position = 0;
        for side in 0..2 * self.axes {
            let ([u, v], deep) = (across(side), u64::from(self.axes == 3));
            let width = self.vertices[u];
            for (row, column) in (0..self.vertices[v].saturating_sub(deep))
                .flat_map(|row| (0..width.saturating_sub(1)).map(move |column| (row, column)))
            {
                let (face, corners) =
                    (row * width + column, [0, 1, deep * width, deep * width + 1]);
                position += 1;
                if !self.faces[side].contains(face)
                    && !corners.iter().all(|step| self.listed_vertices[side].contains(face + step))
                {
                    let mut vertex = [[1, self.vertices[side / 2]][side % 2]; 3];
                    (vertex[u], vertex[v]) = (column + 1, row + 1);
                    let name =
                        format_args!("{}{}", ["i", "j", "k"][side / 2], ["min", "max"][side % 2]);
                    found.item(Rule::BOUNDARY_UNCOVERED, path, position, || {
                        format!(
                            "the {name} face at vertex {:?} is in no condition",
                            &vertex[..self.axes]
                        )
                    });
                }
            }
        }
    }
}

pub(super) fn check(crew: &Crew<'_>, zone: &Zone<'_>, grid: &Grid, cover: Option<&Cover>) {
    let (path, axes) = (zone.path(), zone.vertex_shape().len());
    if let Some(Cover::Structured(sides)) =
        cover.filter(|_| axes > 1 && zone.vertex_shape().iter().all(|&count| count > 1))
    {
        crew.conclude(|found| sides.report_uncovered(&path, found));
    }
    if !grid.is_cartesian || axes > grid.axes {
        return;
    }
    // A piece is a run of the lowest vertices of cells; their other corners lie in runs beside it.
    let (steps, rind, means, turns) = (
        padded(&strides(&grid.shape), 0),
        padded(&grid.low_rind, 0),
        crew.means,
        Mutex::new(Turns::default()),
    );
    let (stored, cells) = (
        padded(&grid.shape, 1),
        padded(
            &zone.vertex_shape().iter().map(|count| count.saturating_sub(1)).collect::<Vec<_>>(),
            1,
        ),
    );
    let rows: Vec<u64> = [0, steps[1], steps[2], steps[1] + steps[2]][..1 << (axes - 1)].to_vec();
    let end = grid.len().saturating_sub(1 + steps[1] + steps[2]);
    crew.share_out(end.div_ceil(PIECE) as usize, |own, jobs, found| {
        let (mut fetcher, mut own_turns) = (grid.open(own), Turns::default());
        for piece in jobs.map(|job| job as u64 * PIECE..end.min((job as u64 + 1) * PIECE)) {
            let (runs, starts) =
                merged(rows.iter().map(|row| piece.start + row..piece.end + row + 1));
            (means.advance)(3 * (piece.end - piece.start));
            if fetcher.load(&runs).is_err() {
                continue;
            }
            let mut at = [
                piece.start % stored[0],
                piece.start / stored[0] % stored[1],
                piece.start / stored[0] / stored[1],
            ];
            for (offset, position) in piece.enumerate() {
                let cell: [u64; 3] = std::array::from_fn(|axis| at[axis].wrapping_sub(rind[axis]));
                if (0..3).all(|axis| cell[axis] < cells[axis]) {
                    let corners = [(0, 0), (0, 1), (1, 1), (1, 0), (2, 0), (2, 1), (3, 1), (3, 0)]
                        .map(|(row, step)| fetcher.points[starts[row] + offset + step]);
                    let name = || format!("cell {:?}", &cell.map(|index| index + 1)[..axes]);
                    own_turns.record(
                        Verdict::of(&corners[..1 << axes], axes, grid.axes),
                        &path,
                        position,
                        name,
                        found,
                    );
                }
                at = match at {
                    [i, j, k] if i + 1 < stored[0] => [i + 1, j, k],
                    [_, j, k] if j + 1 < stored[1] => [0, j + 1, k],
                    [_, _, k] => [0, 0, k + 1],
                };
            }
        }
        turns.lock().absorb(own_turns);
    });
    turns.into_inner().report_the_few(crew);
}

/// Joins ascending ranges that overlap, and says where each starts among the joined ones.
fn merged(ranges: impl Iterator<Item = Range<u64>>) -> (Vec<Range<u64>>, [usize; 4]) {
    let (mut runs, mut starts, mut before) = (Vec::<Range<u64>>::new(), [0; 4], 0);
    for (range, start) in ranges.zip(&mut starts) {
        match runs.last_mut() {
            Some(last) if range.start <= last.end => last.end = range.end,
            last => {
                before += last.map_or(0, |last| last.end - last.start);
                runs.push(range.clone());
            }
        }
        *start = (before + range.start - runs[runs.len() - 1].start) as usize;
    }
    (runs, starts)
}
