//! However HDF5 or ADF spells a file, it reads the same.

use parcgns::{Backend, Reader, Serial};

use crate::batch::parcgns_on_each;
use crate::meshes::{KINDS, Owner, check_zone, write_serially};
use crate::support::*;

#[test]
fn every_spelling_of_hdf5_reads_the_same() {
    let (Some(python), folder) = (python("h5py"), tempfile::tempdir().unwrap()) else { return };
    let source = folder.path().join("source.cgns");
    write_serially(&source, &["Mixed", "Block"]);
    python().arg(script("respell.py")).arg(&source).arg(folder.path()).succeeds();
    let (expected, names) = (digest(&source), names_in(folder.path()));
    assert!(names.len() > 20);
    let spellings = names.iter().filter(|name| name.ends_with(".cgns"));
    let paths: Vec<_> = spellings.map(|name| folder.path().join(name)).collect();
    for (backend, setting) in [Backend::Direct, Backend::Hdf5].into_iter().zip(BACKENDS) {
        let listings = parcgns_on_each(3, "tree --digest", &paths, setting);
        for (path, listing) in paths.iter().zip(listings) {
            assert!(listing == expected, "{} with {setting}", path.display());
            let file = Reader::open_with(&Serial, path, &options(backend)).unwrap();
            ["Mixed", "Block"]
                .iter()
                .for_each(|kind| check_zone(&file, kind, Owner(0, 1)).unwrap());
        }
    }
    for (name, first) in [("wide-tracked.h5", 30_000), ("wide-untracked.h5", 1)] {
        let file = Reader::open_serial(folder.path().join(name)).unwrap();
        let numbers: Vec<i32> = file
            .root()
            .children()
            .unwrap()
            .iter()
            .map(|child| child.name()[26..].parse().unwrap())
            .collect();
        assert!(
            numbers.len() == 30_000
                && numbers[0] == first
                && numbers.windows(2).all(|pair| pair[0].abs_diff(pair[1]) == 1)
        );
    }
}

#[test]
fn an_adf_copy_reads_the_same_and_keeps_its_links() {
    let (Some(()), folder) = (installed("cgnsconvert"), tempfile::tempdir().unwrap()) else {
        return;
    };
    let in_adf = |name: &str| {
        let copy = folder.path().join("adf").join(name);
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        Run::on(0, "cgnsconvert").arg("-a").arg(folder.path().join(name)).arg(&copy).succeeds();
        copy
    };
    write_serially(&folder.path().join("mesh.cgns"), &KINDS);
    let out = parcgns::Writer::create(&Serial, folder.path().join("step.cgns")).unwrap();
    out.link_mesh(folder.path().join("mesh.cgns")).unwrap();
    out.base("Base", 3, 3).unwrap().add_link("Twin", None, "Base/Hexes").unwrap();
    out.commit().unwrap();

    let (mesh, step) = (in_adf("mesh.cgns"), in_adf("step.cgns"));
    assert_says(parcgns(0, "info").arg(&step).succeeds(), &["ADF", "Linked files"]);
    KINDS.iter().for_each(|kind| {
        check_zone(&Reader::open_serial(&mesh).unwrap(), kind, Owner(0, 1)).unwrap()
    });
    assert_eq!(
        parcgns(3, "tree --digest").arg(&step).succeeds(),
        digest(&folder.path().join("step.cgns"))
    );
    let changed = folder.path().join("changed.cgns");
    std::fs::copy(&mesh, &changed).unwrap();
    let out = parcgns::Writer::modify(&Serial, &changed).unwrap();
    out.node("Base").unwrap().add_descriptor("Note", "changed").unwrap();
    out.commit().unwrap();
    let listed = Run::on(0, "cgnslist").arg(&changed).succeeds();
    assert_says(listed, &["ADF MotherNode", "Note", "ElementConnectivity"]);
    KINDS.iter().for_each(|kind| {
        check_zone(&Reader::open_serial(&changed).unwrap(), kind, Owner(0, 1)).unwrap()
    });

    // HDF5 cannot link to ADF, so the mesh is copied in.
    let converted = folder.path().join("converted.cgns");
    parcgns(0, "convert").arg(&step).arg(&converted).succeeds();
    std::fs::remove_dir_all(folder.path().join("adf")).unwrap();
    assert_eq!(digest(&converted), digest(&folder.path().join("step.cgns")));
}

#[test]
fn a_flipped_bit_never_panics_or_loses_a_node_in_silence() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write_serially(&path, &["Block"]);
    fn count(node: &parcgns::Node) -> usize {
        1 + node.children().unwrap().iter().map(count).sum::<usize>()
    }
    let (whole, nodes) =
        (std::fs::read(&path).unwrap(), count(&Reader::open_serial(&path).unwrap().root()));
    let mut refused = 0;
    // The superblock starts the file, and the nodes end it.
    for position in (0..48).chain(whole.len() - 6_000..whole.len()).step_by(7) {
        let mut bytes = whole.clone();
        bytes[position] ^= 1 << (position % 8);
        std::fs::write(&path, bytes).unwrap();
        match Reader::open_serial(&path) {
            Ok(file) => assert_eq!(count(&file.root()), nodes, "byte {position}"),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 500, "{refused}");
}
