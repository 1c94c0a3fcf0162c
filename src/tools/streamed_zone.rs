//! A zone of either kind as streams of vertices, elements and points, for one rank that reads all of it.
//!
//! Vertices count from 0. An element's *serial* is its position among all the zone's elements. Those of a
//! structured zone are its cells, and then the faces on its sides.

use std::ops::Range;

use super::output::Progress;
use super::stream;
use crate::error::{Result, error};
use crate::mesh::faces::Point;
use crate::mesh::structured::{GridShape, Index, Side, add, index_in, is_within, position_in};
use crate::plan::Share;
use crate::read::{Array, Elements, Node, Section, Zone};
use crate::sids::points::PointRange;
use crate::sids::{ElementType, Label, Location, View, ZoneKind, fields, time};
use crate::values::Value;

/// The values that are read at a time. Longer runs would bring more that nobody needs.
const BLOCK: u64 = 1 << 15;

pub(super) struct StreamedZone<'a> {
    pub zone: Zone<'a>,
    pub grid: Option<GridShape>,
    pub dimension: usize,
    /// In the order of their numbers, each with its first serial.
    pub sections: Vec<(Section<'a>, u64)>,
    pub vertex_count: u64,
    pub element_count: u64,
    pub has_polyhedra: bool,
    /// The step whose grid gives the coordinates, if the zone moves.
    pub step: Option<usize>,
}

pub(super) struct Element<'e> {
    pub serial: u64,
    /// The position of its section. A structured zone has one for its cells and one for its faces.
    pub section: usize,
    pub kind: ElementType,
    pub dimension: usize,
    /// For a polyhedron, the serials of its faces, in the form of [`signed_face`].
    pub nodes: &'e [usize],
    /// If it is a cell, its position among the cells.
    pub cell: Option<u64>,
}

impl Element<'_> {
    pub fn corners(&self) -> &[usize] {
        &self.nodes[..self.kind.corner_count().unwrap_or(self.nodes.len())]
    }
}

/// A face's serial, and whether its normal points into the polyhedron.
pub(super) fn signed_face(node: usize) -> (u64, bool) {
    (node as u64 / 2, node % 2 == 1)
}

/// Which elements a pass needs. It may get others too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    All,
    Cells,
    Faces,
}

/// What a point of a point set is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Item {
    Vertex(u64),
    Element(u64),
}

/// How the points of a set are to be understood.
#[derive(Clone, Copy)]
pub(super) struct Meaning<'r> {
    pub location: Location,
    pub range: Option<&'r PointRange>,
    /// A condition of a structured zone names faces even by their cells.
    pub is_condition: bool,
}

/// Tables have an entry for each vertex, so a damaged size would cost far more than the file holds.
fn check_vertex_count(zone: &Zone<'_>) -> Result<()> {
    const ALWAYS_ACCEPTED: u64 = 1 << 16;
    /// A structured zone that stores only a value for each cell has at most so many vertices for each.
    const MOST_VERTICES_PER_VALUE: u64 = 8;
    let vertices = zone.vertex_count();
    if vertices <= ALWAYS_ACCEPTED {
        return Ok(());
    }
    let groups = zone.children()?;
    let arrays = groups.iter().flat_map(|group| group.children().unwrap_or_default());
    let stored = arrays.map(|array| View::len(&array)).fold(0, u64::saturating_add);
    if vertices / MOST_VERTICES_PER_VALUE <= stored {
        return Ok(());
    }
    // A link to a grid that cannot be found is the likelier cause.
    groups.iter().try_for_each(Node::check_followed)?;
    Err(zone.invalid(format_args!(
        "claims {vertices} vertices, but its arrays hold only {stored} values"
    )))
}

impl<'a> StreamedZone<'a> {
    pub fn new(zone: Zone<'a>) -> Result<Self> {
        check_vertex_count(&zone)?;
        let mut this = Self {
            grid: None,
            dimension: zone.sizes.dimensions.cell,
            sections: Vec::new(),
            vertex_count: zone.vertex_count(),
            element_count: 0,
            has_polyhedra: false,
            step: None,
            zone,
        };
        if this.zone.kind() == ZoneKind::Structured {
            let (grid, _) = GridShape::of(&this.zone).map_err(|error| this.zone.locate(error))?;
            this.grid = Some(grid);
            this.dimension = grid.axes;
            this.element_count = first_of_side(grid, 2 * grid.axes);
            return Ok(this);
        }
        if !(1..=3).contains(&this.dimension) {
            return Err(this.zone.invalid(format_args!(
                "has cells of dimension {}, but needs 1 to 3",
                this.dimension
            )));
        }
        let mut sections: Vec<Section<'a>> = this.zone.sections().collect::<Result<_>>()?;
        sections.sort_by_key(|section| *section.numbers().start());
        for section in sections {
            if this
                .sections
                .last()
                .is_some_and(|(last, _)| last.numbers().end() >= section.numbers().start())
            {
                return Err(section.invalid("shares element numbers with another section"));
            }
            this.has_polyhedra |= section.element_type() == ElementType::Nface;
            let first = this.element_count;
            this.element_count += section.len();
            this.sections.push((section, first));
        }
        Ok(this)
    }

