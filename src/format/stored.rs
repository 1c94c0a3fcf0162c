//! Reads a selection of an array's stored bytes, whatever its layout in the file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use hdf5_reader::filters::{self, apply_pipeline_with_limit};
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::BlockCache;
use crate::error::{ErrorKind, Result, ensure, error};
use crate::plan::{Selection, Slab, strides, volume};
use crate::tree::{
    Chunk, Chunked, Converted, Data, Filter, LARGEST_INLINE, Place, Source, Virtual,
};
use crate::values::{DataType, zeroed};

/// Extents this close are read in one call, since a call costs more than copying the gap.
const SIEVE_GAP: u64 = 8 << 10;
const SIEVE_WINDOW: u64 = 1 << 20;
/// The most bytes of chunks that are unpacked at once.
const UNPACK_BUDGET: u64 = 16 << 20;
const CONVERTED_AT_ONCE: u64 = 1 << 21;

/// The chunk unpacked last, by its file offset. A chunk larger than a round is needed again.
pub(crate) type LastChunkCache = Mutex<Option<(u64, Arc<Vec<u8>>)>>;

pub(crate) struct StoredArray<'a> {
    pub place: &'a Place,
    pub value_size: usize,
    /// Fills a buffer from a position in the array's file.
    pub read_at: &'a (dyn Fn(u64, &mut [u8]) -> Result<()> + Sync),
    pub unpacked: &'a LastChunkCache,
}

/// Adjacent values in a source of a virtual dataset, and the byte of the buffer that they go to.
struct SourceRun {
    source: usize,
    start: u64,
    end: u64,
    to: usize,
}

