//! `ZoneSubRegion_t`: arrays over a part of a zone.

use super::{Caller, Label, Location, View, ZoneShape};
use crate::error::{Result, ensure};
use crate::tree::{Content, Draft};

/// A kind of node whose points a subregion can take, by naming it in a descriptor.
#[derive(Clone, Copy)]
pub(crate) enum Reference {
    Boundary,
    Connection,
}

impl Reference {
    pub const ALL: [Self; 2] = [Self::Boundary, Self::Connection];

    pub fn descriptor_name(self) -> &'static str {
        match self {
            Self::Boundary => "BCRegionName",
            Self::Connection => "GridConnectivityRegionName",
        }
    }

    fn group(self) -> Label {
        match self {
            Self::Boundary => Label::ZoneBC,
            Self::Connection => Label::ZoneGridConnectivity,
        }
    }

    /// The child with which a subregion names `region`, in place of a point set.
    pub fn draft(self, region: &str) -> Draft {
        Draft::text(self.descriptor_name(), Label::Descriptor, region)
    }
}

/// The condition or interface whose points a subregion takes, if it names one.
pub(crate) fn named_region<V: View>(subregion: &V) -> Result<Option<V>> {
    for reference in Reference::ALL {
        let Some(descriptor) = subregion.find(reference.descriptor_name())? else { continue };
        let path = descriptor.short_text()?;
        let name = path.rsplit('/').next().unwrap_or_default();
        let zone = subregion.enclosing(Label::Zone);
        for group in zone.map(|zone| zone.labelled(reference.group())).unwrap_or_default() {
            if let Some(region) = group?.find(name)? {
                return Ok(Some(region));
            }
        }
        return Err(descriptor.invalid(format_args!("names {path:?}, which is not in its zone")));
    }
    Ok(None)
}

/// The dimension of a region of points at this location. Vertices may form a region of any.
pub(crate) fn dimension_at(zone: &ZoneShape, location: Location) -> Option<usize> {
    match location {
        Location::Vertex => None,
        Location::CellCenter => Some(zone.dimensions.cell),
        Location::EdgeCenter => Some(1),
        Location::FaceCenter => Some(2),
        _ => Some(zone.dimensions.cell.saturating_sub(1)),
    }
}

/// A subregion. `extent` is its point set, or the draft of a [`Reference`].
pub(crate) fn draft(
    zone: &ZoneShape,
    name: &str,
    dimension: i64,
    location: Location,
    extent: Draft,
    caller: Caller,
) -> Result<Draft> {
    // libcgns takes any location for a subregion.
    if !caller.is_libcgns() {
        zone.check_location(location, caller)?;
    }
    let cell = zone.dimensions.cell;
    ensure!(
        (0..=cell as i64).contains(&dimension),
        InvalidArgument,
        "is a zone of dimension {cell}, so it cannot have a subregion of dimension {dimension}"
    );
    let subregion = Draft::new(name, Label::ZoneSubRegion, Content::list(&[dimension as i32]));
    Ok(subregion.with([extent]).with(location.draft_unless_default()))
}
