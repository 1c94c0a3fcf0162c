//! Beginning a commit: in place, in a new file, or in a copy of the old one.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::OpenFile;
use super::opening::{store_for_all, wants_hdf5};
use super::original::Original;
use super::output::{Destination, Output};
use super::summary::CommitFacts;
use super::target::{RootState, Target};
use crate::backend::{Backend, Context, Direct, HostContext, OverwrittenArrays, Placement, Store};
use crate::comm::Team;
use crate::error::{Error, Result, ensure, warn};
use crate::format::{
    Commit, CommitRecord, Follow, LastCommit, Trailer, scan_disk, unpacked_cache_image,
};
use crate::options::{self, Compression, FileSystem, FileSystemKind, Options};
use crate::storage::{
    Durability, Names, Phase, ProbedPlace, Temporary, WrittenFile, create_striped, probe,
};
use crate::tree::{FileInfo, Format, Tree};

const CREATING: Phase = Phase::Io("creating the file");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    Create,
    Modify(Follow),
}

/// What rank 0 has prepared, and every rank needs to know.
#[derive(Serialize, Deserialize)]
struct Prepared {
    through_hdf5: bool,
    /// With the layout that the file has got.
    file_system: FileSystem,
    placement: Placement,
    why_copied: Option<String>,
    names: Names,
    /// Of a file that is changed in place, if all hosts see the same number.
    inode: Option<u64>,
    commit: Commit,
}

/// What rank 0 brings to a commit.
#[derive(Default)]
struct Start {
    original: Option<Original>,
    /// What keeps `direct` from changing the original, if anything does.
    obstacle: Option<&'static str>,
    /// These two remove the new file if the commit cannot begin.
    file: Option<WrittenFile>,
    temporary: Option<Temporary>,
}

fn empty_tree(path: &OsStr, shown: &Path) -> Tree {
    let mut tree = Tree::default();
    tree.add_file(FileInfo {
        has_cache_image: false,
        path: path.into(),
        shown: shown.display().to_string(),
        format: Format::Hdf5,
        root: 0,
        root_label: String::new(),
        identity: None,
    });
    tree
}

impl OpenFile {
    /// Begins a new file, or a change of an existing one, with a watched team. Collective.
    pub fn begin_writing(
        team: &Team,
        path: &Path,
        mut options: Options,
        opening: Opening,
    ) -> Result<Self> {
        let in_file = |error: Error| error.in_file(path.display());
        if options.subfiling {
            options.subfiling =
                team.agree_on_result(can_subfile(team, &options, opening).map_err(in_file))?;
        }
        let is_adf = match opening {
            Opening::Create => options.writes_adf,
            // If it cannot be opened, the scan says why.
            Opening::Modify(_) => {
                team.broadcast_from(0, || crate::format::is_adf(path, team.watch()))
            }
        };
        options.writes_adf = false;
        if is_adf {
            options = super::adf::options_for_adf(team, options).map_err(in_file)?;
        }
        // A background commit must be provable after a kill.
        options.checksums |= options.background;
        options.checks_small_arrays |= options.background;
        let mut start = Start::default();
        let mut tree = empty_tree("".as_ref(), path);
        if is_adf {
            tree.files[0].format = Format::Adf;
        }
        let prepared = team.on_root(|| {
            if let Opening::Modify(follow) = opening {
                tree = start.scan_original(team, path, &options, follow).map_err(in_file)?;
            }
            start.prepare(team, path, &options).map_err(in_file)
        })?;
        let store = store_for_all(team, &options, tree)?;
        let options = tune(options, prepared.file_system.clone(), team.host_count());
        let context = Arc::new(Context::new(team, store.into(), options));
        let output = Some(Output::new(Destination::File(Mutex::default())));
        let file = Self { output, ..Self::new(Arc::new(Direct::reading(&context)), context) };
        file.take_up(prepared, start).map(|()| file)
    }

