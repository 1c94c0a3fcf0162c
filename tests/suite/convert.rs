//! `parcgns convert`.

use std::path::{Path, PathBuf};

use parcgns::{BoundaryKind, Condition, DataType, Location, Reader, Serial, Writer};

use crate::batch::{command, parcgns_batch};
use crate::corpus::expected_listings;
use crate::meshes::{KINDS, Owner, check_zone, write_serially, write_zone};
use crate::series::{restamp, write_linked_series};
use crate::support::*;

/// The nodes in file order, without where links point.
fn order(file: &Path) -> Vec<String> {
    parcgns(0, "tree")
        .arg(file)
        .succeeds()
        .lines()
        .map(|line| line.split("  -> ").next().unwrap().to_owned())
        .collect()
}

fn adds_no_cgnscheck_error(source: &Path, copy: &Path) {
    for (before, after) in cgnscheck_errors(source).into_iter().zip(cgnscheck_errors(copy)) {
        // What could not be opened before has errors that were only hidden.
        let opened = !before.iter().any(|error| error.contains("stopped early"));
        assert!(
            !opened || after.iter().all(|error| before.contains(error)),
            "{}: {before:?} became {after:?}",
            source.display()
        );
    }
}

/// Runs `parcgns WORDS FILE COPY` for each file, and returns the copies, which are in `folder`.
pub fn convert_each(ranks: usize, words: &str, files: &[PathBuf], folder: &Path) -> Vec<PathBuf> {
    // A copy with its source's name could pass for a file that another one links to.
    let copies: Vec<_> = (0..files.len()).map(|at| folder.join(format!("{at}.cgns"))).collect();
    let commands: Vec<_> =
        files.iter().zip(&copies).map(|(file, copy)| command(words, &[file, copy])).collect();
    parcgns_batch(ranks, &commands, "sync=off");
    copies
}

#[test]
fn a_plain_copy_of_each_corpus_file_is_the_same() {
    let Some((files, expected)) = expected_listings("tree") else { return };
    let folder = tempfile::tempdir().unwrap();
    let copies = convert_each(0, "convert", &files, folder.path());
    for (file, copy) in files.iter().zip(&copies) {
        assert_eq!(parcgns(0, "diff --types").arg(file).arg(copy).succeeds(), "");
        assert!(order(copy) == order(file), "{}", file.display());
        adds_no_cgnscheck_error(file, copy);
    }
    let Some(described) = oracle("tree", &copies) else { return };
    for (at, file) in files.iter().enumerate() {
        assert!(described[at] == expected[at], "{}", file.display());
    }
}

#[test]
fn an_upgrade_of_each_corpus_file_keeps_its_elements() {
    let Some((files, expected)) = expected_listings("sections") else { return };
    let folder = tempfile::tempdir().unwrap();
    let copies = convert_each(2, "convert --upgrade", &files, folder.path());
    for (at, copy) in copies.iter().enumerate() {
        let source = files[at].display();
        assert_eq!(parcgns(0, "tree --sections").arg(copy).succeeds(), expected[at], "{source}");
        assert_eq!(Reader::open_serial(copy).unwrap().version(), 3.4, "{source}");
    }
}

#[test]
fn an_upgrade_changes_stamp_layout_and_codes_together() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = (folder.path().join("old.cgns"), folder.path().join("new.cgns"));
    write_serially(&new, &KINDS);
    for stamp in [3.0, 3.3] {
        write_serially(&old, &[]);
        restamp(&old, stamp);
        let out = Writer::modify(&Serial, &old).unwrap();
        KINDS.iter().for_each(|kind| {
            write_zone(&out.base("Base", 3, 3).unwrap(), kind, Owner(0, 1)).unwrap()
        });
        out.commit().unwrap();
        assert!(!digest(&old).contains("ElementStartOffset"));
        for backend in BACKENDS {
            assert_eq!(
                parcgns(7, "tree --sections").arg(&old).options(backend).succeeds(),
                parcgns(0, "tree --sections").arg(&new).succeeds()
            );
        }
        parcgns(3, "convert --upgrade").arg(&old).arg(&old).succeeds();
        assert_eq!(digest(&old), digest(&new));
    }
}

