//! Gives legal names to the nodes that lack them.

use std::collections::{HashMap, HashSet};

use crate::error::{Result, error};
use crate::read::{Node, Reader};
use crate::sids::{Label, View};
use crate::tree::{Content, Draft, LONGEST_NAME, NodeId, Tree, join, name_fault};

/// The new name for each illegal one in the file. No node has any of them yet.
pub(super) fn new_names(source: &Reader) -> HashMap<String, String> {
    let tree = source.open_file.tree();
    let nodes = (0..tree.len() as NodeId).filter(|&node| tree.parent(node).is_some());
    let names = nodes.map(|node| tree.name(node));
    let mut taken: HashSet<String> = names.clone().map(str::to_owned).collect();
    let mut new_names = HashMap::new();
    let mut numbers = 2..;
    for old in names.filter(|name| name_fault(name).is_some()) {
        if !new_names.contains_key(old) {
            let mut new = legal(old, "");
            while !taken.insert(new.clone()) {
                new = legal(old, &format!("_{}", numbers.next().expect("there is no last number")));
            }
            new_names.insert(old.to_owned(), new);
        }
    }
    new_names
}

/// The name with `_` for each character that may not be there, and cut to leave room for `suffix`.
fn legal(name: &str, suffix: &str) -> String {
    let count = name.chars().count().min(LONGEST_NAME - suffix.len());
    let mend = |(position, character): (usize, char)| match character {
        '.' | ' ' if position == 0 => '_',
        ' ' if position + 1 == count => '_',
        ' '..='~' if character != '/' => character,
        _ => '_',
    };
    name.chars().take(count).enumerate().map(mend).chain(suffix.chars()).collect()
}

/// Offers to rename a node that the new file cannot hold under this name.
pub(super) fn check(node: &Node<'_>, name: &str) -> Result<()> {
    let is_storable = name.len() <= LONGEST_NAME && !name.starts_with(' ') && !name.contains('/');
    if is_storable {
        return Ok(());
    }
    Err(node.locate(error!(
        InvalidArgument,
        "has a name that CGNS cannot store in HDF5; add --mend-names to rename it to {:?}",
        legal(name, "")
    )))
}

/// Has a node follow the family, zone or boundary that its text names.
pub(super) fn mend_reference(draft: &mut Draft, new_names: &HashMap<String, String>) {
    let is_reference = match Label::of(&draft.label) {
        Label::FamilyName | Label::AdditionalFamilyName => true,
        Label::GridConnectivity | Label::GridConnectivity1to1 => true,
        Label::Descriptor => draft.name.ends_with("RegionName"),
        _ => false,
    };
    if is_reference
        && let Content::Given(_, _, text) = &draft.content
        && let Some(new) =
            new_names.get(String::from_utf8_lossy(text).trim_end_matches([' ', '\0']))
    {
        draft.content = Content::list(new.as_bytes());
    }
}

/// A node's path in the new file.
pub(super) fn path(tree: &Tree, node: NodeId, new_name: &dyn Fn(&str) -> String) -> String {
    match tree.parent(node) {
        Some(parent) => join(&path(tree, parent, new_name), &new_name(tree.name(node))),
        None => "/".into(),
    }
}
