//! Opening a file: the ranks agree on its name and options, and rank 0 scans it for all.

use std::path::Path;
use std::sync::Arc;

use super::OpenFile;
use super::pending::{self, Reach};
use crate::backend::{Backend, Context, Direct, HostContext, Store, adopt_local_copies};
use crate::comm::Team;
use crate::error::{Error, Result, ensure, warn};
use crate::format::{Follow, Scan, StorageQuirk, scan};
use crate::options::{self, FileSystem, FileSystemKind, Options};
use crate::storage::{Phase, ProbedPlace, forget_cached_name, probe, probe_cheaply, split_driver};
use crate::tree::{NodeId, Tree};

const ASKING: Phase = Phase::Io("asking the file system");

/// The faults and the quirks that a scan met.
pub(crate) type Anomalies = (Vec<Error>, Vec<(NodeId, StorageQuirk)>);

/// What a file is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// With the verb for messages.
    Read(&'static str),
    Create,
    Modify,
}

/// Starts opening a file: checks that all ranks name the same one, and gives all rank 0's options.
///
/// The team that it returns is under the file's watchdog, and the path has no driver prefix.
pub(crate) fn agree_to_open<'p>(
    team: &Team,
    purpose: Purpose,
    name: &'p Path,
    options: &Options,
) -> Result<(Team, Options, &'p Path)> {
    agree_on_options(team, purpose, name, options.overridden_by_environment())
}

/// Like [`agree_to_open`], with options that the environment is not to override.
pub(crate) fn agree_on_options<'p>(
    team: &Team,
    purpose: Purpose,
    name: &'p Path,
    own: Result<Options>,
) -> Result<(Team, Options, &'p Path)> {
    let (driver, path) = split_driver(name);
    let verb = match purpose {
        Purpose::Read(verb) => verb,
        Purpose::Create => "create",
        Purpose::Modify => "modify",
    };
    let team = team.watched(path, own.as_ref().unwrap_or(&Options::default()));
    let reach = if purpose == Purpose::Create { Reach::File } else { Reach::FileAndLinks };
    team.agree(&format!("{verb} {name:?}"), pending::wait_for_other_ranks(&team, path, reach))?;
    team.close_deferred();
    pending::catch_up(&team, path, reach)?;
    let mut options = team.on_root(|| {
        let own = own?;
        if own.verify_partial && !own.checksums && matches!(purpose, Purpose::Read(_)) {
            warn(format_args!(
                "{} is not verified: checksums=off overrules verify_partial=on",
                path.display()
            ));
        }
        let file_system = find_file_system(&team, purpose, path, &own);
        Ok(suit_to_file_system(Options { file_system, driver: driver.to_lowercase(), ..own }))
    })?;
    team.watch().configure(&options);
    if options.file_system.kind == FileSystemKind::Local && team.host_count() > 1 {
        options.file_system.kind = kind_on_other_hosts(&team, path);
    }
    set_mpi_variables(&team, &options)?;
    Ok((team, options, path))
}

fn find_file_system(team: &Team, purpose: Purpose, path: &Path, options: &Options) -> FileSystem {
    let found = team.watch().during(ASKING, || match purpose {
        Purpose::Read(_) if team.size() > 1 => probe(path, ProbedPlace::File),
        // What locks are worth depends on the file system.
        Purpose::Modify => probe(path, ProbedPlace::Folder),
        Purpose::Create if team.size() > 1 || options.asks_for_stripes() => {
            probe(path, ProbedPlace::Folder)
        }
        _ => probe_cheaply(path),
    });
    if !found.kind.is_coherent() && purpose != Purpose::Create {
        forget_cached_name(path, team.watch());
    }
    found
}

/// The host of rank 0 may serve its local disk to the others, as a head node does. Collective.
fn kind_on_other_hosts(team: &Team, path: &Path) -> FileSystemKind {
    let mut kind = FileSystemKind::Local;
    if team.between_hosts().is_some() {
        kind = team.watch().during(ASKING, || probe(path, ProbedPlace::Folder)).kind;
    }
    team.reduce_by_host(kind, |lower, higher| {
        if lower.is_coherent() && !higher.is_coherent() { higher } else { lower }
    })
}

fn suit_to_file_system(options: Options) -> Options {
    if options.file_system.kind != FileSystemKind::Lustre {
        return options;
    }
    let asked = options.stripe_size;
    let options = options.for_lustre();
    if let (Some(asked), Some(size)) = (asked, options.stripe_size)
        && asked != size
    {
        warn(format_args!(
            "the stripe size is {size} bytes, not {asked}: Lustre takes only multiples of 64 KiB"
        ));
    }
    options
}

