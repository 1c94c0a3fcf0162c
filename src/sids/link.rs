//! Links: nodes that stand for another node, in the same file or in another.

use std::collections::HashSet;

use super::Caller;
use crate::error::{Result, ensure, error};
use crate::tree::{Content, DEEPEST, Draft, Link, NodeId, ROOT, Tree, join};

/// A link to `path` in `file`, or in the link's own file if `file` is empty. It is not checked.
pub(crate) fn draft(name: &str, file: &str, path: &str) -> Draft {
    Draft::new(name, "", Content::Link(Link::new(file, path)))
}

/// A link that a program asks for, under the node `parent` of the file that `tree` holds.
pub(crate) fn checked_draft(
    tree: &Tree,
    parent: NodeId,
    name: &str,
    file: &str,
    path: &str,
    caller: Caller,
) -> Result<Draft> {
    ensure!(!path.is_empty(), InvalidArgument, "needs the path of a target for the link {name:?}");
    let mut target = format!("/{}", path.trim_start_matches('/'));
    if !file.is_empty() {
        return Ok(draft(name, file, &target));
    }
    // libcgns stores the path as it is, and programs link to nodes that they create later.
    if !caller.is_libcgns() {
        // Other readers follow one link only, so the stored path must not pass through any.
        target = tree.path(resolve(tree, &target)?);
    }
    ensure!(
        !leads_back(tree, &join(&tree.path(parent), name), &target),
        InvalidArgument,
        "cannot hold a link to {target}: a link cycle"
    );
    Ok(draft(name, "", &target))
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !name.is_empty())
}

fn resolve(tree: &Tree, path: &str) -> Result<NodeId> {
    names(path).try_fold(ROOT, |node, name| {
        let missing = || tree.locate(node, error!(NotFound, "has no child {name:?}"));
        tree.follow(tree.child(node, name).ok_or_else(missing)?)
    })
}

/// Whether a walk of everything under `target`, with links followed, would come to `new_link`.
fn leads_back(tree: &Tree, new_link: &str, target: &str) -> bool {
    let mut targets = vec![target.to_owned()];
    let mut seen = HashSet::new();
    while let Some(target) = targets.pop() {
        // Links that lead back to themselves already, as an old file's may, make ever longer paths.
        if names(&target).count() > DEEPEST {
            continue;
        }
        // One of the two paths starts with the other.
        if names(&target).zip(names(new_link)).all(|(one, other)| one == other) {
            return true;
        }
        let mut rest = names(&target);
        let mut found = Some(ROOT);
        while let Some(node) = found.filter(|&node| tree.link(node).is_none())
            && let Some(name) = rest.next()
        {
            found = tree.child(node, name);
        }
        let beyond_link = rest.collect::<Vec<_>>().join("/");
        let mut waiting = Vec::from_iter(found);
        while let Some(node) = waiting.pop() {
            match tree.link(node) {
                _ if !seen.insert((node, beyond_link.clone())) => {}
                Some(link) if link.file().is_none() => {
                    targets.push(join(link.path(), &beyond_link))
                }
                _ => waiting.extend(tree.children(node)),
            }
        }
    }
    false
}
