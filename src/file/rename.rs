//! Gives a node another name, label or parent. Its values stay where they are.

use super::OpenFile;
use crate::error::{Result, ensure};
use crate::tree::{DEEPEST, Draft, Heading, NodeId, Tree, join};

fn height(tree: &Tree, node: NodeId) -> usize {
    1 + tree.children(node).map(|child| height(tree, child)).max().unwrap_or(0)
}

impl OpenFile {
    /// Returns the parents of the links that no longer lead where they did. Collective.
    pub fn rehead(&self, node: NodeId, heading: &Heading) -> Result<Vec<NodeId>> {
        let _lock = self.lock.lock();
        let call = format!("turn {} into {heading:?}", self.tree().path(node));
        let checked = self.check_heading(node, heading).map_err(|error| self.locate(node, error));
        self.team().agree(&call, checked)?;
        self.discard_if_lost(self.backend().rehead(node, heading))?;
        let mut tree = self.context.store.tree_mut();
        let keeps_path =
            tree.parent(node) == Some(heading.parent) && tree.name(node) == heading.name;
        tree.rehead(node, heading);
        self.forget_lookups();
        Ok(if keeps_path { Vec::new() } else { tree.forget_links_into(node) })
    }

    fn check_heading(&self, node: NodeId, Heading { parent, name, label }: &Heading) -> Result<()> {
        self.check_usable()?;
        ensure!(self.output()?.has_file(), Unsupported, "cannot be renamed with step_files=on");
        self.check_own(node)?;
        self.check_own(*parent)?;
        Draft::group(name, label).check_storable()?;
        let tree = self.tree();
        let mut above = std::iter::successors(Some(*parent), |&id| tree.parent(id));
        ensure!(above.all(|id| id != node), InvalidArgument, "cannot be moved under itself");
        ensure!(
            tree.child(*parent, name).is_none_or(|other| other == node),
            AlreadyExists,
            "cannot become {}, which exists already",
            join(&tree.path(*parent), name)
        );
        ensure!(
            tree.parent(node) == Some(*parent)
                || tree.depth(*parent) + height(&tree, node) <= DEEPEST,
            Limit,
            "would be nested deeper than {DEEPEST} levels, the limit"
        );
        Ok(())
    }
}
