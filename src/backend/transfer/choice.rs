//! Chooses how an array's bytes move: each rank's own in place, or through aggregators.

use crate::backend::{Context, Direction, Method, Reason};
use crate::options::{Aggregation, BUFFER, FileSystemKind, Options};
use crate::plan::{LARGEST_ROUND, Load, Schedule, Selection, Stripes};
use crate::storage::BLOCK;
use crate::tree::NodeId;
use crate::values::checksum::{HASHED_PIECE, LEAST_CHECKED};

const DEFAULT_STRIPE: u64 = 1 << 20;
/// On a local disk, gathering costs more than it saves unless the pieces are shorter than this.
const SHORT_PIECE: u64 = 1 << 10;

pub(crate) fn stripes(options: &Options, hosts: u64, most_ranks_per_host: u64) -> Stripes {
    let mut size = options.stripe_size.unwrap_or(DEFAULT_STRIPE);
    if hosts > 1 && !options.file_system.kind.is_coherent() {
        size = size.next_multiple_of(BLOCK);
    }
    Stripes {
        size,
        hosts,
        most_ranks_per_host,
        aggregators: options.aggregators.unwrap_or(hosts).min(hosts),
        buffer: options.buffer_size.unwrap_or(BUFFER),
    }
}

pub(super) fn stripes_of(context: &Context) -> Stripes {
    stripes(&context.options, context.team.host_count(), context.team.most_ranks_per_host())
}

/// The size of the parts of the file that two hosts must not write in one step, if there are any.
///
/// Without coherence, a shared page loses bytes. A shared stripe only costs locks.
pub(crate) fn exclusive_unit(options: &Options, stripes: Stripes) -> Option<u64> {
    let kind = options.file_system.kind;
    if stripes.hosts == 1 {
        None
    } else if kind.is_parallel() && options.aggregation != Aggregation::Off {
        Some(stripes.size)
    } else if !kind.is_coherent() {
        Some(BLOCK)
    } else {
        None
    }
}

/// The most bytes that a rank has in units which it does not fill, and so must send away.
fn most_ragged_bytes(load: &Load, unit: Option<u64>) -> u64 {
    unit.map_or(0, |unit| load.most_bytes.min(load.most_pieces.saturating_mul(2 * unit)))
}

/// The schedule by which a load is aggregated, or why it is not.
pub(crate) fn choose(
    options: &Options,
    stripes: Stripes,
    load: &Load,
    direction: Direction,
) -> Result<Schedule, Reason> {
    let writing = direction == Direction::Write;
    let unit = if writing { exclusive_unit(options, stripes) } else { None };
    if most_ragged_bytes(load, unit) > 2 * stripes.buffer.max(stripes.size) {
        return Ok(stripes.schedule(load));
    }
    let mean_piece = load.bytes / load.pieces.max(1);
    let is_shared = load.most_bytes < load.bytes;
    let wanted = match (options.aggregation, unit) {
        (Aggregation::On, _) => true,
        (Aggregation::Off, _) => false,
        _ if options.file_system.kind.is_parallel() => is_shared && mean_piece < stripes.size,
        (_, Some(unit)) => is_shared && mean_piece < 2 * unit,
        (_, None) => writing && mean_piece < SHORT_PIECE && load.most_pieces > 1,
    };
    if !wanted {
        Err(Reason::NotGathered)
    } else if load.bytes / 2 > load.span {
        Err(Reason::Overlapping)
    } else {
        Ok(stripes.schedule(load))
    }
}

/// Whether a rank's share is in pieces so short that even a local disk may gain by aggregation.
pub(super) fn is_fragmented(selection: &Selection, value_size: usize) -> bool {
    const LEAST_VALUES: u64 = 8 << 10;
    if selection.shape().iter().product::<u64>() < LEAST_VALUES {
        return false;
    }
    let pieces = selection.extents().count() as u64;
    pieces > 1 && selection.len() * value_size as u64 / pieces < SHORT_PIECE
}

