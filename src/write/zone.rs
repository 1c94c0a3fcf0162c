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
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>) -> Result<()> {
    /// // This rank's two vertices follow those of the lower ranks.
    /// zone.write_coordinates(&ndarray::array![[0.0, 0.0, 0.0], [1.0, 0.0, 0.0]])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless the ranks together give one
    /// item for each point, [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the array was
    /// written before, and [`Conversion`](crate::ErrorKind::Conversion) if a value does not fit the
    /// stored type.
    pub fn write_coordinates<'b, T: Value, D: Dimension>(
        &self,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.grid(Label::GridCoordinates.usual_name())?.write_coordinates(values)
    }

    /// Declares the main grid's coordinates, or opens them, to write in parts or by boxes. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>) -> Result<()> {
    /// let own_box = ndarray::Array4::<f64>::zeros((32, 33, 17, 3));
    /// zone.declare_coordinates::<f64>()?.write_at(Share::Box(vec![0..32, 0..33, 0..17]), &own_box)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless `T` is `f32` or `f64`.
    pub fn declare_coordinates<T: Value>(&self) -> Result<Writable<Array<'a>>> {
        self.grid(Label::GridCoordinates.usual_name())?.declare_coordinates::<T>()
    }

    /// Creates a solution over the whole zone, or opens it if it exists at this location. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>, density: &[f64]) -> Result<()> {
    /// zone.solution("Flow", Location::CellCenter)?.write("Density", density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name belongs to another kind of
    /// node or location, and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the location
    /// gives an array no size, as the faces of an unstructured zone do.
    pub fn solution(&self, name: &str, location: Location) -> Result<Writable<Fields<'a>>> {
        self.whole_zone_fields(name, Label::FlowSolution, location)
    }

    /// Creates a solution on some of the zone's points. Collective.
    ///
    /// One on faces or edges is written with a warning, since CGNS 4.5 cannot open such a file.
    pub fn add_solution_on<'v>(
        &self,
        name: &str,
        location: Location,
        points: impl Into<Points<'v>>,
    ) -> Result<Writable<Fields<'a>>> {
        let solution = self.fields_on(points.into(), |points| {
            fields::draft(&self.sizes, name, Label::FlowSolution, location, Some(points))
        })?;
        if self.team().is_root() {
            fields::warn_if_unreadable_elsewhere(&**solution);
        }
        Ok(solution)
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
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>, density: &[f64]) -> Result<()> {
    /// zone.add_subregion("Skin", Location::FaceCenter, 1001..=1400)?.write("Density", density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name, or
    /// if the zone has no such location.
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
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>, density: &[f64]) -> Result<()> {
    /// zone.add_subregion_of("WallValues", "Wall")?.write("Density", density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if the zone has no condition or interface named
    /// `region`.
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
