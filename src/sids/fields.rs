//! `FlowSolution_t` and the other groups of arrays: the size and the type that their arrays must have.

use super::points::PointSet;
use super::{Caller, Label, Location, View, ZoneShape, boundary, subregion};
use crate::error::{Result, ensure, error, warn};
use crate::plan::volume;
use crate::tree::{Content, Draft};
use crate::values::{DataType, Value};

/// The number of counts in a group's rind: a low and a high one for each index.
pub(crate) fn rind_len(group: &impl View) -> Result<usize> {
    Ok(2 * ZoneShape::around(group)?.map_or(1, |zone| zone.index_dimension()))
}

/// The ghost layers that a group's arrays include: low, then high, for each index.
pub(crate) fn rind(group: &impl View) -> Result<Vec<u64>> {
    let len = rind_len(group)?;
    let Some(child) = group.single(Label::Rind)? else { return Ok(vec![0; len]) };
    // Surface files of some solvers keep the six values of their volume.
    let mut layers = child.expect_sizes(&[len as u64, 6])?;
    layers.truncate(len);
    Ok(layers)
}

/// The points that a group's arrays cover, unless that is the whole zone.
pub(crate) fn points<V: View>(group: &V) -> Result<Option<PointSet<V>>> {
    match group.sids_label() {
        Label::BCData if group.enclosing(Label::BC).is_some() => {
            group.parent().map(|data_set| boundary::points(&data_set)).transpose()
        }
        Label::ZoneSubRegion => {
            PointSet::under(subregion::named_region(group)?.as_ref().unwrap_or(group))
        }
        _ => PointSet::under(group),
    }
}

pub(crate) fn location(group: &impl View) -> Result<Location> {
    if let Some(stated) = Location::of(group)? {
        return Ok(stated);
    }
    let owner = match group.sids_label() {
        Label::BCData => group.parent(),
        Label::ZoneSubRegion => {
            subregion::named_region(group)?.filter(|region| !region.is(Label::GridConnectivity1to1))
        }
        _ => None,
    };
    owner.map_or(Ok(Location::Vertex), |owner| boundary::location(&owner))
}

/// The shape of a group's arrays, rind included, if the standard fixes one.
pub(crate) fn shape(group: &impl View) -> Result<Option<Vec<u64>>> {
    let on_points = || points(group).map(|set| set.map(|set| vec![set.len]));
    let with_rind = |shape: Vec<u64>| add_rind(group, shape);
    match group.sids_label() {
        Label::GridCoordinates | Label::FlowSolution | Label::DiscreteData => {
            if let Some(shape) = on_points()? {
                return Ok(Some(shape));
            }
            let location = location(group)?;
            ZoneShape::around(group)?.and_then(|zone| zone.at(location)).map(with_rind).transpose()
        }
        Label::ZoneSubRegion => on_points()?.map(with_rind).transpose(),
        Label::BCData => on_points(),
        Label::ParticleCoordinates | Label::ParticleSolution => {
            if let Some(shape) = on_points()? {
                return Ok(Some(shape));
            }
            group.enclosing(Label::ParticleZone).map(|zone| zone.expect_sizes(&[1])).transpose()
        }
        _ => Ok(None),
    }
}

fn add_rind(group: &impl View, mut shape: Vec<u64>) -> Result<Vec<u64>> {
    if group.single(Label::Rind)?.is_some() {
        let last_axis = shape.len() - 1;
        for (position, layers) in rind(group)?.into_iter().enumerate() {
            let size = &mut shape[(position / 2).min(last_axis)];
            *size = size.saturating_add(layers);
        }
    }
    volume(&shape).map_err(|error| group.locate(error))?;
    Ok(shape)
}

/// Fails unless `array` has as many values as `shape`. Boundary data may be one value for all.
pub(crate) fn check_size(array: &impl View, shape: &[u64]) -> Result<()> {
    let is_uniform =
        array.len() == 1 && array.parent().is_some_and(|group| group.is(Label::BCData));
    if is_uniform || array.len() == volume(shape)? {
        return Ok(());
    }
    Err(array.invalid(format_args!(
        "has the shape {:?}, but its zone, location and rind call for {shape:?}",
        array.shape()
    )))
}

