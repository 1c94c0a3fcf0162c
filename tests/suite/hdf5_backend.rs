//! Collective transfers, hints, alignment, and what opening leaves behind.

use parcgns::mpi::traits::Communicator;
use parcgns::{Backend, Location, Options, Reader, Share, Writer};

use crate::meshes::{KINDS, Owner, check_zone, write_zone};
use crate::support::*;

const LAYERS: [&[(&str, &str)]; 2] = [&[("OMPI_MCA_io", "ompio")], &[("OMPI_MCA_io", "^ompio")]];

#[test]
fn transfers_stay_collective_with_empty_ranks_and_converted_types() {
    on_ranks_with(3, &LAYERS, |world, folder| {
        let (path, options) = (folder.join("a.cgns"), options(Backend::Hdf5));
        let out = Writer::create_with(world, &path, &options).unwrap();
        KINDS.iter().for_each(|kind| {
            write_zone(&out.base("Base", 3, 3).unwrap(), kind, Owner::of(world)).unwrap()
        });
        let written = out.commit().unwrap();
        let file = Reader::open_with(world, &path, &options).unwrap();
        KINDS.iter().for_each(|kind| check_zone(&file, kind, Owner::of(world)).unwrap());
        for report in [written, file.report().unwrap()] {
            assert!(
                report.collective_transfers >= 30 && report.independent_fallbacks == 0,
                "{report:?}"
            );
        }
    });
}

#[test]
fn hints_reach_mpi_io() {
    on_ranks_with(3, &LAYERS, |world, folder| {
        let options: Options = "backend=hdf5,aggregators=2,buffer_size=3MiB,stripe_size=1MiB,stripe_count=4,mpi_hint.romio_ds_write=disable".parse().unwrap();
        let hints = Writer::create_with(world, folder.join("a.cgns"), &options)
            .unwrap()
            .commit()
            .unwrap()
            .hints;
        let mut expected = vec![("cb_nodes", "2"), ("cb_buffer_size", "3145728")];
        if std::env::var("OMPI_MCA_io").unwrap() != "ompio" {
            expected.extend([("romio_ds_write", "disable"), ("striping_unit", "1048576")]);
        }
        expected.iter().for_each(|(name, value)| {
            assert_eq!(hints.get(*name).map(String::as_str), Some(*value), "{name} in {hints:?}")
        });
    });
}

#[test]
fn large_arrays_start_on_the_alignment() {
    on_ranks(2, |world, folder| {
        for (settings, alignment) in [
            ("", 4096),
            ("stripe_size=128KiB", 128 << 10),
            ("alignment=1MiB,alignment_threshold=100KiB", 1 << 20),
        ] {
            let (path, names) = (folder.join("a.cgns"), ["A", "B", "C"]);
            let out = Writer::create_with(world, &path, &settings.parse().unwrap()).unwrap();
            let zone =
                out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 20_002, 0).unwrap();
            names.iter().for_each(|name| {
                zone.solution("Flow", Location::Vertex)
                    .unwrap()
                    .write(name, &vec![1.0; 10_001])
                    .unwrap()
            });
            out.commit().unwrap();
            if world.rank() == 0 {
                let file = hdf5_metno::File::open(&path).unwrap();
                let offsets = names.map(|name| {
                    file.dataset(&format!("Base/Zone/Flow/{name}/ data")).unwrap().offset().unwrap()
                });
                assert!(
                    offsets.iter().all(|offset| offset % alignment == 0),
                    "{settings}: {offsets:?}"
                );
            }
        }
    });
}

/// Open files, and resident kilobytes.
fn held() -> (usize, usize) {
    let pages = std::fs::read_to_string("/proc/self/statm")
        .unwrap()
        .split(' ')
        .nth(1)
        .unwrap()
        .parse::<usize>()
        .unwrap();
    (std::fs::read_dir("/proc/self/fd").unwrap().count(), pages * 4)
}

#[test]
fn thousands_of_opens_leak_nothing() {
    on_ranks(2, |world, folder| {
        let path = folder.join("a.cgns");
        let cycle = |round: usize| {
            if round.is_multiple_of(20) {
                let out = Writer::create_with(world, &path, &options(Backend::Auto)).unwrap();
                write_zone(&out.base("Base", 3, 3).unwrap(), "Block", Owner::of(world)).unwrap();
                out.commit().unwrap();
                drop(Writer::create(world, &path).unwrap());
            }
            let copy = round.is_multiple_of(3).then(|| world.duplicate());
            let file = Reader::open(copy.as_ref().unwrap_or(world), &path).unwrap();
            file.node("Base/Block/Flow/Density")
                .unwrap()
                .array()
                .unwrap()
                .read::<f64>(Share::Even)
                .unwrap();
            if copy.is_some() || round.is_multiple_of(2) {
                file.close().unwrap();
            }
        };
        (0..300).for_each(cycle);
        let before = held();
        (300..2400).for_each(cycle);
        let after = held();
        assert!(after.0 <= before.0 && after.1 < before.1 + 8192, "{before:?} grew to {after:?}");
    });
}
