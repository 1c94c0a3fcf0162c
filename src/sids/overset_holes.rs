//! `OversetHoles_t`: the points of a zone that an overset solver leaves out.

use super::{Label, Location, View};
use crate::error::Result;
use crate::tree::Draft;

/// The nodes that give a hole's points: one list, or any number of ranges.
pub(crate) fn point_sets<V: View>(hole: &V) -> Result<Vec<V>> {
    let ranges: Vec<V> = hole.labelled(Label::IndexRange).into_iter().collect::<Result<_>>()?;
    if ranges.is_empty() {
        hole.labelled(Label::IndexArray).into_iter().collect()
    } else {
        Ok(ranges)
    }
}

/// The node that goes into the zone's `ZoneGridConnectivity_t`. Its ranges are numbered from 1.
pub(crate) fn draft(name: &str, location: Location, mut point_sets: Vec<Draft>) -> Draft {
    let ranges = point_sets.iter_mut().filter(|set| set.label == Label::IndexRange);
    for (range, number) in ranges.zip(1..) {
        range.name = format!("{}{number}", range.name);
    }
    Draft::group(name, Label::OversetHoles).with(location.draft_unless_default()).with(point_sets)
}
