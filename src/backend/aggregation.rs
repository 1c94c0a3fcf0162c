//! Direct transfers in which a few ranks do the I/O of all, in requests of whole stripes.
//!
//! While an aggregator's worker threads write or read one round, its own thread exchanges the next.

use std::ops::Range;
use std::sync::Arc;

use super::Core;
use super::relay::{Piece, Pieces, Relay};
use super::report::{Method, Reason};
use crate::background::Background;
use crate::error::{Result, error};
use crate::format::sieve;
use crate::options::{Aggregation, BUFFER, FileSystemKind, Options};
use crate::plan::{Load, Schedule, Selection, Stripes};
use crate::storage::Disk;
use crate::tree::{NodeId, Place};
use crate::values::checksum::Tally;
use crate::values::{Sink, Staging};

const DEFAULT_STRIPE: u64 = 1 << 20;
const MOST_THREADS: u64 = 16;
/// On a local disk, gathering costs more than it saves unless the pieces are shorter than this.
const SHORT_PIECE: u64 = 1 << 10;

pub(crate) fn stripes(options: &Options, hosts: u64, most_ranks_a_host: u64) -> Stripes {
    Stripes {
        size: options.stripe_size.unwrap_or(DEFAULT_STRIPE),
        hosts,
        most_ranks_a_host,
        aggregators: options.aggregators.unwrap_or(hosts).min(hosts),
        buffer: options.buffer_size.unwrap_or(BUFFER),
    }
}

/// The schedule by which a load is aggregated, or why it is not.
pub(crate) fn choose(
    options: &Options,
    stripes: Stripes,
    load: &Load,
    writing: bool,
) -> Result<Schedule, Reason> {
    let mean_piece = load.bytes / load.pieces.max(1);
    let wanted = match options.file_system.kind {
        _ if options.aggregation != Aggregation::Auto => options.aggregation == Aggregation::On,
        FileSystemKind::Nfs if writing && stripes.hosts > 1 => true,
        kind if kind.is_parallel() => mean_piece < stripes.size && load.most_bytes < load.bytes,
        _ => writing && mean_piece < SHORT_PIECE && load.most_pieces > 1,
    };
    match wanted {
        true if load.bytes / 2 > load.span => Err(Reason::Overlapping),
        true => Ok(stripes.schedule(load)),
        false => Err(Reason::NotGathered),
    }
}

/// A rank's part of an array, cut where stripes end: the spans of its values that each round moves.
struct Batch<'b> {
    part: &'b Selection,
    /// Where the array starts in the file, and the size of a value.
    start: u64,
    value_size: u64,
    /// In bytes among this rank's own, since a stripe may end within a value.
    rounds: Vec<Vec<(u64, Range<u64>)>>,
    stripe_size: u64,
}

impl<'b> Batch<'b> {
    fn new(schedule: &Schedule, part: &'b Selection, start: u64, value_size: usize) -> Self {
        let (value_size, stripe_size) = (value_size as u64, schedule.stripes.size);
        let (mut rounds, mut done) =
            (vec![Vec::<(u64, Range<u64>)>::new(); schedule.rounds as usize], 0);
        for extent in part.extents() {
            let (from, to) = (start + extent.start * value_size, start + extent.end * value_size);
            for stripe in from / stripe_size..to.div_ceil(stripe_size) {
                let len = to.min((stripe + 1) * stripe_size) - from.max(stripe * stripe_size);
                let spans = &mut rounds[schedule.round_of(stripe) as usize];
                match spans.last_mut() {
                    Some((last, span)) if *last == stripe => span.end += len,
                    _ => spans.push((stripe, done..done + len)),
                }
                done += len;
            }
        }
        Self { part, start, value_size, rounds, stripe_size }
    }

    fn pieces(&self, round: usize) -> Vec<Piece> {
        let in_stripe = |(stripe, span): &(u64, Range<u64>)| {
            let (low, high) = (stripe * self.stripe_size, (stripe + 1) * self.stripe_size);
            let values =
                self.part.part(span.start / self.value_size..span.end.div_ceil(self.value_size));
            values.extents().map(move |run| {
                [run.start, run.end].map(|at| (self.start + at * self.value_size).clamp(low, high))
            })
        };
        self.rounds[round].iter().flat_map(in_stripe).collect()
    }

    fn spans(&self, round: usize) -> impl Iterator<Item = Range<usize>> {
        self.rounds[round].iter().map(|(_, span)| span.start as usize..span.end as usize)
    }
}

type Act = fn(&Disk, &[Piece], &mut [u8]) -> Result<()>;

