//! Every node of a file, with links followed.

use std::collections::HashMap;

use super::{Node, Reader};
use crate::error::{Result, ensure};
use crate::sids::View;
use crate::tree::{DEEPEST, MOST_NODES, NodeId, ROOT, Tree};

impl Reader {
    /// The nodes under the root, parents first, each with its depth from 0. Broken links are among them.
    pub(crate) fn walk(&self) -> Result<impl Iterator<Item = (usize, Node<'_>)>> {
        self.check_unfolded_size()?;
        let mut waiting: Vec<(usize, Node<'_>)> =
            self.root().children()?.into_iter().rev().map(|child| (0, child)).collect();
        Ok(std::iter::from_fn(move || {
            let (depth, node) = waiting.pop()?;
            waiting.extend(
                node.children()
                    .unwrap_or_default()
                    .into_iter()
                    .rev()
                    .map(|child| (depth + 1, child)),
            );
            Some((depth, node))
        }))
    }

    /// A few links to links can unfold to more nodes than any tool could visit.
    pub(crate) fn check_unfolded_size(&self) -> Result<()> {
        unfold(&self.open_file.tree(), ROOT, 0, &mut HashMap::new())
            .map(drop)
            .map_err(|error| self.root().locate(error))
    }
}

/// The number of nodes at and under `id`, and the levels below it.
fn unfold(
    tree: &Tree,
    id: NodeId,
    depth: usize,
    targets: &mut HashMap<NodeId, (usize, usize)>,
) -> Result<(usize, usize)> {
    let target = tree.follow(id).unwrap_or(id);
    let (mut count, mut levels) = targets.get(&target).copied().unwrap_or((1, 0));
    if count == 1 && depth <= DEEPEST {
        for child in tree.children(target) {
            let (more, below) = unfold(tree, child, depth + 1, targets)?;
            count += more;
            levels = levels.max(below + 1);
            ensure!(
                count <= MOST_NODES,
                Limit,
                "has more than {MOST_NODES} nodes, the limit, once its links are followed"
            );
        }
    }
    ensure!(
        depth + levels <= DEEPEST,
        Limit,
        "is nested deeper than {DEEPEST} levels, the limit, once its links are followed"
    );
    if target != id {
        targets.insert(target, (count, levels));
    }
    Ok((count, levels))
}
