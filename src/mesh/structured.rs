//! Index arithmetic in structured zones. Indices count from 0, and an axis that a zone lacks is 0.

use std::ops::Range;

use smallvec::SmallVec;

use super::agreement::ItemKind;
use crate::error::{Result, ensure};
use crate::plan::Share;
use crate::read::{Array, Connection, Zone};
use crate::sids::connection::OneToOne;
use crate::sids::points::PointRange;
use crate::sids::{ElementType, Label, Location, View, fields};

/// i, j and k. A ghost's index may lie outside its zone.
pub(crate) type Index = [i64; 3];

/// The cells of a zone along each of its axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GridShape {
    pub axes: usize,
    /// An axis that the zone lacks has one cell.
    pub cells: Index,
}

/// A face, as a side of a cell. The low side along an axis is `2 * axis`, and the high one follows it.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    pub cell: Index,
    pub face: usize,
}

impl Side {
    /// The index of the cell on the other side.
    pub fn beyond(self) -> Index {
        let mut cell = self.cell;
        cell[self.face / 2] += if self.face.is_multiple_of(2) { -1 } else { 1 };
        cell
    }
}

impl GridShape {
    pub fn new(cells: &[u64]) -> Self {
        let size = |axis: usize| cells.get(axis).map_or(1, |&size| size as i64);
        Self { axes: cells.len(), cells: [0, 1, 2].map(size) }
    }

    /// Checks that a structured zone's sizes fit together, and returns its coordinates too.
    pub fn of<'z>(zone: &Zone<'z>) -> Result<(Self, Array<'z>)> {
        let (cells, vertices) = match (zone.cell_shape(), zone.vertex_shape()) {
            // Some producers store a plane with three indices.
            (cells @ [_, _, 0], vertices @ [_, _, 1]) => (&cells[..2], &vertices[..2]),
            shapes => shapes,
        };
        ensure!(
            cells
                .iter()
                .zip(vertices)
                .all(|(&cells, &vertices)| cells > 0 && cells + 1 == vertices),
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
        Ok((Self::new(cells), coordinates))
    }

    pub fn vertices(&self) -> Index {
        [0, 1, 2].map(|axis| self.cells[axis] + i64::from(axis < self.axes))
    }

    /// The cells or the vertices along each axis.
    pub fn at(&self, kind: ItemKind) -> Index {
        if matches!(kind, ItemKind::Vertex) { self.vertices() } else { self.cells }
    }

    /// The same, for the zone's own axes only.
    pub fn array_shape(&self, kind: ItemKind) -> Vec<u64> {
        self.at(kind)[..self.axes].iter().map(|&size| size as u64).collect()
    }

    pub fn count(&self, kind: ItemKind) -> u64 {
        self.at(kind).into_iter().fold(1, |count, size| count.saturating_mul(size as u64))
    }

    pub fn nearest_cell(&self, index: Index) -> Index {
        [0, 1, 2].map(|axis| index[axis].clamp(0, self.cells[axis] - 1))
    }

    /// A point as the file gives it, if it is one of the zone's vertices.
    pub fn index_of(&self, point: &[i64]) -> Option<Index> {
        let index = from_file(point);
        is_within(index, self.vertices()).then_some(index)
    }

    /// The corners of a cell, in the order of a HEXA_8, a QUAD_4 or a BAR_2.
    pub fn cell_corners(&self, cell: Index) -> impl Iterator<Item = Index> + use<> {
        const STEPS: [Index; 8] = [
            [0, 0, 0],
            [1, 0, 0],
            [1, 1, 0],
            [0, 1, 0],
            [0, 0, 1],
            [1, 0, 1],
            [1, 1, 1],
            [0, 1, 1],
        ];
        STEPS.into_iter().take(1 << self.axes).map(move |step| add(cell, step))
    }

    pub fn element_type(&self) -> ElementType {
        [ElementType::Bar2, ElementType::Quad4, ElementType::Hexa8][self.axes - 1]
    }

    /// The number that a cell's face has if the cell is taken as an element.
    pub fn element_face(&self, face: usize) -> usize {
        [&[0, 1][..], &[3, 1, 0, 2], &[4, 2, 1, 3, 0, 5]][self.axes - 1][face]
    }

    /// The corners of a face. In a right-handed zone, their order makes its normal point out.
    pub fn face_corners(&self, Side { cell, face }: Side) -> SmallVec<[Index; 4]> {
        let axis = face / 2;
        // Each corner, as steps along the axes that follow the face's own.
        let around = [[0, 0], [1, 0], [1, 1], [0, 1]].into_iter().take(1 << (self.axes - 1));
        let corner = |steps: [i64; 2]| {
            let mut index = cell;
            index[axis] += face as i64 % 2;
            for turn in 1..self.axes {
                index[(axis + turn) % self.axes] += steps[turn - 1];
            }
            index
        };
        let mut corners: SmallVec<_> = around.map(corner).collect();
        if face.is_multiple_of(2) != (self.axes == 2 && axis == 1) {
            corners.reverse();
        }
        corners
    }

    /// The face that is normal to `axis` and has this lowest corner, if there is one.
    pub fn side_at(&self, corner: Index, axis: usize) -> Option<Side> {
        let mut cell = corner;
        let is_last = cell[axis] == self.cells[axis];
        cell[axis] -= i64::from(is_last);
        is_within(cell, self.cells).then_some(Side { cell, face: 2 * axis + usize::from(is_last) })
    }

    /// The face that a point set means by a point. That is its lowest corner, or at `CellCenter` its cell.
    pub fn side_named(
        &self,
        mut point: Index,
        location: Location,
        range: Option<&PointRange>,
    ) -> Option<Side> {
        let cells = self.cells;
        let is_by_cell = location == Location::CellCenter;
        let by_axis = [Location::IFaceCenter, Location::JFaceCenter, Location::KFaceCenter];
        let stated_axis = by_axis.iter().take(self.axes).position(|&known| known == location);
        let is_flat =
            |&axis: &usize| range.is_none_or(|range| range.begin[axis] == range.end[axis]);
        let is_outer =
            |&axis: &usize| point[axis] == 0 || point[axis] + i64::from(is_by_cell) >= cells[axis];
        // Across a zone of one layer every range is flat, so the other axes are preferred.
        let candidates = (0..self.axes).filter(is_flat).filter(is_outer);
        let guess = candidates.min_by_key(|&axis| (point[axis] != cells[axis], cells[axis] == 1));
        let axis = stated_axis.or(guess)?;
        if is_by_cell && point[axis] > 0 {
            point[axis] = cells[axis];
        }
        self.side_at(point, axis)
    }
}