/// Runs `act` on about equal runs of the pieces, each in a thread.
fn on_threads(
    disk: &Disk,
    pieces: &[Piece],
    mut bytes: &mut [u8],
    threads: usize,
    act: Act,
) -> Result<()> {
    if threads == 1 {
        return act(disk, pieces, bytes);
    }
    std::thread::scope(|scope| {
        let start = |run| {
            let len = <[Piece]>::iter(run).map(|[from, to]| (to - from) as usize).sum();
            let own = bytes.split_off_mut(..len).unwrap_or_default();
            std::thread::Builder::new().spawn_scoped(scope, move || act(disk, run, own))
        };
        let workers: Vec<_> = pieces.chunks(pieces.len().div_ceil(threads)).map(start).collect();
        let outcome = |worker: std::io::Result<std::thread::ScopedJoinHandle<'_, _>>| {
            worker.ok()?.join().ok()
        };
        workers.into_iter().try_for_each(|worker| {
            outcome(worker).unwrap_or_else(|| Err(error!(Io, "lost a worker thread")))
        })
    })
}

type Work = Result<Option<Background<Vec<u8>>>>;

fn wait(work: Work) -> Result<Vec<u8>> {
    work?.map_or(Ok(Vec::new()), Background::wait)
}

impl Core {
    /// For each array of a call, how it is aggregated. Every rank gets the same answers. Collective.
    pub(super) fn schedules(
        &self,
        parts: &[(NodeId, &Selection)],
        writing: bool,
    ) -> Vec<Result<Schedule, Reason>> {
        let (mut most, mut sums) = (Vec::<[i64; 4]>::new(), Vec::<[u64; 2]>::new());
        for &(node, selection) in parts {
            let (size, bounds) = (self.stored_type(node).size() as u64, selection.bounds());
            let (bytes, pieces) = (selection.len() * size, selection.extents().count() as u64);
            let [start, end] = if bytes == 0 {
                [i64::MAX, 0]
            } else {
                [bounds.start, bounds.end].map(|at| (at * size) as i64)
            };
            most.push([-start, end, bytes as i64, pieces as i64]);
            sums.push([bytes, pieces]);
        }
        self.team.max(most.as_flattened_mut());
        self.team.sum(sums.as_flattened_mut());
        let stripes = stripes(&self.options, self.team.host_count(), self.team.most_ranks_a_host());
        let schedule = |(
            (&(node, _), [negated_start, end, most_bytes, most_pieces]),
            [bytes, pieces],
        ): ((&(NodeId, _), [i64; 4]), [u64; 2])| {
            let load = Load {
                bytes,
                pieces,
                span: (end + negated_start).max(0) as u64,
                most_bytes: most_bytes as u64,
                most_pieces: most_pieces as u64,
            };
            let chosen = self
                .start_of(node)
                .ok_or(Reason::NotPlain)
                .and_then(|_| choose(&self.options, stripes, &load, writing));
            self.note_method(node, chosen.map_or_else(Method::Independent, |_| Method::Aggregated));
            chosen
        };
        parts.iter().zip(most).zip(sums).map(schedule).collect()
    }

    /// Whether a call on this file may be aggregated. It is the same on all ranks, and costs no message.
    pub(super) fn may_aggregate(&self, writing: bool) -> bool {
        let remote = self.options.file_system.kind != FileSystemKind::Local;
        let wanted = match self.options.aggregation {
            Aggregation::Auto => remote || writing,
            chosen => chosen == Aggregation::On,
        };
        wanted && self.team.size() > 1
    }

    /// Whether these arrays are too small, on this file system, to be worth the ranks' comparing shares.
    #[cfg(feature = "write")]
    pub(super) fn are_trifles(&self, mut nodes: impl Iterator<Item = NodeId>) -> bool {
        let local = self.options.file_system.kind == FileSystemKind::Local
            && self.options.aggregation == Aggregation::Auto;
        local
            && nodes.all(|node| {
                crate::plan::volume(self.store.tree().shape(node)).is_ok_and(|len| len < 8 << 10)
            })
    }

    /// Whether this rank does the numbered one of some jobs that read the file. Aggregators do, if there are any.
    pub(super) fn takes_job(&self, job: usize) -> bool {
        if !self.may_aggregate(false) {
            return job % self.team.size() == self.team.rank();
        }
        let owner = stripes(&self.options, self.team.host_count(), 1).owner(job as u64);
        self.team.between_hosts().is_some_and(|leaders| leaders.rank() as u64 == owner)
    }

    fn start_of(&self, node: NodeId) -> Option<u64> {
        if let Place::Contiguous(start) = self.store.tree().data(node).place {
            Some(start)
        } else {
            None
        }
    }

