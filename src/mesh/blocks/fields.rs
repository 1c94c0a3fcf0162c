//! Reads and writes the values of boxes.

use ndarray::{
    ArrayBase, ArrayViewD, ArrayViewMutD, Axis, IxDyn, RawData, ShapeBuilder, StrideShape,
};

use super::index_box::IndexBox;
use super::{Boxes, Subblock};
use crate::error::{Result, ensure};
use crate::mesh::agreement::{ItemKind, ValueCount, check_same_ranks};
use crate::mesh::local::LocalMesh;
use crate::mesh::structured::box_in_array;
use crate::mesh::zones::{arrays_in, declare_in, vectors_in};
use crate::plan::{Share, strides};
use crate::read::{Array, Base, Zone};
use crate::sids::{Location, View};
use crate::values::Value;
use crate::write::Writable;

/// Where a box's values lie in a slice of those of all boxes.
struct Window {
    axes: usize,
    /// The box that the slice has values for, and how many items come before it.
    covered: IndexBox,
    first: usize,
    width: usize,
}

impl Window {
    fn span(&self) -> std::ops::Range<usize> {
        self.first * self.width..(self.first + self.covered.len() as usize) * self.width
    }

    /// The shape and strides of the values, with the components last.
    fn shape(&self) -> StrideShape<IxDyn> {
        let sizes: Vec<u64> =
            self.covered.sizes()[..self.axes].iter().map(|&size| size as u64).collect();
        let steps: Vec<usize> =
            strides(&sizes).into_iter().map(|step| step as usize * self.width).chain([1]).collect();
        let shape: Vec<usize> =
            sizes.into_iter().map(|size| size as usize).chain([self.width]).collect();
        if self.covered.is_empty() {
            IxDyn(&shape).into()
        } else {
            IxDyn(&shape).strides(IxDyn(&steps))
        }
    }

    fn narrow<S: RawData>(
        &self,
        mut view: ArrayBase<S, IxDyn>,
        part: IndexBox,
    ) -> ArrayBase<S, IxDyn> {
        for axis in 0..self.axes {
            let start = self.covered.low[axis];
            let range = (part.low[axis] - start) as usize..(part.high[axis] - start) as usize;
            view.slice_axis_inplace(Axis(axis), range.into());
        }
        view
    }
}

/// The part of an array that holds a box of its zone.
fn share_of(
    array: &Array<'_>,
    subblock: &Subblock,
    kind: ItemKind,
    part: IndexBox,
) -> Result<Share> {
    let grid = subblock.grid;
    box_in_array(array, &grid.array_shape(kind), &part.ranges_in_zone(grid.axes))
        .map_err(|error| array.locate(error))
}

