//! A written file's life: begun under a temporary name, and renamed whole or removed.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::hdf5::{Handle, Mode};
use super::names::{Names, Temporary};
use super::{Core, Ledger, Output, Store, replicate};
use crate::comm::Team;
use crate::error::{Error, Result, ensure, error, warn};
use crate::format::{Follow, scan};
use crate::options::{Aggregation, Backend, Compression, FileSystem, Options};
use crate::storage::Phase;
use crate::tree::{FileInfo, Format, Link, NodeId, Tree};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    Create,
    Modify(Follow),
}

fn empty_tree(path: &std::ffi::OsStr, shown: &Path) -> Tree {
    let mut tree = Tree::default();
    tree.add_file(FileInfo {
        path: path.into(),
        shown: shown.display().to_string(),
        format: Format::Hdf5,
        root: 0,
        identity: None,
    });
    tree
}

impl Core {
    /// Begins a new file, or a copy of an existing one to modify, with a watched team. Collective.
    pub fn begin_writing(
        team: &Team,
        path: &Path,
        mut options: Options,
        opening: Opening,
    ) -> Result<Self> {
        let in_file = |error: Error| error.in_file(path.display());
        if options.subfiling {
            options.subfiling =
                team.settle(can_subfile(team, &options, opening).map_err(in_file))?;
        }
        let (backend, watch) = (choose_backend(team, &options), team.watch());
        let creating = Phase::Io("creating the file");
        let names = team.on_root(|| {
            watch.during(creating, || Names::choose(path, team.host())).map_err(in_file)
        })?;
        let temporary = Temporary { names: names.clone(), owned: team.is_root() };
        watch.guard_temporary(Path::new(&names.temporary));
        let mut tree = Tree::default();
        options.file_system = team.on_root(|| {
            let found = watch
                .during(creating, || create_with_stripes(team, &names, &options))
                .map_err(in_file)?;
            tree = match opening {
                Opening::Create => empty_tree(&names.temporary, path),
                Opening::Modify(follow) => {
                    copy_for_modification(scan(path, watch, follow, &options)?, &names)
                        .map_err(in_file)?
                }
            };
            Ok(found)
        })?;
        replicate(team, &mut tree)?;
        // A file system may give fewer stripes than were asked for.
        let given = options
            .file_system
            .layout
            .iter()
            .map(|part| part.stripe_count.unwrap_or(u64::MAX))
            .max();
        options.stripe_count = options.stripe_count.map(|asked| asked.min(given.unwrap_or(asked)));
        let options = options.tuned(team.host_count());

        let mode = if opening == Opening::Create { Mode::Create } else { Mode::Modify };
        let open = |team: &Team| {
            Handle::open(team, Path::new(&names.temporary), mode, &options).map_err(in_file)
        };
        let handle = match backend {
            Backend::Hdf5 => Some(open(team)),
            _ => team.is_root().then(|| open(&team.alone())),
        };
        let private = if team.is_root() { names.make_private() } else { Ok(()) };
        let handle = team.settle(handle.transpose().and_then(|handle| {
            private
                .map(|()| handle)
                .map_err(|cause| in_file(Error::io("cannot be created", &cause)))
        }))?;
        let mut core = Self::new(team, Store::new(tree, None, watch), options, backend);
        let hints = || handle.as_ref().map(Handle::hints).unwrap_or_default();
        core.journal.get_mut().hints =
            if backend == Backend::Hdf5 { team.share(0, hints) } else { hints() };
        let output = core.output.insert(Output::default());
        (*output.handle.get_mut(), output.temporary) = (handle, Some(temporary));
        if opening == Opening::Create {
            core.change_structure(|handle| handle.initialise_root().map(|()| Vec::new()))?;
        }
        Ok(core)
    }

    /// A tree that grows like that of a new file, though there is none.
    #[cfg(feature = "capi")]
    pub fn without_file(team: &Team, shown: &Path, options: Options) -> Self {
        let store = Store::new(empty_tree("".as_ref(), shown), None, team.watch());
        Self { output: Some(Output::default()), ..Self::new(team, store, options, Backend::Direct) }
    }

    /// For a process that ends without dropping the file.
    #[cfg(feature = "capi")]
    pub fn remove_temporary(&self) {
        if let Some(temporary) = self.output.as_ref().and_then(|output| output.temporary.as_ref()) {
            let _ = std::fs::remove_file(&temporary.names.temporary);
        }
    }

    /// Where the file will be once it is committed.
    pub fn final_path(&self) -> Option<PathBuf> {
        Some(self.output.as_ref()?.temporary.as_ref()?.names.target.clone().into())
    }

    /// Closes, syncs and renames the file. After a failure the old file is untouched. Collective.
    pub fn commit(&self, ledger: &Ledger) -> Result<()> {
        let (output, shown) = (self.output()?, self.store.tree().files[0].shown.clone());
        let in_file = |error: Error| error.in_file(&shown);

        let Some(Temporary { names, .. }) = &output.temporary else { return Ok(()) };
        self.seal(ledger)?;
        self.store.watch.at_node("/");
        self.warn_of_dangling_links();
        self.team.close_parked();
        let handle = output.handle.take();
        self.team
            .settle(handle.as_ref().map_or(Ok(()), |handle| handle.flush()).map_err(in_file))?;
        let mut outcome = handle.map_or(Ok(()), Handle::close);
        // Any rank may have been an aggregator of MPI-IO, and any client may hold dirty pages.
        let took_part = self.team.is_root() || self.backend == Backend::Hdf5;
        if self.options.sync && took_part {
            outcome = outcome.and_then(|()| self.store.file(0).map(drop));
        }
        let opened = self.store.take_first().filter(|_| self.options.sync);
        self.team.settle(
            outcome.and_then(|()| opened.map_or(Ok(()), |file| file.disk.sync())).map_err(in_file),
        )?;
        if self.distrusts_writes() {
            self.check_structure(Path::new(&names.temporary))?;
        }
        let rename = || names.rename(&self.options, self.team.host()).map_err(in_file);
        self.team.on_root(|| self.store.watch.during(Phase::Io("renaming the file"), rename))
    }

