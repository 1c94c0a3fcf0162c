//! Times each transfer, and gathers the accounts of all ranks into a report.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::advice::advice;
use super::summary::{ArrayReport, Report, Times};
use super::{OpenFile, TransferMode};
use crate::backend::{Context, Direction, Method, Reason, SlowestRank, TransferCost};
use crate::error::{Error, warn};
use crate::options::Reporting;
use crate::storage::Usage;
use crate::tree::NodeId;

fn times(account: TransferCost) -> Times {
    let Usage { waiting, exchanging, io, .. } = account.usage;
    let ranks = account.ranks as f64;

    Times {
        seconds: account.seconds,
        waiting_seconds: waiting / ranks,
        exchanging_seconds: exchanging / ranks,
        io_seconds: io / ranks,
        slowest_rank: account.slowest.rank,
        slowest_host: account.slowest.host,
    }
}

impl OpenFile {
    /// Runs a call that moves so many values of each array. They share its time by their sizes.
    pub(super) fn accounted<T>(
        &self,
        mode: TransferMode,
        direction: Direction,
        parts: Vec<(NodeId, u64)>,
        call: impl FnOnce() -> T,
    ) -> T {
        let Context { store, statistics, .. } = &*self.context;
        let start = Instant::now();
        statistics.begin_transfer(&store.watch);
        let outcome = call();
        let seconds = start.elapsed().as_secs_f64();
        let spent = statistics.end_transfer(&store.watch);

        let all: u64 = parts.iter().map(|(_, len)| len + 1).sum();
        // Only calls under the lock note their methods, and the others must not take those away.
        let methods = if self.needs_lock(mode) {
            std::mem::take(&mut *statistics.methods.lock())
        } else {
            BTreeMap::new()
        };
        let is_alone = self.team_for(mode).size() == 1;
        let plainly =
            Method::Independent(if is_alone { Reason::OnItsOwn } else { Reason::NotGathered });
        let mut arrays = statistics.arrays.lock();
        for (node, len) in parts {
            let account = arrays.entry((node, direction)).or_default();
            let share = (len + 1) as f64 / all as f64;
            account.bytes += len * self.context.stored_type(node).size() as u64;
            account.seconds += seconds * share;
            account.usage = account.usage.plus(&spent, share);
            account.method =
                account.method.max(Some(methods.get(&node).copied().unwrap_or(plainly)));
        }
        outcome
    }

    /// The account of the whole file and those of its arrays, over all ranks. Collective.
    fn accounts(&self) -> (TransferCost, BTreeMap<(NodeId, Direction), TransferCost>) {
        let Context { store, statistics, team, .. } = &*self.context;
        let arrays = statistics.arrays.lock().clone();
        let usage = store.watch.usage();
        let signed = |account: &TransferCost| {
            let seconds_at_work =
                account.seconds - account.usage.waiting - account.usage.exchanging;
            let slowest =
                SlowestRank { seconds_at_work, rank: team.rank(), host: team.host().to_owned() };
            TransferCost { ranks: 1, slowest, ..account.clone() }
        };
        // Conversions and copies show only in the arrays' own times.
        let unseen = |account: &TransferCost| (account.seconds - account.usage.seconds()).max(0.0);
        let seconds = usage.seconds() + arrays.values().map(unseen).sum::<f64>();
        let whole = signed(&TransferCost { usage, seconds, ..TransferCost::default() });
        let arrays: BTreeMap<_, _> = arrays.iter().map(|(key, own)| (*key, signed(own))).collect();
        team.reduce_by_host((whole, arrays), |(mut whole, mut arrays), (other, others)| {
            whole.absorb(other);
            for (key, account) in others {
                arrays.entry(key).or_default().absorb(account);
            }
            (whole, arrays)
        })
    }

    /// Collective.
    pub fn report(&self) -> Report {
        let _lock = self.lock.lock();
        let Context { statistics, team, options, .. } = &*self.context;
        let (whole, arrays) = self.accounts();
        let array =
            |((node, direction), account): ((NodeId, Direction), TransferCost)| ArrayReport {
                path: self.tree().path(node),
                written: direction == Direction::Write,
                bytes: account.bytes,
                bytes_per_second: account.bytes as f64 / account.seconds.max(1e-9),
                requests: account.usage.requests.round() as u64,
                collective: account.method == Some(Method::Collective),
                aggregated: account.method == Some(Method::Aggregated),
                why_independent: match account.method {
                    Some(Method::Independent(reason)) => Some(reason.text()),
                    _ => None,
                },
                times: times(account),
            };
        let facts = self.output().map(|output| output.facts.lock().clone()).unwrap_or_default();
        let mut report = Report {
            file: self.shown(),
            backend: self.backend().kind(),
            ranks: team.size(),
            hosts: team.host_count() as usize,
            file_system: options.file_system.kind.name().to_owned(),
            stripe_size: options.stripe_size,
            stripe_count: options.stripe_count,
            aggregators: options.aggregators,
            hints: statistics.hints.lock().clone(),
            collective_transfers: statistics.collective_transfers.load(Relaxed),
            independent_fallbacks: statistics.independent_fallbacks.load(Relaxed),
            opens: whole.usage.opens.round() as u64,
            in_place: facts.in_place,
            why_copied: facts.why_copied,
            compacted: facts.compacted,
            background: facts.background,
            times: times(whole),
            arrays: arrays.into_iter().map(array).collect(),
            advice: Vec::new(),
        };
        report.advice = advice(&report, options, self.backend().needs_read_back());
        report
    }

    /// Prints or stores the report, as the options ask. Local.
    pub fn emit_report(&self, report: &Report) {
        if !self.context.team.is_root() {
            return;
        }
        match &self.options().report {
            Reporting::Text => {
                let text = report.to_string();
                let _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
            }
            Reporting::Json(pattern) => {
                let name = std::path::Path::new(&report.file).file_name().unwrap_or_default();
                let path = pattern.to_string_lossy().replace("%f", &name.to_string_lossy());
                if let Err(cause) = std::fs::write(&path, report.to_json() + "\n") {
                    warn(
                        Error::io("cannot be written, so there is no report", &cause).in_file(path),
                    );
                }
            }
            Reporting::Off => {}
        }
    }

    /// Gathers and publishes the report, if the options ask for one. Collective.
    pub fn report_if_asked(&self) {
        if self.options().report != Reporting::Off {
            self.emit_report(&self.report());
        }
    }
}
