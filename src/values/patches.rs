//! Bytes that are meant for places in a file or an array, and are kept in memory for now.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// What a run costs in memory beyond its bytes.
const RUN_OVERHEAD: u64 = 64;

/// Runs of bytes that do not overlap, by where they start. Later bytes replace earlier ones.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Patches {
    runs: BTreeMap<u64, Vec<u8>>,
    bytes: u64,
}

impl Patches {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn memory(&self) -> u64 {
        self.bytes + RUN_OVERHEAD * self.runs.len() as u64
    }

    /// Each run with its start, in order. Runs may adjoin.
    pub fn runs(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.runs.iter().map(|(start, run)| (*start, &run[..]))
    }

    /// The parts of the runs that lie in a range, each with its start.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (u64, &[u8])> {
        let before = self.runs.range(..range.start).next_back();
        let candidates = before.into_iter().chain(self.runs.range(range.clone()));
        candidates.filter_map(move |(&start, run)| {
            let from = start.max(range.start);
            let to = (start + run.len() as u64).min(range.end);
            (from < to).then(|| (from, &run[(from - start) as usize..(to - start) as usize]))
        })
    }

    pub fn insert(&mut self, mut at: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let next = self.runs.range(at + 1..).next();
            let room = next.map_or(usize::MAX, |(start, _)| (start - at) as usize);
            let mut len = bytes.len().min(room);
            let before = self.runs.range_mut(..=at).next_back();
            match before.map(|(start, run)| ((at - start) as usize, run)) {
                Some((offset, run)) if offset < run.len() => {
                    len = len.min(run.len() - offset);
                    run[offset..offset + len].copy_from_slice(&bytes[..len]);
                }
                Some((offset, run)) if offset == run.len() => {
                    run.extend_from_slice(&bytes[..len]);
                    self.bytes += len as u64;
                }
                _ => {
                    self.runs.insert(at, bytes[..len].to_vec());
                    self.bytes += len as u64;
                }
            }
            at += len as u64;
            bytes = &bytes[len..];
        }
    }

    /// Lays later patches over these.
    pub fn absorb(&mut self, later: &Self) {
        later.runs().for_each(|(start, run)| self.insert(start, run));
    }

    pub fn remove(&mut self, range: Range<u64>) {
        if !self.touches(range.clone()) {
            return;
        }
        self.split_at(range.end);
        self.split_at(range.start);
        for (_, run) in self.runs.extract_if(range, |_, _| true) {
            self.bytes -= run.len() as u64;
        }
    }

    fn split_at(&mut self, at: u64) {
        if let Some((start, run)) = self.runs.range_mut(..at).next_back()
            && at - start < run.len() as u64
        {
            let tail = run.split_off((at - start) as usize);
            run.shrink_to_fit();
            self.runs.insert(at, tail);
        }
    }

    pub fn touches(&self, range: Range<u64>) -> bool {
        self.within(range).next().is_some()
    }

    pub fn covers(&self, range: Range<u64>) -> bool {
        let extend =
            |end: u64, (start, run): (u64, &[u8])| (start == end).then_some(end + run.len() as u64);
        self.within(range.clone()).try_fold(range.start, extend) == Some(range.end)
    }

    /// Lays the patches over `bytes`, which start at `offset`.
    pub fn apply(&self, offset: u64, bytes: &mut [u8]) {
        for (start, run) in self.within(offset..offset + bytes.len() as u64) {
            bytes[(start - offset) as usize..][..run.len()].copy_from_slice(run);
        }
    }

    /// The first position at which a patch differs from `bytes`, which start at `offset`.
    pub fn first_difference(&self, offset: u64, bytes: &[u8]) -> Option<u64> {
        self.within(offset..offset + bytes.len() as u64).find_map(|(start, run)| {
            let other = &bytes[(start - offset) as usize..];
            let position = run.iter().zip(other).position(|(own, other)| own != other)?;
            Some(start + position as u64)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn patches_behave_like_an_array_with_holes(edits in prop::collection::vec((0..60usize, 0..20usize, prop::option::weighted(0.7, 1..=255u8)), 0..20)) {
            let mut patches = Patches::default();
            let mut model = [0u8; 80];
            for (start, len, value) in edits {
                let range = start as u64..(start + len) as u64;
                prop_assert_eq!(patches.covers(range.clone()), !model[start..start + len].contains(&0));
                match value {
                    Some(value) => patches.insert(range.start, &vec![value; len]),
                    None => patches.remove(range),
                }
                model[start..start + len].fill(value.unwrap_or(0));
                let mut found = [0u8; 80];
                patches.apply(0, &mut found);
                prop_assert_eq!(found, model);
                prop_assert_eq!(patches.bytes as usize, model.iter().filter(|&&value| value > 0).count());
            }
        }
    }
}