    pub fn section_name(&self, section: usize) -> String {
        self.sections
            .get(section)
            .map_or_else(|| ["Cells", "Faces"][section].to_owned(), |(section, _)| section.name())
    }

    pub fn dimension_of(&self, kind: ElementType) -> Option<usize> {
        match kind {
            ElementType::Nface => Some(self.dimension),
            ElementType::Ngon if self.has_polyhedra => Some(self.dimension - 1),
            ElementType::Mixed => None,
            _ => kind.dimension(),
        }
    }

    fn serial_of(&self, number: i64) -> Option<u64> {
        let position =
            self.sections.partition_point(|(section, _)| *section.numbers().end() < number);
        let (section, first) = self.sections.get(position)?;
        section
            .numbers()
            .contains(&number)
            .then(|| first + (number - section.numbers().start()) as u64)
    }

    /// Calls `each` with the elements, in the order of their serials.
    pub fn for_each_element(
        &self,
        wanted: Wanted,
        mut each: impl FnMut(&Element<'_>),
    ) -> Result<()> {
        if let Some(grid) = self.grid {
            elements_of_grid(grid, wanted, each);
            return Ok(());
        }
        let is_wanted =
            |section: &Section<'_>| match (wanted, self.dimension_of(section.element_type())) {
                (Wanted::Cells, Some(dimension)) => dimension == self.dimension,
                (Wanted::Faces, Some(dimension)) => dimension + 1 == self.dimension,
                _ => true,
            };
        let sections =
            || self.sections.iter().enumerate().filter(|(_, (section, _))| is_wanted(section));
        let progress = Progress::shown(sections().map(|(_, (section, _))| section.len()).sum());
        let mut elements = Elements::<i64>::default();
        let mut nodes = Vec::new();
        let mut cells = 0..;
        for (position, (section, first)) in sections() {
            for batch in stream::batches(
                section,
                0..section.len(),
                stream::elements_a_batch(section).div_ceil(16),
                &progress,
            ) {
                section.read_into(Share::Range(batch.clone()), &mut elements)?;
                for ((kind, numbers), offset) in elements.iter().zip(batch) {
                    self.decode(kind, numbers, &mut nodes).map_err(|cause| {
                        section.invalid(format_args!(
                            "is invalid: element {} {cause}",
                            section.numbers().start() + offset as i64
                        ))
                    })?;
                    let dimension = self.dimension_of(kind).unwrap_or(0);
                    let cell = if dimension == self.dimension { cells.next() } else { None };
                    each(&Element {
                        serial: first + offset,
                        section: position,
                        kind,
                        dimension,
                        nodes: &nodes,
                        cell,
                    });
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn decode(
        &self,
        kind: ElementType,
        numbers: &[i64],
        nodes: &mut Vec<usize>,
    ) -> Result<(), String> {
        nodes.clear();
        if numbers.is_empty() {
            return Err("is empty".to_owned());
        }
        if kind == ElementType::Nface {
            for &number in numbers {
                let serial = self
                    .serial_of(number.wrapping_abs())
                    .ok_or_else(|| format!("names the face {number}, which is in no section"))?;
                nodes.push(2 * serial as usize + usize::from(number < 0));
            }
            return Ok(());
        }
        nodes.extend(numbers.iter().map(|number| number.wrapping_sub(1) as usize));
        match nodes.iter().position(|&node| node as u64 >= self.vertex_count) {
            Some(position) => {
                Err(format!("names vertex {} of {}", numbers[position], self.vertex_count))
            }
            None => Ok(()),
        }
    }

    /// What a point names, unless it is a face inside a structured zone, or past the end of a range of faces.
    pub fn item(&self, point: &[i64], meaning: Meaning<'_>) -> Result<Option<Item>> {
        let outside = || error!(InvalidNode, "names the point {point:?}, which is not in its zone");
        let Some(grid) = self.grid else {
            let item = match meaning.location {
                Location::Vertex => Some((point[0] as u64).wrapping_sub(1))
                    .filter(|&at| at < self.vertex_count)
                    .map(Item::Vertex),
                _ => self.serial_of(point[0]).map(Item::Element),
            };
            return item.map(Some).ok_or_else(outside);
        };
        let index = grid.index_of(point).ok_or_else(outside)?;
        Ok(match meaning.location {
            Location::Vertex => Some(Item::Vertex(position_in(grid.vertices(), index))),
            Location::CellCenter if !meaning.is_condition => {
                is_within(index, grid.cells).then(|| Item::Element(position_in(grid.cells, index)))
            }
            location => grid
                .side_named(index, location, meaning.range)
                .and_then(|side| serial_of_side(grid, side))
                .map(Item::Element),
        })
    }

    /// Calls `each` with the position and the item of each point of a condition that names one.
    pub fn for_each_item(
        &self,
        points: &Array<'_>,
        location: Location,
        mut each: impl FnMut(u64, Item),
    ) -> Result<()> {
        let meaning = Meaning { location, range: points.point_range(), is_condition: true };
        let mut reader = self.points(points)?;
        for position in 0..points.len() {
            if let Some(item) =
                self.item(reader.at(position)?, meaning).map_err(|error| points.locate(error))?
            {
                each(position, item);
            }
        }
        Ok(())
    }

    /// A reader of one of this zone's point sets.
    pub fn points<'p>(&self, points: &Array<'p>) -> Result<ItemReader<'p, i64>> {
        let most = self.vertex_count.max(self.element_count);
        crate::mesh::check_point_set(points, self.grid.map_or(1, |grid| grid.axes), most)?;
        Ok(ItemReader::new(points.clone()))
    }

    /// A reader of an array that has a value for each vertex, or for each cell.
    pub fn values<T: Value>(
        &self,
        array: &Node<'a>,
        location: Location,
    ) -> Result<ZoneValues<'a, T>> {
        let sizes = match (self.grid, location) {
            (Some(grid), Location::Vertex) => grid.vertices(),
            (Some(grid), _) => grid.cells,
            (None, Location::Vertex) => [self.vertex_count as i64, 1, 1],
            (None, _) => [self.zone.cell_count() as i64, 1, 1],
        };
        let rind = array.parent().map_or(Ok(Vec::new()), |group| fields::rind(&group))?;
        let layers =
            |side: usize| rind.get(side).map_or(0, |&layers| layers.min(u32::MAX.into()) as i64);
        let stored = [0, 1, 2].map(|axis| sizes[axis] + layers(2 * axis) + layers(2 * axis + 1));
        if stored.iter().try_fold(1i64, |len, &size| len.checked_mul(size))
            != Some(View::len(array) as i64)
        {
            return Err(array.invalid(format_args!(
                "has {} values, which do not fit its zone, location and rind",
                View::len(array)
            )));
        }
        Ok(ZoneValues {
            reader: ItemReader::new(array.array()?),
            sizes,
            stored,
            below: [0, 2, 4].map(layers),
        })
    }

    /// A reader of the vertices' positions.
    pub fn coordinates(&self) -> Result<Coordinates<'a>> {
        let moved = self
            .step
            .map(|step| time::nodes_at(&*self.zone, step, Label::GridCoordinates))
            .transpose()?;
        let grid = moved
            .into_iter()
            .flatten()
            .next()
            .map_or_else(|| self.zone.needed(Label::GridCoordinates), Ok)?;
        let mut axes = Vec::new();
        for name in ["CoordinateX", "CoordinateY", "CoordinateZ"] {
            axes.push(
                grid.find(name)?.map(|array| self.values(&array, Location::Vertex)).transpose()?,
            );
        }
        if axes[0].is_none() {
            return Err(grid.locate(error!(
                Unsupported,
                "has no CoordinateX, but this needs Cartesian coordinates"
            )));
        }
        Ok(Coordinates { axes })
    }
}

