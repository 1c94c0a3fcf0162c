//! `parcgns plan`.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;

use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;

use super::output::{OutputFormat, Printer, counted};
use crate::comm::Team;
use crate::error::{Result, ensure, warn};
use crate::file::Forecast;
use crate::options::{
    Aggregation, Component, Compression, FileSystemKind, Options, size, stripe_count,
};
use crate::plan::{Load, Schedule, volume};
use crate::read::Reader;
use crate::storage::{ProbedPlace, probe};
use crate::tree::{NodeId, Tree};

const MOST_SHOWN: usize = 12;
/// A file that claims this many bytes is damaged, and would overflow the arithmetic.
const ABSURD_BYTES: u64 = 1 << 62;
/// A host's leader receives, joins and packs the bytes of a round, while it writes the last round.
const COPIES_OF_A_ROUND: u64 = 3;
/// A rank that writes in place holds the ragged ends of its share, and those that others send it.
const SHARED_UNITS_A_RANK: u64 = 4;
/// What a folder on Lustre has unless someone has set another layout.
const PLAIN_LUSTRE_LAYOUT: Component =
    Component { start: 0, end: u64::MAX, stripe_size: 1 << 20, stripe_count: Some(1) };

/// Says how a file like this one would be written on many ranks, without starting them.
///
/// Arrays are taken to be shared evenly. The stripes are those that a new file in the same folder
/// would get, and PARCGNS_OPTIONS counts as it would in the job.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns plan wing.cgns --ranks 120000 --per-host 12
  parcgns plan wing.cgns --ranks 18432 --per-host 12 --file-system lustre --stripe-count 64")]
pub(super) struct Arguments {
    /// A CGNS file, HDF5 or ADF
    file: PathBuf,
    /// The number of ranks
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..1 << 31))]
    ranks: u64,
    /// The ranks on each host
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u64).range(1..1 << 31))]
    per_host: u64,
    /// The stripe size, such as 16MiB
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| size("the stripe size", text))]
    stripe_size: Option<u64>,
    /// The number of storage targets, or all
    #[arg(long, value_name = "COUNT", value_parser = |text: &str| stripe_count("the stripe count", text))]
    stripe_count: Option<u64>,
    /// The file system [default: lustre with a stripe setting, or else the file's own]
    #[arg(long, value_enum, ignore_case = true)]
    file_system: Option<FileSystemKind>,
    /// Text for a person, or one JSON object
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: OutputFormat,
}

#[derive(Serialize)]
struct Plan {
    ranks: u64,
    hosts: u64,
    file_system: &'static str,
    bytes: u64,
    stripe_size: u64,
    stripe_count: Option<u64>,
    aggregators: u64,
    buffer_size: u64,
    /// What PARCGNS_OPTIONS would have to be for these choices anywhere.
    options: String,
    hints: BTreeMap<String, String>,
    tree_bytes: u64,
    /// The tree, a share of every array, and the ragged ends of one.
    memory_per_rank: u64,
    /// What a host's leader needs on top of that.
    memory_per_aggregator: u64,
    /// The largest first.
    arrays: Vec<ArrayPlan>,
}

#[derive(Serialize)]
struct ArrayPlan {
    path: String,
    bytes: u64,
    share_bytes: u64,
    aggregated: bool,
    writers: u64,
    request_bytes: u64,
    requests: u64,
    rounds: u64,
    /// How often a byte crosses the network between hosts.
    steps: usize,
    #[serde(skip)]
    leader_memory: u64,
}

/// An array that is too large to travel in the tree.
struct StoredArray {
    node: NodeId,
    len: u64,
    value_size: u64,
}

impl StoredArray {
    fn bytes(&self) -> u64 {
        self.len.saturating_mul(self.value_size)
    }
}

