//! Keeps account of each transfer, and gathers the accounts of all ranks into a report.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Core;
use super::summary::{ArrayReport, Report, Times};
use crate::error::{Error, warn};
use crate::options::Reporting;
use crate::storage::Usage;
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
    Subfiled,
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
            Self::Subfiled => "the subfiling driver gathers the bytes itself",
            Self::Hdf5(bits) => {
                let causes: Vec<&str> = (0..)
                    .zip(CAUSES)
                    .filter(|(bit, _)| bits >> bit & 1 == 1)
                    .map(|(_, cause)| cause)
                    .collect();
                return format!("libhdf5 gives the cause {bits:#x}: {}", causes.join(", "));
            }
        }
        .to_owned()
    }
}

/// What one rank has spent on something, or several ranks.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Account {
    bytes: u64,
    ranks: u64,
    /// Summed over the ranks.
    usage: Usage,
    /// The longest of any rank.
    seconds: f64,
    /// The time that the slowest rank did not spend waiting, the rank, and its host.
    slowest: (f64, usize, String),
    method: Option<Method>,
}

impl Account {
    fn absorb(&mut self, other: Self) {
        (self.bytes, self.ranks) = (self.bytes + other.bytes, self.ranks + other.ranks);
        (self.seconds, self.method) =
            (self.seconds.max(other.seconds), self.method.max(other.method));
        self.usage = self.usage.plus(&other.usage, 1.0);
        if other.slowest.0 > self.slowest.0 || self.ranks == other.ranks {
            self.slowest = other.slowest;
        }
    }

    fn times(self) -> Times {
        let (Usage { waiting, exchanging, io, .. }, ranks) = (self.usage, self.ranks as f64);
        let (_, slowest_rank, slowest_host) = self.slowest;
        Times {
            seconds: self.seconds,
            waiting_seconds: waiting / ranks,
            exchanging_seconds: exchanging / ranks,
            io_seconds: io / ranks,
            slowest_rank,
            slowest_host,
        }
    }
}

/// What this rank has done with one file.
#[derive(Default)]
pub(super) struct Journal {
    pub hints: BTreeMap<String, String>,
    pub collective_transfers: u64,
    pub independent_fallbacks: u64,
    /// By array, and whether it was written.
    arrays: BTreeMap<(NodeId, bool), Account>,
    /// Those of the call that is under way.
    methods: BTreeMap<NodeId, Method>,
}

impl Core {
    /// The first way that is noted for an array in a call stands, unless a later one is more telling.
    pub(super) fn note_method(&self, node: NodeId, method: Method) {
        let known = &mut self.journal.borrow_mut().methods;
        known.insert(
            node,
            known.get(&node).map_or(method, |&known| {
                if method == Method::Aggregated { method } else { known.max(method) }
            }),
        );
    }

    /// Runs a call that moves so many values of each array. They share its time by their sizes.
    pub(super) fn accounted<T>(
        &self,
        independent: bool,
        writing: bool,
        parts: Vec<(NodeId, u64)>,
        call: impl FnOnce() -> T,
    ) -> T {
        let (start, before) = (Instant::now(), self.store.watch.usage());
        let outcome = call();
        let (seconds, spent) =
            (start.elapsed().as_secs_f64(), self.store.watch.usage().plus(&before, -1.0));
        let (mut journal, all) =
            (self.journal.borrow_mut(), parts.iter().map(|(_, len)| len + 1).sum::<u64>());
        let methods = std::mem::take(&mut journal.methods);
        let plainly = Method::Independent(if self.team(independent).size() == 1 {
            Reason::OnItsOwn
        } else {
            Reason::NotGathered
        });
        for (node, len) in parts {
            let (account, share) =
                (journal.arrays.entry((node, writing)).or_default(), (len + 1) as f64 / all as f64);
            account.bytes += len * self.stored_type(node).size() as u64;
            (account.seconds, account.usage) =
                (account.seconds + seconds * share, account.usage.plus(&spent, share));
            account.method =
                account.method.max(Some(methods.get(&node).copied().unwrap_or(plainly)));
        }
        outcome
    }

    /// Collective.
    pub fn report(&self) -> Report {
        let (journal, usage) = (self.journal.borrow(), self.store.watch.usage());
        let signed = |account: &Account| {
            let slowest = (
                account.seconds - account.usage.waiting - account.usage.exchanging,
                self.team.rank(),
                self.team.host().to_owned(),
            );
            Account { ranks: 1, slowest, ..account.clone() }
        };
        // Conversions and copies show only in the arrays' own times.
        let unseen = |account: &Account| (account.seconds - account.usage.seconds()).max(0.0);
        let whole = Account {
            usage,
            seconds: usage.seconds() + journal.arrays.values().map(unseen).sum::<f64>(),
            ..Account::default()
        };
        let arrays: BTreeMap<_, _> =
            journal.arrays.iter().map(|(key, account)| (*key, signed(account))).collect();
        let (whole, arrays) = self.team.merge(
            (signed(&whole), arrays),
            |(mut whole, mut arrays), (other, others)| {
                whole.absorb(other);
                others
                    .into_iter()
                    .for_each(|(key, account)| arrays.entry(key).or_default().absorb(account));
                (whole, arrays)
            },
        );
        let tree = self.store.tree();
        let array = |((node, written), account): ((NodeId, bool), Account)| ArrayReport {
            path: tree.path(node),
            written,
            bytes: account.bytes,
            bytes_per_second: account.bytes as f64 / account.seconds.max(1e-9),
            requests: account.usage.requests.round() as u64,
            collective: account.method == Some(Method::Collective),
            aggregated: account.method == Some(Method::Aggregated),
            why_independent: if let Some(Method::Independent(reason)) = account.method {
                Some(reason.text())
            } else {
                None
            },
            times: account.times(),
        };
        let mut report = Report {
            file: tree.files[0].shown.clone(),
            backend: self.backend,
            ranks: self.team.size(),
            hosts: self.team.host_count() as usize,
            file_system: self.options.file_system.kind.name().to_owned(),
            stripe_size: self.options.stripe_size,
            stripe_count: self.options.stripe_count,
            aggregators: self.options.aggregators,
            hints: journal.hints.clone(),
            collective_transfers: journal.collective_transfers,
            independent_fallbacks: journal.independent_fallbacks,
            opens: whole.usage.opens.round() as u64,
            times: whole.times(),
            arrays: arrays.into_iter().map(array).collect(),
            advice: Vec::new(),
        };
        report.advice = super::advice::advice(&report, &self.options, self.distrusts_writes());
        report
    }

    /// Prints or stores the report, as the options ask. Local.
    pub fn publish(&self, report: &Report) {
        match &self.options.report {
            Reporting::Text if self.team.is_root() => {
                let _ = std::io::Write::write_all(
                    &mut std::io::stderr(),
                    report.to_string().as_bytes(),
                );
            }
            Reporting::Json(pattern) if self.team.is_root() => {
                let name = std::path::Path::new(&report.file).file_name().unwrap_or_default();
                let path = pattern.to_string_lossy().replace("%f", &name.to_string_lossy());
                if let Err(cause) = std::fs::write(&path, report.to_json() + "\n") {
                    warn(
                        Error::io("cannot be written, so there is no report", &cause).in_file(path),
                    );
                }
            }
            _ => {}
        }
    }

    /// Gathers and publishes the report, if the options ask for one. Collective.
    pub fn report_if_asked(&self) {
        if self.options.report != Reporting::Off {
            self.publish(&self.report());
        }
    }
}
