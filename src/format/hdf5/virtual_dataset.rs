//! A virtual dataset, whose values are parts of other datasets. Those must be in the same file.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hdf5_reader::error::Error::InvalidData;

use super::cursor::Cursor;
use super::dataset::Dataset;
use super::decoder::{Decoded, Decoder, next_string};
use super::header::without_checksum;
use super::layout::Layout;
use super::listing::spelled;
use crate::error::{Error, Result, ensure, error};
use crate::plan::volume;
use crate::tree::{Origin, Place, Source, Virtual};

/// For all the virtual datasets of a file. A few bytes can select very many runs.
const MOST_RUNS: u64 = 10_000_000;
const SAME_FILE: &[u8] = b".";
const WHAT: &str = "list of a virtual dataset's sources";

/// The n-th value that `from` selects in a source is the n-th that `to` selects in the virtual dataset.
struct Mapping<'b> {
    file: &'b [u8],
    path: &'b [u8],
    from: Selected,
    to: Selected,
}

enum Selected {
    All,
    /// Each has an entry for every axis, with the slowest first.
    Lattices(Vec<Vec<Blocks>>),
    Unlimited,
}

/// Equally spaced blocks along one axis.
#[derive(Clone, Copy)]
struct Blocks {
    start: u64,
    stride: u64,
    count: u64,
    len: u64,
}

fn refusal(what: std::fmt::Arguments<'_>) -> Error {
    error!(Unsupported, "is an HDF5 virtual dataset {what}")
}

