//! Whatever options libhdf5 stored an array with, it is read right, or refused by name and alone.

use std::path::{Path, PathBuf};

use parcgns::mpi::traits::Communicator;
use parcgns::num_complex::Complex;
use parcgns::{DataType, ElementType, ErrorKind, Node, Reader, Serial, Share, Value, Writer};

use crate::support::*;

fn assert_same<T: Value + PartialEq>(stored: &Node<'_>, plain: &Node<'_>, context: &str) {
    let inner = plain.shape().iter().map(|&size| size / 3..size).collect();
    for share in [Share::Even, Share::Box(inner)] {
        let read = |node: &Node<'_>| node.array()?.read::<T>(share.clone());
        let values = read(stored).unwrap_or_else(|error| panic!("{error}")).values;
        assert!(values == read(plain).unwrap().values, "{context}");
    }
}

/// Compares each array with its twin in `plain`, which has the values or the words of the refusal.
fn compare(file: &Reader, plain: &Reader, name: &str) {
    let arrays = file.node("Base/Arrays").unwrap();
    for twin in plain.node("Base/Arrays").unwrap().children().unwrap() {
        let context = format!("{} in {name}", twin.name());
        if twin.name().to_lowercase().contains("complex") && name != "newest.cgns" {
            continue;
        }
        let stored = arrays.child(&twin.name()).unwrap();
        if twin.label() == "Descriptor_t" {
            let array = stored.array().unwrap();
            let refusal = match stored.data_type().unwrap() {
                DataType::X4 | DataType::X8 => array.read::<Complex<f64>>(Share::Even).map(drop),
                _ => array.read::<f64>(Share::Even).map(drop),
            };
            assert_says(refusal.expect_err(&context), &[&twin.name(), &twin.text().unwrap()]);
            continue;
        }
        assert_eq!(
            (stored.data_type(), stored.shape()),
            (twin.data_type(), twin.shape()),
            "{context}"
        );
        match twin.data_type().unwrap() {
            DataType::X4 | DataType::X8 => assert_same::<Complex<f64>>(&stored, &twin, &context),
            DataType::C1 => assert_same::<u8>(&stored, &twin, &context),
            _ => assert_same::<f64>(&stored, &twin, &context),
        }
    }
}

/// Writes a part of each array again as it is, which must keep the rest.
fn change(path: &Path) {
    let out = Writer::modify(&Serial, path).unwrap();
    out.node("Base/Arrays").unwrap().add_descriptor("Note", "changed").unwrap();
    for name in ["narrow real", "virtual boxes", "fixed edges", "compact"] {
        let array = out.node("Base/Arrays").unwrap().child(name).unwrap().array().unwrap();
        let values = array.read::<f64>(Share::Range(5..9)).unwrap().values;
        out.edit(array).unwrap().write_at(Share::Range(5..9), &values).unwrap();
    }
    out.commit().unwrap();
}

#[test]
fn each_creation_option_of_libhdf5_is_read_or_refused_and_survives_a_change() {
    let Some(python) = python("h5py") else { return };
    let folder = tempfile::tempdir().unwrap();
    let creation = |step| python().arg(script("creation.py")).arg(step).arg(folder.path());
    let names = |folder: &Path| names_in(folder).into_iter().filter(|name| name.ends_with(".cgns"));
    let compare_on_ranks = |options: &str| {
        Job::named("storage_forms::compare_all")
            .through(Run::on(2, "env"), folder.path())
            .options(options)
            .succeeds();
    };
    creation("write").succeeds();
    assert!(names(folder.path()).count() > 12);
    BACKENDS.into_iter().for_each(compare_on_ranks);

    names(folder.path()).for_each(|name| change(&folder.path().join(name)));
    compare_on_ranks(BACKENDS[0]);
    creation("verify").succeeds();
    let latin = Reader::open_serial(folder.path().join("latin-1.cgns")).unwrap();
    latin.node("Base/Température").and(latin.node("Base/Named type")).unwrap();
}

#[test]
#[ignore = "is a job that the test above starts"]
fn compare_all() {
    Job::new(|world, folder| {
        assert_eq!(world.size(), 2);
        let plain = Reader::open(world, folder.join("plain.h5")).unwrap();
        for name in names_in(folder).iter().filter(|name| name.ends_with(".cgns")) {
            compare(&Reader::open(world, folder.join(name)).unwrap(), &plain, name);
        }
    });
}

fn fault(name: &str) -> Option<PathBuf> {
    shared(&format!("faults/{name}.cgns"))
}

