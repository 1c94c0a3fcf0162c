//! What has been found by going through a wide group, so that a loop over it takes linear time.

use std::sync::Arc;

use hashbrown::HashMap;

use super::OpenFile;
use crate::error::Result;
use crate::tree::{NodeId, Tree};

/// Going through fewer children than this costs less than remembering them.
const WIDE: usize = 32;

/// Some children of a group, as far as the group has been looked through.
#[derive(Default)]
pub(crate) struct SomeChildren {
    pub ids: Vec<NodeId>,
    /// The last child, of any kind, that has been looked at.
    pub last_seen: Option<NodeId>,
}

impl SomeChildren {
    /// Leaves out a child that has been removed. `before` is the one that it followed.
    pub fn forget(&mut self, child: NodeId, before: Option<NodeId>) {
        if self.last_seen == Some(child) {
            self.last_seen = before;
        }
        // Ids mostly rise.
        let position = self.ids.binary_search(&child).ok();
        if let Some(position) = position.or_else(|| self.ids.iter().position(|&id| id == child)) {
            self.ids.remove(position);
        }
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
    pub fn forget_child(&mut self, group: NodeId, child: NodeId, before: Option<NodeId>) {
        for found in self.labelled.get_mut(&group).into_iter().flat_map(HashMap::values_mut) {
            found.forget(child, before);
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
            return ask(&found.ids);
        }
        let mut lookups = self.lookups.lock();
        let found = lookups.labelled.entry(group).or_default().entry(label).or_default();
        look_further(found);
        ask(&found.ids)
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
