//! The file that shows a series as one, through links, and the removal of the steps that it drops.
//!
//! All of this runs on rank 0, after a step has been published.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

use super::folder::{Folder, StepName};
use super::pace::IndexPace;
use crate::comm::Team;
use crate::error::{Error, ErrorKind, Result, warn};
use crate::file::Opening;
use crate::format::{Follow, Scan, scan};
use crate::options::{Backend, Options, Reporting};
use crate::read::Reader;
use crate::sids::{Caller, Label};
use crate::storage::WriterLock;
use crate::tree::NodeId;
use crate::write::{OtherZones, Writer};

pub(super) struct Index {
    path: PathBuf,
    folder: Folder,
    /// Rank 0 alone.
    team: Team,
    options: Options,
    /// The steps that the file was last made from by this process.
    listed: Vec<StepName>,
    pace: IndexPace,
    /// If the file has yet to show some steps, how many the series keeps.
    owed: Option<usize>,
    /// It keeps a second job out of the series.
    _lock: WriterLock,
}

impl Index {
    pub fn new(path: PathBuf, team: &Team, options: &Options, lock: WriterLock) -> Self {
        let options = Options {
            backend: Backend::Direct,
            background: false,
            keep_previous: false,
            subfiling: false,
            report: Reporting::Off,
            stripe_size: None,
            stripe_count: None,
            ..options.clone()
        };
        Self {
            folder: Folder::of(&path),
            path,
            team: team.alone(),
            options,
            listed: Vec::new(),
            pace: IndexPace::default(),
            owed: None,
            _lock: lock,
        }
    }

    /// Follows a new step. One that only adds to a long series may wait for a later one.
    pub fn take_in(&mut self, step: StepName, keep_last: usize) {
        self.owed = Some(keep_last);
        let only_adds = step.drops_from == step.iteration
            && self.listed.last().is_some_and(|last| last.iteration < step.iteration);
        if !only_adds || self.pace.is_due(self.listed.len()) {
            self.catch_up();
        }
    }

    pub fn catch_up(&mut self) {
        if let Some(keep_last) = self.owed.take() {
            let start = Instant::now();
            self.renew_and_prune(keep_last);
            self.pace.note_written_since(start);
        }
    }

    /// Shows the last steps, and only then removes the others. The step stands even if this fails.
    fn renew_and_prune(&mut self, keep_last: usize) {
        let mut renew = || {
            let listing = self.folder.list()?;
            let mut kept = listing.live_steps();
            kept.drain(..kept.len().saturating_sub(keep_last));
            self.show(&kept)?;
            let meshes: HashSet<u64> = kept.iter().map(|step| step.mesh).collect();
            let newest = kept.last().map_or(0, |step| step.number);
            if kept.len() < listing.steps.len() {
                self.make_safe(kept[0])?;
            }
            // The oldest go first, since a later one's name is what says that they are dropped.
            let steps = listing.steps.iter().filter(|step| kept.binary_search(step).is_err());
            let meshes =
                listing.meshes.iter().filter(|&&mesh| mesh < newest && !meshes.contains(&mesh));
            let mut dropped = steps
                .map(|&step| self.folder.step(step))
                .chain(meshes.map(|&mesh| self.folder.mesh(mesh)));
            dropped.try_for_each(|path| {
                std::fs::remove_file(&path)
                    .map_err(|cause| Error::io("cannot be removed", &cause).in_file(path.display()))
            })
        };
        if let Err(error) = renew() {
            warn(error.followed_by(format_args!(
                "the step is committed, and the next one will tidy the series"
            )));
        }
    }

    /// Even with `sync=off`, a power cut must not find every step removed or unwritten.
    fn make_safe(&self, step: StepName) -> Result<()> {
        if self.options.sync {
            return Ok(());
        }
        let sync = |path: PathBuf| {
            let synced = std::fs::File::open(&path).and_then(|file| file.sync_all());
            synced.map_err(|cause| Error::io("cannot be synced", &cause).in_file(path.display()))
        };
        [self.folder.mesh(step.mesh), self.folder.step(step), self.folder.path.clone()]
            .into_iter()
            .try_for_each(sync)
    }

