//! Compresses arrays that the ranks may share in any way.
//!
//! A rank compresses the chunks that it has whole. Its pieces of other chunks go to those chunks'
//! owners, where they wait as *open* chunks for the rest. All ranks then learn the compressed
//! sizes, whose running sum gives the offsets. A chunk that is written again gets a new place.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::allocator::Allocator;
use crate::backend::transfer::{AddressedRun, PositionedWriter, send_runs};
use crate::backend::{Context, Method, Outgoing, Reason};
use crate::error::{Error, Result, error};
use crate::format::ChunkGrid;
use crate::options::Compression;
use crate::plan::{Rounds, Selection, mix};
use crate::tree::{Chunk, Data, NodeId, Place};
use crate::values::{ByteSink, Patches, Staging};

/// The bytes that a rank offers at a time.
const ROUND: u64 = 16 << 20;
const CHUNKS_PER_ROUND: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct ChunkId {
    node: NodeId,
    number: u64,
}

impl ChunkId {
    fn hash(self) -> u64 {
        mix(mix(self.node.into()).wrapping_add(self.number))
    }

    fn all_of(node: NodeId) -> std::ops::RangeInclusive<Self> {
        Self { node, number: 0 }..=Self { node, number: u64::MAX }
    }
}

/// The known bytes of some chunks, by their offsets in their arrays.
type ChunkPatches = BTreeMap<ChunkId, Patches>;

/// What a rank has of a chunk after a round. If several have something, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum ChunkOffer {
    Open,
    /// By its owner, from pieces that may be older than this round.
    Assembled {
        rank: usize,
        size: u64,
    },
    Whole {
        rank: usize,
        size: u64,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    Collective,
    Independent,
}

pub(super) struct Compressor {
    context: Arc<Context>,
    writer: Arc<PositionedWriter>,
    allocator: Arc<Allocator>,
    /// The chunks that are in the file. It is the same on all ranks.
    stored: Mutex<BTreeMap<ChunkId, Chunk>>,
    /// The chunks that are open on any rank.
    all_open: Mutex<BTreeSet<ChunkId>>,
    own_open: Mutex<ChunkPatches>,
    /// This rank's independent writes, which wait for a collective call.
    queued: Mutex<ChunkPatches>,
    /// The arrays whose stored chunks the store has been told of since they last changed.
    readable: Mutex<BTreeSet<NodeId>>,
}

impl Compressor {
    pub fn new(
        context: &Arc<Context>,
        writer: &Arc<PositionedWriter>,
        allocator: &Arc<Allocator>,
    ) -> Self {
        Self {
            context: context.clone(),
            writer: writer.clone(),
            allocator: allocator.clone(),
            stored: Mutex::default(),
            all_open: Mutex::default(),
            own_open: Mutex::default(),
            queued: Mutex::default(),
            readable: Mutex::default(),
        }
    }

    fn grid(&self, node: NodeId) -> ChunkGrid {
        ChunkGrid::new(self.context.tree().shape(node), self.context.stored_type(node).size())
    }

    fn is_whole(&self, id: ChunkId, pieces: &Patches) -> bool {
        pieces.covers(self.grid(id.node).bytes_of(id.number))
    }

    /// `longest` is the most values that any rank writes. Collective.
    pub fn write_together(&self, write: &mut Outgoing<'_>, longest: u64) -> Result<()> {
        if self.context.team.size() > 1 {
            self.context
                .statistics
                .note_method(write.node, Method::Independent(Reason::Compressed));
        }
        self.context.store.watch.at_node(&self.context.tree().path(write.node));
        let rounds = Rounds::new(longest, write.stored.size(), ROUND);
        for span in rounds.over(0..write.selection.len()) {
            let mut own = ChunkPatches::new();
            let cut = self.cut_into_chunks(write, span, &mut own);
            let stored = self.store_round(cut, own, Call::Collective);
            stored.map_err(|error| self.context.store.locate(write.node, error))?;
        }
        Ok(())
    }