#[test]
fn precision_index_width_and_compression_change_only_what_they_name() {
    let folder = tempfile::tempdir().unwrap();
    let (source, copy) = (folder.path().join("a.cgns"), folder.path().join("b.cgns"));
    write_serially(&source, &KINDS);
    for (ranks, words, real, index) in [
        (
            0,
            "--precision SINGLE --index-width 32 --compression Deflate",
            DataType::R4,
            DataType::I4,
        ),
        (
            3,
            "--precision double --index-width 64 --compression deflate --alignment 4kib --stripe-size 64K",
            DataType::R8,
            DataType::I8,
        ),
    ] {
        parcgns(ranks, "convert").words(words).arg(&source).arg(&copy).succeeds();
        let file = Reader::open_serial(&copy).unwrap();
        KINDS.iter().for_each(|kind| check_zone(&file, kind, Owner(0, 1)).unwrap());
        let stored = |path: &str| file.node(path).unwrap().data_type().unwrap();
        assert_eq!(
            ["Base/Poly/Flow/Density", "Base/Poly/Means/Pressure", "CGNSLibraryVersion"]
                .map(stored),
            [real, real, DataType::R4]
        );
        let indices = [
            "Base/Poly",
            "Base/Poly/Faces/ElementStartOffset",
            "Base/Poly/ZoneBC/Floor/PointList",
            "Base/Poly/Faces",
        ];
        assert_eq!(indices.map(stored), [index, index, index, DataType::I4]);
        assert!(
            !hdf5_metno::File::open(&copy)
                .unwrap()
                .dataset("Base/Poly/Faces/ElementConnectivity/ data")
                .unwrap()
                .filters()
                .is_empty()
        );
        assert_eq!(parcgns(0, "diff").arg(&source).arg(&copy).succeeds(), "");
        assert_passes_cgnscheck(&copy);
    }
}

#[test]
fn values_that_do_not_fit_stop_the_conversion() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let out = Writer::create(&Serial, &path).unwrap();
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 100, 1 << 31).unwrap();
    zone.solution("Flow", Location::Vertex).unwrap().write("Density", &[1e300; 100]).unwrap();
    out.commit().unwrap();
    let before = digest(&path);
    assert_says(
        parcgns(2, "convert --index-width 32").arg(&path).arg(&path).fails(1),
        &["/Base/Zone has the value 2147483648"],
    );
    assert_says(
        parcgns(2, "convert --precision single").arg(&path).arg(&path).fails(1),
        &["Density has the value 1e300"],
    );
    assert_says(
        parcgns(0, "convert --compression zip").arg(&path).arg(&path).fails(1),
        &["deflate"],
    );
    assert_eq!((digest(&path), names_in(folder.path()).len()), (before, 1));
}

#[test]
fn links_are_kept_from_anywhere_or_resolved() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    write_linked_series(&Serial, folder.path(), Owner(0, 1)).unwrap();
    let expected = digest(&at("series.cgns"));
    parcgns(0, "convert").arg(at("series.cgns")).arg(at("steps/kept.cgns")).succeeds();
    assert_says(
        parcgns(0, "tree").arg(at("steps/kept.cgns")).succeeds(),
        &["in ../mesh.cgns", "in 2.cgns"],
    );
    assert_eq!(digest(&at("steps/kept.cgns")), expected);
    parcgns(0, "convert --links resolve").arg(at("series.cgns")).arg(at("whole.cgns")).succeeds();
    assert!(!parcgns(0, "tree").arg(at("whole.cgns")).succeeds().contains("->"));
    // The output replaces a file that the input links to.
    parcgns(0, "convert").arg(at("series.cgns")).arg(at("mesh.cgns")).succeeds();
    assert_eq!([digest(&at("whole.cgns")), digest(&at("mesh.cgns"))], [expected.clone(), expected]);
}

