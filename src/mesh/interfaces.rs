//! Turns the one-to-one interfaces of a mesh into pairs of vertices, and finds their motions.
//!
//! A vertex is named here by its position among the vertices of all zones.

use bytemuck::{Pod, Zeroable};

use super::agreement::ItemKind;
use super::connections::{BAD_POINTS, FileInterface, OWN_DONOR, settle};
use super::faces::{Point, length, mean, minus, point};
use super::file_elements::{Element, ElementNumber, FileElements};
use super::homes::{Homes, read_even_share};
use super::load_boundaries::check_point_set;
use super::periodic::{Fit, Image, Motion, Periodicity, PointPair, Sample, fit_motions};
use super::structured::{GridShape, IndexMap, add, index_in, position_in};
use super::zones::{MeshZone, total_of};
use crate::comm::{Ragged, Route, Team};
use crate::error::Result;
use crate::plan::{even, holder};
use crate::read::Array;
use crate::sids::{Label, Location, View};

/// A face with more nodes is not paired, since each node is compared with all of the donor's.
const MOST_FACE_NODES: usize = 1024;

/// A vertex of an interface, and the same vertex in the donor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct VertexPair {
    /// The interface's position in the list of all.
    pub interface: usize,
    pub own: u64,
    pub donor: u64,
}

/// An interface that is joined.
pub(super) struct JoinedInterface {
    pub name: String,
    pub zone: usize,
    pub donor: usize,
    pub image: Image,
    pub fit: Fit,
    /// The pairs whose own vertex has its home on this rank, in ascending order.
    pub pairs: Vec<VertexPair>,
}

/// The coordinates of this rank's even share of the vertices.
pub(super) struct FileCoordinates {
    pub values: Vec<f64>,
    pub axes: usize,
    pub total: u64,
}

impl FileCoordinates {
    /// Collective.
    fn of(&self, team: &Team, ids: &[u64]) -> Vec<Point> {
        let values = Homes::of(team, ids, self.total).fetch(team, self.axes, &self.values);
        (0..ids.len()).map(|vertex| point(&values, self.axes, vertex)).collect()
    }

    /// Each pair of vertices with its coordinates. Collective.
    pub fn of_pairs(&self, team: &Team, pairs: &[VertexPair]) -> Vec<PointPair> {
        let ids: Vec<u64> = pairs.iter().flat_map(|pair| [pair.own, pair.donor]).collect();
        let points = self.of(team, &ids);
        let with_points = pairs.iter().zip(points.as_chunks().0);
        with_points.map(|(pair, &[own, donor])| PointPair { id: pair.own, own, donor }).collect()
    }
}

/// A face of an interface, in the zone or in the donor.
enum FaceName {
    Element(ElementNumber),
    Corners(Vec<u64>),
}

struct PairReader<'r> {
    team: &'r Team,
    zones: &'r [MeshZone],
    pairs: Vec<VertexPair>,
    /// The faces of interfaces that are given by faces, each followed by its donor.
    faces: Vec<FaceName>,
    /// For each such pair of faces, its interface and its position in that one's point set.
    face_places: Vec<(usize, u64)>,
    /// For each interface, whether this rank has found a fault in its points.
    is_faulty: Vec<i64>,
}

