//! The arrays of a solution, a grid, or any other group of them.

use ndarray::{ArrayView, ArrayViewD, Dimension};

use super::Writable;
use crate::error::{Result, ensure, error};
use crate::plan::{Share, volume};
use crate::read::{Array, Fields};
use crate::sids::{Dimensions, View, fields};
use crate::tree::{Content, Draft};
use crate::values::{DataType, Value};

/// An array is stored as the type that it is first declared or written with. All are collective.
impl<'a> Writable<Fields<'a>> {
    /// Writes a whole array: each rank's values follow those of the lower ranks. Collective.
    pub fn write<'b, T: Value, D: Dimension>(
        &self,
        name: &str,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.write_many(&[name], values)
    }

    /// Writes several whole arrays in one call. The last axis of `values` runs over the names. Collective.
    pub fn write_many<'b, T: Value, D: Dimension>(
        &self,
        names: &[impl AsRef<str>],
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        let (names, values): (Vec<&str>, ArrayViewD<'_, T>) =
            (names.iter().map(AsRef::as_ref).collect(), values.into().into_dyn());
        let shape = fields::shape(&*self.0)?;
        let (items, total) = self.place_items(
            &format!("write {names:?} into"),
            &values,
            names.len(),
            shape.as_deref().map(volume).transpose()?,
        )?;
        self.declared(&names, T::TYPE, Ok(shape.unwrap_or(vec![total])))?.write_whole(items, values)
    }

    /// Writes this rank's share of an array, which is declared if it is new. Collective.
    pub fn write_at<'b, T: Value, D: Dimension>(
        &self,
        name: &str,
        share: Share,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.declare::<T>(name)?.write_at(share, values)
    }

    /// Declares an array, or opens it. Its size follows from the zone, location, rind and points. Collective.
    pub fn declare<T: Value>(&self, name: &str) -> Result<Writable<Array<'a>>> {
        self.declare_many::<T>(&[name])?;
        self.field(name).map(Writable)
    }

    /// Declares several arrays, or opens them, as the components of one. Collective.
    pub fn declare_many<T: Value>(&self, names: &[impl AsRef<str>]) -> Result<Writable<Array<'a>>> {
        let unsized_here = || {
            error!(
                InvalidArgument,
                "gives its arrays no size; use `write`, or `declare_values` with a shape"
            )
        };
        let shape = fields::shape(&*self.0).and_then(|shape| shape.ok_or_else(unsized_here));
        self.declared(&names.iter().map(AsRef::as_ref).collect::<Vec<_>>(), T::TYPE, shape)
            .map(Writable)
    }

    /// Adds an array of one value. In boundary data, it holds for all points. Collective.
    pub fn add_scalar<T: Value>(&self, name: &str, value: T) -> Result<()> {
        let draft = fields::shape(&*self.0).and_then(|shape| {
            let fits = self.label() == "BCData_t"
                || shape.is_none_or(|shape| shape.iter().all(|&size| size == 1));
            ensure!(fits, InvalidArgument, "needs a value of {name:?} for each of its points");
            Ok(Draft::array(name, Content::list(&[value])))
        });
        self.annotate(draft)
    }

    /// States the ghost layers that the arrays will include: low, then high, for each index. Collective.
    pub fn add_rind(&self, layers: &[u64]) -> Result<()> {
        let draft = self.rind().and_then(|none| {
            ensure!(
                self.names().is_empty(),
                InvalidArgument,
                "has arrays already; the rind must come first, since it sets their size"
            );
            ensure!(
                layers.len() == none.len() && layers.iter().all(|&count| count <= u16::MAX.into()),
                InvalidArgument,
                "needs {} rind counts below 65,536, but was given {layers:?}",
                none.len()
            );
            Ok(Draft::new(
                "Rind",
                "Rind_t",
                Content::list(&layers.iter().map(|&count| count as i32).collect::<Vec<_>>()),
            ))
        });
        self.annotate(draft)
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
        Ok(&fields::COORDINATE_SYSTEMS[0][..Dimensions::around(&*self.0)?.physical])
    }

    fn declared(
        &self,
        names: &[&str],
        data_type: DataType,
        shape: Result<Vec<u64>>,
    ) -> Result<Array<'a>> {
        let drafts = shape.and_then(|shape| {
            let (label, is_grid) = (self.label(), self.label().ends_with("Coordinates_t"));
            let allowed = data_type.is_real()
                || (!is_grid && matches!(data_type, DataType::I4 | DataType::I8))
                || (data_type.is_complex() && label == "FlowSolution_t")
                || (label == "UserDefinedData_t"
                    && !matches!(data_type, DataType::U4 | DataType::U8));
            let stored_otherwise =
                names.iter().all(|name| self.find(name).is_ok_and(|found| found.is_some()));
            ensure!(
                allowed || stored_otherwise,
                InvalidArgument,
                "cannot store {data_type} arrays, since other readers would refuse the file"
            );
            Ok(names
                .iter()
                .map(|name| Draft::array(name, Content::Declared(data_type, shape.clone())))
                .collect())
        });
        self.open_or_add_all(drafts.map_err(|error| self.locate(error)))?;
        self.select(names)
    }
}
