//! Random valid files, written on M simulated ranks and read on N.

use std::ops::Range;

use ndarray::{Array2, ArrayD, IxDyn, ShapeBuilder, s};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::comm::Team;
use crate::comm::simulated::on_ranks;
use crate::sids::FormatVersion;
use crate::*;

type Element = (ElementType, Vec<i64>);

#[derive(Clone, Debug)]
enum Mesh {
    Structured(Vec<u64>),
    Unstructured { vertices: u64, sections: Vec<(ElementType, Vec<Element>)>, boundary: Vec<i64> },
}

fn fixed_type() -> impl Strategy<Value = ElementType> {
    (2..=56i64).prop_filter_map("a fixed size", |code| {
        ElementType::from_code(code).filter(|each| each.vertex_count().is_some())
    })
}

fn section(vertices: u64) -> impl Strategy<Value = (ElementType, Vec<Element>)> {
    let element = move |each: ElementType| {
        vec(1..=vertices as i64, each.vertex_count().map_or(3..9, |size| size..size + 1))
            .prop_map(move |numbers| (each, numbers))
    };
    let section_type = prop_oneof![
        fixed_type(),
        Just(ElementType::Mixed),
        Just(ElementType::Ngon),
        Just(ElementType::Nface)
    ];
    section_type.prop_flat_map(move |all| {
        let each = if all == ElementType::Mixed { fixed_type().boxed() } else { Just(all).boxed() };
        (Just(all), vec(each.prop_flat_map(element), 1..30))
    })
}

fn mesh() -> impl Strategy<Value = Mesh> {
    let unstructured = (1..60u64).prop_flat_map(|vertices| {
        (Just(vertices), vec(section(vertices), 1..4), vec(1..=vertices as i64, 1..50))
    });
    prop_oneof![
        1 => vec(2..6u64, 3).prop_map(Mesh::Structured),
        3 => unstructured.prop_map(|(vertices, sections, boundary)| Mesh::Unstructured { vertices, sections, boundary }),
    ]
}

/// A rank's part of `total`, in proportion to its weight, which may be 0.
fn own(weights: &[usize], team: &Team, total: usize) -> Range<usize> {
    let start = |rank: usize| {
        if rank == weights.len() {
            total
        } else {
            total * weights[..rank].iter().sum::<usize>() / weights.iter().sum::<usize>().max(1)
        }
    };
    start(team.rank())..start(team.rank() + 1)
}

fn xyz(vertices: u64) -> Array2<f64> {
    Array2::from_shape_fn((vertices as usize, 3), |(vertex, axis)| (3 * vertex + axis) as f64)
}

fn write(
    base: &Writable<Base<'_>>,
    name: &str,
    mesh: &Mesh,
    own: impl Fn(usize) -> Range<usize>,
) -> Result<()> {
    let zone = match mesh {
        Mesh::Structured(shape) => base.structured_zone(name, shape)?,
        Mesh::Unstructured { vertices, sections, .. } => {
            base.unstructured_zone(name, *vertices, sections[0].1.len() as u64)?
        }
    };
    zone.write_coordinates(
        xyz(zone.vertex_count()).slice(s![own(zone.vertex_count() as usize), ..]),
    )?;
    let Mesh::Unstructured { sections, boundary, .. } = mesh else { return Ok(()) };
    for (number, (all, elements)) in sections.iter().enumerate() {
        let (types, lists): (Vec<_>, Vec<_>) =
            elements[own(elements.len())].iter().cloned().unzip();
        let vertices: Vec<i64> = lists.concat();
        let offsets: Vec<usize> =
            (0..=lists.len()).map(|count| lists[..count].concat().len()).collect();
        let connectivity = match all {
            ElementType::Mixed => Connectivity::mixed(&types, &vertices),
            ElementType::Ngon => Connectivity::polygons(&offsets, &vertices),
            ElementType::Nface => Connectivity::polyhedra(&offsets, &vertices),
            _ => Connectivity::fixed(*all, &vertices),
        };
        zone.write_section(&number.to_string(), connectivity)?;
    }
    zone.add_boundary(
        "Wall",
        BoundaryKind::Wall,
        Location::Vertex,
        Points::list(&boundary[own(boundary.len())]),
    )
    .map(drop)
}

fn check(zone: &Zone<'_>, mesh: &Mesh, own: impl Fn(usize) -> Range<usize>) -> Result<()> {
    let count = |total: usize| Share::Count(own(total).len() as u64);
    let vertices = zone.vertex_count() as usize;
    assert_eq!(
        zone.coordinates()?.read::<f64>(count(vertices))?.values,
        xyz(vertices as u64).slice(s![own(vertices), ..]).into_dyn()
    );
    match mesh {
        Mesh::Structured(shape) => {
            let sizes: Vec<usize> = shape.iter().map(|&size| size as usize).chain([3]).collect();
            let columns = own(shape[0] as usize);
            let whole = ArrayD::from_shape_vec(
                IxDyn(&sizes).f(),
                xyz(vertices as u64).t().iter().copied().collect(),
            )
            .unwrap();
            let boxed = zone.coordinates()?.read::<f64>(Share::Box(vec![
                columns.start as u64..columns.end as u64,
                1..shape[1],
                0..shape[2],
            ]))?;
            assert_eq!(boxed.values, whole.slice(s![columns, 1.., .., ..]).into_dyn());
        }
        Mesh::Unstructured { sections, boundary, .. } => {
            assert_eq!(zone.sections().count(), sections.len());
            for (section, (_, elements)) in zone.sections().zip(sections) {
                let read = section?.read::<i64>(count(elements.len()))?;
                assert_eq!(
                    read.iter()
                        .map(|(each, vertices)| (each, vertices.to_vec()))
                        .collect::<Vec<_>>(),
                    elements[own(elements.len())]
                );
            }
            assert!(
                zone.boundary("Wall")?
                    .points()?
                    .read::<i64>(count(boundary.len()))?
                    .values
                    .iter()
                    .eq(&boundary[own(boundary.len())])
            );
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn what_m_ranks_write_n_ranks_read(meshes in vec(mesh(), 1..4), writers in vec(0..4usize, 1..8), readers in vec(0..4usize, 1..10), old_layout: bool) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("random.cgns");
        on_ranks(writers.len(), |team| {
            let out = Writer::begin(team, &path, &"sync=off".parse().unwrap(), crate::file::Opening::Create).unwrap();
            out.root().add(Ok(FormatVersion::new(if old_layout { 3.3 } else { 3.4 }).draft())).unwrap();
            for (number, mesh) in meshes.iter().enumerate() {
                write(&out.base("Base", 3, 3).unwrap(), &number.to_string(), mesh, |total| own(&writers, team, total)).unwrap();
            }
            out.commit().unwrap();
        });
        on_ranks(readers.len(), |team| {
            let file = Reader::open(team, &path).unwrap();
            for (number, mesh) in meshes.iter().enumerate() {
                check(&file.zone(&format!("Base/{number}")).unwrap(), mesh, |total| own(&readers, team, total)).unwrap();
            }
        });
    }
}
