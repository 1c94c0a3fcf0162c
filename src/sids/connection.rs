//! `GridConnectivity1to1_t` and `GridConnectivity_t`: interfaces between zones.

use super::points::{PointRange, PointSet, PointSetKind};
use super::words::NAME_WIDTH;
use super::{Caller, Dimensions, Label, Location, View, Word, ZoneKind, ZoneShape, words};
use crate::error::{Result, ensure};
use crate::tree::{Content, Draft};
use crate::values::DataType;

/// The length of `Base/Zone`.
pub(crate) const LONGEST_DONOR: usize = 2 * NAME_WIDTH + 1;
pub(crate) const INTERPOLANTS: &str = "InterpolantsDonor";
const TRANSFORM: &str = "Transform";

words! {
    /// How two zones meet.
    ConnectionKind "" { Overset, Abutting, Abutting1to1, Null, UserDefined }
}

pub(crate) fn kind(connection: &impl View) -> Result<ConnectionKind> {
    if connection.is(Label::GridConnectivity1to1) {
        return Ok(ConnectionKind::Abutting1to1);
    }
    let stated = connection.single(Label::GridConnectivityType)?;
    stated.map_or(Ok(ConnectionKind::Overset), |child| child.word())
}

/// For a structured one-to-one interface, the signed donor axis along which each own axis runs.
pub(crate) fn transform(connection: &impl View) -> Result<Option<Vec<i32>>> {
    if !connection.is(Label::GridConnectivity1to1) {
        return Ok(None);
    }
    let axes = ZoneShape::around(connection)?.map_or(3, |zone| zone.index_dimension());
    Ok(Some(match connection.find(TRANSFORM)? {
        Some(stated) => stated.expect_values(&[axes as u64])?,
        None => (1..=axes as i32).collect(),
    }))
}

/// Steps along the zone's axes as steps along the donor's, unless the transform is impossible.
pub(crate) fn donor_shift(transform: &[i32], steps: &[i64]) -> Option<Vec<i64>> {
    let mut shift = vec![None; transform.len()];
    for (&axis, &step) in transform.iter().zip(steps) {
        // The axis along the normal may be given as 0.
        if axis == 0 && step == 0 {
            continue;
        }
        let along = shift.get_mut((axis.unsigned_abs() as usize).checked_sub(1)?)?;
        if along.replace(step * i64::from(axis.signum())).is_some() {
            return None;
        }
    }
    Some(shift.into_iter().map(|step| step.unwrap_or(0)).collect())
}

/// The first of the donor's arrays that has one of these names.
pub(crate) fn donor_array<V: View>(connection: &V, names: &[&str]) -> Result<Option<V>> {
    // Releases 1.1 and 1.2 kept these arrays one level down.
    let old_group = connection
        .first(Label::StructuredDonor)
        .or_else(|| connection.first(Label::UnstructuredDonor));
    old_group.as_ref().unwrap_or(connection).find_any(names)
}

pub(crate) fn donor_points<V: View>(connection: &V) -> Result<Option<PointSet<V>>> {
    donor_array(connection, &["PointRangeDonor", "PointListDonor", "CellListDonor"])?
        .filter(|node| node.data_type().is_some())
        .map(PointSet::of)
        .transpose()
}

/// The zone that `name` means at `node`: `Zone`, or `Base/Zone`.
pub(crate) fn find_zone<V: View>(node: &V, name: &str) -> Result<Option<V>> {
    let mut base = node.enclosing(Label::CGNSBase);
    let mut zone_name = name;
    if let Some((base_name, within)) = name.trim_start_matches('/').split_once('/') {
        let root = base.and_then(|own| own.parent());
        base = root.map_or(Ok(None), |root| root.find(base_name))?;
        zone_name = within;
    }
    let found = base.map_or(Ok(None), |base| base.find(zone_name))?;
    Ok(found.filter(|zone| zone.is(Label::Zone)))
}

/// A box of a structured zone's vertices that are also those of a donor zone.
pub(crate) struct OneToOne {
    pub name: String,
    pub donor: String,
    pub range: PointRange,
    pub donor_range: PointRange,
    pub transform: Vec<i32>,
}

impl OneToOne {
    pub fn of(connection: &impl View) -> Result<Self> {
        let axes = ZoneShape::around(connection)?.map_or(1, |zone| zone.index_dimension());
        let range = |name: &str| {
            let range = connection.require(name)?;
            range.expect_values::<i64>(&[2 * axes as u64])?;
            PointRange::of(&range)
        };
        Ok(Self {
            name: connection.name(),
            transform: transform(connection)?.unwrap_or_default(),
            donor: connection.short_text()?,
            range: range("PointRange")?,
            donor_range: range("PointRangeDonor")?,
        })
    }

