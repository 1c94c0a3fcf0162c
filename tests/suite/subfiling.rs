//! Files in parts. The tests that need HDF5's driver run under `make test-subfiling`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use parcgns::*;

use crate::meshes::{KINDS, Owner, write_zone};
use crate::support::*;

fn write_all_kinds(path: &Path) {
    let out = Writer::create(&Serial, path).unwrap();
    let base = out.base("Base", 3, 3).unwrap();
    KINDS.iter().for_each(|kind| write_zone(&base, kind, Owner(0, 1)).unwrap());
    base.add_descriptor("Long", &"text ".repeat(20_000)).unwrap();
    let zone = base.unstructured_zone("Large", 100_000, 1).unwrap();
    zone.solution("Flow", Location::Vertex)
        .unwrap()
        .write("Id", &(0..100_000).collect::<Vec<i64>>())
        .unwrap();
    out.commit().unwrap();
}

#[test]
fn parts_fuse_into_the_file_that_they_were_cut_from() {
    let folder = tempfile::tempdir().unwrap();
    let [whole, stub] = ["whole.cgns", "a.cgns"].map(|name| folder.path().join(name));
    write_all_kinds(&whole);
    let bytes = std::fs::read(&whole).unwrap();
    let write_stub =
        |start: &[u8]| std::fs::write(&stub, [start, &vec![0; bytes.len() - 48]].concat()).unwrap();
    write_stub(&bytes[..48]);
    let stem = format!("a.cgns.subfile_{}", stub.metadata().unwrap().ino());
    let mut configuration = "stripe_size=5000\naggregator_count=3\nsubfile_count=3\nhdf5_file=/old/a.cgns\nsubfile_dir=/old\n".to_owned();
    for part in 0..3 {
        let name = format!("{stem}_{}_of_3", part + 1);
        std::fs::write(
            folder.path().join(&name),
            bytes.chunks(5000).skip(part).step_by(3).collect::<Vec<_>>().concat(),
        )
        .unwrap();
        configuration += &format!("{name}\n");
    }
    let listed = folder.path().join(format!("{stem}.config"));
    std::fs::write(&listed, configuration.replace("_2_of", "_9_of")).unwrap();
    assert_says(parcgns(0, "fuse").arg(&stub).fails(1), &["lacks its part", "_9_of_3"]);
    std::fs::write(&listed, configuration.replace("5000", "4000")).unwrap();
    assert_says(parcgns(0, "fuse").arg(&stub).fails(1), &["make no sound file"]);
    std::fs::write(&listed, configuration).unwrap();
    assert_says(parcgns(0, "info").arg(&stub).fails(1), &["`parcgns fuse`"]);
    write_stub(&bytes[1..49]);
    assert_says(parcgns(0, "fuse").arg(&stub).fails(1), &["if it was overwritten"]);
    write_stub(&bytes[..48]);
    parcgns(2, "fuse").arg(&stub).succeeds();
    assert!(std::fs::read(&stub).unwrap() == bytes);
    assert_eq!(names_in(folder.path()), ["a.cgns", "whole.cgns"]);
}

#[test]
fn what_is_missing_for_subfiling_is_named() {
    on_ranks_with(2, &[&[("PARCGNS_OPTIONS", "subfiling=on")]], |world, folder| {
        let error = Writer::create(world, folder.join("a.cgns")).unwrap_err().to_string();
        assert!(
            error.contains("has no subfiling driver") || error.contains("MPI_THREAD_MULTIPLE"),
            "{error}"
        );
    });
}

#[test]
#[ignore = "needs an HDF5 with the subfiling driver"]
fn what_the_driver_writes_fuses_into_the_same_nodes_and_replaces_older_parts() {
    let folder = tempfile::tempdir().unwrap();
    let [whole, stub] = ["whole.cgns", "a.cgns"].map(|name| folder.path().join(name));
    write_all_kinds(&whole);
    for _ in 0..2 {
        let convert =
            parcgns(3, "convert").arg(&whole).arg(&stub).options("subfiling=on,report=on");
        assert_says(
            convert
                .env("H5FD_SUBFILING_IOC_PER_NODE", "2")
                .env("H5FD_SUBFILING_STRIPE_SIZE", "65536")
                .fails(0),
            &["the subfiling driver"],
        );
        let names = names_in(folder.path());
        assert!(
            names.len() == 5
                && names.iter().filter(|name| name.starts_with("a.cgns.subfile_")).count() == 3,
            "{names:?}"
        );
    }
    assert_says(parcgns(0, "info").arg(&stub).fails(1), &["`parcgns fuse`"]);
    parcgns(2, "fuse").arg(&stub).succeeds();
    assert_eq!(digest(&stub), digest(&whole));
    assert_eq!(
        parcgns(0, "checksum").arg(&stub).succeeds().replace("a.cgns", "whole.cgns"),
        parcgns(0, "checksum").arg(&whole).succeeds()
    );
}