impl Decoder<'_> {
    pub fn virtual_dataset(&self, dataset: &Dataset, heap: u64, index: u32) -> Result<Place> {
        let mut whole = Virtual { fill: dataset.fill_value(), ..Virtual::default() };
        let list =
            self.is_defined(heap).then(|| self.heap_object(WHAT, heap, index)).transpose()?;
        let mappings = list.as_ref().map_or(Ok(Vec::new()), |list| self.mappings(list));
        let mut known: HashMap<&[u8], (usize, Vec<u64>)> = HashMap::new();
        for Mapping { file, path, from, to } in self.check(WHAT, mappings)? {
            if file != SAME_FILE {
                return Err(refusal(format_args!("with values in the file {:?}", spelled(file))));
            }
            self.count_runs(1)?;
            let to = self.runs(&to, &dataset.space.dims)?;
            if !known.contains_key(path) {
                let source = self.source(dataset, &spelled(path).replace("%%", "%"))?;
                let place = self.place(&source)?;
                if let Place::Chunked(layout) = &place {
                    self.count_runs(layout.chunks.len() as u64)?;
                }
                known.insert(path, (whole.sources.len(), source.space.dims.to_vec()));
                whole.sources.push(Source { shape: source.shape(), place });
            }
            let (source, dims) = &known[path];
            connect(&mut whole, *source, self.runs(&from, dims)?, to)?;
        }
        let mapped: u64 = whole.origins.iter().map(|(run, _)| run.end - run.start).sum();
        let value_size = dataset.datatype.size as u64;
        super::chunks::check_mostly_written(dataset.size()?, mapped * value_size)?;
        Ok(Place::Virtual(Arc::new(whole)))
    }

    /// libhdf5 would give fill values for a missing source, which would pass for data.
    fn source(&self, dataset: &Dataset, path: &str) -> Result<Dataset> {
        let refused = |cause| refusal(format_args!("whose source {path:?} {cause}"));
        let found = self.find_object(self.file.root, path)?.ok_or_else(|| refused("is missing"))?;
        match self.dataset_messages(found)? {
            None => Err(refused("is no dataset")),
            Some(Dataset { layout: Layout::Virtual { .. }, .. }) => Err(refused("is virtual too")),
            Some(source) if source.datatype != dataset.datatype => Err(refused("has another type")),
            Some(source) if source.size()? == 0 => Err(refused("is empty")),
            Some(source) => Ok(source),
        }
    }

    fn count_runs(&self, count: u64) -> Result<()> {
        let count = count.min(MOST_RUNS + 1);
        if self.file.virtual_runs.fetch_add(count, Relaxed) + count > MOST_RUNS {
            return Err(refusal(format_args!(
                "past the file's limit of {MOST_RUNS} runs of values"
            )));
        }
        Ok(())
    }

    /// The selected values of a dataset, as runs in file order.
    fn runs(&self, selected: &Selected, dims: &[u64]) -> Result<Vec<Range<u64>>> {
        let total = volume(dims)?;
        let mut runs = Vec::new();
        match selected {
            Selected::All => runs.push(0..total),
            Selected::Unlimited => {
                return Err(refusal(format_args!("that grows with its sources")));
            }
            Selected::Lattices(lattices) => {
                for lattice in lattices {
                    runs.extend(self.lattice_runs(lattice, dims)?);
                }
            }
        }
        runs.retain(|run| !run.is_empty());
        runs.sort_unstable_by_key(|run| run.start);
        ensure!(runs.is_sorted_by(|a, b| a.end <= b.start), Damaged, "selects a value twice");
        Ok(runs)
    }

    fn lattice_runs(&self, lattice: &[Blocks], dims: &[u64]) -> Result<Vec<Range<u64>>> {
        if lattice.iter().any(|blocks| blocks.count == 0 || blocks.len == 0) {
            return Ok(Vec::new());
        }
        let is_inside = |(blocks, &size): (&Blocks, &u64)| {
            let last =
                (blocks.count - 1).saturating_mul(blocks.stride).saturating_add(blocks.start);
            last.saturating_add(blocks.len) <= size
                && (blocks.count == 1 || blocks.stride >= blocks.len)
        };
        if lattice.len() != dims.len() || !lattice.iter().zip(dims).all(is_inside) {
            return Err(refusal(format_args!("that selects values outside a dataset")));
        }
        // The runs within one step along the axis, which has `step` values.
        let mut runs = Vec::from_iter(std::iter::once(0..1));
        let mut step = 1;
        for (&Blocks { start, stride, count, len }, size) in lattice.iter().zip(dims).rev() {
            let (count, len) = if stride == len { (1, count * len) } else { (count, len) };
            let blocks = (0..count).map(|block| start + block * stride).map(|at| at..at + len);
            runs = if runs[0] == (0..step) {
                self.count_runs(count)?;
                blocks.map(|block| block.start * step..block.end * step).collect()
            } else {
                self.count_runs(count * len * runs.len() as u64)?;
                let shifted = |at: u64| {
                    runs.iter().map(move |run| at * step + run.start..at * step + run.end)
                };
                blocks.flatten().flat_map(shifted).collect()
            };
            step *= size;
        }
        Ok(runs)
    }

    fn mappings<'b>(&self, list: &'b [u8]) -> Decoded<Vec<Mapping<'b>>> {
        // From version 1 on, a name may be left out, or be given by the number of an earlier mapping.
        const EARLIER_FILE: u8 = 0x01;
        const EARLIER_PATH: u8 = 0x02;
        const NO_FILE: u8 = 0x04;
        let (_, lengths) = self.sizes();
        let cursor = &mut Cursor::new(without_checksum(list)?);
        let version = cursor.read_u8()?;
        let mut mappings = Vec::<Mapping<'b>>::new();
        for _ in 0..cursor.read_length(lengths)? {
            let flags = if version == 0 { 0 } else { cursor.read_u8()? };
            if version > 1 || flags & !(EARLIER_FILE | EARLIER_PATH | NO_FILE) != 0 {
                return Err(unknown("a virtual dataset of a later version"));
            }
            let earlier = |cursor: &mut Cursor<'_>| {
                let found = mappings.get(cursor.read_length(lengths)? as usize);
                found.ok_or_else(|| InvalidData("it repeats a name that it has not given".into()))
            };
            let file = match flags {
                _ if flags & NO_FILE != 0 => SAME_FILE,
                _ if flags & EARLIER_FILE != 0 => earlier(cursor)?.file,
                _ => next_string(cursor)?,
            };
            let path = if flags & EARLIER_PATH != 0 {
                earlier(cursor)?.path
            } else {
                next_string(cursor)?
            };
            mappings.push(Mapping { file, path, from: selected(cursor)?, to: selected(cursor)? });
        }
        Ok(mappings)
    }
}

