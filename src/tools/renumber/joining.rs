//! Makes one vertex of those that one-to-one interfaces pair, unless they are periodic.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::numbering::OldZone;
use super::point_sets::for_each_pair;
use crate::comm::Team;
use crate::error::{ErrorKind, Result};
use crate::mesh::faces::{Point, length, minus, wide_key};
use crate::mesh::lie_together;
use crate::read::Connection;
use crate::sids::connection::{ConnectionKind, find_zone};
use crate::tools::outer_faces::{Search, for_each_face};
use crate::tools::scratch::{Scratch, Table};
use crate::tools::streamed_zone::Item;

/// The most pairs of an interface that tell whether its sides lie together.
const MOST_SAMPLES: u64 = 1000;
/// A face with more nodes is not paired, since each node is compared with all of the donor's.
const MOST_FACE_NODES: usize = 1024;

pub(super) struct Joints {
    /// For each vertex on a joint, 1 more than a vertex that is the same and comes no later.
    earlier: Table<u64>,
    /// The paths of the interfaces that have been joined.
    joined: HashSet<String>,
}

/// The nodes of the faces of some zones, by serial.
struct FaceNodes {
    places: Table<[u64; 2]>,
    nodes: Table<u64>,
}

impl FaceNodes {
    fn read(zones: &[OldZone<'_>], scratch: &Scratch) -> Result<Self> {
        let mut this = Self { places: scratch.table(), nodes: scratch.table() };
        for old in zones {
            for_each_face(&old.zone, scratch, Search::Elements, |face| {
                let nodes = this
                    .nodes
                    .extend(face.nodes.iter().map(|&node| old.first_vertex + node as u64));
                face.element.into_iter().for_each(|(serial, _)| {
                    this.places.set(old.first_serial + serial, [nodes.start, nodes.end])
                });
            })?;
        }
        Ok(this)
    }

    fn of(&self, serial: u64) -> Vec<u64> {
        let [start, end] = self.places.get(serial);
        self.nodes.within(start..end).collect()
    }
}

impl Joints {
    pub fn new(scratch: &Scratch) -> Self {
        Self { earlier: scratch.table(), joined: HashSet::new() }
    }

    pub fn has(&self, connection: &str) -> bool {
        self.joined.contains(connection)
    }

    /// The first of the vertices that are the same as this one.
    pub fn root_of(&self, mut vertex: u64) -> u64 {
        while let Some(earlier) = self.earlier.get(vertex).checked_sub(1)
            && earlier != vertex
        {
            vertex = earlier;
        }
        vertex
    }

    /// What a face has in common with the same face of another zone, if all its corners are on joints.
    pub fn key_of(&self, corners: impl Iterator<Item = u64> + Clone) -> Option<[u64; 2]> {
        if corners.clone().any(|corner| self.earlier.get(corner) == 0) {
            return None;
        }
        wide_key(corners.map(|corner| self.root_of(corner) as usize), 0)
    }

    fn join(&mut self, pair: [u64; 2]) {
        let roots = pair.map(|vertex| self.root_of(vertex));
        for vertex in pair.into_iter().chain(roots) {
            self.earlier.set(vertex, 1 + roots[0].min(roots[1]));
        }
    }

    /// Joins the zones at these positions to each other.
    pub fn find(
        &mut self,
        old: &[OldZone<'_>],
        by_path: &HashMap<String, usize>,
        sources: Range<usize>,
        scratch: &Scratch,
    ) -> Result<()> {
        let mut points = scratch.table::<Point>();
        let mut interfaces = Vec::new();
        for source in sources.clone() {
            let OldZone { zone, first_vertex, .. } = &old[source];
            let mut coordinates = zone.coordinates()?;
            for vertex in 0..zone.vertex_count {
                points.set(first_vertex + vertex, coordinates.at(vertex)?);
            }
            for connection in zone.zone.connections() {
                let connection = connection?;
                let donor = find_zone(&*zone.zone, &connection.donor()?)?
                    .and_then(|donor| by_path.get(&donor.path()).copied());
                if let Some(donor) = donor.filter(|donor| sources.contains(donor))
                    && connection.kind()? == ConnectionKind::Abutting1to1
                {
                    interfaces.push((connection, [&old[source], &old[donor]]));
                }
            }
        }
        let mut faces = None;
        for (connection, sides) in interfaces {
            let pairs = match vertex_pairs(
                &connection,
                sides,
                &points,
                scratch,
                &mut faces,
                &old[sources.clone()],
            ) {
                // An interface whose points make no sense is not joined.
                Err(error) if error.kind() == ErrorKind::InvalidNode => continue,
                pairs => pairs?,
            };
            let samples =
                (0..pairs.len()).step_by(pairs.len().div_ceil(MOST_SAMPLES).max(1) as usize);
            let samples =
                samples.map(|position| pairs.get(position).map(|vertex| points.get(vertex)));
            let team: &Team = connection.team();
            if lie_together(team, samples, connection.periodic()?) {
                pairs.iter().for_each(|pair| self.join(pair));
                self.joined.insert(connection.path());
            }
        }
        Ok(())
    }
}

/// The vertices that an interface pairs. Each node of a face is paired with the nearest of its donor's.
fn vertex_pairs(
    connection: &Connection<'_>,
    [own, donor]: [&OldZone<'_>; 2],
    points: &Table<Point>,
    scratch: &Scratch,
    faces: &mut Option<FaceNodes>,
    all: &[OldZone<'_>],
) -> Result<Table<[u64; 2]>> {
    let mut pairs = scratch.table();
    let mut face_pairs = scratch.table::<[u64; 2]>();
    for_each_pair(connection, &own.zone, &donor.zone, |_, items| match items {
        [(_, Some(Item::Vertex(one))), (_, Some(Item::Vertex(other)))] => {
            pairs.push([own.first_vertex + one, donor.first_vertex + other])
        }
        [(_, Some(Item::Element(one))), (_, Some(Item::Element(other)))] => {
            face_pairs.push([own.first_serial + one, donor.first_serial + other])
        }
        _ => {}
    })?;
    if face_pairs.len() > 0 && faces.is_none() {
        *faces = Some(FaceNodes::read(all, scratch)?);
    }
    for serials in face_pairs.iter() {
        let [nodes, donors] =
            serials.map(|serial| faces.as_ref().map_or(Vec::new(), |faces| faces.of(serial)));
        for &node in nodes.iter().take(MOST_FACE_NODES) {
            let distance = |other: &u64| length(minus(points.get(*other), points.get(node)));
            let nearest = donors
                .iter()
                .take(MOST_FACE_NODES)
                .min_by(|a, b| distance(a).total_cmp(&distance(b)));
            pairs.extend(nearest.map(|&nearest| [node, nearest]));
        }
    }
    Ok(pairs)
}
