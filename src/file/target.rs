//! Where one commit goes, from its beginning until it is published or discarded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::compaction::{self, Occasion};
use super::original::{Original, version_at};
use crate::backend::Placement;
use crate::comm::Team;
use crate::error::{Error, Result, warn};
use crate::format::{Commit, CommitRecord, LastCommit, Trailer};
use crate::options::Options;
use crate::storage::{
    Disk, Durability, Names, ProbedPlace, Temporary, WriterLock, WrittenFile, forget_cached_name,
    probe, retry_while_stale,
};

pub(super) struct Target {
    /// Where the file is, or will be.
    pub path: PathBuf,
    pub shown: String,
    pub names: Names,
    pub options: Options,
    pub placement: Placement,
    pub file: Arc<WrittenFile>,
    /// Nothing for a change in place.
    pub temporary: Option<Temporary>,
    pub commit: Mutex<Commit>,
    /// The ranks that write the file.
    pub team: Team,
    pub on_root: Mutex<RootState>,
}

/// What only rank 0 has.
#[derive(Default)]
pub(super) struct RootState {
    original: Option<Original>,
    /// The lock on the temporary file.
    new_lock: Option<WriterLock>,
    trailer: Option<Trailer>,
    /// About the least size that the file would have without dead space.
    least_live_size: u64,
    /// Set once publishing has been tried. A reader may have seen the new bytes from then on.
    outcome: Option<Result<()>>,
}

impl RootState {
    pub fn with(original: Option<Original>) -> Self {
        Self { original, ..Self::default() }
    }
}

/// Whether a writer goes on after its commit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Afterwards {
    Close,
    GoOn,
}

impl Target {
    pub fn in_file(&self, error: Error) -> Error {
        error.in_file(&self.shown)
    }

    pub fn record(&self) -> CommitRecord {
        self.commit.lock().record.clone()
    }

    /// The file that is being modified, as it was at the start. Only rank 0 has it.
    pub fn original_disk(&self) -> Option<Arc<Disk>> {
        self.on_root.lock().original.as_ref().map(|original| original.disk.clone())
    }

    /// Where the bytes are being written.
    pub fn written_path(&self) -> &Path {
        self.temporary.as_ref().map_or(&self.path, Temporary::path)
    }

    /// Says in the trailer what recovery needs to publish the commit. It runs on rank 0.
    pub fn prepare_for_background(&self) -> Result<()> {
        let trailer = &mut self.commit.lock().trailer;
        trailer.is_in_background = true;
        if self.temporary.is_none() {
            return Ok(());
        }
        trailer.name = self.path.file_name().unwrap_or_default().as_encoded_bytes().to_vec();
        trailer.predecessor = match &self.on_root.lock().original {
            Some(original) => original.version(),
            None => version_at(&self.path, self.options.file_system.kind, self.team.watch())?,
        };
        self.lock_temporary(&self.options)
    }

    /// One rank that creates a file has not asked the file system what its locks are worth.
    pub fn options_for_locking(&self) -> Options {
        let mut options = self.options.clone();
        if self.team.size() == 1 {
            options.file_system.kind = probe(&self.path, ProbedPlace::Folder).kind;
        }
        options
    }

    /// Keeps others from changing the new file once it has its name. It runs on rank 0.
    pub fn lock_temporary(&self, options: &Options) -> Result<()> {
        if let Some(temporary) = &self.temporary {
            let lock = WriterLock::take(temporary.path(), options, self.team.watch())?;
            self.on_root.lock().new_lock = Some(lock);
        }
        Ok(())
    }

    pub fn note_stored(&self, trailer: Option<Trailer>, least_live_size: u64) {
        let mut state = self.on_root.lock();
        state.trailer = trailer;
        state.least_live_size = least_live_size;
    }

    pub fn trailer(&self) -> Option<Trailer> {
        self.on_root.lock().trailer.clone()
    }

    /// Makes the commit what readers see, unless that has been tried. It runs on rank 0.
    pub fn publish(&self) -> Result<()> {
        let state = &mut *self.on_root.lock();
        if let Some(outcome) = &state.outcome {
            return outcome.clone();
        }
        let in_file = |error| self.in_file(error);
        state.original.as_ref().map_or(Ok(()), Original::check_unchanged).map_err(in_file)?;
        let outcome = match (&self.temporary, &state.original, &state.trailer) {
            (Some(temporary), ..) => temporary.publish(&self.options, self.team.host()),
            (None, Some(original), Some(trailer)) => {
                original.switch_to(&trailer.superblock, Durability::of(&self.options))
            }
            _ => unreachable!("a change in place has an original and a trailer"),
        };
        state.outcome.insert(outcome.map_err(in_file)).clone()
    }