/// Reads single items of an array. That is quick if their positions ascend.
pub(super) struct ItemReader<'a, T> {
    array: Array<'a>,
    held: Range<u64>,
    values: Vec<T>,
}

impl<'a, T: Value> ItemReader<'a, T> {
    pub fn new(array: Array<'a>) -> Self {
        Self { array, held: 0..0, values: Vec::new() }
    }

    #[inline]
    pub fn at(&mut self, position: u64) -> Result<&[T]> {
        if !self.held.contains(&position) {
            self.read_from(position)?;
        }
        let width = self.array.components();
        Ok(&self.values[(position - self.held.start) as usize * width..][..width])
    }

    fn read_from(&mut self, position: u64) -> Result<()> {
        if position >= self.array.len() {
            return Err(self
                .array
                .invalid(format_args!("has {} items, but needs more", self.array.len())));
        }
        let block = stream::at_least_a_layer(&self.array, BLOCK, size_of::<T>());
        let start = position / block * block;
        self.held = start..self.array.len().min(start + block);
        let shape = ((self.held.end - start) as usize, self.array.components());
        self.values.resize(shape.0 * shape.1, T::zeroed());
        let rows = ndarray::ArrayViewMut2::from_shape(shape, &mut self.values[..])
            .expect("the rows have that many values");
        self.array.read_into(Share::Range(self.held.clone()), rows).map(drop)
    }
}

