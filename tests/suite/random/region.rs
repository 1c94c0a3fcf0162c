//! Parts of a structured array, and random ways to share them out.

use std::ops::Range;

use parcgns::Share;

use super::dice::Dice;

pub type Shape = [u64; 3];

/// One range of positions in the file's order, or a box with a range along each of three axes.
#[derive(Clone, Debug)]
pub struct Region(Vec<Range<u64>>);

impl Region {
    pub fn nothing() -> Self {
        Self::range(0..0)
    }

    pub fn range(range: Range<u64>) -> Self {
        Self(vec![range])
    }

    /// All of an array, as a range or as a box.
    pub fn whole(shape: Shape, dice: &mut Dice) -> Self {
        if dice.one_in(3) {
            Self(shape.map(|size| 0..size).to_vec())
        } else {
            Self::range(0..shape.iter().product())
        }
    }

    pub fn any(shape: Shape, dice: &mut Dice) -> Self {
        let mut region = Self::whole(shape, dice);
        if dice.one_in(2) {
            for range in &mut region.0 {
                range.start = dice.within(0..range.end / 2);
                range.end = dice.within(range.start..range.end) + 1;
            }
        }
        region
    }

    /// Pieces in random order that cover the region. Some may be empty.
    ///
    /// With `overlapping`, each reaches into the next, by a value or by many pages.
    pub fn cut(&self, count: usize, overlapping: bool, dice: &mut Dice) -> Vec<Self> {
        let axis = dice.index(self.0.len());
        let Range { start, end } = self.0[axis];
        let mut cuts: Vec<u64> = (1..count).map(|_| dice.within(start..end + 1)).collect();
        if count > 2 && dice.one_in(4) {
            cuts[0] = cuts[1];
        }
        cuts.extend([start, end]);
        cuts.sort();
        let reach = match overlapping {
            false => 0,
            true if dice.one_in(2) => 1,
            true => dice.within(0..(end - start) / 2 + 1),
        };
        let piece = |ends: &[u64]| {
            let mut piece = self.clone();
            piece.0[axis] = ends[0]..end.min(ends[1] + reach);
            piece
        };
        let mut pieces: Vec<Self> = cuts.windows(2).map(piece).collect();
        dice.shuffle(&mut pieces);
        pieces
    }

    pub fn share(&self) -> Share {
        match &self.0[..] {
            ranges if ranges.iter().any(Range::is_empty) => Share::NONE,
            [range] => Share::Range(range.clone()),
            ranges => Share::Box(ranges.to_vec()),
        }
    }

    /// The region as runs of consecutive positions, in the file's order.
    pub fn runs(&self, shape: Shape) -> Vec<Range<usize>> {
        let run = |row: u64| (row + self.0[0].start) as usize..(row + self.0[0].end) as usize;
        let [_, along_j, along_k] = &self.0[..] else { return vec![run(0)] };
        let rows = along_k.clone().flat_map(|k| along_j.clone().map(move |j| j + shape[1] * k));
        rows.map(|row| run(row * shape[0])).collect()
    }
}
