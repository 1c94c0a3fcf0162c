//! Makes one vertex of all those that interfaces pair with each other.
//!
//! Such vertices form a *set*. The one that comes first in the file is the set's *root*, and each
//! other is the root itself or a periodic image of it. Sets are found by passing the lowest known
//! root along the pairs until nothing changes, so no rank needs more than its share of the pairs.

use bytemuck::{Pod, Zeroable};
use hashbrown::HashSet;

use super::Cells;
use super::agreement::{ItemKind, on_any_rank};
use super::assemble::VertexNumbering;
use super::faces::{Point, point};
use super::halo::GhostMotions;
use super::homes::Homes;
use super::interfaces::{FileCoordinates, JoinedInterface, VertexPair};
use super::periodic::{Directions, Image, ImageId, Periodicity};
use super::zones::{MeshZone, zone_with};
use crate::comm::{Route, Team};
use crate::error::{Result, error};
use crate::plan::{even, holder};

/// The longest chain of interfaces that may lead from a vertex to its root.
const MOST_ROUNDS: usize = 1000;

/// What a vertex knows of its set. A lower one is better news.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Membership {
    root: u64,
    is_off_axis: u8,
    /// The image of the root that the vertex is.
    image: Image,
    padding: [u8; 4],
}

/// A pair, as seen from one of its vertices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Arrow {
    from: u64,
    to: u64,
    is_off_axis: u8,
    /// The image of `from` that `to` is.
    image: Image,
    padding: [u8; 4],
}

/// What a vertex of a zone has become.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct JoinedVertex {
    pub id: ImageId,
    is_on_interface: u8,
    is_on_axis: u8,
}

/// The way between the zones' vertices and the mesh's.
pub(super) struct VertexMap {
    /// The number of vertices in all zones, and in the mesh.
    zone_total: u64,
    pub total: u64,
    /// One for each vertex in this rank's even share of the zones' vertices.
    at_home: Vec<JoinedVertex>,
    /// The route from those to the homes of the mesh's vertices. Only a root delivers its values.
    pub homes: Homes,
    /// The motions of those that are periodic images.
    pub motions: GhostMotions,
    /// The file's coordinates of those on interfaces, which the mesh has made to coincide.
    original_points: Vec<(usize, Point)>,
    /// For each zone, where the ids end whose roots are in it.
    ends: Vec<u64>,
}

/// The ids of those vertices of one rank's own cells that are on interfaces.
#[derive(Default)]
pub(super) struct InterfaceVertices {
    pub all: HashSet<u64>,
    pub on_axis: HashSet<u64>,
}

impl InterfaceVertices {
    /// An image of a vertex, by the one name that all ranks give it.
    pub fn image_of(&self, id: u64, image: Image, directions: &Directions) -> ImageId {
        ImageId::new(id, if self.on_axis.contains(&id) { directions.on_axis(image) } else { image })
    }
}

/// The vertices of one rank's own cells, as the zones have them.
pub(super) struct ZoneVertices {
    ids: Vec<u64>,
    /// For each vertex of each cell, its position in `ids`.
    positions: Vec<u32>,
}

impl ZoneVertices {
    /// Takes a position in [`Cells::vertices`].
    pub fn id_at(&self, position: usize) -> u64 {
        self.ids[self.positions[position] as usize]
    }
}

/// Both directions of all pairs, each at the home of the vertex that it starts from. Collective.
fn arrows(
    team: &Team,
    interfaces: &[JoinedInterface],
    periodicity: &Periodicity,
    coordinates: &FileCoordinates,
) -> Vec<Arrow> {
    let periodic = interfaces.iter().filter(|interface| interface.fit.is_periodic());
    let periodic: Vec<VertexPair> =
        periodic.flat_map(|interface| interface.pairs.clone()).collect();
    let mut points = coordinates.of_pairs(team, &periodic).into_iter();
    let mut arrows = Vec::new();
    for JoinedInterface { zone, image, fit, pairs, .. } in interfaces {
        let back = periodicity.of_zone(*zone).subtract(Image::ORIGINAL, *image);
        for &VertexPair { own, donor, .. } in pairs {
            let is_on_axis =
                fit.is_periodic() && points.next().is_some_and(|pair| fit.is_on_axis(&pair));
            let is_off_axis = u8::from(!is_on_axis);
            arrows.push(Arrow {
                from: own,
                to: donor,
                is_off_axis,
                image: *image,
                padding: [0; 4],
            });
            arrows.push(Arrow { from: donor, to: own, is_off_axis, image: back, padding: [0; 4] });
        }
    }
    let home = |arrow: &Arrow| holder(coordinates.total, team.size(), arrow.from);
    let mut arrows = Route::to(team, arrows.iter().map(home)).forward(team, 1, &arrows);
    arrows.sort_unstable();
    arrows.dedup();
    arrows
}

