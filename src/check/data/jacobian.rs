//! Whether a curved cell folds over: the sign of its Jacobian, at its nodes and halfway between them.
//!
//! A cell is the image of a reference shape under the polynomial through its nodes. The gradients of
//! that polynomial's shape functions are tabulated once for each type of element.

use std::sync::OnceLock;

use num_complex::Complex64;

use super::shapes::CellShape;
use super::vertices::Point;
use crate::mesh::faces::{area_vector, cross, dot, minus, plus, times};
use crate::mesh::{LatticePoint, lattice_of};
use crate::sids::ElementType;

/// A Jacobian counts as 0 below this fraction of the cell's largest, as at a collapsed corner.
const ROUNDING: f64 = 1e-4;
/// The Jacobian at a pyramid's apex depends on the way there, so it is taken this far down each edge.
const BELOW_APEX: f64 = 1e-3;

/// A reference shape: a pyramid, or a product of simplices of these dimensions.
#[derive(Clone, Copy)]
enum Shape {
    Product(&'static [usize]),
    Pyramid,
}

impl Shape {
    fn of(element_type: ElementType) -> Self {
        match (element_type.dimension(), element_type.corner_count()) {
            (Some(1), _) => Self::Product(&[1]),
            (Some(2), Some(3)) => Self::Product(&[2]),
            (Some(2), _) => Self::Product(&[1, 1]),
            (_, Some(4)) => Self::Product(&[3]),
            (_, Some(5)) => Self::Pyramid,
            (_, Some(6)) => Self::Product(&[2, 1]),
            _ => Self::Product(&[1, 1, 1]),
        }
    }

    /// The points of the shape that lie on a lattice of this many steps.
    fn samples(self, steps: i32) -> Vec<Point> {
        let is_inside = |point: &LatticePoint| match self {
            Self::Pyramid => point[2] < steps && point[0].max(point[1]) + point[2] <= steps,
            Self::Product(simplices) => {
                let mut rest = point.iter();
                simplices.iter().all(|&axes| rest.by_ref().take(axes).sum::<i32>() <= steps)
                    && rest.all(|part| *part == 0)
            }
        };
        let row = steps + 1;
        let lattice = (0..row.pow(3)).map(|n| [n % row, n / row % row, n / row / row]);
        let mut samples: Vec<_> = lattice.filter(is_inside).map(|at| scaled(at, steps)).collect();
        if let Self::Pyramid = self {
            let edges = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
            samples.extend(edges.map(|[x, y]| [x * BELOW_APEX, y * BELOW_APEX, 1.0 - BELOW_APEX]));
        }
        samples
    }

    /// The function that a node adds to the cell's space of polynomials. It is 0 on every edge and
    /// face that the node is not on, so a type without inner nodes gets the serendipity space.
    fn mode(self, node: LatticePoint, order: i32, at: [Complex64; 3]) -> Complex64 {
        match self {
            Self::Product(simplices) => {
                let mut first = 0;
                let factor = |&axes: &usize| {
                    first += axes;
                    simplex_mode(&node[first - axes..first], order, &at[first - axes..first])
                };
                simplices.iter().map(factor).product()
            }
            Self::Pyramid if node[2] == order => at[2],
            Self::Pyramid => {
                let steps = order - node[2];
                let width = 1.0 - at[2];
                if width == Complex64::ZERO {
                    return width;
                }
                let across = |axis: usize| simplex_mode(&[node[axis]], steps, &[at[axis] / width]);
                let degree = |axis: usize| if node[axis] == steps { 1 } else { node[axis] + 1 };
                across(0) * across(1) * width.powi(degree(0).max(degree(1))) * at[2].powi(node[2])
            }
        }
    }
}

fn scaled(point: LatticePoint, steps: i32) -> Point {
    point.map(|part| f64::from(part) / f64::from(steps))
}

fn simplex_mode(node: &[i32], order: i32, at: &[Complex64]) -> Complex64 {
    // These are the barycentric coordinates of the node and of the point, where the node's are not 0.
    let last = (order - node.iter().sum::<i32>(), 1.0 - at.iter().sum::<Complex64>());
    let all = node.iter().copied().zip(at.iter().copied()).chain([last]);
    match all.filter(|(steps, _)| *steps > 0).collect::<Vec<_>>()[..] {
        [(_, corner)] => corner,
        [(steps, one), (_, other)] => one * other * (one - other).powi(steps - 1),
        ref inside => inside.iter().map(|(steps, part)| part.powi(*steps)).product(),
    }
}

/// Gauss-Jordan elimination with row pivoting.
fn inverse(mut rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let len = rows.len();
    for (number, row) in rows.iter_mut().enumerate() {
        row.extend((0..len).map(|column| f64::from(u8::from(column == number))));
    }
    for column in 0..len {
        let size = |row: &usize| rows[*row][column].abs();
        let largest = (column..len).max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(column);
        rows.swap(column, largest);
        let pivot: Vec<f64> = rows[column].iter().map(|part| part / rows[column][column]).collect();
        for row in &mut rows {
            let factor = row[column];
            row.iter_mut().zip(&pivot).for_each(|(part, of_pivot)| *part -= factor * of_pivot);
        }
        rows[column] = pivot;
    }
    rows.into_iter().map(|row| row[len..].to_vec()).collect()
}

struct Basis {
    /// The nodes of the reference shape.
    nodes: Vec<Point>,
    /// For each sample, the gradient of each node's shape function. The first sample is the centre.
    gradients: Vec<Point>,
    /// Moving no node further than this along any axis cannot fold the reference shape.
    safe_distance: f64,
}

impl Basis {
    fn of(element_type: ElementType) -> &'static Self {
        static ALL: [OnceLock<Basis>; 256] = [const { OnceLock::new() }; 256];
        ALL[usize::from(element_type.code())].get_or_init(|| Self::new(element_type))
    }