impl StoredArray<'_> {
    pub fn read(&self, selection: &Selection, bytes: &mut [u8]) -> Result<()> {
        let extents = selection.byte_extents(self.value_size)?;
        match self.place {
            Place::Contiguous(start) => {
                sieve(extents, bytes, |at, part| (self.read_at)(start + at, part))
            }
            Place::Pieces(pieces) => {
                sieve(extents, bytes, |at, part| self.read_pieces(pieces, at, part))
            }
            Place::Inline(values) => sieve(extents, bytes, |at, part| {
                part.copy_from_slice(&values[at as usize..][..part.len()]);
                Ok(())
            }),
            Place::Chunked(layout) => self.read_chunked(layout, selection, bytes),
            Place::Virtual(whole) => self.read_virtual(whole, selection, bytes),
            Place::Converted(converted) => self.read_converted(converted, selection, bytes),
            Place::Unreadable(reason) => Err(error!(Unsupported, "{reason}")),
            Place::Compressing => Err(error!(
                Unsupported,
                "is compressed or in subfiles, and libhdf5 has not finished writing it"
            )),
            Place::Nowhere | Place::Link(_) => Err(error!(InvalidNode, "has no values")),
        }
    }

    fn read_virtual(&self, whole: &Virtual, selection: &Selection, bytes: &mut [u8]) -> Result<()> {
        let size = self.value_size;
        let mut wanted = Vec::new();
        let mut done = 0;
        for extent in selection.extents() {
            let in_buffer = |at: u64| (done + at - extent.start) as usize * size;
            for gap in whole.origins.gaps(&extent) {
                let unmapped =
                    bytes[in_buffer(gap.start)..in_buffer(gap.end)].chunks_exact_mut(size);
                unmapped.for_each(|value| value.copy_from_slice(&whole.fill));
            }
            for (run, origin) in whole.origins.overlapping(&extent) {
                let ends = [run.start.max(extent.start), run.end.min(extent.end)];
                let [start, end] = ends.map(|at| at.wrapping_add_signed(origin.shift));
                wanted.push(SourceRun {
                    source: origin.source,
                    start,
                    end,
                    to: in_buffer(ends[0]),
                });
            }
            done += extent.end - extent.start;
        }
        wanted.sort_unstable_by_key(|run| (run.source, run.start));
        for runs in wanted.chunk_by(|a, b| a.source == b.source) {
            self.read_source(&whole.sources[runs[0].source], runs, bytes)?;
        }
        Ok(())
    }

    /// Near runs share one read, so that a chunk is not unpacked again for each of its rows.
    fn read_source(&self, source: &Source, mut runs: &[SourceRun], bytes: &mut [u8]) -> Result<()> {
        let size = self.value_size as u64;
        let array = StoredArray { place: &source.place, ..*self };
        let is_chunked = matches!(source.place, Place::Chunked(_));
        let mut window = Vec::new();
        while let Some(&SourceRun { start, mut end, to, .. }) = runs.first() {
            let mut count = 1;
            while let Some(next) = runs.get(count)
                && (next.end.max(end) - start) * size <= UNPACK_BUDGET
                && (is_chunked || next.start.saturating_sub(end) * size <= SIEVE_GAP)
            {
                end = end.max(next.end);
                count += 1;
            }
            let selection = Selection::range(&source.shape, start..end)?;
            let offset_of = |at: u64| ((at - start) * size) as usize;
            if count == 1 {
                array.read(&selection, &mut bytes[to..][..offset_of(end)])?;
            } else {
                window.resize(offset_of(end), 0);
                array.read(&selection, &mut window)?;
                for run in &runs[..count] {
                    let values = &window[offset_of(run.start)..offset_of(run.end)];
                    bytes[run.to..][..values.len()].copy_from_slice(values);
                }
            }
            runs = &runs[count..];
        }
        Ok(())
    }

    fn read_converted(
        &self,
        Converted { place, encoding }: &Converted,
        selection: &Selection,
        bytes: &mut [u8],
    ) -> Result<()> {
        let array = StoredArray { place, value_size: encoding.size, ..*self };
        let mut stored = Vec::new();
        let mut start = 0;
        for values in bytes.chunks_mut(CONVERTED_AT_ONCE as usize * self.value_size) {
            let count = values.len() / self.value_size;
            stored.resize(count * encoding.size, 0);
            array.read(&selection.part(start..start + count as u64), &mut stored)?;
            encoding.decode(&stored, self.value_size, values);
            start += count as u64;
        }
        Ok(())
    }

    fn read_pieces(
        &self,
        pieces: &[Range<u64>],
        mut skip: u64,
        mut bytes: &mut [u8],
    ) -> Result<()> {
        for piece in pieces {
            let skipped = skip.min(piece.end - piece.start);
            let (part, rest) =
                bytes.split_at_mut(bytes.len().min((piece.end - piece.start - skipped) as usize));
            if !part.is_empty() {
                (self.read_at)(piece.start + skipped, part)?;
            }
            skip -= skipped;
            bytes = rest;
        }
        Ok(())
    }

    fn read_chunked(
        &self,
        layout: &Chunked,
        selection: &Selection,
        bytes: &mut [u8],
    ) -> Result<()> {
        let slabs = if layout.shape == selection.shape() {
            selection.slabs()
        } else {
            let runs = selection
                .extents()
                .map(|run| Selection::range(&layout.shape, run).map(|run| run.slabs()));
            runs.collect::<Result<Vec<_>>>()?.concat()
        };
        let grid = layout.grid();
        if (layout.chunks.len() as u64) < grid.iter().product() {
            bytes
                .chunks_exact_mut(layout.value_size)
                .for_each(|value| value.copy_from_slice(&layout.fill));
        }
        // For each stored chunk that is needed, the slabs that it serves and where they start.
        let mut needed: BTreeMap<usize, Vec<(&Slab, u64)>> = BTreeMap::new();
        let mut start = 0;
        for slab in &slabs {
            for numbers in layout.chunks_under(slab).runs(&grid) {
                let first = layout.chunks.partition_point(|chunk| chunk.number < numbers.start);
                let end = layout.chunks.partition_point(|chunk| chunk.number < numbers.end);
                for chunk in first..end {
                    needed.entry(chunk).or_default().push((slab, start));
                }
            }
            start += slab.len();
        }
        let needed: Vec<_> =
            needed.into_iter().map(|(chunk, slabs)| (&layout.chunks[chunk], slabs)).collect();
        if layout.filters.is_empty() && layout.chunk_bytes() > SIEVE_WINDOW {
            return needed.iter().try_for_each(|(chunk, slabs)| {
                layout.copy(chunk, slabs, bytes, |at, part| (self.read_at)(chunk.offset + at, part))
            });
        }
        for batch in needed.chunks((UNPACK_BUDGET / layout.chunk_bytes()).max(1) as usize) {
            let unpacked: Vec<Result<Arc<Vec<u8>>>> = match batch {
                [(chunk, _)] => vec![self.unpack(layout, chunk)],
                _ => batch.par_iter().map(|(chunk, _)| self.unpack(layout, chunk)).collect(),
            };
            for ((chunk, slabs), values) in batch.iter().zip(unpacked) {
                let values = values?;
                layout.copy(chunk, slabs, bytes, |at, part| {
                    part.copy_from_slice(&values[at as usize..][..part.len()]);
                    Ok(())
                })?;
                *self.unpacked.lock() = Some((chunk.offset, values));
            }
        }
        Ok(())
    }

    fn unpack(&self, layout: &Chunked, chunk: &Chunk) -> Result<Arc<Vec<u8>>> {
        let offset = chunk.offset;
        let expected = layout.chunk_bytes() as usize;
        if let Some((at, values)) = &*self.unpacked.lock()
            && *at == offset
            && values.len() == expected
        {
            return Ok(values.clone());
        }
        let mut values = zeroed(chunk.size)?;
        (self.read_at)(offset, &mut values)?;
        if !layout.filters.is_empty() {
            values = decompress(&values, layout, chunk)?;
        }
        ensure!(
            values.len() == expected,
            Damaged,
            "has a chunk of {} bytes at byte {offset}, not {expected}",
            values.len()
        );
        Ok(Arc::new(values))
    }
}

