//! The nodes that a face of a curved cell has beside its corners, in the standard's order.

use smallvec::SmallVec;

use super::Cell;
use super::faces::faces_of;
use crate::sids::ElementType::{self, *};

/// The edges of the volume with this many corners, in the order in which their nodes are listed.
pub(crate) const fn edges_of(corners: usize) -> &'static [[usize; 2]] {
    match corners {
        4 => &[[0, 1], [1, 2], [2, 0], [0, 3], [1, 3], [2, 3]],
        5 => &[[0, 1], [1, 2], [2, 3], [3, 0], [0, 4], [1, 4], [2, 4], [3, 4]],
        6 => &[[0, 1], [1, 2], [2, 0], [0, 3], [1, 4], [2, 5], [3, 4], [4, 5], [5, 3]],
        _ => &[
            [0, 1],
            [1, 2],
            [2, 3],
            [3, 0],
            [0, 4],
            [1, 5],
            [2, 6],
            [3, 7],
            [4, 5],
            [5, 6],
            [6, 7],
            [7, 4],
        ],
    }
}

/// The faces in the order in which their inner nodes are listed. Those go round as these corners do.
fn faces_by_inner_nodes(element_type: ElementType) -> &'static [&'static [usize]] {
    match (element_type, element_type.corner_count()) {
        (Penta18, _) => faces_of(6),
        (_, Some(4)) => &[&[0, 1, 2], &[0, 1, 3], &[1, 2, 3], &[2, 0, 3]],
        (_, Some(5)) => &[&[0, 1, 2, 3], &[0, 1, 4], &[1, 2, 4], &[2, 3, 4], &[3, 0, 4]],
        (_, Some(6)) => &[&[0, 1, 2], &[0, 1, 4, 3], &[1, 2, 5, 4], &[2, 0, 3, 5], &[3, 4, 5]],
        _ => &[
            &[0, 1, 2, 3],
            &[0, 1, 5, 4],
            &[1, 2, 6, 5],
            &[2, 3, 7, 6],
            &[3, 0, 4, 7],
            &[4, 5, 6, 7],
        ],
    }
}

/// The types of a cell's edges, triangles and quadrangles.
fn types_of_sides(cell: ElementType) -> [ElementType; 3] {
    match cell {
        Tri6 | Quad8 | Tetra10 | Pyra13 | Penta15 | Hexa20 => [Bar3, Tri6, Quad8],
        Quad9 | Pyra14 | Penta18 | Hexa27 => [Bar3, Tri6, Quad9],
        Tri9 | Quad12 | Tetra16 | Pyra21 | Penta24 | Hexa32 => [Bar4, Tri9, Quad12],
        Tri10 | Quad16 | Tetra20 | Pyra29 | Pyra30 | Penta38 | Penta40 | Hexa56 | Hexa64 => {
            [Bar4, Tri10, Quad16]
        }
        Tri12 | QuadP4_16 | Tetra22 | PyraP4_29 | Penta33 | Hexa44 => [Bar5, Tri12, QuadP4_16],
        Tri15 | Quad25 | Tetra34 | Tetra35 | Pyra50 | Pyra55 | Penta66 | Penta75 | Hexa98
        | Hexa125 => [Bar5, Tri15, Quad25],
        _ => [Bar2, Tri3, Quad4],
    }
}

/// The type of an edge with this many nodes.
pub(super) fn edge_type(nodes: usize) -> ElementType {
    [Bar2, Bar3, Bar4, Bar5][nodes - 2]
}

fn node_count(element_type: ElementType) -> usize {
    element_type.vertex_count().unwrap_or(0)
}

/// Where a volume keeps the nodes of a face that are not corners, as positions among its vertices.
fn positions_in_volume(cell: ElementType, face: &[usize]) -> SmallVec<[usize; 21]> {
    let [edge_type, triangle, quadrangle] = types_of_sides(cell);
    let corners = cell.corner_count().unwrap_or(0);
    let per_edge = node_count(edge_type) - 2;
    let edges = edges_of(corners);
    let mut positions = SmallVec::new();
    for (turn, &from) in face.iter().enumerate() {
        let to = face[(turn + 1) % face.len()];
        for (number, &edge) in edges.iter().enumerate() {
            let nodes = corners + number * per_edge..corners + (number + 1) * per_edge;
            if edge == [from, to] {
                positions.extend(nodes);
            } else if edge == [to, from] {
                positions.extend(nodes.rev());
            }
        }
    }

    let inner_count = |face: &[usize]| {
        node_count(if face.len() == 3 { triangle } else { quadrangle })
            - face.len() * (1 + per_edge)
    };
    let mut first = corners + edges.len() * per_edge;
    for listed in faces_by_inner_nodes(cell) {
        if listed.len() == face.len() && listed.iter().all(|corner| face.contains(corner)) {
            // The inner nodes are a ring that starts at the first corner, and then perhaps a centre.
            let per_side = inner_count(face) / face.len();
            let ring = per_side * face.len();
            let start = listed.iter().position(|&corner| corner == face[0]).unwrap_or(0);
            let step =
                if listed[(start + 1) % face.len()] == face[1] { 1 } else { ring.max(1) - 1 };
            positions.extend((0..ring).map(|node| first + (start * per_side + node * step) % ring));
            positions.extend(first + ring..first + inner_count(face));
            break;
        }
        first += inner_count(listed);
    }
    positions
}

