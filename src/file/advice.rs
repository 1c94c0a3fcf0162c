//! What a report's figures suggest.

use super::summary::Report;
use crate::options::{Backend, FileSystemKind, MOST_WRITERS_PER_TARGET, Options};

const SMALL_REQUEST: u64 = 64 << 10;
const MANY_REQUESTS: u64 = 100;
/// What one storage target takes seconds to move.
const LARGE_A_TARGET: u64 = 4 << 30;
/// Shorter times say nothing.
const TELLING_SECONDS: f64 = 0.2;

pub(super) fn advice(report: &Report, options: &Options, read_back: bool) -> Vec<String> {
    let times = &report.times;
    let mut advice = Vec::new();
    let independent = || report.arrays.iter().filter(|array| array.why_independent.is_some());
    let (bytes, requests) = independent()
        .fold((0, 0), |(bytes, requests), array| (bytes + array.bytes, requests + array.requests));
    if report.ranks > 1 && requests >= MANY_REQUESTS && bytes / requests < SMALL_REQUEST {
        advice.push(format!("{requests} requests moved {} bytes each. In collective calls, aggregation=on gathers them into large ones", bytes / requests));
    }
    if times.seconds > TELLING_SECONDS && times.waiting_seconds > times.seconds / 3.0 {
        let share = 100.0 * times.waiting_seconds / times.seconds;
        let rank = times.slowest_rank;
        let host = &times.slowest_host;
        let cause = if rank == 0 { "It alone reads and writes the structure. " } else { "" };
        advice.push(format!("the ranks spent {share:.0}% of their time waiting, and rank {rank} on {host} did the most work. {cause}Look for uneven shares, a slow host, or ranks that arrive late"));
    }
    let found =
        options.file_system.main_component(report.bytes()).and_then(|part| part.stripe_count);
    if let Some(count) = found
        && options.file_system.kind == FileSystemKind::Lustre
    {
        if report.bytes() / count > LARGE_A_TARGET && report.hosts as u64 > count {
            advice.push(format!("the file lies on only {count} storage targets. Set expected_size or stripe_count when it is written, or `lfs setstripe -c` on its folder"));
        }
        let writers = if bytes > report.bytes() / 2 {
            report.hosts as u64
        } else {
            report.aggregators.unwrap_or(0)
        };
        if writers > MOST_WRITERS_PER_TARGET * count
            && report.arrays.iter().any(|array| array.written)
        {
            advice.push(format!("{writers} writers contend for {count} storage targets. Try aggregation=on,aggregators={}", MOST_WRITERS_PER_TARGET * count));
        }
    }
    if read_back {
        advice.push("this MPI-IO can hide a failed write, so every write was read back. ROMIO and backend=direct need no such check, and read_back=off drops it".into());
    }
    if report.backend == Backend::Hdf5 && options.backend == Backend::Hdf5 && report.hosts == 1 {
        advice.push("on one host, backend=direct is usually faster".into());
    }
    advice
}
