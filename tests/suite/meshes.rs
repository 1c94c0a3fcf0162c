//! One box of cells as each kind of zone, written from uneven shares and checked on reading.

use std::ops::Range;
use std::path::Path;

use parcgns::ElementType::{Hexa8, Nface, Ngon, Penta6, Quad4};
use parcgns::ndarray::{Array2, Array4, ArrayView2, s};
use parcgns::{
    Base, BoundaryKind, Connectivity, ElementType, Location, PointRange, Points, Reader, Result,
    Serial, Share, Writable, Writer,
};

pub const SIDES: [usize; 3] = [9, 8, 7];
pub const CELLS: usize = SIDES[0] * SIDES[1] * SIDES[2];
pub const VERTICES: usize = (SIDES[0] + 1) * (SIDES[1] + 1) * (SIDES[2] + 1);
pub const FLOOR: usize = SIDES[0] * SIDES[1];
pub const KINDS: [&str; 4] = ["Hexes", "Mixed", "Poly", "Block"];
const HEX_FACES: [[usize; 4]; 6] =
    [[0, 3, 2, 1], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [0, 4, 7, 3], [4, 5, 6, 7]];

pub type Element = (ElementType, Vec<i64>);

type Section = (&'static str, Vec<Element>);

/// A rank, and the number of ranks.
#[derive(Clone, Copy)]
pub struct Owner(pub usize, pub usize);

impl Owner {
    pub fn of(ranks: &impl parcgns::mpi::traits::Communicator) -> Self {
        Self(ranks.rank() as usize, ranks.size() as usize)
    }

    /// Shares grow with the rank, and every third rank has none.
    pub fn share(self, total: usize) -> Range<usize> {
        let weight = |ranks: usize| {
            (0..ranks).map(|rank| if rank % 3 == 1 { 0 } else { rank + 1 }).sum::<usize>()
        };
        total * weight(self.0) / weight(self.1)..total * weight(self.0 + 1) / weight(self.1)
    }

    fn part<T: Clone>(self, all: &[T]) -> Vec<T> {
        all[self.share(all.len())].to_vec()
    }
}

pub fn xyz() -> Array2<f64> {
    let strides = [1, SIDES[0] + 1, (SIDES[0] + 1) * (SIDES[1] + 1)];
    Array2::from_shape_fn((VERTICES, 3), |(vertex, axis)| {
        (vertex / strides[axis] % (SIDES[axis] + 1)) as f64 / 2.0
    })
}

/// Exact in single precision.
pub fn density(count: usize) -> Vec<f64> {
    (0..count).map(|item| 1.0 + item as f64 / 4.0).collect()
}

pub fn hexes() -> Vec<Element> {
    let (row, layer) = (SIDES[0] + 1, (SIDES[0] + 1) * (SIDES[1] + 1));
    let hex = |cell: usize| {
        let first = 1 + cell % SIDES[0] + cell / SIDES[0] % SIDES[1] * row + cell / FLOOR * layer;
        (
            Hexa8,
            [0, 1, row + 1, row, layer, layer + 1, layer + row + 1, layer + row]
                .map(|step| (first + step) as i64)
                .to_vec(),
        )
    };
    (0..CELLS).map(hex).collect()
}

fn pick(vertices: &[i64], corners: &[usize]) -> Vec<i64> {
    corners.iter().map(|&corner| vertices[corner]).collect()
}

/// The faces at z = 0 under the columns of cells that `mixed` leaves whole.
pub fn floor() -> Vec<Element> {
    hexes()[..FLOOR].iter().step_by(2).map(|(_, hex)| (Quad4, pick(hex, &HEX_FACES[0]))).collect()
}

/// Every other column of cells is cut into prisms.
pub fn mixed() -> Vec<Element> {
    let cut = |(cell, (_, hex)): (usize, Element)| match cell % 2 {
        0 => vec![(Hexa8, hex)],
        _ => vec![
            (Penta6, pick(&hex, &[0, 1, 2, 4, 5, 6])),
            (Penta6, pick(&hex, &[0, 2, 3, 4, 6, 7])),
        ],
    };
    hexes().into_iter().enumerate().flat_map(cut).collect()
}

/// The faces, and the cells that are made of them.
pub fn polyhedra() -> (Vec<Element>, Vec<Element>) {
    let (mut faces, mut numbers) = (Vec::new(), std::collections::HashMap::new());
    let mut number = |face: Vec<i64>| {
        let key: std::collections::BTreeSet<i64> = face.iter().copied().collect();
        numbers.get(&key).map(|known: &i64| -known).unwrap_or_else(|| {
            faces.push((Ngon, face));
            *numbers.entry(key).or_insert(faces.len() as i64)
        })
    };
    let cells = hexes()
        .iter()
        .map(|(_, hex)| {
            (Nface, HEX_FACES.iter().map(|corners| number(pick(hex, corners))).collect())
        })
        .collect();
    (faces, cells)
}

/// A zone's sections, its cell count, and the element numbers of its floor.
pub fn unstructured(kind: &str) -> (Vec<Section>, usize, Vec<i64>) {
    if kind == "Poly" {
        let (faces, cells) = polyhedra();
        let floor = cells[..FLOOR].iter().step_by(2).map(|(_, faces)| faces[0]).collect();
        return (vec![("Faces", faces), ("Cells", cells)], CELLS, floor);
    }
    let cells = if kind == "Mixed" { mixed() } else { hexes() };
    let count = cells.len();
    (
        vec![("Cells", cells), ("FloorFaces", floor())],
        count,
        (1..=FLOOR / 2).map(|face| (count + face) as i64).collect(),
    )
}

pub fn write_section(
    zone: &Writable<parcgns::Zone>,
    name: &str,
    all: &[Element],
    owner: Owner,
) -> Result<()> {
    let own = owner.part(all);
    let types: Vec<ElementType> = own.iter().map(|(each, _)| *each).collect();
    let vertices: Vec<i32> =
        own.iter().flat_map(|(_, vertices)| vertices).map(|&vertex| vertex as i32).collect();
    let mut offsets = vec![0];
    own.iter().for_each(|(_, vertices)| offsets.push(offsets[offsets.len() - 1] + vertices.len()));
    let elements = match all[0].0 {
        Ngon => Connectivity::polygons(&offsets, &vertices),
        Nface => Connectivity::polyhedra(&offsets, &vertices),
        first if all.iter().all(|(each, _)| *each == first) => {
            Connectivity::fixed(first, &vertices)
        }
        _ => Connectivity::mixed(&types, &vertices),
    };
    zone.write_section(name, elements).map(drop)
}

pub fn write_zone(base: &Writable<Base>, kind: &str, owner: Owner) -> Result<()> {
    let (zone, cells) = if kind == "Block" {
        let zone = base.structured_zone(kind, &SIDES.map(|side| side as u64 + 1))?;
        // Shared out along j, so that no rank's box is one run of the file.
        let rows = owner.share(SIDES[1] + 1);
        let part = Share::Box(vec![
            0..SIDES[0] as u64 + 1,
            rows.start as u64..rows.end as u64,
            0..SIDES[2] as u64 + 1,
        ]);
        zone.declare_coordinates::<f64>()?
            .write_at(part, block_xyz().slice(s![.., rows, .., ..]))?;
        zone.add_boundary(
            "Floor",
            BoundaryKind::Wall,
            Location::Vertex,
            PointRange::new([1, 1, 1], [SIDES[0] as i64 + 1, SIDES[1] as i64 + 1, 1]),
        )?;
        (zone, CELLS)
    } else {
        let (sections, cells, floor) = unstructured(kind);
        let zone = base.unstructured_zone(kind, VERTICES as u64, cells as u64)?;
        zone.write_coordinates(xyz().slice(s![owner.share(VERTICES), ..]))?;
        sections
            .iter()
            .try_for_each(|(name, elements)| write_section(&zone, name, elements, owner))?;
        zone.add_boundary(
            "Floor",
            BoundaryKind::Wall,
            Location::FaceCenter,
            Points::list(&owner.part(&floor)),
        )?;
        (zone, cells)
    };
    zone.solution("Flow", Location::Vertex)?.write("Density", &owner.part(&density(VERTICES)))?;
    zone.solution("Means", Location::CellCenter)?
        .declare::<f32>("Pressure")?
        .write(&owner.part(&density(cells)))
}

fn block_xyz() -> Array4<f64> {
    Array4::from_shape_fn((SIDES[0] + 1, SIDES[1] + 1, SIDES[2] + 1, 3), |(i, j, k, axis)| {
        [i, j, k][axis] as f64 / 2.0
    })
}

pub fn write_serially(path: &Path, kinds: &[&str]) {
    let out = Writer::create_with(&Serial, path, &crate::support::options(parcgns::Backend::Auto))
        .unwrap();
    kinds
        .iter()
        .for_each(|kind| write_zone(&out.base("Base", 3, 3).unwrap(), kind, Owner(0, 1)).unwrap());
    out.commit().unwrap();
}

fn indices(range: &Range<u64>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// Reads even, counted, boxed and strided shares, and compares every value.
pub fn check_zone(file: &Reader, kind: &str, owner: Owner) -> Result<()> {
    let zone = file.zone(&format!("Base/{kind}"))?;
    let part = zone.coordinates()?.read::<f64>(Share::Even)?;
    assert_eq!(part.values, xyz().slice(s![indices(&part.range), ..]).into_dyn());
    assert!(part.values.shape()[0].abs_diff(VERTICES / owner.1) <= 1);

    let own = owner.share(VERTICES);
    let mut interleaved = Array2::<f32>::zeros((own.len(), 5));
    let range = zone
        .coordinates()?
        .read_into(Share::Count(own.len() as u64), interleaved.slice_mut(s![.., ..3]))?;
    zone.solution("Flow")?
        .field("Density")?
        .read_into(Share::Range(range.clone()), interleaved.slice_mut(s![..;-1, 4]))?;
    assert_eq!(indices(&range), own);
    assert_eq!(
        interleaved.slice(s![.., ..3]),
        xyz().slice(s![own.clone(), ..]).mapv(|value| value as f32)
    );
    assert!(
        interleaved
            .column(4)
            .iter()
            .rev()
            .map(|&value| f64::from(value))
            .eq(owner.part(&density(VERTICES)))
    );

    let means = zone.solution("Means")?.field("Pressure")?.read::<f64>(Share::Even)?;
    assert_eq!(
        means.values.as_slice().unwrap(),
        &density(zone.cell_count() as usize)[indices(&means.range)]
    );
    let boundary = zone.boundary("Floor")?;
    assert_eq!(
        (boundary.kind()?, boundary.family_names()?),
        (BoundaryKind::Wall, vec!["Floor".to_owned()])
    );
    let points = boundary.points()?.read::<i64>(Share::Even)?;

    if kind == "Block" {
        let columns = owner.share(SIDES[0] + 1);
        let boxed = zone.coordinates()?.read::<f64>(Share::Box(vec![
            columns.start as u64..columns.end as u64,
            2..5,
            1..8,
        ]))?;
        assert_eq!(boxed.values, block_xyz().slice(s![columns, 2..5, 1..8, ..]).into_dyn());
        assert_eq!(
            points.values,
            xyz()
                .slice(s![indices(&points.range), ..])
                .mapv(|value| (2.0 * value) as i64 + 1)
                .into_dyn()
        );
        return Ok(());
    }
    let (sections, _, floor) = unstructured(kind);
    assert_eq!(
        points.values,
        ArrayView2::from_shape((floor.len(), 1), &floor)
            .unwrap()
            .slice(s![indices(&points.range), ..])
            .into_dyn()
    );
    for (name, all) in sections {
        let section = zone.section(name)?;
        let mut elements = section.read::<i64>(Share::Even)?;
        assert!(elements.iter().eq(
            all[indices(&elements.range())].iter().map(|(each, vertices)| (*each, &vertices[..]))
        ));
        section.read_into(Share::Count(owner.share(all.len()).len() as u64), &mut elements)?;
        let spans = elements
            .offsets()
            .windows(2)
            .map(|pair| elements.vertices()[pair[0]..pair[1]].to_vec());
        assert_eq!(
            elements.types().iter().copied().zip(spans).collect::<Vec<_>>(),
            owner.part(&all)
        );
    }
    Ok(())
}
