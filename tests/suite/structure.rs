//! The HDF5 structure that `direct` writes, as libhdf5, h5py and the reference library see it.

use std::path::{Path, PathBuf};

use parcgns::num_complex::Complex;
use parcgns::*;

use crate::corpus::corpus;
use crate::meshes::write_serially;
use crate::random::dice::Dice;
use crate::support::*;

fn add_array<T: Value>(parent: &Writable<Node>, name: &str, dice: &mut Dice, value: fn(u64) -> T) {
    // The sizes lie around those at which arrays leave the header, are compressed, or have checksums.
    let mut len = [3, 300, 5_000, 70_000][dice.index(4)] / size_of::<T>() as u64 + 1;
    let mut shape = Vec::new();
    for _ in 0..dice.within(0..4) {
        shape.push(dice.within(1..5).min(len));
        len /= shape[shape.len() - 1];
    }
    shape.push(len);
    let values: Vec<T> = (0..shape.iter().product()).map(value).collect();
    if dice.one_in(2) {
        parent.add_values(name, "DataArray_t", &shape, &values).unwrap();
    } else {
        parent.declare_values::<T>(name, "DataArray_t", &shape).unwrap().write(&values).unwrap();
    }
}

fn add_any_array(parent: &Writable<Node>, name: &str, dice: &mut Dice) {
    match dice.index(9) {
        0 => add_array(parent, name, dice, |at| -(at as i32)),
        1 => add_array(parent, name, dice, |at| -(at as i64) << 20),
        2 => add_array(parent, name, dice, |at| !(at as u32)),
        3 => add_array(parent, name, dice, |at| !at),
        4 => add_array(parent, name, dice, |at| at as f32 / 3.0),
        5 => add_array(parent, name, dice, |at| at as f64 / -7.0),
        6 => add_array(parent, name, dice, |at| Complex::new(at as f32, -1.5)),
        7 => add_array(parent, name, dice, |at| Complex::new(-2.5, at as f64)),
        _ => add_array(parent, name, dice, |at| at as u8),
    }
}

/// Adds and removes random nodes. `groups` are the paths of those that may get children.
fn change_at_random(out: &Writer, groups: &mut Vec<String>, dice: &mut Dice) {
    for _ in 0..dice.within(1..25) {
        let path = groups[dice.index(groups.len())].clone();
        let parent = out.node(&path).unwrap();
        let name = format!("N{:x}", dice.within(0..u64::MAX) >> dice.within(0..32));
        match dice.index(8) {
            0 | 1 => {
                parent.add_node(&name, "UserDefinedData_t").unwrap();
                groups.push(format!("{path}/{name}"));
            }
            // Around the counts at which a group becomes dense, and its indexes and heap grow.
            2 => (0..[7, 9, 34, 46, 90][dice.index(5)]).for_each(|number| {
                parent.add_node(&format!("{name}-{number}"), "").unwrap();
            }),
            3 if dice.one_in(2) => parent.add_link(&name, None, "/Target").unwrap(),
            3 => parent.add_link(&name, Some("elsewhere.cgns"), "/Base/Zone").unwrap(),
            4 => {
                let children = out.node(&path).unwrap().children().unwrap_or_default();
                let name = children.get(dice.index(children.len().max(1))).map(Node::name);
                if let Some(name) = name.filter(|name| name.starts_with('N')) {
                    parent.remove(&name).unwrap();
                    groups.retain(|group| {
                        !format!("{group}/").starts_with(&format!("{path}/{name}/"))
                    });
                }
            }
            _ => add_any_array(&parent, &name, dice),
        }
    }
}

/// Creates a random file and modifies it twice, each time with the next backend.
fn write_at_random(path: &Path, seed: u64, backends: [Backend; 3]) {
    let mut dice = Dice(seed);
    let mut groups = vec![String::new()];
    for (generation, backend) in backends.into_iter().enumerate() {
        let mut options = options(backend);
        if dice.one_in(2) {
            options.compression = Compression::Deflate;
        }
        let open = if generation == 0 { Writer::create_with } else { Writer::modify_with };
        let out = open(&Serial, path, &options).unwrap();
        if generation == 0 {
            out.node("").unwrap().add_node("Target", "UserDefinedData_t").unwrap();
        }
        change_at_random(&out, &mut groups, &mut dice);
        assert_eq!(out.commit().unwrap().backend, backend);
    }
}

