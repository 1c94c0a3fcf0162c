//! C never says that a step is finished, so that is told from what the earlier steps held.

use std::collections::{BTreeSet, HashSet, VecDeque};

use crate::read::Node;
use crate::sids::{Label, View};
use crate::tree::NodeId;

const REMEMBERED_STEPS: usize = 8;

#[derive(Default)]
pub(super) struct Steps {
    zones: HashSet<NodeId>,
    /// Each node under the solutions of this step, with its zone.
    nodes: BTreeSet<(NodeId, String)>,
    earlier: VecDeque<BTreeSet<(NodeId, String)>>,
}

impl Steps {
    /// Notes a new solution, and returns whether it begins the next step.
    pub fn note_solution(&mut self, zone: NodeId) -> bool {
        if self.zones.insert(zone) {
            return false;
        }
        self.earlier.push_front(std::mem::take(&mut self.nodes));
        self.earlier.truncate(REMEMBERED_STEPS);
        self.zones = HashSet::from([zone]);
        true
    }

    pub fn note_node(&mut self, solution: &Node<'_>, added: &Node<'_>) {
        let zone = solution.parent().map_or(0, |zone| zone.id);
        self.nodes.insert((zone, added.path().split_off(solution.path().len())));
    }

    /// Whether the step of this solution has all the nodes that it is likely to get.
    pub fn looks_finished(&self, solution: &Node<'_>) -> bool {
        let zone_count = || {
            solution.enclosing(Label::CGNSBase).map_or(0, |base| {
                let tree = base.open_file.tree();
                tree.children(base.id).filter(|&child| tree.label(child) == Label::Zone).count()
            })
        };
        let grows = || self.earlier.iter().any(|step| step.is_superset(&self.nodes));
        !self.nodes.is_empty()
            && (self.earlier.contains(&self.nodes)
                || (self.zones.len() >= zone_count() && !grows()))
    }
}
