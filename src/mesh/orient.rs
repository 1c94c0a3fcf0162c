//! Turns the faces of polyhedra outward. Many producers store them with any signs, or with none.

use hashbrown::HashMap;

use super::Mesh;
use crate::sids::ElementType;

/// An edge of a face, or in 2-D one of its ends.
struct Edge {
    /// In ascending order, so that both faces at the edge give the same ones.
    ends: [u32; 2],
    /// Whether the face runs from the first end to the second.
    is_forward: bool,
}

fn edges(face: &[u32]) -> impl Iterator<Item = Edge> {
    (0..face.len()).map(move |corner| {
        let from = face[corner];
        let to = face[(corner + 1) % face.len()];
        if face.len() == 2 {
            Edge { ends: [from, from], is_forward: corner == 0 }
        } else {
            Edge { ends: [from.min(to), from.max(to)], is_forward: from < to }
        }
    })
}

/// Whether the faces run along each edge as often forward as backward.
fn is_consistent(faces: &[&mut [u32]]) -> bool {
    let signed_hash = |Edge { ends: [from, to], is_forward }| {
        let hash = crate::plan::mix(u64::from(from) << 32 | u64::from(to));
        if is_forward { hash } else { hash.wrapping_neg() }
    };
    faces.iter().flat_map(|face| edges(face)).map(signed_hash).fold(0, u64::wrapping_add) == 0
}

/// Reverses faces until any two neighbours run along their common edge in opposite directions.
///
/// The first face of each connected set stays as it is.
fn make_consistent(faces: &mut [&mut [u32]]) {
    if is_consistent(faces) {
        return;
    }
    let mut faces_at = HashMap::<[u32; 2], Vec<(usize, bool)>>::new();
    for (number, face) in faces.iter().enumerate() {
        for edge in edges(face) {
            faces_at.entry(edge.ends).or_default().push((number, edge.is_forward));
        }
    }
    let mut is_visited = vec![false; faces.len()];
    for first in 0..faces.len() {
        // Each face that waits comes with whether it must be reversed.
        let mut waiting = vec![(first, false)];
        while let Some((number, must_reverse)) = waiting.pop() {
            if is_visited[number] {
                continue;
            }
            is_visited[number] = true;
            for edge in edges(faces[number]) {
                if let [(one, one_is_forward), (other, other_is_forward)] = faces_at[&edge.ends][..]
                {
                    let neighbour = if one == number { other } else { one };
                    let run_alike = one_is_forward == other_is_forward;
                    waiting.push((neighbour, must_reverse != run_alike));
                }
            }
            if must_reverse {
                faces[number].reverse();
            }
        }
    }
}

impl Mesh {
    /// Makes the normals of every polyhedron's faces point out. Local.
    pub(super) fn orient_polyhedra(&mut self) {
        for cell in 0..self.cells.polyhedra_end() {
            if self.cells.types[cell] != ElementType::Nface {
                continue;
            }
            make_consistent(&mut self.cells.polyhedron_faces_mut(cell));
            if self.shape(cell).handedness() < 0.0 {
                self.cells.polyhedron_faces_mut(cell).into_iter().for_each(|face| face.reverse());
            }
        }
    }
}