/// Every node with its values, without following links.
fn contents(node: &Node, lines: &mut Vec<String>) {
    let values = match node.data_type() {
        _ if node.link().is_some() => {
            return lines.push(format!("{} {:?}", node.path(), node.link().unwrap().to_string()));
        }
        None => String::new(),
        Some(DataType::C1) => format!("{:?}", node.values::<u8>().unwrap()),
        Some(DataType::U8) => format!("{:?}", node.values::<u64>().unwrap()),
        Some(DataType::X4 | DataType::X8) => {
            format!("{:?}", node.values::<Complex<f64>>().unwrap())
        }
        Some(DataType::R4 | DataType::R8) => format!("{:?}", node.values::<f64>().unwrap()),
        Some(_) => format!("{:?}", node.values::<i64>().unwrap()),
    };
    lines.push(format!(
        "{} {} {:?} {:?} {values}",
        node.path(),
        node.label(),
        node.data_type(),
        node.shape()
    ));
    node.children().unwrap().iter().for_each(|child| contents(child, lines));
}

fn contents_of(path: &Path, backend: Backend) -> Vec<String> {
    let mut lines = Vec::new();
    contents(&Reader::open_with(&Serial, path, &options(backend)).unwrap().root(), &mut lines);
    lines
}

#[test]
fn both_backends_write_the_same_random_trees_and_modify_each_others() {
    use Backend::{Direct, Hdf5};
    let folder = tempfile::tempdir().unwrap();
    let mixes = [[Hdf5; 3], [Direct; 3], [Direct, Hdf5, Direct], [Hdf5, Direct, Hdf5]];
    let mut paths = Vec::new();
    for seed in 0..16 {
        for (number, backends) in mixes.into_iter().enumerate() {
            paths.push(folder.path().join(format!("{seed}-{number}.cgns")));
            write_at_random(&paths[paths.len() - 1], seed, backends);
        }
        let [expected, others @ ..] = &paths[paths.len() - mixes.len()..] else { unreachable!() };
        let expected = contents_of(expected, Direct);
        for path in others {
            assert!(contents_of(path, Direct) == expected, "{}", path.display());
        }
    }
    // The libhdf5 that parcgns is built with, and the newer one of h5py.
    for path in &paths {
        let file = hdf5_metno::File::open(path).unwrap();
        assert!(count_readable(&file) > 2, "{}", path.display());
    }
    let Some(python) = python("h5py") else { return };
    let list = python().arg(script("structure.py")).arg("list");
    let digests = paths.iter().fold(list, Run::arg).succeeds();
    let digests: Vec<&str> = digests.lines().collect();
    assert_eq!(digests.len(), paths.len());
    for (seed, digests) in digests.chunks(mixes.len()).enumerate() {
        assert!(digests.iter().all(|digest| *digest == digests[0]), "seed {seed}: {digests:?}");
    }
}

/// Opens every object through libhdf5, reads those of real numbers, and counts them all.
fn count_readable(group: &hdf5_metno::Group) -> usize {
    let count = |name: &String| match group.group(name) {
        Ok(child) => count_readable(&child),
        Err(_) => {
            let dataset = group.dataset(name).unwrap();
            if dataset.dtype().unwrap().is::<f64>() {
                let last = dataset.read_raw::<f64>().unwrap().pop();
                assert_eq!(last, Some((dataset.size() - 1) as f64 / -7.0));
            }
            1
        }
    };
    1 + group
        .member_names()
        .unwrap()
        .iter()
        .filter(|name| *name != " link")
        .map(count)
        .sum::<usize>()
}

#[test]
fn libhdf5_reads_and_rewrites_an_array_with_a_deep_index_of_chunks() {
    // Every chunk is half of the first axis, so 130 of them need an index of two levels.
    let shape = [(1 << 20) + 2, 13, 5];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let mut options = options(Backend::Direct);
    options.compression = Compression::Deflate;
    let out = Writer::create_with(&Serial, &path, &options).unwrap();
    let array = out.node("").unwrap().declare_values::<u8>("A", "DataArray_t", &shape).unwrap();
    for row in 0..65 {
        let share = Share::Range(row * shape[0]..(row + 1) * shape[0]);
        array.write_at(share, &vec![row as u8; shape[0] as usize]).unwrap();
    }
    out.commit().unwrap();

    let file = hdf5_metno::File::open_rw(&path).unwrap();
    let dataset = file.dataset("A/ data").unwrap();
    let last_layer = (.., .., shape[0] as usize - 1);
    let found: ndarray::Array2<i8> = dataset.read_slice(last_layer).unwrap();
    assert!(found.iter().copied().eq(0..65));
    dataset.write_slice(&[-1i8][..], (4, 12, shape[0] as usize - 1..)).unwrap();
    assert_eq!(dataset.read_slice::<i8, _, ndarray::Ix2>(last_layer).unwrap()[[4, 12]], -1);
}

