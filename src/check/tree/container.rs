//! Faults of the HDF5 or ADF container, the file's version, and each node's name, link and storage.

use crate::check::Rule;
use crate::check::findings::{Fault, Findings, advised};
use crate::error::Error;
use crate::format::StorageQuirk;
use crate::read::{Node, Reader};
use crate::sids::{Label, View};
use crate::tree::{NodeId, name_fault};
use crate::values::DataType;

const NO_LABEL: &str = "has no HDF5 attribute \"label\"";

pub(super) fn check_scan(
    file: &Reader,
    faults: &[Error],
    quirks: &[(NodeId, StorageQuirk)],
    found: &mut Findings,
) {
    for fault in faults {
        match (fault.lost_child(), fault.node().unwrap_or("/")) {
            (Some(child), parent) => found.report_at_path(
                Rule::CONTAINER_DAMAGED,
                child,
                Fault::of_error(
                    Rule::CONTAINER_DAMAGED,
                    fault,
                    format_args!("{parent} {}", fault.cause()),
                ),
            ),
            (None, node) => found.report_at_path(
                Rule::CONTAINER_DAMAGED,
                node,
                Fault::of_error(Rule::CONTAINER_DAMAGED, fault, fault.cause()),
            ),
        }
    }
    let tree = file.open_file.tree();
    for (id, quirk) in quirks {
        match quirk {
            StorageQuirk::OtherName(name) => found.report_at_path(
                Rule::NAME_MISMATCH,
                &tree.path(*id),
                format_args!("calls itself {name:?}"),
            ),
            StorageQuirk::OtherType(code) => {
                let stored = tree
                    .data_type(*id)
                    .map_or("no values".into(), |stored| format!("{stored} values"));
                found.report_at_path(
                    Rule::TYPE_MISMATCH,
                    &tree.path(*id),
                    format_args!("claims the type {code:?}, but has {stored}"),
                );
            }
            StorageQuirk::NoLabel => {
                found.report_at_path(Rule::LABEL_MISSING, &tree.path(*id), NO_LABEL)
            }
            StorageQuirk::NoName | StorageQuirk::NoType => {
                let name = if *quirk == StorageQuirk::NoName { "name" } else { "type" };
                let text = advised(
                    format_args!("has no HDF5 attribute {name:?}"),
                    "`parcgns convert` adds it; the reference library refuses the file.",
                );
                found.report_at_path(Rule::REFERENCE_REFUSES, &tree.path(*id), text);
            }
            _ => {}
        }
    }
}

/// Returns false for a broken link, which has nothing more to check.
pub(super) fn check_node(node: &Node<'_>, found: &mut Findings) -> bool {
    if let Some(fault) = name_fault(&node.name()) {
        found.report(Rule::NAME_ILLEGAL, node, format_args!("has a name that {fault}"));
    }
    if let Some(reason) = node.unreadable() {
        found.report(Rule::DATA_UNREADABLE, node, reason);
    }
    // The scan keeps no quirks of linked files, so there an empty label counts as none.
    let tree = node.open_file.tree();
    if tree.file_number(node.id) > 0 && node.check_followed().is_ok() && node.label().is_empty() {
        found.report(Rule::LABEL_MISSING, node, NO_LABEL);
    }
    let Err(broken) = node.check_followed() else { return true };
    found.report(
        Rule::LINK_BROKEN,
        node,
        Fault::of_error(Rule::LINK_BROKEN, &broken, broken.cause()),
    );
    false
}

/// Checks that the file has one version, and a base.
pub(super) fn check_root(file: &Reader, scan_faults: &[Error], found: &mut Findings) {
    let root = file.root();
    // A damaged file may have lost what it lacks, and that has a finding already.
    let is_intact = scan_faults.is_empty();
    let versions: Vec<_> = root.labelled(Label::CGNSLibraryVersion).into_iter().flatten().collect();
    match &versions[..] {
        [] if is_intact => found.report(Rule::STAMP_INVALID, &root, "has no CGNSLibraryVersion"),
        [] => {}
        [version] => check_version(version, found),
        several => {
            let text = format!("has {} CGNSLibraryVersion nodes, but needs 1", several.len());
            found.report(Rule::STAMP_INVALID, &root, text);
        }
    }
    if is_intact && file.bases().next().is_none() {
        found.report(Rule::CONTENT_EMPTY, &root, "has no base");
    }
}

fn check_version(node: &Node<'_>, found: &mut Findings) {
    let value = node.expect_values::<f64>(&[1]).ok().map(|values| values[0]);
    let held = match (node.data_type(), value) {
        (Some(DataType::R4), Some(1.0..100.0)) => return,
        (Some(stored), Some(value)) => format!("the {stored} number {}", value as f32),
        (Some(stored), None) => format!("{} {stored} values", View::len(node)),
        (None, _) => "no values".into(),
    };
    let text = format!("holds {held}, but needs one R4 number from 1 to 99");
    found.report(Rule::STAMP_INVALID, node, text);
}
