//! The commit: the file is finished, and then published by a rename or by its new superblock.

use std::path::PathBuf;
use std::sync::Arc;

use super::output::Destination;
use super::pending::{Pending, Sequel, run_sequel};
use super::target::{Afterwards, Target};
use super::{OpenFile, WriteCoverage, compaction, ending};
use crate::error::{Result, error, warn};
use crate::format::{CommitRecord, MeshFingerprint};
use crate::tree::{Link, NodeId};

impl OpenFile {
    /// Takes back what is not committed. Local, and it waits for no call under way.
    pub fn discard(&self) {
        let Ok(target) = self.target() else { return };
        match self.lock.try_lock() {
            Some(_lock) => {
                self.output.iter().for_each(|output| output.held.lock().clear());
                target.release()
            }
            // That call may still write, so a file that is changed in place stays locked for now.
            None => target.temporary.iter().for_each(|temporary| temporary.remove()),
        }
    }

    /// For a process that ends without dropping the file, on any of its ranks.
    #[cfg(feature = "c-library")]
    pub fn discard_at_exit(&self) {
        if let Some(temporary) =
            self.target().ok().as_ref().and_then(|target| target.temporary.as_ref())
        {
            let _ = std::fs::remove_file(temporary.path());
        } else {
            // This thread's own storage is gone by now, and the decoder of HDF5 needs some.
            std::thread::scope(|scope| {
                let _ = std::thread::Builder::new().spawn_scoped(scope, || self.discard());
            });
        }
    }

    /// Where the file will be once it is committed.
    pub fn final_path(&self) -> Option<PathBuf> {
        self.target().ok().map(|target| target.path.clone())
    }

    /// What the file remembers of the meshes that it links to.
    pub fn mesh_fingerprints(&self) -> Vec<MeshFingerprint> {
        let scanned =
            || CommitRecord::decode(self.tree().files[0].identity.as_ref()?.record.as_ref()?);
        let record = self.target().ok().map(|target| target.record()).or_else(scanned);
        record.map(|record| record.meshes).unwrap_or_default()
    }

    pub fn remember_mesh(&self, mesh: MeshFingerprint) -> Result<()> {
        let target = self.target()?;
        let meshes = &mut target.commit.lock().record.meshes;
        meshes.retain(|known| known.name != mesh.name);
        meshes.push(mesh);
        Ok(())
    }

    /// Publishes the file, and closes it. After a failure it is as it was. Collective.
    pub fn commit(&self, coverage: &WriteCoverage) -> Result<()> {
        let _lock = self.lock.lock();
        self.check_open()?;
        let Ok(target) = self.target() else { return Ok(()) };
        let committed = self.commit_to(&target, coverage, Afterwards::Close);
        if committed.is_ok() {
            target.release();
            // No rank goes on before rank 0 has let go of the file.
            if target.placement.start().is_some() {
                self.team().max(&mut [0]);
            }
        }
        committed
    }

    /// Publishes what the file has so far, and begins its next commit. Collective.
    pub fn commit_and_go_on(&self, coverage: &WriteCoverage) -> Result<()> {
        let _lock = self.lock.lock();
        self.check_open()?;
        let target = self.target()?;
        if self.options().subfiling {
            return Err(target.in_file(error!(
                Unsupported,
                "is written in subfiles, which can be committed only once"
            )));
        }
        if self.has_nothing_new(&target, coverage) {
            return Ok(());
        }
        let committed = self.commit_to(&target, coverage, Afterwards::GoOn);
        self.context.discard_on_failure(committed)?;
        let begun = self.begin_next_commit(&target).map_err(|error| {
            target
                .in_file(error)
                .followed_by(format_args!("the commit stands, but no other can follow"))
        });
        self.context.discard_on_failure(begun)
    }

    /// Like [`commit`](Self::commit), but with `async=on` it leaves the waiting to threads.
    ///
    /// Returns nothing if the commit is published already. Collective.
    pub fn commit_in_background(
        &self,
        coverage: &WriteCoverage,
        sequel: Option<Sequel>,
    ) -> Result<Option<Arc<Pending>>> {
        let _lock = self.lock.lock();
        self.check_open()?;
        let target = self.target()?;
        // An array with gaps has no checksums, by which its commit could be proved whole.
        let can_be_proved = self.unwritten(coverage).is_none();
        if !target.file.has_thread() || !can_be_proved || ending::is_exiting() {
            self.commit(coverage)?;
            if sequel.is_some() {
                self.team().broadcast_from(0, || run_sequel(sequel));
            }
            return Ok(None);
        }
        self.team()
            .on_root(|| target.prepare_for_background().map_err(|error| target.in_file(error)))?;
        self.store(&target, coverage)?;
        if let Destination::File(current) = &self.output()?.destination {
            current.lock().take();
        }
        Ok(Some(Pending::start(target, sequel)))
    }

    /// Closes a file that is open for modifying and has not changed. Returns whether it was one. Collective.
    #[cfg(feature = "c-library")]
    pub fn close_if_unchanged(&self, coverage: &WriteCoverage) -> Result<bool> {
        let target = self.target()?;
        let is_unchanged = self.has_nothing_new(&target, coverage);
        if is_unchanged {
            self.team().broadcast_from(0, || target.leave_unchanged());
        }
        Ok(is_unchanged)
    }

    fn has_nothing_new(&self, target: &Target, coverage: &WriteCoverage) -> bool {
        let is_old_adf = self.is_adf() && target.placement.start().is_some();
        (target.placement.is_in_place() || is_old_adf)
            && coverage.is_empty()
            && self.backend().has_same_nodes()
    }

    fn commit_to(
        &self,
        target: &Target,
        coverage: &WriteCoverage,
        afterwards: Afterwards,
    ) -> Result<()> {
        self.store(target, coverage)?;
        if afterwards == Afterwards::GoOn {
            self.team().on_root(|| {
                target
                    .lock_temporary(&target.options_for_locking())
                    .map_err(|error| target.in_file(error))
            })?;
        }
        let is_compacted = target.finish(self.team(), afterwards)?;
        self.output()?.facts.lock().compacted = is_compacted;
        Ok(())
    }

    /// Writes all that the file lacks, and closes it.
    fn store(&self, target: &Target, coverage: &WriteCoverage) -> Result<()> {
        let team = self.team();
        let backend = self.backend();
        backend.finish_writes()?;
        let checksums = self.new_checksums(coverage)?;
        team.watch().at_node("/");
        if team.is_root() {
            self.warn_of_dangling_links();
        }
        if self.is_adf() {
            return self.store_as_adf(target).map_err(|error| target.in_file(error));
        }
        let trailer = backend.store_tree(checksums, &target.commit.lock())?;
        let may_compact = team.is_root() && target.placement.is_in_place();
        target.note_stored(
            trailer,
            if may_compact { compaction::least_live_size(&self.tree()) } else { 0 },
        );
        Ok(())
    }

    fn warn_of_dangling_links(&self) {
        let tree = self.tree();
        let dangles = |link: &Link| {
            matches!(link.target, Some(Ok(target)) if !tree.is_attached(target))
                && tree.resolved_here(link).target.is_none()
        };
        for id in (0..tree.len() as NodeId)
            .filter(|&id| tree.link(id).is_some_and(dangles) && tree.is_attached(id))
        {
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