    pub fn queue(&self, write: &mut Outgoing<'_>) -> Result<()> {
        let len = write.selection.len();
        Rounds::new(len, write.stored.size(), ROUND)
            .over(0..len)
            .try_for_each(|span| self.cut_into_chunks(write, span, &mut self.queued.lock()))
    }

    pub fn has_queued(&self) -> bool {
        !self.queued.lock().is_empty()
    }

    pub fn holds_much(&self) -> bool {
        self.queued.lock().len() > 16 * CHUNKS_PER_ROUND
    }

    fn cut_into_chunks(
        &self,
        write: &mut Outgoing<'_>,
        span: std::ops::Range<u64>,
        pieces: &mut ChunkPatches,
    ) -> Result<()> {
        let node = write.node;
        let grid = self.grid(node);
        let mut staging = Staging::default();
        let staged = write.stage(span, &mut staging);
        let staged = staged.map_err(|error| self.context.store.locate(node, error))?;
        for (mut offset, mut run) in staged.runs() {
            while !run.is_empty() {
                let number = grid.chunk_at(offset);
                let room = grid.bytes_of(number).end - offset;
                let piece;
                (piece, run) = run.split_at(run.len().min(room as usize));
                pieces.entry(ChunkId { node, number }).or_default().insert(offset, piece);
                offset += piece.len() as u64;
            }
        }
        Ok(())
    }

    /// Sends every rank's independent writes to the owners of their chunks. Collective.
    pub fn store_queued(&self) -> Result<()> {
        if self.context.options.compression == Compression::None {
            return Ok(());
        }
        let mut queued = std::mem::take(&mut *self.queued.lock());
        queued.retain(|id, _| self.context.tree().is_attached(id.node));
        let mut rounds = [queued.values().map(Patches::memory).sum::<u64>().div_ceil(ROUND) as i64];
        self.context.team.max(&mut rounds);
        // All pieces of a chunk go in one round, so that its owner can compare them.
        let mut by_round = vec![ChunkPatches::new(); rounds[0] as usize];
        for (id, pieces) in queued {
            by_round[(mix(id.hash()) % rounds[0] as u64) as usize].insert(id, pieces);
        }
        by_round.into_iter().try_for_each(|own| self.store_round(Ok(()), own, Call::Independent))
    }

    /// Stores the chunks that are still incomplete, on top of what the file has of them. Collective.
    pub fn store_open_chunks(&self) -> Result<()> {
        while !self.all_open.lock().is_empty() {
            let ids: Vec<ChunkId> =
                self.own_open.lock().keys().take(CHUNKS_PER_ROUND).copied().collect();
            self.store(Ok(()), ChunkPatches::new(), &ids, &[])?;
        }
        Ok(())
    }

    /// Collective. A rank that has failed passes its error.
    fn store_round(&self, prepared: Result<()>, own: ChunkPatches, call: Call) -> Result<()> {
        let (whole, partial): (ChunkPatches, ChunkPatches) = own
            .into_iter()
            .partition(|(id, pieces)| call == Call::Collective && self.is_whole(*id, pieces));
        let (arrived, conflict) = self.send_to_owners(&partial);
        drop(partial);
        let conflict = match conflict {
            Some(conflict) if call == Call::Independent => Err(conflict),
            _ => Ok(()),
        };
        let mut complete = Vec::new();
        let mut still_open = Vec::new();
        for (id, pieces) in arrived {
            let mut own_open = self.own_open.lock();
            let known = own_open.entry(id).or_default();
            known.absorb(&pieces);
            if self.is_whole(id, known) { complete.push(id) } else { still_open.push(id) }
        }
        self.store(prepared.and(conflict), whole, &complete, &still_open)
    }

