//! Nodes that hold arrays over a zone or a part of it, and the size that those must have.

use super::points::PointSet;
use super::{Location, View, ZoneShape, boundary, connection};
use crate::error::Result;
use crate::plan::volume;

/// The coordinate systems, each with its arrays in order.
pub(crate) const COORDINATE_SYSTEMS: [[&str; 3]; 5] = [
    ["CoordinateX", "CoordinateY", "CoordinateZ"],
    ["CoordinateR", "CoordinateTheta", "CoordinateZ"],
    ["CoordinateR", "CoordinateTheta", "CoordinatePhi"],
    ["CoordinateX", "CoordinateR", "CoordinateTheta"],
    ["CoordinateXi", "CoordinateEta", "CoordinateZeta"],
];

/// The first complete system of `physical` axes, or else whatever arrays there are.
pub(crate) fn coordinate_names(present: &[String], physical: usize) -> Vec<String> {
    let complete = |system: &&[&str; 3]| {
        system[..physical].iter().all(|name| present.iter().any(|have| have == name))
    };
    let system = COORDINATE_SYSTEMS.iter().find(complete);
    system.map_or_else(
        || present.to_vec(),
        |system| system[..physical].iter().map(|&name| name.into()).collect(),
    )
}

/// Ghost layers: low, then high, for each index.
pub(crate) fn rind(node: &impl View) -> Result<Vec<u64>> {
    let axes = ZoneShape::around(node)?.map_or(1, |zone| zone.vertices.len());
    let Some(child) = node.single("Rind", "Rind_t")? else { return Ok(vec![0; 2 * axes]) };
    // Surface files of some solvers keep the six values of their volume.
    let mut layers = child.counts(&[2 * axes as u64, 6])?;
    layers.truncate(2 * axes);
    Ok(layers)
}

/// The condition or interface whose points a subregion takes, if it names one.
pub(crate) fn named_region<V: View>(subregion: &V) -> Result<Option<V>> {
    let kinds =
        [("BCRegionName", "ZoneBC_t"), ("GridConnectivityRegionName", "ZoneGridConnectivity_t")];
    for (descriptor, group_label) in kinds {
        let Some(child) = subregion.find(descriptor)? else { continue };
        let name = child.short_text()?;
        let groups = subregion
            .enclosing("Zone_t")
            .map(|zone| zone.labelled(group_label))
            .unwrap_or_default();
        let found = groups.into_iter().find_map(|group| {
            group.and_then(|group| group.find(name.rsplit('/').next().unwrap_or(""))).transpose()
        });
        return found
            .unwrap_or_else(|| {
                Err(child.invalid(format_args!("names {name:?}, which is not in its zone")))
            })
            .map(Some);
    }
    Ok(None)
}

/// The points that the arrays cover, if not the whole zone.
pub(crate) fn points<V: View>(node: &V) -> Result<Option<PointSet<V>>> {
    match node.label().as_str() {
        "BCData_t" if node.enclosing("BC_t").is_some() => {
            node.parent().map(|set| boundary::points(&set)).transpose()
        }
        "ZoneSubRegion_t" => PointSet::under(named_region(node)?.as_ref().unwrap_or(node)),
        _ => PointSet::under(node),
    }
}

pub(crate) fn location(node: &impl View) -> Result<Location> {
    let owner = match (Location::of(node)?, node.label().as_str()) {
        (Some(stated), _) => return Ok(stated),
        (None, "BCData_t") => node.parent(),
        (None, "ZoneSubRegion_t") => {
            named_region(node)?.filter(|region| region.label() != connection::ONE_TO_ONE)
        }
        _ => None,
    };
    owner.map_or(Ok(Location::Vertex), |owner| boundary::location(&owner))
}

/// The shape of the node's arrays, rind included, if the standard fixes one.
pub(crate) fn shape(node: &impl View) -> Result<Option<Vec<u64>>> {
    let with_rind = |mut shape: Vec<u64>| {
        let axes = shape.len();
        let has_rind = node.single("Rind", "Rind_t")?.is_some();
        let rind = if has_rind { rind(node)? } else { Vec::new() };
        for (position, layers) in rind.into_iter().enumerate() {
            let size = &mut shape[(position / 2).min(axes - 1)];
            *size = size.saturating_add(layers);
        }
        volume(&shape).map(|_| shape).map_err(|error| node.locate(error))
    };
    let subset = || points(node).map(|set| set.map(|set| vec![set.len]));
    match node.label().as_str() {
        "GridCoordinates_t" | "FlowSolution_t" | "DiscreteData_t" => match subset()? {
            None => {
                let location = location(node)?;
                ZoneShape::around(node)?
                    .and_then(|zone| zone.at(location))
                    .map(with_rind)
                    .transpose()
            }
            subset => Ok(subset),
        },
        "ZoneSubRegion_t" => subset()?.map(with_rind).transpose(),
        "BCData_t" => subset(),
        "ParticleCoordinates_t" | "ParticleSolution_t" => match subset()? {
            None => {
                node.enclosing("ParticleZone_t").map(|particles| particles.counts(&[1])).transpose()
            }
            subset => Ok(subset),
        },
        _ => Ok(None),
    }
}

/// Fails unless `array` has as many values as `shape`. Boundary data may be one value for all.
pub(crate) fn check_size(array: &impl View, shape: &[u64]) -> Result<()> {
    let uniform =
        array.len() == 1 && array.parent().is_some_and(|parent| parent.label() == "BCData_t");
    if uniform || array.len() == volume(shape)? {
        return Ok(());
    }
    Err(array.invalid(format_args!(
        "has the shape {:?}, but its zone, location and rind call for {shape:?}",
        array.shape()
    )))
}