fn unknown(what: &str) -> hdf5_reader::error::Error {
    hdf5_reader::error::Error::UnsupportedEncoding(what.into())
}

/// Pairs the values of two lists of runs. A later mapping replaces an earlier one.
fn connect(
    whole: &mut Virtual,
    source: usize,
    from: Vec<Range<u64>>,
    to: Vec<Range<u64>>,
) -> Result<()> {
    let count = |runs: &[Range<u64>]| runs.iter().map(|run| run.end - run.start).sum::<u64>();
    if count(&from) != count(&to) {
        return Err(refusal(format_args!("with a source of another size than it expects")));
    }
    let mut from = from.into_iter();
    let mut given = 0..0;
    for mut wanted in to {
        while !wanted.is_empty() {
            if given.is_empty() {
                given = from.next().expect("both lists hold as many values");
            }
            let len = (given.end - given.start).min(wanted.end - wanted.start);
            let shift = given.start as i64 - wanted.start as i64;
            whole.origins.insert(wanted.start..wanted.start + len, Origin { source, shift });
            given.start += len;
            wanted.start += len;
        }
    }
    Ok(())
}

fn selected(cursor: &mut Cursor<'_>) -> Decoded<Selected> {
    const NONE: u32 = 0;
    const HYPERSLABS: u32 = 2;
    const ALL: u32 = 3;
    const REGULAR: u8 = 0x01;
    let kind = cursor.read_u32_le()?;
    // The bytes that are skipped are unused, or give the selection's size.
    let (flags, width) = match (kind, cursor.read_u32_le()?) {
        (NONE, 1) => return cursor.skip(8).map(|()| Selected::Lattices(Vec::new())),
        (ALL, 1) => return cursor.skip(8).map(|()| Selected::All),
        (HYPERSLABS, 1) => cursor.skip(8).map(|()| (0, 4))?,
        (HYPERSLABS, 2) => (cursor.read_bytes(5)?[0], 8),
        (HYPERSLABS, 3) => (cursor.read_u8()?, usize::from(cursor.read_u8()?)),
        _ => return Err(unknown("a virtual dataset that selects its values in an unknown way")),
    };
    let axes = cursor.read_u32_le()? as usize;
    if axes == 0 || flags & !REGULAR != 0 || !matches!(width, 2 | 4 | 8) {
        return Err(InvalidData("a selection is of no valid form".into()));
    }
    let mut numbers =
        |count: usize| (0..count).map(|_| cursor.read_uvar(width)).collect::<Decoded<Vec<u64>>>();
    if flags & REGULAR != 0 {
        let unlimited = u64::MAX >> (64 - 8 * width);
        let blocks = |&[start, stride, count, len]: &[u64; 4]| {
            (count != unlimited && len != unlimited).then_some(Blocks { start, stride, count, len })
        };
        let lattice: Option<_> = numbers(4 * axes)?.as_chunks().0.iter().map(blocks).collect();
        return Ok(lattice.map_or(Selected::Unlimited, |lattice| Selected::Lattices(vec![lattice])));
    }
    let count = numbers(1)?[0];
    let one_box = |_| {
        let corners = numbers(2 * axes)?;
        let block = |(&start, &last): (&u64, &u64)| Blocks {
            start,
            stride: 0,
            count: 1,
            len: last.saturating_add(1).saturating_sub(start),
        };
        Ok(corners[..axes].iter().zip(&corners[axes..]).map(block).collect())
    };
    (0..count).map(one_box).collect::<Decoded<_>>().map(Selected::Lattices)
}