/// Undoes the filters of a chunk.
fn decompress(stored: &[u8], layout: &Chunked, chunk: &Chunk) -> Result<Vec<u8>> {
    let is_applied = |position: usize| chunk.skipped_filters >> position & 1 == 0;
    let mut applied =
        layout.filters.iter().enumerate().filter(|(position, _)| is_applied(*position));
    if let Some((_, filter)) = applied.find(|(_, filter)| filter.needs_plugin()) {
        let name = filter.name.as_ref().map(|name| format!(" ({name:?})")).unwrap_or_default();
        return Err(error!(
            Unsupported,
            "is compressed with the HDF5 filter {}{name}, which only backend=hdf5 with that plugin can read",
            filter.id
        ));
    }
    let shuffle = layout.filters.iter().find(|filter| filter.id == filters::FILTER_SHUFFLE);
    let shuffled_size = shuffle.and_then(|shuffle| shuffle.parameters.first());
    let shuffled_size = shuffled_size.map_or(layout.value_size, |&size| size as usize);
    let describe = |filter: &Filter| FilterDescription {
        id: filter.id,
        name: None,
        client_data: filter.parameters.clone(),
    };
    let filters: Vec<FilterDescription> = layout.filters.iter().map(describe).collect();
    // One byte of slack lets the inflater reach the stream's end and check its Adler sum.
    let limit = Some(layout.chunk_bytes() as usize + 1);
    let skipped = chunk.skipped_filters;
    let apply = || apply_pipeline_with_limit(stored, &filters, skipped, shuffled_size, None, limit);
    let offset = chunk.offset;
    match std::panic::catch_unwind(apply) {
        Ok(Ok(values)) => Ok(values),
        Ok(Err(hdf5_reader::error::Error::UnsupportedFilter(filter))) => {
            Err(error!(Unsupported, "is compressed in a way that cannot be read: {filter}"))
        }
        Ok(Err(cause)) => {
            Err(error!(Damaged, "has a chunk at byte {offset} that cannot be unpacked: {cause}"))
        }
        Err(_) => Err(error!(Damaged, "has a chunk at byte {offset} that cannot be unpacked")),
    }
}

impl Filter {
    fn needs_plugin(&self) -> bool {
        !matches!(
            self.id,
            filters::FILTER_DEFLATE..=filters::FILTER_SCALEOFFSET | filters::FILTER_LZ4
        )
    }
}

impl Place {
    /// Whether a few values can be read without unpacking a large chunk.
    pub(super) fn is_cheap_to_read(&self) -> bool {
        match self {
            Self::Contiguous(_) | Self::Pieces(_) | Self::Inline(_) => true,
            Self::Chunked(layout) => layout.chunk_bytes() <= UNPACK_BUDGET,
            Self::Virtual(whole) => whole.sources.iter().all(|each| each.place.is_cheap_to_read()),
            Self::Converted(converted) => converted.place.is_cheap_to_read(),
            _ => false,
        }
    }
}

impl Chunked {
    /// Whether only libhdf5 can undo one of the filters.
    #[cfg(feature = "hdf5")]
    pub(crate) fn needs_plugin(&self) -> bool {
        self.filters.iter().any(Filter::needs_plugin)
    }

    /// Whether every chunk is stored, and has passed all the filters, which every libhdf5 has.
    #[cfg(feature = "hdf5")]
    pub(crate) fn is_uniform(&self) -> bool {
        self.chunks.len() as u64 == self.grid().iter().product::<u64>()
            && self.chunks.iter().all(|chunk| chunk.skipped_filters == 0)
            && self.filters.iter().all(|filter| filter.id <= filters::FILTER_FLETCHER32)
    }

    /// The number of chunks along each axis.
    pub(in crate::format) fn grid(&self) -> Vec<u64> {
        self.shape
            .iter()
            .zip(&self.chunk_shape)
            .map(|(size, chunk)| size.div_ceil(*chunk))
            .collect()
    }

    pub(super) fn chunk_bytes(&self) -> u64 {
        self.chunk_shape.iter().product::<u64>() * self.value_size as u64
    }