impl Boxes {
    /// Checks that the arrays, one for each zone, and a slice fit the boxes. Collective.
    fn agree_on_transfer(
        &self,
        verb: &str,
        arrays: &[Array<'_>],
        count: ValueCount,
    ) -> Result<usize> {
        let first = &arrays[0];
        let width = first.components();
        let zones = self.layout.zones.len();
        let check = |(zone, array): (usize, &Array<'_>)| {
            ensure!(
                arrays.len() == zones,
                InvalidArgument,
                "is in one zone, but the grid has {zones}; {verb} them all with `{verb}_zones`"
            );
            ensure!(
                array.components() == width,
                InvalidArgument,
                "has {} components, but the first zone's array has {width}",
                array.components()
            );
            share_of(array, &self.of_zone(zone), count.kind, IndexBox::default()).map(drop)
        };
        let checked = arrays
            .iter()
            .enumerate()
            .try_for_each(|each| check(each).map_err(|error| each.1.locate(error)));
        first.team().agree(&first.call("use a block to read or write"), checked)?;
        ValueCount { width: Some(width), ..count }.agree_on_width(first.team(), &first.call(verb))
    }

    /// Reads the part of each box that lies within its zone, given an array for each zone. Collective.
    pub(super) fn read_within_zones<T: Value>(
        &self,
        location: Location,
        arrays: &[Array<'_>],
        values: &mut [T],
    ) -> Result<()> {
        let kind = ItemKind::at(location);
        let width =
            self.agree_on_transfer("read", arrays, self.halo(location).count(values.len()))?;
        for (zone, array) in arrays.iter().enumerate() {
            let subblock = self.of_zone(zone);
            let items = subblock.items(kind);
            let window = Window {
                axes: subblock.grid.axes,
                covered: items.local,
                first: items.first,
                width,
            };
            let part = items.local.within(subblock.grid.at(kind));
            let view = ArrayViewMutD::from_shape(window.shape(), &mut values[window.span()]);
            let view = window.narrow(view.expect("the box has that many values"), part);
            array.read_into(share_of(array, &subblock, kind, part)?, view)?;
        }
        Ok(())
    }

    /// Reads the values of all local items that are in a zone, or are copies of such. Collective.
    pub fn read<T: Value>(&self, location: Location, arrays: &[Array<'_>]) -> Result<Vec<T>> {
        let halo = self.halo(location);
        self.layout.warn_of_lone_component(ItemKind::at(location), &arrays[0]);
        let first = &arrays[0];
        let width = first.components();
        let allocated = check_same_ranks(first.team(), &self.team)
            .and_then(|()| crate::values::zeroed((halo.len() * width) as u64));
        let mut values =
            first.team().agree_on_result(allocated.map_err(|error| first.locate(error)))?;
        self.read_within_zones(location, arrays, &mut values)?;
        halo.copy(width, &mut values);
        halo.motions.turn_any_vectors(width, &vectors_in(first, self.layout.axes), &mut values);
        Ok(values)
    }

    /// This rank's share of each zone's array, and the values that belong there. Collective.
    ///
    /// `values` may leave out the ghosts.
    pub fn owned_parts<'v, T: Value>(
        &self,
        location: Location,
        arrays: &[Array<'_>],
        values: &'v [T],
    ) -> Result<Vec<(Share, ArrayViewD<'v, T>)>> {
        let kind = ItemKind::at(location);
        let count = self.count_to_write(location, values.len());
        let local_count = count.items;
        let width = self.agree_on_transfer("write", arrays, count)?;
        let has_ghosts = values.len() == local_count * width;
        let mut first = 0;
        let part = |(zone, array): (usize, &Array<'_>)| {
            let subblock = self.of_zone(zone);
            let items = subblock.items(kind);
            let covered = if has_ghosts { items.local } else { items.owned };
            let window = Window { axes: subblock.grid.axes, covered, first, width };
            first += covered.len() as usize;
            let view = ArrayViewD::from_shape(window.shape(), &values[window.span()]);
            let view = window.narrow(view.expect("the box has that many values"), items.owned);
            Ok((share_of(array, &subblock, kind, items.owned)?, view))
        };
        arrays.iter().enumerate().map(part).collect()
    }

    /// Collective.
    pub fn read_zones<'a, T: Value>(
        &self,
        location: Location,
        base: &Base<'a>,
        array_of: impl Fn(&Zone<'a>) -> Result<Array<'a>>,
    ) -> Result<Vec<T>> {
        self.read(location, &arrays_in(base, self.zones(), array_of)?)
    }

    /// Collective.
    pub fn write_zones<T: Value>(
        &self,
        location: Location,
        base: &Writable<Base<'_>>,
        solution: &str,
        fields: &[&str],
        values: &[T],
    ) -> Result<()> {
        let declared = declare_in::<T>(
            base,
            self.zones(),
            solution,
            fields,
            self.count_to_write(location, values.len()),
        )?;
        self.write(location, &declared, values)
    }

    fn count_to_write(&self, location: Location, values: usize) -> ValueCount {
        ValueCount { owned: Some(self.owned_count(location)), ..self.halo(location).count(values) }
    }

    /// Writes the owned values to an array in each zone. Collective.
    pub(super) fn write<T: Value>(
        &self,
        location: Location,
        declared: &[Writable<Array<'_>>],
        values: &[T],
    ) -> Result<()> {
        let arrays: Vec<Array<'_>> = declared.iter().map(|array| (**array).clone()).collect();
        let parts = self.owned_parts(location, &arrays, values)?;
        declared
            .iter()
            .zip(parts)
            .try_for_each(|(array, (share, owned))| array.write_at(share, owned))
    }
}
