//! Fills declared arrays.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArrayView, ArrayViewD, Dimension};

use super::Writable;
use crate::error::{Result, ensure};
use crate::file::Write;
use crate::plan::{Selection, Share};
use crate::read::{Array, Node};
use crate::sids::View;
use crate::values::{Source, Value, ViewSource, check_castable, check_convertible};

/// Values are converted to the declared type. Buffers are shaped as [`Array`] says.
impl Writable<Array<'_>> {
    /// Writes the whole array: each rank's items follow those of the lower ranks. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(array: &Writable<Array<'_>>, density: &[f64]) -> Result<()> {
    /// array.write(density)?;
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
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        let values = values.into().into_dyn();
        let (items, _) = self.place_items("write", &values, self.components(), Some(self.len()))?;
        self.handle.write_whole(items, values)
    }

    /// Like [`write`](Self::write), and keeps the values until they are written. Collective.
    ///
    /// With `async=on` that saves their copy, if they have the stored type and one component.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(array: &Writable<Array<'_>>, density: Vec<f64>) -> Result<()> {
    /// array.write_owned(density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`write`](Self::write).
    pub fn write_owned<T: Value>(&self, values: Vec<T>) -> Result<()> {
        let values = Arc::new(values);
        self.open_file.handing_over(values.clone(), || self.write(&values[..]))
    }

    /// Like [`write_at`](Self::write_at), and keeps the values as [`write_owned`](Self::write_owned) does. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(array: &Writable<Array<'_>>, density: Vec<f64>) -> Result<()> {
    /// array.write_owned_at(Share::Even, density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`write_at`](Self::write_at).
    pub fn write_owned_at<T: Value>(&self, share: Share, values: Vec<T>) -> Result<()> {
        let values = Arc::new(values);
        self.open_file.handing_over(values.clone(), || self.write_at(share, &values[..]))
    }

    /// Writes this rank's share. An array may be filled by any number of these calls. Collective.
    ///
    /// In an array that has values already, those outside the ranks' shares are kept.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(array: &Writable<Array<'_>>, density: &[f64], first: u64) -> Result<()> {
    /// array.write_at(Share::Range(first..first + density.len() as u64), density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the share lies outside the array
    /// or the buffer does not have its shape, and [`Conversion`](crate::ErrorKind::Conversion) if a
    /// value does not fit the stored type.
    pub fn write_at<'b, T: Value, D: Dimension>(
        &self,
        share: Share,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        let items = self.begin("write", Ok(&share))?;
        self.handle
            .store(&items, self.split(values.into().into_dyn(), &items, ArrayViewD::split_at))
    }

    /// Like [`write_at`](Self::write_at), from a GPU's memory. Collective.
    pub fn write_from_device<T: Value>(
        &self,
        share: Share,
        values: &crate::device::DeviceBuffer<T>,
    ) -> Result<()> {
        let items = self.begin("write", Ok(&share))?;
        self.handle.store_sources(&items, self.device_windows(values, &items))
    }

    /// Like [`write_at`](Self::write_at), with a buffer for each separately stored array. Collective.
    pub fn write_each_at<'b, T: Value, D: Dimension>(
        &self,
        share: Share,
        buffers: impl IntoIterator<Item = impl Into<ArrayView<'b, T, D>>>,
    ) -> Result<()> {
        let items = self.begin("write", Ok(&share))?;
        self.handle.store(
            &items,
            self.each_in_file_order(
                buffers.into_iter().map(|buffer| buffer.into().into_dyn()),
                &items,
            ),
        )
    }
}

impl Node<'_> {
    /// This rank's items among those of all ranks, and their total. Collective.
    pub(super) fn place_items<T>(
        &self,
        verb: &str,
        values: &ArrayViewD<'_, T>,
        components: usize,
        expected: Option<u64>,
    ) -> Result<(Range<u64>, u64)> {
        let count = || {
            ensure!(
                values.len().is_multiple_of(components),
                InvalidArgument,
                "was given the shape {:?} for items of {components} values",
                values.shape()
            );
            Ok([(values.len() / components.max(1)) as u64])
        };
        let ([start], [total]) = self.add_up(verb, count())?;
        let place = || {
            let needed = expected.unwrap_or(total);
            ensure!(
                total == needed,
                InvalidArgument,
                "needs {needed} items, but the ranks together tried to {verb} it with {total}"
            );
            Ok((start..start + count()?[0], total))
        };
        place().map_err(|error| self.locate(error))
    }
}