    /// Returns what has arrived, and an error if two ranks have sent different values. Collective.
    fn send_to_owners(&self, own: &ChunkPatches) -> (ChunkPatches, Option<Error>) {
        let team = &self.context.team;
        let mut runs = Vec::new();
        for (id, pieces) in own {
            let owner = (id.hash() % team.size() as u64) as usize;
            let key = |offset: u64| [id.node.into(), id.number, offset];
            runs.extend(pieces.runs().map(|(at, bytes)| AddressedRun {
                owner,
                key: key(at),
                bytes,
            }));
        }
        let mut arrived = ChunkPatches::new();
        let mut conflict = None;
        send_runs(team, &runs, |[node, number, offset], bytes| {
            let id = ChunkId { node: node as NodeId, number };
            let pieces = arrived.entry(id).or_default();
            conflict = conflict.or(pieces.first_difference(offset, bytes).map(|at| (id.node, at)));
            pieces.insert(offset, bytes);
        });
        (arrived, conflict.map(|(node, offset)| self.conflict(node, offset)))
    }

    fn conflict(&self, node: NodeId, offset: u64) -> Error {
        let value = offset / self.context.stored_type(node).size() as u64;
        let cause = error!(
            Mismatch,
            "was given different values by two ranks' independent writes, at the value {value}. It is compressed, so only a collective call in between can order such writes"
        );
        self.context.store.locate(node, cause)
    }

    /// Compresses and writes this rank's `whole` chunks, and those `finished` of its open ones.
    fn store(
        &self,
        prepared: Result<()>,
        whole: ChunkPatches,
        finished: &[ChunkId],
        still_open: &[ChunkId],
    ) -> Result<()> {
        let Context { team, alone, .. } = &*self.context;
        let rank = team.rank();
        let compressed = prepared.and_then(|()| {
            let own_open = self.own_open.lock();
            let assembled = finished.iter().map(|id| (id, &own_open[id]));
            self.compress(assembled.chain(&whole).collect())
        });
        let mut offers: BTreeMap<ChunkId, ChunkOffer> = BTreeMap::new();
        offers.extend(still_open.iter().chain(finished).map(|id| (*id, ChunkOffer::Open)));
        for (id, bytes) in compressed.iter().flatten() {
            let size = bytes.len() as u64;
            let is_whole = whole.contains_key(id);
            let offer = if is_whole {
                ChunkOffer::Whole { rank, size }
            } else {
                ChunkOffer::Assembled { rank, size }
            };
            offers.insert(*id, offer);
        }
        // The offers count even after a failure, since all ranks must know which chunks are open.
        let failure =
            alone.agree_on_result(compressed.as_ref().map(drop).map_err(Error::clone)).err();
        let (offers, failure) =
            team.reduce_by_host((offers, failure), |(mut offers, first), (more, second)| {
                for (id, offer) in more {
                    offers.entry(id).and_modify(|best| *best = offer.max(*best)).or_insert(offer);
                }
                (offers, first.or(second))
            });
        let own = self.assign_offsets(offers, &compressed.unwrap_or_default())?;
        let written = self.writer.write_runs_together(&own);
        failure.map_or(written, Err)
    }

    /// Returns the bytes that this rank is to write, by their offsets in the file.
    fn assign_offsets(
        &self,
        offers: BTreeMap<ChunkId, ChunkOffer>,
        compressed: &BTreeMap<ChunkId, Vec<u8>>,
    ) -> Result<Patches> {
        let mut own = Patches::default();
        for (id, offer) in offers {
            let (ChunkOffer::Assembled { rank, size } | ChunkOffer::Whole { rank, size }) = offer
            else {
                self.all_open.lock().insert(id);
                continue;
            };
            let offset = self.allocator.take(size)?;
            if rank == self.context.team.rank() {
                own.insert(offset, &compressed[&id]);
            }
            let chunk = Chunk { number: id.number, offset, size, skipped_filters: 0 };
            self.stored.lock().insert(id, chunk);
            self.all_open.lock().remove(&id);
            self.own_open.lock().remove(&id);
            self.readable.lock().remove(&id.node);
        }
        Ok(own)
    }

