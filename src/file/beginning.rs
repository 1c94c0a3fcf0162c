//! Beginning to write: a new file, or a copy of an old one, under a temporary name.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use super::OpenFile;
use super::opening::{store_for_all, wants_hdf5};
use super::output::{Destination, Output};
use crate::backend::{Backend, Context, Direct, HostContext, Store};
use crate::comm::Team;
use crate::error::{Error, Result, ensure, warn};
use crate::format::{CommitRecord, Follow, Scan, scan};
use crate::options::{self, Compression, FileSystem, FileSystemKind, Options};
use crate::storage::{Names, Phase, ProbedPlace, Temporary, WrittenFile, create_striped, probe};
use crate::tree::{FileInfo, Format, Tree};

const CREATING: Phase = Phase::Io("creating the file");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    Create,
    Modify(Follow),
}

/// What rank 0 has prepared, and every rank needs to know.
#[derive(serde::Serialize, serde::Deserialize)]
struct Prepared {
    through_hdf5: bool,
    /// With the layout that the new file has got.
    file_system: FileSystem,
    copied_size: Option<u64>,
    record: CommitRecord,
}

fn empty_tree(path: &OsStr, shown: &Path) -> Tree {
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

impl OpenFile {
    /// Begins a new file, or a copy of an existing one to modify, with a watched team. Collective.
    pub fn begin_writing(
        team: &Team,
        path: &Path,
        mut options: Options,
        opening: Opening,
    ) -> Result<Self> {
        let in_file = |error: Error| error.in_file(path.display());
        let watch = team.watch();
        if options.subfiling {
            options.subfiling =
                team.agree_on_result(can_subfile(team, &options, opening).map_err(in_file))?;
        }
        let choose_names = || Names::choose(path, team.host()).map_err(in_file);
        let names = team.on_root(|| watch.during(CREATING, choose_names))?;
        let temporary = Temporary::new(names, team.rank(), watch);
        let file = Arc::new(WrittenFile::new(temporary.path(), options.file_system.kind, watch));

        let mut tree = empty_tree(&temporary.names.temporary, path);
        let prepared = team.on_root(|| {
            let original = match opening {
                Opening::Create => None,
                Opening::Modify(follow) => Some(scan(path, watch, follow, &options)?),
            };
            prepare(team, &temporary, &file, &options, original, &mut tree).map_err(in_file)
        })?;
        let store = store_for_all(team, &options, tree)?.with_written(file.clone());
        let options = tune(options, prepared.file_system, team.host_count());
        let context = Arc::new(Context::new(team, store.into(), options));
        let backend: Box<dyn Backend> = match prepared.through_hdf5 {
            #[cfg(feature = "hdf5")]
            true => {
                let backend = crate::backend::Hdf5::writing(&context, &file, prepared.copied_size);
                let backend = backend.map_err(in_file)?;
                team.on_root(|| temporary.make_private().map_err(in_file))?;
                Box::new(backend)
            }
            _ => Box::new(Direct::writing(&context, &file, prepared.copied_size)?),
        };
        let destination = Destination::File { temporary, record: prepared.record };
        Ok(Self { output: Some(Output::new(destination)), ..Self::new(backend, context) })
    }

    /// A tree that grows like that of a new file, though there is none.
    #[cfg(feature = "capi")]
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
        let backend = Box::new(Direct::reading(&context));
        Self { output: Some(Output::new(destination)), ..Self::new(backend, context) }
    }
}

/// Chooses the backend, creates the file, and copies the `original` into it. It runs on rank 0.
///
/// A modification works on a copy, so that a failure or a kill leaves the original whole.
fn prepare(
    team: &Team,
    temporary: &Temporary,
    file: &WrittenFile,
    options: &Options,
    original: Option<Scan>,
    tree: &mut Tree,
) -> Result<Prepared> {
    if let Some(original) = &original {
        original.faults.first().cloned().map_or(Ok(()), Err)?;
        ensure!(
            original.tree.files[0].format == Format::Hdf5,
            Unsupported,
            "is in a container that is only read; `parcgns convert` makes a copy that can be modified"
        );
    }
    let obstacle = original.as_ref().and_then(|original| original.obstacle);
    let through_hdf5 = needs_hdf5(team, options, obstacle)?;
    let file_system = team
        .watch()
        .during(CREATING, || create_with_layout(team, temporary.path(), options, through_hdf5))?;
    // libhdf5 creates a new file itself: on ext4, truncating one that exists makes closing it slow.
    if original.is_some() || !through_hdf5 {
        file.create()?;
        temporary.make_private()?;
    }
    let mut last_record = None;
    let mut copied_size = None;
    if let Some(original) = original {
        file.copy_from(&original.disk)?;
        copied_size = Some(original.disk.len());
        *tree = original.tree;
        tree.files[0].path = temporary.path().into();
        last_record = tree.files[0].identity.take().and_then(|identity| identity.record);
    }
    let record = CommitRecord::following(last_record.as_ref())?;
    Ok(Prepared { through_hdf5, file_system, copied_size, record })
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
fn create_with_layout(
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
