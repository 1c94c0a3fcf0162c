//! Cuts a zone's one-to-one interfaces to one rank's box, for a solver that joins them itself.

use super::Subblock;
use crate::error::Result;
use crate::read::{Connection, Zone};
use crate::sids::connection::donor_shift;
use crate::sids::points::PointRange;
use crate::sids::{Label, View};

/// The part of a one-to-one interface that lies on a rank's own cells, in the file's indices.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// The interface's name.
    pub name: String,
    /// The zone on the other side.
    pub donor: String,
    /// The vertices in this zone.
    pub range: PointRange,
    /// The same vertices in the donor, corner for corner.
    pub donor_range: PointRange,
    /// For each axis, the signed donor axis along which it runs, from 1.
    pub transform: Vec<i32>,
}

impl Subblock {
    pub(super) fn cut_interfaces(&self, zone: &Zone<'_>) -> Result<Vec<Interface>> {
        let mut interfaces = Vec::new();
        for connection in zone.connections().collect::<Result<Vec<_>>>()? {
            if connection.is(Label::GridConnectivity1to1) {
                interfaces.extend(self.cut_interface(&connection)?);
            }
        }
        Ok(interfaces)
    }

    fn cut_interface(&self, connection: &Connection<'_>) -> Result<Option<Interface>> {
        let whole = PointRange::of(&connection.require("PointRange")?)?;
        let whole_in_donor = PointRange::of(&connection.require("PointRangeDonor")?)?;
        let transform = connection.transform()?.unwrap_or_default();
        let in_donor = |corner: &[i64]| -> Result<Vec<i64>> {
            let steps: Vec<i64> = corner
                .iter()
                .zip(&whole.begin)
                .map(|(at, begin)| at.wrapping_sub(*begin))
                .collect();
            let origin = &whole_in_donor.begin;
            if steps.len() == transform.len()
                && origin.len() == transform.len()
                && let Some(shift) = donor_shift(&transform, &steps)
            {
                return Ok(origin
                    .iter()
                    .zip(shift)
                    .map(|(begin, shift)| begin.wrapping_add(shift))
                    .collect());
            }
            Err(connection.invalid(format_args!(
                "has the transform {transform:?}, which does not map its {} axes onto the donor's {}",
                steps.len(),
                origin.len()
            )))
        };
        // Every rank checks the transform, whether or not it has a part of the interface.
        in_donor(&whole.end)?;
        let Some(range) = self.cut_vertices(&whole) else { return Ok(None) };
        let donor_range = PointRange { begin: in_donor(&range.begin)?, end: in_donor(&range.end)? };
        Ok(Some(Interface {
            name: connection.name(),
            donor: connection.donor()?,
            range,
            donor_range,
            transform,
        }))
    }
}