/// Reads the interfaces that can be joined, and marks the others with their obstacle. Collective.
pub(super) fn read(
    team: &Team,
    zones: &[MeshZone],
    interfaces: &mut [FileInterface<'_>],
    elements: &mut FileElements<'_>,
    coordinates: &FileCoordinates,
) -> Result<(Vec<JoinedInterface>, Periodicity)> {
    let mut reader = PairReader {
        team,
        zones,
        pairs: Vec::new(),
        faces: Vec::new(),
        face_places: Vec::new(),
        is_faulty: vec![0; interfaces.len()],
    };
    let mut samples = Vec::new();
    for (position, interface) in interfaces.iter_mut().enumerate() {
        let mut stated = None;
        if let Some(donor) = interface.joinable_donor() {
            interface.obstacle = reader.read(position, interface, donor, elements)?;
            stated = team.agree_on_result(interface.connection.periodic())?;
        }
        samples.push(Sample { pairs: Vec::new(), stated });
    }
    reader.pair_nodes_of_faces(elements, coordinates, &mut samples);
    team.max(&mut reader.is_faulty);
    for (interface, &is_faulty) in interfaces.iter_mut().zip(&reader.is_faulty) {
        if is_faulty > 0 {
            interface.obstacle = Some(BAD_POINTS);
        }
    }

    let total = total_of(zones, ItemKind::Vertex);
    let route =
        Route::to(team, reader.pairs.iter().map(|pair| holder(total, team.size(), pair.own)));
    let mut pairs = route.forward(team, 1, &reader.pairs);
    pairs.sort_unstable();
    pairs.dedup();
    let mut by_interface = vec![Vec::new(); interfaces.len()];
    for (pair, points) in pairs.iter().zip(coordinates.of_pairs(team, &pairs)) {
        samples[pair.interface].pairs.push(points);
        by_interface[pair.interface].push(*pair);
    }
    let mut sizes: Vec<u64> = by_interface.iter().map(|pairs| pairs.len() as u64).collect();
    team.sum(&mut sizes);
    let fits = fit_motions(team, &samples, coordinates.axes);
    let (periodicity, images) = settle(team, zones.len(), interfaces, &fits, &sizes);

    let mut joined = Vec::new();
    for (((interface, fit), image), pairs) in
        interfaces.iter().zip(fits).zip(images).zip(by_interface)
    {
        if let (Some(donor), Some(fit), Some(image)) = (interface.donor, fit, image) {
            let name = interface.connection.name();
            joined.push(JoinedInterface { name, zone: interface.zone, donor, image, fit, pairs });
        }
    }
    Ok((joined, periodicity))
}

/// A zone's vertices along each axis. An unstructured zone has one axis.
fn vertex_sizes(zone: &MeshZone) -> [i64; 3] {
    GridShape::new(&zone.shape(ItemKind::Vertex)).cells
}

/// The vertex that a point set names by a number, or by its indices.
pub(super) fn vertex_named(zone: &MeshZone, point: &[i64]) -> Option<u64> {
    let position = match &zone.cell_shape {
        Some(cells) => {
            let grid = GridShape::new(cells);
            position_in(grid.vertices(), grid.index_of(point)?)
        }
        None => (point[0] as u64).wrapping_sub(1),
    };
    (position < zone.count(ItemKind::Vertex)).then(|| zone.vertices.start + position)
}

impl PairReader<'_> {
    /// Reads this rank's share of one interface. Returns an obstacle that all ranks see. Collective.
    fn read(
        &mut self,
        position: usize,
        interface: &FileInterface<'_>,
        donor: usize,
        elements: &FileElements<'_>,
    ) -> Result<Option<&'static str>> {
        let FileInterface { connection, zone, .. } = interface;
        let sides = [*zone, donor];
        if connection.is(Label::GridConnectivity1to1) {
            let [own, theirs] = sides.map(|zone| vertex_sizes(&self.zones[zone]));
            let map = self.team.agree_on_result(IndexMap::of(connection, own, theirs))?;
            let Some(map) = map else { return Ok(Some(BAD_POINTS)) };
            if *zone == donor && map.is_identity() {
                return Ok(Some(OWN_DONOR));
            }
            self.add_box(position, sides, &map);
            return Ok(None);
        }
        let header =
            || Ok((connection.points()?, connection.donor_points()?, connection.location()?));
        let (points, donor_points, location) = self.team.agree_on_result(header())?;
        let Some(donor_points) = donor_points.filter(|points| points.name() != "CellListDonor")
        else {
            return Ok(Some("it has no PointListDonor"));
        };
        let fits = |points: &Array<'_>, zone: usize| {
            let indices = self.zones[zone].shape(ItemKind::Vertex).len();
            check_point_set(points, indices, elements.most_points(zone, location)).is_ok()
        };
        if points.len() != donor_points.len()
            || !fits(&points, *zone)
            || !fits(&donor_points, donor)
        {
            return Ok(Some(BAD_POINTS));
        }

        let own: Vec<i64> = read_even_share(&points)?;
        let theirs: Vec<i64> = read_even_share(&donor_points)?;
        let both = own.chunks(points.components()).zip(theirs.chunks(donor_points.components()));
        for ((own, theirs), place) in
            both.zip(even(points.len(), self.team.rank(), self.team.size()))
        {
            if location == Location::Vertex {
                match vertex_named(&self.zones[*zone], own)
                    .zip(vertex_named(&self.zones[donor], theirs))
                {
                    Some((own, donor)) => {
                        self.pairs.push(VertexPair { interface: position, own, donor })
                    }
                    None => self.is_faulty[position] = 1,
                }
                continue;
            }
            // The donor's faces may be normal to another axis than the location names.
            let own = self.face_named(*zone, own, location, &points);
            match own.zip(self.face_named(donor, theirs, Location::FaceCenter, &donor_points)) {
                Some((own, theirs)) => {
                    self.faces.extend([own, theirs]);
                    self.face_places.push((position, place));
                }
                None => self.is_faulty[position] = 1,
            }
        }
        Ok(None)
    }

    fn add_box(&mut self, interface: usize, sides: [usize; 2], map: &IndexMap) {
        let [own, donor] = sides.map(|zone| &self.zones[zone]);
        let [own_sizes, donor_sizes] = [own, donor].map(vertex_sizes);
        let count = map.sizes().iter().product::<i64>() as u64;
        for position in even(count, self.team.rank(), self.team.size()) {
            let index = add(map.low, index_in(map.sizes(), position));
            self.pairs.push(VertexPair {
                interface,
                own: own.vertices.start + position_in(own_sizes, index),
                donor: donor.vertices.start + position_in(donor_sizes, map.in_donor(index)),
            });
        }
    }

    fn face_named(
        &self,
        zone: usize,
        point: &[i64],
        location: Location,
        set: &Array<'_>,
    ) -> Option<FaceName> {
        let MeshZone { cell_shape, vertices, .. } = &self.zones[zone];
        let Some(cells) = cell_shape else {
            return Some(FaceName::Element(ElementNumber { zone, number: point[0] }));
        };
        let grid = GridShape::new(cells);
        let side = grid.side_named(grid.index_of(point)?, location, set.point_range())?;
        let id = |&corner| vertices.start + position_in(grid.vertices(), corner);
        Some(FaceName::Corners(grid.face_corners(side).iter().map(id).collect()))
    }

    /// The nodes of each face. A number that is not that of a face gives none. Collective.
    fn nodes_of_faces(&self, elements: &mut FileElements<'_>) -> Ragged<u64> {
        let numbers = self.faces.iter().filter_map(|face| match face {
            FaceName::Element(number) => Some(*number),
            FaceName::Corners(_) => None,
        });
        let found = elements.look_up(&numbers.collect::<Vec<_>>(), |_| {});
        let mut found = found.iter();
        let mut nodes = Ragged::default();
        for face in &self.faces {
            match face {
                FaceName::Corners(corners) => nodes.push(corners.iter().copied()),
                FaceName::Element(_) => match found.next() {
                    Some(Element::ByNodes(face)) => {
                        nodes.push(face.nodes.iter().map(|&id| id as u64))
                    }
                    _ => nodes.push([]),
                },
            }
        }
        nodes
    }

    /// Finds a first motion from the faces' centres, and then the donor of each of their nodes. Collective.
    fn pair_nodes_of_faces(
        &mut self,
        elements: &mut FileElements<'_>,
        coordinates: &FileCoordinates,
        samples: &mut [Sample],
    ) {
        let ids = self.nodes_of_faces(elements);
        let points =
            Ragged { values: coordinates.of(self.team, &ids.values), offsets: ids.offsets.clone() };
        for (pair, &(interface, id)) in self.face_places.iter().enumerate() {
            let [own, donor] = [points.row(2 * pair), points.row(2 * pair + 1)];
            if own.len() == donor.len() && (1..=MOST_FACE_NODES).contains(&own.len()) {
                samples[interface].pairs.push(PointPair { id, own: mean(own), donor: mean(donor) });
            } else {
                self.is_faulty[interface] = 1;
            }
        }
        let fits = fit_motions(self.team, samples, coordinates.axes);
        samples.iter_mut().for_each(|sample| sample.pairs.clear());

        for (pair, &(interface, _)) in self.face_places.iter().enumerate() {
            if self.is_faulty[interface] > 0 {
                continue;
            }
            // The pairs of nodes are put to the test once more, so a guess does no harm.
            let motion = fits[interface].as_ref().map_or(Motion::IDENTITY, |fit| fit.motion);
            let donors = || ids.row(2 * pair + 1).iter().zip(points.row(2 * pair + 1));
            for (&own, &point) in ids.row(2 * pair).iter().zip(points.row(2 * pair)) {
                let distance = |other: &Point| length(minus(*other, motion.point(point)));
                let nearest = donors().min_by(|(_, a), (_, b)| distance(a).total_cmp(&distance(b)));
                self.pairs.extend(nearest.map(|(&donor, _)| VertexPair { interface, own, donor }));
            }
        }
    }
}