impl Array<'_> {
    /// Ends a call that gives an array all its values at once, which only a fresh one may get.
    pub(super) fn write_whole<T: Value>(
        &self,
        items: Range<u64>,
        values: ArrayViewD<'_, T>,
    ) -> Result<()> {
        let items = Selection::range(self.item_shape(), items)?;
        let fresh = self.columns.iter().try_for_each(|column| {
            self.open_file
                .check_fresh(column.node)
                .map_err(|error| self.open_file.locate(column.node, error))
        });
        self.store(&items, fresh.and_then(|()| self.split(values, &items, ArrayViewD::split_at)))
    }

    fn store<T: Value>(
        &self,
        items: &Selection,
        buffers: Result<Vec<ArrayViewD<'_, T>>>,
    ) -> Result<()> {
        self.store_sources(
            items,
            buffers.map(|buffers| buffers.into_iter().map(ViewSource).collect()),
        )
    }

    fn store_sources(
        &self,
        items: &Selection,
        mut sources: Result<Vec<impl Source>>,
    ) -> Result<()> {
        if self.columns.iter().any(|column| self.open_file.has_values_already(column.node)) {
            self.prepare_overwrite(
                items,
                sources.as_ref().map_err(|error| self.locate(error.clone())),
            )?;
        }
        let writes =
            sources.as_mut().map_err(|error| self.locate(error.clone())).and_then(|sources| {
                let parts = self.columns.iter().zip(sources).map(|(column, source)| {
                    (column.node, self.stored_part(column, items), source as &mut dyn Source)
                });
                parts
                    .map(|(node, selection, source)| self.planned(node, selection, source))
                    .collect()
            });
        self.open_file.write(self.mode, writes)
    }

    /// A call that is refused must leave the old values where they are, so it is checked first.
    fn prepare_overwrite(
        &self,
        items: &Selection,
        sources: Result<&Vec<impl Source>>,
    ) -> Result<()> {
        let selections = sources.and_then(|sources| {
            let check = |(column, source): (_, &dyn Source)| {
                let selection = self.stored_part(column, items)?;
                let stored =
                    self.open_file.tree().data_type(column.node).unwrap_or(source.data_type());
                check_convertible(source.data_type(), stored).map(|()| (column.node, selection))
            };
            let parts = self.columns.iter().zip(sources.iter().map(|source| source as &dyn Source));
            parts.map(check).collect::<Result<Vec<_>>>().map_err(|error| self.locate(error))
        });
        for (node, selection) in self.team().agree_on_result(selections)? {
            self.open_file.prepare_overwrite(self.mode, node, &selection)?;
        }
        Ok(())
    }
}

impl Node<'_> {
    /// Checks one array's part in a write. Local.
    pub(crate) fn planned<'s>(
        &self,
        node: crate::tree::NodeId,
        selection: Result<Selection>,
        source: &'s mut dyn Source,
    ) -> Result<Write<'s>> {
        let stored = self.open_file.tree().data_type(node).unwrap_or(source.data_type());
        self.planned_with_casts(
            node,
            check_convertible(source.data_type(), stored).and(selection),
            source,
        )
    }

    /// Like [`planned`](Self::planned), but reals may be cut to integers.
    pub(crate) fn planned_with_casts<'s>(
        &self,
        node: crate::tree::NodeId,
        selection: Result<Selection>,
        source: &'s mut dyn Source,
    ) -> Result<Write<'s>> {
        let stored = self.open_file.tree().data_type(node).unwrap_or(source.data_type());
        let checked = self
            .open_file
            .check_writable(node)
            .and_then(|()| check_castable(source.data_type(), stored))
            .and(selection);
        Ok(Write {
            node,
            selection: checked.map_err(|error| self.open_file.locate(node, error))?,
            source,
        })
    }
}
