//! The arrays of new zones that are filled once the new tree exists.

use std::ops::Range;

use hashbrown::HashMap;

use super::numbering::Numbering;
use crate::error::{Result, error, warn};
use crate::plan::Share;
use crate::read::Node;
use crate::sids::{Location, View};
use crate::tools::convert::check_fits;
use crate::tools::output::Progress;
use crate::tools::scratch::{Scratch, Table};
use crate::tools::streamed_zone::ItemReader;
use crate::values::{DataType, Value, with_type};
use crate::write::Writer;

/// The values that are written at a time.
const BATCH: usize = 1 << 20;

/// Which items of old arrays go where in new ones.
#[derive(Clone)]
pub(super) struct Move {
    /// In [`Fills::pairs`]: old and new positions, by ascending old one.
    pub pairs: Range<u64>,
    pub old: OldItems,
    pub new_len: u64,
}

#[derive(Clone, Copy)]
pub(super) enum OldItems {
    /// The vertices or the cells of the old zone at this position.
    OfZone(usize, Location),
    /// This many points of a set, each with one or more values.
    Points(u64),
}

struct Fill<'a> {
    path: String,
    sources: Vec<(Node<'a>, Move)>,
    /// How many old zones should have a part in it.
    zones: usize,
}

pub(super) struct Fills<'a> {
    scratch: Scratch,
    pub pairs: Table<[u64; 2]>,
    pub numbers: Table<i64>,
    /// Each list's path, and its values in `numbers`.
    lists: Vec<(String, Range<u64>)>,
    arrays: Vec<Fill<'a>>,
    by_path: HashMap<String, usize>,
}

impl<'a> Fills<'a> {
    pub fn new(scratch: &Scratch) -> Self {
        Self {
            scratch: scratch.clone(),
            pairs: scratch.table(),
            numbers: scratch.table(),
            lists: Vec::new(),
            arrays: Vec::new(),
            by_path: HashMap::new(),
        }
    }

    pub fn add_list(&mut self, path: String, numbers: Range<u64>) {
        self.lists.push((path, numbers));
    }

    /// Returns whether this is the first source of the new array.
    pub fn add_array(&mut self, path: &str, source: &Node<'a>, how: &Move, zones: usize) -> bool {
        let position = *self.by_path.entry_ref(path).or_insert(self.arrays.len());
        let is_first = position == self.arrays.len();
        if is_first {
            self.arrays.push(Fill { path: path.to_owned(), sources: Vec::new(), zones });
        }
        self.arrays[position].sources.push((source.clone(), how.clone()));
        is_first
    }

    pub fn write(&self, numbering: &Numbering<'a, '_>, out: &Writer) -> Result<()> {
        for (path, numbers) in &self.lists {
            write_all(out, path, self.numbers.within(numbers.clone()), |_| Ok(()))?;
        }
        let progress = Progress::shown(self.arrays.len() as u64);
        for fill in &self.arrays {
            let target = out.node(&fill.path)?;
            // Reals are narrowed only as they are written, so that an overflow is found.
            let held = match target.data_type().unwrap_or(DataType::B1) {
                DataType::R4 => DataType::R8,
                DataType::X4 => DataType::X8,
                stored => stored,
            };
            with_type!(held, T => self.write_array::<T>(fill, &target, numbering, out))?;
            progress.advance(1);
        }
        Ok(())
    }

    fn write_array<T: Value>(
        &self,
        fill: &Fill<'a>,
        target: &Node<'_>,
        numbering: &Numbering<'a, '_>,
        out: &Writer,
    ) -> Result<()> {
        let mut values = self.scratch.table::<T>();
        // A vertex of several zones gets its value from the first.
        for (source, Move { pairs, old, .. }) in fill.sources.iter().rev() {
            let pairs = self.pairs.within(pairs.clone());
            match *old {
                OldItems::OfZone(zone, location) => {
                    let mut reader = numbering.old[zone].zone.values::<T>(source, location)?;
                    for [old, new] in pairs {
                        values.set(new, reader.at(old)?);
                    }
                }
                OldItems::Points(count) => {
                    let width = View::len(source) / count;
                    let mut reader = ItemReader::<T>::new(source.array()?);
                    for ([old, new], part) in
                        pairs.flat_map(|pair| (0..width).map(move |part| (pair, part)))
                    {
                        values.set(new * width + part, reader.at(old * width + part)?[0]);
                    }
                }
            }
        }
        let (first, _) = &fill.sources[0];
        if fill.sources.len() < fill.zones {
            warn(first.locate(error!(
                NotFound,
                "is in only {} of {} zones, and so is 0 in the others",
                fill.sources.len(),
                fill.zones
            )));
        }
        let stored = target.data_type().unwrap_or(T::TYPE);
        write_all(out, &fill.path, values.within(0..View::len(target)), |batch| {
            check_fits(first, batch, stored)
        })
    }
}

fn write_all<T: Value>(
    out: &Writer,
    path: &str,
    mut values: impl Iterator<Item = T>,
    check: impl Fn(&[T]) -> Result<()>,
) -> Result<()> {
    let target = out.edit(out.node(path)?.array()?)?;
    for start in (0..target.len()).step_by(BATCH) {
        let batch: Vec<T> = values.by_ref().take(BATCH).collect();
        check(&batch)?;
        target.write_at(Share::Range(start..start + batch.len() as u64), &batch[..])?;
    }
    Ok(())
}
