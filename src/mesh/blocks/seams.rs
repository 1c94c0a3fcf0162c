//! Finds what lies beyond a zone's sides, by walking across its one-to-one interfaces.

use smallvec::{SmallVec, smallvec};

use super::Place;
use crate::error::Result;
use crate::mesh::periodic::{Image, Periodicity};
use crate::mesh::structured::{GridShape, Index, IndexMap, Side, is_within};

/// The orders in which a walk can take the axes.
const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// An interface, as one of its two zones sees it.
#[derive(PartialEq)]
struct Seam {
    map: IndexMap,
    donor: usize,
    /// The image of the donor that touches the zone.
    image: Image,
}

/// The interfaces of all zones.
pub(super) struct Seams<'p> {
    grids: Vec<GridShape>,
    /// For each zone, those on each of its sides.
    by_side: Vec<[Vec<Seam>; 6]>,
    periodicity: &'p Periodicity,
}

/// A cell on a walk, and how the axes of the zone where the walk began lie in the cell's zone.
struct Walker {
    place: Place,
    axes: [usize; 3],
    senses: [i64; 3],
}

impl Walker {
    /// A corner of the cell, given by steps of 0 or 1 along the first zone's axes.
    fn corner(&self, steps: Index) -> Place {
        let mut index = self.place.index;
        for axis in 0..3 {
            index[self.axes[axis]] +=
                if self.senses[axis] > 0 { steps[axis] } else { 1 - steps[axis] };
        }
        Place { index, ..self.place }
    }
}

/// The side of a zone that an interface lies on, numbered as a cell's faces are.
pub(super) fn side_of(map: &IndexMap, grid: GridShape) -> Option<usize> {
    (0..2 * grid.axes).find(|side| {
        let axis = side / 2;
        let plane = if side % 2 == 0 { 0 } else { grid.cells[axis] };
        [map.low[axis], map.high[axis]] == [plane; 2]
    })
}

impl<'p> Seams<'p> {
    pub fn new(grids: Vec<GridShape>, periodicity: &'p Periodicity) -> Self {
        Self { by_side: grids.iter().map(|_| Default::default()).collect(), grids, periodicity }
    }

    /// Adds an interface to both zones, since a file may state it in only one.
    ///
    /// `image` is that of `zone` which touches `donor`.
    pub fn add(&mut self, zone: usize, donor: usize, map: &IndexMap, image: Image) {
        let back = self.periodicity.of_zone(zone).subtract(Image::ORIGINAL, image);
        self.add_one_way(zone, Seam { map: map.clone(), donor, image: back });
        self.add_one_way(donor, Seam { map: map.reversed(), donor: zone, image });
    }

    fn add_one_way(&mut self, zone: usize, mut seam: Seam) {
        let Some(side) = side_of(&seam.map, self.grids[zone]) else { return };
        // Producers often give the normal the wrong sign. What leaves the zone must enter the donor.
        let axis = side / 2;
        let enters_low_side = seam.map.origin[seam.map.donor_axes[axis]] == 0;
        seam.map.senses[axis] = if (side % 2 == 1) == enters_low_side { 1 } else { -1 };
        let seams = &mut self.by_side[zone][side];
        if !seams.contains(&seam) {
            seams.push(seam);
        }
    }

    /// The seam that has the whole of a face, if that is on a side of its zone.
    fn at(&self, zone: usize, side: Side) -> Option<&Seam> {
        let corners = self.grids[zone].face_corners(side);
        self.by_side[zone][side.face]
            .iter()
            .find(|seam| corners.iter().all(|&corner| seam.map.contains(corner)))
    }

    pub fn is_joined(&self, zone: usize, side: Side) -> bool {
        self.at(zone, side).is_some()
    }

