//! Other programs change a group of very many children that parcgns has written.
//!
//! These tests are slow and use one core. Tests start in the order of their names, so these overlap
//! with the rest.

use std::path::Path;

use parcgns::{Backend, Node, Reader, Serial, Writer};

use crate::c_support::*;
use crate::support::*;

const WIDE: usize = 20_000;

fn write_wide_base(path: &Path) {
    let out = Writer::create_with(&Serial, path, &options(Backend::Direct)).unwrap();
    let base = out.base("Base", 3, 3).unwrap();
    for number in 0..WIDE {
        base.add_values(&format!("Note{number}"), "Descriptor_t", &[4], b"text").unwrap();
    }
    out.commit().unwrap();
}

fn children_of_base(path: &Path) -> Vec<String> {
    let file = Reader::open_serial(path).unwrap();
    file.node("Base").unwrap().children().unwrap().iter().map(Node::name).collect()
}

#[test]
fn a_newer_libhdf5_changes_a_group_of_20_000_children() {
    let Some(python) = python("h5py") else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write_wide_base(&path);
    assert_passes_cgnscheck(&path);
    let remaining = python().arg(script("structure.py")).arg("churn").arg(&path).succeeds();
    assert_eq!(remaining.lines().count(), WIDE / 3 + WIDE / 2);
    assert!(children_of_base(&path).iter().eq(remaining.lines()));
}

#[test]
fn the_reference_changes_a_group_of_20_000_children() {
    let Some(reference) = reference_library() else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write_wide_base(&path);
    let program = reference.compile(&c_source("wide"), "");
    program.on(0, folder.path()).arg(WIDE.to_string()).succeeds();
    let kept = (0..WIDE).filter(|number| number % 200 != 0).map(|number| format!("Note{number}"));
    let added = (0..WIDE).step_by(200).map(|number| format!("Later{number}"));
    assert!(children_of_base(&path).into_iter().eq(kept.chain(added)));
}
