//! Bad files, names and disks get a message that names the cause, and lose nothing.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use parcgns::{ErrorKind, Location, Reader, Serial, Share, Writer};

use crate::meshes::write_serially;
use crate::support::*;

#[test]
fn files_that_are_not_cgns_are_named_for_what_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let refused = |kind: ErrorKind, cause: &str| {
        let error = Reader::open_serial(&path).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert_says(error, &["a.cgns", cause]);
    };
    refused(ErrorKind::NotFound, "No such file");
    hdf5_metno::File::create(&path).unwrap().create_group("Other").unwrap();
    refused(ErrorKind::NotCgns, "HDF5, but not CGNS");
    write_serially(&path, &["Hexes"]);
    let whole = std::fs::read(&path).unwrap();
    for (bytes, kind, cause) in [
        (&b""[..], ErrorKind::NotCgns, "empty"),
        (b"solid wing\n", ErrorKind::NotCgns, "neither HDF5 nor ADF"),
        (b"version https://git-lfs.github.com/spec/v1\n", ErrorKind::NotCgns, "Git LFS pointer"),
        (&whole[..20], ErrorKind::Damaged, "truncated to 20 bytes"),
        (&whole[..whole.len() - 1], ErrorKind::Damaged, "truncated"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        refused(kind, cause);
    }
    std::fs::remove_file(&path).unwrap();
    std::fs::create_dir(&path).unwrap();
    refused(ErrorKind::NotCgns, "directory");
    assert_says(Writer::create(&Serial, &path).unwrap_err(), &["directory"]);
    assert_says(
        Writer::create(&Serial, path.join("no/such.cgns")).unwrap_err(),
        &["such.cgns", "No such file"],
    );
}

#[test]
fn illegal_names_are_refused_and_never_cut() {
    let folder = tempfile::tempdir().unwrap();
    let out = Writer::create(&Serial, folder.path().join("a.cgns")).unwrap();
    for name in [
        "",
        " ",
        ".",
        ".hidden",
        "a/b",
        " data",
        "trailing ",
        "tab\t",
        "nul\0",
        "Düse",
        &"x".repeat(33),
    ] {
        assert_eq!(
            out.base(name, 3, 3).unwrap_err().kind(),
            ErrorKind::InvalidArgument,
            "{name:?}"
        );
    }
    assert_eq!(out.bases().count(), 0);
    assert_eq!(out.base(&"x y".repeat(11)[..32 - 1], 3, 3).unwrap().name().len(), 31);
    assert_says(
        out.node("CGNSLibraryVerson").unwrap_err(),
        &["did you mean \"CGNSLibraryVersion\""],
    );
}

#[test]
fn nesting_past_the_limit_is_an_error_at_that_node() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let out = Writer::create(&Serial, &path).unwrap();
    let deepest = (0..256)
        .fold(out.node("/").unwrap(), |node, _| node.add_node("n", "UserDefinedData_t").unwrap());
    assert_eq!(deepest.add_node("more", "").unwrap_err().kind(), ErrorKind::Limit);
    out.commit().unwrap();
    parcgns(0, "convert").arg(&path).arg(&path).succeeds();
    assert_eq!(digest(&path).lines().count(), 257);

    hdf5_metno::File::open_rw(&path)
        .unwrap()
        .create_group(&format!("{}/more", "/n".repeat(256)))
        .unwrap();
    let error = Reader::open_serial(&path).unwrap_err();
    assert_eq!(
        (error.kind(), error.node()),
        (ErrorKind::Limit, Some(&*format!("{}/more", "/n".repeat(256))))
    );
}

#[test]
fn links_that_unfold_past_the_limit_are_refused_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let out = Writer::create(&Serial, &path).unwrap();
    for level in 0..60 {
        let node =
            out.node("/").unwrap().add_node(&format!("L{level}"), "UserDefinedData_t").unwrap();
        ["a", "b"]
            .iter()
            .filter(|_| level > 0)
            .for_each(|name| node.add_link(name, None, &format!("L{}", level - 1)).unwrap());
    }
    assert_says(out.node("L3").unwrap().add_link("up", None, "/").unwrap_err(), &["link cycle"]);
    out.commit().unwrap();
    assert_eq!(
        Reader::open_serial(&path).unwrap().node("L59/a/b/a").unwrap().children().unwrap().len(),
        2
    );
    assert_says(parcgns(0, "tree").arg(&path).fails(1), &["more than 10000000 nodes"]);
}

fn replace<T: parcgns::Value>(path: &Path, node: &str, values: &[T]) {
    let (out, (parent, name)) =
        (Writer::modify(&Serial, path).unwrap(), node.rsplit_once('/').unwrap());
    let (parent, label) = (out.node(parent).unwrap(), out.node(node).unwrap().label());
    parent.remove(name).unwrap();
    parent.add_values(name, &label, &[values.len() as u64], values).unwrap();
    out.commit().unwrap();
}