    /// Only a rank that has pieces opens the file.
    fn start_work(&self, node: NodeId, pieces: &Pieces, mut bytes: Vec<u8>, act: Act) -> Work {
        if pieces.list.is_empty() {
            return Ok(None);
        }
        self.store.watch.at_node(&self.store.tree().path(node));
        let number = self.store.tree().file_number(node);
        let (disk, pieces): (Arc<Disk>, _) =
            (self.store.file(number)?.disk.clone(), pieces.list.clone());
        let threads = self
            .options
            .aggregators
            .map_or(1, |count| count.div_ceil(self.team.host_count()))
            .min(MOST_THREADS) as usize;
        Background::start(move || {
            on_threads(&disk, &pieces, &mut bytes, threads, act).map(|()| bytes)
        })
        .map(Some)
    }

    /// Collective.
    pub(super) fn read_aggregated(
        &self,
        schedule: &Schedule,
        node: NodeId,
        selection: &Selection,
        sink: &mut dyn Sink,
        mut tally: Option<&mut Tally>,
    ) -> Result<()> {
        let (stored, mut staging) =
            ((self.stored_type(node), self.store.tree().data(node).swapped), Staging::default());
        let longest = schedule.most_bytes / stored.0.size() as u64;
        self.in_rounds(node, selection, longest, schedule.batch, |span, transferred| {
            let part = selection.part(span.clone());
            staging.fill(sink, span, stored, |bytes| {
                *transferred = true;
                // A failure is agreed on here, before any rank can take what it got for damage.
                self.team.settle(
                    self.fetch(schedule, node, &part, bytes)
                        .map_err(|error| self.store.locate(node, error)),
                )?;
                tally.as_mut().map_or(Ok(()), |tally| {
                    part.byte_extents(stored.0.size()).map(|extents| tally.add_all(extents, bytes))
                })
            })
        })
    }

    fn fetch(
        &self,
        schedule: &Schedule,
        node: NodeId,
        part: &Selection,
        bytes: &mut [u8],
    ) -> Result<()> {
        let batch = Batch::new(
            schedule,
            part,
            self.start_of(node).unwrap_or(0),
            self.stored_type(node).size(),
        );
        let read: Act = |disk, pieces, bytes| {
            sieve(pieces.iter().map(|&[from, to]| from..to), bytes, |at, part| disk.read(at, part))
        };
        let begin = |round: usize| {
            let relay = Relay::new(&self.team, schedule, batch.pieces(round));
            (self.start_work(node, &relay.gathered, vec![0; relay.gathered.bytes()], read), relay)
        };
        let (mut next, mut outcome) = (Some(begin(0)), Ok(()));
        for round in 0..batch.rounds.len() {
            let following = (round + 1 < batch.rounds.len()).then(|| begin(round + 1));
            let Some((work, relay)) = std::mem::replace(&mut next, following) else { break };
            let gathered = wait(work).unwrap_or_else(|error| {
                outcome = std::mem::replace(&mut outcome, Ok(())).and(Err(error));
                vec![0; relay.gathered.bytes()]
            });
            let own = relay.backward(gathered);
            let mut rest = &own[..];
            batch.spans(round).for_each(|span| {
                bytes[span.clone()]
                    .copy_from_slice(rest.split_off(..span.len()).unwrap_or_default())
            });
        }
        outcome
    }

    /// Collective.
    #[cfg(feature = "write")]
    pub(super) fn write_aggregated(
        &self,
        schedule: &Schedule,
        write: super::Write<'_>,
    ) -> Result<()> {
        let super::Write { node, selection, source } = write;
        let (stored, start, mut staging) =
            (self.stored_type(node), self.start_of(node).unwrap_or(0), Staging::default());
        let store: Act = |disk, pieces, mut bytes| {
            pieces.iter().try_for_each(|&[from, to]| {
                disk.write(from, bytes.split_off_mut(..(to - from) as usize).unwrap_or_default())
            })
        };
        let mut work: Work = Ok(None);
        let sent = self.in_rounds(
            node,
            &selection,
            schedule.most_bytes / stored.size() as u64,
            schedule.batch,
            |span, transferred| {
                let part = selection.part(span.clone());
                let (bytes, batch) = (
                    staging.drain(source, span, stored)?,
                    Batch::new(schedule, &part, start, stored.size()),
                );
                *transferred = true;
                for round in 0..batch.rounds.len() {
                    let relay = Relay::new(&self.team, schedule, batch.pieces(round));
                    let gathered = relay.forward(
                        batch.spans(round).map(|span| &bytes[span]).collect::<Vec<_>>().concat(),
                    );
                    work = wait(std::mem::replace(&mut work, Ok(None)))
                        .and_then(|_| self.start_work(node, &relay.gathered, gathered, store));
                }
                self.tally(node, &part, bytes)
            },
        );
        wait(work).map_err(|lost| self.store.locate(node, error!(Io, "{}", lost.cause()))).and(sent)
    }
}
