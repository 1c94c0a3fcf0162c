//! Moves planned bytes and creates nodes, by positioned I/O or through libhdf5.

mod advice;
mod aggregation;
#[cfg(feature = "write")]
mod commit;
#[cfg(feature = "write")]
mod create;
#[cfg(feature = "write")]
mod hdf5;
mod input;
#[cfg(feature = "write")]
mod ledger;
#[cfg(feature = "write")]
mod names;
#[cfg(feature = "write")]
mod output;
#[cfg(feature = "write")]
mod read_back;
mod relay;
mod report;
mod site;
mod store;
#[cfg(feature = "write")]
mod subfiles;
mod summary;
#[cfg(all(test, feature = "write"))]
mod tests;

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

#[cfg(all(feature = "write", feature = "cli"))]
pub(crate) use hdf5::skip_cleanup_at_exit;
pub(crate) use input::Read;
#[cfg(feature = "capi")]
pub(crate) use names::final_name;
#[cfg(all(feature = "write", feature = "cli"))]
pub(crate) use names::writer_of;
#[cfg(feature = "write")]
pub(crate) use output::{Output, Write};
#[cfg(feature = "capi")]
pub(crate) use site::split_driver;
pub(crate) use store::Store;
#[cfg(all(feature = "write", feature = "cli"))]
pub(crate) use subfiles::fuse;
pub use summary::{ArrayReport, Report, Times};
#[cfg(feature = "cli")]
pub(crate) use {
    aggregation::{choose, stripes},
    site::probe,
};
#[cfg(feature = "write")]
pub(crate) use {commit::Opening, ledger::Ledger};

use crate::comm::Team;
use crate::error::{Error, Result, ensure, warn};
use crate::format::{Follow, Quirk, Scan, scan};
use crate::options::{Backend, Options};
use crate::plan::{Rounds, Selection};
use crate::storage::Phase;
use crate::tree::{NodeId, Tree};
use crate::values::DataType;

/// For elements stored without offsets: some element numbers, and where each starts.
pub(crate) type Landmarks = Arc<[(u64, u64)]>;

/// The faults and the quirks that a scan met.
pub(crate) type Oddities = (Vec<Error>, Vec<(NodeId, Quirk)>);

/// One open file on one rank: what a `Reader` and a `Writer` share.
pub(crate) struct Core {
    pub store: Arc<Store>,
    pub options: Options,
    /// Never `Auto`.
    backend: Backend,
    journal: RefCell<report::Journal>,
    /// The sections whose landmarks all ranks have sought together.
    pub surveyed: RefCell<HashSet<NodeId>>,
    /// Values that came with the tree, in this machine's byte order; see `read/carried.rs`.
    pub carried: RefCell<std::collections::HashMap<NodeId, Result<Vec<u8>>>>,
    team: Team,
    alone: Team,
    unfinished: input::Unfinished,
    #[cfg(feature = "write")]
    inputs: RefCell<Vec<(usize, hdf5::Handle)>>,
    #[cfg(feature = "write")]
    pub output: Option<Output>,
}

impl Core {
    pub fn new(
        team: &Team,
        store: impl Into<Arc<Store>>,
        options: Options,
        backend: Backend,
    ) -> Self {
        Self {
            store: store.into(),
            options,
            backend,
            journal: RefCell::default(),
            surveyed: RefCell::default(),
            carried: RefCell::default(),
            team: team.clone(),
            alone: team.alone(),
            unfinished: input::Unfinished::default(),
            #[cfg(feature = "write")]
            inputs: RefCell::default(),
            #[cfg(feature = "write")]
            output: None,
        }
    }

    /// Opens a file for reading, and fails at its first fault. Collective.
    pub fn open(team: &Team, path: &Path, options: &Options) -> Result<Self> {
        let (team, options, path) = begin(team, "open", path, options)?;
        Self::open_scanned(&team, options, |options| {
            scan(path, team.watch(), Follow::AllLinks, options)
        })
    }

    /// The rest of opening, with a team from [`begin`]. Only rank 0 calls `scan`. Collective.
    pub fn open_scanned(
        team: &Team,
        options: Options,
        scan: impl FnOnce(&Options) -> Result<Scan>,
    ) -> Result<Self> {
        let built = cfg!(feature = "write") || options.backend != Backend::Hdf5;
        ensure!(
            built,
            Unsupported,
            "backend=hdf5 needs a build with libhdf5, which the feature \"write\" adds"
        );
        let (mut tree, mut disk) = (Tree::default(), None);
        team.on_root(|| {
            let scanned = scan(&options)?;
            (tree, disk) = (scanned.tree, Some(scanned.disk));
            scanned.faults.into_iter().next().map_or(Ok(()), Err)
        })?;
        replicate(team, &mut tree)?;
        // MPI-IO can hide a failed read, so it is chosen only where checksums would show one.
        let guarded = team.host_count() > 1
            && options.aggregation != crate::options::Aggregation::On
            && options.checksums
            && tree.checked_arrays().next().is_some();
        let through_hdf5 = options.backend == Backend::Hdf5
            || (options.backend == Backend::Auto
                && (guarded || !options.driver.is_empty())
                && cfg!(feature = "write"));
        let backend = if through_hdf5 { Backend::Hdf5 } else { Backend::Direct };
        Ok(Self::new(
            team,
            Store::new(tree, disk, team.watch()),
            options.tuned(team.host_count()),
            backend,
        ))
    }

