//! Reads and writes the values of a distribution.

use bytemuck::Pod;

use super::Distribution;
use super::agreement::{ValueCount, check_same_ranks};
use super::zones::{arrays_in, declare_in, read_across, vectors_in, write_across};
use crate::error::{Result, ensure};
use crate::read::{Array, Base, Fields, Zone};
use crate::sids::View;
use crate::values::Value;
use crate::write::Writable;

impl Distribution {
    /// Reads the values of all local items, ghosts included, from an array over the whole zone. Collective.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, zone: &parcgns::Zone<'_>) -> parcgns::Result<()> {
    /// let array = zone.solution("Flow")?.field("Density")?;
    /// let density: Vec<f64> = mesh.cell_distribution().read(&array)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the array does not have [`total`](Self::total) items, or its file is
    ///   open on other ranks than the mesh.
    /// - Any error of [`Array::read`].
    pub fn read<T: Value>(&self, array: &Array<'_>) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(self.len() * array.components());
        self.read_into(array, &mut values).map(|()| values)
    }

    /// Like [`read`](Self::read), into the caller's buffer. Collective.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, flow: &parcgns::Fields<'_>) -> parcgns::Result<()> {
    /// let mut density = vec![0.0f64; mesh.cells().len()];
    /// mesh.cell_distribution().read_into(&flow.field("Density")?, &mut density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of `read`, and `InvalidArgument` if `values` has the wrong length.
    pub fn read_into<T: Value>(&self, array: &Array<'_>, values: &mut [T]) -> Result<()> {
        self.read_arrays(std::slice::from_ref(array), values)
    }

    /// Reads the values of all local items, ghosts included, from one array in each zone. Collective.
    ///
    /// The zones are found in `base` by their names. A vertex on an interface takes its value from the
    /// first zone that has it. Fields such as `VelocityX`, `VelocityY` and `VelocityZ` that are selected
    /// together are a vector, which is rotated for the ghosts beyond a periodic boundary.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, base: &parcgns::Base<'_>) -> parcgns::Result<()> {
    /// let cells = mesh.cell_distribution();
    /// let density: Vec<f64> = cells.read_zones(base, |zone| zone.solution("Flow")?.field("Density"))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of [`read`](Self::read) and of `array_of`, and `NotFound` if the base lacks a zone.
    pub fn read_zones<'a, T: Value>(
        &self,
        base: &Base<'a>,
        array_of: impl Fn(&Zone<'a>) -> Result<Array<'a>>,
    ) -> Result<Vec<T>> {
        let arrays = arrays_in(base, &self.layout.zones, array_of)?;
        let mut values = bytemuck::zeroed_vec(self.len() * arrays[0].components());
        self.read_arrays(&arrays, &mut values).map(|()| values)
    }

