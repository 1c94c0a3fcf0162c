//! What has been found by going through a wide group, so that a loop over it takes linear time.

use std::collections::VecDeque;
use std::sync::Arc;

use compact_str::CompactString;
use hashbrown::HashMap;

use super::OpenFile;
use crate::error::Result;
use crate::tree::{NodeId, Tree};

/// Going through fewer children than this costs less than remembering them.
const WIDE: usize = 32;

/// Some children of a group, as far as the group has been looked through.
#[derive(Default)]
pub(crate) struct SomeChildren {
    /// Removing one near either end moves few others.
    pub ids: VecDeque<NodeId>,
    /// The last child, of any kind, that has been looked at.
    pub last_seen: Option<NodeId>,
}

/// A child that is being removed.
pub(crate) struct LeavingChild {
    id: NodeId,
    sibling_before: Option<NodeId>,
    /// Nothing for a link, which may be listed under any label.
    label: Option<CompactString>,
}

impl LeavingChild {
    pub fn new(tree: &Tree, id: NodeId) -> Self {
        let label = tree.link(id).is_none().then(|| tree.label(id).into());
        Self { id, sibling_before: tree.sibling_before(id), label }
    }
}

impl SomeChildren {
    /// Leaves a child out. It is searched for only if its label `could_be_listed` here.
    pub fn forget(&mut self, leaving: &LeavingChild, could_be_listed: impl Fn(&str) -> bool) {
        let child = leaving.id;
        if self.last_seen == Some(child) {
            self.last_seen = leaving.sibling_before;
        }
        if !leaving.label.as_deref().is_none_or(could_be_listed) {
            return;
        }
        if let Some(position) = Self::position_in(self.ids.make_contiguous(), child) {
            self.ids.remove(position);
        }
    }

    /// The ids of siblings mostly rise, and a child that is asked for is often the newest.
    pub fn position_in(ids: &[NodeId], child: NodeId) -> Option<usize> {
        ids.binary_search(&child).ok().or_else(|| ids.iter().rposition(|&id| id == child))
    }
}

/// The highest element number among a zone's first sections.
#[derive(Clone, Copy, Default)]
pub(crate) struct LastElement {
    pub sections: usize,
    pub number: i64,
}

/// Each time of a base with the index of its step, in rising order.
pub(crate) type SortedTimes = Arc<[(f64, usize)]>;

#[derive(Default)]
pub(super) struct Lookups {
    /// By group, and then by label.
    labelled: HashMap<NodeId, HashMap<&'static str, SomeChildren>>,
    /// By zone.
    last_elements: HashMap<NodeId, LastElement>,
    /// By base.
    times: HashMap<NodeId, SortedTimes>,
}

impl Lookups {
    /// Adding a child needs no such call.
    pub fn forget_child(&mut self, group: NodeId, child: &LeavingChild) {
        for (listed, found) in self.labelled.get_mut(&group).into_iter().flatten() {
            found.forget(child, |label| label == *listed);
        }
        self.forget_values();
    }

    pub fn forget_values(&mut self) {
        self.last_elements.clear();
    }
}

impl OpenFile {
    /// Gives `ask` the children that `has_label` picks, which must depend on the label alone.
    pub fn with_labelled<T>(
        &self,
        group: NodeId,
        label: &'static str,
        has_label: impl Fn(&Tree, NodeId) -> bool,
        ask: impl FnOnce(&[NodeId]) -> T,
    ) -> T {
        let tree = self.tree();
        let look_further = |found: &mut SomeChildren| {
            for child in tree.children_after(group, found.last_seen) {
                found.ids.extend(has_label(&tree, child).then_some(child));
                found.last_seen = Some(child);
            }
        };
        if tree.children(group).nth(WIDE).is_none() {
            let mut found = SomeChildren::default();
            look_further(&mut found);
            return ask(found.ids.make_contiguous());
        }
        let mut lookups = self.lookups.lock();
        let found = lookups.labelled.entry(group).or_default().entry(label).or_default();
        look_further(found);
        ask(found.ids.make_contiguous())
    }

    /// Lets `go_on` take in the sections that a zone has gained since the last call.
    pub fn last_element(
        &self,
        zone: NodeId,
        go_on: impl FnOnce(LastElement) -> Result<LastElement>,
    ) -> Result<i64> {
        let known = self.lookups.lock().last_elements.get(&zone).copied();
        let last = go_on(known.unwrap_or_default())?;
        self.lookups.lock().last_elements.insert(zone, last);
        Ok(last.number)
    }

    /// A file that is open for reading calls `sort` only once for each base.
    pub fn sorted_times(
        &self,
        base: NodeId,
        sort: impl FnOnce() -> Result<SortedTimes>,
    ) -> Result<SortedTimes> {
        self.check_open()?;
        if let Some(known) = self.lookups.lock().times.get(&base) {
            return Ok(known.clone());
        }
        let times = sort()?;
        if self.output.is_none() {
            self.lookups.lock().times.insert(base, times.clone());
        }
        Ok(times)
    }

    /// For a change of labels, or of where links lead.
    pub(super) fn forget_lookups(&self) {
        *self.lookups.lock() = Lookups::default();
    }
}
