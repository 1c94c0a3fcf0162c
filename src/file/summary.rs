//! The report of a file's transfers, as a value, as text and as JSON.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::error::printable;
use crate::options::Backend;

/// The text lists this many arrays, the slowest first.
const MOST_SHOWN: usize = 20;

/// What all ranks have done with one file. `Display` gives what `report=on` prints.
///
/// ```no_run
/// let file = parcgns::Reader::open_serial("wing.cgns")?;
/// file.zone("Base/Wing")?.coordinates()?.read::<f64>(parcgns::Share::All)?;
/// for array in file.report()?.arrays {
///     println!("{}: {:.0} MB/s", array.path, array.bytes_per_second / 1e6);
/// }
/// # Ok::<(), parcgns::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The file, as it was named.
    pub file: String,
    /// The backend in use; never [`Backend::Auto`].
    pub backend: Backend,
    /// The number of ranks.
    pub ranks: usize,
    /// The number of hosts.
    pub hosts: usize,
    /// `Lustre`, `GPFS`, `BeeGFS`, `PanFS`, `NFS`, `MooseFS`, `GlusterFS`, `FUSE`, `unknown` or
    /// `local`. One rank alone looks only for NFS and FUSE, and calls the others `local`.
    pub file_system: String,
    /// The stripe size that was set or found.
    pub stripe_size: Option<u64>,
    /// The stripe count that was set or found.
    pub stripe_count: Option<u64>,
    /// The number of aggregators that was set or chosen.
    pub aggregators: Option<u64>,
    /// The hints that MPI-IO says are in force, once it has opened the file.
    pub hints: BTreeMap<String, String>,
    /// Transfers through libhdf5 that it says were collective.
    pub collective_transfers: u64,
    /// Transfers that were asked to be collective, but were made independently.
    pub independent_fallbacks: u64,
    /// How often the ranks have opened a file for direct I/O.
    pub opens: u64,
    /// Whether an existing file is changed in place. It is false for a new file, and when reading.
    pub in_place: bool,
    /// Why a file that is modified is copied whole, if it is.
    pub why_copied: Option<String>,
    /// Whether the last commit also rewrote the file, to reclaim its dead space.
    pub compacted: bool,
    /// Whether threads write the values in the background. The times are those that the ranks waited.
    pub background: bool,
    /// Of all calls on the file, from opening to syncing.
    #[serde(flatten)]
    pub times: Times,
    /// In the order of the tree. One that was both written and read comes twice.
    pub arrays: Vec<ArrayReport>,
    /// What is likely to make it faster.
    pub advice: Vec<String>,
}

/// What the report says of a writer's last commit, or of its first one before that.
#[derive(Clone, Default)]
pub(super) struct CommitFacts {
    pub in_place: bool,
    pub why_copied: Option<String>,
    pub compacted: bool,
    pub background: bool,
}

impl CommitFacts {
    pub fn modifies(&self) -> bool {
        self.in_place || self.why_copied.is_some()
    }
}

/// The transfers of one array. Arrays that move in one call share its time by their sizes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ArrayReport {
    /// The array's node.
    pub path: String,
    /// Whether it was written, and not read.
    pub written: bool,
    /// Of all ranks.
    pub bytes: u64,
    /// Over the longest time of any rank.
    pub bytes_per_second: f64,
    /// The system calls of direct I/O, of all ranks. Those that MPI-IO makes are not seen.
    pub requests: u64,
    /// Whether libhdf5 says that every transfer was collective.
    pub collective: bool,
    /// Whether aggregators did the direct I/O.
    pub aggregated: bool,
    /// If it was neither, why not.
    pub why_independent: Option<String>,
    /// Where the time went.
    #[serde(flatten)]
    pub times: Times,
}

/// Where time went. The three parts are means over the ranks.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Times {
    /// The longest of any rank.
    pub seconds: f64,
    /// Waiting for other ranks to agree.
    pub waiting_seconds: f64,
    /// Exchanging values with other ranks.
    pub exchanging_seconds: f64,
    /// In system calls and in libhdf5, which includes MPI-IO's own exchanges.
    pub io_seconds: f64,
    /// The rank that the others waited for: it spent the most time on anything else.
    pub slowest_rank: usize,
    /// That rank's host.
    pub slowest_host: String,
}

impl Report {
    /// One line of JSON, with the names of these fields. Those of `times` stand beside the others.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a report is plain data")
    }

    pub(super) fn bytes(&self) -> u64 {
        self.arrays.iter().map(|array| array.bytes).sum()
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn in_units(bytes: f64) -> String {
    let thousands = (bytes.max(1.0).log10() / 3.0).min(4.0) as usize;
    format!(
        "{:.1} {}B",
        bytes / 1000f64.powi(thousands as i32),
        ["", "k", "M", "G", "T"][thousands]
    )
}

impl fmt::Display for Times {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            seconds,
            waiting_seconds,
            exchanging_seconds,
            io_seconds,
            slowest_rank,
            slowest_host,
        } = self;
        write!(
            out,
            "{seconds:.3} s (waiting {waiting_seconds:.3}, exchanging {exchanging_seconds:.3}, I/O {io_seconds:.3}); slowest rank {slowest_rank} on {slowest_host}"
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |text: String| writeln!(out, "{}", printable(&text));
        let Self { file, backend, ranks, hosts, file_system, times, .. } = self;
        line(format!(
            "parcgns: report on {file}: {} on {}, file system {file_system}, backend={backend}",
            counted(*ranks as u64, "rank"),
            counted(*hosts as u64, "host")
        ))?;
        line(format!("  {} in {times}", in_units(self.bytes() as f64)))?;
        if let Some(reason) = &self.why_copied {
            line(format!("  modified on a copy, since {reason}"))?;
        } else if self.in_place {
            line(format!(
                "  modified in place{}",
                if self.compacted { ", and then compacted" } else { "" }
            ))?;
        }
        if self.background {
            line("  written in the background; the times are those that the ranks waited".into())?;
        }
        let settings = [
            ("stripe_size", self.stripe_size),
            ("stripe_count", self.stripe_count),
            ("aggregators", self.aggregators),
        ];
        let settings =
            settings.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?)));
        let hints = self.hints.iter().map(|(name, value)| format!("{name}={value}"));
        for (title, list) in [
            ("stripes and aggregators", settings.collect::<Vec<_>>()),
            ("hints in force", hints.collect()),
        ] {
            line(format!(
                "  {title}: {}",
                if list.is_empty() { "none".to_owned() } else { list.join(", ") }
            ))?;
        }
        let mut arrays: Vec<&ArrayReport> = self.arrays.iter().collect();
        arrays.sort_by(|a, b| b.times.seconds.total_cmp(&a.times.seconds));
        for array in arrays.iter().take(MOST_SHOWN) {
            let verb = if array.written { "wrote" } else { "read" };
            let size = in_units(array.bytes as f64);
            let rate = in_units(array.bytes_per_second);
            let method = match &array.why_independent {
                Some(reason) => format!("rank by rank, since {reason}"),
                None => if array.collective { "collective" } else { "aggregated" }.to_owned(),
            };
            line(format!(
                "  {verb} {}: {size} at {rate}/s, {}, {method}",
                array.path,
                counted(array.requests, "direct request")
            ))?;
            line(format!("    {}", array.times))?;
        }
        if arrays.len() > MOST_SHOWN {
            line(format!(
                "  and {} faster arrays, which report=FILE.json lists",
                arrays.len() - MOST_SHOWN
            ))?;
        }
        self.advice.iter().try_for_each(|advice| line(format!("  advice: {advice}")))
    }
}
