//! Checksums, coverage, and what a replaced file keeps.

use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::*;

use crate::support::*;

const SHAPE: [u64; 3] = [40, 30, 20];
const LEN: u64 = 24_000;
const DENSITY: &str = "Base/Block/Flow/Density";

fn density(out: &Writer) -> Writable<Array<'_>> {
    let zone = out.base("Base", 3, 3).unwrap().structured_zone("Block", &SHAPE).unwrap();
    zone.solution("Flow", Location::Vertex).unwrap().declare::<f64>("Density").unwrap()
}

fn ramp(range: std::ops::Range<u64>) -> Vec<f64> {
    range.map(|at| at as f64).collect()
}

fn write(path: &Path, options: &str) {
    let out = Writer::create_with(&Serial, path, &options.parse().unwrap()).unwrap();
    density(&out).write(&ramp(0..LEN)).unwrap();
    out.commit().unwrap();
}

fn attribute(path: &Path) -> Option<Vec<u32>> {
    let file = hdf5_metno::File::open(path).unwrap();
    file.dataset(&format!("{DENSITY}/ data"))
        .unwrap()
        .attr("parcgns_crc32c")
        .ok()
        .map(|attribute| attribute.read_raw().unwrap())
}

fn flip(path: &Path, bit: u64) {
    let start =
        memchr::memmem::find(&std::fs::read(path).unwrap(), bytemuck::cast_slice(&ramp(1..3)))
            .unwrap() as u64
            - 8;
    let (file, mut byte) =
        (std::fs::File::options().read(true).write(true).open(path).unwrap(), [0]);
    file.read_exact_at(&mut byte, start + bit / 8).unwrap();
    file.write_all_at(&[byte[0] ^ 1 << (bit % 8)], start + bit / 8).unwrap();
}

#[test]
fn the_attribute_is_as_the_manual_says() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write(&path, "");
    let bit_by_bit = |block: &[u8]| {
        !block.iter().fold(!0u32, |crc, &byte| {
            (0..8).fold(crc ^ u32::from(byte), |crc, _| crc >> 1 ^ (0x82f6_3b78 * (crc & 1)))
        })
    };
    assert_eq!(bit_by_bit(b"123456789"), 0xe306_9283);
    let values = ramp(0..LEN);
    let expected =
        [1, 16].into_iter().chain(bytemuck::cast_slice(&values).chunks(1 << 16).map(bit_by_bit));
    assert_eq!(attribute(&path), Some(expected.collect()));
    write(&path, "checksums=off");
    assert_eq!(attribute(&path), None);
}

#[test]
fn checksums_do_not_depend_on_how_the_array_was_written() {
    let settings = ["backend=direct", "backend=hdf5", "compression=deflate"]
        .map(|options| [("PARCGNS_OPTIONS", options)]);
    for variables in &settings {
        let folder = on_ranks_with(3, &[variables], |world, folder| {
            let rank = world.rank() as u64;
            for way in ["ranges", "boxes", "overlapping", "independent"] {
                let out = Writer::create(world, folder.join(way)).unwrap();
                let (array, own) = (density(&out), [0..7, 7..7, 7..LEN][rank as usize].clone());
                let columns = [0..13, 13..14, 14..40][rank as usize].clone();
                let in_box = |(i, j, k): (usize, usize, usize)| {
                    (columns.start as usize + i + 40 * (j + 30 * k)) as f32
                };
                match way {
                    "ranges" => array.write(&ramp(own)),
                    "boxes" => array.write_at(
                        Share::Box(vec![columns.clone(), 0..30, 0..20]),
                        &ndarray::Array3::from_shape_fn((columns.clone().count(), 30, 20), in_box),
                    ),
                    "independent" => {
                        array.independent().write_at(Share::Range(own.clone()), &ramp(own))
                    }
                    _ => array
                        .write_at(
                            Share::Range(rank * 100..9000),
                            &vec![-1.0; 9000 - rank as usize * 100],
                        )
                        .and_then(|()| array.write_at(Share::Range(own.clone()), &ramp(own))),
                }
                .unwrap();
                out.commit().unwrap();
            }
        });
        write(&folder.path().join("serial"), "");
        for name in names_in(folder.path()) {
            assert_eq!(
                attribute(&folder.path().join(&name)),
                attribute(&folder.path().join("serial")),
                "{name} with {variables:?}"
            );
        }
    }
}

