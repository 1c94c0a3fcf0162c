//! Moves planned bytes and creates nodes, by positioned I/O or through libhdf5.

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
mod store;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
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
pub(crate) use store::Store;
#[cfg(feature = "write")]
pub(crate) use {commit::Opening, ledger::Ledger};

use crate::comm::Team;
use crate::error::{Error, Result, ensure};
use crate::options::{Backend, Options};
use crate::scan::{Follow, Quirk, Scan, scan};
use crate::tree::{NodeId, Tree};

/// What this rank's transfers on one file have done so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The backend in use; never [`Backend::Auto`].
    pub backend: Backend,
    /// Transfers through libhdf5 that it says were collective.
    pub collective_transfers: u64,
    /// Transfers that were asked to be collective, but were made independently.
    pub independent_fallbacks: u64,
    /// The hints that MPI-IO says are in force, once it has opened the file.
    pub hints: BTreeMap<String, String>,
}

/// For elements stored without offsets: some element numbers, and where each starts.
pub(crate) type Landmarks = Arc<[(u64, u64)]>;

/// The faults and the quirks that a scan met.
pub(crate) type Oddities = (Vec<Error>, Vec<(NodeId, Quirk)>);

/// One open file on one rank: what a `Reader` and a `Writer` share.
pub(crate) struct Core {
    pub store: Arc<Store>,
    pub options: Options,
    pub report: RefCell<Report>,
    /// The sections whose landmarks all ranks have sought together.
    pub surveyed: RefCell<HashSet<NodeId>>,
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
            report: RefCell::new(Report { backend, ..Report::default() }),
            surveyed: RefCell::default(),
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
        let (team, options) = begin(team, "open", path, options)?;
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
        let guarded =
            team.spans_hosts() && options.checksums && tree.checked_arrays().next().is_some();
        let through_hdf5 =
            options.backend == Backend::Hdf5 || (options.backend == Backend::Auto && guarded);
        let backend = if through_hdf5 { Backend::Hdf5 } else { Backend::Direct };
        Ok(Self::new(team, Store::new(tree, disk, team.watch()), options, backend))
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
        Ok(())
    }
}

/// Starts opening a file: checks that all ranks name the same one, and gives all rank 0's options.
///
/// The team that it returns is under the file's watchdog.
pub(crate) fn begin(
    team: &Team,
    verb: &str,
    path: &Path,
    options: &Options,
) -> Result<(Team, Options)> {
    let own = options.overridden_by_environment();
    let team = team.watched(path, own.as_ref().unwrap_or(&Options::default()));
    team.agree(&format!("{verb} {path:?}"), Ok(()))?;
    team.close_parked();
    let options = team.on_root(|| own)?;
    team.watch().configure(&options);
    Ok((team, options))
}

/// Gives every rank the tree of rank 0.
pub(crate) fn replicate(team: &Team, tree: &mut Tree) -> Result<()> {
    if team.size() == 1 {
        return Ok(());
    }
    team.settle(tree.replicate(team.is_root(), |bytes| team.broadcast(0, bytes)))
}