fn plan_array(path: String, array: &StoredArray, ranks: u64, forecast: &Forecast<'_>) -> ArrayPlan {
    let stripes = forecast.stripes;
    let bytes = array.bytes();
    let share_bytes = array.len.div_ceil(ranks).saturating_mul(array.value_size);
    let busy = ranks.min(array.len);
    let load = Load { bytes, pieces: busy, span: bytes, most_bytes: share_bytes, most_pieces: 1 };
    let schedule = if ranks > 1 { forecast.schedule(&load) } else { None };
    match schedule {
        Some(schedule) => ArrayPlan {
            path,
            bytes,
            share_bytes,
            aggregated: true,
            writers: stripes.busy(&load),
            request_bytes: stripes.size.min(bytes),
            requests: bytes.div_ceil(stripes.size),
            rounds: schedule.rounds * share_bytes.div_ceil(schedule.batch),
            steps: schedule.steps().count(),
            leader_memory: leader_memory(&schedule, &load),
        },
        None => {
            let request_bytes = share_bytes.min(forecast.round_in_place(bytes));
            let rounds = share_bytes.div_ceil(request_bytes);
            let shared_units =
                forecast.shared_unit().map_or(0, |unit| busy.min(bytes.div_ceil(unit)));
            ArrayPlan {
                path,
                bytes,
                share_bytes,
                aggregated: false,
                writers: busy,
                request_bytes,
                requests: busy * rounds + shared_units,
                rounds,
                steps: 0,
                leader_memory: 0,
            }
        }
    }
}

/// What a host's leader holds in its fullest round.
fn leader_memory(schedule: &Schedule, load: &Load) -> u64 {
    let stripes = schedule.stripes;
    let buffer = stripes.buffer.max(stripes.size).min(load.bytes);
    // A hash deals a host's stripes to the rounds, so one round may get several more than the mean.
    let surplus = stripes.size * u64::from(schedule.rounds.next_power_of_two().ilog2());
    let of_host = load.most_bytes.saturating_mul(stripes.most_ranks_per_host);
    buffer + COPIES_OF_A_ROUND * of_host.clamp(buffer, buffer + surplus)
}

fn stored_arrays(tree: &Tree) -> impl Iterator<Item = StoredArray> {
    let array = |node: NodeId| {
        let len = volume(tree.shape(node)).ok()?;
        Some(StoredArray { node, len, value_size: tree.data_type(node)?.size() as u64 })
    };
    (0..tree.len() as NodeId)
        .filter_map(array)
        .filter(|array| array.bytes() > crate::tree::LARGEST_INLINE)
}

/// The options that a job would end up with, for a file of this many bytes.
fn options_of_job(
    arguments: &Arguments,
    mut options: Options,
    bytes: u64,
    hosts: u64,
) -> Result<Options> {
    options.file_system = probe(&arguments.file, ProbedPlace::Folder);
    let gives_stripes = arguments.stripe_size.is_some() || arguments.stripe_count.is_some();
    if let Some(kind) = arguments.file_system {
        options.file_system.kind = kind;
    } else if gives_stripes && !options.file_system.kind.is_parallel() {
        options.file_system.kind = FileSystemKind::Lustre;
    }
    options.stripe_size = arguments.stripe_size.or(options.stripe_size);
    options.stripe_count = arguments.stripe_count.or(options.stripe_count);
    options.expected_size.get_or_insert(bytes);
    options.validate()?;
    if options.file_system.kind == FileSystemKind::Lustre {
        if options.file_system.layout.is_empty() {
            options.file_system.layout.push(PLAIN_LUSTRE_LAYOUT);
        }
        options = options.for_lustre();
    }
    Ok(options.striped(hosts).tuned(hosts))
}

/// The choices of the tuning, as a value for PARCGNS_OPTIONS.
fn settings_text(options: &Options) -> String {
    let chosen = [
        ("stripe_size", options.stripe_size),
        ("stripe_count", options.stripe_count),
        ("aggregators", options.aggregators),
        ("buffer_size", options.buffer_size),
    ];
    let mut settings: Vec<String> =
        chosen.iter().filter_map(|(name, value)| Some(format!("{name}={}", (*value)?))).collect();
    match options.aggregation {
        Aggregation::Auto => {}
        Aggregation::On => settings.push("aggregation=on".into()),
        Aggregation::Off => settings.push("aggregation=off".into()),
    }
    settings.join(",")
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let file = Reader::open(team, &arguments.file)?;
    let options = Options::default().overridden_by_environment()?;
    if options.compression != Compression::None && team.is_root() {
        warn(
            "the plan is for arrays that are not compressed; compressed ones are never aggregated",
        );
    }
    let plan = plan(&file.open_file.tree(), arguments, options)?;
    match arguments.format {
        OutputFormat::Json => out.json(&plan),
        OutputFormat::Text => print(&plan, out),
    }
    file.close()
}