    /// The node that goes into the zone's `ZoneGridConnectivity_t`.
    pub fn draft(&self, zone: &ZoneShape, caller: Caller) -> Result<Draft> {
        // libcgns does not ask what kind of zone it is.
        ensure!(
            zone.kind == ZoneKind::Structured || caller.is_libcgns(),
            InvalidArgument,
            "is unstructured; use `add_connection` with Abutting1to1"
        );
        let axes = zone.index_dimension();
        let range = self.range.draft(PointSetKind::PointRange, axes, caller)?;
        let donor_range = self.donor_range.draft(PointSetKind::PointRangeDonor, axes, caller)?;
        self.check_transform(caller)?;
        let transform = Draft::new(TRANSFORM, Label::Tuple, Content::list(&self.transform));
        let interface = naming_donor(&self.name, Label::GridConnectivity1to1, &self.donor)?;
        Ok(interface.with([transform, range, donor_range]))
    }

    fn check_transform(&self, caller: Caller) -> Result<()> {
        let transform = &self.transform;
        let own = self.range.shape();
        let theirs = self.donor_range.shape();
        let size_along = |axis: i32| match axis {
            0 => Some(1),
            _ => theirs.get(axis.unsigned_abs() as usize - 1).copied(),
        };
        let each_axis_fits = transform.len() == own.len()
            && own.iter().zip(transform).all(|(&size, &axis)| size_along(axis) == Some(size));
        // libcgns compares one axis at a time, so it accepts a transform that names an axis twice.
        let whole_fits = caller.is_libcgns() || self.range.len()? == self.donor_range.len()?;
        ensure!(
            each_axis_fits && whole_fits,
            InvalidArgument,
            "cannot join ranges of shapes {own:?} and {theirs:?} with the transform {transform:?}"
        );
        Ok(())
    }
}

/// An interface of any kind between any two zones.
pub(crate) struct General<'n> {
    pub name: &'n str,
    pub donor: &'n str,
    pub kind: ConnectionKind,
    pub location: Location,
    pub points: Draft,
    pub donor_points: Option<Draft>,
}

impl General<'_> {
    /// The node that goes into the zone's `ZoneGridConnectivity_t`.
    pub fn draft(self, zone: &ZoneShape, caller: Caller) -> Result<Draft> {
        let name = self.name;
        zone.check_location(self.location, caller)?;
        if let Some(theirs) = &self.donor_points {
            ensure!(
                matches!(theirs.name.as_str(), "PointListDonor" | "CellListDonor"),
                InvalidArgument,
                "takes the donor points of {name:?} only as a list, a PointListDonor or a CellListDonor, but was given a {}",
                theirs.name
            );
            let own_count = super::points::count_in(&self.points)?;
            let donor_count = super::points::count_in(theirs)?;
            // Programs give libcgns any number of donor cells for an overset interface.
            ensure!(
                own_count == donor_count || caller.is_libcgns(),
                InvalidArgument,
                "was given {own_count} points for {name:?}, but {donor_count} in the donor"
            );
        }
        Ok(naming_donor(name, Label::GridConnectivity, self.donor)?
            .with([Label::GridConnectivityType.draft(self.kind.content())])
            .with(self.location.draft_unless_default())
            .with([self.points])
            .with(self.donor_points))
    }
}

fn naming_donor(name: &str, label: Label, donor: &str) -> Result<Draft> {
    ensure!(
        (1..=LONGEST_DONOR).contains(&donor.len()),
        InvalidArgument,
        "needs the donor of {name:?} as Zone or Base/Zone, but was given {donor:?}"
    );
    Ok(Draft::text(name, label, donor))
}

/// One more group of interfaces, for a zone whose interfaces change over time.
pub(crate) fn group_draft(name: &str) -> Draft {
    Draft::group(name, Label::ZoneGridConnectivity)
}

/// The declared array of each point's weights within its donor cell.
pub(crate) fn interpolants_draft(connection: &impl View, stored: DataType) -> Result<Draft> {
    ensure!(stored.is_real(), InvalidArgument, "needs real weights, not {stored}");
    let axes = Dimensions::around(connection)?.cell as u64;
    let points = super::boundary::points(connection)?.len;
    Ok(Label::array(INTERPOLANTS, Content::Declared(stored, vec![axes, points])))
}
