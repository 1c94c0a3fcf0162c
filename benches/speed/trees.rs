//! The memory that a host spends on the tree of an open file.

use std::hint::black_box;
use std::time::Instant;

use parcgns::mpi::collective::SystemOperation;
use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::{Node, Reader, Result};

use crate::jobs::Job;
use crate::measure::{Bench, Sample, launched, output};
use crate::table::row;

pub fn trees(bench: &Bench) {
    let file = bench.file("zones.cgns");
    bench.job(crate::DIRECT, "write-zones", &file, "10000");
    let hold = |ranks: usize, variables: &[(&str, &str)]| {
        let mut command = launched(ranks, std::env::current_exe().ok()?);
        command.args(["job", "hold-tree"]).arg(&file).arg("0").envs(variables.iter().copied());
        let (out, _) = output(&mut command);
        let (seconds, bytes) = out.trim().split_once(' ')?;
        Some(Sample { seconds: seconds.parse().ok()?, count: bytes.parse().ok() })
    };
    let mebibytes = |found: Option<Sample>| Some(found?.count? as f64 / f64::from(1 << 20));
    let alone = hold(1, &[]);
    let shared = hold(16, &[]);
    let copied = hold(16, &[("OMPI_MCA_osc", "^sm")]);
    let most = mebibytes(alone).map(|alone| 1.5 * alone);
    row("Open 10,000 zones, 1 rank", alone).figure(mebibytes(alone), "MiB a host", None);
    row("… 16 ranks", shared).figure(mebibytes(shared), "MiB a host", most);
    row("… 16 ranks, with no window", copied).figure(mebibytes(copied), "MiB a host", None);
}

/// Prints the seconds to open, and the bytes by which the host has grown once every rank has seen every node.
pub fn hold(job: &Job<'_>) -> Result<()> {
    let before = memory_of_all(job);
    let start = Instant::now();
    let file = Reader::open(job.world, job.path)?;
    let seconds = start.elapsed().as_secs_f64();
    look_up_all(&file.root())?;
    let grown = memory_of_all(job).saturating_sub(before);
    if job.world.rank() == 0 {
        println!("{seconds} {grown}");
    }
    file.close()
}

fn look_up_all(node: &Node<'_>) -> Result<()> {
    for child in node.children()? {
        black_box(node.child(&child.name())?.shape());
        look_up_all(&child)?;
    }
    Ok(())
}

/// The sum of the ranks' proportional set sizes, in which a shared page counts once.
fn memory_of_all(job: &Job<'_>) -> u64 {
    job.world.barrier();
    let rollup = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap_or_default();
    let kibibytes = rollup.split_whitespace().skip_while(|word| *word != "Pss:").nth(1);
    let own: u64 = kibibytes.and_then(|number| number.parse().ok()).expect("Linux gives the PSS");
    let mut all = 0;
    job.world.all_reduce_into(&(own << 10), &mut all, SystemOperation::sum());
    all
}
