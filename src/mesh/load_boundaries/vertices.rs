//! The part of the boundaries that is given by vertices.

use bytemuck::{Pod, Zeroable};

use super::{BoundaryLoader, BoundaryPoint};
use crate::comm::Ragged;
use crate::mesh::BoundaryFace;
use crate::mesh::faces::wide_key;
use crate::mesh::matching::{FaceKey, FaceMatching};
use crate::mesh::periodic::ImageId;
use crate::sids::Location;

/// An entry of a point set that names a vertex.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct NamedVertex {
    point: BoundaryPoint,
    /// Its position among the vertices of all zones, and what it is in the mesh.
    in_zones: u64,
    in_mesh: ImageId,
}

impl BoundaryLoader<'_, '_> {
    /// Collective.
    pub(super) fn add_vertices(&mut self, named: &[(u64, BoundaryPoint)]) {
        let joined =
            self.mesh.joined_vertices(self.team, named.iter().map(|&(id, _)| id).collect());
        let address = |(&(in_zones, point), in_mesh): (&(u64, BoundaryPoint), ImageId)| {
            (in_mesh.id(), NamedVertex { point, in_zones, in_mesh })
        };
        let addressed: Vec<_> = named.iter().zip(joined).map(address).collect();
        let vertices = &self.mesh.vertex_distribution;
        let arrived = self.send_to_items(&addressed, vertices.ids(), vertices.total());
        let mut boundaries_at = Ragged::default();
        for (vertex, all_images) in arrived.rows().enumerate() {
            let entries =
                || all_images.iter().filter(|named| named.in_mesh == vertices.image_id(vertex));
            for named in entries() {
                self.record(named.point, Location::Vertex, &[named.in_zones]).vertices.push(vertex);
            }
            boundaries_at.push(entries().map(|named| named.point.boundary));
        }
        self.add_faces_between_vertices(&boundaries_at);
    }

    /// Gives each condition on vertices the outer faces that have all their corners in it. Collective.
    ///
    /// `boundaries_at` has the boundaries that name each local vertex.
    fn add_faces_between_vertices(&mut self, boundaries_at: &Ragged<usize>) {
        let mesh = self.mesh;
        let fewest_corners =
            if boundaries_at.values.is_empty() { usize::MAX } else { mesh.cells.dimension() };
        let is_named =
            |vertex: usize| vertex < boundaries_at.len() && !boundaries_at.row(vertex).is_empty();
        let mut candidates = Vec::new();
        for (cell, face) in mesh.faces_within(is_named, fewest_corners) {
            let corners = mesh.cells.at(cell).face(face);
            let has_collapsed = wide_key(corners.clone(), fewest_corners).is_none();
            if has_collapsed || self.joined_faces.contains(&(cell, face)) {
                continue;
            }
            for boundary in boundaries_of_all(corners, boundaries_at) {
                if self.boundaries[boundary].zone == mesh.zone_of(cell) {
                    candidates.push((boundary, BoundaryFace::of(cell, face)));
                }
            }
        }
        let keys: Vec<FaceKey> = candidates
            .iter()
            .map(|&(boundary, side)| FaceKey::in_set(mesh.corner_ids(side), boundary))
            .collect();
        let matches = FaceMatching::new(self.team, &keys).matches;
        for ((boundary, side), found) in candidates.into_iter().zip(matches) {
            // An inner face is found from both of its cells.
            if found.sides == 1 {
                self.boundaries[boundary].faces.push(side);
            }
        }
    }
}

/// The boundaries that name every one of these vertices, in order.
fn boundaries_of_all(
    vertices: impl Iterator<Item = usize> + Clone,
    boundaries_at: &Ragged<usize>,
) -> Vec<usize> {
    let mut common: Vec<usize> =
        vertices.clone().take(1).flat_map(|vertex| boundaries_at.row(vertex)).copied().collect();
    common.sort_unstable();
    common.dedup();
    common.retain(|boundary| {
        vertices.clone().all(|vertex| boundaries_at.row(vertex).contains(boundary))
    });
    common
}
