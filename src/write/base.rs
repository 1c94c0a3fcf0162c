//! Bases: their zones, particle zones and families.

use ndarray::{ArrayView, Dimension};

use super::Writable;
use crate::error::{Result, error};
use crate::read::{Base, DataSet, Family, Fields, Particles, Zone};
use crate::sids::boundary::{self, BoundaryKind};
use crate::sids::{Caller, Label, View, ZoneKind, ZoneShape, family, particles};
use crate::values::Value;

impl<'a> Writable<Base<'a>> {
    /// Creates a structured zone with this many vertices along i, j and k. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(base: &Writable<Base<'_>>) -> Result<()> {
    /// let block = base.structured_zone("Block", &[65, 33, 17])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name, or
    /// unless there is a count of at least 2 for each cell dimension.
    pub fn structured_zone(&self, name: &str, vertices: &[u64]) -> Result<Writable<Zone<'a>>> {
        let cells = vertices.iter().map(|count| count.saturating_sub(1)).collect();
        self.add_zone(name, ZoneKind::Structured, vertices.to_vec(), cells)
    }

    /// Creates an unstructured zone. Collective.
    ///
    /// The counts are those of all ranks together. `cells` leaves out the faces on the boundary.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(base: &Writable<Base<'_>>) -> Result<()> {
    /// let wing = base.unstructured_zone("Wing", 27_000, 24_389)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name, or
    /// if there are no vertices.
    pub fn unstructured_zone(
        &self,
        name: &str,
        vertices: u64,
        cells: u64,
    ) -> Result<Writable<Zone<'a>>> {
        self.add_zone(name, ZoneKind::Unstructured, vec![vertices], vec![cells])
    }

    fn add_zone(
        &self,
        name: &str,
        kind: ZoneKind,
        vertices: Vec<u64>,
        cells: Vec<u64>,
    ) -> Result<Writable<Zone<'a>>> {
        let unsorted = vec![0; vertices.len()];
        let shape = ZoneShape { kind, dimensions: self.dimensions, vertices, cells };
        self.add(shape.draft(name, &unsorted, Caller::Rust)).and_then(Zone::new).map(Writable::of)
    }

    /// Creates a zone of this many particles. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(base: &Writable<Base<'_>>, xyz: &ndarray::Array2<f64>) -> Result<()> {
    /// base.add_particle_zone("Spray", 10_000)?.write_coordinates(xyz)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name.
    pub fn add_particle_zone(&self, name: &str, count: u64) -> Result<Writable<Particles<'a>>> {
        self.add(particles::draft(name, count, Caller::Rust))
            .and_then(Particles::new)
            .map(Writable::of)
    }

    /// Creates a family, with a boundary condition if `kind` is given. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(base: &Writable<Base<'_>>) -> Result<()> {
    /// base.add_family("Walls", Some(BoundaryKind::WallViscous))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name.
    pub fn add_family(
        &self,
        name: &str,
        kind: Option<BoundaryKind>,
    ) -> Result<Writable<Family<'a>>> {
        self.add(Ok(family::draft(name, kind))).and_then(Family::new).map(Writable::of)
    }
}

impl<'a> Writable<Family<'a>> {
    /// Creates a family within this one. Collective.
    pub fn add_family(
        &self,
        name: &str,
        kind: Option<BoundaryKind>,
    ) -> Result<Writable<Family<'a>>> {
        self.add(Ok(family::draft(name, kind))).and_then(Family::new).map(Writable::of)
    }

    /// Adds a data set to the family's boundary condition. Collective.
    pub fn add_data_set(&self, name: &str, kind: BoundaryKind) -> Result<Writable<DataSet<'a>>> {
        let added = match self.first(Label::FamilyBC) {
            Some(condition) => condition.add(Ok(boundary::data_set_draft(&condition, name, kind))),
            None => self.add(Err(error!(
                InvalidArgument,
                "has no boundary condition to add a data set to"
            ))),
        };
        added.and_then(DataSet::new).map(Writable::of)
    }
}

impl<'a> Writable<Particles<'a>> {
    /// Creates the node for the main coordinates, or opens it. Collective.
    pub fn grid(&self) -> Result<Writable<Fields<'a>>> {
        let main = particles::grid_draft(Label::ParticleCoordinates.usual_name());
        self.open_or_add(Ok(main)).and_then(Fields::new).map(Writable::of)
    }

    /// Writes this rank's particles, with x, y and z along the last axis. Collective.
    pub fn write_coordinates<'b, T: Value, D: Dimension>(
        &self,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.grid()?.write_coordinates(values)
    }

    /// Creates a solution, or opens it. Collective.
    pub fn solution(&self, name: &str) -> Result<Writable<Fields<'a>>> {
        self.open_or_add(Ok(particles::solution_draft(name)))
            .and_then(Fields::new)
            .map(Writable::of)
    }
}