    /// Begins a commit of the file that `published` has left, with the same tree. Collective.
    pub(super) fn begin_next_commit(&self, published: &Target) -> Result<()> {
        let team = self.team();
        let were_arrays_moved = self.backend().kind() == options::Backend::Hdf5
            || self.is_adf()
            || self.output()?.facts.lock().compacted;
        let mut start = Start::default();
        let mut scanned = Tree::default();
        let prepared = team.on_root(|| {
            let options = published.options_for_locking();
            let lock = published.take_lock().expect("rank 0 has kept the file locked");
            let original = Original::under(lock, &published.path, &options, team.watch())?;
            let disk = start.original.insert(original).disk.clone();
            if were_arrays_moved {
                let scan =
                    scan_disk(disk, None, &published.shown, Follow::LinksWithinTheFile, &options)?;
                start.obstacle = scan.obstacle;
                scanned = scan.tree;
            }
            start.prepare(team, &published.path, &options)
        })?;
        if were_arrays_moved {
            team.replicate(&mut scanned)?;
            self.context.store.tree_mut().adopt_places(&scanned);
        }
        self.context.store.tree_mut().drop_replaced_values();
        self.output()?.written.lock().clear();
        *self.context.overwritten.lock() = OverwrittenArrays::These(Default::default());
        self.take_up(prepared, start)?;
        if self.output()?.expects_independent_writes.load(Relaxed) {
            self.expect_independent_writes();
        }
        Ok(())
    }

    /// Makes the prepared commit the one that all writes go to. Collective.
    fn take_up(&self, prepared: Prepared, start: Start) -> Result<()> {
        let Prepared { through_hdf5, placement, why_copied, names, inode, commit, .. } = prepared;
        let Context { team, options, store, .. } = &*self.context;
        let watch = team.watch();
        let in_file = |error| self.context.in_file(error);
        let path = std::path::PathBuf::from(&names.target);
        let temporary = match start.temporary {
            None if !placement.is_in_place() => {
                Some(Temporary::new(names.clone(), team.rank(), watch))
            }
            temporary => temporary,
        };
        let written_path = temporary.as_ref().map_or(&*path, Temporary::path).to_owned();
        let new_file = || WrittenFile::new(&written_path, options.file_system.kind, inode, watch);
        let mut file = start.file.unwrap_or_else(new_file);
        if options.background && !through_hdf5 {
            file = team.agree_on_result(file.in_background(options, watch).map_err(in_file))?;
        }
        let target = Arc::new(Target {
            path,
            shown: self.shown(),
            names,
            options: options.clone(),
            placement,
            file: file.into(),
            temporary,
            commit: commit.into(),
            team: team.clone(),
            on_root: RootState::with(start.original).into(),
        });
        store.set_written(target.file.clone());
        let mut tree = store.tree_mut();
        tree.files[0].path = written_path.into();
        tree.files[0].identity = None;
        drop(tree);

        let backend: Arc<dyn Backend> = match through_hdf5 {
            #[cfg(feature = "hdf5")]
            true => {
                let backend =
                    crate::backend::Hdf5::writing(&self.context, &target.file, placement.start());
                let backend = backend.map_err(in_file)?;
                let make_private = || target.temporary.iter().try_for_each(Temporary::make_private);
                team.on_root(|| make_private().map_err(in_file))?;
                Arc::new(backend)
            }
            _ => Arc::new(Direct::writing(&self.context, &target.file, placement)?),
        };
        *self.backend.write() = backend;
        let output = self.output()?;
        let mut facts = output.facts.lock();
        let background = target.file.has_thread();
        *facts =
            CommitFacts { in_place: placement.is_in_place(), why_copied, background, ..*facts };
        if let Destination::File(current) = &output.destination {
            *current.lock() = Some(target);
        }
        Ok(())
    }

    /// A tree that grows like that of a new file, though there is none.
    #[cfg(feature = "c-library")]
    pub fn without_file(team: &Team, shown: &Path, options: Options) -> Self {
        Self::in_memory(team, empty_tree("".as_ref(), shown), options, Destination::Nowhere)
    }

    /// A copy of the tree for this rank alone, which records the nodes that are added to it.
    pub fn for_batch(&self) -> Self {
        let destination = Destination::Batch(Default::default());
        Self::in_memory(self.this_rank(), self.tree().clone(), self.options().clone(), destination)
    }

    fn in_memory(team: &Team, tree: Tree, options: Options, destination: Destination) -> Self {
        let store = Store::new(tree, HostContext::default(), team.watch());
        let context = Arc::new(Context::new(team, store.into(), options));
        let backend = Arc::new(Direct::reading(&context));
        Self { output: Some(Output::new(destination)), ..Self::new(backend, context) }
    }
}

