//! Finds the keys that occur exactly twice in a list.

/// From its lowest bit up, a slot holds a count, the XOR of positions, and the XOR of keys.
const COUNT_BITS: u32 = 3;
const POSITION_BITS: u32 = 24;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;
/// Once a count has reached this bit, the bit stays set.
const MANY: u64 = 1 << (COUNT_BITS - 1);
const KEY_SHIFT: u32 = COUNT_BITS + POSITION_BITS;
/// Where in the key each round takes its slot from.
const SLOT_SHIFTS: [u32; 2] = [0, 20];

/// Scratch space for one thread.
#[derive(Default)]
pub(super) struct PairFinder {
    slots: Vec<u64>,
    /// The keys that may still have a partner, each with its position in the list.
    open: Vec<(u64, usize)>,
    pairs: Vec<[usize; 2]>,
}

impl PairFinder {
    /// Returns the positions of each pair. The keys must look random.
    ///
    /// Not all bits are compared, so two keys that each occur once may rarely pass for a pair.
    pub fn find(&mut self, keys: impl Iterator<Item = u64>) -> &[[usize; 2]] {
        self.pairs.clear();
        self.open.clear();
        self.open.extend(keys.zip(0..));
        if self.open.len() < 1 << POSITION_BITS {
            SLOT_SHIFTS.into_iter().for_each(|shift| self.settle_most(shift));
        }
        self.open.sort_unstable();
        for alike in self.open.chunk_by(|(one, _), (other, _)| one == other) {
            if let [(_, one), (_, other)] = *alike {
                self.pairs.push([one, other]);
            }
        }
        &self.pairs
    }

    /// Settles each key that has a slot to itself, with no sorting and no branch.
    fn settle_most(&mut self, shift: u32) {
        self.slots.clear();
        self.slots.resize((2 * self.open.len()).next_power_of_two(), 0);
        let mut paired = self.pairs.len();
        self.pairs.resize(paired + self.open.len() / 2 + 1, [0; 2]);
        let (slots, open, pairs) = (&mut self.slots[..], &mut self.open[..], &mut self.pairs[..]);
        let mask = slots.len() - 1;
        for &(key, position) in &*open {
            let slot = &mut slots[(key >> shift) as usize & mask];
            let flipped = (key.rotate_right(shift) >> KEY_SHIFT << POSITION_BITS) | position as u64;
            *slot = (*slot ^ (flipped << COUNT_BITS)).wrapping_add(1) | (*slot & MANY);
        }
        let mut kept = 0;
        for next in 0..open.len() {
            let (key, position) = open[next];
            let slot = slots[(key >> shift) as usize & mask];
            let is_alone = slot & COUNT_MASK == 1;
            let is_paired = (slot & COUNT_MASK == 2) & (slot >> KEY_SHIFT == 0);
            let partner = (slot >> COUNT_BITS) as usize ^ position;
            pairs[paired] = [partner, position];
            paired += usize::from(is_paired & (partner < position));
            open[kept] = (key, position);
            kept += usize::from(!(is_alone | is_paired));
        }
        self.open.truncate(kept);
        self.pairs.truncate(paired);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::mix;

    #[test]
    fn only_keys_that_come_twice_make_a_pair() {
        let mut finder = PairFinder::default();
        for distinct in [0, 3, 5000] {
            // Each key comes from 0 to 18 times.
            let round = |round| (0..distinct).filter(move |key| key % 19 > round).map(mix);
            let keys: Vec<u64> = (0..18).flat_map(round).collect();
            let pairs = finder.find(keys.iter().copied());
            assert!(pairs.iter().all(|&[one, other]| one != other && keys[one] == keys[other]));
            let mut found = Vec::from_iter(pairs.iter().map(|[one, _]| keys[*one]));
            let mut expected = Vec::from_iter((0..distinct).filter(|key| key % 19 == 2).map(mix));
            found.sort_unstable();
            expected.sort_unstable();
            assert_eq!(found, expected);
        }
    }
}
