//! Remembers which cells, faces and vertices break a rule, so that they can be shown.
//!
//! If they are too many, those with the lowest hashes are kept. That sample is spread over the
//! whole mesh, and does not depend on how the work was divided.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Rule;
use crate::plan::mix;
use crate::tree::NodeId;

/// A part of a zone. Vertices count from 0 in the order of the grid's arrays, rind included.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Place {
    Vertex(u64),
    /// By its index. Cells that are only the parents of polygons follow the elements.
    Element(u64),
    /// A side, from 1, of the element with this index.
    Side(u64, u8),
    /// The structured cell with this lowest vertex.
    BlockCell(u64),
    /// The structured face with this lowest vertex, which is normal to this axis.
    BlockFace(u64, u8),
}

impl Place {
    /// The vertex or the index that the place is given by.
    pub fn position(self) -> u64 {
        match self {
            Self::Vertex(position)
            | Self::Element(position)
            | Self::Side(position, _)
            | Self::BlockCell(position)
            | Self::BlockFace(position, _) => position,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Mark {
    hash: u64,
    pub zone: NodeId,
    pub place: Place,
}

/// The marks of one rule.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sample {
    pub marks: Vec<Mark>,
    /// Marks with a higher hash have been dropped. It is `None` while all are kept.
    pub highest_hash: Option<u64>,
}

impl Sample {
    fn thin(&mut self, most: usize) {
        self.marks.sort_unstable();
        self.marks.dedup();
        if self.marks.len() > most {
            self.marks.truncate(most);
            self.highest_hash = self.marks.last().map(|mark| mark.hash);
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Marks {
    /// How many to keep for each rule.
    most: usize,
    by_rule: BTreeMap<u8, Sample>,
}

impl Marks {
    pub fn keeping(most: usize) -> Self {
        Self { most, by_rule: BTreeMap::new() }
    }

    #[inline]
    pub fn are_wanted(&self) -> bool {
        self.most > 0
    }

    #[inline]
    pub fn add(&mut self, rule: Rule, zone: NodeId, place: Place) {
        if !self.are_wanted() {
            return;
        }
        let hash = mix(mix(u64::from(zone) + 1) ^ place.position());
        let sample = self.by_rule.entry(rule.index).or_default();
        if sample.highest_hash.is_none_or(|highest| hash <= highest) {
            sample.marks.push(Mark { hash, zone, place });
            if sample.marks.len() > self.most + self.most / 4 {
                sample.thin(self.most);
            }
        }
    }

    pub fn merge(&mut self, others: Self) {
        self.most = self.most.max(others.most);
        for (index, other) in others.by_rule {
            let sample = self.by_rule.entry(index).or_default();
            sample.marks.extend(other.marks);
            sample.highest_hash = sample.highest_hash.into_iter().chain(other.highest_hash).min();
            if sample.marks.len() > self.most + self.most / 4 {
                sample.thin(self.most);
            }
        }
    }

    /// Takes out a rule's marks, which then are in the order of the file.
    pub fn take(&mut self, rule: Rule) -> Option<Sample> {
        let mut sample = self.by_rule.remove(&rule.index)?;
        sample.thin(self.most);
        sample.marks.sort_unstable_by_key(|mark| (mark.zone, mark.place));
        Some(sample)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_the_same_however_it_was_collected() {
        let collect = |parts: u64| {
            let mut all = Marks::default();
            for part in 0..parts {
                let mut marks = Marks::keeping(20);
                for cell in (0..1000).filter(|cell| cell % parts == part) {
                    marks.add(Rule::CELL_FLAT, 1, Place::Element(cell % 700));
                }
                all.merge(marks);
            }
            let sample = all.take(Rule::CELL_FLAT).unwrap();
            assert!(sample.highest_hash.is_some());
            sample.marks.iter().map(|mark| mark.place.position()).collect::<Vec<_>>()
        };
        let alone = collect(1);
        assert!(alone.len() == 20 && alone[0] < 200 && alone[19] > 500, "{alone:?}");
        assert_eq!([collect(3), collect(200)], [alone.clone(), alone]);
    }
}