impl Start {
    /// Locks the file, and then scans it.
    fn scan_original(
        &mut self,
        team: &Team,
        path: &Path,
        options: &Options,
        follow: Follow,
    ) -> Result<Tree> {
        let original = self.original.insert(Original::lock(path, options, team.watch())?);
        let shown = path.display().to_string();
        let scanned = scan_disk(original.disk.clone(), None, &shown, follow, options)?;
        scanned.faults.first().cloned().map_or(Ok(()), Err)?;
        let format = scanned.tree.files[0].format;
        ensure!(
            format != Format::Hdf5Unreversed,
            Unsupported,
            "is in the first HDF5 mapping, which is only read; `parcgns convert` makes a copy that can be modified"
        );
        ensure!(
            options.writes_adf == (format == Format::Adf),
            Changed,
            "was replaced while it was being opened"
        );
        if !options.writes_adf && original.has_unpublished_commit()? {
            warn(format_args!(
                "{shown} has a commit that a killed job did not publish; a change supersedes it, unless `parcgns recover` runs first"
            ));
        }
        self.obstacle = scanned.obstacle;
        Ok(scanned.tree)
    }

    /// Chooses the backend and the placement, and makes the file ready for the other ranks.
    fn prepare(&mut self, team: &Team, path: &Path, options: &Options) -> Result<Prepared> {
        let watch = team.watch();
        let names = watch.during(CREATING, || Names::choose(path, team.host()))?;
        let through_hdf5 = needs_hdf5(team, options, self.obstacle)?;
        if through_hdf5 && options.background {
            warn("async=on is set aside, since libhdf5 writes this file");
        }
        let in_hdf5 = self.original.as_ref().filter(|_| !options.writes_adf);
        let last = in_hdf5.map(|original| LastCommit::of(&original.disk)).transpose()?;
        let record = CommitRecord::following(last.and_then(|last| last.record).as_ref())?;
        let mut prepared = Prepared {
            through_hdf5,
            file_system: options.file_system.clone(),
            placement: Placement::NewFile,
            why_copied: self.why_copied(team, options, through_hdf5)?,
            names,
            inode: None,
            commit: Commit { record, trailer: Trailer::default() },
        };
        match &self.original {
            Some(original) if prepared.why_copied.is_none() => {
                prepared.commit.trailer = original.begin_commit(Durability::of(options))?;
                prepared.placement = Placement::InPlace(prepared.commit.trailer.start);
                let may_number_files_itself = matches!(
                    options.file_system.kind,
                    FileSystemKind::Fuse | FileSystemKind::Unknown
                );
                prepared.inode = (!may_number_files_itself).then_some(original.lock.inode());
                if options.file_system.kind == FileSystemKind::Lustre {
                    prepared.file_system =
                        watch.during(CREATING, || probe(path, ProbedPlace::File));
                }
            }
            _ => self.create_temporary(team, options, &mut prepared)?,
        }
        prepared.commit.trailer.is_synced = options.sync;
        Ok(prepared)
    }

    /// Nothing for a new file, and for one that can be changed in place.
    fn why_copied(
        &self,
        team: &Team,
        options: &Options,
        through_hdf5: bool,
    ) -> Result<Option<String>> {
        let Some(original) = &self.original else { return Ok(None) };
        let is_on_own_disk =
            team.host_count() > 1 && options.file_system.kind == FileSystemKind::Local;
        Ok(match self.obstacle {
            Some(obstacle) => Some(format!("it has {obstacle}")),
            None if options.writes_adf => Some("it is in ADF".into()),
            None if through_hdf5 => Some("the backend is hdf5".into()),
            None if options.keep_previous => Some("keep_previous=on is set".into()),
            None if is_on_own_disk => {
                Some("it lies on a local disk, and the ranks are on several hosts".into())
            }
            None => original.why_copied()?.map(Into::into),
        })
    }

