//! Turns the faces of polyhedra outward. Many producers store them with any signs, or with none.

use hashbrown::HashMap;

use super::Mesh;
use super::faces::{area_vector, dot, mean, minus};

/// What bounds a face: each edge, or in 2-D each end, and whether the face runs along it forward.
fn rims(face: &[u32]) -> impl Iterator<Item = ([u32; 2], bool)> {
    (0..face.len()).map(move |at| match (face[at], face[(at + 1) % face.len()]) {
        (end, _) if face.len() == 2 => ([end, end], at == 0),
        (from, to) => ([from.min(to), from.max(to)], from < to),
    })
}

/// Makes faces that meet run against each other. The first of each connected set stays as it is.
fn make_consistent(faces: &mut [&mut [u32]]) {
    let signed = |([from, to], forward): ([u32; 2], bool)| {
        let hash = crate::plan::mix(u64::from(from) << 32 | u64::from(to));
        if forward { hash } else { hash.wrapping_neg() }
    };
    if faces.iter().flat_map(|face| rims(face)).map(signed).fold(0, u64::wrapping_add) == 0 {
        return;
    }
    let mut meeting = HashMap::<[u32; 2], Vec<(usize, bool)>>::new();
    for (number, face) in faces.iter().enumerate() {
        rims(face)
            .for_each(|(rim, forward)| meeting.entry(rim).or_default().push((number, forward)));
    }
    let mut turned = vec![None; faces.len()];
    for first in 0..faces.len() {
        let mut waiting = vec![(first, false)];
        while let Some((number, turn)) = waiting.pop() {
            if turned[number].is_some() {
                continue;
            }
            turned[number] = Some(turn);
            for (rim, _) in rims(faces[number]) {
                if let [(one, forward), (other, also_forward)] = meeting[&rim][..] {
                    waiting.push((one + other - number, turn != (forward == also_forward)));
                }
            }
        }
    }
    faces
        .iter_mut()
        .zip(turned)
        .filter(|(_, turn)| *turn == Some(true))
        .for_each(|(face, _)| face.reverse());
}

impl Mesh {
    /// Local.
    pub(super) fn orient_polyhedra(&mut self) {
        for cell in 0..self.cells.listed_len() {
            make_consistent(&mut self.cells.listed_faces_mut(cell));
            let (shape, center) = (self.cells.at(cell), self.center(cell));
            let outward = |face: usize| {
                let corners = self.points(shape.face(face));
                dot(minus(mean(&corners), center), area_vector(&corners))
            };
            if self.cells.dimension() == 3
                && (0..shape.face_count()).map(outward).sum::<f64>() < 0.0
            {
                self.cells.listed_faces_mut(cell).into_iter().for_each(|face| face.reverse());
            }
        }
    }
}