/// The vertices that the arrows start from, in ascending order, each with its set. Collective.
fn find_sets(
    team: &Team,
    zones: &[MeshZone],
    periodicity: &Periodicity,
    arrows: &[Arrow],
    total: u64,
) -> Result<Vec<(u64, Membership)>> {
    let directions = |id: u64| periodicity.of_zone(zone_with(zones, ItemKind::Vertex, id));
    let by_vertex: Vec<&[Arrow]> = arrows.chunk_by(|a, b| a.from == b.from).collect();
    let alone = |arrows: &&[Arrow]| {
        let is_off_axis = arrows.iter().all(|arrow| arrow.is_off_axis > 0).into();
        let root = arrows[0].from;
        (root, Membership { root, is_off_axis, image: Image::ORIGINAL, padding: [0; 4] })
    };
    let mut members: Vec<(u64, Membership)> = by_vertex.iter().map(alone).collect();
    let route = Route::to(team, arrows.iter().map(|arrow| holder(total, team.size(), arrow.to)));
    let targets: Vec<u64> = arrows.iter().map(|arrow| arrow.to).collect();
    let member_of = |id: u64| members.partition_point(|&(other, _)| other < id);
    let targets: Vec<usize> = route.forward(team, 1, &targets).into_iter().map(member_of).collect();

    for _ in 0..MOST_ROUNDS {
        let mut news = Vec::with_capacity(arrows.len());
        for (arrows, &(id, known)) in by_vertex.iter().zip(&members) {
            let directions = directions(id);
            let beyond = |arrow: &Arrow| directions.add(known.image, arrow.image);
            news.extend(arrows.iter().map(|arrow| Membership { image: beyond(arrow), ..known }));
        }
        // The best news of a round wins, in whatever order it arrives.
        let mut has_changed = vec![false; members.len()];
        let mut outcome = Ok(());
        for (&member, heard) in targets.iter().zip(route.forward(team, 1, &news)) {
            let (_, known) = &mut members[member];
            let is_new = (heard.root, heard.is_off_axis) < (known.root, known.is_off_axis);
            if is_new || (has_changed[member] && heard < *known) {
                *known = heard;
                has_changed[member] = true;
                outcome = outcome.and(heard.image.check_distance());
            }
        }
        team.agree_on_result(outcome)?;
        if !on_any_rank(team, has_changed.contains(&true)) {
            for (id, known) in members.iter_mut().filter(|(_, known)| known.is_off_axis == 0) {
                known.image = directions(*id).on_axis(known.image);
            }
            return Ok(members);
        }
    }
    Err(error!(
        Limit,
        "has interfaces that pair a vertex with another through a chain of over {MOST_ROUNDS} pairs"
    ))
}

