//! One rank's box of a structured zone.

use std::ops::Range;

use ndarray::ArrayViewD;
use ndarray::{ArrayViewMutD, IxDyn, ShapeBuilder};

use super::Boundary;
use super::distribution::{Halo, agree_on_width};
use super::faces::{self, Point};
use crate::comm::Team;
use crate::error::{Result, ensure};
use crate::plan::{Share, Slab, even, holder, strides};
use crate::read::{Array, Zone};
use crate::sids::points::PointRange;
use crate::sids::{Label, Location, View, ZoneKind, fields};
use crate::values::Value;

/// One rank's box of a structured zone, with layers of ghost cells around it inside the zone.
///
/// Boxes count from 0. Local numbers, and values, run over the box with its ghosts: i fastest,
/// with an item's components side by side. Face `2 * axis` of a cell is its low one along that
/// axis, and the next its high one. A local number that is out of range may panic, as an index does.
pub struct Block {
    pub(crate) team: Team,
    pub(super) grid: Grid,
    cells: Layout,
    vertices: Layout,
    coordinates: Vec<f64>,
    physical_dimension: usize,
    boundaries: Vec<Boundary>,
    interfaces: Vec<Interface>,
}

/// The part of a one-to-one interface that lies on a rank's own cells, in the file's indices.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// The interface's name.
    pub name: String,
    /// The zone on the other side.
    pub donor: String,
    /// The vertices in this zone.
    pub range: PointRange,
    /// The same vertices in the donor, corner for corner.
    pub donor_range: PointRange,
    /// For each axis, the signed donor axis along which it runs, from 1.
    pub transform: Vec<i32>,
}

/// How a zone's cells are cut: into `parts` along each axis, a box a rank.
pub(super) struct Grid {
    pub cells: Vec<u64>,
    parts: Vec<usize>,
}

impl Grid {
    /// The cut with the smallest largest box, and of those the one with the least surface. It may leave ranks idle.
    fn choose(cells: &[u64], ranks: usize) -> Self {
        let size = |axis: usize| cells.get(axis).map_or(1, |&size| size as usize);
        let pairs = (1..=size(0).min(ranks))
            .flat_map(|i| (1..=size(1).min(ranks / i)).map(move |j| (i, j)));
        let cuts = pairs.map(|(i, j)| [i, j, size(2).min(ranks / i / j)]);
        let cost = |parts: &[usize; 3]| {
            let [a, b, c] = [0, 1, 2].map(|axis| size(axis).div_ceil(parts[axis]) as f64);
            let cut = |axis: usize, area: f64| area * (parts[axis] - 1).min(2) as f64;
            // A cell on a cut costs about twice as much as one inside.
            (
                a * b * c + cut(0, b * c) + cut(1, a * c) + cut(2, a * b),
                usize::MAX - parts.iter().product::<usize>(),
            )
        };
        let parts = cuts
            .min_by(|a, b| cost(a).partial_cmp(&cost(b)).unwrap_or(std::cmp::Ordering::Equal))
            .unwrap_or([1; 3]);
        Self { cells: cells.to_vec(), parts: parts[..cells.len()].to_vec() }
    }

    fn box_of(&self, mut rank: usize) -> Vec<Range<u64>> {
        let idle = rank >= self.parts.iter().product();
        let along = |(&cells, &parts): (&u64, &usize)| {
            let part = rank % parts;
            rank /= parts;
            if idle { 0..0 } else { even(cells, part, parts) }
        };
        self.cells.iter().zip(&self.parts).map(along).collect()
    }

    /// The owner of a cell, or of the vertex at its low corner. The last vertices go with the last cells.
    pub fn owner(&self, index: &[u64]) -> usize {
        let axes = self.cells.iter().zip(&self.parts).zip(index).rev();
        axes.fold(0, |rank, ((&cells, &parts), &at)| {
            rank * parts + holder(cells, parts, at.min(cells - 1))
        })
    }
}

/// The cells or the vertices of a block.
pub(super) struct Layout {
    shape: Vec<u64>,
    owned: Vec<Range<u64>>,
    local: Vec<Range<u64>>,
    halo: Halo,
}

fn sizes(ranges: &[Range<u64>]) -> Vec<u64> {
    ranges.iter().map(|range| range.end - range.start).collect()
}

