//! Direct transfers in which a few ranks do the I/O of all, in requests of whole stripes.
//!
//! While an aggregator's worker threads write or read one round, its own thread exchanges the next.

use std::ops::Range;
use std::sync::Arc;

use super::two_phase::{Extent, ExtentList, TwoPhaseExchange};
use crate::backend::{Context, Outgoing, Read};
use crate::background::Background;
use crate::error::{Result, error};
use crate::format::sieve;
use crate::plan::{Schedule, Selection};
use crate::storage::WrittenFile;
use crate::tree::NodeId;
use crate::values::checksum::PartialChecksums;
use crate::values::{Staging, StoredForm};

const MOST_THREADS: u64 = 16;

/// A rank's part of an array, cut where stripes end: the spans of its values that each round moves.
struct StripedShare<'b> {
    part: &'b Selection,
    /// Where the array starts in the file, and the size of a value.
    start: u64,
    value_size: u64,
    /// In bytes among this rank's own, since a stripe may end within a value.
    rounds: Vec<Vec<(u64, Range<u64>)>>,
    stripe_size: u64,
}

impl<'b> StripedShare<'b> {
    fn new(schedule: &Schedule, part: &'b Selection, start: u64, value_size: usize) -> Self {
        let value_size = value_size as u64;
        let stripe_size = schedule.stripes.size;
        let mut rounds = vec![Vec::<(u64, Range<u64>)>::new(); schedule.rounds as usize];
        let mut done = 0;
        for extent in part.extents() {
            let from = start + extent.start * value_size;
            let to = start + extent.end * value_size;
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

    fn extents(&self, round: usize) -> Vec<Extent> {
        let in_stripe = |(stripe, span): &(u64, Range<u64>)| {
            let low = stripe * self.stripe_size;
            let high = (stripe + 1) * self.stripe_size;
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

/// Runs `act` on about equal runs of the extents, each in a thread.
fn on_threads(
    extents: &[Extent],
    mut bytes: &mut [u8],
    threads: usize,
    act: &(impl Fn(&[Extent], &mut [u8]) -> Result<()> + Sync),
) -> Result<()> {
    if threads == 1 {
        return act(extents, bytes);
    }
    std::thread::scope(|scope| {
        let start = |run| {
            let len = <[Extent]>::iter(run).map(|[from, to]| (to - from) as usize).sum();
            let own;
            (own, bytes) = std::mem::take(&mut bytes).split_at_mut(len);
            std::thread::Builder::new().spawn_scoped(scope, move || act(run, own))
        };
        let workers: Vec<_> = extents.chunks(extents.len().div_ceil(threads)).map(start).collect();
        let outcome = |worker: std::io::Result<std::thread::ScopedJoinHandle<'_, _>>| {
            worker.ok()?.join().ok()
        };
        workers.into_iter().try_for_each(|worker| {
            outcome(worker).unwrap_or_else(|| Err(error!(Io, "lost a worker thread")))
        })
    })
}

type PendingIo = Result<Option<Background<Vec<u8>>>>;

fn wait(work: PendingIo) -> Result<Vec<u8>> {
    work?.map_or(Ok(Vec::new()), Background::wait)
}

/// Starts a thread that reads or writes an aggregator's extents of one round.
fn start_work(
    context: &Context,
    node: NodeId,
    extents: &ExtentList,
    mut bytes: Vec<u8>,
    act: impl Fn(&[Extent], &mut [u8]) -> Result<()> + Send + Sync + 'static,
) -> PendingIo {
    context.store.watch.at_node(&context.tree().path(node));
    let extents = extents.list.clone();
    let aggregators = context.options.aggregators.unwrap_or(1);
    let threads = aggregators.div_ceil(context.team.host_count()).min(MOST_THREADS) as usize;
    Background::start(move || on_threads(&extents, &mut bytes, threads, &act).map(|()| bytes))
        .map(Some)
}

/// Collective.
pub(super) fn read(
    context: &Context,
    schedule: &Schedule,
    Read { node, selection, sink }: Read<'_>,
    mut partial_checksums: Option<&mut PartialChecksums>,
) -> Result<()> {
    let stored = context.stored_type(node);
    let swapped = context.tree().data(node).swapped;
    let longest = schedule.most_bytes / stored.size() as u64;
    let mut staging = Staging::default();
    context.in_rounds(node, &selection, longest, schedule.batch, |span, transferred| {
        let part = selection.part(span.clone());
        staging.fill(sink, span, StoredForm { data_type: stored, swapped }, |bytes| {
            *transferred = true;
            let fetched = fetch(context, schedule, node, &part, bytes);
            // A failure is agreed on here, before any rank can take what it got for damage.
            context
                .team
                .agree_on_result(fetched.map_err(|error| context.store.locate(node, error)))?;
            if let Some(partial_checksums) = &mut partial_checksums {
                partial_checksums.add_all(part.byte_extents(stored.size())?, bytes);
            }
            Ok(())
        })
    })
}

fn fetch(
    context: &Context,
    schedule: &Schedule,
    node: NodeId,
    part: &Selection,
    bytes: &mut [u8],
) -> Result<()> {
    let start = context.start_of(node).unwrap_or(0);
    let batch = StripedShare::new(schedule, part, start, context.stored_type(node).size());
    let start_reading = |gathered: &ExtentList| {
        // Only a rank that has extents opens the file.
        if gathered.list.is_empty() {
            return Ok(None);
        }
        let number = context.tree().file_number(node);
        let file = context.store.file(number)?;
        start_work(context, node, gathered, vec![0; gathered.bytes()], move |extents, bytes| {
            let ranges = extents.iter().map(|&[from, to]| from..to);
            sieve(ranges, bytes, |at, part| file.read(at, part))
        })
    };
    let begin = |round: usize| {
        let exchange = TwoPhaseExchange::new(&context.team, schedule, batch.extents(round));
        (start_reading(&exchange.gathered), exchange)
    };
    let mut next = Some(begin(0));
    let mut failure = None;
    for round in 0..batch.rounds.len() {
        let following = (round + 1 < batch.rounds.len()).then(|| begin(round + 1));
        let Some((work, exchange)) = std::mem::replace(&mut next, following) else { break };
        let gathered = wait(work).unwrap_or_else(|error| {
            failure.get_or_insert(error);
            vec![0; exchange.gathered.bytes()]
        });
        let own = exchange.backward(gathered);
        let mut rest = &own[..];
        for span in batch.spans(round) {
            let run;
            (run, rest) = rest.split_at(span.len());
            bytes[span].copy_from_slice(run);
        }
    }
    failure.map_or(Ok(()), Err)
}

/// Collective, but the outcome is this rank's own.
pub(super) fn write(
    context: &Context,
    file: &Arc<WrittenFile>,
    schedule: &Schedule,
    write: &mut Outgoing<'_>,
) -> Result<()> {
    let node = write.node;
    let value_size = write.stored.size();
    let start = context.start_of(node).unwrap_or(0);
    let start_writing = |gathered: &ExtentList, bytes: Vec<u8>| {
        if gathered.list.is_empty() {
            return Ok(None);
        }
        let file = file.clone();
        start_work(context, node, gathered, bytes, move |extents, bytes| {
            let mut rest = &*bytes;
            extents.iter().try_for_each(|&[from, to]| {
                let run;
                (run, rest) = rest.split_at((to - from) as usize);
                file.write(from, run)
            })
        })
    };
    let selection = write.selection.clone();
    let longest = schedule.most_bytes / value_size as u64;
    let mut staging = Staging::default();
    let mut work: PendingIo = Ok(None);
    let sent = context.in_rounds(node, &selection, longest, schedule.batch, |span, transferred| {
        let staged = write.stage(span, &mut staging)?;
        let batch = StripedShare::new(schedule, &staged.part, start, value_size);
        *transferred = true;
        for round in 0..batch.rounds.len() {
            let exchange = TwoPhaseExchange::new(&context.team, schedule, batch.extents(round));
            let own: Vec<&[u8]> = batch.spans(round).map(|span| &staged.bytes[span]).collect();
            let gathered = exchange.forward(own.concat());
            let earlier = wait(std::mem::replace(&mut work, Ok(None)));
            work = earlier.and_then(|_| start_writing(&exchange.gathered, gathered));
        }
        Ok(())
    });
    wait(work).map_err(|error| context.store.locate(node, error)).and(sent)
}