    fn new(element_type: ElementType) -> Self {
        /// An imaginary step gives a derivative without cancellation.
        const STEP: f64 = 1e-30;
        let shape = Shape::of(element_type);
        let (order, lattice) = lattice_of(element_type);
        let modes =
            |at: [Complex64; 3]| lattice.iter().map(move |node| shape.mode(*node, order, at));
        let nodes: Vec<Point> = lattice.iter().map(|node| scaled(*node, order)).collect();
        let at_node = |node: &Point| modes(node.map(Complex64::from)).map(|mode| mode.re).collect();
        let weights = inverse(nodes.iter().map(at_node).collect());
        let mut gradients = Vec::new();
        let mut steepest: f64 = 0.0;
        for sample in [crate::mesh::faces::mean(&nodes)].into_iter().chain(shape.samples(2 * order))
        {
            let mut of_nodes = vec![[0.0; 3]; nodes.len()];
            for axis in 0..3 {
                let mut at = sample.map(Complex64::from);
                at[axis].im = STEP;
                for (mode, weights) in modes(at).zip(&weights) {
                    for (gradient, weight) in of_nodes.iter_mut().zip(weights) {
                        gradient[axis] += weight * mode.im / STEP;
                    }
                }
            }
            steepest = steepest.max(of_nodes.as_flattened().iter().map(|part| part.abs()).sum());
            gradients.extend(of_nodes);
        }
        Self { nodes, gradients, safe_distance: steepest.recip() }
    }

    /// At each sample, the derivatives of the position along the axes of the reference shape.
    fn tangents(&self, nodes: &[Point]) -> impl Iterator<Item = [Point; 3]> {
        self.gradients.chunks_exact(nodes.len()).map(move |gradients| {
            let mut tangents = [[0.0; 3]; 3];
            for (node, gradient) in nodes.iter().zip(gradients) {
                let arm = minus(*node, nodes[0]);
                tangents = [0, 1, 2].map(|axis| plus(tangents[axis], times(arm, gradient[axis])));
            }
            tangents
        })
    }

    /// Whether a solid is so near an affine image of the reference shape that its Jacobian is positive.
    fn is_nearly_straight(&self, nodes: &[Point]) -> bool {
        let Some([a, b, c]) = self.tangents(nodes).next() else { return false };
        let determinant = dot(a, cross(b, c));
        let stays_near = |axis: usize, row: Point| {
            let row = times(row, determinant.recip());
            let moved = nodes.iter().zip(&self.nodes);
            let moved = moved.map(|(node, ideal)| dot(row, minus(*node, nodes[0])) - ideal[axis]);
            let [least, most] =
                moved.fold([0.0; 2], |[least, most], by| [by.min(least), by.max(most)]);
            (most - least) / 2.0 < self.safe_distance
        };
        determinant > 0.0
            && stays_near(0, cross(b, c))
            && stays_near(1, cross(c, a))
            && stays_near(2, cross(a, b))
    }
}