impl VertexMap {
    /// Collective.
    pub fn new(
        team: &Team,
        zones: &[MeshZone],
        interfaces: &[JoinedInterface],
        periodicity: &Periodicity,
        coordinates: &FileCoordinates,
    ) -> Result<Self> {
        let zone_total = coordinates.total;
        let arrows = arrows(team, interfaces, periodicity, coordinates);
        let members = find_sets(team, zones, periodicity, &arrows, zone_total)?;
        let share = even(zone_total, team.rank(), team.size());
        let position = |id: u64| (id - share.start) as usize;

        // Roots are numbered in the file's order. A vertex that is on no interface is its own root.
        let mut is_root = vec![true; position(share.end)];
        for &(id, known) in &members {
            is_root[position(id)] = known.root == id;
        }
        let roots_in = |part: &[bool]| part.iter().filter(|&&is_root| is_root).count() as u64;
        let ([mut next], [total]) = team.offsets([roots_in(&is_root)]);
        let number = |&is_root: &bool| {
            next += u64::from(is_root);
            next.saturating_sub(1)
        };
        let mut ids: Vec<u64> = is_root.iter().map(number).collect();
        let roots: Vec<u64> = members.iter().map(|(_, known)| known.root).collect();
        let root_ids = Homes::of(team, &roots, zone_total).fetch(team, 1, &ids);

        let plain = |&id: &u64| JoinedVertex {
            id: ImageId::original(id),
            is_on_interface: 0,
            is_on_axis: 0,
        };
        let mut at_home: Vec<JoinedVertex> = ids.iter().map(plain).collect();
        for (&(id, known), root_id) in members.iter().zip(root_ids) {
            ids[position(id)] = root_id;
            at_home[position(id)] = JoinedVertex {
                id: ImageId::new(root_id, known.image),
                is_on_interface: 1,
                is_on_axis: 1 - known.is_off_axis,
            };
        }

        let in_zone =
            |zone: &MeshZone| roots_in(&is_root[zone.part_of(ItemKind::Vertex, &share).in_share]);
        let mut ends: Vec<u64> = zones.iter().map(in_zone).collect();
        team.sum(&mut ends);
        for zone in 1..ends.len() {
            ends[zone] += ends[zone - 1];
        }
        let mut homes = Homes::of(team, &ids, total);
        homes.prefer(team, is_root.iter().copied());
        let axes = coordinates.axes;
        let images = members.iter().map(|&(id, known)| {
            (position(id), zone_with(zones, ItemKind::Vertex, id), known.image)
        });
        let original =
            |&(id, _): &(u64, _)| (position(id), point(&coordinates.values, axes, position(id)));
        Ok(Self {
            zone_total,
            total,
            at_home,
            homes,
            motions: GhostMotions::new(periodicity, axes, images),
            original_points: members.iter().map(original).collect(),
            ends,
        })
    }

    /// What has become of these vertices of the zones. Collective.
    pub fn look_up(&self, team: &Team, ids: &[u64]) -> Vec<JoinedVertex> {
        Homes::of(team, ids, self.zone_total).fetch(team, 1, &self.at_home)
    }

    /// The first zone that has the mesh's vertex with this id.
    pub fn zone_of(&self, id: u64) -> usize {
        self.ends.partition_point(|&end| end <= id)
    }

    /// Gives this rank's share of the zones' vertices the very coordinates that were read.
    pub fn restore_points(&self, axes: usize, coordinates: &mut [f64]) {
        for (vertex, point) in &self.original_points {
            coordinates[vertex * axes..][..axes].copy_from_slice(&point[..axes]);
        }
    }

    /// Lets cells that use the zones' vertices use the mesh's instead. Collective.
    pub fn apply(
        &self,
        team: &Team,
        cells: &mut Cells,
        numbering: &mut VertexNumbering,
    ) -> (ZoneVertices, InterfaceVertices) {
        let ids = std::mem::take(&mut numbering.ids);
        numbering.numbers.clear();
        let mut on_interfaces = InterfaceVertices::default();
        let mut new_numbers = Vec::with_capacity(ids.len());
        for JoinedVertex { id, is_on_interface, is_on_axis } in self.look_up(team, &ids) {
            new_numbers.push(numbering.number_of(id.bits));
            if is_on_interface > 0 {
                on_interfaces.all.insert(id.id());
            }
            if is_on_axis > 0 {
                on_interfaces.on_axis.insert(id.id());
            }
        }
        let renumber =
            |vertex: &mut usize| std::mem::replace(vertex, new_numbers[*vertex] as usize) as u32;
        let positions = cells.vertices.values.iter_mut().map(renumber).collect();
        (ZoneVertices { ids, positions }, on_interfaces)
    }
}
