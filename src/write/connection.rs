//! Interfaces between zones.

use ndarray::{ArrayView, Dimension};

use super::zone::location_draft;
use super::{Points, Writable};
use crate::error::{Result, ensure, error};
use crate::read::{Array, Connection, Zone};
use crate::sids::connection::{ConnectionKind, GENERAL, ONE_TO_ONE, Periodic, find_zone};
use crate::sids::points::PointRange;
use crate::sids::{Dimensions, Location, ZoneKind, ZoneShape};
use crate::tree::{Content, Draft};
use crate::values::Value;

/// The quotes are part of the label.
pub(crate) const INDEX_TUPLE: &str = "\"int[IndexDimension]\"";

/// A donor is `Zone` or `Base/Zone`, and need not exist yet. All are collective.
impl<'a> Writable<Zone<'a>> {
    /// Joins a box of this structured zone's vertices to one of the donor's. Collective.
    ///
    /// `transform[k]` is the signed donor axis, from 1, along which own axis `k` runs.
    pub fn add_one_to_one(
        &self,
        name: &str,
        donor: &str,
        range: PointRange,
        donor_range: PointRange,
        transform: &[i32],
    ) -> Result<Writable<Connection<'a>>> {
        let axes = self.vertex_shape().len();
        let check = || {
            ensure!(
                self.kind() == ZoneKind::Structured,
                InvalidArgument,
                "is unstructured; use `add_connection` with Abutting1to1"
            );
            let (own, theirs) = (range.shape(), donor_range.shape());
            let matches = |(size, axis): (&u64, &i32)| {
                (axis.unsigned_abs() as usize)
                    .checked_sub(1)
                    .map_or(Some(&1), |axis| theirs.get(axis))
                    == Some(size)
            };
            let sound = transform.len() == axes
                && own.iter().zip(transform).all(matches)
                && range.len()? == donor_range.len()?;
            ensure!(
                sound,
                InvalidArgument,
                "cannot join ranges of shapes {own:?} and {theirs:?} with the transform {transform:?}"
            );
            Ok(())
        };
        let checked = check();
        let sets = [
            Points::from(range).place(self, "Point", "", axes)?,
            Points::from(donor_range).place(self, "Point", "Donor", axes)?,
        ];
        let transform = Draft::new("Transform", INDEX_TUPLE, Content::list(transform));
        self.add_interface(
            name,
            checked.map(|()| {
                Draft::text(name, ONE_TO_ONE, donor)
                    .with(sets.map(|set| set.draft()))
                    .with([transform])
            }),
        )
    }

    /// Creates a general interface. Donor points are a list: of cells, unless it is `Abutting1to1`. Collective.
    pub fn add_connection<'v>(
        &self,
        name: &str,
        donor: &str,
        kind: ConnectionKind,
        location: Location,
        points: impl Into<Points<'v>>,
        donor_points: Option<Points<'v>>,
    ) -> Result<Writable<Connection<'a>>> {
        let axes = self.vertex_shape().len();
        let donor_axes = find_zone(&*self.0, donor)
            .ok()
            .flatten()
            .and_then(|zone| ZoneShape::of(&zone).ok())
            .map_or(axes, |zone| zone.vertices.len());
        let own = points.into().place(self, "Point", "", axes)?;
        let stem = if kind == ConnectionKind::Abutting1to1 { "Point" } else { "Cell" };
        let theirs =
            donor_points.map(|points| points.place(self, stem, "Donor", donor_axes)).transpose()?;
        let draft = self.check_location(location).and_then(|()| {
            if let Some(theirs) = &theirs {
                ensure!(
                    theirs.draft().label == "IndexArray_t",
                    InvalidArgument,
                    "takes the donor points of {name:?} only as a list"
                );
                ensure!(
                    theirs.len == own.len,
                    InvalidArgument,
                    "was given {} points for {name:?}, but {} in the donor",
                    own.len,
                    theirs.len
                );
            }
            let kind =
                Draft::text("GridConnectivityType", "GridConnectivityType_t", &kind.to_string());
            Ok(Draft::text(name, GENERAL, donor)
                .with([kind, own.draft()])
                .with(location_draft(location))
                .with(theirs.as_ref().map(|set| set.draft())))
        });
        let connection = self.add_interface(name, draft)?;
        std::iter::once(own)
            .chain(theirs)
            .try_for_each(|set| set.fill(&connection))
            .map(|()| connection)
    }

    fn add_interface(&self, name: &str, draft: Result<Draft>) -> Result<Writable<Connection<'a>>> {
        self.add_all(
            draft.and_then(|draft| Ok(vec![self.within_group("ZoneGridConnectivity", draft)?])),
        )?;
        self.child("ZoneGridConnectivity")?.child(name).and_then(Connection::new).map(Writable)
    }
}

/// All are collective.
impl Writable<Connection<'_>> {
    /// Makes the interface periodic. Collective.
    pub fn add_periodic(&self, motion: &Periodic) -> Result<()> {
        let addition = Dimensions::around(&*self.0).and_then(|Dimensions { physical, .. }| {
            let parts = [
                ("RotationCenter", &motion.rotation_center),
                ("RotationAngle", &motion.rotation_angle),
                ("Translation", &motion.translation),
            ];
            ensure!(
                parts.iter().all(|(_, part)| part.len() == physical),
                InvalidArgument,
                "needs {physical} values in each part of {motion:?}"
            );
            let periodic =
                Draft::group("Periodic", "Periodic_t").with(parts.map(|(name, part)| {
                    Draft::array(
                        name,
                        Content::list(&part.iter().map(|&value| value as f32).collect::<Vec<_>>()),
                    )
                }));
            Ok(vec![self.within_group("GridConnectivityProperty", periodic)?])
        });
        self.add_all(addition).map(drop)
    }

    /// Writes the weights of this rank's points within their donor cells, one for each cell axis. Collective.
    pub fn write_interpolants<'b, T: Value, D: Dimension>(
        &self,
        weights: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        let (len, axes) = (self.points()?.len(), Dimensions::around(&*self.0)?.cell as u64);
        let draft = T::TYPE.is_real().then(|| {
            Draft::array("InterpolantsDonor", Content::Declared(T::TYPE, vec![axes, len]))
        });
        let array = self.open_or_add(
            draft.ok_or_else(|| error!(InvalidArgument, "needs real weights, not {}", T::TYPE)),
        )?;
        Writable(Array::of_rows(&array, len, axes)?).write(weights)
    }
}
