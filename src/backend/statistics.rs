//! Keeps account of each transfer, for the report.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::storage::{Usage, Watchdog};
use crate::tree::NodeId;

/// Why each rank moved its own bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Reason {
    NotGathered,
    OnItsOwn,
    NotPlain,
    Overlapping,
    Unverifiable,
    Refused,
    UnsuitedToMpiIo,
    Subfiled,
    Compressed,
    /// With the bits of `H5Pget_mpio_no_collective_cause`.
    Hdf5(u32),
}

/// If an array moved in several ways, the last of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Method {
    Collective,
    Aggregated,
    Independent(Reason),
}

impl Reason {
    pub fn text(self) -> String {
        const CAUSES: [&str; 7] = [
            "independent I/O was asked for",
            "a type is converted",
            "data is transformed",
            "HDF5_MPI_OPT_TYPES is off",
            "the dataspace is not simple",
            "the layout is not contiguous or chunked",
            "a filter is in use",
        ];
        match self {
            Self::NotGathered => "aggregation was off or would not pay",
            Self::OnItsOwn => "the call was independent, or on one rank",
            Self::NotPlain => "it is not stored as one plain run of bytes",
            Self::Overlapping => "the ranks' shares overlap",
            Self::Unverifiable => "its checksums would not show a failure that MPI-IO hides",
            Self::Refused => "libhdf5 could not open or read it",
            Self::UnsuitedToMpiIo => {
                "MPI-IO can hang on several hosts unless the file system is a parallel one"
            }
            Self::Subfiled => "the subfiling driver gathers the bytes itself",
            Self::Compressed => "each chunk is written by the rank that compresses it",
            Self::Hdf5(bits) => {
                let causes: Vec<&str> = (0..)
                    .zip(CAUSES)
                    .filter(|(bit, _)| bits >> bit & 1 == 1)
                    .map(|(_, cause)| cause)
                    .collect();
                if causes.is_empty() {
                    return "libhdf5 chose independent I/O".to_owned();
                }
                return format!("libhdf5 says that {}", causes.join(", and "));
            }
        }
        .to_owned()
    }
}

/// What one rank has spent on something, or several ranks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct TransferCost {
    pub bytes: u64,
    pub ranks: u64,
    /// Summed over the ranks.
    pub usage: Usage,
    /// The longest of any rank.
    pub seconds: f64,
    pub slowest: SlowestRank,
    pub method: Option<Method>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SlowestRank {
    /// The time that it did not spend waiting.
    pub seconds_at_work: f64,
    pub rank: usize,
    pub host: String,
}

impl TransferCost {
    pub fn absorb(&mut self, other: Self) {
        if other.slowest.seconds_at_work > self.slowest.seconds_at_work || self.ranks == 0 {
            self.slowest = other.slowest;
        }
        self.bytes += other.bytes;
        self.ranks += other.ranks;
        self.seconds = self.seconds.max(other.seconds);
        self.method = self.method.max(other.method);
        self.usage = self.usage.plus(&other.usage, 1.0);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Direction {
    Read,
    Write,
}

/// What this rank has done with one file.
#[derive(Default)]
pub(crate) struct Statistics {
    pub hints: Mutex<BTreeMap<String, String>>,
    pub collective_transfers: AtomicU64,
    pub independent_fallbacks: AtomicU64,
    pub arrays: Mutex<BTreeMap<(NodeId, Direction), TransferCost>>,
    /// How the arrays of the call that is under way have moved.
    pub methods: Mutex<BTreeMap<NodeId, Method>>,
    under_way: Mutex<UnderWay>,
}

/// The transfers that this rank's threads are making now.
#[derive(Default)]
struct UnderWay {
    count: usize,
    /// The file's usage when a transfer last ended, or when the first of these began.
    accounted: Usage,
}

impl Statistics {
    pub fn begin_transfer(&self, watch: &Watchdog) {
        let mut under_way = self.under_way.lock();
        if under_way.count == 0 {
            under_way.accounted = watch.usage();
        }
        under_way.count += 1;
    }

    /// Returns what the transfer has spent. What transfers spend side by side is counted once,
    /// for the one that ends first.
    pub fn end_transfer(&self, watch: &Watchdog) -> Usage {
        let mut under_way = self.under_way.lock();
        under_way.count -= 1;
        let now = watch.usage();
        now.plus(&std::mem::replace(&mut under_way.accounted, now), -1.0)
    }

    /// The first way that is noted for an array in a call stands, unless a later one is more telling.
    pub fn note_method(&self, node: NodeId, method: Method) {
        let mut methods = self.methods.lock();
        let known = methods.entry(node).or_insert(method);
        *known = if method == Method::Aggregated { method } else { method.max(*known) };
    }
}
