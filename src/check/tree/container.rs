//! What the scan met, and what holds for a node of any kind: its name, its link, its storage.

use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::error::Error;
use crate::format::Quirk;
use crate::read::{Node, Reader};
use crate::sids::{Label, View};
use crate::tree::{NodeId, name_fault};
use crate::values::DataType;

pub(super) fn check_scan(
    file: &Reader,
    faults: &[Error],
    quirks: &[(NodeId, Quirk)],
    found: &mut Tallies,
) {
    for fault in faults {
        match (fault.lost_child(), fault.node().unwrap_or("/")) {
            (Some(child), parent) => found.state(
                Rule::CONTAINER_DAMAGED,
                child,
                format_args!("{parent} {}", fault.cause()),
            ),
            (None, node) => found.state(Rule::CONTAINER_DAMAGED, node, fault.cause()),
        }
    }
    let tree = file.open_file.tree();
    for (id, quirk) in quirks {
        match quirk {
            Quirk::OtherName(name) => found.state(
                Rule::NAME_MISMATCH,
                &tree.path(*id),
                format_args!("calls itself {name:?}"),
            ),
            Quirk::OtherType(code) => {
                let stored = tree
                    .data_type(*id)
                    .map_or("no values".into(), |stored| format!("{stored} values"));
                found.state(
                    Rule::TYPE_MISMATCH,
                    &tree.path(*id),
                    format_args!("claims the type {code:?}, but has {stored}"),
                );
            }
            _ => {}
        }
    }
}

/// Returns whether there is more to check.
pub(super) fn check_node(node: &Node<'_>, found: &mut Tallies) -> bool {
    if let Some(fault) = name_fault(&node.name()) {
        found.at(Rule::NAME_ILLEGAL, node, format_args!("has a name that {fault}"));
    }
    if let Some(reason) = node.unreadable() {
        found.at(Rule::DATA_UNREADABLE, node, reason);
    }
    node.check_followed()
        .map_err(|broken| found.at(Rule::LINK_BROKEN, node, broken.cause()))
        .is_ok()
}

/// In a damaged file, what is missing may only be lost.
pub(super) fn check_stamp(file: &Reader, intact: bool, found: &mut Tallies) {
    let root = file.root();
    match &root.labelled(Label::CGNSLibraryVersion).into_iter().flatten().collect::<Vec<_>>()[..] {
        [] if intact => found.at(Rule::STAMP_INVALID, &root, "has no CGNSLibraryVersion"),
        [] => {}
        [stamp] => {
            let value = stamp.expect_values::<f64>(&[1]).ok().map(|values| values[0]);
            if stamp.data_type() != Some(DataType::R4)
                || !value.is_some_and(|value| (1.0..100.0).contains(&value))
            {
                found.at(Rule::STAMP_INVALID, stamp, "is not one R4 number from 1 to 99");
            }
        }
        several => {
            found.at(Rule::STAMP_INVALID, &root, format_args!("has {} stamps", several.len()))
        }
    }
    if intact && file.bases().next().is_none() {
        found.at(Rule::CONTENT_EMPTY, &root, "has no base");
    }
}
