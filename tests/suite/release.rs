//! What a release promises: its files open whole, and the modules keep to their layers.

use std::path::Path;

use parcgns::*;

use crate::meshes::Owner;
use crate::solver_file::{write_newer, write_portable};
use crate::support::*;

#[test]
fn files_that_a_release_wrote_open_whole() {
    for release in ["release-0.1", "release-0.1.1", "release-0.2"] {
        check_files_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(release));
    }
}

fn check_files_of(folder: &Path) {
    let files: Vec<_> =
        names_in(folder).into_iter().filter(|name| name.ends_with(".cgns")).collect();
    assert!(files.len() >= 5);
    for file in files.iter().map(|name| folder.join(name)) {
        let expected = std::fs::read_to_string(file.with_extension("tree")).unwrap();
        for (ranks, backend) in [(0, BACKENDS[0]), (2, BACKENDS[1])] {
            assert!(
                parcgns(ranks, "tree --digest").arg(&file).options(backend).succeeds() == expected,
                "{}",
                file.display()
            );
        }
    }
    assert_says(parcgns(0, "checksum").arg(folder.join("checksums.cgns")).succeeds(), &["1 array"]);

    let scratch = tempfile::tempdir().unwrap();
    let copy = scratch.path().join("solver.cgns");
    std::fs::copy(folder.join("solver.cgns"), &copy).unwrap();
    for backend in [Backend::Direct, Backend::Hdf5] {
        Writer::modify_with(&Serial, &copy, &options(backend)).unwrap().commit().unwrap();
        assert!(digest(&copy) == digest(&folder.join("solver.cgns")));
    }
}

/// A release runs this once, for a folder of its own, and adds some files of the programs in `tests/c`.
///
/// With `CGNS_FILETYPE=adf`, those programs write ADF.
#[test]
#[ignore = "writes the files of a release to PARCGNS_RELEASE"]
fn write_the_files_of_a_release() {
    let Some(folder) = std::env::var_os("PARCGNS_RELEASE")
        .map(std::path::PathBuf::from)
        .or_else(|| skipped("release", "PARCGNS_RELEASE is not set"))
    else {
        return;
    };
    let write = |name: &str, settings: &str, fill: &dyn Fn(&Writer) -> Result<()>| {
        let out =
            Writer::create_with(&Serial, folder.join(name), &settings.parse().unwrap()).unwrap();
        fill(&out).and_then(|()| out.commit()).unwrap();
    };
    write("solver.cgns", "", &|out| {
        write_portable(out, Owner(0, 1)).and_then(|()| write_newer(out, Owner(0, 1)))
    });
    for (name, settings) in [("checksums.cgns", ""), ("compressed.cgns", "compression=deflate")] {
        write(name, settings, &|out| {
            let zone = out.base("Base", 3, 3)?.unstructured_zone("Zone", 9000, 1)?;
            zone.solution("Flow", Location::Vertex)?
                .write("Id", &Vec::from_iter(0..9000i64))
                .map(drop)
        });
    }
    crate::series::write_linked_series(&Serial, &folder, Owner(0, 1)).unwrap();
    let appended = folder.join("appended.cgns");
    std::fs::copy(folder.join("mesh.cgns"), &appended).unwrap();
    for step in 0..3 {
        let out = Writer::modify(&Serial, &appended).unwrap();
        crate::series::add_step(&out, &format!("Flow{step}"), step, Owner(0, 1)).unwrap();
        assert!(out.commit().unwrap().in_place);
    }
    for entry in walkdir::WalkDir::new(&folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|end| end == "cgns"))
    {
        std::fs::write(entry.path().with_extension("tree"), digest(entry.path())).unwrap();
    }
}

#[test]
fn imports_point_down_the_table_of_modules() {
    let table = include_str!("../../ARCHITECTURE.md")
        .split("| `src/` |")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap();
    let first_cells = table.lines().skip(2).map(|row| row.split('|').nth(1).unwrap());
    let layers: Vec<&str> = first_cells
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .map(|name| name.trim_end_matches(".rs").trim_end_matches('/'))
        .collect();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layer = |name: &str| layers.iter().position(|layer| *layer == name);
    let files = walkdir::WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path());
    for file in files.filter(|file| {
        file.extension().is_some_and(|end| end == "rs")
            && !file.ends_with("lib.rs")
            && !file.ends_with("tests.rs")
            && !file.parent().is_some_and(|folder| folder.ends_with("tests"))
    }) {
        let module = file
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let own = layer(module).unwrap_or_else(|| panic!("{module} is not in the table"));
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        for path in code.flat_map(|line| line.split("crate::").skip(1)) {
            let used = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            assert!(layer(used) >= Some(own), "{} uses crate::{path}", file.display());
        }
    }
}