    /// If a chunk comes twice, the later one counts.
    fn compress(&self, chunks: Vec<(&ChunkId, &Patches)>) -> Result<BTreeMap<ChunkId, Vec<u8>>> {
        let level = self.context.options.compression_level;
        let mut compressed = BTreeMap::new();
        for batch in chunks.chunks(CHUNKS_PER_ROUND) {
            let fill = |&(&id, pieces): &(&ChunkId, &Patches)| {
                Ok((id, self.grid(id.node), self.values_of(id, pieces)?))
            };
            let batch: Vec<_> = batch.iter().map(fill).collect::<Result<_>>()?;
            let compress = |(id, grid, values): &(ChunkId, ChunkGrid, Vec<u8>)| {
                (*id, grid.compress(values, level))
            };
            match &batch[..] {
                [only] => compressed.extend([compress(only)]),
                _ => compressed.extend(batch.par_iter().map(compress).collect::<Vec<_>>()),
            }
        }
        Ok(compressed)
    }

    /// All bytes of a chunk: the pieces, on top of what the file has of it.
    fn values_of(&self, id: ChunkId, pieces: &Patches) -> Result<Vec<u8>> {
        let bytes = self.grid(id.node).bytes_of(id.number);
        let mut values = vec![0; (bytes.end - bytes.start) as usize];
        if !pieces.covers(bytes.clone()) && self.stored.lock().contains_key(&id) {
            let stored = self.context.stored_type(id.node);
            let size = stored.size() as u64;
            let range = bytes.start / size..bytes.end / size;
            let selection = Selection::range(self.context.tree().shape(id.node), range)?;
            self.tell_store(id.node);
            let sink = &mut ByteSink(stored, &mut values);
            self.context.store.read(id.node, &selection, sink, None)?;
        }
        pieces.apply(bytes.start, &mut values);
        Ok(values)
    }

    fn place_of(&self, node: NodeId) -> Place {
        let chunks = self.stored.lock().range(ChunkId::all_of(node)).map(|(_, at)| *at).collect();
        let level = self.context.options.compression_level;
        Place::Chunked(Arc::new(self.grid(node).layout(level, chunks)))
    }

    fn tell_store(&self, node: NodeId) {
        if self.readable.lock().insert(node) {
            self.context.store.set_chunks_so_far(node, self.place_of(node));
        }
    }

    pub fn has_open_chunks(&self, node: NodeId) -> bool {
        self.all_open.lock().range(ChunkId::all_of(node)).next().is_some()
    }

    /// Fails unless the file has all that this rank knows to have been written to the array.
    pub fn prepare_read(&self, node: NodeId) -> Result<()> {
        let is_queued = self.queued.lock().range(ChunkId::all_of(node)).next().is_some();
        if self.has_open_chunks(node) || is_queued {
            let cause = error!(
                Unsupported,
                "is compressed, and has parts that only a collective read can bring into the file"
            );
            return Err(self.context.store.locate(node, cause));
        }
        self.tell_store(node);
        Ok(())
    }

    /// For an array that gets other values, and perhaps another shape.
    pub fn forget(&self, node: NodeId) {
        let all = || ChunkId::all_of(node);
        self.stored.lock().extract_if(all(), |_, _| true).for_each(drop);
        self.all_open.lock().extract_if(all(), |_| true).for_each(drop);
        self.own_open.lock().extract_if(all(), |_, _| true).for_each(drop);
        self.queued.lock().extract_if(all(), |_, _| true).for_each(drop);
        self.readable.lock().remove(&node);
    }

    /// Gives every compressed array its final place, for the commit.
    pub fn enter_chunks_in_tree(&self) {
        if self.context.options.compression == Compression::None {
            return;
        }
        let nodes = self.context.tree().len() as NodeId;
        for node in (0..nodes).filter(|&node| self.context.is_compressing(node)) {
            let data = Data { place: self.place_of(node), ..self.context.tree().data(node) };
            self.context.store.tree_mut().set_data(node, data);
        }
    }
}