    /// Creates the file under its temporary name, and copies the original into it.
    fn create_temporary(
        &mut self,
        team: &Team,
        options: &Options,
        prepared: &mut Prepared,
    ) -> Result<()> {
        let watch = team.watch();
        let temporary = self.temporary.insert(Temporary::new(prepared.names.clone(), 0, watch));
        let create = || create_with_layout(team, temporary.path(), options, prepared.through_hdf5);
        prepared.file_system = watch.during(CREATING, create)?;
        let file = self.file.insert(WrittenFile::new(
            temporary.path(),
            options.file_system.kind,
            None,
            watch,
        ));
        // libhdf5 creates a new file itself: on ext4, truncating one that exists makes closing it slow.
        if self.original.is_some() || !prepared.through_hdf5 {
            file.create()?;
            temporary.make_private()?;
        }
        if let Some(original) = &self.original {
            // Recovery proves only what a background commit adds, so the rest is made safe first.
            let durability =
                if options.background { Durability::Synced } else { Durability::Unsynced };
            let mut size = original.disk.len();
            if !options.writes_adf {
                let last = LastCommit::of(&original.disk)?;
                // What follows a trailer belongs to a commit that was never published.
                if last.trailer(&original.disk)?.is_some() {
                    size = last.end;
                }
            }
            file.copy_from(&original.disk, size, durability)?;
            // libhdf5 can fail to close a file whose cache image it has loaded.
            if prepared.through_hdf5
                && !options.writes_adf
                && let Some(patches) = unpacked_cache_image(&original.disk)?
            {
                file.write_patches(&patches)?;
            }
            prepared.placement = Placement::Copy(size);
            prepared.commit.trailer.unsynced_start = if options.background { size } else { 0 };
        }
        Ok(())
    }
}

/// `obstacle` is what keeps `direct` from changing the original, if anything does.
fn needs_hdf5(team: &Team, options: &Options, obstacle: Option<&str>) -> Result<bool> {
    let is_refused = options.backend == options::Backend::Direct;
    if let Some(obstacle) = obstacle {
        ensure!(
            cfg!(feature = "hdf5"),
            Unsupported,
            "has {obstacle}, so only a build with libhdf5 can modify it; `parcgns convert` makes a copy that any build can"
        );
        if is_refused {
            warn(format_args!("the file has {obstacle}, so backend=direct is set aside"));
        }
    } else if options.subfiling && is_refused {
        warn("subfiles are written through libhdf5, so backend=direct is set aside");
    }
    Ok(wants_hdf5(team, options)? || options.subfiling || obstacle.is_some())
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
    #[cfg(feature = "hdf5")]
    return crate::backend::check_subfiling().map(|()| true);
    #[cfg(not(feature = "hdf5"))]
    Err(crate::error::error!(
        Unsupported,
        "cannot be written with subfiling=on: that needs parallel HDF5, which the feature \"mpi\" adds"
    ))
}

/// Creates the file if it is to have a layout of its own, since that is fixed then.
///
/// Returns the file system with the layout that the file has, or will get from its folder.
#[cfg_attr(not(feature = "mpi-direct"), expect(unused_variables))]
pub(super) fn create_with_layout(
    team: &Team,
    path: &Path,
    options: &Options,
    through_hdf5: bool,
) -> Result<FileSystem> {
    let asked = options.striped(team.host_count());
    let folder = &options.file_system;
    if !asked.asks_for_stripes() {
        return Ok(folder.clone());
    }
    if folder.kind == FileSystemKind::Lustre {
        if let Err(cause) = create_striped(path, asked.stripe_size, asked.stripe_count) {
            warn(format_args!(
                "the file gets its folder's layout, since Lustre refuses another: {cause}"
            ));
            return Ok(folder.clone());
        }
        return Ok(FileSystem { layout: probe(path, ProbedPlace::File).layout, ..folder.clone() });
    }
    // Only MPI-IO knows how to ask the other parallel file systems. libhdf5 passes the hints on.
    #[cfg(feature = "mpi-direct")]
    if team.has_communicator() {
        if folder.kind.is_parallel() && !through_hdf5 {
            crate::comm::mpi::create_file(path, &asked.hints(team.host_count()))?;
        }
        return Ok(folder.clone());
    }
    warn("without MPI, striping acts only on Lustre; the file gets its folder's layout");
    Ok(folder.clone())
}

/// Fills in the settings that suit the layout which the file has got.
fn tune(mut options: Options, file_system: FileSystem, hosts: u64) -> Options {
    // A file system may give fewer stripes than were asked for.
    let given = file_system.layout.iter().map(|part| part.stripe_count.unwrap_or(u64::MAX)).max();
    options.stripe_count = options.stripe_count.map(|asked| asked.min(given.unwrap_or(asked)));
    options.file_system = file_system;
    options.tuned(hosts)
}