    /// Makes the file show these steps.
    pub fn show(&mut self, steps: &[StepName]) -> Result<()> {
        let listed = std::mem::take(&mut self.listed);
        let Some(newest) = steps.last() else { return Ok(()) };
        if listed.is_empty() {
            self.save_own_values()?;
        }
        let only_adds = !listed.is_empty()
            && steps.len() > listed.len()
            && steps.starts_with(&listed)
            && steps[listed.len() - 1..].iter().all(|step| step.mesh == newest.mesh);
        if !only_adds || self.append(&steps[listed.len()..]).is_err() {
            self.write_anew(steps, newest.mesh)?;
        }
        self.listed = steps.to_vec();
        Ok(())
    }

    /// The file only links to grids and solutions. One that holds any has got them from the user.
    fn save_own_values(&self) -> Result<()> {
        let watch = self.team.watch();
        let Ok(Scan { tree, .. }) =
            scan(&self.path, watch, Follow::LinksWithinTheFile, &self.options)
        else {
            return Ok(());
        };
        let is_from_the_user = |group: NodeId| {
            matches!(Label::of(tree.label(group)), Label::FlowSolution | Label::GridCoordinates)
                && tree.children(group).any(|child| tree.label(child) == Label::DataArray)
        };
        if !tree.own_nodes().into_iter().any(is_from_the_user) {
            return Ok(());
        }
        let names = (1..).map(|number| self.path.with_added_extension(format!("saved-{number}")));
        let saved = names.into_iter().find(|name| !name.exists()).unwrap_or_default();
        std::fs::rename(&self.path, &saved).map_err(|cause| {
            Error::io("cannot be put aside", &cause).in_file(self.path.display())
        })?;
        warn(format_args!(
            "{} has values of its own, but its series writes it anew; they are now in {}",
            self.path.display(),
            saved.display()
        ));
        Ok(())
    }

    fn begin(&self, opening: Opening) -> Result<Writer> {
        Writer::begin_with(
            &self.team.watched(&self.path, &self.options),
            &self.path,
            &self.options,
            opening,
        )
    }

    fn append(&self, steps: &[StepName]) -> Result<()> {
        let out = self.begin(Opening::Modify(Follow::LinksWithinTheFile))?;
        for &step in steps {
            out.link_steps_of(&self.folder.step(step), OtherZones::LeftOut)?;
        }
        out.commit_for(Caller::Rust)
    }

    /// A file has one mesh, so the steps on other meshes than the newest step's are left out.
    fn write_anew(&self, steps: &[StepName], mesh: u64) -> Result<()> {
        let out = self.begin(Opening::Create)?;
        out.add_version()?;
        out.link_mesh(self.folder.mesh(mesh))?;
        for &step in steps {
            let path = self.folder.step(step);
            let is_on_this_mesh = || match step.mesh == mesh {
                true => Ok(true),
                false => {
                    let options = Options { check_mesh: false, ..self.options.clone() };
                    Reader::open_with(&self.team, &path, &options)
                        .map(|file| mesh_contents(&file) == mesh_contents(&out))
                }
            };
            match is_on_this_mesh().and_then(|fits| {
                if fits { out.link_steps_of(&path, OtherZones::LeftOut) } else { Ok(()) }
            }) {
                Err(error) if error.kind() != ErrorKind::Io => {
                    warn(error.followed_by(format_args!("the series leaves it out")))
                }
                linked => linked?,
            }
        }
        out.commit_for(Caller::Rust)
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        self.catch_up();
    }
}

/// Equal for two files with the same zones, on the same coordinates and elements.
fn mesh_contents(file: &Reader) -> (u64, Vec<(String, Vec<u64>)>) {
    let contents = file
        .open_file
        .mesh_fingerprints()
        .iter()
        .map(|mesh| mesh.contents)
        .fold(0, u64::wrapping_add);
    let zones = file.bases().flatten().flat_map(|base| base.zones().flatten());
    (contents, zones.map(|zone| (zone.path(), zone.vertex_shape().to_vec())).collect())
}