#[test]
fn an_upgrade_keeps_annotations_and_breaks_no_link() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write_serially(&path, &["Poly"]);
    let out = Writer::modify(&Serial, &path).unwrap();
    out.node("Base/Poly/Faces/ElementStartOffset").unwrap().add_descriptor("Note", "kept").unwrap();
    let [old, twin] = ["Old", "Twin"].map(|name| {
        out.node("Base/Poly/ZoneBC").unwrap().add_values(name, "BC_t", &[6], b"BCWall").unwrap()
    });
    old.add_values("ElementList", "IndexArray_t", &[1, 1], &[1]).unwrap();
    twin.add_link("ElementList", None, &old.child("ElementList").unwrap().path()).unwrap();
    out.commit().unwrap();
    parcgns(0, "convert --upgrade").arg(&path).arg(&path).succeeds();
    assert_says(digest(&path), &["/ElementStartOffset/Note\t", "/Twin/PointList\t"]);
    assert_passes_cgnscheck(&path);
}

#[test]
fn old_polygons_in_mixed_sections_are_read_and_upgraded_if_they_can_be() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    for (connectivity, status) in
        [(&[24, 1, 2, 3, 25, 1, 2, 3, 4][..], 0), (&[5, 1, 2, 3, 26, 1, 2, 3, 4, 5], 1)]
    {
        let out = Writer::create(&Serial, &path).unwrap();
        let zone = out.base("Base", 2, 2).unwrap().unstructured_zone("Zone", 5, 2).unwrap();
        let section = zone.add_values("Cells", "Elements_t", &[2], &[20, 0]).unwrap();
        section.add_values("ElementRange", "IndexRange_t", &[2], &[1, 2]).unwrap();
        section
            .add_values(
                "ElementConnectivity",
                "DataArray_t",
                &[connectivity.len() as u64],
                connectivity,
            )
            .unwrap();
        out.commit().unwrap();
        restamp(&path, 2.5);
        assert_says(parcgns(2, "info").arg(&path).succeeds(), &["NGON_n"]);
        assert_eq!(parcgns(0, "convert --upgrade").arg(&path).arg(&path).finish().status, status);
        assert_says(
            parcgns(0, "info").arg(&path).succeeds(),
            &[["1 QUAD_4, 1 TRI_3", "1 NGON_n, 1 TRI_3"][status as usize]],
        );
    }
}

#[test]
fn boundary_conditions_are_given_families() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let out = Writer::create(&Serial, &path).unwrap();
    let kinds = [BoundaryKind::Wall, BoundaryKind::Inflow, BoundaryKind::Wall];
    for (name, kind) in ["Hexes", "Mixed", "Poly"].into_iter().zip(kinds) {
        write_zone(&out.base("Base", 3, 3).unwrap(), name, Owner(0, 1)).unwrap();
        out.zone(&format!("Base/{name}"))
            .unwrap()
            .add_boundary("Side", Condition::Plain(kind), Location::Vertex, 1..=4)
            .unwrap();
    }
    out.commit().unwrap();
    parcgns(0, "convert --bc-families").arg(&path).arg(&path).succeeds();
    let file = Reader::open_serial(&path).unwrap();
    let sides: Vec<_> = file
        .base("Base")
        .unwrap()
        .zones()
        .map(|zone| zone.unwrap().boundary("Side").unwrap())
        .collect();
    assert!(
        sides.iter().all(|side| side.text().unwrap() == "FamilySpecified")
            && sides.iter().map(|side| side.kind().unwrap()).eq(kinds)
    );
    assert!(
        sides
            .iter()
            .map(|side| side.family_names().unwrap().concat())
            .eq(["Side", "Side_2", "Side"])
    );
    assert_passes_cgnscheck(&path);
}
