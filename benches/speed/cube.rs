//! A cube of hexahedra with its boundary, for the checker and the distributed mesh.

use parcgns::ndarray::Array2;
use parcgns::*;

use crate::jobs::Job;

/// For each side of a cell, its corners with an outward normal, and the axis and end where it is on the boundary.
const SIDES: [([usize; 4], u32, u64); 6] = [
    ([0, 3, 2, 1], 2, 0),
    ([0, 1, 5, 4], 1, 0),
    ([1, 2, 6, 5], 0, 1),
    ([2, 3, 7, 6], 1, 1),
    ([0, 4, 7, 3], 0, 0),
    ([4, 5, 6, 7], 2, 1),
];

/// The same on every rank.
fn permutation(len: u64, shuffled: bool) -> Vec<u32> {
    let (mut order, mut state): (Vec<u32>, u64) = ((0..len as u32).collect(), 753);
    for last in (1..order.len()).filter(|_| shuffled) {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        order.swap(last, (state >> 32) as usize % (last + 1));
    }
    order
}

pub fn write(job: &Job<'_>, side: u64, shuffled: bool) -> Result<()> {
    let (row, vertices, cells) = (side + 1, (side + 1).pow(3), side.pow(3));
    let (numbers, cell_order, own) =
        (permutation(vertices, shuffled), permutation(cells, shuffled), job.own(vertices));
    let mut xyz = Array2::<f64>::zeros((own.clone().count(), 3));
    for (vertex, number) in
        (0..).zip(&numbers).filter(|(_, number)| own.contains(&u64::from(**number)))
    {
        (0..3).for_each(|axis| {
            xyz[[(u64::from(*number) - own.start) as usize, axis]] =
                (vertex / row.pow(axis as u32) % row) as f64
        });
    }
    let (mut hexes, mut skin) = (Vec::new(), Vec::new());
    for cell in job.own(cells).map(|position| u64::from(cell_order[position as usize])) {
        let along = |axis: u32| cell / side.pow(axis) % side;
        let first = along(0) + row * (along(1) + row * along(2));
        let corners: [i64; 8] = std::array::from_fn(|at| {
            i64::from(
                numbers
                    [(first + [0, 1, row + 1, row][at % 4] + at as u64 / 4 * row * row) as usize],
            ) + 1
        });
        hexes.extend(corners);
        skin.extend(
            SIDES
                .iter()
                .filter(|(_, axis, end)| along(*axis) == end * (side - 1))
                .flat_map(|(face, _, _)| face.map(|corner| corners[corner])),
        );
    }
    job.timed(None, || {
        let out = Writer::create(job.world, job.path)?;
        let zone = out.base("Base", 3, 3)?.unstructured_zone("Zone", vertices, cells)?;
        zone.write_coordinates(&xyz)?;
        zone.write_section("Hexes", Connectivity::fixed(ElementType::Hexa8, &hexes))?;
        let faces =
            zone.write_section("Skin", Connectivity::fixed(ElementType::Quad4, &skin))?.numbers();
        // PETSc reads only lists.
        let listed: Vec<i64> =
            job.own(6 * side * side).map(|face| faces.start() + face as i64).collect();
        zone.add_boundary("Wall", BoundaryKind::Wall, Location::FaceCenter, Points::list(&listed))?;
        out.commit().map(drop)
    })
}