/// Judges a curved cell by all its nodes, in a space of `axes` dimensions.
///
/// `straight` is the verdict on its corners, which may be wrong for a thin cell on a curved wall.
pub(super) fn judge(
    element_type: ElementType,
    nodes: &[Point],
    axes: usize,
    straight: CellShape,
) -> CellShape {
    let shape = judge_in_order(element_type, nodes, axes, straight);
    let nodes_an_edge = match (shape, element_type) {
        (CellShape::Folded(_), ElementType::Hexa64) => 2,
        (CellShape::Folded(_), ElementType::Hexa125) => 3,
        _ => return shape,
    };
    // PETSc swaps the seventh edge with the eighth, because ParaView reads them so.
    let mut swapped = nodes.to_vec();
    swapped[8 + 6 * nodes_an_edge..8 + 8 * nodes_an_edge].rotate_left(nodes_an_edge);
    match judge_in_order(element_type, &swapped, axes, straight) {
        CellShape::Folded(_) => shape,
        sound => sound,
    }
}

fn judge_in_order(
    element_type: ElementType,
    nodes: &[Point],
    axes: usize,
    straight: CellShape,
) -> CellShape {
    let basis = Basis::of(element_type);
    let dimension = element_type.dimension().unwrap_or(0);
    if dimension == 3 && basis.is_nearly_straight(nodes) {
        return CellShape::Valid;
    }
    // A line or a surface has no sign of its own, so it is held against its corners.
    let forward = match dimension {
        1 => minus(nodes[1], nodes[0]),
        _ if axes == 2 => [0.0, 0.0, 1.0],
        _ => area_vector(&nodes[..element_type.corner_count().unwrap_or(0)]),
    };
    let jacobians = basis.tangents(nodes).map(|[a, b, c]| match dimension {
        1 => dot(a, forward),
        2 => dot(cross(a, b), forward),
        _ => dot(cross(a, b), c),
    });
    let [least, most] = jacobians.fold([0.0; 2], |[least, most], at| [at.min(least), at.max(most)]);
    let largest = most.max(-least);
    match (least < -ROUNDING * largest, most > ROUNDING * largest, straight) {
        (false, false, _) | (true, false, CellShape::Inverted(_)) => straight,
        (false, true, CellShape::Planar(area)) => CellShape::Planar(area.abs()),
        (true, false, CellShape::Planar(area)) => CellShape::Planar(-area.abs()),
        (false, true, CellShape::Inverted(_)) => CellShape::Valid,
        (false, true, _) => straight,
        (true, true, CellShape::Planar(..0.0)) => CellShape::Folded(-most / largest),
        (true, _, _) => CellShape::Folded(least / largest),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_curved_type_follows_a_parabola_and_folds_when_a_node_strays() {
        let curved = (0..60).filter_map(ElementType::from_code);
        for element_type in curved.filter(|each| each.vertex_count() > each.corner_count()) {
            let basis = Basis::of(element_type);
            assert_eq!(Some(basis.nodes.len()), element_type.vertex_count());
            let bend = |[x, y, z]: Point| [x + 0.2 * y * y, y + 0.1 * x * z, z + 0.3 * x * x];
            let bent: Vec<Point> = basis.nodes.iter().copied().map(bend).collect();
            let [x, _, z] = crate::mesh::faces::mean(&basis.nodes);
            let [along_x, ..] = basis.tangents(&bent).next().unwrap();
            let error = minus(along_x, [1.0, 0.1 * z, 0.6 * x]);
            assert!(dot(error, error) < 1e-20, "{element_type}: {error:?}");
            let verdict = |nodes: &[Point]| judge(element_type, nodes, 3, CellShape::Valid);
            assert!(verdict(&bent) == CellShape::Valid, "{element_type}");
            for node in [element_type.corner_count().unwrap(), bent.len() - 1] {
                let folds = |step: Point| {
                    let mut nodes = basis.nodes.clone();
                    nodes[node] = plus(nodes[node], step);
                    matches!(verdict(&nodes), CellShape::Folded(_))
                };
                assert!(folds([2.0, 3.0, 5.0]) || folds([-2.0, -3.0, -5.0]), "{element_type}");
            }
        }
    }
}