    /// Moves on by one cell along an axis of the first zone, unless there is none.
    fn step(&self, walker: &mut Walker, axis: usize, sense: i64) -> Option<()> {
        let Place { zone, index, image } = walker.place;
        let grid = self.grids[zone];
        let side = Side {
            cell: index,
            face: 2 * walker.axes[axis] + usize::from(sense * walker.senses[axis] > 0),
        };
        if is_within(side.beyond(), grid.cells) {
            walker.place.index = side.beyond();
            return Some(());
        }
        let Seam { map, donor, image: beyond } = self.at(zone, side)?;
        let corners = grid.cell_corners(side.beyond()).map(|corner| map.in_donor(corner));
        let index =
            corners.reduce(|one, other| [0, 1, 2].map(|axis| one[axis].min(other[axis])))?;
        walker.place = Place {
            zone: *donor,
            index,
            image: self.periodicity.of_zone(zone).add(image, *beyond),
        };
        for (axis, sense) in walker.axes.iter_mut().zip(&mut walker.senses) {
            *sense *= map.senses[*axis];
            *axis = map.donor_axes[*axis];
        }
        is_within(index, self.grids[*donor].cells).then_some(())
    }

    /// Walks from the nearest cell of a zone to an index outside it, by the first order of axes that gets there.
    fn walk(&self, zone: usize, cell: Index) -> Option<Walker> {
        let start = self.grids[zone].nearest_cell(cell);
        let distance = [0, 1, 2].map(|axis| cell[axis] - start[axis]);
        let has_one_way = distance.iter().filter(|&&steps| steps != 0).count() <= 1;
        ORDERS.into_iter().take(if has_one_way { 1 } else { ORDERS.len() }).find_map(|order| {
            let mut walker =
                Walker { place: Place::original(zone, start), axes: [0, 1, 2], senses: [1; 3] };
            for axis in order {
                for _ in 0..distance[axis].abs() {
                    self.step(&mut walker, axis, distance[axis].signum())?;
                }
            }
            Some(walker)
        })
    }

    /// The cell that an index of a zone stands for, if there is one.
    pub fn cell(&self, zone: usize, index: Index) -> Option<Place> {
        self.walk(zone, index).map(|walker| walker.place)
    }

    /// The vertex that an index of a zone stands for, as the first zone that has it knows it.
    pub fn vertex(&self, zone: usize, index: Index) -> Result<Option<Place>> {
        let grid = self.grids[zone];
        if is_within(index, grid.vertices()) {
            return self.first_of_joined(Place::original(zone, index)).map(Some);
        }
        // It is a corner of several ghosts, of which the nearest to the zone decides.
        let mut corners: SmallVec<[Index; 8]> = grid.cell_corners([0; 3]).collect();
        let cell_with = |corner: Index| [0, 1, 2].map(|axis| index[axis] - corner[axis]);
        corners.sort_by_key(|&corner| {
            let cell = cell_with(corner);
            cell.iter()
                .zip(grid.nearest_cell(cell))
                .map(|(at, nearest)| (at - nearest).abs())
                .sum::<i64>()
        });
        let found = corners
            .into_iter()
            .find_map(|corner| Some(self.walk(zone, cell_with(corner))?.corner(corner)));
        found.map(|place| self.first_of_joined(place)).transpose()
    }

    /// Of all the vertices that interfaces pair with this one, the first in the file.
    fn first_of_joined(&self, vertex: Place) -> Result<Place> {
        let mut joined: SmallVec<[Place; 8]> = smallvec![vertex];
        let mut next = 0;
        while let Some(&Place { zone, index, image }) = joined.get(next) {
            image.check_distance()?;
            check_joined_count(joined.len())?;
            let grid = self.grids[zone];
            let is_on = |side: &usize| {
                index[side / 2] == if side.is_multiple_of(2) { 0 } else { grid.cells[side / 2] }
            };
            let seams = (0..2 * grid.axes).filter(is_on).flat_map(|side| &self.by_side[zone][side]);
            for seam in seams.filter(|seam| seam.map.contains(index)) {
                let index = seam.map.in_donor(index);
                if joined.iter().all(|known| (known.zone, known.index) != (seam.donor, index)) {
                    let image = self.periodicity.of_zone(zone).add(image, seam.image);
                    joined.push(Place { zone: seam.donor, index, image });
                }
            }
            next += 1;
        }
        let file_order = |&Place { zone, index: [i, j, k], .. }: &Place| (zone, k, j, i);
        Ok(joined.into_iter().min_by_key(file_order).unwrap_or(vertex))
    }
}

fn check_joined_count(count: usize) -> Result<()> {
    const MOST: usize = 1000;
    crate::error::ensure!(
        count <= MOST,
        Limit,
        "has interfaces that pair a vertex with over {MOST} others"
    );
    Ok(())
}