/// It is arithmetic on each array, so its time does not depend on the number of ranks.
fn plan(tree: &Tree, arguments: &Arguments, options: Options) -> Result<Plan> {
    let ranks = arguments.ranks;
    let per_host = arguments.per_host.min(ranks);
    let hosts = ranks.div_ceil(per_host);
    let bytes = stored_arrays(tree).map(|array| array.bytes()).fold(0, u64::saturating_add);
    ensure!(
        bytes < ABSURD_BYTES,
        Limit,
        "{} claims to hold {bytes} bytes",
        arguments.file.display()
    );
    let options = options_of_job(arguments, options, bytes, hosts)?;
    let forecast = Forecast::new(&options, hosts, per_host);
    let stripes = forecast.stripes;

    let mut arrays: Vec<ArrayPlan> = stored_arrays(tree)
        .map(|array| plan_array(tree.path(array.node), &array, ranks, &forecast))
        .collect();
    arrays.sort_by_key(|array| std::cmp::Reverse(array.bytes));
    let in_place = arrays.iter().filter(|array| !array.aggregated).map(|array| array.bytes).max();
    let shared_unit = forecast.shared_unit().unwrap_or(0).min(in_place.unwrap_or(0));
    Ok(Plan {
        ranks,
        hosts,
        file_system: options.file_system.kind.name(),
        bytes,
        stripe_size: stripes.size,
        stripe_count: options.stripe_count,
        aggregators: stripes.aggregators,
        buffer_size: stripes.buffer,
        options: settings_text(&options),
        hints: options.hints(hosts),
        tree_bytes: tree.bytes() as u64,
        memory_per_rank: tree.bytes() as u64
            + SHARED_UNITS_A_RANK * shared_unit
            + arrays.iter().map(|array| array.share_bytes).sum::<u64>(),
        memory_per_aggregator: arrays.iter().map(|array| array.leader_memory).max().unwrap_or(0),
        arrays,
    })
}

fn print(plan: &Plan, out: &mut Printer) {
    let ranks = counted(plan.ranks, "rank", "ranks");
    let hosts = counted(plan.hosts, "host", "hosts");
    out.line(format_args!(
        "{} on {ranks} of {hosts}; file system {}",
        HumanBytes(plan.bytes),
        plan.file_system
    ));
    let targets = plan
        .stripe_count
        .map_or(String::new(), |count| format!(" over {}", counted(count, "target", "targets")));
    out.line(format_args!("Stripes      {}{targets}", HumanBytes(plan.stripe_size)));
    out.line(format_args!(
        "Aggregators  {}, with buffers of {}",
        HumanCount(plan.aggregators),
        HumanBytes(plan.buffer_size)
    ));
    let [all, tree, more] =
        [plan.memory_per_rank, plan.tree_bytes, plan.memory_per_aggregator].map(HumanBytes);
    out.line(format_args!("Memory       {all} a rank, of which a writer's tree is {tree}; {more} more on one rank of each host"));
    out.line(format_args!("Settings     PARCGNS_OPTIONS=\"{}\"", plan.options));
    let hints: Vec<String> =
        plan.hints.iter().map(|(name, value)| format!("{name}={value}")).collect();
    out.line(format_args!(
        "Hints        {}",
        if hints.is_empty() { "none".into() } else { hints.join(" ") }
    ));
    out.line("");
    out.line("With backend=direct; under backend=hdf5, MPI-IO follows the hints in its own way:");
    out.line(format_args!(
        "{:>11} {:>11} {:>8} {:>11} {:>9} {:>6}  {:<10}  array",
        "size", "share", "writers", "request", "requests", "rounds", "method"
    ));
    for array in plan.arrays.iter().take(MOST_SHOWN) {
        let [bytes, share, request] = [array.bytes, array.share_bytes, array.request_bytes]
            .map(|bytes| HumanBytes(bytes).to_string());
        let ArrayPlan { writers, requests, rounds, path, .. } = array;
        let method = if array.aggregated { "aggregated" } else { "each rank" };
        out.line(format_args!("{bytes:>11} {share:>11} {writers:>8} {request:>11} {requests:>9} {rounds:>6}  {method:<10}  {path}"));
    }
    if plan.arrays.len() > MOST_SHOWN {
        out.line(format_args!(
            "and {}, which --format json lists",
            counted((plan.arrays.len() - MOST_SHOWN) as u64, "more array", "more arrays")
        ));
    }
}
