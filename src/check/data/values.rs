//! Every real array, for NaN and infinity; and every compressed one, to see that it unpacks.

use std::collections::{BTreeMap, HashSet};

use parking_lot::Mutex;

use super::crew::Crew;
use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::error::Result;
use crate::plan::Share;
use crate::read::{Node, Reader};
use crate::sids::{Label, View, grid};
use crate::tree::Place;
use crate::values::{DataType, Value, resize};

const PIECE: u64 = 1 << 18;

pub(super) struct Scanned {
    path: String,
    pub len: u64,
    is_coordinate: bool,
}

/// An array that several links lead to is listed once.
pub(super) fn arrays(file: &Reader) -> Result<Vec<Scanned>> {
    let mut seen = HashSet::new();
    let wanted =
        |node: &Node<'_>| match (node.data_type(), node.open_file.tree().data(node.id).place) {
            (None, _) | (_, Place::Unreadable(_)) => false,
            (Some(stored), place) => {
                stored.is_real() || stored.is_complex() || matches!(place, Place::Chunked(_))
            }
        };
    let scanned = |node: Node<'_>| {
        let is_coordinate = node.is(Label::DataArray)
            && node.parent().is_some_and(|grid| {
                matches!(grid.sids_label(), Label::GridCoordinates | Label::ParticleCoordinates)
            });
        Scanned { path: node.path(), len: View::len(&node), is_coordinate }
    };
    Ok(file
        .walk()?
        .map(|(_, node)| node)
        .filter(|node| wanted(node) && seen.insert(node.id))
        .map(scanned)
        .collect())
}

/// The least and greatest values of the coordinate arrays, by their position in the list.
type Extents = BTreeMap<usize, [f64; 2]>;

fn widen(extents: &mut Extents, array: usize, [least, greatest]: [f64; 2]) {
    extents
        .entry(array)
        .and_modify(|known| *known = [known[0].min(least), known[1].max(greatest)])
        .or_insert([least, greatest]);
}

pub(super) fn check(crew: &Crew<'_>, file: &Reader, arrays: &[Scanned]) {
    let pieces: Vec<(usize, u64)> = arrays
        .iter()
        .enumerate()
        .flat_map(|(array, each)| {
            (0..each.len).step_by(PIECE as usize).map(move |start| (array, start))
        })
        .collect();
    let (extents, means) = (Mutex::new(Extents::new()), crew.means);
    crew.share_out(pieces.len(), |own, jobs, found| {
        let mut reals = Vec::<f64>::new();
        for (array, start) in jobs.map(|job| pieces[job]) {
            let each = &arrays[array];
            let range = start..each.len.min(start + PIECE);
            (means.advance)(range.end - start);
            let Some(parts) = found.read(
                Rule::DATA_UNREADABLE,
                start,
                own.node(&each.path).and_then(|node| read(&node, range, &mut reals)),
            ) else {
                continue;
            };
            if !reals.iter().fold(true, |finite, value| finite & value.is_finite()) {
                report(each, start, &reals, parts, found);
            }
            if each.is_coordinate && parts == 1 && !reals.is_empty() {
                let extent = reals.iter().fold(
                    [f64::INFINITY, f64::NEG_INFINITY],
                    |[least, greatest], &value| {
                        [
                            if value < least { value } else { least },
                            if value > greatest { value } else { greatest },
                        ]
                    },
                );
                widen(&mut extents.lock(), array, extent);
            }
        }
    });
    let extents = crew.team.reduce_in_order(extents.into_inner(), |mut lower, higher| {
        higher.into_iter().for_each(|(array, extent)| widen(&mut lower, array, extent));
        lower
    });
    crew.conclude(|found| {
        extents.into_iter().for_each(|(array, extent)| {
            file.node(&arrays[array].path).iter().for_each(|node| check_extent(node, extent, found))
        })
    });
}

/// Leaves a piece's reals in `reals`, and returns how many make one value.
fn read(node: &Node<'_>, range: std::ops::Range<u64>, reals: &mut Vec<f64>) -> Result<u64> {
    fn piece<T: Value>(
        node: &Node<'_>,
        range: std::ops::Range<u64>,
        values: &mut [T],
    ) -> Result<()> {
        node.array()?.read_into(Share::Range(range), values).map(drop)
    }
    let (len, stored) = (range.end - range.start, node.data_type().unwrap_or(DataType::B1));
    let parts = 1 + u64::from(stored.is_complex());
    resize(reals, len * parts)?;
    match stored {
        DataType::C1 | DataType::B1 => {
            piece(node, range, &mut bytemuck::cast_slice_mut::<f64, u8>(reals)[..len as usize])
                .map(|()| reals.clear())
        }
        DataType::X4 | DataType::X8 => {
            piece::<num_complex::Complex<f64>>(node, range, bytemuck::cast_slice_mut(reals))
        }
        _ => piece(node, range, reals),
    }
    .map(|()| parts)
}

fn report(array: &Scanned, start: u64, reals: &[f64], parts: u64, found: &mut Tallies) {
    let (rule, item) = if array.is_coordinate {
        (Rule::COORDINATE_NOT_FINITE, "vertex")
    } else {
        (Rule::FIELD_NOT_FINITE, "value")
    };
    for (value, number) in reals.chunks(parts as usize).zip(start + 1..) {
        if let Some(part) = value.iter().find(|part| !part.is_finite()) {
            found.item(rule, &array.path, number, || format!("{item} {number} is {part}"));
        }
    }
}

fn check_extent(array: &Node<'_>, [least, greatest]: [f64; 2], found: &mut Tallies) {
    if least == greatest && View::len(array) > 1 {
        found.at(Rule::COORDINATE_CONSTANT, array, format_args!("is {least:?} everywhere"));
    }
    let Some(grid) = array
        .parent()
        .and_then(|grid| grid.fields().ok())
        .filter(|grid| grid.data_type().is_some())
    else {
        return;
    };
    let Ok(corners) = grid.expect_values::<f64>(&[2, 4, 6]) else { return };
    let axes = corners.len() / 2;
    if let Some(axis) = grid::coordinate_names(&grid.names(), axes)
        .iter()
        .take(axes)
        .position(|name| *name == array.name())
    {
        // The box may be stored in single precision.
        let (low, high, slack) =
            (corners[axis], corners[axes + axis], 1e-6 * least.abs().max(greatest.abs()));
        if least < low - slack || greatest > high + slack {
            found.at(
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