impl Layout {
    fn new(
        team: &Team,
        grid: &Grid,
        shape: &[u64],
        owned: Vec<Range<u64>>,
        local: Vec<Range<u64>>,
    ) -> Self {
        let mut layout = Self { shape: shape.to_vec(), owned, local, halo: Halo::default() };
        let steps = strides(shape);
        let index_of = |id: u64| -> Vec<u64> {
            steps.iter().zip(shape).map(|(step, size)| id / step % size).collect()
        };
        let frame = Slab {
            start: layout.local.iter().map(|range| range.start).collect(),
            count: sizes(&layout.local),
        };
        let ids = frame.runs(shape).flatten().enumerate();
        let is_owned = |id: u64| {
            steps
                .iter()
                .zip(shape)
                .zip(&layout.owned)
                .all(|((step, size), own)| own.contains(&(id / step % size)))
        };
        let copies: Vec<_> = ids
            .filter(|&(_, id)| !is_owned(id))
            .map(|(position, id)| (position, grid.owner(&index_of(id)), id))
            .collect();
        layout.halo =
            Halo::new(team, copies.into_iter(), |id| layout.position(&index_of(id)).unwrap_or(0));
        layout
    }

    fn len(&self) -> usize {
        sizes(&self.local).iter().product::<u64>() as usize
    }

    /// The local number of the item with this index, if it is here.
    pub fn position(&self, index: &[u64]) -> Option<usize> {
        let mut axes = self.local.iter().zip(index).rev();
        axes.try_fold(0, |position, (range, at)| {
            range.contains(at).then(|| position * (range.end - range.start) + at - range.start)
        })
        .map(|position| position as usize)
    }

    fn index(&self, mut position: usize) -> Vec<u64> {
        let along = |range: &Range<u64>| {
            let (size, before) = ((range.end - range.start) as usize, position);
            position /= size;
            range.start + (before % size) as u64
        };
        self.local.iter().map(along).collect()
    }

    /// The shape and strides of values over the local box, with the components last.
    fn view_shape(&self, width: usize) -> ndarray::StrideShape<IxDyn> {
        let sizes = sizes(&self.local);
        let steps: Vec<usize> =
            strides(&sizes).into_iter().map(|step| step as usize * width).chain([1]).collect();
        let shape: Vec<usize> =
            sizes.into_iter().map(|size| size as usize).chain([width]).collect();
        if self.len() == 0 { IxDyn(&shape).into() } else { IxDyn(&shape).strides(IxDyn(&steps)) }
    }

    /// A box of the zone as one of an array, which may have rind.
    fn share(&self, array: &Array<'_>, ranges: &[Range<u64>]) -> Result<Share> {
        let group = if array.data_type().is_some() && array.is(Label::DataArray) {
            array.parent()
        } else {
            Some((**array).clone())
        };
        let rind = group.map_or(Ok(Vec::new()), |group| fields::rind(&group))?;
        let layers = |position: usize| rind.get(position).copied().unwrap_or(0);
        let expected: Vec<u64> = self
            .shape
            .iter()
            .enumerate()
            .map(|(axis, size)| size + layers(2 * axis) + layers(2 * axis + 1))
            .collect();
        ensure!(
            array.item_shape() == expected,
            InvalidArgument,
            "has the shape {:?}, but the block needs {expected:?}",
            array.item_shape()
        );
        Ok(Share::Box(
            ranges
                .iter()
                .enumerate()
                .map(|(axis, range)| range.start + layers(2 * axis)..range.end + layers(2 * axis))
                .collect(),
        ))
    }
}