    fn warn_of_dangling_links(&self) {
        let tree = self.store.tree();
        let dangles = |link: &Link| {
            matches!(link.target, Some(Ok(target)) if !tree.is_attached(target))
                && tree.resolved_here(link).target.is_none()
        };
        for id in (0..tree.len() as NodeId).filter(|&id| {
            self.team.is_root() && tree.link(id).is_some_and(dangles) && tree.is_attached(id)
        }) {
            warn(tree.locate(
                id,
                error!(
                    BrokenLink,
                    "links to a node that was removed; other readers will refuse the file"
                ),
            ));
        }
    }
}

fn choose_backend(team: &Team, options: &Options) -> Backend {
    let needed = options.compression != Compression::None || options.subfiling;
    if needed && options.backend == Backend::Direct && team.is_root() {
        warn(
            "compressed arrays and subfiles are written through libhdf5, so backend=direct is set aside",
        );
    }
    let suits = (team.host_count() > 1 && options.aggregation != Aggregation::On)
        || !options.driver.is_empty();
    let wanted = options.backend == Backend::Hdf5 || (options.backend == Backend::Auto && suits);
    if wanted || needed { Backend::Hdf5 } else { Backend::Direct }
}

fn can_subfile(team: &Team, options: &Options, opening: Opening) -> Result<bool> {
    if opening != Opening::Create || !team.has_communicator() {
        if team.is_root() {
            warn("subfiling=on is set aside for a file that is modified, or written without MPI");
        }
        return Ok(false);
    }
    ensure!(
        options.compression == Compression::None && options.driver.is_empty(),
        InvalidOption,
        "cannot be written with subfiling=on, and with compression or a driver prefix too"
    );
    #[cfg(feature = "mpi")]
    {
        super::hdf5::has_subfiling()?;
        let threads = mpi::environment::threading_support();
        ensure!(
            threads == mpi::Threading::Multiple,
            Unsupported,
            "cannot be written with subfiling=on: the program must start MPI with MPI_THREAD_MULTIPLE, but has {threads:?}"
        );
    }
    Ok(true)
}

/// Striping is fixed when a file is created, and only MPI-IO knows how to ask for it. Returns what it got.
///
/// Otherwise libhdf5 creates it: on ext4, truncating a file that exists makes closing it slow.
#[cfg_attr(not(feature = "mpi"), expect(unused_variables))]
fn create_with_stripes(team: &Team, names: &Names, options: &Options) -> Result<FileSystem> {
    let asked = options.striped(team.host_count());
    let hinted = asked.stripe_size.or(asked.stripe_count).is_some() || !asked.mpi_hints.is_empty();
    #[cfg(feature = "mpi")]
    if hinted && team.mpi().is_some() {
        use crate::comm::mpi::{Info, Mpi};
        let name = [options.driver.as_bytes(), names.temporary.as_encoded_bytes()].concat();
        Mpi::create_file(
            &std::ffi::CString::new(name).unwrap_or_default(),
            &Info::new(&asked.hints(team.host_count())),
        )?;
        let probe = || super::site::probe(Path::new(&names.temporary), false).layout;
        let found = FileSystem {
            layout: options.file_system.kind.is_parallel().then(probe).unwrap_or_default(),
            ..options.file_system.clone()
        };
        if let Some(count) = asked.stripe_count.filter(|&count| {
            count > 1 && matches!(found.layout[..], [only] if only.stripe_count == Some(1))
        }) {
            warn(format_args!(
                "{count} stripes were asked for, but this MPI-IO made one; run `lfs setstripe -c {count}` on the file's folder"
            ));
        }
        return Ok(found);
    }
    if hinted {
        warn(
            "striping and other MPI-IO hints act only under MPI; the file gets its directory's layout",
        );
    }
    Ok(options.file_system.clone())
}

/// A modification works on a copy, so that a failure or a kill leaves the original whole.
fn copy_for_modification(mut scanned: crate::format::Scan, names: &Names) -> Result<Tree> {
    scanned.faults.into_iter().next().map_or(Ok(()), Err)?;
    let file = &mut scanned.tree.files[0];
    ensure!(
        file.format == Format::Hdf5,
        Unsupported,
        "is in a container that is only read; `parcgns convert` makes a copy that can be modified"
    );
    (file.path, file.identity) = (names.temporary.clone(), None);
    let copy = File::options().write(true).create(true).truncate(false).open(&names.temporary);
    let copied = copy
        .and_then(|mut copy| names.make_private().and_then(|()| scanned.disk.copy_to(&mut copy)));
    copied.map_err(|cause| Error::io("cannot be copied for modification", &cause))?;
    Ok(scanned.tree)
}
