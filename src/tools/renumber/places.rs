//! Finds where vertices and elements lie along a Hilbert curve through their zone.

use super::elements::{ElementStore, StoredElement};
use crate::error::Result;
use crate::mesh::faces::{Point, plus};
use crate::mesh::hilbert_key;
use crate::sids::ElementType;
use crate::tools::scratch::{Scratch, Table};
use crate::tools::streamed_zone::{StreamedZone, signed_face};

/// Where the vertices and the polygons of a new zone are.
pub(super) struct Places {
    first_vertex: u64,
    points: Table<Point>,
    /// By serial.
    polygons: Table<Point>,
    low: Point,
    size: f64,
}

impl Places {
    pub fn read<'z, 'a: 'z>(
        zones: impl Iterator<Item = &'z StreamedZone<'a>>,
        first_vertex: u64,
        scratch: &Scratch,
    ) -> Result<Self> {
        let mut points = scratch.table();
        let mut low = [f64::INFINITY; 3];
        let mut high = [f64::NEG_INFINITY; 3];
        for zone in zones {
            let mut coordinates = zone.coordinates()?;
            for vertex in 0..zone.vertex_count {
                let point = coordinates.at(vertex)?;
                low = [0, 1, 2].map(|axis| low[axis].min(point[axis]));
                high = [0, 1, 2].map(|axis| high[axis].max(point[axis]));
                points.push(point);
            }
        }
        let size = (0..3).map(|axis| high[axis] - low[axis]).fold(0.0, f64::max);
        Ok(Self { first_vertex, points, polygons: scratch.table(), low, size })
    }

    pub fn add_faces(
        &mut self,
        store: &ElementStore,
        elements: impl Iterator<Item = StoredElement>,
    ) {
        for polygon in elements.filter(|element| element.kind() == ElementType::Ngon) {
            self.polygons.set(polygon.serial, self.center(store, polygon));
        }
    }

    pub fn key_of_vertex(&self, vertex: u64) -> u64 {
        self.key(self.points.get(vertex - self.first_vertex))
    }

    pub fn key_of_element(&self, store: &ElementStore, element: StoredElement) -> u64 {
        self.key(self.center(store, element))
    }

    fn center(&self, store: &ElementStore, element: StoredElement) -> Point {
        let point = |node: u64| match element.kind() {
            ElementType::Nface => self.polygons.get(signed_face(node as usize).0),
            _ => self.points.get(node - self.first_vertex),
        };
        let (sum, count) = store
            .corners_of(element)
            .fold(([0.0; 3], 0.0), |(sum, count), node| (plus(sum, point(node)), count + 1.0));
        sum.map(|sum| sum / count)
    }

    fn key(&self, point: Point) -> u64 {
        hilbert_key([0, 1, 2].map(|axis| (point[axis] - self.low[axis]) / self.size))
    }
}