pub(crate) fn add(index: Index, step: Index) -> Index {
    [0, 1, 2].map(|axis| index[axis] + step[axis])
}

pub(crate) fn is_within(index: Index, sizes: Index) -> bool {
    (0..3).all(|axis| (0..sizes[axis]).contains(&index[axis]))
}

/// The position of an index in an array of these sizes.
pub(crate) fn position_in(sizes: Index, [i, j, k]: Index) -> u64 {
    (i + sizes[0] * (j + sizes[1] * k)) as u64
}

/// The reverse of [`position_in`].
pub(crate) fn index_in(sizes: Index, position: u64) -> Index {
    let position = position as i64;
    [position % sizes[0], position / sizes[0] % sizes[1], position / sizes[0] / sizes[1]]
}

fn from_file(point: &[i64]) -> Index {
    [0, 1, 2].map(|axis| point.get(axis).map_or(0, |at| at.saturating_sub(1)))
}

/// The part of an array that holds a box of a zone of this shape. It is shifted past any rind layers.
pub(crate) fn box_in_array(
    array: &Array<'_>,
    shape: &[u64],
    ranges: &[Range<u64>],
) -> Result<Share> {
    let group = if array.data_type().is_some() && array.is(Label::DataArray) {
        array.parent()
    } else {
        Some((**array).clone())
    };
    let rind = group.map_or(Ok(Vec::new()), |group| fields::rind(&group))?;
    let layers = |position: usize| rind.get(position).copied().unwrap_or(0);
    let with_rind = |(axis, size): (usize, &u64)| size + layers(2 * axis) + layers(2 * axis + 1);
    let mut expected: Vec<u64> = shape.iter().enumerate().map(with_rind).collect();
    let is_plane_with_three_indices = matches!((shape, array.item_shape()), ([_, _], [_, _, 1]));
    expected.extend(is_plane_with_three_indices.then_some(1));
    ensure!(
        array.item_shape() == expected,
        InvalidArgument,
        "has the shape {:?}, but the block needs {expected:?}",
        array.item_shape()
    );
    let shifted = |(axis, range): (usize, &Range<u64>)| {
        range.start + layers(2 * axis)..range.end + layers(2 * axis)
    };
    Ok(Share::Box(
        ranges
            .iter()
            .enumerate()
            .map(shifted)
            .chain(is_plane_with_three_indices.then_some(0..1))
            .collect(),
    ))
}