    /// The box of the chunk grid that a slab touches.
    fn chunks_under(&self, slab: &Slab) -> Slab {
        let axis = |axis: usize| {
            let first = slab.start[axis] / self.chunk_shape[axis];
            (first, (slab.start[axis] + slab.count[axis]).div_ceil(self.chunk_shape[axis]) - first)
        };
        let (start, count) = (0..self.shape.len()).map(axis).unzip();
        Slab { start, count }
    }

    /// Copies what one chunk holds of some slabs. `fetch` reads from a position in the chunk.
    fn copy(
        &self,
        chunk: &Chunk,
        slabs: &[(&Slab, u64)],
        bytes: &mut [u8],
        fetch: impl Fn(u64, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let grid = self.grid();
        let size = self.value_size as u64;
        let axes = 0..self.shape.len();
        let steps = strides(&grid);
        let origin: Vec<u64> =
            axes.clone().map(|a| chunk.number / steps[a] % grid[a] * self.chunk_shape[a]).collect();
        for &(slab, slab_start) in slabs {
            let low: Vec<u64> = axes.clone().map(|a| slab.start[a].max(origin[a])).collect();
            let high =
                |a: usize| (slab.start[a] + slab.count[a]).min(origin[a] + self.chunk_shape[a]);
            let count: Vec<u64> = axes.clone().map(|a| high(a) - low[a]).collect();
            let overlap = |corner: &[u64]| Slab {
                start: axes.clone().map(|a| low[a] - corner[a]).collect(),
                count: count.clone(),
            };
            let mut sources = overlap(&origin).runs(&self.chunk_shape);
            let mut source = 0..0;
            for mut target in overlap(&slab.start).runs(&slab.count) {
                while !target.is_empty() {
                    if source.is_empty() {
                        source =
                            sources.next().expect("both sides of an overlap hold as many values");
                    }
                    let len = (source.end - source.start).min(target.end - target.start);
                    let at = ((slab_start + target.start) * size) as usize;
                    fetch(source.start * size, &mut bytes[at..][..(len * size) as usize])?;
                    source.start += len;
                    target.start += len;
                }
            }
        }
        Ok(())
    }
}

/// Fills `bytes` with the extents, end to end. Near extents share one call of `fetch`.
pub(crate) fn sieve(
    extents: impl Iterator<Item = Range<u64>>,
    mut bytes: &mut [u8],
    fetch: impl Fn(u64, &mut [u8]) -> Result<()>,
) -> Result<()> {
    let mut extents = extents.peekable();
    let mut near = Vec::new();
    let mut window = Vec::new();
    while let Some(first) = extents.next() {
        let Range { start, mut end } = first;
        near.push(first);
        while let Some(next) = extents
            .next_if(|next| next.start - end <= SIEVE_GAP && next.end - start <= SIEVE_WINDOW)
        {
            end = next.end;
            near.push(next);
        }
        let sieving = near.len() > 1;
        if sieving {
            window.resize((end - start) as usize, 0);
            fetch(start, &mut window)?;
        }
        for extent in near.drain(..) {
            let (part, rest) = bytes.split_at_mut((extent.end - extent.start) as usize);
            if sieving {
                part.copy_from_slice(&window[(extent.start - start) as usize..][..part.len()]);
            } else {
                fetch(start, part)?;
            }
            bytes = rest;
        }
    }
    Ok(())
}

/// All of an array that is known to be small, read during the scan.
pub(super) fn read_whole(data: &Data, cache: &BlockCache<'_>) -> Result<Vec<u8>> {
    read_stored(&data.place, &data.shape, data.data_type.map_or(0, DataType::size), cache)
}

pub(super) fn read_stored(
    place: &Place,
    shape: &[u64],
    value_size: usize,
    cache: &BlockCache<'_>,
) -> Result<Vec<u8>> {
    let count = volume(shape)?;
    let mut bytes = vec![0; count as usize * value_size];
    let read_at = |offset: u64, bytes: &mut [u8]| cache.read_into(offset, bytes);
    if let Place::Contiguous(offset) = *place {
        read_at(offset, &mut bytes)?;
    } else {
        let unpacked = &LastChunkCache::default();
        let array = StoredArray { place, value_size, read_at: &read_at, unpacked };
        array.read(&Selection::range(shape, 0..count)?, &mut bytes)?;
    }
    Ok(bytes)
}

/// Brings a small array's values into the tree, and leaves a larger one where it is.
pub(super) fn inline_if_small(data: &mut Data, cache: &BlockCache<'_>) -> Result<()> {
    let size = volume(&data.shape)?.saturating_mul(data.data_type.map_or(0, DataType::size) as u64);
    if size <= LARGEST_INLINE && data.place.is_in_file() && data.place.is_cheap_to_read() {
        match read_whole(data, cache) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {}
            bytes => data.place = Place::Inline(bytes?),
        }
    }
    Ok(())
}
