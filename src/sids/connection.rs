//! Interfaces between zones.

use super::points::PointSet;
use super::{View, ZoneShape, words};
use crate::error::Result;

pub(crate) const ONE_TO_ONE: &str = "GridConnectivity1to1_t";
pub(crate) const GENERAL: &str = "GridConnectivity_t";

words! {
    /// How two zones meet.
    ConnectionKind "" { Overset, Abutting, Abutting1to1, Null, UserDefined }
}

/// The motion that takes a periodic interface onto its donor. Each part has one value an axis.
///
/// It is written in single precision, as the reference library needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Periodic {
    /// The point that the rotation turns about.
    pub rotation_center: Vec<f64>,
    /// The angles about the axes.
    pub rotation_angle: Vec<f64>,
    /// The shift.
    pub translation: Vec<f64>,
}

pub(crate) fn kind(connection: &impl View) -> Result<ConnectionKind> {
    if connection.label() == ONE_TO_ONE {
        return Ok(ConnectionKind::Abutting1to1);
    }
    connection
        .single("GridConnectivityType", "GridConnectivityType_t")?
        .map_or(Ok(ConnectionKind::Overset), |child| child.word())
}

pub(crate) fn transform(connection: &impl View) -> Result<Option<Vec<i32>>> {
    if connection.label() != ONE_TO_ONE {
        return Ok(None);
    }
    let axes = ZoneShape::around(connection)?.map_or(3, |zone| zone.vertices.len());
    connection
        .find("Transform")?
        .map_or(Ok((1..=axes as i32).collect()), |child| child.few(&[axes as u64]))
        .map(Some)
}

/// Steps along the zone's axes as steps along the donor's, unless the transform is impossible.
pub(crate) fn donor_shift(transform: &[i32], steps: &[i64]) -> Option<Vec<i64>> {
    let (mut shift, mut taken) = (vec![0; transform.len()], vec![false; transform.len()]);
    // The axis along the normal may be given as 0.
    for (&axis, &step) in
        transform.iter().zip(steps).filter(|(axis, step)| **axis != 0 || **step != 0)
    {
        let position = (axis.unsigned_abs() as usize)
            .checked_sub(1)
            .filter(|&position| taken.get(position) == Some(&false))?;
        (shift[position], taken[position]) = (step * i64::from(axis.signum()), true);
    }
    Some(shift)
}

/// Releases 1.1 and 1.2 kept the donor's arrays one level down.
pub(crate) fn donor_array<V: View>(connection: &V, names: &[&str]) -> Result<Option<V>> {
    let old = ["StructuredDonor_t", "UnstructuredDonor_t"]
        .into_iter()
        .flat_map(|label| connection.labelled(label))
        .flatten()
        .next();
    names
        .iter()
        .find_map(|name| old.as_ref().unwrap_or(connection).find(name).transpose())
        .transpose()
}

pub(crate) fn donor_points<V: View>(connection: &V) -> Result<Option<PointSet<V>>> {
    donor_array(connection, &["PointRangeDonor", "PointListDonor", "CellListDonor"])?
        .filter(|node| node.data_type().is_some())
        .map(PointSet::of)
        .transpose()
}

/// The zone that `name` means at `node`: `Zone`, or `Base/Zone`.
pub(crate) fn find_zone<V: View>(node: &V, name: &str) -> Result<Option<V>> {
    let own = node.enclosing("CGNSBase_t");
    let (base, zone) = match name.trim_start_matches('/').split_once('/') {
        Some((base, zone)) => {
            (own.and_then(|own| own.parent()).map_or(Ok(None), |root| root.find(base))?, zone)
        }
        None => (own, name),
    };
    Ok(base.map_or(Ok(None), |base| base.find(zone))?.filter(|zone| zone.label() == "Zone_t"))
}

pub(crate) fn periodic(connection: &impl View) -> Result<Option<Periodic>> {
    let property = connection.single("GridConnectivityProperty", "GridConnectivityProperty_t")?;
    let Some(node) =
        property.map_or(Ok(None), |property| property.single("Periodic", "Periodic_t"))?
    else {
        return Ok(None);
    };
    let part = |name: &str| node.require(name)?.few(&[1, 2, 3]);
    Ok(Some(Periodic {
        rotation_center: part("RotationCenter")?,
        rotation_angle: part("RotationAngle")?,
        translation: part("Translation")?,
    }))
}