/// A `FlowSolution_t` or a `DiscreteData_t`, over the whole zone or over `points`.
pub(crate) fn draft(
    zone: &ZoneShape,
    name: &str,
    label: Label,
    location: Location,
    points: Option<Draft>,
) -> Result<Draft> {
    if zone.at(location).is_none() {
        ensure!(
            points.is_some(),
            InvalidArgument,
            "cannot hold the solution {name:?} at {location}, since other readers would refuse the file; use a subregion"
        );
        zone.check_location(location, Caller::Rust)?;
    }
    Ok(Draft::group(name, label).with(location.draft_unless_default()).with(points))
}

/// Warns of a solution that the standard allows, but that makes CGNS 4.5 refuse the whole file.
pub(crate) fn warn_if_unreadable_elsewhere(solution: &impl View) {
    if let (Ok(Some(zone)), Ok(location)) = (ZoneShape::around(solution), location(solution))
        && zone.at(location).is_none()
    {
        warn(solution.locate(error!(
            Unsupported,
            "is at {location}, so CGNS 4.5 cannot open this file; it can open a subregion there"
        )));
    }
}

/// Fails unless other readers accept arrays of this type in such a group.
pub(crate) fn check_array_type(group: Label, stored: DataType, caller: Caller) -> Result<()> {
    use DataType::*;
    let is_allowed = match stored {
        R4 | R8 => true,
        _ if matches!(group, Label::GridCoordinates | Label::ParticleCoordinates) => false,
        I4 | I8 => true,
        U4 | U8 => false,
        _ if group == Label::UserDefinedData => true,
        // libcgns writes complex fields of particles, though the standard has none.
        X4 | X8 if group == Label::ParticleSolution => caller.is_libcgns(),
        X4 | X8 => group == Label::FlowSolution,
        C1 | B1 => false,
    };
    ensure!(
        is_allowed,
        InvalidArgument,
        "cannot store {stored} arrays, since other readers would refuse the file"
    );
    Ok(())
}

/// An array whose values are written afterwards.
pub(crate) fn array_draft(name: &str, stored: DataType, shape: &[u64]) -> Draft {
    Label::array(name, Content::Declared(stored, shape.to_vec()))
}

/// An array of one value. In boundary data, it holds for all points.
pub(crate) fn scalar_draft<T: Value>(group: &impl View, name: &str, value: T) -> Result<Draft> {
    let needs_many = shape(group)?.is_some_and(|shape| shape.iter().any(|&size| size != 1));
    ensure!(
        group.is(Label::BCData) || !needs_many,
        InvalidArgument,
        "needs a value of {name:?} for each of its points"
    );
    Ok(Label::array(name, Content::list(&[value])))
}

/// Fails if the group has arrays whose size a rind would change.
pub(crate) fn check_open_to_rind(group: &impl View) -> Result<()> {
    ensure!(
        group.is(Label::Elements) || group.labelled(Label::DataArray).is_empty(),
        InvalidArgument,
        "has arrays already; the rind must come first, since it sets their size"
    );
    Ok(())
}

/// Whether the group's arrays have the size that they would need with this rind.
pub(crate) fn has_arrays_for_rind(group: &impl View, layers: &[i64]) -> Result<bool> {
    let Some(mut shape) = shape(group)? else { return Ok(false) };
    let last_axis = shape.len() - 1;
    for (position, (old, &new)) in rind(group)?.into_iter().zip(layers).enumerate() {
        let size = &mut shape[(position / 2).min(last_axis)];
        *size = size.saturating_sub(old).saturating_add_signed(new);
    }
    let mut arrays = group.labelled(Label::DataArray).into_iter().flatten();
    Ok(arrays.all(|array| check_size(&array, &shape).is_ok()))
}

/// The ghost layers of a group: low, then high, for each index.
pub(crate) fn rind_draft(group: &impl View, layers: &[i64], caller: Caller) -> Result<Draft> {
    let most = if caller.is_libcgns() { i32::MAX.into() } else { i64::from(u16::MAX) };
    let len = rind_len(group)?;
    ensure!(
        layers.len() == len && layers.iter().all(|count| (0..=most).contains(count)),
        InvalidArgument,
        "needs {len} rind counts from 0 to {most}, but was given {layers:?}"
    );
    let layers: Vec<i32> = layers.iter().map(|&count| count as i32).collect();
    Ok(Label::Rind.draft(Content::list(&layers)))
}
