//! Searches every real array for NaN and infinity, and sees that every compressed array unpacks.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::batches::Batches;
use super::field_places::FieldPlaces;
use super::vectors::{greater, lesser, vectorised};
use super::workers::Workers;
use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::error::Result;
use crate::plan::Share;
use crate::read::{Node, Reader};
use crate::sids::{Label, View, grid};
use crate::tree::Place;
use crate::values::{DataType, Value, resize};

const VALUES_A_BATCH: u64 = 1 << 18;
/// A bounding box may be stored in single precision, so it may be off by this fraction.
const BOX_TOLERANCE: f64 = 1e-6;

pub(super) struct ArrayToScan {
    path: String,
    pub len: u64,
    is_coordinate: bool,
}

/// The arrays to read. An array that several links lead to is listed once.
pub(super) fn arrays(file: &Reader) -> Result<Vec<ArrayToScan>> {
    let mut seen = HashSet::new();
    let wanted =
        |node: &Node<'_>| match (node.data_type(), node.open_file.tree().data(node.id).place) {
            (None, _) | (_, Place::Unreadable(_)) => false,
            (Some(stored), place) => {
                stored.is_real() || stored.is_complex() || matches!(place, Place::Chunked(_))
            }
        };
    let to_scan = |node: Node<'_>| {
        let is_coordinate = node.is(Label::DataArray)
            && node.parent().is_some_and(|grid| {
                matches!(grid.sids_label(), Label::GridCoordinates | Label::ParticleCoordinates)
            });
        ArrayToScan { path: node.path(), len: View::len(&node), is_coordinate }
    };
    Ok(file
        .walk()?
        .map(|(_, node)| node)
        .filter(|node| wanted(node) && seen.insert(node.id))
        .map(to_scan)
        .collect())
}

/// The least and greatest values of a coordinate.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Extent {
    least: f64,
    greatest: f64,
}

impl Extent {
    fn of(values: &[f64]) -> Self {
        /// This many extremes are kept side by side, so that vector instructions can update them.
        const WIDTH: usize = 16;
        let (rows, rest) = values.as_chunks::<WIDTH>();
        let [least, greatest] = vectorised(
            #[inline(always)]
            || {
                let mut least = [f64::INFINITY; WIDTH];
                let mut greatest = [f64::NEG_INFINITY; WIDTH];
                for row in rows {
                    for (column, &value) in row.iter().enumerate() {
                        least[column] = lesser(least[column], value);
                        greatest[column] = greater(greatest[column], value);
                    }
                }
                [least, greatest]
            },
        );
        let least = least.iter().chain(rest).copied().fold(f64::INFINITY, lesser);
        let greatest = greatest.iter().chain(rest).copied().fold(f64::NEG_INFINITY, greater);
        Self { least, greatest }
    }
}

/// The extents of the coordinate arrays, by their position in the list of arrays.
type Extents = BTreeMap<usize, Extent>;

fn widen(extents: &mut Extents, array: usize, extent: Extent) {
    let known = extents.entry(array).or_insert(extent);
    known.least = known.least.min(extent.least);
    known.greatest = known.greatest.max(extent.greatest);
}

/// Collective.
pub(super) fn check(workers: &Workers<'_>, file: &Reader, arrays: &[ArrayToScan]) {
    let batches = Batches::new(arrays.iter().map(|array| array.len.div_ceil(VALUES_A_BATCH)));
    let extents = Mutex::new(Extents::new());
    let resources = workers.resources;
    workers.run_jobs(batches.len(), |reader, jobs, found| {
        let mut reals = Vec::<f64>::new();
        for (array, batch) in jobs.map(|job| batches.locate(job)) {
            let start = batch * VALUES_A_BATCH;
            let each = &arrays[array];
            let range = start..each.len.min(start + VALUES_A_BATCH);
            (resources.advance)(range.end - start);
            let read =
                reader.node(&each.path).and_then(|node| read_as_reals(&node, range, &mut reals));
            let Some(parts) = found.read_or_report(Rule::DATA_UNREADABLE, start, read) else {
                continue;
            };
            if !are_finite(&reals) {
                report_not_finite(reader, each, start, &reals, parts, found);
            }
            if each.is_coordinate && parts == 1 && !reals.is_empty() {
                let extent = Extent::of(&reals);
                widen(&mut extents.lock(), array, extent);
            }
        }
    });
    let extents = workers.team.reduce_in_order(extents.into_inner(), |mut lower, higher| {
        higher.into_iter().for_each(|(array, extent)| widen(&mut lower, array, extent));
        lower
    });
    workers.report_once(|found| {
        for (array, extent) in extents {
            if let Ok(node) = file.node(&arrays[array].path) {
                check_extent(&node, extent, found);
            }
        }
    });
}