#[cfg_attr(not(feature = "mpi-direct"), expect(unused_variables))]
fn set_mpi_variables(team: &Team, options: &Options) -> Result<()> {
    #[cfg(feature = "mpi-direct")]
    if !options.mpi_cvars.is_empty() && crate::comm::mpi::is_running() {
        let set = |(name, value): (&String, &String)| crate::comm::mpi::set_variable(name, value);
        return team.agree_on_result(options.mpi_cvars.iter().try_for_each(set));
    }
    for name in options.mpi_cvars.keys() {
        warn(format_args!("mpi_cvar.{name} does nothing, since MPI is not running"));
    }
    Ok(())
}

/// Whether the options ask for the `hdf5` backend, by its name or by what only MPI-IO can do.
pub(super) fn wants_hdf5(team: &Team, options: &Options) -> Result<bool> {
    ensure!(
        cfg!(feature = "hdf5") || options.backend != options::Backend::Hdf5,
        Unsupported,
        "backend=hdf5 needs a build with libhdf5, which the features \"write\" and \"mpi\" add"
    );
    let has_mpi_io = cfg!(feature = "mpi") && team.has_communicator();
    let is_tuned = options.file_system.kind.is_parallel() && options.has_transfer_hints();
    Ok(match options.backend {
        options::Backend::Auto => has_mpi_io && (is_tuned || !options.driver.is_empty()),
        chosen => chosen == options::Backend::Hdf5,
    })
}

impl OpenFile {
    /// Opens a file for reading, and fails at its first fault. Collective.
    pub fn open(team: &Team, path: &Path, options: &Options) -> Result<Self> {
        let (team, options, path) = agree_to_open(team, Purpose::Read("open"), path, options)?;
        Self::open_scanned(&team, options, |options| {
            scan(path, team.watch(), Follow::AllLinks, options)
        })
    }

    /// The rest of opening, after [`agree_to_open`]. Only rank 0 calls `scan`. Collective.
    pub fn open_scanned(
        team: &Team,
        options: Options,
        scan: impl FnOnce(&Options) -> Result<Scan>,
    ) -> Result<Self> {
        let through_hdf5 = wants_hdf5(team, &options)?;
        let (store, ()) = scan_for_all(team, &options, || {
            let scanned = scan(&options)?;
            scanned.faults.first().cloned().map_or(Ok((scanned, ())), Err)
        })?;
        let context = Arc::new(Context::new(team, store.into(), options.tuned(team.host_count())));
        let backend: Arc<dyn Backend> = match through_hdf5 {
            #[cfg(feature = "hdf5")]
            true => Arc::new(crate::backend::Hdf5::reading(&context)),
            _ => Arc::new(Direct::reading(&context)),
        };
        Ok(Self::new(backend, context))
    }

    /// Opens whatever can be read of a file, and returns what is wrong or odd too. Collective.
    ///
    /// Its reads verify no checksums.
    pub fn open_damaged(team: &Team, path: &Path, options: &Options) -> Result<(Self, Anomalies)> {
        let (store, anomalies) = scan_for_all(team, options, || {
            let mut scanned = scan(path, team.watch(), Follow::AllLinks, options)?;
            let anomalies =
                (std::mem::take(&mut scanned.faults), std::mem::take(&mut scanned.quirks));
            Ok((scanned, anomalies))
        })?;
        Ok((super::SharedFile { store: store.into() }.open(team), anomalies))
    }
}

/// Runs `scan` on rank 0, and gives every rank the tree and what else it returns. Collective.
fn scan_for_all<T: serde::Serialize + serde::de::DeserializeOwned>(
    team: &Team,
    options: &Options,
    scan: impl FnOnce() -> Result<(Scan, T)>,
) -> Result<(Store, T)> {
    let mut tree = Tree::default();
    let mut disk = None;
    let (found, tree_bytes) = team.on_root(|| {
        let (scanned, found) = scan()?;
        tree = scanned.tree;
        disk = Some(scanned.disk);
        Ok((found, tree.bytes() as u64))
    })?;
    let store = match team.gains_by_sharing(tree_bytes) {
        true => store_with(team, options, team.share_tree(tree))?,
        false => store_for_all(team, options, tree)?,
    };
    Ok((store.with_scanned(disk), found))
}

/// Gives every rank a copy of the tree of rank 0, with the means to open its files. Collective.
pub(super) fn store_for_all(team: &Team, options: &Options, mut tree: Tree) -> Result<Store> {
    team.replicate(&mut tree)?;
    store_with(team, options, tree)
}

/// Adds the means to open its files to a tree that every rank has. Collective.
fn store_with(team: &Team, options: &Options, mut tree: Tree) -> Result<Store> {
    let site = HostContext::of(team, options.file_system.kind);
    if options.local_copies && team.host_count() > 1 {
        adopt_local_copies(team, site, &mut tree)?;
    }
    Ok(Store::new(tree, site, team.watch()))
}