impl Block {
    /// Loads a structured zone on the ranks of its file, or on this one if the handle is independent. Collective.
    pub fn load(zone: &Zone<'_>, ghost_layers: usize) -> Result<Self> {
        let (team, cells) = (zone.team(), zone.cell_shape());
        let usable = || {
            ensure!(
                zone.kind() == ZoneKind::Structured,
                InvalidArgument,
                "is unstructured, so it loads as a Mesh"
            );
            let sound = cells
                .iter()
                .zip(zone.vertex_shape())
                .all(|(&cells, &vertices)| cells > 0 && cells + 1 == vertices);
            ensure!(
                sound,
                InvalidNode,
                "has {cells:?} cells between {:?} vertices",
                zone.vertex_shape()
            );
            let coordinates = zone.coordinates()?;
            ensure!(
                (cells.len()..=3).contains(&coordinates.components()),
                InvalidNode,
                "has {} coordinates for {} indices",
                coordinates.components(),
                cells.len()
            );
            let grid = Grid::choose(cells, team.size());
            let layers = ghost_layers as u64;
            let owned = grid.box_of(team.rank());
            let widen = |(range, &size): (&Range<u64>, &u64)| {
                if range.is_empty() {
                    0..0
                } else {
                    range.start.saturating_sub(layers)..size.min(range.end.saturating_add(layers))
                }
            };
            let local: Vec<Range<u64>> = owned.iter().zip(cells).map(widen).collect();
            super::assemble::check_local_count(
                sizes(&local).iter().map(|size| size + 1).product(),
                "vertices",
            )?;
            Ok((coordinates, grid, owned, local))
        };
        let call = zone.call(&format!("load, with {ghost_layers} layers of ghosts, the block"));
        let (coordinates, grid, owned, local) =
            team.agree(&call, usable().map_err(|error| zone.locate(error)))?;
        let owned_vertices = owned
            .iter()
            .zip(cells)
            .map(|(range, &size)| range.start..range.end + u64::from(range.end == size))
            .collect();
        let local_vertices = local
            .iter()
            .map(|range| range.start..range.end + u64::from(!range.is_empty()))
            .collect();
        let mut block = Self {
            vertices: Layout::new(team, &grid, zone.vertex_shape(), owned_vertices, local_vertices),
            cells: Layout::new(team, &grid, cells, owned, local),
            team: team.without_file(),
            grid,
            coordinates: Vec::new(),
            physical_dimension: coordinates.components(),
            boundaries: Vec::new(),
            interfaces: Vec::new(),
        };
        block.coordinates = block.read(Location::Vertex, &coordinates)?;
        (block.boundaries, block.interfaces) =
            (block.load_boundaries(zone)?, team.agree_on_result(block.cut_interfaces(zone))?);
        Ok(block)
    }

    pub(super) fn layout(&self, location: Location) -> &Layout {
        if location == Location::Vertex { &self.vertices } else { &self.cells }
    }

    /// The vertices, at `Vertex`, or else the cells, that this rank owns. Empty on an idle rank.
    pub fn owned(&self, location: Location) -> &[Range<u64>] {
        &self.layout(location).owned
    }

    /// Those that it has, ghosts included.
    pub fn local(&self, location: Location) -> &[Range<u64>] {
        &self.layout(location).local
    }

    /// The number of those that it has.
    pub fn len(&self, location: Location) -> usize {
        self.layout(location).len()
    }

    /// The number in the whole zone.
    pub fn total(&self, location: Location) -> u64 {
        self.layout(location).shape.iter().product()
    }

    /// The number of coordinates of a vertex.
    pub fn physical_dimension(&self) -> usize {
        self.physical_dimension
    }

    /// The coordinates of all local vertices, vertex by vertex.
    pub fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    /// The same boundaries on every rank, each with this rank's part.
    pub fn boundaries(&self) -> &[Boundary] {
        &self.boundaries
    }

    /// The one-to-one interfaces that this rank's own cells have a face on.
    pub fn interfaces(&self) -> &[Interface] {
        &self.interfaces
    }

    /// Gives the ghosts the values that their owners have. Collective.
    pub fn update<T: Value>(&self, location: Location, values: &mut [T]) -> Result<()> {
        let (layout, call) =
            (self.layout(location), format!("update {} ghosts at {location}", T::TYPE));
        layout.halo.update(
            &self.team,
            agree_on_width(&self.team, &call, layout.len(), values.len(), None)?,
            values,
        );
        Ok(())
    }

    /// Reads an array over the whole zone into the local box, ghosts included. Collective.
    pub fn read<T: Value>(&self, location: Location, array: &Array<'_>) -> Result<Vec<T>> {
        let mut values = array.team().agree_on_result(crate::values::zeroed(
            (self.len(location) * array.components()) as u64,
        ))?;
        self.read_into(location, array, &mut values).map(|()| values)
    }

    /// Like [`read`](Self::read), into the caller's buffer. Collective.
    pub fn read_into<T: Value>(
        &self,
        location: Location,
        array: &Array<'_>,
        values: &mut [T],
    ) -> Result<()> {
        let (layout, share) =
            self.begin("be read from", location, array, values.len(), |layout| &layout.local)?;
        array
            .read_into(
                share,
                ArrayViewMutD::from_shape(layout.view_shape(array.components()), values)
                    .expect("the box has that many values"),
            )
            .map(drop)
    }

