//! `parcgns tune`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::output::{Printer, counted};
use crate::comm::Team;
use crate::error::{Error, Result, ensure};
use crate::file::{Opening, Purpose, agree_on_options};
use crate::options::{FileSystemKind, Options, size};
use crate::sids::Location;
use crate::storage::{ProbedPlace, probe};
use crate::write::Writer;

const FIELDS: [&str; 8] = ["A", "B", "C", "D", "E", "F", "G", "H"];

/// Times a checkpoint under a few settings, and prints the best as a PARCGNS_OPTIONS line.
///
/// Run it under mpirun, on the ranks and hosts of the real job. Each trial writes a file in the
/// folder and removes it. Settings that are in PARCGNS_OPTIONS already hold unless a trial changes them,
/// but for compression and subfiling.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpirun -n 2304 parcgns tune /scratch/run --size 80MiB")]
pub(super) struct Arguments {
    /// A folder on the file system that the job will write to
    folder: PathBuf,
    /// What each rank writes, in eight fields
    #[arg(long, value_name = "SIZE", default_value = "16MiB", value_parser = |text: &str| size("the size", text))]
    size: u64,
    /// How often each setting is tried. Its best time counts
    #[arg(long, value_name = "N", default_value = "2", value_parser = clap::value_parser!(u32).range(1..=100))]
    repeat: u32,
}

/// The slowest rank's seconds, from creating the file to committing it. Collective.
fn trial(team: &Team, path: &Path, options: Options, values: &[f64]) -> Result<f64> {
    team.max(&mut [0]);
    let start = Instant::now();
    let (watched, options, path) = agree_on_options(team, Purpose::Create, path, Ok(options))?;
    let out = Writer::begin_with(&watched, path, &options, Opening::Create)?;
    out.add_version()?;
    let flow = out
        .base("Base", 3, 3)?
        .unstructured_zone("Zone", (values.len() * team.size()) as u64, 1)?
        .solution("Flow", Location::Vertex)?;
    FIELDS.iter().try_for_each(|name| flow.write(name, values).map(drop))?;
    out.commit()?;
    let mut slowest = [start.elapsed().as_micros() as i64];
    team.max(&mut slowest);
    team.on_root(|| {
        std::fs::remove_file(path)
            .map_err(|cause| Error::io("cannot be removed", &cause).in_file(path.display()))
    })?;
    Ok(slowest[0] as f64 / 1e6)
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let (given, kind, path): (Options, FileSystemKind, std::ffi::OsString) =
        team.on_root(|| {
            ensure!(
                arguments.folder.is_dir(),
                InvalidArgument,
                "{} is not a folder",
                arguments.folder.display()
            );
            let path = arguments.folder.join(format!(
                "parcgns-tune-{}-{}.cgns",
                team.host(),
                std::process::id()
            ));
            Ok((
                Options::default().overridden_by_environment()?,
                probe(&path, ProbedPlace::Folder).kind,
                path.into(),
            ))
        })?;
    let mut values: Vec<f64> = team.agree_on_result(crate::values::zeroed(
        (arguments.size / 8 / FIELDS.len() as u64).max(1),
    ))?;
    values.iter_mut().zip(0u32..).for_each(|(value, at)| *value = f64::from(at).sqrt());
    let (bytes, hosts) =
        ((size_of_val(&values[..]) * FIELDS.len() * team.size()) as u64, team.host_count());
    let given = Options {
        expected_size: given.expected_size.or(Some(bytes)),
        subfiling: false,
        compression: crate::options::Compression::None,
        ..given
    };
    let (ranks, on) =
        (counted(team.size() as u64, "rank", "ranks"), counted(hosts, "host", "hosts"));
    out.line(format_args!(
        "Writing {} on {ranks} of {on}; file system {}",
        indicatif::HumanBytes(bytes),
        kind.name()
    ));

    // Each stage tries its choices on top of the best so far.
    let methods =
        ["backend=direct,aggregation=off", "backend=direct,aggregation=on", "backend=hdf5"]
            .map(String::from);
    let mut counts = vec![hosts.div_ceil(4).min(160), hosts.min(160), (4 * hosts).min(640)];
    counts.dedup();
    let mut stages = vec![methods.to_vec()];
    if kind == FileSystemKind::Lustre {
        stages.push(counts.iter().map(|count| format!("stripe_count={count}")).collect());
        stages.push(["1MiB", "4MiB", "16MiB"].map(|size| format!("stripe_size={size}")).into());
    }
    let mut best: Option<(f64, String)> = None;
    for stage in 0..=stages.len() {
        let so_far = best.as_ref().map_or(String::new(), |(_, settings)| format!("{settings},"));
        let gathers = !so_far.contains("aggregation=off");
        let aggregators = [hosts.div_ceil(4), 4 * hosts]
            .into_iter()
            .filter(|&count| gathers && count != hosts)
            .map(|count| format!("aggregators={count}"));
        for choice in stages.get(stage).cloned().unwrap_or_else(|| aggregators.collect()) {
            let settings = format!("{so_far}{choice}");
            let once =
                |_| trial(team, Path::new(&path), given.clone().overridden_by(&settings)?, &values);
            let seconds = (0..arguments.repeat)
                .map(once)
                .try_fold(f64::MAX, |least, seconds| seconds.map(|seconds| least.min(seconds)))?;
            out.line(format_args!(
                "{seconds:>9.3} s {:>9.0} MB/s  {settings}",
                bytes as f64 / 1e6 / seconds
            ));
            out.flush();
            best = best.filter(|(least, _)| *least <= seconds).or(Some((seconds, settings)));
        }
    }
    let kept = std::env::var("PARCGNS_OPTIONS").ok().filter(|kept| !kept.trim().is_empty());
    let size = given
        .expected_size
        .filter(|_| kind == FileSystemKind::Lustre)
        .map(|size| format!("expected_size={size}"));
    let all = kept
        .into_iter()
        .chain(size)
        .chain(best.map(|(_, settings)| settings))
        .collect::<Vec<_>>()
        .join(",");
    out.line(format_args!(
        "PARCGNS_OPTIONS={}",
        if all.contains(['"', '$', '`', '\\', '!']) {
            shlex::try_quote(&all).unwrap_or_default().into()
        } else {
            format!("\"{all}\"")
        }
    ));
    Ok(())
}