/// Copies a file, and adds a note to the copy's last base and to the last node under that.
fn modified_copy(old: &Path, folder: &Path) -> Result<PathBuf> {
    let new = folder.join(format!("new-{}", old.file_name().unwrap().display()));
    std::fs::write(&new, std::fs::read(old).unwrap()).unwrap();
    let out = Writer::modify_with(&Serial, &new, &options(Backend::Auto))?;
    let mut node = out.node("")?;
    let last_group = |node: &Node| {
        let is_group =
            |child: &&Node| child.link().is_none() && child.label() != "CGNSLibraryVersion_t";
        node.children().unwrap().iter().rfind(is_group).map(Node::path)
    };
    let mut noted = Vec::new();
    while let Some(path) = last_group(&node) {
        node = out.node(&path)?;
        noted.push(format!("{path}/Note"));
        if noted.len() == 2 {
            break;
        }
    }
    for path in &noted {
        out.node(path.trim_end_matches("/Note"))?.add_values(
            "Note",
            "Descriptor_t",
            &[2],
            b"hi",
        )?;
    }
    assert_eq!(out.commit()?.backend, Backend::Direct, "{}", old.display());
    let file = Reader::open_serial(&new)?;
    noted.iter().for_each(|path| assert_eq!(file.node(path).unwrap().text().unwrap(), "hi"));
    Ok(new)
}

#[test]
fn modifying_keeps_what_other_programs_wrote() {
    let Some(python) = python("h5py") else { return };
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("source.cgns");
    write_serially(&source, &["Mixed", "Block"]);
    python().arg(script("respell.py")).arg(&source).arg(folder.path()).arg("narrow").succeeds();
    let respelled = names_in(folder.path()).into_iter().map(|name| folder.path().join(name));
    let public = corpus().unwrap_or_default().into_iter().map(|(file, _)| file);
    let mut check = python().arg(script("structure.py")).arg("kept");
    let mut checked = 0;
    for old in respelled.chain(public).collect::<Vec<_>>() {
        match modified_copy(&old, folder.path()) {
            // h5py cannot compare these; `in_place` holds them against their digests.
            Ok(new) if std::fs::read(&new).unwrap()[4..].starts_with(b"ADF") => {}
            Ok(new) => {
                check = check.arg(&old).arg(new);
                checked += 1;
            }
            Err(error) if Reader::open_serial(&old).is_ok() => {
                assert_says(error, &["is only read"])
            }
            Err(_) => {}
        }
    }
    assert!(checked >= 17, "{checked}");
    check.succeeds();
}

#[test]
fn a_group_with_two_hard_links_is_left_to_libhdf5() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write_serially(&path, &["Block"]);
    hdf5_metno::File::open_rw(&path).unwrap().link_hard("Base/Block", "Base/Twin").unwrap();
    let out = Writer::modify(&Serial, &path).unwrap();
    out.node("Base/Block").unwrap().add_values("Note", "Descriptor_t", &[2], b"hi").unwrap();
    assert_eq!(out.commit().unwrap().backend, Backend::Hdf5);
    assert_eq!(
        Reader::open_serial(&path).unwrap().node("Base/Twin/Note").unwrap().text().unwrap(),
        "hi"
    );
}

#[test]
fn every_commit_leaves_a_record_of_the_files_id_and_its_own_number() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let record = || -> Vec<u64> {
        hdf5_metno::File::open(&path).unwrap().attr("parcgns_commit").unwrap().read_raw().unwrap()
    };
    write_serially(&path, &["Block"]);
    let first = record();
    assert_eq!((first.len(), first[0], first[3]), (5, 1, 1));
    for (number, backend) in [(2, Backend::Hdf5), (3, Backend::Direct)] {
        Writer::modify_with(&Serial, &path, &options(backend)).unwrap().commit().unwrap();
        assert_eq!(record()[..4], [1, first[1], first[2], number]);
    }
    write_serially(&path, &["Block"]);
    assert_ne!(record()[1..3], first[1..3]);
}
