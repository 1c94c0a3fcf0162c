//! Interfaces between zones.

use ndarray::{ArrayView, Dimension};

use super::points::Role;
use super::{Points, Writable};
use crate::error::Result;
use crate::read::{Array, Connection, Handle, Zone};
use crate::sids::connection::{ConnectionKind, General, OneToOne, find_zone, interpolants_draft};
use crate::sids::connection_property::Periodic;
use crate::sids::points::PointRange;
use crate::sids::{Caller, Dimensions, Label, Location, ZoneShape};
use crate::tree::Draft;
use crate::values::Value;

/// A donor is named `Zone` or `Base/Zone`. It need not exist yet.
impl<'a> Writable<Zone<'a>> {
    /// Joins a box of this structured zone's vertices to a box of the donor's. Collective.
    ///
    /// `transform[k]` is the signed donor axis, from 1, along which this zone's axis `k` runs.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>) -> Result<()> {
    /// let own = PointRange::new([65, 1, 1], [65, 33, 17]);
    /// let theirs = PointRange::new([1, 1, 1], [1, 33, 17]);
    /// zone.add_one_to_one("East", "Block2", own, theirs, &[1, 2, 3])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name, if
    /// the zone is unstructured, or if the transform does not map one range onto the other.
    pub fn add_one_to_one(
        &self,
        name: &str,
        donor: &str,
        range: PointRange,
        donor_range: PointRange,
        transform: &[i32],
    ) -> Result<Writable<Connection<'a>>> {
        let interface = OneToOne {
            name: name.into(),
            donor: donor.into(),
            range,
            donor_range,
            transform: transform.into(),
        };
        self.add_interface(name, interface.draft(&self.sizes, Caller::Rust))
    }

    /// Creates a general interface. Collective.
    ///
    /// The donor's points must be a list. They are its cells, unless `kind` is `Abutting1to1`.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>) -> Result<()> {
    /// let own = Points::list(&[11, 12, 13]);
    /// let theirs = Some(Points::list(&[1, 2, 3]));
    /// zone.add_connection("East", "Part2", ConnectionKind::Abutting1to1, Location::Vertex, own, theirs)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name, or
    /// if the donor has another number of points.
    pub fn add_connection<'v>(
        &self,
        name: &str,
        donor: &str,
        kind: ConnectionKind,
        location: Location,
        points: impl Into<Points<'v>>,
        donor_points: Option<Points<'v>>,
    ) -> Result<Writable<Connection<'a>>> {
        let axes = self.sizes.index_dimension();
        let donor_zone = find_zone(self.node(), donor).ok().flatten();
        let donor_shape = donor_zone.and_then(|zone| ZoneShape::of(&zone).ok());
        let donor_axes = donor_shape.map_or(axes, |shape| shape.index_dimension());
        let role =
            if kind == ConnectionKind::Abutting1to1 { Role::DonorPoints } else { Role::DonorCells };

        let own = points.into().place(self, Role::Own, axes)?;
        let theirs = donor_points.map(|points| points.place(self, role, donor_axes)).transpose()?;
        let donor_points = theirs.as_ref().map(|points| points.draft());
        let interface = General { name, donor, kind, location, points: own.draft(), donor_points };
        let connection = self.add_interface(name, interface.draft(&self.sizes, Caller::Rust))?;
        own.write(&connection)?;
        if let Some(theirs) = theirs {
            theirs.write(&connection)?;
        }
        Ok(connection)
    }

    fn add_interface(&self, name: &str, draft: Result<Draft>) -> Result<Writable<Connection<'a>>> {
        let group = Label::ZoneGridConnectivity;
        self.add_all(draft.and_then(|draft| Ok(vec![self.within_group(group, draft)?])))?;
        self.child(group.usual_name())?.child(name).and_then(Connection::new).map(Writable::of)
    }
}

impl Writable<Connection<'_>> {
    /// Makes the interface periodic. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(joint: &Writable<Connection<'_>>) -> Result<()> {
    /// joint.add_periodic(&Periodic {
    ///     rotation_center: vec![0.0; 3],
    ///     rotation_angle: vec![0.0; 3],
    ///     translation: vec![0.0, 0.0, 1.0],
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless each part has one value for
    /// each axis.
    pub fn add_periodic(&self, motion: &Periodic) -> Result<()> {
        let addition = motion
            .draft(self.node())
            .and_then(|draft| self.within_group(Label::GridConnectivityProperty, draft));
        self.add_all(addition.map(|addition| vec![addition])).map(drop)
    }

    /// Writes the weights of this rank's points within their donor cells, one for each cell axis. Collective.
    pub fn write_interpolants<'b, T: Value, D: Dimension>(
        &self,
        weights: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        let array = self.open_or_add(interpolants_draft(self.node(), T::TYPE))?;
        let axes = Dimensions::around(self.node())?.cell as u64;
        Writable::of(Array::of_rows(&array, self.points()?.len(), axes)?).write(weights)
    }
}