#[test]
fn with_verify_partial_a_flip_is_caught_by_any_read_of_its_block() {
    on_ranks(3, |world, folder| {
        let path = folder.join("a.cgns");
        let rank = world.rank() as u64;
        if rank == 0 {
            write(&path, "sync=off");
            // The value 9000 lies in the second block, which has the values 8192..16384.
            flip(&path, 9000 * 64);
        }
        world.barrier();
        let read = |settings: &str, first: u64, independent: bool| {
            let options = settings.parse().unwrap();
            let file = Reader::open_with(world, &path, &options).unwrap();
            let array = file.node(DENSITY).unwrap().array().unwrap();
            let array = if independent { array.independent() } else { array };
            let own = first + 10 * rank..first + 10 * rank + 10;
            // A second read must not take the block for verified.
            let outcomes = [(); 2].map(|()| array.read::<f64>(Share::Range(own.clone())));
            outcomes.map(|outcome| match outcome {
                Ok(part) => Ok(part.values.iter().eq(&ramp(own.clone()))),
                Err(error) => Err(error.kind()),
            })
        };
        for independent in [false, true] {
            assert_eq!(read("", 12_000, independent), [Ok(true); 2]);
            assert_eq!(read("verify_partial=on", 100, independent), [Ok(true); 2]);
            let outcomes = read("verify_partial=on", 12_000, independent);
            assert_eq!(outcomes, [Err(ErrorKind::Checksum); 2]);
        }
    });
}

#[test]
fn writing_over_a_part_of_a_damaged_block_does_not_make_it_pass() {
    on_ranks(2, |world, folder| {
        let path = folder.join("a.cgns");
        let is_root = world.rank() == 0;
        // Each of these changes a copy of the file. The value 9000 is damaged, in the block 8192..16384.
        for settings in ["locks=off", "keep_previous=on"] {
            for (written, expected) in [
                (9100..9110, Err(ErrorKind::Checksum)),
                (100..110, Err(ErrorKind::Checksum)),
                (8990..9010, Ok(true)),
                (8000..17_000, Ok(true)),
            ] {
                if is_root {
                    write(&path, "sync=off");
                    flip(&path, 9000 * 64);
                }
                world.barrier();
                let options = format!("sync=off,{settings}").parse().unwrap();
                let out = Writer::modify_with(world, &path, &options).unwrap();
                let flow = out.zone("Base/Block").unwrap().solution("Flow", Location::Vertex);
                let own = if is_root { 0..0 } else { written.clone() };
                flow.unwrap().write_at("Density", Share::Range(own.clone()), &ramp(own)).unwrap();
                out.commit().unwrap();

                let file = Reader::open(world, &path).unwrap();
                let array = file.node(DENSITY).unwrap().array().unwrap();
                let read = array.read::<f64>(Share::Range(0..LEN));
                let found = read.map(|part| part.values.iter().eq(&ramp(0..LEN)));
                assert_eq!(found.map_err(|error| error.kind()), expected, "{settings} {written:?}");
                file.close().unwrap();
            }
        }
    });
}

#[test]
fn a_chunk_that_cannot_be_unpacked_counts_as_a_damaged_array() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write(&path, "compression=deflate,sync=off");
    let values = hdf5_metno::File::open(&path).unwrap().dataset(&format!("{DENSITY}/ data"));
    let start = values.unwrap().chunk_info(0).unwrap().addr;
    std::fs::File::options().write(true).open(&path).unwrap().write_all_at(&[0; 2], start).unwrap();
    let ran = parcgns(0, "checksum").arg(&path).finish();
    assert_eq!(ran.status, 1);
    assert_says(ran.out, &["Density fails its checksum", "0 of 1 arrays"]);
    let unverified = parcgns(0, "info").arg(&path).options("verify_partial=on,checksums=off");
    assert_says(unverified.finish().err, &["checksums=off overrules verify_partial=on"]);
}

