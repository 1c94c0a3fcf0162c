//! `parcgns tune`.

use std::ffi::OsString;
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
/// The stripe counts that are tried stay below these, whatever the number of hosts.
const MOST_USUAL_STRIPES: u64 = 160;
const MOST_STRIPES: u64 = 4 * MOST_USUAL_STRIPES;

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
    // All ranks start the clock together.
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

/// Where the trials write, as rank 0 finds it.
#[derive(serde::Serialize, serde::Deserialize)]
struct Setup {
    given: Options,
    kind: FileSystemKind,
    path: OsString,
}

impl Setup {
    fn in_folder(team: &Team, folder: &Path) -> Result<Self> {
        ensure!(folder.is_dir(), InvalidArgument, "{} is not a folder", folder.display());
        let path = folder.join(format!("parcgns-tune-{}-{}.cgns", team.host(), std::process::id()));
        Ok(Self {
            given: Options::default().overridden_by_environment()?,
            kind: probe(&path, ProbedPlace::Folder).kind,
            path: path.into(),
        })
    }
}

/// The settings that are tried together. Each stage adds its best to the best of those before it.
#[derive(Clone, Copy)]
enum Stage {
    Method,
    StripeCount,
    StripeSize,
    Aggregators,
}

impl Stage {
    const ALL: [Self; 4] = [Self::Method, Self::StripeCount, Self::StripeSize, Self::Aggregators];

    /// `so_far` has the settings that earlier stages have chosen.
    fn choices(self, kind: FileSystemKind, hosts: u64, so_far: &str) -> Vec<String> {
        match self {
            Self::Method => {
                ["backend=direct,aggregation=off", "backend=direct,aggregation=on", "backend=hdf5"]
                    .map(String::from)
                    .into()
            }
            Self::StripeCount | Self::StripeSize if kind != FileSystemKind::Lustre => Vec::new(),
            Self::StripeCount => {
                let mut counts = vec![
                    hosts.div_ceil(4).min(MOST_USUAL_STRIPES),
                    hosts.min(MOST_USUAL_STRIPES),
                    (4 * hosts).min(MOST_STRIPES),
                ];
                counts.dedup();
                counts.iter().map(|count| format!("stripe_count={count}")).collect()
            }
            Self::StripeSize => {
                ["1MiB", "4MiB", "16MiB"].map(|size| format!("stripe_size={size}")).into()
            }
            Self::Aggregators if so_far.contains("aggregation=off") => Vec::new(),
            Self::Aggregators => {
                let counts =
                    [hosts.div_ceil(4), 4 * hosts].into_iter().filter(|&count| count != hosts);
                counts.map(|count| format!("aggregators={count}")).collect()
            }
        }
    }
}

struct Timing {
    seconds: f64,
    settings: String,
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let Setup { given, kind, path } = team.on_root(|| Setup::in_folder(team, &arguments.folder))?;
    let field_len = (arguments.size / (size_of::<f64>() * FIELDS.len()) as u64).max(1);
    let mut values: Vec<f64> = team.agree_on_result(crate::values::zeroed(field_len))?;
    values.iter_mut().zip(0u32..).for_each(|(value, at)| *value = f64::from(at).sqrt());
    let bytes = (size_of_val(&values[..]) * FIELDS.len() * team.size()) as u64;
    let hosts = team.host_count();
    let given = Options {
        expected_size: given.expected_size.or(Some(bytes)),
        subfiling: false,
        compression: crate::options::Compression::None,
        ..given
    };
    let ranks = counted(team.size() as u64, "rank", "ranks");
    let on = counted(hosts, "host", "hosts");
    out.line(format_args!(
        "Writing {} on {ranks} of {on}; file system {}",
        indicatif::HumanBytes(bytes),
        kind.name()
    ));

    let mut best: Option<Timing> = None;
    for stage in Stage::ALL {
        let so_far = best.as_ref().map_or(String::new(), |best| format!("{},", best.settings));
        for choice in stage.choices(kind, hosts, &so_far) {
            let settings = format!("{so_far}{choice}");
            let mut seconds = f64::MAX;
            for _ in 0..arguments.repeat {
                let options = given.clone().overridden_by(&settings)?;
                seconds = seconds.min(trial(team, Path::new(&path), options, &values)?);
            }
            let megabytes_a_second = bytes as f64 / 1e6 / seconds;
            out.line(format_args!("{seconds:>9.3} s {megabytes_a_second:>9.0} MB/s  {settings}"));
            out.flush();
            if best.as_ref().is_none_or(|best| seconds < best.seconds) {
                best = Some(Timing { seconds, settings });
            }
        }
    }

    let mut all = Vec::new();
    all.extend(std::env::var("PARCGNS_OPTIONS").ok().filter(|kept| !kept.trim().is_empty()));
    if kind == FileSystemKind::Lustre
        && let Some(size) = given.expected_size
    {
        all.push(format!("expected_size={size}"));
    }
    all.extend(best.map(|best| best.settings));
    out.line(format_args!("PARCGNS_OPTIONS={}", quoted_for_shell(&all.join(","))));
    Ok(())
}

fn quoted_for_shell(text: &str) -> String {
    if text.contains(['"', '$', '`', '\\', '!']) {
        shlex::try_quote(text).unwrap_or_default().into()
    } else {
        format!("\"{text}\"")
    }
}
