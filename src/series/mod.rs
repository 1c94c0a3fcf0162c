//! Checkpoints over time: a folder with a file for each step, and one file that shows them all.

mod folder;
mod index;
mod pace;
mod restart;

use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(feature = "c-library")]
pub(crate) use pace::IndexPace;
use parking_lot::Mutex;
pub use restart::Checkpoint;

use self::folder::{Folder, Listing, StepName};
use self::index::Index;
use crate::comm::{Ranks, Team};
use crate::error::{Error, ErrorKind, Result, ensure, error, warn};
use crate::file::{Opening, Pending, Purpose, Sequel, Unpublished, agree_to_open, recover_file};
use crate::options::Options;
use crate::read::Node;
use crate::sids::{Caller, Label, View};
use crate::storage::{WriterLock, final_name, temporaries_in};
use crate::tree::NodeId;
use crate::write::{NewRows, Writer};

/// The nodes of a zone that a step points to.
const OF_A_STEP: [Label; 5] = [
    Label::FlowSolution,
    Label::GridCoordinates,
    Label::ZoneSubRegion,
    Label::RigidGridMotion,
    Label::ArbitraryGridMotion,
];

/// A solver's checkpoints: the mesh once, and then a step at a time.
///
/// Each step is a file in the folder `NAME.steps`, and `NAME.cgns` links them into one time series
/// for viewers. A kill at any moment leaves the earlier steps whole. With `async=on` a step is
/// written in the background.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(world: &impl Ranks, mut density: Vec<f64>) -> Result<()> {
/// let mut series = Series::open(world, "run.cgns")?.keep_last(3);
/// let mut done = 0;
/// match series.restart()? {
///     Some(checkpoint) => {
///         let field = checkpoint.zone("Base/Wing")?.solution("Flow")?.field("Density")?;
///         field.read_into(Share::Even, &mut density[..])?;
///         done = checkpoint.iteration();
///     }
///     None => series.link_mesh("wing.cgns")?,
/// }
/// for iteration in (done + 100..=1000).step_by(100) {
///     series.add_step(0.01 * iteration as f64, iteration, |out| {
///         out.zone("Base/Wing")?.solution("Flow", Location::CellCenter)?.write("Density", &density)
///     })?;
/// }
/// series.close()
/// # }
/// ```
pub struct Series {
    team: Team,
    options: Options,
    shown: String,
    path: PathBuf,
    folder: Folder,
    keep_last: usize,
    /// On rank 0. A step that is still being written shares it, and so keeps the series locked.
    index: Option<Arc<Mutex<Index>>>,
    /// The number of the mesh that the next step is on.
    mesh: Option<u64>,
    /// A mesh that this run has given and no step is on yet. It wins over that of a restart.
    new_mesh: Option<u64>,
    /// The iteration that this run has restarted from, until a step of its own is published.
    follows: Option<u64>,
    last_written: Option<StepName>,
    /// Whether this run has restarted from a step or has written one. Until then it replaces none.
    has_joined: bool,
    /// Whether no file has been begun since `last_written`, so that the folder need not be listed.
    is_last_written_newest: bool,
    /// All rows so far. Only those of rank 0 count.
    histories: NewRows,
    pending: Option<Arc<Pending>>,
}

/// A file of the series that is being written.
#[derive(Clone, Copy)]
pub(crate) struct Entry(EntryKind);

#[derive(Clone, Copy)]
enum EntryKind {
    Mesh {
        number: u64,
    },
    /// Nodes with lower ids than `first_node` came with the mesh.
    Step {
        name: StepName,
        time: f64,
        first_node: NodeId,
    },
}

impl std::fmt::Debug for Series {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Series").field(&self.shown).finish()
    }
}

impl Series {
    /// Opens a series, or begins one if there is none. Collective.
    ///
    /// A step that had reached the disk whole when its job was killed is published now.
    ///
    /// ```no_run
    /// let series = parcgns::Series::open(&parcgns::Serial, "run.cgns")?;
    /// # Ok::<(), parcgns::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Busy`](crate::ErrorKind::Busy) if another job has the series open,
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the path is that of a file which is no series, and
    /// those of [`Writer::create`].
    pub fn open(ranks: &impl Ranks, path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(ranks, path, &Options::default())
    }