    fn read_arrays<T: Value>(&self, arrays: &[Array<'_>], values: &mut [T]) -> Result<()> {
        let count = ValueCount { owned: None, ..self.count(values.len()) };
        let width = self.agree_on_transfer("read", arrays, count)?;
        let at_home = read_across(arrays[0].team(), &self.layout.zones, self.kind, arrays)?;
        self.spread(width, &at_home, values);
        self.halo.motions.turn_any_vectors(
            width,
            &vectors_in(&arrays[0], self.layout.axes),
            values,
        );
        Ok(())
    }

    /// Writes the values of the local items to a declared array. Collective.
    ///
    /// Only each owner's value is stored, so `values` may end before the ghosts.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, flow: &parcgns::Writable<parcgns::Fields<'_>>, density: &[f64]) -> parcgns::Result<()> {
    /// let array = flow.declare::<f32>("Density")?; // stored in single precision
    /// mesh.cell_distribution().write(&array, density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if `values` has the wrong length, the array does not have
    ///   [`total`](Self::total) items, or its file is open on other ranks than the mesh.
    /// - `Conversion` if the values cannot be converted to the array's type.
    /// - `Io` if writing fails.
    pub fn write<T: Value>(&self, array: &Writable<Array<'_>>, values: &[T]) -> Result<()> {
        let width = self.begin_write(array, values.len())?;
        let at_home = self.collect(width, values);
        write_across(
            array.team(),
            &self.layout.zones,
            self.kind,
            std::slice::from_ref(array),
            &at_home,
        )
    }

    /// Declares a field of a solution, and [writes](Self::write) it. Collective.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, zone: &parcgns::Writable<parcgns::Zone<'_>>, pressure: &[f64]) -> parcgns::Result<()> {
    /// let flow = zone.solution("Flow", parcgns::Location::Vertex)?;
    /// mesh.vertex_distribution().write_field(&flow, "Pressure", pressure)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of `write`, and `AlreadyExists` if the solution has a field of this name.
    pub fn write_field<T: Value>(
        &self,
        fields: &Writable<Fields<'_>>,
        name: &str,
        values: &[T],
    ) -> Result<()> {
        self.write(&fields.declare::<T>(name)?, values)
    }

    /// Writes fields into a solution of each zone, which is added unless it exists. Collective.
    ///
    /// `values` has one value of each field for each item, and may end before the ghosts. Fields such as
    /// `VelocityX`, `VelocityY` and `VelocityZ` that follow each other are a vector. It is rotated for
    /// the vertices on the far side of a periodic boundary.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, out: &parcgns::Writer, density: &[f64]) -> parcgns::Result<()> {
    /// let base = out.base("Base", 3, 3)?;
    /// mesh.save_base(&base)?;
    /// mesh.cell_distribution().write_zones(&base, "Flow", &["Density"], density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of [`write`](Self::write), and `NotFound` if the base lacks a zone.
    pub fn write_zones<T: Value>(
        &self,
        base: &Writable<Base<'_>>,
        solution: &str,
        fields: &[&str],
        values: &[T],
    ) -> Result<()> {
        let declared =
            declare_in::<T>(base, &self.layout.zones, solution, fields, self.count(values.len()))?;
        let arrays: Vec<Array<'_>> = declared.iter().map(|array| (**array).clone()).collect();
        let width = self.agree_on_transfer("write", &arrays, self.count(values.len()))?;
        let mut at_home = self.collect(width, values);
        if let Some(map) = &self.vertex_map {
            map.motions.turn_any_vectors(
                width,
                &vectors_in(&arrays[0], self.layout.axes),
                &mut at_home,
            );
        }
        write_across(base.team(), &self.layout.zones, self.kind, &declared, &at_home)
    }

    /// Checks that a slice of this length can be written to the array, and returns its components. Collective.
    pub(crate) fn begin_write(&self, array: &Array<'_>, values: usize) -> Result<usize> {
        self.agree_on_transfer("write", std::slice::from_ref(array), self.count(values))
    }

    fn count(&self, values: usize) -> ValueCount {
        ValueCount {
            kind: self.kind,
            items: self.len(),
            owned: Some(self.owned()),
            values,
            width: None,
        }
    }

    /// Checks that the arrays, one for each zone, and a slice fit the mesh. Collective.
    ///
    /// `verb` is "read" or "write". Returns the number of values of each item.
    fn agree_on_transfer(
        &self,
        verb: &str,
        arrays: &[Array<'_>],
        count: ValueCount,
    ) -> Result<usize> {
        let zones = &self.layout.zones;
        let first = &arrays[0];
        let width = first.components();
        self.layout.warn_of_lone_component(self.kind, first);
        let check = |(zone, array): (usize, &Array<'_>)| {
            let checked = || {
                ensure!(
                    arrays.len() == zones.len(),
                    InvalidArgument,
                    "is in one zone, but the mesh has {}; {verb} them all with `{verb}_zones`",
                    zones.len()
                );
                ensure!(
                    array.components() == width,
                    InvalidArgument,
                    "has {} components, but the first zone's array has {width}",
                    array.components()
                );
                zones[zone].check_array(self.kind, array)?;
                check_same_ranks(array.team(), &self.team)
            };
            checked().map_err(|error| array.locate(error))
        };
        let checked = arrays.iter().enumerate().try_for_each(check);
        first.team().agree(&first.call("use a mesh to read or write"), checked)?;
        ValueCount { width: Some(width), ..count }.agree_on_width(first.team(), &first.call(verb))
    }

    /// Fills the values of all local items from the ranks' even shares in file order. Collective.
    pub(super) fn spread<T: Pod>(&self, width: usize, in_file_order: &[T], values: &mut [T]) {
        let team = &self.team;
        let joined =
            self.vertex_map.as_ref().map(|map| map.homes.deliver(team, width, in_file_order));
        let owned = self.homes.fetch(team, width, joined.as_deref().unwrap_or(in_file_order));
        values[..owned.len()].copy_from_slice(&owned);
        self.halo.copy(width, values);
    }

    /// The reverse of `spread`: returns this rank's even share of the values, in file order. Collective.
    pub(crate) fn collect<T: Pod>(&self, width: usize, values: &[T]) -> Vec<T> {
        let at_home = self.homes.deliver(&self.team, width, &values[..self.owned() * width]);
        match &self.vertex_map {
            Some(map) => map.homes.fetch(&self.team, width, &at_home),
            None => at_home,
        }
    }
}