#[test]
fn unsound_sections_fail_on_any_rank_count() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    for (node, position, value, cause) in [
        ("Mixed/Cells/ElementStartOffset", 6, 2, "runs backwards"),
        ("Mixed/Cells/ElementStartOffset", 1, 8, "another size"),
        ("Mixed/Cells/ElementConnectivity", 9, 99, "element 2 has the code 99"),
        ("Poly/Cells/ElementStartOffset", 504, 1 << 50, "reaches the offset"),
        ("Poly/Cells/ElementStartOffset", 0, -1, "has the offset -1"),
        ("Poly/Faces/ElementRange", 1, 1 << 60, "need one more than their count"),
        ("Mixed/FloorFaces/ElementRange", 1, i64::MAX - 1, "cannot be"),
        ("Mixed/FloorFaces/ElementRange", 1, i64::MAX, "runs from"),
    ] {
        write_serially(&path, &["Mixed", "Poly"]);
        let node = format!("Base/{node}");
        let mut values =
            Reader::open_serial(&path).unwrap().node(&node).unwrap().values::<i64>().unwrap();
        values[position] = value;
        replace(&path, &node, &values);
        for ranks in [0, 3] {
            assert_says(parcgns(ranks, "tree --sections").arg(&path).fails(1), &[cause]);
        }
        parcgns(0, "info").arg(&path).succeeds();
    }
}

#[test]
fn an_absurd_zone_size_allocates_nothing() {
    let Some(path) = shared("cases/zone-size-absurd.cgns") else { return };
    let file = Reader::open_serial(path).unwrap();
    assert_says(
        file.zone("Base/Zone")
            .and_then(|zone| zone.coordinates()?.read::<f64>(Share::Even))
            .unwrap_err(),
        &["call for [1152921504606846976]"],
    );
}

#[test]
fn a_zone_that_claims_more_vertices_than_it_holds_is_not_renumbered() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let out = Writer::create(&Serial, &path).unwrap();
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 1 << 32, 1).unwrap();
    let cell = parcgns::Connectivity::mixed(&[parcgns::ElementType::Tetra4], &[1i64, 2, 3, 4]);
    zone.write_section("Cells", cell).unwrap();
    out.commit().unwrap();
    for words in ["convert --sections by-type", "convert --bc-faces", "convert --join"] {
        let said = parcgns(0, words).arg(&path).arg(folder.path().join("b.cgns")).fails(1);
        assert_says(said, &["/Base/Zone claims 4294967296 vertices"]);
    }
}

#[test]
fn a_failed_write_leaves_the_old_file_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let (source, path) = (folder.path().join("source.cgns"), folder.path().join("a.cgns"));
    write_serially(&source, &["Hexes", "Poly"]);
    write_serially(&path, &["Block"]);
    let old = std::fs::read(&path).unwrap();
    // The limit on a file's size stands in for a full disk, at every stage of the write.
    let stages = |backend: &'static str| {
        let whole = tempfile::NamedTempFile::new().unwrap();
        parcgns(0, "convert").arg(&source).arg(whole.path()).options(backend).succeeds();
        let last_block = (whole.path().metadata().unwrap().len() - 1) / 512;
        [0, 1, 3, last_block / 8, last_block / 2, last_block - 8, last_block]
            .map(|blocks| (blocks, backend))
    };
    for (blocks, backend) in
        [BACKENDS[0], BACKENDS[1], "compression=deflate"].into_iter().flat_map(stages)
    {
        let limited = Run::on(0, "sh")
            .arg("-c")
            .arg(format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""))
            .words("sh");
        assert_says(
            limited.arg(PARCGNS).arg("convert").arg(&source).arg(&path).options(backend).fails(1),
            &["a.cgns", "File too large"],
        );
        assert_eq!(
            (names_in(folder.path()).len(), std::fs::read(&path).unwrap() == old),
            (2, true)
        );
    }
    let out = Writer::modify(&Serial, &path).unwrap();
    out.zone("Base/Block").unwrap().solution("More", Location::Vertex).unwrap();
    drop(out);
    assert_eq!((names_in(folder.path()).len(), std::fs::read(&path).unwrap() == old), (2, true));
}

#[test]
fn a_commit_syncs_unless_told_not_to() {
    let (Some(()), folder) = (installed("strace"), tempfile::tempdir().unwrap()) else { return };
    let path = folder.path().join("a.cgns");
    write_serially(&path, &["Hexes"]);
    let calls = |options: &str| {
        let trace = Run::on(0, "strace")
            .words("-f -e trace=fsync,/rename")
            .arg(PARCGNS)
            .arg("convert")
            .arg(&path)
            .arg(&path)
            .options(options)
            .finish()
            .err;
        trace
            .lines()
            .filter_map(|line| ["fsync", "rename"].into_iter().find(|call| line.contains(call)))
            .collect::<Vec<_>>()
    };
    assert_eq!((calls(""), calls("sync=off")), (vec!["fsync", "rename", "fsync"], vec!["rename"]));
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_the_links_to_it() {
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("a.cgns"), folder.path().join("latest.cgns"));
    write_serially(&path, &["Block"]);
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o440)).unwrap();
    std::os::unix::fs::symlink("a.cgns", &link).unwrap();
    write_serially(&link, &["Hexes"]);
    assert!(link.is_symlink() && Reader::open_serial(&path).unwrap().zone("Base/Hexes").is_ok());
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o440);
}