/// A point of a reference shape, in steps between nodes along its three axes.
pub(crate) type LatticePoint = [i32; 3];

/// The order of a type of fixed size, and where each of its nodes lies in its reference shape.
///
/// The first corner of that shape is the origin, and the edges from there are the axes.
pub(crate) fn lattice_of(element_type: ElementType) -> (i32, Vec<LatticePoint>) {
    const O: LatticePoint = [0, 0, 0];
    const X: LatticePoint = [1, 0, 0];
    const Y: LatticePoint = [0, 1, 0];
    const Z: LatticePoint = [0, 0, 1];
    let dimension = element_type.dimension().unwrap_or(0);
    let corners: &[LatticePoint] = match (dimension, element_type.corner_count().unwrap_or(0)) {
        (..=1, _) => &[O, X],
        (2, 3) => &[O, X, Y],
        (2, _) => &[O, X, [1, 1, 0], Y],
        (_, 4) => &[O, X, Y, Z],
        (_, 5) => &[O, X, [1, 1, 0], Y, Z],
        (_, 6) => &[O, X, Y, Z, [1, 0, 1], [0, 1, 1]],
        _ => &[O, X, [1, 1, 0], Y, Z, [1, 0, 1], [1, 1, 1], [0, 1, 1]],
    };
    let [edge_type, ..] =
        if dimension == 1 { [element_type; 3] } else { types_of_sides(element_type) };
    let order = node_count(edge_type) as i32 - 1;
    // Goes from a corner, some steps toward a second and some toward a third.
    let walk = |[from, one, other]: [usize; 3], [along, across]: [i32; 2]| -> LatticePoint {
        let [from, one, other] = [corners[from], corners[one], corners[other]];
        [0, 1, 2]
            .map(|n| order * from[n] + along * (one[n] - from[n]) + across * (other[n] - from[n]))
    };
    let mut nodes: Vec<_> = corners.iter().map(|corner| corner.map(|part| part * order)).collect();
    let around: Vec<usize> = (0..corners.len()).collect();
    let edges: Vec<[usize; 2]> = match dimension {
        3 => edges_of(corners.len()).into(),
        _ => around.iter().map(|&from| [from, (from + 1) % corners.len()]).collect(),
    };
    for [from, to] in edges {
        nodes.extend((1..order).map(|step| walk([from, to, to], [step, 0])));
    }
    let itself = [&around[..]];
    for face in if dimension == 3 { faces_by_inner_nodes(element_type) } else { &itself } {
        let frame = [face[0], face[1], face[face.len() - 1]];
        nodes.extend(inner_steps(face.len(), order).iter().map(|&steps| walk(frame, steps)));
    }
    // The nodes inside a volume come in layers, each like the inside of its base.
    for layer in 1..order {
        let steps = match corners.len() {
            4 => inner_steps(3, order - layer),
            5 => inner_steps(4, order - layer),
            count => inner_steps(count / 2, order),
        };
        nodes.extend(steps.iter().map(|&[x, y]| [x, y, layer]));
    }
    // A type that lacks inner nodes has the first of these.
    nodes.truncate(node_count(element_type));
    (order, nodes)
}

/// The nodes inside a triangle or a quadrangle, in steps along its first and its last edge.
fn inner_steps(corners: usize, order: i32) -> &'static [[i32; 2]] {
    match (corners, order) {
        (3, 3) | (4, 2) => &[[1, 1]],
        (3, 4) => &[[1, 1], [2, 1], [1, 2]],
        (4, 3) => &[[1, 1], [2, 1], [2, 2], [1, 2]],
        (4, 4) => &[[1, 1], [2, 1], [3, 1], [3, 2], [3, 3], [2, 3], [1, 3], [1, 2], [2, 2]],
        _ => &[],
    }
}

impl<'c> Cell<'c> {
    /// The type that a face has as an element. It is of the cell's order.
    ///
    /// ```
    /// # use parcgns::{ElementType, mesh::Cells};
    /// let mut cells = Cells::new(2);
    /// cells.push(ElementType::Tri6, &[0, 1, 2, 3, 4, 5])?;
    /// assert_eq!(cells.at(0).face_type(1), ElementType::Bar3);
    /// assert!(cells.at(0).face_nodes(1).eq([1, 2, 4]));
    /// # Ok::<(), parcgns::Error>(())
    /// ```
    pub fn face_type(self, face: usize) -> ElementType {
        let [edge, triangle, quadrangle] = types_of_sides(self.element_type());
        match (self.dimension, self.element_type()) {
            (1, _) => Node,
            (2, _) => edge,
            (_, Nface) => Ngon,
            _ if self.face(face).count() == 3 => triangle,
            _ => quadrangle,
        }
    }

    /// All nodes of a face, in the standard's order for its [type](Self::face_type). The corners come first.
    pub fn face_nodes(self, face: usize) -> impl Iterator<Item = usize> + use<'c> {
        let corners = self.corners().len();
        let positions = match self.dimension {
            _ if corners == self.vertices().len() => SmallVec::new(),
            1 => SmallVec::new(),
            2 => {
                let per_edge = node_count(self.face_type(face)) - 2;
                (corners + face * per_edge..).take(per_edge).collect()
            }
            _ => positions_in_volume(self.element_type(), faces_of(corners)[face]),
        };
        self.face(face).chain(positions.into_iter().map(move |position| self.vertices()[position]))
    }
}