#[test]
fn unfiltered_edges_virtual_datasets_and_cache_images_give_their_values() {
    let files = ["edge-chunk-unfiltered", "virtual-dataset", "cache-image"].map(fault);
    let Some(files) = files.into_iter().collect::<Option<Vec<_>>>() else { return };
    let expected: Vec<f64> = (1..=100).map(f64::from).collect();
    let node = "B/Z/GridCoordinates/CoordinateX";
    on_ranks(2, |world, _| {
        for path in &files {
            let file = Reader::open(world, path).unwrap();
            let part = file.node(node).unwrap().array().unwrap().read::<f64>(Share::Even).unwrap();
            assert!(part.values.iter().eq(&expected[world.rank() as usize * 50..][..50]));
        }
    });

    // Compaction gives the chunks another index, which must still say which have skipped the filter.
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("a.cgns");
    std::fs::write(&copy, [std::fs::read(&files[0]).unwrap(), vec![0; 1 << 16]].concat()).unwrap();
    parcgns(0, "compact").arg(&copy).succeeds();
    assert!(copy.metadata().unwrap().len() < 1 << 16);
    let dataset = hdf5_metno::File::open(&copy).unwrap().dataset(&format!("{node}/ data")).unwrap();
    assert_eq!(dataset.read_raw::<f64>().unwrap(), expected);
}

#[test]
fn spare_room_in_a_connectivity_is_left_alone() {
    let Some(shared) = fault("connectivity-with-spare-room") else { return };
    let folder = tempfile::tempdir().unwrap();
    let [path, old, upgraded] = ["a", "old", "new"].map(|name| folder.path().join(name));
    std::fs::write(&path, std::fs::read(shared).unwrap()).unwrap();
    let out = Writer::modify(&Serial, &path).unwrap();
    let grid = out.node("B/Z").unwrap().add_node("GridCoordinates", "GridCoordinates_t").unwrap();
    for (power, axis) in (1..).zip(["X", "Y", "Z"]) {
        let values: Vec<f64> = (0..100).map(|at| f64::from(at).powi(power)).collect();
        grid.add_values(&format!("Coordinate{axis}"), "DataArray_t", &[100], &values[..]).unwrap();
    }
    out.commit().unwrap();
    std::fs::copy(&path, &old).unwrap();
    let out = Writer::modify(&Serial, &old).unwrap();
    out.node("B/Z/E").unwrap().remove("ElementStartOffset").unwrap();
    out.commit().unwrap();

    for source in [&path, &old] {
        let file = Reader::open_serial(source).unwrap();
        let section = file.zone("B/Z").unwrap().sections().next().unwrap().unwrap();
        let elements = section.read::<i64>(Share::All).unwrap();
        let expected =
            [(ElementType::Tetra4, &[1, 2, 3, 4][..]), (ElementType::Pyra5, &[1, 2, 3, 4, 5])];
        assert_eq!(Vec::from_iter(elements.iter()), expected);
        parcgns(2, "mesh").arg(source).succeeds();
        let findings = Run::on(0, CGNS_CHECK).arg(source).finish().out;
        assert!(
            findings.contains("errors") && !findings.contains("connectivity-invalid"),
            "{findings}"
        );

        parcgns(2, "convert --upgrade").arg(source).arg(&upgraded).succeeds();
        let file = Reader::open_serial(&upgraded).unwrap();
        assert_eq!(
            file.node("B/Z/E/ElementStartOffset").unwrap().values::<i64>().unwrap(),
            [0, 5, 11]
        );
        assert_eq!(file.node("B/Z/E/ElementConnectivity").unwrap().shape(), [11]);
    }
}

#[test]
fn an_adf_name_with_a_slash_is_read_and_convert_offers_to_mend_it() {
    let Some(shared) = fault("adf-name-with-slash") else { return };
    let folder = tempfile::tempdir().unwrap();
    let [path, converted] = ["a", "b"].map(|name| folder.path().join(name));
    std::fs::write(&path, std::fs::read(shared).unwrap()).unwrap();
    let values = |path: &Path, name: &str| {
        let file = Reader::open_serial(path).unwrap();
        let field = file.node("Base/Zone/Flow")?.fields()?.field(name)?.read::<f64>(Share::All)?;
        assert_eq!(
            file.node(&format!("/Base/Zone/Flow/{name}"))?.values::<f64>()?,
            Vec::from_iter(field.values.clone())
        );
        Ok::<_, parcgns::Error>(field.values)
    };
    let expected = values(&path, "dp/dx").unwrap();
    assert_eq!(values(&path, "dp/dy").unwrap_err().kind(), ErrorKind::NotFound);
    let findings = Run::on(0, CGNS_CHECK).arg(&path).finish().out;
    assert_says(findings, &["name-illegal] /Base/Zone/Flow/dp/dx", "0 errors"]);

    let convert = |words| parcgns(0, words).arg(&path).arg(&converted);
    assert_says(convert("convert").fails(1), &["dp/dx", "--mend-names", "\"dp_dx\""]);
    convert("convert --mend-names").succeeds();
    assert_eq!(values(&converted, "dp_dx").unwrap(), expected);

    // A change keeps the name, and a new name that is taken gets a number.
    let out = Writer::modify(&Serial, &path).unwrap();
    out.node("Base/Zone/Flow").unwrap().add_descriptor("dp_dx", "taken").unwrap();
    out.commit().unwrap();
    assert_eq!(values(&path, "dp/dx").unwrap(), expected);
    convert("convert --mend-names").succeeds();
    assert_eq!(values(&converted, "dp_dx_2").unwrap(), expected);
}
