//! Interfaces between zones.

use super::node::handle;
use super::{Array, Node};
use crate::error::Result;
use crate::sids::connection::{self, ConnectionKind};
use crate::sids::connection_property::Periodic;
use crate::sids::{Location, View, boundary};

/// A `GridConnectivity1to1_t` or `GridConnectivity_t`: where a zone meets a donor zone.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(zone: &Zone<'_>) -> Result<()> {
/// for connection in zone.connections() {
///     let connection = connection?;
///     println!("{} points meet {}", connection.points()?.len(), connection.donor()?);
/// }
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// A query fails with [`InvalidNode`](crate::ErrorKind::InvalidNode) if the file lacks what it
/// needs, or holds a word that the standard does not have.
#[derive(Clone, Debug)]
pub struct Connection<'a> {
    node: Node<'a>,
}

handle!(Connection);

impl<'a> Connection<'a> {
    pub(crate) fn new(node: Node<'a>) -> Result<Self> {
        Ok(Self { node })
    }

    /// The donor: `Zone` in the same base, or `Base/Zone`. Local.
    pub fn donor(&self) -> Result<String> {
        self.short_text()
    }

    /// How the zones meet. Local.
    pub fn kind(&self) -> Result<ConnectionKind> {
        connection::kind(&self.node)
    }

    /// What the points are. Local.
    pub fn location(&self) -> Result<Location> {
        Location::or_vertex(&self.node)
    }

    /// The points in this zone. Local.
    pub fn points(&self) -> Result<Array<'a>> {
        boundary::points(&self.node).map(Array::of_points)
    }

    /// The matching points in the donor, or its cells if the array is named `CellListDonor`. Local.
    ///
    /// A range is listed in the donor's own index order; [`transform`](Self::transform) pairs the two.
    pub fn donor_points(&self) -> Result<Option<Array<'a>>> {
        Ok(connection::donor_points(&self.node)?.map(Array::of_points))
    }

    /// For each point, its weights within the donor cell. Local.
    pub fn interpolants(&self) -> Result<Option<Array<'a>>> {
        let rows = |array: Node<'a>| {
            let len = self.points()?.len();
            Array::of_rows(&array, len, (View::len(&array) / len.max(1)).max(1))
        };
        connection::donor_array(&self.node, &[connection::INTERPOLANTS])?.map(rows).transpose()
    }

    /// For a structured one-to-one interface, the signed donor axis along which each own axis runs. Local.
    pub fn transform(&self) -> Result<Option<Vec<i32>>> {
        connection::transform(&self.node)
    }

    /// The motion onto the donor, if the interface is periodic. Local.
    pub fn periodic(&self) -> Result<Option<Periodic>> {
        Periodic::of(&self.node)
    }
}
