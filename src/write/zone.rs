//! A zone's grids, solutions and subregions.

use ndarray::{ArrayView, Dimension};

use super::{Points, Writable};
use crate::error::{Result, ensure, error};
use crate::read::{Array, Fields, Zone};
use crate::sids::{Location, View, ZoneKind};
use crate::tree::{Content, Draft};
use crate::values::Value;

/// A `GridLocation`, unless the location is the default.
pub(super) fn location_draft(location: Location) -> Option<Draft> {
    (location != Location::Vertex)
        .then(|| Draft::text("GridLocation", "GridLocation_t", &location.to_string()))
}

/// All are collective.
impl<'a> Writable<Zone<'a>> {
    /// Creates a grid, or opens it. The main one is named `GridCoordinates`. Collective.
    pub fn grid(&self, name: &str) -> Result<Writable<Fields<'a>>> {
        self.open_or_add(Ok(Draft::group(name, "GridCoordinates_t")))
            .and_then(Fields::new)
            .map(Writable)
    }

    /// Writes the main grid from this rank's vertices, with x, y and z along the last axis. Collective.
    pub fn write_coordinates<'b, T: Value, D: Dimension>(
        &self,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.grid("GridCoordinates")?.write_coordinates(values)
    }

    /// Declares the main grid's coordinates, or opens them, to write in parts or by boxes. Collective.
    pub fn declare_coordinates<T: Value>(&self) -> Result<Writable<Array<'a>>> {
        self.grid("GridCoordinates")?.declare_coordinates::<T>()
    }

    /// Creates a solution over the whole zone, or opens it if it exists at this location. Collective.
    pub fn solution(&self, name: &str, location: Location) -> Result<Writable<Fields<'a>>> {
        self.whole_zone_fields(name, "FlowSolution_t", location)
    }

    /// Creates a solution on some of the zone's vertices or cells. Collective.
    pub fn add_solution_on<'v>(
        &self,
        name: &str,
        location: Location,
        points: impl Into<Points<'v>>,
    ) -> Result<Writable<Fields<'a>>> {
        self.fields_on(self.fields_draft(name, "FlowSolution_t", location), points.into())
    }

    /// Like [`solution`](Self::solution), for values that are no part of the flow. Collective.
    pub fn add_discrete_data(
        &self,
        name: &str,
        location: Location,
    ) -> Result<Writable<Fields<'a>>> {
        self.whole_zone_fields(name, "DiscreteData_t", location)
    }

    /// Creates a subregion. This is the place for values on the faces of an unstructured zone. Collective.
    pub fn add_subregion<'v>(
        &self,
        name: &str,
        location: Location,
        points: impl Into<Points<'v>>,
    ) -> Result<Writable<Fields<'a>>> {
        self.fields_on(
            self.subregion_draft(name, location, self.sizes.dimensions.cell),
            points.into(),
        )
    }

    /// Creates a subregion on the points of a boundary condition or an interface of this zone. Collective.
    pub fn add_subregion_of(&self, name: &str, region: &str) -> Result<Writable<Fields<'a>>> {
        let found = match self.boundary(region) {
            Ok(boundary) => boundary.location().map(|location| ("BCRegionName", location)),
            Err(error) => self
                .connection(region)
                .map_err(|_| error)
                .and_then(|connection| Ok(("GridConnectivityRegionName", connection.location()?))),
        };
        let draft = found.and_then(|(kind, location)| {
            Ok(self
                .subregion_draft(name, location, self.sizes.dimensions.cell.saturating_sub(1))?
                .with([Draft::text(kind, "Descriptor_t", region)]))
        });
        self.add(draft).and_then(Fields::new).map(Writable)
    }

    fn fields_on(&self, draft: Result<Draft>, points: Points<'_>) -> Result<Writable<Fields<'a>>> {
        let set = points.place(self, "Point", "", self.vertex_shape().len())?;
        let node = self.add(draft.map(|draft| draft.with([set.draft()])))?;
        set.fill(&node).and_then(|()| Fields::new(node)).map(Writable)
    }

    fn whole_zone_fields(
        &self,
        name: &str,
        label: &str,
        location: Location,
    ) -> Result<Writable<Fields<'a>>> {
        let draft =
            self.fields_draft(name, label, location).and_then(|draft| match self.find(name)? {
                Some(existing)
                    if Location::of(&existing)?.unwrap_or(Location::Vertex) != location =>
                {
                    Err(existing
                        .locate(error!(AlreadyExists, "exists already, and is not at {location}")))
                }
                _ => Ok(draft),
            });
        self.open_or_add(draft).and_then(Fields::new).map(Writable)
    }

    fn fields_draft(&self, name: &str, label: &str, location: Location) -> Result<Draft> {
        self.check_location(location)?;
        ensure!(
            self.sizes.at(location).is_some(),
            InvalidArgument,
            "cannot hold the solution {name:?} at {location}, since other readers would refuse the file; use a subregion"
        );
        Ok(Draft::group(name, label).with(location_draft(location)))
    }

    /// `at_vertices` is the region's dimension if the location does not tell.
    fn subregion_draft(&self, name: &str, location: Location, at_vertices: usize) -> Result<Draft> {
        self.check_location(location)?;
        let cell = self.sizes.dimensions.cell;
        let dimension = match location {
            Location::Vertex => at_vertices,
            Location::CellCenter => cell,
            Location::EdgeCenter => 1,
            Location::FaceCenter => 2,
            _ => cell.saturating_sub(1),
        };
        Ok(Draft::new(name, "ZoneSubRegion_t", Content::list(&[dimension as i32]))
            .with(location_draft(location)))
    }
}

impl Zone<'_> {
    pub(crate) fn check_location(&self, location: Location) -> Result<()> {
        let usable = match location {
            Location::FaceCenter => self.sizes.dimensions.cell >= 2,
            Location::EdgeCenter => true,
            _ => self.sizes.at(location).is_some(),
        };
        let kind =
            if self.kind() == ZoneKind::Structured { "a structured" } else { "an unstructured" };
        ensure!(
            usable,
            InvalidArgument,
            "is {kind} zone of dimension {}, which has no location {location}",
            self.sizes.dimensions.cell
        );
        Ok(())
    }
}
