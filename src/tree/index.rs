//! Finds a child by parent and name, so that wide groups cost no more than narrow ones.
//!
//! It is a hash table in one flat buffer, with linear probing. Unlike a library's table, it can be
//! broadcast and shared as it is.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};

use super::flat::Flat;
use super::{NONE, NodeId};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slot {
    hash: u32,
    id: NodeId,
}

const VACANT: Slot = Slot { hash: 0, id: NONE };
const FEWEST_SLOTS: usize = 16;

#[derive(Clone)]
pub(super) struct NameIndex {
    /// None, or a power of two, of which at most three quarters are taken.
    pub slots: Flat<Slot>,
    pub taken: usize,
    /// Random, so that no file's names can be chosen to collide.
    pub seed: u64,
}

impl Default for NameIndex {
    fn default() -> Self {
        let seed = hashbrown::DefaultHashBuilder::default().hash_one(0);
        Self { slots: Flat::default(), taken: 0, seed }
    }
}

impl NameIndex {
    #[inline]
    pub fn hash(&self, parent: NodeId, name: &str) -> u32 {
        foldhash::quality::FixedState::with_seed(self.seed).hash_one((parent, name)) as u32
    }

    #[inline]
    pub fn find(&self, hash: u32, matches: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        self.position(hash, matches).map(|position| self.slots[position].id)
    }

    #[inline]
    fn position(&self, hash: u32, matches: impl Fn(NodeId) -> bool) -> Option<usize> {
        let slots = &*self.slots;
        probes(slots.len(), hash as usize)
            .take_while(|&position| slots[position].id != NONE)
            .find(|&position| slots[position].hash == hash && matches(slots[position].id))
    }

    pub fn insert(&mut self, hash: u32, id: NodeId) {
        let slots = self.slots.own();
        self.taken += 1;
        if 4 * self.taken > 3 * slots.len() {
            let larger = vec![VACANT; (2 * slots.len()).max(FEWEST_SLOTS)];
            let old = std::mem::replace(slots, larger);
            old.into_iter().filter(|slot| slot.id != NONE).for_each(|slot| place(slots, slot));
        }
        place(slots, Slot { hash, id });
    }

    pub fn remove(&mut self, hash: u32, id: NodeId) {
        let Some(position) = self.position(hash, |other| other == id) else { return };
        let slots = self.slots.own();
        self.taken -= 1;
        slots[position] = VACANT;
        // A search stops at the gap, so the entries behind it are placed anew.
        for later in probes(slots.len(), position + 1) {
            let slot = std::mem::replace(&mut slots[later], VACANT);
            if slot.id == NONE {
                break;
            }
            place(slots, slot);
        }
    }
}

/// All positions, from `start` round to just before it.
#[inline]
fn probes(len: usize, start: usize) -> impl Iterator<Item = usize> {
    (0..len).map(move |step| start.wrapping_add(step) & (len - 1))
}

#[inline]
fn place(slots: &mut [Slot], slot: Slot) {
    let vacant = probes(slots.len(), slot.hash as usize).find(|&at| slots[at].id == NONE);
    slots[vacant.expect("a quarter of the slots are vacant")] = slot;
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        /// The few hashes collide, and wrap round the end of the table.
        #[test]
        fn entries_are_found_until_they_are_removed(toggled in prop::collection::vec(0..60u32, 0..300)) {
            let hash = |id: NodeId| (id % 7).wrapping_sub(4);
            let mut index = NameIndex::default();
            let mut entered = std::collections::HashSet::new();
            for id in toggled {
                if entered.remove(&id) {
                    index.remove(hash(id), id);
                } else {
                    entered.insert(id);
                    index.insert(hash(id), id);
                }
                for id in 0..60 {
                    prop_assert_eq!(index.find(hash(id), |other| other == id), entered.get(&id).copied());
                }
            }
        }
    }
}
