//! Ranks declare, write and read different zones at the same time.

use parcgns::mpi::traits::Communicator;
use parcgns::ndarray::Array2;
use parcgns::{
    BoundaryKind, Connectivity, ElementType, ErrorKind, Location, Points, Reader, Result, Share,
    Writer, assign_zones,
};

use crate::support::*;

/// Each zone is a line of this many segments.
const SIZES: [u64; 7] = [5000, 3, 40, 700, 1, 600, 9];

fn x(zone: usize, vertices: std::ops::Range<u64>) -> Array2<f64> {
    Array2::from_shape_fn(((vertices.end - vertices.start) as usize, 1), |(row, _)| {
        (zone as u64 * 10_000 + vertices.start + row as u64) as f64
    })
}

fn segments(cells: std::ops::Range<u64>) -> Vec<i64> {
    cells.flat_map(|cell| [cell as i64 + 1, cell as i64 + 2]).collect()
}

fn write_and_read(
    world: &parcgns::mpi::topology::SimpleCommunicator,
    path: &std::path::Path,
) -> Result<()> {
    let mut parts = assign_zones(&SIZES, world.size() as usize)?;
    parts.retain(|part| part.rank == world.rank() as usize);
    let out = Writer::create(world, path)?;
    out.batch(|batch| {
        for part in &parts {
            let cells = SIZES[part.zone];
            let zone = batch.base("Base", 1, 1)?.unstructured_zone(
                &format!("Zone{}", part.zone),
                cells + 1,
                cells,
            )?;
            zone.declare_coordinates::<f64>()?;
            zone.declare_section::<i32>("Cells", ElementType::Mixed, cells, 2 * cells)?;
            zone.add_boundary("End", BoundaryKind::Wall, Location::Vertex, Points::declared(1))?;
            zone.solution("Flow", Location::CellCenter)?.declare::<f32>("Density")?;
        }
        Ok(())
    })?;
    for part in &parts {
        let (zone, cells) =
            (out.zone(&format!("Base/Zone{}", part.zone))?.independent(), part.items.clone());
        let vertices = cells.start..cells.end + u64::from(cells.end == zone.cell_count());
        zone.declare_coordinates::<f64>()?
            .write_at(Share::Range(vertices.clone()), &x(part.zone, vertices))?;
        let types = vec![ElementType::Bar2; (cells.end - cells.start) as usize];
        out.edit(zone.section("Cells")?)?.write_at(
            cells.start,
            2 * cells.start,
            Connectivity::mixed(&types, &segments(cells.clone())),
        )?;
        if cells.start == 0 {
            out.edit(zone.boundary("End")?.points()?)?.write(&[1])?;
        }
        zone.solution("Flow", Location::CellCenter)?.write_at(
            "Density",
            Share::Range(cells.clone()),
            &x(part.zone, cells),
        )?;
        assert_says(zone.solution("Late", Location::Vertex).unwrap_err(), &["declare them first"]);
    }
    out.commit()?;

    let file = Reader::open(world, path)?;
    assert_eq!(file.base("Base")?.zones().count(), SIZES.len());
    for (number, &cells) in
        SIZES.iter().enumerate().skip(world.rank() as usize).step_by(world.size() as usize)
    {
        let zone = file.zone(&format!("Base/Zone{number}"))?.independent();
        assert_eq!(
            zone.coordinates()?.read::<f64>(Share::Even)?.values,
            x(number, 0..cells + 1).into_dyn()
        );
        assert_eq!(zone.section("Cells")?.read::<i64>(Share::All)?.vertices(), segments(0..cells));
        assert_eq!(zone.boundary("End")?.points()?.values::<i64>()?, [1]);
        assert_eq!(
            zone.solution("Flow")?.select(&["Density"])?.read::<f64>(Share::All)?.values,
            x(number, 0..cells).into_dyn()
        );
    }
    file.close()
}

#[test]
fn a_batch_is_declared_once_and_filled_independently() {
    let settings = [BACKENDS[0], BACKENDS[1], "compression=deflate"]
        .map(|options| [("PARCGNS_OPTIONS", options)]);
    on_ranks_with(4, &[&settings[0], &settings[1], &settings[2]], |world, folder| {
        write_and_read(world, &folder.join("a.cgns")).unwrap()
    });
}

#[test]
fn a_later_collective_write_wins_over_a_queued_one() {
    on_ranks_with(2, &[&[("PARCGNS_OPTIONS", "compression=deflate")]], |world, folder| {
        let out = Writer::create(world, folder.join("a.cgns")).unwrap();
        let array = out
            .base("Base", 3, 3)
            .unwrap()
            .declare_values::<f64>("Values", "DataArray_t", &[2000])
            .unwrap();
        let start = 1000 * world.rank() as u64;
        array.independent().write_at(Share::Range(start..start + 1000), &[1.0; 1000]).unwrap();
        array.write_at(Share::Even, &[2.0; 1000]).unwrap();
        out.commit().unwrap();
        assert_eq!(
            Reader::open(world, folder.join("a.cgns"))
                .unwrap()
                .node("Base/Values")
                .unwrap()
                .values::<f64>()
                .unwrap(),
            [2.0; 2000]
        );
    });
}

#[test]
fn a_batch_in_which_ranks_conflict_or_fail_creates_nothing() {
    on_ranks(3, |world, folder| {
        let (out, rank) =
            (Writer::create(world, folder.join("a.cgns")).unwrap(), world.rank() as u64);
        let error = out
            .batch(|batch| {
                batch.base("Base", 3, 3)?.unstructured_zone("Zone", 8 + rank / 2, 1).map(drop)
            })
            .unwrap_err();
        assert_says(
            error,
            &[
                "/Base/Zone differs between ranks: rank 0 declared",
                "[8, 1, 0]",
                "rank 2 declared",
                "[9, 1, 0]",
            ],
        );
        let error =
            out.batch(|batch| batch.base("Base", 2 + rank as usize, 3).map(drop)).unwrap_err();
        assert_eq!((error.kind(), error.rank()), (ErrorKind::InvalidArgument, Some(2)));
        let own_section = |batch: &Writer| {
            batch
                .base("Base", 3, 3)?
                .unstructured_zone("Zone", 8, 3)?
                .declare_section::<i32>(&format!("Part{rank}"), ElementType::Hexa8, 1, 8)
                .map(drop)
        };
        assert_says(out.batch(own_section).unwrap_err(), &["would share element numbers"]);
        assert_eq!(out.bases().count(), 0);
    });
}
