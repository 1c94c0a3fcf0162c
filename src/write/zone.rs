//! A zone's grids, solutions and subregions.

use ndarray::{ArrayView, Dimension};

use super::points::Role;
use super::{Points, Writable};
use crate::error::{Result, error};
use crate::read::{Array, Fields, Zone};
use crate::sids::subregion::{self, Reference};
use crate::sids::{Caller, Label, Location, View, fields, grid};
use crate::tree::Draft;
use crate::values::Value;

impl<'a> Writable<Zone<'a>> {
    /// Creates a grid, or opens it. The main one is named `GridCoordinates`. Collective.
    pub fn grid(&self, name: &str) -> Result<Writable<Fields<'a>>> {
        self.open_or_add(Ok(grid::draft(name))).and_then(Fields::new).map(Writable::of)
    }

    /// Writes the main grid from this rank's vertices, with x, y and z along the last axis. Collective.
    pub fn write_coordinates<'b, T: Value, D: Dimension>(
        &self,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.grid(Label::GridCoordinates.usual_name())?.write_coordinates(values)
    }

    /// Declares the main grid's coordinates, or opens them, to write in parts or by boxes. Collective.
    pub fn declare_coordinates<T: Value>(&self) -> Result<Writable<Array<'a>>> {
        self.grid(Label::GridCoordinates.usual_name())?.declare_coordinates::<T>()
    }

    /// Creates a solution over the whole zone, or opens it if it exists at this location. Collective.
    pub fn solution(&self, name: &str, location: Location) -> Result<Writable<Fields<'a>>> {
        self.whole_zone_fields(name, Label::FlowSolution, location)
    }

    /// Creates a solution on some of the zone's vertices or cells. Collective.
    pub fn add_solution_on<'v>(
        &self,
        name: &str,
        location: Location,
        points: impl Into<Points<'v>>,
    ) -> Result<Writable<Fields<'a>>> {
        self.fields_on(points.into(), |points| {
            fields::draft(&self.sizes, name, Label::FlowSolution, location, Some(points))
        })
    }

    /// Like [`solution`](Self::solution), for values that are no part of the flow. Collective.
    pub fn add_discrete_data(
        &self,
        name: &str,
        location: Location,
    ) -> Result<Writable<Fields<'a>>> {
        self.whole_zone_fields(name, Label::DiscreteData, location)
    }

    /// Creates a subregion. This is the place for values on the faces of an unstructured zone. Collective.
    pub fn add_subregion<'v>(
        &self,
        name: &str,
        location: Location,
        points: impl Into<Points<'v>>,
    ) -> Result<Writable<Fields<'a>>> {
        let dimension =
            subregion::dimension_at(&self.sizes, location).unwrap_or(self.sizes.dimensions.cell);
        self.fields_on(points.into(), |points| {
            subregion::draft(&self.sizes, name, dimension as i64, location, points, Caller::Rust)
        })
    }

    /// Creates a subregion on the points of a boundary condition or an interface of this zone. Collective.
    pub fn add_subregion_of(&self, name: &str, region: &str) -> Result<Writable<Fields<'a>>> {
        let draft = self.find_region(region).and_then(|(reference, location)| {
            let of_surface = self.sizes.dimensions.cell.saturating_sub(1);
            let dimension = subregion::dimension_at(&self.sizes, location).unwrap_or(of_surface);
            subregion::draft(
                &self.sizes,
                name,
                dimension as i64,
                location,
                reference.draft(region),
                Caller::Rust,
            )
        });
        self.add(draft).and_then(Fields::new).map(Writable::of)
    }

    fn find_region(&self, name: &str) -> Result<(Reference, Location)> {
        let not_a_boundary = match self.boundary(name) {
            Ok(boundary) => return Ok((Reference::Boundary, boundary.location()?)),
            Err(error) => error,
        };
        let connection = self.connection(name).map_err(|_| not_a_boundary)?;
        Ok((Reference::Connection, connection.location()?))
    }

    fn fields_on(
        &self,
        points: Points<'_>,
        build: impl FnOnce(Draft) -> Result<Draft>,
    ) -> Result<Writable<Fields<'a>>> {
        let points = points.place(self, Role::Own, self.sizes.index_dimension())?;
        let group = self.add(build(points.draft()))?;
        points.write(&group)?;
        Fields::new(group).map(Writable::of)
    }

    fn whole_zone_fields(
        &self,
        name: &str,
        label: Label,
        location: Location,
    ) -> Result<Writable<Fields<'a>>> {
        let draft = || {
            let draft = fields::draft(&self.sizes, name, label, location, None)?;
            if let Some(existing) = self.find(name)?
                && Location::or_vertex(&existing)? != location
            {
                let cause = error!(AlreadyExists, "exists already, and is not at {location}");
                return Err(existing.locate(cause));
            }
            Ok(draft)
        };
        self.open_or_add(draft()).and_then(Fields::new).map(Writable::of)
    }
}
