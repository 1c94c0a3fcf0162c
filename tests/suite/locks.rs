//! One writer at a time changes a file, and any program can read it meanwhile.

use parcgns::{ErrorKind, Serial, Writer};

use crate::c_support::*;
use crate::in_place::{add_flow, append, create, flows_at, one_flow};
use crate::support::*;

#[test]
fn a_second_writer_is_refused_for_as_long_as_the_first_is_open() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let out = create(&Serial, &path, "sync=off");
    // The lock must outlast the renames of the first commit and of a compaction.
    for number in 1..=8 {
        add_flow(&out, number, true).unwrap();
        if number > 1 {
            out.zone("Base/Zone").unwrap().remove(&format!("Flow{}", number - 1)).unwrap();
        }
        out.publish().unwrap();
    }
    assert!(path.metadata().unwrap().len() < 1 << 20);
    std::thread::scope(|scope| {
        for options in ["", "backend=hdf5"] {
            let path = &path;
            scope.spawn(move || {
                let error = append(path, 9, options).unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Busy);
                assert_says(error, &["a.cgns", "another writer has it open"]);
            });
        }
        scope.spawn(|| assert_says(parcgns(0, "compact").arg(&path).fails(1), &["another writer"]));
        assert_says(parcgns(0, "recover").arg(&path).fails(1), &["another writer"]);
    });
    out.commit().unwrap();
    append(&path, 9, "").unwrap();
    assert_eq!(flows_at(&path), [8, 9]);
}

#[test]
fn writers_that_race_lose_nothing() {
    for options in ["sync=off", "sync=off,keep_previous=on"] {
        let (_folder, path) = one_flow();
        let mut done: Vec<i32> = std::thread::scope(|scope| {
            let race = |first: i32| {
                let path = &path;
                scope.spawn(move || {
                    (first..first + 8)
                        .filter(|&number| append(path, number, options).is_ok())
                        .collect()
                })
            };
            [10, 20, 30]
                .map(race)
                .into_iter()
                .flat_map(|racer| -> Vec<i32> { racer.join().unwrap() })
                .collect()
        });
        done.insert(0, 1);
        let mut found = flows_at(&path);
        found.sort();
        assert!(done.len() > 8 && found == done, "{found:?} is not {done:?}");
    }
}

#[test]
fn a_change_is_not_committed_over_another_writers_work() {
    for options in ["", "locks=off"] {
        let (_folder, path) = one_flow();
        let out = Writer::modify_with(&Serial, &path, &options.parse().unwrap()).unwrap();
        add_flow(&out, 2, true).unwrap();
        let replacement = create(&Serial, &path, "");
        add_flow(&replacement, 7, true).unwrap();
        replacement.commit().unwrap();
        assert_eq!(out.commit().unwrap_err().kind(), ErrorKind::Changed);
        assert_eq!(flows_at(&path), [7]);
    }
    let (_folder, path) = one_flow();
    let unlocked = Writer::modify_with(&Serial, &path, &"locks=off".parse().unwrap()).unwrap();
    append(&path, 2, "").unwrap();
    assert_says(unlocked.commit().unwrap_err(), &["changed by another writer meanwhile"]);
    assert_eq!(flows_at(&path), [1, 2]);
}

#[test]
fn h5py_can_read_a_file_that_is_being_changed_but_not_write_it() {
    let Some(python) = python("h5py") else { return };
    let (_folder, path) = one_flow();
    let in_python = |code: &str| {
        python()
            .env("HDF5_USE_FILE_LOCKING", "TRUE")
            .arg("-c")
            .arg(format!("import h5py, sys, subprocess\n{code}"))
            .arg(&path)
            .arg(PARCGNS)
    };
    let out = Writer::modify(&Serial, &path).unwrap();
    add_flow(&out, 2, true).unwrap();
    let listed = in_python("print(list(h5py.File(sys.argv[1])['Base/Zone']))").succeeds();
    assert!(listed.contains("Flow1") && !listed.contains("Flow2"));
    assert_says(in_python("h5py.File(sys.argv[1], 'r+')").fails(1), &["lock"]);
    out.commit().unwrap();

    let update =
        "sys.exit(subprocess.run([sys.argv[2], 'checksum', '--update', sys.argv[1]]).returncode)";
    in_python(&format!("file = h5py.File(sys.argv[1])\n{update}")).succeeds();
    let refusal = in_python(&format!("file = h5py.File(sys.argv[1], 'r+')\n{update}")).fails(1);
    assert_says(refusal, &["another program has it open for writing"]);
}

#[test]
fn a_c_program_is_told_of_the_other_writer() {
    let Some(library) = installed_library() else { return };
    let (folder, path) = one_flow();
    let out = Writer::modify(&Serial, &path).unwrap();
    library.compile(&c_source("checkpoints"), "").on(2, folder.path()).arg("busy").succeeds();
    out.abandon();
}
