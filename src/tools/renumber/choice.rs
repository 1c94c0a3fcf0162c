//! Chooses the cells that reach into a box.

use std::str::FromStr;

use crate::error::Result;
use crate::mesh::faces::Point;
use crate::sids::ElementType;
use crate::tools::scratch::{Scratch, Table};
use crate::tools::streamed_zone::{StreamedZone, Wanted, signed_face};

/// A box along the coordinate axes.
#[derive(Clone, Copy)]
pub(in crate::tools) struct Bounds {
    low: Point,
    high: Point,
}

impl FromStr for Bounds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = crate::tools::number::reals_in(text)?;
        if ![2, 4, 6].contains(&numbers.len()) {
            return Err(format!(
                "expected XMIN,YMIN,ZMIN,XMAX,YMAX,ZMAX, or the like without z, but got {} numbers",
                numbers.len()
            ));
        }
        let mut bounds = Self { low: [f64::NEG_INFINITY; 3], high: [f64::INFINITY; 3] };
        let (low, high) = numbers.split_at(numbers.len() / 2);
        for (axis, (&low, &high)) in low.iter().zip(high).enumerate() {
            if low > high {
                return Err(format!(
                    "along {} it ends at {high}, before it starts at {low}; give the low corner, and then the high one",
                    ["x", "y", "z"][axis]
                ));
            }
            bounds.low[axis] = low;
            bounds.high[axis] = high;
        }
        Ok(bounds)
    }
}

/// Where some points lie, with a bit for each side of a box.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Outside {
    /// The sides that all of them are on or beyond, and those that any is beyond.
    all: u8,
    any: u8,
}

impl Outside {
    const NO_POINTS: Self = Self { all: u8::MAX, any: 0 };

    fn of(point: Point, Bounds { low, high }: &Bounds) -> Self {
        let beyond = |side: usize| {
            if side < 3 { low[side] - point[side] } else { point[side - 3] - high[side - 3] }
        };
        let sides =
            |holds: fn(f64) -> bool| (0..6).map(|side| u8::from(holds(beyond(side))) << side).sum();
        Self { all: sides(|distance| distance >= 0.0), any: sides(|distance| distance > 0.0) }
    }

    fn with(self, other: Self) -> Self {
        Self { all: self.all & other.all, any: self.any | other.any }
    }

    /// A cell that only touches the box from outside does not reach into it.
    fn reaches_in(self) -> bool {
        self.all & self.any == 0
    }
}

/// Tells for any corners of a zone whether the box around them overlaps the given one.
pub(super) struct Overlap {
    of_vertices: Table<Outside>,
}

impl Overlap {
    pub fn new(zone: &StreamedZone<'_>, bounds: &Bounds, scratch: &Scratch) -> Result<Self> {
        let mut of_vertices = scratch.table();
        let mut coordinates = zone.coordinates()?;
        for vertex in 0..zone.vertex_count {
            of_vertices.push(Outside::of(coordinates.at(vertex)?, bounds));
        }
        Ok(Self { of_vertices })
    }

    fn of(&self, corners: &[usize]) -> Outside {
        corners
            .iter()
            .map(|&corner| self.of_vertices.get(corner as u64))
            .fold(Outside::NO_POINTS, Outside::with)
    }

    pub fn has(&self, corners: &[usize]) -> bool {
        self.of(corners).reaches_in()
    }

    /// Marks the cells that overlap with 1.
    pub fn cells(&self, zone: &StreamedZone<'_>, scratch: &Scratch) -> Result<Table<u8>> {
        let mut chosen = scratch.table();
        if !self.of_vertices.iter().fold(Outside::NO_POINTS, Outside::with).reaches_in() {
            return Ok(chosen);
        }
        let mut of_faces = scratch.table();
        if zone.has_polyhedra {
            zone.for_each_element(Wanted::Faces, |face| {
                of_faces.set(face.serial, self.of(face.corners()))
            })?;
        }
        zone.for_each_element(Wanted::Cells, |element| {
            let outside = match element.kind {
                ElementType::Nface => element
                    .nodes
                    .iter()
                    .map(|&face| of_faces.get(signed_face(face).0))
                    .fold(Outside::NO_POINTS, Outside::with),
                _ => self.of(element.corners()),
            };
            if let Some(cell) = element.cell
                && outside.reaches_in()
            {
                chosen.set(cell, 1);
            }
        })?;
        Ok(chosen)
    }
}