pub(super) fn are_finite(values: &[f64]) -> bool {
    // A loop without an early exit can use vector instructions.
    vectorised(
        #[inline(always)]
        || {
            let mut finite = true;
            for value in values {
                finite &= value.is_finite();
            }
            finite
        },
    )
}

/// Fills `reals` with a range of an array, and returns how many reals make one value.
///
/// Text and bytes are read too, to see that they unpack, but leave `reals` empty.
pub(super) fn read_as_reals(
    node: &Node<'_>,
    range: Range<u64>,
    reals: &mut Vec<f64>,
) -> Result<u64> {
    fn read<T: Value>(node: &Node<'_>, range: Range<u64>, values: &mut [T]) -> Result<()> {
        node.array()?.read_into(Share::Range(range), values).map(drop)
    }
    let len = range.end - range.start;
    let stored = node.data_type().unwrap_or(DataType::B1);
    let parts = if stored.is_complex() { 2 } else { 1 };
    resize(reals, len * parts)?;
    match stored {
        DataType::C1 | DataType::B1 => {
            read(node, range, &mut bytemuck::cast_slice_mut::<f64, u8>(reals)[..len as usize])?;
            reals.clear();
        }
        DataType::X4 | DataType::X8 => {
            read::<num_complex::Complex<f64>>(node, range, bytemuck::cast_slice_mut(reals))?
        }
        _ => read(node, range, reals)?,
    }
    Ok(parts)
}

fn report_not_finite(
    file: &Reader,
    array: &ArrayToScan,
    start: u64,
    reals: &[f64],
    parts: u64,
    found: &mut Findings,
) {
    let rule =
        if array.is_coordinate { Rule::COORDINATE_NOT_FINITE } else { Rule::FIELD_NOT_FINITE };
    let item = if array.is_coordinate { "vertex" } else { "value" };
    let node = file.node(&array.path).ok();
    let is_solution = node.as_ref().and_then(|node| node.enclosing(Label::FlowSolution)).is_some();
    let advice = if array.is_coordinate || is_solution {
        rule.advice()
    } else {
        "Correct those values, unless they are unused."
    };
    let places = node.filter(|_| found.marks.are_wanted()).and_then(|node| FieldPlaces::of(&node));
    for (value, number) in reals.chunks(parts as usize).zip(start + 1..) {
        if let Some(part) = value.iter().find(|part| !part.is_finite()) {
            found.report_item(rule, &array.path, number, || {
                advised(format!("{item} {number} is {part}"), advice)
            });
            if let Some(places) = &places
                && let Some(place) = places.of_value(number - 1)
            {
                found.marks.add(rule, places.zone.id, place);
            }
        }
    }
}

fn check_extent(array: &Node<'_>, Extent { least, greatest }: Extent, found: &mut Findings) {
    if least == greatest && View::len(array) > 1 {
        found.report(Rule::COORDINATE_CONSTANT, array, format_args!("is {least:?} everywhere"));
    }
    let Some(grid) = array
        .parent()
        .and_then(|grid| grid.fields().ok())
        .filter(|grid| grid.data_type().is_some())
    else {
        return;
    };
    // The values of the grid's own node are its bounding box, in 1, 2 or 3 dimensions.
    let Ok(corners) = grid.expect_values::<f64>(&[2, 4, 6]) else { return };
    let axes = corners.len() / 2;
    if let Some(axis) = grid::coordinate_names(&grid.names(), axes)
        .iter()
        .take(axes)
        .position(|name| *name == array.name())
    {
        let low = corners[axis];
        let high = corners[axes + axis];
        let slack = BOX_TOLERANCE * least.abs().max(greatest.abs());
        if least < low - slack || greatest > high + slack {
            found.report(
                Rule::BOUNDING_BOX,
                &grid,
                format_args!(
                    "bounds {} by {low:?} and {high:?}, but it runs from {least:?} to {greatest:?}",
                    array.name()
                ),
            );
        }
    }
}
