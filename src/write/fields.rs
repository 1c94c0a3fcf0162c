//! The arrays of a solution, a grid, or any other group of them.

use ndarray::{ArrayView, Dimension};

use super::Writable;
use crate::error::{Result, error};
use crate::plan::{Selection, Share, volume};
use crate::read::{Array, Fields, Handle};
use crate::sids::{Caller, Dimensions, View, fields, grid};
use crate::values::{DataType, Value};

/// An array is stored as the type that it is first declared or written with.
impl<'a> Writable<Fields<'a>> {
    /// Writes a whole array: each rank's values follow those of the lower ranks. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(flow: &Writable<Fields<'_>>, density: &[f64]) -> Result<()> {
    /// flow.write("Density", density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless the ranks together give one
    /// item for each point, [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the array was
    /// written before, and [`Conversion`](crate::ErrorKind::Conversion) if a value does not fit the
    /// stored type.
    pub fn write<'b, T: Value, D: Dimension>(
        &self,
        name: &str,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.write_many(&[name], values)
    }

    /// Writes several whole arrays in one call. The last axis of `values` runs over the names. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(flow: &Writable<Fields<'_>>) -> Result<()> {
    /// let velocity = ndarray::Array2::<f64>::zeros((1000, 3));
    /// flow.write_many(&["VelocityX", "VelocityY", "VelocityZ"], &velocity)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`write`](Self::write).
    pub fn write_many<'b, T: Value, D: Dimension>(
        &self,
        names: &[impl AsRef<str>],
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        let values = values.into().into_dyn();
        let shape = fields::shape(self.node())?;
        let expected = shape.as_deref().map(volume).transpose()?;
        let verb = format!("write {names:?} into");
        let (items, total) = self.place_items(&verb, &values, names.len(), expected)?;
        let shape = shape.unwrap_or(vec![total]);
        // A refused buffer must leave no unfilled array behind, or the commit would fail.
        let fits = Selection::range(&shape, items.clone())
            .and_then(|own| Array::check_buffer(values.shape(), &own, names.len()));
        let array = self.declared(&names, T::TYPE, fits.map(|()| shape))?;
        array.write_whole(items, values)
    }

    /// Writes this rank's share of an array, which is declared if it is new. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(flow: &Writable<Fields<'_>>, density: &[f64], first: u64) -> Result<()> {
    /// flow.write_at("Density", Share::Range(first..first + density.len() as u64), density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the share lies outside the array,
    /// or the buffer does not have its shape.
    pub fn write_at<'b, T: Value, D: Dimension>(
        &self,
        name: &str,
        share: Share,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.declare::<T>(name)?.write_at(share, values)
    }

    /// Declares an array, or opens it. Its size follows from the zone, location, rind and points. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(flow: &Writable<Fields<'_>>, density: &[f64]) -> Result<()> {
    /// // The file gets single precision.
    /// flow.declare::<f32>("Density")?.write(density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the group gives its arrays no
    /// size, or if other readers refuse arrays of `T` there.
    pub fn declare<T: Value>(&self, name: &str) -> Result<Writable<Array<'a>>> {
        self.declare_many::<T>(&[name])?;
        self.field(name).map(Writable::of)
    }

    /// Declares several arrays, or opens them, as the components of one. Collective.
    pub fn declare_many<T: Value>(&self, names: &[impl AsRef<str>]) -> Result<Writable<Array<'a>>> {
        let unsized_here = || {
            error!(
                InvalidArgument,
                "gives its arrays no size; use `write`, or `declare_values` with a shape"
            )
        };
        let shape = fields::shape(self.node()).and_then(|shape| shape.ok_or_else(unsized_here));
        self.declared(&names.iter().map(AsRef::as_ref).collect::<Vec<_>>(), T::TYPE, shape)
            .map(Writable::of)
    }

    /// Adds an array of one value. In boundary data, it holds for all points. Collective.
    pub fn add_scalar<T: Value>(&self, name: &str, value: T) -> Result<()> {
        self.annotate(fields::scalar_draft(self.node(), name, value))
    }

    /// States the ghost layers that the arrays will include: low, then high, for each index. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(flow: &Writable<Fields<'_>>) -> Result<()> {
    /// flow.add_rind(&[2, 2, 2, 2, 0, 0])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the group has arrays already, or
    /// for the wrong number of counts.
    pub fn add_rind(&self, layers: &[u64]) -> Result<()> {
        let layers: Vec<i64> =
            layers.iter().map(|&count| count.try_into().unwrap_or(i64::MAX)).collect();
        let is_in_time = fields::check_open_to_rind(self.node());
        self.annotate(
            is_in_time.and_then(|()| fields::rind_draft(self.node(), &layers, Caller::Rust)),
        )
    }

    /// For a grid, writes x, y and z from the last axis of `values`. Collective.
    pub fn write_coordinates<'b, T: Value, D: Dimension>(
        &self,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.write_many(self.coordinate_names()?, values)
    }

    /// For a grid, declares x, y and z, or opens them. Collective.
    pub fn declare_coordinates<T: Value>(&self) -> Result<Writable<Array<'a>>> {
        self.declare_many::<T>(self.coordinate_names()?)
    }

    fn coordinate_names(&self) -> Result<&'static [&'static str]> {
        Ok(&grid::CARTESIAN[..Dimensions::around(self.node())?.physical])
    }

    fn declared(
        &self,
        names: &[&str],
        data_type: DataType,
        shape: Result<Vec<u64>>,
    ) -> Result<Array<'a>> {
        let drafts = shape.and_then(|shape| {
            // An array that exists keeps its type, and the values are converted to that.
            let exists = |name: &&str| self.find(name).is_ok_and(|found| found.is_some());
            if !names.iter().all(exists) {
                fields::check_array_type(self.sids_label(), data_type, Caller::Rust)?;
            }
            Ok(names.iter().map(|name| fields::array_draft(name, data_type, &shape)).collect())
        });
        self.open_or_add_all(drafts.map_err(|error| self.locate(error)))?;
        self.select(names)
    }
}