/// Reads single values of an array over a zone, and passes over its rind.
pub(super) struct ZoneValues<'a, T> {
    reader: ItemReader<'a, T>,
    sizes: Index,
    /// The sizes with the rind, and its layers below the zone.
    stored: Index,
    below: Index,
}

impl<T: Value> ZoneValues<'_, T> {
    #[inline]
    pub fn at(&mut self, mut position: u64) -> Result<T> {
        if self.stored != self.sizes && !self.sizes.contains(&0) {
            position = position_in(self.stored, add(index_in(self.sizes, position), self.below));
        }
        Ok(self.reader.at(position)?[0])
    }
}

pub(super) struct Coordinates<'a> {
    axes: Vec<Option<ZoneValues<'a, f64>>>,
}

impl Coordinates<'_> {
    pub fn at(&mut self, vertex: u64) -> Result<Point> {
        let mut point = [0.0; 3];
        for (part, values) in point.iter_mut().zip(&mut self.axes) {
            *part = values.as_mut().map_or(Ok(0.0), |values| values.at(vertex))?;
        }
        Ok(point)
    }
}

/// The faces of one side of a structured zone, along each axis.
fn sizes_of_side(grid: GridShape, side: usize) -> Index {
    let mut sizes = grid.cells;
    sizes[side / 2] = 1;
    sizes
}

fn first_of_side(grid: GridShape, side: usize) -> u64 {
    let sizes = (0..side).map(|side| sizes_of_side(grid, side)).chain([grid.cells]);
    sizes.map(|sizes| sizes.iter().product::<i64>() as u64).sum()
}

fn serial_of_side(grid: GridShape, side: Side) -> Option<u64> {
    let mut on_side = side.cell;
    on_side[side.face / 2] = 0;
    (!is_within(side.beyond(), grid.cells)).then(|| {
        first_of_side(grid, side.face) + position_in(sizes_of_side(grid, side.face), on_side)
    })
}

/// Calls `each` with every face on the sides of a structured zone, and with the position of its cell.
pub(super) fn faces_of_grid(grid: GridShape, mut each: impl FnMut(&Element<'_>, u64)) {
    let kind = [ElementType::Node, ElementType::Bar2, ElementType::Quad4][grid.axes - 1];
    let mut nodes = Vec::new();
    for face in 0..2 * grid.axes {
        let first = first_of_side(grid, face);
        for serial in first..first_of_side(grid, face + 1) {
            let mut cell = index_in(sizes_of_side(grid, face), serial - first);
            cell[face / 2] = if face % 2 == 0 { 0 } else { grid.cells[face / 2] - 1 };
            nodes.clear();
            nodes.extend(
                grid.face_corners(Side { cell, face })
                    .iter()
                    .map(|&corner| position_in(grid.vertices(), corner) as usize),
            );
            each(
                &Element {
                    serial,
                    section: 1,
                    kind,
                    dimension: grid.axes - 1,
                    nodes: &nodes,
                    cell: None,
                },
                position_in(grid.cells, cell),
            );
        }
    }
}

fn elements_of_grid(grid: GridShape, wanted: Wanted, mut each: impl FnMut(&Element<'_>)) {
    let mut nodes = Vec::new();
    let cells = if wanted == Wanted::Faces { 0 } else { first_of_side(grid, 0) };
    for serial in 0..cells {
        nodes.clear();
        nodes.extend(
            grid.cell_corners(index_in(grid.cells, serial))
                .map(|corner| position_in(grid.vertices(), corner) as usize),
        );
        each(&Element {
            serial,
            section: 0,
            kind: grid.element_type(),
            dimension: grid.axes,
            nodes: &nodes,
            cell: Some(serial),
        });
    }
    if wanted != Wanted::Cells {
        faces_of_grid(grid, |face, _| each(face));
    }
}