/// How one array of a call moves. It is the same on all ranks.
pub(super) struct Plan {
    /// Nothing if each rank moves its own bytes.
    pub schedule: Option<Schedule>,
    pub most_ragged_bytes: u64,
}

/// Compares the ranks' shares of each array. Collective.
pub(super) fn plans(
    context: &Context,
    parts: &[(NodeId, &Selection)],
    direction: Direction,
) -> Vec<Plan> {
    let stripes = stripes_of(context);
    let unit = exclusive_unit(&context.options, stripes);
    let plan = |(&(node, _), load): (&(NodeId, &Selection), Load)| {
        let chosen = match context.start_of(node) {
            Some(_) => choose(&context.options, stripes, &load, direction),
            None => Err(Reason::NotPlain),
        };
        let method = chosen.map_or_else(Method::Independent, |_| Method::Aggregated);
        context.statistics.note_method(node, method);
        let most_ragged_bytes = if chosen.is_ok() { 0 } else { most_ragged_bytes(&load, unit) };
        Plan { schedule: chosen.ok(), most_ragged_bytes }
    };
    parts.iter().zip(loads(context, parts)).map(plan).collect()
}

fn loads(context: &Context, parts: &[(NodeId, &Selection)]) -> Vec<Load> {
    let mut maxima = Vec::<[i64; 4]>::new();
    let mut sums = Vec::<[u64; 2]>::new();
    for &(node, selection) in parts {
        let value_size = context.stored_type(node).size() as u64;
        let bytes = selection.len() * value_size;
        let pieces = selection.extents().count() as u64;
        let bounds = selection.bounds();
        let [start, end] = match bytes {
            0 => [i64::MAX, 0],
            _ => [bounds.start, bounds.end].map(|position| (position * value_size) as i64),
        };
        maxima.push([-start, end, bytes as i64, pieces as i64]);
        sums.push([bytes, pieces]);
    }
    context.team.max(maxima.as_flattened_mut());
    context.team.sum(sums.as_flattened_mut());
    let load =
        |([negated_start, end, most_bytes, most_pieces], [bytes, pieces]): ([i64; 4], [u64; 2])| {
            Load {
                bytes,
                pieces,
                span: (end + negated_start).max(0) as u64,
                most_bytes: most_bytes as u64,
                most_pieces: most_pieces as u64,
            }
        };
    maxima.into_iter().zip(sums).map(load).collect()
}

/// Whether a read of this file may be aggregated. It is the same on all ranks, and costs no message.
pub(super) fn may_aggregate_reads(context: &Context) -> bool {
    let wanted = match context.options.aggregation {
        Aggregation::Auto => context.options.file_system.kind.is_parallel(),
        chosen => chosen == Aggregation::On,
    };
    wanted && context.team.size() > 1
}

/// Whether this rank does the numbered one of some jobs that read the file. Aggregators do, if there are any.
pub(super) fn is_assigned_job(context: &Context, job: usize) -> bool {
    let team = &context.team;
    if !may_aggregate_reads(context) {
        return job % team.size() == team.rank();
    }
    let owner = stripes_of(context).owner(job as u64);
    team.between_hosts().is_some_and(|leaders| leaders.rank() as u64 == owner)
}

/// The bytes that a rank writes at a time to an array of this size, unless it converts them.
pub(crate) fn round_in_place(options: &Options, array_size: u64) -> u64 {
    const ON_A_NETWORK: u64 = 4 << 20;
    const LONGEST: u64 = 16 << 20;
    if !options.checksums || array_size < LEAST_CHECKED {
        return LARGEST_ROUND;
    }
    // Short rounds are hashed while they are in the processor's cache.
    let least = match options.file_system.kind {
        FileSystemKind::Local => HASHED_PIECE as u64,
        kind if kind.is_parallel() => HASHED_PIECE as u64,
        _ => ON_A_NETWORK,
    };
    options.stripe_size.unwrap_or(0).clamp(least, LONGEST)
}
