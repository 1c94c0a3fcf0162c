//! One rank's box of a structured zone.

use std::ops::Range;

use ndarray::ArrayViewD;
use ndarray::{ArrayViewMutD, IxDyn, ShapeBuilder};

use super::Boundary;
use super::agreement::{ItemKind, ValueCount, check_local_count};
use super::distribution::{Ghost, Halo};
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
/// Indices count from 0. Local numbers and slices of values cover the box with its ghosts. In them
/// i runs fastest, and the components of a cell or vertex lie side by side. Along each axis, a
/// cell's low face has the number `2 * axis`, and its high face `2 * axis + 1`. A local number that
/// is out of range may panic, as an index does.
///
/// ```no_run
/// # fn example(zone: &parcgns::Zone<'_>) -> parcgns::Result<()> {
/// # use parcgns::{Location, mesh::Block};
/// let block = Block::load(zone, 2)?;
/// let own = block.owned(Location::CellCenter);
/// println!("this rank owns the cells with i in {:?}", own[0]);
/// # Ok(()) }
/// ```
pub struct Block {
    pub(crate) team: Team,
    pub(super) decomposition: Decomposition,
    cells: LocalBox,
    vertices: LocalBox,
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

/// How a zone's cells are cut into one box for each rank. There are `parts` boxes along each axis.
pub(super) struct Decomposition {
    pub cells: Vec<u64>,
    parts: Vec<usize>,
}

impl Decomposition {
    /// Chooses the cut whose largest box costs least, counting its cells and its surface. It may leave ranks idle.
    fn choose(cells: &[u64], ranks: usize) -> Self {
        let size = |axis: usize| cells.get(axis).map_or(1, |&size| size as usize);
        let pairs = (1..=size(0).min(ranks))
            .flat_map(|i| (1..=size(1).min(ranks / i)).map(move |j| (i, j)));
        let cuts = pairs.map(|(i, j)| [i, j, size(2).min(ranks / i / j)]);
        let cost = |parts: &[usize; 3]| {
            let [ni, nj, nk] = [0, 1, 2].map(|axis| size(axis).div_ceil(parts[axis]) as f64);
            let on_cuts = |axis: usize, area: f64| area * (parts[axis] - 1).min(2) as f64;
            // A cell on a cut costs about twice as much as one inside.
            let work =
                ni * nj * nk + on_cuts(0, nj * nk) + on_cuts(1, ni * nk) + on_cuts(2, ni * nj);
            let idle_ranks = ranks - parts.iter().product::<usize>();
            (work, idle_ranks)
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

/// The cells or the vertices that one rank has of a structured zone.
pub(super) struct LocalBox {
    /// The size of the whole zone along each axis.
    shape: Vec<u64>,
    owned: Vec<Range<u64>>,
    /// The owned box with the ghosts around it.
    local: Vec<Range<u64>>,
    halo: Halo,
}

fn sizes(ranges: &[Range<u64>]) -> Vec<u64> {
    ranges.iter().map(|range| range.end - range.start).collect()
}

impl LocalBox {
    fn new(
        team: &Team,
        decomposition: &Decomposition,
        shape: &[u64],
        owned: Vec<Range<u64>>,
        local: Vec<Range<u64>>,
    ) -> Self {
        let mut local_box = Self { shape: shape.to_vec(), owned, local, halo: Halo::default() };
        let steps = strides(shape);
        let index_of = |id: u64| -> Vec<u64> {
            steps.iter().zip(shape).map(|(step, size)| id / step % size).collect()
        };
        let frame = Slab {
            start: local_box.local.iter().map(|range| range.start).collect(),
            count: sizes(&local_box.local),
        };
        let ids = frame.runs(shape).flatten().enumerate();
        let is_owned = |id: u64| {
            (0..shape.len())
                .all(|axis| local_box.owned[axis].contains(&(id / steps[axis] % shape[axis])))
        };
        let ghosts: Vec<Ghost> = ids
            .filter(|&(_, id)| !is_owned(id))
            .map(|(local_number, id)| Ghost {
                local_number,
                owner: decomposition.owner(&index_of(id)),
                id,
            })
            .collect();
        let local_number_of = |id: u64| local_box.position(&index_of(id)).unwrap_or(0);
        local_box.halo = Halo::new(team, ghosts.into_iter(), local_number_of);
        local_box
    }

    fn len(&self) -> usize {
        sizes(&self.local).iter().product::<u64>() as usize
    }

    /// The local number of the item with this index, if it is here.
    pub fn position(&self, index: &[u64]) -> Option<usize> {
        let mut position = 0;
        for (range, at) in self.local.iter().zip(index).rev() {
            if !range.contains(at) {
                return None;
            }
            position = position * (range.end - range.start) + at - range.start;
        }
        Some(position as usize)
    }

    fn index(&self, mut position: usize) -> Vec<u64> {
        let along = |range: &Range<u64>| {
            let size = (range.end - range.start) as usize;
            let offset = position % size;
            position /= size;
            range.start + offset as u64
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

    /// The part of an array that holds a box of the zone. It is shifted if the array has rind layers.
    fn share(&self, array: &Array<'_>, ranges: &[Range<u64>]) -> Result<Share> {
        let group = if array.data_type().is_some() && array.is(Label::DataArray) {
            array.parent()
        } else {
            Some((**array).clone())
        };
        let rind = group.map_or(Ok(Vec::new()), |group| fields::rind(&group))?;
        let layers = |position: usize| rind.get(position).copied().unwrap_or(0);
        let with_rind =
            |(axis, size): (usize, &u64)| size + layers(2 * axis) + layers(2 * axis + 1);
        let expected: Vec<u64> = self.shape.iter().enumerate().map(with_rind).collect();
        ensure!(
            array.item_shape() == expected,
            InvalidArgument,
            "has the shape {:?}, but the block needs {expected:?}",
            array.item_shape()
        );
        let shifted = |(axis, range): (usize, &Range<u64>)| {
            range.start + layers(2 * axis)..range.end + layers(2 * axis)
        };
        Ok(Share::Box(ranges.iter().enumerate().map(shifted).collect()))
    }
}

/// Checks that a zone can be loaded as a block, and returns its coordinates.
fn check_zone<'z>(zone: &Zone<'z>) -> Result<Array<'z>> {
    ensure!(
        zone.kind() == ZoneKind::Structured,
        InvalidArgument,
        "is unstructured, but a Block needs a structured zone; load it as a Mesh"
    );
    let cells = zone.cell_shape();
    let vertices = zone.vertex_shape();
    ensure!(
        cells.iter().zip(vertices).all(|(&cells, &vertices)| cells > 0 && cells + 1 == vertices),
        InvalidNode,
        "has {cells:?} cells and {vertices:?} vertices, but each axis needs at least one cell, and one more vertex than cells"
    );
    let coordinates = zone.coordinates()?;
    let axes = cells.len();
    ensure!(
        (axes..=3).contains(&coordinates.components()),
        InvalidNode,
        "has {} coordinates, but with {axes} indices it needs {axes} to 3",
        coordinates.components()
    );
    Ok(coordinates)
}

/// Widens a box of cells by some layers, as far as the zone reaches. An empty box stays empty.
fn with_ghosts(owned: &[Range<u64>], zone_shape: &[u64], layers: u64) -> Vec<Range<u64>> {
    let widen = |(range, &size): (&Range<u64>, &u64)| {
        if range.is_empty() {
            0..0
        } else {
            range.start.saturating_sub(layers)..size.min(range.end.saturating_add(layers))
        }
    };
    owned.iter().zip(zone_shape).map(widen).collect()
}

/// The box of all corners of a box of cells.
pub(super) fn corners_of(cells: &[Range<u64>]) -> Vec<Range<u64>> {
    cells.iter().map(|range| range.start..range.end + u64::from(!range.is_empty())).collect()
}

impl Block {
    /// Loads a structured zone, with this many layers of ghost cells around each box. Collective.
    ///
    /// The zone is cut among the ranks that opened the file. If `zone` is an independent handle,
    /// this rank gets all of it.
    ///
    /// ```no_run
    /// # fn example(file: &parcgns::Reader) -> parcgns::Result<()> {
    /// let block = parcgns::mesh::Block::load(&file.zone("Base/Duct")?, 1)?;
    /// let xyz = block.coordinates();
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the zone is unstructured.
    /// - `InvalidNode` if its sizes, coordinates, boundary conditions or interfaces do not fit together.
    /// - `Limit` if a rank would get 2^32 or more vertices, or has too little memory.
    /// - `Mismatch` if the ranks ask for different zones or numbers of layers.
    /// - Any error of [`Array::read`].
    pub fn load(zone: &Zone<'_>, ghost_layers: usize) -> Result<Self> {
        let team = zone.team();
        let cells = zone.cell_shape();
        let check = || {
            let coordinates = check_zone(zone)?;
            let decomposition = Decomposition::choose(cells, team.size());
            let local = with_ghosts(&decomposition.box_of(team.rank()), cells, ghost_layers as u64);
            check_local_count(sizes(&local).iter().map(|size| size + 1).product(), "vertices")?;
            Ok((coordinates, decomposition, local))
        };
        let call = zone.call(&format!("load, with {ghost_layers} ghost layers, the block"));
        let (coordinates, decomposition, local) =
            team.agree(&call, check().map_err(|error| zone.locate(error)))?;
        let owned = decomposition.box_of(team.rank());
        // A rank owns the low corners of its cells, and the last vertices if it has the last cells.
        let with_last = |(range, &size): (&Range<u64>, &u64)| {
            range.start..range.end + u64::from(range.end == size)
        };
        let owned_vertices = owned.iter().zip(cells).map(with_last).collect();
        let mut block = Self {
            vertices: LocalBox::new(
                team,
                &decomposition,
                zone.vertex_shape(),
                owned_vertices,
                corners_of(&local),
            ),
            cells: LocalBox::new(team, &decomposition, cells, owned, local),
            team: team.without_file(),
            decomposition,
            coordinates: Vec::new(),
            physical_dimension: coordinates.components(),
            boundaries: Vec::new(),
            interfaces: Vec::new(),
        };
        block.coordinates = block.read(Location::Vertex, &coordinates)?;
        block.boundaries = block.load_boundaries(zone)?;
        block.interfaces = team.agree_on_result(block.cut_interfaces(zone))?;
        Ok(block)
    }

    pub(super) fn local_box(&self, location: Location) -> &LocalBox {
        if location == Location::Vertex { &self.vertices } else { &self.cells }
    }

    /// The box that this rank owns, as a range along each axis. It is empty on an idle rank.
    ///
    /// Here and in the other methods, `Location::Vertex` means vertices, and any other location cells.
    pub fn owned(&self, location: Location) -> &[Range<u64>] {
        &self.local_box(location).owned
    }

    /// The box of cells or vertices that this rank has, ghosts included.
    pub fn local(&self, location: Location) -> &[Range<u64>] {
        &self.local_box(location).local
    }

    /// The number of cells or vertices that this rank has, ghosts included.
    pub fn len(&self, location: Location) -> usize {
        self.local_box(location).len()
    }

    /// The number of cells or vertices in the whole zone.
    pub fn total(&self, location: Location) -> u64 {
        self.local_box(location).shape.iter().product()
    }

    /// The number of coordinates of a vertex.
    pub fn physical_dimension(&self) -> usize {
        self.physical_dimension
    }

    /// The coordinates of all local vertices, vertex by vertex.
    pub fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    /// The boundaries. Every rank has the same list, but only its own part of each boundary.
    pub fn boundaries(&self) -> &[Boundary] {
        &self.boundaries
    }

    /// The one-to-one interfaces that this rank's own cells have a face on.
    pub fn interfaces(&self) -> &[Interface] {
        &self.interfaces
    }

    /// Overwrites the values of the ghosts with those that their owners have. Collective.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block) -> parcgns::Result<()> {
    /// # use parcgns::Location;
    /// let mut velocity = vec![0.0f64; 3 * block.len(Location::CellCenter)];
    /// block.update(Location::CellCenter, &mut velocity)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the length of `values` is not a multiple of [`len`](Self::len).
    /// - `Mismatch` if the ranks give different locations, types or numbers of components.
    pub fn update<T: Value>(&self, location: Location, values: &mut [T]) -> Result<()> {
        let call = format!("update the ghosts' {} values at {location} in a block", T::TYPE);
        let count = ValueCount {
            kind: ItemKind::at(location),
            items: self.len(location),
            values: values.len(),
            width: None,
        };
        let width = count.agree_on_width(&self.team, &call)?;
        self.local_box(location).halo.update(&self.team, width, values);
        Ok(())
    }

    /// Reads an array over the whole zone into the local box, ghosts included. Collective.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block, zone: &parcgns::Zone<'_>) -> parcgns::Result<()> {
    /// let array = zone.solution("Flow")?.field("Density")?;
    /// let density: Vec<f64> = block.read(parcgns::Location::CellCenter, &array)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the array does not have the zone's shape at this location.
    /// - Any error of [`Array::read`].
    pub fn read<T: Value>(&self, location: Location, array: &Array<'_>) -> Result<Vec<T>> {
        let len = self.len(location) * array.components();
        let mut values = array.team().agree_on_result(crate::values::zeroed(len as u64))?;
        self.read_into(location, array, &mut values).map(|()| values)
    }

    /// Like [`read`](Self::read), into the caller's buffer. Collective.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block, flow: &parcgns::Fields<'_>) -> parcgns::Result<()> {
    /// # use parcgns::Location;
    /// let mut density = vec![0.0f64; block.len(Location::CellCenter)];
    /// block.read_into(Location::CellCenter, &flow.field("Density")?, &mut density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of `read`, and `InvalidArgument` if `values` has the wrong length.
    pub fn read_into<T: Value>(
        &self,
        location: Location,
        array: &Array<'_>,
        values: &mut [T],
    ) -> Result<()> {
        let local_box = self.local_box(location);
        let share = self.begin("read", location, array, values.len(), &local_box.local)?;
        let view = ArrayViewMutD::from_shape(local_box.view_shape(array.components()), values);
        array.read_into(share, view.expect("the box has that many values"))?;
        Ok(())
    }

    /// Writes the owned part of the local box to a declared array without rind. Collective.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block, flow: &parcgns::Writable<parcgns::Fields<'_>>, density: &[f64]) -> parcgns::Result<()> {
    /// let array = flow.declare::<f64>("Density")?;
    /// block.write(parcgns::Location::CellCenter, &array, density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if `values` does not cover the local box with its ghosts, or the array
    ///   does not have the zone's shape at this location.
    /// - `Conversion` if the values cannot be converted to the array's type.
    /// - `Io` if writing fails.
    pub fn write<T: Value>(
        &self,
        location: Location,
        array: &crate::write::Writable<Array<'_>>,
        values: &[T],
    ) -> Result<()> {
        let (share, owned) = self.owned_part(location, array, values)?;
        array.write_at(share, owned)
    }

    /// This rank's share of the array, and the values that belong there. Collective.
    pub(crate) fn owned_part<'v, T: Value>(
        &self,
        location: Location,
        array: &Array<'_>,
        values: &'v [T],
    ) -> Result<(Share, ArrayViewD<'v, T>)> {
        let local_box = self.local_box(location);
        let share = self.begin("write", location, array, values.len(), &local_box.owned)?;
        let mut view = ArrayViewD::from_shape(local_box.view_shape(array.components()), values)
            .expect("the box has that many values");
        for (axis, (own, local)) in local_box.owned.iter().zip(&local_box.local).enumerate() {
            let in_local_box = (own.start - local.start) as usize..(own.end - local.start) as usize;
            view.slice_axis_inplace(ndarray::Axis(axis), in_local_box.into());
        }
        Ok((share, view))
    }

    /// Checks that the array and a slice of this length fit the block. Collective.
    ///
    /// Returns the share of the array that holds `ranges`.
    fn begin(
        &self,
        verb: &str,
        location: Location,
        array: &Array<'_>,
        values: usize,
        ranges: &[Range<u64>],
    ) -> Result<Share> {
        let share =
            self.local_box(location).share(array, ranges).map_err(|error| array.locate(error));
        let share = array.team().agree(&array.call("use a block to read or write"), share)?;
        let count = ValueCount {
            kind: ItemKind::at(location),
            items: self.len(location),
            values,
            width: Some(array.components()),
        };
        count.agree_on_width(array.team(), &array.call(verb))?;
        Ok(share)
    }

    /// The local numbers of a face's corners, in order around it.
    pub(super) fn face_corners(&self, cell: usize, face: usize) -> Vec<usize> {
        let low = self.cells.index(cell);
        let axes = self.decomposition.cells.len();
        let axis = face / 2;
        // Each corner, as steps along the axes that follow the face's own.
        let around: &[[u64; 2]] = match axes {
            1 => &[[0, 0]],
            2 => &[[0, 0], [1, 0]],
            _ => &[[0, 0], [1, 0], [1, 1], [0, 1]],
        };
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
        let axes = self.decomposition.cells.len();
        faces::volume(
            axes,
            self.center(cell),
            (0..2 * axes).map(|face| self.face_points(cell, face)),
        )
    }

    /// The normal of a cell's face. Its length is the face's area, and it points out if the zone is right-handed.
    pub fn face_normal(&self, cell: usize, face: usize) -> [f64; 3] {
        faces::normal(
            self.decomposition.cells.len(),
            self.center(cell),
            &self.face_points(cell, face),
        )
    }

    /// The local numbers of this rank's own cells.
    ///
    /// ```no_run
    /// # fn example(block: &parcgns::mesh::Block) -> parcgns::Result<()> {
    /// let own_volume: f64 = block.owned_cells().map(|cell| block.volume(cell)).sum();
    /// println!("{own_volume}");
    /// # Ok(()) }
    /// ```
    pub fn owned_cells(&self) -> impl Iterator<Item = usize> + use<> {
        let axes = self.cells.owned.iter().zip(&self.cells.local);
        let start = axes.map(|(own, local)| own.start - local.start).collect();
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