/// A box of a zone's vertices, and where a `GridConnectivity1to1_t` puts them in the donor.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IndexMap {
    /// The box's lowest and highest corner.
    pub low: Index,
    pub high: Index,
    /// The donor's index of the lowest corner.
    pub origin: Index,
    /// For each axis, the donor's axis along which it runs, and 1 or -1 for the sense.
    pub donor_axes: [usize; 3],
    pub senses: [i64; 3],
}

impl IndexMap {
    /// `None` unless the ranges lie within zones of these many vertices, and the transform fits them.
    pub fn of(connection: &Connection<'_>, own: Index, donor: Index) -> Result<Option<Self>> {
        let OneToOne { range, donor_range, transform, .. } = OneToOne::of(&**connection)?;
        let [begin, end] = [&range.begin, &range.end].map(|corner| from_file(corner));
        let [donor_begin, donor_end] =
            [&donor_range.begin, &donor_range.end].map(|corner| from_file(corner));
        let is_inside = [(begin, own), (end, own), (donor_begin, donor), (donor_end, donor)]
            .into_iter()
            .all(|(corner, sizes)| is_within(corner, sizes));
        let Some(donor_axes) = permutation(&transform) else { return Ok(None) };
        if !is_inside {
            return Ok(None);
        }
        let mut map = Self {
            low: [0, 1, 2].map(|axis| begin[axis].min(end[axis])),
            high: [0, 1, 2].map(|axis| begin[axis].max(end[axis])),
            origin: [0; 3],
            donor_axes,
            senses: [0, 1, 2]
                .map(|axis| if transform.get(axis).is_some_and(|&to| to < 0) { -1 } else { 1 }),
        };
        for (axis, along) in donor_axes.into_iter().enumerate() {
            let [first, last] = [donor_begin[along], donor_end[along]];
            if (last - first).abs() != map.high[axis] - map.low[axis] {
                return Ok(None);
            }
            // Some producers let both ranges ascend, so only the transform gives the sense.
            map.origin[along] =
                if map.senses[axis] > 0 { first.min(last) } else { first.max(last) };
        }
        Ok(Some(map))
    }

    /// The vertices of the box along each axis.
    pub fn sizes(&self) -> Index {
        [0, 1, 2].map(|axis| self.high[axis] - self.low[axis] + 1)
    }

    /// Whether each index stays as it is.
    pub fn is_identity(&self) -> bool {
        let keeps = |axis: usize| {
            self.low[axis] == self.high[axis]
                || (self.donor_axes[axis], self.senses[axis]) == (axis, 1)
        };
        self.origin == self.low && (0..3).all(keeps)
    }

    pub fn contains(&self, vertex: Index) -> bool {
        (0..3).all(|axis| (self.low[axis]..=self.high[axis]).contains(&vertex[axis]))
    }

    pub fn in_donor(&self, vertex: Index) -> Index {
        let mut index = self.origin;
        for axis in 0..3 {
            index[self.donor_axes[axis]] += self.senses[axis] * (vertex[axis] - self.low[axis]);
        }
        index
    }

    /// The same interface, as the donor sees it.
    pub fn reversed(&self) -> Self {
        let far = self.in_donor(self.high);
        let mut back = Self {
            low: [0, 1, 2].map(|axis| self.origin[axis].min(far[axis])),
            high: [0, 1, 2].map(|axis| self.origin[axis].max(far[axis])),
            ..self.clone()
        };
        for (axis, along) in self.donor_axes.into_iter().enumerate() {
            back.donor_axes[along] = axis;
            back.senses[along] = self.senses[axis];
            back.origin[axis] =
                if self.senses[axis] > 0 { self.low[axis] } else { self.high[axis] };
        }
        back
    }
}

/// The donor's axes that a transform names. A 0, which the normal may have, stands for the one that is left.
fn permutation(transform: &[i32]) -> Option<[usize; 3]> {
    let named = |axis: usize| transform.get(axis).map_or(axis + 1, |to| to.unsigned_abs() as usize);
    let mut left = (1..=3).filter(|&number| (0..3).all(|axis| named(axis) != number));
    let mut axes = [0; 3];
    for (axis, donor_axis) in axes.iter_mut().enumerate() {
        *donor_axis = if named(axis) == 0 { left.next()? } else { named(axis) } - 1;
    }
    left.next().is_none().then_some(axes)
}