    /// Like [`open`](Self::open), with options for all the files of the series. They always have checksums.
    ///
    /// ```no_run
    /// let series = parcgns::Series::open_with(&parcgns::Serial, "run.cgns", &"async=on".parse()?)?;
    /// # Ok::<(), parcgns::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`open`](Self::open).
    pub fn open_with(
        ranks: &impl Ranks,
        path: impl AsRef<Path>,
        options: &Options,
    ) -> Result<Self> {
        let team = Team::with_options(ranks, options)?;
        let (team, options, given) = agree_to_open(&team, Purpose::Modify, path.as_ref(), options)?;
        let shown = given.display().to_string();
        let in_file = |error: Error| error.in_file(&shown);
        let path: PathBuf = team
            .on_root(|| final_name(given).map(PathBuf::into_os_string).map_err(in_file))?
            .into();
        let folder = Folder::of(&path);
        let mut index = None;
        team.on_root(|| {
            let lock = lock_folder(&team, &path, &folder, &options).map_err(in_file)?;
            index = Some(Arc::new(Mutex::new(Index::new(path.clone(), &team, &options, lock))));
            Ok(())
        })?;
        let options = Options {
            checksums: true,
            checks_small_arrays: true,
            keep_previous: false,
            subfiling: false,
            ..options
        };
        let mut series = Self {
            team,
            options,
            shown,
            path,
            folder,
            keep_last: usize::MAX,
            index,
            mesh: None,
            new_mesh: None,
            follows: None,
            last_written: None,
            has_joined: false,
            is_last_written_newest: false,
            histories: NewRows::default(),
            pending: None,
        };
        series.recover()?;
        let listing = series.listing()?;
        series.mesh = listing.steps.last().map(|step| step.mesh).or(listing.meshes.last().copied());
        Ok(series)
    }

    /// Keeps only the last `count` steps. The default, and what 0 stands for, is to keep all. Local.
    ///
    /// A step is removed only after a later one has been published.
    ///
    /// ```no_run
    /// let series = parcgns::Series::open(&parcgns::Serial, "run.cgns")?.keep_last(3);
    /// # Ok::<(), parcgns::Error>(())
    /// ```
    pub fn keep_last(self, count: usize) -> Self {
        Self { keep_last: if count == 0 { usize::MAX } else { count }, ..self }
    }

    /// The iterations of the steps, in order. It waits for a step that is being written. Collective.
    ///
    /// ```no_run
    /// # fn example(series: &mut parcgns::Series) -> parcgns::Result<()> {
    /// println!("there are checkpoints at {:?}", series.iterations()?);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`wait`](Self::wait).
    pub fn iterations(&mut self) -> Result<Vec<u64>> {
        Ok(self.listing()?.live_steps().iter().map(|step| step.iteration).collect())
    }

    /// Has `write` fill the file of the mesh, which all later steps link to. Collective.
    ///
    /// A solver that changes its mesh calls this again. The earlier steps keep theirs.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(series: &mut Series, mesh: &mesh::Mesh) -> Result<()> {
    /// series.write_mesh(|out| mesh.save(&out.base("Base", 3, 3)?, "Wing").map(drop))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The error of `write`, on all ranks, and those of [`Writer::commit`].
    pub fn write_mesh(&mut self, write: impl FnOnce(&Writer) -> Result<()>) -> Result<()> {
        let (out, entry) = self.begin_mesh()?;
        self.team.unhurried().agree_on_result(write(&out))?;
        self.commit_entry(out, entry)
    }

    /// Has all later steps link to the mesh in another file, which is not copied. Collective.
    ///
    /// ```no_run
    /// # fn example(series: &mut parcgns::Series) -> parcgns::Result<()> {
    /// series.link_mesh("wing.cgns")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Writer::link_mesh`].
    pub fn link_mesh(&mut self, mesh: impl AsRef<Path>) -> Result<()> {
        self.write_mesh(|out| out.link_mesh(mesh))
    }