    /// Writes the owned part of the local box to a declared array without rind. Collective.
    pub fn write<T: Value>(
        &self,
        location: Location,
        array: &crate::write::Writable<Array<'_>>,
        values: &[T],
    ) -> Result<()> {
        let (share, owned) = self.owned_part(location, array, values)?;
        array.write_at(share, owned)
    }

    pub(crate) fn owned_part<'v, T: Value>(
        &self,
        location: Location,
        array: &Array<'_>,
        values: &'v [T],
    ) -> Result<(Share, ArrayViewD<'v, T>)> {
        let (layout, share) =
            self.begin("be written to", location, array, values.len(), |layout| &layout.owned)?;
        let mut view = ArrayViewD::from_shape(layout.view_shape(array.components()), values)
            .expect("the box has that many values");
        for (axis, (own, local)) in layout.owned.iter().zip(&layout.local).enumerate() {
            view.slice_axis_inplace(
                ndarray::Axis(axis),
                ((own.start - local.start) as usize..(own.end - local.start) as usize).into(),
            );
        }
        Ok((share, view))
    }

    fn begin(
        &self,
        verb: &str,
        location: Location,
        array: &Array<'_>,
        values: usize,
        ranges: fn(&Layout) -> &[Range<u64>],
    ) -> Result<(&Layout, Share)> {
        let layout = self.layout(location);
        let share = array.team().agree(
            &array.call("move a block's values of"),
            layout.share(array, ranges(layout)).map_err(|error| array.locate(error)),
        )?;
        agree_on_width(
            array.team(),
            &array.call(verb),
            layout.len(),
            values,
            Some(array.components()),
        )
        .map(|_| (layout, share))
    }

    /// The local numbers of a face's corners, in order around it.
    pub(super) fn face_corners(&self, cell: usize, face: usize) -> Vec<usize> {
        let (low, axes, axis) = (self.cells.index(cell), self.grid.cells.len(), face / 2);
        let around: &[[u64; 2]] =
            [&[[0, 0]][..], &[[0, 0], [1, 0]], &[[0, 0], [1, 0], [1, 1], [0, 1]]][axes - 1];
        let corner = |steps: &[u64; 2]| {
            let mut index = low.clone();
            index[axis] += face as u64 % 2;
            (1..axes).for_each(|turn| index[(axis + turn) % axes] += steps[turn - 1]);
            self.vertices.position(&index)
        };
        let mut corners: Vec<usize> = around.iter().filter_map(corner).collect();
        // In a right-handed zone, the normal then points out.
        if face.is_multiple_of(2) != (axes == 2 && axis == 1) {
            corners.reverse();
        }
        corners
    }

    fn face_points(&self, cell: usize, face: usize) -> Vec<Point> {
        self.face_corners(cell, face)
            .into_iter()
            .map(|vertex| faces::point(&self.coordinates, self.physical_dimension, vertex))
            .collect()
    }

    fn center(&self, cell: usize) -> Point {
        faces::mean(&[self.face_points(cell, 0), self.face_points(cell, 1)].concat())
    }

    /// A cell's volume, area or length.
    pub fn volume(&self, cell: usize) -> f64 {
        let axes = self.grid.cells.len();
        faces::volume(
            axes,
            self.center(cell),
            (0..2 * axes).map(|face| self.face_points(cell, face)),
        )
    }

    /// The normal of a cell's face, as long as the face is large. It points out if the zone is right-handed.
    pub fn face_normal(&self, cell: usize, face: usize) -> [f64; 3] {
        faces::normal(self.grid.cells.len(), self.center(cell), &self.face_points(cell, face))
    }

    /// The local numbers of this rank's own cells.
    pub fn owned_cells(&self) -> impl Iterator<Item = usize> + use<> {
        let start = self
            .cells
            .owned
            .iter()
            .zip(&self.cells.local)
            .map(|(own, local)| own.start - local.start)
            .collect();
        Slab { start, count: sizes(&self.cells.owned) }
            .runs(&sizes(&self.cells.local))
            .flatten()
            .map(|cell| cell as usize)
    }
}

impl std::fmt::Debug for Block {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Block")
            .field("owned", &self.cells.owned)
            .field("local", &self.cells.local)
            .finish_non_exhaustive()
    }
}
