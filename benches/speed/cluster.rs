//! The reference's workload on the four hosts of `scripts/cluster.sh`. Without them, the rows are skipped.

use std::path::Path;
use std::process::Command;

use crate::measure::{Bench, LIBRARIES, Sample, output, read_calls};
use crate::table::{Found, row};

const WRITERS: &str = "h1:1,h2:1,h3:1,h4:1";
/// Each share is read by another host than the one that wrote it, so not from a cache.
const READERS: &str = "h2:1,h3:1,h4:1,h1:1";
/// MooseFS frees the space of a removed file late, so there are few runs.
const RUNS: usize = 3;
const RECEIVED_BYTES: usize = 0;
const SENT_BYTES: usize = 2;

fn script() -> Command {
    let mut command = Command::new("timeout");
    command.arg("1800").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/cluster.sh"));
    command
}

fn server_counter(column: usize) -> u64 {
    let (counters, _) = output(script().arg("traffic"));
    let counter = counters.split_whitespace().nth(column).and_then(|word| word.parse().ok());
    counter.expect("the server has four counters")
}

/// Its count is that of the bytes to the server, or for a read of those from it.
fn workload(bench: &Bench, library: &str, mode: &str, file: &str, size: Option<&str>) -> Found {
    let program = bench.program(library)?;
    let hosts = if matches!(mode, "read" | "open") { READERS } else { WRITERS };
    let column = if mode == "read" { SENT_BYTES } else { RECEIVED_BYTES };
    let before = server_counter(column);
    let mut command = script();
    command.args(["run", hosts]).arg(program).args([mode, file]).args(size);
    let sample = Sample::printed_by(command.env("PARCGNS_OPTIONS", "sync=off"))?;
    Some(Sample { count: Some(server_counter(column) - before), ..sample })
}

/// Opens 1,000 zones that parcgns wrote, with rank 0 on a host that has not seen them.
fn opening(bench: &Bench, name: &str, folder: &str) {
    let file = format!("{folder}/1000-zones.cgns");
    let written = workload(bench, "parcgns", "write-zones", &file, Some("1000"));
    let ours = written.and_then(|_| workload(bench, "parcgns", "open", &file, None));
    let reads = bench.program("parcgns").and_then(|program| {
        let mut command = script();
        command.args(["run", READERS, "env", &bench.counting_reads()]).arg(program);
        read_calls(&output(command.args(["open", &file])).1)
    });
    let peer = written.and_then(|_| workload(bench, "reference", "open", &file, None));
    let work = format!("Open and list 1,000 zones, C, 4 hosts, {name}");
    row(work, ours).beside(peer, None).against("peer", peer, None);
    row("… its read calls", None).figure(reads, "on all ranks", Some(10.0));
}

/// The best times of one library.
#[derive(Clone, Copy, Default)]
struct Best {
    zones: Found,
    write: Found,
    read: Found,
}

fn keep_faster(best: &mut Found, new: Found) {
    *best = best.iter().copied().chain(new).min_by(|a, b| a.seconds.total_cmp(&b.seconds));
}

impl Best {
    fn run_once(&mut self, bench: &Bench, library: &str, stem: &str) {
        let zones = format!("{stem}-zones.cgns");
        let mesh = format!("{stem}-mesh.cgns");
        keep_faster(&mut self.zones, workload(bench, library, "write-zones", &zones, Some("100")));
        keep_faster(&mut self.write, workload(bench, library, "write", &mesh, Some("100")));
        keep_faster(&mut self.read, workload(bench, library, "read", &mesh, None));
        output(script().args(["on", "h1", "rm", "-f", &zones, &mesh]));
    }
}

pub fn cluster(bench: &Bench) {
    let is_up = script().arg("is-up").status().is_ok_and(|status| status.success());
    let runs = if is_up { RUNS } else { 0 };
    for (name, folder) in [("MooseFS", "/mnt/moose"), ("GlusterFS", "/mnt/gluster")] {
        let mut bests = [Best::default(); 2];
        for run in 0..runs {
            for (best, (_, library)) in bests.iter_mut().zip(LIBRARIES) {
                best.run_once(bench, library, &format!("{folder}/{library}-{run}"));
            }
        }
        let [peer, ours] = bests;
        let compare = |work: &str, ours: Found, peer: Found, most: f64| {
            let work = format!("{work}, C, 4 hosts, {name}");
            row(work, ours).beside(peer, None).against("peer", peer, Some(most));
        };
        compare("Write 100 zones", ours.zones, peer.zones, 0.1);
        compare("Write 130 MB", ours.write, peer.write, 1.0);
        let written = byte_ratio(ours.write, peer.write);
        row("… its bytes to storage", None).figure(written, "× peer", Some(1.02));
        compare("Read 130 MB", ours.read, peer.read, 1.0);
        let read = byte_ratio(ours.read, peer.read);
        row("… its bytes from storage", None).figure(read, "× peer", Some(1.02));
        if is_up {
            opening(bench, name, folder);
        }
    }
}

fn byte_ratio(ours: Found, peer: Found) -> Option<f64> {
    Some(ours?.count? as f64 / peer?.count? as f64)
}