    /// Adds a step. `write` gets a file that has the mesh's zones, and adds the solutions. Collective.
    ///
    /// The step replaces any of its own iteration or a later one. With `async=on` this returns once
    /// the values are copied, after it has waited for the step before.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(series: &mut Series, density: &[f64]) -> Result<()> {
    /// series.add_step(0.25, 100, |out| {
    ///     out.zone("Base/Wing")?.solution("Flow", Location::CellCenter)?.write("Density", density)
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the series has no mesh or the step no array,
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if it would replace steps though this run has not
    /// restarted, the error of `write`, on all ranks, and those of [`Writer::commit`] and [`wait`](Self::wait). The series is then as it was.
    pub fn add_step(
        &mut self,
        time: f64,
        iteration: u64,
        write: impl FnOnce(&Writer) -> Result<()>,
    ) -> Result<()> {
        let (out, entry) = self.begin_step(time, iteration)?;
        self.team.unhurried().agree_on_result(write(&out))?;
        self.commit_entry(out, entry)
    }

    /// Like [`Writer::add_convergence`]. The next step stores the row, and a restart keeps the rows up to its step. Local.
    ///
    /// ```no_run
    /// # fn example(series: &mut parcgns::Series, residual: f64) -> parcgns::Result<()> {
    /// series.add_convergence("Base", &[("RSDMassRMS", residual)])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for an empty row, or a name that CGNS forbids.
    pub fn add_convergence(&mut self, owner: &str, row: &[(&str, f64)]) -> Result<()> {
        self.histories.add_convergence(owner, row)
    }

    /// Like [`Writer::add_probe_sample`]. The next step stores the row, and a restart keeps the rows up to its step. Local.
    ///
    /// ```no_run
    /// # fn example(series: &mut parcgns::Series, time: f64, pressure: f64) -> parcgns::Result<()> {
    /// series.add_probe_sample("Base", "Wake", &[2.0, 0.5, 0.0], &[("Time", time), ("Pressure", pressure)])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`add_convergence`](Self::add_convergence).
    pub fn add_probe_sample(
        &mut self,
        base: &str,
        probe: &str,
        position: &[f64],
        row: &[(&str, f64)],
    ) -> Result<()> {
        self.histories.add_probe_sample(base, probe, position, row)
    }

    /// Waits until the last step is published. Collective.
    ///
    /// ```no_run
    /// # fn example(series: &mut parcgns::Series) -> parcgns::Result<()> {
    /// series.wait()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The failure of a step that was written in the background. The series is then as it was before that step.
    pub fn wait(&mut self) -> Result<()> {
        self.pending.take().map_or(Ok(()), |pending| pending.wait())
    }

    /// Waits for the last step, and lets other jobs open the series. Collective.
    ///
    /// Dropping a series does not wait. Its last step is then finished like any background commit.
    ///
    /// ```no_run
    /// # fn example(series: parcgns::Series) -> parcgns::Result<()> {
    /// series.close()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`wait`](Self::wait).
    pub fn close(mut self) -> Result<()> {
        self.finish()
    }

    pub(crate) fn finish(&mut self) -> Result<()> {
        self.team.agree(&format!("close the series {}", self.shown), Ok(()))?;
        self.wait()?;
        self.team.on_root(|| {
            self.index.iter().for_each(|index| index.lock().catch_up());
            Ok(())
        })
    }

    /// Whether the path is that of a series.
    #[cfg(feature = "cli")]
    pub(crate) fn is_at(path: &Path) -> bool {
        final_name(path).is_ok_and(|path| Folder::of(&path).lock_file().exists())
    }

    /// Makes the file that viewers open show the steps that there are now. Collective.
    pub(crate) fn renew_index(&self) -> Result<()> {
        self.team.on_root(|| {
            let steps = self.folder.list()?.live_steps();
            self.index.iter().try_for_each(|index| index.lock().show(&steps))
        })
    }