    /// Publishes the commit once every rank has closed the file. Collective over `team`.
    ///
    /// Returns whether the file was also compacted.
    pub fn finish(&self, team: &Team, afterwards: Afterwards) -> Result<bool> {
        let in_file = |error| self.in_file(error);
        let has_stale_hosts =
            self.team.host_count() > 1 && !self.options.file_system.kind.is_coherent();
        if self.file.has_thread() {
            // One rank may have asked for the file by itself.
            let is_published =
                team.broadcast_from(0, || matches!(self.on_root.lock().outcome, Some(Ok(()))));
            team.agree_on_result(self.file.wait().map_err(in_file)).map_err(|error| {
                match is_published {
                    true => error.followed_by(format_args!("readers see the commit all the same")),
                    false => error,
                }
            })?;
            if has_stale_hosts && !is_published {
                team.agree_on_result(self.file.drop_cache().map_err(in_file))?;
            }
        }
        let may_have_much_dead_space = team.on_root(|| {
            self.publish()?;
            let state = self.on_root.lock();
            let size = state.trailer.as_ref().map_or(0, |trailer| trailer.end);
            let is_locked_in_place = self.placement.is_in_place() && state.original.is_some();
            Ok(is_locked_in_place && compaction::is_due(size, state.least_live_size))
        })?;
        if has_stale_hosts && !self.options.subfiling {
            self.wait_until_visible(team, &self.record());
        }
        let is_compacted = may_have_much_dead_space && self.compact(team, afterwards);
        if is_compacted && has_stale_hosts {
            self.wait_until_visible(team, &self.record());
        }
        Ok(is_compacted)
    }

    /// The commit stands whatever happens here.
    fn compact(&self, team: &Team, afterwards: Afterwards) -> bool {
        let options = Options { keep_previous: false, ..self.options.clone() };
        match compaction::compact(team, &self.path, &options, Occasion::AfterCommit) {
            Ok(Some(compacted)) => {
                self.commit.lock().record = compacted.record;
                if afterwards == Afterwards::GoOn {
                    self.on_root.lock().new_lock = compacted.lock;
                }
                true
            }
            Err(error) if team.is_root() => {
                warn(self.in_file(error).followed_by(format_args!(
                    "the change is committed, but the file keeps its dead space"
                )));
                false
            }
            _ => false,
        }
    }

    /// Waits until every host sees the commit, so that any can reopen the file at once.
    ///
    /// The commit stands even if that never happens, as when another job replaces the file again.
    fn wait_until_visible(&self, team: &Team, record: &CommitRecord) {
        if self.team.between_hosts().is_some() && !team.is_root() {
            let look = || if self.holds(record) { Ok(()) } else { Err(()) };
            forget_cached_name(&self.path, team.watch());
            let _ = retry_while_stale(&self.path, team.watch(), |()| true, look);
        }
        team.max(&mut [0]);
    }

    /// Whether this host sees that commit under the file's name, or a later one.
    pub fn holds(&self, record: &CommitRecord) -> bool {
        let disk = Disk::open_afresh(&self.path, self.options.file_system.kind, self.team.watch());
        let last = disk.and_then(|disk| LastCommit::of(&disk));
        last.is_ok_and(|last| last.record.is_some_and(|found| record.is_reached_by(&found)))
    }

    /// Takes the lock on the file that has the name since the commit. Only rank 0 has one.
    pub fn take_lock(&self) -> Option<WriterLock> {
        let mut state = self.on_root.lock();
        let old_lock = state.original.take().map(|original| original.lock);
        state.new_lock.take().or(old_lock)
    }

    /// Ends a change that has written nothing.
    #[cfg(feature = "c-library")]
    pub fn leave_unchanged(&self) {
        let original = self.on_root.lock().original.take();
        original.filter(|_| self.placement.is_in_place()).iter().for_each(Original::cut_back);
    }

    /// Takes back what is not published, and lets the next writer in. Local.
    pub fn release(&self) {
        self.file.abandon();
        self.temporary.iter().for_each(Temporary::remove);
        let state = &mut *self.on_root.lock();
        // Other hosts may have bytes on their way still. The next writer must see that they may.
        let is_quiet = self.team.host_count() == 1 || self.options.file_system.kind.is_coherent();
        if self.placement.is_in_place() && state.outcome.is_none() && is_quiet {
            state.original.iter().for_each(Original::cut_back);
        }
        state.original = None;
        state.new_lock = None;
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        self.release();
    }
}
