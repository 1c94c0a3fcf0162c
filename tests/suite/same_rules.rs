//! Rust and C build their nodes by the same rules, which live in `sids/`.

use std::collections::BTreeMap;
use std::path::Path;

use parcgns::*;

use crate::c_support::*;
use crate::support::*;

#[test]
fn c_refuses_link_cycles_and_widens_offsets() {
    let Some(library) = installed_library() else { return };
    let folder = tempfile::tempdir().unwrap();
    let program = library.compile(&c_source("same_rules"), "");
    assert_says(program.on(0, folder.path()).succeeds(), &["passed"]);
    assert_says(digest(&folder.path().join("links.cgns")), &["/Base/A/ToC/ToZone/ZoneType"]);
}

#[test]
fn rust_refuses_a_cycle_of_several_links_and_widens_offsets() {
    let folder = tempfile::tempdir().unwrap();
    let out = Writer::create(&Serial, folder.path().join("a.cgns")).unwrap();
    let base = out.base("Base", 3, 3).unwrap();
    let [a, b] = ["A", "B"].map(|name| base.add_user_data(name).unwrap());
    a.add_link("ToB", None, "/Base/B").unwrap();
    assert_says(b.add_link("ToA", None, "/Base/A").unwrap_err(), &["/Base/B", "a link cycle"]);

    let zone = base.unstructured_zone("Zone", 8, 1).unwrap();
    let faces = zone.declare_section::<i32>("Faces", ElementType::Ngon, 10, 1 << 31).unwrap();
    let types = ["ElementStartOffset", "ElementConnectivity"]
        .map(|name| faces.child(name).unwrap().data_type());
    assert_eq!(types, [Some(DataType::I8), Some(DataType::I4)]);
    out.abandon();
}

#[test]
fn a_base_of_particles_alone_has_no_cells() {
    let folder = tempfile::tempdir().unwrap();
    let out = Writer::create(&Serial, folder.path().join("a.cgns")).unwrap();
    let base = out.base("Base", 0, 3).unwrap();
    assert_eq!(base.add_particle_zone("Spray", 5).unwrap().count(), 5);
    assert_eq!(base.structured_zone("Zone", &[]).unwrap_err().kind(), ErrorKind::InvalidArgument);
    out.abandon();
}

fn sources(folder: &str) -> impl Iterator<Item = (String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder);
    names_in(&folder).into_iter().filter_map(move |name| {
        let module = name.strip_suffix(".rs").filter(|module| *module != "tests")?;
        Some((module.to_owned(), std::fs::read_to_string(folder.join(&name)).unwrap()))
    })
}

#[test]
fn the_exported_functions_build_no_node_themselves() {
    // The `cgio_*` functions build plain nodes, for which the standard has no rules.
    for (module, text) in sources("capi/functions").filter(|(module, _)| !module.starts_with("io_"))
    {
        assert!(!text.contains("Draft::") && !text.contains("Content::"), "{module}");
    }
}

#[test]
fn the_files_of_a_folder_import_each_other_in_no_circle() {
    for folder in ["capi", "capi/functions", "check/data"] {
        let mut left: BTreeMap<String, String> = sources(folder).collect();
        while !left.is_empty() {
            let imports = |text: &str, module: &str| {
                let lines = text.split(';').filter_map(|line| line.split_once("use super::"));
                lines.map(|(_, path)| path).any(|path| match path.strip_prefix('{') {
                    Some(list) => list
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                        .any(|name| name == module),
                    None => path.split("::").next() == Some(module),
                })
            };
            let is_lowest = |text: &str| !left.keys().any(|module| imports(text, module));
            let lowest =
                left.iter().find(|(_, text)| is_lowest(text)).map(|(module, _)| module.clone());
            left.remove(
                &lowest.unwrap_or_else(|| panic!("a circle in {folder}: {:?}", left.keys())),
            );
        }
    }
}