    /// Publishes what killed jobs have left whole, and removes the rest. Collective.
    fn recover(&self) -> Result<()> {
        let team = self.team.unhurried();
        let mut temporaries = Vec::new();
        let targets: Vec<std::ffi::OsString> = team.on_root(|| {
            temporaries = temporaries_in(&self.folder.path)?;
            let found = temporaries.iter().map(|path| Unpublished::at(&team, path, &self.options));
            found.filter_map(Result::transpose).map(|found| Ok(found?.names.target)).collect()
        })?;
        for target in &targets {
            match recover_file(&team, Path::new(target), &self.options) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                recovered => recovered.map(drop)?,
            }
        }
        temporaries.iter().for_each(|path| _ = std::fs::remove_file(path));
        // A job may have been killed between a step and its index, or a user may have removed a step.
        if let Err(error) = self.renew_index()
            && team.is_root()
        {
            warn(error.followed_by(format_args!("{} may not show the latest steps", self.shown)));
        }
        Ok(())
    }

    fn listing(&mut self) -> Result<Listing> {
        self.listing_from(None)
    }

    /// Enough to name a new file. It leaves out the older files if the newest is known.
    fn listing_for_new_file(&mut self) -> Result<Listing> {
        let is_known = std::mem::take(&mut self.is_last_written_newest);
        self.listing_from(if is_known { self.last_written } else { None })
    }

    fn listing_from(&mut self, newest: Option<StepName>) -> Result<Listing> {
        self.team.agree(&format!("use the series {}", self.shown), Ok(()))?;
        self.wait()?;
        self.team.on_root(|| match newest {
            Some(step) if self.folder.step(step).exists() => {
                Ok(Listing { steps: vec![step], meshes: vec![step.mesh] })
            }
            _ => self.folder.list(),
        })
    }

    fn begin_file(&self, path: &Path) -> Result<Writer> {
        let team = self.team.watched(path, &self.options);
        let out = Writer::begin_with(&team, path, &self.options, Opening::Create)?;
        out.add_version().map(|()| out)
    }

    pub(crate) fn begin_mesh(&mut self) -> Result<(Writer, Entry)> {
        let number = self.listing_for_new_file()?.next_number();
        Ok((self.begin_file(&self.folder.mesh(number))?, Entry(EntryKind::Mesh { number })))
    }

    pub(crate) fn begin_step(&mut self, time: f64, iteration: u64) -> Result<(Writer, Entry)> {
        let listing = self.listing_for_new_file()?;
        let mesh = self.mesh.ok_or_else(|| {
            error!(
                InvalidArgument,
                "has no mesh yet; write one or link to one before the first step"
            )
            .in_file(&self.shown)
        });
        let mesh = self
            .team
            .agree(&format!("add a step at the time {time} and the iteration {iteration}"), mesh)?;
        ensure!(
            i64::try_from(iteration).is_ok(),
            InvalidArgument,
            "the iteration {iteration} is too large for CGNS"
        );
        ensure!(time.is_finite(), InvalidArgument, "a step cannot be at the time {time}");
        if let Some(last) = listing.live_steps().last()
            && last.iteration >= iteration
            && !self.has_joined
        {
            let cause = error!(
                AlreadyExists,
                "has steps up to the iteration {}, which a step at {iteration} would replace; restart first, or remove {} to begin anew",
                last.iteration,
                self.folder.path.display()
            );
            return Err(cause.in_file(&self.shown));
        }
        // A step in the background may have failed, and this one must then drop what it would have.
        if self.last_written.is_some_and(|step| listing.steps.contains(&step)) {
            self.follows = None;
        }
        let mut iterations = listing.live_steps().into_iter().map(|step| step.iteration);
        let first_dropped =
            self.follows.and_then(|follows| iterations.find(|&other| other > follows));
        let drops_from = first_dropped.unwrap_or(iteration).min(iteration);
        let name = StepName { number: listing.next_number(), iteration, mesh, drops_from };
        let out = self.begin_file(&self.folder.step(name))?;
        out.link_mesh(self.folder.mesh(mesh)).map_err(without_mesh)?;
        let first_node = out.open_file.tree().len() as NodeId;
        Ok((out, Entry(EntryKind::Step { name, time, first_node })))
    }

    /// Also from C, a file with gaps is refused, since it could replace the last whole step. Collective.
    pub(crate) fn commit_entry(&mut self, out: Writer, entry: Entry) -> Result<()> {
        let Entry(EntryKind::Step { name, time, first_node }) = entry else {
            out.commit_then(Caller::Rust, None)?.map_or(Ok(()), |pending| pending.wait())?;
            self.note_committed(entry);
            return Ok(());
        };
        let tree = out.open_file.tree();
        let has_arrays = (first_node..tree.len() as NodeId)
            .any(|node| tree.label(node) == Label::DataArray && tree.is_attached(node));
        drop(tree);
        ensure!(
            has_arrays,
            InvalidArgument,
            "the step at the iteration {} has no array, so no run could restart from it",
            name.iteration
        );
        for base in out.bases() {
            let base = base?;
            let mut nodes = Vec::new();
            for zone in base.labelled(Label::Zone) {
                let is_of_the_step = |child: &Node<'_>| {
                    child.link().is_none() && OF_A_STEP.contains(&child.sids_label())
                };
                nodes.extend(
                    zone?.children()?.into_iter().filter(is_of_the_step).map(|child| child.name()),
                );
            }
            let mut seen = std::collections::HashSet::new();
            let nodes: Vec<&str> =
                nodes.iter().map(String::as_str).filter(|name| seen.insert(*name)).collect();
            if out.step_count(&base.name())? == 0 {
                out.add_step(&base.name(), time, Some(name.iteration as i64), &nodes)?;
            }
        }
        let histories = self.team.agree_on_result(out.continue_histories(&self.histories))?;
        let index = self.index.clone();
        let keep_last = self.keep_last;
        let run = move || index.iter().for_each(|index| index.lock().take_in(name, keep_last));
        self.pending = out.commit_then(
            Caller::Rust,
            Some(Sequel { path: self.path.clone(), run: Box::new(run) }),
        )?;
        self.histories = histories;
        self.note_committed(entry);
        Ok(())
    }

    fn note_committed(&mut self, Entry(entry): Entry) {
        match entry {
            EntryKind::Mesh { number } => {
                self.mesh = Some(number);
                self.new_mesh = Some(number);
                self.is_last_written_newest = false;
            }
            EntryKind::Step { name, .. } => {
                self.last_written = Some(name);
                self.is_last_written_newest = true;
                self.has_joined = true;
                self.new_mesh = None;
            }
        }
    }
}

/// Adds what follows from a mesh that cannot be linked to.
fn without_mesh(error: Error) -> Error {
    error.followed_by(format_args!(
        "no step can be added until the series is given its mesh again, with link_mesh or write_mesh"
    ))
}

/// Creates the folder if it is missing.
fn lock_folder(team: &Team, path: &Path, folder: &Folder, options: &Options) -> Result<WriterLock> {
    let lock_file = folder.lock_file();
    if !lock_file.exists() {
        ensure!(
            !path.exists() || folder.path.exists(),
            AlreadyExists,
            "is not a series, since there is no folder {} beside it. A series would replace it, so give that another name",
            folder.path.display()
        );
        let create = || {
            std::fs::create_dir(&folder.path)
                .or_else(|cause| if folder.path.is_dir() { Ok(()) } else { Err(cause) })?;
            std::fs::File::options().append(true).create(true).open(&lock_file)?;
            if options.sync {
                std::fs::File::open(path.parent().unwrap_or(path))?.sync_all()
            } else {
                Ok(())
            }
        };
        create().map_err(|cause| Error::io("cannot be given a folder for its steps", &cause))?;
    }
    WriterLock::take(&lock_file, options, team.watch())
}