    /// Opens whatever can be read of a file, and returns what is wrong or odd too. Collective.
    pub fn open_damaged(team: &Team, path: &Path, options: &Options) -> Result<(Self, Oddities)> {
        let (mut tree, mut disk) = (Tree::default(), None);
        let oddities = team.on_root(|| {
            let scanned = scan(path, team.watch(), Follow::AllLinks, options)?;
            (tree, disk) = (scanned.tree, Some(scanned.disk));
            Ok((scanned.faults, scanned.quirks))
        })?;
        replicate(team, &mut tree)?;
        Ok((Self::sharing(team, Store::new(tree, disk, team.watch()).into()), oddities))
    }

    /// A direct reader of a tree that is there already, such as another thread's. It verifies nothing.
    pub fn sharing(team: &Team, store: Arc<Store>) -> Self {
        Self::new(team, store, Options { checksums: false, ..Options::default() }, Backend::Direct)
    }

    /// The ranks of a call on this file.
    pub fn team(&self, independent: bool) -> &Team {
        if independent { &self.alone } else { &self.team }
    }

    /// Collective.
    pub fn close(&self) -> Result<()> {
        self.team.agree("close a file", Ok(()))?;
        self.team.close_parked();
        #[cfg(feature = "write")]
        for (_, handle) in self.inputs.take() {
            self.team.settle(handle.close())?;
        }
        self.report_if_asked();
        Ok(())
    }

    fn stored_type(&self, node: NodeId) -> DataType {
        self.store.tree().data_type(node).unwrap_or(DataType::B1)
    }

    /// Calls `round` with each span of about `bytes`, and again with an empty one if it failed
    /// before its transfer. So all ranks make as many transfers, whatever happens.
    fn in_rounds(
        &self,
        node: NodeId,
        selection: &Selection,
        longest: u64,
        bytes: u64,
        mut round: impl FnMut(Range<u64>, &mut bool) -> Result<()>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        for span in
            Rounds::new(longest, self.stored_type(node).size(), bytes).over(0..selection.len())
        {
            let mut transferred = false;
            outcome = outcome.and_then(|()| round(span, &mut transferred));
            if !transferred {
                let _ = round(0..0, &mut transferred);
            }
        }
        outcome.map_err(|error| self.store.locate(node, error))
    }

    #[cfg(not(feature = "write"))]
    fn distrusts_writes(&self) -> bool {
        false
    }
}

/// Starts opening a file: checks that all ranks name the same one, and gives all rank 0's options.
///
/// The team that it returns is under the file's watchdog, and the path has no driver prefix.
pub(crate) fn begin<'p>(
    team: &Team,
    verb: &str,
    path: &'p Path,
    options: &Options,
) -> Result<(Team, Options, &'p Path)> {
    begin_with(team, verb, path, options.overridden_by_environment())
}

/// Like [`begin`], with options that the environment is not to override.
pub(crate) fn begin_with<'p>(
    team: &Team,
    verb: &str,
    name: &'p Path,
    own: Result<Options>,
) -> Result<(Team, Options, &'p Path)> {
    let (driver, path) = site::split_driver(name);
    let team = team.watched(path, own.as_ref().unwrap_or(&Options::default()));
    team.agree(&format!("{verb} {name:?}"), Ok(()))?;
    team.close_parked();
    let options = team.on_root(|| {
        // Every rank of a job may open a file by itself, and on Lustre `statfs` asks every server.
        let probe = || {
            team.watch().during(Phase::Io("asking the file system"), || {
                site::probe(path, matches!(verb, "create" | "modify"))
            })
        };
        let file_system = (team.size() > 1).then(probe).unwrap_or_default();
        own.map(|own| Options { file_system, driver: driver.to_lowercase(), ..own })
    })?;
    team.watch().configure(&options);
    #[cfg(feature = "mpi")]
    if !options.mpi_cvars.is_empty() && crate::comm::mpi::is_running() {
        team.settle(
            options
                .mpi_cvars
                .iter()
                .try_for_each(|(name, value)| crate::comm::mpi::set_variable(name, value)),
        )?;
        return Ok((team, options, path));
    }
    options.mpi_cvars.keys().for_each(|name| {
        warn(format_args!("mpi_cvar.{name} does nothing, since MPI is not running"))
    });
    Ok((team, options, path))
}

/// The bytes that a rank writes at a time to an array of this size, unless it converts them.
#[cfg(any(feature = "write", feature = "cli"))]
pub(crate) fn direct_round(options: &Options, array_size: u64) -> u64 {
    use crate::values::checksum::{HASHED_PIECE, LEAST_CHECKED};
    let hashed = options.checksums && array_size >= LEAST_CHECKED;
    if hashed {
        options.stripe_size.unwrap_or(0).clamp(HASHED_PIECE as u64, 16 << 20)
    } else {
        crate::plan::LARGEST_ROUND
    }
}

/// Gives every rank the tree of rank 0.
pub(crate) fn replicate(team: &Team, tree: &mut Tree) -> Result<()> {
    if team.size() == 1 {
        return Ok(());
    }
    team.settle(tree.replicate(team.is_root(), |bytes| team.broadcast(0, bytes)))
}