#[test]
fn any_flipped_bit_is_caught_however_the_ranks_share_the_array() {
    for ranks in [1, 3, 8] {
        on_ranks(ranks, |world, folder| {
            let (path, rank, ranks) =
                (folder.join("a.cgns"), world.rank() as u64, world.size() as u64);
            let on_root =
                |act: &dyn Fn()| (world.barrier(), (rank == 0).then(act), world.barrier());
            for bit in [0, 65_536 * 8 - 1, 65_536 * 8, 999_331, LEN * 64 - 1] {
                on_root(&|| (write(&path, "sync=off"), flip(&path, bit)).1);
                let file = Reader::open(world, &path).unwrap();
                let (array, block) =
                    (file.node(DENSITY).unwrap().array().unwrap(), bit / 8 / 65_536 * 8192);
                let ghosted = Share::Box(vec![
                    (rank * 40 / ranks).saturating_sub(1)..(rank + 1) * 40 / ranks,
                    0..30,
                    0..20,
                ]);
                let in_turns = || {
                    (0..LEN).step_by(1000).try_for_each(|at| {
                        array
                            .read::<f64>(Share::Range(
                                at + rank * 1000 / ranks..at + (rank + 1) * 1000 / ranks,
                            ))
                            .map(drop)
                    })
                };
                let whole = [Share::Even, Share::All, ghosted]
                    .map(|share| array.read::<f32>(share).map(drop));
                for error in whole
                    .into_iter()
                    .chain([in_turns(), array.independent().read::<f64>(Share::All).map(drop)])
                    .map(Result::unwrap_err)
                {
                    assert_eq!(error.kind(), ErrorKind::Checksum);
                    assert_says(
                        error,
                        &[
                            DENSITY,
                            &format!("in the values {block}..{}", LEN.min(block + 8192)),
                            "parcgns checksum --update",
                        ],
                    );
                }
                let sound = if block == 0 { 8192..LEN } else { 0..8192 };
                assert_eq!(
                    array
                        .read::<f64>(Share::Range(sound.clone()))
                        .unwrap()
                        .values
                        .as_slice()
                        .unwrap(),
                    ramp(sound)
                );
                file.close().unwrap();
            }
        });
    }
}

#[test]
fn the_tools_find_a_change_and_renew_the_checksums() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write(&path, "checksums=off");
    assert_says(parcgns(0, "checksum").arg(&path).succeeds(), &["no array has checksums"]);
    assert_says(
        parcgns(3, "checksum --update").arg(&path).succeeds(),
        &["1 arrays have new checksums"],
    );
    flip(&path, 700_000);
    let ran = parcgns(3, "checksum").arg(&path).finish();
    assert_eq!(ran.status, 1);
    assert_says(
        ran.out,
        &["Density fails its checksum in the values 8192..16384", "0 of 1 arrays"],
    );
    assert_says(
        Run::on(0, CGNS_CHECK).arg(&path).finish().out,
        &["checksum-mismatch", "8192..16384"],
    );
    assert_says(
        parcgns(2, "convert").arg(&path).arg(folder.path().join("copy.cgns")).fails(1),
        &["fails its checksum"],
    );
    let changed = parcgns(0, "tree --digest").arg(&path).options("checksums=off").succeeds();
    parcgns(0, "checksum --update").arg(&path).succeeds();
    assert_eq!(digest(&path), changed);
    assert_says(parcgns(0, "checksum").arg(&path).succeeds(), &["1 of 1 arrays"]);
}

#[test]
fn a_part_that_no_rank_wrote_fails_the_commit() {
    on_ranks(3, |world, folder| {
        let out = Writer::create(world, folder.join("a.cgns")).unwrap();
        // As many values as the array has, but some twice.
        let own = [0..8000, 7000..15_000, 16_000..LEN][world.rank() as usize].clone();
        density(&out).write_at(Share::Range(own.clone()), &ramp(own)).unwrap();
        let error = out.commit().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Incomplete);
        assert_says(error, &[DENSITY, "no rank wrote the values 15000..16000"]);
        world.barrier();
        assert_eq!(names_in(folder), [""; 0]);
    });
}

#[test]
fn a_replaced_file_is_kept_on_request_and_passes_on_its_permissions_and_links() {
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("a.cgns"), folder.path().join("latest.cgns"));
    write(&path, "keep_previous=on,checksums=off");
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o440)).unwrap();
    std::os::unix::fs::symlink("a.cgns", &link).unwrap();
    for _ in 0..2 {
        let before = std::fs::read(&path).unwrap();
        write(&link, "keep_previous=on");
        assert_eq!(std::fs::read(folder.path().join("a.cgns.previous")).unwrap(), before);
    }
    assert_eq!(names_in(folder.path()), ["a.cgns", "a.cgns.previous", "latest.cgns"]);
    assert!(
        link.is_symlink()
            && attribute(&path).is_some()
            && path.metadata().unwrap().permissions().mode() & 0o777 == 0o440
    );
}
